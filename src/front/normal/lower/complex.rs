//! Complex arithmetic on the two parts, with the results that C's Annex G asks for.

use super::Lowering;
use crate::front::syntax::*;
use crate::model::Binary::{self, Add, Div, Mul, Sub};
use crate::model::{Type, Unary};
use crate::poly::Compare;

fn is_nan(x: &Expr) -> Expr {
    x.clone().compare(Compare::Ne, x.clone())
}

fn is_infinite(x: &Expr) -> Expr {
    x.clone().library_call("fabs", &[]).compare(Compare::Eq, x.literal(f64::INFINITY))
}

fn product([a, b, c, d]: &[Expr; 4]) -> [Expr; 2] {
    let times = |x: &Expr, y: &Expr| x.clone().binary(Mul, y.clone());
    [times(a, c).binary(Sub, times(b, d)), times(a, d).binary(Add, times(b, c))]
}

impl Lowering<'_> {
    /// The parts of a complex operand, or a real one by itself, in the type that they are computed in.
    fn complex_parts(&mut self, operand: &Expr, ty: &Ty, out: &mut Vec<Stmt>) -> Vec<Expr> {
        let parts =
            if operand.ty.complex().is_some() { self.parts(operand, &operand.ty) } else { vec![operand.clone()] };
        parts.into_iter().map(|part| self.kept("part", part.converted(ty), out)).collect()
    }

    /// A number, or a list of two.
    pub(super) fn of_complex(&mut self, expr: &Expr, out: &mut Vec<Stmt>) -> Option<Expr> {
        let types =
            expr.operands().into_iter().map(|it| it.ty.complex().or(it.number())).collect::<Option<Vec<_>>>()?;
        let ty = Ty::Number(if types.contains(&Type::Double) { Type::Double } else { Type::Float });
        let operands: Vec<_> = expr.operands().into_iter().map(|it| self.complex_parts(it, &ty, out)).collect();
        let operands: Vec<&[Expr]> = operands.iter().map(Vec::as_slice).collect();
        let both = |parts: [Expr; 2]| Some(expr.with(expr.ty.clone(), ExprKind::List(parts.into())));
        let op = |how: Binary, x: &Expr, y: &Expr| x.clone().binary(how, y.clone());
        let minus = |x: &Expr| x.clone().unary(Unary::Neg);
        let name = match &expr.kind {
            ExprKind::Call { name, .. } => crate::front::normal::library::library_name(name).trim_end_matches('f'),
            _ => "",
        };
        match (&expr.kind, name, &operands[..]) {
            (ExprKind::Convert(_) | ExprKind::Cast(_), _, [[re, _]])
                if expr.number().is_some_and(|ty| ty != Type::Bool) =>
            {
                Some(re.clone().converted(&expr.ty))
            }
            (_, "creal", [[re, _]]) => Some(re.clone()),
            (_, "cimag", [[_, im]]) => Some(im.clone()),
            (_, "cabs", [[re, im]]) => Some(re.clone().library_call("hypot", std::slice::from_ref(im))),
            (_, "carg", [[re, im]]) => Some(im.clone().library_call("atan2", std::slice::from_ref(re))),
            (_, "complex", [[re], [im]]) => both([re.clone(), im.clone()]),
            (ExprKind::Unary(Unary::BitNot, _), _, [[re, im]]) | (_, "conj", [[re, im]]) => {
                both([re.clone(), minus(im)])
            }
            (ExprKind::Unary(Unary::Neg, _), _, [[re, im]]) => both([minus(re), minus(im)]),
            (ExprKind::Compare(how @ (Compare::Eq | Compare::Ne), ..), _, [[a, b], [c, d]]) => {
                let (first, second) = (a.clone().compare(*how, c.clone()), b.clone().compare(*how, d.clone()));
                Some(if *how == Compare::Eq { first.and(second) } else { first.or(second) }.converted(&expr.ty))
            }
            (&ExprKind::Binary(how, ..), ..) => match (how, &operands[..]) {
                (Add | Sub, [[a, b], [c, d]]) => both([op(how, a, c), op(how, b, d)]),
                (Add | Sub, [[a, b], [c]]) => both([op(how, a, c), b.clone()]),
                (Add | Sub, [[a], [c, d]]) => both([op(how, a, c), if how == Add { d.clone() } else { minus(d) }]),
                (Mul | Div, [[a, b], [c]]) => both([op(how, a, c), op(how, b, c)]),
                (Mul, [[a], [c, d]]) => both([op(how, a, c), op(how, a, d)]),
                (Mul, [[a, b], [c, d]]) => both(self.complex_product([a, b, c, d].map(Expr::clone), out)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Where both parts come out as NaN although a factor is infinite, the product is infinite.
    fn complex_product(&mut self, factors: [Expr; 4], out: &mut Vec<Stmt>) -> [Expr; 2] {
        if self.program.has_plain_complex_products {
            return product(&factors);
        }
        let result = product(&factors).map(|part| self.stored("product", part, out));
        let mut again = Vec::new();
        let infinite = [0, 2].map(|at| {
            self.stored("is_infinite", is_infinite(&factors[at]).or(is_infinite(&factors[at + 1])), &mut again)
        });
        let terms = [(0, 2), (1, 3), (0, 3), (1, 2)]
            .map(|(x, y)| is_infinite(&factors[x].clone().binary(Mul, factors[y].clone())));
        let is_wanted = terms.into_iter().fold(infinite[0].clone().or(infinite[1].clone()), Expr::or);
        let mut mending = Vec::new();
        let mended = [0, 1, 2, 3].map(|at| {
            let x = &factors[at];
            let signed = |size: Expr| size.library_call("copysign", std::slice::from_ref(x));
            let unit = signed(is_infinite(x).select(x.literal(1.0), x.literal(0.0)));
            let number = is_nan(x).select(signed(x.literal(0.0)), x.clone());
            self.stored("factor", infinite[at / 2].clone().select(unit, number), &mut mending)
        });
        for (part, value) in result.iter().zip(product(&mended)) {
            mending.push(part.clone().set_to(part.literal(f64::INFINITY).binary(Mul, value)));
        }
        again.push(Stmt::branch(is_wanted, mending, Vec::new()));
        out.push(Stmt::branch(is_nan(&result[0]).and(is_nan(&result[1])), again, Vec::new()));
        result
    }
}
