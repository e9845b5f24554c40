//! Whether two given instances depend on each other, and whether the schedule breaks that.

use std::rc::Rc;

use super::scene::{Point, Scene};
use crate::legality::Violation;
use crate::model::{Access, AccessKind, Mode};
use crate::view::picture::{DependenceKind, Instance};

fn kind_between(source: &Access, sink: &Access) -> Option<DependenceKind> {
    match (source.kind, sink.kind) {
        (AccessKind::Write, AccessKind::Read) => Some(DependenceKind::Flow),
        (AccessKind::Read, AccessKind::Write) => Some(DependenceKind::Anti),
        (AccessKind::Write, AccessKind::Write) => Some(DependenceKind::Output),
        (AccessKind::Read, AccessKind::Read) => None,
    }
}

/// The accesses by which two instances may touch one element, at least one of them writing it.
fn conflicts<'a>(
    scene: &'a Scene,
    source: &'a Instance,
    sink: &'a Instance,
) -> impl Iterator<Item = (DependenceKind, &'a Access)> + 'a {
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
    of: DependenceKind,
    array: usize,
) -> Option<String> {
    let (_, access) = conflicts(scene, source, sink).find(|(found, access)| (*found, access.array) == (of, array))?;
    scene.element_text(access, &sink.iterators)
}

/// Judges single pairs of instances. It never contradicts the verdict: under a legal schedule nothing is broken.
pub struct PairCheck<'a> {
    scene: &'a Scene<'a>,
    judgement: Rc<crate::legality::Judgement>,
}

impl<'a> PairCheck<'a> {
    pub fn new(scene: &'a Scene<'a>) -> PairCheck<'a> {
        PairCheck { scene, judgement: scene.state.judgement() }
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

    pub fn is_broken(&self, source: &Point, sink: &Point, kind: DependenceKind, array: usize) -> bool {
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
        sink.leaf < source.leaf
            || (sink.leaf == source.leaf && in_lockstep && in_vector && kind == DependenceKind::Flow)
    }

    /// The most telling dependence between two instances: whether `a` is its source, its kind, and if it is broken.
    pub fn between(&self, a: &Point, b: &Point) -> Option<(bool, DependenceKind, bool)> {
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
