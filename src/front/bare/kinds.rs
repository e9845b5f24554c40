//! Which of a nest's undeclared names are integers, and which are data.

use std::collections::BTreeSet;

use crate::front::syntax::{Expr, ExprKind, Part, Program, Stmt, StmtKind};
use crate::model::{Binary, Type, Unary};

/// The names that give an expression its value: not those that only choose it, and not the arguments of a call.
fn sources<'a>(program: &'a Program, expr: &'a Expr) -> Vec<&'a str> {
    let of = |operands: Vec<&'a Expr>| operands.into_iter().flat_map(|it| sources(program, it)).collect();
    match &expr.kind {
        ExprKind::Variable(id) => vec![&program.variables[*id].name],
        ExprKind::Call { name, arguments, .. } if name.starts_with("__builtin_") => of(arguments.iter().collect()),
        ExprKind::Call { name, .. } => vec![name],
        ExprKind::Subscript { base, .. } => sources(program, base),
        ExprKind::Select { then, otherwise, .. } => of(vec![then, otherwise]),
        ExprKind::Compare(..) | ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Unary(Unary::Not, _) => Vec::new(),
        // A cast that the user wrote takes data too.
        ExprKind::Cast(a)
            if !program.in_macro(expr.range.start) && a.all().filter_map(Part::expr).any(Expr::is_element) =>
        {
            Vec::new()
        }
        _ => of(expr.operands()),
    }
}

/// The operands of one node that can only be integers.
fn counted(part: Part<'_>) -> Vec<&Expr> {
    match part {
        Part::Stmt(Stmt { kind: StmtKind::Loop(it), .. }) => {
            let counts =
                |expr: &&Expr| !expr.all().filter_map(Part::expr).any(|it| matches!(it.kind, ExprKind::Float(_)));
            let tests = it.cond.iter().flat_map(Expr::all).filter_map(Part::expr);
            let compared = tests.filter(|it| matches!(it.kind, ExprKind::Compare(..))).filter(counts);
            compared.flat_map(Expr::operands).chain(it.step.iter().filter(counts)).collect()
        }
        Part::Stmt(Stmt { kind: StmtKind::Declare { sizes, .. }, .. }) => sizes.iter().collect(),
        Part::Stmt(Stmt { kind: StmtKind::Switch { value, .. }, .. }) => vec![value],
        Part::Stmt(_) => Vec::new(),
        Part::Expr(expr) => match &expr.kind {
            ExprKind::Subscript { index, .. } => vec![index],
            ExprKind::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..)
            | ExprKind::Assign { how: None | Some(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div), .. } => {
                Vec::new()
            }
            ExprKind::Binary(..) | ExprKind::Assign { .. } | ExprKind::Unary(Unary::BitNot, _) => expr.operands(),
            _ => Vec::new(),
        },
    }
}

/// The names that are neither in a bound or a subscript, nor give their value to one that is, nor are only ever
/// compared with integers. `program` has them all as `int`.
pub fn doubles(program: &Program) -> BTreeSet<String> {
    let Some(function) = program.functions.iter().rfind(|it| it.start.is_some()) else { return BTreeSet::new() };
    let parts: Vec<Part> = function.parts().collect();
    let of = |exprs: Vec<&'_ Expr>| {
        exprs.into_iter().flat_map(|it| sources(program, it)).map(String::from).collect::<Vec<_>>()
    };
    let mut integers: BTreeSet<String> = parts.iter().flat_map(|&part| of(counted(part))).collect();
    let (mut assignments, mut comparisons) = (Vec::new(), Vec::new());
    for &part in &parts {
        match (part.stmt().map(|it| &it.kind), part.expr().map(|it| &it.kind)) {
            (Some(StmtKind::Declare { variable, initialiser: Some(value), .. }), _) => {
                assignments.push((vec![program.variables[*variable].name.clone()], of(vec![value])));
            }
            (_, Some(ExprKind::Assign { target, value, .. })) => assignments.push((of(vec![target]), of(vec![value]))),
            (_, Some(ExprKind::Compare(_, a, b))) if [a, b].iter().all(|it| it.integer().is_some()) => {
                let is_plain = !part.all().any(|it| it.called().is_some() || it.expr().is_some_and(Expr::is_element));
                comparisons.extend(is_plain.then(|| of(vec![a, b])));
            }
            _ => {}
        }
    }
    let data: BTreeSet<&String> = assignments.iter().flat_map(|(target, value)| target.iter().chain(value)).collect();
    loop {
        let is_integer = |name: &String| integers.contains(name);
        let assigned =
            assignments.iter().filter(|(target, _)| target.iter().any(is_integer)).flat_map(|(_, value)| value);
        let compared = comparisons.iter().filter(|names| names.iter().all(|it| is_integer(it) || !data.contains(it)));
        let more: Vec<String> = assigned.chain(compared.flatten()).filter(|it| !is_integer(it)).cloned().collect();
        if more.is_empty() {
            break;
        }
        integers.extend(more);
    }
    let inferred =
        function.parameters.iter().map(|&id| &program.variables[id]).filter(|it| it.number() == Some(Type::INT));
    let names = inferred.map(|it| it.name.as_str()).chain(parts.iter().filter_map(|part| part.called()));
    names.filter(|name| !integers.contains(*name)).map(String::from).collect()
}
