//! The code that a schedule is compared with, and how closely.

use std::collections::HashSet;
use std::rc::Rc;

use super::protocol::{Difference, Library, Setup};
use super::runner::{Runner, entry};
use crate::base::diag::{Diagnostic, Result};
use crate::codegen::{self, Ast, NestCache};
use crate::exchange::Origin;
use crate::explore::Session;
use crate::model::{Body, Scop, Type};
use crate::poly::budget;
use crate::script::FastMath;
use crate::transform::Plan;

/// The region's loops in their original order, whatever schedule its file starts with.
pub fn original_order(session: &Session, scop: &Rc<Scop>) -> Result<Ast> {
    if let Some(reason) = &session.opened().no_code {
        return Err(Diagnostic::new(reason));
    }
    let plan = Plan::new(scop.clone(), crate::emit::llvm::host_vector_bits());
    let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
    Ok(budget("generating the loops", || codegen::generate(&plan, &judgement, &NestCache::default()))?.0)
}

/// The source's own region built by clang with `flags`, for just `sizes` if given; none if the input is not C.
pub fn compiled(
    runner: &mut Runner,
    session: &Session,
    flags: &[String],
    sizes: Option<&[i64]>,
) -> Result<Option<Library>> {
    let Origin::C(region) = &session.opened().origin else { return Ok(None) };
    let scop = &session.opened().scop;
    let reference = region.reference(scop);
    let flags = [reference.flags.as_slice(), flags].concat();
    let (sizes, function) = (sizes.unwrap_or_default(), "scopex_reference");
    let entry = entry(scop, function, &scop.arguments()[sizes.len()..]);
    let text = [fixing(sizes).as_bytes(), reference.source.as_ref(), entry.as_bytes()].concat();
    let library = runner.compiled(&text, &flags);
    library.map(Some).map_err(|error| error.context("building the source's region"))
}

/// Macros that turn the reference's first parameters into constants. Inlining would not do: Polly needs
/// constant extents in the arrays' types to see their dimensions.
fn fixing(sizes: &[i64]) -> String {
    let constants = sizes.iter().enumerate().map(|(at, size)| format!("#define scopex_p{at} ({size}L)\n"));
    let dropped: String = (0..sizes.len()).map(|at| format!("p{at}, ")).collect();
    constants.chain([format!("#define scopex_reference({dropped}...) scopex_reference(__VA_ARGS__)\n")]).collect()
}

/// For comparing: wrapping integers, as in generated code, and a trap where C gives no result.
pub fn strict_flags() -> Vec<String> {
    let checks = "shift-exponent,integer-divide-by-zero,float-cast-overflow";
    let flags = ["-O1", "-ffp-contract=off", "-fno-builtin", "-fwrapv", "-fno-strict-aliasing"].map(String::from);
    [flags.as_slice(), &[format!("-fsanitize={checks}"), format!("-fsanitize-trap={checks}")]].concat()
}

/// For timing: all that clang can do on this machine, with just the freedom that generated code has.
pub fn fast_flags(fastmath: FastMath) -> Vec<String> {
    let contract = if fastmath.has("contract") { "-ffp-contract=fast" } else { "-ffp-contract=off" };
    let freedoms = [
        ("reassoc", "-Xclang -mreassociate"),
        ("nnan", "-fno-honor-nans"),
        ("ninf", "-fno-honor-infinities"),
        ("nsz", "-fno-signed-zeros"),
        ("arcp", "-freciprocal-math"),
    ];
    let granted = freedoms.iter().filter(|(name, _)| fastmath.has(name)).flat_map(|(_, flags)| flags.split(' '));
    ["-O3", crate::base::toolchain::FOR_HOST, "-fno-math-errno", contract]
        .into_iter()
        .chain(granted)
        .map(String::from)
        .collect()
}

/// The relative error that reordering may cause, by the least precise type that the region computes in.
/// A region of integers has none.
pub fn tolerance(scop: &Scop) -> Option<f64> {
    let mut types: HashSet<Type> = scop.arrays.iter().map(|array| array.element).collect();
    for statement in &scop.statements {
        let Body::Actions(actions) = &statement.body else { continue };
        for action in actions {
            action.walk(&mut |action| action.expr().walk(&mut |expr| types.extend([expr.ty])));
        }
    }
    [(Type::Float, 1e-3), (Type::Double, 1e-9)].into_iter().find(|(ty, _)| types.contains(ty)).map(|(_, error)| error)
}

/// The element that differs, as in `C[2][5]`.
pub fn element_name(scop: &Scop, setup: &Setup, difference: &Difference) -> String {
    let buffer = &setup.buffers[difference.buffer];
    let array = &scop.arrays[buffer.array];
    let subscripts = if array.dims.is_empty() { String::new() } else { buffer.subscripts(difference.position) };
    format!("{}{subscripts}", array.name)
}

/// The positions of the parameters that `-p` gives.
pub fn given_params(session: &Session) -> Vec<usize> {
    let params = &session.opened().scop.params;
    (0..params.len()).filter(|&at| session.input().params.iter().any(|(name, _)| *name == params[at].name)).collect()
}
