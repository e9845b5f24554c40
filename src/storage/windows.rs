//! `contract`: keeps only the part of an array that is live, in the order of a legal schedule.
//!
//! Time is counted in whole iterations of the serial loops that all users share, so nothing inside those matters.

use super::buffers::Program;
use super::flows::{Flow, Flows};
use super::layout::{Axis, buffer_axes};
use crate::base::diag::Result;
use crate::model::{AccessKind, Array, Leaf, Mode, Schedule, Scop, Subscript};
use crate::poly::{Affine, Map, Var};

/// A dimension that needs more places than this is not folded: such a bound comes from a type's range.
const LARGEST_FOLD: i64 = 1 << 12;

/// The storage for the values that some leaves pass to each other.
pub struct Window {
    array: usize,
    leaves: Vec<usize>,
    /// No value outlives an iteration of this many outer loops.
    depth: usize,
    /// For each dimension, a number of places after which its subscripts may wrap around.
    folds: Vec<Option<i64>>,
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
        let serial = until(0, shared, |mode| matches!(mode, Mode::Vector(_) | Mode::Jam(_)));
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

impl Program {
    /// With `is_kept`, every store also goes to the array itself.
    pub(super) fn contract(&mut self, window: &Window, is_kept: bool) -> Result<()> {
        let Window { array, depth, .. } = *window;
        window.leaves.iter().for_each(|&leaf| self.own_statement(leaf));
        let group: Vec<_> = window.leaves.iter().flat_map(|&leaf| self.accesses_to(array, leaf..leaf + 1)).collect();
        let rank = window.folds.len();
        // Outer loops, then the element.
        let point = |program: &Program, at: (usize, usize)| -> Vec<Affine> {
            let leaf = &program.schedule.leaves[at.0];
            let in_loops = |subscript: Affine| {
                let is_fixed = |rest: &Affine| !rest.uses(&|var| matches!(var, Var::Iter(_)));
                let mut rests = program.timed[&leaf.statement]
                    .iter()
                    .map(|value| subscript.clone() - value.clone())
                    .zip(&leaf.loops);
                let found = rests.find(|(rest, _)| !subscript.is_linear() && is_fixed(rest));
                found.map_or(subscript.clone(), |(rest, level)| rest + level.value.clone())
            };
            let subscripts = program.access(at).affine_subscripts().unwrap_or_default().into_iter().map(in_loops);
            leaf.loops[..depth].iter().map(|level| level.value.clone()).chain(subscripts).collect()
        };
        let mut points = self.scop.context.grid(depth + rank).none();
        for &at in &group {
            points = points.union(&self.access(at).relation.domain().map_to(&point(self, at)).range());
        }
        if points.is_empty()? {
            return Ok(());
        }
        let axes = buffer_axes(&points.coalesce(), depth..depth + rank)?;
        let folded = |(axis, fold): (Axis, &Option<i64>)| match *fold {
            Some(places) if axis.extent.as_constant().is_none_or(|extent| places < extent) => Axis::folded(places),
            _ => axis,
        };
        let axes = axes.into_iter().zip(&window.folds).map(folded).zip(depth..);
        let axes: Vec<(Axis, usize)> = axes.filter(|(axis, _)| axis.extent.as_constant() != Some(1)).collect();
        let own = &self.scop.arrays[array];
        let dims = axes.iter().map(|(axis, _)| Some(axis.extent.clone())).collect();
        let buffer = Array::temporary(self.scop.fresh_name(&format!("{}_live", own.name)), own.element, dims);
        let buffer = self.add_buffer(buffer, array, &self.schedule.leaves[window.leaves[0]].loops[..depth].to_vec());
        for at in group {
            let (point, statement) = (point(self, at), self.schedule.leaves[at.0].statement);
            let access = &mut self.scop.statements[statement].accesses[at.1];
            let direct = access.clone();
            access.redirect(
                buffer,
                axes.iter().map(|(axis, at)| Subscript::Affine(axis.subscript(&point, *at))).collect(),
            );
            if is_kept && direct.kind == AccessKind::Write {
                self.write_through((statement, at.1), direct);
            }
        }
        Ok(())
    }
}
