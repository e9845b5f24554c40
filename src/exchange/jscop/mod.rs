//! Polly's JSCOP: domains, schedules and access relations in isl's notation, inside JSON.

mod json;
mod read;
mod write;

pub use read::describe;
pub use write::{NEEDS_CHECK_OFF, REUSES_SCALAR, WILL_REJECT, text_of, write};
