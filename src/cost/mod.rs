//! What a region costs at given sizes: how many instances run, and how they use a cache.

mod cache;
mod count;
mod polynomial;
mod reuse;
mod traffic;
mod walk;

pub use cache::{Malformed, Shape};
pub use count::{count, formula};
pub use reuse::{COLD, reuse_distances};
pub use traffic::{Counts, Traffic, traffic};
pub use walk::{Address, Event, extents, walk};
