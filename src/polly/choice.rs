//! `auto polly`: the schedule that Polly's own optimiser chooses, in terms of the open region.

use super::clang::{Build, Export};
use super::part::parts;
use super::take::take;
use super::{Found, Via, no_scop, places};
use crate::base::diag::{Result, bail};
use crate::base::input::Input;
use crate::exchange::bodies::Macros;
use crate::exchange::described::Source;
use crate::exchange::{Opened, jscop};
use crate::model::{Schedule, Scop};
use crate::poly::{Map, budget};

/// Polly's files after its optimiser has run.
fn optimised(build: &Build) -> Result<Export> {
    let mut build = build.clone();
    build.setting.optimises = true;
    build.export()
}

/// The order that `export` gives to the statements of `scop`, which were read from the file `name`.
fn order_in(export: &Export, name: &str, scop: &Scop) -> Result<Schedule> {
    let Some(file) = export.files.iter().find(|file| file.name == name) else {
        return Err(no_scop(name, &export.remarks));
    };
    let file = Source { name, text: &file.text };
    let (_, description) = jscop::describe(file)?;
    if description.entries.len() != scop.statements.len() {
        bail!("Polly's optimiser has changed the statements, and not only their order");
    }
    Ok(description.model(file, &Macros::default())?.scop.original)
}

/// As the text of a flat schedule.
pub fn own_choice(input: &Input, opened: &Opened, via: Option<&Via>) -> Result<String> {
    const STAGE: &str = "reading Polly's schedule";
    let source = &*opened.scop;
    if let Some(via) = via {
        let chosen = optimised(&via.build)?;
        return budget(STAGE, || Map::union_text(&order_in(&chosen, &via.opened, source)?.flat_maps()));
    } else if opened.region().is_none_or(|region| region.program.source().is_bare()) {
        bail!("Polly needs a function to compile, and {} has none", opened.name);
    }
    let mut build = Build::new(input, &opened.name, &opened.text)?;
    build.setting.functions = vec![source.name.clone()];
    let export = build.export()?;
    let functions = places::functions(&export.ir);
    let mut parts = parts(source, Found::all(&export, &functions))?;
    parts.retain(|part| !part.fits.is_empty());
    if parts.is_empty() {
        return Err(no_scop(&format!("this region of {}", source.name), &export.remarks));
    }
    let chosen = optimised(&build)?;
    budget(STAGE, || {
        let mut schedule = source.original.clone();
        for part in &parts {
            let original = order_in(&chosen, &part.found.file.name, &part.opened.scop)?;
            schedule = take(source, &schedule, &Scop { original, ..Scop::clone(&part.opened.scop) }, &part.fits)?;
        }
        Map::union_text(&schedule.flat_maps())
    })
}
