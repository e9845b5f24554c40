//! Lowers the loop nest to a function. The AST has decided what runs in lanes; this only spells it out.

mod access;
mod cells;
mod errno;
mod expr;
mod index;
mod lanes;
mod loops;
mod math;
mod names;
mod parallel;
mod statement;
mod storage;

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};

pub use access::lowering;

use super::build::{Build, Ty, Value, attribute, signature};
use super::debug::{DebugInfo, PER_COPY};
use super::target::Cpu;
use super::variables::SourceLines;
use crate::codegen::{Ast, Node, NodeKind};
use crate::model::{Argument, Scop, Type};
use crate::poly::Affine;
use cells::Register;

/// `void scopex_entry(void **slots)` calls the region's function with the arguments at their [`Slot`]s.
pub const ENTRY: &str = "scopex_entry";

/// Where [`ENTRY`] finds the address of an argument's value, or of its first element.
pub struct Slot(pub usize);

impl Slot {
    pub fn of(scop: &Scop, argument: Argument) -> Slot {
        match argument {
            Argument::Param(param) => Slot(param),
            Argument::Value(array) | Argument::Pointer(array) => Slot(scop.params.len() + array),
        }
    }
}

/// What all the functions of a module share.
#[derive(Clone, Copy)]
struct Unit<'a, 'c> {
    context: &'c Context,
    module: &'a Module<'c>,
    debug: &'a DebugInfo<'c>,
    ast: &'a Ast,
    scop: &'a Scop,
    x86: bool,
    /// The widest vectors that the maths library takes, if it takes any.
    library_bits: Option<u32>,
}

/// Where an array or scalar is.
#[derive(Clone, Copy)]
enum Home<'c> {
    /// A temporary that this function has not allocated.
    Nowhere,
    /// A scalar that never changes.
    Value(Value<'c>),
    Memory(Value<'c>),
    /// A slot that holds a scalar for each lane.
    Lanes(Value<'c>),
}

/// The values that code at some point of the nest can name.
#[derive(Clone, Default)]
struct Scope<'a, 'c> {
    params: Vec<Value<'c>>,
    counters: Vec<Value<'c>>,
    arrays: Vec<Home<'c>>,
    registers: Vec<Register<'a, 'c>>,
    lanes: Option<u32>,
    one_lane: Option<OneLane>,
}

/// The lane of a vector that scalar code is for.
#[derive(Clone, Copy)]
struct OneLane {
    lane: u32,
    width: u32,
}

struct Lower<'a, 'c> {
    unit: Unit<'a, 'c>,
    b: Build<'a, 'c>,
    scope: Scope<'a, 'c>,
    /// The lanes that are active, if not all.
    mask: Option<Value<'c>>,
    /// The value being built may be thrown away, so it can promise nothing.
    speculating: bool,
    /// Elements that the current statement has loaded, for at least the active lanes.
    loaded: Vec<(usize, Vec<Affine>, Option<Value<'c>>)>,
    interleaved: Vec<Vec<lanes::Waiting<'a, 'c>>>,
    /// The indices that are known not to be negative.
    naturals: HashSet<Value<'c>>,
    /// A slot that says whether a square root has failed since the library was last told.
    domain_error: Option<Value<'c>>,
    line: u32,
    copy: u32,
}

/// What a module has beside the region's function.
#[derive(Clone, Copy, Default)]
pub struct Extra<'a> {
    /// It defines [`ENTRY`].
    pub has_entry: bool,
    pub source: Option<&'a SourceLines>,
}

pub fn define<'c>(context: &'c Context, module: &Module<'c>, ast: &Ast, cpu: &Cpu, extra: Extra) {
    let debug = DebugInfo::new(context, module, ast, extra.source);
    let unit = Unit {
        context,
        module,
        debug: &debug,
        ast,
        scop: &ast.scop,
        x86: cpu.is_x86(),
        library_bits: cpu.library_bits(),
    };
    let arguments = unit.scop.arguments();
    let types: Vec<Ty> = arguments.iter().map(|&argument| unit.argument_type(argument)).collect();
    let line = ast.body.first().map_or(1, |node| node.line);
    let mut lower = unit.function(&unit.scop.symbol, &types, Linkage::External, line);
    let function = lower.b.function;
    lower.scope.arrays = vec![Home::Nowhere; unit.scop.arrays.len()];
    for (position, (value, &argument)) in function.get_param_iter().zip(&arguments).enumerate() {
        value.set_name(&lower.b.name(unit.argument_name(argument)));
        match argument {
            Argument::Param(_) => lower.scope.params.push(value),
            Argument::Value(array) => lower.scope.arrays[array] = Home::Value(value),
            Argument::Pointer(array) => {
                lower.scope.arrays[array] = Home::Memory(value);
                lower.state_facts(position, array);
            }
        }
    }
    lower.with_temporaries(&storage::shared_temporaries(ast), |lower| {
        lower.name_surroundings(&arguments);
        lower.with_errno(|lower| lower.nodes(&ast.body))
    });
    lower.final_counters();
    lower.b.finish();
    if extra.has_entry {
        let mut entry = unit.function(ENTRY, &[unit.pointer_type()], Linkage::External, line);
        let values: Vec<Value> = arguments.iter().map(|&argument| entry.argument(argument)).collect();
        let call = entry.b.call(function, &values, "");
        call.add_attribute(AttributeLoc::Function, attribute(context, "noinline", 0));
        entry.b.finish();
    }
    debug.finish();
}

impl<'a, 'c> Unit<'a, 'c> {
    fn function(self, name: &str, params: &[Ty<'c>], linkage: Linkage, line: u32) -> Lower<'a, 'c> {
        let function = self.module.add_function(name, signature(self.context, None, params), Some(linkage));
        let mut b = Build::new(self.context, self.module, self.debug, function, line);
        b.allow(self.ast.fastmath);
        let scope = Scope::default();
        Lower {
            unit: self,
            b,
            scope,
            mask: None,
            speculating: false,
            loaded: Vec::new(),
            interleaved: Vec::new(),
            naturals: HashSet::new(),
            domain_error: None,
            line,
            copy: 0,
        }
    }

    fn ty(self, ty: Type) -> Ty<'c> {
        match ty {
            Type::Float => self.context.f32_type().into(),
            Type::Double => self.context.f64_type().into(),
            Type::Bool | Type::Int { bits: 8, .. } => self.context.i8_type().into(),
            Type::Int { bits: 16, .. } => self.context.i16_type().into(),
            Type::Int { bits: 32, .. } => self.context.i32_type().into(),
            Type::Int { .. } => self.context.i64_type().into(),
        }
    }

    fn pointer_type(self) -> Ty<'c> {
        self.context.ptr_type(Default::default()).into()
    }

    fn argument_type(self, argument: Argument) -> Ty<'c> {
        match argument {
            Argument::Param(_) => self.ty(Type::LONG),
            Argument::Value(array) => self.ty(self.scop.arrays[array].element),
            Argument::Pointer(_) => self.pointer_type(),
        }
    }

    fn argument_name(self, argument: Argument) -> &'a str {
        match argument {
            Argument::Param(param) => &self.scop.params[param].name,
            Argument::Value(array) | Argument::Pointer(array) => &self.scop.arrays[array].name,
        }
    }
}

impl<'a, 'c> Lower<'a, 'c> {
    /// Tells LLVM what is known about the parameter at `position`, which points to an array.
    fn state_facts(&self, position: usize, id: usize) {
        let array = &self.unit.scop.arrays[id];
        let facts = [
            ("noalias", 0, true),
            ("readonly", 0, !self.unit.scop.is_written(id)),
            ("align", array.align, array.align.is_power_of_two()),
            // These let LLVM load and store where the source does not. Outlined functions run on threads.
            ("dereferenceable", array.element.bytes(), array.unshared),
            ("writable", 0, array.unshared && self.b.function.get_linkage() == Linkage::External),
        ];
        for (name, value, _) in facts.into_iter().filter(|(.., holds)| *holds) {
            let fact = attribute(self.unit.context, name, value.into());
            self.b.function.add_attribute(AttributeLoc::Param(position as u32), fact);
        }
    }

    /// Reads slot `at` of the array of 8-byte slots that is the function's one parameter.
    fn slot(&mut self, at: usize, ty: Ty<'c>, name: &str) -> Value<'c> {
        let slots = self.b.function.get_params()[0];
        let address =
            self.b.element(self.b.index_type(), slots, self.b.index(at as i64), true, &format!("{name}.slot"));
        self.b.load(ty, address, 8, name)
    }

    fn argument(&mut self, argument: Argument) -> Value<'c> {
        let name = self.unit.argument_name(argument);
        let address = self.slot(Slot::of(self.unit.scop, argument).0, self.unit.pointer_type(), name);
        match argument {
            Argument::Pointer(_) => address,
            _ => self.b.load(self.unit.argument_type(argument), address, 1, name),
        }
    }

    fn at_line(&mut self, line: u32, copy: u32) {
        (self.line, self.copy) = (line, copy);
        self.at_lane(None);
    }

    fn at_lane(&mut self, lane: Option<u32>) {
        self.b.locate(self.line, self.copy * PER_COPY + lane.map_or(0, |lane| lane + 1));
    }

    fn nodes(&mut self, nodes: &'a [Node]) {
        for node in nodes {
            if !matches!(node.kind, NodeKind::Call(_)) {
                self.at_line(node.line, 0);
            }
            match &node.kind {
                NodeKind::For(nest) => match &nest.parallel {
                    Some(private) => self.parallel_loop(nest, private),
                    None => self.serial_loop(nest),
                },
                NodeKind::If { cond, then, otherwise } => {
                    let cond = self.holds(cond);
                    self.either(cond, "if", then, otherwise, &|lower, nodes| lower.nodes(nodes));
                }
                NodeKind::Vector(vector) => self.vector(vector),
                NodeKind::Call(call) => self.with_iterators(call, node.line, |lower| lower.call(call)),
            }
        }
    }

    /// Builds code that does not dominate what follows it.
    fn apart<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (values, loaded) = (self.b.mark(), self.loaded.len());
        let result = build(self);
        self.b.forget(values);
        self.loaded.truncate(loaded);
        result
    }

    /// Builds code for the active lanes that also meet `cond`.
    fn masked<T>(&mut self, cond: Value<'c>, build: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, loaded) = (self.mask, self.loaded.len());
        let cond = self.b.splat(cond, self.scope.lanes);
        self.mask = Some(outer.map_or(cond, |outer| self.b.both(outer, cond, "mask")));
        let result = build(self);
        self.mask = outer;
        self.loaded.truncate(loaded);
        result
    }

    fn speculate<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.speculating, true);
        let result = build(self);
        self.speculating = before;
        result
    }

    /// Whether the source also computes the value being built, in every lane.
    fn is_certain(&self) -> bool {
        self.mask.is_none() && !self.speculating
    }

    /// Builds code that runs only where `cond` holds: behind a branch, or under a mask.
    fn when(&mut self, cond: Value<'c>, name: &str, build: impl FnOnce(&mut Self)) {
        if cond.is_vector_value() || self.mask.is_some() {
            return self.masked(cond, build);
        }
        self.only_if(cond, name, build);
    }

    /// Builds code behind a branch on the scalar `cond`.
    fn only_if(&mut self, cond: Value<'c>, name: &str, build: impl FnOnce(&mut Self)) {
        let (then, end) = (self.b.block(&format!("{name}.then")), self.b.block(&format!("{name}.end")));
        self.b.branch(cond, then, end);
        self.b.enter(then);
        self.apart(build);
        self.b.jump(end);
        self.b.enter(end);
    }

    /// As [`Lower::when`], with the parts in `otherwise` built for the other case.
    fn either<T>(
        &mut self,
        cond: Value<'c>,
        name: &str,
        then: &'a [T],
        otherwise: &'a [T],
        build: &dyn Fn(&mut Self, &'a [T]),
    ) {
        if otherwise.is_empty() {
            return self.when(cond, name, |lower| build(lower, then));
        }
        if cond.is_vector_value() || self.mask.is_some() {
            self.masked(cond, |lower| build(lower, then));
            let opposite = self.b.not(cond, "else");
            return self.masked(opposite, |lower| build(lower, otherwise));
        }
        let [first, second, end] = ["then", "else", "end"].map(|part| self.b.block(&format!("{name}.{part}")));
        self.b.branch(cond, first, second);
        for (block, parts) in [(first, then), (second, otherwise)] {
            self.b.enter(block);
            self.apart(|lower| build(lower, parts));
            self.b.jump(end);
        }
        self.b.enter(end);
    }

    /// Branches on a scalar `cond`, and merges the values that `arm` builds for true and for false.
    fn choose(&mut self, cond: Value<'c>, name: &str, arm: &dyn Fn(&mut Self, bool) -> Value<'c>) -> Value<'c> {
        let [first, second, end] = ["true", "false", "end"].map(|part| self.b.block(&format!("{name}.{part}")));
        self.b.branch(cond, first, second);
        let incoming = [(first, true), (second, false)].map(|(block, which)| {
            self.b.enter(block);
            let value = self.apart(|lower| arm(lower, which));
            let from = self.b.here();
            self.b.jump(end);
            (value, from)
        });
        self.b.enter(end);
        self.b.phi(&incoming, name).as_basic_value()
    }

    /// The value that `build` gives if `lane` is active, and otherwise zero without running it.
    fn if_active(&mut self, lane: u32, ty: Ty<'c>, build: &dyn Fn(&mut Self) -> Value<'c>) -> Value<'c> {
        let Some(mask) = self.mask else { return build(self) };
        let active = self.b.lane(mask, lane);
        self.choose(active, "active", &|lower, active| if active { build(lower) } else { ty.const_zero() })
    }

    /// Builds a vector from the value of each lane.
    fn lane_by_lane(&mut self, lanes: u32, name: &str, each: &dyn Fn(&mut Self, u32) -> Value<'c>) -> Value<'c> {
        let mut vector = None;
        for lane in 0..lanes {
            self.at_lane(Some(lane));
            let value = each(self, lane);
            let so_far = vector.unwrap_or_else(|| self.b.poison(value.get_type(), lanes));
            let name = if lane + 1 == lanes { name.to_owned() } else { format!("{name}.upto{lane}") };
            vector = Some(self.b.insert(so_far, value, lane, &name));
        }
        self.at_lane(None);
        vector.expect("a vector has a lane")
    }
}
