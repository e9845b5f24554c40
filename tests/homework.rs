//! A teacher's own lessons, and the marking of what a class hands in.

mod common;

use std::fs;

use common::{Run, scopex_in};
use serde_json::{Value, json};
use tempfile::TempDir;

const WAVE: &str = r#"title = "A wave"
nest = """
// From the slides.
for (i = 1; i < n; i++)
  for (j = 1; j <= i; j++) {
    A[i][j] = A[i - 1][j] + A[i][j - 1];
  }
"""
sizes = { n = 10 }
commands = ["skew", "interchange", "parallelize"]
repairs = false
text = "Both loops carry a dependence."
goal = "Find a parallel loop."
solution = "skew j i 1; interchange i j; parallelize i"

[[check]]
is = "parallel"
loop = "i"
points = 4

[[question]]
ask = "What are the distances?"
is = "distance"
points = 2

[[question]]
ask = "How many instances run?"
is = "count"

[[question]]
ask = "Which loops are parallel after the skew and the interchange?"
is = "parallel-loops"
after = "skew j i 1; interchange i j"

[[question]]
ask = "Will `reverse j` be legal?"
is = "legal"
after = "reverse j"
"#;

const ROWS: &str = r#"title = "Rows"
kernel = "matvec"
sizes = { n = 32, m = 32 }
cache = "512,2,32"
text = "A is read down its columns."
goal = "Miss less."
solution = "interchange i j"

[[check]]
is = "misses"
array = "A"
most = 400
"#;

const RIGHT: &str = "# scopex lesson: wave
# scopex answer 1: (0,1) and [1, 0]
# scopex answer 2: 45
# scopex answer 3: i
# scopex answer 4: No
skew j i 1  # makes the diagonals
interchange i j
parallelize i

# scopex lesson: rows
Interchange i, j
";

struct Class(TempDir);

impl Class {
    fn new() -> Class {
        let class = Class(tempfile::tempdir().unwrap());
        fs::create_dir(class.0.path().join("hw")).unwrap();
        class.write("hw/2-wave.TOML", WAVE).write("hw/10-rows.toml", ROWS).write("hw/._2-wave.toml", [0, 5, 22, 7]);
        class
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Class {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    fn grade(&self, args: &[&str]) -> Run {
        scopex_in(self.0.path(), &[&["grade"], args].concat())
    }
}

#[test]
fn a_folder_is_one_homework_and_one_file_answers_it() {
    let class = Class::new();
    assert!(class.grade(&["hw", "--solution"]).ok().contains("question 1: answered (0, 1) (1, 0)"));
    let run = class.write("ada.sched", RIGHT).grade(&["hw", "ada.sched", "--json"]);
    let result = &run.json()["results"][0];
    assert_eq!(
        (run.status, json!([result["met"], result["points"], result["possible"]])),
        (Some(0), json!([true, 10, 10]))
    );
    assert_eq!(
        json!([result["lessons"][0]["comments"], result["lessons"][1]["lesson"]]),
        json!([["makes the diagonals"], "rows"])
    );
    class.grade(&["hw/10-rows.toml", "ada.sched"]).ok();
    class.write("plain.sched", "interchange i j\n").grade(&["hw/10-rows.toml", "plain.sched"]).ok();
}

#[test]
fn the_form_needs_only_to_be_filled_in() {
    let class = Class::new();
    let form = class.grade(&["hw", "--form"]).ok();
    let blank = class.write("a", &form).grade(&["hw", "a", "--json"]).json();
    assert!(blank["results"][0]["reason"].as_str().unwrap().contains("question 2 (not answered)"), "{blank}");
    let filled = form.replace("answer 2:", "answer 2: 45") + "interchange i j\n";
    assert_eq!(class.write("a", filled).grade(&["hw", "a", "--json"]).json()["results"][0]["points"], 2);
}

#[test]
fn each_file_fails_by_itself_with_its_reason() {
    let class = Class::new();
    let cases = [
        ("interchange i j\nparallelize i", "wavefront i j\nparallelize j", 6, "does not allow `wavefront`"),
        ("interchange i j\nparallelize i", "parallelize j", 6, "the schedule is illegal"),
        ("skew j i 1", "skew j k 1", 6, "2:6:1: skew j k 1: there is no loop `k`"),
        ("skew j i 1", "skwe j i 1", 1, "3:6:1: unknown command `skwe`"),
        ("skew j i 1", "import 'ada.jscop'", 6, "may read no other"),
        ("skew j i 1", &"skew j i 0;".repeat(5000), 6, "more than 200 steps"),
        ("(0,1) and", "(0,1) (1,1) and", 8, "question 1 (answered"),
        ("(0,1) and", "", 8, "question 1 (answered"),
        ("2: 45", "2: 44, 45", 9, "not in the form asked for: a whole number"),
        ("3: i", "3: i j", 9, "question 3"),
        ("4: No", "4: No\n# scopex answer 4: yes", 1, "answered twice"),
        ("4: No", "9: No", 1, "has no question 9"),
        ("Interchange i, j", "transpose A", 9, "rows: not met: A: at most 400 misses"),
        ("Interchange i, j", "# scopex lesson: rows", 9, "is here twice"),
        ("lesson: rows", "lesson: rosw", 9, "no line `# scopex lesson: rows`"),
        (RIGHT, "\0\u{1b}[2J", 0, "names no lesson"),
    ];
    let mut names: Vec<String> = (0..cases.len()).map(|at| at.to_string()).collect();
    for (name, (good, bad, ..)) in names.iter().zip(&cases) {
        class.write(name, RIGHT.replace(good, bad));
    }
    class.write(
        "right",
        RIGHT
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .fold(vec![0xff, 0xfe], |all, byte| [all, vec![byte]].concat()),
    );
    names.extend(["absent", "hw", "right"].map(str::to_owned));
    let run = class.grade(&[vec!["hw", "--json"], names.iter().map(String::as_str).collect()].concat());
    let results: Vec<Value> = run.json()["results"].as_array().unwrap().clone();
    assert_eq!(
        (run.status, results.iter().map(|result| &result["file"]).collect::<Vec<_>>()),
        (Some(1), json!(names).as_array().unwrap().iter().collect())
    );
    for (result, (.., points, reason)) in results.iter().zip(cases) {
        assert!(
            result["points"] == points && result["reason"].as_str().unwrap().contains(reason),
            "{reason}: {result}"
        );
    }
    assert_eq!(results.iter().filter(|result| result["met"] == true).collect::<Vec<_>>(), [&results[names.len() - 1]]);
}

#[test]
fn names_and_answers_stay_text_in_a_spreadsheet() {
    let class = Class::new();
    let names = ["=cmd|' calc'!A0", "@x", "+1", "007", "a,\"b\"\n;=c"];
    names.iter().for_each(|name| _ = class.write(name, RIGHT));
    let table = class.grade(&[&["hw", "--csv"], &names[..]].concat()).ok();
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_reader(table.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(
        rows.iter().map(|row| &row[0]).collect::<Vec<_>>(),
        ["'=cmd|' calc'!A0", "'@x", "'+1", "'007", names[4]]
    );
    assert_eq!(
        rows[0].iter().skip(1).collect::<Vec<_>>(),
        ["true", "10", "10", "9", "1", "the goal is met", "makes the diagonals"]
    );
    let reason = class.write("=1", "oops").grade(&["hw/10-rows.toml", "=1", "--csv"]).stdout;
    assert!(reason.contains(",\"'=1:1:1: unknown command"), "{reason}");
}

#[test]
fn a_mistake_in_a_lesson_is_the_teachers_and_has_its_place() {
    let class = Class::new();
    class.write("ada", RIGHT);
    for (good, bad, message) in [
        ("A[i - 1][j] +", "A[i - 1][j] + +* ", ":6:"),
        ("n = 10", "k = 10", ":9:9: error: -p k: the region has no such parameter"),
        ("\"skew\", ", "\"skwe\", ", ":10:13: error: unknown command `skwe`"),
        ("repairs = false", "cache = \"512,3,32\"", ":11:10: error: 512 bytes are no whole number of sets"),
        ("repairs = false", "kernel = \"lu\"", ":2:8: error: a lesson has a `kernel` or a `nest`, not both"),
        ("1; interchange i j; p", "1; interchange i; p", ":14:38: error: interchange: expected a loop"),
        ("loop = \"i\"", "loop = \"k\"", ":17:6: error: no statement that the lesson checks is inside"),
        ("points = 4", "points = -4", ":19:10: error: points must be"),
        ("is = \"count\"", "is = \"misses\"", ":28:6: error: misses need a cache"),
        ("is = \"count\"", "is = \"count\"\nlop = 1", ":28:6: error: unknown field `lop`"),
        ("after = \"reverse j\"", "after = \"reverse k\"", ":37:6: error: reverse k: there is no loop"),
    ] {
        let error = class.write("hw/2-wave.TOML", WAVE.replace(good, bad)).grade(&["hw", "ada"]).fails(2);
        assert!(error.starts_with(&format!("hw/2-wave.TOML{message}")), "{message}: {error}");
    }
}

#[test]
fn nesting_is_judged_within_the_tiles_that_a_lesson_asks_for() {
    let lesson = "title = ''\nkernel = 'matmul'\ntext = ''\ngoal = ''\n\
                  [[check]]\nis = 'nested'\niterators = ['k', 'j']\n[[check]]\nis = 'tiled'\nloops = 3\n";
    let class = Class::new();
    class.write("l.toml", lesson).grade(&["l.toml", "-e", "interchange j k; tile i k j 8"]).ok();
    class.grade(&["l.toml", "-e", "tile i j k 8; interchange j_t k_t"]).fails(1);
}

#[test]
fn a_goal_on_a_named_loop_means_the_sources_iterator() {
    let class = Class::new();
    for (kind, mark) in [("parallel", "parallelize"), ("vectorized", "vectorize")] {
        class.write(
            "l.toml",
            format!("title = ''\nkernel = 'transpose'\ntext = ''\ngoal = ''\n[[check]]\nis = '{kind}'\nloop = 'i'\n"),
        );
        class.grade(&["l.toml", "-e", &format!("interchange i j; rename i row; {mark} row")]).ok();
        class.grade(&["l.toml", "-e", &format!("rename i row; rename j i; {mark} i")]).fails(1);
        class.grade(&["l.toml", "-e", &format!("skew j i 1; {mark} j")]).fails(1);
    }
}
