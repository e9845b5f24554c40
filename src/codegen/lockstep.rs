//! Applies the loops' modes: vector lanes, jammed and unrolled copies, and threads.

use std::collections::{BTreeMap, BTreeSet};

use super::rewrite::{advance, any, calls, change, each_call, substitute};
use super::tree::{Call, Cell, For, Node, NodeKind, Vector};
use super::validate;
use crate::base::diag::Result;
use crate::legality::Judgement;
use crate::model::Mode;
use crate::poly::{Affine, Compare, Cond, Rounding, Var};
use crate::storage::Program;

/// Returns the loops that stay serial everywhere although they have a mode, with the reason.
pub fn apply_modes(
    program: &mut Program,
    judgement: &Judgement,
    torn: &BTreeSet<usize>,
    body: &mut Vec<Node>,
) -> Result<Vec<(usize, String)>> {
    let mut pass = Pass {
        program,
        judgement,
        torn,
        known: Vec::new(),
        outer: Vec::new(),
        applied: BTreeSet::new(),
        refused: BTreeMap::new(),
    };
    *body = masks_as_ifs(pass.nodes(std::mem::take(body))?);
    let claimed =
        pass.program.loops.iter().filter(|level| level.mode != Mode::Serial && !pass.applied.contains(&level.id));
    let explained = claimed.map(|level| {
        let reason = pass.refused.get(&level.id).map_or("it runs at most once, so there is no loop", String::as_str);
        (level.id, format!("{} is not {}: {reason}", level.name, level.mode.participle()))
    });
    Ok(explained.collect())
}

struct Pass<'a> {
    program: &'a mut Program,
    judgement: &'a Judgement,
    /// The loops that cannot give their iterations private temporaries.
    torn: &'a BTreeSet<usize>,
    /// What holds of the counters at this point.
    known: Vec<Cond>,
    /// The enclosing loops, each with its id and the mode that it was given.
    outer: Vec<(Option<usize>, Mode)>,
    applied: BTreeSet<usize>,
    refused: BTreeMap<usize, String>,
}

impl Pass<'_> {
    fn nodes(&mut self, nodes: Vec<Node>) -> Result<Vec<Node>> {
        let mut done = Vec::new();
        for node in nodes {
            match node.kind {
                NodeKind::For(plain) => done.extend(self.for_loop(plain)?),
                NodeKind::If { cond, then, otherwise } => {
                    let (then, otherwise) = (self.under(cond.clone(), then)?, self.under(cond.negated(), otherwise)?);
                    done.push(Node::new(NodeKind::If { cond, then, otherwise }));
                }
                _ => done.push(node),
            }
        }
        Ok(done)
    }

    fn under(&mut self, cond: Cond, nodes: Vec<Node>) -> Result<Vec<Node>> {
        self.known.push(cond);
        let nodes = self.nodes(nodes);
        self.known.pop();
        nodes
    }

    fn for_loop(&mut self, mut plain: For) -> Result<Vec<Node>> {
        let depth = self.outer.len();
        let mut mode = plain.origin.map_or(Mode::Serial, |id| self.program.loops[id].mode);
        let mut cells = Vec::new();
        if let Some(id) = plain.origin.filter(|_| mode != Mode::Serial) {
            match self.admit(&plain, id, mode)? {
                Ok(reductions) => {
                    cells = reductions;
                    self.applied.insert(id);
                }
                Err(reason) => {
                    mode = Mode::Serial;
                    self.refused.entry(id).or_insert(reason);
                }
            }
        }
        self.outer.push((plain.origin, mode));
        let body = std::mem::take(&mut plain.body);
        plain.body = self.under(plain.range(depth), body)?;
        self.outer.pop();

        let id = plain.origin;
        plain.origin = id.filter(|id| *id < self.program.planned);
        let Some(id) = id.filter(|_| mode.group() > 1) else {
            plain.parallel = id.filter(|_| mode == Mode::Parallel).map(|id| self.private(id, &plain.body));
            return Ok(vec![Node::new(NodeKind::For(plain))]);
        };
        let (tail, mut nodes) = (self.program.loops[id].tail, Vec::new());
        let is_masked = tail.masked && matches!(mode, Mode::Vector(_));
        let counts: Vec<u32> =
            [mode.group()].into_iter().chain(tail.width.filter(|&width| width < mode.group())).collect();
        let (last, with_lanes) =
            (counts[counts.len() - 1], |width: u32| cells.iter().map(|cell| Cell { width, ..cell.clone() }).collect());
        for count in counts {
            if plain.trips().is_none_or(|trips| trips >= count.into()) {
                let grouped = self.grouped(&plain, id, mode.narrowed(count), None);
                nodes.extend(in_groups(
                    plain.clone(),
                    depth,
                    count,
                    grouped,
                    with_lanes(count),
                    count == last && !is_masked,
                ));
            } else if count == last && !is_masked && plain.trips() != Some(0) {
                nodes.push(Node::new(NodeKind::For(plain.clone())));
            }
            plain.first = plain.left_over(count);
        }
        if is_masked && plain.trips() != Some(0) {
            let end = if plain.step > 0 { Compare::Le } else { Compare::Ge };
            let exists = (Affine::from(Var::Lane) * plain.step + Var::Loop(depth)).compare(end, plain.last.clone());
            let body = self.grouped(&plain, id, Mode::Vector(last), Some(exists));
            nodes.push(Node::new(NodeKind::For(For {
                step: plain.step * i64::from(last),
                body,
                cells: with_lanes(last),
                ..plain
            })));
        }
        Ok(nodes)
    }

    /// The temporaries in `body` of which each iteration of the loop `id` has its own.
    fn private(&self, id: usize, body: &[Node]) -> Vec<usize> {
        let accesses = calls(body).into_iter().flat_map(|call| &self.program.scop.statements[call.statement].accesses);
        let used: BTreeSet<usize> = accesses.map(|access| access.array).collect();
        self.program.private.get(&id).into_iter().flatten().copied().filter(|array| used.contains(array)).collect()
    }

    /// The body of the loop `id` for one group of iterations. With `exists`, only some of a vector's lanes run.
    fn grouped(&mut self, plain: &For, id: usize, mode: Mode, exists: Option<Cond>) -> Vec<Node> {
        let (depth, step, private) = (self.outer.len(), plain.step, self.private(id, &plain.body));
        let masked = || ifs_as_masks(plain.body.clone(), Var::Loop(depth));
        match mode {
            Mode::Serial | Mode::Parallel => plain.body.clone(),
            Mode::Unroll(count) => {
                (0..count).flat_map(|copy| copied(plain.body.clone(), depth, step, copy, count)).collect()
            }
            Mode::Jam(count) => Jam { program: self.program, id, depth, step, count, private }.nodes(masked()),
            Mode::Vector(width) => {
                let mut body = masked();
                if exists.is_some() {
                    // What isl knew of signs inside the loop's bounds does not hold for the spare lanes.
                    change(&mut body, &Affine::floored, &Cond::floored);
                }
                advance(&mut body, depth, &(Affine::from(Var::Lane) * step));
                let all = plain.origin.and_then(|id| self.judgement.accumulators.get(&id)).into_iter().flatten();
                let seldom: Vec<_> =
                    all.filter(|it| it.operation.is_none()).map(|it| Some(it.accesses[0].statement)).collect();
                each_call(&mut body, &mut |call| {
                    call.is_seldom = seldom.contains(&self.program.origins[call.statement]);
                    call.mask = exists.clone().into_iter().chain(call.mask.take()).reduce(|a, b| Cond::all([a, b]));
                });
                vec![Node::new(NodeKind::Vector(Vector { width, origin: plain.origin, private, body }))]
            }
        }
    }

    /// The reduction cells that the mode needs, or why this loop cannot have the mode.
    fn admit(&self, plain: &For, id: usize, mode: Mode) -> Result<std::result::Result<Vec<Cell>, String>> {
        let inside = |test: fn(Mode) -> bool| self.outer.iter().any(|(_, mode)| test(*mode));
        let counter = Var::Loop(self.outer.len());
        let varies = |kind: &NodeKind| matches!(kind, NodeKind::For(inner) if inner.first.mentions(counter) || inner.last.mentions(counter));
        let refusal = match mode {
            Mode::Parallel if inside(|mode| matches!(mode, Mode::Parallel | Mode::Vector(_) | Mode::Jam(_))) => {
                "it is inside a parallel, vector or jammed loop".to_owned()
            }
            _ if self.torn.contains(&id) => {
                "part of an iteration runs outside the generated loop, away from its private temporaries".to_owned()
            }
            Mode::Parallel | Mode::Serial => return Ok(Ok(Vec::new())),
            _ if plain.trips().is_some_and(|trips| trips < mode.group().into()) => {
                format!("it has fewer than {} iterations", mode.group())
            }
            Mode::Unroll(_) => return Ok(Ok(Vec::new())),
            Mode::Vector(_) if inside(|mode| matches!(mode, Mode::Vector(_))) => {
                "it is inside another vector loop".to_owned()
            }
            _ if any(&plain.body, &varies) => format!("the bounds of a loop inside it depend on {}", plain.name),
            _ if self.judgement.carrying.contains(&id)
                && !validate::keeps_dependences(
                    self.program,
                    self.judgement,
                    &self.known,
                    self.outer.len(),
                    plain,
                )? =>
            {
                "the generated loops group its iterations differently from the schedule, which would break a dependence"
                    .to_owned()
            }
            _ => return Ok(self.reduction_cells(plain, id, mode)),
        };
        Ok(Err(refusal))
    }

    fn reduction_cells(&self, plain: &For, id: usize, mode: Mode) -> std::result::Result<Vec<Cell>, String> {
        let scop = &self.program.scop;
        let mut cells = Vec::new();
        for accumulator in self.judgement.accumulators.get(&id).into_iter().flatten() {
            let mut uses = Vec::new();
            for call in calls(&plain.body) {
                let direct = plain
                    .body
                    .iter()
                    .any(|node| matches!(&node.kind, NodeKind::Call(other) if std::ptr::eq(other, call)));
                for made in accumulator
                    .accesses
                    .iter()
                    .filter(|made| self.program.origins[call.statement] == Some(made.statement))
                {
                    let access = &scop.statements[call.statement].accesses[made.access];
                    let subscripts = access
                        .affine_subscripts()
                        .unwrap_or_default()
                        .iter()
                        .map(|value| value.at(&call.args))
                        .collect();
                    let cell =
                        Cell { array: access.array, subscripts, width: mode.group(), reduction: accumulator.operation };
                    uses.push((cell, direct && access.certain));
                }
            }
            let Some((cell, _)) = uses.first() else { continue };
            let name = &scop.arrays[cell.array].name;
            let moves =
                |value: &Affine| value.uses(&|var| matches!(var, Var::Loop(depth) if depth >= self.outer.len()));
            let shared = self.outer.iter().any(|(id, mode)| {
                matches!(mode, Mode::Jam(_)) && id.is_some_and(|id| self.judgement.carrying.contains(&id))
            });
            let watched = calls(&plain.body).iter().any(|call| self.program.writes_through(call.statement, cell.array));
            if shared || watched || cell.subscripts.iter().any(moves) || uses.iter().any(|(other, _)| other != cell) {
                return Err(format!("the reduction into {name} cannot be kept in one register"));
            }
            if accumulator.operation.is_none() {
                // Two places in the loop would each run their lanes in turn, and not in turn with each other.
                if uses.len() > accumulator.accesses.len() {
                    return Err(format!("{name} is updated in several places of the generated loop"));
                }
                continue;
            }
            if !cell.subscripts.is_empty() && !uses.iter().any(|(_, sure)| *sure) {
                return Err(format!("the element of {name} that it reduces into may not exist; reduce into a scalar"));
            }
            cells.push(cell.clone());
        }
        Ok(cells)
    }
}

impl For {
    /// The first value of the counter that is in no full group of `count` iterations.
    fn left_over(&self, count: u32) -> Affine {
        let span = (self.last.clone() - self.first.clone()) * self.step.signum();
        let trips = Affine::greatest([span.divided(self.step.abs(), Rounding::Floor) + 1, 0.into()]);
        self.first.clone() + trips.divided(count.into(), Rounding::Floor) * (self.step * i64::from(count))
    }
}

/// The loop with `grouped` as its body. If it `is_last`, it has a remainder unless the trip count is a known multiple.
fn in_groups(
    mut plain: For,
    depth: usize,
    group: u32,
    mut grouped: Vec<Node>,
    cells: Vec<Cell>,
    is_last: bool,
) -> Vec<Node> {
    if plain.trips() == Some(group.into()) && cells.is_empty() {
        substitute(&mut grouped, &|var| match var {
            Var::Loop(at) if at == depth => Some(plain.first.clone()),
            Var::Loop(at) if at > depth => Some(Var::Loop(at - 1).into()),
            _ => None,
        });
        return grouped;
    }
    let single = std::mem::replace(&mut plain.body, grouped);
    if is_last && plain.trips().is_none_or(|trips| trips % i64::from(group) != 0) {
        plain.remainder = single;
    }
    vec![Node::new(NodeKind::For(For { group, cells, ..plain }))]
}

/// Copy number `copy` of `count`, that many iterations further on.
fn copied(mut nodes: Vec<Node>, depth: usize, step: i64, copy: u32, count: u32) -> Vec<Node> {
    advance(&mut nodes, depth, &(i64::from(copy) * step).into());
    each_call(&mut nodes, &mut |call| call.copy = call.copy * count + copy);
    nodes
}

/// Replaces each statement, however deep, by its copies for `count` iterations of the loop `id`.
struct Jam<'a> {
    program: &'a mut Program,
    id: usize,
    depth: usize,
    step: i64,
    count: u32,
    /// The scalars of which each copy has its own.
    private: Vec<usize>,
}

impl Jam<'_> {
    fn array(&mut self, array: usize, copy: u32) -> usize {
        if self.private.contains(&array) { self.program.own_scalar(array, self.id, copy) } else { array }
    }

    fn nodes(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        let Jam { id, depth, step, count, .. } = *self;
        let mut done = Vec::new();
        for mut node in nodes {
            match &mut node.kind {
                NodeKind::Call(call) => {
                    for copy in 0..count {
                        let statement = self.program.with_own_scalars(call.statement, &self.private, id, copy);
                        let own = Node::new(NodeKind::Call(Call { statement, ..call.clone() }));
                        done.extend(copied(vec![own], depth, step, copy, count));
                    }
                    continue;
                }
                NodeKind::For(inner) => {
                    let cells = std::mem::take(&mut inner.cells);
                    for (cell, copy) in cells.iter().flat_map(|cell| (0..count).map(move |copy| (cell, copy))) {
                        let further =
                            |var: Var| (var == Var::Loop(depth)).then(|| Affine::from(var) + i64::from(copy) * step);
                        let subscripts = cell.subscripts.iter().map(|value| value.substitute(&further)).collect();
                        let cell = Cell { array: self.array(cell.array, copy), subscripts, ..cell.clone() };
                        inner.cells.extend((!inner.cells.contains(&cell)).then_some(cell));
                    }
                }
                NodeKind::Vector(vector) => {
                    let copies = vector.private.iter().flat_map(|&array| (0..count).map(move |copy| (array, copy)));
                    let all: BTreeSet<usize> = copies.map(|(array, copy)| self.array(array, copy)).collect();
                    vector.private = all.into_iter().collect();
                }
                NodeKind::If { .. } => {}
            }
            for nodes in node.children() {
                *nodes = self.nodes(std::mem::take(nodes));
            }
            done.push(node);
        }
        done
    }
}

/// Moves the conditions that depend on `counter` down to the statements that they guard.
fn ifs_as_masks(nodes: Vec<Node>, counter: Var) -> Vec<Node> {
    let mut done = Vec::new();
    for mut node in nodes {
        for nodes in node.children() {
            *nodes = ifs_as_masks(std::mem::take(nodes), counter);
        }
        match node.kind {
            NodeKind::If { cond, then, otherwise } if cond.uses(&|var| var == counter) => {
                for (cond, mut branch) in [(cond.floored(), then), (cond.floored().negated(), otherwise)] {
                    // What isl knew of signs under the condition no longer holds where it is evaluated.
                    change(&mut branch, &Affine::floored, &Cond::floored);
                    each_call(&mut branch, &mut |call| {
                        call.mask = Some(Cond::all([cond.clone()].into_iter().chain(call.mask.take())))
                    });
                    done.extend(branch);
                }
            }
            _ => done.push(node),
        }
    }
    done
}

/// Turns the masks that all lanes agree on back into conditions.
fn masks_as_ifs(nodes: Vec<Node>) -> Vec<Node> {
    let mut done = Vec::new();
    for mut node in nodes {
        for nodes in node.children() {
            *nodes = masks_as_ifs(std::mem::take(nodes));
        }
        let uniform = match &mut node.kind {
            NodeKind::Call(call) => call.mask.take_if(|mask| !mask.uses(&|var| var == Var::Lane)),
            _ => None,
        };
        match uniform.map(|cond| (cond.as_constant(), cond)) {
            None | Some((Some(true), _)) => done.push(node),
            Some((Some(false), _)) => {}
            Some((None, cond)) => done.push(Node::new(NodeKind::If { cond, then: vec![node], otherwise: Vec::new() })),
        }
    }
    done
}
