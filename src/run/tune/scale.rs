//! Times parts of a region, at sizes small enough for many trials.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::draft::PATIENCE_SECONDS;
use crate::base::diag::Result;
use crate::codegen::{self, Ast, NestCache, NodeKind};
use crate::explore::Session;
use crate::model::Scop;
use crate::poly::{Dim, budget_of};
use crate::run::{Conditions, Lap, Program, Stopwatch};
use crate::transform::Plan;

/// A parameter that only repeats the work is lowered to this first, which still fills a tile.
pub const FEW_STEPS: i64 = 32;
/// Sizes are not lowered below this.
const SMALLEST: i64 = 24;

pub struct Scale<'a> {
    stopwatch: Stopwatch<'a>,
    nests: NestCache,
    /// By the code that was timed.
    known: HashMap<String, f64>,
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

    /// The power of the factor by which the work grows, near `factor`.
    pub fn growth(&self, plan: &Plan, factor: f64) -> f64 {
        let work = |factor: f64| {
            let statements = plan.scop().statements.iter().map(|statement| {
                let domain = statement.domain.fix_params(&self.lowered(factor));
                let extent = |at: usize| Some(domain.dim_max_val(at).ok()?? - domain.dim_min_val(at).ok()?? + 1);
                (0..statement.iterators.len()).map(|at| extent(at).unwrap_or(1) as f64).product::<f64>()
            });
            statements.sum::<f64>().max(1.0)
        };
        (work(2.0 * factor) / work(factor)).log2().max(1.0)
    }

    /// Repetitions cut short, and the other sizes multiplied by `factor`.
    pub fn lowered(&self, factor: f64) -> Vec<i64> {
        let lower = |&(size, repeats): &(i64, bool)| {
            size.min(if repeats { FEW_STEPS } else { ((size as f64 * factor) as i64).max(SMALLEST) })
        };
        self.0.iter().map(lower).collect()
    }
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

/// The same loops may work on other storage.
fn key(ast: &Ast) -> String {
    format!("{:?} {:?}", ast.body, ast.scop.arrays)
}

impl<'a> Scale<'a> {
    pub fn new(session: &'a Session, sizes: &[i64], conditions: &Conditions) -> Result<Scale<'a>> {
        let stopwatch = Stopwatch::new(session, sizes, conditions)?;
        Ok(Scale { stopwatch, nests: NestCache::default(), known: HashMap::new(), programs: HashMap::new() })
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
        let (programs, mut least) = ([self.program(&plan)?, self.program(&start)?], [f64::INFINITY; 2]);
        for side in [0, 1, 1, 0] {
            let cut_off = (4.0 * least[1 - side] + 0.01).min(2.0);
            least[side] = least[side].min(match self.stopwatch.time_again(&programs[side], cut_off)? {
                Lap::Seconds(seconds) => seconds,
                Lap::CutOff | Lap::Wrong(_) => cut_off,
            });
        }
        Ok(least[1] / least[0])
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

    /// The time of the top-level nests that hold `statements`; none if it is well above `to_beat`,
    /// or the plan is illegal or gives no code.
    pub fn time(&mut self, plan: &Plan, statements: &[usize], to_beat: f64) -> Result<Option<f64>> {
        let Some(mut ast) = self.code(plan) else { return Ok(None) };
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
        let key = key(&ast);
        if let Some(&seconds) = self.known.get(&key) {
            return Ok(Some(seconds));
        }
        let program = self.program(&ast)?;
        let Lap::Seconds(mut seconds) = self.stopwatch.time_again(&program, 1.3 * to_beat + 0.005)? else {
            return Ok(None);
        };
        // Noise only ever adds time, so a close call is run once more.
        if seconds < 1.08 * to_beat
            && let Lap::Seconds(again) = self.stopwatch.time_again(&program, 1.3 * seconds + 0.005)?
        {
            seconds = seconds.min(again);
        }
        self.known.insert(key, seconds);
        Ok(Some(seconds))
    }
}
