//! Settles each array's dimensions, so that distinct subscripts mean distinct elements.
//!
//! That needs every subscript but the first to stay in its row. Where that cannot be assumed, the
//! access is rewritten exactly if the rows have constant length, and may touch any element if not.

use super::assume::{self, Assumption, Outlook, USUAL_SIZE};
use super::draft::{DraftAccess, Index};
use super::polynomial::Polynomial;
use crate::base::diag::Result;
use crate::model::Subscript;
use crate::poly::{Affine, Compare, Cond, Dim, Rounding, Set, Var};

/// An access, and the instances that may make it.
pub struct Use<'a> {
    pub access: &'a DraftAccess,
    pub domain: Set,
}

#[derive(Default)]
pub struct Layout {
    pub dims: Vec<Option<Affine>>,
    pub linearised: bool,
    /// For each use.
    pub subscripts: Vec<Vec<Subscript>>,
    pub assumptions: Vec<Assumption>,
    /// Where in a row all its subscripts start from, if that need not lie in the row.
    pub shift: Option<Affine>,
}

pub struct Planner<'a> {
    pub name: &'a str,
    pub uses: &'a [Use<'a>],
    pub possible: &'a Set,
    /// The region is one loop, which cannot tell the column of an array from an offset into it.
    pub is_one_loop: bool,
}

/// How many row lengths are tried, and how many dimensions a flat array can be given.
const CANDIDATES: usize = 4;

impl Planner<'_> {
    pub fn plan(&self, declared: &[Option<Affine>]) -> Result<Layout> {
        let flat: Option<Vec<_>> = self.uses.iter().map(|used| flat_subscript(used.access)).collect();
        if let Some(flat) = flat.filter(|flat| flat.iter().any(|value| value.affine().is_none()))
            && let Some(layout) = self.delinearise(&flat, CANDIDATES)?
        {
            return Ok(layout);
        }
        self.plan_declared(declared)
    }

    /// With the dimensions that it is declared with.
    pub fn plan_declared(&self, declared: &[Option<Affine>]) -> Result<Layout> {
        let mut layout = Layout { dims: declared.to_vec(), ..Layout::default() };
        for used in self.uses {
            let subscripts = self.in_rows(used, &mut layout)?;
            layout.subscripts.push(subscripts);
        }
        self.in_first_extent(&mut layout)?;
        Ok(layout)
    }

    fn examine(&self, used: &Use, value: &Affine, length: &Affine, claim: &str) -> Result<Outlook> {
        let inside =
            Cond::all([value.clone().compare(Compare::Ge, 0), value.clone().compare(Compare::Lt, length.clone())]);
        let useful =
            if length.as_constant().is_some() { true.into() } else { length.clone().compare(Compare::Ge, USUAL_SIZE) };
        assume::examine(&used.domain, &inside, self.possible, &useful, || {
            format!("subscripts of `{}` {claim}", self.name)
        })
    }

    fn in_rows(&self, used: &Use, layout: &mut Layout) -> Result<Vec<Subscript>> {
        let subscripts: Vec<_> = used.access.indices.iter().map(subscript).collect();
        let mut assumptions = Vec::new();
        for (subscript, length) in subscripts.iter().zip(&layout.dims).skip(1) {
            let (Subscript::Affine(value), Some(length)) = (subscript, length) else { continue };
            match self.examine(used, value, length, "stay within its bounds")? {
                Outlook::Proved => {}
                Outlook::Assumable(assumption) => assumptions.push(assumption),
                Outlook::Hopeless => {
                    let anywhere = || used.access.indices.iter().map(|index| Subscript::Data(index.expr())).collect();
                    return Ok(carried(&subscripts, &layout.dims).unwrap_or_else(anywhere));
                }
            }
        }
        layout.assumptions.extend(assumptions);
        Ok(subscripts)
    }

    /// C does not hold an array parameter to its first extent, so that is kept only if it can hold.
    fn in_first_extent(&self, layout: &mut Layout) -> Result<()> {
        let Some(Some(length)) = layout.dims.first() else { return Ok(()) };
        let mut assumptions = Vec::new();
        for (used, subscripts) in self.uses.iter().zip(&layout.subscripts) {
            let Subscript::Affine(value) = &subscripts[0] else { continue };
            match self.examine(used, value, length, "stay within its bounds")? {
                Outlook::Proved => {}
                Outlook::Assumable(assumption) => assumptions.push(assumption),
                Outlook::Hopeless => {
                    layout.dims[0] = None;
                    return Ok(());
                }
            }
        }
        layout.assumptions.extend(assumptions);
        Ok(())
    }

    /// Finds rows of a run-time length in which every access can stay.
    fn delinearise(&self, flat: &[Polynomial], levels: usize) -> Result<Option<Layout>> {
        if let Some(rows) = flat.iter().map(Polynomial::affine).collect::<Option<Vec<_>>>() {
            let subscripts = rows.into_iter().map(|row| vec![Subscript::Affine(row)]).collect();
            return Ok(Some(Layout { dims: vec![None], linearised: true, subscripts, ..Layout::default() }));
        }
        let mut found = Vec::new();
        for length in row_lengths(flat).into_iter().take(if levels > 0 { CANDIDATES } else { 0 }) {
            match self.with_rows(flat, length, levels)? {
                Some(layout) if layout.assumptions.is_empty() => return Ok(Some(layout)),
                Some(layout) => found.push((self.narrowness(&layout)?, layout)),
                None => {}
            }
        }
        let best = found.into_iter().min_by_key(|(narrowness, layout)| (*narrowness, layout.assumptions.len()));
        Ok(best.map(|(_, layout)| layout))
    }

    /// How many of a few sizes its assumptions keep the parameters from all reaching.
    fn narrowness(&self, layout: &Layout) -> Result<usize> {
        let assumed = layout.assumptions.iter().fold(self.possible.clone(), |all, one| all.intersect(&one.simple));
        let (count, mut narrowness) = (assumed.dim(Dim::Param)?, 0);
        for size in [4, 16, USUAL_SIZE] {
            let reached = (0..count).fold(assumed.clone(), |set, at| set.lower_bound_val(Dim::Param, at, size));
            narrowness += usize::from(reached.is_empty()?);
        }
        Ok(narrowness)
    }

    fn with_rows(&self, flat: &[Polynomial], length: Affine, levels: usize) -> Result<Option<Layout>> {
        let (mut assumptions, shift) = (Vec::new(), self.common_offset(flat));
        let flat = flat.iter().map(|value| value.minus(&shift.clone().unwrap_or_default().into()));
        let split = self.uses.iter().zip(flat).map(|(used, value)| self.split(used, &value, &length, &mut assumptions));
        let Some(split) = split.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let (rows, columns): (Vec<_>, Vec<_>) = split.into_iter().unzip();
        let Some(mut layout) = self.delinearise(&rows, levels - 1)? else { return Ok(None) };
        layout.dims.push(Some(length));
        layout
            .subscripts
            .iter_mut()
            .zip(columns)
            .for_each(|(all, column)| all.push(Subscript::Affine(column + shift.clone().unwrap_or_default())));
        layout.shift = shift;
        layout.assumptions.extend(assumptions);
        Ok(Some(layout))
    }

    /// The parameters that every subscript adds, as in `v[start + i*step]`.
    fn common_offset(&self, flat: &[Polynomial]) -> Option<Affine> {
        let offset = |value: &Polynomial| {
            let fixed = value.substitute(&|var| matches!(var, Var::Iter(_)).then(Affine::default)).affine()?;
            Some(fixed.clone() - fixed.constant())
        };
        let first = offset(flat.first()?).filter(|it| self.is_one_loop && it.as_constant().is_none())?;
        flat.iter().all(|value| offset(value).as_ref() == Some(&first)).then_some(first)
    }

    /// A term like the `n` of `i*n + n + j` may belong to the row or to the column; both are tried.
    fn split(
        &self,
        used: &Use,
        flat: &Polynomial,
        length: &Affine,
        assumptions: &mut Vec<Assumption>,
    ) -> Result<Option<(Polynomial, Affine)>> {
        let Some((row, column)) = flat.divided(length) else { return Ok(None) };
        let share = |(lead, size): &(_, i64)| Some(column.terms().iter().find(|(atom, _)| atom == lead)?.1 / size);
        let whole_rows = length.terms().last().and_then(share).unwrap_or(0);
        let mut assumable = None;
        for rows in [whole_rows, whole_rows - 1, whole_rows + 1] {
            let parts = (row.plus(&Polynomial::constant(rows)), column.clone() - length.clone() * rows);
            match self.examine(used, &parts.1, length, "stay in their rows")? {
                Outlook::Proved => return Ok(Some(parts)),
                Outlook::Assumable(assumption) => drop(assumable.get_or_insert((parts, assumption))),
                Outlook::Hopeless => {}
            }
        }
        Ok(assumable.map(|(parts, assumption)| {
            assumptions.push(assumption);
            parts
        }))
    }
}

/// What could be the length of a row, likeliest first.
fn row_lengths(flat: &[Polynomial]) -> Vec<Affine> {
    let strides: Vec<_> = flat.iter().flat_map(Polynomial::strides).collect();
    let mut lengths = Vec::new();
    for length in strides.iter().cloned().chain(flat.iter().flat_map(Polynomial::factors)) {
        lengths.extend((!lengths.contains(&length)).then_some(length));
    }
    lengths.sort_by_key(|length| std::cmp::Reverse(strides.iter().filter(|stride| *stride == length).count()));
    lengths
}

pub fn flat_subscript(access: &DraftAccess) -> Option<Polynomial> {
    match access.indices.as_slice() {
        [Index::Polynomial(value)] => Some(value.clone()),
        _ => None,
    }
}

fn subscript(index: &Index) -> Subscript {
    match index {
        Index::Polynomial(value) => value.affine().map_or_else(|| Subscript::Data(value.expr()), Subscript::Affine),
        Index::Data(value) => Subscript::Data(value.clone()),
    }
}

/// The same element, with what runs over the end of a row carried into the subscript before it.
fn carried(subscripts: &[Subscript], dims: &[Option<Affine>]) -> Option<Vec<Subscript>> {
    let mut carry = Affine::from(0);
    let mut result = Vec::new();
    for (dimension, subscript) in subscripts.iter().enumerate().rev() {
        let Subscript::Affine(value) = subscript else { return None };
        let mut value = value.clone() + carry.clone();
        if dimension > 0 {
            let length = dims[dimension].as_ref()?.as_constant().filter(|&length| length > 0)?;
            carry = value.clone().divided(length, Rounding::Floor);
            value = value.remainder(length, Rounding::Floor);
        }
        result.insert(0, Subscript::Affine(value));
    }
    Some(result)
}
