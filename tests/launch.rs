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

    assert_eq!(build(folder, &launch, "-DSTEP=2"), "b.c", "the script is proved again");
    fs::write(folder.join("a.c"), format!("\n\n{}", KERNEL.replace("NAME", "first"))).unwrap();
    assert_eq!(build(folder, &launch, ""), "b.c", "moving the lines changes nothing");
    fs::write(folder.join("step.h"), "#define STEP 4\n").unwrap();
    assert_eq!(build(folder, &launch, ""), "b.c");
    shell(folder, &format!("{launch} -S -emit-llvm a.c")).ok();
    assert!(is_scheduled("a.ll"));

    fs::write(folder.join("a.c"), KERNEL.replace("NAME", "first").replace("STEP][j]", "1][j ? j - 1 : 0]")).unwrap();
    assert_eq!(build(folder, &launch, ""), "a.cb.c");
    let warnings = shell(folder, &format!("{launch} -S -emit-llvm a.c")).stderr;
    assert!(
        warnings.contains("kernel.sched:2: step 1, `tile i j 7`, is no longer legal") && !is_scheduled("a.ll"),
        "{warnings}"
    );
}

const REGIONS: &str = "void apart(void);
void f(int n, double A[n][n], double B[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A[j][i] += i;
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) B[j][i] += A[i][j];
#pragma endscop
}
void g(int n, double A[n][n]) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) A[i][j] *= j; }
";

#[test]
fn exports_add_up_and_the_folder_can_move() {
    let scratch = tempfile::tempdir().unwrap();
    let (old, new) = (scratch.path().join("old"), scratch.path().join("new (2)"));
    fs::create_dir(&old).unwrap();
    let main = "#include <stdio.h>\nvoid f(), g(), h();\ndouble A[900], B[900];\nint main(void) { f(30, A, B), g(30, B), h(30, B, A);
        for (int i = 0; i < 900; i++) printf(\"%g %g\\n\", A[i], B[i]); }";
    let other = format!(
        "{}void h(int n, void *a, void *b) {{ void (*volatile run)() = f; run(n, a, b); }}\n",
        REGIONS.replace("\nvoid ", "\nstatic void ")
    );
    for (name, text) in [("a.c", REGIONS), ("b.c", &other), ("main.c", main)] {
        fs::write(old.join(name), text).unwrap();
    }
    let export =
        |file, line, script| scopex_in(&old, &["polly", file, "--line", line, "-e", script, "-o", "out", "--ast"]).ok();
    export("a.c", "4", "tile i j 5");
    export("a.c", "4", "tile i j 7");
    export("b.c", "4", "tile i j 9");
    export("a.c", "7", "tile i j 11");
    let last = export("a.c", "10", "parallelize i");
    assert!(["7 * c", "11 * c", "-lgomp"].iter().all(|part| last.contains(part)) && !last.contains("5 * c"), "{last}");

    fs::rename(&old, &new).unwrap();
    let launch = last.split_once(" -O2").unwrap().0;
    fs::write(new.join("Makefile"), "CFLAGS = -w -O2 -ffp-contract=off '-DX=(a $$b)'\nmain: main.o a.o b.o\n").unwrap();
    let built = shell(&new, &format!("make -s -j3 CC='{launch}' && ./main"));
    assert_eq!(built.stdout, shell(&new, "cc -w a.c b.c main.c -o plain && ./plain").ok(), "{}", built.stderr);
    assert!(
        built.stderr.matches("Reading JScop").count() == 3 && !built.stderr.contains("warning"),
        "{}",
        built.stderr
    );
    assert!(shell(&new, "nm a.o").ok().contains("GOMP_parallel"));
}

#[test]
fn llvm_ir_opens_through_polly_and_builds_with_its_schedule() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, launch) = (folder.path(), project(folder.path()));
    let clang = launch.split(' ').find(|word| word.contains("clang")).unwrap();
    let expected = shell(folder, "cc a.c b.c main.c -o plain && ./plain").ok();
    for (form, file) in [("-S", "a.ll"), ("-c", "a.bc")] {
        shell(folder, &format!("{clang} -O1 -Xclang -disable-llvm-passes -emit-llvm {form} a.c")).ok();
        scopex_in(folder, &["emit", "ast", file, "-e", "reverse i0"]).fails(1);
        let command = scopex_in(folder, &["polly", file, "-e", "tile i0 i1 4", "-o", "ir"]).ok();
        let built = shell(folder, &format!("{} b.c main.c -o tiled && ./tiled", command.trim()));
        assert!(built.stdout == expected && built.stderr.contains("Reading JScop"), "{built:?}");
    }
    fs::write(
        folder.join("new.ll"),
        "define void @f(ptr unheard(of) %p) { ret void }\n!0 = !{!\"clang version 99.0.0\"}\n",
    )
    .unwrap();
    assert!(
        scopex_in(folder, &["info", "new.ll"]).fails(2).contains("from LLVM 99, and Polly here reads IR up to LLVM")
    );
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
