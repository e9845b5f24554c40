//! What one instance of a statement computes, and how long its result takes.

use crate::model::{Action, Binary, Body, Expr, ExprKind, Statement, has_vector_form};
use crate::script::FastMath;

#[derive(Clone, Copy, Debug, Default)]
pub struct Operations {
    /// As the source writes them.
    pub written: f64,
    /// In floating point, as are the next two. An addition that fuses with a multiplication is not counted.
    pub additions: f64,
    pub multiplications: f64,
    pub divisions: f64,
    pub others: f64,
    /// What runs one lane at a time.
    pub serial_cycles: f64,
}

const CALL_CYCLES: f64 = 24.0;

impl Operations {
    pub fn add(&mut self, statement: &Statement, fastmath: FastMath) {
        if statement.body == Body::Opaque {
            self.others += statement.accesses.len() as f64;
            self.written += statement.accesses.len() as f64;
        }
        for action in statement.body.actions() {
            action.walk(&mut |action: &Action| action.expr().walk(&mut |expr| self.count(expr, fastmath)));
        }
    }

    fn count(&mut self, expr: &Expr, fastmath: FastMath) {
        let is_product = |expr: &Expr| matches!(expr.kind, ExprKind::Binary(Binary::Mul, ..));
        self.written +=
            f64::from(matches!(expr.kind, ExprKind::Binary(..) | ExprKind::Call(..) | ExprKind::Compare(..)));
        match (&expr.kind, expr.ty.is_float()) {
            (ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Load(_), _) => {}
            (ExprKind::Binary(Binary::Add | Binary::Sub, a, b), true) => {
                self.additions += f64::from(!(fastmath.has("contract") && (is_product(a) || is_product(b))))
            }
            (ExprKind::Binary(Binary::Mul, ..), _) => self.multiplications += 1.0,
            (ExprKind::Binary(Binary::Div | Binary::Rem, _, by), is_float) => match by.kind {
                // A power of two has an exact reciprocal.
                ExprKind::Float(by) if by.abs().log2().fract() == 0.0 => self.multiplications += 1.0,
                ExprKind::Int(_) => self.others += 3.0,
                _ if is_float => self.divisions += 1.0,
                _ => self.serial_cycles += 8.0,
            },
            (ExprKind::Call(name, _), _) if name.starts_with("sqrt") => self.divisions += 1.5,
            (ExprKind::Call(name, _), _) if has_vector_form(name) => self.others += 1.0,
            (ExprKind::Call(..), _) if fastmath.has("afn") => self.others += 2.0 * CALL_CYCLES,
            (ExprKind::Call(..), _) => self.serial_cycles += CALL_CYCLES,
            (ExprKind::Cast(_), _) => self.others += 0.3,
            _ => self.others += 1.0,
        }
    }
}

/// The cycles from the load through `access` to the statement's result.
pub fn latency(statement: &Statement, access: usize) -> f64 {
    fn from_load(expr: &Expr, access: usize) -> Option<f64> {
        let own = match (&expr.kind, expr.ty.is_float()) {
            (ExprKind::Load(loaded), _) => return (*loaded == access).then_some(0.0),
            (ExprKind::Binary(Binary::Div | Binary::Rem, ..), _) => 13.0,
            (ExprKind::Call(name, _), _) if !has_vector_form(name) => 2.0 * CALL_CYCLES,
            (ExprKind::Cast(_), false) => 0.0,
            (_, true) => 3.5,
            (_, false) => 1.0,
        };
        expr.operands().into_iter().filter_map(|operand| from_load(operand, access)).reduce(f64::max).map(|it| it + own)
    }
    let mut longest: f64 = 0.0;
    for action in statement.body.actions() {
        action.walk(&mut |action: &Action| longest = longest.max(from_load(action.expr(), access).unwrap_or(0.0)));
    }
    longest
}
