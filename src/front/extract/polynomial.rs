//! Sums of products of iterators and parameters, as in the subscript of `a[i*n + j]`.

use std::collections::BTreeMap;

use crate::model::{Binary, Expr, ExprKind, Type};
use crate::poly::{Affine, Atom, Var};

/// The coefficient of each product. Factors are sorted, and no coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Vec<Atom>, i64>);

fn iterates(atom: &Atom) -> bool {
    atom.uses(&|var| matches!(var, Var::Iter(_)))
}

impl From<Affine> for Polynomial {
    fn from(value: Affine) -> Polynomial {
        let terms = value.terms().iter().map(|(atom, factor)| (vec![atom.clone()], *factor));
        Polynomial::of(terms.chain([(Vec::new(), value.constant())]))
    }
}

impl Polynomial {
    fn of(terms: impl IntoIterator<Item = (Vec<Atom>, i64)>) -> Polynomial {
        let mut sum = BTreeMap::new();
        for (mut factors, coefficient) in terms {
            factors.sort();
            let total: &mut i64 = sum.entry(factors).or_default();
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Polynomial(sum)
    }

    pub fn constant(value: i64) -> Polynomial {
        Affine::from(value).into()
    }

    pub fn plus(&self, other: &Polynomial) -> Polynomial {
        Polynomial::of(self.0.clone().into_iter().chain(other.0.clone()))
    }

    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(&other.times(&Polynomial::constant(-1)))
    }

    pub fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        Polynomial::of(pairs.map(|((a, x), (b, y))| ([a.as_slice(), b].concat(), x.saturating_mul(*y))))
    }

    pub fn affine(&self) -> Option<Affine> {
        self.0.iter().try_fold(Affine::from(0), |sum, (factors, &coefficient)| match factors.as_slice() {
            [] => Some(sum + coefficient),
            [atom] => Some(sum + Affine::from(atom.clone()) * coefficient),
            _ => None,
        })
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.affine()?.as_constant()
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.0.keys().flatten().any(|atom| atom.uses(&|used| used == var))
    }

    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Affine>) -> Polynomial {
        let factor = |atom: &Atom| Polynomial::from(Affine::from(atom.clone()).substitute(value));
        let term = |(factors, &coefficient): (&Vec<Atom>, &i64)| {
            factors.iter().map(factor).fold(Polynomial::constant(coefficient), |product, it| product.times(&it))
        };
        self.0.iter().map(term).fold(Polynomial::default(), |sum, term| sum.plus(&term))
    }

    /// Small enough that no coefficient has saturated, and that products of it stay cheap.
    pub fn is_modest(&self) -> bool {
        const TERMS: usize = 64;
        const DEGREE: usize = 6;
        const COEFFICIENT: u64 = 1 << 40;
        let modest =
            |(factors, value): (&Vec<Atom>, &i64)| factors.len() <= DEGREE && value.unsigned_abs() <= COEFFICIENT;
        self.0.len() <= TERMS && self.0.iter().all(modest)
    }

    /// The expressions of parameters that iterators are multiplied by, without their sign.
    pub fn strides(&self) -> Vec<Affine> {
        let mut strides: BTreeMap<Vec<Atom>, Vec<(Vec<Atom>, i64)>> = BTreeMap::new();
        for (factors, &coefficient) in &self.0 {
            let (varying, fixed): (Vec<_>, Vec<_>) = factors.iter().cloned().partition(iterates);
            if !varying.is_empty() {
                strides.entry(varying).or_default().push((fixed, coefficient));
            }
        }
        let affine = strides.into_values().filter_map(|terms| Polynomial::of(terms).affine());
        affine.filter_map(|stride| Some(stride.clone() * stride.terms().first()?.1.signum())).collect()
    }

    /// Each term as the factors that are made of parameters, and the rest of it.
    pub fn by_fixed_factors(&self) -> Vec<(Polynomial, Vec<Affine>)> {
        let split = |(factors, &coefficient): (&Vec<Atom>, &i64)| {
            let (varying, fixed): (Vec<_>, Vec<_>) = factors.iter().cloned().partition(iterates);
            (Polynomial::of([(varying, coefficient)]), fixed.into_iter().map(Affine::from).collect())
        };
        self.0.iter().map(split).collect()
    }

    /// The terms that are products of parameters and nothing else.
    pub fn fixed_products(&self) -> Polynomial {
        Polynomial::of(
            self.0.clone().into_iter().filter(|(factors, _)| factors.len() > 1 && !factors.iter().any(iterates)),
        )
    }

    /// Some term multiplies two parameters.
    pub fn has_fixed_product(&self) -> bool {
        self.by_fixed_factors().iter().any(|(_, fixed)| fixed.len() > 1)
    }

    /// A text that does not depend on the order of the parameters.
    pub fn key(&self, name: &dyn Fn(Var) -> String) -> String {
        let term = |(factors, coefficient): (&Vec<Atom>, &i64)| {
            let factors = factors.iter().map(|atom| Affine::from(atom.clone()).show(crate::poly::Syntax::Math, name));
            format!("{coefficient}*{}", factors.collect::<Vec<_>>().join("*"))
        };
        let mut terms: Vec<String> = self.0.iter().map(term).collect();
        terms.sort();
        terms.join(" + ")
    }

    /// The parameters that are part of a product.
    pub fn factors(&self) -> Vec<Affine> {
        let factors = self.0.keys().filter(|factors| factors.len() > 1).flatten();
        factors.filter(|atom| !iterates(atom)).map(|atom| atom.clone().into()).collect()
    }

    /// `(row, column)` with `self = row * length + column`, if the column can be affine.
    pub fn divided(&self, length: &Affine) -> Option<(Polynomial, Affine)> {
        let (lead, size) = length.terms().last()?;
        let length = Polynomial::from(length.clone());
        let (mut row, mut rest) = (Polynomial::default(), self.clone());
        while let Some((factors, value)) =
            rest.0.iter().rfind(|(factors, _)| factors.len() > 1 && factors.contains(lead))
        {
            let mut others = factors.clone();
            others.remove(factors.iter().position(|atom| atom == lead)?);
            let part = Polynomial::of([(others, (value % size == 0).then(|| value / size)?)]);
            rest = Some(rest.minus(&part.times(&length))).filter(Polynomial::is_modest)?;
            row = row.plus(&part);
        }
        Some((row, rest.affine()?))
    }

    /// Its value, as a `long`.
    pub fn expr(&self) -> Expr {
        let index = |value: Affine| Expr::new(Type::LONG, ExprKind::Index(value));
        let join = |how| move |a, b| Expr::new(Type::LONG, ExprKind::Binary(how, Box::new(a), Box::new(b)));
        let (linear, products): (Vec<_>, Vec<_>) =
            self.0.clone().into_iter().partition(|(factors, _)| factors.len() < 2);
        let product = |(factors, coefficient): (Vec<Atom>, i64)| {
            let first = index(Affine::from(factors[0].clone()) * coefficient);
            factors[1..].iter().map(|atom| index(atom.clone().into())).fold(first, join(Binary::Mul))
        };
        let linear = Polynomial::of(linear).affine().filter(|sum| sum.as_constant() != Some(0)).map(index);
        products.into_iter().map(product).chain(linear).reduce(join(Binary::Add)).unwrap_or_else(|| index(0.into()))
    }
}
