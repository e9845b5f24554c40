//! The route on which the user schedules the source's own statements.

use super::carry::{Reach, out_of_reach};
use super::clang::Build;
use super::matching::array_writes;
use super::order::{ADVICE, Order, files};
use super::part::{Part, parts};
use super::{Found, Prepared, Request, no_scop, places};
use crate::base::diag::{Diagnostic, Result, Severity, bail};
use crate::exchange::jscop;
use crate::model::{Leaf, Scop, Statement, statement_name};
use crate::poly::budget;
use crate::script::Command;

pub fn prepare(request: &Request, has_threads: bool) -> Result<Prepared> {
    let opened = request.opened;
    let mut build = Build::new(request.input, &opened.name, &opened.text)?;
    build.setting.functions = vec![opened.scop.name.clone()];
    build.setting.has_threads = has_threads;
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

/// The inner error says that Polly's statements do not cover what the schedule changes. `earlier` has the orders that
/// other regions have given to the same files.
pub fn attempt(request: &Request, mut build: Build, earlier: &[Order]) -> Result<Result<Prepared>> {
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
    let parts = parts(source, Found::all(&export, &functions))?;
    if parts.is_empty() {
        return Ok(Err(no_scop(&format!("this region of {}", source.name), &export.remarks)));
    }
    let notes = match budget("comparing the orders", || coverage(request, &parts, build.setting.keeps_scalars))? {
        Ok(notes) => notes,
        Err(error) => return Ok(Err(export.remarks.iter().fold(error, Diagnostic::note).note(ADVICE))),
    };
    let (mut prepared, objection) = files(request, build, &export, &parts, earlier)?;
    prepared.notes.splice(0..0, notes);
    let rewrites = request.script.iter().filter(|command| command.rewrites_statements());
    prepared.notes.extend(rewrites.map(|command| format!("{command} is lost: Polly keeps the source's storage")));
    if request.script.iter().any(|command| matches!(command, Command::Import(_))) {
        let note = "of the imported file, only the order is carried over: Polly keeps the source's accesses";
        prepared.notes.push(note.to_owned());
    }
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
