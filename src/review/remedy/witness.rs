//! Asks the compilers whether a change vectorizes a loop.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::Compiler;
use crate::base::input::Input;
use crate::front::File;
use crate::front::source::{Edit, Source};
use crate::review::clang::ClangRemarks;
use crate::review::gcc::GccRemarks;

const COMPILERS: [Compiler; 2] = [Compiler::Clang, Compiler::Gcc];

pub struct Witness<'a> {
    file: &'a File,
    input: &'a Input,
    flags: &'a [String],
    /// They empty the functions that have nothing to do with the loop, so that a long file compiles quickly.
    emptied: Vec<Edit>,
    /// For each compiler that can build the file, the lines of the loops that it vectorizes as they are.
    before: [OnceCell<Option<BTreeSet<u32>>>; 2],
}

/// What to look at after a change.
pub struct Scope {
    /// The loops in question, as they were.
    pub range: Range<usize>,
    /// The change ends with a copy of them, to fall back on.
    pub has_copy: bool,
}

impl<'a> Witness<'a> {
    pub fn new(file: &'a File, input: &'a Input, flags: &'a [String], at: usize) -> Witness<'a> {
        Witness { file, input, flags, emptied: file.without_other_functions(&[at]), before: Default::default() }
    }

    fn edited(&self, edits: &[Edit]) -> Source {
        let source = self.file.source();
        Source::new(&source.name, &source.edited(&(0..source.bytes.len()), [&self.emptied[..], edits].concat()))
    }

    fn vectorized(&self, compiler: Compiler, source: &Source, more: &[String]) -> Option<BTreeSet<u32>> {
        let (flags, is_header) = ([self.flags, more].concat(), self.file.is_header());
        match compiler {
            Compiler::Clang => {
                let remarks = if is_header {
                    ClangRemarks::with_header(self.input, source, &flags)
                } else {
                    ClangRemarks::of(self.input, &[source], &flags)
                };
                Some(remarks.ok()?.vectorized_lines(source))
            }
            Compiler::Gcc if is_header => None,
            Compiler::Gcc => Some(GccRemarks::of(self.input, source, &flags)?.ok()?.vectorized_lines().collect()),
        }
    }

    pub fn works(&self, compiler: Compiler, edits: &[Edit], flags: &[String], scope: &Scope) -> bool {
        self.counts(compiler, edits, flags, scope).is_some_and(|(was, now)| now > was)
    }

    /// The compilers that vectorize the loops after the change; none unless `wanted` then vectorizes more of them.
    pub fn confirm(&self, wanted: Compiler, edits: &[Edit], flags: &[String], scope: &Scope) -> Vec<Compiler> {
        let Some((_, reached)) = self.counts(wanted, edits, flags, scope).filter(|(was, now)| now > was) else {
            return Vec::new();
        };
        let agrees = |other: &Compiler| {
            *other == wanted
                || self.counts(*other, edits, flags, scope).is_some_and(|(was, now)| now > was || now >= reached)
        };
        COMPILERS.into_iter().filter(agrees).collect()
    }

    /// How many of the loops the compiler vectorizes before the change, and after it.
    fn counts(&self, compiler: Compiler, edits: &[Edit], flags: &[String], scope: &Scope) -> Option<(usize, usize)> {
        let before = self.before[compiler as usize]
            .get_or_init(|| self.vectorized(compiler, &self.edited(&[]), &[]))
            .as_ref()?;
        let new = self.edited(edits);
        let (source, lines) =
            (self.file.source(), |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count() as i64);
        let growth = |edit: &Edit| lines(&edit.text) - lines(&source.bytes[edit.range.clone()]);
        let moved = |within: &dyn Fn(&Edit) -> bool| edits.iter().filter(|edit| within(edit)).map(growth).sum::<i64>();
        let line = |at: usize| 1 + lines(&source.bytes[..at]);
        let (first, last) = (line(scope.range.start), line(scope.range.end - 1));
        let copy = if scope.has_copy { last - first + 1 } else { 0 };
        let after = first + moved(&|edit| edit.range.end < source.line_start(scope.range.start))
            ..=last + moved(&|edit| edit.range.start < scope.range.end) - copy;
        let count = |all: &BTreeSet<u32>, range: std::ops::RangeInclusive<i64>| {
            all.iter().filter(|at| range.contains(&i64::from(**at))).count()
        };
        Some((count(before, first..=last), count(&self.vectorized(compiler, &new, flags)?, after)))
    }
}
