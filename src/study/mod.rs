//! What a course asks about a region and its schedule, as text and tables.

mod bounds;
mod cost;
mod dependences;
mod graph;
mod instances;
mod matrices;
mod misses;
mod page;
mod steps;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use cost::Timed;
pub use dependences::{Row, table};
pub use page::{Part, Study};

use crate::base::diag::Result;
use crate::explore::Session;
use crate::script::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
pub enum Topic {
    /// Each dependence with its distance, direction and carrying level, before and after the schedule
    Dependences,
    /// The graph between statements, with its strongly connected components
    Graph,
    /// How many instances run, at the given sizes and as a formula
    Instances,
    /// The schedule and each step as a matrix
    Matrices,
    /// Which of the source's inequalities each generated bound comes from
    Bounds,
    /// `auto` or an imported schedule as ordinary steps, each with the dependence that calls for it
    Steps,
    /// The estimate of operations, traffic and what bounds the schedule, with a roofline
    Cost,
}

impl Session {
    /// `timed` are the scripts that have been timed.
    pub fn study(&self, script: &[Command], topic: Topic, timed: &[Timed]) -> Result<Study> {
        let state = self.state(script)?;
        match topic {
            Topic::Dependences => dependences::study(&state),
            Topic::Graph => graph::study(&state),
            Topic::Instances => instances::study(state.scop(), &self.sizes()),
            Topic::Matrices => matrices::study(self, script),
            Topic::Bounds => bounds::study(&state),
            Topic::Cost => cost::study(self, script, timed),
            Topic::Steps => steps::study(self, script),
        }
    }
}
