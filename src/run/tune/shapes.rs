//! Ways to restructure a whole nest before its innermost loops are tuned.

use super::draft::{Draft, of, tile};
use crate::model::{Node, Site};
use crate::poly::Compare;
use crate::script::{Command, LoopRef};
use crate::transform::reference;

/// A shape, made when its turn comes; none if it is not legal.
pub type Shape<'a> = Box<dyn Fn() -> Option<Draft> + 'a>;

/// The shapes worth trying for the nest of `statements`, the most promising first.
pub fn shapes<'a>(start: &'a Draft, statements: &'a [usize]) -> Vec<Shape<'a>> {
    vec![
        Box::new(|| in_panels(start, statements)),
        Box::new(|| Some(distributed(start, statements, false))),
        Box::new(|| Some(start.clone())),
        Box::new(|| tiled_across_steps(start, statements, false)),
        Box::new(|| Some(distributed(start, statements, true))),
        Box::new(|| tiled_across_steps(start, statements, true)),
    ]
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

/// For a factorization, whose sums run up to an outer counter: tiles in which the part of each sum
/// that earlier tiles have settled becomes a nest of its own, with the shape of a matrix product.
fn in_panels(start: &Draft, statements: &[usize]) -> Option<Draft> {
    // A multiple of every register tile's height and width.
    const SIZE: i64 = 48;
    let is_factorization = statements.iter().any(|&statement| bounding_loop(start, statement).is_some())
        && distributed(start, statements, false).nests(statements).len() == 1;
    // isl's scheduler can bring statements of lower depth into the band, but it takes the whole region.
    let is_alone = statements.len() == start.plan.scop().statements.len();
    let after_auto = || panels(&start.then(Command::Auto).filter(|_| is_alone)?, statements, SIZE);
    is_factorization.then(|| panels(start, statements, SIZE).or_else(after_auto))?
}

fn panels(start: &Draft, statements: &[usize], size: i64) -> Option<Draft> {
    let sums: Vec<(usize, usize)> =
        statements.iter().filter_map(|&statement| Some((statement, bounding_loop(start, statement)?))).collect();
    let names = start.names(sums.first()?.0);
    let outer = [0, 1].map(|depth| LoopRef::new(None, &names[depth]));
    let tile = Command::Tile { loops: vec![of(sums[0].0, &names[0]), outer[1].clone()], levels: vec![vec![size]] };
    let mut draft = start.then(tile)?.legal()?;
    for &(statement, depth) in &sums {
        let names = draft.names(statement);
        let [_, _, _, _, sum] = names.as_slice() else { return None };
        draft = draft.then(Command::Split(of(statement, sum), format!("{size}*{}", names[depth])))?;
    }
    draft = distributed(&draft, statements, true);
    for &(statement, _) in &sums {
        let names = draft.names(statement);
        for name in names.get(2..4)? {
            let target = LoopRef { beside: names.last().cloned(), ..of(statement, name) };
            draft = draft.then(Command::Rename(target, format!("{name}_b")))?;
        }
    }
    Some(draft)
}

/// In a nest of three loops, the depth of the tightest outer loop that the innermost never passes.
fn bounding_loop(draft: &Draft, statement: usize) -> Option<usize> {
    let leaf = draft.leaf(statement);
    let below = |inner: usize, outer: usize| {
        let above = leaf.loops[inner].value.clone().compare(Compare::Gt, leaf.loops[outer].value.clone());
        leaf.domain.such_that(&above).is_empty() == Ok(true)
    };
    if leaf.loops.len() != 3
        || draft.plan.scop().statements[statement].iterators.len() != 3
        || leaf.loops.iter().any(|level| level.descending)
    {
        return None;
    }
    [0, 1].into_iter().find(|&depth| below(2, depth) && (below(depth, 1 - depth) || !below(2, 1 - depth)))
}

fn is_perfect(draft: &Draft, site: &Site) -> bool {
    let mut body = draft.plan.schedule.subtree(site.depth + 1, site.leaves.clone());
    while let [Node::Loop { body: inner, .. }] = body.as_slice() {
        body = inner.clone();
    }
    body.iter().all(|node| matches!(node, Node::Leaf(_)))
}

/// Several steps of an outer loop on one block of data, which takes a skew.
/// The innermost loop stays whole unless `innermost`, or it is the only one.
fn tiled_across_steps(start: &Draft, statements: &[usize], innermost: bool) -> Option<Draft> {
    let statement = *statements.iter().max_by_key(|&&statement| start.leaf(statement).loops.len())?;
    let names = start.names(statement);
    let sizes: &[i64] = match (names.len(), innermost) {
        (2, false) => &[64, 1024],
        (3, false) => &[8, 4],
        (3, true) => &[16, 32, 256],
        (4, false) => &[4, 4, 8],
        _ => return None,
    };
    let sizes: Vec<(&str, i64)> = names.iter().map(String::as_str).zip(sizes.iter().copied()).collect();
    let skews = |command: &Command| matches!(command, Command::Tile { .. } | Command::Skew(..) | Command::Shift(..));
    let draft = start.repaired(tile(statement, &sizes), skews)?;
    (draft.commands.len() > start.commands.len() + 1).then_some(draft)
}
