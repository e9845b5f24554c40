//! Direct manipulation in the Domain pane.

use crate::pty::{ESC, Home, Terminal};
use crate::{LARGE, SMALL};

/// The cell of the point that the picture's rulers give these values. The first statement's, if several are fused.
fn point(terminal: &Terminal, row: i64, column: i64) -> (u16, u16) {
    let ((left, top), rows) = (terminal.find(" 4 Domain").unwrap(), terminal.pane("4 Domain"));
    let x = rows[0].split_once(&format!(" {column} ")).unwrap().0.chars().count() + 1;
    let y = rows.iter().position(|text| text.trim_start().starts_with(&format!("{row} "))).unwrap();
    (left - 1 + x as u16, top + 1 + y as u16)
}

fn saved(home: &Home, terminal: &mut Terminal) -> String {
    terminal.press(":write made.sched\r").see("Wrote made.sched");
    home.read("made.sched").lines().filter(|line| !line.starts_with('#')).map(|line| format!("{line}\n")).collect()
}

#[test]
fn dragging_a_statement_shifts_it_and_the_arrows_mend_on_the_way() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["jacobi-1d", "-e", "fuse i"]);
    let ((x, y), (next, _)) = (point(&terminal, 0, 3), point(&terminal, 0, 4));
    assert!(terminal.text().contains('⇐'));
    terminal.hold((x + 1, y)).move_to((next + 1, y)).see(":shift S1.i 1").see("✓ legal").see("S1(t,");
    assert!(!terminal.text().contains('⇐') && terminal.selected("5 AST").replace(' ', "").contains("S1(t,i-1)"));
    terminal.move_to((2 * x - next + 1, y)).see(":shift S1.i -1").see("✗ illegal");
    terminal.move_to((next + 1, y)).let_go((next + 1, y)).see("✓ shift S1.i 1");
    assert_eq!(saved(&home, &mut terminal), "fuse i\nshift S1.i 1\n");
}

#[test]
fn an_edge_skews_an_axis_interchanges_and_a_rectangle_tiles() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["wavefront"]);
    terminal.drag(point(&terminal, 7, 3), point(&terminal, 7, 4)).see("✓ skew j i 1").press("u").lose("= i + j");
    terminal.drag(point(&terminal, 1, 3), point(&terminal, 1, 4)).see("skew j i -1");
    terminal.press("u").lose("= j - i");
    terminal.drag(point(&terminal, 3, 7), point(&terminal, 4, 7)).see("skew i j 1").press("u").lose("= i + j");
    let ((x, y), corner) = (point(&terminal, 2, 2), terminal.find("i↓ j→").unwrap());
    terminal.drag((corner.0 + 4, y), (x + 4, corner.1)).see("✓ interchange i j").see("j↓ i→");
    let (x, y) = point(&terminal, 2, 2);
    terminal.drag((x - 1, y), point(&terminal, 4, 5)).see("✓ tile j i 3x4");
    assert_eq!(saved(&home, &mut terminal), "interchange i j\ntile j i 3x4\n");
}

#[test]
fn the_keys_do_the_same_and_esc_puts_it_back() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["antidiagonal"]);
    terminal.press("ri").see(":interchange i j").see("✗ illegal").see("broken").press(ESC).see("The input's own order");
    terminal.press("rsl\rrtkll").see(":tile i j 3x6").see("for (j_t").press("\r").see("Verdict").see("✓ legal");
    terminal.press("mr").see("only a picture of the schedule's loops");
    assert_eq!(saved(&home, &mut terminal), "skew j i 1\ntile i j 3x6\n");
}

#[test]
fn a_click_or_a_drag_that_comes_back_types_nothing() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["wavefront"]);
    let (start, aside) = (point(&terminal, 3, 2), point(&terminal, 3, 4));
    terminal.drag(start, start).see("S0(i=3, j=2)");
    terminal.hold(start).move_to(aside).see(":shift S0.j 2").move_to(start).let_go(start).see("The input's own order");
    terminal.hold(start).move_to(aside).see(":shift S0.j 2").press(ESC).lose(":shift").let_go(aside);
    assert!(terminal.press("q").ended().success());
}
