//! Where each pane's cursor and view go when its content changes.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use similar::DiffTag;

use super::document::{ComparedRow, Document};
use super::text_pane::{End, compare, indent};
use crate::tui::layout::Pane;
use crate::view::{Outline, Row};

impl Document {
    /// The cursor stays with its loop, wherever that has gone.
    pub fn set_outline(&mut self, outline: &Arc<Outline>) {
        self.outline_is_fresh = true;
        if self.outline.as_ref().is_some_and(|old| Arc::ptr_eq(old, outline)) {
            return;
        }
        if let Some(old) = self.outline.as_ref().filter(|_| self.picture.statement().is_some()) {
            let pairs = old.statements.iter().zip(&outline.statements).enumerate();
            let moved = pairs.filter(|(_, (old, new))| old.schedule != new.schedule).map(|(number, _)| number);
            self.draw_one_of(moved.collect());
        }
        let name = |row: &Row| row.head.as_ref().map(|head| head.name.clone());
        let old = self.outline.replace(outline.clone()).and_then(|old| old.rows.get(self.schedule.cursor).cloned());
        let likeness = |row: &Row| {
            let shared =
                old.iter().flat_map(|old| &old.below).filter(|statement| row.below.contains(statement)).count();
            (shared > 0 && old.as_ref().is_some_and(|old| name(old) == name(row))).then_some((shared, row.depth))
        };
        let rows = outline.rows.iter().enumerate();
        let alike = rows.filter_map(|(at, row)| Some((likeness(row)?, at))).max().map(|(_, at)| at);
        let text = |row: &Row| {
            let words = name(row).into_iter().chain(row.statement.map(|statement| format!("S{statement}")));
            " ".repeat(row.depth) + &words.collect::<Vec<_>>().join(" ")
        };
        self.schedule.set_lines(outline.rows.iter().map(text).collect());
        let cursor = alike.unwrap_or(self.schedule.cursor);
        self.schedule.reveal(cursor..cursor + 1);
    }

    /// The review starts on the selected loop or, if none has been chosen, on the deepest.
    pub fn list_review(&mut self) {
        let names: Vec<String> = self.review.latest().into_iter().flatten().map(|it| it.name.clone()).collect();
        let deepest = (0..names.len()).min_by_key(|&at| Reverse(indent(&names[at]))).unwrap_or(0);
        self.reviewed.set_lines(names);
        if self.anchor == Pane::Schedule && self.schedule.cursor == 0 {
            self.reviewed.reveal(deepest..deepest + 1);
            self.select_in(Pane::Review);
        } else {
            // The schedule's cursor has stayed with its loop, which the review's cannot.
            self.anchor = Pane::Schedule;
            self.relink();
            self.follow(Pane::Review);
        }
    }

    /// After a step, to what changed, and best to a statement. After a change of form, back to the selection.
    pub fn scroll_to_news(&mut self, pane: Pane) {
        let code = self.code(pane);
        if code.scrolled_for.as_ref() == Some(&self.shown) && !self.link.ast_lines.is_empty() {
            return self.follow(pane);
        }
        let ast = self.ast.listing.latest().map_or(&[][..], |listing| &listing.lines);
        let in_statement = |&line: &usize| {
            let origin = code.ast_line(line).and_then(|number| ast.get((number as usize).checked_sub(1)?));
            pane == Pane::Ir && origin.is_some_and(|origin| origin.statement.is_some())
        };
        let count = code.text.lines.len();
        let statements: Vec<usize> = (0..count).filter(in_statement).collect();
        let runs = || statements.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        let changes = |run: &Range<usize>| run.clone().filter(|&line| code.text.is_changed(line)).count();
        let rewritten = runs().find(|run| 4 * changes(run) > run.len());
        let (lines, end) = match (rewritten, (0..count).find(|&line| code.text.is_changed(line))) {
            (Some(run), _) => (run, End::Last),
            (None, Some(first)) => {
                (first..(first..count).rfind(|&line| code.text.is_changed(line)).unwrap_or(first) + 1, End::First)
            }
            (None, None) => (runs().min_by_key(|run| Reverse(run.len())).unwrap_or(0..1), End::Last),
        };
        let scrolled_for = (code.before.fresh || self.baseline().is_none()).then(|| self.shown.clone());
        let code = if pane == Pane::Ast { &mut self.ast } else { &mut self.ir };
        code.text.reveal_from(lines, end);
        code.scrolled_for = scrolled_for;
        self.comparison.iter_mut().for_each(|comparison| comparison.rows.clear());
    }

    pub fn pair_lines(&mut self, pane: Pane) {
        let code = if pane == Pane::Ir { &self.ir } else { &self.ast };
        let Some(comparison) = &mut self.comparison else { return };
        let reaches = |side: usize| comparison.rows.iter().filter(|row| row.lines[side].is_some()).count();
        if !comparison.rows.is_empty() && [reaches(0), reaches(1)] == [code.before_lines.len(), code.text.lines.len()] {
            return;
        }
        comparison.rows.clear();
        for (tag, mut before, mut after) in
            compare(&code.before_lines, &code.text.lines).iter().map(|op| op.as_tag_tuple())
        {
            for _ in 0..before.len().max(after.len()) {
                comparison
                    .rows
                    .push(ComparedRow { lines: [before.next(), after.next()], changed: tag != DiffTag::Equal });
            }
        }
        comparison.top = comparison.rows.iter().position(|row| row.changed).unwrap_or(0).saturating_sub(2);
    }
}
