//! Reads a region of a C file with libclang, and writes the file back with the region replaced.
