//! Where the search through a band's blockings starts, and the steps that it takes.

use std::collections::HashSet;

use super::band::Band;
use super::blocking::{Blocking, Slot};
use crate::cost::Processor;
use crate::model::{Mode, Tail};

const JAMS: [u32; 7] = [1, 2, 3, 4, 6, 8, 12];
/// LLVM keeps other multiples of a register in memory.
const VECTORS: [u32; 3] = [1, 2, 4];
const MOST_LANES: u32 = crate::base::limits::VECTOR_WIDTH as u32;
/// How many starting points are improved by the model.
const DESCENTS: usize = 8;
const POLISHED: usize = 3;
/// A loop of fixed length up to this may be unrolled whole.
const SHORT: f64 = 9.0;

/// What a step changes. A kind that has not helped is tried less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    Restart,
    Reshape,
    Order,
    Registers,
    Tail,
    Unroll,
    CutOut,
    Tiles,
    TileSize,
    Pack,
}

pub struct Moves<'a> {
    pub band: &'a Band,
    pub processor: &'a Processor,
}

fn jam(copies: u32) -> Mode {
    if copies > 1 { Mode::Jam(copies) } else { Mode::Serial }
}

impl Moves<'_> {
    fn lanes(&self) -> u32 {
        ((self.processor.vector_bytes / self.band.body.work.bytes) as u32).clamp(2, MOST_LANES)
    }

    fn movable(&self) -> std::ops::Range<usize> {
        self.band.shared..self.band.names.len()
    }

    fn cycles(&self, blocking: &Blocking) -> f64 {
        blocking.cycles(self.band, self.processor)
    }

    fn cheapest(&self, all: impl IntoIterator<Item = Blocking>) -> Option<(f64, Blocking)> {
        all.into_iter().map(|it| (self.cycles(&it), it)).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The model's best blockings, each with other loops in lanes or in registers, the best first.
    pub fn seeds(&self) -> Vec<Blocking> {
        let mut starts = Vec::new();
        for lanes in self.movable().map(Some).chain([None]) {
            for jammed in (0..self.band.names.len()).filter(|&it| Some(it) != lanes).map(Some).chain([None]) {
                let legal = self.starts(lanes, jammed).into_iter().filter(|it| it.seems_legal(self.band));
                starts.extend(self.cheapest(legal.map(|it| self.packed(it))));
            }
        }
        starts.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut found: Vec<_> = starts.into_iter().take(DESCENTS).map(|start| self.descended(start)).collect();
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        for best in found.iter_mut().take(POLISHED) {
            // A tile may pay only once the copies have moved to it.
            let reshaped =
                self.neighbours(&best.1).into_iter().filter(|(kind, _)| matches!(kind, Move::Tiles | Move::CutOut));
            if let Some(other) = self.cheapest(reshaped.map(|(_, it)| self.packed(it))).map(|it| self.descended(it)) {
                *best = std::cmp::min_by(best.clone(), other, |a, b| a.0.total_cmp(&b.0));
            }
        }
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut kinds = HashSet::new();
        let kind = |it: &Blocking| (it.lanes(), it.modes.iter().map(|mode| mode.is_lockstep()).collect::<Vec<_>>());
        found.into_iter().map(|(_, it)| it).filter(|it| kinds.insert(kind(it))).collect()
    }

    /// With the loops that accumulate innermost, with the lanes innermost, or in the order that is there.
    fn starts(&self, lanes: Option<usize>, jammed: Option<usize>) -> Vec<Blocking> {
        let (band, mut base) = (self.band, Blocking::plain(self.band));
        let most = if self.processor.registers > 16.0 { 4 } else { 2 };
        let sums = |it: usize| band.accumulates(it) && Some(it) != lanes;
        let mut all = Vec::new();
        for (ranks, vectors, copies) in
            [([0, 2, 1, 3], most, 6), ([2, 1, 0, 3], most, 6), ([0, 3, 2, 1], 1, 4), ([0; 4], 2, 4), ([0; 4], 1, 8)]
        {
            if let Some(it) = lanes {
                let vectors = vectors.min((band.trips(it) as u32 / self.lanes()).max(1));
                base.modes[it] = Mode::Vector((self.lanes() << vectors.ilog2()).min(MOST_LANES));
                base.tails[it].width = Some(self.lanes()).filter(|&one| band.trips(it) % f64::from(2 * one) > 0.0);
            }
            jammed.inspect(|&it| base.modes[it] = jam(copies.min(band.trips(it) as u32)));
            let role = |it: usize| [sums(it), Some(it) == jammed, Some(it) == lanes].iter().position(|is| *is);
            base.order[band.shared..].sort_by_key(|&it| (ranks[role(it).map_or(0, |role| 3 - role)], it));
            let long = self.movable().filter(|&it| band.trips(it) > 300.0 && !sums(it));
            let mut tiles: Vec<_> = long.map(|it| (it, if Some(it) == lanes { 512 } else { 192 })).collect();
            // Only the outermost of the loops that accumulate can be tiled.
            let depth: f64 = self.movable().filter(|&it| sums(it)).map(|it| band.trips(it)).product();
            let outermost = self.movable().find(|&it| sums(it)).filter(|_| depth > 400.0);
            tiles.extend(outermost.map(|it| (it, (256.0 * band.trips(it) / depth).max(2.0) as i64)));
            tiles.sort_by_key(|&(it, _)| (Some(it) != lanes, !sums(it)));
            let strip = lanes.or(jammed).filter(|it| *it >= band.shared).map(|it| (it, base.group(it)));
            for tiles in [Vec::new(), tiles, strip.into_iter().collect()] {
                let cut = |is_cut_out| Blocking { tiles: tiles.clone(), is_cut_out, ..base.clone() }.tidied(band);
                all.extend([false, true].map(cut).into_iter().filter(|it| !all.contains(it)).collect::<Vec<_>>());
            }
        }
        all
    }

    fn repacked(&self, blocking: &Blocking, array: usize) -> Vec<Blocking> {
        let moved = |slot: Option<Slot>| {
            let others = blocking.packs.iter().copied().filter(|(other, _)| *other != array);
            Blocking { packs: others.chain(slot.map(|slot| (array, slot))).collect(), ..blocking.clone() }
        };
        // With no loop around the band, a tile that holds its whole first loop lets the copy be made once.
        let first = blocking.order[0];
        let is_free = self.band.start + self.band.shared == 0 && blocking.tiles.is_empty();
        let once = is_free.then(|| Blocking {
            tiles: vec![(first, self.band.trips(first) as i64 + blocking.group(first))],
            ..moved(Some(Slot::Tile(first)))
        });
        [None].into_iter().chain(blocking.pack_slots(self.band).into_iter().map(Some)).map(moved).chain(once).collect()
    }

    /// With each array copied where that pays most.
    fn packed(&self, blocking: Blocking) -> Blocking {
        let best = |so_far: Blocking, (array, _): &(usize, String)| {
            self.cheapest(self.repacked(&so_far, *array)).map_or(so_far, |(_, it)| it)
        };
        self.band.packable.iter().fold(blocking, best).tidied(self.band)
    }

    fn descended(&self, mut best: (f64, Blocking)) -> (f64, Blocking) {
        loop {
            let near = self.neighbours(&best.1).into_iter().map(|(_, it)| it).filter(|it| it.lanes() == best.1.lanes());
            match self.cheapest(near) {
                Some(next) if next.0 < 0.999 * best.0 => best = next,
                _ => return best,
            }
        }
    }

    /// Those that one step leads to and that seem legal.
    pub fn neighbours(&self, from: &Blocking) -> Vec<(Move, Blocking)> {
        let mut all = Vec::new();
        let mut add = |kind: Move, change: &dyn Fn(&mut Blocking)| {
            let mut changed = from.clone();
            change(&mut changed);
            all.push((kind, changed.tidied(self.band)));
        };
        for (old, new) in self.movable().flat_map(|old| self.movable().map(move |new| (old, new))) {
            add(Move::Order, &|it| shift(&mut it.order, old, new));
        }
        self.in_registers(from, &mut add);
        self.in_caches(from, &mut add);
        for (array, _) in &self.band.packable {
            all.extend(self.repacked(from, *array).into_iter().map(|it| (Move::Pack, it.tidied(self.band))));
        }
        let mut seen = HashSet::from([from.clone()]);
        all.retain(|(_, it)| it.seems_legal(self.band) && seen.insert(it.clone()));
        all
    }

    fn in_registers(&self, from: &Blocking, add: &mut impl FnMut(Move, &dyn Fn(&mut Blocking))) {
        let (band, one, lanes) = (self.band, self.lanes(), from.lanes());
        let widths = VECTORS.map(|count| count * one).into_iter().chain([one / 2, one / 4]);
        let widths: Vec<u32> = widths.filter(|width| (2..=MOST_LANES).contains(width)).collect();
        for position in (0..band.names.len()).filter(|&it| Some(it) != lanes) {
            let (trips, is_jammed) = (band.trips(position), matches!(from.modes[position], Mode::Jam(_)));
            let whole =
                Some(trips as u32).filter(|_| trips <= SHORT && band.body.work.axes[band.axis(position)].is_fixed);
            for copies in JAMS.into_iter().filter(|&copies| f64::from(copies) <= trips).chain(whole) {
                add(Move::Registers, &|it| it.modes[position] = jam(copies));
                for (lanes, &width) in
                    lanes.filter(|_| is_jammed).into_iter().flat_map(|it| std::iter::repeat(it).zip(&widths))
                {
                    add(Move::Registers, &|it| {
                        (it.modes[position], it.modes[lanes]) = (jam(copies), Mode::Vector(width))
                    });
                }
            }
            whole
                .filter(|&copies| copies > 1)
                .inspect(|&copies| add(Move::Unroll, &|it| it.modes[position] = Mode::Unroll(copies)));
            for width in [None, Some(2), Some(4)].into_iter().filter(|_| is_jammed) {
                add(Move::Tail, &|it| it.tails[position].width = width);
            }
        }
        if let Some(lanes) = lanes {
            widths.iter().for_each(|&width| add(Move::Registers, &|it| it.modes[lanes] = Mode::Vector(width)));
            add(Move::Registers, &|it| it.modes[lanes] = Mode::Serial);
            for (width, masked) in [None, Some(one), Some(one / 2)].into_iter().flat_map(|it| [(it, false), (it, true)])
            {
                add(Move::Tail, &|it| it.tails[lanes] = Tail { width, masked });
            }
        }
        add(Move::CutOut, &|it| it.is_cut_out ^= true);
    }

    fn in_caches(&self, from: &Blocking, add: &mut impl FnMut(Move, &dyn Fn(&mut Blocking))) {
        for (at, &(_, size)) in from.tiles.iter().enumerate() {
            add(Move::Tiles, &|it| _ = it.tiles.remove(at));
            (0..from.tiles.len()).for_each(|new| add(Move::Tiles, &|it| shift(&mut it.tiles, at, new)));
            for resized in [2 * size, size / 2, size * 3 / 2, size * 2 / 3] {
                add(Move::TileSize, &|it| it.tiles[at].1 = resized);
            }
        }
        for position in self.movable().filter(|&it| from.tiles.iter().all(|(tiled, _)| *tiled != it)) {
            let sizes = [from.group(position), 16, 64, 256, 1024].into_iter();
            for size in sizes.filter(|&size| size > 1 && (size as f64) < self.band.trips(position)) {
                add(Move::Tiles, &|it| it.tiles.insert(0, (position, size)));
                add(Move::Tiles, &|it| it.tiles.push((position, size)));
            }
        }
    }
}

fn shift<T>(items: &mut Vec<T>, from: usize, to: usize) {
    let item = items.remove(from);
    items.insert(to, item);
}
