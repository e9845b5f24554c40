//! The shape of a temporary array: no larger than what it holds, and empty where nothing uses it.

use crate::base::diag::Result;
use crate::model::{Scop, Storage};
use crate::poly::{Affine, Compare, Cond, Dim, Map, Rounding, Set, Var};

/// A buffer of up to this many elements has a constant size, and can be on the stack.
const SMALL_BUFFER: i64 = 8192;
/// In a larger one, only the last dimensions do, while they hold this many elements together: a panel's width.
const PANEL: i64 = 64;
/// A fixed extent above this comes from the range of a type, not from a tile.
const LARGEST_TILE: i64 = 1 << 21;
/// Up to this stride the gaps are kept, so that subscripts need no division.
const LARGEST_GAP: i64 = 16;

/// Where one coordinate of a set of points lies in a dimension of an array.
pub struct Axis {
    /// In terms of the coordinates before it.
    start: Affine,
    stride: i64,
    pub extent: Affine,
    /// Subscripts wrap around at the extent, which is a constant.
    wraps: bool,
}

impl Axis {
    pub(super) fn folded(places: i64) -> Axis {
        Axis { start: 0.into(), stride: 1, extent: places.into(), wraps: true }
    }

    /// The subscript for coordinate `at` of `point`.
    pub fn subscript(&self, point: &[Affine], at: usize) -> Affine {
        let offset = (point[at].clone() - self.start.at(point)).divided(self.stride, Rounding::Floor);
        if self.wraps { offset.remainder(self.extent.constant(), Rounding::Floor) } else { offset }
    }
}

/// The values that one coordinate takes.
struct Coordinate {
    at: usize,
    /// The points, without their later coordinates.
    points: Set,
    stride: i64,
}

impl Coordinate {
    fn of(points: &Set, at: usize) -> Result<Coordinate> {
        let points = points.project_out(Dim::Out, at + 1, points.dim(Dim::Out)? - at - 1);
        let stride = points.get_stride(at)?.filter(|stride| *stride > LARGEST_GAP).unwrap_or(1);
        Ok(Coordinate { at, points: points.remove_divs(), stride })
    }

    fn by_earlier(&self) -> Map {
        self.points.identity().project_out(Dim::In, self.at, 1).project_out(Dim::Out, 0, self.at)
    }

    fn axis(&self, start: Affine, span: Affine) -> Axis {
        Axis { start, stride: self.stride, extent: span.divided(self.stride, Rounding::Floor) + 1, wraps: false }
    }

    /// From the least value to the greatest.
    fn whole(&self) -> Result<Axis> {
        let least = self.points.dim_min(self.at).expression()?.floored();
        Ok(self.axis(least.clone(), self.points.dim_max(self.at).expression()?.floored() - least))
    }

    /// As [`Coordinate::whole`], or if the values form a narrower band, along that.
    fn tight(&self) -> Result<Axis> {
        let values = self.by_earlier();
        let distances = values.reverse().apply_range(&values).deltas();
        // A band's subscripts are harder to compute, so it must save more than half, and more than a panel.
        let worthwhile = distances.map_to([&(Affine::from(Var::Iter(0)) * 2 + PANEL)]).range().dim_max(0);
        let span = self.points.dim_max(self.at).sub(&self.points.dim_min(self.at));
        if self.at == 0 || worthwhile.lt_set(&span).is_empty()? {
            return self.whole();
        }
        Ok(self.axis(values.lexmin().output(0).expression()?.floored(), distances.dim_max(0).expression()?.floored()))
    }

    /// The tile that the earlier coordinates choose, if there is one of a constant size.
    fn tile(&self) -> Result<Option<Axis>> {
        let tile = self.by_earlier().fixed_box()?.filter(|(_, size)| *size <= LARGEST_TILE);
        Ok(tile.map(|(start, size)| self.axis(start, (size - 1).into())))
    }

    /// `tile`, cut to the values that there are.
    fn clipped(&self, tile: Axis) -> Result<Axis> {
        let whole = self.whole()?;
        let starts_before = self.points.such_that(&tile.start.clone().compare(Compare::Lt, whole.start.clone()));
        let start = if starts_before.is_empty()? { tile.start } else { Affine::greatest([tile.start, whole.start]) };
        Ok(Axis { start, extent: Affine::least([whole.extent, tile.extent]), ..whole })
    }
}

/// An axis for each coordinate of `points`.
pub fn tight_axes(points: &Set) -> Result<Vec<Axis>> {
    (0..points.dim(Dim::Out)?).map(|at| Coordinate::of(points, at)?.tight()).collect()
}

/// The same, with subscripts that depend on no other coordinate. One that the earlier ones determine takes no room.
pub fn whole_axes(points: &Set) -> Result<Vec<Axis>> {
    let count = points.dim(Dim::Out)?;
    let axis = |at: usize| {
        let known = points.project_out(Dim::Out, at + 1, count - at - 1).identity();
        match known.project_out(Dim::In, at, 1).is_single_valued()? {
            true => Ok(Axis::folded(1)),
            false => Coordinate::of(points, at)?.whole(),
        }
    };
    (0..count).map(axis).collect()
}

/// Axes for some coordinates of `points`, of a constant extent where that makes code fast and wastes little.
pub fn buffer_axes(points: &Set, coordinates: std::ops::Range<usize>) -> Result<Vec<Axis>> {
    let coordinates = coordinates.map(|at| Coordinate::of(points, at)).collect::<Result<Vec<_>>>()?;
    let tiles = coordinates.iter().map(Coordinate::tile).collect::<Result<Vec<_>>>()?;
    let size = |tile: &Option<Axis>| tile.as_ref().and_then(|tile| tile.extent.as_constant()).unwrap_or(i64::MAX);
    let is_small = tiles.iter().map(size).fold(1, i64::saturating_mul) <= SMALL_BUFFER;
    let (mut axes, mut elements) = (Vec::new(), 1i64);
    for (coordinate, tile) in coordinates.iter().zip(tiles).rev() {
        elements = elements.saturating_mul(size(&tile));
        axes.push(match tile {
            Some(tile) if is_small || elements <= PANEL => tile,
            Some(tile) => coordinate.clipped(tile)?,
            None => coordinate.tight()?,
        });
    }
    axes.reverse();
    Ok(axes)
}

/// Gives each large temporary an extent of zero or less for the parameters with which no instance touches it.
pub fn empty_unless_used(scop: &mut Scop) -> Result<()> {
    for id in 0..scop.arrays.len() {
        let array = &scop.arrays[id];
        let extents = || array.dims.iter().flatten();
        let size = extents().map(|extent| extent.as_constant().unwrap_or(i64::MAX)).fold(1, i64::saturating_mul);
        if array.storage == Storage::External || size <= SMALL_BUFFER {
            continue;
        }
        let accesses = scop.accesses().filter(|access| access.array == id);
        let used = accesses.fold(scop.context.none(), |used, access| used.union(&access.relation.domain().params()));
        let sized = Cond::all(extents().map(|extent| extent.clone().compare(Compare::Gt, 0)));
        let (used, sized) = (used.remove_divs().coalesce(), scop.context.such_that(&sized));
        if !sized.is_subset(&used)? {
            let (used, first) = (used.condition(&sized)?.floored(), &mut scop.arrays[id].dims[0]);
            *first = first.take().map(|extent| Affine::select(used, extent, 0.into()));
        }
    }
    Ok(())
}
