//! Between plain affine expressions and isl's sets and maps.
//!
//! `Var::Iter(k)` and `Var::Loop(k)` both stand for dimension `k` of the set at hand, and
//! `Var::Param(k)` for its parameter `k`.

use std::ffi::c_void;

use isl_rs::DimType;

use super::affine::{Affine, Atom, Compare, Cond, Rounding, Var};
use super::handle::{Map, Operand, Outcome, PwAff, Set, Val, checked};
use super::ops::Dim;
use crate::base::diag::{Diagnostic, Result, bail};

impl Set {
    /// The value of `expr` at every point of this set's space.
    pub fn value(&self, expr: &Affine) -> PwAff {
        let on_space = |build: &dyn Fn(isl_rs::LocalSpace) -> Result<isl_rs::Aff>| {
            let value = || {
                let space = checked(isl_rs::LocalSpace::from_space(self.space().raw()?))?;
                checked(isl_rs::PwAff::from_aff(build(space)?))
            };
            PwAff::of(value())
        };
        let variable = |kind: Dim, position: usize| {
            on_space(&|space| {
                let kind = if kind == Dim::Out { DimType::Set } else { kind.raw()? };
                checked(isl_rs::Aff::var_on_domain(space, kind, position.raw()?.into()))
            })
        };
        let constant = |value: i64| on_space(&|space| checked(isl_rs::Aff::val_on_domain(space, value.raw()?)));
        let quotient = |a: &Affine, by: i64, rounding| match rounding {
            Rounding::Truncate => self.value(a).tdiv_q(&constant(by)),
            _ => self.value(a).scale_down_val(by).floor(),
        };
        let extreme = |all: &[Affine], pick: fn(&PwAff, &PwAff) -> PwAff| {
            let values = all.iter().map(|a| self.value(a));
            values.reduce(|a, b| pick(&a, &b)).unwrap_or_else(|| constant(0))
        };
        expr.terms().iter().fold(constant(expr.constant()), |sum, (atom, factor)| {
            let value = match atom {
                Atom::Var(Var::Iter(position) | Var::Loop(position)) => variable(Dim::Out, *position),
                Atom::Var(Var::Param(position)) => variable(Dim::Param, *position),
                Atom::Var(Var::Lane) => PwAff::of(Err(Diagnostic::new("a lane has no dimension"))),
                Atom::Div(a, by, rounding) => quotient(a, *by, *rounding),
                Atom::Rem(a, by, rounding) => self.value(a).sub(&quotient(a, *by, *rounding).scale_val(*by)),
                Atom::Min(all) => extreme(all, PwAff::min),
                Atom::Max(all) => extreme(all, PwAff::max),
                Atom::Select(cond, a, b) => {
                    let chosen = self.universe().such_that(cond);
                    let otherwise = self.value(b).intersect_domain(&chosen.complement());
                    self.value(a).intersect_domain(&chosen).union_add(&otherwise)
                }
            };
            sum.add(&value.scale_val(*factor))
        })
    }

    /// The points of this set where `cond` holds.
    pub fn such_that(&self, cond: &Cond) -> Set {
        match cond {
            Cond::All(parts) => parts.iter().fold(self.clone(), |set, part| set.such_that(part)),
            Cond::Any(parts) => parts.iter().fold(self.none(), |set, part| set.union(&self.such_that(part))).coalesce(),
            Cond::Compare(a, how, b) => {
                // A bound by a min or max is a conjunction, which keeps the set in one piece.
                let (low, high) = match how {
                    Compare::Lt | Compare::Le => (a.operands_of_max(), b.operands_of_min()),
                    Compare::Gt | Compare::Ge => (a.operands_of_min(), b.operands_of_max()),
                    Compare::Eq | Compare::Ne => (vec![a.clone()], vec![b.clone()]),
                };
                let compare = match how {
                    Compare::Eq => PwAff::eq_set,
                    Compare::Ne => PwAff::ne_set,
                    Compare::Lt => PwAff::lt_set,
                    Compare::Le => PwAff::le_set,
                    Compare::Gt => PwAff::gt_set,
                    Compare::Ge => PwAff::ge_set,
                };
                let pairs = low.iter().flat_map(|a| high.iter().map(move |b| (a, b)));
                pairs.fold(self.clone(), |set, (a, b)| set.intersect(&compare(&self.value(a), &self.value(b))))
            }
        }
    }

    /// Maps each point of this set to the values of `exprs`.
    pub fn map_to<'a>(&self, exprs: impl IntoIterator<Item = &'a Affine>) -> Map {
        let start = self.cross(&self.grid(0));
        exprs.into_iter().fold(start, |map, expr| map.flat_range_product(&self.value(expr).to_map()))
    }
}

impl Map {
    /// Splits a function into pieces on which each output is one quasi-affine expression.
    pub fn pieces(&self) -> Result<Vec<(Set, Vec<Affine>)>> {
        if !self.is_single_valued()? {
            bail!("the relation gives an instance several values");
        }
        let mut pieces = vec![(self.domain(), Vec::new())];
        for position in 0..self.dim(Dim::Out)? {
            let parts = self.output(position).pieces()?;
            let mut refined = Vec::new();
            for (set, exprs) in &pieces {
                for (part, expr) in &parts {
                    let both = set.intersect(part);
                    if !both.is_empty()? {
                        refined.push((both, [exprs.as_slice(), std::slice::from_ref(expr)].concat()));
                    }
                }
            }
            pieces = refined;
        }
        Ok(pieces)
    }

    /// The part of a relation that gives one output.
    pub fn coordinate(&self, at: usize) -> Result<Map> {
        self.project_out(Dim::Out, at + 1, self.dim(Dim::Out)? - at - 1).project_out(Dim::Out, 0, at).ok()
    }

    /// One output of a function.
    pub fn output(&self, position: usize) -> PwAff {
        let output = || {
            let function = checked(self.raw()?.as_pw_multi_aff())?;
            checked(function.get_at(position.raw()?.into()))
        };
        PwAff::of(output())
    }

    /// For a map to one dimension: a start for each input, and a fixed size that covers its outputs.
    pub fn fixed_box(&self) -> Result<Option<(Affine, i64)>> {
        let hull = checked(self.borrowed()?.get_range_simple_fixed_box_hull())?;
        if !checked(hull.is_valid())? {
            return Ok(None);
        }
        let start = read_aff(&checked(checked(hull.get_offset())?.get_at(0))?)?;
        Ok(Some((start, integer(checked(checked(hull.get_size())?.get_at(0)))?)))
    }
}

impl PwAff {
    fn pieces(&self) -> Result<Vec<(Set, Affine)>> {
        type Piece = (isl_rs::Set, isl_rs::Aff);
        type Visit = extern "C" fn(usize, usize, *mut c_void) -> i32;
        unsafe extern "C" {
            fn isl_pw_aff_foreach_piece(value: usize, visit: Visit, user: *mut c_void) -> i32;
        }
        extern "C" fn collect(set: usize, aff: usize, pieces: *mut c_void) -> i32 {
            let set = isl_rs::Set { ptr: set, should_free_on_drop: true };
            let aff = isl_rs::Aff { ptr: aff, should_free_on_drop: true };
            // SAFETY: `pieces` is the vector below, which nothing else uses during the call.
            unsafe { (*pieces.cast::<Vec<Piece>>()).push((set, aff)) };
            0
        }
        let value = self.coalesce().raw()?;
        let mut pieces: Vec<Piece> = Vec::new();
        // SAFETY: the value is live and only read; isl hands each set and expression to `collect`.
        if unsafe { isl_pw_aff_foreach_piece(value.ptr, collect, (&raw mut pieces).cast()) } < 0 {
            return Err(super::context::failure("cannot list the pieces of a function"));
        }
        let read = |(set, aff): Piece| Ok((Set::of(Ok(set)).ok()?, read_aff(&aff)?));
        pieces.into_iter().map(read).collect()
    }
}

fn integer(value: Result<isl_rs::Val>) -> Result<i64> {
    let value: Result<Option<i64>> = Outcome::of(value);
    value?.ok_or_else(|| Diagnostic::new("isl: expected an integer"))
}

/// Reads an isl expression, rounding it down if its coefficients are fractions.
fn read_aff(aff: &isl_rs::Aff) -> Result<Affine> {
    let denominator = Val::of(checked(aff.get_denominator_val()));
    let scaled = |value: std::result::Result<isl_rs::Val, _>| integer(checked(checked(value)?.mul(denominator.raw()?)));
    let mut sum = Affine::from(scaled(aff.get_constant_val())?);
    for position in 0..checked(aff.dim(DimType::Param))? {
        let factor = scaled(aff.get_coefficient_val(DimType::Param, position))?;
        sum = sum + Affine::from(Var::Param(position as usize)) * factor;
    }
    for position in 0..checked(aff.dim(DimType::In))? {
        let factor = scaled(aff.get_coefficient_val(DimType::In, position))?;
        sum = sum + Affine::from(Var::Iter(position as usize)) * factor;
    }
    for position in 0..checked(aff.dim(DimType::Div))? {
        let factor = scaled(aff.get_coefficient_val(DimType::Div, position))?;
        if factor != 0 {
            sum = sum + read_aff(&checked(aff.get_div(position))?)? * factor;
        }
    }
    Ok(sum.divided(integer(denominator.raw())?, Rounding::Floor))
}
