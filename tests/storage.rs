//! Commands that change where values are kept: what they give, what they refuse, and that results stay the same.

mod common;
mod region;

use std::collections::BTreeMap;
use std::fs;

use common::{scopex, scopex_in};
use fastrand::Rng;
use region::Region;

const BLUR: &str = "for (int y = 0; y < n + 2; y++) for (int x = 0; x < n; x++) T[y][x] = A[y][x] + A[y][x + 1];
    for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) B[y][x] = T[y][x] - T[y + 2][x];";
const ARRAYS: &str = "int n, double A[restrict n + 2][n + 1], double B[restrict n][n], double T[restrict n + 2][n]";

#[track_caller]
fn assert_equal(region: &Region, script: &str) {
    for back_end in ["c", "ir"] {
        let text = region.run(&["verify", "--back-end", back_end], script).ok();
        assert!(text.starts_with("Equal") && !text.contains("is not compared"), "{text}");
    }
}

#[test]
fn a_temporary_shrinks_to_the_rows_or_the_tile_that_are_live() {
    let ast = |script| scopex(&["emit", "ast", "blur", "-e", script]).ok();
    assert!(ast("fuse y; shift S1.y 2; contract across").starts_with("double across_live[(h >= -1 ? 3 : 0)][w];"));
    assert!(ast("tile S1.y S1.x 8x64; compute across at x_t").starts_with("double across_x_live[10][64];"));
}

#[test]
fn a_temporary_that_the_caller_can_see_ends_with_its_contents() {
    let region = Region::new(ARRAYS, BLUR);
    for script in ["fuse y; shift S1.y 2; contract T", "tile S1.y S1.x 3x4; compute T at x_t", "recompute T"] {
        assert_equal(&region, script);
    }
    let rows = "for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) T[0][j] = A[i][j];
        for (int j = 0; j < n; j++) B[i][j] = T[0][n - 1 - j]; }";
    let region = Region::new(ARRAYS, rows);
    region.run(&["emit", "ast"], "parallelize i").fails(1);
    for script in ["privatize T; parallelize i", "expand T; distribute i; interchange i j"] {
        assert_equal(&region, script);
    }
}

#[test]
fn an_element_that_the_iteration_determines_is_expanded_to_one_place() {
    let body =
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { T[i][j] = A[i][j] * 2; B[i][j] = T[i][j] + 1; }";
    let region = Region::new(ARRAYS, body);
    assert!(region.run(&["info"], "expand T").ok().contains("double T_x[n][n][1][1]"));
    assert_equal(&region, "expand T; distribute j");
}

#[test]
fn reuse_alone_is_repaired_by_a_private_copy() {
    let run = scopex(&["info", "scratch-row", "-e", "parallelize i"]);
    assert!(run.status == Some(1) && run.stdout.contains("privatize row"), "{run:?}");
}

#[test]
fn what_would_lose_a_value_is_refused_with_its_cause() {
    let stale = Region::new(ARRAYS, "for (int i = 0; i < n; i++) { B[i][0] = T[0][0]; T[0][0] = A[i][0]; }");
    for command in ["privatize T", "expand T", "contract T"] {
        assert!(stale.run(&["info"], command).fails(2).contains("before the region"), "{command}");
    }
    let refusal = |kernel, script| scopex(&["info", kernel, "-e", script]).fails(2);
    assert!(refusal("blur", "contract across; assume 'h >= 9'").contains("assume first"));
    assert!(refusal("dot", "tile i 64; partial sum at i_t").contains("fastmath on reassoc"));
    assert!(refusal("dot", "fastmath on; tile i 64; partial sum at i_t; fastmath off").contains("needs reassoc"));
    assert!(refusal("matmul", "tail j 4").contains("vectorize, jam or unroll it first"));
}

#[test]
fn partial_results_let_a_reduction_run_on_threads() {
    for update in ["s[0] += a[i] % 1000", "s[0] ^= a[i]", "s[0] = a[i] < s[0] ? a[i] : s[0]"] {
        let region =
            Region::new("int n, int *restrict a, int *restrict s", &format!("for (int i = 0; i < n; i++) {update};"));
        assert_equal(&region, "tile i 7; partial s at i_t; parallelize i_t; vectorize i 4");
    }
}

#[test]
fn tails_and_register_tiles_keep_the_order_of_each_sum() {
    let layer = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
        double sum = T[0][j];
        for (int k = 0; k <= n; k++) sum += A[i][k] * A[j + 1][k];
        B[i][j] = sum; }";
    let script = "tile i j 3x16; jam i 3; tail i 2; vectorize j 16; tail j 4; tail j masked; pack A at i_t; pad B 3";
    assert_equal(&Region::new(ARRAYS, layer), script);
}

#[test]
fn products_of_narrow_integers_are_summed_in_lanes() {
    let dot = "int s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; *out = s;";
    let region = Region::new("int n, short *restrict a, short *restrict b, int *restrict out", dot);
    assert!(region.run(&["emit", "asm", "--cpu", "avx2"], "vectorize i 32").ok().contains("vpmaddwd"));
    assert_equal(&region, "vectorize i 16; tail i masked");
}

#[test]
fn only_afn_calls_the_vector_maths_library() {
    let region = Region::new("int n, double *restrict a", "for (int i = 0; i < n; i++) a[i] = exp(a[i]);");
    let calls =
        |flags| region.run(&["emit", "asm", "--cpu", "avx2"], &format!("fastmath on {flags}; vectorize i 4")).ok();
    assert!(calls("afn").contains("_ZGVdN4v_exp") && !calls("").contains("_ZGV"));
}

/// Stages that each read a window of earlier ones. Some of their arrays are the caller's.
fn pipeline(rng: &mut Rng, stages: usize) -> String {
    let (mut parameters, mut locals, mut loops) = (String::new(), String::new(), String::new());
    for stage in 1..=stages {
        let declaration =
            format!("double T{stage}[{}n + 12][m + 12]", if stage == stages || rng.bool() { "restrict " } else { "" });
        match declaration.contains("restrict") {
            true => parameters += &format!(", {declaration}"),
            false => locals += &format!("{};\n", declaration.replace("n + 12", "92").replace("m + 12", "92")),
        }
        let mut tap = |from: usize| format!("T{from}[y + {}][x + {}]", rng.usize(..3), rng.usize(..3));
        let (margin, value) = (2 * (stages - stage), [stage - 1, stage - 1, stage / 2].map(&mut tap).join(" + 0.5 * "));
        loops += &format!(
            "for (int y = 0; y < n + {margin}; y++) for (int x = 0; x < m + {margin}; x++) T{stage}[y][x] = {value};\n"
        );
    }
    format!(
        "void f(int n, int m, double T0[restrict n + 12][m + 12]{parameters}) {{\n{locals}#pragma scop\n{loops}#pragma endscop\n}}\n"
    )
}

#[test]
fn random_pipelines_keep_their_results() {
    let (folder, mut applied) = (tempfile::tempdir().unwrap(), BTreeMap::<String, usize>::new());
    let programs = std::env::var("SCOPEX_PIPELINES").map_or(14, |count| count.parse().unwrap());
    for seed in 0..programs {
        let mut rng = Rng::with_seed(seed);
        let stages = rng.usize(2..=3);
        fs::write(folder.path().join("k.c"), pipeline(&mut rng, stages)).unwrap();
        let last = stages - 1;
        let mut script = match seed % 2 {
            0 => format!("tile S{last}.y S{last}.x {}x{}", rng.usize(1..5), rng.usize(2..9)),
            _ => (1..stages).fold("fuse y".to_owned(), |text, at| format!("{text}; shift S{at}.y {}", 2 * at)),
        };
        for stage in (1..stages).rev().chain(1..stages) {
            let steps = [
                format!("compute T{stage} at S{last}.{}", ["x_t", "y_t", "y"][rng.usize(..3)]),
                format!("contract T{stage}"),
                format!("recompute T{stage}"),
                format!("pad T{stage} 3"),
                format!("vectorize x 4; tail x {}", ["masked", "2"][rng.usize(..2)]),
                ["jam y 2", "parallelize y_t", "fuse x", "parallelize x"][rng.usize(..4)].to_owned(),
            ];
            for step in [&steps[(seed % 2) as usize], &steps[rng.usize(2..steps.len())]] {
                let longer = format!("{script}; {step}");
                let run = scopex_in(folder.path(), &["info", "k.c", "-e", &longer]);
                assert!(
                    matches!(run.status, Some(0..=2)) && !run.stderr.contains("internal"),
                    "{seed}: {longer}: {run:?}"
                );
                if run.status == Some(0) {
                    *applied.entry(step.split(' ').next().unwrap().to_owned()).or_default() += 1;
                    script = longer;
                }
            }
        }
        let back_end = if rng.bool() { "c" } else { "ir" };
        let run = scopex_in(folder.path(), &["verify", "k.c", "-e", &script, "--back-end", back_end]);
        assert!(run.stdout.starts_with("Equal"), "seed {seed}, {back_end}: {script}: {run:?}");
    }
    assert!(["compute", "contract", "vectorize"].iter().all(|name| applied.get(*name) >= Some(&3)), "{applied:?}");
}
