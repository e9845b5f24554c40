//! Which region of a C file is opened, what is refused, and what is left of the file around it.

mod common;
#[path = "c/compare.rs"]
mod compare;

use std::fs;
use std::process::Command;

use common::{Run, scopex, scopex_in};
use compare::samples;

fn run(text: impl AsRef<[u8]>, args: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f.c"), text).unwrap();
    scopex_in(folder.path(), &[args, &["f.c"]].concat())
}

/// A file whose region starts on line 4.
fn region(code: &str) -> String {
    let parameters =
        "int n, int m, double *a, double *b, double A[9][4], double **rows, volatile int *port, struct s *p";
    let record = "struct s { int n, bit : 1; float x; double *v; union { int i; float x; } u; };";
    format!("{record}\nvoid f({parameters}) {{ int i, k;\n#pragma scop\n{code}\n#pragma endscop\n}}\n")
}

fn domains(run: Run) -> Vec<String> {
    let statements = run.json()["statements"].as_array().unwrap().clone();
    statements.iter().map(|statement| statement["domain"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_refused_sample_is_refused_on_the_line_that_it_names() {
    let refused: Vec<_> = samples().into_iter().filter(|file| file.to_str().unwrap().contains("/refuse_")).collect();
    assert!(refused.len() >= 7);
    for file in refused {
        let (name, text) = (file.to_str().unwrap(), fs::read_to_string(&file).unwrap());
        let line: usize = text.strip_prefix("// line ").unwrap().split(':').next().unwrap().parse().unwrap();
        let message = scopex(&["info", name]).fails(2);
        assert!(message.starts_with(&format!("{name}:{line}:")), "{message}");
        assert!(message.contains(text.lines().nth(line - 1).unwrap()), "{message}");
    }
}

#[test]
fn refusals_name_the_column_and_the_cause() {
    let cases = [
        ("for (i = 1; i < n; i *= 2) a[i] = 0;", "20: error: the loop's step, `i *= 2`, does not add a constant"),
        ("for (i = 0; i < n; i++) n = 3;", "17: error: the loop bound `i < n` is not affine: `n` is data that changes"),
        ("for (i = 0; i < n; i--) a[i] = 0;", "13: error: the condition `i < n` does not bound the loop counter `i`"),
        ("for (unsigned u = n; u >= 0; u--) a[u] = 0;", "22: error: the loop counter `u` can wrap around"),
        (
            "if (m) i = 1; for (; i < n; i++) a[i] = 0;",
            "15: error: the first value of the loop counter `i` is not known",
        ),
        ("for (i = 0; i < n; i++) for (i = 0; i < m; i++) a[i] = 0;", "25: error: the loop counter `i` is modified"),
        ("for (i = 0; i < n; i++) rows[i][0] = 0;", "25: error: `rows[i]` is another pointer in each trip"),
        ("for (i = 0; i < n; i++) a[i] = *port;", "32: error: `port` is volatile"),
        ("for (i = 0; i < n; i++) a[i] = p->bit;", "32: error: a bit-field cannot"),
        ("for (i = 0; i < n; i++) a[i] = p->u.x;", "32: error: a member of a union cannot"),
        ("for (i = 0; i < n; i++) p[i].v[0] = 0;", "25: error: `p[i].v` is another pointer in each trip"),
        ("for (i = 0; i < sizeof *p; i++) a[i] = p->n;", "17: error: the region takes a size from `p`"),
        ("for (i = 0; i < n; i++) a[i] *= 2.0L;", "33: error: the type `long double` is not supported"),
        ("for (i = 0; i < n; i++) { if (a[i]) return; }", "37: error: `return` is not static control"),
        ("do a[0]++; while (a[0] < 9);", "1: error: this `do` loop is not static control"),
        ("a[0] = missing;", "8: error: use of undeclared identifier 'missing'"),
    ];
    let wrong = cases.iter().filter_map(|(code, expected)| {
        let run = run(region(code), &["info"]);
        (run.status != Some(2) || !run.stderr.starts_with(&format!("f.c:4:{expected}")))
            .then(|| format!("{code}\n{}", run.stderr))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    let split =
        "void f(int n, double *a) {\nfor (int i = 0; i < n; i++) {\n#pragma scop\na[i] = 0; }\n#pragma endscop\n}";
    assert!(run(split, &["info"]).fails(2).contains("not in the same block"));
    assert!(run("#include <absent.h>\n", &["info"]).fails(2).contains("-I DIR"));
}

#[test]
fn inputs_past_a_limit_are_refused() {
    let nest: String = (0..13).map(|depth| format!("for (int c{depth} = 0; c{depth} < n; c{depth}++) ")).collect();
    let cases = [
        (nest + "a[0] = 1;", "limit of 12 loops"),
        ("a[0] += 1;".repeat(257), "limit of 256 statements"),
        (format!("a[0] = 1{};", " + b[0]".repeat(1000)), "limit of 400 levels"),
        (format!("a[0] = 1{};", " + b[0]".repeat(100_000)), "limit of 400 levels"),
        (format!("a[0] = {}1;", "(double)".repeat(5000)), "limit of 400 levels"),
        (format!("a[0] = {}1;", "- ".repeat(5000)), "limit of 400 levels"),
        ("if (a[0]) a[0] = 1; else ".repeat(20_000) + ";", "limit of 400 levels"),
    ];
    for (code, expected) in cases {
        let message = run(region(&code), &["info"]).fails(2);
        assert!(message.starts_with("f.c:4:") && message.contains(expected), "{message}");
    }
    run(region(&format!("a[0] = 1{};", " + b[0]".repeat(380))), &["emit", "ir"]).ok();
}

#[test]
fn files_as_people_save_them_read_the_same_and_keep_their_bytes() {
    let plain = region("for (i = 0; i < n; i++)\n  a[i] = b[i]; /* é */");
    let expected = run(&plain, &["emit", "ir"]).ok();
    let without_lines = |ir: &str| ir.lines().filter(|line| !line.starts_with('!')).collect::<Vec<_>>().join("\n");
    let variants: [Vec<u8>; 6] = [
        plain.replace('\n', "\r\n").into(),
        format!("\u{feff}{plain}").into(),
        plain.replace(' ', "\t").into(),
        format!("// é\n{plain}").chars().map(|c| c as u8).collect(),
        plain.replace("#pragma scop", "  # pragma  scop // here").replace("#pragma end", "#/**/pragma \\\n end").into(),
        format!("#if 0\n#pragma scop\n#endif\n/*\n#pragma endscop\n*/\n{}", plain.trim_end()).into(),
    ];
    for variant in variants {
        assert_eq!(without_lines(&run(&variant, &["emit", "ir"]).ok()), without_lines(&expected));
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("f.c"), &variant).unwrap();
        scopex_in(folder.path(), &["emit", "c", "f.c", "-o", "out.c"]).ok();
        let emitted = fs::read(folder.path().join("out.c")).unwrap();
        let function = variant.windows(4).position(|word| word == b"void").unwrap();
        assert!(emitted.starts_with(&variant[..function]) && emitted.ends_with(&variant[variant.len() - 11..]));
        Run::of(Command::new("gcc").current_dir(folder.path()).args(["-fsyntax-only", "out.c"])).ok();
    }
}

const UNMARKED: &str = "void observe(void);
void small(int n, double *a) {
  for (int i = 0; i < n; i++) a[i] = 0;
}
void timed(int n, double A[n][n]) {
  int skip = 2;
  for (int round = 0; round < 9; round++) {
    for (int i = skip; i < n; i++)
      for (int j = round; j < n; j++) A[i][j] += A[i - skip][j];
    observe();
  }
}
void stops(int n, double *a, double *b) {
  for (int i = 0; i < n; i++) b[i] = 0;
  observe();
  for (int i = 0; i < n; i++) { b[i] += a[i]; if (a[i] < 0) break; }
}
";

#[test]
fn a_file_without_pragmas_opens_on_its_largest_region_unless_told_otherwise() {
    let opened = |options: &[&str]| domains(run(UNMARKED, &[&["info", "--json"], options].concat()));
    let nest = ["[n, round] -> { S0[i, j] : 2 <= i < n and round <= j < n }"];
    assert_eq!(opened(&[]), nest);
    assert_eq!(opened(&["--scop", "2"]), nest);
    assert_eq!(opened(&["--function", "small"]), ["[n] -> { S0[i] : 0 <= i < n }"]);
    assert_eq!(opened(&["--line", "9"]), ["[n, round, i] -> { S0[j] : round <= j < n }"]);
    let refused = |options: &[&str]| run(UNMARKED, &[&["info"], options].concat()).fails(2);
    assert!(refused(&["--function", "stops"]).starts_with("f.c:16:61: error: `break`"));
    assert!(run(UNMARKED, &["info", "--line", "7"]).ok().contains("S1 is opaque"));
    assert!(refused(&["--line", "4"]).contains("the nearest starts on line 3"));
    assert!(refused(&["--function", "timid"]).contains("the closest are: timed"));
    assert!(refused(&["--scop", "4"]).contains("has 3"));
}

const WITH_STRUCTS: &str = "struct m { int n; double *v; };
void clear(int n, double *a) { for (int i = 0; i < n; i++) a[i] = 0; }
void scale(struct m *m) { for (int i = 0; i < m->n; i++) for (int j = 0; j < m->n; j++) m->v[i * m->n + j] *= 2; }
void fill(int n, double *a) { for (int i = 0; i < n; i++) a[i] = 1; }
";

#[test]
fn the_heaviest_region_opens_and_all_count_in_source_order() {
    let opened = |options: &[&str]| run(WITH_STRUCTS, &[&["info"], options].concat()).ok();
    assert!(opened(&[]).starts_with("f.c: scale(m_n)"));
    assert!(opened(&["--scop", "2"]).starts_with("f.c: scale(m_n)"));
    assert!(opened(&["--scop", "3"]).starts_with("f.c: fill("));
    assert!(opened(&["--function", "scale"]).starts_with("f.c: scale(m_n)"));
}

#[test]
fn an_induction_frees_its_loop() {
    let stepped = region("k = 0; for (i = 0; i < n; i++) { a[k] = b[i]; k += 2; }");
    assert_eq!(domains(run(&stepped, &["info", "--json", "-e", "vectorize i 4"])).len(), 3);
    let tested = region("k = 0; for (i = 0; i < n; i++) { if (k < m) { a[k] = 1; b[i] = 2; } k += 2; }");
    assert_eq!(domains(run(tested, &["info", "--json"])).len(), 4);
    let behind = region("for (i = 0; i < n; i++, a++) a[3] = *a;");
    run(&behind, &["info", "-e", "vectorize i 2"]).ok();
    assert_eq!(run(&behind, &["info", "--json", "-e", "vectorize i 4"]).json()["violations"][0]["element"], "a[3]");
}

#[test]
fn a_subscript_that_always_leaves_its_row_is_modelled_exactly() {
    // A[i][j + 4] is A[i + 1][j], which the next trip of i reads.
    let code = region("for (i = 0; i < n; i++) for (k = 0; k < 4; k++) A[i][k + 4] = A[i][k];");
    run(&code, &["info", "-e", "reverse k"]).ok();
    assert_eq!(run(&code, &["info", "--json", "-e", "reverse i"]).json()["violations"][0]["element"], "A[1][0]");
}

#[test]
fn a_pointer_into_another_array_is_not_assumed_to_be_apart_from_it() {
    let code = "float a[99];\nvoid f(void) { float *p = &a[4];\nfor (int i = 0; i < 90; i++) p[i] = a[i]; }";
    run(code, &["info", "-e", "vectorize i 4"]).ok();
    run(code, &["info", "-e", "vectorize i 8"]).fails(1);
}

#[test]
fn only_what_c_does_not_promise_is_assumed() {
    let assumed = |head: &str| {
        let info = run(format!("{head} {{ for (int i = 0; i < n; i++) a[i] = b[i]; }}"), &["info"]).ok();
        info.contains("`a` does not overlap `b`")
    };
    assert!(assumed("void f(int n, double *a, const double *b)"));
    assert!(assumed("extern double b[]; void f(int n, double a[])"));
    assert!(!assumed("void f(int n, double *restrict a, double *b)"));
    assert!(!assumed("void f(int n, double a[restrict n], double *b)"));
    assert!(!assumed("double a[9], b[9]; void f(int n)"));
}

#[test]
fn emitted_files_add_no_warning() {
    let folder = tempfile::tempdir().unwrap();
    let build = |compiler: &str, file: &str| {
        let flags = ["-std=c99", "-Wall", "-Wextra", "-Wno-unknown-pragmas", "-Werror", "-fsyntax-only", file];
        Run::of(Command::new(compiler).current_dir(folder.path()).args(flags)).ok();
    };
    let plain = "double a[9], b[9];\nvoid f(void) { int i; double t;\nfor (i = 0, b[0] = 0; i < 9; i++) { t = b[i]; a[i] = t * t; } }";
    fs::write(folder.path().join("f.c"), plain).unwrap();
    let stepping = "struct s { int n, *v; };\nvoid f(struct s *s, int *a) { int k = 0;
for (int i = 0; i < s->n; i++) a[k++] = __builtin_abs(s->v[i]); }";
    fs::write(folder.path().join("g.c"), stepping).unwrap();
    for (input, script) in [("f.c", ""), ("g.c", "vectorize i 4"), ("gemm", "tile i j k 8; vectorize j 4")] {
        for what in ["c", "caller"] {
            scopex_in(folder.path(), &["emit", what, input, "-e", script, "-o", "out.c"]).ok();
            ["gcc", compare::CLANG].iter().for_each(|compiler| build(compiler, "out.c"));
        }
    }
}
