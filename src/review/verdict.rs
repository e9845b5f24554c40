//! Whether a loop's iterations can run in lanes, and why.

use super::{Blocker, Built, Verdict};
use crate::base::diag::Result;
use crate::deps::{Accumulator, Witness};
use crate::explore::State;
use crate::model::{Reduction, Scop};
use crate::script::FastMath;

pub struct Assessment {
    pub verdict: Verdict,
    pub reason: String,
    pub widest: Option<u32>,
    pub stays_scalar: Option<String>,
    pub blocker: Option<Blocker>,
}

/// `in_lanes` is the region with this loop vectorized.
pub fn assess(state: &State, id: usize, in_lanes: Option<&Built>) -> Result<Assessment> {
    let scop = state.scop();
    let strict = state.lanes(id, state.fastmath())?;
    let needs_fastmath = strict.widest == 1 && !strict.reductions.is_empty();
    // With the reductions set aside, what still blocks is the real cause.
    let lanes = if needs_fastmath { state.lanes(id, FastMath::ALL)? } else { strict.clone() };
    let expanded = &state.plan().analysis.expanded()?.scop;
    let reductions = describe_reductions(scop, expanded, &lanes.reductions);
    let limit = lanes.blocker.as_ref().map(|witness| (witness.headline(scop), witness.sentence(scop)));
    let (verdict, mut reason) = match (&limit, lanes.widest) {
        (Some((headline, sentence)), 1) => (Verdict::Blocked, format!("{headline} at distance 1: {sentence}")),
        _ if needs_fastmath => {
            let only_chooses = |it: &Accumulator| matches!(it.operation, Reduction::Min | Reduction::Max);
            let change = match strict.reductions.iter().all(only_chooses) {
                true => "lanes could give another result for a NaN or a signed zero",
                false => "lanes would change the rounding",
            };
            (Verdict::Reduction, format!("{reductions}; {change}, which needs `fastmath on`"))
        }
        _ if !lanes.reductions.is_empty() => {
            (Verdict::Vectorizable, format!("{reductions}; each lane keeps a partial result"))
        }
        (Some(_), _) => {
            (Verdict::Vectorizable, "no dependence joins neighbouring iterations against their order".to_owned())
        }
        (None, _) if state.facts()?[id].carried.is_empty() => {
            (Verdict::Vectorizable, "it carries no dependence".to_owned())
        }
        (None, _) => (
            Verdict::Vectorizable,
            "the dependences that it carries run forward or are far apart, so lanes keep them".to_owned(),
        ),
    };
    if let (Some((headline, sentence)), width @ 2..) = (&limit, lanes.widest) {
        reason +=
            &format!("; it is safe only up to width {width}, because of {headline} at distance {width}: {sentence}");
    }
    let mut stays_scalar = None;
    if let Some(built) = in_lanes.filter(|_| verdict != Verdict::Blocked) {
        let about_scalars = built.judgement.notes.iter().filter(|note| !note.contains("reduction"));
        about_scalars.for_each(|note| reason += &format!("; {note}"));
        if let Some((_, why)) = built.ast.kept_serial.iter().find(|(kept, _)| *kept == id) {
            reason += &format!("; but {why}");
            stays_scalar = Some(why.clone());
        }
    }
    let blocker = lanes.blocker.as_ref().or(strict.blocker.as_ref());
    let distance = if lanes.blocker.is_some() { lanes.widest } else { 1 };
    Ok(Assessment {
        verdict,
        reason,
        stays_scalar,
        widest: lanes.blocker.as_ref().map(|_| lanes.widest),
        blocker: blocker.map(|witness| Blocker::of(scop, witness, distance)),
    })
}

fn describe_reductions(scop: &Scop, expanded: &Scop, reductions: &[Accumulator]) -> String {
    let describe = |accumulator: &Accumulator| {
        let operation = match accumulator.operation {
            Reduction::Sum => "sum",
            Reduction::Product => "product",
            Reduction::Min => "minimum",
            Reduction::Max => "maximum",
            Reduction::BitAnd | Reduction::BitOr | Reduction::BitXor => "bitwise",
        };
        let array = &expanded.arrays[accumulator.array];
        let written = accumulator.accesses.iter().find_map(|id| scop.statements[id.statement].accesses.get(id.access));
        let kind = if array.element.is_float() { "a floating-point" } else { "an integer" };
        format!("{kind} {operation} reduction into {}", written.map_or(&array.name, |access| &access.text))
    };
    reductions.iter().map(describe).collect::<Vec<_>>().join(" and ")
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
