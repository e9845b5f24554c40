//! Hands steps to worker processes. One that dies, or takes too long over a step, is replaced.

use std::collections::VecDeque;
use std::ops::{ControlFlow, RangeInclusive};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::profile::Profile;
use super::rows::{Filter, Lost, Row, Survey};
use super::steps::{Answer, Request, Step, Subject};
use crate::base::diag::{Diagnostic, Result};
use crate::base::limits;
use crate::front::project::Project;
use crate::review::{Fixes, Judged};
use crate::worker::{Heard, Worker};

/// The [`weight`] that a worker is given at once, and the least for which a second one parses a unit.
const BATCH: usize = 16;
/// How often the watcher is called while nothing happens.
const TICK: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Settings {
    pub fixes: Fixes,
    /// No fix is looked for where this hides the loop.
    pub filter: Filter,
    /// Also review the whole nests of the first unit.
    pub regions: bool,
    pub clang_flags: Vec<String>,
    /// Only the loops that start on these lines are reviewed.
    pub lines: Option<RangeInclusive<u32>>,
    pub profile: Option<Profile>,
    pub jobs: usize,
    /// For one step.
    pub time_limit: Duration,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            fixes: Fixes::Skipped,
            filter: Filter::default(),
            regions: false,
            clang_flags: Vec::new(),
            lines: None,
            profile: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            time_limit: Duration::from_secs(limits::STEP_SECONDS),
        }
    }
}

struct Busy {
    worker: Worker,
    /// The one that it has parsed.
    unit: usize,
    /// Asked and not yet answered.
    steps: VecDeque<Step>,
    deadline: Instant,
}

struct Pool {
    settings: Settings,
    survey: Survey,
    /// By unit.
    waiting: Vec<VecDeque<Step>>,
    /// Units before this have been started.
    next: usize,
    workers: Vec<Busy>,
    replies: Sender<Heard<Result<Answer>>>,
}

fn weight(step: &Step) -> usize {
    match step {
        Step::Verdict(_) => 1,
        Step::Fix(_) | Step::Region(_) => BATCH / 4,
        Step::Loops | Step::Remarks | Step::Remedies(_) | Step::Regions => BATCH,
    }
}

/// `watch` sees the survey grow, and may end it early.
pub fn run(
    project: Project,
    mut settings: Settings,
    watch: &mut dyn FnMut(&Survey) -> ControlFlow<()>,
) -> Result<Survey> {
    let (replies, heard) = mpsc::channel();
    let waiting = vec![VecDeque::new(); project.units.len()];
    let survey = Survey::new(project, settings.profile.take());
    let mut pool = Pool { settings, survey, waiting, next: 0, workers: Vec::new(), replies };
    (0..pool.waiting.len()).for_each(|unit| pool.queue(unit, Step::Loops));
    loop {
        pool.hand_out()?;
        if pool.workers.is_empty() || watch(&pool.survey).is_break() {
            return Ok(pool.survey);
        }
        heard.recv_timeout(TICK).into_iter().chain(heard.try_iter()).for_each(|heard| pool.hear(heard));
        while let Some(at) = pool.workers.iter().position(|it| !it.steps.is_empty() && it.deadline < Instant::now()) {
            let late = format!("it ran past the limit of {} s", pool.settings.time_limit.as_secs_f64());
            pool.lose(at, |_| Diagnostic::new(late).note("--time-limit SECONDS allows more"));
        }
    }
}

impl Pool {
    fn queue(&mut self, unit: usize, step: Step) {
        self.survey.steps_known += 1;
        self.waiting[unit].push_back(step);
    }

    /// A unit that nobody works on, the earliest first; or else the one that help would speed up most.
    fn needy_unit(&mut self) -> Option<usize> {
        let hands = |unit: usize| self.workers.iter().filter(|it| it.unit == unit).count();
        let open = || (0..self.next).filter(|&unit| !self.waiting[unit].is_empty());
        if let Some(orphan) = open().find(|&unit| hands(unit) == 0) {
            return Some(orphan);
        }
        if self.next < self.waiting.len() {
            self.next += 1;
            return Some(self.next - 1);
        }
        let load = |unit: &usize| self.waiting[*unit].iter().map(weight).sum::<usize>() / hands(*unit);
        open().max_by_key(load).filter(|unit| load(unit) > BATCH)
    }

    /// Gives every idle worker steps, starts more, and ends those for which nothing is left or to come.
    fn hand_out(&mut self) -> Result<()> {
        for at in 0..self.workers.len() {
            if self.workers[at].steps.is_empty() {
                self.ask(at)?;
            }
        }
        loop {
            let idle = self.workers.iter().position(|it| it.steps.is_empty());
            let has_room = idle.is_some() || self.workers.len() < self.settings.jobs;
            let Some(unit) = has_room.then(|| self.needy_unit()).flatten() else { break };
            if let Err(error) = self.survey.project.units[unit].input.clone() {
                let step = self.waiting[unit].pop_front();
                step.into_iter().for_each(|step| self.answered(unit, step, Err(error.clone())));
                continue;
            }
            if idle.is_none() {
                let replies = self.replies.clone();
                let worker = Worker::start_as("__survey", move |heard| drop(replies.send(heard)))?;
                self.workers.push(Busy { worker, unit, steps: VecDeque::new(), deadline: Instant::now() });
            }
            let at = idle.unwrap_or(self.workers.len() - 1);
            self.workers[at].unit = unit;
            self.ask(at)?;
        }
        if self.workers.iter().all(|it| it.steps.is_empty()) {
            self.workers.clear();
        }
        Ok(())
    }

    /// Gives the idle worker the next steps of its unit, if there are any.
    fn ask(&mut self, at: usize) -> Result<()> {
        let (busy, mut load) = (&mut self.workers[at], 0);
        while let Some(step) = (load < BATCH).then(|| self.waiting[busy.unit].pop_front()).flatten() {
            load += weight(&step);
            busy.steps.push_back(step);
        }
        if busy.steps.is_empty() {
            return Ok(());
        }
        let project = &self.survey.project;
        let (root, clang_flags) = (project.root.clone(), self.settings.clang_flags.clone());
        let subject = Subject {
            input: project.units[busy.unit].input.clone()?,
            root,
            clang_flags,
            lines: self.settings.lines.clone(),
        };
        busy.deadline = Instant::now() + self.settings.time_limit;
        busy.worker.ask(&Request { subject, steps: busy.steps.iter().cloned().collect() })
    }

    fn hear(&mut self, heard: Heard<Result<Answer>>) {
        let Some(at) = self.workers.iter().position(|it| it.worker.said(&heard)) else { return };
        let Some(answer) = heard.message else { return self.lose(at, Worker::post_mortem) };
        let busy = &mut self.workers[at];
        busy.deadline = Instant::now() + self.settings.time_limit;
        if let (unit, Some(step)) = (busy.unit, busy.steps.pop_front()) {
            self.answered(unit, step, answer);
        }
    }

    /// The step that the worker was on fails, and its others wait for another.
    fn lose(&mut self, at: usize, why: impl FnOnce(Worker) -> Diagnostic) {
        let Busy { worker, unit, mut steps, .. } = self.workers.remove(at);
        let (error, failed) = (why(worker), steps.pop_front());
        self.waiting[unit].extend(steps);
        failed.into_iter().for_each(|step| self.answered(unit, step, Err(error.clone())));
    }

    fn answered(&mut self, unit: usize, step: Step, answer: Result<Answer>) {
        match (step, answer) {
            (Step::Loops, Ok(Answer::Loops(loops, calls, callers))) => {
                self.survey.add_callers(unit, callers);
                self.survey.calls.extend(calls);
                let count = loops.len();
                self.survey.add_loops(unit, loops);
                let remarks = self.survey.wants_remarks(unit).then_some(Step::Remarks);
                let verdicts = (0..count).filter(|&at| self.survey.wants_verdict(unit, at)).map(Step::Verdict);
                let regions = self.settings.regions.then_some(Step::Regions);
                let steps: Vec<Step> = remarks.into_iter().chain(verdicts).chain(regions).collect();
                steps.into_iter().for_each(|step| self.queue(unit, step));
            }
            (Step::Remarks, Ok(Answer::Remarks(remarks))) => {
                let count = remarks.len();
                self.survey.add_remarks(unit, remarks);
                (0..count).for_each(|at| self.look_for_remedies(unit, at));
            }
            (Step::Remedies(at), Ok(Answer::Remedies(offers))) => self.survey.add_remedies(unit, at, Ok(offers)),
            (Step::Verdict(at), Ok(Answer::Verdict(judged))) => {
                let row = self.survey.add_verdict(unit, at, judged).filter(|row| self.settings.filter.accepts(row));
                if self.settings.fixes == Fixes::Searched && row.is_some_and(|row| row.can_be_opened()) {
                    self.queue(unit, Step::Fix(at));
                }
                self.look_for_remedies(unit, at);
            }
            (Step::Fix(at), Ok(Answer::Fix(fix))) => self.survey.add_fix(unit, at, Ok(fix)),
            (Step::Regions, Ok(Answer::Regions(all))) => {
                all.into_iter().for_each(|it| self.queue(unit, Step::Region(it)))
            }
            (Step::Region(listed), Ok(Answer::Region(review))) => self.survey.add_region(listed, Ok(review)),
            (step, answer) => {
                self.failed(
                    unit,
                    step,
                    answer.err().unwrap_or_else(|| Diagnostic::new("the worker answered out of turn")),
                );
            }
        }
        self.survey.steps_done += 1;
        let is_running = self.workers.iter().any(|it| it.unit == unit && !it.steps.is_empty());
        self.survey.finished[unit] = self.waiting[unit].is_empty() && !is_running;
    }

    /// Once the loop has both its verdict and its remarks, if the compiler leaves it scalar.
    fn look_for_remedies(&mut self, unit: usize, at: usize) {
        let is_wanted = |row: &Row| row.can_be_opened() && row.is_left_scalar() && self.settings.filter.accepts(row);
        if self.settings.fixes == Fixes::Searched && self.survey.row_by(unit, at).as_ref().is_some_and(is_wanted) {
            self.queue(unit, Step::Remedies(at));
        }
    }

    fn failed(&mut self, unit: usize, step: Step, error: Diagnostic) {
        match step {
            Step::Loops => self.survey.add_failure(unit, Lost::Loops, error),
            Step::Remarks => self.survey.add_failure(unit, Lost::Remarks, error),
            Step::Regions => self.survey.add_failure(unit, Lost::Regions, error),
            Step::Verdict(at) => drop(self.survey.add_verdict(unit, at, Judged::unmodelled(error, None))),
            Step::Fix(at) => self.survey.add_fix(unit, at, Err(error)),
            Step::Remedies(at) => self.survey.add_remedies(unit, at, Err(error)),
            Step::Region(listed) => self.survey.add_region(listed, Err(error)),
        }
    }
}
