//! One way to run a band: the order of its loops, and which go in lanes, in registers and in cache tiles.

use super::band::{Band, Dependence};
use super::draft::Draft;
use crate::cost::{Body, Level, Processor, estimate};
use crate::model::{Mode, Tail};
use crate::script::Command;

/// What one more command must gain.
const PER_COMMAND: f64 = 0.006;
/// Beyond this many copies of the body, compiling takes too long.
const MOST_COPIES: u32 = 32;
/// A trip of this many instructions counts double, since it crowds the registers and is slow to compile.
const LARGE_TRIP: f64 = 900.0;

/// Loops are known by their position in the band.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Blocking {
    pub order: Vec<usize>,
    /// Outermost first, with their sizes.
    pub tiles: Vec<(usize, i64)>,
    pub modes: Vec<Mode>,
    pub tails: Vec<Tail>,
    /// The groups that run in lockstep are tiles. That gives buffers the form of panels, and lets the full groups
    /// of a triangle run without tests.
    pub is_cut_out: bool,
    pub packs: Vec<(usize, Slot)>,
}

/// A loop of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The one around the band.
    Outside,
    Tile(usize),
    /// Over the groups that are cut out.
    Group(usize),
    Point(usize),
}

impl Blocking {
    pub fn plain(band: &Band) -> Blocking {
        let count = band.names.len();
        let (modes, tails) = (vec![Mode::Serial; count], vec![Tail::default(); count]);
        Blocking { order: (0..count).collect(), tiles: Vec::new(), modes, tails, is_cut_out: false, packs: Vec::new() }
    }

    pub fn lanes(&self) -> Option<usize> {
        self.modes.iter().position(|mode| matches!(mode, Mode::Vector(_)))
    }

    pub fn group(&self, position: usize) -> i64 {
        if self.modes[position].is_lockstep() { self.modes[position].group().into() } else { 1 }
    }

    fn is_cut(&self, band: &Band, position: usize) -> bool {
        self.is_cut_out && position >= band.shared && self.modes[position].is_lockstep()
    }

    /// Outermost first.
    fn slots(&self, band: &Band) -> Vec<Slot> {
        let mut slots: Vec<Slot> = (0..band.shared).map(Slot::Point).collect();
        slots.extend(self.tiles.iter().map(|&(position, _)| Slot::Tile(position)));
        let moved = self.order[band.shared..].iter().copied();
        slots.extend(moved.clone().map(|it| if self.is_cut(band, it) { Slot::Group(it) } else { Slot::Point(it) }));
        let (lanes, jams): (Vec<_>, Vec<_>) =
            moved.filter(|&it| self.is_cut(band, it)).partition(|&it| Some(it) == self.lanes());
        let points: Vec<usize> = jams.into_iter().chain(lanes).collect();
        // They go inside each loop whose bounds depend on them, and no further: partial groups then keep their sums
        // in registers too.
        let is_outside = |slot: &Slot| match *slot {
            Slot::Point(other) => points.iter().any(|&it| band.are_coupled(it, other)),
            _ => true,
        };
        let place = slots.iter().rposition(is_outside).map_or(0, |at| at + 1);
        slots.splice(place..place, points.into_iter().map(Slot::Point));
        slots
    }

    fn is_separated(&self, band: &Band) -> bool {
        let is_ragged =
            |&it: &usize| self.is_cut(band, it) && self.order.iter().any(|&other| band.are_coupled(it, other));
        self.order.iter().any(is_ragged)
    }

    /// The loops in which an array may be copied.
    pub fn pack_slots(&self, band: &Band) -> Vec<Slot> {
        let is_outer = |slot: &Slot| !matches!(slot, Slot::Point(it) if self.modes[*it] != Mode::Serial);
        let mut slots = self.slots(band);
        slots.pop();
        (band.start > 0).then_some(Slot::Outside).into_iter().chain(slots.into_iter().take_while(is_outer)).collect()
    }

    /// Without what a change has left meaningless, and with tiles that hold whole groups.
    pub fn tidied(mut self, band: &Band) -> Blocking {
        // With no loop inside it, a jam only unrolls.
        if let Some(last) = self.order.last().filter(|&&last| matches!(self.modes[last], Mode::Jam(_))) {
            self.modes[*last] = Mode::Serial;
        }
        for at in 0..self.tiles.len() {
            let ((position, size), group) = (self.tiles[at], self.group(self.tiles[at].0));
            let whole = (band.trips(position) / group as f64).ceil() as i64;
            self.tiles[at].1 = ((size + group / 2) / group).clamp(1, whole.max(1)) * group;
        }
        // A tile that holds the whole loop serves only as a place for a copy, and only the outermost does.
        let (first, packs) = (self.tiles.first().copied(), &self.packs);
        self.tiles.retain(|&(position, size)| {
            let holds_copy = first == Some((position, size)) && packs.iter().any(|(_, at)| *at == Slot::Tile(position));
            size > 1 && ((size as f64) < band.trips(position) || holds_copy)
        });
        self.is_cut_out &= self.modes[band.shared..].iter().any(|mode| mode.is_lockstep());
        for (tail, mode) in self.tails.iter_mut().zip(&self.modes) {
            tail.width = tail.width.filter(|width| mode.is_lockstep() && (2..mode.group()).contains(width));
            tail.masked &= matches!(mode, Mode::Vector(_));
        }
        let slots = self.pack_slots(band);
        self.packs.retain(|(_, slot)| slots.contains(slot));
        self.packs.sort_by_key(|(array, _)| *array);
        self
    }

    /// Whether the distances promise that it is legal. The verdict has the last word.
    pub fn seems_legal(&self, band: &Band) -> bool {
        let slots = self.slots(band);
        let lockstep = |slot: &Slot| {
            if let Slot::Point(it) = *slot { Some(it).filter(|&it| self.modes[it].is_lockstep()) } else { None }
        };
        let holds = |Dependence { least, is_forward, is_free }: &Dependence| {
            // A loop in lockstep orders only its groups at its own place, and its iterations innermost.
            let at_own_place = slots.iter().map(|slot| match *slot {
                Slot::Point(it) => (it, lockstep(slot).is_none()),
                Slot::Tile(it) | Slot::Group(it) => (it, false),
                Slot::Outside => (0, false),
            });
            let jams = slots.iter().filter_map(lockstep).filter(|&it| Some(it) != self.lanes()).map(|it| (it, true));
            for (position, is_ordered) in at_own_place.chain(jams) {
                match least.get(position) {
                    None => return *is_forward,
                    Some(None | Some(..0)) => return false,
                    Some(Some(distance)) if *distance >= if is_ordered { 1 } else { self.size(position) } => {
                        return true;
                    }
                    Some(_) => {}
                }
            }
            *is_forward || *is_free
        };
        let copies = self.modes.iter().filter(|mode| !matches!(mode, Mode::Vector(_))).map(|mode| mode.group());
        copies.product::<u32>() <= MOST_COPIES && band.dependences.iter().all(holds)
    }

    /// Of the largest block of that loop.
    fn size(&self, position: usize) -> i64 {
        self.tiles.iter().find(|(tiled, _)| *tiled == position).map_or(self.group(position), |(_, size)| *size)
    }

    fn slot_size(&self, slot: Slot) -> Option<(usize, i64)> {
        match slot {
            Slot::Tile(position) => Some((position, self.size(position))),
            Slot::Group(position) => Some((position, self.group(position))),
            Slot::Point(_) | Slot::Outside => None,
        }
    }

    /// `body`, which is in the first `count` of the band's loops, as this blocking leaves it.
    fn around(&self, band: &Band, body: &Body, count: usize) -> Body {
        let packed = |slot: Slot| self.packs.iter().filter(move |(_, at)| *at == slot).map(|(array, _)| *array);
        let (mut levels, separate) = (body.levels[..band.start].to_vec(), self.is_separated(band));
        levels.iter_mut().rev().take(1).for_each(|level| level.packed.extend(packed(Slot::Outside)));
        let mut is_split_off = false;
        for (at, slot) in self.slots(band).into_iter().enumerate() {
            let (position, size) = match slot {
                Slot::Point(position) => (position, 1),
                _ => self.slot_size(slot).unwrap_or_default(),
            };
            is_split_off |= position >= count;
            let Some(own) = body.levels.get(band.start + position).filter(|_| position < count) else { continue };
            let mut level = Level { id: usize::MAX - 2 * at, axis: own.axis, size: size as f64, ..Level::default() };
            match slot {
                _ if is_split_off => level.id -= 1,
                Slot::Point(_) => (level.mode, level.tail) = (self.modes[position], self.tails[position]),
                _ => level.separate = separate,
            }
            level.packed.extend(packed(slot).filter(|_| !is_split_off));
            levels.push(level);
        }
        levels.extend_from_slice(&body.levels[band.start + count..]);
        Body { levels, ..body.clone() }
    }

    pub fn cycles(&self, band: &Band, processor: &Processor) -> f64 {
        let mut bodies = vec![self.around(band, &band.body, band.names.len())];
        bodies.extend(band.followers.iter().map(|(count, body)| self.around(band, body, *count)));
        let size = bodies.iter().map(|body| body.size(processor.vector_bytes)).fold(0.0, f64::max) / LARGE_TRIP;
        estimate(&bodies, processor).cycles * self.length() * (1.0 + size * size)
    }

    /// The factor by which its commands count against it.
    pub fn length(&self) -> f64 {
        let tails = self.tails.iter().map(|tail| 3 * (usize::from(tail.masked) + usize::from(tail.width.is_some())));
        let modes = self.modes.iter().filter(|mode| **mode != Mode::Serial).count();
        let moved = usize::from(!self.order.is_sorted()) + usize::from(self.is_cut_out);
        let commands = self.tiles.len() + self.packs.len() + modes + moved + tails.sum::<usize>();
        1.0 + PER_COMMAND * commands as f64
    }

    /// As ordinary commands after those of `draft`. The result may be illegal.
    pub fn applied(&self, band: &Band, draft: &Draft) -> Option<Draft> {
        let (mut draft, slots) = (draft.clone(), self.slots(band));
        let mut names: Vec<(Slot, String)> =
            band.names.iter().enumerate().map(|(at, it)| (Slot::Point(at), it.clone())).collect();
        for is_cache in [true, false] {
            let tiles = slots.iter().filter(|slot| matches!(slot, Slot::Tile(_)) == is_cache);
            let (own, sized): (Vec<Slot>, Vec<_>) =
                tiles.filter_map(|&slot| Some((slot, self.slot_size(slot)?))).unzip();
            if !own.is_empty() {
                let before = band.loops(&draft);
                let step = |position: usize| band.body.work.axes[band.axis(position)].step as i64;
                let (loops, sizes) =
                    sized.iter().map(|&(it, size)| (band.reference(&band.names[it]), size * step(it))).unzip();
                draft = draft.then(Command::Tile { loops, levels: vec![sizes] })?;
                names.extend(own.into_iter().zip(band.loops(&draft).into_iter().filter(|name| !before.contains(name))));
            }
        }
        let mut present = band.loops(&draft);
        let own = present.split_off(present.len().checked_sub(slots.len())?);
        names.extend(present.pop().map(|name| (Slot::Outside, name)));
        let name = |slot: &Slot| names.iter().find(|(known, _)| known == slot).map(|(_, name)| name.clone());
        for moved in cycles(&own, &slots.iter().map(name).collect::<Option<Vec<_>>>()?) {
            draft = draft.then(match moved.as_slice() {
                [inner, outer] => Command::Interchange(band.reference(outer), band.reference(inner)),
                all => Command::Permute(all.iter().map(|name| band.reference(name)).collect()),
            })?;
        }
        let mut commands = Vec::new();
        for &position in &self.order {
            let (target, tail) = (band.reference(&band.names[position]), self.tails[position]);
            commands.extend(match self.modes[position] {
                Mode::Vector(width) => Some(Command::Vectorize(target.clone(), Some(width.into()))),
                Mode::Jam(copies) => Some(Command::Jam(target.clone(), copies.into())),
                Mode::Unroll(copies) => Some(Command::Unroll(target.clone(), copies.into())),
                Mode::Serial | Mode::Parallel => None,
            });
            commands.extend(tail.width.map(|width| Command::Tail(target.clone(), Some(width.into()))));
            commands.extend(tail.masked.then_some(Command::Tail(target, None)));
        }
        if let Some(last) = slots.iter().rfind(|slot| matches!(slot, Slot::Group(_)) && self.is_separated(band)) {
            commands.push(Command::Separate(band.reference(&name(last)?)));
        }
        for (array, slot) in &self.packs {
            let (_, array) = band.packable.iter().find(|(known, _)| known == array)?;
            commands.push(Command::Pack { array: array.clone(), at: band.reference(&name(slot)?) });
        }
        draft.then_all(&commands)
    }
}

/// The shortest stretches whose loops must change places, each without those that stay, in the wanted order.
/// Statements that have only some of the loops are then split off as late as can be.
fn cycles(present: &[String], wanted: &[String]) -> Vec<Vec<String>> {
    let (mut all, mut start) = (Vec::new(), 0);
    for end in 1..=wanted.len() {
        if wanted[start..end].iter().all(|name| present[start..end].contains(name)) {
            let moved = (start..end).filter(|&at| wanted[at] != present[at]).map(|at| wanted[at].clone());
            all.extend((end - start > 1).then(|| moved.collect()));
            start = end;
        }
    }
    all
}
