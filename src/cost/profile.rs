//! Reads the bodies of a plan, at given sizes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::axes::{Basis, axes};
use super::body::{Axis, Body, Chain, Dimension, Touch, Work};
use super::operations::{Operations, latency};
use crate::base::diag::Result;
use crate::codegen::{Stride, stride};
use crate::model::{Access, AccessKind, Leaf, Scop, Statement, Subscript};
use crate::poly::{Affine, Set, Var, iterators};
use crate::transform::Plan;

/// From a store to a load of the same element.
const FORWARDING_CYCLES: f64 = 5.0;
/// The slope that stands for a subscript which data decides.
const SCATTERED: f64 = 16.0;

type Known = (Set, Vec<Affine>, Option<Vec<Axis>>);

pub struct Profiler {
    sizes: Vec<i64>,
    known: RefCell<Vec<Known>>,
}

/// One access, in the coordinates of its body.
struct Seen {
    array: usize,
    kind: AccessKind,
    slopes: Vec<Vec<f64>>,
    offsets: Vec<i64>,
    is_indirect: bool,
    latency: f64,
}

impl Profiler {
    pub fn new(sizes: &[i64]) -> Profiler {
        Profiler { sizes: sizes.to_vec(), known: RefCell::default() }
    }

    /// Those that run at these sizes, in textual order.
    pub fn bodies(&self, plan: &Plan) -> Result<Vec<Body>> {
        let (scop, leaves) = (plan.analysis.expanded()?.scop.clone(), &plan.schedule.leaves);
        let (mut bodies, mut start) = (Vec::new(), 0);
        for run in leaves.chunk_by(|a, b| a.loops.len() == b.loops.len() && a.shared_depth(b) == a.loops.len()) {
            let depth = |leaf: &Leaf| scop.statements[leaf.statement].iterators.len();
            for run in run.chunk_by(|a, b| depth(a) == depth(b)) {
                bodies.extend(self.body(plan, &scop, start..start + run.len())?);
                start += run.len();
            }
        }
        Ok(bodies)
    }

    fn axes(&self, domain: &Set, forms: &[Affine]) -> Result<Option<Vec<Axis>>> {
        let mut known = self.known.borrow_mut();
        if let Some((.., axes)) = known.iter().find(|(set, own, _)| set.is_same_object(domain) && own == forms) {
            return Ok(axes.clone());
        }
        let found = axes(domain, forms, &self.sizes)?;
        known.push((domain.clone(), forms.to_vec(), found.clone()));
        Ok(found)
    }

    fn value(&self, expr: &Affine, iterator: &dyn Fn(usize) -> i64) -> f64 {
        expr.evaluate(&|var| match var {
            Var::Param(at) => self.sizes[at],
            Var::Iter(at) => iterator(at),
            Var::Loop(_) | Var::Lane => 0,
        }) as f64
    }

    fn body(&self, plan: &Plan, scop: &Scop, leaves: Range<usize>) -> Result<Option<Body>> {
        let (mut first, mut seen, mut operations) = (None, Vec::new(), Operations::default());
        for leaf in &plan.schedule.leaves[leaves.clone()] {
            let statement = &scop.statements[leaf.statement];
            let basis = Basis::of(leaf, statement.iterators.len());
            let Some(axes) = self.axes(&leaf.domain, &basis.forms)?.filter(|axes| axes.len() <= 64) else { continue };
            operations.add(statement, plan.fastmath);
            seen.extend((0..statement.accesses.len()).map(|at| self.seen(scop, statement, at, &basis, &axes)));
            first.get_or_insert_with(|| (leaf.loops.iter().map(|level| basis.level(level, &axes)).collect(), axes));
        }
        let Some((levels, axes)) = first else { return Ok(None) };
        let (mut touches, mut chains) = (Vec::new(), vec![Chain::default(); axes.len()]);
        while let Some(model) = seen.first().map(|it| (it.array, it.slopes.clone())) {
            let alike: Vec<Seen> = seen.extract_if(.., |it| (it.array, &it.slopes) == (model.0, &model.1)).collect();
            let is_free = !scop.arrays[model.0].element.is_float() || plan.fastmath.has("reassoc");
            chains.iter_mut().enumerate().for_each(|(axis, chain)| lengthen(chain, &alike, axis, is_free));
            touches.push(self.touch(plan, scop, &alike));
        }
        let bytes = touches.iter().map(|touch| touch.bytes).fold(1.0, f64::max);
        Ok(Some(Body { leaves, levels, work: Rc::new(Work { axes, touches, operations, chains, bytes }) }))
    }

    fn seen(&self, scop: &Scop, statement: &Statement, at: usize, basis: &Basis, axes: &[Axis]) -> Seen {
        let (access, count): (&Access, _) = (&statement.accesses[at], statement.iterators.len());
        let iterators = iterators(0..count);
        let slope = |subscript: &Subscript, at: usize| match subscript {
            Subscript::Affine(value) => value.slope(Var::Iter(at)).map(|slope| slope as f64).unwrap_or_else(|| {
                let after = |steps: i64| self.value(value, &|other| 8 + steps * i64::from(other == at));
                (0..4).map(|steps| (after(steps + 1) - after(steps)).abs().min(SCATTERED) / 4.0).sum()
            }),
            Subscript::Data(_) => {
                SCATTERED * f64::from(stride(scop, statement, access, &iterators, Var::Iter(at)) != Stride::Zero)
            }
        };
        let (mut slopes, mut offsets) = (Vec::new(), Vec::new());
        for subscript in &access.subscripts {
            let along = basis.moves(&(0..count).map(|at| slope(subscript, at)).collect::<Vec<_>>());
            let own = if let Subscript::Affine(value) = subscript { self.value(value, &|_| 0) } else { 0.0 };
            let shifted: f64 = along.iter().zip(&basis.forms).map(|(by, form)| by * self.value(form, &|_| 0)).sum();
            offsets.push((own - shifted).round() as i64);
            slopes.push(along.iter().zip(axes).map(|(slope, axis)| slope * axis.step).collect());
        }
        let is_indirect = access.subscripts.iter().any(|subscript| matches!(subscript, Subscript::Data(_)));
        Seen { array: access.array, kind: access.kind, slopes, offsets, is_indirect, latency: latency(statement, at) }
    }

    fn touch(&self, plan: &Plan, scop: &Scop, alike: &[Seen]) -> Touch {
        let (id, layouts) = (alike[0].array, &plan.layouts);
        let array = &scop.arrays[id];
        let dimension = |(at, slopes): (usize, &Vec<f64>)| Dimension {
            slopes: slopes.clone(),
            values: alike.iter().map(|it| it.offsets[at]).collect::<BTreeSet<_>>().len() as f64,
            extent: array.dims[at].as_ref().map_or(f64::MAX, |extent| self.value(extent, &|_| 0)),
            stride: 1.0,
        };
        let mut dimensions: Vec<Dimension> = alike[0].slopes.iter().enumerate().map(dimension).collect();
        if let ([.., rows, columns], true) = (dimensions.as_mut_slice(), layouts.transposed.contains(&id)) {
            std::mem::swap(rows, columns);
        }
        let mut padding = layouts.padded.iter().find(|(padded, _)| *padded == id).map(|(_, count)| *count as f64);
        dimensions.iter_mut().rev().fold(1.0, |stride, dimension| {
            dimension.stride = stride;
            stride * (dimension.extent.min(1e9) + padding.take().unwrap_or(0.0))
        });
        let count =
            |kind| alike.iter().filter(|it| it.kind == kind).map(|it| &it.offsets).collect::<BTreeSet<_>>().len();
        let moving =
            dimensions.iter().flat_map(|it| it.slopes.iter().enumerate()).filter(|(_, slope)| slope.abs() > 1e-9);
        let is_scalar = plan.scop().arrays.get(id).is_none_or(|array| array.dims.is_empty());
        let is_reused =
            is_scalar || layouts.contracted.contains(&id) && (!array.live_out || layouts.abandoned.contains(&id));
        let uses = |leaf: &&Leaf| scop.statements[leaf.statement].accesses.iter().any(|access| access.array == id);
        let users: Vec<&Leaf> = plan.schedule.leaves.iter().filter(|leaf| is_reused && uses(leaf)).collect();
        Touch {
            array: id,
            bytes: f64::from(array.element.bytes()),
            reads: count(AccessKind::Read) as f64,
            writes: count(AccessKind::Write) as f64,
            moves: moving.fold(0, |bits, (axis, _)| bits | 1 << axis),
            dimensions,
            is_indirect: alike.iter().any(|it| it.is_indirect),
            is_scalar,
            home: users.iter().map(|leaf| leaf.shared_depth(users[0])).min().unwrap_or(0),
        }
    }
}

/// Adds the wait for a value that an iteration a little earlier along `axis` writes.
fn lengthen(chain: &mut Chain, alike: &[Seen], axis: usize, is_free: bool) {
    let of = |kind| alike.iter().filter(move |it| it.kind == kind);
    for (write, read) in of(AccessKind::Write).flat_map(|write| of(AccessKind::Read).map(move |read| (write, read))) {
        let gaps = || write.offsets.iter().zip(&read.offsets).zip(&write.slopes);
        let meets =
            |&back: &f64| gaps().all(|((written, read), slopes)| (written - read) as f64 == back * slopes[axis]);
        if let Some(back) = [1.0, 2.0, 3.0, 4.0].into_iter().find(meets) {
            let stays = write.offsets == read.offsets;
            chain.cycles = chain.cycles.max((read.latency + if stays { 0.0 } else { FORWARDING_CYCLES }) / back);
            chain.is_strict |= !(stays && is_free);
        }
    }
}
