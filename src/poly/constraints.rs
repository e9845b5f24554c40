//! The constraints of sets and maps as rows of numbers.
