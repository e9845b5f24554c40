//! Temporaries: small ones of a fixed size on the stack, the others on the heap.

use std::collections::BTreeSet;

use inkwell::attributes::AttributeLoc;
use inkwell::types::BasicType;

use super::{Home, Lower};
use crate::codegen::{Ast, Node, NodeKind};
use crate::emit::llvm::build::{Op, Promise, Value, attribute};
use crate::model::{Array, Storage};
use crate::poly::Affine;

const ALIGN: u32 = 64;
/// What one function's temporaries may take of a thread's stack.
const STACK_BYTES: i64 = 64 << 10;

/// The temporaries that are accessed other than as a thread's own copy.
pub fn shared_temporaries(ast: &Ast) -> Vec<usize> {
    fn collect(ast: &Ast, nodes: &[Node], private: &[usize], into: &mut BTreeSet<usize>) {
        for node in nodes {
            match &node.kind {
                NodeKind::For(nest) => {
                    let private = nest.parallel.as_deref().unwrap_or(private);
                    [&nest.body, &nest.remainder].iter().for_each(|nodes| collect(ast, nodes, private, into));
                }
                NodeKind::If { then, otherwise, .. } => {
                    [then, otherwise].iter().for_each(|nodes| collect(ast, nodes, private, into));
                }
                NodeKind::Vector(vector) => collect(ast, &vector.body, private, into),
                NodeKind::Call(call) => {
                    let arrays = ast.scop.statements[call.statement].accesses.iter().map(|access| access.array);
                    into.extend(arrays.filter(|array| !private.contains(array)));
                }
            }
        }
    }
    let mut arrays = BTreeSet::new();
    collect(ast, &ast.body, &[], &mut arrays);
    arrays.into_iter().filter(|&array| ast.scop.arrays[array].storage == Storage::Temporary).collect()
}

fn fixed_length(array: &Array) -> Option<i64> {
    array.dims.iter().try_fold(1i64, |length, extent| length.checked_mul(extent.as_ref()?.as_constant()?.max(0)))
}

impl<'c> Lower<'_, 'c> {
    pub(super) fn with_temporaries(&mut self, arrays: &[usize], build: impl FnOnce(&mut Self)) {
        let (mut stack_left, mut on_heap) = (STACK_BYTES, Vec::new());
        for &id in arrays {
            let array = &self.unit.scop.arrays[id];
            let (ty, bytes) = (self.unit.ty(array.element), i64::from(array.element.bytes()));
            let base = match fixed_length(array) {
                _ if array.dims.is_empty() => self.b.slot(ty, None, &array.name),
                Some(length) if length <= stack_left / bytes => {
                    stack_left -= length * bytes;
                    self.b.slot(ty.array_type(length as u32).into(), Some(ALIGN), &array.name)
                }
                _ => {
                    on_heap.push(self.allocate(array));
                    on_heap[on_heap.len() - 1]
                }
            };
            self.scope.arrays[id] = Home::Memory(base);
        }
        build(self);
        for base in on_heap {
            self.b.call(self.b.external("free", None, &[base], &[]), &[base], "");
        }
    }

    fn allocate(&mut self, array: &Array) -> Value<'c> {
        let name = |part: &str| format!("{}.{part}", array.name);
        let mut bytes = self.b.index(array.element.bytes().into());
        for extent in array.dims.iter().flatten() {
            let extent = self.affine(&Affine::greatest([extent.clone(), 0.into()]), &name("extent"));
            // A product that saturates makes the allocation fail, where one that wraps would make it too small.
            let multiply = self.b.intrinsic("umul.fix.sat", &[bytes.get_type()]);
            bytes = self.b.call_for_value(multiply, &[extent, bytes, self.b.int32(0)], &name("bytes"));
        }
        // The size must be a multiple of the alignment, and above zero for null to mean failure.
        let padded = self.b.elementwise("uadd.sat", &[bytes, self.b.index(ALIGN.into())], &name("padded"));
        let size = self.b.binary(Op::And, padded, self.b.index(-i64::from(ALIGN)), Promise::None, &name("size"));
        let args = [self.b.index(ALIGN.into()), size];
        let allocator = self.b.external("aligned_alloc", Some(self.b.pointer_type()), &args, &[]);
        for (fact, value) in [("noalias", 0), ("align", ALIGN)] {
            allocator.add_attribute(AttributeLoc::Return, attribute(self.unit.context, fact, value.into()));
        }
        let base = self.b.call_for_value(allocator, &args, &array.name);
        let failed = self.b.is_null(base, &name("failed"));
        self.when(failed, "out.of.memory", |lower| {
            lower.b.call(lower.b.external("abort", None, &[], &[("noreturn", 0), ("cold", 0)]), &[], "");
        });
        base
    }
}
