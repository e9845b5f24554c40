//! Nothing of the user's is lost, and nothing stale or foreign changes a program.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Run, SCOPEX, scopex_in};
use tempfile::TempDir;

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn run(folder: &TempDir, line: &str) -> Run {
    Run::of(Command::new("sh").current_dir(folder).args(["-c", &format!("{SCOPEX} {line}")]))
}

const TWO: &str = "#include \"size.h\"
double a[N][N], b[N][N];
void light(int n) {
  for (int i = 0; i < n; i++) a[i][0] = 1;
  for (int k = 1; k < n; k++) b[k][0] = a[k - 1][0];
}
void heavy(int n) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) b[i][j] = a[j][i];
}
";

fn two() -> TempDir {
    folder_with(&[("two.c", TWO), ("size.h", "#define N 30\n"), ("mine.sched", "# why\nreverse i  # because\n")])
}

#[test]
fn no_output_replaces_an_input() {
    let folder = two();
    std::os::unix::fs::symlink("two.c", folder.path().join("soft")).unwrap();
    fs::hard_link(folder.path().join("two.c"), folder.path().join("hard")).unwrap();
    run(&folder, "emit jscop two.c -o two.jscop").ok();
    for command in ["emit ir", "emit script", "emit c", "draw svg", "tune"] {
        for output in ["./two.c", "soft", "hard", "size.h", "two.jscop"] {
            let message = run(&folder, &format!("{command} two.c --import two.jscop -o {output}")).fails(2);
            assert!(message.contains("would overwrite the input"), "{message}");
        }
    }
    run(&folder, "emit c two.c -s mine.sched -o mine.sched").fails(2);
    assert_eq!(fs::read_to_string(folder.path().join("two.c")).unwrap(), TWO);
}

#[test]
fn an_export_keeps_the_users_file_of_a_kernels_name() {
    let folder = folder_with(&[("matmul.c", "mine")]);
    let message = run(&folder, &format!("polly matmul -o {}", folder.path().display())).fails(2);
    assert!(message.contains("matmul.c exists"), "{message}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_open_descriptor_is_written_where_it_stands() {
    let folder = folder_with(&[("log", "before\n")]);
    run(&folder, "emit ast matmul -o /dev/stdout >> log; echo after >> log").ok();
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(log.starts_with("before\n") && log.contains("for (") && log.ends_with("after\n"), "{log}");
}

#[test]
fn a_script_keeps_its_comments_and_finds_its_region_after_edits() {
    let folder = two();
    let said = run(&folder, "emit script two.c -s mine.sched").stderr;
    assert!(said.contains("applies to `heavy`, from line 8"), "{said}");
    run(&folder, "emit script two.c --line 4 -s mine.sched -e 'tile i 4' -o mine.sched").ok();
    let saved = fs::read_to_string(folder.path().join("mine.sched")).unwrap();
    assert!(saved.ends_with("\n# why\nreverse i  # because\ntile i 4\n"), "{saved}");

    let edited = TWO.replace("void light(int n) {", "void light(int n) {\n  for (int i = 0; i < n; i++) b[0][i] = 2;");
    fs::write(folder.path().join("two.c"), edited).unwrap();
    let ast = run(&folder, "info two.c -s mine.sched").ok();
    assert!(ast.contains("a[i][0] = 1") && !ast.contains("b["), "{ast}");
    assert!(run(&folder, "info two.c -s mine.sched --function heavy").ok().contains("a[j][i]"));

    fs::write(folder.path().join("two.c"), TWO.replace("light", "renamed")).unwrap();
    let message = run(&folder, "info two.c -s mine.sched").fails(2);
    assert!(message.starts_with("mine.sched:1:1:") && message.contains("`light`"), "{message}");
}

#[test]
fn accesses_that_change_the_computation_are_not_legal() {
    let folder = two();
    run(&folder, "emit jscop two.c -e 'interchange i j' -o old.jscop").ok();
    run(&folder, "info two.c --import old.jscop").ok();
    for edit in ["b[i][j] = a[i][j]", "b[j][i] = a[j][i]", "a[i][j] = a[j][i]"] {
        fs::write(folder.path().join("two.c"), TWO.replace("b[i][j] = a[j][i]", edit)).unwrap();
        let message = run(&folder, "emit c two.c --import old.jscop").fails(1);
        assert!(message.contains("change what is computed"), "{edit}: {message}");
        run(&folder, "emit c two.c --import old.jscop --allow-illegal").ok();
    }
}

#[test]
fn what_version_1_saved_opens_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved/v1");
    let ast = |options: &[&str]| scopex_in(&folder, &[&["emit", "ast"], options].concat()).ok();
    let loops = |ast: &str| ast.lines().filter(|line| line.contains("for (")).collect::<Vec<_>>().join("\n");
    let expected = ast(&["blur.c", "-e", "interchange i j; tile j i 4x8; vectorize i 2"]);
    assert_eq!(ast(&["blur.c", "-s", "blur.sched"]), expected);
    for file in ["blur.jscop", "blur.scop"] {
        assert_eq!(loops(&ast(&[file])), loops(&expected), "{file}");
        assert_eq!(loops(&ast(&["blur.c", "--import", file])), loops(&expected), "{file}");
        scopex_in(&folder, &["verify", "blur.c", "--import", file]).ok();
    }
    scopex_in(&folder, &["verify", "gemm", "-s", "auto.sched"]).ok();
    scopex_in(&folder, &["grade", "lesson.toml", "--solution"]).ok();
}
