//! Runs the generated loops without their arithmetic, and tells what they touch.

use std::ops::ControlFlow;

use crate::base::diag::Result;
use crate::codegen::{Ast, Call, For, Node, NodeKind};
use crate::model::{Access, Statement};
use crate::poly::{Affine, Cond, Var, budget};

/// An element of an array, by its row-major offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub array: u32,
    pub offset: i64,
}

pub enum Event<'a> {
    /// An instance of a statement of the AST's region starts.
    Instance { statement: usize, iterators: &'a [i64] },
    /// Scalars live in registers and are left out. An access under a condition on data counts as made.
    Access(Address),
    /// Data decides which element an access touches.
    Unknown,
}

fn at_sizes(value: &Affine, sizes: &[i64]) -> Affine {
    value.substitute(&|var| if let Var::Param(at) = var { Some(sizes[at].into()) } else { None })
}

/// The extents of an array, with 0 for an unknown first one.
pub fn extents(ast: &Ast, array: usize, sizes: &[i64]) -> Vec<i64> {
    let extent = |dim: &Option<Affine>| dim.as_ref().map_or(0, |dim| at_sizes(dim, sizes).constant().max(1));
    ast.scop.arrays[array].dims.iter().map(extent).collect()
}

/// An access of a statement, in its iterators.
struct Planned {
    array: u32,
    /// None if data decides it.
    offset: Option<Affine>,
    /// None if every instance makes it.
    when: Option<Cond>,
}

fn plan(ast: &Ast, statement: &Statement, access: &Access, sizes: &[i64]) -> Result<Planned> {
    let flat = |subscripts: Vec<Affine>| {
        let parts = subscripts.into_iter().zip(extents(ast, access.array, sizes));
        at_sizes(&parts.fold(Affine::from(0), |offset, (subscript, extent)| offset * extent + subscript), sizes)
    };
    let when = match access.certain {
        true => access.guard.clone(),
        false => Some(access.relation.domain().condition(&statement.domain)?),
    };
    Ok(Planned { array: access.array as u32, offset: access.affine_subscripts().map(flat), when })
}

/// Tells `visit` of every event in order, and breaks off after `most_steps` accesses and loop trips.
pub fn walk(ast: &Ast, sizes: &[i64], most_steps: u64, visit: impl FnMut(Event)) -> Result<ControlFlow<()>> {
    let accesses = |statement: &Statement| {
        let in_memory = statement.accesses.iter().filter(|access| !ast.scop.arrays[access.array].dims.is_empty());
        in_memory.map(|access| plan(ast, statement, access, sizes)).collect()
    };
    let plans: Vec<Vec<Planned>> = budget("simulating", || ast.scop.statements.iter().map(accesses).collect())?;
    let mut walk =
        Walk { sizes, plans: &plans, counters: Vec::new(), point: Vec::new(), steps_left: most_steps, visit };
    Ok(walk.nodes(&ast.body, 1))
}

struct Walk<'a, Visit> {
    sizes: &'a [i64],
    plans: &'a [Vec<Planned>],
    counters: Vec<i64>,
    point: Vec<i64>,
    steps_left: u64,
    visit: Visit,
}

impl<Visit: FnMut(Event)> Walk<'_, Visit> {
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
        let [mut counter, last] = [&level.first, &level.last].map(|bound| i128::from(bound.evaluate(&self.at(0))));
        let step = i128::from(level.step);
        for (body, group) in [(&level.body, i128::from(level.group)), (&level.remainder, 1)] {
            while (last - (counter + (group - 1) * step)).signum() != -step.signum() {
                let Some(left) = self.steps_left.checked_sub(1) else { return ControlFlow::Break(()) };
                self.steps_left = left;
                self.counters.push(counter as i64);
                self.nodes(body, lanes)?;
                self.counters.pop();
                counter += group * step;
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
        (self.visit)(Event::Instance { statement: call.statement, iterators: &self.point });
        let plans = &self.plans[call.statement];
        self.steps_left = self.steps_left.saturating_sub(plans.len() as u64);
        for Planned { array, offset, when } in plans {
            if when.as_ref().is_none_or(|when| when.evaluate(&self.at(lane))) {
                let offset = offset.as_ref().map(|offset| offset.evaluate(&self.at(lane)));
                (self.visit)(offset.map_or(Event::Unknown, |offset| Event::Access(Address { array: *array, offset })));
            }
        }
    }
}
