//! Where each pane goes, for a terminal of any size. Domain, AST and IR get the room first.

use ratatui::layout::{Constraint, Layout, Position, Rect};

/// The room that the top line keeps for the verdict, to the right of the tabs.
const STATUS_WIDTH: u16 = 25;
/// Below this height a box's lower border gives way to the title of the next.
const TALL: u16 = 36;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Source,
    Schedule,
    Steps,
    Domain,
    Ast,
    Ir,
    Review,
}

impl Pane {
    pub const ALL: [Pane; 7] =
        [Pane::Source, Pane::Schedule, Pane::Steps, Pane::Domain, Pane::Ast, Pane::Ir, Pane::Review];

    pub fn name(self) -> &'static str {
        ["Source", "Schedule", "Steps", "Domain", "AST", "IR", "Review"][self as usize]
    }

    pub fn number(self) -> usize {
        self as usize + 1
    }
}

/// A border that the mouse can drag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    Rows,
    SourceRight,
    ScheduleRight,
    DomainRight,
    AstRight,
    /// These three are those of a screen with two columns.
    Columns,
    DomainTop,
    IrTop,
}

impl Split {
    fn is_horizontal(self) -> bool {
        matches!(self, Split::Rows | Split::DomainTop | Split::IrTop)
    }
}

/// What the user has chosen.
pub struct Arrangement {
    pub focus: Pane,
    pub zoomed: bool,
    /// The pane that had the focus before.
    last: Pane,
    /// Where each [`Split`] was dragged to, in thousandths of the body.
    dragged: [Option<u32>; 8],
}

/// What there is to show, in rows.
#[derive(Clone, Copy, Default)]
pub struct Content {
    pub goals: u16,
    pub source: u16,
    pub schedule: u16,
    pub ast: u16,
    pub is_comparing: bool,
}

#[derive(Default)]
pub struct Areas {
    pub screen: Rect,
    pub header: Rect,
    pub body: Rect,
    /// In the order of drawing, since a box may cover the lower border of the one above.
    pub panes: Vec<(Pane, Rect)>,
    /// Where before and after stand side by side.
    pub comparison: Rect,
    pub goals: Rect,
    pub verdict: Rect,
    pub footer: Rect,
    borders: Vec<(Split, Rect)>,
    /// The rows of a box that its border takes from the others.
    border_rows: u16,
}

fn percent(length: u16, share: u32) -> u16 {
    (u32::from(length) * share / 100) as u16
}

impl Arrangement {
    pub fn new() -> Arrangement {
        Arrangement { focus: Pane::Schedule, zoomed: false, last: Pane::Schedule, dragged: [None; 8] }
    }

    pub fn set_focus(&mut self, pane: Pane) {
        if pane != self.focus {
            self.last = std::mem::replace(&mut self.focus, pane);
        }
    }

    pub fn drag(&mut self, split: Split, to: Position, body: Rect) {
        let (offset, length) = match split.is_horizontal() {
            true => (to.y.saturating_sub(body.y), body.height),
            false => (to.x.saturating_sub(body.x), body.width),
        };
        self.dragged[split as usize] = Some((u32::from(offset.min(length)) * 1000).div_ceil(length.max(1).into()));
    }

    pub fn areas(&self, screen: Rect, content: Content) -> Areas {
        let border_rows = if (16..TALL).contains(&screen.height) { 1 } else { 2 };
        let verdict = match screen.height {
            0..12 => 0,
            12..22 => 2 + border_rows,
            22..44 => 4 + border_rows,
            _ => 5 + border_rows,
        };
        let goals = if screen.height >= 12 { content.goals } else { 0 };
        let body = screen.height.saturating_sub(2 + goals + verdict);
        let heights = [1, body, goals, verdict, 1].map(Constraint::Length);
        let [header, body, goals, verdict, footer] = Layout::vertical(heights).areas(screen);
        let mut areas = Areas { screen, header, body, goals, verdict, footer, border_rows, ..Areas::default() };
        if screen.width >= 110 && screen.height >= 30 && !self.zoomed {
            self.place_in_two_rows(&mut areas, content);
        } else if content.is_comparing {
            areas.comparison = body;
        } else if self.zoomed || screen.width < 60 || body.height < 12 || self.focus == Pane::Review {
            areas.panes.push((self.focus, body));
        } else {
            self.place_in_two_columns(&mut areas, content);
        }
        let boxes = areas.panes.iter_mut().map(|(_, area)| area).chain([&mut areas.comparison, &mut areas.verdict]);
        boxes.filter(|area| !area.is_empty()).for_each(|area| area.height += 2 - border_rows);
        areas
    }

    fn place_in_two_rows(&self, areas: &mut Areas, content: Content) {
        let body = areas.body;
        let held = content.schedule.max(content.source).max(4).saturating_add(areas.border_rows);
        let (top, bottom) = self.cut(areas, Split::Rows, body, held.min(percent(body.height, 30)));
        let (source, rest) = self.cut(areas, Split::SourceRight, top, percent(body.width, 42));
        let (schedule, steps) = self.cut(areas, Split::ScheduleRight, rest, percent(body.width, 32));
        areas.panes = vec![(Pane::Source, source), (Pane::Schedule, schedule), (Pane::Steps, steps)];
        if content.is_comparing {
            areas.comparison = bottom;
            return;
        }
        let (left, ir) = self.cut(areas, Split::AstRight, bottom, percent(body.width, 64));
        if self.focus == Pane::Review || (self.focus, self.last) == (Pane::Ir, Pane::Review) {
            areas.panes.push((Pane::Review, left));
        } else {
            let (domain, ast) = self.cut(areas, Split::DomainRight, left, percent(body.width, 29));
            areas.panes.extend([(Pane::Domain, domain), (Pane::Ast, ast)]);
        }
        areas.panes.push((Pane::Ir, ir));
    }

    /// Source and Steps take the Schedule's place while they have the focus.
    fn place_in_two_columns(&self, areas: &mut Areas, content: Content) {
        let (body, border) = (areas.body, areas.border_rows);
        let (first, width, height) = match self.focus {
            Pane::Source => (Pane::Source, 52, percent(body.height, 55)),
            Pane::Steps => (Pane::Steps, 40, percent(body.height, 45)),
            _ => (Pane::Schedule, 40, content.schedule.saturating_add(border).min(percent(body.height, 42))),
        };
        let (left, right) = self.cut(areas, Split::Columns, body, percent(body.width, width));
        let (above, domain) = self.cut(areas, Split::DomainTop, left, height);
        let held = content.ast.saturating_add(border).min(percent(body.height, 54));
        let (ast, ir) = self.cut(areas, Split::IrTop, right, held);
        areas.panes = vec![(first, above), (Pane::Ast, ast), (Pane::Domain, domain), (Pane::Ir, ir)];
    }

    /// Cuts `area` in two, after `length` cells unless the split has been dragged, and notes where it can be.
    fn cut(&self, areas: &mut Areas, split: Split, area: Rect, length: u16) -> (Rect, Rect) {
        let body = areas.body;
        let (whole, before, room, least) = match split.is_horizontal() {
            true => (body.height, area.y - body.y, area.height, 2 + areas.border_rows),
            false => (body.width, area.x - body.x, area.width, 12),
        };
        let dragged = self.dragged[split as usize].map(|share| (u32::from(whole) * share / 1000) as u16);
        let length = dragged.map_or(length, |offset| offset.saturating_sub(before));
        let length = length.min(room.saturating_sub(least)).max(least).min(room);
        if split.is_horizontal() {
            let (y, rows) = (area.y + length, areas.border_rows);
            areas.borders.push((split, Rect { y: (y + 1).saturating_sub(rows), height: rows, ..area }));
            return (Rect { height: length, ..area }, Rect { y, height: room - length, ..area });
        }
        let x = area.x + length;
        areas.borders.push((split, Rect { x: x.saturating_sub(1), width: 2, ..area }));
        (Rect { width: length, ..area }, Rect { x, width: room - length, ..area })
    }
}

impl Areas {
    /// Inside the pane's border, if the pane is on screen.
    pub fn inside(&self, pane: Pane) -> Option<Rect> {
        self.panes.iter().find(|(shown, _)| *shown == pane).map(|(_, area)| inside(*area))
    }

    pub fn pane_at(&self, position: Position) -> Option<Pane> {
        self.panes.iter().rfind(|(_, area)| area.contains(position)).map(|(pane, _)| *pane)
    }

    pub fn border_at(&self, position: Position) -> Option<Split> {
        self.borders.iter().find(|(_, area)| area.contains(position)).map(|(split, _)| *split)
    }

    /// Where before and after go.
    pub fn halves(&self) -> [Rect; 2] {
        Layout::horizontal([Constraint::Fill(1); 2]).areas(self.comparison)
    }

    /// In the top line, a label for each pane that is not on screen; the names go if they do not fit.
    pub fn tabs(&self) -> Vec<(Pane, String, Rect)> {
        let hidden: Vec<Pane> = Pane::ALL.into_iter().filter(|&pane| self.inside(pane).is_none()).collect();
        let room = usize::from(self.header.width.saturating_sub(STATUS_WIDTH + 22));
        let named = hidden.iter().map(|pane| format!(" {} {} ", pane.number(), pane.name())).collect();
        let numbered = hidden.iter().map(|pane| format!(" {} ", pane.number())).collect();
        let width = |labels: &Vec<String>| labels.iter().map(String::len).sum::<usize>();
        let labels = [named, numbered].into_iter().find(|labels| width(labels) <= room).unwrap_or_default();
        let mut x = self.header.right().saturating_sub(STATUS_WIDTH + width(&labels) as u16);
        let place = |(pane, text): (Pane, String)| {
            let area = Rect { x, width: text.len() as u16, ..self.header };
            x += area.width;
            (pane, text, area)
        };
        hidden.into_iter().zip(labels).map(place).collect()
    }
}

/// A box too small for a border has none.
pub fn inside(area: Rect) -> Rect {
    if area.height < 4 || area.width < 12 { area } else { area.inner(ratatui::layout::Margin::new(1, 1)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_80_by_24_the_three_views_are_on_screen_whatever_there_is_to_show() {
        let mut arrangement = Arrangement::new();
        for (width, height) in (80..200).step_by(3).flat_map(|width| (24..60).map(move |height| (width, height))) {
            for (focus, rows) in Pane::ALL[..6].iter().flat_map(|&focus| [(focus, 0), (focus, u16::MAX)]) {
                arrangement.set_focus(focus);
                let content = Content { goals: 2, source: rows, schedule: rows, ast: rows, is_comparing: false };
                let areas = arrangement.areas(Rect::new(0, 0, width, height), content);
                for pane in [focus, Pane::Domain, Pane::Ast, Pane::Ir] {
                    let area = areas.inside(pane).unwrap();
                    assert!(area.width >= 26 && area.height >= 2, "{pane:?} at {width}x{height}: {area}");
                    assert!(area.positions().all(|at| areas.pane_at(at) == Some(pane) && areas.body.contains(at)));
                }
            }
        }
    }
}
