//! Finds the regions of a file that marks none.

use std::ops::Range;

use super::around::Around;
use super::lower::{self, Refusal};
use super::site::Site;
use super::source::Source;
use super::syntax::{Function, Kind, Node, Program};

/// A guess at the work in some statements: each loop multiplies what is inside it.
pub fn weight(nodes: &[Node]) -> u64 {
    const TRIPS: u64 = 8;
    let of = |node: &Node| match node.kind {
        Kind::For => weight(&node.children[3..]).saturating_mul(TRIPS),
        _ if node.is_loop() => weight(&node.children).saturating_mul(TRIPS),
        Kind::Subscript | Kind::Dereference | Kind::Step { .. } => 1,
        Kind::Assign(how) => weight(&node.children).saturating_add(1 + u64::from(how.is_some())),
        _ => weight(&node.children),
    };
    nodes.iter().map(of).fold(0, u64::saturating_add)
}

#[derive(Default)]
pub struct Search<'a> {
    /// In source order.
    pub regions: Vec<Site<'a>>,
    /// Loops that are not static control, although one inside them is.
    pub enclosing: Vec<(&'a Node, Refusal)>,
    /// Loops with no region in them, and the cause in their heaviest part.
    pub refused: Vec<(&'a Node, Refusal)>,
}

impl<'a> Search<'a> {
    pub fn of(program: &'a Program, source: &'a Source, functions: &[&'a Function]) -> Search<'a> {
        let mut search = Search::default();
        functions.iter().for_each(|function| search.inside(&Around::body(program, source, function)));
        search.regions.sort_by_key(|site| site.range.start);
        search
    }

    /// The first of the heaviest regions.
    pub fn best(&self) -> Option<&Site<'a>> {
        self.regions.iter().rev().max_by_key(|site| weight(site.statements))
    }

    /// The heaviest loop that holds no region, if it outweighs `site`.
    pub fn heavier_than(&self, site: &Site) -> Option<(&'a Node, Refusal)> {
        let outweighs = |node: &Node| !prints(node) && weight(std::slice::from_ref(node)) > weight(site.statements);
        heaviest(self.refused.iter().cloned()).filter(|(node, _)| outweighs(node))
    }

    fn inside(&mut self, around: &Around<'a>) {
        if around.node.kind == Kind::Block {
            let mut runs: Vec<_> = std::iter::once(0..around.node.children.len()).collect();
            while let Some(run) = runs.pop() {
                runs.extend(self.run(around, run));
            }
        } else {
            around.bodies().for_each(|position| drop(self.run(around, position..position + 1)));
        }
    }

    /// Takes the run as a region, or returns the parts to try in its place.
    fn run(&mut self, around: &Around<'a>, run: Range<usize>) -> Vec<Range<usize>> {
        let children = &around.node.children;
        let Some(run) = trimmed(children, run) else { return Vec::new() };
        let refusal = match around.site(run.clone()).and_then(|site| lower::check(&site).map(|()| site)) {
            Ok(site) => {
                self.regions.push(site);
                return Vec::new();
            }
            Err(refusal) => refusal,
        };
        if run.len() == 1 {
            self.descend(&around.child(run.start), refusal);
            return Vec::new();
        }
        let blamed = run.clone().rfind(|&position| children[position].range.start <= refusal.at).unwrap_or(run.start);
        let cut = blamed.max(run.start + 1);
        vec![cut..run.end, run.start..cut]
    }

    fn descend(&mut self, around: &Around<'a>, refusal: Refusal) {
        let (regions, refused) = (self.regions.len(), self.refused.len());
        self.inside(around);
        if !around.node.is_loop() {
            return;
        }
        if self.regions.len() > regions {
            self.enclosing.push((around.node, refusal));
        } else {
            let inner = heaviest(self.refused.split_off(refused));
            self.refused.push((around.node, inner.map_or(refusal, |(_, inner)| inner)));
        }
    }
}

/// The run without the declarations at its ends; none if it has no loop.
fn trimmed(children: &[Node], run: Range<usize>) -> Option<Range<usize>> {
    let first_loop = children[run.clone()].iter().find(|node| node.has_loop())?;
    let starts_loop = |node: &Node| !node.children.is_empty() && lower::counts_on_from(first_loop, node.written());
    let counts = |position: &usize| match &children[*position] {
        node if node.kind == Kind::Declarations => node.children.iter().any(starts_loop),
        node => node.kind != Kind::Empty,
    };
    Some(run.clone().find(counts)?..run.clone().rfind(counts)? + 1)
}

pub fn heaviest<'a>(refused: impl IntoIterator<Item = (&'a Node, Refusal)>) -> Option<(&'a Node, Refusal)> {
    refused.into_iter().min_by_key(|(node, _)| (prints(node), std::cmp::Reverse(weight(std::slice::from_ref(node)))))
}

/// A loop with a string in it reads or prints, and is no function's main work.
pub fn prints(node: &Node) -> bool {
    node.all().any(|inner| inner.kind == Kind::Text)
}
