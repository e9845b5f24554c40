//! Where values are kept: expanded and contracted temporaries, and the buffers of `pack` and `transpose`.

mod buffers;
mod contract;
mod expand;
mod layout;
mod prescale;

pub use buffers::Program;
pub use contract::contract;
pub use expand::{Web, expand};
