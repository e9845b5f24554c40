//! `wavefront`: Lamport's hyperplane method.

use super::Step;
use super::matrix::{multiplied, permuted};
use super::select::Nest;
use crate::base::diag::{Diagnostic, Result};
use crate::poly::{Affine, Compare, Cond, Dim, Set, Var};
use crate::script::LoopRef;

/// The largest factor of a loop in the front.
const STEEPEST: i64 = 64;

/// Distance vectors on the named loops, and how far the front must at least advance along each.
struct Demand {
    distances: Set,
    advance: i64,
    dependence: String,
}

fn weighted(factors: &[i64]) -> Affine {
    factors.iter().enumerate().fold(Affine::from(0), |sum, (at, &by)| sum + Affine::from(Var::Iter(at)) * by)
}

impl Step {
    pub(super) fn wavefront(&mut self, targets: &[LoopRef]) -> Result<()> {
        let (targets, before) = (targets.iter().collect::<Vec<_>>(), self.plan.schedule.clone());
        self.nests(&targets)?.iter().for_each(|nest| self.replace_loops(nest, permuted));
        self.plan.schedule = self.plan.schedule.clone().renumbered();
        let nests = self.nests(&targets)?;
        for nest in &nests {
            let rows = completed(self.front(nest, targets.len())?);
            self.replace_loops(nest, |loops, depths| multiplied(loops, depths, &rows));
        }
        self.note_values(&nests[0], &before);
        self.note_replaced(&nests, &before);
        let inner: Vec<&str> = targets[1..].iter().map(|target| target.name.as_str()).collect();
        self.notes.push(format!("{} can now be parallelized", inner.join(" or ")));
        Ok(())
    }

    fn demands(&self, nest: &Nest, count: usize) -> Result<Vec<Demand>> {
        let (leaves, mut demands) = (&self.plan.schedule.leaves, Vec::new());
        for link in self.links(&nest.root)? {
            let (a, b) = (&leaves[link.source], &leaves[link.sink]);
            let distance = |which: usize| {
                let (from, to) = (nest.depth(link.source, which)?, nest.depth(link.sink, which)?);
                Some(link.pairs.difference(&a.loops[from].value, &b.loops[to].value))
            };
            let Some(vector) = (0..count).map(distance).collect::<Option<Vec<_>>>() else { continue };
            let distances = link.pairs.set.map_to(&vector).range();
            let distances = distances.project_out(Dim::Param, 0, distances.dim(Dim::Param)?).coalesce();
            // Within one front, only the order of the text can keep a pair in order.
            let matters =
                |&which: &usize| link.source > link.sink || nest.depth(link.source, which) < Some(a.shared_depth(b));
            let apart = (0..count).filter(matters).map(|at| Affine::from(Var::Iter(at)).compare(Compare::Ne, 0));
            let apart = distances.such_that(&Cond::any(apart));
            demands.push(Demand { distances: apart, advance: 1, dependence: link.name.clone() });
            demands.push(Demand { distances, advance: 0, dependence: link.name });
        }
        Ok(demands)
    }

    /// The factors with the least sum that meet every demand. Each guess that fails adds a distance that it fails on.
    fn front(&self, nest: &Nest, count: usize) -> Result<Vec<i64>> {
        let demands = self.demands(nest, count)?;
        let within = |set: Set, at| {
            set.lower_bound_val(Dim::Out, at, i64::from(at == 0)).upper_bound_val(Dim::Out, at, STEEPEST)
        };
        let mut possible = (0..count).fold(Set::of_params::<&str>(&[]).grid(count), within);
        let ranking: Vec<Affine> =
            std::iter::once(weighted(&vec![1; count])).chain((0..count).map(|at| Var::Iter(at).into())).collect();
        let mut obstacle = "";
        'guess: while let Some(ranked) = possible.map_to(&ranking).range().lexmin().sample()? {
            for Demand { distances, advance, dependence } in &demands {
                let short = distances.such_that(&weighted(&ranked[1..]).compare(Compare::Lt, *advance));
                if let Some(distance) = short.sample()? {
                    possible = possible.such_that(&weighted(&distance).compare(Compare::Ge, *advance));
                    obstacle = dependence;
                    continue 'guess;
                }
            }
            return Ok(ranked[1..].to_vec());
        }
        Err(Diagnostic::new(format!(
            "no skew by up to {STEEPEST} makes the first loop carry {obstacle} and the others"
        ))
        .note("`scopex study dependences` lists the distances; a wavefront needs them to be bounded from below"))
    }
}

/// A matrix whose first row is `front`. If some factor is 1, it is unimodular: a product of skews.
fn completed(front: Vec<i64>) -> Vec<Vec<i64>> {
    let unit = |row: usize| (0..front.len()).map(|column| i64::from(column == row)).collect();
    let mut rows: Vec<Vec<i64>> = (0..front.len()).map(unit).collect();
    if let Some(inner) = (1..front.len()).find(|&at| front[at] == 1) {
        rows[inner][0] = front[0] - 1;
    }
    rows[0] = front;
    rows
}
