//! The dependences of the instance under the cursor.

use std::cmp::Ordering;

use super::order::Time;
use super::pairs::shared_element;
use super::scene::{Point, Scene};
use super::shape::extreme;
use crate::base::diag::Result;
use crate::deps::{self, AccessId, Dependence};
use crate::model::{Access, AccessKind};
use crate::poly::{Affine, Dim, Set, Var, budget, iterators};
use crate::view::picture::{Arrows, DependenceKind, Instance, Picture, Space};

/// The other end of one of the cursor's dependences.
pub struct End {
    pub kind: DependenceKind,
    pub incoming: bool,
    pub other: Instance,
    pub array: usize,
    pub element: String,
}

pub fn instance(instance: &deps::Instance) -> Instance {
    Instance { statement: instance.statement, iterators: instance.point.clone() }
}

/// The dependences that the picture lists. If they cannot be found, a note says why.
pub fn ends(scene: &Scene, cursor: &Point, picture: &mut Picture) -> Vec<End> {
    if picture.view.arrows == Arrows::None || picture.view.space == Space::Tiles {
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
            let end =
                |element| End { kind: witness.kind, incoming: true, other: source, array: witness.array, element };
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
        let closest = match adjacent(scene, cursor, own, theirs, incoming)? {
            Some(certain) => certain,
            None => search(scene, cursor, dependence, incoming)?,
        };
        if let Some((other, time)) = closest {
            let access = theirs.of(scene.scop);
            let end = End { kind: dependence.kind, incoming, other, array: dependence.array, element };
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

type Closest = Option<(Instance, Time)>;

/// The closest instance, found without isl; none if that cannot be certain.
///
/// In stencils and products, the element fixes all the other end's iterators, or all but that of one shared loop.
/// No instance can then be closer than one in the cursor's own iteration of that loop, or else in the next.
fn adjacent(
    scene: &Scene,
    cursor: &Instance,
    own: AccessId,
    theirs: AccessId,
    incoming: bool,
) -> Result<Option<Closest>> {
    let (original, access, statement) = (&scene.scop.original, theirs.of(scene.scop), theirs.statement);
    let in_source_order = |statement: usize| {
        let mut parts = original.leaves.iter().filter(|leaf| leaf.statement == statement);
        let depth = scene.scop.statements[statement].iterators.len();
        parts
            .next()
            .filter(|leaf| parts.next().is_none() && leaf.loops.iter().map(|l| l.value.clone()).eq(iterators(0..depth)))
    };
    let Some((ours, other)) = in_source_order(own.statement).zip(in_source_order(statement)) else { return Ok(None) };
    let element = scene.element(own.of(scene.scop), &cursor.iterators);
    let Some(pinned) = element
        .as_ref()
        .filter(|_| own.of(scene.scop).certain)
        .and_then(|element| solve(scene, access, element, other.loops.len()))
    else {
        return Ok(None);
    };
    let steps = match (0..pinned.len()).filter(|&at| pinned[at].is_none()).collect::<Vec<_>>()[..] {
        [] => vec![0],
        [free] if free < ours.shared_depth(other) && (0..free).all(|at| pinned[at] == Some(cursor.iterators[at])) => {
            vec![0, if incoming { -1 } else { 1 }]
        }
        _ => return Ok(None),
    };
    let now = scene.source_time(cursor);
    for &step in &steps {
        let iterators =
            pinned.iter().enumerate().map(|(at, value)| value.unwrap_or_else(|| cursor.iterators[at] + step));
        let candidate = Instance { statement, iterators: iterators.collect() };
        let Some((time, now)) = scene.source_time(&candidate).zip(now.as_ref()) else { continue };
        if time.compare(now, original) == if incoming { Ordering::Less } else { Ordering::Greater }
            && scene.element(access, &candidate.iterators) == element
            && scene.point(&candidate)?.is_some()
        {
            return Ok(Some(Some((candidate, time))));
        }
    }
    Ok((steps.len() == 1).then_some(None))
}

/// The iterators that an access must have to touch `element`; none unless each subscript is one iterator plus an offset.
fn solve(scene: &Scene, access: &Access, element: &[Option<i64>], depth: usize) -> Option<Vec<Option<i64>>> {
    let (mut pinned, origin) = (vec![None; depth], vec![0; depth]);
    let subscripts = access.affine_subscripts().filter(|all| access.certain && all.len() == element.len())?;
    for (subscript, wanted) in subscripts.iter().zip(element) {
        let mut used = (0..depth).filter(|&at| subscript.mentions(Var::Iter(at)));
        let only = used.next().filter(|&at| used.next().is_none() && subscript.slope(Var::Iter(at)) == Some(1))?;
        pinned[only] = Some((*wanted)? - scene.value(subscript, &origin));
    }
    Some(pinned)
}

fn search(scene: &Scene, cursor: &Instance, dependence: &Dependence, incoming: bool) -> Result<Closest> {
    let (side, theirs) = if incoming { (Dim::Out, dependence.source) } else { (Dim::In, dependence.sink) };
    let pinned = cursor.iterators.iter().enumerate();
    let pairs = pinned.fold(dependence.relation.clone(), |map, (position, &value)| map.fix_val(side, position, value));
    let others = if incoming { pairs.domain() } else { pairs.range() }.fix_params(&scene.sizes);
    closest_in_source_order(scene, theirs.statement, &others, !incoming)
}

/// The first or last of a statement's instances in the original order.
fn closest_in_source_order(scene: &Scene, statement: usize, set: &Set, first: bool) -> Result<Closest> {
    let original = &scene.scop.original;
    let depth = scene.scop.statements[statement].iterators.len();
    let parts: Vec<_> = original.leaves.iter().enumerate().filter(|(_, leaf)| leaf.statement == statement).collect();
    let mut ends = Vec::new();
    for &(leaf, part) in &parts {
        let values = || part.loops.iter().map(|level| level.value.clone());
        let point = match parts.len() == 1 && values().eq(iterators(0..depth)) {
            true => extreme(set, first)?,
            false => {
                let timed: Vec<Affine> = values().chain(iterators(0..depth)).collect();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::input::Input;
    use crate::explore::Session;

    #[test]
    fn the_shortcut_agrees_with_isl_on_every_kernel() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(3), 0);
        for kernel in crate::base::kernels::all() {
            let state = Session::open(&Input::named(kernel.name)).unwrap().state(&[]).unwrap();
            let scene = Scene::new(&state, vec![6; state.scop().params.len()]);
            let dependences = state.dependences().unwrap();
            for (dependence, incoming) in dependences.iter().flat_map(|d| [(d, true), (d, false)].repeat(8)) {
                let (own, theirs) =
                    if incoming { (dependence.sink, dependence.source) } else { (dependence.source, dependence.sink) };
                let iterators = scene.scop.statements[own.statement].iterators.iter().map(|_| random.i64(0..6));
                let cursor = Instance { statement: own.statement, iterators: iterators.collect() };
                let quick = scene
                    .point(&cursor)
                    .unwrap()
                    .and_then(|_| adjacent(&scene, &cursor, own, theirs, incoming).unwrap());
                let Some(quick) = quick else { continue };
                let exact = search(&scene, &cursor, dependence, incoming).unwrap();
                assert_eq!(quick.map(|end| end.0), exact.map(|end| end.0), "{}: {cursor:?}", kernel.name);
                taken += 1;
            }
        }
        assert!(taken > 300, "{taken}");
    }
}
