//! One instance of a statement: in the source's own words where they still hold, and otherwise from the model.

use std::ops::Range;

use super::expr::Scope;
use super::lines::{Line, code, scoped};
use super::names::{Names, type_text};
use crate::codegen::{Ast, Call};
use crate::front::extract::draft::{DraftStatement, OwnText, TextForm};
use crate::front::source::Edit;
use crate::model::{Action, Expr, ExprKind};
use crate::poly::{Affine, Var};

/// For each statement of the AST, the source's statement if its text may be used.
pub fn with_own_text<'a>(names: &Names<'a>, ast: &Ast) -> Vec<Option<(&'a DraftStatement, &'a OwnText)>> {
    let (model, is_usable) = (&names.region.model, !names.declares_types());
    let own = |(origin, statement): (&Option<usize>, &crate::model::Statement)| {
        let (draft, original) = (model.draft.statements.get((*origin)?)?, &model.scop.statements[(*origin)?]);
        let text = draft.own_text.as_ref().filter(|_| is_usable && statement.body == original.body)?;
        let is_param = |id: crate::front::syntax::VariableId| {
            ast.scop.params.iter().any(|param| param.name == names.region.program.variables[id].name)
        };
        let is_guarded = statement.accesses.iter().any(|access| access.guard.is_some());
        (!is_guarded && !text.bindings.iter().any(|(id, _)| is_param(*id))).then_some((draft, text))
    };
    ast.origins.iter().zip(&ast.scop.statements).map(own).collect()
}

/// Whether `value` is, in this instance, just the counter of the loop at `depth`.
pub fn is_counter(value: &Expr, call: &Call, depth: usize) -> bool {
    matches!(&value.kind, ExprKind::Index(value) if value.at(&call.args) == Affine::from(Var::Loop(depth)))
}

/// A statement's own text at one place.
pub struct Quotation<'a> {
    pub scope: &'a Scope<'a>,
    pub call: &'a Call,
    /// The statement's number in the source.
    pub origin: usize,
    pub draft: &'a DraftStatement,
    pub text: &'a OwnText,
}

impl Quotation<'_> {
    /// Whether an access no longer means what its text says.
    fn is_redirected(&self, position: usize) -> bool {
        let (names, scop) = (self.scope.names, self.scope.scop);
        let was = &names.region.model.scop.statements[self.origin].accesses[position];
        let now = &scop.statements[self.call.statement].accesses[position];
        let is_temporary = scop.arrays[now.array].storage == crate::model::Storage::Temporary;
        // A compiler would load the pointer again after each store, although the tests have shown that it stays.
        let is_reloaded = |id| {
            let is_own =
                names.region.program.variables[id].text.is_some() && names.region.program.variables[id].is_pointer;
            is_own && names.region.premises.tested().any(|(_, it)| it.variable == id && it.array.is_none())
        };
        let is_respelled = names.variable(now.array).is_some_and(|id| {
            is_temporary
                && (names.arrays[now.array] != names.region.program.text(id)
                    || now.subscripts.len() > 1 && names.is_flat(now.array))
        });
        (now.array, &now.subscripts) != (was.array, &was.subscripts)
            || is_respelled
            || names.variable(now.array).is_some_and(is_reloaded)
            || self.draft.accesses[position].is_through_moved_pointer
            || self.scope.register(self.call, position).is_some()
            || self.scope.within_ring(self.call, position).is_some()
    }

    /// The accesses to write anew; none if one is inside a macro, or inside another.
    pub fn edits(&self) -> Option<Vec<Edit>> {
        let (program, accesses) = (&self.scope.names.region.program, &self.draft.accesses);
        let own = accesses.len() - usize::from(self.text.form == TextForm::Initialiser);
        let mut edits: Vec<Edit> = Vec::new();
        // The text has no name for what was invented to put its calls in line.
        let is_named = |at: usize| accesses[at].array.variable().is_none_or(|id| !program.variables[id].is_temporary());
        for position in (0..own).filter(|&position| is_named(position) && self.is_redirected(position)) {
            let (range, text) = (&accesses[position].range, self.scope.access(self.call, position));
            let meets = |other: &Range<usize>| other.start < range.end && range.start < other.end;
            let is_alike =
                |other: usize| accesses[other].range != *range || self.scope.access(self.call, other) == text;
            let is_taken = edits.iter().any(|edit| meets(&edit.range) && edit.range != *range);
            if program.borders_on_macro(range) || range.is_empty() || is_taken || !(0..own).all(is_alike) {
                return None;
            }
            if edits.iter().all(|edit| edit.range != *range) {
                edits.push(Edit { range: range.clone(), text: text.into() });
            }
        }
        Some(edits)
    }

    pub fn lines(&self) -> Option<Vec<Line>> {
        let (program, range) = (&self.scope.names.region.program, &self.text.range);
        let source = program.source();
        let indent = String::from_utf8_lossy(source.indent(range.start));
        let unindented = |bytes: &[u8]| {
            let text = std::str::from_utf8(bytes).ok().filter(|text| !text.lines().any(|line| line.ends_with('\\')))?;
            Some(text.lines().map(|line| line.strip_prefix(&*indent).unwrap_or(line)).collect::<Vec<_>>().join("\n"))
        };
        let own = unindented(&source.edited(range, self.edits()?))?;
        let statement = match self.text.form {
            TextForm::Statement => own,
            TextForm::Expression => own + ";",
            TextForm::Initialiser => {
                format!("{} = {own};", self.scope.access(self.call, self.draft.accesses.len() - 1))
            }
        };
        let end = source.next_code(range.end).filter(|(_, next)| *next == b';').map_or(range.end, |(at, _)| at + 1);
        let [above, behind] =
            source.comments(&(self.draft.range.start..end)).map(|text| unindented(text).unwrap_or_default());
        let commented = [above, format!("{statement} {behind}").trim_end().to_owned()].join("\n");
        let binding = |(id, value): &(_, Expr)| {
            let variable: &crate::front::syntax::Variable = &program.variables[*id];
            let is_declared = self.scope.counters.iter().any(|counter| counter.name == variable.name);
            (!is_declared).then(|| {
                code(format!(
                    "const {} {} = {};",
                    type_text(variable),
                    variable.name,
                    self.scope.expr(self.call, value)
                ))
            })
        };
        Some(scoped(self.text.bindings.iter().filter_map(binding).collect(), vec![code(commented.trim_start())]))
    }
}

/// The statement as the model has it.
pub fn modelled(scope: &Scope, call: &Call) -> Vec<Line> {
    actions(scope, scope.scop.statements[call.statement].body.actions(), call)
}

fn actions(scope: &Scope, all: &[Action], call: &Call) -> Vec<Line> {
    let mut lines = Vec::new();
    for action in all {
        match action {
            Action::Assign { target, value } => {
                let guard = &scope.scop.statements[call.statement].accesses[*target].guard;
                let guard = guard.as_ref().map(|guard| format!("if ({}) ", scope.cond(&guard.at(&call.args))));
                lines.push(code(format!("{}{};", guard.unwrap_or_default(), scope.assignment(call, *target, value))));
            }
            Action::If { cond, then, otherwise } => {
                lines.push(Line::Block(format!("if ({})", scope.expr(call, cond)), actions(scope, then, call)));
                lines.extend(
                    (!otherwise.is_empty()).then(|| Line::Block("else".to_owned(), actions(scope, otherwise, call))),
                );
            }
        }
    }
    lines
}
