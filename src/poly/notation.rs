//! Reads isl's notation from text that is not trusted. Nothing is printed, and an error has its cause and place.

use std::ffi::c_int;
use std::io::{Read, Seek};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Mutex, PoisonError};

use super::context::with_context;
use super::handle::{Map, Operand, Outcome, Set, UnionMap, checked};
use crate::base::diag::{Diagnostic, Result, Severity, bail};

unsafe extern "C" {
    /// 0 warns on stderr, and 1 is silent.
    fn isl_options_set_on_error(ctx: usize, value: c_int) -> c_int;
}

/// An error, and the byte of the text at which it was found.
type Misread = (Diagnostic, usize);

/// isl's parser recurses on brackets and on prefix operators.
const NESTING: usize = 64;
const TEXT_BYTES: usize = 100_000;
const DIGITS: usize = 24;
/// It also recurses on the nodes of a schedule tree.
const NODES: usize = 1000;

impl Set {
    /// Reads one set.
    pub fn read(text: &str) -> std::result::Result<Set, Misread> {
        let set = read(text, Set::parse)?;
        let nested = || checked(set.borrowed()?.is_wrapping());
        refuse_nested(nested()).map(|()| set)
    }

    /// Reads a union: one set for each space.
    pub fn read_union(text: &str) -> std::result::Result<Vec<Set>, Misread> {
        let sets = read(text, parse_sets)?;
        let nested = |set: &Set| checked(set.borrowed()?.is_wrapping());
        sets.iter().try_for_each(|set| refuse_nested(nested(set))).map(|()| sets)
    }
}

impl Map {
    /// As [`Set::read`].
    pub fn read(text: &str) -> std::result::Result<Map, Misread> {
        let map = read(text, Map::parse)?;
        refuse_nested(map.is_nested()).map(|()| map)
    }

    /// As [`Map::read`], for a union: one map for each pair of spaces.
    pub fn read_union(text: &str) -> std::result::Result<Vec<Map>, Misread> {
        let maps = read(text, Map::parse_union)?;
        maps.iter().try_for_each(|map| refuse_nested(map.is_nested())).map(|()| maps)
    }

    fn is_nested(&self) -> Result<bool> {
        let map = self.borrowed()?;
        Ok(checked(map.domain_is_wrapping())? || checked(map.range_is_wrapping())?)
    }

    /// Reads a schedule tree in YAML, as one flat schedule for each statement.
    pub fn read_tree(text: &str) -> std::result::Result<Vec<Map>, Misread> {
        let mut at = 0;
        let pieces: Vec<&str> = text.split('"').collect();
        for pair in pieces.chunks(2) {
            at += pair[0].len() + 1;
            let Some(value) = pair.get(1) else { break };
            let key = pair[0].trim_end().trim_end_matches(':').rsplit(|c: char| !c.is_alphabetic()).next();
            check_node(key.unwrap_or_default(), value).map_err(|(error, inside)| (error, at + inside))?;
            at += value.len() + 1;
        }
        if let Some((at, _)) = text.match_indices("child").chain(text.match_indices("filter")).nth(NODES) {
            return Err((Diagnostic::new(format!("the tree has more than {NODES} nodes, which is the limit")), at));
        }
        let maps = parse_tree(text).map_err(|error| located(text, error, || drop(parse_tree(text))))?;
        maps.iter().try_for_each(|map| refuse_nested(map.is_nested())).map(|()| maps)
    }
}

fn parse_sets(text: &str) -> Result<Vec<Set>> {
    let text = text.raw()?;
    let list = checked(with_context(|c| checked(isl_rs::UnionSet::read_from_str(c, text)))?.get_set_list())?;
    (0..checked(list.size())?).map(|at| Set::of(checked(list.get_at(at))).ok()).collect()
}

fn parse_band(text: &str) -> Result<()> {
    let text = text.raw()?;
    with_context(|c| checked(isl_rs::MultiUnionPwAff::read_from_str(c, text))).map(drop)
}

fn parse_tree(text: &str) -> Result<Vec<Map>> {
    let text = text.raw()?;
    let tree = with_context(|c| checked(isl_rs::Schedule::read_from_str(c, text)))?;
    UnionMap::of(checked(checked(tree.get_map())?.intersect_domain_union_set(checked(tree.get_domain())?))).maps()
}

/// Reads one quoted value of a tree by itself, since isl loses its place in the file.
fn check_node(key: &str, value: &str) -> std::result::Result<(), Misread> {
    match key {
        "mark" => Ok(()),
        "extension" | "expansion" | "contraction" => {
            Err((Diagnostic::new(format!("a tree with an {key} node runs instances that are not in its domain")), 0))
        }
        "schedule" => screen(value, &[]).and_then(|()| parsed(value, parse_band)),
        _ => read(value, parse_sets).map(drop),
    }
}

fn refuse_nested(nested: Result<bool>) -> std::result::Result<(), Misread> {
    match nested {
        Ok(false) => Ok(()),
        Ok(true) => Err((Diagnostic::new("nested tuples are not supported"), 0)),
        Err(error) => Err((error, 0)),
    }
}

fn read<T>(text: &str, parse: fn(&str) -> Result<T>) -> std::result::Result<T, Misread> {
    screen(text, &["}"])?;
    parsed(text, parse)
}

fn parsed<T>(text: &str, parse: fn(&str) -> Result<T>) -> std::result::Result<T, Misread> {
    parse(text).map_err(|error| located(text, error, || drop(parse(text))))
}

/// The cause and place of an error in `text`, which `again` runs into once more.
fn located(text: &str, error: Diagnostic, again: impl FnOnce()) -> Misread {
    match syntax_error(&printed_by(again)) {
        _ if error.severity == Severity::OverBudget => (error, 0),
        Some((cause, [line, column])) => {
            let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            (Diagnostic::new(cause), (start + column.saturating_sub(1)).min(text.len()))
        }
        None => (Diagnostic::new("this is not valid in isl's notation").note(error.message), 0),
    }
}

/// isl prints `syntax error (LINE, COLUMN): CAUSE`, and on the next line what it got instead.
fn syntax_error(printed: &str) -> Option<(String, [usize; 2])> {
    let mut lines = printed.lines().skip_while(|line| !line.starts_with("syntax error"));
    let (place, cause) = lines.next()?.strip_prefix("syntax error (")?.split_once("): ")?;
    let (line, column) = place.split_once(", ")?;
    let place = [line.parse().ok()?, column.parse().ok()?];
    match lines.next().filter(|line| line.starts_with("got ") && line.len() < 60) {
        Some(got) => Some((format!("{cause}, {got}"), place)),
        None => Some((cause.to_owned(), place)),
    }
}

/// Refuses what isl's parser would overflow its stack on, take forever with, or read only in part.
/// The text must end at the first of `closers`, if there are any.
fn screen(text: &str, closers: &[&str]) -> std::result::Result<(), Misread> {
    let (mut depth, mut prefixes, mut closed) = (0usize, 0, false);
    let mut check = |word: &str| {
        depth = match word {
            "(" | "[" | "{" => depth + 1,
            ")" | "]" | "}" => depth.saturating_sub(1),
            _ => depth,
        };
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        prefixes = if word == "-" || is("not") { prefixes + 1 } else { 0 };
        if std::mem::replace(&mut closed, closers.contains(&word)) {
            bail!("unexpected `{word}` after the closing brace");
        } else if depth > NESTING || prefixes > NESTING {
            bail!("nested more than {NESTING} deep, which is the limit");
        } else if word.bytes().take_while(u8::is_ascii_digit).count() > DIGITS {
            bail!("a number has more than {DIGITS} digits, which is the limit");
        } else if is("rat") || !word.is_ascii() || ["^", "#", "\"", "\\"].contains(&word) {
            bail!("`{word}` is not supported here");
        }
        Ok(())
    };
    if text.len() > TEXT_BYTES {
        return Err((Diagnostic::new(format!("longer than {TEXT_BYTES} bytes, which is the limit")), 0));
    }
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let length = text[at..].find(|c| !in_word(c)).unwrap_or(text.len() - at).max(first.len_utf8());
        if !first.is_ascii_whitespace() {
            check(&text[at..at + length]).map_err(|error| (error, at))?;
        }
        at += length;
    }
    match closed || closers.is_empty() {
        true => Ok(()),
        false => Err((Diagnostic::new("expected a set or map that ends with `}`"), text.trim_end().len())),
    }
}

/// isl tells the cause and place of a syntax error only by printing them, when asked to warn.
fn printed_by(work: impl FnOnce()) -> String {
    static REDIRECTED: Mutex<()> = Mutex::new(());
    let _turn = REDIRECTED.lock().unwrap_or_else(PoisonError::into_inner);
    let (Ok(mut capture), Ok(saved)) = (tempfile::tempfile(), std::io::stderr().as_fd().try_clone_to_owned()) else {
        return String::new();
    };
    // SAFETY: both descriptors are open, and stderr stays open throughout.
    let redirect = |to: &dyn AsRawFd| unsafe { libc::dup2(to.as_raw_fd(), libc::STDERR_FILENO) };
    // SAFETY: the context is live, and the call only stores an integer in it.
    let warn = |on: bool| with_context(|context| unsafe { isl_options_set_on_error(context.ptr, c_int::from(!on)) });
    redirect(&capture);
    warn(true);
    work();
    warn(false);
    redirect(&saved);
    let mut printed = Vec::new();
    // Without the text, the caller still reports the failure.
    let _ = capture.rewind().and_then(|()| capture.read_to_end(&mut printed));
    String::from_utf8_lossy(&printed).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_syntax_error_has_its_cause_and_place() {
        let text = "{ S[i] -> [i + k] }";
        let (error, at) = Map::read(text).unwrap_err();
        assert!(error.message.contains("unknown identifier"), "{}", error.message);
        assert_eq!(&text[at..=at], "k");
    }

    #[test]
    fn text_that_would_stall_or_overflow_the_parser_is_refused() {
        let deep = format!("{{ [i] : i = {}1{} }}", "(".repeat(9000), ")".repeat(9000));
        let negated = format!("{{ [i] : {}i = 1 }}", "not ".repeat(9000));
        for text in [&deep, &negated, "{ [i] : i = 9^999999999 }", "{ [i] } and more", "{ [[i] -> [j]] }"] {
            assert!(Set::read(text).is_err(), "{text}");
        }
    }
}
