//! The new loops around a stretch's pieces.

use std::collections::BTreeSet;

use super::bounds::{Bounds, named_constants};
use super::header::{Header, Spelling};
use super::outline::{Piece, Stretch};
use crate::codegen::{self, Call, For, Node, NodeKind, calls};
use crate::emit::source::counters::Known;
use crate::emit::source::expr::Counter;
use crate::emit::source::names::type_text;
use crate::front::Region;
use crate::front::extract::draft;
use crate::front::source::Edit;
use crate::front::syntax::{Part, VariableId};
use crate::model::{Leaf, Loop, Mode, Schedule, Type, numbered};
use crate::poly::{Affine, Atom, Compare, Cond, Rounding, Set, Var};

pub enum Nest<'a> {
    For(NewLoop<'a>),
    If {
        cond: String,
        then: Vec<Nest<'a>>,
        otherwise: Vec<Nest<'a>>,
    },
    /// With declarations of the counters that it names and that no loop counts with.
    Piece(&'a Piece<'a>, Vec<String>),
}

pub struct NewLoop<'a> {
    /// The schedule's loop.
    pub level: &'a Loop,
    pub header: String,
    /// The source's loop whose braces it takes after.
    pub model: &'a Header<'a>,
    /// A variable from outside the stretch that it counts with.
    pub reused: Option<VariableId>,
    pub body: Vec<Nest<'a>>,
}

pub struct Writer<'a> {
    bounds: Bounds<'a>,
    /// By the id that the generated loops have.
    levels: Vec<&'a Loop>,
    /// Where a `for` may not declare its counter: the new ones, with their types.
    pub on_top: Option<Vec<(String, String)>>,
}

impl<'a> Nest<'a> {
    /// It and all inside it.
    pub fn all(&self) -> Vec<&Nest<'a>> {
        let below: [&[Nest]; 2] = match self {
            Nest::For(own) => [&own.body, &[]],
            Nest::If { then, otherwise, .. } => [then, otherwise],
            Nest::Piece(..) => [&[], &[]],
        };
        [self].into_iter().chain(below.into_iter().flatten().flat_map(Nest::all)).collect()
    }

    pub fn piece(&self) -> Option<&'a Piece<'a>> {
        if let Nest::Piece(piece, _) = self { Some(piece) } else { None }
    }

    pub fn as_loop(&self) -> Option<&NewLoop<'a>> {
        if let Nest::For(own) = self { Some(own) } else { None }
    }
}

/// The size of the tiles that a loop counts.
fn tile_size(value: &Affine) -> Option<i64> {
    if let [(Atom::Div(_, size, Rounding::Floor), 1 | -1)] = value.terms() { Some(*size) } else { None }
}

fn in_loops(value: &Affine) -> Affine {
    value.substitute(&|var| if let Var::Iter(depth) = var { Some(Var::Loop(depth).into()) } else { None })
}

impl<'a> Writer<'a> {
    pub fn new(region: &'a Region, stretch: &'a Stretch<'a>, known: &Known, declares_on_top: bool) -> Writer<'a> {
        let (named, known) = (named_constants(stretch), known.clone());
        let mut bounds = Bounds { region, stretch, named, counters: Vec::new(), known, needs_room: false };
        for counter in stretch.outer {
            let nest = For::serial(
                String::new(),
                None,
                in_loops(&counter.first),
                in_loops(&counter.last),
                counter.step,
                Vec::new(),
            );
            bounds.known = bounds.known.inside(&nest);
            bounds.counters.push(bounds.kept_counter(counter.variable));
        }
        Writer { bounds, levels: Vec::new(), on_top: declares_on_top.then(Vec::new) }
    }

    pub fn needs_room(&self) -> bool {
        self.bounds.needs_room
    }

    pub fn nests(&mut self, schedule: &Schedule) -> Option<Vec<Nest<'a>>> {
        let nodes = self.generate(schedule)?;
        self.nodes(&nodes)
    }

    /// isl's loops, with each piece as one statement and the counters around the stretch as parameters.
    fn generate(&mut self, schedule: &Schedule) -> Option<Vec<Node>> {
        let (Bounds { region, stretch, named, .. }, kept) = (&self.bounds, self.bounds.stretch.outer.len());
        let params = region.model.scop.params.len() + named.len();
        let space = Set::of_params(&(0..params + kept).map(|at| format!("p{at}")).collect::<Vec<_>>());
        let inward = |var| match var {
            Var::Iter(at) if at < kept => Some(Var::Param(params + at).into()),
            Var::Iter(at) => Some(Var::Iter(at - kept).into()),
            _ => None,
        };
        let mut order: Vec<usize> = (0..stretch.pieces.len()).collect();
        order.sort_by_key(|&at| schedule.leaves.iter().position(|leaf| leaf.statement == stretch.pieces[at].statement));
        let all_levels = || stretch.pieces.iter().flat_map(|piece| piece.loops);
        let leaf = |statement: usize| {
            let piece = &stretch.pieces[statement];
            let runs = |(header, depth): (&Header, usize)| {
                draft::Counter { last: self.bounds.last_of(header), ..header.counter.clone() }.runs(depth)
            };
            let runs = Cond::all(piece.headers.iter().zip(kept..).map(runs)).substitute(&inward);
            // A tile loop counts the first value in its tile, as people write it.
            let level = |own: &Loop| {
                let sizes: BTreeSet<_> =
                    all_levels().filter(|it| it.id == own.id).map(|it| tile_size(&it.value)).collect();
                let size = sizes.first().copied().flatten().filter(|_| sizes.len() == 1).unwrap_or(1);
                Loop { value: own.value.substitute(&inward) * size, mode: Mode::Serial, ..own.clone() }
            };
            let domain = space.grid(piece.headers.len()).such_that(&runs).coalesce();
            Leaf { statement, domain, loops: piece.loops.iter().map(level).collect() }
        };
        let coarse = Schedule { leaves: order.into_iter().map(leaf).collect() };
        let level = |site: &crate::model::Site| all_levels().find(|it| it.id == coarse.at(site).id);
        let levels = coarse.sites().iter().map(level).collect::<Option<_>>()?;
        let around = Cond::all(stretch.outer.iter().enumerate().map(|(depth, counter)| counter.runs(depth)));
        let context = space.grid(0).such_that(&around.substitute(&inward)).params();
        let mut nodes = codegen::plain_loops(&coarse.renumbered(), &context).ok()?;
        codegen::substitute(&mut nodes, &|var| match var {
            Var::Param(at) if at >= params => Some(Var::Loop(at - params).into()),
            Var::Loop(depth) => Some(Var::Loop(depth + kept).into()),
            _ => None,
        });
        self.levels = levels;
        Some(nodes)
    }

    fn nodes(&mut self, nodes: &[Node]) -> Option<Vec<Nest<'a>>> {
        let nest = |node: &Node| match &node.kind {
            NodeKind::For(nest) => self.for_loop(nest).map(Nest::For),
            NodeKind::If { cond, then, otherwise } => {
                let (text, outside) = (self.bounds.cond(cond)?, self.bounds.known.clone());
                let cond = cond.substitute(&|var| self.bounds.constant(var));
                let [then, otherwise] = [(cond.clone(), then), (cond.negated(), otherwise)].map(|(cond, nodes)| {
                    self.bounds.known = outside.such_that(cond);
                    self.nodes(nodes)
                });
                self.bounds.known = outside;
                Some(Nest::If { cond: text, then: then?, otherwise: otherwise? })
            }
            NodeKind::Call(call) => self.piece(call),
            NodeKind::Vector(_) => None,
        };
        nodes.iter().map(nest).collect()
    }

    fn piece_of(&self, call: &Call) -> &'a Piece<'a> {
        &self.bounds.stretch.pieces[call.statement]
    }

    fn piece(&mut self, call: &Call) -> Option<Nest<'a>> {
        let (piece, variables) = (self.piece_of(call), &self.bounds.region.program.variables);
        let mut bindings = Vec::new();
        for (header, value) in piece.headers.iter().zip(&call.args) {
            let (id, kept) = (header.counter.variable, self.bounds.stretch.outer.len());
            let (own, is_named) = (&variables[id], piece.parts().any(|part| part.names().contains(&id)));
            if is_named && self.bounds.counters[kept..].iter().all(|it| it.name != own.name) {
                // A variable from outside would be left unused.
                header.declares?;
                bindings.push(format!(
                    "const {} {} = {};",
                    type_text(own),
                    own.name,
                    self.bounds.operand(value, &[])?.text
                ));
            }
        }
        Some(Nest::Piece(piece, bindings))
    }

    /// A value of the source's counters, for this run of a piece.
    fn placed(&self, value: &Affine, call: &Call) -> Affine {
        let kept = (0..self.bounds.stretch.outer.len()).map(|depth| Var::Loop(depth).into());
        value.at(&kept.chain(call.args.iter().cloned()).collect::<Vec<_>>())
    }

    /// The source's loop whose counter this one can count with: each piece in it means just that by the name.
    fn namesake(&self, nest: &For, below: &[&Call]) -> Option<&'a Header<'a>> {
        let (Bounds { region, stretch, counters, .. }, own) =
            (&self.bounds, Affine::from(Var::Loop(self.bounds.counters.len())));
        let (variables, first) = (&region.program.variables, self.piece_of(below[0]));
        let iterators = &region.model.scop.statements[first.statement].iterators[stretch.outer.len()..];
        let at = iterators.iter().position(|name| *name == self.levels[nest.origin.unwrap_or(0)].name)?;
        let header = first.headers.get(at).filter(|_| below[0].args[at] == own)?;
        let counter = &variables[header.counter.variable];
        let agrees = |call: &&Call| {
            let piece = self.piece_of(call);
            let counts = piece
                .headers
                .iter()
                .zip(&call.args)
                .filter(|(it, _)| variables[it.counter.variable].name == counter.name);
            let mut named = piece.parts().flat_map(Part::names).filter(|id| variables[**id].name == counter.name);
            counts
                .into_iter()
                .all(|(it, value)| *value == own && variables[it.counter.variable].spelling == counter.spelling)
                && named.all(|id| piece.counts_with(*id) || piece.declares(*id))
        };
        (below.iter().all(agrees) && counters.iter().all(|it| it.name != counter.name)).then_some(header)
    }

    /// What the source's headers have for their bounds, as far as it can be said here.
    fn spellings(&self, below: &[&Call]) -> Vec<Spelling<'a>> {
        let mut all = Vec::new();
        for (call, header) in below.iter().flat_map(|call| self.piece_of(call).headers.iter().map(move |it| (call, it)))
        {
            let named = self.bounds.last_of(header) - header.counter.last.clone();
            let bound =
                header.bound.iter().map(|it| Spelling { value: it.value.clone() + named.clone(), ..it.clone() });
            for own in bound.chain([header.first.clone()]) {
                let value = self.placed(&own.value, call);
                let is_placed =
                    !value.uses(&|var| matches!(var, Var::Loop(depth) if depth >= self.bounds.counters.len()));
                let id = header.counter.variable;
                all.extend(
                    (is_placed && !own.expr.part().mentions(id) && self.bounds.can_say(own.expr.part(), &value, id))
                        .then_some(Spelling { value, ..own }),
                );
            }
        }
        all
    }

    /// `i < n`, without the counter.
    fn test(&mut self, nest: &For, ty: Type, spellings: &[Spelling]) -> Option<String> {
        let (last, how, strict) = match nest.step > 0 {
            true => (nest.last.operands_of_min(), Compare::Le, Compare::Lt),
            false => (nest.last.operands_of_max(), Compare::Ge, Compare::Gt),
        };
        let beyond: Vec<Affine> = last.iter().map(|value| value.clone() + nest.step.signum()).collect();
        let is_spelled = |values: &[Affine]| spellings.iter().any(|it| values.contains(&it.value));
        let is_strict = if nest.step > 0 {
            is_spelled(&beyond) || !is_spelled(&last)
        } else {
            is_spelled(&beyond) && !is_spelled(&last)
        };
        let (values, how) = if is_strict { (beyond, strict) } else { (last, how) };
        let bound = self.bounds.extreme(&values, strict, spellings)?;
        let is_natural =
            || nest.step > 0 && [&nest.first].into_iter().chain(&values).all(|it| self.bounds.is_natural(it));
        (ty.is_signed() && bound.ty.is_signed() || is_natural()).then(|| format!("{} {}", how.symbol(), bound.text))
    }

    fn first(&mut self, nest: &For, spellings: &[Spelling]) -> Option<String> {
        let first = match nest.step > 0 {
            true => self.bounds.extreme(&nest.first.operands_of_max(), Compare::Gt, spellings),
            false => self.bounds.extreme(&nest.first.operands_of_min(), Compare::Lt, spellings),
        };
        Some(first?.text)
    }

    fn for_loop(&mut self, nest: &For) -> Option<NewLoop<'a>> {
        let (program, below, level) = (&*self.bounds.region.program, calls(&nest.body), self.levels[nest.origin?]);
        let (kept, piece) = (self.bounds.stretch.outer.len(), self.piece_of(below.first()?));
        let resolved = For {
            first: self.bounds.resolved(&nest.first),
            last: self.bounds.resolved(&nest.last),
            body: Vec::new(),
            ..nest.clone()
        };
        let can_count = |header: &&Header| {
            program.variables[header.counter.variable]
                .number()
                .is_some_and(|ty| self.bounds.known.can_count(&resolved, &[], ty))
        };
        let value = piece.loops.iter().find(|it| it.id == level.id).map(|it| &it.value)?;
        let model = piece
            .headers
            .iter()
            .zip(kept..)
            .find(|(_, at)| value.mentions(Var::Iter(*at)))
            .map(|(it, _)| it)
            .or(piece.headers.first())?;
        let spellings = self.spellings(&below);
        let (header, counter, reused) = match self.namesake(nest, &below).filter(can_count) {
            Some(header) => {
                let own = &program.variables[header.counter.variable];
                let counter = Counter { name: own.name.clone(), ty: own.number()? };
                let text = self.edited(header, nest, below[0], &counter, &spellings)?;
                (text, counter, header.declares.is_none().then_some(header.counter.variable))
            }
            None => {
                let own = Some(model).filter(can_count).map(|it| &program.variables[it.counter.variable]);
                let (spelled, ty) = own.map_or(Some(("long", Type::LONG)), |it| Some((type_text(it), it.number()?)))?;
                let is_free = |name: &String| {
                    let is_another = |(other, its): &(String, String)| other == name && its != spelled;
                    !program.names.contains(name)
                        && self.bounds.counters.iter().all(|it| it.name != *name)
                        && !self.on_top.iter().flatten().any(is_another)
                };
                let name = numbered(&level.name).find(is_free)?;
                let declared = match &mut self.on_top {
                    Some(all) => {
                        all.extend(
                            all.iter().all(|(other, _)| *other != name).then(|| (name.clone(), spelled.to_owned())),
                        );
                        String::new()
                    }
                    None => format!("{spelled} "),
                };
                let start = &program.source().code()[model.range.clone()];
                let opening = String::from_utf8_lossy(&start[..=start.iter().position(|byte| *byte == b'(')?]);
                let (first, test) = (self.first(nest, &spellings)?, self.test(nest, ty, &spellings)?);
                (
                    format!("{opening}{declared}{name} = {first}; {name} {test}; {})", step(&name, nest.step)),
                    Counter { name, ty },
                    None,
                )
            }
        };
        let outside = self.bounds.known.clone();
        self.bounds.known = outside.inside(&resolved);
        self.bounds.counters.push(counter);
        let body = self.nodes(&nest.body);
        self.bounds.counters.pop();
        self.bounds.known = outside;
        Some(NewLoop { level, header, model, reused, body: body? })
    }

    /// The source's header, with only those parts written anew that differ.
    fn edited(
        &mut self,
        header: &Header,
        nest: &For,
        call: &Call,
        counter: &Counter,
        spellings: &[Spelling],
    ) -> Option<String> {
        let (own, id, name) = (header.stmt.as_loop()?, header.counter.variable, &counter.name);
        let stays = |was: &Affine, now: &Affine, part: Part| {
            self.placed(was, call) == *now && self.bounds.can_say(part, now, id)
        };
        let keeps_first = stays(&header.counter.first, &nest.first, header.first.expr.part());
        let keeps_step = header.counter.step == nest.step;
        // A test with `!=` ends the loop only from the source's own start.
        let keeps_test = stays(&self.bounds.last_of(header), &nest.last, own.cond.as_ref()?.part())
            && keeps_step
            && (keeps_first || header.bound.is_some() && self.bounds.is_natural(&nest.first));
        let mut edits = Vec::new();
        if !keeps_first {
            edits.push((header.first.range.clone(), self.first(nest, spellings)?));
        }
        if !keeps_test {
            edits.push((header.test.clone(), format!("{name} {}", self.test(nest, counter.ty, spellings)?)));
        }
        edits.extend((!keeps_step).then(|| (header.step.clone(), step(name, nest.step))));
        let edits = edits.into_iter().map(|(range, text)| Edit { range, text: text.into() }).collect();
        String::from_utf8(self.bounds.region.program.source().edited(&header.range, edits)).ok()
    }
}

fn step(name: &str, by: i64) -> String {
    match by {
        1 => format!("{name}++"),
        -1 => format!("{name}--"),
        _ => format!("{name} {}= {}", if by > 0 { '+' } else { '-' }, by.abs()),
    }
}
