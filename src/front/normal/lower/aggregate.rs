//! Structs as values. One that the region declares or computes is a list of scalars.

use super::Lowering;
use super::expressions::is_divisible;
use crate::front::syntax::*;

fn is_dissolved(ty: &Ty) -> bool {
    ty.record().is_some() && is_divisible(ty)
}

impl Lowering<'_> {
    /// New temporaries that can hold a value such as `like`.
    pub(super) fn object(&mut self, stem: &str, like: &Expr) -> Expr {
        let Some(fields) = like.ty.record().and_then(|it| it.fields.as_ref()).filter(|_| is_dissolved(&like.ty)) else {
            return self.program.temporary(stem, like);
        };
        let part = |(field, ty): &(Field, Ty)| {
            self.object(&format!("{stem}_{}", field.name.trim_matches('_')), &like.with(ty.clone(), ExprKind::Int(0)))
        };
        like.with(like.ty.clone(), ExprKind::List(fields.iter().map(part).collect()))
    }

    /// The fields or elements of a value that is taken for one of type `ty`, which may be its base class.
    pub(super) fn parts(&self, whole: &Expr, ty: &Ty) -> Vec<Expr> {
        let nowhere = whole.range.start..whole.range.start;
        match ty {
            Ty::Record(record) => {
                let fields = record.fields.iter().flatten();
                fields.map(|(field, ty)| self.program.member(whole.clone(), field, ty, &nowhere)).collect()
            }
            Ty::Address(array) => {
                let element = |at| {
                    Some(Expr { range: nowhere.clone(), ..whole.clone().element(whole.int(at), array.item.as_ref()?) })
                };
                (0..array.lengths[0].unwrap_or(0)).filter_map(element).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Each scalar of `target` with its value. What a list leaves out is zero.
    fn pairs(&self, target: Expr, value: Option<Expr>, into: &mut Vec<(Expr, Expr)>) {
        if !is_divisible(&target.ty) {
            let value = match value {
                Some(Expr { kind: ExprKind::List(mut only), .. }) if only.len() < 2 && !target.ty.is_aggregate() => {
                    only.pop()
                }
                value => value,
            };
            let value = value.unwrap_or_else(|| target.literal(0.0));
            return into.push((target, value));
        }
        let mut values = match value {
            Some(Expr { kind: ExprKind::List(items), .. }) => items,
            Some(real) if target.ty.complex().is_some() && real.number().is_some() => vec![real],
            Some(other) if !other.ty.is_aggregate() => return into.push((target, other)),
            Some(whole) if target.ty.complex().is_some() => self.parts(&whole, &whole.ty),
            Some(whole) => self.parts(&whole, &target.ty),
            None => Vec::new(),
        }
        .into_iter();
        self.parts(&target, &target.ty).into_iter().for_each(|part| self.pairs(part, values.next(), into));
    }

    /// Gives a value to temporaries that it does not name.
    pub(super) fn initialise(&mut self, target: Expr, value: Expr, out: &mut Vec<Stmt>) {
        let mut pairs = Vec::new();
        self.pairs(target, Some(value), &mut pairs);
        out.extend(pairs.into_iter().map(|(target, value)| target.set_to(value)));
    }

    /// Reads all of the value before it stores any of it.
    pub(super) fn copy(&mut self, target: Expr, value: Expr, out: &mut Vec<Stmt>) {
        let mut pairs = Vec::new();
        self.pairs(target, Some(value), &mut pairs);
        let kept: Vec<_> = pairs.into_iter().map(|(target, value)| (target, self.kept("part", value, out))).collect();
        out.extend(kept.into_iter().map(|(target, value)| target.set_to(value)));
    }

    /// A struct's initialiser in braces. One that leaves out inner braces stays as it is.
    pub(super) fn listed(&mut self, here: Expr, items: &[Expr], out: &mut Vec<Stmt>) -> Expr {
        let record = here.ty.record().filter(|_| is_dissolved(&here.ty));
        if let ([whole], true) = (items, items.first().is_some_and(|only| only.ty == here.ty)) {
            return self.value(&here.with(here.ty.clone(), ExprKind::Convert(Box::new(whole.clone()))), out);
        }
        let fits = |record: &&Record| {
            let fields = record.fields.as_deref().unwrap_or_default();
            let is_shaped = |((_, ty), item): (&(Field, Ty), &Expr)| {
                ty.is_aggregate() == item.ty.is_aggregate() || items.len() == 1 && item.is_null()
            };
            fields.iter().zip(items).all(is_shaped)
                && (items.len() == fields.len() || items.len() < fields.len() && !record.has_constructed_members)
        };
        if record.filter(fits).is_none() {
            let parts = items.iter().map(|item| self.value(item, out).into_stmt()).collect();
            return Expr { kind: ExprKind::Unknown(Unknown { construct: Construct::CompoundLiteral, parts }), ..here };
        }
        let object = self.object("value", &here);
        for (at, part) in self.parts(&object, &here.ty).into_iter().enumerate() {
            let value = items
                .get(at)
                .filter(|item| !item.is_null())
                .map_or_else(|| part.with(part.ty.clone(), ExprKind::List(Vec::new())), |item| self.value(item, out));
            self.initialise(part, value, out);
        }
        object
    }

    /// An operation whose operands are done, if it takes or gives a struct or a complex number.
    pub(super) fn of_aggregates(&mut self, expr: Expr, out: &mut Vec<Stmt>) -> Expr {
        let is_complex = expr.ty.complex().is_some() || expr.operands().iter().any(|it| it.ty.complex().is_some());
        let value = match &expr.kind {
            ExprKind::Convert(whole) | ExprKind::Cast(whole) if is_dissolved(&expr.ty) => Expr::clone(whole),
            ExprKind::Member { .. } | ExprKind::Subscript { .. } | ExprKind::Dereference(_) => return expr,
            _ if is_complex => match self.of_complex(&expr, out) {
                Some(number) if expr.ty.record().is_none() => return number,
                Some(parts) => parts,
                None => return expr,
            },
            _ => return expr,
        };
        let object = self.object("value", &expr.with(expr.ty.clone(), ExprKind::Int(0)));
        self.initialise(object.clone(), value, out);
        object
    }
}
