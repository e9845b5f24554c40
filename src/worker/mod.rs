//! The child process that owns libclang, isl and LLVM, and the client that talks to it.
//!
//! The client asks one [`Query`] at a time, as a line of JSON, and picks the next only once that is answered. So there
//! is no queue that could go stale. A query holds the whole document, so a worker can be killed at any moment.

mod change;
mod client;
mod jobs;
mod panes;
mod serve;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::diag::Result;
use crate::base::input::{Input, Listed};
use crate::lessons::{Item, Lesson};
use crate::script::Command;
use crate::study::{Study, Timed, Topic};
use crate::view::picture::{Picture, Request};
use crate::view::{Facts, Listing, Outcome, Progress, Rating, Region, Report, ReviewedLoop, Target};

pub use client::{Heard, Worker};

pub use serve::{answer_each, serve};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub source: Source,
    pub script: Vec<Command>,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub input: Input,
    /// Changes when the file is to be read again.
    pub edition: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Open,
    Outline,
    /// The verdict on each prefix of the script, from the empty one on.
    Verdicts,
    Ast,
    Compile(Target),
    Picture(Box<Request>),
    Facts,
    /// These two offer only the scripts that the lesson allows.
    Repair(Option<Arc<Lesson>>),
    Review(Option<Arc<Lesson>>),
    Study(Topic, Vec<Timed>),
    /// Marks the answers to the lesson's questions, which are numbered from 1.
    Marks(Arc<Lesson>, BTreeMap<usize, String>),
    /// llvm-mca's estimate for the hot loop.
    Cycles(Target),
    /// What this line of IR does.
    Explain(String),
    Goals(Arc<Lesson>),
    Job {
        job: Job,
        target: Target,
        allow_illegal: bool,
    },
}

/// Work that the user starts and can cancel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// Lists the regions of the file.
    Regions,
    /// Finds ordinary steps for `auto` or an imported schedule.
    Retell,
    /// The steps as a change to the source; without steps, the remedies for the region's loops.
    Patch,
    Verify,
    Bench,
    Tune {
        seconds: u64,
    },
    Polly {
        folder: PathBuf,
    },
    /// `what` is a word of `scopex emit`, or `svg`, `tikz` or `html`.
    Export {
        what: String,
        file: PathBuf,
        picture: Box<Request>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Region(Arc<Region>),
    Outcome(Arc<Outcome>),
    Verdicts(Arc<Vec<Rating>>),
    Listing(Arc<Listing>),
    Picture(Arc<Picture>),
    Facts(Arc<Facts>),
    /// A whole script, checked to be legal.
    Repair(Arc<Option<Vec<Command>>>),
    Review(Arc<Vec<ReviewedLoop>>),
    Text(Arc<String>),
    Goals(Arc<Vec<(String, bool)>>),
    Marks(Arc<Vec<Item>>),
    Study(Arc<Study>),
    Regions(Arc<Vec<Listed>>),
    Report(Report),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// The input has been read, and the task itself starts.
    Opened,
    Progress(Progress),
    /// The last message about a query.
    Done(Result<Reply>),
}

impl Job {
    /// A picture or a page may well be about what is illegal.
    pub fn needs_legality(&self) -> bool {
        match self {
            Job::Regions | Job::Retell => false,
            Job::Export { what, .. } => !["svg", "tikz", "html"].contains(&what.as_str()),
            Job::Patch | Job::Verify | Job::Bench | Job::Tune { .. } | Job::Polly { .. } => true,
        }
    }
    pub fn name(&self) -> &'static str {
        match self {
            Job::Regions => "listing the regions",
            Job::Retell => "retell",
            Job::Patch => "patch",
            Job::Verify => "verify",
            Job::Bench => "bench",
            Job::Tune { .. } => "tune",
            Job::Polly { .. } => "polly",
            Job::Export { .. } => "export",
        }
    }
}
