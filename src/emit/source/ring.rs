//! Splits a loop where a ring buffer wraps around, so that each part walks plain memory.

use super::expr::{Counter, Scope};
use super::lines::{Line, code};
use crate::codegen::{Call, For, NodeKind, Stride, stride};
use crate::model::{Binary, ExprKind, Scop, Statement, Subscript, Type};
use crate::poly::{Affine, Atom, Var};

/// The accesses of a statement that go round a ring buffer in every trip, as `var` counts up.
pub fn rings(scop: &Scop, statement: &Statement, args: &[Affine], var: Var) -> Vec<usize> {
    let conditional = statement.conditional_accesses();
    let goes_round = |at: &usize| {
        let access = &statement.accesses[*at];
        access.guard.is_none()
            && !conditional.contains(at)
            && stride(scop, statement, access, args, var) == Stride::Wrapping
    };
    (0..statement.accesses.len()).filter(goes_round).collect()
}

impl Scope<'_> {
    /// What comes before each part of the innermost loop, and the name of the part's last trip. From then on, the
    /// accesses that go round are printed as they are within a part. None if there are none.
    pub fn unwrap_rings(&mut self, nest: &For) -> Option<(Vec<Line>, String)> {
        let (depth, scop) = (self.counters.len() - 1, self.scop);
        let calls =
            nest.body.iter().filter_map(|node| if let NodeKind::Call(call) = &node.kind { Some(call) } else { None });
        let own = |call: &Call| rings(scop, &scop.statements[call.statement], &call.args, Var::Loop(depth));
        let all: Vec<(&Call, usize)> = calls.flat_map(|call| own(call).into_iter().map(move |at| (call, at))).collect();
        all.first().filter(|_| nest.step == 1)?;
        let (counter, last) =
            (self.counters[depth].name.clone(), self.names.fresh(&format!("{}_last", self.counters[depth].name)));
        let (mut declarations, mut limits, mut checks) =
            (vec![code(format!("long {last} = {};", self.index(&nest.last)))], Vec::new(), Vec::new());
        let mut places: Vec<(String, String)> = Vec::new();
        for (call, at) in all {
            let access = &scop.statements[call.statement].accesses[at];
            let subscript = &access.subscripts[access.subscripts.len() - 1];
            let here = self.subscript(call, subscript);
            if places.iter().all(|(known, _)| *known != here) {
                let (shift, (room, has_holes)) = (
                    self.names.fresh(&format!("{}_shift", self.names.arrays[access.array])),
                    self.room(call, subscript)?,
                );
                let own = std::mem::replace(&mut self.counters[depth], Counter { name: last.clone(), ty: Type::LONG });
                let there = self.subscript(call, subscript);
                self.counters[depth] = own;
                declarations.push(code(format!("const long {shift} = {here} - (long){counter};")));
                limits.push(code(format!("if ({last} - (long){counter} > {room}) {last} = (long){counter} + {room};")));
                checks.extend(has_holes.into_iter().chain([format!("{there} != {last} + {shift}")]));
                places.push((here.clone(), shift));
            }
            let shift = places.iter().find(|(known, _)| *known == here).map(|(_, shift)| shift)?;
            self.unwrapped.push((call.statement, at, format!("(long){counter} + {shift}")));
        }
        // A negative sum or a mask with holes goes one trip at a time.
        let check = code(format!("if ({last} < (long){counter} || {}) {last} = {counter};", checks.join(" || ")));
        Some(([declarations, limits, vec![check]].concat(), last))
    }

    /// How many more trips there are before the subscript wraps, and for a mask the test that it has holes.
    fn room(&self, call: &Call, subscript: &Subscript) -> Option<(String, Option<String>)> {
        let (sum, var) = (subscript.as_sum(), Var::Loop(self.counters.len() - 1));
        let affine = sum.affine.at(&call.args);
        if let Some((atom @ Atom::Rem(_, size, _), _)) =
            affine.terms().iter().find(|(atom, _)| atom.uses(&|it| it == var))
        {
            return Some((self.operand(&(Affine::from(size - 1) - atom.clone())), None));
        }
        sum.terms.iter().rev().find_map(|(_, term)| {
            let term = if let ExprKind::Cast(narrow) = &term.kind { narrow } else { *term };
            let ExprKind::Binary(how @ (Binary::Rem | Binary::BitAnd), _, size) = &term.kind else { return None };
            let (size, place) = (self.as_long(call, size), self.as_long(call, term));
            Some(match how {
                Binary::Rem => (format!("({size} - 1 - {place})"), None),
                _ => (format!("({size} - {place})"), Some(format!("{size} < 0 || ({size} & ({size} + 1UL))"))),
            })
        })
    }
}
