//! Ordinary C programs give their own output from both back ends.

mod common;
#[path = "c/compare.rs"]
mod compare;

use std::path::{Path, PathBuf};

use compare::{Program, c_files, check_all, samples};
use fastrand::Rng;

fn accepted() -> Vec<PathBuf> {
    samples().into_iter().filter(|file| !file.file_name().unwrap().to_str().unwrap().starts_with("refuse_")).collect()
}

#[test]
fn samples_keep_their_output_under_legal_scripts() {
    check_all(&accepted(), |file| Program::new(file).check_transformed());
}

#[test]
fn the_reference_builds_and_agrees_where_the_region_needs_its_surroundings() {
    for name in
        ["declarations.c", "index_names.c", "members.c", "reachable.c", "stepping.c", "typedefs_a.c", "unmarked.c"]
    {
        let file = accepted().into_iter().find(|file| file.ends_with(name)).unwrap();
        assert_eq!(common::scopex(&["verify", "--json", file.to_str().unwrap()]).json()["equal"], true, "{name}");
    }
}

#[test]
fn the_caller_passes_a_scalar_as_the_generated_function_takes_it() {
    Program::new(&accepted().into_iter().find(|file| file.ends_with("overwritten_scalar.c")).unwrap()).check("fuse i");
}

fn random_command(rng: &mut Rng, nests: &[Vec<String>]) -> Option<String> {
    let nest = rng.choice(nests)?;
    let narrowed = rng.u8(..3) == 0;
    let name = |full: &String| if narrowed { full.clone() } else { full.rsplit('.').next().unwrap().to_owned() };
    let mut loops: Vec<_> = nest.iter().map(name).collect();
    let innermost = loops.last()?.clone();
    rng.shuffle(&mut loops);
    let (a, b, size) = (&loops[0], loops.last()?, rng.i64(2..=7));
    let commands = [
        format!("interchange {a} {b}"),
        format!("interchange {a} {b}"),
        format!("tile {} {size}", loops[..loops.len().min(3)].join(" ")),
        format!("tile {a} {size}"),
        format!("vectorize {innermost} 4"),
        format!("vectorize {a}"),
        format!("reverse {a}"),
        format!("skew {a} {b} 1"),
        format!("shift {} 1", nest[0]),
        format!("fuse {a}"),
        format!("distribute {a}"),
        format!("unroll {a} 3"),
        format!("jam {a} 2"),
        format!("parallelize {}", name(&nest[0])),
        format!("peel {a} 1"),
        "auto".to_owned(),
    ];
    rng.choice(commands)
}

/// `SCOPEX_C_FOLDER` holds programs with a `#pragma scop`, `SCOPEX_C_OPTIONS` their `-I` and `-D`,
/// `SCOPEX_C_LINKED` what else they are built with, and `SCOPEX_C_SCRIPTS` is the number of random scripts for each.
#[test]
#[ignore = "needs a folder of programs"]
fn a_folder_of_programs_keeps_its_output_under_random_scripts() {
    let setting = |name: &str| std::env::var(name).unwrap_or_default();
    let words = |name: &str| setting(name).split_whitespace().map(String::from).collect::<Vec<_>>();
    let exact = vec!["-include".to_owned(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/c/exact.h").to_owned()];
    let (options, linked) = (words("SCOPEX_C_OPTIONS"), [words("SCOPEX_C_LINKED"), exact].concat());
    let mut files = c_files(Path::new(&setting("SCOPEX_C_FOLDER")));
    files.retain(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("#pragma scop"));
    check_all(&files, |file| {
        let (program, mut rng) =
            (Program::with(file, &options, &linked), Rng::with_seed(file.file_name().unwrap().len() as u64));
        let plain = program.check_transformed();
        eprintln!("{}: the same under `{plain}`", file.display());
        let nests = program.nests("");
        for _ in 0..setting("SCOPEX_C_SCRIPTS").parse().unwrap_or(2) {
            let commands = (0..6).filter_map(|_| random_command(&mut rng, &nests));
            let script = commands.fold(String::new(), |script, command| {
                Some(format!("{script}{command};")).filter(|longer| program.is_legal(longer)).unwrap_or(script)
            });
            program.check(&script);
            eprintln!("{}: the same under `{script}`", file.display());
        }
        plain
    });
}
