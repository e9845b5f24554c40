//! Where values are kept: expanded and contracted temporaries, and the buffers of `pack`, `transpose` and `pad`.

mod buffers;
mod contract;
mod expand;
mod flows;
mod layout;
mod prescale;
mod windows;

pub use buffers::{Layouts, Program};
pub use contract::contract;
pub use expand::{Web, expand};
pub use flows::{Flow, Flows, original_leaf, private_depth, touches, whole_leaf};
pub use layout::{Axis, whole_axes};
