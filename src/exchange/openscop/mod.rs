//! OpenScop: constraint matrices, with extensions for names, bodies and loops.

mod cursor;
mod extensions;
mod parse;
mod print;
mod read;
mod relation;
pub mod scoplib;
mod symbols;
mod write;

pub use parse::{START, parse};
pub use read::{describe, loop_modes};
pub use relation::Block;
pub use write::{Document, blocks, write};
