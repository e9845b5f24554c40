//! After every event: takes in the answers that have come, and asks for those that are missing.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use ratatui::layout::Rect;
use similar::DiffTag;

use super::answers::{Answers, Urgency};
use super::app::{App, DIM_AFTER, Effect, Mode, Notice};
use super::document::{CodePane, ComparedRow, Document, Opening, OpeningKind, lines_of};
use super::events;
use super::layout::Pane;
use super::page::Page;
use super::picker::Picker;
use super::recovery::Recovery;
use super::text_pane::{End, clean, compare, indent};
use crate::command::Command;
use crate::diag::{Diagnostic, Result};
use crate::view::{Form, Outcome, Outline, Rating, Region, Row, Verdict};
use crate::worker::{Query, Reply, Task};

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
        let opening = self.finish_opening();
        let goal_lines = self.document.lesson.as_ref().map_or(0, |_| 1 + u16::from(screen.height >= 24));
        self.areas = self.arrangement.areas(screen, goal_lines, self.document.comparison.is_some());
        if self.document.region.is_some() {
            self.settle_script();
            self.take_outline();
            self.list_steps();
            self.size_panes();
            self.take_answers();
            if self.opening.is_none() && !self.typed_ahead.is_empty() {
                std::mem::take(&mut self.typed_ahead).into_iter().for_each(|key| self.key(key));
                return self.refresh(screen);
            }
            let document = &mut self.document;
            let unsaved = document.has_unsaved_steps().then_some(document.history.current().as_slice());
            let kept = document.recovery.keep(unsaved);
            self.report(kept);
        }
        let (panes, advice) = match opening {
            Some(open) => (vec![open], Vec::new()),
            None if self.document.region.is_some() => (self.wanted_for_panes(), self.wanted_advice()),
            None => Default::default(),
        };
        let panes_done = self.answers.want(Urgency::Panes, &panes);
        // Advice would compete with the panes for a processor, so it gives them a head start.
        let may_advise = panes_done || self.document.shown_since.elapsed() >= DIM_AFTER;
        let advice_done = self.answers.want(Urgency::Advice, if may_advise { &advice } else { &[] });
        self.waiting = !panes_done || !advice_done;
    }

    fn run_timers(&mut self) {
        let now = Instant::now();
        if self.reload_at.take_if(|at| *at <= now).is_some() {
            self.open(Opening::reload(self.document.source.input.clone()));
        }
        if self.tick_at.take_if(|at| *at <= now).is_some() {
            self.document.picture.tick();
        }
        let interval = self.picture_area().and(self.document.picture.tick_interval());
        self.tick_at = interval.map(|interval| self.tick_at.unwrap_or(now + interval));
    }

    /// The query that opening still waits for, if any.
    fn finish_opening(&mut self) -> Option<Query> {
        let opening = self.opening.as_ref()?;
        let ask = |script: &[Command], task| Query { source: opening.source.clone(), script: script.to_vec(), task };
        let (open, apply) = (ask(&[], Task::Open), ask(&opening.script, Task::Outline));
        let region = match (self.answers.get(&open), self.answers.get(&apply)) {
            (Some(Err(error)), _) => Err(error.clone()),
            (Some(Ok(Reply::Region(_))), None) if opening.kind != OpeningKind::Reload => return Some(apply),
            (Some(Ok(Reply::Region(region))), Some(Ok(Reply::Outcome(outcome)))) => match &**outcome {
                Outcome::Failed { error, .. } => Err(error.clone()),
                Outcome::Applied(_) => Ok(region.clone()),
            },
            (Some(Ok(Reply::Region(region))), _) => Ok(region.clone()),
            _ => return Some(open),
        };
        let opening = self.opening.take()?;
        match region {
            Ok(region) => self.take_region(opening, region),
            Err(error) => self.fail_opening(opening.kind, error),
        }
        None
    }

    fn fail_opening(&mut self, kind: OpeningKind, error: Diagnostic) {
        self.typed_ahead.clear();
        match kind {
            OpeningKind::Argument => return self.effects.push(Effect::Fail(error)),
            OpeningKind::Reload => self.notice = Some(Notice::from(&error.note("The panes keep the last good state."))),
            OpeningKind::Chosen => self.notice = Some(Notice::from(&error)),
        }
        if self.document.region.is_none() {
            self.mode = Mode::Picker(Picker::of_inputs());
        }
    }

    fn take_region(&mut self, opening: Opening, region: Arc<Region>) {
        if opening.kind == OpeningKind::Reload {
            self.document.source = opening.source;
            self.document.history.forget_results();
            self.document.replaying = true;
            self.notice = Some(Notice::plain(format!("Read {} again.", region.file)));
        } else {
            self.job.stop();
            self.start_document(opening);
            let watched = region.path.as_ref().map(|path| events::watch(path, self.events.clone())).transpose();
            self.watcher = watched.unwrap_or_else(|error| {
                self.notice = Some(Notice::plain(format!("Changes to {} will go unnoticed: {error}.", region.file)));
                None
            });
        }
        let document = &mut self.document;
        document.source_text.set_lines(region.source.lines().map(clean).collect());
        if document.region.replace(region).is_none() {
            document.source_text.reveal(document.region_lines());
        }
    }

    fn start_document(&mut self, Opening { source, script, lesson, .. }: Opening) {
        let mut document = Document::new(source);
        document.history.extend(script.clone());
        document.saved = script;
        match &lesson {
            Some(lesson) => self.mode = Mode::Page(Page::of_lesson(lesson, false)),
            None => document.recovery = Recovery::of(&document.source.input),
        }
        if let Some(script) = document.recovery.left_behind().filter(|script| *script != document.saved) {
            self.notice = Some(Notice::plain("Unsaved steps from last time are in the history: U restores them."));
            document.history.offer(script);
        }
        document.lesson = lesson;
        self.document = document;
        self.set_focus(Pane::Schedule);
    }

    /// Drops steps that do not apply, and decides which script the panes show.
    fn settle_script(&mut self) {
        let document = &mut self.document;
        while let Some(Ok(Outcome::Failed { step, error })) =
            outcome(&self.answers, document, document.history.current())
        {
            let script = document.history.current().clone();
            let mut notice = Notice::from(error);
            if std::mem::take(&mut document.replaying) {
                document.history.go(script[..*step].to_vec());
                document.history.offer(script);
                notice.details.push("The file has changed; the steps before this one still apply.".to_owned());
            } else {
                document.history.reject(*step);
            }
            self.notice = Some(notice);
        }
        let current = document.history.current();
        let preview = if let Mode::Prompt(prompt) = &self.mode { prompt.preview.as_slice() } else { &[] };
        let mut shown = [current, preview].concat();
        document.problem = None;
        if let Some(Ok(Outcome::Failed { error, .. })) = outcome(&self.answers, document, &shown) {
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
        for length in 0..=current.len() {
            if document.history.entry(&current[..length]).is_some_and(|entry| entry.legality.is_none()) {
                let legality = match outcome(&self.answers, document, &current[..length]) {
                    Some(Ok(Outcome::Applied(outline))) => Some(outline.verdict.rating()),
                    answer => answer.map(|_| Rating::Mixed),
                };
                document.history.entry_mut(&current[..length]).into_iter().for_each(|entry| entry.legality = legality);
            }
        }
        if let Some(Ok(Outcome::Applied(outline))) = outcome(&self.answers, document, &current) {
            (document.committed, document.replaying) = (Some(outline.clone()), false);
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
        let name = |script: &[Command]| script.last().map_or("original".to_owned(), |last| clean(&last.to_string()));
        let lines: Vec<String> = tree.iter().map(|branch| name(&branch.entry.script)).collect();
        let chosen = document.step_to_select.take();
        if lines != document.steps.lines {
            let selected = chosen.as_ref().unwrap_or(document.history.current());
            let current = tree.iter().position(|branch| branch.entry.script == *selected).unwrap_or(0);
            document.steps.set_lines(lines);
            document.steps.reveal(current..current + 1);
        }
    }

    fn size_panes(&mut self) {
        for pane in Pane::ALL {
            let height = self.areas.inside(pane).map_or(0, |area| area.height);
            self.document.text_mut(pane).into_iter().for_each(|text| text.set_height(height.into()));
        }
    }

    fn take_answers(&mut self) {
        let (picture, compile) = (self.picture_task(), Task::Compile(self.target.clone()));
        let (answers, document) = (&self.answers, &mut self.document);
        let (source, shown) = (document.source.clone(), document.shown.clone());
        let about =
            |script: &[Command], task| answers.get(&Query { source: source.clone(), script: script.to_vec(), task });
        document.facts.fill(about(&shown, Task::Facts), pick!(Reply::Facts));
        document.repair.fill(about(&shown, Task::Repair), pick!(Reply::Repair));
        document.cycles.fill(about(&shown, Task::Cycles(self.target.clone())), pick!(Reply::Text));
        let goals = document.lesson.clone().and_then(|lesson| about(&shown, Task::Goals(lesson)));
        document.goals.fill(goals, pick!(Reply::Goals));
        if document.drawing.fill(picture.and_then(|task| about(&shown, task)), pick!(Reply::Picture)) {
            document.drawn_for = shown.clone();
            document.drawing.latest().into_iter().for_each(|drawn| document.picture.receive(drawn.clone()));
            if document.anchor == Pane::Domain {
                document.select_in(Pane::Domain);
            }
        }
        if document.review.fill(about(&shown, Task::Review), pick!(Reply::Review)) {
            document.list_review();
        }
        let baseline = document.baseline().map(<[Command]>::to_vec);
        for (pane, task) in [(Pane::Ast, Task::Ast), (Pane::Ir, compile)] {
            let before = baseline.as_ref().and_then(|baseline| about(baseline, task.clone()));
            let code = if pane == Pane::Ast { &mut document.ast } else { &mut document.ir };
            if code.take(about(&shown, task), before) {
                document.scroll_to_news(pane);
            }
        }
        document.pair_lines(self.arrangement.focus);
        document.relink();
        let explanation = self.explanation_query();
        self.document.explanation.fill(explanation.and_then(|query| self.answers.get(&query)), pick!(Reply::Text));
    }

    fn explanation_query(&self) -> Option<Query> {
        let ir = &self.document.ir.text;
        let line = ir.lines.get(ir.cursor).filter(|_| self.explaining && self.focus() == Pane::Ir)?;
        Some(self.document.query(&[], Task::Explain(line.clone())))
    }

    fn picture_task(&self) -> Option<Task> {
        self.picture_area().map(|area| Task::Picture(self.document.picture.request(area)))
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
            document.lesson.clone().map(Task::Goals),
            Some(Task::Facts),
            (is_settled && document.is_illegal()).then_some(Task::Repair),
            (is_settled && self.areas.inside(Pane::Review).is_some()).then_some(Task::Review),
            (self.shows_ir() && self.target.form == Form::Assembly).then(|| Task::Cycles(self.target.clone())),
        ];
        let current = document.history.current();
        let steps = (0..=current.len()).map(|length| &current[..length]);
        let unjudged = steps.filter(|script| document.history.entry(script).is_some_and(|e| e.legality.is_none()));
        let advice = tasks.into_iter().flatten().map(|task| document.query(&document.shown, task));
        advice.chain(unjudged.take(1).map(|script| document.query(script, Task::Outline))).collect()
    }
}

impl CodePane {
    /// True if the pane has something new to show.
    fn take(&mut self, now: Option<&Result<Reply>>, before: Option<&Result<Reply>>) -> bool {
        let had_before = self.before.fresh;
        let is_new = self.listing.fill(now, pick!(Reply::Listing));
        if !self.listing.fresh {
            return false;
        }
        let before_is_new = self.before.fill(before, pick!(Reply::Listing));
        if !is_new && !before_is_new && had_before == self.before.fresh {
            return false;
        }
        self.text.set_lines(lines_of(&self.listing));
        self.before_lines = if self.before.fresh { lines_of(&self.before) } else { Vec::new() };
        match self.before.current() {
            Some(_) => self.text.mark_changes(&self.before_lines),
            None => self.text.changed.clear(),
        }
        true
    }
}

impl Document {
    /// The cursor stays with its loop, wherever that has gone.
    fn set_outline(&mut self, outline: &Arc<Outline>) {
        self.outline_is_fresh = true;
        if self.outline.as_ref().is_some_and(|old| Arc::ptr_eq(old, outline)) {
            return;
        }
        if let Some(old) = self.outline.as_ref().filter(|_| self.picture.statement().is_some()) {
            let pairs = old.statements.iter().zip(&outline.statements).enumerate();
            let moved = pairs.filter(|(_, (old, new))| old.schedule != new.schedule).map(|(number, _)| number);
            self.draw_one_of(moved.collect());
        }
        let name = |row: &Row| row.head.as_ref().map(|head| head.name.clone());
        let old = self.outline.replace(outline.clone()).and_then(|old| old.rows.get(self.schedule.cursor).cloned());
        let likeness = |row: &Row| {
            let shared =
                old.iter().flat_map(|old| &old.below).filter(|statement| row.below.contains(statement)).count();
            (shared > 0 && old.as_ref().is_some_and(|old| name(old) == name(row))).then_some((shared, row.depth))
        };
        let rows = outline.rows.iter().enumerate();
        let alike = rows.filter_map(|(at, row)| Some((likeness(row)?, at))).max().map(|(_, at)| at);
        let text = |row: &Row| {
            let words = name(row).into_iter().chain(row.statement.map(|statement| format!("S{statement}")));
            " ".repeat(row.depth) + &words.collect::<Vec<_>>().join(" ")
        };
        self.schedule.set_lines(outline.rows.iter().map(text).collect());
        let cursor = alike.unwrap_or(self.schedule.cursor);
        self.schedule.reveal(cursor..cursor + 1);
    }

    /// The review starts on the selected loop or, if none has been chosen, on the deepest.
    fn list_review(&mut self) {
        let names: Vec<String> = self.review.latest().into_iter().flatten().map(|it| it.name.clone()).collect();
        let deepest = (0..names.len()).min_by_key(|&at| Reverse(indent(&names[at]))).unwrap_or(0);
        self.reviewed.set_lines(names);
        if self.anchor == Pane::Schedule && self.schedule.cursor == 0 {
            self.reviewed.reveal(deepest..deepest + 1);
            self.select_in(Pane::Review);
        } else {
            // The schedule's cursor has stayed with its loop, which the review's cannot.
            self.anchor = Pane::Schedule;
            self.relink();
            self.follow(Pane::Review);
        }
    }

    /// After a step, to what changed, and best to a statement. After a change of form, back to the selection.
    fn scroll_to_news(&mut self, pane: Pane) {
        let code = self.code(pane);
        if code.scrolled_for.as_ref() == Some(&self.shown) && !self.link.ast_lines.is_empty() {
            return self.follow(pane);
        }
        let ast = self.ast.listing.latest().map_or(&[][..], |listing| &listing.lines);
        let in_statement = |&line: &usize| {
            let origin = code.ast_line(line).and_then(|number| ast.get((number as usize).checked_sub(1)?));
            pane == Pane::Ir && origin.is_some_and(|origin| origin.statement.is_some())
        };
        let count = code.text.lines.len();
        let statements: Vec<usize> = (0..count).filter(in_statement).collect();
        let runs = || statements.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len());
        let changes = |run: &Range<usize>| run.clone().filter(|&line| code.text.is_changed(line)).count();
        let rewritten = runs().find(|run| 4 * changes(run) > run.len());
        let (lines, end) = match (rewritten, (0..count).find(|&line| code.text.is_changed(line))) {
            (Some(run), _) => (run, End::Last),
            (None, Some(first)) => {
                (first..(first..count).rfind(|&line| code.text.is_changed(line)).unwrap_or(first) + 1, End::First)
            }
            (None, None) => (runs().min_by_key(|run| Reverse(run.len())).unwrap_or(0..1), End::Last),
        };
        let scrolled_for = (code.before.fresh || self.baseline().is_none()).then(|| self.shown.clone());
        let code = if pane == Pane::Ast { &mut self.ast } else { &mut self.ir };
        code.text.reveal_from(lines, end);
        code.scrolled_for = scrolled_for;
        self.comparison.iter_mut().for_each(|comparison| comparison.rows.clear());
    }

    fn pair_lines(&mut self, pane: Pane) {
        let code = if pane == Pane::Ir { &self.ir } else { &self.ast };
        let Some(comparison) = &mut self.comparison else { return };
        let reaches = |side: usize| comparison.rows.iter().filter(|row| row.lines[side].is_some()).count();
        if !comparison.rows.is_empty() && [reaches(0), reaches(1)] == [code.before_lines.len(), code.text.lines.len()] {
            return;
        }
        comparison.rows.clear();
        for (tag, mut before, mut after) in
            compare(&code.before_lines, &code.text.lines).iter().map(|op| op.as_tag_tuple())
        {
            for _ in 0..before.len().max(after.len()) {
                comparison
                    .rows
                    .push(ComparedRow { lines: [before.next(), after.next()], changed: tag != DiffTag::Equal });
            }
        }
        comparison.top = comparison.rows.iter().position(|row| row.changed).unwrap_or(0).saturating_sub(2);
    }
}
