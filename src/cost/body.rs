//! An innermost loop body as plain numbers, so that other loops can be tried around it without asking isl.
//!
//! Its coordinates are its axes: the loops that are not tile loops.

use std::ops::Range;
use std::rc::Rc;

use super::operations::Operations;
use crate::model::{Mode, Tail};

#[derive(Clone, Debug)]
pub struct Body {
    pub leaves: Range<usize>,
    /// Outermost first.
    pub levels: Vec<Level>,
    pub work: Rc<Work>,
}

/// What does not depend on the order of the loops.
#[derive(Debug)]
pub struct Work {
    pub axes: Vec<Axis>,
    pub touches: Vec<Touch>,
    pub operations: Operations,
    /// For each axis, what one iteration waits for from the one before.
    pub chains: Vec<Chain>,
    /// The size of the widest element.
    pub bytes: f64,
}

#[derive(Clone, Debug)]
pub struct Axis {
    /// On average.
    pub trips: f64,
    pub step: f64,
    /// The trips are the same at any sizes.
    pub is_fixed: bool,
    /// The axes that its bounds depend on, as bits.
    pub bounded_by: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Chain {
    pub cycles: f64,
    /// It is no sum or the like whose order is free.
    pub is_strict: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Level {
    /// Neighbouring bodies with equal ids share the loop.
    pub id: usize,
    /// None for a loop of one trip.
    pub axis: Option<usize>,
    /// The iterations of its axis in one trip: 1, or the size of a tile.
    pub size: f64,
    pub mode: Mode,
    pub tail: Tail,
    pub separate: bool,
    pub packed: Vec<usize>,
}

/// The accesses to one array that differ only by constants.
#[derive(Clone, Debug)]
pub struct Touch {
    pub array: usize,
    pub bytes: f64,
    pub dimensions: Vec<Dimension>,
    /// How many different elements one iteration reads, and writes.
    pub reads: f64,
    pub writes: f64,
    /// The axes along which it moves, as bits.
    pub moves: u64,
    pub is_indirect: bool,
    /// A scalar, seen as the array that it would be expanded into.
    pub is_scalar: bool,
    /// Its storage is reused in each iteration of this many outer loops.
    pub home: usize,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    /// How far the subscript moves along each axis.
    pub slopes: Vec<f64>,
    /// How many values it has in one iteration.
    pub values: f64,
    pub extent: f64,
    /// In elements.
    pub stride: f64,
}

impl Touch {
    pub fn moves_along(&self, axis: usize) -> bool {
        self.moves >> axis & 1 == 1
    }

    /// In elements.
    pub fn stride(&self, axis: usize) -> f64 {
        self.dimensions.iter().map(|dimension| dimension.slopes[axis] * dimension.stride).sum()
    }

    /// How many elements it touches in a box with these extents.
    pub fn elements(&self, extents: &[f64]) -> f64 {
        let hull: f64 = self.dimensions.iter().map(|dimension| dimension.span(extents)).product();
        hull.min(self.points(extents) * self.reads.max(self.writes))
    }

    /// How many iterations of such a box it can tell apart.
    pub fn points(&self, extents: &[f64]) -> f64 {
        extents.iter().enumerate().filter(|(axis, _)| self.moves_along(*axis)).map(|(_, extent)| extent).product()
    }
}

impl Dimension {
    /// From the least subscript to the greatest.
    pub fn span(&self, extents: &[f64]) -> f64 {
        let moved: f64 = self.slopes.iter().zip(extents).map(|(slope, extent)| slope.abs() * (extent - 1.0)).sum();
        (self.values + moved).min(self.extent.max(1.0))
    }
}

impl Body {
    /// How many groups of iterations each loop runs.
    pub fn trips(&self) -> Vec<f64> {
        let mut left: Vec<f64> = self.work.axes.iter().map(|axis| axis.trips).collect();
        let trips = |level: &Level| {
            level.axis.map_or(1.0, |axis| {
                let size = (level.size * f64::from(level.mode.group())).min(left[axis]);
                std::mem::replace(&mut left[axis], size) / size
            })
        };
        self.levels.iter().map(trips).collect()
    }

    /// How far each axis runs in one trip of the `depth` outer loops.
    pub fn extents(&self, depth: usize) -> Vec<f64> {
        let mut extents: Vec<f64> = self.work.axes.iter().map(|axis| axis.trips).collect();
        for (level, axis) in self.levels[..depth].iter().filter_map(|level| Some((level, level.axis?))) {
            extents[axis] = extents[axis].min(level.size * f64::from(level.mode.group()));
        }
        extents
    }

    /// About how many instructions one trip has.
    pub fn size(&self, vector_bytes: f64) -> f64 {
        let (work, mut size) = (&self.work, self.work.operations.written);
        let lanes = self.levels.iter().find(|level| matches!(level.mode, Mode::Vector(_)));
        let per_vector = if lanes.is_some() { vector_bytes / work.bytes } else { 1.0 };
        for touch in &work.touches {
            let is_strided = |axis: usize| touch.stride(axis).abs() > 4.0 && !self.is_relaid(touch) && !touch.is_scalar;
            let each = if lanes.and_then(|it| it.axis).is_some_and(is_strided) { per_vector } else { 0.5 };
            size += (touch.reads + touch.writes) * each;
        }
        size * (self.levels.iter().map(|level| f64::from(level.mode.group())).product::<f64>() / per_vector).max(1.0)
    }

    pub fn instances(&self) -> f64 {
        self.work.axes.iter().map(|axis| axis.trips).product()
    }

    /// The depth of the loop in which it is copied into a buffer.
    pub fn packed_at(&self, touch: &Touch) -> Option<usize> {
        self.levels.iter().rposition(|level| level.packed.contains(&touch.array))
    }

    /// Whether it has a buffer in the order of the loops. One whose iterations overlap keeps the array's order.
    pub fn is_relaid(&self, touch: &Touch) -> bool {
        self.packed_at(touch).is_some_and(|depth| {
            let extents = self.extents(depth + 1);
            let movers =
                |it: &Dimension| it.slopes.iter().zip(&extents).filter(|(by, far)| **by != 0.0 && **far > 1.0).count();
            let is_alone = self.work.touches.iter().filter(|other| other.array == touch.array).count() == 1;
            is_alone && touch.dimensions.iter().all(|it| movers(it) <= 1 && it.values == 1.0)
        })
    }

    /// The axis along which its buffer is contiguous, and for how many elements: the lanes, or the innermost that moves it.
    pub fn packed_row(&self, touch: &Touch, packed_at: usize) -> Option<(usize, f64)> {
        let inside = self.levels.iter().enumerate().skip(packed_at + 1);
        let moving =
            inside.filter_map(|(depth, level)| Some((depth, level, level.axis.filter(|&it| touch.moves_along(it))?)));
        let is_relaid = self.is_relaid(touch);
        let last = moving.max_by_key(|(_, level, axis)| match is_relaid {
            true => matches!(level.mode, Mode::Vector(_)),
            false => touch.stride(*axis) == 1.0,
        });
        last.map(|(depth, _, axis)| (axis, self.extents(depth)[axis]))
    }

    /// A scalar of which one value at a time is live, for each lane and copy.
    pub fn is_private(&self, touch: &Touch) -> bool {
        let moves = |level: &Level| level.axis.is_some_and(|axis| touch.moves_along(axis));
        touch.is_scalar && !self.levels[self.home(touch)..].iter().any(moves)
    }

    /// How many outer loops reuse its storage.
    pub fn home(&self, touch: &Touch) -> usize {
        let stays = |level: &Level| level.axis.is_some_and(|axis| !touch.moves_along(axis));
        let lives = self.levels.iter().position(stays).filter(|_| touch.is_scalar);
        touch.home.min(lives.unwrap_or(self.levels.len()))
    }
}
