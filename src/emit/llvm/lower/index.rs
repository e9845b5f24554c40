//! Affine expressions and conditions, in 64 bits. One that mentions the lane gives a vector.

use inkwell::IntPredicate;

use super::Lower;
use crate::emit::llvm::build::{Op, Promise, Value};
use crate::poly::{Affine, Atom, Compare, Cond, Rounding, Var};

/// A value with a longer name does not pass it on.
const LONGEST_OPERAND: usize = 16;

pub fn predicate(how: Compare, signed: bool) -> IntPredicate {
    match (how, signed) {
        (Compare::Eq, _) => IntPredicate::EQ,
        (Compare::Ne, _) => IntPredicate::NE,
        (Compare::Lt, true) => IntPredicate::SLT,
        (Compare::Le, true) => IntPredicate::SLE,
        (Compare::Gt, true) => IntPredicate::SGT,
        (Compare::Ge, true) => IntPredicate::SGE,
        (Compare::Lt, false) => IntPredicate::ULT,
        (Compare::Le, false) => IntPredicate::ULE,
        (Compare::Gt, false) => IntPredicate::UGT,
        (Compare::Ge, false) => IntPredicate::UGE,
    }
}

impl<'c> Lower<'_, 'c> {
    /// One step of index arithmetic, which the limits on parameters and coefficients keep from overflowing.
    pub(super) fn step(&mut self, op: Op, a: Value<'c>, b: Value<'c>, name: &str) -> Value<'c> {
        let can_wrap = matches!(op, Op::Add | Op::Sub | Op::Mul);
        let is_natural =
            matches!(op, Op::Add | Op::Mul | Op::UDiv | Op::AShr) && self.is_natural(a) && self.is_natural(b);
        let promise = match can_wrap && self.is_certain() {
            true if is_natural => Promise::NoWrap,
            true => Promise::NoSignedWrap,
            false => Promise::None,
        };
        let value = self.b.once(&format!("{op:?}"), &[a, b], |build| build.binary(op, a, b, promise, name));
        self.naturals.extend((is_natural && self.is_certain()).then_some(value));
        value
    }

    /// Whether an index is known not to be negative.
    pub(super) fn is_natural(&self, value: Value<'c>) -> bool {
        let constant = value.is_int_value().then(|| value.into_int_value().get_sign_extended_constant()).flatten();
        constant.map_or_else(|| self.naturals.contains(&value), |constant| constant >= 0)
    }

    /// A step with a constant. It may serve several uses, so it is named for its value, as in `n.minus1`.
    fn step_by(&mut self, op: Op, value: Value<'c>, constant: i64, fallback: &str) -> Value<'c> {
        let word = match op {
            Op::Mul => "times",
            _ if constant < 0 => "minus",
            _ => "plus",
        };
        let operand = value.get_name().to_string_lossy();
        let name = format!("{operand}.{word}{}", constant.unsigned_abs());
        let name = if (1..=LONGEST_OPERAND).contains(&operand.len()) { &name } else { fallback };
        self.step(op, value, self.b.index(constant), name)
    }

    /// The value of `expr`; new instructions are named after `name`.
    pub(super) fn affine(&mut self, expr: &Affine, name: &str) -> Value<'c> {
        // Scalars before vectors, so that one splat does; positive terms first, to save a negation.
        let mut terms: Vec<&(Atom, i64)> = expr.terms().iter().collect();
        terms.sort_by_key(|(atom, factor)| (atom.uses(&|var| var == Var::Lane), *factor < 0));
        let mut constant = expr.constant();
        let mut sum = None;
        if let Some((Atom::Var(Var::Lane), _) | (_, ..0)) = terms.first() {
            sum = Some(self.b.index(std::mem::take(&mut constant)));
        }
        for (atom, factor) in terms {
            let mut term = self.atom(atom, name);
            if factor.abs() != 1 {
                term = self.step_by(Op::Mul, term, factor.abs(), name);
            }
            let op = if *factor < 0 { Op::Sub } else { Op::Add };
            sum = Some(sum.map_or(term, |sum| self.step(op, sum, term, name)));
        }
        match sum {
            None => self.b.index(constant),
            Some(sum) if constant == 0 => sum,
            Some(sum) => self.step_by(Op::Add, sum, constant, name),
        }
    }

    fn atom(&mut self, atom: &Atom, name: &str) -> Value<'c> {
        match atom {
            Atom::Var(Var::Param(param)) => self.scope.params[*param],
            Atom::Var(Var::Loop(depth) | Var::Iter(depth)) => self.scope.counters[*depth],
            Atom::Var(Var::Lane) => match self.scope.lanes {
                Some(lanes) => self.b.constants((0..lanes).map(|lane| self.b.index(lane.into()))),
                None => self.b.index(self.scope.one_lane.map_or(0, |it| it.lane.into())),
            },
            Atom::Div(dividend, by, rounding) => {
                let dividend = self.affine(dividend, name);
                self.quotient(dividend, *by, *rounding, &format!("{name}.div"))
            }
            Atom::Rem(dividend, by, rounding) => {
                let dividend = self.affine(dividend, name);
                self.leftover(dividend, *by, *rounding, &format!("{name}.mod"))
            }
            Atom::Min(all) => self.extreme("smin", all, name),
            Atom::Max(all) => self.extreme("smax", all, name),
            Atom::Select(cond, then, otherwise) => {
                let cond = self.holds(cond);
                let [then, otherwise] = [then, otherwise].map(|arm| self.speculate(|lower| lower.affine(arm, name)));
                self.b.once("select", &[cond, then, otherwise], |build| build.select(cond, then, otherwise, name))
            }
        }
    }

    fn quotient(&mut self, dividend: Value<'c>, by: i64, rounding: Rounding, name: &str) -> Value<'c> {
        let divisor = self.b.index(by);
        match rounding {
            Rounding::Exact | Rounding::Truncate => self.step(Op::SDiv, dividend, divisor, name),
            Rounding::NonNegative => self.step(Op::UDiv, dividend, divisor, name),
            Rounding::Floor if by.count_ones() == 1 => {
                self.step(Op::AShr, dividend, self.b.index(by.trailing_zeros().into()), name)
            }
            Rounding::Floor => {
                // `sdiv` rounds toward zero, so a negative dividend is first moved down.
                let negative = self.compare(dividend, Compare::Lt, self.b.index(0), &format!("{name}.negative"));
                let lowered = self.step(Op::Sub, dividend, self.b.index(by - 1), &format!("{name}.lowered"));
                let adjusted = self.b.once("select", &[negative, lowered, dividend], |build| {
                    build.select(negative, lowered, dividend, &format!("{name}.adjusted"))
                });
                self.step(Op::SDiv, adjusted, divisor, name)
            }
        }
    }

    fn leftover(&mut self, dividend: Value<'c>, by: i64, rounding: Rounding, name: &str) -> Value<'c> {
        let divisor = self.b.index(by);
        match rounding {
            Rounding::Truncate => self.step(Op::SRem, dividend, divisor, name),
            Rounding::NonNegative => self.step(Op::URem, dividend, divisor, name),
            _ if by.count_ones() == 1 => self.step(Op::And, dividend, self.b.index(by - 1), name),
            _ => {
                let quotient = self.quotient(dividend, by, Rounding::Floor, &format!("{name}.div"));
                let multiple = self.step(Op::Mul, quotient, divisor, &format!("{name}.multiple"));
                self.step(Op::Sub, dividend, multiple, name)
            }
        }
    }

    fn extreme(&mut self, intrinsic: &str, all: &[Affine], name: &str) -> Value<'c> {
        let values: Vec<Value> = all.iter().map(|operand| self.affine(operand, &format!("{name}.arg"))).collect();
        let naturals = values.iter().filter(|&&value| self.is_natural(value)).count();
        let is_natural = naturals == values.len() || intrinsic == "smax" && naturals > 0;
        let pick = |a, b| self.b.once(intrinsic, &[a, b], |build| build.elementwise(intrinsic, &[a, b], name));
        let value = values.into_iter().reduce(pick).unwrap_or_else(|| self.b.index(0));
        self.naturals.extend(is_natural.then_some(value));
        value
    }

    pub(super) fn compare(&mut self, a: Value<'c>, how: Compare, b: Value<'c>, name: &str) -> Value<'c> {
        self.b.once(how.symbol(), &[a, b], |build| build.compare_ints(predicate(how, true), a, b, name))
    }

    pub(super) fn holds(&mut self, cond: &Cond) -> Value<'c> {
        let (parts, all) = match cond {
            Cond::Compare(a, how, b) => {
                let (a, b) = (self.affine(a, "lhs"), self.affine(b, "rhs"));
                return self.compare(a, *how, b, "holds");
            }
            Cond::All(parts) => (parts, true),
            Cond::Any(parts) => (parts, false),
        };
        let Some((first, rest)) = parts.split_first() else { return self.b.flag(all) };
        let first = self.holds(first);
        // A select is LLVM's short circuit without a branch.
        rest.iter().fold(first, |so_far, part| {
            let next = self.speculate(|lower| lower.holds(part));
            if all { self.b.both(so_far, next, "and") } else { self.b.select(so_far, self.b.flag(true), next, "or") }
        })
    }
}
