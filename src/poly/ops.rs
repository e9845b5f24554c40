//! The isl operations in use, under isl's own names.

use isl_rs::DimType;

use super::context::with_context;
use super::handle::{Map, Operand, Outcome, Printed, PwAff, Set, Space, UnionMap, UnionSet};
use super::handle::{checked, forward};
use crate::base::diag::{Result, Severity};

/// A kind of dimension. A set's own dimensions are `Out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    Param,
    In,
    Out,
}

impl Operand for Dim {
    type Raw = DimType;
    fn raw(self) -> Result<DimType> {
        Ok(match self {
            Dim::Param => DimType::Param,
            Dim::In => DimType::In,
            Dim::Out => DimType::Out,
        })
    }
}

type Extreme = fn(isl_rs::Set, i32) -> std::result::Result<isl_rs::Val, isl_rs::LibISLError>;

forward!(Set {
    add_dims(kind: Dim, count: usize) -> Set;
    apply(map: &Map) -> Set;
    complement() -> Set;
    detect_equalities() -> Set;
    dim(kind: Dim) -> Result<usize>;
    dim_max(position: usize) -> PwAff;
    dim_min(position: usize) -> PwAff;
    fix_val(kind: Dim, position: usize, value: i64) -> Set;
    flatten() -> Set;
    get_stride(position: usize) -> Result<Option<i64>>;
    gist(context: &Set) -> Set;
    gist_params(context: &Set) -> Set;
    identity() -> Map;
    intersect(other: &Set) -> Set;
    intersect_params(other: &Set) -> Set;
    is_bounded() -> Result<bool>;
    is_params() -> Result<bool>;
    is_empty() -> Result<bool>;
    lexmax() -> Set;
    lexmin() -> Set;
    lower_bound_val(kind: Dim, position: usize, value: i64) -> Set;
    move_dims(to: Dim, at: usize, from: Dim, first: usize, count: usize) -> Set;
    params() -> Set;
    project_out(kind: Dim, first: usize, count: usize) -> Set;
    remove_divs() -> Set;
    remove_redundancies() -> Set;
    reset_tuple_id() -> Set;
    set_dim_name(kind: Dim, position: usize, name: &str) -> Set;
    set_tuple_name(name: &str) -> Set;
    subtract(other: &Set) -> Set;
    union(other: &Set) -> Set;
    upper_bound_val(kind: Dim, position: usize, value: i64) -> Set;
} keep {
    is_equal(&Set);
    is_subset(&Set);
});

forward!(Map {
    add_dims(kind: Dim, count: usize) -> Map;
    apply_domain(other: &Map) -> Map;
    apply_range(other: &Map) -> Map;
    deltas() -> Set;
    dim(kind: Dim) -> Result<usize>;
    domain() -> Set;
    equate(kind: Dim, position: usize, other_kind: Dim, other_position: usize) -> Map;
    fix_val(kind: Dim, position: usize, value: i64) -> Map;
    flat_range_product(other: &Map) -> Map;
    gist_domain(context: &Set) -> Map;
    gist_range(context: &Set) -> Map;
    intersect(other: &Map) -> Map;
    intersect_domain(set: &Set) -> Map;
    intersect_params(set: &Set) -> Map;
    intersect_range(set: &Set) -> Map;
    is_empty() -> Result<bool>;
    is_injective() -> Result<bool>;
    is_single_valued() -> Result<bool>;
    lex_lt_map(other: &Map) -> Map;
    lexmax() -> Map;
    lexmin() -> Map;
    project_out(kind: Dim, first: usize, count: usize) -> Map;
    range() -> Set;
    reset_tuple_id(kind: Dim) -> Map;
    reverse() -> Map;
    set_dim_name(kind: Dim, position: usize, name: &str) -> Map;
    set_tuple_name(kind: Dim, name: &str) -> Map;
    subtract(other: &Map) -> Map;
    union(other: &Map) -> Map;
    wrap() -> Set;
} keep {
    is_equal(&Map);
    is_subset(&Map);
});

forward!(PwAff {
    add(other: &PwAff) -> PwAff;
    coalesce() -> PwAff;
    domain() -> Set;
    eq_set(other: &PwAff) -> Set;
    floor() -> PwAff;
    ge_set(other: &PwAff) -> Set;
    gt_set(other: &PwAff) -> Set;
    intersect_domain(set: &Set) -> PwAff;
    le_set(other: &PwAff) -> Set;
    lt_set(other: &PwAff) -> Set;
    max(other: &PwAff) -> PwAff;
    min(other: &PwAff) -> PwAff;
    ne_set(other: &PwAff) -> Set;
    scale_down_val(divisor: i64) -> PwAff;
    scale_val(factor: i64) -> PwAff;
    sub(other: &PwAff) -> PwAff;
    tdiv_q(other: &PwAff) -> PwAff;
    union_add(other: &PwAff) -> PwAff;
});

forward!(UnionMap {
    union(other: &UnionMap) -> UnionMap;
});

forward!(UnionSet {
    union(other: &UnionSet) -> UnionSet;
});

/// What sets and maps have in common.
macro_rules! common {
    ($($type:ident),*) => {$(
        impl $type {
            /// Reads isl's notation.
            pub fn parse(text: &str) -> Result<Self> {
                let text = text.raw()?;
                Self::of(with_context(|c| checked(isl_rs::$type::read_from_str(c, text)))).ok()
            }

            pub fn text(&self) -> Result<String> {
                self.printed()
            }

            /// The error that this value carries, if it is the result of a failed operation.
            pub fn ok(self) -> Result<Self> {
                self.borrowed()?;
                Ok(self)
            }

            /// The same points in fewer pieces. isl fails on a few unions with strides, which then stay as they are.
            pub fn coalesce(&self) -> Self {
                match self.raw().and_then(|value| checked(value.coalesce())) {
                    Err(error) if error.severity != Severity::OverBudget => self.clone(),
                    coalesced => Self::of(coalesced),
                }
            }

            /// Nothing, in the same space.
            pub fn none(&self) -> Self {
                Self::of(self.space().raw().and_then(|s| checked(isl_rs::$type::empty(s))))
            }

            /// Puts the parameters of `model` first, in its order.
            pub fn align_params(&self, model: &Set) -> Self {
                let aligned = || checked(self.raw()?.align_params(model.space().raw()?));
                Self::of(aligned())
            }

            pub fn dim_name(&self, kind: Dim, position: usize) -> Result<Option<String>> {
                let (value, position) = (self.borrowed()?, position.raw()?.into());
                // isl-rs dereferences the null pointer that stands for "no name".
                if !checked(value.has_dim_name(kind.raw()?, position))? {
                    return Ok(None);
                }
                Ok(Some(checked(value.get_dim_name(kind.raw()?, position))?.to_owned()))
            }

            pub(super) fn space(&self) -> Space {
                Space::of(self.borrowed().and_then(|value| checked(value.get_space())))
            }
        }
    )*};
}
common!(Set, Map);

impl Set {
    /// Everything in the same space.
    pub fn universe(&self) -> Set {
        Set::of(self.space().raw().and_then(|space| checked(isl_rs::Set::universe(space))))
    }

    /// All values of the named parameters: a set with no dimensions of its own.
    pub fn of_params<S: AsRef<str>>(names: &[S]) -> Set {
        let mut set = Set::of(with_context(|context| {
            let space = checked(isl_rs::Space::params_alloc(context, names.len().raw()?.into()))?;
            checked(isl_rs::Set::universe(space))
        }));
        for (position, name) in names.iter().enumerate() {
            set = set.set_dim_name(Dim::Param, position, name.as_ref());
        }
        set
    }

    /// All points of `count` unnamed dimensions, with this set's parameters.
    pub fn grid(&self, count: usize) -> Set {
        let params = self.universe().params();
        let from_params = Set::of(params.raw().and_then(|set| checked(set.from_params())));
        from_params.add_dims(Dim::Out, count)
    }

    /// All points `name[iterators]`, with this set's parameters.
    pub fn tuple<S: AsRef<str>>(&self, name: &str, iterators: &[S]) -> Set {
        let mut set = self.grid(iterators.len());
        for (position, iterator) in iterators.iter().enumerate() {
            set = set.set_dim_name(Dim::Out, position, iterator.as_ref());
        }
        set.set_tuple_name(name)
    }

    pub fn tuple_name(&self) -> Result<Option<String>> {
        let set = self.borrowed()?;
        if !checked(set.has_tuple_name())? {
            return Ok(None);
        }
        Ok(Some(checked(set.get_tuple_name())?.to_owned()))
    }

    /// Relates every point of this set to every point of `range`.
    pub fn cross(&self, range: &Set) -> Map {
        let product = || checked(isl_rs::Map::from_domain_and_range(self.raw()?, range.raw()?));
        Map::of(product())
    }

    /// The coordinates of some point, without its parameters; none if the set is empty.
    pub fn sample(&self) -> Result<Option<Vec<i64>>> {
        let point = checked(self.raw()?.sample_point())?;
        if checked(point.is_void())? {
            return Ok(None);
        }
        let coordinate = |position: usize| -> Result<Option<i64>> {
            Outcome::of(checked(point.get_coordinate_val(DimType::Set, position.raw()?.into())))
        };
        (0..self.dim(Dim::Out)?).map(coordinate).collect()
    }

    /// The least value of a dimension for any parameters; none if it has no bound or the set is empty.
    pub fn dim_min_val(&self, position: usize) -> Result<Option<i64>> {
        let each = self.extremes(position, isl_rs::Set::dim_min_val)?;
        Ok(each.and_then(|values| values.into_iter().min()))
    }

    /// The greatest, likewise.
    pub fn dim_max_val(&self, position: usize) -> Result<Option<i64>> {
        let each = self.extremes(position, isl_rs::Set::dim_max_val)?;
        Ok(each.and_then(|values| values.into_iter().max()))
    }

    /// The extreme of each convex part. Asked about a union whose first part is empty, isl counts 0 in.
    fn extremes(&self, position: usize, extreme: Extreme) -> Result<Option<Vec<i64>>> {
        let parts = checked(self.raw()?.get_basic_set_list())?;
        let mut values = Vec::new();
        for at in 0..checked(parts.size())? {
            let part = checked(checked(parts.get_at(at))?.to_set())?;
            if !checked(part.is_empty())? {
                let value: Result<Option<i64>> = Outcome::of(checked(extreme(part, position.raw()?.into())));
                values.push(value?);
            }
        }
        Ok(values.into_iter().collect())
    }

    /// Gives each parameter its value.
    pub fn fix_params(&self, values: &[i64]) -> Set {
        let fix = |set: Set, (position, &value)| set.fix_val(Dim::Param, position, value);
        values.iter().enumerate().fold(self.clone(), fix)
    }
}

impl Map {
    /// Reads a union of maps in isl's notation, one map for each pair of spaces.
    pub fn parse_union(text: &str) -> Result<Vec<Map>> {
        let text = text.raw()?;
        UnionMap::of(with_context(|c| checked(isl_rs::UnionMap::read_from_str(c, text)))).maps()
    }

    /// The notation for the union of `maps`.
    pub fn union_text(maps: &[Map]) -> Result<String> {
        UnionMap::gather(maps).printed()
    }
}

impl PwAff {
    pub fn to_map(&self) -> Map {
        Map::of(self.raw().and_then(|value| checked(isl_rs::Map::from_pw_aff(value))))
    }
}

impl UnionMap {
    pub(super) fn gather<'a>(maps: impl IntoIterator<Item = &'a Map>) -> UnionMap {
        let empty = UnionMap::of(with_context(|c| checked(isl_rs::UnionMap::empty_ctx(c))));
        maps.into_iter()
            .fold(empty, |all, map| all.union(&UnionMap::of(map.raw().and_then(|map| checked(map.to_union_map())))))
    }

    pub(super) fn maps(&self) -> Result<Vec<Map>> {
        let list = checked(self.borrowed()?.get_map_list())?;
        (0..checked(list.size())?).map(|at| Map::of(checked(list.get_at(at))).ok()).collect()
    }
}

impl UnionSet {
    pub(super) fn gather<'a>(sets: impl IntoIterator<Item = &'a Set>) -> UnionSet {
        let empty = UnionSet::of(with_context(|c| checked(isl_rs::UnionSet::empty_ctx(c))));
        sets.into_iter()
            .fold(empty, |all, set| all.union(&UnionSet::of(set.raw().and_then(|set| checked(set.to_union_set())))))
    }
}
