//! What a region costs at given sizes: how many instances run, and how they use a cache.

mod cache;
mod count;
mod polynomial;

mod traffic;
mod walk;

pub use cache::{Cache, Malformed, Outcome, Shape};
pub use count::{count, formula};

pub use traffic::{Counts, Layout, Traffic, traffic};
pub use walk::{Address, Event, extents, walk};
