//! JSON values that know where they stand in their file.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use crate::base::diag::{Diagnostic, Result, Span};
use crate::exchange::described::Source;

pub fn parse(source: Source) -> Result<Value> {
    serde_json::from_str(source.text).map_err(|error| {
        let text = error.to_string();
        let cause = text.split(" at line ").next().unwrap_or_default().replace("EOF", "the file ends");
        let error_at = |line: usize, column: usize| (line.max(1) as u32, column.max(1) as u32);
        let (line, column) = error_at(error.line(), error.column());
        Diagnostic::new(format!("not valid JSON: {cause}")).at(source.name, source.text, line, column)
    })
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub value: &'a Value,
    source: Source<'a>,
    /// Where its text starts.
    offset: usize,
}

impl<'a> Node<'a> {
    /// `value` is what [`parse`] made of `source`.
    pub fn root(value: &'a Value, source: Source<'a>) -> Node<'a> {
        Node { value, source, offset: source.text.len() - source.text.trim_start().len() }
    }

    /// The offset just after the value at `offset`.
    fn end_of(self, offset: usize) -> usize {
        let mut values = Deserializer::from_str(&self.source.text[offset..]).into_iter::<IgnoredAny>();
        values.next();
        offset + values.byte_offset()
    }

    /// Where each item of an array starts, or each key and each value of an object.
    fn children(self) -> Vec<usize> {
        let text = self.source.text;
        let skip = |at: usize| text.len() - text[at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']).len();
        let mut starts = Vec::new();
        let mut at = skip(self.offset + 1);
        while !text[at..].starts_with([']', '}']) && self.end_of(at) > at {
            starts.push(at);
            at = skip(self.end_of(at));
        }
        starts
    }

    fn place(self, offset: usize) -> (u32, u32) {
        let before = &self.source.text[..offset];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        (before.matches('\n').count() as u32 + 1, column as u32 + 1)
    }

    pub fn span(self) -> Span {
        let (line, column) = self.place(self.offset);
        Span { line, column, end_line: self.place(self.end_of(self.offset)).0 }
    }

    pub fn locate(self, error: Diagnostic) -> Diagnostic {
        self.source.at(self.span(), error)
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        self.locate(Diagnostic::new(message))
    }

    /// Points at a byte of this string; escapes before it move the place a little to the left.
    pub fn locate_inside(self, byte: usize, error: Diagnostic) -> Diagnostic {
        let span = self.span();
        self.source.at(Span { column: span.column + 1 + byte as u32, ..span }, error)
    }

    /// `what` names this object in errors.
    pub fn optional(self, key: &str, what: &str) -> Result<Option<Node<'a>>> {
        let Value::Object(members) = self.value else { return Err(self.mistyped(what, "an object")) };
        let Some(value) = members.get(key) else { return Ok(None) };
        let is_key =
            |at: usize| serde_json::from_str::<String>(&self.source.text[at..self.end_of(at)]).is_ok_and(|k| k == key);
        let children = self.children();
        let mut found = children.chunks_exact(2).filter(|pair| is_key(pair[0]));
        let offset = found.next().map_or(self.offset, |pair| pair[1]);
        match found.next() {
            Some(again) => Err(Node { offset: again[0], ..self }.error(format!("{what} has the key `{key}` twice"))),
            None => Ok(Some(Node { value, offset, ..self })),
        }
    }

    pub fn get(self, key: &str, what: &str) -> Result<Node<'a>> {
        self.optional(key, what)?.ok_or_else(|| self.error(format!("{what} has no key `{key}`")))
    }

    pub fn items(self, what: &str) -> Result<Vec<Node<'a>>> {
        let Value::Array(items) = self.value else { return Err(self.mistyped(what, "an array")) };
        Ok(items.iter().zip(self.children()).map(|(value, offset)| Node { value, offset, ..self }).collect())
    }

    pub fn text(self, what: &str) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.mistyped(what, "a string"))
    }

    fn mistyped(self, what: &str, wanted: &str) -> Diagnostic {
        let found = match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        };
        self.error(format!("{what} must be {wanted}, but is {found}"))
    }
}
