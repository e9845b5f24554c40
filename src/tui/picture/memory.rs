//! Draws the arrays as the simulated cache holds them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Canvas, glyph};
use crate::tui::style::theme::{Theme, blend};
use crate::view::picture::{ArrayWindow, Element, Memory, Outcome};

const GAP: u16 = 2;

pub fn element(theme: &Theme, element: Element) -> (&'static str, Style) {
    let (unicode, ascii, colour) = match element {
        Element::Untouched => ("·", ".", theme.border),
        Element::Evicted => ("▪", ":", theme.dim),
        Element::Fetched => ("□", "o", blend(theme.background, theme.accent, 70)),
        Element::Cached => ("■", "#", theme.accent),
        Element::Hit => ("◆", "@", theme.good),
        Element::Miss => ("✗", "X", theme.bad),
    };
    let style = Style::new().fg(colour);
    let now = matches!(element, Element::Hit | Element::Miss);
    (glyph(theme, unicode, ascii), if now { style.bold() } else { style })
}

/// Returns the width and height that it used.
pub fn render(memory: &Memory, area: Rect, buffer: &mut Buffer, theme: &Theme) -> (u16, u16) {
    let mut canvas = Canvas { area, buffer };
    let width = |array: &ArrayWindow, pitch: u16| {
        (array.rows.first().map_or(0, Vec::len) as u16 * pitch).max(array.name.len() as u16) + GAP
    };
    let roomy = memory.arrays.iter().map(|array| width(array, 2)).sum::<u16>() <= area.width + GAP;
    let pitch = if roomy { 2 } else { 1 };
    let mut x = 0;
    for array in &memory.arrays {
        let title: String = array.title().chars().take(usize::from(width(array, pitch) - 1)).collect();
        canvas.put(x, 0, &title, Style::new().fg(theme.accent).bold());
        for (y, row) in (1..).zip(&array.rows) {
            for (column, &state) in (0..).zip(row) {
                let (text, style) = element(theme, state);
                canvas.put(x + column * pitch, y, text, style);
            }
        }
        x += width(array, pitch);
    }
    let height = memory.arrays.iter().map(|array| array.rows.len() as u16 + 1).max().unwrap_or(0);
    let (width, below) = sets(memory, &mut canvas, height, theme);
    (x.saturating_sub(GAP).max(width).min(area.width), (height + below).min(area.height))
}

/// A column for each set, with the initial of each line's array. Returns the width and height that it used.
fn sets(memory: &Memory, canvas: &mut Canvas, top: u16, theme: &Theme) -> (u16, u16) {
    let Some((first, last)) = memory.sets.first().zip(memory.sets.last()) else { return (0, 0) };
    let title = format!("sets {}-{}, newest line on top", first.number, last.number);
    canvas.put(0, top, &title, Style::new().fg(theme.dim));
    for (x, set) in (0..).step_by(2).zip(&memory.sets) {
        let used = memory.uses.iter().filter(|used| used.set == set.number);
        let state = used.map(|used| used.outcome != Outcome::Hit).max();
        let style = match state {
            Some(has_missed) => element(theme, if has_missed { Element::Miss } else { Element::Hit }).1.reversed(),
            None => Style::new().fg(theme.accent),
        };
        for way in 0..memory.shape.ways as u16 {
            match set.lines.get(usize::from(way)).and_then(|name| name.chars().next()) {
                Some(initial) if way == 0 => canvas.put(x, top + 1, &initial.to_string(), style),
                Some(initial) => canvas.put(x, top + 1 + way, &initial.to_string(), Style::new().fg(theme.accent)),
                None => canvas.put(x, top + 1 + way, glyph(theme, "·", "."), Style::new().fg(theme.border)),
            }
        }
    }
    ((2 * memory.sets.len()).max(title.len()) as u16, memory.shape.ways as u16 + 1)
}
