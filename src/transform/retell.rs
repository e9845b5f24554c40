//! Finds ordinary commands that lead to a given schedule.
//!
//! It works from the outermost depth inward. At each it gives every statement's loop its value, by Euclid's
//! algorithm on the loops that are left, and then splits, orders and fuses those loops as the goal has them.

use super::untangle::{Tiles, Untangled, tiled, untangled};
use super::{Plan, reference};
use crate::base::diag::{Result, bail};
use crate::legality::same_order;
use crate::model::{Leaf, Loop, Mode, Schedule, Site};
use crate::poly::{Affine, Combination};
use crate::script::{Command, LoopRef};

/// The most steps for one statement, on average.
const STEPS: usize = 40;

/// A step, with the depth of the loops that it serves.
#[derive(Clone)]
pub struct Told {
    pub command: Command,
    pub depth: usize,
}

struct Teller {
    plan: Plan,
    steps: Vec<Told>,
}

pub struct Retelling {
    pub steps: Vec<Told>,
    /// What the goal does that no step can. With none, the steps give exactly its order; otherwise a legal one near it.
    pub differences: Vec<String>,
}

/// Steps from `start` to the order of `goal`, with its modes. An error says why there are none.
pub fn retell(start: &Plan, goal: &Schedule) -> Result<Retelling> {
    let (scop, Untangled { schedule: plain, changes }) = (start.scop(), untangled(start, goal)?);
    let mut points = plain.clone();
    points.leaves.iter_mut().for_each(|leaf| leaf.loops.retain(|level| tiled(&level.value).is_none()));
    let mut teller = Teller { plan: start.clone(), steps: Vec::new() };
    teller.reach(&points.renumbered())?;
    teller.reach(&plain)?;
    if !same_order(scop, &teller.plan.schedule, if changes.is_empty() { goal } else { &plain })? {
        bail!("it shifts a statement by an amount that depends on the sizes");
    }
    teller.claim(&plain)?;
    Ok(Retelling { steps: teller.steps, differences: changes })
}

fn leaf_of(schedule: &Schedule, statement: usize) -> usize {
    schedule.leaves.iter().position(|leaf| leaf.statement == statement).unwrap_or_default()
}

/// The same leaf in the goal.
fn wanted<'a>(goal: &'a Schedule, leaf: &Leaf) -> &'a Leaf {
    &goal.leaves[leaf_of(goal, leaf.statement)]
}

fn sign(level: &Loop) -> i64 {
    if level.descending { -1 } else { 1 }
}

/// The command with each loop narrowed to one statement.
fn narrowed(command: &Command, statement: usize) -> Command {
    let mut command = command.clone();
    let loops: Vec<&mut LoopRef> = match &mut command {
        Command::Interchange(a, b) | Command::Skew(a, b, _) => vec![a, b],
        Command::Tile { loops, .. } => loops.iter_mut().collect(),
        Command::Reverse(a) => vec![a],
        _ => Vec::new(),
    };
    loops.into_iter().for_each(|target| target.statement = Some(statement));
    command
}

/// The next command that brings the leaf's loop at `depth` nearer to the goal's; none if it is there.
fn next_move(leaf: &Leaf, goal: &Leaf, depth: usize) -> Result<Option<Command>> {
    let Some(target) = goal.loops.get(depth).map(|level| &level.value) else { return Ok(None) };
    let name = |at: usize| LoopRef::new(None, &leaf.loops[at].name);
    let inner = || depth..leaf.loops.len();
    let Some(first) = tiled(target) else { return toward(leaf, goal, depth, target, Purpose::Points) };
    if let Some(at) = inner().find(|&at| tiled(&leaf.loops[at].value) == tiled(target)) {
        return Ok((at != depth).then(|| Command::Interchange(name(depth), name(at))));
    }
    let (mut loops, mut sizes) = (Vec::new(), Vec::new());
    for Tiles { cut, size } in goal.loops[depth..].iter().map_while(|level| tiled(&level.value)) {
        let Some(point) =
            inner().find(|&at| leaf.loops[at].value.clone() + lead(&leaf.loops[at], size) == cut).map(name)
        else {
            break;
        };
        if loops.contains(&point) {
            break;
        }
        loops.push(point);
        sizes.push(size);
    }
    if sizes.iter().all(|size| *size == sizes[0]) {
        sizes.truncate(1);
    }
    match loops.is_empty() {
        false => Ok(Some(Command::Tile { loops, levels: vec![sizes] })),
        true => toward(leaf, goal, depth, &first.cut, Purpose::Tiles { size: first.size }),
    }
}

/// `tile` cuts a loop's counter, so the tiles of one that counts down are this far from those of its value.
fn lead(level: &Loop, size: i64) -> i64 {
    if level.descending { size - 1 } else { 0 }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The loop must stand at the depth in question.
    Points,
    /// It may stand anywhere further in, to be tiled.
    Tiles { size: i64 },
}

/// The next command toward a loop, from `depth` inward, that counts `target`.
fn toward(leaf: &Leaf, goal: &Leaf, depth: usize, target: &Affine, purpose: Purpose) -> Result<Option<Command>> {
    let place = (purpose == Purpose::Points).then_some(depth);
    let (loops, statement) = (&leaf.loops, leaf.statement);
    let name = |at: usize| LoopRef::new(None, &loops[at].name);
    let values: Vec<&Affine> = loops.iter().map(|level| &level.value).collect();
    let Some(Combination { factors, offset }) = target.combination(&values) else {
        bail!("a loop of S{statement} counts neither a sum of its iterators nor the tiles of one");
    };
    // Of equal candidates, spare a loop that is wanted further in as it is.
    let is_wanted = |at: usize| goal.loops[depth + 1..].iter().any(|level| level.value == loops[at].value);
    let used = || (depth..loops.len()).filter(|&at| factors[at] != 0);
    let Some(pivot) = used().min_by_key(|&at| (factors[at].abs(), is_wanted(at))) else {
        bail!("a loop of S{statement} repeats the loops outside it");
    };
    let skew = |by: usize| {
        Command::Skew(name(pivot), name(by), factors[by] / factors[pivot] * sign(&loops[pivot]) * sign(&loops[by]))
    };
    Ok(match (used().find(|&at| at != pivot), factors[pivot], place.filter(|&place| place != pivot)) {
        (Some(other), ..) => Some(skew(other)),
        (None, 1 | -1, Some(place)) => Some(Command::Interchange(name(place), name(pivot))),
        (None, -1, None) => Some(Command::Reverse(name(pivot))),
        (None, 1, None) => (0..depth).find(|&at| factors[at] != 0).map(skew).or_else(|| {
            let own = LoopRef::new(Some(statement), &loops[pivot].name);
            let offset =
                offset.constant() - if let Purpose::Tiles { size } = purpose { lead(&loops[pivot], size) } else { 0 };
            (offset != 0).then(|| Command::Shift(own, offset * sign(&loops[pivot])))
        }),
        (None, factor, _) => bail!("it stretches a loop of S{statement} by {}, which is not unimodular", factor.abs()),
    })
}

impl Teller {
    fn take(&mut self, command: Command, depth: usize) -> Result<()> {
        if self.steps.len() > STEPS * self.plan.schedule.leaves.len() {
            bail!("it would take more than {STEPS} steps for each statement");
        }
        self.plan = self.plan.apply(&command)?.plan;
        self.steps.push(Told { command, depth });
        Ok(())
    }

    fn reach(&mut self, goal: &Schedule) -> Result<()> {
        for depth in 0..=goal.leaves.iter().map(|leaf| leaf.loops.len()).max().unwrap_or(0) {
            while let Some(command) = self.revalue(goal, depth)? {
                self.take(command, depth)?;
            }
            while let Some(command) = self.regroup(goal, depth) {
                self.take(command, depth)?;
            }
        }
        Ok(())
    }

    fn sites_at(&self, depth: usize) -> Vec<Site> {
        self.plan.schedule.sites().into_iter().filter(|site| site.depth == depth).collect()
    }

    fn distribute(&self, site: &Site) -> Command {
        Command::Distribute(reference(&self.plan.schedule, site))
    }

    /// The next command that changes what a loop at `depth` counts, or that frees a statement for it.
    fn revalue(&self, goal: &Schedule, depth: usize) -> Result<Option<Command>> {
        let leaves = &self.plan.schedule.leaves;
        let moves = leaves.iter().map(|leaf| next_move(leaf, wanted(goal, leaf), depth)).collect::<Result<Vec<_>>>()?;
        // A shift moves one statement, so it waits for what its neighbours can do along with it.
        let pending = moves.iter().enumerate().filter_map(|(at, command)| Some((at, command.as_ref()?)));
        let Some((at, command)) = pending.min_by_key(|(_, command)| matches!(command, Command::Shift(..))) else {
            return Ok(None);
        };
        let values = |leaf: &Leaf| leaf.loops.iter().map(|level| level.value.clone()).collect::<Vec<_>>();
        let harms_none = |candidate: &Command| {
            self.plan.apply(candidate).is_ok_and(|step| {
                let mut changes = leaves.iter().zip(&step.plan.schedule.leaves).zip(&moves);
                changes.all(|((old, new), own)| own.as_ref() == Some(command) || values(old) == values(new))
            })
        };
        let found = [command.clone(), narrowed(command, leaves[at].statement)].into_iter().find(harms_none);
        let shared = self.sites_at(depth).into_iter().find(|site| site.leaves.contains(&at) && site.leaves.len() > 1);
        match found.or(shared.map(|site| self.distribute(&site))) {
            None => bail!("`{command}` cannot be applied to S{}", leaves[at].statement),
            command => Ok(command),
        }
    }

    /// The next command that splits, orders or fuses what stands at `depth`.
    fn regroup(&self, goal: &Schedule, depth: usize) -> Option<Command> {
        let schedule = &self.plan.schedule;
        // The goal's node at this depth, by its first leaf.
        let node = |leaf: &Leaf| {
            let own = leaf_of(goal, leaf.statement);
            (0..own).find(|&other| goal.leaves[other].shared_depth(&goal.leaves[own]) > depth).unwrap_or(own)
        };
        let nodes: Vec<usize> = schedule.leaves.iter().map(node).collect();
        let is_mixed =
            |site: &Site, nodes: &[usize]| site.leaves.clone().any(|at| nodes[at] != nodes[site.leaves.start]);
        let sites = self.sites_at(depth);
        if let Some(site) = sites.iter().find(|site| is_mixed(site, &nodes)) {
            return Some(self.distribute(site));
        }
        if !nodes.is_sorted() {
            let order: Vec<usize> = goal.leaves.iter().map(|leaf| leaf.statement).collect();
            let misplaced = |at: &usize| schedule.leaves[*at].statement != order[*at];
            let span = (0..order.len()).find(misplaced)?..=(0..order.len()).rfind(misplaced)?;
            let fewest = Command::Reorder(order[span].to_vec());
            let sorts =
                self.plan.apply(&fewest).is_ok_and(|step| step.plan.schedule.leaves.iter().map(node).is_sorted());
            return Some(if sorts { fewest } else { Command::Reorder(order) });
        }
        let [left, right] = sites.windows(2).find(|pair| nodes[pair[0].leaves.start] == nodes[pair[1].leaves.start])?
        else {
            return None;
        };
        let all = Command::Fuse(LoopRef::new(None, &schedule.at(left).name), None);
        let fits = self.plan.apply(&all).is_ok_and(|step| {
            let (fused, elsewhere) = (step.plan.schedule.sites(), |site: &&Site| site.depth != depth);
            fused.iter().all(|site| site.depth != depth || !is_mixed(site, &nodes))
                && fused.iter().filter(elsewhere).count() == schedule.sites().iter().filter(elsewhere).count()
        });
        Some(if fits { all } else { Command::Fuse(reference(schedule, left), Some(reference(schedule, right))) })
    }

    /// Gives the loops, which stand as the goal's do, its modes.
    fn claim(&mut self, goal: &Schedule) -> Result<()> {
        for site in self.plan.schedule.sites() {
            let target = reference(&self.plan.schedule, &site);
            let level = wanted(goal, &self.plan.schedule.leaves[site.leaves.start]).loops.get(site.depth);
            let command = match level.map_or(Mode::Serial, |level| level.mode) {
                Mode::Serial => continue,
                Mode::Parallel => Command::Parallelize(target),
                Mode::Vector(width) => Command::Vectorize(target, Some(width.into())),
                Mode::Unroll(count) => Command::Unroll(target, count.into()),
                Mode::Jam(count) => Command::Jam(target, count.into()),
            };
            self.take(command, site.depth)?;
        }
        Ok(())
    }
}
