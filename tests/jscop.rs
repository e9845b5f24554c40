//! JSCOP through the command line. Round trips of the public files are in `src/formats/tests.rs`.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Run, scopex, scopex_in, shared};
use serde_json::{Value, json};
use tempfile::TempDir;

const SMOOTH: &str = include_str!("formats/smooth.jscop");

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn exported(args: &[&str]) -> Value {
    parsed(&scopex(&[&["emit", "jscop"], args].concat()).ok())
}

/// What a C program prints.
fn output_of(folder: &Path, source: &str) -> String {
    fs::write(folder.join("program.c"), source).unwrap();
    Run::of(Command::new("cc").current_dir(folder).args(["-ffp-contract=off", "program.c", "-lm", "-o", "program"]))
        .ok();
    Run::of(&mut Command::new(folder.join("program"))).ok()
}

#[test]
fn a_transformed_file_differs_only_in_its_schedules() {
    let folder = folder_with(&[("smooth.jscop", SMOOTH)]);
    let run = scopex_in(folder.path(), &["emit", "jscop", "smooth.jscop", "-e", "tile i0 i1 8; vectorize S0.i0 4"]);
    assert!(run.stderr.contains("strip-mined innermost loop"), "{}", run.stderr);
    let (mut written, mut original) = (parsed(&run.ok()), parsed(SMOOTH));
    let schedule = written["statements"][1]["schedule"].as_str().unwrap().to_owned();
    assert!(schedule.starts_with("[n, m] -> { Stmt_body[i0, i1] -> [") && schedule.contains('8'), "{schedule}");
    for file in [&mut written, &mut original] {
        (0..2).for_each(|at| file["statements"][at]["schedule"] = Value::Null);
    }
    assert_eq!(written.to_string(), original.to_string());
}

#[test]
fn opaque_statements_have_real_loads_and_stores() {
    let folder = folder_with(&[("smooth.jscop", SMOOTH)]);
    let ir = scopex_in(folder.path(), &["emit", "ir", "smooth.jscop"]).ok();
    for part in ["load float", "store float", "opaque"] {
        assert!(ir.contains(part), "{part}: {ir}");
    }
    scopex_in(folder.path(), &["verify", "smooth.jscop", "-e", "interchange i0 i1", "-p", "n=9", "-p", "m=7"]).ok();
    scopex_in(folder.path(), &["info", "smooth.jscop", "-e", "reverse i1"]).fails(1);
}

#[test]
fn an_export_from_c_reopens_with_its_loops_and_bodies() {
    let scripts = [
        ("gemm", "tile i j k 32; vectorize j 4"),
        ("jacobi-1d", "shift S1.i 1; fuse i; skew i t 2; tile t i 16"),
        ("threshold", "vectorize i 4"),
        ("trisolve", "peel i 1"),
    ];
    for (kernel, script) in scripts {
        let folder = folder_with(&[("out.json", &exported(&[kernel, "-e", script]).to_string())]);
        let ast = scopex(&["emit", "ast", kernel, "-e", script]).ok();
        assert_eq!(scopex_in(folder.path(), &["emit", "ast", "out.json"]).ok(), ast, "{kernel}");
        assert_eq!(scopex_in(folder.path(), &["emit", "ast", kernel, "--import", "out.json"]).ok(), ast, "{kernel}");
        assert!(!scopex_in(folder.path(), &["emit", "ir", "out.json"]).ok().contains("opaque"), "{kernel}");
    }
}

#[test]
fn an_edited_schedule_wins_over_the_recorded_loops() {
    let mut file = exported(&["matmul", "-e", "tile i j 32"]);
    file["statements"][0]["schedule"] = json!("[ni, nj, nk] -> { S0[i, j, k] -> [k, j, i] }");
    let folder = folder_with(&[("edited.jscop", &file.to_string())]);
    for args in [&["edited.jscop"][..], &["matmul", "--import", "edited.jscop"]] {
        let info = scopex_in(folder.path(), &[&["info", "--json"], args].concat()).json();
        assert_eq!(info["statements"][0]["loops"], json!(["S0.k", "S0.j", "S0.i"]));
    }
    assert!(scopex_in(folder.path(), &["emit", "ir", "edited.jscop"]).ok().contains("fmul"));
}

#[test]
fn an_imported_schedule_is_judged_against_the_source() {
    let illegal = exported(&["seidel-2d", "-e", "interchange t j", "--allow-illegal"]);
    let folder = folder_with(&[("illegal.jscop", &illegal.to_string())]);
    scopex_in(folder.path(), &["info", "illegal.jscop"]).ok();
    scopex_in(folder.path(), &["info", "seidel-2d", "--import", "illegal.jscop"]).fails(1);
}

const THROUGH_A_BUFFER: &str = r#"#include <stdio.h>
void kernel(int n, double A[n], double T[n], double B[n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    T[i] = 2 * A[i];
  for (int i = 0; i < n; i++)
    B[i] = T[i] + 1;
#pragma endscop
}
int main(void) {
  double A[3] = {1, 2, 3}, T[3] = {0}, B[3];
  kernel(3, A, T, B);
  printf("%g %g %g, %g\n", B[0], B[1], B[2], T[0]);
}
"#;

#[test]
fn generated_code_follows_imported_accesses_and_arrays() {
    let folder = folder_with(&[("k.c", THROUGH_A_BUFFER)]);
    let mut file = parsed(&scopex_in(folder.path(), &["emit", "jscop", "k.c"]).ok());
    file["arrays"].as_array_mut().unwrap().push(json!({"name": "D", "sizes": ["2"], "type": "double"}));
    file["statements"][0]["accesses"][1]["relation"] = json!("[n] -> { S0[i] -> D[i] }");
    file["statements"][1]["accesses"][0]["relation"] = json!("[n] -> { S1[i] -> D[n - 1 - i] }");
    fs::write(folder.path().join("changed.jscop"), file.to_string()).unwrap();

    let run = scopex_in(folder.path(), &["emit", "c", "k.c", "--import", "changed.jscop", "--allow-illegal"]);
    assert_eq!(output_of(folder.path(), &run.ok()), "7 5 3, 0\n");
    let refusal = scopex_in(folder.path(), &["emit", "c", "k.c", "--import", "changed.jscop"]).fails(1);
    assert!(refusal.contains("T[i] in S1 is now D[n - i - 1], and sees another value"), "{refusal}");
    scopex_in(folder.path(), &["info", "k.c", "--import", "changed.jscop", "-e", "fuse i"]).fails(1);
    assert!(scopex_in(folder.path(), &["info", "changed.jscop"]).ok().contains("B[i] = D[n - i - 1] + 1.0"));
}

#[test]
fn other_storage_for_the_same_values_is_legal() {
    let source = "void f(int n, double *restrict a) {\n#pragma scop\n  double t[n];\n\
        for (int i = 0; i < n; i++) t[i] = 2 * a[i];\n  for (int i = 0; i < n; i++) a[i] = t[i] + 1;\n#pragma endscop\n}\n";
    let folder = folder_with(&[("k.c", source)]);
    for (script, element, status) in [("", "n - 1 - i", 0), ("fuse i", "0", 0), ("", "0", 1)] {
        let mut file = parsed(&scopex_in(folder.path(), &["emit", "jscop", "k.c", "-e", script]).ok());
        file["statements"][0]["accesses"][1]["relation"] = json!(format!("[n] -> {{ S0[i] -> t[{element}] }}"));
        file["statements"][1]["accesses"][0]["relation"] = json!(format!("[n] -> {{ S1[i] -> t[{element}] }}"));
        fs::write(folder.path().join("moved.jscop"), file.to_string()).unwrap();
        let run = scopex_in(folder.path(), &["verify", "k.c", "--import", "moved.jscop"]);
        assert_eq!(run.status, Some(status), "{script}, t[{element}]: {}{}", run.stdout, run.stderr);
    }
}

#[test]
fn pollys_transformed_files_import_and_go_back_with_their_changes() {
    let Some(folder) = shared("jscop/polly-tests") else { return };
    let original = "create_arrays___%bb9---%bb26.jscop";
    let changed = format!("{original}.transformed");
    let file = parsed(&scopex_in(&folder, &["emit", "jscop", original, "--import", &changed, "--allow-illegal"]).ok());
    assert_eq!(file["statements"][0]["accesses"][0]["relation"], "{ Stmt_bb12[i0, i1, i2] -> E[i2, i0] }");
    assert_eq!(file["arrays"][2]["sizes"], json!(["270336", "200000"]));
    assert!(
        scopex_in(&folder, &["emit", "ir", original, "--import", &changed, "--allow-illegal"]).ok().contains("200000")
    );
}

#[test]
fn a_schedule_that_needs_expanded_scalars_is_not_given_to_polly() {
    let mut file = parsed(SMOOTH);
    file["statements"][0]["accesses"][0]["relation"] = json!("[n, m] -> { Stmt_init[i0] -> MemRef_t__phi[] }");
    file["statements"][1]["accesses"][0]["relation"] = json!("[n, m] -> { Stmt_body[i0, i1] -> MemRef_t__phi[] }");
    let folder = folder_with(&[("t.jscop", &file.to_string())]);
    scopex_in(folder.path(), &["info", "t.jscop", "-e", "distribute i0"]).ok();
    assert!(
        scopex_in(folder.path(), &["emit", "jscop", "t.jscop", "-e", "distribute i0"]).fails(1).contains("expanded")
    );
    let run = scopex_in(folder.path(), &["emit", "jscop", "t.jscop", "-e", "parallelize i0"]);
    assert!(run.stderr.contains("parallelize i0 is lost"), "{}", run.stderr);
    assert_eq!(parsed(&run.ok())["arrays"], file["arrays"]);
}

#[test]
fn names_that_isl_reserves_or_cannot_read_survive() {
    let source = "void f(int max, double min[max]) {\n#pragma scop\nfor (int mod = 0; mod < max; mod++) min[mod] += mod;\n#pragma endscop\n}";
    let folder = folder_with(&[("f.c", source), ("dash.jscop", &SMOOTH.replace("MemRef_edge", "MemRef_x_pre-phi"))]);
    scopex_in(folder.path(), &["emit", "jscop", "f.c", "-e", "reverse mod", "-o", "f.jscop"]).ok();
    assert!(scopex_in(folder.path(), &["emit", "ir", "f.jscop"]).ok().contains("fadd"));
    assert!(!scopex_in(folder.path(), &["info", "f.c", "--import", "f.jscop"]).ok().contains("change storage"));
    assert!(
        scopex_in(folder.path(), &["emit", "jscop", "dash.jscop", "-e", "reverse i0"]).ok().contains("x_pre_phi[]")
    );
}

#[test]
fn a_faulty_file_gets_its_place_and_cause() {
    let faults = [
        ("\"name\": \"Stmt_body\",", "\"name\": \"Stmt_body\"", "27:7", "not valid JSON"),
        ("\"kind\": \"write\"", "\"kind\": \"store\"", "12:18", "\"read\" or \"write\""),
        ("[i0, 1, i1]", "[i0, 1, 1 + k1]", "28:65", "unknown identifier"),
        (
            "Stmt_body[i0, i1] -> [i0, 1, i1]",
            "Stmt_body[i0] -> [i0, 1, 0]",
            "28:19",
            "1 iterators, but the domain has 2",
        ),
        ("-> [i0, 1, i1] }", "-> [i0, 1, i1] : i1 > 0 }", "28:19", "gives no time"),
        ("-> [i0, 1, i1] }", "-> [i0, 1, t] : t >= i1 }", "28:19", "several times"),
        (
            "\"domain\": \"[n, m] -> { Stmt_init",
            "\"domain\": \"[n, q] -> { Stmt_init",
            "15:17",
            "`q`, which the context lacks",
        ),
        ("\"domain\": \"[n, m] -> { Stmt_init", "\"domian\": \"[n, m] -> { Stmt_init", "10:5", "no key `domain`"),
        ("[\"*\", \"64\"]", "[\"*\", 64]", "4:43", "must be a string"),
    ];
    for (from, to, place, cause) in faults {
        let folder = folder_with(&[("f.jscop", &SMOOTH.replacen(from, to, 1))]);
        let message = scopex_in(folder.path(), &["info", "f.jscop"]).fails(2);
        assert!(message.starts_with(&format!("f.jscop:{place}: ")) && message.contains(cause), "{message}");
    }
}
