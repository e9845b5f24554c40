//! Remedies and patches: what they change, that git takes them, and the checks that go with them.

mod common;

use std::fs;
use std::process::Command;

use common::{Run, scopex_in};
use serde_json::{Value, json};
use tempfile::TempDir;

const COLUMNS: &str = "\
#define N 100
float A[N][N], B[N][N];

void scale(void)
{
\tfor (int j = 0; j < N; ++j) { // columns
\t\tfor (int i = 1; i < N - 1; ++i) {
\t\t\tA[i][j] = B[i][j] * 2.0f; /* twice */
\t\t}
\t}
}
";
const DOT: &str = "\
float dot(int n, const float *a, const float *b) {
  float s = 0;
  for (int i = 0; i < n; i++)
    s += a[i] * b[i];
  return s;
}
";
/// Only the order of its statements keeps it scalar.
const BACKWARD: &str = "\
void pair(int n, float *restrict a, float *restrict b, const float *restrict c) {
  for (int i = 1; i < n; i++) {
    a[i] = a[i] * b[i - 1];
    b[i] = c[i] * a[i + 1];
  }
}
";
const GATHER: &str = "\
void gather(int n, float *to, const float *from, const int *at) {
  for (int i = 0; i < n; i++)
    to[i] = from[at[i]] * from[at[i]] + 1;
}
";
const SCALE: &str = "\
void scale(int n, float by, float *restrict to, const float *restrict from) {
  for (int i = 1; i < n; i++)
    to[i] = by * from[i];
}
";

struct Project(TempDir);

impl Project {
    fn of(source: impl AsRef<[u8]>) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.write("k.c", source);
        project
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn source(&self) -> Vec<u8> {
        fs::read(self.0.path().join("k.c")).unwrap()
    }

    fn run(&self, line: &str) -> Run {
        scopex_in(self.0.path(), &shlex::split(line).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Has git apply what the command prints. Returns the lines that it adds, and how many it removes.
    fn apply(&self, line: &str) -> (Vec<String>, usize) {
        let script = format!("{} {line} > change.diff && git apply change.diff", common::SCOPEX);
        Run::of(Command::new("sh").args(["-c", &script]).current_dir(self.0.path())).ok();
        let diff = String::from_utf8_lossy(&fs::read(self.0.path().join("change.diff")).unwrap()).into_owned();
        let marked = |mark| diff.lines().skip(2).filter_map(move |line| line.strip_prefix(mark)).map(String::from);
        (marked('+').collect(), marked('-').count())
    }

    fn row(&self, options: &str) -> Value {
        self.run(&format!("report k.c --all --json {options}")).json()["innermost"][0].clone()
    }
}

fn kinds(row: &Value) -> Vec<&str> {
    row["remedies"].as_array().into_iter().flatten().map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
fn an_interchange_swaps_two_headers_and_nothing_else() {
    let swapped = COLUMNS
        .replace("int j = 0; j < N; ++j", "\0")
        .replace("int i = 1; i < N - 1; ++i", "int j = 0; j < N; ++j")
        .replace('\0', "int i = 1; i < N - 1; ++i");
    let forms: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace("twice", "2\u{d7}").chars().map(|it| it as u8).collect(),
    ];
    for form in forms {
        let project = Project::of(form(COLUMNS));
        project.run("emit c k.c -e 'interchange i j' -o whole.c").ok();
        let (added, removed) = project.apply("emit patch k.c -e 'interchange i j'");
        assert_eq!((added.len(), removed), (2, 2));
        assert_eq!(project.source(), form(&swapped));
        assert_eq!(project.source(), fs::read(project.0.path().join("whole.c")).unwrap());
    }
}

#[test]
fn under_another_build_only_the_changed_lines_are_as_before() {
    let defines = "#ifdef SLANTED\n#define FROM A[i - 1][j + 1]\n#else\n#define FROM B[i][j]\n#endif\n";
    let source = format!("{defines}{}", COLUMNS.replace("B[i][j]", "FROM"));
    let project = Project::of(&source);
    project.write("before.c", &source);
    let (added, removed) = project.apply("emit patch k.c -e 'interchange i j'");
    assert_eq!((added.len(), added[0].as_str(), removed), (5, "#if !defined(SLANTED)", 0));
    let read = |file: &str, flag: &str| {
        Run::of(Command::new("gcc").args(["-E", "-P", flag, file]).current_dir(project.0.path())).ok()
    };
    assert_eq!(read("k.c", "-DSLANTED"), read("before.c", "-DSLANTED"));
    assert_ne!(read("k.c", "-DOTHER"), read("before.c", "-DOTHER"));
}

#[test]
fn a_tiling_keeps_the_body_and_the_macros() {
    let project = Project::of(COLUMNS);
    project.run("verify k.c -e 'tile j i 32' --back-end c").ok();
    let (added, removed) = project.apply("emit patch k.c -e 'tile j i 32'");
    assert!(added.len() <= 6 && removed <= 2, "{added:#?}");
    assert!(added.iter().all(|line| line.starts_with('\t') && line.contains('N')), "{added:#?}");
}

#[test]
fn a_promise_enters_a_patch_only_when_it_is_given() {
    let project = Project::of(DOT);
    let refused = project.run("report k.c --patch");
    assert!(refused.stderr.contains("round differently") && refused.stderr.contains("--assume reassociation"));
    assert_eq!(refused.ok(), "");
    assert_eq!(project.run("report k.c --patch --assume no-overlap").ok(), "");
    let (added, removed) = project.apply("report k.c --patch --assume reassociation");
    assert_eq!((added.len(), added[0].trim(), removed), (1, "#pragma omp simd reduction(+:s)", 0));
    assert_eq!(project.row("-- -O3 -fopenmp-simd")["clang"], "vectorized");
}

#[test]
fn a_sum_that_threads_reorder_anyway_needs_one_word() {
    let project = Project::of(DOT.replace("  for", "#pragma omp parallel for reduction(+:s)\n  for"));
    let (added, removed) = project.apply("report k.c --patch -- -O3 -fopenmp");
    assert_eq!((added, removed), (vec!["#pragma omp parallel for simd reduction(+:s)".to_owned()], 1));
}

#[test]
fn a_row_of_a_flat_matrix_needs_no_test() {
    let project = Project::of(DOT.replace("int n,", "int n, int row,").replace("a[i]", "a[row * n + i]"));
    assert_eq!(project.apply("report k.c --patch --assume reassociation").0.len(), 1);
}

#[test]
fn restrict_is_offered_with_its_condition() {
    let project = Project::of(GATHER);
    let row = project.row("-- -O3 -march=skylake-avx512");
    let first = &row["remedies"][0];
    assert_eq!((&first["kind"], &first["assumes"]), (&json!("restrict"), &json!(["no-overlap"])), "{row:#}");
    let (added, _) = project.apply("report k.c --patch --assume no-overlap -- -O3 -march=skylake-avx512");
    assert_eq!(added, ["void gather(int n, float *restrict to, const float *from, const int *at) {"]);

    let called = Project::of(format!("{GATHER}void permute(float *x, int *at) {{ gather(9, x, x, at); }}\n"));
    assert!(!kinds(&called.row("-- -O3 -march=skylake-avx512")).contains(&"restrict"));
}

#[test]
fn a_flag_or_a_local_copy_comes_before_a_schedule() {
    let roots = Project::of(format!("#include <math.h>\n{}", SCALE.replace("from[i]", "sqrtf(from[i])")));
    assert_eq!(roots.row("-- -O3")["remedies"][0]["flags"], json!(["-fno-math-errno"]));

    let bright = Project::of(
        "struct image { int size; unsigned char *pixels; };\nvoid brighten(struct image *im) {\n  \
         for (int i = 0; i < im->size; i++)\n    im->pixels[i] += 9;\n}\n",
    );
    assert_eq!(kinds(&bright.row("-- -O3"))[0], "local_copy");
    let (added, _) = bright.apply("report k.c --patch --assume no-overlap -- -O3");
    assert!(added.contains(&"  const int size = im->size;".to_owned()), "{added:#?}");
}

#[test]
fn an_exact_remedy_makes_each_compiler_vectorize_and_keeps_the_results() {
    for (compiler, key) in [("", "clang"), ("--cc gcc", "gcc")] {
        let (project, options) = (Project::of(BACKWARD), format!("{compiler} -- -O3"));
        assert_eq!(project.row(&options)[key], "not vectorized");
        project.write("before.c", BACKWARD);
        project.apply(&format!("report k.c --patch {options}"));
        let report = project.run(&format!("report k.c --all --no-fixes --json {options}")).json();
        let rows = report["innermost"].as_array().unwrap();
        assert!(rows.iter().all(|row| row[key] == "vectorized"), "{report:#}");
        project.run("verify before.c --with k.c").ok();
    }
}

#[test]
fn a_strided_copy_gets_a_version_for_one() {
    let project = Project::of(
        "void copy(int n, int step, char *restrict to, const char *restrict from) {\n  \
         for (int i = 0; i < n; i++, to += step, from += step)\n    *to = *from;\n}\n",
    );
    for options in ["-- -O3", "--cc gcc -- -O3"] {
        let row = project.row(options);
        assert!(row["remedies"][0]["diff"].as_str().unwrap().contains("+  if (step == 1) {"), "{row:#}");
    }
}

#[test]
fn gcc_vectorizes_behind_many_tests() {
    let statements: String = (0..6).map(|at| format!("    to{at}[i] = from[i + {at}] * from[i];\n")).collect();
    let pointers: String = (0..6).map(|at| format!(", float *to{at}")).collect();
    let source =
        format!("void f(int n, float *from{pointers}) {{\n  for (int i = 0; i < n; i++) {{\n{statements}  }}\n}}\n");
    assert_eq!(kinds(&Project::of(source).row("--cc gcc -- -O3")), ["restrict", "schedule"]);
}

#[test]
fn a_loop_that_the_compiler_vectorizes_gets_no_remedy() {
    let project = Project::of(SCALE);
    let row = project.row("");
    assert!(kinds(&row).is_empty() && row["fix"].is_string(), "{row:#}");
    assert_eq!(project.run("report k.c --patch").ok(), "");
    assert!(project.run("report k.c").ok().lines().count() < 8);
}

#[test]
fn the_users_own_edit_is_verified_and_timed() {
    let project = Project::of(SCALE);
    project.write("right.c", SCALE.replace("int i = 1; i < n; i++", "int i = n - 1; i > 0; i--"));
    project.write("wrong.c", SCALE.replace("i = 1", "i = 2"));
    project.write("wrong_for_one_value.c", SCALE.replace("by * from[i]", "by == 0.375f ? 1 : by * from[i]"));
    assert_eq!(project.run("verify k.c --with right.c --json").json()["equal"], true);
    project.run("verify k.c --with wrong.c").fails(1);
    project.run("verify k.c --with wrong_for_one_value.c -p by=0.375").fails(1);
    assert!(project.run("bench k.c --with right.c -p n=100 -p by=2 --json").json()["speedup"].is_f64());
    assert!(project.run("verify k.c --with right.c -e 'reverse i'").fails(2).contains("--with"));
}

#[test]
fn a_measurement_names_its_trips_and_where_they_come_from() {
    let project = Project::of(format!("{BACKWARD}void use(float *a, float *b, float *c) {{ pair(77, a, b, c); }}\n"));
    let measured = |options: &str| project.row(options)["remedies"][0]["measured"].as_str().unwrap().to_owned();
    let from_caller = measured("--measure -- -O3");
    assert!(from_caller.contains("n=77") && from_caller.contains("a caller"), "{from_caller}");
    assert!(measured("--measure -p n=500 -- -O3").contains("n=500"));
}

#[test]
fn the_fix_in_sarif_is_the_patch() {
    let project = Project::of(BACKWARD);
    let sarif = project.run("report k.c --sarif -- -O3").json();
    assert_eq!(sarif["version"], "2.1.0");
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 2);
    let mut text = BACKWARD.to_owned();
    for replacement in result["fixes"][0]["artifactChanges"][0]["replacements"].as_array().unwrap().iter().rev() {
        let number = |key: String| replacement["deletedRegion"][key].as_u64().unwrap() as usize - 1;
        let [start, end] = ["start", "end"].map(|side| {
            let before = BACKWARD.split_inclusive('\n').take(number(format!("{side}Line")));
            before.map(str::len).sum::<usize>() + number(format!("{side}Column"))
        });
        text.replace_range(start..end, replacement["insertedContent"]["text"].as_str().unwrap());
    }
    project.apply("report k.c --patch -- -O3");
    assert_eq!(text.as_bytes(), project.source());
}

#[test]
fn a_baseline_follows_loops_that_move() {
    let project = Project::of(format!("{SCALE}{DOT}"));
    project.write("base.json", project.run("report k.c --all --no-fixes --json").ok());
    project.write("k.c", format!("// Now in another order.\n\n{DOT}\n{SCALE}"));
    project.run("report k.c --baseline base.json").ok();
    project.write("k.c", format!("\n{DOT}{}", SCALE.replace("from[i]", "to[i - 1]")));
    let worse = project.run("report k.c --baseline base.json");
    assert!(worse.status == Some(1) && worse.stdout.contains("no longer vectorizes"), "{worse:?}");
    assert!(project.run("report k.c --baseline k.c").fails(2).starts_with("k.c:2:"));
}
