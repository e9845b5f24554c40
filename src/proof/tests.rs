//! The runs, and for each oracle a planted fault that it must find.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use fastrand::Rng;
use proptest::strategy::ValueTree;

use super::batch::{BackEnd, Batch, Build, Symptom};
use super::enumerate::{self, Confirmed};
use super::genome::genomes;
use super::program::{Flavour, Program};
use super::setting;
use super::trial::{Fault, Finding, Tally, open, snapshot, try_out};
use crate::deps::{DependenceKind, Witness};
use crate::explore::Session;
use crate::script::{COMMANDS, Command, parse_script};

/// How many programs are tried in shrinking one finding.
const SHRINKING_STEPS: u64 = 200;

fn parse(text: &str) -> Vec<Command> {
    parse_script("script", text).unwrap()
}

fn program(seed: u64) -> Program {
    Program::new(&genomes(seed).current())
}

/// The smallest program and script that `fails` still gives a finding for.
fn shrunk(
    seed: u64,
    mut finding: Finding,
    fails: &dyn Fn(&Program, &[Command]) -> Option<Finding>,
) -> (String, Finding) {
    let shorten = |program: &Program, finding: &mut Finding| {
        for at in (0..finding.script.len()).rev() {
            let shorter = [&finding.script[..at], &finding.script[at + 1..]].concat();
            *finding = fails(program, &shorter).filter(|it| it.script == shorter).unwrap_or(finding.clone());
        }
    };
    let (mut tree, mut smallest) = (genomes(seed), program(seed));
    shorten(&smallest, &mut finding);
    // Most steps change a choice that the program does not use.
    let mut known = HashMap::from([(smallest.text.clone(), true)]);
    let mut goes_on = tree.simplify();
    while goes_on && known.len() as u64 <= setting("SCOPEX_SHRINK").unwrap_or(SHRINKING_STEPS) {
        let candidate = Program::new(&tree.current());
        let still_fails = *known.entry(candidate.text.clone()).or_insert_with(|| {
            let found = fails(&candidate, &finding.script);
            found.map(|found| (smallest, finding) = (candidate, found)).is_some()
        });
        goes_on = if still_fails { tree.simplify() } else { tree.complicate() || tree.simplify() };
    }
    shorten(&smallest, &mut finding);
    (smallest.text, finding)
}

/// Tries `scripts` scripts on one program. Its first finding is shrunk and printed.
fn check(seed: u64, scripts: usize) -> (Tally, Option<String>) {
    let folder = tempfile::tempdir().unwrap();
    let explore = |trial: &mut super::trial::Trial| trial.explore(&mut Rng::with_seed(seed), scripts);
    let (tally, findings) = try_out(&program(seed), folder.path(), explore);
    let report = findings.into_iter().min_by_key(|finding| finding.script.len()).map(|first| {
        let (fault, build) = (first.fault, first.build);
        let (text, finding) = shrunk(seed, first, &|program, script| {
            let (_, findings) = try_out(program, folder.path(), |trial| {
                trial.judge(script, build);
                if fault == Fault::Undo {
                    trial.undo(script);
                }
            });
            findings.into_iter().find(|finding| finding.fault == fault)
        });
        eprintln!("{text}seed {seed}: {finding}\n");
        format!("seed {seed}: {finding}")
    });
    (tally, report)
}

/// Checks programs from the seed `first` on until there are enough pairs.
fn check_pairs(first: u64, pairs: usize, scripts: usize, threads: u64) {
    let (next, total, began) = (AtomicU64::new(first), Mutex::new((Tally::default(), Vec::new())), Instant::now());
    let work = || {
        // Where nothing is counted, the run must still end.
        while total.lock().unwrap().0.pairs() < pairs && next.load(Ordering::Relaxed) < first + pairs as u64 / 4 + 1 {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            let (tally, report) = check(seed, scripts);
            let (total, reports) = &mut *total.lock().unwrap();
            total.add(tally);
            reports.extend(report);
            let Tally { programs, refused, legal, illegal, unchecked, .. } = total;
            eprintln!(
                "{} s, seed {seed}: {programs} programs, {refused} refused; {legal} legal, {illegal} illegal, \
                 unchecked {unchecked:?}; {} findings",
                began.elapsed().as_secs(),
                reports.len()
            );
        }
    };
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).unwrap();
        (0..threads).map(spawn).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join().unwrap());
    });
    let (tally, reports) = total.into_inner().unwrap();
    eprintln!("{:?}", tally.commands);
    assert!(reports.is_empty(), "{reports:#?}");
    assert!(tally.pairs() >= pairs && tally.pairs() > 2 * tally.all_unchecked(), "{tally:?}");
    assert!(tally.programs > 4 * tally.refused && 10 * tally.legal.min(tally.illegal) > pairs, "{tally:?}");
    for name in COMMANDS.iter().map(|spec| spec.name) {
        let uses = tally.commands.get(name).copied().unwrap_or_default();
        assert!(8 * (uses.applied + 1) > uses.refused, "`{name}` is hardly ever applied: {uses:?}");
    }
}

#[test]
fn verdicts_hold_on_random_programs() {
    check_pairs(0, 200, 14, 1);
}

/// An export with an expanded scalar that was not imported, and an expansion that took far more room than its values.
#[test]
fn what_long_runs_found_stays_mended() {
    assert_eq!([7278, 7549].map(|seed| check(seed, 40).1), [None, None]);
}

/// `SCOPEX_PAIRS` is how many pairs to check, `SCOPEX_SEED` the first program, and `SCOPEX_THREADS` how many at once.
#[test]
#[ignore = "takes an hour or so"]
fn long() {
    let threads = setting("SCOPEX_THREADS").unwrap_or(std::thread::available_parallelism().unwrap().get() as u64);
    check_pairs(
        setting("SCOPEX_SEED").unwrap_or(1000),
        setting("SCOPEX_PAIRS").unwrap_or(50_000) as usize,
        40,
        threads,
    );
}

/// The first counter-example to `reverse i`, if it is a flow dependence on an array that is sure to happen.
fn witness(program: &Program) -> Option<Witness> {
    let judgement = open(program).ok()?.state(&parse("reverse i")).ok()?.judgement();
    let witness = &judgement.violations().first()?.witness;
    (witness.certain && witness.kind == DependenceKind::Flow && !witness.element.is_empty()).then(|| witness.clone())
}

fn plain_programs() -> impl Iterator<Item = (u64, Program)> {
    (0..200).map(|seed| (seed, program(seed))).filter(|(_, program)| program.flavour() == Flavour::Plain)
}

/// What the driver sees of the code in `session`, when that is compared with `program`.
fn symptoms(program: &Program, session: &Session, script: &str) -> Vec<(BackEnd, Symptom)> {
    let folder = tempfile::tempdir().unwrap();
    let mut batch = Batch::new(program, folder.path());
    batch.add(session, &session.state(&parse(script)).unwrap(), Build::Sanitized).unwrap();
    batch.run().unwrap().into_iter().map(|seen| (seen.back_end, seen.symptom)).collect()
}

#[test]
fn the_comparison_catches_an_illegal_schedule_in_both_back_ends() {
    let both = [(BackEnd::C, Symptom::Differs), (BackEnd::Llvm, Symptom::Differs)];
    let mut broken = plain_programs().map(|(_, program)| program).filter(|program| witness(program).is_some());
    assert!(broken.any(|program| symptoms(&program, &open(&program).unwrap(), "reverse i") == both));
}

#[test]
fn the_sanitizers_catch_what_leaves_the_output_alone() {
    let with = |statement: &str| {
        let (_, mut program) = plain_programs().next().unwrap();
        let (start, end) = (program.text.find("#pragma scop").unwrap(), program.text.find("#pragma endscop").unwrap());
        program.text.replace_range(start..end, &format!("#pragma scop\nfor (int c = 0; c < 4; c++) {statement};\n"));
        program
    };
    let seen = |statement: &str| symptoms(&with("q[c] = z[c]"), &open(&with(statement)).unwrap(), "");
    let both = |symptom| [(BackEnd::C, symptom), (BackEnd::Llvm, symptom)];
    assert_eq!(seen("q[c] = z[c]"), []);
    assert_eq!(seen("q[c] = z[c + 1] > 99 ? 0 : z[c]"), both(Symptom::Stops), "a load");
    assert_eq!(seen("q[c] = z[c] = z[c] * 2 / 2"), both(Symptom::Stops), "a store");
    assert_eq!(seen("q[c] = sqrt(z[c] - 99) > 0 ? 0 : z[c]"), both(Symptom::Errno));
    assert_eq!(
        seen("{ int big = 2147483647 - (z[c] > 99); big += c; q[c] = big ? z[c] : 0; }")[0],
        both(Symptom::Stops)[0]
    );
}

#[test]
fn enumeration_rejects_a_false_counter_example() {
    let (program, witness) = plain_programs().find_map(|(_, it)| witness(&it).map(|found| (it, found))).unwrap();
    let state = open(&program).unwrap().state(&parse("reverse i")).unwrap();
    let scop = state.scop();
    let altered = |alter: &dyn Fn(&mut Witness)| {
        let mut witness = witness.clone();
        alter(&mut witness);
        enumerate::confirm(&program, scop, state.schedule(), &witness)
    };
    assert_eq!(altered(&|_| ()), Ok(Confirmed::Yes));
    assert_eq!(altered(&|witness| witness.sink.point[0] = 99), Err("no such instance"));
    assert_eq!(altered(&|w| std::mem::swap(&mut w.source, &mut w.sink)), Err("the source does not run first"));
    assert_eq!(altered(&|witness| witness.element[0] += 500), Err("they do not both touch that element"));
    assert_eq!(enumerate::confirm(&program, scop, &scop.original, &witness), Err("the schedule keeps their order"));
}

#[test]
fn a_state_that_is_not_restored_and_a_command_that_fails_are_findings() {
    let ((_, program), folder) = (plain_programs().next().unwrap(), tempfile::tempdir().unwrap());
    let other = snapshot(&open(&program).unwrap().state(&parse("reverse i")).unwrap());
    let (_, findings) = try_out(&program, folder.path(), |trial| {
        trial.seen.push((Vec::new(), other));
        trial.undo(&[]);
        trial.judge(&parse("reverse absent"), Build::Sanitized);
    });
    assert_eq!(findings.iter().map(|finding| finding.fault).collect::<Vec<_>>(), [Fault::Undo, Fault::Command]);
}

#[test]
fn a_finding_shrinks_to_its_cause() {
    let region = |text: &str| text.split("#pragma").nth(1).unwrap().to_owned();
    let fails = |program: &Program, script: &[Command]| {
        let is_faulty = region(&program.text).contains("fmax") && script.contains(&Command::Auto);
        let details = String::new();
        is_faulty.then(|| Finding { fault: Fault::Build, script: script.to_vec(), build: Build::Sanitized, details })
    };
    let script = parse("reverse i; auto; reverse j");
    let is_large = |(_, program): &(u64, Program)| region(&program.text).lines().count() > 8;
    let (seed, finding) =
        plain_programs().filter(is_large).find_map(|(seed, it)| Some((seed, fails(&it, &script)?))).unwrap();
    let (text, finding) = shrunk(seed, finding, &fails);
    assert!(finding.script == [Command::Auto] && region(&text).lines().count() <= 6, "{text}");
}
