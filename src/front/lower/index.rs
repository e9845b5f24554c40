//! Integer expressions and conditions in terms of iterators and parameters.
//!
//! C's unsigned and narrowing arithmetic is modular. A value is carried as any integer that is
//! congruent to it, and only where it is compared, divided or widened must it be the real one.

use super::super::assume::{self, Outlook, ROOMY};
use super::super::constant;
use super::super::polynomial::Polynomial;
use super::super::syntax::{Kind, Node};
use super::{Lowerer, Lowering, Refusal, Symbol, refuse};
use crate::base::limits;
use crate::model::{Binary, Type, Unary};
use crate::poly::{Affine, Compare, Cond, Rounding, Var};

#[derive(Clone, PartialEq)]
pub struct Integer {
    pub value: Polynomial,
    /// Otherwise `value` may differ from C's by a multiple of the size of its type.
    pub exact: bool,
}

impl Integer {
    pub fn exactly(value: impl Into<Affine>) -> Integer {
        Integer { value: value.into().into(), exact: true }
    }
}

/// A value that is taken to be in the range of its type.
#[derive(Clone)]
pub struct Unwrapped {
    pub value: Polynomial,
    pub ty: Type,
    when: Vec<Cond>,
    text: String,
    at: usize,
}

/// How much may be assumed to keep values from wrapping around.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Nothing,
    /// What holds at ordinary sizes. Otherwise it is better to treat the value as data.
    Likely,
    /// Whatever can hold at all, since there is no other way to model the code.
    Possible,
}

impl Lowerer<'_> {
    pub(super) fn parameter(&mut self, symbol: Symbol, node: &Node) -> Lowering<Affine> {
        let params = &mut self.out.params;
        if !params.contains(&symbol) {
            if params.len() == limits::PARAMETERS {
                refuse!(node, "the region is past the limit of {} parameters", limits::PARAMETERS);
            }
            params.push(symbol);
        }
        Ok(Var::Param(params.iter().position(|param| *param == symbol).unwrap_or(0)).into())
    }

    pub(super) fn affine(&mut self, node: &Node) -> Lowering<Affine> {
        match self.exact(node)?.affine() {
            Some(value) => Ok(value),
            None => refuse!(node, "{} multiplies two variables", self.program.quote(node)),
        }
    }

    pub(super) fn exact(&mut self, node: &Node) -> Lowering<Polynomial> {
        let Integer { value, exact } = self.modular(node)?;
        let ty = node.integer().unwrap_or(Type::LONG);
        if exact {
            return Ok(value);
        }
        if let Some(Ok(wrapped)) = value.as_constant().map(|value| i64::try_from(constant::wrap(value.into(), ty))) {
            return Ok(Polynomial::constant(wrapped));
        }
        self.must_fit(value.clone(), ty, self.program.quote(node), node.range.start);
        Ok(value)
    }

    pub(super) fn must_fit(&mut self, value: Polynomial, ty: Type, text: String, at: usize) {
        self.pending.push(Unwrapped { value, ty, when: self.when.clone(), text, at });
    }

    pub(super) fn modular(&mut self, node: &Node) -> Lowering<Integer> {
        let integer = self.deeper(node, |this| match (node.integer(), &node.kind) {
            (Some(ty), Kind::Binary(how)) => this.binary(node, *how, ty),
            (Some(ty), _) => this.other_integer(node, ty),
            (None, _) => Err(this.not_an_index(node)),
        })?;
        match integer.value.is_modest() {
            true => Ok(integer),
            false => Err(self.because(node, "is too large")),
        }
    }

    fn because(&self, node: &Node, cause: &str) -> Refusal {
        Refusal::new(node.range.start, format!("{} {cause}", self.program.quote(node)))
    }

    fn not_an_index(&self, node: &Node) -> Refusal {
        let reads = |inner: &&Node| matches!(inner.kind, Kind::Subscript | Kind::Dereference);
        match (node.all().find(reads), &node.kind) {
            (_, Kind::Member(_)) => self.because(node, "is array data"),
            (_, Kind::Other(_) | Kind::Assign(_) | Kind::Step { .. } | Kind::Comma) => self.unsupported(node),
            (Some(read), _) => self.because(read, "is array data"),
            (_, Kind::Call(name)) => Refusal::new(node.range.start, format!("it calls `{name}`")),
            _ => self.because(node.bare(), "is not an integer"),
        }
    }

    fn other_integer(&mut self, node: &Node, ty: Type) -> Lowering<Integer> {
        Ok(match &node.kind {
            Kind::Int(value) | Kind::Size(value, _) => {
                Integer { value: Polynomial::constant(*value), exact: ty.is_signed() || *value >= 0 }
            }
            Kind::Variable(id) => self.integer_variable(node, *id)?,
            Kind::Cast { .. } if ty != Type::Bool => self.converted(&node.children[0], ty)?,
            Kind::Unary(how @ (Unary::Neg | Unary::BitNot)) => {
                let start = Polynomial::constant(if *how == Unary::Neg { 0 } else { -1 });
                Integer { value: start.minus(&self.operand(&node.children[0], ty)?), exact: ty.is_signed() }
            }
            Kind::Cast { .. } | Kind::Unary(_) | Kind::Compare(_) | Kind::And | Kind::Or => {
                let tested = if let Kind::Cast { .. } = node.kind { &node.children[0] } else { node };
                Integer::exactly(Affine::select(self.condition(tested)?, 1.into(), 0.into()))
            }
            Kind::Select => {
                let cond = self.condition(&node.children[0])?;
                let then = self.only_when(cond.clone(), |this| this.affine(&node.children[1]))?;
                let otherwise = self.only_when(cond.negated(), |this| this.affine(&node.children[2]))?;
                Integer::exactly(selected(cond, then, otherwise))
            }
            Kind::Call(name) => match self.inlined(node) {
                Some(body) => self.modular(&body)?,
                None if ["abs", "labs", "llabs"].contains(&name.as_str()) && self.is_library_call(node) => {
                    let value = self.affine(&node.children[0])?;
                    Integer::exactly(Affine::greatest([value.clone(), -value]))
                }
                None => return Err(self.not_an_index(node)),
            },
            _ => return Err(self.not_an_index(node)),
        })
    }

    fn integer_variable(&mut self, node: &Node, id: usize) -> Lowering<Integer> {
        let variable = self.variable(id);
        if let Some(value) = variable.constant {
            let exact = value >= 0 || variable.element.is_some_and(Type::is_signed);
            return Ok(Integer { value: Polynomial::constant(value), exact });
        }
        match self.known.get(&id) {
            Some(known) => Ok(known.clone()),
            None if variable.is_volatile => Err(self.because(node, "is volatile")),
            None if self.counters.contains(&id) => {
                Err(self.because(node, "is a loop counter with no known value here"))
            }
            None if self.written.contains(&id) => Err(self.because(node, "is data that changes inside the region")),
            None => Ok(Integer::exactly(self.parameter(Symbol::Variable(id), node)?)),
        }
    }

    pub(super) fn converted(&mut self, node: &Node, to: Type) -> Lowering<Integer> {
        let Some(from) = node.integer() else { return Err(self.not_an_index(node)) };
        let mut integer = match constant::bits(to) > constant::bits(from) {
            true => Integer { value: self.exact(node)?, exact: true },
            false => self.modular(node)?,
        };
        integer.exact &= constant::holds(to, from);
        Ok(integer)
    }

    /// An operand of `+`, `-` or `*` in `ty`. Signed overflow is undefined, so it is not modelled.
    fn operand(&mut self, node: &Node, ty: Type) -> Lowering<Polynomial> {
        if ty.is_signed() { self.exact(node) } else { Ok(self.modular(node)?.value) }
    }

    fn binary(&mut self, node: &Node, how: Binary, ty: Type) -> Lowering<Integer> {
        let combine = match how {
            Binary::Add => Polynomial::plus,
            Binary::Sub => Polynomial::minus,
            Binary::Mul => Polynomial::times,
            _ => return self.by_constant(node, how, ty),
        };
        let (a, b) = (self.operand(&node.children[0], ty)?, self.operand(&node.children[1], ty)?);
        Ok(Integer { value: combine(&a, &b), exact: ty.is_signed() })
    }

    fn by_constant(&mut self, node: &Node, how: Binary, ty: Type) -> Lowering<Integer> {
        if let Some(Ok(value)) = constant::value(self.program, node).map(i64::try_from) {
            return Ok(Integer::exactly(value));
        }
        let left = &node.children[0];
        let Some(by) = self.exact(&node.children[1])?.as_constant() else {
            return Err(self.because(node, "has a right side that is not constant"));
        };
        let rounding = if ty.is_signed() { Rounding::Truncate } else { Rounding::Floor };
        let shifts = (0..i64::from(constant::bits(ty)).min(40)).contains(&by);
        Ok(Integer::exactly(match how {
            Binary::Div if by != 0 => self.affine(left)?.divided(by.abs(), rounding) * by.signum(),
            Binary::Rem if by != 0 => self.affine(left)?.remainder(by.abs(), rounding),
            Binary::Shr if shifts => self.affine(left)?.divided(1 << by, Rounding::Floor),
            Binary::BitAnd if by >= 0 && by & (by + 1) == 0 => self.affine(left)?.remainder(by + 1, Rounding::Floor),
            // Clears low bits, as in `n & ~3`.
            Binary::BitAnd if by < 0 && -by & (-by - 1) == 0 && ty.is_signed() => {
                self.affine(left)?.divided(-by, Rounding::Floor) * -by
            }
            Binary::Shl if shifts => {
                let value = self.operand(left, ty)?.times(&Polynomial::constant(1 << by));
                return Ok(Integer { value, exact: ty.is_signed() });
            }
            _ => return Err(self.because(node, "is not linear")),
        }))
    }

    pub(super) fn condition(&mut self, node: &Node) -> Lowering<Cond> {
        let children = &node.children;
        self.deeper(node, |this| match node.kind {
            Kind::Compare(how) => Ok(this.affine(&children[0])?.compare(how, this.affine(&children[1])?)),
            Kind::Unary(Unary::Not) => Ok(this.condition(&children[0])?.negated()),
            Kind::And => {
                let first = this.condition(&children[0])?;
                Ok(Cond::all([first.clone(), this.only_when(first, |this| this.condition(&children[1]))?]))
            }
            Kind::Or => {
                let first = this.condition(&children[0])?;
                Ok(Cond::any([first.clone(), this.only_when(first.negated(), |this| this.condition(&children[1]))?]))
            }
            _ => Ok(this.affine(node)?.compare(Compare::Ne, 0)),
        })
    }

    /// Runs `work`, then proves or assumes that what it computed does not wrap around.
    pub(super) fn settled<T>(&mut self, trust: Trust, work: impl FnOnce(&mut Self) -> Lowering<T>) -> Lowering<T> {
        self.attempt(|this| {
            let start = this.pending.len();
            let result = work(this)?;
            this.settle(start, trust)?;
            Ok(result)
        })
    }

    pub(super) fn settle(&mut self, start: usize, trust: Trust) -> Lowering<()> {
        for unwrapped in self.pending.split_off(start) {
            let wraps = format!("{} can wrap around as `{}`", unwrapped.text, unwrapped.ty.c_name());
            let outlook = self.outlook(&unwrapped, trust);
            match outlook.map_err(|cause| Refusal { at: unwrapped.at, cause: Box::new(cause) })? {
                Outlook::Proved => {}
                Outlook::Assumable(assumption) if trust != Trust::Nothing => self.out.assumptions.push(assumption),
                _ => return Err(Refusal::new(unwrapped.at, wraps)),
            }
        }
        Ok(())
    }

    fn outlook(&self, unwrapped: &Unwrapped, trust: Trust) -> crate::base::diag::Result<Outlook> {
        let Some(value) = unwrapped.value.affine() else { return Ok(Outlook::Hopeless) };
        let (space, types) = (self.out.space(self.program), self.out.param_types(self.program));
        let (least, greatest) = constant::range(unwrapped.ty);
        // Parameters are far too small for a value to reach the far ends of 64 bits.
        let wanted = match (constant::bits(unwrapped.ty), unwrapped.ty.is_signed()) {
            (64, true) => true.into(),
            (64, false) => value.clone().compare(Compare::Ge, 0),
            _ => assume::within(&value, least as i64, greatest as i64),
        };
        let domain =
            self.scope.points(&space.grid(self.scope.loops.len())).such_that(&Cond::all(unwrapped.when.clone()));
        let bounds =
            |var: Var| self.scope.loops.iter().any(|counter| counter.first.mentions(var) || counter.last.mentions(var));
        let sizes = (0..types.len()).filter(|&at| trust == Trust::Likely && types[at].bytes() >= 4).map(Var::Param);
        let large = sizes.filter(|&var| bounds(var)).map(|var| Affine::from(var).compare(Compare::Ge, ROOMY));
        let claim = || format!("{} does not wrap around", unwrapped.text);
        assume::examine(&domain, &wanted, &assume::possible(&space, &types), &Cond::all(large), claim)
    }
}

/// `a < b ? a : b` and its like stay a minimum or a maximum, which keeps domains convex.
fn selected(cond: Cond, then: Affine, otherwise: Affine) -> Affine {
    if let Cond::Compare(a, how, b) = &cond {
        let (gap, change) = (a.clone() - b.clone(), then.clone() - otherwise.clone());
        let less = matches!(how, Compare::Lt | Compare::Le);
        if !matches!(how, Compare::Eq | Compare::Ne) && (gap == change || gap == change.clone() * -1) {
            let both = [then, otherwise];
            return if less == (gap == change) { Affine::least(both) } else { Affine::greatest(both) };
        }
    }
    Affine::select(cond, then, otherwise)
}
