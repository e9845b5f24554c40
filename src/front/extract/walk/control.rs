//! Blocks and conditions, and how they are cut into statements.

use super::Walker;
use super::frozen::Freezing;
use super::index::Trust;

use super::terms::Address;
use crate::base::limits;
use crate::front::extract::draft::{DraftStatement, Guard, Symbol};
use crate::front::refusal::{Cause, Reading, Refusal};
use crate::front::syntax::{self, ExprKind as Source, Label, Stmt, StmtKind, Wording};
use crate::model::{AccessKind, Action, Body, Expr, ExprKind, Type, Unary};
use crate::poly::{Affine, Cond};

/// Each condition on a remainder cuts a domain into more pieces. Past this many, further ones are tested as data.
const REMAINDER_TESTS: usize = 4;

/// An `if`.
struct Branches<'a> {
    stmt: &'a Stmt,
    cond: &'a syntax::Expr,
    arms: [&'a [Stmt]; 2],
}

impl<'a> Branches<'a> {
    fn of(stmt: &'a Stmt, cond: &'a syntax::Expr) -> Branches<'a> {
        Branches { stmt, cond, arms: [0, 1].map(|at| stmt.bodies().get(at).map_or(&[][..], Stmt::statements)) }
    }

    fn statements(&self) -> impl Iterator<Item = &'a Stmt> + use<'a> {
        self.arms.into_iter().flatten()
    }
}

fn has_remainder(cond: &Cond) -> bool {
    match cond {
        Cond::Compare(a, _, b) => ![a, b].into_iter().all(Affine::is_linear),
        Cond::All(parts) | Cond::Any(parts) => parts.iter().any(has_remainder),
    }
}

impl Walker<'_> {
    pub(super) fn block(&mut self, statements: &[Stmt]) -> Reading<()> {
        statements.iter().try_for_each(|stmt| self.statement(stmt))
    }

    pub(super) fn statement(&mut self, stmt: &Stmt) -> Reading<()> {
        self.deeper(stmt.range.start, |this| match &stmt.kind {
            StmtKind::Block(all) | StmtKind::Declarations(all) => this.block(all),
            StmtKind::If { cond, .. } => this.branch(&Branches::of(stmt, cond)),
            StmtKind::Loop(it) => this.counted_loop(stmt, it),
            _ => this.draft(stmt, |this| this.actions(stmt)).map(drop),
        })
    }

    /// Makes one statement of what `work` does, if it does anything.
    fn draft(
        &mut self,
        stmt: &Stmt,
        work: impl FnOnce(&mut Self) -> Reading<Vec<Action>>,
    ) -> Reading<Option<&mut DraftStatement>> {
        self.accesses = self.guard_accesses.clone();
        let known = self.known.clone();
        let before = self.is_lenient.then(|| self.clone());
        let actions = if self.guards.is_empty() { work(self) } else { self.at_most_where(true.into(), work) };
        let mut actions = match (actions, before) {
            (Err(why), Some(before)) => {
                *self = before;
                self.give_up_on(stmt, why).map(|()| Vec::new())?
            }
            (actions, _) => actions?,
        };
        let calls_unknown =
            |expr: &Expr| expr.calls().iter().any(|name| self.program.unknown_functions.contains(*name));
        let is_opaque = std::mem::take(&mut self.is_opaque) || self.guards.iter().any(calls_unknown);
        if actions.is_empty() && !is_opaque {
            return Ok(None);
        }
        if self.out.statements.len() == limits::STATEMENTS {
            return Err(Refusal::new(stmt.range.start, Cause::Limit(limits::STATEMENTS, "statements")));
        }
        for cond in self.guards.iter().rev() {
            actions = vec![Action::If { cond: cond.clone(), then: actions, otherwise: Vec::new() }];
        }
        let (own_text, range) = (self.own_text(stmt, &known), stmt.range.clone());
        let is_plain = stmt.declared().is_none()
            && !self.program.in_macro(range.start)
            && !matches!(stmt.wording, Wording::Invented)
            && !range.is_empty();
        let mut text =
            self.program.source().one_line(&range).filter(|_| is_plain).unwrap_or_else(|| self.program.show_stmt(stmt));
        text.extend((!text.ends_with([';', '}'])).then_some(';'));
        let (scope, accesses) = (self.scope.clone(), std::mem::take(&mut self.accesses));
        let body = if is_opaque { Body::Opaque } else { Body::Actions(actions) };
        self.out.statements.push(DraftStatement { scope, accesses, body, range, text, own_text });
        Ok(self.out.statements.last_mut())
    }

    fn branch(&mut self, branches: &Branches) -> Reading<()> {
        let is_intricate = self.scope.conds.iter().filter(|cond| has_remainder(cond)).count() >= REMAINDER_TESTS;
        let has_loop = branches.statements().any(Stmt::has_loop);
        match self.settled(Trust::Likely, |this| this.condition(branches.cond)) {
            Ok(cond) if has_loop || !is_intricate || !has_remainder(&cond) => {
                let conds = [cond.clone(), cond.negated()];
                let arm = |this: &mut Self, arm: usize| {
                    this.scope.conds.push(conds[arm].clone());
                    this.block(branches.arms[arm])?;
                    this.scope.conds.pop();
                    Ok(())
                };
                self.each_arm(branches, arm).map(drop)
            }
            _ if has_loop => self.guarded_loops(branches),
            _ => self.draft(branches.stmt, |this| this.conditional(branches)).map(drop),
        }
    }

    /// Each arm starts from what was known before the `if`, and what they leave different is then unknown.
    fn each_arm<T>(
        &mut self,
        branches: &Branches,
        mut work: impl FnMut(&mut Self, usize) -> Reading<T>,
    ) -> Reading<[T; 2]> {
        let (known, pointers) = (self.known.clone(), self.pointers.clone());
        let then = work(self, 0)?;
        let mut same_known = std::mem::replace(&mut self.known, known.clone());
        let mut same_pointers = std::mem::replace(&mut self.pointers, pointers.clone());
        let otherwise = work(self, 1)?;
        same_known.retain(|id, value| self.out.inductions.contains(id) && self.known.get(id) == Some(value));
        same_pointers.retain(|id, address| self.pointers.get(id) == Some(address));
        (self.known, self.pointers) = (known, pointers);
        branches.statements().for_each(|stmt| self.forget(stmt.part()));
        self.known.extend(same_known);
        self.pointers.extend(same_pointers);
        Ok([then, otherwise])
    }

    /// A condition on data with no loop under it.
    fn conditional(&mut self, branches: &Branches) -> Reading<Vec<Action>> {
        let test = self.test(branches.cond)?;
        let [then, otherwise] = self.each_arm(branches, |this, arm| {
            // Leaving a condition out only widens what an access may touch.
            let is_intricate = this.when.iter().filter(|it| has_remainder(&it.cond)).count() >= REMAINDER_TESTS / 2;
            let known =
                if is_intricate && has_remainder(&test.implies[arm]) { true.into() } else { test.implies[arm].clone() };
            this.at_most_where(known, |this| this.sequence(branches.arms[arm]))
        })?;
        Ok(match (then.is_empty(), otherwise.is_empty()) {
            (true, true) => Vec::new(),
            (true, false) => vec![Action::If { cond: not(test.expr), then: otherwise, otherwise: then }],
            _ => vec![Action::If { cond: test.expr, then, otherwise }],
        })
    }

    /// A condition on data around loops becomes a guard in each statement under it.
    fn guarded_loops(&mut self, branches: &Branches) -> Reading<()> {
        let (predicate, source) = (self.next_predicate, branches.cond);
        self.next_predicate += 1;
        let stored = Address::whole(Symbol::Predicate(predicate));
        let is_stored = self.findings.stored.contains(&predicate);
        if is_stored {
            let text = format!("if ({})", self.program.show(source));
            let storing = self.draft(&source.clone().into_stmt(), |this| {
                let value = not(not(this.test(source)?.expr));
                Ok(vec![Action::Assign { target: this.access(&stored, AccessKind::Write, source), value }])
            })?;
            storing.into_iter().for_each(|draft| (draft.text, draft.own_text) = (text.clone(), None));
        }
        self.accesses = self.guard_accesses.clone();
        let test = |this: &mut Self| match is_stored {
            true => Ok(Expr::new(Type::INT, ExprKind::Load(this.access(&stored, AccessKind::Read, source)))),
            false => Ok(this.test(source)?.expr),
        };
        let cond = if self.guards.is_empty() { test(self) } else { self.at_most_where(true.into(), test) }?;
        let (reads, first) = (self.guard_accesses.len()..self.accesses.len(), self.out.statements.len());
        let outer = std::mem::replace(&mut self.guard_accesses, std::mem::take(&mut self.accesses));
        self.each_arm(branches, |this, arm| {
            this.guards.push(if arm == 0 { cond.clone() } else { not(cond.clone()) });
            this.block(branches.arms[arm])?;
            this.guards.pop();
            Ok(())
        })?;
        self.guard_accesses = outer;
        let (depth, statements) = (self.scope.loops.len(), first..self.out.statements.len());
        self.out.guards.extend((!is_stored).then_some(Guard { predicate, depth, statements, reads }));
        Ok(())
    }

    fn sequence(&mut self, statements: &[Stmt]) -> Reading<Vec<Action>> {
        let mut actions = Vec::new();
        for stmt in statements {
            actions.extend(self.deeper(stmt.range.start, |this| this.actions(stmt))?);
        }
        Ok(actions)
    }

    /// What code without loops does, as part of one statement.
    fn actions(&mut self, stmt: &Stmt) -> Reading<Vec<Action>> {
        let refusal = |cause| Err(Refusal::new(stmt.range.start, cause));
        match &stmt.kind {
            StmtKind::Empty => Ok(Vec::new()),
            StmtKind::Block(all) | StmtKind::Declarations(all) | StmtKind::Steps(all) => self.sequence(all),
            StmtKind::Assume(cond) => {
                let holds =
                    self.freezing(Freezing::All, |this| this.settled(Trust::Possible, |this| this.condition(cond)))?;
                let quoted = self.program.quote(cond);
                let is_possible = self.assume(holds, format!("{quoted} holds"), stmt.range.start)?;
                if is_possible { Ok(Vec::new()) } else { refusal(Cause::Unmet(quoted)) }
            }
            StmtKind::Declare { variable, sizes, initialiser } => {
                self.declaration(stmt, *variable, sizes, initialiser.as_ref())
            }
            StmtKind::DeclareType { .. } => self.type_declaration(stmt),
            StmtKind::Expr(expr) => self.effects(expr),
            StmtKind::If { cond, .. } => self.conditional(&Branches::of(stmt, cond)),
            StmtKind::Continue => refusal(Cause::Jump("continue")),
            StmtKind::Break => refusal(Cause::Jump("break")),
            StmtKind::Goto(_) => refusal(Cause::Jump("goto")),
            StmtKind::Return(_) => refusal(Cause::Jump("return")),
            StmtKind::Loop(_) | StmtKind::Once(_) => refusal(Cause::Control("this loop")),
            StmtKind::Switch { .. } => refusal(Cause::Control("`switch`")),
            StmtKind::Labelled(Label::Name(_), _) => refusal(Cause::Control("a label")),
            StmtKind::Labelled(..) => refusal(Cause::Control("a `case` label")),
            StmtKind::Unknown(unknown) => refusal(Cause::Unknown(unknown.construct.clone())),
        }
    }

    /// What an expression does whose value is not used.
    fn effects(&mut self, expr: &syntax::Expr) -> Reading<Vec<Action>> {
        match &expr.kind {
            Source::Assign { .. } | Source::Step { .. } => self.assignment(expr),
            // A nest from a slide may only name its statements.
            _ if self.program.source().is_bare() => {
                self.is_opaque = true;
                self.value(expr).map(|_| Vec::new())
            }

            _ => {
                let before = self.accesses.len();
                self.value(expr)?;
                self.accesses.truncate(before);
                Ok(Vec::new())
            }
        }
    }
}

fn not(cond: Expr) -> Expr {
    match cond.kind {
        ExprKind::Holds(holds) => Expr::new(Type::INT, ExprKind::Holds(Cond::negated(&holds))),
        _ => Expr::new(Type::INT, ExprKind::Unary(Unary::Not, Box::new(cond))),
    }
}
