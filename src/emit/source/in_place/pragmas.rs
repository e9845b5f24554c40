//! What tells a compiler that a loop runs in lanes or on threads.
//!
//! A loop in lanes is written as a plain loop, which each compiler vectorizes at the width of its own machine.

use std::collections::{BTreeMap, BTreeSet};

use super::scalars::holder;
use crate::emit::source::Order;
use crate::emit::source::lanes::LoopInLanes;
use crate::front::site::directives::LoopPragma;
use crate::front::source::words;
use crate::front::syntax::{Label, Origin, Part, StmtKind, VariableId};
use crate::model::{Loop, Mode, Reduction};

/// A loop of the schedule as the source's text.
pub struct Marked<'a> {
    pub level: &'a Loop,
    /// What it runs.
    pub parts: Vec<Part<'a>>,
    /// The variables from outside that it writes, each with whether every trip has a value of its own.
    pub written: Vec<(VariableId, bool)>,
    /// Its header has the form that OpenMP asks for.
    pub is_canonical: bool,
    /// Those of the source that it has.
    pub own: Vec<&'a LoopPragma>,
}

pub enum Mark {
    None,
    /// Lines in front of the loop.
    Lines(Vec<String>),
    /// The loop's `omp parallel for` gets this text.
    Threads(String),
}

impl Order<'_> {
    /// None if the source's text of the loop will not do.
    pub(super) fn mark(&self, marked: &Marked) -> Option<Mark> {
        let threads = marked.own.iter().find(|pragma| pragma.threads.is_some());
        match (marked.level.mode, threads) {
            (Mode::Serial, _) => Some(Mark::None),
            (Mode::Parallel, Some(pragma)) => {
                let listed: BTreeSet<&str> = words(pragma.text.as_bytes()).collect();
                let private = self.private(marked, &|name| listed.contains(name))?;
                Some(if private.is_empty() { Mark::None } else { Mark::Threads(pragma.text.clone() + &private) })
            }
            (Mode::Parallel, None) => {
                let mut statements =
                    self.statements_in(marked.level).into_iter().map(|at| &self.plan.scop().statements[at]);
                let keeps_errno = self.plan.fastmath.any() || statements.all(|it| it.body.calls().is_empty());
                let is_alone =
                    marked.own.is_empty() && self.region.model.draft.pragmas.iter().all(|it| it.threads.is_none());
                let pragma = format!("#pragma omp parallel for{}", self.private(marked, &|_| false)?);
                let lines = if self.has_threads() {
                    vec![pragma]
                } else {
                    vec!["#ifdef _OPENMP".into(), pragma, "#endif".into()]
                };
                (keeps_errno && is_alone && marked.is_canonical).then_some(Mark::Lines(lines))
            }
            (Mode::Vector(_), _) => self.in_lanes(marked, threads.copied()),
            (Mode::Unroll(_) | Mode::Jam(_), _) => None,
        }
    }

    fn has_threads(&self) -> bool {
        self.region.flags.iter().any(|flag| flag == "-fopenmp" || flag.starts_with("-fopenmp="))
    }

    /// The clause for what each trip needs its own copy of, beside what `is_listed`.
    fn private(&self, marked: &Marked, is_listed: &dyn Fn(&str) -> bool) -> Option<String> {
        let program = &*self.region.program;
        let mut names = BTreeSet::new();
        for (id, is_scratch) in &marked.written {
            let name = program.text(holder(program, *id));
            if !is_listed(name) {
                names.insert(Some(name).filter(|_| *is_scratch)?);
            }
        }
        Some(if names.is_empty() { String::new() } else { format!(" private({})", Vec::from_iter(names).join(", ")) })
    }

    fn in_lanes(&self, marked: &Marked, threads: Option<&LoopPragma>) -> Option<Mark> {
        let (program, lanes) = (&*self.region.program, LoopInLanes::of(self, marked.level.id)?);
        let jumps = |part: &Part| {
            use StmtKind::{Break, Goto, Labelled, Return, Switch};
            matches!(
                part.stmt().map(|it| &it.kind),
                Some(Break | Goto(_) | Return(_) | Switch { .. } | Labelled(Label::Name(_), _))
            )
        };
        if marked.parts.iter().any(jumps) || lanes.is_beyond_compilers {
            return None;
        }
        let simd = || {
            let mut clauses = lanes.safe_width.map(|width| format!(" safelen({width})")).unwrap_or_default();
            let listed: BTreeSet<&str> = threads.iter().flat_map(|it| words(it.text.as_bytes())).collect();
            let (mut reduced, mut by_symbol) = (Vec::new(), BTreeMap::<&str, Vec<&str>>::new());
            for (array, operation) in &lanes.reductions {
                let own = &program.variables[self.region.model.arrays.get(*array)?.variable()?];
                let is_plain =
                    own.is_scalar() && own.is_private() && own.text.is_none() && matches!(own.origin, Origin::Source);
                reduced.push(Some(own.name.as_str()).filter(|_| is_plain)?);
                if !listed.contains(&*own.name) {
                    by_symbol.entry(symbol(*operation)).or_default().push(&own.name);
                }
            }
            clauses
                .extend(by_symbol.iter().map(|(symbol, names)| format!(" reduction({symbol}:{})", names.join(", "))));
            clauses += &self.private(marked, &|name| reduced.contains(&name) || listed.contains(name))?;
            match (threads, marked.own.len()) {
                _ if !self.settings.has_openmp || !lanes.is_independent || !marked.is_canonical => None,
                (_, 0) => Some(Mark::Lines(vec![format!("#pragma omp simd{clauses}")])),
                _ if marked.own.iter().any(|it| words(it.text.as_bytes()).any(|word| word == "simd")) => {
                    Some(Mark::None)
                }
                (Some(pragma), 1) => Some(Mark::Threads(pragma.text.replacen("for", "for simd", 1) + &clauses)),
                _ => None,
            }
        };
        simd().or((!lanes.reorders_floats).then_some(Mark::None))
    }
}

fn symbol(operation: Reduction) -> &'static str {
    match operation {
        Reduction::Sum => "+",
        Reduction::Product => "*",
        Reduction::Min => "min",
        Reduction::Max => "max",
        Reduction::BitAnd => "&",
        Reduction::BitOr => "|",
        Reduction::BitXor => "^",
    }
}
