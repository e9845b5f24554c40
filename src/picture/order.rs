//! The order of execution: which of two instances runs first, and which instance runs next.

use std::cmp::Ordering;
use std::ops::Range;

use super::lanes::{Group, groups};
use super::scene::{Point, Scene};
use super::shape::{Domain, fixed};
use crate::base::diag::Result;
use crate::model::{Loop, Mode, Schedule};
use crate::poly::Dim;
use crate::view::picture::Instance;

/// When an instance runs.
#[derive(Clone, Debug)]
pub struct Time {
    pub leaf: usize,
    /// The value of each loop around the leaf; for a loop that runs in groups, that of the group's first.
    pub values: Vec<i64>,
}

impl Time {
    pub fn compare(&self, other: &Time, schedule: &Schedule) -> Ordering {
        self.compare_by(other, schedule, |_| true)
    }

    /// The two differ at most in the iterations of parallel loops.
    pub fn is_alongside(&self, other: &Time, schedule: &Schedule) -> bool {
        self.compare_by(other, schedule, |level| level.mode != Mode::Parallel).is_eq()
    }

    fn compare_by(&self, other: &Time, schedule: &Schedule, counts: impl Fn(&Loop) -> bool) -> Ordering {
        let leaf = &schedule.leaves[self.leaf];
        let shared = (0..leaf.shared_depth(&schedule.leaves[other.leaf])).filter(|&depth| counts(&leaf.loops[depth]));
        let mut orders = shared.map(|depth| self.values[depth].cmp(&other.values[depth]));
        orders.find(|order| order.is_ne()).unwrap_or(self.leaf.cmp(&other.leaf))
    }
}

impl Scene<'_> {
    /// When the instance runs in the original order.
    pub fn source_time(&self, instance: &Instance) -> Option<Time> {
        let leaves = &self.scop.original.leaves;
        let mut parts: Vec<usize> =
            (0..leaves.len()).filter(|&leaf| leaves[leaf].statement == instance.statement).collect();
        if parts.len() > 1 {
            let holds = |leaf: &usize| {
                Domain::new(&leaves[*leaf].domain).is_ok_and(|domain| domain.contains(&instance.iterators, &self.sizes))
            };
            parts.retain(holds);
        }
        let leaf = *parts.first()?;
        let values = leaves[leaf].loops.iter().map(|level| self.value(&level.value, &instance.iterators));
        Some(Time { leaf, values: values.collect() })
    }

    /// The time at which the point would run if no loop ran in groups.
    pub fn serial_time(&self, point: &Point) -> Time {
        let values = self.loops(point.leaf).iter().map(|level| self.value(&level.value, &point.iterators));
        Time { leaf: point.leaf, values: values.collect() }
    }

    pub fn time(&self, point: &Point, groups: &[Group]) -> Time {
        let mut time = self.serial_time(point);
        groups.iter().for_each(|group| time.values[group.depth] = group.first);
        time
    }

    /// The instance that runs first, or last.
    pub fn end(&self, first: bool) -> Result<Option<Point>> {
        self.end_among(0..self.schedule.leaves.len(), &[], None, first)
    }

    /// The instance that runs next, or with `forward` false just before. A whole vector is one step,
    /// and so is all that happens below the first `levels` loops.
    pub fn step(&self, from: &Point, levels: usize, forward: bool) -> Result<Option<Point>> {
        let (values, groups) = (self.serial_time(from).values, groups(self, from));
        let leaves = &self.schedule.leaves;
        let sharing = |depth: usize| {
            let shares = |leaf: &usize| leaves[*leaf].shared_depth(&leaves[from.leaf]) >= depth;
            let start = (0..from.leaf).rev().take_while(shares).last().unwrap_or(from.leaf);
            start..(from.leaf..leaves.len()).take_while(shares).last().unwrap_or(from.leaf) + 1
        };
        let mut inner = if levels < values.len() { sharing(levels) } else { from.leaf..from.leaf + 1 };
        for depth in (0..=values.len().min(levels)).rev() {
            let outer = sharing(depth);
            let beside = if forward { inner.end..outer.end } else { outer.start..inner.start };
            if let Some(found) = self.end_among(beside, &values[..depth], None, forward)? {
                return Ok(Some(found));
            }
            let Some(level) = depth.checked_sub(1) else { break };
            let group = groups.iter().find(|group| group.depth == level);
            let (first, last) = group.map_or((values[level], values[level]), |group| (group.first, group.last));
            let bound = if forward { last + 1 } else { first - 1 };
            if let Some(found) = self.end_among(outer.clone(), &values[..level], Some(bound), forward)? {
                return Ok(Some(found));
            }
            inner = outer;
        }
        Ok(None)
    }

    /// The first or last instance of `leaves` in one iteration of their outer loops, from `bound` on in the next loop.
    fn end_among(&self, leaves: Range<usize>, outer: &[i64], bound: Option<i64>, first: bool) -> Result<Option<Point>> {
        let mut nodes = self.schedule.subtree(outer.len(), leaves);
        if !first {
            nodes.reverse();
        }
        for node in &nodes {
            let mut ends = Vec::new();
            for leaf in node.leaves() {
                let values = self.loops(leaf).iter().map(|level| level.value.clone()).collect();
                let shape = self.domain(leaf)?.shape(values, &self.sizes)?;
                let set = fixed(&shape.points, outer.iter().copied().enumerate());
                let set = match bound {
                    Some(bound) if first => set.lower_bound_val(Dim::Out, outer.len(), bound),
                    Some(bound) => set.upper_bound_val(Dim::Out, outer.len(), bound),
                    None => set,
                };
                ends.extend(shape.end_of(&set, first)?.map(|iterators| Point { leaf, iterators }));
            }
            ends.sort_by(|a, b| self.serial_time(a).compare(&self.serial_time(b), self.schedule));
            if let Some(end) = if first { ends.into_iter().next() } else { ends.pop() } {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }
}
