//! Turns jumps that only skip forward into conditions.

use crate::front::syntax::{Expr, Label, Program, Stmt, StmtKind, Wording};
use crate::model::Unary;
use crate::poly::Compare;

/// Takes out the jumps of one kind, all of which go to the end of some statements.
pub struct Skipping<'a> {
    pub program: &'a Program,
    pub is_jump: &'a dyn Fn(&StmtKind) -> bool,
}

fn has_label(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Labelled(..)) || stmt.bodies().iter().any(has_label)
}

fn is_transparent(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Block(_) | StmtKind::Steps(_) | StmtKind::If { .. })
}

impl Skipping<'_> {
    /// One that leaves a loop stays.
    fn may_jump(&self, stmt: &Stmt) -> bool {
        (self.is_jump)(&stmt.kind) || is_transparent(stmt) && stmt.bodies().iter().any(|it| self.may_jump(it))
    }

    fn must_jump(&self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            StmtKind::If { arms, .. } => arms.len() == 2 && arms.iter().all(|it| self.must_jump(it)),
            kind => (self.is_jump)(kind) || is_transparent(stmt) && stmt.bodies().iter().any(|it| self.must_jump(it)),
        }
    }

    pub fn in_one(&self, stmt: Stmt) -> Stmt {
        if self.may_jump(&stmt) { Stmt::block(&stmt.range.clone(), self.among(vec![stmt])) } else { stmt }
    }

    pub fn among(&self, mut all: Vec<Stmt>) -> Vec<Stmt> {
        let Some(at) = all.iter().position(|it| self.may_jump(it)).filter(|&at| !all[at..].iter().any(has_label))
        else {
            return all;
        };
        let (rest, mut stmt) = (all.split_off(at + 1), all.remove(at));
        match &mut stmt.kind {
            StmtKind::Block(inner) | StmtKind::Steps(inner) => {
                all.extend(self.among(std::mem::take(inner).into_iter().chain(rest).collect()));
            }
            StmtKind::If { cond, arms } => {
                arms.resize(2, Stmt::block(&stmt.range, Vec::new()));
                let open: Vec<usize> = (0..2).filter(|&arm| !self.must_jump(&arms[arm])).collect();
                if open.len() == 2 && !rest.is_empty() {
                    let flag = self.program.temporary("skips", &cond.int(0));
                    self.raise(&mut stmt, &flag);
                    all.push(flag.clone().set_to(flag.int(0)));
                    all.extend(self.among(vec![stmt]));
                    all.push(Stmt::branch(flag.unary(Unary::Not), self.among(rest), Vec::new()));
                    return all;
                }
                stmt.range.end = rest.iter().map(|it| it.range.end).fold(stmt.range.end, usize::max);
                for (arm, own) in arms.iter_mut().enumerate() {
                    let after = if open.contains(&arm) { rest.clone() } else { Vec::new() };
                    *own = Stmt::block(&own.range.clone(), self.among([vec![own.clone()], after].concat()));
                }
                stmt.alter();
                all.push(stmt);
            }
            _ => {}
        }
        all
    }

    /// Sets the flag in front of each jump.
    fn raise(&self, stmt: &mut Stmt, flag: &Expr) {
        if (self.is_jump)(&stmt.kind) {
            *stmt = Stmt::block(&stmt.range.clone(), vec![flag.clone().set_to(flag.int(1)), stmt.clone()]);
        } else if self.may_jump(stmt) {
            stmt.wording = Wording::Invented;
            stmt.contents().1.into_iter().for_each(|inner| self.raise(inner, flag));
        }
    }
}

/// A `switch` on `value` as a chain of conditions; none if a label is not right in its body.
pub fn switch(program: &Program, value: &Expr, body: &Stmt) -> Option<Vec<Stmt>> {
    let (mut code, mut entries): (Vec<Stmt>, Vec<(usize, &Label)>) = Default::default();
    for mut stmt in body.statements() {
        while let StmtKind::Labelled(label @ (Label::Case(_) | Label::Default), inner) = &stmt.kind {
            entries.push((code.len(), label));
            stmt = inner;
        }
        code.push(stmt.clone());
    }
    if code.iter().any(has_label) {
        return None;
    }
    let skipping = Skipping { program, is_jump: &|kind| matches!(kind, StmtKind::Break) };
    let from = |start: usize| skipping.among(code[start..].to_vec());
    let default = entries.iter().find(|(_, label)| **label == Label::Default).map(|(start, _)| *start);
    let mut chain = default.map_or(Vec::new(), from);
    for cases in entries.chunk_by(|a, b| a.0 == b.0).rev().filter(|cases| Some(cases[0].0) != default) {
        let test = |(_, label): &(usize, &Label)| {
            let Label::Case(wanted) = **label else { return None };
            let wanted = value.with(value.ty.clone(), crate::front::syntax::ExprKind::Int(wanted));
            Some(value.clone().compare(Compare::Eq, wanted))
        };
        chain = vec![Stmt::branch(cases.iter().filter_map(test).reduce(Expr::or)?, from(cases[0].0), chain)];
    }
    Some(chain)
}
