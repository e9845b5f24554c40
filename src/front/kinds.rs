//! libclang's types, operators and statements as the kinds of [`super::syntax`].
#![allow(non_upper_case_globals)]

use clang_sys::*;

use super::clang::{self, Cursor};
use super::syntax::{Field, Kind, Ty};
use crate::model::{Binary, Type, Unary};
use crate::poly::Compare;

pub const IN_UNION: &str = "a member of a union";
pub const IN_UNNAMED: &str = "a member of an unnamed inner struct";
pub const BIT_FIELD: &str = "a bit-field";
pub const PACKED: &str = "a member of a packed struct";

pub fn number(ty: clang::Type) -> Option<Type> {
    let integer = |signed| Some(Type::Int { bits: ty.bytes() as u8 * 8, signed });
    match ty.kind() {
        CXType_Bool => Some(Type::Bool),
        CXType_Float => Some(Type::Float),
        CXType_Double => Some(Type::Double),
        CXType_Char_S | CXType_SChar | CXType_Short | CXType_Int | CXType_Long | CXType_LongLong => integer(true),
        CXType_Char_U | CXType_UChar | CXType_UShort | CXType_UInt | CXType_ULong | CXType_ULongLong => integer(false),
        _ => None,
    }
}

pub fn is_array(ty: clang::Type) -> bool {
    matches!(ty.kind(), CXType_ConstantArray | CXType_VariableArray | CXType_IncompleteArray)
}

pub fn type_of(cursor: Cursor) -> Ty {
    let ty = cursor.ty().plain();
    match number(ty) {
        Some(number) => Ty::Number(number),
        None if is_array(ty) || ty.kind() == CXType_Pointer => Ty::Address,
        None => Ty::Other(ty.spelling().into()),
    }
}

pub fn binary_kind(operator: CXBinaryOperatorKind) -> Kind {
    use Binary::*;
    const ASSIGNING: [Binary; 10] = [Mul, Div, Rem, Add, Sub, Shl, Shr, BitAnd, BitXor, BitOr];
    const COMPARING: [Compare; 6] = [Compare::Lt, Compare::Gt, Compare::Le, Compare::Ge, Compare::Eq, Compare::Ne];
    let from = |first: CXBinaryOperatorKind| (operator - first) as usize;
    match operator {
        CXBinaryOperator_Mul..=CXBinaryOperator_Shr => Kind::Binary(ASSIGNING[from(CXBinaryOperator_Mul)]),
        CXBinaryOperator_And..=CXBinaryOperator_Or => Kind::Binary([BitAnd, BitXor, BitOr][from(CXBinaryOperator_And)]),
        CXBinaryOperator_LT..=CXBinaryOperator_NE => Kind::Compare(COMPARING[from(CXBinaryOperator_LT)]),
        CXBinaryOperator_MulAssign..=CXBinaryOperator_OrAssign => {
            Kind::Assign(Some(ASSIGNING[from(CXBinaryOperator_MulAssign)]))
        }
        CXBinaryOperator_LAnd => Kind::And,
        CXBinaryOperator_LOr => Kind::Or,
        CXBinaryOperator_Assign => Kind::Assign(None),
        CXBinaryOperator_Comma => Kind::Comma,
        _ => Kind::Other("this operator"),
    }
}

pub fn unary_kind(operator: CXUnaryOperatorKind) -> Kind {
    match operator {
        CXUnaryOperator_PostInc => Kind::Step { how: Binary::Add, postfix: true },
        CXUnaryOperator_PostDec => Kind::Step { how: Binary::Sub, postfix: true },
        CXUnaryOperator_PreInc => Kind::Step { how: Binary::Add, postfix: false },
        CXUnaryOperator_PreDec => Kind::Step { how: Binary::Sub, postfix: false },
        CXUnaryOperator_AddrOf => Kind::AddressOf,
        CXUnaryOperator_Deref => Kind::Dereference,
        CXUnaryOperator_Plus | CXUnaryOperator_Extension => Kind::Cast { written: false },
        CXUnaryOperator_Minus => Kind::Unary(Unary::Neg),
        CXUnaryOperator_Not => Kind::Unary(Unary::BitNot),
        CXUnaryOperator_LNot => Kind::Unary(Unary::Not),
        _ => Kind::Other("this operator"),
    }
}

pub fn statement_kind(kind: CXCursorKind) -> Kind {
    match kind {
        CXCursor_NullStmt => Kind::Empty,
        CXCursor_CompoundStmt => Kind::Block,
        CXCursor_DeclStmt => Kind::Declarations,
        CXCursor_TypedefDecl | CXCursor_EnumDecl | CXCursor_StructDecl | CXCursor_UnionDecl => Kind::DeclareType,
        CXCursor_FunctionDecl | CXCursor_StaticAssert => Kind::Empty,
        CXCursor_IfStmt => Kind::If,
        CXCursor_ForStmt => Kind::For,
        CXCursor_WhileStmt => Kind::While,
        CXCursor_ContinueStmt => Kind::Continue,
        CXCursor_LabelStmt => Kind::Label,
        CXCursor_DoStmt => Kind::OtherLoop("a `do` loop"),
        CXCursor_BreakStmt => Kind::Other("`break`"),
        CXCursor_GotoStmt | CXCursor_IndirectGotoStmt => Kind::Other("`goto`"),
        CXCursor_ReturnStmt => Kind::Other("`return`"),
        CXCursor_SwitchStmt => Kind::Other("`switch`"),
        CXCursor_CaseStmt | CXCursor_DefaultStmt => Kind::Other("a `case` label"),
        CXCursor_StmtExpr => Kind::Other("a statement inside an expression"),
        CXCursor_CompoundLiteralExpr => Kind::Other("a compound literal"),
        CXCursor_GenericSelectionExpr => Kind::Other("`_Generic`"),
        _ => Kind::Other("this construct"),
    }
}

/// A member, unless it shares its bytes with others or is not aligned as its type is.
pub fn member_kind(cursor: Cursor, base: Option<&Cursor>) -> Kind {
    let (Some(field), Some(base)) = (cursor.referenced(), base.map(|base| base.ty().plain())) else {
        return Kind::Other("this construct");
    };
    let is_arrow = base.kind() != CXType_Record;
    let record = match base.kind() {
        CXType_Record => base,
        CXType_Pointer => base.pointee().plain(),
        _ => base.element().plain(),
    };
    let ty = field.ty().plain();
    let alignment = ty.alignment().max(1);
    match () {
        () if field.parent().kind() != CXCursor_StructDecl => Kind::Other(IN_UNION),
        () if field.parent().identity() != record.declaration().identity() => Kind::Other(IN_UNNAMED),
        () if field.is_bit_field() => Kind::Other(BIT_FIELD),
        () if record.alignment() < alignment || field.offset() % alignment != 0 => Kind::Other(PACKED),
        () => Kind::Member(Box::new(Field {
            name: field.name(),
            is_arrow,
            offset: field.offset(),
            record: record.bytes(),
            element: number(if is_array(ty) { ty.element().plain() } else { ty })
                .filter(|_| !cursor.ty().is_volatile()),
        })),
    }
}
