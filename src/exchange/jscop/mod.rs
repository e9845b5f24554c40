//! Polly's JSCOP: domains, schedules and access relations in isl's notation, inside JSON.

mod json;
mod read;
mod write;

pub use read::describe;
pub use write::{Objection, text_of, write};
