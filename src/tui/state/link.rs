//! The selection, and what belongs to it in each pane. IR lines name AST lines, which name loops and statements.

use std::cmp::Reverse;
use std::ops::Range;

use super::document::{Document, Link};
use super::text_pane::End;
use super::wrapping::indent;
use crate::tui::layout::Pane;
use crate::view::{CodeLine, Row};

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
                link.statements.extend(self.stepped.or(row.and_then(|row| row.statement)));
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
        (self.anchor, self.stepped) = (anchor, None);
        self.relink();
        Pane::ALL.into_iter().filter(|&pane| pane != anchor).for_each(|pane| self.follow(pane));
    }

    /// Of the AST's selected lines that run a statement, the first of the deepest: that one does most of the work.
    fn main_line(&self) -> Option<u32> {
        let ast = self.ast.listing.latest().map_or(&[][..], |listing| &listing.lines);
        let is_selected = |line: &&CodeLine| line.ast_line.is_some_and(|at| self.link.ast_lines.contains(&at));
        let calls = ast.iter().filter(|line| line.statement.is_some()).filter(is_selected);
        calls.min_by_key(|line| Reverse(indent(&line.text)))?.ast_line
    }

    /// Scrolls a pane to the selected statement, and as far as there is room to the selected loop above it.
    pub fn follow(&mut self, pane: Pane) {
        let Some(text) = self.text(pane) else { return self.follow_in_picture() };
        let linked: Vec<usize> = (0..text.lines.len()).filter(|&line| self.is_linked(pane, line)).collect();
        let runs = || linked.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        let main_line = self.main_line();
        let is_main = |line: &usize| match pane {
            Pane::Source => self.link.statements.first().is_some_and(|&it| self.statement_lines(it).contains(line)),
            Pane::Ast | Pane::Ir => main_line.is_some() && self.code(pane).ast_line(*line) == main_line,
            _ => false,
        };
        let main: Vec<usize> = linked.iter().copied().filter(is_main).collect();
        let longest = |lines: &[usize]| {
            let run = lines.chunk_by(|a, b| a + 1 == *b).min_by_key(|run| Reverse(run.len()))?;
            Some(run[0]..run[0] + run.len())
        };
        let wanted = match (pane, longest(&main)) {
            // A statement's IR ends with its arithmetic and its store, which say more than the loads before them.
            (Pane::Ir, main) => main.or(longest(&linked)).map(|run| (run, End::Last)),
            (_, Some(main)) => Some((linked[0]..main.end, End::Last)),
            (_, None) => runs().next().map(|run| (run, End::First)),
        };
        if let (Some((lines, end)), Some(text)) = (wanted, self.text_mut(pane)) {
            text.reveal_from(lines, end);
        }
    }

    /// A selected loop keeps the statement that is drawn if that is inside it.
    fn follow_in_picture(&mut self) {
        let heads = self.rows().iter().filter(|row| row.head.as_ref().is_some_and(|l| self.link.loops.contains(&l.id)));
        let inside: Vec<usize> = heads.flat_map(|row| row.below.iter().copied()).collect();
        if let Some(statement) =
            self.one_of(if self.link.statements.is_empty() { &inside } else { &self.link.statements })
        {
            self.picture.select(statement);
        }
    }

    /// The statement that is drawn if it is among these, or else the first of the deepest.
    pub fn one_of(&self, statements: &[usize]) -> Option<usize> {
        let rows = self.rows().iter().filter(|row| row.statement.is_some_and(|it| statements.contains(&it)));
        let drawn = self.picture.statement();
        rows.min_by_key(|row| Reverse((row.statement == drawn, row.depth + usize::from(row.head.is_some()))))?.statement
    }
}
