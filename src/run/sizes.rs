//! The parameter values at which to verify: those where loop bounds tend to go wrong.

use std::collections::BTreeSet;

use super::work;
use crate::base::diag::{Result, bail};
use crate::codegen::{Ast, NodeKind};
use crate::model::{Schedule, Scop};
use crate::poly::{Affine, Atom, Dim, Set, budget};

/// Statement instances in one trial, unless the user asks for more.
const WORK: f64 = 2e7;
/// Cheap sizes are used again, with other inputs, until there are this many trials.
const LEAST_TRIALS: usize = 4;
const MOST_TILES: usize = 6;

/// Tile sizes, vector widths and unroll factors.
fn periods(schedule: &Schedule, ast: &Ast) -> BTreeSet<i64> {
    fn divisors(expr: &Affine, into: &mut BTreeSet<i64>) {
        for (atom, _) in expr.terms() {
            if let Atom::Div(inner, by, _) | Atom::Rem(inner, by, _) = atom {
                into.insert(*by);
                divisors(inner, into);
            }
        }
    }
    let mut periods = BTreeSet::new();
    schedule.leaves.iter().flat_map(|leaf| &leaf.loops).for_each(|it| divisors(&it.value, &mut periods));
    ast.walk(&mut |node| match &node.kind {
        NodeKind::For(nest) if nest.group > 1 => periods.extend([i64::from(nest.group)]),
        _ => {}
    });
    periods
}

/// The point of `allowed`, a set of parameter values, that is nearest to `wanted` one parameter at a time.
/// Those in `first` are settled before the others.
fn nearest(allowed: &Set, wanted: &[i64], first: &[usize]) -> Result<Option<Vec<i64>>> {
    let mut points = allowed.grid(0).intersect_params(allowed).move_dims(Dim::Out, 0, Dim::Param, 0, wanted.len());
    let mut found = wanted.to_vec();
    if points.is_empty()? {
        return Ok(None);
    }
    for at in first.iter().copied().chain(0..wanted.len()) {
        let above = points.lower_bound_val(Dim::Out, at, found[at]);
        let value = if above.is_empty()? { points.dim_max_val(at)? } else { above.dim_min_val(at)? };
        found[at] = value.unwrap_or(found[at]);
        points = points.fix_val(Dim::Out, at, found[at]);
    }
    Ok(Some(found))
}

/// The same among the points at which each parameter with a formula has the value of that.
fn real_nearest(scop: &Scop, allowed: &Set, wanted: &[i64], first: &[usize]) -> Result<Option<Vec<i64>>> {
    let computed: Vec<usize> = (0..wanted.len()).filter(|&at| scop.params[at].formula.is_some()).collect();
    let Some(free) = nearest(allowed, &scop.consistent(wanted.to_vec()), first)? else { return Ok(None) };
    let real = scop.consistent(free);
    Ok(nearest(allowed, &real, &[&computed, first].concat())?.filter(|found| *found == scop.consistent(found.clone())))
}

pub fn describe(scop: &Scop, sizes: &[i64]) -> String {
    let values = scop.params.iter().zip(sizes).map(|(param, value)| format!("{}={value}", param.name));
    if sizes.is_empty() { "the source's fixed sizes".to_owned() } else { values.collect::<Vec<_>>().join(", ") }
}

/// `wanted`, with the parameters that the user did not give moved into the context if need be.
pub fn allowed(scop: &Scop, wanted: &[i64], given: &[usize]) -> Result<Vec<i64>> {
    match budget("choosing sizes", || real_nearest(scop, &scop.context, wanted, given))? {
        Some(sizes) if given.iter().all(|&at| sizes[at] == wanted[at]) => Ok(sizes),
        _ => bail!("the region is not valid at {}: it assumes {}", describe(scop, wanted), scop.context.text()?),
    }
}

pub struct Chooser<'a> {
    pub scop: &'a Scop,
    /// The nest in its original order, to count work on.
    pub original: &'a Ast,
    pub usual: Vec<i64>,
    /// The parameters that the user gave.
    pub given: Vec<usize>,
}

impl Chooser<'_> {
    pub fn awkward(&self, schedule: &Schedule, ast: &Ast) -> Result<Vec<Vec<i64>>> {
        let count = self.scop.params.len();
        let periods = periods(schedule, ast);
        let largest = periods.last().copied().unwrap_or(0).max(16);
        let spread = |base: i64| (0..count as i64).map(|at| base + 2 * at).collect::<Vec<_>>();
        let mut wanted = vec![vec![0; count], vec![1; count], spread(2), spread(largest + 1), spread(2 * largest + 3)];
        let edges = periods.iter().rev().take(MOST_TILES).flat_map(|&period| [period - 1, period, period + 1]);
        let edges: Vec<i64> = edges.chain([-2, 0, 1, 3, 7]).collect::<BTreeSet<_>>().into_iter().collect();
        // Each parameter meets each edge, while the others are large enough for the loops to run.
        let groups = count.min(3);
        for (round, &edge) in edges.iter().enumerate() {
            for group in 0..groups {
                let other = |at: usize| [largest + 2, 5, 11, 18][(round + at) % 4] + at as i64;
                wanted.push((0..count).map(|at| if at % groups == group { edge } else { other(at) }).collect());
            }
        }
        let mut trials = Vec::new();
        for sizes in wanted {
            trials.extend(self.affordable(&self.scop.context, sizes)?);
        }
        for (id, statement) in self.scop.statements.iter().enumerate() {
            let reached = |sizes: &Vec<i64>| work::instances(self.original, sizes).get(id).is_some_and(|&n| n > 0.0);
            if !trials.iter().skip(3).any(reached) {
                let runs = statement.domain.params().intersect(&self.scop.context);
                let Some(least) = self.affordable(&runs, spread(largest + 1))? else { continue };
                trials.extend(
                    self.affordable(&runs, least.iter().map(|size| size.saturating_add(largest + 3)).collect())?,
                );
                trials.push(least);
            }
        }
        if !self.given.is_empty() {
            let mut sizes = spread(largest + 3);
            self.given.iter().for_each(|&at| sizes[at] = self.usual[at]);
            trials.push(allowed(self.scop, &self.scop.consistent(sizes), &self.given)?);
        }
        let mut seen = BTreeSet::new();
        trials.retain(|sizes| seen.insert(sizes.clone()));
        let cheap = trials.iter().filter(|sizes| self.is_cheap(sizes)).cloned().collect::<Vec<_>>();
        trials.extend(cheap.into_iter().cycle().take(LEAST_TRIALS.saturating_sub(trials.len())));
        Ok(trials)
    }

    pub fn is_cheap(&self, sizes: &[i64]) -> bool {
        work::instances(self.original, sizes).iter().sum::<f64>() <= WORK
    }

    /// Sizes in `allowed` near `wanted`, with all but the largest halved first until the work is small.
    fn affordable(&self, allowed: &Set, mut wanted: Vec<i64>) -> Result<Option<Vec<i64>>> {
        loop {
            let Some(sizes) = budget("choosing sizes", || real_nearest(self.scop, allowed, &wanted, &[]))? else {
                return Ok(None);
            };
            let mut order: Vec<usize> =
                (0..wanted.len()).filter(|&at| wanted[at] > 4 && self.scop.params[at].formula.is_none()).collect();
            order.sort_by_key(|&at| -wanted[at]);
            match order.get(1).or(order.first()) {
                Some(&at) if !self.is_cheap(&sizes) => wanted[at] /= 2,
                _ => return Ok(Some(sizes)),
            }
        }
    }
}
