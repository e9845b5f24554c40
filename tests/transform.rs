//! The schedule commands, their verdicts and the loops that they generate.

mod common;
mod region;

use std::fs;

use common::{Run, scopex};
use region::Region;
use serde_json::{Value, json};

fn info(input: &str, script: &str) -> Value {
    scopex(&["info", input, "--json", "-e", script]).json()
}

/// Each statement's loops, as `i j S0; k S1`.
fn nests(input: &str, script: &str) -> String {
    let info = info(input, script);
    let nest = |statement: &Value| {
        let loops =
            statement["loops"].as_array().unwrap().iter().map(|l| l.as_str().unwrap().split_once('.').unwrap().1);
        loops.chain([statement["name"].as_str().unwrap()]).collect::<Vec<_>>().join(" ")
    };
    info["statements"].as_array().unwrap().iter().map(nest).collect::<Vec<_>>().join("; ")
}

fn is_legal(input: &str, script: &str) -> bool {
    let run = scopex(&["info", input, "--json", "-e", script]);
    let legal = run.json()["legal"] == true;
    assert_eq!(run.status, Some(i32::from(!legal)));
    legal
}

fn ast(input: &str, script: &str) -> Run {
    scopex(&["emit", "ast", input, "-e", script])
}

#[track_caller]
fn assert_verified(input: &str, script: &str) {
    assert_eq!(scopex(&["verify", input, "--json", "-e", script]).json()["equal"], true, "{script}");
}

/// A C file whose region is `body`.
struct Source {
    _folder: tempfile::TempDir,
    path: String,
}

fn source(body: &str) -> Source {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.c");
    let text = format!(
        "double total;\nvoid f(int n, double a[200], double b[200], double c[200], double A[90][90], double B[90][90]) {{\n\
         double t;\n#pragma scop\n{body}\n#pragma endscop\n}}\n"
    );
    fs::write(&path, text).unwrap();
    Source { path: path.display().to_string(), _folder: folder }
}

#[test]
fn imperfect_nests_are_split_only_where_needed() {
    assert_eq!(nests("gemm", "tile i j 32"), "i_t j_t i j S0; i_t j_t i k j S1");
    assert_eq!(nests("gemm", "tile i j k 32"), "i_t j_t i j S0; i_t j_t k_t i k j S1");
    assert_eq!(nests("gemm", "interchange k j"), "i j S0; i j k S1");
    assert_eq!(nests("gemm", "interchange i k"), "i j S0; k i j S1");
    assert_eq!(nests("gemm", "tile S1.j 64 8"), "i j S0; i k j_t j_t2 j S1");
    assert!(ast("gemm", "interchange i k").stderr.contains("also distributed i: S0 | S1"));
    assert!(!ast("gemm", "tile i j 32").stderr.contains("distributed"));
}

#[test]
fn permutations_and_matrices_are_the_steps_that_they_stand_for() {
    let down = source("for (int i = n - 1; i >= 0; i--) for (int j = 0; j < n; j++) A[i][j] = B[j][i];");
    for (input, ours, theirs) in [
        ("gemm", "permute k i", "interchange i k"),
        ("matmul", "permute k i j", "interchange i k; interchange i j"),
        ("jacobi-2d", "permute j i", "interchange i j"),
        ("matmul", "matrix k i '[[1,2],[0,-1]]'", "skew k i 2; reverse i"),
        (&down.path, "matrix i j '[[1,0],[0,1]]'", ""),
        (&down.path, "matrix i j '[[0,1],[1,0]]'; rename i r; rename j i; rename r j", "interchange i j"),
        ("seidel-2d", "wavefront t i j", "skew i t 1; skew t i 1; skew t j 1"),
    ] {
        assert_eq!(ast(input, ours).ok(), ast(input, theirs).ok(), "{ours}");
    }
    assert_eq!(nests("gemm", "matrix i k '[[0,1],[1,0]]'"), "i j S0; i k j S1");
    assert_verified("gemm", "matrix i k '[[0,1],[1,0]]'");
}

#[test]
fn wavefronts_and_diamonds_free_the_loops_that_they_promise() {
    let steep =
        source("for (int i = 1; i < n; i++) for (int j = 1; j < n - 7; j++) A[i][j] = A[i - 1][j + 7] + A[i][j - 1];");
    for (input, script) in [
        (steep.path.as_str(), "wavefront i j; parallelize j"),
        (&steep.path, "wavefront j i; parallelize i"),
        ("seidel-2d", "wavefront t i j; parallelize i"),
        ("seidel-2d", "wavefront i j; parallelize j"),
        ("wavefront", "tile i j 4; wavefront i_t j_t; parallelize j_t"),
        ("jacobi-1d", "fuse i; shift S1.i 1; wavefront t i; parallelize i"),
        ("jacobi-1d", "diamond t i 5; parallelize i_t"),
        ("jacobi-1d", "fuse i; shift S1.i 1; diamond t i 4; parallelize i_t"),
        ("jacobi-2d", "diamond t i j 4; parallelize i_t"),
    ] {
        assert_verified(input, script);
    }
    // The first row of diamonds reaches across the whole domain.
    let first_row = scopex(&["emit", "ast", "jacobi-1d", "-e", "diamond t i 8; peel t_t 1"]).ok();
    assert!(first_row.lines().find(|line| line.contains("for (i_t")).unwrap().contains('n'), "{first_row}");
    assert!(ast("seidel-2d", "diamond t i 8").fails(2).contains("from S0 A[i][j] to S0 A[i - 1][j] joins them"));
    assert!(ast("jacobi-1d", "diamond i t 8").fails(2).contains("the time loop comes first"));
    assert!(ast("wavefront", "reverse i; wavefront i j").fails(2).contains("no skew"));
}

#[test]
fn commands_are_read_as_people_type_and_paste_them() {
    for (typed, meant) in [
        ("Tile i, j 32×16", "tile i j 32x16"),
        ("TILE i,j 32 x 16 8,4", "tile i j 32x16 8x4"),
        (":skew\u{a0}s0.j, i, −1", "skew S0.j i -1"),
        ("matrix i, j “[[1, 0], [–1, 1]]”", "matrix i j '[[1,0],[-1,1]]'"),
        ("matrix i j '[0 1; 1 0]'", "matrix i j '[[0,1],[1,0]]'"),
        ("Schedule ‘{ S0[i,j] → [−j, i] }’", "schedule '{ S0[i,j] -> [-j, i] }'"),
    ] {
        assert_eq!(scopex(&["emit", "script", "transpose", "-e", typed]).ok().lines().last(), Some(meant));
    }
    for (matrix, message) in [
        ("'[[1,1],[0,1]'", "1:25: error: matrix: expected `]`"),
        ("'[[1,1],[0]]'", "1:20: error: matrix: row 2 has 1 entry for 2 loops"),
        ("'[[1,1]]'", "1:13: error: matrix: the matrix has 1 row for 2 loops"),
        ("'[[1,0.5],[0,1]]'", "1:17: error: matrix: expected a whole number"),
        ("'[[1,1],[0,1]]' 3", "1:28: error: matrix: expected nothing after the matrix"),
        ("'[[1,1],[1,1]]'", "1:12: error: matrix: the matrix is not unimodular: its determinant is 0"),
        ("'[[1,1],[1,-1]]'", "1:12: error: matrix: the matrix is not unimodular: its determinant is -2"),
    ] {
        let error = ast("transpose", &format!("matrix i j {matrix}")).fails(2);
        assert!(error.starts_with(&format!("-e:{message}")), "{error}");
    }
}

#[test]
fn verdicts_match_the_textbook() {
    for (kernel, script, legal) in [
        ("matmul", "tile i j k 32; interchange j k; vectorize j", true),
        ("matmul", "reverse k", false),
        ("matmul", "parallelize k", false),
        ("matmul", "vectorize k", false),
        ("matmul", "fastmath on; vectorize k", true),
        ("matmul", "fastmath on contract; vectorize k", false),
        ("antidiagonal", "interchange i j", false),
        ("antidiagonal", "skew j i 1; interchange i j", true),
        ("antidiagonal", "jam i 2", false),
        ("distance-4", "vectorize i 4", true),
        ("distance-4", "vectorize i 5", false),
        ("jacobi-1d", "fuse i", false),
        ("jacobi-1d", "fuse i; shift S1.i 1", true),
        ("jacobi-1d", "fuse i; shift S1.i 1; skew i t 2; tile t i 8", true),
        ("lu", "tile i j 8", true),
        ("lu", "tile i j k 8", false),
        ("lu", "auto; tile i j k 8", true),
        ("wavefront", "parallelize j", false),
        ("wavefront", "skew i j 1; parallelize j", true),
    ] {
        assert_eq!(is_legal(kernel, script), legal, "{kernel}: {script}");
    }
}

#[test]
fn a_violation_is_the_smallest_pair() {
    let violation = &info("antidiagonal", "interchange i j")["violations"][0];
    let fields = ["kind", "array", "source", "sink", "element"].map(|field| violation[field].as_str().unwrap());
    assert_eq!(fields, ["flow", "A", "S0[1,1]", "S0[2,0]", "A[1][1]"]);
    assert_eq!(violation["parameters"], json!({"n": 3, "m": 3}));
}

#[test]
fn an_illegal_schedule_leaves_only_when_allowed() {
    let refusal = ast("antidiagonal", "interchange i j").fails(1);
    assert!(refusal.contains("S0(i=1, j=1) writes A[1][1] and S0(i=2, j=0) must read it afterwards"), "{refusal}");
    assert!(
        scopex(&["emit", "ast", "antidiagonal", "-e", "interchange i j", "--allow-illegal"]).ok().contains("for (j")
    );
}

#[test]
fn repairs_keep_the_step_and_are_legal() {
    for (kernel, script) in [
        ("seidel-2d", "tile t i j 8"),
        ("jacobi-1d", "tile t i 8"),
        ("jacobi-2d", "tile t i j 4"),
        ("jacobi-1d", "fuse i"),
        ("antidiagonal", "interchange i j"),
        ("wavefront", "parallelize j"),
        ("lu", "tile i j k 4"),
    ] {
        let repair = info(kernel, script)["repair"].as_str().unwrap_or_else(|| panic!("{kernel}: {script}")).to_owned();
        assert!(repair.contains(script), "{repair}");
        assert_verified(kernel, &repair);
    }
}

#[test]
fn loops_have_their_facts() {
    let loops = |kernel| info(kernel, "")["loops"].as_array().unwrap().clone();
    let natures: Vec<Value> = loops("matmul").iter().map(|l| l["nature"].clone()).collect();
    assert_eq!(natures, ["parallel", "parallel", "reduction"]);
    assert_eq!(loops("matmul")[0]["tilable"], json!(["i", "j", "k"]));
    assert_eq!(loops("antidiagonal")[0]["distances"], json!(["flow A (1, -1)"]));
    assert_eq!(loops("antidiagonal")[0]["tilable"], json!(["i"]));
    assert_eq!(loops("row-norm")[0]["summary"], "parallel with sum private");
}

#[test]
fn distribute_orders_its_pieces_by_their_dependences() {
    let file = source("for (int i = 1; i < n; i++) { a[i] = b[i - 1] + 1; b[i] = c[i] * 2; }");
    let listing = ast(&file.path, "distribute i").ok();
    assert!(listing.find("S1(").unwrap() < listing.find("S0(").unwrap(), "{listing}");
    assert_verified(&file.path, "distribute i; vectorize i");
    assert!(!is_legal("jacobi-1d", "distribute t"));
}

#[test]
fn temporaries_are_privatized_or_expanded() {
    let file = source("for (int i = 0; i < n; i++) { t = a[i] + 1; b[i] = t * t; total = t; c[i] = total - 1; }");
    for (script, note) in [
        ("vectorize i 4", "t and total are privatized"),
        ("parallelize i", "t and total are privatized"),
        ("reverse i", "t and total are privatized"),
        ("distribute i", "t is expanded"),
    ] {
        assert!(ast(&file.path, script).stderr.contains(note), "{script}");
        assert_verified(&file.path, script);
    }
    let carried = source("t = 0; for (int i = 0; i < n; i++) { if (a[i] > 0) t = a[i]; b[i] = t; }");
    assert!(!is_legal(&carried.path, "vectorize i 4"));
}

#[test]
fn a_sum_that_is_read_later_is_still_a_reduction() {
    let file = source("for (int i = 0; i < n; i++) { total = 0; for (int j = 0; j < n; j++) total += A[i][j]; }");
    assert_eq!(info(&file.path, "")["loops"][1]["summary"], "reduction on total");
    assert_verified(&file.path, "fastmath on; vectorize j");
}

#[test]
fn an_integer_reduction_after_a_register_tile_keeps_every_lane_in_c() {
    let folder = tempfile::tempdir().unwrap();
    let program = "#include <stdio.h>\nint main(void) { int n = 9, sum = 0, x[9] = {0};\n#pragma scop\n\
        for (int i = 0; i < n; i++) { for (int k = 0; k < n; k++) x[i] += k; sum += i; }\n\
        #pragma endscop\nprintf(\"%d %d\", sum, x[2]); }\n";
    fs::write(folder.path().join("in.c"), program).unwrap();
    common::scopex_in(folder.path(), &["emit", "c", "in.c", "-e", "vectorize i 4", "-o", "out.c"]).ok();
    assert!(fs::read_to_string(folder.path().join("out.c")).unwrap().contains("x_held["));
    let run = Run::of(std::process::Command::new("sh").args(["-c", "cc out.c && ./a.out"]).current_dir(folder.path()));
    assert_eq!(run.ok(), "36 36");
}

#[test]
fn a_bound_may_divide_a_negative_size() {
    let file = source(
        "for (int i = 0; i <= n; i++) { for (int j = 0; j <= i; j++) B[i][j] = 1; for (int j = 0; j <= 9; j++) A[i][j] = 2; }",
    );
    let ir = scopex(&["emit", "ir", &file.path, "-e", "tile j i 4x3"]).ok();
    assert!(ir.contains("div") && !ir.contains("udiv"), "{ir}");
    assert_eq!(scopex(&["verify", &file.path, "--json", "-p", "n=-1", "-e", "tile j i 4x3"]).json()["equal"], true);
}

#[test]
fn an_import_changes_all_of_the_storage_or_none() {
    let file = source(
        "for (int i = 0; i < n; i++) if (a[i] > 0) { for (int j = 0; j < n; j++) { a[i] -= 1; A[i][j] = 1; } b[i] = 2; }",
    );
    let exported = format!("{}.scop", file.path);
    scopex(&["emit", "openscop", &file.path, "-e", "distribute i", "-o", &exported]).ok();
    assert_verified(&file.path, &format!("import '{exported}'"));
}

#[test]
fn a_scalar_that_isl_cannot_follow_keeps_its_dependences() {
    let file = source(
        "for (int i = 0; i <= n; i += 3) for (int j = 0; j <= i; j++) { total = total / 2; if (i + j < n) total = a[j]; }",
    );
    assert_eq!(info(&file.path, "")["loops"][0]["summary"], "carries total");
    assert!(!is_legal(&file.path, "reverse i"));
}

#[test]
fn lanes_count_iterations_not_counter_values() {
    let file = source("for (int i = 4; i < n; i += 2) a[i] = a[i - 4] + 1;");
    assert!(is_legal(&file.path, "vectorize i 2"));
    assert!(!is_legal(&file.path, "vectorize i 3"));
    assert!(ast(&file.path, "vectorize i").stderr.contains("width 2"));
}

#[test]
fn jam_and_vectorize_are_judged_together() {
    let file = source(
        "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) { A[i][j] = B[i - 1][j - 1]; B[i][j] = i + j; }",
    );
    assert!(is_legal(&file.path, "jam i 2"));
    assert!(is_legal(&file.path, "vectorize j 4"));
    assert!(!is_legal(&file.path, "jam i 2; vectorize j 4"));
}

#[test]
fn a_loop_stays_scalar_where_isl_removes_the_loop_that_kept_lanes_apart() {
    let file = source("for (int i = 1; i < n; i++) for (int j = i; j <= i; j++) A[i][j] = A[i - 1][j - 1] + 1;");
    let run = ast(&file.path, "vectorize i 4");
    assert!(run.stderr.contains("i is not vectorized"), "{}", run.stderr);
    assert_verified(&file.path, "vectorize i 4");
}

#[test]
fn index_sets_are_split_without_changing_results() {
    assert!(ast("distance-4", "peel i 1").ok().contains("S0(4);"));
    assert!(ast("matmul", "split j at i+1").ok().contains("for (j_s = i + 1; j_s < nj; j_s++)"));
    assert_verified("trisolve", "peel i 2; peel j -1");
    assert_verified("matmul", "reverse j; split j at floor(nj/2); vectorize j_s 2");
}

#[test]
fn a_register_tile_keeps_full_tiles_free_of_bounds_and_memory() {
    let script = "tile j k i 16x8x8; tile j i 4x2; interchange j k; interchange i k; jam i 2; vectorize j 4; \
                  separate i_t2; pack A at i_t; pack B at k_t";
    let listing = ast("matmul", script).ok();
    assert!(listing.contains("double A_pack[4][8][2];") && listing.contains("double B_pack[4][8][4];"), "{listing}");
    assert!(
        listing.contains("C in registers") && listing.contains("S0(2*i_t2 + 1, 4*j_t2:4*j_t2 + 3, k);"),
        "{listing}"
    );
    assert_verified("matmul", script);
}

#[test]
fn changed_storage_gives_the_same_results() {
    assert_verified("gemm", "transpose C; transpose B; tile i j k 4; pack C at j_t; pack A at k_t; parallelize i_t");
    assert_verified("seidel-2d", "pack A at i");
    assert_verified("syrk", "tile i 4; pack A at i_t");
    let file = source("for (int i = 0; i < n; i++) { a[i] = b[i] * 2; b[i] = a[i] * a[i + 1]; }");
    assert!(!is_legal(&file.path, "vectorize i 4"));
    assert_verified(&file.path, "preload a[i+1] in S1; reorder S2 S0 S1; vectorize i 4");
}

#[test]
fn a_saved_script_records_what_auto_found() {
    let saved = scopex(&["emit", "script", "seidel-2d", "-e", "auto; tile t 4"]).ok();
    assert!(saved.contains("\nschedule '") && saved.ends_with("tile t 4\n"), "{saved}");
    assert_eq!(ast("seidel-2d", &saved).ok(), ast("seidel-2d", "auto; tile t 4").ok());
}

#[test]
fn a_raw_schedule_with_ties_keeps_the_original_order() {
    assert_eq!(nests("matmul", "schedule '{ S0[i,j,k] -> [floor(k/4), j] }'"), "k_t j i k S0");
    assert_verified("matmul", "schedule '{ S0[i,j,k] -> [0,i,j,k] : k < 3; S0[i,j,k] -> [1,k,-j,i] : k >= 3 }'");
}

#[test]
fn errors_name_the_cause_the_place_and_the_candidates() {
    for (script, expected) in [
        ("tile i 0", "-e:1:8: error: tile: the size must be a whole number from 1"),
        ("reverse i\n  tyle i 4", "-e:2:3: error: unknown command `tyle`"),
        ("tyle i 4", "did you mean `tile`?"),
        ("reverse i; reverse x", "-e:1:12: error: reverse x: there is no loop `x`"),
        ("reverse S0.k", "the loops around S0 are: i, j"),
        ("reverse S7.i", "the statements are: S0, S1"),
        ("interchange S0.j k", "no statement is inside all of S0.j, k"),
        ("interchange i i", "named twice"),
        ("fuse j", "the candidates are: S0.j, S1.j"),
        ("rename i C", "already a parameter, an array, or a loop"),
        ("pack D at i", "the arrays are: "),
        ("pack B at k; jam i 2", "pack further out"),
        ("unroll i 32; unroll k 32", "more than 256 copies"),
        ("skew j i 1000000; skew i j 1000000", "a coefficient above"),
        ("schedule '{ S0[i,j] -> [i,j] }'", "it gives no time to S1"),
        ("schedule '{ S0[i,j] -> [i*j] }'", "isl's notation"),
        ("schedule '{ S0", "never closed"),
        ("split j at i*i", "not an affine expression"),
    ] {
        let message = ast("gemm", script).fails(2);
        assert!(message.starts_with("-e:") && message.contains(expected), "{script}: {message}");
    }
}

#[test]
fn scripts_read_the_same_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.sched");
    fs::write(&path, b"\xef\xbb\xbf# caf\xe9; it's tiled\r\n\r\n\ttile  i j\t8x4 # why\r\nreverse i").unwrap();
    let saved = scopex(&["emit", "script", "matmul", "-e", "unroll k 2", "-s", path.to_str().unwrap()]).ok();
    assert!(saved.ends_with("; it's tiled\n\ntile i j 8x4  # why\nreverse i\nunroll k 2\n"), "{saved}");
}

#[test]
fn tune_improves_a_bad_order_with_a_legal_script_that_extends_the_given_one() {
    // A chain of additions down the columns: several times slower than the best order on any machine.
    let start = "rename i row";
    let script =
        scopex(&["tune", "matmul", "--budget", "10", "-p", "ni=256", "-p", "nj=256", "-p", "nk=256", "-e", start]).ok();
    let steps: Vec<&str> = script.lines().filter(|line| !line.starts_with('#')).collect();
    assert!(steps.starts_with(&["rename i row"]) && steps.len() > 1, "{script}");
    assert_verified("matmul", &script);
}

#[test]
fn the_tuned_scripts_are_right() {
    for line in scopex(&["kernels"]).ok().lines() {
        let kernel = line.split(' ').next().unwrap();
        let script = scopex(&["kernels", "--tuned", kernel]).ok();
        assert!(!script.is_empty(), "{kernel} has no tuned script");
        assert_verified(kernel, &script);
    }
}

#[test]
fn a_guard_with_quotients_loses_no_instance() {
    let loops = "for (int i = 3; i >= 1; i--) for (int j = 5; j >= 0; j -= 2) {
        B[i + 39][j / 2 + 40] = u[j + 40];
        p = u[j + 41];
        B[j % 3 + 40][j + 40] = p > 1 ? 2 : 1; }";
    let region = Region::new("int B[restrict 80][80], int *restrict u, double p", loops);
    let run = region.run(&["verify"], "diamond i j 3; skew S2.j S2.i 1; wavefront i j i_t");
    assert!(run.stdout.starts_with("Equal") || run.stdout.is_empty() && run.stderr.contains("isl"), "{run:?}");
}

#[test]
fn an_address_under_a_condition_is_not_reused_outside_it() {
    let loops = "for (unsigned i = 0; i < n; i++) for (unsigned j = n; j > i; j--) {
        for (unsigned k = 0; k < 6; k++) if (j != i) { p = data[k + 40]; u[k + 40] = p > 1 ? 2 : 1; }
        for (unsigned k = 0; k < n; k++) u[k + 40] += (3 * (B[j + 40][k + 42] > 0) + (int)i) % 1009; }";
    let parameters = "unsigned n, float B[restrict 80][80], short *restrict u, double *restrict data, double p";
    assert!(Region::new(parameters, loops).run(&["verify"], "auto").ok().starts_with("Equal"));
}
