//! Checks a vector or jammed loop again, on the loops that isl really generated.
//!
//! isl may give a loop another step, merge iterations of different statements, or remove an inner
//! loop whose value follows from the lane. Each keeps the serial order and changes the lockstep one.

use std::collections::{BTreeSet, HashMap};

use super::tree::{For, Node, NodeKind};
use crate::base::diag::Result;
use crate::deps::Pairs;
use crate::legality::{Judgement, Walk};
use crate::model::{Leaf, Loop, statement_name};
use crate::poly::{Affine, Cond, Dim, Map, Var};
use crate::storage::Program;

/// `known` holds of the `depth` counters outside `subject`.
pub fn keeps_dependences(
    program: &Program,
    judgement: &Judgement,
    known: &[Cond],
    depth: usize,
    subject: &For,
) -> Result<bool> {
    let loops = (0..depth).map(|at| Loop::new(at, "", Var::Iter(at).into())).collect();
    let mut flat = Flattened {
        program,
        judgement,
        known: known.to_vec(),
        loops,
        origins: vec![None; depth],
        steps: HashMap::new(),
        calls: Vec::new(),
    };
    flat.for_loop(subject);
    for dependence in judgement.dependences.iter() {
        let covers = |origin: &Option<usize>| {
            origin
                .and_then(|id| judgement.accumulators.get(&id))
                .is_some_and(|all| all.iter().any(|found| found.covers(dependence)))
        };
        let relaxed: Vec<usize> = (0..flat.origins.len()).filter(|&id| covers(&flat.origins[id])).collect();
        let of =
            |statement: usize| flat.calls.iter().enumerate().filter(move |(_, (leaf, _))| leaf.statement == statement);
        for (at_a, (a, source)) in of(dependence.source.statement) {
            for (at_b, (b, sink)) in of(dependence.sink.statement) {
                let same_outer = (0..depth).fold(a.domain.universe().cross(&b.domain.universe()), |map, at| {
                    map.equate(Dim::In, at, Dim::Out, at)
                });
                let relation =
                    source.apply_range(&dependence.relation).apply_range(&sink.reverse()).intersect(&same_outer);
                let in_lane_order = dependence.source.access <= dependence.sink.access;
                let walk = Walk {
                    leaves: (a, b),
                    position: at_a.cmp(&at_b),
                    steps: &flat.steps,
                    relaxed: &relaxed,
                    in_lane_order,
                };
                if !relation.is_empty()? && walk.broken(&Pairs::of(&relation)?, &mut BTreeSet::new())?.is_some() {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// The generated loops as a schedule whose iterators are their counters.
struct Flattened<'a> {
    program: &'a Program,
    judgement: &'a Judgement,
    known: Vec<Cond>,
    loops: Vec<Loop>,
    /// For each generated loop, the loop of the plan that it comes from.
    origins: Vec<Option<usize>>,
    steps: HashMap<usize, i64>,
    /// Each call, with the map from its counters to the instance that it runs.
    calls: Vec<(Leaf, Map)>,
}

impl Flattened<'_> {
    fn for_loop(&mut self, plain: &For) {
        let (id, depth) = (self.origins.len(), self.loops.len());
        let claimed = plain.origin.map(|origin| self.program.loops[origin].mode);
        let mode = claimed.filter(|mode| mode.is_lockstep()).unwrap_or_default();
        self.origins.push(plain.origin);
        self.steps.insert(id, plain.step.abs());
        self.loops.push(Loop { mode, ..Loop::new(id, "", Affine::from(Var::Iter(depth)) * plain.step.signum()) });
        self.under(plain.range(depth), &plain.body);
        self.loops.pop();
    }

    fn under(&mut self, cond: Cond, nodes: &[Node]) {
        self.known.push(cond);
        for node in nodes {
            match &node.kind {
                NodeKind::For(inner) => self.for_loop(inner),
                NodeKind::If { cond, then, otherwise } => {
                    self.under(cond.clone(), then);
                    self.under(cond.negated(), otherwise);
                }
                NodeKind::Vector(_) => {}
                NodeKind::Call(call) => {
                    let Some(statement) = self.program.origins[call.statement] else { continue };
                    let domain =
                        self.program.scop.context.grid(self.loops.len()).such_that(&Cond::all(self.known.clone()));
                    let iterators = self.judgement.expanded.statements[statement].iterators.len();
                    let instance =
                        domain.map_to(&call.args[..iterators]).set_tuple_name(Dim::Out, &statement_name(statement));
                    self.calls.push((Leaf { statement, domain, loops: self.loops.clone() }, instance));
                }
            }
        }
        self.known.pop();
    }
}
