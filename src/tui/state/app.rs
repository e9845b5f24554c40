//! The state of the interface.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use super::answers::{Answers, Lane};
use super::document::{Document, Opening, OpeningKind};
use super::gesture::Gesture;
use super::homework::Homework;
use super::notice::Notice;
use super::page::Page;
use super::picker::Picker;
use super::prompt::Prompt;
use crate::base::diag::{Diagnostic, Result, Severity, bail};
use crate::base::input::Input;
use crate::base::patch::Patch;
use crate::study::Topic;
use crate::tui::layout::{Areas, Arrangement, Content, Pane, Split};
use crate::tui::listing::ProjectList;
use crate::tui::picture::grip::Press;
use crate::tui::style::highlight::Highlighter;
use crate::tui::style::looks::Colours;
use crate::tui::style::theme::Theme;
use crate::tui::terminal::events::Event;
use crate::view::{Report, Target};
use crate::worker::{Heard, Job, Query, Reply, Source, Task};

/// Panes that have waited this long for their new content are dimmed.
pub const DIM_AFTER: Duration = Duration::from_millis(150);

/// What has the keys.
pub enum Mode {
    Panes,
    Prompt(Prompt),
    Menu,
    Page(Page),
    Picker(Picker),
    Question(Question),
    Reshaping(Gesture),
}

/// What the mouse holds.
pub enum Dragging {
    Border(Split),
    Picture(Press),
}

pub enum Question {
    Quit,
    /// Whether to leave unsaved steps for this.
    Leave(Box<Opening>),
    Overwrite {
        what: &'static str,
        file: PathBuf,
    },
    Apply(Patch),
    OverwritePolly(PathBuf),
    OverwriteHandIn(PathBuf),
}

/// What only the owner of the terminal can do.
pub enum Effect {
    Copy(String),
    Edit { file: PathBuf, line: usize },
    Redraw,
    Suspend,
    Quit,
    Fail(Diagnostic),
}

pub struct App {
    pub events: Sender<Event>,
    pub theme: Theme,
    pub colours: Colours,
    pub highlighter: Highlighter,
    pub arrangement: Arrangement,
    pub areas: Areas,
    /// What `areas` was made for.
    pub content: Content,
    pub dragging: Option<Dragging>,
    pub mode: Mode,
    pub notice: Option<Notice>,
    pub effects: Vec<Effect>,
    pub explaining: bool,
    /// The AST and the IR are shown as they are exported, with nothing named or left out.
    pub shows_whole_code: bool,
    pub search: String,
    pub earlier_commands: Vec<String>,

    /// The `-I` and `-D` options, for whatever is opened later.
    pub defaults: Input,
    pub target: Target,
    pub allow_illegal: bool,
    pub document: Document,
    pub homework: Homework,
    pub project: Option<ProjectList>,
    /// The study that was last looked at.
    pub topic: Topic,
    pub opening: Option<Opening>,
    /// Keys that were pressed for an input that has yet to open, or for a picture that has yet to be drawn.
    pub typed_ahead: Vec<KeyEvent>,
    pub awaits_picture: bool,
    editions: u64,
    pub watcher: Option<notify::RecommendedWatcher>,
    /// When to read the file again; a save is often several changes in a row.
    pub reload_at: Option<Instant>,
    pub tick_at: Option<Instant>,

    pub answers: Answers,
    /// Something on screen has yet to be answered.
    pub waiting: bool,
    pub job: Lane,
}

impl App {
    pub fn new(events: Sender<Event>, theme: Theme, colours: Colours) -> App {
        App {
            theme,
            colours,
            highlighter: Highlighter::new(),
            arrangement: Arrangement::new(),
            areas: Areas::default(),
            dragging: None,
            project: None,
            mode: Mode::Panes,
            notice: None,
            effects: Vec::new(),
            explaining: false,
            shows_whole_code: false,
            content: Content::default(),
            search: String::new(),
            earlier_commands: Vec::new(),
            defaults: Input::default(),
            target: Target { llvm_vectorizers: true, ..Target::default() },
            allow_illegal: false,
            document: Document::new(Source { input: Input::default(), edition: 0 }),
            homework: Homework::default(),
            topic: Topic::Dependences,
            opening: None,
            typed_ahead: Vec::new(),
            awaits_picture: false,
            editions: 0,
            watcher: None,
            reload_at: None,
            tick_at: None,
            answers: Answers::new(&events),
            waiting: false,
            job: Lane::new(events.clone()),
            events,
        }
    }

    pub fn focus(&self) -> Pane {
        self.arrangement.focus
    }

    pub fn set_focus(&mut self, pane: Pane) {
        self.arrangement.set_focus(pane);
        self.document.comparison.take_if(|_| !matches!(pane, Pane::Ast | Pane::Ir));
    }

    /// Brings the IR pane on screen, if it is not.
    pub fn show_ir(&mut self) {
        if self.areas.inside(Pane::Ir).is_none() {
            self.set_focus(Pane::Ir);
        }
    }

    /// The Domain pane, less the lines for the statement's set.
    pub fn picture_area(&self) -> Option<Rect> {
        let area = self.areas.inside(Pane::Domain)?;
        let set = match area.height {
            _ if self.document.picture.shows_memory() => 0,
            0..12 => 0,
            _ if area.width >= 76 => 1,
            _ => 2,
        };
        Some(Rect { height: area.height - set, ..area })
    }

    pub fn set_theme(&mut self, mut theme: Theme) {
        theme.ascii = self.theme.ascii;
        self.theme = theme;
        self.highlighter = Highlighter::new();
    }

    pub fn report(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.notice = Some(Notice::from(&error));
        }
    }

    pub fn open(&mut self, mut opening: Opening) {
        self.editions += 1;
        opening.source.edition = self.editions;
        self.opening = Some(opening);
    }

    /// Opens something else, asking first if that would leave unsaved steps.
    pub fn leave_for(&mut self, opening: Opening) {
        self.mode = Mode::Panes;
        // A lesson that is done is left without a question; its steps stay in their recovery file.
        let is_kept = self.document.goals_are_met() || (self.homework.is_a_folder() && opening.lesson.is_some());
        match self.document.has_unsaved_steps() && !is_kept {
            true => self.mode = Mode::Question(Question::Leave(Box::new(opening))),
            false => self.open(opening),
        }
    }

    pub fn open_named(&mut self, name: &str) {
        self.leave_for(Opening::new(Input { name: name.to_owned(), ..self.defaults.clone() }, OpeningKind::Chosen));
    }

    pub fn choose_lesson(&mut self) -> Result<()> {
        self.mode = Mode::Picker(Picker::of_lessons(self.homework.lessons()?));
        Ok(())
    }

    pub fn quit(&mut self) {
        match self.document.has_unsaved_steps() || self.homework.has_unsaved_work {
            true => self.mode = Mode::Question(Question::Quit),
            false => self.effects.push(Effect::Quit),
        }
    }

    pub fn running_job(&self) -> Option<&Job> {
        match &self.job.running()?.task {
            Task::Job { job, .. } => Some(job),
            _ => None,
        }
    }

    pub fn start(&mut self, job: Job) -> Result<()> {
        if let Some(running) = self.running_job() {
            bail!("{} is still running; Esc cancels it", running.name());
        }
        let task = Task::Job { job, target: self.target.clone(), allow_illegal: self.allow_illegal };
        let document = &self.document;
        if let Some(error) = &document.unreadable {
            return Err(error.clone());
        }
        let source = Source { input: document.same_region(), edition: document.source.edition };
        self.job.ask(Query { source, script: document.history.current().clone(), task })
    }

    pub fn hear(&mut self, heard: Heard) {
        if !self.job.said(&heard) {
            return self.answers.hear(heard);
        }
        match self.job.hear(heard) {
            Some((query, Ok(Reply::Report(report)))) => self.finish_job(query, report),
            Some((query, Ok(Reply::Regions(all)))) if query.source.edition == self.document.source.edition => {
                let open = self.document.region.as_ref().map_or(0, |region| region.lines.end as u32);
                self.mode = Mode::Picker(Picker::of_regions(&all, &query.source.input, open));
            }
            Some((Query { task: Task::Job { job, .. }, .. }, Err(error)))
                if error.severity == Severity::Refused && job.needs_legality() =>
            {
                let mut notice = Notice::from(&error);

                notice.details.push("`:allow-illegal on` exports and runs it anyway.".to_owned());
                self.notice = Some(notice);
            }
            Some((_, Err(error))) => self.notice = Some(Notice::from(&error)),
            _ => {}
        }
    }

    /// The steps are then part of the source, which is read again.
    pub fn apply_patch(&mut self, patch: &Patch) -> Result<()> {
        patch.apply()?;
        self.document.history.go(Vec::new());
        self.notice = Some(Notice::good(format!("Changed {}.", patch.file)));
        Ok(())
    }

    fn finish_job(&mut self, query: Query, report: Report) {
        let Task::Job { job, .. } = query.task else { return };
        let document = &mut self.document;
        if query.source.edition == document.source.edition {
            if let Some(found) = &report.script {
                document.history.go(found.clone());
            }
            if let Some(entry) = document.history.entry_mut(report.script.as_ref().unwrap_or(&query.script)) {
                entry.timing = report.timing.or(entry.timing);
                entry.verified = (job == Job::Verify).then_some(report.rating).or(entry.verified);
            }
        }
        if let (Some(patch), Mode::Panes) = (report.patch.clone(), &self.mode) {
            return self.mode = Mode::Page(Page::of_patch(&report, patch));
        }
        match (job, &self.mode) {
            (Job::Polly { .. }, Mode::Panes) => self.mode = Mode::Page(Page::of_report("Polly", &report)),
            _ => {
                let Report { rating, headline, details, .. } = report;
                self.notice = Some(Notice { rating: Some(rating), headline, details });
            }
        }
    }

    /// When the interface must wake although nothing has happened.
    pub fn deadline(&self) -> Option<Instant> {
        let dimming = Some(self.document.shown_since + DIM_AFTER).filter(|&at| self.waiting && at > Instant::now());
        [self.answers.deadline(), self.reload_at, self.tick_at, dimming].into_iter().flatten().min()
    }
}
