//! How much a loop nest does at given sizes.

use crate::codegen::{Ast, For, Node, NodeKind, any};
use crate::model::{Action, Binary, Body, Expr, ExprKind, Statement};
use crate::poly::Var;

/// About how many iterations one count may visit.
const VISITS: f64 = 20_000.0;

/// How often each statement runs. It is exact for small or rectangular nests; in others, long loops are sampled.
pub fn instances(ast: &Ast, sizes: &[i64]) -> Vec<f64> {
    let mut count = Count { sizes, counters: Vec::new(), totals: vec![0.0; ast.scop.statements.len()] };
    count.nodes(&ast.body, 1.0, VISITS);
    count.totals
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

impl Count<'_> {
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
        let [first, last] = [&nest.first, &nest.last].map(|bound| bound.evaluate(&|var| self.value(var)));
        let span = last.saturating_sub(first).saturating_mul(nest.step.signum());
        let trips = span.div_euclid(nest.step.abs()).saturating_add(1).max(0);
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
