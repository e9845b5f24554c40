//! What the words of a nest tell before it can be parsed: that it is one, and how it uses each name.

use std::collections::HashSet;

use crate::front::clang::Declared;
use crate::front::source::{Source, words};

const KEYWORDS: &str = "asm auto break case char const continue default do double else enum extern float for goto if \
    inline int long register restrict return short signed sizeof static struct switch typedef typeof union unsigned void \
    volatile while";

/// A name that no header declares.
pub struct Undeclared {
    pub name: String,
    /// The most subscripts that it is given.
    pub rank: usize,
    pub is_called: bool,
}

/// Each word of the code, with its offset.
fn placed_words(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let code = source.code();
    words(code).map(move |word| (word.as_ptr().addr() - code.as_ptr().addr(), word))
}

/// Whether a statement or a region starts before any function does.
pub fn is_bare(source: &Source) -> bool {
    let starts = |(at, word): &(usize, &str)| match source.directive_at(*at) {
        Some(directive) => directive.starts_with(&["pragma", "scop"]),
        None => ["for", "while", "do", "if"].contains(word),
    };
    let Some((first, _)) = placed_words(source).find(starts) else { return false };
    let code = source.code();
    let opens_body = |at: usize| code[at] == b'{' && code[..at].trim_ascii_end().ends_with(b")");
    !(0..first).any(|at| opens_body(at) && source.directive_at(at).is_none())
}

fn subscripts_after(source: &Source, mut at: usize) -> usize {
    let mut count = 0;
    while let Some((open, b'[')) = source.next_code(at) {
        let mut depth = 0;
        let closes = |byte: &u8| {
            depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
            depth == 0 || *byte == b';'
        };
        let Some(length) = source.code()[open..].iter().position(closes) else { break };
        (at, count) = (open + length + 1, count + 1);
    }
    count
}

/// In the order in which they first appear. The nest may still declare some of them itself.
pub fn undeclared(nest: &Source, declared: &Declared) -> Vec<Undeclared> {
    let (mut found, mut macros): (Vec<Undeclared>, HashSet<&str>) = Default::default();
    for (at, word) in placed_words(nest) {
        let before = nest.code()[..at].trim_ascii_end();
        let is_member = before.ends_with(b".") || before.ends_with(b"->");
        let is_reserved =
            KEYWORDS.split(' ').any(|it| it == word) || word.starts_with("__") || word.starts_with("_Bool");
        let is_called = nest.next_code(at + word.len()).is_some_and(|(_, next)| next == b'(');
        let is_known = declared.others.contains(word) || is_called && declared.functions.contains(word);
        if let Some(directive) = nest.directive_at(at) {
            macros.extend((directive.word(0) == "define").then(|| directive.word(1)));
            if directive.word(0) != "define" || word == "define" {
                continue;
            }
        }
        if is_member
            || is_reserved
            || is_known
            || macros.contains(word)
            || word.starts_with(|c: char| c.is_ascii_digit())
        {
            continue;
        }
        let rank = subscripts_after(nest, at + word.len());
        match found.iter_mut().find(|it| it.name == word) {
            Some(known) => (known.rank, known.is_called) = (known.rank.max(rank), known.is_called && is_called),
            None => found.push(Undeclared { name: word.to_owned(), rank, is_called }),
        }
    }
    found
}
