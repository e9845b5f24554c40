//! Keeps the accumulators of a register tile out of memory while the loops that leave them in place run.
//!
//! LLVM cannot: it does not know that the rows of an array of variable width are disjoint.

use super::tree::{Call, Cell, For, Node, NodeKind};
use crate::base::diag::Result;
use crate::model::{Access, Scop};
use crate::poly::{Affine, Compare, Cond, Var};

pub fn keep_in_registers(scop: &Scop, body: &mut [Node]) -> Result<()> {
    Pass { scop, known: Vec::new(), depth: 0, width: 1 }.nodes(body)
}

struct Pass<'a> {
    scop: &'a Scop,
    known: Vec<Cond>,
    depth: usize,
    /// The width of the enclosing vector, or 1.
    width: u32,
}

/// An access in a straight-line loop body; its subscripts are none if they depend on data.
struct Touch {
    array: usize,
    subscripts: Option<Vec<Affine>>,
    width: u32,
    /// A write that happens on every trip.
    sure_write: bool,
}

impl Pass<'_> {
    fn nodes(&mut self, nodes: &mut [Node]) -> Result<()> {
        for node in nodes {
            match &mut node.kind {
                NodeKind::For(inner) => {
                    self.depth += 1;
                    self.known.push(inner.range(self.depth - 1));
                    self.promote(inner)?;
                    self.nodes(&mut inner.body)?;
                    self.known.pop();
                    // The remainder's counter is in the loop's range too, but not that of a group.
                    let single = For::serial(
                        String::new(),
                        None,
                        inner.first.clone(),
                        inner.last.clone(),
                        inner.step,
                        Vec::new(),
                    );
                    self.under(single.range(self.depth - 1), &mut inner.remainder)?;
                    self.depth -= 1;
                    if let Some(runs) = hoist(inner, self.depth).filter(|runs| runs.as_constant() != Some(true)) {
                        *node = Node::new(NodeKind::If { cond: runs, then: vec![node.clone()], otherwise: Vec::new() });
                    }
                }
                NodeKind::If { cond, then, otherwise } => {
                    self.under(cond.clone(), then)?;
                    self.under(cond.negated(), otherwise)?;
                }
                NodeKind::Vector(vector) => {
                    self.width = vector.width;
                    self.nodes(&mut vector.body)?;
                    self.width = 1;
                }
                NodeKind::Call(_) => {}
            }
        }
        Ok(())
    }

    fn under(&mut self, cond: Cond, nodes: &mut [Node]) -> Result<()> {
        self.known.push(cond);
        self.nodes(nodes)?;
        self.known.pop();
        Ok(())
    }

    fn promote(&self, inner: &mut For) -> Result<()> {
        let mut calls = Vec::new();
        if inner.parallel.is_some() || !straight_line(&inner.body, self.width, &mut calls) {
            return Ok(());
        }
        if calls.iter().all(|(call, width)| *width == 1 && call.copy == 0) {
            return Ok(());
        }
        let touches: Vec<Touch> = calls.into_iter().flat_map(|(call, width)| self.touches(call, width)).collect();
        for touch in touches.iter().filter(|touch| touch.sure_write) {
            let Some(subscripts) = touch.subscripts.as_ref().filter(|subscripts| !subscripts.is_empty()) else {
                continue;
            };
            let fixed = subscripts.iter().all(|value| !value.mentions(Var::Loop(self.depth - 1)));
            let own_lanes = touch.width == 1
                || subscripts.iter().any(|value| value.slope(Var::Lane).is_some_and(|slope| slope != 0));
            let mut alone = fixed
                && own_lanes
                && !inner.cells.iter().any(|cell| cell.array == touch.array && cell.subscripts == *subscripts);
            for other in touches.iter().filter(|other| other.array == touch.array) {
                alone = alone
                    && ((other.subscripts == touch.subscripts && other.width == touch.width)
                        || self.disjoint(touch, other)?);
            }
            if alone {
                inner.cells.push(Cell {
                    array: touch.array,
                    subscripts: subscripts.clone(),
                    width: touch.width,
                    reduction: None,
                });
            }
        }
        Ok(())
    }

    fn touches(&self, call: &Call, width: u32) -> Vec<Touch> {
        let sure = call.sure_stores(self.scop);
        let touch = |(at, access): (usize, &Access)| Touch {
            array: access.array,
            subscripts: access.affine_subscripts().map(|all| all.iter().map(|value| value.at(&call.args)).collect()),
            width,
            sure_write: sure.contains(&at),
        };
        self.scop.statements[call.statement].accesses.iter().enumerate().map(touch).collect()
    }

    /// Whether no lane of `other`, on any trip, touches an element of `cell`.
    fn disjoint(&self, cell: &Touch, other: &Touch) -> Result<bool> {
        let (Some(ours), Some(theirs)) = (&cell.subscripts, &other.subscripts) else { return Ok(false) };
        let in_lane =
            |value: &Affine, dim: usize| value.substitute(&|var| (var == Var::Lane).then(|| Var::Loop(dim).into()));
        let same = ours
            .iter()
            .zip(theirs)
            .map(|(a, b)| in_lane(a, self.depth).compare(Compare::Eq, in_lane(b, self.depth + 1)));
        let same = Cond::all(same);
        if same.as_constant() == Some(false) {
            return Ok(true);
        }
        let lanes = [(self.depth, cell.width), (self.depth + 1, other.width)].into_iter().flat_map(|(dim, width)| {
            let lane = Affine::from(Var::Loop(dim));
            [lane.clone().compare(Compare::Ge, 0), lane.compare(Compare::Lt, i64::from(width))]
        });
        let mut clash = self.scop.context.grid(self.depth + 2).such_that(&Cond::all(lanes.chain([same])));
        // The innermost facts usually settle it, and each one adds cost.
        for fact in self.known.iter().rev() {
            clash = clash.such_that(fact);
            if clash.is_empty()? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Gives a loop the cells of the one loop that is its body, so that they stay in registers across both.
/// The result is when that one has a trip; otherwise the outer loop does nothing, and must touch no cell.
fn hoist(outer: &mut For, depth: usize) -> Option<Cond> {
    let (guard, body) = match outer.body.as_mut_slice() {
        [Node { kind: NodeKind::If { cond, then, otherwise }, .. }] if otherwise.is_empty() => {
            (cond.clone(), then.as_mut_slice())
        }
        body => (true.into(), body),
    };
    let [Node { kind: NodeKind::For(inner), .. }] = body else { return None };
    let reach = inner.first.floored() + (i64::from(inner.group) - 1) * inner.step;
    let has_trip = reach.compare(if inner.step > 0 { Compare::Le } else { Compare::Ge }, inner.last.floored());
    let (runs, counter) = (Cond::all([guard.floored(), has_trip]), Var::Loop(depth));
    let stays = |cell: &Cell| cell.reduction.is_none() && !cell.subscripts.iter().any(|value| value.mentions(counter));
    let is_plain =
        outer.parallel.is_none() && outer.cells.is_empty() && outer.remainder.is_empty() && inner.remainder.is_empty();
    if !is_plain || inner.cells.is_empty() || !inner.cells.iter().all(stays) || runs.uses(&|var| var == counter) {
        return None;
    }
    outer.cells = std::mem::take(&mut inner.cells);
    if let [Node { kind: NodeKind::If { then, .. }, .. }] = outer.body.as_mut_slice() {
        outer.body = std::mem::take(then);
    }
    Some(runs)
}

/// Collects the calls with their widths, if nothing else is there and all run on every trip.
fn straight_line<'a>(nodes: &'a [Node], width: u32, calls: &mut Vec<(&'a Call, u32)>) -> bool {
    nodes.iter().all(|node| match &node.kind {
        NodeKind::Call(call) => {
            calls.push((call, width));
            call.mask.is_none() && !call.is_seldom
        }
        NodeKind::Vector(vector) => straight_line(&vector.body, vector.width, calls),
        NodeKind::For(_) | NodeKind::If { .. } => false,
    })
}
