//! Finds reductions: `x = x op e` on an element that is fixed across a loop and not otherwise touched in it.

use super::access::AccessId;
use super::dependence::Dependence;
use crate::base::diag::Result;
use crate::model::{
    AccessKind, Action, Binary, Body, Expr, ExprKind, Reduction, Schedule, Scop, Site, Statement, Subscript, Type,
};
use crate::poly::{Compare, Map};
use crate::script::FastMath;

#[derive(Clone, Debug)]
pub struct Accumulator {
    pub array: usize,
    /// None for a record, such as a maximum with its place. Its statement seldom acts, so lanes make its test
    /// together, and run it in turn only if one of them meets that. The result is exact.
    pub operation: Option<Reduction>,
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
            None => &[],
            Some(Reduction::Min | Reduction::Max) => &["nnan", "nsz"],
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
        let mut own = leaves.iter().filter(|leaf| leaf.statement == statement);
        let is_right_inside = own.all(|leaf| leaf.loops.len() == site.depth + 1);
        let mut elements = updates(&scop.statements[statement]);
        if is_right_inside && let Some(records) = records(&scop.statements[statement], &elements) {
            elements = records;
        }
        for (operation, accesses) in elements {
            let accesses: Vec<AccessId> = accesses.into_iter().map(|access| AccessId { statement, access }).collect();
            let (array, Some(element)) = (accesses[0].of(scop).array, touched(accesses[0])) else { continue };
            if !element.is_single_valued()? {
                continue;
            }
            let mut joined = false;
            for (known, known_element) in &mut found {
                if !joined
                    && operation.is_some()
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
    // Lanes can take turns only if all that the statement writes is theirs alone.
    let is_kept = |id: AccessId| kept.iter().any(|it| it.operation.is_none() && it.accesses.contains(&id));
    let is_whole = |statement: &usize| ids(statement).filter(|id| id.of(scop).kind == AccessKind::Write).all(is_kept);
    let whole: Vec<usize> = inside.iter().copied().filter(is_whole).collect();
    kept.retain(|it| it.operation.is_some() || whole.contains(&it.accesses[0].statement));
    Ok(kept)
}

/// An element that a statement updates: the operation, and the accesses to it.
type Update = (Option<Reduction>, Vec<usize>);

/// The accesses to the element that the access `at` touches.
fn alike(statement: &Statement, at: usize) -> Vec<usize> {
    let element = |at: usize| (statement.accesses[at].array, &statement.accesses[at].subscripts);
    (0..statement.accesses.len()).filter(|&other| element(other) == element(at)).collect()
}

/// All that the statement writes, if it only acts on a test that reads some of that and is no plain reduction.
fn records(statement: &Statement, plain: &[Update]) -> Option<Vec<Update>> {
    let (test, _) = statement.only_acts_if()?;
    let writes = (0..statement.accesses.len()).filter(|&at| statement.accesses[at].kind == AccessKind::Write);
    let mut elements: Vec<Vec<usize>> = writes.map(|at| alike(statement, at)).collect();
    elements.sort();
    elements.dedup();
    let matcher = Matcher { statement, element: elements.concat() };
    let is_fixed =
        |&at: &usize| statement.accesses[at].guard.is_none() && statement.accesses[at].affine_subscripts().is_some();
    let is_record = plain.len() < elements.len() && matcher.element.iter().all(is_fixed) && matcher.depends(test);
    (is_record && matcher.is_harmless_when_stale(test)).then(|| elements.into_iter().map(|it| (None, it)).collect())
}

/// Each element that the statement only accumulates into: the operation, and the accesses to it.
fn updates(statement: &Statement) -> Vec<Update> {
    let Body::Actions(actions) = &statement.body else { return Vec::new() };
    let mut found: Vec<Update> = Vec::new();
    for (target, write) in statement.accesses.iter().enumerate() {
        let plain = write.kind == AccessKind::Write && write.guard.is_none() && write.affine_subscripts().is_some();
        if !plain || found.iter().any(|(_, accesses)| accesses.contains(&target)) {
            continue;
        }
        let matcher = Matcher { statement, element: alike(statement, target) };
        let mut operations = Vec::new();
        let in_subscript = statement
            .accesses
            .iter()
            .flat_map(|access| &access.subscripts)
            .any(|subscript| matches!(subscript, Subscript::Data(expr) if matcher.reads(expr)));
        if !in_subscript
            && matcher.actions(actions, &mut operations)
            && operations.iter().all(|op| *op == operations[0])
        {
            found.extend(operations.first().map(|operation| (Some(*operation), matcher.element)));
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

fn has_choice(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Select(..))
        || expr.operands().into_iter().any(has_choice)
}

/// Whether an operation may trap or set `errno`.
fn may_fail(kind: &ExprKind, ty: Type) -> bool {
    match kind {
        ExprKind::Binary(op, ..) => matches!(op, Binary::Div | Binary::Rem) && !ty.is_float(),
        ExprKind::Call(name, _) => !["fabs", "fabsf", "abs", "labs"].contains(&name.as_str()),
        _ => false,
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

    /// Whether it reads the element, also through subscripts.
    fn depends(&self, expr: &Expr) -> bool {
        let mut found = self.reads(expr);
        expr.walk(&mut |part| found |= self.subscripts(part).any(|subscript| self.depends(subscript)));
        found
    }

    fn subscripts(&self, expr: &Expr) -> impl Iterator<Item = &Expr> {
        let all = if let ExprKind::Load(at) = expr.kind { &self.statement.accesses[at].subscripts[..] } else { &[] };
        all.iter().filter_map(|subscript| if let Subscript::Data(expr) = subscript { Some(expr) } else { None })
    }

    /// Whether a lane may evaluate it with the element as it was before the earlier lanes ran.
    fn is_harmless_when_stale(&self, test: &Expr) -> bool {
        let mut is_harmless = true;
        test.walk(&mut |part| {
            let loads_anew = |arm: &&Expr| {
                let (mut sure, mut is_new) = (Vec::new(), false);
                part.operands()[0].walk(&mut |it| sure.push(it));
                sure.retain(|_| !has_choice(part.operands()[0]));
                arm.walk(&mut |it| {
                    is_new |= match &it.kind {
                        ExprKind::Load(_) => !self.is_element(it) && !sure.iter().any(|known| self.same(known, it)),
                        kind => may_fail(kind, it.ty),
                    }
                });
                is_new
            };
            is_harmless &= match &part.kind {
                // The first lane reads that element too.
                ExprKind::Load(_) => {
                    self.subscripts(part).all(|it| !self.depends(it) || self.is_element(unwidened(it)))
                }
                ExprKind::And(first, _) | ExprKind::Or(first, _) | ExprKind::Select(first, ..)
                    if self.depends(first) =>
                {
                    !part.operands()[1..].iter().any(loads_anew)
                }
                kind => !may_fail(kind, part.ty) || !self.depends(part),
            };
        });
        is_harmless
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
            _ => a.has_operator_of(b),
        };
        heads && a.ty == b.ty && a.operands().iter().zip(b.operands()).all(|(a, b)| self.same(a, b))
    }
}
