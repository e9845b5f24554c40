//! Marks files that were handed in. Whatever is wrong with a file costs only that file.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::hand_in::{HandIn, Work};
use super::lesson::Lesson;
use super::mark::{AnswerKey, Item};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, limits};
use crate::explore::Session;
use crate::script::Command;

#[derive(Serialize)]
pub struct Grade {
    pub file: String,
    pub met: bool,
    pub reason: String,
    pub points: u32,
    pub possible: u32,
    pub lessons: Vec<LessonGrade>,
}

#[derive(Serialize)]
pub struct LessonGrade {
    pub lesson: String,
    pub met: bool,
    pub reason: String,
    pub points: u32,
    pub possible: u32,
    pub items: Vec<Item>,
    /// What the student wrote beside the steps.
    pub comments: Vec<String>,
}

pub struct Marker {
    pub lesson: Lesson,
    pub session: Session,
    pub key: AnswerKey,
    /// A class hands in the same steps many times.
    known: HashMap<Vec<Command>, Vec<Item>>,
}

/// An error on one line, with its place.
fn one_line(error: &Diagnostic) -> String {
    let place = error.place.as_ref().map(|at| format!("{}:{}:{}: ", at.file, at.line, at.column));
    format!("{}{}", place.unwrap_or_default(), error.message)
}

impl Marker {
    /// Fails for a mistake in the lesson, so that no student is blamed for it.
    pub fn new(lesson: Lesson, session: Session) -> Result<Marker> {
        lesson.mark_steps(&session, &[])?;
        Ok(Marker { key: lesson.answer_key(&session)?, lesson, session, known: HashMap::new() })
    }

    fn mark_steps(&self, file: &HandIn, work: &Work) -> Result<Vec<Item>> {
        let blame = |at: usize, error| work.spans.get(at).iter().fold(error, |error, span| file.blame(error, **span));
        for (at, step) in work.steps.iter().enumerate() {
            let refusal = match step {
                _ if at == limits::GRADED_STEPS => format!("more than {at} steps, which is the limit"),
                Command::Import(_) if !self.lesson.start.contains(step) => {
                    "a graded file may read no other: write the steps, or a `schedule` command".to_owned()
                }
                _ => continue,
            };
            return Err(blame(at, Diagnostic::new(refusal)));
        }
        for at in 0..work.steps.len() {
            self.session.state(&work.steps[..=at]).map_err(|error| blame(at, error))?;
        }
        self.lesson.mark_steps(&self.session, &work.steps)
    }

    fn grade(&mut self, file: &Result<HandIn>) -> LessonGrade {
        let read = file.as_ref().map_err(Diagnostic::clone).and_then(|file| match file.work(&self.lesson)? {
            Some(work) => Ok((file, work)),
            None => bail!("the file has no line `# scopex lesson: {}`", self.lesson.name),
        });
        let (mut items, mut reasons, mut comments) = (Vec::new(), Vec::new(), Vec::new());
        match read {
            Ok((file, work)) => {
                let marked = self.known.get(&work.steps).cloned().map_or_else(|| self.mark_steps(file, &work), Ok);
                self.known.extend(marked.clone().map(|items| (work.steps.clone(), items)));
                items = marked.map_err(|error| reasons.push(one_line(&error))).unwrap_or_default();
                items.extend(self.key.mark(&work));
                // Lines that start with `##` are the form's.
                comments = work
                    .comments
                    .file(None, &[])
                    .lines()
                    .filter(|line| !line.starts_with("## "))
                    .map(|line| line.trim_start_matches('#').trim().to_owned())
                    .collect();
                comments.retain(|line| !line.is_empty());
            }
            Err(error) => reasons.push(one_line(&error)),
        }
        reasons.extend(items.iter().filter(|item| !item.met).map(|item| match &item.remark {
            Some(remark) if item.possible == 0 => remark.clone(),
            Some(remark) => format!("not met: {} ({remark})", item.what),
            None => format!("not met: {}", item.what),
        }));
        LessonGrade {
            lesson: self.lesson.name.clone(),
            met: reasons.is_empty(),
            reason: if reasons.is_empty() { "the goal is met".to_owned() } else { reasons.join("; ") },
            points: items.iter().map(|item| item.points).sum(),
            possible: self.lesson.points(),
            items,
            comments,
        }
    }
}

/// Marks one file for each lesson of a homework.
pub fn grade(markers: &mut [Marker], path: &Path) -> Grade {
    let (name, is_single) = (path.display().to_string(), markers.len() == 1);
    let file = files::read_text(path).map(|text| HandIn::new(&name, &text)).and_then(|file| {
        if !is_single && file.lessons().next().is_none() {
            bail!("the file names no lesson: start each part with a line `# scopex lesson: NAME`");
        }
        Ok(file)
    });
    let lessons: Vec<LessonGrade> = markers.iter_mut().map(|marker| marker.grade(&file)).collect();
    let unmet =
        lessons.iter().filter(|lesson| !lesson.met).map(|lesson| format!("{}: {}", lesson.lesson, lesson.reason));
    let met = lessons.iter().all(|lesson| lesson.met);
    let reason = if is_single || met || file.is_err() {
        lessons[0].reason.clone()
    } else {
        unmet.collect::<Vec<_>>().join("; ")
    };
    let (points, possible) =
        lessons.iter().fold((0, 0), |sums, lesson| (sums.0 + lesson.points, sums.1 + lesson.possible));
    Grade { file: name, met, reason, points, possible, lessons }
}
