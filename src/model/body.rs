//! What a statement computes: typed expressions with every C conversion made explicit.

use crate::poly::{Affine, Compare, Cond};

/// An arithmetic type of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// `_Bool`: one byte in memory; converting to it tests for zero.
    Bool,
    /// 8, 16, 32 or 64 bits.
    Int {
        bits: u8,
        signed: bool,
    },
    Float,
    Double,
}

impl Type {
    pub const INT: Type = Type::Int { bits: 32, signed: true };
    pub const LONG: Type = Type::Int { bits: 64, signed: true };

    pub fn bytes(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::Int { bits, .. } => u32::from(bits) / 8,
            Type::Float => 4,
            Type::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Type::Int { signed: true, .. })
    }

    pub fn c_name(self) -> &'static str {
        match self {
            Type::Bool => "_Bool",
            Type::Float => "float",
            Type::Double => "double",
            Type::Int { bits: 8, signed: true } => "signed char",
            Type::Int { bits: 8, signed: false } => "unsigned char",
            Type::Int { bits: 16, signed: true } => "short",
            Type::Int { bits: 16, signed: false } => "unsigned short",
            Type::Int { bits: 32, signed: true } => "int",
            Type::Int { bits: 32, signed: false } => "unsigned",
            Type::Int { signed: true, .. } => "long",
            Type::Int { signed: false, .. } => "unsigned long",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// Run in order.
    Actions(Vec<Action>),
    /// Only the accesses are known, as in a JSCOP file.
    Opaque,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Stores through the statement's access number `target`. `value` has the element's type.
    /// `x += e` is written out as `x = (T)((U)x + e)`, with a read access of its own.
    Assign { target: usize, value: Expr },
    /// A condition on data, true when not zero. Conditions on iterators are part of the domain.
    If { cond: Expr, then: Vec<Action>, otherwise: Vec<Action> },
}

/// An expression has no side effects.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// Sign- or zero-extended from `ty`; an `unsigned long` keeps its bits.
    Int(i64),
    /// Exactly representable in `ty`.
    Float(f64),
    /// Iterators and parameters as a value, converted to the integer type `ty`.
    Index(Affine),
    /// A condition on iterators and parameters: 0 or 1, of type `int`.
    Holds(Cond),
    /// Reads through the statement's access of this number.
    Load(usize),
    /// Converts as C does.
    Cast(Box<Expr>),
    Unary(Unary, Box<Expr>),
    /// Both operands have type `ty`, except for the right one of a shift.
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// The operands have one type. 0 or 1, of type `int`.
    Compare(Compare, Box<Expr>, Box<Expr>),
    /// `&&`: the right side is evaluated only if needed. 0 or 1, of type `int`.
    And(Box<Expr>, Box<Expr>),
    /// `||`, likewise.
    Or(Box<Expr>, Box<Expr>),
    /// `c ? a : b`: only the chosen arm is evaluated. Both have type `ty`.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A pure function of the C library by its own name (`sqrtf`), with converted arguments.
    Call(String, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Neg,
    BitNot,
    /// `!`: of any operand type, giving an `int`.
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
}

/// An operation whose operands may be combined in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
}

impl Binary {
    pub fn symbol(self) -> &'static str {
        match self {
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Div => "/",
            Binary::Rem => "%",
            Binary::Shl => "<<",
            Binary::Shr => ">>",
            Binary::BitAnd => "&",
            Binary::BitOr => "|",
            Binary::BitXor => "^",
        }
    }
}

impl Expr {
    pub fn new(ty: Type, kind: ExprKind) -> Expr {
        Expr { ty, kind }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Float(_) | Index(_) | Holds(_) | Load(_) => Vec::new(),
            Cast(a) | Unary(_, a) => vec![a],
            Binary(_, a, b) | Compare(_, a, b) | And(a, b) | Or(a, b) => vec![a, b],
            Select(a, b, c) => vec![a, b, c],
            Call(_, args) => args.iter().collect(),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        use ExprKind::*;
        match &mut self.kind {
            Int(_) | Float(_) | Index(_) | Holds(_) | Load(_) => Vec::new(),
            Cast(a) | Unary(_, a) => vec![a],
            Binary(_, a, b) | Compare(_, a, b) | And(a, b) | Or(a, b) => vec![a, b],
            Select(a, b, c) => vec![a, b, c],
            Call(_, args) => args.iter_mut().collect(),
        }
    }

    /// Whether the two are alike apart from their operands.
    pub fn has_operator_of(&self, other: &Expr) -> bool {
        use ExprKind::*;
        match (&self.kind, &other.kind) {
            _ if self.ty != other.ty => false,
            (Cast(_), Cast(_)) | (Select(..), Select(..)) | (And(..), And(..)) | (Or(..), Or(..)) => true,
            (Unary(a, _), Unary(b, _)) => a == b,
            (Binary(a, ..), Binary(b, ..)) => a == b,
            (Compare(a, ..), Compare(b, ..)) => a == b,
            (Call(a, _), Call(b, _)) => a == b,
            (a, b) => a == b,
        }
    }

    /// The functions that it calls.
    pub fn calls(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.walk(&mut |expr| {
            names.extend(if let ExprKind::Call(name, _) = &expr.kind { Some(name.as_str()) } else { None })
        });
        names
    }

    /// Visits this expression and all below it. Subscripts belong to accesses and are not entered.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.operands().into_iter().for_each(|operand| operand.walk(visit));
    }
}

impl Body {
    /// None if it is opaque.
    pub fn actions(&self) -> &[Action] {
        if let Body::Actions(actions) = self { actions } else { &[] }
    }

    pub fn assignments(&self) -> usize {
        let mut count = 0;
        self.actions()
            .iter()
            .for_each(|all| all.walk(&mut |it| count += usize::from(matches!(it, Action::Assign { .. }))));
        count
    }

    /// The functions that it calls outside subscripts.
    pub fn calls(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.actions().iter().for_each(|action| action.walk(&mut |it| names.extend(it.expr().calls())));
        names
    }
}

impl Action {
    /// Visits this action and all nested in it, in source order.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Action)) {
        visit(self);
        if let Action::If { then, otherwise, .. } = self {
            then.iter().chain(otherwise).for_each(|action| action.walk(visit));
        }
    }

    /// The value that is assigned, or the condition that is tested.
    pub fn expr(&self) -> &Expr {
        match self {
            Action::Assign { value: expr, .. } | Action::If { cond: expr, .. } => expr,
        }
    }
}
