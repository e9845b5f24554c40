//! A pointer that moves as a base that stays and an integer that moves.

use std::collections::{BTreeMap, BTreeSet};

use crate::front::site::Site;
use crate::front::syntax::*;
use crate::model::Binary;

struct Moving<'a> {
    program: &'a Program,
    written: BTreeSet<VariableId>,
    /// Each pointer's base and offset.
    split: BTreeMap<VariableId, (Expr, Expr)>,
}

/// The pointer that a statement or an expression sets, and to what, if not to itself moved.
fn setting(part: Part<'_>) -> Option<(VariableId, &Expr)> {
    match part {
        Part::Stmt(Stmt { kind: StmtKind::Declare { variable, initialiser: Some(value), .. }, .. }) => {
            Some((*variable, value))
        }
        Part::Expr(Expr { kind: ExprKind::Assign { how: None, target, value }, .. }) => {
            Some((target.variable()?, value))
        }
        _ => None,
    }
}

/// Rewrites each pointer that always points into one array, and gives the offsets.
pub fn introduce(site: &Site, statements: &mut [Stmt]) -> Vec<VariableId> {
    let (program, parts) = (site.program, statements.iter().flat_map(Stmt::all).collect::<Vec<_>>());
    let written: BTreeSet<VariableId> = parts.iter().filter_map(|part| part.written()).collect();
    let mut moving = Moving { program, written, split: BTreeMap::new() };
    let hoisted: Vec<_> = site.hoisted().into_iter().flat_map(Stmt::declarations).filter_map(Stmt::declared).collect();
    for (part, id) in parts.iter().filter_map(|part| Some((part, part.written()?))) {
        let (own, at) = (&program.variables[id], part.range().start);
        if !own.is_pointer || own.is_volatile || moving.split.contains_key(&id) || hoisted.contains(&id) {
            continue;
        }
        let itself = part.expr().and_then(Expr::target).filter(|_| !site.declares(id));
        let (name, like) = (format!("{}_at", own.name), Expr { kind: ExprKind::Int(0), ty: Ty::LONG, range: at..at });
        let is_dead = site.declares(id) || !site.reads_first(id) && !site.is_read_later(id);
        let split = match (setting(*part).filter(|_| is_dead), itself) {
            (Some((_, value)), _) => moving.base_of(value).map(|(base, _)| (base, program.temporary(&name, &like))),
            (None, Some(itself)) => {
                let offset = program.fixed_value(&name, name.clone(), vec![id], &Ty::LONG, Origin::Offset(id));
                Some((itself.clone(), Expr { kind: ExprKind::Variable(offset), ..like }))
            }
            (None, None) => None,
        };
        let Some(split) =
            split.filter(|(base, _)| base.ty.target().zip(own.ty.target()).is_some_and(|(a, b)| a.is_like(b)))
        else {
            continue;
        };
        let text = program.spelled_operand(&split.0);
        moving.split.insert(id, split);
        let mut values = parts.iter().filter_map(|part| setting(*part)).filter(|it| it.0 == id);
        if !values
            .all(|(_, value)| moving.base_of(value).is_some_and(|(base, _)| program.spelled_operand(&base) == text))
        {
            moving.split.remove(&id);
        }
    }
    statements.iter_mut().for_each(|stmt| moving.statement(stmt));
    moving.split.values().filter_map(|(_, offset)| offset.variable()).collect()
}

impl Moving<'_> {
    /// A pointer as one that the region does not move, and how many elements past that it is.
    fn base_of(&self, pointer: &Expr) -> Option<(Expr, Expr)> {
        let moved = |pointer: &Expr, how: Binary, by: &Expr| {
            let (base, offset) = self.base_of(pointer)?;
            Some((base, offset.binary(how, self.rewritten(by).converted(&Ty::LONG))))
        };
        match &pointer.kind {
            _ if pointer.variable().is_some_and(|id| self.split.contains_key(&id)) => {
                self.split.get(&pointer.variable()?).cloned()
            }
            ExprKind::Binary(how, a, b) if a.ty.is_address() => moved(a, *how, b),
            ExprKind::Binary(how, a, b) => moved(b, *how, a),
            ExprKind::AddressOf(element) if matches!(element.kind, ExprKind::Subscript { .. }) => {
                moved(element.operands()[0], Binary::Add, element.operands()[1])
            }
            _ => {
                pointer.part().named().all(|id| !self.written.contains(&id)).then(|| (pointer.clone(), pointer.long(0)))
            }
        }
    }

    fn names_one(&self, part: Part) -> bool {
        part.named().any(|id| self.split.contains_key(&id))
    }

    fn statement(&self, stmt: &mut Stmt) {
        if let StmtKind::Declare { variable, initialiser, .. } = &stmt.kind
            && let Some((_, offset)) = self.split.get(variable)
        {
            let value = initialiser.as_ref().and_then(|value| self.base_of(value)).zip(offset.variable());
            stmt.kind = value.map_or(StmtKind::Empty, |((_, value), offset)| Stmt::declaration(offset, value).kind);
            return stmt.alter();
        }
        if self.names_one(stmt.part()) || stmt.all().filter_map(Part::written).any(|id| self.split.contains_key(&id)) {
            stmt.alter();
            let (exprs, stmts) = stmt.contents();
            exprs.into_iter().for_each(|expr| *expr = self.rewritten(expr));
            stmts.into_iter().for_each(|inner| self.statement(inner));
        }
    }

    fn rewritten(&self, expr: &Expr) -> Expr {
        if !self.names_one(expr.part()) {
            return expr.clone();
        }
        self.in_offsets(expr).unwrap_or_else(|| {
            let mut own = expr.clone();
            own.operands_mut().into_iter().for_each(|operand| *operand = self.rewritten(operand));
            self.program.simplified(own)
        })
    }

    fn in_offsets(&self, expr: &Expr) -> Option<Expr> {
        if let Some((_, offset)) = expr.written().and_then(|id| self.split.get(&id)) {
            return Some(match expr.update() {
                Some((how, by)) => offset.clone().assigned(Some(how), self.rewritten(&by).converted(&Ty::LONG)),
                None => offset.clone().assigned(None, self.base_of(expr.operands()[1])?.1),
            });
        }
        match (&expr.kind, &expr.operands()[..]) {
            (ExprKind::Compare(..) | ExprKind::Binary(Binary::Sub, ..), [a, b])
                if a.ty.is_address() && b.ty.is_address() && !b.is_null() =>
            {
                let ((first, mut from), (second, to)) = (self.base_of(a)?, self.base_of(b)?);
                if self.program.spelled_operand(&first) != self.program.spelled_operand(&second) {
                    from = from.binary(Binary::Add, Expr { ty: Ty::LONG, ..first.binary(Binary::Sub, second) });
                }
                Some(match expr.kind {
                    ExprKind::Compare(how, ..) => from.compare(how, to),
                    _ => from.binary(Binary::Sub, to),
                })
            }
            _ => {
                let (base, offset) = self.split.get(&expr.variable()?)?.clone();
                Some(base.binary(Binary::Add, offset))
            }
        }
    }
}
