//! A domain at fixed sizes, seen in some coordinates.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use crate::base::diag::{Diagnostic, Result};
use crate::poly::{Affine, Cond, Dim, Set, Var, iterators};

/// Remembers results by content, so that a new schedule or a reloaded file reuses what it shares with the last.
pub struct Memo<K, V>(RefCell<HashMap<K, Rc<V>>>);

impl<K: Hash + Eq, V> Memo<K, V> {
    const CAPACITY: usize = 600;

    pub fn new() -> Self {
        Memo(RefCell::default())
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Rc<V>> {
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(known.clone());
        }
        let value = Rc::new(make()?);
        let mut known = self.0.borrow_mut();
        if known.len() >= Self::CAPACITY {
            known.clear();
        }
        known.insert(key, value.clone());
        Ok(value)
    }
}

/// Leaves room in 64 bits for the difference of two coordinates.
const FURTHEST: i64 = 1 << 60;

type Iterators = Vec<i64>;
/// A domain's text, and coordinates on it.
type Key = (Rc<str>, Vec<Affine>);

thread_local! {
    static CONDITIONS: Memo<Rc<str>, Cond> = Memo::new();
    static INVERSES: Memo<Key, Option<Vec<Vec<Affine>>>> = Memo::new();
    static SHAPES: Memo<(Key, Vec<i64>), Shape> = Memo::new();
}

/// Gives the variables of a statement's expressions their values.
pub fn at<'a>(point: &'a [i64], sizes: &'a [i64]) -> impl Fn(Var) -> i64 + 'a {
    move |var| match var {
        Var::Iter(position) | Var::Loop(position) => point[position],
        Var::Param(position) => sizes[position],
        Var::Lane => 0,
    }
}

/// `set` with its parameters replaced by their values.
pub fn sized(set: &Set, sizes: &[i64]) -> Set {
    set.fix_params(sizes).project_out(Dim::Param, 0, sizes.len())
}

pub fn fixed(set: &Set, values: impl IntoIterator<Item = (usize, i64)>) -> Set {
    values.into_iter().fold(set.clone(), |set, (position, value)| set.fix_val(Dim::Out, position, value))
}

/// The lexicographically first or last point.
pub fn extreme(set: &Set, first: bool) -> Result<Option<Vec<i64>>> {
    if first { set.lexmin() } else { set.lexmax() }.sample()
}

/// A set of instances, with a test for membership that does not call isl.
#[derive(Clone)]
pub struct Domain {
    set: Set,
    text: Rc<str>,
    depth: usize,
    test: Rc<Cond>,
}

impl Domain {
    pub fn new(set: &Set) -> Result<Domain> {
        let text: Rc<str> = set.reset_tuple_id().text()?.into();
        let test = CONDITIONS.with(|memo| memo.get(text.clone(), || set.condition(&set.universe())))?;
        Ok(Domain { set: set.clone(), text, depth: set.dim(Dim::Out)?, test })
    }

    pub fn contains(&self, point: &[i64], sizes: &[i64]) -> bool {
        point.len() == self.depth && self.test.evaluate(&at(point, sizes))
    }

    /// Ways to compute an instance from its coordinates, one of which is right; none if they do not determine it.
    pub fn inverse(&self, coordinates: &[Affine]) -> Result<Rc<Option<Vec<Vec<Affine>>>>> {
        let invert = || {
            let find = |iterator: Affine| coordinates.iter().position(|coordinate| *coordinate == iterator);
            if let Some(permutation) = iterators(0..self.depth).into_iter().map(find).collect::<Option<Vec<_>>>() {
                return Ok(Some(vec![permutation.into_iter().map(|position| Var::Iter(position).into()).collect()]));
            }
            let backward = self.set.map_to(coordinates).reverse();
            if !backward.is_single_valued()? {
                return Ok(None);
            }
            Ok(Some(backward.pieces()?.into_iter().map(|(_, instance)| instance).collect()))
        };
        INVERSES.with(|memo| memo.get((self.text.clone(), coordinates.to_vec()), invert))
    }

    pub fn shape(&self, coordinates: Vec<Affine>, sizes: &[i64]) -> Result<Rc<Shape>> {
        let key = ((self.text.clone(), coordinates.clone()), sizes.to_vec());
        let make = || {
            let all: Vec<Affine> = coordinates.iter().cloned().chain(iterators(0..self.depth)).collect();
            let points = sized(&self.set.map_to(&all).range(), sizes).ok()?;
            let (extents, strides) =
                (vec![OnceCell::new(); coordinates.len()], vec![OnceCell::new(); coordinates.len()]);
            Ok(Shape { domain: self.clone(), coordinates, sizes: sizes.to_vec(), points, extents, strides })
        };
        SHAPES.with(|memo| memo.get(key, make))
    }
}

pub struct Shape {
    domain: Domain,
    coordinates: Vec<Affine>,
    sizes: Vec<i64>,
    /// The coordinates of each instance, followed by its iterators.
    pub points: Set,
    extents: Vec<OnceCell<Option<(i64, i64)>>>,
    strides: Vec<OnceCell<i64>>,
}

/// The least and greatest value along one dimension; none if the set is empty.
pub fn extent(set: &Set, position: usize) -> Result<Option<(i64, i64)>> {
    match set.dim_min_val(position)?.zip(set.dim_max_val(position)?) {
        None if !set.is_empty()? => Err(Diagnostic::new("the domain is unbounded, so it cannot be drawn")),
        Some((low, high)) if low < -FURTHEST || high > FURTHEST => {
            Err(Diagnostic::new("the domain reaches past 2^60, so it cannot be drawn"))
        }
        extent => Ok(extent),
    }
}

impl Shape {
    pub fn coordinates_of(&self, point: &[i64]) -> Vec<i64> {
        self.coordinates.iter().map(|coordinate| coordinate.evaluate(&at(point, &self.sizes))).collect()
    }

    pub fn extent(&self, coordinate: usize) -> Result<Option<(i64, i64)>> {
        if let Some(known) = self.extents[coordinate].get() {
            return Ok(*known);
        }
        let found = extent(&self.points, coordinate)?;
        Ok(*self.extents[coordinate].get_or_init(|| found))
    }

    /// The step between the values that a coordinate takes anywhere.
    pub fn stride(&self, coordinate: usize) -> Result<i64> {
        if let Some(known) = self.strides[coordinate].get() {
            return Ok(*known);
        }
        let Some((low, _)) = self.extent(coordinate)? else { return Ok(1) };
        let found = match self.points.fix_val(Dim::Out, coordinate, low + 1).is_empty()? {
            false => 1,
            true => {
                let after = self.points.dim(Dim::Out)? - coordinate - 1;
                let values =
                    self.points.project_out(Dim::Out, coordinate + 1, after).project_out(Dim::Out, 0, coordinate);
                values.get_stride(0)?.unwrap_or(1)
            }
        };
        Ok(*self.strides[coordinate].get_or_init(|| found))
    }

    /// A function from coordinates to the instance that is there; none if several can be.
    pub fn locator(&self) -> Result<Option<impl Fn(&[i64]) -> Option<Iterators> + '_>> {
        let inverse = self.domain.inverse(&self.coordinates)?;
        Ok(inverse.is_some().then_some(move |place: &[i64]| {
            let candidate = |way: &Vec<Affine>| way.iter().map(|a| a.evaluate(&at(place, &self.sizes))).collect();
            let mut candidates = inverse.iter().flatten().map(candidate);
            candidates.find(|point: &Vec<i64>| {
                self.domain.contains(point, &self.sizes) && self.coordinates_of(point) == place
            })
        }))
    }

    /// The instance of `within` that comes closest to each target in turn, as (coordinate, value).
    pub fn nearest(&self, within: &Set, targets: &[(usize, i64)]) -> Result<Option<Vec<i64>>> {
        let mut set = within.clone();
        for &(position, target) in targets {
            let exact = set.fix_val(Dim::Out, position, target);
            if !exact.is_empty()? {
                set = exact;
                continue;
            }
            let above = set.lower_bound_val(Dim::Out, position, target).dim_min_val(position)?;
            let below = set.upper_bound_val(Dim::Out, position, target).dim_max_val(position)?;
            let Some(value) = above.into_iter().chain(below).min_by_key(|value| value.abs_diff(target)) else {
                return Ok(None);
            };
            set = set.fix_val(Dim::Out, position, value);
        }
        self.end_of(&set, true)
    }

    /// The iterators of the first or last instance of a part of [`Shape::points`].
    pub fn end_of(&self, set: &Set, first: bool) -> Result<Option<Vec<i64>>> {
        Ok(extreme(set, first)?.map(|point| point[self.coordinates.len()..].to_vec()))
    }
}
