//! The input and output formats.

pub mod c;
