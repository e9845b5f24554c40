//! What a compiler needs in order to vectorize a plain loop that the schedule runs in lanes.

use std::collections::BTreeMap;

use super::ring::rings;
use super::{Order, Overlap};
use crate::codegen::{self, Ast, NestCache};
use crate::legality;
use crate::model::has_vector_form;
use crate::model::{Access, AccessKind, Mode, Reduction, Storage};
use crate::poly::{Atom, budget, iterators};
use crate::transform::Plan;

/// gcc makes no more tests of overlap by itself.
const COMPILERS_TESTS: usize = 10;

/// Tells each compiler that no trip depends on another through memory.
pub const INDEPENDENT: [&str; 5] = [
    "#if defined __clang__",
    "#pragma clang loop vectorize(assume_safety)",
    "#elif defined __GNUC__",
    "#pragma GCC ivdep",
    "#endif",
];

pub struct LoopInLanes {
    /// Each with the input's array.
    pub reductions: Vec<(usize, Reduction)>,
    /// One of those is of floating point, and the build's own flags do not allow that.
    pub reorders_floats: bool,
    /// Where a dependence limits the width.
    pub safe_width: Option<u32>,
    /// Within that width no trip depends on another, whatever the sizes are and wherever the pointers point.
    pub is_independent: bool,
    /// A compiler cannot test by itself what the loop's stores overlap, or would gather from a ring buffer.
    pub is_beyond_compilers: bool,
    /// Once the region's own tests have passed, no trip depends on another through memory.
    may_be_promised: bool,
}

impl LoopInLanes {
    /// None if it is no innermost loop, or its lanes take turns.
    pub fn of(order: &Order, id: usize) -> Option<LoopInLanes> {
        let (Order { region, plan, judgement, settings }, scop) = (order, order.plan.scop());
        let site = plan.schedule.sites().into_iter().nth(id).filter(|site| plan.schedule.is_innermost(site))?;
        let lanes =
            budget("studying the loop", || legality::lanes(&plan.analysis, &plan.schedule, id, plan.fastmath)).ok()?;
        let statements = || order.statements_in(plan.schedule.at(&site)).into_iter().map(|at| &scop.statements[at]);
        let accesses: Vec<&Access> = statements().flat_map(|it| &it.accesses).collect();
        let accumulators = judgement.accumulators.get(&id).into_iter().flatten();
        let reductions = accumulators.map(|it| Some((it.accesses[0].of(scop).array, it.operation?)));
        let reductions: Vec<(usize, Reduction)> = reductions.collect::<Option<_>>()?;

        let (objects, of) =
            (&region.premises.objects, |array: usize| accesses.iter().filter(move |it| it.array == array));
        let is_written =
            |at: usize| objects[at].array.is_some_and(|array| of(array).any(|it| it.kind == AccessKind::Write));
        let is_used = |at: usize| objects[at].array.is_none_or(|array| of(array).next().is_some());
        let pairs = region
            .premises
            .pairs
            .iter()
            .filter(|&&(a, b)| is_used(a) && is_used(b) && (is_written(a) || is_written(b)));
        let pairs: Vec<[usize; 2]> = pairs.map(|&(a, b)| [a, b]).collect();
        let is_walked = |at: &usize| {
            objects[*at]
                .array
                .is_some_and(|array| of(array).all(|it| !it.subscripts.is_empty() && it.affine_subscripts().is_some()))
        };
        let is_apart = pairs.is_empty() || settings.overlap == Overlap::RuledOut;
        let is_exact = region.model.claims.is_empty() && scop.tested.is_empty() && !order.has_fragile_subscripts();

        let is_register = |access: &&Access| {
            let array = &scop.arrays[access.array];
            let is_reduced = reductions.iter().any(|(reduced, _)| *reduced == access.array);
            if array.dims.is_empty() { array.storage == Storage::Temporary || array.unshared } else { !is_reduced }
        };
        let keeps_calls =
            |name: &&str| !has_vector_form(name) || name.starts_with("sqrt") && plan.fastmath.keeps_errno();
        let calls = statements().any(|it| it.body.calls().iter().any(keeps_calls));
        let is_doubted =
            !pairs.is_empty() || !scop.tested.is_empty() || accesses.iter().any(|it| it.affine_subscripts().is_none());
        let goes_round = plan.schedule.leaves[site.leaves.clone()].iter().any(|leaf| {
            let (statement, value) = (&scop.statements[leaf.statement], &leaf.loops[site.depth].value);
            let args = iterators(0..statement.iterators.len());
            matches!(value.as_atom(), Some(Atom::Var(var)) if !rings(scop, statement, &args, *var).is_empty())
        });
        let has_simd = is_apart && settings.has_openmp;
        let is_in_arrays = pairs.iter().flatten().all(|at| objects[*at].array.is_some());
        let is_too_much = pairs.len() > COMPILERS_TESTS || !pairs.iter().flatten().all(is_walked);
        Some(LoopInLanes {
            reorders_floats: !settings.reassociates
                && reductions.iter().any(|(array, _)| scop.arrays[*array].element.is_float()),
            safe_width: lanes.blocker.as_ref().map(|_| lanes.widest),
            is_independent: is_apart && is_exact && (!lanes.carries || lanes.blocker.is_some()),
            is_beyond_compilers: goes_round || is_too_much && !(has_simd && is_in_arrays),
            may_be_promised: is_doubted
                && !lanes.carries
                && !calls
                && accesses.iter().filter(|it| it.kind == AccessKind::Write).all(is_register),
            reductions,
        })
    }
}

impl Order<'_> {
    /// The loops with a plain one for each innermost loop in lanes; and their ids, each with whether it gets [`INDEPENDENT`].
    /// None where the lanes have to be spelled out: in a register tile, or to reorder floating point.
    pub(super) fn with_plain_loops(&self) -> Option<(Ast, BTreeMap<usize, bool>)> {
        let mut schedule = self.plan.schedule.clone();
        if schedule
            .leaves
            .iter()
            .flat_map(|leaf| &leaf.loops)
            .any(|it| matches!(it.mode, Mode::Jam(_) | Mode::Unroll(_)) || it.separate || it.tail != Default::default())
        {
            return None;
        }
        let mut plain = BTreeMap::new();
        for level in
            schedule.sites().iter().map(|site| schedule.at(site)).filter(|it| matches!(it.mode, Mode::Vector(_)))
        {
            let Some(lanes) = LoopInLanes::of(self, level.id).filter(|it| !it.reorders_floats) else { continue };
            plain.insert(level.id, lanes.may_be_promised);
        }
        plain.first_key_value()?;
        schedule
            .leaves
            .iter_mut()
            .flat_map(|leaf| &mut leaf.loops)
            .filter(|it| plain.contains_key(&it.id))
            .for_each(|it| it.mode = Mode::Serial);
        let plan = Plan { schedule, ..self.plan.clone() };
        let judgement = Some(plan.analysis.judge(&plan.schedule, plan.fastmath)).filter(|it| it.is_legal())?;
        let (ast, _) =
            budget("generating the loops", || codegen::generate(&plan, &judgement, &NestCache::default())).ok()?;
        Some((ast, plain))
    }
}
