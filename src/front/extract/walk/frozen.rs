//! Parameters for what is not affine but stays the same: loads, products and quotients, and distances of pointers.

use super::Walker;
use super::terms::Integer;
use crate::front::extract::draft::{Index, Symbol};
use crate::front::extract::polynomial::Polynomial;
use crate::front::refusal::{NotAffine, Reading};
use crate::front::syntax::{Expr, ExprKind, Origin, Ty};
use crate::model::{Binary, Formula};
use crate::poly::{Affine, Atom, Syntax, Var};

/// What may become a parameter. Where a value can also be treated as data, that needs no test at run time.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Freezing {
    Nothing,
    /// A product stays one, since it may be the start of a row.
    AllButProducts,
    All,
}

fn is_fixed(value: &Affine) -> bool {
    !value.uses(&|var| matches!(var, Var::Iter(_)))
}

impl Walker<'_> {
    pub(super) fn freezing<T>(&mut self, what: Freezing, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        let before = std::mem::replace(&mut self.freezing, what);
        let result = work(self);
        self.freezing = before;
        result
    }

    /// For a subscript. What only data may lead to cannot be read in advance.
    pub(super) fn freezing_if_sure(&self) -> Freezing {
        let is_sure = self.guards.is_empty() && self.when.iter().all(|proviso| proviso.is_exact);
        match self.freezing {
            Freezing::Nothing if is_sure || self.survey.is_one_loop => Freezing::AllButProducts,
            own => own,
        }
    }

    pub(super) fn frozen(&mut self, expr: &Expr) -> Option<Reading<Integer>> {
        let is_wanted = self.freezing != Freezing::Nothing && expr.integer().is_some();
        let id = self.survey.invariants.frozen(Some(expr).filter(|_| is_wanted)?)?;
        Some(self.parameter(Symbol::Variable(id), expr.range.start).map(Integer::exactly))
    }

    /// `left how right`, if both are made of parameters.
    pub(super) fn formula(&mut self, how: Binary, left: Affine, right: Affine, at: usize) -> Option<Reading<Affine>> {
        if self.freezing == Freezing::Nothing || !is_fixed(&left) || !is_fixed(&right) {
            return None;
        }
        let (program, params) = (self.program, &self.out.params);
        let name = |var| if let Var::Param(at) = var { params[at].name(program) } else { String::new() };
        let [a, b] = [&left, &right].map(|it| it.show_operand(Syntax::C, &|var| format!("(long){}", name(var))));
        let is_small = |it: &Affine| {
            let (&[(Atom::Var(Var::Param(at)), 1)], 0) = (it.terms(), it.constant()) else { return false };
            params[at].variable().is_some_and(|id| program.variables[id].integer() == Some(crate::model::Type::INT))
        };
        let (word, text) = match how {
            Binary::Mul if is_small(&left) && is_small(&right) => ("times", format!("({a} * {b})")),
            Binary::Mul => ("times", format!("(long)((unsigned long){a} * (unsigned long){b})")),
            Binary::Div => ("over", format!("({b} > 0 ? {a} / {b} : {b} < 0 ? -({a} / -{b}) : 0)")),
            Binary::Rem => ("mod", format!("({b} > 0 ? {a} % {b} : {b} < 0 ? {a} % -{b} : 0)")),
            Binary::Shl => ("shifted", format!("(long)((unsigned long){a} << ({b} & 63))")),
            Binary::Shr => ("shifted", format!("((long){a} >> ({b} & 63))")),
            _ => ("bits", format!("((long){a} {} {b})", how.symbol())),
        };
        let named = |it: &Affine| (0..params.len()).map(Var::Param).find(|&var| it.mentions(var)).map(name);
        let stem = [named(&left), Some(word.to_owned()), named(&right)].into_iter().flatten().collect::<Vec<_>>();
        let is_used = |at: &usize| [&left, &right].iter().any(|it| it.mentions(Var::Param(*at)));
        let operands = (0..params.len()).filter(is_used).filter_map(|at| params[at].origin());
        let operands = operands.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let key = format!(
            "{} {} {}",
            Polynomial::from(left.clone()).key(&name),
            how.symbol(),
            Polynomial::from(right.clone()).key(&name)
        );
        let id = program.fixed_value(&stem.join("_"), key, operands, &Ty::LONG, Origin::Computed);
        self.out.formulas.insert(Symbol::Computed(id), (Formula { how, left, right }, text));
        Some(self.parameter(Symbol::Computed(id), at))
    }

    /// With each product of parameters as a parameter.
    pub(super) fn without_products(&mut self, value: &Polynomial, at: usize) -> Reading<Polynomial> {
        let (program, mut sum) = (self.program, Polynomial::default());
        for (rest, mut factors) in value.by_fixed_factors() {
            let params = self.out.params.clone();
            let name = |var| if let Var::Param(at) = var { params[at].name(program) } else { String::new() };
            factors.sort_by_key(|factor| factor.show(Syntax::Math, &name));
            let mut product = factors.first().cloned().unwrap_or(1.into());
            for factor in factors.into_iter().skip(1) {
                let next =
                    self.freezing(Freezing::All, |this| this.formula(Binary::Mul, product, factor, at).transpose());
                product = next?.unwrap_or_default();
            }
            sum = sum.plus(&rest.times(&product.into()));
        }
        Ok(sum)
    }

    /// How many elements `a` is past `b`.
    pub(super) fn distance(&mut self, a: &Expr, b: &Expr) -> Reading<Polynomial> {
        let (to, from) = (self.address(a)?, self.address(b)?);
        let value = match (to.array, &to.indices[..], from.array, &from.indices[..]) {
            _ if !to.products.is_empty() || !from.products.is_empty() => None,
            _ if to.array == from.array => to.since(&from),
            (Symbol::Variable(x), [Index::Polynomial(i)], Symbol::Variable(y), [Index::Polynomial(j)]) => {
                let [x, y] = [x, y].map(|id| a.with(self.variable(id).ty.clone(), ExprKind::Variable(id)));
                let are_alike = x.ty.target().zip(y.ty.target()).is_some_and(|(x, y)| x.is_like(y));
                let are_outside = [&x, &y].iter().all(|it| it.variable().is_some_and(|id| !self.site.declares(id)));
                // The end is usually named second, and a distance reads best if it is positive.
                let between = Expr { ty: Ty::LONG, ..y.binary(Binary::Sub, x) };
                let between = (are_alike && are_outside).then(|| self.program.frozen(None, &between));
                let between = between.map(|id| self.parameter(Symbol::Variable(id), a.range.start)).transpose()?;
                between.map(|between| i.minus(j).minus(&between.into()))
            }
            _ => None,
        };
        let value = value.ok_or_else(|| self.because(a, NotAffine::NotInteger))?;
        if self.freezing == Freezing::All { self.without_products(&value, a.range.start) } else { Ok(value) }
    }
}
