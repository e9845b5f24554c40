//! Whether a statement's own text can stand in other loops, and what it then needs around it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Walker;
use super::terms::{Integer, computed};
use crate::front::extract::draft::{DraftAccess, OwnText, Symbol, TextForm};
use crate::front::extract::polynomial::Polynomial;
use crate::front::site::around::end_of;
use crate::front::syntax::{Expr, ExprKind, Part, Stmt, StmtKind, VariableId, Wording};

/// How many things that do or decide something have text in `range`.
fn deeds_in<'a>(parts: impl Iterator<Item = Part<'a>>, range: &Range<usize>) -> usize {
    let own_text = |part: Part| match part {
        Part::Expr(expr) => expr.target().map(|_| expr.range.clone()),
        Part::Stmt(stmt) => match &stmt.kind {
            StmtKind::If { arms, .. } => Some(stmt.range.start..arms[0].range.start.max(stmt.range.start + 1)),
            StmtKind::Loop(it) => Some(stmt.range.start..it.body.range.start.max(stmt.range.start + 1)),
            StmtKind::Block(_) | StmtKind::Declarations(_) | StmtKind::Expr(_) | StmtKind::Empty => None,
            _ => Some(stmt.range.clone()),
        },
    };
    parts.filter_map(own_text).filter(|own| own.start < range.end && range.start < own.end).count()
}

impl Walker<'_> {
    /// `before` is what was known where the statement, which has just been walked, starts.
    pub(super) fn own_text(&self, stmt: &Stmt, before: &BTreeMap<VariableId, Integer>) -> Option<OwnText> {
        let original = match &stmt.wording {
            Wording::Own => stmt,
            Wording::Of(original) => original,
            Wording::Altered | Wording::Invented => return None,
        };
        let (range, form) = self.cut(original).filter(|(range, _)| self.guards.is_empty() && !range.is_empty())?;
        let mentions = || original.all().filter_map(Part::expr).filter_map(|expr| Some((expr, expr.variable()?)));
        let is_computed = |id: VariableId| before.contains_key(&id) || self.known.contains_key(&id);
        let has_no_storage = |id: VariableId| {
            self.variable(id).is_pointer || self.survey.counters.contains(&id) || self.substituted.contains(&id)
        };
        let is_own = |id: &VariableId| !self.variable(*id).is_temporary();
        let is_hidden = |id: VariableId| {
            !self.variable(id).is_private()
                && (is_computed(id) || has_no_storage(id) && self.survey.written.contains(&id))
        };
        let stores_last =
            |id| self.accesses.last().is_some_and(|last| Some(last.array) == Option::map(id, Symbol::Variable));
        // A function that the text calls would look for it where generated code does not keep it.
        if original.all().any(|it| it.callee().is_some()) && stmt.part().named().filter(is_own).any(is_hidden)
            || form == TextForm::Initialiser && !stores_last(original.declared())
        {
            return None;
        }
        let written: BTreeSet<VariableId> = stmt.all().filter_map(Part::written).filter(is_own).collect();
        for &id in &written {
            // The model may not read what the text would: it has the value already.
            let is_only_set = match &stmt.kind {
                StmtKind::Expr(expr @ Expr { kind: ExprKind::Assign { how: None, value, .. }, .. }) => {
                    expr.written() == Some(id) && !value.part().mentions(id)
                }
                _ => stmt.declared() == Some(id) && !stmt.part().mentions(id),
            };
            let may_be_computed = is_computed(id) || form == TextForm::Statement && self.survey.indexing.contains(&id);
            if has_no_storage(id) || may_be_computed && !is_only_set {
                return None;
            }
        }
        let mut bindings = BTreeMap::new();
        for (mention, id) in mentions() {
            let variable = self.variable(id);
            let constant = variable.constant.filter(|_| self.site.declares(id)).map(Polynomial::constant);
            let value =
                constant.or_else(|| before.get(&id).filter(|_| !written.contains(&id)).map(|it| it.value.clone()));
            let covers = |own: &Range<usize>| own.start <= mention.range.start && mention.range.end <= own.end;
            let is_for_it = |it: &DraftAccess| match variable.is_pointer {
                true => covers(&it.range) && it.is_through_moved_pointer,
                false => it.array == Symbol::Variable(id),
            };
            match value {
                Some(_) if variable.text.is_some() => return None,
                Some(value) => drop(bindings.insert(id, computed(&value, variable.number()?))),
                None if self.survey.written.contains(&id) && !self.accesses.iter().any(is_for_it) => {
                    return None;
                }
                None if self.survey.counters.contains(&id) => return None,
                None => {}
            }
        }
        let measured =
            original.all().filter(|part| part.expr().is_some_and(|expr| matches!(expr.kind, ExprKind::Size(..))));
        let is_there = |id: &VariableId| !self.site.declares(*id) && !self.survey.written.contains(id);
        let all_there = measured.flat_map(Part::names).all(is_there);
        all_there.then(|| OwnText { range, form, bindings: bindings.into_iter().collect() })
    }

    /// The statement's stretch of the file, if that holds all of it and nothing else.
    fn cut(&self, stmt: &Stmt) -> Option<(Range<usize>, TextForm)> {
        let (program, source) = (self.program, self.program.source());
        let is_simple = |inner: &Stmt| {
            matches!(inner.kind, StmtKind::Expr(_) | StmtKind::If { .. } | StmtKind::Block(_) | StmtKind::Empty)
        };
        let (range, form) = match &stmt.kind {
            StmtKind::Expr(expr) => (expr.range.clone(), TextForm::Expression),
            StmtKind::Declare { initialiser: Some(value), .. }
                if !matches!(value.kind, ExprKind::List(_) | ExprKind::Text) =>
            {
                let follows_sign = source.code()[..value.range.start].trim_ascii_end().ends_with(b"=");
                (follows_sign.then(|| value.range.clone())?, TextForm::Initialiser)
            }
            StmtKind::If { .. } if stmt.all().filter_map(Part::stmt).all(is_simple) => {
                (stmt.range.start..end_of(program, stmt)?, TextForm::Statement)
            }
            _ => return None,
        };
        let has_pragma = program.pragmas.iter().any(|pragma| range.contains(&pragma.range.start));
        let is_whole = || {
            let is_ended = form == TextForm::Statement
                || source.next_code(range.end).is_some_and(|(_, next)| b";,)".contains(&next));
            is_ended && deeds_in(self.site.parts(), &range) == deeds_in(stmt.all(), &range)
        };
        let fits =
            !has_pragma && source.directives_in(&range).is_empty() && (!program.borders_on_macro(&range) || is_whole());
        fits.then_some((range, form))
    }
}
