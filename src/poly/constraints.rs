//! What the file formats need of isl: reading text that is not trusted, and constraint matrices.

use std::ffi::c_int;
use std::io::{Read, Seek};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Mutex, PoisonError};

use isl_rs::DimType;

use super::context::with_context;
use super::handle::{Map, Operand, Outcome, Printed, Set, Val, checked, forward};
use super::ops::Dim;
use crate::base::diag::{Diagnostic, Result, Severity, bail};

unsafe extern "C" {
    /// 0 warns on stderr, and 1 is silent.
    fn isl_options_set_on_error(ctx: usize, value: c_int) -> c_int;
}

/// An error, and the byte of the text at which it was found.
type Misread = (Diagnostic, usize);

/// One convex part of a map: its number of local dimensions, and its constraints.
/// A constraint says whether it is `= 0` (or else `>= 0`), and has the coefficients of the
/// outputs, inputs, locals and parameters, then the constant.
type Part = (usize, Vec<(bool, Vec<i128>)>);

/// isl's parser recurses on brackets and on prefix operators.
const NESTING: usize = 64;
const TEXT_BYTES: usize = 100_000;
const DIGITS: usize = 24;

forward!(Map {
    move_dims(to: Dim, at: usize, from: Dim, first: usize, count: usize) -> Map;
});

impl Set {
    /// Reads a set from a file's text. Nothing is printed, and an error has its cause and place.
    pub fn read(text: &str) -> std::result::Result<Set, Misread> {
        let set = read(text, Set::parse)?;
        let nested = || checked(set.borrowed()?.is_wrapping());
        refuse_nested(nested()).map(|()| set)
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

    /// The equalities that hold for all pairs, without the inequalities.
    pub fn equalities(&self) -> Map {
        let hull = || checked(isl_rs::Map::from_basic_map(checked(self.raw()?.affine_hull())?));
        Map::of(hull())
    }

    pub fn constraints(&self) -> Result<Vec<Part>> {
        let parts = checked(self.borrowed()?.get_basic_map_list())?;
        let fixed = self.dim(Dim::Out)? + self.dim(Dim::In)? + self.dim(Dim::Param)? + 1;
        let part = |at: i32| {
            use DimType::{Cst, Div, In, Out, Param};
            let part = checked(parts.get_at(at))?;
            let equalities = checked(part.equalities_matrix(Out, In, Div, Param, Cst))?;
            let inequalities = checked(part.inequalities_matrix(Out, In, Div, Param, Cst))?;
            let mut all: Vec<_> = rows(&equalities)?.into_iter().map(|row| (true, row)).collect();
            all.extend(rows(&inequalities)?.into_iter().map(|row| (false, row)));
            Ok((checked(equalities.cols())? as usize - fixed, all))
        };
        (0..checked(parts.size())?).map(part).collect()
    }
}

fn rows(matrix: &isl_rs::Mat) -> Result<Vec<Vec<i128>>> {
    let element = |row: i32, column: i32| {
        let text = Val::of(checked(matrix.get_element_val(row, column))).printed()?;
        text.parse().map_err(|_| Diagnostic::new(format!("{text} does not fit in 128 bits")))
    };
    let columns = checked(matrix.cols())?;
    (0..checked(matrix.rows())?).map(|row| (0..columns).map(|column| element(row, column)).collect()).collect()
}

fn refuse_nested(nested: Result<bool>) -> std::result::Result<(), Misread> {
    match nested {
        Ok(false) => Ok(()),
        Ok(true) => Err((Diagnostic::new("nested tuples are not supported"), 0)),
        Err(error) => Err((error, 0)),
    }
}

fn read<T>(text: &str, parse: fn(&str) -> Result<T>) -> std::result::Result<T, Misread> {
    // On one line, the column that isl reports is a place in `text`.
    let line = text.replace(['\n', '\r', '\t'], " ");
    screen(&line)?;
    parse(&line).map_err(|error| match syntax_error(&printed_by(|| drop(parse(&line)))) {
        _ if error.severity == Severity::OverBudget => (error, 0),
        Some((cause, column)) => (Diagnostic::new(cause), column.saturating_sub(1).min(text.len())),
        None => (Diagnostic::new("this is not valid in isl's notation").note(error.message), 0),
    })
}

/// isl prints `syntax error (LINE, COLUMN): CAUSE`, and on the next line what it got instead.
fn syntax_error(printed: &str) -> Option<(String, usize)> {
    let mut lines = printed.lines().skip_while(|line| !line.starts_with("syntax error"));
    let (place, cause) = lines.next()?.strip_prefix("syntax error (")?.split_once("): ")?;
    let column = place.split_once(", ")?.1.parse().ok()?;
    match lines.next().filter(|line| line.starts_with("got ") && line.len() < 60) {
        Some(got) => Some((format!("{cause}, {got}"), column)),
        None => Some((cause.to_owned(), column)),
    }
}

/// Refuses what isl's parser would overflow its stack on, take forever with, or read only in part.
fn screen(text: &str) -> std::result::Result<(), Misread> {
    let (mut depth, mut prefixes, mut closed) = (0usize, 0, false);
    let mut check = |word: &str| {
        depth = match word {
            "(" | "[" | "{" => depth + 1,
            ")" | "]" | "}" => depth.saturating_sub(1),
            _ => depth,
        };
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        prefixes = if word == "-" || is("not") { prefixes + 1 } else { 0 };
        if std::mem::replace(&mut closed, word == "}") {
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
        if first != ' ' {
            check(&text[at..at + length]).map_err(|error| (error, at))?;
        }
        at += length;
    }
    match closed {
        true => Ok(()),
        false => Err((Diagnostic::new("expected a set or map that ends with `}`"), text.len())),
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

    #[test]
    fn constraints_list_outputs_inputs_locals_and_parameters() {
        let parts = Map::parse("[n] -> { [i] -> [o] : 2o + 3i + 5n >= 7 }").unwrap().constraints().unwrap();
        assert_eq!(parts, [(0, vec![(false, vec![2, 3, 5, -7])])]);
    }
}
