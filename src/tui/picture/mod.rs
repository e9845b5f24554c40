//! The Domain pane: its keys and its state. The worker computes the picture; this only draws it.

mod details;
pub mod grip;
mod memory;
mod plot;
#[cfg(test)]
mod tests;

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Paragraph, Widget, Wrap};

use crate::tui::keys::binding::{Binding, bind};
use crate::tui::style::theme::Theme;
use crate::view::picture::{Arrows, Body, Instance, Move, Picture, Plot, Request, Shape, Space, View};
use grip::Press;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Move),
    Play,
    Cache(isize),
}

const fn key(keys: &'static str, to: Move, hint: &'static str, help: &'static str) -> Binding<Action> {
    bind(keys, Action::Move(to), hint, help)
}

pub const KEYS: &[Binding<Action>] = &[
    key("Left h", Move::Across(-1), "", "move the cursor left"),
    key("Right l", Move::Across(1), "", "move the cursor right"),
    key("Up k", Move::Down(-1), "", "move the cursor up"),
    key("Down j", Move::Down(1), "", "move the cursor down"),
    key("PageUp", Move::Down(-PAGE), "", "move the cursor a page up"),
    key("PageDown", Move::Down(PAGE), "", "move the cursor a page down"),
    key("Shift-Left", Move::Across(-PAGE), "", "move the cursor a page left"),
    key("Shift-Right", Move::Across(PAGE), "", "move the cursor a page right"),
    bind("p", Action::Play, "play", "play or pause the order of execution"),
    key(".", Move::Step(1), "step", "go to the instance that runs next"),
    key(",", Move::Step(-1), "", "go to the instance that ran before"),
    key("g Home", Move::First, "", "go to the first instance"),
    key("G End", Move::Last, "", "go to the last instance"),
    key("m", Move::NextSpace, "space", "draw the schedule's loops, the source's iterators, or whole tiles"),
    key("M", Move::Memory, "memory", "show the arrays and a simulated cache"),
    key("d", Move::NextArrows, "arrows", "show the cursor's dependences, all between neighbours, or none"),
    key("N", Move::Ranks, "", "number the points in the order in which they run"),
    key("a", Move::NextColumnAxis, "axes", "put another loop across"),
    key("A", Move::NextRowAxis, "", "put another loop down"),
    key("]", Move::Slice(1), "slice", "go to the next slice of a loop that is not an axis"),
    key("[", Move::Slice(-1), "", "go to the slice before"),
    key("s", Move::NextSlice, "", "choose the loop that [ and ] slice"),
    key("n", Move::NextStatement, "", "draw the next statement"),
    key(">", Move::Grow(1), "size", "add one to the parameters"),
    key("<", Move::Grow(-1), "", "take one from the parameters"),
    key("}", Move::Double, "", "double the parameters"),
    key("{", Move::Halve, "", "halve the parameters"),
    key("=", Move::NextParameter, "", "choose the parameter that the size keys change"),
    bind(")", Action::Cache(1), "", "show a larger cache"),
    bind("(", Action::Cache(-1), "", "show a smaller cache"),
];

const PAGE: i64 = 8;
const PLAY_INTERVAL: Duration = Duration::from_millis(140);
/// From this width, the details stand beside the drawing instead of below it.
const WIDE: u16 = 84;

#[derive(Default)]
pub struct Pane {
    view: View,
    /// The moves that no picture has answered yet.
    moves: Vec<Move>,
    serial: u64,
    picture: Option<Picture>,
    playing: bool,
    /// While a gesture holds the picture still, the view to go back to.
    before_hold: Option<View>,
}

/// The room for the drawing; the details take the rest.
fn drawing_area(area: Rect, view: &View) -> Rect {
    match area.width >= WIDE {
        false if view.memory => Rect { height: area.height - (area.height / 2).min(12), ..area },
        true => Rect { width: area.width - (area.width * 2 / 5).min(52), ..area },
        false => Rect { height: area.height - ((area.height + 1) / 4).min(9), ..area },
    }
}

impl Pane {
    pub fn request(&self, area: Rect) -> Request {
        let Rect { width, height, .. } = drawing_area(area, &self.view);
        Request { width, height, view: self.view.clone(), moves: self.moves.clone(), serial: self.serial }
    }

    pub fn receive(&mut self, picture: Picture) {
        let unanswered = self.serial.checked_sub(picture.serial).map(|count| count as usize);
        let Some(answered) = unanswered.and_then(|count| self.moves.len().checked_sub(count)) else { return };
        self.moves.drain(..answered);
        if picture.view.is_held == self.view.is_held {
            self.view = picture.view.clone();
        }
        if answered > 0 && (picture.at_end || picture.cursor.is_none()) {
            self.playing = false;
        }
        self.picture = Some(picture);
    }

    pub fn act(&mut self, action: Action) {
        match action {
            Action::Move(to) => self.push(to),
            Action::Cache(by) => {
                if let Some(Picture { body: Body::Memory(memory), .. }) = &self.picture {
                    self.push(Move::Cache(memory.chosen.saturating_add_signed(by)));
                }
            }
            Action::Play => {
                self.playing = !self.playing;
                if self.playing {
                    self.push(if self.view.cursor.is_none() { Move::First } else { Move::Play });
                }
            }
        }
    }

    fn push(&mut self, to: Move) {
        self.moves.push(to);
        self.serial += 1;
    }

    /// Puts the cursor on the point nearest to a cell of the pane.
    pub fn click(&mut self, column: u16, row: u16) {
        if let Some(Picture { body: Body::Plot(plot), .. }) = &self.picture
            && let Some(dot) = plot::dot_near(plot, column, row)
        {
            self.push(Move::Point { leaf: dot.leaf, row: plot.rows[dot.row].value, column: plot.columns[dot.column] });
        }
    }

    /// Sets the cache that the memory view starts with.
    pub fn set_shape(&mut self, shape: Option<Shape>) {
        self.view.shape = shape;
    }

    pub fn shows_memory(&self) -> bool {
        self.view.memory
    }

    pub fn scroll(&mut self, rows: i32) {
        self.push(Move::Down(rows.into()));
    }

    /// Follows the statement that another pane has selected.
    pub fn select(&mut self, statement: usize) {
        let asked = self.moves.iter().rev().find_map(|to| if let Move::Statement(it) = to { Some(*it) } else { None });
        if asked.or(self.statement()) != Some(statement) && self.before_hold.is_none() {
            self.push(Move::Statement(statement));
        }
    }

    fn plot(&self) -> Option<&Plot> {
        if let Body::Plot(plot) = &self.picture.as_ref()?.body { Some(plot) } else { None }
    }

    /// The plot, if its axes are the schedule's loops.
    pub fn loops(&self) -> Option<&Plot> {
        self.plot().filter(|_| self.view.space == Space::Scheduled)
    }

    /// What the mouse takes hold of at a cell of the screen.
    pub fn press(&self, area: Rect, at: Position) -> Option<Press> {
        let plot = self.plot().filter(|_| drawing_area(area, &self.view).contains(at))?;
        let at = Position::new(at.x - area.x, at.y - area.y);
        (at.y <= plot::row_y(plot, plot.rows.len())).then(|| Press::new(plot, at))
    }

    /// Keeps the sizes and the cursor as they are drawn, whatever the schedule, until [`Pane::release`].
    pub fn hold(&mut self, arrows: Option<Arrows>) {
        let Some(picture) = &self.picture else { return };
        let cursor =
            picture.cursor.as_ref().map(|it| Instance { statement: it.statement, iterators: it.iterators.clone() });
        let (sizes, arrows) = (picture.sizes.clone(), arrows.unwrap_or(self.view.arrows));
        let held = View { sizes, cursor, arrows, is_held: true, ..self.view.clone() };
        self.before_hold = Some(std::mem::replace(&mut self.view, held));
        self.playing = false;
        self.push(Move::Stay);
    }

    pub fn release(&mut self) {
        if let Some(view) = self.before_hold.take() {
            self.moves.clear();
            self.view = View { statement: self.statement(), ..view };
            self.push(Move::Stay);
        }
    }

    /// The statement under the cursor.
    pub fn statement(&self) -> Option<usize> {
        Some(self.picture.as_ref()?.cursor.as_ref()?.statement)
    }

    pub fn show_witness(&mut self) {
        self.playing = false;
        self.push(Move::Witness);
    }

    pub fn title(&self) -> String {
        let title = self.picture.as_ref().map(Picture::title).unwrap_or_default();
        if self.playing { format!("{title}, playing") } else { title }
    }

    pub fn tick_interval(&self) -> Option<Duration> {
        self.playing.then_some(PLAY_INTERVAL)
    }

    /// Plays one step, unless the worker is still busy with the one before.
    pub fn tick(&mut self) {
        if self.playing && self.moves.is_empty() {
            self.push(Move::Step(1));
        }
    }

    pub fn render(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let Some(picture) = &self.picture else { return };
        let room = drawing_area(area, &self.view);
        let (width, height) = match &picture.body {
            Body::Plot(plot) => plot::render(picture, plot, room, buffer, theme),
            Body::Memory(memory) => memory::render(memory, room, buffer, theme),
            Body::Empty(why) => {
                let text = Paragraph::new(why.as_str()).style(Style::new().fg(theme.dim)).wrap(Wrap { trim: true });
                text.render(room, buffer);
                (room.width, room.height.min(2))
            }
        };
        let beside = (room.width < area.width).then(|| (width + 3).min(room.width + 1));
        let lines = details::lines(picture, theme, area.width - beside.unwrap_or(0));
        let rest = if let Some(used) = beside {
            Rect { x: area.x + used, width: area.width - used, ..area }
        } else {
            let used = height + u16::from(usize::from(area.height - height) > details::height(&lines));
            Rect { y: area.y + used, height: area.height - used, ..area }
        };
        details::render(lines, rest, buffer);
    }

    /// The pane as plain text, for the clipboard.
    pub fn text(&self) -> String {
        let area = Rect::new(0, 0, 240, 80);
        let mut buffer = Buffer::empty(area);
        self.render(area, &mut buffer, &Theme::default());
        let line = |cells: &[ratatui::buffer::Cell]| cells.iter().map(|cell| cell.symbol()).collect::<String>();
        let lines: Vec<String> = buffer.content.chunks(area.width.into()).map(line).collect();
        format!("{}\n", lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n").trim_end())
    }
}

/// Writes inside an area, and drops whatever falls outside it.
struct Canvas<'a> {
    area: Rect,
    buffer: &'a mut Buffer,
}

impl Canvas<'_> {
    fn put(&mut self, x: u16, y: u16, text: &str, style: Style) {
        if x < self.area.width && y < self.area.height {
            self.buffer.set_stringn(self.area.x + x, self.area.y + y, text, usize::from(self.area.width - x), style);
        }
    }

    fn paint(&mut self, x: u16, y: u16, width: u16, height: u16, style: Style) {
        let part = Rect::new(self.area.x.saturating_add(x), self.area.y.saturating_add(y), width, height);
        self.buffer.set_style(part.intersection(self.area), style);
    }

    fn shows(&self, x: u16, y: u16, symbol: &str) -> bool {
        x < self.area.width
            && y < self.area.height
            && self.buffer[(self.area.x + x, self.area.y + y)].symbol() == symbol
    }
}

/// The Unicode glyph, or its stand-in.
fn glyph(theme: &Theme, unicode: &'static str, ascii: &'static str) -> &'static str {
    if theme.ascii { ascii } else { unicode }
}
