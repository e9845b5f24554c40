//! Dependences between statement instances, concrete witnesses of them, and reductions.

mod dependence;
mod reduction;
mod witness;

pub use dependence::{AccessId, Dependence, DependenceKind, Pairs, dependences, distinct, only_leaf};
pub use reduction::{Accumulator, accumulators};
pub use witness::{Instance, Witness};
