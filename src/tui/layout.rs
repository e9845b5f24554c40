//! Where each pane goes, for a terminal of any size.

use ratatui::layout::{Constraint, Layout, Position, Rect};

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
    /// Beside the schedule, where panes are tabbed.
    Side,
}

/// What the user has chosen.
pub struct Arrangement {
    pub focus: Pane,
    pub zoomed: bool,
    /// The panes beside the schedule when not all fit, the latest first.
    tabbed: [Pane; 2],
    /// Each [`Split`]'s place, in thousandths of the body.
    splits: [u32; 6],
}

#[derive(Default)]
pub struct Areas {
    pub screen: Rect,
    pub header: Rect,
    pub tabs: Rect,
    pub body: Rect,
    pub panes: Vec<(Pane, Rect)>,
    /// Where before and after stand side by side.
    pub comparison: Rect,
    pub goals: Rect,
    pub verdict: Rect,
    pub footer: Rect,
    borders: Vec<(Split, Rect)>,
}

impl Arrangement {
    pub fn new() -> Arrangement {
        let splits = [400, 370, 720, 300, 660, 380];
        Arrangement { focus: Pane::Schedule, zoomed: false, tabbed: [Pane::Ast, Pane::Domain], splits }
    }

    pub fn set_focus(&mut self, pane: Pane) {
        self.focus = pane;
        if pane != Pane::Schedule && pane != self.tabbed[0] {
            self.tabbed = [pane, self.tabbed[0]];
        }
    }

    pub fn drag(&mut self, split: Split, to: Position, body: Rect) {
        let (offset, length) = match split {
            Split::Rows => (to.y.saturating_sub(body.y), body.height),
            _ => (to.x.saturating_sub(body.x), body.width),
        };
        let (least, most) = match split {
            Split::SourceRight | Split::DomainRight => (100, self.splits[split as usize + 1] - 100),
            Split::ScheduleRight | Split::AstRight => (self.splits[split as usize - 1] + 100, 900),
            Split::Rows | Split::Side => (150, 850),
        };
        self.splits[split as usize] = (u32::from(offset) * 1000).div_ceil(length.max(1).into()).clamp(least, most);
    }

    pub fn areas(&self, screen: Rect, goal_lines: u16, comparing: bool) -> Areas {
        let all_fit = screen.width >= 110 && screen.height >= 30;
        let tabs = u16::from((!all_fit || self.zoomed) && screen.height >= 10);
        let verdict = match screen.height {
            0..12 => 0,
            12..20 => 4,
            20..44 => 6,
            _ => 8,
        };
        let goals = if screen.height >= 12 { goal_lines } else { 0 };
        let body = screen.height.saturating_sub(2 + tabs + goals + verdict);
        let heights = [1, tabs, body, goals, verdict, 1].map(Constraint::Length);
        let [header, tabs, body, goals, verdict, footer] = Layout::vertical(heights).areas(screen);
        let mut areas = Areas { screen, header, tabs, body, goals, verdict, footer, ..Areas::default() };
        if all_fit && !self.zoomed {
            self.place_all(&mut areas, comparing);
        } else if comparing {
            areas.comparison = body;
        } else if self.zoomed || screen.width < 60 || screen.height < 16 || self.focus == Pane::Review {
            areas.panes.push((self.focus, body));
        } else {
            self.place_tabbed(&mut areas);
        }
        areas
    }

    fn place_all(&self, areas: &mut Areas, comparing: bool) {
        let body = areas.body;
        let (top, bottom) = self.cut(areas, Split::Rows, body);
        let (source, rest) = self.cut(areas, Split::SourceRight, top);
        let (schedule, steps) = self.cut(areas, Split::ScheduleRight, rest);
        areas.panes = vec![(Pane::Source, source), (Pane::Schedule, schedule), (Pane::Steps, steps)];
        if comparing {
            areas.comparison = bottom;
            return;
        }
        let (left, ir) = self.cut(areas, Split::AstRight, bottom);
        if self.focus == Pane::Review || (self.focus == Pane::Ir && self.tabbed[1] == Pane::Review) {
            areas.panes.push((Pane::Review, left));
        } else {
            let (domain, ast) = self.cut(areas, Split::DomainRight, left);
            areas.panes.extend([(Pane::Domain, domain), (Pane::Ast, ast)]);
        }
        areas.panes.push((Pane::Ir, ir));
    }

    fn place_tabbed(&self, areas: &mut Areas) {
        let body = areas.body;
        let mut two = self.tabbed;
        two.sort_by_key(|pane| pane.number());
        let halves = [Constraint::Fill(1); 2];
        let (schedule, rest) = match body {
            _ if body.width >= 130 => {
                let [schedule, rest] = Layout::horizontal([Constraint::Length(38), Constraint::Fill(1)]).areas(body);
                (schedule, Layout::horizontal(halves).split(rest).to_vec())
            }
            _ if body.width >= 80 && body.height >= 21 => {
                let (top, bottom) = self.cut(areas, Split::Rows, body);
                (top, Layout::horizontal(halves).split(bottom).to_vec())
            }
            _ => {
                two = self.tabbed;
                let (schedule, rest) = self.cut(areas, Split::Side, body);
                (schedule, vec![rest])
            }
        };
        areas.panes = [(Pane::Schedule, schedule)].into_iter().chain(two.into_iter().zip(rest)).collect();
    }

    /// Cuts `area` in two at a split, and notes where that can be dragged.
    fn cut(&self, areas: &mut Areas, split: Split, area: Rect) -> (Rect, Rect) {
        let share = |length: u16| (u32::from(length) * self.splits[split as usize] / 1000) as u16;
        if split == Split::Rows {
            let y = area.y + share(area.height);
            areas.borders.push((split, Rect { y: y.saturating_sub(1), height: 2, ..area }));
            return (Rect { height: y - area.y, ..area }, Rect { y, height: area.bottom() - y, ..area });
        }
        let x = (areas.body.x + share(areas.body.width)).clamp(area.x, area.right());
        areas.borders.push((split, Rect { x: x.saturating_sub(1), width: 2, ..area }));
        (Rect { width: x - area.x, ..area }, Rect { x, width: area.right() - x, ..area })
    }
}

impl Areas {
    /// Inside the pane's border, if the pane is on screen.
    pub fn inside(&self, pane: Pane) -> Option<Rect> {
        self.panes.iter().find(|(shown, _)| *shown == pane).map(|(_, area)| inside(*area))
    }

    pub fn pane_at(&self, position: Position) -> Option<Pane> {
        self.panes.iter().find(|(_, area)| area.contains(position)).map(|(pane, _)| *pane)
    }

    pub fn border_at(&self, position: Position) -> Option<Split> {
        self.borders.iter().find(|(_, area)| area.contains(position)).map(|(split, _)| *split)
    }

    /// Each pane's label in the line of tabs; the names go if they do not fit.
    pub fn tab_labels(&self) -> Vec<(Pane, String, Rect)> {
        let mut x = self.tabs.x;
        let label = |pane: Pane| {
            let is_named = self.tabs.width >= 66 || self.inside(pane).is_some();
            let text =
                if is_named { format!(" {} {} ", pane.number(), pane.name()) } else { format!(" {} ", pane.number()) };
            let area = Rect { x, width: text.len() as u16, ..self.tabs };
            x += area.width;
            (pane, text, area.intersection(self.tabs))
        };
        Pane::ALL.map(label).into()
    }
}

/// A box too small for a border has none.
pub fn inside(area: Rect) -> Rect {
    if area.height < 4 || area.width < 12 { area } else { area.inner(ratatui::layout::Margin::new(1, 1)) }
}
