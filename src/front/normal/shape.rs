//! The parts of a loop that counts.

use crate::front::refusal::{Cause, LoopFault, Reading, Refusal};
use crate::front::syntax::{Construct, Expr, ExprKind, Loop, LoopForm, Part, Program, Stmt, StmtKind, VariableId};
use crate::model::{Binary, Type};
use crate::poly::Compare;

pub struct Shape<'a> {
    pub at: usize,
    pub counter: VariableId,
    pub cond: &'a Expr,
    /// None where the condition steps too, as in `i-- > 0`.
    pub step: Option<&'a Expr>,
    pub body: &'a [Stmt],
    /// What else the header does after each trip.
    pub after: Vec<&'a Expr>,
    /// How many of those come before the counter's own step.
    pub before_step: usize,
}

/// `at` is where the loop starts.
pub fn shape<'a>(program: &Program, of: &'a Loop, at: usize) -> Reading<Shape<'a>> {
    let refusal = |cause| Err(Refusal::new(at, cause));
    let keyword = match of.form {
        LoopForm::For => "for",
        LoopForm::While => "while",
        LoopForm::Do => "do",
        LoopForm::Obscure => {
            let construct = of.start.as_ref().and_then(|it| it.part().unknown()).map(|it| it.construct.clone());
            return refusal(match construct {
                Some(construct @ Construct::Range) => Cause::Unknown(construct),
                _ => Cause::Control("a loop whose header declares a condition, or is partly left out in a macro,"),
            });
        }
    };
    let Some(cond) = &of.cond else { return refusal(Cause::Loop(LoopFault::NoCondition)) };
    let (mut after, mut body) = (of.step.iter().flat_map(Expr::comma_parts).collect::<Vec<_>>(), of.body.statements());
    if let Some(counter) = counted_down(cond).filter(|_| of.form != LoopForm::Do) {
        return Ok(Shape { at, counter, cond, step: None, body, before_step: after.len(), after });
    }
    if let (true, [rest @ .., Stmt { kind: StmtKind::Expr(last), .. }]) = (after.is_empty(), body) {
        (body, after) = (rest, vec![last]);
    }
    let counts = |id: &VariableId| {
        let is_integer = program.variables[*id].integer().is_some_and(|ty| ty != Type::Bool);
        is_integer && cond.part().mentions(*id) && of.form != LoopForm::Do
    };
    let Some((before_step, counter)) =
        (0..).zip(&after).find_map(|(at, step)| Some((at, step.written().filter(counts)?)))
    else {
        let exit = program.quote(cond);
        return refusal(Cause::Loop(match cond.all().filter_map(Part::expr).any(Expr::is_element) {
            true => LoopFault::ExitOnData { keyword, exit },
            false => LoopFault::NoCounter { keyword, exit },
        }));
    };
    Ok(Shape { at, counter, cond, step: Some(after.remove(before_step)), body, after, before_step })
}

/// The counter of the conditions `i-- > 0` and `i--`.
pub fn counted_down(cond: &Expr) -> Option<VariableId> {
    let tested = match &cond.kind {
        ExprKind::Compare(Compare::Gt | Compare::Ne, a, b) if matches!(b.bare().kind, ExprKind::Int(0)) => a,
        ExprKind::Convert(a) if cond.number() == Some(Type::Bool) => a,
        _ => cond,
    };
    let steps_down = matches!(tested.kind, ExprKind::Step { how: Binary::Sub, postfix: true, .. });
    tested.written().filter(|_| steps_down && tested.integer().is_some())
}

/// The loop does not set `variable`, but tests and steps it.
pub fn counts_on_from(stmt: &Stmt, variable: VariableId) -> bool {
    let Some(Loop { form: LoopForm::For | LoopForm::While, start: None, cond: Some(cond), .. }) = stmt.as_loop() else {
        return false;
    };
    cond.part().mentions(variable) && stmt.all().any(|inner| inner.written() == Some(variable))
}
