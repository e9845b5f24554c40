//! `vectorize`, `unroll`, `jam` and `parallelize`: the commands that say how a loop runs.

use super::Step;
use crate::base::diag::{Result, bail};
use crate::legality::lanes;
use crate::model::{Mode, Site};
use crate::script::LoopRef;

impl Step {
    pub(super) fn set_mode(&mut self, target: &LoopRef, mode: Mode) -> Result<()> {
        let sites = self.sites(target)?;
        sites.iter().for_each(|site| self.claim(site, mode));
        self.note_applied(&sites);
        Ok(())
    }

    pub(super) fn vectorize(&mut self, target: &LoopRef, width: Option<i64>) -> Result<()> {
        if let Some(width) = width {
            return self.set_mode(target, Mode::Vector(width as u32));
        }
        let sites = self.sites(target)?;
        for site in &sites {
            let host = self.host_width(site);
            let id = self.plan.schedule.at(site).id;
            let safe = lanes(&self.plan.analysis, &self.plan.schedule, id, self.plan.fastmath)?.widest;
            // With no safe width, the host's shows why.
            let width = if safe > 1 { host.min(1 << safe.ilog2()) } else { host };
            self.claim(site, Mode::Vector(width));
            let why =
                if width < host { "the widest that the dependences allow" } else { "what the target's vectors hold" };
            self.notes.push(format!("width {width}: {why}"));
        }
        self.notes.dedup();
        self.note_applied(&sites);
        Ok(())
    }

    pub(super) fn tail(&mut self, target: &LoopRef, width: Option<i64>) -> Result<()> {
        let sites = self.sites(target)?;
        for site in &sites {
            let (mode, name) = (self.plan.schedule.at(site).mode, &target.name);
            match width {
                _ if mode.group() == 1 => bail!("{name} leaves nothing over: vectorize, jam or unroll it first"),
                None if !matches!(mode, Mode::Vector(_)) => {
                    bail!("{name} is {}, and only a vector has a mask", mode.participle())
                }
                None => self.edit(site, |level| level.tail.masked = true),
                Some(width) if width >= mode.group().into() => {
                    bail!("the width must be below {}, that of {name}", mode.group())
                }
                Some(1) => self.edit(site, |level| level.tail = Default::default()),
                Some(width) => self.edit(site, |level| level.tail.width = Some(width as u32)),
            }
        }
        self.note_applied(&sites);
        Ok(())
    }

    /// How many of the widest elements in the loop fit in a vector register.
    fn host_width(&self, site: &Site) -> u32 {
        let scop = self.plan.scop();
        let leaves = &self.plan.schedule.leaves[site.leaves.clone()];
        let accesses = leaves.iter().flat_map(|leaf| &scop.statements[leaf.statement].accesses);
        let bytes = accesses.map(|access| scop.arrays[access.array].element.bytes()).max().unwrap_or(8);
        (self.plan.vector_bits / 8 / bytes).max(2)
    }

    fn claim(&mut self, site: &Site, mode: Mode) {
        let mode = if matches!(mode, Mode::Vector(1) | Mode::Unroll(1) | Mode::Jam(1)) { Mode::Serial } else { mode };
        // Vector loops do not nest, nor do parallel ones.
        let clashes = |other: Mode| {
            matches!((mode, other), (Mode::Vector(_), Mode::Vector(_)) | (Mode::Parallel, Mode::Parallel))
        };
        for other in self.plan.schedule.sites() {
            let level = self.plan.schedule.at(&other).clone();
            let overlaps = other.leaves.start < site.leaves.end && site.leaves.start < other.leaves.end;
            let replaced = match other == *site {
                true => {
                    level.mode != Mode::Serial && std::mem::discriminant(&level.mode) != std::mem::discriminant(&mode)
                }
                false => overlaps && clashes(level.mode),
            };
            if replaced {
                self.notes.push(format!("{} is no longer {}", level.name, level.mode.participle()));
                self.edit(&other, |level| level.mode = Mode::Serial);
            }
        }
        self.edit(site, |level| level.mode = mode);
    }
}
