//! Serial loops, their remainders, and the lanes of a vector.

use super::{Home, Lower};
use crate::codegen::{For, Node, NodeKind, Vector};
use crate::emit::llvm::build::{Op, Value, widened};
use crate::poly::Compare;

/// One of the two loops of a [`For`].
pub struct Trips<'a, 'c> {
    pub counter: &'a str,
    /// The start of its blocks' names.
    pub label: String,
    pub first: Value<'c>,
    pub last: Value<'c>,
    pub step: i64,
    pub body: &'a [Node],
    /// It makes fewer trips than the group before it is wide.
    pub short: bool,
}

impl Trips<'_, '_> {
    fn test(&self) -> Compare {
        if self.step < 0 { Compare::Ge } else { Compare::Le }
    }
}

impl<'a, 'c> Lower<'a, 'c> {
    pub(super) fn serial_loop(&mut self, nest: &'a For) {
        let (name, group) = (nest.name.as_str(), i64::from(nest.group));
        let first = self.affine(&nest.first, &format!("{name}.first"));
        let last = self.affine(&nest.last, &format!("{name}.last"));
        let mut main = Trips {
            counter: name,
            label: name.to_owned(),
            first,
            last,
            step: nest.step,
            body: &nest.body,
            short: false,
        };
        if group > 1 {
            let is_vector = nest.body.iter().any(|node| matches!(node.kind, NodeKind::Vector(_)));
            main.label += if is_vector { ".vec" } else { ".unrolled" };
            main.last =
                self.step(Op::Sub, last, self.b.index((group - 1) * nest.step), &format!("{}.last", main.label));
            main.step *= group;
        }
        let reached = if nest.cells.is_empty() { self.trips(&main) } else { self.trips_with_cells(nest, &main) };
        if !nest.remainder.is_empty() {
            self.at_line(nest.remainder_line, 0);
            let (label, body) = (format!("{name}.rem"), &nest.remainder);
            self.trips(&Trips { counter: name, label, first: reached, last, step: nest.step, body, short: true });
        }
    }

    /// Builds the loop, and gives the first value of the counter that fails its test.
    pub(super) fn trips(&mut self, trips: &Trips<'a, 'c>) -> Value<'c> {
        let (name, line) = (trips.counter, self.line);
        let [test, body, exit] = ["cond", "body", "exit"].map(|part| self.b.block(&format!("{}.{part}", trips.label)));
        let before = self.b.here();
        self.b.jump(test);
        self.b.enter(test);
        let phi = self.b.phi(&[(trips.first, before)], name);
        let counter = phi.as_basic_value();
        self.naturals.extend((trips.step > 0 && self.is_natural(trips.first)).then_some(counter));
        let more = self.compare(counter, trips.test(), trips.last, &format!("{name}.more"));
        self.b.branch(more, body, exit);
        self.b.enter(body);
        self.scope.counters.push(counter);
        self.apart(|lower| {
            lower.with_counters(&[(name, counter)], |lower| lower.nodes(trips.body));
            lower.at_line(line, 0);
            let next = lower.step(Op::Add, counter, lower.b.index(trips.step), &format!("{name}.next"));
            phi.add_incoming(&[(&next, lower.b.here())]);
            lower.b.jump_back(test, trips.short);
        });
        self.scope.counters.pop();
        self.b.enter(exit);
        counter
    }

    fn trips_with_cells(&mut self, nest: &'a For, trips: &Trips<'a, 'c>) -> Value<'c> {
        let runs = self.compare(trips.first, trips.test(), trips.last, &format!("{}.runs", nest.name));
        let before = self.b.here();
        let [start, end] = ["start", "end"].map(|part| self.b.block(&format!("{}.{part}", trips.label)));
        self.b.branch(runs, start, end);
        self.b.enter(start);
        let reached = self.apart(|lower| lower.with_cells(nest, |lower| lower.trips(trips)));
        let after = self.b.here();
        self.b.jump(end);
        self.b.enter(end);
        if nest.remainder.is_empty() {
            return trips.first;
        }
        self.b.phi(&[(trips.first, before), (reached, after)], &format!("{}.reached", nest.name)).as_basic_value()
    }

    pub(super) fn vector(&mut self, vector: &'a Vector) {
        let shared = self.scope.arrays.clone();
        self.scope.lanes = Some(vector.width);
        for &id in &vector.private {
            let array = &self.unit.scop.arrays[id];
            let ty = widened(self.unit.ty(array.element), self.scope.lanes);
            self.scope.arrays[id] = Home::Lanes(self.b.slot(ty, None, &format!("{}.lanes", array.name)));
        }
        self.expect_interleaved_stores(vector);
        self.nodes(&vector.body);
        self.scope.lanes = None;
        self.scope.arrays = shared;
    }
}
