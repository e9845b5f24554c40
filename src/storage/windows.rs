//! `contract`: keeps only the part of an array that is live, in the order of a legal schedule.
//!
//! Time is counted in whole iterations of the serial loops that all users share, so nothing inside those matters.

use super::flows::{Flow, Flows};
use crate::base::diag::Result;
use crate::model::{AccessKind, Leaf, Mode, Schedule, Scop};
use crate::poly::Map;

/// A dimension that needs more places than this is not folded: such a bound comes from a type's range.
const LARGEST_FOLD: i64 = 1 << 12;

/// The storage for the values that some leaves pass to each other.
pub struct Window {
    pub array: usize,
    pub leaves: Vec<usize>,
    /// No value outlives an iteration of this many outer loops.
    pub depth: usize,
    /// For each dimension, a number of places after which its subscripts may wrap around.
    pub folds: Vec<Option<i64>>,
}

pub fn windows(scop: &Scop, schedule: &Schedule, array: usize) -> Result<Vec<Window>> {
    let flows = Flows::of(scop, array)?;
    let window = |web: &Vec<usize>| {
        let leaves = (0..schedule.leaves.len()).filter(|&at| web.contains(&schedule.leaves[at].statement)).collect();
        Users { scop, schedule, array, leaves, flows: flows.among(web).collect() }.window()
    };
    flows.webs().iter().map(window).collect()
}

struct Users<'a> {
    scop: &'a Scop,
    schedule: &'a Schedule,
    array: usize,
    leaves: Vec<usize>,
    flows: Vec<&'a Flow>,
}

impl Users<'_> {
    fn leaves(&self) -> impl Iterator<Item = &Leaf> {
        self.leaves.iter().map(|&at| &self.schedule.leaves[at])
    }

    /// From a statement's instances to the iterations of their `depth` outer loops.
    fn time(&self, statement: usize, depth: usize) -> Map {
        let none = self.scop.statements[statement].domain.cross(&self.scop.context.grid(depth)).none();
        let own = self.leaves().filter(|leaf| leaf.statement == statement);
        own.fold(none, |all, leaf| all.union(&leaf.time_to(depth))).intersect_params(&self.scop.context)
    }

    fn window(self) -> Result<Window> {
        let first = &self.schedule.leaves[self.leaves[0]];
        let shared = self.leaves().map(|leaf| first.shared_depth(leaf)).min().unwrap_or(0);
        let until = |from: usize, end: usize, stops: fn(Mode) -> bool| {
            (from..end).find(|&at| stops(first.loops[at].mode)).unwrap_or(end)
        };
        let serial = until(0, shared, Mode::is_lockstep);
        let mut depth = serial;
        for flow in &self.flows {
            let [written, read] = [flow.writer, flow.read.statement].map(|end| self.time(end, depth));
            let distances = flow.pairs.apply_domain(&written).apply_range(&read).deltas();
            for at in (0..depth).rev() {
                if !distances.is_empty()?
                    && (distances.dim_min_val(at)?, distances.dim_max_val(at)?) != (Some(0), Some(0))
                {
                    depth = at;
                }
            }
        }
        let finest = until(depth, serial, |mode| mode == Mode::Parallel);
        let rank = self.scop.arrays[self.array].dims.len();
        let folds = if finest > depth { self.folds(finest)? } else { vec![None; rank] };
        Ok(Window { array: self.array, leaves: self.leaves, depth, folds })
    }

    /// Lefebvre and Feautrier's successive moduli, for the elements that are live in one iteration of `depth` loops.
    fn folds(&self, depth: usize) -> Result<Vec<Option<i64>>> {
        let (scop, rank) = (self.scop, self.scop.arrays[self.array].dims.len());
        let same = scop.context.grid(depth).identity();
        let onward = same.lex_lt_map(&same).union(&same);
        let none = scop.context.grid(depth).cross(&scop.context.grid(rank)).none();
        let (mut live, mut written) = (none.clone(), none);
        for flow in &self.flows {
            let since = flow.pairs.reverse().apply_range(&self.time(flow.writer, depth)).apply_range(&onward);
            let until = self.time(flow.read.statement, depth).apply_range(&onward.reverse());
            live = live.union(&since.intersect(&until).reverse().apply_range(&flow.read.of(scop).relation)).coalesce();
        }
        for leaf in self.leaves() {
            let accesses = scop.statements[leaf.statement].accesses.iter();
            for write in accesses.filter(|access| access.array == self.array && access.kind == AccessKind::Write) {
                written = written.union(&leaf.time_to(depth).reverse().apply_range(&write.relation));
            }
        }
        let mut conflicts = live.reverse().apply_range(&written).deltas();
        // Wrapping around inside a loop that walks along the rows would cost more than it saves.
        let walks_rows = self.leaves().any(|leaf| leaf.loops.len() > depth);
        let mut folds = Vec::new();
        for at in 0..rank {
            let reach = conflicts.dim_min_val(at)?.zip(conflicts.dim_max_val(at)?);
            let places = reach.map(|(least, greatest)| greatest.max(least.saturating_neg()).saturating_add(1));
            let largest = if walks_rows && at + 1 == rank { 1 } else { LARGEST_FOLD };
            folds.push(places.filter(|&places| places <= largest));
            conflicts = conflicts.fix_val(crate::poly::Dim::Out, at, 0);
        }
        Ok(folds)
    }
}
