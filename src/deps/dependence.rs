//! Memory-based dependences, exact to the instance.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::Hash;

use super::access::AccessId;
use super::indirect::needed_to_meet;
use crate::base::diag::Result;
use crate::model::{AccessKind, Leaf, Loop, Scop, statement_name};
use crate::poly::{Affine, Compare, Cond, Dim, Map, Set, Var};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DependenceKind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

impl DependenceKind {
    pub fn name(self) -> &'static str {
        match self {
            DependenceKind::Flow => "flow",
            DependenceKind::Anti => "anti",
            DependenceKind::Output => "output",
        }
    }
}

/// The pairs of instances that touch one element through two accesses, at least one a write.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: DependenceKind,
    pub array: usize,
    pub source: AccessId,
    pub sink: AccessId,
    /// From the instance that the original order runs first to the other.
    pub relation: Map,
    /// Equal for dependences whose relations differ at most in their statements' names. Large nests
    /// repeat a few patterns, so work is done once for each.
    pub class: usize,
}

/// Numbers distinct values in the order in which they are met.
fn number<T: Eq + Hash>(known: &mut HashMap<T, usize>, value: T) -> usize {
    let next = known.len();
    *known.entry(value).or_insert(next)
}

/// The dependences on the arrays that are `wanted`, flow dependences first.
pub fn dependences(scop: &Scop, wanted: &dyn Fn(usize) -> bool) -> Result<Vec<Dependence>> {
    let mut by_array = vec![Vec::new(); scop.arrays.len()];
    let mut patterns = HashMap::new();
    for (statement, owner) in scop.statements.iter().enumerate() {
        for (access, made) in owner.accesses.iter().enumerate().filter(|(_, made)| wanted(made.array)) {
            let own = made.affine_subscripts().is_none().then_some((statement, access));
            let pattern = number(&mut patterns, (made.relation.reset_tuple_id(Dim::In).text()?, own));
            by_array[made.array].push((AccessId { statement, access }, pattern));
        }
    }
    let mut classes: HashMap<_, Option<(usize, Map)>> = HashMap::new();
    let mut all = Vec::new();
    for (array, accesses) in by_array.iter().enumerate() {
        for (&(source, from), &(sink, to)) in accesses.iter().flat_map(|a| accesses.iter().map(move |b| (a, b))) {
            let kind = match (source.of(scop).kind, sink.of(scop).kind) {
                (AccessKind::Write, AccessKind::Read) => DependenceKind::Flow,
                (AccessKind::Read, AccessKind::Write) => DependenceKind::Anti,
                (AccessKind::Write, AccessKind::Write) => DependenceKind::Output,
                (AccessKind::Read, AccessKind::Read) => continue,
            };
            let statements = (source.statement, sink.statement);
            let is_exclusive = scop.exclusive.contains(&statements);
            let key = (from, to, Nesting::of(&scop.original.leaves, statements), is_exclusive);
            if !classes.contains_key(&key) {
                let touch = || source.of(scop).relation.apply_range(&sink.of(scop).relation.reverse());
                let depth = scop.statements[source.statement].iterators.len();
                let differs = |at| Affine::from(Var::Iter(at)).compare(Compare::Ne, Var::Iter(depth + at));
                let apart = is_exclusive.then(|| Cond::any((0..depth).map(differs)));
                let meet = |pairs: Map| match Cond::all(apart.into_iter().chain([needed_to_meet(scop, source, sink)])) {
                    cond if cond.as_constant() == Some(true) => Ok(pairs),
                    cond => Pairs::of(&pairs).map(|all| pairs.intersect(&all.relation_where(&cond, statements))),
                };
                let class =
                    match runs_before(scop, statements).map(|order| meet(touch().intersect(&order))).transpose()? {
                        Some(relation) if !relation.is_empty()? => Some((classes.len(), relation)),
                        _ => None,
                    };
                classes.insert(key.clone(), class);
            }
            if let Some((class, relation)) = &classes[&key] {
                let relation = relation.set_tuple_name(Dim::In, &statement_name(source.statement));
                let relation = relation.set_tuple_name(Dim::Out, &statement_name(sink.statement)).ok()?;
                all.push(Dependence { kind, array, source, sink, relation, class: *class });
            }
        }
    }
    all.sort_by_key(|dependence| dependence.kind);
    Ok(all)
}

/// How two statements stand to each other in a schedule. Equal nestings order instances alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Nesting<'a> {
    /// The loops around each, and the order in the text.
    Whole(&'a [Loop], &'a [Loop], Ordering),
    /// One of them is in pieces, so this pair is like no other.
    Split(usize, usize),
}

impl<'a> Nesting<'a> {
    pub fn of(leaves: &'a [Leaf], (source, sink): (usize, usize)) -> Nesting<'a> {
        match (only_leaf(leaves, source), only_leaf(leaves, sink)) {
            (Some(a), Some(b)) => Nesting::Whole(&leaves[a].loops, &leaves[b].loops, a.cmp(&b)),
            _ => Nesting::Split(source, sink),
        }
    }
}

/// The position of a statement that is in one piece.
pub fn only_leaf(leaves: &[Leaf], statement: usize) -> Option<usize> {
    let mut parts = (0..leaves.len()).filter(|&at| leaves[at].statement == statement);
    parts.next().filter(|_| parts.next().is_none())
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
        Ok(Pairs { set: relation.wrap().flatten(), split: relation.dim(Dim::In)? })
    }

    /// Those that meet `cond`, as a relation between the instances of two statements.
    fn relation_where(&self, cond: &Cond, (source, sink): (usize, usize)) -> Map {
        let (set, dims) = (self.set.such_that(cond), self.set.dim(Dim::Out).unwrap_or(self.split));
        let end = |first: usize, count: usize, statement: usize| {
            set.identity().project_out(Dim::Out, first, count).set_tuple_name(Dim::Out, &statement_name(statement))
        };
        end(self.split, dims - self.split, source).reverse().apply_range(&end(0, self.split, sink))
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
    pub fn statements(&self) -> (usize, usize) {
        (self.source.statement, self.sink.statement)
    }

    /// `the flow dependence from S0 B[i] to S1 B[i + 1]`
    pub fn describe(&self, scop: &Scop) -> String {
        let [source, sink] = [self.source, self.sink].map(|id| format!("S{} {}", id.statement, id.of(scop).text));
        format!("the {} dependence from {source} to {sink}", self.kind.name())
    }

    /// Dependences with equal keys run the same way through the loops of `leaves`.
    pub fn key<'a>(&self, leaves: &'a [Leaf]) -> (usize, Nesting<'a>) {
        (self.class, Nesting::of(leaves, self.statements()))
    }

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
    all.iter().filter(move |dependence| seen.insert((dependence.class, dependence.statements())))
}
