//! The terminal interface. It knows the region only through `view` and the worker.
//!
//! One loop turns: events change the [`App`], `refresh` brings the panes up to date with the answers that have come
//! and asks for the rest, and `draw` shows the result. Nothing in that loop waits for a worker.

mod draw;
mod input;
mod keys;
mod layout;
mod listing;
mod picture;
mod probe;
mod state;
mod style;
mod terminal;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGCONT, SIGINT, SIGQUIT, SIGTSTP};

pub use probe::{Probe, STAGES};
pub use style::looks::Colours;

use crate::base::diag::{Diagnostic, Result};
use crate::base::folders;
use crate::base::input::Input;
use crate::lessons;
use crate::script::Command;
use state::app::{App, Effect, Mode};
use state::document::{Opening, OpeningKind};
use state::homework::Homework;
use state::picker::Picker;
use style::looks;
use style::theme::Theme;
use terminal::events;
use terminal::events::Event;
use terminal::screen::Screen;

/// How long a file must be left alone before it is read again.
const SAVE_TIME: Duration = Duration::from_millis(80);

pub struct Settings {
    pub start: Start,
    /// How to read inputs; its name matters only for [`Start::Input`].
    pub input: Input,
    pub allow_illegal: bool,
    pub theme: Option<String>,
    pub colours: Option<Colours>,
    pub ascii: bool,
}

pub enum Start {
    Picker,
    Project(Box<(crate::survey::Project, crate::survey::Settings)>),
    Input(Vec<Command>, crate::script::Comments),
    /// The lesson with this name, or the list of them.
    Learn(Option<String>),
}

enum Ending {
    Quit,
    Failed(Diagnostic),
    Signal(i32),
}

pub fn run(settings: Settings) -> Result<()> {
    // The input itself has come through a pipe, so the keys must come straight from the terminal.
    if settings.input.text.is_some()
        && let Ok(terminal) = File::options().read(true).write(true).open("/dev/tty")
    {
        nix::unistd::dup2_stdin(terminal)
            .map_err(|error| Diagnostic::new(format!("cannot use the terminal: {error}")))?;
    }
    if !io::stdin().is_terminal()
        || !io::stdout().is_terminal()
        || std::env::var_os("TERM").is_some_and(|t| t == "dumb")
    {
        let advice = "`scopex info`, `emit`, `report` and the other commands need none; see `scopex --help`";
        return Err(Diagnostic::new("the interface needs a terminal").note(advice));
    }
    let (sender, receiver) = mpsc::channel();
    let mut app = begin(settings, sender)?;
    let ending =
        interact(&mut app, &receiver).map_err(|error| Diagnostic::new(format!("cannot use the terminal: {error}")))?;
    let forgotten = if let Ending::Quit = ending { app.document.give_up_steps() } else { Ok(()) };
    // Ends the workers, which dying by a signal would not.
    drop(app);
    match ending {
        Ending::Quit => forgotten,
        Ending::Failed(error) => Err(error),
        Ending::Signal(signal) => {
            signal_hook::low_level::emulate_default_handler(signal).map_err(|error| Diagnostic::new(error.to_string()))
        }
    }
}

fn begin(settings: Settings, events: mpsc::Sender<Event>) -> Result<App> {
    let chosen = settings.theme.or_else(|| std::env::var("SCOPEX_THEME").ok().filter(|name| !name.is_empty()));
    let mut theme = chosen.map_or_else(|| Ok(Theme::default()), |name| Theme::load(&name))?;
    theme.ascii = settings.ascii || looks::locale_is_ascii();
    let colours = settings.colours.unwrap_or_else(Colours::detect);
    // Left to itself, crossterm obeys `NO_COLOR` by resetting every attribute along with the colours.
    crossterm::style::force_color_output(true);
    let mut app = App::new(events, theme, colours);
    let Input { include_dirs, defines, .. } = settings.input.clone();
    app.defaults = Input { include_dirs, defines, ..Input::default() };
    app.allow_illegal = settings.allow_illegal;
    match settings.start {
        Start::Picker => app.mode = Mode::Picker(Picker::of_inputs()),
        Start::Input(script, comments) => {
            app.open(Opening { script, comments, ..Opening::new(settings.input, OpeningKind::Argument) })
        }
        Start::Project(project) => {
            let events = app.events.clone();
            listing::survey(project.0, project.1, move |listing| events.send(Event::Surveyed(listing)).is_ok());
            app.show_project_list();
        }
        Start::Learn(None) => app.choose_lesson()?,
        Start::Learn(Some(name)) => {
            let mut lessons = lessons::homework(&name, folders::config().as_deref())?;
            let folder = Path::new(&name);
            if lessons.len() > 1 {
                app.homework = Homework::of_folder(folder, lessons.clone());
            }
            app.begin_lesson(Arc::new(lessons.remove(0)));
        }
    }
    Ok(app)
}

/// Waits for the next event or the app's next deadline, and takes all that have come.
fn wait(app: &App, events: &Receiver<Event>) -> Vec<Event> {
    let first = match app.deadline() {
        Some(deadline) => events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
        None => events.recv().ok(),
    };
    first.into_iter().chain(events.try_iter()).collect()
}

fn interact(app: &mut App, events: &Receiver<Event>) -> io::Result<Ending> {
    events::listen_for_signals(app.events.clone())?;
    let mut screen = Screen::enter()?;
    events::listen_to_terminal(app.events.clone());
    loop {
        screen.terminal.draw(|frame| {
            app.refresh(frame.area());
            draw::draw(frame, app);
        })?;
        let arrived = if app.effects.is_empty() { wait(app, events) } else { Vec::new() };
        // Holding these keeps the input thread off the terminal until the effects are done.
        let mut turns = Vec::new();
        for event in arrived {
            match event {
                Event::Input(batch, turn) => {
                    batch.into_iter().for_each(|event| app.handle(event));
                    turns.push(turn);
                }
                Event::Worker(heard) => app.hear(heard),
                Event::Surveyed(listing) => app.take_listing(listing),
                Event::Answered => {}
                Event::FileChanged => app.reload_at = Some(Instant::now() + SAVE_TIME),
                Event::Signal(SIGTSTP) => screen.suspend(false)?,
                Event::Signal(SIGCONT) => screen.resume()?,
                Event::Signal(signal) => return Ok(Ending::Signal(signal)),
            }
        }
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Copy(text) => screen.copy(&text)?,
                Effect::Redraw => screen.resume()?,
                Effect::Suspend => screen.suspend(true)?,
                Effect::Quit => return Ok(Ending::Quit),
                Effect::Fail(error) => return Ok(Ending::Failed(error)),
                Effect::Edit { file, line } => {
                    let edited = screen.edit(&file, line);
                    screen.resume()?;
                    app.report(edited);
                    app.reload_at = app.watcher.is_none().then(Instant::now);
                    // Signals from the keyboard were meant for the editor.
                    let meanwhile: Vec<Event> = events.try_iter().collect();
                    let ours =
                        meanwhile.into_iter().filter(|e| !matches!(e, Event::Signal(SIGINT | SIGQUIT | SIGTSTP)));
                    ours.for_each(|event| drop(app.events.send(event)));
                }
            }
        }
    }
}
