//! Finds the loops whose private temporaries would lose their values.
//!
//! isl may move the last statements of a loop's last iteration behind the loop, or the first ones in front of it.
//! That keeps the order, but there they would not see the copy of the lane or thread that ran the rest.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Call, For, Node, NodeKind};
use crate::base::diag::Result;
use crate::model::statement_name;
use crate::poly::{Cond, Set};
use crate::storage::Program;

/// The loops around a call, and what holds of their counters.
#[derive(Clone, Default)]
struct Place<'a> {
    loops: Vec<&'a For>,
    known: Vec<Cond>,
}

/// The loops, by id, of which one iteration uses a private temporary in two pieces of the generated code.
pub fn torn_loops(program: &Program, body: &[Node]) -> Result<BTreeSet<usize>> {
    let (mut calls, mut torn) = (Vec::new(), BTreeSet::new());
    if !program.private.is_empty() {
        collect(body, &Place::default(), &mut calls);
    }
    for (&id, arrays) in &program.private {
        for &array in arrays {
            let mut pieces: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (call, place) in &calls {
                if program.scop.statements[call.statement].accesses.iter().any(|access| access.array == array) {
                    let piece = place.loops.iter().find(|it| it.origin == Some(id)).map(|it| std::ptr::from_ref(*it));
                    pieces.entry(piece).or_default().push((*call, place));
                }
            }
            if pieces.len() > 1 && share_an_iteration(program, id, pieces.into_values())? {
                torn.insert(id);
            }
        }
    }
    Ok(torn)
}

fn collect<'a>(nodes: &'a [Node], place: &Place<'a>, calls: &mut Vec<(&'a Call, Place<'a>)>) {
    let under = |cond: Cond| Place { known: [place.known.as_slice(), &[cond]].concat(), ..place.clone() };
    for node in nodes {
        match &node.kind {
            NodeKind::For(inner) => {
                let mut inside = under(inner.range(place.loops.len()));
                inside.loops.push(inner);
                collect(&inner.body, &inside, calls);
            }
            NodeKind::If { cond, then, otherwise } => {
                collect(then, &under(cond.clone()), calls);
                collect(otherwise, &under(cond.negated()), calls);
            }
            NodeKind::Vector(vector) => collect(&vector.body, place, calls),
            NodeKind::Call(call) => calls.push((call, place.clone())),
        }
    }
}

fn share_an_iteration<'a>(
    program: &Program,
    id: usize,
    pieces: impl Iterator<Item = Vec<(&'a Call, &'a Place<'a>)>>,
) -> Result<bool> {
    let mut earlier: Vec<Set> = Vec::new();
    for piece in pieces {
        let own: Vec<Set> = piece.into_iter().flat_map(|(call, place)| iterations(program, id, call, place)).collect();
        for (a, b) in own.iter().flat_map(|a| earlier.iter().map(move |b| (a, b))) {
            if !a.intersect(b).is_empty()? {
                return Ok(true);
            }
        }
        earlier.extend(own);
    }
    Ok(false)
}

/// The iterations of the loop `id`, with those of the loops around it, in which the call runs.
fn iterations(program: &Program, id: usize, call: &Call, place: &Place) -> Vec<Set> {
    let context = &program.scop.context;
    let counters = context.grid(place.loops.len()).intersect_params(context);
    let counters = place.known.iter().fold(counters, |set, cond| set.such_that(cond));
    let instances = counters.map_to(&call.args).range().set_tuple_name(&statement_name(call.statement));
    let leaves = program.schedule.leaves.iter().filter(|leaf| leaf.statement == call.statement);
    let times = leaves.filter_map(|leaf| Some(leaf.time_to(leaf.loops.iter().position(|level| level.id == id)? + 1)));
    times.map(|time| instances.apply(&time)).collect()
}
