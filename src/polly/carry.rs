//! Carries a schedule of the source's statements over to Polly's, or the other way round.

use super::counters::dimension;
use super::matching::{Counterpart, Matching, array_writes};
use crate::base::diag::{Diagnostic, Result};
use crate::model::{Leaf, Loop, Schedule, Scop};
use crate::poly::{Affine, Dim, Set, Var};

/// The loops of `schedule`, which is one of `from`, around the statements of `onto`, which are the own side of `matching`.
///
/// A statement without a counterpart, such as one that only passes a value on, goes next to a matched one that it works with.
pub fn carry(from: &Scop, schedule: &Schedule, onto: &Scop, matching: &Matching) -> Result<Schedule> {
    let carrier = Carrier { onto, matching, first_id: schedule.unused_id() };
    let mut region = Vec::new();
    for leaf in &schedule.leaves {
        for (at, counterpart) in matching.counterparts.iter().enumerate() {
            if let Some(counterpart) =
                counterpart.as_ref().filter(|counterpart| counterpart.statement == leaf.statement)
            {
                region.push(carrier.matched(from, leaf, at, counterpart)?);
            }
        }
    }
    let original = &onto.original.leaves;
    let is_matched = |leaf: &Leaf| matching.counterparts[leaf.statement].is_some();
    let in_region = |leaf: &Leaf| {
        is_matched(leaf)
            || original.iter().any(|other| is_matched(other) && other.shared_depth(leaf) > matching.own_outer)
    };
    let first = original.iter().position(in_region).unwrap_or(original.len());
    let end = original.iter().rposition(in_region).map_or(first, |last| last + 1);
    let mut placed: Vec<_> =
        (first..end).filter(|&at| !is_matched(&original[at])).map(|at| (at, carrier.host(at, &region))).collect();
    // Each goes right next to its host, so those that come after it are placed last to first.
    placed.sort_by_key(|&(at, (_, after))| if after { original.len() * 2 - at } else { at });
    for (at, (host, after)) in placed {
        for sizes in carrier.versions(&region, host)? {
            carrier.insert(&mut region, &original[at], (host, &sizes), after);
        }
    }
    let kept =
        |leaf: &Leaf| Leaf { loops: leaf.loops.iter().map(|level| carrier.own(level)).collect(), ..leaf.clone() };
    let leaves = original[..first].iter().map(kept).chain(region).chain(original[end..].iter().map(kept));
    Ok(Schedule::new(leaves.collect()))
}

struct Carrier<'a> {
    onto: &'a Scop,
    matching: &'a Matching,
    /// The loops that are kept get ids from here on.
    first_id: usize,
}

impl Carrier<'_> {
    fn own(&self, level: &Loop) -> Loop {
        Loop { id: self.first_id + level.id, ..level.clone() }
    }

    fn position(&self, statement: usize) -> usize {
        self.onto.original.leaves.iter().position(|leaf| leaf.statement == statement).unwrap_or(0)
    }

    fn original(&self, statement: usize) -> &Leaf {
        &self.onto.original.leaves[self.position(statement)]
    }

    fn matched(&self, from: &Scop, leaf: &Leaf, at: usize, counterpart: &Counterpart) -> Result<Leaf> {
        let Matching { own_outer, other_outer, .. } = *self.matching;
        let unknown = |var: Var| counterpart.value(var).is_none();
        let cannot =
            || Diagnostic::new("a loop of the schedule depends on a variable that only Polly or only the source has");
        let around = self.original(at).loops.iter().take(own_outer).enumerate();
        let mut loops: Vec<Loop> =
            around.map(|(depth, level)| Loop { value: dimension(depth), ..self.own(level) }).collect();
        for level in &leaf.loops {
            // A loop that only the other side has stands still while this one runs.
            let outside =
                other_outer > 0 && !level.value.uses(&|var| matches!(var, Var::Iter(at) if at >= other_outer));
            if !outside && level.value.uses(&unknown) {
                return Err(cannot());
            }
            let value = if outside { Affine::from(0) } else { level.value.substitute(&|var| counterpart.value(var)) };
            loops.push(Loop { value, packed: Vec::new(), ..level.clone() });
        }
        let part = leaf.domain.condition(&from.statements[leaf.statement].domain.intersect_params(&from.context))?;
        if part.uses(&unknown) {
            return Err(cannot());
        }
        let domain = self.onto.statements[at].domain.such_that(&part.substitute(&|var| counterpart.value(var)));
        Ok(Leaf { statement: at, domain: domain.ok()?, loops })
    }

    /// The statements that exchange scalars with `statement`, directly or through unmatched ones.
    fn partners(&self, statement: usize) -> Vec<usize> {
        let scalars = |statement: usize| {
            let accesses = self.onto.statements[statement].accesses.iter();
            accesses
                .filter(|access| access.subscripts.is_empty() && self.onto.is_written(access.array))
                .map(|access| access.array)
        };
        let (mut found, mut next) = (vec![statement], 0);
        while let Some(&current) = found.get(next) {
            next += 1;
            for other in (0..self.onto.statements.len()).filter(|_| self.matching.counterparts[current].is_none()) {
                if !found.contains(&other) && scalars(other).any(|array| scalars(current).any(|own| own == array)) {
                    found.push(other);
                }
            }
        }
        found
    }

    /// The matched statement that the leaf `at` goes with, and whether it goes after it.
    fn host(&self, at: usize, region: &[Leaf]) -> (usize, bool) {
        let leaf = &self.onto.original.leaves[at];
        let partners = if array_writes(self.onto, leaf.statement).next().is_none() {
            self.partners(leaf.statement)
        } else {
            Vec::new()
        };
        let closeness =
            |host: &Leaf| (self.original(host.statement).shared_depth(leaf), partners.contains(&host.statement));
        let best = region.iter().map(closeness).max();
        let hosts = || region.iter().filter(|host| Some(closeness(host)) == best).map(|host| host.statement);
        match hosts().rfind(|&host| self.position(host) < at) {
            Some(host) => (host, true),
            None => (hosts().next().unwrap_or_default(), false),
        }
    }

    /// All sizes, divided where they decide which of the host's leaves run.
    fn versions(&self, region: &[Leaf], host: usize) -> Result<Vec<Set>> {
        let (mut rest, mut versions) = (self.onto.context.universe(), Vec::new());
        for leaf in region.iter().filter(|leaf| leaf.statement == host).rev().skip(1) {
            let own = leaf.domain.gist(&self.onto.statements[host].domain).params().intersect(&rest);
            if !own.is_empty()? && !rest.is_subset(&own)? {
                rest = rest.subtract(&own).coalesce();
                versions.push(own);
            }
        }
        Ok([versions, vec![rest]].concat())
    }

    /// For these sizes, puts `leaf` in as many of its host's loops as its own counters determine.
    fn insert(&self, region: &mut Vec<Leaf>, leaf: &Leaf, (host, sizes): (usize, &Set), after: bool) {
        let shared = self.original(host).shared_depth(leaf).min(self.onto.statements[leaf.statement].iterators.len());
        let runs =
            |other: &Leaf| other.statement == host && other.domain.intersect_params(sizes).is_empty() == Ok(false);
        let is_ever_run = region.iter().any(runs);
        let is_host = |other: &Leaf| if is_ever_run { runs(other) } else { other.statement == host };
        let at = if after { region.iter().rposition(is_host) } else { region.iter().position(is_host) }.unwrap_or(0);
        let determined = |level: &&Loop| !level.value.uses(&|var| matches!(var, Var::Iter(at) if at >= shared));
        let mut loops: Vec<Loop> = region[at].loops.iter().take_while(determined).cloned().collect();
        let depth = loops.len();
        // The leaves of the host's next loop stay together.
        let beside = |other: &&Leaf| other.shared_depth(&region[at]) > depth;
        let position = match after {
            true => at + 1 + region[at + 1..].iter().take_while(beside).count(),
            false => at - region[..at].iter().rev().take_while(beside).count(),
        };
        for (counter, level) in leaf.loops.iter().enumerate() {
            let counts = |other: &Loop| {
                let only = !other.value.uses(&|var| matches!(var, Var::Iter(at) if at != counter));
                only && other.value.slope(Var::Iter(counter)).is_some_and(|slope| slope != 0)
            };
            if counter >= shared || !loops[..depth].iter().any(counts) {
                loops.push(self.own(level));
            }
        }
        region.insert(position, Leaf { loops, domain: leaf.domain.intersect_params(sizes), ..leaf.clone() });
    }
}

/// Where Polly can reorder a statement's instances: in which SCoP, and inside how many source loops.
pub type Reach = Option<(usize, usize)>;

/// Two statements, of those that are `relevant`, whose instances `schedule` swaps where Polly cannot.
pub fn out_of_reach(
    source: &Scop,
    schedule: &Schedule,
    reach: &[Reach],
    relevant: &[usize],
) -> Result<Option<(usize, usize)>> {
    let (old, new) = (source.original.flat_maps(), schedule.flat_maps());
    for (&a, &b) in relevant.iter().flat_map(|a| relevant.iter().map(move |b| (a, b))) {
        let together = reach[a].filter(|_| reach[a] == reach[b]);
        if together.is_some_and(|(_, outer)| outer == 0) {
            continue;
        }
        let pairs = source.statements[a].domain.intersect_params(&source.context).cross(&source.statements[b].domain);
        let mut swapped = pairs.intersect(&old[a].lex_lt_map(&old[b])).intersect(&new[b].lex_lt_map(&new[a]).reverse());
        if let Some((_, outer)) = together {
            swapped = swapped.subtract(&(0..outer).fold(pairs, |pairs, at| pairs.equate(Dim::In, at, Dim::Out, at)));
        }
        if !swapped.is_empty()? {
            return Ok(Some((a, b)));
        }
    }
    Ok(None)
}
