//! Ways to share a schedule's work among threads.

use super::draft::Draft;
use crate::model::{Mode, Node, Site};
use crate::script::{Command, LoopRef};
use crate::transform::reference;

/// The iterations of a reduction that one partial result covers.
const CHUNK: i64 = 16384;
/// The groups that a thread takes at once from a loop that runs in lockstep.
const GROUPS: i64 = 4;

/// `draft` with the outermost loops of `statements` that allow it on threads, and the same from one loop further in.
pub fn shared(draft: &Draft, statements: &[usize]) -> Vec<Draft> {
    let mut all: Vec<Draft> = Vec::new();
    for (outermost, on_wavefronts) in [(0, false), (1, false), (0, true)] {
        let mut found = draft.clone();
        // A step may add leaves, so the nests are taken from the last.
        for nest in draft.plan.schedule.tree().iter().rev() {
            if draft.statements(nest.leaves()).iter().any(|statement| statements.contains(statement)) {
                found = share(found, draft, nest, outermost, on_wavefronts);
            }
        }
        if found.commands != draft.commands && all.iter().all(|known| known.commands != found.commands) {
            all.push(found);
        }
    }
    all
}

/// `node` is one of `named`, whose names still hold in `draft`.
fn share(draft: Draft, named: &Draft, node: &Node, outermost: usize, on_wavefronts: bool) -> Draft {
    let Node::Loop { site, body } = node else { return draft };
    let (schedule, mode) = (&named.plan.schedule, named.plan.schedule.at(site).mode);
    let target = reference(schedule, site);
    let found = match (mode, body.as_slice()) {
        _ if site.depth < outermost => None,
        (Mode::Serial, [Node::Loop { site: inner, .. }]) if on_wavefronts && !schedule.at(inner).value.is_linear() => {
            let inner = reference(schedule, inner);
            draft
                .then_all(&[Command::Wavefront(vec![target, inner.clone()]), Command::Parallelize(inner)])
                .and_then(Draft::legal)
        }
        (Mode::Serial, _) if !body.iter().all(|node| matches!(node, Node::Leaf(_))) => {
            let direct = draft.then(Command::Parallelize(target.clone())).and_then(Draft::legal);
            direct.or_else(|| in_parts(&draft, named, site, &target, None))
        }
        _ if schedule.is_innermost(site) => in_parts(&draft, named, site, &target, Some(CHUNK)),
        _ => in_parts(&draft, named, site, &target, Some(GROUPS * i64::from(mode.group()))),
    };
    match found {
        Some(found) => found,
        None if mode.is_lockstep() => draft,
        None => body.iter().rev().fold(draft, |draft, inner| share(draft, named, inner, outermost, on_wavefronts)),
    }
}

/// The loop, or tiles of it, on threads; if it reduces into a scalar, with a partial result for each.
fn in_parts(draft: &Draft, named: &Draft, site: &Site, target: &LoopRef, size: Option<i64>) -> Option<Draft> {
    let statement = named.plan.schedule.leaves[site.leaves.start].statement;
    let (mut tiled, mut at) = (draft.clone(), target.clone());
    if let Some(size) = size {
        tiled = draft.then(Command::Tile { loops: vec![target.clone()], levels: vec![vec![size]] })?;
        let name = tiled.names(statement).into_iter().find(|name| !draft.names(statement).contains(name))?;
        at = LoopRef::new(Some(statement), name);
    }
    let parallel = |draft: &Draft| draft.then(Command::Parallelize(at.clone()))?.legal();
    parallel(&tiled).or_else(|| {
        let scop = draft.plan.scop();
        let scalars = (0..scop.arrays.len()).filter(|&id| scop.arrays[id].dims.is_empty() && scop.is_written(id));
        let partial = |id: usize| Command::Partial { array: scop.arrays[id].name.clone(), at: at.clone() };
        parallel(&scalars.fold(tiled, |draft, id| draft.then(partial(id)).unwrap_or(draft)))
    })
}
