//! The parameter values at which a picture is drawn.

use super::scene::tiling;
use crate::base::diag::Result;
use crate::explore::{Session, State};
use crate::model::{Mode, Param, Schedule};
use crate::view::picture::{Space, View};

/// Small enough to see a whole domain in a small pane.
pub const PLAIN: i64 = 8;
/// Large enough for an array to outgrow a small cache.
const MEMORY: i64 = 16;
/// Keeps products of a size and a schedule's coefficient within 64 bits.
pub const LARGEST: i64 = 1 << 36;

/// The distinct sizes of the schedule's tiles.
pub fn tiles(schedule: &Schedule) -> Vec<i64> {
    let loops = schedule.leaves.iter().flat_map(|leaf| &leaf.loops);
    let mut sizes: Vec<i64> = loops.filter_map(|level| Some(tiling(level)?.1)).collect();
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

/// Two whole tiles or vectors, and in a plot the start of a third.
fn telling_size(schedule: &Schedule, view: &View) -> i64 {
    let widths = schedule.leaves.iter().flat_map(|leaf| &leaf.loops).filter_map(|level| match level.mode {
        Mode::Vector(width) | Mode::Jam(width) => Some(i64::from(width)),
        _ => None,
    });
    let tile = tiles(schedule).last().copied().unwrap_or(0);
    match (view.memory, view.space) {
        (true, _) => MEMORY.max(2 * tile),
        (false, Space::Tiles) => PLAIN.max(6 * tile),
        (false, _) => PLAIN.max(2 * widths.fold(tile, i64::max) + 2),
    }
}

/// What the user chose in the pane or with `-p`, and otherwise small values at which every statement runs.
pub fn choose(session: &Session, state: &State, view: &View) -> Result<Vec<i64>> {
    let scop = state.scop();
    let chosen = |name: &String| view.sizes.iter().chain(session.input().params.iter().rev()).find(|(n, _)| n == name);
    let suggested = session.sizes();
    let sizes_near = |size: i64| -> Vec<i64> {
        // A parameter that the input keeps small is a stride or a radius, not the size of the problem.
        let value = |(param, &suggested): (&Param, &i64)| match chosen(&param.name) {
            Some(&(_, value)) => value.clamp(-LARGEST, LARGEST),
            None if suggested < PLAIN || size == 0 => suggested,
            None => size,
        };
        scop.params.iter().zip(&suggested).map(value).collect()
    };
    let size = telling_size(state.schedule(), view);
    let candidates = [size, 4 * size, 0].map(sizes_near);
    if candidates.iter().all(|sizes| *sizes == candidates[0]) {
        return Ok(sizes_near(size));
    }
    let mut best: Option<(usize, &Vec<i64>)> = None;
    for sizes in &candidates {
        if !allowed(state, sizes)? {
            continue;
        }
        let idle = idle_statements(state, sizes)?;
        if best.is_none_or(|(fewest, _)| idle < fewest) {
            best = Some((idle, sizes));
        }
        if idle == 0 {
            break;
        }
    }
    let free = (0..suggested.len()).filter(|&at| chosen(&scop.params[at].name).is_none() && suggested[at] >= PLAIN);
    Ok(scop.with_room_for_trips(best.map_or(&candidates[0], |(_, sizes)| sizes).clone(), free))
}

/// Whether the region's model holds at these sizes.
pub fn allowed(state: &State, sizes: &[i64]) -> Result<bool> {
    Ok(!state.scop().context.fix_params(sizes).is_empty()?)
}

fn idle_statements(state: &State, sizes: &[i64]) -> Result<usize> {
    let mut idle = 0;
    for statement in &state.scop().statements {
        idle += usize::from(statement.domain.fix_params(sizes).is_empty()?);
    }
    Ok(idle)
}
