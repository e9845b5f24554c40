//! Expressions as data: typed trees whose loads are the statement's accesses.

use super::Walker;
use super::index::Trust;

use super::terms::{cast, computed};
use crate::front::extract::draft::Symbol;
use crate::front::normal::library::{library_name, may_fail, pure_function};
use crate::front::refusal::{Cause, NotAffine, Reading, Refusal};
use crate::front::syntax::{self, ExprKind as Source, Part, VariableId, constant};
use crate::model::{AccessKind, Binary, Expr, ExprKind, Type, Unary};
use crate::poly::{Cond, Var};

/// What `errno` expands to in the C libraries.
const ERRNO: [&str; 3] = ["__errno_location", "__error", "__errno"];

/// A condition, with what is known of the iterators when it is true and when it is false.
pub struct Test {
    pub expr: Expr,
    pub implies: [Cond; 2],
}

impl Walker<'_> {
    pub(super) fn value(&mut self, expr: &syntax::Expr) -> Reading<Expr> {
        self.deeper(expr.range.start, |this| match (expr.number(), &expr.kind) {
            (Some(ty), Source::Binary(_, a, _)) if a.ty.is_address() => Ok(computed(&this.modular(expr)?.value, ty)),
            (Some(ty), Source::Binary(how, a, b)) => this.arithmetic(*how, a, b, ty),
            (Some(ty), _) => this.other_value(expr, ty),

            (None, _) => Err(this.unsupported(expr)),
        })
    }

    fn arithmetic(&mut self, how: Binary, a: &syntax::Expr, b: &syntax::Expr, ty: Type) -> Reading<Expr> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        let folded = match (&a.kind, &b.kind) {
            (&ExprKind::Int(x), &ExprKind::Int(y)) => {
                constant::binary(how, constant::wrap(x.into(), a.ty), constant::wrap(y.into(), b.ty), ty)
            }
            _ => None,
        };
        let folded = folded.map(|value| ExprKind::Int(constant::wrap(value, ty) as i64));
        Ok(Expr::new(ty, folded.unwrap_or_else(|| ExprKind::Binary(how, Box::new(a), Box::new(b)))))
    }

    fn other_value(&mut self, expr: &syntax::Expr, ty: Type) -> Reading<Expr> {
        let kind = match &expr.kind {
            Source::Int(value) | Source::Size(value, _) => ExprKind::Int(*value),
            Source::Float(value) => ExprKind::Float(*value),
            Source::Variable(id) | Source::Member { variable: Some(id), .. } => {
                return self.variable_value(expr, *id, ty);
            }
            Source::Subscript { .. } | Source::Dereference(_) | Source::Member { .. } => self.load(expr)?,
            Source::Convert(a) | Source::Cast(a)
                if a.number() == Some(Type::Bool)
                    && matches!(a.kind, Source::Compare(..) | Source::And(..) | Source::Or(..)) =>
            {
                return Ok(cast(self.test(a)?.expr, ty));
            }
            Source::Convert(a) | Source::Cast(a) => return Ok(cast(self.value(a)?, ty)),
            Source::List(all) if all.is_empty() => return Ok(cast(Expr::new(Type::INT, ExprKind::Int(0)), ty)),
            Source::List(all) if all.len() == 1 => return Ok(cast(self.value(&all[0])?, ty)),
            Source::Unary(Unary::Not, _) | Source::And(..) | Source::Or(..) | Source::Compare(..) => {
                return Ok(cast(self.test(expr)?.expr, ty));
            }
            Source::Unary(how, a) => ExprKind::Unary(*how, Box::new(self.value(a)?)),
            Source::Binary(how, a, b) => return self.arithmetic(*how, a, b, ty),
            Source::Select { cond, then, otherwise } => {
                let Test { expr, implies: [holds, fails] } = self.test(cond)?;
                let then = self.at_most_where(holds, |this| this.value(then))?;
                let otherwise = self.at_most_where(fails, |this| this.value(otherwise))?;
                ExprKind::Select(Box::new(expr), Box::new(cast(then, ty)), Box::new(cast(otherwise, ty)))
            }
            Source::Call { name, arguments, .. } => return self.call(expr, name, arguments, ty),
            Source::Text
            | Source::AddressOf(_)
            | Source::Comma(..)
            | Source::Assign { .. }
            | Source::Step { .. }
            | Source::List(_)
            | Source::Unknown(_) => return Err(self.unsupported(expr)),
        };
        Ok(Expr::new(ty, kind))
    }

    fn load(&mut self, expr: &syntax::Expr) -> Reading<ExprKind> {
        let (address, _) = self.place(expr)?;
        Ok(ExprKind::Load(self.access(&address, AccessKind::Read, expr)))
    }

    fn variable_value(&mut self, expr: &syntax::Expr, id: VariableId, ty: Type) -> Reading<Expr> {
        let has_storage = !self.survey.counters.contains(&id) && !self.substituted.contains(&id);
        let is_induction = self.out.inductions.contains(&id) && self.known.contains_key(&id);
        let is_known = self.variable(id).constant.is_some() || is_induction;
        if has_storage && !is_known && !self.out.params.contains(&Symbol::Variable(id)) {
            return Ok(Expr::new(ty, self.load(expr)?));
        }
        Ok(computed(&self.modular(expr)?.value, ty))
    }

    fn call(&mut self, call: &syntax::Expr, name: &str, arguments: &[syntax::Expr], ty: Type) -> Reading<Expr> {
        if self.program.unknown_functions.contains(name) {
            self.is_opaque = true;
            // A pure function only reads what it is given the address of.
            let read = |argument: &'_ syntax::Expr| match &argument.kind {
                Source::AddressOf(place) => self.value(place),
                _ => self.value(argument),
            };
            let arguments = arguments.iter().map(read).collect::<Reading<_>>()?;
            return Ok(Expr::new(ty, ExprKind::Call(name.to_owned(), arguments)));
        }
        let refusal = |cause| Refusal::new(call.range.start, cause);
        let base = pure_function(call).ok_or_else(|| refusal(Cause::Call(name.to_owned())))?;
        let reads_errno = || self.site.function.parts().filter_map(Part::called).any(|name| ERRNO.contains(&name));
        if may_fail(base) && reads_errno() {
            // `sqrt` fails in one way only, so which call fails last does not matter.
            if base != "sqrt" {
                return Err(refusal(Cause::Errno));
            }
            self.out.shows_errno = true;
        }
        let arguments = arguments.iter().map(|argument| self.value(argument)).collect::<Reading<_>>()?;
        Ok(Expr::new(ty, ExprKind::Call(library_name(name).to_owned(), arguments)))
    }

    /// A condition on iterators, if that makes no new parameter of what is only data.
    fn index_test(&mut self, expr: &syntax::Expr) -> Reading<Cond> {
        self.settled(Trust::Nothing, |this| {
            let params = this.out.params.len();
            let cond = this.condition(expr)?;
            match cond.uses(&|var| matches!(var, Var::Iter(_))) || this.out.params.len() == params {
                true => Ok(cond),
                false => Err(this.because(expr, NotAffine::ArrayData)),
            }
        })
    }

    pub(super) fn test(&mut self, expr: &syntax::Expr) -> Reading<Test> {
        if let Ok(cond) = self.index_test(expr) {
            let kind = cond.as_constant().map_or(ExprKind::Holds(cond.clone()), |holds| ExprKind::Int(holds.into()));
            return Ok(Test { expr: Expr::new(Type::INT, kind), implies: [cond.clone(), cond.negated()] });
        }
        self.deeper(expr.range.start, |this| this.data_test(expr))
    }

    fn data_test(&mut self, expr: &syntax::Expr) -> Reading<Test> {
        let mut implies = [true.into(), true.into()];
        let kind = match &expr.kind {
            Source::Unary(Unary::Not, a) => {
                let Test { expr, implies: [holds, fails] } = self.test(a)?;
                implies = [fails, holds];
                ExprKind::Unary(Unary::Not, Box::new(expr))
            }
            Source::And(a, b) | Source::Or(a, b) => {
                // The outcome of the left side for which the right side is evaluated.
                let on = usize::from(matches!(expr.kind, Source::Or(..)));
                let left = self.test(a)?;
                let right = self.at_most_where(left.implies[on].clone(), |this| this.test(b))?;
                implies[on] = Cond::all([left.implies[on].clone(), right.implies[on].clone()]);
                [ExprKind::And, ExprKind::Or][on](Box::new(left.expr), Box::new(right.expr))
            }
            Source::Compare(_, a, _) if a.ty.is_address() => {
                ExprKind::Holds(self.settled(Trust::Possible, |this| this.condition(expr))?)
            }
            Source::Convert(a) if expr.number() == Some(Type::Bool) && matches!(a.kind, Source::Compare(..)) => {
                return self.test(a);
            }
            Source::Compare(how, a, b) => ExprKind::Compare(*how, Box::new(self.value(a)?), Box::new(self.value(b)?)),
            _ => return Ok(Test { expr: self.value(expr)?, implies }),
        };
        Ok(Test { expr: Expr::new(Type::INT, kind), implies })
    }
}
