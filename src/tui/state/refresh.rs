//! After every event: takes in the answers that have come, and asks for those that are missing.

use std::time::Instant;

use ratatui::layout::Rect;

use super::answers::{Answers, Urgency};
use super::app::{App, DIM_AFTER, Mode};
use super::code_pane::{CodePane, Fit, Notation};
use super::document::{Document, Opening, OpeningKind};
use super::notice::Notice;
use super::text_pane::{Room, clean};
use crate::base::diag::Result;
use crate::script::Command;
use crate::tui::layout::{Content, Pane, inside};
use crate::view::{Form, Outcome, Rating};
use crate::worker::{Query, Reply, Task};

/// The columns before a line of code, for the marks of the selection and of a change.
const MARGIN: usize = 2;

/// Makes the function that takes one kind of reply apart.
macro_rules! pick {
    ($variant:path) => {
        |reply| if let $variant(value) = reply { Some(value) } else { None }
    };
}

fn outcome<'a>(answers: &'a Answers, document: &Document, script: &[Command]) -> Option<Result<&'a Outcome>> {
    match answers.get(&document.query(script, Task::Outline))? {
        Ok(Reply::Outcome(outcome)) => Some(Ok(outcome)),
        Ok(_) => None,
        Err(error) => Some(Err(error.clone())),
    }
}

impl App {
    pub fn refresh(&mut self, screen: Rect) {
        self.run_timers();
        // A job that ends may open a page in the middle of a gesture.
        if !matches!(self.mode, Mode::Reshaping(_)) {
            self.document.picture.release();
        }
        let opening = self.finish_opening();
        self.arrange(screen);
        if self.document.region.is_some() {
            self.settle_script();
            self.take_outline();
            self.list_steps();
            self.arrange(screen);
            self.take_answers();
            self.arrange(screen);
            self.pair_lines();
            if self.awaits_picture && (self.document.drawing.fresh || self.picture_area().is_none()) {
                let begun = self.begin_reshaping();
                self.typed_ahead.retain(|_| begun.is_ok());
                self.report(begun);
            }
            if self.opening.is_none() && !self.awaits_picture && !self.typed_ahead.is_empty() {
                std::mem::take(&mut self.typed_ahead).into_iter().for_each(|key| self.key(key));
                return self.refresh(screen);
            }
            let document = &mut self.document;
            let kept = document.recovery.keep(document.unsaved_text());
            self.report(kept);
            self.watch_files();
        }
        let (panes, advice) = match opening {
            Some(open) => (vec![open], Vec::new()),
            None if self.document.region.is_some() => (self.wanted_for_panes(), self.wanted_advice()),
            None => Default::default(),
        };
        let panes_done = self.answers.want(Urgency::Panes, &panes);
        // Advice would compete with the panes for a processor, so it gives them a head start.
        let may_advise = panes_done || self.document.shown_since.elapsed() >= DIM_AFTER;
        // The picture needs neither the AST nor the IR, so it is drawn beside them once the step is known to apply.
        let picture = panes.iter().find(|query| matches!(query.task, Task::Picture(_)));
        let picture = picture.filter(|query| self.document.outline_is_fresh && self.answers.may_help_with(query));
        let advice: Vec<Query> =
            picture.cloned().into_iter().chain(advice.into_iter().filter(|_| may_advise)).collect();
        let advice_done = self.answers.want(Urgency::Advice, &advice);
        self.waiting = !panes_done || !advice_done;
    }

    fn run_timers(&mut self) {
        let now = Instant::now();
        if self.reload_at.take_if(|at| *at <= now).is_some() {
            self.open(Opening::new(self.document.same_region(), OpeningKind::FileChanged));
        }
        if self.tick_at.take_if(|at| *at <= now).is_some() {
            self.document.picture.tick();
        }
        let interval = self.picture_area().and(self.document.picture.tick_interval());
        self.tick_at = interval.map(|interval| self.tick_at.unwrap_or(now + interval));
    }

    /// Drops steps that do not apply, and decides which script the panes show.
    fn settle_script(&mut self) {
        let document = &mut self.document;
        while let Some((step, error)) = document.forbidden(document.history.current()) {
            document.history.reject(step);
            self.notice = Some(Notice::from(&error));
        }
        while let Some(Ok(Outcome::Failed { step, error })) =
            outcome(&self.answers, document, document.history.current())
        {
            let script = document.history.current().clone();
            let mut notice = Notice::from(error);
            if std::mem::take(&mut document.replaying) || document.recovery.holder(&script).is_some() {
                match document.recovery.holder(&script) {
                    Some(_) => drop(document.recovery.keep(None)),
                    None => document.recovery.set_aside(),
                }
                let kept = document.recovery.holder(&script).map(|file| format!("All are kept in {}.", file.display()));
                document.history.go(script[..*step].to_vec());
                document.history.offer(script);
                notice.details.push("The file has changed; the steps before this one still apply.".to_owned());
                notice.details.extend(kept);
            } else {
                document.history.reject(*step);
            }
            self.notice = Some(notice);
        }
        let current = document.history.current();
        let preview = match &self.mode {
            Mode::Prompt(prompt) => prompt.preview.as_slice(),
            Mode::Reshaping(gesture) => &gesture.preview,
            _ => &[],
        };
        let mut shown = [current, preview].concat();
        document.problem = document.unreadable.clone();
        if let Some((_, error)) = document.forbidden(&shown) {
            (shown, document.problem) = (current.clone(), Some(error));
        } else if let Some(Ok(Outcome::Failed { error, .. })) = outcome(&self.answers, document, &shown) {
            (shown, document.problem) = (current.clone(), Some(error.clone()));
        }
        if shown != document.shown {
            (document.shown, document.shown_since) = (shown, Instant::now());
            document.steps.lines.clear();
        }
    }

    fn take_outline(&mut self) {
        let document = &mut self.document;
        let current = document.history.current().clone();
        if let Some(Ok(Outcome::Applied(outline))) = outcome(&self.answers, document, &current) {
            (document.committed, document.replaying) = (Some(outline.clone()), false);
            let entry = document.history.entry_mut(&current).filter(|_| document.unreadable.is_none());
            entry.into_iter().for_each(|entry| entry.legality = Some(outline.verdict.rating()));
        }
        match self.answers.get(&document.query(&current, Task::Verdicts)).filter(|_| document.unreadable.is_none()) {
            Some(Ok(Reply::Verdicts(ratings))) => document.history.set_legalities(ratings.iter().copied()),
            Some(_) => document.history.set_legalities(std::iter::repeat(Rating::Mixed)),
            None => {}
        }
        document.outline_is_fresh = false;
        match outcome(&self.answers, document, &document.shown) {
            Some(Ok(Outcome::Applied(outline))) => document.set_outline(outline),
            Some(Err(error)) => document.problem = Some(error),
            _ => {}
        }
    }

    /// The cursor goes to the current step whenever that changes.
    fn list_steps(&mut self) {
        let document = &mut self.document;
        let tree = document.history.tree();
        let name =
            |step: &Option<Command>| step.as_ref().map_or("original".to_owned(), |step| clean(&step.to_string()));
        let lines: Vec<String> = tree.iter().map(|branch| name(&branch.entry.command)).collect();
        let chosen = document.step_to_select.take();
        if lines != document.steps.lines {
            let selected = chosen.and_then(|script| document.history.find(&script));
            let selected = selected.unwrap_or(document.history.current_id());
            let current = tree.iter().position(|branch| branch.id == selected).unwrap_or(0);
            document.steps.set_lines(lines);
            document.steps.reveal(current..current + 1);
        }
    }

    /// Lays the panes out for what they hold, and fits what they hold to them.
    fn arrange(&mut self, screen: Rect) {
        let document = &self.document;
        let rows = |count: usize| count.try_into().unwrap_or(u16::MAX);
        // The picture holds still under a gesture.
        if !matches!(self.mode, Mode::Reshaping(_)) {
            self.content = Content {
                goals: document.lesson.as_ref().map_or(0, |_| 1 + u16::from(screen.height >= 24)),
                source: rows(document.region.as_ref().map_or(0, |region| region.lines.len() + 1)),
                schedule: rows(document.schedule.row_count()),
                is_comparing: document.comparison.is_some(),
                ast: 0,
            };
        }
        self.content.ast = rows(document.ast.listing.latest().map_or(usize::MAX, |_| document.ast.text.row_count()));
        self.areas = self.arrangement.areas(screen, self.content);
        for pane in Pane::ALL {
            let compared = (self.content.is_comparing && pane == self.focus()).then(|| inside(self.areas.halves()[0]));
            let Some(area) = compared.or(self.areas.inside(pane)) else { continue };
            let (width, document) = (usize::from(area.width).saturating_sub(MARGIN), &mut self.document);
            let width = match pane {
                Pane::Source => Some(width.saturating_sub(document.source_text.digits())),
                Pane::Ast | Pane::Ir => Some(width),
                _ => None,
            };
            document
                .text_mut(pane)
                .into_iter()
                .for_each(|text| text.set_room(Room { width, height: area.height.into() }));
            let is_whole = self.shows_whole_code;
            let (code, notation) = match pane {
                Pane::Ast => (&mut document.ast, Notation::Loops),
                Pane::Ir if self.target.form == Form::Assembly || self.target.debug_info => {
                    (&mut document.ir, Notation::Whole)
                }
                Pane::Ir => (&mut document.ir, Notation::BriefIr),
                _ => continue,
            };
            let fit = Fit { width: width.unwrap_or(0), notation: if is_whole { Notation::Whole } else { notation } };
            if code.set_fit(fit) && document.anchor != pane {
                document.follow(pane);
            }
        }
    }

    fn pair_lines(&mut self) {
        let width = usize::from(inside(self.areas.halves()[0]).width).saturating_sub(MARGIN);
        let code = if self.focus() == Pane::Ir { &self.document.ir } else { &self.document.ast };
        if let Some(comparison) = &mut self.document.comparison {
            comparison.pair([code.lines_before(), code.text.lines.clone()], width);
        }
    }

    fn take_answers(&mut self) {
        let (picture, compile) = (self.picture_task(), Task::Compile(self.target.clone()));
        let (marks, study) = (self.marks_query(), self.study_task());
        let (answers, document) = (&self.answers, &mut self.document);
        let (source, shown) = (document.source.clone(), document.shown.clone());
        let about =
            |script: &[Command], task| answers.get(&Query { source: source.clone(), script: script.to_vec(), task });
        document.facts.fill(about(&shown, Task::Facts), pick!(Reply::Facts));
        document.repair.fill(about(&shown, Task::Repair(document.lesson.clone())), pick!(Reply::Repair));
        document.cycles.fill(about(&shown, Task::Cycles(self.target.clone())), pick!(Reply::Text));
        let goals = document.lesson.clone().and_then(|lesson| about(&shown, Task::Goals(lesson)));
        document.goals.fill(goals, pick!(Reply::Goals));
        document.marks.fill(marks.and_then(|query| answers.get(&query)), pick!(Reply::Marks));
        document.study.fill(study.and_then(|task| about(&shown, task)), pick!(Reply::Study));
        if let (Mode::Page(page), true) = (&mut self.mode, document.study.fresh) {
            document.study.latest().into_iter().for_each(|study| page.show_study(study));
            document.study.error().into_iter().for_each(|error| page.show_error(error));
        }
        if document.drawing.fill(picture.and_then(|task| about(&shown, task)), pick!(Reply::Picture)) {
            document.drawn_for = Some(shown.clone());
            document.drawing.latest().into_iter().for_each(|drawn| document.picture.receive(drawn.clone()));
            if document.anchor == Pane::Domain {
                document.select_in(Pane::Domain);
            }
        }
        if document.review.fill(about(&shown, Task::Review(document.lesson.clone())), pick!(Reply::Review)) {
            document.list_review();
        }
        let baseline = document.baseline().map(<[Command]>::to_vec);
        for (pane, task) in [(Pane::Ast, Task::Ast), (Pane::Ir, compile)] {
            let before = baseline.as_ref().and_then(|baseline| about(baseline, task.clone()));
            let code = if pane == Pane::Ast { &mut document.ast } else { &mut document.ir };
            if code.take(about(&shown, task), before) && document.anchor != pane {
                document.relink();
                document.follow(pane);
            }
        }
        document.relink();
        let explanation = self.explanation_query();
        self.document.explanation.fill(explanation.and_then(|query| self.answers.get(&query)), pick!(Reply::Text));
    }

    fn explanation_query(&self) -> Option<Query> {
        let ir = &self.document.ir;
        let line = ir.listed(ir.text.cursor).filter(|_| self.explaining && self.focus() == Pane::Ir)?;
        Some(self.document.query(&[], Task::Explain(line.text.clone())))
    }

    fn marks_query(&self) -> Option<Query> {
        let document = &self.document;
        let lesson = document.lesson.clone().filter(|_| !document.answers.is_empty())?;
        Some(document.query(&[], Task::Marks(lesson, document.answers.clone())))
    }

    fn study_task(&self) -> Option<Task> {
        let Mode::Page(page) = &self.mode else { return None };
        page.topic.map(|topic| Task::Study(topic, self.document.history.timed()))
    }

    fn picture_task(&self) -> Option<Task> {
        self.picture_area().map(|area| Task::Picture(self.document.picture.request(area).into()))
    }

    fn shows_ir(&self) -> bool {
        self.areas.inside(Pane::Ir).is_some() || self.focus() == Pane::Ir
    }

    /// In the order in which they are drawn.
    fn wanted_for_panes(&self) -> Vec<Query> {
        let document = &self.document;
        let ir = self.shows_ir().then(|| Task::Compile(self.target.clone()));
        let mut later = [ir.clone(), self.picture_task()];
        if self.target.form != Form::Emitted || self.focus() == Pane::Domain {
            later.reverse();
        }
        let tasks = [Task::Outline, Task::Ast].into_iter().chain(later.into_iter().flatten());
        let mut wanted: Vec<Query> = tasks.map(|task| document.query(&document.shown, task)).collect();
        wanted.extend(self.explanation_query());
        if let Some(baseline) = document.baseline() {
            wanted.extend([Task::Ast].into_iter().chain(ir).map(|task| document.query(baseline, task)));
        }
        wanted
    }

    fn wanted_advice(&self) -> Vec<Query> {
        let document = &self.document;
        if document.verdict().is_none() {
            return Vec::new();
        }
        let is_settled = !document.is_previewing();
        let tasks = [
            self.study_task(),
            document.lesson.clone().map(Task::Goals),
            Some(Task::Facts),
            (is_settled && document.is_illegal() && document.may_offer_steps())
                .then(|| Task::Repair(document.lesson.clone())),
            (is_settled && self.areas.inside(Pane::Review).is_some()).then(|| Task::Review(document.lesson.clone())),
            (self.shows_ir() && self.target.form == Form::Assembly).then(|| Task::Cycles(self.target.clone())),
        ];
        let current = document.history.current();
        let is_unjudged = document.history.legalities(current).contains(&None);
        let advice = tasks.into_iter().flatten().map(|task| document.query(&document.shown, task));
        advice.chain(self.marks_query()).chain(is_unjudged.then(|| document.query(current, Task::Verdicts))).collect()
    }
}

impl CodePane {
    /// True if the listing is a new one.
    fn take(&mut self, now: Option<&Result<Reply>>, before: Option<&Result<Reply>>) -> bool {
        let had_before = self.before.fresh;
        let is_new = self.listing.fill(now, pick!(Reply::Listing));
        if !self.listing.fresh {
            return false;
        }
        let before_is_new = self.before.fill(before, pick!(Reply::Listing));
        if is_new {
            self.rewrite();
        } else if before_is_new || had_before != self.before.fresh {
            self.mark_changes();
        }
        is_new
    }
}
