//! Polly's JSCOP: domains, schedules and access relations in isl's notation, inside JSON.

mod json;
mod read;
mod write;

pub use read::{describe, describe_without_copies};
pub use write::{Objection, rewrite, text_of, write};
