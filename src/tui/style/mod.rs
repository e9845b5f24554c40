//! Colours: themes, syntax, and what the terminal can show of them.

pub mod highlight;
pub mod looks;
pub mod theme;
