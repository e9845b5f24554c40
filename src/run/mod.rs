//! Runs generated code beside the source, in a child process.
