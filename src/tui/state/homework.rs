//! The lessons at hand, and what the student has done in each until it is handed in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::history::Script;
use super::recovery::Recovery;
use crate::base::diag::{Result, bail};
use crate::base::{files, folders};
use crate::lessons::{self, HandIn, Lesson, Work};

#[derive(Default)]
pub struct Homework {
    /// A teacher's folder, and its lessons.
    folder: Option<(PathBuf, Vec<Lesson>)>,
    done: Vec<(Arc<Lesson>, Work)>,
    /// The files that keep the lessons that were left safe from a crash, each with its steps.
    pub recoveries: Vec<(Recovery, Script)>,
    /// The hand-in that was last read or written, which needs no question before it is written again.
    pub file: Option<PathBuf>,
    /// A lesson of the folder has been left with work that is in no hand-in.
    pub has_unsaved_work: bool,
}

impl Homework {
    pub fn of_folder(folder: &Path, lessons: Vec<Lesson>) -> Homework {
        Homework { folder: Some((folder.to_owned(), lessons)), ..Homework::default() }
    }

    pub fn is_a_folder(&self) -> bool {
        self.folder.is_some()
    }

    pub fn lessons(&self) -> Result<Vec<Lesson>> {
        self.folder
            .as_ref()
            .map_or_else(|| lessons::all(folders::config().as_deref()), |(_, lessons)| Ok(lessons.clone()))
    }

    pub fn default_file(&self, lesson: &Lesson) -> PathBuf {
        let folder =
            self.folder.as_ref().and_then(|(folder, _)| Some(folder.canonicalize().ok()?.file_name()?.to_owned()));
        let name = folder.map_or_else(|| lesson.name.clone(), |name| name.to_string_lossy().into_owned());
        self.file.clone().unwrap_or_else(|| format!("{name}.sched").into())
    }

    pub fn work_on(&self, lesson: &Lesson) -> Option<&Work> {
        self.done.iter().find(|(known, _)| known.name == lesson.name).map(|(_, work)| work)
    }

    /// A lesson that was only looked at keeps whatever a hand-in already has for it.
    pub fn keep(&mut self, lesson: &Arc<Lesson>, work: Work) {
        let is_untouched = work == Work { steps: lesson.start.clone(), ..Work::default() };
        match self.done.iter_mut().find(|(known, _)| known.name == lesson.name) {
            Some((_, kept)) => *kept = work,
            None => self.done.extend((!is_untouched).then(|| (lesson.clone(), work))),
        }
    }

    pub fn read(&mut self, file: &Path, hand_in: &HandIn, open: &Lesson) -> Result<()> {
        let others = self.lessons()?.into_iter().filter(|lesson| lesson.name != open.name);
        let parts = others.chain([open.clone()]).map(|lesson| Ok(hand_in.work(&lesson)?.map(|work| (lesson, work))));
        for (lesson, work) in parts.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            self.keep(&Arc::new(lesson), work);
        }
        self.file = Some(file.to_owned());
        Ok(())
    }

    /// Parts of the file for other lessons stay. Returns how many lessons it now holds.
    pub fn write(&mut self, file: &Path) -> Result<usize> {
        let old = if file.is_file() { files::read_text(file)? } else { String::new() };
        let mut hand_in = HandIn::new(&file.display().to_string(), &old);
        if self.done.is_empty() {
            bail!("there is no step, answer or comment to hand in yet");
        }
        self.done.iter().for_each(|(lesson, work)| hand_in.set(lesson, work));
        files::write(file, hand_in.text().as_bytes())?;
        (self.file, self.has_unsaved_work) = (Some(file.to_owned()), false);
        for (mut recovery, steps) in self.recoveries.drain(..) {
            recovery.release(&steps);
            recovery.keep(None)?;
        }
        Ok(hand_in.lessons().count())
    }
}
