//! A table on a page of any width.

use ratatui::style::Stylize;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::text::{Spans, tinted, wrap};
use crate::study::Part;
use crate::tui::style::theme::Theme;

const INDENT: &str = "  ";

/// A table that is too wide goes on below with its other columns, and its rows get numbers to be found by.
pub fn lines(theme: &Theme, columns: &[String], rows: &[Vec<String>], room: u16) -> Vec<Spans> {
    let aligned = |chosen: &[usize], is_numbered: bool| {
        let cells = |number: String, row: &[String]| -> Vec<String> {
            is_numbered.then_some(number).into_iter().chain(chosen.iter().map(|&at| row[at].clone())).collect()
        };
        let rows = (1..).zip(rows).map(|(number, row): (usize, _)| cells(number.to_string(), row)).collect();
        Part::Table { columns: cells("#".to_owned(), columns), rows }.lines()
    };
    let fits = |lines: &[String]| lines.iter().all(|line| INDENT.len() + line.width() <= room.into());
    let all: Vec<usize> = (0..columns.len()).collect();
    let mut tables = vec![aligned(&all, false)];
    if !fits(&tables[0]) {
        let mut rest = &all[..];
        tables.clear();
        while !rest.is_empty() {
            let count = (2..=rest.len()).take_while(|&count| fits(&aligned(&rest[..count], true))).last().unwrap_or(1);
            tables.push(aligned(&rest[..count], true));
            rest = &rest[count..];
        }
    }
    let line = |(at, line): (usize, &String)| {
        let text = if at == 0 { tinted(line, theme.accent).bold() } else { tinted(line, theme.text) };
        wrap(vec![Span::raw(INDENT)], vec![text], room)
    };
    let tables: Vec<Vec<Spans>> =
        tables.iter().map(|lines| lines.iter().enumerate().flat_map(line).collect()).collect();
    tables.join(&Vec::new())
}
