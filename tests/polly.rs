//! From C through clang's Polly: the import is accepted, Polly's AST shows the schedule, and the
//! program prints what it did before.

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use common::{Run, SCOPEX, scopex, scopex_in};
use tempfile::TempDir;

fn folder_with(name: &str, source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), source).unwrap();
    folder
}

fn kernel(name: &str) -> TempDir {
    folder_with("k.c", &scopex(&["kernels", "--source", name]).ok())
}

fn shell(folder: &Path, command: &str) -> String {
    Run::of(Command::new("sh").current_dir(folder).args(["-c", command])).ok()
}

/// Exports `k.c`, builds it with the printed command, compares its output, and returns Polly's AST.
#[track_caller]
fn through_polly(folder: &Path, options: &[&str]) -> String {
    let printed = scopex_in(folder, &[&["polly", "k.c", "-o", "out", "--ast", "--flags"], options].concat()).ok();
    let (command, ast) = printed.split_once('\n').unwrap();
    let defines: Vec<&str> = options.iter().copied().filter(|option| option.starts_with("-D")).collect();
    let expected = shell(folder, &format!("cc -ffp-contract=off {} k.c -lm -o source && ./source", defines.join(" ")));
    assert!(!expected.is_empty());
    assert_eq!(
        shell(folder, &format!("{command} -o scheduled 2>&1 | grep scopex:; ./scheduled")),
        expected,
        "{options:?}"
    );
    ast.to_owned()
}

/// The calls of statements in an AST, such as `(c0, c2, c1)`.
fn calls(ast: &str) -> Vec<&str> {
    ast.lines()
        .filter(|line| line.trim().starts_with("Stmt_"))
        .map(|line| &line[line.find('(').unwrap()..line.len() - 1])
        .collect()
}

/// Tiles the deepest nest as boldly as is legal. Strip-mining one loop always is.
fn check_built_in(name: &str) {
    let info = scopex(&["info", name, "--json"]).json();
    let nests = info["statements"].as_array().unwrap().iter().map(|statement| statement["loops"].as_array().unwrap());
    let loops: Vec<&str> =
        nests.max_by_key(|loops| loops.len()).unwrap().iter().map(|name| name.as_str().unwrap()).collect();
    let (outer, inner) = (loops[0], loops[loops.len() - 1]);
    let scripts =
        [format!("tile {outer} {inner} 13"), format!("reverse {inner}; tile {inner} 13"), format!("tile {inner} 13")];
    let needs_no_storage = |script: &&String| {
        let run = scopex(&["emit", "script", name, "-e", script]);
        run.status == Some(0) && !run.stderr.contains("expanded")
    };
    let ast = through_polly(kernel(name).path(), &["-e", scripts.iter().find(needs_no_storage).unwrap()]);
    assert!(ast.contains("13"), "{name}: {ast}");
}

#[test]
fn every_built_in_kernel_goes_through_by_its_source_names() {
    let listing = scopex(&["kernels"]).ok();
    let names: Vec<&str> = listing.lines().filter_map(|line| line.split_whitespace().next()).collect();
    std::thread::scope(|scope| {
        for some in names.chunks(names.len().div_ceil(4)) {
            scope.spawn(|| some.iter().for_each(|name| check_built_in(name)));
        }
    });
}

#[test]
fn pollys_ast_has_the_loops_that_were_asked_for() {
    let folder = kernel("matmul");
    assert_eq!(calls(&through_polly(folder.path(), &["-e", "interchange j k"])), ["(c1, c5, c3)"]);
    let ast = through_polly(folder.path(), &["-e", "vectorize j 4"]);
    assert_eq!((calls(&ast), ast.matches("for (").count()), (vec!["(c1, c7, c5)"], 4), "{ast}");
    assert!(ast.contains("4 * c3 + 3"), "{ast}");
    let flags = fs::read_to_string(folder.path().join("out/flags")).unwrap();
    assert!(flags.lines().count() == 1 && flags.ends_with("-polly-import\n"), "{flags}");
}

const IN_MAIN: &str = r#"#include <math.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argc > 1 ? argv[1] : "45"), m = 40;
  double (*A)[n] = malloc(8 * n * n), *x = calloc(n, 8);
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A[i][j] = i + j;
  for (int t = 0; t < 3; t++) {
#pragma scop
    for (int i = n - 1; i >= 1; i--)
      for (int j = 1; j < m; j += STEP) {
        if (A[i][j] > 3)
          A[i][j] = sqrt(A[i - 1][j]);
        x[i] += A[i][j];
      }
#pragma endscop
  }
  for (int i = 0; i < n; i++) printf("%a %a\n", x[i], A[i][3]);
}
"#;

#[test]
fn counters_and_parameters_are_translated() {
    // Polly calls n `call`, knows m, counts i upward and j by 1, and takes in the loop over t.
    let folder = folder_with("k.c", IN_MAIN);
    let ast = through_polly(folder.path(), &["-DSTEP=2", "-e", "interchange i j"]);
    assert_eq!(calls(&ast)[..2], ["(c1, call + c5 - 1, (c3 - 1) / 2)"; 2], "{ast}");
}

#[test]
fn pollys_own_statements_have_the_sources_loop_names() {
    let folder = folder_with("k.c", IN_MAIN);
    let info = scopex_in(folder.path(), &["info", "k.c", "--via", "polly", "-DSTEP=2", "--json"]).json();
    assert_eq!(info["statements"][1]["loops"], serde_json::json!(["S1.t", "S1.i", "S1.j"]));
    let ast = through_polly(folder.path(), &["--via", "polly", "-DSTEP=2", "-e", "interchange i j"]);
    assert_eq!(calls(&ast)[..2], ["(c1, c5, c3)"; 2], "{ast}");
}

fn program(globals: &str, region: &str) -> TempDir {
    let source = format!(
        "#include <stdio.h>\ndouble A[30][30], B[30][30];\n{globals}\n\
         void kernel(int n) {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n\
         int main(void) {{\n  for (int i = 0; i < 900; i++) A[i / 30][i % 30] = i % 17;\n  kernel(29);\n\
         for (int i = 0; i < 900; i++) printf(\"%a\\n\", B[i / 30][i % 30]);\n}}\n"
    );
    folder_with("k.c", &source)
}

/// A product whose sum is kept in a scalar, and then stored by `store`.
fn product(store: &str) -> TempDir {
    let sum = "double s = 0;\nfor (int k = 0; k < i; k++)\n s += A[i][k] * A[k][j];";
    program("", &format!("for (int i = 0; i < n; i++)\n for (int j = 0; j < n; j++) {{\n {sum}\n {store}\n }}"))
}

fn check_is_off(folder: &TempDir) -> bool {
    fs::read_to_string(folder.path().join("out/flags")).unwrap().contains("-disable-polly-legality")
}

#[test]
fn polly_moves_a_scalar_into_the_element_that_it_ends_in() {
    let folder = product("B[i][j] = s;");
    let ast = through_polly(folder.path(), &["-e", "interchange j k"]);
    assert!(calls(&ast).contains(&"(c1, c5, c3)") && !check_is_off(&folder), "{ast}");
}

#[test]
fn a_scalar_with_no_home_is_reordered_only_where_its_values_are_kept() {
    let folder = product("B[i][j] += s;");
    let ast = through_polly(folder.path(), &["-e", "interchange i j"]);
    assert!(calls(&ast).iter().all(|call| call.starts_with("(c3, c1")) && check_is_off(&folder), "{ast}");
    through_polly(folder.path(), &["-e", "tile j 8"]);
    assert!(!check_is_off(&folder));
    let refusal = scopex_in(folder.path(), &["polly", "k.c", "-o", "no", "-e", "interchange j k"]).fails(1);
    assert!(refusal.contains("Polly would reject") && !folder.path().join("no").exists(), "{refusal}");
}

#[test]
fn a_load_that_llvm_shares_does_not_tie_two_statements_together() {
    let region = "for (int i = 0; i < n; i++) {\n C[i] = A[i][1] / 3;\n B[i][1] = A[i][1] * 5;\n }";
    let ast = through_polly(program("double C[30];", region).path(), &["-e", "distribute i"]);
    assert_eq!(ast.matches("for (").count(), 2, "{ast}");
}

#[test]
fn a_stencil_on_rows_of_constant_length_is_skewed_and_tiled() {
    let region = "for (int t = 0; t < n; t++)\n for (int i = 1; i < n; i++)\n for (int j = 1; j < n; j++)\n\
                  B[i][j] = (B[i - 1][j + 1] + B[i][j - 1] + B[i + 1][j] + A[i][j]) / 4;";
    for route in [&[][..], &["--via", "polly"]] {
        let script = ["-e", "skew i t 1; skew j i 1; skew j t 1; tile t i j 8"];
        assert_eq!(through_polly(program("", region).path(), &[route, &script].concat()).matches("for (").count(), 6);
    }
}

#[test]
fn a_schedule_that_holds_for_some_sizes_leaves_the_others_in_the_sources_order() {
    let region =
        "for (int i = 0; i < 10; i++)\n for (int j = 0; j < 10; j++)\n B[i + n - 20][j + 1] = B[i][j + 2] + A[i][j];";
    for calls_of_kernel in ["kernel(31), kernel(32)", "kernel(21), kernel(22)"] {
        let folder = program("", region);
        let source = fs::read_to_string(folder.path().join("k.c")).unwrap();
        fs::write(folder.path().join("k.c"), source.replace("kernel(29)", calls_of_kernel)).unwrap();
        let ast = through_polly(folder.path(), &["-e", "assume 'n >= 30'; interchange i j"]);
        assert!(calls(&ast).contains(&"(c3, c1)") && calls(&ast).contains(&"(c1, c3)"), "{ast}");
    }
}

#[test]
fn a_file_with_an_order_for_some_sizes_imports_again() {
    let region = "for (int i = 0; i < n; i++) {\n double s = 0;\n for (int j = 0; j < n; j++) {\n s += A[i][j];\n B[i][j] = s;\n }\n }";
    let folder = program("", region);
    through_polly(folder.path(), &["-e", "assume 'n >= 9'; reverse i"]);
    let file = shell(folder.path(), "ls out/*.jscop");
    let ast = scopex_in(folder.path(), &["emit", "ast", "k.c", "--import", file.trim()]).ok();
    assert!(ast.contains("i--") && ast.contains("i++") && ast.matches("S0(").count() == 2, "{ast}");
}

#[test]
fn clang_22_takes_rows_of_constant_length() {
    if Command::new("clang-22").arg("--version").output().is_err() {
        return common::skip("clang-22 is not installed");
    }
    let folder =
        program("", "for (int i = 1; i < n; i++)\n for (int j = 0; j < n; j++)\n B[i][j] = B[i - 1][j] + A[i][j];");
    let args = ["polly", "k.c", "-o", "out", "--ast", "-e", "tile i j 7"];
    let printed = Run::of(Command::new(SCOPEX).current_dir(&folder).env("SCOPEX_CLANG", "clang-22").args(args)).ok();
    let (command, ast) = printed.split_once('\n').unwrap();
    assert!(ast.contains("7 * c") && ast.contains("n >= 31"), "{ast}");
    assert_eq!(shell(folder.path(), &format!("{command} && ./a.out")), shell(folder.path(), "cc k.c && ./a.out"));
}

const STAGES: &str = "for (int i = 0; i < n; i++)\n for (int j = 0; j < n; j++)\n T[i][j] = A[i][j] / 3;
for (int i = 0; i < n; i++)\n for (int j = 1; j < n; j++)\n B[i][j] = T[i][j] - T[i][j - 1];";

/// The sizes of the arrays that the exported file adds, and the notes of the export.
fn buffers(folder: &Path, script: &str) -> (serde_json::Value, String) {
    through_polly(folder, &["-e", script]);
    let notes = scopex_in(folder, &["polly", "k.c", "-o", "out", "-e", script]).stderr;
    let file: serde_json::Value = serde_json::from_str(&shell(folder, "cat out/*.jscop")).unwrap();
    let added = file["arrays"].as_array().unwrap().iter().filter(|array| array["sizes"][0] != "*");
    (added.map(|array| array["sizes"].clone()).collect(), notes)
}

#[test]
fn a_buffer_that_needs_no_copy_becomes_a_new_array() {
    let folder = program("static double T[30][40];", STAGES);
    let sizes = |script| buffers(folder.path(), script).0;
    assert_eq!(sizes("transpose T; parallelize i"), serde_json::json!([["30", "30"]]));
    assert_eq!(sizes("fuse i; pack T at i"), serde_json::json!([["1", "30"]]));
    assert_eq!(sizes("fuse i; fuse j; contract T"), serde_json::json!([["2"]]));
}

#[test]
fn a_buffer_that_polly_cannot_take_is_lost_with_its_cause() {
    for (declaration, script, cause) in [
        ("double T[30][30];", "transpose T", "copied in or out"),
        ("static double T[30][30];", "transpose A", "copied in or out"),
        ("static double T[30][30];", "pack T at S1.i", "copied in or out"),
        ("static double T[30][30];", "fuse i; pack T at i; parallelize i", "threads would share"),
    ] {
        let (sizes, notes) = buffers(program(declaration, STAGES).path(), script);
        assert!(sizes == serde_json::json!([]) && notes.contains(cause), "{script}: {notes}");
    }
}

#[test]
fn an_array_that_other_code_has_come_to_read_is_filled_again() {
    let folder = program("static double T[30][30];", STAGES);
    let command = scopex_in(folder.path(), &["polly", "k.c", "-o", "out", "-e", "transpose T"]).ok();
    let source = fs::read_to_string(folder.path().join("k.c")).unwrap();
    fs::write(folder.path().join("k.c"), source.replace("\", B[i", "\", T[i")).unwrap();
    let built = shell(folder.path(), &format!("{} && ./a.out", command.trim()));
    assert_eq!(built, shell(folder.path(), "cc k.c && ./a.out"));
}

/// The names of the files that clang exports for `k.c` with nothing but these options for Polly.
fn pollys_own_export(folder: &Path, options: &[&str]) -> Vec<String> {
    let clang = if cfg!(feature = "llvm22") { "clang-22" } else { "clang-19" };
    let options: String = options.iter().map(|option| format!(" -mllvm {option}")).collect();
    shell(folder, &format!("{clang} -O3 -mllvm -polly -mllvm -polly-export {options} -c k.c"));
    shell(folder, "ls *.jscop").lines().map(str::to_owned).collect()
}

#[test]
fn a_file_from_pollys_default_flags_imports_onto_its_source() {
    for name in ["jacobi-2d", "lu", "syrk", "transpose"] {
        let import = |options: &[&str], command: &[&str]| {
            let folder = kernel(name);
            let files = pollys_own_export(folder.path(), options);
            let runs =
                files.iter().map(|file| scopex_in(folder.path(), &[command, &["k.c", "--import", file]].concat()));
            let printed: Vec<String> = runs.filter(|run| run.status != Some(2)).map(Run::ok).collect();
            assert!(!printed.is_empty(), "{name}: none of {files:?} imports");
            printed
        };
        assert!(import(&[], &["emit", "ast"]).iter().any(|ast| ast.contains("32*")), "{name}");
        assert!(import(&[], &["verify"]).iter().all(|text| text.starts_with("Equal")), "{name}");
        let untouched = import(&["-polly-optimizer=none", "-polly-process-unprofitable"], &["emit", "ast"]);
        let source = scopex(&["emit", "ast", name]).ok();
        assert!(untouched.iter().all(|ast| *ast == source), "{untouched:#?}");
    }
}

#[test]
fn pollys_matrix_product_imports_without_its_copies() {
    let source = "void f(double C[restrict 300][1100], double A[restrict 300][400], double B[restrict 400][1100]) {
  for (int i = 0; i < 300; i++) for (int j = 0; j < 1100; j++) for (int k = 0; k < 400; k++) C[i][j] += A[i][k] * B[k][j];
}";
    let folder = folder_with("k.c", source);
    let file = &pollys_own_export(folder.path(), &[])[0];
    assert!(scopex_in(folder.path(), &["verify", "k.c", "--import", file]).ok().starts_with("Equal"));
    let run = scopex_in(folder.path(), &["emit", "ast", "k.c", "--import", file]);
    let has_copies = fs::read_to_string(folder.path().join(file)).unwrap().contains("CopyStmt");
    assert!(run.stdout.contains("k_t") && run.stderr.contains("packing is left out") == has_copies, "{run:?}");
    assert!(has_copies || cfg!(feature = "llvm22"));
}

#[test]
fn a_size_without_a_name_is_not_a_number() {
    let folder = kernel("transpose");
    let file = pollys_own_export(folder.path(), &[]).pop().unwrap();
    assert!(fs::read_to_string(folder.path().join(&file)).unwrap().contains("(zext i32 %"));
    let text = scopex_in(folder.path(), &["verify", &file]).ok();
    let sizes = scopex_in(folder.path(), &["info", &file]).ok();
    assert!(text.starts_with("Equal") && !sizes.contains("][0]") && !sizes.contains("][1]"), "{sizes}");
}

#[test]
fn pollys_file_of_other_code_is_refused() {
    let (folder, other) = (kernel("jacobi-2d"), kernel("lu"));
    for file in pollys_own_export(other.path(), &[]) {
        let file = other.path().join(file).display().to_string();
        assert!(scopex_in(folder.path(), &["info", "k.c", "--import", &file]).fails(2).contains("of this region"));
    }
}

#[test]
fn a_write_that_may_be_conditional_is_not_certain() {
    let source = "void f(int n, double *restrict t, double (*restrict a)[64], double (*restrict b)[64]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < 64; j++) if (a[i][j] > 0) t[j] = a[i][j];
    for (int j = 0; j < 64; j++) b[i][j] = t[63 - j];
  }
}";
    let folder = folder_with("k.c", source);
    let files = pollys_own_export(folder.path(), &["-polly-optimizer=none", "-polly-process-unprofitable"]);
    let written = scopex_in(folder.path(), &["emit", "openscop", &files[0]]).ok();
    assert!(written.contains("MAY_WRITE"), "{written}");
    for array in ["MemRef0", "MemRef1", "MemRef2"] {
        let run =
            scopex_in(folder.path(), &["info", &files[0], "-e", &format!("privatize {array}; parallelize S0.i0")]);
        assert_ne!(run.status, Some(0), "{run:?}");
    }
}

#[test]
fn a_bound_in_a_global_variable_is_followed() {
    let folder =
        program("int m = 20;", "for (int i = m; i > 0; i--)\n for (int j = 0; j < n; j++)\n B[i][j] = A[j][i];");
    assert!(through_polly(folder.path(), &["-e", "tile i j 8"]).contains('8'));
}

#[test]
fn statements_that_cannot_be_matched_point_to_the_other_route() {
    // LLVM removes the first store.
    let region = "for (int i = 0; i < n; i++)\n for (int j = 0; j < n; j++) {\n B[i][j] = 1;\n B[i][j] = 2 * j;\n }";
    let folder = program("", region);
    let message = scopex_in(folder.path(), &["polly", "k.c", "-o", "out", "-e", "distribute j"]).fails(2);
    assert!(message.contains("--via polly"), "{message}");
    assert!(through_polly(folder.path(), &["--via", "polly", "-e", "tile i j 8"]).contains('8'));
}

#[test]
fn an_illegal_schedule_never_reaches_clang() {
    let folder = kernel("seidel-2d");
    for allowed in [&[][..], &["--allow-illegal"]] {
        scopex_in(folder.path(), &[&["polly", "k.c", "-o", "out", "-e", "interchange t j"], allowed].concat()).fails(1);
    }
    assert!(!folder.path().join("out").exists());
}

#[test]
fn a_built_in_kernel_is_written_beside_its_flags() {
    let folder = tempfile::tempdir().unwrap();
    let command = scopex_in(folder.path(), &["polly", "transpose", "-e", "tile i j 8", "-o", "my folder"]).ok();
    shell(folder.path(), &format!("{} && ./a.out", command.trim()));
}

#[test]
fn a_clang_without_polly_says_what_to_install() {
    let script =
        "#!/bin/sh\necho \"clang (LLVM option parsing): Unknown command line argument '-polly'.\" >&2\nexit 1\n";
    let folder = folder_with("clang", script);
    fs::set_permissions(folder.path().join("clang"), fs::Permissions::from_mode(0o755)).unwrap();
    let with_clang = |clang: &str| {
        let args = ["polly", "matmul", "--via", "polly", "-o", "out"];
        Run::of(Command::new(SCOPEX).current_dir(folder.path()).env("SCOPEX_CLANG", clang).args(args)).fails(2)
    };
    assert!(with_clang("./clang").contains("apt install clang-"));
    assert!(with_clang("./absent").contains("not a program"));
}

#[test]
fn a_scop_that_polly_gives_up_on_says_so() {
    let source = "struct m { unsigned long rows, columns; double *v; };
void product(const struct m *a, const struct m *b, struct m *c) {
  for (unsigned long i = 0; i < a->rows; i++) for (unsigned long j = 0; j < b->columns; j++)
    for (unsigned long k = 0; k < a->columns; k++)
      c->v[i * c->columns + j] += a->v[i * a->columns + k] * b->v[k * b->columns + j];
}";
    let folder = folder_with("k.c", source);
    let message = scopex_in(folder.path(), &["polly", "k.c", "-e", "interchange j k", "-o", "out"]).fails(2);
    assert!(message.contains("Polly finds no SCoP") && message.contains("remark:"), "{message}");
}
