//! What the dependences say about each loop of a schedule.

use std::collections::{HashMap, HashSet};

use super::check::{Expansion, Walk, tile_of};
use super::judgement::Analysis;
use crate::base::diag::Result;
use crate::base::limits;
use crate::deps::{AccessId, Accumulator, Dependence, DependenceKind, Pairs, Witness, accumulators};
use crate::model::{Leaf, Mode, Schedule, Scop, Site};
use crate::poly::{Affine, Compare, Set};
use crate::script::FastMath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Parallel,
    /// It carries only reductions.
    Reduction,
    Carries,
}

/// A dependence between different iterations of a loop, in one iteration of the loops outside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Carried {
    pub kind: DependenceKind,
    /// An array of the input.
    pub array: usize,
    pub source: usize,
    pub sink: usize,
    pub distance: Distance,
    pub reduction: bool,
}

#[derive(Clone, Debug)]
pub struct LoopFacts {
    pub nature: Nature,
    pub carried: Vec<Carried>,
    /// Scalars that it would carry a dependence on, were they not privatized.
    pub private: Vec<usize>,
    /// The names of this loop and of those inside it that can be tiled together with it.
    pub band: Vec<String>,
}

/// How wide a loop can be vectorized.
#[derive(Clone, Debug)]
pub struct Lanes {
    /// The widest safe width, up to the limit on widths; 1 if none is safe.
    pub widest: u32,
    /// The pair that forbids one lane more.
    pub blocker: Option<Witness>,
    /// Some dependence joins two of its iterations, beside the reductions that are allowed.
    pub carries: bool,
    /// The reductions across the loop, whether or not the fast-math flags allow them.
    pub reductions: Vec<Accumulator>,
}

/// For each loop around both ends of a dependence, the least and greatest distance; none where unbounded.
/// Distances count in the direction in which a loop runs, so a positive one always points forward in time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Distance(pub Vec<(Option<i64>, Option<i64>)>);

impl Carried {
    pub fn vector(&self) -> String {
        self.distance.vector()
    }
}

impl Distance {
    /// Of pairs that are known to lie in one iteration of the first `tied` loops.
    pub fn of(pairs: &Pairs, (a, b): (&Leaf, &Leaf), tied: usize) -> Result<Distance> {
        let range = |depth: usize| match depth < tied {
            true => Ok((Some(0), Some(0))),
            false => pairs.range(&pairs.difference(&a.loops[depth].value, &b.loops[depth].value)),
        };
        (0..a.shared_depth(b)).map(range).collect::<Result<_>>().map(Distance)
    }

    /// `(=, <, *)`, where `<` says that the source's iteration comes first.
    pub fn direction(&self) -> String {
        let component = |range: &(Option<i64>, Option<i64>)| match *range {
            (Some(0), Some(0)) => "=",
            (Some(1..), _) => "<",
            (Some(0), _) => "<=",
            (_, Some(..0)) => ">",
            (_, Some(0)) => ">=",
            _ => "*",
        };
        format!("({})", self.0.iter().map(component).collect::<Vec<_>>().join(", "))
    }

    /// `(0, 1, +)`, where `+` is any positive distance, `-` any negative one and `*` any at all.
    pub fn vector(&self) -> String {
        let component = |range: &(Option<i64>, Option<i64>)| match *range {
            (Some(least), Some(greatest)) if least == greatest => least.to_string(),
            (Some(1..), _) => "+".to_owned(),
            (Some(0), _) => "0+".to_owned(),
            (_, Some(..0)) => "-".to_owned(),
            (_, Some(0)) => "0-".to_owned(),
            _ => "*".to_owned(),
        };
        format!("({})", self.0.iter().map(component).collect::<Vec<_>>().join(", "))
    }
}

impl LoopFacts {
    /// `parallel`, `reduction on s` or `carries A, B`.
    pub fn summary(&self, scop: &Scop) -> String {
        let names = |arrays: &mut dyn Iterator<Item = usize>| {
            let unique: std::collections::BTreeSet<&str> =
                arrays.map(|array| scop.arrays[array].name.as_str()).collect();
            unique.into_iter().collect::<Vec<_>>().join(", ")
        };
        match self.nature {
            Nature::Parallel if self.private.is_empty() => "parallel".to_owned(),
            Nature::Parallel => format!("parallel with {} private", names(&mut self.private.iter().copied())),
            Nature::Reduction => format!("reduction on {}", names(&mut self.carried.iter().map(|c| c.array))),
            Nature::Carries => {
                format!("carries {}", names(&mut self.carried.iter().filter(|c| !c.reduction).map(|c| c.array)))
            }
        }
    }
}

/// The facts of each loop, by id.
pub fn facts(analysis: &Analysis, schedule: &Schedule) -> Result<Vec<LoopFacts>> {
    let expansion = analysis.expanded()?;
    let sites = schedule.sites();
    let plain = LoopFacts { nature: Nature::Parallel, carried: Vec::new(), private: Vec::new(), band: Vec::new() };
    let mut all = vec![plain; sites.len()];
    let mut reductions: HashMap<usize, Vec<Accumulator>> = HashMap::new();
    let (mut known, mut listed) = (HashMap::new(), HashSet::new());
    for dependence in expansion.dependences.iter() {
        if let std::collections::hash_map::Entry::Vacant(entry) = known.entry(dependence.key(&schedule.leaves)) {
            entry.insert(carriers(dependence, schedule)?);
        }
        for (id, distance) in known[&dependence.key(&schedule.leaves)].clone() {
            if let std::collections::hash_map::Entry::Vacant(entry) = reductions.entry(id) {
                entry.insert(reductions_across(analysis, &expansion, schedule, &sites[id])?);
            }
            let reduction = reductions[&id].iter().any(|accumulator| accumulator.covers(dependence));
            let (source, sink) = (dependence.source.statement, dependence.sink.statement);
            let carried = Carried {
                kind: dependence.kind,
                array: expansion.input_array(dependence.array),
                source,
                sink,
                distance,
                reduction,
            };
            if listed.insert((id, carried.clone())) {
                all[id].carried.push(carried);
            }
        }
    }
    for (facts, site) in all.iter_mut().zip(&sites) {
        if !facts.carried.is_empty() {
            facts.nature = if facts.carried.iter().all(|c| c.reduction) { Nature::Reduction } else { Nature::Carries };
        }
        for web in &expansion.webs {
            let inside = schedule.leaves[site.leaves.clone()].iter().any(|leaf| {
                let mut accesses = expansion.scop.statements[leaf.statement].accesses.iter();
                accesses.any(|access| access.array == web.array && access.kind == crate::model::AccessKind::Write)
            });
            if inside && !facts.private.contains(&web.scalar) && facts.carried.iter().all(|c| c.array != web.scalar) {
                facts.private.push(web.scalar);
            }
        }
        facts.band = band(&expansion, schedule, site)?;
    }
    Ok(all)
}

/// The reductions across a loop, in terms of the expansion's accesses and the input's arrays.
///
/// Expansion makes a scalar that is read later store its last value from inside the loop, which
/// hides a reduction on it. Such a scalar needs no expansion to be reduced, so the input is asked too.
fn reductions_across(
    analysis: &Analysis,
    expansion: &Expansion,
    schedule: &Schedule,
    site: &Site,
) -> Result<Vec<Accumulator>> {
    let mut found = accumulators(&expansion.scop, schedule, site)?;
    found.iter_mut().for_each(|accumulator| accumulator.array = expansion.input_array(accumulator.array));
    if expansion.webs.iter().all(|web| !analysis.scop.arrays[web.scalar].live_out) {
        return Ok(found);
    }
    for mut hidden in accumulators(&analysis.scop, schedule, site)? {
        if found.iter().all(|known| !known.accesses.contains(&hidden.accesses[0])) {
            for statement in hidden.accesses.clone().iter().map(|id| id.statement) {
                let all = (0..expansion.scop.statements[statement].accesses.len())
                    .map(|access| AccessId { statement, access });
                let own: Vec<AccessId> = all
                    .filter(|id| {
                        expansion.input_array(id.of(&expansion.scop).array) == hidden.array
                            && !hidden.accesses.contains(id)
                    })
                    .collect();
                hidden.accesses.extend(own);
            }
            found.push(hidden);
        }
    }
    Ok(found)
}

/// The loops that carry a dependence, each with the distances of the pairs that it carries.
fn carriers(dependence: &Dependence, schedule: &Schedule) -> Result<Vec<(usize, Distance)>> {
    let mut found = Vec::new();
    for (a, b, mut pairs) in dependence.between(&schedule.leaves)? {
        let leaves @ (a, b) = (&schedule.leaves[a], &schedule.leaves[b]);
        let shared = a.shared_depth(b);
        for depth in 0..shared {
            for direction in [Compare::Gt, Compare::Lt] {
                let Some(carried) = pairs.at_distance(leaves, depth, direction)? else { continue };
                found.push((a.loops[depth].id, Distance::of(&carried, leaves, depth)?));
            }
            let Some(tied) = pairs.at_distance(leaves, depth, Compare::Eq)? else { break };
            pairs = tied;
        }
    }
    Ok(found)
}

/// Follows the deepest leaf inward for as long as no dependence runs backward on the next loop.
fn band(expansion: &Expansion, schedule: &Schedule, site: &Site) -> Result<Vec<String>> {
    let leaves = &schedule.leaves[site.leaves.clone()];
    let Some(deepest) = leaves.iter().rev().max_by_key(|leaf| leaf.loops.len()) else { return Ok(Vec::new()) };
    let mut open = Vec::new();
    let mut seen = HashSet::new();
    for dependence in expansion.dependences.iter().filter(|dependence| seen.insert(dependence.key(&schedule.leaves))) {
        for (a, b, pairs) in dependence.between(&schedule.leaves)? {
            if site.leaves.contains(&a) && site.leaves.contains(&b) {
                let (position, leaves) = (a.cmp(&b), (&schedule.leaves[a], &schedule.leaves[b]));
                open.extend(pairs.tied(leaves, site.depth)?.map(|pairs| (leaves, position, pairs)));
            }
        }
    }
    let mut names = Vec::new();
    for level in &deepest.loops[site.depth..] {
        for (leaves, position, pairs) in &open {
            if runs_backward(*leaves, position.is_gt(), pairs, &level.name)? {
                return Ok(names);
            }
        }
        names.push(level.name.clone());
    }
    Ok(names)
}

fn runs_backward((a, b): (&Leaf, &Leaf), sink_first: bool, pairs: &Pairs, name: &str) -> Result<bool> {
    let (at_a, at_b) = match (a.depth_of(name), b.depth_of(name)) {
        (Some(at_a), Some(at_b)) => (at_a, at_b),
        (None, None) => return Ok(false),
        // Tiling splits a statement without the loop off, and the pieces run in textual order.
        _ => return Ok(sink_first),
    };
    let (source, sink) = (&a.loops[at_a].value, &b.loops[at_b].value);
    let falls = |source, sink| Ok(pairs.such_that(&pairs.difference(source, sink).compare(Compare::Lt, 0))?.is_some());
    match (tile_of(source), tile_of(sink)) {
        (Some((source, size)), Some((sink, other))) if size == other && !falls(&source, &sink)? => Ok(false),
        _ => falls(source, sink),
    }
}

/// A dependence between different iterations of a loop, for one pair of leaves.
struct Crossing<'a> {
    dependence: &'a Dependence,
    ends: (usize, usize),
    pairs: Pairs,
}

/// Tries one loop in lanes, with the other loops serial.
struct LaneTrial {
    schedule: Schedule,
    site: Site,
    steps: HashMap<usize, i64>,
}

impl LaneTrial {
    fn new(schedule: &Schedule, id: usize) -> Result<LaneTrial> {
        let site = schedule.sites().swap_remove(id);
        let (steps, mut schedule) = (HashMap::from([(id, schedule.step(&site)?)]), schedule.clone());
        for level in schedule.leaves.iter_mut().flat_map(|leaf| &mut leaf.loops) {
            level.mode = Mode::Serial;
        }
        Ok(LaneTrial { schedule, site, steps })
    }

    /// Those that are sure to happen come first.
    fn crossings<'a>(&self, expansion: &'a Expansion, reordered: &[&Accumulator]) -> Result<Vec<Crossing<'a>>> {
        let (leaves, site, mut seen, mut all) = (&self.schedule.leaves, &self.site, HashSet::new(), Vec::new());
        let mut dependences: Vec<&Dependence> = expansion.dependences.iter().collect();
        dependences.retain(|dependence| !reordered.iter().any(|it| it.covers(dependence)));
        dependences.sort_by_key(|it| [it.source, it.sink].iter().any(|id| !id.of(&expansion.scop).certain));
        for dependence in
            dependences.into_iter().filter(|it| seen.insert((it.key(leaves), it.source.access <= it.sink.access)))
        {
            for (a, b, pairs) in dependence.between(leaves)? {
                if !site.leaves.contains(&a) || !site.leaves.contains(&b) {
                    continue;
                }
                let Some(tied) = pairs.tied((&leaves[a], &leaves[b]), site.depth)? else { continue };
                let carried = tied.at_distance((&leaves[a], &leaves[b]), site.depth, Compare::Gt)?;
                all.extend(carried.map(|pairs| Crossing { dependence, ends: (a, b), pairs }));
            }
        }
        Ok(all)
    }

    /// The pairs that `width` lanes break, and their distance in the loop.
    fn broken(
        &mut self,
        Crossing { dependence, ends: (a, b), pairs }: &Crossing,
        width: u32,
    ) -> Result<Option<(Pairs, Affine)>> {
        let depth = self.site.depth;
        self.schedule.leaves[*a].loops[depth].mode = Mode::Vector(width);
        let leaves = (&self.schedule.leaves[*a], &self.schedule.leaves[*b]);
        let in_lane_order = dependence.source.access <= dependence.sink.access;
        let walk = Walk { leaves, position: a.cmp(b), steps: &self.steps, relaxed: &[], in_lane_order };
        let distance = pairs.difference(&leaves.0.loops[depth].value, &leaves.1.loops[depth].value);
        Ok(walk.broken(pairs, &mut Default::default())?.map(|(broken, _)| (broken, distance)))
    }
}

/// The parameter values at which a dependence other than a reduction forbids `width` lanes of the loop `id`.
pub fn breaking(analysis: &Analysis, schedule: &Schedule, id: usize, width: u32) -> Result<Set> {
    let (expansion, mut trial) = (analysis.expanded()?, LaneTrial::new(schedule, id)?);
    let reductions = reductions_across(analysis, &expansion, schedule, &trial.site)?;
    let mut values = analysis.scop.context.none();
    for crossing in trial.crossings(&expansion, &reductions.iter().collect::<Vec<_>>())? {
        let broken = trial.broken(&crossing, width)?;
        values = broken.iter().fold(values, |values, (pairs, _)| values.union(&pairs.set.params()).coalesce());
    }
    Ok(values)
}

/// How wide the loop `id` can be vectorized, with the other loops as they are.
pub fn lanes(analysis: &Analysis, schedule: &Schedule, id: usize, fastmath: FastMath) -> Result<Lanes> {
    let (expansion, mut trial) = (analysis.expanded()?, LaneTrial::new(schedule, id)?);
    let reductions = reductions_across(analysis, &expansion, schedule, &trial.site)?;
    let allowed: Vec<&Accumulator> = reductions.iter().filter(|it| it.allowed(&expansion.scop, fastmath)).collect();
    let crossings = trial.crossings(&expansion, &allowed)?;
    let (mut widest, mut blocker, carries) = (limits::VECTOR_WIDTH as u32, None, !crossings.is_empty());
    for crossing in &crossings {
        while widest > 1
            && let Some((broken, distance)) = trial.broken(crossing, widest)?
        {
            let nearest = broken.range(&distance)?.0.unwrap_or(1);
            widest = ((nearest - 1) / trial.steps[&id] + 1).clamp(1, i64::from(widest - 1)) as u32;
            blocker =
                broken.such_that(&distance.compare(Compare::Eq, nearest))?.map(|pairs| (crossing.dependence, pairs));
        }
    }
    let blocker = blocker.map(|(dependence, pairs)| Witness::of(&analysis.scop, dependence, &pairs)).transpose()?;
    Ok(Lanes { widest, blocker, carries, reductions })
}
