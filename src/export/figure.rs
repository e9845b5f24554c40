//! The picture as a figure for a slide or a paper, in colours that print well and suit colour-blind readers.

use super::sheet::{Anchor, CHARACTER, Colour, LINE, MARGIN, Position, RADIUS, Sheet, Stroke};
use super::{svg, tikz};
use crate::base::diag::Result;
use crate::explore::{Session, State};
use crate::legality::Verdict;
use crate::picture::{self, Still};
use crate::script::one_line;
use crate::view::picture::{
    Arrow, Arrows, Body, DependenceKind, Dot, Element, Memory, Move, Picture, Plot, Request, Space, View, assignments,
};

const INK: Colour = "1f2430";
const FAINT: Colour = "6b7280";
const WHITE: Colour = "ffffff";
const BROKEN: Colour = "d01c1c";
const FRONT: Stroke = Stroke { colour: "f0b849", width: 3.5, dashes: None };
const STATEMENTS: [Colour; 6] = ["0072b2", "d55e00", "009e73", "a24d86", "8a6d00", "4b5563"];
const TILES: [Colour; 4] = ["e3effa", "fbeedd", "e2f3e8", "f1e7f6"];

/// The distances between rows, between fused statements and between array elements.
const PITCH: f64 = 38.0;
const SLOT: f64 = 26.0;
const ELEMENT: f64 = 13.0;
/// How far an arrow passes to the side of a point that is in its way.
const BEND: f64 = 12.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Panels {
    After,
    /// The source's order on the left, with the schedule's wavefronts.
    BeforeAndAfter,
}

pub struct Figure {
    sheet: Sheet,
    title: String,
}

impl Figure {
    /// `request` gives the view and the room. With any arrows at all, every dependence is drawn.
    pub fn new(session: &Session, state: &State, request: &Request, panels: Panels) -> Result<Figure> {
        let (judgement, mut request) = (state.judgement(), request.clone());
        // The slice and the window must hold a pair that is broken.
        if !judgement.violations().is_empty()
            && request.view.cursor.is_none()
            && !request.view.memory
            && request.view.space != Space::Tiles
        {
            request.moves.push(Move::Witness);
        }
        // A window that cannot hold all of the domain shows where it starts.
        request.view.corner.get_or_insert((i32::MIN.into(), i32::MIN.into()));
        let mut after = picture::draw(session, state, &request)?;
        after.view = View { ranks: request.view.ranks, arrows: request.view.arrows, ..after.view };
        let (mut sheet, title) = (Sheet::default(), title(&after));
        if panels == Panels::BeforeAndAfter {
            let depth = |name: &String| state.scop().original.leaves.iter().find_map(|leaf| leaf.depth_of(name));
            let axes = after.view.axes.clone().map(|(a, b)| if depth(&a) > depth(&b) { (b, a) } else { (a, b) });
            let view = View { sizes: after.sizes.clone(), axes, corner: request.view.corner, ..after.view.clone() };
            let source = session.state(&[])?;
            let before = picture::draw(session, &source, &Request { view, moves: Vec::new(), ..request })?;
            sheet.append(panel(&source, &before, state, "before: ")?);
        }
        sheet.append(panel(state, &after, state, if panels == Panels::After { "" } else { "after: " })?);
        if panels == Panels::BeforeAndAfter && state.length() > 0 {
            sheet.caption(INK, &one_line(&state.typed()));
        }
        match &judgement.verdict {
            Verdict::Legal => {}
            Verdict::Unknown(reason) => sheet.caption(BROKEN, &format!("NOT PROVED LEGAL: {reason}")),
            Verdict::Illegal(violations) => sheet.caption(
                BROKEN,
                &format!("ILLEGAL: the schedule {}", violations[0].explanation(state.scop()).join(" ")),
            ),
        }
        Ok(Figure { sheet, title })
    }

    pub fn svg(&self) -> String {
        svg::svg(&self.sheet, &self.title)
    }

    pub fn tikz(&self) -> String {
        tikz::tikz(&self.sheet)
    }
}

fn stroke(kind: DependenceKind, broken: bool) -> Stroke {
    let (colour, dashes) = match kind {
        DependenceKind::Flow => (INK, None),
        DependenceKind::Anti => ("007a5a", Some((4.0, 3.5))),
        DependenceKind::Output => ("7b3fa0", Some((0.5, 3.0))),
    };
    let (colour, width) = if broken { (BROKEN, 2.4) } else { (colour, 1.1) };
    Stroke { colour, width, dashes }
}

fn statement_colour(statement: usize) -> Colour {
    STATEMENTS[statement % STATEMENTS.len()]
}

/// Such as `t=3, n=8`: the slice and the sizes.
fn title(picture: &Picture) -> String {
    let view = match (&picture.body, picture.view.space) {
        (Body::Memory(_), _) => "memory",
        (_, Space::Original) => "the source's axes",
        (_, Space::Tiles) => "one point for each tile",
        (_, Space::Scheduled) => "",
    };
    let slices: Vec<(String, i64)> = picture.slices.iter().map(|slice| (slice.name.clone(), slice.value)).collect();
    let slices = if slices.is_empty() { String::new() } else { format!("the slice {}", assignments(&slices)) };
    let parts = [assignments(&picture.sizes), slices, view.to_owned()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// A picture of `state`, with the wavefronts of `scheduled`.
fn panel(state: &State, picture: &Picture, scheduled: &State, label: &str) -> Result<Sheet> {
    let mut sheet = Sheet::default();
    sheet.text((MARGIN, MARGIN + LINE / 2.0), Anchor::Start, INK, &format!("{label}{}", title(picture)));
    match &picture.body {
        Body::Plot(plot) => {
            let still = picture::still(state, picture, scheduled.schedule())?;
            Grid::new(plot, sheet.height).draw(&mut sheet, picture, &still)
        }
        Body::Memory(memory) => {
            arrays(&mut sheet, memory);
            picture.cursor.iter().for_each(|cursor| sheet.caption(INK, &format!("just after {}", cursor.name)));
        }
        Body::Empty(why) => sheet.caption(FAINT, why),
    }
    picture.notes.iter().for_each(|note| sheet.caption(FAINT, note));
    Ok(sheet)
}

/// Where a plot's rows and columns are on the sheet.
struct Grid<'a> {
    plot: &'a Plot,
    left: f64,
    top: f64,
    column: f64,
    row: f64,
}

impl<'a> Grid<'a> {
    fn new(plot: &'a Plot, below: f64) -> Grid<'a> {
        let column = PITCH + SLOT * f64::from(plot.pitch.slots - 1);
        // Arrows between fused statements need room to pass.
        let row = if plot.pitch.slots > 1 { PITCH + SLOT } else { PITCH };
        Grid { plot, left: MARGIN + CHARACTER * f64::from(plot.pitch.labels), top: below + 2.0 * LINE, column, row }
    }

    fn corner(&self, row: usize, column: usize) -> Position {
        let gap = LINE * self.plot.rows[row].panel as f64;
        (self.left + self.column * column as f64, self.top + self.row * row as f64 + gap)
    }

    fn centre(&self, dot: &Dot) -> Position {
        let (x, y) = self.corner(dot.row, dot.column);
        (x + PITCH / 2.0 + SLOT * dot.slot as f64, y + self.row / 2.0)
    }

    fn draw(&self, sheet: &mut Sheet, picture: &Picture, still: &Still) {
        let plot = self.plot;
        self.tiles_and_lanes(sheet);
        self.labels(sheet);
        still.fronts.iter().for_each(|dots| self.front(sheet, dots));
        let mut arrows = still.arrows.clone();
        arrows.sort_by_key(|arrow| arrow.broken);
        for Arrow { from, to, kind, broken } in arrows {
            let (from, to) = (self.centre(&plot.dots[from]), self.centre(&plot.dots[to]));
            sheet.arrow(from, to, if self.is_obstructed(from, to) { BEND } else { 0.0 }, stroke(kind, broken));
        }
        for dot in &plot.dots {
            let ((x, y), colour) = (self.centre(dot), statement_colour(dot.statement));
            match picture.view.ranks {
                true => sheet.text((x, y + 4.5), Anchor::Middle, colour, &(dot.rank + 1).to_string()),
                false => sheet.point((x, y), plot.shape(dot.statement), colour),
            }
        }
        self.legend(sheet, still);
        let cut = plot.down.iter().chain(&plot.across).filter(|axis| axis.continues);
        cut.for_each(|axis| sheet.caption(FAINT, &format!("the domain goes on along {}", axis.name)));
        if plot.hidden > 0 {
            sheet.caption(FAINT, &format!("statements that are not drawn: {}", plot.hidden));
        }
        if picture.view.arrows != Arrows::None && !still.elsewhere.is_empty() {
            let elsewhere: Vec<&str> = still.elsewhere.iter().map(String::as_str).collect();
            sheet.caption(FAINT, &format!("from other slices: {}", elsewhere.join(", ")));
        }
    }

    /// Whether a straight arrow would be too short to see, or would cross another point.
    fn is_obstructed(&self, from: Position, to: Position) -> bool {
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let length = across.hypot(down);
        length < 4.0 * RADIUS
            || self.plot.dots.iter().map(|dot| self.centre(dot)).any(|(x, y)| {
                let along = ((x - from.0) * across + (y - from.1) * down) / length;
                let beside = ((x - from.0) * down - (y - from.1) * across) / length;
                (1.0..length - 1.0).contains(&along) && beside.abs() < RADIUS
            })
    }

    /// A line through the dots, which reaches a little past the outer two.
    fn front(&self, sheet: &mut Sheet, dots: &[usize]) {
        let dots = || dots.iter().map(|&dot| &self.plot.dots[dot]);
        let place = |dot: &&Dot| (dot.row, dot.column);
        let Some((first, last)) = dots().min_by_key(place).zip(dots().max_by_key(place)) else { return };
        let (from, to) = (self.centre(first), self.centre(last));
        let share = PITCH / 3.0 / (to.0 - from.0).hypot(to.1 - from.1).max(1.0);
        let (across, down) = ((to.0 - from.0) * share, (to.1 - from.1) * share);
        sheet.line((from.0 - across, from.1 - down), (to.0 + across, to.1 + down), FRONT);
    }

    fn tiles_and_lanes(&self, sheet: &mut Sheet) {
        for dot in &self.plot.dots {
            if let Some(tile) = dot.tile {
                // An edge of the same colour leaves no seam between two cells.
                let shade = TILES[tile.shade % TILES.len()];
                sheet.rectangle(
                    self.corner(dot.row, dot.column),
                    (self.column, self.row),
                    shade,
                    Stroke::solid(shade, 0.5),
                );
            }
        }
        for (a, b) in self.plot.neighbours() {
            if a.is_across_a_border_from(b) {
                let (x, y) = self.corner(b.row, b.column);
                let end = if a.row == b.row { (x, y + self.row) } else { (x + self.column, y) };
                sheet.line((x, y), end, Stroke::solid(FAINT, 1.2));
            } else if a.shares_a_vector_with(b) {
                sheet.line(self.centre(a), self.centre(b), Stroke::solid("c3cfdd", 19.0));
            }
        }
    }

    fn labels(&self, sheet: &mut Sheet) {
        let plot = self.plot;
        sheet.text((MARGIN, self.top - 6.0), Anchor::Start, INK, &plot.axes(["↓", "↑", "→", "←"]));
        let widest = plot.columns.iter().flatten().map(|value| value.to_string().len() + 1).max().unwrap_or(1);
        let every = (widest as f64 * CHARACTER / self.column).ceil() as usize;
        for (column, value) in plot.columns.iter().enumerate().step_by(every) {
            let x = self.left + self.column * (column as f64 + 0.5);
            value.iter().for_each(|value| sheet.text((x, self.top - 6.0), Anchor::Middle, FAINT, &value.to_string()));
        }
        for (index, row) in plot.rows.iter().enumerate() {
            let y = self.corner(index, 0).1 + self.row / 2.0 + 4.5;
            row.value.iter().for_each(|value| sheet.text((self.left - 8.0, y), Anchor::End, FAINT, &value.to_string()));
            row.statement
                .iter()
                .for_each(|&s| sheet.text((MARGIN, y), Anchor::Start, statement_colour(s), &format!("S{s}")));
        }
    }

    fn legend(&self, sheet: &mut Sheet, still: &Still) {
        let (plot, y) = (self.plot, sheet.height + 1.5 * LINE);
        let mut x = MARGIN;
        let mut label = |sheet: &mut Sheet, width: f64, text: &str| {
            let start = x;
            sheet.text((start + width + 6.0, y), Anchor::Start, FAINT, text);
            x += width + 20.0 + CHARACTER * text.len() as f64;
            start
        };
        for &statement in &plot.statements {
            let start = label(sheet, 2.0 * RADIUS, &format!("S{statement}"));
            sheet.point((start + RADIUS, y - 4.5), plot.shape(statement), statement_colour(statement));
        }
        for (kind, broken) in [
            (DependenceKind::Flow, false),
            (DependenceKind::Anti, false),
            (DependenceKind::Output, false),
            (DependenceKind::Flow, true),
        ] {
            if still.arrows.iter().any(|arrow| arrow.broken == broken && (broken || arrow.kind == kind)) {
                let start = label(sheet, 26.0, if broken { "broken" } else { kind.name() });
                sheet.arrow((start - 8.0, y - 4.5), (start + 34.0, y - 4.5), 0.0, stroke(kind, broken));
            }
        }
        if let Some(front) = &still.front {
            let y = sheet.height + LINE;
            sheet.line((MARGIN, y - 4.5), (MARGIN + 26.0, y - 4.5), FRONT);
            sheet.text((MARGIN + 32.0, y), Anchor::Start, FAINT, &format!("one wavefront: the same {front}"));
        }
        plot.formulas().for_each(|formula| sheet.caption(FAINT, &formula));
    }
}

fn element(sheet: &mut Sheet, (x, y): Position, element: Element) {
    let (fill, stroke) = match element {
        Element::Untouched => (WHITE, "dfe3e8"),
        Element::Evicted => ("dfe3e8", "dfe3e8"),
        Element::Fetched => (WHITE, STATEMENTS[0]),
        Element::Cached => ("6db1dc", STATEMENTS[0]),
        Element::Hit => ("00664a", INK),
        Element::Miss => (BROKEN, INK),
    };
    let side = ELEMENT - 2.0;
    sheet.rectangle((x, y), (side, side), fill, Stroke::solid(stroke, 1.0));
    if element == Element::Miss {
        for (from, to) in [((x, y), (x + side, y + side)), ((x + side, y), (x, y + side))] {
            sheet.line(from, to, Stroke::solid(WHITE, 1.5));
        }
    }
}

fn arrays(sheet: &mut Sheet, memory: &Memory) {
    let (mut left, top) = (MARGIN, sheet.height + 1.5 * LINE);
    for array in &memory.arrays {
        let title = array.title();
        sheet.text((left, top), Anchor::Start, INK, &title);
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
        sheet.text((x + ELEMENT + 4.0, y), Anchor::Start, FAINT, meaning);
        x += ELEMENT + 18.0 + CHARACTER * meaning.len() as f64;
    }
    for (at, cache) in memory.caches.iter().enumerate() {
        let (lines, bytes) = (cache.lines, memory.shape.line);
        let text =
            format!("{lines} lines of {bytes} bytes: {} misses in the source, {} now", cache.before, cache.after);
        sheet.caption(if at == memory.chosen { INK } else { FAINT }, &text);
    }
}
