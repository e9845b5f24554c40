//! Everything that can wake the interface. Each source blocks on a thread of its own, so idling costs nothing.

use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use crossterm::event as terminal;
use notify::Watcher;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

use crate::worker::Heard;

pub enum Event {
    /// No more input is read until the sender is dropped, so that an editor can have the terminal meanwhile.
    Input(Vec<terminal::Event>, Sender<()>),
    Worker(Heard),
    FileChanged,
    /// An answer has come from no worker: the error that none could be started.
    Answered,
    Signal(i32),
}

pub fn listen_for_signals(events: Sender<Event>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT])?;
    thread::spawn(move || signals.forever().try_for_each(|signal| events.send(Event::Signal(signal))));
    Ok(())
}

pub fn listen_to_terminal(events: Sender<Event>) {
    let hangup = events.clone();
    thread::spawn(move || {
        while let Ok(batch) = read_batch() {
            let (turn, handled) = mpsc::channel();
            if events.send(Event::Input(batch, turn)).is_err() {
                return;
            }
            let _ = handled.recv();
        }
        let _ = events.send(Event::Signal(SIGHUP));
    });
    // Only a session's leader and foreground get SIGHUP, and crossterm spins on a terminal that has closed.
    thread::spawn(move || {
        let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: 0, revents: 0 };
        // SAFETY: the pointer is to one live `pollfd`.
        while unsafe { libc::poll(&mut input, 1, -1) } < 0 {}
        if input.revents & libc::POLLHUP != 0 {
            let _ = hangup.send(Event::Signal(SIGHUP));
        }
    });
}

fn read_batch() -> io::Result<Vec<terminal::Event>> {
    let mut batch = vec![terminal::read()?];
    while terminal::poll(Duration::ZERO)? {
        batch.push(terminal::read()?);
    }
    Ok(batch)
}

/// Reports changes for as long as the result is kept. It watches the folder, since editors replace a file to save it.
pub fn watch(file: &Path, events: Sender<Event>) -> notify::Result<notify::RecommendedWatcher> {
    let file = file.canonicalize()?;
    let folder = file.parent().unwrap_or(&file).to_owned();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.contains(&file)) {
            let _ = events.send(Event::FileChanged);
        }
    })?;
    watcher.watch(&folder, notify::RecursiveMode::NonRecursive)?;
    Ok(watcher)
}
