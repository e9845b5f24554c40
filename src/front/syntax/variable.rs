//! The source's variables, and those that stand for members and for what normalizing invents.

use std::ops::{Index, IndexMut};

use elsa::FrozenVec;

use super::tree::{Expr, VariableId};
use super::types::{Element, Field, Ty};
use crate::model::Type;

/// More can be added while others are borrowed.
#[derive(Default)]
pub struct Variables(FrozenVec<Box<Variable>>);

impl Variables {
    pub fn add(&self, variable: Variable) -> VariableId {
        self.0.push(Box::new(variable));
        VariableId(self.0.len() - 1)
    }

    pub fn next_id(&self) -> VariableId {
        VariableId(self.0.len())
    }

    pub fn keys(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.0.len()).map(VariableId)
    }
}

impl Index<VariableId> for Variables {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.0[id.0]
    }
}

impl IndexMut<VariableId> for Variables {
    fn index_mut(&mut self, id: VariableId) -> &mut Variable {
        &mut self.0.as_mut()[id.0]
    }
}

#[derive(Clone)]
pub enum Origin {
    Source,
    /// It holds a value inside the region: of a call that is put in line, a part of a struct, or a flag.
    Temporary,
    /// The value of this expression, which the region does not change.
    Frozen(Expr),
    /// A parameter that is a function of others.
    Computed,
    /// How many elements this pointer has moved since the region started.
    Offset(VariableId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Parameter,
    Local,
    Register,
    /// A `static` local.
    Static,
    Global,
    /// A global that another file defines.
    Extern,
    /// Wherever other code can reach it: in a struct, or behind a reference.
    Member,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// How code names it, if `name` is invented: `image->size.x`.
    pub text: Option<String>,
    pub origin: Origin,
    pub home: Home,
    /// Where it is declared; 0 in a header.
    pub at: usize,
    pub ty: Ty,
    pub element: Element,
    pub member: Option<Member>,
    /// The element's type as C spells it, without typedefs or qualifiers.
    pub spelling: String,
    /// Its whole type as it was written, without qualifiers.
    pub written_type: String,
    /// One for each subscript that it takes, outermost first.
    pub extents: Vec<Extent>,
    /// A pointer, or a parameter that is written as an array.
    pub is_pointer: bool,
    /// It stands for what it is bound to, whose type it has. Its initialiser is the address of that.
    pub is_reference: bool,
    /// The variable itself is `const`, not what it points to.
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub is_thread_local: bool,
    /// Other files can name it.
    pub is_exported: bool,
    pub attributes: Attributes,
    pub initialiser: Option<Expr>,
    /// Where it is assigned, apart from its initialiser.
    pub assigned: Vec<usize>,
    pub address_taken: bool,
    /// A lambda names it.
    pub is_captured: bool,
    /// The value of an integer that has a constant initialiser and can never change.
    pub constant: Option<i64>,
}

/// What the attributes of a declaration and of its type mean to the model.
#[derive(Clone, Default)]
pub struct Attributes {
    /// The declaration itself has some, so it cannot be spelled anew.
    pub any: bool,
    /// A function is called with its address when it goes out of scope.
    pub cleanup: bool,
    /// A store through it may change an object of any type.
    pub may_alias: bool,
    /// Another file may define it otherwise.
    pub weak: bool,
    /// The name of one that is not understood, or that gives its bytes a second name.
    pub obstacle: Option<String>,
}

/// What makes a member of one particular struct a variable, under an invented name.
#[derive(Clone)]
pub struct Member {
    /// The struct, or the pointer to it.
    pub parent: VariableId,
    pub field: Field,
}

#[derive(Clone)]
pub enum Extent {
    Fixed(i64),
    /// Of a variable-length array, with its expression where that can be found.
    Computed(Option<Expr>),
    /// Of an array that a bare nest does not declare: whatever keeps its elements apart.
    ByUse,
    Unknown,
}

impl Variable {
    /// A local variable with no qualifiers.
    pub fn of(name: String, ty: &Ty, at: usize) -> Variable {
        let pointer = if ty.is_address() { ty.clone() } else { ty.pointer() };
        let target = pointer.target().cloned().unwrap_or_default();
        let lengths = target.lengths.iter().filter(|_| ty.is_address());
        Variable {
            name,
            text: None,
            origin: Origin::Source,
            home: Home::Local,
            at,
            ty: ty.clone(),
            element: target.element,
            member: None,
            written_type: if ty.is_address() { target.pointer_text() } else { target.spelling.clone() },
            extents: lengths.map(|length| length.map_or(Extent::Unknown, Extent::Fixed)).collect(),
            is_pointer: ty.is_pointer(),
            is_reference: false,
            is_const: false,
            is_volatile: target.is_volatile,
            is_restrict: false,
            is_thread_local: false,
            is_exported: true,
            attributes: Attributes::default(),
            initialiser: None,
            assigned: Vec::new(),
            address_taken: false,
            is_captured: false,
            constant: None,
            spelling: target.spelling,
        }
    }

    pub fn is_temporary(&self) -> bool {
        matches!(self.origin, Origin::Temporary)
    }

    pub fn frozen(&self) -> Option<&Expr> {
        if let Origin::Frozen(expr) = &self.origin { Some(expr) } else { None }
    }
    pub fn is_scalar(&self) -> bool {
        self.extents.is_empty()
    }

    pub fn number(&self) -> Option<Type> {
        if let Element::Number(ty) = self.element { Some(ty) } else { None }
    }

    /// Its type, if it is one integer that nothing outside the program changes.
    pub fn integer(&self) -> Option<Type> {
        self.number().filter(|ty| self.is_scalar() && !ty.is_float() && !self.is_volatile)
    }

    pub fn is_sized_by_use(&self) -> bool {
        self.extents.iter().any(|extent| matches!(extent, Extent::ByUse))
    }

    /// It ends when its function returns.
    pub fn is_automatic(&self) -> bool {
        matches!(self.home, Home::Parameter | Home::Local | Home::Register)
    }

    /// Only code that names it can read or write it.
    pub fn is_private(&self) -> bool {
        self.is_automatic() && !self.address_taken && !self.is_captured && !self.is_reference
    }
}
