//! What a walk of a region yields: its statements and accesses, before the arrays' shapes are settled.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::assume::Assumption;
use super::polynomial::Polynomial;
use crate::front::site::Alias;
use crate::front::site::directives::LoopPragma;
use crate::front::syntax::{Program, VariableId};
use crate::model::{AccessKind, Body, Expr, Formula, Type, Unmodelled};
use crate::poly::{Affine, Compare, Cond, Rounding, Set, Var};

/// What a parameter or an array stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Variable(VariableId),
    /// The length of a dimension of a variable-length array, where no variable still holds it.
    Extent {
        array: VariableId,
        dimension: usize,
    },
    /// The value that an integer has on entry, although the region changes it.
    Entry(VariableId),
    /// An array of structs as an array of its members of this type, after so many other types of them.
    Members(VariableId, usize, Type),
    /// A function of parameters, which come before it.
    Computed(VariableId),
    /// The outcome of this data-dependent `if` around loops, counted in source order.
    Predicate(usize),
}

/// A loop of the source.
#[derive(Clone)]
pub struct Counter {
    /// Grows in source order.
    pub id: usize,
    pub variable: VariableId,
    /// Where the loop starts.
    pub at: usize,
    pub first: Affine,
    /// No value lies beyond this one.
    pub last: Affine,
    pub step: i64,
}

/// The points at which some code runs.
#[derive(Clone, Default)]
pub struct Scope {
    pub loops: Vec<Counter>,
    pub conds: Vec<Cond>,
}

#[derive(Clone, PartialEq)]
pub enum Index {
    Polynomial(Polynomial),
    Data(Expr),
}

/// The product that is `offset` less than a flat subscript must be a value of `ty`.
#[derive(Clone)]
pub struct Fit {
    pub offset: Affine,
    pub ty: Type,
}

#[derive(Clone)]
pub struct DraftAccess {
    pub array: Symbol,
    pub kind: AccessKind,
    pub indices: Vec<Index>,
    pub fits: Vec<Fit>,
    /// Under `if`, `?:`, `&&` or `||`: what is known to hold there. Otherwise empty.
    pub when: Vec<Cond>,
    pub text: String,
    pub range: Range<usize>,
    /// It goes through a pointer that the region sets or moves, which generated code does not have.
    pub is_through_moved_pointer: bool,
}

#[derive(Clone)]
pub struct DraftStatement {
    pub scope: Scope,
    pub accesses: Vec<DraftAccess>,
    /// Opaque if it calls a function that a bare nest does not know.
    pub body: Body,
    pub range: Range<usize>,
    /// On one line, for people to read.
    pub text: String,
    pub own_text: Option<OwnText>,
}

/// The source's own text of a statement, which means the same elsewhere once some variables are declared anew.
#[derive(Clone)]
pub struct OwnText {
    pub range: Range<usize>,
    pub form: TextForm,
    /// The integers that it names and that the model computes, each with its value.
    pub bindings: Vec<(VariableId, Expr)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextForm {
    Statement,
    /// It lacks its `;`.
    Expression,
    /// What the statement's last access is given.
    Initialiser,
}

/// A counter gets a value that lasts.
#[derive(Clone)]
pub struct Setting {
    pub id: usize,
    pub variable: VariableId,
    pub scope: Scope,
    pub value: Affine,
}

/// A data-dependent condition that is tested again in each statement below it.
#[derive(Clone)]
pub struct Guard {
    pub predicate: usize,
    pub depth: usize,
    pub statements: Range<usize>,
    /// Where its reads are among each of those statements' accesses.
    pub reads: Range<usize>,
}

/// The source uses a member or a frozen value, and so follows the pointers that lead to it.
#[derive(Clone)]
pub struct MemberUse {
    pub member: VariableId,
    pub scope: Scope,
    /// Otherwise data decides whether it does so at a point of `scope`.
    pub is_certain: bool,
}

#[derive(Clone, Default)]
pub struct Draft {
    pub params: Vec<Symbol>,
    pub statements: Vec<DraftStatement>,
    /// The declared extents of each variable that is accessed.
    pub shapes: BTreeMap<VariableId, Vec<Option<Affine>>>,
    /// Of the counters that are read after the region.
    pub settings: Vec<Setting>,
    pub guards: Vec<Guard>,
    pub assumptions: Vec<Assumption>,
    pub aliases: Vec<Alias>,
    pub pragmas: Vec<LoopPragma>,
    /// Variables whose declarations move in front of the region.
    pub hoisted: BTreeSet<VariableId>,
    /// In the order in which the source comes to them.
    pub member_uses: Vec<MemberUse>,
    /// Arrays of structs, each with the types of the members that are used and how C spells those.
    pub records: BTreeMap<VariableId, Vec<(Type, String)>>,
    /// Variables that move by the same amount in every trip of some loop.
    pub inductions: BTreeSet<VariableId>,
    /// The values on entry that were used of integers that the region changes.
    pub entries: BTreeMap<VariableId, Affine>,
    pub unmodelled: Vec<Unmodelled>,
    /// For each parameter that is computed from others: how, and that as C.
    pub formulas: BTreeMap<Symbol, (Formula, String)>,
    /// The variables that its statements name once they are normalized, and those that its frozen values name.
    pub named: BTreeSet<VariableId>,
    /// It calls a function that may set `errno`, which its function reads.
    pub shows_errno: bool,
}

/// What an earlier walk of the same region found out.
#[derive(Default)]
pub struct Findings {
    pub params: Vec<Symbol>,
    /// Conditions that the code under them may change, so that they are tested once and stored.
    pub stored: BTreeSet<usize>,
    /// Arrays that have no rows, so that products in their subscripts are computed as C has them.
    pub rowless: BTreeSet<Symbol>,
    /// Arrays in whose subscripts each product of parameters is a parameter.
    pub flat: BTreeSet<Symbol>,
    /// Integers that a counter has replaced, and that nothing reads as data.
    pub unread: BTreeSet<VariableId>,
}

impl Symbol {
    pub fn name(self, program: &Program) -> String {
        let invented =
            |id: VariableId, ending: &str| program.unused(&format!("{}_{ending}", program.variables[id].name));
        match self {
            Symbol::Variable(id) | Symbol::Computed(id) => program.variables[id].name.clone(),
            Symbol::Extent { array, dimension } => invented(array, &format!("dim{dimension}")),
            Symbol::Entry(id) => invented(id, "start"),
            Symbol::Members(id, 0, _) => invented(id, "flat"),
            Symbol::Members(id, others, _) => invented(id, &format!("flat_{}", others + 1)),
            Symbol::Predicate(_) => "taken".to_owned(),
        }
    }

    pub fn ty(self, program: &Program) -> Type {
        match self {
            Symbol::Variable(id) | Symbol::Entry(id) => program.variables[id].number().unwrap_or(Type::INT),
            Symbol::Members(.., element) => element,
            Symbol::Extent { .. } | Symbol::Computed(_) => Type::LONG,
            Symbol::Predicate(_) => Type::INT,
        }
    }

    /// The variable whose storage it is.
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Symbol::Variable(id) | Symbol::Members(id, ..) => Some(id),
            Symbol::Extent { .. } | Symbol::Entry(_) | Symbol::Computed(_) | Symbol::Predicate(_) => None,
        }
    }

    /// The variable whose storage it is, or that it is read from.
    pub fn origin(self) -> Option<VariableId> {
        if let Symbol::Entry(id) = self { Some(id) } else { self.variable() }
    }
}

impl Draft {
    /// All values of the parameters.
    pub fn space(&self, program: &Program) -> Set {
        Set::of_params(&self.params.iter().map(|param| param.name(program)).collect::<Vec<_>>())
    }

    pub fn param_types(&self, program: &Program) -> Vec<Type> {
        self.params.iter().map(|param| param.ty(program)).collect()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &DraftAccess> {
        self.statements.iter().flat_map(|statement| &statement.accesses)
    }
}

impl Scope {
    /// What its points meet, with one iterator for each loop.
    pub fn cond(&self) -> Cond {
        let loops = self.loops.iter().enumerate().map(|(depth, counter)| counter.runs(depth));
        Cond::all(loops.chain(self.conds.iter().cloned()))
    }

    /// Its points in `space`, which has one dimension for each loop.
    pub fn points(&self, space: &Set) -> Set {
        space.such_that(&self.cond()).coalesce()
    }

    /// The same loops and conditions, and perhaps more, are around `inner`.
    pub fn encloses(&self, inner: &Scope) -> bool {
        let ids = |scope: &Scope| scope.loops.iter().map(|counter| counter.id).collect::<Vec<_>>();
        ids(inner).starts_with(&ids(self)) && inner.conds.starts_with(&self.conds)
    }
}

impl Counter {
    /// The values that it takes, as the iterator at `depth`.
    pub fn runs(&self, depth: usize) -> Cond {
        let value = Affine::from(Var::Iter(depth));
        let (from, to) = if self.step > 0 { (Compare::Ge, Compare::Le) } else { (Compare::Le, Compare::Ge) };
        let on_stride = (value.clone() - self.first.clone()).remainder(self.step.abs(), Rounding::Floor);
        let bounds = [value.clone().compare(from, self.first.clone()), value.compare(to, self.last.clone())];
        Cond::all(bounds.into_iter().chain([on_stride.compare(Compare::Eq, 0)]))
    }

    /// The first value that fails the test.
    pub fn exit(&self) -> Affine {
        let (first, last) = (self.first.clone(), self.last.clone());
        match self.step {
            1 => Affine::greatest([first, last + 1]),
            -1 => Affine::least([first, last - 1]),
            step => {
                let trips = ((last - first.clone()) * step.signum()).divided(step.abs(), Rounding::Floor) + 1;
                first + Affine::greatest([trips, 0.into()]) * step
            }
        }
    }
}
