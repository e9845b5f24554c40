//! The memory that a region uses, and which parts of it C allows to overlap.

use std::collections::BTreeSet;

use super::lower::Symbol;
use super::members::{guarded, pointers_to};
use super::model::Model;
use super::site::Site;
use super::syntax::{Extent, Home, Program};
use crate::model::{Scop, Storage};

pub struct Object {
    /// An identifier; for an array, the one that generated code subscripts.
    pub name: String,
    /// For people to read: by itself, and where the members of one struct are named together.
    pub shown: String,
    pub group: String,
    variable: usize,
    /// None for a parameter, or for a pointer's own bytes.
    pub array: Option<usize>,
    /// It is what a pointer points to.
    is_target: bool,
    /// `sizeof` does not tell how far it reaches.
    pub is_unsized: bool,
    /// Otherwise, its first address and the one past its end.
    pub whole: (String, String),
}

impl Object {
    /// The bytes of the variable itself.
    fn of(program: &Program, variable: usize, name: String, array: Option<usize>) -> Object {
        let (own, text) = (&program.variables[variable], program.text(variable));
        let is_target = own.is_pointer && array.is_some();
        let start = guarded(program, variable, &format!("(unsigned long)&{text}"));
        let shown = if own.is_pointer && !is_target { format!("the pointer `{text}`") } else { format!("`{text}`") };
        let holder = program.parents(variable).last().filter(|_| !is_target && (own.is_scalar() || own.is_pointer));
        Object {
            name,
            group: holder.map_or(shown.clone(), |holder| format!("the members of `{}`", program.text(holder))),
            shown,
            variable,
            array,
            is_target,
            is_unsized: is_target || !own.is_pointer && matches!(own.extents.first(), Some(Extent::Unknown)),
            whole: (start.clone(), format!("{start} + sizeof {text}")),
        }
    }
}

pub fn objects(site: &Site, model: &Model) -> Vec<Object> {
    let (program, scop) = (site.program, &model.scop);
    let external = model.arrays.iter().enumerate().filter(|(id, _)| scop.arrays[*id].storage == Storage::External);
    let symbols = external.map(|(id, symbol)| (symbol, Some(id))).chain(model.lowered.params.iter().map(|s| (s, None)));
    let object = |(symbol, array): (&Symbol, _)| {
        let variable = symbol.variable().filter(|&id| !site.declares(id))?;
        Some(Object::of(program, variable, symbol.name(program), array))
    };
    let mut objects: Vec<Object> = symbols.filter_map(object).collect();
    // Generated code reads a pointer once, so a store must not change it.
    let named = site.named().into_iter().filter(|&id| program.variables[id].member.is_none());
    let shared: BTreeSet<usize> = named.chain(model.lowered.members.iter().copied()).collect();
    for id in shared.into_iter().filter(|&id| program.variables[id].is_pointer && !program.variables[id].is_private()) {
        let name = program.unused(&format!("{}_pointer", program.variables[id].name));
        objects.extend((!site.declares(id)).then(|| Object::of(program, id, name, None)));
    }
    objects
}

/// The positions of objects that must be tested to be apart; the first is written.
pub fn pairs(site: &Site, scop: &Scop, objects: &[Object]) -> Vec<(usize, usize)> {
    let written = |at: usize| objects[at].array.filter(|&array| scop.is_written(array));
    // C lets only characters overwrite a pointer.
    let can_store_to = |array: usize, other: &Object| {
        let is_pointer = site.program.variables[other.variable].is_pointer && !other.is_target;
        !is_pointer || scop.arrays[array].element.bytes() == 1
    };
    let all = (0..objects.len()).flat_map(|a| (0..objects.len()).map(move |b| (a, b)));
    let once = all.filter(|&(a, b)| a < b || written(b).is_none());
    let stored = once.filter(|&(a, b)| written(a).is_some_and(|array| can_store_to(array, &objects[b])));
    stored
        .filter(|&(a, b)| reaches(site, &objects[a], &objects[b]) || reaches(site, &objects[b], &objects[a]))
        .collect()
}

/// Whether C allows an access to `from`, through the pointer that leads to it, to touch `to`.
fn reaches(site: &Site, from: &Object, to: &Object) -> bool {
    let (program, other) = (site.program, &site.program.variables[to.variable]);
    let way = |it: &Object| if it.is_target { Some(it.variable) } else { pointers_to(program, it.variable).next() };
    let as_passed = |id: usize| program.variables[id].home == Home::Parameter && site.is_as_declared(id);
    let is_restrict = |id: usize| program.variables[id].is_restrict;
    match (way(from), way(to)) {
        (None, _) => false,
        (Some(a), Some(b)) if a == b => false,
        (Some(a), Some(b)) => !(as_passed(a) && as_passed(b) && (is_restrict(a) || is_restrict(b))),
        (Some(_), None) if other.is_const || other.is_scalar() && other.is_private() => false,
        (Some(a), None) => !(as_passed(a) && (is_restrict(a) || other.home != Home::Static)),
    }
}
