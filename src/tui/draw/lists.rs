//! The panes that list things: the loop tree, the steps and the review.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::text::{Spans, after, bar, colour, padded, put, put_lines, put_right, sign, tinted, width};
use super::{gutter, popups, verdict};
use crate::tui::layout::Pane;
use crate::tui::state::app::App;
use crate::tui::state::code_pane::tightened;
use crate::tui::state::page::review_parts;
use crate::tui::state::wrapping::Piece;
use crate::view::{Rating, Row, Timing, Verdict};

/// Draws `right` at the end of a row, and `left` in what room remains.
fn put_ends(buffer: &mut Buffer, row: Rect, left: &[Span], right: &[Span], scrolled: usize) {
    let taken = (width(right) as u16 + u16::from(!right.is_empty())).min(row.width * 3 / 5);
    put(buffer, Rect { width: row.width - taken, ..row }, left, scrolled);
    let free = after(row, width(left).saturating_sub(scrolled).min((row.width - taken).into()));
    put_right(buffer, free, right);
}

/// The lines that lead from a row's ancestors to it.
fn guides(rows: &[Row], at: usize, is_tight: bool) -> String {
    let continues =
        |depth: usize| rows[at + 1..].iter().find(|row| row.depth <= depth).is_some_and(|r| r.depth == depth);
    let guide = |depth: usize| match (depth == rows[at].depth, continues(depth)) {
        (true, true) => "├ ",
        (true, false) => "└ ",
        (false, true) => &"│ "[..if is_tight { 3 } else { 4 }],
        (false, false) => &"  "[..if is_tight { 1 } else { 2 }],
    };
    (1..=rows[at].depth).map(guide).collect()
}

pub fn schedule(buffer: &mut Buffer, app: &App, area: Rect) {
    let (theme, document) = (&app.theme, &app.document);
    let Some(outline) = &document.outline else { return };
    let deepest = outline.rows.iter().map(|row| row.depth).max().unwrap_or(0);
    let is_tight = 2 * deepest + 32 > area.width.into();
    for (line, &Piece { line: at, .. }) in area.rows().zip(document.schedule.shown()) {
        let (row, line) = (&outline.rows[at], gutter(buffer, app, Pane::Schedule, at, line));
        let mut left = vec![tinted(guides(&outline.rows, at, is_tight), theme.dim)];
        left.extend(row.head.as_ref().map(|head| tinted(format!("{} ", head.name), theme.text).bold()));
        left.extend(row.statement.map(|statement| tinted(format!("S{statement} "), theme.statement(statement)).bold()));
        left.extend(document.schedule.is_folded(at).then(|| tinted("▸ … ", theme.accent)));
        let right = row.head.as_ref().map(|head| loop_status(app, head)).unwrap_or_default();
        let room = usize::from(line.width).saturating_sub(width(&left) + width(&right));
        let aside = match (&row.head, row.statement) {
            (Some(head), _) => head.value.as_ref().map(|value| format!("= {value}")),
            (None, statement) => statement.and_then(|at| outline.statements.get(at)).map(|it| it.text.clone()),
        };
        let aside = aside.map(|aside| if aside.len() < room { aside } else { tightened(&aside) });
        left.extend(aside.filter(|aside| aside.len() < room || room >= 16).map(|aside| tinted(aside, theme.dim)));
        put_ends(buffer, line, &left, &right, document.schedule.left);
    }
}

/// How a loop runs, and what it breaks or else what it carries.
fn loop_status(app: &App, head: &crate::view::Loop) -> Spans {
    let (theme, document) = (&app.theme, &app.document);
    let marks = (!head.marks.is_empty()).then(|| tinted(head.marks.join(", ") + " ", theme.accent).bold());
    if matches!(document.verdict(), Some(Verdict::Illegal(all)) if all.iter().any(|one| one.loop_id == Some(head.id))) {
        return marks.into_iter().chain([tinted("✗ broken ", theme.bad).bold()]).collect();
    }
    let facts =
        document.facts.current().filter(|_| document.outline_is_fresh).and_then(|facts| facts.loops.get(head.id));
    let shade = |rating| if rating == Rating::Good { theme.good } else { theme.warning };
    let facts = facts.filter(|_| !head.runs_together);
    marks.into_iter().chain(facts.map(|facts| tinted(format!("{} ", facts.summary), shade(facts.rating)))).collect()
}

pub fn steps(buffer: &mut Buffer, app: &App, area: Rect) {
    let (theme, document) = (&app.theme, &app.document);
    let (tree, current) = (document.history.tree(), document.history.current());
    let slowest = tree.iter().filter_map(|branch| Some(branch.entry.timing?.speedup)).fold(1.0, f64::min);
    let cells = usize::from(area.width / 6).min(20);
    for (row, &Piece { line: at, .. }) in area.rows().zip(document.steps.shown()) {
        let (entry, row) = (tree[at].entry, gutter(buffer, app, Pane::Steps, at, row));
        let name = tinted(&document.steps.lines[at], if tree[at].is_applied { theme.text } else { theme.dim });
        let is_current = tree[at].id == document.history.current_id();
        let left = [
            tinted(if is_current { "▸" } else { " " }, theme.accent),
            tinted(&tree[at].guides, theme.dim),
            entry.legality.map_or(tinted("· ", theme.dim), |rating| sign(theme, rating)),
            if is_current { name.bold() } else { name },
        ];
        let timed = entry.timing.map(|Timing { seconds, speedup }| {
            let shade = if speedup < 1.0 { theme.bad } else { theme.good };
            let time = if area.width >= 46 { format!("{:8.2} ms", seconds * 1e3) } else { String::new() };
            let figure = format!("{speedup:>5.*}×", if speedup < 10.0 { 2 } else { 1 });
            [
                tinted(format!(" {}", bar(slowest / speedup, cells)), shade),
                tinted(time, theme.dim),
                tinted(figure, shade),
            ]
        });
        put_ends(buffer, row, &left, timed.as_ref().map_or(&[], |timed| timed), document.steps.left);
    }
    let previewed = document.shown.get(current.len()..).unwrap_or_default();
    for (row, command) in area.rows().skip(document.steps.shown().len()).zip(previewed) {
        put(buffer, after(row, 2), &[tinted(format!("› {command}"), theme.accent).italic()], 0);
    }
}

pub fn review(buffer: &mut Buffer, app: &App, area: Rect) {
    let (theme, document) = (&app.theme, &app.document);
    if let Some(error) = document.review.error() {
        return verdict::problem(buffer, app, padded(area), error);
    }
    let Some(loops) = document.review.latest() else { return };
    let names = loops.iter().map(|reviewed| reviewed.name.len()).max().unwrap_or(0);
    let list = Rect { width: (names as u16 + 18).min(area.width / 2), ..area };
    for (row, &Piece { line: at, .. }) in list.rows().zip(document.reviewed.shown()) {
        let (reviewed, row) = (&loops[at], gutter(buffer, app, Pane::Review, at, row));
        let name = tinted(format!("{:names$} ", reviewed.name), theme.text).bold();
        put(
            buffer,
            row,
            &[sign(theme, reviewed.rating), name, tinted(&reviewed.verdict, colour(theme, reviewed.rating))],
            0,
        );
    }
    let details = padded(after(area, list.width.into()));
    let parts = loops.get(document.reviewed.cursor).map(review_parts).unwrap_or_default();
    put_lines(buffer, details, &popups::lines(app, &parts, details.width));
}
