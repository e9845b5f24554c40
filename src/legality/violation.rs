//! A broken dependence as two concrete instances, and what the schedule does to them.

use super::check::{Breach, Cause};
use crate::base::diag::Result;
use crate::deps::{DependenceKind, Instance, Witness};
use crate::model::{AccessKind, Mode, Schedule, Scop};
use crate::poly::Var;

#[derive(Clone, Debug)]
pub struct Violation {
    pub witness: Witness,
    /// The loop to blame; none if it is the order of statements.
    pub loop_id: Option<usize>,
    /// What the schedule does to the pair, such as "loop i now runs the read at i=1 and the write at i=2".
    pub consequence: String,
}

impl Violation {
    pub(super) fn of(scop: &Scop, schedule: &Schedule, breach: &Breach) -> Result<Violation> {
        let witness = Witness::of(scop, &breach.dependence, &breach.pairs)?;
        let (source, sink) = match witness.kind {
            DependenceKind::Flow => (noun(AccessKind::Write), noun(AccessKind::Read)),
            DependenceKind::Anti => (noun(AccessKind::Read), noun(AccessKind::Write)),
            DependenceKind::Output => ("the first write", "the second write"),
        };
        let (a, b) = (&schedule.leaves[breach.leaves.0], &schedule.leaves[breach.leaves.1]);
        let (Cause::Reversed(id) | Cause::Parallel(id) | Cause::Lockstep(id)) = breach.cause else {
            let consequence = format!("S{} now comes before S{}", b.statement, a.statement);
            return Ok(Violation { witness, loop_id: None, consequence });
        };
        let depth = a.loops.iter().position(|l| l.id == id).unwrap_or_default();
        let (level, name) = (&a.loops[depth], &a.loops[depth].name);
        let counter = |leaf: &crate::model::Leaf, instance: &Instance| {
            leaf.loops[depth].counter().evaluate(&|var| match var {
                Var::Iter(at) => instance.point[at],
                Var::Param(at) => witness.params[at],
                Var::Loop(_) | Var::Lane => 0,
            })
        };
        let (from, to) = (counter(a, &witness.source), counter(b, &witness.sink));
        let direction = if level.descending { " counts down and" } else { "" };
        let consequence = match (breach.cause, level.mode) {
            (Cause::Reversed(_), _) => {
                format!("loop {name}{direction} now runs {sink} at {name}={to}, before {source} at {name}={from}")
            }
            (_, Mode::Vector(width)) => {
                format!("{width} lanes run {name}={from} and {name}={to} together, so {sink} can come first")
            }
            (_, Mode::Jam(_)) => format!("jamming interleaves {name}={from} and {name}={to}, so {sink} can come first"),
            _ => format!("{name}={from} and {name}={to} can run at the same time on different threads"),
        };
        Ok(Violation { witness, loop_id: Some(id), consequence })
    }

    /// Three lines: the dependence, the two instances, and what the schedule does to them.
    pub fn explanation(&self, scop: &Scop) -> [String; 3] {
        [
            format!("breaks {}:", self.witness.headline(scop)),
            format!("{},", self.witness.sentence(scop)),
            format!("but {}.", self.consequence),
        ]
    }
}

fn noun(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read => "the read",
        AccessKind::Write => "the write",
    }
}
