//! Shrinks an expanded scalar to the storage that a legal schedule really needs.

use super::expand::Web;
use crate::base::diag::Result;
use crate::model::{Leaf, Mode, Schedule, Scop};
use crate::poly::{Dim, Map};

/// Drops the dimensions of the web's array that the schedule makes unnecessary, and returns the
/// vector, jammed and parallel loops whose iterations each need a copy of what is left.
pub fn contract(scop: &mut Scop, web: &Web, schedule: &Schedule) -> Result<Vec<usize>> {
    let leaves: Vec<&Leaf> = schedule.leaves.iter().filter(|leaf| web.statements.contains(&leaf.statement)).collect();
    let Some(&first) = leaves.first() else { return Ok(Vec::new()) };
    let rank = scop.arrays[web.array].dims.len();
    // From each iteration of the outer `depth` loops to the elements that it uses.
    let used = |depth: usize| -> Map {
        let none = scop.context.grid(depth).cross(&scop.context.grid(rank)).none();
        leaves.iter().fold(none, |all, leaf| {
            let accesses = scop.statements[leaf.statement].accesses.iter().filter(|access| access.array == web.array);
            accesses.fold(all, |all, access| all.union(&leaf.time_to(depth).reverse().apply_range(&access.relation)))
        })
    };
    let mut depth = leaves.iter().map(|leaf| first.shared_depth(leaf)).min().unwrap_or(0);
    while depth > 0 && !used(depth).is_injective()? {
        depth -= 1;
    }
    // A lane or a jammed copy can have a scalar of its own, but not an array.
    if let Some(lockstep) = first.loops[..depth].iter().position(|l| l.mode.is_lockstep())
        && !used(depth).is_single_valued()?
    {
        depth = lockstep;
    }
    let elements = used(depth).coalesce();
    let mut kept = Vec::new();
    for at in 0..rank {
        let one = elements.project_out(Dim::Out, at + 1, rank - at - 1).project_out(Dim::Out, 0, at);
        kept.push(!one.is_single_valued()?);
    }
    let private = first.loops[..depth].iter().filter(|l| l.mode.is_lockstep() || l.mode == Mode::Parallel);
    let private = private.map(|l| l.id).collect();

    fn only<T: Clone>(all: &[T], kept: &[bool]) -> Vec<T> {
        all.iter().zip(kept).filter(|(_, keep)| **keep).map(|(item, _)| item.clone()).collect()
    }
    scop.arrays[web.array].dims = only(&scop.arrays[web.array].dims, &kept);
    for access in scop.statements.iter_mut().flat_map(|statement| &mut statement.accesses) {
        if access.array == web.array {
            access.redirect(web.array, only(&access.subscripts, &kept));
        }
    }
    Ok(private)
}
