//! The cycles that a body takes when all its data is in the nearest cache.

use super::body::{Body, Level, Touch};
use super::processor::Processor;
use crate::codegen::Stride;
use crate::model::{Mode, Tail};

/// To enter a loop, and to leave one whose trips vary.
const START_CYCLES: f64 = 6.0;
const MISPREDICTED_CYCLES: f64 = 12.0;
const HORIZONTAL_CYCLES: f64 = 6.0;
/// Rows that can be addressed from registers.
const ROW_POINTERS: f64 = 11.0;
/// How much slower copies run in lockstep when each must test bounds of its own.
const GUARDED: f64 = 3.0;

/// The cycles that each resource of the core is busy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Core {
    pub arithmetic: f64,
    pub accesses: f64,
    pub waiting: f64,
    /// Loop control and copies into buffers, which overlap with nothing.
    pub overhead: f64,
    pub total: f64,
}

impl Core {
    pub fn add(&mut self, other: &Core, times: f64) {
        self.arithmetic += times * other.arithmetic;
        self.accesses += times * other.accesses;
        self.waiting += times * other.waiting;
        self.overhead += times * other.overhead;
        self.total += times * other.total;
    }

    pub fn add_overhead(&mut self, cycles: f64) {
        self.overhead += cycles;
        self.total += cycles;
    }
}

/// The operations that an access of `lanes` elements takes beyond one wide one.
pub fn access_overhead(stride: &Stride, lanes: u64) -> u64 {
    match stride {
        Stride::Zero | Stride::Unit => 0,
        Stride::Reverse | Stride::Wrapping => 1,
        Stride::Constant(_) if stride.interleaved().is_some() => 2,
        Stride::Constant(_) => lanes,
        Stride::Unknown => lanes * 3 / 2,
    }
}

pub fn lane_stride(body: &Body, touch: &Touch, axis: usize) -> Stride {
    match touch.stride(axis) {
        _ if !touch.moves_along(axis) => Stride::Zero,
        _ if touch.is_indirect => Stride::Unknown,
        _ if body.is_relaid(touch) || body.is_private(touch) => Stride::Unit,
        1.0 => Stride::Unit,
        -1.0 => Stride::Reverse,
        by if by.abs() < 1.0 => Stride::Wrapping,
        by => Stride::Constant(Some(by as i64)),
    }
}

/// A body with its loops as they will run.
struct Running<'a> {
    body: &'a Body,
    processor: &'a Processor,
    trips: Vec<f64>,
    /// The innermost loop that repeats.
    inner: Option<usize>,
    lanes: Option<usize>,
}

pub fn core(body: &Body, processor: &Processor) -> Core {
    let body = &as_compiled(body, processor);
    let trips = body.trips();
    let inner = trips.iter().rposition(|trips| *trips > 1.0);
    let lanes = body.levels.iter().find(|level| matches!(level.mode, Mode::Vector(_))).and_then(|level| level.axis);
    let running = Running { body, processor, trips, inner, lanes };
    let mut all = Core::default();
    running.sum(0, &mut vec![1.0; body.work.axes.len()], body.instances(), &mut all);
    if is_guarded(body) {
        all.add_overhead((GUARDED - 1.0) * all.total);
    }
    // An expanded scalar is filled and read by loops of their own.
    for touch in body.work.touches.iter().filter(|touch| touch.is_scalar && !body.is_private(touch)) {
        let cycles = touch.points(&body.extents(0)) + 0.05 * all.total;
        all.add_overhead(cycles);
    }
    // A horizontal sum ends each run of lanes that reduce.
    if let Some(axis) = lanes.filter(|&axis| body.work.chains[axis].cycles > 0.0) {
        let cycles = HORIZONTAL_CYCLES * body.instances() / body.work.axes[axis].trips;
        all.add_overhead(cycles);
    }
    for (touch, depth) in body.work.touches.iter().filter_map(|touch| Some((touch, body.packed_at(touch)?))) {
        let each = body.packed_row(touch, depth).map_or(1.0, |(axis, row)| {
            6.0 / row + if touch.stride(axis) == 1.0 { 3.0 * touch.bytes / processor.vector_bytes } else { 3.0 }
        });
        let copies = running.trips[..=depth].iter().product::<f64>() * (1.0 + touch.writes.min(1.0));
        let cycles = copies * (each * touch.elements(&body.extents(depth + 1)) + 40.0);
        all.add_overhead(cycles);
    }
    all
}

/// With the innermost loop in lanes if a compiler would put it there by itself.
fn as_compiled(body: &Body, processor: &Processor) -> Body {
    let (mut compiled, work) = (body.clone(), &body.work);
    let is_plain = |axis: usize| {
        let is_near = |touch: &Touch| access_overhead(&lane_stride(body, touch, axis), 8) < 8;
        !work.chains[axis].is_strict && work.touches.iter().all(is_near) && work.operations.serial_cycles == 0.0
    };
    let (lanes, trips) = ((processor.vector_bytes / work.bytes) as u32, body.trips().pop().unwrap_or(0.0));
    // A compiler's own vector loop takes four vectors at a time, so a narrow tile never reaches it.
    let is_long = |axis: usize| trips >= f64::from(4 * lanes).min(work.axes[axis].trips);
    if let Some(level) =
        compiled.levels.last_mut().filter(|level| level.axis.is_some_and(|it| is_plain(it) && is_long(it)))
        && body.levels.iter().all(|level| level.mode.group() == 1)
    {
        (level.mode, level.tail) = (Mode::Vector(2 * lanes), Tail { width: Some(lanes.div_ceil(2)), masked: false });
    }
    compiled
}

/// Whether the bounds of a loop depend on one outside it whose iterations run in lockstep.
fn is_guarded(body: &Body) -> bool {
    let bounds = |outer: &Level, inner: &Level| {
        outer.axis.zip(inner.axis).is_some_and(|(outer, inner)| body.work.axes[inner].bounded_by >> outer & 1 == 1)
    };
    let mut lockstep = body.levels.iter().enumerate().filter(|(_, level)| level.mode.is_lockstep());
    body.levels.iter().all(|level| !level.separate)
        && lockstep.any(|(depth, outer)| body.levels[depth + 1..].iter().any(|inner| bounds(outer, inner)))
}

impl Running<'_> {
    /// Adds the trips of each size that the loops from `depth` on leave, which cover `instances` together.
    fn sum(&self, depth: usize, groups: &mut Vec<f64>, instances: f64, into: &mut Core) {
        let grouped = |(depth, level): (usize, &Level)| Some((depth, level.axis.filter(|_| level.mode.group() > 1)?));
        let Some((depth, axis)) = self.body.levels.iter().enumerate().skip(depth).find_map(grouped) else {
            return into.add(&self.trip(groups), instances / groups.iter().product::<f64>());
        };
        for (group, iterations) in self.pieces(depth, axis).into_iter().filter(|(_, iterations)| *iterations > 0.0) {
            groups[axis] = group;
            self.sum(depth + 1, groups, instances * iterations / self.body.work.axes[axis].trips, into);
        }
    }

    /// How many iterations of an axis run in groups of each size. A masked group counts as full.
    fn pieces(&self, depth: usize, axis: usize) -> [(f64, f64); 3] {
        let (level, own) = (&self.body.levels[depth], &self.body.work.axes[axis]);
        let (wide, tile) = (f64::from(level.mode.group()), self.body.extents(depth)[axis]);
        let narrow = level.tail.width.map_or(wide, f64::from);
        let last = if level.tail.masked { narrow } else { 1.0 };
        let split = |length: f64, is_even: bool| {
            let over = |length: f64, group: f64| if is_even { length % group } else { length.min((group - 1.0) / 2.0) };
            let (rest, few) = (over(length, wide), over(over(length, wide), narrow));
            let masked = if is_even { 1.5 * few.min(1.0) } else { 1.5 };
            [length - rest, rest - few, if level.tail.masked { masked * narrow } else { few }]
        };
        let is_even = own.bounded_by == 0;
        let full = if is_even { (own.trips / tile).floor() } else { (own.trips / tile - 1.0).max(0.0) };
        let (inside, edge) = (split(tile, true), split(own.trips - full * tile, is_even));
        [0, 1, 2].map(|at| ([wide, narrow, last][at], full * inside[at] + edge[at]))
    }

    /// For how many trips the element stays the same.
    fn stay(&self, touch: &Touch) -> f64 {
        let stays =
            |(level, trips): &(&Level, &f64)| **trips <= 1.0 || level.axis.is_none_or(|it| !touch.moves_along(it));
        self.body.levels.iter().zip(&self.trips).rev().take_while(stays).map(|(_, trips)| trips).product()
    }

    /// One trip that covers `groups` iterations of each axis.
    fn trip(&self, groups: &[f64]) -> Core {
        let (body, work, vector_bytes) = (self.body, &self.body.work, self.processor.vector_bytes);
        let (mut copies, lanes) = (groups.to_vec(), self.lanes.map_or(1.0, |axis| groups[axis]));
        self.lanes.inspect(|&axis| copies[axis] = 1.0);
        let vectors = |bytes: f64| (lanes * bytes / vector_bytes).ceil();
        // Inside the innermost loop, what does not fill a group is a loop of its own.
        let is_short = |level: &Level| level.axis.is_some_and(|axis| groups[axis] < f64::from(level.mode.group()));
        let is_left_over = self.inner.is_some_and(|depth| body.levels[depth + 1..].iter().any(is_short));
        // A C compiler must take a store in the loop to change what the loop only reads.
        let has_stores = work.touches.iter().any(|it| it.writes > 0.0 && !it.is_scalar && self.stay(it) <= 1.0);
        let is_reloaded = |it: &Touch| is_left_over || has_stores && it.writes == 0.0 && !it.is_scalar;
        let (mut loads, mut stores, mut shuffles, mut rows) = (0.0, 0.0, 0.0, 0.0);
        let (mut sums, mut constants, mut operands) = (0.0, 0.0, Vec::new());
        for touch in &work.touches {
            let stride = self.lanes.filter(|_| lanes > 1.0).map_or(Stride::Zero, |axis| lane_stride(body, touch, axis));
            let is_kept = stride != Stride::Zero && body.is_private(touch);
            let width = if stride == Stride::Zero { 1.0 } else { vectors(touch.bytes) };
            let (elements, stay) = (touch.elements(&copies), if is_reloaded(touch) { 1.0 } else { self.stay(touch) });
            let is_register = touch.is_scalar && (touch.moves == 0 || body.home(touch) == body.levels.len());
            match (stay > 1.0, touch.writes > 0.0) {
                (true, true) => sums += elements * width,
                (true, false) => constants += elements * width,
                _ if is_register => {}
                _ => operands.push(elements * width),
            }
            if is_register || is_kept && stay > 1.0 {
                continue;
            }
            let is_packed = body.is_relaid(touch) || is_kept;
            let straddles = if is_packed || stride == Stride::Zero { 1.0 } else { 1.0 + vector_bytes / 160.0 };
            let made = elements * width / touch.reads.max(touch.writes) / stay;
            loads += made * touch.reads * straddles;
            stores += made * touch.writes * straddles;
            shuffles += made * (touch.reads + touch.writes) * access_overhead(&stride, (lanes / width) as u64) as f64;
            if !is_packed && stay <= 1.0 {
                rows += touch.dimensions.iter().rev().skip(1).map(|it| it.span(&copies)).product::<f64>().min(elements);
            }
        }
        // Of two operands that meet in every way, the smaller is held while the other passes.
        let held = if operands.len() > 1 { operands.iter().copied().fold(f64::MAX, f64::min).min(8.0) } else { 0.0 };
        let free = self.processor.registers - held - if work.operations.additions > 0.0 { 3.0 } else { 1.0 };
        let spilled = (sums - free).max(0.0);
        loads += 2.0 * spilled + 1.5 * (constants - (free - sums).max(0.0)).max(0.0) + (rows - ROW_POINTERS).max(0.0);
        stores += 3.0 * spilled;

        let (operations, count) = (&work.operations, copies.iter().product::<f64>());
        let plain = operations.additions + operations.multiplications + operations.others;
        let pipes = (operations.additions.max(operations.multiplications) / 2.0).max(plain / 3.0);
        let dividing = operations.divisions * if lanes > 1.0 { 6.0 } else { 4.0 };
        let arithmetic = count * (vectors(work.bytes) * pipes.max(dividing) + lanes * operations.serial_cycles);
        let accesses = (loads / 2.0).max(stores) + 1.3 * shuffles;
        let inner = self.inner.and_then(|depth| Some((depth, body.levels[depth].axis?)));
        let along = |axis: usize| work.chains[axis].cycles * copies[axis];
        let unrolled =
            body.levels.iter().filter(|level| matches!(level.mode, Mode::Unroll(_))).filter_map(|it| it.axis);
        let steps: f64 =
            unrolled.filter(|&axis| inner.is_none_or(|it| it.1 != axis)).map(|axis| copies[axis]).product();
        // Successive runs of a short loop overlap.
        let waiting =
            inner.map_or(0.0, |(depth, axis)| steps * along(axis) * (self.trips[depth] / 24.0).clamp(0.3, 1.0));
        let start = |(depth, axis): (usize, usize)| {
            (START_CYCLES + 0.5 * rows + MISPREDICTED_CYCLES * f64::from(work.axes[axis].bounded_by != 0))
                / self.trips[depth]
        };
        let overhead = inner.map_or(0.0, start) + if is_left_over { START_CYCLES } else { 0.0 } + 0.3 * stores;
        let decoding = (count * vectors(work.bytes) * plain + loads + stores + shuffles + 2.0) / 5.0;
        let busiest = [arithmetic, accesses, waiting, decoding, 1.0].into_iter().fold(0.0, f64::max);
        let total = 0.85 * busiest + 0.15 * (arithmetic + accesses + 0.3 * waiting).max(busiest) + overhead;
        Core { arithmetic, accesses, waiting, overhead, total }
    }
}
