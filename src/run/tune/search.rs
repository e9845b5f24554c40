//! Spends the budget: on planning with the model, then on trials, the most promising first, then on a check.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::draft::Draft;
use super::family::{Family, Model};
use super::moves::Move;
use super::scale::{Scale, Sizes, Timed};
use super::shapes::Shape;
use super::{Options, Tuned, pipelines, shapes, steps, threads};
use crate::base::diag::{Result, bail};
use crate::cost::{Profiler, hertz};
use crate::explore::Session;
use crate::run::{Conditions, Lap, Progress};
use crate::script::{Command, one_line};

/// A candidate must take less than this share of the best time, so that noise chooses nothing.
const MARGIN: f64 = 0.975;
/// A script that gains less than this is not worth its steps.
const LEAST_GAIN: f64 = 1.06;
/// A gain of this much survives other sizes and another compiler, so it need not be measured exactly.
const SURE_GAIN: f64 = 5.0;
/// The share of the budget that one run should take.
const RUN_SHARE: f64 = 0.005;
/// A nest with less than this share of the time is left alone.
const NEGLIGIBLE: f64 = 0.002;
/// The model may be this much too kind to the shapes that have run, or too harsh on the others.
const DOUBT: f64 = 0.55;
const FINALISTS: usize = 5;
const CONTENDERS: usize = 3;
/// A contender must be this much faster as C to replace one that was faster as IR.
const CLEAR_GAIN: f64 = 1.15;

/// A top-level nest, or the whole region.
struct Unit {
    statements: Vec<usize>,
    families: Vec<Family>,
    /// The estimate for the start.
    cycles: f64,
    /// The fastest draft, which may be the start.
    best: Option<(Draft, Timed)>,
    /// The fastest trial of each kind, without the start.
    kinds: Vec<(Draft, f64)>,
    /// Those that have been the best or near it.
    finalists: Vec<(Draft, Timed)>,
    /// The estimate and the time of each trial. For one that was cut off, the time that it did not beat.
    trials: Vec<(f64, f64, bool)>,
}

pub struct Search<'a> {
    session: &'a Session,
    script: &'a [Command],
    options: &'a Options<'a>,
    progress: &'a mut dyn FnMut(Progress, &[Command]),
    began: Instant,
    model: Model,
    conditions: Conditions,
    nests: Vec<Unit>,
    whole: Unit,
    /// The best commands so far, for the whole region.
    found: Vec<Command>,
    trials: usize,
    /// How long the last trial took that found something better. The check will build that again.
    building: Duration,
}

impl Unit {
    fn new(model: &Model, statements: Vec<usize>) -> Unit {
        Unit {
            cycles: model.cycles(&model.start, &statements),
            statements,
            families: Vec::new(),
            best: None,
            kinds: Vec::new(),
            finalists: Vec::new(),
            trials: Vec::new(),
        }
    }

    fn least_cycles(&self) -> f64 {
        self.families.iter().map(|family| family.cycles).fold(self.cycles, f64::min)
    }

    fn note_kind(&mut self, draft: &Draft, seconds: f64) {
        self.kinds.push((draft.clone(), seconds));
        self.kinds.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut seen = HashSet::new();
        self.kinds.retain(|(draft, _)| seen.insert(draft.kind()));
        self.kinds.truncate(CONTENDERS);
    }

    /// The kind of that rank, or the last before it that is not far behind.
    fn contender(&self, rank: usize) -> Option<&Draft> {
        let near = self.kinds.iter().take(rank + 1).rfind(|(_, seconds)| *seconds < 3.0 * self.seconds());
        near.map(|(draft, _)| draft).or(self.best.as_ref().map(|(draft, _)| draft))
    }

    fn seconds(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |(_, timed)| timed.seconds)
    }

    /// A shape that leads to the same estimate as an earlier one is mostly that one with idle steps.
    fn add(&mut self, family: Family) {
        if self.families.iter().all(|known| {
            (family.cycles / known.cycles - 1.0).abs() > 0.025 || known.draft.kind() != family.draft.kind()
        }) {
            self.families.push(family);
        }
    }

    fn plan(&mut self, model: &Model, shapes: &[Shape], goes_on: &dyn Fn() -> bool) {
        let mut seen = Vec::new();
        for (_, shape) in shapes.iter().enumerate().take_while(|(at, _)| *at == 0 || goes_on()) {
            let Some(draft) = shape().filter(|draft| !seen.contains(&draft.commands)) else { continue };
            seen.push(draft.commands.clone());
            let family = Family::new(model, draft.clone(), &self.statements, false);
            let is_joint = family.has_rival_bands() && goes_on();
            self.add(family);
            if is_joint {
                self.add(Family::new(model, draft, &self.statements, true));
            }
        }
    }
}

impl<'a> Search<'a> {
    pub fn new(
        session: &'a Session,
        script: &'a [Command],
        options: &'a Options,
        progress: &'a mut dyn FnMut(Progress, &[Command]),
    ) -> Result<Search<'a>> {
        let (began, state) = (Instant::now(), session.state(script)?);
        state.require_legal(false)?;
        state.ast()?;
        state.dependences()?;
        let start = Draft::new(&steps::shortened(state.plan()).unwrap_or_else(|| state.plan().clone()));
        let (scop, mut processor) = (state.scop(), session.processor());
        let everything: Vec<usize> = (0..scop.statements.len()).collect();
        let temporaries = start.temporaries(&everything);
        let may_go = |id: &usize| scop.arrays[*id].unseen && temporaries.contains(&scop.arrays[*id].name);
        let abandoned = (0..scop.arrays.len()).filter(may_go).chain(state.plan().layouts.abandoned.clone()).collect();
        processor.cores = options.threads as f64;
        let model = Model { profiler: Profiler::new(&session.sizes()), processor, start };
        let whole = Unit::new(&model, everything);
        let nests = model.start.nests(&whole.statements).into_iter().map(|nest| Unit::new(&model, nest));
        let nests = nests.filter(|nest| nest.cycles >= NEGLIGIBLE * whole.cycles).collect();
        let conditions = Conditions { abandoned, threads: Some(options.threads).filter(|threads| *threads > 1) };
        Ok(Search {
            session,
            script,
            options,
            progress,
            began,
            model,
            conditions,
            nests,
            whole,
            found: Vec::new(),
            trials: 0,
            building: Duration::ZERO,
        })
    }

    /// The moment at which this share of the budget is spent.
    fn at(&self, share: f64) -> Instant {
        self.began + self.options.budget.mul_f64(share)
    }

    fn is_stopped(&self) -> bool {
        self.options.stop.load(Ordering::Relaxed)
    }

    fn is_before(&self, deadline: Instant) -> bool {
        let check = (6 * self.building).clamp(self.options.budget / 8, self.options.budget / 4);
        Instant::now() + self.building / 2 < deadline.min(self.at(0.97) - check) && !self.is_stopped()
    }

    fn report(&mut self, doing: &str) {
        let (total, script) = (self.options.budget.as_millis() as usize, [self.script, &self.found].concat());
        let best = if self.found.is_empty() { String::new() } else { format!("; best: {}", one_line(&self.found)) };
        let done = (self.began.elapsed().as_millis() as usize).min(total);
        (self.progress)(Progress { done, total, doing: format!("{doing}{best}") }, &script);
    }

    pub fn run(mut self) -> Result<Tuned> {
        let mut tuned = match self.searched() {
            // An interrupt also ends the compiler of the trial in hand.
            Err(_) if self.is_stopped() => Tuned::default(),
            outcome => outcome?,
        };
        // The search may have seen only the first time steps.
        let mut state = self.session.state(self.script)?;
        match self.session.state(&[self.script, &self.model.start.tidied(&self.found)].concat()) {
            Ok(found) if found.judgement().is_legal() => state = found,
            _ => tuned.gain = Some(1.0),
        }
        for trials in self.nests.iter().chain([&self.whole]).map(|unit| &unit.trials) {
            for (fast, slow) in trials.iter().flat_map(|fast| trials.iter().map(move |slow| (fast, slow))) {
                if fast.2 && 1.1 * fast.1 < slow.1 {
                    tuned.ranked = (tuned.ranked.0 + usize::from(fast.0 < slow.0), tuned.ranked.1 + 1);
                }
            }
        }
        Ok(Tuned { script: state.script(), trials: self.trials, ..tuned })
    }

    fn searched(&mut self) -> Result<Tuned> {
        self.report("planning");
        let (wanted, budget) = (Sizes::of(self.session), self.options.budget.as_secs_f64());
        let (mut small, start_s) = self.calibrated(&wanted)?;
        self.plan();
        // The candidates are faster than the start, so they can run nearer to the real sizes.
        let (plan, least) = (&self.model.start.plan, self.in_parts().min(self.whole.least_cycles()));
        let start_pace = start_s / Sizes::work(plan, small.sizes());
        let pace =
            start_pace.min(1.5 * least / hertz() / Sizes::work(plan, &self.session.sizes())).max(start_pace / 60.0);
        let sizes = wanted.lowered(wanted.factor_for(plan, budget * RUN_SHARE / pace));
        let is_larger = |sizes: &Vec<i64>| Sizes::work(plan, sizes) > Sizes::work(plan, small.sizes());
        let mut large =
            Some(sizes).filter(is_larger).and_then(|it| Scale::new(self.session, &it, &self.conditions).ok());
        let scale = large.as_mut().unwrap_or(&mut small);

        let ends = self.at(0.97) - Duration::from_secs_f64((5.0 * start_s + 0.3).min(0.2 * budget));
        self.measure(scale, if self.options.threads > 1 { self.at(0.68).min(ends) } else { ends })?;
        let scaling = if self.options.threads > 1 { self.share(scale, ends)? } else { None };
        if self.is_stopped() {
            return Ok(Tuned::default());
        }
        self.report("checking");
        let (mut gain, mut sizes) = (self.checked(&mut small, start_s)?, small.sizes().to_vec());
        let (scale, checked) = (large.as_mut().unwrap_or(&mut small), self.found.clone());
        if let Some(measured) = self.settle(scale, gain)? {
            (gain, sizes) = (measured, scale.sizes().to_vec());
        }
        if self.found != checked {
            self.checked(&mut small, start_s)?;
        }
        if gain < LEAST_GAIN {
            (gain, self.found) = (1.0, Vec::new());
        }
        let names = self.model.start.plan.scop().params.iter().map(|param| param.name.clone());
        Ok(Tuned { sizes: names.zip(sizes).collect(), gain: Some(gain), scaling, ..Tuned::default() })
    }

    /// Sizes at which a run of the start takes its share of the budget: the scale, and that time.
    fn calibrated(&self, wanted: &Sizes) -> Result<(Scale<'a>, f64)> {
        let (budget, start) = (self.options.budget.as_secs_f64(), &self.model.start.plan);
        let target = budget * RUN_SHARE;
        let mut work = target * hertz() / self.whole.cycles * Sizes::work(start, &self.session.sizes());
        loop {
            let sizes = wanted.lowered(wanted.factor_for(start, work));
            let mut scale = Scale::new(self.session, &sizes, &self.conditions)?;
            let seconds = match scale.time_checked(start, budget)? {
                Lap::Seconds(seconds) => seconds,
                Lap::CutOff => bail!("one run takes longer than the whole budget: give a larger one, or smaller sizes"),
                Lap::Wrong(why) => bail!("the starting schedule {why}"),
            };
            if seconds > target / 5.0 || sizes == wanted.lowered(1.0) {
                return Ok((scale, seconds));
            }
            work *= (target / seconds).min(100.0);
        }
    }

    fn plan(&mut self) {
        let (ends, mut nests) = (share_of(self.at(1.0), 0.2), std::mem::take(&mut self.nests));
        let (start, has_several) = (&self.model.start, nests.len() > 1);
        nests.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        let mut left: f64 = nests.iter().map(|nest| nest.cycles).sum();
        for nest in &mut nests {
            let (deadline, statements) = (share_of(ends, nest.cycles / left), nest.statements.clone());
            left -= nest.cycles;
            nest.plan(&self.model, &shapes::shapes(start, &statements), &|| self.is_before(deadline));
        }
        let mut whole = Unit::new(&self.model, self.whole.statements.clone());
        let (shapes, ends) = (pipelines::shapes(start, &self.whole.statements), share_of(self.at(0.4), 0.6));
        let from = if has_several { 0 } else { shapes.len() - 1 };
        // isl's schedule is slow to try and makes poor C, so it is left out where a shape of our own does well.
        let is_needed = has_several || nests.iter().all(|nest| nest.least_cycles() > nest.cycles / 3.0);
        if is_needed && self.is_before(self.at(if has_several { 0.5 } else { 0.15 })) {
            whole.plan(&self.model, &shapes[from..], &|| self.is_before(ends));
        }
        drop(shapes);
        if let [only] = nests.as_mut_slice()
            && only.statements.len() == whole.statements.len()
        {
            // isl's schedule is one long line, which must earn its place.
            let least = only.least_cycles();
            only.families.extend(whole.families.drain(..).filter(|family| family.cycles < 0.85 * least));
        }
        (self.nests, self.whole) = (nests, whole);
    }

    /// The estimate for the best of each nest by itself.
    fn in_parts(&self) -> f64 {
        self.whole.cycles - self.nests.iter().map(|nest| nest.cycles - nest.least_cycles()).sum::<f64>()
    }

    fn measure(&mut self, scale: &mut Scale, ends: Instant) -> Result<()> {
        let promise = self.whole.families.iter().map(|it| self.in_parts() / it.cycles).fold(0.0, f64::max);
        let for_whole = ((promise - 0.7) * 0.9).clamp(0.0, 0.7);
        let weight = |nest: &Unit| (nest.least_cycles() + 0.05 * nest.cycles).sqrt();
        let (nests_end, mut left) = (share_of(ends, 1.0 - for_whole), self.nests.iter().map(weight).sum::<f64>());
        for at in 0..self.nests.len() {
            let own = weight(&self.nests[at]);
            if self.is_before(ends) {
                self.climb(Some(at), scale, share_of(nests_end, own / left))?;
            }
            left -= own;
        }
        if for_whole > 0.0 && self.is_before(ends) {
            self.climb(None, scale, ends)?;
        }
        Ok(())
    }

    fn unit(&mut self, nest: Option<usize>) -> &mut Unit {
        nest.map_or(&mut self.whole, |at| &mut self.nests[at])
    }

    /// Times a draft, and keeps it if it is the unit's best.
    fn trial(&mut self, nest: Option<usize>, scale: &mut Scale, draft: &Draft, to_beat: f64) -> Result<Option<f64>> {
        let began = Instant::now();
        self.trials += 1;
        self.report(&format!("trial {}", self.trials));
        let statements = self.unit(nest).statements.clone();
        let rival = self.unit(nest).best.as_ref().map(|(_, timed)| timed.clone());
        let limit = (2.0 * to_beat).min(self.options.budget.as_secs_f64() / 15.0);
        let timed = scale.time(draft, &draft.with_added(&self.model.start, &statements), rival.as_ref(), limit)?;
        let seconds = timed.as_ref().map(|timed| timed.seconds);
        let cycles = self.model.cycles(draft, &statements);
        let unit = self.unit(nest);
        seconds.filter(|_| !draft.commands.is_empty()).inspect(|&seconds| unit.note_kind(draft, seconds));
        unit.trials.push((cycles, seconds.unwrap_or(limit), seconds.is_some()));
        unit.finalists
            .extend(timed.clone().filter(|it| it.seconds < 1.1 * unit.seconds()).map(|it| (draft.clone(), it)));
        if let Some(timed) = timed.filter(|timed| timed.seconds < MARGIN * unit.seconds()) {
            unit.best = Some((draft.clone(), timed));
            if unit.trials.len() > 1 {
                self.found = self.combined();
            }
            self.building = began.elapsed();
        }
        Ok(seconds)
    }

    /// Tries what promises most, be it another shape or a step from one that has run.
    fn climb(&mut self, nest: Option<usize>, scale: &mut Scale, deadline: Instant) -> Result<()> {
        let (ends, deadline) = (deadline, share_of(deadline, 0.88));
        let mut waiting = std::mem::take(&mut self.unit(nest).families);
        waiting.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        let (mut running, mut failures) = (Vec::<Family>::new(), HashMap::<Move, f64>::new());
        // The rival is the start, or for the whole region what its nests have reached.
        let mut rival = self.model.start.then_all(if nest.is_some() { &[] } else { &self.found });
        while (running.is_empty() && rival.is_some() && !self.is_stopped()) || self.is_before(deadline) {
            // The start does not count here: as C it may be slower than any of these.
            let best = running.iter().filter_map(|family| family.seconds).fold(f64::INFINITY, f64::min);
            let mut steps = Vec::new();
            for (at, family) in running.iter_mut().enumerate() {
                let Some(seconds) = family.seconds.filter(|seconds| *seconds < 2.0 * best) else { continue };
                let rank = |share: f64, kind: Move| {
                    let doubt = if kind == Move::Restart { 0.75 } else { 1.0 };
                    seconds * doubt * share.max(0.1).sqrt() * (1.0 + 0.03 * failures.get(&kind).unwrap_or(&0.0))
                };
                steps.extend(family.best_step(&self.model, rank).map(|(rank, place)| (rank, at, place)));
            }
            let step = steps.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
            // The fastest shape so far may be one that the model flatters, so the best pace of any trial counts.
            let finished = self.unit(nest).trials.iter().filter(|(.., is_finished)| *is_finished);
            let pace = finished.map(|(cycles, seconds, _)| seconds / cycles).reduce(f64::min);
            let is_due =
                |next: &mut Family| step.zip(pace).is_none_or(|((rank, ..), pace)| DOUBT * pace * next.cycles < rank);
            if let Some(mut family) = waiting.pop_if(is_due) {
                family.seconds = self.trial(nest, scale, &family.draft, best)?;
                running.push(family);
            } else if let Some((_, at, place)) = step {
                let Some((kind, choice, draft)) = running[at].take(&self.model, place) else { continue };
                let own = running[at].seconds.unwrap_or(best);
                let timed =
                    draft.map(|draft| Ok(self.trial(nest, scale, &draft, own)?.map(|seconds| (draft, seconds))));
                match timed.unwrap_or(Ok(None) as Result<_>)? {
                    Some((draft, seconds)) if seconds < MARGIN * own => {
                        running[at].adopt(&self.model, choice, draft, seconds);
                        failures.insert(kind, 0.0);
                    }
                    _ => *failures.entry(kind).or_default() += if kind == Move::Restart { 3.0 } else { 1.0 },
                }
            } else {
                break;
            }
            if let Some(rival) = rival.take() {
                let best = self.unit(nest).seconds();
                self.trial(nest, scale, &rival, best)?;
                self.found = self.combined();
            }
        }
        let (is_stopped, unit) = (self.is_stopped(), self.unit(nest));
        unit.families = running;
        // The best of many noisy trials owes some of its lead to luck.
        let mut finalists = std::mem::take(&mut unit.finalists);
        finalists.sort_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
        finalists.retain(|(_, timed)| timed.seconds < 1.7 * unit.seconds());
        finalists.truncate(FINALISTS);
        if finalists.len() > 1 && !is_stopped && Instant::now() < ends {
            let ends = ends.min(Instant::now() + (ends - deadline));
            let (winner, seconds) = scale.play_off(&finalists.iter().map(|(_, it)| it).collect::<Vec<_>>(), ends)?;
            finalists[winner].1.seconds = seconds;
            unit.best = Some(finalists.swap_remove(winner));
            self.found = self.combined();
        }
        Ok(())
    }

    /// The best for the whole region, or else that for each nest.
    fn combined(&self) -> Vec<Command> {
        self.whole.best.as_ref().map_or_else(|| self.in_nests(), |(draft, _)| draft.commands.clone())
    }

    fn in_nests(&self) -> Vec<Command> {
        self.joined(self.nests.iter().filter_map(|nest| Some(&nest.best.as_ref()?.0)).collect())
    }

    /// Without any part that does not fit with those before.
    fn joined(&self, mut parts: Vec<&Draft>) -> Vec<Command> {
        if let [only] = parts.as_slice() {
            return only.commands.clone();
        }
        // New statements are numbered as they come, so those parts go first.
        parts.sort_by_key(|part| !part.commands.iter().any(Command::rewrites_statements));
        let add = |draft: Draft, part: &&Draft| draft.then_all(&part.commands).and_then(Draft::legal).unwrap_or(draft);
        parts.iter().fold(self.model.start.clone(), add).commands
    }

    /// Puts the best script on threads, or a runner-up that shares its work better. Gives the scaling.
    fn share(&mut self, scale: &mut Scale, ends: Instant) -> Result<Option<(usize, f64)>> {
        let Some(serial) = self.model.start.then_all(&self.found) else { return Ok(None) };
        let Some(alone) = self.trial(None, scale, &serial, f64::INFINITY)? else { return Ok(None) };
        let whole = [&self.whole].into_iter().chain(self.nests.iter().filter(|_| self.nests.len() == 1));
        let mut others: Vec<&Family> = whole.flat_map(|unit| &unit.families).collect();
        others.sort_by(|a, b| a.seconds.unwrap_or(f64::MAX).total_cmp(&b.seconds.unwrap_or(f64::MAX)));
        let others: Vec<Draft> =
            others.into_iter().map(|it| it.draft.clone()).filter(|it| it.commands != serial.commands).collect();
        for draft in [serial].into_iter().chain(others) {
            let statements = draft.with_added(&self.model.start, &self.whole.statements);
            if !self.is_before(ends) {
                break;
            }
            for shared in threads::shared(&draft, &statements) {
                if self.is_before(ends) {
                    self.trial(None, scale, &shared, self.whole.seconds())?;
                }
            }
        }
        self.found = self.combined();
        let is_shared = self.found.iter().any(|command| matches!(command, Command::Parallelize(_)));
        Ok(is_shared.then(|| (self.options.threads, alone / self.whole.seconds())))
    }

    /// What was found, then scripts with the best trial of each other kind.
    fn contenders(&self) -> Vec<Vec<Command>> {
        let (mut all, is_whole) =
            (vec![self.found.clone()], self.whole.best.as_ref().is_some_and(|(it, _)| it.commands != self.in_nests()));
        for rank in (0..CONTENDERS).filter(|_| self.options.threads == 1) {
            let units = if is_whole { std::slice::from_ref(&self.whole) } else { &self.nests };
            all.push(self.joined(units.iter().filter_map(|unit| unit.contender(rank)).collect()));
        }
        let mut seen = HashSet::new();
        all.retain(|script| !script.is_empty() && seen.insert(script.clone()));
        all.truncate(CONTENDERS);
        all
    }

    /// Chooses among the contenders by their C, which a compiler may make much more or less of than of the IR. It then
    /// measures the winner beside the start, whose C cannot know that arrays do not overlap.
    fn settle(&mut self, scale: &mut Scale, gain: f64) -> Result<Option<f64>> {
        let (start, input, limit) =
            (self.session.state(self.script)?, self.session.input(), self.options.budget.as_secs_f64() / 10.0);
        let (contenders, mut best) = (self.contenders(), None::<(Vec<Command>, Timed)>);
        let is_whole = Rc::ptr_eq(start.scop(), self.model.start.plan.scop());
        for commands in contenders.iter().filter(|_| is_whole) {
            let is_late = Instant::now() + 2 * self.building > self.at(0.98) || self.is_stopped();
            if is_late && (best.is_some() || gain >= SURE_GAIN) {
                break;
            }
            let limit = best.as_ref().map_or(limit, |(_, timed)| 1.5 * timed.seconds);
            let state = self.session.state(&[self.script, commands].concat());
            let Ok(Some(timed)) = state.and_then(|state| scale.in_c(&state, input, limit)) else { continue };
            if best.as_ref().map_or(Ok(f64::MAX), |(_, known)| scale.compared(known, &timed))? > CLEAR_GAIN {
                best = Some((commands.clone(), timed));
            }
        }
        if let Some((commands, timed)) = best {
            self.found = commands;
            match scale.in_c(&start, input, SURE_GAIN * timed.seconds) {
                Ok(Some(source)) => return scale.compared(&source, &timed).map(Some),
                Ok(None) => return Ok((gain < SURE_GAIN).then_some(SURE_GAIN)),
                Err(_) => {}
            }
        }
        match self.model.start.then_all(&self.found).filter(|_| gain < SURE_GAIN && !self.found.is_empty()) {
            Some(draft) => scale.paired(&self.model.start.plan, &draft.plan).map(Some),
            None => Ok(None),
        }
    }

    /// The start's time over that of what was found, whose outputs must be the same.
    fn checked(&mut self, scale: &mut Scale, start_s: f64) -> Result<f64> {
        let Some(draft) = self.model.start.then_all(&self.found).filter(|_| !self.found.is_empty()) else {
            return Ok(1.0);
        };
        match scale.time_checked(&draft.plan, 4.0 * start_s + 0.05)? {
            Lap::Seconds(seconds) => Ok(start_s / seconds),
            Lap::CutOff => Ok(0.0),
            Lap::Wrong(why) => bail!("internal error: the legal script `{}` {why}", one_line(&self.found)),
        }
    }
}

/// The moment at which `share` of the time from now to `deadline` has passed.
fn share_of(deadline: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now).mul_f64(if share.is_nan() { 1.0 } else { share.clamp(0.0, 1.0) })
}
