//! Runs the generated loops without their arithmetic, to list the elements that they touch.

use std::ops::ControlFlow;

use crate::codegen::{Ast, Call, For, Node, NodeKind};
use crate::model::{Access, Subscript};
use crate::poly::{Affine, Var};

/// The simulation stops after this many accesses and loop trips, to stay interactive.
pub const MOST_STEPS: usize = 2_000_000;

/// An element of an array, by its row-major offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub array: u32,
    pub offset: i64,
}

#[derive(Default)]
pub struct Trace {
    /// Scalars live in registers and are left out.
    pub accesses: Vec<Address>,
    /// For each instance that ran: a hash of it, and the index of its first access.
    instances: Vec<(u64, u32)>,
    pub complete: bool,
    /// Accesses were left out because data decides where they go.
    pub has_gaps: bool,
}

fn fingerprint(statement: Option<usize>, iterators: &[i64]) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one((statement, iterators))
}

/// The extents of an array, with 0 for an unknown first one.
pub fn extents(ast: &Ast, array: usize, sizes: &[i64]) -> Vec<i64> {
    let extent =
        |dim: &Option<Affine>| dim.as_ref().map_or(0, |dim| dim.evaluate(&super::shape::at(&[], sizes)).max(1));
    ast.scop.arrays[array].dims.iter().map(extent).collect()
}

/// The row-major offset of an access, in the statement's iterators; none if data decides it.
fn offset(ast: &Ast, access: &Access, sizes: &[i64]) -> Option<Affine> {
    let mut parts = access.subscripts.iter().zip(extents(ast, access.array, sizes));
    let flat = parts.try_fold(Affine::from(0), |offset, (subscript, extent)| match subscript {
        Subscript::Affine(value) => Some(offset * extent + value.clone()),
        Subscript::Data(_) => None,
    })?;
    Some(flat.substitute(&|var| match var {
        Var::Param(position) => Some(sizes[position].into()),
        _ => None,
    }))
}

impl Trace {
    pub fn of(ast: &Ast, sizes: &[i64]) -> Trace {
        let in_memory = |access: &&Access| !ast.scop.arrays[access.array].dims.is_empty();
        let planned = |access| (access, offset(ast, access, sizes));
        let statements = ast.scop.statements.iter();
        let plans =
            statements.map(|statement| statement.accesses.iter().filter(in_memory).map(planned).collect()).collect();
        let mut run =
            Run { ast, sizes, plans, counters: Vec::new(), point: Vec::new(), steps: 0, trace: Trace::default() };
        run.trace.complete = run.nodes(&ast.body, 1).is_continue();
        run.trace
    }

    /// The accesses of one instance of the input, if the trace reaches it.
    pub fn accesses_of(&self, statement: usize, iterators: &[i64]) -> Option<std::ops::Range<usize>> {
        let wanted = fingerprint(Some(statement), iterators);
        let index = self.instances.iter().position(|&(instance, _)| instance == wanted)?;
        let end = self.instances.get(index + 1).map_or(self.accesses.len(), |&(_, next)| next as usize);
        Some(self.instances[index].1 as usize..end)
    }
}

struct Run<'a> {
    ast: &'a Ast,
    sizes: &'a [i64],
    /// For each statement, its accesses with their offsets.
    plans: Vec<Vec<(&'a Access, Option<Affine>)>>,
    counters: Vec<i64>,
    point: Vec<i64>,
    steps: usize,
    trace: Trace,
}

impl Run<'_> {
    fn at(&self, lane: i64) -> impl Fn(Var) -> i64 + '_ {
        move |var| match var {
            Var::Loop(depth) => self.counters[depth],
            Var::Iter(position) => self.point[position],
            Var::Param(position) => self.sizes[position],
            Var::Lane => lane,
        }
    }

    fn nodes(&mut self, nodes: &[Node], lanes: u32) -> ControlFlow<()> {
        nodes.iter().try_for_each(|node| match &node.kind {
            NodeKind::For(level) => self.repeat(level, lanes),
            NodeKind::If { cond, then, otherwise } => {
                let branch = if cond.evaluate(&self.at(0)) { then } else { otherwise };
                self.nodes(branch, lanes)
            }
            NodeKind::Vector(vector) => self.nodes(&vector.body, vector.width),
            NodeKind::Call(call) => {
                (0..lanes).for_each(|lane| self.call(call, lane.into()));
                ControlFlow::Continue(())
            }
        })
    }

    fn repeat(&mut self, level: &For, lanes: u32) -> ControlFlow<()> {
        let [mut counter, last] = [&level.first, &level.last].map(|bound| bound.evaluate(&self.at(0)));
        for (body, group) in [(&level.body, i64::from(level.group)), (&level.remainder, 1)] {
            while (last - (counter + (group - 1) * level.step)).signum() != -level.step.signum() {
                self.steps += 1;
                if self.steps + self.trace.accesses.len() > MOST_STEPS {
                    return ControlFlow::Break(());
                }
                self.counters.push(counter);
                self.nodes(body, lanes)?;
                self.counters.pop();
                counter += group * level.step;
            }
        }
        ControlFlow::Continue(())
    }

    fn call(&mut self, call: &Call, lane: i64) {
        if call.mask.as_ref().is_some_and(|mask| !mask.evaluate(&self.at(lane))) {
            return;
        }
        self.point.clear();
        for arg in &call.args {
            let value = arg.evaluate(&self.at(lane));
            self.point.push(value);
        }
        let instance = fingerprint(self.ast.origins[call.statement], &self.point);
        self.trace.instances.push((instance, self.trace.accesses.len() as u32));
        for (access, offset) in &self.plans[call.statement] {
            let made = access.guard.as_ref().is_none_or(|guard| guard.evaluate(&self.at(lane)));
            match offset.as_ref().map(|offset| offset.evaluate(&self.at(lane))) {
                Some(offset) if made => self.trace.accesses.push(Address { array: access.array as u32, offset }),
                Some(_) => {}
                None => self.trace.has_gaps = true,
            }
        }
    }
}
