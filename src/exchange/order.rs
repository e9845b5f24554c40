//! What becomes of loop modes in a flat schedule, which carries order only.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::diag::Result;
use crate::legality::Analysis;
use crate::model::{AccessKind, Loop, Mode, Schedule, Scop};
use crate::poly::{Affine, Dim, Map, Rounding, last_writes};
use crate::script::FastMath;

/// Where the loop over the lanes of a vectorized loop, or over the copies of a jammed one, goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lanes {
    /// The loop is not strip-mined.
    #[default]
    Whole,
    /// Inside all other loops, which is the order of lockstep execution.
    Innermost,
    /// Right inside the loop over the groups, which changes no order.
    InPlace,
}

pub fn same_schedule(a: &Schedule, b: &Schedule) -> Result<bool> {
    let mut same = a.leaves.len() == b.leaves.len();
    for (a, b) in a.leaves.iter().zip(&b.leaves) {
        same = same && a.statement == b.statement && a.loops == b.loops && a.domain.is_equal(&b.domain)?;
    }
    Ok(same)
}

/// Whether `schedule` is legal without new storage and without fast-math.
pub fn holds_as_is(analysis: &Analysis, schedule: &Schedule) -> bool {
    let judgement = analysis.judge(schedule, FastMath::default());
    judgement.is_legal() && judgement.expanded.arrays.len() == analysis.scop.arrays.len()
}

/// How an order of a region's instances fares when the region's storage stays as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nesting {
    Legal,
    /// It reorders the uses of some scalars, but each read still gets the value that it got.
    ReusesScalars,
    NeedsExpansion,
    /// It breaks a dependence on this array.
    Illegal(usize),
    Unknown,
}

pub fn standing(analysis: &Analysis, schedule: &Schedule) -> Result<Nesting> {
    let (scop, order) = (&*analysis.scop, schedule.plain());
    let judgement = analysis.judge(&order, FastMath::default());
    if !judgement.is_legal() {
        return Ok(judgement
            .violations()
            .first()
            .map_or(Nesting::Unknown, |broken| Nesting::Illegal(broken.witness.array)));
    } else if judgement.expanded.arrays.len() == scop.arrays.len() {
        return Ok(Nesting::Legal);
    }
    for scalar in (0..scop.arrays.len()).filter(|&array| scop.arrays[array].dims.is_empty() && scop.is_written(array)) {
        let (old, new) = (flow(scop, scalar, &scop.original)?, flow(scop, scalar, &order)?);
        let among = |some: &[Map], all: &[Map]| some.iter().all(|a| all.iter().any(|b| a.is_equal(b).unwrap_or(false)));
        let certain =
            scop.accesses().all(|access| access.array != scalar || access.certain || access.kind == AccessKind::Read);
        if !(certain && among(&old, &new) && among(&new, &old)) {
            return Ok(Nesting::NeedsExpansion);
        }
    }
    Ok(Nesting::ReusesScalars)
}

/// Which write of `scalar` each read sees under `schedule`, a read after the region included.
fn flow(scop: &Scop, scalar: usize, schedule: &Schedule) -> Result<Vec<Map>> {
    let relations = |kind: AccessKind| {
        let accesses = scop.accesses().filter(|access| access.array == scalar && access.kind == kind);
        accesses.map(|access| access.relation.intersect_params(&scop.context)).collect::<Vec<_>>()
    };
    let (mut reads, mut times) = (relations(AccessKind::Read), schedule.flat_maps());
    if scop.arrays[scalar].live_out {
        let after = scop.context.grid(0).set_tuple_name("after");
        reads.push(after.map_to([]));
        times.push(after.map_to(&vec![Affine::from(schedule.leaves.len() as i64); times[0].dim(Dim::Out)?]));
    }
    let mut found = last_writes(&reads, &relations(AccessKind::Write), &times)?;
    found.retain(|map| !map.is_empty().unwrap_or(false));
    Ok(found)
}

/// Strip-mines each loop as `plan` says, by id. The loop over the lanes keeps a vector mode.
pub fn strip_mined(schedule: &Schedule, plan: &[Lanes]) -> Result<Schedule> {
    let mut result = schedule.clone();
    let mut fresh = schedule.unused_id();
    // From the inside out, so that the depths of the loops still to come stay as they are.
    for (site, lanes) in schedule.sites().iter().zip(plan).rev() {
        let mode = schedule.at(site).mode;
        let (Mode::Vector(width) | Mode::Jam(width), Lanes::Innermost | Lanes::InPlace) = (mode, lanes) else {
            continue;
        };
        let size = schedule.step(site)?.saturating_mul(width.into());
        let vector = mode == Mode::Vector(width);
        for leaf in &mut result.leaves[site.leaves.clone()] {
            let level = leaf.loops[site.depth].clone();
            let groups = level.value.clone().divided(size, Rounding::Floor);
            leaf.loops[site.depth] = Loop::new(level.id, format!("{}_v", level.name), groups);
            // Each statement runs for all lanes before the next; jammed copies run whole bodies.
            fresh += usize::from(vector && *lanes == Lanes::Innermost);
            let mode = if vector && *lanes == Lanes::Innermost { mode } else { Mode::Serial };
            let depth = if *lanes == Lanes::Innermost { leaf.loops.len() } else { site.depth + 1 };
            leaf.loops.insert(depth, Loop { id: fresh, mode, ..level });
        }
        fresh += 1;
    }
    Ok(result.renumbered())
}

/// Strip-mines the vector and jammed loops that are `wanted`: with the lanes innermost, unless that
/// order needs more than the region has, such as a reordered sum.
pub fn plan_lanes(
    analysis: &Analysis,
    schedule: &Schedule,
    wanted: &dyn Fn(usize, Mode) -> bool,
) -> Result<Vec<Lanes>> {
    let sites = schedule.sites();
    let mut plan = vec![Lanes::Whole; sites.len()];
    for (id, site) in sites.iter().enumerate() {
        let mode = schedule.at(site).mode;
        if mode.is_lockstep() && wanted(id, mode) {
            plan[id] = Lanes::Innermost;
            let reorders = site.leaves.len() > 1 || !schedule.is_innermost(site);
            if reorders && standing(analysis, &strip_mined(schedule, &plan)?)? > standing(analysis, schedule)? {
                plan[id] = Lanes::InPlace;
            }
        }
    }
    Ok(plan)
}

/// What `schedule` says beyond its order, one sentence each. `marked` modes are kept by the format.
pub fn lost_modes(scop: &Scop, schedule: &Schedule, plan: &[Lanes], marked: &dyn Fn(usize) -> bool) -> Vec<String> {
    let mut lost = Vec::new();
    for (id, site) in schedule.sites().iter().enumerate() {
        let Loop { name, mode, separate, packed, tail, .. } = schedule.at(site);
        lost.extend(
            (*tail != Default::default())
                .then(|| format!("tail {name} is lost: what is left over is up to the compiler")),
        );
        let lanes = match plan[id] {
            Lanes::Whole => "is written as a plain loop",
            Lanes::Innermost => "is written as a strip-mined innermost loop",
            Lanes::InPlace => "is strip-mined where it stands, since lockstep order would break a dependence there",
        };
        lost.extend(match mode {
            Mode::Serial => None,
            Mode::Vector(width) if marked(id) && plan[id] == Lanes::Whole => {
                Some(format!("vectorize {name} {width} is marked as a vector loop, without its width"))
            }
            _ if marked(id) => None,
            Mode::Vector(width) => {
                Some(format!("vectorize {name} {width} {lanes}; vector code is left to the compiler"))
            }
            Mode::Jam(copies) => Some(format!("jam {name} {copies} {lanes}; unrolling is left to the compiler")),
            Mode::Unroll(copies) => Some(format!("unroll {name} {copies} is lost; unrolling is left to the compiler")),
            Mode::Parallel => Some(format!("parallelize {name} is lost: the loop is written as a serial one")),
        });
        lost.extend(separate.then(|| format!("separate {name} is lost: full tiles get no code of their own")));
        lost.extend(
            packed.iter().map(|&array| {
                format!("pack {} at {name} is lost: the array is used in place", scop.arrays[array].name)
            }),
        );
    }
    let mut seen = BTreeSet::new();
    lost.retain(|sentence| seen.insert(sentence.clone()));
    lost
}
