//! What a region costs at given sizes.
//!
//! `count` and `traffic` are exact, and run through the instances. `estimate` is a model that takes microseconds:
//! `profile` reads a plan into bodies, `issue` gives the core's cycles for one, and `footprint` the caches' traffic.

mod axes;
mod body;
mod cache;
mod count;
mod estimate;
mod footprint;
mod issue;
mod operations;
mod polynomial;
mod processor;
mod profile;
mod traffic;
mod walk;

pub use body::{Body, Level};
pub use cache::{Cache, Malformed, Outcome, Shape};
pub use count::{count, formula};
pub use estimate::{Bound, Estimate, estimate};
pub use issue::access_overhead;
pub use processor::{Processor, hertz};
pub use profile::Profiler;
pub use traffic::{Counts, Layout, Traffic, traffic};
pub use walk::{Address, Event, extents, walk};
