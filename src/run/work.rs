//! How much a loop nest does at given sizes.

use std::collections::HashSet;

use crate::codegen::{Ast, For, Node, NodeKind, any};
use crate::model::{Action, Binary, Body, Expr, ExprKind, Statement};
use crate::poly::Var;

/// About how many iterations one count may visit.
const VISITS: f64 = 20_000.0;

/// How often each statement runs. It is exact for small or rectangular nests; in others, long loops are sampled.
pub fn instances(ast: &Ast, sizes: &[i64]) -> Vec<f64> {
    let mut count = Count::new(ast, sizes);
    count.nodes(&ast.body, 1.0, VISITS);
    count.totals
}

/// Drops the remainders and branches that a sample of the iterations never reaches, which are most of the compiler's
/// work. What is left serves only for timing.
pub fn drop_unreached(ast: &mut Ast, sizes: &[i64]) {
    fn keep(nodes: &mut Vec<Node>, reached: &HashSet<u32>) {
        nodes.retain(|node| reached.contains(&node.line));
        for node in nodes {
            match &mut node.kind {
                NodeKind::For(nest) if !nest.body.iter().any(|node| reached.contains(&node.line)) => {}
                NodeKind::For(For { body: first, remainder: second, .. })
                | NodeKind::If { then: first, otherwise: second, .. } => {
                    [first, second].into_iter().for_each(|nodes| keep(nodes, reached))
                }
                NodeKind::Vector(vector) => keep(&mut vector.body, reached),
                NodeKind::Call(_) => {}
            }
        }
    }
    let mut reached = HashSet::new();
    Count::new(ast, sizes).reach(&ast.body, VISITS, &mut reached);
    keep(&mut ast.body, &reached);
}

/// Floating-point additions, subtractions, multiplications, divisions and calls, as the source writes them.
pub fn flops(ast: &Ast, sizes: &[i64]) -> f64 {
    instances(ast, sizes).iter().zip(&ast.scop.statements).map(|(count, statement)| count * flops_of(statement)).sum()
}

fn flops_of(statement: &Statement) -> f64 {
    let Body::Actions(actions) = &statement.body else { return 0.0 };
    let mut flops = 0.0;
    let mut tally = |expr: &Expr| {
        let arithmetic =
            matches!(expr.kind, ExprKind::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..));
        flops += f64::from(expr.ty.is_float() && (arithmetic || matches!(expr.kind, ExprKind::Call(..))));
    };
    actions.iter().for_each(|action| action.walk(&mut |action: &Action| action.expr().walk(&mut tally)));
    flops
}

struct Count<'a> {
    sizes: &'a [i64],
    counters: Vec<i64>,
    totals: Vec<f64>,
}

/// Whether a bound or condition in `nodes` mentions `var`.
fn shaped_by(nodes: &[Node], var: Var) -> bool {
    any(nodes, &|kind| match kind {
        NodeKind::For(nest) => nest.first.mentions(var) || nest.last.mentions(var),
        NodeKind::If { cond, .. } => cond.uses(&|other| other == var),
        _ => false,
    })
}

impl<'a> Count<'a> {
    fn new(ast: &Ast, sizes: &'a [i64]) -> Count<'a> {
        Count { sizes, counters: Vec::new(), totals: vec![0.0; ast.scop.statements.len()] }
    }

    /// Notes the line of each node under which a statement runs, and says whether there is one.
    fn reach(&mut self, nodes: &[Node], visits: f64, lines: &mut HashSet<u32>) -> bool {
        let mut any_runs = false;
        for node in nodes {
            let runs = match &node.kind {
                NodeKind::For(nest) => {
                    let ((first, trips), group, mut runs) = (self.trips(nest), i64::from(nest.group), false);
                    for (body, from, count, by) in [
                        (&nest.body, 0, trips / group, group),
                        (&nest.remainder, trips - trips % group, trips % group, 1),
                    ] {
                        let varies = shaped_by(body, Var::Loop(self.counters.len()));
                        let samples = count.min(if varies { (visits.cbrt() as i64).max(3) } else { 1 });
                        for sample in 0..samples {
                            let trip = from + (count - 1) * sample / (samples - 1).max(1) * by;
                            self.counters.push(first.saturating_add(trip.saturating_mul(nest.step)));
                            runs |= self.reach(body, visits / samples as f64, lines);
                            self.counters.pop();
                        }
                    }
                    runs
                }
                NodeKind::If { cond, then, otherwise } => {
                    self.reach(if cond.evaluate(&|var| self.value(var)) { then } else { otherwise }, visits, lines)
                }
                NodeKind::Vector(vector) => self.reach(&vector.body, visits, lines),
                NodeKind::Call(_) => true,
            };
            lines.extend(runs.then_some(node.line));
            any_runs |= runs;
        }
        any_runs
    }

    /// The first value of the counter, and how many it takes.
    fn trips(&self, nest: &For) -> (i64, i64) {
        let [first, last] = [&nest.first, &nest.last].map(|bound| bound.evaluate(&|var| self.value(var)));
        let span = last.saturating_sub(first).saturating_mul(nest.step.signum());
        (first, span.div_euclid(nest.step.abs()).saturating_add(1).max(0))
    }

    fn value(&self, var: Var) -> i64 {
        match var {
            Var::Param(param) => self.sizes[param],
            Var::Loop(depth) | Var::Iter(depth) => self.counters[depth],
            Var::Lane => 0,
        }
    }

    fn nodes(&mut self, nodes: &[Node], weight: f64, visits: f64) {
        for node in nodes {
            match &node.kind {
                NodeKind::For(nest) => self.repeat(nest, weight, visits),
                NodeKind::If { cond, then, otherwise } => {
                    self.nodes(if cond.evaluate(&|var| self.value(var)) { then } else { otherwise }, weight, visits);
                }
                NodeKind::Vector(vector) => self.nodes(&vector.body, weight * f64::from(vector.width), visits),
                NodeKind::Call(call) => self.totals[call.statement] += weight,
            }
        }
    }

    fn repeat(&mut self, nest: &For, weight: f64, visits: f64) {
        let (first, trips) = self.trips(nest);
        let varies = shaped_by(&nest.body, Var::Loop(self.counters.len()));
        let samples = trips.min(if varies { visits.sqrt().ceil() as i64 } else { 1 });
        let share = trips as f64 / samples as f64;
        for sample in 0..samples {
            let trip = ((sample as f64 + 0.5) * share) as i64;
            self.counters.push(first.saturating_add(trip.saturating_mul(nest.step)));
            self.nodes(&nest.body, weight * share / f64::from(nest.group), visits / samples as f64);
            self.counters.pop();
        }
    }
}
