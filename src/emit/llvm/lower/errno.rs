//! `errno` ends up as the source would leave it, unless fast-math flags rule errors out.
//!
//! `sqrt` is an instruction, so it keeps its lanes. It only notes that an argument was negative, and the
//! library is asked to report that before the next call that could set `errno`, or at the end.

use inkwell::{FloatPredicate, IntPredicate};

use super::Lower;
use crate::emit::llvm::build::{Op, Promise, Value};
use crate::model::{Body, Expr, ExprKind, Subscript, Type};

impl<'c> Lower<'_, 'c> {
    pub(super) fn keeps_errno(&self) -> bool {
        self.unit.ast.fastmath.keeps_errno()
    }

    /// Whether the region calls a function that `wanted` names, and must leave `errno` as that does.
    pub(super) fn sets_errno(&self, wanted: fn(&str) -> bool) -> bool {
        let mut found = false;
        for statement in &self.unit.scop.statements {
            let mut search = |expr: &Expr| {
                expr.walk(&mut |part| found |= matches!(&part.kind, ExprKind::Call(name, _) if wanted(name)));
            };
            if let Body::Actions(actions) = &statement.body {
                actions.iter().for_each(|action| action.walk(&mut |action| search(action.expr())));
            }
            for subscript in statement.accesses.iter().flat_map(|access| &access.subscripts) {
                if let Subscript::Data(expr) = subscript {
                    search(expr);
                }
            }
        }
        found && self.keeps_errno()
    }

    /// Builds the body of a function, which reports the errors of its square roots before it ends.
    pub(super) fn with_errno(&mut self, build: impl FnOnce(&mut Self)) {
        if self.sets_errno(is_sqrt) {
            let slot = self.b.slot(self.b.flag(false).get_type(), None, "sqrt.failed");
            self.b.store(self.b.flag(false), slot, 1);
            self.domain_error = Some(slot);
        }
        build(self);
        self.report_domain_error();
    }

    pub(super) fn note_domain_error(&mut self, radicand: Value<'c>, ty: Type) {
        let Some(slot) = self.domain_error else { return };
        let mut negative = self.b.compare_floats(FloatPredicate::OLT, radicand, self.float(ty, 0.0), "negative");
        if let Some(mask) = self.mask {
            negative = self.b.both(mask, negative, "negative.active");
        }
        let negative = self.b.any(negative, "negative.any");
        let before = self.b.load(negative.get_type(), slot, 1, "sqrt.failed");
        let failed = self.b.binary(Op::Or, before, negative, Promise::None, "sqrt.failed");
        self.b.store(failed, slot, 1);
    }

    pub(super) fn report_domain_error(&mut self) {
        let Some(slot) = self.domain_error else { return };
        let failed = self.b.load(self.b.flag(false).get_type(), slot, 1, "sqrt.failed");
        self.only_if(failed, "domain.error", |lower| {
            let args = [lower.float(Type::Double, -1.0)];
            let sqrt = lower.b.external("sqrt", Some(args[0].get_type()), &args, &[("nobuiltin", 0), ("cold", 0)]);
            lower.b.call(sqrt, &args, "nan");
        });
        self.b.store(self.b.flag(false), slot, 1);
    }

    fn errno_address(&mut self) -> Value<'c> {
        let is_apple = self.unit.module.get_triple().as_str().to_string_lossy().contains("apple");
        let name = if is_apple { "__error" } else { "__errno_location" };
        self.b.call_for_value(self.b.external(name, Some(self.b.pointer_type()), &[], &[]), &[], "errno")
    }

    /// Builds a thread's work, and stores in `outcome` any error that it leaves in that thread's `errno`.
    pub(super) fn sending_errno(&mut self, outcome: Value<'c>, build: impl FnOnce(&mut Self)) {
        let (errno, none) = (self.errno_address(), self.b.int32(0));
        self.b.store(none, errno, 4);
        build(self);
        let error = self.b.load(none.get_type(), errno, 4, "error");
        let failed = self.b.compare_ints(IntPredicate::NE, error, none, "failed");
        self.only_if(failed, "send", |lower| lower.b.store_atomically(error, outcome, 4));
    }

    /// Builds the start of threads, after which `errno` is what one of them sent to `outcome`, or as before.
    pub(super) fn receiving_errno(&mut self, outcome: Value<'c>, build: impl FnOnce(&mut Self)) {
        let (errno, ty) = (self.errno_address(), self.b.int32(0).get_type());
        let before = self.b.load(ty, errno, 4, "errno.before");
        self.b.store(before, outcome, 4);
        build(self);
        let after = self.b.load(ty, outcome, 4, "errno.after");
        self.b.store(after, errno, 4);
    }
}

pub fn is_sqrt(function: &str) -> bool {
    matches!(function, "sqrt" | "sqrtf")
}
