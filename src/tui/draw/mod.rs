//! Draws the screen. Nothing here changes state or waits.

mod bars;
mod code;
mod goals;
mod lists;
mod popups;
mod table;
mod text;
mod verdict;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Offset, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Widget};

pub use popups::{page_room, picker_list, topic_tabs};

use crate::tui::layout::{Pane, inside};
use crate::tui::state::app::{App, DIM_AFTER, Mode};
use crate::tui::state::code_pane::tightened;
use crate::tui::state::gesture::Gesture;
use crate::tui::style::highlight::Language;
use crate::tui::style::looks;
use crate::tui::style::theme::blend;
use crate::view::Form;
use text::{Spans, padded, put, put_lines, put_right, tinted, width, wrap};

pub fn draw(frame: &mut Frame, app: &App) {
    let buffer = frame.buffer_mut();
    buffer.set_style(buffer.area, app.theme.base());
    if app.document.region.is_some() {
        app.areas.panes.iter().for_each(|&(shown, area)| pane(buffer, app, shown, area));
        code::comparison(buffer, app);

        goals::draw(buffer, app);
    }
    verdict::draw(buffer, app);
    bars::header(buffer, app);
    popups::draw(buffer, app);
    let cursor = bars::footer(buffer, app);
    looks::reduce(buffer, &app.theme, app.colours);
    cursor.into_iter().for_each(|cursor| frame.set_cursor_position(cursor));
}

/// Draws a border with a title, and returns what is inside.
fn frame(buffer: &mut Buffer, area: Rect, colour: Color, is_heavy: bool, title: Spans) -> Rect {
    if inside(area) != area {
        let border = if is_heavy { BorderType::Thick } else { BorderType::Rounded };
        Block::bordered().border_type(border).border_style(colour).render(area, buffer);
        if !title.is_empty() {
            let title = [vec![Span::raw(" ")], title, vec![Span::raw(" ")]].concat();
            put(buffer, text::after(padded(Rect { height: 1, ..area }), 1), &title, 0);
        }
    }
    inside(area)
}

/// Writes at the right of a box's title.
fn remark(buffer: &mut Buffer, area: Rect, spans: &[Span]) {
    if inside(area) != area {
        put_right(buffer, padded(Rect { height: 1, ..area }), spans);
    }
}

/// Draws a thumb on a box's right border, for the rows from `top` on out of `count`.
fn scrollbar(buffer: &mut Buffer, area: Rect, colour: Color, (top, count): (usize, usize)) {
    let height = usize::from(inside(area).height);
    if inside(area) == area || count <= height {
        return;
    }
    let length = (height * height / count).max(1);
    let start = (top.min(count - height) * (height - length)).div_ceil(count - height);
    for row in start..start + length {
        buffer[(area.right() - 1, area.y + 1 + row as u16)].set_char('▐').set_fg(colour);
    }
}

fn pane(buffer: &mut Buffer, app: &App, pane: Pane, area: Rect) {
    let (theme, document, is_focused) = (&app.theme, &app.document, app.focus() == pane);
    let name = tinted(pane.name(), if is_focused { theme.accent } else { theme.text }).bold();
    let mut title = vec![tinted(format!("{} ", pane.number()), theme.accent), name];
    title.extend(subtitle(app, pane, area.width));
    let inner = frame(buffer, area, if is_focused { theme.accent } else { theme.border }, is_focused, title);
    match pane {
        Pane::Source | Pane::Ast | Pane::Ir => code::draw(buffer, app, pane, inner),
        Pane::Schedule => lists::schedule(buffer, app, inner),
        Pane::Steps => lists::steps(buffer, app, inner),
        Pane::Review => lists::review(buffer, app, inner),
        Pane::Domain => domain(buffer, app, inner),
    }
    if let Some(overflow) = document.text(pane).and_then(|text| text.overflow()) {
        scrollbar(buffer, area, if is_focused { theme.accent } else { theme.border }, overflow);
    }
    let is_fresh = match pane {
        Pane::Source | Pane::Steps => true,
        Pane::Schedule => document.outline_is_fresh,
        Pane::Domain => document.drawn_for.as_ref() == Some(&document.shown),
        Pane::Ast | Pane::Ir => document.code(pane).listing.fresh,
        Pane::Review => document.review.fresh,
    };
    if !is_fresh && document.shown_since.elapsed() >= DIM_AFTER {
        fade(buffer, app, inner);
        remark(buffer, area, &[tinted(" working… ", theme.warning)]);
    }
}

fn fade(buffer: &mut Buffer, app: &App, area: Rect) {
    for position in area.positions() {
        let cell = &mut buffer[position];
        (cell.fg, cell.bg) = (blend(cell.fg, app.theme.background, 55), blend(cell.bg, app.theme.background, 55));
    }
}

fn subtitle(app: &App, pane: Pane, room: u16) -> Spans {
    let (theme, target) = (&app.theme, &app.target);
    let aside = |text: &str| tinted(format!(" {text}"), theme.dim);
    match pane {
        Pane::Source => app.document.region.iter().map(|region| aside(&region.function)).collect(),
        Pane::Domain => vec![aside(&app.document.picture.title())],
        Pane::Ir => {
            let forms = [(Form::Emitted, "emitted"), (Form::Optimised, "O3"), (Form::Assembly, "asm")];
            let label = |(form, name): (Form, &str)| match form == target.form {
                true => tinted(format!(" [{name}]"), theme.text),
                false => aside(name),
            };
            let switches = [
                target.cpu.as_deref(),
                (!target.llvm_vectorizers && target.form != Form::Emitted).then_some("no LLVM vectorizers"),
                target.debug_info.then_some("debug info"),
                app.document.ir.is_brief().then_some("brief"),
            ];
            let switches: Spans = switches.into_iter().flatten().map(|text| aside(&format!("· {text}"))).collect();
            let fits = width(&switches) + 26 <= usize::from(room);
            forms.into_iter().filter(|(form, _)| fits || *form == target.form).map(label).chain(switches).collect()
        }
        _ => Vec::new(),
    }
}

/// The picture, and below it the set of the statement under its cursor.
fn domain(buffer: &mut Buffer, app: &App, area: Rect) {
    let (document, room) = (&app.document, app.picture_area().unwrap_or(area));
    match document.drawing.error() {
        Some(error) => verdict::problem(buffer, app, padded(room), error),
        None => document.picture.render(room, buffer, &app.theme),
    }
    if let Mode::Reshaping(Gesture { swept: Some(swept), .. }) = &app.mode {
        let swept = swept.offset(Offset::new(room.x.into(), room.y.into())).intersection(room);
        buffer.set_style(swept, Style::new().bg(app.theme.selection));
    }
    let number = document.picture.statement().unwrap_or(0);
    let Some(statement) = document.outline.as_ref().and_then(|outline| outline.statements.get(number)) else { return };
    let set = statement.domain.find('{').map_or(statement.domain.as_str(), |start| &statement.domain[start..]);
    let below = Rect { y: room.bottom(), height: area.height - room.height, ..area };
    let set = if set.len() + 8 > (below.area() as usize) { tightened(set) } else { set.to_owned() };
    let spans = app.highlighter.line(&app.theme, Language::Isl, &set);
    let lines = wrap(Vec::new(), spans.clone(), below.width);
    let mut shown = if below.height > 1 { lines } else { vec![spans] };
    if shown.len() > below.height.into() {
        let rest = shown.split_off(below.height.into()).concat();
        shown.last_mut().into_iter().for_each(|last| last.extend(rest.clone()));
    }
    put_lines(buffer, below, &shown);
}

/// Paints a row's background and its one-column gutter, and returns the rest.
fn gutter(buffer: &mut Buffer, app: &App, pane: Pane, line: usize, row: Rect) -> Rect {
    let (theme, document) = (&app.theme, &app.document);
    let is_cursor = app.focus() == pane && document.text(pane).is_some_and(|text| text.cursor == line);
    if is_cursor || document.is_linked(pane, line) {
        buffer.set_style(row, Style::new().bg(if is_cursor { theme.selection } else { theme.linked }));
        put(buffer, row, &[tinted(if is_cursor { "▌" } else { "▎" }, theme.accent)], 0);
    }
    text::after(row, 1)
}
