//! Searches legal scripts: the cost model proposes, and the clock decides.
//!
//! Each top-level nest, and the region as a whole, is a unit. It has a few shapes (`shapes`, `pipelines`), each the
//! start of a `family`. There, every body that matters has a `band` of loops, whose `blocking` changes by `moves`.

mod band;
mod blocking;
mod draft;
mod family;
mod moves;
mod pipelines;
mod scale;
mod search;
mod shapes;
mod steps;
mod threads;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::diag::Result;
use crate::explore::Session;
use crate::run::Progress;
use crate::script::Command;

pub struct Options<'a> {
    pub budget: Duration,
    /// Above 1, loops may go on threads.
    pub threads: usize,
    /// Once it is set, the search ends with what it has.
    pub stop: &'a AtomicBool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tuned {
    /// The script that the search started from, then the commands that it found.
    pub script: Vec<Command>,
    /// The sizes at which the two times were taken.
    pub sizes: Vec<(String, i64)>,
    /// The start's time over the script's. None if the search was stopped before it knew.
    pub gain: Option<f64>,
    /// The time on one thread over that on all.
    pub scaling: Option<(usize, f64)>,
    pub trials: usize,
    /// Of the pairs of trials whose times clearly differ: how many the model put in the same order, and all.
    pub ranked: (usize, usize),
}

/// Looks for commands to add to the legal `script`. Floating-point results stay as `script` has them.
/// `progress` also gets the best script so far.
pub fn search(
    session: &Session,
    script: &[Command],
    options: &Options,
    progress: &mut dyn FnMut(Progress, &[Command]),
) -> Result<Tuned> {
    search::Search::new(session, script, options, progress)?.run()
}

impl Tuned {
    pub fn summary(&self) -> String {
        let sizes: Vec<String> = self.sizes.iter().map(|(name, size)| format!("{name}={size}")).collect();
        let at = if sizes.is_empty() { String::new() } else { format!(" at {}", sizes.join(", ")) };
        let mut text = match self.gain {
            None => format!("stopped after {} trials; this is the best script so far", self.trials),
            Some(gain) if gain > 1.0 => {
                format!("{gain:.2}x as fast as the starting schedule{at}, after {} trials", self.trials)
            }
            Some(_) => format!("none of {} trials beat the starting schedule{at}", self.trials),
        };
        if let Some((threads, scaling)) = self.scaling {
            text += &format!("\non {threads} threads, {scaling:.2}x as fast as the best on one");
        }
        if let (agreed, pairs @ 1..) = self.ranked {
            text += &format!("\nthe estimate ordered {agreed} of {pairs} pairs of trials as the clock did");
        }
        text
    }
}
