//! Times parts of a region, at sizes small enough for many trials.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Instant;

use super::draft::{Draft, PATIENCE_SECONDS};
use crate::base::diag::Result;
use crate::base::input::Input;
use crate::codegen::{self, Ast, NestCache, NodeKind};
use crate::explore::{Session, State};
use crate::model::Scop;
use crate::poly::{Dim, budget_of};
use crate::run::paired::median;
use crate::run::{BackEnd, Conditions, Lap, Program, Setting, Stopwatch, Toolset, work};
use crate::transform::Plan;

/// A parameter that only repeats the work is lowered to this first, which still fills a tile.
pub const FEW_STEPS: i64 = 32;
/// Sizes are not lowered below this.
const SMALLEST: i64 = 24;

/// How long two programs that are close run in turn.
const PAIRING_SECONDS: f64 = 0.12;

#[derive(Clone)]
pub struct Timed {
    program: Program,
    /// In the terms of those that it was compared with.
    pub seconds: f64,
    on_the_clock: f64,
}

pub struct Scale<'a> {
    stopwatch: Stopwatch<'a>,
    nests: NestCache,
    /// By their code.
    programs: HashMap<String, Program>,
}

/// The sizes that the user wants, and how each may be lowered.
pub struct Sizes(Vec<(i64, bool)>);

impl Sizes {
    pub fn of(session: &Session) -> Sizes {
        Sizes(
            session
                .sizes()
                .into_iter()
                .enumerate()
                .map(|(at, size)| (size, only_repeats(&session.opened().scop, at)))
                .collect(),
        )
    }

    /// About how many instances run at these sizes.
    pub fn work(plan: &Plan, sizes: &[i64]) -> f64 {
        let statements = plan.scop().statements.iter().map(|statement| {
            let domain = statement.domain.fix_params(sizes);
            let extent = |at: usize| Some(domain.dim_max_val(at).ok()?? - domain.dim_min_val(at).ok()?? + 1);
            (0..statement.iterators.len()).map(|at| extent(at).unwrap_or(1) as f64).product::<f64>()
        });
        statements.sum::<f64>().max(1.0)
    }

    /// The greatest factor at which no more than this many instances run.
    pub fn factor_for(&self, plan: &Plan, work: f64) -> f64 {
        let mut factors = std::iter::successors(Some(1.0), |factor| Some(0.85 * factor)).take(40);
        factors.find(|&factor| Sizes::work(plan, &self.lowered(factor)) <= work).unwrap_or(0.0)
    }

    /// Repetitions cut short, and the other sizes multiplied by about `factor`. They leave the same remainders.
    pub fn lowered(&self, factor: f64) -> Vec<i64> {
        let lower = |&(size, repeats): &(i64, bool)| {
            let wanted = ((size as f64 * factor) as i64).max(SMALLEST);
            let period = (1 << (wanted / 3).ilog2()).min(64);
            size.min(if repeats { FEW_STEPS } else { size - (size - wanted + period / 2) / period * period })
        };
        self.0.iter().map(lower).collect()
    }
}

/// Whether a parameter bounds a loop without changing which elements are touched, but for those of lists that are only read.
fn only_repeats(scop: &Scop, param: usize) -> bool {
    let counts = |array: usize| scop.arrays[array].dims.len() > 1 || scop.is_written(array);
    scop.accesses().filter(|access| counts(access.array)).all(|access| {
        let touched =
            |size: i64| access.relation.range().fix_val(Dim::Param, param, size).project_out(Dim::Param, param, 1);
        touched(FEW_STEPS).is_equal(&touched(2 * FEW_STEPS)) == Ok(true)
    })
}

/// The same loops may work on other storage.
fn key(ast: &Ast) -> String {
    format!("{:?} {:?}", ast.body, ast.scop.arrays)
}

impl<'a> Scale<'a> {
    pub fn new(session: &'a Session, sizes: &[i64], conditions: &Conditions) -> Result<Scale<'a>> {
        let stopwatch = Stopwatch::new(session, sizes, conditions)?;
        Ok(Scale { stopwatch, nests: NestCache::default(), programs: HashMap::new() })
    }

    fn program(&mut self, ast: &Ast) -> Result<Program> {
        Ok(match self.programs.entry(key(ast)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(entry) => entry.insert(self.stopwatch.generated(ast, true)?).clone(),
        })
    }

    /// The time of `start` over that of `plan`, from runs in turn.
    pub fn paired(&mut self, start: &Plan, plan: &Plan) -> Result<f64> {
        let Some((start, plan)) = self.code(start).zip(self.code(plan)) else { return Ok(0.0) };
        let (start, plan) = (self.program(&start)?, self.program(&plan)?);
        Ok(self.ratio(&start, &plan, 2.0, 6.0 * PAIRING_SECONDS)?.unwrap_or(0.0))
    }

    /// The C that a state gives, built as the user would build it; none if it runs past `limit`.
    pub fn in_c(&mut self, state: &State, input: &Input, limit: f64) -> Result<Option<Timed>> {
        let compiler = Toolset::default().for_build(input)?;
        let program = self.stopwatch.scheduled(state, &Setting::new(&compiler, BackEnd::C))?;
        Ok(self.seconds(&program, limit)?.map(|seconds| Timed { program, seconds, on_the_clock: seconds }))
    }

    /// The time of `above` over that of `below`. They run in turn unless they are far apart.
    pub fn compared(&mut self, above: &Timed, below: &Timed) -> Result<f64> {
        match above.seconds / below.seconds {
            ratio if !(0.4..2.5).contains(&ratio) => Ok(ratio),
            _ => Ok(self
                .ratio(&above.program, &below.program, 4.0 * below.seconds, 2.0 * PAIRING_SECONDS)?
                .unwrap_or(0.0)),
        }
    }

    fn seconds(&mut self, program: &Program, cut_off: f64) -> Result<Option<f64>> {
        let lap = self.stopwatch.time_again(program, cut_off + 0.005)?;
        Ok(if let Lap::Seconds(seconds) = lap { Some(seconds) } else { None })
    }

    /// The time of `above` over that of `below`, from runs in turn for about `duration`. None if `below` is cut off.
    fn ratio(&mut self, above: &Program, below: &Program, cut_off: f64, duration: f64) -> Result<Option<f64>> {
        let (began, mut ratios) = (Instant::now(), Vec::new());
        while ratios.is_empty() || began.elapsed().as_secs_f64() < duration && ratios.len() < 5 {
            let Some(own) = self.seconds(below, cut_off)? else { return Ok(None) };
            ratios.push(self.seconds(above, 4.0 * own)?.unwrap_or(4.0 * own) / own);
        }
        Ok(Some(median(&ratios)))
    }

    pub fn sizes(&self) -> &[i64] {
        self.stopwatch.sizes()
    }

    fn code(&self, plan: &Plan) -> Option<Ast> {
        let generate = || {
            let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
            judgement.is_legal().then(|| codegen::generate(plan, &judgement, &self.nests)).transpose()
        };
        budget_of("tuning", 2.0 * PATIENCE_SECONDS, generate).ok().flatten().map(|(ast, _)| ast)
    }

    /// The time of the whole region, whose outputs must be those of the first plan timed this way.
    pub fn time_checked(&mut self, plan: &Plan, cut_off: f64) -> Result<Lap> {
        let Some(ast) = self.code(plan) else { return Ok(Lap::CutOff) };
        let program = self.program(&ast)?;
        self.stopwatch.time(&program, cut_off)
    }

    /// The time of the top-level nests that hold `statements`; none if it is well above `limit`, or there is no code.
    /// The machine's speed drifts, so a time near that of the `rival` is taken beside it, and is in its terms.
    pub fn time(
        &mut self,
        draft: &Draft,
        statements: &[usize],
        rival: Option<&Timed>,
        limit: f64,
    ) -> Result<Option<Timed>> {
        let Some(program) = self.part(draft, statements)? else { return Ok(None) };
        let pace = rival.map_or(1.0, |rival| rival.on_the_clock / rival.seconds);
        let Some(first) = self.seconds(&program, pace * limit)? else { return Ok(None) };
        let mut timed = Timed { program, seconds: first / pace, on_the_clock: first };
        if let Some(rival) = rival.filter(|rival| (0.55..1.5).contains(&(first / rival.on_the_clock)))
            && let Some(beside) = self.seconds(&rival.program, pace * limit)?
        {
            let mut ratio = first / beside;
            if ratio < 1.04 {
                let again = self.ratio(&timed.program, &rival.program, pace * limit, PAIRING_SECONDS)?;
                ratio = again.map_or(ratio, |again| again.max(f64::midpoint(ratio, again)));
            }
            (timed.seconds, timed.on_the_clock) = (ratio * rival.seconds, first.max(ratio * beside));
        }
        Ok(Some(timed))
    }

    /// The fastest of `all` when they run in turn until `deadline`, with its time in the terms of the first.
    pub fn play_off(&mut self, all: &[&Timed], deadline: Instant) -> Result<(usize, f64)> {
        let mut ratios = vec![Vec::new(); all.len()];
        while ratios[0].is_empty() || Instant::now() < deadline && ratios[0].len() < 15 {
            let (limit, mut round) = (4.0 * all[0].on_the_clock, Vec::new());
            for timed in all {
                round.push(self.seconds(&timed.program, limit)?.unwrap_or(limit));
            }
            let mean = round.iter().sum::<f64>() / round.len() as f64;
            ratios.iter_mut().zip(round).for_each(|(own, seconds)| own.push(seconds / mean));
        }
        let medians: Vec<f64> = ratios.iter().map(|own| median(own)).collect();
        let winner = (0..all.len()).min_by(|&a, &b| medians[a].total_cmp(&medians[b])).unwrap_or(0);
        Ok((winner, all[0].seconds * medians[winner] / medians[0]))
    }

    fn part(&mut self, draft: &Draft, statements: &[usize]) -> Result<Option<Program>> {
        let Some(mut ast) = self.code(&draft.plan) else { return Ok(None) };
        let origins = ast.origins.clone();
        ast.body.retain(|nest| {
            let mut held = Vec::new();
            nest.walk(&mut |node| {
                if let NodeKind::Call(call) = &node.kind {
                    held.extend(origins[call.statement]);
                }
            });
            held.is_empty() || held.iter().any(|statement| statements.contains(statement))
        });
        work::drop_unreached(&mut ast, self.sizes());
        self.program(&ast).map(Some)
    }
}
