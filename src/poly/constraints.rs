//! Constraint matrices, as OpenScop has them.

use isl_rs::DimType;

use super::handle::{Map, Operand, Outcome, Printed, Val, checked, forward};
use super::ops::Dim;
use crate::base::diag::{Diagnostic, Result};

/// One convex part of a map: its number of local dimensions, and its constraints.
/// A constraint says whether it is `= 0` (or else `>= 0`), and has the coefficients of the
/// outputs, inputs, locals and parameters, then the constant.
type Part = (usize, Vec<(bool, Vec<i128>)>);

forward!(Map {
    move_dims(to: Dim, at: usize, from: Dim, first: usize, count: usize) -> Map;
});

impl Map {
    /// The equalities that hold for all pairs, without the inequalities.
    pub fn equalities(&self) -> Map {
        let hull = || checked(isl_rs::Map::from_basic_map(checked(self.raw()?.affine_hull())?));
        Map::of(hull())
    }

    /// A convex relation that holds this one, with constraints like its own.
    pub fn simple_hull(&self) -> Map {
        let hull = || checked(isl_rs::Map::from_basic_map(checked(self.raw()?.simple_hull())?));
        Map::of(hull())
    }

    pub fn constraints(&self) -> Result<Vec<Part>> {
        let parts = checked(self.borrowed()?.get_basic_map_list())?;
        let fixed = self.dim(Dim::Out)? + self.dim(Dim::In)? + self.dim(Dim::Param)? + 1;
        let part = |at: i32| {
            use DimType::{Cst, Div, In, Out, Param};
            let part = checked(parts.get_at(at))?;
            let equalities = checked(part.equalities_matrix(Out, In, Div, Param, Cst))?;
            let inequalities = checked(part.inequalities_matrix(Out, In, Div, Param, Cst))?;
            let mut all: Vec<_> = rows(&equalities)?.into_iter().map(|row| (true, row)).collect();
            all.extend(rows(&inequalities)?.into_iter().map(|row| (false, row)));
            Ok((checked(equalities.cols())? as usize - fixed, all))
        };
        (0..checked(parts.size())?).map(part).collect()
    }
}

fn rows(matrix: &isl_rs::Mat) -> Result<Vec<Vec<i128>>> {
    let element = |row: i32, column: i32| {
        let text = Val::of(checked(matrix.get_element_val(row, column))).printed()?;
        text.parse().map_err(|_| Diagnostic::new(format!("{text} does not fit in 128 bits")))
    };
    let columns = checked(matrix.cols())?;
    (0..checked(matrix.rows())?).map(|row| (0..columns).map(|column| element(row, column)).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_list_outputs_inputs_locals_and_parameters() {
        let parts = Map::parse("[n] -> { [i] -> [o] : 2o + 3i + 5n >= 7 }").unwrap().constraints().unwrap();
        assert_eq!(parts, [(0, vec![(false, vec![2, 3, 5, -7])])]);
    }
}
