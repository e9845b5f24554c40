//! `scopex launch`: a schedule reaches exactly the code that it was proved on, and no other.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Run, SCOPEX, scopex_in};

const KERNEL: &str = "#include \"step.h\"
static void kernel(int n, double (*a)[40]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = a[i + STEP][j] + j;
}
void NAME(int n, double (*a)[40]) { void (*volatile run)(int, double (*)[40]) = kernel; run(n, a); }
";
const MAIN: &str = "#include <stdio.h>
void first(int, double (*)[40]), second(int, double (*)[40]);
int main(void) {
  static double a[40][40];
  for (int i = 0; i < 1600; i++) a[i / 40][i % 40] = i;
  first(30, a), second(30, a);
  for (int i = 0; i < 1600; i++) printf(\"%g\\n\", a[i / 40][i % 40]);
}
";

/// Two files with a static `kernel`, of which the first is exported. Gives the printed command's start.
fn project(folder: &Path) -> String {
    fs::write(folder.join("step.h"), "#ifndef STEP\n#define STEP 1\n#endif\n").unwrap();
    fs::write(folder.join("a.c"), KERNEL.replace("NAME", "first")).unwrap();
    fs::write(folder.join("b.c"), KERNEL.replace("NAME", "second").replace("i + STEP", "i + 3")).unwrap();
    fs::write(folder.join("main.c"), MAIN).unwrap();
    let command = scopex_in(folder, &["polly", "a.c", "-e", "tile i j 7", "-o", "my $dir"]).ok();
    assert!(command.starts_with(&format!("{SCOPEX} launch ")), "{command}");
    command.split_once(" a.c").unwrap().0.to_owned()
}

fn shell(folder: &Path, command: &str) -> Run {
    Run::of(Command::new("sh").current_dir(folder).args(["-c", command]))
}

/// Checks the program's output, and gives the launcher's warnings.
#[track_caller]
fn build(folder: &Path, launch: &str, flags: &str) -> String {
    let expected = shell(folder, &format!("cc {flags} a.c b.c main.c -o plain && ./plain")).ok();
    let run = shell(folder, &format!("{launch} {flags} a.c b.c main.c -o launched && ./launched"));
    assert_eq!(run.stdout, expected, "{}", run.stderr);
    run.stderr.lines().filter(|line| line.starts_with("scopex: warning: ")).map(|line| &line[17..20]).collect()
}

#[test]
fn only_the_proved_code_gets_the_schedule() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, launch) = (folder.path(), project(folder.path()));
    assert_eq!(build(folder, &launch, ""), "b.c");
    shell(folder, &format!("{launch} -S -emit-llvm a.c b.c")).ok();
    let is_scheduled = |file| fs::read_to_string(folder.join(file)).unwrap().contains("\npolly.");
    assert!(is_scheduled("a.ll") && !is_scheduled("b.ll"));

    assert_eq!(build(folder, &launch, "-DSTEP=2"), "a.cb.c");
    fs::write(folder.join("a.c"), format!("\n\n{}", KERNEL.replace("NAME", "first"))).unwrap();
    assert_eq!(build(folder, &launch, ""), "b.c", "moving the lines changes nothing");
    fs::write(folder.join("step.h"), "#define STEP 4\n").unwrap();
    assert_eq!(build(folder, &launch, ""), "a.cb.c");
}

#[test]
fn another_compiler_builds_normally_and_its_status_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    project(folder.path());
    assert_eq!(build(folder.path(), &format!("{SCOPEX} launch 'my $dir' gcc"), ""), "a.c");
    scopex_in(folder.path(), &["launch", "my $dir", "sh", "-c", "exit 7"]).fails(7);
    assert!(scopex_in(folder.path(), &["launch", "absent", "cc"]).fails(2).contains("scopex polly"));
}

#[test]
fn bare_flags_are_left_only_when_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let has_flags = |more: &[&str]| {
        scopex_in(folder.path(), &[&["polly", "transpose", "-e", "tile i j 8", "-o", "."], more].concat()).ok();
        folder.path().join("flags").exists()
    };
    assert_eq!([has_flags(&[]), has_flags(&["--flags"]), has_flags(&[])], [false, true, false]);
}
