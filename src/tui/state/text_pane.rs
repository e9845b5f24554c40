//! A pane of lines: its cursor, scrolling, folds, search and changed lines.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::wrapping::{Piece, indent, wrap};

/// How long a comparison of more lines than these may take before it settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_millis(8);
const ALWAYS_COMPARED: usize = 1000;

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
    /// Those lines, row by row.
    rows: Vec<Piece>,
    /// The first of `rows` that is shown.
    top: usize,
    room: Room,
    /// What is kept in view when the room changes, until the user moves.
    wanted: Option<(Range<usize>, End)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Room {
    /// Where lines wrap, if they do.
    pub width: Option<usize>,
    pub height: usize,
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

/// A line without what shifts when other lines change: spaces, a brace, metadata, and the numbers that make
/// the IR's names unique.
fn essence(line: &str) -> String {
    let line = [", !", "; preds"].iter().fold(line, |line, tail| line.split(tail).next().unwrap_or(line));
    let line = line.trim_end_matches('{').replace(' ', "");
    let mut pieces = line.split('_');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + piece.trim_start_matches(|c: char| c.is_ascii_digit()))
}

/// How `before` turns into `after`.
pub fn compare<T: AsRef<str>>(before: &[T], after: &[T]) -> Vec<DiffOp> {
    let [before, after] = [before, after].map(|lines| lines.iter().map(|it| essence(it.as_ref())).collect::<Vec<_>>());
    let deadline = (before.len() + after.len() > ALWAYS_COMPARED).then(|| Instant::now() + DIFF_TIME);
    similar::capture_diff_slices_deadline(Algorithm::Patience, &before, &after, deadline)
}

/// For each line of `after`, whether it is new or altered.
pub fn changes(before: &[&str], after: &[&str]) -> Vec<bool> {
    let mut changed: Vec<bool> = after.iter().map(|line| !line.is_empty()).collect();
    for kept in compare(before, after).iter().filter(|op| op.tag() == DiffTag::Equal) {
        changed[kept.new_range()].fill(false);
    }
    changed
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
        self.wanted = None;
        self.refold();
    }

    pub fn is_changed(&self, line: usize) -> bool {
        self.changed.get(line) == Some(&true)
    }

    /// The width of a line's number, or of a statement's name in its place.
    pub fn digits(&self) -> usize {
        self.lines.len().to_string().len().max(3)
    }

    pub fn set_room(&mut self, room: Room) {
        let old = std::mem::replace(&mut self.room, room);
        if old.width != room.width {
            self.refold();
        }
        if old != room {
            let (lines, end) = self.wanted.clone().unwrap_or((self.cursor..self.cursor + 1, End::First));
            self.reveal_from(lines, end);
        }
    }

    /// The rows on screen. A line is there whole or not at all, unless it is taller than the pane.
    pub fn shown(&self) -> &[Piece] {
        let (height, count) = (self.room.height, self.rows.len());
        let is_whole_up_to = |row: &usize| self.rows.get(*row).is_none_or(|piece| piece.is_first);
        let is_tall = self.rows.get(self.top).is_some_and(|piece| self.rows_of(piece.line).len() > height);
        let start = (self.top..count).find(is_whole_up_to).filter(|_| !is_tall).unwrap_or(self.top);
        let end = count.min(start + height);
        &self.rows[start..(start + 1..=end).rfind(is_whole_up_to).unwrap_or(end)]
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// The first row shown and the number of rows, if not all fit.
    pub fn overflow(&self) -> Option<(usize, usize)> {
        (self.rows.len() > self.room.height).then_some((self.top, self.rows.len()))
    }

    pub fn page(&self) -> isize {
        self.shown().iter().filter(|piece| piece.is_first).count().saturating_sub(1).max(1) as isize
    }

    /// The rows of a line, or of the one that it is folded into.
    fn rows_of(&self, line: usize) -> Range<usize> {
        let end = self.rows.partition_point(|piece| piece.line <= line);
        self.rows[..end].iter().rposition(|piece| piece.is_first).unwrap_or(0)..end
    }

    pub fn move_cursor(&mut self, lines: isize) {
        let at = self.unfolded.partition_point(|&shown| shown <= self.cursor).saturating_sub(1);
        let at = at.saturating_add_signed(lines).min(self.unfolded.len().saturating_sub(1));
        self.put_cursor(self.unfolded.get(at).copied().unwrap_or(0));
        let (rows, margin) = (self.rows_of(self.cursor), usize::from(self.room.height > 4));
        self.top =
            self.top.max((rows.end + margin).saturating_sub(self.room.height)).min(rows.start.saturating_sub(margin));
        self.clamp_top();
    }

    pub fn put_cursor(&mut self, line: usize) {
        (self.cursor, self.wanted) = (line, None);
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
        self.clamp_top();
    }

    fn clamp_top(&mut self) {
        self.top = self.top.min(self.rows.len().saturating_sub(self.room.height.max(1)));
    }

    pub fn scroll_sideways(&mut self, columns: isize) {
        let widest = self.shown().iter().map(|piece| piece.indent + piece.bytes.len()).max().unwrap_or(0);
        self.left = self.left.saturating_add_signed(columns).min(widest.saturating_sub(self.room.width.unwrap_or(8)));
    }

    /// Puts the cursor on the first of these lines, and scrolls if they are not in view.
    pub fn reveal(&mut self, lines: Range<usize>) {
        self.reveal_from(lines, End::First);
    }

    /// The cursor goes to the end of the lines that matters.
    pub fn reveal_from(&mut self, lines: Range<usize>, end: End) {
        let (first, last) = (self.rows_of(lines.start), self.rows_of(lines.end.saturating_sub(1).max(lines.start)));
        let height = self.room.height;
        if height > 0 && (first.start < self.top || last.end > self.top + height) {
            self.top = match (height.checked_sub(last.end - first.start), end) {
                (Some(spare), _) => first.start.saturating_sub(spare.div_ceil(2)),
                (None, End::First) => first.start,
                (None, End::Last) => last.start.min(last.end - height),
            };
        }
        self.clamp_top();
        let row = if end == End::First { first.start } else { last.start };
        self.cursor = self.rows.get(row).map_or(0, |piece| piece.line);
        self.wanted = Some((lines, end));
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
        let pieces = |&line: &usize| match self.room.width {
            Some(width) => wrap(line, &self.lines[line], width),
            None => vec![Piece::whole(line, &self.lines[line])],
        };
        self.rows = self.unfolded.iter().flat_map(pieces).collect();
        self.clamp_top();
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
        pane.set_room(Room { width: Some(20), height: 10 });
        pane
    }

    fn shown(pane: &TextPane) -> Vec<usize> {
        pane.shown().iter().map(|piece| piece.line).collect()
    }

    #[test]
    fn a_wrapped_line_is_shown_whole_or_not_at_all() {
        let mut pane = pane(&["first part of a line, second part, third part"; 9].join("\n"));
        for line in 1..9 {
            pane.move_cursor(1);
            assert_eq!(shown(&pane).iter().filter(|&&shown| shown == line).count(), 3);
            assert!(shown(&pane).chunk_by(|a, b| a == b).all(|rows| rows.len() == 3));
        }
    }

    #[test]
    fn a_fold_hides_its_block_until_a_search_finds_something_there() {
        let mut pane = pane("for i\n  for j\n    S0\n  S1\nend");
        pane.move_cursor(2);
        pane.toggle_fold();
        assert_eq!((shown(&pane), pane.cursor), (vec![0, 1, 3, 4], 1));
        assert!(pane.search("s0", 3, true));
        assert_eq!((pane.shown().len(), pane.cursor), (5, 2));
    }

    #[test]
    fn a_line_that_only_moved_inward_is_not_changed() {
        assert_eq!(changes(&["for i", "  S0"], &["for t", "  for i", "    S0"]), [true, false, false]);
    }

    #[test]
    fn a_value_that_was_only_renumbered_is_not_changed() {
        let before = ["%a = add i64 %i, 1, !dbg !7", "%b = add i64 %i, 2"];
        assert_eq!(changes(&before, &["%a_2 = add i64 %i_2, 1, !dbg !9", "%b = add i64 %i_2, 4"]), [false, true]);
    }
}
