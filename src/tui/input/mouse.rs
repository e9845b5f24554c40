//! What the mouse does.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::base::diag::Result;
use crate::tui::draw;
use crate::tui::keys::Action;
use crate::tui::layout::Pane;
use crate::tui::picture::grip::{Grip, Press};
use crate::tui::state::app::{App, Dragging, Mode};

const WHEEL_ROWS: isize = 3;

impl App {
    pub(super) fn mouse(&mut self, mouse: MouseEvent) -> Result<()> {
        let at = Position::new(mouse.column, mouse.row);
        match (mouse.kind, self.dragging.take()) {
            (MouseEventKind::Drag(_), Some(dragging)) => {
                match &dragging {
                    Dragging::Border(split) => self.arrangement.drag(*split, at, self.areas.body),
                    Dragging::Picture(press) => self.drag_picture(press, at)?,
                }
                self.dragging = Some(dragging);
            }
            (MouseEventKind::Up(_), Some(_)) => self.let_go(),
            (_, dragging @ Some(_)) if matches!(self.mode, Mode::Reshaping(_)) => self.dragging = dragging,
            (MouseEventKind::ScrollDown, _) => self.wheel(at, 1),
            (MouseEventKind::ScrollUp, _) => self.wheel(at, -1),
            (MouseEventKind::Down(MouseButton::Left), _) => self.click(at)?,
            (MouseEventKind::Down(MouseButton::Right), _) if matches!(self.mode, Mode::Panes) => {
                self.dragging = self.press(at).map(|press| Dragging::Picture(Press { grip: Grip::Gap, ..press }));
            }
            _ => {}
        }
        Ok(())
    }

    fn wheel(&mut self, at: Position, notches: isize) {
        match (&mut self.mode, self.areas.pane_at(at)) {
            (Mode::Page(_), _) => self.page_action(Some(Action::Rows(notches * WHEEL_ROWS))),
            (Mode::Picker(picker), _) => picker.move_cursor(notches),
            (_, Some(pane)) => match self.document.text_mut(pane) {
                Some(text) => text.scroll(notches * WHEEL_ROWS),
                None => self.document.picture.scroll(notches as i32),
            },
            _ => self.scroll_comparison(notches * WHEEL_ROWS),
        }
    }

    fn click(&mut self, at: Position) -> Result<()> {
        match &mut self.mode {
            Mode::Panes => self.click_pane(at),
            Mode::Page(page) if page.topic.is_some() => {
                match draw::topic_tabs(self).into_iter().find(|(.., area)| area.contains(at)) {
                    Some((topic, ..)) => self.study(topic),
                    None => self.mode = Mode::Panes,
                }
            }
            Mode::Page(_) | Mode::Menu => self.mode = Mode::Panes,
            Mode::Picker(picker) => {
                let list = draw::picker_list(&self.areas);
                let rows = picker.rows(list.height.into());
                if let Some(&Some(item)) = list.contains(at).then(|| rows.get(usize::from(at.y - list.y))).flatten() {
                    picker.cursor = item;
                    return self.choose();
                }
            }
            Mode::Prompt(_) | Mode::Question(_) | Mode::Reshaping(_) => {}
        }
        Ok(())
    }

    fn press(&self, at: Position) -> Option<Press> {
        self.document.picture.press(self.picture_area()?, at)
    }

    fn click_pane(&mut self, at: Position) {
        self.notice = None;
        self.dragging = self.areas.border_at(at).map(Dragging::Border);
        if self.dragging.is_some() {
            return;
        }
        let tab = self.areas.tabs().into_iter().find(|(.., area)| area.contains(at)).map(|(pane, ..)| pane);
        let Some(pane) = tab.or(self.areas.pane_at(at)) else { return };
        self.set_focus(pane);
        let Some(inside) = self.areas.inside(pane).filter(|inside| inside.contains(at)) else { return };
        self.dragging = self.press(at).map(Dragging::Picture);
        let document = &mut self.document;
        let Some(text) = document.text_mut(pane) else {
            document.anchor = Pane::Domain;
            return document.picture.click(at.x - inside.x, at.y - inside.y);
        };
        let Some(piece) = text.shown().get(usize::from(at.y - inside.y)) else { return };
        text.put_cursor(piece.line);
        match (pane, document.selected_step()) {
            (Pane::Steps, Some(script)) => document.history.go(script),
            _ => document.select_in(pane),
        }
    }
}
