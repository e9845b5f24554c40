//! The Domain pane.
