//! Lines and numbers of an OpenScop text, with their places.

use super::relation::Extension;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::exchange::described::Source;

/// Products of two coefficients must not overflow.
const DIGITS: usize = 19;

/// Reads line by line, past comments and blank lines.
pub struct Cursor<'a> {
    pub source: Source<'a>,
    pub rest: &'a str,
    pub line: u32,
    pub column: u32,
    /// What ends the text: the file, or an extension.
    pub whole: String,
    /// Where the last item was.
    pub last: Span,
}

impl<'a> Cursor<'a> {
    pub fn new(source: Source<'a>) -> Cursor<'a> {
        let last = Span { line: 1, column: 1, end_line: 1 };
        Cursor { source, rest: source.text, line: 1, column: 1, whole: "the file".to_owned(), last }
    }

    pub fn inside(extension: &'a Extension, source: Source<'a>) -> Cursor<'a> {
        let Span { line, column, .. } = extension.span;
        let (rest, whole) = (extension.content.as_str(), format!("<{}>", extension.uri));
        Cursor { source, rest, line, column: column + whole.len() as u32, whole, last: extension.span }
    }

    pub fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        self.line += passed.matches('\n').count() as u32;
        let start = if passed.contains('\n') { 1 } else { self.column };
        self.column = start + passed.rsplit('\n').next().unwrap_or_default().chars().count() as u32;
        self.rest = rest;
    }

    /// The next line that says something, without its comment.
    pub fn peek(&mut self) -> Option<&'a str> {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let line = self.rest.lines().next()?;
            match line.split('#').next().unwrap_or_default().trim_end() {
                "" => self.advance(line.len()),
                content => return Some(content),
            }
        }
    }

    pub fn mark(&mut self) {
        self.last = Span { line: self.line, column: self.column, end_line: self.line };
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.at(self.last, Diagnostic::new(message))
    }

    pub fn line(&mut self, what: &str) -> Result<&'a str> {
        let line = self.peek().ok_or_else(|| self.error(format!("{} ends before {what}", self.whole)))?;
        self.mark();
        self.advance(line.len());
        Ok(line)
    }

    pub fn count(&mut self, what: &str, limit: usize) -> Result<usize> {
        let line = self.line(what)?;
        match line.parse() {
            Ok(count) if count <= limit => Ok(count),
            Ok(count) => Err(self.error(format!("{what} is {count}; the limit is {limit}"))),
            Err(_) => Err(self.error(format!("expected {what}, found `{}`", excerpt(line)))),
        }
    }

    pub fn numbers(&mut self, what: &str) -> Result<Vec<i128>> {
        let line = self.line(what)?;
        let number = |word: &str| {
            let column = self.last.column + (word.as_ptr() as usize - line.as_ptr() as usize) as u32;
            let message = match word.parse() {
                Ok(number) if word.trim_start_matches('-').len() <= DIGITS => return Ok(number),
                Ok(_) => format!("a number has more than {DIGITS} digits, which is the limit"),
                Err(_) => format!("expected {what}, but `{}` is not a whole number", excerpt(word)),
            };
            Err(self.source.at(Span { column, ..self.last }, Diagnostic::new(message)))
        };
        line.split_whitespace().map(number).collect()
    }
}

pub fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}
