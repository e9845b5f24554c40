//! Which of a region's premises a schedule rests on. Only those are tested when the program runs.

use std::collections::BTreeSet;

use super::{Order, Overlap};
use crate::front::extract::Model;
use crate::front::premises::wide_params;
use crate::model::{Binary, Loop, Subscript};
use crate::poly::{Affine, Map, Var, budget};

/// With more statements than this, any two that have moved are taken to change places.
const COMPARED: usize = 12;

/// The source's own product of narrow numbers has the model's value, or a claim says that it must.
fn is_wide(model: &Model, var: Var) -> bool {
    let Some(at) = wide_params(model).find(|at| var == Var::Param(*at)) else { return false };
    let is_narrow = |factor: &Affine| !factor.uses(&|var| is_wide(model, var));
    let formula = model.scop.params[at].formula.as_ref();
    !formula.is_some_and(|it| it.how == Binary::Mul && is_narrow(&it.left) && is_narrow(&it.right))
}

impl Order<'_> {
    pub(super) fn statements_in(&self, level: &Loop) -> Vec<usize> {
        let leaves = self.plan.schedule.leaves.iter().filter(|leaf| leaf.loops.iter().any(|it| it.id == level.id));
        leaves.map(|leaf| leaf.statement).collect()
    }

    /// Whether a subscript or a condition could wrap around, so that the model holds only after a test.
    pub(super) fn has_fragile_subscripts(&self) -> bool {
        let model = &self.region.model;
        let is_wide = |var| is_wide(model, var);
        let in_subscript = |subscript: &Subscript| subscript.as_sum().affine.uses(&is_wide);
        let conds = model.draft.statements.iter().flat_map(|it| &it.scope.conds);
        model.scop.accesses().flat_map(|it| &it.subscripts).any(in_subscript)
            || conds.chain(model.draft.accesses().flat_map(|it| &it.when)).any(|cond| cond.uses(&is_wide))
            || model.draft.accesses().any(|it| !it.fits.is_empty())
            || !model.draft.aliases.is_empty()
    }

    /// The pairs of objects that must be apart for generated code.
    pub(super) fn all_pairs(&self) -> Vec<(usize, usize)> {
        if self.settings.overlap == Overlap::RuledOut { Vec::new() } else { self.region.premises.pairs.clone() }
    }

    /// Those of them that matter if the source's own text runs, with some statements `moved` and some `threaded`.
    pub(super) fn pairs_for(&self, moved: &BTreeSet<usize>, threaded: &BTreeSet<usize>) -> Vec<(usize, usize)> {
        let (scop, objects) = (&self.region.model.scop, &self.region.premises.objects);
        let (old, new) = (scop.original.flat_maps(), self.plan.schedule.flat_maps());
        let before = |times: &[Map], a: usize, b: usize| {
            times[a]
                .intersect_domain(&scop.statements[a].domain)
                .lex_lt_map(&times[b].intersect_domain(&scop.statements[b].domain))
        };
        let mut swapped = BTreeSet::new();
        for (&a, &b) in moved.iter().flat_map(|a| moved.iter().map(move |b| (a, b))) {
            let stays = || {
                budget("comparing the orders", || {
                    before(&old, a, b).intersect(&before(&new, b, a).reverse()).is_empty()
                })
            };
            swapped.extend(
                (moved.len() > COMPARED || stays() != Ok(true)).then_some([(a, b), (b, a)]).into_iter().flatten(),
            );
        }
        swapped.extend(threaded.iter().flat_map(|a| threaded.iter().map(move |b| (*a, *b))));
        let touches =
            |statement: usize, array: usize| scop.statements[statement].accesses.iter().any(|it| it.array == array);
        let matters = |&(a, b): &(usize, usize)| match (objects[a].array, objects[b].array) {
            (Some(a), Some(b)) => swapped.iter().any(|&(one, other)| touches(one, a) && touches(other, b)),
            // A bound or a pointer that is overwritten changes what runs.
            _ => true,
        };
        self.all_pairs().into_iter().filter(matters).collect()
    }
}
