//! isl's two solvers: dataflow analysis and the scheduler.

use super::handle::{Map, Operand, Outcome, Set, UnionMap, UnionSet, checked};
use crate::base::diag::Result;

/// For each read, the write that it gets its value from, as maps from writer to reader.
/// `times` gives each instance a place in one common, lexicographically ordered space.
pub fn last_writes(reads: &[Map], writes: &[Map], times: &[Map]) -> Result<Vec<Map>> {
    let info = checked(isl_rs::UnionAccessInfo::from_sink(UnionMap::gather(reads).raw()?))?;
    let info = checked(info.set_must_source(UnionMap::gather(writes).raw()?))?;
    let info = checked(info.set_schedule_map(UnionMap::gather(times).raw()?))?;
    UnionMap::of(checked(checked(info.compute_flow())?.get_must_dependence())).maps()
}

/// A flat schedule that respects `dependences` and keeps their distances short.
pub fn auto_schedule(context: &Set, domains: &[Set], dependences: &[Map]) -> Result<Vec<Map>> {
    let dependences = UnionMap::gather(dependences);
    let constraints = checked(isl_rs::ScheduleConstraints::on_domain(UnionSet::gather(domains).raw()?))?;
    let constraints = checked(constraints.set_context(context.raw()?))?;
    let constraints = checked(constraints.set_validity(dependences.raw()?))?;
    let constraints = checked(constraints.set_coincidence(dependences.raw()?))?;
    let constraints = checked(constraints.set_proximity(dependences.raw()?))?;
    UnionMap::of(checked(checked(constraints.compute_schedule())?.get_map())).maps()
}
