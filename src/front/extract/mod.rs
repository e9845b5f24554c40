//! From a site to its model: `walk` drafts the statements, `layout` settles the arrays, and `build` makes the `Scop`.

pub mod assume;
mod build;
pub mod draft;
mod layout;
mod polynomial;
mod sizes;
mod walk;

pub use build::{Leniency, Model, build};
pub use sizes::{call_size, calls, suggest_sizes};
pub use walk::check;
