use fastrand::Rng;

use super::*;
use crate::base::input::Input;
use crate::cost::{Event, walk};
use crate::explore::State;
use crate::poly::Map;
use crate::script::{one_line, parse_script};

const KERNELS: [&str; 7] = ["wavefront", "syrk", "seidel-2d", "jacobi-1d", "gemm", "trisolve", "jacobi-2d"];

/// A few commands that apply, legal or not.
fn random_script(random: &mut Rng, session: &Session, names: &[&str]) -> Vec<Command> {
    let mut script = Vec::new();
    for _ in 0..random.usize(1..=4) {
        let state = session.state(&script).unwrap();
        let leaf = random.choice(&state.schedule().leaves).unwrap();
        let mut loops: Vec<&String> = leaf.loops.iter().map(|l| &l.name).filter(|name| !name.contains('_')).collect();
        random.shuffle(&mut loops);
        let (a, b, statement) = (loops[0], loops[loops.len() - 1], leaf.statement);
        let arguments = match *random.choice(names).unwrap() {
            name @ ("reverse" | "distribute" | "fuse" | "parallelize") => format!("{name} {a}"),
            "skew" => format!("skew {a} {b} {}", random.choice([1, 2, -1]).unwrap()),
            "shift" => format!("shift S{statement}.{a} {}", random.i64(1..3)),
            "matrix" => format!("matrix {a} {b} [[2,1],[1,1]]"),
            "tile" if script.iter().all(|step| step.name() != "tile") => format!("tile {a} {b} 3x2"),
            "vectorize" => format!("vectorize {a} 2"),
            _ => format!("permute {a} {b}"),
        };
        script.extend(parse_script("", &arguments).unwrap());
        if session.state(&script).is_err() {
            script.pop();
        }
    }
    script
}

/// The instances as the generated loops run them.
fn run(state: &State) -> Vec<(usize, Vec<i64>)> {
    let (mut all, sizes) = (Vec::new(), vec![6; state.scop().params.len()]);
    let ended = walk(&state.ast().unwrap(), &sizes, u64::MAX, |event| {
        if let Event::Instance { statement, iterators } = event {
            all.push((statement, iterators.to_vec()));
        }
    });
    assert!(ended.unwrap().is_continue() && !all.is_empty());
    all
}

fn sessions() -> impl Iterator<Item = Session> {
    KERNELS.into_iter().map(|kernel| Session::open(&Input::named(kernel)).unwrap())
}

#[test]
fn a_flat_schedule_that_steps_made_is_retold_in_the_same_order() {
    let mut random = Rng::with_seed(11);
    for session in sessions() {
        for _ in 0..12 {
            let names = ["permute", "reverse", "skew", "shift", "matrix", "tile", "fuse", "distribute"];
            let script = random_script(&mut random, &session, &names);
            let state = session.state(&script).unwrap();
            let flat = [Command::Schedule(Map::union_text(&state.schedule().flat_maps()).unwrap())];
            let context = format!("{}: {}", session.opened().name, one_line(&script));
            let retold = session.retell(&flat).unwrap_or_else(|error| panic!("{context}: {error}")).unwrap();
            assert!(
                retold.differences.is_empty() && retold.script.iter().all(|step| step.name() != "schedule"),
                "{context}"
            );
            assert!(run(&session.state(&retold.script).unwrap()) == run(&state), "{context}");
        }
    }
}

#[test]
fn auto_is_retold_on_every_kernel_and_later_steps_still_apply() {
    for kernel in crate::base::kernels::all() {
        let session = Session::open(&Input::named(kernel.name)).unwrap();
        let after_auto = session.state(&[Command::Auto]).unwrap();
        let outermost = &after_auto.schedule().leaves[0].loops[0].name;
        let script =
            parse_script("", &format!("auto; reverse S{}.{outermost}", after_auto.schedule().leaves[0].statement));
        let script = script.unwrap();
        let retold = session.retell(&script).unwrap_or_else(|error| panic!("{}: {error}", kernel.name)).unwrap();
        let [ours, theirs] = [&retold.script, &script].map(|script| run(&session.state(script).unwrap()));
        assert!(ours == theirs || !retold.differences.is_empty(), "{}", kernel.name);
        assert!(session.state(&retold.script[..retold.found.end]).unwrap().judgement().is_legal(), "{}", kernel.name);
    }
}

#[test]
fn the_table_has_a_broken_row_exactly_when_the_verdict_is_illegal() {
    let (mut random, mut illegal) = (Rng::with_seed(12), 0);
    for session in sessions() {
        for _ in 0..8 {
            let names = ["permute", "reverse", "skew", "tile", "fuse", "parallelize", "vectorize"];
            let script = random_script(&mut random, &session, &names);
            let is_legal = session.state(&script).unwrap().judgement().is_legal();
            let text = session.study(&script, Topic::Dependences, &[]).unwrap().to_string();
            assert_eq!(text.contains("BROKEN"), !is_legal, "{}: {}", session.opened().name, one_line(&script));
            illegal += usize::from(!is_legal);
        }
    }
    assert!((10..46).contains(&illegal), "{illegal}");
}

#[test]
fn every_bound_of_a_transformed_nest_is_derived() {
    let mut random = Rng::with_seed(13);
    for session in sessions().take(3) {
        for _ in 0..12 {
            let script = random_script(&mut random, &session, &["permute", "reverse", "skew", "matrix", "tile"]);
            let text = session.study(&script, Topic::Bounds, &[]).unwrap().to_string();
            // Only rounding can make a bound tighter than a sum of inequalities.
            let is_whole = script.iter().all(|step| ["permute", "reverse"].contains(&step.name().as_str()));
            let is_derived = !text.contains(if is_whole { "tightened" } else { "no sum" }) && !text.contains("no sum");
            assert!(is_derived, "{}: {}\n{text}", session.opened().name, one_line(&script));
        }
    }
}

#[test]
fn a_quotient_from_the_source_is_not_explained_as_a_tile() {
    let text = Some("for (i = 0; i < n; i++) for (j = 2 * i; j < n; j++) A[i][j] = 0;".to_owned());
    let session = Session::open(&Input { text, ..Input::named("nest.c") }).unwrap();
    let listing = session.state(&parse_script("", "interchange i j").unwrap()).unwrap().listing().unwrap();
    let said = &listing.lines[1].explanation;
    assert!(said.contains("An inequality limits 2*i") && !said.contains("tile") && !said.contains("block"), "{said}");
}
