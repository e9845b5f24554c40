//! The types of expressions, as far as a model needs them.

use std::rc::Rc;

use crate::model::Type;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Number(Type),
    /// A pointer, an array, or an iterator over an array.
    Address(Rc<Target>),
    /// A struct, a class or a complex number.
    Record(Rc<Record>),
    Void,
    Other(Rc<str>),
}

/// What a variable holds, after all its subscripts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Element {
    Number(Type),
    Struct {
        bytes: i64,
    },
    Pointer,
    #[default]
    Other,
}

#[derive(Clone, Default, PartialEq)]
pub struct Target {
    pub element: Element,
    /// The element's type, without typedefs or qualifiers.
    pub spelling: String,
    /// One for each subscript that it takes.
    pub lengths: Vec<Option<i64>>,
    /// What one subscript gives. A pointer has none, since a struct may point to its own kind.
    pub item: Option<Ty>,
    pub is_pointer: bool,
    pub is_iterator: bool,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Record {
    pub spelling: String,
    pub bytes: i64,
    /// None unless copying these is all that a copy does, and nothing happens when one ends.
    pub fields: Option<Vec<(Field, Ty)>>,
    /// The type of both parts of a complex number.
    pub complex: Option<Type>,
    /// It or a member has a constructor, or a member has an initialiser.
    pub is_constructed: bool,
    pub has_own_copy: bool,
    /// A member has one, or an initialiser, which no constructor of its own shows.
    pub has_constructed_members: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Field {
    pub name: String,
    /// The struct that declares it.
    pub owner: String,
    pub form: FieldForm,
    pub is_arrow: bool,
    /// It is reached through a class that derives from `owner`.
    pub is_inherited: bool,
    /// Where it starts in `owner`, and the size of that, in bytes.
    pub offset: i64,
    pub struct_bytes: i64,
    /// Its type or that of its elements, if it is a number or one row of them, and how C spells that.
    pub element: Option<Type>,
    pub spelling: String,
    pub is_volatile: bool,
    pub may_alias: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum FieldForm {
    #[default]
    Public,
    /// Generated code reaches it by its offset, as a value of this type.
    Private(String),
    /// What a method of a standard container gives, such as `size()`.
    Accessor,
    ComplexPart,
}

impl Ty {
    pub const INT: Ty = Ty::Number(Type::INT);
    pub const LONG: Ty = Ty::Number(Type::LONG);

    pub fn target(&self) -> Option<&Target> {
        if let Ty::Address(target) = self { Some(target) } else { None }
    }

    pub fn record(&self) -> Option<&Record> {
        if let Ty::Record(record) = self { Some(record) } else { None }
    }

    pub fn is_address(&self) -> bool {
        self.target().is_some()
    }

    pub fn is_pointer(&self) -> bool {
        self.target().is_some_and(|target| target.is_pointer)
    }

    /// Its value has parts: it is a record or an array.
    pub fn is_aggregate(&self) -> bool {
        self.record().is_some() || self.is_address() && !self.is_pointer()
    }

    pub fn complex(&self) -> Option<Type> {
        self.record()?.complex
    }

    /// A pointer to a value of this type.
    pub fn pointer(&self) -> Ty {
        let (element, spelling, rows) = match self {
            Ty::Number(ty) => (Element::Number(*ty), ty.c_name().to_owned(), &[][..]),
            Ty::Address(it) if it.is_pointer => (Element::Pointer, it.pointer_text(), &[][..]),
            Ty::Address(it) => (it.element, it.spelling.clone(), it.lengths.as_slice()),
            Ty::Record(it) => (Element::Struct { bytes: it.bytes }, it.spelling.clone(), &[][..]),
            Ty::Void => (Element::Other, "void".to_owned(), &[][..]),
            Ty::Other(spelling) => (Element::Other, spelling.to_string(), &[][..]),
        };
        let lengths = [&[None], rows].concat();
        Ty::Address(Rc::new(Target { element, spelling, lengths, is_pointer: true, ..Target::default() }))
    }

    /// The plain pointer that an array or an iterator stands for.
    pub fn decayed(&self) -> Ty {
        let Some(target) = self.target() else { return self.clone() };
        let lengths = [&[None], &target.lengths[1..]].concat();
        Ty::Address(Rc::new(Target { lengths, item: None, is_pointer: true, is_iterator: false, ..target.clone() }))
    }
}

impl Target {
    /// Both step over the same elements.
    pub fn is_like(&self, other: &Target) -> bool {
        let is_alike = matches!(self.element, Element::Number(_)) || self.spelling == other.spelling;
        is_alike && self.element == other.element && self.lengths[1..] == other.lengths[1..]
    }

    /// As a cast spells a pointer to its elements.
    pub fn pointer_text(&self) -> String {
        let rows: String = self.lengths[1..].iter().map(|length| format!("[{}]", length.unwrap_or(0))).collect();
        let element = match self.spelling.contains('(') {
            true => format!("__typeof__({})", self.spelling),
            false => self.spelling.clone(),
        };
        let constant = if self.is_const { " const" } else { "" };
        format!("{element}{constant} {}{rows}", if rows.is_empty() { "*" } else { "(*)" })
    }
}

impl Record {
    /// `spelling` is C's or the standard library's; both are laid out as an array of two.
    pub fn of_complex(spelling: String, part: Type) -> Record {
        let bytes = i64::from(part.bytes());
        let field = |name: &str, offset| {
            let field = Field {
                name: name.to_owned(),
                form: FieldForm::ComplexPart,
                offset,
                struct_bytes: 2 * bytes,
                element: Some(part),
                spelling: part.c_name().to_owned(),
                ..Field::default()
            };
            (field, Ty::Number(part))
        };
        let fields = Some(vec![field("re", 0), field("im", bytes)]);
        Record { spelling, bytes: 2 * bytes, fields, complex: Some(part), ..Record::default() }
    }
}

impl Field {
    pub fn is_same(&self, other: &Field) -> bool {
        (&self.name, &self.owner) == (&other.name, &other.owner)
    }
}
