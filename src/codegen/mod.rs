//! From a plan to the generated loop nest, and from that to text.

mod explain;
mod full_tiles;
mod listing;
mod lockstep;
mod loops;
mod private;
mod registers;
mod rewrite;
mod stride;
mod tree;
mod validate;

use std::rc::Rc;

pub use listing::{Listing, NamedBounds};
pub use loops::{NestCache, plain_loops, schedule_yaml};
pub use rewrite::{any, calls, substitute};
pub use stride::{Stride, interleaved_stores, stride, stride_of};
pub use tree::{Ast, Call, Cell, For, Node, NodeKind, Vector};

use crate::base::diag::Result;
use crate::legality::Judgement;
use crate::model::Scop;
use crate::storage::Program;
use crate::transform::Plan;

/// The loops for `plan`. An illegal schedule is generated as it was asked for.
pub fn generate(plan: &Plan, judgement: &Judgement, cache: &NestCache) -> Result<(Ast, Listing)> {
    let mut program =
        Program::new(Scop::clone(&judgement.stored), &plan.schedule, judgement.private.clone(), &plan.layouts)?;
    let mut body = loops::generate(&program, cache)?;
    let torn = private::torn_loops(&program, &body)?;
    full_tiles::separate(&program, &mut body, 0);
    let kept_serial = lockstep::apply_modes(&mut program, judgement, &torn, &mut body)?;
    registers::keep_in_registers(&program.scop, &mut body)?;
    let Program { scop, origins, .. } = program;
    let mut ast =
        Ast { scop: Rc::new(scop), body, fastmath: plan.fastmath, vector_bits: plan.vector_bits, origins, kept_serial };
    let listing = listing::number_lines(&mut ast, plan.scop());
    Ok((ast, listing))
}
