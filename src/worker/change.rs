//! Which statements and loops the last step changed.

use crate::explore::State;
use crate::model::{Leaf, Loop};
use crate::view::Change;

/// What a loop counts and how it runs, wherever it stands in the text.
fn is_alike(a: &Loop, b: &Loop) -> bool {
    *a == Loop { id: a.id, ..b.clone() }
}

pub fn of_last_step(state: &State) -> Change {
    let Some(parent) = state.parent() else { return Change::default() };
    let (before, after) = (&parent.schedule().leaves, &state.schedule().leaves);
    let earlier = |leaf: &Leaf| before.iter().position(|old| old.statement == leaf.statement);
    let mut change = Change::default();
    for leaf in after {
        let parts = || before.iter().filter(|old| old.statement == leaf.statement);
        let is_kept =
            |depth: usize| parts().any(|old| old.loops.get(depth).is_some_and(|l| is_alike(l, &leaf.loops[depth])));
        let loops: Vec<usize> = (0..leaf.loops.len()).filter(|&at| !is_kept(at)).map(|at| leaf.loops[at].id).collect();
        change.statements.extend((!loops.is_empty() || earlier(leaf).is_none()).then_some(leaf.statement));
        change.loops.extend(loops);
    }
    if !change.statements.is_empty() {
        return change;
    }
    // Fusion, distribution and reordering change only which neighbour a statement has, and what it shares with it.
    let neighbour = |leaves: &[Leaf], at: usize| {
        at.checked_sub(1).map(|left| (leaves[left].statement, leaves[left].shared_depth(&leaves[at])))
    };
    for (at, leaf) in after.iter().enumerate() {
        let mut places = (0..before.len()).filter(|&old| before[old].statement == leaf.statement);
        if !places.any(|old| neighbour(before, old) == neighbour(after, at)) {
            let shared = |place: Option<(usize, usize)>| place.map_or(0, |(_, depth)| depth);
            let (was, is) =
                (shared(earlier(leaf).and_then(|old| neighbour(before, old))), shared(neighbour(after, at)));
            change.statements.push(leaf.statement);
            change.loops.extend(leaf.loops.iter().take(was.max(is)).skip(was.min(is)).map(|level| level.id));
        }
    }
    change
}
