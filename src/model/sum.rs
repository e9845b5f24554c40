//! A subscript that is not affine, as an affine part and the rest.

use super::body::{Binary, Expr, ExprKind, Type};
use super::scop::Subscript;
use crate::poly::Affine;

/// No coefficient is taken out of a term past this.
const LARGEST_FACTOR: i64 = 1 << 20;

/// `affine` plus multiples of `terms`.
#[derive(Default)]
pub struct Sum<'a> {
    pub affine: Affine,
    pub terms: Vec<(i64, &'a Expr)>,
}

/// Its arithmetic is that of addresses, or C promises that it does not overflow.
fn is_exact(ty: Type) -> bool {
    ty == Type::INT || matches!(ty, Type::Int { bits: 64, .. })
}

fn constant(expr: &Expr) -> Option<i64> {
    let sum = Sum::of(expr);
    sum.affine.as_constant().filter(|value| sum.terms.is_empty() && value.unsigned_abs() <= LARGEST_FACTOR as u64)
}

impl<'a> Sum<'a> {
    pub fn of(expr: &'a Expr) -> Sum<'a> {
        let whole = || Sum { affine: Affine::default(), terms: vec![(1, expr)] };
        let scaled = |operand: &'a Expr, by: i64| {
            let sum = Sum::of(operand);
            let is_modest = sum.terms.iter().all(|(factor, _)| (factor * by).abs() <= LARGEST_FACTOR);
            if is_modest && by != 0 && sum.affine.magnitude() <= LARGEST_FACTOR { sum.times(by) } else { whole() }
        };
        match &expr.kind {
            _ if !is_exact(expr.ty) => whole(),
            ExprKind::Int(value) if i32::try_from(*value).is_ok() => Sum { affine: (*value).into(), terms: Vec::new() },
            ExprKind::Index(value) => Sum { affine: value.clone(), terms: Vec::new() },
            ExprKind::Cast(inner) if is_exact(inner.ty) && inner.ty.bytes() <= expr.ty.bytes() => Sum::of(inner),
            ExprKind::Binary(Binary::Add, a, b) => Sum::of(a).plus(Sum::of(b)),
            ExprKind::Binary(Binary::Sub, a, b) => Sum::of(a).plus(Sum::of(b).times(-1)),
            ExprKind::Binary(Binary::Mul, a, b) => match (constant(a), constant(b)) {
                (_, Some(by)) => scaled(a, by),
                (Some(by), _) => scaled(b, by),
                _ => whole(),
            },
            ExprKind::Binary(Binary::Shl, a, b) => {
                constant(b).filter(|bits| (0..16).contains(bits)).map_or_else(whole, |bits| scaled(a, 1 << bits))
            }
            _ => whole(),
        }
    }

    fn plus(mut self, other: Sum<'a>) -> Sum<'a> {
        self.terms.extend(other.terms);
        Sum { affine: self.affine + other.affine, ..self }
    }

    fn times(mut self, by: i64) -> Sum<'a> {
        self.terms.iter_mut().for_each(|(factor, _)| *factor *= by);
        Sum { affine: self.affine * by, ..self }
    }
}

impl Subscript {
    pub fn as_sum(&self) -> Sum<'_> {
        match self {
            Subscript::Affine(value) => Sum { affine: value.clone(), terms: Vec::new() },
            Subscript::Data(expr) => Sum::of(expr),
        }
    }
}
