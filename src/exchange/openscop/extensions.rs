//! The extensions whose content scopex uses.

use std::collections::BTreeMap;

use super::cursor::Cursor;
use super::relation::{Block, Extension, Statement, find};
use crate::base::diag::{Result, Span};
use crate::base::limits;
use crate::exchange::described::{ACCESSES, Source};

/// More entries than any list in a file within the limits has.
const ENTRIES: usize = 100_000;

pub const PARALLEL: u32 = 1;
pub const VECTOR: u32 = 4;
/// A directive with a line of the user's own text.
const USER: u32 = 8;

pub struct Body {
    pub iterators: Vec<String>,
    pub text: String,
    pub span: Span,
}

/// An entry of `<loop>`: what holds of the loop named `iterator` around these statements.
pub struct Directive {
    pub iterator: String,
    /// Numbered from 0.
    pub statements: Vec<usize>,
    pub private: Vec<String>,
    pub bits: u32,
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

pub fn body_of(statement: &Statement, source: Source) -> Result<Option<Body>> {
    // Tools that change accesses update <extbody> first.
    let extension = ["extbody", "body"].into_iter().find_map(|uri| find(&statement.extensions, uri));
    let Some(extension) = extension else { return Ok(None) };
    let mut cursor = Cursor::inside(extension, source);
    if extension.uri == "extbody" {
        for _ in 0..cursor.count("the number of accesses", ACCESSES)? {
            if cursor.numbers("an access's start and length")?.len() != 2 {
                return Err(cursor.error("expected an access's start and length"));
            }
        }
    }
    let count = cursor.count("the number of iterators", limits::SOURCE_DEPTH)?;
    let iterators = if count == 0 { Vec::new() } else { words(cursor.line("the iterators' names")?) };
    if iterators.len() != count {
        return Err(cursor.error(format!("{} iterators are named, but the line before says {count}", iterators.len())));
    }
    let mut lines = Vec::new();
    while cursor.peek().is_some() {
        lines.push(cursor.line("the text")?);
    }
    Ok(Some(Body { iterators, text: lines.join(" "), span: Span { end_line: cursor.last.line, ..extension.span } }))
}

pub fn body(iterators: &[String], text: &str) -> Extension {
    let mut lines = vec!["# Number of original iterators".to_owned(), iterators.len().to_string()];
    if !iterators.is_empty() {
        lines.extend(["# Their names".to_owned(), iterators.join(" ")]);
    }
    Extension::new("body", lines.into_iter().chain(["# The statement".to_owned(), text.to_owned()]))
}

pub fn array_names(block: &Block, source: Source) -> Result<BTreeMap<i128, String>> {
    let mut names = BTreeMap::new();
    let Some(extension) = find(&block.extensions, "arrays") else { return Ok(names) };
    let mut cursor = Cursor::inside(extension, source);
    for _ in 0..cursor.count("the number of arrays", ENTRIES)? {
        let entry = cursor.line("an array's id and name")?.split_once(char::is_whitespace);
        let entry = entry.and_then(|(id, name)| Some((id.parse().ok()?, name.trim().to_owned())));
        let (id, name) = entry.ok_or_else(|| cursor.error("expected an array's id and name"))?;
        if names.insert(id, name).is_some() {
            return Err(cursor.error(format!("array {id} is named twice")));
        }
    }
    Ok(names)
}

pub fn arrays(names: &BTreeMap<i128, String>) -> Extension {
    let head = ["# Number of arrays".to_owned(), names.len().to_string(), "# Their ids and names".to_owned()];
    Extension::new("arrays", head.into_iter().chain(names.iter().map(|(id, name)| format!("{id} {name}"))))
}

/// The first line of an extension that says something, as words.
pub fn first_words(block: &Block, uri: &str, source: Source) -> Vec<String> {
    find(&block.extensions, uri)
        .and_then(|extension| Cursor::inside(extension, source).peek().map(words))
        .unwrap_or_default()
}

pub fn directives(block: &Block, source: Source) -> Result<Vec<Directive>> {
    let Some(extension) = find(&block.extensions, "loop") else { return Ok(Vec::new()) };
    let mut cursor = Cursor::inside(extension, source);
    let mut all = Vec::new();
    for _ in 0..cursor.count("the number of loops", ENTRIES)? {
        let iterator = cursor.line("a loop's iterator")?.to_owned();
        let count = cursor.count("the number of a loop's statements", limits::STATEMENTS)?;
        let mut statements = Vec::new();
        while statements.len() < count {
            let ids = cursor.numbers("a statement's number")?;
            statements.extend(ids.into_iter().map(|id| usize::try_from(id - 1).unwrap_or(usize::MAX)));
        }
        let private = cursor.line("a loop's private variables")?.split(',').map(str::to_owned).collect();
        let line = words(cursor.line("a loop's directive")?);
        let bits: u32 = line[0].parse().map_err(|_| cursor.error("expected a loop's directive, as a number"))?;
        if bits & USER != 0 && line.len() == 1 {
            cursor.line("the text of a user directive")?;
        }
        all.push(Directive { iterator, statements, private, bits });
    }
    Ok(all)
}

pub fn loops(all: &[Directive]) -> Extension {
    let mut lines = vec!["# Number of loops".to_owned(), all.len().to_string()];
    for Directive { iterator, statements, private, bits } in all {
        lines.extend(["# Iterator".to_owned(), iterator.clone()]);
        lines.extend(["# Number of statements, and their numbers".to_owned(), statements.len().to_string()]);
        lines.extend(statements.iter().map(|statement| (statement + 1).to_string()));
        lines.push("# Private variables".to_owned());
        lines.push(if private.is_empty() { "(null)".to_owned() } else { private.join(",") });
        lines.extend([format!("# Directive: {PARALLEL} parallel, {VECTOR} vector"), bits.to_string()]);
    }
    Extension::new("loop", lines)
}
