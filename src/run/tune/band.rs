//! The loops around one body that a blocking may rearrange, and what the dependences seem to allow.

use super::draft::{Draft, PATIENCE_SECONDS};
use crate::cost::Body;
use crate::legality::facts;
use crate::model::{Leaf, Mode};
use crate::poly::budget_of;
use crate::script::{Command, LoopRef};

/// Loops further out than this are left where they are.
const DEEPEST: usize = 8;

#[derive(Clone)]
pub struct Band {
    pub body: Body,
    /// The other bodies in its loops that have no band, each with how many of those it is in.
    pub followers: Vec<(usize, Body)>,
    /// How many loops are outside it.
    pub start: usize,
    /// Outermost first. A blocking knows them by their position here.
    pub names: Vec<String>,
    /// So many are shared with another band, and can only be jammed.
    pub shared: usize,
    /// The arrays that the body only reads and that can be copied.
    pub packable: Vec<(usize, String)>,
    pub dependences: Vec<Dependence>,
    statement: usize,
    /// Tells the pieces of a split statement apart.
    beside: Option<String>,
}

/// One that a loop of the band carries.
#[derive(Clone, PartialEq)]
pub struct Dependence {
    /// The least distance along each of the band's loops that is around both ends.
    pub least: Vec<Option<i64>>,
    /// The source stands before the sink, so it holds if the two are split apart.
    pub is_forward: bool,
    /// Lanes may reorder it.
    pub is_free: bool,
}

impl Band {
    /// A band for each of `bodies` that has loops left to arrange. The first to have a shared loop gets it.
    pub fn all(draft: &Draft, bodies: &[Body], others: &[Body]) -> Vec<Band> {
        let (plan, leaves) = (&draft.plan, &draft.plan.schedule.leaves);
        let Ok(facts) = budget_of("tuning", PATIENCE_SECONDS, || facts(&plan.analysis, &plan.schedule)) else {
            return Vec::new();
        };
        let mut bands = Vec::new();
        for (rank, body) in bodies.iter().enumerate() {
            let leaf = &leaves[body.leaves.start];
            let shared =
                |others: &[Body]| others.iter().map(|it| leaves[it.leaves.start].shared_depth(leaf)).max().unwrap_or(0);
            let is_taken = |(level, own): (&crate::cost::Level, &crate::model::Loop)| {
                level.axis.is_none() || !own.value.is_linear() || own.mode != Mode::Serial || !own.packed.is_empty()
            };
            let taken = body.levels.iter().zip(&leaf.loops).rposition(is_taken).map_or(0, |depth| depth + 1);
            let start = taken.max(shared(&bodies[..rank])).max(leaf.loops.len().saturating_sub(DEEPEST));
            if start == leaf.loops.len() || leaf.loops.iter().any(|level| level.mode.is_lockstep()) {
                continue;
            }
            let position = |statement: usize| leaves.iter().position(|leaf| leaf.statement == statement);
            let mut dependences = Vec::new();
            for carried in leaf.loops[start..].iter().flat_map(|level| &facts[level.id].carried) {
                let is_exact = !plan.scop().arrays[carried.array].element.is_float();
                let is_own = |statement| leaves[body.leaves.clone()].iter().any(|leaf| leaf.statement == statement);
                let reach = |statement| {
                    let pieces = leaves.iter().filter(|other| other.statement == statement);
                    pieces.map(|other| other.shared_depth(leaf)).max().unwrap_or(0)
                };
                // Between other statements, it counts only along the loops that they share with the body.
                let known = [carried.source, carried.sink].map(|it| if is_own(it) { usize::MAX } else { reach(it) });
                let along = carried.distance.0.iter().take(leaf.loops.len().min(known[0]).min(known[1])).skip(start);
                let is_foreign = !is_own(carried.source) && !is_own(carried.sink);
                let dependence = Dependence {
                    least: along.map(|range| range.0).collect(),
                    is_forward: position(carried.source) < position(carried.sink) || is_foreign,
                    is_free: carried.reduction && (is_exact || plan.fastmath.has("reassoc")),
                };
                dependences.extend((!dependences.contains(&dependence)).then_some(dependence));
            }
            let names: Vec<String> = leaf.loops[start..].iter().map(|level| level.name.clone()).collect();
            let is_split = leaves.iter().filter(|other| other.statement == leaf.statement).count() > 1;
            let mut band = Band {
                body: body.clone(),
                followers: (others.iter().map(|other| (shared(std::slice::from_ref(other)), other.clone())))
                    .filter_map(|(depth, other)| Some((depth.checked_sub(start).filter(|it| *it > 0)?, other)))
                    .collect(),
                start,
                shared: shared(&bodies[rank + 1..]).saturating_sub(start),
                packable: Vec::new(),
                dependences,
                statement: leaf.statement,
                beside: names.last().filter(|_| is_split).cloned(),
                names,
            };
            band.packable = band.copyable(draft);
            bands.push(band);
        }
        bands
    }

    fn copyable(&self, draft: &Draft) -> Vec<(usize, String)> {
        let touches = &self.body.work.touches;
        let is_operand = |&array: &usize| {
            let mut own = touches.iter().filter(|touch| touch.array == array).peekable();
            own.peek().is_some() && own.all(|touch| !touch.is_scalar && touch.home == 0 && !touch.is_indirect)
        };
        let arrays = &draft.plan.scop().arrays;
        let named = (0..arrays.len()).filter(is_operand).map(|array| (array, arrays[array].name.clone()));
        let pack = |name: &str| Command::Pack { array: name.to_owned(), at: self.reference(&self.names[0]) };
        named.filter(|(_, name)| self.names.len() > 1 && draft.then(pack(name)).is_some()).collect()
    }

    pub fn axis(&self, position: usize) -> usize {
        self.body.levels[self.start + position].axis.unwrap_or_default()
    }

    /// In one trip of the loops outside the band.
    pub fn trips(&self, position: usize) -> f64 {
        self.body.extents(self.start)[self.axis(position)]
    }

    /// Whether the bounds of one depend on the other.
    pub fn are_coupled(&self, a: usize, b: usize) -> bool {
        self.body.work.axes[self.axis(a)].bounded_by >> self.axis(b) & 1 == 1
    }

    /// Whether what the body writes stays the same along that loop.
    pub fn accumulates(&self, position: usize) -> bool {
        self.body.work.touches.iter().any(|touch| touch.writes > 0.0 && !touch.moves_along(self.axis(position)))
    }

    pub fn reference(&self, name: &str) -> LoopRef {
        LoopRef {
            beside: self.beside.clone().filter(|beside| beside != name),
            ..LoopRef::new(Some(self.statement), name)
        }
    }

    /// The loops around the body in a later draft.
    pub fn loops(&self, draft: &Draft) -> Vec<String> {
        let is_own = |leaf: &&Leaf| {
            leaf.statement == self.statement && self.beside.as_ref().is_none_or(|name| leaf.depth_of(name).is_some())
        };
        let own = draft.plan.schedule.leaves.iter().find(is_own);
        own.into_iter().flat_map(|leaf| &leaf.loops).map(|level| level.name.clone()).collect()
    }
}
