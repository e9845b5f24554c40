//! Opening an input, and reading it again.

use std::sync::Arc;

use super::app::{App, Effect, Mode, Notice};
use super::document::Document;
use super::history::Script;
use super::page::Page;
use super::picker::Picker;
use super::recovery::Recovery;
use super::text_pane::clean;
use crate::base::diag::Diagnostic;
use crate::base::input::Input;
use crate::lessons::Lesson;
use crate::script::Command;
use crate::tui::layout::Pane;
use crate::tui::terminal::events;
use crate::view::{Outcome, Region};
use crate::worker::{Query, Reply, Source, Task};

/// An input that is being read. What is open stays so until that succeeds.
pub struct Opening {
    pub source: Source,
    pub script: Script,
    pub lesson: Option<Arc<Lesson>>,
    pub kind: OpeningKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpeningKind {
    /// Given as an argument, so that a failure ends the program.
    Argument,
    Chosen,
    /// The same input again, which keeps its history.
    Reload,
}

impl Opening {
    pub fn new(input: Input, kind: OpeningKind) -> Opening {
        Opening { source: Source { input, edition: 0 }, script: Vec::new(), lesson: None, kind }
    }

    pub fn reload(input: Input) -> Opening {
        Opening::new(input, OpeningKind::Reload)
    }
}

impl App {
    /// The query that opening still waits for, if any.
    pub fn finish_opening(&mut self) -> Option<Query> {
        let opening = self.opening.as_ref()?;
        let ask = |script: &[Command], task| Query { source: opening.source.clone(), script: script.to_vec(), task };
        let (open, apply) = (ask(&[], Task::Open), ask(&opening.script, Task::Outline));
        let region = match (self.answers.get(&open), self.answers.get(&apply)) {
            (Some(Err(error)), _) => Err(error.clone()),
            (Some(Ok(Reply::Region(_))), None) if opening.kind != OpeningKind::Reload => return Some(apply),
            (Some(Ok(Reply::Region(region))), Some(Ok(Reply::Outcome(outcome)))) => match &**outcome {
                Outcome::Failed { error, .. } => Err(error.clone()),
                Outcome::Applied(_) => Ok(region.clone()),
            },
            (Some(Ok(Reply::Region(region))), _) => Ok(region.clone()),
            _ => return Some(open),
        };
        let opening = self.opening.take()?;
        match region {
            Ok(region) => self.take_region(opening, region),
            Err(error) => self.fail_opening(opening.kind, error),
        }
        None
    }

    fn fail_opening(&mut self, kind: OpeningKind, error: Diagnostic) {
        self.typed_ahead.clear();
        match kind {
            OpeningKind::Argument => return self.effects.push(Effect::Fail(error)),
            OpeningKind::Reload => self.notice = Some(Notice::from(&error.note("The panes keep the last good state."))),
            OpeningKind::Chosen => self.notice = Some(Notice::from(&error)),
        }
        if self.document.region.is_none() {
            self.mode = Mode::Picker(Picker::of_inputs());
        }
    }

    fn take_region(&mut self, opening: Opening, region: Arc<Region>) {
        if opening.kind == OpeningKind::Reload {
            self.document.source = opening.source;
            self.document.history.forget_results();
            self.document.replaying = true;
            self.notice = Some(Notice::plain(format!("Read {} again.", region.file)));
        } else {
            self.job.stop();
            self.start_document(opening);
            let watched = region.path.as_ref().map(|path| events::watch(path, self.events.clone())).transpose();
            self.watcher = watched.unwrap_or_else(|error| {
                self.notice = Some(Notice::plain(format!("Changes to {} will go unnoticed: {error}.", region.file)));
                None
            });
        }
        let document = &mut self.document;
        document.source_text.set_lines(region.source.lines().map(clean).collect());
        if document.region.replace(region.clone()).is_none() {
            document.source_text.reveal(region.lines.clone());
        }
    }

    fn start_document(&mut self, Opening { source, script, lesson, .. }: Opening) {
        let mut document = Document::new(source);
        document.history.extend(script.clone());
        document.saved = script;
        match &lesson {
            Some(lesson) => self.mode = Mode::Page(Page::of_lesson(lesson, false)),
            None => document.recovery = Recovery::of(&document.source.input),
        }
        if let Some(script) = document.recovery.left_behind().filter(|script| *script != document.saved) {
            self.notice = Some(Notice::plain("Unsaved steps from last time are in the history: U restores them."));
            document.history.offer(script);
        }
        document.lesson = lesson;
        self.document = document;
        self.set_focus(Pane::Schedule);
    }
}
