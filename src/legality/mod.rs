//! The verdict on a schedule, which may call for more storage, and facts about its loops.

mod check;
mod facts;
mod judgement;
mod values;
mod violation;

pub use check::Walk;
pub use facts::{Lanes, LoopFacts, Nature, facts, lanes};
pub use judgement::{Analysis, Judgement, Verdict};
pub use values::departure;
pub use violation::Violation;
