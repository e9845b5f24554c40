//! A lesson: a kernel, something to read, a goal that is checked on the schedule, and questions.

use serde::{Deserialize, Serialize};

use super::goal::Check;
use super::question::Subject;
use crate::base::diag::{Diagnostic, Place, Result};
use crate::base::input::Input;
use crate::cost::Shape;
use crate::script::Command;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    /// The file's name, without the number that orders it and without `.toml`.
    pub name: String,
    pub title: String,
    /// Its kernel or its own nest, with its sizes.
    pub input: Input,
    /// Paragraphs, each on one line, with an empty line between them. Indented lines are kept as they are.
    pub text: String,
    pub goal: String,
    pub hint: String,
    pub start: Vec<Command>,
    /// A whole script that reaches the goal.
    pub solution: Vec<Command>,
    pub cache: Option<Shape>,
    /// The names of the commands that may be used; none if all may.
    pub commands: Option<Vec<String>>,
    /// Whether scripts that repair an illegal step or vectorize a loop may be offered.
    pub repairs: bool,
    pub questions: Vec<Question>,
    pub(super) goals: Vec<Goal>,
    /// Where the lesson's file has its sizes, and the first character of its own nest.
    pub(super) sizes_at: Option<Place>,
    pub(super) nest_at: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Goal {
    pub check: Check,
    pub points: u32,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub ask: String,
    pub points: u32,
    /// The steps that it is about; none for the source's order.
    pub(super) after: Vec<Command>,
    pub(super) subject: Subject,
    pub(super) place: Place,
}

impl Question {
    /// How to write an answer.
    pub fn form(&self) -> &'static str {
        self.subject.form()
    }
}

impl Lesson {
    /// Fails if the script uses a command that the lesson does not allow. The steps that it starts with always are.
    pub fn permits(&self, script: &[Command]) -> Result<()> {
        let Some(allowed) = &self.commands else { return Ok(()) };
        let given = script.iter().zip(&self.start).take_while(|(own, start)| own == start).count();
        match script[given..].iter().map(Command::name).find(|name| !allowed.contains(name)) {
            Some(name) if allowed.is_empty() => {
                Err(Diagnostic::new(format!("this lesson allows no command, so not `{name}`")))
            }
            Some(name) => {
                Err(Diagnostic::new(format!("this lesson does not allow `{name}`, only {}", allowed.join(", "))))
            }
            None => Ok(()),
        }
    }

    /// Moves an error from opening [`Lesson::input`] to its place in the lesson's file.
    pub fn blame(&self, mut error: Diagnostic) -> Diagnostic {
        match (&mut error.place, &self.nest_at) {
            (Some(place), Some(nest)) if place.file == self.input.name => {
                (place.file, place.line) = (nest.file.clone(), nest.line + place.line - 1);
                if place.line == nest.line {
                    (place.column, place.source_line) = (nest.column + place.column - 1, nest.source_line.clone());
                }
            }
            (Some(_), _) => {}
            (place @ None, nest) => *place = self.sizes_at.clone().or(nest.clone()).map(Box::new),
        }
        error
    }
}
