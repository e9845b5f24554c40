//! What a lesson can ask of a schedule. No check looks at the commands, so any route to the goal counts.

use serde::{Deserialize, Serialize};

use crate::base::diag::{Result, bail};
use crate::codegen::{self, NodeKind, Stride};
use crate::explore::{Session, State, What};
use crate::model::{Leaf, Mode, Scop, statement_name};
use crate::poly::{Affine, Atom, Var, budget};
use crate::script::parse_script;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Check {
    /// The schedule breaks a dependence.
    Illegal {},
    /// The first of these source iterators changes slowest, and so on.
    Nested { statement: Option<String>, iterators: Vec<String> },
    /// Along the innermost loop, every access stays in place or moves to the next element.
    Contiguous { statement: Option<String> },
    /// At least this many loops are tiled together, with sizes in this range.
    Tiled { statement: Option<String>, loops: usize, sizes: Option<(i64, i64)> },
    /// A loop around the statement is marked parallel.
    Parallel { statement: Option<String> },
    /// All these statements are in one innermost loop.
    Fused { statements: Vec<String> },
    /// Vector code of at least this width is generated for the statement.
    Vectorized { statement: Option<String>, width: Option<u32> },
    /// A JSCOP file can hold all of the schedule.
    Exportable {},
    /// The instances run in the same order as under this script.
    OrderedAs { script: String },
}

impl Check {
    pub fn wants_illegal(&self) -> bool {
        matches!(self, Check::Illegal {})
    }

    pub fn describe(&self) -> String {
        let (statement, text) = match self {
            Check::Illegal {} => (&None, "a dependence is broken".to_owned()),
            Check::Nested { statement, iterators } => (statement, iterators.join(" outside ")),
            Check::Contiguous { statement } => (statement, "no stride above one".to_owned()),
            Check::Tiled { statement, loops, sizes } => {
                let sizes = sizes.map(|(least, most)| format!(" by {least} to {most}")).unwrap_or_default();
                (statement, format!("{loops} loop{} tiled{sizes}", if *loops == 1 { "" } else { "s" }))
            }
            Check::Parallel { statement } => (statement, "a parallel loop".to_owned()),
            Check::Fused { statements } => (&None, format!("{} in one innermost loop", statements.join(" and "))),
            Check::Vectorized { statement, width: None } => (statement, "vector code".to_owned()),
            Check::Vectorized { statement, width: Some(width) } => (statement, format!("{width} lanes or more")),
            Check::Exportable {} => (&None, "nothing lost in JSCOP".to_owned()),
            Check::OrderedAs { .. } => (&None, "the order asked for".to_owned()),
        };
        statement.as_ref().map_or(text.clone(), |statement| format!("{statement}: {text}"))
    }

    pub fn holds(&self, session: &Session, state: &State) -> Result<bool> {
        let scop = state.scop();
        let each = |statement: &Option<String>, test: &dyn Fn(&Leaf) -> bool| {
            Ok(leaves(state, statement.as_slice())?.into_iter().all(test))
        };
        match self {
            Check::Illegal {} => Ok(!state.judgement().violations().is_empty()),
            Check::Nested { statement, iterators } => each(statement, &|leaf| is_nested(scop, leaf, iterators)),
            Check::Contiguous { statement } => is_contiguous(state, &statements(scop, statement.as_slice())?),
            Check::Tiled { statement, loops, sizes } => {
                each(statement, &|leaf| tiled_together(leaf, sizes.unwrap_or((2, i64::MAX))) >= *loops)
            }
            Check::Parallel { statement } => {
                each(statement, &|leaf| leaf.loops.iter().any(|level| level.mode == Mode::Parallel))
            }
            Check::Fused { statements: names } => is_fused(state, names),
            Check::Vectorized { statement, width } => {
                let vectorized = vectorized(state, width.unwrap_or(2))?;
                Ok(statements(scop, statement.as_slice())?.iter().all(|statement| vectorized.contains(statement)))
            }
            Check::Exportable {} => {
                Ok(session.artefact(state, What::Jscop, &Default::default()).is_ok_and(|file| file.notes.is_empty()))
            }
            Check::OrderedAs { script } => {
                let commands: Vec<_> = parse_script("ordered-as", script)?;
                let model = session.state(&commands)?;
                budget("comparing the orders", || same_order(state, &model))
            }
        }
    }
}

/// The statements with these names; all of them if there are no names.
fn statements(scop: &Scop, names: &[String]) -> Result<Vec<usize>> {
    let all = 0..scop.statements.len();
    let number = |name: &String| match all.clone().find(|&statement| statement_name(statement) == *name) {
        Some(statement) => Ok(statement),
        None => bail!("the lesson checks `{name}`, which is not a statement of its kernel"),
    };
    if names.is_empty() { Ok(all.collect()) } else { names.iter().map(number).collect() }
}

fn leaves<'a>(state: &'a State, names: &[String]) -> Result<Vec<&'a Leaf>> {
    let wanted = statements(state.scop(), names)?;
    Ok(state.schedule().leaves.iter().filter(|leaf| wanted.contains(&leaf.statement)).collect())
}

fn is_nested(scop: &Scop, leaf: &Leaf, names: &[String]) -> bool {
    let depth = |name: &String| {
        let position = scop.statements[leaf.statement].iterators.iter().position(|iterator| iterator == name)?;
        leaf.loops.iter().position(|level| level.value.mentions(Var::Iter(position)))
    };
    let depths: Option<Vec<usize>> = names.iter().map(depth).collect();
    depths.is_some_and(|depths| depths.is_sorted_by(|outer, inner| outer < inner))
}

/// The most tile loops that are outside one loop over points: strips of single loops do not add up to tiles.
fn tiled_together(leaf: &Leaf, (least, most): (i64, i64)) -> usize {
    let mut open: Vec<&Affine> = Vec::new();
    let mut together = 0;
    for level in &leaf.loops {
        match level.value.terms() {
            [(Atom::Div(tiled, size, _), _)] if (least..=most).contains(size) && !open.contains(&tiled) => {
                open.push(tiled)
            }
            [(Atom::Div(..), _)] => {}
            _ => open.retain(|tiled| **tiled != level.value && **tiled != -level.value.clone()),
        }
        together = together.max(open.len());
    }
    together
}

/// A peeled or split statement counts as fused if one of its parts is.
fn is_fused(state: &State, names: &[String]) -> Result<bool> {
    let (wanted, schedule) = (statements(state.scop(), names)?, state.schedule());
    let holds_all =
        |leaves: &[Leaf]| wanted.iter().all(|&statement| leaves.iter().any(|leaf| leaf.statement == statement));
    Ok(schedule
        .sites()
        .iter()
        .any(|site| schedule.is_innermost(site) && holds_all(&schedule.leaves[site.leaves.clone()])))
}

/// Judges the generated code, where skews and eliminated loops are already worked into the subscripts.
fn is_contiguous(state: &State, wanted: &[usize]) -> Result<bool> {
    fn walk(code: &codegen::Ast, nodes: &[codegen::Node], depth: usize, wanted: &[usize]) -> bool {
        nodes.iter().all(|node| match &node.kind {
            NodeKind::For(level) => {
                [&level.body, &level.remainder].iter().all(|body| walk(code, body, depth + 1, wanted))
            }
            NodeKind::If { then, otherwise, .. } => {
                [then, otherwise].iter().all(|body| walk(code, body, depth, wanted))
            }
            NodeKind::Vector(vector) => walk(code, &vector.body, depth, wanted),
            NodeKind::Call(call) if depth > 0 && code.origins[call.statement].is_some_and(|s| wanted.contains(&s)) => {
                let statement = &code.scop.statements[call.statement];
                statement.accesses.iter().all(|access| {
                    let array = &code.scop.arrays[access.array];
                    let stride = codegen::stride(statement, access, array, &call.args, Var::Loop(depth - 1));
                    matches!(stride, Stride::Zero | Stride::Unit | Stride::Reverse)
                })
            }
            NodeKind::Call(_) => true,
        })
    }
    let code = state.ast()?;
    Ok(walk(&code, &code.body, 0, wanted))
}

/// The statements that have vector code of at least this width.
fn vectorized(state: &State, width: u32) -> Result<Vec<usize>> {
    let (code, mut found) = (state.ast()?, Vec::new());
    code.walk(&mut |node| {
        if matches!(&node.kind, NodeKind::Vector(vector) if vector.width >= width) {
            node.walk(&mut |inner| {
                if let NodeKind::Call(call) = &inner.kind {
                    found.extend(code.origins[call.statement]);
                }
            });
        }
    });
    Ok(found)
}

fn same_order(state: &State, model: &State) -> Result<bool> {
    let (scop, ours, theirs) = (state.scop(), state.schedule().flat_maps(), model.schedule().flat_maps());
    if ours.len() != theirs.len() {
        return Ok(false);
    }
    for (a, b) in (0..ours.len()).flat_map(|a| (a..ours.len()).map(move |b| (a, b))) {
        let pairs = scop.statements[a].domain.cross(&scop.statements[b].domain).intersect_params(&scop.context);
        let [ours, theirs] = [&ours, &theirs].map(|times| times[a].lex_lt_map(&times[b]).intersect(&pairs));
        if !ours.is_equal(&theirs)? {
            return Ok(false);
        }
    }
    Ok(true)
}
