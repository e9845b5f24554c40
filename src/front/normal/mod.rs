//! Rewrites a region into the few forms that a model is drafted from.
//!
//! Calls are put in line, structs become scalars, effects become statements, jumps become conditions, and each loop
//! gets a counter. What has no such form stays as it is, and is refused later with its own cause.

mod counting;
mod forward;
pub mod freeze;
mod jumps;
pub mod library;
mod lower;
mod members;
mod offsets;
pub mod shape;
mod updates;
mod words;

use std::collections::BTreeSet;

pub use self::counting::{drift, is_step};
use self::freeze::Invariants;
use self::lower::Lowering;
use super::refusal::Refusal;
use super::site::Site;
use super::syntax::{Part, Stmt, VariableId};

pub struct Normal {
    pub statements: Vec<Stmt>,
    /// Variables that a loop's counter has taken over from. They need storage only if they are read as data.
    pub replaced: BTreeSet<VariableId>,
    /// Why code in the region's place could not do the same.
    pub unwritable: Option<Refusal>,
    /// A loop that never ends has been given a bound.
    pub is_endless: bool,
    /// A statement that cannot be modelled may be opaque.
    pub is_lenient: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointers {
    /// Where each points follows from the counters.
    Followed,
    /// Each that moves is a base and an integer, which may be data or outlast the region.
    Offsets,
    /// So too, and the others are integers.
    Words,
}

pub fn normalize(site: &Site, pointers: Pointers) -> Normal {
    let mut normal = Lowering::region(site);
    let in_loops = normal.parts().filter_map(Part::stmt).filter_map(Stmt::as_loop).flat_map(|it| it.body.all());
    let declared: BTreeSet<VariableId> = in_loops.filter_map(|part| part.stmt()?.declared()).collect();
    let is_own = |id| site.program.variables[id].is_temporary() || declared.contains(&id) || site.is_scratch_space(id);
    members::scatter_arrays(site.program, &mut normal.statements, &is_own);
    if pointers != Pointers::Followed {
        normal.replaced.extend(offsets::introduce(site, &mut normal.statements));
    }
    if pointers == Pointers::Words {
        words::introduce(site, &mut normal.statements);
    }
    for statement in &mut normal.statements {
        updates::simplify(site, statement);
    }
    Invariants::of(site, &normal.statements).freeze_pointers(&mut normal.statements);
    members::release_varying(site.program, &mut normal.statements);
    normal
}

impl Normal {
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.statements.iter().flat_map(Stmt::all)
    }
}
