//! Runs generated code beside the source's own, in a child process: to compare, and to time.

mod bench;
mod child;
mod data;
mod host;
mod layout;
mod memory;
mod paired;
mod protocol;
mod runner;
mod sizes;
mod source;
mod stopwatch;
mod synthetic;
pub mod tune;
mod verify;
mod work;

use serde::{Deserialize, Serialize};

pub use bench::{Bench, BenchOptions, Rival, Suite, bench};
pub use paired::median;
pub use source::{BackEnd, Toolset};
pub use stopwatch::{Conditions, Lap, Program, Setting, Stopwatch};
pub use verify::{VerifyOptions, verify};

use crate::base::diag::{Diagnostic, Result};

/// How far a long job has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub doing: String,
}

/// The body of `scopex __run`. The child ends by itself when its parent does, so killing that cancels a job.
pub fn child_main() -> Result<()> {
    child::serve().map_err(|error| Diagnostic::new(error.to_string()))
}
