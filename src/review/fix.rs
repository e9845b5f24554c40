//! The search for a script that vectorizes a loop's statements, with strides as short as can be had.
//!
//! It repairs one innermost loop at a time, taking the move that helps most. What it returns has been
//! applied, judged legal, and seen to give vector code.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::accesses::{along, vectorized_statements, width_of};
use super::{Alternative, Built, enabling, moves, statements_in};
use crate::base::diag::Result;
use crate::codegen::{NestCache, Stride};
use crate::legality;
use crate::legality::Lanes;
use crate::model::{Mode, Site, statement_name};
use crate::poly::{Dim, budget};
use crate::script::{Command, FastMath};
use crate::transform::{Plan, reference};

/// Scripts that are tried for one set of statements.
const TRIALS: usize = 120;
/// For all the loops of a region: each script that is tried counts once for each of its statements.
const WORK: usize = 6000;

const FASTMATH: Command = Command::FastMath { flags: FastMath::ALL, on: true };

pub struct Search<'a> {
    current: &'a Built,
    nests: NestCache,
    /// By statements, and whether fastmath is added.
    found: HashMap<(Vec<usize>, bool), Option<Fix>>,
    trials_left: usize,
    work_left: usize,
    ran_out: bool,
}

#[derive(Default)]
pub struct Offers {
    pub best: Option<Alternative>,
    pub other: Option<Alternative>,
}

/// Smaller is better: statements left scalar, then the cost of the strides.
type Score = (usize, u64);

#[derive(Clone)]
struct Fix {
    commands: Vec<Command>,
    /// The statements that stay scalar.
    left: Vec<usize>,
    cost: u64,
    effect: String,
    is_contiguous: bool,
}

/// A legal script, and how its innermost loops around the wanted statements stand.
#[derive(Clone)]
struct Draft {
    commands: Vec<Command>,
    built: Built,
    /// Each with its lanes and the cost of its strides.
    loops: Vec<(Site, Lanes, u64)>,
    score: Score,
}

/// Whether an access goes lane by lane.
fn is_slow(stride: &Stride) -> bool {
    matches!(stride, Stride::Constant(_) | Stride::Unknown) && stride.interleaved().is_none()
}

/// The price of each access along the loops `ids`, by statement and text. Deeper statements run more often.
fn prices(built: &Built, ids: &[usize]) -> BTreeMap<(usize, String), u64> {
    let mut prices = BTreeMap::new();
    for moving in ids.iter().flat_map(|&id| along(&built.ast, id)) {
        let depth = built.plan.scop().statements[moving.statement].iterators.len() as u32;
        let known = prices.entry((moving.statement, moving.access.text.clone())).or_default();
        *known = (crate::cost::access_overhead(&moving.stride, 4) * 8u64.pow(depth)).max(*known);
    }
    prices
}

fn applied(plan: &Plan, commands: &[Command]) -> Result<Plan> {
    commands.iter().try_fold(plan.clone(), |plan, command| Ok(plan.apply(command)?.plan))
}

fn has_one_trip(plan: &Plan, site: &Site) -> bool {
    let by_outer = plan.schedule.iterations(site).identity().project_out(Dim::In, site.depth, 1);
    budget("counting trips", || by_outer.is_single_valued()).unwrap_or(false)
}

impl<'a> Search<'a> {
    pub fn new(current: &'a Built) -> Search<'a> {
        Search {
            current,
            nests: NestCache::default(),
            found: HashMap::new(),
            trials_left: 0,
            work_left: WORK,
            ran_out: false,
        }
    }

    pub fn nests(&self) -> &NestCache {
        &self.nests
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out
    }

    /// The region with the loop at `site` vectorized, under fastmath, legal or not.
    pub fn in_lanes(&self, site: &Site) -> Result<Built> {
        let plan = &self.current.plan;
        if width_of(&self.current.ast, plan.schedule.at(site).id).is_some() {
            return Ok(self.current.clone());
        }
        let plan = applied(plan, &[FASTMATH, Command::Vectorize(reference(&plan.schedule, site), None)])?;
        let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
        Built::new(plan, judgement, &self.nests)
    }

    pub fn fixes(&mut self, site: &Site, vectorized: bool) -> Offers {
        let wanted = statements_in(&self.current.plan.schedule, site);
        let exact = self.best(site, &wanted, false);
        let score = |fix: &Option<Fix>| fix.as_ref().map_or((usize::MAX, 0), |fix| (fix.left.len(), fix.cost));
        // Fastmath is offered only where it gains something.
        let may_gain =
            score(&exact) > (0, 0) && self.current.plan.fastmath != FastMath::ALL && self.has_reductions(site);
        let loose = may_gain.then(|| self.best(site, &wanted, true)).flatten();
        let ranked = if score(&loose) < score(&exact) { [loose, exact] } else { [exact, None] };
        let done = self.current.judgement.is_legal()
            && vectorized_statements(&self.current.ast).is_superset(&wanted.iter().copied().collect());
        let gains = |fix: &Fix| !done || fix.cost < self.vector_cost(site, vectorized);
        let [first, second] = ranked.map(|fix| fix.filter(gains));
        match first {
            Some(fix) if fix.left.is_empty() => {
                Offers { best: Some(fix.shown()), other: second.filter(|fix| fix.left.is_empty()).map(Fix::shown) }
            }
            partial => Offers { best: None, other: partial.map(Fix::shown) },
        }
    }

    /// The cost of the strides in the vector code that the loop has already; of other loops', nothing.
    fn vector_cost(&self, site: &Site, vectorized: bool) -> u64 {
        let id = self.current.plan.schedule.at(site).id;
        if vectorized { prices(self.current, &[id]).values().sum() } else { 0 }
    }

    fn has_reductions(&self, site: &Site) -> bool {
        let plan = &self.current.plan;
        let related = |other: &Site| other.leaves.start < site.leaves.end && site.leaves.start < other.leaves.end;
        plan.schedule
            .sites()
            .iter()
            .filter(|other| related(other))
            .any(|other| self.lanes(plan, other).is_ok_and(|lanes| !lanes.reductions.is_empty()))
    }

    fn lanes(&self, plan: &Plan, site: &Site) -> Result<Lanes> {
        plan.analysis.dependences()?;
        budget("studying the loops", || {
            legality::lanes(&plan.analysis, &plan.schedule, plan.schedule.at(site).id, plan.fastmath)
        })
    }

    /// The outermost loops at or inside `site` that no dependence blocks.
    fn free_loops(&self, plan: &Plan, site: &Site) -> Vec<Site> {
        let mut free: Vec<Site> = Vec::new();
        let within =
            |inner: &Site, outer: &Site| inner.depth >= outer.depth && outer.leaves.contains(&inner.leaves.start);
        for inner in plan.schedule.sites().into_iter().filter(|inner| within(inner, site)) {
            let covered = free.last().is_some_and(|outer| within(&inner, outer));
            if !covered && self.lanes(plan, &inner).is_ok_and(|lanes| lanes.widest > 1) {
                free.push(inner);
            }
        }
        free
    }

    /// Vectorizing the loops as they stand, unless moving them first frees more or gives better strides.
    fn best(&mut self, site: &Site, wanted: &[usize], fastmath: bool) -> Option<Fix> {
        let (start, plan) = self.start(fastmath)?;
        let itself = self.finish(&start, &plan, &self.free_loops(&plan, site), wanted);
        let itself = itself.filter(|fix| fix.left.is_empty());
        if itself.as_ref().is_some_and(|fix| fix.cost == 0) {
            return itself;
        }
        let enabled = || {
            let (commands, plan) =
                enabling::free(&plan, site, None).or_else(|| enabling::free(&plan, site, Some(2)))?;
            self.finish(&[start.clone(), commands].concat(), &plan, &self.free_loops(&plan, site), wanted)
        };
        let itself = itself.or_else(|| enabled().filter(|fix| fix.left.is_empty()));
        let key = (wanted.to_vec(), fastmath);
        if !self.found.contains_key(&key) {
            self.trials_left = TRIALS;
            let fix = self.descend(start, plan, wanted);
            self.found.insert(key.clone(), fix);
        }
        // What holds for all sizes is better than what needs a test.
        let is_tested = |fix: &Fix| fix.commands.iter().any(|it| matches!(it, Command::Assume(_)));
        itself.into_iter().chain(self.found[&key].clone()).min_by_key(|fix| (fix.left.len(), fix.cost, is_tested(fix)))
    }

    /// The commands that every fix begins with. Vector loops that make the schedule illegal are taken back.
    fn start(&self, fastmath: bool) -> Option<(Vec<Command>, Plan)> {
        let schedule = &self.current.plan.schedule;
        let blamed = |id| self.current.judgement.violations().iter().any(|violation| violation.loop_id == Some(id));
        let sites = schedule
            .sites()
            .into_iter()
            .filter(|site| matches!(schedule.at(site).mode, Mode::Vector(_)) && blamed(schedule.at(site).id));
        let taken_back = sites.map(|site| Command::Vectorize(reference(schedule, &site), Some(1)));
        let commands: Vec<Command> = taken_back.chain(fastmath.then_some(FASTMATH)).collect();
        let plan = applied(&self.current.plan, &commands).ok()?;
        Some((commands, plan))
    }

    fn legal(&self, plan: Plan) -> Option<Built> {
        let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
        judgement.is_legal().then(|| Built::new(plan, judgement, &self.nests).ok())?
    }

    /// The statements that `plan` has added count as wanted too.
    fn with_added(&self, wanted: &[usize], plan: &Plan) -> Vec<usize> {
        wanted.iter().copied().chain(self.current.plan.scop().statements.len()..plan.scop().statements.len()).collect()
    }

    fn draft(&self, commands: Vec<Command>, plan: Plan, wanted: &[usize]) -> Option<Draft> {
        let (wanted, built) = (self.with_added(wanted, &plan), self.legal(plan)?);
        let (plan, mut loops) = (&built.plan, Vec::new());
        let (mut free, mut stuck, mut ids) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (id, site) in plan.schedule.sites().into_iter().enumerate() {
            let leaves = plan.schedule.leaves[site.leaves.clone()].iter();
            let own = leaves.filter(|leaf| leaf.loops.len() == site.depth + 1).map(|leaf| leaf.statement);
            let own: Vec<usize> = own.filter(|statement| wanted.contains(statement)).collect();
            if own.is_empty() || has_one_trip(plan, &site) {
                continue;
            }
            let lanes = self.lanes(plan, &site).ok()?;
            let is_free = lanes.widest > 1 && plan.schedule.is_innermost(&site);
            if is_free { &mut free } else { &mut stuck }.extend(own);
            ids.extend(is_free.then_some(id));
            loops.push((site, lanes, if is_free { prices(&built, &[id]).values().sum() } else { u64::MAX }));
        }
        let left = wanted.iter().filter(|statement| !free.contains(statement) || stuck.contains(statement)).count();
        let score = (left, prices(&built, &ids).values().sum());
        Some(Draft { commands, built, loops, score })
    }

    fn extend(&mut self, from: &Draft, more: &[Command], wanted: &[usize]) -> Option<Draft> {
        self.trials_left = self.trials_left.checked_sub(1)?;
        self.work_left = self.work_left.saturating_sub(from.built.plan.schedule.leaves.len());
        self.ran_out |= self.work_left == 0;
        let plan = (!self.ran_out).then(|| applied(&from.built.plan, more).ok())??;
        self.draft([from.commands.as_slice(), more].concat(), plan, wanted)
    }

    /// The moves for one of the draft's loops.
    fn moves(draft: &Draft, (site, lanes, cost): &(Site, Lanes, u64)) -> Vec<Vec<Command>> {
        let plan = &draft.built.plan;
        match &lanes.blocker {
            _ if !plan.schedule.is_innermost(site) => vec![vec![Command::Distribute(reference(&plan.schedule, site))]],
            Some(blocker) if lanes.widest == 1 => moves::for_dependence(plan, site, blocker),
            _ if *cost > 0 => moves::for_strides(plan, site),
            _ => Vec::new(),
        }
    }

    /// The best draft that one move makes of this one, or failing that two.
    fn improve(&mut self, draft: &Draft, at: usize, wanted: &[usize]) -> Option<Draft> {
        let mut next = Vec::new();
        for commands in Self::moves(draft, &draft.loops[at]) {
            next.extend(self.extend(draft, &commands, wanted));
            if next.last().is_some_and(|last| last.score == (0, 0)) {
                break;
            }
        }
        let best = next.iter().min_by_key(|next| next.score).filter(|best| best.score < draft.score);
        if best.is_some() || draft.loops[at].2 != u64::MAX {
            return best.cloned();
        }
        let inside = statements_in(&draft.built.plan.schedule, &draft.loops[at].0);
        // Peeling a recurrence leaves a recurrence.
        for first in next.iter().filter(|next| !matches!(next.commands.last(), Some(Command::Peel(..)))) {
            let schedule = &first.built.plan.schedule;
            let is_stuck = |(site, _, cost): &&(Site, Lanes, u64)| {
                *cost == u64::MAX && statements_in(schedule, site).iter().any(|statement| inside.contains(statement))
            };
            for commands in first.loops.iter().filter(is_stuck).flat_map(|it| Self::moves(first, it)) {
                if let Some(second) = self.extend(first, &commands, wanted).filter(|it| it.score.0 < draft.score.0) {
                    return Some(second);
                }
            }
        }
        None
    }

    fn descend(&mut self, start: Vec<Command>, plan: Plan, wanted: &[usize]) -> Option<Fix> {
        let mut draft = self.draft(start, plan, wanted)?;
        let mut tried = BTreeSet::new();
        loop {
            let schedule = &draft.built.plan.schedule;
            let key = |site: &Site| (statements_in(schedule, site), schedule.at(site).name.clone(), site.depth);
            // The deepest loop first, since it runs most.
            let open =
                draft.loops.iter().enumerate().filter(|(_, (site, _, cost))| *cost > 0 && !tried.contains(&key(site)));
            let Some((at, (site, ..))) = open.min_by_key(|(_, (site, ..))| usize::MAX - site.depth) else { break };
            let key = key(site);
            match self.improve(&draft, at, wanted) {
                Some(better) => draft = better,
                None => tried.extend([key]),
            }
        }
        let free: Vec<Site> =
            draft.loops.iter().filter(|(.., cost)| *cost != u64::MAX).map(|(site, ..)| site.clone()).collect();
        let wanted = &self.with_added(wanted, &draft.built.plan);
        let mut fix = self.finish(&draft.commands, &draft.built.plan, &free, wanted)?;
        // A statement of which only a part has left the blocked loop is not fixed.
        let stuck = draft
            .loops
            .iter()
            .filter(|(site, _, cost)| *cost == u64::MAX && draft.built.plan.schedule.is_innermost(site));
        let stuck = stuck.flat_map(|(site, ..)| statements_in(&draft.built.plan.schedule, site));
        fix.left =
            stuck.filter(|it| wanted.contains(it)).chain(fix.left).collect::<BTreeSet<_>>().into_iter().collect();
        (fix.left.len() < wanted.len()).then_some(fix)
    }

    /// Vectorizes the loops at `sites`, and checks the outcome.
    fn finish(&self, before: &[Command], plan: &Plan, sites: &[Site], wanted: &[usize]) -> Option<Fix> {
        let schedule = &plan.schedule;
        sites.first()?;
        let namesakes = |name: &str| schedule.sites().iter().filter(|site| schedule.at(site).name == name).count();
        let mut commands = Vec::new();
        for site in sites {
            let mut target = reference(schedule, site);
            let limited = self.lanes(plan, site).ok()?.blocker.is_some();
            if !limited
                && sites.iter().filter(|other| schedule.at(other).name == target.name).count()
                    == namesakes(&target.name)
            {
                target.statement = None;
            }
            let mut command = Command::Vectorize(target.clone(), None);
            // Where a dependence limits the width, the script says it.
            if limited && let Mode::Vector(width) = plan.apply(&command).ok()?.plan.schedule.at(site).mode {
                command = Command::Vectorize(target, Some(width.into()));
            }
            if !commands.contains(&command) {
                commands.push(command);
            }
        }
        let built = self.legal(applied(plan, &commands).ok()?)?;
        let vectorized = vectorized_statements(&built.ast);
        let left: Vec<usize> = wanted.iter().copied().filter(|statement| !vectorized.contains(statement)).collect();
        let ids: Vec<usize> = sites.iter().map(|site| schedule.at(site).id).collect();
        let (cost, effect) = (prices(&built, &ids).values().sum(), effect(&built, &ids));
        let is_contiguous = !ids.iter().flat_map(|&id| along(&built.ast, id)).any(|it| is_slow(&it.stride));
        Some(Fix { commands: [before, &commands].concat(), left, cost, effect, is_contiguous })
    }
}

fn effect(built: &Built, ids: &[usize]) -> String {
    let widths: BTreeSet<u32> = ids.iter().filter_map(|&id| width_of(&built.ast, id)).collect();
    let widths: Vec<String> = widths.iter().map(u32::to_string).collect();
    let slow = ids.iter().flat_map(|&id| along(&built.ast, id)).filter(|moving| is_slow(&moving.stride));
    let slow: Vec<&str> = slow.map(|moving| moving.access.text.as_str()).collect::<BTreeSet<_>>().into_iter().collect();
    let mut parts = vec![match slow.as_slice() {
        [] => format!("width {}, every access wide or a splat", widths.join(" and ")),
        slow => format!("width {}, but not contiguous, so it may not pay: {}", widths.join(" and "), slow.join(", ")),
    }];
    parts.extend(built.judgement.notes.iter().cloned());
    parts.join("; ")
}

impl Fix {
    fn shown(self) -> Alternative {
        let commands: Vec<String> = self.commands.iter().map(Command::to_string).collect();
        let left: Vec<String> = self.left.into_iter().map(statement_name).collect();
        let partly = if left.is_empty() { String::new() } else { format!("leaves {} scalar; ", left.join(", ")) };
        Alternative { commands: commands.join("; "), effect: partly + &self.effect, contiguous: self.is_contiguous }
    }
}
