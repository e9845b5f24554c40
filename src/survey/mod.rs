//! The review of every innermost loop of a file or a project, on all cores.
//!
//! `pool` hands the `steps` of each file to worker processes, and gathers what they answer in a [`Survey`].

mod baseline;
mod pool;
mod print;
mod profile;
mod reach;
mod remedies;
mod rows;
mod sarif;
mod steps;

pub use crate::front::project::Project;
pub use baseline::{Baseline, Regression};
pub use pool::{Settings, run};
pub use print::{Outcome, table};
pub use profile::Profile;
pub use reach::Reach;
pub use rows::{Failure, Filter, Row, Survey};
pub use steps::serve;
