//! Which members of structs are variables of their own, and which small arrays are so many scalars.

use std::collections::{BTreeMap, BTreeSet};

use crate::front::syntax::{Expr, ExprKind, Extent, FieldForm, Part, Program, Stmt, StmtKind, VariableId, constant};

/// Leaves a member a variable only if its struct is always the same one.
pub fn release_varying(program: &Program, statements: &mut [Stmt]) {
    fn release(expr: &mut Expr, varies: &dyn Fn(VariableId) -> bool) -> bool {
        if let ExprKind::Member { variable, .. } = &mut expr.kind {
            *variable = variable.filter(|&id| !varies(id));
        }
        expr.operands_mut().into_iter().any(|operand| release(operand, varies))
    }
    let parts = || statements.iter().flat_map(Stmt::all);
    let others = parts().filter(|part| !matches!(part.expr().map(|expr| &expr.kind), Some(ExprKind::Member { .. })));
    let used_whole = others.flat_map(Part::children).filter_map(|part| part.expr()?.variable());
    let varying: BTreeSet<VariableId> = used_whole.chain(parts().filter_map(Part::written)).collect();
    let varies = |id| program.parents(id).any(|parent| varying.contains(&parent));
    for statement in statements {
        statement.edit(&mut |expr| release(expr, &varies));
    }
}

/// A temporary array whose subscripts are all constant becomes scalars, of which each trip can have its own.
pub fn scatter_arrays(program: &Program, statements: &mut [Stmt], declared: &dyn Fn(VariableId) -> bool) {
    let element = |expr: &Expr| {
        let (whole, member) = match &expr.kind {
            ExprKind::Member { base, field, .. } if !field.is_arrow && field.form == FieldForm::Public => {
                (&**base, format!("_{}", field.name))
            }
            _ => (expr, String::new()),
        };
        let ExprKind::Subscript { base, index } = &whole.kind else { return None };
        let id = base.variable().filter(|&id| declared(id) && expr.number().is_some())?;
        let (own, index) = (&program.variables[id], constant::value(program, index)?);
        let is_inside = matches!(own.extents[..], [Extent::Fixed(length)] if (0..length.into()).contains(&index));
        (is_inside && !own.is_pointer && own.is_automatic() && !own.is_volatile && !own.attributes.any)
            .then(|| (id, format!("{index}{member}")))
    };
    let mut others: BTreeMap<VariableId, isize> = BTreeMap::new();
    for part in statements.iter().flat_map(Stmt::all) {
        let initialised = part.stmt().filter(|it| matches!(it.kind, StmtKind::Declare { initialiser: Some(_), .. }));
        part.names()
            .iter()
            .copied()
            .chain(initialised.and_then(Stmt::declared))
            .for_each(|id| *others.entry(id).or_default() += 1);
        part.expr().and_then(element).into_iter().for_each(|(id, _)| *others.entry(id).or_default() -= 1);
    }
    fn replace(expr: &mut Expr, scalar: &mut dyn FnMut(&Expr) -> Option<Expr>) -> bool {
        match scalar(expr) {
            Some(own) => std::mem::replace(expr, own).number().is_some(),
            None => expr.operands_mut().into_iter().fold(false, |any, operand| replace(operand, scalar) | any),
        }
    }
    let mut scalars = BTreeMap::new();
    let mut scalar = |expr: &Expr| {
        let (id, index) = element(expr).filter(|(id, _)| others[id] == 0)?;
        let name = format!("{}_{index}", program.variables[id].name);
        Some(scalars.entry((id, index)).or_insert_with(|| program.temporary(&name, expr)).clone())
    };
    for statement in statements {
        statement.edit(&mut |expr| replace(expr, &mut scalar));
    }
}
