//! Code on one line with its macros expanded: for people to read, or exactly, for a compiler.

use super::invent::member_text;
use super::{Expr, ExprKind, Field, FieldForm, Program, Stmt, StmtKind, THIS};
use crate::model::{Binary, Type, Unary};
use crate::poly::Compare;

const TIGHTEST: u8 = 14;

fn precedence(expr: &Expr) -> u8 {
    use Binary::*;
    match expr.bare().kind {
        ExprKind::Comma(..) => 0,
        ExprKind::Assign { .. } => 1,
        ExprKind::Select { .. } => 2,
        ExprKind::Or(..) => 3,
        ExprKind::And(..) => 4,
        ExprKind::Binary(BitOr, ..) => 5,
        ExprKind::Binary(BitXor, ..) => 6,
        ExprKind::Binary(BitAnd, ..) => 7,
        ExprKind::Compare(Compare::Eq | Compare::Ne, ..) => 8,
        ExprKind::Compare(..) => 9,
        ExprKind::Binary(Shl | Shr, ..) => 10,
        ExprKind::Binary(Add | Sub, ..) => 11,
        ExprKind::Binary(Mul | Div | Rem, ..) => 12,
        ExprKind::Cast(_) | ExprKind::Unary(..) | ExprKind::AddressOf(_) | ExprKind::Dereference(_) => 13,
        ExprKind::Int(..0) => 13,
        _ => TIGHTEST,
    }
}

/// A field as people would name it.
pub fn member(holder: &str, field: &Field) -> String {
    let call = if field.form == FieldForm::Accessor { "()" } else { "" };
    match holder {
        THIS => format!("{}{call}", field.name),
        _ => format!("{holder}{}{}{call}", if field.is_arrow { "->" } else { "." }, field.name),
    }
}

struct Printer<'a> {
    program: &'a Program,
    /// Conversions, the types of literals and the ways to private members are written out.
    is_exact: bool,
}

impl Printer<'_> {
    fn show(&self, expr: &Expr) -> String {
        if let (ExprKind::Convert(operand), Some(ty), true) = (&expr.kind, expr.number(), self.is_exact) {
            return format!("(({}){})", ty.c_name(), self.operand(operand, TIGHTEST));
        }
        let (expr, own) = (expr.bare(), precedence(expr));
        let (symbol, a, b) = match &expr.kind {
            ExprKind::Binary(how, a, b) => (how.symbol(), a, b),
            ExprKind::Compare(how, a, b) => (how.symbol(), a, b),
            ExprKind::And(a, b) => ("&&", a, b),
            ExprKind::Or(a, b) => ("||", a, b),
            _ => return self.show_other(expr),
        };
        format!("{} {symbol} {}", self.operand(a, own), self.operand(b, own + 1))
    }

    fn operand(&self, expr: &Expr, least: u8) -> String {
        let text = self.show(expr);
        if precedence(expr) < least { format!("({text})") } else { text }
    }

    // Apart from `show`, whose frame a long sum repeats for each term.
    fn show_other(&self, expr: &Expr) -> String {
        let own = precedence(expr);
        let tight = |operand: &Expr| self.operand(operand, own);
        let list = || expr.operands().into_iter().map(|operand| self.show(operand)).collect::<Vec<_>>().join(", ");
        match &expr.kind {
            ExprKind::Int(value) | ExprKind::Size(value, _) => match expr.number() {
                Some(ty) if self.is_exact && ty != Type::INT => format!("(({}){value}L)", ty.c_name()),
                _ => value.to_string(),
            },
            ExprKind::Float(value) if !value.is_finite() => if value.is_nan() { "NAN" } else { "INFINITY" }.to_owned(),
            ExprKind::Float(value) if expr.number() == Some(Type::Float) => format!("{:?}f", *value as f32),
            ExprKind::Float(value) => format!("{value:?}"),
            ExprKind::Variable(id) | ExprKind::Member { variable: Some(id), .. } if self.is_exact => {
                let is_iterator = self.program.variables[*id].ty.target().is_some_and(|it| it.is_iterator);
                format!("{}{}", self.program.text(*id), if is_iterator { ".base()" } else { "" })
            }
            ExprKind::Variable(id) => self.program.shown(*id),
            ExprKind::Member { base, field, .. } if self.is_exact => member_text(&tight(base), field),
            ExprKind::Member { base, field, .. } => member(&tight(base), field),
            ExprKind::Cast(a) => {
                let pointer = || expr.ty.target().map_or("…".to_owned(), |target| target.pointer_text());
                format!("({}){}", expr.number().map_or_else(pointer, |ty| ty.c_name().to_owned()), tight(a))
            }
            ExprKind::Unary(Unary::Neg, a) => format!("-{}", self.operand(a, own + 1)),
            ExprKind::Unary(Unary::BitNot, a) => format!("~{}", tight(a)),
            ExprKind::Unary(Unary::Not, a) => format!("!{}", tight(a)),
            ExprKind::AddressOf(a) => format!("&{}", tight(a)),
            ExprKind::Dereference(a) => format!("*{}", tight(a)),
            ExprKind::Subscript { base, index } => format!("{}[{}]", tight(base), self.show(index)),
            ExprKind::Select { cond, then, otherwise } => {
                format!("{} ? {} : {}", self.operand(cond, own + 1), self.show(then), tight(otherwise))
            }
            ExprKind::Comma(..) => list(),
            ExprKind::Assign { how, target, value } => {
                format!("{} {}= {}", tight(target), how.map_or("", Binary::symbol), tight(value))
            }
            ExprKind::Step { how, postfix: true, target } => format!("{}{}", tight(target), how.symbol().repeat(2)),
            ExprKind::Step { how, target, .. } => format!("{}{}", how.symbol().repeat(2), tight(target)),
            ExprKind::Call { name, .. } => format!("{name}({})", list()),
            ExprKind::List(_) => format!("{{{}}}", list()),
            ExprKind::Text | ExprKind::Unknown(_) => "…".to_owned(),
            ExprKind::Convert(_)
            | ExprKind::Binary(..)
            | ExprKind::Compare(..)
            | ExprKind::And(..)
            | ExprKind::Or(..) => self.show(expr),
        }
    }
}

impl Program {
    pub fn show(&self, expr: &Expr) -> String {
        Printer { program: self, is_exact: false }.show(expr)
    }

    pub(super) fn shown_operand(&self, expr: &Expr) -> String {
        Printer { program: self, is_exact: false }.operand(expr, TIGHTEST)
    }

    /// Code that has its value, and can be any operator's operand.
    pub fn spelled_operand(&self, expr: &Expr) -> String {
        Printer { program: self, is_exact: true }.operand(expr, TIGHTEST)
    }

    /// Without a final `;`.
    pub fn show_stmt(&self, stmt: &Stmt) -> String {
        let list =
            |all: &[Stmt], between| all.iter().map(|stmt| self.show_stmt(stmt)).collect::<Vec<_>>().join(between);
        match &stmt.kind {
            StmtKind::Empty => String::new(),
            StmtKind::Block(all) => format!("{{ {}; }}", list(all, "; ")),
            StmtKind::Declarations(all) | StmtKind::Steps(all) => list(all, "; "),
            StmtKind::Declare { variable, initialiser, .. } => {
                let value = initialiser.iter().map(|value| format!(" = {}", self.show(value)));
                value.fold(self.variables[*variable].name.clone(), |name, value| name + &value)
            }
            StmtKind::Expr(expr) => self.show(expr),
            StmtKind::If { cond, arms } => format!("if ({}) {}", self.show(cond), list(arms, " else ")),
            StmtKind::DeclareType { .. }
            | StmtKind::Continue
            | StmtKind::Once(_)
            | StmtKind::Assume(_)
            | StmtKind::Loop(_)
            | StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Break
            | StmtKind::Goto(_)
            | StmtKind::Return(_)
            | StmtKind::Unknown(_) => "…".to_owned(),
        }
    }

    /// In backquotes, cut short enough for a message.
    pub fn quote(&self, expr: &Expr) -> String {
        const LONGEST: usize = 60;
        let text = self.show(expr);
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("`{}…`", &text[..end]),
            None => format!("`{text}`"),
        }
    }
}
