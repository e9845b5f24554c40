//! Dependences between statement instances, concrete witnesses of them, and reductions.

mod access;
mod dependence;
mod indirect;
mod reduction;
mod witness;

pub use access::AccessId;
pub use dependence::{Dependence, DependenceKind, Pairs, dependences, distinct, only_leaf};
pub use reduction::{Accumulator, accumulators};
pub use witness::{Instance, Witness};
