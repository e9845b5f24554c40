//! Moves a multiplication by a fixed scalar into the copy that packs its other operand.
//!
//! `alpha * A[i][k]` is then computed once for each element, not once for each use. It is the same
//! operation on the same values, so results do not change.

use crate::model::{Access, AccessKind, Action, Binary, Body, Expr, ExprKind, Scop};

/// The statement's `access` must be the only one to the buffer that the statement `copy` fills.
pub fn prescale(scop: &mut Scop, (statement, access): (usize, usize), copy: usize) {
    let user = &scop.statements[statement];
    let Body::Actions(actions) = &user.body else { return };
    let [action @ Action::Assign { target, value }] = actions.as_slice() else { return };
    if user.loads(action).iter().filter(|&&load| load == access).count() != 1 {
        return;
    }
    let is_fixed = |at: usize| {
        user.accesses[at].subscripts.is_empty()
            && user.accesses[at].certain
            && !scop.is_written(user.accesses[at].array)
    };
    let (target, mut value) = (*target, value.clone());
    let Some(factor) = take_factor(&mut value, access, &is_fixed) else { return };
    let factor = user.accesses[factor].clone();
    scop.statements[statement].body = Body::Actions(vec![Action::Assign { target, value }]);

    let ty = scop.arrays[factor.array].element;
    let copy = &mut scop.statements[copy];
    copy.accesses.insert(1, Access::new(&copy.domain, factor.array, AccessKind::Read, Vec::new(), factor.text));
    let load = |at| Box::new(Expr::new(ty, ExprKind::Load(at)));
    let value = Expr::new(ty, ExprKind::Binary(Binary::Mul, load(1), load(0)));
    copy.body = Body::Actions(vec![Action::Assign { target: 2, value }]);
}

/// Replaces the product of `access` and a fixed scalar by `access`, and returns the scalar's access.
fn take_factor(expr: &mut Expr, access: usize, is_fixed: &dyn Fn(usize) -> bool) -> Option<usize> {
    if let ExprKind::Binary(Binary::Mul, a, b) = &expr.kind
        && let (ExprKind::Load(a), ExprKind::Load(b)) = (&a.kind, &b.kind)
        && let Some(factor) = [(*a, *b), (*b, *a)]
            .into_iter()
            .find_map(|(own, other)| (own == access && is_fixed(other)).then_some(other))
    {
        expr.kind = ExprKind::Load(access);
        return Some(factor);
    }
    expr.operands_mut().into_iter().find_map(|operand| take_factor(operand, access, is_fixed))
}
