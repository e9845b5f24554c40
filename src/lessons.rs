//! The lessons, and the check of their goals.
