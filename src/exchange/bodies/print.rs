//! A body as one line of C that reads back with the same meaning.

use super::parse::precedence;
use crate::model::{Access, AccessKind, Action, Array, Body, Expr, ExprKind, Param, Statement, Subscript, Type, Unary};
use crate::poly::{Affine, Syntax, Var};

/// Precedences around those of the binary operators.
const CONDITIONAL: usize = 0;
const UNARY: usize = 100;

pub struct Printer<'a> {
    pub params: &'a [Param],
    pub arrays: &'a [Array],
    pub iterators: &'a [String],
    pub accesses: &'a [Access],
}

impl<'a> Printer<'a> {
    pub fn of(params: &'a [Param], arrays: &'a [Array], statement: &'a Statement) -> Self {
        Printer { params, arrays, iterators: &statement.iterators, accesses: &statement.accesses }
    }

    /// An opaque body is shown as a call of `name` that takes the reads and gives the writes.
    pub fn body(&self, body: &Body, name: &str) -> String {
        let listed = |kind: AccessKind| {
            let accesses = self.accesses.iter().filter(|access| access.kind == kind);
            accesses.map(|access| self.access(access)).collect::<Vec<_>>().join(", ")
        };
        match (body, listed(AccessKind::Write)) {
            (Body::Actions(actions), _) if actions.len() == 1 => self.actions(actions),
            (Body::Actions(actions), _) => format!("{{ {} }}", self.actions(actions)),
            (Body::Opaque, writes) if writes.is_empty() => format!("{name}({});", listed(AccessKind::Read)),
            (Body::Opaque, writes) => format!("{writes} = {name}({});", listed(AccessKind::Read)),
        }
    }

    pub fn access(&self, access: &Access) -> String {
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Affine(value) => format!("[{}]", self.affine(value)),
            Subscript::Data(expr) => format!("[{}]", self.expr(expr, CONDITIONAL)),
        };
        self.arrays[access.array].name.clone() + &access.subscripts.iter().map(subscript).collect::<String>()
    }

    pub fn affine(&self, value: &Affine) -> String {
        value.show(Syntax::Ast, &|var| self.name(var))
    }

    fn name(&self, var: Var) -> String {
        match var {
            Var::Iter(at) | Var::Loop(at) => self.iterators[at].clone(),
            Var::Param(at) => self.params[at].name.clone(),
            Var::Lane => "lane".to_owned(),
        }
    }

    fn actions(&self, actions: &[Action]) -> String {
        let action = |action: &Action| {
            let expr = self.expr(action.expr(), CONDITIONAL);
            match action {
                Action::Assign { target, .. } => {
                    let access = &self.accesses[*target];
                    let guard = access.guard.iter().map(|cond| cond.show(Syntax::Ast, &|var| self.name(var)));
                    guard.map(|cond| format!("if ({cond}) ")).collect::<String>()
                        + &format!("{} = {expr};", self.access(access))
                }
                Action::If { then, otherwise, .. } if otherwise.is_empty() => {
                    format!("if ({expr}) {{ {} }}", self.actions(then))
                }
                Action::If { then, otherwise, .. } => {
                    format!("if ({expr}) {{ {} }} else {{ {} }}", self.actions(then), self.actions(otherwise))
                }
            }
        };
        actions.iter().map(action).collect::<Vec<_>>().join(" ")
    }

    /// In parentheses if it binds less tightly than `context` needs.
    fn expr(&self, expr: &Expr, context: usize) -> String {
        let infix = |a: &Expr, symbol: &str, b: &Expr| {
            let level = precedence(symbol).unwrap_or_default() + 1;
            (format!("{} {symbol} {}", self.expr(a, level), self.expr(b, level + 1)), level)
        };
        let cast = |operand: String| (format!("({}){operand}", expr.ty.c_name()), UNARY);
        let (text, level) = match &expr.kind {
            ExprKind::Int(value) if expr.ty == Type::INT && *value > i64::from(i32::MIN) => (value.to_string(), UNARY),
            ExprKind::Int(value @ 0..) if expr.ty == Type::LONG => (format!("{value}L"), UNARY),
            ExprKind::Int(value) => cast(format!("{}UL", *value as u64)),
            ExprKind::Float(value) if value.is_nan() => cast("NAN".to_owned()),
            ExprKind::Float(value) if value.is_infinite() => {
                cast(if *value < 0.0 { "-INFINITY" } else { "INFINITY" }.into())
            }
            ExprKind::Float(value) if expr.ty == Type::Float => (format!("{:?}f", *value as f32), UNARY),
            ExprKind::Float(value) => (format!("{value:?}"), UNARY),
            ExprKind::Index(value) => {
                let operand = value.show_operand(Syntax::Ast, &|var| self.name(var));
                let is_other = |var| matches!(var, Var::Param(at) if self.params[at].ty != Type::INT);
                if expr.ty == Type::INT && !value.uses(&is_other) { (operand, UNARY) } else { cast(operand) }
            }
            ExprKind::Holds(cond) => (cond.show(Syntax::Ast, &|var| self.name(var)), 1),
            ExprKind::Load(access) => (self.access(&self.accesses[*access]), UNARY + 1),
            ExprKind::Cast(a) => cast(self.expr(a, UNARY)),
            ExprKind::Unary(op, a) => {
                let symbol = match op {
                    Unary::Neg => '-',
                    Unary::BitNot => '~',
                    Unary::Not => '!',
                };
                let operand = self.expr(a, UNARY);
                (format!("{symbol}{}{operand}", if operand.starts_with('-') { " " } else { "" }), UNARY)
            }
            ExprKind::Binary(op, a, b) => infix(a, op.symbol(), b),
            ExprKind::Compare(how, a, b) => infix(a, how.symbol(), b),
            ExprKind::And(a, b) => infix(a, "&&", b),
            ExprKind::Or(a, b) => infix(a, "||", b),
            ExprKind::Select(cond, a, b) => {
                (format!("{} ? {} : {}", self.expr(cond, 1), self.expr(a, 1), self.expr(b, CONDITIONAL)), CONDITIONAL)
            }
            ExprKind::Call(name, args) => {
                let args: Vec<_> = args.iter().map(|arg| self.expr(arg, CONDITIONAL)).collect();
                (format!("{name}({})", args.join(", ")), UNARY + 1)
            }
        };
        if level < context { format!("({text})") } else { text }
    }
}
