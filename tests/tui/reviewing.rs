//! From a project's list of loops to a changed file.

use crate::pty::{ESC, Home};
use crate::{LARGE, STENCIL};

#[test]
fn a_loop_is_found_in_the_list_and_opens() {
    let home = Home::new();
    home.write("smooth.c", STENCIL);
    home.write("prefix.c", "void prefix(int n, int *a) {\n  for (int q = 1; q < n; q++) a[q] += a[q - 1] / 3;\n}\n");
    let mut terminal = home.open(LARGE, &["."]);
    terminal.see("smooth.c:4").see("prefix.c:2").see("blocked").see("vectorizable");
    terminal.press("blocked").lose("smooth.c:4").press("\r").see("✓ legal").see("for (q");
}

#[test]
fn a_patch_is_applied_after_asking_and_only_to_the_file_that_was_read() {
    let home = Home::new();
    let source = STENCIL.replace("double A[n][n], double B[n][n]", "double A[restrict n][n], double B[restrict n][n]");
    home.write("smooth.c", &source);
    let mut terminal = home.open(LARGE, &["smooth.c", "-e", "interchange i j"]);
    terminal.see("✓ legal").press("p").see("+  for (int j").press("\r").see("Change smooth.c?").press("n");
    terminal.lose("Change smooth.c?");
    assert_eq!(home.read("smooth.c"), source);

    terminal.press("p").see("+  for (int j").press("\r").see("Change smooth.c?");
    let edited = format!("// mine\n{source}");
    home.write("smooth.c", &edited);
    terminal.press("y").see("has changed since").press(ESC);
    assert_eq!(home.read("smooth.c"), edited);

    terminal.see("smooth.c again").see("✓ legal").press("p").see("+  for (int j").press("\ry");
    terminal.until("the loops change places", |_| home.read("smooth.c").contains("scop\n  for (int j"));
}
