//! Which of the source's text a schedule leaves alone.
//!
//! A loop that is kept stays where it is. Where loops change, their headers go, and what is inside them is cut into the
//! largest pieces that still run as they are written.

use std::collections::BTreeSet;
use std::ops::Range;

use super::header::Header;
use crate::front::Region;
use crate::front::extract::draft::{Counter, DraftStatement};
use crate::front::site::Site;
use crate::front::site::around::end_of;
use crate::front::site::directives::start_with_pragmas;
use crate::front::syntax::{Part, Stmt, StmtKind};
use crate::model::{Leaf, Loop, Schedule};
use crate::poly::Var;

/// Neighbouring statements of the source whose loops change.
pub struct Stretch<'a> {
    pub site: Site<'a>,
    /// The model's statements in it.
    pub statements: Range<usize>,
    /// The loops around it, which are kept.
    pub outer: &'a [Counter],
    pub pieces: Vec<Piece<'a>>,
}

/// Statements of the source that run, in their new loops, just as they are written.
pub struct Piece<'a> {
    pub text: &'a [Stmt],
    pub range: Range<usize>,
    /// The first of the model's statements in it.
    pub statement: usize,
    /// The loops of the stretch that the source has around it.
    pub headers: Vec<Header<'a>>,
    /// Declarations from between those that only name an index or a row, and that it needs.
    pub declarations: Vec<&'a Stmt>,
    /// The loops that the schedule has around it, inside those that are kept.
    pub loops: &'a [Loop],
}

pub struct Outliner<'a> {
    region: &'a Region,
    drafts: &'a [DraftStatement],
    old: &'a [Leaf],
    new: &'a [Leaf],
    /// Where each statement is among the new leaves.
    places: Vec<usize>,
    stretches: Vec<Stretch<'a>>,
}

impl<'a> Piece<'a> {
    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> {
        self.declarations.clone().into_iter().chain(self.text).flat_map(Stmt::all)
    }
}

/// None if the new order cannot be told in the source's own words.
pub fn stretches<'a>(region: &'a Region, schedule: &'a Schedule) -> Option<Vec<Stretch<'a>>> {
    let (drafts, old, new) = (&region.model.draft.statements, &region.model.scop.original.leaves, &schedule.leaves);
    let is_whole = new.len() == drafts.len() && old.iter().map(|leaf| leaf.statement).eq(0..drafts.len());
    let places = (0..drafts.len()).map(|statement| new.iter().position(|leaf| leaf.statement == statement));
    let places = places.collect::<Option<_>>().filter(|_| is_whole)?;
    let mut outliner = Outliner { region, drafts, old, new, places, stretches: Vec::new() };
    outliner.keep(&region.site(), 0..drafts.len(), 0)?;
    Some(outliner.stretches)
}

impl<'a> Outliner<'a> {
    /// Those of `among` that some of the source's statements, `depth` loops deep, give. They must be neighbours.
    fn statements_of(&self, text: &[Stmt], among: &Range<usize>, depth: usize) -> Option<Range<usize>> {
        let holds = |stmt: &Stmt, draft: &DraftStatement| {
            let at = draft.scope.loops.get(depth).map_or(draft.range.start, |counter| counter.at);
            // Two of the source's statements may have become one.
            let is_its_end =
                draft.scope.loops.len() <= depth && at < stmt.range.start && draft.range.end == stmt.range.end;
            stmt.range.contains(&at) || is_its_end
        };
        let own: Vec<usize> =
            among.clone().filter(|&at| text.iter().any(|stmt| holds(stmt, &self.drafts[at]))).collect();
        let (Some(first), Some(last)) = (own.first(), own.last()) else { return Some(0..0) };
        (last - first + 1 == own.len()).then_some(*first..last + 1)
    }

    /// How many loops the new leaf at `place` shares with the one before it.
    fn shared_before(&self, place: usize) -> usize {
        place
            .checked_sub(1)
            .filter(|_| place < self.new.len())
            .map_or(0, |before| self.new[before].shared_depth(&self.new[place]))
    }

    /// Whether the statements have their old places among themselves, and share no more than `depth` loops with others.
    fn is_closed(&self, statements: &Range<usize>, depth: usize) -> bool {
        statements.clone().all(|at| statements.contains(&self.places[at]))
            && [statements.start, statements.end].into_iter().all(|place| self.shared_before(place) <= depth)
    }

    /// If the statements run as they are written below their first `depth` loops, the loops now around them.
    fn loops_around(&self, statements: &Range<usize>, depth: usize) -> Option<&'a [Loop]> {
        let (first, start) = (&self.new[self.places[statements.start]], self.places[statements.start]);
        let count = (first.loops.len() + depth).checked_sub(self.old[statements.start].loops.len())?;
        let around = first.loops.get(..count)?;
        let runs_alike = |a: &Loop, b: &Loop| (&a.value, a.descending) == (&b.value, b.descending);
        let is_intact = |at: usize| {
            let (old, new, place) = (&self.old[at].loops[depth..], &self.new[self.places[at]].loops, self.places[at]);
            let shares_alike =
                || self.shared_before(place) + depth == self.old[at - 1].shared_depth(&self.old[at]) + count;
            place == start + (at - statements.start)
                && new.len() == count + old.len()
                && new[..count] == *around
                && new[count..].iter().zip(old).all(|(new, old)| runs_alike(new, old))
                && (at == statements.start || shares_alike())
        };
        let is_inner = |var| matches!(var, Var::Iter(at) if at >= depth);
        let is_apart = [start, start + statements.len()].into_iter().all(|place| self.shared_before(place) <= count);
        let is_outside = around.iter().all(|level| !level.value.uses(&is_inner));
        (is_apart && is_outside && statements.clone().all(is_intact)).then_some(around)
    }

    /// Goes through a run of the source's statements inside `depth` loops that are kept.
    fn keep(&mut self, site: &Site<'a>, all: Range<usize>, depth: usize) -> Option<()> {
        let (mut start, mut loose): (usize, BTreeSet<usize>) = (0, all.clone().collect());
        while start < site.statements.len() {
            let group =
                |end: usize| self.statements_of(&site.statements[start..end], &all, depth).map(|own| (end, own));
            let is_closed = |(_, own): &(usize, Range<usize>)| own.is_empty() || self.is_closed(own, depth);
            let (end, own) = (start + 1..=site.statements.len()).filter_map(group).find(is_closed)?;
            // A macro may give several statements one place.
            if !own.clone().all(|at| loose.remove(&at)) {
                return None;
            }
            if !own.is_empty() && !self.is_unchanged(&own, depth) {
                self.change(site.part(start..end)?, own, depth)?;
            }
            start = end;
        }
        loose.into_iter().all(|at| self.places[at] == at && self.is_unchanged(&(at..at + 1), depth)).then_some(())
    }

    fn is_unchanged(&self, statements: &Range<usize>, depth: usize) -> bool {
        self.loops_around(statements, depth).is_some_and(|around| around.len() == depth)
    }

    fn change(&mut self, site: Site<'a>, own: Range<usize>, depth: usize) -> Option<()> {
        let is_kept = |at: usize| {
            let (new, old) = (self.new[self.places[at]].loops.get(depth), self.old[at].loops.get(depth));
            let runs_alike = new.zip(old).is_some_and(|(a, b)| (&a.value, a.descending) == (&b.value, b.descending));
            runs_alike && (at == own.start || self.shared_before(at) > depth)
        };
        match site.statements {
            [only] if only.is_block() => return self.keep(&site.inside(0..only.bodies().len()), own, depth),
            [only] if only.as_loop().is_some() && own.clone().all(is_kept) => {
                return self.keep(&site.inside(0..1), own, depth + 1);
            }
            [only @ Stmt { kind: StmtKind::If { arms, .. }, .. }] => {
                let mut rest = own.clone();
                for arm in (0..arms.len()).rev() {
                    let its = self.statements_of(&only.bodies()[arm..=arm], &own, depth)?;
                    if !its.is_empty() {
                        rest.end = Some(its.start).filter(|_| its.end == rest.end && self.is_closed(&its, depth))?;
                        self.keep(&site.inside(arm..arm + 1), its, depth)?;
                    }
                }
                // What is left stores the condition.
                return (rest.is_empty() || self.is_unchanged(&rest, depth)).then_some(());
            }
            _ => {}
        }
        let mut pieces = Vec::new();
        self.cut(site.statements, &own, (depth, &[], Vec::new()), &mut pieces)?;
        let outer = &self.drafts[own.start].scope.loops[..depth];
        self.stretches.push(Stretch { site, statements: own, outer, pieces });
        Some(())
    }

    /// Cuts statements into pieces. Around them are the loops that are kept, then those that are not.
    fn cut(
        &self,
        text: &'a [Stmt],
        all: &Range<usize>,
        (kept, headers, mut declarations): (usize, &[Header<'a>], Vec<&'a Stmt>),
        pieces: &mut Vec<Piece<'a>>,
    ) -> Option<()> {
        let (program, depth) = (&*self.region.program, kept + headers.len());
        let (mut start, mut next) = (0, all.start);
        while start < text.len() {
            let (stmt, own) = (&text[start], self.statements_of(&text[start..=start], all, depth)?);
            let intact = |end: usize| {
                let own = self.statements_of(&text[start..end], all, depth).filter(|own| !own.is_empty())?;
                Some((end, self.loops_around(&own, depth)?.get(kept..)?, own))
            };
            let only_names = own.is_empty() && !headers.is_empty() && self.only_names(stmt);
            let longest = if only_names { intact(text.len()) } else { (start + 1..=text.len()).rev().find_map(intact) };
            let (end, own) = match longest {
                Some((end, loops, own)) => {
                    let (text, last) = (&text[start..end], end_of(program, &text[end - 1])?);
                    let range = start_with_pragmas(program, stmt.range.start)..last;
                    let (headers, declarations) = (headers.to_vec(), needed(&declarations, text));
                    pieces.push(Piece { text, range, statement: own.start, headers, declarations, loops });
                    (end, own)
                }
                None => {
                    match &stmt.kind {
                        StmtKind::Empty => {}
                        _ if only_names => declarations.push(stmt),
                        StmtKind::Block(inner) => {
                            self.cut(inner, &own, (kept, headers, declarations.clone()), pieces)?
                        }
                        _ => {
                            let counter = self.drafts[own.clone().next()?].scope.loops.get(depth)?;
                            let header =
                                Header::of(program, stmt, counter).filter(|_| counter.at == stmt.range.start)?;
                            let around = (kept, &[headers, &[header]].concat()[..], declarations.clone());
                            self.cut(stmt.bodies()[0].statements(), &own, around, pieces)?;
                        }
                    }
                    (start + 1, own)
                }
            };
            if !own.is_empty() {
                next = Some(own.end).filter(|_| own.start == next)?;
            }
            start = end;
        }
        (next == all.end).then_some(())
    }

    /// A declaration that is no statement of the model, and whose variables keep their first values.
    fn only_names(&self, stmt: &Stmt) -> bool {
        let is_fixed = |declaration: &Stmt| {
            let own = declaration.declared().map(|id| &self.region.program.variables[id]);
            own.is_some_and(|it| it.is_private() && it.initialiser.is_some() && it.assigned.is_empty())
        };
        let acts = |part: Part| part.expr().is_some_and(|expr| expr.target().is_some());
        !stmt.declarations().is_empty() && stmt.declarations().iter().all(is_fixed) && !stmt.all().any(acts)
    }
}

/// The declarations that `text` needs, directly or not, in order.
fn needed<'a>(declarations: &[&'a Stmt], text: &[Stmt]) -> Vec<&'a Stmt> {
    let mut named: BTreeSet<_> = text.iter().flat_map(|stmt| stmt.part().named()).collect();
    let mut needed = Vec::new();
    for &stmt in declarations.iter().rev() {
        if stmt.declarations().iter().filter_map(Stmt::declared).any(|id| named.contains(&id)) {
            named.extend(stmt.part().named());
            needed.insert(0, stmt);
        }
    }
    needed
}
