//! Parallel loops, through the GOMP interface that both libgomp and libomp have.
//!
//! The loop moves to a function that runs one thread's share. A second function unpacks its
//! arguments, which keeps them `noalias`. The runtime is declared weak: without it, one share is all.

use inkwell::module::Linkage;
use inkwell::types::BasicType;
use inkwell::values::FunctionValue;

use super::loops::Trips;
use super::math::can_set_errno;
use super::{Home, Lower, Scope};
use crate::codegen::For;
use crate::emit::llvm::build::{Op, Ty, Value};
use crate::poly::Affine;

impl<'c> Scope<'_, 'c> {
    /// Every value, with the array that it points to.
    fn values(&mut self) -> Vec<(&mut Value<'c>, Option<usize>)> {
        let integers = self.params.iter_mut().chain(&mut self.counters);
        let slots = self.registers.iter_mut().map(|register| &mut register.slot);
        let arrays = self.arrays.iter_mut().enumerate().filter_map(|(id, home)| match home {
            Home::Nowhere => None,
            Home::Memory(base) => Some((base, Some(id))),
            Home::Value(value) | Home::Lanes(value) => Some((value, None)),
        });
        integers.chain(slots).map(|value| (value, None)).chain(arrays).collect()
    }
}

fn name_of(value: Value) -> String {
    value.get_name().to_string_lossy().into_owned()
}

impl<'a, 'c> Lower<'a, 'c> {
    pub(super) fn parallel_loop(&mut self, nest: &'a For, private: &[usize]) {
        self.report_domain_error();
        let mut scope = self.scope.clone();
        private.iter().for_each(|&array| scope.arrays[array] = Home::Nowhere);
        let captured: Vec<Value> = scope.values().into_iter().map(|(value, _)| *value).collect();
        let share = self.define_share(nest, private, scope, &captured);
        let thread = self.define_thread(nest, share, &captured).as_global_value().as_pointer_value().into();

        // The last slot is for `errno`.
        let slots = self.b.slot(self.b.index_type().array_type(captured.len() as u32 + 1).into(), None, "shared");
        let args = [thread, slots, self.b.int32(0), self.b.int32(0)];
        let start = self.runtime("GOMP_parallel", None, &args);
        let missing = self.b.is_null(start.as_global_value().as_pointer_value().into(), "no.openmp");
        let [serial, threads, end] =
            ["serial", "threads", "joined"].map(|it| self.b.block(&format!("{}.{it}", nest.name)));
        self.b.branch(missing, serial, threads);
        self.b.enter(serial);
        self.b.call(share, &[captured.as_slice(), &[self.b.index(0), self.b.index(1)]].concat(), "");
        self.b.jump(end);
        self.b.enter(threads);
        for (at, &value) in captured.iter().enumerate() {
            let name = format!("{}.slot", name_of(value));
            let address = self.b.element(self.b.index_type(), slots, self.b.index(at as i64), true, &name);
            self.b.store(value, address, 8);
        }
        let run = |lower: &mut Self| {
            lower.b.call(start, &args, "");
        };
        match self.errno_slot(slots, &captured) {
            Some(outcome) => self.receiving_errno(outcome, run),
            None => run(self),
        }
        self.b.jump(end);
        self.b.enter(end);
    }

    /// Where threads leave their `errno`, if they can set it.
    fn errno_slot(&mut self, slots: Value<'c>, captured: &[Value<'c>]) -> Option<Value<'c>> {
        let last = self.b.index(captured.len() as i64);
        self.sets_errno(can_set_errno).then(|| self.b.element(self.b.index_type(), slots, last, true, "errno.slot"))
    }

    fn runtime(&self, name: &str, result: Option<Ty<'c>>, args: &[Value<'c>]) -> FunctionValue<'c> {
        let function = self.b.external(name, result, args, &[]);
        function.set_linkage(Linkage::ExternalWeak);
        function
    }

    fn outlined(&self, nest: &For, role: &str, params: &[Ty<'c>]) -> Lower<'a, 'c> {
        let name = format!("{}.{}.{role}", self.unit.scop.symbol, nest.name);
        self.unit.function(&name, params, Linkage::Internal, self.line)
    }

    /// `share(captured…, thread, threads)` runs one of `threads` equal blocks of the iterations.
    fn define_share(
        &self,
        nest: &'a For,
        private: &[usize],
        mut scope: Scope<'a, 'c>,
        captured: &[Value<'c>],
    ) -> FunctionValue<'c> {
        let types: Vec<Ty> = captured.iter().map(|value| value.get_type()).chain([self.b.index_type(); 2]).collect();
        let mut share = self.outlined(nest, "share", &types);
        let (function, params) = (share.b.function, share.b.function.get_params());
        for (position, (value, array)) in scope.values().into_iter().enumerate() {
            params[position].set_name(&share.b.name(&name_of(*value)));
            *value = params[position];
            array.into_iter().for_each(|array| share.state_facts(position, array));
        }
        share.scope = scope;
        let (thread, threads) = (params[captured.len()], params[captured.len() + 1]);
        thread.set_name(&share.b.name("thread"));
        threads.set_name(&share.b.name("threads"));
        let trips = share.block_of(nest, thread, threads);
        share.with_temporaries(private, |share| {
            share.name_surroundings(&[]);
            share.with_errno(|share| {
                share.trips(&trips);
            });
        });
        share.b.finish();
        function
    }

    fn block_of(&mut self, nest: &'a For, thread: Value<'c>, threads: Value<'c>) -> Trips<'a, 'c> {
        let name = |part: &str| format!("{}.{part}", nest.name);
        let span = (nest.last.clone() - nest.first.clone()) * nest.step.signum();
        let count = span.divided(nest.step.abs(), crate::poly::Rounding::Floor) + 1;
        let count = self.affine(&Affine::greatest([count, 0.into()]), &name("count"));
        let origin = self.affine(&nest.first, &name("origin"));
        let step = self.b.index(nest.step);
        let next_thread = self.step(Op::Add, thread, self.b.index(1), "thread.next");
        let [first, end] = [(thread, "first"), (next_thread, "end")].map(|(thread, part)| {
            let scaled = self.step(Op::Mul, count, thread, &name("scaled"));
            let before = self.step(Op::UDiv, scaled, threads, &name("before"));
            let offset = if nest.step == 1 { before } else { self.step(Op::Mul, before, step, &name("offset")) };
            self.step(Op::Add, origin, offset, &name(part))
        });
        let last = self.step(Op::Sub, end, step, &name("last"));
        Trips {
            counter: &nest.name,
            label: nest.name.clone(),
            first,
            last,
            step: nest.step,
            body: &nest.body,
            short: false,
        }
    }

    /// `thread(slots)` is what the runtime calls on each thread.
    fn define_thread(&self, nest: &For, share: FunctionValue<'c>, captured: &[Value<'c>]) -> FunctionValue<'c> {
        let mut thread = self.outlined(nest, "thread", &[self.b.pointer_type()]);
        let function = thread.b.function;
        function.get_params()[0].set_name(&thread.b.name("shared"));
        let unpack = |(at, &value): (usize, &Value<'c>)| thread.slot(at, value.get_type(), &name_of(value));
        let mut args: Vec<Value> = captured.iter().enumerate().map(unpack).collect();
        for (query, name) in [("omp_get_thread_num", "thread"), ("omp_get_num_threads", "threads")] {
            let query = thread.runtime(query, Some(self.unit.context.i32_type().into()), &[]);
            let answer = thread.b.call_for_value(query, &[], name);
            args.push(thread.b.cast(Op::SExt, answer, self.b.index_type(), &format!("{name}.wide")));
        }
        let run = |thread: &mut Self| {
            thread.b.call(share, &args, "");
        };
        match thread.errno_slot(function.get_params()[0], captured) {
            Some(outcome) => thread.sending_errno(outcome, run),
            None => run(&mut thread),
        }
        thread.b.finish();
        function
    }
}
