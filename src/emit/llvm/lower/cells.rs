//! Elements that stay in registers while a loop runs, and the accumulators of reductions.

use inkwell::{FloatPredicate, IntPredicate};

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

/// LLVM's name for it.
fn operation(reduction: Reduction, ty: Type) -> &'static str {
    let [float, signed, unsigned] = match reduction {
        Reduction::Sum if ty == Type::Bool => ["or"; 3],
        Reduction::Sum => ["fadd", "add", "add"],
        Reduction::Product => ["fmul", "mul", "mul"],
        Reduction::Min => ["fmin", "smin", "umin"],
        Reduction::Max => ["fmax", "smax", "umax"],
        Reduction::BitAnd => ["and"; 3],
        Reduction::BitOr => ["or"; 3],
        Reduction::BitXor => ["xor"; 3],
    };
    match ty {
        Type::Float | Type::Double => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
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
        written.iter().for_each(|(register, element)| self.close(nest, *register, element));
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
            None => self.load(element),
            Some(reduction) => self.identity(reduction, ty),
        };
        let start = self.b.splat(start, lanes);
        self.b.store(start, slot, 1);
        register
    }

    fn identity(&self, reduction: Reduction, ty: Type) -> Value<'c> {
        let largest = match ty {
            _ if !self.unit.ast.fastmath.has("ninf") => f64::INFINITY,
            Type::Float => f32::MAX.into(),
            _ => f64::MAX,
        };
        let ones = if ty == Type::Bool { 1 } else { -1 };
        let least = i64::MIN >> (64 - 8 * ty.bytes());
        match reduction {
            Reduction::Sum if ty.is_float() => self.float(ty, -0.0),
            Reduction::Product if ty.is_float() => self.float(ty, 1.0),
            Reduction::Min if ty.is_float() => self.float(ty, largest),
            Reduction::Max if ty.is_float() => self.float(ty, -largest),
            Reduction::Min if ty.is_signed() => self.integer(ty, !least),
            Reduction::Max if ty.is_signed() => self.integer(ty, least),
            Reduction::Sum | Reduction::BitOr | Reduction::BitXor | Reduction::Max => self.integer(ty, 0),
            Reduction::BitAnd | Reduction::Min => self.integer(ty, ones),
            Reduction::Product => self.integer(ty, 1),
        }
    }

    fn close(&mut self, nest: &For, register: Register<'a, 'c>, element: &Element<'c>) {
        self.scope.lanes = register.lanes();
        let value = self.read_register(register, &element.name);
        let Some(reduction) = register.reduction() else { return self.store(element, value) };
        self.scope.lanes = None;
        let ty = self.unit.scop.arrays[element.array].element;
        let (partial, name) = (self.reduce(reduction, value, ty, &element.name), format!("{}.total", element.name));
        if nest.surely_stores(register.cell, self.unit.scop) {
            let before = self.load(element);
            let total = self.combine(reduction, [before, partial], ty, &name);
            return self.store(element, total);
        }
        // The source may never have touched the element, or only read it.
        let updated = self.differs([partial, self.identity(reduction, ty)], ty, "updated");
        self.only_if(updated, "updated", |lower| {
            let before = lower.load(element);
            let total = lower.combine(reduction, [before, partial], ty, &name);
            let changed = lower.differs([total, before], ty, "changed");
            lower.only_if(changed, "changed", |lower| lower.store(element, total));
        });
    }

    /// Zeros of opposite signs differ, unless the fast-math flags say otherwise.
    fn differs(&mut self, values: [Value<'c>; 2], ty: Type, name: &str) -> Value<'c> {
        if ty.is_float() && self.unit.ast.fastmath.has("nsz") {
            return self.b.compare_floats(FloatPredicate::UNE, values[0], values[1], name);
        }
        let bits = self.unit.ty(Type::Int { bits: 8 * ty.bytes() as u8, signed: false });
        let [a, b] = values.map(|value| self.b.cast(Op::BitCast, value, bits, "bits"));
        self.b.compare_ints(IntPredicate::NE, a, b, name)
    }

    /// Folds the partial results in `lanes` into one.
    fn reduce(&mut self, reduction: Reduction, lanes: Value<'c>, ty: Type, name: &str) -> Value<'c> {
        let operation = operation(reduction, ty);
        let reduce = self.b.intrinsic(&format!("vector.reduce.{operation}"), &[lanes.get_type()]);
        let start = matches!(operation, "fadd" | "fmul").then(|| self.identity(reduction, ty));
        let args: Vec<Value> = start.into_iter().chain([lanes]).collect();
        self.b.call_for_value(reduce, &args, &format!("{name}.reduced"))
    }

    fn combine(&mut self, reduction: Reduction, [a, b]: [Value<'c>; 2], ty: Type, name: &str) -> Value<'c> {
        let op = match operation(reduction, ty) {
            "fadd" => Op::FAdd,
            "fmul" => Op::FMul,
            "add" => Op::Add,
            "mul" => Op::Mul,
            "and" => Op::And,
            "or" => Op::Or,
            "xor" => Op::Xor,
            "fmin" => return self.b.elementwise("minnum", &[a, b], name),
            "fmax" => return self.b.elementwise("maxnum", &[a, b], name),
            extreme => return self.b.elementwise(extreme, &[a, b], name),
        };
        self.b.binary(op, a, b, Promise::None, name)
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
