//! What clang says of types: numbers, addresses, and the fields of records.
#![allow(non_upper_case_globals)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use clang_sys::*;

use super::api::{self, Cursor, Unit};
use super::attributes::{AttributeReader, is_array};
use crate::front::syntax::{Construct, Element, Field, FieldForm, Record, Target, Ty};
use crate::model::Type;

/// The standard libraries' iterators over arrays, each of which wraps a pointer.
const ITERATORS: [&str; 2] = ["__normal_iterator", "__wrap_iter"];

pub fn number(ty: api::Type) -> Option<Type> {
    let integer = |signed| Some(Type::Int { bits: ty.bytes() as u8 * 8, signed });
    match ty.kind() {
        CXType_Bool => Some(Type::Bool),
        CXType_Float => Some(Type::Float),
        CXType_Double => Some(Type::Double),
        CXType_Char_S | CXType_SChar | CXType_Short | CXType_Int | CXType_Long | CXType_LongLong => integer(true),
        CXType_Char_U | CXType_UChar | CXType_UShort | CXType_UInt | CXType_ULong | CXType_ULongLong => integer(false),
        CXType_Char16 | CXType_Char32 => integer(false),
        _ => None,
    }
}

pub fn is_standard(declaration: Cursor) -> bool {
    let outermost = declaration.scopes().filter(|scope| scope.kind() == CXCursor_Namespace).last();
    outermost.is_some_and(|it| ["std", "__gnu_cxx"].contains(&it.name().as_str()))
}

/// The name of the standard library's class that a type is, such as `vector`.
pub fn standard_class(ty: api::Type) -> Option<String> {
    let class = Some(ty.plain()).filter(|ty| ty.kind() == CXType_Record)?.declaration();
    is_standard(class).then(|| class.name())
}

pub fn is_closure(ty: api::Type) -> bool {
    ty.plain().kind() == CXType_Record && ty.plain().declaration().text().0.starts_with(b"[")
}

fn wrapped_pointer(ty: api::Type) -> Option<api::Type> {
    standard_class(ty).filter(|name| ITERATORS.contains(&name.as_str()))?;
    Some(ty.first_template_argument()).filter(|it| it.kind() == CXType_Pointer)
}

/// libclang has no call for the qualifiers inside a parameter's first brackets.
pub fn has_restrict_in_brackets(ty: api::Type) -> bool {
    let spelling = ty.plain().spelling();
    let inside = spelling.split_once('[').map_or("", |(_, inside)| inside).split([' ', ']']);
    let mut qualifiers = inside.skip_while(|word| ["const", "volatile", "static"].contains(word));
    qualifiers.next().is_some_and(|word| ["restrict", "__restrict"].contains(&word))
}

pub struct TypeReader<'a> {
    pub attributes: AttributeReader<'a>,
    known: RefCell<HashMap<usize, Ty>>,
}

impl<'a> TypeReader<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        TypeReader { attributes: AttributeReader::new(unit), known: RefCell::default() }
    }

    /// A reference has the type of what it refers to.
    pub fn of(&self, ty: api::Type) -> Ty {
        let ty = ty.referred().plain();
        if let Some(known) = number(ty).map(Ty::Number).or_else(|| self.known.borrow().get(&ty.identity()).cloned()) {
            return known;
        }
        let spelling = || ty.unqualified().spelling();
        let part = match (ty.kind(), standard_class(ty).as_deref()) {
            (CXType_Complex, _) => number(ty.part().plain()),
            (_, Some("complex")) => number(ty.first_template_argument()),
            _ => None,
        };
        let made = match (ty.kind(), wrapped_pointer(ty), part.filter(|part| part.is_float())) {
            (_, Some(pointer), _) => Ty::Address(Rc::new(Target { is_iterator: true, ..self.target(pointer) })),
            (_, _, Some(part)) => Ty::Record(Rc::new(Record::of_complex(spelling(), part))),
            (CXType_Void, ..) => Ty::Void,
            (CXType_NullPtr, ..) => Ty::Void.pointer(),
            (CXType_Record, ..) => Ty::Record(Rc::new(self.record(ty))),
            (kind, ..) if is_array(ty) || kind == CXType_Pointer => Ty::Address(Rc::new(self.target(ty))),
            _ => Ty::Other(spelling().into()),
        };
        self.known.borrow_mut().insert(ty.identity(), made.clone());
        made
    }

    fn target(&self, whole: api::Type) -> Target {
        let is_pointer = whole.kind() == CXType_Pointer;
        let (mut ty, mut lengths) = if is_pointer { (whole.pointee(), vec![None]) } else { (whole, Vec::new()) };
        let (mut is_const, mut is_volatile) = (ty.plain().is_const(), ty.is_volatile());
        while is_array(ty.plain()) {
            lengths.push((ty.plain().kind() == CXType_ConstantArray).then(|| ty.plain().length()));
            ty = ty.plain().element();
            (is_const, is_volatile) = (is_const || ty.is_const(), is_volatile || ty.is_volatile());
        }
        let ty = ty.plain();
        let element = match (number(ty), ty.kind()) {
            (Some(number), _) => Element::Number(number),
            (_, kind) if kind == CXType_Pointer || wrapped_pointer(ty).is_some() => Element::Pointer,
            (_, CXType_Record | CXType_Complex) => Element::Struct { bytes: ty.bytes() },
            _ => Element::Other,
        };
        let (spelling, item) = (ty.unqualified().spelling(), (!is_pointer).then(|| self.of(whole.element())));
        Target { element, spelling, lengths, item, is_pointer, is_iterator: false, is_const, is_volatile }
    }

    fn record(&self, ty: api::Type) -> Record {
        let (spelling, class) = (ty.unqualified().spelling(), ty.declaration());
        if is_closure(ty) {
            return Record { spelling, bytes: ty.bytes(), fields: Some(Vec::new()), ..Record::default() };
        }
        let texts = std::iter::successors(Some(class), |it| it.pattern()).take(4);
        let inside: Vec<Cursor> = texts.flat_map(|it| it.definition().unwrap_or(it).children()).collect();
        let written = |kind| inside.iter().filter(move |it| it.kind() == kind && !it.is_defaulted());
        let does_nothing = |destructor: &Cursor| {
            let body = destructor.children().into_iter().find(|it| it.kind() == CXCursor_CompoundStmt);
            body.is_some_and(|body| body.children().is_empty())
        };
        let is_plain = written(CXCursor_CXXBaseSpecifier).next().is_none()
            && written(CXCursor_Destructor).all(does_nothing)
            && !inside.iter().any(|it| it.is_virtual());
        let field = |field: Cursor| {
            // What a reference leads to is not followed, since it may be the record itself.
            let own = if field.ty().is_reference() { None } else { Some(self.of(field.ty())) };
            Some((self.field(field, ty).ok()?, own?))
        };
        let fields: Option<Vec<_>> = is_plain.then(|| ty.fields().into_iter().map(field).collect()).flatten();
        let nested: Vec<&Record> = fields.iter().flatten().filter_map(|(_, ty)| innermost(ty).record()).collect();
        let has_initialiser = |field: &Cursor| field.text().0.iter().any(|byte| b"={".contains(byte));
        let has_constructed_members =
            nested.iter().any(|it| it.is_constructed) || written(CXCursor_FieldDecl).any(has_initialiser);
        let is_copied_whole = nested.iter().all(|it| it.fields.is_some() && !it.has_own_copy);
        Record {
            spelling,
            bytes: ty.bytes(),
            complex: None,
            is_constructed: has_constructed_members || written(CXCursor_Constructor).next().is_some(),
            has_own_copy: written(CXCursor_Constructor).any(|it| it.is_copying_constructor())
                || written(CXCursor_CXXMethod).any(|it| it.name() == "operator="),
            has_constructed_members,
            fields: fields.clone().filter(|_| is_copied_whole),
        }
    }

    /// A field of `record`, unless it shares its bytes with others or is not laid out as its type says.
    pub fn field(&self, field: Cursor, record: api::Type) -> Result<Field, Construct> {
        let (ty, owner) = (field.ty().plain(), field.parent());
        let (alignment, element) = (ty.alignment().max(1), if is_array(ty) { ty.element().plain() } else { ty });
        let (own, owners) = (self.attributes.of(field), self.attributes.of(owner));
        match owners.obstacle.or(own.obstacle) {
            Some(name) => Err(Construct::Attributed(name)),
            _ if owner.kind() == CXCursor_UnionDecl => Err(Construct::UnionMember),
            _ if field.name().is_empty() || owner.is_anonymous() => Err(Construct::UnnamedMember),
            _ if field.is_bit_field() => Err(Construct::BitField),
            _ if field.offset() < 0 => Err(Construct::Other),
            _ if record.alignment() < alignment || field.offset() % alignment != 0 => Err(Construct::PackedMember),
            _ => Ok(Field {
                name: field.name(),
                owner: owner.ty().plain().spelling(),
                form: match () {
                    () if ty.is_reference() => {
                        FieldForm::Private(format!("__typeof__({}) *", ty.referred().spelling()))
                    }
                    () if field.is_public() => FieldForm::Public,
                    () => FieldForm::Private(ty.spelling()),
                },
                is_arrow: false,
                is_inherited: false,
                offset: field.offset(),
                struct_bytes: owner.ty().bytes(),
                element: number(element).filter(|_| !field.ty().is_volatile()),
                spelling: element.unqualified().spelling(),
                is_volatile: field.ty().is_volatile(),
                may_alias: own.may_alias,
            }),
        }
    }
}

/// What an array holds after all its subscripts, or else the type itself.
fn innermost(ty: &Ty) -> &Ty {
    ty.target().and_then(|target| target.item.as_ref()).map_or(ty, innermost)
}
