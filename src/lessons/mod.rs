//! Lessons: a kernel, something to read, and a goal that is checked on the schedule.

mod goal;

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, kernels};
use crate::explore::{Session, State};
use crate::script::{Command, parse_script, suggest};
use goal::Check;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/lessons");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    /// The file's name, without the number that orders it and without `.toml`.
    pub name: String,
    pub title: String,
    /// A built-in kernel, or the path of an input.
    pub kernel: String,
    /// Paragraphs, each on one line, with an empty line between them. Indented lines are kept as they are.
    pub text: String,
    pub goal: String,
    pub hint: String,
    pub start: Vec<Command>,
    /// A whole script that reaches the goal.
    pub solution: Vec<Command>,
    checks: Vec<Check>,
}

/// Each part of the goal, and whether the schedule meets it.
pub type Progress = Vec<(String, bool)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LessonFile {
    title: String,
    kernel: String,
    text: String,
    goal: String,
    #[serde(default)]
    hint: String,
    #[serde(default)]
    start: String,
    #[serde(default)]
    solution: String,
    check: Vec<Check>,
}

/// The built-in lessons, then those in `lessons/` of the config folder. One with a built-in's name replaces it.
pub fn all(config: Option<&Path>) -> Result<Vec<Lesson>> {
    let mut built_in: Vec<_> = BUILT_IN.files().filter(|file| is_lesson_file(file.path())).collect();
    built_in.sort_by_key(|file| file.path());
    let parse = |file: &&include_dir::File| Lesson::parse(file.path(), &String::from_utf8_lossy(file.contents()), None);
    let mut lessons: Vec<Lesson> = built_in.iter().map(parse).collect::<Result<_>>()?;

    let entries = config.and_then(|folder| folder.join("lessons").read_dir().ok());
    let mut paths: Vec<PathBuf> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    for path in paths.iter().filter(|path| is_lesson_file(path)) {
        let own = Lesson::read(path)?;
        match lessons.iter_mut().find(|lesson| lesson.name == own.name) {
            Some(replaced) => *replaced = own,
            None => lessons.push(own),
        }
    }
    Ok(lessons)
}

/// A lesson by its name, its number from 1, or the path of its file.
pub fn find(wanted: &str, config: Option<&Path>) -> Result<Lesson> {
    if is_lesson_file(Path::new(wanted)) {
        return Lesson::read(Path::new(wanted));
    }
    let lessons = all(config)?;
    let names: Vec<String> = lessons.iter().map(|lesson| lesson.name.clone()).collect();
    let found = (1..).zip(lessons).find(|(number, lesson)| lesson.name == wanted || wanted.parse() == Ok(*number));
    let unknown = || Diagnostic::new(format!("unknown lesson `{wanted}`")).note(suggest(wanted, "lessons", &names));
    found.map(|(_, lesson)| lesson).ok_or_else(unknown)
}

/// Every goal includes that the schedule is legal, unless it is to break a dependence.
pub fn check(lesson: &Lesson, session: &Session, state: &State) -> Result<Progress> {
    let mut progress = Progress::new();
    for check in &lesson.checks {
        progress.push((check.describe(), check.holds(session, state)?));
    }
    if !lesson.checks.iter().any(Check::wants_illegal) {
        progress.push(("legal".to_owned(), state.judgement().is_legal()));
    }
    Ok(progress)
}

fn is_lesson_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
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

impl Lesson {
    fn read(path: &Path) -> Result<Lesson> {
        Lesson::parse(path, &files::read_text(path)?, path.parent())
    }

    /// A kernel that is not built in is a path from `folder`.
    fn parse(path: &Path, text: &str, folder: Option<&Path>) -> Result<Lesson> {
        let shown = path.display().to_string();
        let file: LessonFile = toml::from_str(text).map_err(|error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            let (line, column) =
                (before.matches('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count());
            Diagnostic::new(error.message()).at(&shown, text, line as u32 + 1, column as u32 + 1)
        })?;
        if file.check.is_empty() {
            bail!("{shown}: a lesson needs at least one [[check]]");
        }
        let beside = folder.map(|folder| folder.join(&file.kernel)).filter(|input| input.is_file());
        let kernel = match beside {
            Some(input) => input.display().to_string(),
            None if kernels::find(&file.kernel).is_some() => file.kernel,
            None => bail!("{shown}: `{}` is neither a built-in kernel nor a file beside the lesson", file.kernel),
        };
        let script = |key: &str, text: &str| parse_script(&format!("{shown} ({key})"), text);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let unnumbered = stem.split_once('-').filter(|(number, _)| number.parse::<u32>().is_ok());
        Ok(Lesson {
            name: unnumbered.map_or(&*stem, |(_, name)| name).to_owned(),
            title: file.title,
            kernel,
            text: unwrapped(&file.text),
            goal: unwrapped(&file.goal),
            hint: unwrapped(&file.hint),
            start: script("start", &file.start)?,
            solution: script("solution", &file.solution)?,
            checks: file.check,
        })
    }
}
