//! Statement bodies as lines of C, which is how OpenScop files and scopex's JSCOP files hold them.
//!
//! Such a line comes without its declarations, so a C compiler cannot read it: the types are ours.

mod lex;
mod parse;
mod print;
mod typing;

pub use lex::Macros;
pub use parse::{Reference, Scope, read_affine, read_body, variables_in};
pub use print::Printer;
