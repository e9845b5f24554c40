//! A script in the making, with the plan that it gives.

use std::ops::Range;

use crate::model::{Leaf, Site};
use crate::poly::budget_of;
use crate::script::{Command, LoopRef};
use crate::transform::{Plan, repairs};

/// The most that isl may spend on one question about one candidate.
pub const PATIENCE_SECONDS: f64 = 1.5;

#[derive(Clone)]
pub struct Draft {
    pub plan: Plan,
    pub commands: Vec<Command>,
}

impl Draft {
    pub fn new(plan: &Plan) -> Draft {
        Draft { plan: plan.clone(), commands: Vec::new() }
    }

    /// None if the command does not apply. The result may be illegal.
    pub fn then(&self, command: Command) -> Option<Draft> {
        let step = budget_of("tuning", PATIENCE_SECONDS, || self.plan.apply(&command)).ok()?;
        Some(Draft { plan: step.plan, commands: [self.commands.as_slice(), &[command]].concat() })
    }

    pub fn then_all(&self, commands: &[Command]) -> Option<Draft> {
        commands.iter().try_fold(self.clone(), |draft, command| draft.then(command.clone()))
    }

    pub fn legal(self) -> Option<Draft> {
        let judged = budget_of("tuning", PATIENCE_SECONDS, || {
            Ok(self.plan.analysis.is_legal(&self.plan.schedule, self.plan.fastmath))
        });
        (judged == Ok(true)).then_some(self)
    }

    /// With the command if that is legal, and otherwise as it is.
    pub fn and_maybe(self, command: Command) -> Draft {
        self.then(command).and_then(Draft::legal).unwrap_or(self)
    }

    /// With the command, or else with the first repair of it that is legal and that `accepts`.
    pub fn repaired(&self, command: Command, accepts: fn(&Command) -> bool) -> Option<Draft> {
        self.then(command.clone())?.legal().or_else(|| {
            let guesses = budget_of("tuning", PATIENCE_SECONDS, || Ok(repairs(&self.plan, &command, &[]))).ok()?;
            guesses.iter().filter(|guess| guess.iter().all(accepts)).find_map(|guess| self.then_all(guess)?.legal())
        })
    }

    /// The first of the statement's deepest pieces.
    pub fn leaf(&self, statement: usize) -> &Leaf {
        let leaves = &self.plan.schedule.leaves;
        leaves
            .iter()
            .rev()
            .filter(|leaf| leaf.statement == statement)
            .max_by_key(|leaf| leaf.loops.len())
            .unwrap_or(&leaves[0])
    }

    pub fn names(&self, statement: usize) -> Vec<String> {
        self.leaf(statement).loops.iter().map(|level| level.name.clone()).collect()
    }

    pub fn statements(&self, leaves: Range<usize>) -> Vec<usize> {
        let mut statements: Vec<usize> = self.plan.schedule.leaves[leaves].iter().map(|leaf| leaf.statement).collect();
        statements.sort_unstable();
        statements.dedup();
        statements
    }

    /// The statements of each top-level nest that has some of `among`.
    pub fn nests(&self, among: &[usize]) -> Vec<Vec<usize>> {
        let mut nests: Vec<Vec<usize>> = Vec::new();
        for node in self.plan.schedule.tree() {
            let statements = self.statements(node.leaves());
            match nests.iter_mut().find(|nest| nest.iter().any(|statement| statements.contains(statement))) {
                Some(nest) => nest.extend(statements),
                None if statements.iter().any(|statement| among.contains(statement)) => nests.push(statements),
                None => {}
            }
        }
        nests
    }

    /// The loops around only statements of `among`.
    pub fn sites(&self, among: &[usize]) -> Vec<Site> {
        let inside =
            |site: &Site| self.statements(site.leaves.clone()).iter().all(|statement| among.contains(statement));
        self.plan.schedule.sites().into_iter().filter(inside).collect()
    }

    pub fn tiled(&self, statement: usize, sizes: &[(&str, i64)]) -> Option<Draft> {
        self.then(tile(statement, sizes))
    }

    /// Interchanges the named loops among their own places until they stand in this order.
    pub fn arranged(&self, statement: usize, order: &[&str]) -> Option<Draft> {
        let mut draft = self.clone();
        for (at, wanted) in order.iter().enumerate().rev() {
            let names = draft.names(statement);
            let present = names.iter().filter(|name| order.contains(&name.as_str())).nth(at)?;
            if present != wanted {
                draft = draft.then(Command::Interchange(of(statement, wanted), of(statement, present)))?;
            }
        }
        Some(draft)
    }
}

pub fn of(statement: usize, name: &str) -> LoopRef {
    LoopRef::new(Some(statement), name)
}

pub fn tile(statement: usize, sizes: &[(&str, i64)]) -> Command {
    let loops = sizes.iter().map(|(name, _)| of(statement, name)).collect();
    Command::Tile { loops, levels: vec![sizes.iter().map(|(_, size)| *size).collect()] }
}
