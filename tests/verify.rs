//! `scopex verify` passes right code, and fails on wrong code.

mod common;
mod region;

use common::scopex;
use region::Region;

#[test]
fn sizes_straddle_the_tile_and_the_vector() {
    let run = scopex(&["verify", "gemm", "-e", "tile i j k 32; vectorize j 4", "-p", "nj=70", "--json"]);
    let result = run.json();
    assert_eq!((run.status, &result["equal"], &result["tolerance"]), (Some(0), &true.into(), &().into()));
    let trials = result["trials"].as_array().unwrap();
    for size in [0, 1, 3, 5, 31, 33, 70] {
        assert!(
            trials.iter().any(|sizes| sizes.as_str().unwrap().contains(&format!("nj={size},"))),
            "{size}: {result}"
        );
    }
}

#[test]
fn an_illegal_schedule_runs_only_when_allowed_and_its_mismatch_is_named() {
    let region = Region::new("int n, int a[n]", "for (int i = 1; i < n; i++) a[i] = a[i - 1] + 1000;");
    assert!(region.run(&["verify"], "reverse i").fails(1).contains("illegal"));
    let run = region.run(&["verify", "--allow-illegal", "--json"], "reverse i");
    let (result, value) = (run.json(), |value: &serde_json::Value| value.as_str().unwrap().parse::<i32>().unwrap());
    assert_eq!(
        (run.status, &result["equal"], &result["mismatch"]["element"]),
        (Some(1), &false.into(), &"a[2]".into())
    );
    assert!(value(&result["mismatch"]["expected"]) > 1500 && value(&result["mismatch"]["found"]) < 1500, "{result}");
}

#[test]
fn a_passing_run_does_not_make_a_schedule_legal() {
    let region = Region::new("int n, int a[n]", "for (int i = 1; i < n; i++) a[i] = 0 * a[i - 1];");
    let run = region.run(&["verify", "--allow-illegal"], "reverse i");
    assert!(run.status == Some(1) && run.stdout.contains("Equal") && run.stdout.contains("still illegal"), "{run:?}");
}

#[test]
fn a_tolerance_applies_only_under_fastmath_and_hides_no_fault() {
    assert!(scopex(&["verify", "dot", "-e", "fastmath on; vectorize i 4"]).ok().contains("not bit for bit"));
    let run = scopex(&["verify", "prefix-sum", "-e", "fastmath on; reverse j", "--allow-illegal"]);
    assert!(run.status == Some(1) && run.stdout.starts_with("Different"), "{run:?}");
}

#[test]
fn magnified_rounding_is_no_false_alarm() {
    let loops = "for (int i = 0; i < n; i++) { double r = a[i] / b[i] * b[i] - a[i]; c[i] = r / (fabs(r) + 1e-30); }";
    let region = Region::new("int n, double a[n], double b[n], double c[n]", loops);
    let run = region.run(&["verify"], "fastmath on");
    assert!(!run.stdout.contains("Different") && (run.stdout + &run.stderr).contains("magnifies rounding"));
}

#[test]
fn a_source_that_traps_or_gives_nan_is_no_false_alarm() {
    let parameters = "int n, double a[n], int p[n], int q[n]";
    let region =
        Region::new(parameters, "for (int i = 0; i < n; i++) { a[i] = log(a[i]); p[i] = (1 << p[i]) / q[i]; }");
    assert_eq!(region.run(&["verify", "--json"], "vectorize i 4").json()["equal"], true);
    let hopeless = Region::new(parameters, "for (int i = 0; i < n; i++) a[i] = sqrt(-1 - fabs(a[i]));");
    assert!(hopeless.run(&["verify"], "").fails(2).contains("nothing could be compared"));
}

#[test]
fn a_statement_that_needs_large_sizes_is_reached() {
    let region = Region::new("int n, int a[n]", "for (int i = 5000; i < n; i++) a[i] = a[i - 1] + 1;");
    assert_eq!(region.run(&["verify", "--allow-illegal", "--json"], "reverse i").json()["equal"], false);
}

#[test]
fn a_crash_in_the_generated_code_is_reported() {
    let loops = "for (int i = 0; i < n; i++) { p[i] = 100000; p[i] = i; a[i] = b[p[i]]; }";
    let region = Region::new("int n, int p[n], double a[n], double b[n]", loops);
    let run = region.run(&["verify", "--allow-illegal"], "reorder S0 S2 S1");
    assert!(run.status == Some(1) && run.stdout.contains("touched memory outside its arrays"), "{run:?}");
}

#[test]
fn a_long_run_is_stopped() {
    let run = scopex(&["verify", "matmul", "-p", "ni=900", "-p", "nj=900", "-p", "nk=900", "--time-limit", "0.05"]);
    assert!(run.ok().contains("ran past the time limit"));
}

#[test]
fn threads_have_their_own_temporaries() {
    let loops = "for (int i = 0; i < n; i += 3) { double t = 0; for (int j = 0; j < n; j++) t += a[i][j]; b[i] = t; }";
    let region = Region::new("int n, double a[n][n], double b[n]", loops);
    assert!(region.run(&["verify"], "reverse i; parallelize i").ok().contains("bit for bit"));
    let packed = scopex(&["verify", "matmul", "-e", "tile i j k 8; pack B at k_t; transpose A; parallelize i_t"]);
    assert!(packed.ok().contains("bit for bit"));
}

#[test]
fn opaque_bodies_are_checked_by_a_labelled_hash() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("wavefront.jscop").to_str().unwrap().to_owned();
    let mut jscop = scopex(&["emit", "jscop", "wavefront"]).json();
    jscop.as_object_mut().unwrap().remove("scopex");
    std::fs::write(&file, jscop.to_string()).unwrap();
    assert!(scopex(&["emit", "ir", &file]).ok().contains("@scopex_opaque_S0"));
    assert!(scopex(&["verify", &file, "-e", "auto"]).ok().contains("synthetic"));
    let outer = scopex(&["info", &file, "--json"]).json()["statements"][0]["loops"][0].as_str().unwrap().to_owned();
    let run = scopex(&["verify", &file, "-e", &format!("reverse {outer}"), "--allow-illegal"]);
    assert!(run.status == Some(1) && run.stdout.starts_with("Different"), "{run:?}");
    assert!(scopex(&["bench", &file]).fails(2).contains("nothing to time"));
}

#[test]
fn a_strided_loop_in_pieces_runs_no_point_outside_them() {
    let loops = "for (int i = 0; i < m; i += 3) A[2 * i + 42][i + 40] += A[i + 40][i + 42] - A[40][i + 39];
for (int i = m; i >= 1; i--)
  for (int j = m - 1; j >= 0; j -= 2) {
    u[j + 42] = v[2 * j + 39] + B[i + 40][j + 42];
    v[i + 41] *= A[i + 40][m - j + 39] + B[40][m - j + 42];
  }";
    let region = Region::new("int m, double A[80][80], double B[80][80], double *u, double *v", loops);
    let script = "auto; distribute i; peel c0 1; interchange j c0_p";
    assert_eq!(region.run(&["verify", "--json"], script).json()["equal"], true);
}

#[test]
fn pointers_that_may_overlap_are_made_to() {
    let trials = |parameters: &str| {
        let region = Region::new(parameters, "for (int i = 0; i < n; i++) a[i] = b[i] + 1;");
        region.run(&["verify", "--json", "--back-end", "c", "--cc", "gcc"], "reverse i").json()["trials"].to_string()
    };
    assert!(trials("int n, float *a, float *b").contains("b at a-1"));
    assert!(!trials("int n, float *restrict a, float *b").contains(" at "));
}

#[test]
fn the_source_is_built_from_its_own_text_and_not_from_the_model() {
    let loops = "for (int i = 0; i < n; i++)\n#ifdef __OPTIMIZE__\na[i] = 1;\n#else\na[i] = 1;\n#endif";
    assert!(Region::new("int n, int *a", loops).run(&["verify"], "reverse i").ok().contains("never ran"));
    // The reader sees `floor`, and the compiler `ceil`.
    let region = Region::new("int n, double *a", "for (int i = 0; i < n; i++) a[i] = floor(a[i]);");
    let run = region.run(&["verify", "--cc", "gcc -Dfloor=ceil"], "reverse i");
    assert!(run.status == Some(1) && run.stdout.starts_with("Different"), "{run:?}");
}
