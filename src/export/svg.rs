//! A picture as SVG, in colours that print well and suit colour-blind readers.

use super::sheet::{CHARACTER, LINE, MARGIN, Position, RADIUS, Sheet, Stroke};
use crate::view::picture::{Arrow, Body, DependenceKind, Dot, Element, Memory, Phase, Picture, Plot, assignments};

const INK: &str = "#1f2430";
const FAINT: &str = "#6b7280";
const BROKEN: &str = "#d01c1c";
const STATEMENTS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#a24d86", "#8a6d00", "#4b5563"];
const TILES: [&str; 4] = ["#e3effa", "#fbeedd", "#e2f3e8", "#f1e7f6"];

/// The distances between rows, between fused statements and between array elements.
const PITCH: f64 = 38.0;
const SLOT: f64 = 15.0;
const ELEMENT: f64 = 13.0;
const LINKS_LISTED: usize = 6;

fn stroke(kind: DependenceKind, broken: bool) -> Stroke {
    let (colour, dashes) = match kind {
        DependenceKind::Flow => (INK, "none"),
        DependenceKind::Anti => ("#007a5a", "5 3"),
        DependenceKind::Output => ("#7b3fa0", "1.5 3"),
    };
    let (colour, width) = if broken { (BROKEN, 2.6) } else { (colour, 1.6) };
    Stroke { colour, width, dashes, opacity: 1.0 }
}

fn statement_colour(statement: usize) -> &'static str {
    STATEMENTS[statement % STATEMENTS.len()]
}

pub fn svg(picture: &Picture) -> String {
    let mut sheet = Sheet::default();
    let sizes = if picture.sizes.is_empty() { String::new() } else { format!(" ({})", assignments(&picture.sizes)) };
    let title = format!("{}{sizes}", picture.title());
    sheet.text((MARGIN, MARGIN + LINE / 2.0), "start", INK, &title);
    match &picture.body {
        Body::Plot(plot) => Grid::new(plot, sheet.height).draw(&mut sheet, picture),
        Body::Memory(memory) => arrays(&mut sheet, memory),
        Body::Empty(why) => sheet.caption(FAINT, why),
    }
    if let Some(cursor) = &picture.cursor {
        sheet.caption(INK, &format!("now: {}", cursor.name));
        cursor
            .links
            .iter()
            .take(LINKS_LISTED)
            .for_each(|link| sheet.caption(stroke(link.kind, link.broken).colour, &link.text()));
    }
    picture.notes.iter().for_each(|note| sheet.caption(FAINT, note));
    sheet.finish(&title)
}

/// Where a plot's rows and columns are on the sheet.
struct Grid<'a> {
    plot: &'a Plot,
    left: f64,
    top: f64,
    column: f64,
}

impl<'a> Grid<'a> {
    fn new(plot: &'a Plot, below: f64) -> Grid<'a> {
        let column = PITCH + SLOT * f64::from(plot.pitch.slots - 1);
        Grid { plot, left: MARGIN + CHARACTER * f64::from(plot.pitch.labels), top: below + 2.0 * LINE, column }
    }

    fn corner(&self, row: usize, column: usize) -> Position {
        let gap = LINE * self.plot.rows[row].panel as f64;
        (self.left + self.column * column as f64, self.top + PITCH * row as f64 + gap)
    }

    fn centre(&self, dot: &Dot) -> Position {
        let (x, y) = self.corner(dot.row, dot.column);
        (x + PITCH / 2.0 + SLOT * dot.slot as f64, y + PITCH / 2.0)
    }

    fn draw(&self, sheet: &mut Sheet, picture: &Picture) {
        let plot = self.plot;
        self.tiles_and_lanes(sheet);
        self.labels(sheet);
        for &Arrow { from, to, kind, broken } in &plot.arrows {
            let opacity = if broken || [Some(from), Some(to)].contains(&plot.cursor) { 1.0 } else { 0.45 };
            let (from, to) = (&plot.dots[from], &plot.dots[to]);
            let (down, across) = (from.row.abs_diff(to.row), from.column.abs_diff(to.column));
            let bent = down.max(across) != 1 || (down == 0 && plot.pitch.slots > 1);
            sheet.arrow(self.centre(from), self.centre(to), bent, Stroke { opacity, ..stroke(kind, broken) });
        }
        for (index, dot) in plot.dots.iter().enumerate() {
            let ((x, y), colour) = (self.centre(dot), statement_colour(dot.statement));
            if dot.phase == Phase::Now {
                let width = if plot.cursor == Some(index) { 2.2 } else { 0.8 };
                sheet.circle((x, y), RADIUS + 3.5, &format!(r#"fill="none" stroke="{INK}" stroke-width="{width}""#));
            }
            match picture.view.ranks {
                true => sheet.text((x, y + 4.5), "middle", colour, &(dot.rank + 1).to_string()),
                false => sheet.point((x, y), plot.shape(dot.statement), colour, dot.phase != Phase::Later),
            }
        }
        self.legend(sheet);
    }

    fn tiles_and_lanes(&self, sheet: &mut Sheet) {
        for dot in &self.plot.dots {
            if let Some(tile) = dot.tile {
                let style = format!(r#"fill="{}" shape-rendering="crispEdges""#, TILES[tile.shade % TILES.len()]);
                sheet.rectangle(self.corner(dot.row, dot.column), (self.column, PITCH), &style);
            }
        }
        for (a, b) in self.plot.neighbours() {
            if a.is_across_a_border_from(b) {
                let (x, y) = self.corner(b.row, b.column);
                let end = if a.row == b.row { (x, y + PITCH) } else { (x + self.column, y) };
                sheet.line((x, y), end, &format!(r#"stroke="{FAINT}" stroke-width="1.2""#));
            } else if a.shares_a_vector_with(b) {
                let style = r##"stroke="#c3cfdd" stroke-width="19" stroke-linecap="round""##;
                sheet.line(self.centre(a), self.centre(b), style);
            }
        }
    }

    fn labels(&self, sheet: &mut Sheet) {
        let plot = self.plot;
        sheet.text((MARGIN, self.top - 6.0), "start", INK, &plot.axes(["↓", "↑", "→", "←"]));
        let widest = plot.columns.iter().flatten().map(|value| value.to_string().len() + 1).max().unwrap_or(1);
        let every = (widest as f64 * CHARACTER / self.column).ceil() as usize;
        for (column, value) in plot.columns.iter().enumerate().step_by(every) {
            let x = self.left + self.column * (column as f64 + 0.5);
            value.iter().for_each(|value| sheet.text((x, self.top - 6.0), "middle", FAINT, &value.to_string()));
        }
        for (index, row) in plot.rows.iter().enumerate() {
            let y = self.corner(index, 0).1 + PITCH / 2.0 + 4.5;
            row.value.iter().for_each(|value| sheet.text((self.left - 8.0, y), "end", FAINT, &value.to_string()));
            row.statement.iter().for_each(|&s| sheet.text((MARGIN, y), "start", statement_colour(s), &format!("S{s}")));
        }
    }

    fn legend(&self, sheet: &mut Sheet) {
        let (plot, y) = (self.plot, sheet.height + 1.5 * LINE);
        let mut x = MARGIN;
        let mut label = |sheet: &mut Sheet, width: f64, text: &str| {
            let start = x;
            sheet.text((start + width + 6.0, y), "start", FAINT, text);
            x += width + 20.0 + CHARACTER * text.len() as f64;
            start
        };
        for &statement in &plot.statements {
            let start = label(sheet, 2.0 * RADIUS, &format!("S{statement}"));
            sheet.point((start + RADIUS, y - 4.5), plot.shape(statement), statement_colour(statement), true);
        }
        for (kind, broken) in [
            (DependenceKind::Flow, false),
            (DependenceKind::Anti, false),
            (DependenceKind::Output, false),
            (DependenceKind::Flow, true),
        ] {
            if plot.arrows.iter().any(|arrow| arrow.broken == broken && (broken || arrow.kind == kind)) {
                let start = label(sheet, 26.0, if broken { "broken" } else { kind.name() });
                sheet.arrow((start - 8.0, y - 4.5), (start + 34.0, y - 4.5), false, stroke(kind, broken));
            }
        }
        sheet.caption(FAINT, "filled: done, ringed: now, hollow: later");
        plot.formulas().for_each(|formula| sheet.caption(FAINT, &formula));
    }
}

fn element(sheet: &mut Sheet, (x, y): Position, element: Element) {
    let (fill, stroke) = match element {
        Element::Untouched => ("#fff", "#dfe3e8"),
        Element::Evicted => ("#dfe3e8", "#dfe3e8"),
        Element::Fetched => ("#fff", STATEMENTS[0]),
        Element::Cached => ("#6db1dc", STATEMENTS[0]),
        Element::Hit => ("#00664a", INK),
        Element::Miss => (BROKEN, INK),
    };
    let side = ELEMENT - 2.0;
    sheet.rectangle((x, y), (side, side), &format!(r#"fill="{fill}" stroke="{stroke}""#));
    if element == Element::Miss {
        for (from, to) in [((x, y), (x + side, y + side)), ((x + side, y), (x, y + side))] {
            sheet.line(from, to, r##"stroke="#fff" stroke-width="1.5""##);
        }
    }
}

fn arrays(sheet: &mut Sheet, memory: &Memory) {
    let (mut left, top) = (MARGIN, sheet.height + 1.5 * LINE);
    for array in &memory.arrays {
        let title = array.title();
        sheet.text((left, top), "start", INK, &title);
        for (row, elements) in array.rows.iter().enumerate() {
            for (column, &state) in elements.iter().enumerate() {
                element(sheet, (left + ELEMENT * column as f64, top + 8.0 + ELEMENT * row as f64), state);
            }
        }
        left += (ELEMENT * array.rows.first().map_or(0, Vec::len) as f64).max(CHARACTER * title.len() as f64) + MARGIN;
    }
    let (mut x, y) = (MARGIN, sheet.height + 1.5 * LINE);
    for (state, meaning) in Element::LEGEND {
        element(sheet, (x, y - 10.0), state);
        sheet.text((x + ELEMENT + 4.0, y), "start", FAINT, meaning);
        x += ELEMENT + 18.0 + CHARACTER * meaning.len() as f64;
    }
    for (at, cache) in memory.caches.iter().enumerate() {
        let (lines, bytes) = (cache.lines, memory.line_bytes);
        let text =
            format!("{lines} lines of {bytes} bytes: {} misses in the source, {} now", cache.before, cache.after);
        sheet.caption(if at == memory.chosen { INK } else { FAINT }, &text);
    }
}
