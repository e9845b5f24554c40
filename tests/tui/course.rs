//! What a course asks of the interface: studies, the cache, and homework.

use std::process::Command;

use crate::pty::{ESC, Home, Terminal};
use crate::{LARGE, SMALL};

const RIGHT: &str = "\x1b[C";

const SKEWING: &str = r#"
title = "Slant it"
nest = """
for (i = 1; i < n; i++)
  for (j = 0; j < n - 1; j++)
    A[i][j] = A[i - 1][j + 1];
"""
sizes = { n = 6 }
commands = ["skew", "interchange"]
repairs = false
text = "Walk the other way."
goal = "Make i the inner loop."

[[check]]
is = "ordered-as"
script = "skew j i 1; interchange i j"

[[question]]
ask = "What is the distance?"
is = "distance"
"#;

const COUNTING: &str = r#"
title = "Count it"
kernel = "transpose"
sizes = { n = 8, m = 4 }
cache = "256,2,32"
text = "Look at the loops."
goal = "Answer the question."

[[question]]
ask = "How many instances run?"
is = "count"
"#;

fn homework() -> Home {
    let home = Home::new();
    home.write("week/1-slant.toml", SKEWING);
    home.write("week/2-count.toml", COUNTING);
    home
}

fn learn(home: &Home) -> Terminal {
    let mut terminal = Terminal::run(LARGE, home.scopex(&["learn", "week"]));
    terminal.see("Walk the other way").see("skew, interchange").see("What is the distance?");
    terminal.press(ESC).lose("Esc close");
    terminal
}

fn grade(home: &Home) -> std::process::Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scopex"));
    command.args(["grade", "week", "week.sched"]).current_dir(home.path("")).output().unwrap()
}

#[test]
fn every_study_is_a_page_and_a_narrow_screen_loses_no_cell() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["antidiagonal", "-e", "skew j i 1", "-p", "n=5", "-p", "m=5"]);
    terminal.see("s study").press("s").see("[Dependences]").see("(1, -1)").see("(1, 0)");
    assert!(!terminal.text().contains('…'), "{}", terminal.text());
    terminal.press(RIGHT).see("[Graph]").press(RIGHT).see("[Instances]").see("16");
    let tab = terminal.find("Bounds").unwrap();
    terminal.drag(tab, tab).see("[Bounds]").see("for (j").press(ESC).see("4 Domain");
    terminal
        .press(":study matrices\r")
        .see("[Matrices]")
        .see("skew j i 1")
        .press("q:study grap\r")
        .see("did you mean `graph`");
}

#[test]
fn auto_is_retold_as_steps_that_can_be_walked() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["seidel-2d", "-e", "auto"]);
    terminal.see(":retell").press(":study steps\r").see("skew").press("\r").see("As ordinary steps").see("✓ skew");
    terminal.press(":write steps.sched\r").see("Wrote");
    assert!(home.read("steps.sched").contains("skew") && !home.read("steps.sched").contains("schedule '"));
    terminal.press("3g\r").see("The input's own order").press(":retell\r").see("ordinary steps already");
}

#[test]
fn the_cache_has_the_shape_that_is_asked_for() {
    let home = Home::new();
    let mut terminal = home.open(LARGE, &["transpose", "-p", "n=32", "-p", "m=32", "-e", "tile i j 16"]);
    terminal.press(":cache 2048,4,32\rz").see("16 sets, 4 ways, 32-byte lines").see("sets 0-15").see("1280 → 1280");
    let kinds = terminal.pane("4 Domain").into_iter().find_map(|row| Some(row.split_once(" all ")?.1.to_owned()));
    assert_eq!(kinds.unwrap().split_whitespace().collect::<Vec<_>>(), ["512", "0", "768"]);
    terminal.press(":cache 2048,4,33\r").see("power of two").press(":cache\r").see("1 set,");
}

#[test]
fn an_illegal_schedule_is_exported_for_latex() {
    let home = Home::new();
    home.open(SMALL, &["antidiagonal", "-e", "interchange i j"]).press(":export tikz\r").see("Wrote antidiagonal.tex");
    assert!(home.read("antidiagonal.tex").contains("\\begin{tikzpicture}"));
}

#[test]
fn a_lesson_keeps_to_its_commands_and_offers_no_repair() {
    let home = homework();
    home.write("cheat.sched", "skew j i 1\nauto\n");
    let mut terminal = learn(&home);
    terminal.press(":auto").see("does not allow `auto`").press("\r").see("Message").lose("✓ auto");
    terminal.press(":load cheat.sched\r").see("does not allow `auto`").see("✓ skew j i 1").press("u");
    terminal.press("rt").see("does not allow `tile`").press(ESC).lose("Esc cancel");
    terminal.press(":interchange i j\r").see("offers no repair").press("\r:tune 1\r").see("steps of your own");
    terminal.see("illegal since step 1").press(":param n=3\r").see("its own sizes");
}

#[test]
fn a_homework_is_answered_handed_in_marked_and_resumed() {
    let home = homework();
    let mut terminal = learn(&home);
    terminal.press(":skew j i 1; interchange i j\r").see("Enter asks question 1").press("\r").see("in brackets");
    terminal.press("(1, 1)\r").see("✗1").press("Q(1, -1)\r").see("✓1").press(":comment the diagonals\r").see("comment");
    terminal.press("\r").see("Look at the loops").press(ESC).lose("Esc close").press("4M").see("4 sets, 2 ways");
    terminal.press("qs\r").see("Wrote week.sched, with the work on this lesson");
    assert_eq!(grade(&home).status.code(), Some(1));
    terminal.press("Q32\r").see("✓1").press("S\r").see("the work on 2 lessons");
    assert!(terminal.press("q").ended().success());
    assert!(grade(&home).status.success() && home.read("week.sched").contains("interchange i j\n# the diagonals\n"));

    let handed_in = home.read("week.sched");
    let mut terminal = learn(&home);
    terminal.see("○1").press(":load week.sched\r").see("✓1").see("Reached").press("S\r").see("the work on 2 lessons");
    assert_eq!(home.read("week.sched"), handed_in);
}

#[test]
fn a_faulty_nest_is_blamed_at_its_line_of_the_lesson() {
    let home = Home::new();
    home.write("slant.toml", &SKEWING.replace("j++", "j++ oops"));
    Terminal::run(LARGE, home.scopex(&["learn", "slant.toml"])).see("slant.toml:5:");
}

#[test]
fn answers_outlive_a_crash() {
    let home = homework();
    let mut terminal = learn(&home);
    terminal.press(":skew j i 1\rQ(1,-1)\r").see("✓1");
    crate::pty::signal(terminal.id(), libc::SIGKILL);
    terminal.ended();
    learn(&home).see("✓1").see("▸✓ skew j i 1").press("S\r").see("Wrote week.sched");
    assert_eq!(home.read("week.sched"), "# scopex lesson: slant\n# scopex answer 1: (1,-1)\nskew j i 1\n");
}
