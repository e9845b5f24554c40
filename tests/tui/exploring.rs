//! The interface, used as a student, a reviewer and a Polly user would.

use base64::Engine;

use crate::pty::{ESC, Home, Terminal, UP};
use crate::{LARGE, SMALL, STENCIL};

/// The rows of the screen that are marked as belonging to the selection, from the mark on.
fn linked(terminal: &Terminal) -> Vec<String> {
    let text = terminal.text();
    let marked = text.lines().flat_map(|line| line.split('▎').skip(1));
    marked.map(|rest| rest.split(['│', '┃']).next().unwrap().to_owned()).collect()
}

#[test]
fn the_main_job_from_the_picker_to_an_export() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &[]);
    terminal.press("matmul\r").see("✓ legal").see("fmul double");
    terminal.press("t").see("floor(k/32)").press("8").see("floor(k/8)").press(UP).see("floor(k/16)");
    terminal.press("\r").see("✓ tile i j k 16").see("for (k_t");
    terminal.press("ji\r").see("✓ interchange j k").press("v 4\r").see("vector 4").see("<4 x double>");
    terminal.press("u").lose("<4 x double>").press("U").see("<4 x double>");
    terminal.press("X").press("jscop\r").see("Wrote matmul.jscop");
    assert!(home.read("matmul.jscop").contains("16"));
    terminal.press("q").see("Quit without saving").press("s\r").see("Wrote matmul.sched");
    assert!(home.read("matmul.sched").ends_with("\ntile i j k 16\ninterchange j k\nvectorize j 4\n"));
    assert!(terminal.press("q").ended().success());
    terminal.assert_restored();
    assert!(!home.open(SMALL, &["matmul"]).text().contains("Unsaved"));
}

#[test]
fn an_illegal_step_is_explained_refused_and_repaired() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["seidel-2d"]);
    terminal.press(":tile t i j 8\r").see("illegal since step 1").see("dependence on A").see("checked legal");
    terminal.press(":export c out.c\r").see("allow-illegal on");
    assert!(!home.path("out.c").exists());
    terminal.press("\r").see("✓ legal").see("skew").press("u").see("illegal since step 1");
}

#[test]
fn a_command_that_does_not_apply_is_dropped_and_those_typed_after_it_stay() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["matmul"]);
    terminal.press(":reverse q\r:reverse j\r").see("✓ reverse j").see("the loops are");
    terminal.press(":tiel i 4\r").see("did you mean `tile`");
    terminal.press(":paral\t\t\r").see("✓ parallelize i");
}

#[test]
fn steps_are_resized_branched_compared_and_deleted() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["matmul", "-e", "tile i j 8; reverse i"]);
    terminal.press("+").see("floor(j/16)").lose("tile i j 8");
    terminal.press("x").lose("reverse i").press("u").see("reverse i");
    terminal.press("3g\r").lose("j_t").press(":interchange i k\r").see("└✓ interchange i k");
    terminal.press("kkc").see("AST other tile i j 16").see("AST now interchange i k").press(ESC).lose("AST now");
}

#[test]
fn a_selection_lights_up_its_lines_in_the_other_panes() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["gemm"]);
    terminal.press("1/+=\r").see("▌ S1");
    let lines = linked(&terminal);
    for (text, is_linked) in [("S1(", true), ("fadd", true), ("S0(", false)] {
        assert_eq!(lines.iter().any(|line| line.contains(text)), is_linked, "{text} in {lines:#?}");
    }
    terminal.press("6o").see("[O3]").press("o").see("[asm]").see("mul");
    assert!(linked(&terminal).iter().any(|line| line.contains("S1(")));
    terminal.press("o").see("[emitted]").press("g/fmul\re").see("Explain").see("It comes from: S0(");
}

#[test]
fn the_mouse_selects_and_resizes() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["gemm"]);
    let statement = terminal.find("S1(").unwrap();
    terminal.drag(statement, statement).see("┏━ 5 AST");
    assert!(linked(&terminal).iter().any(|line| line.contains("S1 ")));
    let (column, row) = terminal.find("╭─ 6 IR").unwrap();
    terminal.drag((column, row + 2), (column - 9, row + 2));
    terminal.until("a wider pane", |terminal| terminal.find("╭─ 6 IR") == Some((column - 9, row)));
}

#[test]
fn a_pane_is_folded_and_copied() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["matmul"]);
    terminal.press("5gf").see("lines").lose("S0(i,").press("y").see("clipboard");
    let written = String::from_utf8_lossy(&terminal.bytes).into_owned();
    let encoded = written.split_once("\x1b]52;c;").unwrap().1.split_once('\x07').unwrap().0;
    let copied = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).unwrap()).unwrap();
    assert!(copied.starts_with("for (") && copied.contains("S0("), "{copied}");
}

#[test]
fn a_saved_file_is_read_again_and_an_error_keeps_the_last_good_state() {
    let home = Home::new();
    home.write("smooth.c", STENCIL);
    let mut command = home.scopex(&["smooth.c", "-e", "reverse j"]);
    command.env("EDITOR", "sed -i s/A\\\\[i\\\\]/B[i]/");
    let mut terminal = Terminal::run(LARGE, command);
    terminal.see("✓ legal").press("E").see("illegal since step 1");
    home.write("smooth.c", &STENCIL.replace("j++", "j++ oops"));
    terminal.see("smooth.c:4:").see("last good state").see("not proved legal");
    home.write("smooth.c", &STENCIL.replace('j', "k"));
    terminal.see("The file has changed").see("for (k").see("✓ legal");
}

#[test]
fn overwriting_asks_first_and_a_failed_write_is_reported() {
    let home = Home::new();
    home.write("mine.sched", "precious");
    let mut terminal = home.open(SMALL, &["matmul", "-e", "reverse i"]);
    terminal.press(":write mine.sched\r").see("mine.sched exists").press("n").see("Nothing was written");
    assert_eq!(home.read("mine.sched"), "precious");
    terminal.press(":write /dev/full\r").see("No space left");
    terminal.press(":write mine.sched\ry").see("Wrote mine.sched");
    assert!(home.read("mine.sched").ends_with("\nreverse i\n"));
}

#[test]
fn verify_and_bench_run_on_a_key_and_can_be_cancelled() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["matmul", "-e", "interchange j k"]);
    terminal.press("b").see("bench [").press(ESC).see("Cancelled bench");
    terminal.press(":param ni=40 nj=40 nk=40\r").see("again");
    terminal.press("V").see("✓ verified").press("b").see("GFLOP/s");
    assert!(terminal.text().lines().any(|line| line.contains("interchange") && line.contains('×')));
    terminal.press(":reverse k\r:allow-illegal on\rV").see("outputs differ");
}

#[test]
fn the_review_offers_its_fix_on_a_key() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["matmul"]);
    terminal.press("R").see("(checked").see("stride").press("\r").see("✓ vectorize").see("x double>");
}

#[test]
fn polly_gets_its_files_and_the_command_is_shown() {
    let home = Home::new();
    home.write("smooth.c", STENCIL);
    let mut terminal = home.open(LARGE, &["smooth.c", "-e", "tile i j 8"]);
    terminal.press("P").see("launch smooth.polly");
    assert!(home.path("smooth.polly/scopex.json").exists());
}

#[test]
fn a_lesson_checks_its_goal_and_leads_to_the_next() {
    let home = Home::new();
    let mut terminal = Terminal::run(SMALL, home.scopex(&["learn"]));
    terminal.see("Lessons").press("\r").see("Domains and schedules").see("Esc close").press("\r").see("○ ");
    terminal.press(":interchange i j\r").see("Reached").press("\r").lose("Domains and schedules").see("Esc close");
}

#[test]
fn another_function_of_the_file_is_chosen_from_a_list() {
    let home = Home::new();
    let lines = [
        "void fir(int n, int taps, float *y, float *x) {",
        "  for (int i = 0; i <= n - taps; i++) for (int k = 0; k < taps; k++) y[i] += x[i + k]; }",
        "void clear(int count, float *to) { while (count--) *to++ = 0; }",
        "void stops(int n, float *a) { for (int i = 0; i < n; i++) if (a[i]) break; }",
    ];
    home.write("f.c", &lines.join("\n"));
    let mut terminal = home.open(LARGE, &["f.c"]);
    terminal.see("Source fir").see("n=16 taps=8").press("F").see("cannot be opened");
    terminal.press("stops\r").see("f.c:4:").press(ESC).see("clear").press("clear\r").see("Source clear");
}

#[test]
fn assembly_gets_an_estimate_and_ir_an_explanation() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["matmul"]);
    terminal.see("fmul double").press("6/fmul\r").press("e").see("Multiplies two floating-point numbers");
    terminal.press("eoo").see("cycles for a trip of the hot loop");
}

#[test]
fn a_lesson_whose_goal_is_an_illegal_step_goes_on_instead_of_repairing() {
    let home = Home::new();
    let mut terminal = Terminal::run(LARGE, home.scopex(&["learn", "dependences"]));
    terminal.see("Goal").press(ESC).lose("Esc close").press(":interchange i j\r").see("Reached");
    terminal.see("parallel");
    terminal.press("\r").see("Parallel loops");
}

#[test]
fn a_vectorized_sum_points_to_fastmath() {
    let home = Home::new();
    home.open(SMALL, &["dot"]).press("v\r").see("It is a reduction");
}

#[test]
fn a_step_selects_what_it_changed_and_so_does_its_undo() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["gemm", "-e", "tile i j k 32"]);
    let shows = |terminal: &mut Terminal, statement: &str, load: &str| {
        terminal.see(&format!("4 Domain {statement}"));
        assert!(terminal.selected("2 Schedule").contains(statement), "{}", terminal.text());
        assert!(terminal.selected("5 AST").contains(&format!("{statement}(")), "{}", terminal.text());
        assert!(terminal.selected("6 IR").contains(load), "{}", terminal.text());
    };
    shows(terminal.press(":vectorize S0.j 4\r").see("vector 4"), "S0", "%beta");
    shows(terminal.press(":reverse S1.j\r").see("down"), "S1", "fadd double");
    shows(terminal.press("u").lose("down").press("u").lose("vector 4"), "S0", "%beta");
}

#[test]
fn the_help_is_searched() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["matmul"]);
    terminal.press("?/unroll fuse").see("jam A N").see("`jam i 4`").lose("undo");
    terminal.press("q").see("Nothing on this page matches").press(ESC).see("undo").press(ESC).see("4 Domain");
}

#[test]
fn a_long_script_opens_with_a_verdict_on_every_step() {
    let home = Home::new();
    home.write("long.sched", &format!("{0}reverse k\n{0}", "interchange i j\n".repeat(1000)));
    let mut terminal = home.open(LARGE, &["matmul", "-s", "long.sched"]);
    terminal.see("illegal since step 1001").press("3g").see("✓ original").see("✓ interchange i j");
}

#[test]
fn pasted_commands_go_to_the_command_line_and_pasted_code_opens() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &[]);
    terminal.paste("for (i = 1; i < N; i++)\n  x[i] = x[i - 1] + 1;").see("for (i = 1; i < N; i++)").see("carries x");
    terminal.paste("[n] -> { S[a, b] : 0 <= a < b < n }").see("for (b");
    terminal.paste(STENCIL).see("scopex  pasted").see("B[i][j] =").see("✓ legal");
    terminal.paste("interchange i j\ntile i j 4\n").see(":interchange i j;tile i j 4").press("\r").see("✓ tile i j 4");
    terminal.press("E").see("in no file").paste(&STENCIL.replace("j++", "j++ oops")).see("Leave the steps");
    terminal.press("y").see("pasted:4:").see("tile i j 4");
}
