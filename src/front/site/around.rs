//! Walks a function's statements, and cuts runs of them out as sites.

use std::ops::Range;

use super::Site;
use super::directives;
use crate::front::refusal::{Cause, Reading, Refusal};
use crate::front::syntax::{Function, LoopForm, Program, Stmt, StmtKind, Wording};

/// Where a statement ends, with its semicolon; none if that comes from a macro that starts after it.
pub fn end_of(program: &Program, statement: &Stmt) -> Option<usize> {
    let (source, end) = (program.source(), statement.range.end);
    let is_open = match (&statement.kind, statement.bodies().last()) {
        (StmtKind::Block(_), Some(last)) if matches!(statement.wording, Wording::Invented) => {
            return end_of(program, last);
        }
        (StmtKind::Block(_) | StmtKind::Empty | StmtKind::Declarations(_), _) => false,
        (StmtKind::Loop(it), _) if it.form == LoopForm::Do => true,
        (StmtKind::Once(_), _) => true,
        (_, Some(last)) => return end_of(program, last),
        (_, None) => true,
    };
    let in_macro = program.in_macro(end.saturating_sub(1));
    match source.next_code(end) {
        Some((at, b';')) if is_open || in_macro => Some(at + 1),
        _ => (!is_open || in_macro).then_some(end),
    }
}

/// A statement's surroundings, while searching a function.
#[derive(Clone)]
pub struct Around<'a> {
    program: &'a Program,
    function: &'a Function,
    path: Vec<(&'a Stmt, usize)>,
    pub stmt: &'a Stmt,
}

/// A loop, as its parent and its position there.
pub struct FoundLoop<'a> {
    parent: Around<'a>,
    position: usize,
}

impl<'a> FoundLoop<'a> {
    pub fn range(&self) -> &'a Range<usize> {
        &self.parent.stmt.bodies()[self.position].range
    }

    pub fn site(&self) -> Reading<Site<'a>> {
        self.parent.site(self.position..self.position + 1)
    }

    /// Also if its text cannot be cut out.
    pub fn to_review(&self) -> Site<'a> {
        let Around { program, function, path, stmt } = self.parent.child(self.position);
        let statements = std::slice::from_ref(stmt);
        self.site().unwrap_or(Site { program, function, path, statements, range: stmt.range.clone(), is_cut: false })
    }
}

impl<'a> Around<'a> {
    pub fn body(program: &'a Program, function: &'a Function) -> Around<'a> {
        Around { program, function, path: Vec::new(), stmt: &function.body }
    }

    /// `path` leads to `stmt`.
    pub fn at(
        program: &'a Program,
        function: &'a Function,
        path: Vec<(&'a Stmt, usize)>,
        stmt: &'a Stmt,
    ) -> Around<'a> {
        Around { program, function, path, stmt }
    }

    pub fn child(&self, position: usize) -> Around<'a> {
        let path = [self.path.as_slice(), &[(self.stmt, position)]].concat();
        Around { path, stmt: &self.stmt.bodies()[position], ..*self }
    }

    /// The bodies in `run` as a region, if their text can be cut out of the file.
    pub fn site(&self, run: Range<usize>) -> Reading<Site<'a>> {
        let bodies = self.stmt.bodies();
        let (statements, start) = (&bodies[run.clone()], bodies[run.start].range.start);
        let solid = |stmt: &&Stmt| !matches!(stmt.kind, StmtKind::Empty);
        let header = self.stmt.part().children().into_iter().map(|part| part.range());
        let header =
            header.filter(|range| range.start <= start && !bodies.iter().any(|it| std::ptr::eq(&it.range, *range)));
        let before = bodies[..run.start].iter().filter(solid).map(|stmt| &stmt.range).chain(header);
        let before = before.map(|range| range.end).fold(self.stmt.range.start + 1, usize::max);
        let end = end_of(self.program, &statements[run.len() - 1]);
        // The macro that it ends in may go on with a statement of any block around it.
        let levels = self.path.iter().map(|&(stmt, position)| (stmt, position + 1)).chain([(self.stmt, run.end)]);
        let after = |(stmt, next): (&Stmt, usize)| match stmt.bodies()[next..].iter().find(solid) {
            Some(next) => Some(next.range.start),
            None => stmt.is_block().then(|| stmt.range.end - 1),
        };
        // The block that is put around a bare nest is not the user's to replace.
        let before = before.max(self.program.source().own.start);
        let Some(end) = end.filter(|&end| start >= before && levels.filter_map(after).all(|after| end <= after)) else {
            return Err(Refusal::new(start, Cause::InMacro));
        };
        let range = directives::start_with_pragmas(self.program, start)..end;
        Ok(Site {
            program: self.program,
            function: self.function,
            path: self.child(run.start).path,
            statements,
            range,
            is_cut: true,
        })
    }

    /// The loops below, in source order.
    pub fn loops(&self) -> Vec<FoundLoop<'a>> {
        let mut found = Vec::new();
        for (position, body) in self.stmt.bodies().iter().enumerate().filter(|(_, body)| body.has_loop()) {
            found.extend(body.as_loop().map(|_| FoundLoop { parent: self.clone(), position }));
            found.extend(self.child(position).loops());
        }
        found
    }
}
