//! The textbook's table: a row for each dependence and each loop that carries it in the source.

use std::collections::{HashMap, HashSet};

use super::page::Study;
use crate::base::diag::Result;
use crate::deps::{AccessId, Dependence, DependenceKind, Pairs, accumulators};
use crate::explore::State;
use crate::legality::{Distance, Walk};
use crate::model::{Leaf, Mode, Schedule};
use crate::poly::{Compare, budget};

pub struct Row {
    pub kind: DependenceKind,
    pub array: usize,
    pub source: AccessId,
    pub sink: AccessId,
    pub before: Level,
    /// The same pairs under the schedule, by the loop that carries them there.
    pub after: Vec<Level>,
}

/// The pairs of a dependence that one loop carries, or that none does.
#[derive(Clone, PartialEq)]
pub struct Level {
    pub distance: Distance,
    /// The loop's depth from 1, and its name.
    pub carrier: Option<(usize, String)>,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept,
    Broken,
    /// Out of order, but on a scalar whose values get storage of their own.
    Privatized,
    /// Out of order, but a reduction that may be.
    Reduced,
}

/// The pairs that the loop at `depth` carries in one direction; at the shared depth, those that none carries.
struct Carried {
    depth: usize,
    pairs: Pairs,
}

fn by_carrier(mut pairs: Pairs, ends: (&Leaf, &Leaf)) -> Result<Vec<Carried>> {
    let (shared, mut all) = (ends.0.shared_depth(ends.1), Vec::new());
    for depth in 0..shared {
        for direction in [Compare::Gt, Compare::Lt] {
            all.extend(pairs.at_distance(ends, depth, direction)?.map(|pairs| Carried { depth, pairs }));
        }
        let Some(tied) = pairs.at_distance(ends, depth, Compare::Eq)? else { return Ok(all) };
        pairs = tied;
    }
    all.push(Carried { depth: shared, pairs });
    Ok(all)
}

impl Carried {
    fn level(&self, ends: (&Leaf, &Leaf), fate: Fate) -> Result<Level> {
        let carrier = ends.0.loops[..ends.0.shared_depth(ends.1)].get(self.depth);
        let carrier = carrier.map(|level| (self.depth + 1, level.name.clone()));
        Ok(Level { distance: Distance::of(&self.pairs, ends, self.depth)?, carrier, fate })
    }
}

/// Says what the schedule does to pairs, by the test that the verdict comes from.
struct Judge<'a> {
    state: &'a State,
    steps: HashMap<usize, i64>,
}

impl Judge<'_> {
    fn fate(&self, dependence: &Dependence, (a, b): (usize, usize), pairs: &Pairs) -> Result<Fate> {
        let (scop, schedule, judgement) = (self.state.scop(), self.state.schedule(), self.state.judgement());
        let (leaves, in_lane_order) =
            ((&schedule.leaves[a], &schedule.leaves[b]), dependence.source.access <= dependence.sink.access);
        let breaks = |relaxed: &[usize]| {
            let walk = Walk { leaves, position: a.cmp(&b), steps: &self.steps, relaxed, in_lane_order };
            walk.broken(pairs, &mut Default::default()).map(|broken| broken.is_some())
        };
        if !breaks(&[])? {
            return Ok(Fate::Kept);
        }
        let (sites, mut relaxed) = (schedule.sites(), Vec::new());
        for level in leaves.0.loops.iter().filter(|level| matches!(level.mode, Mode::Vector(_))) {
            let found = accumulators(scop, schedule, &sites[level.id])?;
            let covers = found.iter().any(|sum| sum.covers(dependence) && sum.allowed(scop, self.state.fastmath()));
            relaxed.extend(covers.then_some(level.id));
        }
        let is_blamed = judgement.violations().iter().any(|violation| violation.witness.array == dependence.array);
        Ok(match scop.arrays[dependence.array].dims.is_empty() {
            _ if !breaks(&relaxed)? => Fate::Reduced,
            true if !is_blamed => Fate::Privatized,
            _ => Fate::Broken,
        })
    }

    fn levels(&self, dependence: &Dependence) -> Result<Vec<(Level, Vec<Level>)>> {
        let (original, schedule) = (&self.state.scop().original.leaves, &self.state.schedule().leaves);
        let (now, mut all) = (dependence.between(schedule)?, Vec::new());
        for (a, b, pairs) in dependence.between(original)? {
            let ends = (&original[a], &original[b]);
            for before in by_carrier(pairs, ends)? {
                let mut after = Vec::new();
                for (a, b, between) in &now {
                    let (ends, set) = ((&schedule[*a], &schedule[*b]), between.set.intersect(&before.pairs.set));
                    if set.is_empty()? {
                        continue;
                    }
                    for carried in by_carrier(Pairs { set, split: between.split }, ends)? {
                        let level = carried.level(ends, self.fate(dependence, (*a, *b), &carried.pairs)?)?;
                        after.extend((!after.contains(&level)).then_some(level));
                    }
                }
                all.push((before.level(ends, Fate::Kept)?, after));
            }
        }
        Ok(all)
    }
}

pub fn table(state: &State) -> Result<Vec<Row>> {
    let (dependences, schedule) = (state.dependences()?, state.schedule());
    state.judgement();
    budget("studying the dependences", || {
        let sites = schedule.sites().into_iter().enumerate().filter(|(_, site)| schedule.at(site).mode.group() > 1);
        let steps = sites.map(|(id, site)| Ok((id, schedule.step(&site)?))).collect::<Result<_>>()?;
        let (judge, mut rows) = (Judge { state, steps }, Vec::<Row>::new());
        let reference = |id: AccessId| (id.statement, &id.of(state.scop()).text);
        let mut seen = HashSet::new();
        for dependence @ &Dependence { kind, array, source, sink, class, .. } in dependences.iter() {
            // A statement may read one element twice.
            if seen.insert((kind, class, reference(source), reference(sink))) {
                let levels = judge.levels(dependence)?.into_iter();
                rows.extend(levels.map(|(before, after)| Row { kind, array, source, sink, before, after }));
            }
        }
        Ok(rows)
    })
}

impl Level {
    fn cells(&self) -> Vec<String> {
        let carrier = self.carrier.as_ref().map_or("none".to_owned(), |(depth, name)| format!("{depth} ({name})"));
        vec![self.distance.vector(), self.distance.direction(), carrier]
    }
}

/// The loops that the entries of a vector stand for.
fn loops(schedule: &Schedule) -> String {
    let nest = |leaf: &Leaf| {
        let names: Vec<&str> = leaf.loops.iter().map(|level| level.name.as_str()).collect();
        format!("S{} ({})", leaf.statement, names.join(", "))
    };
    schedule.leaves.iter().map(nest).collect::<Vec<_>>().join(", ")
}

pub fn study(state: &State) -> Result<Study> {
    let (scop, rows, mut study) = (state.scop(), table(state)?, Study::new("Dependences"));
    if rows.is_empty() {
        study.text("There are none: no two instances touch one element with a write, so every order is legal.");
        return Ok(study);
    }
    let reference = |id: AccessId| format!("S{} {}", id.statement, id.of(scop).text);
    let name = |(number, row): (usize, &Row)| {
        let is_certain = row.source.of(scop).certain && row.sink.of(scop).certain;
        let kind = format!("{}{}", row.kind.name(), if is_certain { "" } else { "?" });
        vec![format!("d{number}"), kind, reference(row.source), reference(row.sink)]
    };
    let columns = ["", "kind", "source", "sink", "distance", "direction", "level", "is"];
    study.heading(format!("In the source: {}", loops(&scop.original)));
    study.table(&columns[..7], (1..).zip(&rows).map(|row| [name(row), row.1.before.cells()].concat()).collect());
    if state.length() > 0 {
        let mut lines = Vec::new();
        for (number, row) in (1..).zip(&rows) {
            lines.extend(row.after.iter().map(|level| {
                let fate = match level.fate {
                    Fate::Kept => "kept",
                    Fate::Broken => "BROKEN",
                    Fate::Privatized => "privatized",
                    Fate::Reduced => "a reduction",
                };
                [name((number, row)), level.cells(), vec![fate.to_owned()]].concat()
            }));
        }
        study.heading(format!("Under the schedule: {}", loops(state.schedule())));
        study.table(&columns, lines);
    }
    study.text(
        "A distance is the sink's iteration minus the source's, on the loops around both, counted in the direction \
         in which each loop runs. + is any positive distance, 0+ may also be 0, and * is any. The level is the first \
         loop whose entry is not 0: that loop carries the dependence. With none, the order of the text keeps it.",
    );
    if scop.accesses().any(|access| !access.certain) {
        study.text("? marks a dependence that exists only for some data.");
    }
    Ok(study)
}
