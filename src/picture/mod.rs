//! Computes the pictures of iteration domains and memory.
