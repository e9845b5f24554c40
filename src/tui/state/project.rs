//! The list of a project's loops, which fills as their verdicts come.

use std::ops::ControlFlow;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::app::{App, Mode};
use super::picker::{Choice, Item, Picker};
use crate::base::diag::{Diagnostic, Result};
use crate::base::typography::counted;
use crate::survey::{self, Filter, Project, Survey};
use crate::tui::terminal::events::Event;

const REFRESH: Duration = Duration::from_millis(200);
const GROUP: &str = "Innermost loops";

/// What is known so far.
#[derive(Clone, Default)]
pub struct Listing {
    title: String,
    items: Vec<Item>,
}

/// The latest listing, and where the user left it.
#[derive(Default)]
pub struct ProjectList {
    listing: Listing,
    filter: String,
    chosen: Option<String>,
}

fn listing(survey: &Survey, filter: &Filter) -> Listing {
    let item = |row: survey::Row| {
        let refusal = || Diagnostic::new(format!("{} cannot be opened: {}", row.place(), row.why()));
        let input = if row.can_be_opened() { row.input(&survey.project) } else { Err(refusal()) };
        let share = row.share_text().map(|share| share + "  ").unwrap_or_default();
        let about = format!("{share}{}  {}  clang: {}. {}", row.headline(), row.function, row.clang.outcome, row.why());
        Item { group: GROUP, name: row.place(), about, choice: Choice::Region(input) }
    };
    let failed = |failure: survey::Failure| Item {
        group: "Files that failed",
        about: failure.reason,
        name: failure.file,
        choice: Choice::Region(Err(failure.error)),
    };
    let rows = survey.rows().into_iter().filter(|row| filter.accepts(row));
    let items = rows.map(item).chain(survey.failures().into_iter().map(failed)).collect();
    let (done, files) = (survey.files_done(), survey.project.units.len());
    let progress = if done < files { format!("{done} of ") } else { String::new() };
    Listing { title: format!("{} in {progress}{}", counted(survey.loops_found(), "loop"), counted(files, "file")), items }
}

/// Surveys on a thread of its own, until nobody listens.
pub fn survey(project: Project, settings: survey::Settings, events: Sender<Event>) {
    std::thread::spawn(move || {
        let (filter, mut sent) = (settings.filter.clone(), (Instant::now(), 0));
        let mut watch = |survey: &Survey| {
            if sent.0.elapsed() < REFRESH || sent.1 == survey.steps_done {
                return ControlFlow::Continue(());
            }
            sent = (Instant::now(), survey.steps_done);
            events.send(Event::Surveyed(Ok(listing(survey, &filter)))).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        let last = survey::run(project, settings, &mut watch).map(|survey| listing(&survey, &filter));
        let _ = events.send(Event::Surveyed(last));
    });
}

impl App {
    pub fn take_listing(&mut self, listing: Result<Listing>) {
        match listing {
            Ok(listing) => self.project.get_or_insert_default().listing = listing,
            Err(error) => return self.report(Err(error)),
        }
        if self.remember_project_list() {
            self.show_project_list();
        }
    }

    /// Whether the list is on screen.
    pub fn remember_project_list(&mut self) -> bool {
        let (Mode::Picker(picker @ Picker { is_project: true, .. }), Some(list)) = (&self.mode, &mut self.project) else {
            return false;
        };
        list.filter.clone_from(&picker.filter);
        list.chosen = picker.matching().get(picker.cursor).filter(|_| picker.cursor > 0).map(|item| item.name.clone());
        true
    }

    pub fn show_project_list(&mut self) {
        let ProjectList { listing, filter, chosen } = self.project.get_or_insert_default();
        let title = if listing.title.is_empty() { "Reading the project" } else { &listing.title };
        let mut picker = Picker::new(title, listing.items.clone());
        (picker.filter, picker.is_project) = (filter.clone(), true);
        picker.cursor = picker.matching().iter().position(|item| Some(&item.name) == chosen.as_ref()).unwrap_or(0);
        self.mode = Mode::Picker(picker);
    }
}
