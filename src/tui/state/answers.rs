//! Gets the answers that the screen needs from the workers, and remembers the latest.

use std::collections::VecDeque;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use crate::base::diag::Result;
use crate::tui::terminal::events::Event;
use crate::view::Progress;
use crate::worker::{Heard, Message, Query, Reply, Source, Task, Worker};

const REMEMBERED: usize = 96;
/// How long work that nobody wants may go on, since killing a worker loses its cache.
const PATIENCE: Duration = Duration::from_millis(200);

/// A worker, started when first needed, and the one query that it is answering.
pub struct Lane {
    events: Sender<Event>,
    worker: Option<Worker>,
    /// What the worker has read. Until it has, killing it would only make another read it again.
    opened: Option<Source>,
    flight: Option<Flight>,
    pub progress: Progress,
}

struct Flight {
    query: Query,
    stale_since: Option<Instant>,
}

impl Lane {
    pub fn new(events: Sender<Event>) -> Lane {
        Lane { events, worker: None, opened: None, flight: None, progress: Progress::default() }
    }

    pub fn running(&self) -> Option<&Query> {
        self.flight.as_ref().map(|flight| &flight.query)
    }

    pub fn ask(&mut self, query: Query) -> Result<()> {
        let worker = match &mut self.worker {
            Some(worker) => worker,
            none => {
                self.opened = None;
                let events = self.events.clone();
                none.insert(Worker::start(move |heard| drop(events.send(Event::Worker(heard))))?)
            }
        };
        worker.ask(&query)?;
        self.flight = Some(Flight { query, stale_since: None });
        self.progress = Progress::default();
        Ok(())
    }

    pub fn stop(&mut self) {
        (self.worker, self.flight) = (None, None);
    }

    pub fn said(&self, heard: &Heard) -> bool {
        self.worker.as_ref().is_some_and(|worker| worker.said(heard))
    }

    /// The query and its answer, if this message finishes it.
    pub fn hear(&mut self, heard: Heard) -> Option<(Query, Result<Reply>)> {
        let reply = match heard.message {
            Some(Message::Opened) => {
                self.opened = Some(self.running()?.source.clone());
                return None;
            }
            Some(Message::Progress(progress)) => {
                self.progress = progress;
                return None;
            }
            Some(Message::Done(reply)) => reply,
            None => Err(self.worker.take()?.post_mortem()),
        };
        Some((self.flight.take()?.query, reply))
    }

    fn drop_stale_work(&mut self, wanted: &[Query]) {
        let Some(flight) = &mut self.flight else { return };
        let running = &flight.query;
        let is_useful = |query: &Query| match (&query.task, &running.task) {
            _ if query.source != running.source => false,
            // Pictures of one schedule share most of their work.
            (Task::Picture(_), Task::Picture(_)) => query.script == running.script,
            _ => self.opened.as_ref() != Some(&running.source) || query == running,
        };
        if wanted.iter().any(is_useful) {
            flight.stale_since = None;
        } else if flight.stale_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE {
            self.stop();
        }
    }
}

#[derive(Clone, Copy)]
pub enum Urgency {
    /// What the panes show.
    Panes,
    /// What may take long, and must not hold the panes up: facts, repairs, the review.
    Advice,
}

pub struct Answers {
    lanes: [Lane; 2],
    /// Both workers can run at once.
    has_processors: bool,
    /// The most recently wanted last.
    known: VecDeque<(Query, Result<Reply>)>,
}

impl Answers {
    pub fn new(events: &Sender<Event>) -> Answers {
        let has_processors = std::thread::available_parallelism().is_ok_and(|count| count.get() > 1);
        Answers {
            lanes: [Lane::new(events.clone()), Lane::new(events.clone())],
            has_processors,
            known: VecDeque::new(),
        }
    }

    pub fn get(&self, query: &Query) -> Option<&Result<Reply>> {
        self.known.iter().rev().find(|(known, _)| known == query).map(|(_, reply)| reply)
    }

    /// Sets the lane to work on the first of `wanted` that has no answer. True once all have one.
    pub fn want(&mut self, urgency: Urgency, wanted: &[Query]) -> bool {
        let mut missing = Vec::new();
        for query in wanted {
            match self.known.iter().rposition(|(known, _)| known == query).and_then(|at| self.known.remove(at)) {
                Some(entry) => self.known.push_back(entry),
                None => missing.push(query.clone()),
            }
        }
        let next = missing.iter().find(|query| self.lanes.iter().all(|lane| lane.running() != Some(query)));
        let lane = &mut self.lanes[urgency as usize];
        lane.drop_stale_work(wanted);
        if let (None, Some(next)) = (lane.running(), next)
            && let Err(error) = lane.ask(next.clone())
        {
            let _ = lane.events.send(Event::Answered);
            self.remember(next.clone(), Err(error));
        }
        missing.is_empty()
    }

    /// Whether the worker for advice is answering this, or is free to while that of the panes is busy with another.
    pub fn may_help_with(&self, query: &Query) -> bool {
        let [panes, advice] = &self.lanes;
        let is_ready = self.has_processors && advice.worker.is_some() && advice.opened.as_ref() == Some(&query.source);
        match advice.running() {
            Some(running) => running == query,
            None => is_ready && panes.running().is_some_and(|running| running != query) && self.get(query).is_none(),
        }
    }

    pub fn hear(&mut self, heard: Heard) {
        let lane = self.lanes.iter_mut().find(|lane| lane.said(&heard));
        if let Some((query, reply)) = lane.and_then(|lane| lane.hear(heard)) {
            self.remember(query, reply);
        }
    }

    fn remember(&mut self, query: Query, reply: Result<Reply>) {
        self.known.push_back((query, reply));
        self.known.drain(..self.known.len().saturating_sub(REMEMBERED));
    }

    pub fn forget(&mut self, unwanted: impl Fn(&Query, &Result<Reply>) -> bool) {
        self.known.retain(|(query, reply)| !unwanted(query, reply));
    }

    /// When stale work is due to be killed.
    pub fn deadline(&self) -> Option<Instant> {
        self.lanes.iter().filter_map(|lane| Some(lane.flight.as_ref()?.stale_since? + PATIENCE)).min()
    }

    pub fn process_ids(&self) -> Vec<u32> {
        self.lanes.iter().filter_map(|lane| lane.worker.as_ref().map(Worker::process_id)).collect()
    }
}
