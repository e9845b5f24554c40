//! How an access moves from one iteration to the next. The review and the back end share this.

use crate::model::{Access, Array, ExprKind, Statement, Subscript};
use crate::poly::{Affine, Var};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stride {
    Zero,
    Unit,
    Reverse,
    /// The same distance every time: this many elements, or none if it depends on a parameter.
    Constant(Option<i64>),
    /// It depends on data, or changes from one iteration to the next.
    Unknown,
}

/// The stride of `access` along `var`, when the statement's iterators have the values `args`.
pub fn stride(statement: &Statement, access: &Access, array: &Array, args: &[Affine], var: Var) -> Stride {
    let mut elements = Some(0i64);
    let mut moves = false;
    for (subscript, extent) in access.subscripts.iter().zip(&array.dims) {
        let slope = match subscript {
            Subscript::Affine(value) => value.at(args).slope(var),
            Subscript::Data(_) => (!varies(statement, subscript, args, var)).then_some(0),
        };
        let Some(slope) = slope else { return Stride::Unknown };
        let row = if moves { extent.as_ref().and_then(Affine::as_constant) } else { Some(0) };
        elements = elements.zip(row).and_then(|(rows, row)| rows.checked_mul(row)?.checked_add(slope));
        moves |= slope != 0;
    }
    match elements {
        _ if !moves => Stride::Zero,
        Some(1) => Stride::Unit,
        Some(-1) => Stride::Reverse,
        other => Stride::Constant(other),
    }
}

fn varies(statement: &Statement, subscript: &Subscript, args: &[Affine], var: Var) -> bool {
    let expr = match subscript {
        Subscript::Affine(value) => return value.at(args).mentions(var),
        Subscript::Data(expr) => expr,
    };
    let mut found = false;
    expr.walk(&mut |part| {
        found |= match &part.kind {
            ExprKind::Index(value) => value.at(args).mentions(var),
            ExprKind::Holds(cond) => cond.at(args).uses(&|other| other == var),
            ExprKind::Load(access) => {
                // A scalar may be private to the lane, or be assigned in the loop.
                let inner = &statement.accesses[*access].subscripts;
                inner.is_empty() || inner.iter().any(|inner| varies(statement, inner, args, var))
            }
            _ => false,
        }
    });
    found
}
