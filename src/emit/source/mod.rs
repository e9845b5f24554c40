//! The loop nest as C.

mod c;
mod c_expr;

pub use c::{MACROS, c_code};
