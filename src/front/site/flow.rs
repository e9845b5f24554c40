//! Whether code may read the value that a scalar has before it.

use crate::front::syntax::{ExprKind, LoopForm, Part, StmtKind, VariableId};

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Overwritten,
    Neither,
}

/// Whether `parts`, entered from the top, may read the variable before they write it.
pub fn reads_first<'a>(parts: impl IntoIterator<Item = Part<'a>>, variable: VariableId) -> bool {
    in_order(parts, variable) == Use::Read
}

fn may_jump(part: Part) -> bool {
    let is_jump = |kind: &StmtKind| matches!(kind, StmtKind::Continue | StmtKind::Break | StmtKind::Goto(_));
    part.all().any(|inner| inner.stmt().is_some_and(|stmt| is_jump(&stmt.kind)))
}

fn in_order<'a>(parts: impl IntoIterator<Item = Part<'a>>, variable: VariableId) -> Use {
    let mut may_be_left = false;
    for part in parts {
        match first_use(part, variable) {
            // A jump may leave before the write, and what it leads to is not known here.
            Use::Overwritten if may_be_left => return Use::Neither,
            Use::Neither => may_be_left |= part.stmt().is_none_or(|stmt| stmt.as_loop().is_none()) && may_jump(part),
            found => return found,
        }
    }
    Use::Neither
}

fn first_use(part: Part, variable: VariableId) -> Use {
    let read_in = |parts: Vec<Part>| match parts.into_iter().any(|part| first_use(part, variable) == Use::Read) {
        true => Use::Read,
        false => Use::Neither,
    };
    let or_else = |first: Use, then: Use| if first == Use::Neither { then } else { first };
    let anywhere = || if part.mentions(variable) { Use::Read } else { Use::Neither };
    match part {
        _ if part.unknown().is_some() => anywhere(),
        Part::Expr(expr) if expr.variable() == Some(variable) => Use::Read,
        Part::Expr(expr) => match &expr.kind {
            ExprKind::Assign { how: None, value, .. } if expr.written() == Some(variable) => {
                or_else(read_in(vec![value.part()]), Use::Overwritten)
            }
            ExprKind::Comma(..) | ExprKind::Assign { how: None, .. } => in_order(part.children(), variable),
            _ => read_in(part.children()),
        },
        Part::Stmt(stmt) => match &stmt.kind {
            StmtKind::Declare { variable: declared, .. } if *declared == variable => Use::Overwritten,
            StmtKind::Block(_) | StmtKind::Declarations(_) | StmtKind::Steps(_) | StmtKind::Expr(_) => {
                in_order(part.children(), variable)
            }
            StmtKind::Loop(it) if it.form == LoopForm::For => {
                or_else(in_order(it.start.iter().map(Part::Stmt), variable), read_in(it.repeated().collect()))
            }
            // `case` labels enter a block anywhere.
            StmtKind::Switch { .. } | StmtKind::Unknown(_) => anywhere(),
            StmtKind::Empty
            | StmtKind::Declare { .. }
            | StmtKind::DeclareType { .. }
            | StmtKind::If { .. }
            | StmtKind::Loop(_)
            | StmtKind::Labelled(..)
            | StmtKind::Continue
            | StmtKind::Break
            | StmtKind::Goto(_)
            | StmtKind::Once(_)
            | StmtKind::Assume(_)
            | StmtKind::Return(_) => read_in(part.children()),
        },
    }
}
