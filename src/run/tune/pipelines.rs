//! Shapes for a region of several nests: the values that pass between them should not go through memory.

use super::draft::{Draft, of};
use super::shapes::Shape;
use crate::script::Command;

pub fn shapes<'a>(start: &'a Draft, statements: &'a [usize]) -> Vec<Shape<'a>> {
    vec![
        Box::new(|| fused(start, statements, 1)),
        Box::new(|| by_tiles(start, statements)),
        Box::new(|| fused(start, statements, 2)),
        Box::new(|| fused(&inlined(start, statements)?, statements, 1)),
        Box::new(|| fused(start, statements, 3)),
        Box::new(|| start.then(Command::Auto)?.legal()),
    ]
}

/// With neighbouring loops fused down to `depth`, each stage as far behind as it must be, and what passes between
/// them contracted.
fn fused(start: &Draft, statements: &[usize], depth: usize) -> Option<Draft> {
    let (mut draft, mut deepest) = (start.clone(), 0);
    let aligns = |command: &Command| matches!(command, Command::Fuse(..) | Command::Shift(..));
    for level in 0..depth {
        for at in 1..start.plan.schedule.leaves.len() {
            let [before, after] = [at - 1, at].map(|at| &draft.plan.schedule.leaves[at]);
            let (Some(first), Some(second)) = (before.loops.get(level), after.loops.get(level)) else { continue };
            let fuse = Command::Fuse(of(before.statement, &first.name), Some(of(after.statement, &second.name)));
            if let Some(joined) = (before.shared_depth(after) == level).then(|| draft.repaired(fuse, aligns)).flatten()
            {
                (draft, deepest) = (joined, level + 1);
            }
        }
    }
    let contracted = |draft: Draft, name: String| {
        draft.then(Command::Contract(name)).filter(|it| it.drops_more_than(&draft)).unwrap_or(draft)
    };
    (deepest == depth).then(|| start.temporaries(statements).into_iter().fold(draft, contracted))
}

/// With the last stage in tiles, each of which computes all that it needs.
fn by_tiles(start: &Draft, statements: &[usize]) -> Option<Draft> {
    let last = start.plan.schedule.leaves.last()?.statement;
    let names = start.names(last);
    let sizes = [32, 512].into_iter().take(names.len());
    let (loops, sizes): (Vec<_>, Vec<_>) = names.iter().map(|name| of(last, name)).zip(sizes).unzip();
    let innermost = loops.len().checked_sub(1)?;
    let tiled = start.then(Command::Tile { loops, levels: vec![sizes] })?.legal()?;
    let at = of(last, &tiled.names(last)[innermost]);
    let computed = |draft: Draft, array: String| {
        let found = draft.then(Command::Compute { array, at: at.clone() });
        found.filter(|it| it.drops_more_than(&draft)).and_then(Draft::legal).unwrap_or(draft)
    };
    let draft = start.temporaries(statements).into_iter().rev().fold(tiled.clone(), computed);
    (draft.commands.len() > tiled.commands.len()).then_some(draft)
}

/// With each temporary that is read only once computed where it is read.
fn inlined(start: &Draft, statements: &[usize]) -> Option<Draft> {
    let inline = |draft: Draft, name: String| {
        let scop = draft.plan.scop();
        let is_read_once = scop.accesses().filter(|access| scop.arrays[access.array].name == name).count() == 2;
        let found = is_read_once.then(|| draft.then(Command::Recompute(name))).flatten();
        found.filter(|it| it.drops_more_than(&draft)).and_then(Draft::legal).unwrap_or(draft)
    };
    let draft = start.temporaries(statements).into_iter().fold(start.clone(), inline);
    (draft.commands.len() > start.commands.len()).then_some(draft)
}
