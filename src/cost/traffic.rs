//! The hits and misses of a whole run, by array.

use serde::Serialize;

use super::cache::{Cache, Outcome, Shape};
use super::count::count;
use super::walk::{Address, Event, extents, walk};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::limits;
use crate::codegen::Ast;
use crate::model::{Scop, Statement};
use crate::poly::budget;

const PAGE: u64 = 4096;
/// No address is above this, so that none overflows.
const ADDRESS_SPACE: u64 = 1 << 62;
/// Loops may make this many trips for each access, and these few more: after a steep skew, most trips run nothing.
const TRIPS: u64 = 16;
const SPARE_TRIPS: u64 = 4_000_000;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub hits: u64,
    pub misses: u64,
    pub compulsory: u64,
    pub capacity: u64,
    pub conflict: u64,
}

#[derive(Clone, Serialize)]
pub struct ArrayTraffic {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Serialize)]
pub struct Traffic {
    #[serde(flatten)]
    pub total: Counts,
    pub arrays: Vec<ArrayTraffic>,
}

impl Counts {
    pub fn add(&mut self, outcome: Outcome) {
        self.misses += u64::from(outcome != Outcome::Hit);
        *match outcome {
            Outcome::Hit => &mut self.hits,
            Outcome::Compulsory => &mut self.compulsory,
            Outcome::Capacity => &mut self.capacity,
            Outcome::Conflict => &mut self.conflict,
        } += 1;
    }
}

/// Where the arrays lie: in the order of their declarations, each from the next multiple of a page or of the cache.
pub struct Layout {
    /// For each array, the address of element 0 and the size of an element.
    arrays: Vec<(i64, i64)>,
}

impl Layout {
    pub fn of(ast: &Ast, sizes: &[i64], shape: Shape) -> Result<Layout> {
        let (alignment, mut arrays, mut end) = (u128::from(shape.bytes.max(PAGE)), Vec::new(), 0u128);
        for (id, array) in ast.scop.arrays.iter().enumerate() {
            let (extents, element) = (extents(ast, id, sizes), array.element.bytes());
            let Some((&declared, inner)) = extents.split_first() else {
                arrays.push((0, 0));
                continue;
            };
            // Behind a pointer, the array is as long as the part that is touched, which may start before element 0.
            let (mut first, mut last) = (0, declared - 1);
            for access in ast.scop.accesses().filter(|access| access.array == id && declared == 0) {
                let touched = access.relation.range().fix_params(sizes);
                let (low, high) = budget("simulating", || Ok((touched.dim_min_val(0)?, touched.dim_max_val(0)?)))?;
                (first, last) = (first.min(low.unwrap_or(0)), last.max(high.unwrap_or(0)));
            }
            let row = inner
                .iter()
                .fold(u128::from(element), |bytes, &extent| (bytes * extent as u128).min(ADDRESS_SPACE.into()));
            let start = (end + row * u128::from(first.unsigned_abs())).next_multiple_of(alignment);
            end = start + row * (i128::from(last) + 1) as u128;
            if end >= ADDRESS_SPACE.into() {
                bail!("at these sizes {} would not fit in any address space", array.name);
            }
            arrays.push((start as i64, element.into()));
        }
        Ok(Layout { arrays })
    }

    /// An element that is longer than a line is one access, which misses if any of its lines does.
    pub fn access(&self, cache: &mut Cache, address: Address) -> Outcome {
        let (first, bytes) = (self.address(address), self.arrays[address.array as usize].1 as u64);
        let (line, mut outcome) = (cache.shape().line, cache.access(first));
        for part in 1..bytes / line {
            let next = cache.access(first.wrapping_add(part * line));
            outcome = if outcome == Outcome::Hit { next } else { outcome };
        }
        outcome
    }

    /// Of the element's first byte.
    pub fn address(&self, Address { array, offset }: Address) -> u64 {
        let (start, element) = self.arrays[array as usize];
        start.wrapping_add(offset.wrapping_mul(element)) as u64
    }
}

/// At most how many accesses to arrays the region makes.
fn accesses(scop: &Scop, sizes: &[i64]) -> Result<u128> {
    let of = |statement: &Statement| {
        let each = statement.accesses.iter().filter(|access| !scop.arrays[access.array].dims.is_empty()).count();
        Ok(count(&statement.domain, sizes)?.saturating_mul(each.max(1) as u128))
    };
    scop.statements.iter().try_fold(0, |sum: u128, statement| of(statement).map(|more: u128| sum.saturating_add(more)))
}

fn too_long(scop: &Scop, sizes: &[i64], total: u128) -> Diagnostic {
    let most = limits::SIMULATED_ACCESSES;
    let error = Diagnostic::new(format!("that is {total} accesses, past the limit of {} million", most / 1_000_000));
    let capped = |cap: i64| sizes.iter().map(|&size| size.min(cap)).collect::<Vec<_>>();
    let is_quick = |sizes: &Vec<i64>| accesses(scop, sizes).is_ok_and(|total| total <= (most / 10).into());
    let Some(smaller) = (2..12).rev().map(|power| capped(1 << power)).find(is_quick) else { return error };
    let options = scop.params.iter().zip(smaller).map(|(param, size)| format!(" -p {}={size}", param.name));
    error.note(format!("choose smaller sizes, such as{}", options.collect::<String>()))
}

/// Runs the generated code through an empty cache.
pub fn traffic(ast: &Ast, sizes: &[i64], shape: Shape) -> Result<Traffic> {
    let scop = &ast.scop;
    if scop.context.fix_params(sizes).is_empty()? {
        let error = Diagnostic::new("the source does not allow these sizes");
        return Err(error.note(format!("it allows {}", scop.context.text()?)));
    }
    if let Some(access) = scop.accesses().find(|access| access.affine_subscripts().is_none()) {
        bail!("data decides which element `{}` touches, so its misses cannot be counted", access.text);
    }
    let total = accesses(scop, sizes)?;
    if total > limits::SIMULATED_ACCESSES.into() {
        return Err(too_long(scop, sizes, total));
    }
    let most_steps = TRIPS * total as u64 + SPARE_TRIPS;
    let (layout, mut cache) = (Layout::of(ast, sizes, shape)?, Cache::new(shape));
    let (mut total, mut by_array) = (Counts::default(), vec![Counts::default(); scop.arrays.len()]);
    let ended = walk(ast, sizes, most_steps, |event| {
        let Event::Access(address) = event else { return };
        if cache.lines_used() > limits::SIMULATED_LINES {
            return;
        }
        let outcome = layout.access(&mut cache, address);
        total.add(outcome);
        by_array[address.array as usize].add(outcome);
    })?;
    if cache.lines_used() > limits::SIMULATED_LINES {
        bail!("the run touches more than {} different lines, which is the limit", limits::SIMULATED_LINES);
    }
    if ended.is_break() {
        bail!("the loops make more than {TRIPS} trips for each access, which is the limit");
    }
    let arrays = scop.arrays.iter().zip(by_array).filter(|(array, _)| !array.dims.is_empty());
    Ok(Traffic {
        total,
        arrays: arrays.map(|(array, counts)| ArrayTraffic { name: array.name.clone(), counts }).collect(),
    })
}
