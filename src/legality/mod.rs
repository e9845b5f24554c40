//! The verdict on a schedule, which may call for more storage, and facts about its loops.

mod check;
mod facts;
mod judgement;
mod order;
mod values;
mod violation;

pub use check::Walk;
pub use facts::{Distance, Lanes, LoopFacts, Nature, breaking, facts, lanes};
pub use judgement::{Analysis, Judgement, Verdict};
pub use order::{runs_once, same_order, without_idle_loops};
pub use values::departure;
pub use violation::Violation;
