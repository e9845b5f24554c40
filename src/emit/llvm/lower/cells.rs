//! Elements that stay in registers while a loop runs, and the accumulators of reductions.

use super::Lower;
use super::access::Element;
use super::statement::Instance;
use crate::codegen::{Cell, For, NodeKind};
use crate::emit::llvm::build::{Op, Promise, Value, widened};
use crate::model::{Access, AccessKind, Reduction, Type};
use crate::poly::{Affine, Var};

/// A cell, and the stack slot that stands for its register.
#[derive(Clone, Copy)]
pub struct Register<'a, 'c> {
    pub cell: &'a Cell,
    pub slot: Value<'c>,
}

impl Register<'_, '_> {
    fn lanes(self) -> Option<u32> {
        Some(self.cell.width).filter(|&width| width > 1)
    }

    /// A single lane needs no partial results.
    fn reduction(self) -> Option<Reduction> {
        self.lanes().and(self.cell.reduction)
    }
}

impl<'a, 'c> Lower<'a, 'c> {
    /// Loads the loop's cells, builds the loop, and stores those that it wrote.
    pub(super) fn with_cells<T>(&mut self, nest: &'a For, build: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, lanes) = (self.scope.registers.len(), self.scope.lanes);
        let (mut opened, mut written) = (Vec::new(), Vec::new());
        for cell in &nest.cells {
            let uses = self.uses_of(cell, nest);
            let Some(&(at, access)) = uses.first() else { continue };
            let element = self.element(at, access);
            let register = self.open(cell, &element);
            opened.push(register);
            if uses.iter().any(|(_, access)| access.kind == AccessKind::Write) {
                written.push((register, element));
            }
        }
        self.scope.registers.extend(opened);
        self.scope.lanes = lanes;
        let result = build(self);
        self.scope.registers.truncate(outer);
        written.iter().for_each(|(register, element)| self.close(*register, element));
        self.scope.lanes = lanes;
        result
    }

    fn uses_of(&self, cell: &Cell, nest: &'a For) -> Vec<(Instance<'a>, &'a Access)> {
        let mut uses = Vec::new();
        for node in &nest.body {
            node.walk(&mut |node| {
                let NodeKind::Call(call) = &node.kind else { return };
                let at = self.instance(call);
                for access in at.statement.accesses.iter().filter(|access| access.array == cell.array) {
                    let placed = |all: Vec<Affine>| all.iter().map(|one| one.at(at.args)).collect::<Vec<_>>();
                    if access.affine_subscripts().map(placed).as_ref() == Some(&cell.subscripts) {
                        uses.push((at, access));
                    }
                }
            });
        }
        uses
    }

    fn open(&mut self, cell: &'a Cell, element: &Element<'c>) -> Register<'a, 'c> {
        let ty = self.unit.scop.arrays[cell.array].element;
        let lanes = Some(cell.width).filter(|&width| width > 1);
        let slot = self.b.slot(widened(self.unit.ty(ty), lanes), None, &format!("{}.reg", element.name));
        let register = Register { cell, slot };
        self.scope.lanes = lanes.filter(|_| cell.reduction.is_none());
        let start = match register.reduction() {
            None | Some(Reduction::Min | Reduction::Max) => self.load(element),
            Some(Reduction::Sum) if ty.is_float() => self.float(ty, -0.0),
            Some(Reduction::Product) if ty.is_float() => self.float(ty, 1.0),
            Some(Reduction::Sum | Reduction::BitOr | Reduction::BitXor) => self.integer(ty, 0),
            Some(Reduction::BitAnd) if ty != Type::Bool => self.integer(ty, -1),
            Some(Reduction::Product | Reduction::BitAnd) => self.integer(ty, 1),
        };
        let start = self.b.splat(start, lanes);
        self.b.store(start, slot, 1);
        register
    }

    fn close(&mut self, register: Register<'a, 'c>, element: &Element<'c>) {
        self.scope.lanes = register.lanes();
        let mut value = self.read_register(register, &element.name);
        if let Some(reduction) = register.reduction() {
            self.scope.lanes = None;
            value = self.combine(reduction, value, element);
        }
        self.store(element, value);
    }

    /// Folds the partial results in `lanes` and the element's own value into one.
    fn combine(&mut self, reduction: Reduction, lanes: Value<'c>, element: &Element<'c>) -> Value<'c> {
        let ty = self.unit.scop.arrays[element.array].element;
        let (name, vector) = (format!("{}.reduced", element.name), [lanes.get_type()]);
        let kind = match ty {
            Type::Float | Type::Double => "f",
            _ if ty.is_signed() => "s",
            _ => "u",
        };
        let (operation, op) = match reduction {
            Reduction::Min | Reduction::Max => {
                let operation = if reduction == Reduction::Min { "min" } else { "max" };
                let reduce = self.b.intrinsic(&format!("vector.reduce.{kind}{operation}"), &vector);
                return self.b.call_for_value(reduce, &[lanes], &name);
            }
            Reduction::Sum if ty == Type::Bool => ("or", Op::Or),
            Reduction::Sum => ("add", Op::Add),
            Reduction::Product => ("mul", Op::Mul),
            Reduction::BitAnd => ("and", Op::And),
            Reduction::BitOr => ("or", Op::Or),
            Reduction::BitXor => ("xor", Op::Xor),
        };
        let before = self.load(element);
        if ty.is_float() {
            let reduce = self.b.intrinsic(&format!("vector.reduce.f{operation}"), &vector);
            return self.b.call_for_value(reduce, &[before, lanes], &name);
        }
        let reduce = self.b.intrinsic(&format!("vector.reduce.{operation}"), &vector);
        let partial = self.b.call_for_value(reduce, &[lanes], &name);
        self.b.binary(op, before, partial, Promise::None, &format!("{}.total", element.name))
    }

    /// The innermost register that holds this element.
    pub(super) fn register(&self, element: &Element<'c>) -> Option<Register<'a, 'c>> {
        let mut candidates = self.scope.registers.iter().rev().filter(|it| it.cell.array == element.array).peekable();
        candidates.peek()?;
        let subscripts = element.affine_subscripts()?;
        let per_lane = subscripts.iter().any(|subscript| subscript.mentions(Var::Lane));
        candidates.find(|it| it.cell.subscripts == subscripts && (!per_lane || it.lanes() == self.scope.lanes)).copied()
    }

    fn register_value(&mut self, register: Register<'a, 'c>, name: &str) -> Value<'c> {
        let ty = self.unit.ty(self.unit.scop.arrays[register.cell.array].element);
        self.b.load(widened(ty, register.lanes()), register.slot, 1, name)
    }

    /// Outside a vector, code adds to lane 0 of a reduction's partial results.
    pub(super) fn read_register(&mut self, register: Register<'a, 'c>, name: &str) -> Value<'c> {
        let value = self.register_value(register, name);
        if self.scope.lanes.is_none() { self.b.lane(value, 0) } else { value }
    }

    pub(super) fn write_register(&mut self, register: Register<'a, 'c>, value: Value<'c>) {
        let name = &self.unit.scop.arrays[register.cell.array].name;
        let value = match (register.lanes(), self.scope.lanes, self.mask) {
            (Some(_), Some(_), _) => return self.update_lanes(register.slot, value, name),
            (Some(_), None, _) => {
                let old = self.register_value(register, name);
                self.b.insert(old, value, 0, &format!("{name}.merged"))
            }
            (None, Some(lanes), Some(mask)) => (0..lanes).fold(self.register_value(register, name), |kept, lane| {
                let (active, next) = (self.b.lane(mask, lane), self.b.lane(value, lane));
                self.b.select(active, next, kept, &format!("{name}.merged"))
            }),
            (None, lanes, _) => self.b.lane(value, lanes.map_or(0, |lanes| lanes - 1)),
        };
        self.b.store(value, register.slot, 1);
    }
}
