//! What the mouse takes hold of in a plot, and how far it moves in the plot's own units.

use ratatui::layout::Position;

use super::plot::{column_x, position, row_y};
use crate::view::picture::{Dot, Plot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruler {
    Names,
    Left,
    Top,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grip {
    Axis(Ruler),
    /// An edge is -1 for the first row or column of the drawn points, and 1 for the last.
    Point {
        statement: usize,
        row_edge: Option<i64>,
        column_edge: Option<i64>,
    },
    Gap,
}

/// How an axis lies on the cells.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The cell of the first value.
    start: i64,
    /// From one value to the next, in cells and along the loop.
    cells: i64,
    pub stride: i64,
}

/// The plot changes under a drag, so this keeps its measures from the start.
#[derive(Clone, Copy)]
pub struct Press {
    pub at: Position,
    pub grip: Grip,
    pub down: Scale,
    pub across: Scale,
}

impl Scale {
    fn of(start: u16, pitch: u16, values: impl Iterator<Item = Option<i64>>) -> Scale {
        let values: Vec<i64> = values.flatten().collect();
        // Loops that are not fused have several rows for each value.
        let repeats = values.iter().take_while(|&&value| value == values[0]).count().max(1);
        let stride = values.get(repeats).map_or(1, |next| (next - values[0]).max(1));
        Scale { start: start.into(), cells: i64::from(pitch.max(1)) * repeats as i64, stride }
    }

    fn points(self, from: u16, to: i32) -> i64 {
        let moved = i64::from(to) - i64::from(from);
        moved.signum() * ((moved.abs() + self.cells / 2) / self.cells)
    }

    /// How far along the loop the points between two cells reach.
    fn covered(self, from: u16, to: i32) -> i64 {
        let [low, high] = [to.min(from.into()), to.max(from.into())].map(|cell| i64::from(cell) - self.start);
        (high.div_euclid(self.cells) - (low.max(0) - 1).div_euclid(self.cells)) * self.stride
    }
}

impl Press {
    pub fn new(plot: &Plot, at: Position) -> Press {
        let down = Scale::of(row_y(plot, 0), plot.pitch.row, plot.rows.iter().map(|row| row.value));
        let across = Scale::of(column_x(plot, 0), plot.pitch.column(), plot.columns.iter().copied());
        let is_under = |dot: &&Dot| {
            let (x, y) = position(plot, dot);
            y == at.y && (x..x + plot.pitch.dot).contains(&at.x)
        };
        let grip = match (plot.dots.iter().find(is_under), at.y, at.x + 1 < plot.pitch.labels) {
            (Some(dot), ..) => Grip::Point {
                statement: dot.statement,
                row_edge: edge(plot, dot, |dot| dot.row),
                column_edge: edge(plot, dot, |dot| dot.column),
            },
            (None, 0, true) => Grip::Axis(Ruler::Names),
            (None, 0, false) => Grip::Axis(Ruler::Top),
            (None, _, true) => Grip::Axis(Ruler::Left),
            (None, _, false) => Grip::Gap,
        };
        Press { at, grip, down, across }
    }

    /// How many points down and across the pointer has moved.
    pub fn points_to(&self, x: i32, y: i32) -> (i64, i64) {
        (self.down.points(self.at.y, y), self.across.points(self.at.x, x))
    }

    pub fn covered(&self, x: i32, y: i32) -> (i64, i64) {
        (self.down.covered(self.at.y, y), self.across.covered(self.at.x, x))
    }

    /// Whether an axis has been dragged onto the other.
    pub fn reaches_other(&self, held: Ruler, x: i32, y: i32) -> bool {
        match held {
            Ruler::Names => (x, y) != (self.at.x.into(), self.at.y.into()),
            Ruler::Left => y <= 0,
            Ruler::Top => i64::from(x) + 1 < self.across.start,
        }
    }
}

/// Only a statement that spans both axes has edges to pull. Among several statements the first row and column are
/// for shifting, since that is where a broken dependence is shown.
fn edge(plot: &Plot, dot: &Dot, place: fn(&Dot) -> usize) -> Option<i64> {
    let own = || plot.dots.iter().filter(|other| other.statement == dot.statement);
    let is_flat = own().all(|other| other.row == dot.row) || own().all(|other| other.column == dot.column);
    match (own().all(|other| place(other) >= place(dot)), own().all(|other| place(other) <= place(dot))) {
        (true, _) if !is_flat && plot.statements.len() == 1 => Some(-1),
        (_, true) if !is_flat => Some(1),
        _ => None,
    }
}
