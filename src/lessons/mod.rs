//! Lessons and homework: finding them, the files that students hand in, and their marks.

mod file;
mod goal;
mod grade;
mod hand_in;
mod lesson;
mod mark;
mod order;
mod question;

use std::path::{Path, PathBuf};

pub use grade::{Grade, Marker, grade};
pub use hand_in::{HandIn, Work};
use include_dir::{Dir, include_dir};
pub use lesson::Lesson;
pub use mark::{Item, check};

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::script::suggest;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/lessons");

/// The built-in lessons, then those in `lessons/` of the config folder. One with a built-in's name replaces it.
pub fn all(config: Option<&Path>) -> Result<Vec<Lesson>> {
    let mut built_in: Vec<_> = BUILT_IN.files().filter(|file| is_lesson_file(file.path())).collect();
    built_in.sort_by_key(|file| file.path());
    let parse = |file: &&include_dir::File| file::parse(file.path(), &String::from_utf8_lossy(file.contents()), None);
    let mut lessons: Vec<Lesson> = built_in.iter().map(parse).collect::<Result<_>>()?;
    for path in config.map(|folder| files_in(&folder.join("lessons"))).unwrap_or_default() {
        let own = read(&path)?;
        match lessons.iter_mut().find(|lesson| lesson.name == own.name) {
            Some(replaced) => *replaced = own,
            None => lessons.push(own),
        }
    }
    Ok(lessons)
}

/// A lesson by its name, its number from 1 or the path of its file; or the lessons of a folder. At least one.
pub fn homework(wanted: &str, config: Option<&Path>) -> Result<Vec<Lesson>> {
    let path = Path::new(wanted);
    if is_lesson_file(path) && !path.is_dir() {
        return Ok(vec![read(path)?]);
    }
    let mut lessons = Vec::<Lesson>::new();
    for path in files_in(path) {
        let lesson = read(&path)?;
        if lessons.iter().any(|earlier| earlier.name == lesson.name) {
            bail!("{}: the folder has another lesson named `{}`", path.display(), lesson.name);
        }
        lessons.push(lesson);
    }
    if !lessons.is_empty() {
        return Ok(lessons);
    }
    let lessons = all(config)?;
    let names: Vec<String> = lessons.iter().map(|lesson| lesson.name.clone()).collect();
    match (1..).zip(lessons).find(|(number, lesson)| lesson.name == wanted || wanted.parse() == Ok(*number)) {
        Some((_, lesson)) => Ok(vec![lesson]),
        None if path.is_dir() => bail!("the folder {wanted} has no lesson: none of its files ends in .toml"),
        None => Err(Diagnostic::new(format!("unknown lesson `{wanted}`")).note(suggest(wanted, "lessons", &names))),
    }
}

fn is_lesson_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// In the order of their leading numbers, and then of their names. Editors and archives leave hidden files behind.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> = entries.filter(|path| is_lesson_file(path) && !name(path).starts_with('.')).collect();
    paths.sort_by_key(|path| {
        let number =
            name(path).split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse::<u64>().ok());
        (number.is_none(), number, name(path))
    });
    paths
}

fn read(path: &Path) -> Result<Lesson> {
    file::parse(path, &files::read_text(path)?, path.parent())
}
