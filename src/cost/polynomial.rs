//! Polynomials with exact rational coefficients, and their sums over a range.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

/// Factors `n + c` are looked for up to this `c`.
const NEAREST_ROOTS: i64 = 4;

/// From each variable's exponent, with no zero at the end, to a coefficient that is not zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Vec<usize>, BigRational>);

impl Polynomial {
    pub fn constant(value: impl Into<BigInt>) -> Polynomial {
        Polynomial::default().with(Vec::new(), BigRational::from_integer(value.into()))
    }

    /// `factor * variable + constant`
    pub fn line(variable: usize, factor: impl Into<BigInt>, constant: impl Into<BigInt>) -> Polynomial {
        let exponents = (0..=variable).map(|at| usize::from(at == variable)).collect();
        Polynomial::constant(constant).with(exponents, BigRational::from_integer(factor.into()))
    }

    fn with(mut self, mut exponents: Vec<usize>, coefficient: BigRational) -> Polynomial {
        while exponents.pop_if(|last| *last == 0).is_some() {}
        let sum = self.0.remove(&exponents).map_or(coefficient.clone(), |known| known + coefficient);
        self.0.extend((!sum.is_zero()).then_some((exponents, sum)));
        self
    }

    pub fn terms(&self) -> usize {
        self.0.len()
    }

    pub fn as_integer(&self) -> Option<BigInt> {
        let constant = self.0.get(&[][..]).cloned().unwrap_or_else(BigRational::zero);
        (self.0.keys().all(Vec::is_empty) && constant.is_integer()).then(|| constant.to_integer())
    }

    /// `self + factor * other`
    pub fn plus(self, factor: &BigRational, other: &Polynomial) -> Polynomial {
        other.0.iter().fold(self, |sum, (exponents, coefficient)| sum.with(exponents.clone(), coefficient * factor))
    }

    fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Polynomial::default(), |sum, ((a, x), (b, y))| {
            let exponent = |at: usize| a.get(at).unwrap_or(&0) + b.get(at).unwrap_or(&0);
            sum.with((0..a.len().max(b.len())).map(exponent).collect(), x * y)
        })
    }

    /// The coefficient of each power of `variable`, from 0.
    fn by_power(&self, variable: usize) -> Vec<Polynomial> {
        let mut all: Vec<Polynomial> = Vec::new();
        for (exponents, coefficient) in &self.0 {
            let mut rest = exponents.clone();
            let power = rest.get_mut(variable).map_or(0, std::mem::take);
            all.resize(all.len().max(power + 1), Polynomial::default());
            all[power] = std::mem::take(&mut all[power]).with(rest, coefficient.clone());
        }
        all
    }

    fn horner(powers: &[Polynomial], at: &Polynomial) -> Polynomial {
        powers.iter().rev().fold(Polynomial::default(), |sum, next| sum.times(at).plus(&One::one(), next))
    }

    pub fn substitute(&self, variable: usize, value: &Polynomial) -> Polynomial {
        Polynomial::horner(&self.by_power(variable), value)
    }

    /// The sum for `variable` from `first` to `last`, where `first <= last + 1`.
    pub fn sum(&self, variable: usize, first: &Polynomial, last: &Polynomial) -> Polynomial {
        let (one, minus_one) = (BigRational::one(), -BigRational::one());
        let (x, before) = (Polynomial::line(variable, 1, 0), Polynomial::line(variable, 1, -1));
        // Finds `total` with `total(x) - total(x - 1) = self(x)`, from the highest power down.
        let (mut left, mut total) = (self.clone(), Polynomial::default());
        while let powers @ [.., highest] = left.by_power(variable).as_slice() {
            let term = (0..powers.len()).fold(highest.clone(), |term, _| term.times(&x));
            let term = Polynomial::default().plus(&BigRational::new(1.into(), powers.len().into()), &term);
            left = left.plus(&minus_one, &term).plus(&one, &term.substitute(variable, &before));
            total = total.plus(&one, &term);
        }
        let start = first.clone().plus(&minus_one, &Polynomial::constant(1));
        total.substitute(variable, last).plus(&minus_one, &total.substitute(variable, &start))
    }

    /// `n*(n + 1)*m/2`
    pub fn show(&self, names: &[&str]) -> String {
        let (mut rest, mut factors) = (self.clone(), Vec::new());
        for (variable, name) in names.iter().enumerate() {
            for offset in (0..=NEAREST_ROOTS).flat_map(|size| [-size, size]) {
                let powers = rest.substitute(variable, &Polynomial::line(variable, 1, -offset)).by_power(variable);
                let power = powers.iter().take_while(|coefficient| coefficient.0.is_empty()).count();
                let factor = Polynomial::line(variable, 1, offset);
                rest = Polynomial::horner(&powers[power..], &factor);
                let base = if offset == 0 { (*name).to_owned() } else { format!("({})", factor.expanded(names)) };
                factors.extend(raised(&base, power));
            }
        }
        let divisor =
            rest.0.values().fold(BigInt::one(), |divisor, coefficient| (coefficient * &divisor).denom() * divisor);
        let whole = Polynomial::default().plus(&BigRational::from_integer(divisor.clone()), &rest);
        match whole.as_integer() {
            Some(number) if number.is_one() && !factors.is_empty() => {}
            Some(number) => factors.insert(0, number.to_string()),
            None => factors.push(format!("({})", whole.expanded(names))),
        }
        match (factors.join("*"), divisor.is_one()) {
            (product, false) => format!("{product}/{divisor}"),
            (product, true) if factors.len() == 1 && product.ends_with(')') => product[1..product.len() - 1].to_owned(),
            (product, true) => product,
        }
    }

    /// The highest degree first.
    fn expanded(&self, names: &[&str]) -> String {
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|(exponents, factor)| {
            std::cmp::Reverse((exponents.iter().sum::<usize>(), factor.is_positive(), *exponents))
        });
        let mut text = String::new();
        for (exponents, coefficient) in terms {
            let powers = names.iter().zip(exponents).filter_map(|(name, &power)| raised(name, power));
            let number = (!coefficient.abs().is_one() || exponents.is_empty()).then(|| coefficient.abs().to_string());
            text += match (text.is_empty(), coefficient.is_negative()) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &number.into_iter().chain(powers).collect::<Vec<_>>().join("*");
        }
        text
    }
}

fn raised(base: &str, power: usize) -> Option<String> {
    match power {
        0 => None,
        1 => Some(base.to_owned()),
        _ => Some(format!("{base}^{power}")),
    }
}
