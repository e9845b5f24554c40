//! Scalar expansion: each value of a scalar temporary gets storage of its own.
//!
//! The result computes what the input does under the original order, with the same statements, but
//! without the dependences that only come from reusing a variable.

use super::layout::tight_axes;
use crate::base::diag::{Result, Severity};
use crate::deps::Pairs;
use crate::model::{Access, AccessKind, Action, Array, Body, Expr, ExprKind, Leaf, Scop, Statement, Subscript, Type};
use crate::poly::{Compare, Map, Set, last_writes};

/// Statements that pass values to each other through a scalar, and the array that now holds those.
#[derive(Clone, Debug)]
pub struct Web {
    pub scalar: usize,
    pub array: usize,
    pub statements: Vec<usize>,
}

/// What one statement does with a scalar.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// It may read the value from before the statement.
    exposed: bool,
    writes: bool,
    /// It is sure to write.
    kills: bool,
}

/// Expands those of `scalars` that can be. A value from before the region stays where it is.
pub fn expand(input: &Scop, scalars: &[usize]) -> Result<(Scop, Vec<Web>)> {
    let mut scop = input.clone();
    let mut webs = Vec::new();
    // Subscripts come from a statement's original loops, which a statement in pieces has several of.
    if input.original.leaves.len() == input.statements.len() {
        for &scalar in scalars {
            let mut attempt = (scop.clone(), webs.clone());
            match expand_scalar(input, scalar, &mut attempt.0, &mut attempt.1) {
                Ok(()) => (scop, webs) = attempt,
                Err(error) if error.severity == Severity::OverBudget => return Err(error),
                // isl's dataflow analysis fails on some strided domains. The scalar keeps all its dependences.
                Err(_) => {}
            }
        }
    }
    Ok((scop, webs))
}

fn expand_scalar(input: &Scop, scalar: usize, scop: &mut Scop, webs: &mut Vec<Web>) -> Result<()> {
    let usages: Vec<Usage> = input.statements.iter().map(|statement| usage(statement, scalar)).collect();
    let live_out = input.arrays[scalar].live_out;
    let observed = live_out || usages.iter().any(|usage| usage.exposed);
    // A write that may not happen passes the old value on, as if it read it.
    let reads = |at: &usize| usages[*at].exposed || (observed && usages[*at].writes && !usages[*at].kills);
    let writes = |at: &usize| usages[*at].writes;
    let users: Vec<usize> = (0..usages.len()).filter(|at| reads(at) || writes(at)).collect();
    let domain = |at: usize| input.statements[at].domain.intersect_params(&input.context);
    let touches = |wanted: &dyn Fn(&usize) -> bool| -> Vec<Map> {
        users.iter().filter(|at| wanted(at)).map(|&at| domain(at).map_to([])).collect()
    };
    let times = input.original.flat_maps();
    let flows = last_writes(&touches(&reads), &touches(&writes), &times)?;

    let mut group: Vec<usize> = (0..usages.len()).collect();
    let mut unfed: Vec<Set> = (0..usages.len()).map(domain).collect();
    let mut edges = Vec::new();
    for flow in flows {
        let flow = flow.align_params(&input.context);
        let (from, to) = (input.statement_of(&flow.domain())?, input.statement_of(&flow.range())?);
        unfed[to] = unfed[to].subtract(&flow.range());
        let (old, new) = (group[to], group[from]);
        group.iter_mut().filter(|member| **member == old).for_each(|member| *member = new);
        edges.push((from, to, Pairs::of(&flow)?));
    }
    let writers: Vec<usize> = users.iter().copied().filter(writes).collect();
    let last = writers.iter().map(|&at| domain(at).apply(&times[at])).reduce(|a, b| a.union(&b));
    let last = last.filter(|_| live_out).map(|times| times.lexmax());

    for leader in users.iter().copied().filter(|&at| group[at] == at) {
        let statements: Vec<usize> = users.iter().copied().filter(|&at| group[at] == leader).collect();
        let mut fed = true;
        for at in statements.iter().filter(|at| reads(at)) {
            fed &= unfed[*at].is_empty()?;
        }
        if !fed {
            continue;
        }
        let mut depth =
            statements.iter().map(|&at| leaf(input, leader).shared_depth(leaf(input, at))).min().unwrap_or(0);
        for (from, to, pairs) in edges.iter().filter(|(from, ..)| group[*from] == leader) {
            for level in (0..depth).rev() {
                if pairs.at_distance((leaf(input, *from), leaf(input, *to)), level, Compare::Ne)?.is_some() {
                    depth = level;
                }
            }
        }
        let web = Web { scalar, array: scop.arrays.len(), statements };
        move_to_array(input, &web, depth, scop)?;
        for &at in web.statements.iter().filter(|at| writes(at)) {
            if let Some(last) = &last {
                copy_out(
                    &mut scop.statements[at],
                    &web,
                    &input.arrays[scalar],
                    &last.apply(&times[at].reverse()),
                    &input.context,
                )?;
            }
        }
        webs.push(web);
    }
    Ok(())
}

fn leaf(scop: &Scop, statement: usize) -> &Leaf {
    let at = scop.original.leaves.iter().position(|leaf| leaf.statement == statement);
    &scop.original.leaves[at.unwrap_or_default()]
}

/// Gives the web an element for each iteration of its `depth` outer loops.
fn move_to_array(input: &Scop, web: &Web, depth: usize, scop: &mut Scop) -> Result<()> {
    let counters = |at: usize| leaf(input, at).loops[..depth].iter().map(|l| l.counter()).collect::<Vec<_>>();
    let used = web.statements.iter().map(|&at| input.statements[at].domain.map_to(&counters(at)).range());
    let used = used.fold(input.context.grid(depth).none(), |all, part| all.union(&part));
    let axes = tight_axes(&used.coalesce())?;
    let dims = axes.iter().map(|axis| Some(axis.extent.clone())).collect();
    let scalar = &input.arrays[web.scalar];
    let name = scop.fresh_name(&format!("{}_x", scalar.name));
    scop.arrays.push(Array::temporary(name, scalar.element, dims));
    for &at in &web.statements {
        let point = counters(at);
        let subscripts = axes.iter().enumerate().map(|(level, axis)| Subscript::Affine(axis.subscript(&point, level)));
        let subscripts: Vec<Subscript> = subscripts.collect();
        for access in scop.statements[at].accesses.iter_mut().filter(|access| access.array == web.scalar) {
            access.redirect(web.array, subscripts.clone());
        }
    }
    Ok(())
}

/// Makes the instances in `last` also store their value in the variable itself.
fn copy_out(statement: &mut Statement, web: &Web, scalar: &Array, last: &Set, context: &Set) -> Result<()> {
    let last = last.intersect(&statement.domain).coalesce();
    let Some(model) = statement.accesses.iter().find(|access| access.array == web.array) else { return Ok(()) };
    if last.is_empty()? {
        return Ok(());
    }
    let when = last.condition(&statement.domain.intersect_params(context))?;
    let read = Access::new(&last, web.array, AccessKind::Read, model.subscripts.clone(), scalar.name.clone());
    let write = Access::new(&last, web.scalar, AccessKind::Write, Vec::new(), scalar.name.clone());
    let at = statement.accesses.len();
    match &mut statement.body {
        Body::Actions(actions) => {
            let then = vec![Action::Assign { target: at + 1, value: Expr::new(scalar.element, ExprKind::Load(at)) }];
            actions.push(Action::If { cond: Expr::new(Type::INT, ExprKind::Holds(when)), then, otherwise: Vec::new() });
            statement.accesses.extend([read, write].map(|access| Access { certain: false, ..access }));
        }
        Body::Opaque => statement.accesses.push(Access { guard: Some(when), ..write }),
    }
    Ok(())
}

fn usage(statement: &Statement, scalar: usize) -> Usage {
    let mut usage = Usage::default();
    match &statement.body {
        Body::Actions(actions) => usage.kills = follow(statement, actions, scalar, false, &mut usage),
        Body::Opaque => {
            for access in statement.accesses.iter().filter(|access| access.array == scalar) {
                usage.exposed |= access.kind == AccessKind::Read;
                usage.writes |= access.kind == AccessKind::Write;
                usage.kills |= access.kind == AccessKind::Write && access.certain && access.guard.is_none();
            }
        }
    }
    usage
}

/// Whether the scalar is sure to be assigned after `actions`, given whether it was before.
fn follow(statement: &Statement, actions: &[Action], scalar: usize, mut assigned: bool, usage: &mut Usage) -> bool {
    for action in actions {
        usage.exposed |= !assigned && statement.loads(action).iter().any(|&at| statement.accesses[at].array == scalar);
        match action {
            Action::Assign { target, .. } if statement.accesses[*target].array == scalar => {
                usage.writes = true;
                assigned |= statement.accesses[*target].guard.is_none();
            }
            Action::Assign { .. } => {}
            Action::If { then, otherwise, .. } => {
                let then = follow(statement, then, scalar, assigned, usage);
                assigned = follow(statement, otherwise, scalar, assigned, usage) && then;
            }
        }
    }
    assigned
}
