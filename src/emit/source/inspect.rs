//! C that finds, before the region runs, which addresses its data-dependent subscripts reach.
//!
//! It walks the source's loops, but computes only the subscripts and what they depend on, with its own copies of the
//! scalars. It stops as soon as something that it reads may have been overwritten by then, since the source would
//! have read another value there.

use std::collections::{BTreeMap, BTreeSet};

use super::expr::{Counter, Scope};
use super::lines::{Line, code, governed, scoped};
use super::names::Names;
use crate::codegen::{Call, Cell};
use crate::front::extract::draft::DraftStatement;
use crate::model::{Action, Body, Expr, ExprKind, Storage, Subscript, Type};
use crate::poly::{Cond, Var};

pub struct Inspection<'a> {
    pub names: &'a Names<'a>,
    /// What the subscripts depend on.
    pub inputs: &'a BTreeSet<usize>,
    /// How those that change are first read. One behind a pointer is not read where the source does not follow that.
    pub starts: &'a BTreeMap<usize, String>,
    /// For an array whose reach is wanted: the statements that widen that to an element.
    pub cover: &'a dyn Fn(usize, &str) -> Option<Vec<Line>>,
}

struct Walker<'a> {
    inspection: &'a Inspection<'a>,
    scope: Scope<'a>,
}

impl Inspection<'_> {
    /// Empty if every subscript that matters is affine.
    pub fn lines(&self) -> Vec<Line> {
        let (names, scop) = (self.names, self.names.scop);
        let (mut walker, mut declarations) = (Walker { inspection: self, scope: Scope::new(names) }, Vec::new());
        for &array in
            self.inputs.iter().filter(|&&id| scop.is_written(id) || scop.arrays[id].storage == Storage::Temporary)
        {
            let (own, copy) = (&scop.arrays[array], names.fresh(&format!("{}_copy", scop.arrays[array].name)));
            let start = if own.storage == Storage::External {
                self.starts.get(&array).unwrap_or(&names.arrays[array])
            } else {
                "0"
            };
            declarations.push(code(format!("{} {copy} = {start};", own.element.c_name())));
            walker.scope.registers.push((Cell { array, subscripts: Vec::new(), width: 1, reduction: None }, copy));
        }
        let drafts: Vec<_> = names.region.model.draft.statements.iter().enumerate().collect();
        let lines = walker.nest(&drafts);
        if lines.is_empty() { lines } else { scoped(declarations, lines) }
    }
}

impl Walker<'_> {
    /// Statements that share all the loops that are open.
    fn nest(&mut self, drafts: &[(usize, &DraftStatement)]) -> Vec<Line> {
        let depth = self.scope.counters.len();
        let next = |draft: &DraftStatement| draft.scope.loops.get(depth).map(|counter| counter.id);
        let mut lines = Vec::new();
        for run in drafts.chunk_by(|(_, a), (_, b)| next(a).is_some() && next(a) == next(b)) {
            let (statement, draft) = run[0];
            let Some(counter) = draft.scope.loops.get(depth) else {
                let call = Call::new(statement, (0..depth).map(|at| Var::Loop(at).into()).collect());
                let Body::Actions(actions) = &self.scope.scop.statements[statement].body else { continue };
                let (body, cond) = (self.actions(&call, actions), Cond::all(draft.scope.conds.clone()));
                match cond.as_constant() == Some(true) || body.is_empty() {
                    true => lines.extend(body),
                    false => lines.push(Line::Block(format!("if ({})", self.scope.cond(&cond)), body)),
                }
                continue;
            };
            let (name, step) = (self.scope.names.fresh("ahead"), counter.step);
            let (first, last) = (self.scope.index(&counter.first), self.scope.index(&counter.last));
            let head = format!(
                "for ({name} = {first}; {name} {} {last}; {name} += {step})",
                if step > 0 { "<=" } else { ">=" }
            );
            let declaration = code(format!("long {name};"));
            self.scope.counters.push(Counter { name, ty: Type::LONG });
            let body = self.nest(run);
            self.scope.counters.pop();
            lines.extend(if body.is_empty() { body } else { scoped(vec![declaration], vec![governed(head, body)]) });
        }
        lines
    }

    fn actions(&self, call: &Call, actions: &[Action]) -> Vec<Line> {
        let mut lines = Vec::new();
        for action in actions {
            lines.extend(self.reads(call, action.expr()));
            match action {
                Action::Assign { target, value } => {
                    lines.extend(self.access(call, *target));
                    let copy = self.scope.register(call, *target);
                    lines.extend(copy.map(|_| code(self.scope.assignment(call, *target, value) + ";")));
                }
                Action::If { cond, then, otherwise } => {
                    lines.extend(self.branch(call, cond, [self.actions(call, then), self.actions(call, otherwise)]));
                }
            }
        }
        lines
    }

    fn branch(&self, call: &Call, cond: &Expr, [then, otherwise]: [Vec<Line>; 2]) -> Vec<Line> {
        let is_needed = !then.is_empty() || !otherwise.is_empty();
        let otherwise = (!otherwise.is_empty()).then(|| Line::Block("else".to_owned(), otherwise));
        let test = is_needed.then(|| Line::Block(format!("if ({})", self.scope.expr(call, cond)), then));
        test.into_iter().chain(otherwise).collect()
    }

    fn reads(&self, call: &Call, expr: &Expr) -> Vec<Line> {
        let (cond, arms) = match &expr.kind {
            ExprKind::Load(access) => return self.access(call, *access),
            ExprKind::Select(cond, a, b) => (cond, [self.reads(call, a), self.reads(call, b)]),
            ExprKind::And(cond, a) => (cond, [self.reads(call, a), Vec::new()]),
            ExprKind::Or(cond, b) => (cond, [Vec::new(), self.reads(call, b)]),
            _ => return expr.operands().into_iter().flat_map(|operand| self.reads(call, operand)).collect(),
        };
        [self.reads(call, cond), self.branch(call, cond, arms)].concat()
    }

    fn access(&self, call: &Call, position: usize) -> Vec<Line> {
        let access = &self.scope.scop.statements[call.statement].accesses[position];
        let data = |subscript: &'_ Subscript| {
            if let Subscript::Data(value) = subscript { self.reads(call, value) } else { Vec::new() }
        };
        let is_indirect = matches!(access.subscripts.first(), Some(Subscript::Data(_)));
        let cover = is_indirect.then(|| (self.inspection.cover)(access.array, &self.scope.access(call, position)));
        access.subscripts.iter().flat_map(data).chain(cover.flatten().into_iter().flatten()).collect()
    }
}
