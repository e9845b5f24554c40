//! Steps that free a loop and change no order: computing a carried value again, and testing a distance at run time.

use crate::base::diag::Result;
use crate::deps::DependenceKind;
use crate::legality;
use crate::model::{Schedule, Scop, Site};
use crate::poly::{Affine, Dim, Set, Var, budget};
use crate::script::{Command, FastMath};
use crate::transform::Plan;

/// How many such steps one loop may take.
const STEPS: usize = 4;
/// A distance that is much longer than any vector, and that keeps the remainders of small divisors.
const FAR: i64 = 5040;

/// The steps after which the loop at `site` can run in `width` lanes, or by default as many as fill a vector.
pub fn free(plan: &Plan, site: &Site, width: Option<u32>) -> Option<(Vec<Command>, Plan)> {
    let (mut commands, mut plan) = (Vec::new(), plan.clone());
    let id = plan.schedule.at(site).id;
    loop {
        plan.analysis.dependences().ok()?;
        let lanes =
            budget("studying the loop", || legality::lanes(&plan.analysis, &plan.schedule, id, FastMath::ALL)).ok()?;
        let Some(blocker) = lanes.blocker.filter(|_| lanes.widest == 1) else {
            return (!commands.is_empty()).then_some((commands, plan));
        };
        let array = &plan.scop().arrays[blocker.array];
        let command = match array.dims.is_empty() {
            _ if commands.len() == STEPS => None,
            true => (blocker.kind == DependenceKind::Flow).then(|| Command::Recompute(array.name.clone())),
            false => {
                let width = width.unwrap_or((plan.vector_bits / (8 * array.element.bytes())).max(2));
                let test = budget("studying the loop", || distance_test(&plan, site, width)).ok()?;
                // One element that every trip sets serves as a scalar.
                let is_held = blocker.kind == DependenceKind::Anti && {
                    let writer = &plan.scop().statements[blocker.sink.statement];
                    let counter = crate::poly::Var::Iter(writer.iterators.len().checked_sub(1)?);
                    let own = writer.accesses.iter().filter(|it| it.array == blocker.array);
                    let mut stores = own.filter(|it| it.kind == crate::model::AccessKind::Write);
                    stores
                        .all(|it| it.affine_subscripts().is_some_and(|all| all.iter().all(|it| !it.mentions(counter))))
                };
                test.map(Command::Assume).or_else(|| is_held.then(|| Command::Recompute(array.name.clone())))
            }
        };
        plan = plan.apply(command.as_ref()?).ok()?.plan;
        commands.extend(command);
    }
}

/// The parameter values at which the loop has a second trip.
pub fn runs_twice(scop: &Scop, schedule: &Schedule, site: &Site) -> Set {
    let trips = schedule.iterations(site).intersect_params(&scop.context).identity();
    (0..site.depth).fold(trips.lex_lt_map(&trips), |map, at| map.equate(Dim::In, at, Dim::Out, at)).wrap().params()
}

/// A condition under which no dependence breaks `width` lanes, if it rules out only a narrow band of some parameter.
/// Any wider one is not what ordinary calls meet.
fn distance_test(plan: &Plan, site: &Site, width: u32) -> Result<Option<String>> {
    let (scop, id) = (plan.scop(), plan.schedule.at(site).id);
    let breaking = legality::breaking(&plan.analysis, &plan.schedule, id, width)?;
    let runs = runs_twice(scop, &plan.schedule, site);
    let breaking = breaking.gist(&runs).coalesce();
    let cond = breaking.condition(&breaking.universe())?;
    for param in (0..scop.context.dim(Dim::Param)?).map(Var::Param) {
        let moved = cond.substitute(&|var| (var == param).then(|| Affine::from(var) + FAR));
        let is_narrow = breaking.grid(0).intersect_params(&breaking).such_that(&moved).is_empty()?;
        let others = breaking.complement().coalesce();
        if is_narrow && !others.intersect(&runs).is_empty()? {
            let text = others.text()?;
            return Ok(text.split_once(':').map(|(_, cond)| cond.trim_end_matches('}').trim().to_owned()));
        }
    }
    Ok(None)
}
