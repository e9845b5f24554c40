//! Sends each key, paste and mouse event to whatever has the keys.

pub mod actions;
pub mod completion;
mod learning;
mod mouse;
mod reshaping;
pub mod verbs;

use clap::ValueEnum;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use crate::base::diag::Result;
use crate::base::input::Input;
use crate::script::COMMANDS;
use crate::study::Topic;
use crate::tui::draw;
use crate::tui::keys::binding::{key_name, lookup};
use crate::tui::keys::{self, Action, EDITING, Editing, MENU};
use crate::tui::layout::Pane;
use crate::tui::picture;
use crate::tui::state::app::{App, Effect, Mode, Question};
use crate::tui::state::document::{Opening, OpeningKind};
use crate::tui::state::notice::Notice;
use crate::tui::state::page::Page;
use crate::tui::state::picker::{Choice, Picker};
use crate::tui::state::prompt::{Prompt, parse};
use crate::worker::Job;

const REMEMBERED_COMMANDS: usize = 100;
/// The name of an input that was pasted.
const PASTED: &str = "pasted";

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            // Esc and the next key, typed quickly, reach us as one key with Alt.
            Event::Key(key) if key.modifiers.contains(KeyModifiers::ALT) => {
                self.key(KeyCode::Esc.into());
                self.key(KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT));
            }
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Paste(text) => self.paste(text.replace("\r\n", "\n").replace('\r', "\n").trim_end()),
            Event::Mouse(mouse) => {
                let result = self.mouse(mouse);
                self.report(result);
            }
            _ => {}
        }
    }

    /// Commands go to the command line. A loop nest, or a set or map, opens as an input.
    fn paste(&mut self, text: &str) {
        let first = text.split_whitespace().next().unwrap_or_default().to_lowercase();
        let names = COMMANDS.iter().map(|spec| spec.name).chain(verbs::VERBS.iter().map(|verb| verb.name));
        let is_command = parse(text).is_ok() || names.into_iter().any(|name| name == first);
        let is_input = !is_command && (text.contains('{') || (text.contains(';') && text.contains(['(', '['])));
        match &self.mode {
            Mode::Prompt(prompt) if !prompt.text().is_empty() || prompt.search_from.is_some() => self.type_text(text),
            Mode::Panes | Mode::Picker(_) | Mode::Prompt(_) if is_input => {
                let input = Input { name: PASTED.to_owned(), text: Some(format!("{text}\n")), ..self.defaults.clone() };
                self.notice = None;
                self.leave_for(Opening::new(input, OpeningKind::Chosen));
            }
            Mode::Panes if !text.is_empty() => {
                self.mode = Mode::Prompt(Prompt::default());
                self.type_text(text);
            }
            _ => self.type_text(text),
        }
    }

    pub fn key(&mut self, key: KeyEvent) {
        // A line feed is what a program that types for the user sends for Enter.
        let name = Some(key_name(key)).filter(|name| name != "Ctrl-j").unwrap_or_else(|| "Enter".to_owned());
        let typed = key.code.as_char().filter(|_| !key.modifiers.contains(KeyModifiers::CONTROL));
        let action = keys::action(&name);
        let gives_up = matches!(action, Some(Action::Cancel | Action::Interrupt | Action::Suspend))
            || (action == Some(Action::Quit) && self.typed_ahead.is_empty());
        let is_opening = self.opening.as_ref().is_some_and(|opening| !opening.kind.keeps_history());
        if (is_opening || self.awaits_picture) && !gives_up {
            return self.typed_ahead.push(key);
        }
        if action != Some(Action::Info) {
            self.notice = None;
        }
        let result = match (&mut self.mode, action, typed) {
            (_, Some(action @ (Action::Suspend | Action::Redraw)), _) => self.act(action),
            (Mode::Picker(picker), Some(Action::Quit), _) if picker.filter.is_empty() => self.act(Action::Quit),
            (Mode::Picker(_), Some(Action::Help), _) => self.act(Action::Help),
            (Mode::Prompt(_) | Mode::Picker(_), _, Some(typed)) => {
                self.type_text(&typed.to_string());
                Ok(())
            }
            (Mode::Prompt(_), ..) => self.prompt_key(&name),
            (Mode::Picker(_), ..) => self.picker_key(&name, action),
            (Mode::Page(_), ..) => {
                self.page_key(&name, action, typed);
                Ok(())
            }
            (Mode::Reshaping(_), ..) => {
                self.reshaping_key(&name);
                Ok(())
            }
            (Mode::Question(_), ..) => self.answer(&name),
            (Mode::Menu, ..) => {
                self.mode = Mode::Panes;
                MENU.iter().find(|(key, _)| *key == name).map_or(Ok(()), |(_, name)| self.act(Action::Prefill(name)))
            }
            (Mode::Panes, ..) => self.pane_key(&name, action),
        };
        self.report(result);
        if self.document.region.is_none() && self.opening.is_none() && matches!(self.mode, Mode::Panes) {
            match self.project {
                Some(_) => self.show_project_list(),
                None => self.mode = Mode::Picker(Picker::of_inputs()),
            }
        }
    }

    fn pane_key(&mut self, name: &str, action: Option<Action>) -> Result<()> {
        match (lookup(picture::KEYS, name).filter(|_| self.focus() == Pane::Domain), action) {
            (Some(action), _) => {
                self.document.picture.act(action);
                self.document.anchor = Pane::Domain;
                Ok(())
            }
            (None, Some(action)) => self.act(action),
            (None, None) => Ok(()),
        }
    }

    fn type_text(&mut self, text: &str) {
        match &mut self.mode {
            Mode::Prompt(prompt) => {
                prompt.insert(text);
                self.prompt_changed();
            }
            Mode::Picker(picker) => {
                picker.filter.extend(text.chars().filter(|c| !c.is_control()));
                picker.cursor = 0;
            }
            Mode::Page(page) => {
                page.search.iter_mut().for_each(|search| search.extend(text.chars().filter(|c| !c.is_control())));
                page.top = 0;
            }
            _ => {}
        }
    }

    pub fn show_prompt(&mut self, prompt: Prompt) {
        self.mode = Mode::Prompt(prompt);
        self.prompt_changed();
    }

    fn prompt_changed(&mut self) {
        let Mode::Prompt(prompt) = &mut self.mode else { return };
        if let Some(from) = prompt.search_from {
            self.search = prompt.text().to_owned();
            self.find(from, true);
            return;
        }
        if prompt.chosen.is_none() {
            prompt.candidates = completion::candidates(&self.document, &prompt.words_before(), prompt.word());
        }
        prompt.usage = prompt.words_before().first().and_then(|name| completion::usage(name));
        prompt.update_preview();
    }

    fn prompt_key(&mut self, name: &str) -> Result<()> {
        let (Mode::Prompt(prompt), Some(editing)) = (&mut self.mode, lookup(EDITING, name)) else { return Ok(()) };
        let (line, is_search) = (prompt.text().trim().to_owned(), prompt.search_from.is_some());
        let closes = editing == Editing::Close || (editing == Editing::DeleteBack && prompt.text().is_empty());
        if !closes && editing != Editing::Submit {
            prompt.edit(editing, &self.earlier_commands);
            self.prompt_changed();
            return Ok(());
        }
        self.mode = Mode::Panes;
        match (closes, is_search) {
            (true, true) => self.search.clear(),
            (false, false) if !line.is_empty() => self.submit(line)?,
            _ => {}
        }
        Ok(())
    }

    fn remember_command(&mut self, line: String) {
        self.earlier_commands.retain(|earlier| *earlier != line);
        self.earlier_commands.push(line);
        self.earlier_commands.drain(..self.earlier_commands.len().saturating_sub(REMEMBERED_COMMANDS));
    }

    fn submit(&mut self, line: String) -> Result<()> {
        self.remember_command(line.clone());
        verbs::run(self, &line).unwrap_or_else(|| parse(&line).map(|commands| self.apply(commands)))
    }

    fn picker_key(&mut self, name: &str, action: Option<Action>) -> Result<()> {
        let Mode::Picker(picker) = &mut self.mode else { return Ok(()) };
        match (lookup(EDITING, name), action) {
            (Some(Editing::Submit), _) => return self.choose(),
            (Some(Editing::DeleteBack), _) => (_, picker.cursor) = (picker.filter.pop(), 0),
            (Some(Editing::Close | Editing::DeleteLine | Editing::DeleteWord), _) if !picker.filter.is_empty() => {
                (picker.filter, picker.cursor) = Default::default();
            }
            (_, Some(Action::Interrupt)) => self.quit(),
            (Some(Editing::Close), _) => self.mode = Mode::Panes,
            (_, Some(Action::Rows(rows) | Action::NextPane(rows))) => picker.move_cursor(rows),
            (_, Some(Action::Pages(pages))) => picker.move_cursor(10 * pages),
            _ => {}
        }
        Ok(())
    }

    fn choose(&mut self) -> Result<()> {
        self.remember_project_list();
        let Mode::Picker(picker) = &self.mode else { return Ok(()) };
        match picker.choice() {
            Some(Choice::Input(name)) => self.open_named(&name),
            Some(Choice::Region(input)) => self.leave_for(Opening::new((*input)?, OpeningKind::Chosen)),
            Some(Choice::Lessons) => self.choose_lesson()?,
            Some(Choice::Lesson(lesson)) => self.begin_lesson(lesson),
            None => {}
        }
        Ok(())
    }

    fn page_key(&mut self, name: &str, action: Option<Action>, typed: Option<char>) {
        let Mode::Page(page) = &mut self.mode else { return };
        match (&mut page.search, typed, lookup(EDITING, name)) {
            (None, ..) if action == Some(Action::Search) => page.search = Some(String::new()),
            (Some(_), Some(typed), _) => self.type_text(&typed.to_string()),
            (Some(search), _, Some(Editing::DeleteBack)) if !search.is_empty() => (_, page.top) = (search.pop(), 0),
            (Some(search), _, Some(Editing::DeleteLine | Editing::DeleteWord)) => search.clear(),
            (Some(_), _, Some(Editing::Close | Editing::DeleteBack)) => page.search = None,
            (Some(_), ..) if !matches!(action, Some(Action::Rows(_) | Action::Pages(_))) => {}
            _ => match (page.topic, action) {
                (Some(topic), Some(Action::NextPane(by) | Action::Columns(by))) => {
                    let topics = Topic::value_variants();
                    let at = topics.iter().position(|&other| other == topic).unwrap_or(0) as isize + by.signum();
                    self.study(topics[at.rem_euclid(topics.len() as isize) as usize]);
                }
                (Some(Topic::Steps), Some(Action::Accept)) => {
                    self.mode = Mode::Panes;
                    let started = self.start(Job::Retell);
                    self.report(started);
                }
                (_, Some(Action::Accept)) if page.patch.is_some() => {
                    self.mode = page.patch.take().map_or(Mode::Panes, |patch| Mode::Question(Question::Apply(patch)));
                }
                _ => self.page_action(action),
            },
        }
    }

    fn study(&mut self, topic: Topic) {
        (self.topic, self.mode) = (topic, Mode::Page(Page::of_topic(topic)));
    }

    fn page_action(&mut self, action: Option<Action>) {
        let Mode::Page(page) = &self.mode else { return };
        let (room, lines) = draw::page_room(self, page);
        let rows = match action {
            Some(Action::Rows(rows)) => rows,
            Some(Action::Pages(pages)) => pages * room.max(1) as isize,
            Some(Action::Menu) => room as isize,
            Some(Action::Copy) => return self.effects.push(Effect::Copy(page.text())),
            // Any other key closes the page, so that nobody is stuck in it.
            _ => return self.mode = Mode::Panes,
        };
        if let Mode::Page(page) = &mut self.mode {
            page.top = page.top.saturating_add_signed(rows).min(lines.saturating_sub(room));
        }
    }

    fn answer(&mut self, key: &str) -> Result<()> {
        let Mode::Question(question) = std::mem::replace(&mut self.mode, Mode::Panes) else { return Ok(()) };
        match (question, key) {
            (Question::Quit | Question::Leave(_), "s") => self.act(Action::Save)?,
            (Question::Quit, "y" | "q" | "Ctrl-c") => self.effects.push(Effect::Quit),
            (Question::Leave(opening), "y") => self.open(*opening),
            (Question::Overwrite { what, file }, "y") => verbs::write_out(self, what, file)?,
            (Question::OverwritePolly(folder), "y") => self.start(Job::Polly { folder })?,
            (Question::OverwriteHandIn(file), "y") => self.write_hand_in(&file)?,
            (Question::Apply(patch), "y") => self.apply_patch(&patch)?,
            (
                Question::Apply(_)
                | Question::Overwrite { .. }
                | Question::OverwritePolly(_)
                | Question::OverwriteHandIn(_),
                _,
            ) => {
                self.notice = Some(Notice::plain("Nothing was written."));
            }
            _ => {}
        }
        Ok(())
    }
}
