//! Rewrites code into fewer forms: calls that only compute, steps inside expressions, and members of structs that vary.

use std::collections::BTreeSet;

use crate::front::syntax::{Expr, ExprKind, Function, Part, Program, Stmt, StmtKind, Ty, VariableId};
use crate::model::{Binary, Type};
use crate::poly::Compare;

/// The largest expression that a call may become, in nodes.
const LARGEST: usize = 4096;

/// The expression that a call stands for, if the function is the compiler's own or does nothing but test and return.
pub fn expanded(program: &Program, call: &Expr) -> Option<Expr> {
    let ExprKind::Call { name, arguments } = &call.kind else { return None };
    match name.strip_prefix("__builtin_") {
        Some(builtin) => classification(builtin, call, arguments),
        None => inlined(program, program.function(name).filter(|function| !function.is_opaque)?, call, arguments),
    }
}

/// What `isfinite` and its relatives in <math.h> expand to, as comparisons.
fn classification(builtin: &str, call: &Expr, arguments: &[Expr]) -> Option<Expr> {
    let int = |kind| call.with(Ty::Number(Type::INT), kind);
    let compare = |a: &Expr, how, b: &Expr| int(ExprKind::Compare(how, Box::new(a.clone()), Box::new(b.clone())));
    let select = |cond, then, otherwise| {
        int(ExprKind::Select { cond: Box::new(cond), then: Box::new(then), otherwise: Box::new(otherwise) })
    };
    if let ("expect", [value, expected]) = (builtin, arguments) {
        return (!expected.has_effects()).then(|| value.clone());
    }
    let x = arguments.last().filter(|last| last.number().is_some_and(Type::is_float))?;
    let is_float = x.number() == Some(Type::Float);
    let number = |value: f64| x.with(x.ty.clone(), ExprKind::Float(value));
    let library = |name: &str, arguments| {
        x.with(
            x.ty.clone(),
            ExprKind::Call { name: format!("__builtin_{name}{}", if is_float { "f" } else { "" }), arguments },
        )
    };
    let (size, infinity) = (library("fabs", vec![x.clone()]), number(f64::INFINITY));
    let least_normal = number(if is_float { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE });
    let (is_nan, is_infinite) = (compare(x, Compare::Ne, x), compare(&size, Compare::Eq, &infinity));
    let (is_finite, is_large) = (compare(&size, Compare::Lt, &infinity), compare(&size, Compare::Ge, &least_normal));
    let either = |a, b| int(ExprKind::Or(Box::new(a), Box::new(b)));
    Some(match (builtin, arguments) {
        ("isnan", [_]) => is_nan,
        ("isinf", [_]) => is_infinite,
        ("isinf_sign", [_]) => {
            let sign = select(compare(x, Compare::Lt, &number(0.0)), int(ExprKind::Int(-1)), int(ExprKind::Int(1)));
            select(is_infinite, sign, int(ExprKind::Int(0)))
        }
        ("isfinite", [_]) => is_finite,
        ("isnormal", [_]) => int(ExprKind::And(Box::new(is_large), Box::new(is_finite))),
        ("signbit" | "signbitf", [_]) => {
            compare(&library("copysign", vec![number(1.0), x.clone()]), Compare::Lt, &number(0.0))
        }
        ("fpclassify", [nan, infinite, normal, subnormal, zero, _]) => {
            let small = select(compare(x, Compare::Eq, &number(0.0)), zero.clone(), subnormal.clone());
            select(is_nan, nan.clone(), select(is_infinite, infinite.clone(), select(is_large, normal.clone(), small)))
        }
        (_, [a, _]) if a.ty != x.ty => return None,
        ("isgreater", [a, _]) => compare(a, Compare::Gt, x),
        ("isgreaterequal", [a, _]) => compare(a, Compare::Ge, x),
        ("isless", [a, _]) => compare(a, Compare::Lt, x),
        ("islessequal", [a, _]) => compare(a, Compare::Le, x),
        ("islessgreater", [a, _]) => either(compare(a, Compare::Lt, x), compare(a, Compare::Gt, x)),
        ("isunordered", [a, _]) => either(compare(a, Compare::Ne, a), is_nan),
        _ => return None,
    })
}

/// What statements that do nothing but test and return give, as one expression.
fn returned(statements: &[Stmt]) -> Option<Expr> {
    let (first, rest) = statements.split_first()?;
    match &first.kind {
        StmtKind::Return(value) => value.clone(),
        StmtKind::If { cond, arms } if statements.len() <= 16 => {
            let then = Box::new(returned(arms[0].statements())?);
            let otherwise = Box::new(returned(arms.get(1).map_or(rest, Stmt::statements))?);
            Some(cond.with(then.ty.clone(), ExprKind::Select { cond: Box::new(cond.clone()), then, otherwise }))
        }
        _ => None,
    }
}

fn inlined(program: &Program, function: &Function, call: &Expr, arguments: &[Expr]) -> Option<Expr> {
    fn substitute(expr: &mut Expr, function: &Function, call: &Expr, arguments: &[Expr]) {
        match function.parameters.iter().position(|&parameter| expr.variable() == Some(parameter)) {
            Some(position) => *expr = arguments[position].clone(),
            None => {
                expr.range = call.range.clone();
                expr.operands_mut().into_iter().for_each(|operand| substitute(operand, function, call, arguments));
            }
        }
    }
    let mut body = returned(function.body.statements())?;
    let passed = |(&id, argument): (&VariableId, &Expr)| {
        let parameter = &program.variables[id];
        let is_plain = parameter.is_scalar() && parameter.is_private() && parameter.assigned.is_empty();
        // An argument's side effects are refused where it is used, so one that is not used must have none.
        let is_used = body.all().filter_map(Part::expr).any(|expr| expr.variable() == Some(id));
        is_plain
            && parameter.number().is_some_and(|ty| Some(ty) == argument.number())
            && (is_used || !argument.has_effects())
    };
    let is_own = |id: VariableId| function.parameters.contains(&id) || program.variables[id].constant.is_some();
    let recurs = body.all().any(|part| part.called() == Some(&function.name));
    let fits = function.parameters.len() == arguments.len() && function.parameters.iter().zip(arguments).all(passed);
    if !fits || recurs || !body.part().named().all(is_own) || body.ty != call.ty {
        return None;
    }
    substitute(&mut body, function, call, arguments);
    let is_small = body.all().nth(LARGEST).is_none();
    is_small.then_some(body)
}

/// The operation and the right operand of `x += e` or `x++`.
pub fn update(expr: &Expr) -> Option<(Binary, Expr)> {
    match &expr.kind {
        ExprKind::Assign { how: Some(how), value, .. } => Some((*how, Expr::clone(value))),
        ExprKind::Step { how, .. } => Some((*how, expr.with(Ty::Number(Type::INT), ExprKind::Int(1)))),
        _ => None,
    }
}

/// The statement with its `++` and `--` on variables as statements of their own, before it and after it.
/// A step stays where it is not sure to run, or where the statement names its variable again.
pub fn with_steps_apart(statement: &Stmt) -> Option<Vec<Stmt>> {
    fn take(expr: &mut Expr, whole: &Stmt, steps: &mut [Vec<Stmt>; 2]) {
        match (&expr.kind, expr.written()) {
            (ExprKind::Step { postfix, target, .. }, Some(id))
                if whole.part().named().filter(|&it| it == id).count() == 1 =>
            {
                steps[usize::from(*postfix)].push(expr.clone().into_stmt());
                *expr = Expr::clone(target);
            }
            _ => take_below(expr, whole, steps),
        }
    }
    fn take_below(expr: &mut Expr, whole: &Stmt, steps: &mut [Vec<Stmt>; 2]) {
        let sure = match expr.kind {
            ExprKind::Select { .. } | ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Comma(..) => 1,
            _ => usize::MAX,
        };
        expr.operands_mut().into_iter().take(sure).for_each(|operand| take(operand, whole, steps));
    }
    statement.all().filter_map(Part::expr).find(|expr| matches!(expr.kind, ExprKind::Step { .. }))?;
    let (mut rest, mut steps) = (statement.clone(), [Vec::new(), Vec::new()]);
    match &mut rest.kind {
        StmtKind::Expr(expr) if expr.target().is_some() => take_below(expr, statement, &mut steps),
        StmtKind::Declare { initialiser: Some(value), .. } => take(value, statement, &mut steps),
        _ => {}
    }
    let [before, after] = steps;
    (before.len() + after.len() > 0).then(|| [before, vec![rest], after].concat())
}

/// The statements, in which a member stays a variable only if its struct is always the same one.
pub fn with_fixed_members(program: &Program, statements: &[Stmt]) -> Vec<Stmt> {
    fn release(expr: &mut Expr, varies: &dyn Fn(VariableId) -> bool) {
        if let ExprKind::Member { variable, .. } = &mut expr.kind {
            *variable = variable.filter(|&id| !varies(id));
        }
        expr.operands_mut().into_iter().for_each(|operand| release(operand, varies));
    }
    let parts = || statements.iter().flat_map(Stmt::all);
    let others = parts().filter(|part| !matches!(part.expr().map(|expr| &expr.kind), Some(ExprKind::Member { .. })));
    let used_whole = others.flat_map(Part::children).filter_map(|part| part.expr()?.variable());
    let varying: BTreeSet<VariableId> = used_whole.chain(parts().filter_map(Part::written)).collect();
    let varies = |id| program.parents(id).any(|parent| varying.contains(&parent));
    let mut statements = statements.to_vec();
    statements.iter_mut().for_each(|statement| statement.edit(&|expr| release(expr, &varies)));
    statements
}
