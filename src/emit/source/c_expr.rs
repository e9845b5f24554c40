//! Expressions as C. Every conversion is written out, so C's own rules add none.

use crate::codegen::{Call, Cell};
use crate::model::{Binary, Expr, ExprKind, Scop, Storage, Subscript, Type, Unary};
use crate::poly::{Affine, Cond, Syntax, Var};

/// What names mean at one place in the generated C.
pub struct Scope<'a> {
    pub scop: &'a Scop,
    pub counters: Vec<String>,
    /// The width of the enclosing vector, or 1.
    pub width: u32,
    /// Elements that are held in local variables, with the text that names the current lane's.
    pub registers: Vec<(Cell, String)>,
    /// Arrays with a reduction that is done in memory, one lane after the other.
    pub serial: Vec<usize>,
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
    pub const LANE: &'static str = "scopex_lane";

    pub fn new(scop: &'a Scop) -> Self {
        Scope { scop, counters: Vec::new(), width: 1, registers: Vec::new(), serial: Vec::new() }
    }

    fn name(&self, var: Var) -> String {
        match var {
            Var::Loop(depth) | Var::Iter(depth) => self.counters[depth].clone(),
            Var::Param(at) => format!("(long){}", self.scop.params[at].name),
            Var::Lane => Self::LANE.to_owned(),
        }
    }

    pub fn index(&self, expr: &Affine) -> String {
        expr.show_compared(Syntax::C, &|var| self.name(var))
    }

    pub fn operand(&self, expr: &Affine) -> String {
        expr.show_operand(Syntax::C, &|var| self.name(var))
    }

    pub fn cond(&self, cond: &Cond) -> String {
        cond.show(Syntax::C, &|var| self.name(var))
    }

    /// An element in memory.
    pub fn element(&self, array: usize, subscripts: Vec<String>) -> String {
        let array = &self.scop.arrays[array];
        if subscripts.len() < 2 || !(array.linearised || array.storage == Storage::Temporary) {
            return subscripts.iter().fold(array.name.clone(), |text, subscript| format!("{text}[{subscript}]"));
        }
        let grouped = |text: &str| if text.contains(' ') { format!("({text})") } else { text.to_owned() };
        let rows = subscripts[1..].iter().zip(array.dims[1..].iter().flatten());
        let flat = rows.fold(subscripts[0].clone(), |flat, (subscript, extent)| {
            format!("{} * {} + {}", grouped(&flat), self.operand(extent), grouped(subscript))
        });
        format!("{}[{flat}]", array.name)
    }

    pub fn access(&self, call: &Call, access: usize) -> String {
        let access = &self.scop.statements[call.statement].accesses[access];
        let placed: Option<Vec<Affine>> =
            access.affine_subscripts().map(|all| all.iter().map(|value| value.at(&call.args)).collect());
        let held = self
            .registers
            .iter()
            .find(|(cell, _)| cell.array == access.array && Some(&cell.subscripts) == placed.as_ref());
        if let Some((_, register)) = held {
            return register.clone();
        }
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Affine(value) => self.index(&value.at(&call.args)),
            Subscript::Data(expr) if expr.ty == Type::LONG => self.bound(call, expr, Binding::Sum),
            Subscript::Data(expr) => format!("(long){}", self.bound(call, expr, Binding::Prefix)),
        };
        self.element(access.array, access.subscripts.iter().map(subscript).collect())
    }

    pub fn assignment(&self, call: &Call, target: usize, value: &Expr) -> String {
        let stored = self.access(call, target);
        match &value.kind {
            ExprKind::Binary(op, left, right)
                if matches!(left.kind, ExprKind::Load(_)) && self.expr(call, left) == stored =>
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
            ExprKind::Index(value) => (format!("({ty}){}", self.operand(&value.at(&call.args))), Binding::Prefix),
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
                (format!("{name}({})", args.join(", ")), Binding::Atom)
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
