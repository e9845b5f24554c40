//! Lifts what an expression does into statements, and leaves what only gives its value.

use super::Lowering;
use crate::front::normal::forward::CHEAP;
use crate::front::syntax::*;
use crate::model::{Binary, Type};
use crate::poly::Compare;

impl Lowering<'_> {
    pub(super) fn effect(&mut self, expr: &Expr, out: &mut Vec<Stmt>) {
        match &expr.kind {
            ExprKind::Assign { .. } | ExprKind::Step { .. } => drop(self.assignment(expr, false, out)),
            ExprKind::Comma(a, b) => [a, b].into_iter().for_each(|part| self.effect(part, out)),
            ExprKind::Cast(operand) if expr.ty == Ty::Void => self.effect(operand, out),
            ExprKind::Select { cond, then, otherwise } if then.has_effects() || otherwise.has_effects() => {
                let arms = [then, otherwise].map(|arm| Expr::clone(arm).into_invented()).into();
                self.steps(&Stmt::invented(&expr.range, StmtKind::If { cond: Expr::clone(cond), arms }), out);
            }
            _ => {
                let value = self.value(expr, out);
                let is_idle =
                    !value.has_effects() && value.part().named().all(|id| !self.program.variables[id].is_volatile);
                // A nest from a slide may only name its statements.
                if !is_idle || self.program.source().is_bare() && self.frames.is_empty() {
                    out.push(value.into_invented());
                }
            }
        }
    }

    pub(super) fn value(&mut self, expr: &Expr, out: &mut Vec<Stmt>) -> Expr {
        self.work += usize::from(!self.frames.is_empty());
        self.depth += 1;
        let value = match &expr.kind {
            // Apart from the rest, whose frame a long sum would repeat for each term.
            ExprKind::Binary(how, a, b) if expr.ty.record().is_none() => {
                let kind = ExprKind::Binary(*how, Box::new(self.value(a, out)), Box::new(self.value(b, out)));
                Expr { kind, ty: expr.ty.clone(), range: self.range(&expr.range) }
            }
            _ => self.other_value(expr, out),
        };
        self.depth -= 1;
        value
    }

    fn other_value(&mut self, expr: &Expr, out: &mut Vec<Stmt>) -> Expr {
        let here = Expr { kind: ExprKind::Int(0), ty: expr.ty.clone(), range: self.range(&expr.range) };
        let same = |kind| Expr { kind, ..here.clone() };
        match &expr.kind {
            ExprKind::Variable(id) => self.variable(same(ExprKind::Variable(*id)), *id),
            ExprKind::Size(size, named)
                if !self.frames.is_empty() || named.iter().any(|id| self.bindings.contains_key(id)) =>
            {
                self.is_altered |= self.frames.is_empty();
                same(ExprKind::Int(*size))
            }
            ExprKind::AddressOf(place) => self.address(place, out),
            ExprKind::Assign { .. } | ExprKind::Step { .. } => self.assignment(expr, true, out),
            ExprKind::Comma(a, b) => {
                self.effect(a, out);
                self.value(b, out)
            }
            ExprKind::Select { cond, then, otherwise } => self.choice(here, cond, [then, otherwise], out),
            ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                self.junction(here, matches!(expr.kind, ExprKind::Or(..)), [a, b], out)
            }
            ExprKind::Call { name, function, arguments } => self.call(here, name, *function, arguments, out),
            ExprKind::List(items) if expr.ty.record().is_some() => self.listed(here, items, out),
            ExprKind::Unknown(unknown) => match (&unknown.construct, unknown.parts.as_slice()) {
                (Construct::Closure, _) => same(ExprKind::List(Vec::new())),
                (Construct::StatementExpression, [block]) if block.is_block() => {
                    self.statement_value(here, block.bodies(), out)
                }
                _ => same(expr.kind.clone()),
            },
            _ => {
                let mut lowered = same(expr.shallow_kind());
                for (slot, operand) in lowered.operands_mut().into_iter().zip(expr.operands()) {
                    *slot = self.value(operand, out);
                }
                self.of_aggregates(self.program.simplified(lowered), out)
            }
        }
    }

    /// `({ …; value; })`.
    fn statement_value(&mut self, here: Expr, all: &[Stmt], out: &mut Vec<Stmt>) -> Expr {
        let (rest, last) = match all.split_last() {
            Some((Stmt { kind: StmtKind::Expr(last), .. }, rest)) if here.ty != Ty::Void => (rest, Some(last)),
            _ => (all, None),
        };
        self.is_altered |= self.frames.is_empty();
        out.extend(self.block(rest).iter().flat_map(Stmt::flattened).cloned());
        last.map_or(here.int(0), |last| self.value(last, out))
    }

    fn address(&mut self, place: &Expr, out: &mut Vec<Stmt>) -> Expr {
        match &place.kind {
            ExprKind::Select { cond, then, otherwise } if then.is_place() && otherwise.is_place() => {
                let here = Expr { kind: ExprKind::Int(0), ty: place.ty.pointer(), range: self.range(&place.range) };
                self.choice(here, cond, [&Expr::clone(then).address(), &Expr::clone(otherwise).address()], out)
            }
            _ => {
                let is_computed =
                    !place.is_place() && place.target().is_none() && !matches!(place.kind, ExprKind::Comma(..));
                let value = self.value(place, out);
                // A reference to what was computed is one to a temporary.
                match value.ty.is_aggregate()
                    || !is_computed && (value.is_place() || matches!(value.kind, ExprKind::Select { .. }))
                {
                    true => address_of(value),
                    false => self.stored("value", value, out).address(),
                }
            }
        }
    }

    /// A new temporary with this value.
    pub(super) fn stored(&mut self, stem: &str, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        let like = Expr { kind: ExprKind::Int(0), ty: value.ty.decayed(), range: value.range.clone() };
        let own = self.program.temporary(stem, &like);
        out.push(own.clone().set_to(value));
        own
    }

    /// The value as it is now, whatever the next steps change.
    pub(super) fn kept(&mut self, stem: &str, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        match matches!(value.kind, ExprKind::Int(_) | ExprKind::Float(_)) {
            true => value,
            false => self.stored(stem, value, out),
        }
    }

    /// The value is that of the target afterwards, or before for `x++`.
    fn assignment(&mut self, expr: &Expr, is_used: bool, out: &mut Vec<Stmt>) -> Expr {
        let (operands, range, mut finding) = (expr.operands(), self.range(&expr.range), Vec::new());
        let mut value = operands.get(1).map(|value| self.value(value, out));
        let mut target = match &operands[0].kind {
            ExprKind::Select { .. } => self.address(operands[0], &mut finding).pointee(&operands[0].ty),
            _ => self.value(operands[0], &mut finding),
        };
        // C++ computes the right side first.
        if !finding.is_empty() {
            value = value.map(|value| if value.ty.record().is_some() { value } else { self.kept("value", value, out) });
        }
        out.append(&mut finding);
        let loads_its_place = |target: &Expr| {
            target.all().skip(1).filter_map(Part::expr).any(|it| it.is_element() && it.number().is_some())
        };
        if (is_used || target.ty.is_aggregate()) && loads_its_place(&target) {
            target = self.fixed(target, out);
        }
        let own = |kind| Expr { kind, ty: expr.ty.clone(), range: range.clone() }.into_invented();
        match (&expr.kind, value) {
            (ExprKind::Assign { how, .. }, Some(value)) if is_divisible(&target.ty) => {
                let value = match how {
                    Some(how) => self.of_aggregates(target.clone().binary(*how, value), out),
                    None => value,
                };
                self.copy(target.clone(), value, out);
            }
            (ExprKind::Assign { how, .. }, Some(value)) => {
                out.push(own(ExprKind::Assign { how: *how, target: Box::new(target.clone()), value: Box::new(value) }));
            }
            (&ExprKind::Step { how, postfix, .. }, _) => {
                let counts =
                    target.variable().is_some() && target.number().is_none_or(|ty| !ty.is_float() && ty.bytes() >= 4);
                let before = (postfix && is_used && !counts).then(|| self.stored("before", target.clone(), out));
                out.push(own(ExprKind::Step { how, postfix, target: Box::new(target.clone()) }));
                if postfix && is_used {
                    let (back, one) = (if how == Binary::Add { Binary::Sub } else { Binary::Add }, target.literal(1.0));
                    let one = if target.ty.is_address() { target.int(1) } else { one };
                    return before.unwrap_or_else(|| target.binary(back, one));
                }
            }
            _ => {}
        }
        target
    }

    fn choice(&mut self, here: Expr, cond: &Expr, arms: [&Expr; 2], out: &mut Vec<Stmt>) -> Expr {
        if self.program.is_cpp && here.ty.record().is_some() && arms.iter().all(|arm| arm.is_place()) {
            let whole = cond.clone().select(arms[0].clone(), arms[1].clone());
            return self.address(&whole, out).pointee(&here.ty);
        }
        let cond = self.value(cond, out);
        if let Some(holds) = constant::value(self.program, &cond) {
            return self.value(arms[usize::from(holds == 0)], out).converted(&here.ty);
        }
        let [(mut first, then), (mut second, otherwise)] = arms.map(|arm| self.apart(arm, CHEAP));
        if first.is_empty() && second.is_empty() {
            return Expr { ty: here.ty, range: here.range, ..cond.select(then, otherwise) };
        }
        let result = self.object("choice", &here);
        self.initialise(result.clone(), then, &mut first);
        self.initialise(result.clone(), otherwise, &mut second);
        out.push(Stmt::branch(cond, first, second));
        result
    }

    /// `&&`, or `||` if its left side being `settles` decides it.
    fn junction(&mut self, here: Expr, settles: bool, [a, b]: [&Expr; 2], out: &mut Vec<Stmt>) -> Expr {
        let (left, settled) = (self.value(a, out), here.literal(f64::from(settles)));
        if constant::value(self.program, &left).is_some_and(|value| (value != 0) == settles) {
            return settled;
        }
        let (mut steps, right) = self.apart(b, CHEAP);
        if steps.is_empty() {
            return Expr { ty: here.ty, range: here.range, ..if settles { left.or(right) } else { left.and(right) } };
        }
        let result = self.program.temporary("holds", &here);
        let right = match right.number() {
            Some(Type::Bool) => right,
            _ => right.clone().compare(Compare::Ne, right.literal(0.0)),
        };
        steps.push(result.clone().set_to(right));
        let other = vec![result.clone().set_to(settled)];
        out.push(if settles { Stmt::branch(left, other, steps) } else { Stmt::branch(left, steps, other) });
        result
    }
}

fn address_of(place: Expr) -> Expr {
    match place.kind {
        ExprKind::Select { cond, then, otherwise } => cond.select(address_of(*then), address_of(*otherwise)),
        _ => place.address(),
    }
}

/// A value of this type is copied part by part.
pub(super) fn is_divisible(ty: &Ty) -> bool {
    const LONGEST: i64 = 16;
    match ty {
        Ty::Record(record) => {
            record.fields.as_ref().is_some_and(|all| all.iter().all(|(_, ty)| !ty.is_aggregate() || is_divisible(ty)))
        }
        Ty::Address(array) => {
            array.lengths[0].is_some_and(|length| (1..=LONGEST).contains(&length))
                && array
                    .item
                    .as_ref()
                    .is_some_and(|item| item.record().is_none() && (!item.is_aggregate() || is_divisible(item)))
        }
        _ => false,
    }
}
