//! Takes the order of Polly's statements over to the source's: for a file that the user had Polly export, and for `auto polly`.

use super::alignment::align;
use super::carry::carry;
use super::counters::{falling, ranks, solved};
use super::matching::{Counterpart, Fit, Matching, Outer, array_writes, common_sizes};
use crate::base::diag::{Diagnostic, Result};
use crate::exchange::{Imported, Opened};
use crate::model::{Schedule, Scop, statement_name};
use crate::poly::{Affine, Dim, Var, budget, iterators};

/// Only the order is taken. The file's accesses are LLVM's loads and stores, and only say which statement is which.
pub fn import(source: &Scop, file: &Opened) -> Result<Imported> {
    let Some(fits) = align(source, &file.scop)? else {
        let error = Diagnostic::new(format!("{} is not Polly's export of this region", file.name));
        return Err(error.note("no statements there have the instances and subscripts of the deepest ones here"));
    };
    budget(&format!("importing {}", file.name), || {
        let taken = take(source, &source.original, &file.scop, &fits)?;
        let flat: Vec<_> = source.statements.iter().map(|it| it.domain.clone()).zip(taken.flat_maps()).collect();
        let (schedule, tied) = Schedule::from_flat(&flat, Some(&source.original), &source.reserved_names())?;
        let pair = |fit: &Fit| format!("{} as {}", file.statement_name(fit.at), statement_name(fit.statement));
        let pairs: Vec<String> = fits.iter().map(pair).collect();
        let unmatched = (0..source.statements.len()).filter(|&at| fits.iter().all(|fit| fit.statement != at));
        let unmatched: Vec<String> = unmatched.map(statement_name).collect();
        let mut notes =
            vec![format!("took the order of Polly's statements, and not their accesses: {}", pairs.join(", "))];
        notes.extend((!unmatched.is_empty()).then(|| {
            format!("the file has nothing for {}: each stays beside its neighbour in the source", unmatched.join(", "))
        }));
        notes.extend(file.notes.iter().cloned().chain(tied));
        Ok(Imported { scop: source.clone(), schedule, notes })
    })
}

/// `base`, in which the statements that have one of the `fits` follow the order of `polly`.
pub fn take(source: &Scop, base: &Schedule, polly: &Scop, fits: &[Fit]) -> Result<Schedule> {
    let sizes = common_sizes(fits);
    let counterpart = |statement: usize| {
        // Of the pieces that Polly has made of a statement, the one that stores says when it runs.
        let pieces = fits.iter().filter(|fit| fit.statement == statement);
        let fit = pieces.max_by_key(|fit| array_writes(polly, fit.at).next().is_some());
        fit.map(|fit| reversed(source, polly, fit, &fit.counterpart(sizes.as_ref(), source, polly)?)).transpose()
    };
    let counterparts = (0..source.statements.len()).map(counterpart).collect::<Result<_>>()?;
    let outer = fits.first().map(|fit| fit.outer).unwrap_or_default();
    let matching = Matching { counterparts, own_outer: outer.source, other_outer: outer.polly };
    carry(polly, &polly.original, &Scop { original: base.clone(), ..source.clone() }, &matching).map(without_offsets)
}

/// Polly's statement in the terms of the source's, which is `own`. Counters come from the loops' own bounds, so that they
/// hold for all sizes also where LLVM knew the sizes.
fn reversed(source: &Scop, polly: &Scop, fit: &Fit, own: &Counterpart) -> Result<Counterpart> {
    let Outer { polly: theirs_only, source: ours_only } = fit.outer;
    let depth = polly.statements[fit.at].iterators.len();
    let fixed = (0..source.params.len()).map(Var::Param).chain((0..ours_only).map(Var::Iter));
    let (vars, values): (Vec<Affine>, Vec<Affine>) =
        fixed.filter_map(|var| Some((var.into(), own.value(var)?))).unzip();
    let by_params = polly.context.grid(depth).map_to(&values).project_out(Dim::In, 0, depth);
    let params = solved(&by_params.move_dims(Dim::In, 0, Dim::Param, 0, polly.params.len()).reverse())?;
    let params: Vec<Option<Affine>> = params.into_iter().map(|value| Some(value?.at(&vars))).collect();

    let known = |scop: &Scop, statement: usize| scop.statements[statement].domain.intersect_params(&scop.context);
    let our_ranks = solved(&ranks(&known(source, fit.statement), &falling(source, fit.statement)[ours_only..])?)?;
    let by_ranks = match fit.is_partial {
        true => iterators(0..depth).into_iter().map(Some).collect(),
        false => solved(&ranks(&known(polly, fit.at), &vec![false; depth - theirs_only])?.reverse())?,
    };
    let value = |var: Var| match var {
        Var::Param(at) => params[at].clone(),
        Var::Iter(at) => our_ranks[at.checked_sub(theirs_only)? + ours_only].clone(),
        _ => None,
    };
    let in_ours = |it: Option<Affine>| Some(it.filter(|it| !it.uses(&|var| value(var).is_none()))?.substitute(&value));
    let counters = by_ranks.into_iter().map(in_ours).collect();
    Ok(Counterpart::new(fit.at, params, counters))
}

/// Polly starts each loop at 0, also inside a tile. What is fixed while a loop runs can be taken off its counter without
/// changing the order, which brings the source's iterators back.
fn without_offsets(mut schedule: Schedule) -> Schedule {
    let moves = |value: &Affine| value.uses(&|var| matches!(var, Var::Iter(_)));
    for site in schedule.sites() {
        let leaves = &mut schedule.leaves[site.leaves.clone()];
        let Some(model) = leaves.iter().max_by_key(|leaf| leaf.loops.len()).cloned() else { continue };
        let (mut rest, mut multiples) = (model.loops[site.depth].value.clone(), Vec::new());
        for (depth, outer) in model.loops[..site.depth].iter().enumerate().rev() {
            let [(atom, sign @ (-1 | 1))] = outer.value.terms() else { continue };
            let factor = rest.terms().iter().find(|(own, _)| own == atom).map_or(0, |(_, factor)| factor * sign);
            let less = rest.clone() - outer.value.clone() * factor;
            if moves(&less) {
                rest = less;
                multiples.push((depth, factor));
            }
        }
        let fixed = rest.terms().iter().filter(|(atom, _)| !atom.uses(&|var| matches!(var, Var::Iter(_))));
        let fixed =
            fixed.fold(Affine::from(rest.constant()), |sum, (atom, factor)| sum + Affine::from(atom.clone()) * *factor);
        for leaf in leaves {
            let outer = multiples
                .iter()
                .fold(fixed.clone(), |sum, &(depth, factor)| sum + leaf.loops[depth].value.clone() * factor);
            leaf.loops[site.depth].value = leaf.loops[site.depth].value.clone() - outer;
        }
    }
    schedule
}
