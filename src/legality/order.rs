//! Questions about the order in which a schedule runs its instances, whatever its loops look like.

use crate::base::diag::Result;
use crate::deps::only_leaf;
use crate::model::{Schedule, Scop, Site};
use crate::poly::Dim;

/// Whether two schedules run all instances in the same order, for all sizes. Modes do not count.
pub fn same_order(scop: &Scop, ours: &Schedule, theirs: &Schedule) -> Result<bool> {
    let times = [ours, theirs].map(Schedule::flat_maps);
    if times[0].len() != times[1].len() {
        return Ok(false);
    }
    for (a, b) in (0..times[0].len()).flat_map(|a| (a..times[0].len()).map(move |b| (a, b))) {
        // The loops that two whole statements share, and their places in the text, decide their order.
        let [first, second] = [ours, theirs].map(|Schedule { leaves }| {
            let (a, b) = (only_leaf(leaves, a)?, only_leaf(leaves, b)?);
            let shared = leaves[a].loops.iter().zip(&leaves[b].loops).take(leaves[a].shared_depth(&leaves[b]));
            Some((shared.map(|(a, b)| (&a.value, &b.value)).collect::<Vec<_>>(), a.cmp(&b)))
        });
        if first.is_some() && first == second {
            continue;
        }
        let pairs = scop.statements[a].domain.cross(&scop.statements[b].domain).intersect_params(&scop.context);
        let [ours, theirs] = times.each_ref().map(|times| times[a].lex_lt_map(&times[b]).intersect(&pairs));
        if !ours.is_equal(&theirs)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the loops outside the one at `site` leave it a single iteration, so that no code is a loop for it.
pub fn runs_once(schedule: &Schedule, site: &Site) -> Result<bool> {
    let iterations = schedule.iterations(site).identity();
    iterations.project_out(Dim::In, site.depth, 1).project_out(Dim::Out, 0, site.depth).is_single_valued()
}

/// The same order, without the loops that run once.
pub fn without_idle_loops(mut schedule: Schedule) -> Result<Schedule> {
    // Inner loops go first, so that the sites of the others stay where they are.
    for site in schedule.sites().into_iter().rev() {
        if runs_once(&schedule, &site)? {
            schedule.leaves[site.leaves].iter_mut().for_each(|leaf| drop(leaf.loops.remove(site.depth)));
        }
    }
    Ok(schedule.renumbered())
}
