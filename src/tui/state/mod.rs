//! What the interface knows, and how answers from the workers change it.

pub mod answers;
pub mod app;
pub mod brief;
pub mod code_pane;
pub mod comparison;
pub mod cursors;
pub mod document;
pub mod gesture;
pub mod history;
pub mod homework;
pub mod link;
pub mod notice;
pub mod opening;
pub mod page;
pub mod picker;
pub mod project;
pub mod prompt;
pub mod recovery;
pub mod refresh;
pub mod slot;
pub mod steps;
pub mod text_pane;
pub mod wrapping;
