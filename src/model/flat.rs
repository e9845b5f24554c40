//! Between the loop tree and flat schedules, which give each instance one vector of numbers.

use super::schedule::{Leaf, Loop, Node, Schedule};
use crate::base::diag::{Result, bail};
use crate::base::limits;
use crate::poly::{Affine, Atom, Dim, Map, Rounding, Set, Var};

/// Up to this many pieces of a statement's schedule are each tried for the whole.
const MERGED_PIECES: usize = 16;

/// A part of a statement with its flat time, on its way into the tree.
struct Row {
    leaf: Leaf,
    time: Vec<Affine>,
    iterators: Vec<String>,
}

impl Schedule {
    /// Each leaf's time in 2d+1 form (position, loop, position, …), padded with zeros to one length.
    pub fn flat_times(&self) -> Vec<Vec<Affine>> {
        fn walk(schedule: &Schedule, nodes: &[Node], times: &mut [Vec<Affine>]) {
            for (position, node) in nodes.iter().enumerate() {
                for leaf in node.leaves() {
                    times[leaf].push((position as i64).into());
                    if let Node::Loop { site, .. } = node {
                        times[leaf].push(schedule.leaves[leaf].loops[site.depth].value.clone());
                    }
                }
                if let Node::Loop { body, .. } = node {
                    walk(schedule, body, times);
                }
            }
        }
        let mut times = vec![Vec::new(); self.leaves.len()];
        walk(self, &self.tree(), &mut times);
        let length = times.iter().map(Vec::len).max().unwrap_or(0);
        times.iter_mut().for_each(|time| time.resize(length, 0.into()));
        times
    }

    /// One map for each statement, in [`Schedule::flat_times`] form. A statement in one piece gets
    /// a map without constraints; a split one is defined on its domain only.
    pub fn flat_maps(&self) -> Vec<Map> {
        let times = self.flat_times();
        let count = self.leaves.iter().map(|leaf| leaf.statement + 1).max().unwrap_or(0);
        let map = |statement: usize| {
            let parts: Vec<_> =
                self.leaves.iter().zip(&times).filter(|(leaf, _)| leaf.statement == statement).collect();
            match parts.as_slice() {
                [(leaf, time)] => Some(leaf.domain.universe().map_to(*time)),
                _ => parts.iter().map(|(leaf, time)| leaf.domain.map_to(*time)).reduce(|a, b| a.union(&b)),
            }
        };
        (0..count).filter_map(map).collect()
    }

    /// Rebuilds the tree from a domain and a flat schedule for each statement.
    ///
    /// The maps may differ in length and be piecewise. Instances with equal times run in the order
    /// of `ties` (or, without it, of statement numbers and iterators), which the returned note
    /// says. Loops are named after the domains' dimensions, and never take a `reserved` name.
    pub fn from_flat(
        statements: &[(Set, Map)],
        ties: Option<&Schedule>,
        reserved: &[String],
    ) -> Result<(Schedule, Option<String>)> {
        let mut rows = Vec::new();
        for (statement, (domain, map)) in statements.iter().enumerate() {
            let parts = rows_of(statement, domain, map);
            rows.extend(parts.map_err(|error| error.context(format!("the schedule of S{statement}")))?);
        }
        let length = rows.iter().map(|row| row.time.len()).max().unwrap_or(0);
        rows.iter_mut().for_each(|row| row.time.resize(length, 0.into()));
        let tied = has_ties(&rows)?;
        if tied {
            rows = break_ties(rows, ties)?;
        }
        let mut builder = Builder { leaves: Vec::new(), next_id: 0, reserved };
        builder.place(rows, 0);
        if let Some(leaf) = builder.leaves.iter().find(|leaf| leaf.loops.len() > limits::SCHEDULE_DEPTH) {
            bail!("S{} is in more than {} loops, which is the limit", leaf.statement, limits::SCHEDULE_DEPTH);
        }
        let note = "the schedule gives some instances the same time; they keep their original order";
        Ok((Schedule::new(builder.leaves), tied.then(|| note.to_owned())))
    }
}

fn rows_of(statement: usize, domain: &Set, map: &Map) -> Result<Vec<Row>> {
    let map = map.align_params(domain);
    if map.dim(Dim::Param)? > domain.dim(Dim::Param)? {
        let name = map.dim_name(Dim::Param, domain.dim(Dim::Param)?)?.unwrap_or_default();
        bail!("`{name}` is not a parameter of this region");
    }
    let (given, wanted) = (map.dim(Dim::In)?, domain.dim(Dim::Out)?);
    if given != wanted {
        bail!("it has {given} iterators, but the statement has {wanted}");
    }
    if !domain.is_subset(&map.domain())? {
        let missed = domain.subtract(&map.domain()).text()?;
        bail!("it gives no time to the instances {missed}");
    }
    // Reading the map before it meets the domain keeps loops that happen to run once.
    let map = if map.is_single_valued()? { map } else { map.intersect_domain(domain) };
    let name = |at: usize| Ok(domain.dim_name(Dim::Out, at)?.unwrap_or_else(|| format!("c{at}")));
    let iterators = (0..wanted).map(name).collect::<Result<Vec<_>>>()?;
    let mut pieces = Vec::new();
    for (part, time) in map.pieces()? {
        let part = domain.intersect(&part).coalesce();
        if time.iter().any(|value| value.magnitude() > i64::from(i32::MAX)) {
            bail!("a coefficient is above {}, which is the limit", i32::MAX);
        }
        if !part.is_empty()? {
            pieces.push((part, time));
        }
    }
    // isl may set apart the instances at which a general formula is merely simpler, such as the first of a tile.
    for at in 0..if (2..=MERGED_PIECES).contains(&pieces.len()) { pieces.len() } else { 0 } {
        if domain.map_to(&pieces[at].1).is_subset(&map)? {
            pieces = vec![pieces.swap_remove(at)];
            break;
        }
    }
    match pieces.as_mut_slice() {
        [] => pieces.push((domain.clone(), map.pieces()?.pop().map(|(_, time)| time).unwrap_or_default())),
        [(only, _)] => *only = domain.clone(),
        _ => {}
    }
    let row = |(domain, time)| Row {
        leaf: Leaf { statement, domain, loops: Vec::new() },
        time,
        iterators: iterators.clone(),
    };
    Ok(pieces.into_iter().map(row).collect())
}

fn has_ties(rows: &[Row]) -> Result<bool> {
    let maps: Vec<Map> = rows.iter().map(|row| row.leaf.domain.map_to(&row.time)).collect();
    for (at, map) in maps.iter().enumerate() {
        if !map.is_injective()? {
            return Ok(true);
        }
        for other in 0..at {
            let differ = |(a, b): (&Affine, &Affine)| {
                (a.clone() - b.clone()).as_constant().is_some_and(|d| d != 0 && a.as_constant().is_some())
            };
            if !rows[at].time.iter().zip(&rows[other].time).any(differ)
                && !map.range().intersect(&maps[other].range()).is_empty()?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn break_ties(rows: Vec<Row>, ties: Option<&Schedule>) -> Result<Vec<Row>> {
    let tie_times = ties.map(Schedule::flat_times).unwrap_or_default();
    let mut longer = Vec::new();
    for row in rows {
        let tails = match ties {
            Some(ties) => (ties.leaves.iter().zip(&tie_times))
                .filter(|(leaf, _)| leaf.statement == row.leaf.statement)
                .map(|(leaf, time)| (row.leaf.domain.intersect(&leaf.domain), time.clone()))
                .collect(),
            None => {
                let iterators = (0..row.iterators.len()).map(|at| Var::Iter(at).into());
                let time = std::iter::once((row.leaf.statement as i64).into()).chain(iterators);
                vec![(row.leaf.domain.clone(), time.collect::<Vec<Affine>>())]
            }
        };
        for (domain, tail) in tails {
            let leaf = Leaf { domain: domain.ok()?, ..row.leaf.clone() };
            longer.push(Row { leaf, time: [row.time.clone(), tail].concat(), iterators: row.iterators.clone() });
        }
    }
    let length = longer.iter().map(|row| row.time.len()).max().unwrap_or(0);
    longer.iter_mut().for_each(|row| row.time.resize(length, 0.into()));
    Ok(longer)
}

struct Builder<'a> {
    leaves: Vec<Leaf>,
    next_id: usize,
    reserved: &'a [String],
}

impl Builder<'_> {
    fn place(&mut self, mut rows: Vec<Row>, dim: usize) {
        if rows.first().is_none_or(|row| dim == row.time.len()) {
            self.leaves.extend(rows.into_iter().map(|row| row.leaf));
            return;
        }
        if rows.iter().all(|row| row.time[dim].as_constant().is_some()) {
            rows.sort_by_key(|row| row.time[dim].constant());
            while let Some(position) = rows.first().map(|row| row.time[dim].constant()) {
                let count = rows.iter().take_while(|row| row.time[dim].constant() == position).count();
                self.place(rows.drain(..count).collect(), dim + 1);
            }
            return;
        }
        // A dimension that repeats an outer loop orders nothing.
        let repeats = |depth: usize| rows.iter().all(|row| row.leaf.loops[depth].value == row.time[dim]);
        if !(0..rows[0].leaf.loops.len()).any(repeats) {
            let (name, descending) = self.name(&rows, dim);
            for row in &mut rows {
                let level = Loop { descending, ..Loop::new(self.next_id, name.clone(), row.time[dim].clone()) };
                row.leaf.loops.push(level);
            }
            self.next_id += 1;
        }
        self.place(rows, dim + 1);
    }

    /// A name for the loop at `dim`, and whether it counts down.
    fn name(&self, rows: &[Row], dim: usize) -> (String, bool) {
        let free = |name: &String| !self.reserved.contains(name) && rows[0].leaf.depth_of(name).is_none();
        let mut varying = rows.iter().filter(|row| row.time[dim].uses(&|var| matches!(var, Var::Iter(_))));
        let suggested = varying.clone().filter_map(|row| suggest(&row.time[dim], &row.iterators));
        for (stem, tiled) in suggested {
            let numbered = (2..9).map(|count| format!("{stem}{count}")).filter(|_| tiled);
            if let Some(name) = std::iter::once(stem.clone()).chain(numbered).find(free) {
                let falls = |row: &Row| matches!(row.time[dim].terms().first(), Some((Atom::Var(Var::Iter(_)), -1)));
                return (name, !tiled && varying.all(falls));
            }
        }
        let name = (0..).map(|count| format!("c{count}")).find(free);
        (name.unwrap_or_default(), false)
    }
}

/// `i` for `±i + offset`, and `i_t` for a tile of that.
fn suggest(value: &Affine, iterators: &[String]) -> Option<(String, bool)> {
    let mut varying = value.terms().iter().filter(|(atom, _)| atom.uses(&|var| matches!(var, Var::Iter(_))));
    match (varying.next()?, varying.next()) {
        ((Atom::Var(Var::Iter(at)), 1 | -1), None) => Some((iterators[*at].clone(), false)),
        ((Atom::Div(inner, _, Rounding::Floor), _), None) => match suggest(inner, iterators)? {
            (name, false) => Some((format!("{name}_t"), true)),
            tiled => Some(tiled),
        },
        _ => None,
    }
}
