//! Checks isl's loops against the instances that they were asked to run.
//!
//! For a strided loop over a domain in several pieces, isl 0.27 can leave out a guard, and so run points
//! that are in none of them. A guard with quotients can also be too strong, and lose instances.

use super::affine::{Affine, Atom, Compare, Cond, Rounding, Var};
use super::generate::{IslNode, Tree};
use super::handle::Set;
use crate::base::diag::Result;

impl IslNode {
    fn any(&self, wanted: &dyn Fn(&IslNode) -> bool) -> bool {
        let below: [&[IslNode]; 2] = match self {
            IslNode::For { body, .. } | IslNode::Mark { body, .. } => [body, &[]],
            IslNode::If { then, otherwise, .. } => [then, otherwise],
            IslNode::Call { .. } => [&[], &[]],
        };
        wanted(self) || below.into_iter().flatten().any(|node| node.any(wanted))
    }

    /// The check can cost as much as the loops did, so only loops of the kind that has gone wrong get it.
    fn is_suspect(&self) -> bool {
        if let IslNode::If { cond, .. } = self {
            return divides(cond);
        }
        let IslNode::For { first, last, step, .. } = self else { return false };
        let has_cases = |bound: &Affine| bound.terms().iter().any(|(atom, _)| matches!(atom, Atom::Select(..)));
        has_cases(first) || has_cases(last) || *step != 1 && self.any(&|node| matches!(node, IslNode::If { .. }))
    }
}

fn divides(cond: &Cond) -> bool {
    let is_quotient = |(atom, _): &(Atom, i64)| matches!(atom, Atom::Div(..) | Atom::Rem(..));
    match cond {
        Cond::Compare(a, _, b) => a.terms().iter().chain(b.terms()).any(is_quotient),
        Cond::All(parts) | Cond::Any(parts) => parts.iter().any(divides),
    }
}

impl Tree {
    fn leaves(&self) -> Vec<&Set> {
        match self {
            Tree::Leaf(set) => vec![set],
            Tree::Sequence(parts) => parts.iter().flat_map(Tree::leaves).collect(),
            Tree::Loop { body, .. } => body.leaves(),
        }
    }

    /// False if `nodes` are found to run something other than exactly this tree's instances.
    pub fn is_run_by(&self, nodes: &[IslNode], context: &Set) -> Result<bool> {
        if !nodes.iter().any(|node| node.any(&IslNode::is_suspect)) {
            return Ok(true);
        }
        let mut calls = Vec::new();
        collect(nodes, 0, &mut Vec::new(), context, &mut calls);
        for leaf in self.leaves() {
            let (name, wanted) = (leaf.tuple_name()?, leaf.reset_tuple_id().intersect_params(context));
            let mut run = wanted.none();
            for (_, instances) in calls.iter().filter(|(called, _)| Some(*called) == name.as_deref()) {
                if !instances.is_subset(&wanted)? || !instances.intersect(&run).is_empty()? {
                    return Ok(false);
                }
                run = run.union(instances);
            }
            if !wanted.is_subset(&run)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Each call's name and the instances that it runs. `known` holds of the `depth` counters around `nodes`.
fn collect<'a>(
    nodes: &'a [IslNode],
    depth: usize,
    known: &mut Vec<Cond>,
    context: &Set,
    calls: &mut Vec<(&'a str, Set)>,
) {
    for node in nodes {
        let parts: Vec<(Cond, &[IslNode], usize)> = match node {
            IslNode::Mark { body, .. } => vec![(true.into(), body, depth)],
            IslNode::If { cond, then, otherwise } => {
                vec![(cond.clone(), then, depth), (cond.negated(), otherwise, depth)]
            }
            IslNode::For { first, last, step, body } => {
                let counter = Affine::from(Var::Loop(depth));
                let on_stride =
                    (counter.clone() - first.clone()).remainder(*step, Rounding::Floor).compare(Compare::Eq, 0);
                let bounds =
                    [counter.clone().compare(Compare::Ge, first.clone()), counter.compare(Compare::Le, last.clone())];
                vec![(Cond::all(bounds.into_iter().chain([on_stride])), body, depth + 1)]
            }
            IslNode::Call { name, args } => {
                let points = context.grid(depth).intersect_params(context).such_that(&Cond::all(known.clone()));
                calls.push((name, points.map_to(args).range()));
                Vec::new()
            }
        };
        for (cond, body, depth) in parts {
            known.push(cond);
            collect(body, depth, known, context, calls);
            known.pop();
        }
    }
}
