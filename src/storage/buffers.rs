//! Makes `pack` and `transpose` real: buffers, copy statements and redirected accesses.

use std::collections::HashMap;
use std::ops::Range;

use super::prescale::prescale;
use crate::base::diag::{Result, Span};
use crate::model::{
    Access, AccessKind, Action, Array, Body, Expr, ExprKind, Leaf, Loop, Mode, Schedule, Scop, Statement, Subscript,
    statement_name,
};
use crate::poly::{Affine, Dim, Map, Set, Var};

/// A fixed extent above this comes from the range of a type, not from a tile.
const LARGEST_FIXED_EXTENT: i64 = 1 << 21;

/// A region and a schedule with all storage settled.
pub struct Program {
    pub scop: Scop,
    /// The plan's loops keep their ids; those of copy loops are above them.
    pub schedule: Schedule,
    /// Each loop by id.
    pub loops: Vec<Loop>,
    /// How many of `loops` are the plan's.
    pub planned: usize,
    /// For each statement, the statement of the input that it stands for.
    pub origins: Vec<Option<usize>>,
    /// By loop id, the temporaries that each lane or thread needs a copy of.
    pub private: HashMap<usize, Vec<usize>>,
    /// For each array, the array of the input whose elements it holds.
    holds: Vec<usize>,
    /// The statements whose iterators end with the values of their loops.
    timed: Vec<usize>,
}

/// Accesses that share a buffer, each given by its leaf and its number.
type Group = Vec<(usize, usize)>;

/// What a buffer's subscripts are, for one access.
type Coordinates<'a> = &'a dyn Fn(&Leaf, &Access) -> Vec<Affine>;

impl Program {
    pub fn new(
        scop: Scop,
        schedule: &Schedule,
        private: HashMap<usize, Vec<usize>>,
        transposed: &[usize],
    ) -> Result<Program> {
        let loops: Vec<Loop> = schedule.sites().iter().map(|site| schedule.at(site).clone()).collect();
        let mut program = Program {
            schedule: schedule.clone(),
            planned: loops.len(),
            loops,
            origins: (0..scop.statements.len()).map(Some).collect(),
            private,
            holds: (0..scop.arrays.len()).collect(),
            timed: Vec::new(),
            scop,
        };
        for &array in transposed {
            program.transpose(array)?;
        }
        for id in 0..program.planned {
            for array in program.loops[id].packed.clone() {
                program.pack(id, array)?;
            }
        }
        Ok(program)
    }

    fn transpose(&mut self, array: usize) -> Result<()> {
        let leaves = 0..self.schedule.leaves.len();
        let group = self.accesses_to(array, leaves.clone());
        let swapped = |_: &Leaf, access: &Access| {
            let mut subscripts = access.affine_subscripts().unwrap_or_default();
            let rank = subscripts.len();
            subscripts.swap(rank - 2, rank - 1);
            subscripts
        };
        let (before, after) = self.buffer(&group, 0, &swapped, "T")?;
        self.surround(leaves, before, after);
        Ok(())
    }

    fn pack(&mut self, id: usize, array: usize) -> Result<()> {
        let sites = self.schedule.sites();
        let Some(site) = sites.iter().find(|site| self.schedule.at(site).id == id) else { return Ok(()) };
        let depth = site.depth + 1;
        let outer = self.schedule.leaves[site.leaves.start].loops[..depth].to_vec();
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for group in self.groups(self.accesses_to(array, site.leaves.clone()), depth)? {
            group.iter().for_each(|&(leaf, _)| self.own_statement(leaf, true));
            let walked = self.walking_order(&group, depth)?;
            let coordinates = |leaf: &Leaf, access: &Access| match &walked {
                Some(loops) => loops.iter().map(|&at| leaf.loops[at].counter()).collect(),
                None => access.affine_subscripts().unwrap_or_default(),
            };
            let (copy_in, copy_out) = self.buffer(&group, depth, &coordinates, "pack")?;
            if let ([at], [copy]) = (group.as_slice(), copy_in.as_slice()) {
                prescale(&mut self.scop, (self.schedule.leaves[at.0].statement, at.1), copy.statement);
            }
            before.extend(copy_in);
            after.extend(copy_out);
            for level in outer.iter().filter(|level| level.mode == Mode::Parallel) {
                self.private.entry(level.id).or_default().push(self.scop.arrays.len() - 1);
            }
        }
        self.surround(site.leaves.clone(), before, after);
        Ok(())
    }

    fn surround(&mut self, leaves: Range<usize>, before: Vec<Leaf>, after: Vec<Leaf>) {
        self.schedule.leaves.splice(leaves.end..leaves.end, after);
        self.schedule.leaves.splice(leaves.start..leaves.start, before);
    }

    fn access(&self, (leaf, access): (usize, usize)) -> &Access {
        &self.scop.statements[self.schedule.leaves[leaf].statement].accesses[access]
    }

    /// The accesses that statements of the input make to `array`, or to a buffer of it.
    fn accesses_to(&self, array: usize, leaves: Range<usize>) -> Group {
        let statement = |leaf: usize| self.schedule.leaves[leaf].statement;
        let leaves = leaves.filter(|&leaf| self.origins[statement(leaf)].is_some());
        let all = leaves.flat_map(|leaf| {
            (0..self.scop.statements[statement(leaf)].accesses.len()).map(move |access| (leaf, access))
        });
        all.filter(|&at| self.holds[self.access(at).array] == array).collect()
    }

    /// From each iteration of the outer `depth` loops to the elements that an access touches in it.
    fn footprint(&self, at: (usize, usize), depth: usize) -> Map {
        self.schedule.leaves[at.0].time_to(depth).reverse().apply_range(&self.access(at).relation)
    }

    /// Accesses share a buffer if they are neighbours in a stencil, or one may see the other's write.
    fn groups(&self, accesses: Group, depth: usize) -> Result<Vec<Group>> {
        let mut groups: Vec<Group> = Vec::new();
        for at in accesses {
            let mut merged = vec![at];
            for group in std::mem::take(&mut groups) {
                let mut related = false;
                for &other in &group {
                    related = related || self.share(at, other, depth)?;
                }
                if related { merged.extend(group) } else { groups.push(group) }
            }
            merged.sort_unstable();
            groups.push(merged);
        }
        Ok(groups)
    }

    fn share(&self, one: (usize, usize), other: (usize, usize), depth: usize) -> Result<bool> {
        let (a, b) = (self.access(one), self.access(other));
        if a.array != b.array {
            return Ok(false);
        }
        let apart = |(a, b): (Affine, Affine)| (a - b).as_constant().is_some();
        let subscripts = |access: &Access| access.affine_subscripts().unwrap_or_default();
        if one.0 == other.0 && subscripts(a).into_iter().zip(subscripts(b)).all(apart) {
            return Ok(true);
        }
        let written = a.kind == AccessKind::Write || b.kind == AccessKind::Write;
        Ok(written && !self.footprint(one, depth).intersect(&self.footprint(other, depth)).is_empty()?)
    }

    /// The inner loops that walk through the group's elements, if they name each element once.
    /// A buffer laid out by them is read from start to end.
    fn walking_order(&self, group: &Group, depth: usize) -> Result<Option<Vec<usize>>> {
        let (leaf, access) = (&self.schedule.leaves[group[0].0], self.access(group[0]));
        if group.iter().any(|&at| at.0 != group[0].0 || self.access(at).subscripts != access.subscripts) {
            return Ok(None);
        }
        let mut known = leaf.time_to(depth);
        let element = known.flat_range_product(&access.relation).reverse();
        let mut loops = Vec::new();
        for at in depth..leaf.loops.len() {
            let value = leaf.domain.map_to([&leaf.loops[at].value]);
            if element.apply_range(&value).is_single_valued()?
                && !known.reverse().apply_range(&value).is_single_valued()?
            {
                known = known.flat_range_product(&value);
                loops.push(at);
            }
        }
        Ok((!loops.is_empty() && known.reverse().apply_range(&access.relation).is_single_valued()?).then_some(loops))
    }

    /// Gives a leaf a statement that no other leaf has. With `timed`, the values of its loops become
    /// further iterators, so that subscripts made of them come out of isl free of divisions.
    fn own_statement(&mut self, leaf: usize, timed: bool) {
        let leaf = &mut self.schedule.leaves[leaf];
        if self.timed.contains(&leaf.statement) {
            return;
        }
        let (old, new) = (leaf.statement, self.scop.statements.len());
        let mut statement = self.scop.statements[old].clone();
        let (count, name) = (statement.iterators.len(), statement_name(new));
        let added = if timed { leaf.loops.len() } else { 0 };
        leaf.domain = leaf.time_to(added).wrap().flatten().set_tuple_name(&name);
        for (at, level) in leaf.loops[..added].iter_mut().enumerate() {
            level.value = Var::Iter(count + at).into();
            statement.iterators.push(level.name.clone());
        }
        for access in &mut statement.accesses {
            let relation = access.relation.add_dims(Dim::In, added).set_tuple_name(Dim::In, &name);
            access.relation = relation.intersect_domain(&leaf.domain);
        }
        (leaf.statement, statement.domain) = (new, leaf.domain.clone());
        self.scop.statements.push(statement);
        self.origins.push(self.origins[old]);
        self.timed.extend(timed.then_some(new));
    }

    /// Moves the group into a new buffer, and returns the leaves that fill and that empty it.
    fn buffer(
        &mut self,
        group: &Group,
        depth: usize,
        coordinates: Coordinates,
        suffix: &str,
    ) -> Result<(Vec<Leaf>, Vec<Leaf>)> {
        let Some(&first) = group.first() else { return Ok(Default::default()) };
        let source = self.access(first).array;
        let rank = coordinates(&self.schedule.leaves[first.0], self.access(first)).len();
        // Outer loops, then the buffer's coordinates, then the element.
        let space = self.scop.context.grid(depth + rank + self.scop.arrays[source].dims.len());
        let (mut read, mut written) = (space.none(), space.none());
        for &at in group {
            let (leaf, access) = (&self.schedule.leaves[at.0], self.access(at));
            let placed = leaf.time_to(depth).flat_range_product(&leaf.domain.map_to(&coordinates(leaf, access)));
            let points = placed.flat_range_product(&access.relation).range();
            if access.kind == AccessKind::Write {
                written = written.union(&points);
            }
            if access.kind == AccessKind::Read || !access.certain {
                read = read.union(&points);
            }
        }
        let (starts, dims) = extents(&read.union(&written).coalesce(), depth, rank)?;
        let offset = |known: &[Affine]| -> Vec<Subscript> {
            (0..rank).map(|at| Subscript::Affine(known[depth + at].clone() - starts[at].at(known))).collect()
        };
        let buffer = self.scop.arrays.len();
        let name = self.scop.fresh_name(&format!("{}_{suffix}", self.scop.arrays[self.holds[source]].name));
        self.scop.arrays.push(Array::temporary(name, self.scop.arrays[source].element, dims));
        self.holds.push(self.holds[source]);
        for &(at, access) in group {
            let leaf = &self.schedule.leaves[at];
            let outer = leaf.loops[..depth].iter().map(|level| level.value.clone());
            let known: Vec<Affine> = outer.chain(coordinates(leaf, self.access((at, access)))).collect();
            // The leaves of a split statement share it, and the first has redirected it already.
            let access = &mut self.scop.statements[leaf.statement].accesses[access];
            if access.array == source {
                access.redirect(buffer, offset(&known));
            }
        }
        let iterators: Vec<Affine> = (0..space.dim(Dim::Out)?).map(|at| Var::Iter(at).into()).collect();
        let inside = (buffer, offset(&iterators));
        let outside = (source, iterators[depth + rank..].iter().cloned().map(Subscript::Affine).collect::<Vec<_>>());
        let outer = self.schedule.leaves[first.0].loops[..depth].to_vec();
        let copy_in = self.copy(&read, &outer, rank, outside.clone(), inside.clone())?;
        Ok((copy_in, self.copy(&written, &outer, rank, inside, outside)?))
    }

    fn copy(
        &mut self,
        points: &Set,
        outer: &[Loop],
        rank: usize,
        from: (usize, Vec<Subscript>),
        to: (usize, Vec<Subscript>),
    ) -> Result<Vec<Leaf>> {
        if points.is_empty()? {
            return Ok(Vec::new());
        }
        let statement = self.scop.statements.len();
        let domain = points.coalesce().set_tuple_name(&statement_name(statement));
        let mut loops = outer.to_vec();
        for at in 0..rank {
            // A fixed trip count lets the compiler unroll the copy of a panel.
            let level =
                Loop { separate: at == 0 && rank > 2, ..Loop::new(self.loops.len(), format!("p{at}"), 0.into()) };
            self.loops.push(level.clone());
            loops.push(level);
        }
        loops.iter_mut().enumerate().for_each(|(at, level)| level.value = Var::Iter(at).into());
        let (source, target) = (&self.scop.arrays[from.0], &self.scop.arrays[to.0]);
        let text = format!("copy {} to {}", source.name, target.name);
        let assign = Action::Assign { target: 1, value: Expr::new(source.element, ExprKind::Load(0)) };
        let accesses = vec![
            Access::new(&domain, from.0, AccessKind::Read, from.1, source.name.clone()),
            Access::new(&domain, to.0, AccessKind::Write, to.1, target.name.clone()),
        ];
        let iterators = (0..domain.dim(Dim::Out)?).map(|at| format!("c{at}")).collect();
        let body = Body::Actions(vec![assign]);
        self.scop.statements.push(Statement {
            iterators,
            domain: domain.clone(),
            accesses,
            body,
            text,
            span: Span::default(),
        });
        self.origins.push(None);
        Ok(vec![Leaf { statement, domain, loops }])
    }
}

/// For each of the `rank` dimensions after the first `depth`: where it starts, given the dimensions
/// before it, and its extent.
fn extents(points: &Set, depth: usize, rank: usize) -> Result<(Vec<Affine>, Vec<Option<Affine>>)> {
    let count = points.dim(Dim::Out)?;
    let (mut starts, mut dims) = (Vec::new(), Vec::new());
    for at in depth..depth + rank {
        let prefix = points.project_out(Dim::Out, at + 1, count - at - 1).remove_divs();
        let by_prefix = prefix.identity().project_out(Dim::In, at, 1).project_out(Dim::Out, 0, at);
        let (start, extent) = match by_prefix.fixed_box()?.filter(|(_, size)| *size <= LARGEST_FIXED_EXTENT) {
            Some((start, size)) => (start, size.into()),
            None => {
                let least = prefix.dim_min(at).expression()?.floored();
                (least.clone(), prefix.dim_max(at).expression()?.floored() - least + 1)
            }
        };
        starts.push(start);
        dims.push(Some(extent));
    }
    Ok((starts, dims))
}
