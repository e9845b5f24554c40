//! The generated loop nest as plain data, which the printers and the LLVM back end all read.
//!
//! Expressions here use `Var::Param`, `Var::Loop(depth)` for the counter of the enclosing [`For`]
//! at that depth, and inside a [`Vector`] also `Var::Lane`. Counters are 64-bit.

use std::rc::Rc;

use crate::model::{AccessKind, Action, Body, Reduction, Scop};
use crate::poly::{Affine, Cond};
use crate::script::FastMath;

#[derive(Clone, Debug)]
pub struct Ast {
    /// The region with its storage settled: expanded scalars, buffers and their copy statements.
    /// A temporary with an extent of zero or less is empty, whatever its other extents are.
    pub scop: Rc<Scop>,
    pub body: Vec<Node>,
    pub fastmath: FastMath,
    /// The size of the registers that the schedule is for.
    pub vector_bits: u32,
    /// For each statement of `scop`, the statement of the input that it stands for, if any.
    pub origins: Vec<Option<usize>>,
    /// Loops whose mode could not be applied, with the reason. They run serially.
    pub kept_serial: Vec<(usize, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The node's line in the AST listing, from 1. Debug locations name this line.
    pub line: u32,
    pub kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeKind {
    For(For),
    /// The condition never depends on the lane.
    If {
        cond: Cond,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Vector(Vector),
    Call(Call),
}

/// With `c` for the counter, and `>=` in place of `<=` when `step` is negative:
///
/// ```text
/// for (c = first; c + (group - 1) * step <= last; c += group * step) body
/// for (; c <= last; c += step) remainder
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    /// Differs from the enclosing loops' names, and from all parameters and accessed arrays.
    pub name: String,
    /// The loop's id in the schedule; none for a loop that copies a buffer.
    pub origin: Option<usize>,
    /// The bounds never depend on the lane.
    pub first: Affine,
    pub last: Affine,
    pub step: i64,
    /// How many iterations `body` covers: a vector width or an unroll factor, otherwise 1.
    pub group: u32,
    pub body: Vec<Node>,
    /// Empty when `group` is 1 or is known to divide the trip count, or when the next loop runs what is left.
    pub remainder: Vec<Node>,
    pub remainder_line: u32,
    /// Iterations run on threads, each with its own uninitialised copy of these temporaries.
    /// Such a loop has `group` 1 and no cells, and no other parallel loop is inside it.
    pub parallel: Option<Vec<usize>>,
    pub cells: Vec<Cell>,
}

/// An element that lives in a register while the first of a [`For`]'s two loops runs.
///
/// In `body`, an access to `array` with exactly these subscripts uses the register. It is loaded
/// before the first trip and stored after the last, and only if there is a trip.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    pub array: usize,
    /// Free of this loop's counter and those inside it.
    pub subscripts: Vec<Affine>,
    /// Above 1, the register has one value for each lane of the [`Vector`] that uses it.
    pub width: u32,
    /// With this, the subscripts are free of the lane, and the lanes hold partial results. They
    /// start as the operation's identity, and are combined with the element at the end, which is left
    /// alone if they change nothing, unless [`For::surely_stores`]. Integer arithmetic in statements that use such a cell may wrap.
    pub reduction: Option<Reduction>,
}

/// Runs `body` for lanes `0..width` in lockstep. Never nested.
///
/// Each action of a statement runs for all lanes before the next one does, and an assignment loads
/// for all lanes before it stores. Where lanes store to one element, the highest active lane wins.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    pub width: u32,
    /// The vectorized loop's id in the schedule.
    pub origin: Option<usize>,
    /// Temporary scalars of which each lane has its own uninitialised copy.
    pub private: Vec<usize>,
    pub body: Vec<Node>,
}

/// One instance of a statement, or inside a [`Vector`] one for each lane.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub statement: usize,
    /// The values of the statement's iterators; see `Affine::at`.
    pub args: Vec<Affine>,
    /// Only lanes that meet this run the statement.
    pub mask: Option<Cond>,
    /// Tells the unrolled copies of a statement apart; 0 for the first.
    pub copy: u32,
    /// Lanes only make the statement's test together. If one meets it, they run the statement in turn.
    pub is_seldom: bool,
}

impl Node {
    pub fn new(kind: NodeKind) -> Node {
        Node { line: 0, kind }
    }

    /// Visits this node and all below it, in textual order.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Node)) {
        visit(self);
        let (first, second): (&[Node], &[Node]) = match &self.kind {
            NodeKind::For(For { body, remainder, .. }) => (body, remainder),
            NodeKind::If { then, otherwise, .. } => (then, otherwise),
            NodeKind::Vector(vector) => (&vector.body, &[]),
            NodeKind::Call(_) => (&[], &[]),
        };
        first.iter().chain(second).for_each(|node| node.walk(visit));
    }
}

impl Call {
    pub fn new(statement: usize, args: Vec<Affine>) -> Call {
        Call { statement, args, mask: None, copy: 0, is_seldom: false }
    }
    /// The accesses through which it stores, whatever the data and the lane.
    pub fn sure_stores(&self, scop: &Scop) -> Vec<usize> {
        let statement = &scop.statements[self.statement];
        let is_made = |at: &usize| self.mask.is_none() && statement.accesses[*at].guard.is_none();
        let targets: Vec<usize> = match &statement.body {
            Body::Actions(actions) => actions
                .iter()
                .filter_map(|action| if let Action::Assign { target, .. } = action { Some(*target) } else { None })
                .collect(),
            Body::Opaque => {
                (0..statement.accesses.len()).filter(|&at| statement.accesses[at].kind == AccessKind::Write).collect()
            }
        };
        targets.into_iter().filter(|at| is_made(at) && statement.accesses[*at].certain).collect()
    }
}

impl For {
    /// Whether each trip stores to the element of `cell`.
    pub fn surely_stores(&self, cell: &Cell, scop: &Scop) -> bool {
        fn search(nodes: &[Node], stores: &dyn Fn(&Call) -> bool) -> bool {
            nodes.iter().any(|node| match &node.kind {
                NodeKind::Call(call) => stores(call),
                NodeKind::Vector(vector) => search(&vector.body, stores),
                NodeKind::For(_) | NodeKind::If { .. } => false,
            })
        }
        search(&self.body, &|call| {
            call.sure_stores(scop).into_iter().map(|at| &scop.statements[call.statement].accesses[at]).any(|access| {
                let placed = |all: Vec<Affine>| all.iter().map(|value| value.at(&call.args)).collect::<Vec<_>>();
                access.array == cell.array && access.affine_subscripts().map(placed).as_ref() == Some(&cell.subscripts)
            })
        })
    }
}

impl Ast {
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Node)) {
        self.body.iter().for_each(|node| node.walk(visit));
    }
}
