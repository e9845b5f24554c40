//! Counts the points of a set by summing over one variable after another, so that the sizes cost nothing.
//!
//! A variable with several bounds splits the set by which of them is the tightest. One with a factor, as in
//! `2*i <= j`, splits the others by their remainders, after which every bound is a whole expression.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::polynomial::Polynomial;
use crate::base::diag::{Result, bail};
use crate::base::limits;
use crate::poly::{Affine, Atom, Compare, Cond, Dim, Rounding, Set, Syntax, Var, budget};

/// `factors · variables + constant >= 0`. The variables are the parameters, the iterators, and then quotients.
#[derive(Clone, PartialEq)]
struct Row {
    factors: BTreeMap<usize, BigInt>,
    constant: BigInt,
}

/// The sum of `weight` over the points that meet all the rows.
#[derive(Clone)]
struct Piece {
    rows: Vec<Row>,
    weight: Polynomial,
}

/// A count in terms of the parameters.
pub struct Formula {
    pub polynomial: String,
    /// Where it holds, if not for all sizes.
    pub condition: Option<String>,
}

/// How many points `set` has at these sizes.
pub fn count(set: &Set, sizes: &[i64]) -> Result<u128> {
    let sum = || Summation::of(&set.fix_params(sizes).project_out(Dim::Param, 0, sizes.len()));
    let pieces = budget("counting", sum)?.into_iter().flatten();
    let total = pieces.fold(Polynomial::default(), |sum, piece| sum.plus(&One::one(), &piece.weight));
    let Some(total) = total.as_integer().and_then(|total| total.to_u128()) else {
        bail!("there are 2^128 instances or more, which is past the limit")
    };
    Ok(total)
}

/// The polynomial that counts the points of `set` around `sizes`; none if the count depends on remainders.
pub fn formula(set: &Set, context: &Set, sizes: &[i64], names: &[&str]) -> Result<Option<Formula>> {
    budget("counting", || {
        let Some(pieces) = Summation::of(set)? else { return Ok(None) };
        let mut regions = Vec::new();
        for piece in &pieces {
            let Some(rows) = piece.rows.iter().map(Row::on_params).collect::<Option<Vec<_>>>() else { return Ok(None) };
            regions.push(context.universe().such_that(&Cond::all(rows)));
        }
        // At sizes for which nothing runs, the formula for other sizes says more than 0.
        let mut around = context.universe().fix_params(sizes);
        if set.intersect_params(&around).is_empty()? {
            around = regions.first().map_or(around, |region| region.intersect(context));
        }
        let (mut total, mut valid) = (Polynomial::default(), context.universe());
        for (piece, region) in pieces.iter().zip(&regions) {
            if around.intersect(region).is_empty()? {
                valid = valid.subtract(region);
            } else {
                (valid, around) = (valid.intersect(region), around.intersect(region));
                total = total.plus(&One::one(), &piece.weight);
            }
        }
        let condition = valid.coalesce().condition(context)?;
        let name = |var| if let Var::Param(at) = var { names[at].to_owned() } else { String::new() };
        let condition = condition.as_constant().is_none().then(|| condition.show(Syntax::Math, &name));
        Ok(Some(Formula { polynomial: total.show(names), condition }))
    })
}

fn gcd(a: BigInt, b: &BigInt) -> BigInt {
    if b.is_zero() { a.abs() } else { gcd(b.clone(), &(a % b)) }
}

impl Row {
    fn number(constant: impl Into<BigInt>) -> Row {
        Row { factors: BTreeMap::new(), constant: constant.into() }
    }

    fn variable(at: usize) -> Row {
        Row { factors: BTreeMap::from([(at, BigInt::one())]), constant: BigInt::zero() }
    }

    fn factor(&self, variable: usize) -> BigInt {
        self.factors.get(&variable).cloned().unwrap_or_default()
    }

    /// `self + by * other`
    fn plus(mut self, by: impl Into<BigInt>, other: &Row) -> Row {
        let by = by.into();
        other.factors.iter().for_each(|(at, factor)| *self.factors.entry(*at).or_default() += factor * &by);
        self.factors.retain(|_, factor| !factor.is_zero());
        self.constant += &other.constant * by;
        self
    }

    fn polynomial(&self) -> Polynomial {
        let term = |sum: Polynomial, (at, factor): (&usize, &BigInt)| {
            sum.plus(&One::one(), &Polynomial::line(*at, factor.clone(), 0))
        };
        self.factors.iter().fold(Polynomial::constant(self.constant.clone()), term)
    }

    fn on_params(&self) -> Option<Cond> {
        let term =
            |sum: Affine, (at, factor): (&usize, &BigInt)| Some(sum + Affine::from(Var::Param(*at)) * factor.to_i64()?);
        Some(self.factors.iter().try_fold(self.constant.to_i64()?.into(), term)?.compare(Compare::Ge, 0))
    }
}

/// The rows with their common factors divided out, and the tightest of parallel ones; none if one never holds.
fn tightened(rows: Vec<Row>) -> Option<Vec<Row>> {
    let mut tightest: BTreeMap<BTreeMap<usize, BigInt>, BigInt> = BTreeMap::new();
    for Row { mut factors, constant } in rows {
        let common = factors.values().fold(BigInt::zero(), gcd).max(BigInt::one());
        factors.values_mut().for_each(|factor| *factor /= &common);
        let constant = BigRational::new(constant, common).floor().to_integer();
        tightest.entry(factors).and_modify(|known| *known = constant.clone().min(known.clone())).or_insert(constant);
    }
    let holds = tightest.remove(&BTreeMap::new()).is_none_or(|constant| !constant.is_negative());
    holds.then(|| tightest.into_iter().map(|(factors, constant)| Row { factors, constant }).collect())
}

struct Summation {
    params: usize,
    /// The parameters and the iterators.
    named: usize,
    /// Each dividend and divisor.
    quotients: Vec<(Row, i64)>,
    work: usize,
}

impl Summation {
    /// Pieces in the parameters alone, whose weights add up to the count.
    fn of(set: &Set) -> Result<Option<Vec<Piece>>> {
        let params = set.dim(Dim::Param)?;
        let mut summation = Summation { params, named: params + set.dim(Dim::Out)?, quotients: Vec::new(), work: 0 };
        let cases = summation.cases(&set.coalesce().condition(&set.universe())?)?;
        let mut definitions = Vec::new();
        for (at, (dividend, divisor)) in (summation.named..).zip(&summation.quotients) {
            let remainder = dividend.clone().plus(-divisor, &Row::variable(at));
            definitions.extend([Row::number(divisor - 1).plus(-1, &remainder), remainder]);
        }
        let variables: Vec<usize> = (params..summation.named + summation.quotients.len()).collect();
        let mut done = Vec::new();
        for rows in cases {
            let piece = Piece { rows: [rows, definitions.clone()].concat(), weight: Polynomial::constant(1) };
            let Some(pieces) = summation.sum(piece, &variables)? else { return Ok(None) };
            done.extend(pieces);
        }
        Ok(Some(done))
    }

    fn spend(&mut self, pieces: usize) -> Result<()> {
        self.work = self.work.saturating_add(pieces);
        if self.work > limits::COUNTED_PIECES {
            bail!("counting takes more than {} partial sums, which is the limit", limits::COUNTED_PIECES);
        }
        Ok(())
    }

    fn row(&mut self, value: &Affine) -> Result<Row> {
        let mut sum = Row::number(value.constant());
        for (atom, factor) in value.terms() {
            let term = match atom {
                Atom::Var(Var::Param(at)) => Row::variable(*at),
                Atom::Var(Var::Iter(at) | Var::Loop(at)) => Row::variable(self.params + at),
                Atom::Div(a, by, rounding) if *rounding != Rounding::Truncate => self.quotient(a, *by)?,
                // isl compares C's remainder only with 0, where the sign does not matter.
                Atom::Rem(a, by, _) => self.row(a)?.plus(-by, &self.quotient(a, *by)?),
                _ => bail!("the domain has a bound that cannot be summed over"),
            };
            sum = sum.plus(*factor, &term);
        }
        Ok(sum)
    }

    fn quotient(&mut self, dividend: &Affine, divisor: i64) -> Result<Row> {
        let quotient = (self.row(dividend)?, divisor);
        let at = self.quotients.iter().position(|known| *known == quotient).unwrap_or(self.quotients.len());
        self.quotients.extend((at == self.quotients.len()).then_some(quotient));
        Ok(Row::variable(self.named + at))
    }

    /// The condition as conjunctions that exclude each other.
    fn cases(&mut self, cond: &Cond) -> Result<Vec<Vec<Row>>> {
        let is_extreme = |a: &Affine, b: &Affine| a.operands_of_max().len() * b.operands_of_min().len() > 1;
        Ok(match cond {
            Cond::All(parts) => {
                let mut all = vec![Vec::new()];
                for part in parts {
                    let more = self.cases(part)?;
                    self.spend(all.len() * more.len())?;
                    all = all.iter().flat_map(|a| more.iter().map(move |b| [a.as_slice(), b].concat())).collect();
                }
                all
            }
            Cond::Any(parts) => {
                let first = |at: usize| Cond::all(parts[..at].iter().map(Cond::negated).chain([parts[at].clone()]));
                (0..parts.len()).map(|at| self.cases(&first(at))).collect::<Result<Vec<_>>>()?.concat()
            }
            Cond::Compare(a, how, b) => {
                let at_most = |a: &Affine, b: &Affine| a.clone().compare(Compare::Le, b.clone());
                let same = match how {
                    Compare::Le if is_extreme(a, b) => {
                        let highs = b.operands_of_min();
                        Cond::all(a.operands_of_max().iter().flat_map(|a| highs.iter().map(move |b| at_most(a, b))))
                    }
                    Compare::Le if is_extreme(b, a) => {
                        let highs = b.operands_of_max();
                        Cond::any(a.operands_of_min().iter().flat_map(|a| highs.iter().map(move |b| at_most(a, b))))
                    }
                    Compare::Le => return Ok(vec![vec![self.row(b)?.plus(-1, &self.row(a)?)]]),
                    Compare::Lt => at_most(&(a.clone() + 1), b),
                    Compare::Ge => at_most(b, a),
                    Compare::Gt => at_most(&(b.clone() + 1), a),
                    Compare::Eq => Cond::all([at_most(a, b), at_most(b, a)]),
                    Compare::Ne => Cond::all([at_most(a, b), at_most(b, a)]).negated(),
                };
                self.cases(&same)?
            }
        })
    }

    fn is_empty(&self, rows: &[Row]) -> Result<bool> {
        let names: Vec<String> = (0..self.named + self.quotients.len()).map(|at| format!("x{at}")).collect();
        let text = |row: &Row| {
            let terms: String = row.factors.iter().map(|(at, factor)| format!("{factor:+} x{at} ")).collect();
            format!(" and 0 {terms}{:+} >= 0", row.constant)
        };
        Set::parse(&format!("{{ [{}] : true{} }}", names.join(","), rows.iter().map(text).collect::<String>()))?
            .is_empty()
    }

    /// The other variables whose remainders decide a bound of `variable`, each with the divisor.
    fn divisors(rows: &[Row], variable: usize) -> BTreeMap<usize, BigInt> {
        let mut all: BTreeMap<usize, BigInt> = BTreeMap::new();
        for row in rows.iter().filter(|row| row.factors.contains_key(&variable)) {
            for (other, factor) in &row.factors {
                let needed = row.factor(variable).abs() / gcd(row.factor(variable), factor);
                let known = all.entry(*other).or_insert_with(BigInt::one);
                *known *= &needed / gcd(known.clone(), &needed);
            }
        }
        all.retain(|_, divisor| !divisor.is_one());
        all
    }

    /// None if a parameter's remainder matters.
    fn sum(&mut self, Piece { rows, weight }: Piece, variables: &[usize]) -> Result<Option<Vec<Piece>>> {
        self.spend(1 + weight.terms() / 8)?;
        let Some(rows) = tightened(rows) else { return Ok(Some(Vec::new())) };
        let bounds = |variable: usize, sign: i8| {
            rows.iter().filter(|row| row.factor(variable).signum() == sign.into()).collect::<Vec<_>>()
        };
        let cost = |variable: &usize| {
            let divisors = Summation::divisors(&rows, *variable);
            let pieces =
                divisors.values().product::<BigInt>() * bounds(*variable, 1).len() * bounds(*variable, -1).len();
            (divisors.keys().any(|&other| other < self.params), pieces)
        };
        let Some(variable) = variables.iter().copied().rev().min_by_key(cost) else {
            return Ok(Some(if self.is_empty(&rows)? { Vec::new() } else { vec![Piece { rows, weight }] }));
        };
        let (lows, highs) = (bounds(variable, 1), bounds(variable, -1));
        let mut parts = Vec::new();
        let mut left = variables.to_vec();
        if cost(&variable).1 != BigInt::one() && self.is_empty(&rows)? {
            return Ok(Some(Vec::new()));
        } else if lows.is_empty() || highs.is_empty() {
            bail!("there is no end to the instances, so they cannot be counted");
        } else if let Some((other, divisor)) = Summation::divisors(&rows, variable).pop_first() {
            if other < self.params {
                return Ok(None);
            }
            let remainders = divisor.to_usize().unwrap_or(usize::MAX);
            self.spend(remainders)?;
            for remainder in 0..remainders {
                let change = Row::number(remainder).plus(&divisor - 1, &Row::variable(other));
                let rows = rows.iter().map(|row| row.clone().plus(row.factor(other), &change)).collect();
                let weight = weight.substitute(other, &Polynomial::line(other, divisor.clone(), remainder));
                parts.push(Piece { rows, weight });
            }
        } else {
            left.retain(|other| *other != variable);
            // Of equally tight bounds, the first counts.
            let tightest = |all: &[&Row], chosen: usize| {
                let looser =
                    |(at, row): (usize, &&Row)| Row::number(-i8::from(at < chosen)).plus(1, row).plus(-1, all[chosen]);
                all.iter().enumerate().map(looser).collect::<Vec<_>>()
            };
            for (low, high) in (0..lows.len()).flat_map(|low| (0..highs.len()).map(move |high| (low, high))) {
                let free = rows.iter().filter(|row| !row.factors.contains_key(&variable)).cloned();
                let reaches = lows[low].clone().plus(1, highs[high]);
                let rows = free.chain(tightest(&lows, low)).chain(tightest(&highs, high)).chain([reaches]).collect();
                let [first, last] =
                    [Row::variable(variable).plus(-1, lows[low]), Row::variable(variable).plus(1, highs[high])];
                parts.push(Piece { rows, weight: weight.sum(variable, &first.polynomial(), &last.polynomial()) });
            }
        }
        let mut done = Vec::new();
        for part in parts {
            let Some(pieces) = self.sum(part, &left)? else { return Ok(None) };
            done.extend(pieces);
        }
        Ok(Some(done))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_agree_with_trying_every_point() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..150 {
            let mut form = || [0; 4].map(|_| [0, 0, 1, 1, -1, -1, 2, -3][random.usize(..8)]);
            let ([a, b, c], modulus) = ([form(), form(), form()], 1 + form()[0].max(0));
            let text = |[i, j, k, one]: [i64; 4]| format!("({i:+}i {j:+}j {k:+}k {one:+})").replace("(+", "(");
            let set = format!(
                "[n] -> {{ [i, j, k] : -2 <= i, j, k < n and {} <= n and ({} >= 0 or {} mod {modulus} = 1) }}",
                text(a),
                text(b),
                text(c)
            );
            let n = random.i64(-3..9);
            let points = (-2..n).flat_map(|i| (-2..n).flat_map(move |j| (-2..n).map(move |k| [i, j, k, 1])));
            let value = |form: [i64; 4], point: &[i64; 4]| form.iter().zip(point).map(|(a, b)| a * b).sum::<i64>();
            let inside = |p: &[i64; 4]| value(a, p) <= n && (value(b, p) >= 0 || value(c, p).rem_euclid(modulus) == 1);
            assert_eq!(
                count(&Set::parse(&set).unwrap(), &[n]),
                Ok(points.filter(inside).count() as u128),
                "{set} at {n}"
            );
        }
    }

    #[test]
    fn formulas_are_factored_and_say_where_they_hold() {
        for (constraints, expected) in [
            ("0 <= k < j < i < n", Some("n*(n - 1)*(n - 2)/6 if n >= 3")),
            ("0 <= j <= i < n and 0 <= k < m", Some("n*(n + 1)*m/2 if n >= 1 && m >= 1")),
            ("0 <= i < n and 0 <= j, k <= i", Some("n*(n + 1)*(2*n + 1)/6 if n >= 1")),
            ("0 <= i < n and 0 <= j <= 2i and k = 0", Some("n^2 if n >= 1")),
            ("0 <= 2i <= j < n and k = 0", None),
        ] {
            let set = Set::parse(&format!("[n, m] -> {{ [i, j, k] : {constraints} }}")).unwrap();
            let found = formula(&set, &set.universe().params(), &[9, 9], &["n", "m"]).unwrap();
            let text = found.map(|found| format!("{} if {}", found.polynomial, found.condition.unwrap()));
            assert_eq!(text.as_deref(), expected);
        }
    }
}
