//! An assignment that may give a scalar the value that it has is one under a condition.

use crate::front::site::Site;
use crate::front::syntax::*;
use crate::model::{Binary, Type, Unary};

/// `x = c ? y : x` becomes `if (c) x = y`, and `x = c && x` becomes `x &= c`, unless `c` looks at `x`.
pub fn simplify(site: &Site, stmt: &mut Stmt) -> bool {
    let simpler = if let StmtKind::Expr(expr) = &stmt.kind { simpler(site, expr) } else { None };
    let is_altered = match simpler {
        Some(kind) => {
            stmt.kind = StmtKind::Steps(vec![Stmt::invented(&stmt.range, kind)]);
            true
        }
        None => stmt.contents().1.into_iter().fold(false, |any, inner| simplify(site, inner) | any),
    };
    if is_altered {
        stmt.alter();
    }
    is_altered
}

fn simpler(site: &Site, expr: &Expr) -> Option<StmtKind> {
    let (ExprKind::Assign { how: None, target, value }, Some(id)) = (&expr.kind, expr.written()) else { return None };
    let is_itself = |it: &Expr| {
        let keeps =
            |ty: Type| expr.number().is_some_and(|own| own.is_float() == ty.is_float() && own.bytes() <= ty.bytes());
        it.bare().variable() == Some(id) && it.all().filter_map(|part| part.expr()?.number()).all(keeps)
    };
    let (target, is_free) = (Expr::clone(target), |it: &Expr| !it.part().mentions(id));
    let stores = |cond: Expr, value: &Expr| {
        Some(Stmt::branch(cond, vec![target.clone().set_to(value.clone())], Vec::new()).kind)
    };
    let is_truth = || {
        let is_only_write = site.parts().filter(|part| part.written() == Some(id)).count() == 1;
        expr.number() == Some(Type::Bool) || is_only_write && matches!(site.initial_constant(id), Some(0 | 1))
    };
    let truth = |cond: &Expr| cond.clone().unary(Unary::Not).unary(Unary::Not);
    let value = if let ExprKind::Convert(wide) = &value.kind { wide } else { value };
    match &value.kind {
        _ if site.program.variables[id].is_volatile || expr.number().is_none() => None,
        ExprKind::Select { cond, then, otherwise } if is_free(cond) && is_itself(otherwise) => {
            stores(Expr::clone(cond), then)
        }
        ExprKind::Select { cond, then, otherwise } if is_free(cond) && is_itself(then) => {
            stores(Expr::clone(cond).unary(Unary::Not), otherwise)
        }
        ExprKind::And(cond, own) | ExprKind::Or(cond, own) if is_free(cond) && is_itself(own) && is_truth() => {
            let how = if matches!(value.kind, ExprKind::And(..)) { Binary::BitAnd } else { Binary::BitOr };
            Some(StmtKind::Expr(target.assigned(Some(how), truth(cond))))
        }
        _ => None,
    }
}
