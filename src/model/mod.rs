//! A static-control region and its schedule, as every later stage sees them.

mod body;
mod flat;
mod schedule;
mod scop;

pub use body::*;
pub use schedule::*;
pub use scop::*;
