//! Memory-based dependences, exact to the instance.

use std::collections::HashMap;

use serde::Serialize;

use crate::diag::Result;
use crate::poly::{Affine, Compare, Cond, Map, Set, Var};
use crate::schedule::Leaf;
use crate::scop::{Access, AccessKind, Scop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Flow => "flow",
            Kind::Anti => "anti",
            Kind::Output => "output",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessId {
    pub statement: usize,
    pub access: usize,
}

impl AccessId {
    pub fn of(self, scop: &Scop) -> &Access {
        &scop.statements[self.statement].accesses[self.access]
    }
}

/// The pairs of instances that touch one element through two accesses, at least one a write.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    pub array: usize,
    pub source: AccessId,
    pub sink: AccessId,
    /// From the instance that the original order runs first to the other.
    pub relation: Map,
    /// Equal for dependences that have the same relation, so that work on it is done once.
    pub(super) class: usize,
}

/// The dependences on the arrays that are `wanted`, flow dependences first.
pub fn dependences(scop: &Scop, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<Dependence>> {
    let mut by_array = vec![Vec::new(); scop.arrays.len()];
    for (statement, owner) in scop.statements.iter().enumerate() {
        for (access, made) in owner.accesses.iter().enumerate() {
            // The first access of the statement that touches the same elements.
            let same = |other: &Access| {
                other.array == made.array
                    && other.certain
                    && made.certain
                    && other.guard == made.guard
                    && other.subscripts == made.subscripts
                    && made.subscripts.len() == scop.arrays[made.array].dims.len()
            };
            let twin = owner.accesses[..access].iter().position(same).unwrap_or(access);
            by_array[made.array].push((AccessId { statement, access }, AccessId { statement, access: twin }));
        }
    }
    let mut orders: HashMap<(usize, usize), Option<Map>> = HashMap::new();
    let mut classes: HashMap<(AccessId, AccessId), Option<(usize, Map)>> = HashMap::new();
    let mut all = Vec::new();
    for (array, accesses) in by_array.iter().enumerate().filter(|(array, _)| wanted(*array)) {
        for (&(source, source_twin), &(sink, sink_twin)) in
            accesses.iter().flat_map(|a| accesses.iter().map(move |b| (a, b)))
        {
            let kind = match (source.of(scop).kind, sink.of(scop).kind) {
                (AccessKind::Write, AccessKind::Read) => Kind::Flow,
                (AccessKind::Read, AccessKind::Write) => Kind::Anti,
                (AccessKind::Write, AccessKind::Write) => Kind::Output,
                (AccessKind::Read, AccessKind::Read) => continue,
            };
            let statements = (source.statement, sink.statement);
            let Some(order) = orders.entry(statements).or_insert_with(|| runs_before(scop, statements)) else {
                continue;
            };
            if !classes.contains_key(&(source_twin, sink_twin)) {
                let touch = source.of(scop).relation.apply_range(&sink.of(scop).relation.reverse());
                let relation = touch.intersect(order);
                let class = (!relation.is_empty()?).then(|| (classes.len(), relation));
                classes.insert((source_twin, sink_twin), class);
            }
            if let Some((class, relation)) = classes[&(source_twin, sink_twin)].clone() {
                all.push(Dependence { kind, array, source, sink, relation, class });
            }
        }
    }
    all.sort_by_key(|dependence| dependence.kind);
    Ok(all)
}

/// The pairs of instances of two statements that the original schedule runs in this order.
fn runs_before(scop: &Scop, (first, second): (usize, usize)) -> Option<Map> {
    let leaves =
        |statement: usize| scop.original.leaves.iter().enumerate().filter(move |(_, leaf)| leaf.statement == statement);
    let mut parts = Vec::new();
    for ((at_a, a), (at_b, b)) in leaves(first).flat_map(|a| leaves(second).map(move |b| (a, b))) {
        let shared = a.shared_depth(b);
        if shared == 0 && at_a >= at_b {
            continue;
        }
        let time = |leaf: &Leaf, position: usize| {
            let position = Affine::from(position as i64);
            let split = leaves(leaf.statement).count() > 1;
            let domain = if split { leaf.domain.clone() } else { leaf.domain.universe() };
            domain.map_to(leaf.loops[..shared].iter().map(|l| &l.value).chain([&position]))
        };
        parts.push(time(a, at_a).lex_lt_map(&time(b, at_b)));
    }
    parts.into_iter().reduce(|a, b| a.union(&b)).map(|order| order.intersect_params(&scop.context))
}

/// Pairs of instances as one set: the source's iterators, then the sink's.
#[derive(Clone)]
pub struct Pairs {
    pub set: Set,
    /// The number of the source's iterators.
    pub split: usize,
}

impl Pairs {
    pub fn of(relation: &Map) -> Result<Pairs> {
        Ok(Pairs { set: relation.wrap().flatten(), split: relation.dim(crate::poly::Dim::In)? })
    }

    /// `at_sink - at_source`, each an expression of its own instance's iterators.
    pub fn difference(&self, at_source: &Affine, at_sink: &Affine) -> Affine {
        let moved = at_sink.substitute(&|var| match var {
            Var::Iter(at) => Some(Var::Iter(self.split + at).into()),
            _ => None,
        });
        moved - at_source.clone()
    }

    /// The pairs that meet `cond`; none if there are none.
    pub fn such_that(&self, cond: &Cond) -> Result<Option<Pairs>> {
        let set = self.set.such_that(cond);
        Ok((!set.is_empty()?).then_some(Pairs { set, split: self.split }))
    }

    /// The pairs whose distance on the loop at `depth` compares so with zero.
    pub fn at_distance(&self, (a, b): (&Leaf, &Leaf), depth: usize, how: Compare) -> Result<Option<Pairs>> {
        self.such_that(&self.difference(&a.loops[depth].value, &b.loops[depth].value).compare(how, 0))
    }

    /// The pairs that run in the same iteration of the first `depth` loops.
    pub fn tied(&self, (a, b): (&Leaf, &Leaf), depth: usize) -> Result<Option<Pairs>> {
        let equal = |at: usize| self.difference(&a.loops[at].value, &b.loops[at].value).compare(Compare::Eq, 0);
        self.such_that(&Cond::all((0..depth).map(equal)))
    }

    /// The least and greatest value of `distance` for any parameters; none where it has no bound.
    pub fn range(&self, distance: &Affine) -> Result<(Option<i64>, Option<i64>)> {
        let values = self.set.map_to([distance]).range();
        Ok((values.dim_min_val(0)?, values.dim_max_val(0)?))
    }
}

impl Dependence {
    /// Its pairs for each two leaves of `leaves` that it joins, with their positions.
    pub fn between(&self, leaves: &[Leaf]) -> Result<Vec<(usize, usize, Pairs)>> {
        let parts =
            |statement: usize| (0..leaves.len()).filter(|&at| leaves[at].statement == statement).collect::<Vec<_>>();
        let (sources, sinks) = (parts(self.source.statement), parts(self.sink.statement));
        if let ([a], [b]) = (sources.as_slice(), sinks.as_slice()) {
            return Ok(vec![(*a, *b, Pairs::of(&self.relation)?)]);
        }
        let mut all = Vec::new();
        for (&a, &b) in sources.iter().flat_map(|a| sinks.iter().map(move |b| (a, b))) {
            let relation = self.relation.intersect_domain(&leaves[a].domain).intersect_range(&leaves[b].domain);
            if !relation.is_empty()? {
                all.push((a, b, Pairs::of(&relation)?));
            }
        }
        Ok(all)
    }
}

/// One dependence for each distinct relation.
pub fn distinct(all: &[Dependence]) -> impl Iterator<Item = &Dependence> {
    let mut seen = std::collections::HashSet::new();
    all.iter().filter(move |dependence| seen.insert(dependence.class))
}
