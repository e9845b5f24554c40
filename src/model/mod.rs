//! A static-control region and its schedule, as every later stage sees them.

mod body;
mod extents;
mod flat;
mod functions;
mod ids;
mod schedule;
mod scop;
mod sum;

pub use body::*;
pub use extents::used_extent;
pub use functions::*;
pub(crate) use ids::id;
pub use schedule::*;
pub use scop::*;
pub use sum::Sum;
