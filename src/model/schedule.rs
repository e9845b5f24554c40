//! The tree of named loops.
//!
//! It is stored leaf by leaf: each [`Leaf`] lists the loops around it, and neighbouring leaves
//! share a loop when they agree on its id and on every id outside it. A transformation edits those
//! lists, and a loop that no longer wraps one run of leaves splits by itself.

use std::ops::Range;

use crate::base::diag::Result;
use crate::poly::{Affine, Map, Set};

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// In textual order.
    pub leaves: Vec<Leaf>,
}

/// A statement, or after index-set splitting a part of one. The parts of a statement are disjoint.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub statement: usize,
    pub domain: Set,
    /// Outermost first. Names are unique along this path.
    pub loops: Vec<Loop>,
}

/// One loop, as one leaf sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub id: usize,
    pub name: String,
    /// The iteration in which an instance runs, from the statement's iterators. Smaller runs first.
    pub value: Affine,
    /// The counter is shown as `-value`, counting down.
    pub descending: bool,
    pub mode: Mode,
    /// Full tiles below this loop get code of their own.
    pub separate: bool,
    /// Arrays that are copied into a buffer in each iteration.
    pub packed: Vec<usize>,
    pub tail: Tail,
}

/// How the iterations run that do not fill a group of the loop's mode. By default, one at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tail {
    /// First in groups of this many.
    pub width: Option<u32>,
    /// The last few in one vector, with the spare lanes masked off.
    pub masked: bool,
}

/// How a loop runs. It is a claim, which is checked again after every step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    #[default]
    Serial,
    Parallel,
    Vector(u32),
    Unroll(u32),
    /// Unrolled, with the copies of the inner loops fused.
    Jam(u32),
}

/// A node of the tree that the leaves form.
#[derive(Clone, Debug)]
pub enum Node {
    Loop { site: Site, body: Vec<Node> },
    Leaf(usize),
}

/// Where a loop is: its depth, and the leaves below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub depth: usize,
    pub leaves: Range<usize>,
}

impl Mode {
    /// How many iterations one trip of the generated loop covers.
    pub fn group(self) -> u32 {
        match self {
            Mode::Serial | Mode::Parallel => 1,
            Mode::Vector(count) | Mode::Unroll(count) | Mode::Jam(count) => count,
        }
    }

    /// The same mode, in groups of another size.
    pub fn narrowed(self, count: u32) -> Mode {
        match self {
            Mode::Serial | Mode::Parallel => self,
            Mode::Vector(_) => Mode::Vector(count),
            Mode::Unroll(_) => Mode::Unroll(count),
            Mode::Jam(_) => Mode::Jam(count),
        }
    }

    /// Iterations run interleaved.
    pub fn is_lockstep(self) -> bool {
        matches!(self, Mode::Vector(_) | Mode::Jam(_))
    }

    /// `serial`, `parallel`, `vector 4` and so on.
    pub fn label(self) -> String {
        match self {
            Mode::Serial | Mode::Parallel => self.participle().to_owned(),
            Mode::Vector(width) => format!("vector {width}"),
            Mode::Unroll(count) => format!("unroll {count}"),
            Mode::Jam(count) => format!("jam {count}"),
        }
    }

    pub fn participle(self) -> &'static str {
        match self {
            Mode::Serial => "serial",
            Mode::Parallel => "parallel",
            Mode::Vector(_) => "vectorized",
            Mode::Unroll(_) => "unrolled",
            Mode::Jam(_) => "jammed",
        }
    }
}

impl Loop {
    pub fn new(id: usize, name: impl Into<String>, value: Affine) -> Loop {
        Loop {
            id,
            name: name.into(),
            value,
            descending: false,
            mode: Mode::Serial,
            separate: false,
            packed: Vec::new(),
            tail: Tail::default(),
        }
    }

    /// The value that the generated counter holds.
    pub fn counter(&self) -> Affine {
        if self.descending { -self.value.clone() } else { self.value.clone() }
    }
}

impl Leaf {
    /// Maps each instance to the values of its outer `depth` loops.
    pub fn time_to(&self, depth: usize) -> Map {
        self.domain.map_to(self.loops[..depth].iter().map(|l| &l.value))
    }

    pub fn depth_of(&self, name: &str) -> Option<usize> {
        self.loops.iter().position(|l| l.name == name)
    }

    /// How many loops the two share, in a schedule that is [`Schedule::renumbered`].
    pub fn shared_depth(&self, other: &Leaf) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a.id == b.id).count()
    }
}

impl Schedule {
    pub fn new(leaves: Vec<Leaf>) -> Schedule {
        Schedule { leaves }.renumbered()
    }

    /// The same order, with every loop serial.
    pub fn plain(&self) -> Schedule {
        let mut plain = self.clone();
        for level in plain.leaves.iter_mut().flat_map(|leaf| &mut leaf.loops) {
            *level = Loop { descending: level.descending, ..Loop::new(level.id, &level.name, level.value.clone()) };
        }
        plain
    }

    /// Numbers the loops from 0 in textual order, so that equal ids mean one and the same loop.
    pub fn renumbered(mut self) -> Schedule {
        for (id, site) in self.sites().into_iter().enumerate() {
            for leaf in &mut self.leaves[site.leaves] {
                leaf.loops[site.depth].id = id;
            }
        }
        self
    }

    pub fn tree(&self) -> Vec<Node> {
        self.subtree(0, 0..self.leaves.len())
    }

    /// The nodes that `leaves` form below their first `depth` loops.
    pub fn subtree(&self, depth: usize, leaves: Range<usize>) -> Vec<Node> {
        let id = |leaf: usize| self.leaves[leaf].loops.get(depth).map(|l| l.id);
        let mut nodes = Vec::new();
        let mut start = leaves.start;
        while start < leaves.end {
            if id(start).is_none() {
                nodes.push(Node::Leaf(start));
                start += 1;
                continue;
            }
            let end = (start..leaves.end).find(|&leaf| id(leaf) != id(start)).unwrap_or(leaves.end);
            let body = self.subtree(depth + 1, start..end);
            nodes.push(Node::Loop { site: Site { depth, leaves: start..end }, body });
            start = end;
        }
        nodes
    }

    /// Every loop in textual order, so that a loop's id is its index.
    pub fn sites(&self) -> Vec<Site> {
        fn collect(nodes: Vec<Node>, into: &mut Vec<Site>) {
            for node in nodes {
                if let Node::Loop { site, body } = node {
                    into.push(site);
                    collect(body, into);
                }
            }
        }
        let mut sites = Vec::new();
        collect(self.tree(), &mut sites);
        sites
    }

    /// The loop at `site`, as its first leaf sees it.
    pub fn at(&self, site: &Site) -> &Loop {
        &self.leaves[site.leaves.start].loops[site.depth]
    }

    pub fn is_innermost(&self, site: &Site) -> bool {
        self.leaves[site.leaves.clone()].iter().all(|leaf| leaf.loops.len() == site.depth + 1)
    }

    /// The iterations of the loop at `site`, each with those of the loops outside it in front.
    pub fn iterations(&self, site: &Site) -> Set {
        let of = |leaf: &Leaf| leaf.time_to(site.depth + 1).range();
        let rest = &self.leaves[site.leaves.start + 1..site.leaves.end];
        rest.iter().fold(of(&self.leaves[site.leaves.start]), |all, leaf| all.union(&of(leaf)))
    }

    /// The distance between neighbouring iterations of the loop at `site`.
    pub fn step(&self, site: &Site) -> Result<i64> {
        let iterations = self.iterations(site).detect_equalities();
        if iterations.is_empty()? {
            return Ok(1);
        }
        Ok(iterations.get_stride(site.depth)?.unwrap_or(1).max(1))
    }

    /// An id above all that are in use.
    pub fn unused_id(&self) -> usize {
        self.leaves.iter().flat_map(|leaf| &leaf.loops).map(|l| l.id + 1).max().unwrap_or(0)
    }
}

impl Node {
    pub fn leaves(&self) -> Range<usize> {
        match self {
            Node::Loop { site, .. } => site.leaves.clone(),
            Node::Leaf(leaf) => *leaf..leaf + 1,
        }
    }
}
