//! What is open: the input, its history, and the panes that show them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::code_pane::CodePane;
use super::comparison::Comparison;
use super::history::{History, Script};
use super::recovery::Recovery;
use super::slot::Slot;
use super::text_pane::TextPane;
use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Input;
use crate::lessons::{HandIn, Item, Lesson, Work};
use crate::script::{Command, Comments};
use crate::tui::layout::Pane;
use crate::tui::picture;
use crate::view::picture::Picture;
use crate::view::{Facts, Outline, Region, ReviewedLoop, Verdict};
use crate::worker::{Query, Source, Task};

/// What belongs to the selection in each pane.
#[derive(Default)]
pub struct Link {
    pub loops: Vec<usize>,
    pub statements: Vec<usize>,
    pub ast_lines: BTreeSet<u32>,
    /// From 0.
    pub source_lines: BTreeSet<usize>,
}

/// An input that is being read. What is open stays so until that succeeds.
pub struct Opening {
    pub source: Source,
    pub script: Script,
    pub comments: Comments,
    pub lesson: Option<Arc<Lesson>>,
    pub kind: OpeningKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpeningKind {
    /// Given as an argument, so that a failure ends the program.
    Argument,
    Chosen,
    FileChanged,
    OtherSizes,
}

impl OpeningKind {
    pub fn keeps_history(self) -> bool {
        matches!(self, OpeningKind::FileChanged | OpeningKind::OtherSizes)
    }
}

impl Opening {
    pub fn new(input: Input, kind: OpeningKind) -> Opening {
        let source = Source { input, edition: 0 };
        Opening { source, script: Vec::new(), comments: Comments::default(), lesson: None, kind }
    }
}

pub struct Document {
    pub source: Source,
    /// None while nothing is open.
    pub region: Option<Arc<Region>>,
    pub lesson: Option<Arc<Lesson>>,
    pub history: History,
    /// The script that is safe elsewhere.
    pub saved: Script,
    /// Those of the scripts that were loaded.
    pub comments: Comments,
    /// To the lesson's questions, by their number from 1.
    pub answers: BTreeMap<usize, String>,
    /// An answer or a comment is in no file yet.
    pub has_unsaved_notes: bool,
    pub recovery: Recovery,
    pub watched: BTreeSet<PathBuf>,
    /// Why the file cannot be read since it changed. What the panes show is then no longer about it.
    pub unreadable: Option<Diagnostic>,
    /// The file has changed, and the script has yet to be tried on it.
    pub replaying: bool,

    /// The current script, and what the command line previews.
    pub shown: Script,
    pub shown_since: Instant,
    /// The latest schedule to arrive, and whether it is that of `shown`.
    pub outline: Option<Arc<Outline>>,
    pub outline_is_fresh: bool,
    /// The latest schedule that is not a preview.
    pub committed: Option<Arc<Outline>>,
    /// Why the preview does not apply, or why `shown` has no outline.
    pub problem: Option<Diagnostic>,
    pub facts: Slot<Facts>,
    pub repair: Slot<Option<Script>>,
    pub review: Slot<Vec<ReviewedLoop>>,
    pub cycles: Slot<String>,
    pub goals: Slot<Vec<(String, bool)>>,
    pub marks: Slot<Vec<Item>>,
    pub study: Slot<crate::study::Study>,
    pub explanation: Slot<String>,
    pub drawing: Slot<Picture>,
    /// The script that `drawing` shows.
    pub drawn_for: Option<Script>,

    pub source_text: TextPane,
    pub schedule: TextPane,
    pub steps: TextPane,
    /// Where the cursor of `steps` is to go, if not to the current step.
    pub step_to_select: Option<Script>,
    pub reviewed: TextPane,
    pub ast: CodePane,
    pub ir: CodePane,
    pub picture: picture::Pane,
    pub comparison: Option<Comparison>,
    /// The pane whose cursor is the selection.
    pub anchor: Pane,
    /// The statement that the latest step selected, until the user selects something.
    pub stepped: Option<usize>,
    pub link: Link,
}

impl Document {
    pub fn new(source: Source) -> Document {
        Document {
            source,
            region: None,
            lesson: None,
            history: History::new(),
            saved: Vec::new(),
            comments: Comments::default(),
            answers: BTreeMap::new(),
            has_unsaved_notes: false,
            marks: Slot::default(),
            study: Slot::default(),
            recovery: Recovery::default(),
            watched: BTreeSet::new(),
            unreadable: None,
            replaying: false,
            shown: Vec::new(),
            shown_since: Instant::now(),
            outline: None,
            outline_is_fresh: false,
            committed: None,
            problem: None,
            facts: Slot::default(),
            repair: Slot::default(),
            review: Slot::default(),
            cycles: Slot::default(),
            goals: Slot::default(),
            explanation: Slot::default(),
            drawing: Slot::default(),
            drawn_for: None,
            source_text: TextPane::default(),
            schedule: TextPane::default(),
            steps: TextPane::default(),
            step_to_select: None,
            reviewed: TextPane::default(),
            ast: CodePane::default(),
            ir: CodePane::default(),
            picture: picture::Pane::default(),
            comparison: None,
            anchor: Pane::Schedule,
            stepped: None,
            link: Link::default(),
        }
    }

    pub fn query(&self, script: &[Command], task: Task) -> Query {
        Query { source: self.source.clone(), script: script.to_vec(), task }
    }

    pub fn path(&self) -> Option<&Path> {
        self.region.as_ref()?.path.as_deref()
    }

    /// Never that of an earlier script.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.outline
            .as_ref()
            .filter(|_| self.outline_is_fresh && self.unreadable.is_none())
            .map(|outline| &outline.verdict)
    }

    pub fn is_illegal(&self) -> bool {
        matches!(self.verdict(), Some(Verdict::Illegal(_)))
    }

    pub fn is_previewing(&self) -> bool {
        self.shown != *self.history.current()
    }

    pub fn has_unsaved_steps(&self) -> bool {
        !self.saved.starts_with(self.history.current()) || self.has_unsaved_notes
    }

    pub fn work(&self) -> Work {
        let (steps, comments) = (self.history.current().clone(), self.comments.clone());
        Work { steps, comments, answers: self.answers.clone(), ..Work::default() }
    }

    pub fn take_work(&mut self, work: &Work) {
        self.history.go(work.steps.clone());
        (self.comments, self.answers) = (work.comments.clone(), work.answers.clone());
    }

    /// What must outlive a crash.
    pub fn unsaved_text(&self) -> Option<String> {
        self.has_unsaved_steps().then(|| match self.lesson.as_ref().filter(|_| !self.answers.is_empty()) {
            Some(lesson) => {
                let mut file = HandIn::default();
                file.set(lesson, &self.work());
                file.text()
            }
            None => self.script_file(self.history.current()),
        })
    }

    /// The number of the first question that has no answer.
    pub fn open_question(&self) -> Option<usize> {
        (1..=self.lesson.as_ref()?.questions.len()).find(|number| !self.answers.contains_key(number))
    }

    /// How the answer to a question has been marked, once it has.
    pub fn mark(&self, number: usize) -> Option<&Item> {
        self.marks.current().filter(|_| self.answers.contains_key(&number))?.get(number - 1)
    }

    /// The first step of `script` that the lesson does not allow, from 0, and why.
    pub fn forbidden(&self, script: &[Command]) -> Option<(usize, Diagnostic)> {
        let lesson = self.lesson.as_ref()?;
        let error = lesson.permits(script).err()?;
        Some(((0..script.len()).find(|&step| lesson.permits(&script[..=step]).is_err())?, error))
    }

    /// False in a lesson that is to be solved without scripts that scopex has found.
    pub fn may_offer_steps(&self) -> bool {
        self.lesson.as_ref().is_none_or(|lesson| lesson.repairs)
    }

    /// The input at the region that is open, wherever an edit has moved that.
    pub fn same_region(&self) -> Input {
        self.region.as_ref().map_or_else(|| self.source.input.clone(), |region| self.source.input.at(&region.id))
    }

    /// A `.sched` file with these steps, and the comments that came with them.
    pub fn script_file(&self, script: &[Command]) -> String {
        let mut comments = self.comments.clone();
        // A recovery file has the comments that were loaded when it was written.
        if let Some((_, left)) = self.recovery.left_behind.iter().rfind(|(_, left)| script.starts_with(&left.script()))
        {
            comments = if comments == Comments::default() { left.comments.clone() } else { comments };
        }
        comments.file(self.region.as_ref().map(|region| &region.id), script)
    }

    /// The user quits, and has been asked about any unsaved steps.
    pub fn give_up_steps(&mut self) -> Result<()> {
        self.recovery.release(self.history.current());
        self.recovery.keep(None)
    }

    /// The current script, with what the worker has chosen for it (a width, the result of `auto`) written out.
    pub fn script_to_save(&self) -> &[Command] {
        let outline = self.outline.as_ref().filter(|_| self.outline_is_fresh && !self.is_previewing());
        outline.map_or(self.history.current(), |outline| &outline.script)
    }

    /// The script that changes are marked against.
    pub fn baseline(&self) -> Option<&[Command]> {
        match self.comparison.as_ref().and_then(|comparison| comparison.with.as_deref()) {
            Some(chosen) => Some(chosen),
            None if self.is_previewing() => Some(self.history.current()),
            None => self.shown.split_last().map(|(_, before)| before),
        }
    }

    pub fn goals_are_met(&self) -> bool {
        !self.is_previewing() && self.goals.current().is_some_and(|goals| goals.iter().all(|(_, met)| *met))
    }

    pub fn code(&self, pane: Pane) -> &CodePane {
        if pane == Pane::Ir { &self.ir } else { &self.ast }
    }

    pub fn text(&self, pane: Pane) -> Option<&TextPane> {
        match pane {
            Pane::Source => Some(&self.source_text),
            Pane::Schedule => Some(&self.schedule),
            Pane::Steps => Some(&self.steps),
            Pane::Domain => None,
            Pane::Ast => Some(&self.ast.text),
            Pane::Ir => Some(&self.ir.text),
            Pane::Review => Some(&self.reviewed),
        }
    }

    pub fn text_mut(&mut self, pane: Pane) -> Option<&mut TextPane> {
        match pane {
            Pane::Source => Some(&mut self.source_text),
            Pane::Schedule => Some(&mut self.schedule),
            Pane::Steps => Some(&mut self.steps),
            Pane::Domain => None,
            Pane::Ast => Some(&mut self.ast.text),
            Pane::Ir => Some(&mut self.ir.text),
            Pane::Review => Some(&mut self.reviewed),
        }
    }

    /// The script under the cursor of the Steps pane.
    pub fn selected_step(&self) -> Option<Script> {
        self.history.tree().get(self.steps.cursor).map(|branch| self.history.script(branch.id))
    }

    pub fn selected_review(&self) -> Option<&ReviewedLoop> {
        self.review.current()?.get(self.reviewed.cursor)
    }
}
