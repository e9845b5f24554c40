//! Writes a region back into its file, behind the tests of what its schedule assumes.
//!
//! `in_place` changes only the headers of loops, where that is enough. Otherwise `loops` prints the AST, with each
//! statement's own text from `statement`; `names` says what C calls each thing, and `expr` prints every expression.
//! `needs` says what must be tested, `guard`, `checks` and `inspect` print the tests, and `rewrite` makes the edits.

mod call;
mod checks;
mod counters;
mod expr;
mod guard;
mod in_place;
mod inspect;
mod lanes;
mod lines;
mod loops;
mod names;
mod needs;
mod rewrite;
mod ring;
mod statement;
mod vectors;

pub use checks::{APART, RAN};
pub use expr::MACROS;
pub use in_place::{is_unique, lines_before};
pub use lines::{can_be_indented, indentation, with_quotes};
pub use names::type_text;
pub use rewrite::Rewrite;

use crate::base::input::Input;
use crate::front::Region;
use crate::front::source::words;
use crate::legality::Judgement;
use crate::transform::Plan;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    ForTheUser,
    /// The file is built with a harness that defines [`APART`] and [`RAN`].
    ForATrial,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    Tested,
    /// The user has promised that there is none.
    RuledOut,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub purpose: Purpose,
    pub overlap: Overlap,
    /// The build acts on `omp simd`.
    pub has_openmp: bool,
    /// The build lets the compiler reorder sums.
    pub reassociates: bool,
}

/// A region, and the order to write it in.
pub struct Order<'a> {
    pub region: &'a Region,
    pub plan: &'a Plan,
    pub judgement: &'a Judgement,
    pub settings: Settings,
}

impl Settings {
    pub fn of(region: &Region, input: &Input, purpose: Purpose) -> Settings {
        let is_optional = words(region.program.source().code()).any(|word| word == "_OPENMP");
        let has_pragmas = !is_optional && region.program.pragmas.iter().any(|pragma| pragma.text.starts_with("omp"));
        let has_flag = input.flags.iter().any(|flag| flag.starts_with("-fopenmp"));
        let reassociates = input.machine.iter().flat_map(|it| &it.fastmath).any(|name| name == "reassoc");
        Settings { purpose, overlap: Overlap::Tested, has_openmp: has_flag || has_pragmas, reassociates }
    }
}
