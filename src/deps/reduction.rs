//! Finds reductions: `x = x op e` on an element that is fixed across a loop and not otherwise touched in it.

use super::dependence::{AccessId, Dependence};
use crate::base::diag::Result;
use crate::model::{
    AccessKind, Action, Binary, Body, Expr, ExprKind, Reduction, Schedule, Scop, Site, Statement, Type,
};
use crate::poly::{Compare, Map};
use crate::script::FastMath;

#[derive(Clone, Debug)]
pub struct Accumulator {
    pub array: usize,
    pub operation: Reduction,
    /// The reads and writes of the element, in all the statements that update it.
    pub accesses: Vec<AccessId>,
}

impl Accumulator {
    /// Integers always; floating point only when the user has allowed other results.
    pub fn allowed(&self, scop: &Scop, fastmath: FastMath) -> bool {
        !scop.arrays[self.array].element.is_float() || self.needs().iter().all(|flag| fastmath.has(flag))
    }

    /// The fast-math flags that reordering it needs, if it is of floating-point type.
    pub fn needs(&self) -> &'static [&'static str] {
        match self.operation {
            Reduction::Min | Reduction::Max => &["nnan", "nsz"],
            _ => &["reassoc"],
        }
    }

    pub fn covers(&self, dependence: &Dependence) -> bool {
        self.accesses.contains(&dependence.source) && self.accesses.contains(&dependence.sink)
    }
}

/// The reductions across the loop at `site`.
pub fn accumulators(scop: &Scop, schedule: &Schedule, site: &Site) -> Result<Vec<Accumulator>> {
    let leaves = &schedule.leaves[site.leaves.clone()];
    let mut inside: Vec<usize> = leaves.iter().map(|leaf| leaf.statement).collect();
    inside.sort_unstable();
    inside.dedup();
    // The elements that an access touches in each iteration of the outer loops.
    let touched = |id: AccessId| -> Option<Map> {
        let parts = leaves.iter().filter(|leaf| leaf.statement == id.statement);
        parts
            .map(|leaf| leaf.time_to(site.depth).reverse().apply_range(&id.of(scop).relation))
            .reduce(|a, b| a.union(&b))
    };
    let mut found: Vec<(Accumulator, Map)> = Vec::new();
    for &statement in &inside {
        for (operation, accesses) in updates(&scop.statements[statement]) {
            let accesses: Vec<AccessId> = accesses.into_iter().map(|access| AccessId { statement, access }).collect();
            let (array, Some(element)) = (accesses[0].of(scop).array, touched(accesses[0])) else { continue };
            if !element.is_single_valued()? {
                continue;
            }
            let mut joined = false;
            for (known, known_element) in &mut found {
                if !joined
                    && (known.array, known.operation) == (array, operation)
                    && known_element.is_equal(&element)?
                {
                    known.accesses.extend(&accesses);
                    joined = true;
                }
            }
            if !joined {
                found.push((Accumulator { array, operation, accesses }, element));
            }
        }
    }
    let ids = |&statement: &usize| {
        (0..scop.statements[statement].accesses.len()).map(move |access| AccessId { statement, access })
    };
    let mut kept = Vec::new();
    for (accumulator, element) in found {
        let mut alone = true;
        for other in inside.iter().flat_map(ids) {
            if alone && other.of(scop).array == accumulator.array && !accumulator.accesses.contains(&other) {
                alone = touched(other).map_or(Ok(true), |other| other.intersect(&element).is_empty())?;
            }
        }
        kept.extend(alone.then_some(accumulator));
    }
    Ok(kept)
}

/// Each element that the statement only accumulates into: the operation, and the accesses to it.
fn updates(statement: &Statement) -> Vec<(Reduction, Vec<usize>)> {
    let Body::Actions(actions) = &statement.body else { return Vec::new() };
    let mut found: Vec<(Reduction, Vec<usize>)> = Vec::new();
    for (target, write) in statement.accesses.iter().enumerate() {
        let plain = write.kind == AccessKind::Write && write.guard.is_none() && write.affine_subscripts().is_some();
        if !plain || found.iter().any(|(_, accesses)| accesses.contains(&target)) {
            continue;
        }
        let is_same = |at: &usize| {
            statement.accesses[*at].array == write.array && statement.accesses[*at].subscripts == write.subscripts
        };
        let matcher = Matcher { statement, element: (0..statement.accesses.len()).filter(is_same).collect() };
        let mut operations = Vec::new();
        let in_subscript = statement
            .accesses
            .iter()
            .flat_map(|access| &access.subscripts)
            .any(|subscript| matches!(subscript, crate::model::Subscript::Data(expr) if matcher.reads(expr)));
        if !in_subscript
            && matcher.actions(actions, &mut operations)
            && operations.iter().all(|op| *op == operations[0])
        {
            found.extend(operations.first().map(|operation| (*operation, matcher.element)));
        }
    }
    found
}

/// Every value of `from` is one of `to`.
fn is_widening(from: Type, to: Type) -> bool {
    from.is_float() == to.is_float()
        && from.bytes() < to.bytes()
        && (to.is_signed() || !from.is_signed())
        && from != Type::Bool
}

/// Without conversions that keep the value.
fn unwidened(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast(inner) if is_widening(inner.ty, expr.ty) => unwidened(inner),
        _ => expr,
    }
}

struct Matcher<'a> {
    statement: &'a Statement,
    /// The accesses to the element.
    element: Vec<usize>,
}

impl Matcher<'_> {
    /// Whether every use of the element in `actions` is an update, whose operations are collected.
    fn actions(&self, actions: &[Action], operations: &mut Vec<Reduction>) -> bool {
        actions.iter().all(|action| {
            let operation = match action {
                Action::Assign { target, value } if self.element.contains(target) => self.update(value),
                Action::Assign { value, .. } => return !self.reads(value),
                Action::If { cond, then, otherwise } if !self.reads(cond) => {
                    return self.actions(then, operations) && self.actions(otherwise, operations);
                }
                Action::If { cond, then, otherwise } => match then.as_slice() {
                    [Action::Assign { target, value }] if otherwise.is_empty() && self.element.contains(target) => {
                        self.replacement(cond, value, true)
                    }
                    _ => None,
                },
            };
            operations.extend(operation);
            operation.is_some()
        })
    }

    fn reads(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |part| found |= self.is_element(part));
        found
    }

    fn is_element(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Load(access) if self.element.contains(access))
    }

    fn update(&self, value: &Expr) -> Option<Reduction> {
        match &value.kind {
            ExprKind::Select(cond, a, b) if self.is_element(unwidened(b)) && self.reads(cond) => {
                self.replacement(cond, a, true)
            }
            ExprKind::Select(cond, a, b) if self.is_element(unwidened(a)) && self.reads(cond) => {
                self.replacement(cond, b, false)
            }
            ExprKind::Call(name, args) if args.len() == 2 => {
                let once = |a: &Expr, b: &Expr| self.is_element(a) && !self.reads(b);
                let operation = match name.as_str() {
                    "fmax" | "fmaxf" => Reduction::Max,
                    "fmin" | "fminf" => Reduction::Min,
                    _ => return None,
                };
                (once(&args[0], &args[1]) || once(&args[1], &args[0])).then_some(operation)
            }
            ExprKind::Cast(wide) if value.ty == Type::Bool => self.flag(wide),
            // C chooses between narrow integers in a wider type.
            ExprKind::Cast(wide) if matches!(wide.kind, ExprKind::Select(..)) && is_widening(value.ty, wide.ty) => {
                let is_narrow = |arm: &&Expr| unwidened(arm).ty == value.ty;
                self.update(wide).filter(|_| wide.operands()[1..].iter().all(is_narrow))
            }
            _ => self.chain(value, value.ty).and_then(|(operation, is_negated)| operation.filter(|_| !is_negated)),
        }
    }

    /// `flag |= e` and `flag &= e` on a `_Bool`, which C computes in a wider type.
    fn flag(&self, wide: &Expr) -> Option<Reduction> {
        let (operation, a, b) = match &wide.kind {
            ExprKind::Binary(Binary::BitOr, a, b) => (Reduction::BitOr, a, b),
            ExprKind::Binary(Binary::BitAnd, a, b) => (Reduction::BitAnd, a, b),
            _ => return None,
        };
        let once =
            |a: &Expr, b: &Expr| matches!(&a.kind, ExprKind::Cast(flag) if self.is_element(flag)) && !self.reads(b);
        (once(a, b) || once(b, a)).then_some(operation)
    }

    /// The one operation between the top of `expr` and the element, if there is any yet, and whether it subtracts that.
    fn chain(&self, expr: &Expr, stored: Type) -> Option<(Option<Reduction>, bool)> {
        // Wider integer arithmetic wraps to the same stored value; between int and float it does not.
        if expr.ty.is_float() != stored.is_float() || expr.ty == Type::Bool || expr.ty.bytes() < stored.bytes() {
            return None;
        }
        match &expr.kind {
            ExprKind::Load(_) if self.is_element(expr) => Some((None, false)),
            ExprKind::Cast(inner) => self.chain(inner, stored),
            ExprKind::Binary(op, a, b) => {
                let operation = match op {
                    Binary::Add | Binary::Sub => Reduction::Sum,
                    Binary::Mul => Reduction::Product,
                    Binary::BitAnd => Reduction::BitAnd,
                    Binary::BitOr => Reduction::BitOr,
                    Binary::BitXor => Reduction::BitXor,
                    _ => return None,
                };
                let ((below, is_negated), subtracts) = match (self.reads(a), self.reads(b)) {
                    (true, false) => (self.chain(a, stored)?, false),
                    (false, true) => (self.chain(b, stored)?, *op == Binary::Sub),
                    _ => return None,
                };
                below.is_none_or(|below| below == operation).then_some((Some(operation), is_negated != subtracts))
            }
            _ => None,
        }
    }

    /// Matches "the element becomes `value` when `cond` is `when`", where `cond` compares the two.
    fn replacement(&self, cond: &Expr, value: &Expr, when: bool) -> Option<Reduction> {
        let ExprKind::Compare(how, a, b) = &cond.kind else { return None };
        let (a, b, value) = (unwidened(a), unwidened(b), unwidened(value));
        let value_is_left = match (self.is_element(a), self.is_element(b)) {
            (false, true) if self.same(a, value) => true,
            (true, false) if self.same(b, value) => false,
            _ => return None,
        };
        let left_is_greater = match if when { *how } else { how.negated() } {
            Compare::Gt | Compare::Ge => true,
            Compare::Lt | Compare::Le => false,
            Compare::Eq | Compare::Ne => return None,
        };
        (!self.reads(value)).then_some(if value_is_left == left_is_greater { Reduction::Max } else { Reduction::Min })
    }

    /// Equality, counting two reads of one element as the same.
    fn same(&self, a: &Expr, b: &Expr) -> bool {
        let heads = match (&a.kind, &b.kind) {
            (ExprKind::Load(a), ExprKind::Load(b)) => {
                let (a, b) = (&self.statement.accesses[*a], &self.statement.accesses[*b]);
                a.array == b.array && a.subscripts == b.subscripts
            }
            (ExprKind::Cast(_), ExprKind::Cast(_)) | (ExprKind::Select(..), ExprKind::Select(..)) => true,
            (ExprKind::Unary(a, _), ExprKind::Unary(b, _)) => a == b,
            (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => a == b,
            (ExprKind::Compare(a, ..), ExprKind::Compare(b, ..)) => a == b,
            (ExprKind::Call(a, _), ExprKind::Call(b, _)) => a == b,
            (a, b) => a == b,
        };
        heads && a.ty == b.ty && a.operands().iter().zip(b.operands()).all(|(a, b)| self.same(a, b))
    }
}
