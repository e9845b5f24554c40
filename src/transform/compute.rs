//! `compute`: each iteration of a consumer's loop computes the part of an array that it reads, overlap included.
//!
//! The copies of the producers get the loop's counters as further iterators, and storage of their own. In the original
//! order they stand right before the producers, where they read the same values. So the usual verdict covers the rest.

use std::rc::Rc;

use super::Step;
use super::temporaries::{add_array, subscripts};
use crate::base::diag::{Result, bail};
use crate::deps::only_leaf;
use crate::legality::Analysis;
use crate::model::{Access, AccessKind, Array, Leaf, Loop, Schedule, Scop, Site, Statement, numbered, statement_name};
use crate::poly::{Dim, Map, Var, iterators};
use crate::script::LoopRef;
use crate::storage::{Flow, Flows, original_leaf, private_depth, touches, whole_leaf};

/// The statements that make an array's values for some consumers.
struct Producers {
    /// In the original order.
    statements: Vec<usize>,
    /// The scalars through which they pass values to each other.
    scalars: Vec<(usize, Flows)>,
    /// How many of the source's loops they share with a consumer.
    outer: usize,
    /// How many they share with each other, without passing a value from one iteration to the next.
    depth: usize,
}

fn writes(statement: &Statement) -> impl Iterator<Item = usize> {
    statement.accesses.iter().filter(|access| access.kind == AccessKind::Write).map(|access| access.array)
}

impl Producers {
    fn of(scop: &Scop, array: usize, flows: &Flows, consumers: &[usize]) -> Result<Producers> {
        let name = &scop.arrays[array].name;
        let feeding = |flows: &Flows, readers: &[usize]| -> Vec<usize> {
            flows.all.iter().filter(|flow| readers.contains(&flow.read.statement)).map(|flow| flow.writer).collect()
        };
        let mut statements = feeding(flows, consumers);
        let Some(first) = statements.first().map(|&first| original_leaf(scop, first)).transpose()? else {
            bail!("nothing in that loop reads a value of {name}");
        };
        let mut outer = 0;
        for &consumer in consumers {
            outer = outer.max(first.shared_depth(original_leaf(scop, consumer)?));
        }
        let nest = scop.original.leaves.iter().filter(|leaf| leaf.shared_depth(first) > outer);
        let nest: Vec<usize> = nest.map(|leaf| leaf.statement).collect();
        let is_changed = |id: usize| nest.iter().any(|&at| writes(&scop.statements[at]).any(|written| written == id));
        let (mut scalars, mut next): (Vec<(usize, Flows)>, _) = (Vec::new(), 0);
        while let Some(&statement) = statements.get(next) {
            next += 1;
            if !nest.contains(&statement) {
                bail!("the statements that make {name} must be in one nest, apart from those that read it");
            }
            for access in
                scop.statements[statement].accesses.iter().filter(|it| it.array != array && is_changed(it.array))
            {
                if !access.subscripts.is_empty() {
                    bail!("S{statement} touches `{}`, which its nest changes too", access.text);
                } else if scalars.iter().all(|(known, _)| *known != access.array) {
                    scalars.push((access.array, Flows::of(scop, access.array)?));
                }
            }
            for writer in scalars.iter().map(|(_, flows)| flows).chain([flows]).flat_map(|it| feeding(it, &[statement]))
            {
                statements.extend((!statements.contains(&writer)).then_some(writer));
            }
        }
        let statements: Vec<usize> = nest.into_iter().filter(|statement| statements.contains(statement)).collect();
        let inside = scalars.iter().map(|(_, flows)| flows).chain([flows]).flat_map(|it| it.among(&statements));
        let depth = private_depth(scop, &statements, inside)?;
        if depth <= outer {
            bail!(
                "each value of {name} needs earlier ones from all over its nest, so every iteration would compute all"
            );
        }
        Ok(Producers { statements, scalars, outer, depth })
    }
}

/// Leaves a statement without instances. Its number stays.
pub(super) fn retire(scop: &mut Scop, schedule: &mut Schedule, statement: usize) {
    let own = &mut scop.statements[statement];
    own.domain = own.domain.none();
    own.accesses.iter_mut().for_each(|access| access.relation = access.relation.none());
    let leaves = scop.original.leaves.iter_mut().chain(&mut schedule.leaves);
    leaves.filter(|leaf| leaf.statement == statement).for_each(|leaf| leaf.domain = leaf.domain.none());
}

impl Step {
    pub(super) fn compute(&mut self, name: &str, at: &LoopRef) -> Result<()> {
        let (array, input) = (self.array_named(name)?, self.plan.scop().clone());
        let flows = Flows::of(&input, array)?;
        let (site, consumers) = self.consumers(array, &flows, at)?;
        let producers = Producers::of(&input, array, &flows, &consumers)?;
        let (leaves, count) = (self.plan.schedule.leaves.clone(), site.depth + 1);
        let place = |statement: usize| &leaves[only_leaf(&leaves, statement).unwrap_or_default()];

        // From each iteration of the loop to the iterations of the producers' nest that it needs.
        let mut needed = input.context.grid(count).cross(&input.context.grid(producers.depth)).none();
        for Flow { writer, read, pairs } in flows.all.iter().filter(|flow| consumers.contains(&flow.read.statement)) {
            let readers = place(read.statement).time_to(count).reverse();
            needed = needed.union(
                &readers
                    .apply_range(&pairs.reverse())
                    .apply_range(&original_leaf(&input, *writer)?.time_to(producers.depth)),
            );
        }
        let needed = needed.simple_hull().intersect_domain(&needed.domain().coalesce());
        let mut scop = Scop::clone(&input);
        let around = &leaves[site.leaves.start].loops[..count];
        let mut copies = Vec::new();
        for &producer in &producers.statements {
            let by_instance = original_leaf(&input, producer)?.time_to(producers.depth).apply_range(&needed.reverse());
            copies.push(add_copy(&mut scop, producer, &by_instance, around));
        }
        for (scalar, _) in &producers.scalars {
            let own = &input.arrays[*scalar];
            let id = scop.arrays.len();
            scop.arrays.push(Array::temporary(scop.fresh_name(&own.name), own.element, Vec::new()));
            let accesses = scop.statements[input.statements.len()..].iter_mut().flat_map(|it| &mut it.accesses);
            accesses.filter(|access| access.array == *scalar).for_each(|access| access.array = id);
        }
        let time = |scop: &Scop, statement: usize| match scop.statements[statement].iterators.len() {
            all if copies.contains(&statement) => iterators(all - count..all),
            _ => place(statement).loops[..count].iter().map(|level| level.value.clone()).collect(),
        };
        let mut moved = Vec::new();
        let mut points = input.context.grid(count + input.arrays[array].dims.len()).none();
        for (id, access) in touches(&scop, array)? {
            if copies.contains(&id.statement) || consumers.contains(&id.statement) {
                let point = [time(&scop, id.statement), access.affine_subscripts().unwrap_or_default()].concat();
                points = points.union(&access.relation.domain().map_to(&point).range());
                moved.push((id, point));
            }
        }
        let (tiles, axes) = add_array(&mut scop, array, "x", &points)?;
        for (id, point) in moved {
            scop.statements[id.statement].accesses[id.access].redirect(tiles, subscripts(&axes, &point));
        }
        self.plan.layouts.contracted.push(tiles);
        self.place_copies(&mut scop, &producers, &copies, &site)?;
        let names = |all: &[usize]| all.iter().map(|&at| statement_name(at)).collect::<Vec<_>>().join(", ");
        self.notes.push(format!(
            "added {}, a copy of {}: each iteration of {} computes what {} read of {name} there",
            names(&copies),
            names(&producers.statements),
            at.name,
            names(&consumers)
        ));
        self.retire_unread(&mut scop, array, &flows, &producers, &consumers);
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }

    /// The one loop of that name in which others than its writers read the array, and those statements.
    fn consumers(&self, array: usize, flows: &Flows, at: &LoopRef) -> Result<(Site, Vec<usize>)> {
        let (scop, leaves) = (self.plan.scop(), &self.plan.schedule.leaves);
        let consumes = |&statement: &usize| {
            flows.all.iter().any(|flow| flow.read.statement == statement)
                && writes(&scop.statements[statement]).all(|written| written != array)
        };
        let inside = |site: Site| {
            let consumers: Vec<usize> =
                leaves[site.leaves.clone()].iter().map(|leaf| leaf.statement).filter(consumes).collect();
            (!consumers.is_empty()).then_some((site, consumers))
        };
        let (mut found, name): (Vec<_>, _) =
            (self.sites(at)?.into_iter().filter_map(inside).collect(), &scop.arrays[array].name);
        let Some((site, consumers)) = found.pop() else {
            bail!("nothing inside `{at}` reads {name} without writing it")
        };
        if !found.is_empty() {
            bail!("several loops `{at}` read {name}: name one, such as S{}.{}", consumers[0], at.name);
        }
        for &statement in &consumers {
            whole_leaf(leaves, statement)?;
        }
        Ok((site, consumers))
    }

    fn place_copies(&mut self, scop: &mut Scop, producers: &Producers, copies: &[usize], site: &Site) -> Result<()> {
        let (input, count, outer) = (self.plan.scop().clone(), site.depth + 1, producers.outer);
        let around = self.plan.schedule.leaves[site.leaves.start].loops[..count].to_vec();
        let unused = input.original.unused_id().max(self.plan.schedule.unused_id());
        let (mut originals, mut scheduled) = (Vec::new(), Vec::new());
        for (&producer, &statement) in producers.statements.iter().zip(copies) {
            let (own, domain) = (original_leaf(&input, producer)?, scop.statements[statement].domain.clone());
            let first = input.statements[producer].iterators.len();
            let in_time = |(at, level): (usize, &Loop)| Loop { value: Var::Iter(first + at).into(), ..level.clone() };
            let times: Vec<Loop> = around.iter().enumerate().map(in_time).collect();
            let anew = |level: &Loop| Loop { id: 2 * unused + level.id, ..level.clone() };
            let plain = times.iter().map(|level| Loop::new(unused + level.id, &level.name, level.value.clone()));
            let loops = own.loops[..outer].iter().cloned().chain(plain).chain(own.loops[outer..].iter().map(anew));
            originals.push(Leaf { statement, domain: domain.clone(), loops: loops.collect() });

            let mut leaf = Leaf { statement, domain, loops: times };
            for (depth, level) in own.loops.iter().enumerate() {
                let value = leaf.domain.map_to([&level.value]);
                if depth >= outer || !leaf.time_to(count).reverse().apply_range(&value).is_single_valued()? {
                    let is_free =
                        |name: &String| leaf.depth_of(name).is_none() && !input.reserved_names().contains(name);
                    leaf.loops
                        .push(Loop { name: numbered(&level.name).find(is_free).unwrap_or_default(), ..anew(level) });
                }
            }
            scheduled.push(leaf);
        }
        let first = original_leaf(&input, producers.statements[0])?;
        let start = input.original.leaves.iter().position(|leaf| leaf.shared_depth(first) > outer).unwrap_or(0);
        scop.original.leaves.splice(start..start, originals);
        scop.original = std::mem::take(&mut scop.original).renumbered();
        self.plan.schedule.leaves.splice(site.leaves.start..site.leaves.start, scheduled);
        Ok(())
    }

    /// The producers themselves go, if nothing else needs their values.
    fn retire_unread(
        &mut self,
        scop: &mut Scop,
        array: usize,
        flows: &Flows,
        producers: &Producers,
        consumers: &[usize],
    ) {
        let serves_others = |flows: &Flows, served: &[usize]| {
            let is_other = |reader: &usize| !producers.statements.contains(reader) && !served.contains(reader);
            flows.all.iter().any(|flow| producers.statements.contains(&flow.writer) && is_other(&flow.read.statement))
        };
        let keeps_scalar =
            |(scalar, flows): &(usize, Flows)| scop.arrays[*scalar].live_out || serves_others(flows, &[]);
        if serves_others(flows, consumers) || producers.scalars.iter().any(keeps_scalar) || !self.abandon(array) {
            let name = &scop.arrays[array].name;
            return self.notes.push(format!("{name} is still computed as a whole too, since other code needs it"));
        }
        producers.statements.iter().for_each(|&statement| retire(scop, &mut self.plan.schedule, statement));
        self.plan.layouts.contracted.retain(|&other| other != array);
    }
}

/// Adds a statement like `producer` that runs each instance once for each of the iterations that `times` gives it.
fn add_copy(scop: &mut Scop, producer: usize, times: &Map, around: &[Loop]) -> usize {
    let (number, mut copy) = (scop.statements.len(), scop.statements[producer].clone());
    let name = statement_name(number);
    for level in around {
        let fresh = numbered(&level.name).find(|name| !copy.iterators.contains(name));
        copy.iterators.push(fresh.unwrap_or_default());
    }
    copy.domain =
        scop.context.tuple(&name, &copy.iterators).intersect(&times.wrap().flatten().set_tuple_name(&name)).coalesce();
    for Access { relation, .. } in &mut copy.accesses {
        *relation =
            relation.add_dims(Dim::In, around.len()).set_tuple_name(Dim::In, &name).intersect_domain(&copy.domain);
    }
    scop.statements.push(copy);
    number
}
