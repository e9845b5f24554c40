//! From an input and a script to everything that is derived from them, computed on demand.

mod artefact;
mod info;
mod polly;
mod state;
mod threads;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use artefact::What;
pub use polly::export_again;
pub use state::State;

use crate::base::diag::{Diagnostic, Result};
use crate::base::files;
use crate::base::input::Input;
use crate::cost::{Estimate, Processor, Profiler, estimate};
use crate::emit::llvm::host_vector_bits;
use crate::exchange::described::Source;
use crate::exchange::{self, Opened};
use crate::legality::{Analysis, Verdict};
use crate::model::{Scop, Storage};
use crate::polly::Via;
use crate::poly::budget_of;
use crate::script::{Command, FastMath, suggest};
use crate::transform::{Plan, Step, repairs};

/// How many states are remembered, beside those that they were reached through.
const STATES_KEPT: usize = 48;
/// The processor time that all the guesses at a repair share.
const REPAIR_SECONDS: f64 = 4.0;
/// The value of a parameter for which neither the user nor the input gives one.
const FALLBACK_SIZE: i64 = 200;

pub struct Session {
    input: Input,
    opened: Opened,
    via: Option<Via>,
    root: Rc<State>,
    /// Most recently used first.
    states: RefCell<VecDeque<Rc<State>>>,
}

/// The source's order, with the vectors and the freedom in arithmetic that the input's build has.
pub fn starting_plan(scop: Rc<Scop>, input: &Input) -> Plan {
    let Some(machine) = &input.machine else { return Plan::new(scop, host_vector_bits()) };
    let granted = machine.fastmath.iter().filter_map(|name| FastMath::named(name));
    let fastmath = granted.fold(FastMath::default(), |all, flag| all.switched(flag, true));
    let lifts_errno = !machine.math_errno && fastmath.keeps_errno();
    Plan { fastmath: fastmath.switched(FastMath::NO_ERRNO, lifts_errno), ..Plan::new(scop, machine.vector_bits) }
}

/// What `-p` can give a value: the parameters and the scalars from outside, or only those of floating point.
fn settable(scop: &Scop, only_floats: bool) -> Vec<String> {
    let scalars = scop.arrays.iter().filter(|it| it.dims.is_empty() && it.storage == Storage::External);
    let scalars = scalars.filter(|it| !only_floats || it.element.is_float()).map(|it| it.name.clone());
    scop.params.iter().filter(|_| !only_floats).map(|param| param.name.clone()).chain(scalars).collect()
}

impl Session {
    pub fn takes_a_value(&self, name: &str) -> bool {
        settable(&self.opened.scop, false).iter().any(|known| known == name)
    }
    pub fn open(input: &Input) -> Result<Session> {
        let (name, bytes) = exchange::load(input)?;
        if crate::polly::is_ir(&name, &bytes) {
            let (opened, via) = crate::polly::open_ir(input, &name, &bytes)?;
            return Ok(Session { via: Some(via), ..Session::of(input, opened)? });
        }
        let text = files::text(&bytes);
        let source = Source { name: &name, text: &text };
        if input.via_polly && exchange::is_c(source)? {
            let (opened, via) = crate::polly::open(input, source)?;
            return Ok(Session { via: Some(via), ..Session::of(input, opened)? });
        }
        Session::of(input, exchange::open_bytes(input, &name, &bytes)?)
    }

    pub fn of(input: &Input, opened: Opened) -> Result<Session> {
        let (names, floats) = (settable(&opened.scop, false), settable(&opened.scop, true));
        if let Some((unknown, _)) = input.params.iter().find(|(name, _)| !names.contains(name)) {
            let error = Diagnostic::new(format!("-p {unknown}: the region has no such parameter"));
            return Err(error.note(suggest(unknown, "parameters", &names)));
        }
        if let Some((name, value)) = input.values.iter().find(|(name, _)| !floats.contains(name)) {
            let why = if names.contains(name) {
                format!("`{value}` is not a whole number that fits in 64 bits")
            } else {
                "the region has no such parameter".to_owned()
            };
            return Err(Diagnostic::new(format!("-p {name}: {why}")));
        }
        let mut plan = starting_plan(opened.scop.clone(), input);
        if let Some(start) = &opened.start {
            plan.schedule = start.clone();
        }
        let root = Rc::new(State::root(plan, opened.no_code.clone()));
        Ok(Session { input: input.clone(), opened, via: None, root, states: RefCell::default() })
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    pub fn opened(&self) -> &Opened {
        &self.opened
    }

    /// The processor that the input's build is for. Its caches are this machine's, unless it cannot run here.
    pub fn processor(&self) -> Processor {
        let bits = self.root.plan().vector_bits;
        match self.input.machine.as_ref().filter(|_| self.require_host().is_err()) {
            Some(machine) => Processor::typical(bits, !machine.triple.starts_with("x86")),
            None => Processor::host(bits),
        }
    }

    pub fn estimate(&self, state: &State, sizes: &[i64]) -> Result<Estimate> {
        let bodies = crate::poly::budget("estimating", || Profiler::new(sizes).bodies(state.plan()))?;
        Ok(estimate(&bodies, &self.processor()))
    }

    /// Fails if the input's build is for a processor whose code this one cannot run.
    pub fn require_host(&self) -> Result<()> {
        let other = match &self.input.machine {
            Some(machine) if machine.foreign_triple().is_some() => machine.triple.clone(),
            Some(machine) if machine.vector_bits > host_vector_bits() => format!("{}-bit vectors", machine.vector_bits),
            _ => return Ok(()),
        };
        let error = Diagnostic::new(format!("the flags are for {other}, which this machine cannot run"));
        Err(error.note("leave out --target, -march and the like to run the region here"))
    }

    /// The files that `state` rests on: the input, its headers, and what the steps import.
    pub fn files(&self, state: &State) -> Vec<PathBuf> {
        let input = Some(PathBuf::from(&self.input.name)).filter(|path| path.is_file());
        let imported: Vec<PathBuf> = state.script().iter().filter_map(Command::imported).collect();
        input.into_iter().chain(self.opened.headers.iter().cloned()).chain(imported).collect()
    }

    /// A value for each parameter: from `-p`, or else what the input suggests.
    pub fn sizes(&self) -> Vec<i64> {
        let value = |param: &crate::model::Param| {
            let given = self.input.params.iter().rev().find(|(name, _)| *name == param.name);
            given.map(|(_, value)| *value).or(param.default).unwrap_or(FALLBACK_SIZE)
        };
        self.opened.scop.consistent(self.opened.scop.params.iter().map(value).collect())
    }

    /// The state after `script`. Prefixes that were seen lately are not computed again.
    pub fn state(&self, script: &[Command]) -> Result<Rc<State>> {
        let known = |state: &Rc<State>| state.shared_with(script).clone();
        let longest = self.states.borrow().iter().map(known).min_by_key(|state| script.len() - state.length());
        let mut state = longest.unwrap_or_else(|| self.root.clone());
        for command in &script[state.length()..] {
            state = Rc::new(State::after(&state, command, self.apply(state.plan(), command)?));
        }
        let mut states = self.states.borrow_mut();
        states.retain(|known| !Rc::ptr_eq(known, &state));
        states.push_front(state.clone());
        states.truncate(STATES_KEPT);
        Ok(state)
    }

    fn apply(&self, plan: &Plan, command: &Command) -> Result<Step> {
        if let (Command::Assume(_), None) = (command, self.opened.region()) {
            return Err(Diagnostic::new("only a source file has loops to fall back on").context(command));
        }
        if *command == Command::AutoPolly {
            let times = crate::polly::own_choice(&self.input, &self.opened, self.via.as_ref());
            return plan.with_own_choice(&times.map_err(|error| error.context(command))?);
        }
        let Command::Import(file) = command else { return plan.apply(command) };
        let source = Source { name: file, text: &files::read_text(Path::new(file))? };
        let imported = match exchange::pollys_export(&self.opened, source)? {
            Some(export) => crate::polly::import(plan.scop(), &export)?,
            None => match exchange::import(&self.opened, plan.scop(), source) {
                Ok(imported) => imported,
                Err(error) => return self.replayed(source).ok_or(error),
            },
        };
        if let Some(step) = imported.scop.departure.as_ref().and_then(|_| self.replayed(source)) {
            return Ok(step);
        }
        let plan =
            Plan { analysis: Analysis::new(Rc::new(imported.scop)), schedule: imported.schedule, ..plan.clone() };
        Ok(Step { plan, notes: imported.notes, recorded: None })
    }

    /// A file of ours may have statements and storage that its script added. That script stands for it, if it gives the same file.
    fn replayed(&self, file: Source) -> Option<Step> {
        let (script, statements) = exchange::recorded_script(file.text)?;
        let script = Some(script).filter(|script| script.iter().all(|command| command.imported().is_none()))?;
        let state = self.state(&script).ok()?;
        let again = self.artefact(&state, What::Jscop, &Default::default()).ok()?;
        let notes = vec![format!("took the steps that {} records", file.name)];
        let step = Step { plan: state.plan().clone(), notes, recorded: None };
        (exchange::recorded_script(&files::text(&again.bytes))?.1 == statements).then_some(step)
    }

    /// A script that does what the illegal `script` does and is checked to be legal.
    pub fn repair(&self, script: &[Command]) -> Result<Option<Vec<Command>>> {
        let last = self.state(script)?;
        let mut suspects = Vec::new();
        let mut state = &last;
        while let (Verdict::Illegal(_), Some(parent)) = (&state.judgement().verdict, state.parent()) {
            suspects.push((state.clone(), parent.clone()));
            state = parent;
        }
        // The step that broke the schedule is the likeliest place, then the latest.
        if !suspects.is_empty() {
            suspects.rotate_right(1);
        }
        let search = || {
            for (state, parent) in suspects.iter().take(2) {
                let at = parent.length();
                for replacement in repairs(parent.plan(), &script[at], state.judgement().violations()) {
                    let rest = [&replacement, &script[at + 1..]].concat();
                    let plan = rest.iter().try_fold(parent.plan().clone(), |plan, command| {
                        self.apply(&plan, command).map(|step| step.plan)
                    });
                    if plan.is_ok_and(|plan| plan.analysis.is_legal(&plan.schedule, plan.fastmath)) {
                        return Ok(Some([&script[..at], &rest].concat()));
                    }
                }
            }
            Ok(None)
        };
        budget_of("looking for a repair", REPAIR_SECONDS, search)
    }
}
