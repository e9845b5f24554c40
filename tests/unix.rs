//! The headless commands under the conditions that every Unix tool meets, and past the limits.

mod common;

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use common::{Run, SCOPEX, scopex, scopex_in};

const PRINTERS: [&[&str]; 9] = [
    &["kernels"],
    &["info", "matmul"],
    &["info", "matmul", "--json"],
    &["emit", "ir", "matmul"],
    &["report", "dot"],
    &["verify", "dot"],
    &["draw", "svg", "matmul"],
    &["grade", "tiling", "--solution"],
    &["manual", "zsh"],
];

/// Runs under 2 GiB of address space and 20 s of CPU time; passing either ends it with a signal.
fn capped(folder: &Path, args: &[&str]) -> Run {
    let script = r#"ulimit -v 2097152; ulimit -t 20; exec "$0" "$@""#;
    Run::of(Command::new("sh").args(["-c", script, SCOPEX]).args(args).current_dir(folder))
}

#[test]
fn a_full_disk_is_an_error() {
    let Ok(full) = File::options().write(true).open("/dev/full") else { return common::skip("there is no /dev/full") };
    for args in PRINTERS {
        let error = Run::of(Command::new(SCOPEX).args(args).stdout(full.try_clone().unwrap())).fails(2);
        assert!(error.contains("No space left on device"), "{args:?}: {error}");
    }
    assert!(scopex(&["emit", "c", "matmul", "-o", "/dev/full"]).fails(2).contains("No space left on device"));
    Run::of(Command::new(SCOPEX).args(["info", "absent.c"]).stderr(full)).fails(2);
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("out.ll"), "old").unwrap();
    let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" emit ir matmul -o out.ll"#;
    let error = Run::of(Command::new("sh").args(["-c", script, SCOPEX]).current_dir(&folder)).fails(2);
    assert!(error.contains("cannot write out.ll"), "{error}");
    assert_eq!(fs::read_to_string(folder.path().join("out.ll")).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn output_goes_through_a_link_and_keeps_the_files_mode() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    scopex_in(folder.path(), &["emit", "script", "matmul", "-e", "reverse i", "-o", "link"]).ok();
    assert!(link.is_symlink());
    assert!(fs::read_to_string(&file).unwrap().ends_with("\nreverse i\n"));
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_read_only_folder_is_an_error_only_for_writing() {
    let folder = tempfile::tempdir().unwrap();
    let is_root = folder.path().metadata().unwrap().uid() == 0;
    let program = folder.path().join("scopex");
    if is_root {
        // Root may write anywhere, so the test runs as nobody, who may not be able to reach the build folder.
        Run::of(Command::new("cp").arg(SCOPEX).arg(&program)).ok();
    }
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o555)).unwrap();
    let run = |args: &[&str]| {
        let mut command = Command::new(if is_root { &program } else { Path::new(SCOPEX) });
        if is_root {
            command.uid(65534).gid(65534);
        }
        Run::of(command.args(args).current_dir(&folder).env("HOME", folder.path()).env_remove("TMPDIR"))
    };
    let runs =
        [run(&["emit", "c", "dot", "-o", "out.c"]), run(&["polly", "dot", "-o", "out"]), run(&["verify", "dot"])];
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    let [emit, polly, verify] = runs;
    assert!(emit.fails(2).contains("cannot write out.c: Permission denied"));
    assert!(polly.fails(2).to_lowercase().contains("permission denied"));
    verify.ok();
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for args in PRINTERS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(Command::new(SCOPEX).args(args).stdout(writer));
        assert_eq!((run.status, run.stderr.as_str()), (Some(0), ""), "{args:?}");
    }
}

#[test]
fn the_interface_without_a_terminal_says_so() {
    for args in [&[][..], &["matmul"], &["learn"]] {
        let run = Run::of(Command::new(SCOPEX).args(args).stdin(Stdio::null()));
        assert_eq!(run.stdout, "");
        assert!(run.fails(2).contains("terminal"));
    }
}

#[test]
fn zero_negative_and_huge_factors_are_refused_with_their_place() {
    let folder = tempfile::tempdir().unwrap();
    let huge = ["4294967300", "9223372036854775807", "-9223372036854775808", "99999999999999999999"];
    let sizes = ["tile i j", "vectorize j", "unroll j", "jam i"].map(|command| (command, &["0", "-4"][..]));
    let offsets = ["skew j i", "shift S0.i", "peel j"].map(|command| (command, &[][..]));
    for (command, small) in sizes.into_iter().chain(offsets) {
        for factor in small.iter().chain(&huge) {
            let error =
                capped(folder.path(), &["emit", "ir", "transpose", "-e", &format!("{command} {factor}")]).fails(2);
            assert!(error.starts_with("-e:1:"), "{command} {factor}: {error}");
        }
    }
}

#[test]
fn steps_that_are_each_allowed_cannot_add_up_past_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    let skews = "skew i j 1000000; skew j i 1000000;".repeat(4);
    let tiles: String = (0..20).map(|level| format!("tile i j k {};", 1 << (20 - level))).collect();
    for script in ["jam i 64; jam j 64; unroll k 64", &skews, &tiles] {
        let run = capped(folder.path(), &["emit", "ir", "matmul", "--allow-illegal", "-e", script]);
        assert!(matches!(run.status, Some(1 | 2)) && run.stderr.contains("limit"), "{script}: {run:?}");
    }
}

#[test]
fn extreme_sizes_are_drawn_and_never_crash_a_run() {
    let folder = tempfile::tempdir().unwrap();
    for size in ["n=0", "n=-5", "n=1000000000", "n=9223372036854775807"] {
        capped(folder.path(), &["draw", "svg", "wavefront", "-e", "skew j i 1; tile i j 32", "-p", size]).ok();
        for verb in ["verify", "bench"] {
            let run = capped(folder.path(), &[verb, "transpose", "-p", size]);
            assert!(
                run.status == Some(0) || (run.status == Some(2) && run.stderr.contains("error: ")),
                "{size}: {run:?}"
            );
        }
    }
}

fn region(parameters: &str, loops: &str) -> String {
    format!("void f({parameters}int n, double *a) {{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n")
}

#[test]
fn inputs_past_the_limits_are_refused_under_a_cap() {
    let folder = tempfile::tempdir().unwrap();
    let each = |count: usize, text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
    let in_loop = |body: String| format!("for (int i = 0; i < n; i++) {{\n{body}}}");
    let inputs = [
        ("statements", region("", &in_loop(each(20_000, &|at| format!("a[i + {at}] = a[i];\n"))))),
        ("depth", region("", &(each(200, &|at| format!("for (int i{at} = 0; i{at} < n; i{at}++)\n")) + "a[0] += 1;"))),
        (
            "parameters",
            region(
                &each(200, &|at| format!("int p{at}, ")),
                &each(200, &|at| format!("for (int i = 0; i < p{at}; i++) a[i] = 0;\n")),
            ),
        ),
        ("bytes", " ".repeat(17 << 20)),
    ];
    for (name, text) in inputs {
        fs::write(folder.path().join(name), text).unwrap();
        let error = capped(folder.path(), &["info", name]).fails(2);
        assert!(error.contains("limit"), "{name}: {error}");
    }
    for args in
        [&["info", "/dev/zero"][..], &["info", "dot", "-s", "/dev/zero"], &["info", "dot", "--import", "/dev/zero"]]
    {
        assert!(capped(folder.path(), args).fails(2).contains("limit"), "{args:?}");
    }
    assert!(capped(folder.path(), &["info", "."]).fails(2).contains("whole project"));
}

#[test]
fn a_misspelt_or_misplaced_command_is_named() {
    assert!(scopex(&["inf", "matmul"]).fails(2).contains("did you mean `info`"));
    assert!(scopex(&["matmul", "info"]).fails(2).contains("the command comes first"));
}
