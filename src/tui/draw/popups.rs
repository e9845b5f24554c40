//! What opens over the panes: a page, the picker, the menu and the palette.

use clap::ValueEnum;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::text::{Spans, after, colour, padded, prose, put, put_lines, sign, tinted, wrap};
use super::{fade, frame, scrollbar, table};
use crate::study::Topic;
use crate::tui::keys::MENU;
use crate::tui::layout::{Areas, inside};
use crate::tui::state::app::{App, Mode};
use crate::tui::state::page::{Page, Part};
use crate::tui::state::picker::Picker;
use crate::tui::state::prompt::Prompt;
use crate::tui::state::text_pane::clean;
use crate::tui::state::wrapping::indent;
use crate::view::Rating;

const PAGE_WIDTH: u16 = 100;
const STUDY_WIDTH: u16 = 150;
const PICKER_WIDTH: u16 = 116;
const PALETTE_ROWS: u16 = 8;
const MENU_COLUMN: u16 = 16;

pub fn draw(buffer: &mut Buffer, app: &App) {
    match &app.mode {
        Mode::Page(shown) => page(buffer, app, shown),
        Mode::Picker(shown) => picker(buffer, app, shown),
        Mode::Menu => menu(buffer, app),
        Mode::Prompt(prompt) if prompt.search_from.is_none() && prompt.words_before().is_empty() => {
            palette(buffer, app, prompt)
        }
        _ => {}
    }
}

/// Between the top and the bottom line.
fn stage(areas: &Areas) -> Rect {
    Rect { y: areas.header.bottom(), height: areas.footer.y.saturating_sub(areas.header.bottom()), ..areas.screen }
}

fn centred(area: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    Rect { x: area.x + (area.width - width) / 2, y: area.y + (area.height - height) / 2, width, height }
}

fn open(buffer: &mut Buffer, app: &App, area: Rect, title: Spans) -> Rect {
    Clear.render(area, buffer);
    buffer.set_style(area, app.theme.base().bg(app.theme.bar));
    frame(buffer, area, app.theme.accent, false, title)
}

fn heading(app: &App, text: &str) -> Span<'static> {
    tinted(text, app.theme.accent).bold()
}

pub fn lines(app: &App, parts: &[Part], room: u16) -> Vec<Spans> {
    let theme = &app.theme;
    let mut lines = Vec::new();
    for section in parts.split_inclusive(|part| matches!(part, Part::Heading(_))) {
        let names =
            section.iter().filter_map(|part| if let Part::Entry(name, _) = part { Some(name.width()) } else { None });
        let column = names.max().unwrap_or(0);
        lines.extend(section.iter().flat_map(|part| match part {
            Part::Heading(text) => wrap(Vec::new(), vec![tinted(text, theme.warning).bold()], room),
            Part::Text(text) => wrap(Vec::new(), prose(theme, text), room),
            Part::Rated(rating, text) => wrap(vec![sign(theme, *rating)], prose(theme, text), room),
            Part::Entry(name, text) => {
                wrap(vec![heading(app, &format!("  {name:column$}  "))], prose(theme, text), room)
            }
            Part::Code(language, text) => {
                wrap(vec![Span::raw("  ")], app.highlighter.line(theme, *language, &clean(text)), room)
            }
            Part::Diff(line) => {
                let (sign, text) = line.split_at(line.chars().next().map_or(0, char::len_utf8));
                let tint = match sign {
                    "+" => colour(theme, Rating::Good),
                    "-" => colour(theme, Rating::Bad),
                    _ => theme.dim,
                };
                wrap(vec![tinted(sign, tint)], vec![tinted(clean(text), tint)], room)
            }
            Part::Line(text) => {
                let lead = " ".repeat(2 + indent(text));
                wrap(vec![Span::raw(lead)], vec![tinted(text.trim_start(), theme.text)], room)
            }
            Part::Table { columns, rows } => table::lines(theme, columns, rows, room),
            Part::Blank => vec![Vec::new()],
        }));
    }
    lines
}

fn page_layout(app: &App, page: &Page) -> (Rect, Vec<Spans>) {
    let width = if page.topic.is_some() { STUDY_WIDTH } else { PAGE_WIDTH };
    let widest = centred(stage(&app.areas), width, u16::MAX);
    let lines = lines(app, &page.found(), padded(inside(widest)).width);
    let height = if page.search.is_some() || page.topic.is_some() {
        u16::MAX
    } else {
        (lines.len().min(1000) as u16 + 2).max(4)
    };
    (centred(widest, width, height), lines)
}

/// Each topic's label in the title of a study.
pub fn topic_tabs(app: &App) -> Vec<(Topic, String, Rect)> {
    let title = Rect { height: 1, ..padded(centred(stage(&app.areas), STUDY_WIDTH, u16::MAX)) };
    let mut x = title.x + 1;
    let tab = |&topic: &Topic| {
        let label = if topic == app.topic { format!("[{topic:?}]") } else { format!(" {topic:?} ") };
        let area = Rect { x, width: label.len() as u16, ..title };
        x += area.width;
        (topic, label, area.intersection(title))
    };
    Topic::value_variants().iter().map(tab).collect()
}

/// How many lines of the page fit, and how many it has.
pub fn page_room(app: &App, page: &Page) -> (usize, usize) {
    let (area, lines) = page_layout(app, page);
    (inside(area).height.into(), lines.len())
}

fn page(buffer: &mut Buffer, app: &App, page: &Page) {
    let (area, lines) = page_layout(app, page);
    fade(buffer, app, stage(&app.areas));
    let inner = open(buffer, app, area, vec![heading(app, &page.title)]);
    put_lines(buffer, padded(inner), &lines[page.top.min(lines.len().saturating_sub(inner.height.into()))..]);
    for (topic, label, tab) in topic_tabs(app).into_iter().filter(|_| page.topic.is_some() && inner != area) {
        let label = if topic == app.topic { heading(app, &label) } else { tinted(label, app.theme.dim).not_bold() };
        put(buffer, tab, &[label], 0);
    }
    scrollbar(buffer, area, app.theme.accent, (page.top, lines.len()));
}

/// It leaves the box below the panes free, for the error of an input that does not open.
fn picker_area(areas: &Areas) -> Rect {
    let stage = stage(areas);
    centred(Rect { height: stage.height.saturating_sub(areas.verdict.height), ..stage }, PICKER_WIDTH, 34)
}

pub fn picker_list(areas: &Areas) -> Rect {
    inside(picker_area(areas))
}

fn picker(buffer: &mut Buffer, app: &App, picker: &Picker) {
    let (theme, area) = (&app.theme, picker_area(&app.areas));
    fade(buffer, app, app.areas.body);
    let mut title = vec![heading(app, &picker.title)];
    title.extend((!picker.filter.is_empty()).then(|| tinted(format!(" › {}", picker.filter), theme.text)));
    let list = open(buffer, app, area, title);
    let (items, rows) = (picker.matching(), picker.rows(list.height.into()));
    let column = items.iter().filter(|item| !item.about.is_empty()).map(|item| item.name.width()).max().unwrap_or(0);
    for (at, (row, shown)) in list.rows().zip(&rows).enumerate() {
        let Some(index) = *shown else {
            let group = rows[at + 1].map_or("", |next| items[next].group);
            put(buffer, after(row, 1), &[tinted(group, theme.warning).bold()], 0);
            continue;
        };
        choice(
            buffer,
            app,
            row,
            index == picker.cursor,
            &format!("{:column$}", items[index].name),
            &items[index].about,
        );
    }
    if items.is_empty() && !(picker.is_project && picker.filter.is_empty()) {
        put(buffer, padded(list), &[tinted("Nothing listed matches. Enter opens a file by its path.", theme.dim)], 0);
    }
    let first = rows.iter().flatten().next().copied().unwrap_or(0);
    scrollbar(buffer, area, theme.accent, (first, items.len()));
    if let Some(item) = items.get(picker.cursor).filter(|_| app.notice.is_none() && app.document.region.is_none()) {
        let below = padded(Rect { y: area.bottom(), height: app.areas.verdict.height, ..area });
        put_lines(
            buffer,
            below,
            &wrap(vec![heading(app, &format!("{}  ", item.name))], prose(theme, &item.about), below.width),
        );
    }
}

fn choice(buffer: &mut Buffer, app: &App, row: Rect, is_chosen: bool, name: &str, about: &str) {
    let theme = &app.theme;
    if is_chosen {
        buffer.set_style(row, Style::new().bg(theme.selection));
    }
    let mark = tinted(if is_chosen { "▌ " } else { "  " }, theme.accent);
    let about = tinted(format!("  {about}"), if is_chosen { theme.text } else { theme.dim });
    put(buffer, row, &[mark, tinted(name, theme.text).bold(), about], 0);
}

/// A box with room for `rows`, just above the bottom line.
fn sheet(areas: &Areas, rows: u16) -> Rect {
    let stage = stage(areas);
    let height = (rows + 2).max(areas.verdict.height).max(4).min(stage.height);
    Rect { y: stage.bottom() - height, height, ..stage }
}

fn menu(buffer: &mut Buffer, app: &App) {
    let columns = (app.areas.screen.width.saturating_sub(3) / MENU_COLUMN).max(1);
    let rows = MENU.len().div_ceil(columns.into()).max(4);
    let inner = open(buffer, app, sheet(&app.areas, rows as u16), vec![heading(app, "Transform")]);
    for (column, entries) in MENU.chunks(rows).enumerate() {
        let entry = |(key, name): &(&str, &str)| vec![heading(app, key), tinted(format!(" {name}"), app.theme.text)];
        put_lines(
            buffer,
            after(inner, 1 + column * usize::from(MENU_COLUMN)),
            &entries.iter().map(entry).collect::<Vec<_>>(),
        );
    }
}

fn palette(buffer: &mut Buffer, app: &App, prompt: &Prompt) {
    let count = prompt.candidates.len();
    if count == 0 || !prompt.preview.is_empty() {
        return;
    }
    let area = sheet(&app.areas, PALETTE_ROWS.min(count as u16));
    let inner = open(buffer, app, area, vec![heading(app, "Commands")]);
    let first = prompt.chosen.map_or(0, |chosen| (chosen + 1).saturating_sub(inner.height.into()));
    for (row, (at, candidate)) in inner.rows().zip(prompt.candidates.iter().enumerate().skip(first)) {
        choice(buffer, app, row, prompt.chosen == Some(at), &format!("{:13}", candidate.word), candidate.about);
    }
    scrollbar(buffer, area, app.theme.accent, (first, count));
}
