//! Statement instances: their actions, or for an opaque body its accesses around a call.

use super::Lower;
use crate::codegen::Call;
use crate::emit::llvm::build::Value;
use crate::model::{AccessKind, Action, Body, Statement, Type, statement_name};
use crate::poly::Affine;

/// LLVM's encoding of `memory(inaccessiblemem: readwrite)`.
const ONLY_ITS_OWN_MEMORY: u64 = 0b1100;

/// A statement with values for its iterators.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub statement: &'a Statement,
    pub args: &'a [Affine],
}

impl<'a, 'c> Lower<'a, 'c> {
    pub(super) fn instance(&self, call: &'a Call) -> Instance<'a> {
        Instance { statement: &self.unit.scop.statements[call.statement], args: &call.args }
    }

    pub(super) fn call(&mut self, call: &'a Call) {
        self.at_line(self.line, call.copy);
        let at = self.instance(call);
        let act = |lower: &mut Self| match &at.statement.body {
            Body::Actions(actions) => lower.actions(at, actions),
            Body::Opaque => lower.opaque(at, call.statement),
        };
        let run = |lower: &mut Self| match lower.scope.lanes.filter(|_| call.is_seldom) {
            Some(lanes) => lower.seldom(at, lanes, &act),
            None => act(lower),
        };
        match &call.mask {
            Some(mask) => {
                let active = self.holds(mask);
                self.when(active, "active", run);
            }
            None => run(self),
        }
        self.loaded.clear();
    }

    fn actions(&mut self, at: Instance<'a>, actions: &'a [Action]) {
        for action in actions {
            match action {
                Action::Assign { target, value } => {
                    let value = self.expr(at, value);
                    self.write(at, *target, value);
                }
                Action::If { cond, then, otherwise } => {
                    let cond = self.truth(at, cond);
                    self.either(cond, "if", then, otherwise, &|lower, actions| lower.actions(at, actions));
                }
            }
        }
    }

    /// Each write stores what an external function makes of the iterators and the reads before it.
    fn opaque(&mut self, at: Instance<'a>, statement: usize) {
        let name = format!("scopex_opaque_{}", statement_name(statement));
        let mut inputs: Vec<Value> = at.args.iter().map(|arg| self.affine(arg, "iterator")).collect();
        let mut writes = 0;
        for (number, access) in at.statement.accesses.iter().enumerate() {
            if access.kind == AccessKind::Read {
                inputs.push(self.read(at, number));
                continue;
            }
            writes += 1;
            let name = if writes == 1 { name.clone() } else { format!("{name}_{writes}") };
            let value = self.opaque_call(&name, self.unit.scop.arrays[access.array].element, &inputs);
            self.write(at, number, value);
        }
        if writes == 0 {
            self.opaque_call(&name, Type::INT, &inputs);
        }
    }

    fn opaque_call(&mut self, name: &str, result: Type, inputs: &[Value<'c>]) -> Value<'c> {
        let result = self.unit.ty(result);
        let call = |lower: &mut Self, lane: u32| {
            let args: Vec<Value> = inputs.iter().map(|&input| lower.b.lane(input, lane)).collect();
            let function = lower.b.external(name, Some(result), &args, &[("memory", ONLY_ITS_OWN_MEMORY)]);
            lower.b.call_for_value(function, &args, "opaque")
        };
        let Some(lanes) = self.scope.lanes else { return call(self, 0) };
        self.lane_by_lane(lanes, "opaque.lanes", &|lower, lane| {
            lower.if_active(lane, result, &|lower| call(lower, lane))
        })
    }

    pub(super) fn final_counters(&mut self) {
        for counter in &self.unit.scop.final_counters {
            let store = |lower: &mut Self| {
                let array = &lower.unit.scop.arrays[counter.array];
                let value = lower.affine(&counter.value, &format!("{}.final", array.name));
                let value = lower.convert(value, Type::LONG, array.element);
                lower.store(&lower.scalar(counter.array), value);
            };
            match counter.when.as_constant() {
                Some(true) => store(self),
                _ => {
                    let reached = self.holds(&counter.when);
                    self.when(reached, "final", store);
                }
            }
        }
    }
}
