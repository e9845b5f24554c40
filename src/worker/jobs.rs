//! The work that the user starts: running, tuning and exporting.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;

use super::{Job, Reply, panes};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::base::input::Input;
use crate::base::patch::{self, Patch};
use crate::base::typography::counted;
use crate::emit::llvm;
use crate::explore::{Session, State, What};
use crate::run::{self, tune};
use crate::script::{Command, one_line};
use crate::view::picture::Request;
use crate::view::{Progress, Rating, Report, Target, Timing};
use crate::{exchange, export, polly, review};

pub struct Setting<'a> {
    pub session: &'a Session,
    pub script: &'a [Command],
    pub state: Rc<State>,
    pub target: &'a Target,
    pub allow_illegal: bool,
}

/// The first line of `text` is the headline.
fn report(rating: Rating, text: &str) -> Report {
    let mut lines = text.lines().filter(|line| !line.is_empty()).map(str::to_owned);
    Report {
        rating,
        headline: lines.next().unwrap_or_default(),
        details: lines.collect(),
        timing: None,
        script: None,
        patch: None,
    }
}

impl Setting<'_> {
    pub fn run(&self, job: &Job, tell: &dyn Fn(Progress)) -> Result<Reply> {
        let tell = |run::Progress { done, total, doing }, best: Option<Vec<Command>>| {
            tell(Progress { done: done as f64 / total.max(1) as f64, text: doing, best });
        };
        let progress = &mut |now| tell(now, None);
        if job.needs_legality() {
            self.state.require_legal(self.allow_illegal)?;
        }
        let done = match job {
            Job::Regions => {
                let file = Input { function: None, recorded: None, via_polly: false, ..self.session.input().clone() };
                return Ok(Reply::Regions(Arc::new(exchange::c_file(&file)?.list(&file)?)));
            }
            Job::Verify => {
                let result = run::verify(self.session, &self.state, &run::VerifyOptions::default(), progress)?;
                Ok(report(if result.equal { Rating::Good } else { Rating::Bad }, &result.to_string()))
            }
            Job::Retell => self.retell(),
            Job::Patch => self.patch(),
            Job::Bench => self.bench(progress),
            Job::Tune { seconds } => {
                let options = tune::Options { budget: Duration::from_secs(*seconds), threads: 1, stop: &false.into() };
                let progress = &mut |now, best: &[Command]| tell(now, (best != self.script).then(|| best.to_vec()));
                let tuned = tune::search(self.session, self.script, &options, progress)?;
                let text = format!(
                    "{}\nIts commands are now the last steps; b times them beside the source.",
                    tuned.summary()
                );
                Ok(Report { script: Some(tuned.script), ..report(Rating::Good, &text) })
            }
            Job::Polly { folder } => self.polly(folder),
            Job::Export { what, file, picture } => self.export(what, file, picture),
        };
        done.map(Reply::Report)
    }

    fn retell(&self) -> Result<Report> {
        let Some(retold) = self.session.retell(self.script)? else {
            bail!("these are ordinary steps already: there is no `auto`, `schedule` or `import` among them");
        };
        let text = match one_line(&retold.script[retold.found.clone()]) {
            none if none.is_empty() => "That is the source's own order, which takes no step.".to_owned(),
            steps => {
                format!("As ordinary steps: `{steps}`\nIn Steps, Enter goes to each, and `x`, `+` and `-` edit it.")
            }
        };
        let mut report = report(if retold.differences.is_empty() { Rating::Good } else { Rating::Mixed }, &text);
        report.details.splice(..0, retold.differences);
        Ok(Report { script: Some(retold.script), ..report })
    }

    fn patch(&self) -> Result<Report> {
        let region = self.session.region()?;
        let source = region.program.source();
        let old = source.as_on_disk()?.to_vec();
        let (new, details) = match self.script {
            [] => review::remedied(self.session)?,
            _ => {
                let artefact = self.session.artefact(&self.state, What::C, &llvm::Options::default())?;
                (artefact.bytes, artefact.notes)
            }
        };
        if new == old {
            return Ok(Report {
                details,
                ..report(
                    Rating::Mixed,
                    "There is nothing to change without a step, or a promise that only you can make.",
                )
            });
        }
        let (added, removed) = patch::size(&old, &new);
        let headline = format!("{} gets {} and loses {removed}.", source.name, counted(added, "line"));
        Ok(Report {
            details,
            patch: Some(Patch { file: source.name.clone(), old, new }),
            ..report(Rating::Good, &headline)
        })
    }

    fn bench(&self, progress: &mut dyn FnMut(run::Progress)) -> Result<Report> {
        let options = run::BenchOptions { llvm_vectorizers: self.target.llvm_vectorizers, ..Default::default() };
        let result = run::bench(self.session, &self.state, &options, progress)?;
        let rating = if result.speedup < 1.0 { Rating::Mixed } else { Rating::Good };
        let (headline, mut report) = (result.conclusion(), report(rating, &result.to_string()));
        // The conclusion goes first, and the conditions last.
        report.details.retain(|line| *line != headline);
        report.details.push(std::mem::replace(&mut report.headline, headline));
        Ok(Report { timing: Some(Timing { seconds: result.scheduled_s, speedup: result.speedup }), ..report })
    }

    fn polly(&self, folder: &Path) -> Result<Report> {
        let exported = self.session.export_to_polly(&self.state, folder, polly::Extras::default())?;
        let mut report = report(Rating::Good, &format!("Polly accepts the schedule in {}.", folder.display()));
        report.details = exported.notes.iter().map(|note| format!("Note: {note}.")).collect();

        report
            .details
            .extend(["Compile with this command, which y copies:".to_owned(), format!("`{}`", exported.command)]);
        Ok(report)
    }

    fn export(&self, what: &str, file: &Path, request: &Request) -> Result<Report> {
        files::protect(file, &self.session.files(&self.state))?;
        let (bytes, notes) = match what {
            "svg" | "tikz" => {
                let figure = export::Figure::new(self.session, &self.state, request, export::Panels::After)?;
                (if what == "svg" { figure.svg() } else { figure.tikz() }.into(), Vec::new())
            }
            "html" => (export::html(self.session, self.script, request)?.into(), Vec::new()),
            _ => {
                let options = llvm::Options { debug_info: self.target.debug_info, ..panes::options(self.target) };
                let what = What::from_str(what, false).map_err(Diagnostic::new)?;
                // Code for another processor comes from the file as that one reads it.
                let input =
                    Input { triple: llvm::foreign_triple(options.cpu.as_deref())?, ..self.session.input().clone() };
                let foreign = input.triple.is_some().then(|| Session::open(&input)).transpose()?;
                let session = foreign.as_ref().unwrap_or(self.session);
                let state = session.state(self.script)?;
                state.require_legal(self.allow_illegal)?;
                let artefact = session.artefact(&state, what, &options)?;
                (artefact.bytes, artefact.notes)
            }
        };
        files::write(file, &bytes)?;
        Ok(Report { details: notes, ..report(Rating::Good, &format!("Wrote {}.", file.display())) })
    }
}
