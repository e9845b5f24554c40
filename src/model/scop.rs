//! A static-control region: its parameters, arrays, statements and original order.

use std::collections::BTreeSet;

use super::body::{Action, Binary, Body, Expr, ExprKind, Type};
use super::schedule::Schedule;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::poly::{Affine, Cond, Dim, Map, Set, Syntax, Var};

/// Statements and arrays are never renumbered; a transformation may only add more.
/// Every set and map has all the parameters, in the order of `params`.
#[derive(Clone, Debug)]
pub struct Scop {
    /// The function that holds the region.
    pub name: String,
    /// The name of the generated function.
    pub symbol: String,
    pub params: Vec<Param>,
    /// The parameter values for which the model is exact and code is generated.
    pub context: Set,
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    /// The order that dependences are taken from.
    pub original: Schedule,
    pub final_counters: Vec<FinalCounter>,
    /// Scalars whose value on entry the model has used, each with that value.
    pub entry_values: Vec<(usize, Affine)>,
    /// What the model takes for granted, one sentence each.
    pub assumptions: Vec<String>,
    pub unmodelled: Vec<Unmodelled>,
    /// What the script has added to the context. Code in the region's place must test it.
    pub tested: Vec<Cond>,
    /// How imported accesses have changed what is computed. With this, no schedule is legal.
    pub departure: Option<String>,
    /// Why no loop may run on threads, whatever the dependences are.
    pub serial_only: Option<String>,
    /// Statements from opposite arms of an `if`: with equal iterators, at most one does more than look at its flags.
    pub exclusive: BTreeSet<(usize, usize)>,
}

/// A statement of a source file that is opaque because the reader could not model it.
#[derive(Clone, Debug)]
pub struct Unmodelled {
    pub statement: usize,
    pub calls: bool,
    pub why: String,
}

/// An integer that is fixed while the region runs.
#[derive(Clone, Debug)]
pub struct Param {
    /// An identifier.
    pub name: String,
    pub ty: Type,
    /// The value that the input suggests for verifying and timing.
    pub default: Option<i64>,
    /// How it follows from other parameters. The sets do not know this, so it may take values there that it cannot have.
    pub formula: Option<Formula>,
    /// The function computes it before the region, so it too may not be able to have every value.
    pub is_local: bool,
}

/// An operation that is not affine, in 64 bits.
#[derive(Clone, Debug)]
pub struct Formula {
    pub how: Binary,
    pub left: Affine,
    pub right: Affine,
}

impl Param {
    pub fn new(name: String, ty: Type) -> Param {
        Param { name, ty, default: None, formula: None, is_local: false }
    }
}

/// An array, or with no dimensions a scalar variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// An identifier, unique among arrays and parameters.
    pub name: String,
    pub element: Type,
    /// Row-major extents, in parameters. Only the first can be unknown, and never for a temporary.
    pub dims: Vec<Option<Affine>>,
    pub storage: Storage,
    /// Its value may be read after the region.
    pub live_out: bool,
    /// An array that nothing but the region names: only the region's next run could read it.
    pub unseen: bool,
    /// A scalar on the caller's stack that no other thread sees, so that a further load or store does no harm.
    pub unshared: bool,
    /// C sees one dimension: the source writes `a[i*n + j]` for what is modelled as `a[i][j]`.
    pub linearised: bool,
    /// The alignment in bytes that the first element is known to have.
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// It exists outside the region, and is passed to the generated function.
    External,
    /// The generated code allocates it, uninitialised.
    Temporary,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// Source iterators, outermost first; `Var::Iter` counts in this list.
    pub iterators: Vec<String>,
    /// Iterator values as the source has them. The tuple is named [`statement_name`].
    pub domain: Set,
    /// In evaluation order: what an assignment reads comes before its write.
    pub accesses: Vec<Access>,
    pub body: Body,
    /// The statement on one line, for people to read.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub array: usize,
    pub kind: AccessKind,
    /// One for each dimension of the array.
    pub subscripts: Vec<Subscript>,
    /// From instances to all the elements that they may touch. The range has no tuple name.
    pub relation: Map,
    /// Every pair in `relation` is really touched: no data decides whether or where.
    pub certain: bool,
    /// Only instances that meet this make the access (Polly's partial writes).
    pub guard: Option<Cond>,
    /// As the source has it, such as `A[i][j - 1]`.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    Affine(Affine),
    /// An integer that is not affine, such as `idx[i]`. Its loads are earlier accesses.
    Data(Expr),
}

/// The value that the source's loops leave in a counter that is read after the region.
#[derive(Clone, Debug)]
pub struct FinalCounter {
    /// The counter, as an external scalar that no statement touches.
    pub array: usize,
    /// Where this does not hold, the counter's loop is never reached and it keeps its value.
    pub when: Cond,
    pub value: Affine,
}

/// An argument of the generated function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A parameter, as a `long`.
    Param(usize),
    /// A scalar that is only read, in its own type.
    Value(usize),
    /// The address of an array's first element, or of a scalar that is written.
    Pointer(usize),
}

pub fn statement_name(statement: usize) -> String {
    format!("S{statement}")
}

impl Scop {
    /// What the generated function takes, in order.
    pub fn arguments(&self) -> Vec<Argument> {
        let external = self.arrays.iter().enumerate().filter(|(_, array)| array.storage == Storage::External);
        let arrays = external.map(|(id, array)| match array.dims.is_empty() && !self.is_written(id) {
            true => Argument::Value(id),
            false => Argument::Pointer(id),
        });
        (0..self.params.len()).map(Argument::Param).chain(arrays).collect()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.statements.iter().flat_map(|statement| &statement.accesses)
    }

    pub fn is_written(&self, array: usize) -> bool {
        self.accesses().any(|access| access.array == array && access.kind == AccessKind::Write)
            || self.final_counters.iter().any(|counter| counter.array == array)
    }

    /// The statement whose instances these are.
    pub fn statement_of(&self, instances: &Set) -> Result<usize> {
        let name = instances.tuple_name()?.unwrap_or_default();
        let found = (0..self.statements.len()).find(|&at| statement_name(at) == name);
        found.ok_or_else(|| Diagnostic::new(format!("isl: `{name}` is no statement")))
    }

    /// The parameters that one is computed from, or else itself.
    pub fn sources(&self, param: usize) -> Vec<usize> {
        let Some(Formula { left, right, .. }) = &self.params[param].formula else { return vec![param] };
        let operands = (0..self.params.len()).filter(|&at| [left, right].iter().any(|it| it.mentions(Var::Param(at))));
        operands.flat_map(|at| self.sources(at)).collect()
    }

    /// `sizes`, with each parameter that has a formula computed from the others.
    pub fn consistent(&self, mut sizes: Vec<i64>) -> Vec<i64> {
        for (at, formula) in self.params.iter().enumerate().filter_map(|(at, it)| Some((at, it.formula.as_ref()?))) {
            let [a, b] = [&formula.left, &formula.right]
                .map(|it| it.evaluate(&|var| if let Var::Param(at) = var { sizes[at] } else { 0 }));
            sizes[at] = match formula.how {
                Binary::Add => a.wrapping_add(b),
                Binary::Sub => a.wrapping_sub(b),
                Binary::Mul => a.wrapping_mul(b),
                Binary::Div => a.checked_div(b).unwrap_or(0),
                Binary::Rem => a.checked_rem(b).unwrap_or(0),
                Binary::Shl => a << (b & 63),
                Binary::Shr => a >> (b & 63),
                Binary::BitAnd => a & b,
                Binary::BitOr => a | b,
                Binary::BitXor => a ^ b,
            };
        }
        sizes
    }

    /// `sizes`, with one of those at `free` doubled if that gives room to a loop such as `i < n - taps`.
    pub fn with_room_for_trips(&self, sizes: Vec<i64>, free: impl Iterator<Item = usize>) -> Vec<i64> {
        const ROOM: i64 = 4;
        let Some(deepest) = self.statements.iter().max_by_key(|statement| statement.iterators.len()) else {
            return sizes;
        };
        let cramped = |sizes: &[i64]| {
            let domain = deepest.domain.intersect_params(&self.context).fix_params(sizes);
            let trips = |at: usize| domain.dim_max_val(at).ok()??.checked_sub(domain.dim_min_val(at).ok()??);
            (0..deepest.iterators.len()).filter(|&at| trips(at).is_none_or(|span| span < ROOM - 1)).count()
        };
        let before = if sizes.len() > 1 { cramped(&sizes) } else { 0 };
        let doubled = |at: usize| [&sizes[..at], &[sizes[at].saturating_mul(2)], &sizes[at + 1..]].concat();
        free.filter(|_| before > 0).map(doubled).find(|larger| cramped(larger) < before).unwrap_or(sizes)
    }

    /// Names that no loop or new array may take.
    pub fn reserved_names(&self) -> Vec<String> {
        let is_counter = |id: usize| self.final_counters.iter().any(|counter| counter.array == id);
        let arrays = self.arrays.iter().enumerate().filter(|(id, _)| !is_counter(*id));
        let params = self.params.iter().map(|param| param.name.clone());
        params.chain(arrays.map(|(_, array)| array.name.clone())).collect()
    }

    /// `stem`, numbered if a parameter, array or iterator has that name.
    pub fn fresh_name(&self, stem: &str) -> String {
        let taken = |name: &String| {
            self.params.iter().any(|param| param.name == *name)
                || self.arrays.iter().any(|array| array.name == *name)
                || self.statements.iter().any(|statement| statement.iterators.contains(name))
        };
        numbered(stem).find(|name| !taken(name)).unwrap_or_default()
    }

    /// An expression of a statement's iterators, for people to read.
    pub fn show(&self, statement: usize, expr: &Affine) -> String {
        expr.show(Syntax::Math, &|var| match var {
            Var::Iter(at) => self.statements[statement].iterators[at].clone(),
            Var::Param(at) => self.params[at].name.clone(),
            Var::Loop(depth) => format!("c{depth}"),
            Var::Lane => "lane".to_owned(),
        })
    }
}

/// `stem`, `stem2`, `stem3` and so on.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2..).map(move |count| format!("{stem}{count}")))
}

impl Array {
    pub fn temporary(name: String, element: Type, dims: Vec<Option<Affine>>) -> Array {
        let align = element.bytes();
        Array {
            name,
            element,
            dims,
            storage: Storage::Temporary,
            live_out: false,
            unseen: false,
            unshared: false,
            linearised: false,
            align,
        }
    }
}

impl Statement {
    /// The accesses that a condition on data guards.
    pub fn conditional_accesses(&self) -> BTreeSet<usize> {
        fn loads(expr: &Expr, guarded: bool, into: &mut BTreeSet<usize>) {
            let decides = matches!(expr.kind, ExprKind::Select(..) | ExprKind::And(..) | ExprKind::Or(..));
            if let (ExprKind::Load(access), true) = (&expr.kind, guarded) {
                into.insert(*access);
            }
            for (at, operand) in expr.operands().into_iter().enumerate() {
                loads(operand, guarded || (decides && at > 0), into);
            }
        }
        fn visit(actions: &[Action], guarded: bool, into: &mut BTreeSet<usize>) {
            for action in actions {
                loads(action.expr(), guarded, into);
                match action {
                    Action::Assign { target, .. } => into.extend(guarded.then_some(*target)),
                    Action::If { then, otherwise, .. } => {
                        [then, otherwise].iter().for_each(|arm| visit(arm, true, into))
                    }
                }
            }
        }
        let mut found = BTreeSet::new();
        if let Body::Actions(actions) = &self.body {
            visit(actions, false, &mut found);
        }
        // The loads in a subscript are earlier accesses.
        for (at, access) in self.accesses.iter().enumerate().rev() {
            for subscript in &access.subscripts {
                if let Subscript::Data(expr) = subscript {
                    loads(expr, found.contains(&at), &mut found);
                }
            }
        }
        found
    }

    /// A test, and the outcome without which the statement changes nothing.
    pub fn only_acts_if(&self) -> Option<(&Expr, bool)> {
        match self.body.actions() {
            [Action::If { cond, otherwise, .. }] if otherwise.is_empty() => Some((cond, true)),
            [Action::Assign { target, value: Expr { kind: ExprKind::Select(cond, then, otherwise), .. } }] => {
                let element = |at: usize| (self.accesses[at].array, &self.accesses[at].subscripts);
                let keeps = |arm: &Expr| matches!(arm.kind, ExprKind::Load(at) if element(at) == element(*target));
                (keeps(then) || keeps(otherwise)).then(|| (&**cond, keeps(otherwise)))
            }
            _ => None,
        }
    }
    /// The accesses that an action itself reads through, those in subscripts included.
    pub fn loads(&self, action: &Action) -> Vec<usize> {
        let in_subscripts = |access: usize| {
            self.accesses[access].subscripts.iter().filter_map(|subscript| match subscript {
                Subscript::Data(expr) => Some(expr),
                Subscript::Affine(_) => None,
            })
        };
        let mut open = vec![action.expr()];
        if let Action::Assign { target, .. } = action {
            open.extend(in_subscripts(*target));
        }
        let mut loads = Vec::new();
        while let Some(expr) = open.pop() {
            if let ExprKind::Load(access) = expr.kind {
                loads.push(access);
                open.extend(in_subscripts(access));
            }
            open.extend(expr.operands());
        }
        loads
    }
}

impl Access {
    pub fn is_same(&self, other: &Access) -> bool {
        (self.array, self.kind, &self.subscripts, &self.guard)
            == (other.array, other.kind, &other.subscripts, &other.guard)
            && self.relation.is_equal(&other.relation).unwrap_or(false)
    }

    /// Makes the same instances touch other elements.
    pub fn redirect(&mut self, array: usize, subscripts: Vec<Subscript>) {
        self.relation =
            Access::new(&self.relation.domain(), array, self.kind, subscripts.clone(), String::new()).relation;
        (self.array, self.subscripts) = (array, subscripts);
    }

    /// An unconditional access by the instances in `domain`.
    /// A subscript that is not affine may touch any element along its dimension.
    pub fn new(domain: &Set, array: usize, kind: AccessKind, subscripts: Vec<Subscript>, text: String) -> Access {
        let relation = subscripts.iter().fold(domain.map_to([]), |map, subscript| match subscript {
            Subscript::Affine(value) => map.flat_range_product(&domain.value(value).to_map()),
            Subscript::Data(_) => map.add_dims(Dim::Out, 1),
        });
        let certain = subscripts.iter().all(|subscript| matches!(subscript, Subscript::Affine(_)));
        Access { array, kind, subscripts, relation, certain, guard: None, text }
    }

    /// The subscripts, if all are affine.
    pub fn affine_subscripts(&self) -> Option<Vec<Affine>> {
        let affine = |subscript: &Subscript| match subscript {
            Subscript::Affine(value) => Some(value.clone()),
            Subscript::Data(_) => None,
        };
        self.subscripts.iter().map(affine).collect()
    }
}
