//! `separate`: a test for a full tile, and a copy of the loops for it with fixed trip counts.
//!
//! isl can do this too, at a cost of seconds. Here a `min` or `max` is only ever replaced by the
//! operand that the test proves it to equal, so the copy runs the same instances in the same order.

use super::rewrite::any;
use super::tree::{For, Node, NodeKind};
use crate::poly::{Affine, Compare, Cond, Var};
use crate::storage::Program;

pub fn separate(program: &Program, nodes: &mut [Node], depth: usize) {
    for node in nodes {
        let inner = depth + usize::from(matches!(node.kind, NodeKind::For(_)));
        node.children().into_iter().for_each(|nodes| separate(program, nodes, inner));
        let NodeKind::For(tile) = &mut node.kind else { continue };
        if !tile.origin.is_some_and(|id| program.loops[id].separate) {
            continue;
        }
        // A register tile needs only its own loops to be full; asking more would exclude good tiles.
        let in_lockstep = |l: &For| l.origin.is_some_and(|id| program.loops[id].mode.is_lockstep());
        let register_tile = any(&tile.body, &|kind| matches!(kind, NodeKind::For(l) if in_lockstep(l)));
        let copy = tile.origin.is_some_and(|id| id >= program.planned);
        let innermost = |l: &For| !any(&l.body, &|kind| matches!(kind, NodeKind::For(_)));
        let wanted = |l: &For| if copy { innermost(l) } else { !register_tile || in_lockstep(l) };
        let mut full = tile.body.clone();
        let mut tightener = Tightener { depth: inner, ranges: Vec::new(), tests: Vec::new(), wanted: &wanted };
        tightener.nodes(&mut full);
        let cond = Cond::all(strongest(tightener.tests).into_iter().map(readable));
        if cond.as_constant().is_none() {
            let otherwise = std::mem::take(&mut tile.body);
            tile.body = vec![Node::new(NodeKind::If { cond, then: full, otherwise })];
        }
    }
}

struct Tightener<'a> {
    /// The depth of the first loop inside the tile.
    depth: usize,
    /// A lower and an upper bound for each loop from there to the current one.
    ranges: Vec<(Affine, Affine)>,
    /// Expressions of the outer counters that must not be negative.
    tests: Vec<Affine>,
    wanted: &'a dyn Fn(&For) -> bool,
}

impl Tightener<'_> {
    fn nodes(&mut self, nodes: &mut [Node]) {
        for node in nodes {
            let NodeKind::For(inner) = &mut node.kind else {
                node.children().into_iter().for_each(|nodes| self.nodes(nodes));
                continue;
            };
            let wanted = (self.wanted)(inner);
            let (low, high) =
                if inner.step > 0 { (&mut inner.first, &mut inner.last) } else { (&mut inner.last, &mut inner.first) };
            let (lows, highs) = (low.operands_of_max(), high.operands_of_min());
            let pairs = lows.iter().flat_map(|low| highs.iter().map(move |high| (low, high)));
            let sized = pairs.filter_map(|(low, high)| Some(((high.clone() - low.clone()).as_constant()?, low, high)));
            let mut range = (lows[0].clone(), highs[0].clone());
            if let Some((_, start, end)) = sized.min_by_key(|(size, ..)| *size) {
                range = (start.clone(), end.clone());
                if wanted {
                    *low = Affine::greatest(
                        lows.iter()
                            .filter(|other| *other == start || !self.assume(start.clone() - (*other).clone()))
                            .cloned(),
                    );
                    *high = Affine::least(
                        highs
                            .iter()
                            .filter(|other| *other == end || !self.assume((*other).clone() - end.clone()))
                            .cloned(),
                    );
                }
            }
            self.ranges.push(range);
            self.nodes(&mut inner.body);
            self.ranges.pop();
        }
    }

    /// Adds a test that keeps `slack` from being negative anywhere in the tile, if there is one.
    fn assume(&mut self, mut slack: Affine) -> bool {
        for (at, (low, high)) in self.ranges.iter().enumerate().rev() {
            let counter = Var::Loop(self.depth + at);
            let Some(slope) = slack.slope(counter) else { return false };
            let worst = if slope > 0 { low } else { high };
            slack = slack.substitute(&|var| (var == counter).then(|| worst.clone()));
        }
        let possible = slack.as_constant().is_none_or(|value| value >= 0);
        self.tests.extend(possible.then(|| slack.floored()));
        possible
    }
}

/// Drops the tests that another implies by its constant alone.
fn strongest(tests: Vec<Affine>) -> Vec<Affine> {
    if tests.is_empty() { tests } else { Affine::least(tests).operands_of_min() }
}

/// `slack >= 0`, with the negative terms on the left.
fn readable(slack: Affine) -> Cond {
    let negative = slack.terms().iter().filter(|(_, factor)| *factor < 0);
    let left = negative.fold(Affine::from((-slack.constant()).max(0)), |sum, (atom, factor)| {
        sum + Affine::from(atom.clone()) * -factor
    });
    left.clone().compare(Compare::Le, slack + left)
}
