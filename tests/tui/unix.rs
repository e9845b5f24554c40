//! What a careful Unix program does with its terminal and with signals.

use std::process::{Command, Stdio};

use crate::pty::{Home, Terminal, is_running, signal};
use crate::{LARGE, SMALL};

#[test]
fn without_a_terminal_it_says_what_needs_none() {
    let output = Command::new(env!("CARGO_BIN_EXE_scopex")).arg("matmul").stdin(Stdio::null()).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("needs a terminal"));
}

#[test]
fn a_bad_argument_ends_it_with_the_cause_on_the_normal_screen() {
    let home = Home::new();
    for (arguments, cause) in [
        (&["missing.c"][..], "missing.c"),
        (&["matmul", "-e", "reverse q"], "`q`"),
        (&["matmul", "--theme", "drak"], "did you mean `dark`"),
    ] {
        let mut terminal = Terminal::run(SMALL, home.scopex(arguments));
        assert_eq!(terminal.ended().exit_code(), 2);
        terminal.assert_restored();
        assert!(terminal.text().contains(cause), "{}", terminal.text());
    }
}

#[test]
fn a_signal_restores_the_terminal_ends_the_workers_and_keeps_the_steps() {
    for number in [libc::SIGTERM, libc::SIGHUP, libc::SIGINT] {
        let home = Home::new();
        let mut terminal = home.open(SMALL, &["transpose"]);
        terminal.press(":tile i j 4\r").see("j_t");
        assert!(!terminal.is_cooked());
        let workers = terminal.workers();
        signal(terminal.id(), number);
        assert!(terminal.ended().signal().is_some());
        terminal.assert_restored();
        assert!(!workers.is_empty() && !workers.into_iter().any(is_running));

        home.open(SMALL, &["transpose"]).see("U restores them").press("U").see("j_t");
    }
}

#[test]
fn keys_typed_while_the_input_opens_are_kept() {
    let home = Home::new();
    let mut terminal = Terminal::run(LARGE, home.scopex(&[]));
    terminal.see("Built-in kernels").press("transpose\rt4\r").see("✓ tile i j 4");
}

#[test]
fn a_nest_can_come_through_a_pipe() {
    let home = Home::new();
    let script = format!("echo 'for (i = 0; i < n; i++) x[i] = 0;' | {} -", env!("CARGO_BIN_EXE_scopex"));
    let mut terminal = Terminal::run(SMALL, home.command("sh", &["-c", &script]));
    terminal.see("<stdin>").see("store double").press(":reverse i\r").see("i--").press("qy");
    assert!(terminal.ended().success());
    terminal.assert_restored();
}

#[test]
fn it_suspends_and_resumes_under_a_shell() {
    let home = Home::new();
    let script =
        format!("set -m; {} transpose; echo stopped; read line; fg; echo ended $?", env!("CARGO_BIN_EXE_scopex"));
    let mut terminal = Terminal::run(SMALL, home.command("sh", &["-c", &script]));
    terminal.see("✓ legal").press("\x1a").see("stopped").assert_restored();
    terminal.press("\r").see("✓ legal").press("?").see("Help").press("qq").see("ended 0").assert_restored();
}

#[test]
fn it_works_at_any_size() {
    let home = Home::new();
    let mut terminal = Terminal::run((10, 3), home.scopex(&["gemm"]));
    terminal.see("✓ legal");
    for size in [(2, 2), (10, 3), (13, 5), (30, 12), (59, 15), (60, 16), (90, 34), (140, 20), (110, 30), (200, 50)] {
        terminal.resize(size);
        // Each key gets a frame of its own, so every pane and pop-up is drawn at this size.
        for keys in ["1", "3", "4", "6", "5", "t", "\r", "c", "c", "?", "I", "I", "\r", " ", "\r", ":", "\x03", "u2"] {
            let drawn = terminal.bytes.len();
            terminal.press(keys).until("a frame", |terminal| terminal.bytes.len() > drawn);
        }
    }
    terminal.resize(LARGE);
    terminal.see("6 IR").press(":q!\r");
    assert!(terminal.ended().success());
}

#[test]
fn a_worker_that_dies_is_replaced() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["transpose"]);
    let workers = terminal.workers();
    workers.iter().for_each(|&worker| signal(worker, libc::SIGKILL));
    terminal.until("the workers go", |_| !workers.iter().copied().any(is_running));
    terminal.press(":tile i j 4\r").see("j_t").see("✓ legal");
}

#[test]
fn keys_answer_while_a_worker_is_stuck_and_stale_work_is_killed() {
    let home = Home::new();
    let mut terminal = home.open(SMALL, &["transpose"]);
    let stuck = terminal.workers()[0];
    signal(stuck, libc::SIGSTOP);
    terminal.press(":tile i j 4\r").until("dimmed panes", |terminal| terminal.text().contains("working…"));
    assert!(!terminal.text().contains("✓ legal"));
    terminal.press("u:tile i 8\r").see("floor(i/8)");
    assert!(!is_running(stuck));
}

#[test]
fn an_idle_interface_never_wakes() {
    let home = Home::new();
    home.write("smooth.c", crate::STENCIL);
    let terminal = home.open(LARGE, &["smooth.c"]);
    let switches = || -> Vec<String> {
        let processes = terminal.workers().into_iter().chain([terminal.id()]);
        let threads = processes.flat_map(|id| std::fs::read_dir(format!("/proc/{id}/task")).unwrap());
        let statuses = threads.map(|thread| std::fs::read_to_string(thread.unwrap().path().join("status")).unwrap());
        statuses.map(|status| status.lines().filter(|line| line.contains("ctxt_switches")).collect()).collect()
    };
    // The last frame may still be on its way out, so allow a few tries at a quiet second.
    let is_quiet = |_| {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(1));
        before == switches()
    };
    assert!((0..5).any(is_quiet));
}
