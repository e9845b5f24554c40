//! Where each pane's cursor and view go when its content changes.

use std::cmp::Reverse;
use std::sync::Arc;

use super::document::Document;
use super::wrapping::indent;
use crate::tui::layout::Pane;
use crate::view::{Outline, Row};

fn name(row: &Row) -> Option<&str> {
    row.head.as_ref().map(|head| head.name.as_str())
}

/// Where the loop or statement of an `old` row has gone.
fn successor(old: &Row, rows: &[Row]) -> Option<usize> {
    let likeness = |row: &Row| {
        let shared = old.below.iter().filter(|statement| row.below.contains(statement)).count();
        (shared > 0 && name(old) == name(row)).then_some((shared, row.depth))
    };
    rows.iter().enumerate().filter_map(|(at, row)| Some((likeness(row)?, at))).max().map(|(_, at)| at)
}

impl Document {
    /// Selects what the step changed, or what the undo changed back. The cursor stays with its loop if that is part of it.
    pub fn set_outline(&mut self, outline: &Arc<Outline>) {
        self.outline_is_fresh = true;
        if self.outline.as_ref().is_some_and(|old| Arc::ptr_eq(old, outline)) {
            return;
        }
        let (rows, old) = (&outline.rows, self.outline.replace(outline.clone()));
        let undone = old.as_ref().filter(|old| old.script.len() > outline.script.len());
        let changed = undone.map_or(&outline.changed.statements, |old| &old.changed.statements);
        let statement =
            self.one_of(changed).or_else(|| self.one_of(&(0..outline.statements.len()).collect::<Vec<_>>()));
        let holds = |at: &usize| statement.is_some_and(|statement| rows[*at].below.contains(&statement));
        let is_changed = |at: &usize| rows[*at].head.as_ref().is_some_and(|it| outline.changed.loops.contains(&it.id));
        let selected = old.as_ref().and_then(|old| old.rows.get(self.schedule.cursor));
        let kept = selected.and_then(|row| successor(row, rows));
        let news: Vec<usize> = (0..rows.len()).filter(|at| undone.is_none() && holds(at) && is_changed(at)).collect();
        let namesake =
            (0..rows.len()).find(|at| holds(at) && selected.is_some_and(|row| name(row) == name(&rows[*at])));
        let cursor = match kept.filter(holds).or(namesake) {
            Some(own) if news.is_empty() || news.contains(&own) => Some(own),
            _ if old.is_none() && outline.script.is_empty() => Some(0),
            _ => news.first().copied().or_else(|| (0..rows.len()).find(holds)),
        };
        let text = |row: &Row| {
            let words = name(row).map(str::to_owned).into_iter().chain(row.statement.map(|it| format!("S{it}")));
            " ".repeat(row.depth) + &words.collect::<Vec<_>>().join(" ")
        };
        self.schedule.set_lines(rows.iter().map(text).collect());
        let cursor = cursor.unwrap_or(0);
        let leaf = (cursor..rows.len()).find(|&at| statement.is_some() && rows[at].statement == statement);
        self.schedule.reveal(cursor..leaf.unwrap_or(cursor) + 1);
        (self.anchor, self.stepped) = (Pane::Schedule, statement);
        self.relink();
        [Pane::Source, Pane::Domain].into_iter().for_each(|pane| self.follow(pane));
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
}
