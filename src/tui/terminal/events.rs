//! Everything that can wake the interface. Each source blocks on a thread of its own, so idling costs nothing.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use crossterm::event as terminal;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use notify::Watcher;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

use crate::base::diag;
use crate::tui::listing::Listing;
use crate::worker::Heard;

pub enum Event {
    /// No more input is read until the sender is dropped, so that an editor can have the terminal meanwhile.
    Input(Vec<terminal::Event>, Sender<()>),
    Worker(Heard),
    Surveyed(diag::Result<Listing>),
    FileChanged,
    /// An answer has come from no worker: the error that none could be started.
    Answered,
    Signal(i32),
}

pub fn listen_for_signals(events: Sender<Event>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT])?;
    thread::spawn(move || signals.forever().all(|signal| events.send(Event::Signal(signal)).is_ok()));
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
        let stdin = io::stdin();
        let mut input = [PollFd::new(stdin.as_fd(), PollFlags::empty())];
        while poll(&mut input, PollTimeout::NONE).is_err() {}
        if input[0].revents().is_some_and(|seen| seen.contains(PollFlags::POLLHUP)) {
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

/// Reports changes for as long as the result is kept. It watches folders, since editors replace a file to save it.
pub fn watch(files: &BTreeSet<PathBuf>, events: Sender<Event>) -> notify::Result<notify::RecommendedWatcher> {
    // A link may be pointed elsewhere, and its target may be written.
    let names = |file: &PathBuf| {
        let link =
            std::path::absolute(file).ok().and_then(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)));
        link.into_iter().chain(file.canonicalize().ok())
    };
    let files: BTreeSet<PathBuf> = files.iter().flat_map(names).collect();
    let folders: BTreeSet<PathBuf> = files.iter().filter_map(|file| Some(file.parent()?.to_owned())).collect();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(|path| files.contains(path))) {
            let _ = events.send(Event::FileChanged);
        }
    })?;
    folders.iter().try_for_each(|folder| watcher.watch(folder, notify::RecursiveMode::NonRecursive))?;
    Ok(watcher)
}
