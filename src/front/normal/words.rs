//! Pointers that are data, as integers. This gives a model that can be reviewed, but no code.
//!
//! What such a pointer leads to is an array of its own, whose subscripts are data. As with any two arrays, the
//! model assumes that those reached through different variables or members do not overlap.

use std::collections::BTreeMap;

use super::freeze::Invariants;
use crate::front::site::Site;
use crate::front::syntax::*;
use crate::model::{Binary, Type};

const WORD: Ty = Ty::Number(Type::Int { bits: 64, signed: false });

struct Words<'a> {
    program: &'a Program,
    invariants: Invariants<'a>,
    /// For each pointer that the region still writes, the integer that takes its place.
    twins: BTreeMap<VariableId, Expr>,
}

pub fn introduce(site: &Site, statements: &mut [Stmt]) {
    let (program, invariants) = (site.program, Invariants::of(site, statements));
    let mut twins = BTreeMap::new();
    for (part, id) in statements.iter().flat_map(Stmt::all).filter_map(|part| Some((part, part.written()?))) {
        let (own, like) =
            (&program.variables[id], Expr { kind: ExprKind::Int(0), ty: WORD, range: part.range().clone() });
        let stays = invariants.holds(&like.with(own.ty.clone(), ExprKind::Variable(id)));
        let twin = || match site.declares(id) {
            true => program.temporary(&own.name, &like),
            false => {
                let stem = format!("{}_address", own.name);
                like.with(
                    WORD,
                    ExprKind::Variable(program.fixed_value(
                        &stem,
                        program.shown(id),
                        vec![id],
                        &WORD,
                        Origin::Computed,
                    )),
                )
            }
        };
        if own.is_pointer && !stays {
            twins.entry(id).or_insert_with(twin);
        }
    }
    let words = Words { program, invariants, twins };
    statements.iter_mut().for_each(|stmt| words.statement(stmt));
}

impl Words<'_> {
    fn statement(&self, stmt: &mut Stmt) {
        if let StmtKind::Declare { variable, initialiser, .. } = &stmt.kind
            && let Some(twin) = self.twins.get(variable)
        {
            stmt.kind =
                initialiser.as_ref().map_or(StmtKind::Empty, |value| twin.clone().set_to(self.word(value)).kind);
            return;
        }
        let is_fixed = |id| self.program.variables[id].is_pointer && !self.twins.contains_key(&id);
        let sets = if let StmtKind::Expr(expr) = &stmt.kind { expr.written() } else { stmt.declared() };
        if !sets.is_some_and(is_fixed) {
            let (exprs, stmts) = stmt.contents();
            exprs.into_iter().for_each(|expr| *expr = self.value(expr));
            stmts.into_iter().for_each(|inner| self.statement(inner));
        }
    }

    fn value(&self, expr: &Expr) -> Expr {
        match (&expr.kind, expr.target()) {
            (_, Some(target)) if target.ty.is_pointer() => match expr.update() {
                Some((how, by)) => self.word(target).assigned(Some(how), self.bytes(&by, &target.ty)),
                None => self.word(target).assigned(None, self.word(expr.operands()[1])),
            },
            _ if expr.ty.is_pointer() => self.word(expr),
            _ if expr.is_place() && expr.number().is_some() && self.is_behind_data(expr) => self.viewed(expr, &expr.ty),
            _ if expr.is_place() => self.with_subscripts(expr),
            (ExprKind::Compare(..) | ExprKind::Binary(..), _)
                if expr.operands()[0].ty.is_address() && self.invariants.holds(expr) =>
            {
                expr.clone()
            }
            (ExprKind::Binary(Binary::Sub, a, b), _) if a.ty.is_address() => {
                let bytes = self.word(a).binary(Binary::Sub, self.word(b)).converted(&expr.ty);
                bytes.binary(Binary::Div, self.bytes(&a.int(1), &a.ty).converted(&expr.ty))
            }
            _ => {
                let mut own = expr.clone();
                for operand in own.operands_mut() {
                    *operand = if operand.ty.is_address() { self.word(operand) } else { self.value(operand) };
                }
                own
            }
        }
    }

    /// A place that the model can follow, with whatever its subscripts need.
    fn with_subscripts(&self, place: &Expr) -> Expr {
        let mut own = place.clone();
        for operand in own.operands_mut() {
            *operand = if operand.number().is_some() { self.value(operand) } else { self.with_subscripts(operand) };
        }
        own
    }

    /// The way to a place leads through a pointer that is loaded or computed in the region.
    fn is_behind_data(&self, place: &Expr) -> bool {
        let is_data = |way: &Expr| match &way.kind {
            ExprKind::Binary(..) | ExprKind::AddressOf(_) => self.is_behind_data(way),
            _ if way.ty.is_pointer() => !self.invariants.holds(way),
            _ => self.is_behind_data(way),
        };
        place.operands().into_iter().filter(|it| it.number().is_none()).any(is_data)
    }

    fn bytes(&self, count: &Expr, pointer: &Ty) -> Expr {
        let size = |target: &Target| {
            let element = match target.element {
                Element::Number(ty) => ty.bytes().into(),
                Element::Struct { bytes } => bytes,
                Element::Pointer => 8,
                Element::Other => 1,
            };
            target.lengths[1..].iter().flatten().product::<i64>() * element
        };
        self.value(count)
            .converted(&WORD)
            .binary(Binary::Mul, count.with(WORD, ExprKind::Int(pointer.target().map_or(1, size))))
    }

    /// An address as an integer.
    fn word(&self, pointer: &Expr) -> Expr {
        let moved = |base: &Expr, how, by: &Expr| self.word(base).binary(how, self.bytes(by, &base.ty));
        match (&pointer.kind, pointer.variable().and_then(|id| self.twins.get(&id))) {
            (_, Some(twin)) => twin.clone(),
            _ if pointer.is_null() => pointer.with(WORD, ExprKind::Int(0)),
            _ if self.invariants.holds(pointer)
                || matches!(pointer.kind, ExprKind::Text)
                || pointer.ty.is_aggregate() && pointer.variable().is_some() =>
            {
                let text = format!("(unsigned long){}", self.program.show(pointer));
                pointer.with(
                    WORD,
                    ExprKind::Variable(self.program.fixed_value("address", text, Vec::new(), &WORD, Origin::Computed)),
                )
            }
            (ExprKind::Binary(how, a, b), _) if a.ty.is_address() => moved(a, *how, b),
            (ExprKind::Binary(how, a, b), _) => moved(b, *how, a),
            (ExprKind::Cast(inner) | ExprKind::Convert(inner), _) if inner.number().is_some() => {
                self.value(inner).converted(&WORD)
            }
            (ExprKind::Cast(inner) | ExprKind::Convert(inner), _) => self.word(inner),
            (ExprKind::AddressOf(place), _) => self.start_of(place),
            (ExprKind::Select { cond, then, otherwise }, _) => {
                self.value(cond).select(self.word(then), self.word(otherwise))
            }
            _ if pointer.ty.is_aggregate() => self.start_of(pointer),
            (ExprKind::Member { .. } | ExprKind::Subscript { .. } | ExprKind::Dereference(_), _) => {
                self.viewed(pointer, &WORD)
            }
            _ => pointer.clone(),
        }
    }

    fn start_of(&self, place: &Expr) -> Expr {
        match &place.kind {
            ExprKind::Subscript { base, index } => self.word(base).binary(Binary::Add, self.bytes(index, &base.ty)),
            ExprKind::Dereference(pointer) => self.word(pointer),
            ExprKind::Member { base, field, .. } => {
                let start = if field.is_arrow { self.word(base) } else { self.start_of(base) };
                start.binary(Binary::Add, place.with(WORD, ExprKind::Int(field.offset)))
            }
            _ => {
                let text = format!("(unsigned long)&{}", self.program.show(place));
                place.with(
                    WORD,
                    ExprKind::Variable(self.program.fixed_value("address", text, Vec::new(), &WORD, Origin::Computed)),
                )
            }
        }
    }

    /// A place as an element of the array of all places like it.
    fn viewed(&self, place: &Expr, ty: &Ty) -> Expr {
        let (name, index) = self.locate(place);
        let stem: Vec<&str> = crate::front::source::words(name.as_bytes()).filter(|it| *it != "…").collect();
        let array = self.program.fixed_value(
            &format!("{}_target", stem.join("_")),
            name,
            Vec::new(),
            &ty.pointer(),
            Origin::Computed,
        );
        Expr { range: place.range.clone(), ..place.with(ty.pointer(), ExprKind::Variable(array)).element(index, ty) }
    }

    /// What to call all places like this one, and a number that is the same for the same place.
    fn locate(&self, place: &Expr) -> (String, Expr) {
        let moved = |(name, start): (String, Expr), how, by: &Expr| {
            (name, start.binary(how, self.value(by).converted(&Ty::LONG)))
        };
        let through = |pointer: &Expr| match &pointer.kind {
            _ if pointer.ty.is_aggregate() => {
                let (name, row) = self.locate(pointer);
                (
                    name,
                    row.binary(
                        Binary::Mul,
                        pointer.long(pointer.ty.target().and_then(|it| it.lengths[0]).unwrap_or(1 << 20)),
                    ),
                )
            }
            _ if self.invariants.holds(pointer) => (format!("{}[…]", self.program.show(pointer)), pointer.long(0)),
            ExprKind::Binary(how, base, by) if base.ty.is_address() => {
                moved(self.locate(&base.clone().pointee(&place.ty)), *how, by)
            }
            ExprKind::AddressOf(inner) => self.locate(inner),
            _ => {
                // A pointer of the region's own may have come from anywhere.
                let kind = || pointer.ty.target().map(|it| it.spelling.clone()).unwrap_or_default();
                let name = if pointer.is_element() || matches!(pointer.kind, ExprKind::Member { variable: None, .. }) {
                    self.locate(pointer).0
                } else {
                    kind()
                };
                let is_struct = pointer.ty.target().is_some_and(|it| matches!(it.element, Element::Struct { .. }));
                (format!("{}[…]", if is_struct { kind() } else { name }), self.word(pointer).converted(&Ty::LONG))
            }
        };
        match &place.kind {
            ExprKind::Subscript { base, index } => moved(through(base), Binary::Add, index),
            ExprKind::Dereference(pointer) => through(pointer),
            ExprKind::Member { base, field, .. } => {
                let (name, index) = if field.is_arrow { through(base) } else { self.locate(base) };
                (format!("{name}.{}", field.name), index)
            }
            _ => (self.program.show(place), place.long(0)),
        }
    }
}
