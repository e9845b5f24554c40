//! `expand`, `privatize` and `contract`: more and less storage for an array that serves as a temporary.

use std::rc::Rc;

use super::Step;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::legality::Analysis;
use crate::model::{
    Access, AccessKind, Action, Array, Body, Expr, ExprKind, Leaf, Loop, Schedule, Scop, Statement, Subscript,
    statement_name,
};
use crate::poly::{Affine, Dim, Set, Var, iterators, last_writes};
use crate::script::suggest;
use crate::storage::{Axis, Flows, original_leaf, private_depth, touches, whole_axes};

pub(super) fn subscripts(axes: &[Axis], point: &[Affine]) -> Vec<Subscript> {
    axes.iter().enumerate().map(|(at, axis)| Subscript::Affine(axis.subscript(point, at))).collect()
}

/// Adds a temporary with an element for each of `points`.
pub(super) fn add_array(scop: &mut Scop, model: usize, suffix: &str, points: &Set) -> Result<(usize, Vec<Axis>)> {
    let (axes, model) = (whole_axes(&points.coalesce())?, &scop.arrays[model]);
    let dims = axes.iter().map(|axis| Some(axis.extent.clone())).collect();
    scop.arrays.push(Array::temporary(scop.fresh_name(&format!("{}_{suffix}", model.name)), model.element, dims));
    Ok((scop.arrays.len() - 1, axes))
}

/// Adds a statement that stores `value` through the last of `accesses`, and gives its number.
pub(super) fn add_assignment(
    scop: &mut Scop,
    (names, domain): (Vec<String>, &Set),
    accesses: Vec<(usize, Vec<Subscript>)>,
    value: Expr,
    text: String,
) -> usize {
    let (number, target) = (scop.statements.len(), accesses.len() - 1);
    let domain =
        scop.context.tuple(&statement_name(number), &names).intersect(&domain.set_tuple_name(&statement_name(number)));
    let access = |(at, (array, subscripts)): (usize, (usize, Vec<Subscript>))| {
        let kind = if at == target { AccessKind::Write } else { AccessKind::Read };
        Access::new(&domain, array, kind, subscripts, scop.arrays[array].name.clone())
    };
    let accesses = accesses.into_iter().enumerate().map(access).collect();
    let body = Body::Actions(vec![Action::Assign { target, value }]);
    scop.statements.push(Statement { iterators: names, domain, accesses, body, text, span: Default::default() });
    number
}

/// Puts a new statement behind `host`, in those of its loops that depend on no more than its first `known` iterators,
/// which the new statement has too.
fn place_behind(schedule: &mut Schedule, host: usize, known: usize, number: usize, statement: &Statement) {
    let last = schedule.leaves.iter().rposition(|leaf| leaf.statement == host).unwrap_or(0);
    let is_known = |level: &&Loop| !level.value.uses(&|var| matches!(var, Var::Iter(at) if at >= known));
    let mut loops: Vec<Loop> = schedule.leaves[last].loops.iter().take_while(is_known).cloned().collect();
    let is_beside = |other: &&Leaf| other.shared_depth(&schedule.leaves[last]) > loops.len();
    let position = last + 1 + schedule.leaves[last + 1..].iter().take_while(is_beside).count();
    for (id, (at, name)) in (schedule.unused_id()..).zip(statement.iterators.iter().enumerate()) {
        let counter = Affine::from(Var::Iter(at));
        if loops.iter().all(|level| (level.counter() - counter.clone()).as_constant().is_none()) {
            let is_free = |name: &String| loops.iter().all(|level| level.name != *name);
            loops.push(Loop::new(id, crate::model::numbered(name).find(is_free).unwrap_or_default(), counter));
        }
    }
    schedule.leaves.insert(position, Leaf { statement: number, domain: statement.domain.clone(), loops });
    *schedule = std::mem::take(schedule).renumbered();
}

impl Step {
    pub(super) fn array_named(&self, name: &str) -> Result<usize> {
        let arrays = &self.plan.scop().arrays;
        arrays.iter().position(|array| array.name == name && !array.dims.is_empty()).ok_or_else(|| {
            let names: Vec<String> = arrays.iter().filter(|it| !it.dims.is_empty()).map(|it| it.name.clone()).collect();
            Diagnostic::new(format!("there is no array `{name}`")).note(suggest(name, "arrays", &names))
        })
    }

    /// Whether the array may end with other contents than in the source. None of its reads may see an earlier call's.
    pub(super) fn abandon(&mut self, array: usize) -> bool {
        let (scop, layouts) = (self.plan.scop().clone(), &mut self.plan.layouts);
        let own = &scop.arrays[array];
        // At sizes that the script rules out, the source's loops run, and they may read what this call leaves.
        if own.live_out && own.unseen && scop.tested.is_empty() && !layouts.abandoned.contains(&array) {
            layouts.abandoned.push(array);
            self.notes.push(format!("nothing but the region names {}, so it is no longer filled", own.name));
        }
        !own.live_out || layouts.abandoned.contains(&array)
    }

    pub(super) fn contract(&mut self, name: &str) -> Result<()> {
        let array = self.array_named(name)?;
        Flows::of(self.plan.scop(), array)?;
        self.notes.push(format!("{name} keeps only what is live under the final schedule; the AST shows its size"));
        if !self.abandon(array) {
            self.notes.push(format!("{name} can be seen outside the region, so each store goes there too"));
        }
        if !self.plan.layouts.contracted.contains(&array) {
            self.plan.layouts.contracted.push(array);
        }
        Ok(())
    }

    /// With `is_private`, the copies are contracted.
    pub(super) fn expand(&mut self, name: &str, is_private: bool) -> Result<()> {
        let (array, input) = (self.array_named(name)?, self.plan.scop().clone());
        let (flows, mut scop) = (Flows::of(&input, array)?, Scop::clone(&input));
        let (rank, touches, mut webs) = (input.arrays[array].dims.len(), touches(&input, array)?, Vec::new());
        for web in flows.webs() {
            let mut depth = private_depth(&input, &web, flows.among(&web))?;
            for &statement in &web {
                let counters = original_leaf(&input, statement)?.loops.iter().map(Loop::counter);
                depth = counters.zip(iterators(0..depth)).take_while(|(counter, own)| counter == own).count();
            }
            webs.push((web, depth));
        }
        if let [(_, 0)] = webs.as_slice() {
            bail!("the values of {name} live across all the loops around it, so there are no iterations to tell apart");
        }
        let last = if self.abandon(array) { Vec::new() } else { last_writers(&input, array)? };
        for (web, depth) in webs {
            let point =
                |access: &Access| [iterators(0..depth), access.affine_subscripts().unwrap_or_default()].concat();
            let own = || touches.iter().filter(|(id, _)| web.contains(&id.statement));
            let none = input.context.grid(depth + rank).none();
            let points =
                own().fold(none.clone(), |all, (_, it)| all.union(&it.relation.domain().map_to(&point(it)).range()));
            let (copy, axes) = add_array(&mut scop, array, "x", &points)?;
            for (id, access) in own() {
                scop.statements[id.statement].accesses[id.access].redirect(copy, subscripts(&axes, &point(access)));
            }
            let (outer, copy_name) = (&input.statements[web[0]].iterators[..depth], scop.arrays[copy].name.clone());
            self.notes.push(match outer {
                [] => format!(
                    "{} use {copy_name} in place of {name}",
                    web.iter().map(|&at| statement_name(at)).collect::<Vec<_>>().join(", ")
                ),
                _ => format!("each iteration of {} has its own {name}, in {copy_name}", outer.join(", ")),
            });
            self.plan.layouts.contracted.extend(is_private.then_some(copy));
            let finals = last.iter().filter(|(statement, _)| web.contains(statement));
            let finals = finals.fold(none, |all, (statement, elements)| {
                all.union(
                    &input.statements[*statement]
                        .domain
                        .map_to(&iterators(0..depth))
                        .flat_range_product(elements)
                        .range(),
                )
            });
            if finals.is_empty()? {
                continue;
            }
            let names = outer.iter().cloned().chain((0..rank).map(|at| input.fresh_name(&format!("e{at}")))).collect();
            let element = iterators(depth..depth + rank).into_iter().map(Subscript::Affine).collect();
            let accesses = vec![(copy, subscripts(&axes, &iterators(0..depth + rank))), (array, element)];
            let (value, text) =
                (Expr::new(input.arrays[array].element, ExprKind::Load(0)), format!("copy {copy_name} to {name}"));
            let number = add_assignment(&mut scop, (names, &finals.coalesce()), accesses, value, text);
            let host = input
                .original
                .leaves
                .iter()
                .rev()
                .find(|leaf| web.contains(&leaf.statement))
                .map_or(0, |it| it.statement);
            for schedule in [&mut scop.original, &mut self.plan.schedule] {
                place_behind(schedule, host, depth, number, &scop.statements[number]);
            }
            self.notes.push(format!("added S{number}, which leaves the last values in {name}"));
        }
        self.plan.layouts.contracted.retain(|&other| other != array);
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }
}

/// Each statement that writes an element for the last time, with the map from those instances to their elements.
fn last_writers(scop: &Scop, array: usize) -> Result<Vec<(usize, crate::poly::Map)>> {
    let rank = scop.arrays[array].dims.len();
    let writes = scop.accesses().filter(|access| access.array == array && access.kind == AccessKind::Write);
    let writes: Vec<_> = writes.map(|access| access.relation.intersect_params(&scop.context)).collect();
    let (mut times, after) = (scop.original.flat_maps(), scop.context.grid(rank).set_tuple_name("after"));
    times.push(after.map_to(&vec![Affine::from(scop.original.leaves.len() as i64); times[0].dim(Dim::Out)?]));
    let owned = |flow: crate::poly::Map| {
        let flow = flow.align_params(&scop.context).reset_tuple_id(Dim::Out);
        Ok((scop.statement_of(&flow.domain())?, flow))
    };
    last_writes(&[after.map_to(&iterators(0..rank))], &writes, &times)?.into_iter().map(owned).collect()
}
