//! Confirms a counter-example by running through every instance of the program.

use std::collections::BTreeSet;

use super::program::{EXTENT, Program, TRACED};
use super::trace::{Element, Event, PREDICATE, Sizes};
use crate::deps::{DependenceKind, Instance, Witness};
use crate::model::{Access, Mode, Schedule, Scop, Statement};
use crate::poly::{Affine, Dim, Var};

#[derive(Debug, PartialEq)]
pub enum Confirmed {
    Yes,
    /// It is about an induction, the member of a struct, or an element that the model does not know.
    NotTraced,
}

/// When an instance runs: its leaf, and the value of each loop around that.
struct Time {
    leaf: usize,
    values: Vec<i64>,
}

struct Order<'a> {
    scop: &'a Scop,
    schedule: &'a Schedule,
    params: &'a [i64],
    events: &'a [Event],
}

/// Both instances exist, run in this order, touch the element as said, and the schedule breaks that.
pub fn confirm(
    program: &Program,
    scop: &Scop,
    schedule: &Schedule,
    witness: &Witness,
) -> Result<Confirmed, &'static str> {
    let name = &scop.arrays[witness.array].name;
    if !TRACED.contains(&name.as_str()) && !name.starts_with(PREDICATE) {
        return Ok(Confirmed::NotTraced);
    }
    let size = |name: &str| scop.params.iter().position(|param| param.name == name).map(|at| witness.params[at]);
    let n = size("st_n").or(size("n")).unwrap_or(0);
    let sizes = Sizes { n, m: size("m").unwrap_or(0), w: size("w").unwrap_or(EXTENT) };
    let events = program.trace(sizes);
    let find = |instance: &Instance| {
        let line = scop.statements[instance.statement].span.line as usize;
        events.iter().position(|event| event.line == line && event.point == instance.point).ok_or("no such instance")
    };
    let (source, sink) = (find(&witness.source)?, find(&witness.sink)?);
    if source >= sink {
        return Err("the source does not run first");
    }
    let (source, sink) = (&events[source], &events[sink]);
    let touched = match witness.kind {
        DependenceKind::Flow => [&source.writes, &sink.reads],
        DependenceKind::Anti => [&source.reads, &sink.writes],
        DependenceKind::Output => [&source.writes, &sink.writes],
    };
    // In `a[i*w + j - i]`, the model's rows may be those of `w - 1`.
    let length =
        |extent: &Option<Affine>| extent.as_ref().map_or(0, |it| it.evaluate(&|var| value(var, &[], &witness.params)));
    let subscripts = witness.element.iter().zip(&scop.arrays[witness.array].dims);
    let position = subscripts.fold(0, |row, (index, extent)| row * length(extent) + index);
    let is_it = |&(array, at): &Element| {
        (array == name || array == PREDICATE && name.starts_with(PREDICATE)) && at.is_none_or(|at| at == position)
    };
    if !touched.iter().all(|elements| elements.iter().any(is_it)) {
        // A linearised subscript whose rows were not found is taken to touch any element.
        let is_vague = |access: &Access| access.array == witness.array && access.affine_subscripts().is_none();
        let is_guess = !witness.certain && scop.accesses().any(is_vague);
        return if is_guess { Ok(Confirmed::NotTraced) } else { Err("they do not both touch that element") };
    }
    let order = Order { scop, schedule, params: &witness.params, events: &events };
    let times = [&witness.source, &witness.sink].map(|instance| order.time(instance.statement, &instance.point));
    let [Some(source), Some(sink)] = times else { return Err("the schedule leaves an instance out") };
    if order.breaks(&source, &sink, 0, witness.kind) {
        Ok(Confirmed::Yes)
    } else {
        Err("the schedule keeps their order")
    }
}

fn value(var: Var, point: &[i64], params: &[i64]) -> i64 {
    match var {
        Var::Iter(at) => point[at],
        Var::Param(at) => params[at],
        Var::Loop(_) | Var::Lane => unreachable!("the model is in terms of iterators and parameters"),
    }
}

impl Order<'_> {
    fn time(&self, statement: usize, point: &[i64]) -> Option<Time> {
        let leaves: Vec<_> =
            self.schedule.leaves.iter().enumerate().filter(|(_, leaf)| leaf.statement == statement).collect();
        // Only isl knows where a statement was split, so it is asked which part has this one point.
        let holds = |leaf: &crate::model::Leaf| {
            let fix = |set: crate::poly::Set, (at, &value)| set.fix_val(Dim::Out, at, value);
            point.iter().enumerate().fold(leaf.domain.fix_params(self.params), fix).is_empty() == Ok(false)
        };
        let &(leaf, found) = leaves.iter().find(|(_, leaf)| leaves.len() == 1 || holds(leaf))?;
        let value = |var| value(var, point, self.params);
        Some(Time { leaf, values: found.loops.iter().map(|level| level.value.evaluate(&value)).collect() })
    }

    /// From `depth` inward, `sink` is not sure to run after `source`.
    fn breaks(&self, source: &Time, sink: &Time, depth: usize, kind: DependenceKind) -> bool {
        let (a, b) = (&self.schedule.leaves[source.leaf], &self.schedule.leaves[sink.leaf]);
        let Some(depth) = (depth..a.shared_depth(b)).find(|&at| source.values[at] != sink.values[at]) else {
            // In lockstep, a statement loads for all lanes before it stores, but only within one assignment.
            let is_plain = !self.scop.statements[a.statement].text.starts_with("if");
            return sink.leaf < source.leaf || sink.leaf == source.leaf && !(kind == DependenceKind::Anti && is_plain);
        };
        match a.loops[depth].mode {
            _ if sink.values[depth] < source.values[depth] => true,
            Mode::Parallel => true,
            Mode::Vector(width) | Mode::Jam(width) => {
                self.trips_between(source, sink, depth) < width as usize && self.breaks(source, sink, depth + 1, kind)
            }
            Mode::Serial | Mode::Unroll(_) => false,
        }
    }

    fn trips_between(&self, source: &Time, sink: &Time, depth: usize) -> usize {
        let id = self.schedule.leaves[source.leaf].loops[depth].id;
        let statements = self.scop.statements.iter().enumerate();
        let times = statements.flat_map(|(statement, Statement { span, iterators, .. })| {
            let own = |event: &&Event| event.line == span.line as usize && event.point.len() == iterators.len();
            self.events.iter().filter(own).filter_map(move |event| self.time(statement, &event.point))
        });
        let same_run = |time: &Time| {
            self.schedule.leaves[time.leaf].loops.get(depth).is_some_and(|level| level.id == id)
                && time.values[..depth] == source.values[..depth]
        };
        let values = times.filter(same_run).map(|time| time.values[depth]);
        values.filter(|value| (source.values[depth]..sink.values[depth]).contains(value)).collect::<BTreeSet<_>>().len()
    }
}
