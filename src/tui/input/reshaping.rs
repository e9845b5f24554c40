//! Direct manipulation in the Domain pane, with keys and with the mouse.

use ratatui::layout::Position;

use crate::base::diag::{Result, bail};
use crate::script::one_line;
use crate::tui::keys::binding::lookup;
use crate::tui::keys::{RESHAPING, Reshaping, Tool};
use crate::tui::layout::Pane;
use crate::tui::picture::grip::{Grip, Press};
use crate::tui::state::app::{App, Mode};
use crate::tui::state::gesture::Gesture;
use crate::view::picture::Arrows;

impl App {
    /// Takes hold of a statement's points; without one, of the cursor's.
    fn gesture(&self, statement: Option<usize>) -> Result<Gesture> {
        let document = &self.document;
        let outline = document.outline.clone().filter(|_| document.outline_is_fresh);
        let is_drawn =
            document.drawn_for.as_ref() == Some(document.history.current()) && document.drawing.error().is_none();
        let Some(outline) = outline.filter(|_| is_drawn) else {
            bail!("there is no picture of this schedule to reshape");
        };
        match (document.picture.loops(), statement.or(document.picture.statement())) {
            (Some(plot), Some(statement)) => Gesture::new(outline, plot, statement),
            _ => bail!("only a picture of the schedule's loops can be reshaped; in Domain, `m` and `M` lead to it"),
        }
    }

    /// Keys wait until the picture that they are meant for is drawn.
    pub fn reshape(&mut self) {
        self.set_focus(Pane::Domain);
        self.awaits_picture = true;
    }

    pub fn begin_reshaping(&mut self) -> Result<()> {
        self.awaits_picture = false;
        self.mode = Mode::Reshaping(self.gesture(None)?);
        self.document.picture.hold(Some(Arrows::All));
        Ok(())
    }

    pub(super) fn reshaping_key(&mut self, name: &str) {
        let Mode::Reshaping(gesture) = &mut self.mode else { return };
        match lookup(RESHAPING, name) {
            Some(Reshaping::Nudge { down, across }) => gesture.nudge(down, across),
            Some(Reshaping::Take(tool)) => gesture.take(tool),
            Some(Reshaping::NextTool) => gesture.take(Tool::ALL[(gesture.tool as usize + 1) % Tool::ALL.len()]),
            Some(Reshaping::LetGo) => self.let_go(),
            Some(Reshaping::Cancel) => drop(self.end_gesture()),
            None => {}
        }
    }

    pub(super) fn drag_picture(&mut self, press: &Press, to: Position) -> Result<()> {
        let Some(area) = self.picture_area() else { return Ok(()) };
        if let Mode::Panes = self.mode {
            let held = if let Grip::Point { statement, .. } = press.grip { Some(statement) } else { None };
            self.mode = Mode::Reshaping(self.gesture(held)?);
            // More arrows need more room, which would move the points away from under a rectangle.
            self.document.picture.hold((press.grip != Grip::Gap).then_some(Arrows::All));
        }
        if let Mode::Reshaping(gesture) = &mut self.mode {
            gesture.drag(press, i32::from(to.x) - i32::from(area.x), i32::from(to.y) - i32::from(area.y));
        }
        Ok(())
    }

    pub(super) fn let_go(&mut self) {
        if let Some(Gesture { preview, .. }) = self.end_gesture().filter(|gesture| !gesture.preview.is_empty()) {
            self.remember_command(one_line(&preview));
            self.apply(preview);
        }
    }

    fn end_gesture(&mut self) -> Option<Gesture> {
        self.dragging = None;
        match std::mem::replace(&mut self.mode, Mode::Panes) {
            Mode::Reshaping(gesture) => {
                self.document.picture.release();
                Some(gesture)
            }
            other => {
                self.mode = other;
                None
            }
        }
    }
}
