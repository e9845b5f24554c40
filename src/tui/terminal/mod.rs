//! The terminal itself, and everything else that can wake the interface.

pub mod events;
pub mod screen;
