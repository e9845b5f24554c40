//! Ways to restructure a whole nest before the loops around each of its bodies are blocked.

use super::draft::{Draft, of};
use crate::model::{Leaf, Node, Site};
use crate::poly::Compare;
use crate::script::{Command, LoopRef};
use crate::transform::reference;

/// A shape, made when its turn comes; none if it does not apply or is not legal.
pub type Shape<'a> = Box<dyn Fn() -> Option<Draft> + 'a>;

/// The shapes worth trying for the nest of `statements`, those that more often help first.
pub fn shapes<'a>(start: &'a Draft, statements: &'a [usize]) -> Vec<Shape<'a>> {
    vec![
        Box::new(|| Some(start.clone())),
        Box::new(|| Some(distributed(start, statements, false))),
        Box::new(|| in_panels(start, statements, 1)),
        Box::new(|| tiled_across_steps(start, statements, 1)),
        Box::new(|| privatized(start, statements)),
        Box::new(|| around_pivot(start, statements)),
        Box::new(|| skewed(start, statements, 1)),
        Box::new(|| tiled_across_steps(start, statements, 0)),
        Box::new(|| Some(distributed(start, statements, true))),
        Box::new(|| skewed(start, statements, 2)),
        Box::new(|| in_panels(start, statements, 2)),
        Box::new(|| Some(distributed(&privatized(start, statements)?, statements, false))),
    ]
}

fn deepest(draft: &Draft, statements: &[usize]) -> Option<usize> {
    statements.iter().copied().max_by_key(|&statement| draft.leaf(statement).loops.len())
}

/// Every loop split as far as is legal; statements that share an innermost loop only if `fully`.
fn distributed(start: &Draft, statements: &[usize], fully: bool) -> Draft {
    let split = |draft: &Draft, site: &Site| {
        let target = reference(&draft.plan.schedule, site);
        let done = draft.then(Command::Fission(target.clone()))?;
        if done.plan.schedule.sites().len() == draft.plan.schedule.sites().len() {
            return None;
        }
        draft.then(Command::Distribute(target)).and_then(Draft::legal).or_else(|| done.legal())
    };
    let mut draft = start.clone();
    // Splitting an inner loop can free the outer ones, so it starts over each time.
    while let Some(finer) = (draft.sites(statements).iter())
        .filter(|site| site.leaves.len() > 1 && (fully || !is_perfect(&draft, site)))
        .find_map(|site| split(&draft, site))
    {
        draft = finer;
    }
    draft
}

fn is_perfect(draft: &Draft, site: &Site) -> bool {
    let mut body = draft.plan.schedule.subtree(site.depth + 1, site.leaves.clone());
    while let [Node::Loop { body: inner, .. }] = body.as_slice() {
        body = inner.clone();
    }
    body.iter().all(|node| matches!(node, Node::Leaf(_)))
}

/// With a copy of each scratch array for the iterations that reuse it.
fn privatized(start: &Draft, statements: &[usize]) -> Option<Draft> {
    let private = |draft: Draft, name: String| draft.and_maybe(Command::Privatize(name));
    let draft = start.temporaries(statements).into_iter().fold(start.clone(), private);
    (draft.commands.len() > start.commands.len()).then_some(draft)
}

/// For a factorization or a triangular solve, whose sums run up to an outer counter: tiles in which the part of
/// each sum that earlier tiles have settled becomes a nest of its own, with the shape of a product.
fn in_panels(start: &Draft, statements: &[usize], scale: i64) -> Option<Draft> {
    let is_bounded = |statement: &usize| bounding_loop(start.leaf(*statement)).is_some();
    // A sum that distribution can set apart is a product as it stands.
    let is_entangled = |nest: &Vec<usize>| nest.iter().any(|other| *other != nest[0]) && nest.iter().any(is_bounded);
    let is_factorization = statements.iter().any(is_bounded)
        && distributed(start, statements, false).nests(statements).iter().any(is_entangled);
    // isl's scheduler can bring statements of lower depth into the band, but it takes the whole region.
    let is_alone = statements.len() == start.plan.scop().statements.len();
    let after_auto = || panels(&start.then(Command::Auto).filter(|_| is_alone)?, statements, scale);
    is_factorization.then(|| panels(start, statements, scale).or_else(after_auto))?
}

fn panels(start: &Draft, statements: &[usize], scale: i64) -> Option<Draft> {
    let depth = start.leaf(deepest(start, statements)?).loops.len();
    let deep = statements.iter().filter(|&&statement| start.leaf(statement).loops.len() == depth);
    let sums: Vec<(usize, usize)> = deep.filter_map(|&it| Some((it, bounding_loop(start.leaf(it))?))).collect();
    let (names, first) = (start.names(sums.first()?.0), depth.saturating_sub(3));
    let mut loops: Vec<LoopRef> = names[first..depth - 1].iter().map(|name| LoopRef::new(None, name)).collect();
    loops[0].statement = Some(sums[0].0);
    // A multiple of the usual heights and widths of a tile in registers.
    let size = scale * if loops.len() > 1 { 48 } else { 8 };
    let mut draft = start.then(Command::Tile { loops, levels: vec![vec![size]] })?.legal()?;
    for &(statement, bound) in &sums {
        let names = draft.names(statement);
        draft = draft.then(Command::Split(of(statement, names.last()?), format!("{size}*{}", names[bound])))?;
    }
    Some(distributed(&draft, statements, true))
}

/// The depth of the tightest of the two loops around the innermost that this never passes.
fn bounding_loop(leaf: &Leaf) -> Option<usize> {
    let below = |inner: usize, outer: usize| {
        let above = leaf.loops[inner].value.clone().compare(Compare::Gt, leaf.loops[outer].value.clone());
        leaf.domain.such_that(&above).is_empty() == Ok(true)
    };
    let last = leaf.loops.len().checked_sub(1)?;
    let is_plain = leaf.loops.iter().all(|level| !level.descending && level.value.is_linear());
    let bounds = (last.saturating_sub(2)..last).filter(|&depth| is_plain && below(last, depth));
    bounds.reduce(|outer, inner| if below(outer, inner) { outer } else { inner })
}

/// Several steps of the outermost loop on one block of data, which takes a skew. The `whole` innermost loops are not tiled.
fn tiled_across_steps(start: &Draft, statements: &[usize], whole: usize) -> Option<Draft> {
    let names = start.names(deepest(start, statements)?);
    let count = names.len().checked_sub(whole).filter(|count| *count > 1)?;
    let mut draft = start.clone();
    for &statement in statements {
        let own = draft.names(statement);
        if own.len() == names.len() {
            for (old, new) in own.iter().zip(&names).filter(|(old, _)| !names.contains(old)) {
                draft = draft.then(Command::Rename(of(statement, old), new.clone()))?;
            }
        }
        for name in &names[1..count] {
            if !draft.names(statement).contains(name) {
                draft = draft.then(Command::Embed(statement, name.clone()))?;
            }
        }
    }
    let size = |depth: usize| if depth + 1 == names.len() { 512 } else { 16 };
    let loops = names[..count].iter().map(|name| LoopRef::new(None, name)).collect();
    let skews = |command: &Command| matches!(command, Command::Tile { .. } | Command::Skew(..) | Command::Shift(..));
    let tiled = draft.repaired(Command::Tile { loops, levels: vec![(0..count).map(size).collect()] }, skews)?;
    (tiled.commands.len() > draft.commands.len() + 1).then_some(tiled)
}

/// The deepest statement with its loops, if the innermost of several cannot run in lanes.
fn recurrence(start: &Draft, statements: &[usize]) -> Option<(usize, Vec<String>)> {
    let statement = deepest(start, statements)?;
    let names = Some(start.names(statement)).filter(|names| names.len() > 1)?;
    let in_lanes = start.then(Command::Vectorize(of(statement, names.last()?), Some(4)))?;
    in_lanes.legal().is_none().then_some((statement, names))
}

/// Splits the innermost loop on both sides of the one iteration at which it meets an outer counter.
fn around_pivot(start: &Draft, statements: &[usize]) -> Option<Draft> {
    let (statement, names) = recurrence(start, statements)?;
    let (inner, outers) = names.split_last()?;
    outers.iter().find_map(|outer| {
        let (before, after) = (of(statement, inner), of(statement, &format!("{inner}_s")));
        let draft =
            start.then_all(&[Command::Split(before.clone(), outer.clone()), Command::Peel(after.clone(), 1)])?;
        draft.then_all(&[before, after].map(|it| Command::Vectorize(it, Some(4))))?.legal().map(|_| draft)
    })
}

/// Lets several rows of a recurrence run at once, each `factor` behind the last: interleaved, or in lanes.
fn skewed(start: &Draft, statements: &[usize], factor: i64) -> Option<Draft> {
    let (statement, names) = recurrence(start, statements)?;
    let [.., outer, inner] = names.as_slice() else { return None };
    // Where iterations are independent as they are, a skew only makes the bounds ragged.
    let is_free =
        |name: &String| start.then(Command::Vectorize(of(statement, name), Some(4))).and_then(Draft::legal).is_some();
    let draft = start.then(Command::Skew(of(statement, inner), of(statement, outer), factor))?;
    (!names.iter().any(is_free)).then_some(draft)?.legal()
}
