//! `scopex report` and `scopex reach`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::verify::{progress_bar, seconds, with_progress};
use super::{Answer, Common, Options, output, print, print_json, say};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::input::Input;
use crate::base::typography::counted;
use crate::base::{limits, toolchain};
use crate::front::project::{self, Project};
use crate::review::{self, Fixes, Promise, Review};
use crate::survey::{self, Baseline, Filter, Outcome, Profile, Reach, Row, Settings, Survey};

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
    /// Print the remedies as one diff, for `git apply`
    #[arg(long, conflicts_with_all = ["json", "markdown", "no_fixes"])]
    patch: bool,
    /// Print SARIF 2.1.0, with the remedies as fixes
    #[arg(long, conflicts_with_all = ["json", "markdown", "patch"])]
    sarif: bool,
    /// Exit with 1 if a loop is worse than in this earlier --json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Let the patch rest on these promises
    #[arg(long, value_name = "PROMISE", value_delimiter = ',')]
    assume: Vec<Promise>,
    /// The compiler that builds the code [default: the build's, or clang]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<String>,
    /// Also show every loop of each region, with its accesses and scripts
    #[arg(long)]
    detail: bool,
    /// Also time each remedy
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

pub fn run(mut args: Args) -> Result<Answer> {
    args.common.options.cc.clone_from(&args.cc);
    let Common { input, options } = &args.common;
    let is_for_tools = args.patch || args.sarif || args.baseline.is_some();
    let is_whole =
        args.all || args.listing.is_given() || project::is_project(input) || is_for_tools && !options.chooses_loops();
    if (is_whole || is_for_tools || args.clang.is_some()) && !options.scripts()?.commands().is_empty() {
        let error =
            Diagnostic::new("a project and these options review the source as it is written, so they take no script");
        return Err(error.note("`scopex emit patch` gives a script's own patch"));
    }
    let baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let clang_flags = args.clang.as_deref().map(toolchain::words).transpose()?.unwrap_or_default();
    let is_only_compared = args.baseline.is_some() && !args.json && !args.sarif && !args.patch;
    let fixes = if args.no_fixes || is_only_compared { Fixes::Skipped } else { Fixes::Searched };
    let settings = Settings { fixes, clang_flags, ..args.listing.settings()? };
    if is_whole { whole(&args, settings, baseline) } else { region(&args, settings, baseline) }
}

fn region(args: &Args, settings: Settings, baseline: Option<Baseline>) -> Result<Answer> {
    let loaded = args.common.load()?;
    let (session, script) = (&loaded.session, &loaded.script);
    let mut review = review::review(session, script, settings.fixes)?;
    if args.clang.is_some() {
        review::add_clang_remarks(session, &settings.clang_flags, &mut review)?;
    }
    let is_legal = review.legal || args.common.options.allow_illegal;
    let source = session.opened().region().filter(|_| script.is_empty());
    if args.measure && (source.is_none() || args.detail || args.json || args.markdown) {
        loaded.state.require_legal(false)?;
        with_progress(|progress| review::measure(session, script, &mut review, progress))?;
    }
    let Some(region) = source else {
        if args.patch || args.sarif || baseline.is_some() {
            session.region()?;
        }
        match (args.json, args.markdown) {
            (true, _) => print_json(&review),
            (_, true) => print(&review.markdown()),
            _ => print(&review.to_string()),
        }?;
        return Ok(is_legal.into());
    };
    let span = region.program.source().span(&region.site().range);
    let file = Input {
        function: None,
        scop: None,
        line: None,
        recorded: None,
        params: Vec::new(),
        values: Vec::new(),
        ..session.input().clone()
    };
    let survey = survey_with_progress(
        Project::of_file(file),
        Settings { lines: Some(span.line..=span.end_line), ..settings },
        &mut |_, _| {},
    )?;
    let mut outcome = args.outcome(&survey, &Filter::default(), baseline.as_ref());
    // The region can do more for a loop than the loop by itself.
    for row in &mut outcome.innermost {
        let own =
            review.loops.iter().find(|it| (it.loop_line, it.loop_column) == (row.line, row.column) && it.fix.is_some());
        own.into_iter().for_each(|it| (row.fix, row.fix_effect) = (it.fix.clone(), it.fix_effect.clone()));
    }
    args.show(&outcome, |outcome| match (args.json, args.markdown) {
        (true, _) => {
            print_json(&OfRegion { review: &review, innermost: &outcome.innermost, regressions: &outcome.regressions })
        }
        (_, true) => print(&(review.markdown() + &outcome.markdown_remedies())),
        _ if args.detail || args.clang.is_some() || outcome.innermost.is_empty() => {
            print(&format!("{review}\n{}", survey::table(&outcome.innermost)))
        }
        _ => {
            let closing =
                outcome.problems().into_iter().chain([outcome.next_step().to_owned()]).collect::<Vec<_>>().join("\n");
            print(&format!("{}\n{}{closing}\n", review.heading(), survey::table(&outcome.innermost)))
        }
    })
}

#[derive(Serialize)]
struct OfRegion<'a> {
    #[serde(flatten)]
    review: &'a Review,
    innermost: &'a [Row],
    #[serde(skip_serializing_if = "Option::is_none")]
    regressions: &'a Option<Vec<survey::Regression>>,
}

impl Args {
    fn outcome(&self, survey: &Survey, filter: &Filter, baseline: Option<&Baseline>) -> Outcome {
        let mut outcome = Outcome::of(survey, filter);
        baseline.into_iter().for_each(|baseline| outcome.compare(survey, baseline));
        if self.measure {
            with_progress(|progress| outcome.measure(survey, &self.common.options.sizes(), progress));
        }
        outcome
    }

    /// Prints the patch or the SARIF, or else what `otherwise` does.
    fn show(&self, outcome: &Outcome, otherwise: impl FnOnce(&Outcome) -> Result<()>) -> Result<Answer> {
        if self.patch {
            let (diff, notes) = outcome.patch(&self.assume)?;
            outcome.problems().iter().chain(&notes).for_each(|note| say(&format!("note: {note}")));
            diff.is_empty().then(|| say("note: there is nothing to change"));
            output(None, &diff)?;
        } else if self.sarif {
            print_json(&outcome.sarif(&self.assume))?;
        } else {
            otherwise(outcome)?;
        }
        Ok(outcome.regressions.as_ref().is_none_or(Vec::is_empty).into())
    }
}

fn whole(args: &Args, mut settings: Settings, baseline: Option<Baseline>) -> Result<Answer> {
    let Common { input, options } = &args.common;
    if !args.measure && options.sizes() != Input::default() {
        bail!("-p is for one region, or for --measure");
    }
    let (project, is_file, filter) = (options.project(input)?, !project::is_project(input), settings.filter.clone());
    let shows_regions = args.json || args.markdown || args.detail;
    settings.regions =
        is_file && shows_regions && !args.no_fixes && !args.listing.is_given() && !options.names_a_header();
    // Plain text in the order of the files is printed as each is finished.
    let is_plain = !(args.json || args.markdown || args.patch || args.sarif || args.measure);
    let streams = is_plain && settings.profile.is_none() && !is_file;
    let (mut files, mut printed, mut written) = (0, 0, Ok(()));
    let survey = survey_with_progress(project, settings, &mut |survey, bar| {
        while let Some(mut rows) = survey.rows_of(files).filter(|_| streams && written.is_ok()) {
            rows.retain(|row| filter.accepts(row));
            (files, printed) = (files + 1, printed + rows.len());
            written = bar.suspend(|| print(&survey::table(&rows)));
        }
    })?;
    written?;
    let outcome = args.outcome(&survey, &filter, baseline.as_ref());
    if let Some(failure) = outcome.total_failure() {
        let others = survey.project.units.len() - 1;
        let note = (others > 0).then(|| format!("{} could not be read either", counted(others, "other file")));
        return Err(note.into_iter().fold(failure.error.clone(), Diagnostic::note));
    }
    if let Some(choice) = options.narrowing().filter(|_| survey.loops_found() == 0) {
        bail!("{input} has no loop in {choice}");
    }
    args.show(&outcome, |outcome| match (args.json, args.markdown) {
        (true, _) => print_json(outcome),
        (_, true) => print(&outcome.markdown()),
        _ => print(&outcome.text(printed)),
    })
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
