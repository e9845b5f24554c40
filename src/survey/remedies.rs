//! A survey's remedies, timed at the sizes that the project uses, and as one patch.

use std::collections::BTreeMap;
use std::path::Path;

use super::print::Outcome;
use super::rows::{Row, Survey};
use crate::base::diag::{Result, bail};
use crate::base::input::Input;
use crate::base::{files, patch};
use crate::exchange;
use crate::explore::Session;
use crate::poly::{Atom, Var};
use crate::review::{self, Offer, Promise};
use crate::run::Progress;

impl Outcome {
    /// The file that a remedy is for, unless it has changed since.
    pub(super) fn contents(&self, row: &Row, offer: &Offer) -> Result<Vec<u8>> {
        let input = row.input(&self.project)?;
        let bytes =
            if row.included_by.is_some() { files::read(Path::new(&row.file))? } else { exchange::load(&input)?.1 };
        if files::digest(&bytes) != offer.digest {
            bail!("{} has changed since it was read, or is not in an encoding that a patch can fit", row.file);
        }
        Ok(bytes)
    }

    /// The diff, and what whoever applies it must know.
    pub fn patch(&self, promised: &[Promise]) -> Result<(Vec<u8>, Vec<String>)> {
        let mut by_file: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
        self.innermost.iter().for_each(|row| by_file.entry(&row.file).or_default().push(row));
        let (mut diff, mut notes) = (Vec::new(), Vec::new());
        for (file, rows) in by_file {
            let merged = review::merge(rows.iter().map(|row| &row.remedies[..]), promised);
            if let Some(offer) = merged.taken.first() {
                let old = self.contents(rows[0], offer)?;
                let name = if rows[0].included_by.is_some() {
                    file.to_owned()
                } else {
                    exchange::load(&rows[0].input(&self.project)?)?.0
                };
                diff.extend(patch::unified(&name, &old, &patch::edited(&old, &(0..old.len()), merged.edits.clone())));
            }
            notes.extend(merged.notes().into_iter().map(|note| format!("{file}: {note}")));
            let unfixed = rows.iter().filter(|row| !row.remedies.iter().any(|it| it.remedy.is_allowed(promised)));
            let left = unfixed.filter_map(|row| Some((row, row.remedies.iter().find(|it| it.remedy.recommended)?)));
            notes.extend(
                left.map(|(row, offer)| format!("{} is not in the patch: {}", row.place(), offer.remedy.sentence())),
            );
        }
        Ok((diff, notes))
    }

    /// Times each remedy, one after the other so that none disturbs another.
    pub fn measure(&mut self, survey: &Survey, given: &Input, progress: &mut dyn FnMut(Progress)) {
        for row in &mut self.innermost {
            let mut offers = std::mem::take(&mut row.remedies);
            for offer in &mut offers {
                let timed = open(survey, row, offer, given)
                    .and_then(|(session, origins)| review::measure_remedy(&session, offer, &origins, progress));
                timed
                    .err()
                    .into_iter()
                    .for_each(|error| offer.remedy.measured = Some(format!("not timed: {}", error.message)));
            }
            row.remedies = offers;
        }
    }
}

/// The remedy's region, with sizes from `-p`, else a profile, else the project's calls; and where each is from.
fn open(survey: &Survey, row: &Row, offer: &Offer, given: &Input) -> Result<(Session, Vec<(String, &'static str)>)> {
    let input = Input { params: Vec::new(), values: Vec::new(), ..row.input(&survey.project)?.at(&offer.region) };
    let session = Session::open(&input)?;
    let (region, scop) = (session.region()?, &session.opened().scop);
    let mut sizes: Vec<(String, i64, &str)> = Vec::new();
    let passed = survey.largest_call(&region.site().function.name).unwrap_or_default();
    let parameters = region.site().function.parameters.iter().zip(passed);
    sizes.extend(
        parameters.filter_map(|(id, value)| Some((region.program.text(*id).to_owned(), (*value)?, "a caller"))),
    );
    let mut loops = region.model.draft.statements.iter().flat_map(|it| &it.scope.loops);
    if let Some((own, trips)) = loops.rfind(|it| region.program.source().line(it.at) == row.line).zip(row.trips) {
        let span = (own.last.clone() - own.first.clone()) * own.step.signum();
        if let [(Atom::Var(Var::Param(at)), 1)] = span.terms() {
            sizes.push((scop.params[*at].name.clone(), trips * own.step.abs() - 1 - span.constant(), "the profile"));
        }
    }
    let is_known = |name: &String| session.takes_a_value(name);
    sizes.retain(|(name, ..)| is_known(name) && given.params.iter().all(|(other, _)| other != name));
    let origins = sizes.iter().rev().map(|(name, _, origin)| (name.clone(), *origin)).collect();
    let params = sizes
        .into_iter()
        .map(|(name, value, _)| (name, value))
        .chain(given.params.iter().filter(|it| is_known(&it.0)).cloned());
    let values = given.values.iter().filter(|it| is_known(&it.0)).cloned().collect();
    Ok((Session::open(&Input { params: params.collect(), values, ..input })?, origins))
}
