//! Reshaping the picture by hand. A gesture only ever stands for ordinary commands, which the panes preview.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::history::Script;
use super::prompt::parse;
use super::steps::Place;
use crate::base::diag::{Result, bail};
use crate::base::limits;
use crate::tui::keys::Tool;
use crate::tui::picture::grip::{Grip, Press};
use crate::view::Outline;
use crate::view::picture::Plot;

/// The tile that the keys start from.
const FIRST_TILE: i64 = 4;
/// How many points an edge is pulled for each unit of a skew.
const PULL: i64 = 2;

pub struct Gesture {
    pub tool: Tool,
    /// Offsets for a shift, one factor for a skew, sizes for a tile.
    down: i64,
    across: i64,
    /// The rectangle that the mouse has swept, within the picture.
    pub swept: Option<Rect>,
    pub preview: Script,
    /// What was drawn when it began.
    outline: Arc<Outline>,
    axes: [Option<String>; 2],
    /// The one that is held, then the others that are drawn.
    statements: Vec<usize>,
}

impl Gesture {
    pub fn new(outline: Arc<Outline>, plot: &Plot, statement: usize) -> Result<Gesture> {
        let axes = [&plot.down, &plot.across].map(|axis| axis.as_ref().map(|axis| axis.name.clone()));
        if axes == [None, None] {
            bail!("S{statement} is in no loop, so there is nothing to reshape");
        }
        let statements = [statement].into_iter().chain(plot.statements.iter().copied()).collect();
        Ok(Gesture {
            tool: Tool::Shift,
            down: 0,
            across: 0,
            swept: None,
            preview: Vec::new(),
            outline,
            axes,
            statements,
        })
    }

    pub fn take(&mut self, tool: Tool) {
        let start = if tool == Tool::Tile { FIRST_TILE } else { 0 };
        self.set(tool, start, start);
    }

    /// Follows an arrow key.
    pub fn nudge(&mut self, down: i64, across: i64) {
        match self.tool {
            Tool::Skew if down == 0 => self.set(Tool::Skew, 0, self.across + across),
            Tool::Skew => self.set(Tool::Skew, self.down + down, 0),
            tool => self.set(tool, self.down + down, self.across + across),
        }
    }

    /// Follows the mouse from where it was pressed to a cell of the picture, or beside it.
    pub fn drag(&mut self, press: &Press, x: i32, y: i32) {
        let (down, across) = press.points_to(x, y);
        let pulled = |points: i64| points.signum() * (points.abs() + PULL - 1) / PULL;
        let is_sideways = across.abs() >= down.abs();
        match press.grip {
            Grip::Axis(axis) if press.reaches_other(axis, x, y) => self.set(Tool::Swap, 0, 0),
            Grip::Axis(_) => self.set(Tool::Shift, 0, 0),
            Grip::Point { row_edge: Some(side), .. } if is_sideways => self.set(Tool::Skew, 0, side * pulled(across)),
            Grip::Point { column_edge: Some(side), .. } if !is_sideways => self.set(Tool::Skew, side * pulled(down), 0),
            Grip::Point { .. } => self.set(Tool::Shift, down * press.down.stride, across * press.across.stride),
            Grip::Gap => {
                let corner = Position::new(x.clamp(0, u16::MAX.into()) as u16, y.clamp(0, u16::MAX.into()) as u16);
                let cell = |at: Position| Rect::new(at.x, at.y, 1, 1);
                self.swept = Some(cell(press.at).union(cell(corner)));
                let (rows, columns) = press.covered(x, y);
                self.set(Tool::Tile, rows, columns);
            }
        }
    }

    fn set(&mut self, tool: Tool, down: i64, across: i64) {
        let least = if tool == Tool::Tile { 1 } else { -limits::FACTOR };
        (self.tool, self.down, self.across) =
            (tool, down.clamp(least, limits::FACTOR), across.clamp(least, limits::FACTOR));
        self.preview = self.commands().and_then(|text| parse(&text).ok()).unwrap_or_default();
    }

    fn commands(&self) -> Option<String> {
        let amounts = self.axes.iter().zip([self.down, self.across]);
        let mut amounts: Vec<(&str, i64)> = amounts.filter_map(|(name, by)| Some((name.as_deref()?, by))).collect();
        let names: Vec<&str> = amounts.iter().map(|(name, _)| *name).collect();
        let place = self.statements.iter().find_map(|&statement| Place::inside(&self.outline, statement, &names))?;
        amounts.sort_by_key(|(name, _)| place.depth_of(name));
        let loops = place.naming(&amounts.iter().map(|(name, _)| *name).collect::<Vec<_>>());
        Some(match (self.tool, &amounts[..]) {
            (Tool::Shift, _) => {
                let held = self.statements[0];
                amounts.retain(|&(name, by)| by != 0 && Place::inside(&self.outline, held, &[name]).is_some());
                amounts.iter().map(|(name, by)| format!("shift S{held}.{name} {by}\n")).collect()
            }
            (Tool::Skew, [(other, 0), (skewed, factor)] | [(skewed, factor), (other, 0)]) if *factor != 0 => {
                format!("skew {} {factor}", place.naming(&[skewed, other]))
            }
            (Tool::Swap, [_, _]) => format!("interchange {loops}"),
            (Tool::Tile, _) if amounts.iter().all(|(_, size)| *size == 1) => return None,
            (Tool::Tile, [(_, outer), (_, inner)]) if outer != inner => format!("tile {loops} {outer}x{inner}"),
            (Tool::Tile, [(_, size), ..]) => format!("tile {loops} {size}"),
            _ => return None,
        })
    }

    /// What to do next, while the gesture stands for no command.
    pub fn advice(&self) -> &'static str {
        match self.tool {
            Tool::Skew | Tool::Swap if self.axes.contains(&None) => "that takes two loops",
            Tool::Shift | Tool::Swap => "move the points",
            Tool::Skew => "pull the edge",
            Tool::Tile => "size the tile",
        }
    }
}
