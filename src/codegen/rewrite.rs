//! Small operations on the tree that the passes share.

use super::tree::{Call, For, Node, NodeKind};
use crate::poly::{Affine, Compare, Cond, Rounding, Var};

impl For {
    pub fn serial(name: String, origin: Option<usize>, first: Affine, last: Affine, step: i64, body: Vec<Node>) -> For {
        For {
            name,
            origin,
            first,
            last,
            step,
            group: 1,
            body,
            remainder: Vec::new(),
            remainder_line: 0,
            parallel: None,
            cells: Vec::new(),
        }
    }

    /// The number of iterations, if it is a constant.
    pub(super) fn trips(&self) -> Option<i64> {
        let span = (self.last.clone() - self.first.clone()).as_constant()?;
        Some(((span * self.step.signum()).div_euclid(self.step.abs()) + 1).max(0))
    }

    /// The values that the counter, at `depth`, has in `body`.
    pub(super) fn range(&self, depth: usize) -> Cond {
        let counter = Affine::from(Var::Loop(depth));
        let (from, to) = if self.step > 0 { (Compare::Ge, Compare::Le) } else { (Compare::Le, Compare::Ge) };
        let end = counter.clone() + (i64::from(self.group) - 1) * self.step;
        let on_step =
            (counter.clone() - self.first.clone()).remainder(self.step.abs(), Rounding::Floor).compare(Compare::Eq, 0);
        Cond::all([counter.compare(from, self.first.clone()), end.compare(to, self.last.clone()), on_step])
    }
}

impl Node {
    /// The lists of nodes directly below this one.
    pub(super) fn children(&mut self) -> Vec<&mut Vec<Node>> {
        match &mut self.kind {
            NodeKind::For(For { body, remainder, .. }) => vec![body, remainder],
            NodeKind::If { then, otherwise, .. } => vec![then, otherwise],
            NodeKind::Vector(vector) => vec![&mut vector.body],
            NodeKind::Call(_) => Vec::new(),
        }
    }
}

pub fn any(nodes: &[Node], test: &dyn Fn(&NodeKind) -> bool) -> bool {
    let mut found = false;
    nodes.iter().for_each(|node| node.walk(&mut |node| found |= test(&node.kind)));
    found
}

pub fn calls(nodes: &[Node]) -> Vec<&Call> {
    let mut calls = Vec::new();
    for node in nodes {
        node.walk(&mut |node| {
            if let NodeKind::Call(call) = &node.kind {
                calls.push(call);
            }
        });
    }
    calls
}

/// Changes every expression and condition below `nodes`.
pub fn change(nodes: &mut [Node], value: &dyn Fn(&Affine) -> Affine, test: &dyn Fn(&Cond) -> Cond) {
    for node in nodes {
        let mut values: Vec<&mut Affine> = Vec::new();
        match &mut node.kind {
            NodeKind::For(For { first, last, cells, .. }) => {
                values.extend([first, last].into_iter().chain(cells.iter_mut().flat_map(|cell| &mut cell.subscripts)));
            }
            NodeKind::If { cond, .. } => *cond = test(cond),
            NodeKind::Vector(_) => {}
            NodeKind::Call(call) => {
                call.mask = call.mask.as_ref().map(test);
                values.extend(&mut call.args);
            }
        }
        values.into_iter().for_each(|expr| *expr = value(expr));
        node.children().into_iter().for_each(|nodes| change(nodes, value, test));
    }
}

pub fn substitute(nodes: &mut [Node], value: &dyn Fn(Var) -> Option<Affine>) {
    change(nodes, &|expr| expr.substitute(value), &|cond| cond.substitute(value));
}

/// Adds `amount` to the counter at `depth`.
pub fn advance(nodes: &mut [Node], depth: usize, amount: &Affine) {
    substitute(nodes, &|var| (var == Var::Loop(depth)).then(|| amount.clone() + var));
}

pub fn each_call(nodes: &mut [Node], visit: &mut dyn FnMut(&mut Call)) {
    for node in nodes {
        if let NodeKind::Call(call) = &mut node.kind {
            visit(call);
        }
        node.children().into_iter().for_each(|nodes| each_call(nodes, visit));
    }
}
