//! How long a schedule takes, and why: the core's work and the caches' traffic, which overlap in part.

use serde::{Deserialize, Serialize};

use super::body::Body;
use super::footprint::traffic;
use super::issue::{Core, core};
use super::processor::Processor;
use crate::model::Mode;

/// The share of the other resources' time that the busiest does not hide.
const EXPOSED: f64 = 0.35;
/// To start threads and wait for them.
const FORK_CYCLES: f64 = 4000.0;

/// The busiest resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    #[default]
    Arithmetic,
    Accesses,
    Latency,
    Overhead,
    L2,
    L3,
    Memory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub cycles: f64,
    /// Arithmetic, comparisons and calls, as the statements write them.
    pub operations: f64,
    /// The bytes between L1 and L2, between L2 and L3, and between L3 and memory.
    pub traffic: [f64; 3],
    pub bound: Bound,
    /// The cycles that each resource would take by itself, in the order of [`Bound::ALL`].
    pub busy: [f64; 7],
}

impl Bound {
    pub const ALL: [Bound; 7] =
        [Bound::Arithmetic, Bound::Accesses, Bound::Latency, Bound::Overhead, Bound::L2, Bound::L3, Bound::Memory];

    pub fn words(self) -> &'static str {
        match self {
            Bound::Arithmetic => "arithmetic",
            Bound::Accesses => "loads and stores",
            Bound::Latency => "waiting for the iteration before",
            Bound::Overhead => "loop control and copying",
            Bound::L2 => "traffic from L2",
            Bound::L3 => "traffic from L3",
            Bound::Memory => "traffic from memory",
        }
    }
}

pub fn estimate(bodies: &[Body], processor: &Processor) -> Estimate {
    let (mut all, outermost) = (Estimate::default(), |body: &Body| body.levels.first().map(|level| level.id));
    for nest in bodies.chunk_by(|a, b| outermost(a) == outermost(b)) {
        let (mut work, mut threads) = (Core::default(), 1.0_f64);
        for body in nest {
            let (mut own, trips) = (1.0, body.trips());
            if let Some(depth) = body.levels.iter().position(|level| level.mode == Mode::Parallel) {
                own = trips[depth] / (trips[depth] / processor.cores).ceil();
                work.add_overhead(FORK_CYCLES * trips[..depth].iter().product::<f64>());
            }
            work.add(&core(body, processor), 1.0 / own.max(1.0));
            threads = threads.max(own);
            all.operations += body.instances() * body.work.operations.written;
        }
        let moved = traffic(nest, processor);
        // Each core has its own two nearest caches, and they share the way to memory.
        let ways = [threads, threads, threads.sqrt()];
        let moving = [0, 1, 2].map(|cache| moved.weighted[cache] / processor.caches[cache].bandwidth / ways[cache]);
        // Beyond L2, nothing hides the wait at the start of a run.
        let stalls = [1, 2].map(|cache| moving[cache] * (1.0 - moved.bytes[cache] / moved.weighted[cache].max(1.0)));
        all.cycles += (1.0 - EXPOSED) * stalls.iter().sum::<f64>().min(work.total);
        let busiest = moving.into_iter().fold(work.total, f64::max);
        // The core runs far enough ahead to hide more of L2.
        let hidden = 0.5 * moving[0].min(work.total);
        all.cycles += busiest + EXPOSED * (work.total + moving.iter().sum::<f64>() - hidden - busiest);
        let busy = [work.arithmetic, work.accesses, work.waiting, work.overhead].into_iter().chain(moving);
        all.busy.iter_mut().zip(busy).for_each(|(sum, own)| *sum += own);
        all.traffic.iter_mut().zip(moved.bytes).for_each(|(sum, own)| *sum += own);
    }
    let busiest = Bound::ALL.into_iter().zip(all.busy).rev().max_by(|a, b| a.1.total_cmp(&b.1));
    Estimate { bound: busiest.map(|(bound, _)| bound).unwrap_or_default(), ..all }
}
