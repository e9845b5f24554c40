//! Errors that name their cause and place.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// A stretch of a text file. Lines and columns count from 1; the default is "nowhere".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub source_line: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    /// The input, an option or a command is not valid: exit status 2.
    Invalid,
    /// The question was fine and the answer is no: exit status 1.
    Refused,
    /// isl ran out of its budget, so nothing was proved.
    OverBudget,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Box<Place>>,
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_severity(Severity::Invalid, message)
    }

    pub fn with_severity(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), place: None, notes: Vec::new() }
    }

    /// Points at a line and column of `text`, unless the error has a place already.
    pub fn at(mut self, file: &str, text: &str, line: u32, column: u32) -> Self {
        let source_line = text.lines().nth(line.saturating_sub(1) as usize);
        self.place.get_or_insert_with(|| {
            Box::new(Place {
                file: file.to_owned(),
                line,
                column,
                source_line: source_line.unwrap_or_default().to_owned(),
            })
        });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Puts what was being done in front of the cause.
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }
}

/// Replaces control characters, so that text from a file cannot drive the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| match c {
            '\n' | '\t' => c,
            c if c.is_control() => '\u{fffd}',
            c => c,
        })
        .collect()
}

/// How much of a long source line is shown.
const EXCERPT: usize = 160;

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match &self.place {
            Some(p) => format!("{}:{}:{}: error: {}", p.file, p.line, p.column, self.message),
            None => format!("error: {}", self.message),
        };
        if let Some(place) = self.place.as_ref().filter(|p| !p.source_line.is_empty()) {
            let line = printable(&place.source_line);
            let mut characters = line.char_indices().map(|(at, c)| at..at + c.len_utf8());
            let marked = characters.nth(place.column.saturating_sub(1) as usize).unwrap_or(line.len()..line.len());
            let snippet = Snippet::source(&line).line_start(place.line as usize);
            let excerpt =
                Group::with_level(Level::ERROR).element(snippet.annotation(AnnotationKind::Primary.span(marked)));
            text += &format!("\n{}", Renderer::plain().term_width(EXCERPT).render(&[excerpt]));
        }
        for note in &self.notes {
            text += &format!("\n  {note}");
        }
        f.write_str(&printable(&text))
    }
}

impl std::error::Error for Diagnostic {}

/// Returns early with a [`Diagnostic`] built as by `format!`.
macro_rules! bail {
    ($($argument:tt)*) => {
        return Err($crate::base::diag::Diagnostic::new(format!($($argument)*)))
    };
}
pub(crate) use bail;
