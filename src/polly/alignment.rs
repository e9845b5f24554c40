//! Matches the statements of a file that someone else had Polly export, and that has no source lines.
//!
//! LLVM may have merged, split and dropped statements, put constants for parameters, and taken in the loops around the
//! call. What is left to go by is their order, their instances and the elements that they touch.

use std::cmp::Reverse;

use super::matching::{Fit, Outer, Pair, STAGE, array_writes};
use crate::base::diag::Result;
use crate::model::{Access, AccessKind, Scop};
use crate::poly::{Set, budget};

/// How many of the best alignments are followed further.
const BEAM: usize = 12;
/// A write says as much about a statement as this many reads.
const WRITE_WORTH: usize = 3;

/// One of Polly's statements that has the instances of one of the source's.
#[derive(Clone)]
struct Candidate {
    fit: Fit,
    /// Its accesses to arrays, writes first, each with those of the source's statement that it could be.
    accesses: Vec<(usize, Vec<usize>)>,
}

#[derive(Clone, Default)]
struct Alignment {
    chosen: Vec<Fit>,
    /// The sizes at which all of them fit.
    sizes: Option<Set>,
    /// The accesses that are paired, each by statement and position: Polly's, then the source's.
    paired: Vec<[(usize, usize); 2]>,
    evidence: usize,
}

struct Aligner<'a> {
    source: &'a Scop,
    polly: &'a Scop,
}

/// A fit for each of the source's statements that the file has. None if it is the file of other code.
pub fn align(source: &Scop, polly: &Scop) -> Result<Option<Vec<Fit>>> {
    let around = (1..depth(polly)).map(|polly| Outer { polly, source: 0 });
    let mut outers: Vec<Outer> = around.chain((0..depth(source)).map(|source| Outer { polly: 0, source })).collect();
    outers.sort_by_key(|outer| outer.polly + outer.source);
    let (aligner, mut best) = (Aligner { source, polly }, Alignment::default());
    for outer in outers {
        let found = aligner.within(outer)?;
        if found.evidence > best.evidence && aligner.convinces(&found) {
            best = found;
        }
        if has_deepest(source, best.chosen.iter().map(|fit| fit.statement)) {
            break;
        }
    }
    Ok(Some(best.chosen).filter(|chosen| !chosen.is_empty()))
}

fn depth(scop: &Scop) -> usize {
    scop.statements.iter().map(|it| it.iterators.len()).max().unwrap_or(0)
}

fn array_accesses(scop: &Scop, statement: usize) -> impl Iterator<Item = (usize, &Access)> {
    scop.statements[statement].accesses.iter().enumerate().filter(|(_, access)| !access.subscripts.is_empty())
}

/// Whether `chosen` has one of the deepest statements, and all of those that write an array.
fn has_deepest(scop: &Scop, chosen: impl Iterator<Item = usize>) -> bool {
    let chosen: Vec<usize> = chosen.collect();
    let deepest = || (0..scop.statements.len()).filter(|&at| scop.statements[at].iterators.len() == depth(scop));
    deepest().any(|at| chosen.contains(&at))
        && deepest().all(|at| chosen.contains(&at) || array_writes(scop, at).next().is_none())
}

impl Aligner<'_> {
    /// Any loop that fills an array looks like any other, so one such likeness is not enough.
    fn convinces(&self, found: &Alignment) -> bool {
        let is_whole = |fit: &Fit| {
            let is_paired =
                |(at, _): (usize, &Access)| found.paired.iter().any(|[_, ours]| *ours == (fit.statement, at));
            let own = || array_accesses(self.source, fit.statement);
            own().count() > 2 && own().all(is_paired)
        };
        has_deepest(self.source, found.chosen.iter().map(|fit| fit.statement))
            || has_deepest(self.polly, found.chosen.iter().map(|fit| fit.at))
            || found.chosen.iter().any(is_whole)
    }

    fn within(&self, outer: Outer) -> Result<Alignment> {
        let all = 0..self.source.statements.len();
        let candidates = all.clone().map(|statement| self.candidates(statement, outer, &Pair::best_fit));
        let mut candidates = candidates.collect::<Result<Vec<_>>>()?;
        let first = budget(STAGE, || self.best(&candidates))?;
        let Some(sizes) = &first.sizes else { return Ok(first) };
        for statement in all.filter(|&statement| first.chosen.iter().all(|fit| fit.statement != statement)) {
            candidates[statement].extend(self.candidates(statement, outer, &|pair| pair.partial_fit(sizes))?);
        }
        budget(STAGE, || self.best(&candidates))
    }

    fn candidates<'a>(
        &'a self,
        statement: usize,
        outer: Outer,
        fit: &dyn Fn(&Pair<'a>) -> Result<Option<Fit>>,
    ) -> Result<Vec<Candidate>> {
        let Aligner { source, polly } = *self;
        let shared = source.statements[statement].iterators.len().checked_sub(outer.source);
        let is_like = |&at: &usize| {
            shared.is_some_and(|shared| polly.statements[at].iterators.len() == shared + outer.polly)
                && array_accesses(source, statement).next().and(array_accesses(polly, at).next()).is_some()
        };
        let candidate = |at: usize| {
            let pair = Pair { source, polly, statement, at, outer };
            let Some(fit) = fit(&pair)? else { return Ok(None) };
            let mut own: Vec<_> = array_accesses(polly, at).collect();
            own.sort_by_key(|(_, access)| access.kind == AccessKind::Read);
            let alike = own.iter().map(|&(position, access)| Ok((position, pair.same_accesses(&fit, access)?)));
            let accesses: Vec<(usize, Vec<usize>)> = alike.collect::<Result<_>>()?;
            let writes = &accesses[..array_writes(polly, at).count()];
            let writes_elsewhere = array_writes(source, statement).next().and(writes.first()).is_some()
                && writes.iter().all(|(_, alike)| alike.is_empty());
            Ok((!writes_elsewhere).then_some(Candidate { fit, accesses }))
        };
        (0..polly.statements.len())
            .filter(is_like)
            .filter_map(|at| budget(STAGE, || candidate(at)).transpose())
            .collect()
    }

    /// `candidates` has those of each of the source's statements.
    fn best(&self, candidates: &[Vec<Candidate>]) -> Result<Alignment> {
        let mut beam = vec![Alignment::default()];
        for own in candidates {
            let longer =
                beam.iter().flat_map(|known| own.iter().filter_map(|next| self.extended(known, next).transpose()));
            beam.extend(longer.collect::<Result<Vec<_>>>()?);
            // Statements that lie far apart are less likely to be one region.
            let span = |it: &Alignment| it.chosen.first().zip(it.chosen.last()).map(|(first, last)| last.at - first.at);
            beam.sort_by_key(|it| (Reverse(it.evidence), span(it)));
            beam.truncate(BEAM);
        }
        Ok(beam.swap_remove(0))
    }

    /// None unless `next` keeps the order and the sizes, and has an access that agrees with the arrays paired so far.
    fn extended(&self, known: &Alignment, next: &Candidate) -> Result<Option<Alignment>> {
        let (fit, mut longer) = (&next.fit, known.clone());
        if known.chosen.last().is_some_and(|last| last.at > fit.at) {
            return Ok(None);
        }
        let access = |scop: &'_ Scop, (statement, at): (usize, usize)| {
            let access = &scop.statements[statement].accesses[at];
            (access.array, access.kind)
        };
        let arrays =
            |[theirs, ours]: &[(usize, usize); 2]| (access(self.polly, *theirs).0, access(self.source, *ours).0);
        let is_shared = known.chosen.last().is_some_and(|last| last.at == fit.at);
        for (position, alike) in &next.accesses {
            let theirs = (fit.at, *position);
            let is_write = access(self.polly, theirs).1 == AccessKind::Write;
            // Two statements that LLVM has merged each have a store of their own.
            if is_shared && (!is_write || longer.paired.iter().any(|[other, _]| *other == theirs)) {
                continue;
            }
            let agrees = |pair: &[(usize, usize); 2]| {
                let (new_theirs, new_ours) = arrays(pair);
                longer.paired.iter().map(arrays).all(|(theirs, ours)| (theirs == new_theirs) == (ours == new_ours))
            };
            let pairs: Vec<_> = alike.iter().map(|&ours| [theirs, (fit.statement, ours)]).collect();
            if let Some(first) = pairs.iter().copied().find(agrees) {
                longer.paired.extend(pairs.into_iter().filter(|pair| arrays(pair) == arrays(&first)));
                longer.evidence += if is_write { WRITE_WORTH } else { 1 };
            }
        }
        let sizes = known.sizes.iter().fold(fit.sizes(), |all, sizes| all.intersect(sizes));
        longer.chosen.push(fit.clone());
        Ok((longer.evidence > known.evidence && !sizes.is_empty()?)
            .then_some(Alignment { sizes: Some(sizes), ..longer }))
    }
}
