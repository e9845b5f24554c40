//! The facts about a loop that keep it from running in lanes, whatever a reader could understand.

use std::collections::BTreeSet;

use super::normal::freeze::Invariants;
use super::normal::library::pure_function;
use super::normal::{Pointers, drift, is_step, normalize};
use super::refusal::Obstacle;
use super::site::Site;
use super::syntax::*;
use crate::base::diag::Diagnostic;

/// The first that there is, with a sentence about it at its place.
pub fn find(site: &Site) -> Option<(Obstacle, Diagnostic)> {
    let (program, normal) = (site.program, normalize(site, Pointers::Followed));
    let outermost = normal.statements.iter().flat_map(Stmt::flattened).filter_map(Stmt::as_loop).next_back()?;
    let parts = || outermost.repeated().flat_map(Part::all);
    let own = site.statements.iter().filter_map(Stmt::as_loop).flat_map(Loop::repeated).flat_map(Part::all);
    // One with a loop is put in line, but is still a call to a compiler.
    let with_loops = own.filter(|part| part.callee().is_some_and(|id| program.functions[id].body.has_loop()));
    let volatile = |part: Part| {
        let id = part.names().iter().find(|&&id| program.variables[id].is_volatile)?;
        Some((
            Obstacle::Volatile,
            part.range().start,
            format!("`{}` is volatile, so each access must be made as it is written", program.shown(*id)),
        ))
    };
    let call = |part: Part| Some((Obstacle::Call, part.range().start, effect_of(program, part)?));
    let exit = || {
        let (at, why) =
            Exits { program, of: outermost, invariants: Invariants::of(site, &normal.statements) }.first()?;
        Some((Obstacle::Exit, at, why))
    };
    // What follows such a call is not put in line.
    let found = parts()
        .filter(|part| is_hidden(*part))
        .chain(parts())
        .find_map(call)
        .or_else(|| parts().find_map(volatile))
        .or_else(exit)
        .or_else(|| with_loops.filter_map(call).next());
    found.map(|(obstacle, at, why)| (obstacle, program.source().place(Diagnostic::new(why), at)))
}

/// Why a call is more than a value.
fn effect_of(program: &Program, part: Part) -> Option<String> {
    match (part.called(), part.callee(), part.unknown().map(|it| &it.construct)) {
        (Some(name), None, _) => is_hidden(part).then(|| format!("it calls `{name}`, whose body is not visible")),
        (Some(name), Some(id), _) => has_effects(program, id).then(|| format!("it calls `{name}`, which has effects")),
        (_, _, Some(Construct::IndirectCall)) => {
            Some("it calls a function through a pointer, so the body is not visible".to_owned())
        }
        (_, _, Some(Construct::Allocation)) => Some("it calls the allocator".to_owned()),
        (_, _, Some(Construct::Assembly)) => Some("it holds `asm`, whose effects are not visible".to_owned()),
        _ => None,
    }
}

/// What the compiler's own functions compute is a gap of the reader's, unless they stand for the library's.
fn is_hidden(call: Part) -> bool {
    let stands_for_library = |name: &str| {
        ["mem", "str", "operator_", "trap", "abort", "alloca", "va_", "_"].iter().any(|it| name.starts_with(it))
    };
    let is_builtin =
        call.called().and_then(|name| name.strip_prefix("__builtin_")).is_some_and(|name| !stands_for_library(name));
    call.called().is_some() && call.callee().is_none() && !is_builtin && call.expr().and_then(pure_function).is_none()
}

fn has_effects(program: &Program, id: FunctionId) -> bool {
    let (mut open, mut seen) = (vec![id], BTreeSet::from([id]));
    while let Some(id) = open.pop() {
        let function = &program.functions[id];
        let is_own = |id: VariableId, place: &Expr| {
            let root = &program.variables[program.parents(id).last().unwrap_or(id)];
            let is_named = matches!(place.kind, ExprKind::Variable(_)) || !root.is_pointer;
            root.is_automatic() && is_named && (!root.is_reference || function.constructed.is_some())
        };
        let stores = |part: Part| {
            part.expr().and_then(Expr::target).is_some_and(|place| !place.root().is_some_and(|id| is_own(id, place)))
        };
        let acts = |it: &Unknown| {
            matches!(
                it.construct,
                Construct::IndirectCall | Construct::Allocation | Construct::Failure(_) | Construct::Assembly
            )
        };
        if function.parts().any(|part| is_hidden(part) || stores(part) || part.unknown().is_some_and(acts)) {
            return true;
        }
        open.extend(function.parts().filter_map(Part::callee).filter(|&id| seen.insert(id)));
    }
    false
}

struct Exits<'a> {
    program: &'a Program,
    of: &'a Loop,
    invariants: Invariants<'a>,
}

impl Exits<'_> {
    fn first(&self) -> Option<(usize, String)> {
        let in_header =
            self.of.cond.as_ref().and_then(|cond| Some((cond, self.computed_in(cond.part(), &mut BTreeSet::new())?)));
        let in_header = in_header.map(|(cond, at)| {
            (at, format!("its condition, {}, depends on what it computes", self.program.quote(cond)))
        });
        in_header.or_else(|| self.leaves(&self.of.body, None, true))
    }

    /// Where the loop computes or loads something that `part` depends on, beyond counting.
    fn computed_in(&self, part: Part, seen: &mut BTreeSet<VariableId>) -> Option<usize> {
        let is_varying = |expr: &&Expr| {
            let is_load = expr.is_element() || matches!(expr.kind, ExprKind::Member { variable: None, .. });
            (is_load || expr.number().is_some_and(crate::model::Type::is_float)) && !self.invariants.holds(expr)
        };
        if let Some(load) = part.all().filter_map(Part::expr).find(is_varying) {
            return Some(load.range.start);
        }
        part.named().find_map(|id| {
            let writes: Vec<Part> =
                self.of.repeated().flat_map(Part::all).filter(|it| it.written() == Some(id)).collect();
            let is_named_value = |write: &Part| {
                write.children().iter().skip(usize::from(write.expr().is_some())).all(|it| !it.mentions(id))
                    && write.expr().and_then(Expr::update).is_none()
            };
            match writes[..] {
                [] => None,
                _ if drift(self.of, id).is_some() || !seen.insert(id) => None,
                // The condition itself counts, as in `n--`.
                [only]
                    if only.expr().is_some_and(|it| is_step(self.of, it))
                        && self.of.cond.iter().any(|it| it.part().all().any(|part| part.range() == only.range())) =>
                {
                    None
                }
                [only]
                    if is_named_value(&only)
                        && (only.stmt().is_some() || self.program.variables[id].is_temporary()) =>
                {
                    self.computed_in(only, seen)
                }
                [first, ..] => Some(first.range().start),
            }
        })
    }

    /// A jump out of the loop below `stmt`, under a condition on data such as `test`.
    fn leaves(&self, stmt: &Stmt, test: Option<&Expr>, break_leaves: bool) -> Option<(usize, String)> {
        let is_inside = |label: &String| {
            self.of
                .body
                .all()
                .filter_map(Part::stmt)
                .any(|it| matches!(&it.kind, StmtKind::Labelled(Label::Name(own), _) if own == label))
        };
        let throws = |expr: &Expr| {
            expr.all().any(|part| part.unknown().is_some_and(|it| matches!(it.construct, Construct::Failure(_))))
        };
        let is_data = |cond: &&Expr| self.computed_in(cond.part(), &mut BTreeSet::new()).is_some();
        let (keyword, test) = match &stmt.kind {
            StmtKind::Break if break_leaves => ("`break`", test),
            StmtKind::Return(_) if matches!(stmt.wording, Wording::Own) => ("`return`", test),
            StmtKind::Goto(label) if !is_inside(label) => ("`goto`", test),
            StmtKind::Expr(expr) if throws(expr) => ("a failure", test),
            StmtKind::Assume(cond) => ("a failure", Some(cond).filter(is_data)),
            kind => {
                let own = if let StmtKind::If { cond: own, .. } | StmtKind::Switch { value: own, .. } = kind {
                    Some(own)
                } else {
                    None
                };
                let break_leaves = break_leaves && !matches!(kind, StmtKind::Loop(_) | StmtKind::Switch { .. });
                return stmt
                    .bodies()
                    .iter()
                    .find_map(|inner| self.leaves(inner, own.filter(is_data).or(test), break_leaves));
            }
        };
        Some((stmt.range.start, format!("{keyword} leaves it, depending on {}", self.program.quote(test?))))
    }
}
