//! Gives Polly the buffers of `pack`, `transpose`, `pad` and `contract`, as new arrays and changed accesses.
//!
//! A JSCOP file cannot add a statement, so only a buffer that needs no copy in or out can go. That it needs none is
//! proved on Polly's own statements.

use super::Request;
use super::matching::Pair;
use super::part::Part;
use crate::base::diag::Result;
use crate::exchange::accesses::offsets;
use crate::legality::departure;
use crate::model::{Access, Array, Schedule, Scop, Subscript};
use crate::poly::{Affine, Compare, Cond, Set, Var};
use crate::storage::{Flows, Program};

/// More elements than this come from the range of a type, and not from a declaration.
const LARGEST_BUFFER: i64 = 1 << 28;

/// Why an array keeps the source's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Unmatched,
    NeedsCopy,
    Size,
    Threads,
    Rejected,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Obstacle::Unmatched => "its accesses cannot all be found in one of Polly's SCoPs",
            Obstacle::NeedsCopy => "values must be copied in or out, and a JSCOP file cannot add a statement",
            Obstacle::Size => "Polly adds only arrays of a constant size",
            Obstacle::Threads => "Polly's threads would share the buffer",
            Obstacle::Rejected => "this Polly does not take the new array",
        })
    }
}

/// One of Polly's SCoPs, and the order that its file will have.
pub struct Mover<'a> {
    pub request: &'a Request<'a>,
    pub program: &'a Program,
    pub part: &'a Part<'a>,
    pub order: &'a Schedule,
    pub has_threads: bool,
}

impl Mover<'_> {
    /// `current`, with the source's `array` in its buffers.
    pub fn moved(&self, current: &Scop, array: usize) -> Result<std::result::Result<Scop, Obstacle>> {
        let (source, polly) = (&*self.request.opened.scop, &*self.part.opened.scop);
        let own = &source.arrays[array];
        let is_here = |at: usize| {
            source.statements[at].accesses.iter().all(|access| access.array != array)
                || self.part.fits.iter().any(|fit| fit.statement == at)
        };
        let (mut after, mut buffers, mut old) = (current.clone(), Vec::new(), Vec::new());
        for fit in &self.part.fits {
            let pair = Pair { source, polly, statement: fit.statement, at: fit.at, outer: fit.outer };
            let value = |var: Var| self.part.matching.counterparts[fit.at].as_ref()?.value(var);
            for (position, access) in polly.statements[fit.at].accesses.iter().enumerate() {
                let is_own = |&ours: &usize| source.statements[fit.statement].accesses[ours].array == array;
                let Some(ours) = pair.same_accesses(fit, access)?.into_iter().find(is_own) else { continue };
                let Some((buffer, subscripts)) = self.program.buffered(fit.statement, ours) else { continue };
                if subscripts.iter().any(|it| it.uses(&|var| value(var).is_none())) || buffer < source.arrays.len() {
                    continue;
                }
                if !buffers.contains(&buffer) {
                    let Some(declared) = self.declared(buffer, &after, &polly.arrays[access.array])? else {
                        return Ok(Err(Obstacle::Size));
                    };
                    buffers.push(buffer);
                    after.arrays.push(declared);
                }
                let new = current.arrays.len() + buffers.iter().take_while(|&&known| known != buffer).count();
                // Polly takes an access without subscripts for one to a scalar of its own.
                let subscripts = if subscripts.is_empty() { vec![0.into()] } else { subscripts };
                let subscripts = subscripts.iter().map(|it| Subscript::Affine(it.substitute(&value))).collect();
                after.statements[fit.at].accesses[position].redirect(new, subscripts);
                old.push(access.array);
            }
        }
        // Polly's arrays may have no names, so an access to another one can look the same.
        old.dedup();
        let (&[old], true) = (old.as_slice(), (0..source.statements.len()).all(is_here)) else {
            return Ok(Err(Obstacle::Unmatched));
        };
        // The next run of the region must not read it either, also not by a load that LLVM has taken out of the SCoP.
        let is_dead = (own.unseen || !own.live_out) && after.accesses().all(|access| access.array != old);
        after.arrays[old].live_out = !(is_dead && Flows::of(source, array).is_ok());
        after.context = after.context.subtract(&beyond(polly, old, own)?).coalesce();
        Ok(self.obstacle(&after)?.map_or(Ok(after), Err))
    }

    /// The buffer as Polly can declare it: with its sizes at their largest. `like` is Polly's array that it stands for.
    fn declared(&self, buffer: usize, scop: &Scop, like: &Array) -> Result<Option<Array>> {
        let own = &self.program.scop.arrays[buffer];
        let mut dims = Vec::new();
        for size in &own.dims {
            let values = self.program.scop.context.grid(0).intersect_params(&self.program.scop.context).map_to(size);
            dims.push(values.range().dim_max_val(0)?.map(|size| size.max(1)));
        }
        let elements = dims.iter().try_fold(1i64, |all, size| all.checked_mul((*size)?));
        let dims = if dims.is_empty() { vec![Some(1)] } else { dims };
        let dims = dims.into_iter().map(|size| size.map(Affine::from)).collect();
        let fits = elements.is_some_and(|elements| elements <= LARGEST_BUFFER);
        Ok(fits.then(|| Array::temporary(scop.fresh_name(&own.name), like.element, dims)))
    }

    /// What is wrong with the new arrays of `after`, at any size at which Polly's code can run.
    pub fn obstacle(&self, after: &Scop) -> Result<Option<Obstacle>> {
        let polly = &*self.part.opened.scop;
        let before = Scop { context: after.context.clone(), ..polly.clone() };
        if departure(&before, after, self.order)?.is_some() {
            return Ok(Some(Obstacle::NeedsCopy));
        }
        for new in polly.arrays.len()..after.arrays.len() {
            let pairs = before.accesses().zip(after.accesses()).filter(|(_, it)| it.array == new);
            let holds = pairs.map(|(old, new): (&Access, &Access)| new.relation.reverse().apply_range(&old.relation));
            let Some(holds) = holds.reduce(|a, b| a.union(&b)) else { continue };
            let holds = holds.intersect_params(&after.context);
            if !outside(&holds.domain(), &after.arrays[new].dims).is_empty()? {
                return Ok(Some(Obstacle::Size));
            } else if self.has_threads && !holds.is_single_valued()? {
                return Ok(Some(Obstacle::Threads));
            }
        }
        Ok(None)
    }
}

fn outside(elements: &Set, dims: &[Option<Affine>]) -> Set {
    let leaves = |(at, size): (usize, &Option<Affine>)| {
        let subscript = Affine::from(Var::Iter(at));
        let above =
            size.as_ref().and_then(Affine::as_constant).map(|size| subscript.clone().compare(Compare::Ge, size));
        above.map(|above| Cond::any([above, subscript.compare(Compare::Lt, 0)]))
    };
    elements.such_that(&Cond::any(dims.iter().enumerate().filter_map(leaves)))
}

/// The sizes at which Polly's code does not use its `array`, which is the source's `declared`. It tests that subscripts stay
/// in their rows, and C promises that they stay in the array.
fn beyond(polly: &Scop, array: usize, declared: &Array) -> Result<Set> {
    let count = declared.dims.iter().try_fold(1i64, |all, size| all.checked_mul(size.as_ref()?.as_constant()?));
    let (own, mut sizes) = (&polly.arrays[array], polly.context.none());
    for access in polly.accesses().filter(|access| access.array == array && access.certain) {
        let rows = std::iter::once(None).chain(own.dims.iter().skip(1).cloned());
        sizes = sizes.union(&outside(&access.relation.range(), &rows.collect::<Vec<_>>()).params());
        // The first size of a parameter is no promise.
        if let Some(offsets) = offsets(&access.relation, own).filter(|_| !declared.live_out || declared.unseen) {
            sizes = sizes.union(&outside(&offsets.range(), &[count.map(Affine::from)]).params());
        }
    }
    sizes.ok()
}
