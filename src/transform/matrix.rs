//! `permute` and `matrix`

use std::collections::HashMap;

use super::Step;
use super::select::Nest;
use crate::base::diag::Result;
use crate::model::{Loop, Schedule};
use crate::poly::Affine;
use crate::script::LoopRef;

/// `loops` in the places that they hold, outermost first.
pub(super) fn permuted(loops: &[Loop], depths: &[usize]) -> Vec<Loop> {
    let (mut places, mut after) = (depths.to_vec(), loops.to_vec());
    places.sort_unstable();
    places.into_iter().zip(depths).for_each(|(place, &from)| after[place] = loops[from].clone());
    after
}

/// The matrix acts on the loops' values, as it does on distance vectors: a loop that counts down enters negated.
pub(super) fn multiplied(loops: &[Loop], depths: &[usize], rows: &[Vec<i64>]) -> Vec<Loop> {
    let mut after = loops.to_vec();
    for (row, &depth) in rows.iter().zip(depths) {
        let terms = depths.iter().zip(row).filter(|(_, factor)| **factor != 0).map(|(&at, &by)| (&loops[at], by));
        after[depth].value = terms.clone().fold(Affine::from(0), |sum, (level, by)| sum + level.value.clone() * by);
        after[depth].descending = terms.into_iter().all(|(level, factor)| level.descending != (factor < 0));
    }
    after
}

impl Step {
    pub(super) fn permute(&mut self, targets: &[LoopRef]) -> Result<()> {
        let (nests, before) = (self.nests(&targets.iter().collect::<Vec<_>>())?, self.plan.schedule.clone());
        nests.iter().for_each(|nest| self.replace_loops(nest, permuted));
        self.note_replaced(&nests, &before);
        Ok(())
    }

    pub(super) fn matrix(&mut self, targets: &[LoopRef], rows: &[Vec<i64>]) -> Result<()> {
        let (nests, before) = (self.nests(&targets.iter().collect::<Vec<_>>())?, self.plan.schedule.clone());
        nests.iter().for_each(|nest| self.replace_loops(nest, |loops, depths| multiplied(loops, depths, rows)));
        self.note_values(&nests[0], &before);
        self.note_replaced(&nests, &before);
        Ok(())
    }

    /// Gives new loops to the leaves that have all the named ones. They go on sharing what they shared, and the
    /// other leaves are split off from the first loop that changes.
    pub(super) fn replace_loops(&mut self, nest: &Nest, change: impl Fn(&[Loop], &[usize]) -> Vec<Loop>) {
        let (unused, mut ids) = (self.plan.schedule.unused_id(), HashMap::new());
        for (leaf, depths) in nest.with_all() {
            let loops = &mut self.schedule().leaves[leaf].loops;
            for (new, old) in change(loops, &depths).into_iter().zip(loops).filter(|(new, old)| new != *old) {
                let next = unused + ids.len();
                *old = Loop { id: *ids.entry((old.id, new.name.clone())).or_insert(next), ..new };
            }
        }
    }

    pub(super) fn note_replaced(&mut self, nests: &[Nest], before: &Schedule) {
        self.note_distributed(before);
        let changed = |nest: &Nest| self.statements(nest.with_all().map(|(leaf, _)| leaf));
        self.notes.insert(0, format!("applied to {}", nests.iter().map(changed).collect::<Vec<_>>().join(" and to ")));
    }

    /// Says what the loops that changed count now, for the first leaf that has them all.
    pub(super) fn note_values(&mut self, nest: &Nest, before: &Schedule) {
        let Some((at, _)) = nest.with_all().next() else { return };
        let (old, new) = (&before.leaves[at], &self.plan.schedule.leaves[at]);
        let is_new = |level: &&Loop| old.depth_of(&level.name).is_none_or(|at| old.loops[at].value != level.value);
        let value = |level: &Loop| self.plan.scop().show(new.statement, &level.counter());
        let counts: Vec<String> =
            new.loops.iter().filter(is_new).map(|level| format!("{} counts {}", level.name, value(level))).collect();
        self.notes.extend((!counts.is_empty()).then(|| counts.join(", ")));
    }
}
