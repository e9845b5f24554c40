//! Blocks and conditions, and how they are cut into statements.

use super::super::syntax::{Kind, Node, Ty};
use super::address::Address;
use super::index::Trust;
use super::induction::without_steps;
use super::{Draft, Guard, Lowerer, Lowering, Symbol, refuse};
use crate::base::limits;
use crate::model::{AccessKind, Action, Expr, ExprKind, Type, Unary};
use crate::poly::Cond;

/// An `if`, with any `continue` in it turned into an `else`.
struct Branches<'a> {
    node: &'a Node,
    cond: &'a Node,
    arms: [&'a [Node]; 2],
    /// Nothing of the loop's body follows, so that an arm may `continue`.
    ends_trip: bool,
}

impl<'a> Branches<'a> {
    fn of(node: &'a Node, ends_trip: bool) -> Branches<'a> {
        let arm = |at: usize| node.children.get(at).map_or(&[][..], Node::statements);
        Branches { node, cond: &node.children[0], arms: [arm(1), arm(2)], ends_trip }
    }

    /// `if (…) { …; continue; }` makes the rest of the trip its `else`.
    fn skipping(node: &'a Node, rest: &'a [Node]) -> Option<Branches<'a>> {
        let [cond, then] = node.children.as_slice() else { return None };
        let continues = node.kind == Kind::If && then.statements().last()?.kind == Kind::Continue;
        continues.then_some(Branches { node, cond, arms: [then.statements(), rest], ends_trip: true })
    }

    fn statements(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.arms.into_iter().flatten()
    }
}

impl Lowerer<'_> {
    /// With `ends_trip`, nothing follows these statements in the body of their loop.
    pub(super) fn block(&mut self, nodes: &[Node], ends_trip: bool) -> Lowering<()> {
        for (position, node) in nodes.iter().enumerate() {
            let rest = &nodes[position + 1..];
            if let Some(branches) = Branches::skipping(node, rest).filter(|_| ends_trip) {
                return self.deeper(node, |this| this.branch(&branches));
            }
            self.statement(node, ends_trip && rest.is_empty())?;
        }
        Ok(())
    }

    pub(super) fn statement(&mut self, node: &Node, ends_trip: bool) -> Lowering<()> {
        self.deeper(node, |this| match node.kind {
            Kind::Block | Kind::Comma | Kind::Declarations => this.block(&node.children, ends_trip),
            Kind::If => this.branch(&Branches::of(node, ends_trip)),
            Kind::For | Kind::While => this.counted_loop(node),
            _ => this.draft(node, |this| this.actions(node, ends_trip)),
        })
    }

    /// Makes one statement of what `work` does, if it does anything.
    fn draft(&mut self, node: &Node, work: impl FnOnce(&mut Self) -> Lowering<Vec<Action>>) -> Lowering<()> {
        self.touches = self.guard_touches.clone();
        let mut actions = if self.guards.is_empty() { work(self) } else { self.only_when(true.into(), work) }?;
        if actions.is_empty() {
            return Ok(());
        }
        if self.out.drafts.len() == limits::STATEMENTS {
            refuse!(node, "the region is past the limit of {} statements", limits::STATEMENTS);
        }
        for cond in self.guards.iter().rev() {
            actions = vec![Action::If { cond: cond.clone(), then: actions, otherwise: Vec::new() }];
        }
        let (scope, touches) = (self.scope.clone(), std::mem::take(&mut self.touches));
        let (range, text) = (node.range.clone(), self.program.show(node));
        let is_invented = matches!(node.kind, Kind::Declare(_));
        self.out.drafts.push(Draft { scope, touches, actions, range, text, is_invented });
        Ok(())
    }

    fn branch(&mut self, branches: &Branches) -> Lowering<()> {
        match self.settled(Trust::Likely, |this| this.condition(branches.cond)) {
            Ok(cond) => {
                let conds = [cond.clone(), cond.negated()];
                self.each_arm(branches, |this, arm| {
                    this.scope.conds.push(conds[arm].clone());
                    this.block(branches.arms[arm], branches.ends_trip)?;
                    this.scope.conds.pop();
                    Ok(())
                })
                .map(drop)
            }
            Err(_) if branches.statements().any(Node::has_loop) => self.guarded_loops(branches),
            Err(_) => {
                let end = branches.statements().map(|node| node.range.end).fold(branches.node.range.end, usize::max);
                let whole = Node { range: branches.node.range.start..end, ..branches.node.clone() };
                self.draft(&whole, |this| this.conditional(branches))
            }
        }
    }

    /// Each arm starts from what was known before the `if`, and what they leave different is then unknown.
    fn each_arm<T>(
        &mut self,
        branches: &Branches,
        mut work: impl FnMut(&mut Self, usize) -> Lowering<T>,
    ) -> Lowering<[T; 2]> {
        let (known, pointers) = (self.known.clone(), self.pointers.clone());
        let then = work(self, 0)?;
        let mut same_known = std::mem::replace(&mut self.known, known.clone());
        let mut same_pointers = std::mem::replace(&mut self.pointers, pointers.clone());
        let otherwise = work(self, 1)?;
        same_known.retain(|id, value| self.out.inductions.contains(id) && self.known.get(id) == Some(value));
        same_pointers.retain(|id, address| self.pointers.get(id) == Some(address));
        (self.known, self.pointers) = (known, pointers);
        branches.statements().for_each(|node| self.forget(node));
        self.known.extend(same_known);
        self.pointers.extend(same_pointers);
        Ok([then, otherwise])
    }

    /// A condition on data with no loop under it.
    fn conditional(&mut self, branches: &Branches) -> Lowering<Vec<Action>> {
        let test = self.test(branches.cond)?;
        let [then, otherwise] = self.each_arm(branches, |this, arm| {
            this.only_when(test.implies[arm].clone(), |this| this.sequence(branches.arms[arm], branches.ends_trip))
        })?;
        Ok(match (then.is_empty(), otherwise.is_empty()) {
            (true, true) => Vec::new(),
            (true, false) => vec![Action::If { cond: not(test.expr), then: otherwise, otherwise: then }],
            _ => vec![Action::If { cond: test.expr, then, otherwise }],
        })
    }

    /// A condition on data around loops becomes a guard in each statement under it.
    fn guarded_loops(&mut self, branches: &Branches) -> Lowering<()> {
        let predicate = self.next_predicate;
        self.next_predicate += 1;
        let stored = Address::whole(Symbol::Predicate(predicate));
        let is_stored = self.hindsight.stored.contains(&predicate);
        if is_stored {
            self.draft(branches.cond, |this| {
                let value = not(not(this.test(branches.cond)?.expr));
                let target = this.touch(&stored, AccessKind::Write, branches.cond);
                Ok(vec![Action::Assign { target, value }])
            })?;
            if let Some(draft) = self.out.drafts.last_mut() {
                (draft.text, draft.is_invented) = (format!("if ({})", draft.text), true);
            }
        }
        self.touches = self.guard_touches.clone();
        let test = |this: &mut Self| match is_stored {
            true => Ok(Expr::new(Type::INT, ExprKind::Load(this.touch(&stored, AccessKind::Read, branches.cond)))),
            false => Ok(this.test(branches.cond)?.expr),
        };
        let cond = if self.guards.is_empty() { test(self) } else { self.only_when(true.into(), test) }?;
        let (reads, first) = (self.guard_touches.len()..self.touches.len(), self.out.drafts.len());
        let outer = std::mem::replace(&mut self.guard_touches, std::mem::take(&mut self.touches));
        self.each_arm(branches, |this, arm| {
            this.guards.push(if arm == 0 { cond.clone() } else { not(cond.clone()) });
            this.block(branches.arms[arm], branches.ends_trip)?;
            this.guards.pop();
            Ok(())
        })?;
        self.guard_touches = outer;
        let (depth, statements) = (self.scope.loops.len(), first..self.out.drafts.len());
        self.out.guards.extend((!is_stored).then_some(Guard { predicate, depth, statements, reads }));
        Ok(())
    }

    fn sequence(&mut self, nodes: &[Node], ends_trip: bool) -> Lowering<Vec<Action>> {
        let mut actions = Vec::new();
        for (position, node) in nodes.iter().enumerate() {
            let rest = &nodes[position + 1..];
            if let Some(branches) = Branches::skipping(node, rest).filter(|_| ends_trip) {
                actions.extend(self.deeper(node, |this| this.conditional(&branches))?);
                break;
            }
            actions.extend(self.deeper(node, |this| this.actions(node, ends_trip && rest.is_empty()))?);
        }
        Ok(actions)
    }

    /// What code without loops does, as part of one statement.
    fn actions(&mut self, node: &Node, ends_trip: bool) -> Lowering<Vec<Action>> {
        let is_simple = matches!(node.kind, Kind::Assign(_) | Kind::Step { .. } | Kind::Declare(_));
        if is_simple && let Some((before, rest, after)) = without_steps(node) {
            return self.sequence(&[before, vec![rest], after].concat(), false);
        }
        match node.kind {
            Kind::Empty => Ok(Vec::new()),
            Kind::Continue if ends_trip => Ok(Vec::new()),
            Kind::Block | Kind::Comma | Kind::Declarations => self.sequence(&node.children, ends_trip),
            Kind::If => self.conditional(&Branches::of(node, ends_trip)),
            Kind::Declare(id) => self.declaration(node, id),
            Kind::DeclareType => self.type_declaration(node),
            Kind::Assign(_) | Kind::Step { .. } => Ok(self.assignment(node)?.0),
            Kind::Cast { .. } if node.ty == Ty::Other("void".into()) => self.actions(&node.children[0], false),
            Kind::Variable(_) => Ok(Vec::new()),
            _ => {
                let before = self.touches.len();
                self.value(node)?;
                self.touches.truncate(before);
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
