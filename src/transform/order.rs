//! `distribute`, `fission` and `reorder`: the commands that move statements past each other.

use std::ops::Range;

use super::Step;
use crate::base::diag::{Result, bail};
use crate::deps::distinct;
use crate::model::{Leaf, Node, Site};
use crate::script::LoopRef;

/// What to do with parts of a loop that depend on each other both ways.
#[derive(Clone, Copy, PartialEq)]
pub enum Cycles {
    Split,
    Keep,
}

impl Step {
    pub(super) fn distribute(&mut self, target: &LoopRef, cycles: Cycles) -> Result<()> {
        let mut id = self.plan.schedule.unused_id();
        for site in self.sites(target)? {
            // Loops that only wrap the next one are split along with the named loop.
            let mut body = self.body(&site);
            while let [Node::Loop { body: inner, .. }] = body.as_slice() {
                body = inner.clone();
            }
            let pieces: Vec<Range<usize>> = body.iter().map(Node::leaves).collect();
            let mut groups = components(&self.precedence(&site, &pieces)?);
            if cycles == Cycles::Split {
                groups = groups.concat().into_iter().map(|at| vec![at]).collect();
            }
            if groups.len() == 1 {
                continue;
            }
            let held = |group: &Vec<usize>| group.iter().flat_map(|&at| pieces[at].clone()).collect::<Vec<usize>>();
            let names: Vec<String> = groups.iter().map(|group| self.statements(held(group))).collect();
            let why = if groups.is_sorted() { "" } else { ", in the order that the dependences need" };
            self.notes.push(format!("distributed {}: {}{why}", target.name, names.join(" | ")));
            let mut leaves = Vec::new();
            for group in &groups {
                for mut leaf in held(group).into_iter().map(|leaf| self.plan.schedule.leaves[leaf].clone()) {
                    leaf.loops[site.depth].id = id;
                    leaves.push(leaf);
                }
                id += 1;
            }
            self.schedule().leaves.splice(site.leaves, leaves);
        }
        if self.notes.is_empty() {
            self.notes.push(format!("{} has no parts that can be separated, so nothing changed", target.name));
        }
        Ok(())
    }

    /// `[a][b]`: piece `b` depends on piece `a` within one iteration of the loops outside `site`.
    fn precedence(&self, site: &Site, pieces: &[Range<usize>]) -> Result<Vec<Vec<bool>>> {
        let leaves = &self.plan.schedule.leaves;
        let piece = |leaf: usize| pieces.iter().position(|piece| piece.contains(&leaf));
        let mut edges = vec![vec![false; pieces.len()]; pieces.len()];
        for dependence in distinct(&self.plan.analysis.expanded()?.dependences) {
            for (a, b, pairs) in dependence.between(leaves)? {
                if let (Some(from), Some(to)) = (piece(a), piece(b))
                    && from != to
                    && !edges[from][to]
                {
                    edges[from][to] = pairs.tied((&leaves[a], &leaves[b]), site.depth)?.is_some();
                }
            }
        }
        Ok(edges)
    }

    pub(super) fn reorder(&mut self, order: &[usize]) -> Result<()> {
        for (at, &statement) in order.iter().enumerate() {
            self.require_statement(statement)?;
            if order[..at].contains(&statement) {
                bail!("S{statement} is named twice");
            }
        }
        let before = self.plan.schedule.clone();
        let rank = |leaf: usize| order.iter().position(|&statement| statement == before.leaves[leaf].statement);
        let mut moved = sorted(&before.tree(), &rank);
        let mut firsts: Vec<usize> = Vec::new();
        for rank in moved.iter().filter_map(|&leaf| rank(leaf)) {
            if !firsts.contains(&rank) {
                firsts.push(rank);
            }
        }
        // No order of whole loops gives this, so the statements themselves trade places.
        if !firsts.is_sorted() {
            moved = (0..before.leaves.len()).collect();
            sort_in_place(&mut moved, |&leaf| rank(leaf));
            self.notes.push("also split the loops that the statements had to leave".to_owned());
        }
        self.schedule().leaves = moved.iter().map(|&leaf| before.leaves[leaf].clone()).collect::<Vec<Leaf>>();
        self.notes.insert(0, format!("the order is now {}", self.statements(0..moved.len())));
        Ok(())
    }
}

/// The leaves below `nodes`, with the nodes that hold named statements sorted at every level.
fn sorted(nodes: &[Node], rank: &dyn Fn(usize) -> Option<usize>) -> Vec<usize> {
    let leaves = |node: &Node| match node {
        Node::Leaf(leaf) => vec![*leaf],
        Node::Loop { body, .. } => sorted(body, rank),
    };
    let mut parts: Vec<Vec<usize>> = nodes.iter().map(leaves).collect();
    sort_in_place(&mut parts, |leaves| leaves.iter().filter_map(|&leaf| rank(leaf)).min());
    parts.concat()
}

/// Sorts the items that have a key among the places that they hold, and leaves the others.
fn sort_in_place<T: Clone>(items: &mut [T], key: impl Fn(&T) -> Option<usize>) {
    let places: Vec<usize> = (0..items.len()).filter(|&at| key(&items[at]).is_some()).collect();
    let mut keyed: Vec<T> = places.iter().map(|&at| items[at].clone()).collect();
    keyed.sort_by_key(&key);
    for (at, item) in places.into_iter().zip(keyed) {
        items[at] = item;
    }
}

/// The strongly connected components, in an order that follows the edges and otherwise the text.
pub fn components(edges: &[Vec<bool>]) -> Vec<Vec<usize>> {
    let count = edges.len();
    let mut reaches = edges.to_vec();
    for via in 0..count {
        let onward = reaches[via].clone();
        for row in reaches.iter_mut().filter(|row| row[via]) {
            row.iter_mut().zip(&onward).for_each(|(known, onward)| *known |= onward);
        }
    }
    let mut left: Vec<usize> = (0..count).collect();
    let mut order = Vec::new();
    while let Some(&next) = left.iter().find(|&&to| left.iter().all(|&from| !reaches[from][to] || reaches[to][from])) {
        order.push(
            left.extract_if(.., |other| *other == next || (reaches[*other][next] && reaches[next][*other])).collect(),
        );
    }
    order
}
