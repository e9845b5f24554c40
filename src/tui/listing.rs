//! A project's loops as lines of a list, made on a thread of its own while their verdicts come.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Input;
use crate::base::typography::counted;
use crate::survey::{self, Filter, Project, Survey};

const REFRESH: Duration = Duration::from_millis(200);

/// What is known so far.
#[derive(Default)]
pub struct Listing {
    pub title: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub group: &'static str,
    pub name: String,
    pub about: String,
    pub input: Result<Input>,
}

/// The latest listing, and where the user left it.
#[derive(Default)]
pub struct ProjectList {
    pub listing: Listing,
    pub filter: String,
    pub chosen: Option<String>,
}

fn listing(survey: &Survey, filter: &Filter) -> Listing {
    let line = |row: survey::Row| {
        let refusal = || Diagnostic::new(format!("{} cannot be opened: {}", row.place(), row.why()));
        let input = if row.can_be_opened() { row.input(&survey.project) } else { Err(refusal()) };
        let share = row.share_text().map(|share| share + "  ").unwrap_or_default();
        let about = format!(
            "{share}{}  {}  {}: {}. {}",
            row.headline(),
            row.function,
            row.compiler,
            row.says().outcome,
            row.why()
        );
        Line { group: "Innermost loops", name: row.place(), about, input }
    };
    let failed = |failure: survey::Failure| Line {
        group: "Files that failed",
        about: failure.reason,
        name: failure.file,
        input: Err(failure.error),
    };
    let rows = survey.rows().into_iter().filter(|row| filter.accepts(row));
    let lines = rows.map(line).chain(survey.failures().into_iter().map(failed)).collect();
    let (done, files) = (survey.files_done(), survey.project.units.len());
    let progress = if done < files { format!("{done} of ") } else { String::new() };
    Listing {
        title: format!("{} in {progress}{}", counted(survey.loops_found(), "loop"), counted(files, "file")),
        lines,
    }
}

/// Surveys for as long as `tell` says that somebody listens.
pub fn survey(project: Project, settings: survey::Settings, tell: impl Fn(Result<Listing>) -> bool + Send + 'static) {
    std::thread::spawn(move || {
        let (filter, mut sent) = (settings.filter.clone(), (Instant::now(), 0));
        let mut watch = |survey: &Survey| {
            if sent.0.elapsed() < REFRESH || sent.1 == survey.steps_done {
                return ControlFlow::Continue(());
            }
            sent = (Instant::now(), survey.steps_done);
            if tell(Ok(listing(survey, &filter))) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        tell(survey::run(project, settings, &mut watch).map(|survey| listing(&survey, &filter)));
    });
}
