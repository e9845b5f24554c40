//! The loops of a leaf as a system of coordinates, and how far each runs.

use super::body::{Axis, Level};
use crate::base::diag::Result;
use crate::model::{Leaf, Loop};
use crate::poly::{Affine, Atom, Dim, Set, Var};

/// Beyond this, the trips of a loop whose end is not known.
const UNBOUNDED: i64 = 1000;

/// The linear loops that are independent, completed with iterators to a basis.
pub struct Basis {
    pub forms: Vec<Affine>,
    /// How each iterator moves with each form.
    pub inverse: Vec<Vec<f64>>,
}

fn coefficients(form: &Affine, iterators: usize) -> Vec<f64> {
    (0..iterators).map(|at| form.slope(Var::Iter(at)).unwrap_or(0) as f64).collect()
}

impl Basis {
    pub fn of(leaf: &Leaf, iterators: usize) -> Basis {
        let loops = leaf.loops.iter().map(|level| level.value.clone()).filter(Affine::is_linear);
        // Gauss-Jordan: each row has its pivot, and after the iterators' columns those of the forms that it sums.
        let (mut forms, mut rows) = (Vec::new(), Vec::<(usize, Vec<f64>)>::new());
        for form in loops.chain((0..iterators).map(|at| Var::Iter(at).into())) {
            let mut row = coefficients(&form, iterators);
            row.extend((0..iterators).map(|at| f64::from(at == forms.len())));
            let clear = |row: &mut [f64], pivot: usize, by: &[f64]| {
                let factor = row[pivot];
                row.iter_mut().zip(by).for_each(|(own, other)| *own -= factor * other);
            };
            rows.iter().for_each(|(pivot, known)| clear(&mut row, *pivot, known));
            let Some(pivot) = row[..iterators].iter().position(|value| value.abs() > 1e-9) else { continue };
            let scale = row[pivot];
            row.iter_mut().for_each(|value| *value /= scale);
            rows.iter_mut().for_each(|(_, known)| clear(known, pivot, &row));
            rows.push((pivot, row));
            forms.push(form);
        }
        rows.sort_by_key(|(pivot, _)| *pivot);
        Basis { forms, inverse: rows.into_iter().map(|(_, row)| row[iterators..].to_vec()).collect() }
    }

    pub fn level(&self, own: &Loop, axes: &[Axis]) -> Level {
        let quotient = own.value.terms().iter().find_map(|(atom, _)| match atom {
            Atom::Div(form, size, _) => Some((form, *size as f64)),
            _ => None,
        });
        let (axis, size) = match quotient {
            None => (self.forms.iter().position(|form| *form == own.value), 1.0),
            // A tile that is not along an axis counts as one along the last that it crosses.
            Some((form, size)) => {
                let along = self.moves(&coefficients(form, self.forms.len()));
                let axis = along.iter().rposition(|slope| slope.abs() > 1e-9);
                (axis, axis.map_or(1.0, |axis| (size / axes[axis].step).max(1.0)))
            }
        };
        Level {
            id: own.id,
            axis,
            size,
            mode: own.mode,
            tail: own.tail,
            separate: own.separate,
            packed: own.packed.clone(),
        }
    }

    /// From how something moves with each iterator to how it moves with each form.
    pub fn moves(&self, by_iterator: &[f64]) -> Vec<f64> {
        let along = |form: usize| by_iterator.iter().zip(&self.inverse).map(|(slope, row)| slope * row[form]).sum();
        (0..self.forms.len()).map(along).collect()
    }
}

fn range(points: &Set, at: usize) -> Result<(i64, i64)> {
    let least = points.dim_min_val(at)?.unwrap_or(0);
    Ok((least, points.dim_max_val(at)?.unwrap_or(least + UNBOUNDED)))
}

/// None if nothing runs at these sizes. Trips are averaged over two paths into the domain, at its quartiles.
pub fn axes(domain: &Set, forms: &[Affine], sizes: &[i64]) -> Result<Option<Vec<Axis>>> {
    let always = domain.map_to(forms).range();
    let points = always.fix_params(sizes).detect_equalities();
    if points.is_empty()? {
        return Ok(None);
    }
    let mut axes = Vec::new();
    for at in 0..forms.len() {
        let is_fixed = always.dim_min_val(at)?.zip(always.dim_max_val(at)?) == Some(range(&points, at)?);
        axes.push(Axis {
            trips: 0.0,
            step: points.get_stride(at)?.unwrap_or(1).max(1) as f64,
            is_fixed,
            bounded_by: 0,
        });
    }
    for quarters in [1, 3] {
        let (mut slice, mut point) = (points.clone(), Vec::new());
        for (at, axis) in axes.iter_mut().enumerate() {
            let (least, greatest) = range(&slice, at)?;
            axis.trips += ((greatest - least) as f64 / axis.step + 1.0) / 2.0;
            point.push(range(&slice.lower_bound_val(Dim::Out, at, least + (greatest - least) / 4 * quarters), at)?.0);
            slice = slice.fix_val(Dim::Out, at, point[at]);
        }
        for (outer, inner) in (0..forms.len().min(64)).flat_map(|inner| (0..inner).map(move |outer| (outer, inner))) {
            let moved = |by: i64| {
                let fix = |slice: Set, at: usize| slice.fix_val(Dim::Out, at, point[at] + by * i64::from(at == outer));
                let slice = (0..inner).fold(points.clone(), fix);
                if slice.is_empty()? { Ok(None) } else { range(&slice, inner).map(Some) }
            };
            if quarters == 1 && moved(0)?.zip(moved(axes[outer].step as i64)?).is_some_and(|(here, next)| here != next)
            {
                axes[inner].bounded_by |= 1 << outer;
                axes[outer].bounded_by |= 1 << inner;
            }
        }
    }
    Ok(Some(axes))
}
