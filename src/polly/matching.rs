//! Which statement of the source each of Polly's is, and what its counters are in the source's terms.
//!
//! Source lines propose a statement. It is accepted if both have the same instances once every loop
//! counts from 0; what is written decides between proposals. The same comparison tells what Polly's
//! parameters are, when they do not have the source's names.

use super::places::{Place, Places};
use crate::base::diag::Result;
use crate::exchange::counters::{dimension, falling, offsets, ranks};
use crate::model::{Access, AccessKind, Scop};
use crate::poly::{Affine, Compare, Dim, Map, Set, Var, budget};

const STAGE: &str = "matching Polly's statements";

/// One of Polly's statements as a statement of the source.
pub struct Counterpart {
    pub statement: usize,
    /// The source's parameters and then its iterators, in Polly's counters and parameters.
    /// None for one that nothing of Polly's determines.
    values: Vec<Option<Affine>>,
    params: usize,
}

pub struct Matching {
    /// For each of Polly's statements.
    pub counterparts: Vec<Option<Counterpart>>,
    pub outer: Outer,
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
    pub fn value(&self, var: Var) -> Option<Affine> {
        match var {
            Var::Param(at) => self.values[at].clone(),
            Var::Iter(at) => self.values[self.params + at].clone(),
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
struct Fit {
    statement: usize,
    outer: Outer,
    /// From Polly's own counters to the source's parameters and iterators. The loops that only
    /// Polly has are parameters here.
    instances: Map,
    /// The equalities that the source's parameters and outer iterators must meet.
    bindings: Map,
    same_writes: bool,
}

pub fn match_statements(source: &Scop, polly: &Scop, places: &[Places]) -> Result<Matching> {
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
                found.extend(budget(STAGE, || pair.fit(true)?.map_or_else(|| pair.fit(false), |fit| Ok(Some(fit))))?);
            }
        }
        let taken = |fit: &Fit| fits.iter().flatten().any(|other| other.statement == fit.statement);
        fits[at] = found.into_iter().min_by_key(|fit| (!fit.same_writes, taken(fit)));
    }
    let bindings = fits.iter().flatten().map(|fit| fit.bindings.range()).reduce(|a, b| a.intersect(&b));
    let outer = fits.iter().flatten().map(|fit| fit.outer).next().unwrap_or_default();
    let resolve = |fit: Fit| budget(STAGE, || resolve(fit, bindings.as_ref(), source, polly));
    Ok(Matching {
        counterparts: fits.into_iter().map(|fit| fit.map(resolve).transpose()).collect::<Result<_>>()?,
        outer,
    })
}

/// Solves a fit for the source's variables, with what all statements tell of the parameters.
fn resolve(fit: Fit, bindings: Option<&Set>, source: &Scop, polly: &Scop) -> Result<Counterpart> {
    let count = fit.instances.dim(Dim::Out)?;
    let mut instances = fit.instances;
    if let Some(bindings) = bindings {
        let bound = instances.intersect_range(&bindings.add_dims(Dim::Out, count - bindings.dim(Dim::Out)?));
        // Statements that never run for the same parameters can ask for different things.
        if !bound.is_empty()? {
            instances = bound;
        }
    }
    let instances = instances.move_dims(Dim::In, 0, Dim::Param, polly.params.len(), fit.outer.polly);
    let general = instances.equalities();
    let value = |at: usize| {
        for candidate in [general.coordinate(at)?, instances.coordinate(at)?] {
            if candidate.is_single_valued()? {
                return Ok(Some(match candidate.pieces()?.as_slice() {
                    [(_, only)] => only[0].clone(),
                    _ => candidate.output(0).expression()?,
                }));
            }
        }
        Ok(None)
    };
    Ok(Counterpart {
        statement: fit.statement,
        values: (0..count).map(value).collect::<Result<_>>()?,
        params: source.params.len(),
    })
}

/// A statement of the source, and the one of Polly's `at`.
struct Pair<'a> {
    source: &'a Scop,
    polly: &'a Scop,
    statement: usize,
    at: usize,
    outer: Outer,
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

    /// With `by_name`, a parameter of Polly's that has a source parameter's name is taken to be it.
    fn fit(&self, by_name: bool) -> Result<Option<Fit>> {
        let known = |scop: &Scop, statement: usize| {
            scop.statements[statement].domain.intersect_params(&scop.context).map_to([])
        };
        let theirs = self.theirs(&self.polly.statements[self.at].domain.map_to([])).domain();
        let ours = self.ours(&self.source.statements[self.statement].domain.map_to([]), &theirs).domain();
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
        let rank_of = our_points.map_to(&(fixed..fixed + depth).map(dimension).collect::<Vec<_>>());
        let instances = their_ranks.apply_range(&rank_of.reverse()).apply_range(&our_ranks.reverse());
        let within = |setting: &Set| instances.intersect_range(&setting.add_dims(Dim::Out, depth));
        let mut agreeing = alike.clone();
        for access in array_writes(self.polly, self.at) {
            agreeing = agreeing.subtract(&setting_of(
                within(&alike).subtract(&self.same_element(access, &theirs, &instances)).range(),
            )?);
        }
        let same_writes = is_general(&agreeing, &setting)?;
        let setting = if same_writes { agreeing } else { alike };
        let bindings = theirs.grid(0).cross(&setting).equalities();
        Ok(Some(Fit {
            statement: self.statement,
            outer: self.outer,
            instances: within(&setting).coalesce(),
            bindings,
            same_writes,
        }))
    }

    /// The pairs of instances in which the source's statement writes what Polly's `access` does.
    fn same_element(&self, access: &Access, model: &Set, instances: &Map) -> Map {
        let array = &self.polly.arrays[access.array];
        let name = array.name.trim_start_matches(crate::exchange::import::ARRAY_PREFIX);
        let named = self.source.arrays.iter().position(|known| known.name == name);
        let comparable = |ours: &Access| {
            let (a, b) = match ours.subscripts.len() == array.dims.len() {
                true => (access.relation.clone(), ours.relation.clone()),
                false => {
                    offsets(&access.relation, array).zip(offsets(&ours.relation, &self.source.arrays[ours.array]))?
                }
            };
            Some(self.theirs(&a).apply_range(&self.ours(&b, model).reverse()))
        };
        let ours =
            array_writes(self.source, self.statement).filter(|ours| named.is_none_or(|array| array == ours.array));
        ours.filter_map(comparable).fold(instances.none(), |all, pairs| all.union(&pairs))
    }
}

/// Whether `part` is more than a special case of `whole`, such as `n = m`, in Polly's parameters.
fn is_general(part: &Set, whole: &Set) -> Result<bool> {
    let span = |set: &Set| set.grid(0).cross(set).equalities().range().params();
    Ok(!part.is_empty()? && span(whole).is_subset(&span(part))?)
}
