//! Draws the points of a domain, with its tiles, vector lanes and dependences.

use std::cmp::Ordering::{Equal, Greater, Less};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::{Canvas, glyph};
use crate::tui::style::theme::{Theme, blend};
use crate::view::picture::{Arrow, DependenceKind, Dot, Link, Phase, Picture, Plot};

/// For each statement, a point that has run and one that has not: in Unicode, then in ASCII.
const SHAPES: [[&str; 4]; 6] = [
    ["●", "○", "*", "."],
    ["■", "□", "#", ":"],
    ["▲", "△", "%", ","],
    ["▼", "▽", "&", ";"],
    ["★", "☆", "$", "'"],
    ["◀", "◁", "+", "\""],
];

pub fn shape(theme: &Theme, plot: &Plot, statement: usize, phase: Phase) -> &'static str {
    let [done, later, ascii_done, ascii_later] = SHAPES[plot.shape(statement) % SHAPES.len()];
    match phase {
        Phase::Done => glyph(theme, done, ascii_done),
        Phase::Now => glyph(theme, "◆", "@"),
        Phase::Later => glyph(theme, later, ascii_later),
    }
}

pub fn kind_colour(theme: &Theme, kind: DependenceKind, broken: bool) -> Color {
    match kind {
        _ if broken => theme.bad,
        DependenceKind::Flow => theme.flow,
        DependenceKind::Anti => theme.anti,
        DependenceKind::Output => theme.output,
    }
}

pub fn column_x(plot: &Plot, column: usize) -> u16 {
    plot.pitch.labels + column as u16 * plot.pitch.column()
}

pub fn row_y(plot: &Plot, row: usize) -> u16 {
    1 + row as u16 * plot.pitch.row
}

pub fn position(plot: &Plot, dot: &Dot) -> (u16, u16) {
    (column_x(plot, dot.column) + dot.slot as u16 * plot.pitch.dot, row_y(plot, dot.row))
}

/// The first cell to the right of a column's dots.
fn gutter_x(plot: &Plot, column: usize) -> u16 {
    column_x(plot, column + 1) - plot.pitch.gutter
}

pub fn dot_near(plot: &Plot, x: u16, y: u16) -> Option<&Dot> {
    let distance = |dot: &&Dot| {
        let (dot_x, dot_y) = position(plot, dot);
        dot_x.abs_diff(x) + 2 * dot_y.abs_diff(y)
    };
    plot.dots.iter().filter(|dot| distance(dot) <= 4).min_by_key(distance)
}

/// The glyph for an arrow between neighbouring cells.
fn arrow_glyph(theme: &Theme, from: &Dot, to: &Dot, broken: bool) -> Option<&'static str> {
    let near = from.row.abs_diff(to.row) <= 1 && from.column.abs_diff(to.column) <= 1;
    let (glyphs, ascii) = match (to.row.cmp(&from.row), to.column.cmp(&from.column)) {
        (Equal, Equal) => return None,
        (Equal, Greater) => (["→", "⇒"], ">"),
        (Equal, Less) => (["←", "⇐"], "<"),
        (Greater, Equal) => (["↓", "⇓"], "v"),
        (Less, Equal) => (["↑", "⇑"], "^"),
        (Greater, Greater) => (["↘", "⇘"], "\\"),
        (Less, Less) => (["↖", "⇖"], "\\"),
        (Greater, Less) => (["↙", "⇙"], "/"),
        (Less, Greater) => (["↗", "⇗"], "/"),
    };
    near.then(|| glyph(theme, glyphs[usize::from(broken)], if broken { "X" } else { ascii }))
}

/// Where an arrow between neighbours goes; none if there is no line between the rows.
fn arrow_cell(plot: &Plot, from: &Dot, to: &Dot) -> Option<(u16, u16)> {
    let (down, across) = (to.row.cmp(&from.row), to.column.cmp(&from.column));
    let (gutter, width) = (gutter_x(plot, from.column.min(to.column)), plot.pitch.gutter);
    // The two diagonals of a square keep apart, each near its upper end.
    let x = match (down, across) {
        (_, Equal) => position(plot, from).0,
        (Equal, _) if from.is_across_a_border_from(to) => gutter,
        (Equal, _) => gutter + (width - 1) / 2,
        _ if down == across => gutter,
        _ => gutter + width - 1,
    };
    (down == Equal || plot.pitch.row > 1).then(|| (x, row_y(plot, from.row.min(to.row)) + u16::from(down != Equal)))
}

/// What stands for one of the cursor's links in the plot.
pub enum Mark {
    Arrow(String),
    /// An arrow or a letter in place of the far end's dot.
    OnDot(String),
    /// In another slice, or outside the window.
    Elsewhere,
}

pub fn link_marks(theme: &Theme, plot: &Plot, links: &[Link]) -> Vec<Mark> {
    let mut lettered: Vec<usize> = Vec::new();
    let mut mark = |link: &Link| {
        let (cursor, other) = plot.cursor.zip(link.dot)?;
        let [from, to] = if link.incoming { [other, cursor] } else { [cursor, other] }.map(|dot| &plot.dots[dot]);
        // Between fused statements, an arrow would not say which of them it joins.
        if let Some(arrow) = arrow_glyph(theme, from, to, link.broken).filter(|_| plot.pitch.slots == 1) {
            let has_room = arrow_cell(plot, from, to).is_some();
            return Some(if has_room { Mark::Arrow(arrow.to_owned()) } else { Mark::OnDot(arrow.to_owned()) });
        }
        if !lettered.contains(&other) {
            lettered.push(other);
        }
        let letter = ('a'..='z').nth(lettered.iter().position(|&dot| dot == other)?)?;
        let broken = links.iter().any(|link| link.broken && link.dot == Some(other));
        Some(Mark::OnDot(if broken { letter.to_ascii_uppercase() } else { letter }.to_string()))
    };
    links.iter().map(|link| mark(link).unwrap_or(Mark::Elsewhere)).collect()
}

/// Returns the width and height that it used.
pub fn render(picture: &Picture, plot: &Plot, area: Rect, buffer: &mut Buffer, theme: &Theme) -> (u16, u16) {
    let mut painter = Painter { canvas: Canvas { area, buffer }, plot, theme };
    painter.tiles();
    painter.column_labels();
    painter.row_labels();
    for (a, b) in plot.neighbours() {
        painter.between(a, b);
    }
    for (index, dot) in plot.dots.iter().enumerate() {
        painter.dot(dot, plot.cursor == Some(index), picture.view.ranks);
    }
    painter.arrows();
    if let Some(cursor) = picture.cursor.as_ref().filter(|_| !picture.view.ranks) {
        painter.far_ends(&cursor.links);
    }
    let height = row_y(plot, plot.rows.len().max(1) - 1) + 1;
    ((column_x(plot, plot.columns.len()) + 1).min(area.width), height.min(area.height))
}

struct Painter<'a> {
    canvas: Canvas<'a>,
    plot: &'a Plot,
    theme: &'a Theme,
}

impl Painter<'_> {
    fn tiles(&mut self) {
        let (plot, pitch) = (self.plot, self.plot.pitch);
        for dot in &plot.dots {
            let Some(tile) = dot.tile else { continue };
            let x = column_x(plot, dot.column) - (pitch.gutter - 1) / 2;
            let height = if dot.row + 1 == plot.rows.len() { 1 } else { pitch.row };
            let shade = Style::new().bg(self.theme.tile(tile.shade));
            self.canvas.paint(x, row_y(plot, dot.row), pitch.column(), height, shade);
        }
    }

    fn label_style(&self, at_cursor: bool) -> Style {
        if at_cursor { Style::new().fg(self.theme.text).bold() } else { Style::new().fg(self.theme.dim) }
    }

    fn cursor(&self) -> Option<&Dot> {
        self.plot.cursor.map(|dot| &self.plot.dots[dot])
    }

    fn column_labels(&mut self) {
        let (plot, theme) = (self.plot, self.theme);
        let corner = plot.axes(if theme.ascii { ["v", "^", ">", "<"] } else { ["↓", "↑", "→", "←"] });
        self.canvas.put(0, 0, &corner, Style::new().fg(theme.accent).bold());

        // Labels that are wider than a column thin out, counting from the cursor's.
        let widest = plot.columns.iter().flatten().map(|value| value.to_string().len()).max().unwrap_or(0);
        let every = (widest + 1).div_ceil(plot.pitch.column().into());
        let anchor = self.cursor().map_or(0, |dot| dot.column);
        for (column, value) in
            plot.columns.iter().enumerate().filter(|(column, _)| column.abs_diff(anchor) % every == 0)
        {
            let Some(text) = value.map(|value| value.to_string()) else { continue };
            let x = column_x(plot, column) - u16::from(text.len() > usize::from(plot.pitch.dot * plot.pitch.slots));
            if usize::from(x) + text.len() <= usize::from(self.canvas.area.width) {
                self.canvas.put(x, 0, &text, self.label_style(column == anchor));
            }
        }
        let (dim, more) = (Style::new().fg(theme.dim), glyph(theme, "…", "~"));
        if plot.across.as_ref().is_some_and(|axis| axis.continues) {
            let x = gutter_x(plot, plot.columns.len() - 1) + plot.pitch.gutter / 2;
            (0..plot.rows.len()).for_each(|row| self.canvas.put(x, row_y(plot, row), more, dim));
        }
    }

    fn row_labels(&mut self) {
        let (plot, theme) = (self.plot, self.theme);
        let at_cursor = self.cursor().map(|dot| &plot.rows[dot.row]).map(|row| (row.panel, row.value));
        for (index, row) in plot.rows.iter().enumerate() {
            let y = row_y(plot, index);
            let above = index.checked_sub(1).map(|above| &plot.rows[above]);
            let repeated = above.is_some_and(|above| (above.panel, above.value) == (row.panel, row.value));
            if let Some(text) = row.value.filter(|_| !repeated).map(|value| value.to_string()) {
                let x = plot.pitch.labels.saturating_sub(text.len() as u16 + 2);
                self.canvas.put(x, y, &text, self.label_style(at_cursor == Some((row.panel, row.value))));
            }
            if let Some(statement) =
                row.statement.filter(|_| above.is_none_or(|above| above.statement != row.statement))
            {
                self.canvas.put(0, y, &format!("S{statement}"), Style::new().fg(theme.statement(statement)));
            }
        }
        if plot.down.as_ref().is_some_and(|axis| axis.continues) {
            let y = row_y(plot, plot.rows.len() - 1);
            self.canvas.put(plot.pitch.labels - 2, y, glyph(theme, "⋮", "~"), Style::new().fg(theme.dim));
        }
    }

    /// Draws the tile border, or the bar that joins two lanes, between neighbours.
    fn between(&mut self, a: &Dot, b: &Dot) {
        let (plot, pitch, theme) = (self.plot, self.plot.pitch, self.theme);
        let ((x, y), gutter) = (position(plot, a), gutter_x(plot, a.column));
        let bar = Style::new().fg(self.dot_colour(a));
        match (a.row == b.row, a.is_across_a_border_from(b)) {
            (true, true) => {
                let x = gutter + pitch.gutter / 2;
                self.border(x, y, false);
                if pitch.row > 1 && a.row + 1 < plot.rows.len() {
                    self.border(x, y + 1, false);
                }
            }
            (false, true) => {
                let left = column_x(plot, a.column) - (pitch.gutter - 1) / 2;
                match pitch.row {
                    1 => self.canvas.paint(
                        left,
                        y,
                        pitch.column(),
                        1,
                        Style::new().underlined().underline_color(theme.dim),
                    ),
                    _ => (left..left + pitch.column()).for_each(|x| self.border(x, y + 1, true)),
                }
            }
            (true, false) if a.shares_a_vector_with(b) => {
                self.canvas.put(gutter, y, &glyph(theme, "━", "=").repeat(pitch.gutter.into()), bar);
            }
            (false, false) if a.shares_a_vector_with(b) && pitch.row > 1 => {
                self.canvas.put(x, y + 1, glyph(theme, "┃", "H"), bar);
            }
            _ => {}
        }
    }

    fn border(&mut self, x: u16, y: u16, horizontal: bool) {
        let (flat, upright) = (glyph(self.theme, "┄", "-"), glyph(self.theme, "┆", "|"));
        let wanted = if horizontal { flat } else { upright };
        let crosses = !self.canvas.shows(x, y, " ") && !self.canvas.shows(x, y, wanted);
        let text = if crosses { glyph(self.theme, "┼", "+") } else { wanted };
        self.canvas.put(x, y, text, Style::new().fg(self.theme.dim));
    }

    fn dot_colour(&self, dot: &Dot) -> Color {
        let colour = self.theme.statement(dot.statement);
        match dot.phase {
            Phase::Done => colour,
            Phase::Now => self.theme.text,
            Phase::Later => blend(self.theme.background, colour, 65),
        }
    }

    fn dot(&mut self, dot: &Dot, is_cursor: bool, ranks: bool) {
        let (x, y) = position(self.plot, dot);
        let style = Style::new().fg(self.dot_colour(dot));
        let style = if is_cursor { style.bold().reversed() } else { style };
        let text = match ranks {
            true => format!("{:>1$}", dot.rank + 1, self.plot.pitch.dot.into()),
            false => shape(self.theme, self.plot, dot.statement, dot.phase).to_owned(),
        };
        self.canvas.put(x, y, &text, style);
    }

    /// The cursor's own arrows, and broken ones, are bright and are drawn last.
    fn arrows(&mut self) {
        let (plot, theme) = (self.plot, self.theme);
        let is_bright = |arrow: &Arrow| arrow.broken || [Some(arrow.from), Some(arrow.to)].contains(&plot.cursor);
        let is_lettered = |arrow: &Arrow| plot.pitch.slots > 1 && is_bright(arrow) && !arrow.broken;
        let mut arrows: Vec<&Arrow> = plot.arrows.iter().filter(|arrow| !is_lettered(arrow)).collect();
        arrows.sort_by_key(|arrow| (arrow.broken, is_bright(arrow), std::cmp::Reverse(arrow.kind)));
        for arrow in arrows {
            let (from, to) = (&plot.dots[arrow.from], &plot.dots[arrow.to]);
            let Some(text) = arrow_glyph(theme, from, to, arrow.broken) else { continue };
            let Some((x, y)) = arrow_cell(plot, from, to) else { continue };
            let colour = kind_colour(theme, arrow.kind, arrow.broken);
            let style = match is_bright(arrow) {
                true => Style::new().fg(colour).bold(),
                false => Style::new().fg(blend(theme.background, colour, 60)),
            };
            self.canvas.put(x, y, text, style);
        }
    }

    fn far_ends(&mut self, links: &[Link]) {
        for (link, mark) in links.iter().zip(link_marks(self.theme, self.plot, links)).rev() {
            if let (Some(dot), Mark::OnDot(text)) = (link.dot, mark) {
                let (x, y) = position(self.plot, &self.plot.dots[dot]);
                let style = Style::new().fg(kind_colour(self.theme, link.kind, link.broken)).bold();
                self.canvas.put(x, y, &text, style);
            }
        }
    }
}
