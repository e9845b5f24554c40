//! Starts a worker, and ends it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::Message;
use crate::base::diag::{Diagnostic, Result};

/// How many of a dead worker's last lines on stderr are repeated.
const LAST_WORDS: usize = 6;

pub struct Worker {
    id: u64,
    child: Child,
    stderr: Option<File>,
    /// The worker's `TMPDIR`, so that killing it leaves nothing behind.
    _scratch: Option<TempDir>,
}

#[derive(Debug)]
pub struct Heard<M = Message> {
    worker: u64,
    /// None once the worker has ended.
    pub message: Option<M>,
}

impl Worker {
    /// `deliver` is called from another thread.
    pub fn start(deliver: impl Fn(Heard) + Send + 'static) -> Result<Worker> {
        Worker::start_as("__worker", deliver)
    }

    /// A worker that runs another of scopex's hidden commands.
    pub fn start_as<M: DeserializeOwned>(verb: &str, deliver: impl Fn(Heard<M>) + Send + 'static) -> Result<Worker> {
        Worker::spawn(verb, deliver).map_err(|error| Diagnostic::new(format!("cannot start the worker: {error}")))
    }

    fn spawn<M: DeserializeOwned>(verb: &str, deliver: impl Fn(Heard<M>) + Send + 'static) -> io::Result<Worker> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let id = STARTED.fetch_add(1, Ordering::Relaxed);
        // Exploring needs no disk, so a full or read-only one must not stop it.
        let scratch = tempfile::Builder::new().prefix("scopex").tempdir().ok();
        let stderr = tempfile::tempfile().ok();
        let mut child = Command::new(std::env::current_exe()?)
            .arg(verb)
            .envs(scratch.iter().map(|folder| ("TMPDIR", folder.path())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.as_ref().map_or(Ok(Stdio::null()), |file| file.try_clone().map(Stdio::from))?)
            .process_group(0)
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().expect("stdout is piped"));
        thread::spawn(move || {
            for message in replies.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
                deliver(Heard { worker: id, message: Some(message) });
            }
            deliver(Heard { worker: id, message: None });
        });
        Ok(Worker { id, child, stderr, _scratch: scratch })
    }

    pub fn ask(&mut self, query: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(query).map_err(|error| Diagnostic::new(error.to_string()))? + "\n";
        // This fails only if the worker has died, and the reading thread reports that.
        let _ = self.child.stdin.as_mut().expect("stdin is piped").write_all(line.as_bytes());
        Ok(())
    }

    pub fn said<M>(&self, heard: &Heard<M>) -> bool {
        heard.worker == self.id
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Why a worker ended by itself.
    pub fn post_mortem(mut self) -> Diagnostic {
        self.kill();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let mut printed = Vec::new();
        let _ = self.stderr.as_mut().map(|file| file.rewind().and_then(|()| file.read_to_end(&mut printed)));
        let printed = String::from_utf8_lossy(&printed);
        let lines: Vec<&str> = printed.lines().filter(|line| !line.is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(LAST_WORDS)..];
        last.iter().copied().fold(Diagnostic::new(format!("the worker stopped ({status})")), Diagnostic::note)
    }

    /// Ends the worker and all that it has started. Only the first call does anything.
    fn kill(&mut self) {
        if self.child.stdin.take().is_some() {
            // The child has not been reaped, so its id still names its own group.
            let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}
