//! The list of a project's loops, which keeps its filter and its cursor while it fills.

use super::app::{App, Mode};
use super::picker::{Choice, Item, Picker};
use crate::base::diag::Result;
use crate::tui::listing::{Line, Listing, ProjectList};

impl App {
    pub fn take_listing(&mut self, listing: Result<Listing>) {
        match listing {
            Ok(listing) => self.project.get_or_insert_default().listing = listing,
            Err(error) => return self.report(Err(error)),
        }
        if self.remember_project_list() {
            self.show_project_list();
        }
    }

    /// Whether the list is on screen.
    pub fn remember_project_list(&mut self) -> bool {
        let (Mode::Picker(picker @ Picker { is_project: true, .. }), Some(list)) = (&self.mode, &mut self.project)
        else {
            return false;
        };
        list.filter.clone_from(&picker.filter);
        list.chosen = picker.matching().get(picker.cursor).filter(|_| picker.cursor > 0).map(|item| item.name.clone());
        true
    }

    pub fn show_project_list(&mut self) {
        let ProjectList { listing, filter, chosen } = self.project.get_or_insert_default();
        let title = if listing.title.is_empty() { "Reading the project" } else { &listing.title };
        let item = |line: &Line| Item {
            group: line.group,
            name: line.name.clone(),
            about: line.about.clone(),
            choice: Choice::Region(line.input.clone().into()),
        };
        let mut picker = Picker::new(title, listing.lines.iter().map(item).collect());
        (picker.filter, picker.is_project) = (filter.clone(), true);
        picker.cursor = picker.matching().iter().position(|item| Some(&item.name) == chosen.as_ref()).unwrap_or(0);
        self.mode = Mode::Picker(picker);
    }
}
