//! A file's functions and variables as plain data, with macros expanded and conversions explicit.

mod build;
pub mod constant;
mod invent;
mod show;
mod tree;
mod types;
mod variable;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use typed_index_collections::TiVec;

pub use self::tree::*;
pub use self::types::*;
pub use self::variable::*;
use super::source::{Source, words};
use crate::model::numbered;

/// The name of the reference that stands for a method's object.
pub const THIS: &str = "(*this)";

#[derive(Default)]
pub struct Program {
    pub is_cpp: bool,
    /// `files` start with a header, and not with the file that was compiled.
    pub is_header: bool,
    /// The file itself, then the headers that are not the system's.
    pub files: Vec<Source>,
    pub variables: Variables,
    /// The file's own in source order, and those that they call.
    pub functions: TiVec<FunctionId, Function>,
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
    /// The build lets a product of complex numbers give NaN where C asks for an infinity.
    pub has_plain_complex_products: bool,
    invented: RefCell<invent::Invented>,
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

/// What must be so before a variable may be read in advance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// The source follows this pointer.
    Followed(VariableId),
    /// The source computes this frozen value.
    Computed(VariableId),
}

/// How a lambda has the variables around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Captures {
    Themselves,
    Copies,
    /// It also has variables of its own.
    State,
}

/// Where code must stand to mean what it means in a C++ function.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// Outermost first.
    pub namespaces: Vec<String>,
    pub class: Option<String>,
    /// Those of the templates that it is an instance of, each with its name; none if one cannot be written.
    pub arguments: Option<Vec<(String, TemplateArgument)>>,
}

#[derive(Clone)]
pub enum TemplateArgument {
    Type(String),
    Value(i64),
}

pub struct Function {
    /// With its namespaces and classes.
    pub name: String,
    /// Where its definition starts; none in another file, and in a template's further instances.
    pub start: Option<usize>,
    /// A method's object is the first.
    pub parameters: Vec<VariableId>,
    /// The object that a constructor makes.
    pub constructed: Option<VariableId>,
    pub captures: Option<Captures>,
    pub surroundings: Surroundings,
    /// It is a template's text, whose types are not known.
    pub is_pattern: bool,
    /// What is computed on entry: the sizes in its parameters' types, and a constructor's initialisers.
    pub prologue: Vec<Expr>,
    pub result: Ty,
    pub body: Stmt,
    /// Other files cannot name it.
    pub is_static: bool,
    /// It has an attribute, such as `weak`, under which a call may do something other than its body says.
    pub is_opaque: bool,
}

impl Function {
    /// All that a call runs.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.prologue.iter().flat_map(Expr::all).chain(self.body.all())
    }

    /// `blur` and `Image::blur` both name `gfx::Image::blur`.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
    }

    pub fn calls(&self, names: &[&str]) -> bool {
        self.parts().filter_map(Part::called).any(|name| names.contains(&name))
    }
}

impl Program {
    pub fn source(&self) -> &Source {
        &self.files[0]
    }

    /// A variable as code names it.
    pub fn text(&self, variable: VariableId) -> &str {
        let variable = &self.variables[variable];
        variable.text.as_ref().unwrap_or(&variable.name)
    }

    /// A variable as people would name it, whether or not code can.
    pub fn shown(&self, id: VariableId) -> String {
        match &self.variables[id] {
            Variable { member: Some(Member { parent, field }), .. } => show::member(&self.shown(*parent), field),
            Variable { origin: Origin::Frozen(expr), .. } => self.shown_operand(expr),
            _ => self.text(id).to_owned(),
        }
    }

    /// The nearest first.
    pub fn gates(&self, variable: VariableId) -> impl Iterator<Item = Gate> {
        let root = self.parents(variable).last().unwrap_or(variable);
        let may_fail = |expr: &Expr| match &expr.kind {
            ExprKind::Variable(id) => self.gates(*id).next().is_some(),
            ExprKind::Binary(_, a, _) | ExprKind::Cast(a) => !a.ty.is_address(),
            kind => !matches!(kind, ExprKind::Int(_) | ExprKind::Compare(..)),
        };
        let frozen = self.variables[root].frozen().filter(|it| it.all().filter_map(Part::expr).any(may_fail));
        let computed = frozen.map(|_| Gate::Computed(root));
        self.pointers_to(variable).map(Gate::Followed).chain(computed)
    }

    /// The memory that a variable's own value is read from, if there is any.
    pub fn storage(&self, id: VariableId) -> Option<String> {
        let holder = |text: String, field: &Field| if field.is_arrow { format!("(*{text})") } else { text };
        match &self.variables[id] {
            Variable { member: Some(Member { parent, field }), .. } if field.form == FieldForm::Accessor => {
                Some(holder(self.text(*parent).to_owned(), field))
            }
            Variable { origin: Origin::Frozen(expr), .. } => match &expr.kind {
                ExprKind::Member { base, field, .. } if field.form == FieldForm::Accessor => {
                    Some(holder(self.spelled_operand(base), field))
                }
                _ => expr.is_place().then(|| self.text(id).to_owned()),
            },
            Variable { origin: Origin::Computed | Origin::Offset(_), .. } => None,
            _ => Some(self.text(id).to_owned()),
        }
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

    /// The file's functions that have one of these names, and all that the text of those names in turn.
    pub fn functions_named_by<'a>(&'a self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let own: HashMap<&str, &Function> =
            self.functions.iter().filter(|it| it.start.is_some()).map(|it| (&*it.name, it)).collect();
        let (mut found, mut open): (HashSet<&str>, Vec<&str>) = (HashSet::new(), names.into_iter().collect());
        while let Some(name) = open.pop() {
            if let Some(function) = own.get(name).filter(|_| found.insert(name)) {
                open.extend(
                    words(&self.source().code()[function.body.range.clone()])
                        .chain(function.parts().filter_map(Part::called)),
                );
            }
        }
        found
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
