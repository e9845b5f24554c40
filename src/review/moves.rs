//! The commands that might free an innermost loop of its dependence, or shorten its strides.

use std::collections::BTreeSet;

use super::statements_in;
use crate::base::diag::Result;
use crate::deps::{Dependence, DependenceKind, Witness};
use crate::model::{Schedule, Site};
use crate::poly::{Dim, Syntax, Var, budget};
use crate::script::{Command, LoopRef};
use crate::transform::{Plan, reference};

const MOST_PRELOADS: usize = 4;

/// The loops around the one at `site`, innermost first.
fn outer_loops(schedule: &Schedule, site: &Site) -> Vec<Site> {
    let around = |outer: &Site| outer.depth < site.depth && outer.leaves.contains(&site.leaves.start);
    schedule.sites().into_iter().filter(around).rev().collect()
}

/// Names a loop around `site` through the statement that `site` starts with, which outlasts a distribution.
fn through(schedule: &Schedule, site: &Site, outer: &Site) -> LoopRef {
    let alone = outer.leaves.len() == 1 && reference(schedule, outer).statement.is_none();
    LoopRef::new((!alone).then(|| schedule.leaves[site.leaves.start].statement), &schedule.at(outer).name)
}

/// Ways to give the loop at `site` other strides, simplest first.
pub fn for_strides(plan: &Plan, site: &Site) -> Vec<Vec<Command>> {
    let schedule = &plan.schedule;
    let inner = reference(schedule, site);
    let (mut plain, mut prepared) = (Vec::new(), Vec::new());
    for outer in outer_loops(schedule, site) {
        plain.push(vec![Command::Interchange(reference(schedule, &outer), inner.clone())]);
        if outer.leaves != site.leaves {
            let swap = Command::Interchange(through(schedule, site, &outer), through(schedule, site, site));
            prepared.push(vec![Command::Distribute(reference(schedule, &outer)), swap]);
        }
    }
    // An interchange splits off other statements by itself, but the script is clearer if it says so.
    [prepared, plain, vec![vec![Command::Reverse(inner)]]].concat()
}

/// Ways around the dependence that blocks the loop at `site`, simplest first.
pub fn for_dependence(plan: &Plan, site: &Site, blocker: &Witness) -> Vec<Vec<Command>> {
    let schedule = &plan.schedule;
    let inner = reference(schedule, site);
    let (source, sink) = (blocker.source.statement, blocker.sink.statement);
    let mut moves = Vec::new();
    if site.leaves.len() > 1 {
        moves.push(vec![Command::Distribute(inner.clone())]);
    }
    if source != sink {
        moves.push(vec![Command::Reorder(vec![source, sink])]);
    }
    moves.extend(for_strides(plan, site));
    // Reversing a loop that carries a dependence only breaks it.
    moves.pop();
    moves.extend([1, -1].map(|count| vec![Command::Peel(inner.clone(), count)]));
    if let Ok(expansion) = plan.analysis.expanded() {
        let blocks =
            |it: &&Dependence| (it.kind, it.source.statement, it.sink.statement) == (blocker.kind, source, sink);
        let cuts = expansion.dependences.iter().filter(blocks).filter_map(|it| first_sink(plan, site, it).ok()?);
        moves.extend(cuts.collect::<BTreeSet<_>>().into_iter().map(|at| vec![Command::Split(inner.clone(), at)]));
    }
    moves.extend(preloads(plan, site));
    let compound =
        BTreeSet::from([source, sink]).into_iter().filter(|&at| plan.scop().statements[at].body.assignments() > 1);
    let split: Vec<Command> = compound.map(Command::Predicate).collect();
    moves.extend((!split.is_empty()).then(|| [&split[..], &[Command::Distribute(inner.clone())]].concat()));
    moves.extend((!split.is_empty()).then_some(split));
    if let Some(outer) = outer_loops(schedule, site).first() {
        let outer = reference(schedule, outer);
        let swap = Command::Interchange(outer.clone(), inner.clone());
        moves.push(vec![Command::Reverse(inner.clone()), swap.clone()]);
        // A wavefront: no dependence joins two points of one diagonal.
        moves.extend([1, 2].map(|factor| vec![Command::Skew(inner.clone(), outer.clone(), factor), swap.clone()]));
    }
    moves
}

/// The counter of the first iteration that `dependence` makes wait for an earlier one, as `split` takes it.
fn first_sink(plan: &Plan, site: &Site, dependence: &Dependence) -> Result<Option<String>> {
    let (leaves, depth) = (&plan.schedule.leaves[site.leaves.clone()], site.depth);
    let time =
        |statement: usize| leaves.iter().find(|leaf| leaf.statement == statement).map(|leaf| leaf.time_to(depth + 1));
    let (Some(source), Some(sink)) = (time(dependence.source.statement), time(dependence.sink.statement)) else {
        return Ok(None);
    };
    budget("looking for a place to split", || {
        let pairs = dependence.relation.apply_domain(&source).apply_range(&sink);
        let tied = (0..depth).fold(pairs, |pairs, at| pairs.equate(Dim::In, at, Dim::Out, at));
        let sinks = tied.subtract(&tied.equate(Dim::In, depth, Dim::Out, depth)).range();
        if sinks.is_empty()? {
            return Ok(None);
        }
        let by_outer = sinks.identity().project_out(Dim::In, depth, 1).project_out(Dim::Out, 0, depth);
        let loops = &leaves[0].loops;
        let sign = |at: usize| if loops[at].descending { -1 } else { 1 };
        let value = by_outer.lexmin().output(0).expression()?.floored() * sign(depth);
        let counter = value.substitute(&|var| match var {
            Var::Iter(at) | Var::Loop(at) => Some(crate::poly::Affine::from(var) * sign(at)),
            _ => None,
        });
        let text = counter.show(Syntax::Math, &|var| match var {
            Var::Param(at) => plan.scop().params[at].name.clone(),
            Var::Iter(at) | Var::Loop(at) => loops[at].name.clone(),
            Var::Lane => String::new(),
        });
        Ok(Some(text.replace(' ', "")))
    })
}

/// A read that another statement overwrites can be made early, which breaks a cycle through it.
fn preloads(plan: &Plan, site: &Site) -> Vec<Vec<Command>> {
    let (scop, inside) = (plan.scop(), statements_in(&plan.schedule, site));
    let Ok(dependences) = plan.analysis.dependences() else { return Vec::new() };
    let mut reads = Vec::new();
    for dependence in dependences.iter().filter(|dependence| dependence.kind == DependenceKind::Anti) {
        let (reader, writer) = (dependence.source.statement, dependence.sink.statement);
        let access = dependence.source.of(scop);
        let read = (reader < writer, reader, access.text.replace(' ', ""));
        if reader != writer && inside.contains(&reader) && inside.contains(&writer) && !access.subscripts.is_empty() {
            reads.push(read);
        }
    }
    // Reads that come after the write in the text are the ones that lanes break.
    reads.sort();
    reads.dedup();
    let (loader, first) = (scop.statements.len(), plan.schedule.leaves[site.leaves.start].statement);
    let order = plan.schedule.leaves[site.leaves.clone()].iter().map(|leaf| leaf.statement);
    let order: Vec<usize> = [loader].into_iter().chain(order).collect();
    let this_loop =
        LoopRef::new(reference(&plan.schedule, site).statement.map(|_| first), &plan.schedule.at(site).name);
    let moves = reads.into_iter().take(MOST_PRELOADS).flat_map(|(_, statement, access)| {
        let preload = Command::Preload { access, statement };
        [Command::Reorder(order.clone()), Command::Distribute(this_loop.clone())]
            .map(|then| vec![preload.clone(), then])
    });
    moves.collect()
}
