//! The form of every study: plain data that prints as text.

use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub title: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Heading(String),
    /// A paragraph, which may be wrapped.
    Text(String),
    /// Lines whose layout matters.
    Lines(Vec<String>),
    /// Each row has a cell for each column.
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
    },
}

/// Text is wrapped to this width when it is printed.
const WIDTH: usize = 100;

impl Study {
    pub(super) fn new(title: impl Into<String>) -> Study {
        Study { title: title.into(), parts: Vec::new() }
    }

    pub(super) fn heading(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Heading(text.into()));
    }

    pub(super) fn text(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Text(text.into()));
    }

    pub(super) fn table(&mut self, columns: &[&str], rows: Vec<Vec<String>>) {
        self.parts.push(Part::Table { columns: columns.iter().map(|&name| name.to_owned()).collect(), rows });
    }
}

impl Part {
    /// With the columns of a table aligned, numbers to the right. A paragraph is one line.
    pub fn lines(&self) -> Vec<String> {
        let (columns, rows) = match self {
            Part::Heading(text) | Part::Text(text) => return vec![text.clone()],
            Part::Lines(lines) => return lines.clone(),
            Part::Table { columns, rows } => (columns, rows),
        };
        let all = || std::iter::once(columns).chain(rows);
        let mut lines = vec![String::new(); rows.len() + 1];
        for at in 0..columns.len() {
            let width = all().map(|row| row[at].width()).max().unwrap_or(0);
            let is_numeric = rows.iter().all(|row| row[at].chars().all(|c| c.is_ascii_digit() || c == '-'));
            for (line, row) in lines.iter_mut().zip(all()) {
                let (cell, padding) = (&row[at], " ".repeat(width - row[at].width()));
                *line += &if is_numeric { format!("{padding}{cell}  ") } else { format!("{cell}{padding}  ") };
            }
        }
        lines.iter().map(|line| line.trim_end().to_owned()).collect()
    }
}

impl fmt::Display for Study {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        let mut after_heading = false;
        for part in &self.parts {
            if !std::mem::replace(&mut after_heading, matches!(part, Part::Heading(_))) {
                writeln!(f)?;
            }
            match part {
                Part::Heading(text) => writeln!(f, "{text}")?,
                Part::Text(text) => wrapped(text).iter().try_for_each(|line| writeln!(f, "  {line}"))?,
                _ => part.lines().iter().try_for_each(|line| writeln!(f, "{}", format!("  {line}").trim_end()))?,
            }
        }
        Ok(())
    }
}

fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.width() + word.width() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

/// `n=8, m=8`
pub(super) fn assignments(scop: &crate::model::Scop, sizes: &[i64]) -> String {
    let pairs = scop.params.iter().zip(sizes).map(|(param, size)| format!("{}={size}", param.name));
    pairs.collect::<Vec<_>>().join(", ")
}

/// `a`, `a and b`, `a, b and c`
pub(super) fn listed<T: AsRef<str>>(items: &[T]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}
