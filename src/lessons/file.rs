//! Reads a lesson's TOML file. Every error has its place there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::goal::Check;
use super::lesson::{Goal, Lesson, Question};
use crate::base::diag::{Diagnostic, Place, Result};
use crate::base::input::Input;
use crate::base::kernels;
use crate::cost::Shape;
use crate::script::{COMMANDS, Command, parse_script, suggest};

type Text = Spanned<String>;
type Table = Spanned<BTreeMap<String, Spanned<Value>>>;

const MOST_POINTS: i64 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LessonFile {
    title: String,
    kernel: Option<Text>,
    nest: Option<Text>,
    sizes: Option<Spanned<BTreeMap<String, i64>>>,
    cache: Option<Text>,
    commands: Option<Vec<Text>>,
    repairs: Option<bool>,
    text: String,
    goal: String,
    #[serde(default)]
    hint: String,
    start: Option<Text>,
    solution: Option<Text>,
    #[serde(default)]
    check: Vec<Table>,
    #[serde(default)]
    question: Vec<Table>,
}

struct Reader<'a> {
    shown: String,
    text: &'a str,
}

/// A kernel that is not built in is a path from `folder`.
pub fn parse(path: &Path, text: &str, folder: Option<&Path>) -> Result<Lesson> {
    let reader = Reader { shown: path.display().to_string(), text };
    let file: LessonFile =
        toml::from_str(text).map_err(|error| reader.error(error.span().unwrap_or(0..0), error.message()))?;
    if file.check.is_empty() && file.question.is_empty() {
        return Err(reader.error(0..0, "a lesson needs at least one [[check]] or [[question]]"));
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let unnumbered = stem.split_once('-').filter(|(number, name)| number.parse::<u32>().is_ok() && !name.is_empty());
    let name = unnumbered.map_or(&*stem, |(_, name)| name).trim().replace(char::is_control, " ");
    let mut input = match (&file.kernel, &file.nest) {
        (Some(kernel), None) => Input::named(reader.kernel(kernel, folder)?),
        (None, Some(nest)) => Input { text: Some(nest.get_ref().clone()), ..Input::named(format!("{name}.c")) },
        (Some(_), Some(nest)) => return Err(reader.error(nest.span(), "a lesson has a `kernel` or a `nest`, not both")),
        (None, None) => return Err(reader.error(0..0, "a lesson needs a `kernel`, or a `nest` of its own")),
    };
    input.params = file.sizes.iter().flat_map(|sizes| sizes.get_ref().clone()).collect();
    let script =
        |text: &Option<Text>| text.as_ref().map_or(Ok(Vec::new()), |text| reader.script(text.get_ref(), text.span()));
    let cache = |text: &Text| {
        let blame = |error: crate::cost::Malformed| Diagnostic::new(error.message).at("", "", 1, error.column);
        text.get_ref().parse::<Shape>().map_err(|error| reader.inside(text.span(), blame(error)))
    };
    Ok(Lesson {
        name,
        title: file.title,
        input,
        text: unwrapped(&file.text),
        goal: unwrapped(&file.goal),
        hint: unwrapped(&file.hint),
        start: script(&file.start)?,
        solution: script(&file.solution)?,
        cache: file.cache.as_ref().map(cache).transpose()?,
        commands: file.commands.map(|names| names.iter().map(|name| reader.command(name)).collect()).transpose()?,
        repairs: file.repairs.unwrap_or(true),
        goals: file.check.into_iter().map(|table| reader.goal(table)).collect::<Result<_>>()?,
        questions: file.question.into_iter().map(|table| reader.question(table)).collect::<Result<_>>()?,
        sizes_at: file.sizes.map(|sizes| reader.place(sizes.span().start)),
        nest_at: file.nest.map(|nest| reader.content(nest.span())),
    })
}

impl Reader<'_> {
    fn place(&self, offset: usize) -> Place {
        let before = &self.text[..offset];
        let (line, column) = (before.matches('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count());
        let source_line = self.text.lines().nth(line).unwrap_or_default().to_owned();
        Place { file: self.shown.clone(), line: line as u32 + 1, column: column as u32 + 1, source_line }
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { place: Some(Box::new(self.place(span.start))), ..Diagnostic::new(message) }
    }

    /// The place of a string's first character.
    fn content(&self, span: Range<usize>) -> Place {
        let written = &self.text[span.clone()];
        let inside = match written.strip_prefix("\"\"\"").or(written.strip_prefix("'''")) {
            Some(rest) => rest.strip_prefix('\n').or(rest.strip_prefix("\r\n")).unwrap_or(rest),
            None => written.get(1..).unwrap_or_default(),
        };
        self.place(span.end - inside.len())
    }

    /// Moves an error from its place in a string to that place in the file.
    fn inside(&self, span: Range<usize>, mut error: Diagnostic) -> Diagnostic {
        let (start, Some(inner)) = (self.content(span), error.place.take()) else { return error };
        let column = if inner.line == 1 { start.column + inner.column - 1 } else { inner.column };
        error.at(&self.shown, self.text, start.line + inner.line - 1, column)
    }

    fn script(&self, text: &str, span: Range<usize>) -> Result<Vec<Command>> {
        parse_script(&self.shown, text).map_err(|error| self.inside(span, error))
    }

    fn kernel(&self, kernel: &Text, folder: Option<&Path>) -> Result<String> {
        let name = kernel.get_ref();
        match folder.map(|folder| folder.join(name)).filter(|input| input.is_file()) {
            Some(input) => Ok(input.display().to_string()),
            None if kernels::find(name).is_some() => Ok(name.clone()),
            None => Err(self
                .error(kernel.span(), format!("`{name}` is neither a built-in kernel nor a file beside the lesson"))),
        }
    }

    fn command(&self, name: &Text) -> Result<String> {
        let (wanted, known): (_, Vec<String>) =
            (name.get_ref(), COMMANDS.iter().map(|spec| spec.name.to_owned()).collect());
        let unknown =
            || self.error(name.span(), format!("unknown command `{wanted}`")).note(suggest(wanted, "commands", &known));
        known.iter().find(|known| known.eq_ignore_ascii_case(wanted)).cloned().ok_or_else(unknown)
    }

    /// Takes a key that every kind of check or question has out of its table.
    fn take<T: DeserializeOwned>(&self, table: &mut Table, key: &str) -> Result<Option<Spanned<T>>> {
        let Some(value) = table.get_mut().remove(key) else { return Ok(None) };
        let read = value.get_ref().clone().try_into().map_err(|error| self.error(value.span(), error.message()))?;
        Ok(Some(Spanned::new(value.span(), read)))
    }

    fn points(&self, table: &mut Table) -> Result<u32> {
        match self.take::<i64>(table, "points")? {
            None => Ok(1),
            Some(points) if (0..=MOST_POINTS).contains(points.get_ref()) => Ok(points.into_inner() as u32),
            Some(points) => {
                Err(self.error(points.span(), format!("points must be a whole number from 0 to {MOST_POINTS}")))
            }
        }
    }

    /// The rest of a table, and the place of its `is`.
    fn rest<T: DeserializeOwned>(&self, table: Table) -> Result<(T, Place)> {
        let span = table.get_ref().get("is").map_or(table.span(), Spanned::span);
        let plain: toml::Table = table.into_inner().into_iter().map(|(key, value)| (key, value.into_inner())).collect();
        Ok((plain.try_into().map_err(|error| self.error(span.clone(), error.message()))?, self.place(span.start)))
    }

    fn goal(&self, mut table: Table) -> Result<Goal> {
        if let Some((Some(text), span)) =
            table.get_ref().get("script").map(|text| (text.get_ref().as_str(), text.span()))
        {
            self.script(text, span)?;
        }
        let (points, (check, place)) = (self.points(&mut table)?, self.rest(table)?);
        if matches!(check, Check::Tiled { sizes: Some((least, most)), .. } if most < least) {
            return Err(Diagnostic { place: Some(Box::new(place)), ..Diagnostic::new("the least size comes first") });
        }
        Ok(Goal { check, points, place })
    }

    fn question(&self, mut table: Table) -> Result<Question> {
        let Some(ask) = self.take::<String>(&mut table, "ask")? else {
            return Err(self.error(table.span(), "a question needs its words, as `ask = \"…\"`"));
        };
        let after = self.take::<String>(&mut table, "after")?;
        let after = after.map_or(Ok(Vec::new()), |text| self.script(text.get_ref(), text.span()))?;
        let (points, (subject, place)) = (self.points(&mut table)?, self.rest(table)?);
        Ok(Question { ask: unwrapped(ask.get_ref()), points, after, subject, place })
    }
}

/// Joins the lines of each paragraph, so that the screen can wrap them to its own width.
fn unwrapped(text: &str) -> String {
    let mut joined = String::new();
    let mut in_paragraph = false;
    for line in text.trim_matches(['\r', '\n']).lines() {
        let is_prose = line.starts_with(|c: char| !c.is_whitespace());
        if !joined.is_empty() {
            joined.push(if in_paragraph && is_prose { ' ' } else { '\n' });
        }
        joined += line.trim_end();
        in_paragraph = is_prose;
    }
    joined
}
