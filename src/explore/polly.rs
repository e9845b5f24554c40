//! A folder for Polly holds a script for each region. The scripts of one file are always exported together.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Session, State};
use crate::base::diag::{Diagnostic, Result};
use crate::base::files;
use crate::base::input::Input;
use crate::polly::{self, Exported, Extras, Request};
use crate::script::ScriptFile;

/// A script of a folder, with its region as the source now is.
struct Saved {
    path: PathBuf,
    text: String,
    file: ScriptFile,
    session: Session,
}

impl Saved {
    fn open(input: &Input, path: &Path) -> Result<Saved> {
        let (name, text) = (path.display().to_string(), files::read_text(path)?);
        let file = ScriptFile::parse(&name, &text)?;
        let Some((region, span)) = &file.region else {
            return Err(Diagnostic::new(format!("{name} records no region")));
        };
        let session = Session::open(&Input { params: Vec::new(), values: Vec::new(), ..input.at(region) });
        let session =
            session.map_err(|error| Diagnostic::new(error.message).at(&name, &text, span.line, span.column))?;
        Ok(Saved { path: path.to_owned(), text, file, session })
    }

    /// An error is at the step that does not apply, or from which on the schedule is not legal.
    fn proved(&self) -> Result<Rc<State>> {
        let (script, mut state, mut broken) = (self.file.script(), self.session.state(&[])?, None);
        for (at, (command, span)) in self.file.commands.iter().enumerate() {
            let blame = |cause: String| {
                Diagnostic::new(cause).at(&self.path.display().to_string(), &self.text, span.line, span.column)
            };
            state = self.session.state(&script[..=at]).map_err(|error| blame(error.message))?;
            broken = match state.judgement().is_legal() {
                true => None,
                false => broken.or_else(|| Some(blame(format!("step {}, `{command}`, is no longer legal", at + 1)))),
            };
        }
        broken.map_or(Ok(state), Err)
    }
}

fn export(regions: &[(&Session, &State, Option<&Path>)], folder: &Path, extras: Extras) -> Result<Exported> {
    let scripts: Vec<_> = regions.iter().map(|(session, state, _)| (state.script(), session.files(state))).collect();
    let mut requests = Vec::new();
    for (&(session, state, saved), (script, inputs)) in regions.iter().zip(&scripts) {
        let (input, opened, via, scop, schedule) =
            (&session.input, &session.opened, session.via.as_ref(), state.scop(), state.schedule());
        let layouts = &state.plan().layouts;
        requests.push(Request { input, opened, via, scop, schedule, layouts, script, inputs, saved });
    }
    polly::export(&requests, folder, extras)
}

/// Those of `scripts` that hold for the source as it is. `fails` gets the cause for each of the others.
fn holding(scripts: Vec<Result<Saved>>, fails: &mut dyn FnMut(Diagnostic)) -> Vec<(Rc<State>, Saved)> {
    let proved = scripts.into_iter().map(|saved| saved.and_then(|saved| Ok((saved.proved()?, saved))));
    proved.filter_map(|outcome| outcome.map_err(&mut *fails).ok()).collect()
}

/// Applies and proves the scripts of `input` again, and exports into `into` those that hold. Says whether any does.
pub fn export_again(
    input: &Input,
    scripts: &[PathBuf],
    into: &Path,
    fails: &mut dyn FnMut(Diagnostic),
) -> Result<bool> {
    let held = holding(scripts.iter().map(|path| Saved::open(input, path)).collect(), fails);
    let regions: Vec<_> = held.iter().map(|(state, saved)| (&saved.session, &**state, None)).collect();
    Ok(!regions.is_empty() && export(&regions, into, Extras::default()).map(|_| true)?)
}

impl Session {
    /// Adds the schedule of `state` to the folder, in place of an earlier one for the same region. It must be legal.
    pub fn export_to_polly(&self, state: &State, folder: &Path, extras: Extras) -> Result<Exported> {
        let scripts = polly::scripts(folder, &self.opened.name).into_iter().map(|path| Saved::open(&self.input, &path));
        let is_own =
            |saved: &Result<Saved>| saved.as_ref().is_ok_and(|saved| saved.session.opened.id == self.opened.id);
        let (own, others): (Vec<_>, Vec<_>) = scripts.partition(is_own);
        let mut notes = Vec::new();
        let held = holding(others, &mut |error| {
            notes.push(format!("an earlier script is left out: {}", polly::in_one_line(&error)))
        });
        let mut regions: Vec<_> =
            held.iter().map(|(state, saved)| (&saved.session, &**state, Some(&*saved.path))).collect();
        regions.push((self, state, own.iter().flatten().next().map(|saved| &*saved.path)));
        let mut exported = export(&regions, folder, extras)?;
        exported.notes.append(&mut notes);
        Ok(exported)
    }
}
