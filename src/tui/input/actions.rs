//! What the keys do.

use super::verbs;
use crate::base::diag::{Result, bail};

use crate::tui::keys::Action;
use crate::tui::layout::Pane;
use crate::tui::state::app::{App, Effect, Mode};
use crate::tui::state::comparison::Comparison;

use crate::tui::state::document::OpeningKind;
use crate::tui::state::history::Script;
use crate::tui::state::notice::Notice;
use crate::tui::state::page::Page;
use crate::tui::state::picker::Picker;
use crate::tui::state::prompt::{Prompt, parse};
use crate::tui::state::steps::{Place, resized};
use crate::tui::style::theme::Theme;
use crate::view::{Fix, Form, Outcome};
use crate::worker::{Job, Reply};

impl App {
    pub fn act(&mut self, action: Action) -> Result<()> {
        let focus = self.focus();
        match action {
            Action::Prefill(name) => self.prefill(name),
            Action::Save => self.show_prompt(Prompt::with(match &self.document.lesson {
                Some(lesson) if self.wants_hand_in() => {
                    format!("hand-in {}", self.homework.default_file(lesson).display())
                }
                _ => format!("write {}", verbs::default_file(self, "sched")),
            })),
            Action::Study => self.mode = Mode::Page(Page::of_topic(self.topic)),
            Action::Answer => self.ask_question()?,
            Action::Type(text) => self.show_prompt(Prompt::with(text.to_owned())),
            Action::Menu => self.mode = Mode::Menu,
            Action::MoveLoop { inward } => self.move_loop(inward)?,
            Action::Resize { up } => self.resize_step(up)?,
            Action::Undo if !self.document.history.undo() => self.say("There is nothing to undo."),
            Action::Redo if !self.document.history.redo() => self.say("There is nothing to redo."),
            Action::Undo | Action::Redo => {}
            Action::DeleteStep => self.delete_step()?,
            Action::Accept => self.accept()?,
            Action::Alternative => self.take_fix(self.document.selected_review().and_then(|it| it.alternative.clone())),
            Action::Witness => self.show_witness(),
            Action::Reshape => self.reshape(),
            Action::WholeCode => self.shows_whole_code ^= true,
            Action::Verify => self.start(Job::Verify)?,
            Action::Bench => self.start(Job::Bench)?,
            Action::Patch => self.start(Job::Patch)?,
            Action::Polly => verbs::polly(self, "")?,
            Action::NextForm | Action::DebugInfo | Action::LlvmVectorizers => self.switch_target(action),
            Action::Explain => self.explain(),
            Action::Compare => self.compare(),
            Action::Info => self.mode = Mode::Page(Page::info(&self.document, self.notice.take())),
            Action::Lesson => match Page::of_lesson(&self.document).zip(self.document.lesson.as_ref()) {
                Some((page, lesson)) => self.mode = Mode::Page(page.with_hint(&lesson.hint)),
                None => self.choose_lesson()?,
            },
            Action::Focus(pane) => self.set_focus(pane),
            Action::NextPane(by) => {
                // The review takes long, so Tab passes it by.
                self.set_focus(Pane::ALL[(focus as isize + by).rem_euclid(Pane::Review as isize) as usize]);
            }
            Action::Zoom => self.arrangement.zoomed ^= true,
            Action::Rows(_) | Action::Pages(_) | Action::Columns(_) | Action::Fold => self.navigate(action),
            Action::Search => match self.document.text(focus) {
                Some(text) => self.show_prompt(Prompt::search(text.cursor)),
                None => self.say("This pane has no text to search."),
            },
            Action::SearchAgain { forward } => self.search_again(forward),
            Action::Copy => self.copy(),
            Action::Edit => self.edit()?,
            Action::Open => self.mode = Mode::Picker(Picker::of_inputs()),
            Action::Regions if self.project.is_some() => self.show_project_list(),
            Action::Regions => self.start(Job::Regions)?,
            Action::NextTheme => self.next_theme()?,
            Action::Help => self.mode = Mode::Page(Page::help(verbs::help())),
            Action::Interrupt if self.running_job().is_none() => self.quit(),
            Action::Cancel | Action::Interrupt => self.cancel(),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit(),
        }
        Ok(())
    }

    fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::plain(text));
    }

    pub fn apply(&mut self, commands: Script) {
        // What failed may work now, as with a file that has since been written.
        self.answers.forget(|_, reply| match reply {
            Ok(Reply::Outcome(outcome)) => matches!(**outcome, Outcome::Failed { .. }),
            reply => reply.is_err(),
        });
        self.document.history.extend(commands);
    }

    fn place(&self) -> Option<Place<'_>> {
        Place::of(self.document.outline.as_ref()?, self.document.schedule.cursor)
    }

    fn prefill(&mut self, name: &str) {
        let text = match name {
            "auto" => name.to_owned(),
            "fastmath" => "fastmath on".to_owned(),
            _ => self.place().and_then(|place| place.prefill(name)).unwrap_or_else(|| format!("{name} ")),
        };
        self.show_prompt(Prompt::with(text));
    }

    fn move_loop(&mut self, inward: bool) -> Result<()> {
        match self.place().and_then(|place| place.interchange(inward)) {
            Some(command) => self.apply(parse(&command)?),
            None => self.say(if inward { "No loop is inside this one." } else { "No loop is around this one." }),
        }
        Ok(())
    }

    /// The step under the cursor of the Steps pane if that has the focus, else the last that suits.
    fn step_to_change(&self, suits: impl Fn(usize) -> bool) -> Result<Option<usize>> {
        let current = self.document.history.current();
        match self.document.selected_step().filter(|_| self.focus() == Pane::Steps) {
            Some(selected) if !current.starts_with(&selected) => bail!("that step is not applied: Enter goes to it"),
            Some(selected) => Ok(selected.len().checked_sub(1).filter(|&step| suits(step))),
            None => Ok((0..current.len()).rfind(|&step| suits(step))),
        }
    }

    fn resize_step(&mut self, up: bool) -> Result<()> {
        let mut script = self.document.history.current().clone();
        let resolved = Some(self.document.script_to_save()).filter(|resolved| resolved.len() == script.len());
        let new = |step: usize| resized(&script[step], up).or_else(|| resized(&resolved?[step], up));
        let Some((step, Some(command))) =
            self.step_to_change(|step| new(step).is_some())?.map(|step| (step, new(step)))
        else {
            bail!("there is no size to change; t tiles, and v vectorizes");
        };
        script[step] = command;
        self.document.step_to_select = Some(script[..=step].to_vec());
        self.document.history.amend(script);
        Ok(())
    }

    fn delete_step(&mut self) -> Result<()> {
        let Some(step) = self.step_to_change(|_| true)? else { bail!("there is no step to delete") };
        let mut script = self.document.history.current().clone();
        script.remove(step);
        self.document.history.amend(script);
        Ok(())
    }

    fn accept(&mut self) -> Result<()> {
        let document = &self.document;
        let elsewhere = document.selected_step().filter(|script| script != document.history.current());
        let repair =
            document.repair.current().cloned().flatten().filter(|_| document.is_illegal() && !document.goals_are_met());
        let fix = document.selected_review().and_then(|reviewed| reviewed.fix.clone());
        match (self.focus(), elsewhere, repair) {
            (Pane::Review, _, None) => self.take_fix(fix),
            (Pane::Steps, Some(script), _) | (_, _, Some(script)) => self.document.history.go(script),
            _ if document.goals_are_met() => self.go_on()?,
            _ => {}
        }
        Ok(())
    }

    fn take_fix(&mut self, fix: Option<Fix>) {
        match fix.filter(|_| self.focus() == Pane::Review) {
            Some(fix) => self.document.history.go([self.document.history.current().clone(), fix.commands].concat()),
            None => self.say("The review offers no such script for this loop."),
        }
    }

    fn show_witness(&mut self) {
        if !self.document.is_illegal() {
            return self.say("No dependence is known to be broken, so there is nothing to show.");
        }
        self.document.picture.show_witness();
        self.document.anchor = Pane::Domain;
        self.set_focus(Pane::Domain);
    }

    fn switch_target(&mut self, action: Action) {
        let target = &mut self.target;
        match (action, target.form) {
            (Action::DebugInfo, _) => target.debug_info ^= true,
            (Action::LlvmVectorizers, _) => target.llvm_vectorizers ^= true,
            (_, Form::Emitted) => target.form = Form::Optimised,
            (_, Form::Optimised) => target.form = Form::Assembly,
            (_, Form::Assembly) => target.form = Form::Emitted,
        }
        if action == Action::LlvmVectorizers {
            let state = if target.llvm_vectorizers { "on" } else { "off" };
            self.say(format!("LLVM's own vectorizers are {state} for optimised IR, assembly and bench."));
        }
        // The IR cursor is about to lose its meaning, and the AST's has followed it.
        if self.document.anchor == Pane::Ir {
            self.document.anchor = Pane::Ast;
        }
        self.document.shown_since = std::time::Instant::now();
        self.show_ir();
    }

    fn explain(&mut self) {
        let in_code = matches!(self.focus(), Pane::Ast | Pane::Ir);
        self.explaining = !self.explaining || !in_code;
        if !in_code {
            self.set_focus(Pane::Ast);
        }
    }

    fn compare(&mut self) {
        let (focus, document) = (self.focus(), &mut self.document);
        let with =
            document.selected_step().filter(|script| focus == Pane::Steps && script != document.history.current());
        if document.comparison.take().is_some() {
            return;
        }
        if with.is_none() && document.baseline().is_none() {
            return self.say("There is no step yet to compare before and after.");
        }
        document.comparison = Some(Comparison::new(with));
        self.set_focus(if focus == Pane::Ir { Pane::Ir } else { Pane::Ast });
    }

    pub fn scroll_comparison(&mut self, rows: isize) {
        let Some(comparison) = &mut self.document.comparison else { return };
        let height = usize::from(self.areas.comparison.height.saturating_sub(2));
        comparison.top = comparison.top.saturating_add_signed(rows).min(comparison.rows.len().saturating_sub(height));
    }

    fn navigate(&mut self, action: Action) {
        let (focus, page) = (self.focus(), self.areas.comparison.height as isize - 3);
        match (self.document.comparison.is_some(), self.document.text_mut(focus), action) {
            (true, _, Action::Rows(rows)) => self.scroll_comparison(rows),
            (true, _, Action::Pages(pages)) => self.scroll_comparison(pages * page),
            (false, Some(text), Action::Columns(columns)) => text.scroll_sideways(columns),
            (false, Some(text), _) => {
                match action {
                    Action::Rows(rows) => text.move_cursor(rows),
                    Action::Pages(pages) => text.move_cursor(pages * text.page()),
                    _ => text.toggle_fold(),
                }
                self.document.select_in(focus);
            }
            _ => {}
        }
    }

    /// Goes to the nearest match of the search from this line on.
    pub fn find(&mut self, from: usize, forward: bool) {
        let focus = self.focus();
        match self.document.text_mut(focus).is_some_and(|text| text.search(&self.search, from, forward)) {
            true => self.document.select_in(focus),
            false if self.search.is_empty() => {}
            false if focus == Pane::Ir && self.document.ir.is_brief() => {
                self.say(format!("`{}` is not in this pane; `W` adds the addresses and flags.", self.search))
            }
            false => self.say(format!("`{}` is not in this pane.", self.search)),
        }
    }

    fn search_again(&mut self, forward: bool) {
        if let Some(text) = self.document.text(self.focus()) {
            self.find(text.cursor + if forward { 1 } else { text.lines.len().saturating_sub(1) }, forward);
        }
    }

    fn copy(&mut self) {
        let (focus, document) = (self.focus(), &self.document);
        let text = match (focus, document.text(focus)) {
            (Pane::Steps, _) => document.script_file(document.script_to_save()),
            (Pane::Review, _) => Page::of_review(document.review.latest().map_or(&[], Vec::as_slice)).text(),
            (Pane::Ast | Pane::Ir, _) => document.code(focus).whole_text(),
            (_, Some(text)) => text.lines.join("\n") + "\n",
            (_, None) => document.picture.text(),
        };
        self.say(format!("Sent {} to the terminal's clipboard.", focus.name()));
        self.effects.push(Effect::Copy(text));
    }

    fn edit(&mut self) -> Result<()> {
        let Some(file) = self.document.path() else {
            let name = &self.document.source.input.name;
            if self.document.source.input.text.is_some() {
                bail!("this input is in no file; in Source, y copies it");
            }
            bail!("{name} is built in; `scopex kernels --source {name} > {name}.c` makes a copy to edit");
        };
        self.effects.push(Effect::Edit { file: file.to_owned(), line: self.document.source_text.cursor + 1 });
        Ok(())
    }

    fn next_theme(&mut self) -> Result<()> {
        let names = Theme::names();
        let at = names.iter().position(|name| *name == self.theme.name).map_or(0, |at| (at + 1) % names.len());
        // The name moves on even if the file is faulty, so that the key can get past it.
        self.theme.name = names[at].clone();
        self.set_theme(Theme::load(&names[at])?);
        self.say(format!("Theme: {}.", names[at]));
        Ok(())
    }

    /// Closes one thing, the latest first.
    fn cancel(&mut self) {
        if std::mem::take(&mut self.awaits_picture) {
            self.typed_ahead.clear();
        } else if let Some(job) = self.running_job() {
            let name = job.name();
            match self.job.progress.best.take() {
                Some(best) => {
                    self.document.history.go(best);
                    self.say(format!("Stopped {name}. Its best script so far is now the last steps."));
                }
                None => self.say(format!("Cancelled {name}.")),
            }
            self.job.stop();
        } else if self.opening.as_ref().is_some_and(|opening| opening.kind == OpeningKind::Chosen) {
            (self.opening, self.typed_ahead) = Default::default();
        } else if self.document.comparison.take().is_none() && !std::mem::take(&mut self.arrangement.zoomed) {
            (self.explaining, self.search) = Default::default();
            if self.areas.inside(Pane::Review).is_some() {
                self.set_focus(Pane::Schedule);
            }
        }
    }
}
