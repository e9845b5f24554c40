//! The memory view: cache misses under the source's order and the schedule's, and the arrays at one moment.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::scene::{Point, Scene};
use super::trace::Trace;
use crate::base::diag::{Result, bail};
use crate::codegen::Ast;
use crate::cost::{Address, Cache, Counts, Layout, Outcome, Shape, extents};
use crate::explore::Session;
use crate::view::picture::{ArrayWindow, CacheSet, Element, Memory, Misses, Picture, Use};

/// Unless the user gives a shape, lines and caches are scaled down with the arrays, which must be small enough to draw.
const LINE_BYTES: u64 = 32;
const CACHE_LINES: [u64; 5] = [4, 16, 64, 256, 1024];
/// The narrowest window on an array, with the gap after it.
const NARROWEST: usize = 10;
/// Two titles, and three rows of the arrays.
const ROWS_BESIDE_SETS: u64 = 5;

/// One order of execution, through several caches.
struct Simulation {
    ast: Rc<Ast>,
    sizes: Vec<i64>,
    shapes: Vec<Shape>,
    trace: Trace,
    runs: Vec<Run>,
}

/// One order of execution, through one cache.
struct Run {
    shape: Shape,
    layout: Layout,
    /// For each access of the trace.
    outcomes: Vec<Outcome>,
    by_array: Vec<Counts>,
}

thread_local! {
    /// The source's run and the schedule's, so that stepping does not repeat them.
    static RECENT: RefCell<[Option<Rc<Simulation>>; 2]> = RefCell::default();
}

/// The caches to compare: the given one with those of half and twice as many sets, or some with a single set.
fn shapes(given: Option<Shape>) -> Vec<Shape> {
    let Some(shape) = given else {
        return CACHE_LINES.map(|ways| Shape { bytes: ways * LINE_BYTES, ways, line: LINE_BYTES }).into();
    };
    let half = shape.sets().is_multiple_of(2).then_some(shape.bytes / 2);
    half.into_iter().chain([shape.bytes, 2 * shape.bytes]).map(|bytes| Shape { bytes, ..shape }).collect()
}

fn counted(arrays: usize, accesses: &[Address], outcomes: &[Outcome]) -> Vec<Counts> {
    let mut counts = vec![Counts::default(); arrays];
    accesses.iter().zip(outcomes).for_each(|(address, &outcome)| counts[address.array as usize].add(outcome));
    counts
}

impl Run {
    fn line(&self, address: Address) -> u64 {
        self.layout.address(address) / self.shape.line
    }
}

impl Simulation {
    fn new(ast: Rc<Ast>, sizes: &[i64], shapes: &[Shape]) -> Result<Simulation> {
        let layouts = shapes.iter().map(|&shape| Layout::of(&ast, sizes, shape)).collect::<Result<Vec<_>>>()?;
        let trace = Trace::of(&ast, sizes)?;
        let run = |(&shape, layout): (&Shape, Layout)| {
            let mut cache = Cache::new(shape);
            let outcomes: Vec<Outcome> =
                trace.accesses.iter().map(|&address| layout.access(&mut cache, address)).collect();
            Run { shape, layout, by_array: counted(ast.scop.arrays.len(), &trace.accesses, &outcomes), outcomes }
        };
        let runs = shapes.iter().zip(layouts).map(run).collect();
        Ok(Simulation { ast, sizes: sizes.to_vec(), shapes: shapes.to_vec(), trace, runs })
    }

    fn recent(slot: usize, ast: Rc<Ast>, sizes: &[i64], shapes: &[Shape]) -> Result<Rc<Simulation>> {
        RECENT.with_borrow_mut(|recent| {
            let is_same = |it: &&Rc<Simulation>| Rc::ptr_eq(&it.ast, &ast) && it.sizes == sizes && it.shapes == shapes;
            let known = recent.iter().flatten().find(is_same).cloned();
            let simulation = known.map_or_else(|| Simulation::new(ast, sizes, shapes).map(Rc::new), Ok)?;
            Ok(recent[slot].insert(simulation).clone())
        })
    }

    /// For each cache and each array.
    fn counts_within(&self, accesses: usize) -> Vec<Vec<Counts>> {
        let of = |run: &Run| match self.trace.accesses.get(..accesses) {
            Some(first) => counted(run.by_array.len(), first, &run.outcomes),
            None => run.by_array.clone(),
        };
        self.runs.iter().map(of).collect()
    }
}

fn misses(shape: Shape, before: &[Counts], after: &[Counts]) -> Misses {
    let sum = |part: fn(&Counts) -> u64| after.iter().map(part).sum();
    Misses {
        lines: shape.lines(),
        before: before.iter().map(|counts| counts.misses).sum(),
        after: sum(|counts| counts.misses),
        compulsory: sum(|counts| counts.compulsory),
        capacity: sum(|counts| counts.capacity),
        conflict: sum(|counts| counts.conflict),
    }
}

pub fn simulate(
    session: &Session,
    scene: &Scene,
    cursor: &Point,
    room: (usize, usize),
    picture: &mut Picture,
) -> Result<Memory> {
    let (given, shapes) = (picture.view.shape, shapes(picture.view.shape));
    let after = Simulation::recent(1, scene.state.ast()?, &scene.sizes, &shapes)?;
    let before = Simulation::recent(0, session.state(&[])?.ast()?, &scene.sizes, &shapes)?;
    if after.trace.accesses.is_empty() {
        bail!("no array element with an affine subscript is touched");
    }
    let mut compared = usize::MAX;
    if !(before.trace.complete && after.trace.complete) {
        compared = before.trace.accesses.len().min(after.trace.accesses.len());
        picture.notes.push(format!("only the first {compared} accesses are simulated"));
    }
    if after.trace.has_gaps {
        picture.notes.push("subscripts that depend on data are left out".to_owned());
    }
    let (old, new) = (before.counts_within(compared), after.counts_within(compared));
    let mut caches: Vec<Misses> = (0..shapes.len()).map(|at| misses(shapes[at], &old[at], &new[at])).collect();
    // Past the first that holds every line, larger caches say nothing new.
    let holds_all = caches.iter().position(|cache| given.is_none() && cache.lines >= cache.compulsory);
    caches.truncate(holds_all.map_or(usize::MAX, |at| at + 1));
    let first_choice = shapes.iter().position(|&shape| Some(shape) == given).unwrap_or_else(|| most_telling(&caches));
    let chosen = picture.view.cache.unwrap_or(first_choice).min(caches.len() - 1);
    let (run, shape) = (&after.runs[chosen], shapes[chosen]);

    let now = after.trace.accesses_of(scene.statement(cursor.leaf), &cursor.iterators);
    let moment = Moment::new(&after, run, now.clone().unwrap_or(0..0));
    let sets = moment.sets(room);
    let height = room.1.saturating_sub(if sets.is_empty() { 1 } else { shape.ways as usize + 2 });
    let shown = moment.arrays((room.0 + 2) / NARROWEST);
    let width = ((room.0 + 2) / shown.len()).saturating_sub(2);
    let window = |array: usize| {
        let name = &after.ast.scop.arrays[array].name;
        let same = before.ast.scop.arrays.iter().position(|old| old.name == *name);
        let misses = misses(shape, same.map_or(&[], |same| &old[chosen][same..=same]), &new[chosen][array..=array]);
        moment.window(array, (width, height), misses)
    };
    let missed = |end: usize| run.outcomes[..end].iter().filter(|&&outcome| outcome != Outcome::Hit).count();
    let so_far = now.map(|now| (now.end as u64, missed(now.end) as u64));
    Ok(Memory {
        shape,
        arrays: shown.into_iter().map(window).collect(),
        sets,
        uses: moment.uses(),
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
    run: &'a Run,
    now: Range<usize>,
    cached: HashSet<u64>,
    /// For each set, the latest use of each line that it holds, the latest first.
    held: HashMap<u64, Vec<Address>>,
}

impl<'a> Moment<'a> {
    fn new(simulation: &'a Simulation, run: &'a Run, now: Range<usize>) -> Moment<'a> {
        let (mut cached, mut held) = (HashSet::new(), HashMap::<u64, Vec<Address>>::new());
        for &address in simulation.trace.accesses[..now.end].iter().rev() {
            if cached.len() as u64 == run.shape.lines() {
                break;
            }
            let set = held.entry(run.line(address) % run.shape.sets()).or_default();
            if (set.len() as u64) < run.shape.ways && cached.insert(run.line(address)) {
                set.push(address);
            }
        }
        Moment { simulation, run, now, cached, held }
    }

    fn uses(&self) -> Vec<Use> {
        let Simulation { ast, sizes, trace, .. } = self.simulation;
        let of = |at: usize| {
            let (address, array) = (trace.accesses[at], trace.accesses[at].array as usize);
            let subscripts = subscripts(address.offset, &extents(ast, array, sizes));
            let element =
                subscripts.iter().fold(ast.scop.arrays[array].name.clone(), |text, it| format!("{text}[{it}]"));
            Use { element, set: self.run.line(address) % self.run.shape.sets(), outcome: self.run.outcomes[at] }
        };
        self.now.clone().map(of).collect()
    }

    /// The page of sets that the instance uses last; none if there is only one set, or no room for their ways.
    fn sets(&self, (width, height): (usize, usize)) -> Vec<CacheSet> {
        let (shape, arrays) = (self.run.shape, &self.simulation.ast.scop.arrays);
        if shape.sets() == 1 || shape.ways + ROWS_BESIDE_SETS > height as u64 {
            return Vec::new();
        }
        let page = (width as u64 / 2).max(1);
        let first = self.uses().last().map_or(0, |used| used.set / page * page);
        let lines =
            |set: u64| self.held.get(&set).into_iter().flatten().map(|it| arrays[it.array as usize].name.clone());
        (first..shape.sets().min(first + page))
            .map(|number| CacheSet { number, lines: lines(number).collect() })
            .collect()
    }

    /// At most `most` arrays, preferring those in use now, in the order of their declaration.
    fn arrays(&self, most: usize) -> Vec<usize> {
        let (trace, counts) = (&self.simulation.trace, &self.run.by_array);
        let mut arrays: Vec<usize> =
            (0..counts.len()).filter(|&array| counts[array].hits + counts[array].misses > 0).collect();
        arrays.sort_by_key(|&array| {
            trace.accesses[self.now.clone()].iter().all(|address| address.array as usize != array)
        });
        arrays.truncate(most.max(1));
        arrays.sort_unstable();
        arrays
    }

    /// The last two dimensions of the array, around the element that was used last. One dimension wraps like text.
    fn window(&self, array: usize, (width, height): (usize, usize), misses: Misses) -> ArrayWindow {
        let Simulation { ast, sizes, trace, .. } = self.simulation;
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
                *state = if self.run.outcomes[at] != Outcome::Hit { Element::Miss } else { Element::Hit };
            }
        }
        let element = |offset: i64| {
            let cached = self.cached.contains(&self.run.line(Address { array: array as u32, offset }));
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
