//! What a lesson can ask of a schedule. No check looks at the commands, so any route to the goal counts.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::order::{Instance, Order, dimensions, quotients, span};
use crate::base::diag::{Result, bail};
use crate::codegen::{self, NodeKind, Stride};
use crate::cost::{Shape, traffic};
use crate::deps::Pairs;
use crate::explore::{Session, State, What};
use crate::legality::same_order;
use crate::model::{Access, Loop, Mode, Scop, statement_name};
use crate::poly::{Affine, Compare, Cond, Rounding, Var, budget};
use crate::script::parse_script;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case", rename_all_fields = "kebab-case", deny_unknown_fields)]
pub enum Check {
    /// The schedule breaks a dependence.
    Illegal {},
    /// The first of these source iterators changes slowest, and so on.
    Nested { statement: Option<String>, iterators: Vec<String> },
    /// From one instance to the next, every access stays in place or moves to a neighbouring element.
    Contiguous {
        statement: Option<String>,
        /// A packed or transposed copy does not count.
        #[serde(default)]
        in_place: bool,
    },
    /// The instances run block by block, in blocks of at least this many dimensions with sides in this range.
    Tiled { statement: Option<String>, loops: usize, sizes: Option<(i64, i64)> },
    /// Instances of the statement run on several threads; with `loop`, those that differ in that source iterator.
    Parallel { statement: Option<String>, r#loop: Option<String> },
    /// These statements take turns, instance by instance.
    Fused { statements: Vec<String> },
    /// Instances of the statement fill vectors of at least this width.
    Vectorized { statement: Option<String>, width: Option<u32>, r#loop: Option<String> },
    /// The lesson's cache misses no more often than this, at the lesson's sizes.
    Misses { most: u64, array: Option<String> },
    /// A JSCOP file can hold all of the schedule.
    Exportable {},
    /// The instances run in the same order as under this script.
    OrderedAs { script: String },
}

/// What a lesson gives its checks and questions.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub session: &'a Session,
    pub cache: Option<Shape>,
    /// Another check asks for tiles, so nesting is judged within a tile.
    pub wants_tiles: bool,
}

pub struct Finding {
    pub holds: bool,
    /// What was measured.
    pub remark: Option<String>,
}

impl Setting<'_> {
    /// The statements of the input with these names; all of them if there are no names.
    pub fn statements(&self, names: &[String]) -> Result<Vec<usize>> {
        let all = 0..self.session.opened().scop.statements.len();
        let number = |name: &String| match all.clone().find(|&statement| statement_name(statement) == *name) {
            Some(statement) => Ok(statement),
            None => bail!("the lesson checks `{name}`, which is not a statement of its kernel"),
        };
        if names.is_empty() { Ok(all.collect()) } else { names.iter().map(number).collect() }
    }

    /// Those of them that are in all of these source loops, each with the loops' positions; at least one.
    fn inside(&self, statement: &Option<String>, loops: &[String]) -> Result<Vec<(usize, Vec<usize>)>> {
        let positions = |statement: usize| {
            let iterators = &self.session.opened().scop.statements[statement].iterators;
            Some((
                statement,
                loops.iter().map(|name| iterators.iter().position(|own| own == name)).collect::<Option<_>>()?,
            ))
        };
        let found: Vec<_> = self.statements(statement.as_slice())?.into_iter().filter_map(positions).collect();
        if found.is_empty() {
            bail!("no statement that the lesson checks is inside the source's loop `{}`", loops.join("` and `"));
        }
        Ok(found)
    }

    pub fn misses(&self, state: &State, array: Option<&String>) -> Result<u64> {
        let Some(cache) = self.cache else { bail!("misses need a cache, such as `cache = \"1024,2,32\"`") };
        let traffic = traffic(&*state.ast()?, &self.session.sizes(), cache)?;
        let Some(name) = array else { return Ok(traffic.total.misses) };
        if traffic.arrays.iter().all(|array| array.name != *name) {
            bail!("the lesson checks `{name}`, which is not an array of its kernel");
        }
        // The misses of copies count too, or one copy would meet any goal.
        let inputs = &self.session.opened().scop.arrays;
        let counts = |other: &String| other == name || inputs.iter().all(|input| input.name != *other);
        Ok(traffic.arrays.iter().filter(|array| counts(&array.name)).map(|array| array.counts.misses).sum())
    }
}

fn all<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|passed| *passed != Ok(true)).unwrap_or(Ok(true))
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|passed| *passed != Ok(false)).unwrap_or(Ok(false))
}

impl Check {
    pub fn describe(&self) -> String {
        let along = |name: &Option<String>| name.as_ref().map(|name| format!(" along {name}")).unwrap_or_default();
        let (subject, text) = match self {
            Check::Illegal {} => (&None, "a dependence is broken".to_owned()),
            Check::Nested { statement, iterators } => (statement, iterators.join(" outside ")),
            Check::Contiguous { statement, .. } => (statement, "no stride above one".to_owned()),
            Check::Tiled { statement, loops, sizes } => {
                let sizes = sizes.map(|(least, most)| format!(" by {least} to {most}")).unwrap_or_default();
                (statement, format!("{loops} loop{} tiled{sizes}", if *loops == 1 { "" } else { "s" }))
            }
            Check::Parallel { statement, r#loop } => (statement, format!("a parallel loop{}", along(r#loop))),
            Check::Fused { statements } => (&None, format!("{} in one innermost loop", statements.join(" and "))),
            Check::Vectorized { statement, width, r#loop } => {
                let lanes = width.map_or("vector code".to_owned(), |width| format!("{width} lanes or more"));
                (statement, lanes + &along(r#loop))
            }
            Check::Misses { most, array } => (array, format!("at most {most} misses")),
            Check::Exportable {} => (&None, "nothing lost in JSCOP".to_owned()),
            Check::OrderedAs { .. } => (&None, "the order asked for".to_owned()),
        };
        subject.as_ref().map_or(text.clone(), |subject| format!("{subject}: {text}"))
    }

    pub fn judge(&self, setting: Setting, state: &State) -> Result<Finding> {
        if let Check::Misses { most, array } = self {
            let misses = setting.misses(state, array.as_ref())?;
            return Ok(Finding { holds: misses <= *most, remark: Some(format!("{misses} misses")) });
        }
        Ok(Finding { holds: self.holds(setting, state)?, remark: None })
    }

    fn holds(&self, setting: Setting, state: &State) -> Result<bool> {
        const STAGE: &str = "checking the goal";
        let (session, scop) = (setting.session, state.scop());
        let in_order = |least: i64, test: &dyn Fn(&Order) -> Result<bool>| {
            budget(STAGE, || test(&Order::new(scop, state.schedule(), session.sizes(), least)?))
        };
        match self {
            Check::Illegal {} => Ok(!state.judgement().violations().is_empty()),
            Check::Nested { statement, iterators } => {
                let wanted = setting.inside(statement, iterators)?;
                budget(STAGE, || all(wanted, |(statement, positions)| is_nested(setting, state, statement, &positions)))
            }
            Check::Contiguous { statement, in_place } => {
                let wanted = setting.statements(statement.as_slice())?;
                let packed = state.schedule().leaves.iter().flat_map(|leaf| &leaf.loops).flat_map(|l| &l.packed);
                let copied: Vec<usize> =
                    packed.chain(&state.plan().layouts.transposed).copied().filter(|_| !in_place).collect();
                Ok(has_short_strides(state, &wanted)?
                    && in_order(0, &|order| all(&wanted, |&s| order.mostly(s, |at| moves_by_one(order, at, &copied))))?)
            }
            Check::Tiled { statement, loops, sizes } => {
                let (wanted, (least, most)) =
                    (setting.statements(statement.as_slice())?, sizes.unwrap_or((2, i64::MAX)));
                in_order(least.saturating_mul(4), &|order| {
                    all(&wanted, |&s| order.in_most_parts(s, |at| is_in_tile(order, at, *loops, least.max(2)..=most)))
                })
            }
            Check::Parallel { statement, r#loop } => {
                let (wanted, is_parallel) =
                    (setting.inside(statement, r#loop.as_slice())?, |l: &Loop| l.mode == Mode::Parallel);
                in_order(0, &|order| {
                    all(&wanted, |(s, along)| order.mostly(*s, |at| has_company(order, at, &is_parallel, 2, along)))
                })
            }
            Check::Fused { statements } => {
                let wanted = setting.statements(statements)?;
                in_order(0, &|order| all(&wanted, |&s| order.mostly(s, |at| takes_turns(order, at, &wanted))))
            }
            Check::Vectorized { statement, width, r#loop } => {
                let (wanted, vectors) =
                    (setting.inside(statement, r#loop.as_slice())?, vectors(state, width.unwrap_or(2))?);
                let fills = |order: &Order, at: &Instance, along: &[usize]| {
                    any(vectors.iter().filter(|vector| vector.statement == order.leaf(at).statement), |vector| {
                        has_company(order, at, &|level| Some(level.id) == vector.origin, vector.width.into(), along)
                    })
                };
                in_order(0, &|order| all(&wanted, |(s, along)| order.mostly(*s, |at| fills(order, at, along))))
            }
            Check::Misses { .. } => self.judge(setting, state).map(|finding| finding.holds),
            Check::Exportable {} => {
                Ok(session.artefact(state, What::Jscop, &Default::default()).is_ok_and(|file| file.notes.is_empty()))
            }
            Check::OrderedAs { script } => {
                let model = session.state(&parse_script("ordered-as", script)?)?;
                budget(STAGE, || same_order(scop, state.schedule(), model.schedule()))
            }
        }
    }
}

/// Among instances that agree in the other iterators, each named one decides the order before those after it do.
fn is_nested(setting: Setting, state: &State, statement: usize, positions: &[usize]) -> Result<bool> {
    let (scop, time): (&Scop, _) = (state.scop(), &state.schedule().flat_maps()[statement]);
    let domain = scop.statements[statement].domain.intersect_params(&scop.context);
    let (pairs, in_order) = (Pairs::of(&domain.cross(&domain))?, Pairs::of(&time.lex_lt_map(time))?.set);
    let compared = |value: &Affine, how| pairs.difference(value, value).compare(how, 0);
    let leaves = state.schedule().leaves.iter().filter(|leaf| leaf.statement == statement && setting.wants_tiles);
    let tiles = leaves.flat_map(|leaf| quotients(leaf, leaf.loops.len()));
    let same_tile =
        Cond::all(tiles.map(|(cut, size)| compared(&cut.clone().divided(size, Rounding::Floor), Compare::Eq)));
    all(0..positions.len().saturating_sub(1), |level| {
        let fixed = (0..pairs.split).filter(|at| !positions[level..].contains(at));
        let same = Cond::all(fixed.map(|at| compared(&Var::Iter(at).into(), Compare::Eq)));
        let apart = compared(&Var::Iter(positions[level]).into(), Compare::Gt);
        let rising = pairs.set.such_that(&Cond::all([same, apart, same_tile.clone()]));
        Ok(rising.is_subset(&in_order)? || rising.intersect(&in_order).is_empty()?)
    })
}

/// Some stretch around the instance is a block: a whole tile's side long in `loops` directions, and one of several.
fn is_in_tile(order: &Order, instance: &Instance, loops: usize, sizes: RangeInclusive<i64>) -> Result<bool> {
    let leaf = order.leaf(instance);
    any(1..=leaf.loops.len(), |depth| {
        let (stretch, mut sides) = (order.stretch(instance, depth), Vec::new());
        for (cut, size) in quotients(leaf, depth).filter(|(_, size)| sizes.contains(size)) {
            let is_side = (*sizes.start()..=size).contains(&span(&stretch, cut)?);
            sides.extend((is_side && span(&order.domain(leaf.statement), cut)? > size).then_some(cut));
        }
        Ok(sides.len() >= loops && dimensions(&stretch, &sides)? >= loops)
    })
}

/// A `chosen` loop around the instance has `trips` iterations there, which differ in the iterators `along`.
fn has_company(
    order: &Order,
    instance: &Instance,
    chosen: &dyn Fn(&Loop) -> bool,
    trips: i64,
    along: &[usize],
) -> Result<bool> {
    any(order.leaf(instance).loops.iter().enumerate().filter(|(_, level)| chosen(level)), |(depth, level)| {
        let differs = |&at: &usize| {
            let iterator = Var::Iter(at).into();
            let spans = [depth, depth + 1].map(|depth| span(&order.stretch(instance, depth), &iterator));
            let [all_iterations, one] = spans;
            Ok(level.value.mentions(Var::Iter(at)) && all_iterations? > one?)
        };
        Ok(order.trips(instance, depth)? >= trips && all(along, differs)?)
    })
}

/// Each of the other statements runs before the instance's own runs again.
fn takes_turns(order: &Order, instance: &Instance, statements: &[usize]) -> Result<bool> {
    let own = order.leaf(instance).statement;
    let Some(again) = order.next(instance, own)? else { return Ok(true) };
    all(statements.iter().filter(|&&other| other != own), |&other| {
        Ok(order.next(instance, other)?.is_some_and(|next| order.time(&next) < order.time(&again)))
    })
}

/// One of the next two moves is by at most one element in every array that is not `copied`; the other may end a row.
fn moves_by_one(order: &Order, instance: &Instance, copied: &[usize]) -> Result<bool> {
    let (statement, mut from) = (order.leaf(instance).statement, instance.clone());
    for _ in 0..2 {
        let Some(to) = order.next(&from, statement)? else { return Ok(true) };
        let is_near = |access: &Access| {
            let subscripts = access.affine_subscripts().unwrap_or_default();
            let moves = subscripts
                .iter()
                .rev()
                .map(|subscript| order.value(subscript, &to).abs_diff(order.value(subscript, &from)));
            copied.contains(&access.array) || moves.enumerate().all(|(outward, by)| by <= u64::from(outward == 0))
        };
        if order.scop.statements[statement].accesses.iter().all(is_near) {
            return Ok(true);
        }
        from = to;
    }
    Ok(false)
}

/// Judges the generated code, where the layouts of copies are worked into the subscripts.
fn has_short_strides(state: &State, wanted: &[usize]) -> Result<bool> {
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
                    let stride = codegen::stride(&code.scop, statement, access, &call.args, Var::Loop(depth - 1));
                    matches!(stride, Stride::Zero | Stride::Unit | Stride::Reverse)
                })
            }
            NodeKind::Call(_) => true,
        })
    }
    let code = state.ast()?;
    Ok(walk(&code, &code.body, 0, wanted))
}

/// Vector code that is generated for a statement.
#[derive(PartialEq)]
struct Lanes {
    statement: usize,
    origin: Option<usize>,
    width: u32,
}

fn vectors(state: &State, least_width: u32) -> Result<Vec<Lanes>> {
    let (code, mut found) = (state.ast()?, Vec::new());
    code.walk(&mut |node| {
        let NodeKind::Vector(codegen::Vector { width, origin, .. }) = node.kind else { return };
        node.walk(&mut |inner| {
            let NodeKind::Call(call) = &inner.kind else { return };
            let lanes = code.origins[call.statement].map(|statement| Lanes { statement, origin, width });
            found.extend(lanes.filter(|lanes| width >= least_width && !found.contains(lanes)));
        });
    });
    Ok(found)
}
