//! Whether a generated loop can count in the type of the source's counter.

use crate::codegen::For;
use crate::front::Region;
use crate::front::extract::assume::{possible, within};
use crate::front::extract::draft::{Scope, Symbol};
use crate::front::syntax::constant;
use crate::model::Type;
use crate::poly::{Affine, Compare, Cond, Set, Var, budget_of};

/// A `long` always serves, so this is not worth more of isl's time.
const SECONDS: f64 = 0.2;

/// What is known at one place in the generated loops.
#[derive(Clone)]
pub struct Known {
    params: Set,
    conds: Vec<Cond>,
    depth: usize,
}

pub fn fits(value: &Affine, ty: Type) -> Cond {
    let (least, greatest) = constant::range(ty);
    match ty.bytes() {
        // No bound comes near the far ends of 64 bits.
        8 => {
            if least == 0 {
                value.clone().compare(Compare::Ge, 0)
            } else {
                true.into()
            }
        }
        _ => within(value, least as i64, greatest as i64),
    }
}

impl Known {
    /// The parameters are what the tests let through, and no signed counter of the source overflows.
    pub fn of(region: &Region) -> Known {
        let (draft, context) = (&region.model.draft, &region.model.scop.context);
        let mut params = possible(context, &draft.param_types(&region.program)).intersect(context);
        let is_sure =
            draft.guards.is_empty() && !region.model.arrays.iter().any(|it| matches!(it, Symbol::Predicate(_)));
        let mut seen = std::collections::BTreeSet::new();
        for scope in draft.statements.iter().map(|statement| &statement.scope).filter(|_| is_sure) {
            for (depth, counter) in scope.loops.iter().enumerate().filter(|(_, counter)| seen.insert(counter.id)) {
                let overflows = |loops: usize, value: Affine| {
                    let points =
                        Scope { loops: scope.loops[..loops].to_vec(), conds: Vec::new() }.points(&context.grid(loops));
                    points.such_that(&fits(&value, Type::INT).negated()).params()
                };
                let is_int = region.program.variables[counter.variable].number() == Some(Type::INT);
                // Under a condition, the loop may not run.
                if is_int && scope.conds.is_empty() {
                    let narrowed = budget_of("choosing the counters' types", SECONDS, || {
                        let wrong = overflows(depth, counter.first.clone())
                            .union(&overflows(depth + 1, Affine::from(Var::Iter(depth)) + counter.step));
                        params.subtract(&wrong).coalesce().ok()
                    });
                    params = narrowed.unwrap_or(params);
                }
            }
        }
        Known { params, conds: Vec::new(), depth: 0 }
    }

    pub fn such_that(&self, cond: Cond) -> Known {
        Known { conds: [self.conds.clone(), vec![cond]].concat(), ..self.clone() }
    }

    pub fn inside(&self, nest: &For) -> Known {
        let (from, to) = if nest.step > 0 { (Compare::Ge, Compare::Le) } else { (Compare::Le, Compare::Ge) };
        let counter = Affine::from(Var::Loop(self.depth));
        let bounds =
            Cond::all([counter.clone().compare(from, nest.first.clone()), counter.compare(to, nest.last.clone())]);
        Known { depth: self.depth + 1, ..self.such_that(bounds) }
    }

    pub fn holds(&self, cond: Cond) -> bool {
        let fails = Cond::all(self.conds.iter().cloned().chain([cond.negated()]));
        let points = || self.params.grid(self.depth).intersect_params(&self.params).such_that(&fails.floored());
        fails.as_constant() == Some(false)
            || budget_of("choosing the counters' types", SECONDS, || points().is_empty()).unwrap_or(false)
    }

    /// Whether `ty` holds every value of the loop's counter, the one that ends it too, and the `bounds` that it is
    /// compared with if that is done without a sign.
    pub fn can_count(&self, nest: &For, bounds: &[Affine], ty: Type) -> bool {
        let compared = bounds.iter().filter(|_| !ty.is_signed()).chain([&nest.first]);
        self.holds(Cond::all(compared.map(|value| fits(value, ty))))
            && self.inside(nest).holds(fits(&(Affine::from(Var::Loop(self.depth)) + nest.step), ty))
    }
}
