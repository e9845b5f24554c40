//! Runs the built binary as a user would.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const SCOPEX: &str = env!("CARGO_BIN_EXE_scopex");

#[derive(Debug)]
pub struct Run {
    /// None if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Run {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Its output, given that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Its messages, given that it ended with `status`.
    #[track_caller]
    pub fn fails(self, status: i32) -> String {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

pub fn scopex(args: &[&str]) -> Run {
    Run::of(Command::new(SCOPEX).args(args))
}

pub fn scopex_in(folder: &Path, args: &[&str]) -> Run {
    Run::of(Command::new(SCOPEX).current_dir(folder).args(args))
}

/// A folder of the shared test inputs, or a message that the test is skipped.
pub fn shared(folder: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/inputs").join(folder);
    if !path.exists() {
        skip(&format!("{} is absent", path.display()));
    }
    path.exists().then_some(path)
}

/// Says that the running test is skipped. The test harness would swallow `eprintln!`.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("skipped in {test}: {reason}\n").as_bytes()).unwrap();
}
