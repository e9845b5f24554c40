//! The header of a source loop, cut into the parts that a new loop can borrow.

use std::ops::Range;

use crate::front::extract::draft::Counter;
use crate::front::syntax::{Expr, ExprKind, LoopForm, Origin, Part, Program, Stmt, StmtKind};
use crate::poly::{Affine, Compare};

/// `for (int i = first; i < bound; i++)`, which does nothing but count.
#[derive(Clone)]
pub struct Header<'a> {
    pub stmt: &'a Stmt,
    pub counter: &'a Counter,
    /// From `for` to the closing parenthesis, and the three parts inside.
    pub range: Range<usize>,
    pub test: Range<usize>,
    pub step: Range<usize>,
    pub first: Spelling<'a>,
    /// None unless the test is an inequality with the counter in front.
    pub bound: Option<Spelling<'a>>,
    /// The type that it declares its counter with.
    pub declares: Option<&'a str>,
}

/// An expression of the source, and its value in the model.
#[derive(Clone)]
pub struct Spelling<'a> {
    pub range: Range<usize>,
    pub text: &'a str,
    pub expr: &'a Expr,
    pub value: Affine,
}

impl<'a> Header<'a> {
    pub fn of(program: &'a Program, stmt: &'a Stmt, counter: &'a Counter) -> Option<Header<'a>> {
        let (source, id) = (program.source(), counter.variable);
        let (own, variable) = (stmt.as_loop().filter(|it| it.form == LoopForm::For)?, &program.variables[id]);
        let (code, start) = (source.code(), stmt.range.start);
        let (open, b'(') = source.next_code(start + 3).filter(|_| code[start..].starts_with(b"for"))? else {
            return None;
        };
        let (mut depth, mut cuts) = (0, vec![open]);
        for (at, byte) in code.iter().enumerate().take(own.body.range.start).skip(open) {
            depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
            cuts.extend((depth == 1 && *byte == b';' || depth == 0 && *byte == b')').then_some(at));
        }
        let [open, after_start, after_test, close] = cuts[..] else { return None };
        let trimmed = |range: Range<usize>| {
            let start = range.end - code[range.clone()].trim_ascii_start().len();
            start..start + code[range].trim_ascii().len()
        };
        let text = |range: &Range<usize>| std::str::from_utf8(&source.bytes[range.clone()]).ok();
        let spelling = |range: Range<usize>, expr: &'a Expr, value: Affine| {
            let range = trimmed(range);
            Some(Spelling { text: text(&range)?, range, expr: expr.bare(), value })
        };

        let first = match &own.start.as_ref()?.flattened()[..] {
            [Stmt { kind: StmtKind::Declare { variable, initialiser, .. }, .. }] if *variable == id => {
                initialiser.as_ref()?
            }
            [Stmt { kind: StmtKind::Expr(Expr { kind: ExprKind::Assign { how: None, target, value }, .. }), .. }]
                if target.variable() == Some(id) =>
            {
                value
            }
            _ => return None,
        };
        let (test, step) = (own.cond.as_ref()?, own.step.as_ref()?);
        let ExprKind::Compare(how, left, right) = &test.bare().kind else { return None };
        let writes =
            [first, test, step].into_iter().flat_map(Expr::all).filter(|it| it.expr().and_then(Expr::target).is_some());
        let acts = |part: Part| part.unknown().is_some() || part.called().is_some();
        let only_counts = step.written() == Some(id)
            && writes.count() == 1
            && !step.all().any(acts)
            && left.part().mentions(id) != right.part().mentions(id)
            && !own.body.all().any(|part| part.written() == Some(id));
        let is_own = matches!(variable.origin, Origin::Source) && variable.is_private() && variable.integer().is_some();
        if !only_counts || !is_own || !source.directives_in(&(start..own.body.range.start)).is_empty() {
            return None;
        }

        let equals = open + code[open..after_start].iter().position(|byte| *byte == b'=')?;
        let declared = text(&trimmed(open + 1..equals))?.strip_suffix(&variable.name)?.trim_end();
        let tested = trimmed(after_start + 1..after_test);
        let bound = || {
            let rest = code[tested.clone()].strip_prefix(variable.name.as_bytes())?.trim_ascii_start();
            let rest = rest.strip_prefix(how.symbol().as_bytes()).filter(|_| left.bare().variable() == Some(id))?;
            let beyond = match (how, counter.step > 0) {
                (Compare::Lt, true) => 1,
                (Compare::Gt, false) => -1,
                (Compare::Le, true) | (Compare::Ge, false) => 0,
                _ => return None,
            };
            spelling(tested.end - rest.len()..tested.end, right, counter.last.clone() + beyond)
        };
        Some(Header {
            stmt,
            counter,
            range: start..close + 1,
            step: trimmed(after_test + 1..close),
            first: spelling(equals + 1..after_start, first, counter.first.clone())?,
            bound: bound(),
            test: tested,
            declares: Some(declared).filter(|ty| !ty.is_empty()),
        })
        .filter(|header| text(&header.range).is_some())
    }
}
