//! The memory view: cache misses under the source's order and the schedule's, and the arrays at one moment.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::scene::{Point, Scene};
use super::trace::Trace;
use crate::base::diag::{Result, bail};
use crate::codegen::Ast;
use crate::cost::{Address, COLD, extents, reuse_distances};
use crate::explore::Session;
use crate::model::Array;
use crate::view::picture::{ArrayWindow, Element, Memory, Misses, Picture};

/// Lines and caches are scaled down with the arrays, which must be small enough to draw.
const LINE_BYTES: i64 = 32;
const CACHE_LINES: [u32; 5] = [4, 16, 64, 256, 1024];
const MOST_ELEMENTS: i64 = 1 << 60;
/// The narrowest window on an array, with the gap after it.
const NARROWEST: usize = 10;

struct Simulation {
    ast: Rc<Ast>,
    sizes: Vec<i64>,
    trace: Trace,
    distances: Vec<u32>,
    /// For each array and each size of cache.
    misses: Vec<[u64; CACHE_LINES.len()]>,
}

thread_local! {
    /// The source's run and the schedule's, so that stepping does not repeat them.
    static RECENT: RefCell<[Option<Rc<Simulation>>; 2]> = RefCell::default();
}

fn line(ast: &Ast, address: Address) -> (u32, i64) {
    let bytes = ast.scop.arrays[address.array as usize].element.bytes();
    (address.array, address.offset.saturating_mul(bytes.into()).div_euclid(LINE_BYTES))
}

impl Simulation {
    fn new(ast: Rc<Ast>, sizes: &[i64]) -> Result<Simulation> {
        let trace = Trace::of(&ast, sizes)?;
        let distances = reuse_distances(trace.accesses.iter().map(|&address| line(&ast, address)));
        let misses = Vec::new();
        let mut simulation = Simulation { ast, sizes: sizes.to_vec(), trace, distances, misses };
        simulation.misses = simulation.misses_within(usize::MAX);
        Ok(simulation)
    }

    fn recent(slot: usize, ast: Rc<Ast>, sizes: &[i64]) -> Result<Rc<Simulation>> {
        RECENT.with_borrow_mut(|recent| {
            let known = recent.iter().flatten().find(|known| Rc::ptr_eq(&known.ast, &ast) && known.sizes == sizes);
            let simulation = known.cloned().map_or_else(|| Simulation::new(ast, sizes).map(Rc::new), Ok)?;
            Ok(recent[slot].insert(simulation).clone())
        })
    }

    fn misses_within(&self, accesses: usize) -> Vec<[u64; CACHE_LINES.len()]> {
        if accesses >= self.distances.len() && !self.misses.is_empty() {
            return self.misses.clone();
        }
        let mut misses = vec![[0; CACHE_LINES.len()]; self.ast.scop.arrays.len()];
        for (address, &distance) in self.trace.accesses.iter().zip(&self.distances).take(accesses) {
            let missed = CACHE_LINES.iter().take_while(|&&lines| distance >= lines).count();
            misses[address.array as usize][..missed].iter_mut().for_each(|count| *count += 1);
        }
        misses
    }
}

pub fn simulate(
    session: &Session,
    scene: &Scene,
    cursor: &Point,
    room: (usize, usize),
    picture: &mut Picture,
) -> Result<Memory> {
    let code = scene.state.ast()?;
    for (array, Array { name, .. }) in code.scop.arrays.iter().enumerate() {
        let elements =
            extents(&code, array, &scene.sizes).into_iter().map(|extent| extent.max(1)).fold(1, i64::saturating_mul);
        if elements > MOST_ELEMENTS {
            bail!("at these sizes {name} would not fit in any address space");
        }
    }
    let before = Simulation::recent(0, session.state(&[])?.ast()?, &scene.sizes)?;
    let after = Simulation::recent(1, code, &scene.sizes)?;
    if after.trace.accesses.is_empty() {
        bail!("no array element with an affine subscript is touched");
    }
    let mut compared = usize::MAX;
    if !(before.trace.complete && after.trace.complete) {
        compared = before.distances.len().min(after.distances.len());
        picture.notes.push(format!("only the first {compared} accesses are simulated"));
    }
    if after.trace.has_gaps {
        picture.notes.push("subscripts that depend on data are left out".to_owned());
    }
    let (old, new) = (before.misses_within(compared), after.misses_within(compared));
    let total = |misses: &[[u64; CACHE_LINES.len()]], cache: usize| misses.iter().map(|array| array[cache]).sum();
    let footprint = after.distances.iter().filter(|&&distance| distance == COLD).count();
    let useful =
        CACHE_LINES.iter().position(|&lines| lines as usize >= footprint).map_or(CACHE_LINES.len(), |at| at + 1);
    let caches: Vec<Misses> = (0..useful)
        .map(|at| Misses { lines: CACHE_LINES[at], before: total(&old, at), after: total(&new, at) })
        .collect();
    let chosen = picture.view.cache.map_or_else(|| most_telling(&caches), |at| at.min(useful - 1));
    let lines = CACHE_LINES[chosen];

    let now = after.trace.accesses_of(scene.statement(cursor.leaf), &cursor.iterators);
    let moment = Moment::new(&after, now.clone().unwrap_or(0..0), lines);
    let shown = moment.arrays((room.0 + 2) / NARROWEST);
    let width = ((room.0 + 2) / shown.len()).saturating_sub(2);
    let window = |array: usize| {
        let name = &after.ast.scop.arrays[array].name;
        let same = before.ast.scop.arrays.iter().position(|old| old.name == *name);
        let misses = Misses { lines, before: same.map_or(0, |same| old[same][chosen]), after: new[array][chosen] };
        moment.window(array, (width, room.1.saturating_sub(1)), misses)
    };
    let so_far =
        now.map(|now| (now.end as u64, after.distances[..now.end].iter().filter(|&&d| d >= lines).count() as u64));
    Ok(Memory {
        line_bytes: LINE_BYTES as u32,
        arrays: shown.into_iter().map(window).collect(),
        caches,
        chosen,
        so_far,
    })
}

/// The cache on which the schedule changes the misses by the largest factor; with no change, a small one.
fn most_telling(caches: &[Misses]) -> usize {
    let effect =
        |at: &usize| 100 * caches[*at].before.max(caches[*at].after) / caches[*at].before.min(caches[*at].after).max(1);
    (0..caches.len()).max_by_key(|at| (effect(at), *at == 1)).unwrap_or(0)
}

/// The state of the cache just after one instance.
struct Moment<'a> {
    simulation: &'a Simulation,
    now: Range<usize>,
    lines: u32,
    cached: HashSet<(u32, i64)>,
}

impl<'a> Moment<'a> {
    fn new(simulation: &'a Simulation, now: Range<usize>, lines: u32) -> Moment<'a> {
        let mut cached = HashSet::new();
        for &address in simulation.trace.accesses[..now.end].iter().rev() {
            if cached.len() == lines as usize {
                break;
            }
            cached.insert(line(&simulation.ast, address));
        }
        Moment { simulation, now, lines, cached }
    }

    /// At most `most` arrays, preferring those in use now, in the order of their declaration.
    fn arrays(&self, most: usize) -> Vec<usize> {
        let Simulation { trace, misses, .. } = self.simulation;
        let mut arrays: Vec<usize> = (0..misses.len()).filter(|&array| misses[array][0] > 0).collect();
        arrays.sort_by_key(|&array| {
            trace.accesses[self.now.clone()].iter().all(|address| address.array as usize != array)
        });
        arrays.truncate(most.max(1));
        arrays.sort_unstable();
        arrays
    }

    /// The last two dimensions of the array, around the element that was used last. One dimension wraps like text.
    fn window(&self, array: usize, (width, height): (usize, usize), misses: Misses) -> ArrayWindow {
        let Simulation { ast, sizes, trace, distances, .. } = self.simulation;
        let own = |address: &&Address| address.array as usize == array;
        let (past, future) = trace.accesses.split_at(self.now.end);
        let focus = past.iter().rev().chain(future).find(own).map_or(0, |address| address.offset);
        let mut extents = extents(ast, array, sizes);
        if extents[0] == 0 {
            let inner = extents[1..].iter().fold(1i64, |product, &extent| product.saturating_mul(extent));
            extents[0] = trace.accesses.iter().filter(own).map(|address| address.offset / inner + 1).fold(1, i64::max);
        }
        let (width, height) = (width.max(1) as i64, height.max(1) as i64);
        let (rows, columns, length) = match extents[..] {
            [.., rows, columns] => (rows, columns, rows.saturating_mul(columns)),
            _ => {
                let columns = extents[0].min(1 << width.min(16).ilog2());
                ((extents[0] - 1) / columns + 1, columns, extents[0])
            }
        };
        let plane = focus.div_euclid(length) * length;
        // The window moves a page at a time, so that the array holds still while it plays.
        let page = |index: i64, size: i64, extent: i64| {
            let start = (index / size * size).min(extent - size).max(0);
            start..(start + size).min(extent)
        };
        let (top, left) =
            (page((focus - plane) / columns, height, rows), page((focus - plane) % columns, width, columns));
        let first = plane + top.start * columns + left.start;
        let visible = first..plane.saturating_add(top.end.saturating_mul(columns));

        let mut used: HashMap<i64, Element> = HashMap::new();
        for (at, address) in past.iter().enumerate().filter(|(_, a)| own(a) && visible.contains(&a.offset)) {
            let state = used.entry(address.offset).or_insert(Element::Evicted);
            if self.now.contains(&at) && *state != Element::Miss {
                *state = if distances[at] >= self.lines { Element::Miss } else { Element::Hit };
            }
        }
        let element = |offset: i64| {
            let cached = self.cached.contains(&line(ast, Address { array: array as u32, offset }));
            match (used.get(&offset), cached) {
                (Some(Element::Evicted), true) => Element::Cached,
                (Some(&state), _) => state,
                (None, true) => Element::Fetched,
                (None, false) => Element::Untouched,
            }
        };
        let row = |row: i64| {
            left.clone()
                .map(|column| row * columns + column)
                .filter(|&at| at < length)
                .map(|at| element(plane + at))
                .collect()
        };
        let name = ast.scop.arrays[array].name.clone();
        ArrayWindow { name, start: subscripts(first, &extents), rows: top.map(row).collect(), misses }
    }
}

fn subscripts(mut offset: i64, extents: &[i64]) -> Vec<i64> {
    let mut subscripts = vec![0; extents.len()];
    for (dimension, &extent) in extents.iter().enumerate().skip(1).rev() {
        (subscripts[dimension], offset) = (offset.rem_euclid(extent), offset.div_euclid(extent));
    }
    subscripts[0] = offset;
    subscripts
}
