//! The terminal interface. It knows the region only through `view` and the worker.

mod binding;
mod folders;
mod picture;
mod theme;
