//! Walks a region's statements and drafts its model, or says why it is not static control.

mod address;
mod assign;
mod control;
mod extents;
mod index;
mod induction;
mod inline;
mod loops;
mod members;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use loops::counts_on_from;

use super::NESTING;
use super::assume::Assumption;
use super::kinds::{BIT_FIELD, IN_UNION, IN_UNNAMED, PACKED};
use super::polynomial::Polynomial;
use super::read::{self, TOO_DEEP};
use super::site::{Alias, Site};
use super::source::Source;
use super::syntax::{Kind, Node, Program, Ty, Variable};
use crate::base::diag::Diagnostic;
use crate::model::{AccessKind, Action, Expr, Type};
use crate::poly::{self, Affine, Cond, Set};

/// Why some code cannot be modelled, and where.
#[derive(Clone)]
pub struct Refusal {
    pub at: usize,
    pub cause: Box<Diagnostic>,
}

pub type Lowering<T> = Result<T, Refusal>;

impl Refusal {
    pub fn new(at: usize, message: impl Into<String>) -> Refusal {
        Refusal { at, cause: Box::new(Diagnostic::new(message)) }
    }

    pub fn note(mut self, note: impl Into<String>) -> Refusal {
        self.cause.notes.push(note.into());
        self
    }

    fn context(self, subject: String) -> Refusal {
        Refusal { at: self.at, cause: Box::new(self.cause.context(subject)) }
    }

    pub fn placed(self, source: &Source) -> Diagnostic {
        source.place(*self.cause, self.at)
    }
}

macro_rules! refuse {
    ($node:expr, $($message:tt)*) => {
        return Err($crate::front::lower::Refusal::new($node.range.start, format!($($message)*)))
    };
}
use refuse;

/// What a parameter or an array stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Variable(usize),
    /// The length of a dimension of a variable-length array, where no variable still holds it.
    Extent {
        array: usize,
        dimension: usize,
    },
    /// The value that an integer has on entry, although the region changes it.
    Entry(usize),
    /// An array of structs, as an array of its members of this type.
    Members(usize, Type),
    /// The outcome of this data-dependent `if` around loops, counted in source order.
    Predicate(usize),
}

/// A loop of the source.
#[derive(Clone)]
pub struct Counter {
    /// Grows in source order.
    pub id: usize,
    pub variable: usize,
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

/// An access, before the array's shape is settled.
#[derive(Clone)]
pub struct Touch {
    pub array: Symbol,
    pub kind: AccessKind,
    pub indices: Vec<Index>,
    pub fits: Vec<Fit>,
    /// Under `if`, `?:`, `&&` or `||`: what is known to hold there. Otherwise empty.
    pub when: Vec<Cond>,
    pub text: String,
    pub at: usize,
}

#[derive(Clone)]
pub struct Draft {
    pub scope: Scope,
    pub touches: Vec<Touch>,
    pub actions: Vec<Action>,
    pub range: Range<usize>,
    /// With its macros expanded.
    pub text: String,
    /// `text` is not what the source has at `range`.
    pub is_invented: bool,
}

/// A counter gets a value that lasts.
#[derive(Clone)]
pub struct Setting {
    pub id: usize,
    pub variable: usize,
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

#[derive(Clone, Default)]
pub struct Lowered {
    pub params: Vec<Symbol>,
    pub drafts: Vec<Draft>,
    /// The declared extents of each variable that is accessed.
    pub shapes: BTreeMap<usize, Vec<Option<Affine>>>,
    /// Of the counters that are read after the region.
    pub settings: Vec<Setting>,
    pub guards: Vec<Guard>,
    pub assumptions: Vec<Assumption>,
    pub aliases: Vec<Alias>,
    /// Variables whose declarations move in front of the region.
    pub hoisted: BTreeSet<usize>,
    /// The members of structs that are variables of their own.
    pub members: BTreeSet<usize>,
    /// Arrays of structs, each with the type of the members that are used.
    pub records: BTreeMap<usize, Type>,
    /// Variables that move by the same amount in every trip of some loop.
    pub inductions: BTreeSet<usize>,
    /// The values on entry that were used of integers that the region changes.
    pub entries: BTreeMap<usize, Affine>,
}

/// What an earlier walk of the same region found out.
#[derive(Default)]
pub struct Hindsight {
    pub params: Vec<Symbol>,
    /// Conditions that the code under them may change, so that they are tested once and stored.
    pub stored: BTreeSet<usize>,
    /// Arrays that have no rows, so that products in their subscripts are computed as C has them.
    pub rowless: BTreeSet<Symbol>,
}

#[derive(Clone)]
struct Lowerer<'a> {
    site: &'a Site<'a>,
    program: &'a Program,
    hindsight: &'a Hindsight,
    out: Lowered,
    written: BTreeSet<usize>,
    /// Those of them that may have been written by now.
    changed: BTreeSet<usize>,
    counters: BTreeSet<usize>,
    /// Variables that a subscript, a bound or a condition depends on.
    indexing: BTreeSet<usize>,
    /// Those of them that only name an expression, and need no storage.
    substituted: BTreeSet<usize>,
    /// The present values of variables that the region writes.
    known: BTreeMap<usize, index::Integer>,
    pointers: BTreeMap<usize, address::Address>,
    scope: Scope,
    /// The conditions on data around the present statement, and the accesses that they make.
    guards: Vec<Expr>,
    guard_touches: Vec<Touch>,
    /// The present statement's accesses so far, and the `when` of its next.
    touches: Vec<Touch>,
    when: Vec<Cond>,
    /// Values that are taken not to wrap around, still to be proved or assumed.
    pending: Vec<index::Unwrapped>,
    next_id: usize,
    next_predicate: usize,
    depth: usize,
    steps: usize,
}

/// Whether the region is static control.
pub fn check(site: &Site) -> Lowering<()> {
    let hindsight = Hindsight::default();
    let checked = poly::budget("reading the region", || Ok(lower(site, &hindsight).map(drop)));
    checked.unwrap_or_else(|cause| Err(Refusal { at: site.range.start, cause: Box::new(cause) }))
}

pub fn lower(site: &Site, hindsight: &Hindsight) -> Lowering<Lowered> {
    let hoisted = site.hoisted().into_iter().flat_map(|node| &node.children).filter_map(Node::written).collect();
    let statements = members::resolve(site)?;
    let nodes: Vec<&Node> = statements.iter().flat_map(Node::all).collect();
    let named = nodes.iter().filter_map(|node| node.variable());
    let members = named.filter(|&id| site.program.variables[id].member.is_some()).collect();
    let (params, aliases) = (hindsight.params.clone(), site.aliases());
    let mut lowerer = Lowerer {
        site,
        program: site.program,
        hindsight,
        out: Lowered { params, aliases, hoisted, members, ..Lowered::default() },
        written: nodes.iter().filter_map(|node| node.written()).collect(),
        changed: BTreeSet::new(),
        counters: nodes.iter().filter_map(|node| Some(loops::shape(site.program, node).ok()?.counter)).collect(),
        indexing: indexing_variables(&nodes),
        substituted: BTreeSet::new(),
        known: BTreeMap::new(),
        pointers: BTreeMap::new(),
        scope: Scope::default(),
        guards: Vec::new(),
        guard_touches: Vec::new(),
        touches: Vec::new(),
        when: Vec::new(),
        pending: Vec::new(),
        next_id: 0,
        next_predicate: 0,
        depth: 0,
        steps: 0,
    };
    lowerer.start_pointers();
    lowerer.block(&statements, false)?;
    lowerer.find_first_extents();
    Ok(lowerer.out)
}

fn indexing_variables(nodes: &[&Node]) -> BTreeSet<usize> {
    let indices = nodes.iter().flat_map(|node| match node.kind {
        Kind::For => &node.children[..3],
        Kind::If | Kind::While => &node.children[..1],
        _ if node.ty == Ty::Address || node.kind == Kind::Subscript => &node.children,
        _ => &[],
    });
    let mut found: BTreeSet<usize> = indices.flat_map(Node::named).collect();
    loop {
        let defines = |node: &&Node| node.written().is_some_and(|id| found.contains(&id));
        let more: Vec<_> =
            nodes.iter().copied().filter(defines).flat_map(Node::named).filter(|id| !found.contains(id)).collect();
        if more.is_empty() {
            return found;
        }
        found.extend(more);
    }
}

impl Symbol {
    pub fn name(self, program: &Program) -> String {
        match self {
            Symbol::Variable(id) => program.variables[id].name.clone(),
            Symbol::Extent { array, dimension } => format!("{}_dim{dimension}", program.variables[array].name),
            Symbol::Entry(id) => program.unused(&format!("{}_start", program.variables[id].name)),
            Symbol::Members(id, _) => program.unused(&format!("{}_flat", program.variables[id].name)),
            Symbol::Predicate(_) => "taken".to_owned(),
        }
    }

    pub fn ty(self, program: &Program) -> Type {
        match self {
            Symbol::Variable(id) | Symbol::Entry(id) => program.variables[id].element.unwrap_or(Type::INT),
            Symbol::Members(_, element) => element,
            Symbol::Extent { .. } => Type::LONG,
            Symbol::Predicate(_) => Type::INT,
        }
    }

    pub fn variable(self) -> Option<usize> {
        match self {
            Symbol::Variable(id) | Symbol::Members(id, _) => Some(id),
            _ => None,
        }
    }
}

impl Lowered {
    /// All values of the parameters.
    pub fn space(&self, program: &Program) -> Set {
        Set::of_params(&self.params.iter().map(|param| param.name(program)).collect::<Vec<_>>())
    }

    pub fn param_types(&self, program: &Program) -> Vec<Type> {
        self.params.iter().map(|param| param.ty(program)).collect()
    }
}

impl Scope {
    /// Its points in `space`, which has one dimension for each loop.
    pub fn points(&self, space: &Set) -> Set {
        let loops = self.loops.iter().enumerate().map(|(depth, counter)| counter.runs(depth));
        space.such_that(&Cond::all(loops.chain(self.conds.iter().cloned()))).coalesce()
    }

    /// The same loops and conditions, and perhaps more, are around `inner`.
    fn encloses(&self, inner: &Scope) -> bool {
        let ids = |scope: &Scope| scope.loops.iter().map(|counter| counter.id).collect::<Vec<_>>();
        ids(inner).starts_with(&ids(self)) && inner.conds.starts_with(&self.conds)
    }
}

impl<'a> Lowerer<'a> {
    fn variable(&self, id: usize) -> &'a Variable {
        &self.program.variables[id]
    }

    fn id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    /// Bounds the recursion and the work, which calls that are put in line can multiply.
    fn deeper<T>(&mut self, node: &Node, work: impl FnOnce(&mut Self) -> Lowering<T>) -> Lowering<T> {
        const STEPS: usize = 2_000_000;
        self.steps += 1;
        if self.depth >= NESTING {
            return Err(too_deep(node));
        }
        if self.steps > STEPS {
            return Err(Refusal::new(node.range.start, "this expression is too large once its calls are expanded"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs `work` and, if it fails, forgets the parameters and assumptions that it added.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowering<T>) -> Lowering<T> {
        let before = (self.out.params.len(), self.out.assumptions.len(), self.pending.len(), self.when.len());
        let result = work(self);
        if result.is_err() {
            self.out.params.truncate(before.0);
            self.out.assumptions.truncate(before.1);
            self.pending.truncate(before.2);
            self.when.truncate(before.3);
        }
        result
    }

    /// Runs `work` for code that is reached only where `cond` holds, and perhaps not even there.
    fn only_when<T>(&mut self, cond: Cond, work: impl FnOnce(&mut Self) -> Lowering<T>) -> Lowering<T> {
        self.when.push(cond);
        let result = work(self);
        self.when.pop();
        result
    }

    /// The refusal for a node that has no meaning in the model.
    fn unsupported(&self, node: &Node) -> Refusal {
        let refusal = |message: String| Refusal::new(node.range.start, message);
        match (&node.kind, &node.ty) {
            (Kind::Other(TOO_DEEP), _) => too_deep(node),
            (Kind::Other(what @ ("`break`" | "`goto`" | "`return`")), _) => refusal(format!(
                "{what} is not static control: it leaves a loop or skips code, which no domain describes"
            )),
            (Kind::Other(what @ (IN_UNION | IN_UNNAMED | BIT_FIELD | PACKED)), _) => {
                refusal(format!("{what} cannot be used in a region"))
                    .note("copy it, or a pointer to it, into a local variable before the region")
            }
            (Kind::Other(what) | Kind::OtherLoop(what), _) => refusal(format!("{what} is not static control")),
            (Kind::Label, _) => refusal("a label is not static control".to_owned()),
            (Kind::Continue, _) => refusal("this `continue` is not static control".to_owned())
                .note("only `if (…) continue;` directly in the body of a `for` is understood"),
            (Kind::Assign(_) | Kind::Step { .. } | Kind::Comma, _) => {
                refusal(format!("{} has a side effect inside an expression", self.program.quote(node)))
                    .note("give it a statement of its own")
            }
            (_, Ty::Other(name)) => refusal(format!("the type `{name}` is not supported"))
                .note("values can be integers of up to 64 bits, `float` or `double`"),
            _ => refusal(format!("{} uses a pointer as a value", self.program.quote(node))),
        }
    }
}

fn too_deep(node: &Node) -> Refusal {
    Refusal { at: node.range.start, cause: Box::new(read::too_deep()) }
}
