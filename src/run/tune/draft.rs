//! A script in the making, with the plan that it gives.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::model::{Access, AccessKind, Leaf, Mode, Site};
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

    /// Which loops run in lanes and which are jammed.
    pub fn kind(&self) -> BTreeSet<(usize, String, bool)> {
        let loops =
            self.plan.schedule.leaves.iter().flat_map(|leaf| leaf.loops.iter().map(|level| (leaf.statement, level)));
        let lockstep = loops.filter(|(_, level)| level.mode.is_lockstep());
        lockstep.map(|(statement, level)| (statement, level.name.clone(), matches!(level.mode, Mode::Jam(_)))).collect()
    }

    /// `statements`, and those that have been added since `start`.
    pub fn with_added(&self, start: &Draft, statements: &[usize]) -> Vec<usize> {
        let added = start.plan.scop().statements.len()..self.plan.scop().statements.len();
        statements.iter().copied().chain(added).collect()
    }

    /// The arrays through which `statements` pass values on to other arrays, in the order in which they are written.
    pub fn temporaries(&self, statements: &[usize]) -> Vec<String> {
        let scop = self.plan.scop();
        let of = |statement: &usize, kind: AccessKind| {
            let accesses = scop.statements[*statement].accesses.iter();
            accesses.filter(move |access| access.kind == kind).map(|access: &Access| access.array)
        };
        let mut names = Vec::new();
        for array in statements.iter().flat_map(|statement| of(statement, AccessKind::Write)) {
            let consumes = |it: &usize| {
                of(it, AccessKind::Read).any(|read| read == array) && of(it, AccessKind::Write).all(|own| own != array)
            };
            let own = &scop.arrays[array];
            if !own.dims.is_empty() && statements.iter().any(consumes) && !names.contains(&own.name) {
                names.push(own.name.clone());
            }
        }
        names
    }

    /// Whether its last command has spared an array that `before` fills, or has found one that nobody reads later.
    pub fn drops_more_than(&self, before: &Draft) -> bool {
        let name = match self.commands.last() {
            Some(Command::Contract(array) | Command::Compute { array, .. } | Command::Recompute(array)) => array,
            _ => return false,
        };
        self.plan.layouts.abandoned.len() > before.plan.layouts.abandoned.len()
            || self.plan.scop().arrays.iter().any(|array| array.name == *name && !array.live_out)
    }

    /// The commands as a person would write them: a statement is named only where that matters.
    pub fn tidied(&self, commands: &[Command]) -> Vec<Command> {
        let step = |draft: Draft, command: &Command| {
            let exact = draft.then(command.clone())?;
            let same = |other: &Draft| {
                let (ours, theirs) = (&exact.plan.schedule.leaves, &other.plan.schedule.leaves);
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(a, b)| (a.statement, &a.loops) == (b.statement, &b.loops))
            };
            let plain = Some(unqualified(command)).filter(|plain| plain != command);
            Some(plain.and_then(|plain| draft.then(plain)).filter(same).unwrap_or(exact))
        };
        commands.iter().try_fold(self.clone(), step).map_or(commands.to_vec(), |draft| draft.commands)
    }
}

fn unqualified(command: &Command) -> Command {
    use Command::*;
    let mut command = command.clone();
    let targets: Vec<&mut LoopRef> = match &mut command {
        Interchange(a, b) | Skew(a, b, _) => vec![a, b],
        Tile { loops, .. } | Permute(loops) | Wavefront(loops) => loops.iter_mut().collect(),
        Vectorize(a, _) | Jam(a, _) | Unroll(a, _) | Tail(a, _) | Parallelize(a) | Separate(a) => vec![a],
        Distribute(a) | Fission(a) | Peel(a, _) | Split(a, _) | Pack { at: a, .. } => vec![a],
        _ => Vec::new(),
    };
    targets.into_iter().for_each(|target| target.statement = None);
    command
}

pub fn of(statement: usize, name: &str) -> LoopRef {
    LoopRef::new(Some(statement), name)
}
