//! The line being typed: a command or a search.

use tui_input::{Input, InputRequest};

use super::history::Script;
use super::steps::resized;
use crate::base::diag::Result;
use crate::script::{Command, one_line, parse_script};
use crate::tui::keys::Editing;

pub struct Candidate {
    pub word: String,
    pub about: &'static str,
}

#[derive(Default)]
pub struct Prompt {
    /// For a search, the line that it started from.
    pub search_from: Option<usize>,
    line: Input,
    /// The last word is only a suggestion, which typing replaces.
    pub suggesting: bool,
    pub candidates: Vec<Candidate>,
    /// How the command at the cursor goes, and what it does.
    pub usage: Option<(&'static str, String)>,
    pub chosen: Option<usize>,
    /// How far back the recalled command is; 0 for none.
    recalled: usize,
    /// The steps that the panes show.
    pub preview: Script,
}

pub fn parse(text: &str) -> Result<Script> {
    parse_script("", text)
}

impl Prompt {
    pub fn with(text: String) -> Prompt {
        let suggesting = text.contains(' ') && !text.ends_with(' ');
        Prompt { line: Input::new(text), suggesting, ..Prompt::default() }
    }

    pub fn search(from: usize) -> Prompt {
        Prompt { search_from: Some(from), ..Prompt::default() }
    }

    pub fn text(&self) -> &str {
        self.line.value()
    }

    pub fn before_cursor(&self) -> &str {
        let text = self.text();
        &text[..text.char_indices().nth(self.line.cursor()).map_or(text.len(), |(at, _)| at)]
    }

    /// Where the word before the cursor starts.
    pub fn word_start(&self) -> usize {
        self.before_cursor().rfind([' ', ';']).map_or(0, |at| at + 1)
    }

    /// The words of the command that the cursor is in, before the one being typed.
    pub fn words_before(&self) -> Vec<&str> {
        self.text()[..self.word_start()].rsplit(';').next().unwrap_or_default().split_whitespace().collect()
    }

    pub fn word(&self) -> &str {
        if self.suggesting { "" } else { &self.before_cursor()[self.word_start()..] }
    }

    fn replace(&mut self, from: usize, text: &str) {
        let (start, rest) = (self.text()[..from].to_owned() + text, &self.text()[self.before_cursor().len()..]);
        self.line = Input::new(format!("{start}{rest}")).with_cursor(start.chars().count());
    }

    fn replace_all(&mut self, text: String) {
        self.line = Input::new(text);
    }

    pub fn insert(&mut self, text: &str) {
        let replaces = std::mem::take(&mut self.suggesting) && !text.starts_with([' ', ';']);
        let text: String =
            text.replace(['\r', '\n'], ";").chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
        self.replace(if replaces { self.word_start() } else { self.before_cursor().len() }, &text);
        (self.chosen, self.recalled) = (None, 0);
    }

    /// `earlier` holds the commands given so far, the latest last.
    pub fn edit(&mut self, editing: Editing, earlier: &[String]) {
        let is_recalling = self.recalled > 0 || (self.text().is_empty() && editing == Editing::Up);
        let upward = if editing == Editing::Up { 1 } else { -1 };
        match editing {
            Editing::Complete(by) => return self.complete(by),
            Editing::Up | Editing::Down if is_recalling => self.recall(upward, earlier),
            Editing::Up | Editing::Down if self.resize(editing == Editing::Up) => return,
            Editing::Up | Editing::Down => return self.complete(-upward),
            Editing::Recall(by) => self.recall(by, earlier),
            Editing::Left => self.request(InputRequest::GoToPrevChar),
            Editing::Right => self.request(InputRequest::GoToNextChar),
            Editing::WordLeft => self.request(InputRequest::GoToPrevWord),
            Editing::WordRight => self.request(InputRequest::GoToNextWord),
            Editing::Start => self.request(InputRequest::GoToStart),
            Editing::End => self.request(InputRequest::GoToEnd),
            Editing::DeleteBack => self.request(InputRequest::DeletePrevChar),
            Editing::DeleteForward => self.request(InputRequest::DeleteNextChar),
            Editing::DeleteWord => self.request(InputRequest::DeletePrevWord),
            Editing::DeleteLine => self.request(InputRequest::DeleteFromStart),
            Editing::DeleteRest => self.request(InputRequest::DeleteTillEnd),
            Editing::Submit | Editing::Close => {}
        }
        (self.suggesting, self.chosen) = (false, None);
    }

    fn request(&mut self, request: InputRequest) {
        self.line.handle(request);
    }

    fn complete(&mut self, by: isize) {
        let count = self.candidates.len() as isize;
        if count == 0 {
            return;
        }
        let typed = &self.before_cursor()[self.word_start()..];
        let shown = self.chosen.or_else(|| self.candidates.iter().position(|c| self.suggesting && c.word == typed));
        let next = shown.map_or(by.min(0), |at| at as isize + by).rem_euclid(count) as usize;
        let word = self.candidates[next].word.clone();
        let is_final = count == 1 && !word.ends_with(['/', '=']);
        self.replace(self.word_start(), &if is_final { word + " " } else { word });
        (self.suggesting, self.chosen) = (false, (count > 1).then_some(next));
    }

    fn recall(&mut self, by: isize, earlier: &[String]) {
        self.recalled = self.recalled.saturating_add_signed(by).min(earlier.len());
        self.replace_all(earlier.get(earlier.len() - self.recalled).cloned().unwrap_or_default());
    }

    pub fn ends_in_number(&self) -> bool {
        self.text().rsplit(' ').next().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
    }

    fn resize(&mut self, up: bool) -> bool {
        let Some(mut script) = parse(self.text()).ok().filter(|_| self.ends_in_number()) else { return false };
        let Some(last) = script.pop().and_then(|last| resized(&last, up)) else { return false };
        script.push(last);
        self.replace_all(one_line(&script));
        (self.suggesting, self.chosen) = (true, None);
        true
    }

    /// While a command is half typed the last preview stays, so that the panes do not flicker.
    pub fn update_preview(&mut self) {
        let same_command =
            |first: &Command| first.to_string().split(' ').next() == self.text().split_whitespace().next();
        match parse(self.text()) {
            _ if self.search_from.is_some() => {}
            // Half a file's name may name a pipe or a device.
            Ok(script) if script.iter().any(|command| matches!(command, Command::Import(_))) => self.preview.clear(),
            Ok(script) => self.preview = script,
            Err(_) if self.preview.first().is_some_and(same_command) => {}
            Err(_) => self.preview.clear(),
        }
    }
}
