//! Plain data that the TUI draws.
