//! Times parts of a region, at sizes small enough for many trials.

use std::collections::HashMap;

use super::draft::PATIENCE_SECONDS;
use crate::ast::{self, Ast, Kind, NestCache};
use crate::diag::Result;
use crate::explore::Session;
use crate::poly::{Dim, budget_of};
use crate::run::{Lap, Stopwatch};
use crate::scop::Scop;
use crate::transform::Plan;

/// A parameter that only repeats the work is lowered to this first, which still fills a tile.
const FEW_STEPS: i64 = 16;
/// Sizes are not lowered below this.
const SMALLEST: i64 = 24;

pub struct Scale<'a> {
    stopwatch: Stopwatch<'a>,
    nests: NestCache,
    /// By the code that was timed.
    known: HashMap<String, f64>,
    pub trials: usize,
}

/// `wanted` with repetitions cut short, and the other sizes multiplied by `factor`.
pub fn lowered(scop: &Scop, wanted: &[i64], factor: f64) -> Vec<i64> {
    let lower = |(at, &size): (usize, &i64)| match only_repeats(scop, at) {
        true => size.min(FEW_STEPS),
        false => size.min(((size as f64 * factor) as i64).max(SMALLEST)),
    };
    wanted.iter().enumerate().map(lower).collect()
}

/// Whether a parameter bounds a loop without changing which rows and columns are touched.
fn only_repeats(scop: &Scop, param: usize) -> bool {
    let largest = scop.arrays.iter().map(|array| array.dims.len()).max().unwrap_or(0);
    scop.accesses().filter(|access| scop.arrays[access.array].dims.len() == largest).all(|access| {
        let touched =
            |size: i64| access.relation.range().fix_val(Dim::Param, param, size).project_out(Dim::Param, param, 1);
        touched(FEW_STEPS).is_equal(&touched(2 * FEW_STEPS)) == Ok(true)
    })
}

impl<'a> Scale<'a> {
    pub fn new(session: &'a Session, sizes: &[i64]) -> Result<Scale<'a>> {
        Ok(Scale {
            stopwatch: Stopwatch::new(session, sizes)?,
            nests: NestCache::default(),
            known: HashMap::new(),
            trials: 0,
        })
    }

    pub fn sizes(&self) -> &[i64] {
        self.stopwatch.sizes()
    }

    fn code(&self, plan: &Plan) -> Option<Ast> {
        let generate = || {
            let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
            judgement.is_legal().then(|| ast::generate(plan, &judgement, &self.nests)).transpose()
        };
        budget_of("tuning", 2.0 * PATIENCE_SECONDS, generate).ok().flatten().map(|(ast, _)| ast)
    }

    /// The time of the whole region, whose outputs must be those of the first plan timed this way.
    pub fn time_checked(&mut self, plan: &Plan, cut_off: f64) -> Result<Lap> {
        let Some(ast) = self.code(plan) else { return Ok(Lap::CutOff) };
        let program = self.stopwatch.generated(&ast, true)?;
        self.stopwatch.time(&program, cut_off)
    }

    /// The time of the top-level nests that hold `statements`; none if it is well above `to_beat`,
    /// or the plan is illegal or gives no code.
    pub fn time(&mut self, plan: &Plan, statements: &[usize], to_beat: f64) -> Result<Option<f64>> {
        let Some(mut ast) = self.code(plan) else { return Ok(None) };
        let origins = ast.origins.clone();
        ast.body.retain(|nest| {
            let mut held = Vec::new();
            nest.walk(&mut |node| {
                if let Kind::Call(call) = &node.kind {
                    held.extend(origins[call.statement]);
                }
            });
            held.is_empty() || held.iter().any(|statement| statements.contains(statement))
        });
        let key = format!("{:?}", ast.body);
        if let Some(&seconds) = self.known.get(&key) {
            return Ok(Some(seconds));
        }
        self.trials += 1;
        let program = self.stopwatch.generated(&ast, true)?;
        let Lap::Seconds(mut seconds) = self.stopwatch.time_again(&program, 1.3 * to_beat + 0.005)? else {
            return Ok(None);
        };
        // Noise only ever adds time, so a close call is run once more.
        if seconds < 1.15 * to_beat
            && let Lap::Seconds(again) = self.stopwatch.time_again(&program, 1.3 * seconds + 0.005)?
        {
            seconds = seconds.min(again);
        }
        self.known.insert(key, seconds);
        Ok(Some(seconds))
    }
}
