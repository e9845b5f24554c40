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
        ("skewing", "tile i j 32; wavefront i_t j_t; parallelize j_t", true),
        ("skewing", "peel i 1; wavefront i j@i; parallelize j@i", true),
        ("fusion", "schedule '{ S0[t,i] -> [t, 2i]; S1[t,i] -> [t, 2i + 3] }'", true),
        ("tiling", "reverse j; tile i j 256 64x4", true),
        ("time-tiling", "diamond t i 6", true),
        ("diamonds", "skew i t 2; shift S1.i 1; tile t i 8; wavefront t_t i_t; parallelize i_t", true),
        ("fusion", "fuse i", false),
        ("vectorizing", "vectorize i 4", false),
        ("time-tiling", "fuse i; shift S1.i 1; skew i t 1; tile t i 4", false),
        ("polly", "interchange j k; tile i k j 32; parallelize i_t", false),
    ] {
        let run = with_config(config.path(), &["grade", lesson, "-e", script]);
        assert_eq!(run.status, Some(i32::from(!met)), "{lesson}: {script}: {run:?}");
    }
}

/// Each of these looks like the goal in its loops, and is not in the order in which its instances run.
#[test]
fn no_lesson_can_be_cheated() {
    let (config, fused) = (tempfile::tempdir().unwrap(), "fuse i; shift S1.i 1");
    let attempts: [(&str, &[&str]); 16] = [
        (
            "domains",
            &[
                "rename i a; rename j i; rename a j",
                "tile j 1048576; interchange i j_t",
                "matrix i j [[0,1],[1,0]]; interchange i j",
            ],
        ),
        ("dependences", &["tile i j 1; interchange i j", "skew j i 1; interchange i j"]),
        (
            "parallel",
            &[
                "tile j 1; parallelize j",
                "tile i 1048576; parallelize i_t",
                "peel i 2; parallelize i_p",
                "schedule '{ S0[i,j] -> [i, j, i + j] }'; parallelize c0",
            ],
        ),
        (
            "interchange",
            &[
                "transpose A",
                "pack A at i",
                "tile i 1; interchange i j",
                "tile i 1048576; interchange i_t j; interchange i j",
            ],
        ),
        (
            "tiling",
            &[
                "tile i j 4; interchange i_t i",
                "tile i j 4; permute i j i_t j_t",
                "tile i j 4; interchange j_t i",
                "tile i 4; tile j 4",
                "tile i j 4; tile i j 1; permute i_t2 j_t2 i_t j_t",
                "tile i j 4; tile i j 2; interchange i_t i_t2; permute i j_t",
                "skew j i 1048576; tile i j 4",
                "split i at 8; tile i@i j 4; permute i j i_t j_t",
                "split i at 3990; tile i_s j 4",
                "schedule '{ S0[i,j] -> [i + floor(i/4), j + floor(j/4)] }'",
                "schedule '{ S0[i,j] -> [floor(i/4), floor((i+1)/4), i, j] }'",
                "schedule '{ S0[i,j] -> [i - j, floor(i/4), floor(j/4), i] }'",
                "schedule '{ S0[i,j] -> [floor(i/4) + floor(j/4), i, j] }'",
            ],
        ),
        (
            "skewing",
            &[
                "tile i j 1; parallelize j",
                "tile j 1; interchange j_t j; parallelize j_t",
                "skew i j 1048576; parallelize j",
                "skew j i 1048576; interchange i j; parallelize i",
                "skew j i 3990; interchange i j; parallelize i",
                "split i at 3; skew j@i i 1; interchange i j@i; parallelize i",
            ],
        ),
        (
            "fusion",
            &[
                "fuse i; shift S1.i 1048576",
                "schedule '{ S0[t,i] -> [t, i]; S1[t,i] -> [t, n + i] }'",
                "fuse i; shift S1.i 1; tile i 1048576; distribute i",
                "peel S0.i -1; peel S1.i 1; fuse S0.i_p S1.i_p",
            ],
        ),
        (
            "vectorizing",
            &[
                "distribute i; tile S1.i 2; vectorize S1.i 4",
                "distribute i; peel S1.i 8; vectorize i_p 4",
                "distribute i; vectorize S1.i 1",
            ],
        ),
        (
            "reductions",
            &[
                "tile i 1; vectorize i 4",
                "fastmath on; tile i 3; vectorize i 4",
                "fastmath on; peel i 8; vectorize i_p 4",
            ],
        ),
        (
            "time-tiling",
            &[
                &format!("{fused}; tile t i 1x4"),
                &format!("{fused}; tile t i 4; permute t i t_t i_t"),
                &format!("{fused}; tile t i 4; interchange t_t t"),
                &format!("{fused}; skew i t 2; tile t i 1048576"),
                &format!("{fused}; skew i t 1048576; tile t i 4"),
            ],
        ),
        (
            "polly",
            &[
                "interchange j k; tile i k j 32; permute i k j i_t k_t j_t",
                "interchange j k; tile i k j 1048576",
                "tile i j k 32; transpose B",
            ],
        ),
        ("distances", &["tile i 1; interchange i j", "rename i a; rename j i; rename a j"]),
        ("matrices", &["parallelize j", "skew j i 1; interchange i j; tile i 1; parallelize i"]),
        ("components", &["tile i 1; parallelize i", "fission i; peel S0.i 2; parallelize i_p"]),
        ("cache", &["transpose B", "pack B at i", "tile i j 4; permute i j i_t j_t"]),
        (
            "diamonds",
            &[
                "diamond t i 8; tile i 1; parallelize i",
                "diamond t i 1; parallelize i_t",
                "diamond t i 1048576; parallelize i",
            ],
        ),
    ];
    assert_eq!(attempts.len(), built_in_lessons().len());
    for (lesson, script) in
        attempts.iter().flat_map(|(lesson, scripts)| scripts.iter().map(move |script| (lesson, script)))
    {
        let run = with_config(config.path(), &["grade", lesson, "-e", script]);
        let unmet = run.stdout.lines().filter(|line| line.starts_with("not met") && !line.contains("question"));
        assert!(run.status == Some(1) && unmet.count() > 0, "{lesson}: {script}: {run:?}");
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
    // Three rows of four points, and the legend's point.
    assert_eq!(svg("").matches("<circle").count(), 3 * 4 + 1);
    assert!(!svg("").contains("broken") && svg("interchange i j").contains(">broken<"));
}

#[test]
fn a_figure_has_every_dependence_and_the_wavefronts_before_and_after() {
    let tikz = |args: &[&str]| scopex(&[&["draw", "tikz"], args].concat()).ok();
    // From each point but the last four; the legend has one more.
    assert_eq!(tikz(&["distance-4", "-p", "n=16"]).matches("controls").count(), 12 - 4 + 1);
    let both = tikz(&["wavefront", "-p", "n=5", "-p", "m=5", "-e", "wavefront i j", "--before"]);
    assert_eq!((both.matches(" circle").count(), both.matches("controls").count()), (2 * (16 + 1), 2 * (24 + 1)));
    assert_eq!(both.matches("draw=cf0b849").count(), 2 * (5 + 1));
    assert!(tikz(&["wavefront", "-e", "rename i a_b; tile j 4"]).contains("a\\symbol{95}b"));
}

#[test]
fn an_illegal_schedule_never_looks_healthy() {
    for (kernel, script) in [
        ("seidel-2d", "reverse t"),
        ("distance-4", "vectorize i 8"),
        ("matmul", "parallelize k"),
        ("jacobi-2d", "tile t i 32"),
    ] {
        let draw = |view| scopex(&["draw", "svg", kernel, "-e", script, "--view", view]).ok();
        assert!(["schedule", "source"].iter().all(|view| draw(view).contains(">broken<")), "{kernel}: {script}");
        assert!(
            ["schedule", "tiles", "memory"].iter().all(|view| draw(view).contains("ILLEGAL")),
            "{kernel}: {script}"
        );
    }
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
