//! A build's flags, and the review of every loop of a file or project.

mod common;

use std::fs;
use std::process::Command;

use common::{Run, scopex_in};
use serde_json::{Value, json};
use tempfile::TempDir;

const SUM: &str =
    "float sum(int n, const float *a) {\n  float s = 0;\n  for (int i = 0; i < n; i++) s += a[i];\n  return s;\n}\n";

fn scale(name: &str) -> String {
    format!("void {name}(int n, float *a) {{\n  for (int i = 0; i < n; i++)\n    a[i] *= 2;\n}}\n")
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn run(folder: &TempDir, line: &str) -> Run {
    scopex_in(folder.path(), &shlex::split(line).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
}

/// Some keys of each row, joined by spaces.
fn rows(report: &Value, keys: &str) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |row: &Value| keys.split(' ').map(|key| cell(&row[key])).collect::<Vec<_>>().join(" ");
    report["innermost"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn floating_point_flags_decide_a_sum() {
    let folder = folder(&[("f.c", SUM)]);
    let row = |flags| rows(&run(&folder, &format!("report f.c --all --json -- {flags}")).json(), "verdict clang fix");
    assert_eq!(row("-O2"), ["reduction not vectorized fastmath on; vectorize i"]);
    assert_eq!(row("-Ofast"), ["vectorizable vectorized vectorize i"]);
    assert!(row("-O2 -fassociative-math")[0].starts_with("vectorizable"));
    assert!(row("-ffast-math -fno-fast-math")[0].starts_with("reduction"));
    assert!(run(&folder, "verify f.c -e 'vectorize i' -- -Ofast").ok().contains("within a relative"));
    assert!(run(&folder, "verify f.c -e 'fastmath off; unroll i 4' -- -Ofast").ok().contains("trials, bit for bit"));
}

#[test]
fn errno_is_kept_unless_the_build_lifts_it() {
    let roots = "#include <math.h>\nvoid f(int n, double *a) { for (int i = 0; i < n; i++) a[i] = sqrt(a[i]); }";
    let folder = folder(&[("f.c", roots)]);
    let calls = |flags| run(&folder, &format!("emit ir f.c -e 'vectorize i' -- {flags}")).ok().contains("@sqrt(");
    assert!(calls("-O2") && !calls("-O2 -fno-math-errno"));
}

#[test]
fn widths_follow_the_target() {
    let folder = folder(&[("f.c", &format!("#include <stdlib.h>\n{}", scale("f")))]);
    let width = |flags| {
        run(&folder, &format!("report f.c --json -e 'vectorize i' -- {flags}")).json()["loops"][0]["vectorized"].clone()
    };
    assert_eq!(width("-O2"), 4);
    assert_eq!(width("--target=x86_64-linux-gnu -mavx2"), 8);
    assert_eq!(width("--target=x86_64-linux-gnu -march=x86-64-v4"), 16);
    let other = if cfg!(target_arch = "aarch64") { "x86_64" } else { "aarch64" };
    let target = format!("-- --target={other}-linux-gnu");
    assert_eq!(rows(&run(&folder, &format!("report f.c --all --json {target}")).json(), "clang"), ["vectorized"]);
    assert!(run(&folder, &format!("emit ir f.c {target}")).ok().contains(&format!("triple = \"{other}")));
    assert!(run(&folder, &format!("verify f.c {target}")).fails(2).contains("cannot run"));
    assert!(run(&folder, "info f.c -- -march=nonesuch").fails(2).contains("-march=nonesuch"));
    assert!(run(&folder, "info f.c -- oops").fails(2).contains("`oops`"));
}

/// Both forms of entry, with all that a real build has in them.
fn built_project() -> TempDir {
    let needs = "#include \"config.h\"\n#if SIZE != 8 || defined GONE\n#error the flags were lost\n#endif\n";
    let folder = folder(&[
        ("my src/a.c", &format!("{needs}#include <shared.h>\n{SUM}")),
        (
            "my src/b.c",
            &format!("{needs}#include <shared.h>\nvoid g(int n, float *a) {{ twice(n, a); }}\n{}", scale("b")),
        ),
        ("my src/unlisted.c", "this is not C"),
        ("include/shared.h", &format!("static inline {}", scale("twice"))),
        ("build/made/config.h", ""),
        ("build/flags.rsp", "-I../include\r\n\"-Imade\" -DSIZE=8\r\n"),
    ]);
    let build = folder.path().join("build");
    let command = "ccache /usr/bin/gcc @flags.rsp -DGONE -UGONE -Ofast -fconserve-stack -ftree-vectorizer-verbose=2 \
        -flto=auto -Werror -MD -MT a.o -MF a.d -o a.o -c \"../my src/a.c\"";
    let arguments =
        ["cc", "-c", "-I", "../include", "-Ibuild/../made", "-Imade", "-D", "SIZE=8", "-O2", "../my src/b.c"];
    let database = json!([
        {"directory": build, "file": "../my src/b.c", "arguments": arguments},
        {"directory": build, "file": folder.path().join("my src/a.c"), "command": command},
        {"directory": build, "file": "../my src/a.c", "command": "cc -c ../my src/a.c"},
        {"directory": build, "file": "start.S", "command": "cc -c start.S"},
    ]);
    fs::write(build.join("compile_commands.json"), format!("\u{feff}{database:#}").replace('\n', "\r\n")).unwrap();
    folder
}

#[test]
fn a_database_gives_each_file_its_flags_and_headers_come_once() {
    let folder = built_project();
    let expected =
        ["my src/a.c 8 sum vectorizable", "my src/b.c 8 b vectorizable", "include/shared.h 2 twice vectorizable"];
    for input in [".", "build", "build/compile_commands.json", ". --compile-commands build -j 1"] {
        let report = run(&folder, &format!("report {input} --json")).json();
        assert_eq!(rows(&report, "file line function verdict"), expected, "{report:#}");
        assert_eq!(rows(&report, "clang fix"), ["vectorized vectorize i"; 3]);
        assert!(report["notes"].to_string().contains("-fconserve-stack -ftree-vectorizer-verbose=2"));
    }
    assert_eq!(fs::read_dir(folder.path().join("build")).unwrap().count(), 3, "nothing is written into the build");
    let in_header = "report 'my src/b.c' --compile-commands build --header include/shared.h --line 2 --json";
    assert_eq!(run(&folder, in_header).json()["function"], "twice");
}

#[test]
fn every_command_takes_the_flags() {
    let folder = built_project();
    for command in ["info", "emit c", "verify --cc gcc", "bench -p n=64 --repeats 1", "polly -o out"] {
        run(&folder, &format!("{command} 'my src/b.c' --function b --compile-commands build")).ok();
    }
    run(&folder, "verify 'my src/b.c' --function b -- -Iinclude -iquote build/made -DSIZE=8").ok();
    let missing = run(&folder, "info 'my src/b.c'").fails(2);
    assert!(missing.contains("config.h") && missing.contains("--compile-commands"), "{missing}");
    assert!(run(&folder, "info build").fails(2).contains("whole project"));
}

#[test]
fn a_damaged_database_is_refused_with_its_place() {
    let entry = |rest: &str| format!("[{{\"directory\": \".\", \"file\": \"f.c\"{rest}}}]");
    for (database, message) in [
        ("[\n{\"file\": 1}]".to_owned(), "compile_commands.json:2:"),
        ("[]".to_owned(), "no C or C++ file"),
        (entry(""), "neither `command` nor `arguments`"),
        (entry(", \"command\": \"cc @again f.c\""), "names itself"),
    ] {
        let folder = folder(&[("compile_commands.json", &database), ("f.c", SUM), ("again", "@again")]);
        let said = run(&folder, "report .").fails(2);
        assert!(said.contains(message), "{said}");
    }
}

#[test]
fn a_plain_folder_is_searched_for_sources_and_headers() {
    let folder = folder(&[
        ("src/a.c", &format!("#include <lib/api.h>\n#include <math.h>\n#include \"part.c\"\n{SUM}")),
        ("src/part.c", &scale("part").replace("float", "real")),
        ("include/lib/api.h", "#include \"types.h\"\n"),
        ("detail/types.h", "typedef float real;\n"),
        ("compat/math.h", "#error only for other systems\n"),
        ("include/alone.h", &scale("alone")),
        (".git/hidden.c", SUM),
    ]);
    let report = run(&folder, "report . --no-fixes --json").json();
    assert_eq!(rows(&report, "file fix"), ["include/alone.h null", "src/a.c null", "src/part.c null"], "{report:#}");
}

const KINDS: &str = "void log_it(float);
void carried(int n, float *a) { for (int i = 1; i < n; i++) a[i] += a[i - 1]; }
void counts(int n, int *restrict h, const int *p) { for (int i = 0; i < n; i++) h[p[i]]++; }
void calls(int n, float *a) { for (int i = 0; i < n; i++) log_it(a[i]); }
void stops(int n, float *a) { for (int i = 0; i < n; i++) { if (a[i] < 0) break; a[i] = 1; } }
void device(int n, volatile int *a) { for (int i = 0; i < n; i++) a[i] = 0; }
void image(int w, int h, float *a) { for (int i = 1; i < w * h; i++) a[i] += a[i - 1]; }
void tied(int n, int k, float *a) { for (int i = 0; i < n; i++) if (i > n * (k * k + 1)) a[i + 1] = a[i]; }
void plain(int n, int *a) { for (int i = 0; i < n; i++) a[i]++; }
";

#[test]
fn each_cause_is_named_and_line_agrees() {
    let folder = folder(&[("f.c", KINDS)]);
    let report = run(&folder, "report f.c --all --no-fixes --json").json();
    let causes =
        ["dependence", "possible dependence", "call", "exit", "volatile", "dependence", "possible dependence", "null"];
    assert_eq!(rows(&report, "cause"), causes);
    for row in [0, 1, 5, 6, 7].map(|at| &report["innermost"][at]) {
        let alone = &run(&folder, &format!("report f.c --no-fixes --json --line {}", row["line"])).json()["loops"][0];
        assert_eq!((&alone["verdict"], &alone["cause"]), (&row["verdict"], &row["cause"]));
    }
}

#[test]
fn filters_choose_rows_in_each_form() {
    let folder = folder(&[("f.c", KINDS), ("s|m.c", SUM)]);
    let listed = |filter| rows(&run(&folder, &format!("report . --no-fixes --json {filter}")).json(), "function");
    assert_eq!(listed("--verdict reduction,vectorizable"), ["plain", "sum"]);
    assert_eq!(listed("--cause possible-dependence --name COUNT"), ["counts"]);
    assert_eq!(listed("--function carried"), ["carried"]);
    let text = run(&folder, "report . --verdict reduction").ok();
    assert!(
        text.starts_with("s|m.c:3  sum  reduction  clang: not vectorized\n")
            && text.contains("omp simd reduction(+:s)")
    );
    assert!(text.contains("9 innermost loops in 2 files") && text.matches("s|m.c").count() == 1, "{text}");
    assert!(run(&folder, "report . --markdown --name sum").ok().contains("| `s\\|m.c:3` | `sum` | reduction |"));
    assert!(run(&folder, "report . --function nonesuch").fails(2).contains("nonesuch"));
}

#[test]
fn clangs_remark_finds_its_loop() {
    let source = "#define EACH(i, n) for (int i = 0; i < n; i++)
#define BOTH(a) do { EACH(i, n) a[i] += 1; EACH(i, n) a[i + 1] += a[i]; } while (0)
void f(int n, float *a) {
  /* größer */ for (int i = 0; i < n; i++) a[i] += 1; for (int i = 0; i < n; i++) a[i + 1] *= a[i];
  BOTH(a);
#line 4 \"made.y\"
  for (int i = 0; i < n; i++)
    a[i] = 0;
#line 4
  for (int i = 0; i < 3; i++) a[i] += n;
#pragma omp simd
  for (int i = 0; i < n; i++) a[i] *= 3;
}
static void unused(int n, float *a) { for (int i = 0; i < n; i++) a[i] += 1; }
";
    let report = run(&folder(&[("f.c", source)]), "report f.c --all --no-fixes --json -- -O2 -fopenmp-simd").json();
    let twice = ["4 vectorized", "4 not vectorized", "5 vectorized", "5 not vectorized"];
    let rest = ["7 replaced by a library call", "10 unrolled", "12 vectorized", "14 no remark"];
    assert_eq!(rows(&report, "line clang"), [twice, rest].concat());
    assert!(report["innermost"][1]["clang_remarks"][0].as_str().unwrap().starts_with("loop not vectorized: "));
}

#[test]
fn a_file_that_fails_crashes_or_hangs_costs_only_its_own_rows() {
    let folder = folder(&[
        ("a.c", "#include \"absent.h\"\n"),
        ("b.c", "#pragma clang __debug crash\n"),
        ("c.c", "#include \"never.pipe\"\n"),
        ("d.c", SUM),
    ]);
    assert!(Command::new("mkfifo").arg(folder.path().join("never.pipe")).status().unwrap().success());
    let report = run(&folder, "report . --no-fixes --json --time-limit 5").json();
    assert_eq!(rows(&report, "file verdict"), ["d.c reduction"]);
    let reasons: Vec<String> = report["failed"].as_array().unwrap().iter().map(Value::to_string).collect();
    assert_eq!(reasons.len(), 3);
    for (reason, expected) in reasons.iter().zip(["absent.h", "the worker stopped", "past the limit of 5 s"]) {
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn a_profile_puts_the_hottest_first() {
    let source = [scale("cold"), scale("hot"), scale("warm")].concat();
    let gcov = json!({"files": [{"file": "src/p.c", "lines": [{"line_number": 7, "count": 60}, {"line_number": 10, "count": 40}]}]});
    let profiles = [
        ("report", "# Overhead  Command  Symbol\n 60.00%  p  p  [.] hot.constprop.0\n 40.00%  p  p  [.] warm\n"),
        (
            "children",
            "# Children  Self\n 99.00%  0.00%  p  [.] cold\n  |--9.00%--hot\n 60.00% 60.00% p [.] hot\n 40.00% 40.00% p [.] warm\n",
        ),
        ("lines", " 60.00%  6  [.] main   p.c:7\n 40.00%  4  [.] main   /elsewhere/src/p.c:10\n"),
        ("script", " p 1 5.1: 6 cycles:u:  51a hot+0x2 (/p)\n p 1 5.2: 4 cycles:u:  52a warm+0x2 (/p)\n"),
        (
            "chains",
            "p 1 5.1: 6 cycles: \n\t1a main+0x2 (/p)\n  p.c:6\n\t1f cold (/p)\n  p.c:2\n\np 1 5.2: 4 cycles: \n\t2a warm (/p)\n\t1f cold (/p)\n  p.c:2\n",
        ),
        (
            "p.c.gcov",
            "  -:  0:Source:../src/p.c\n #####:  2:for\n  20:  6:for\n  40*:  7:a\n  40:  10:for\n---\n  30:  10:for\n",
        ),
        ("gcov.json", &gcov.to_string()),
    ];
    let folder = folder(&[&profiles[..], &[("src/p.c", &source)]].concat());
    assert!(Command::new("gzip").arg("-k").arg(folder.path().join("gcov.json")).status().unwrap().success());
    for name in profiles.iter().map(|(name, _)| *name).chain(["gcov.json.gz"]) {
        let report = run(&folder, &format!("report src --no-fixes --json --profile {name}")).json();
        assert_eq!(rows(&report, "function share"), ["hot 0.6", "warm 0.4", "cold 0.0"], "{name}");
    }
    assert!(run(&folder, "report src --profile src/p.c").fails(2).contains("no samples"));
}

#[test]
fn a_function_that_a_profile_lacks_may_be_in_line_in_its_caller() {
    let source = [scale("cold"), scale("inner"), "void outer(float *a) { inner(9, a); }\n".to_owned()].concat();
    let folder = folder(&[("p.c", &source), ("report", " 90.00%  p  p  [.] outer\n 10.00%  p  p  [.] cold\n")]);
    let report = run(&folder, "report p.c --no-fixes --json --profile report").json();
    assert_eq!(rows(&report, "function share share_of"), ["inner 0.9 callers", "cold 0.1 function"]);
}

#[test]
fn a_cause_is_never_more_certain_than_it_is() {
    let source = "void either(int n, int m, float *p, float *q) {\n  for (int i = 0; i < n; i++) {\n    \
                  float *own = i == 0 ? p : q;\n    own[m] = own[m] * own[m] + 1;\n  }\n}\n\
                  void wide(int n, long double *a) { while (n--) a[n] = 0; }\n";
    let report = run(&folder(&[("f.c", source)]), "report f.c --all --no-fixes --json").json();
    assert_eq!(rows(&report, "verdict cause"), ["blocked possible dependence", "left out null"]);
}

#[test]
fn reach_counts_verdicts_and_agreement() {
    let folder = folder(&[
        ("one/f.c", &(scale("f") + SUM)),
        ("two/g.c", "void f(int n, long double *a) { while (n--) a[n] = 0; }"),
    ]);
    let reach = run(&folder, "reach one two --json").json();
    let counts = |of: &Value| ["loops", "with_verdict", "clang_vectorizes", "agreed"].map(|key| of[key].clone());
    assert_eq!(
        (counts(&reach["projects"][0]), counts(&reach["total"])),
        ([2, 2, 1, 1].map(Value::from), [3, 2, 1, 1].map(Value::from))
    );
    assert_eq!(reach["left_out"][0]["examples"][0], "two/g.c:1");
}
