//! An interactive polyhedral schedule explorer.

mod base;
mod cli;
mod codegen;
mod cost;
mod deps;
mod emit;
mod exchange;
mod explore;
mod export;
mod front;
mod legality;
mod lessons;
mod model;
mod picture;
mod polly;
mod poly;
#[cfg(test)]
mod proof;
mod review;
mod run;
mod script;
mod storage;
mod study;
mod survey;
mod transform;
mod tui;
mod view;
mod worker;

pub use cli::main;
