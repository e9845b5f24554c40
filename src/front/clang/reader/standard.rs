//! The classes of C++'s library that are arrays, pointers and complex numbers. Its other functions are read like any.
#![allow(non_upper_case_globals)]

use clang_sys::*;

use super::Reader;
use super::calls::Call;
use super::expressions::{binary, unary};
use crate::front::clang::api;
use crate::front::clang::types::standard_class;
use crate::front::syntax::*;
use crate::model::{Binary, Type};
use crate::poly::Compare;

/// The elements of an array or a container.
pub(super) struct Elements {
    first: Expr,
    pub count: Expr,
    item: Ty,
}

impl Elements {
    pub fn at(&self, index: Expr) -> Expr {
        self.first.clone().element(index, &self.item)
    }
}

/// A call of an operator as the operator itself.
fn built_in(name: &str, mut operands: Vec<Expr>) -> Option<ExprKind> {
    const BINARY: [(&str, CXBinaryOperatorKind); 13] = [
        ("+", CXBinaryOperator_Add),
        ("-", CXBinaryOperator_Sub),
        ("=", CXBinaryOperator_Assign),
        ("+=", CXBinaryOperator_AddAssign),
        ("-=", CXBinaryOperator_SubAssign),
        ("*=", CXBinaryOperator_MulAssign),
        ("/=", CXBinaryOperator_DivAssign),
        ("<", CXBinaryOperator_LT),
        ("<=", CXBinaryOperator_LE),
        (">", CXBinaryOperator_GT),
        (">=", CXBinaryOperator_GE),
        ("==", CXBinaryOperator_EQ),
        ("!=", CXBinaryOperator_NE),
    ];
    let (symbol, second) = (name.strip_prefix("operator")?, (operands.len() == 2).then(|| operands.remove(1)));
    let first = Box::new(operands.pop()?);
    let operator = match (symbol, second) {
        ("*", None) => CXUnaryOperator_Deref,
        ("++", None) => CXUnaryOperator_PreInc,
        ("--", None) => CXUnaryOperator_PreDec,
        ("++", Some(_)) => CXUnaryOperator_PostInc,
        ("--", Some(_)) => CXUnaryOperator_PostDec,
        ("->", None) => return Some(first.kind),
        ("[]", Some(index)) => return Some(ExprKind::Subscript { base: first, index: Box::new(index) }),
        (_, second) => return Some(binary(BINARY.iter().find(|it| it.0 == symbol)?.1, first, Box::new(second?))),
    };
    Some(unary(operator)?(first))
}

impl Reader<'_> {
    /// `container` is of type `ty`.
    pub(super) fn elements(&mut self, container: &Expr, ty: api::Type) -> Option<Elements> {
        if let Some(Target { item: Some(item), lengths, .. }) = container.ty.target() {
            return Some(Elements { first: container.clone(), count: container.long(lengths[0]?), item: item.clone() });
        }
        let (ty, nowhere) = (ty.referred().plain(), container.range.start..container.range.start);
        let (class, item) = (standard_class(ty)?, self.types.of(ty.first_template_argument()));
        let accessor = |name: &str, ty: &Ty| {
            let field = Field { name: name.to_owned(), form: FieldForm::Accessor, ..Field::default() };
            self.program.member(container.clone(), &field, ty, &nowhere)
        };
        let count = || accessor("size", &Ty::Number(Type::Int { bits: 64, signed: false }));
        match class.as_str() {
            "vector" if item == Ty::Number(Type::Bool) => None,
            "vector" | "span" | "basic_string" => {
                Some(Elements { first: accessor("data", &item.pointer()), count: count(), item })
            }
            "array" => {
                let array = self.field_of(container.clone(), *ty.fields().first()?, ty, &nowhere).ok()?;
                self.elements(&array, ty).filter(|_| array.ty.is_address())
            }
            _ => None,
        }
    }

    /// What a call of the library's comes to, if it is one of those classes'.
    pub(super) fn standard(&mut self, call: &Call) -> Option<Expr> {
        let (name, class) = (call.callee.name(), call.callee.parent().ty());
        let operands: Vec<Expr> = call.object.iter().chain(&call.arguments).cloned().collect();
        let made = |kind| Some(Expr { kind, ty: call.ty.clone(), range: call.range.clone() });
        let is_constructor = call.callee.kind() == CXCursor_Constructor;
        // The compiler knows these, and gives them no body.
        match (name.as_str(), &operands[..], call.object.is_none()) {
            ("move" | "forward" | "as_const", [only], true) => return Some(only.clone()),
            ("addressof" | "__addressof", [only], true) => return Some(only.clone().address()),
            _ => {}
        }
        let is_iterator = |ty: api::Type| self.types.of(ty).target().is_some_and(|it| it.is_iterator);
        if is_iterator(class)
            || name.starts_with("operator") && call.callee.ty().parameters().into_iter().any(is_iterator)
        {
            return match &operands[..] {
                [only] if is_constructor || name == "base" => made(only.clone().binary(Binary::Add, only.int(0)).kind),
                _ => made(built_in(&name, operands)?),
            };
        }
        let Some(part) = self.types.of(class).complex().map(Ty::Number) else { return self.of_container(call) };
        match (name.as_str(), &operands[..]) {
            (_, [whole, ..]) if is_constructor && whole.ty.complex().is_some() => {
                made(ExprKind::Convert(Box::new(whole.clone())))
            }
            _ if is_constructor => made(ExprKind::List(operands.into_iter().map(|it| it.converted(&part)).collect())),
            ("__rep", [whole]) => made(ExprKind::Convert(Box::new(whole.clone()))),
            ("real" | "imag", [whole, value @ ..]) => {
                let part = self.complex_part(whole.clone(), usize::from(name == "imag"), &call.range).ok()?;
                made(match value.first() {
                    Some(value) => ExprKind::Cast(Box::new(part.assigned(None, value.clone()))),
                    None => ExprKind::Convert(Box::new(part)),
                })
            }
            _ => made(built_in(&name, operands)?),
        }
    }

    fn of_container(&mut self, call: &Call) -> Option<Expr> {
        let (object, class, name) = (call.object.as_ref()?, call.callee.parent().ty(), call.callee.name());
        if standard_class(class)? == "unique_ptr" {
            let field = Field { name: "get".to_owned(), form: FieldForm::Accessor, ..Field::default() };
            let get = |ty: &Ty| self.program.member(object.clone(), &field, ty, &call.range);
            return match (name.as_str(), &call.arguments[..]) {
                ("get" | "operator->", []) => Some(get(&call.ty)),
                ("operator*", []) => Some(get(&call.ty.pointer()).pointee(&call.ty)),
                ("operator[]", [index]) => Some(get(&call.ty.pointer()).element(index.clone(), &call.ty)),
                _ => None,
            };
        }
        let elements = self.elements(object, class)?;
        let (first, count) = (elements.first.clone(), elements.count.clone());
        Some(match (name.as_str(), &call.arguments[..]) {
            ("operator[]", [index]) => elements.at(index.clone()),
            ("front", []) => elements.at(object.int(0)),
            ("data" | "begin" | "cbegin", []) => first.binary(Binary::Add, object.int(0)),
            ("size" | "length", []) => count.with(call.ty.clone(), ExprKind::Convert(Box::new(count.clone()))),
            ("empty", []) => count.clone().compare(Compare::Eq, count.literal(0.0)),
            // These name the object twice.
            _ if object.has_effects() => return None,
            ("at", [index]) if !index.has_effects() => {
                let failure = Unknown { construct: Construct::Failure("throw".to_owned()), parts: Vec::new() };
                let [passes, fails] =
                    [ExprKind::Int(0), ExprKind::Unknown(failure)].map(|kind| index.with(Ty::Void, kind));
                let test = index.clone().compare(Compare::Lt, count).select(passes, fails);
                elements.at(index.with(index.ty.clone(), ExprKind::Comma(Box::new(test), Box::new(index.clone()))))
            }
            ("back", []) => elements.at(count.clone().binary(Binary::Sub, count.literal(1.0))),
            ("end" | "cend", []) => first.binary(Binary::Add, count),
            _ => return None,
        })
    }
}
