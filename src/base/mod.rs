//! What every other module may use: errors, limits, files and the programs that scopex runs.

pub mod diag;
pub mod files;
pub mod folders;
pub mod input;
pub mod kernels;
pub mod limits;
pub mod patch;
#[cfg(test)]
pub mod shared;
pub mod toolchain;
pub mod typography;
