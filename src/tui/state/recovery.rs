//! Keeps unsaved steps on disk, so that they outlive a crash or a closed terminal.
//!
//! Each running copy has a file of its own, which it holds locked. One that nobody holds was left behind, and
//! stays until its steps are saved or the user discards them.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diag::Result;
use crate::base::input::{Input, RegionId};
use crate::base::{files, folders};
use crate::lessons::{HandIn, Lesson};
use crate::script::{Command, ScriptFile};

#[derive(Default)]
pub struct Recovery {
    /// The folder, and how the names of this input's files start. None if nothing is kept.
    place: Option<(PathBuf, String)>,
    own: Option<Held>,
    /// Oldest first.
    pub left_behind: Vec<(PathBuf, ScriptFile)>,
    /// The latest answer to each question that those files hold.
    pub answers: BTreeMap<usize, String>,
    lesson: Option<Arc<Lesson>>,
}

/// A file with answers has the form of a hand-in.
fn parse(text: &str, lesson: Option<&Lesson>) -> Option<(ScriptFile, BTreeMap<usize, String>)> {
    let hand_in = HandIn::new("", text);
    let Some(lesson) = lesson.filter(|_| hand_in.lessons().next().is_some()) else {
        return Some((ScriptFile::parse("", text).ok()?, BTreeMap::new()));
    };
    let work = hand_in.work(lesson).ok()??;
    Some((ScriptFile::parse("", &work.comments.file(None, &work.steps)).ok()?, work.answers))
}

struct Held {
    path: PathBuf,
    text: String,
    _lock: File,
}

impl Recovery {
    pub fn of(input: &Input, region: &RegionId, lesson: Option<Arc<Lesson>>) -> Recovery {
        let Some(folder) = folders::state() else { return Recovery::default() };
        let path = Path::new(&input.name);
        let name: String = path.file_name().unwrap_or_default().to_string_lossy().chars().take(50).collect();
        let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let content = input.text.as_deref().unwrap_or("");
        let prefix = format!(
            "{name}-{}-",
            files::digest(format!("{}\n{}{content}", whole.display(), lesson.as_ref().map_or("", |it| &it.name)))
        );
        // Version 1 has a hash after the name that no other build is sure to repeat, so the name alone counts.
        let is_version_1 = |stem: &str| {
            let hash = stem.strip_prefix(&name).and_then(|rest| rest.strip_prefix('-'));
            lesson.is_none() && hash.is_some_and(|hash| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
        };
        let left = |entry: fs::DirEntry| {
            let stem = entry.file_name().to_str()?.strip_suffix(".sched")?.to_owned();
            let file = File::open(entry.path()).ok().filter(|_| stem.starts_with(&prefix) || is_version_1(&stem))?;
            file.try_lock_shared().ok()?;
            let (script, answers) = parse(&files::read_text(&entry.path()).ok()?, lesson.as_deref())?;
            let fits = script.region.as_ref().is_none_or(|(recorded, _)| recorded.may_be(region));
            fits.then_some((file.metadata().ok()?.modified().ok()?, entry.path(), script, answers))
        };
        let mut found: Vec<_> = folder.read_dir().into_iter().flatten().flatten().filter_map(left).collect();
        found.sort_by_key(|(time, ..)| *time);
        let answers = found.iter().flat_map(|(.., answers)| answers.clone()).collect();
        let left_behind = found.into_iter().map(|(_, path, script, _)| (path, script)).collect();
        Recovery { place: Some((folder, prefix)), own: None, left_behind, answers, lesson }
    }

    /// Makes this copy's file hold the unsaved script, or removes it if there is none.
    pub fn keep(&mut self, unsaved: Option<String>) -> Result<()> {
        let is_kept = self.own.as_ref().map(|own| &own.text) == unsaved.as_ref();
        let Some((folder, prefix)) = self.place.clone().filter(|_| !is_kept) else { return Ok(()) };
        let held = unsaved.map(|text| hold(&folder, &prefix, text)).transpose().map_err(|error| {
            self.place = None;
            files::failure("write in", &folder, &error).context("unsaved steps would not survive a crash")
        })?;
        if let Some(old) = std::mem::replace(&mut self.own, held) {
            let _ = fs::remove_file(old.path);
        }
        Ok(())
    }

    /// Leaves this copy's file as it is, because its steps no longer apply. Later steps go into another.
    pub fn set_aside(&mut self) {
        let own = self.own.take();
        self.left_behind.extend(own.and_then(|own| Some((own.path, parse(&own.text, self.lesson.as_deref())?.0))));
    }

    /// The file that was left behind with exactly these steps.
    pub fn holder(&self, script: &[Command]) -> Option<&Path> {
        self.left_behind.iter().find(|(_, left)| left.script() == script).map(|(path, _)| path.as_path())
    }

    /// Removes the files whose steps are all in `script`, which the user has just saved or given up.
    pub fn release(&mut self, script: &[Command]) {
        for (path, _) in self.left_behind.extract_if(.., |(_, left)| script.starts_with(&left.script())) {
            let _ = fs::remove_file(path);
        }
    }
}

fn hold(folder: &Path, prefix: &str, text: String) -> io::Result<Held> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::Builder::new().prefix(prefix).suffix(".sched").tempfile_in(folder)?;
    file.as_file().lock()?;
    file.write_all(text.as_bytes())?;
    let (_lock, path) = file.keep()?;
    Ok(Held { path, text, _lock })
}
