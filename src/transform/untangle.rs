//! Rewrites a schedule from a scheduler or a file into the form that ordinary commands give, in the same order.

use super::Plan;
use crate::base::diag::{Result, bail};
use crate::deps::only_leaf;
use crate::legality::{same_order, without_idle_loops};
use crate::model::{Leaf, Schedule};
use crate::poly::{Affine, Atom, Rounding, Var, rank};

/// A tile loop's value as `floor(cut / size)`.
#[derive(PartialEq)]
pub struct Tiles {
    pub cut: Affine,
    pub size: i64,
}

pub fn tiled(value: &Affine) -> Option<Tiles> {
    let [(Atom::Div(inner, size, Rounding::Floor), sign @ (1 | -1))] = value.terms() else { return None };
    let cut = if *sign > 0 { inner.clone() } else { -inner.clone() + (size - 1) };
    inner.is_linear().then(|| Tiles { cut: cut + value.constant().saturating_mul(*size), size: *size })
}

/// Each statement is whole, and has one loop for each of its iterators beside loops over tiles.
pub struct Untangled {
    pub schedule: Schedule,
    /// Where the order had to change for that. It is still legal.
    pub changes: Vec<String>,
}

pub fn untangled(plan: &Plan, schedule: &Schedule) -> Result<Untangled> {
    let scop = plan.scop();
    if let Some(leaf) = schedule.leaves.iter().find(|leaf| only_leaf(&schedule.leaves, leaf.statement).is_none()) {
        bail!("it runs S{} in several pieces", leaf.statement);
    }
    let mut plain = schedule.clone();
    plain.leaves.iter_mut().for_each(count_points);
    for site in plain.sites() {
        let common = plain.leaves[site.leaves.clone()].iter().map(|leaf| &leaf.loops[site.depth].value);
        let factor =
            common.flat_map(|value| value.terms().iter().map(|term| term.1).chain([value.constant()])).fold(0, gcd);
        for leaf in plain.leaves[site.leaves].iter_mut().filter(|_| factor > 1) {
            let value = &mut leaf.loops[site.depth].value;
            *value = value.clone().divided(factor, Rounding::Floor);
        }
    }
    if !same_order(scop, &plain, schedule)? {
        plain = schedule.clone();
    }
    let idle = without_idle_loops(plain.clone())?;
    if idle.leaves.iter().all(|leaf| point_loops(leaf).len() >= scop.statements[leaf.statement].iterators.len()) {
        plain = idle;
    }
    let mut changes = Vec::new();
    'hoisting: loop {
        let passengers = plain.leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, passenger(leaf)?)));
        let options: Vec<Hoisted> = passengers.flat_map(|(at, depth)| hoisted(&plain, at, depth)).collect();
        for option in &options {
            if same_order(scop, &option.schedule, &plain)? {
                plain = option.schedule.clone();
                continue 'hoisting;
            }
        }
        let Some(first) = options.first() else { return Ok(Untangled { schedule: plain, changes }) };
        let Some(legal) = options.iter().find(|option| plan.analysis.is_legal(&option.schedule, plan.fastmath)) else {
            bail!("{}", first.change);
        };
        changes.push(legal.change.clone());
        plain = legal.schedule.clone();
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

fn point_loops(leaf: &Leaf) -> Vec<&Affine> {
    leaf.loops.iter().map(|level| &level.value).filter(|value| value.is_linear()).collect()
}

/// Inside a tile, `i mod 32` runs in the order of `i`. isl also writes `floor((2i + j)/3)` as `i + floor((j - i)/3)`.
fn count_points(leaf: &mut Leaf) {
    // The quotients of the outer tile loops, each with its value but for what is fixed within a tile.
    let mut outer: Vec<(Atom, Affine)> = Vec::new();
    for level in &mut leaf.loops {
        let in_tile = |wanted: &Atom| outer.iter().find(|(atom, _)| atom == wanted).map(|(_, value)| value.clone());
        let mut value = Affine::from(level.value.constant());
        for (atom, factor) in level.value.floored().terms() {
            let term = match atom {
                Atom::Rem(a, by, rounding) => {
                    in_tile(&Atom::Div(a.clone(), *by, *rounding)).map(|quotient| a.clone() - quotient * *by)
                }
                _ => in_tile(atom),
            };
            value = value + term.unwrap_or_else(|| atom.clone().into()) * *factor;
        }
        if let Some((tile @ Atom::Div(dividend, by, _), factor)) = value.clone().terms().last() {
            let rest = (value.clone() - Affine::from(tile.clone()) * *factor) * factor.signum();
            let whole = rest.clone().divided(factor.abs(), Rounding::Floor);
            if whole.is_linear() && whole.clone() * factor.abs() == rest {
                value = (whole.clone() * *by + dividend.clone()).divided(*by, Rounding::Floor) * *factor;
                outer.push((tile.clone(), -whole));
            }
        }
        level.value = value;
    }
}

/// The depth of a loop that only gives the leaf a place among others: its value follows from the outer loops.
fn passenger(leaf: &Leaf) -> Option<usize> {
    let values: Vec<&Affine> = leaf.loops.iter().map(|level| &level.value).collect();
    let varies = |value: &Affine| value.uses(&|var| matches!(var, Var::Iter(_)));
    (0..values.len()).find(|&at| !varies(values[at]) || rank(&values[..=at]) == rank(&values[..at]))
}

struct Hoisted {
    schedule: Schedule,
    change: String,
}

/// Takes a leaf out of its loop at `depth`, with the passengers that share its inner loops: to stand before it, or after.
fn hoisted(schedule: &Schedule, at: usize, depth: usize) -> [Hoisted; 2] {
    let (own, unused) = (&schedule.leaves[at], schedule.unused_id());
    let site = &schedule.sites()[own.loops[depth].id];
    let joins = |leaf: &Leaf| {
        leaf.statement == own.statement || (leaf.shared_depth(own) > depth + 1 && passenger(leaf) == Some(depth))
    };
    let (mut moved, kept): (Vec<Leaf>, Vec<Leaf>) =
        schedule.leaves[site.leaves.clone()].iter().cloned().partition(joins);
    for leaf in &mut moved {
        leaf.loops.remove(depth);
        leaf.loops[depth..].iter_mut().for_each(|level| level.id += unused);
    }
    let change = format!(
        "it runs S{} in the middle of the loop {}, whose counter it lacks",
        own.statement, own.loops[depth].name
    );
    [[moved.clone(), kept.clone()], [kept, moved]].map(|parts| {
        let mut leaves = schedule.leaves.clone();
        leaves.splice(site.leaves.clone(), parts.concat());
        Hoisted { schedule: Schedule::new(leaves), change: change.clone() }
    })
}
