//! Styled text: setting off, wrapping and clipping it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::tui::keys::Hint;
use crate::tui::state::text_pane::clean;
use crate::tui::style::theme::Theme;
use crate::view::Rating;

pub type Spans = Vec<Span<'static>>;

pub fn tinted(text: impl AsRef<str>, colour: Color) -> Span<'static> {
    Span::styled(clean(text.as_ref()), Style::new().fg(colour))
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

pub fn colour(theme: &Theme, rating: Rating) -> Color {
    match rating {
        Rating::Good => theme.good,
        Rating::Mixed => theme.warning,
        Rating::Bad => theme.bad,
    }
}

/// A sign and a space.
pub fn sign(theme: &Theme, rating: Rating) -> Span<'static> {
    tinted(["✓ ", "? ", "✗ "][rating as usize], colour(theme, rating)).bold()
}

/// What stands in backticks keeps them, as colour is never the only signal.
pub fn prose(theme: &Theme, text: &str) -> Spans {
    let piece = |(at, piece): (usize, &str)| match at % 2 {
        0 => tinted(piece, theme.text),
        _ => tinted(format!("`{piece}`"), theme.accent),
    };
    let text = text.split('\n').map(str::trim).collect::<Vec<_>>().join(" ");
    match text.matches('`').count() % 2 {
        0 => text.split('`').enumerate().map(piece).collect(),
        _ => vec![tinted(text, theme.text)],
    }
}

/// As many hints as fit, but always the last `kept`.
pub fn hints(theme: &Theme, hints: &[Hint], kept: usize, room: u16) -> Spans {
    let mut shown = hints.to_vec();
    let needed = |hints: &[Hint]| hints.iter().map(|(key, does)| key.width() + does.width() + 3).sum::<usize>();
    while shown.len() > 1 && needed(&shown) > usize::from(room) + 1 {
        shown.remove(shown.len().saturating_sub(kept + 1));
    }
    let pair =
        |(key, does): Hint| [tinted(format!(" {key}"), theme.accent).bold(), tinted(format!(" {does} "), theme.dim)];
    shown.into_iter().flat_map(pair).collect()
}

/// Breaks `body` between words. `lead` starts the first line, and the others are indented as far.
pub fn wrap(lead: Spans, body: Spans, room: u16) -> Vec<Spans> {
    let indent = width(&lead).min(usize::from(room) / 2);
    let room = usize::from(room).max(2);
    let (mut used, mut lines) = (width(&lead), vec![lead]);
    let letters: Vec<(char, Style)> =
        body.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style))).collect();
    for word in letters.split_inclusive(|(c, _)| *c == ' ') {
        let length: usize = word.iter().filter(|(c, _)| *c != ' ').filter_map(|(c, _)| c.width()).sum();
        for (at, &(c, style)) in word.iter().enumerate() {
            let needs = if at == 0 && indent + length <= room { length } else { c.width().unwrap_or(0) };
            if c != ' ' && used + needs > room {
                lines.push(vec![Span::raw(" ".repeat(indent))]);
                used = indent;
            }
            used += c.width().unwrap_or(0);
            let line = lines.last_mut().expect("there is always a first line");
            match line.last_mut().filter(|span| span.style == style) {
                Some(span) => span.content.to_mut().push(c),
                None => line.push(Span::styled(c.to_string(), style)),
            }
        }
    }
    lines
}

/// Draws one line from its column `left` on, with an ellipsis if it is cut short.
pub fn put(buffer: &mut Buffer, area: Rect, spans: &[Span], left: usize) {
    let area = area.intersection(buffer.area);
    if area.is_empty() {
        return;
    }
    let (mut x, mut skip) = (area.x, left);
    for span in spans {
        let shown = span.content.trim_start_matches(|c: char| {
            let is_hidden = skip > 0;
            skip = skip.saturating_sub(c.width().unwrap_or(0));
            is_hidden
        });
        (x, _) = buffer.set_stringn(x, area.y, shown, usize::from(area.right() - x), span.style);
    }
    let blank_end = spans.last().map_or(0, |span| span.content.len() - span.content.trim_end().len());
    if width(spans).saturating_sub(left + blank_end) > usize::from(area.width) {
        buffer[(area.right() - 1, area.y)].set_char('…').set_style(Style::new().dim());
    }
}

pub fn put_right(buffer: &mut Buffer, area: Rect, spans: &[Span]) {
    let width = width(spans).min(area.width.into()) as u16;
    put(buffer, Rect { x: area.right() - width, width, ..area }, spans, 0);
}

pub fn put_lines(buffer: &mut Buffer, area: Rect, lines: &[Spans]) {
    area.rows().zip(lines).for_each(|(row, line)| put(buffer, row, line, 0));
}

/// `area` without `columns` on its left.
pub fn after(area: Rect, columns: usize) -> Rect {
    let columns = columns.min(area.width.into()) as u16;
    Rect { x: area.x + columns, width: area.width - columns, ..area }
}

/// `area` without a column on each side.
pub fn padded(area: Rect) -> Rect {
    let inner = after(area, 1);
    Rect { width: inner.width.saturating_sub(1), ..inner }
}

/// A bar that fills `share` of `cells`, to an eighth of a cell.
pub fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (8 * cells) as f64).round() as usize;
    let tip = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:cells$}", "█".repeat(eighths / 8) + tip)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, room: u16) -> Vec<String> {
        let lines = wrap(vec![Span::raw("> ")], vec![Span::raw(text.to_owned())], room);
        lines.into_iter().map(|line| ratatui::text::Line::from(line).to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn lines_break_between_words_and_inside_one_that_is_too_long() {
        assert_eq!(wrapped("one two three", 9), ["> one two", "  three"]);
        assert_eq!(wrapped("a 漢字漢字漢", 8), ["> a 漢字", "  漢字漢"]);
    }
}
