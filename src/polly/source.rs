//! The route on which the user schedules the source's own statements.

use super::carry::{Reach, carry, out_of_reach};
use super::clang::{Build, File};
use super::matching::{Fit, Matching, array_writes, match_statements, statements_at};
use super::{Found, Prepared, Request, no_scop, places, serial};
use crate::base::diag::{Diagnostic, Result, Severity, bail};
use crate::exchange::bodies::Macros;
use crate::exchange::{Opened, Origin, jscop};
use crate::legality::Analysis;
use crate::model::{Leaf, Statement};
use crate::model::{Schedule, Scop, statement_name};
use crate::poly::budget;
use crate::script::{Command, FastMath};

const ADVICE: &str = "`--via polly` opens Polly's own statements, and any legal schedule of those exports";

/// One of Polly's SCoPs that has some of the region's statements.
pub struct Part<'a> {
    pub found: Found<'a>,
    pub opened: Opened,
    pub fits: Vec<Fit>,
    pub matching: Matching,
}

pub fn prepare(request: &Request) -> Result<Prepared> {
    let opened = request.opened;
    let mut build = Build::new(request.input, &opened.name, &opened.text)?;
    build.setting.functions = vec![opened.scop.name.clone()];
    let first = covering(request, &build);
    let scalars_object = match &first {
        Ok(prepared) => prepared.objections.contains(&jscop::Objection::ReusesScalar),
        Err(error) => error.severity == Severity::Refused,
    };
    build.setting.keeps_scalars = false;
    if scalars_object
        && let Ok(mut second) = covering(request, &build)
        && (first.is_err() || second.objections.is_empty())
        && second.try_import(false).is_ok()
    {
        return Ok(second);
    }
    first
}

fn covering(request: &Request, build: &Build) -> Result<Prepared> {
    match attempt(request, build.clone(), &[])? {
        Ok(prepared) => Ok(prepared),
        Err(_) => attempt(request, build.lenient(), &[])?,
    }
}

/// Those of Polly's SCoPs that hold statements of `source`.
pub fn parts<'a>(source: &Scop, all: Vec<Found<'a>>) -> Result<Vec<Part<'a>>> {
    let mut parts = Vec::new();
    for found in all {
        if found.places.iter().flat_map(|places| places.all()).any(|place| !statements_at(source, place).is_empty()) {
            let opened = budget("reading Polly's export", || {
                let (file, json, description) = found.describe()?;
                Opened::described(&description, file, &Macros::default(), Origin::Jscop(json))
            })?;
            let fits = match_statements(source, &opened.scop, &found.places)?;
            let matching = Matching::of(&fits, source, &opened.scop)?;
            parts.push(Part { found, opened, fits, matching });
        }
    }
    Ok(parts)
}

/// The inner error says that Polly's statements do not cover what the schedule changes. `earlier` has the orders that
/// other regions have given to the same files.
pub fn attempt(request: &Request, mut build: Build, earlier: &[(String, Schedule)]) -> Result<Result<Prepared>> {
    let source = &*request.opened.scop;
    let export = build.export()?;
    let functions = places::functions(&export.ir);
    build.no_errno &= functions.get(&source.name).is_some_and(|function| function.calls_maths);
    let is_retired = |leaf: &&Leaf| {
        let runs = |statement: &Statement| statement.domain.is_empty() == Ok(false);
        leaf.domain.is_empty() == Ok(true) && source.statements.get(leaf.statement).is_some_and(runs)
    };
    let moves_work = |command: &&Command| matches!(command, Command::Compute { .. } | Command::Recompute(_));
    if let Some((leaf, command)) =
        request.schedule.leaves.iter().find(is_retired).zip(request.script.iter().find(moves_work))
    {
        bail!("Polly runs each of the source's statements, and `{command}` has replaced S{}", leaf.statement);
    }
    let (parts, mut orders) = (parts(source, Found::all(&export, &functions))?, Vec::new());
    if parts.is_empty() {
        return Ok(Err(no_scop(&format!("this region of {}", source.name), &export.remarks)));
    }
    let mut notes = match budget("comparing the orders", || coverage(request, &parts, build.setting.keeps_scalars))? {
        Ok(notes) => notes,
        Err(error) => return Ok(Err(export.remarks.iter().fold(error, Diagnostic::note).note(ADVICE))),
    };
    let (mut files, mut objection, mut objections) = (export.files.clone(), None, Vec::new());
    for part in parts.iter().filter(|part| !part.fits.is_empty()) {
        let polly = &part.opened;
        let so_far = earlier.iter().rfind(|(name, _)| *name == part.found.file.name);
        let base =
            Scop { original: so_far.map_or(&polly.scop.original, |(_, it)| it).clone(), ..Scop::clone(&polly.scop) };
        let schedule =
            budget("carrying the schedule over", || carry(source, &serial(request.schedule), &base, &part.matching));
        let schedule = schedule.map_err(|error| error.note(ADVICE))?;
        objection = objection.or(check(polly, &schedule).err());
        let written = budget("writing JSCOP", || jscop::write(polly, &polly.scop, &schedule, &[]))?;
        orders.push((part.found.file.name.clone(), schedule));
        objections.extend(written.objection.filter(jscop::Objection::is_overruled));
        let file = File { name: part.found.file.name.clone(), text: written.text };
        files.iter_mut().filter(|known| known.name == file.name).for_each(|known| *known = file.clone());
        notes.extend(written.lost.into_iter().filter(|sentence| !notes.contains(sentence)).collect::<Vec<_>>());
    }
    let changes_storage = |command: &&Command| {
        command.rewrites_statements() || command.changes_layout() || matches!(command, Command::Pack { .. })
    };
    notes.extend(
        request
            .script
            .iter()
            .filter(changes_storage)
            .map(|command| format!("{command} is lost: Polly keeps the source's storage")),
    );
    if request.script.iter().any(|command| matches!(command, Command::Import(_))) {
        notes
            .push("of the imported file, only the order is carried over: Polly keeps the source's accesses".to_owned());
    }
    let mut prepared = Prepared { build, exported: export.files.clone(), files, notes, objections, orders };
    // Polly has the last word: it may know more than its file says, and it lets integer sums be reordered.
    match objection {
        Some(error) if prepared.try_import(false).is_err() => Err(error),
        _ => Ok(Ok(prepared)),
    }
}

/// Says how the source's statements lie in Polly's SCoPs, or that the schedule needs more than that.
fn coverage(request: &Request, parts: &[Part], keeps_stores: bool) -> Result<Result<Vec<String>>> {
    let source: &Scop = &request.opened.scop;
    let mut reach: Vec<Reach> = vec![None; source.statements.len()];
    for (at, Part { matching, .. }) in parts.iter().enumerate() {
        matching
            .counterparts
            .iter()
            .flatten()
            .for_each(|found| reach[found.statement] = Some((at, matching.other_outer)));
    }
    let all = 0..source.statements.len();
    if reach.iter().all(Option::is_none) {
        return Ok(Err(Diagnostic::new("none of Polly's statements can be matched with one of the source's")));
    }
    // LLVM keeps scalars in registers, so a statement that only sets one becomes part of others.
    // So does the store of a scalar that Polly has moved into the very element.
    let (relevant, dissolved): (Vec<usize>, Vec<usize>) =
        all.partition(|&at| reach[at].is_some() || (keeps_stores && array_writes(source, at).next().is_some()));
    if let Some((a, b)) = out_of_reach(source, request.schedule, &reach, &relevant)? {
        let (first, second) = (statement_name(a), statement_name(b));
        let (culprit, message) = match (reach[a], reach[b]) {
            (None, _) => {
                (a, format!("the schedule moves {first}, and none of Polly's statements can be matched with it"))
            }
            (_, None) => {
                (b, format!("the schedule moves {second}, and none of Polly's statements can be matched with it"))
            }
            (Some((_, outer)), _) if reach[a] == reach[b] => (
                a,
                format!(
                    "the schedule reorders {first} across loop {}, and Polly's SCoP lies inside that loop",
                    source.statements[a].iterators[outer - 1]
                ),
            ),
            _ => (a, format!("the schedule interleaves {first} and {second}, which Polly puts in different SCoPs")),
        };
        let span = source.statements[culprit].span;
        return Ok(Err(Diagnostic::new(message).at(
            &request.opened.name,
            &request.opened.text,
            span.line,
            span.column,
        )));
    }
    let names: Vec<String> = dissolved.into_iter().map(statement_name).collect();
    let note = format!(
        "Polly has no statement of its own for {}: those values move with the statements that use them",
        names.join(", ")
    );
    Ok(Ok((!names.is_empty()).then_some(note).into_iter().collect()))
}

/// Polly aborts the compiler on a schedule that breaks its dependences, without saying which.
fn check(polly: &Opened, schedule: &Schedule) -> Result<()> {
    let judgement = Analysis::new(polly.scop.clone()).judge(&schedule.plain(), FastMath::default());
    let Some(violation) = judgement.violations().first() else { return Ok(()) };
    let array = &polly.scop.arrays[violation.witness.array].name;
    let message = format!("Polly would reject this schedule: on its own statements, it breaks a dependence on {array}");
    let error = Diagnostic::with_severity(Severity::Refused, message);
    Err(error.note("`scopex emit c` writes the scheduled loops as C, for any compiler").note(ADVICE))
}
