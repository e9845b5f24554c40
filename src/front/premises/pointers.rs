//! When the members behind a pointer may be read in advance: only where the source is sure to follow it.

use crate::base::diag::Result;
use crate::front::extract::Model;
use crate::front::extract::draft::MemberUse;
use crate::front::syntax::{Program, VariableId};
use crate::poly::{Cond, Set, Var};

pub struct Followed {
    pub pointer: VariableId,
    /// The source follows it. This names no parameter that lies behind it or behind a later pointer.
    pub is_valid: Cond,
    /// The source follows it for sure, or not at all.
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
    for pointer in uses.iter().flat_map(|used| program.pointers_to(used.member).collect::<Vec<_>>().into_iter().rev()) {
        if all.iter().any(|known| known.pointer == pointer) {
            continue;
        }
        let is_unread = |var| {
            let behind = |at: usize| program.pointers_to(model.draft.params[at].origin()?).next();
            matches!(var, Var::Param(at) if behind(at).is_some_and(|its| all.iter().all(|known| known.pointer != its)))
        };
        let through = || uses.iter().filter(|used| program.pointers_to(used.member).any(|it| it == pointer));
        let sure = reached(through().filter(|used| used.is_certain && !used.scope.cond().uses(&is_unread)).collect());
        let unsettled = reached(through().collect()).subtract(&sure);
        let is_settled = unsettled.complement().coalesce().condition(&space)?;
        all.push(Followed { pointer, is_valid: sure.condition(&space)?, is_settled });
    }
    Ok(all)
}
