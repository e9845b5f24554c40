//! A student's own input: bare nests and isl's notation, from files and from standard input.

mod common;

use std::io::Write;
use std::process::{Command, Stdio};

use common::{Run, SCOPEX, scopex_in};

fn run(text: &str, args: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("nest.txt"), text).unwrap();
    scopex_in(folder.path(), &[args, &["nest.txt"]].concat())
}

const STENCIL: &str =
    "for (i = 0; i < n; i++)\n  for (j = 0; j <= min(m, i); j++)\n    A[i][j] = w * A[i - 1][j + 1] + B[at[j]];\n";

#[test]
fn undeclared_names_get_their_types_from_their_uses() {
    assert_eq!(run(STENCIL, &["info", "--json"]).json()["parameters"], serde_json::json!(["n", "m"]));
    let ir = run(STENCIL, &["emit", "ir"]).ok();
    assert!(ir.contains("double %w") && ir.contains("load i32") && ir.contains("fmul double"), "{ir}");
    let guarded = "if (M > N) for (i = 0; i < 9; i++) if (x[i] > limit) s += x[i];";
    assert_eq!(run(guarded, &["info", "--json"]).json()["parameters"], serde_json::json!(["M", "N"]));
    assert!(run(guarded, &["emit", "ir"]).ok().contains("double %limit"));
}

#[test]
fn a_nest_is_judged_and_run_like_any_other() {
    assert!(run(STENCIL, &["emit", "c", "-e", "interchange i j"]).fails(1).contains("illegal"));
    for back_end in ["c", "ir"] {
        let verified = run(STENCIL, &["verify", "--back-end", back_end, "-e", "skew j i 1; tile i j 4"]).ok();
        assert!(verified.contains("source's own region") && !verified.contains("never ran"), "{verified}");
    }
    assert!(run(STENCIL, &["verify", "-e", "reverse i", "--allow-illegal"]).stdout.starts_with("Different"));
    let sum = "double s = 0;\nfor (int i = 0; i < n; i++) s = 0.5 * s + x[i];";
    assert!(run(sum, &["verify", "-e", "reverse i", "--allow-illegal"]).stdout.contains(": s is "));
    assert!(run(STENCIL, &["bench", "--json"]).json()["speedup"].is_number());
}

#[test]
fn emitted_c_is_again_a_nest() {
    let tiled = run(STENCIL, &["emit", "c", "-e", "skew j i 1; tile i j 4"]).ok();
    assert!(!tiled.contains("void"), "{tiled}");
    let program = |nest: &str| {
        format!(
            "#include <stdio.h>\n#define min(a, b) (a < b ? a : b)\ndouble rows[12][40], (*A)[40] = rows + 1, B[9] = {{1, 2}}, w = 3;\n\
             int at[20] = {{1}}, n = 11, m = 7;\nint main(void) {{ int i, j;\n{nest}\nprintf(\"%a %a\", A[10][0], A[9][4]); }}"
        )
    };
    let [before, after] = [STENCIL, &tiled].map(|nest| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("p.c"), program(nest)).unwrap();
        Run::of(Command::new("sh").args(["-c", "gcc p.c && ./a.out"]).current_dir(folder.path())).ok()
    });
    assert_eq!(before, after);
}

#[test]
fn floord_and_ceild_round_as_their_names_say() {
    let nest = "for (i = ceild(a, 4); i <= floord(b, 4); i++) x[i] += 1;";
    let ast = run(nest, &["emit", "ast"]).ok();
    assert!(!ast.contains("if"), "{ast}");
    run(nest, &["verify", "-p", "a=-9", "-p", "b=-1"]).ok();
}

#[test]
fn an_unknown_function_is_pure_and_has_a_stand_in() {
    let nest = "for (i = 1; i < n; i++) {\n  S1(i);\n  a[i] = f(a[i - 1], b[g(i)]);\n}";
    let info = run(nest, &["info"]).ok();
    assert!(info.contains("`f` is not known, and is taken to be pure") && info.contains("S1(i);"), "{info}");
    assert!(run(nest, &["verify", "-e", "distribute i"]).ok().contains("synthetic"));
    assert!(run(nest, &["verify", "-e", "reverse i", "--allow-illegal"]).stdout.starts_with("Different"));
    assert!(
        run(nest, &["emit", "c", "-e", "distribute i; vectorize S0.i 4"]).ok().contains("a[i] = f(a[i - 1], b[g(i)]);")
    );
    run(nest, &["bench"]).ok();
    assert!(run("for (i = 0; i < n; i++) printf(\"%d\", i);", &["info"]).fails(2).starts_with("nest.txt:1:"));
}

#[test]
fn a_nest_copied_from_print_reads_as_the_typed_one() {
    let printed = "\u{feff}for (i = 1; i ≤ n; i++)\r\n\u{a0} a[i] = 2 × a[i − 1];\r\n";
    let typed = "for (i = 1; i <= n; i++)\n  a[i] = 2 * a[i - 1];\n";
    assert_eq!(run(printed, &["emit", "ast"]).ok(), run(typed, &["emit", "ast"]).ok());
}

#[test]
fn a_malformed_input_gets_an_error_at_its_place() {
    for (text, place) in [
        ("for (i = 0; i < n; i++)\n  a[i] = b[i] +;\n", "2:16"),
        ("for (i = 0; i < n; i++) {\n  a[i] = 0;\n", "2:12"),
        ("for (i = 0; i < n; i++)\n  a[i] = a[i][i];\n", "2:8"),
        ("[n] -> {\n  S[i] : 0 <= i < m }", "2:19"),
        ("{ S[i] -> [t] : 0 <= i < 4 and 0 <= t < 2 }", "1:3"),
        ("domain: \"{ S[i] : 0 <= i < 4 }\"\nchild:\n  schedule: \"[{ S[i] -> [(k)] }]\"", "3:27"),
    ] {
        let error = run(text, &["info"]).fails(2);
        assert!(error.starts_with(&format!("nest.txt:{place}: ")), "{text}\n{error}");
    }
}

#[test]
fn sets_maps_and_trees_give_their_own_orders() {
    let loops = |text: &str| {
        let ast = run(text, &["emit", "ast"]).ok();
        let heads = ast.lines().filter_map(|line| line.trim().strip_prefix("for (")?.split(['=', ';']).next());
        heads.map(|head| head.split_whitespace().last().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(loops("# a triangle\n[n] -> { [i, j] : 0 ≤ j ≤ i < n }\n"), ["i", "j"]);
    assert_eq!(loops("{ T[k] : 0 <= k < 5; S[i] : 0 <= i < 9 }"), ["k", "i"]);
    assert_eq!(loops("[n] -> { S[i, j] -> [j, i] : 0 <= j <= i < n }"), ["j", "i"]);
    let tree = common::scopex(&["emit", "schedule", "matmul", "-e", "interchange j k"]).ok();
    assert!(loops(&tree).ends_with(&["k".to_owned(), "j".to_owned()]), "{tree}");
    run("[n] -> { S[i, j] : 0 <= j <= i < n }", &["verify", "-e", "tile i j 4"]).ok();
}

#[test]
fn a_dash_reads_standard_input() {
    let mut child =
        Command::new(SCOPEX).args(["emit", "ast", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(STENCIL.as_bytes()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, run(STENCIL, &["emit", "ast"]).ok().as_bytes());
}
