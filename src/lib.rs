//! An interactive polyhedral schedule explorer.

mod ast;
mod cli;
mod command;
mod deps;
mod diag;
mod explore;
mod export;
mod files;
mod formats;
mod input;
mod kernels;
mod lessons;
mod limits;
mod llvm;
mod picture;
mod poly;
#[cfg(test)]
mod proof;
mod review;
mod run;
mod schedule;
mod scop;
mod toolchain;
mod transform;
mod tui;
mod tune;
mod view;
mod worker;

pub use cli::main;
