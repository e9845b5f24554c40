//! An object's debug information, as gdb reads it.

mod common;

use std::process::Command;

use common::{Run, scopex_in};

const PROGRAM: &str = "void kernel(int n, int m, double scale, double A[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      A[i][j] = scale * A[i][j] + i;
}
int main(void) {
  double A[9][11];
  for (int at = 0; at < 99; at++) A[at / 11][at % 11] = at;
  kernel(9, 11, 0.5, A);
  return A[8][10] != 57;
}
";

/// What gdb prints for these commands in the tiled program.
fn debugged(options: &[&str], commands: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.c"), PROGRAM).unwrap();
    let emit = |args: &[&str]| {
        scopex_in(folder.path(), &[&["emit"], args, &["k.c", "--function", "kernel", "-e", "tile i j 4"]].concat()).ok()
    };
    emit(&["caller", "-o", "caller.c"]);
    emit(&[&["obj", "-o", "region.o"], options].concat());
    Run::of(Command::new("cc").current_dir(folder.path()).args(["caller.c", "region.o"])).ok();
    let mut gdb = Command::new("gdb");
    gdb.current_dir(folder.path())
        .args(["-q", "-nx", "-batch"])
        .args(commands.iter().flat_map(|command| ["-ex", command]));
    let run = Run::of(gdb.arg("./a.out"));
    run.stdout + &run.stderr
}

#[test]
fn gdb_steps_through_tiles_on_the_sources_lines() {
    let print = "printf \"<%d %d %d %d %g>\\n\", i_t, j_t, i, j, A[i][j]";
    let text = debugged(
        &["-O", "0"],
        &["break k.c:4 if i == 5 && j == 7", "run", print, "next", "tbreak 4", "continue", print],
    );
    assert!(text.contains("<1 1 5 7 62>") && text.contains("<1 1 6 4 70>"), "{text}");
    assert!(text.contains("4\t      A[i][j] = scale") && text.contains("3\t    for (int j"), "{text}");
}

#[test]
fn optimised_code_keeps_its_lines_parameters_and_arrays() {
    let text = debugged(&[], &["break k.c:4", "run", "printf \"<%d %g %g %d %d>\\n\", m, scale, A[2][3], i_t, i"]);
    assert!(text.contains("<11 0.5 25 0 0>"), "{text}");
    assert!(debugged(&["--strip-debug"], &["break k.c:4", "run"]).contains("exited normally"));
}
