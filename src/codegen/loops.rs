//! Has isl generate the loops, one top-level nest at a time, and names them.

use std::cell::RefCell;
use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::tree::{Call, For, Node, NodeKind};
use crate::base::diag::{Result, Severity, bail};
use crate::model::{self, Body, ExprKind, Mode, Schedule, Scop, Site, numbered, statement_name};
use crate::poly::{Affine, Compare, Cond, Dim, IslNode, Set, Tree, Var};
use crate::storage::Program;

const SMALL_SIZE: i64 = 16;
const NESTS_KEPT: usize = 128;
/// Splitting a loop by the statements that run costs exponential time in how many differ.
const MOST_SEPARATED: usize = 5;

/// isl's loops for the nests that were generated lately, most recent first.
#[derive(Default)]
pub struct NestCache(RefCell<VecDeque<(String, Rc<[IslNode]>)>>);

impl NestCache {
    /// None if isl's loops are not right.
    fn generate(&self, tree: &Tree, context: &Set) -> Result<Option<Rc<[IslNode]>>> {
        let key = format!("{tree:?}{context:?}");
        let known = self.0.borrow().iter().position(|(known, _)| *known == key);
        let entry = match known.and_then(|at| self.0.borrow_mut().remove(at)) {
            Some(entry) => entry,
            None => match tree.generate(context)? {
                nodes if tree.is_run_by(&nodes, context)? => (key, nodes.into()),
                _ => return Ok(None),
            },
        };
        let mut entries = self.0.borrow_mut();
        entries.push_front(entry);
        entries.truncate(NESTS_KEPT);
        Ok(Some(entries[0].1.clone()))
    }
}

pub fn schedule_yaml(schedule: &Schedule) -> Result<String> {
    let parts = |statement: usize| schedule.leaves.iter().filter(move |leaf| leaf.statement == statement).count();
    let tuple = |leaf: usize| match schedule.leaves[leaf].statement {
        statement if parts(statement) == 1 => statement_name(statement),
        statement => {
            format!("S{statement}_{}", schedule.leaves[..leaf].iter().filter(|l| l.statement == statement).count())
        }
    };
    let mark = |site: &Site| match schedule.at(site) {
        level if level.mode == Mode::Serial => level.name.clone(),
        level => format!("{} {}", level.name, level.mode.label()),
    };
    let trees = schedule.tree().iter().map(|node| tree(schedule, node, &tuple, &mark, &|_| false)).collect();
    Tree::Sequence(trees).yaml()
}

fn tree(
    schedule: &Schedule,
    node: &model::Node,
    tuple: &dyn Fn(usize) -> String,
    mark: &dyn Fn(&Site) -> String,
    atomic: &dyn Fn(&Site) -> bool,
) -> Tree {
    let instances = |leaf: usize| schedule.leaves[leaf].domain.set_tuple_name(&tuple(leaf));
    match node {
        model::Node::Leaf(leaf) => Tree::Leaf(instances(*leaf)),
        model::Node::Loop { site, body } => {
            let value = |leaf: usize| instances(leaf).value(&schedule.leaves[leaf].loops[site.depth].value);
            let body = Tree::Sequence(body.iter().map(|node| tree(schedule, node, tuple, mark, atomic)).collect());
            Tree::Loop {
                mark: mark(site),
                values: site.leaves.clone().map(value).collect(),
                atomic: atomic(site),
                body: Box::new(body),
            }
        }
    }
}

/// Plain serial loops for the program.
pub fn generate(program: &Program, cache: &NestCache) -> Result<Vec<Node>> {
    let mut schedule = Schedule::default();
    for leaf in &program.schedule.leaves {
        if !leaf.domain.intersect_params(&program.scop.context).is_empty()? {
            schedule.leaves.push(leaf.clone());
        }
    }
    nests(&schedule, &program.loops, &reserved_names(&program.scop), &useful_context(&program.scop)?, cache)
}

/// Plain serial loops for a schedule by itself.
pub fn plain_loops(schedule: &Schedule, context: &Set) -> Result<Vec<Node>> {
    let loops: Vec<_> = schedule.sites().iter().map(|site| schedule.at(site).clone()).collect();
    nests(schedule, &loops, &[], context, &NestCache::default())
}

/// `loops` has each loop by its id.
fn nests(
    schedule: &Schedule,
    loops: &[model::Loop],
    reserved: &[String],
    context: &Set,
    cache: &NestCache,
) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for nest in schedule.tree() {
        // Names count from the nest's own start, so that a change elsewhere leaves its key alone.
        let leaves = &schedule.leaves[nest.leaves()];
        let mut ids: Vec<usize> = Vec::new();
        for level in leaves.iter().flat_map(|leaf| &leaf.loops) {
            if !ids.contains(&level.id) {
                ids.push(level.id);
            }
        }
        let tuple = |leaf: usize| format!("L{}", leaf - nest.leaves().start);
        let mark = |site: &Site| ids.iter().position(|id| *id == schedule.at(site).id).unwrap_or_default().to_string();
        let ways: [&dyn Fn(&Site) -> bool; 3] = [&|site| is_atomic(schedule, site), &|_| false, &|_| true];
        // Where isl fails on one way, as its coalescing does on a few strided unions, another may work.
        let attempt = |atomic| {
            let outcome = cache.generate(&tree(schedule, &nest, &tuple, &mark, atomic), context).transpose();
            outcome.filter(|outcome| outcome.as_ref().err().is_none_or(|error| error.severity == Severity::OverBudget))
        };
        let Some(generated) = ways.into_iter().find_map(attempt).transpose()? else {
            bail!("isl finds no loops that run exactly this schedule's instances; a schedule in fewer pieces may work");
        };
        let mut reader = Reader { loops, leaves, ids: &ids, reserved, path: Vec::new() };
        nodes.extend(reader.nodes(&generated, None));
    }
    Ok(nodes)
}

/// The context without its large upper bounds. They come from the sizes of arrays and types, simplify
/// nothing, and nearly double isl's time. Loops for more parameter values are right for these too.
fn useful_context(scop: &Scop) -> Result<Set> {
    let small =
        (0..scop.params.len()).fold(scop.context.universe(), |set, at| set.upper_bound_val(Dim::Param, at, SMALL_SIZE));
    let loose = scop.context.gist(&small);
    Ok(if scop.context.is_subset(&loose)? { loose } else { scop.context.clone() })
}

/// Whether a loop stays in one piece with guards inside. The others are cut where a statement
/// starts or ends, which keeps conditions out of the loops that do the work.
fn is_atomic(schedule: &Schedule, site: &Site) -> bool {
    let leaves = &schedule.leaves[site.leaves.clone()];
    let shape =
        |leaf: &model::Leaf| (leaf.loops[site.depth].value.clone(), format!("{:?}", leaf.domain.reset_tuple_id()));
    let works = schedule.is_innermost(site) || schedule.at(site).mode.is_lockstep();
    !works || (leaves.len() > MOST_SEPARATED && leaves.iter().map(shape).collect::<HashSet<_>>().len() > MOST_SEPARATED)
}

/// What a counter must not hide in generated C.
fn reserved_names(scop: &Scop) -> Vec<String> {
    let mut names = scop.reserved_names();
    for statement in &scop.statements {
        let Body::Actions(actions) = &statement.body else { continue };
        actions.iter().for_each(|action| {
            action.walk(&mut |action| {
                action.expr().walk(&mut |expr| {
                    if let ExprKind::Call(name, _) = &expr.kind {
                        names.push(name.clone());
                    }
                })
            })
        });
    }
    names
}

struct Reader<'a> {
    loops: &'a [model::Loop],
    leaves: &'a [model::Leaf],
    ids: &'a [usize],
    reserved: &'a [String],
    /// The name of each enclosing loop, and whether it counts down.
    path: Vec<(String, bool)>,
}

impl Reader<'_> {
    /// isl always counts up; a descending loop shows the negated counter.
    fn flipped(&self, var: Var) -> Option<Affine> {
        matches!(var, Var::Loop(depth) if self.path[depth].1).then(|| -Affine::from(var))
    }

    fn value(&self, expr: &Affine) -> Affine {
        expr.substitute(&|var| self.flipped(var))
    }

    /// `marked` is the loop whose mark was passed last, while its `for` is still to come.
    fn nodes(&mut self, nodes: &[IslNode], marked: Option<usize>) -> Vec<Node> {
        let mut read = Vec::new();
        for node in nodes {
            match node {
                IslNode::Mark { name, body } => {
                    read.extend(self.nodes(body, name.parse().ok().map(|at: usize| self.ids[at])))
                }
                IslNode::If { cond, then, otherwise } => {
                    let cond = upright(cond.substitute(&|var| self.flipped(var)));
                    read.push(Node::new(NodeKind::If {
                        cond,
                        then: self.nodes(then, marked),
                        otherwise: self.nodes(otherwise, marked),
                    }));
                }
                IslNode::Call { name, args } => {
                    let statement = self.leaves[name[1..].parse::<usize>().unwrap_or_default()].statement;
                    let args = args.iter().map(|arg| self.value(arg)).collect();
                    read.push(Node::new(NodeKind::Call(Call::new(statement, args))));
                }
                IslNode::For { first, last, step, body } => {
                    let level = marked.map(|id| &self.loops[id]);
                    let descending = level.is_some_and(|level| level.descending);
                    let free = |name: &String| {
                        !self.reserved.contains(name) && self.path.iter().all(|(outer, _)| outer != name)
                    };
                    let name = numbered(level.map_or("c", |level| &level.name)).find(free).unwrap_or_default();
                    let shown = |expr: &Affine| if descending { -self.value(expr) } else { self.value(expr) };
                    let (first, last, step) = (shown(first), shown(last), if descending { -step } else { *step });
                    self.path.push((name.clone(), descending));
                    let body = self.nodes(body, None);
                    self.path.pop();
                    read.push(Node::new(NodeKind::For(For::serial(name, marked, first, last, step, body))));
                }
            }
        }
        read
    }
}

/// Turns `-i >= -n` into `i <= n`.
fn upright(cond: Cond) -> Cond {
    match cond {
        Cond::Compare(a, how, b) if !a.terms().is_empty() && a.terms().iter().all(|(_, factor)| *factor < 0) => {
            let mirrored = match how {
                Compare::Lt => Compare::Gt,
                Compare::Le => Compare::Ge,
                Compare::Gt => Compare::Lt,
                Compare::Ge => Compare::Le,
                same => same,
            };
            Cond::Compare(-a, mirrored, -b)
        }
        Cond::Compare(..) => cond,
        Cond::All(parts) => Cond::All(parts.into_iter().map(upright).collect()),
        Cond::Any(parts) => Cond::Any(parts.into_iter().map(upright).collect()),
    }
}
