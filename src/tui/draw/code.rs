//! The panes of code: Source, AST and IR, and before beside after.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::text::{Spans, after, padded, put, tinted, width};
use super::{frame, gutter, scrollbar, verdict};
use crate::script::Command;
use crate::tui::layout::Pane;
use crate::tui::state::app::App;
use crate::tui::state::text_pane::{TextPane, matches};
use crate::tui::state::wrapping::Piece;
use crate::tui::style::highlight::Language;
use crate::tui::style::theme::blend;
use crate::view::{Form, Verdict};

/// How far back the start of a block comment is looked for.
const COMMENT_LINES: usize = 200;

fn language(app: &App, pane: Pane) -> Language {
    match pane {
        Pane::Source if app.document.region.as_ref().is_some_and(|region| !region.is_c) => Language::Isl,
        Pane::Ir if app.target.form == Form::Assembly => Language::Assembly,
        Pane::Ir => Language::Ir,
        _ => Language::C,
    }
}

fn starts_in_comment(lines: &[String], line: usize) -> bool {
    let mut marks = lines[..line].iter().rev().take(COMMENT_LINES).map(|text| (text.rfind("/*"), text.rfind("*/")));
    marks.find(|marks| *marks != (None, None)).is_some_and(|(opens, closes)| opens > closes)
}

fn coloured(app: &App, pane: Pane, lines: &[String], line: usize) -> Spans {
    let (text, language) = (&lines[line], language(app, pane));
    if (pane, language) != (Pane::Source, Language::C) || !starts_in_comment(lines, line) {
        return app.highlighter.line(&app.theme, language, text);
    }
    let (comment, code) = text.split_at(text.find("*/").map_or(text.len(), |end| end + 2));
    [vec![tinted(comment, app.theme.dim)], app.highlighter.line(&app.theme, language, code)].concat()
}

/// The part of `range` that lies `within`, counted from the start of that.
fn overlap(range: &Range<usize>, within: &Range<usize>) -> Range<usize> {
    let [start, end] = [range.start, range.end].map(|at| at.clamp(within.start, within.end) - within.start);
    start..end
}

/// A row of a line, in the colours that it has in the whole line.
fn row_of(app: &App, pane: Pane, lines: &[String], piece: &Piece) -> Spans {
    let (mut start, mut row) = (0, vec![Span::raw(" ".repeat(piece.indent))]);
    for span in coloured(app, pane, lines, piece.line) {
        let part = overlap(&piece.bytes, &(start..start + span.content.len()));
        start += span.content.len();
        row.extend((!part.is_empty()).then(|| Span::styled(span.content[part].to_owned(), span.style)));
    }
    row
}

pub fn draw(buffer: &mut Buffer, app: &App, pane: Pane, area: Rect) {
    let Some(text) = app.document.text(pane) else { return };
    if let Some(error) = app.document.code(pane).listing.error().filter(|_| pane != Pane::Source) {
        return verdict::problem(buffer, app, padded(area), error);
    }
    for (row, piece) in area.rows().zip(text.shown()) {
        let (line, row) = (piece.line, gutter(buffer, app, pane, piece.line, row));
        let margin = if pane == Pane::Source { source_margin(app, text, line) } else { code_margin(app, pane, line) };
        if piece.is_first {
            put(buffer, row, &margin, 0);
        }
        let (row, mut spans) = (after(row, width(&margin)), row_of(app, pane, &text.lines, piece));
        if text.is_folded(line) && piece.bytes.end >= text.lines[line].trim_end().len() {
            spans.push(tinted(format!(" … {} lines", text.block(line).len()), app.theme.dim));
        }
        put(buffer, row, &spans, text.left);
        let own = &text.lines[line][piece.bytes.clone()];
        for found in matches(&text.lines[line], &app.search).into_iter().filter(|_| pane == app.focus()) {
            let found = overlap(&found, &piece.bytes);
            let [start, end] =
                [found.start, found.end].map(|at| (piece.indent + own[..at].width()).saturating_sub(text.left));
            let from = after(row, start);
            let style = Style::new().fg(app.theme.background).bg(app.theme.warning);
            buffer.set_style(Rect { width: from.width.min((end - start) as u16), ..from }, style);
        }
    }
}

/// The name of the statement that starts on the line, or else the line's number.
fn source_margin(app: &App, text: &TextPane, line: usize) -> Spans {
    let (document, digits) = (&app.document, text.digits());
    vec![match document.statements_on(line).find(|&statement| document.statement_lines(statement).start == line) {
        Some(statement) => {
            tinted(format!("{:>digits$} ", format!("S{statement}")), app.theme.statement(statement)).bold()
        }
        None => tinted(format!("{:>digits$} ", line + 1), blend(app.theme.dim, app.theme.background, 30)),
    }]
}

fn code_margin(app: &App, pane: Pane, line: usize) -> Spans {
    let code = app.document.code(pane);
    let statement = code.listed(line).filter(|_| code.listing.fresh).and_then(|listed| listed.statement);
    let is_broken = match (app.document.verdict(), statement) {
        (Some(Verdict::Illegal(violations)), Some(own)) => violations.iter().any(|v| v.statements.contains(&own)),
        _ => false,
    };
    vec![match (is_broken, code.text.is_changed(line)) {
        _ if code.text.is_folded(line) => tinted("▸", app.theme.accent),
        (true, _) => tinted("✗", app.theme.bad).bold(),
        (_, true) => tinted("+", app.theme.good),
        _ => tinted(" ", app.theme.text),
    }]
}

pub fn comparison(buffer: &mut Buffer, app: &App) {
    let (theme, document, pane) = (&app.theme, &app.document, app.focus());
    let Some(comparison) = &document.comparison else { return };
    let halves = app.areas.halves();
    let first = if comparison.with.is_some() { "other" } else { "before" };
    let sides = [
        (first, document.baseline().unwrap_or_default(), "-", theme.bad),
        ("now", &document.shown[..], "+", theme.good),
    ];
    for (side, (area, (name, script, mark, colour))) in halves.into_iter().zip(sides).enumerate() {
        let step = script.last().map_or("original".to_owned(), Command::to_string);
        let name = tinted(format!("{} {name}", pane.name()), theme.accent).bold();
        let inner = frame(buffer, area, theme.accent, side == 1, vec![name, tinted(format!(" {step}"), theme.dim)]);
        for (row, pair) in inner.rows().zip(comparison.rows.iter().skip(comparison.top)) {
            let Some(piece) = &pair.pieces[side] else { continue };
            if pair.changed {
                buffer.set_style(row, Style::new().bg(blend(theme.background, colour, 12)));
                put(buffer, row, &[tinted(if piece.is_first { mark } else { "" }, colour)], 0);
            }
            put(buffer, after(row, 2), &row_of(app, pane, &comparison.sides[side], piece), 0);
        }
    }
    scrollbar(buffer, halves[1], theme.accent, (comparison.top, comparison.rows.len()));
}
