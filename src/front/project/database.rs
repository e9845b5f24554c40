//! `compile_commands.json`, as CMake, Bear and others write it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::flags::Flags;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, toolchain};

pub const NAME: &str = "compile_commands.json";

pub struct Database {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
}

#[derive(Deserialize)]
pub struct Entry {
    /// Once read, both are absolute.
    #[serde(default)]
    pub directory: PathBuf,
    pub file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Entry {
    pub fn flags(&self) -> Result<Flags> {
        let command = match (&self.arguments, &self.command) {
            (Some(arguments), _) => arguments.clone(),
            (None, Some(line)) => toolchain::words(line)?,
            (None, None) => bail!("the entry for {} has neither `command` nor `arguments`", self.file.display()),
        };
        Flags::of_command(&command, &self.directory, &self.file)
    }
}

impl Database {
    /// `path` is the file, or a folder that has it.
    pub fn read(path: &Path) -> Result<Database> {
        let path = if path.is_dir() { path.join(NAME) } else { path.to_owned() };
        let text = files::text(&files::read_within(&path, crate::base::limits::PROJECT_BYTES)?).into_owned();
        let mut entries: Vec<Entry> =
            serde_json::from_str(&text).map_err(|error| {
                let cause = error.to_string();
                Diagnostic::new(format!("not a compilation database: {}", cause.split(" at line").next().unwrap_or("")))
                    .at(&path.display().to_string(), &text, error.line().max(1) as u32, error.column().max(1) as u32)
            })?;
        let mut folder = files::resolved(&path);
        folder.pop();
        for entry in &mut entries {
            entry.directory = files::resolved(&folder.join(&entry.directory));
            entry.file = files::resolved(&entry.directory.join(&entry.file));
        }
        Ok(Database { path, entries })
    }

    /// The one in `folder`; or else one in a folder just below it, or in or below `build` above it, that lists its files.
    pub fn find(folder: &Path) -> Result<Option<Database>> {
        if folder.join(NAME).is_file() {
            return Database::read(folder).map(Some);
        }
        let mut below: Vec<PathBuf> = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        below.sort_by_key(|path| (!path.ends_with("build"), path.clone()));
        let above = folder.ancestors().skip(1).flat_map(|parent| [parent.to_owned(), parent.join("build")]);
        let is_ours = |database: &Database| database.entries.iter().any(|entry| entry.file.starts_with(folder));
        // One that was copied into a part of the folder, beside that part's sources, speaks only for those.
        let is_a_part = |database: &Database| {
            let home = database.path.parent().filter(|home| home.starts_with(folder));
            home.is_some_and(|home| database.entries.iter().all(|entry| entry.file.starts_with(home)))
        };
        let candidates = below.into_iter().chain(above).filter(|it| it.join(NAME).is_file());
        Ok(candidates.filter_map(|it| Database::read(&it).ok()).find(|it| is_ours(it) && !is_a_part(it)))
    }

    /// The first entry for `file`, or else that of the file nearest to it.
    pub fn nearest(&self, file: &Path) -> Option<&Entry> {
        let sources = self.entries.iter().rev().filter(|entry| entry.file == file || super::is_source(&entry.file));
        sources.max_by_key(|it| (files::shared_depth(&it.file, file), it.file.file_stem() == file.file_stem()))
    }
}
