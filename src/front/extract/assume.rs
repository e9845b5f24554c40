//! Turns what must hold at every point of a domain into a condition on the parameters.

use crate::base::diag::Result;
use crate::front::syntax::constant;
use crate::model::Type;
use crate::poly::{Affine, Compare, Cond, Set, Var};

/// The largest size of a 64-bit parameter: with the limit on coefficients, no bound can overflow.
pub const WIDEST_PARAMETER: i64 = 1 << 38;

/// An assumption that fails once sizes reach this would hardly ever hold.
pub const USUAL_SIZE: i64 = 1000;

#[derive(Clone)]
pub struct Assumption {
    /// What it secures, as a sentence.
    pub claim: String,
    /// The parameter values for which it holds.
    pub exact: Set,
    /// A simpler part of those, which ignores that the code may not run at all.
    pub simple: Set,
}

pub enum Outlook {
    Proved,
    Assumable(Assumption),
    /// It fails whenever the code runs at a useful size.
    Hopeless,
}

pub fn within(value: &Affine, least: i64, greatest: i64) -> Cond {
    Cond::all([value.clone().compare(Compare::Ge, least), value.clone().compare(Compare::Le, greatest)])
}

/// The values that parameters of these types are taken to have.
pub fn possible(space: &Set, types: &[Type]) -> Set {
    let widest = i128::from(WIDEST_PARAMETER);
    let ranges = types.iter().enumerate().map(|(position, &ty)| {
        let (least, greatest) = constant::range(ty);
        within(&Var::Param(position).into(), least.max(-widest) as i64, greatest.min(widest) as i64)
    });
    space.grid(0).such_that(&Cond::all(ranges)).params()
}

/// Whether `wanted` can be taken to hold all over `domain`. `useful` describes the sizes that matter.
pub fn examine(
    domain: &Set,
    wanted: &Cond,
    possible: &Set,
    useful: &Cond,
    claim: impl Fn() -> String,
) -> Result<Outlook> {
    let violated = domain.such_that(&wanted.negated()).params();
    if violated.intersect(possible).is_empty()? {
        return Ok(Outlook::Proved);
    }
    let runs = domain.params().intersect(possible).coalesce();
    let safe = runs.subtract(&violated).coalesce();
    let useful = domain.grid(0).such_that(useful).params();
    let matters = if runs.intersect(&useful).is_empty()? { &runs } else { &useful };
    if safe.intersect(matters).is_empty()? {
        return Ok(Outlook::Hopeless);
    }
    let exact = violated.complement().coalesce().gist(possible).ok()?;
    let simple = safe.gist(&runs).coalesce();
    // One that is still in pieces gains nothing, and may demand that the code runs.
    let in_pieces = matches!(simple.condition(&simple.universe())?, Cond::Any(_));
    Ok(Outlook::Assumable(Assumption { claim: claim(), simple: if in_pieces { exact.clone() } else { simple }, exact }))
}
