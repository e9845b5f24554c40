//! Searches legal scripts by measurement.
//!
//! Each top-level nest is tuned by itself, at lowered sizes: a few shapes of the nest, then recipes
//! for each innermost loop. What is left of the budget goes to varying the best script's numbers.

mod draft;
mod recipes;
mod scale;
mod shapes;
mod steps;
mod variations;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::base::diag::{Result, bail};
use crate::explore::Session;
use crate::run::{Lap, Progress};
use crate::script::Command;
use draft::Draft;
use scale::{Scale, Sizes};

/// A candidate must take less than this share of the best time, so that noise chooses nothing.
const MARGIN: f64 = 0.97;
/// The share of the budget that one run of the starting schedule should take.
const RUN_SHARE: f64 = 0.004;
/// After a gain of this size, the approaches of last resort are not tried.
const GOOD_GAIN: f64 = 3.0;
/// A smaller gain at lowered sizes may be the caches' doing, and is measured again at full size.
const SURE_GAIN: f64 = 2.0;
/// Where a run at full size takes too long for that, a gain below this is not worth the risk.
const LIKELY_GAIN: f64 = 1.6;
/// A nest with less than this share of the time is left alone.
const NEGLIGIBLE: f64 = 0.005;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuned {
    /// The script that the search started from, then the commands that it found.
    pub script: Vec<Command>,
    /// The sizes at which the two times were taken.
    pub sizes: Vec<(String, i64)>,
    pub start_s: f64,
    pub tuned_s: f64,
    pub trials: usize,
}

/// Commands for some statements, and how long those then take.
#[derive(Clone)]
struct Found {
    statements: Vec<usize>,
    commands: Vec<Command>,
    seconds: f64,
}

struct Search<'a> {
    start: Draft,
    scale: Scale<'a>,
    began: Instant,
    budget: Duration,
    progress: &'a mut dyn FnMut(Progress),
}

/// Looks for commands to add to the legal `script`, for about `budget`. Floating-point results
/// stay as `script` has them, and no threads are added.
pub fn search(
    session: &Session,
    script: &[Command],
    budget: Duration,
    progress: &mut dyn FnMut(Progress),
) -> Result<Tuned> {
    let began = Instant::now();
    let state = session.state(script)?;
    state.require_legal(false)?;
    state.ast()?;
    state.dependences()?;
    let start = Draft::new(&steps::shortened(state.plan()).unwrap_or_else(|| state.plan().clone()));
    let wanted = Sizes::of(session);
    let (scale, factor, start_s) = calibrated(session, &start, &wanted, budget.as_secs_f64())?;
    let mut search = Search { start, scale, began, budget, progress };
    let everything: Vec<usize> = (0..state.scop().statements.len()).collect();
    let mut parts = search.nests(&everything, start_s)?;
    let commands = search.combined(&parts);
    let tuned_s = search.checked(&commands, start_s)?;
    let (sizes, mut trials) = (search.scale.sizes().to_vec(), 0);

    // The winner is faster, so its numbers can be tuned nearer to the real sizes.
    let speedup = 1.5 * budget.as_secs_f64() * RUN_SHARE / tuned_s.unwrap_or(start_s);
    let growth = speedup.powf(1.0 / wanted.growth(&search.start.plan, factor.min(0.5)));
    let larger = wanted.lowered(factor * growth);
    if growth > 1.1
        && larger != sizes
        && let Ok(scale) = Scale::new(session, &larger)
    {
        let smaller = std::mem::replace(&mut search.scale, scale);
        search.vary(&mut parts)?;
        trials += std::mem::replace(&mut search.scale, smaller).trials;
    } else {
        search.vary(&mut parts)?;
    }
    let varied = search.combined(&parts);
    let varied_s = if varied == commands { None } else { search.checked(&varied, start_s)? };
    let (commands, tuned_s) = match (varied_s, tuned_s) {
        (Some(seconds), _) => (varied, seconds),
        (None, Some(seconds)) => (commands, seconds),
        (None, None) => (Vec::new(), start_s),
    };
    let gain = start_s / tuned_s;
    let holds = gain > SURE_GAIN
        || search.holds_at_full_size(session, &wanted, &commands, start_s)?.unwrap_or(gain > LIKELY_GAIN);
    // The search may have seen only the first time steps.
    let is_legal = session.state(&[script, &commands].concat()).is_ok_and(|all| all.judgement().is_legal());
    let (commands, tuned_s) = if holds && is_legal { (commands, tuned_s) } else { (Vec::new(), start_s) };
    let names = state.scop().params.iter().map(|param| param.name.clone());
    let script = session.state(&[script, &commands].concat())?.script();
    Ok(Tuned { script, sizes: names.zip(sizes).collect(), start_s, tuned_s, trials: trials + search.scale.trials })
}

/// Sizes at which a run of the start takes its share of `budget`: the scale, its factor, and that time.
fn calibrated<'a>(session: &'a Session, start: &Draft, wanted: &Sizes, budget: f64) -> Result<(Scale<'a>, f64, f64)> {
    let target = budget * RUN_SHARE;
    let mut factor = 1.0 / 8.0;
    loop {
        let sizes = wanted.lowered(factor);
        let mut scale = Scale::new(session, &sizes)?;
        let seconds = match scale.time_checked(&start.plan, budget)? {
            Lap::Seconds(seconds) => seconds,
            Lap::CutOff => bail!("one run takes longer than the whole budget: give a larger one, or smaller sizes"),
            Lap::Wrong(why) => bail!("the starting schedule {why}"),
        };
        if seconds > target / 3.0 || sizes == wanted.lowered(1.0) {
            return Ok((scale, factor, seconds));
        }
        // Small sizes fit in the cache, so time grows faster than the work does.
        let power = wanted.growth(&start.plan, factor) + 0.3;
        factor = (factor * (target / seconds).powf(1.0 / power).clamp(1.1, 8.0)).min(1.0);
    }
}

impl Search<'_> {
    /// The moment at which this share of the budget is spent.
    fn at(&self, share: f64) -> Instant {
        self.began + self.budget.mul_f64(share)
    }

    fn time(&mut self, draft: &Draft, statements: &[usize], to_beat: f64) -> Result<Option<f64>> {
        let total = self.budget.as_millis() as usize;
        let doing = format!(
            "trial {}: {}",
            self.scale.trials + 1,
            draft.commands.last().map(Command::to_string).unwrap_or_default()
        );
        (self.progress)(Progress { done: (self.began.elapsed().as_millis() as usize).min(total), total, doing });
        self.scale.time(&draft.plan, statements, to_beat)
    }

    /// The best commands for each top-level nest, or for all together if isl's scheduler does better.
    fn nests(&mut self, everything: &[usize], total: f64) -> Result<Vec<Found>> {
        let start = self.start.clone();
        let mut parts = self.units(&start, everything, total)?;
        let mut left: f64 = parts.iter().map(|part| part.seconds.sqrt()).sum();
        for part in parts.iter_mut().filter(|part| part.seconds > NEGLIGIBLE * total) {
            let deadline = share_of(self.at(0.65), part.seconds.sqrt() / left);
            left -= part.seconds.sqrt();
            let statements = part.statements.clone();
            let mut seen = Vec::new();
            for shape in shapes::shapes(&start, &statements).iter().take_while(|_| Instant::now() < deadline) {
                let Some(draft) = shape().filter(|draft| !seen.contains(&draft.commands)) else { continue };
                seen.push(draft.commands.clone());
                self.improve(part, &draft, share_of(deadline, 0.6))?;
            }
        }
        let seconds = parts.iter().map(|part| part.seconds).sum();
        let mut whole = Found { statements: everything.to_vec(), commands: Vec::new(), seconds };
        if seconds * GOOD_GAIN > total
            && Instant::now() < self.at(0.8)
            && let Some(draft) = start.then(Command::Auto).and_then(Draft::legal)
        {
            self.improve(&mut whole, &draft, self.at(0.85))?;
        }
        Ok(if whole.commands.is_empty() { parts } else { vec![whole] })
    }

    /// The top-level nests of `draft` among `statements` as they are, the slowest first.
    fn units(&mut self, draft: &Draft, statements: &[usize], expected: f64) -> Result<Vec<Found>> {
        let all = &draft.plan.scop().statements;
        let deepest = all.iter().map(|statement| statement.iterators.len()).max().unwrap_or(0);
        let mut units = Vec::new();
        for statements in draft.nests(statements) {
            if statements.iter().all(|&statement| 2 * all[statement].iterators.len() <= deepest) {
                continue;
            }
            let seconds = self.time(draft, &statements, 3.0 * expected)?.unwrap_or(4.0 * expected);
            units.push(Found { statements, commands: Vec::new(), seconds });
        }
        units.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Ok(units)
    }

    /// Tunes the innermost loops of `shape`, and takes the result if it beats `best`.
    fn improve(&mut self, best: &mut Found, shape: &Draft, deadline: Instant) -> Result<()> {
        let mut units = self.units(shape, &best.statements, best.seconds)?;
        let total: f64 = units.iter().map(|unit| unit.seconds).sum();
        let mut left = total;
        for unit in units.iter_mut().filter(|unit| unit.seconds > NEGLIGIBLE * total) {
            let deadline = share_of(deadline, unit.seconds / left);
            left -= unit.seconds;
            let bodies = bodies(shape, &unit.statements);
            let mut current = shape.clone();
            for (done, body) in bodies.iter().enumerate() {
                let deadline = share_of(deadline, 1.0 / (bodies.len() - done) as f64);
                let (base, before, mut tried) = (current.clone(), unit.seconds, 0);
                for recipe in recipes::recipes(&base, body) {
                    if Instant::now() > self.at(0.9) || (tried > 0 && Instant::now() > deadline) {
                        break;
                    }
                    if recipe.last_resort && unit.seconds * GOOD_GAIN < before {
                        break;
                    }
                    let Some(draft) = recipe.make(&base) else { continue };
                    tried += 1;
                    if let Some(seconds) =
                        self.time(&draft, &unit.statements, unit.seconds)?.filter(|s| *s < MARGIN * unit.seconds)
                    {
                        (current, unit.seconds) = (draft, seconds);
                    }
                }
            }
            unit.commands = current.commands.split_off(shape.commands.len());
        }
        let seconds: f64 = units.iter().map(|unit| unit.seconds).sum();
        if seconds < MARGIN * best.seconds {
            units.sort_by_key(|unit| unit.statements[0]);
            best.commands =
                shape.commands.iter().cloned().chain(units.into_iter().flat_map(|unit| unit.commands)).collect();
            best.seconds = seconds;
        }
        Ok(())
    }

    /// Climbs from each part's script to a neighbouring one for as long as that helps.
    fn vary(&mut self, parts: &mut [Found]) -> Result<()> {
        parts.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let mut left: f64 = parts.iter().map(|part| part.seconds).sum();
        for part in parts.iter_mut().filter(|part| !part.commands.is_empty()) {
            let deadline = share_of(self.at(0.93), part.seconds / left);
            left -= part.seconds;
            let Some(draft) = self.start.then_all(&part.commands).filter(|_| Instant::now() < deadline) else {
                continue;
            };
            let Some(mut best) = self.time(&draft, &part.statements, self.budget.as_secs_f64() / 20.0)? else {
                continue;
            };
            let (mut next, mut fruitless) = (0, 0);
            loop {
                let all = variations::variations(&part.commands);
                if fruitless >= all.len() || Instant::now() > deadline {
                    break;
                }
                let commands = &all[next % all.len()];
                let seconds = match self.start.then_all(commands) {
                    Some(draft) => self.time(&draft, &part.statements, best)?,
                    None => None,
                };
                match seconds.filter(|seconds| *seconds < MARGIN * best) {
                    Some(seconds) => (part.commands, best, fruitless) = (commands.clone(), seconds, 0),
                    None => (next, fruitless) = (next + 1, fruitless + 1),
                }
            }
        }
        Ok(())
    }

    /// All the parts' commands as one script, without any part that does not fit with those before.
    fn combined(&self, parts: &[Found]) -> Vec<Command> {
        let mut parts: Vec<&Found> = parts.iter().collect();
        parts.sort_by_key(|part| part.statements[0]);
        let add = |draft: Draft, part: &&Found| {
            variations::tidied(&draft, &part.commands).and_then(Draft::legal).unwrap_or(draft)
        };
        parts.iter().fold(self.start.clone(), add).commands
    }

    /// Whether `commands` clearly beat the start on arrays of their full size; none if that cannot be timed.
    fn holds_at_full_size(
        &self,
        session: &Session,
        wanted: &Sizes,
        commands: &[Command],
        start_s: f64,
    ) -> Result<Option<bool>> {
        let is_brief = start_s < self.budget.as_secs_f64() * RUN_SHARE / 100.0;
        let sizes = if is_brief { session.sizes() } else { wanted.lowered(1.0) };
        let Some(draft) = self.start.then_all(commands).filter(|_| !commands.is_empty()) else { return Ok(None) };
        let Ok(mut scale) = Scale::new(session, &sizes) else { return Ok(None) };
        let everything: Vec<usize> = (0..draft.plan.scop().statements.len()).collect();
        let Some(start) = scale.time(&self.start.plan, &everything, self.budget.as_secs_f64() / 50.0)? else {
            return Ok(None);
        };
        Ok(Some(scale.time(&draft.plan, &everything, start)?.is_some_and(|seconds| seconds < MARGIN * MARGIN * start)))
    }

    /// The time of the whole region under `commands`, if it is faster than at the start.
    fn checked(&mut self, commands: &[Command], start_s: f64) -> Result<Option<f64>> {
        let Some(draft) = self.start.then_all(commands).filter(|_| !commands.is_empty()) else { return Ok(None) };
        match self.scale.time_checked(&draft.plan, 2.0 * start_s + 0.01)? {
            Lap::Seconds(seconds) => Ok((seconds < start_s).then_some(seconds)),
            Lap::CutOff => Ok(None),
            Lap::Wrong(why) => bail!("internal error: the legal script `{}` {why}", crate::script::one_line(commands)),
        }
    }
}

/// The moment at which `share` of the time from now to `deadline` has passed.
fn share_of(deadline: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now).mul_f64(if share.is_nan() { 1.0 } else { share.clamp(0.0, 1.0) })
}

/// The statements of each innermost loop that does a leading share of the nest's work.
fn bodies(draft: &Draft, statements: &[usize]) -> Vec<Vec<usize>> {
    let depth = |statement: &usize| draft.plan.scop().statements[*statement].iterators.len();
    let deepest = statements.iter().map(depth).max().unwrap_or(0);
    let mut bodies: Vec<Vec<usize>> = Vec::new();
    for site in draft.sites(statements).into_iter().rev() {
        let held = site.leaves.filter(|&leaf| draft.plan.schedule.leaves[leaf].loops.len() == site.depth + 1);
        let mut body: Vec<usize> = held.map(|leaf| draft.plan.schedule.leaves[leaf].statement).collect();
        body.retain(|statement| depth(statement) == deepest && !bodies.iter().any(|known| known.contains(statement)));
        bodies.extend((!body.is_empty()).then_some(body));
    }
    bodies.reverse();
    bodies
}

impl Tuned {
    pub fn summary(&self) -> String {
        let sizes: Vec<String> = self.sizes.iter().map(|(name, size)| format!("{name}={size}")).collect();
        let at = if sizes.is_empty() { String::new() } else { format!(" at {}", sizes.join(", ")) };
        match self.start_s / self.tuned_s {
            gain if gain > 1.0 => {
                format!("{gain:.2}x as fast as the starting schedule{at}, after {} trials", self.trials)
            }
            _ => format!("none of {} trials beat the starting schedule{at}", self.trials),
        }
    }
}
