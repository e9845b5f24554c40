//! Whether text means the same in another order. The model computes some variables where the text would store them.

use std::collections::BTreeSet;

use super::outline::{Piece, Stretch};
use crate::front::Region;
use crate::front::extract::draft::Symbol;
use crate::front::site::Site;
use crate::front::site::flow::reads_first;
use crate::front::syntax::{Home, Label, Origin, Part, Program, Stmt, StmtKind, VariableId};
use crate::model::{AccessKind, Scop};

/// The variable that holds this one in its own bytes.
pub fn holder(program: &Program, id: VariableId) -> VariableId {
    program.parents(id).last().filter(|_| program.pointers_to(id).next().is_none()).unwrap_or(id)
}

/// Each run of `text` sets it before it reads it, and nothing after `site` reads it.
pub fn is_scratch(site: &Site, text: &[Stmt], id: VariableId) -> bool {
    site.program.variables[id].is_private() && !site.is_read_later(id) && !reads_first(text.iter().map(Part::Stmt), id)
}

/// Whether a `break`, or a `continue`, in `stmt` leaves it.
fn leaves(stmt: &Stmt, is_jump: &dyn Fn(&StmtKind) -> bool) -> bool {
    match &stmt.kind {
        StmtKind::Loop(_) | StmtKind::Once(_) => false,
        StmtKind::Switch { .. } if is_jump(&StmtKind::Break) => false,
        kind => is_jump(kind) || stmt.bodies().iter().any(|inner| leaves(inner, is_jump)),
    }
}

/// Whether the text could not stand twice in its function.
pub fn is_unique(program: &Program, part: Part) -> bool {
    part.stmt().is_some_and(|stmt| {
        let is_static = stmt.declared().is_some_and(|id| program.variables[id].home == Home::Static);
        is_static || matches!(stmt.kind, StmtKind::Labelled(Label::Name(_), _))
    })
}

impl Piece<'_> {
    pub fn continues(&self) -> bool {
        self.text.iter().any(|stmt| leaves(stmt, &|kind| matches!(kind, StmtKind::Continue)))
    }

    pub fn counts_with(&self, id: VariableId) -> bool {
        self.headers.iter().any(|header| header.counter.variable == id)
    }

    pub fn declares(&self, id: VariableId) -> bool {
        self.parts().any(|part| part.stmt().and_then(Stmt::declared) == Some(id))
    }

    fn jumps(&self, program: &Program) -> bool {
        let is_far =
            |part: Part| matches!(part.stmt().map(|it| &it.kind), Some(StmtKind::Goto(_) | StmtKind::Return(_)));
        self.parts().any(|part| is_far(part) || is_unique(program, part) || part.unknown().is_some())
            || self.text.iter().any(|stmt| leaves(stmt, &|kind| matches!(kind, StmtKind::Break)))
    }
}

impl Stretch<'_> {
    /// `stored` is the region as the schedule is proved on it.
    pub fn keeps_its_meaning(&self, region: &Region, stored: &Scop) -> bool {
        let (program, model) = (&*region.program, &region.model);
        let stores = model.scop.statements[self.statements.clone()].iter().flat_map(|it| &it.accesses);
        let stores = stores.filter(|it| it.kind == AccessKind::Write && it.subscripts.is_empty());
        let in_model = stores.filter_map(|access| model.arrays[access.array].variable());
        let written: BTreeSet<VariableId> = self.site.parts().filter_map(Part::written).chain(in_model).collect();
        let is_sources = |id: &VariableId| {
            matches!(program.variables[holder(program, *id)].origin, Origin::Source | Origin::Frozen(_))
        };
        let is_callees = |id: &VariableId| {
            let own = &program.variables[holder(program, *id)];
            own.is_automatic()
                && !self.site.function.parameters.contains(id)
                && !self.site.function.body.range.contains(&own.at)
                && !self.site.named().contains(&holder(program, *id))
        };
        let is_safe =
            |id: VariableId| self.stays_in_its_piece(holder(program, id)) || self.is_memory(region, stored, id);
        let names_only_counters = |piece: &Piece| {
            let mut named = piece.declarations.iter().flat_map(|stmt| stmt.part().named());
            named.all(|id| {
                !written.contains(&id)
                    || piece.counts_with(id)
                    || piece.declarations.iter().any(|it| it.all().any(|part| part.written() == Some(id)))
            })
        };
        self.pieces.iter().all(|piece| !piece.jumps(program) && names_only_counters(piece))
            && written.iter().filter(|id| is_sources(id) && !is_callees(id)).all(|&id| is_safe(id))
    }

    /// No value of it passes from one run of a piece to another, or out of the stretch.
    fn stays_in_its_piece(&self, id: VariableId) -> bool {
        let own = &self.site.program.variables[id];
        let mut users = self.pieces.iter().filter(|piece| piece.parts().any(|part| part.names().contains(&id)));
        if self.site.range.contains(&own.at) {
            let is_hoisted =
                self.site.statements.iter().flat_map(Stmt::declarations).any(|it| it.declared() == Some(id));
            return !is_hoisted && users.all(|piece| piece.declares(id) || piece.counts_with(id));
        }
        let headers = || self.pieces.iter().flat_map(|piece| piece.headers.iter().map(move |header| (piece, header)));
        let bounds_a_loop = |(piece, header): (&Piece, &super::header::Header)| {
            let own = header.stmt.as_loop().into_iter().flat_map(|it| it.cond.iter().chain([header.first.expr]));
            !piece.counts_with(id) && own.into_iter().any(|expr| expr.part().mentions(id))
        };
        is_scratch(&self.site, &[], id)
            && !headers().any(bounds_a_loop)
            && users.all(|piece| piece.counts_with(id) || is_scratch(&self.site, piece.text, id))
    }

    /// The model loads and stores it just where the text does, and the schedule keeps those in order.
    fn is_memory(&self, region: &Region, stored: &Scop, id: VariableId) -> bool {
        let (model, own) = (&region.model, &region.program.variables[id]);
        let Some(array) = model.arrays.iter().position(|it| *it == Symbol::Variable(id)) else { return false };
        let is_in_place = self.statements.clone().all(|at| {
            let mut both = model.scop.statements[at].accesses.iter().zip(&stored.statements[at].accesses);
            both.all(|(was, now)| was.array != array || now.array == array)
        });
        let only_updates = || {
            let mut writes = self.site.parts().filter(|part| part.written() == Some(id));
            !model.draft.inductions.contains(&id)
                && !model.draft.entries.contains_key(&id)
                && writes.all(|part| part.expr().is_some_and(|expr| expr.update().is_some()))
        };
        let is_data = own.is_scalar() && own.number().is_some_and(|ty| ty.is_float() || only_updates());
        is_data && is_in_place && !self.site.range.contains(&own.at)
    }
}
