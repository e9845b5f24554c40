//! The child process that does the work for the TUI.
