//! The scripts that share a shape, and the best of them that has been timed.

use std::collections::HashSet;

use super::band::Band;
use super::blocking::Blocking;
use super::draft::Draft;
use super::moves::{Move, Moves};
use crate::cost::{Body, Processor, Profiler, estimate};
use crate::poly::budget;
use crate::script::Command;

/// A body with less than this share of a shape's time is left as it is.
const MINOR: f64 = 0.01;
const FOLLOWS: f64 = 0.1;
const MOST_BANDS: usize = 12;
/// How many of a band's seeds may be illegal before it is left as it is.
const MOST_REFUSALS: usize = 5;

pub struct Model {
    pub profiler: Profiler,
    pub processor: Processor,
    pub start: Draft,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Choice {
    shape: Vec<Command>,
    blockings: Vec<Blocking>,
}

pub struct Family {
    statements: Vec<usize>,
    shape: Draft,
    bands: Vec<Band>,
    seeds: Vec<Vec<Blocking>>,
    choice: Choice,
    pub draft: Draft,
    /// The estimate for `draft`.
    pub cycles: f64,
    /// Its time, once it has run.
    pub seconds: Option<f64>,
    tried: HashSet<Choice>,
    /// The steps from `choice`, each with the share of the time that the model leaves.
    open: Option<Vec<(f64, Move, Choice)>>,
}

impl Model {
    /// Those of `statements`, and of all that the search has added.
    fn bodies(&self, draft: &Draft, statements: &[usize]) -> Vec<Body> {
        let own = draft.with_added(&self.start, statements);
        let mut bodies = budget("estimating", || self.profiler.bodies(&draft.plan)).unwrap_or_default();
        bodies.retain(|body| own.contains(&draft.plan.schedule.leaves[body.leaves.start].statement));
        bodies
    }

    pub fn cycles(&self, draft: &Draft, statements: &[usize]) -> f64 {
        estimate(&self.bodies(draft, statements), &self.processor).cycles.max(1.0)
    }

    /// The shape with one tile size doubled or halved. Where a split follows the tiles, their size is in its text.
    fn resized(&self, shape: &[Command]) -> Vec<Vec<Command>> {
        let mut all = Vec::new();
        for (at, command) in
            shape.iter().enumerate().filter(|_| !shape.iter().any(|it| matches!(it, Command::Split(..))))
        {
            let Command::Tile { loops, levels } = command else { continue };
            for (which, size) in levels[0].iter().enumerate().flat_map(|(at, size)| [(at, 2 * size), (at, size / 2)]) {
                let mut levels = levels.clone();
                levels[0][which] = size;
                let tile = [Command::Tile { loops: loops.clone(), levels }];
                all.extend((2..=4096).contains(&size).then(|| [&shape[..at], &tile, &shape[at + 1..]].concat()));
            }
        }
        all
    }

    /// With the tile sizes that the model likes best, unless each try would take isl's time.
    fn with_best_sizes(&self, mut shape: Draft, statements: &[usize]) -> Draft {
        let mut least = self.cycles(&shape, statements);
        while !shape.commands.iter().any(Command::rewrites_statements) {
            let near = self.resized(&shape.commands).into_iter().filter_map(|commands| self.start.then_all(&commands));
            match near.map(|it| (self.cycles(&it, statements), it)).min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((cycles, better)) if cycles < 0.98 * least => (least, shape) = (cycles, better),
                _ => break,
            }
        }
        shape
    }
}

impl Family {
    /// With the model's best legal blocking for each body of the legal `shape`. A body that shares loops with a costlier
    /// one just follows that, if it costs much less or if `is_joint`.
    pub fn new(model: &Model, shape: Draft, statements: &[usize], is_joint: bool) -> Family {
        let shape = model.with_best_sizes(shape, statements);
        let alone = |body: Body| (estimate(std::slice::from_ref(&body), &model.processor).cycles, body);
        let mut bodies: Vec<(f64, Body)> = model.bodies(&shape, statements).into_iter().map(alone).collect();
        bodies.sort_by(|a, b| b.0.total_cmp(&a.0));
        let total: f64 = bodies.iter().map(|(cycles, _)| cycles).sum();
        let (mut leading, mut others) = (Vec::<(f64, Body)>::new(), Vec::new());
        for (cycles, body) in bodies {
            let follows = |(more, leader): &(f64, Body)| {
                let shared = leader.levels.iter().zip(&body.levels).take_while(|(a, b)| a.id == b.id);
                let has_own = shared.clone().count() < body.levels.len();
                let shares = shared.last().is_some_and(|(level, _)| level.size == 1.0);
                shares && (is_joint || !has_own || cycles < FOLLOWS * more)
            };
            match cycles < MINOR * total || leading.len() == MOST_BANDS || leading.iter().any(follows) {
                true => others.push(body),
                false => leading.push((cycles, body)),
            }
        }
        let bands = Band::all(&shape, &leading.into_iter().map(|(_, body)| body).collect::<Vec<_>>(), &others);
        let mut seeds: Vec<Vec<Blocking>> =
            bands.iter().map(|band| Moves { band, processor: &model.processor }.seeds()).collect();
        let (mut draft, mut blockings) = (shape.clone(), Vec::new());
        for (band, seeds) in bands.iter().zip(&mut seeds) {
            let legal = |(at, seed): (usize, &Blocking)| Some((at, seed.applied(band, &draft)?.legal()?));
            blockings.push(match seeds.iter().enumerate().take(MOST_REFUSALS).find_map(legal) {
                Some((at, blocked)) => {
                    draft = blocked;
                    seeds.drain(..=at).next_back().unwrap_or_else(|| Blocking::plain(band))
                }
                None => Blocking::plain(band),
            });
        }
        let (choice, cycles) = (Choice { shape: shape.commands.clone(), blockings }, model.cycles(&draft, statements));
        let (statements, tried) = (statements.to_vec(), HashSet::from([choice.clone()]));
        Family { statements, shape, bands, seeds, choice, draft, cycles, seconds: None, tried, open: None }
    }

    /// Whether bands get in each other's way in loops along which one of them has reuse.
    pub fn has_rival_bands(&self) -> bool {
        self.bands.iter().any(|band| band.shared > 0 && (0..band.names.len()).any(|it| band.accumulates(it)))
    }

    fn steps(&self, model: &Model) -> Vec<(f64, Move, Choice)> {
        let (processor, blockings) = (&model.processor, &self.choice.blockings);
        let each: Vec<f64> = self.bands.iter().zip(blockings).map(|(band, it)| it.cycles(band, processor)).collect();
        let total = each.iter().sum::<f64>().max(1.0);
        let mut all = Vec::new();
        for (at, band) in self.bands.iter().enumerate() {
            let restarts = self.seeds[at].iter().map(|seed| (Move::Restart, seed.clone()));
            for (kind, blocking) in restarts.chain(Moves { band, processor }.neighbours(&blockings[at])) {
                // What the model cannot see is worth most in the largest bodies.
                let cycles = blocking.cycles(band, processor);
                let share = 1.0 + (cycles - 1.15 * each[at]) / total;
                let is_idle = (cycles / blocking.length() * blockings[at].length() / each[at] - 1.0).abs() < 0.002;
                if is_idle && blocking.length() > blockings[at].length() && kind != Move::Unroll {
                    continue;
                }
                let mut choice = self.choice.clone();
                // Bodies of one form, such as the sweeps of a stencil, change together.
                for other in (0..self.bands.len()).filter(|&other| other == at || self.are_alike(at, other, &each)) {
                    choice.blockings[other] = blocking.clone();
                }
                all.push((share, kind, choice));
            }
        }
        let unblocked = model.cycles(&self.shape, &self.statements);
        for shape in model.resized(&self.choice.shape) {
            let is_quick = !shape.iter().any(Command::rewrites_statements);
            let resized = is_quick.then(|| model.start.then_all(&shape)).flatten();
            let share = resized.map_or(1.0, |it| model.cycles(&it, &self.statements) / unblocked);
            all.push((0.8 * share, Move::Reshape, Choice { shape, blockings: blockings.clone() }));
        }
        all.retain(|(_, _, choice)| !self.tried.contains(choice));
        all
    }

    fn are_alike(&self, a: usize, b: usize, cycles: &[f64]) -> bool {
        let blockings = &self.choice.blockings;
        blockings[a] == blockings[b]
            && blockings[a].packs.is_empty()
            && self.bands[a].shared == self.bands[b].shared
            && (cycles[a] / cycles[b] - 1.0).abs() < 0.02
    }

    /// The untried step with the least `rank`, as that rank and the step's place.
    pub fn best_step(&mut self, model: &Model, rank: impl Fn(f64, Move) -> f64) -> Option<(f64, usize)> {
        if self.open.is_none() {
            self.open = Some(self.steps(model));
        }
        let ranks = self.open.iter().flatten().map(|(share, kind, _)| rank(*share, *kind));
        ranks.zip(0..).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Takes the step at that place. There is no draft if it is not legal.
    pub fn take(&mut self, model: &Model, place: usize) -> Option<(Move, Choice, Option<Draft>)> {
        let open = self.open.as_mut()?;
        let (_, kind, choice) = open.remove(place);
        open.retain(|(_, _, other)| *other != choice);
        self.tried.insert(choice.clone());
        let shape = if kind == Move::Reshape { model.start.then_all(&choice.shape) } else { Some(self.shape.clone()) };
        let blocked = |draft: Draft, (band, it): (&Band, &Blocking)| it.applied(band, &draft);
        let draft = shape.and_then(|shape| self.bands.iter().zip(&choice.blockings).try_fold(shape, blocked));
        Some((kind, choice, draft.and_then(Draft::legal)))
    }

    pub fn adopt(&mut self, model: &Model, choice: Choice, draft: Draft, seconds: f64) {
        if let Some(shape) = (choice.shape != self.choice.shape).then(|| model.start.then_all(&choice.shape)).flatten()
        {
            for body in model.bodies(&shape, &self.statements) {
                self.bands
                    .iter_mut()
                    .filter(|band| band.body.leaves == body.leaves)
                    .for_each(|band| band.body = body.clone());
            }
            self.shape = shape;
        }
        self.cycles = model.cycles(&draft, &self.statements);
        (self.choice, self.draft, self.seconds, self.open) = (choice, draft, Some(seconds), None);
    }
}
