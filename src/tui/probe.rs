//! The interface without a terminal, for measuring: real workers, real keys, and a real draw into nowhere.

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crossterm::event::{Event as Input, KeyCode};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};

use super::wait;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::tui::draw;
use crate::tui::state::app::{App, Effect};
use crate::tui::state::document::{Opening, OpeningKind};
use crate::tui::state::recovery::Recovery;
use crate::tui::style::looks::Colours;
use crate::tui::style::theme::Theme;
use crate::tui::terminal::events::Event;

/// What is on screen, in the order in which it arrives.
pub const STAGES: [&str; 5] = ["echo", "verdict", "AST", "IR", "domain"];
const SCREEN: Rect = Rect::new(0, 0, 120, 36);

pub struct Probe {
    app: App,
    events: Receiver<Event>,
    terminal: Terminal<CrosstermBackend<io::Sink>>,
}

fn failed(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot draw: {error}"))
}

impl Probe {
    /// Returns once the input is open and the interface is idle.
    pub fn open(input: &crate::base::input::Input) -> Result<Probe> {
        let (sender, events) = mpsc::channel();
        let mut app = App::new(sender, Theme::default(), Colours::Full);
        app.open(Opening::new(input.clone(), OpeningKind::Argument));
        let options = TerminalOptions { viewport: Viewport::Fixed(SCREEN) };
        let terminal = Terminal::with_options(CrosstermBackend::new(io::sink()), options).map_err(failed)?;
        let mut probe = Probe { app, events, terminal };
        probe.settle()?;
        probe.app.document.recovery = Recovery::default();
        Ok(probe)
    }

    /// Types the keys all at once, so that no preview gets ahead, and gives the time until each stage has been drawn.
    pub fn press(&mut self, keys: &str) -> Result<[Duration; STAGES.len()]> {
        let codes = keys.chars().map(|key| if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) });
        let mut presses: Vec<Input> = codes.map(|code| Input::Key(code.into())).collect();
        let last = presses.pop();
        presses.into_iter().for_each(|press| self.app.handle(press));
        let start = Instant::now();
        last.into_iter().for_each(|press| self.app.handle(press));
        let times = self.settle()?;
        let document = &self.app.document;
        let errors = [
            document.problem.as_ref(),
            document.ast.listing.error(),
            document.ir.listing.error(),
            document.drawing.error(),
        ];
        match (errors.into_iter().flatten().next(), self.app.notice.take()) {
            (Some(error), _) => Err(error.clone()),
            (_, Some(notice)) if notice.rating.is_some() => bail!("{}", notice.headline),
            _ => Ok(times.map(|time| time - start)),
        }
    }

    /// Turns the interface's loop until it is idle.
    fn settle(&mut self) -> Result<[Instant; STAGES.len()]> {
        let mut drawn = [None; STAGES.len()];
        loop {
            self.app.refresh(SCREEN);
            self.terminal.draw(|frame| draw::draw(frame, &self.app)).map_err(failed)?;
            if let Some(Effect::Fail(error)) = self.app.effects.pop() {
                return Err(error);
            }
            let (document, now) = (&self.app.document, Instant::now());
            let fresh = [
                true,
                document.outline_is_fresh,
                document.ast.listing.fresh,
                document.ir.listing.fresh,
                document.drawing.fresh,
            ];
            drawn.iter_mut().zip(fresh).for_each(|(time, fresh)| *time = time.or(fresh.then_some(now)));
            if !self.app.waiting {
                return Ok(drawn.map(|time| time.unwrap_or(now)));
            }
            for event in wait(&self.app, &self.events) {
                if let Event::Worker(heard) = event {
                    self.app.hear(heard);
                }
            }
        }
    }

    /// This process, then its workers.
    pub fn process_ids(&self) -> Vec<u32> {
        [vec![std::process::id()], self.app.answers.process_ids()].concat()
    }
}
