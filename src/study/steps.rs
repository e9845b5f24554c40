//! `auto` and imported schedules as ordinary steps, and the dependence that calls for each.

use serde::{Deserialize, Serialize};

use super::page::{Part, Study, listed};
use crate::base::diag::{Diagnostic, Result, Severity, bail};
use crate::deps::{Pairs, distinct};
use crate::explore::{Session, State};
use crate::legality::{Nature, same_order};
use crate::model::{Leaf, Schedule, Scop, Site, numbered};
use crate::poly::{Affine, Compare, budget};
use crate::script::{Command, one_line};
use crate::transform::{Told, reference, retell};

/// A script in which ordinary commands stand for the last `auto`, `schedule` or `import`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retold {
    /// All of it. Without `differences`, it runs every instance in the same order as the script that was given.
    pub script: Vec<Command>,
    /// The commands that were found, as positions in `script`.
    pub found: std::ops::Range<usize>,
    /// What the given schedule does that no step can, such as to run a statement in the middle of a loop that it has
    /// no counter of. The script then has the same loops, with that statement before or after the loop.
    pub differences: Vec<String>,
    /// The depth of the loops that each of those serves.
    depths: Vec<usize>,
}

fn last_flat(script: &[Command]) -> Option<usize> {
    script.iter().rposition(Command::is_flat)
}

fn has_same_accesses(a: &Scop, b: &Scop) -> bool {
    a.accesses().count() == b.accesses().count() && a.accesses().zip(b.accesses()).all(|(a, b)| a.is_same(b))
}

impl Session {
    /// None if the script has only ordinary commands. If no steps exist, the error is `Refused` and says why.
    pub fn retell(&self, script: &[Command]) -> Result<Option<Retold>> {
        let Some(at) = last_flat(script) else { return Ok(None) };
        let (goal, whole) = (self.state(&script[..=at])?, self.state(script)?);
        // The flat schedule replaced every order before it; what `preload` adds depends on that order.
        let mut steps = script[..at].to_vec();
        if !steps.iter().any(|command| command.rewrites_statements()) {
            steps.retain(|command| matches!(command, Command::FastMath { .. }) || command.changes_layout());
        }
        let (start, first) = (self.state(&steps)?, steps.len());
        start.dependences()?;
        let search = || {
            if !has_same_accesses(start.scop(), goal.scop()) {
                bail!("it changes which elements are touched");
            }
            let told = retell(start.plan(), goal.schedule())?;
            steps.extend(told.steps.iter().map(|Told { command, .. }| command.clone()));
            let found = first..steps.len();
            if at + 1 < script.len() {
                self.rename(&mut steps, goal.schedule())?;
                steps.extend_from_slice(&script[at + 1..]);
                let (scop, retold) = (whole.scop(), self.state(&steps)?);
                let fits = match told.differences.is_empty() {
                    true => same_order(scop, retold.schedule(), whole.schedule())?,
                    false => retold.judgement().is_legal() == whole.judgement().is_legal(),
                };
                if !fits {
                    bail!("the steps after it would mean something else");
                }
            }
            let depths = told.steps.iter().map(|told| told.depth).collect();
            Ok(Some(Retold { script: steps, found, differences: told.differences, depths }))
        };
        budget("looking for steps", search).map_err(|error| {
            let message = format!("no ordinary steps were found for `{}`: {}", script[at].name(), error.message);
            Diagnostic::with_severity(Severity::Refused, message)
        })
    }

    /// Gives the loops the names that they have in `goal`, which later commands use.
    fn rename(&self, steps: &mut Vec<Command>, goal: &Schedule) -> Result<()> {
        for site in self.state(steps)?.schedule().sites() {
            let state = self.state(steps)?;
            let (schedule, leaves) = (state.schedule(), &state.schedule().leaves[site.leaves.clone()]);
            let theirs =
                goal.leaves.iter().filter(|leaf| leaf.statement == leaves[0].statement).flat_map(|leaf| &leaf.loops);
            let own = schedule.at(&site);
            let wanted = theirs.clone().find(|level| level.value == own.value).or(theirs.clone().nth(site.depth));
            let Some(name) = wanted.map(|level| &level.name).filter(|name| **name != own.name) else { continue };
            let inside = |other: &Site| other.depth > site.depth && site.leaves.contains(&other.leaves.start);
            for other in schedule.sites().iter().filter(|other| inside(other) && schedule.at(other).name == *name) {
                let is_free = |name: &String| leaves.iter().all(|leaf| leaf.depth_of(name).is_none());
                let spare = numbered(&state.scop().fresh_name(name)).find(is_free).unwrap_or_default();
                steps.push(Command::Rename(reference(self.state(steps)?.schedule(), other), spare));
            }
            steps.push(Command::Rename(reference(self.state(steps)?.schedule(), &site), name.clone()));
        }
        Ok(())
    }
}

pub fn study(session: &Session, script: &[Command]) -> Result<Study> {
    let Some(at) = last_flat(script) else {
        let mut study = Study::new("Steps");
        study.text(
            "The script has only ordinary steps. After `auto`, `schedule` or `import`, this retells that as steps.",
        );
        return Ok(study);
    };
    let mut study = Study::new(format!("What `{}` did", script[at].name()));
    let mut result = session.state(&script[..=at])?;

    match session.retell(&script[..=at]) {
        Ok(Some(retold)) if !retold.found.is_empty() || !retold.differences.is_empty() => {
            result = session.state(&retold.script)?;
            for (number, (length, &depth)) in (1..).zip(retold.found.clone().zip(&retold.depths)) {
                let (before, after) =
                    (session.state(&retold.script[..length])?, session.state(&retold.script[..=length])?);
                let step = Change { before: before.schedule(), after: after.schedule(), result: &result, depth };
                study.heading(format!("{number}. {}", retold.script[length]));
                study.text(budget("studying the steps", || step.reason(&retold.script[length]))?);
            }
            match retold.differences.first() {
                None => study.heading("The same order as a script"),
                Some(difference) => {
                    study.heading("Nearly the same order as a script");
                    study.text(format!(
                        "No steps give exactly its order: {difference}. These put such statements beside the loop."
                    ));
                }
            }
            match session.retell(script) {
                Ok(whole) => study.parts.extend(whole.map(|whole| Part::Lines(vec![one_line(&whole.script)]))),
                Err(_) => {
                    study.parts.push(Part::Lines(vec![one_line(&retold.script)]));
                    study.text("The later steps name loops that these do not make, so they are left out.");
                }
            }
        }
        Ok(_) => study.text("It keeps the source's order, so it takes no step."),
        Err(error) if error.severity == Severity::Refused => study.text(format!("N{}.", &error.message[1..])),
        Err(error) => return Err(error),
    }
    study.heading("The loops that result");
    study.table(&["loop", "counts", "because of the dependences"], loops(&result)?);
    Ok(study)
}

fn loops(state: &State) -> Result<Vec<Vec<String>>> {
    let (scop, schedule, facts) = (state.scop(), state.schedule(), state.facts()?);
    let row = |(site, facts): (&Site, &crate::legality::LoopFacts)| {
        let leaves = &schedule.leaves[site.leaves.clone()];
        let values: Vec<String> =
            leaves.iter().map(|leaf| scop.show(leaf.statement, &leaf.loops[site.depth].counter())).collect();
        let each = leaves.iter().zip(&values).map(|(leaf, value)| format!("S{}: {value}", leaf.statement));
        let counts = if values.iter().all(|value| *value == values[0]) {
            values[0].clone()
        } else {
            each.collect::<Vec<_>>().join(", ")
        };
        let carried = facts.carried.first().filter(|_| facts.nature != Nature::Parallel);
        let example =
            carried.map(|c| format!(", such as {} S{} -> S{} {}", c.kind.name(), c.source, c.sink, c.vector()));
        let band = (facts.band.len() > 1).then(|| format!("; {} can be tiled", listed(&facts.band)));
        let name = format!("{}{}", "  ".repeat(site.depth), reference(schedule, site));
        vec![name, counts, facts.summary(scop) + &example.unwrap_or_default() + &band.unwrap_or_default()]
    };
    Ok(schedule.sites().iter().zip(facts.iter()).map(row).collect())
}

/// One of the steps, which serves the loops at `depth`.
struct Change<'a> {
    before: &'a Schedule,
    after: &'a Schedule,
    result: &'a State,
    depth: usize,
}

fn leaf_of(schedule: &Schedule, statement: usize) -> Option<&Leaf> {
    schedule.leaves.iter().find(|leaf| leaf.statement == statement)
}

impl Change<'_> {
    fn reason(&self, command: &Command) -> Result<String> {
        let expansion = self.result.plan().analysis.expanded()?;
        let mut reasons = Vec::new();
        for dependence in distinct(&expansion.dependences) {
            for (a, b, pairs) in dependence.between(&self.result.schedule().leaves)? {
                let ends = (&self.result.schedule().leaves[a], &self.result.schedule().leaves[b]);
                let what = dependence.describe(&expansion.scop);
                reasons.extend(match command {
                    Command::Fuse(..) | Command::Distribute(_) | Command::Reorder(_) => {
                        let is_near =
                            ends.0.shared_depth(ends.1) < self.depth || pairs.tied(ends, self.depth)?.is_some();
                        self.placed(&what, ends)
                            .map(|(weight, text)| (if is_near { weight } else { Weight::Far }, text))
                    }
                    _ => self.moved(&what, ends, &pairs)?,
                });
            }
        }
        let otherwise = match command {
            Command::Distribute(_) => "It gives the statements loops of their own, so that they can be treated apart.",
            Command::Tile { .. } => "No dependence calls for tiles: they are for the cache.",
            Command::Skew(..) | Command::Reverse(_) => {
                "No dependence calls for it by itself: it prepares the next steps."
            }
            _ => "No dependence calls for it: it is one of several legal choices.",
        };
        Ok(reasons.into_iter().min_by_key(|(weight, _)| *weight).map_or(otherwise.to_owned(), |(_, text)| text))
    }

    /// What a step that moves statements does to a dependence between them.
    fn placed(&self, dependence: &str, ends: (&Leaf, &Leaf)) -> Option<(Weight, String)> {
        let (source, sink) = (ends.0.statement, ends.1.statement);
        let shares = |schedule| Some(leaf_of(schedule, source)?.shared_depth(leaf_of(schedule, sink)?) > self.depth);
        let follows = |schedule: &Schedule| {
            let place = |statement| schedule.leaves.iter().position(|leaf| leaf.statement == statement);
            place(source) < place(sink)
        };
        let stays_fused = ends.0.shared_depth(ends.1) > self.depth;
        match (shares(self.before)?, shares(self.after)?) {
            (false, true) if stays_fused => {
                Some((Weight::Nearer, format!("It brings both ends of {dependence} into one loop.")))
            }
            _ if follows(self.after) && !follows(self.before) => {
                Some((Weight::Legal, format!("It puts the source of {dependence} first.")))
            }
            _ => None,
        }
    }

    /// What a dependence's distance on the resulting loop would be without a step that changes what the loop counts.
    fn moved(&self, dependence: &str, ends: (&Leaf, &Leaf), pairs: &Pairs) -> Result<Option<(Weight, String)>> {
        let without = |leaf: &Leaf| -> Option<Affine> {
            let value = |schedule| Some(leaf_of(schedule, leaf.statement)?.loops.get(self.depth)?.value.clone());
            Some(value(self.before)? - value(self.after)?)
        };

        // Steps on loops over points come before the tiles, so their depth counts those loops only.
        let Some(depth) =
            (0..ends.0.shared_depth(ends.1)).filter(|&at| ends.0.loops[at].value.is_linear()).nth(self.depth)
        else {
            return Ok(None);
        };
        let (Some(source), Some(sink)) = (without(ends.0), without(ends.1)) else { return Ok(None) };

        let (name, now) =
            (&ends.0.loops[depth].name, pairs.difference(&ends.0.loops[depth].value, &ends.1.loops[depth].value));
        let otherwise = now.clone() + pairs.difference(&source, &sink);
        if !otherwise.is_linear() || otherwise == now {
            return Ok(None);
        }
        for outer in (0..=depth).rev() {
            let Some(tied) = pairs.tied(ends, outer)? else { continue };
            let is_backward =
                |distance: &Affine| Ok(tied.such_that(&distance.clone().compare(Compare::Lt, 0))?.is_some());
            if is_backward(&now)? {
                break;
            }
            let (range, least) = (tied.range(&otherwise)?, tied.range(&now)?);
            let by = range.0.map(|least| format!(", by as much as {}", -least)).unwrap_or_default();
            let backward = format!("Without it, {dependence} would run backward along {name}{by}");
            return Ok(match (is_backward(&otherwise)?, outer == depth) {
                (true, true) => Some((Weight::Legal, format!("{backward}, which is illegal."))),
                (true, false) => {
                    let band = format!("{} and {name} could not be tiled together", ends.0.loops[outer].name);
                    Some((Weight::Tilable, format!("{backward}, and {band}.")))
                }
                _ if least == (Some(0), Some(0)) && range != least => Some((
                    Weight::Nearer,
                    format!(
                        "It puts both ends of {dependence} in one iteration of {name}, which so does not carry it."
                    ),
                )),
                _ => continue,
            });
        }
        Ok(None)
    }
}

/// What a step is needed for, the most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Legal,
    Tilable,
    Nearer,
    /// An outer loop carries the dependence anyway.
    Far,
}
