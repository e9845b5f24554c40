//! `scopex report` and `scopex reach`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use super::verify::{progress_bar, seconds, with_progress};
use super::{Answer, Common, Options, print, print_json};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::typography::counted;
use crate::base::{limits, toolchain};
use crate::front::project::{self, Project};
use crate::review::{self, Fixes};
use crate::survey::{self, Filter, Outcome, Profile, Reach, Settings, Survey};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a code review
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also time each fix
    #[arg(long, conflicts_with = "no_fixes")]
    measure: bool,
    /// Give verdicts only, which is much faster
    #[arg(long)]
    no_fixes: bool,
    /// Review every loop of a file, or of --function. A folder or compile_commands.json is always reviewed whole
    #[arg(long)]
    all: bool,
    /// Also show what clang does with the source file, given these further flags
    #[arg(long, value_name = "FLAGS", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    clang: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(clap::Args)]
pub struct ReachArgs {
    /// Folders, or compile_commands.json files
    #[arg(required = true, value_name = "PROJECT")]
    projects: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    workers: Workers,
}

/// How all the loops of a file or project are listed.
#[derive(clap::Args)]
#[command(next_help_heading = "A whole file or project")]
pub struct Listing {
    #[command(flatten)]
    filter: Filter,
    /// List the hottest loops first, by the text of `perf report` or `perf script`, or by gcov's files
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    #[command(flatten)]
    workers: Workers,
}

#[derive(clap::Args)]
struct Workers {
    /// Use this many processes [default: one for each core]
    #[arg(long, short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Give up on reading one file, or on one loop, after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value_t = limits::STEP_SECONDS as f64)]
    time_limit: f64,
}

impl Workers {
    fn settings(&self) -> Settings {
        let settings = Settings { time_limit: Duration::from_secs_f64(self.time_limit), ..Settings::default() };
        Settings { jobs: self.jobs.map_or(settings.jobs, usize::from), ..settings }
    }
}

impl Listing {
    pub fn is_given(&self) -> bool {
        self.filter != Filter::default() || !self.profile.is_empty()
    }

    pub fn settings(&self) -> Result<Settings> {
        let profile = (!self.profile.is_empty()).then(|| Profile::read(&self.profile)).transpose()?;
        Ok(Settings { filter: self.filter.clone(), profile, ..self.workers.settings() })
    }
}

pub fn run(args: Args) -> Result<Answer> {
    let Common { input, options } = &args.common;
    let is_whole = args.all || args.listing.is_given() || project::is_project(input);
    if (is_whole || args.clang.is_some()) && !options.scripts()?.commands().is_empty() {
        bail!("--all, --clang and a project review the source as it is written, so they take no script");
    }
    let clang_flags = args.clang.as_deref().map(toolchain::words).transpose()?;
    let fixes = if args.no_fixes { Fixes::Skipped } else { Fixes::Searched };
    if is_whole {
        return whole(
            &args,
            Settings { fixes, clang_flags: clang_flags.unwrap_or_default(), ..args.listing.settings()? },
        );
    }
    let loaded = args.common.load()?;
    let mut review = review::review(&loaded.session, &loaded.script, fixes)?;
    if let Some(flags) = &clang_flags {
        review::add_clang_remarks(&loaded.session, flags, &mut review)?;
    }
    if args.measure {
        loaded.state.require_legal(false)?;
        with_progress(|progress| review::measure(&loaded.session, &loaded.script, &mut review, progress))?;
    }
    match (args.json, args.markdown) {
        (true, _) => print_json(&review),
        (_, true) => print(&review.markdown()),
        _ => print(&review.to_string()),
    }?;
    Ok((review.legal || args.common.options.allow_illegal).into())
}

fn whole(args: &Args, mut settings: Settings) -> Result<Answer> {
    let Common { input, options } = &args.common;
    if args.measure {
        bail!("--measure is for one region, not for --all or a project");
    }
    let (project, is_file, filter) = (options.project(input)?, !project::is_project(input), settings.filter.clone());
    settings.regions = is_file && !args.no_fixes && !args.listing.is_given() && !options.names_a_header();
    // Plain text in the order of the files is printed as each is finished.
    let streams = !args.json && !args.markdown && settings.profile.is_none() && !is_file;
    let (mut files, mut printed, mut written) = (0, 0, Ok(()));
    let survey = survey_with_progress(project, settings, &mut |survey, bar| {
        while let Some(mut rows) = survey.rows_of(files).filter(|_| streams && written.is_ok()) {
            rows.retain(|row| filter.accepts(row));
            (files, printed) = (files + 1, printed + rows.len());
            written = bar.suspend(|| print(&survey::table(&rows)));
        }
    })?;
    written?;
    let outcome = Outcome::of(&survey, &filter);
    if let Some(failure) = outcome.total_failure() {
        let others = survey.project.units.len() - 1;
        let note = (others > 0).then(|| format!("{} could not be read either", counted(others, "other file")));
        return Err(note.into_iter().fold(failure.error.clone(), Diagnostic::note));
    }
    if let Some(choice) = options.narrowing().filter(|_| survey.loops_found() == 0) {
        bail!("{input} has no loop in {choice}");
    }
    match (args.json, args.markdown) {
        (true, _) => print_json(&outcome),
        (_, true) => print(&outcome.markdown()),
        _ => print(&outcome.text(printed)),
    }?;
    Ok(Answer::Yes)
}

fn survey_with_progress(
    project: Project,
    settings: Settings,
    watch: &mut dyn FnMut(&Survey, &indicatif::ProgressBar),
) -> Result<Survey> {
    let bar = progress_bar();
    let survey = survey::run(project, settings, &mut |survey| {
        let (done, files) = (survey.files_done(), survey.project.units.len());
        let (position, length) = if files == 1 { (survey.steps_done, survey.steps_known) } else { (done, files) };
        bar.set_length(length as u64);
        bar.set_position(position as u64);
        bar.set_message(format!("{done} of {}, {}", counted(files, "file"), counted(survey.loops_found(), "loop")));
        watch(survey, &bar);
        ControlFlow::Continue(())
    });
    bar.finish_and_clear();
    survey
}

pub fn reach(args: ReachArgs) -> Result<Answer> {
    let projects: Vec<Project> =
        args.projects.iter().map(|name| Options::default().project(name)).collect::<Result<_>>()?;
    let mut reach = Reach::default();
    for project in projects {
        reach.add(&survey_with_progress(project, args.workers.settings(), &mut |_, _| {})?);
    }
    if args.json { print_json(&reach) } else { print(&reach.to_string()) }.map(|()| Answer::Yes)
}

pub fn worker() -> Result<Answer> {
    survey::serve().map(|()| Answer::Yes)
}
