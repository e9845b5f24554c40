//! Every built-in kernel gives its source's output from both back ends.

mod common;
#[path = "c/compare.rs"]
mod compare;

use std::path::Path;

use common::scopex;
use compare::{Program, c_files, check_all};

fn folder() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels"))
}

#[test]
fn kernels_keep_their_output_under_legal_scripts() {
    let files = c_files(folder());
    assert_eq!(files.len(), scopex(&["kernels"]).ok().lines().count());
    check_all(&files, |file| Program::new(file).check_transformed());
}

#[test]
fn an_illegal_schedule_changes_the_output() {
    let program = Program::new(&folder().join("antidiagonal.c"));
    assert_eq!(program.agrees("interchange i j", &["--allow-illegal"]), [false; 2]);
}

#[test]
fn lessons_tell_the_truth() {
    let claims = [
        ("lu", "tile i j 8", "tile i j k 8"),
        ("jacobi-1d", "shift S1.i 1; fuse i; skew i t 2; tile t i 8", "fuse i"),
        ("seidel-2d", "skew i t 1; skew j t 1; tile t i j 8", "tile t i j 8"),
        ("wavefront", "skew j i 1; interchange i j; parallelize i", "parallelize j"),
        ("antidiagonal", "skew j i 1; tile i j 8", "tile i j 8"),
        ("dot", "fastmath on; vectorize i 4", "vectorize i 4"),
        ("convolution", "vectorize j 4", "vectorize q 4"),
        ("prefix-sum", "vectorize i 4", "vectorize j 4"),
        ("distance-4", "vectorize i 4", "vectorize i 8"),
        ("fission", "distribute i; vectorize S1.i 4", "vectorize i 4"),
    ];
    for (kernel, legal, illegal) in claims {
        scopex(&["emit", "c", kernel, "-e", legal]).ok();
        scopex(&["emit", "c", kernel, "-e", illegal]).fails(1);
    }
}
