//! C that finds, before the region runs, which addresses its data-dependent subscripts reach.
//!
//! It walks the source's loops, but computes only the subscripts and what they depend on. That is
//! possible when they depend on nothing but arrays that the region does not write, and scalars that
//! are computed from those; it keeps its own copies of the scalars.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::lower::Scope;
use super::model::Model;
use crate::model::{Action, Body, Expr, ExprKind, Statement, Storage, Subscript, Unary};
use crate::poly::{Affine, Cond, Syntax, Var};

pub struct Inspector<'a> {
    model: &'a Model,
    /// The arrays whose reach is wanted.
    pointers: BTreeSet<usize>,
    /// Scalars that the region writes and the subscripts depend on.
    copied: BTreeSet<usize>,
    text: String,
}

/// Fails where the code would need an array that the region writes.
type Printed<T> = Option<T>;

impl<'a> Inspector<'a> {
    pub fn new(model: &'a Model, pointers: BTreeSet<usize>) -> Self {
        Inspector { model, pointers, copied: BTreeSet::new(), text: String::new() }
    }

    /// Empty if every subscript is affine. Fails with an array whose reach cannot be found.
    pub fn code(mut self) -> Result<String, usize> {
        let scop = &self.model.scop;
        let is_indirect =
            |access: &&crate::model::Access| matches!(access.subscripts.first(), Some(Subscript::Data(_)));
        let mut indirect = scop.accesses().filter(is_indirect).map(|access| access.array);
        let Some(blamed) = indirect.find(|array| self.pointers.contains(array)) else { return Ok(String::new()) };
        loop {
            let copied = self.copied.len();
            self.text.clear();
            self.nests().ok_or(blamed)?;
            if self.copied.len() == copied {
                break;
            }
        }
        let copies = self.copied.iter().map(|&id| {
            let array = &scop.arrays[id];
            let start = if array.storage == Storage::External { &array.name } else { "0" };
            format!("{} scopex_copy{id} = {start};\n", array.element.c_name())
        });
        Ok((copies.collect::<String>() + &self.text).lines().map(|line| format!("  {line}\n")).collect())
    }

    fn nests(&mut self) -> Printed<()> {
        let mut open: Vec<usize> = Vec::new();
        for (draft, statement) in self.model.lowered.drafts.iter().zip(&self.model.scop.statements) {
            let Body::Actions(actions) = &statement.body else { continue };
            let code = self.actions(statement, actions)?;
            if !code.is_empty() {
                self.enter(&mut open, &draft.scope);
                let cond = Cond::all(draft.scope.conds.clone());
                let test = if cond.as_constant() == Some(true) {
                    String::new()
                } else {
                    format!("if ({}) ", self.cond(&cond))
                };
                let _ = writeln!(self.text, "{}{test}{{ {code}}}", "  ".repeat(open.len()));
            }
        }
        self.enter(&mut open, &Scope::default());
        Some(())
    }

    /// Closes and opens loops until those of `scope` are the ones that are open.
    fn enter(&mut self, open: &mut Vec<usize>, scope: &Scope) {
        let shared = open.iter().zip(&scope.loops).take_while(|(id, counter)| **id == counter.id).count();
        while open.len() > shared {
            open.pop();
            let _ = writeln!(self.text, "{}}}", "  ".repeat(open.len()));
        }
        for (depth, counter) in scope.loops.iter().enumerate().skip(shared) {
            let (name, first, last) =
                (self.name(Var::Iter(depth)), self.affine(&counter.first), self.affine(&counter.last));
            let (indent, until, step) = ("  ".repeat(depth), if counter.step > 0 { "<=" } else { ">=" }, counter.step);
            let _ =
                writeln!(self.text, "{indent}for (long {name} = {first}; {name} {until} {last}; {name} += {step}) {{");
            open.push(counter.id);
        }
    }

    fn actions(&mut self, statement: &Statement, actions: &[Action]) -> Printed<String> {
        let mut code = String::new();
        for action in actions {
            code += &self.reads(statement, action.expr())?;
            match action {
                Action::Assign { target, value } => {
                    code += &self.access(statement, *target)?;
                    let array = statement.accesses[*target].array;
                    if self.copied.contains(&array) {
                        code += &format!("scopex_copy{array} = {}; ", self.value(statement, value)?);
                    }
                }
                Action::If { cond, then, otherwise } => {
                    let arms = [self.actions(statement, then)?, self.actions(statement, otherwise)?];
                    code += &self.branch(statement, cond, arms)?;
                }
            }
        }
        Some(code)
    }

    fn branch(&mut self, statement: &Statement, cond: &Expr, [then, otherwise]: [String; 2]) -> Printed<String> {
        if then.is_empty() && otherwise.is_empty() {
            return Some(then);
        }
        let otherwise = if otherwise.is_empty() { otherwise } else { format!("else {{ {otherwise}}} ") };
        Some(format!("if ({}) {{ {then}}} {otherwise}", self.value(statement, cond)?))
    }

    fn reads(&mut self, statement: &Statement, expr: &Expr) -> Printed<String> {
        let (cond, arms) = match &expr.kind {
            ExprKind::Load(access) => return self.access(statement, *access),
            ExprKind::Select(cond, a, b) => (cond, [self.reads(statement, a)?, self.reads(statement, b)?]),
            ExprKind::And(cond, a) => (cond, [self.reads(statement, a)?, String::new()]),
            ExprKind::Or(cond, b) => (cond, [String::new(), self.reads(statement, b)?]),
            _ => return expr.operands().into_iter().map(|operand| self.reads(statement, operand)).collect(),
        };
        Some(self.reads(statement, cond)? + &self.branch(statement, cond, arms)?)
    }

    fn access(&mut self, statement: &Statement, position: usize) -> Printed<String> {
        let access = &statement.accesses[position];
        let mut code = String::new();
        for subscript in &access.subscripts {
            if let Subscript::Data(value) = subscript {
                code += &self.reads(statement, value)?;
            }
        }
        if self.pointers.contains(&access.array) && matches!(access.subscripts[0], Subscript::Data(_)) {
            let name = &self.model.scop.arrays[access.array].name;
            code += &format!("SCOPEX_COVER(scopex_{name}, &{}); ", self.element(statement, position)?);
        }
        Some(code)
    }

    fn element(&mut self, statement: &Statement, position: usize) -> Printed<String> {
        let access = &statement.accesses[position];
        let array = &self.model.scop.arrays[access.array];
        let mut subscripts: Vec<String> = Vec::new();
        for (subscript, length) in access.subscripts.iter().zip(&array.dims) {
            let text = match subscript {
                Subscript::Affine(value) => self.affine(value),
                Subscript::Data(value) => self.value(statement, value)?,
            };
            match (subscripts.last_mut(), length) {
                (Some(row), Some(length)) if array.linearised => {
                    *row = format!("({row}) * {} + {text}", self.affine(length))
                }
                _ => subscripts.push(text),
            }
        }
        Some(subscripts.iter().fold(array.name.clone(), |text, subscript| format!("{text}[{subscript}]")))
    }

    fn value(&mut self, statement: &Statement, expr: &Expr) -> Printed<String> {
        let operands = expr.operands().into_iter().map(|operand| self.value(statement, operand));
        let operands: Vec<_> = operands.collect::<Printed<_>>()?;
        let ty = expr.ty.c_name();
        let text = match &expr.kind {
            ExprKind::Int(value) => format!("({ty}){}UL", *value as u64),
            ExprKind::Float(value) => format!("({ty}){:e}", Some(value).filter(|value| value.is_finite())?),
            ExprKind::Index(value) => format!("({ty}){}", self.affine(value)),
            ExprKind::Holds(cond) => self.cond(cond),
            ExprKind::Load(position) => return self.load(statement, *position),
            ExprKind::Cast(_) => format!("({ty}){}", operands[0]),
            ExprKind::Unary(Unary::Neg, _) => format!("-{}", operands[0]),
            ExprKind::Unary(Unary::BitNot, _) => format!("~{}", operands[0]),
            ExprKind::Unary(Unary::Not, _) => format!("!{}", operands[0]),
            ExprKind::Binary(how, ..) => operands.join(&format!(" {} ", how.symbol())),
            ExprKind::Compare(how, ..) => operands.join(&format!(" {} ", how.symbol())),
            ExprKind::And(..) => operands.join(" && "),
            ExprKind::Or(..) => operands.join(" || "),
            ExprKind::Select(..) => format!("{} ? {} : {}", operands[0], operands[1], operands[2]),
            ExprKind::Call(name, _) => format!("__builtin_{name}({})", operands.join(", ")),
        };
        Some(format!("({text})"))
    }

    fn load(&mut self, statement: &Statement, position: usize) -> Printed<String> {
        let (scop, id) = (&self.model.scop, statement.accesses[position].array);
        let array = &scop.arrays[id];
        if !scop.is_written(id) && array.storage == Storage::External {
            return self.element(statement, position);
        }
        self.copied.insert(id);
        array.dims.is_empty().then(|| format!("scopex_copy{id}"))
    }

    fn name(&self, var: Var) -> String {
        match var {
            Var::Param(at) => format!("(long){}", self.model.scop.params[at].name),
            Var::Iter(depth) | Var::Loop(depth) => format!("scopex_c{depth}"),
            Var::Lane => String::new(),
        }
    }

    fn affine(&self, value: &Affine) -> String {
        value.show_operand(Syntax::C, &|var| self.name(var))
    }

    fn cond(&self, cond: &Cond) -> String {
        cond.show(Syntax::C, &|var| self.name(var))
    }
}
