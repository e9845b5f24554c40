//! Debug locations. They name lines of the AST listing, which tell a vector body from its remainder; in an
//! object for the user, they name those of the source.

use std::collections::HashMap;
use std::ptr::null_mut;

use inkwell::context::Context;
use inkwell::debug_info::{
    AsDIScope, DICompileUnit, DIFlags, DIFlagsConstants, DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder,
    debug_metadata_version,
};
use inkwell::llvm_sys::core::{
    LLVMGetDebugLocLine, LLVMMDNodeInContext2, LLVMMDStringInContext2, LLVMMetadataAsValue,
    LLVMSetCurrentDebugLocation2, LLVMSetMetadata, LLVMValueAsMetadata,
};
use inkwell::llvm_sys::debuginfo::{
    LLVMDIBuilderCreateDebugLocation, LLVMDIBuilderCreateLexicalBlockFile, LLVMInstructionGetDebugLoc,
    LLVMInstructionSetDebugLoc, LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode,
};
use inkwell::llvm_sys::prelude::LLVMMetadataRef;
use inkwell::module::{FlagBehavior, Module};
use inkwell::values::{AsValueRef, FunctionValue, InstructionValue};

use super::variables::{Point, SourceLines};
use crate::codegen::Ast;

/// A discriminator is this times the unrolled copy, plus the lane counted from 1.
pub const PER_COPY: u32 = 100;

pub struct DebugInfo<'c> {
    context: &'c Context,
    builder: DebugInfoBuilder<'c>,
    unit: DICompileUnit<'c>,
    /// The source's line for each of the listing's.
    lines: Option<HashMap<u32, u32>>,
    pub keeps_counters: bool,
}

/// The locations of one function.
pub struct Locations<'a, 'c> {
    info: &'a DebugInfo<'c>,
    /// The function, then the lexical scopes that are open: each by discriminator, where 0 is the scope itself.
    scopes: Vec<HashMap<u32, LLVMMetadataRef>>,
    /// Of the listing, with the discriminator.
    line: (u32, u32),
    current: LLVMMetadataRef,
}

impl<'c> DebugInfo<'c> {
    pub fn new(context: &'c Context, module: &Module<'c>, ast: &Ast, source: Option<&SourceLines>) -> Self {
        let version = context.i32_type().const_int(debug_metadata_version().into(), false);
        module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (kind, file, folder) = match source {
            Some(source) => (DWARFEmissionKind::Full, source.file.clone(), source.folder.as_str()),
            // A folder would get an operand of its own in `.file`, which GNU as takes only for DWARF 5.
            None => (DWARFEmissionKind::LineTablesOnly, format!("{}.ast", ast.scop.name), ""),
        };
        let (builder, unit) = module.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C,
            &file,
            folder,
            "scopex",
            true,
            "",
            0,
            "",
            kind,
            0,
            false,
            false,
            "",
            "",
        );
        let keeps_counters = source.is_some_and(|source| source.keeps_counters);
        DebugInfo { context, builder, unit, keeps_counters, lines: source.map(|source| source.by_listing_line(ast)) }
    }

    pub fn has_variables(&self) -> bool {
        self.lines.is_some()
    }

    fn shown(&self, line: u32) -> u32 {
        self.lines.as_ref().map_or(line, |lines| lines.get(&line).copied().unwrap_or(1))
    }

    pub fn describe<'a>(&'a self, function: FunctionValue<'c>, line: u32) -> Locations<'a, 'c> {
        let line = self.shown(line);
        let (file, flags, name) = (self.unit.get_file(), DIFlags::ZERO, function.get_name().to_string_lossy());
        let (scope, ty) =
            (self.unit.as_debug_info_scope(), self.builder.create_subroutine_type(file, None, &[], flags));
        let subprogram =
            self.builder.create_function(scope, &name, None, file, line, ty, false, true, line, flags, true);
        function.set_subprogram(subprogram);
        Locations {
            info: self,
            scopes: vec![HashMap::from([(0, subprogram.as_mut_ptr())])],
            line: (1, 0),
            current: null_mut(),
        }
    }

    pub fn finish(self) {
        self.builder.finalize();
    }
}

impl<'c> Locations<'_, 'c> {
    pub fn point(&self) -> Point {
        let (info, scope) = (self.info, self.scopes[self.scopes.len() - 1][&0]);
        let (builder, file) = (info.builder.as_mut_ptr(), info.unit.get_file().as_mut_ptr());
        Point { context: info.context.raw(), builder, file, scope, line: info.shown(self.line.0) }
    }

    pub fn open_scope(&mut self, builder: &inkwell::builder::Builder<'c>) {
        self.scopes.push(HashMap::from([(0, self.point().block())]));
        self.set(builder, self.line.0, self.line.1);
    }

    pub fn close_scope(&mut self, builder: &inkwell::builder::Builder<'c>) {
        self.scopes.pop();
        self.set(builder, self.line.0, self.line.1);
    }

    /// Gives this location to the instructions that `builder` makes from now on.
    pub fn set(&mut self, builder: &inkwell::builder::Builder<'c>, line: u32, discriminator: u32) {
        self.line = (line, discriminator);
        let (info, Point { scope: function, line, .. }, innermost) = (self.info, self.point(), self.scopes.len() - 1);
        // SAFETY: the builders are live, and all the metadata belongs to their context.
        unsafe {
            let scope = *self.scopes[innermost].entry(discriminator).or_insert_with(|| {
                let file = info.unit.get_file().as_mut_ptr();
                LLVMDIBuilderCreateLexicalBlockFile(info.builder.as_mut_ptr(), function, file, discriminator)
            });
            self.current = LLVMDIBuilderCreateDebugLocation(info.context.raw(), line, 1, scope, null_mut());
            LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), self.current);
        }
    }

    /// Marks a loop's back edge with the current location, where LLVM will put its remarks.
    /// A `short` loop is not worth unrolling or vectorizing.
    pub fn mark_loop(&self, back_edge: InstructionValue<'c>, short: bool) {
        let context = self.info.context.raw();
        let one = self.info.context.i32_type().const_int(1, false);
        // SAFETY: all the metadata belongs to the live context, and the placeholder is replaced once.
        unsafe {
            let hint = |name: &str, value: &[LLVMMetadataRef]| {
                let mut parts = [&[LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len())], value].concat();
                LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())
            };
            let itself = LLVMTemporaryMDNode(context, null_mut(), 0);
            let mut parts = vec![itself, self.current];
            if short {
                parts.push(hint("llvm.loop.unroll.runtime.disable", &[]));
                parts.push(hint("llvm.loop.isvectorized", &[LLVMValueAsMetadata(one.as_value_ref())]));
            }
            let node = LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            let kind = self.info.context.get_kind_id("llvm.loop");
            LLVMSetMetadata(back_edge.as_value_ref(), kind, LLVMMetadataAsValue(context, node));
        }
    }
}

/// Gives each instruction that has no line, such as a new phi node, the location of the next.
pub fn locate_the_rest(module: &Module) {
    for block in module.get_functions().flat_map(|function| function.get_basic_blocks()) {
        let mut next = null_mut();
        for instruction in std::iter::successors(block.get_last_instruction(), |at| at.get_previous_instruction()) {
            let instruction = instruction.as_value_ref();
            // SAFETY: the instruction is live, and `next` is null or a location in the same function.
            unsafe {
                match LLVMGetDebugLocLine(instruction) {
                    0 => LLVMInstructionSetDebugLoc(instruction, next),
                    _ => next = LLVMInstructionGetDebugLoc(instruction),
                }
            }
        }
    }
}
