//! `diamond`: tiles whose sides lean both ways, so that no tile needs another of its row.

use super::Step;
use super::repair::longest_paths;
use super::select::{Link, Nest};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::model::Loop;
use crate::poly::{Affine, Rounding};
use crate::script::LoopRef;

/// The most points that a dependence may reach in one step of time.
const WIDEST_REACH: i64 = 32;

/// A family of tile borders: `slope * time + sign * space`, plus an offset for each leaf.
struct Side {
    /// The named loop of space.
    which: usize,
    sign: i64,
    least_slope: i64,
}

impl Step {
    pub(super) fn diamond(&mut self, targets: &[LoopRef], size: i64) -> Result<()> {
        let (nests, before) = (self.nests(&targets.iter().collect::<Vec<_>>())?, self.plan.schedule.clone());
        let mut ids = before.unused_id()..;
        let mut added = Vec::new();
        for nest in &nests {
            if before.at(&nest.root).name != targets[0].name {
                bail!(
                    "the time loop comes first, and `{}` is inside `{}`",
                    targets[0].name,
                    before.at(&nest.root).name
                );
            }
            let links = self.links(&nest.root)?;
            let tiles = |side: Side| {
                let borders = self.borders(nest, &links, &side, targets)?;
                Ok(borders.into_iter().map(|border| border.divided(size, Rounding::Floor)).collect::<Vec<_>>())
            };
            let rising = tiles(Side { which: 1, sign: 1, least_slope: 1 })?;
            let falling = tiles(Side { which: 1, sign: -1, least_slope: 1 })?;
            let rows = rising.iter().zip(falling).map(|(rising, falling)| falling + rising.clone()).collect();
            let further = (2..targets.len()).map(|which| tiles(Side { which, sign: 1, least_slope: 0 }));
            added.push([Ok(rows), Ok(rising)].into_iter().chain(further).collect::<Result<Vec<_>>>()?);
        }
        for (nest, levels) in nests.iter().zip(added) {
            for ((at, values), id) in levels.into_iter().enumerate().zip(&mut ids) {
                let name = self.fresh_name(&format!("{}_t", targets[at].name), nest.root.leaves.clone());
                for (leaf, value) in nest.root.leaves.clone().zip(values) {
                    self.schedule().leaves[leaf].loops.insert(nest.root.depth + at, Loop::new(id, &name, value));
                }
            }
        }
        let root = &nests[0].root;
        let [row, tile] = [0, 1].map(|at| &self.plan.schedule.leaves[root.leaves.start].loops[root.depth + at].name);
        self.notes.push(format!("{row} counts rows of tiles, and {tile}, along a row, can be parallelized"));
        self.note_applied(nests.iter().map(|nest| &nest.root));
        Ok(())
    }

    /// For each leaf of the nest, the value that is cut into tiles: the least steep that no dependence falls along.
    fn borders(&self, nest: &Nest, links: &[Link], side: &Side, targets: &[LoopRef]) -> Result<Vec<Affine>> {
        let leaves = &self.plan.schedule.leaves;
        // A statement outside the loop of space, such as a boundary condition, stands at its origin.
        let value = |leaf: usize, which| nest.depth(leaf, which).map(|at| leaves[leaf].loops[at].value.clone());
        let mut obstacle = None;
        'slopes: for slope in side.least_slope..=WIDEST_REACH {
            let border = |leaf| {
                value(leaf, 0).unwrap_or_default() * slope + value(leaf, side.which).unwrap_or_default() * side.sign
            };
            let mut least = Vec::new();
            for Link { source, sink, pairs, name } in links {
                match pairs.range(&pairs.difference(&border(*source), &border(*sink)))?.0 {
                    Some(distance) if distance >= 0 || source != sink => least.push((*source, *sink, distance)),
                    _ => {
                        obstacle = Some(name);
                        continue 'slopes;
                    }
                }
            }
            match longest_paths(&least) {
                Some(offsets) => {
                    let shifted = |leaf| border(leaf) + offsets.get(&leaf).copied().unwrap_or(0);
                    return Ok(nest.root.leaves.clone().map(shifted).collect());
                }
                None => obstacle = None,
            }
        }
        let cause = obstacle.map_or("a cycle of dependences", String::as_str);
        let (time, space) = (&targets[0].name, &targets[side.which].name);
        Err(Diagnostic::new(format!("tiles along {space} cannot start together: {cause} joins them"))
            .note(format!("in one step of {time}, a value may travel at most {WIDEST_REACH} points along {space}"))
            .note("where a sweep reads its own results, skew and tile, and then use `wavefront` on the tile loops"))
    }
}
