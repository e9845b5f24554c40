//! What the order of execution looks like around instances that are spread over a statement's domain.
//!
//! Loops can be made to look like anything: one may run once, or hold a tile that no size fills. So goals ask which
//! instances really run together, at sizes that are large enough to tell.

use crate::base::diag::Result;
use crate::model::{Leaf, Schedule, Scop};
use crate::poly::{Affine, Atom, Compare, Cond, Dim, Set, Var};

const SAMPLES: usize = 12;
/// Sizes below this hide the difference between orders.
const TELLING_SIZE: i64 = 1000;

pub struct Order<'a> {
    pub scop: &'a Scop,
    pub schedule: &'a Schedule,
    sizes: Vec<i64>,
    times: Vec<Vec<Affine>>,
}

#[derive(Clone)]
pub struct Instance {
    pub leaf: usize,
    point: Vec<i64>,
}

/// A statement that never runs meets no goal.
fn is_most(part: usize, all: usize) -> bool {
    all > 0 && 3 * part >= 2 * all
}

/// How many whole numbers lie from the least value on `set` to the greatest.
pub fn span(set: &Set, value: &Affine) -> Result<i64> {
    let values = set.map_to([value]).range();
    Ok(values
        .dim_max_val(0)?
        .zip(values.dim_min_val(0)?)
        .map_or(0, |(high, low)| high.saturating_sub(low).saturating_add(1)))
}

/// In how many independent directions `values` vary on `set`.
pub fn dimensions(set: &Set, values: &[&Affine]) -> Result<usize> {
    let image = set.map_to(values.iter().copied()).range();
    let hull = image.project_out(Dim::Param, 0, image.dim(Dim::Param)?).map_to([]).equalities().constraints()?;
    let free = |(locals, rows): &(usize, Vec<(bool, _)>)| {
        (values.len() + locals).saturating_sub(rows.iter().filter(|row| row.0).count())
    };
    Ok(hull.first().map_or(0, free))
}

impl<'a> Order<'a> {
    /// At `sizes`, each raised to `least` or more if the source allows that.
    pub fn new(scop: &'a Scop, schedule: &'a Schedule, mut sizes: Vec<i64>, least: i64) -> Result<Order<'a>> {
        let larger: Vec<i64> = sizes.iter().map(|&size| size.max(least).max(TELLING_SIZE)).collect();
        let larger = scop.with_room_for_trips(larger, 0..sizes.len());
        let runs = |sizes: &[i64], leaf: &Leaf| {
            leaf.domain.intersect_params(&scop.context).fix_params(sizes).is_empty() == Ok(false)
        };
        if scop.original.leaves.iter().all(|leaf| runs(&larger, leaf) || !runs(&sizes, leaf)) {
            sizes = larger;
        }
        Ok(Order { scop, schedule, sizes, times: schedule.flat_times() })
    }

    pub fn leaf(&self, instance: &Instance) -> &'a Leaf {
        &self.schedule.leaves[instance.leaf]
    }

    pub fn value(&self, expr: &Affine, instance: &Instance) -> i64 {
        expr.evaluate(&|var| match var {
            Var::Iter(at) => instance.point[at],
            Var::Param(at) => self.sizes[at],
            Var::Loop(_) | Var::Lane => 0,
        })
    }

    pub fn time(&self, instance: &Instance) -> Vec<i64> {
        self.times[instance.leaf].iter().map(|value| self.value(value, instance)).collect()
    }

    fn leaves(&self, statement: usize) -> impl Iterator<Item = usize> {
        (0..self.schedule.leaves.len()).filter(move |&at| self.schedule.leaves[at].statement == statement)
    }

    pub fn domain(&self, statement: usize) -> Set {
        self.scop.statements[statement].domain.fix_params(&self.sizes)
    }

    /// The same on every run, and evenly spread along each iterator.
    fn samples(&self, statement: usize) -> Result<Vec<Instance>> {
        let (domain, mut random, mut all) = (self.domain(statement), fastrand::Rng::with_seed(1), Vec::new());
        let mut strata: Vec<usize> = (0..SAMPLES).collect();
        let mut sets = vec![domain.clone(); if domain.is_empty()? { 0 } else { SAMPLES }];
        for at in 0..domain.dim(Dim::Out)? {
            random.shuffle(&mut strata);
            for (set, &stratum) in sets.iter_mut().zip(&strata) {
                let Some((low, high)) = set.dim_min_val(at)?.zip(set.dim_max_val(at)?) else { continue };
                let share = (stratum as f64 + random.f64()) / SAMPLES as f64;
                let target = low.saturating_add(((high as f64 - low as f64 + 1.0) * share) as i64).min(high);
                *set = set.fix_val(
                    Dim::Out,
                    at,
                    set.lower_bound_val(Dim::Out, at, target).dim_min_val(at)?.unwrap_or(low),
                );
            }
        }
        for set in sets {
            for leaf in self.leaves(statement) {
                all.extend(
                    set.intersect(&self.schedule.leaves[leaf].domain).sample()?.map(|point| Instance { leaf, point }),
                );
            }
        }
        Ok(all)
    }

    /// Whether `test` holds for two thirds of the statement's samples. The rest allows for edges and peeled parts.
    pub fn mostly(&self, statement: usize, test: impl Fn(&Instance) -> Result<bool>) -> Result<bool> {
        let samples = self.samples(statement)?;
        let passed = samples.iter().map(test).collect::<Result<Vec<bool>>>()?;
        Ok(is_most(passed.iter().filter(|passed| **passed).count(), samples.len()))
    }

    /// The same, where one sample that passes speaks for all of its leaf: a tile at an edge is not full.
    pub fn in_most_parts(&self, statement: usize, test: impl Fn(&Instance) -> Result<bool>) -> Result<bool> {
        let (samples, mut passed) = (self.samples(statement)?, Vec::new());
        for sample in &samples {
            if !passed.contains(&sample.leaf) && test(sample)? {
                passed.push(sample.leaf);
            }
        }
        Ok(is_most(samples.iter().filter(|sample| passed.contains(&sample.leaf)).count(), samples.len()))
    }

    /// The instances of its leaf that run in the same iteration of the outer `depth` loops, and so in one stretch.
    pub fn stretch(&self, instance: &Instance, depth: usize) -> Set {
        let leaf = self.leaf(instance);
        let same = |value: &Affine| value.clone().compare(Compare::Eq, self.value(value, instance));
        leaf.domain
            .fix_params(&self.sizes)
            .such_that(&Cond::all(leaf.loops[..depth].iter().map(|level| same(&level.value))))
    }

    /// How many iterations of the loop at `depth` its leaf has, in the run of that loop that holds the instance.
    pub fn trips(&self, instance: &Instance, depth: usize) -> Result<i64> {
        let (stretch, value) = (self.stretch(instance, depth), &self.leaf(instance).loops[depth].value);
        let step = stretch.map_to([value]).range().detect_equalities().get_stride(0)?.unwrap_or(1).max(1);
        Ok((span(&stretch, value)? - 1) / step + 1)
    }

    /// The first instance of `statement` that runs after `instance`.
    pub fn next(&self, instance: &Instance, statement: usize) -> Result<Option<Instance>> {
        let (now, mut firsts) = (self.time(instance), Vec::new());
        for leaf in self.leaves(statement) {
            let (time, depth) = (&self.times[leaf], self.scop.statements[statement].iterators.len());
            let timed: Vec<Affine> = time.iter().cloned().chain((0..depth).map(|at| Var::Iter(at).into())).collect();
            for differing in (0..time.len()).rev() {
                let how = |at: usize| if at < differing { Compare::Eq } else { Compare::Gt };
                let later = Cond::all((0..=differing).map(|at| time[at].clone().compare(how(at), now[at])));
                let later = self.schedule.leaves[leaf].domain.such_that(&later).fix_params(&self.sizes);
                if !later.is_empty()? {
                    let first = later.map_to(&timed).range().lexmin().sample()?;
                    firsts.extend(first.map(|first| Instance { leaf, point: first[time.len()..].to_vec() }));
                    break;
                }
            }
        }
        Ok(firsts.into_iter().min_by_key(|first| self.time(first)))
    }
}

/// What the loops cut into tiles, each with the size of a tile.
pub fn quotients(leaf: &Leaf, depth: usize) -> impl Iterator<Item = (&Affine, i64)> {
    let terms = leaf.loops[..depth].iter().flat_map(|level| level.value.terms());
    terms.filter_map(|(atom, _)| if let Atom::Div(cut, size, _) = atom { Some((cut, *size)) } else { None })
}
