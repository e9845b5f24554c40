//! Integer expressions and conditions in terms of iterators and parameters.
//!
//! C's unsigned and narrowing arithmetic is modular. A value is carried as any integer that is
//! congruent to it, and only where it is compared, divided or widened must it be the real one.

use super::Walker;
use super::frozen::Freezing;
use super::terms::Integer;
use crate::base::limits;
use crate::front::extract::assume::{self, Outlook, USUAL_SIZE};
use crate::front::extract::draft::Symbol;
use crate::front::extract::polynomial::Polynomial;
use crate::front::normal::library::pure_function;
use crate::front::refusal::{Cause, NotAffine, Reading, Refusal};
use crate::front::syntax::{Expr, ExprKind, Part, VariableId, constant};
use crate::model::{Binary, Type, Unary};
use crate::poly::{Affine, Compare, Cond, Rounding, Var};

/// A value that is taken to be in the range of its type.
#[derive(Clone)]
pub struct Unwrapped {
    pub value: Polynomial,
    pub ty: Type,
    when: Vec<Cond>,
    text: String,
    at: usize,
}

/// How much may be assumed to keep values from wrapping around.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Nothing,
    /// What holds at ordinary sizes. Otherwise it is better to treat the value as data.
    Likely,
    /// Whatever can hold at all, since there is no other way to model the code.
    Possible,
}

impl Walker<'_> {
    pub(super) fn parameter(&mut self, symbol: Symbol, at: usize) -> Reading<Affine> {
        self.note_use(symbol.origin());
        let params = &mut self.out.params;
        if !params.contains(&symbol) {
            if params.len() == limits::PARAMETERS {
                return Err(Refusal::new(at, Cause::Limit(limits::PARAMETERS, "parameters")));
            }
            params.push(symbol);
        }
        Ok(Var::Param(params.iter().position(|param| *param == symbol).unwrap_or(0)).into())
    }

    pub(super) fn affine(&mut self, expr: &Expr) -> Reading<Affine> {
        let freezing = if self.freezing == Freezing::Nothing { Freezing::Nothing } else { Freezing::All };
        self.freezing(freezing, |this| this.exact(expr))?.affine().ok_or_else(|| self.because(expr, NotAffine::Product))
    }

    pub(super) fn exact(&mut self, expr: &Expr) -> Reading<Polynomial> {
        let Integer { value, exact } = self.modular(expr)?;
        let ty = expr.integer().unwrap_or(Type::LONG);
        if exact {
            return Ok(value);
        }
        if let Some(Ok(wrapped)) = value.as_constant().map(|value| i64::try_from(constant::wrap(value.into(), ty))) {
            return Ok(Polynomial::constant(wrapped));
        }
        self.must_fit(value.clone(), ty, self.program.quote(expr), expr.range.start);
        Ok(value)
    }

    pub(super) fn must_fit(&mut self, value: Polynomial, ty: Type, text: String, at: usize) {
        self.pending.push(Unwrapped { value, ty, when: self.conds(), text, at });
    }

    pub(super) fn modular(&mut self, expr: &Expr) -> Reading<Integer> {
        let integer = self.attempt(|this| {
            this.deeper(expr.range.start, |this| match (expr.integer(), &expr.kind) {
                (Some(ty), ExprKind::Binary(how, a, b)) => this.binary(expr, *how, [a, b], ty),
                (Some(ty), _) => this.other_integer(expr, ty),
                (None, _) => Err(this.not_an_index(expr)),
            })
        });
        let mut integer = integer.or_else(|refusal| self.frozen(expr).unwrap_or(Err(refusal)))?;
        if self.freezing == Freezing::All && integer.value.has_fixed_product() {
            integer.value = self.without_products(&integer.value, expr.range.start)?;
        }
        if integer.value.is_modest() { Ok(integer) } else { Err(self.because(expr, NotAffine::TooLarge)) }
    }

    pub(super) fn because(&self, expr: &Expr, why: NotAffine) -> Refusal {
        Refusal::new(expr.range.start, Cause::NotAffine(self.program.quote(expr), why))
    }

    fn not_an_index(&self, expr: &Expr) -> Refusal {
        match (expr.all().filter_map(Part::expr).find(|inner| inner.is_element()), &expr.kind) {
            (_, ExprKind::Member { variable: None, .. }) => self.because(expr, NotAffine::ArrayData),
            (_, ExprKind::Unknown(_) | ExprKind::Assign { .. } | ExprKind::Step { .. } | ExprKind::Comma(..)) => {
                self.unsupported(expr)
            }
            (Some(read), _) => self.because(read, NotAffine::ArrayData),
            (_, ExprKind::Call { name, .. }) => {
                Refusal::new(expr.range.start, Cause::NotAffine(name.clone(), NotAffine::Call))
            }
            _ => self.because(expr.bare(), NotAffine::NotInteger),
        }
    }

    fn other_integer(&mut self, expr: &Expr, ty: Type) -> Reading<Integer> {
        let truth = |cond| Integer::exactly(Affine::select(cond, 1.into(), 0.into()));
        Ok(match &expr.kind {
            ExprKind::Int(value) | ExprKind::Size(value, _) => {
                Integer { value: Polynomial::constant(*value), exact: ty.is_signed() || *value >= 0 }
            }
            ExprKind::Variable(id) | ExprKind::Member { variable: Some(id), .. } => self.integer_variable(expr, *id)?,
            ExprKind::Convert(a) | ExprKind::Cast(a) if ty == Type::Bool => truth(self.condition(a)?),
            ExprKind::Convert(a) | ExprKind::Cast(a) if a.integer().is_none() && constant::holds(ty, Type::INT) => {
                Integer::exactly(self.rounded(a)?)
            }
            ExprKind::Convert(a) | ExprKind::Cast(a) => self.converted(a, ty)?,
            ExprKind::Unary(how @ (Unary::Neg | Unary::BitNot), a) => {
                let start = Polynomial::constant(if *how == Unary::Neg { 0 } else { -1 });
                Integer { value: start.minus(&self.operand(a, ty)?), exact: ty.is_signed() }
            }
            ExprKind::Unary(Unary::Not, _) | ExprKind::Compare(..) | ExprKind::And(..) | ExprKind::Or(..) => {
                truth(self.condition(expr)?)
            }
            ExprKind::Select { cond, then, otherwise } => {
                let cond = self.condition(cond)?;
                let then = self.exactly_where(cond.clone(), |this| this.affine(then))?;
                let otherwise = self.exactly_where(cond.negated(), |this| this.affine(otherwise))?;
                Integer::exactly(selected(cond, then, otherwise))
            }
            ExprKind::Call { arguments, .. } => match pure_function(expr) {
                Some("abs" | "labs" | "llabs") => {
                    let value = self.affine(&arguments[0])?;
                    Integer::exactly(Affine::greatest([value.clone(), -value]))
                }
                _ => return Err(self.not_an_index(expr)),
            },
            _ => return Err(self.not_an_index(expr)),
        })
    }

    /// `floor` or `ceil` of an `int` over a constant, which a `double` computes exactly.
    fn rounded(&mut self, call: &Expr) -> Reading<Affine> {
        fn whole(expr: &Expr) -> Option<&Expr> {
            match &expr.kind {
                ExprKind::Convert(a) | ExprKind::Cast(a) if expr.number() == Some(Type::Double) => whole(a),
                _ => expr.integer().filter(|&ty| constant::holds(Type::INT, ty)).map(|_| expr),
            }
        }
        let quotient = || {
            let ExprKind::Binary(Binary::Div, a, b) = &call.operands().first()?.kind else { return None };
            let by =
                constant::value(self.program, whole(b)?).filter(|by| *by > 0 && a.number() == Some(Type::Double))?;
            Some((whole(a)?, by as i64))
        };
        match (pure_function(call), quotient()) {
            (Some("floor"), Some((value, by))) => Ok(self.affine(value)?.divided(by, Rounding::Floor)),
            (Some("ceil"), Some((value, by))) => Ok((self.affine(value)? + (by - 1)).divided(by, Rounding::Floor)),
            _ => Err(self.not_an_index(call)),
        }
    }

    fn integer_variable(&mut self, expr: &Expr, id: VariableId) -> Reading<Integer> {
        let variable = self.variable(id);
        if let Some(value) = variable.constant {
            let exact = value >= 0 || variable.number().is_some_and(Type::is_signed);
            return Ok(Integer { value: Polynomial::constant(value), exact });
        }
        match self.known.get(&id).cloned() {
            Some(known) => {
                self.note_use(Some(id));
                Ok(known)
            }
            None if variable.is_volatile => Err(self.because(expr, NotAffine::Volatile)),
            None if self.freezing != Freezing::Nothing
                && self.survey.written.contains(&id)
                && self.is_as_entered(id) =>
            {
                self.entry_value(id, expr.range.start)
            }
            None if self.survey.counters.contains(&id) => Err(self.because(expr, NotAffine::UnsetCounter)),
            None if self.survey.written.contains(&id) || self.site.declares(id) && variable.is_temporary() => {
                Err(self.because(expr, NotAffine::Changing))
            }
            None => Ok(Integer::exactly(self.parameter(Symbol::Variable(id), expr.range.start)?)),
        }
    }

    pub(super) fn converted(&mut self, expr: &Expr, to: Type) -> Reading<Integer> {
        let Some(from) = expr.integer() else { return Err(self.not_an_index(expr)) };
        let mut integer = match constant::bits(to) > constant::bits(from) {
            true => Integer { value: self.exact(expr)?, exact: true },
            false => self.modular(expr)?,
        };
        integer.exact &= constant::holds(to, from);
        Ok(integer)
    }

    /// An operand of `+`, `-` or `*` in `ty`. Signed overflow is undefined, so it is not modelled.
    fn operand(&mut self, expr: &Expr, ty: Type) -> Reading<Polynomial> {
        if ty.is_signed() { self.exact(expr) } else { Ok(self.modular(expr)?.value) }
    }

    fn binary(&mut self, whole: &Expr, how: Binary, [a, b]: [&Expr; 2], ty: Type) -> Reading<Integer> {
        let combine = match how {
            Binary::Sub if a.ty.is_address() => return Ok(Integer { value: self.distance(a, b)?, exact: true }),
            Binary::Add => Polynomial::plus,
            Binary::Sub => Polynomial::minus,
            Binary::Mul => Polynomial::times,
            _ => return self.by_constant(whole, how, [a, b], ty),
        };
        Ok(Integer { value: combine(&self.operand(a, ty)?, &self.operand(b, ty)?), exact: ty.is_signed() })
    }

    fn by_constant(&mut self, whole: &Expr, how: Binary, [left, right]: [&Expr; 2], ty: Type) -> Reading<Integer> {
        if let Some(Ok(value)) = constant::value(self.program, whole).map(i64::try_from) {
            return Ok(Integer::exactly(value));
        }
        let Some(by) = self.exact(right)?.as_constant() else {
            return self.by_parameter(whole, how, [left, right], ty, NotAffine::VariableOperand);
        };
        if let (Binary::BitOr, 1..) = (how, by) {
            // No bit of the constant is set in a multiple of a larger power of two.
            let Integer { value, exact } = self.modular(left)?;
            let unit = (by as u64 + 1).next_power_of_two() as i64;
            if value
                .affine()
                .is_some_and(|it| it.terms().iter().map(|term| term.1).chain([it.constant()]).all(|it| it % unit == 0))
            {
                return Ok(Integer { value: value.plus(&Polynomial::constant(by)), exact });
            }
        }
        let rounding = if ty.is_signed() { Rounding::Truncate } else { Rounding::Floor };
        let shifts = (0..i64::from(constant::bits(ty)).min(40)).contains(&by);
        Ok(Integer::exactly(match how {
            Binary::Div if by != 0 => self.affine(left)?.divided(by.abs(), rounding) * by.signum(),
            Binary::Rem if by != 0 => self.affine(left)?.remainder(by.abs(), rounding),
            Binary::Shr if shifts => self.affine(left)?.divided(1 << by, Rounding::Floor),
            Binary::BitAnd if by >= 0 && by & (by + 1) == 0 => self.affine(left)?.remainder(by + 1, Rounding::Floor),
            // Clears low bits, as in `n & ~3`.
            Binary::BitAnd if by < 0 && -by & (-by - 1) == 0 && ty.is_signed() => {
                self.affine(left)?.divided(-by, Rounding::Floor) * -by
            }
            Binary::Shl if shifts => {
                let value = self.operand(left, ty)?.times(&Polynomial::constant(1 << by));
                return Ok(Integer { value, exact: ty.is_signed() });
            }
            _ => return self.by_parameter(whole, how, [left, right], ty, NotAffine::NotLinear),
        }))
    }

    fn by_parameter(
        &mut self,
        whole: &Expr,
        how: Binary,
        [left, right]: [&Expr; 2],
        ty: Type,
        why: NotAffine,
    ) -> Reading<Integer> {
        let (left, right) = (self.affine(left)?, self.affine(right)?);
        let value =
            self.formula(how, left, right, whole.range.start).unwrap_or_else(|| Err(self.because(whole, why)))?;
        Ok(Integer { value: value.into(), exact: how != Binary::Shl || ty.is_signed() })
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Reading<Cond> {
        self.deeper(expr.range.start, |this| match &expr.kind {
            ExprKind::Compare(how, a, b) if a.ty.is_address() => {
                let distance = this.distance(a, b)?.affine().ok_or_else(|| this.because(expr, NotAffine::Product))?;
                Ok(distance.compare(*how, 0))
            }
            ExprKind::Compare(how, a, b) => Ok(this.affine(a)?.compare(*how, this.affine(b)?)),
            ExprKind::Convert(a) | ExprKind::Cast(a)
                if a.integer().is_some() && (is_truth(a) || expr.number() == Some(Type::Bool)) =>
            {
                this.condition(a)
            }
            ExprKind::Binary(Binary::BitAnd, a, b) if is_truth(a) && is_truth(b) => {
                Ok(Cond::all([this.condition(a)?, this.condition(b)?]))
            }
            ExprKind::Unary(Unary::Not, a) => Ok(this.condition(a)?.negated()),
            ExprKind::And(a, b) => {
                let first = this.condition(a)?;
                Ok(Cond::all([first.clone(), this.exactly_where(first, |this| this.condition(b))?]))
            }
            ExprKind::Or(a, b) => {
                let first = this.condition(a)?;
                Ok(Cond::any([first.clone(), this.exactly_where(first.negated(), |this| this.condition(b))?]))
            }
            _ => Ok(this.affine(expr)?.compare(Compare::Ne, 0)),
        })
    }

    /// Runs `work`, then proves or assumes that what it computed does not wrap around.
    pub(super) fn settled<T>(&mut self, trust: Trust, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.attempt(|this| {
            let start = this.pending.len();
            let result = work(this)?;
            this.settle(start, trust)?;
            Ok(result)
        })
    }

    pub(super) fn settle(&mut self, start: usize, trust: Trust) -> Reading<()> {
        for unwrapped in self.pending.split_off(start) {
            match self.outlook(&unwrapped, trust).map_err(|error| Refusal::new(unwrapped.at, Cause::Failed(error)))? {
                Outlook::Proved => {}
                Outlook::Assumable(assumption) if trust != Trust::Nothing => self.out.assumptions.push(assumption),
                _ => return Err(Refusal::new(unwrapped.at, Cause::Wraps(unwrapped.text, unwrapped.ty))),
            }
        }
        Ok(())
    }

    fn outlook(&self, unwrapped: &Unwrapped, trust: Trust) -> crate::base::diag::Result<Outlook> {
        let Some(value) = unwrapped.value.affine() else { return Ok(Outlook::Hopeless) };
        let (space, types) = (self.out.space(self.program), self.out.param_types(self.program));
        let (least, greatest) = constant::range(unwrapped.ty);
        // Parameters are far too small for a value to reach the far ends of 64 bits.
        let wanted = match (constant::bits(unwrapped.ty), unwrapped.ty.is_signed()) {
            (64, true) => true.into(),
            (64, false) => value.clone().compare(Compare::Ge, 0),
            _ => assume::within(&value, least as i64, greatest as i64),
        };
        let domain =
            self.scope.points(&space.grid(self.scope.loops.len())).such_that(&Cond::all(unwrapped.when.clone()));
        let bounds =
            |var: Var| self.scope.loops.iter().any(|counter| counter.first.mentions(var) || counter.last.mentions(var));
        let sizes = (0..types.len()).filter(|&at| trust == Trust::Likely && types[at].bytes() >= 4).map(Var::Param);
        let large = sizes.filter(|&var| bounds(var)).map(|var| Affine::from(var).compare(Compare::Ge, USUAL_SIZE));
        let claim = || format!("{} does not wrap around", unwrapped.text);
        assume::examine(&domain, &wanted, &assume::possible(&space, &types), &Cond::all(large), claim)
    }
}

/// It is 0 or 1.
fn is_truth(expr: &Expr) -> bool {
    use ExprKind::{And, Compare, Or};
    let own = expr.bare();
    own.number() == Some(Type::Bool)
        || matches!(own.kind, Compare(..) | And(..) | Or(..) | ExprKind::Unary(Unary::Not, _))
}

/// `a < b ? a : b` and its like stay a minimum or a maximum, which keeps domains convex.
fn selected(cond: Cond, then: Affine, otherwise: Affine) -> Affine {
    if let Cond::Compare(a, how, b) = &cond {
        let (gap, change) = (a.clone() - b.clone(), then.clone() - otherwise.clone());
        let less = matches!(how, Compare::Lt | Compare::Le);
        if !matches!(how, Compare::Eq | Compare::Ne) && (gap == change || gap == change.clone() * -1) {
            let both = [then, otherwise];
            return if less == (gap == change) { Affine::least(both) } else { Affine::greatest(both) };
        }
    }
    Affine::select(cond, then, otherwise)
}
