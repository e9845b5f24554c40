//! What the interface knows, and how answers from the workers change it.

pub mod answers;
pub mod app;
pub mod cursors;
pub mod document;
pub mod history;
pub mod link;
pub mod notice;
pub mod opening;
pub mod page;
pub mod picker;
pub mod prompt;
pub mod recovery;
pub mod refresh;
pub mod steps;
pub mod text_pane;
