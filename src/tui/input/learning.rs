//! Lessons: going from one to the next, answering their questions, and handing the work in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diag::{Result, bail};
use crate::base::files;
use crate::lessons::{HandIn, Lesson};
use crate::script::ScriptFile;
use crate::tui::state::app::{App, Mode, Question};
use crate::tui::state::document::{Opening, OpeningKind};
use crate::tui::state::notice::Notice;
use crate::tui::state::prompt::Prompt;

impl App {
    fn lesson(&self) -> Result<Arc<Lesson>> {
        let Some(lesson) = self.document.lesson.clone() else { bail!("no lesson is open; H chooses one") };
        Ok(lesson)
    }

    pub fn begin_lesson(&mut self, lesson: Arc<Lesson>) {
        let opening = Opening::new(lesson.input.clone(), OpeningKind::Chosen);
        self.leave_for(Opening { script: lesson.start.clone(), lesson: Some(lesson), ..opening });
    }

    /// Goes on from a lesson whose goal is met: to a question that has no answer yet, or to the next lesson.
    pub(super) fn go_on(&mut self) -> Result<()> {
        if self.document.open_question().is_some() {
            return self.ask_question();
        }
        let done = self.lesson()?;
        let last = match self.homework.lessons()?.into_iter().skip_while(|lesson| lesson.name != done.name).nth(1) {
            Some(next) => {
                self.begin_lesson(Arc::new(next));
                return Ok(());
            }
            None if self.wants_hand_in() => "That was the last lesson. `S` writes the file to hand in.",
            None => "That was the last lesson. Ctrl-o opens a kernel or a file of your own.",
        };
        self.notice = Some(Notice::plain(last));
        Ok(())
    }

    /// Whether there is more to save than a script holds.
    pub fn wants_hand_in(&self) -> bool {
        let lesson = self.document.lesson.as_ref();
        lesson.is_some_and(|lesson| self.homework.is_a_folder() || !lesson.questions.is_empty())
    }

    /// Opens the command line on the first question without an answer, or else without a right one.
    pub(super) fn ask_question(&mut self) -> Result<()> {
        if self.lesson()?.questions.is_empty() {
            bail!("this lesson asks no question");
        }
        let wrong = self.document.marks.current().and_then(|marks| marks.iter().position(|mark| !mark.met));
        let number = self.document.open_question().or(wrong.map(|at| at + 1)).unwrap_or(1);
        self.show_prompt(Prompt::with(format!("answer {number} ")));
        Ok(())
    }

    pub(super) fn take_answer(&mut self, number: &str, answer: &str) -> Result<()> {
        let count = self.lesson()?.questions.len();
        let Some(number) = number.trim_end_matches([':', '.']).parse().ok().filter(|it| (1..=count).contains(it))
        else {
            bail!("expected the number of a question, of which this lesson has {count}, and then the answer");
        };
        if !answer.is_empty() {
            self.document.answers.insert(number, answer.to_owned());
            self.document.has_unsaved_notes = true;
        }
        Ok(())
    }

    pub(super) fn comment(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            bail!("write the comment after the word");
        }
        // Such a line would be read back as a record of the file's own.
        let quote = if text.to_lowercase().starts_with("scopex") { "> " } else { "" };
        let document = &mut self.document;
        let file = format!("{}# {quote}{text}\n", document.comments.file(None, document.history.current()));
        (document.comments, document.has_unsaved_notes) = (ScriptFile::parse("", &file)?.comments, true);
        self.notice = Some(Notice::plain("The comment will be saved below this step."));
        Ok(())
    }

    pub(super) fn hand_in(&mut self, file: Option<PathBuf>) -> Result<()> {
        let file = file.unwrap_or(self.homework.default_file(&*self.lesson()?));
        files::protect(&file, &self.document.watched)?;
        if file.is_file() && self.homework.file.as_ref() != Some(&file) {
            self.mode = Mode::Question(Question::OverwriteHandIn(file));
            return Ok(());
        }
        self.write_hand_in(&file)
    }

    pub(super) fn write_hand_in(&mut self, file: &Path) -> Result<()> {
        self.homework.keep(&self.lesson()?, self.document.work());
        let count = self.homework.write(file)?;
        let document = &mut self.document;
        (document.saved, document.has_unsaved_notes) = (document.history.current().clone(), false);
        document.recovery.release(&document.saved);
        let lessons = if count == 1 { "this lesson".to_owned() } else { format!("{count} lessons") };
        self.notice = Some(Notice::good(format!("Wrote {}, with the work on {lessons}.", file.display())));
        Ok(())
    }

    /// Goes on with the work in a file that was handed in before.
    pub(super) fn resume(&mut self, file: &Path, hand_in: &HandIn) -> Result<()> {
        let lesson = self.lesson()?;
        self.homework.read(file, hand_in, &lesson)?;
        if let Some(work) = hand_in.work(&lesson)? {
            self.document.take_work(&work);
            self.document.saved = work.steps;
        }
        self.notice = Some(Notice::plain(format!("Read the work in {}.", file.display())));
        Ok(())
    }
}
