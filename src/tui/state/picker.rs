//! A list to choose a kernel, a file or a lesson from, which typing narrows.

use std::path::Path;
use std::sync::Arc;

use crate::base::diag::Result;
use crate::base::input::{Input, Listed};
use crate::base::kernels;
use crate::lessons::Lesson;

const EXTENSIONS: [&str; 7] = ["c", "cc", "cpp", "cxx", "jscop", "scop", "openscop"];

#[derive(Clone)]
pub enum Choice {
    Input(String),
    /// A region of the open file, or why a loop is in none.
    Region(Box<Result<Input>>),
    Lessons,
    Lesson(Arc<Lesson>),
}

#[derive(Clone)]
pub struct Item {
    pub group: &'static str,
    pub name: String,
    pub about: String,
    pub choice: Choice,
}

pub struct Picker {
    pub title: String,
    /// It lists a project's loops, and grows.
    pub is_project: bool,
    items: Vec<Item>,
    pub filter: String,
    /// Counts in [`Picker::matching`].
    pub cursor: usize,
}

impl Picker {
    pub fn new(title: &str, items: Vec<Item>) -> Picker {
        Picker { title: title.to_owned(), is_project: false, items, filter: String::new(), cursor: 0 }
    }

    pub fn of_inputs() -> Picker {
        let input = |group, name: String, about: &str| Item {
            group,
            choice: Choice::Input(name.clone()),
            name,
            about: about.to_owned(),
        };
        let entries = Path::new(".").read_dir().into_iter().flatten().flatten();
        let mut files: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        files
            .retain(|name| Path::new(name).extension().is_some_and(|ext| EXTENSIONS.iter().any(|known| ext == *known)));
        files.sort();
        let files = files.into_iter().map(|name| input("In this folder", name, ""));
        let kernels = kernels::all().into_iter().map(|k| input("Built-in kernels", k.name.to_owned(), k.lesson));
        let about = "Short lessons, each with a goal that is checked as you go.".to_owned();
        let lessons = Item { group: "Learn", name: "lessons".to_owned(), about, choice: Choice::Lessons };
        Picker::new("Open", files.chain(kernels).chain([lessons]).collect())
    }

    pub fn of_lessons(lessons: Vec<Lesson>) -> Picker {
        let item = |lesson: Lesson| Item {
            group: "Lessons",
            name: lesson.name.clone(),
            about: lesson.title.clone(),
            choice: Choice::Lesson(Arc::new(lesson)),
        };
        Picker::new("Learn", lessons.into_iter().map(item).collect())
    }

    /// The cursor starts on the one that holds `line`.
    pub fn of_regions(all: &[Listed], file: &Input, line: u32) -> Picker {
        let (regions, others): (Vec<_>, Vec<_>) = all.iter().partition(|listed| listed.region.is_ok());
        let cursor = regions.iter().position(|listed| (listed.lines.0..=listed.lines.1).contains(&line)).unwrap_or(0);
        let item = |listed: &Listed| {
            let (group, cause) = match &listed.region {
                Ok(_) => ("Regions", String::new()),
                Err(error) => ("Loops that cannot be opened", format!(": {}", error.message)),
            };
            let choice = Choice::Region(listed.input(file).into());
            Item { group, name: listed.function.clone(), about: listed.place() + &cause, choice }
        };
        Picker { cursor, ..Picker::new("This file", regions.into_iter().chain(others).map(item).collect()) }
    }

    /// Names that start with the filter come first, then names that hold it, then all that hold each of its words.
    pub fn matching(&self) -> Vec<&Item> {
        let filter = self.filter.to_lowercase();
        let rank = |item: &Item| {
            let (name, about) = (item.name.to_lowercase(), item.about.to_lowercase());
            let has_words = filter.split_whitespace().all(|word| name.contains(word) || about.contains(word));
            [name.starts_with(&filter), name.contains(&filter), has_words].iter().position(|&found| found)
        };
        let mut items: Vec<&Item> = self.items.iter().filter(|item| rank(item).is_some()).collect();
        items.sort_by_key(|item| rank(item));
        items
    }

    pub fn move_cursor(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.matching().len().saturating_sub(1));
    }

    /// The item under the cursor, or else the filter itself if it names a file.
    pub fn choice(&self) -> Option<Choice> {
        let listed = self.matching().get(self.cursor).map(|item| item.choice.clone());
        listed.or_else(|| Path::new(&self.filter).is_file().then(|| Choice::Input(self.filter.clone())))
    }

    /// The list as drawn: an item's place in [`Picker::matching`], or None for the heading of the next.
    pub fn rows(&self, height: usize) -> Vec<Option<usize>> {
        let items = self.matching();
        let starts_group = |at: usize| self.filter.is_empty() && (at == 0 || items[at - 1].group != items[at].group);
        let rows = (0..items.len()).flat_map(|at| starts_group(at).then_some(None).into_iter().chain([Some(at)]));
        let rows: Vec<Option<usize>> = rows.collect();
        let cursor = rows.iter().position(|&row| row == Some(self.cursor)).unwrap_or(0);
        rows[cursor.saturating_sub(height / 2).min(rows.len().saturating_sub(height))..].to_vec()
    }
}
