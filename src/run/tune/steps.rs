//! A loop of time steps with constant bounds, which no parameter can shorten.

use std::rc::Rc;

use super::scale::FEW_STEPS;
use crate::legality::Analysis;
use crate::model::{Schedule, Scop, Statement};
use crate::poly::{Affine, Compare, Var};
use crate::transform::Plan;

/// The plan with only the first few steps, if the whole region repeats its work on the same rows many times.
/// Otherwise the search would have to shrink the arrays until they fit in the cache.
pub fn shortened(plan: &Plan) -> Option<Plan> {
    let scop = plan.scop();
    let steps = |statement: &Statement| {
        let domain = Some(&statement.domain).filter(|_| statement.iterators.len() > 1 && repeats(scop, statement))?;
        Some((domain.dim_min_val(0).ok()??, domain.dim_max_val(0).ok()??))
    };
    let (first, last) = steps(scop.statements.first()?)?;
    if last - first < 2 * FEW_STEPS || scop.statements.iter().any(|other| steps(other) != Some((first, last))) {
        return None;
    }
    let early = Affine::from(Var::Iter(0)).compare(Compare::Lt, first + FEW_STEPS);
    let cut = |schedule: &Schedule| {
        let mut schedule = schedule.clone();
        schedule.leaves.iter_mut().for_each(|leaf| leaf.domain = leaf.domain.such_that(&early));
        schedule
    };
    let mut short = Scop { original: cut(&scop.original), ..Scop::clone(scop) };
    for statement in &mut short.statements {
        statement.domain = statement.domain.such_that(&early);
        for access in &mut statement.accesses {
            access.relation = access.relation.intersect_domain(&statement.domain);
        }
    }
    Some(Plan { analysis: Analysis::new(Rc::new(short)), schedule: cut(&plan.schedule), ..plan.clone() })
}

/// Whether the outermost iterator leaves alone which elements of the largest arrays are touched.
fn repeats(scop: &Scop, statement: &Statement) -> bool {
    let largest = scop.arrays.iter().map(|array| array.dims.len()).max().unwrap_or(0);
    let large = statement.accesses.iter().filter(|access| access.subscripts.len() == largest);
    large
        .map(|access| access.affine_subscripts())
        .all(|all| all.is_some_and(|all| !all.iter().any(|it| it.mentions(Var::Iter(0)))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::input::Input;
    use crate::exchange::open_bytes;

    fn last_step(body: &str) -> Option<i64> {
        let source =
            format!("void f(int n, double *a) {{ for (int t = 1; t <= 500; t++) for (int i = 1; i < n; i++) {body} }}");
        let scop = open_bytes(&Input::default(), "f.c", source.as_bytes()).unwrap().scop;
        shortened(&Plan::new(scop, 256))?.schedule.leaves[0].domain.dim_max_val(0).unwrap()
    }

    #[test]
    fn only_a_loop_that_repeats_is_shortened() {
        assert_eq!(last_step("a[i] += a[i - 1];"), Some(FEW_STEPS));
        assert_eq!(last_step("a[i + t] += 1;"), None);
    }
}
