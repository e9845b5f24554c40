//! Lessons, and the pictures and pages that can be handed in.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Run, SCOPEX, scopex, scopex_in};

fn built_in_lessons() -> Vec<(String, toml::Table)> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("lessons")).unwrap();
    let lesson = |path: &Path| {
        let name = path.file_stem().unwrap().to_str().unwrap().split_once('-').unwrap().1.to_owned();
        (name, fs::read_to_string(path).unwrap().parse().unwrap())
    };
    files.map(|file| lesson(&file.unwrap().path())).collect()
}

fn with_config(config: &Path, args: &[&str]) -> Run {
    Run::of(Command::new(SCOPEX).env("XDG_CONFIG_HOME", config).args(args))
}

#[test]
fn each_solution_reaches_its_goal_and_no_start_does() {
    let (lessons, config) = (built_in_lessons(), tempfile::tempdir().unwrap());
    assert!(lessons.len() >= 8);
    for (name, lesson) in lessons {
        with_config(config.path(), &["grade", &name, "--solution"]).ok();
        let start = lesson.get("start").and_then(toml::Value::as_str).unwrap_or_default();
        let run = with_config(config.path(), &["grade", &name, "-e", start]);
        assert!(run.status == Some(1) && run.stdout.contains("not met"), "{name}: {run:?}");
    }
}

#[test]
fn goals_judge_the_schedule_and_not_the_commands() {
    let config = tempfile::tempdir().unwrap();
    for (lesson, script, met) in [
        ("domains", "schedule '{ S0[i,j,k] -> [k,j,i] }'", true),
        ("domains", "interchange i j; interchange i j", false),
        ("dependences", "reverse i", true),
        ("dependences", "reverse j", false),
        ("parallel", "parallelize j", false),
        ("interchange", "tile i j 8; interchange i j", true),
        ("interchange", "rename i a; rename j i", false),
        ("tiling", "schedule '{ S0[i,j] -> [floor(j/8), floor(i/16), i, j] }'", true),
        ("tiling", "schedule '{ S0[i,j] -> [floor(i/8), i, floor(j/8), j] }'", false),
        ("tiling", "tile i j 128", false),
        ("skewing", "skew i j 1; parallelize j", true),
        ("skewing", "skew j i 1; parallelize j", false),
        ("fusion", "shift S0.i -2; fuse i", true),
        ("fusion", "fuse i", false),
        ("vectorizing", "vectorize i 4", false),
        ("time-tiling", "fuse i; shift S1.i 1; skew i t 1; tile t i 4", false),
        ("polly", "interchange j k; tile i k j 32; parallelize i_t", false),
    ] {
        let run = with_config(config.path(), &["grade", lesson, "-e", script]);
        assert_eq!(run.status, Some(i32::from(!met)), "{lesson}: {script}: {run:?}");
    }
}

const OWN_LESSON: &str = r#"
title = "Backward"
kernel = "copy.c"
text = "Loops can count down."
goal = "Copy from the end."

[[check]]
is = "ordered-as"
script = "reverse i"
"#;

#[test]
fn a_teacher_adds_a_lesson_with_its_own_kernel() {
    let config = tempfile::tempdir().unwrap();
    let folder = config.path().join("scopex/lessons");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("copy.c"), "void f(int n, int a[n], int b[n]) { for (int i = 0; i < n; i++) a[i] = b[i]; }")
        .unwrap();
    let file = folder.join("20-backward.toml");
    fs::write(&file, OWN_LESSON).unwrap();
    for lesson in ["backward", file.to_str().unwrap()] {
        with_config(config.path(), &["grade", lesson, "-e", "reverse i; tile i 4"]).ok();
        with_config(config.path(), &["grade", lesson, "-e", "tile i 4; reverse i"]).fails(1);
    }
    for (good, bad, message) in [
        ("ordered-as", "ordered", "20-backward.toml:8:6: error: unknown variant `ordered`"),
        ("title", "titel", "20-backward.toml:2:1: error: unknown field `titel`"),
        ("copy.c", "absent.c", "neither a built-in kernel nor a file"),
        ("ordered-as\"\nscript", "parallel\"\nstatement", "not a statement of its kernel"),
    ] {
        fs::write(&file, OWN_LESSON.replace(good, bad)).unwrap();
        let error = with_config(config.path(), &["grade", "backward"]).fails(2);
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_svg_has_a_shape_for_each_point_and_red_only_when_illegal() {
    let svg = |script| scopex(&["draw", "svg", "antidiagonal", "-p", "n=4", "-p", "m=5", "-e", script]).ok();
    // Three rows of four points, the cursor's ring and the legend's point.
    assert_eq!(svg("").matches("<circle").count(), 3 * 4 + 2);
    assert!(!svg("").contains("broken") && svg("interchange i j").contains("broken flow"));
}

#[test]
fn the_page_has_every_step_and_keeps_hostile_text_as_text() {
    let (folder, name) = (tempfile::tempdir().unwrap(), "<script>&\"x.c");
    let source = "void f(int n, double A[n][n]) {\n// </pre><img src=x onerror=alert(1)> \x1b[2J\n\
                  for (int i = 1; i < n; i++)\n for (int j = 0; j < n - 1; j++)\n  A[i][j] = A[i-1][j+1];\n}\n";
    fs::write(folder.path().join(name), source).unwrap();
    let page = scopex_in(folder.path(), &["draw", "html", name, "-e", "tile i j 4; skew j i 1"]).ok();
    assert_eq!((page.matches("<section").count(), page.matches("<svg").count()), (3, 3));
    for kept in ["&lt;script&gt;&amp;&quot;x.c", "&lt;/pre&gt;&lt;img", "✗ illegal", "<mark>", "define "] {
        assert!(page.contains(kept), "{kept}");
    }
    for unsafe_text in ["<script", "<img", "\x1b", "url(", "href=\"http"] {
        assert!(!page.contains(unsafe_text), "{unsafe_text}");
    }
}
