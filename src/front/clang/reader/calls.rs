//! Calls of functions, methods, operators and constructors.
#![allow(non_upper_case_globals)]

use std::ops::Range;

use clang_sys::*;

use super::expressions::literal;
use super::{Reader, bracketed, converted};
use crate::front::clang::api::Cursor;
use crate::front::clang::definitions::{Definition, has_object, is_function, qualified};
use crate::front::clang::types::{is_closure, is_standard};
use crate::front::syntax::*;

/// What `INFINITY`, `HUGE_VAL` and `NAN` expand to.
fn is_special_value(function: &str) -> bool {
    ["__builtin_inf", "__builtin_huge_val", "__builtin_nan"].iter().any(|stem| function.starts_with(stem))
}

fn innermost(cursor: Cursor) -> Cursor {
    std::iter::successors(Some(cursor), |&it| bracketed(it).or_else(|| converted(it))).last().unwrap_or(cursor)
}

/// A call whose operands have been read.
pub(super) struct Call<'a> {
    pub callee: Cursor<'a>,
    pub object: Option<Expr>,
    pub arguments: Vec<Expr>,
    pub ty: Ty,
    pub range: Range<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn call(
        &mut self,
        cursor: Cursor<'a>,
        below: &[Cursor<'a>],
        range: &Range<usize>,
    ) -> Result<ExprKind, Construct> {
        let named = below.first().map(|&first| innermost(first));
        let callee = cursor.referenced().filter(|it| is_function(it) && !cursor.is_dynamic_call());
        let callee = callee.or_else(|| {
            named
                .filter(|it| it.kind() == CXCursor_DeclRefExpr)?
                .referenced()
                .filter(|it| it.kind() == CXCursor_FunctionDecl)
        });
        let callee = callee.ok_or(Construct::IndirectCall)?;
        // In `choose(k)(x)`, libclang takes the inner callee for the outer one.
        if callee.kind() == CXCursor_FunctionDecl && !callee.name().starts_with("operator") {
            named.filter(|it| it.kind() == CXCursor_DeclRefExpr).ok_or(Construct::IndirectCall)?;
        }
        if is_special_value(&callee.name()) {
            return literal(cursor, Construct::Other);
        }
        if callee.ty().spelling().ends_with("__attribute__((noreturn))") {
            return Err(Construct::Failure(callee.name()));
        }
        let (given, parameters) = (cursor.arguments(), callee.ty().parameters());
        let mut given = given.as_slice();
        let object = match (named, given.split_first()) {
            _ if !has_object(callee) || callee.kind() == CXCursor_Constructor => None,
            (_, Some((&first, rest))) if rest.len() == parameters.len() && callee.name().starts_with("operator") => {
                given = rest;
                Some(self.expr(first, range))
            }
            (Some(method), _) if method.kind() == CXCursor_MemberRefExpr => Some(self.object(method, range)),
            _ => return Err(Construct::IndirectCall),
        };
        let arguments = self.exprs(given.iter().copied(), range);
        let call = Call { callee, object, arguments, ty: self.types.of(cursor.ty()), range: range.clone() };
        match is_standard(callee).then(|| self.standard(&call)).flatten() {
            Some(known) => Ok(known.kind),
            None if callee.is_defaulted() => defaulted(call),
            None => Ok(self.ordinary(call).kind),
        }
    }

    fn object(&mut self, method: Cursor<'a>, range: &Range<usize>) -> Expr {
        match method.children().into_iter().find(|it| it.is_expression()) {
            None => self.this(range),
            Some(base) if base.ty().plain().kind() == CXType_Record => self.expr(base, range),
            Some(base) => {
                let (pointer, ty) = (self.expr(base, range), base.ty().plain());
                pointer.pointee(&self.types.of(if ty.kind() == CXType_Pointer { ty.pointee() } else { ty.element() }))
            }
        }
    }

    fn ordinary(&mut self, Call { callee, object, arguments, ty, range }: Call<'a>) -> Expr {
        let parameters = callee.ty().parameters();
        let passed = |(at, argument): (usize, Expr)| match parameters.get(at).is_some_and(|it| it.is_reference()) {
            true => argument.address(),
            false => argument,
        };
        let is_lambda =
            |object: &Expr| is_closure(callee.parent().ty()) && object.all().all(|it| it.called().is_none());
        let object = object.filter(|object| !is_lambda(object)).map(Expr::address);
        let arguments = object.into_iter().chain(arguments.into_iter().enumerate().map(passed)).collect();
        // The C library's own inline definitions only check their arguments.
        let is_libcs =
            |it: &Cursor| it.is_in_system_header() && it.linkage() != CXLinkage_Internal && qualified(*it) == it.name();
        let function = callee.definition().filter(|it| !is_libcs(it)).map(|it| self.enqueue(Definition::of(it)));
        let kind = ExprKind::Call { name: qualified(callee), function, arguments };
        match callee.result().is_reference() {
            true => Expr { kind, ty: ty.pointer(), range }.pointee(&ty),
            false => Expr { kind, ty, range },
        }
    }
}

/// What a constructor or an assignment does that the compiler writes.
fn defaulted(Call { callee, object, mut arguments, ty, .. }: Call) -> Result<ExprKind, Construct> {
    match (object, arguments.pop()) {
        (Some(target), Some(value)) if callee.name() == "operator=" => Ok(target.assigned(None, value).kind),
        // A copy is no longer the variable that it was made from.
        (None, Some(value)) => Ok(ExprKind::Convert(Box::new(value))),
        (None, None) if ty.record().is_some_and(|it| !it.has_constructed_members) => Ok(ExprKind::List(Vec::new())),
        _ => Err(Construct::Other),
    }
}
