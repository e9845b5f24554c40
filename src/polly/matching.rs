//! Which statement of the source each of Polly's is, and what its counters are in the source's terms.
//!
//! Source lines propose a statement. It is accepted if both have the same instances once every loop
//! counts from 0; what is written decides between proposals. The same comparison tells what Polly's
//! parameters are, when they do not have the source's names.

use super::counters::{dimension, falling, ranks, solved};
use super::places::{Place, Places};
use crate::base::diag::Result;
use crate::exchange::accesses::offsets;
use crate::model::{Access, AccessKind, Array, Scop};
use crate::poly::{Affine, Compare, Dim, Map, Rounding, Set, Var, budget, iterators};

pub const STAGE: &str = "matching Polly's statements";

/// A statement of one side, as a statement of the other.
pub struct Counterpart {
    pub statement: usize,
    /// The other side's parameters and iterators, in those of this side. None for one that they do not determine.
    params: Vec<Option<Affine>>,
    iterators: Vec<Option<Affine>>,
}

/// Its own side is Polly's, unless it has been reversed.
pub struct Matching {
    /// For each statement of its own side.
    pub counterparts: Vec<Option<Counterpart>>,
    /// How many loops around all the statements only one side has.
    pub own_outer: usize,
    pub other_outer: usize,
}

/// How many loops around all the statements only one side has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Outer {
    /// Polly's SCoP is larger than the region.
    pub polly: usize,
    /// Polly's SCoP is the inside of some of the region's loops.
    pub source: usize,
}

impl Counterpart {
    pub fn new(statement: usize, params: Vec<Option<Affine>>, iterators: Vec<Option<Affine>>) -> Counterpart {
        Counterpart { statement, params, iterators }
    }

    pub fn value(&self, var: Var) -> Option<Affine> {
        match var {
            Var::Param(at) => self.params[at].clone(),
            Var::Iter(at) => self.iterators[at].clone(),
            _ => None,
        }
    }
}

pub fn array_writes(scop: &Scop, statement: usize) -> impl Iterator<Item = &Access> {
    let accesses = scop.statements[statement].accesses.iter();
    accesses.filter(|access| access.kind == AccessKind::Write && !access.subscripts.is_empty())
}

/// The source's statements that hold `place`: several if one macro makes them.
pub fn statements_at(source: &Scop, place: Place) -> Vec<usize> {
    let start = |statement: usize| (source.statements[statement].span.line, source.statements[statement].span.column);
    let holds = |&statement: &usize| start(statement) <= place && place.0 <= source.statements[statement].span.end_line;
    let holding = || (0..source.statements.len()).filter(holds);
    holding().filter(|&statement| Some(start(statement)) == holding().map(start).max()).collect()
}

/// A proposal that holds.
#[derive(Clone)]
pub struct Fit {
    pub statement: usize,
    /// Polly's statement.
    pub at: usize,
    pub outer: Outer,
    /// LLVM has peeled some of the instances off, and Polly's statement has the others.
    pub is_partial: bool,
    /// From Polly's own counters to the source's parameters and iterators. The loops that only
    /// Polly has are parameters here.
    instances: Map,
    /// The equalities that the source's parameters and outer iterators must meet.
    bindings: Map,
    same_writes: bool,
}

/// A fit for each of Polly's statements that has one.
pub fn match_statements(source: &Scop, polly: &Scop, places: &[Places]) -> Result<Vec<Fit>> {
    let writes = |statement: usize| array_writes(polly, statement).next().is_some();
    let mut order: Vec<usize> = (0..polly.statements.len()).collect();
    order.sort_by_key(|&at| (!writes(at), std::cmp::Reverse(polly.statements[at].iterators.len())));
    let mut fits: Vec<Option<Fit>> = polly.statements.iter().map(|_| None).collect();
    for at in order {
        let evidence: Vec<Place> = if writes(at) && !places[at].stores.is_empty() {
            places[at].stores.clone()
        } else {
            places[at].all().collect()
        };
        let mut proposed: Vec<usize> = evidence.iter().flat_map(|place| statements_at(source, *place)).collect();
        proposed.dedup();
        let outer = fits.iter().flatten().map(|fit| fit.outer).next();
        let mut found = Vec::new();
        for statement in proposed {
            let (theirs, ours) = (polly.statements[at].iterators.len(), source.statements[statement].iterators.len());
            let own = Outer { polly: theirs.saturating_sub(ours), source: ours.saturating_sub(theirs) };
            if outer.is_none_or(|outer| outer == own) {
                let pair = Pair { source, polly, statement, at, outer: own };
                found.extend(budget(STAGE, || pair.best_fit())?);
            }
        }
        let taken = |fit: &Fit| fits.iter().flatten().any(|other| other.statement == fit.statement);
        fits[at] = found.into_iter().min_by_key(|fit| (!fit.same_writes, taken(fit)));
    }
    Ok(fits.into_iter().flatten().collect())
}

/// What all of `fits` tell of the source's parameters and outer iterators.
pub fn common_sizes(fits: &[Fit]) -> Option<Set> {
    fits.iter().map(Fit::sizes).reduce(|a, b| a.intersect(&b))
}

impl Matching {
    pub fn of(fits: &[Fit], source: &Scop, polly: &Scop) -> Result<Matching> {
        let (sizes, outer) = (common_sizes(fits), fits.first().map(|fit| fit.outer).unwrap_or_default());
        let counterpart = |at: usize| {
            let fit = fits.iter().find(|fit| fit.at == at);
            fit.map(|fit| budget(STAGE, || fit.counterpart(sizes.as_ref(), source, polly))).transpose()
        };
        let counterparts = (0..polly.statements.len()).map(counterpart).collect::<Result<_>>()?;
        Ok(Matching { counterparts, own_outer: outer.polly, other_outer: outer.source })
    }
}

impl Fit {
    pub fn sizes(&self) -> Set {
        self.bindings.range()
    }

    /// Solves it for the source's variables, at the [`common_sizes`].
    pub fn counterpart(&self, sizes: Option<&Set>, source: &Scop, polly: &Scop) -> Result<Counterpart> {
        let mut instances = self.instances.clone();
        if let Some(sizes) = sizes {
            let bound =
                instances.intersect_range(&sizes.add_dims(Dim::Out, instances.dim(Dim::Out)? - sizes.dim(Dim::Out)?));
            // Statements that never run for the same parameters can ask for different things.
            if !bound.is_empty()? {
                instances = bound;
            }
        }
        let mut params = solved(&instances.move_dims(Dim::In, 0, Dim::Param, polly.params.len(), self.outer.polly))?;
        let iterators = params.split_off(source.params.len());
        Ok(Counterpart { statement: self.statement, params, iterators })
    }
}

/// A statement of the source, and the one of Polly's `at`.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub source: &'a Scop,
    pub polly: &'a Scop,
    pub statement: usize,
    pub at: usize,
    pub outer: Outer,
}

impl Pair<'_> {
    /// One of Polly's relations, with the loops that only it has as further parameters.
    fn theirs(&self, map: &Map) -> Map {
        let named = (0..self.outer.polly)
            .fold(map.reset_tuple_id(Dim::In), |map, at| map.set_dim_name(Dim::In, at, &format!("#{at}")));
        named.move_dims(Dim::Param, self.polly.params.len(), Dim::In, 0, self.outer.polly)
    }

    /// One of the source's relations, with its parameters in front of the iterators and Polly's in their place.
    fn ours(&self, map: &Map, model: &Set) -> Map {
        map.reset_tuple_id(Dim::In).move_dims(Dim::In, 0, Dim::Param, 0, self.source.params.len()).align_params(model)
    }

    /// The instances of Polly's statement and of the source's.
    fn domains(&self) -> (Set, Set) {
        let theirs = self.theirs(&self.polly.statements[self.at].domain.map_to([])).domain();
        let ours = self.ours(&self.source.statements[self.statement].domain.map_to([]), &theirs).domain();
        (theirs, ours)
    }

    pub fn best_fit(&self) -> Result<Option<Fit>> {
        self.fit(true)?.map_or_else(|| self.fit(false), |fit| Ok(Some(fit)))
    }

    /// With `by_name`, a parameter of Polly's that has a source parameter's name is taken to be it.
    fn fit(&self, by_name: bool) -> Result<Option<Fit>> {
        let known = |scop: &Scop, statement: usize| {
            scop.statements[statement].domain.intersect_params(&scop.context).map_to([])
        };
        let (theirs, ours) = self.domains();
        // The source's parameters and outer iterators are fixed while Polly's SCoP runs.
        let (fixed, depth) = (self.source.params.len() + self.outer.source, theirs.dim(Dim::Out)?);
        let mut setting = self
            .ours(
                &self.source.context.grid(self.outer.source).intersect_params(&self.source.context).map_to([]),
                &theirs,
            )
            .domain();
        setting = setting.intersect_params(&self.theirs(&known(self.polly, self.at)).domain().params());
        for (at, param) in self.source.params.iter().enumerate().filter(|_| by_name) {
            let loaded = format!("_loaded_from_{}", param.name);
            if let Some(other) =
                self.polly.params.iter().position(|other| other.name == param.name || other.name.ends_with(&loaded))
            {
                setting = setting.such_that(&dimension(at).compare(Compare::Eq, Var::Param(other)));
            }
        }
        let our_ranks = ranks(&ours, &falling(self.source, self.statement)[self.outer.source..])?;
        let their_ranks = ranks(&theirs, &vec![false; depth])?;
        let our_points = our_ranks.range().intersect(&setting.add_dims(Dim::Out, depth));
        let their_points = setting.cross(&their_ranks.range()).wrap().flatten();
        let setting_of = |points: Set| Ok(points.project_out(Dim::Out, fixed, points.dim(Dim::Out)? - fixed));
        let differing: Result<Set> =
            setting_of(our_points.subtract(&their_points).union(&their_points.subtract(&our_points)));
        let alike = setting.subtract(&differing?).coalesce();
        if !is_general(&alike, &setting)? {
            return Ok(None);
        }
        let rank_of = our_points.map_to(&iterators(fixed..fixed + depth));
        let instances = their_ranks.apply_range(&rank_of.reverse()).apply_range(&our_ranks.reverse());
        let within = |setting: &Set| instances.intersect_range(&setting.add_dims(Dim::Out, depth));
        let mut agreeing = alike.clone();
        for access in array_writes(self.polly, self.at) {
            let same = self.same_element(access, &alike)?.into_iter().map(|(_, pairs)| pairs);
            let differing = same.fold(within(&alike), |rest, pairs| rest.subtract(&pairs));
            agreeing = agreeing.subtract(&setting_of(differing.range())?);
        }
        let same_writes = is_general(&agreeing, &setting)?;
        let setting = if same_writes { agreeing } else { alike };
        let bindings = theirs.grid(0).cross(&setting).equalities();
        Ok(Some(Fit {
            statement: self.statement,
            at: self.at,
            outer: self.outer,
            is_partial: false,
            instances: within(&setting).coalesce(),
            bindings,
            same_writes,
        }))
    }

    /// At `sizes`, Polly's statement has most of the instances, so its counters say how many come before.
    pub fn partial_fit(&self, sizes: &Set) -> Result<Option<Fit>> {
        let (theirs, ours) = self.domains();
        let our_ranks = ranks(&ours, &falling(self.source, self.statement)[self.outer.source..])?;
        let (fixed, depth) = (sizes.dim(Dim::Out)?, theirs.dim(Dim::Out)?);
        let rank_of =
            our_ranks.range().intersect(&sizes.add_dims(Dim::Out, depth)).map_to(&iterators(fixed..fixed + depth));
        let instances = rank_of.reverse().apply_range(&our_ranks.reverse());
        let theirs = theirs.intersect_params(&instances.domain().params());
        let holds = theirs.is_subset(&instances.domain())?
            && theirs.universe().is_subset(&theirs.map_to([]).equalities().domain())?;
        let (Pair { statement, at, outer, .. }, bindings) = (*self, theirs.grid(0).cross(sizes));
        let instances = instances.intersect_domain(&theirs);
        Ok(holds.then_some(Fit { statement, at, outer, is_partial: true, instances, bindings, same_writes: false }))
    }

    /// The accesses of the source's statement that are, wherever `fit` holds, to the element of Polly's `access`.
    pub fn same_accesses(&self, fit: &Fit, access: &Access) -> Result<Vec<usize>> {
        let mut same = Vec::new();
        for (at, pairs) in self.same_element(access, &fit.sizes())? {
            same.extend(fit.instances.is_subset(&pairs)?.then_some(at));
        }
        Ok(same)
    }

    /// For each access of the source's statement that could be Polly's `access`, the pairs of instances in which both are
    /// to one element. `setting` starts with the values of the source's parameters.
    fn same_element(&self, access: &Access, setting: &Set) -> Result<Vec<(usize, Map)>> {
        let array = &self.polly.arrays[access.array];
        let name = array.name.trim_start_matches(crate::exchange::import::ARRAY_PREFIX);
        let named = self.source.arrays.iter().position(|known| known.name == name);
        let values = solved(&setting.grid(0).cross(setting))?;
        let constant = |var: Var| match var {
            Var::Param(at) => values[at].clone().filter(|value| value.as_constant().is_some()),
            _ => None,
        };
        let comparable = |(at, ours): (usize, &Access)| {
            let own = &self.source.arrays[ours.array];
            // Where the region also copies it with `memcpy`, Polly has an array in bytes.
            let parts = i64::from(own.element.bytes() / array.element.bytes()).max(1);
            let (a, b) = if ours.subscripts.len() == array.dims.len() && parts == 1 {
                (access.relation.clone(), ours.relation.clone())
            } else {
                // LLVM may know the length of the rows where the function does not.
                let dims = own.dims.iter().map(|size| Some(size.as_ref()?.substitute(&constant))).collect();
                let element = self.polly.context.grid(1).map_to([&dimension(0).divided(parts, Rounding::Floor)]);
                let theirs = offsets(&access.relation, array)?.apply_range(&element);
                (theirs, offsets(&ours.relation, &Array { dims, ..own.clone() })?)
            };
            Some((at, self.theirs(&a).apply_range(&self.ours(&b, setting).reverse())))
        };
        let is_like = |(_, ours): &(usize, &Access)| {
            ours.kind == access.kind && !ours.subscripts.is_empty() && named.is_none_or(|array| array == ours.array)
        };
        Ok(self.source.statements[self.statement]
            .accesses
            .iter()
            .enumerate()
            .filter(is_like)
            .filter_map(comparable)
            .collect())
    }
}

/// Whether `part` is more than a special case of `whole`, such as `n = m`, in Polly's parameters.
fn is_general(part: &Set, whole: &Set) -> Result<bool> {
    let span = |set: &Set| set.grid(0).cross(set).equalities().range().params();
    Ok(!part.is_empty()? && span(whole).is_subset(&span(part))?)
}
