//! A C file's functions and variables as plain data, with macros expanded and conversions explicit.

pub mod constant;
mod show;
mod tree;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use typed_index_collections::TiVec;

pub use self::tree::*;
use super::source::Source;
use crate::model::{Type, numbered};

crate::model::id! {
    /// A position in [`Program::variables`].
    VariableId
}

#[derive(Default)]
pub struct Program {
    /// The file itself, then the headers that are not the system's.
    pub files: Vec<Source>,
    pub variables: TiVec<VariableId, Variable>,
    /// Those defined in `files`.
    pub functions: Vec<Function>,
    /// Where macros are used in the file, in order.
    pub expansions: Vec<Range<usize>>,
    /// Those of the file, in order, also where `#if` leaves them out.
    pub pragmas: Vec<Pragma>,
    /// Where `files` declare a name outside any function, or define it as a macro.
    pub definitions: HashMap<String, Vec<Place>>,
    /// For each header, the lines that include it.
    pub inclusions: Vec<Vec<Place>>,
    pub system_macros: HashSet<String>,
    /// The names of everything but variables: macros, types, functions and enumerators.
    pub other_names: HashSet<String>,
    /// Every name that an invented one must not hide or meet.
    pub names: HashSet<String>,
    /// Those that a bare nest calls, and that are taken to be pure.
    pub unknown_functions: HashSet<String>,
}

/// A stretch of one of [`Program::files`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: usize,
    pub range: Range<usize>,
}

/// A `#pragma` line, or a `_Pragma` operator, or a macro that holds one.
#[derive(Clone)]
pub struct Pragma {
    pub range: Range<usize>,
    /// What follows the word `pragma`.
    pub text: String,
    /// Where the code after it starts.
    pub next: usize,
}

pub struct Function {
    pub name: String,
    /// Where its definition starts; none in a header.
    pub start: Option<usize>,
    pub parameters: Vec<VariableId>,
    /// The sizes in its parameters' types, which are computed on entry.
    pub sizes: Vec<Expr>,
    pub result: Ty,
    pub body: Stmt,
    /// Other files cannot name it.
    pub is_static: bool,
    /// It has an attribute, such as `weak`, under which a call may do something other than its body says.
    pub is_opaque: bool,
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
    /// In a struct, which other code can reach.
    Member,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub home: Home,
    /// Where it is declared; 0 in a header.
    pub at: usize,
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
    /// The variable itself is `const`, not what it points to.
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub is_thread_local: bool,
    pub attributes: Attributes,
    pub initialiser: Option<Expr>,
    /// Where it is assigned, apart from its initialiser.
    pub assigned: Vec<usize>,
    pub address_taken: bool,
    /// The value of an integer that has a constant initialiser and can never change.
    pub constant: Option<i64>,
}

/// What a variable holds, after all its subscripts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Number(Type),
    Struct { bytes: i64 },
    Pointer,
    Other,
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
    /// As C has it, such as `image->size.x`.
    pub text: String,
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
        self.is_automatic() && !self.address_taken
    }
}

impl Function {
    /// All that a call runs.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.sizes.iter().flat_map(Expr::all).chain(self.body.all())
    }

    pub fn calls(&self, names: &[&str]) -> bool {
        self.parts().filter_map(Part::called).any(|name| names.contains(&name))
    }
}

impl Program {
    pub fn source(&self) -> &Source {
        &self.files[0]
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// A variable as C names it.
    pub fn text(&self, variable: VariableId) -> &str {
        let variable = &self.variables[variable];
        variable.member.as_ref().map_or(&variable.name, |member| &member.text)
    }

    /// The structs that a member is in and the pointers to them, the nearest first.
    pub fn parents(&self, variable: VariableId) -> impl Iterator<Item = VariableId> {
        let parent = |&id: &VariableId| Some(self.variables[id].member.as_ref()?.parent);
        std::iter::successors(parent(&variable), parent)
    }

    /// The pointers through which a member is reached, the nearest first.
    pub fn pointers_to(&self, variable: VariableId) -> impl Iterator<Item = VariableId> {
        self.parents(variable).filter(|&parent| self.variables[parent].is_pointer)
    }

    /// `stem`, numbered if the file uses that name.
    pub fn unused(&self, stem: &str) -> String {
        numbered(stem).find(|name| !self.names.contains(name)).unwrap_or_default()
    }

    pub fn in_macro(&self, offset: usize) -> bool {
        let before = self.expansions.partition_point(|expansion| expansion.start <= offset);
        self.expansions[..before].last().is_some_and(|expansion| offset < expansion.end)
    }

    /// Whether either end of a stretch comes from a macro, which may hold more than that.
    pub fn borders_on_macro(&self, range: &Range<usize>) -> bool {
        self.in_macro(range.start) || self.in_macro(range.end.saturating_sub(1))
    }
}
