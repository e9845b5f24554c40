//! Sizes for arrays that are not declared with any.

use super::scop::{Array, Statement, Storage};
use crate::base::diag::Result;
use crate::poly::{Affine, Dim, Map, Set};

impl Array {
    /// Gives each unknown dimension that addresses depend on the extent that the accesses to array `id` need.
    pub fn size_by_use(&mut self, id: usize, statements: &[Statement], context: &Set) -> Result<()> {
        for at in usize::from(self.storage == Storage::External)..self.dims.len() {
            if self.dims[at].is_none() {
                self.dims[at] = Some(used_extent(id, at, statements, context)?);
            }
        }
        Ok(())
    }
}

/// A size for dimension `at` that keeps the subscripts in use apart, negative ones included.
pub fn used_extent(array: usize, at: usize, statements: &[Statement], context: &Set) -> Result<Affine> {
    let (mut highest, mut lowest) = (Vec::new(), vec![Affine::from(0)]);
    let mut seen = context.grid(1).none();
    for access in statements.iter().flat_map(|statement| &statement.accesses).filter(|access| access.array == array) {
        let used = access.relation.coordinate(at)?.range().intersect_params(context);
        if used.is_bounded()? {
            seen = seen.union(&used).coalesce();
        }
    }
    let values = |extreme: Map| Ok(extreme.pieces()?.into_iter().flat_map(|(_, values)| values).collect::<Vec<_>>());
    let relation = context.grid(0).cross(&seen.remove_divs());
    highest.extend(values(relation.lexmax())?);
    if !seen.upper_bound_val(Dim::Out, 0, -1).is_empty()? {
        let negative: Result<Vec<Affine>> = values(relation.lexmin());
        lowest.extend(negative?);
    }
    if highest.is_empty() {
        return Ok(1.into());
    }
    Ok(Affine::greatest(highest.into_iter().map(|last| last + 1)) - Affine::least(lowest))
}
