//! One random program under many scripts.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;

use super::batch::{BackEnd, Batch, Build, Symptom};
use super::enumerate::{self, Confirmed};
use super::program::{Flavour, Program};
use super::scripts;
use crate::base::diag::{Diagnostic, Result, Severity};
use crate::base::input::Input;
use crate::exchange;
use crate::explore::{Session, State};
use crate::legality::Verdict;
use crate::script::{Command, one_line, parse_script, script_text};

const LONGEST_SCRIPT: usize = 6;
/// One legal schedule in this many goes through `emit obj`.
const OPTIMISED_EVERY: usize = 6;

/// Shrinking keeps to one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Reading,
    Command,
    Verdict,
    Generation,
    Build,
    Code(BackEnd, Symptom),
    Undo,
    Panic,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub fault: Fault,
    pub script: Vec<Command>,
    pub build: Build,
    pub details: String,
}

/// Why a pair is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unchecked {
    Limit,
    Directive,
    FallsBack,
    NotTraced,
}

/// How often a command was drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    pub applied: usize,
    pub refused: usize,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub programs: usize,
    /// Programs with irregular inductions or directives that the reader refuses.
    pub refused: usize,
    /// Pairs whose code ran, from both back ends, and was compared with the source.
    pub legal: usize,
    /// Pairs whose every counter-example was checked against the trace.
    pub illegal: usize,
    pub unchecked: BTreeMap<Unchecked, usize>,
    pub commands: BTreeMap<String, Uses>,
}

pub struct Trial<'a> {
    program: &'a Program,
    session: Session,
    batch: Batch<'a>,
    folder: &'a Path,
    pub tally: Tally,
    pub findings: Vec<Finding>,
    /// Each script with its snapshot.
    pub seen: Vec<(Vec<Command>, String)>,
    built: Vec<(Vec<Command>, Build)>,
    /// The script to blame for a panic.
    latest: Vec<Command>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` ({:?}): {:?}: {}", one_line(&self.script), self.build, self.fault, self.details)
    }
}

impl Tally {
    pub fn pairs(&self) -> usize {
        self.legal + self.illegal
    }

    pub fn all_unchecked(&self) -> usize {
        self.unchecked.values().sum()
    }

    fn leave_out(&mut self, why: Unchecked) {
        *self.unchecked.entry(why).or_default() += 1;
    }

    pub fn add(&mut self, other: Tally) {
        self.programs += other.programs;
        self.refused += other.refused;
        self.legal += other.legal;
        self.illegal += other.illegal;
        other.unchecked.into_iter().for_each(|(why, count)| *self.unchecked.entry(why).or_default() += count);
        for (name, uses) in other.commands {
            let total = self.commands.entry(name).or_default();
            *total = Uses { applied: total.applied + uses.applied, refused: total.refused + uses.refused };
        }
    }
}

pub fn open(program: &Program) -> Result<Session> {
    let input = Input::named("random.c");
    Session::of(&input, exchange::open_bytes(&input, "random.c", program.text.as_bytes())?)
}

/// All that a user can see of a state, but for the code, which only a legal one is asked for.
pub fn snapshot(state: &State) -> String {
    let judgement = state.judgement();
    let listing = judgement.is_legal().then(|| state.listing().map(|listing| listing.text()));
    let witnesses: Vec<_> =
        judgement.violations().iter().map(|violation| violation.explanation(state.scop())).collect();
    let loops: Vec<_> = state.schedule().leaves.iter().map(|leaf| (leaf.statement, &leaf.loops)).collect();
    format!("{loops:?}\n{witnesses:?}\n{:?}\n{listing:?}", state.fastmath())
}

/// Opens the program, lets `work` try scripts on it, and runs the code of the legal ones.
pub fn try_out(program: &Program, folder: &Path, work: impl FnOnce(&mut Trial)) -> (Tally, Vec<Finding>) {
    let alone = |fault, details| vec![Finding { fault, script: Vec::new(), build: Build::Sanitized, details }];
    let may_be_refused = matches!(program.flavour(), Flavour::Inductions | Flavour::Directives);
    let session = match catch_unwind(AssertUnwindSafe(|| open(program))) {
        Ok(Ok(session)) => session,
        Ok(Err(error)) if error.severity == Severity::OverBudget || may_be_refused && error.place.is_some() => {
            return (Tally { refused: 1, ..Tally::default() }, Vec::new());
        }
        Ok(Err(error)) => return (Tally::default(), alone(Fault::Reading, error.to_string())),
        Err(_) => return (Tally::default(), alone(Fault::Panic, "while reading".to_owned())),
    };
    let mut trial = Trial {
        program,
        session,
        batch: Batch::new(program, folder),
        folder,
        tally: Tally { programs: 1, ..Tally::default() },
        findings: Vec::new(),
        seen: Vec::new(),
        built: Vec::new(),
        latest: Vec::new(),
    };
    if catch_unwind(AssertUnwindSafe(|| work(&mut trial))).is_err() {
        trial.report(Fault::Panic, &trial.latest.clone(), "");
    }
    trial.run();
    (trial.tally, trial.findings)
}

impl Trial<'_> {
    fn report(&mut self, fault: Fault, script: &[Command], details: impl fmt::Display) {
        let build = self.built.iter().find(|(built, _)| built == script).map_or(Build::Sanitized, |(_, build)| *build);
        self.findings.push(Finding { fault, script: script.to_vec(), build, details: details.to_string() });
    }

    /// Grows up to `count` scripts a command at a time, mostly from legal ones, as a user who explores does.
    pub fn explore(&mut self, rng: &mut Rng, count: usize) {
        self.judge(&[], Build::Optimised);
        for _ in 0..10 * count {
            let (any, legal) = (self.seen.iter().map(|(it, _)| it), self.built.iter().map(|(it, _)| it));
            let start = if rng.u8(..5) == 0 { rng.choice(any) } else { rng.choice(legal) };
            let Some(start) = start.filter(|start| start.len() < LONGEST_SCRIPT).cloned() else { continue };
            self.latest.clone_from(&start);
            let drawn = self.session.state(&start).and_then(|state| {
                let text = scripts::command(rng, &self.session, &state, self.folder, self.program.flavour())?;
                parse_script("script", &text.unwrap_or_default())
            });
            let script = match drawn {
                Ok(command) => [start, command].concat(),
                Err(error) => {
                    self.fails(Fault::Command, &start, &error);
                    continue;
                }
            };
            if self.seen.iter().all(|(seen, _)| *seen != script) {
                let is_turn = self.built.len().is_multiple_of(OPTIMISED_EVERY);
                self.judge(&script, if is_turn { Build::Optimised } else { Build::Sanitized });
            }
            // A program on which isl is slow would take the time of many others.
            if self.seen.len() == count
                || self.tally.unchecked.contains_key(&Unchecked::Limit)
                || self.findings.len() > 3
            {
                break;
            }
        }
        if let Some((script, _)) = rng.choice(&self.seen).cloned() {
            self.undo(&script);
        }
    }

    /// A step may be refused for the sake of a directive, but never with isl's words.
    fn fails(&mut self, fault: Fault, script: &[Command], error: &Diagnostic) {
        match error.severity {
            Severity::OverBudget => self.tally.leave_out(Unchecked::Limit),
            _ if self.program.flavour() == Flavour::Directives && !is_internal(error) => {
                self.tally.leave_out(Unchecked::Directive)
            }
            _ => self.report(fault, script, error),
        }
    }

    fn apply(&mut self, script: &[Command]) -> Option<std::rc::Rc<State>> {
        let outcome = self.session.state(script);
        if let Some((last, before)) = script.split_last() {
            let uses = self.tally.commands.entry(scripts::name(last)).or_default();
            *(if outcome.is_ok() { &mut uses.applied } else { &mut uses.refused }) += 1;
            if let Err(error) = &outcome
                && let Ok(before) = self.session.state(before)
                && (is_internal(error) || scripts::must_apply(last, &before))
            {
                self.fails(Fault::Command, script, error);
            }
        }
        outcome.ok()
    }

    pub fn judge(&mut self, script: &[Command], build: Build) {
        self.latest = script.to_vec();
        let Some(state) = self.apply(script) else { return };
        let is_source = !script.iter().any(Command::rewrites_statements);
        match &state.judgement().verdict {
            Verdict::Legal => match self.batch.add(&self.session, &state, build) {
                Ok(()) => self.built.push((script.to_vec(), build)),
                Err(error) => return self.fails(Fault::Generation, script, &error),
            },
            Verdict::Illegal(violations) if is_source => {
                let mut all = Confirmed::Yes;
                for witness in violations.iter().map(|violation| &violation.witness) {
                    match enumerate::confirm(self.program, state.scop(), state.schedule(), witness) {
                        Ok(Confirmed::Yes) => {}
                        Ok(Confirmed::NotTraced) => all = Confirmed::NotTraced,
                        Err(fault) => return self.report(Fault::Verdict, script, format!("{fault}: {witness:?}")),
                    }
                }
                match all {
                    Confirmed::Yes => self.tally.illegal += 1,
                    Confirmed::NotTraced => self.tally.leave_out(Unchecked::NotTraced),
                }
            }
            Verdict::Unknown(reason) if !reason.contains("limit") => {
                return self.fails(Fault::Verdict, script, &Diagnostic::new(reason));
            }
            Verdict::Unknown(_) => return self.tally.leave_out(Unchecked::Limit),
            Verdict::Illegal(_) => return self.tally.leave_out(Unchecked::NotTraced),
        }
        if let Ok(estimate) = self.session.estimate(&state, &self.session.sizes())
            && !(0.0..f64::MAX).contains(&estimate.cycles)
        {
            return self.report(Fault::Generation, script, format!("the estimate is {}", estimate.cycles));
        }
        self.seen.push((script.to_vec(), snapshot(&state)));
    }

    /// Going back gives what was there before, and so does the saved script in a new session.
    pub fn undo(&mut self, script: &[Command]) {
        let fresh = open(self.program).unwrap();
        for length in (0..=script.len()).rev() {
            let Some((_, before)) = self.seen.iter().find(|(seen, _)| *seen == script[..length]) else { continue };
            let reread = parse_script("script", &script_text(&script[..length])).unwrap();
            let states = [self.session.state(&script[..length]), fresh.state(&reread)];
            if states.iter().any(|state| state.as_ref().map(|state| snapshot(state)).as_ref() != Ok(before)) {
                self.report(Fault::Undo, script, format!("undoing to step {length} gives another state"));
            }
        }
    }

    fn run(&mut self) {
        let observations = match std::mem::replace(&mut self.batch, Batch::new(self.program, self.folder)).run() {
            Ok(observations) => observations,
            Err(error) => return self.blame_for_build(&error),
        };
        self.tally.legal = self.built.len();
        for seen in observations {
            let script = self.built[seen.schedule].0.clone();
            match seen.symptom {
                Symptom::FallsBack => {
                    self.tally.legal -= 1;
                    self.tally.leave_out(Unchecked::FallsBack);
                }
                symptom => self.report(Fault::Code(seen.back_end, symptom), &script, seen.details),
            }
        }
    }

    /// Finds the first script whose code fails to build by itself.
    fn blame_for_build(&mut self, error: &Diagnostic) {
        let alone = |(script, build): &(Vec<Command>, Build)| {
            let mut batch = Batch::new(self.program, self.folder);
            let built = self.session.state(script).and_then(|state| batch.add(&self.session, &state, *build));
            Some((script.clone(), built.and_then(|()| batch.run()).err()?))
        };
        let (script, error) = self.built.iter().find_map(alone).unwrap_or_else(|| (Vec::new(), error.clone()));
        self.report(Fault::Build, &script, error);
    }
}

fn is_internal(error: &Diagnostic) -> bool {
    ["isl: ", "internal error"].iter().any(|words| error.message.contains(words))
}
