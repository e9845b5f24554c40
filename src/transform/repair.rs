//! Guesses at what would make an illegal step legal. The caller checks each guess.

use std::collections::BTreeMap;

use super::{Plan, Step, reference};
use crate::base::diag::Result;
use crate::deps::{DependenceKind, Pairs, distinct};
use crate::legality::Violation;
use crate::model::Site;
use crate::poly::{Affine, budget};
use crate::script::{Command, LoopRef};

/// The largest skew factor that is tried.
const SKEW: i64 = 4;
/// How many combinations of skew factors are tried for one loop.
const COMBINATIONS: usize = 130;

/// Sequences that could stand in place of `command`, which is illegal after `before`; best first.
pub fn repairs(before: &Plan, command: &Command, violations: &[Violation]) -> Vec<Vec<Command>> {
    let step = Step { plan: before.clone(), notes: Vec::new(), recorded: None };
    let after = before.apply(command).ok();
    let then = |mut first: Vec<Command>| {
        first.push(command.clone());
        first
    };
    let aligned = |step: &Step, targets: &[&LoopRef], skew: bool| {
        budget("looking for a repair", || step.align(targets, skew)).ok().flatten().filter(|found| !found.is_empty())
    };
    let mut guesses: Vec<Vec<Command>> = Vec::new();
    // Splitting a statement off is the smallest change, and often all that is needed.
    for violation in violations.iter().take(2) {
        let (source, sink) = (violation.witness.source.statement, violation.witness.sink.statement);
        if source != sink {
            guesses.push(then(vec![Command::Reorder(vec![source, sink])]));
            guesses.push(vec![command.clone(), Command::Reorder(vec![source, sink])]);
        }
        for site in step.around(source).into_iter().rev().filter(|site| site.leaves.len() > 1) {
            guesses.push(then(vec![Command::Distribute(reference(&before.schedule, &site))]));
        }
    }
    match command {
        Command::Tile { loops, .. } => {
            guesses.splice(0..0, aligned(&step, &loops.iter().collect::<Vec<_>>(), true).map(then));
            guesses.push(then(vec![Command::Auto]));
        }
        Command::Interchange(a, b) => guesses.extend(aligned(&step, &[a, b], true).map(then)),
        Command::Permute(loops) => guesses.extend(aligned(&step, &loops.iter().collect::<Vec<_>>(), true).map(then)),
        Command::Fuse(a, _) => {
            let shifts = after.as_ref().and_then(|after| aligned(after, &[a], false));
            guesses.splice(0..0, shifts.map(|shifts| [vec![command.clone()], shifts].concat()));
        }
        Command::Distribute(target) => {
            let fission = Command::Fission(target.clone());
            let splits = |step: Step| step.plan.schedule.sites().len() > before.schedule.sites().len();
            guesses.splice(0..0, before.apply(&fission).is_ok_and(splits).then(|| vec![fission]));
        }
        Command::Vectorize(target, _) | Command::Jam(target, _) | Command::Parallelize(target) => {
            if let Command::Vectorize(_, Some(_)) = command {
                guesses.insert(0, vec![Command::Vectorize(target.clone(), None)]);
            }
            for other in step.relatives(target) {
                let skews = aligned(&step, &[&other, target], true).unwrap_or_default();
                guesses.push(then(skews.clone()));
                // A wavefront: the outer loop takes over every dependence, which frees the inner one.
                guesses.push(then([skews, vec![Command::Skew(other, target.clone(), 1)]].concat()));
            }
        }
        _ => {}
    }
    if let Some(violation) = violations.first() {
        let sink = violation.witness.sink.statement;
        for site in step.around(sink) {
            let target = LoopRef::new(Some(sink), &before.schedule.at(&site).name);
            guesses.extend([1, 2].map(|offset| vec![command.clone(), Command::Shift(target.clone(), offset)]));
        }
    }
    let reused = violations.iter().filter(|it| it.witness.kind != DependenceKind::Flow);
    let reused = reused.filter_map(|it| before.scop().arrays.get(it.witness.array)).filter(|it| !it.dims.is_empty());
    guesses.extend(reused.map(|array| then(vec![Command::Privatize(array.name.clone())])));
    let mut unique: Vec<Vec<Command>> = Vec::new();
    for guess in guesses {
        if guess.as_slice() != std::slice::from_ref(command) && !unique.contains(&guess) {
            unique.push(guess);
        }
    }
    unique
}

/// Pairs of a dependence, with their distance on each named loop that both ends have.
struct Edge {
    from: usize,
    to: usize,
    pairs: Pairs,
    distances: Vec<Option<Affine>>,
}

impl Step {
    fn around(&self, statement: usize) -> Vec<Site> {
        let schedule = &self.plan.schedule;
        let holds = |site: &Site| schedule.leaves[site.leaves.clone()].iter().any(|leaf| leaf.statement == statement);
        schedule.sites().into_iter().filter(holds).collect()
    }

    /// The loops directly outside and inside `target`.
    fn relatives(&self, target: &LoopRef) -> Vec<LoopRef> {
        let Some(site) = self.sites(target).ok().and_then(|sites| sites.into_iter().next()) else { return Vec::new() };
        let loops = &self.plan.schedule.leaves[site.leaves.end - 1].loops;
        let depths = [site.depth.checked_sub(1), Some(site.depth + 1)];
        depths
            .into_iter()
            .flatten()
            .filter_map(|depth| Some(LoopRef::new(target.statement, &loops.get(depth)?.name)))
            .collect()
    }

    /// Shifts, and with `skew` skews, after which no dependence runs backward on any of `targets`.
    fn align(&self, targets: &[&LoopRef], skew: bool) -> Result<Option<Vec<Command>>> {
        let leaves = &self.plan.schedule.leaves;
        let nests = self.nests(targets)?;
        let Some((_, deepest)) = nests[0].depths.iter().find(|(_, depths)| depths.iter().all(Option::is_some)) else {
            return Ok(None);
        };
        let mut order: Vec<usize> = (0..targets.len()).collect();
        order.sort_by_key(|&which| deepest[which]);
        let mut edges = Vec::new();
        for dependence in distinct(&self.plan.analysis.expanded()?.dependences) {
            for (a, b, pairs) in dependence.between(leaves)? {
                let Some(nest) =
                    nests.iter().find(|nest| nest.root.leaves.contains(&a) && nest.root.leaves.contains(&b))
                else {
                    continue;
                };
                let Some(pairs) = pairs.tied((&leaves[a], &leaves[b]), nest.root.depth)? else { continue };
                let value = |leaf: usize, which: usize| {
                    Some(&leaves[leaf].loops[nest.depths[leaf - nest.root.leaves.start].1[which]?].value)
                };
                let distances =
                    order.iter().map(|&which| Some(pairs.difference(value(a, which)?, value(b, which)?))).collect();
                edges.push(Edge { from: leaves[a].statement, to: leaves[b].statement, pairs, distances });
            }
        }
        let sign = |target: &LoopRef| -> Result<i64> {
            Ok(if self.plan.schedule.at(&self.sites(target)?[0]).descending { -1 } else { 1 })
        };
        let mut commands = Vec::new();
        for (level, target) in order.iter().map(|&which| targets[which]).enumerate() {
            let Some((factors, shifts)) = solve(&mut edges, level, if skew { SKEW } else { 0 })? else {
                return Ok(None);
            };
            for (statement, offset) in shifts.into_iter().filter(|(_, offset)| *offset != 0) {
                commands.push(Command::Shift(LoopRef::new(Some(statement), &target.name), offset * sign(target)?));
            }
            for (outer, factor) in
                order.iter().map(|&which| targets[which]).zip(factors).filter(|(_, factor)| *factor != 0)
            {
                commands.push(Command::Skew(target.clone(), outer.clone(), factor * sign(target)? * sign(outer)?));
            }
        }
        Ok(Some(commands))
    }
}

pub(super) type Shifts = BTreeMap<usize, i64>;

/// The smallest skew of the loop `level` by those outside it, and shifts of its statements, that
/// leave it no negative distance. The edges' distances are updated to match.
fn solve(edges: &mut [Edge], level: usize, largest: i64) -> Result<Option<(Vec<i64>, Shifts)>> {
    let mut combinations = vec![Vec::new()];
    for _ in 0..level {
        let longer = combinations
            .iter()
            .flat_map(|start: &Vec<i64>| (0..=largest).map(|factor| [start.as_slice(), &[factor]].concat()));
        combinations = longer.collect();
        // A skew by the outermost loop leaves the bounds of the others independent of each other.
        combinations.sort_by_key(|factors| factors.iter().sum::<i64>() + 2 * factors[1..].iter().sum::<i64>());
        combinations.truncate(COMBINATIONS);
    }
    'next: for factors in combinations {
        let skewed = |edge: &Edge| {
            let outer =
                edge.distances.iter().zip(&factors).filter_map(|(distance, factor)| Some(distance.clone()? * *factor));
            edge.distances[level].clone().map(|own| outer.fold(own, |sum, part| sum + part))
        };
        let mut least = Vec::new();
        for (edge, distance) in edges.iter().filter_map(|edge| Some((edge, skewed(edge)?))) {
            match edge.pairs.range(&distance)?.0 {
                Some(value) if value >= 0 || edge.from != edge.to => least.push((edge.from, edge.to, value)),
                _ => continue 'next,
            }
        }
        let Some(shifts) = longest_paths(&least) else { continue };
        let shift = |statement: usize| shifts.get(&statement).copied().unwrap_or(0);
        for edge in edges.iter_mut() {
            edge.distances[level] = skewed(edge).map(|distance| distance + (shift(edge.to) - shift(edge.from)));
        }
        return Ok(Some((factors, shifts)));
    }
    Ok(None)
}

/// The least shifts with `distance + shift[to] - shift[from] >= 0` on every edge, by Bellman-Ford.
pub(super) fn longest_paths(edges: &[(usize, usize, i64)]) -> Option<Shifts> {
    let mut shifts: Shifts = edges.iter().flat_map(|&(from, to, _)| [(from, 0), (to, 0)]).collect();
    for _ in 0..=shifts.len() {
        let before = shifts.clone();
        for &(from, to, distance) in edges {
            shifts.insert(to, shifts[&to].max(shifts[&from].saturating_sub(distance)));
        }
        if shifts == before {
            return shifts.values().all(|shift| *shift <= crate::base::limits::FACTOR).then_some(shifts);
        }
    }
    None
}
