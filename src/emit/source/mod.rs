//! Writes a region back into its C file: the generated loops or a call, behind the tests of what they assume.
//!
//! `names` says what C calls each thing, and `expr` prints every expression. `loops` prints the AST, with each
//! statement's own text from `statement`. `checks` and `inspect` print the tests, and `rewrite` makes the edits.

mod checks;
mod counters;
mod expr;
mod inspect;
mod lines;
mod loops;
mod names;
mod rewrite;
mod statement;

pub use checks::{APART, RAN};
pub use expr::MACROS;
pub use names::type_text;
pub use rewrite::{Purpose, Replacement, rewrite};
