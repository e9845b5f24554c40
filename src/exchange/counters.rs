//! Between a source's iterators and Polly's counters, which all start at 0 and rise by 1.

use crate::base::diag::Result;
use crate::model::{Array, Scop};
use crate::poly::{Affine, Dim, Map, Rounding, Set, Var};

pub fn dimension(at: usize) -> Affine {
    Var::Iter(at).into()
}

/// For each iterator of a statement, whether its loop counts down.
pub fn falling(scop: &Scop, statement: usize) -> Vec<bool> {
    let leaves = scop.original.leaves.iter().filter(|leaf| leaf.statement == statement);
    let loops: Vec<_> = leaves.flat_map(|leaf| &leaf.loops).collect();
    let falls = |at| loops.iter().find_map(|level| level.value.slope(Var::Iter(at)).filter(|slope| *slope != 0));
    (0..scop.statements[statement].iterators.len()).map(|at| falls(at).is_some_and(|slope| slope < 0)).collect()
}

/// Replaces each of the last coordinates of `domain`, one for each of `falling`, by how many of
/// its values come before it. Two numberings of the same loops then have the same image.
pub fn ranks(domain: &Set, falling: &[bool]) -> Result<Map> {
    let count = domain.dim(Dim::Out)?;
    let kept = count - falling.len();
    let before = |at: usize| domain.map_to(&(0..at).map(dimension).collect::<Vec<_>>());
    let mut ranks = before(kept);
    for (at, &falls) in (kept..).zip(falling) {
        let own = domain.map_to([&(dimension(at) * if falls { -1 } else { 1 })]);
        let first = before(at).apply_range(&before(at).reverse().apply_range(&own).lexmin());
        let step = domain.project_out(Dim::Out, at + 1, count - at - 1).get_stride(at)?.unwrap_or(1).max(1);
        let steps = domain.grid(2).map_to([&(dimension(0) - dimension(1)).divided(step, Rounding::Floor)]);
        ranks = ranks.flat_range_product(&own.flat_range_product(&first).apply_range(&steps)).coalesce();
    }
    ranks.ok()
}

/// A function in one piece that agrees with `function`, if there is one; else `function`.
pub fn in_one_piece(function: &Map) -> Result<Map> {
    let general = function.equalities();
    Ok(if general.is_single_valued()? { general } else { function.clone() })
}

/// The elements of `relation` as offsets in `array`, if its rows have a constant length.
pub fn offsets(relation: &Map, array: &Array) -> Option<Map> {
    let mut offset = Affine::from(0);
    for (at, size) in array.dims.iter().enumerate() {
        offset = if at == 0 { dimension(0) } else { offset * size.as_ref()?.as_constant()? + dimension(at) };
    }
    Some(relation.apply_range(&relation.range().grid(array.dims.len()).map_to([&offset])))
}
