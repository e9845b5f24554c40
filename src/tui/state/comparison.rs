//! Before and after, side by side.

use similar::DiffTag;

use super::history::Script;
use super::text_pane::compare;
use super::wrapping::{Piece, wrap};

#[derive(Default)]
pub struct Comparison {
    /// The step that was chosen to compare with, in place of the one before.
    pub with: Option<Script>,
    /// The lines before, and those after.
    pub sides: [Vec<String>; 2],
    width: usize,
    pub rows: Vec<ComparedRow>,
    pub top: usize,
}

pub struct ComparedRow {
    pub pieces: [Option<Piece>; 2],
    pub changed: bool,
}

impl Comparison {
    pub fn new(with: Option<Script>) -> Comparison {
        Comparison { with, ..Comparison::default() }
    }

    /// Lines the two sides up if they are new, and scrolls to the first difference.
    pub fn pair(&mut self, sides: [Vec<String>; 2], width: usize) {
        if (&sides, width) == (&self.sides, self.width) {
            return;
        }
        self.rows.clear();
        for (tag, mut before, mut after) in compare(&sides[0], &sides[1]).iter().map(|op| op.as_tag_tuple()) {
            for _ in 0..before.len().max(after.len()) {
                let [mut left, mut right] = [(before.next(), &sides[0]), (after.next(), &sides[1])]
                    .map(|(line, side)| line.map_or_else(Vec::new, |line| wrap(line, &side[line], width)).into_iter());
                for _ in 0..left.len().max(right.len()) {
                    self.rows.push(ComparedRow { pieces: [left.next(), right.next()], changed: tag != DiffTag::Equal });
                }
            }
        }
        self.top = self.rows.iter().position(|row| row.changed).unwrap_or(0).saturating_sub(2);
        (self.sides, self.width) = (sides, width);
    }
}
