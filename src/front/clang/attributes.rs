//! The attributes of declarations and of their types.
#![allow(non_upper_case_globals)]

use clang_sys::*;

use super::api::{self, Cursor, Location, Unit};
use crate::front::syntax::Attributes;

/// Attributes that change nothing of what a region computes.
const HARMLESS: &str = "access aligned _Alignas alignas always_inline annotate artificial cold common const deprecated \
    designated_init externally_visible flatten format gnu_inline hot leaf maybe_unused mode no_icf no_reorder noclone \
    nocommon nodiscard noinit noinline noipa nonnull nonstring nothrow optimize packed pure retain section tls_model \
    uninitialized unused used visibility warn_if_not_aligned warn_unused_result counted_by abi_tag final \
    override nodebug exclude_from_explicit_instantiation type_visibility preferred_name no_unique_address target";

pub fn is_array(ty: api::Type) -> bool {
    matches!(ty.kind(), CXType_ConstantArray | CXType_VariableArray | CXType_IncompleteArray)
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
        // The first word of `[[gnu::cold]]` is its scope, and no word is found where a macro has pasted it.
        names.retain(|name| !declaration.is_in_system_header() || !["", "gnu", "__gnu__"].contains(&name.as_str()));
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
                (CXCursor_TypedefDecl | CXCursor_TypeAliasDecl, _) => {
                    self.add(named, &mut attributes);
                    if (1..ty.plain().alignment()).contains(&ty.alignment()) {
                        attributes.obstacle = Some("aligned".to_owned());
                    }
                    named.underlying()
                }
                (CXCursor_StructDecl | CXCursor_ClassDecl | CXCursor_UnionDecl, _) => {
                    self.add(named, &mut attributes);
                    break;
                }
                (_, CXType_Pointer | CXType_LValueReference | CXType_RValueReference) => ty.pointee(),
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
}
