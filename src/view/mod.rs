//! Plain data that the worker computes and the terminal interface draws.

pub mod picture;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Span};
use crate::base::patch::Patch;
pub use crate::codegen::NamedBounds;
use crate::script::Command;

/// What is known of the input before any step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub file: String,
    pub function: String,
    pub id: crate::base::input::RegionId,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
    /// None for a built-in kernel.
    pub path: Option<PathBuf>,
    pub is_c: bool,
    pub source: String,
    /// Where each statement of the input stands in `source`.
    pub spans: Vec<Span>,
    /// Its lines in `source` with the loops around them, from 0.
    pub lines: Range<usize>,
    /// With the values that verifying and timing use.
    pub parameters: Vec<(String, i64)>,
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
}

/// What a script leads to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Applied(Arc<Outline>),
    /// The command at this index, from 0, does not apply.
    Failed {
        step: usize,
        error: Diagnostic,
    },
}

/// The schedule and its verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub rows: Vec<Row>,
    pub statements: Vec<Statement>,
    pub arrays: Vec<String>,
    pub verdict: Verdict,
    /// It is illegal, and would be legal under `fastmath on`.
    pub needs_fastmath: bool,
    /// What the last step did, and what the verdict rests on.
    pub notes: Vec<String>,
    pub changed: Change,
    /// The script as it should be saved.
    pub script: Vec<Command>,
}

/// What the last step changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    pub statements: Vec<usize>,
    pub loops: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statement {
    pub text: String,
    /// In isl's notation.
    pub domain: String,
    pub schedule: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Legal,
    Illegal(Vec<Violation>),
    Unknown(String),
}

impl Verdict {
    pub fn rating(&self) -> Rating {
        match self {
            Verdict::Legal => Rating::Good,
            Verdict::Unknown(_) => Rating::Mixed,
            Verdict::Illegal(_) => Rating::Bad,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Violation {
    /// One sentence: the dependence, the two instances, and what the schedule does to them.
    pub lines: [String; 3],
    pub statements: [usize; 2],
    /// The loop that runs the two instances the wrong way, if it is a loop.
    pub loop_id: Option<usize>,
}

/// A line of the loop tree: a loop, a statement, or a loop around just one statement.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub depth: usize,
    pub head: Option<Loop>,
    pub statement: Option<usize>,
    /// The statements at or below this row.
    pub below: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loop {
    pub id: usize,
    pub name: String,
    /// What it counts, unless that is just the iterator of its name.
    pub value: Option<String>,
    /// Such as `vector 4` and `pack B`.
    pub marks: Vec<String>,
    /// Its iterations run on threads or in lanes.
    pub runs_together: bool,
    /// Where the source's loops start that it comes from, from 1.
    pub source_lines: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    /// By loop id.
    pub loops: Vec<LoopFacts>,
    pub dependences: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoopFacts {
    pub rating: Rating,
    /// Such as `parallel` or `carries A`.
    pub summary: String,
    pub details: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rating {
    Good,
    Mixed,
    Bad,
}

/// The AST, IR or assembly, line by line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub lines: Vec<CodeLine>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CodeLine {
    pub text: String,
    /// The line of the AST that this is or comes from, from 1.
    pub ast_line: Option<u32>,
    pub loop_id: Option<usize>,
    pub statement: Option<usize>,
    /// For a line of the AST, why it is as it is.
    pub explanation: String,
    pub named: Option<NamedBounds>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    #[default]
    Emitted,
    Optimised,
    Assembly,
}

/// How the AST is to be compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub form: Form,
    pub cpu: Option<String>,
    pub debug_info: bool,
    pub llvm_vectorizers: bool,
}

/// The vectorization review of one loop.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewedLoop {
    pub name: String,
    pub loop_id: usize,
    pub rating: Rating,
    pub verdict: String,
    pub reason: String,
    /// Each access's kind, text, stride and lowering.
    pub accesses: Vec<[String; 4]>,
    /// Functions that have no vector form.
    pub lane_by_lane: Vec<String>,
    pub llvm: String,
    pub fix: Option<Fix>,
    pub alternative: Option<Fix>,
}

/// Commands to add to the script, checked to be legal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fix {
    pub commands: Vec<Command>,
    pub effect: String,
}

/// What a finished job has to say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub rating: Rating,
    pub headline: String,
    pub details: Vec<String>,
    pub timing: Option<Timing>,
    /// A script that the job found.
    pub script: Option<Vec<Command>>,
    pub patch: Option<Patch>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub seconds: f64,
    /// The source's time over the schedule's, in the same run.
    pub speedup: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    /// From 0 to 1.
    pub done: f64,
    pub text: String,
    /// The fastest script that a search has found so far.
    pub best: Option<Vec<Command>>,
}
