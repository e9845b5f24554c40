//! The file that a student hands in: a script whose comments also name the lessons and hold the answers.
//!
//! ```text
//! # scopex lesson: skewing
//! # scopex answer 1: (1, 0) (0, 1)
//! skew j i 1  # the student's own comment
//! ```

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::lesson::Lesson;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::script::{Command, Comments, ScriptFile};

const MARKER: &str = "# scopex";

/// What a student has done for one lesson.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// The whole script as it was typed, the lesson's own first steps included.
    pub steps: Vec<Command>,
    pub comments: Comments,
    /// By the question's number, from 1.
    pub answers: BTreeMap<usize, String>,
    /// Where the steps are in the file that they were read from.
    pub spans: Vec<Span>,
}

/// A file, cut into a part for each lesson. A mistake in one part costs only that lesson.
#[derive(Clone, Default)]
pub struct HandIn {
    /// The file's name in errors.
    name: String,
    lines: Vec<String>,
}

/// What follows `key` in a line such as `# scopex KEY…`.
fn marked<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let rest = line.trim().strip_prefix('#')?.trim_start();
    let after = |text: &'a str, word: &str| {
        Some(text.get(word.len()..).filter(|_| text[..word.len()].eq_ignore_ascii_case(word))?.trim_start())
    };
    after(after(rest, "scopex")?, key)
}

fn lesson_named(line: &str) -> Option<&str> {
    Some(marked(line, "lesson")?.strip_prefix(':')?.trim())
}

impl HandIn {
    pub fn new(name: &str, text: &str) -> HandIn {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        HandIn { name: name.to_owned(), lines: text.lines().map(str::to_owned).collect() }
    }

    /// The lessons that it names, in its order.
    pub fn lessons(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| lesson_named(line))
    }

    /// Points an error at a place in the file.
    pub fn blame(&self, error: Diagnostic, span: Span) -> Diagnostic {
        error.at(&self.name, &self.lines.join("\n"), span.line, span.column)
    }

    fn error(&self, index: usize, message: String) -> Diagnostic {
        self.blame(Diagnostic::new(message), Span { line: index as u32 + 1, column: 1, end_line: 0 })
    }

    /// The lines from the one that names the lesson to the next such.
    fn part(&self, lesson: &str) -> Option<std::ops::Range<usize>> {
        let start = self.lines.iter().position(|line| lesson_named(line) == Some(lesson))?;
        let end = (start + 1..self.lines.len()).find(|&at| lesson_named(&self.lines[at]).is_some());
        Some(start..end.unwrap_or(self.lines.len()))
    }

    /// None if the file names other lessons only. A file that names none is all for this one.
    pub fn work(&self, lesson: &Lesson) -> Result<Option<Work>> {
        let whole = self.lessons().next().is_none().then_some(0..self.lines.len());
        let Some(part) = whole.or(self.part(&lesson.name)) else { return Ok(None) };
        if let Some(again) =
            (part.end..self.lines.len()).find(|&at| lesson_named(&self.lines[at]) == Some(&lesson.name))
        {
            return Err(self.error(again, format!("the lesson `{}` is here twice", lesson.name)));
        }
        let first = self.lines.iter().position(|line| lesson_named(line).is_some()).unwrap_or(0);
        if let Some(stray) = self.lines[..first].iter().position(|line| line.trim().starts_with(|c| c != '#')) {
            return Err(
                self.error(stray, format!("this step is for no lesson: put it below a line `{MARKER} lesson: NAME`"))
            );
        }
        // Other lines are left empty, so that each keeps its number.
        let (mut script, mut answers) = (vec![""; part.end], BTreeMap::new());
        for (at, line) in self.lines.iter().enumerate().take(part.end).skip(part.start) {
            let Some(answer) = marked(line, "answer") else {
                script[at] = if lesson_named(line).is_some() { "" } else { line };
                continue;
            };
            let Some((Ok(number), answer)) =
                answer.split_once(':').map(|(number, text)| (number.trim().parse(), text.trim()))
            else {
                return Err(self.error(at, format!("write an answer as in `{MARKER} answer 1: yes`")));
            };
            if !(1..=lesson.questions.len()).contains(&number) {
                return Err(self.error(at, format!("the lesson has no question {number}")));
            }
            if answers.insert(number, answer.to_owned()).is_some() {
                return Err(self.error(at, format!("question {number} is answered twice")));
            }
        }
        let ScriptFile { commands, comments, .. } = ScriptFile::parse(&self.name, script.join("\n").trim_end())?;
        let (steps, spans) = commands.into_iter().unzip();
        Ok(Some(Work { steps, comments, answers, spans }))
    }

    /// Replaces the part for `lesson`, or adds one. A file that names no lesson is replaced whole.
    pub fn set(&mut self, lesson: &Lesson, work: &Work) {
        let answer = |(number, text): (&usize, &String)| {
            format!("{MARKER} answer {number}: {}", text.replace(['\n', '\r'], " ").trim())
        };
        let script = work.comments.file(None, &work.steps);
        let steps = script.trim_matches('\n').lines().map(str::to_owned);
        let head = format!("{MARKER} lesson: {}", lesson.name);
        let lines = std::iter::once(head).chain(work.answers.iter().map(answer)).chain(steps).chain([String::new()]);
        let end = if self.lessons().next().is_some() { self.lines.len() } else { 0 };
        self.lines.splice(self.part(&lesson.name).unwrap_or(end..self.lines.len()), lines);
    }

    pub fn text(&self) -> String {
        self.lines.join("\n").trim_end().to_owned() + "\n"
    }
}
