//! Plain data that the worker computes and the terminal interface draws.

pub mod picture;
