//! Builds the instructions of one function, alike for scalars and vectors.
//!
//! Where one operand is a vector, the scalar ones are splatted. The builder always has a position,
//! which is all that inkwell's own errors are about.

use std::collections::HashMap;
use std::ffi::CString;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::core::{
    LLVMBuildGEP2, LLVMBuildInBoundsGEP2, LLVMCanValueUseFastMathFlags, LLVMSetFastMathFlags, LLVMSetNSW, LLVMSetNUW,
    LLVMVectorType,
};
use inkwell::module::{Linkage, Module};
use inkwell::types::{AsTypeRef, BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, VectorType};
use inkwell::values::{
    AsValueRef, BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FunctionValue, InstructionOpcode,
    InstructionValue, PhiValue,
};
use inkwell::{AddressSpace, AtomicOrdering, FloatPredicate, IntPredicate};

use super::debug::{DebugInfo, Locations};
use super::variables::{Shape, Variable, Whereabouts};
use crate::script::FastMath;

pub type Value<'c> = BasicValueEnum<'c>;
pub type Ty<'c> = BasicTypeEnum<'c>;
pub type Op = InstructionOpcode;

/// Unwind tables that hold at every instruction, as profilers and signal handlers need.
const ASYNCHRONOUS_TABLES: u64 = 2;

/// What an integer instruction promises beyond its result. Never `exact`: LLVM 19 takes that of one
/// division as a fact about the remainder of the same operands, also where the division is not reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    None,
    NoSignedWrap,
    /// Nor as unsigned: both operands are natural numbers.
    NoWrap,
}

pub struct Build<'a, 'c> {
    pub context: &'c Context,
    pub module: &'a Module<'c>,
    pub function: FunctionValue<'c>,
    builder: Builder<'c>,
    locations: Locations<'a, 'c>,
    fastmath: u32,
    names: HashMap<String, u32>,
    /// Pure values that dominate the position, by operation and operands.
    known: HashMap<(String, Vec<Value<'c>>), Value<'c>>,
    learnt: Vec<(String, Vec<Value<'c>>)>,
}

fn built<T>(result: Result<T, BuilderError>) -> T {
    result.expect("the builder has a position")
}

pub fn width(value: Value) -> Option<u32> {
    value.is_vector_value().then(|| value.into_vector_value().get_type().get_size())
}

/// A vector of `lanes` elements, or without lanes the element itself.
pub fn widened(element: Ty, lanes: Option<u32>) -> Ty {
    // SAFETY: the element type is live, and the result is a vector type of the same context.
    lanes.map_or(element, |lanes| unsafe { Ty::new(LLVMVectorType(element.as_type_ref(), lanes)) })
}

pub fn attribute(context: &Context, name: &str, value: u64) -> Attribute {
    context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
}

pub fn signature<'c>(context: &'c Context, result: Option<Ty<'c>>, params: &[Ty<'c>]) -> FunctionType<'c> {
    let params: Vec<BasicMetadataTypeEnum> = params.iter().map(|&ty| ty.into()).collect();
    match result {
        Some(result) => result.fn_type(&params, false),
        None => context.void_type().fn_type(&params, false),
    }
}

impl<'a, 'c> Build<'a, 'c> {
    /// Starts the body of `function`, with every instruction at `line` for now.
    pub fn new(
        context: &'c Context,
        module: &'a Module<'c>,
        debug: &'a DebugInfo<'c>,
        function: FunctionValue<'c>,
        line: u32,
    ) -> Self {
        let mut build = Build {
            context,
            module,
            function,
            builder: context.create_builder(),
            locations: debug.describe(function, line),
            fastmath: 0,
            names: HashMap::new(),
            known: HashMap::new(),
            learnt: Vec::new(),
        };
        function.add_attribute(AttributeLoc::Function, attribute(context, "nounwind", 0));
        function.add_attribute(AttributeLoc::Function, attribute(context, "uwtable", ASYNCHRONOUS_TABLES));
        let entry = build.block("entry");
        build.enter(entry);
        build.locate(line, 0);
        build
    }

    pub fn allow(&mut self, flags: FastMath) {
        // In the order of LLVM's bits.
        let bits = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"].iter().enumerate();
        self.fastmath = bits.filter(|(_, name)| flags.has(name)).map(|(bit, _)| 1 << bit).sum();
    }

    pub fn locate(&mut self, line: u32, discriminator: u32) {
        self.locations.set(&self.builder, line.max(1), discriminator);
    }

    pub fn open_scope(&mut self) {
        self.locations.open_scope(&self.builder);
    }

    pub fn close_scope(&mut self) {
        self.locations.close_scope(&self.builder);
    }

    pub fn declare(&mut self, name: &str, shape: &Shape, position: Option<u32>, at: Whereabouts) -> Variable {
        self.locations.point().declare(name, shape, position, at, self.here().as_mut_ptr())
    }

    /// A slot that holds `value` whatever is optimised.
    pub fn lasting(&mut self, value: Value<'c>) -> inkwell::llvm_sys::prelude::LLVMValueRef {
        let slot = self.slot(value.get_type(), None, "kept");
        let store = built(self.builder.build_store(slot.into_pointer_value(), value));
        store.set_volatile(true).expect("a store can be volatile");
        slot.as_value_ref()
    }

    /// LLVM would tell equal names apart by appending digits, which turns `A.im1` into `A.im12`.
    pub fn name(&mut self, wanted: &str) -> String {
        let uses = self.names.entry(wanted.to_owned()).or_default();
        *uses += 1;
        if *uses == 1 { wanted.to_owned() } else { format!("{wanted}_{uses}") }
    }

    /// Builds a pure value, unless an equal one is at hand.
    pub fn once(&mut self, what: &str, operands: &[Value<'c>], make: impl FnOnce(&mut Self) -> Value<'c>) -> Value<'c> {
        let key = (what.to_owned(), operands.to_vec());
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = make(self);
        self.learnt.push(key.clone());
        self.known.insert(key, value);
        value
    }

    /// Pass this to [`Build::forget`] on leaving code that does not dominate what follows.
    pub fn mark(&self) -> usize {
        self.learnt.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for key in self.learnt.drain(mark..) {
            self.known.remove(&key);
        }
    }

    pub fn index_type(&self) -> Ty<'c> {
        self.context.i64_type().into()
    }

    pub fn pointer_type(&self) -> Ty<'c> {
        self.context.ptr_type(AddressSpace::default()).into()
    }

    pub fn index(&self, value: i64) -> Value<'c> {
        self.context.i64_type().const_int(value as u64, true).into()
    }

    pub fn int32(&self, value: u32) -> Value<'c> {
        self.context.i32_type().const_int(value.into(), false).into()
    }

    pub fn flag(&self, value: bool) -> Value<'c> {
        self.context.bool_type().const_int(value.into(), false).into()
    }

    pub fn constants(&self, values: impl Iterator<Item = Value<'c>>) -> Value<'c> {
        VectorType::const_vector(&values.collect::<Vec<_>>()).into()
    }
}

/// Blocks and branches.
impl<'c> Build<'_, 'c> {
    pub fn block(&mut self, name: &str) -> BasicBlock<'c> {
        let name = self.name(name);
        self.context.append_basic_block(self.function, &name)
    }

    /// Continues in `block`, which moves to the end so that the text reads in order.
    pub fn enter(&mut self, block: BasicBlock<'c>) {
        if let Some(last) = self.function.get_last_basic_block().filter(|last| *last != block) {
            block.move_after(last).expect("both blocks are in the function");
        }
        self.builder.position_at_end(block);
    }

    pub fn here(&self) -> BasicBlock<'c> {
        self.builder.get_insert_block().expect("the builder has a position")
    }

    pub fn jump(&mut self, to: BasicBlock<'c>) -> InstructionValue<'c> {
        built(self.builder.build_unconditional_branch(to))
    }

    pub fn jump_back(&mut self, to: BasicBlock<'c>, short: bool) {
        let back_edge = self.jump(to);
        self.locations.mark_loop(back_edge, short);
    }

    pub fn branch(&mut self, cond: Value<'c>, then: BasicBlock<'c>, otherwise: BasicBlock<'c>) {
        built(self.builder.build_conditional_branch(cond.into_int_value(), then, otherwise));
    }

    pub fn phi(&mut self, incoming: &[(Value<'c>, BasicBlock<'c>)], name: &str) -> PhiValue<'c> {
        let name = self.name(name);
        let phi = built(self.builder.build_phi(incoming[0].0.get_type(), &name));
        incoming.iter().for_each(|(value, from)| phi.add_incoming(&[(value, *from)]));
        phi
    }

    pub fn finish(self) {
        built(self.builder.build_return(None));
    }
}

/// Arithmetic.
impl<'c> Build<'_, 'c> {
    fn with_fastmath(&self, value: Value<'c>) -> Value<'c> {
        // SAFETY: the value is a live instruction, which LLVM says can hold the flags.
        unsafe {
            if value.as_instruction_value().is_some() && LLVMCanValueUseFastMathFlags(value.as_value_ref()) != 0 {
                LLVMSetFastMathFlags(value.as_value_ref(), self.fastmath);
            }
        }
        value
    }

    /// Splats the scalars, if any of the values is a vector.
    pub fn alike<const N: usize>(&mut self, values: [Value<'c>; N]) -> [Value<'c>; N] {
        let lanes = values.iter().find_map(|&value| width(value));
        values.map(|value| self.splat(value, lanes))
    }

    pub fn binary(&mut self, op: Op, a: Value<'c>, b: Value<'c>, promise: Promise, name: &str) -> Value<'c> {
        let ([a, b], name) = (self.alike([a, b]), self.name(name));
        let value = built(self.builder.build_binop(op, a, b, &name));
        // SAFETY: the value is a new instruction, and callers promise only what its opcode can.
        unsafe {
            match promise {
                _ if value.as_instruction_value().is_none() => {}
                Promise::NoSignedWrap => LLVMSetNSW(value.as_value_ref(), 1),
                Promise::NoWrap => [LLVMSetNSW, LLVMSetNUW].into_iter().for_each(|set| set(value.as_value_ref(), 1)),
                Promise::None => {}
            }
        }
        self.with_fastmath(value)
    }

    pub fn negate_float(&mut self, value: Value<'c>, name: &str) -> Value<'c> {
        let name = self.name(name);
        self.with_fastmath(match value {
            Value::VectorValue(value) => built(self.builder.build_float_neg(value, &name)).into(),
            value => built(self.builder.build_float_neg(value.into_float_value(), &name)).into(),
        })
    }

    pub fn compare_ints(&mut self, how: IntPredicate, a: Value<'c>, b: Value<'c>, name: &str) -> Value<'c> {
        let (operands, name) = (self.alike([a, b]), self.name(name));
        match operands {
            [Value::VectorValue(a), Value::VectorValue(b)] => {
                built(self.builder.build_int_compare(how, a, b, &name)).into()
            }
            [a, b] => built(self.builder.build_int_compare(how, a.into_int_value(), b.into_int_value(), &name)).into(),
        }
    }

    pub fn compare_floats(&mut self, how: FloatPredicate, a: Value<'c>, b: Value<'c>, name: &str) -> Value<'c> {
        let (operands, name) = (self.alike([a, b]), self.name(name));
        self.with_fastmath(match operands {
            [Value::VectorValue(a), Value::VectorValue(b)] => {
                built(self.builder.build_float_compare(how, a, b, &name)).into()
            }
            [a, b] => {
                built(self.builder.build_float_compare(how, a.into_float_value(), b.into_float_value(), &name)).into()
            }
        })
    }

    pub fn is_null(&mut self, pointer: Value<'c>, name: &str) -> Value<'c> {
        let name = self.name(name);
        built(self.builder.build_is_null(pointer.into_pointer_value(), &name)).into()
    }

    pub fn select(&mut self, cond: Value<'c>, then: Value<'c>, otherwise: Value<'c>, name: &str) -> Value<'c> {
        let then = self.splat(then, width(cond));
        let ([then, otherwise], name) = (self.alike([then, otherwise]), self.name(name));
        self.with_fastmath(built(match cond {
            Value::VectorValue(cond) => self.builder.build_select(cond, then, otherwise, &name),
            cond => self.builder.build_select(cond.into_int_value(), then, otherwise, &name),
        }))
    }

    /// `a && b`. Unlike `and`, a select ignores poison in `b` where `a` is false.
    pub fn both(&mut self, a: Value<'c>, b: Value<'c>, name: &str) -> Value<'c> {
        self.select(a, b, self.flag(false), name)
    }

    pub fn not(&mut self, cond: Value<'c>, name: &str) -> Value<'c> {
        self.binary(Op::Xor, cond, self.flag(true), Promise::None, name)
    }

    /// Converts a scalar, or each lane of a vector, to `element`.
    pub fn cast(&mut self, op: Op, value: Value<'c>, element: Ty<'c>, name: &str) -> Value<'c> {
        let name = self.name(name);
        built(self.builder.build_cast(op, value, widened(element, width(value)), &name))
    }
}

/// Lanes.
impl<'c> Build<'_, 'c> {
    /// The value in each of `lanes`; a vector stays as it is.
    pub fn splat(&mut self, value: Value<'c>, lanes: Option<u32>) -> Value<'c> {
        let Some(lanes) = lanes.filter(|_| !value.is_vector_value()) else { return value };
        if !value.is_pointer_value() && value.is_const() {
            return self.constants((0..lanes).map(|_| value));
        }
        self.once("splat", &[value, self.int32(lanes)], |build| {
            let name = value.get_name().to_string_lossy().into_owned();
            let first = build.insert(build.poison(value.get_type(), lanes), value, 0, &format!("{name}.lane0"));
            build.shuffle([first; 2], (0..lanes).map(|_| 0), &format!("{name}.splat"))
        })
    }

    pub fn poison(&self, element: Ty<'c>, lanes: u32) -> Value<'c> {
        widened(element, Some(lanes)).into_vector_type().get_poison().into()
    }

    pub fn insert(&mut self, vector: Value<'c>, element: Value<'c>, lane: u32, name: &str) -> Value<'c> {
        let (lane, name) = (self.int32(lane).into_int_value(), self.name(name));
        built(self.builder.build_insert_element(vector.into_vector_value(), element, lane, &name)).into()
    }

    /// One lane of a vector; a scalar is the same in all.
    pub fn lane(&mut self, value: Value<'c>, lane: u32) -> Value<'c> {
        let Value::VectorValue(vector) = value else { return value };
        let name = self.name(&format!("{}.lane{lane}", vector.get_name().to_string_lossy()));
        built(self.builder.build_extract_element(vector, self.int32(lane).into_int_value(), &name))
    }

    /// `order` counts the lanes of the first vector, then those of the second.
    pub fn shuffle(&mut self, vectors: [Value<'c>; 2], order: impl Iterator<Item = u32>, name: &str) -> Value<'c> {
        let ([first, second], order, name) =
            (vectors.map(Value::into_vector_value), order.collect::<Vec<_>>(), self.name(name));
        let is_used = order.iter().any(|&lane| lane >= first.get_type().get_size());
        let second = if is_used { second } else { second.get_type().get_poison() };
        let order = self.constants(order.into_iter().map(|lane| self.int32(lane))).into_vector_value();
        built(self.builder.build_shuffle_vector(first, second, order, &name)).into()
    }

    /// Whether `cond` holds in some lane.
    pub fn any(&mut self, cond: Value<'c>, name: &str) -> Value<'c> {
        match cond.is_vector_value() {
            true => self.call_for_value(self.intrinsic("vector.reduce.or", &[cond.get_type()]), &[cond], name),
            false => cond,
        }
    }

    pub fn reversed(&mut self, vector: Value<'c>) -> Value<'c> {
        let name = format!("{}.rev", vector.get_name().to_string_lossy());
        self.shuffle([vector; 2], (0..width(vector).unwrap_or(1)).rev(), &name)
    }
}

/// Memory and calls.
impl<'c> Build<'_, 'c> {
    /// A stack slot, allocated once in the entry block.
    pub fn slot(&mut self, ty: Ty<'c>, align: Option<u32>, name: &str) -> Value<'c> {
        let (builder, name) = (self.context.create_builder(), self.name(name));
        let entry = self.function.get_first_basic_block().expect("the function has an entry block");
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        let slot = built(builder.build_alloca(ty, &name)).into();
        align.map_or(slot, |align| aligned(slot, align))
    }

    /// The address of element `index`, or a vector of them.
    pub fn element(&mut self, ty: Ty<'c>, base: Value<'c>, index: Value<'c>, inbounds: bool, name: &str) -> Value<'c> {
        let name = CString::new(self.name(name)).unwrap_or_default();
        let build = if inbounds { LLVMBuildInBoundsGEP2 } else { LLVMBuildGEP2 };
        let (builder, mut index) = (self.builder.as_mut_ptr(), index.as_value_ref());
        // SAFETY: `base` is a pointer and `index` an integer or a vector of them, which inkwell cannot pass.
        unsafe { Value::new(build(builder, ty.as_type_ref(), base.as_value_ref(), &raw mut index, 1, name.as_ptr())) }
    }

    pub fn load(&mut self, ty: Ty<'c>, address: Value<'c>, align: u32, name: &str) -> Value<'c> {
        let name = self.name(name);
        aligned(built(self.builder.build_load(ty, address.into_pointer_value(), &name)), align)
    }

    pub fn store(&mut self, value: Value<'c>, address: Value<'c>, align: u32) {
        let store = built(self.builder.build_store(address.into_pointer_value(), value));
        store.set_alignment(align).expect("an alignment is a power of two");
    }

    pub fn store_atomically(&mut self, value: Value<'c>, address: Value<'c>, align: u32) {
        let store = built(self.builder.build_store(address.into_pointer_value(), value));
        store.set_alignment(align).expect("an alignment is a power of two");
        store.set_atomic_ordering(AtomicOrdering::Monotonic).expect("a store can be atomic");
    }

    pub fn call(&mut self, function: FunctionValue<'c>, args: &[Value<'c>], name: &str) -> CallSiteValue<'c> {
        let args: Vec<BasicMetadataValueEnum> = args.iter().map(|&arg| arg.into()).collect();
        let name = self.name(name);
        built(self.builder.build_call(function, &args, &name))
    }

    pub fn call_for_value(&mut self, function: FunctionValue<'c>, args: &[Value<'c>], name: &str) -> Value<'c> {
        let value = self.call(function, args, name).try_as_basic_value();
        self.with_fastmath(value.expect_basic("the function has a result"))
    }

    /// Declares `llvm.NAME` for these overloaded types.
    pub fn intrinsic(&self, name: &str, types: &[Ty<'c>]) -> FunctionValue<'c> {
        let declared = Intrinsic::find(&format!("llvm.{name}")).and_then(|it| it.get_declaration(self.module, types));
        declared.expect("LLVM has this intrinsic")
    }

    /// Calls an intrinsic whose operands and result all have one type.
    pub fn elementwise(&mut self, intrinsic: &str, args: &[Value<'c>], name: &str) -> Value<'c> {
        let lanes = args.iter().find_map(|&arg| width(arg));
        let args: Vec<Value> = args.iter().map(|&arg| self.splat(arg, lanes)).collect();
        self.call_for_value(self.intrinsic(intrinsic, &[args[0].get_type()]), &args, name)
    }

    /// Declares a function of another module, with attributes given as name and value.
    pub fn external(
        &self,
        name: &str,
        result: Option<Ty<'c>>,
        args: &[Value<'c>],
        attributes: &[(&str, u64)],
    ) -> FunctionValue<'c> {
        self.module.get_function(name).unwrap_or_else(|| {
            let params: Vec<Ty> = args.iter().map(|arg| arg.get_type()).collect();
            let ty = signature(self.context, result, &params);
            let function = self.module.add_function(name, ty, Some(Linkage::External));
            for &(name, value) in [("nounwind", 0)].iter().chain(attributes) {
                function.add_attribute(AttributeLoc::Function, attribute(self.context, name, value));
            }
            function
        })
    }
}

fn aligned(value: Value, align: u32) -> Value {
    let instruction = value.as_instruction_value().expect("memory operations are never folded");
    instruction.set_alignment(align).expect("an alignment is a power of two");
    value
}
