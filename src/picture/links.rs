//! Dependences between single instances: the cursor's nearest ones, and whether the schedule breaks one.

use std::cmp::Ordering;
use std::rc::Rc;

use super::navigate::instance;
use super::order::Time;
use super::scene::{Point, Scene};
use super::shape::{Domain, extreme, iterators};
use crate::deps::{self, Dependence, Violation};
use crate::diag::Result;
use crate::poly::{Affine, Dim, Set, budget};
use crate::schedule::Mode;
use crate::scop::{Access, AccessKind};
use crate::view::picture::{Arrows, Instance, Kind, Picture};

/// The other end of one of the cursor's dependences.
pub struct End {
    pub kind: Kind,
    pub incoming: bool,
    pub other: Instance,
    pub array: usize,
    pub element: String,
}

fn kind(kind: deps::Kind) -> Kind {
    match kind {
        deps::Kind::Flow => Kind::Flow,
        deps::Kind::Anti => Kind::Anti,
        deps::Kind::Output => Kind::Output,
    }
}

/// The dependences that the picture lists. If they cannot be found, a note says why.
pub fn ends(scene: &Scene, cursor: &Point, picture: &mut Picture) -> Vec<End> {
    if picture.view.arrows == Arrows::None {
        return Vec::new();
    }
    let cursor = scene.instance(cursor);
    let found = scene.state.dependences().and_then(|all| budget("drawing", || nearest(scene, &all, &cursor)));
    let mut ends = found.unwrap_or_else(|error| {
        picture.notes.push(format!("no arrows: {}", error.message));
        Vec::new()
    });
    // A witness need not be the nearest instance.
    for witness in scene.state.judgement().violations().iter().map(|violation| &violation.witness) {
        let (source, sink) = (instance(&witness.source), instance(&witness.sink));
        if let Some(element) =
            (sink == cursor).then(|| shared_element(scene, &source, &sink, witness.kind, witness.array))
        {
            let end = |element| End {
                kind: kind(witness.kind),
                incoming: true,
                other: source,
                array: witness.array,
                element,
            };
            ends.extend(element.map(end));
        }
    }
    // Of several kinds on one element between the same two instances, the first says enough.
    ends.sort_by_key(|end| (end.kind, !end.incoming));
    let mut seen = std::collections::HashSet::new();
    ends.retain(|end| seen.insert((end.other.clone(), end.element.clone())));
    ends
}

/// The cursor's dependences that no write in between makes indirect.
fn nearest(scene: &Scene, all: &[Dependence], cursor: &Instance) -> Result<Vec<End>> {
    let original = &scene.scop.original;
    let mut found: Vec<(End, Time, bool)> = Vec::new();
    for (dependence, incoming) in all.iter().flat_map(|dependence| [(dependence, true), (dependence, false)]) {
        let (own, theirs) =
            if incoming { (dependence.sink, dependence.source) } else { (dependence.source, dependence.sink) };
        if own.statement != cursor.statement {
            continue;
        }
        let Some(element) = scene.element_text(own.of(scene.scop), &cursor.iterators) else { continue };
        let side = if incoming { Dim::Out } else { Dim::In };
        let pinned = cursor.iterators.iter().enumerate();
        let pairs =
            pinned.fold(dependence.relation.clone(), |map, (position, &value)| map.fix_val(side, position, value));
        let others = if incoming { pairs.domain() } else { pairs.range() }.fix_params(&scene.sizes);
        if let Some((other, time)) = closest_in_source_order(scene, theirs.statement, &others, !incoming)? {
            let access = theirs.of(scene.scop);
            let end = End { kind: kind(dependence.kind), incoming, other, array: dependence.array, element };
            let overwrites = access.kind == AccessKind::Write && access.certain && own.of(scene.scop).certain;
            found.push((end, time, overwrites));
        }
    }
    let is_hidden = |(end, time, _): &(End, Time, bool)| {
        let nearer = if end.incoming { Ordering::Greater } else { Ordering::Less };
        found.iter().any(|(write, at, overwrites)| {
            *overwrites
                && (write.incoming, &write.element) == (end.incoming, &end.element)
                && at.compare(time, original).then_with(|| write.other.iterators.cmp(&end.other.iterators)) == nearer
        })
    };
    let hidden: Vec<bool> = found.iter().map(is_hidden).collect();
    Ok(found.into_iter().zip(hidden).filter(|(_, hidden)| !hidden).map(|((end, ..), _)| end).collect())
}

/// The first or last of a statement's instances in the original order.
fn closest_in_source_order(
    scene: &Scene,
    statement: usize,
    set: &Set,
    first: bool,
) -> Result<Option<(Instance, Time)>> {
    let original = &scene.scop.original;
    let depth = scene.scop.statements[statement].iterators.len();
    let parts: Vec<_> = original.leaves.iter().enumerate().filter(|(_, leaf)| leaf.statement == statement).collect();
    let mut ends = Vec::new();
    for &(leaf, part) in &parts {
        let values = || part.loops.iter().map(|level| level.value.clone());
        let point = match parts.len() == 1 && values().eq(iterators(depth)) {
            true => extreme(set, first)?,
            false => {
                let timed: Vec<Affine> = values().chain(iterators(depth)).collect();
                let point = extreme(&set.intersect(&part.domain).map_to(&timed).range(), first)?;
                point.map(|point| point[part.loops.len()..].to_vec())
            }
        };
        ends.extend(point.map(|iterators| {
            let time = Time { leaf, values: values().map(|value| scene.value(&value, &iterators)).collect() };
            (Instance { statement, iterators }, time)
        }));
    }
    ends.sort_by(|(_, a), (_, b)| a.compare(b, original));
    Ok(if first { ends.into_iter().next() } else { ends.pop() })
}

fn kind_between(source: &Access, sink: &Access) -> Option<Kind> {
    match (source.kind, sink.kind) {
        (AccessKind::Write, AccessKind::Read) => Some(Kind::Flow),
        (AccessKind::Read, AccessKind::Write) => Some(Kind::Anti),
        (AccessKind::Write, AccessKind::Write) => Some(Kind::Output),
        (AccessKind::Read, AccessKind::Read) => None,
    }
}

/// The accesses by which two instances may touch one element, at least one of them writing it.
fn conflicts<'a>(
    scene: &'a Scene,
    source: &'a Instance,
    sink: &'a Instance,
) -> impl Iterator<Item = (Kind, &'a Access)> + 'a {
    let accesses = |instance: &Instance| scene.scop.statements[instance.statement].accesses.iter();
    let pairs = accesses(source).flat_map(move |a| accesses(sink).map(move |b| (a, b)));
    pairs.filter(|(a, b)| a.array == b.array).filter_map(move |(a, b)| {
        let kind = kind_between(a, b)?;
        let (first, second) = (scene.element(a, &source.iterators)?, scene.element(b, &sink.iterators)?);
        first.iter().zip(&second).all(|(a, b)| a.is_none() || b.is_none() || a == b).then_some((kind, b))
    })
}

/// The element of `array` on which `sink` has a dependence of this kind on `source`.
pub fn shared_element(
    scene: &Scene,
    source: &Instance,
    sink: &Instance,
    of: deps::Kind,
    array: usize,
) -> Option<String> {
    let (_, access) =
        conflicts(scene, source, sink).find(|(found, access)| (*found, access.array) == (kind(of), array))?;
    scene.element_text(access, &sink.iterators)
}

/// Judges single pairs of instances. It never contradicts the verdict: under a legal schedule nothing is broken.
pub struct Referee<'a> {
    scene: &'a Scene<'a>,
    judgement: Rc<deps::Judgement>,
}

impl<'a> Referee<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Referee<'a> {
        Referee { scene, judgement: scene.state.judgement() }
    }

    pub fn has_objections(&self) -> bool {
        !self.judgement.violations().is_empty()
    }

    /// Scalars that are privatized and sums that may be reordered look broken pair by pair, and are not.
    fn objects_to(&self, array: usize, statements: (usize, usize)) -> bool {
        let is_scalar = self.scene.scop.arrays[array].dims.is_empty();
        self.judgement.violations().iter().any(|Violation { witness, .. }| {
            witness.array == array && (!is_scalar || statements == (witness.source.statement, witness.sink.statement))
        })
    }

    pub fn is_broken(&self, source: &Point, sink: &Point, kind: Kind, array: usize) -> bool {
        let scene = self.scene;
        if !self.objects_to(array, (scene.statement(source.leaf), scene.statement(sink.leaf))) {
            return false;
        }
        let (from, to) = (scene.serial_time(source).values, scene.serial_time(sink).values);
        let leaves = &scene.schedule.leaves;
        let (mut in_lockstep, mut in_vector) = (false, false);
        for (depth, level) in
            scene.loops(source.leaf)[..leaves[source.leaf].shared_depth(&leaves[sink.leaf])].iter().enumerate()
        {
            match (to[depth] - from[depth], level.mode) {
                (0, _) => {}
                (..0, _) => return true,
                (_, Mode::Parallel) => return true,
                (distance, Mode::Vector(width) | Mode::Jam(width)) if distance < i64::from(width) => {
                    in_lockstep = true;
                    in_vector |= matches!(level.mode, Mode::Vector(_));
                }
                _ => return false,
            }
        }
        // A vector loads all its lanes before it stores any; jammed copies keep their order.
        sink.leaf < source.leaf || (sink.leaf == source.leaf && in_lockstep && in_vector && kind == Kind::Flow)
    }

    /// The most telling dependence between two instances: whether `a` is its source, its kind, and if it is broken.
    pub fn between(&self, a: &Point, b: &Point) -> Option<(bool, Kind, bool)> {
        let scene = self.scene;
        let (first, second) = (scene.instance(a), scene.instance(b));
        conflicts(scene, &first, &second).next()?;
        let forward = scene.source_time(&first)?.compare(&scene.source_time(&second)?, &scene.scop.original).is_lt();
        let ((source, from), (sink, to)) =
            if forward { ((&first, a), (&second, b)) } else { ((&second, b), (&first, a)) };
        let judged =
            conflicts(scene, source, sink).map(|(kind, access)| (!self.is_broken(from, to, kind, access.array), kind));
        judged.min().map(|(kept, kind)| (forward, kind, !kept))
    }
}

impl Scene<'_> {
    fn source_time(&self, instance: &Instance) -> Option<Time> {
        let leaves = &self.scop.original.leaves;
        let mut parts: Vec<usize> =
            (0..leaves.len()).filter(|&leaf| leaves[leaf].statement == instance.statement).collect();
        if parts.len() > 1 {
            let holds = |leaf: &usize| {
                Domain::new(&leaves[*leaf].domain).is_ok_and(|domain| domain.contains(&instance.iterators, &self.sizes))
            };
            parts.retain(holds);
        }
        let leaf = *parts.first()?;
        let values = leaves[leaf].loops.iter().map(|level| self.value(&level.value, &instance.iterators));
        Some(Time { leaf, values: values.collect() })
    }
}
