//! Puts the values of temporaries where they are used, so that a call in line reads as if it were written out.

use std::collections::BTreeMap;

use super::library::{may_fail, pure_function};
use crate::front::syntax::{Expr, ExprKind, Part, Program, Stmt, StmtKind, VariableId};

/// The largest value that is computed again for a second use, in nodes.
pub const CHEAP: usize = 16;
/// The same where nothing but an expression will do.
pub const LARGEST: usize = 128;
/// The largest value that is moved at all, which bounds how deep an expression gets.
const MOVABLE: usize = 256;
/// Past how many steps a value is moved.
const FARTHEST: usize = 48;
/// And past how many variables in those, since each move reads them all.
const BUSIEST: usize = 400;

pub struct Forwarding<'a> {
    pub program: &'a Program,
    /// Nothing outside the steps names it.
    pub is_local: &'a dyn Fn(VariableId) -> bool,
    pub repeats_up_to: usize,
}

fn definition(stmt: &Stmt) -> Option<(VariableId, &Expr)> {
    match &stmt.kind {
        StmtKind::Declare { variable, initialiser: Some(value), .. } => Some((*variable, value)),
        StmtKind::Expr(Expr { kind: ExprKind::Assign { how: None, target, value }, .. }) => {
            Some((target.variable()?, value))
        }
        _ => None,
    }
}

/// How often each variable is named or declared.
type Mentions = BTreeMap<VariableId, usize>;

fn mentions(steps: &[Stmt]) -> Mentions {
    let mut counts = Mentions::new();
    for part in steps.iter().flat_map(Stmt::all) {
        let named = part.names().iter().copied().chain(part.stmt().and_then(Stmt::declared));
        named.for_each(|id| *counts.entry(id).or_default() += 1);
    }
    counts
}

/// It goes through a pointer or a subscript, so another name may mean the same.
fn is_indirect(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Member { base, field, .. } => field.is_arrow || is_indirect(base),
        _ => place.is_element(),
    }
}

/// The places whose values an expression reads.
fn loads<'e>(expr: &'e Expr, into: &mut Vec<&'e Expr>) {
    let is_taken = matches!(expr.kind, ExprKind::AddressOf(_));
    let own = if is_taken { expr.operands()[0] } else { expr };
    into.extend((!is_taken && expr.is_place() && !expr.ty.is_aggregate()).then_some(expr));
    own.operands().into_iter().for_each(|operand| loads(operand, into));
}

fn may_be_same(load: &Expr, store: &Expr) -> bool {
    match (&load.kind, &store.kind) {
        _ if !is_indirect(load) || !is_indirect(store) => {
            load.variable().is_some() && load.variable() == store.variable()
        }
        _ if load.ty.is_address() != store.ty.is_address() => false,
        (ExprKind::Member { field: a, .. }, ExprKind::Member { field: b, .. }) => {
            a.owner != b.owner || a.name == b.name
        }
        _ => true,
    }
}

fn changes(stmt: &Stmt, loads: &[&Expr]) -> bool {
    stmt.all().any(|part| match part {
        Part::Stmt(stmt) => stmt.declared().is_some_and(|id| loads.iter().any(|it| it.variable() == Some(id))),
        Part::Expr(expr) => expr.target().is_some_and(|store| loads.iter().any(|load| may_be_same(load, store))),
    })
}

impl Forwarding<'_> {
    /// `last` is computed after the steps.
    pub fn with_value(&self, mut steps: Vec<Stmt>, last: Expr) -> (Vec<Stmt>, Expr) {
        steps.push(Stmt::invented(&last.range.clone(), StmtKind::Return(Some(last.clone()))));
        let mut steps = self.apply(steps);
        match steps.pop().map(|it| it.kind) {
            Some(StmtKind::Return(Some(value))) => (steps, value),
            _ => unreachable!("only definitions are dropped"),
        }
    }

    pub fn apply(&self, steps: Vec<Stmt>) -> Vec<Stmt> {
        let in_all = mentions(&steps);
        if in_all.keys().any(|&id| (self.is_local)(id)) { self.among(steps, &in_all) } else { steps }
    }

    /// `in_all` counts the mentions in these steps and in those around them.
    fn among(&self, mut steps: Vec<Stmt>, in_all: &Mentions) -> Vec<Stmt> {
        let before = mentions(&steps);
        steps.iter_mut().for_each(|stmt| self.inside(stmt, in_all));
        let of_one = |stmt: &Stmt| mentions(std::slice::from_ref(stmt));
        let mut named: Vec<Mentions> = steps.iter().map(of_one).collect();
        for at in (0..steps.len()).rev() {
            let Some((id, value)) = definition(&steps[at]).filter(|(id, _)| (self.is_local)(*id)) else { continue };
            let users: Vec<usize> = (0..steps.len()).filter(|&step| named[step].contains_key(&id)).collect();
            let defines = |step: &usize| definition(&steps[*step]).is_some_and(|it| it.0 == id);
            let next = users.iter().copied().filter(|&step| step > at).find(defines);
            let is_confined = before.get(&id) == in_all.get(&id) && defines(&users[0]) && named[users[0]][&id] == 1;
            let last = next.unwrap_or(users[users.len() - 1]);
            let uses =
                named[at + 1..=last].iter().filter_map(|it| it.get(&id)).sum::<usize>() - usize::from(next.is_some());
            let is_near = || named[at + 1..=last].iter().map(Mentions::len).sum::<usize>() <= BUSIEST;
            if (next.is_some() || is_confined)
                && is_near()
                && self.may_move(id, value, &steps[at + 1..=last], uses, next.is_some())
            {
                let value = value.clone();
                for step in users.into_iter().filter(|step| (at + 1..=last).contains(step)) {
                    steps[step].edit(&mut |expr| self.substitute(expr, id, &value));
                    named[step] = of_one(&steps[step]);
                }
                steps.remove(at);
                named.remove(at);
            }
        }
        steps
    }

    /// Forwards below a statement, and makes `if (c) x = a; else x = b;` one assignment.
    fn inside(&self, stmt: &mut Stmt, in_all: &Mentions) {
        match &mut stmt.kind {
            StmtKind::Block(all) | StmtKind::Steps(all) => *all = self.among(std::mem::take(all), in_all),
            _ => stmt.contents().1.into_iter().for_each(|inner| self.inside(inner, in_all)),
        }
        let StmtKind::If { cond, arms } = &stmt.kind else { return };
        let only = |arm: usize| match arms.get(arm)?.flattened()[..] {
            [only] => definition(only).filter(|(id, _)| (self.is_local)(*id)),
            _ => None,
        };
        if let (Some((id, then)), Some((same, otherwise))) = (only(0), only(1))
            && id == same
        {
            let target = cond.with(self.program.variables[id].ty.clone(), ExprKind::Variable(id));
            *stmt = target.set_to(cond.clone().select(then.clone(), otherwise.clone()));
        }
    }

    /// `is_redefined`: the last of `after` gives the variable its next value.
    fn may_move(&self, id: VariableId, value: &Expr, after: &[Stmt], uses: usize, is_redefined: bool) -> bool {
        let (own, size) = (&self.program.variables[id], value.all().count());
        if uses > 0 && (size > if uses > 1 { self.repeats_up_to } else { MOVABLE } || after.len() > FARTHEST) {
            return false;
        }
        let parts = || after.iter().flat_map(Stmt::all);
        let writes = parts().filter(|part| part.written() == Some(id)).count();
        let is_taken = |expr: &Expr| matches!(&expr.kind, ExprKind::AddressOf(it) if it.variable() == Some(id));
        let acts = |part: Part| {
            part.unknown().is_some()
                || part.expr().is_some_and(|it| part.called().is_some() && pure_function(it).is_none())
        };
        let is_volatile = own.is_volatile || value.part().named().any(|id| self.program.variables[id].is_volatile);
        if writes > usize::from(is_redefined)
            || own.ty.is_aggregate()
            || own.attributes.any
            || is_volatile
            || value.all().any(acts)
            || parts()
                .any(|part| part.unknown().is_some_and(|_| part.mentions(id)) || part.expr().is_some_and(is_taken))
        {
            return false;
        }

        let reads =
            |stmt: &Stmt| definition(stmt).filter(|it| it.0 == id).map_or(stmt.part(), |it| it.1.part()).mentions(id);
        let last = after.iter().rposition(reads);
        // A call that may set `errno` must still be made.
        let is_fallible = value.all().filter_map(Part::expr).filter_map(pure_function).any(may_fail);
        let chooses = |part: Part| match part {
            Part::Stmt(stmt) => !stmt.bodies().is_empty(),
            Part::Expr(expr) => matches!(expr.kind, ExprKind::Select { .. } | ExprKind::And(..) | ExprKind::Or(..)),
        };
        if is_fallible && (uses != 1 || last.is_some_and(|last| after[last].all().any(chooses))) {
            return false;
        }
        let Some(last) = last else { return true };
        let mut read = Vec::new();
        loads(value, &mut read);
        // An assignment stores after it has read, and so do the arms of a condition.
        let is_read_first = !after[last].has_loop() && !after[last].bodies().iter().any(|it| it.part().mentions(id));
        !after[..last + usize::from(!is_read_first)].iter().any(|stmt| changes(stmt, &read))
    }

    fn substitute(&self, expr: &mut Expr, id: VariableId, value: &Expr) -> bool {
        if expr.variable() == Some(id) {
            *expr = value.clone().converted(&expr.ty);
            return true;
        }
        let kept = usize::from(expr.written() == Some(id));
        let changed =
            expr.operands_mut().into_iter().skip(kept).fold(false, |any, it| self.substitute(it, id, value) | any);
        if changed {
            *expr = self.program.simplified(expr.clone());
        }
        changed
    }
}
