//! `reverse`, `skew`, `shift` and `rename`: the commands that keep the shape of the tree.

use super::Step;
use crate::base::diag::{Result, bail};
use crate::model::{Loop, Site};
use crate::poly::Affine;
use crate::script::LoopRef;

/// Words that generated C could not use for a counter.
const C_KEYWORDS: &str = "auto break case char const continue default do double else enum extern float for goto if \
    inline int long register restrict return short signed sizeof static struct switch typedef union unsigned void \
    volatile while asm typeof bool true false";

fn add_to_counter(level: &mut Loop, amount: Affine) {
    let amount = if level.descending { -amount } else { amount };
    level.value = level.value.clone() + amount;
}

impl Step {
    pub(super) fn reverse(&mut self, target: &LoopRef) -> Result<()> {
        let sites = self.sites(target)?;
        for site in &sites {
            self.edit(site, |level| {
                level.value = level.value.clone() * -1;
                level.descending = !level.descending;
            });
        }
        self.note_applied(&sites);
        Ok(())
    }

    pub(super) fn skew(&mut self, a: &LoopRef, b: &LoopRef, factor: i64) -> Result<()> {
        let nests = self.nests(&[a, b])?;
        let mut keeps_order = true;
        for nest in &nests {
            for (leaf, skewed, by) in nest.with_both() {
                let loops = &mut self.schedule().leaves[leaf].loops;
                let amount = loops[by].counter() * factor;
                add_to_counter(&mut loops[skewed], amount);
                keeps_order &= by < skewed;
            }
        }
        self.note_applied(nests.iter().map(|nest| &nest.root));
        if keeps_order {
            self.notes.push(
                "a skew by an outer loop changes no order by itself: it prepares a tiling or an interchange".into(),
            );
        }
        Ok(())
    }

    pub(super) fn shift(&mut self, target: &LoopRef, offset: i64) -> Result<()> {
        let sites = self.sites(target)?;
        let (mut moved, mut all) = (Vec::new(), 0);
        for (site, at) in sites.iter().flat_map(|site| site.leaves.clone().map(move |at| (site, at))) {
            let leaf = &mut self.schedule().leaves[at];
            all += 1;
            if target.statement.is_none_or(|statement| statement == leaf.statement) {
                add_to_counter(&mut leaf.loops[site.depth], offset.into());
                moved.push(at);
            }
        }
        self.notes.push(format!("applied to {}", self.statements(moved.iter().copied())));
        if moved.len() == all {
            self.notes.push(
                "all of the loop moved, which changes no order by itself: it prepares a fusion or a tiling".into(),
            );
        }
        Ok(())
    }

    pub(super) fn embed(&mut self, statement: usize, name: &str) -> Result<()> {
        self.require_statement(statement)?;
        let (sites, id) = (self.sites(&LoopRef::new(None, name))?, self.plan.schedule.unused_id());
        let before = self.plan.schedule.clone();
        for (at, leaf) in before.leaves.iter().enumerate().filter(|(_, leaf)| leaf.statement == statement) {
            if leaf.depth_of(name).is_some() {
                bail!("S{statement} is in a loop {name} already");
            }
            let shared = |site: &Site| leaf.shared_depth(&before.leaves[site.leaves.start]);
            let Some(nearest) = sites.iter().max_by_key(|site| shared(site)) else { continue };
            // Right inside what it shares with others, a loop that runs once changes no order.
            let neighbours = [at.wrapping_sub(1), at + 1]
                .map(|other| before.leaves.get(other).map_or(0, |it| it.shared_depth(leaf)));
            let depth = nearest.depth.clamp(neighbours[0].max(neighbours[1]), leaf.loops.len());
            self.schedule().leaves[at].loops.insert(depth, Loop::new(id + at, name, 0.into()));
        }
        self.notes
            .push(format!("S{statement} runs at {name} = 0, and can now be shifted, fused and tiled with the others"));
        Ok(())
    }

    pub(super) fn rename(&mut self, target: &LoopRef, name: &str) -> Result<()> {
        let sites = self.sites(target)?;
        if C_KEYWORDS.split(' ').any(|keyword| keyword == name) || !name.is_ascii() {
            bail!("`{name}` cannot name a variable in C");
        }
        for site in &sites {
            if name != target.name && self.fresh_name(name, site.leaves.clone()) != name {
                bail!("`{name}` is already a parameter, an array, or a loop of this nest");
            }
            self.edit(site, |level| name.clone_into(&mut level.name));
        }
        self.note_applied(&sites);
        Ok(())
    }
}
