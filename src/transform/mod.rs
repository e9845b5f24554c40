//! The schedule commands. Each turns one plan into the next; none depends on the result being legal.

mod affine;
mod assume;
mod compute;
mod diamond;
mod flat;
mod fuse;
mod interchange;
mod matrix;
mod mode;
mod order;
mod partial;
mod predicate;
mod recompute;
mod repair;
mod retell;
mod select;
mod split;
mod storage;
mod temporaries;
mod tile;
mod untangle;
mod wavefront;

use std::rc::Rc;

pub use order::components;
pub use repair::repairs;
pub use retell::{Told, retell};
pub use select::reference;

use crate::base::diag::{Result, bail};
use crate::base::limits;
use crate::legality::Analysis;
use crate::model::{Mode, Schedule, Scop};
use crate::poly::budget;
use crate::script::{Command, FastMath};
use crate::storage::Layouts;
use order::Cycles;

/// Everything that the commands so far have decided.
#[derive(Clone)]
pub struct Plan {
    pub analysis: Rc<Analysis>,
    pub schedule: Schedule,
    pub fastmath: FastMath,
    /// The flags under which statements have been rewritten, and which must stay on.
    pub relies_on: FastMath,
    pub layouts: Layouts,
    /// The size of the host's vector registers, for `vectorize` without a width.
    pub vector_bits: u32,
}

/// A plan on its way through one command, with what there is to say about it.
pub struct Step {
    pub plan: Plan,
    pub notes: Vec<String>,
    /// What a saved script holds in place of the command, if that could give another result later.
    pub recorded: Option<Command>,
}

impl Plan {
    pub fn new(scop: Rc<Scop>, vector_bits: u32) -> Plan {
        let schedule = scop.original.clone();
        Plan {
            analysis: Analysis::new(scop),
            schedule,
            fastmath: FastMath::default(),
            relies_on: FastMath::default(),
            layouts: Layouts::default(),
            vector_bits,
        }
    }

    pub fn scop(&self) -> &Rc<Scop> {
        &self.analysis.scop
    }

    /// With the flat schedule that another tool has chosen.
    pub fn with_own_choice(&self, times: &str) -> Result<Step> {
        let mut step = Step { plan: self.clone(), notes: Vec::new(), recorded: None };
        budget("applying it", || step.raw_schedule(times).and_then(|()| step.settle_choice()))?;
        step.settle().map(|()| step)
    }

    /// Applies any command but `import` and `auto polly`, which need a file.
    pub fn apply(&self, command: &Command) -> Result<Step> {
        let mut step = Step { plan: self.clone(), notes: Vec::new(), recorded: None };
        use Command::{Auto, Diamond, Distribute, Fission, Vectorize, Wavefront};
        if matches!(command, Vectorize(_, None) | Distribute(_) | Fission(_) | Wavefront(_) | Diamond { .. } | Auto) {
            self.analysis.dependences()?;
        }
        budget("applying it", || step.apply(command))
            .and_then(|()| step.settle())
            .map_err(|error| error.context(command))?;
        Ok(step)
    }
}

impl Step {
    fn apply(&mut self, command: &Command) -> Result<()> {
        match command {
            Command::Interchange(a, b) => self.interchange(a, b),
            Command::Tile { loops, levels } => self.tile(loops, levels),
            Command::Permute(loops) => self.permute(loops),
            Command::Matrix { loops, rows } => self.matrix(loops, rows),
            Command::Wavefront(loops) => self.wavefront(loops),
            Command::Diamond { loops, size } => self.diamond(loops, *size),
            Command::Separate(target) => self.separate(target),
            Command::Reverse(target) => self.reverse(target),
            Command::Skew(a, b, factor) => self.skew(a, b, *factor),
            Command::Shift(target, offset) => self.shift(target, *offset),
            Command::Rename(target, name) => self.rename(target, name),
            Command::Fuse(a, b) => self.fuse(a, b.as_ref()),
            Command::Distribute(target) => self.distribute(target, Cycles::Split),
            Command::Fission(target) => self.distribute(target, Cycles::Keep),
            Command::Reorder(order) => self.reorder(order),
            Command::Vectorize(target, width) => self.vectorize(target, *width),
            Command::Unroll(target, factor) => self.set_mode(target, Mode::Unroll(*factor as u32)),
            Command::Jam(target, factor) => self.set_mode(target, Mode::Jam(*factor as u32)),
            Command::Parallelize(target) => self.set_mode(target, Mode::Parallel),
            Command::Peel(target, count) => self.peel(target, *count),
            Command::Split(target, at) => self.split(target, at),
            Command::Pack { array, at } => self.pack(array, at),
            Command::Transpose(array) => self.transpose(array),
            Command::Pad(array, count) => self.pad(array, *count),
            Command::Expand(array) => self.expand(array, false),
            Command::Privatize(array) => self.expand(array, true),
            Command::Contract(array) => self.contract(array),
            Command::Compute { array, at } => self.compute(array, at),
            Command::Partial { array, at } => self.partial(array, at),
            Command::Tail(target, width) => self.tail(target, *width),
            Command::Embed(statement, name) => self.embed(*statement, name),
            Command::Preload { access, statement } => self.preload(access, *statement),
            Command::Predicate(statement) => self.predicate(*statement),
            Command::Recompute(array) => self.recompute(array),
            Command::Assume(cond) => self.assume(cond),
            Command::Schedule(map) => self.raw_schedule(map),
            Command::Auto => self.auto(),
            Command::FastMath { flags, on } => {
                self.plan.fastmath = self.plan.fastmath.switched(*flags, *on);
                if let Some(flag) = self.plan.relies_on.names().into_iter().find(|flag| !self.plan.fastmath.has(flag)) {
                    bail!("`partial` has reordered a reduction, which needs {flag}");
                }
                self.notes.push(match self.plan.fastmath.names().join(", ") {
                    none if none.is_empty() => "floating-point results are bit-identical to the source's".to_owned(),
                    names => format!("floating-point results may now differ from the source's ({names})"),
                });
                Ok(())
            }
            Command::Import(_) | Command::AutoPolly => bail!("that needs a file, and there is none here"),
        }
    }

    /// Restores the tree's invariants and enforces the limits.
    fn settle(&mut self) -> Result<()> {
        let mut schedule = std::mem::take(&mut self.plan.schedule).renumbered();
        for site in schedule.sites() {
            let mut model = schedule.at(&site).clone();
            model.descending =
                schedule.leaves[site.leaves.clone()].iter().all(|leaf| leaf.loops[site.depth].descending);
            for leaf in &mut schedule.leaves[site.leaves] {
                let value = std::mem::take(&mut leaf.loops[site.depth].value);
                leaf.loops[site.depth] = crate::model::Loop { value, ..model.clone() };
            }
        }
        if schedule.leaves.len() > limits::STATEMENTS {
            bail!("that makes more than {} statements, which is the limit", limits::STATEMENTS);
        }
        for leaf in &schedule.leaves {
            let statement = leaf.statement;
            if leaf.loops.len() > limits::SCHEDULE_DEPTH {
                bail!("that puts S{statement} in more than {} loops, which is the limit", limits::SCHEDULE_DEPTH);
            }
            let lockstep = leaf.loops.iter().skip_while(|l| !l.mode.is_lockstep());
            if let (Some(outer), Some(packing)) =
                (lockstep.clone().next(), lockstep.clone().find(|l| !l.packed.is_empty()))
            {
                let array = &self.plan.scop().arrays[packing.packed[0]].name;
                bail!(
                    "{array} cannot be packed at {} while {} is {}: pack further out",
                    packing.name,
                    outer.name,
                    outer.mode.participle()
                );
            }
            let largest = |value: &crate::poly::Affine| (value.clone() - value.constant()).magnitude();
            if leaf.loops.iter().any(|l| largest(&l.value) > limits::COEFFICIENT) {
                bail!("that gives S{statement} a coefficient above {}, which is the limit", limits::COEFFICIENT);
            }
            let factor = |mode| if let Mode::Unroll(count) | Mode::Jam(count) = mode { i64::from(count) } else { 1 };
            if leaf.loops.iter().fold(1, |copies: i64, l| copies.saturating_mul(factor(l.mode)))
                > limits::UNROLLED_COPIES
            {
                bail!("that makes more than {} copies of S{statement}, which is the limit", limits::UNROLLED_COPIES);
            }
        }
        self.plan.schedule = schedule;
        Ok(())
    }
}
