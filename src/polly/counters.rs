//! Between a source's iterators and Polly's counters, which all start at 0 and rise by 1.

use crate::base::diag::Result;
use crate::model::Scop;
use crate::poly::{Affine, Dim, Map, Rounding, Set, Var, iterators};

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
    let before = |at: usize| domain.map_to(&iterators(0..at));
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

/// Each output of `relation` as an expression, in one piece where it can be. None for one that the inputs do not determine.
pub fn solved(relation: &Map) -> Result<Vec<Option<Affine>>> {
    let general = relation.equalities();
    let value = |at: usize| {
        for candidate in [general.coordinate(at)?, relation.coordinate(at)?] {
            if candidate.is_single_valued()? {
                return Ok(Some(match candidate.pieces()?.as_slice() {
                    [(_, only)] => only[0].clone(),
                    _ => candidate.output(0).expression()?,
                }));
            }
        }
        Ok(None)
    };
    (0..relation.dim(Dim::Out)?).map(value).collect()
}
