//! Tells a debugger what the values are called. All of it does nothing unless the object is about the user's source.

use inkwell::values::AsValueRef;

use super::{Home, Lower};
use crate::codegen::Call;
use crate::emit::llvm::build::Value;
use crate::emit::llvm::variables::{Shape, Whereabouts};
use crate::model::{Argument, Type};
use crate::poly::Var;

impl<'c> Lower<'_, 'c> {
    /// Parameters and arrays, each in a slot of its own so that no optimisation loses it. `arguments` are the function's.
    pub(super) fn name_surroundings(&mut self, arguments: &[Argument]) {
        if !self.unit.debug.has_variables() {
            return;
        }
        let position =
            |wanted: &[Argument]| arguments.iter().position(|it| wanted.contains(it)).map(|at| at as u32 + 1);
        for (at, param) in self.unit.scop.params.iter().enumerate() {
            let slot = Whereabouts::Slot(self.b.lasting(self.scope.params[at]));
            self.b.declare(&param.name, &Shape::Number(Type::LONG), position(&[Argument::Param(at)]), slot);
        }
        for (id, array) in self.unit.scop.arrays.iter().enumerate() {
            let (number, position) =
                (Shape::Number(array.element), position(&[Argument::Value(id), Argument::Pointer(id)]));
            let has_rows = array.dims.len() > 1 && !array.linearised;
            let (shape, at) = match self.scope.arrays[id] {
                Home::Value(value) => (number, Whereabouts::Slot(self.b.lasting(value))),
                // The address of a temporary scalar would keep it out of registers.
                Home::Memory(slot) if array.dims.is_empty() && position.is_none() => {
                    (number, Whereabouts::Slot(slot.as_value_ref()))
                }
                Home::Memory(base) if array.dims.is_empty() => (number, Whereabouts::Behind(self.b.lasting(base))),
                Home::Memory(base) if !has_rows => {
                    (Shape::Pointer(array.element), Whereabouts::Slot(self.b.lasting(base)))
                }
                // gdb cannot step over rows of a variable length through a pointer, so it gets the array itself.
                Home::Memory(base) => {
                    let mut extents = Vec::new();
                    for (at, extent) in array.dims.iter().enumerate() {
                        let extent = self.affine(extent.as_ref().unwrap_or(&1.into()), "extent");
                        let (name, slot) = (format!("__{}_extent{at}", array.name), self.b.lasting(extent));
                        extents.push(self.b.declare(&name, &Shape::Number(Type::LONG), None, Whereabouts::Slot(slot)));
                    }
                    (Shape::Array(array.element, extents), Whereabouts::Behind(self.b.lasting(base)))
                }
                Home::Nowhere | Home::Lanes(_) => continue,
            };
            if position.is_some() || !array.dims.is_empty() || !arguments.is_empty() {
                self.b.declare(&array.name, &shape, position.filter(|_| !has_rows), at);
            }
        }
    }

    /// Builds code in a lexical scope in which these counters have names.
    pub(super) fn with_counters<T>(&mut self, counters: &[(&str, Value<'c>)], build: impl FnOnce(&mut Self) -> T) -> T {
        if !self.unit.debug.has_variables() || counters.is_empty() {
            return build(self);
        }
        // The stores belong to the line before, so that a breakpoint on the next comes after them.
        let slots = counters.iter().map(|(_, value)| self.unit.debug.keeps_counters.then(|| self.b.lasting(*value)));
        let slots: Vec<_> = slots.collect();
        self.b.open_scope();
        for ((name, value), slot) in counters.iter().zip(slots) {
            let at = slot.map_or(Whereabouts::Value(value.as_value_ref()), Whereabouts::Slot);
            self.b.declare(name, &Shape::Number(Type::LONG), None, at);
        }
        let result = build(self);
        self.b.close_scope();
        result
    }

    /// The same with the source's iterators, which hide the loops of their names. In a vector they are the first lane's.
    pub(super) fn with_iterators(&mut self, call: &Call, line: u32, build: impl FnOnce(&mut Self)) {
        let (statement, mut named) = (&self.unit.scop.statements[call.statement], Vec::new());
        for (name, value) in statement.iterators.iter().zip(&call.args).filter(|_| self.unit.debug.has_variables()) {
            named.push((
                name.as_str(),
                self.affine(&value.substitute(&|var| (var == Var::Lane).then(|| 0.into())), name),
            ));
        }
        self.with_counters(&named, |lower| {
            lower.at_line(line, 0);
            build(lower)
        });
    }
}
