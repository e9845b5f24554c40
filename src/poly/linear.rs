//! Exact linear algebra on small integer matrices.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};

use super::affine::{Affine, Atom, Var};

/// The reduced row echelon form of a matrix.
struct Echelon {
    rows: Vec<Vec<BigRational>>,
    /// The column of each row's leading one.
    pivots: Vec<usize>,
    /// What the determinant was divided by on the way.
    scale: BigRational,
}

impl Echelon {
    fn of(rows: &[Vec<i64>]) -> Echelon {
        let exact = |row: &Vec<i64>| row.iter().map(|&entry| BigRational::from_integer(entry.into())).collect();
        let mut rows: Vec<Vec<BigRational>> = rows.iter().map(exact).collect();
        let (mut pivots, mut scale) = (Vec::new(), BigRational::one());
        for column in 0..rows.first().map_or(0, Vec::len) {
            let top = pivots.len();
            let Some(found) = (top..rows.len()).find(|&row| !rows[row][column].is_zero()) else { continue };
            rows.swap(top, found);
            let pivot = rows[top][column].clone();
            scale *= if found == top { pivot.clone() } else { -pivot.clone() };
            let unit: Vec<BigRational> = rows[top].iter().map(|entry| entry / &pivot).collect();
            for row in rows.iter_mut().filter(|row| !row[column].is_zero()) {
                let factor = row[column].clone();
                row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= unit * &factor);
            }
            rows[top] = unit;
            pivots.push(column);
        }
        Echelon { rows, pivots, scale }
    }
}

/// Of a square matrix.
pub fn determinant(rows: &[Vec<i64>]) -> BigInt {
    let Echelon { pivots, scale, .. } = Echelon::of(rows);
    if pivots.len() == rows.len() { scale.to_integer() } else { BigInt::zero() }
}

/// An expression as a sum of multiples of others.
#[derive(Clone, Debug, PartialEq)]
pub struct Combination {
    pub factors: Vec<i64>,
    /// Parameters and a constant.
    pub offset: Affine,
}

/// One column for each expression, and one row for each term that varies with the iterators.
fn columns(all: &[&Affine]) -> Vec<Vec<i64>> {
    let terms = all.iter().flat_map(|value| value.terms()).map(|(atom, _)| atom);
    let varying: std::collections::BTreeSet<&Atom> =
        terms.filter(|atom| atom.uses(&|var| matches!(var, Var::Iter(_)))).collect();
    let factor =
        |value: &Affine, atom: &Atom| value.terms().iter().find(|(own, _)| own == atom).map_or(0, |term| term.1);
    varying.into_iter().map(|atom| all.iter().map(|value| factor(value, atom)).collect()).collect()
}

impl Affine {
    /// This as whole multiples of `basis`, the earlier ones preferred. A quotient counts as a variable of its own.
    pub fn combination(&self, basis: &[&Affine]) -> Option<Combination> {
        let Echelon { rows, pivots, .. } = Echelon::of(&columns(&[basis, &[self]].concat()));
        let mut factors = vec![0; basis.len()];
        for (row, column) in rows.iter().zip(pivots) {
            *factors.get_mut(column)? = row.last().filter(|factor| factor.is_integer())?.to_i64()?;
        }
        let offset =
            basis.iter().zip(&factors).fold(self.clone(), |rest, (&part, &factor)| rest - part.clone() * factor);
        Some(Combination { factors, offset })
    }
}

/// How many of the expressions vary independently of each other.
pub fn rank(all: &[&Affine]) -> usize {
    Echelon::of(&columns(all)).pivots.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn determinants_have_their_sign_and_do_not_overflow() {
        assert_eq!(determinant(&[vec![0, 1], vec![1, 0]]), (-1).into());
        assert_eq!(determinant(&[vec![2, 4], vec![1, 2]]), 0.into());
        assert_eq!(determinant(&[vec![2, 0, 1], vec![1, 3, 2], vec![1, 1, 4]]), 18.into());
        let diagonal: Vec<Vec<i64>> = (0..8).map(|row| (0..8).map(|at| i64::from(at == row) << 20).collect()).collect();
        assert_eq!(determinant(&diagonal), BigInt::one() << 160);
    }

    #[test]
    fn a_combination_is_whole_or_absent() {
        let [i, j, n] = [Var::Iter(0), Var::Iter(1), Var::Param(0)].map(Affine::from);
        let (sum, difference) = (i.clone() + j.clone() + 1, i.clone() - j.clone());
        let found = (i.clone() * 2 + n.clone()).combination(&[&sum, &difference]);
        assert_eq!(found, Some(Combination { factors: vec![1, 1], offset: n - 1 }));
        assert_eq!((i.combination(&[&sum, &difference]), j.combination(&[&i])), (None, None));
    }
}
