//! How an access moves from one iteration to the next. The review and the back end share this.

use super::tree::{Call, NodeKind, Vector};
use crate::model::{Access, Array, Binary, Expr, ExprKind, Scop, Statement, Subscript, Sum};
use crate::poly::{Affine, Atom, Var};

/// Up to this stride, one wide access and a shuffle serve all lanes.
const INTERLEAVED: i64 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stride {
    Zero,
    Unit,
    Reverse,
    /// The same distance every time: this many elements, or none if it depends on a parameter.
    Constant(Option<i64>),
    /// One element, except where it wraps around as in a ring buffer.
    Wrapping,
    /// It depends on data, or changes from one iteration to the next.
    Unknown,
}

impl Stride {
    /// The distance, if neighbouring lanes lie close enough for one wide access.
    pub fn interleaved(&self) -> Option<i64> {
        if let Stride::Constant(Some(by)) = self {
            Some(*by).filter(|by| (2..=INTERLEAVED).contains(&by.abs()))
        } else {
            None
        }
    }
}

/// A statement whose iterators have the values `args`, seen along `var`.
struct Along<'a> {
    scop: &'a Scop,
    statement: &'a Statement,
    args: &'a [Affine],
    var: Var,
}

pub fn stride(scop: &Scop, statement: &Statement, access: &Access, args: &[Affine], var: Var) -> Stride {
    let along = Along { scop, statement, args, var };
    let slopes: Vec<Option<i64>> = access.subscripts.iter().map(|subscript| along.slope(&subscript.as_sum())).collect();
    match (slopes.split_last(), access.subscripts.last()) {
        (Some((None, rows)), Some(last)) if rows.iter().all(|it| *it == Some(0)) && along.wraps(&last.as_sum()) => {
            Stride::Wrapping
        }
        _ => stride_of(&scop.arrays[access.array], slopes.into_iter()),
    }
}

/// The stride, from how far each subscript moves.
pub fn stride_of(array: &Array, slopes: impl Iterator<Item = Option<i64>>) -> Stride {
    let (mut elements, mut moves) = (Some(0i64), false);
    for (slope, extent) in slopes.zip(&array.dims) {
        let Some(slope) = slope else { return Stride::Unknown };
        let row = if moves { extent.as_ref().and_then(Affine::as_constant) } else { Some(0) };
        elements = elements.zip(row).and_then(|(rows, row)| rows.checked_mul(row)?.checked_add(slope));
        moves |= slope != 0;
    }
    match elements {
        _ if !moves => Stride::Zero,
        Some(1) => Stride::Unit,
        Some(-1) => Stride::Reverse,
        other => Stride::Constant(other),
    }
}

impl Along<'_> {
    fn slope(&self, sum: &Sum) -> Option<i64> {
        sum.affine.at(self.args).slope(self.var).filter(|_| !sum.terms.iter().any(|(_, term)| self.varies(term)))
    }

    /// Whether all that moves in it is one remainder of something that counts up by one.
    fn wraps(&self, sum: &Sum) -> bool {
        let affine = sum.affine.at(self.args);
        let in_affine = affine.terms().iter().filter(|(atom, _)| atom.uses(&|var| var == self.var));
        let in_affine = in_affine.map(|term| matches!(term, (Atom::Rem(of, ..), 1) if of.slope(self.var) == Some(1)));
        let in_data = sum.terms.iter().filter(|(_, term)| self.varies(term)).map(|(factor, term)| {
            let term = if let ExprKind::Cast(narrow) = &term.kind { narrow } else { *term };
            let ExprKind::Binary(Binary::Rem | Binary::BitAnd, of, size) = &term.kind else { return false };
            *factor == 1 && self.counts(of) && !self.varies(size)
        });
        in_affine.chain(in_data).eq([true])
    }

    /// Whether it goes up by one, unless its type wraps around.
    fn counts(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Index(value) => value.at(self.args).slope(self.var) == Some(1),
            ExprKind::Cast(inner) => !inner.ty.is_float() && self.counts(inner),
            ExprKind::Binary(Binary::Add | Binary::Sub, a, b) if !self.varies(b) => self.counts(a),
            ExprKind::Binary(Binary::Add, a, b) => !self.varies(a) && self.counts(b),
            _ => false,
        }
    }

    fn varies(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.walk(&mut |part| {
            found |= match &part.kind {
                ExprKind::Index(value) => value.at(self.args).mentions(self.var),
                ExprKind::Holds(cond) => cond.at(self.args).uses(&|other| other == self.var),
                ExprKind::Load(access) => {
                    let access = &self.statement.accesses[*access];
                    let moves = |subscript: &Subscript| self.slope(&subscript.as_sum()) != Some(0);
                    // A scalar may be private to the lane, or be assigned in the loop.
                    access.subscripts.is_empty() && self.scop.is_written(access.array)
                        || access.subscripts.iter().any(moves)
                }
                _ => false,
            }
        });
        found
    }
}

/// Stores that together fill a stretch of memory, each group in the order of its addresses. All of a group can wait
/// for its last.
pub fn interleaved_stores<'a>(scop: &'a Scop, vector: &'a Vector) -> Vec<Vec<(&'a Call, usize)>> {
    let mut groups = Vec::new();
    for run in vector.body.split(|node| !matches!(node.kind, NodeKind::Call(_))) {
        let calls = run.iter().filter_map(|node| if let NodeKind::Call(call) = &node.kind { Some(call) } else { None });
        let made: Vec<(&Call, usize)> = calls
            .flat_map(|call| (0..scop.statements[call.statement].accesses.len()).map(move |at| (call, at)))
            .collect();
        groups.extend((0..made.len()).filter_map(|first| group_from(scop, &made[first..])));
    }
    groups
}

/// The group that the first of the accesses starts.
fn group_from<'a>(scop: &'a Scop, made: &[(&'a Call, usize)]) -> Option<Vec<(&'a Call, usize)>> {
    let of = |&(call, at): &(&Call, usize)| &scop.statements[call.statement].accesses[at];
    let is_sure = |(call, at): &(&Call, usize)| !call.is_seldom && call.sure_stores(scop).contains(at);
    let placed =
        |it: &(&Call, usize)| Some(of(it).affine_subscripts()?.iter().map(|value| value.at(&it.0.args)).collect());
    let (first @ (call, _), array) = (&made[0], of(&made[0]).array);
    let start: Vec<Affine> = placed(first).filter(|_| is_sure(first))?;
    let by = stride(scop, &scop.statements[call.statement], of(first), &call.args, Var::Lane).interleaved()?;
    let mut group = vec![(0, *first)];
    for next in made[1..].iter().filter(|it| of(it).array == array) {
        let (own, last): (Vec<Affine>, _) = (placed(next)?, start.len() - 1);
        let offset =
            (own[last].clone() - start[last].clone()).as_constant().filter(|_| own[..last] == start[..last])?;
        if group.iter().any(|(waiting, _)| (offset - waiting) % by == 0) {
            return None;
        }
        group.extend(is_sure(next).then_some((offset, *next)));
        if group.len() as i64 == by {
            group.sort_by_key(|(offset, _)| *offset);
            let is_full = group[group.len() - 1].0 - group[0].0 == by - 1;
            return is_full.then(|| group.into_iter().map(|(_, store)| store).collect());
        }
    }
    None
}
