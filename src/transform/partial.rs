//! `partial`: each iteration of a loop reduces into an element of its own, and a later loop combines those.
//!
//! The loop then carries nothing, and the result is the same on any number of threads.

use std::rc::Rc;

use super::Step;
use super::temporaries::{add_array, add_assignment, subscripts};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::deps::{Accumulator, accumulators};
use crate::legality::Analysis;
use crate::model::{
    AccessKind, Action, Binary, Body, Expr, ExprKind, Leaf, Loop, Reduction, Scop, Site, Storage, Subscript, Type,
};
use crate::poly::{Affine, Compare, Var, iterators};
use crate::script::{FastMath, LoopRef};
use crate::storage::whole_leaf;

fn cast(expr: Expr, ty: Type) -> Expr {
    if expr.ty == ty { expr } else { Expr::new(ty, ExprKind::Cast(Box::new(expr))) }
}

/// Integers wrap around, since a partial result may overflow where none of the source's does.
fn wrapping(how: Binary, a: Expr, b: Expr) -> Expr {
    let ty = a.ty;
    let wide = if ty.is_float() { ty } else { Type::Int { bits: 8 * ty.bytes().max(4) as u8, signed: false } };
    cast(Expr::new(wide, ExprKind::Binary(how, Box::new(cast(a, wide)), Box::new(cast(b, wide)))), ty)
}

/// Makes the arithmetic wrap that leads from a load of `element` to the top. Whether there is such a load.
fn wrap_updates(expr: &mut Expr, element: &[usize]) -> bool {
    let below =
        expr.operands_mut().into_iter().map(|operand| wrap_updates(operand, element)).filter(|found| *found).count();
    if let ExprKind::Binary(how @ (Binary::Add | Binary::Sub | Binary::Mul), a, b) = &expr.kind
        && below > 0
        && expr.ty.is_signed()
    {
        *expr = wrapping(*how, Expr::clone(a), Expr::clone(b));
    }
    below > 0 || matches!(&expr.kind, ExprKind::Load(access) if element.contains(access))
}

fn wrap_actions(actions: &mut [Action], element: &[usize]) {
    for action in actions {
        match action {
            Action::Assign { value, .. } => drop(wrap_updates(value, element)),
            Action::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|arm| wrap_actions(arm, element))
            }
        }
    }
}

/// What a partial result starts as, unless the element's own value will do; and how accesses 0 and 1 combine.
fn operations(operation: Reduction, ty: Type) -> (Option<Expr>, Expr) {
    let load = |at| Expr::new(ty, ExprKind::Load(at));
    let number =
        |int, float| Some(Expr::new(ty, if ty.is_float() { ExprKind::Float(float) } else { ExprKind::Int(int) }));
    let binary = |how| wrapping(how, load(0), load(1));
    let chosen = |how| {
        let wins = Expr::new(Type::INT, ExprKind::Compare(how, Box::new(load(1)), Box::new(load(0))));
        Expr::new(ty, ExprKind::Select(Box::new(wins), Box::new(load(1)), Box::new(load(0))))
    };
    match operation {
        Reduction::Sum => (number(0, -0.0), binary(Binary::Add)),
        Reduction::Product => (number(1, 1.0), binary(Binary::Mul)),
        Reduction::BitXor => (number(0, 0.0), binary(Binary::BitXor)),
        Reduction::BitAnd => (None, binary(Binary::BitAnd)),
        Reduction::BitOr => (None, binary(Binary::BitOr)),
        Reduction::Min => (None, chosen(Compare::Lt)),
        Reduction::Max => (None, chosen(Compare::Gt)),
    }
}

impl Step {
    pub(super) fn partial(&mut self, name: &str, at: &LoopRef) -> Result<()> {
        let input = self.plan.scop().clone();
        let (site, accumulator) = self.reduction(name, at)?;
        let (Some(operation), array) = (accumulator.operation, &input.arrays[accumulator.array]) else {
            bail!("{name} is a record, which has no partial results");
        };
        let needs =
            accumulator.needs().iter().filter(|_| array.element.is_float()).filter_map(|flag| FastMath::named(flag));
        let needs = needs.fold(FastMath::default(), |all, flag| all.switched(flag, true));
        if !accumulator.allowed(&input, self.plan.fastmath) {
            let error = Diagnostic::new(format!("partial results would change how {name} is rounded"));
            return Err(error.note(format!("`fastmath on {}` allows that", needs.names().join(" "))));
        }
        let accesses = || accumulator.accesses.iter().map(|id| id.of(&input));
        let is_stored = accesses().any(|access| access.kind == AccessKind::Write && access.certain);
        if array.element == Type::Bool || !(is_stored || array.unshared || array.storage == Storage::Temporary) {
            bail!("the source may never store to {name}; reduce into a local variable");
        }
        // The present order becomes the one that dependences are taken from.
        let judgement = self.plan.analysis.judge(&self.plan.schedule.plain(), self.plan.fastmath);
        if !judgement.is_legal() || judgement.expanded.arrays.len() != input.arrays.len() {
            bail!("the steps so far must be legal without further storage");
        }
        let (mut scop, count, leaves) = (Scop::clone(&input), site.depth + 1, self.plan.schedule.leaves.clone());
        let mut elements = input.context.grid(count).cross(&input.context.grid(array.dims.len())).none();
        let mut places = Vec::new();
        for id in &accumulator.accesses {
            let leaf = whole_leaf(&leaves, id.statement)?;
            elements = elements.union(&leaf.time_to(count).reverse().apply_range(&id.of(&input).relation)).coalesce();
            places.push(leaf.loops[..count].iter().map(|level| level.value.clone()).collect::<Vec<Affine>>());
        }
        let element =
            (0..array.dims.len()).map(|at| Ok(Subscript::Affine(elements.output(at).expression()?.floored())));
        let element = (accumulator.array, element.collect::<Result<Vec<_>>>()?);
        let domain = elements.domain().coalesce();
        let (parts, axes) = add_array(&mut scop, accumulator.array, "part", &domain)?;
        for (id, place) in accumulator.accesses.iter().zip(&places) {
            let statement = &mut scop.statements[id.statement];
            statement.accesses[id.access].redirect(parts, subscripts(&axes, place));
            if let Body::Actions(actions) = &mut statement.body {
                wrap_actions(actions, &[id.access]);
            }
        }
        let (around, part) =
            (&leaves[site.leaves.start].loops[..count], (parts, subscripts(&axes, &iterators(0..count))));
        let instances = || (around.iter().map(|level| level.name.clone()).collect(), &domain);
        let ((start, combined), part_name) = (operations(operation, array.element), scop.arrays[parts].name.clone());
        let (accesses, start) = match start {
            Some(identity) => (vec![part.clone()], identity),
            None => (vec![element.clone(), part.clone()], Expr::new(array.element, ExprKind::Load(0))),
        };
        let first = add_assignment(&mut scop, instances(), accesses, start, format!("start {part_name}"));
        let text = format!("combine {part_name} into {name}");
        let last = add_assignment(&mut scop, instances(), vec![element.clone(), part, element], combined, text);
        let leaf = |statement: usize| {
            let counting = |(at, level): (usize, &Loop)| Loop { value: Var::Iter(at).into(), ..level.clone() };
            Leaf {
                statement,
                domain: scop.statements[statement].domain.clone(),
                loops: around.iter().enumerate().map(counting).collect(),
            }
        };
        let (mut combining, name_all) = (leaf(last), self.fresh_name(&format!("{}_all", at.name), site.leaves.clone()));
        combining.loops[site.depth] = Loop::new(self.plan.schedule.unused_id(), name_all, Var::Iter(site.depth).into());
        self.schedule().leaves.insert(site.leaves.end, combining);
        self.schedule().leaves.insert(site.leaves.start, leaf(first));
        scop.original = self.plan.schedule.plain().renumbered();
        self.notes.push(format!(
            "each iteration of {} reduces into its own {part_name}; S{first} starts those, and S{last} combines them",
            at.name
        ));
        self.plan.relies_on = self.plan.relies_on.switched(needs, true);
        self.plan.layouts.contracted.push(parts);
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }

    fn reduction(&self, name: &str, at: &LoopRef) -> Result<(Site, Accumulator)> {
        let (scop, mut found) = (self.plan.scop(), Vec::new());
        for site in self.sites(at)? {
            let all = accumulators(scop, &self.plan.schedule, &site)?.into_iter();
            found.extend(all.filter(|it| scop.arrays[it.array].name == name).map(|it| (site.clone(), it)));
        }
        match found.pop() {
            None => bail!("no element of `{name}` is only summed or otherwise reduced into across `{at}`"),
            Some(_) if !found.is_empty() => bail!("there are several reductions into {name} across `{at}`"),
            Some(only) => Ok(only),
        }
    }
}
