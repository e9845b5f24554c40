//! Piecewise quasi-affine integer expressions and conditions, as plain data.
//!
//! Subscripts, schedules and generated bounds all use these. They stand for mathematical integers.
//! Arithmetic on coefficients saturates, so whoever builds one from user input checks
//! [`Affine::magnitude`].

use std::ops::{Add, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Var {
    /// A statement's own iterator, outermost first.
    Iter(usize),
    /// The counter of the generated loop at this depth.
    Loop(usize),
    /// The number of a vector lane, from 0.
    Lane,
    Param(usize),
}

/// How a quotient is rounded, which also fixes the sign of the remainder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rounding {
    /// Toward negative infinity.
    Floor,
    /// Toward zero, as in C.
    Truncate,
    /// The dividend is known not to be negative wherever the value is used.
    NonNegative,
    /// The dividend is known to be a multiple of the divisor wherever the value is used.
    Exact,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Var(Var),
    /// The divisor is above 1.
    Div(Affine, i64, Rounding),
    /// What the `Div` of the same operands leaves over.
    Rem(Affine, i64, Rounding),
    Min(Vec<Affine>),
    Max(Vec<Affine>),
    Select(Box<Cond>, Affine, Affine),
}

/// A sum of multiples of atoms. Terms are sorted, distinct and not zero, so `==` is meaningful.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Affine {
    terms: Vec<(Atom, i64)>,
    constant: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cond {
    Compare(Affine, Compare, Affine),
    /// True when empty. Evaluated left to right, stopping early.
    All(Vec<Cond>),
    /// False when empty. Evaluated left to right, stopping early.
    Any(Vec<Cond>),
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Atom> for Affine {
    fn from(atom: Atom) -> Self {
        Self { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl From<Var> for Affine {
    fn from(var: Var) -> Self {
        Atom::Var(var).into()
    }
}

impl<T: Into<Affine>> Add<T> for Affine {
    type Output = Affine;
    fn add(mut self, other: T) -> Affine {
        let other = other.into();
        self.constant = self.constant.saturating_add(other.constant);
        for (atom, factor) in other.terms {
            match self.terms.binary_search_by(|(known, _)| known.cmp(&atom)) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.saturating_add(factor),
                Err(at) => self.terms.insert(at, (atom, factor)),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }
}

impl<T: Into<Affine>> Sub<T> for Affine {
    type Output = Affine;
    fn sub(self, other: T) -> Affine {
        self.add(other.into().neg())
    }
}

impl Mul<i64> for Affine {
    type Output = Affine;
    fn mul(mut self, by: i64) -> Affine {
        self.constant = self.constant.saturating_mul(by);
        self.terms.iter_mut().for_each(|(_, factor)| *factor = factor.saturating_mul(by));
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }
}

impl Neg for Affine {
    type Output = Affine;
    fn neg(self) -> Affine {
        // Negating through a bound keeps it a plain min or max.
        match self.as_atom() {
            Some(Atom::Min(all)) => Affine::greatest(all.iter().map(|a| -a.clone())),
            Some(Atom::Max(all)) => Affine::least(all.iter().map(|a| -a.clone())),
            _ => self * -1,
        }
    }
}

/// These of a statement's iterators.
pub fn iterators(range: std::ops::Range<usize>) -> Vec<Affine> {
    range.map(|at| Var::Iter(at).into()).collect()
}

fn quotient(dividend: i64, divisor: i64, rounding: Rounding) -> i64 {
    match rounding {
        Rounding::Truncate => dividend / divisor,
        _ => dividend.div_euclid(divisor),
    }
}

impl Affine {
    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn constant(&self) -> i64 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether it is a sum of multiples of variables, with no division, minimum, maximum or choice.
    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|(atom, _)| matches!(atom, Atom::Var(_)))
    }

    pub fn as_atom(&self) -> Option<&Atom> {
        match self.terms.as_slice() {
            [(atom, 1)] if self.constant == 0 => Some(atom),
            _ => None,
        }
    }

    /// Divides by a positive constant.
    pub fn divided(self, divisor: i64, rounding: Rounding) -> Affine {
        if let Some(value) = self.as_constant() {
            return quotient(value, divisor, rounding).into();
        }
        let divisible = self.terms.iter().all(|(_, factor)| factor % divisor == 0);
        if divisible && (self.constant % divisor == 0 || rounding != Rounding::Truncate) {
            let terms = self.terms.into_iter().map(|(atom, factor)| (atom, factor / divisor));
            return Affine { terms: terms.collect(), constant: self.constant.div_euclid(divisor) };
        }
        Atom::Div(self, divisor, rounding).into()
    }

    /// The remainder of [`Affine::divided`].
    pub fn remainder(self, divisor: i64, rounding: Rounding) -> Affine {
        match self.as_constant() {
            Some(value) => (value - divisor * quotient(value, divisor, rounding)).into(),
            None if divisor == 1 => 0.into(),
            None => Atom::Rem(self, divisor, rounding).into(),
        }
    }

    /// The minimum of at least one expression.
    pub fn least(all: impl IntoIterator<Item = Affine>) -> Affine {
        Self::extreme(all.into_iter().flat_map(|a| a.operands_of_min()), -1, Atom::Min)
    }

    /// The maximum of at least one expression.
    pub fn greatest(all: impl IntoIterator<Item = Affine>) -> Affine {
        Self::extreme(all.into_iter().flat_map(|a| a.operands_of_max()), 1, Atom::Max)
    }

    fn extreme(all: impl Iterator<Item = Affine>, sign: i64, make: fn(Vec<Affine>) -> Atom) -> Affine {
        let mut kept: Vec<Affine> = Vec::new();
        for next in all {
            match kept.iter_mut().find(|known| known.terms == next.terms) {
                Some(known) if next.constant.cmp(&known.constant) == sign.cmp(&0) => *known = next,
                Some(_) => {}
                None => kept.push(next),
            }
        }
        match kept.len() {
            1 => kept.remove(0),
            _ => make(kept).into(),
        }
    }

    /// The expressions that this is the minimum of: itself, if it is no minimum.
    pub fn operands_of_min(&self) -> Vec<Affine> {
        match self.terms.as_slice() {
            [(Atom::Min(all), 1)] => all.iter().map(|a| a.clone() + self.constant).collect(),
            _ => vec![self.clone()],
        }
    }

    /// The expressions that this is the maximum of: itself, if it is no maximum.
    pub fn operands_of_max(&self) -> Vec<Affine> {
        match self.terms.as_slice() {
            [(Atom::Max(all), 1)] => all.iter().map(|a| a.clone() + self.constant).collect(),
            _ => vec![self.clone()],
        }
    }

    pub fn select(cond: Cond, then: Affine, otherwise: Affine) -> Affine {
        match cond.as_constant() {
            Some(false) => otherwise,
            None if then != otherwise => Atom::Select(Box::new(cond), then, otherwise).into(),
            _ => then,
        }
    }

    pub fn compare(self, how: Compare, other: impl Into<Affine>) -> Cond {
        let other = other.into();
        match (self.clone() - other.clone()).as_constant() {
            Some(difference) => how.holds(difference, 0).into(),
            None => Cond::Compare(self, how, other),
        }
    }

    /// Replaces each variable for which `value` gives an expression, all at once.
    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Affine>) -> Affine {
        let each = |all: &[Affine]| all.iter().map(|a| a.substitute(value)).collect::<Vec<_>>();
        self.terms.iter().fold(self.constant.into(), |sum: Affine, (atom, factor)| {
            let replaced = match atom {
                Atom::Var(var) => value(*var).unwrap_or_else(|| (*var).into()),
                Atom::Div(a, by, rounding) => a.substitute(value).divided(*by, *rounding),
                Atom::Rem(a, by, rounding) => a.substitute(value).remainder(*by, *rounding),
                Atom::Min(all) => Affine::least(each(all)),
                Atom::Max(all) => Affine::greatest(each(all)),
                Atom::Select(cond, a, b) => {
                    Affine::select(cond.substitute(value), a.substitute(value), b.substitute(value))
                }
            };
            sum + replaced * *factor
        })
    }

    /// Replaces the statement's iterators by `values`.
    pub fn at(&self, values: &[Affine]) -> Affine {
        self.substitute(&|var| match var {
            Var::Iter(position) => values.get(position).cloned(),
            _ => None,
        })
    }

    /// The same value without claims about signs or divisibility, so that it can be used anywhere.
    pub fn floored(&self) -> Affine {
        self.without_claims(Rounding::Floor)
    }

    /// With `plain` in place of each rounding that claims a sign or divisibility.
    pub(super) fn without_claims(&self, plain: Rounding) -> Affine {
        let safe =
            |rounding| if matches!(rounding, Rounding::NonNegative | Rounding::Exact) { plain } else { rounding };
        let inner = |a: &Affine| a.without_claims(plain);
        self.terms.iter().fold(self.constant.into(), |sum: Affine, (atom, factor)| {
            let term = match atom {
                Atom::Var(var) => (*var).into(),
                Atom::Div(a, by, rounding) => inner(a).divided(*by, safe(*rounding)),
                Atom::Rem(a, by, rounding) => inner(a).remainder(*by, safe(*rounding)),
                Atom::Min(all) => Affine::least(all.iter().map(inner)),
                Atom::Max(all) => Affine::greatest(all.iter().map(inner)),
                Atom::Select(cond, a, b) => Affine::select(cond.without_claims(plain), inner(a), inner(b)),
            };
            sum + term * *factor
        })
    }

    pub fn evaluate(&self, value: &dyn Fn(Var) -> i64) -> i64 {
        self.terms.iter().fold(self.constant, |sum, (atom, factor)| {
            let evaluated = match atom {
                Atom::Var(var) => value(*var),
                Atom::Div(a, by, rounding) => quotient(a.evaluate(value), *by, *rounding),
                Atom::Rem(a, by, Rounding::Truncate) => a.evaluate(value) % by,
                Atom::Rem(a, by, _) => a.evaluate(value).rem_euclid(*by),
                Atom::Min(all) => all.iter().map(|a| a.evaluate(value)).min().unwrap_or(0),
                Atom::Max(all) => all.iter().map(|a| a.evaluate(value)).max().unwrap_or(0),
                Atom::Select(cond, a, b) => if cond.evaluate(value) { a } else { b }.evaluate(value),
            };
            sum.saturating_add(evaluated.saturating_mul(*factor))
        })
    }

    pub fn uses(&self, wanted: &dyn Fn(Var) -> bool) -> bool {
        self.terms.iter().any(|(atom, _)| atom.uses(wanted))
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.uses(&|other| other == var)
    }

    /// The change for one step of `var`; none if that is not a constant.
    pub fn slope(&self, var: Var) -> Option<i64> {
        let mut slope = 0;
        for (atom, factor) in &self.terms {
            match atom {
                Atom::Var(other) if *other == var => slope = *factor,
                _ if atom.uses(&|other| other == var) => return None,
                _ => {}
            }
        }
        Some(slope)
    }

    /// The largest absolute value of any number in the expression.
    pub fn magnitude(&self) -> i64 {
        let of_term = |(atom, factor): &(Atom, i64)| {
            let inner = match atom {
                Atom::Var(_) => 0,
                Atom::Div(a, by, _) | Atom::Rem(a, by, _) => a.magnitude().max(*by),
                Atom::Min(all) | Atom::Max(all) => all.iter().map(Affine::magnitude).fold(0, i64::max),
                Atom::Select(_, a, b) => a.magnitude().max(b.magnitude()),
            };
            inner.max(factor.saturating_abs())
        };
        self.terms.iter().map(of_term).fold(self.constant.saturating_abs(), i64::max)
    }
}

impl Atom {
    pub fn uses(&self, wanted: &dyn Fn(Var) -> bool) -> bool {
        match self {
            Atom::Var(var) => wanted(*var),
            Atom::Div(a, ..) | Atom::Rem(a, ..) => a.uses(wanted),
            Atom::Min(all) | Atom::Max(all) => all.iter().any(|a| a.uses(wanted)),
            Atom::Select(cond, a, b) => cond.uses(wanted) || a.uses(wanted) || b.uses(wanted),
        }
    }
}

impl Compare {
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Compare::Eq => left == right,
            Compare::Ne => left != right,
            Compare::Lt => left < right,
            Compare::Le => left <= right,
            Compare::Gt => left > right,
            Compare::Ge => left >= right,
        }
    }

    pub fn negated(self) -> Compare {
        match self {
            Compare::Eq => Compare::Ne,
            Compare::Ne => Compare::Eq,
            Compare::Lt => Compare::Ge,
            Compare::Le => Compare::Gt,
            Compare::Gt => Compare::Le,
            Compare::Ge => Compare::Lt,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Compare::Eq => "==",
            Compare::Ne => "!=",
            Compare::Lt => "<",
            Compare::Le => "<=",
            Compare::Gt => ">",
            Compare::Ge => ">=",
        }
    }
}

impl From<bool> for Cond {
    fn from(value: bool) -> Cond {
        if value { Cond::All(Vec::new()) } else { Cond::Any(Vec::new()) }
    }
}

impl Cond {
    pub fn all(parts: impl IntoIterator<Item = Cond>) -> Cond {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Cond::All(inner) => kept.extend(inner),
                Cond::Any(inner) if inner.is_empty() => return false.into(),
                other if kept.contains(&other) => {}
                other => kept.push(other),
            }
        }
        if kept.len() == 1 { kept.remove(0) } else { Cond::All(kept) }
    }

    pub fn any(parts: impl IntoIterator<Item = Cond>) -> Cond {
        Cond::all(parts.into_iter().map(|part| part.negated())).negated()
    }

    pub fn negated(&self) -> Cond {
        match self {
            Cond::Compare(a, how, b) => Cond::Compare(a.clone(), how.negated(), b.clone()),
            Cond::All(parts) => Cond::Any(parts.iter().map(Cond::negated).collect()),
            Cond::Any(parts) => Cond::All(parts.iter().map(Cond::negated).collect()),
        }
    }

    pub fn as_constant(&self) -> Option<bool> {
        match self {
            Cond::All(parts) if parts.is_empty() => Some(true),
            Cond::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Affine>) -> Cond {
        match self {
            Cond::Compare(a, how, b) => a.substitute(value).compare(*how, b.substitute(value)),
            Cond::All(parts) => Cond::all(parts.iter().map(|part| part.substitute(value))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| part.substitute(value))),
        }
    }

    /// Replaces the statement's iterators by `values`.
    pub fn at(&self, values: &[Affine]) -> Cond {
        self.substitute(&|var| match var {
            Var::Iter(position) => values.get(position).cloned(),
            _ => None,
        })
    }

    /// See [`Affine::floored`].
    pub fn floored(&self) -> Cond {
        self.without_claims(Rounding::Floor)
    }

    pub(super) fn without_claims(&self, plain: Rounding) -> Cond {
        match self {
            Cond::Compare(a, how, b) => a.without_claims(plain).compare(*how, b.without_claims(plain)),
            Cond::All(parts) => Cond::all(parts.iter().map(|part| part.without_claims(plain))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| part.without_claims(plain))),
        }
    }

    pub fn evaluate(&self, value: &dyn Fn(Var) -> i64) -> bool {
        match self {
            Cond::Compare(a, how, b) => how.holds(a.evaluate(value), b.evaluate(value)),
            Cond::All(parts) => parts.iter().all(|part| part.evaluate(value)),
            Cond::Any(parts) => parts.iter().any(|part| part.evaluate(value)),
        }
    }

    pub fn uses(&self, wanted: &dyn Fn(Var) -> bool) -> bool {
        match self {
            Cond::Compare(a, _, b) => a.uses(wanted) || b.uses(wanted),
            Cond::All(parts) | Cond::Any(parts) => parts.iter().any(|part| part.uses(wanted)),
        }
    }
}
