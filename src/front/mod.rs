//! Reads a region of a C file with libclang, and writes the file back with the region replaced.
//!
//! `read` copies libclang's tree into `syntax`; `choose` finds the region's `site`; `lower` drafts its
//! statements; `layout` and `model` make the [`Scop`]. `checks` tests at run time what that assumes,
//! `rewrite` puts generated code into the file, and `reference` wraps the source's own loops; `members`
//! writes what both need for structs.

mod around;
mod assume;
mod checks;
mod choose;
mod clang;
mod constant;
mod inspect;
mod kinds;
mod layout;
mod lower;
mod members;
mod model;
mod overlap;
mod polynomial;
mod read;
mod reference;
mod rewrite;
mod search;
mod site;
mod sizes;
mod source;
mod syntax;

use std::path::{Path, PathBuf};

use self::checks::Checks;
use self::source::Source;
use crate::base::diag::{Result, Span};
use crate::base::input::{Input, Listed, RegionId};
use crate::model::Scop;
use crate::poly;

/// How deeply statements and expressions may nest. Every later stage recurses over them.
const NESTING: usize = 400;

/// What gcc accepts with a warning, and so is in the files that people bring.
const LENIENT: [&str; 7] = [
    "-w",
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-incompatible-function-pointer-types",
    "-Wno-return-type",
];

/// A region's place in its file.
pub struct Region {
    /// What the user should know about how it was chosen.
    pub notes: Vec<String>,
    pub id: RegionId,
    pub headers: Vec<PathBuf>,
    /// For each statement, where the loops around it start.
    pub loops: Vec<Vec<Span>>,
    source: Source,
    cut: rewrite::Cut,
    checks: Checks,
    reference: reference::Frame,
}

fn flags(input: &Input) -> Vec<String> {
    LENIENT.map(String::from).into_iter().chain(input.compiler_flags()).collect()
}

pub fn list(input: &Input, name: &str, bytes: &[u8]) -> Result<Vec<Listed>> {
    let source = Source::new(name, bytes);
    choose::list(&read::read(&source, &flags(input))?, &source, input)
}

/// The headers that a file includes, but for the system's; none if it cannot be read.
pub fn headers(input: &Input, name: &str, bytes: &[u8]) -> Vec<PathBuf> {
    read::read(&Source::new(name, bytes), &flags(input)).map_or(Vec::new(), |program| program.headers)
}

pub fn open(input: &Input, name: &str, bytes: &[u8]) -> Result<(Scop, Region)> {
    let source = Source::new(name, bytes);
    let program = read::read(&source, &flags(input))?;
    let choose::Choice { site, id, notes } = choose::choose(&program, &source, input)?;
    let mut model = poly::budget("reading the region", || {
        let mut model = model::build(&site, &source)?;
        sizes::suggest(&mut model, &site, &source)?;
        Ok(model)
    })?;
    model.scop.symbol = rewrite::unused_symbol(&source, &site.function.name);
    let checks = Checks::new(&site, &model);
    model.scop.assumptions = checks.sentences();
    let cut = rewrite::Cut::new(&site, &source, &model)?;
    // The reference is built elsewhere, and must still find the headers beside the file.
    let folder = Path::new(name).parent().filter(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let flags = [vec![format!("-iquote{}", folder.display())], flags(input)].concat();
    let reference = reference::Frame::new(&site, &source, &model, flags);
    let start = |counter: &lower::Counter| source.span(&(source.past_hints(counter.at)..0));
    let loops = model.lowered.drafts.iter().map(|draft| draft.scope.loops.iter().map(start).collect()).collect();
    Ok((model.scop, Region { notes, id, headers: program.headers.clone(), loops, source, cut, checks, reference }))
}
