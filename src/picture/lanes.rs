//! Finds an instance in the generated code, to learn which iterations run together with it.

use super::scene::{Point, Scene};
use crate::codegen::{Ast, Call, For, Node, NodeKind};
use crate::model::Mode;
use crate::poly::Var;

/// Iterations of the loop at `depth` that one trip of the generated loop covers, as values of the schedule.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub depth: usize,
    pub first: i64,
    pub last: i64,
    pub vector: bool,
}

/// The vector and jammed groups that hold the point. In a remainder loop it is in none.
pub fn groups(scene: &Scene, point: &Point) -> Vec<Group> {
    let Some(ast) = &scene.grouped else { return Vec::new() };
    let mut search = Search { scene, ast, point, counters: Vec::new(), groups: Vec::new() };
    search.nodes(&ast.body, 1);
    search.groups
}

struct Search<'a> {
    scene: &'a Scene<'a>,
    ast: &'a Ast,
    point: &'a Point,
    counters: Vec<i64>,
    groups: Vec<Group>,
}

impl Search<'_> {
    fn at(&self, lane: i64) -> impl Fn(Var) -> i64 + '_ {
        move |var| match var {
            Var::Loop(depth) | Var::Iter(depth) => self.counters[depth],
            Var::Param(position) => self.scene.sizes[position],
            Var::Lane => lane,
        }
    }

    fn nodes(&mut self, nodes: &[Node], lanes: u32) -> bool {
        nodes.iter().any(|node| match &node.kind {
            NodeKind::For(level) => self.enter(level, lanes),
            NodeKind::If { cond, then, otherwise } => {
                let branch = if cond.evaluate(&self.at(0)) { then } else { otherwise };
                self.nodes(branch, lanes)
            }
            NodeKind::Vector(vector) => self.nodes(&vector.body, vector.width),
            NodeKind::Call(call) => (0..lanes).any(|lane| self.is_the_point(call, lane.into())),
        })
    }

    fn is_the_point(&self, call: &Call, lane: i64) -> bool {
        self.ast.origins[call.statement] == Some(self.scene.statement(self.point.leaf))
            && call.args.iter().map(|arg| arg.evaluate(&self.at(lane))).eq(self.point.iterators.iter().copied())
    }

    fn enter(&mut self, generated: &For, lanes: u32) -> bool {
        let loops = self.scene.loops(self.point.leaf);
        let Some(depth) = loops.iter().position(|level| Some(level.id) == generated.origin) else { return false };
        let (level, step, size) = (&loops[depth], generated.step, i64::from(generated.group));
        let counter = self.scene.value(&level.counter(), &self.point.iterators);
        let [first, last] = [&generated.first, &generated.last].map(|bound| bound.evaluate(&self.at(0)));
        let (trip, trips) = ((counter - first) / step, (last - first) / step + 1);
        if (counter - first).signum() == -step.signum() || (last - counter).signum() == -step.signum() {
            return false;
        }
        let whole = trip < trips - trips % size;
        let start = if whole { first + (trip - trip % size) * step } else { counter };
        self.counters.push(start);
        let found = self.nodes(if whole { &generated.body } else { &generated.remainder }, lanes);
        self.counters.pop();
        if found && whole && size > 1 && level.mode.is_lockstep() {
            let sign = if level.descending { -1 } else { 1 };
            let vector = matches!(level.mode, Mode::Vector(_));
            self.groups.push(Group { depth, first: sign * start, last: sign * (start + (size - 1) * step), vector });
        }
        found
    }
}
