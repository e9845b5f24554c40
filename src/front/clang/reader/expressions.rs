//! Expressions other than calls.
#![allow(non_upper_case_globals)]

use std::ops::Range;

use clang_sys::*;

use super::{Reader, bracketed, code_below, converted, is_variable};
use crate::base::limits::NESTING;
use crate::front::clang::api::{self, Constant, Cursor};
use crate::front::syntax::*;
use crate::model::{Binary, Unary};
use crate::poly::Compare;

pub(super) fn literal(cursor: Cursor, otherwise: Construct) -> Result<ExprKind, Construct> {
    match cursor.evaluate() {
        Some(Constant::Int(value)) => Ok(ExprKind::Int(value)),
        Some(Constant::Float(value)) => Ok(ExprKind::Float(value)),
        None => Err(otherwise),
    }
}

pub(super) fn unary(operator: CXUnaryOperatorKind) -> Option<fn(Box<Expr>) -> ExprKind> {
    Some(match operator {
        CXUnaryOperator_PostInc => |target| ExprKind::Step { how: Binary::Add, postfix: true, target },
        CXUnaryOperator_PostDec => |target| ExprKind::Step { how: Binary::Sub, postfix: true, target },
        CXUnaryOperator_PreInc => |target| ExprKind::Step { how: Binary::Add, postfix: false, target },
        CXUnaryOperator_PreDec => |target| ExprKind::Step { how: Binary::Sub, postfix: false, target },
        CXUnaryOperator_AddrOf => ExprKind::AddressOf,
        CXUnaryOperator_Deref => ExprKind::Dereference,
        CXUnaryOperator_Plus => ExprKind::Convert,
        CXUnaryOperator_Minus => |a| ExprKind::Unary(Unary::Neg, a),
        CXUnaryOperator_Not => |a| ExprKind::Unary(Unary::BitNot, a),
        CXUnaryOperator_LNot => |a| ExprKind::Unary(Unary::Not, a),
        _ => return None,
    })
}

/// The operator must be one from `*` to the comma.
pub(super) fn binary(operator: CXBinaryOperatorKind, a: Box<Expr>, b: Box<Expr>) -> ExprKind {
    use Binary::*;
    const ASSIGNING: [Binary; 10] = [Mul, Div, Rem, Add, Sub, Shl, Shr, BitAnd, BitXor, BitOr];
    const COMPARING: [Compare; 6] = [Compare::Lt, Compare::Gt, Compare::Le, Compare::Ge, Compare::Eq, Compare::Ne];
    let from = |first: CXBinaryOperatorKind| (operator - first) as usize;
    match operator {
        CXBinaryOperator_Mul..=CXBinaryOperator_Shr => ExprKind::Binary(ASSIGNING[from(CXBinaryOperator_Mul)], a, b),
        CXBinaryOperator_And..=CXBinaryOperator_Or => {
            ExprKind::Binary([BitAnd, BitXor, BitOr][from(CXBinaryOperator_And)], a, b)
        }
        CXBinaryOperator_LT..=CXBinaryOperator_NE => ExprKind::Compare(COMPARING[from(CXBinaryOperator_LT)], a, b),
        CXBinaryOperator_MulAssign..=CXBinaryOperator_OrAssign => {
            ExprKind::Assign { how: Some(ASSIGNING[from(CXBinaryOperator_MulAssign)]), target: a, value: b }
        }
        CXBinaryOperator_LAnd => ExprKind::And(a, b),
        CXBinaryOperator_LOr => ExprKind::Or(a, b),
        CXBinaryOperator_Assign => ExprKind::Assign { how: None, target: a, value: b },
        CXBinaryOperator_Comma => ExprKind::Comma(a, b),
        _ => ExprKind::Unknown(Unknown { construct: Construct::Other, parts: vec![a.into_stmt(), b.into_stmt()] }),
    }
}

impl<'a> Reader<'a> {
    pub(super) fn exprs(&mut self, cursors: impl IntoIterator<Item = Cursor<'a>>, around: &Range<usize>) -> Vec<Expr> {
        cursors.into_iter().map(|cursor| self.expr(cursor, around)).collect()
    }

    /// A conversion that changes no value, and no element's size. A derived class has the members of its base.
    fn changes_nothing(&self, from: Cursor, to: Cursor) -> bool {
        let is_struct = |target: &Target| matches!(target.element, Element::Struct { .. }) && self.program.is_cpp;
        match (self.types.of(from.ty()), self.types.of(to.ty())) {
            (Ty::Address(a), Ty::Address(b)) => a.is_like(&b) || is_struct(&a) && is_struct(&b),
            (Ty::Record(a), Ty::Record(b)) => a.complex == b.complex,
            (a, b) => a == b,
        }
    }

    pub(super) fn expr(&mut self, mut cursor: Cursor<'a>, around: &Range<usize>) -> Expr {
        let range = self.range(cursor).unwrap_or(around.clone());
        if self.definition().is_pattern {
            let is_zero = matches!(cursor.text().0, b"0" | b"false");
            let unread = ExprKind::Unknown(Unknown { construct: Construct::Other, parts: Vec::new() });
            return Expr { kind: if is_zero { ExprKind::Int(0) } else { unread }, ty: Ty::Void, range };
        }
        while let Some(inner) =
            bracketed(cursor).or_else(|| converted(cursor).filter(|&it| self.changes_nothing(it, cursor)))
        {
            cursor = inner;
        }
        self.depth += 1;
        let kind = if self.depth > NESTING { Err(Construct::TooDeep) } else { self.operation(cursor, &range) };
        let kind = kind.unwrap_or_else(|construct| ExprKind::Unknown(self.unknown(cursor, construct, &range)));
        self.depth -= 1;
        // libclang gives a parameter that is written as an array that type, and so all that is computed from it.
        let ty = match kind {
            ExprKind::Variable(id) => self.program.variables[id].ty.clone(),
            ExprKind::Member { .. } | ExprKind::Subscript { .. } | ExprKind::Dereference(_) | ExprKind::List(_) => {
                self.types.of(cursor.ty())
            }
            _ => self.types.of(cursor.ty()).decayed(),
        };
        Expr { kind, ty, range }
    }

    /// Apart from `other_expr`, whose frame a long sum would repeat for each term.
    fn operation(&mut self, cursor: Cursor<'a>, range: &Range<usize>) -> Result<ExprKind, Construct> {
        match (cursor.kind(), code_below(cursor).as_slice()) {
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[a, b]) => {
                Ok(binary(cursor.binary_operator(), Box::new(self.expr(a, range)), Box::new(self.expr(b, range))))
            }
            (_, below) => self.other_expr(cursor, below, range),
        }
    }

    fn other_expr(
        &mut self,
        cursor: Cursor<'a>,
        below: &[Cursor<'a>],
        range: &Range<usize>,
    ) -> Result<ExprKind, Construct> {
        let ty = self.types.of(cursor.ty());
        let is_cpp = self.program.is_cpp;
        let mut operand = |cursor: Cursor<'a>| Box::new(self.expr(cursor, range));
        Ok(match (cursor.kind(), below) {
            (
                CXCursor_IntegerLiteral
                | CXCursor_CharacterLiteral
                | CXCursor_FloatingLiteral
                | CXCursor_CXXBoolLiteralExpr,
                _,
            ) => literal(cursor, Construct::Other)?,
            (CXCursor_GNUNullExpr | CXCursor_CXXNullPtrLiteralExpr, _) => ExprKind::Int(0),
            (CXCursor_ImaginaryLiteral, &[size]) => {
                let size = *operand(size);
                ExprKind::List(vec![size.literal(0.0), size])
            }
            (CXCursor_StringLiteral, _) => ExprKind::Text,
            (CXCursor_UnaryExpr, _) => match literal(cursor, Construct::SizeOfVariableArray)? {
                ExprKind::Int(size) => ExprKind::Size(size, self.variables_under(cursor)),
                _ => return Err(Construct::Other),
            },
            (CXCursor_UnexposedExpr, &[a]) if converted(cursor).is_some() => match ty {
                Ty::Address(_) => ExprKind::Cast(operand(a)),
                _ => ExprKind::Convert(operand(a)),
            },
            // A default argument, or `T()`.
            (CXCursor_UnexposedExpr, _) if matches!(ty, Ty::Number(_)) && is_cpp && is_closed(cursor) => {
                literal(cursor, Construct::Other)?
            }
            (CXCursor_UnaryOperator, &[a]) => match cursor.unary_operator() {
                operator @ (CXUnaryOperator_Real | CXUnaryOperator_Imag) => {
                    let whole = *operand(a);
                    self.complex_part(whole, usize::from(operator == CXUnaryOperator_Imag), range)?.kind
                }
                operator => unary(operator).ok_or(Construct::Other)?(operand(a)),
            },
            (CXCursor_ArraySubscriptExpr, &[a, b]) => match (operand(a), operand(b)) {
                (index, base) if base.ty.is_address() => ExprKind::Subscript { base, index },
                (base, index) => ExprKind::Subscript { base, index },
            },
            (CXCursor_ConditionalOperator, &[cond, then, otherwise]) => {
                ExprKind::Select { cond: operand(cond), then: operand(then), otherwise: operand(otherwise) }
            }
            (CXCursor_CompoundLiteralExpr, &[list]) if ty.record().is_some() => operand(list).kind,
            (
                CXCursor_CStyleCastExpr
                | CXCursor_CXXStaticCastExpr
                | CXCursor_CXXReinterpretCastExpr
                | CXCursor_CXXConstCastExpr
                | CXCursor_CXXFunctionalCastExpr,
                _,
            ) => self.cast(cursor, below, range)?,
            (CXCursor_DeclRefExpr, _)
                if cursor.referenced().is_none_or(|it| it.kind() == CXCursor_NonTypeTemplateParameter) =>
            {
                literal(cursor, Construct::Other)?
            }
            (CXCursor_DeclRefExpr | CXCursor_MemberRefExpr, _) => self.named(cursor, below, range)?,
            (CXCursor_CXXThisExpr, _) => self.this(range).address().kind,
            (CXCursor_InitListExpr, all) => ExprKind::List(self.exprs(all.iter().copied(), range)),
            (CXCursor_CallExpr, _) => self.call(cursor, below, range)?,
            (CXCursor_LambdaExpr, _) => self.closure(cursor, range),
            (CXCursor_StmtExpr, _) => return Err(Construct::StatementExpression),
            (CXCursor_CompoundLiteralExpr, _) => return Err(Construct::CompoundLiteral),
            (CXCursor_GenericSelectionExpr, _) => return Err(Construct::Generic),
            (CXCursor_CXXThrowExpr, _) => return Err(Construct::Failure("throw".to_owned())),
            (CXCursor_CXXNewExpr | CXCursor_CXXDeleteExpr, _) => return Err(Construct::Allocation),
            _ => return Err(Construct::Other),
        })
    }

    fn cast(&mut self, cursor: Cursor<'a>, below: &[Cursor<'a>], range: &Range<usize>) -> Result<ExprKind, Construct> {
        let (ty, &inner) = (self.types.of(cursor.ty()), below.last().ok_or(Construct::Other)?);
        // The operand of a `typeof` that gives a number is not evaluated.
        if below.len() > 1 && !matches!(ty, Ty::Number(_)) && !self.program.is_cpp {
            return Err(Construct::CastWithSizes);
        }
        let operand = self.expr(inner, range);
        let drops_const = |(from, to): (&Target, &Target)| from.is_const && !to.is_const || !from.is_like(to);
        match (&ty, operand.ty.target().zip(ty.target())) {
            (_, Some(targets)) if ty.is_pointer() && !drops_const(targets) && !targets.1.is_volatile => {
                Ok(if operand.ty.is_pointer() { operand.kind } else { operand.binary(Binary::Add, zero(range)).kind })
            }
            (Ty::Void | Ty::Address(_), _) => Ok(ExprKind::Cast(Box::new(operand))),
            _ if !self.program.is_cpp => Ok(ExprKind::Cast(Box::new(operand))),
            // C++ converts a value below the cast. What is left is a cast to a reference.
            _ if self.types.of(inner.ty()) != ty => Err(Construct::Other),
            (Ty::Number(_), _) if converted(inner).is_some() => Ok(ExprKind::Cast(Box::new(operand))),
            _ => Ok(operand.kind),
        }
    }

    /// A variable, an enumerator, or a member.
    fn named(&mut self, cursor: Cursor<'a>, below: &[Cursor<'a>], range: &Range<usize>) -> Result<ExprKind, Construct> {
        let named = cursor.referenced().ok_or(Construct::Other)?;
        match (named.kind(), below) {
            (CXCursor_FieldDecl, [] | [_]) => {
                let (base, record) = match below.first() {
                    Some(&base) => (self.expr(base, range), base.ty().plain()),
                    None if cursor.kind() == CXCursor_MemberRefExpr => (self.this(range), named.parent().ty()),
                    None => return Err(Construct::Other),
                };
                let record = match record.kind() {
                    CXType_Record => record,
                    CXType_Pointer => record.pointee(),
                    _ => record.element(),
                };
                Ok(self.field_of(base, named, record, range)?.kind)
            }
            _ if !is_variable(&named) => literal(cursor, Construct::FunctionPointer),
            _ if below.iter().any(|it| it.descendants().iter().any(|it| it.kind() == CXCursor_CallExpr)) => {
                Err(Construct::Other)
            }
            // Such a constant need not have an address, or a name that is in scope.
            _ if self.program.is_cpp
                && named.is_static()
                && named.ty().plain().is_const()
                && !named.ty().is_volatile() =>
            {
                literal(cursor, Construct::Other).or_else(|_| Ok(ExprKind::Variable(self.variable(named))))
            }
            _ => Ok(ExprKind::Variable(self.variable(named))),
        }
    }

    pub(super) fn field_of(
        &mut self,
        base: Expr,
        field: Cursor,
        record: api::Type,
        range: &Range<usize>,
    ) -> Result<Expr, Construct> {
        let (own, ty) = (self.types.field(field, record.plain())?, self.types.of(field.ty()));
        if field.ty().is_reference() {
            return Ok(self.program.member(base, &own, &ty.pointer(), range).pointee(&ty));
        }
        // What the function names it may name, but it may be put in line where that is not so.
        let is_own =
            base.ty.record().map(|it| &it.spelling).or(base.ty.target().map(|it| &it.spelling)) == Some(&own.owner);
        let form = if is_own { FieldForm::Public } else { own.form.clone() };
        let mut member = self.program.member(base, &Field { form, ..own.clone() }, &ty, range);
        if let ExprKind::Member { field, .. } = &mut member.kind {
            field.form = own.form;
        }
        Ok(member)
    }

    pub(super) fn complex_part(&self, whole: Expr, part: usize, range: &Range<usize>) -> Result<Expr, Construct> {
        let fields = whole.ty.record().filter(|it| it.complex.is_some()).and_then(|it| it.fields.clone());
        let (field, ty) = fields.ok_or(Construct::Other)?.swap_remove(part);
        Ok(self.program.member(whole, &field, &ty, range))
    }

    fn closure(&mut self, cursor: Cursor<'a>, range: &Range<usize>) -> ExprKind {
        self.enqueue(self.definition().lambda(cursor));
        let inside: Vec<usize> = cursor.descendants().into_iter().filter(is_variable).map(Cursor::identity).collect();
        let named = cursor.descendants().into_iter().filter(|it| it.kind() == CXCursor_DeclRefExpr);
        for variable in
            named.filter_map(Cursor::referenced).filter(|it| is_variable(it) && !inside.contains(&it.identity()))
        {
            let id = self.variable(variable);
            self.program.variables[id].is_captured = true;
        }
        let has_state = self.definition().lambda(cursor).captures() == Some(Captures::State);
        ExprKind::Unknown(match has_state {
            true => Unknown { construct: Construct::Other, ..self.unknown(cursor, Construct::TooDeep, range) },
            false => Unknown { construct: Construct::Closure, parts: Vec::new() },
        })
    }
}

/// It names no variable and calls nothing.
fn is_closed(cursor: Cursor) -> bool {
    let reaches_out =
        |it: &Cursor| it.kind() == CXCursor_CallExpr || it.referenced().is_some_and(|it| is_variable(&it));
    !cursor.descendants().iter().any(reaches_out)
}

fn zero(range: &Range<usize>) -> Expr {
    Expr { kind: ExprKind::Int(0), ty: Ty::INT, range: range.start..range.start }
}
