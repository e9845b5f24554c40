//! Breaks a line of code into rows, with a hanging indent.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

/// Deeper than a level of nesting, so that a continuation is not taken for a loop's body.
const HANG: usize = 4;

/// One row of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub line: usize,
    pub bytes: Range<usize>,
    /// The blank columns before it.
    pub indent: usize,
    pub is_first: bool,
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

impl Piece {
    pub fn whole(line: usize, text: &str) -> Piece {
        Piece { line, bytes: 0..text.len(), indent: 0, is_first: true }
    }
}

pub fn wrap(line: usize, text: &str, width: usize) -> Vec<Piece> {
    let text = text.trim_end();
    if text.len() <= width {
        return vec![Piece::whole(line, text)];
    }
    let (mut start, mut pieces) = (indent(text), Vec::new());
    let lead = start.min(width / 3);
    while start < text.len() {
        let is_first = pieces.is_empty();
        let blank = if is_first { lead } else { (lead + HANG).min(width / 2) };
        let end = start + first_row(&text[start..], width - blank);
        pieces.push(Piece { line, bytes: start..start + text[start..end].trim_end().len(), indent: blank, is_first });
        start = end + indent(&text[end..]);
    }
    pieces
}

/// How many bytes go in the first row. It ends between the largest parts of the line that leave it a third full.
fn first_row(text: &str, room: usize) -> usize {
    let (mut used, mut depth, mut best) = (0, 0, None);
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        let looseness = match before.chars().next_back() {
            _ if rest.starts_with("  //") => Some(4),
            Some(';') => Some(3),
            Some(',') => Some(2),
            // A vector type stays whole.
            _ if rest.starts_with(" x ") || before.ends_with(" x") => None,
            _ if c == ' ' => Some(1),
            _ => "+-<>".contains(c).then_some(0),
        };
        if let Some(looseness) = looseness.filter(|_| at > 0) {
            best = best.max(Some((3 * used >= room, -depth, looseness, at)));
        }
        used += c.width().unwrap_or(0);
        if used > room {
            return best.map_or(at.max(c.len_utf8() * usize::from(at == 0)), |(.., at)| at);
        }
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthStr;

    use super::*;

    fn rows(text: &str, width: usize) -> Vec<String> {
        wrap(0, text, width).into_iter().map(|piece| " ".repeat(piece.indent) + &text[piece.bytes]).collect()
    }

    #[test]
    fn a_line_breaks_between_its_largest_parts() {
        assert_eq!(
            rows("  for (j = max(a, b); j <= min(c, d); j++)", 34),
            ["  for (j = max(a, b);", "      j <= min(c, d); j++)"]
        );
        assert_eq!(rows("%a.long.name = load <4 x double>, %p", 26), ["%a.long.name = load", "    <4 x double>, %p"]);
    }

    #[test]
    fn nothing_is_lost_and_every_row_fits() {
        let (mut random, letters) = (fastrand::Rng::with_seed(5), ['a', ' ', ' ', ',', ';', '(', ')', '漢', 'x', '/']);
        for _ in 0..3000 {
            let text: String = (0..random.usize(..90)).map(|_| letters[random.usize(..letters.len())]).collect();
            let width = random.usize(..40);
            let rows = rows(&text, width);
            assert_eq!(rows.concat().replace(' ', ""), text.replace(' ', ""));
            assert!(width < 4 || rows.iter().all(|row| row.width() <= width), "{rows:?} in {width}");
        }
    }
}
