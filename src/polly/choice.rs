//! `auto polly`: the schedule that Polly's own optimiser chooses, in terms of the open region.

use super::clang::{Build, Export};
use super::matching::array_writes;
use super::source::parts;
use super::{Found, Via, no_scop, places};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::input::Input;
use crate::exchange::Opened;
use crate::exchange::accesses::from_instances;
use crate::exchange::described::Source;
use crate::model::{Scop, statement_name};
use crate::poly::{Affine, Dim, Map, Var, budget};

/// Polly's files after its optimiser has run.
fn optimised(build: &Build) -> Result<Export> {
    let mut build = build.clone();
    build.setting.optimises = true;
    build.export()
}

/// The times that `export` gives to the statements of `scop`, which were read from the file `name`.
fn times_in(export: &Export, name: &str, scop: &Scop) -> Result<Vec<Map>> {
    let Some(file) = export.files.iter().find(|file| file.name == name) else {
        return Err(no_scop(name, &export.remarks));
    };
    budget("reading Polly's schedule", || {
        let (_, description) = crate::exchange::jscop::describe(Source { name, text: &file.text })?;
        if description.entries.len() != scop.statements.len() {
            bail!("Polly's optimiser has changed the statements, and not only their order");
        }
        let times = description.entries.iter().zip(&scop.statements);
        times
            .map(|(entry, own)| {
                from_instances(&entry.schedule.clone().unwrap_or_else(|| entry.domain.map_to([])), &own.domain)
            })
            .collect()
    })
}

/// As the text of a flat schedule.
pub fn own_choice(input: &Input, opened: &Opened, via: Option<&Via>) -> Result<String> {
    let source = &*opened.scop;
    if let Some(via) = via {
        return Map::union_text(&times_in(&optimised(&via.build)?, &via.opened, source)?);
    } else if opened.region().is_none_or(|region| region.program.source().is_bare()) {
        bail!("Polly needs a function to compile, and {} has none", opened.name);
    }
    let mut build = Build::new(input, &opened.name, &opened.text)?;
    build.setting.functions = vec![source.name.clone()];
    let export = build.export()?;
    let functions = places::functions(&export.ir);
    let parts = parts(source, Found::all(&export, &functions))?;
    if parts.is_empty() {
        return Err(no_scop(&format!("this region of {}", source.name), &export.remarks));
    }
    let chosen = optimised(&build)?;
    let mut times: Vec<Option<Map>> = vec![None; source.statements.len()];
    for (position, part) in parts.iter().enumerate().filter(|(_, part)| part.matching.outer.source == 0) {
        let polly = &*part.opened.scop;
        for (at, time) in times_in(&chosen, &part.found.file.name, polly)?.into_iter().enumerate() {
            let Some(counterpart) = &part.matching.counterparts[at] else { continue };
            let own = &source.statements[counterpart.statement];
            let known = |param: usize| Some((param, counterpart.value(Var::Param(param))?));
            let (params, values): (Vec<usize>, Vec<Affine>) = (0..source.params.len()).filter_map(known).unzip();
            let iterators: Option<Vec<Affine>> =
                (0..own.iterators.len()).map(|at| counterpart.value(Var::Iter(at))).collect();
            // Of the pieces of a statement, the one that stores says when it runs.
            let is_first = times[counterpart.statement].is_none() || array_writes(polly, at).next().is_some();
            let Some(iterators) = iterators.filter(|_| is_first) else { continue };
            let instances = polly.statements[at].domain.intersect_params(&polly.context);
            let time = instances.map_to([&Affine::from(position as i64)]).flat_range_product(&time);
            let map = instances.map_to(values.iter().chain(&iterators)).reverse().apply_range(&time);
            let map =
                map.project_out(Dim::Param, 0, polly.params.len()).move_dims(Dim::Param, 0, Dim::In, 0, params.len());
            let map = params
                .iter()
                .enumerate()
                .fold(map, |map, (at, &own)| map.set_dim_name(Dim::Param, at, &source.params[own].name));
            let map = map.set_tuple_name(Dim::In, &statement_name(counterpart.statement)).align_params(&source.context);
            times[counterpart.statement] = Some(map.gist_domain(&map.domain()).coalesce());
        }
    }
    if let Some(at) = times.iter().position(Option::is_none) {
        let error = Diagnostic::new(format!("Polly has no statement that runs as S{at} does"));
        return Err(error.note("with --via polly, this shows the schedule on Polly's own statements"));
    }
    Map::union_text(&times.into_iter().flatten().collect::<Vec<_>>())
}
