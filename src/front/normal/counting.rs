//! Gives a loop the form `for (…; bound on a counter; counter += constant)`, whatever steps in it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::shape::shape;
use crate::front::syntax::*;
use crate::model::{Binary, Type, Unary};
use crate::poly::Compare;

pub struct Counting<'a> {
    pub program: &'a Program,
    /// The loop's.
    pub range: &'a Range<usize>,
    pub replaced: &'a mut BTreeSet<VariableId>,
}

fn writes(of: &Loop, id: VariableId) -> usize {
    of.repeated().flat_map(Part::all).filter(|part| part.written() == Some(id)).count()
}

fn is_fixed(of: &Loop, expr: &Expr) -> bool {
    expr.part().named().all(|id| writes(of, id) == 0)
        && expr.all().filter_map(Part::expr).all(|it| it.target().is_none())
}

/// What each trip adds to an integer or a pointer, or takes from it, if it does nothing else to it.
pub fn drift(of: &Loop, id: VariableId) -> Option<(Binary, Expr)> {
    let sure = of
        .body
        .flattened()
        .into_iter()
        .filter_map(|it| if let StmtKind::Expr(expr) = &it.kind { Some(expr) } else { None });
    let step = sure.chain(of.step.iter().flat_map(Expr::comma_parts)).find(|it| it.written() == Some(id))?;
    steady(of, id, step).filter(|_| writes(of, id) == 1)
}

/// It moves a variable by the same amount whenever it runs.
pub fn is_step(of: &Loop, expr: &Expr) -> bool {
    expr.written().and_then(|id| steady(of, id, expr)).is_some()
}

fn steady(of: &Loop, id: VariableId, step: &Expr) -> Option<(Binary, Expr)> {
    let (how, by) = step.update().or_else(|| match &step.operands().get(1)?.bare().kind {
        ExprKind::Binary(how, own, by) if own.bare().variable() == Some(id) => Some((*how, Expr::clone(by))),
        ExprKind::Binary(Binary::Add, by, own) if own.bare().variable() == Some(id) => {
            Some((Binary::Add, Expr::clone(by)))
        }
        _ => None,
    })?;
    let counts = step.ty.is_address() || step.integer().is_some_and(|ty| ty != Type::Bool);
    let is_steady = matches!(how, Binary::Add | Binary::Sub) && by.integer().is_some() && is_fixed(of, &by);
    (counts && is_steady).then_some((how, by))
}

fn conjuncts(cond: &Expr) -> Vec<&Expr> {
    match &cond.kind {
        ExprKind::And(a, b) => [conjuncts(a), conjuncts(b)].concat(),
        _ => vec![cond],
    }
}

fn replaced(expr: &Expr, value: &dyn Fn(&Expr, VariableId) -> Option<Expr>) -> Expr {
    expr.variable().and_then(|id| value(expr, id)).unwrap_or_else(|| {
        let mut own = expr.clone();
        own.operands_mut().into_iter().for_each(|operand| *operand = replaced(operand, value));
        own
    })
}

/// The condition of an `if (…) break;`.
fn exit_test(stmt: &Stmt) -> Option<&Expr> {
    let StmtKind::If { cond, arms } = &stmt.kind else { return None };
    matches!(&arms[..], [only] if matches!(only.flattened()[..], [Stmt { kind: StmtKind::Break, .. }])).then_some(cond)
}

impl Counting<'_> {
    /// `test` is what the loop does each time before it looks at its condition.
    pub fn counted(mut self, mut it: Loop, test: Vec<Stmt>) -> Stmt {
        let (mut before, is_do) = (Vec::new(), it.form == LoopForm::Do);
        if !test.is_empty() {
            before.extend(it.start.take().into_iter().chain(test.iter().filter(|_| !is_do).cloned()));
            let steps = it.step.take();
            let steps = steps.iter().flat_map(Expr::comma_parts).map(|step| step.clone().into_invented());
            it.body =
                Stmt::block(&it.body.range, it.body.statements().iter().cloned().chain(steps).chain(test).collect());
        }
        while let Some(exit) =
            it.body.statements().first().and_then(exit_test).filter(|exit| !is_do && self.is_counted(&it, exit))
        {
            let goes_on = exit.clone().unary(Unary::Not);
            let cond = it.cond.take().filter(|cond| constant::value(self.program, cond).is_none_or(|holds| holds == 0));
            it.cond = Some(cond.into_iter().chain([goes_on.clone()]).reduce(Expr::and).unwrap_or(goes_on));
            it.body = Stmt::block(&it.body.range, it.body.statements()[1..].to_vec());
        }
        match self.searched(&it).or_else(|| self.recounted(&it)) {
            Some(statements) => before.extend(it.start.into_iter().chain(statements)),
            None => before.push(Stmt::invented(self.range, StmtKind::Loop(Box::new(it)))),
        }
        if before.len() == 1 { before.remove(0) } else { Stmt::block(self.range, before) }
    }

    /// Counters and what the loop does not change decide it.
    fn is_counted(&self, of: &Loop, cond: &Expr) -> bool {
        let is_load = |expr: &Expr| {
            expr.is_element() || matches!(expr.kind, ExprKind::Member { .. }) && !is_fixed(of, expr.operands()[0])
        };
        let is_data = |expr: &Expr| (is_load(expr) || expr.number().is_some_and(Type::is_float)) && !is_fixed(of, expr);
        !cond.all().filter_map(Part::expr).any(is_data)
            && cond.part().named().all(|id| writes(of, id) == 0 || drift(of, id).is_some())
    }

    /// The loop with a counter of its trips, if its condition names variables that each move steadily.
    fn recounted(&mut self, of: &Loop) -> Option<Vec<Stmt>> {
        let (program, cond) = (self.program, of.cond.as_ref().filter(|cond| self.is_counted(of, cond))?);
        let moving: BTreeSet<VariableId> = cond.part().named().filter(|&id| writes(of, id) > 0).collect();
        let drifts = moving.iter().map(|&id| Some((id, drift(of, id)?))).collect::<Option<Vec<_>>>()?;
        let is_constant = |by: &Expr| constant::value(program, by).is_some();
        let is_regular = matches!(&drifts[..], [(_, (_, by))] if is_constant(by)) && shape(program, of, 0).is_ok();
        let first = &program.variables[drifts.first().filter(|_| !is_regular)?.0];
        let is_named = first.number().is_some() && first.text.is_none() || self.range.contains(&first.at);
        let trip = program.temporary(if is_named { &first.name } else { "trip" }, &cond.long(0));
        let (mut out, mut starts) = (Vec::new(), Vec::new());
        for (id, drift) in drifts {
            let own = cond.all().filter_map(Part::expr).find(|it| it.variable() == Some(id))?;
            let start = program.temporary(
                &format!("{}_first", program.variables[id].name),
                &own.with(own.ty.decayed(), ExprKind::Int(0)),
            );
            out.push(Stmt::declaration(start.variable()?, own.clone()));
            starts.push((id, start, drift));
        }
        let at_first =
            |expr: &Expr| replaced(expr, &|_, id| starts.iter().find(|it| it.0 == id).map(|it| it.1.clone()));
        let in_trip = |own: &Expr, id: VariableId| {
            let (_, start, (how, by)) = starts.iter().find(|it| it.0 == id)?;
            let by = trip.long(constant::wrap(constant::value(program, by)?, Type::LONG) as i64);
            let moved = start.clone().binary(*how, trip.clone().binary(Binary::Mul, by));
            Some(own.number().map_or(moved.clone(), |ty| {
                Expr { ty: Ty::Number(constant::promoted(ty)), ..moved }.converted(&own.ty)
            }))
        };
        let mut bounds = Vec::new();
        for part in conjuncts(cond) {
            bounds.push(match starts.iter().find(|(id, _, (_, by))| !is_constant(by) && part.part().mentions(*id)) {
                Some((id, _, drift)) => {
                    trip.clone().compare(Compare::Lt, self.trips(of, part, *id, drift, &at_first, &mut out)?)
                }
                None => replaced(part, &in_trip),
            });
        }
        let mut bound = bounds.into_iter().reduce(Expr::and)?;
        match (&cond.bare().kind, of.form) {
            (ExprKind::Compare(how, ..), LoopForm::Do) if *how != Compare::Ne => {
                bound = trip.clone().compare(Compare::Lt, trip.long(1)).or(bound);
            }
            // A count that is at its end from the start would go all the way round.
            (_, LoopForm::Do) => out.push(Stmt::invented(self.range, StmtKind::Assume(at_first(cond)))),
            _ => {}
        }
        let steps = of.step.iter().flat_map(Expr::comma_parts).map(|step| step.clone().into_invented());
        let body = Stmt::block(&of.body.range, std::iter::once(of.body.clone()).chain(steps).collect());
        out.push(Stmt::counted(self.range, &trip, Expr { range: cond.range.clone(), ..bound }, body));
        self.replaced.extend(moving);
        Some(out)
    }

    /// How often `part` holds, which compares a variable that moves by a positive amount with a bound.
    fn trips(
        &self,
        of: &Loop,
        part: &Expr,
        id: VariableId,
        (how, by): &(Binary, Expr),
        at_first: &dyn Fn(&Expr) -> Expr,
        out: &mut Vec<Stmt>,
    ) -> Option<Expr> {
        fn follows(of: &Loop, side: &Expr, id: VariableId) -> bool {
            match &side.bare().kind {
                ExprKind::Binary(Binary::Add | Binary::Sub, a, b) => follows(of, a, id) && is_fixed(of, b),
                _ => side.bare().variable() == Some(id),
            }
        }
        let ExprKind::Compare(relation, a, b) = &part.kind else { return None };
        let is_left = a.part().mentions(id);
        let (own, bound) = if is_left { (a, b) } else { (b, a) };
        let (rises, is_closed) = (*how == Binary::Add, matches!(relation, Compare::Le | Compare::Ge));
        let is_ahead = match relation {
            Compare::Lt | Compare::Le => is_left == rises,
            Compare::Gt | Compare::Ge => is_left != rises,
            Compare::Eq | Compare::Ne => *relation == Compare::Ne,
        };
        if !is_ahead || !follows(of, own, id) || !is_fixed(of, bound) {
            return None;
        }
        let long = |expr: Expr| if expr.ty.is_address() { expr } else { expr.converted(&Ty::LONG) };
        let (from, to, by) = (long(at_first(own)), long(Expr::clone(bound)), long(by.clone()));
        let gap =
            Expr { ty: Ty::LONG, ..if rises { to.binary(Binary::Sub, from) } else { from.binary(Binary::Sub, to) } };
        let mut assume = |cond| out.push(Stmt::invented(self.range, StmtKind::Assume(cond)));
        assume(by.clone().compare(Compare::Ge, by.long(1)));
        if *relation == Compare::Ne {
            let is_met = gap.clone().binary(Binary::Rem, by.clone()).compare(Compare::Eq, by.long(0));
            assume(gap.clone().compare(Compare::Ge, by.long(0)).and(is_met));
        }
        // The step past the bound must not wrap around.
        let wraps = |ty: &Type| !ty.is_signed() || ty.bytes() < 4;
        for ty in [self.program.variables[id].integer(), own.integer()].into_iter().flatten().filter(wraps) {
            let (least, greatest) = constant::range(ty);
            let past = long(Expr::clone(bound)).binary(*how, by.clone());
            let (how, end) = if rises {
                (Compare::Le, greatest.min(1 << 39))
            } else {
                (Compare::Ge, least - i128::from(!is_closed))
            };
            assume(past.compare(how, by.long(end as i64)));
        }
        let rounded = gap.binary(Binary::Add, by.clone()).binary(Binary::Sub, by.long(i64::from(!is_closed)));
        Some(rounded.binary(Binary::Div, by))
    }

    /// A loop that only looks for an element, in arrays that are there to their end, takes the least place of a match.
    /// What it does there comes after it.
    fn searched(&mut self, of: &Loop) -> Option<Vec<Stmt>> {
        let (program, shape) = (self.program, shape(self.program, of, 0).ok()?);
        let ([only], [], Some(step)) = (shape.body, &shape.after[..], shape.step) else { return None };
        let rises = drift(of, shape.counter)
            .is_some_and(|(how, by)| how == Binary::Add && constant::value(program, &by) > Some(0));
        let StmtKind::If { cond: test, arms } = &only.kind else { return None };
        let (own, [arm]) = (step.operands()[0], &arms[..]) else { return None };
        let [then @ .., Stmt { kind: StmtKind::Break, .. }] = &arm.flattened()[..] else { return None };
        if !rises || then.iter().any(|stmt| !matches!(stmt.kind, StmtKind::Expr(_))) {
            return None;
        }
        let (place, found) =
            (program.temporary(&program.variables[shape.counter].name, own), program.temporary("found", &own.long(0)));
        let moved = |expr: &Expr| replaced(expr, &|_, id| (id == shape.counter).then(|| place.clone()));
        let mut body = Vec::new();
        for expr in test.all().filter_map(Part::expr) {
            match &expr.kind {
                ExprKind::Subscript { base, index } => {
                    let length = base.ty.target()?.lengths[0]
                        .filter(|_| base.root().is_some_and(|id| !program.variables[id].is_pointer))?;
                    let index = moved(index).converted(&Ty::LONG);
                    let is_inside = index
                        .clone()
                        .compare(Compare::Ge, own.long(0))
                        .and(index.compare(Compare::Lt, own.long(length)));
                    body.push(Stmt::invented(self.range, StmtKind::Assume(is_inside)));
                }
                // What may fail or overflow must not be computed past the match.
                ExprKind::Binary(..) | ExprKind::Unary(Unary::Neg, _) | ExprKind::Cast(_) | ExprKind::Convert(_)
                    if expr.integer().is_some()
                        && (matches!(expr.kind, ExprKind::Binary(..) | ExprKind::Unary(..))
                            || expr.operands()[0].integer().is_none())
                        && expr.all().filter_map(Part::expr).any(Expr::is_element) =>
                {
                    return None;
                }
                ExprKind::Dereference(_) | ExprKind::Member { .. } | ExprKind::Call { .. } => return None,
                ExprKind::Binary(Binary::Div | Binary::Rem, ..) => return None,
                _ => {}
            }
        }
        let (none, here) = (own.long(i64::MAX), place.clone().converted(&Ty::LONG));
        let least = here.clone().compare(Compare::Lt, found.clone()).select(here, found.clone());
        body.push(Stmt {
            range: only.range.clone(),
            wording: Wording::Altered,
            ..Stmt::branch(moved(test), vec![found.clone().set_to(least)], Vec::new())
        });
        let it = Loop {
            form: LoopForm::For,
            start: None,
            cond: Some(moved(shape.cond)),
            step: Some(moved(step)),
            body: Stmt::block(self.range, body),
        };
        let last =
            found.clone().compare(Compare::Eq, none.clone()).select(place.clone(), found.clone().converted(&own.ty));
        self.replaced.insert(shape.counter);
        let is_found = found.clone().compare(Compare::Ne, none.clone());
        let at_the_match =
            (!then.is_empty()).then(|| Stmt::branch(is_found, then.iter().copied().cloned().collect(), Vec::new()));
        let search = Stmt::invented(self.range, StmtKind::Loop(Box::new(it)));
        Some(
            [place.set_to(own.clone()), found.set_to(none), search, own.clone().set_to(last)]
                .into_iter()
                .chain(at_the_match)
                .collect(),
        )
    }
}
