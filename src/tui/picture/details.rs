//! The text beside the drawing: the instance under the cursor, the cache's misses, and the legend.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::plot::{Mark, kind_colour, link_marks, shape};
use super::{glyph, memory};
use crate::base::diag::printable;
use crate::tui::style::theme::Theme;
use crate::view::picture::{Body, Cursor, Element, Memory, Misses, Outcome, Phase, Picture, Plot, Space, assignments};

/// Which lines a small pane keeps, the first before the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Vital,
    High,
    Medium,
    Low,
}

/// The rows of an item are kept or left out together.
type Lines = Vec<(Need, Text<'static>)>;

const BAR_WIDTH: u64 = 12;

fn span(text: impl AsRef<str>, colour: Color) -> Span<'static> {
    Span::styled(printable(text.as_ref()), Style::new().fg(colour))
}

/// Breaks `text` between words, with the rows aligned after the label.
fn flowed(label: Span<'static>, text: &str, colour: Color, width: u16) -> Text<'static> {
    let (indent, mut rows) = (label.width(), Vec::<String>::new());
    for word in text.split(' ') {
        match rows.last_mut().filter(|row| indent + row.width() + 1 + word.width() <= width.into()) {
            Some(row) => *row += &format!(" {word}"),
            None => rows.push(word.to_owned()),
        }
    }
    let leads = std::iter::once(label).chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    leads.zip(rows).map(|(lead, row)| Line::from(vec![lead, span(row, colour)])).collect()
}

fn labelled(theme: &Theme, label: &str, text: String, width: u16) -> Text<'static> {
    flowed(span(format!("{label} "), theme.dim), &text, theme.text, width)
}

fn row(spans: Vec<Span<'static>>) -> Text<'static> {
    Line::from(spans).into()
}

pub fn height(lines: &Lines) -> usize {
    lines.iter().map(|(_, text)| text.height()).sum()
}

pub fn lines(picture: &Picture, theme: &Theme, width: u16) -> Lines {
    let mut lines = Lines::new();
    if let Some(cursor) = &picture.cursor {
        let mut name = vec![span(glyph(theme, "◆ ", "@ "), theme.text)];
        name.push(Span::styled(printable(&cursor.name), Style::new().fg(theme.statement(cursor.statement)).bold()));
        lines.push((Need::Vital, row(name)));
    }
    match (&picture.body, &picture.cursor) {
        (Body::Plot(plot), Some(cursor)) => {
            instance(cursor, theme, width, &mut lines);
            links(cursor, plot, theme, width, &mut lines);
            lines.push((Need::Low, row(Vec::new())));
            legend(picture, plot, theme, &mut lines);
        }
        (Body::Memory(memory), _) => misses(memory, theme, width, &mut lines),
        _ => {}
    }
    if !picture.sizes.is_empty() {
        let size = |(at, (name, value)): (usize, &(String, i64))| match picture.view.parameter == Some(at) {
            true => format!("[{name}={value}]"),
            false => format!("{name}={value}"),
        };
        let sizes: Vec<String> = picture.sizes.iter().enumerate().map(size).collect();
        lines.push((Need::High, labelled(theme, "drawn at", sizes.join(" "), width)));
    }
    lines.extend(picture.notes.iter().map(|note| (Need::High, flowed(Span::raw(""), note, theme.warning, width))));
    lines
}

pub fn render(mut lines: Lines, area: Rect, buffer: &mut Buffer) {
    while height(&lines) > usize::from(area.height) {
        let least_needed = (0..lines.len()).max_by_key(|&at| lines[at].0).unwrap_or(0);
        lines.remove(least_needed);
    }
    for (y, line) in (area.y..).zip(lines.iter().flat_map(|(_, text)| &text.lines)).filter(|_| area.width > 0) {
        buffer.set_line(area.x, y, line, area.width);
        if line.to_string().trim_end().chars().count() > area.width.into() {
            buffer[(area.right() - 1, y)].set_symbol("…");
        }
    }
}

fn instance(cursor: &Cursor, theme: &Theme, width: u16, lines: &mut Lines) {
    if !cursor.time.is_empty() {
        lines.push((Need::Low, labelled(theme, "  time", assignments(&cursor.time), width)));
    }
    for (verb, elements) in [("  writes", &cursor.writes), ("  reads", &cursor.reads)] {
        if !elements.is_empty() {
            lines.push((Need::Medium, labelled(theme, verb, elements.join(" "), width)));
        }
    }
}

fn links(cursor: &Cursor, plot: &Plot, theme: &Theme, width: u16, lines: &mut Lines) {
    let all_fit = cursor.links.iter().all(|link| link.text().len() + 2 <= width.into());
    for (at, (link, mark)) in cursor.links.iter().zip(link_marks(theme, plot, &cursor.links)).enumerate() {
        let mark = match mark {
            Mark::Arrow(arrow) | Mark::OnDot(arrow) => arrow,
            Mark::Elsewhere => glyph(theme, "·", "-").to_owned(),
        };
        let text = format!("{mark} {}", if all_fit { link.text() } else { link.short_text() });
        let need = match at {
            0 if link.broken => Need::Vital,
            0 => Need::High,
            1..4 => Need::Medium,
            _ => Need::Low,
        };
        lines.push((need, span(text, kind_colour(theme, link.kind, link.broken)).into()));
    }
}

fn legend(picture: &Picture, plot: &Plot, theme: &Theme, lines: &mut Lines) {
    let entry =
        |mark: &str, colour: Color, meaning: &str| [span(mark, colour), span(format!(" {meaning}  "), theme.dim)];
    let first = plot.statements.first().copied().unwrap_or(0);
    let phases = [(Phase::Done, "done"), (Phase::Now, "now"), (Phase::Later, "later")];
    let colour = |phase| if phase == Phase::Now { theme.text } else { theme.statement(first) };
    let mut marks: Vec<Span> = Vec::new();
    if !picture.view.ranks {
        marks.extend(
            phases.into_iter().flat_map(|(phase, name)| entry(shape(theme, plot, first, phase), colour(phase), name)),
        );
    }
    if picture.view.space == Space::Tiles {
        marks.push(span("each is a tile", theme.dim));
    } else if plot.dots.iter().any(|dot| dot.tile.is_some()) {
        marks.extend(entry(glyph(theme, "┆", "|"), theme.dim, "tile"));
    }
    if plot.dots.iter().any(|dot| dot.vector) {
        marks.extend(entry(glyph(theme, "━", "="), theme.statement(first), "lanes"));
    }
    lines.push((Need::Medium, row(marks)));
    if plot.statements.len() > 1 || plot.hidden > 0 {
        let named = |&s: &usize| entry(shape(theme, plot, s, Phase::Done), theme.statement(s), &format!("S{s}"));
        let more = (plot.hidden > 0).then(|| span(format!("n: {} more", plot.hidden), theme.dim));
        let need = if plot.pitch.slots > 1 { Need::High } else { Need::Medium };
        lines.push((need, row(plot.statements.iter().flat_map(named).chain(more).collect())));
    }
    lines.extend(plot.formulas().map(|formula| (Need::Medium, span(formula, theme.dim).into())));
}

fn uses(memory: &Memory, theme: &Theme, lines: &mut Lines) {
    for used in &memory.uses {
        let (outcome, colour) = match used.outcome {
            Outcome::Hit => ("hit", theme.good),
            Outcome::Compulsory => ("compulsory miss", theme.bad),
            Outcome::Capacity => ("capacity miss", theme.bad),
            Outcome::Conflict => ("conflict miss", theme.bad),
        };
        let set = if memory.shape.sets() > 1 { format!("set {} ", used.set) } else { String::new() };
        let spans = vec![span(format!("  {} ", used.element), theme.text), span(set, theme.dim), span(outcome, colour)];
        lines.push((if used.outcome == Outcome::Hit { Need::Low } else { Need::Medium }, row(spans)));
    }
}

/// The misses of the whole run by their kind: of all arrays, and of each that is drawn.
fn kinds(memory: &Memory, theme: &Theme, lines: &mut Lines) {
    let column = memory.arrays.iter().map(|array| array.name.width()).fold(3, usize::max);
    let counts = |name: &str, Misses { compulsory, capacity, conflict, .. }: &Misses| {
        let counts = format!("{compulsory:>9}{capacity:>9}{conflict:>9}");
        Line::from(vec![span(format!("{name:column$}"), theme.dim), span(counts, theme.text)])
    };
    let heading = span(format!("{:>1$} capacity conflict", "compulsory", column + 9), theme.dim);
    lines.push((Need::High, Text::from(vec![heading.into(), counts("all", &memory.caches[memory.chosen])])));
    let each = memory.arrays.iter().filter(|_| memory.arrays.len() > 1).map(|array| counts(&array.name, &array.misses));
    lines.push((Need::Medium, each.collect()));
}

fn misses(memory: &Memory, theme: &Theme, width: u16, lines: &mut Lines) {
    let arrow = glyph(theme, "→", ">");
    let colour = |misses: &Misses| match misses.after.cmp(&misses.before) {
        std::cmp::Ordering::Less => theme.good,
        std::cmp::Ordering::Equal => theme.text,
        std::cmp::Ordering::Greater => theme.bad,
    };
    uses(memory, theme, lines);
    if let Some((accesses, misses)) = memory.so_far {
        lines.push((
            Need::Low,
            labelled(theme, "  so far", format!("{misses} misses in {accesses} accesses"), u16::MAX),
        ));
    }
    let shape = memory.shape;
    let counted = |count: u64, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    let shape = format!("{}, {}, {}-byte lines", counted(shape.sets(), "set"), counted(shape.ways, "way"), shape.line);
    lines.push((Need::High, flowed(Span::raw(""), &shape, theme.text, width)));
    lines.push((Need::Medium, span(format!("misses, source {arrow} now"), theme.dim).into()));
    let most = memory.caches.iter().map(|cache| cache.before.max(cache.after)).max().unwrap_or(0).max(1);
    let digits = most.to_string().len();
    for (at, cache) in memory.caches.iter().enumerate() {
        let chosen = at == memory.chosen;
        let cells = BAR_WIDTH.min(u64::from(width).saturating_sub(17 + 2 * digits as u64));
        let [before, after] = [cache.before, cache.after].map(|count| (count * cells).div_ceil(most) as usize);
        let pointer = if chosen { glyph(theme, "▸", ">") } else { " " };
        let line = vec![
            span(format!("{pointer}{:>4} lines ", cache.lines), if chosen { theme.text } else { theme.dim }),
            span(format!("{:>digits$} {arrow} {:>digits$} ", cache.before, cache.after), colour(cache)),
            span(glyph(theme, "━", "=").repeat(after), colour(cache)),
            span(glyph(theme, "┄", "-").repeat(before.saturating_sub(after)), theme.dim),
        ];
        lines.push((if chosen { Need::Vital } else { Need::Medium }, row(line)));
        for array in memory.arrays.iter().filter(|_| chosen) {
            let (name, Misses { before, after, .. }) = (&array.name, array.misses);
            let counts = span(format!("{before:>digits$} {arrow} {after:>digits$}"), colour(&array.misses));
            lines.push((Need::Low, row(vec![span(format!("{name:>11} "), theme.dim), counts])));
        }
    }
    kinds(memory, theme, lines);
    for entries in [&Element::LEGEND[..3], &Element::LEGEND[3..]] {
        let entry = |&(element, meaning): &(Element, &str)| {
            let (mark, style) = memory::element(theme, element);
            [Span::styled(mark, style), span(format!(" {meaning}  "), theme.dim)]
        };
        lines.push((Need::Medium, row(entries.iter().flat_map(entry).collect())));
    }
}
