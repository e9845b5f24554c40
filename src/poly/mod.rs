//! Integer sets and maps (isl, through isl-rs), and affine expressions as plain data.
//!
//! Operations borrow their operands and never panic. One that fails gives a value that carries the
//! error through further operations, and the first query (`is_empty`, `text`, …) returns it.

mod affine;
mod audit;
mod constraints;
mod context;
mod convert;
mod generate;
mod handle;
mod linear;
mod notation;
mod ops;
mod print;
mod solve;

pub use affine::{Affine, Atom, Compare, Cond, Rounding, Var, iterators};
pub use context::{budget, budget_of, in_stage, version};
pub use generate::{IslNode, Tree};
pub use handle::{Map, Set};
pub use linear::{Combination, determinant, rank};
pub use ops::Dim;
pub use print::Syntax;
pub use solve::{auto_schedule, last_writes};
