//! What clang says of types and declarations: numbers, members and attributes.
#![allow(non_upper_case_globals)]

use clang_sys::*;

use super::api::{self, Cursor, Location, Unit};
use crate::front::syntax::{Attributes, Construct, Element, Field, Ty};
use crate::model::Type;

/// Attributes that change nothing of what a region computes.
const HARMLESS: &str = "access aligned _Alignas alignas always_inline annotate artificial cold common const deprecated \
    designated_init externally_visible flatten format gnu_inline hot leaf maybe_unused mode no_icf no_reorder noclone \
    nocommon nodiscard noinit noinline noipa nonnull nonstring nothrow optimize packed pure retain section tls_model \
    uninitialized unused used visibility warn_if_not_aligned warn_unused_result counted_by";

pub fn number(ty: api::Type) -> Option<Type> {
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

pub fn is_array(ty: api::Type) -> bool {
    matches!(ty.kind(), CXType_ConstantArray | CXType_VariableArray | CXType_IncompleteArray)
}

pub fn ty_of(ty: api::Type) -> Ty {
    let ty = ty.plain();
    match (number(ty), ty.kind()) {
        (Some(number), _) => Ty::Number(number),
        (_, CXType_Void) => Ty::Void,
        (_, kind) if is_array(ty) || kind == CXType_Pointer => Ty::Address,
        _ => Ty::Other(ty.spelling().into()),
    }
}

pub fn element_of(ty: api::Type) -> Element {
    match (number(ty), ty.kind()) {
        (Some(number), _) => Element::Number(number),
        (_, CXType_Record) => Element::Struct { bytes: ty.bytes() },
        (_, CXType_Pointer) => Element::Pointer,
        _ => Element::Other,
    }
}

/// libclang has no call for the qualifiers inside a parameter's first brackets.
pub fn has_restrict_in_brackets(ty: api::Type) -> bool {
    let spelling = ty.plain().spelling();
    let inside = spelling.split_once('[').map_or("", |(_, inside)| inside).split([' ', ']']);
    let mut qualifiers = inside.skip_while(|word| ["const", "volatile", "static"].contains(word));
    qualifiers.next().is_some_and(|word| ["restrict", "__restrict"].contains(&word))
}

/// Reads attributes, also those that clang drops with a warning because only another compiler knows them.
pub struct AttributeReader<'a> {
    unit: &'a Unit,
    dropped: Vec<(Location, String)>,
}

impl<'a> AttributeReader<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let dropped = unit.messages().into_iter().filter(|message| message.option == "-Wunknown-attributes");
        AttributeReader {
            unit,
            dropped: dropped.filter_map(|message| Some((message.location?, message.word))).collect(),
        }
    }

    /// The names of a declaration's own attributes. A dropped one counts if it is in the same statement.
    fn names(&self, declaration: Cursor) -> Vec<String> {
        let name =
            |cursor: Cursor| if cursor.kind() == CXCursor_AsmLabelAttr { "asm".to_owned() } else { cursor.word() };
        let kept = declaration.children().into_iter().filter(|child| child.is_attribute());
        // `#pragma pack` and its like add attributes that are spelled nowhere.
        let mut names: Vec<String> = kept.filter(|child| child.stretch().is_some()).map(name).collect();
        if let Some((file, range)) = declaration.stretch().filter(|_| !self.dropped.is_empty()) {
            let (text, is_end) = (self.unit.contents(file), |byte: &u8| b";{}".contains(byte));
            let start = text[..range.start].iter().rposition(is_end).unwrap_or(0);
            let end = range.end + text[range.end..].iter().position(is_end).unwrap_or(0);
            let near = self.dropped.iter().filter(|(at, _)| at.file == file && (start..end).contains(&at.offset));
            names.extend(near.map(|(_, name)| name.clone()));
        }
        names
    }

    fn add(&self, declaration: Cursor, attributes: &mut Attributes) {
        for name in self.names(declaration) {
            attributes.any = true;
            match name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(&name) {
                "cleanup" => attributes.cleanup = true,
                "may_alias" => attributes.may_alias = true,
                "weak" => attributes.weak = true,
                name if HARMLESS.split(' ').any(|harmless| harmless == name) => {}
                name => attributes.obstacle = Some(name.to_owned()),
            }
        }
    }

    /// Those of a declaration, and of each type that its own is made of.
    pub fn of(&self, declaration: Cursor) -> Attributes {
        let mut attributes = Attributes::default();
        self.add(declaration, &mut attributes);
        let (any, mut ty) = (attributes.any, declaration.ty());
        loop {
            let named = ty.declaration();
            ty = match (named.kind(), ty.kind()) {
                (CXCursor_TypedefDecl, _) => {
                    self.add(named, &mut attributes);
                    if (1..ty.plain().alignment()).contains(&ty.alignment()) {
                        attributes.obstacle = Some("aligned".to_owned());
                    }
                    named.underlying()
                }
                (CXCursor_StructDecl | CXCursor_UnionDecl, _) => {
                    self.add(named, &mut attributes);
                    break;
                }
                (_, CXType_Pointer) => ty.pointee(),
                _ if is_array(ty) => ty.element(),
                // `typeof` hides the typedefs below it.
                (_, CXType_Unexposed | CXType_Auto) if ty.plain().kind() != ty.kind() => {
                    attributes.may_alias = true;
                    ty.plain()
                }
                _ => break,
            };
        }
        Attributes { any, ..attributes }
    }

    /// A member, unless it shares its bytes with others or is not laid out as its type says.
    pub fn field(&self, member: Cursor, base: Cursor) -> Result<Field, Construct> {
        let (field, base) = (member.referenced().ok_or(Construct::Other)?, base.ty().plain());
        let record = match base.kind() {
            CXType_Record => base,
            CXType_Pointer => base.pointee().plain(),
            _ => base.element().plain(),
        };
        let ty = field.ty().plain();
        let (alignment, element) = (ty.alignment().max(1), if is_array(ty) { ty.element().plain() } else { ty });
        match self.of(field.parent()).obstacle.or(self.of(field).obstacle) {
            Some(name) => Err(Construct::Attributed(name)),
            _ if field.parent().kind() != CXCursor_StructDecl => Err(Construct::UnionMember),
            _ if field.parent().identity() != record.declaration().identity() => Err(Construct::UnnamedMember),
            _ if field.is_bit_field() => Err(Construct::BitField),
            _ if record.alignment() < alignment || field.offset() % alignment != 0 => Err(Construct::PackedMember),
            _ => Ok(Field {
                name: field.name(),
                is_arrow: base.kind() != CXType_Record,
                offset: field.offset(),
                struct_bytes: record.bytes(),
                element: number(element).filter(|_| !member.ty().is_volatile()),
                spelling: element.unqualified().spelling(),
            }),
        }
    }
}
