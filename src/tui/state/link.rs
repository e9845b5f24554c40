//! The selection, and what belongs to it in each pane. IR lines name AST lines, which name loops and statements.

use std::ops::Range;

use super::document::{Document, Link};
use super::text_pane::End;
use crate::tui::layout::Pane;
use crate::view::Row;

impl Document {
    fn rows(&self) -> &[Row] {
        self.outline.as_ref().map_or(&[], |outline| &outline.rows)
    }

    /// The lines of the source that a statement stands on, from 0.
    pub fn statement_lines(&self, statement: usize) -> Range<usize> {
        let span = self.region.as_ref().and_then(|region| region.spans.get(statement)).filter(|span| span.line > 0);
        span.map_or(0..0, |span| span.line as usize - 1..span.end_line.max(span.line) as usize)
    }

    pub fn statements_on(&self, line: usize) -> impl Iterator<Item = usize> {
        let count = self.region.as_ref().map_or(0, |region| region.spans.len());
        (0..count).filter(move |&statement| self.statement_lines(statement).contains(&line))
    }

    /// The lines of the source on which the loops start that a row's loop comes from, from 0.
    fn loop_lines(&self, row: &Row) -> impl Iterator<Item = usize> {
        row.head.iter().flat_map(|head| &head.source_lines).map(|&line| line as usize - 1)
    }

    /// Works out what belongs to the anchor's cursor.
    pub fn relink(&mut self) {
        let cursor = self.text(self.anchor).map_or(0, |text| text.cursor);
        let ast = self.ast.listing.latest().map_or(&[][..], |listing| &listing.lines);
        let mut link = Link::default();
        match self.anchor {
            Pane::Source => {
                link.statements = self.statements_on(cursor).collect();
                let heads = self.rows().iter().filter(|row| self.loop_lines(row).any(|line| line == cursor));
                link.loops = heads.filter_map(|row| Some(row.head.as_ref()?.id)).collect();
            }
            Pane::Schedule | Pane::Steps => {
                let row = self.rows().get(self.schedule.cursor);
                link.loops.extend(row.and_then(|row| Some(row.head.as_ref()?.id)));
                link.statements.extend(row.and_then(|row| row.statement));
            }
            Pane::Domain => link.statements.extend(self.picture.statement()),
            Pane::Review => {
                let id = self.selected_review().map(|reviewed| reviewed.loop_id);
                let row = self.rows().iter().find(|row| id.is_some() && row.head.as_ref().map(|head| head.id) == id);
                link.loops.extend(id);
                link.statements.extend(row.into_iter().flat_map(|row| &row.below));
            }
            Pane::Ast | Pane::Ir => link.ast_lines.extend(self.code(self.anchor).ast_line(cursor)),
        }
        if let Some(line) = link.ast_lines.first().and_then(|&number| ast.get((number as usize).checked_sub(1)?)) {
            link.loops.extend(line.loop_id);
            link.statements.extend(line.statement);
        } else {
            let among = |wanted: &[usize], id: Option<usize>| id.is_some_and(|id| wanted.contains(&id));
            let lines = ast.iter().filter(|l| among(&link.loops, l.loop_id) || among(&link.statements, l.statement));
            link.ast_lines = lines.filter_map(|line| line.ast_line).collect();
        }
        let heads = self.rows().iter().filter(|row| row.head.as_ref().is_some_and(|l| link.loops.contains(&l.id)));
        link.source_lines = heads.flat_map(|row| self.loop_lines(row)).collect();
        link.source_lines.extend(link.statements.iter().flat_map(|&statement| self.statement_lines(statement)));
        self.link = link;
    }

    pub fn is_linked(&self, pane: Pane, line: usize) -> bool {
        let link = &self.link;
        match pane {
            Pane::Source => link.source_lines.contains(&line),
            Pane::Schedule => self.rows().get(line).is_some_and(|row| {
                row.head.as_ref().is_some_and(|head| link.loops.contains(&head.id))
                    || row.statement.is_some_and(|statement| link.statements.contains(&statement))
            }),
            Pane::Ast | Pane::Ir => self.code(pane).ast_line(line).is_some_and(|at| link.ast_lines.contains(&at)),
            Pane::Review => self
                .review
                .current()
                .and_then(|all| all.get(line))
                .is_some_and(|reviewed| link.loops.contains(&reviewed.loop_id)),
            Pane::Steps | Pane::Domain => false,
        }
    }

    /// Makes this pane's cursor the selection, and scrolls the others to it.
    pub fn select_in(&mut self, anchor: Pane) {
        if anchor == Pane::Steps {
            return;
        }
        self.anchor = anchor;
        self.relink();
        Pane::ALL.into_iter().filter(|&pane| pane != anchor).for_each(|pane| self.follow(pane));
    }

    /// Scrolls a pane to the selection: in IR to the longest run of lines, elsewhere to the first.
    pub fn follow(&mut self, pane: Pane) {
        let Some(text) = self.text(pane) else { return self.follow_in_picture() };
        let linked: Vec<usize> = (0..text.lines.len()).filter(|&line| self.is_linked(pane, line)).collect();
        let mut runs = linked.chunk_by(|a, b| a + 1 == *b);
        let run = if pane == Pane::Ir { runs.min_by_key(|run| std::cmp::Reverse(run.len())) } else { runs.next() };
        if let (Some(run), Some(text)) = (run, self.text_mut(pane)) {
            // A statement's IR ends with its arithmetic, which says more than the addresses before it.
            text.reveal_from(run[0]..run[0] + run.len(), if pane == Pane::Ir { End::Last } else { End::First });
        }
    }

    /// A selected loop keeps the statement that is drawn if that is inside it.
    fn follow_in_picture(&mut self) {
        let heads = self.rows().iter().filter(|row| row.head.as_ref().is_some_and(|l| self.link.loops.contains(&l.id)));
        let inside = heads.flat_map(|row| row.below.iter().copied()).collect();
        self.draw_one_of(if self.link.statements.is_empty() { inside } else { self.link.statements.clone() });
    }

    pub fn draw_one_of(&mut self, statements: Vec<usize>) {
        let drawn = self.picture.statement().filter(|drawn| statements.contains(drawn));
        self.picture.select(drawn.or(statements.last().copied()));
    }
}
