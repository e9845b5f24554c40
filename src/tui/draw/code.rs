//! The panes of code: Source, AST and IR, and before beside after.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use unicode_width::UnicodeWidthStr;

use super::text::{Spans, after, padded, put, put_right, tinted};
use super::{frame, gutter, scrollbar, verdict};
use crate::script::Command;
use crate::tui::layout::Pane;
use crate::tui::state::app::App;
use crate::tui::state::text_pane::{TextPane, indent, matches};
use crate::tui::style::highlight::Language;
use crate::tui::style::theme::blend;
use crate::view::{Form, Verdict};

/// How far back the start of a block comment is looked for.
const COMMENT_LINES: usize = 200;
/// Below this width a level of the AST is indented by one column.
const NARROW: u16 = 64;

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

/// How many of a line's leading spaces are left out to save room.
fn squeezed(pane: Pane, text: &str, room: u16) -> usize {
    if pane != Pane::Source && room < NARROW { indent(text) / 2 } else { 0 }
}

/// A line of the AST without the spaces around its operators, so that more of its bounds fit.
fn tightened(line: &str) -> String {
    let operators = ["=", "<", "<=", ">", ">=", "==", "+", "-", "+=", "-=", "%"];
    operators.iter().fold(line.replace(", ", ","), |line, operator| line.replace(&format!(" {operator} "), operator))
}

/// The end of a loop's header, if it is worth keeping when the bounds are cut: any step but one.
fn step_of(line: &str) -> Option<&str> {
    let step = &line[line.rfind("; ").filter(|_| line.trim_start().starts_with("for ("))?..];
    Some(&step[..=step.find(')')?]).filter(|step| !step.ends_with("++)"))
}

pub fn draw(buffer: &mut Buffer, app: &App, pane: Pane, area: Rect) {
    let Some(text) = app.document.text(pane) else { return };
    if let Some(error) = app.document.code(pane).listing.error().filter(|_| pane != Pane::Source) {
        return verdict::problem(buffer, app, padded(area), error);
    }
    for (row, &line) in area.rows().zip(text.shown()) {
        let row = gutter(buffer, app, pane, line, row);
        let margin =
            if pane == Pane::Source { source_margin(app, text, line) } else { code_margin(app, pane, text, line) };
        put(buffer, row, &margin, 0);
        let row = after(row, super::text::width(&margin) + usize::from(pane != Pane::Source && area.width >= NARROW));
        let left = text.left + squeezed(pane, &text.lines[line], area.width);
        let is_tight =
            pane == Pane::Ast && app.search.is_empty() && text.lines[line].len() > left + usize::from(row.width);
        let mut spans = match is_tight && text.left == 0 {
            true => app.highlighter.line(&app.theme, Language::C, &tightened(&text.lines[line])),
            false => coloured(app, pane, &text.lines, line),
        };
        if text.is_folded(line) {
            spans.push(tinted(format!(" … {} lines", text.block(line).len()), app.theme.dim));
        }
        put(buffer, row, &spans, left);
        let before_comment = spans.iter().position(|span| span.content.starts_with("//")).unwrap_or(spans.len());
        let is_cut = super::text::width(&spans[..before_comment]).saturating_sub(left) > usize::from(row.width) + 1;
        if let Some(step) = step_of(&text.lines[line]).filter(|_| pane == Pane::Ast && is_cut && text.left == 0) {
            put_right(buffer, row, &app.highlighter.line(&app.theme, Language::C, &format!("…{}", tightened(step))));
        }
        for found in matches(&text.lines[line], &app.search).into_iter().filter(|_| pane == app.focus()) {
            let [start, end] = [found.start, found.end].map(|at| text.lines[line][..at].width().saturating_sub(left));
            let from = after(row, start);
            let style = Style::new().fg(app.theme.background).bg(app.theme.warning);
            buffer.set_style(Rect { width: from.width.min((end - start) as u16), ..from }, style);
        }
    }
}

/// The name of the statement that starts on the line, or else the line's number.
fn source_margin(app: &App, text: &TextPane, line: usize) -> Spans {
    let (document, digits) = (&app.document, text.lines.len().to_string().len().max(3));
    vec![match document.statements_on(line).find(|&statement| document.statement_lines(statement).start == line) {
        Some(statement) => {
            tinted(format!("{:>digits$} ", format!("S{statement}")), app.theme.statement(statement)).bold()
        }
        None => tinted(format!("{:>digits$} ", line + 1), blend(app.theme.dim, app.theme.background, 30)),
    }]
}

fn code_margin(app: &App, pane: Pane, text: &TextPane, line: usize) -> Spans {
    let listed = app.document.ast.listing.current().filter(|_| pane == Pane::Ast).and_then(|ast| ast.lines.get(line));
    let is_broken = match (app.document.verdict(), listed.and_then(|listed| listed.statement)) {
        (Some(Verdict::Illegal(violations)), Some(own)) => violations.iter().any(|v| v.statements.contains(&own)),
        _ => false,
    };
    vec![match (is_broken, text.is_changed(line)) {
        _ if text.is_folded(line) => tinted("▸", app.theme.accent),
        (true, _) => tinted("✗", app.theme.bad).bold(),
        (_, true) => tinted("+", app.theme.good),
        _ => tinted(" ", app.theme.text),
    }]
}

pub fn comparison(buffer: &mut Buffer, app: &App) {
    let (theme, document, pane) = (&app.theme, &app.document, app.focus());
    let Some(comparison) = &document.comparison else { return };
    let code = document.code(pane);
    let halves: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2]).areas(app.areas.comparison);
    let first = if comparison.with.is_some() { "other" } else { "before" };
    let sides = [
        (first, document.baseline().unwrap_or_default(), &code.before_lines, "-", theme.bad),
        ("now", &document.shown[..], &code.text.lines, "+", theme.good),
    ];
    for (side, (area, (name, script, lines, mark, colour))) in halves.into_iter().zip(sides).enumerate() {
        let step = script.last().map_or("original".to_owned(), Command::to_string);
        let name = tinted(format!("{} {name}", pane.name()), theme.accent).bold();
        let inner = frame(buffer, area, theme.accent, side == 1, vec![name, tinted(format!(" {step}"), theme.dim)]);
        for (row, pair) in inner.rows().zip(comparison.rows.iter().skip(comparison.top)) {
            let Some(line) = pair.lines[side].filter(|&line| line < lines.len()) else { continue };
            if pair.changed {
                buffer.set_style(row, Style::new().bg(blend(theme.background, colour, 12)));
                put(buffer, row, &[tinted(mark, colour)], 0);
            }
            let left = comparison.left + squeezed(pane, &lines[line], inner.width);
            put(buffer, after(row, 2), &coloured(app, pane, lines, line), left);
        }
    }
    scrollbar(buffer, halves[1], theme.accent, (comparison.top, comparison.rows.len()));
}
