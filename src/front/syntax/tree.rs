//! Statements and expressions. Whatever has no form here is [`Unknown`], so a forgotten construct costs a refusal.

use std::ops::Range;
use std::rc::Rc;

use super::types::{Field, Ty};
use crate::model::{Binary, Type, Unary};
use crate::poly::Compare;

crate::model::id! {
    /// A position among a program's variables.
    VariableId
}

crate::model::id! {
    /// A position among a program's functions.
    FunctionId
}

/// A range covers all of any macro that it starts or ends in, but not the `;` after an expression.
#[derive(Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    pub range: Range<usize>,
    pub wording: Wording,
}

/// What the text in a statement's range has to do with it.
#[derive(Clone)]
pub enum Wording {
    Own,
    /// It does what this statement of the file does, whose text can stand for it.
    Of(Rc<Stmt>),
    /// The text tells a reader what it does, but names what generated code does not have.
    Altered,
    Invented,
}

#[derive(Clone)]
pub enum StmtKind {
    Empty,
    Block(Vec<Stmt>),
    /// What one declaration declares.
    Declarations(Vec<Stmt>),
    /// What one statement of the file does, in several steps.
    Steps(Vec<Stmt>),
    /// `do … while (0)`.
    Once(Box<Stmt>),
    /// The model holds only where this does.
    Assume(Expr),
    /// `sizes` are the expressions inside its type.
    Declare {
        variable: VariableId,
        sizes: Vec<Expr>,
        initialiser: Option<Expr>,
    },
    /// A `typedef`, `enum`, `struct` or `union`.
    DeclareType {
        sizes: Vec<Expr>,
    },
    Expr(Expr),
    /// With the `else` as a second arm.
    If {
        cond: Expr,
        arms: Vec<Stmt>,
    },
    Loop(Box<Loop>),
    Switch {
        value: Expr,
        body: Box<Stmt>,
    },
    /// A statement that a `goto` or a `switch` can jump to.
    Labelled(Label, Box<Stmt>),
    Continue,
    Break,
    Goto(String),
    Return(Option<Expr>),
    Unknown(Unknown),
}

#[derive(Clone, PartialEq, Eq)]
pub enum Label {
    Name(String),
    Case(i64),
    Default,
    /// A `case` with a range of values.
    Cases,
}

#[derive(Clone)]
pub struct Loop {
    pub form: LoopForm,
    pub start: Option<Stmt>,
    pub cond: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopForm {
    For,
    While,
    Do,
    /// A `for` in a macro that leaves out part of its header. What there is of that is an unknown `start`.
    Obscure,
}

/// It may run its parts in any order and any number of times, and jump. A variable that it uses other than for
/// its value stands under an [`ExprKind::AddressOf`].
#[derive(Clone)]
pub struct Unknown {
    pub construct: Construct,
    pub parts: Vec<Stmt>,
}

/// What to call something that is not understood.
#[derive(Clone, PartialEq, Eq)]
pub enum Construct {
    TooDeep,
    Assembly,
    StatementExpression,
    CompoundLiteral,
    Generic,
    SizeOfVariableArray,
    CastWithSizes,
    IndirectCall,
    FunctionPointer,
    ComputedGoto,
    UnionMember,
    UnnamedMember,
    BitField,
    PackedMember,
    /// `throw`, or a call of this function, which does not return.
    Failure(String),
    /// `new` or `delete`.
    Allocation,
    /// The value of a lambda, which is no more than the variables that it captures.
    Closure,
    /// A loop over something other than an array or a standard container of one.
    Range,
    /// A member of a struct with this attribute.
    Attributed(String),
    Other,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub range: Range<usize>,
}

#[derive(Clone)]
pub enum ExprKind {
    Int(i64),
    Float(f64),
    Text,
    /// A constant `sizeof`, with the variables that it names.
    Size(i64, Vec<VariableId>),
    Variable(VariableId),
    /// A member of a struct that a variable names is a `variable` itself.
    Member {
        base: Box<Expr>,
        field: Box<Field>,
        variable: Option<VariableId>,
    },
    /// A conversion that C adds.
    Convert(Box<Expr>),
    Cast(Box<Expr>),
    Unary(Unary, Box<Expr>),
    AddressOf(Box<Expr>),
    Dereference(Box<Expr>),
    Subscript {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Binary(Binary, Box<Expr>, Box<Expr>),
    Compare(Compare, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Select {
        cond: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Comma(Box<Expr>, Box<Expr>),
    Assign {
        how: Option<Binary>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `++` or `--`.
    Step {
        how: Binary,
        postfix: bool,
        target: Box<Expr>,
    },
    /// A reference is passed and returned as an address, and so is a method's object, in front.
    Call {
        name: String,
        /// None if its body is not visible, or is the C library's.
        function: Option<FunctionId>,
        arguments: Vec<Expr>,
    },
    /// The braces of an initialiser.
    List(Vec<Expr>),
    Unknown(Unknown),
}

/// Either kind of node, for walks that look at all of them.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

/// Calls `$each` with the operands of an expression, borrowed in either way.
macro_rules! operands {
    ($kind:expr, $each:expr) => {
        match $kind {
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Text | ExprKind::Size(..) | ExprKind::Variable(_) => {}
            // Its parts are statements.
            ExprKind::Unknown(_) => {}
            ExprKind::Member { base: a, .. }
            | ExprKind::Convert(a)
            | ExprKind::Cast(a)
            | ExprKind::Unary(_, a)
            | ExprKind::AddressOf(a)
            | ExprKind::Dereference(a)
            | ExprKind::Step { target: a, .. } => $each(a),
            ExprKind::Subscript { base: a, index: b }
            | ExprKind::Binary(_, a, b)
            | ExprKind::Compare(_, a, b)
            | ExprKind::And(a, b)
            | ExprKind::Or(a, b)
            | ExprKind::Comma(a, b)
            | ExprKind::Assign { target: a, value: b, .. } => [a, b].into_iter().for_each(|it| $each(it)),
            ExprKind::Select { cond, then, otherwise } => [cond, then, otherwise].into_iter().for_each(|it| $each(it)),
            ExprKind::Call { arguments: all, .. } | ExprKind::List(all) => all.into_iter().for_each($each),
        }
    };
}

impl<'a> Part<'a> {
    /// In source order.
    pub fn children(self) -> Vec<Part<'a>> {
        let mut all = Vec::new();
        self.push_children(&mut all);
        all
    }

    fn push_children(self, into: &mut Vec<Part<'a>>) {
        let mut push = |expr: &'a Expr| into.push(Part::Expr(expr));
        let below: &[Stmt] = match self {
            Part::Expr(Expr { kind: ExprKind::Unknown(unknown), .. }) => &unknown.parts,
            Part::Expr(expr) => return operands!(&expr.kind, push),
            Part::Stmt(stmt) => match &stmt.kind {
                StmtKind::Empty | StmtKind::Continue | StmtKind::Break | StmtKind::Goto(_) => return,
                StmtKind::Declarations(all) => all,
                StmtKind::Declare { sizes, initialiser, .. } => return sizes.iter().chain(initialiser).for_each(push),
                StmtKind::DeclareType { sizes } => return sizes.iter().for_each(push),
                StmtKind::Return(value) => return value.iter().for_each(push),
                StmtKind::Loop(it) => return into.extend(it.start.iter().map(Part::Stmt).chain(it.repeated())),
                StmtKind::Expr(first)
                | StmtKind::Assume(first)
                | StmtKind::If { cond: first, .. }
                | StmtKind::Switch { value: first, .. } => {
                    push(first);
                    stmt.bodies()
                }
                StmtKind::Block(_)
                | StmtKind::Steps(_)
                | StmtKind::Once(_)
                | StmtKind::Labelled(..)
                | StmtKind::Unknown(_) => stmt.bodies(),
            },
        };
        into.extend(below.iter().map(Part::Stmt));
    }

    /// This node and all below it, in source order.
    pub fn all(self) -> impl Iterator<Item = Part<'a>> {
        let (mut first, mut stack) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let (part, before) = (first.take().or_else(|| stack.pop())?, stack.len());
            part.push_children(&mut stack);
            stack[before..].reverse();
            Some(part)
        })
    }

    pub fn range(self) -> &'a Range<usize> {
        match self {
            Part::Stmt(Stmt { range, .. }) | Part::Expr(Expr { range, .. }) => range,
        }
    }

    pub fn expr(self) -> Option<&'a Expr> {
        if let Part::Expr(expr) = self { Some(expr) } else { None }
    }

    pub fn stmt(self) -> Option<&'a Stmt> {
        if let Part::Stmt(stmt) = self { Some(stmt) } else { None }
    }

    pub fn unknown(self) -> Option<&'a Unknown> {
        match self {
            Part::Stmt(Stmt { kind: StmtKind::Unknown(it), .. })
            | Part::Expr(Expr { kind: ExprKind::Unknown(it), .. }) => Some(it),
            _ => None,
        }
    }

    /// The variable that this node itself assigns or declares.
    pub fn written(self) -> Option<VariableId> {
        match self {
            Part::Stmt(stmt) => stmt.declared(),
            Part::Expr(expr) => expr.written(),
        }
    }

    pub fn called(self) -> Option<&'a str> {
        if let ExprKind::Call { name, .. } = &self.expr()?.kind { Some(name) } else { None }
    }

    pub fn callee(self) -> Option<FunctionId> {
        if let ExprKind::Call { function, .. } = self.expr()?.kind { function } else { None }
    }

    /// The variables that this node itself names, even under `sizeof`.
    pub fn names(self) -> &'a [VariableId] {
        match self.expr().map(|expr| &expr.kind) {
            Some(ExprKind::Variable(id) | ExprKind::Member { variable: Some(id), .. }) => std::slice::from_ref(id),
            Some(ExprKind::Size(_, named)) => named,
            _ => &[],
        }
    }

    /// Those that it and all below it name, with repeats.
    pub fn named(self) -> impl Iterator<Item = VariableId> + use<'a> {
        self.all().flat_map(Part::names).copied()
    }

    pub fn mentions(self, variable: VariableId) -> bool {
        self.named().any(|id| id == variable)
    }
}

impl Loop {
    /// What runs in every trip.
    pub fn repeated(&self) -> impl Iterator<Item = Part<'_>> {
        self.cond.iter().chain(&self.step).map(Part::Expr).chain([Part::Stmt(&self.body)])
    }
}

impl Stmt {
    pub fn own(range: Range<usize>, kind: StmtKind) -> Stmt {
        Stmt { kind, range, wording: Wording::Own }
    }

    pub fn part(&self) -> Part<'_> {
        Part::Stmt(self)
    }

    pub fn all(&self) -> impl Iterator<Item = Part<'_>> {
        self.part().all()
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        if let StmtKind::Loop(it) = &self.kind { Some(it) } else { None }
    }

    pub fn has_loop(&self) -> bool {
        self.as_loop().is_some() || self.bodies().iter().any(Stmt::has_loop)
    }

    pub fn leaves_a_loop(&self) -> bool {
        matches!(self.kind, StmtKind::Break | StmtKind::Goto(_) | StmtKind::Return(_))
    }

    pub fn is_block(&self) -> bool {
        matches!(self.kind, StmtKind::Block(_))
    }

    pub fn declared(&self) -> Option<VariableId> {
        if let StmtKind::Declare { variable, .. } = self.kind { Some(variable) } else { None }
    }

    /// What it declares, if it is a declaration.
    pub fn declarations(&self) -> &[Stmt] {
        if let StmtKind::Declarations(all) = &self.kind { all } else { &[] }
    }

    /// The statements right below it that a region could take the place of.
    pub fn bodies(&self) -> &[Stmt] {
        match &self.kind {
            StmtKind::Block(all)
            | StmtKind::Steps(all)
            | StmtKind::If { arms: all, .. }
            | StmtKind::Unknown(Unknown { parts: all, .. }) => all,
            StmtKind::Loop(it) => std::slice::from_ref(&it.body),
            StmtKind::Switch { body, .. } | StmtKind::Labelled(_, body) | StmtKind::Once(body) => {
                std::slice::from_ref(body)
            }
            StmtKind::Empty
            | StmtKind::Declarations(_)
            | StmtKind::Declare { .. }
            | StmtKind::DeclareType { .. }
            | StmtKind::Expr(_)
            | StmtKind::Assume(_)
            | StmtKind::Continue
            | StmtKind::Break
            | StmtKind::Goto(_)
            | StmtKind::Return(_) => &[],
        }
    }

    /// The statements of a block, or else this one.
    pub fn statements(&self) -> &[Stmt] {
        if self.is_block() { self.bodies() } else { std::slice::from_ref(self) }
    }

    /// Its outermost expressions and the statements right below it, but for those in what is unknown.
    pub fn contents(&mut self) -> (Vec<&mut Expr>, Vec<&mut Stmt>) {
        match &mut self.kind {
            StmtKind::Empty | StmtKind::Continue | StmtKind::Break | StmtKind::Goto(_) | StmtKind::Unknown(_) => {
                (vec![], vec![])
            }
            StmtKind::Block(all) | StmtKind::Declarations(all) | StmtKind::Steps(all) => {
                (vec![], all.iter_mut().collect())
            }
            StmtKind::Declare { sizes, initialiser, .. } => (sizes.iter_mut().chain(initialiser).collect(), vec![]),
            StmtKind::DeclareType { sizes } => (sizes.iter_mut().collect(), vec![]),
            StmtKind::Expr(expr) | StmtKind::Assume(expr) => (vec![expr], vec![]),
            StmtKind::If { cond, arms } => (vec![cond], arms.iter_mut().collect()),
            StmtKind::Loop(it) => {
                (it.cond.iter_mut().chain(&mut it.step).collect(), it.start.iter_mut().chain([&mut it.body]).collect())
            }
            StmtKind::Switch { value, body } => (vec![value], vec![body]),
            StmtKind::Labelled(_, body) | StmtKind::Once(body) => (vec![], vec![body]),
            StmtKind::Return(value) => (value.iter_mut().collect(), vec![]),
        }
    }

    /// Changes each outermost expression in it. `change` says whether the text then no longer fits, and so does this.
    pub fn edit(&mut self, change: &mut dyn FnMut(&mut Expr) -> bool) -> bool {
        let (exprs, stmts) = self.contents();
        let is_altered = exprs.into_iter().fold(false, |any, expr| change(expr) | any);
        let is_altered = stmts.into_iter().fold(is_altered, |any, stmt| stmt.edit(change) | any);
        if is_altered {
            self.alter();
        }
        is_altered
    }

    pub fn alter(&mut self) {
        if !matches!(self.wording, Wording::Invented) {
            self.wording = Wording::Altered;
        }
    }

    /// What it runs in order, with blocks and steps opened.
    pub fn flattened(&self) -> Vec<&Stmt> {
        match &self.kind {
            StmtKind::Block(all) | StmtKind::Declarations(all) | StmtKind::Steps(all) => {
                all.iter().flat_map(Stmt::flattened).collect()
            }
            StmtKind::Empty => Vec::new(),
            _ => vec![self],
        }
    }
}

impl Expr {
    /// Another expression in this one's place in the file.
    pub fn with(&self, ty: Ty, kind: ExprKind) -> Expr {
        Expr { kind, ty, range: self.range.clone() }
    }

    pub fn into_stmt(self) -> Stmt {
        Stmt::own(self.range.clone(), StmtKind::Expr(self))
    }

    pub fn part(&self) -> Part<'_> {
        Part::Expr(self)
    }

    pub fn all(&self) -> impl Iterator<Item = Part<'_>> {
        self.part().all()
    }

    pub fn operands<'a>(&'a self) -> Vec<&'a Expr> {
        let mut all = Vec::new();
        let mut push = |operand: &'a Expr| all.push(operand);
        operands!(&self.kind, push);
        all
    }

    pub fn operands_mut<'a>(&'a mut self) -> Vec<&'a mut Expr> {
        let mut all = Vec::new();
        let mut push = |operand: &'a mut Expr| all.push(operand);
        operands!(&mut self.kind, push);
        all
    }

    pub fn number(&self) -> Option<Type> {
        if let Ty::Number(ty) = self.ty { Some(ty) } else { None }
    }

    pub fn integer(&self) -> Option<Type> {
        self.number().filter(|ty| !ty.is_float())
    }

    pub fn variable(&self) -> Option<VariableId> {
        match self.kind {
            ExprKind::Variable(id) => Some(id),
            ExprKind::Member { variable, .. } => variable,
            _ => None,
        }
    }

    /// What an assignment or a step stores to.
    pub fn target(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Assign { target, .. } | ExprKind::Step { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn written(&self) -> Option<VariableId> {
        self.target()?.variable()
    }

    /// It is an element of an array, or what a pointer points to.
    pub fn is_element(&self) -> bool {
        matches!(self.kind, ExprKind::Subscript { .. } | ExprKind::Dereference(_))
    }

    /// Its kind, with nothing below its operands.
    pub fn shallow_kind(&self) -> ExprKind {
        let blank = || Box::new(self.with(Ty::Void, ExprKind::Int(0)));
        match &self.kind {
            ExprKind::Binary(how, ..) => ExprKind::Binary(*how, blank(), blank()),
            ExprKind::Convert(_) => ExprKind::Convert(blank()),
            kind => kind.clone(),
        }
    }

    /// It names memory, and is no value that was computed.
    pub fn is_place(&self) -> bool {
        match &self.kind {
            ExprKind::Member { base, field, .. } => {
                field.form != super::types::FieldForm::Accessor && (field.is_arrow || base.is_place())
            }
            kind => self.is_element() || matches!(kind, ExprKind::Variable(_)),
        }
    }

    /// The variable that a place or an address is reached from, through subscripts, members and arithmetic.
    pub fn root(&self) -> Option<VariableId> {
        let inner = || match &self.kind {
            ExprKind::Call { .. } | ExprKind::Select { .. } => None,
            _ => {
                self.operands().into_iter().find(|it| it.ty.is_address() || !self.is_element() && it.is_place())?.root()
            }
        };
        self.variable().or_else(inner)
    }

    pub fn is_null(&self) -> bool {
        match &self.kind {
            ExprKind::Cast(operand) | ExprKind::Convert(operand) => operand.is_null(),
            kind => matches!(kind, ExprKind::Int(0)),
        }
    }

    /// The operation and the right operand of `x += e` or `x++`.
    pub fn update(&self) -> Option<(Binary, Expr)> {
        match &self.kind {
            ExprKind::Assign { how: Some(how), value, .. } => Some((*how, Expr::clone(value))),
            ExprKind::Step { how, .. } => Some((*how, self.with(Ty::INT, ExprKind::Int(1)))),
            _ => None,
        }
    }

    /// Whether evaluating it may do more than give a value.
    pub fn has_effects(&self) -> bool {
        let acts = |part: Part| {
            part.unknown().is_some() || part.called().is_some() || part.expr().and_then(Expr::target).is_some()
        };
        self.all().any(acts)
    }

    /// Without the conversions that C adds.
    pub fn bare(&self) -> &Expr {
        if let ExprKind::Convert(operand) = &self.kind { operand.bare() } else { self }
    }

    /// The operands of commas, or else this expression.
    pub fn comma_parts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Comma(a, b) => [a.comma_parts(), b.comma_parts()].concat(),
            _ => vec![self],
        }
    }
}
