//! The verdict on one innermost loop, modelled by itself as `--line` opens it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::verdict::{self, Assessment};
use super::{Alternative, Built, Cause, Verdict, fix};
use crate::base::diag::{Diagnostic, Result};
use crate::base::input::{Input, RegionId};
use crate::codegen::NestCache;
use crate::explore::starting_plan;
use crate::front::{File, InnermostLoop, Obstacle, Unmodelled};
use crate::model::Site;
use crate::poly::budget;
use crate::transform::Plan;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// Only a blocked loop has one.
    pub cause: Option<Cause>,
    pub reason: String,
    /// The line that the reason points at, if the loop has no model.
    pub reason_line: Option<u32>,
    /// The widest safe width, where a dependence limits it.
    pub widest: Option<u32>,
    /// What the verdict takes for granted.
    pub assumptions: Vec<String>,
}

/// A finding, and what opens its loop if that has a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judged {
    pub finding: Finding,
    pub region: Option<RegionId>,
}

impl Judged {
    /// With no cause, the gap is scopex's own.
    pub fn unmodelled(why: Diagnostic, cause: Option<Cause>) -> Judged {
        let verdict = if cause.is_some() { Verdict::Blocked } else { Verdict::LeftOut };
        let (reason, reason_line) = (why.message, why.place.map(|place| place.line));
        let finding = Finding { verdict, cause, reason, reason_line, widest: None, assumptions: Vec::new() };
        Judged { finding, region: None }
    }
}

impl From<Obstacle> for Cause {
    fn from(obstacle: Obstacle) -> Cause {
        match obstacle {
            Obstacle::Call => Cause::Call,
            Obstacle::Exit => Cause::Exit,
            Obstacle::Volatile => Cause::Volatile,
        }
    }
}

/// The loop may have become several, or none.
fn outermost(plan: &Plan) -> Vec<Site> {
    plan.schedule.sites().into_iter().filter(|site| site.depth == 0).collect()
}

/// This generates no code, and searches for nothing.
pub fn judge(file: &File, found: &InnermostLoop, input: &Input) -> Judged {
    let judged = budget("studying the loop", || {
        let region = match file.open_loop(found, input) {
            Ok(region) => region,
            Err(Unmodelled { obstacle, why }) => return Ok(Judged::unmodelled(why, obstacle.map(Cause::from))),
        };
        let id = region.unwritable().is_none().then_some(region.id);
        let plan = starting_plan(Rc::new(region.model.scop), input);
        let assess = |site: &Site| verdict::assess(&plan, plan.schedule.at(site).id);
        let all = outermost(&plan).iter().map(assess).collect::<Result<Vec<_>>>()?;
        let Assessment { verdict, cause, reason, widest, .. } =
            all.into_iter().max_by_key(|it| it.verdict).unwrap_or_else(Assessment::of_no_loop);
        let (widest, assumptions) = (widest.filter(|width| *width > 1), plan.scop().assumptions.clone());
        let finding = Finding { verdict, cause, reason, reason_line: None, widest, assumptions };
        Ok(Judged { finding, region: id })
    });
    judged.unwrap_or_else(|why| Judged::unmodelled(why, None))
}

/// A checked script that vectorizes the loop, once `--line` has opened it.
pub fn fix_for(file: &File, found: &InnermostLoop, input: &Input) -> Result<Option<Alternative>> {
    let region = file.open_loop(found, input).map_err(|unmodelled| unmodelled.why)?;
    let plan = starting_plan(Rc::new(region.model.scop), input);
    let [site] = &outermost(&plan)[..] else { return Ok(None) };
    let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
    let current = Built::new(plan, judgement, &NestCache::default())?;
    Ok(fix::Search::new(&current).fixes(site, false).best)
}
