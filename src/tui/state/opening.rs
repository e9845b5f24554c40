//! Opening an input, and reading it again.

use std::sync::Arc;

use super::app::{App, Effect, Mode};
use super::document::{Document, Opening, OpeningKind};
use super::notice::Notice;
use super::page::Page;
use super::picker::Picker;
use super::recovery::Recovery;
use super::text_pane::clean;
use crate::base::diag::Diagnostic;
use crate::script::Command;
use crate::tui::layout::Pane;
use crate::tui::terminal::events;
use crate::view::{Outcome, Region};
use crate::worker::{Query, Reply, Task};

impl App {
    /// The query that opening still waits for, if any.
    pub fn finish_opening(&mut self) -> Option<Query> {
        let opening = self.opening.as_ref()?;
        let ask = |script: &[Command], task| Query { source: opening.source.clone(), script: script.to_vec(), task };
        let (open, apply) = (ask(&[], Task::Open), ask(&opening.script, Task::Outline));
        let region = match (self.answers.get(&open), self.answers.get(&apply)) {
            (Some(Err(error)), _) => Err(error.clone()),
            (Some(Ok(Reply::Region(_))), None) if !opening.kind.keeps_history() => return Some(apply),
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
            Err(error) => {
                self.fail_opening(opening.kind, opening.lesson.iter().fold(error, |error, it| it.blame(error)))
            }
        }
        None
    }

    fn fail_opening(&mut self, kind: OpeningKind, error: Diagnostic) {
        self.typed_ahead.clear();
        match kind {
            OpeningKind::Argument => return self.effects.push(Effect::Fail(error)),
            OpeningKind::FileChanged => {
                let error = error.note("The panes keep the last good state, which has no verdict and is not exported.");
                self.notice = Some(Notice::from(&error));
                self.document.history.forget_results();
                self.document.unreadable = Some(error);
            }
            OpeningKind::Chosen | OpeningKind::OtherSizes => self.notice = Some(Notice::from(&error)),
        }
        if self.project.is_some() && self.document.region.is_none() {
            self.show_project_list();
        } else if self.document.region.is_none() {
            self.mode = Mode::Picker(Picker::of_inputs());
        }
    }

    fn take_region(&mut self, opening: Opening, region: Arc<Region>) {
        if opening.kind.keeps_history() {
            let document = &mut self.document;
            (document.source, document.replaying, document.unreadable) = (opening.source, true, None);
            document.history.forget_results();
            self.notice = Some(Notice::plain(format!("Read {} again.", region.file)));
        } else {
            self.job.stop();
            self.start_document(opening, &region);
        }
        let document = &mut self.document;
        document.source_text.set_lines(region.source.lines().map(clean).collect());
        if document.region.replace(region.clone()).is_none() {
            document.source_text.reveal(region.lines.clone());
        }
    }

    fn start_document(&mut self, Opening { source, script, comments, lesson, .. }: Opening, region: &Region) {
        if let Some(left) = &self.document.lesson {
            self.homework.keep(left, self.document.work());
            self.homework.recoveries.push((std::mem::take(&mut self.document.recovery), self.document.work().steps));
            self.homework.has_unsaved_work |= self.homework.is_a_folder() && self.document.has_unsaved_steps();
        }
        let mut document = Document::new(source);
        document.history.extend(script.clone());
        if !script.is_empty() && lesson.is_none() && document.source.input.recorded.is_none() && region.path.is_some() {
            let (function, line) = (&region.function, region.lines.start + 1);
            self.notice = Some(Notice::plain(format!("The script applies to `{function}`, from line {line}.")));
        }
        (document.saved, document.comments) = (script, comments);
        document.recovery = Recovery::of(&document.source.input, &region.id, lesson.clone());
        match lesson.as_ref().and_then(|lesson| self.homework.work_on(lesson)) {
            Some(work) => {
                document.take_work(work);
                document.saved.clone_from(&work.steps);
            }
            None => {
                document.answers = document.recovery.answers.clone();
                document.has_unsaved_notes = !document.answers.is_empty();
                // Steps that were only offered would be missing from the next hand-in.
                let is_homework = document.has_unsaved_notes || (lesson.is_some() && self.homework.is_a_folder());
                if let Some((_, left)) = document.recovery.left_behind.last().filter(|_| is_homework) {
                    document.comments = left.comments.clone();
                    document.history.go(left.script());
                }
            }
        }
        document.picture.set_shape(lesson.as_ref().and_then(|lesson| lesson.cache));
        let known = [document.saved.clone(), document.history.current().clone()];
        for (_, left) in document.recovery.left_behind.iter().filter(|(_, left)| !known.contains(&left.script())) {
            self.notice = Some(Notice::plain("Unsaved steps from last time are in the history: U restores them."));
            document.history.offer(left.script());
        }
        document.lesson = lesson;
        if let Some(page) = Page::of_lesson(&document) {
            self.mode = Mode::Page(page);
        }
        if let Mode::Reshaping(_) = self.mode {
            self.mode = Mode::Panes;
        }
        (self.document, self.watcher) = (document, None);
        self.set_focus(Pane::Schedule);
    }

    /// Watches every file that a verdict has rested on: the input, its headers, and what steps have imported.
    pub fn watch_files(&mut self) {
        let document = &mut self.document;
        let imported = document.history.current().iter().filter_map(Command::imported);
        let known = document.watched.len();
        document.watched.extend(document.region.iter().flat_map(|region| region.files.iter().cloned()).chain(imported));
        if document.watched.len() > known {
            match events::watch(&document.watched, self.events.clone()) {
                Ok(watcher) => self.watcher = Some(watcher),
                Err(error) => {
                    self.notice = Some(Notice::plain(format!("Changes to files will go unnoticed: {error}.")))
                }
            }
        }
    }
}
