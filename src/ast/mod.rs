//! The generated loop nest.

mod stride;
mod tree;

pub use stride::{Stride, stride};
pub use tree::{Ast, Call, Cell, For, Kind, Node, Vector};

pub use crate::scop::Reduction;
