//! `predicate`: each assignment of a statement becomes a statement of its own, under conditions that are stored.

use std::rc::Rc;

use super::Step;
use super::storage::with_neighbours;
use crate::base::diag::{Result, bail};
use crate::base::limits;
use crate::legality::Analysis;
use crate::model::{
    Access, AccessKind, Action, Array, Body, Expr, ExprKind, Scop, Statement, Subscript, Type, Unary, statement_name,
};
use crate::poly::Dim;

/// The temporaries that hold the conditions around an action, each with the outcome that leads to it.
type Path = Vec<(usize, bool)>;

struct Splitter<'a> {
    scop: &'a mut Scop,
    whole: &'a Statement,
    /// Each assignment with the arms that it lies in, from the outermost `if` on.
    parts: Vec<(Statement, Path)>,
    arms: Path,
    /// Those of the part that is being made.
    accesses: Vec<Access>,
}

fn not(expr: Expr) -> Expr {
    Expr::new(Type::INT, ExprKind::Unary(Unary::Not, Box::new(expr)))
}

fn and(a: Expr, b: Expr) -> Expr {
    Expr::new(Type::INT, ExprKind::And(Box::new(a), Box::new(b)))
}

impl Step {
    pub(super) fn predicate(&mut self, statement: usize) -> Result<()> {
        self.require_statement(statement)?;
        let mut scop = Scop::clone(self.plan.scop());
        let whole = scop.statements[statement].clone();
        if whole.body.assignments() < 2 {
            bail!("S{statement} does not hold several assignments");
        }
        let mut splitter =
            Splitter { scop: &mut scop, whole: &whole, parts: Vec::new(), arms: Path::new(), accesses: Vec::new() };
        splitter.actions(whole.body.actions(), &Path::new());
        let (parts, first_new) = (splitter.parts, scop.statements.len());
        let numbers: Vec<usize> = [statement].into_iter().chain(first_new..first_new + parts.len() - 1).collect();
        if first_new + parts.len() - 1 > limits::STATEMENTS {
            bail!("that makes more than {} statements, which is the limit", limits::STATEMENTS);
        }
        let arms = || parts.iter().map(|(_, arms)| arms).zip(&numbers);
        for ((ours, &a), (theirs, &b)) in arms().flat_map(|a| arms().map(move |b| (a, b))) {
            if ours.iter().any(|&(flag, is_met)| theirs.contains(&(flag, !is_met))) {
                scop.exclusive.insert((a, b));
            }
        }
        for ((mut part, _), &number) in parts.into_iter().zip(&numbers) {
            let name = statement_name(number);
            part.domain = part.domain.set_tuple_name(&name);
            part.accesses.iter_mut().for_each(|it| it.relation = it.relation.set_tuple_name(Dim::In, &name));
            self.notes.push(format!("{name} is {}", part.text));
            if number == statement { scop.statements[number] = part } else { scop.statements.push(part) }
        }
        scop.original = with_neighbours(&scop.original, statement, &numbers);
        self.plan.schedule = with_neighbours(&self.plan.schedule, statement, &numbers);
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }
}

impl Splitter<'_> {
    fn actions(&mut self, actions: &[Action], path: &Path) {
        for action in actions {
            let (guard, expr) = (self.guard(path), self.expr(action.expr()));
            let shown = |(flag, is_met): &(usize, bool)| {
                format!("{}{}", if *is_met { "" } else { "!" }, self.scop.arrays[*flag].name)
            };
            let under = path.iter().map(shown).collect::<Vec<_>>().join(" && ");
            match action {
                Action::Assign { target, .. } => {
                    let head = if path.is_empty() { under } else { format!("if ({under}) ") };
                    let text = format!("{head}{} = …;", self.whole.accesses[*target].text);
                    let assign = Action::Assign { target: self.access(*target), value: expr };
                    let guarded = |cond| Action::If { cond, then: vec![assign.clone()], otherwise: Vec::new() };
                    self.finish(guard.map_or(assign.clone(), guarded), text, self.arms.clone());
                }
                Action::If { then, otherwise, .. } => {
                    let (flag, name) = (self.scop.arrays.len(), self.scop.fresh_name("taken"));
                    self.scop.arrays.push(Array::temporary(name.clone(), Type::INT, Vec::new()));
                    let value = guard.into_iter().chain([not(not(expr))]).reduce(and).expect("there is a condition");
                    let target = self.flag(flag, AccessKind::Write);
                    self.finish(
                        Action::Assign { target, value },
                        format!("{name} = {under}{}…;", if path.is_empty() { "" } else { " && " }),
                        Path::new(),
                    );
                    self.arms.push((flag, true));
                    self.actions(then, &vec![(flag, true)]);
                    self.arms.pop();
                    self.arms.push((flag, false));
                    self.actions(otherwise, &[&path[..], &[(flag, false)]].concat());
                    self.arms.pop();
                }
            }
        }
    }

    fn guard(&mut self, path: &Path) -> Option<Expr> {
        let test = |&(flag, is_met): &(usize, bool)| {
            let load = Expr::new(Type::INT, ExprKind::Load(self.flag(flag, AccessKind::Read)));
            if is_met { load } else { not(load) }
        };
        path.iter().map(test).reduce(and)
    }

    fn flag(&mut self, flag: usize, kind: AccessKind) -> usize {
        self.accesses.push(Access::new(
            &self.whole.domain,
            flag,
            kind,
            Vec::new(),
            self.scop.arrays[flag].name.clone(),
        ));
        self.accesses.len() - 1
    }

    fn expr(&mut self, expr: &Expr) -> Expr {
        let mut own = expr.clone();
        if let ExprKind::Load(access) = &mut own.kind {
            *access = self.access(*access);
        }
        own.operands_mut().into_iter().for_each(|operand| *operand = self.expr(operand));
        own
    }

    /// Makes an access of the whole statement one of the part's.
    fn access(&mut self, position: usize) -> usize {
        let mut own = self.whole.accesses[position].clone();
        for subscript in &mut own.subscripts {
            if let Subscript::Data(expr) = subscript {
                *expr = self.expr(expr);
            }
        }
        self.accesses.push(own);
        self.accesses.len() - 1
    }

    fn finish(&mut self, action: Action, text: String, arms: Path) {
        let (accesses, body) = (std::mem::take(&mut self.accesses), Body::Actions(vec![action]));
        self.parts.push((Statement { accesses, body, text, ..self.whole.clone() }, arms));
    }
}
