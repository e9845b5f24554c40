//! A statement that cannot be modelled, as one that touches all that it may. It keeps its own text and its order.

use super::Walker;
use super::terms::computed;
use crate::front::extract::draft::{Draft, DraftAccess, Index, Symbol, TextForm};
use crate::front::extract::polynomial::Polynomial;
use crate::front::refusal::{Reading, Refusal};
use crate::front::site::Site;
use crate::front::syntax::*;
use crate::model::{AccessKind, Body, Type, Unmodelled};

const BOTH: [AccessKind; 2] = [AccessKind::Read, AccessKind::Write];

fn anywhere(array: Symbol, rank: usize, kind: AccessKind, text: String, at: usize) -> DraftAccess {
    let indices = vec![Index::Data(computed(&Polynomial::default(), Type::LONG)); rank];
    let (fits, when) = (Vec::new(), vec![true.into()]);
    DraftAccess { array, kind, indices, fits, when, text, range: at..at, is_through_moved_pointer: false }
}

impl Walker<'_> {
    /// Gives the present statement its accesses to the region's own scalars. [`complete`] adds the others.
    pub(super) fn give_up_on(&mut self, stmt: &Stmt, why: Refusal) -> Reading<()> {
        let original = if let Wording::Of(original) = &stmt.wording { original } else { stmt };
        let jumps = |part: Part| {
            part.stmt().is_some_and(|it| {
                matches!(it.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_) | StmtKind::Return(_))
            })
        };
        let sets_more = |id: VariableId| {
            self.survey.indexing.contains(&id) || self.variable(id).number().is_none() || self.variable(id).is_pointer
        };
        let declares = original.all().any(|part| part.stmt().and_then(Stmt::declared).is_some());
        if original.all().any(jumps)
            || declares
            || original.all().filter_map(Part::written).any(sets_more)
            || self.scope.loops.len() != 1
        {
            return Err(why);
        }
        if original.part().named().any(|id| self.known.contains_key(&id) && !self.variable(id).is_private()) {
            return Err(why);
        }
        self.accesses.clear();
        for id in original.part().named().collect::<std::collections::BTreeSet<_>>() {
            let own = self.variable(id);
            if own.is_scalar()
                && own.number().is_some()
                && own.constant.is_none()
                && !self.known.contains_key(&id)
                && !self.out.params.contains(&Symbol::Variable(id))
            {
                self.whole_variable(stmt.range.start, id)?;
                let is_written = !own.is_private() || original.all().any(|part| part.written() == Some(id));
                let made = |kind: &AccessKind| {
                    anywhere(Symbol::Variable(id), 0, *kind, self.program.shown(id), stmt.range.start)
                };
                self.accesses.extend(BOTH[..1 + usize::from(is_written)].iter().map(made));
            }
        }
        let calls = original.all().any(|part| {
            part.called().is_some() || part.unknown().is_some_and(|it| it.construct == Construct::IndirectCall)
        });
        let why = why.cause.diagnostic().message;
        self.out.unmodelled.push(Unmodelled { statement: self.out.statements.len(), calls, why });
        self.is_opaque = true;
        Ok(())
    }
}

/// Nothing but its own name reaches the array: it is local or `restrict`, and the function only subscripts it.
fn is_shielded(site: &Site, id: VariableId) -> bool {
    let own = &site.program.variables[id];
    let is_own = if own.is_pointer {
        own.is_restrict && own.home == Home::Parameter && site.is_as_declared(id)
    } else {
        own.is_private()
    };
    let parts = || site.function.parts().filter_map(Part::expr);
    let taken = parts().filter(|it| matches!(it.kind, ExprKind::AddressOf(_)) && it.root() == Some(id)).count();
    let elements = parts().filter(|it| it.is_element() && it.number().is_some() && it.root() == Some(id)).count();
    is_own && (own.is_scalar() || taken == 0 && elements == parts().filter(|it| it.variable() == Some(id)).count())
}

/// The system's functions come back, and so do visible ones that call nothing else. Any other may end the program.
fn surely_returns(site: &Site) -> bool {
    const LEAVING: [&str; 4] = ["raise", "kill", "pthread_kill", "error"];
    let (program, mut open, mut seen) =
        (site.program, site.parts().collect::<Vec<_>>(), std::collections::BTreeSet::new());
    while let Some(part) = open.pop() {
        let is_users = |name: &str| {
            program.definitions.contains_key(name.rsplit("::").next().unwrap_or(name)) || LEAVING.contains(&name)
        };
        let leaves = |it: &Unknown| {
            matches!(
                it.construct,
                Construct::IndirectCall
                    | Construct::FunctionPointer
                    | Construct::Failure(_)
                    | Construct::Allocation
                    | Construct::Assembly
                    | Construct::TooDeep
            )
        };
        if part.unknown().is_some_and(leaves)
            || part.callee().is_none()
                && part.called().is_some_and(|name| is_users(name) || program.is_cpp && name.contains("::"))
        {
            return false;
        }
        open.extend(
            part.callee().filter(|&id| seen.insert(id)).into_iter().flat_map(|id| program.functions[id].parts()),
        );
    }
    true
}

/// Lets each such statement touch whatever it names or could reach. If one may not return, nothing passes it.
/// Fails if it could change something that the model takes to stay the same.
pub fn complete(site: &Site, draft: &mut Draft) -> Option<()> {
    let (program, variables) = (site.program, &site.program.variables);
    let is_fixed = |id: VariableId| variables[id].is_private() || variables[id].is_const;
    let arrays: std::collections::BTreeMap<Symbol, usize> =
        draft.accesses().map(|it| (it.array, it.indices.len())).collect();
    let bases = arrays
        .keys()
        .filter_map(|it| it.variable())
        .filter(|&id| variables[id].is_pointer || variables[id].text.is_some());
    if !draft.params.iter().filter_map(|it| it.origin()).chain(bases).all(is_fixed)
        || !draft.settings.iter().all(|it| is_fixed(it.variable))
    {
        return None;
    }
    let may_pass = surely_returns(site);
    let like = Expr { kind: ExprKind::Int(0), ty: Ty::INT, range: site.range.start..site.range.start };
    let order = Symbol::Variable(program.temporary("effects", &like).variable()?);
    for Unmodelled { statement, .. } in draft.unmodelled.clone() {
        let own = &draft.statements[statement];
        let (range, mut accesses) = (own.own_text.as_ref()?.range.clone(), own.accesses.clone());
        let is_named =
            |id: VariableId| site.parts().any(|part| range.contains(&part.range().start) && part.names().contains(&id));
        for (&array, &rank) in &arrays {
            let Some(id) = array.variable().filter(|&id| !variables[id].is_temporary()) else { continue };
            if !is_shielded(site, id) || rank > 0 && is_named(id) {
                accesses.extend(BOTH.map(|kind| anywhere(array, rank, kind, program.shown(id), range.start)));
            }
        }
        accesses.extend(BOTH.map(|kind| anywhere(order, 0, kind, "what it calls".to_owned(), range.start)));
        draft.statements[statement].accesses = accesses;
    }
    for other in draft.statements.iter_mut().filter(|it| it.body != Body::Opaque).filter(|_| !may_pass) {
        other.accesses.push(anywhere(order, 0, AccessKind::Read, "what is called".to_owned(), other.range.start));
        other.own_text.take_if(|text| text.form == TextForm::Initialiser);
    }
    Some(())
}
