//! The AST pane and the IR pane: a listing, written so that as much as can be fits the pane's width.

use super::brief;
use super::slot::Slot;
use super::text_pane::{TextPane, changes, clean};
use super::wrapping::indent;
use crate::view::{CodeLine, Listing};

/// Below this width a level of nesting is indented by one column.
const NARROW: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// Line by line as the listing has it.
    #[default]
    Whole,
    /// Where loop headers do not fit, they lose their spaces, and then their long bounds get names.
    Loops,
    BriefIr,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Fit {
    pub width: usize,
    pub notation: Notation,
}

#[derive(Default)]
pub struct CodePane {
    pub listing: Slot<Listing>,
    /// The same for the script that this one is compared with.
    pub before: Slot<Listing>,
    pub text: TextPane,
    /// For each line of `text`, the line of the listing that it shows.
    origins: Vec<usize>,
    fit: Fit,
}

impl CodePane {
    pub fn listed(&self, line: usize) -> Option<&CodeLine> {
        self.listing.latest()?.lines.get(*self.origins.get(line)?)
    }

    pub fn ast_line(&self, line: usize) -> Option<u32> {
        self.listed(line)?.ast_line
    }

    /// Whether the pane leaves anything of the listing out.
    pub fn is_brief(&self) -> bool {
        self.fit.notation == Notation::BriefIr
    }

    /// True if that changes the fit. The cursor stays on its line.
    pub fn set_fit(&mut self, fit: Fit) -> bool {
        if std::mem::replace(&mut self.fit, fit) == fit {
            return false;
        }
        let origin = self.origins.get(self.text.cursor).copied().unwrap_or(0);
        self.rewrite();
        let cursor = self.origins.partition_point(|&line| line < origin);
        self.text.reveal(cursor..cursor + 1);
        true
    }

    /// Takes in a new listing.
    pub fn rewrite(&mut self) {
        let (origins, lines) = fitted(lines_of(self.listing.latest()), self.fit).into_iter().unzip();
        self.origins = origins;
        self.text.set_lines(lines);
        self.mark_changes();
    }

    pub fn mark_changes(&mut self) {
        let texts = |listing| lines_of(listing).iter().map(|line| line.text.as_str()).collect::<Vec<_>>();
        let changed = self.before.current().map(|before| changes(&texts(Some(before)), &texts(self.listing.latest())));
        self.text.changed = changed.iter().flat_map(|changed| self.origins.iter().map(|&at| changed[at])).collect();
    }

    pub fn lines_before(&self) -> Vec<String> {
        fitted(lines_of(self.before.current()), self.fit).into_iter().map(|(_, text)| text).collect()
    }

    pub fn whole_text(&self) -> String {
        lines_of(self.listing.latest()).iter().map(|line| clean(&line.text) + "\n").collect()
    }
}

fn lines_of(listing: Option<&Listing>) -> &[CodeLine] {
    listing.map_or(&[], |listing| &listing.lines)
}

/// Without the spaces around operators.
pub fn tightened(line: &str) -> String {
    let (code, comment) = line.split_at(line.find("  //").unwrap_or(line.len()));
    let operators = ["=", "<", "<=", ">", ">=", "==", "+", "-", "+=", "-=", "%"];
    let tighten = |code: String, operator: &&str| code.replace(&format!(" {operator} "), operator);
    operators.iter().fold(code.replace(", ", ","), tighten) + comment
}

/// Each line to show, after the number of the line that it comes from.
fn fitted(lines: &[CodeLine], Fit { width, notation }: Fit) -> Vec<(usize, String)> {
    let indented = |text: &str| clean(&text[if width < NARROW { indent(text) / 2 } else { 0 }..]);
    let fits = |text: &str| text.find("  //").unwrap_or(text.len()) <= width;
    match notation {
        Notation::Whole => lines.iter().map(|line| indented(&line.text)).enumerate().collect(),
        Notation::BriefIr => {
            let brief = brief::of_ir(&lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>());
            let shortened = |text: String| if fits(&text) { text } else { text.replace("ptr %", "%") };
            brief.into_iter().enumerate().filter_map(|(at, text)| Some((at, shortened(indented(&text?))))).collect()
        }
        Notation::Loops => {
            let is_tight = !lines.iter().all(|line| fits(&indented(&line.text)));
            let written = |text: &str| if is_tight { tightened(&indented(text)) } else { indented(text) };
            // For each indentation, whether its latest loop has named its bounds; a remainder loop does as that one did.
            let mut has_named = std::collections::HashMap::new();
            let mut shown = Vec::new();
            for (at, line) in lines.iter().enumerate() {
                let named = line.named.as_ref().filter(|named| {
                    let has_named = has_named.entry(indent(&line.text)).or_insert(false);
                    if !named.definitions.is_empty() {
                        *has_named = !fits(&written(&line.text));
                    }
                    *has_named
                });
                shown.extend(named.iter().flat_map(|named| &named.definitions).map(|text| (at, written(text))));
                shown.push((at, written(named.map_or(&line.text, |named| &named.header))));
            }
            shown
        }
    }
}
