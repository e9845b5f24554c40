//! Values that the region does not change. Each can be read once in advance, as a parameter or the base of an array.
//!
//! That a store does not reach one is no fact of C: like any overlap, it is tested at run time.

use std::collections::{BTreeMap, BTreeSet};

use super::library::{library_name, pure_function};
use crate::front::site::Site;
use crate::front::syntax::*;
use crate::model::{Type, Unary};
use crate::poly::Compare;

/// How many nodes a frozen value may have, with the region's own names for its parts written out.
const LARGEST: usize = 200;

pub struct Invariants<'a> {
    site: &'a Site<'a>,
    written: BTreeSet<VariableId>,
    /// The region's own variables that get one value.
    definitions: BTreeMap<VariableId, Expr>,
    /// The elements that are stored to.
    stores: Vec<Expr>,
    /// The types of element that each pointer or array is used with.
    views: BTreeSet<(VariableId, String)>,
}

fn field(place: &Expr) -> Option<&str> {
    if let ExprKind::Member { field, .. } = &place.kind { Some(&field.name) } else { None }
}

fn is_load(expr: &Expr) -> bool {
    let is_in_memory = expr.is_element() || matches!(expr.kind, ExprKind::Member { variable: None, .. });
    is_in_memory && !expr.ty.is_aggregate()
}

impl<'a> Invariants<'a> {
    pub fn of(site: &'a Site<'a>, statements: &[Stmt]) -> Invariants<'a> {
        let (mut written, mut definitions, mut stores, mut views) =
            (BTreeSet::new(), BTreeMap::new(), Vec::new(), BTreeSet::new());
        let is_temporary = |id: VariableId| site.program.variables[id].is_temporary();

        for part in statements.iter().flat_map(Stmt::all) {
            let value = match part {
                Part::Stmt(Stmt { kind: StmtKind::Declare { initialiser, .. }, .. }) => initialiser.as_ref(),
                Part::Expr(Expr { kind: ExprKind::Assign { how: None, target, value }, .. }) => {
                    target.variable().filter(|&id| is_temporary(id)).map(|_| &**value)
                }
                _ => None,
            };
            match (part.written().map(|id| (id, written.insert(id))), value) {
                (Some((id, true)), Some(value)) if !site.program.variables[id].ty.is_aggregate() => {
                    drop(definitions.insert(id, value.clone()))
                }
                (Some((id, _)), _) => drop(definitions.remove(&id)),
                (None, _) => stores.extend(part.expr().and_then(Expr::target).cloned()),
            }
            let base = part.expr().filter(|it| it.is_element()).map(|it| it.operands()[0]);
            views.extend(base.and_then(|base| Some((base.root()?, base.ty.target()?.spelling.clone()))));
        }
        Invariants { site, written, definitions, stores, views }
    }

    /// The variable that has the expression's value throughout the region.
    pub fn frozen(&self, expr: &Expr) -> Option<VariableId> {
        let closed = self.closed(expr, &mut 0)?;
        Some(closed.variable().unwrap_or_else(|| self.site.program.frozen(None, &closed)))
    }

    pub fn holds(&self, expr: &Expr) -> bool {
        self.closed(expr, &mut 0).is_some()
    }

    fn as_variable(&self, stem: Option<&str>, closed: &Expr) -> Expr {
        closed.with(closed.ty.decayed(), ExprKind::Variable(self.site.program.frozen(stem, closed)))
    }

    /// The expression in terms of what is outside the region. Each load below its top is a frozen variable.
    fn closed(&self, expr: &Expr, size: &mut usize) -> Option<Expr> {
        let program = self.site.program;
        *size += 1;
        if let Some(id) = expr.variable() {
            let own = &program.variables[id];
            match (own.constant, self.definitions.get(&id)) {
                _ if own.is_volatile || own.attributes.obstacle.is_some() || *size > LARGEST => return None,
                (Some(value), _) => return Some(expr.with(expr.ty.clone(), ExprKind::Int(value))),
                (_, Some(value)) => return self.closed(value, size).map(|value| value.converted(&expr.ty)),
                _ if self.written.contains(&id) => return None,
                _ if own.member.is_none() => return (!self.site.declares(id)).then(|| expr.clone()),
                _ => {}
            }
        }
        let mut own = expr.with(expr.ty.clone(), expr.shallow_kind());
        for (slot, operand) in own.operands_mut().into_iter().zip(expr.operands()) {
            let closed = self.closed(operand, size)?;
            let is_read = is_load(&closed) && !matches!(expr.kind, ExprKind::AddressOf(_));
            *slot = if is_read { self.as_variable(None, &closed) } else { closed };
        }
        let is_stored =
            |store: &Expr| store.ty == expr.ty && store.root() == expr.root() && field(store) == field(expr);
        let is_gated = |operand: &&Expr| operand.part().named().any(|id| program.gates(id).next().is_some());
        let (is_call_pure, skips_a_load) = (pure_function(expr).is_some(), own.operands().iter().skip(1).any(is_gated));
        match &mut own.kind {
            ExprKind::Size(value, _) => own.kind = ExprKind::Int(*value),
            ExprKind::Call { name, .. } if is_call_pure => *name = format!("__builtin_{}", library_name(name)),
            // Generated code would look at what the source may skip.
            ExprKind::Select { .. } | ExprKind::And(..) | ExprKind::Or(..) if skips_a_load => return None,
            ExprKind::Float(value) if !value.is_finite() => return None,
            ExprKind::Member { field, .. } if field.is_volatile => return None,
            ExprKind::Call { .. }
            | ExprKind::Text
            | ExprKind::Comma(..)
            | ExprKind::Assign { .. }
            | ExprKind::Step { .. }
            | ExprKind::List(_)
            | ExprKind::Unknown(_) => return None,
            _ => {}
        }
        let is_plain = !matches!(own.ty, Ty::Other(_) | Ty::Void) && own.ty.target().is_none_or(|it| !it.is_volatile);
        let own = program.simplified(own);
        let is_changed = own.variable().is_some_and(|id| self.written.contains(&id))
            || is_load(expr) && self.stores.iter().any(is_stored);
        (is_plain && !is_changed).then_some(own)
    }

    /// Makes variables of the pointers that are loaded or cast, and of the tests of pointers.
    pub fn freeze_pointers(&self, statements: &mut [Stmt]) {
        let hoisted: Vec<_> =
            self.site.hoisted().into_iter().flat_map(Stmt::declarations).filter_map(Stmt::declared).collect();
        // With another name for a struct, its members would not be variables.
        let alias = |(&id, value): (&VariableId, &Expr)| {
            let own = &self.site.program.variables[id];
            let is_to_struct =
                own.is_pointer && matches!(own.element, Element::Struct { .. }) && !hoisted.contains(&id);
            let value = self
                .closed(value, &mut 0)
                .filter(|it| is_to_struct && it.ty.target().zip(own.ty.target()).is_some_and(|(a, b)| a.is_like(b)))?;
            Some((id, value))
        };
        let aliases: BTreeMap<VariableId, Expr> = self.definitions.iter().filter_map(alias).collect();
        for stmt in statements {
            self.freeze_in(stmt, &aliases);
        }
    }

    /// Says whether the statement's text no longer fits.
    fn freeze_in(&self, stmt: &mut Stmt, aliases: &BTreeMap<VariableId, Expr>) -> bool {
        let sets = |stmt: &Stmt| if let StmtKind::Expr(expr) = &stmt.kind { expr.written() } else { stmt.declared() };
        if stmt.all().any(|part| part.names().iter().copied().chain(part.written()).any(|id| aliases.contains_key(&id)))
        {
            stmt.alter();
        }
        if sets(stmt).is_some_and(|id| aliases.contains_key(&id)) {
            stmt.kind = StmtKind::Empty;
        }
        match &mut stmt.kind {
            StmtKind::If { cond, .. } => as_test(cond),
            StmtKind::Loop(it) => it.cond.iter_mut().for_each(as_test),
            _ => {}
        }
        let (exprs, stmts) = stmt.contents();
        let written = |expr: &Expr| expr.part().named().filter(|id| self.written.contains(id)).count();
        let mut is_altered = false;
        for expr in exprs {
            let before = written(expr);
            self.freeze(expr, aliases);
            // Its text names a variable of the region that the model no longer reads.
            is_altered |= written(expr) != before;
        }
        let is_altered = stmts.into_iter().fold(is_altered, |any, inner| self.freeze_in(inner, aliases) | any);
        if is_altered {
            stmt.alter();
        }
        is_altered
    }

    fn freeze(&self, expr: &mut Expr, aliases: &BTreeMap<VariableId, Expr>) {
        if let Some(value) = expr.variable().and_then(|id| aliases.get(&id)) {
            *expr = value.clone();
        }
        match (expr.number(), &mut expr.kind) {
            (Some(Type::Bool), ExprKind::Convert(tested) | ExprKind::Cast(tested)) => as_test(tested),
            (_, ExprKind::Unary(Unary::Not, tested) | ExprKind::Select { cond: tested, .. }) => as_test(tested),
            (_, ExprKind::And(a, b) | ExprKind::Or(a, b)) => [a, b].into_iter().for_each(|it| as_test(it)),
            _ => {}
        }
        let is_wanted = match &expr.kind {
            ExprKind::Compare(Compare::Eq | Compare::Ne, a, b) => a.ty.is_address() && (a.is_null() || b.is_null()),
            _ if !expr.ty.is_pointer() => false,
            // Two views of the same bytes would never pass the test of overlap.
            ExprKind::Cast(operand) => {
                operand.ty.is_address()
                    && operand.root().is_some_and(|root| self.views.iter().filter(|it| it.0 == root).count() < 2)
            }
            ExprKind::Variable(_) | ExprKind::Member { variable: Some(_), .. } => {
                expr.ty.target().is_some_and(|it| it.is_iterator)
            }
            kind => is_load(expr) || matches!(kind, ExprKind::Select { .. }),
        };
        let stays = |id| !self.written.contains(&id);
        if let Some(closed) =
            (is_wanted && expr.variable().is_none_or(stays)).then(|| self.closed(expr, &mut 0)).flatten()
        {
            let tested = closed.operands().into_iter().find_map(Expr::root).filter(|_| closed.number().is_some());
            let stem = tested.map(|id| format!("{}_test", self.site.program.variables[id].name));
            *expr = Expr { range: expr.range.clone(), ..self.as_variable(stem.as_deref(), &closed) };
            return;
        }
        // What is stored to, or whose address is taken, is a place.
        let places = usize::from(expr.target().is_some() || matches!(expr.kind, ExprKind::AddressOf(_)));
        for (at, operand) in expr.operands_mut().into_iter().enumerate() {
            match at < places {
                true => self.freeze_below(operand, aliases),
                false => self.freeze(operand, aliases),
            }
        }
        self.simplify(expr);
    }

    fn freeze_below(&self, place: &mut Expr, aliases: &BTreeMap<VariableId, Expr>) {
        place.operands_mut().into_iter().for_each(|operand| self.freeze(operand, aliases));
        self.simplify(place);
    }

    fn simplify(&self, expr: &mut Expr) {
        if matches!(expr.kind, ExprKind::Member { .. } | ExprKind::Dereference(_)) {
            *expr = self.site.program.simplified(expr.clone());
        }
    }
}

/// A pointer where a truth value is wanted is compared with null.
fn as_test(expr: &mut Expr) {
    if expr.ty.is_address() {
        *expr = expr.clone().compare(Compare::Ne, expr.with(expr.ty.decayed(), ExprKind::Int(0)));
    }
}
