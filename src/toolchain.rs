//! Finds the programs and libraries that scopex uses at run time.
