//! Whether other access relations compute what the region's own do: each read must see the value that it saw,
//! and each output must end with the value that it ended with.

use std::collections::BTreeSet;

use crate::base::diag::Result;
use crate::model::{Access, AccessKind, Schedule, Scop, Storage, statement_name};
use crate::poly::{Affine, Dim, Map, Set, last_writes};

/// How a region with changed accesses departs from the one that it was made of.
pub enum Departure {
    /// A read, or a write that may leave the old value in place, by statement and access.
    Sees(usize, usize),
    /// This array ends with other values.
    Ends(usize),
    /// Data decides which elements of this array are touched, so its values cannot be followed.
    Unfollowed(usize),
}

impl Departure {
    pub fn sentence(&self, before: &Scop, after: &Scop) -> String {
        match *self {
            Departure::Sees(statement, access) => {
                let [old, new] = [before, after].map(|scop| &scop.statements[statement].accesses[access].text);
                let now = if old == new { "sees".to_owned() } else { format!("is now {new}, and sees") };
                format!("{old} in {} {now} another value than in the source", statement_name(statement))
            }
            Departure::Ends(array) => format!("{} ends with other values than in the source", after.arrays[array].name),
            Departure::Unfollowed(array) => {
                format!(
                    "the values in {} cannot be followed, since a subscript is not affine",
                    after.arrays[array].name
                )
            }
        }
    }
}

/// `after` has the statements and arrays of `before`, perhaps more arrays, and runs in `order`.
pub fn departure(before: &Scop, after: &Scop, order: &Schedule) -> Result<Option<Departure>> {
    let moved = before.accesses().zip(after.accesses()).filter(|(old, new)| !old.is_same(new));
    let arrays: BTreeSet<usize> = moved.flat_map(|(old, new)| [old.array, new.array]).collect();
    let is_spread = |access: &&Access| arrays.contains(&access.array) && access.affine_subscripts().is_none();
    if let Some(access) = before.accesses().chain(after.accesses()).find(is_spread) {
        return Ok(Some(Departure::Unfollowed(access.array)));
    }

    let outputs = arrays.iter().copied().filter(|&array| after.arrays[array].live_out).collect();
    let flows = Flows { arrays, outputs };
    let (old, new) = (flows.of(before, &before.original)?, flows.of(after, order)?);
    for (reader, (old, new)) in flows.readers(before).into_iter().zip(old.iter().zip(&new)) {
        let among = |some: &[Map], all: &[Map]| some.iter().all(|a| all.iter().any(|b| a.is_equal(b).unwrap_or(false)));
        if !among(old, new) || !among(new, old) {
            return Ok(Some(reader));
        }
    }
    Ok(None)
}

struct Flows {
    arrays: BTreeSet<usize>,
    outputs: Vec<usize>,
}

impl Flows {
    fn followed<'a>(&self, scop: &'a Scop) -> impl Iterator<Item = (usize, usize, &'a Access)> {
        let all = scop.statements.iter().enumerate();
        let all = all.flat_map(|(s, statement)| statement.accesses.iter().enumerate().map(move |(a, it)| (s, a, it)));
        all.filter(|(.., access)| self.arrays.contains(&access.array))
    }

    /// Each access, then each output, as what would be blamed on it.
    fn readers(&self, scop: &Scop) -> Vec<Departure> {
        let accesses = self.followed(scop).map(|(statement, access, _)| Departure::Sees(statement, access));
        accesses.chain(self.outputs.iter().map(|&array| Departure::Ends(array))).collect()
    }

    /// For each of the [`Flows::readers`], where its values come from: instances of writes, or elements on entry.
    fn of(&self, scop: &Scop, order: &Schedule) -> Result<Vec<Vec<Map>>> {
        let statement_times = order.flat_maps();
        let width = statement_times.first().map_or(Ok(0), |times| times.dim(Dim::Out))?;
        let (mut reads, mut writes, mut times, mut names) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut add = |name: String, touched: Map, time: Map, array: usize, does: [bool; 2]| {
            let touched = touched.intersect_params(&scop.context).set_tuple_name(Dim::In, &name);
            let touched = touched.set_tuple_name(Dim::Out, &format!("array{array}"));
            reads.extend(does[0].then(|| touched.clone()));
            writes.extend(does[1].then_some(touched));
            times.push(time.set_tuple_name(Dim::In, &name));
            name
        };
        let constants = |points: &Set, first: i64| {
            points.map_to(&std::iter::once(first).chain(vec![0; width + 1]).map(Affine::from).collect::<Vec<_>>())
        };
        for (statement, position, access) in self.followed(scop) {
            let instances = scop.statements[statement].domain.universe();
            let [before, within] = [0, position as i64].map(|value| instances.map_to([&Affine::from(value)]));
            let time = before.flat_range_product(&statement_times[statement]).flat_range_product(&within);
            // A write that may not happen passes the old value on, as if it read it.
            let does = [access.kind == AccessKind::Read || !access.certain, access.kind == AccessKind::Write];
            names.push(add(format!("access{statement}_{position}"), access.relation.clone(), time, access.array, does));
        }
        for &array in self.arrays.iter().filter(|&&array| array < scop.arrays.len()) {
            let elements = scop.context.grid(scop.arrays[array].dims.len());
            if scop.arrays[array].storage == Storage::External {
                add(format!("entry{array}"), elements.identity(), constants(&elements, -1), array, [false, true]);
            }
            if self.outputs.contains(&array) {
                names.push(add(
                    format!("exit{array}"),
                    elements.identity(),
                    constants(&elements, 1),
                    array,
                    [true, false],
                ));
            }
        }
        let mut sources = vec![Vec::new(); names.len()];
        for flow in last_writes(&reads, &writes, &times)? {
            let reader = flow.range().tuple_name()?;
            if let (Some(at), false) = (names.iter().position(|name| Some(name) == reader.as_ref()), flow.is_empty()?) {
                sources[at].push(flow);
            }
        }
        Ok(sources)
    }
}
