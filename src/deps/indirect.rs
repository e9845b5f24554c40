//! What is known of two accesses although data, or a product, gives their subscripts.
//!
//! `a[2*x]` never meets `a[2*y + 1]`, and while `start[r]` is the same, `a[start[r] + i]` moves with `i`.

use super::access::AccessId;
use crate::model::{Expr, ExprKind, Scop, Statement, Subscript};
use crate::poly::{Affine, Compare, Cond, Rounding, Var};

/// What holds of any two instances that touch one element. The sink's iterators follow the source's.
pub fn needed_to_meet(scop: &Scop, source: AccessId, sink: AccessId) -> Cond {
    let pair = Pair { scop, source: &scop.statements[source.statement], sink: &scop.statements[sink.statement] };
    let dimensions = source.of(scop).subscripts.iter().zip(&sink.of(scop).subscripts);
    let mut indirect = dimensions.filter(|(a, b)| [a, b].iter().any(|it| matches!(it, Subscript::Data(_))));
    // Where several subscripts are data, one may run out of its row.
    let (Some((a, b)), None) = (indirect.next(), indirect.next()) else { return true.into() };
    let (a, b) = (a.as_sum(), b.as_sum());
    let apart = a.affine.clone() - pair.at_sink(&b.affine);
    // Only a power of two still divides a sum that has wrapped around.
    let twos = a.terms.iter().chain(&b.terms).map(|(factor, _)| factor.trailing_zeros()).min().unwrap_or(0);
    let congruent = apart.clone().remainder(1 << twos, Rounding::Floor).compare(Compare::Eq, 0);
    let same = a.terms.iter().zip(&b.terms).map(|(a, b)| if a.0 == b.0 { pair.same(a.1, b.1) } else { false.into() });
    let same = Cond::all(same.chain([(a.terms.len() == b.terms.len()).into()]));
    Cond::all([congruent, Cond::any([same.negated(), apart.compare(Compare::Eq, 0)])])
}

struct Pair<'a> {
    scop: &'a Scop,
    source: &'a Statement,
    sink: &'a Statement,
}

impl Pair<'_> {
    fn at_sink(&self, value: &Affine) -> Affine {
        let moved = |at: usize| Var::Iter(self.source.iterators.len() + at).into();
        value.substitute(&|var| if let Var::Iter(at) = var { Some(moved(at)) } else { None })
    }

    fn equal(&self, a: &Affine, b: &Affine) -> Cond {
        a.clone().compare(Compare::Eq, self.at_sink(b))
    }

    /// A condition under which `a` in the source has the value of `b` in the sink.
    fn same(&self, a: &Expr, b: &Expr) -> Cond {
        match (&a.kind, &b.kind) {
            _ if a.ty != b.ty => false.into(),
            (ExprKind::Index(a), ExprKind::Index(b)) => self.equal(a, b),
            (ExprKind::Holds(_), _) => false.into(),
            (ExprKind::Load(a), ExprKind::Load(b)) => {
                let (a, b) = (&self.source.accesses[*a], &self.sink.accesses[*b]);
                let is_fixed = a.array == b.array && !self.scop.is_written(a.array);
                let subscripts = a.subscripts.iter().zip(&b.subscripts).map(|both| match both {
                    (Subscript::Affine(a), Subscript::Affine(b)) => self.equal(a, b),
                    (Subscript::Data(a), Subscript::Data(b)) => self.same(a, b),
                    _ => false.into(),
                });
                Cond::all([(is_fixed && a.guard.is_none() && b.guard.is_none()).into()].into_iter().chain(subscripts))
            }
            _ if a.has_operator_of(b) => Cond::all(a.operands().iter().zip(b.operands()).map(|(a, b)| self.same(a, b))),
            _ => false.into(),
        }
    }
}
