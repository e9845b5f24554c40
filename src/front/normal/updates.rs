//! An assignment that may give a scalar the value that it has is one under a condition.

use crate::front::site::Site;
use crate::front::syntax::*;
use crate::model::{Binary, Type, Unary};

/// `x = c ? y : x` becomes `if (c) x = y`, and `x = c && x` becomes `x &= c`, unless `c` looks at `x`.
pub fn simplify(site: &Site, stmt: &mut Stmt) -> bool {
    let is_joined = if let StmtKind::Block(all) = &mut stmt.kind { join_records(site, all) } else { false };
    let simpler = if let StmtKind::Expr(expr) = &stmt.kind { simpler(site, expr) } else { None };
    let is_altered = match simpler {
        Some(kind) => {
            stmt.kind = StmtKind::Steps(vec![Stmt::invented(&stmt.range, kind)]);
            true
        }
        None => stmt.contents().1.into_iter().fold(is_joined, |any, inner| simplify(site, inner) | any),
    };
    if is_altered {
        stmt.alter();
    }
    is_altered
}

/// It is the value of the variable that `assignment` sets, and no conversion changes that.
fn is_unchanged(assignment: &Expr, value: &Expr) -> bool {
    let keeps =
        |ty: Type| assignment.number().is_some_and(|own| own.is_float() == ty.is_float() && own.bytes() <= ty.bytes());
    value.bare().variable().is_some_and(|id| assignment.written() == Some(id))
        && value.all().filter_map(|part| part.expr()?.number()).all(keeps)
}

/// `if (c) x = y` or `x = c ? y : x`, for an `x` that only its name can reach: `c`, and the assignment of `y`.
fn choice<'a>(site: &Site, stmt: &'a Stmt) -> Option<(&'a Expr, Expr)> {
    let (cond, store) = match &stmt.kind {
        StmtKind::If { cond, arms } if arms.len() == 1 => match arms[0].flattened()[..] {
            [Stmt { kind: StmtKind::Expr(store), .. }] => (cond, store.clone()),
            _ => return None,
        },
        StmtKind::Expr(expr @ Expr { kind: ExprKind::Assign { how: None, target, value }, .. }) => match &value.kind {
            ExprKind::Select { cond, then, otherwise } if is_unchanged(expr, otherwise) => {
                (&**cond, Expr::clone(target).assigned(None, Expr::clone(then)))
            }
            _ => return None,
        },
        _ => return None,
    };
    let own = &site.program.variables[store.written()?];
    let is_plain = own.is_private() && !own.is_volatile && store.number().is_some() && !cond.has_effects();
    (is_plain && !store.operands().iter().any(|it| it.has_effects())).then_some((cond, store))
}

/// `at = v > top ? i : at; top = v > top ? v : top` becomes one `if`, which is how a running record is known.
fn join_records(site: &Site, all: &mut Vec<Stmt>) -> bool {
    let is_same =
        |a: &Expr, b: &Expr| site.program.show(a) == site.program.show(b) && a.part().named().eq(b.part().named());
    let decides = |cond: &Expr, store: &Expr| store.written().is_some_and(|id| cond.part().mentions(id));
    let count = all.len();
    for last in (1..count).rev() {
        let Some((cond, store)) = all.get(last).and_then(|it| choice(site, it)).filter(|it| decides(it.0, &it.1))
        else {
            continue;
        };
        let follows = |it: &(&Expr, Expr)| is_same(it.0, cond) && !decides(cond, &it.1);
        let earlier = all[..last].iter().rev().map_while(|it| choice(site, it).filter(follows));
        let mut stores: Vec<Expr> = [store].into_iter().chain(earlier.map(|(_, store)| store)).collect();
        let first = last + 1 - stores.len();
        if first < last {
            stores.reverse();
            let range = all[first].range.start..all[last].range.end;
            let stores = stores.into_iter().map(|store| Stmt::invented(&range, StmtKind::Expr(store)));
            let joined = Stmt::invented(&range, Stmt::branch(cond.clone(), stores.collect(), Vec::new()).kind);
            all.splice(first..=last, [Stmt { kind: StmtKind::Steps(vec![joined]), range, wording: Wording::Altered }]);
        }
    }
    all.len() < count
}

fn simpler(site: &Site, expr: &Expr) -> Option<StmtKind> {
    let (ExprKind::Assign { how: None, target, value }, Some(id)) = (&expr.kind, expr.written()) else { return None };
    let is_itself = |it: &Expr| is_unchanged(expr, it);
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
