//! C's integer types, and expressions whose value is known while reading.

use super::{Expr, ExprKind, Program};
use crate::model::{Binary, Type, Unary};

pub fn bits(ty: Type) -> u32 {
    if ty == Type::Bool { 1 } else { ty.bytes() * 8 }
}

/// The least and the greatest value of an integer type.
pub fn range(ty: Type) -> (i128, i128) {
    let values = 1 << bits(ty);
    if ty.is_signed() { (-values / 2, values / 2 - 1) } else { (0, values - 1) }
}

/// Every value of `narrow` is one of `wide`.
pub fn holds(wide: Type, narrow: Type) -> bool {
    range(wide).0 <= range(narrow).0 && range(narrow).1 <= range(wide).1
}

/// Converts to an integer type as C does.
pub fn wrap(value: i128, ty: Type) -> i128 {
    let (least, greatest) = range(ty);
    if ty == Type::Bool { i128::from(value != 0) } else { (value - least).rem_euclid(greatest - least + 1) + least }
}

pub fn promoted(ty: Type) -> Type {
    if ty.bytes() < 4 { Type::INT } else { ty }
}

/// The type in which `a how b` is computed.
pub fn common(how: Binary, a: Type, b: Type) -> Type {
    let rank = |ty: &Type| (ty.is_float(), ty.bytes(), !ty.is_signed());
    match how {
        Binary::Shl | Binary::Shr => promoted(a),
        _ => std::cmp::max_by_key(promoted(a), promoted(b), rank),
    }
}

/// Gives each integer that can never change its constant. A variable comes after those that its
/// initialiser names or before, depending on where it is first met, so this repeats.
pub fn fold_variables(program: &mut Program) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for id in program.variables.keys() {
            let variable = &program.variables[id];
            let is_unusual =
                variable.is_reference || variable.attributes.weak || variable.attributes.obstacle.is_some();
            let fixed = variable.is_const && !is_unusual || variable.is_private() && variable.assigned.is_empty();
            let open = fixed && variable.constant.is_none() && variable.integer().is_some();
            if let Some(value) = variable.initialiser.as_ref().filter(|_| open).and_then(|init| value(program, init)) {
                program.variables[id].constant = Some(value as i64);
                changed = true;
            }
        }
    }
}

pub fn value(program: &Program, expr: &Expr) -> Option<i128> {
    let ty = expr.integer()?;
    let of = |operand: &Expr| value(program, operand);
    let result = match &expr.kind {
        ExprKind::Int(value) | ExprKind::Size(value, _) => i128::from(*value),
        ExprKind::Variable(id) => i128::from(program.variables[*id].constant?),
        ExprKind::Convert(a) | ExprKind::Cast(a) => of(a)?,
        ExprKind::Unary(Unary::Neg, a) => -of(a)?,
        ExprKind::Unary(Unary::BitNot, a) => !of(a)?,
        ExprKind::Unary(Unary::Not, a) => i128::from(of(a)? == 0),
        ExprKind::Binary(how, a, b) => binary(*how, of(a)?, of(b)?, ty)?,
        ExprKind::Compare(how, a, b) => i128::from(how.holds((of(a)? - of(b)?).signum() as i64, 0)),
        ExprKind::And(a, b) => i128::from(of(a)? != 0 && of(b)? != 0),
        ExprKind::Or(a, b) => i128::from(of(a)? != 0 || of(b)? != 0),
        ExprKind::Select { cond, then, otherwise } => of(if of(cond)? != 0 { then } else { otherwise })?,
        _ => return None,
    };
    Some(wrap(result, ty))
}

pub fn binary(how: Binary, a: i128, b: i128, ty: Type) -> Option<i128> {
    let shift = || (0..i128::from(bits(ty))).contains(&b).then_some(b);
    Some(match how {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        // Only the low 64 bits matter.
        Binary::Mul => i128::from(a.wrapping_mul(b) as i64),
        Binary::Div => a.checked_div(b)?,
        Binary::Rem => a.checked_rem(b)?,
        Binary::Shl => i128::from((a << shift()?) as i64),
        Binary::Shr => a >> shift()?,
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
    })
}
