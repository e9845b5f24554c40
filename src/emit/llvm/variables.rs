//! Types, variables and lexical scopes, for an object whose debug information is about the user's source.

use std::collections::HashMap;
use std::ptr::null_mut;

use inkwell::llvm_sys::core::{LLVMMetadataAsValue, LLVMReplaceMDNodeOperandWith};
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMContextRef, LLVMDIBuilderRef, LLVMMetadataRef, LLVMValueRef};

use inkwell::module::Module;
use inkwell::values::{AsValueRef, InstructionOpcode};

use crate::codegen::{Ast, Node, NodeKind};
use crate::model::Type;

const DW_OP_DEREF: u64 = 6;

/// Where the region is in the user's file.
pub struct SourceLines {
    pub file: String,
    pub folder: String,
    /// By the input's statement.
    pub statements: Vec<u32>,
    /// By the loop's id in the schedule.
    pub loops: Vec<Option<u32>>,
    /// Counters are kept in memory, where a debugger always finds them.
    pub keeps_counters: bool,
}

impl SourceLines {
    /// The source's line for each line of the AST listing. What the source lacks, such as a copy, goes with what is before it.
    pub(super) fn by_listing_line(&self, ast: &Ast) -> HashMap<u32, u32> {
        let (mut lines, mut last) = (HashMap::new(), self.statements.first().copied().unwrap_or(1));
        ast.walk(&mut |Node { line, kind }| {
            let own = match kind {
                NodeKind::For(nest) => nest.origin.and_then(|id| *self.loops.get(id)?),
                NodeKind::Call(call) => ast.origins[call.statement].and_then(|at| self.statements.get(at).copied()),
                NodeKind::If { .. } | NodeKind::Vector(_) => None,
            };
            last = own.filter(|line| *line > 0).unwrap_or(last);
            lines.insert(*line, last);
            if let NodeKind::For(nest) = kind {
                lines.entry(nest.remainder_line).or_insert(last);
            }
        });
        lines
    }
}

/// What a variable is. An extent is the variable that holds it.
pub enum Shape {
    Number(Type),
    Pointer(Type),
    Array(Type, Vec<Variable>),
}

#[derive(Clone, Copy)]
pub struct Variable(LLVMMetadataRef);

/// Where the value of a variable is.
pub enum Whereabouts {
    Value(LLVMValueRef),
    Slot(LLVMValueRef),
    /// At the address that this slot holds.
    Behind(LLVMValueRef),
}

/// A point in a function that is being built. All of it is live, and of one context.
pub struct Point {
    pub context: LLVMContextRef,
    pub builder: LLVMDIBuilderRef,
    pub file: LLVMMetadataRef,
    pub scope: LLVMMetadataRef,
    pub line: u32,
}

impl Point {
    pub fn block(&self) -> LLVMMetadataRef {
        // SAFETY: as the type says.
        unsafe { LLVMDIBuilderCreateLexicalBlock(self.builder, self.scope, self.file, self.line, 1) }
    }

    fn ty(&self, shape: &Shape) -> LLVMMetadataRef {
        let (Shape::Number(element) | Shape::Pointer(element) | Shape::Array(element, _)) = shape;
        let (name, bits) = (element.c_name(), u64::from(element.bytes()) * 8);
        // DWARF's codes for boolean, float, signed and unsigned.
        let encoding = [(*element == Type::Bool, 2), (element.is_float(), 4), (element.is_signed(), 5)];
        let encoding = encoding.into_iter().find(|(holds, _)| *holds).map_or(7, |(_, code)| code);
        // SAFETY: as the type says; the first operand of a subrange is its count.
        unsafe {
            let ty = LLVMDIBuilderCreateBasicType(self.builder, name.as_ptr().cast(), name.len(), bits, encoding, 0);
            let extents = match shape {
                Shape::Number(_) => return ty,
                Shape::Pointer(_) => {
                    return LLVMDIBuilderCreatePointerType(self.builder, ty, 64, 0, 0, c"".as_ptr(), 0);
                }
                Shape::Array(_, extents) => extents,
            };
            // LLVM's C interface makes only constant subranges. One that nothing else has gets the variable for its count.
            let subrange = |extent: &Variable| {
                let range = LLVMDIBuilderGetOrCreateSubrange(self.builder, 0, i64::MAX);
                LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(self.context, range), 0, extent.0);
                range
            };
            let mut ranges: Vec<LLVMMetadataRef> = extents.iter().map(subrange).collect();
            LLVMDIBuilderCreateArrayType(self.builder, 0, 0, ty, ranges.as_mut_ptr(), ranges.len() as u32)
        }
    }

    /// Declares a variable at the end of `block`; with a `position` from 1, a parameter.
    pub fn declare(
        &self,
        name: &str,
        shape: &Shape,
        position: Option<u32>,
        at: Whereabouts,
        block: LLVMBasicBlockRef,
    ) -> Variable {
        let (&Point { builder, file, scope, line, .. }, ty) = (self, self.ty(shape));
        let (text, length) = (name.as_ptr().cast(), name.len());
        // SAFETY: as the type says; the block and the value are the function's.
        unsafe {
            let variable = match position {
                Some(at) => {
                    LLVMDIBuilderCreateParameterVariable(builder, scope, text, length, at, file, line, ty, 1, 0)
                }
                None => LLVMDIBuilderCreateAutoVariable(builder, scope, text, length, file, line, ty, 1, 0, 0),
            };
            let mut steps = [DW_OP_DEREF];
            let how = LLVMDIBuilderCreateExpression(
                builder,
                steps.as_mut_ptr(),
                usize::from(matches!(at, Whereabouts::Behind(_))),
            );
            let place = LLVMDIBuilderCreateDebugLocation(self.context, line, 1, scope, null_mut());
            match at {
                Whereabouts::Value(value) => {
                    LLVMDIBuilderInsertDbgValueRecordAtEnd(builder, value, variable, how, place, block)
                }
                Whereabouts::Slot(slot) | Whereabouts::Behind(slot) => {
                    LLVMDIBuilderInsertDeclareRecordAtEnd(builder, slot, variable, how, place, block)
                }
            };
            Variable(variable)
        }
    }
}

/// gdb puts one breakpoint for a line in each scope, so it would miss all but one of the copies that unrolling and
/// vectorizing make. This gives each basic block scopes of its own, with a variable that keeps them from being dropped.
pub fn tell_copies_apart(module: &Module) {
    let context = module.get_context();
    // SAFETY: the module is live, and each location and scope is read from one of its instructions.
    unsafe {
        let builder = LLVMCreateDIBuilder(module.as_mut_ptr());
        for (number, block) in module.get_functions().flat_map(|function| function.get_basic_blocks()).enumerate() {
            let mut scopes = HashMap::new();
            for instruction in block.get_instructions().filter(|it| it.get_opcode() != InstructionOpcode::Phi) {
                let (instruction, old) =
                    (instruction.as_value_ref(), LLVMInstructionGetDebugLoc(instruction.as_value_ref()));
                if old.is_null() {
                    continue;
                }
                let (line, outer, inlined) =
                    (LLVMDILocationGetLine(old), LLVMDILocationGetScope(old), LLVMDILocationGetInlinedAt(old));
                let at = |scope| LLVMDIBuilderCreateDebugLocation(context.raw(), line, 1, scope, inlined);
                let scope = *scopes.entry((outer, inlined)).or_insert_with(|| {
                    let point =
                        Point { context: context.raw(), builder, file: LLVMDIScopeGetFile(outer), scope: outer, line };
                    let (scope, ty, name) = (point.block(), point.ty(&Shape::Number(Type::INT)), "__block");
                    let variable = LLVMDIBuilderCreateAutoVariable(
                        builder,
                        scope,
                        name.as_ptr().cast(),
                        name.len(),
                        point.file,
                        line,
                        ty,
                        0,
                        0,
                        0,
                    );
                    let (value, how) = (
                        context.i32_type().const_int(number as u64, false),
                        LLVMDIBuilderCreateExpression(builder, null_mut(), 0),
                    );
                    LLVMDIBuilderInsertDbgValueRecordBefore(
                        builder,
                        value.as_value_ref(),
                        variable,
                        how,
                        at(scope),
                        instruction,
                    );
                    scope
                });
                LLVMInstructionSetDebugLoc(instruction, at(scope));
            }
        }
        LLVMDisposeDIBuilder(builder);
    }
}
