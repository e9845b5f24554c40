//! Walks a function's statements, and cuts runs of them out as sites.

use std::ops::Range;

use super::lower::Refusal;
use super::site::Site;
use super::source::Source;
use super::syntax::{Function, Kind, Node, Program};

/// The child at `position` is a statement, and not part of a header or an expression.
pub fn is_body(node: &Node, position: usize) -> bool {
    match node.kind {
        Kind::Block | Kind::Label => true,
        Kind::If => position > 0,
        Kind::OtherLoop("a `do` loop") => position == 0,
        Kind::For | Kind::While | Kind::OtherLoop(_) | Kind::Other("`switch`" | "a `case` label") => {
            position + 1 == node.children.len()
        }
        _ => false,
    }
}

/// Where a statement ends, with its semicolon.
pub fn end_of(source: &Source, statement: &Node) -> usize {
    let closed = statement.range.end.checked_sub(1).is_some_and(|last| source.code()[last] == b';');
    match source.next_code(statement.range.end) {
        Some((at, b';')) if !closed => at + 1,
        _ => statement.range.end,
    }
}

/// A statement's surroundings, while searching a function.
#[derive(Clone)]
pub struct Around<'a> {
    program: &'a Program,
    source: &'a Source,
    function: &'a Function,
    path: Vec<(&'a Node, usize)>,
    pub node: &'a Node,
}

impl<'a> Around<'a> {
    pub fn body(program: &'a Program, source: &'a Source, function: &'a Function) -> Around<'a> {
        Around { program, source, function, path: Vec::new(), node: &function.body }
    }

    pub fn child(&self, position: usize) -> Around<'a> {
        let path = [self.path.as_slice(), &[(self.node, position)]].concat();
        Around { path, node: &self.node.children[position], ..*self }
    }

    pub fn bodies(&self) -> impl Iterator<Item = usize> {
        (0..self.node.children.len()).filter(|&position| is_body(self.node, position))
    }

    /// The children in `run` as a region, if their text can be cut out of the file.
    pub fn site(&self, run: Range<usize>) -> std::result::Result<Site<'a>, Refusal> {
        let (children, source) = (&self.node.children, self.source);
        let statements = &children[run.clone()];
        let mut range = statements[0].range.start..end_of(source, &statements[run.len() - 1]);
        let solid = |node: &&Node| node.kind != Kind::Empty;
        let before = children[..run.start].iter().rfind(solid).map_or(self.node.range.start + 1, |n| n.range.end);
        let closing = if self.node.kind == Kind::Block { self.node.range.end - 1 } else { usize::MAX };
        let after = children[run.end..].iter().find(solid).map_or(closing, |node| node.range.start);
        if range.start < before || range.end > after {
            return Err(Refusal::new(range.start, "a region cannot start or end in the middle of a macro"));
        }
        // Hints such as `#pragma omp parallel for` must stay in front of their loop.
        for directive in source.directives_in(&(before..range.start)).iter().rev() {
            let hints = ["omp", "acc", "GCC", "clang", "unroll", "ivdep"].map(|word| ["pragma", word]);
            let adjacent = source.next_code(directive.range.end).is_some_and(|(at, _)| at == range.start);
            if adjacent && hints.iter().any(|words| directive.starts_with(words)) {
                range.start = directive.range.start;
            }
        }
        let path = self.child(run.start).path;
        Ok(Site { program: self.program, function: self.function, path, statements, range })
    }

    /// The loops below, outer ones first, each as its parent and its position there.
    pub fn loops(&self, found: &mut Vec<(Around<'a>, usize)>) {
        for position in self.bodies().filter(|&position| self.node.children[position].has_loop()) {
            if self.node.children[position].is_loop() {
                found.push((self.clone(), position));
            }
            self.child(position).loops(found);
        }
    }
}
