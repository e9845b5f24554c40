//! Ways to restructure a whole nest before its innermost loops are tuned.

use super::draft::{Draft, of, tile};
use crate::command::Command;
use crate::schedule::{Node, Site};

/// A shape, made when its turn comes; none if it is not legal.
pub type Shape<'a> = Box<dyn Fn() -> Option<Draft> + 'a>;

/// The shapes worth trying for the nest of `statements`, the most promising first.
pub fn shapes<'a>(start: &'a Draft, statements: &'a [usize]) -> Vec<Shape<'a>> {
    vec![
        Box::new(|| Some(distributed(start, statements, false))),
        Box::new(|| Some(start.clone())),
        Box::new(|| tiled_across_steps(start, statements, false)),
        Box::new(|| Some(distributed(start, statements, true))),
        Box::new(|| tiled_across_steps(start, statements, true)),
    ]
}

/// Every loop split as far as is legal; statements that share an innermost loop only if `fully`.
pub fn distributed(start: &Draft, statements: &[usize], fully: bool) -> Draft {
    let mut draft = start.clone();
    let mut next = 0;
    while let Some(site) = draft.sites(statements).get(next).cloned() {
        next += 1;
        let schedule = &draft.plan.schedule;
        if site.leaves.len() > 1 && (fully || !is_perfect(&draft, &site)) {
            let command =
                Command::Distribute(of(schedule.leaves[site.leaves.start].statement, &schedule.at(&site).name));
            let splits = |command: &Command| matches!(command, Command::Distribute(_) | Command::Fuse(..));
            draft = draft.repaired(command, splits).unwrap_or(draft);
        }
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
