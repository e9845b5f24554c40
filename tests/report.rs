//! The vectorization review, on one small loop of each kind. Each fix is applied and verified.

mod common;
mod region;

use common::scopex;
use region::Region;
use serde_json::Value;

const VECTORS: &str = "int n, float *restrict a, float *restrict b, float *restrict c, int *restrict p";
const MATRICES: &str = "int n, double x[n][n], double y[n][n], double v[n], double w[n]";

/// The review of the last innermost loop.
fn innermost(region: &Region, script: &str) -> Value {
    let review = region.run(&["report", "--json"], script).json();
    review["loops"].as_array().unwrap().iter().rfind(|it| it["innermost"] == true).unwrap().clone()
}

/// Checks the verdict, and that the fix has `command`, gives vector code and keeps the results.
#[track_caller]
fn fixed(parameters: &str, loops: &str, verdict: &str, command: &str) -> Value {
    let region = Region::new(parameters, loops);
    let found = innermost(&region, "");
    let fix = found["fix"].as_str().unwrap_or_else(|| panic!("no fix: {found:#}"));
    assert!(found["verdict"] == verdict && fix.contains(command), "{found:#}");
    assert!(region.run(&["emit", "ir"], fix).ok().contains(" x "), "{fix}");
    let bit_for_bit = region.run(&["verify"], fix).ok().contains("trials, bit for bit");
    assert_eq!(bit_for_bit, !fix.contains("fastmath"), "{fix}");
    found
}

#[test]
fn each_access_has_its_stride_and_lowering() {
    let loops = "for (int i = 0; i < n; i++) if (b[0] > b[n - i]) a[i] = b[3 * i] + sinf(c[p[i]]);";
    let found = fixed(VECTORS, loops, "vectorizable", "vectorize i");
    let accesses = found["accesses"].as_array().unwrap().iter();
    let shown: Vec<String> =
        accesses.map(|it| format!("{} {}: {}", it["kind"], it["stride"], it["lowering"]).replace('"', "")).collect();
    let expected = [
        "read zero: splat",
        "read reverse: vector load and reverse shuffle",
        "read constant: masked gather",
        "read unit: masked vector load",
        "read unknown: masked gather",
        "write unit: masked vector store",
    ];
    assert_eq!(shown, expected);
    assert_eq!(found["lane_by_lane"][0], "sinf");
}

#[test]
fn a_recurrence_is_blocked_by_two_named_instances() {
    let found = innermost(&Region::new(VECTORS, "for (int i = 1; i < n; i++) a[i] = a[i - 1] * b[i] + 1;"), "");
    assert!(found["verdict"] == "blocked" && found["fix"].is_null() && found["llvm"] == "not vectorized", "{found:#}");
    let dependence = ["kind", "source", "sink", "element"].map(|key| found["dependence"][key].as_str().unwrap());
    assert_eq!(dependence, ["flow", "S0[1]", "S0[2]", "a[1]"]);
    assert!(!found["llvm_remarks"].as_array().unwrap().is_empty());
}

#[test]
fn a_distance_limits_the_width() {
    let found = fixed(VECTORS, "for (int i = 2; i < n; i++) a[i] = a[i - 2] + b[i];", "vectorizable", "vectorize i 2");
    assert_eq!(found["widest"], 2);
}

#[test]
fn a_forward_dependence_does_not_block() {
    let found = fixed(
        VECTORS,
        "for (int i = 1; i < n; i++) { a[i] = c[i]; b[i] = a[i - 1] + b[i + 1]; }",
        "vectorizable",
        "vectorize",
    );
    assert!(found["widest"].is_null());
}

#[test]
fn only_floating_point_reductions_need_fastmath() {
    fixed(VECTORS, "for (int i = 0; i < n; i++) a[0] += b[i];", "reduction", "fastmath on");
    let found = fixed(VECTORS, "for (int i = 0; i < n; i++) p[0] += b[i] > 0;", "vectorizable", "vectorize");
    assert_eq!(found["llvm"], "vectorized");
}

#[test]
fn interchange_frees_a_loop_or_shortens_its_strides() {
    let nest = "for (int i = 0; i < n; i++) for (int j = 1; j < n; j++)";
    fixed(MATRICES, &format!("{nest} x[j][i] = x[j - 1][i] * y[j][i];"), "blocked", "interchange");
    fixed(MATRICES, &format!("{nest} x[j][i] += y[j][i];"), "vectorizable", "interchange");
    let exact = fixed(MATRICES, &format!("{nest} v[i] += y[j][i];"), "reduction", "interchange");
    assert!(!exact["fix"].as_str().unwrap().contains("fastmath"));
}

#[test]
fn a_backward_dependence_needs_a_distribution() {
    fixed(VECTORS, "for (int i = 1; i < n; i++) { c[i] = a[i - 1] / 3; a[i] = b[i] - 1; }", "blocked", "distribute");
}

#[test]
fn a_scalar_that_a_distribution_cuts_is_expanded() {
    let loops = "for (int i = 1; i < n; i++) { float t = b[i] / 3; a[i] = t - c[i - 1]; c[i] = t * t; }";
    assert!(fixed(VECTORS, loops, "blocked", "distribute")["fix_effect"].as_str().unwrap().contains("expanded"));
}

#[test]
fn a_cycle_through_a_read_needs_a_temporary() {
    fixed(VECTORS, "for (int i = 0; i < n; i++) { a[i] = c[i] / 2; b[i] = a[i + 1] - a[i]; }", "blocked", "preload");
}

#[test]
fn a_dependence_on_one_iteration_is_cut_off() {
    fixed(VECTORS, "for (int i = 0; i < n; i++) a[i] += a[0];", "blocked", "peel");
    fixed(VECTORS, "for (int i = 0; i < n; i++) a[i] = a[n - 1 - i] * 3;", "blocked", "split");
}

#[test]
fn a_recurrence_among_other_statements_gets_a_partial_fix() {
    let found = innermost(&Region::new(VECTORS, "for (int i = 1; i < n; i++) { a[i] *= a[i - 1]; b[i] += c[i]; }"), "");
    assert!(
        found["fix"].is_null() && found["alternative"]["effect"].as_str().unwrap().contains("leaves S0"),
        "{found:#}"
    );
}

#[test]
fn an_illegal_vector_loop_is_reviewed_and_mended() {
    let region = Region::new(VECTORS, "for (int i = 1; i < n; i++) { c[i] = a[i - 1]; a[i] = b[i]; }");
    assert_eq!(region.run(&["report"], "vectorize i 4").status, Some(1));
    let fix = innermost(&region, "vectorize i 4")["fix"].as_str().unwrap().to_owned();
    let mended = innermost(&region, &format!("vectorize i 4; {fix}"));
    assert!(mended["vectorized"].is_number() && mended["fix"].is_null(), "{mended:#}");
}

#[test]
fn markdown_and_measurements_carry_the_fix() {
    let markdown = scopex(&["report", "matmul", "--markdown"]).ok();
    assert!(
        markdown.contains("| `S0.k` | reduction |") && markdown.contains("`interchange j k; vectorize j`"),
        "{markdown}"
    );
    let measured = scopex(&["report", "dot", "--measure", "--detail", "-p", "n=1000"]).ok();
    assert!(measured.contains("; measured: ") && measured.contains("with n=1000"), "{measured}");
}

const FILE: &str = "#include <math.h>
void roots(int n, float *restrict a) {
  for (int i = 0; i < n; i++)
    a[i] = sqrtf(a[i]);
}
void stops(int n, float *a) { for (int i = 0; i < n; i++) if (a[i] < 0) break; }
int count(int n, const int *a) { int c = 0; for (int i = 0; i < n; i++) if (a[i] > 9) c++; return c; }
";

fn report_on_file(options: &[&str]) -> common::Run {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f.c"), FILE).unwrap();
    common::scopex_in(folder.path(), &[&["report", "f.c"], options].concat())
}

#[test]
fn a_whole_file_is_reviewed_with_what_is_left_out() {
    let all = report_on_file(&["--all", "--json"]).json();
    let [roots, count] = [0, 1].map(|at| &all["regions"][at]["loops"][0]);
    assert_eq!((&roots["loop_line"], &roots["line"]), (&3.into(), &4.into()));
    assert_eq!(count["llvm"], "vectorized");
    assert_eq!((&all["left_out"][0]["function"], &all["left_out"][0]["line"]), (&"stops".into(), &6.into()));
    assert!(report_on_file(&["--all", "--markdown"]).ok().contains("| `f.c:6` | `stops` | "));
    assert!(report_on_file(&["--all", "-e", "reverse i"]).fails(2).contains("take no script"));
}

#[test]
fn clang_is_asked_about_the_source_with_the_users_flags() {
    let said = |flag: &str| {
        report_on_file(&["--function", "roots", "--json", flag]).json()["loops"][0]["clang_remarks"][0].to_string()
    };
    assert!(said("--clang").contains("not vectorized"));
    assert!(said("--clang=-fno-math-errno").contains("vectorized loop"));
    assert!(report_on_file(&["--clang=-fno-such-flag"]).fails(2).contains("-fno-such-flag"));
}

#[test]
fn the_reason_names_what_really_changes() {
    let reason = |loops: &str| fixed(VECTORS, loops, "reduction", "fastmath on")["reason"].to_string();
    assert!(reason("for (int i = 0; i < n; i++) if (a[i] > b[0]) b[0] = a[i];").contains("NaN"));
    let copy = innermost(&Region::new(VECTORS, "for (int i = 0; i < n; i++) a[i] = b[i];"), "");
    assert_eq!(copy["llvm"], "replaced by a library call");
    fixed(
        "int n, const int *a, _Bool *restrict f",
        "for (int i = 0; i < n; i++) *f |= a[i] < 0;",
        "vectorizable",
        "vectorize i",
    );
}

#[test]
fn fastmath_is_advised_only_where_it_makes_the_schedule_legal() {
    let advises =
        |kernel, script| scopex(&["emit", "c", kernel, "-e", script]).fails(1).contains("`fastmath on` allows");
    assert!(advises("dot", "vectorize i"));
    assert!(!advises("prefix-sum", "vectorize j 4") && !advises("dot", "parallelize i"));
}
