//! C's expressions. Integer arithmetic on data wraps, since a new order may overflow where the source's did not.

use inkwell::{FloatPredicate, IntPredicate};

use super::Lower;
use super::errno::is_sqrt;
use super::index::predicate;
use super::statement::Instance;
use crate::emit::llvm::build::{Op, Promise, Value};
use crate::model::{Binary, Expr, ExprKind, Type, Unary, has_vector_form};
use crate::poly::Compare;

/// Whether `dividend / divisor` or its remainder can trap.
fn can_trap(op: Binary, divisor: &Expr) -> bool {
    fn is_harmless(divisor: &Expr) -> bool {
        match &divisor.kind {
            ExprKind::Int(value) => ![0, -1].contains(value),
            ExprKind::Cast(inner) => inner.ty.bytes() < divisor.ty.bytes() && is_harmless(inner),
            _ => false,
        }
    }
    matches!(op, Binary::Div | Binary::Rem) && !divisor.ty.is_float() && !is_harmless(divisor)
}

fn opcode(op: Binary, ty: Type) -> (Op, &'static str) {
    let pick = |float, signed, unsigned| match ty {
        Type::Float | Type::Double => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
    };
    match op {
        Binary::Add => (pick(Op::FAdd, Op::Add, Op::Add), "add"),
        Binary::Sub => (pick(Op::FSub, Op::Sub, Op::Sub), "sub"),
        Binary::Mul => (pick(Op::FMul, Op::Mul, Op::Mul), "mul"),
        Binary::Div => (pick(Op::FDiv, Op::SDiv, Op::UDiv), "div"),
        Binary::Rem => (pick(Op::FRem, Op::SRem, Op::URem), "rem"),
        Binary::Shl => (Op::Shl, "shl"),
        Binary::Shr => (if ty.is_signed() { Op::AShr } else { Op::LShr }, "shr"),
        Binary::BitAnd => (Op::And, "and"),
        Binary::BitOr => (Op::Or, "or"),
        Binary::BitXor => (Op::Xor, "xor"),
    }
}

fn float_predicate(how: Compare) -> FloatPredicate {
    match how {
        Compare::Eq => FloatPredicate::OEQ,
        Compare::Ne => FloatPredicate::UNE,
        Compare::Lt => FloatPredicate::OLT,
        Compare::Le => FloatPredicate::OLE,
        Compare::Gt => FloatPredicate::OGT,
        Compare::Ge => FloatPredicate::OGE,
    }
}

impl<'a, 'c> Lower<'a, 'c> {
    pub(super) fn integer(&self, ty: Type, value: i64) -> Value<'c> {
        let bits = value as u64 & (u64::MAX >> (64 - 8 * ty.bytes()));
        self.unit.ty(ty).into_int_type().const_int(bits, false).into()
    }

    pub(super) fn float(&self, ty: Type, value: f64) -> Value<'c> {
        self.unit.ty(ty).into_float_type().const_float(value).into()
    }

    pub(super) fn expr(&mut self, at: Instance<'a>, expr: &'a Expr) -> Value<'c> {
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Int(value) => self.integer(ty, *value),
            ExprKind::Float(value) => self.float(ty, *value),
            ExprKind::Index(value) => {
                let value = self.affine(&value.at(at.args), "iterator");
                self.convert(value, Type::LONG, ty)
            }
            ExprKind::Load(access) => self.read(at, *access),
            ExprKind::Cast(inner) => {
                let value = self.expr(at, inner);
                self.convert(value, inner.ty, ty)
            }
            ExprKind::Unary(Unary::Neg, inner) => {
                let value = self.expr(at, inner);
                match ty.is_float() {
                    true => self.b.negate_float(value, "neg"),
                    false => self.b.binary(Op::Sub, self.integer(ty, 0), value, Promise::None, "neg"),
                }
            }
            ExprKind::Unary(Unary::BitNot, inner) => {
                let value = self.expr(at, inner);
                self.b.binary(Op::Xor, value, self.integer(ty, -1), Promise::None, "not")
            }
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.expr(at, left), self.expr(at, right));
                let mut b = self.convert(b, right.ty, ty);
                if let Some(mask) = self.mask.filter(|_| can_trap(*op, right)) {
                    b = self.b.select(mask, b, self.integer(ty, 1), "divisor");
                }
                let (op, name) = opcode(*op, ty);
                self.b.binary(op, a, b, Promise::None, name)
            }
            ExprKind::Select(cond, then, otherwise) => {
                let cond = self.truth(at, cond);
                let arm = |lower: &mut Self, which| lower.expr(at, if which { then } else { otherwise });
                self.select(cond, self.is_safe(at, then) && self.is_safe(at, otherwise), "cond", &arm)
            }
            ExprKind::Call(name, args) => {
                let values: Vec<Value> = args.iter().map(|arg| self.expr(at, arg)).collect();
                self.math(name, ty, &values)
            }
            ExprKind::Holds(_)
            | ExprKind::Compare(..)
            | ExprKind::And(..)
            | ExprKind::Or(..)
            | ExprKind::Unary(Unary::Not, _) => {
                let truth = self.truth(at, expr);
                self.b.cast(Op::ZExt, truth, self.unit.ty(ty), "bit")
            }
        }
    }

    /// Whether `expr` is not zero, as one bit.
    pub(super) fn truth(&mut self, at: Instance<'a>, expr: &'a Expr) -> Value<'c> {
        match &expr.kind {
            ExprKind::Holds(cond) => self.holds(&cond.at(at.args)),
            ExprKind::Compare(how, left, right) => {
                let (a, b) = (self.expr(at, left), self.expr(at, right));
                match left.ty.is_float() {
                    true => self.b.compare_floats(float_predicate(*how), a, b, "cmp"),
                    false => self.b.compare_ints(predicate(*how, left.ty.is_signed()), a, b, "cmp"),
                }
            }
            ExprKind::Unary(Unary::Not, inner) => {
                let truth = self.truth(at, inner);
                self.b.not(truth, "not")
            }
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                let (first, and) = (self.truth(at, left), matches!(expr.kind, ExprKind::And(..)));
                let arm =
                    |lower: &mut Self, which| if which == and { lower.truth(at, right) } else { lower.b.flag(which) };
                self.select(first, self.is_safe(at, right), if and { "and" } else { "or" }, &arm)
            }
            _ => {
                let value = self.expr(at, expr);
                self.not_zero(value, expr.ty)
            }
        }
    }

    fn not_zero(&mut self, value: Value<'c>, ty: Type) -> Value<'c> {
        let zero = self.unit.ty(ty).const_zero();
        match ty.is_float() {
            true => self.b.compare_floats(FloatPredicate::UNE, value, zero, "nonzero"),
            false => self.b.compare_ints(IntPredicate::NE, value, zero, "nonzero"),
        }
    }

    /// Whether `expr` may be evaluated where the source would not: it cannot fault or set `errno`, and is cheap.
    fn is_safe(&self, at: Instance<'a>, expr: &Expr) -> bool {
        let mut safe = true;
        expr.walk(&mut |part| {
            safe &= match &part.kind {
                ExprKind::Load(access) => self.is_at_hand(at, &at.statement.accesses[*access]),
                ExprKind::Binary(op, _, divisor) => !can_trap(*op, divisor),
                ExprKind::Call(name, _) => has_vector_form(name) && !(is_sqrt(name) && self.keeps_errno()),
                _ => true,
            }
        });
        safe
    }

    fn select(
        &mut self,
        cond: Value<'c>,
        safe: bool,
        name: &str,
        arm: &dyn Fn(&mut Self, bool) -> Value<'c>,
    ) -> Value<'c> {
        if !safe {
            return self.conditional(cond, name, arm);
        }
        let [then, otherwise] = [true, false].map(|which| self.speculate(|lower| arm(lower, which)));
        self.b.select(cond, then, otherwise, name)
    }

    /// Evaluates each arm only where it is chosen: behind a branch, or in a vector under a mask.
    pub(super) fn conditional(
        &mut self,
        cond: Value<'c>,
        name: &str,
        arm: &dyn Fn(&mut Self, bool) -> Value<'c>,
    ) -> Value<'c> {
        if self.scope.lanes.is_none() {
            return self.choose(cond, name, arm);
        }
        let then = self.masked(cond, |lower| arm(lower, true));
        let opposite = self.b.not(cond, "else");
        let otherwise = self.masked(opposite, |lower| arm(lower, false));
        self.b.select(cond, then, otherwise, name)
    }

    pub(super) fn convert(&mut self, value: Value<'c>, from: Type, to: Type) -> Value<'c> {
        let wider = to.bytes() > from.bytes();
        let (op, value) = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            _ if to == Type::Bool => (Op::ZExt, self.not_zero(value, from)),
            (true, true) => (if wider { Op::FPExt } else { Op::FPTrunc }, value),
            (true, false) => (if to.is_signed() { Op::FPToSI } else { Op::FPToUI }, value),
            (false, true) => (if from.is_signed() { Op::SIToFP } else { Op::UIToFP }, value),
            (false, false) if from.bytes() == to.bytes() => return value,
            (false, false) if wider => (if from.is_signed() { Op::SExt } else { Op::ZExt }, value),
            (false, false) => (Op::Trunc, value),
        };
        self.b.cast(op, value, self.unit.ty(to), &format!("as.{}", to.c_name().replace(' ', ".")))
    }
}
