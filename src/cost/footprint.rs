//! The traffic into each cache. A loop whose one iteration fits there brings each line in once; any other loop
//! brings in for each iteration what that needs.

use super::body::{Body, Touch};
use super::processor::{LINE_BYTES, Processor};

/// A run of neighbouring lines costs this many more before the prefetcher has caught up.
const LINES_PER_RUN: f64 = 2.0;

/// For each cache.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moved {
    pub bytes: [f64; 3],
    /// The same, with more for short runs.
    pub weighted: [f64; 3],
}

/// What some iterations touch of one array.
#[derive(Clone, Copy, Default)]
struct Footprint {
    bytes: f64,
    weighted: f64,
    /// The room that it takes in each cache, which is more if its rows fall into few sets.
    room: [f64; 3],
}

struct Measured<'a> {
    body: &'a Body,
    trips: Vec<f64>,
    /// By depth, then by touch.
    footprints: Vec<Vec<Footprint>>,
}

fn dense(bytes: f64, touch: &Touch) -> Footprint {
    let moved = bytes * (1.0 + touch.writes.min(1.0));
    Footprint { bytes: moved, weighted: moved, room: [bytes; 3] }
}

fn in_place(touch: &Touch, extents: &[f64], processor: &Processor) -> Footprint {
    // The innermost dimensions that are covered whole make one run with the next.
    let (mut run, mut gap) = (touch.bytes, None);
    for dimension in touch.dimensions.iter().rev() {
        let (span, stride) = (dimension.span(extents), dimension.stride * touch.bytes);
        match gap {
            None if stride < run + LINE_BYTES => run += (span - 1.0) * stride,
            None if span > 1.0 => gap = Some(stride as u64),
            _ => {}
        }
    }
    let hull: f64 =
        touch.dimensions.iter().filter(|it| it.stride * touch.bytes >= run).map(|it| it.span(extents)).product();
    let mut lines = (run - touch.bytes) / LINE_BYTES + 1.0;
    let all = (hull * lines).min(touch.points(extents) * touch.reads.max(touch.writes));
    lines = lines.min(all / hull).max(1.0);
    in_runs(touch, all, lines, gap, processor)
}

fn in_buffer(touch: &Touch, extents: &[f64], row: Option<(usize, f64)>, processor: &Processor) -> Footprint {
    let bytes = touch.elements(extents) * touch.bytes;
    let Some((axis, row)) = row.filter(|&(axis, row)| extents[axis] < row) else { return dense(bytes, touch) };
    let run = extents[axis] * touch.bytes;
    let lines = (run / LINE_BYTES).ceil();
    in_runs(touch, bytes / run * lines, lines, Some((row * touch.bytes) as u64), processor)
}

/// `all` lines, in runs of `lines` that start `gap` bytes apart.
fn in_runs(touch: &Touch, all: f64, lines: f64, gap: Option<u64>, processor: &Processor) -> Footprint {
    let mut footprint = dense(all * LINE_BYTES, touch);
    footprint.weighted *= 1.0 + LINES_PER_RUN / lines;
    for (room, cache) in footprint.room.iter_mut().zip(&processor.caches) {
        let period = gap.map_or(1, |gap| (1 << gap.trailing_zeros().saturating_sub(6).min(8)).min(cache.sets));
        *room *= (period as f64 / lines).max(1.0);
    }
    footprint
}

impl<'a> Measured<'a> {
    fn new(body: &'a Body, processor: &Processor) -> Measured<'a> {
        let extents: Vec<Vec<f64>> = (0..=body.levels.len()).map(|depth| body.extents(depth)).collect();
        let of = |touch: &Touch, depth: usize| match (body.packed_at(touch), body.home(touch)) {
            (Some(at), _) if depth > at => in_buffer(touch, &extents[depth], body.packed_row(touch, at), processor),
            (_, home @ 1..) => dense(touch.elements(&extents[depth.max(home)]) * touch.bytes, touch),
            _ => in_place(touch, &extents[depth], processor),
        };
        let at_depth = |depth| body.work.touches.iter().map(|touch| of(touch, depth)).collect();
        Measured { body, trips: body.trips(), footprints: (0..extents.len()).map(at_depth).collect() }
    }
}

/// Of one trip of the `depth` outer loops. Accesses to one array are taken to overlap.
fn together(bodies: &[Measured], depth: usize) -> Footprint {
    let mut arrays: Vec<(usize, Footprint)> = Vec::new();
    for (touch, own) in bodies.iter().flat_map(|it| it.body.work.touches.iter().zip(&it.footprints[depth])) {
        match arrays.iter_mut().find(|(array, _)| *array == touch.array) {
            Some((_, known)) if known.weighted < own.weighted => *known = *own,
            Some(_) => {}
            None => arrays.push((touch.array, *own)),
        }
    }
    arrays.into_iter().fold(Footprint::default(), |sum, (_, own)| Footprint {
        bytes: sum.bytes + own.bytes,
        weighted: sum.weighted + own.weighted,
        room: [0, 1, 2].map(|cache| sum.room[cache] + own.room[cache]),
    })
}

/// The share of reuse that a cache catches: all up to half its size, and none from a quarter more than its size.
fn caught(footprint: &Footprint, processor: &Processor, cache: usize) -> f64 {
    ((1.25 - footprint.room[cache] / processor.caches[cache].bytes) / 0.75).clamp(0.0, 1.0)
}

/// In one trip of the `depth` outer loops, starting cold.
fn moved(bodies: &[Measured], depth: usize, processor: &Processor) -> Moved {
    let id = |it: &Measured| it.body.levels.get(depth).map(|level| level.id);
    let mut sum = Moved::default();
    for group in bodies.chunk_by(|a, b| id(a) == id(b)) {
        let once = together(group, depth);
        let (mut each, mut inside, mut trips) = (Moved::default(), Footprint::default(), 1.0);
        if id(&group[0]).is_some() {
            (each, inside) = (moved(group, depth + 1, processor), together(group, depth + 1));
            trips = group.iter().map(|it| it.trips[depth]).fold(1.0, f64::max);
            let body = group[0].body;
            for touch in body.work.touches.iter().filter(|touch| body.packed_at(touch) == Some(depth)) {
                let source = in_place(touch, &body.extents(depth + 1), processor);
                for cache in 0..3 {
                    each.bytes[cache] += source.bytes;
                    each.weighted[cache] += source.weighted;
                    inside.room[cache] += source.bytes / 2.0;
                }
            }
        }
        for cache in 0..3 {
            let share = caught(&inside, processor, cache);
            sum.bytes[cache] += share * once.bytes + (1.0 - share) * trips * each.bytes[cache];
            sum.weighted[cache] += share * once.weighted + (1.0 - share) * trips * each.weighted[cache];
        }
    }
    sum
}

/// Of one nest. If all its data fits in a cache, it is taken to be there already.
pub fn traffic(bodies: &[Body], processor: &Processor) -> Moved {
    let measured: Vec<Measured> = bodies.iter().map(|body| Measured::new(body, processor)).collect();
    let (mut all, whole) = (moved(&measured, 0, processor), together(&measured, 0));
    for cache in 0..3 {
        let missed = 1.0 - caught(&whole, processor, cache);
        (all.bytes[cache], all.weighted[cache]) = (missed * all.bytes[cache], missed * all.weighted[cache]);
    }
    all
}
