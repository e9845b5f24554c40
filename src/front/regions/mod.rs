//! Which regions a file has, and which of them opens.

mod choose;
mod search;

pub use choose::{Choice, alone, choose, innermost, list};
