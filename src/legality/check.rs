//! The one test of legality: does a schedule, with its loop modes, keep every dependence?

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::base::diag::Result;
use crate::deps::{Accumulator, Dependence, Pairs, accumulators, only_leaf};
use crate::model::{Leaf, Mode, Schedule, Scop};
use crate::poly::{Affine, Atom, Compare, Cond, Rounding};
use crate::script::FastMath;
use crate::storage::Web;

/// The region with some scalars expanded, and the dependences that remain.
pub struct Expansion {
    pub scop: Rc<Scop>,
    pub dependences: Rc<[Dependence]>,
    pub(super) webs: Vec<Web>,
    pub(super) kept: Memo,
}

impl Expansion {
    /// The array of the input that `array` holds values of.
    pub(super) fn input_array(&self, array: usize) -> usize {
        self.webs.iter().find(|web| web.array == array).map_or(array, |web| web.scalar)
    }
}

/// Why a pair of instances may run in the wrong order. Loops are given by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// This loop runs the sink in an earlier iteration.
    Reversed(usize),
    /// The sink's statement comes first in the text.
    Position,
    Parallel(usize),
    /// They can be in one group of this vector or jammed loop.
    Lockstep(usize),
}

/// Pairs of a dependence that a schedule breaks.
#[derive(Clone)]
pub struct Breach {
    pub dependence: Dependence,
    pub leaves: (usize, usize),
    pub pairs: Pairs,
    pub cause: Cause,
}

/// Follows the pairs between two leaves through the loops that they share.
pub struct Walk<'a> {
    pub leaves: (&'a Leaf, &'a Leaf),
    /// How the source's leaf stands to the sink's in the text.
    pub position: Ordering,
    /// The distance between neighbouring iterations, by loop id.
    pub steps: &'a HashMap<usize, i64>,
    /// Vector loops in which this dependence is a reduction, and so may be reordered.
    pub relaxed: &'a [usize],
    /// Within one vector statement the source's access is made no later than the sink's.
    pub in_lane_order: bool,
}

/// What is known of pairs that lockstep loops further out have left undecided.
#[derive(Clone, Copy, Default)]
struct Pending {
    /// The innermost such loop.
    group: Option<usize>,
    /// One of them is jammed, so its copies of a statement keep the pair in order.
    jammed: bool,
}

impl Walk<'_> {
    /// The first pairs that break. Lockstep loops that carry a pair are added to `carrying`.
    pub fn broken(&self, pairs: &Pairs, carrying: &mut BTreeSet<usize>) -> Result<Option<(Pairs, Cause)>> {
        // Reasoning about tiles by the loops that they cut avoids integer division, which is slow.
        let tiled = self.leaves.0.loops.iter().any(|l| tile_of(&l.value).is_some());
        if tiled && self.descend(pairs.clone(), 0, Pending::default(), true, carrying)?.is_none() {
            return Ok(None);
        }
        self.descend(pairs.clone(), 0, Pending::default(), false, carrying)
    }

    /// With `coarse`, pairs that a tile loop may have ordered are followed further as well.
    fn descend(
        &self,
        pairs: Pairs,
        depth: usize,
        pending: Pending,
        coarse: bool,
        carrying: &mut BTreeSet<usize>,
    ) -> Result<Option<(Pairs, Cause)>> {
        let (a, b) = self.leaves;
        if depth == a.shared_depth(b) {
            let kept = match self.position {
                Ordering::Equal => pending.group.is_some() && (pending.jammed || self.in_lane_order),
                position => position == Ordering::Less,
            };
            return Ok((!kept).then(|| (pairs, pending.group.map_or(Cause::Position, Cause::Lockstep))));
        }
        let level = &a.loops[depth];
        if coarse
            && matches!(level.mode, Mode::Serial | Mode::Unroll(_))
            && let (Some((source, size)), Some((sink, other))) = (tile_of(&level.value), tile_of(&b.loops[depth].value))
            && size == other
            && pairs.such_that(&pairs.difference(&source, &sink).compare(Compare::Lt, 0))?.is_none()
        {
            return self.descend(pairs, depth + 1, pending, coarse, carrying);
        }
        if let Some(backward) = pairs.at_distance(self.leaves, depth, Compare::Lt)? {
            return Ok(Some((backward, pending.group.map_or(Cause::Reversed(level.id), Cause::Lockstep))));
        }
        let forward = match level.mode {
            Mode::Serial | Mode::Unroll(_) => None,
            _ => pairs.at_distance(self.leaves, depth, Compare::Gt)?,
        };
        match (forward, level.mode) {
            (Some(forward), Mode::Parallel) => return Ok(Some((forward, Cause::Parallel(level.id)))),
            (Some(forward), Mode::Vector(count) | Mode::Jam(count)) if !self.relaxed.contains(&level.id) => {
                carrying.insert(level.id);
                let reach = i64::from(count - 1).saturating_mul(self.steps.get(&level.id).copied().unwrap_or(1));
                let near: Cond = forward.difference(&level.value, &b.loops[depth].value).compare(Compare::Le, reach);
                let pending =
                    Pending { group: Some(level.id), jammed: pending.jammed || level.mode == Mode::Jam(count) };
                if let Some(near) = forward.such_that(&near)?
                    && let Some(found) = self.descend(near, depth + 1, pending, coarse, carrying)?
                {
                    return Ok(Some(found));
                }
            }
            _ => {}
        }
        match pairs.at_distance(self.leaves, depth, Compare::Eq)? {
            Some(tied) => self.descend(tied, depth + 1, pending, coarse, carrying),
            None => Ok(None),
        }
    }
}

/// For a tile loop's value: an expression that it never falls with, and its signed size.
pub fn tile_of(value: &Affine) -> Option<(Affine, i64)> {
    match value.terms() {
        [(Atom::Div(inner, size, Rounding::Floor), sign @ (1 | -1))] if value.constant() == 0 => {
            Some((inner.clone() * *sign, size * sign))
        }
        _ => None,
    }
}

#[derive(Default)]
pub struct Checked {
    /// At most one for each dependence.
    pub breaches: Vec<Breach>,
    /// Vector and jammed loops that may carry a dependence, which generated code must be checked for.
    pub carrying: BTreeSet<usize>,
    /// The reductions of each vector loop that may be reordered.
    pub accumulators: HashMap<usize, Vec<Accumulator>>,
}

/// All that the walk over one dependence between two unsplit statements depends on.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    class: usize,
    position: Ordering,
    in_lane_order: bool,
    /// For each shared loop: its two values, its mode and step, and whether it is relaxed.
    loops: Vec<(Affine, Affine, Mode, Option<i64>, bool)>,
}

/// The walks that found nothing broken, each with the depths of its carrying loops. A step changes
/// one nest, so most of its questions have been answered before.
#[derive(Default)]
pub struct Memo(RefCell<HashMap<Question, Vec<usize>>>);

const MEMO_ENTRIES: usize = 4096;

impl Memo {
    fn broken(
        &self,
        class: usize,
        walk: &Walk,
        pairs: &Pairs,
        carrying: &mut BTreeSet<usize>,
    ) -> Result<Option<(Pairs, Cause)>> {
        let (a, b) = walk.leaves;
        let shared = a.loops.iter().zip(&b.loops).take(a.shared_depth(b));
        let loops = shared.map(|(a, b)| {
            (a.value.clone(), b.value.clone(), a.mode, walk.steps.get(&a.id).copied(), walk.relaxed.contains(&a.id))
        });
        let question =
            Question { class, position: walk.position, in_lane_order: walk.in_lane_order, loops: loops.collect() };
        if let Some(depths) = self.0.borrow().get(&question) {
            carrying.extend(depths.iter().map(|&depth| a.loops[depth].id));
            return Ok(None);
        }
        let mut found = BTreeSet::new();
        let broken = walk.broken(pairs, &mut found)?;
        let mut known = self.0.borrow_mut();
        if known.len() >= MEMO_ENTRIES {
            known.clear();
        }
        if broken.is_none() {
            known.insert(question, (0..a.loops.len()).filter(|&depth| found.contains(&a.loops[depth].id)).collect());
        }
        carrying.extend(found);
        Ok(broken)
    }
}

pub fn check(basis: &Expansion, schedule: &Schedule, fastmath: FastMath) -> Result<Checked> {
    let scop = &basis.scop;
    let is_whole = |leaf: &Leaf| only_leaf(&schedule.leaves, leaf.statement).is_some();
    let mut checked = Checked::default();
    let mut steps = HashMap::new();
    for (id, site) in schedule.sites().iter().enumerate() {
        let mode = schedule.at(site).mode;
        if mode.is_lockstep() {
            steps.insert(id, schedule.step(site)?);
        }
        if matches!(mode, Mode::Vector(_)) {
            let mut found = accumulators(scop, schedule, site)?;
            found.retain(|accumulator| accumulator.allowed(scop, fastmath));
            checked.accumulators.insert(id, found);
        }
    }
    let mut known = HashMap::new();
    for dependence in basis.dependences.iter() {
        let covers = |all: &Vec<Accumulator>| all.iter().any(|accumulator| accumulator.covers(dependence));
        let mut relaxed: Vec<usize> =
            checked.accumulators.iter().filter(|(_, all)| covers(all)).map(|(id, _)| *id).collect();
        relaxed.sort_unstable();
        let in_lane_order = steps.is_empty() || dependence.source.access <= dependence.sink.access;
        let key = (dependence.key(&schedule.leaves), relaxed.clone(), in_lane_order);
        if !known.contains_key(&key) {
            let mut found = None;
            for (a, b, pairs) in dependence.between(&schedule.leaves)? {
                let leaves = (&schedule.leaves[a], &schedule.leaves[b]);
                if found.is_none() && !as_in_original(scop, leaves, a.cmp(&b)) {
                    let walk = Walk { leaves, position: a.cmp(&b), steps: &steps, relaxed: &relaxed, in_lane_order };
                    let broken = match is_whole(leaves.0) && is_whole(leaves.1) {
                        true => basis.kept.broken(dependence.class, &walk, &pairs, &mut checked.carrying)?,
                        false => walk.broken(&pairs, &mut checked.carrying)?,
                    };
                    found = broken.map(|broken| ((a, b), broken));
                }
            }
            known.insert(key.clone(), found);
        }
        if let Some((leaves, (pairs, cause))) = known[&key].clone() {
            // The answer may have come from another pair of statements that stands the same way.
            let own = |statement: usize| only_leaf(&schedule.leaves, statement);
            let leaves = own(dependence.source.statement).zip(own(dependence.sink.statement)).unwrap_or(leaves);
            checked.breaches.push(Breach { dependence: dependence.clone(), leaves, pairs, cause });
        }
    }
    Ok(checked)
}

/// Whether two leaves stand to each other as their statements did in the original order.
pub fn as_in_original(scop: &Scop, (a, b): (&Leaf, &Leaf), position: Ordering) -> bool {
    let only = |statement: usize| only_leaf(&scop.original.leaves, statement).map(|at| (at, &scop.original.leaves[at]));
    let (Some((at_a, old_a)), Some((at_b, old_b))) = (only(a.statement), only(b.statement)) else { return false };
    let shared = a.shared_depth(b);
    let unchanged = |depth: usize| {
        matches!(a.loops[depth].mode, Mode::Serial | Mode::Unroll(_))
            && a.loops[depth].value == old_a.loops[depth].value
            && b.loops[depth].value == old_b.loops[depth].value
    };
    position == at_a.cmp(&at_b) && shared == old_a.shared_depth(old_b) && (0..shared).all(unchanged)
}
