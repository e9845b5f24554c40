//! What a vector does other than one instruction for all its lanes: interleaved accesses, a ring buffer's wrap, and
//! statements that seldom do anything.

use super::access::Element;
use super::statement::Instance;
use super::{Lower, OneLane};
use crate::codegen::{Call, Stride, Vector, interleaved_stores};
use crate::emit::llvm::build::{Op, Value, widened};
use crate::model::{Access, Binary, Expr, ExprKind};
use crate::poly::Compare;

/// A gap of at most this many bytes shares its word with an element that is read.
const WORD: i64 = 8;

/// A store of an interleaved group, with its value once that is computed.
pub type Waiting<'a, 'c> = (&'a Call, usize, Option<Value<'c>>);

impl<'a, 'c> Lower<'a, 'c> {
    /// Builds scalar code for one lane of the vector.
    fn in_lane<T>(&mut self, lane: u32, build: impl FnOnce(&mut Self) -> T) -> T {
        let (lanes, loaded) = (self.scope.lanes.take(), std::mem::take(&mut self.loaded));
        self.scope.one_lane = lanes.map(|width| OneLane { lane, width });
        self.at_lane(Some(lane));
        let result = build(self);
        self.at_lane(None);
        (self.scope.lanes, self.scope.one_lane, self.loaded) = (lanes, None, loaded);
        result
    }

    /// Until some lane meets the statement's test, none changes what the test reads. From then on, lanes take turns.
    pub(super) fn seldom(&mut self, at: Instance<'a>, lanes: u32, run: &dyn Fn(&mut Self)) {
        let Some((test, wanted)) = at.statement.only_acts_if() else { unreachable!("only such a statement is seldom") };
        let met = self.truth(at, test);
        let met = if wanted { met } else { self.b.not(met, "else") };
        let mask = self.mask.take();
        let met = mask.map_or(met, |mask| self.b.both(mask, met, "met"));
        let any = self.b.any(met, "any");
        self.only_if(any, "in.turn", |lower| {
            for lane in 0..lanes {
                match mask.map(|mask| lower.b.lane(mask, lane)) {
                    Some(active) => lower.only_if(active, "active", |lower| lower.in_lane(lane, run)),
                    None => lower.in_lane(lane, run),
                }
            }
        });
        self.mask = mask;
    }

    /// One load from the first lane's element to the last's, and a shuffle.
    pub(super) fn load_interleaved(
        &mut self,
        element: &Element<'c>,
        base: Value<'c>,
        lanes: u32,
        by: i64,
    ) -> Value<'c> {
        let (step, ty) = (by.unsigned_abs() as u32, self.unit.scop.arrays[element.array].element);
        let (count, name) = ((lanes - 1) * step + 1, &element.name);
        let address = self.address(element, base, Some(if by > 0 { 0 } else { lanes - 1 }));
        let has_gaps = by.abs() * i64::from(ty.bytes()) > WORD;
        let mask = has_gaps.then(|| self.b.constants((0..count).map(|at| self.b.flag(at % step == 0))));
        let wide = widened(self.unit.ty(ty), Some(count));
        let wide = self.load_lanes(wide, address, mask, self.align(element.array), &format!("{name}.wide"));
        let order = (0..lanes).map(|lane| step * if by > 0 { lane } else { lanes - 1 - lane });
        self.b.shuffle([wide; 2], order, name)
    }

    pub(super) fn expect_interleaved_stores(&mut self, vector: &'a Vector) {
        let waiting = |group: Vec<_>| group.into_iter().map(|(call, access)| (call, access, None)).collect();
        self.interleaved = interleaved_stores(self.unit.scop, vector).into_iter().map(waiting).collect();
    }

    /// Whether the store is one of a group, which is made as a whole once it is complete.
    pub(super) fn store_interleaved(&mut self, at: Instance<'a>, access: usize, value: Value<'c>) -> bool {
        let is_it = |(call, own, _): &Waiting| std::ptr::eq(&call.args[..], at.args) && *own == access;
        let Some(number) = self.interleaved.iter().position(|group| group.iter().any(is_it)) else { return false };
        let (lanes, value) = (self.scope.lanes.unwrap_or(1), self.b.splat(value, self.scope.lanes));
        let group = &mut self.interleaved[number];
        group.iter_mut().filter(|it| is_it(it)).for_each(|(.., waiting)| *waiting = Some(value));
        let Some(values) = group.iter().map(|(.., value)| *value).collect::<Option<Vec<_>>>() else { return true };
        let (call, access, _) = group[0];
        let first = self.instance(call);
        let element = self.element(first, &first.statement.accesses[access]);
        let (name, count) = (format!("{}.wide", element.name), values.len() as u32);
        let mut joined = |pair: &[Value<'c>]| self.b.shuffle([pair[0], pair[pair.len() - 1]], 0..2 * lanes, &name);
        let halves = if count == 2 { [values[0], values[1]] } else { [joined(&values[..2]), joined(&values[2..])] };
        let wide = self.b.shuffle(halves, (0..count * lanes).map(|at| at % count * lanes + at / count), &name);
        let address = self.address(&element, self.base(element.array), Some(0));
        self.b.store(wide, address, self.align(element.array));
        true
    }

    /// The first lane's element, and whether those of the others follow it.
    fn before_the_wrap(&mut self, at: Instance<'a>, access: &'a Access, lanes: u32) -> (Element<'c>, Value<'c>) {
        // A remainder only ever falls back, so the last lane tells. A mask or a wrapped sum may also jump ahead.
        let is_remainder =
            |(_, term): &(i64, &Expr)| matches!(term.kind, ExprKind::Binary(Binary::Rem, ..)) && term.ty.is_signed();
        let is_masked = !access.subscripts[access.subscripts.len() - 1].as_sum().terms.iter().all(is_remainder);
        let place = |lower: &mut Self, lane: u32| {
            lower.in_lane(lane, |lower| {
                let element = lower.element(at, access);
                (lower.last_subscript(&element), element)
            })
        };
        let (start, first) = place(self, 0);
        let mut follows = self.b.flag(true);
        for lane in if is_masked { 1 } else { lanes - 1 }..lanes {
            let (own, expected) = (place(self, lane).0, self.step(Op::Add, start, self.b.index(lane.into()), "ahead"));
            let is_next = self.compare(own, Compare::Eq, expected, "follows");
            follows = self.b.both(follows, is_next, "unwrapped");
        }
        (first, follows)
    }

    /// The lanes, if the access goes round a ring buffer in all of them.
    pub(super) fn ring_lanes(&self, at: Instance<'a>, access: &Access) -> Option<u32> {
        let lanes = self.scope.lanes.filter(|_| self.mask.is_none())?;
        (self.stride(at, access) == Stride::Wrapping).then_some(lanes)
    }

    /// One load, except in the vector that the wrap falls in.
    pub(super) fn load_ring(&mut self, at: Instance<'a>, access: &'a Access, lanes: u32) -> Value<'c> {
        let (first, follows) = self.before_the_wrap(at, access, lanes);
        self.choose(follows, "unwrapped", &|lower, follows| match follows {
            true => {
                let address = lower.address(&first, lower.base(first.array), Some(0));
                let ty = widened(lower.element_type(first.array), Some(lanes));
                lower.b.load(ty, address, lower.align(first.array), &first.name)
            }
            false => lower.lane_by_lane(lanes, &format!("{}.lanes", first.name), &|lower, lane| {
                lower.in_lane(lane, |lower| {
                    let element = lower.element(at, access);
                    lower.load(&element)
                })
            }),
        })
    }

    pub(super) fn store_ring(&mut self, at: Instance<'a>, access: &'a Access, lanes: u32, value: Value<'c>) {
        let ((first, follows), value) = (self.before_the_wrap(at, access, lanes), self.b.splat(value, Some(lanes)));
        self.only_if(follows, "unwrapped", |lower| {
            let address = lower.address(&first, lower.base(first.array), Some(0));
            lower.b.store(value, address, lower.align(first.array));
        });
        let wraps = self.b.not(follows, "wraps");
        self.only_if(wraps, "wrapped", |lower| {
            // An assignment loads for all lanes before it stores, also in its subscripts.
            let elements: Vec<_> = (0..lanes).map(|lane| lower.in_lane(lane, |it| it.element(at, access))).collect();
            for (lane, element) in (0..).zip(elements) {
                let value = lower.b.lane(value, lane);
                lower.in_lane(lane, |lower| lower.store(&element, value));
            }
        });
    }
}
