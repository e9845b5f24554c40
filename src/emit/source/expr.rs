//! Expressions as C. Every conversion is written out, so C's own rules add none.

use super::names::Names;
use crate::codegen::{Call, Cell};
use crate::model::{Binary, Expr, ExprKind, Scop, Subscript, Type, Unary};
use crate::poly::{Affine, Atom, Cond, Syntax, Var};

/// What affine expressions need in C: each name, and the rest of its definition.
pub const MACROS: [(&str, &str); 4] = [
    ("SCOPEX_MIN", "(a, b) ((a) < (b) ? (a) : (b))"),
    ("SCOPEX_MAX", "(a, b) ((a) > (b) ? (a) : (b))"),
    ("SCOPEX_FLOORD", "(a, b) ((a) / (b) - ((a) % (b) < 0))"),
    ("SCOPEX_MOD", "(a, b) (((a) % (b) + (b)) % (b))"),
];

#[derive(Clone)]
pub struct Counter {
    pub name: String,
    pub ty: Type,
}

/// What names mean at one place in the generated C.
pub struct Scope<'a> {
    pub names: &'a Names<'a>,
    pub scop: &'a Scop,
    pub counters: Vec<Counter>,
    /// The counter of a vector's lanes.
    pub lane: String,
    /// Elements that are held in local variables, with the text that names the current lane's.
    pub registers: Vec<(Cell, String)>,
    /// Accesses to ring buffers, by statement and position, each with its last subscript up to the next wrap.
    pub unwrapped: Vec<(usize, usize, String)>,
    /// Signed sums and products wrap around: the present statement is part of a reordered reduction.
    pub wraps: bool,
}

/// How tightly an expression binds; an operand that binds less than needed gets parentheses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Loose,
    Sum,
    Product,
    Prefix,
    Atom,
}

impl<'a> Scope<'a> {
    pub fn new(names: &'a Names<'a>) -> Self {
        let (counters, registers) = Default::default();
        Scope { names, scop: names.scop, counters, lane: String::new(), registers, unwrapped: Vec::new(), wraps: false }
    }

    fn variable(&self, var: Var) -> (&str, Type) {
        match var {
            Var::Loop(depth) | Var::Iter(depth) => (&self.counters[depth].name, self.counters[depth].ty),
            Var::Param(at) => (&self.scop.params[at].name, self.scop.params[at].ty),
            Var::Lane => (&self.lane, Type::LONG),
        }
    }

    /// As a `long`, in which no bound overflows.
    fn name(&self, var: Var) -> String {
        let (name, ty) = self.variable(var);
        if ty == Type::LONG { name.to_owned() } else { format!("(long){name}") }
    }

    /// The variable that is all of `expr`, with its type.
    pub fn alone(&self, expr: &Affine) -> Option<(&str, Type)> {
        if let Atom::Var(var) = expr.as_atom()? { Some(self.variable(*var)) } else { None }
    }

    /// Of some signed type, to be compared or assigned.
    pub fn index(&self, expr: &Affine) -> String {
        match self.alone(expr).filter(|(_, ty)| ty.is_signed()) {
            Some((name, _)) => name.to_owned(),
            None => expr.show_compared(Syntax::C, &|var| self.name(var)),
        }
    }

    pub fn operand(&self, expr: &Affine) -> String {
        expr.show_operand(Syntax::C, &|var| self.name(var))
    }

    pub fn cond(&self, cond: &Cond) -> String {
        cond.show(Syntax::C, &|var| self.name(var))
    }

    /// An element in memory.
    pub fn element(&self, id: usize, subscripts: Vec<String>) -> String {
        let (array, name) = (&self.scop.arrays[id], &self.names.arrays[id]);
        if subscripts.len() < 2 || !self.names.is_flat(id) {
            return subscripts.iter().fold(name.clone(), |text, subscript| format!("{text}[{subscript}]"));
        }
        let grouped = |text: &str| if text.contains(' ') { format!("({text})") } else { text.to_owned() };
        let rows = subscripts[1..].iter().zip(array.dims[1..].iter().flatten());
        let flat = rows.fold(subscripts[0].clone(), |flat, (subscript, extent)| {
            let length = extent.as_constant().map_or_else(|| self.operand(extent), |length| format!("{length}L"));
            format!("{} * {length} + {}", grouped(&flat), grouped(subscript))
        });
        format!("{name}[{flat}]")
    }

    /// The local variable that holds the element of an access, if any.
    pub fn register(&self, call: &Call, access: usize) -> Option<&String> {
        self.held(call, access).map(|(_, register)| register)
    }

    /// The same, with its cell.
    pub fn held(&self, call: &Call, access: usize) -> Option<&(Cell, String)> {
        let access = &self.scop.statements[call.statement].accesses[access];
        let placed: Option<Vec<Affine>> =
            access.affine_subscripts().map(|all| all.iter().map(|value| value.at(&call.args)).collect());
        self.registers.iter().find(|(cell, _)| cell.array == access.array && Some(&cell.subscripts) == placed.as_ref())
    }

    pub fn access(&self, call: &Call, access: usize) -> String {
        if let Some(register) = self.register(call, access) {
            return register.clone();
        }
        let (unwrapped, access) =
            (self.within_ring(call, access), &self.scop.statements[call.statement].accesses[access]);
        let mut subscripts: Vec<String> = access.subscripts.iter().map(|it| self.subscript(call, it)).collect();
        subscripts.last_mut().zip(unwrapped).into_iter().for_each(|(last, own)| last.clone_from(own));
        self.element(access.array, subscripts)
    }

    pub fn within_ring(&self, call: &Call, access: usize) -> Option<&String> {
        self.unwrapped
            .iter()
            .find(|(statement, at, _)| (*statement, *at) == (call.statement, access))
            .map(|(.., text)| text)
    }

    pub fn subscript(&self, call: &Call, subscript: &Subscript) -> String {
        match subscript {
            Subscript::Affine(value) => self.index(&value.at(&call.args)),
            Subscript::Data(expr) if expr.ty == Type::LONG => self.bound(call, expr, Binding::Sum),
            Subscript::Data(expr) => self.as_long(call, expr),
        }
    }

    pub fn as_long(&self, call: &Call, expr: &Expr) -> String {
        format!("{}{}", if expr.ty == Type::LONG { "" } else { "(long)" }, self.bound(call, expr, Binding::Prefix))
    }

    pub fn assignment(&self, call: &Call, target: usize, value: &Expr) -> String {
        let stored = self.access(call, target);
        match &value.kind {
            ExprKind::Binary(op, left, right)
                if matches!(left.kind, ExprKind::Load(_)) && !self.wraps && self.expr(call, left) == stored =>
            {
                format!("{stored} {}= {}", op.symbol(), self.expr(call, right))
            }
            _ => format!("{stored} = {}", self.expr(call, value)),
        }
    }

    pub fn expr(&self, call: &Call, expr: &Expr) -> String {
        self.bound(call, expr, Binding::Loose)
    }

    fn bound(&self, call: &Call, expr: &Expr, needed: Binding) -> String {
        let inner = |operand: &Expr, needed| self.bound(call, operand, needed);
        let tight = |operand: &Expr| inner(operand, Binding::Prefix);
        let ty = expr.ty.c_name();
        let (text, binding) = match &expr.kind {
            ExprKind::Int(value) => (integer(*value, expr.ty), Binding::Atom),
            ExprKind::Float(value) => (float(*value, expr.ty), Binding::Atom),
            ExprKind::Index(value) => match self.alone(&value.at(&call.args)).filter(|(_, own)| *own == expr.ty) {
                Some((name, _)) => (name.to_owned(), Binding::Atom),
                None => (format!("({ty}){}", self.operand(&value.at(&call.args))), Binding::Prefix),
            },
            ExprKind::Holds(cond) => (self.cond(&cond.at(&call.args)), Binding::Loose),
            ExprKind::Load(access) => (self.access(call, *access), Binding::Atom),
            ExprKind::Cast(a) => (format!("({ty}){}", tight(a)), Binding::Prefix),
            ExprKind::Unary(op, a) => {
                let symbol = match op {
                    Unary::Neg => '-',
                    Unary::BitNot => '~',
                    Unary::Not => '!',
                };
                (format!("{symbol}{}", inner(a, Binding::Atom)), Binding::Prefix)
            }
            ExprKind::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul), a, b)
                if self.wraps && expr.ty.is_signed() =>
            {
                (
                    format!("({ty})((unsigned {ty}){} {} (unsigned {ty}){})", tight(a), op.symbol(), tight(b)),
                    Binding::Prefix,
                )
            }
            ExprKind::Binary(op, a, b) => {
                let (binding, left, right) = match op {
                    Binary::Add | Binary::Sub => (Binding::Sum, Binding::Sum, Binding::Product),
                    Binary::Mul | Binary::Div | Binary::Rem => (Binding::Product, Binding::Product, Binding::Prefix),
                    _ => (Binding::Loose, Binding::Prefix, Binding::Prefix),
                };
                (format!("{} {} {}", inner(a, left), op.symbol(), inner(b, right)), binding)
            }
            ExprKind::Compare(how, a, b) => {
                (format!("{} {} {}", inner(a, Binding::Sum), how.symbol(), inner(b, Binding::Sum)), Binding::Loose)
            }
            ExprKind::And(a, b) => (format!("{} && {}", tight(a), tight(b)), Binding::Loose),
            ExprKind::Or(a, b) => (format!("{} || {}", tight(a), tight(b)), Binding::Loose),
            ExprKind::Select(c, a, b) => {
                (format!("{} ? {} : {}", tight(c), inner(a, Binding::Sum), inner(b, Binding::Sum)), Binding::Loose)
            }
            ExprKind::Call(name, args) => {
                let args: Vec<String> = args.iter().map(|arg| self.expr(call, arg)).collect();
                // The function may be undeclared or hidden here, if the source calls it through another.
                (format!("__builtin_{name}({})", args.join(", ")), Binding::Atom)
            }
        };
        if binding < needed { format!("({text})") } else { text }
    }
}

fn integer(value: i64, ty: Type) -> String {
    match ty {
        Type::Int { bits: 64, signed: false } => format!("{}UL", value as u64),
        Type::Int { bits: 32, signed: false } => format!("{value}U"),
        Type::LONG if value == i64::MIN => format!("({}L - 1)", value + 1),
        Type::INT if value == i64::from(i32::MIN) => format!("({} - 1)", value + 1),
        Type::LONG if value < 0 => format!("({value}L)"),
        Type::LONG => format!("{value}L"),
        _ if value < 0 => format!("({value})"),
        _ => value.to_string(),
    }
}

fn float(value: f64, ty: Type) -> String {
    let suffix = if ty == Type::Float { "f" } else { "" };
    let magnitude = match value.abs() {
        nan if nan.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
        f64::INFINITY => format!("__builtin_inf{suffix}()"),
        // Rust prints the shortest digits that read back as the same value.
        finite if ty == Type::Float => format!("{:?}f", finite as f32),
        finite => format!("{finite:?}"),
    };
    if value.is_sign_negative() { format!("(-{magnitude})") } else { magnitude }
}
