//! Whether a loop's iterations can run in lanes, and why.

use super::{Blocker, Built, Cause, Verdict, enabling};
use crate::base::diag::Result;
use crate::base::typography::listed;
use crate::deps::{Accumulator, Witness};
use crate::legality;
use crate::model::{Reduction, Schedule, Scop, Site};
use crate::poly::{Dim, Set, budget};
use crate::script::{Command, FastMath};
use crate::transform::Plan;

pub struct Assessment {
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    pub reason: String,
    pub widest: Option<u32>,
    pub stays_scalar: Option<String>,
    pub blocker: Option<Blocker>,
    /// The verdict holds only after further steps, which change no order.
    is_enabled: bool,
}

pub fn assess(plan: &Plan, id: usize) -> Result<Assessment> {
    let as_it_is = |plan: &Plan| {
        plan.analysis.dependences()?;
        budget("studying the loops", || assess_within_budget(plan, id))
    };
    let (own, site) = (as_it_is(plan)?, &plan.schedule.sites()[id]);
    let inside = super::statements_in(&plan.schedule, site);
    if let Some(opaque) = plan.scop().unmodelled.iter().find(|it| inside.contains(&it.statement)) {
        let (verdict, cause) =
            if opaque.calls { (Verdict::Blocked, Some(Cause::Call)) } else { (Verdict::LeftOut, None) };
        return Ok(Assessment { verdict, cause, reason: opaque.why.clone(), widest: None, blocker: None, ..own });
    }
    let is_worth_trying = own.verdict == Verdict::Blocked && plan.schedule.is_innermost(site);
    let Some((commands, freed)) = is_worth_trying.then(|| enabling::free(plan, site, Some(2))).flatten() else {
        return Ok(own);
    };
    let how = |command: &Command| match command {
        Command::Assume(cond) => format!("a test at run time can see that {cond}"),
        Command::Recompute(name) => format!("`{name}` can be computed again in the trip that reads it"),
        _ => command.to_string(),
    };
    let (how, freed) = (commands.iter().map(how).collect::<Vec<_>>().join(", and "), as_it_is(&freed)?);
    let reason = if freed.verdict == Verdict::Reduction { format!("; but {}", freed.reason) } else { String::new() };
    let reason = format!("{how}, which avoids {}{reason}", own.reason);
    Ok(Assessment { reason, blocker: own.blocker, widest: None, is_enabled: true, ..freed })
}

fn assess_within_budget(plan: &Plan, id: usize) -> Result<Assessment> {
    let scop = plan.scop();
    let lanes_under = |fastmath| legality::lanes(&plan.analysis, &plan.schedule, id, fastmath);
    let strict = lanes_under(plan.fastmath)?;
    let needs_fastmath = strict.widest == 1 && !strict.reductions.is_empty();
    // With the reductions set aside, what still blocks is the real cause.
    let mut lanes = if needs_fastmath { lanes_under(FastMath::ALL)? } else { strict.clone() };
    if let Some(witness) = lanes.blocker.as_mut().filter(|witness| witness.certain) {
        witness.certain = !needs_frozen_values(witness, scop, &plan.schedule, &plan.schedule.sites()[id])?;
    }
    let expanded = &plan.analysis.expanded()?.scop;
    let reductions = describe_reductions(scop, expanded, &lanes.reductions);
    let limit = lanes.blocker.as_ref().map(|witness| (witness.headline(scop), witness.sentence(scop)));
    let (verdict, mut reason) = match (&limit, lanes.widest) {
        (Some((headline, sentence)), 1) => (Verdict::Blocked, format!("{headline} at distance 1: {sentence}")),
        _ if needs_fastmath => {
            let only_chooses = |it: &Accumulator| matches!(it.operation, None | Some(Reduction::Min | Reduction::Max));
            let change = match strict.reductions.iter().all(only_chooses) {
                true => "lanes could give another result for a NaN or a signed zero",
                false => "lanes would change the rounding",
            };
            (Verdict::Reduction, format!("{reductions}; {change}, which needs `fastmath on`"))
        }
        _ if lanes.reductions.iter().any(|it| it.operation.is_none()) => (
            Verdict::Vectorizable,
            format!("{reductions}; lanes make the test together, and take turns where one meets it"),
        ),
        _ if !lanes.reductions.is_empty() => {
            (Verdict::Vectorizable, format!("{reductions}; each lane keeps a partial result"))
        }
        (Some(_), _) => {
            (Verdict::Vectorizable, "no dependence joins neighbouring iterations against their order".to_owned())
        }
        (None, _) if !lanes.carries => (Verdict::Vectorizable, "it carries no dependence".to_owned()),
        (None, _) => (
            Verdict::Vectorizable,
            "the dependences that it carries run forward or are far apart, so lanes keep them".to_owned(),
        ),
    };
    if let (Some((headline, sentence)), width @ 2..) = (&limit, lanes.widest) {
        reason +=
            &format!("; it is safe only up to width {width}, because of {headline} at distance {width}: {sentence}");
    }
    let cause = |witness: &Witness| if witness.certain { Cause::Dependence } else { Cause::PossibleDependence };
    let blocker = lanes.blocker.as_ref().or(strict.blocker.as_ref());
    let distance = if lanes.blocker.is_some() { lanes.widest } else { 1 };
    Ok(Assessment {
        verdict,
        cause: lanes.blocker.as_ref().filter(|_| verdict == Verdict::Blocked).map(cause),
        reason,
        stays_scalar: None,
        is_enabled: false,
        widest: lanes.blocker.as_ref().map(|_| lanes.widest),
        blocker: blocker.map(|witness| Blocker::of(scop, witness, distance)),
    })
}

/// A frozen `w * h`, or a local `half`, has lost its tie to `w`, so not all its values can be had. The witness needs none in particular
/// if, for some values of the other parameters, it occurs whenever the loop has two trips.
fn needs_frozen_values(witness: &Witness, scop: &Scop, schedule: &Schedule, site: &Site) -> Result<bool> {
    let is_tied = |at: &usize| scop.params[*at].formula.is_some() || scop.params[*at].is_local;
    let frozen: Vec<usize> = (0..scop.params.len()).rev().filter(is_tied).collect();
    if frozen.is_empty() {
        return Ok(false);
    }
    let others = |set: &Set| frozen.iter().fold(set.clone(), |set, &at| set.project_out(Dim::Param, at, 1));
    let runs = enabling::runs_twice(scop, schedule, site);
    others(&runs).is_subset(&others(&runs.subtract(&witness.occurs)))
}

impl Assessment {
    /// Of a source loop that leaves none in the model.
    pub fn of_no_loop() -> Assessment {
        let reason = "no statement has to run in each trip: what it leaves follows from its bounds".to_owned();
        Assessment {
            verdict: Verdict::Vectorizable,
            cause: None,
            reason,
            widest: None,
            stays_scalar: None,
            is_enabled: false,
            blocker: None,
        }
    }

    /// Adds what is seen in `in_lanes`, the region with loop `id` vectorized.
    pub fn add_generated(&mut self, id: usize, in_lanes: &Built) {
        if self.verdict >= Verdict::Blocked || self.is_enabled {
            return;
        }
        in_lanes.judgement.notes_on_scalars().iter().for_each(|note| self.reason += &format!("; {note}"));
        if let Some((_, why)) = in_lanes.ast.kept_serial.iter().find(|(kept, _)| *kept == id) {
            self.reason += &format!("; but {why}");
            self.stays_scalar = Some(why.clone());
        }
    }
}

fn describe_reductions(scop: &Scop, expanded: &Scop, reductions: &[Accumulator]) -> String {
    let describe = |accumulator: &Accumulator| {
        let array = &expanded.arrays[accumulator.array];
        let written = accumulator.accesses.iter().find_map(|id| scop.statements[id.statement].accesses.get(id.access));
        let name = written.map_or(&array.name, |access| &access.text);
        let Some(operation) = accumulator.operation else { return ("a running record in".to_owned(), name.clone()) };
        let operation = match operation {
            Reduction::Sum => "sum",
            Reduction::Product => "product",
            Reduction::Min => "minimum",
            Reduction::Max => "maximum",
            Reduction::BitAnd | Reduction::BitOr | Reduction::BitXor => "bitwise",
        };
        let kind = if array.element.is_float() { "a floating-point" } else { "an integer" };
        (format!("{kind} {operation} reduction into"), name.clone())
    };
    let all: Vec<(String, String)> = reductions.iter().map(describe).collect();
    let together = |alike: &[(String, String)]| {
        format!("{} {}", alike[0].0, listed(&alike.iter().map(|(_, name)| name).collect::<Vec<_>>(), "and"))
    };
    all.chunk_by(|a, b| a.0 == b.0).map(together).collect::<Vec<_>>().join(", and ")
}

impl Blocker {
    fn of(scop: &Scop, witness: &Witness, distance: u32) -> Blocker {
        Blocker {
            kind: witness.kind.name().to_owned(),
            array: scop.arrays[witness.array].name.clone(),
            source: witness.source.notation(),
            sink: witness.sink.notation(),
            element: witness.element_text(scop),
            distance,
            text: witness.sentence(scop),
        }
    }
}
