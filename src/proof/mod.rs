//! Property tests: random programs under random scripts. `docs/correctness.md` has the method.

mod batch;
mod enumerate;
mod fuzz;
mod program;
mod scripts;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;

use self::batch::Batch;
use self::program::Program;
use crate::base::diag::{Diagnostic, Result, Severity};
use crate::base::input::Input;
use crate::exchange;
use crate::explore::{Session, State};
use crate::legality::Verdict;
use crate::model::Scop;
use crate::script::{Command, one_line, parse_script, script_text};

const SCRIPTS_PER_PROGRAM: usize = 24;
const LONGEST_SCRIPT: usize = 6;

#[derive(Debug, Default)]
struct Tally {
    programs: usize,
    /// Pairs whose code gave the source's output from both back ends.
    legal: usize,
    /// Pairs whose every counter-example was confirmed.
    illegal: usize,
    /// Pairs that are not counted: past a limit, refused, or illegal in statements that the source lacks.
    unchecked: usize,
    /// How many counted scripts end in each command.
    commands: BTreeMap<String, usize>,
    findings: Vec<String>,
}

fn open(program: &Program) -> Result<Session> {
    let input = Input::named("random.c");
    Session::of(&input, exchange::open_bytes(&input, "random.c", program.text.as_bytes())?)
}

fn parse(text: &str) -> Result<Vec<Command>> {
    Ok(parse_script("script", text)?)
}

/// All that a user can see of a state, but for the code, which only a legal one is asked for.
fn snapshot(state: &State) -> String {
    let judgement = state.judgement();
    let listing = judgement.is_legal().then(|| state.listing().map(|listing| listing.text()));
    let witnesses: Vec<_> = judgement.violations().iter().map(|violation| &violation.witness).collect();
    let loops: Vec<_> = state.schedule().leaves.iter().map(|leaf| (leaf.statement, &leaf.loops)).collect();
    format!("{loops:?}\n{witnesses:?}\n{:?}\n{listing:?}", state.fastmath())
}

/// One program, and the scripts that were tried on it.
struct Trial<'a> {
    seed: u64,
    program: &'a Program,
    session: Session,
    tally: &'a mut Tally,
    /// Each script with its snapshot.
    seen: Vec<(Vec<Command>, String)>,
    built: Vec<Vec<Command>>,
}

impl Trial<'_> {
    fn report(&mut self, script: &[Command], fault: impl std::fmt::Display) {
        self.tally.findings.push(format!("seed {}, `{}`: {fault}", self.seed, one_line(script)));
    }

    fn fails(&mut self, script: &[Command], error: &Diagnostic) {
        match error.severity {
            Severity::OverBudget => self.tally.unchecked += 1,
            // The one refusal that comes only when code is generated.
            _ if error.message.contains("pack further out") => self.tally.unchecked += 1,
            _ => self.report(script, error),
        }
    }

    /// Grows scripts a command at a time, mostly from legal ones, as a user who explores does.
    fn explore(&mut self, folder: &Path) {
        let (mut rng, mut batch) = (Rng::with_seed(!self.seed), Batch::new(self.program, folder));
        self.judge(Vec::new(), &mut batch);
        for _ in 0..10 * SCRIPTS_PER_PROGRAM {
            let starts = self.seen.iter().map(|(script, _)| script);
            let start = if rng.u8(..5) == 0 { rng.choice(starts) } else { rng.choice(&self.built) };
            let Some(start) = start.filter(|start| start.len() < LONGEST_SCRIPT).cloned() else { continue };
            let Ok(state) = self.session.state(&start) else { return self.report(&start, "no longer applies") };
            let text = scripts::command(&mut rng, &self.session, &state, folder);
            let Some(Ok(command)) = text.map(|text| parse(&text)) else { continue };
            let script = [start, command].concat();
            if self.seen.len() < SCRIPTS_PER_PROGRAM && self.seen.iter().all(|(seen, _)| *seen != script) {
                self.judge(script, &mut batch);
            }
            if self.seen.len() == SCRIPTS_PER_PROGRAM {
                break;
            }
        }
        match batch.run() {
            Ok(faults) => faults.into_iter().for_each(|(at, fault)| self.report(&self.built[at].clone(), fault)),
            Err(error) => self.report(&[], error),
        }
        self.undo(&mut rng);
    }

    fn judge(&mut self, script: Vec<Command>, batch: &mut Batch) {
        let state = match self.session.state(&script) {
            Ok(state) => state,
            // A command that does not apply must say why in its own words.
            Err(error) if error.message.contains("isl: ") => return self.report(&script, error),
            Err(_) => return,
        };
        let is_source = state.scop().statements.len() == self.session.opened().scop.statements.len();
        match &state.judgement().verdict {
            Verdict::Legal => {
                if let Err(error) = batch.add(&self.session, &state) {
                    return self.fails(&script, &error);
                }
                self.built.push(script.clone());
                self.tally.legal += 1;
            }
            Verdict::Illegal(violations) if is_source => {
                for witness in violations.iter().map(|violation| &violation.witness) {
                    if let Err(fault) = enumerate::confirm(self.program, state.scop(), state.schedule(), witness) {
                        self.report(&script, format!("{fault}: {witness:?}"));
                    }
                }
                self.tally.illegal += 1;
            }
            Verdict::Unknown(reason) if !reason.contains("limit") => return self.report(&script, reason),
            _ => return self.tally.unchecked += 1,
        }
        let last = script.last().map(Command::to_string).unwrap_or_default();
        *self.tally.commands.entry(last.split(' ').next().unwrap_or_default().to_owned()).or_default() += 1;
        self.seen.push((script, snapshot(&state)));
    }

    /// Going back gives what was there before, and so does the saved script in a new session.
    fn undo(&mut self, rng: &mut Rng) {
        let Some((script, _)) = rng.choice(&self.seen).cloned() else { return };
        let fresh = open(self.program).unwrap();
        for length in (0..=script.len()).rev() {
            let Some((_, before)) = self.seen.iter().find(|(seen, _)| *seen == script[..length]) else { continue };
            let reread = parse(&script_text(&script[..length])).unwrap();
            let states = [self.session.state(&script[..length]), fresh.state(&reread)];
            if states.iter().any(|state| state.as_ref().map(|state| snapshot(state)).as_ref() != Ok(before)) {
                self.report(&script, format!("undoing to step {length} gives another state"));
            }
        }
    }
}

/// Comparing would show nothing: overlap cannot be tested, or a diagonal was taken for the rows.
fn always_falls_back(scop: &Scop) -> bool {
    let mut rows = scop.arrays.iter().filter(|array| array.linearised).flat_map(|array| array.dims.iter().flatten());
    rows.any(|length| length.as_atom().is_none())
        || scop.assumptions.iter().any(|text| text.contains("cannot be tested"))
}

fn check(seed: u64, tally: &mut Tally) {
    let (program, folder) = (Program::random(seed), tempfile::tempdir().unwrap());
    let before = tally.findings.len();
    match open(&program) {
        Ok(session) if always_falls_back(&session.opened().scop) => {}
        Ok(session) => {
            tally.programs += 1;
            let mut trial = Trial { seed, program: &program, session, tally, seen: Vec::new(), built: Vec::new() };
            if catch_unwind(AssertUnwindSafe(|| trial.explore(folder.path()))).is_err() {
                trial.report(&[], "a panic");
            }
        }
        Err(error) => tally.findings.push(format!("seed {seed}: {error}")),
    }
    if tally.findings.len() > before {
        eprintln!("{}{}\n", program.text, tally.findings[before..].join("\n"));
    }
}

#[test]
fn verdicts_hold_on_random_programs() {
    let mut tally = Tally::default();
    (0..12).for_each(|seed| check(seed, &mut tally));
    assert!(tally.findings.is_empty() && tally.legal > 100 && tally.illegal > 20, "{tally:#?}");
}

/// `SCOPEX_PAIRS` is how many pairs to check, and `SCOPEX_SEED` the first program.
#[test]
#[ignore = "takes about half an hour"]
fn long() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (pairs, mut tally) = (setting("SCOPEX_PAIRS", 20_000) as usize, Tally::default());
    for seed in setting("SCOPEX_SEED", 1000).. {
        check(seed, &mut tally);
        let Tally { programs, legal, illegal, unchecked, .. } = tally;
        let findings = tally.findings.len();
        eprintln!(
            "seed {seed}: {programs} programs, {legal} legal, {illegal} illegal, {unchecked} unchecked, {findings} findings"
        );
        if legal + illegal >= pairs {
            break;
        }
    }
    eprintln!("{:?}", tally.commands);
    assert!(tally.findings.is_empty(), "{:#?}", tally.findings);
}

/// A program and a script that breaks a flow dependence which is sure to happen.
fn broken() -> impl Iterator<Item = (Program, Session, Vec<Command>)> {
    (0..40).filter_map(|seed| {
        let (program, script) = (Program::random(seed), parse("reverse i").unwrap());
        let session = open(&program).ok()?;
        let judgement = session.state(&script).ok()?.judgement();
        let witness = &judgement.violations().first()?.witness;
        (witness.certain && witness.kind == crate::deps::DependenceKind::Flow).then_some((program, session, script))
    })
}

#[test]
fn the_comparison_catches_an_illegal_schedule_in_both_back_ends() {
    let caught = |(program, session, script): (Program, Session, Vec<Command>)| {
        let folder = tempfile::tempdir().unwrap();
        let mut batch = Batch::new(&program, folder.path());
        [&[][..], &script].iter().for_each(|script| batch.add(&session, &session.state(script).unwrap()).unwrap());
        let faults = batch.run().unwrap();
        matches!(faults.as_slice(), [(1, c), (1, ir)] if c.starts_with("the C differs") && ir.starts_with("the IR differs"))
    };
    assert!(broken().any(caught));
}

#[test]
fn enumeration_rejects_a_false_counter_example() {
    let (program, session, script) = broken()
        .find(|(_, session, script)| {
            let judgement = session.state(script).unwrap().judgement();
            !judgement.violations()[0].witness.element.is_empty()
        })
        .unwrap();
    let state = session.state(&script).unwrap();
    let (scop, witness) = (state.scop(), state.judgement().violations()[0].witness.clone());
    let altered = |alter: &dyn Fn(&mut crate::deps::Witness)| {
        let mut witness = witness.clone();
        alter(&mut witness);
        enumerate::confirm(&program, scop, state.schedule(), &witness)
    };
    assert_eq!(altered(&|_| ()), Ok(()));
    assert_eq!(altered(&|witness| witness.sink.point[0] = 99), Err("no such instance"));
    assert_eq!(altered(&|w| std::mem::swap(&mut w.source, &mut w.sink)), Err("the source does not run first"));
    assert_eq!(altered(&|witness| witness.element[0] += 500), Err("they do not both touch that element"));
    assert_eq!(enumerate::confirm(&program, scop, &scop.original, &witness), Err("the schedule keeps their order"));
}

#[test]
fn the_undo_check_notices_a_state_that_is_not_restored() {
    let (program, session, script) = broken().next().unwrap();
    let after = snapshot(&session.state(&script).unwrap());
    let mut tally = Tally::default();
    let seen = vec![(Vec::new(), after)];
    Trial { seed: 0, program: &program, session, tally: &mut tally, seen, built: Vec::new() }
        .undo(&mut Rng::with_seed(0));
    assert_eq!(tally.findings.len(), 1);
}

/// The number in an environment variable.
fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
