//! Loads and stores, in the vector form that each stride allows.

use inkwell::attributes::AttributeLoc;
use inkwell::values::CallSiteValue;

use super::statement::Instance;
use super::{Home, Lower};
use crate::codegen::{Stride, stride, stride_of};
use crate::emit::llvm::build::{Op, Promise, Ty, Value, attribute, widened};
use crate::model::{Access, AccessKind, Storage, Subscript, Type};
use crate::poly::{Affine, Var};

/// How [`Lower::load`] and [`Lower::store`] treat an access in a vector, in words.
pub fn lowering(stride: &Stride, kind: AccessKind, masked: bool) -> &'static str {
    use AccessKind::{Read, Write};
    match (stride, kind, masked) {
        (Stride::Zero, Read, _) => "splat",
        (Stride::Zero, Write, false) => "store of the last lane",
        (Stride::Unit, Read, false) => "vector load",
        (Stride::Unit, Read, true) => "masked vector load",
        (Stride::Unit, Write, false) => "vector store",
        (Stride::Unit, Write, true) => "masked vector store",
        (Stride::Reverse, Read, false) => "vector load and reverse shuffle",
        (Stride::Reverse, Read, true) => "masked vector load and reverse shuffle",
        (Stride::Reverse, Write, false) => "reverse shuffle and vector store",
        (Stride::Reverse, Write, true) => "reverse shuffle and masked vector store",
        (_, Read, false) if stride.interleaved().is_some() => "one wide load and a shuffle",
        (Stride::Wrapping, Read, false) => "vector load, and lane by lane at the wrap",
        (Stride::Wrapping, Write, false) => "vector store, and lane by lane at the wrap",
        (Stride::Constant(_), Read, false) => "strided loads, lane by lane",
        (Stride::Constant(_), Write, false) => "strided stores, lane by lane",
        (_, Read, false) => "gather",
        (_, Read, true) => "masked gather",
        (_, Write, false) => "scatter",
        (_, Write, true) => "masked scatter",
    }
}

/// The element that an access touches, in each lane.
#[derive(Clone)]
pub struct Element<'c> {
    pub array: usize,
    /// Each subscript is its affine part, plus any value that was computed from data.
    subscripts: Vec<(Affine, Option<Value<'c>>)>,
    stride: Stride,
    pub name: String,
}

impl Element<'_> {
    pub fn affine_subscripts(&self) -> Option<Vec<Affine>> {
        self.subscripts.iter().map(|(affine, data)| data.is_none().then(|| affine.clone())).collect()
    }
}

/// `A[i][j - 1]` becomes `A.i.jm1`.
fn value_name(text: &str) -> String {
    let text = text.replace("->", ".");
    let spelled = text.chars().filter_map(|c| match c {
        '[' | '.' => Some('.'),
        '+' => Some('p'),
        '-' => Some('m'),
        c => (c.is_ascii_alphanumeric() || c == '_').then_some(c),
    });
    spelled.take(32).collect()
}

impl<'a, 'c> Lower<'a, 'c> {
    pub(super) fn scalar(&self, array: usize) -> Element<'c> {
        let name = self.unit.scop.arrays[array].name.clone();
        Element { array, subscripts: Vec::new(), stride: Stride::Zero, name }
    }

    pub(super) fn element(&mut self, at: Instance<'a>, access: &'a Access) -> Element<'c> {
        let subscript = |subscript: &'a Subscript| {
            let (sum, mut data) = (subscript.as_sum(), None);
            for (factor, term) in sum.terms {
                let value = self.expr(at, term);
                let mut value = self.convert(value, term.ty, Type::LONG);
                if factor != 1 {
                    value = self.b.binary(Op::Mul, value, self.b.index(factor), Promise::None, "scaled");
                }
                data = Some(data.map_or(value, |known| self.b.binary(Op::Add, known, value, Promise::None, "offset")));
            }
            (sum.affine.at(at.args), data)
        };
        let subscripts: Vec<_> = access.subscripts.iter().map(subscript).collect();
        let stride = match subscripts.iter().any(|(_, data)| data.is_some_and(|data| data.is_vector_value())) {
            true => Stride::Unknown,
            false => stride_of(
                &self.unit.scop.arrays[access.array],
                subscripts.iter().map(|(affine, _)| affine.slope(Var::Lane)),
            ),
        };
        Element { array: access.array, subscripts, stride, name: value_name(&access.text) }
    }

    pub(super) fn stride(&self, at: Instance<'a>, access: &Access) -> Stride {
        stride(self.unit.scop, at.statement, access, at.args, Var::Lane)
    }

    pub(super) fn last_subscript(&mut self, element: &Element<'c>) -> Value<'c> {
        let (affine, data) = &element.subscripts[element.subscripts.len() - 1];
        self.sum(*data, affine, &format!("{}.index", element.name))
    }

    /// Where an array with dimensions starts.
    pub(super) fn base(&self, array: usize) -> Value<'c> {
        let Home::Memory(base) = self.scope.arrays[array] else { unreachable!("only a scalar is not in memory") };
        base
    }

    /// Whether reading through this access can neither fault nor cost a trip to memory.
    pub(super) fn is_at_hand(&self, at: Instance<'a>, access: &Access) -> bool {
        let Some(subscripts) = access.affine_subscripts().filter(|_| access.guard.is_none()) else { return false };
        let subscripts: Vec<Affine> = subscripts.iter().map(|subscript| subscript.at(at.args)).collect();
        self.is_own_scalar(access.array) || self.already_loaded(access.array, &subscripts).is_some()
    }

    /// Whether this is a scalar that may be read even where the source does not.
    fn is_own_scalar(&self, id: usize) -> bool {
        let (array, is_value) = (&self.unit.scop.arrays[id], matches!(self.scope.arrays[id], Home::Value(_)));
        array.dims.is_empty() && (array.storage == Storage::Temporary || array.unshared || is_value)
    }

    fn already_loaded(&self, array: usize, subscripts: &[Affine]) -> Option<Value<'c>> {
        self.loaded.iter().filter(|(id, known, _)| *id == array && known == subscripts).find_map(|(.., value)| *value)
    }

    pub(super) fn read(&mut self, at: Instance<'a>, access: usize) -> Value<'c> {
        let access = &at.statement.accesses[access];
        let Some(guard) = &access.guard else { return self.read_element(at, access) };
        let (made, ty) = (self.holds(&guard.at(at.args)), self.element_type(access.array));
        self.conditional(made, "guarded", &|lower, made| match made {
            true => lower.read_element(at, access),
            false => ty.const_zero(),
        })
    }

    fn read_element(&mut self, at: Instance<'a>, access: &'a Access) -> Value<'c> {
        if let Some(lanes) = self.ring_lanes(at, access) {
            return self.load_ring(at, access, lanes);
        }
        let element = self.element(at, access);
        let Some(subscripts) = element.affine_subscripts() else { return self.load(&element) };
        self.already_loaded(access.array, &subscripts).unwrap_or_else(|| {
            let value = self.load(&element);
            self.loaded.push((access.array, subscripts, Some(value)));
            value
        })
    }

    pub(super) fn write(&mut self, at: Instance<'a>, access: usize, value: Value<'c>) {
        if self.store_interleaved(at, access, value) {
            return;
        }
        let access = &at.statement.accesses[access];
        let store = |lower: &mut Self| {
            if let Some(lanes) = lower.ring_lanes(at, access) {
                return lower.store_ring(at, access, lanes, value);
            }
            let element = lower.element(at, access);
            lower.store(&element, value);
        };
        match &access.guard {
            Some(guard) => {
                let made = self.holds(&guard.at(at.args));
                self.when(made, "guarded", store);
            }
            None => store(self),
        }
        self.loaded.iter_mut().filter(|(array, ..)| *array == access.array).for_each(|(.., value)| *value = None);
    }

    pub(super) fn element_type(&self, array: usize) -> Ty<'c> {
        self.unit.ty(self.unit.scop.arrays[array].element)
    }

    pub(super) fn align(&self, array: usize) -> u32 {
        let array = &self.unit.scop.arrays[array];
        array.element.bytes().min(if array.align.is_power_of_two() { array.align } else { u32::MAX })
    }

    /// The address in one lane, or without a lane the addresses in all.
    pub(super) fn address(&mut self, element: &Element<'c>, base: Value<'c>, lane: Option<u32>) -> Value<'c> {
        let lane = self.scope.one_lane.map(|it| it.lane).or(lane);
        if element.subscripts.is_empty() {
            return base;
        }
        let array = &self.unit.scop.arrays[element.array];
        let (row_name, index_name) = (format!("{}.row", element.name), format!("{}.index", element.name));
        // The index so far is `computed + pending`; rows of a constant length stay affine.
        let (mut computed, mut pending) = (None, Affine::default());
        for (position, ((affine, data), extent)) in element.subscripts.iter().zip(&array.dims).enumerate() {
            if let Some(extent) = extent.as_ref().filter(|_| position > 0) {
                match extent.as_constant() {
                    Some(length) if computed.is_none() => pending = pending * length,
                    _ => {
                        let rows = self.sum(computed, &std::mem::take(&mut pending), &row_name);
                        let length = self.affine(extent, &format!("{}.extent", array.name));
                        computed = Some(self.step(Op::Mul, rows, length, &row_name));
                    }
                }
            }
            let in_lane = |var| lane.filter(|_| var == Var::Lane).map(|lane| Affine::from(i64::from(lane)));
            pending = pending + affine.substitute(&in_lane);
            if let Some(data) = *data {
                computed = Some(computed.map_or(data, |rows| self.step(Op::Add, rows, data, &index_name)));
            }
        }
        let index = self.sum(computed, &pending, &index_name);
        let (ty, inbounds, name) =
            (self.element_type(element.array), self.is_certain(), format!("{}.addr", element.name));
        self.b.once("address", &[base, index], |build| build.element(ty, base, index, inbounds, &name))
    }

    fn sum(&mut self, computed: Option<Value<'c>>, pending: &Affine, name: &str) -> Value<'c> {
        let value = self.affine(pending, name);
        match computed {
            Some(computed) if pending.as_constant() == Some(0) => computed,
            Some(computed) => self.step(Op::Add, computed, value, name),
            None => value,
        }
    }

    pub(super) fn load(&mut self, element: &Element<'c>) -> Value<'c> {
        if let Some(register) = self.register(element) {
            return self.read_register(register, &element.name);
        }
        let (ty, align) = (self.element_type(element.array), self.align(element.array));
        let name = if element.subscripts.is_empty() { format!("{}.value", element.name) } else { element.name.clone() };
        let base = match self.scope.arrays[element.array] {
            Home::Value(value) => return value,
            Home::Lanes(slot) => {
                let one = self.scope.one_lane;
                let all = self.b.load(widened(ty, one.map(|it| it.width).or(self.scope.lanes)), slot, align, &name);
                return one.map_or(all, |it| self.b.lane(all, it.lane));
            }
            Home::Memory(base) => base,
            Home::Nowhere => unreachable!("every accessed temporary is allocated"),
        };
        let in_lane = |lower: &mut Self, lane: u32| {
            let address = lower.address(element, base, Some(lane));
            lower.b.load(ty, address, align, &name)
        };
        let Some(lanes) = self.scope.lanes.filter(|_| !self.is_own_scalar(element.array)) else {
            return in_lane(self, 0);
        };
        let wide = widened(ty, Some(lanes));
        match (&element.stride, self.mask) {
            (Stride::Zero, None) => in_lane(self, 0),
            (Stride::Zero, Some(mask)) => {
                let any = self.b.any(mask, "any");
                self.choose(any, "wanted", &|lower, wanted| if wanted { in_lane(lower, 0) } else { ty.const_zero() })
            }
            (Stride::Unit, mask) => {
                let address = self.address(element, base, Some(0));
                self.load_lanes(wide, address, mask, align, &name)
            }
            (Stride::Reverse, mask) => {
                let address = self.address(element, base, Some(lanes - 1));
                let mask = mask.map(|mask| self.b.reversed(mask));
                let value = self.load_lanes(wide, address, mask, align, &name);
                self.b.reversed(value)
            }
            (stride @ Stride::Constant(_), None) => match stride.interleaved() {
                Some(by) => self.load_interleaved(element, base, lanes, by),
                None => self.lane_by_lane(lanes, &format!("{name}.lanes"), &in_lane),
            },
            (_, mask) => {
                let addresses = self.addresses(element, base);
                self.load_lanes(wide, addresses, mask, align, &name)
            }
        }
    }

    pub(super) fn store(&mut self, element: &Element<'c>, value: Value<'c>) {
        if let Some(register) = self.register(element) {
            return self.write_register(register, value);
        }
        let align = self.align(element.array);
        let base = match self.scope.arrays[element.array] {
            Home::Lanes(slot) => return self.update_lanes(slot, value, &element.name),
            Home::Memory(base) => base,
            Home::Value(_) | Home::Nowhere => unreachable!("whatever is written has an address"),
        };
        let in_lane = |lower: &mut Self, lane: u32| {
            let (value, address) = (lower.b.lane(value, lane), lower.address(element, base, Some(lane)));
            lower.b.store(value, address, align);
        };
        let Some(lanes) = self.scope.lanes else { return in_lane(self, 0) };
        match (&element.stride, self.mask) {
            (Stride::Zero, None) => in_lane(self, lanes - 1),
            (Stride::Unit, mask) => {
                let address = self.address(element, base, Some(0));
                self.store_lanes(value, address, mask, align);
            }
            (Stride::Reverse, mask) => {
                let address = self.address(element, base, Some(lanes - 1));
                let value = if value.is_vector_value() { self.b.reversed(value) } else { value };
                let mask = mask.map(|mask| self.b.reversed(mask));
                self.store_lanes(value, address, mask, align);
            }
            (Stride::Constant(_), None) => {
                for lane in 0..lanes {
                    self.at_lane(Some(lane));
                    in_lane(self, lane);
                }
                self.at_lane(None);
            }
            // A scatter stores from the lowest lane up, so the highest wins.
            (_, mask) => {
                let addresses = self.addresses(element, base);
                self.store_lanes(value, addresses, mask, align);
            }
        }
    }

    /// Sets the active lanes of a slot that holds a vector.
    pub(super) fn update_lanes(&mut self, slot: Value<'c>, value: Value<'c>, name: &str) {
        let mut value = self.b.splat(value, self.scope.lanes);
        if let Some(one) = self.scope.one_lane {
            let old = self.b.load(widened(value.get_type(), Some(one.width)), slot, 1, name);
            value = self.b.insert(old, value, one.lane, &format!("{name}.merged"));
        } else if let Some(mask) = self.mask {
            let old = self.b.load(value.get_type(), slot, 1, name);
            value = self.b.select(mask, value, old, &format!("{name}.merged"));
        }
        self.b.store(value, slot, 1);
    }

    fn addresses(&mut self, element: &Element<'c>, base: Value<'c>) -> Value<'c> {
        let addresses = self.address(element, base, None);
        self.b.splat(addresses, self.scope.lanes)
    }

    /// Loads from one address up, or from a vector of addresses. Inactive lanes get zero.
    pub(super) fn load_lanes(
        &mut self,
        ty: Ty<'c>,
        from: Value<'c>,
        mask: Option<Value<'c>>,
        align: u32,
        name: &str,
    ) -> Value<'c> {
        if mask.is_none() && !from.is_vector_value() {
            return self.b.load(ty, from, align, name);
        }
        let intrinsic = if from.is_vector_value() { "masked.gather" } else { "masked.load" };
        let mask = self.b.splat(mask.unwrap_or(self.b.flag(true)), self.scope.lanes);
        let call = self.masked_call(intrinsic, ty, vec![from, mask, ty.const_zero()], 0, align, name);
        call.try_as_basic_value().expect_basic("a load has a result")
    }

    fn store_lanes(&mut self, value: Value<'c>, to: Value<'c>, mask: Option<Value<'c>>, align: u32) {
        let value = self.b.splat(value, self.scope.lanes);
        if mask.is_none() && !to.is_vector_value() {
            return self.b.store(value, to, align);
        }
        let intrinsic = if to.is_vector_value() { "masked.scatter" } else { "masked.store" };
        let mask = self.b.splat(mask.unwrap_or(self.b.flag(true)), self.scope.lanes);
        self.masked_call(intrinsic, value.get_type(), vec![value, to, mask], 1, align, "");
    }

    /// LLVM 19 takes the alignment as an operand after the address, and LLVM 22 as its attribute.
    fn masked_call(
        &mut self,
        intrinsic: &str,
        ty: Ty<'c>,
        mut args: Vec<Value<'c>>,
        address: usize,
        align: u32,
        name: &str,
    ) -> CallSiteValue<'c> {
        let function = self.b.intrinsic(intrinsic, &[ty, args[address].get_type()]);
        if function.count_params() as usize > args.len() {
            args.insert(address + 1, self.b.int32(align));
            return self.b.call(function, &args, name);
        }
        let call = self.b.call(function, &args, name);
        call.add_attribute(AttributeLoc::Param(address as u32), attribute(self.unit.context, "align", align.into()));
        call
    }
}
