//! Where each generated bound comes from.
//!
//! Fourier-Motzkin elimination adds multiples of inequalities so that the inner counters cancel. isl does not say
//! which it added, so the smallest such sum is found again for each bound.

use std::collections::BTreeSet;

use super::page::{Part, Study, listed};
use crate::base::diag::Result;
use crate::codegen::{For, Node, NodeKind};
use crate::explore::State;
use crate::model::{Leaf, Scop};
use crate::poly::{Affine, Atom, Compare, Cond, Dim, Rounding, Set, Syntax, Var, budget};

/// `value >= 0`, in a statement's iterators and their quotients.
struct Given {
    value: Affine,
    /// The tile loop that it defines; none for an inequality of the source.
    tile: Option<String>,
}

pub fn study(state: &State) -> Result<Study> {
    let (ast, listing, mut study) = (state.ast()?, state.listing()?, Study::new("Where the bounds come from"));
    let mut headers = Vec::new();
    collect(&ast.body, &mut Vec::new(), &mut headers);
    let mut seen = Vec::new();
    for (line, path) in headers {
        let lines = budget("studying the bounds", || derivations(state, &path))?;
        let header = listing.lines[line as usize - 1].text.split("  //").next().unwrap_or_default();
        // Unrolling and remainders repeat their inner loops.
        if !lines.is_empty() && !seen.contains(&lines) {
            study.heading(format!("Line {line}: {}", header.trim_end_matches('{').trim()));
            study.parts.push(Part::Lines(lines.clone()));
            seen.push(lines);
        }
    }
    study.text(match seen.is_empty() {
        true => "No loop is generated.",
        false => {
            "A loop's bounds may use only the loops outside it. Fourier-Motzkin elimination removes each inner \
             counter by adding one of its lower bounds to one of its upper bounds. Several bounds on one side make a \
             max or a min."
        }
    });
    Ok(study)
}

/// Each loop's line, with the loops from the outermost to it.
fn collect<'a>(nodes: &'a [Node], path: &mut Vec<&'a For>, headers: &mut Vec<(u32, Vec<&'a For>)>) {
    for node in nodes {
        match &node.kind {
            NodeKind::For(level) => {
                path.push(level);
                headers.push((node.line, path.clone()));
                [&level.body, &level.remainder].into_iter().for_each(|body| collect(body, path, headers));
                path.pop();
            }
            NodeKind::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|body| collect(body, path, headers))
            }
            NodeKind::Vector(vector) => collect(&vector.body, path, headers),
            NodeKind::Call(_) => {}
        }
    }
}

/// `value >= 0` with no negative term on either side, such as `2*i <= j` or `j < n`.
fn inequality(value: &Affine, name: &dyn Fn(&Affine) -> String) -> String {
    let side = |sign: i64| {
        let terms = value.terms().iter().filter(|(_, factor)| factor.signum() == sign);
        terms.fold(Affine::from(0), |sum, (atom, factor)| sum + Affine::from(atom.clone()) * factor.abs())
    };
    let (low, high, constant) = (side(-1), side(1), value.constant());
    match (low.terms().is_empty(), high.terms().is_empty()) {
        (true, _) => format!("{} <= {}", -constant, name(&high)),
        (false, false) if constant < 0 => format!("{} < {}", name(&low), name(&(high + constant + 1))),
        _ => format!("{} <= {}", name(&low), name(&(high + constant))),
    }
}

/// `gap >= 0` multiplied out so that no quotient is left. isl uses C's division only where it rounds down.
fn cleared(gap: Affine) -> Option<Affine> {
    fn nesting(atom: &Atom) -> usize {
        let Atom::Div(dividend, ..) = atom else { return 0 };
        1 + dividend.terms().iter().map(|(atom, _)| nesting(atom)).max().unwrap_or(0)
    }
    match gap.terms().iter().max_by_key(|(atom, _)| nesting(atom)) {
        Some((atom @ Atom::Div(dividend, by, _), factor)) => {
            let rest = gap.clone() - Affine::from(atom.clone()) * *factor;
            cleared(rest * *by + (dividend.clone() - if *factor < 0 { by - 1 } else { 0 }) * *factor)
        }
        _ => gap.is_linear().then_some(gap),
    }
}

/// Whether a bound says more than its [`cleared`] form, as all do but those with one plain quotient.
fn is_tightened(bound: &Affine) -> bool {
    let quotients = bound.terms().iter().filter_map(|(atom, factor)| match atom {
        Atom::Div(dividend, ..) => Some(if factor.abs() == 1 && dividend.is_linear() { 1 } else { 2 }),
        _ => None,
    });
    quotients.sum::<usize>() > 1
}

/// The inequalities of each convex part of the leaf's domain, with those that define its tiles.
fn givens(scop: &Scop, leaf: &Leaf) -> Result<Vec<Vec<Given>>> {
    let depth = scop.statements[leaf.statement].iterators.len();
    let variables = || (0..depth).map(Var::Iter).chain((0..scop.params.len()).map(Var::Param));
    let mut parts = Vec::new();
    for (locals, constraints) in leaf.domain.map_to([]).constraints()? {
        let mut all = Vec::new();
        for (is_equality, row) in
            constraints.iter().filter(|(_, row)| row[depth..depth + locals].iter().all(|n| *n == 0))
        {
            let numbers = row[..depth].iter().chain(&row[depth + locals..]).map(|&number| i64::try_from(number).ok());
            let numbers: Option<Vec<i64>> = numbers.collect();
            let Some([factors @ .., constant]) = numbers.as_deref() else { continue };
            let value =
                variables().zip(factors).fold(Affine::from(*constant), |sum, (var, &by)| sum + Affine::from(var) * by);
            all.extend(is_equality.then(|| Given { value: -value.clone(), tile: None }));
            all.push(Given { value, tile: None });
        }
        let mut defined = BTreeSet::new();
        for (level, (atom, _)) in
            leaf.loops.iter().flat_map(|level| level.value.terms().iter().map(move |term| (level, term)))
        {
            if let (Atom::Div(dividend, by, Rounding::Floor), true) = (atom, defined.insert(atom)) {
                let inside = dividend.clone() - Affine::from(atom.clone()) * *by;
                let both = [inside.clone(), -inside + (by - 1)];
                all.extend(both.map(|value| Given { value, tile: Some(level.name.clone()) }));
            }
        }
        parts.push(all);
    }
    Ok(parts)
}

/// How near a sum of inequalities must come to a bound.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    /// Divided and rounded, it implies the bound.
    Exact,
    /// It differs by a constant.
    Parallel,
}

/// The least multiples of `givens` whose sum fits `wanted >= 0`.
fn multiples(givens: &[Given], wanted: &Affine, fit: Fit) -> Result<Option<Vec<i64>>> {
    let unknown = |at: usize| Affine::from(Var::Iter(at));
    // The last unknown is the divisor.
    let all: Vec<Affine> = givens.iter().map(|given| given.value.clone()).chain([wanted.clone() * -1]).collect();
    let sum = |part: &dyn Fn(&Affine) -> i64| {
        all.iter().enumerate().fold(Affine::from(0), |sum, (at, value)| sum + unknown(at) * part(value))
    };
    let atoms: BTreeSet<&Atom> = all.iter().flat_map(Affine::terms).map(|(atom, _)| atom).collect();
    let cancels = atoms.into_iter().map(|atom| {
        sum(&|value| value.terms().iter().find(|(own, _)| own == atom).map_or(0, |term| term.1)).compare(Compare::Eq, 0)
    });
    let divisor = unknown(givens.len());
    let rounds = (fit == Fit::Exact).then(|| sum(&Affine::constant).compare(Compare::Lt, divisor));
    let possible = Set::of_params::<&str>(&[]).grid(all.len());
    let possible =
        (0..all.len()).fold(possible, |set, at| set.lower_bound_val(Dim::Out, at, i64::from(at == givens.len())));
    let ranking: Vec<Affine> =
        [sum(&|_| 1), sum(&Affine::constant)].into_iter().chain((0..givens.len()).map(unknown)).collect();
    let best = possible.such_that(&Cond::all(cancels.chain(rounds))).map_to(&ranking).range().lexmin().sample()?;
    Ok(best.map(|best| best[2..].to_vec()))
}

/// One leaf's view of the generated loops on a path.
struct View<'a> {
    scop: &'a Scop,
    leaf: &'a Leaf,
    /// What each of the generated loops counts.
    counters: Vec<Affine>,
}

impl View<'_> {
    /// In the schedule's loops where they can say it, and otherwise in the source's iterators.
    fn in_loops(&self, value: &Affine) -> Option<Affine> {
        let counters: Vec<Affine> = self.leaf.loops.iter().map(|level| level.counter()).collect();
        let found = value.combination(&counters.iter().collect::<Vec<_>>())?;
        Some(
            found
                .factors
                .iter()
                .enumerate()
                .fold(found.offset, |sum, (at, &by)| sum + Affine::from(Var::Loop(at)) * by),
        )
    }

    fn show(&self, value: &Affine) -> String {
        value.show(Syntax::Math, &|var| match var {
            Var::Loop(depth) => self.leaf.loops[depth].name.clone(),
            other => self.scop.show(self.leaf.statement, &other.into()),
        })
    }

    fn lines(&self, bound: &Affine, depth: usize, fit: Fit) -> Result<Option<Vec<String>>> {
        let wanted =
            bound.substitute(&|var| if let Var::Loop(at) = var { self.counters.get(at).cloned() } else { None });
        let text = |value: &Affine| inequality(value, &|side| self.show(side));
        for givens in givens(self.scop, self.leaf)? {
            let Some(multiples) = multiples(&givens, &wanted, fit)? else { continue };
            let (mut lines, mut inner, mut sum) = (Vec::new(), BTreeSet::new(), Affine::from(0));
            for (Given { value, tile }, times) in givens.iter().zip(multiples).filter(|(_, times)| *times > 0) {
                let now = self.in_loops(value);
                let (own, shown) = (text(value), text(now.as_ref().unwrap_or(value)));
                let origin = match tile {
                    Some(name) => format!("{shown}, the edge of a tile of {name}"),
                    None if own == shown => format!("{own}, of S{}", self.leaf.statement),
                    None => format!("{own}, of S{}, which in the new loops is {shown}", self.leaf.statement),
                };
                let factor = if times > 1 { format!("{times} times ") } else { String::new() };
                lines.push(format!("{} {factor}{origin}", if lines.is_empty() { "from" } else { "plus" }));
                inner.extend(
                    (depth + 1..self.leaf.loops.len())
                        .filter(|&at| now.as_ref().is_some_and(|now| now.mentions(Var::Loop(at)))),
                );
                sum = sum + value.clone() * times;
            }
            let sum = self.in_loops(&sum).unwrap_or(sum);
            let gone: Vec<&String> = inner.iter().rev().map(|&at| &self.leaf.loops[at].name).collect();
            match gone.as_slice() {
                _ if lines.len() < 2 => {}
                [] => lines.push(format!("the sum is {}", text(&sum))),
                gone => lines.push(format!("the sum eliminates {}: {}", listed(gone), text(&sum))),
            }
            if let Some(factor @ 2..) = sum.slope(Var::Loop(depth)).map(i64::abs) {
                lines.push(format!("divided by {factor}, and rounded to the whole numbers that meet it"));
            }
            if fit == Fit::Parallel && !lines.is_empty() {
                lines.push("tightened: no instance, or none of this piece of the loop, lies in between".to_owned());
            }
            return Ok(Some(lines).filter(|lines| !lines.is_empty()));
        }
        Ok(None)
    }
}

/// For each bound of the last loop of `path`: a line that states it, and indented lines that derive it.
fn derivations(state: &State, path: &[&For]) -> Result<Vec<String>> {
    let (scop, schedule, level) = (state.scop(), state.schedule(), path[path.len() - 1]);
    let Some(site) = level.origin.and_then(|id| schedule.sites().into_iter().nth(id)) else { return Ok(Vec::new()) };
    let view = |at: usize| {
        let leaf @ Leaf { loops, .. } = &schedule.leaves[at];
        let counter = |outer: &&For| Some(loops.iter().find(|level| Some(level.id) == outer.origin)?.counter());
        Some(View { scop, leaf, counters: path.iter().map(counter).collect::<Option<_>>()? })
    };
    let views: Vec<View> = site.leaves.clone().filter_map(view).collect();
    let name = |var| if let Var::Loop(depth) = var { path[depth].name.clone() } else { scop.show(0, &var.into()) };
    let (low, high) = if level.step > 0 { (&level.first, &level.last) } else { (&level.last, &level.first) };
    let mut lines = Vec::new();
    for (sign, symbol, bounds) in [(1, ">=", low.operands_of_max()), (-1, "<=", high.operands_of_min())] {
        // A loop that counts down may have a max written as minus a min.
        let mirrored =
            |bound: Affine| if sign > 0 { (bound * -1).operands_of_min() } else { (bound * -1).operands_of_max() };
        for bound in bounds.into_iter().flat_map(mirrored).map(|bound| bound * -1) {
            lines.push(format!("{} {symbol} {}", level.name, bound.show_compared(Syntax::Ast, &name)));
            let gap = cleared((bound.clone() * -1 + Var::Loop(path.len() - 1)) * sign);
            let fits = [Fit::Exact, Fit::Parallel].into_iter().skip(is_tightened(&bound).into());
            let mut attempts = fits.flat_map(|fit| views.iter().map(move |view| (view, fit)));
            let derived = attempts.find_map(|(view, fit)| view.lines(gap.as_ref()?, site.depth, fit).transpose());
            let derived = derived.transpose()?.unwrap_or_else(|| {
                vec!["no sum of inequalities: it follows a stride, or where another piece of the loop ends".to_owned()]
            });
            lines.extend(derived.iter().map(|line| format!("    {line}")));
        }
    }
    Ok(lines)
}
