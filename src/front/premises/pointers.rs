//! When the members behind a pointer may be read in advance: only where the source is sure to follow it.

use crate::base::diag::Result;
use crate::front::extract::Model;
use crate::front::extract::draft::MemberUse;
use crate::front::syntax::{Gate, Program};
use crate::poly::{Cond, Set, Var};

#[derive(Clone)]
pub struct Followed {
    pub gate: Gate,
    /// The source passes it. This names no parameter that lies behind it or behind a later pointer.
    pub is_valid: Cond,
    /// The source passes it for sure, or not at all.
    pub is_settled: Cond,
}

/// In an order in which their members can be read.
pub fn followed(program: &Program, model: &Model) -> Result<Vec<Followed>> {
    let (uses, space) = (&model.draft.member_uses, model.draft.space(program));
    let reached = |uses: Vec<&MemberUse>| {
        let sizes = uses.into_iter().map(|used| used.scope.points(&space.grid(used.scope.loops.len())).params());
        sizes.fold(space.none(), |all: Set, sizes| all.union(&sizes).coalesce())
    };
    let mut all: Vec<Followed> = Vec::new();
    for gate in uses.iter().flat_map(|used| program.gates(used.member).collect::<Vec<_>>().into_iter().rev()) {
        if all.iter().any(|known| known.gate == gate) {
            continue;
        }
        let is_unread = |var| {
            let behind = |at: usize| program.gates(model.draft.params[at].origin()?).next();
            let is_closed = |its: Gate| all.iter().all(|known| known.gate != its);
            matches!(var, Var::Param(at) if model.scop.sources(at).into_iter().filter_map(behind).any(is_closed))
        };
        let through = || uses.iter().filter(|used| program.gates(used.member).any(|it| it == gate));
        let sure = reached(through().filter(|used| used.is_certain && !used.scope.cond().uses(&is_unread)).collect());
        let unsettled = reached(through().collect()).subtract(&sure);
        let is_settled = unsettled.complement().coalesce().condition(&space)?;
        all.push(Followed { gate, is_valid: sure.condition(&space)?, is_settled });
    }
    Ok(all)
}
