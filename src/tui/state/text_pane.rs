//! A pane of lines: its cursor, scrolling, folds, search and changed lines.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// How long a comparison may take before it settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_millis(8);

/// Which end of some lines to show if not all fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

#[derive(Default)]
pub struct TextPane {
    pub lines: Vec<String>,
    /// Which lines the last step added or altered; empty if that is not known.
    pub changed: Vec<bool>,
    pub cursor: usize,
    /// The first column shown.
    pub left: usize,
    folded: BTreeSet<usize>,
    /// The lines that no fold hides.
    unfolded: Vec<usize>,
    /// The first of `unfolded` that is shown.
    top: usize,
    height: usize,
    /// What to scroll to once the pane has a size.
    wanted: Option<(Range<usize>, End)>,
}

/// Tabs become spaces, and other control characters a visible mark.
pub fn clean(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for c in line.chars() {
        match c {
            '\t' => text.push_str(&"    "[text.len() % 4..]),
            c if c.is_control() => text.push('\u{fffd}'),
            c => text.push(c),
        }
    }
    text
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// A line without what shifts when other lines change: indentation, a brace, metadata, and the numbers that make
/// the IR's names unique.
fn essence(line: &str) -> String {
    let line = [", !", "; preds"].iter().fold(line, |line, tail| line.split(tail).next().unwrap_or(line));
    let mut pieces = line.trim_end_matches('{').trim().split('_');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + piece.trim_start_matches(|c: char| c.is_ascii_digit()))
}

/// How `before` turns into `after`.
pub fn compare(before: &[String], after: &[String]) -> Vec<DiffOp> {
    let [before, after] = [before, after].map(|lines| lines.iter().map(|line| essence(line)).collect::<Vec<_>>());
    similar::capture_diff_slices_deadline(Algorithm::Patience, &before, &after, Some(Instant::now() + DIFF_TIME))
}

impl TextPane {
    pub fn set_lines(&mut self, lines: Vec<String>) {
        if lines == self.lines {
            return;
        }
        self.lines = lines;
        self.cursor = self.cursor.min(self.lines.len().saturating_sub(1));
        self.changed.clear();
        self.folded.clear();
        self.refold();
    }

    pub fn mark_changes(&mut self, before: &[String]) {
        self.changed = self.lines.iter().map(|line| !line.is_empty()).collect();
        for kept in compare(before, &self.lines).iter().filter(|op| op.tag() == DiffTag::Equal) {
            self.changed[kept.new_range()].fill(false);
        }
    }

    pub fn is_changed(&self, line: usize) -> bool {
        self.changed.get(line) == Some(&true)
    }

    pub fn set_height(&mut self, height: usize) {
        self.height = height;
        if let Some((lines, end)) = self.wanted.take() {
            self.reveal_from(lines, end);
        }
        self.scroll(0);
    }

    /// The lines on screen.
    pub fn shown(&self) -> &[usize] {
        &self.unfolded[self.top..self.unfolded.len().min(self.top + self.height)]
    }

    /// The first row shown and the number of rows, if not all fit.
    pub fn overflow(&self) -> Option<(usize, usize)> {
        (self.unfolded.len() > self.height).then_some((self.top, self.unfolded.len()))
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1) as isize
    }

    fn row_of(&self, line: usize) -> usize {
        self.unfolded.partition_point(|&shown| shown <= line).saturating_sub(1)
    }

    pub fn move_cursor(&mut self, rows: isize) {
        let row = self.row_of(self.cursor).saturating_add_signed(rows).min(self.unfolded.len().saturating_sub(1));
        self.cursor = self.unfolded.get(row).copied().unwrap_or(0);
        let margin = usize::from(self.height > 4);
        self.top = self.top.min(row.saturating_sub(margin)).max((row + 1 + margin).saturating_sub(self.height.max(1)));
        self.scroll(0);
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.unfolded.len().saturating_sub(self.height.max(1)));
    }

    pub fn scroll_sideways(&mut self, columns: isize) {
        let widest = self.shown().iter().map(|&line| self.lines[line].len()).max().unwrap_or(0);
        self.left = self.left.saturating_add_signed(columns).min(widest.saturating_sub(8));
    }

    /// Puts the cursor on the first of these lines, and scrolls if they are not in view.
    pub fn reveal(&mut self, lines: Range<usize>) {
        self.reveal_from(lines, End::First);
    }

    pub fn reveal_from(&mut self, lines: Range<usize>, end: End) {
        let (mut first, last) = (self.row_of(lines.start), self.row_of(lines.end.saturating_sub(1).max(lines.start)));
        if self.height == 0 {
            self.wanted = Some((lines, end));
        } else if first < self.top || last >= self.top + self.height {
            if end == End::Last {
                first = first.max((last + 1).saturating_sub(self.height));
            }
            self.top = first.saturating_sub(self.height.saturating_sub(last - first + 1).div_ceil(2));
            self.scroll(0);
        }
        self.cursor = self.unfolded.get(first).copied().unwrap_or(0);
    }

    /// The lines below `line` that are indented further.
    pub fn block(&self, line: usize) -> Range<usize> {
        let depth = indent(&self.lines[line]);
        let inside = self.lines[line + 1..].iter().take_while(|text| text.is_empty() || indent(text) > depth);
        let last = inside.enumerate().filter(|(_, text)| !text.is_empty()).last();
        line + 1..line + 1 + last.map_or(0, |(at, _)| at + 1)
    }

    pub fn is_folded(&self, line: usize) -> bool {
        self.folded.contains(&line)
    }

    /// Folds or unfolds the block that starts at the cursor, or else the one around it.
    pub fn toggle_fold(&mut self) {
        let holds_cursor = |&line: &usize| !self.block(line).is_empty() && self.block(line).end > self.cursor;
        let candidates = (0..self.lines.len().min(self.cursor + 1)).rev().filter(|&line| !self.lines[line].is_empty());
        let Some(head) = candidates.into_iter().find(holds_cursor) else { return };
        if !self.folded.remove(&head) {
            self.folded.insert(head);
        }
        self.cursor = head;
        self.refold();
        self.move_cursor(0);
    }

    fn refold(&mut self) {
        self.unfolded.clear();
        let mut line = 0;
        while line < self.lines.len() {
            self.unfolded.push(line);
            line = if self.is_folded(line) { self.block(line).end } else { line + 1 };
        }
        self.scroll(0);
    }

    /// Goes to the nearest line that holds `text`, from the line `from` on and round the end.
    pub fn search(&mut self, text: &str, from: usize, forward: bool) -> bool {
        let count = self.lines.len();
        let mut order = (0..count).map(|step| if forward { from + step } else { from + count - step } % count);
        let Some(line) = order.find(|&line| !matches(&self.lines[line], text).is_empty()) else { return false };
        self.folded = self.folded.iter().copied().filter(|&head| !self.block(head).contains(&line)).collect();
        self.refold();
        self.reveal(line..line + 1);
        true
    }
}

/// Where `text` occurs in `line`. Case counts only if `text` has a capital.
pub fn matches(line: &str, text: &str) -> Vec<Range<usize>> {
    let line = if text.contains(char::is_uppercase) { line.to_owned() } else { line.to_ascii_lowercase() };
    line.match_indices(text).filter(|_| !text.is_empty()).map(|(at, found)| at..at + found.len()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pane(text: &str) -> TextPane {
        let mut pane = TextPane::default();
        pane.set_lines(text.lines().map(clean).collect());
        pane.set_height(10);
        pane
    }

    #[test]
    fn a_fold_hides_its_block_until_a_search_finds_something_there() {
        let mut pane = pane("for i\n  for j\n    S0\n  S1\nend");
        pane.move_cursor(2);
        pane.toggle_fold();
        assert_eq!((pane.shown(), pane.cursor), (&[0, 1, 3, 4][..], 1));
        assert!(pane.search("s0", 3, true));
        assert_eq!((pane.shown().len(), pane.cursor), (5, 2));
    }

    #[test]
    fn a_line_that_only_moved_inward_is_not_changed() {
        let mut after = pane("for t\n  for i\n    S0");
        after.mark_changes(&pane("for i\n  S0").lines);
        assert_eq!(after.changed, [true, false, false]);
    }

    #[test]
    fn a_value_that_was_only_renumbered_is_not_changed() {
        let mut after = pane("%a_2 = add i64 %i_2, 1, !dbg !9\n%b = add i64 %i_2, 4");
        after.mark_changes(&pane("%a = add i64 %i, 1, !dbg !7\n%b = add i64 %i, 2").lines);
        assert_eq!(after.changed, [false, true]);
    }
}
