//! Makes `pack`, `transpose` and `pad` real: buffers, copy statements and redirected accesses.

use std::collections::HashMap;
use std::ops::Range;

use super::layout::{Axis, buffer_axes, empty_unless_used};
use super::prescale::prescale;
use super::windows::{Window, windows};
use crate::base::diag::{Result, Severity, Span};
use crate::model::{
    Access, AccessKind, Action, Array, Body, Expr, ExprKind, Leaf, Loop, Mode, Schedule, Scop, Statement, Subscript,
    statement_name,
};
use crate::poly::{Affine, Atom, Dim, Map, Set, Var, iterators};

/// The arrays that the generated code does not keep as the source does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layouts {
    pub transposed: Vec<usize>,
    /// Each with the elements that its rows gain.
    pub padded: Vec<(usize, i64)>,
    pub contracted: Vec<usize>,
    /// Those that nothing else can see, and that end with other contents than in the source.
    pub abandoned: Vec<usize>,
}

impl Layouts {
    /// Each array that has another layout, with the command that gave it that.
    pub fn changed(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let (transposed, contracted) =
            (self.transposed.iter().map(|&it| (it, "transpose")), self.contracted.iter().map(|&it| (it, "contract")));
        transposed.chain(self.padded.iter().map(|&(it, _)| (it, "pad"))).chain(contracted)
    }
}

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
    /// The statements whose iterators end with the values of their loops, each with what those values were.
    pub(super) timed: HashMap<usize, Vec<Affine>>,
    /// By statement, the accesses that only write a buffer's new value through to its array.
    through: HashMap<usize, Vec<usize>>,
    /// By scalar, jammed loop and copy, the scalar that stands for it there.
    own_scalars: HashMap<(usize, usize, u32), usize>,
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
        layouts: &Layouts,
    ) -> Result<Program> {
        // An array that a later step has made anything but a temporary stays as it is.
        let is_over_budget = |error: &crate::base::diag::Diagnostic| error.severity == Severity::OverBudget;
        let contracted =
            layouts.contracted.iter().map(|&array| windows(&scop, schedule, array).map(|all| (array, all)));
        let contracted =
            contracted.filter(|found| found.as_ref().err().is_none_or(is_over_budget)).collect::<Result<Vec<_>>>()?;
        let loops: Vec<Loop> = schedule.sites().iter().map(|site| schedule.at(site).clone()).collect();
        let mut program = Program {
            schedule: schedule.clone(),
            planned: loops.len(),
            loops,
            origins: (0..scop.statements.len()).map(Some).collect(),
            private,
            holds: (0..scop.arrays.len()).collect(),
            timed: HashMap::new(),
            through: HashMap::new(),
            own_scalars: HashMap::new(),
            scop,
        };
        for (array, windows) in &contracted {
            let is_kept = program.scop.arrays[*array].live_out && !layouts.abandoned.contains(array);
            windows.iter().try_for_each(|window| program.contract(window, is_kept))?;
        }
        // What is left of a contracted array has a layout of its own.
        let is_whole = |array: &usize| contracted.iter().all(|(other, _)| other != array);
        for array in (0..program.holds.len()).filter(is_whole) {
            let padding = layouts.padded.iter().find(|(padded, _)| *padded == array).map_or(0, |(_, count)| *count);
            if padding > 0 || layouts.transposed.contains(&array) {
                program.lay_out(array, layouts.transposed.contains(&array), padding)?;
            }
        }
        for id in 0..program.planned {
            for array in program.loops[id].packed.clone().into_iter().filter(is_whole) {
                program.pack(id, array)?;
            }
        }
        empty_unless_used(&mut program.scop)?;
        Ok(program)
    }

    /// Whether `statement` copies what it stores in the buffer `array` on at once.
    pub fn writes_through(&self, statement: usize, array: usize) -> bool {
        let accesses = &self.scop.statements[statement].accesses;
        self.through.get(&statement).into_iter().flatten().any(|&access| accesses[access].array == array)
    }

    /// Where an access of the input's `statement` goes, in that statement's iterators. None if its parts differ in that.
    pub fn buffered(&self, statement: usize, access: usize) -> Option<(usize, Vec<Affine>)> {
        let place = |leaf: &Leaf| {
            let (own, timed) = (&self.scop.statements[leaf.statement], self.timed.get(&leaf.statement));
            let timed = timed.map_or(&[][..], Vec::as_slice);
            let values = [&iterators(0..own.iterators.len() - timed.len()), timed].concat();
            let access = own.accesses.get(access)?;
            Some((access.array, access.affine_subscripts()?.iter().map(|it| it.at(&values).floored()).collect()))
        };
        let leaves = self.schedule.leaves.iter().filter(|leaf| self.origins[leaf.statement] == Some(statement));
        leaves.map(place).reduce(|a, b| if a == b { a } else { None })?
    }

    /// The scalar that stands for `scalar` in one copy of the jammed loop `id`. It is private wherever that is.
    pub fn own_scalar(&mut self, scalar: usize, id: usize, copy: u32) -> usize {
        if copy == 0 {
            return scalar;
        }
        *self.own_scalars.entry((scalar, id, copy)).or_insert_with(|| {
            let (new, model) = (self.scop.arrays.len(), &self.scop.arrays[scalar]);
            self.scop.arrays.push(Array { name: self.scop.fresh_name(&model.name), ..model.clone() });
            self.holds.push(new);
            self.private.values_mut().filter(|all| all.contains(&scalar)).for_each(|all| all.push(new));
            new
        })
    }

    /// The statement, or one like it that uses such scalars in place of those among `scalars`.
    pub fn with_own_scalars(&mut self, statement: usize, scalars: &[usize], id: usize, copy: u32) -> usize {
        let mut own = self.scop.statements[statement].clone();
        if copy == 0 || own.accesses.iter().all(|access| !scalars.contains(&access.array)) {
            return statement;
        }
        for access in own.accesses.iter_mut().filter(|access| scalars.contains(&access.array)) {
            access.array = self.own_scalar(access.array, id, copy);
        }
        let new = self.scop.statements.len();
        self.scop.statements.push(own);
        self.origins.push(self.origins[statement]);
        self.through.insert(new, self.through.get(&statement).cloned().unwrap_or_default());
        new
    }

    fn lay_out(&mut self, array: usize, is_transposed: bool, padding: i64) -> Result<()> {
        let leaves = 0..self.schedule.leaves.len();
        let group = self.accesses_to(array, leaves.clone());
        let swapped = |_: &Leaf, access: &Access| {
            let mut subscripts = access.affine_subscripts().unwrap_or_default();
            let rank = subscripts.len();
            subscripts.swap(rank - 1 - usize::from(is_transposed), rank - 1);
            subscripts
        };
        let (before, after) = self.buffer(&group, 0, &swapped, if is_transposed { "T" } else { "pad" })?;
        if let Some(Some(row)) =
            self.scop.arrays.last_mut().filter(|_| !group.is_empty()).and_then(|it| it.dims.last_mut())
        {
            *row = row.clone() + padding;
        }
        self.surround(leaves, before, after);
        Ok(())
    }

    fn pack(&mut self, id: usize, array: usize) -> Result<()> {
        let sites = self.schedule.sites();
        let Some(site) = sites.iter().find(|site| self.schedule.at(site).id == id) else { return Ok(()) };
        let depth = site.depth + 1;
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for group in self.groups(self.accesses_to(array, site.leaves.clone()), depth)? {
            group.iter().for_each(|&(leaf, _)| self.own_statement(leaf));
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
        }
        self.surround(site.leaves.clone(), before, after);
        Ok(())
    }

    fn surround(&mut self, leaves: Range<usize>, before: Vec<Leaf>, after: Vec<Leaf>) {
        self.schedule.leaves.splice(leaves.end..leaves.end, after);
        self.schedule.leaves.splice(leaves.start..leaves.start, before);
    }

    /// Adds a buffer for elements of `source`, which lives for one iteration of the loops `outer`.
    pub(super) fn add_buffer(&mut self, buffer: Array, source: usize, outer: &[Loop]) -> usize {
        let id = self.scop.arrays.len();
        self.scop.arrays.push(buffer);
        self.holds.push(self.holds[source]);
        for level in outer.iter().filter(|level| level.mode == Mode::Parallel) {
            self.private.entry(level.id).or_default().push(id);
        }
        id
    }

    pub(super) fn access(&self, (leaf, access): (usize, usize)) -> &Access {
        &self.scop.statements[self.schedule.leaves[leaf].statement].accesses[access]
    }

    /// The accesses that statements of the input make to `array`, or to a buffer of it.
    pub(super) fn accesses_to(&self, array: usize, leaves: Range<usize>) -> Group {
        let statement = |leaf: usize| self.schedule.leaves[leaf].statement;
        let leaves = leaves.filter(|&leaf| self.origins[statement(leaf)].is_some());
        let all = leaves.flat_map(|leaf| {
            (0..self.scop.statements[statement(leaf)].accesses.len()).map(move |access| (leaf, access))
        });
        let is_own = |(leaf, access)| self.through.get(&statement(leaf)).is_none_or(|added| !added.contains(&access));
        all.filter(|&at| is_own(at) && self.holds[self.access(at).array] == array).collect()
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

    /// The inner loops that walk through the group's elements, if they name each element once, without gaps.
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
        // Lanes run inside all other loops, and so do the jammed copies of a tile.
        let is_tiled = |at: usize| {
            let timed = &self.timed[&leaf.statement];
            timed[..at].iter().any(|outer| matches!(outer.as_atom(), Some(Atom::Div(of, ..)) if *of == timed[at]))
        };
        loops.sort_by_key(|&at| match leaf.loops[at].mode {
            Mode::Vector(_) => 2,
            Mode::Jam(_) if is_tiled(at) => 1,
            _ => 0,
        });
        let dense = !loops.is_empty() && loops.iter().all(|&at| is_dense(&self.timed[&leaf.statement][at]));
        Ok((dense && known.reverse().apply_range(&access.relation).is_single_valued()?).then_some(loops))
    }

    /// Gives a leaf a statement that no other leaf has. The values of its loops become
    /// further iterators, so that subscripts made of them come out of isl free of divisions.
    pub(super) fn own_statement(&mut self, leaf: usize) {
        let leaf = &mut self.schedule.leaves[leaf];
        if self.timed.contains_key(&leaf.statement) {
            return;
        }
        let (old, new) = (leaf.statement, self.scop.statements.len());
        let mut statement = self.scop.statements[old].clone();
        let (count, name) = (statement.iterators.len(), statement_name(new));
        let added = leaf.loops.len();
        self.timed.insert(new, leaf.loops.iter().map(|level| level.value.clone()).collect());
        leaf.domain = leaf.time_to(added).wrap().flatten().set_tuple_name(&name);
        for (at, level) in leaf.loops.iter_mut().enumerate() {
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
        self.through.insert(new, self.through.get(&old).cloned().unwrap_or_default());
    }

    /// Moves the group into a new buffer, and returns the leaves that fill and that empty it.
    /// Only elements that are sure to be written are copied back: a store that data decides is written through.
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
        let (mut read, mut written, mut unsure) = (space.none(), space.none(), Vec::new());
        for &at in group {
            let (leaf, access) = (&self.schedule.leaves[at.0], self.access(at));
            let placed = leaf.time_to(depth).flat_range_product(&leaf.domain.map_to(&coordinates(leaf, access)));
            let points = placed.flat_range_product(&access.relation).range();
            match access.kind {
                AccessKind::Read => read = read.union(&points),
                AccessKind::Write if access.certain => written = written.union(&points),
                // An unknown body has no place for a second store, and its code makes every store that it may.
                AccessKind::Write if self.scop.statements[leaf.statement].body == Body::Opaque => {
                    (read, written) = (read.union(&points), written.union(&points));
                }
                AccessKind::Write => unsure.push(((leaf.statement, at.1), points)),
            }
        }
        let (mut all, mut through) = (read.union(&written), Vec::new());
        for (store, points) in unsure {
            if !points.is_subset(&written)? {
                all = all.union(&points);
                through.push(store);
            }
        }
        let axes = buffer_axes(&all.coalesce(), depth..depth + rank)?;
        let dims = axes.iter().map(|axis| Some(axis.extent.clone())).collect();
        let offset = |known: &[Affine]| -> Vec<Subscript> {
            axes.iter().zip(depth..).map(|(axis, at)| Subscript::Affine(axis.subscript(known, at))).collect()
        };
        let outer = self.schedule.leaves[first.0].loops[..depth].to_vec();
        let name = self.scop.fresh_name(&format!("{}_{suffix}", self.scop.arrays[self.holds[source]].name));
        let buffer = self.add_buffer(Array::temporary(name, self.scop.arrays[source].element, dims), source, &outer);
        for &(at, access) in group {
            let leaf = &self.schedule.leaves[at];
            let outer = leaf.loops[..depth].iter().map(|level| level.value.clone());
            let known: Vec<Affine> = outer.chain(coordinates(leaf, self.access((at, access)))).collect();
            // The leaves of a split statement share it, and the first has redirected it already.
            let store = (leaf.statement, access);
            let access = &mut self.scop.statements[leaf.statement].accesses[access];
            if access.array == source {
                let direct = access.clone();
                access.redirect(buffer, offset(&known));
                if through.contains(&store) {
                    self.write_through(store, direct);
                }
            }
        }
        let iterators = iterators(0..space.dim(Dim::Out)?);
        let inside = (buffer, offset(&iterators));
        let outside = (source, iterators[depth + rank..].iter().cloned().map(Subscript::Affine).collect::<Vec<_>>());
        let copy_in = self.copy(&read, &outer, rank, outside.clone(), inside.clone())?;
        Ok((copy_in, self.copy(&written, &outer, rank, inside, outside)?))
    }

    /// Follows the statement's store to a buffer by `direct`, the store that it replaces.
    pub(super) fn write_through(&mut self, (statement, store): (usize, usize), direct: Access) {
        let Statement { accesses, body: Body::Actions(actions), .. } = &mut self.scop.statements[statement] else {
            return;
        };
        let (load, target) = (accesses.len(), accesses.len() + 1);
        let value = Expr::new(self.scop.arrays[direct.array].element, ExprKind::Load(load));
        insert_after(actions, store, &Action::Assign { target, value });
        accesses.extend([Access { kind: AccessKind::Read, ..accesses[store].clone() }, direct]);
        self.through.entry(statement).or_default().extend([load, target]);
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

/// Whether a loop's values lie as close together as those of one iterator. Skewed or scaled ones do not.
fn is_dense(value: &Affine) -> bool {
    let mut moving = value.terms().iter().filter(|(atom, _)| atom.uses(&|var| matches!(var, Var::Iter(_))));
    match (moving.next(), moving.next()) {
        (None, _) | (Some((Atom::Var(_), -1 | 1)), None) => true,
        (Some((Atom::Div(dividend, ..) | Atom::Rem(dividend, ..), -1 | 1)), None) => is_dense(dividend),
        _ => false,
    }
}

/// Puts `added` right after the assignment to `target`, under the same conditions.
fn insert_after(actions: &mut Vec<Action>, target: usize, added: &Action) {
    for at in (0..actions.len()).rev() {
        match &mut actions[at] {
            Action::Assign { target: own, .. } if *own == target => actions.insert(at + 1, added.clone()),
            Action::Assign { .. } => {}
            Action::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|branch| insert_after(branch, target, added));
            }
        }
    }
}

impl Program {
    /// With `is_kept`, every store also goes to the array itself.
    fn contract(&mut self, window: &Window, is_kept: bool) -> Result<()> {
        let Window { array, depth, .. } = *window;
        window.leaves.iter().for_each(|&leaf| self.own_statement(leaf));
        let group: Vec<_> = window.leaves.iter().flat_map(|&leaf| self.accesses_to(array, leaf..leaf + 1)).collect();
        let rank = window.folds.len();
        // Outer loops, then the element.
        let point = |program: &Program, at: (usize, usize)| -> Vec<Affine> {
            let leaf = &program.schedule.leaves[at.0];
            let in_loops = |subscript: Affine| {
                let is_fixed = |rest: &Affine| !rest.uses(&|var| matches!(var, Var::Iter(_)));
                let mut rests = program.timed[&leaf.statement]
                    .iter()
                    .map(|value| subscript.clone() - value.clone())
                    .zip(&leaf.loops);
                let found = rests.find(|(rest, _)| !subscript.is_linear() && is_fixed(rest));
                found.map_or(subscript.clone(), |(rest, level)| rest + level.value.clone())
            };
            let subscripts = program.access(at).affine_subscripts().unwrap_or_default().into_iter().map(in_loops);
            leaf.loops[..depth].iter().map(|level| level.value.clone()).chain(subscripts).collect()
        };
        let mut points = self.scop.context.grid(depth + rank).none();
        for &at in &group {
            points = points.union(&self.access(at).relation.domain().map_to(&point(self, at)).range());
        }
        if points.is_empty()? {
            return Ok(());
        }
        let axes = buffer_axes(&points.coalesce(), depth..depth + rank)?;
        let folded = |(axis, fold): (Axis, &Option<i64>)| match *fold {
            Some(places) if axis.extent.as_constant().is_none_or(|extent| places < extent) => Axis::folded(places),
            _ => axis,
        };
        let axes = axes.into_iter().zip(&window.folds).map(folded).zip(depth..);
        let axes: Vec<(Axis, usize)> = axes.filter(|(axis, _)| axis.extent.as_constant() != Some(1)).collect();
        let own = &self.scop.arrays[array];
        let dims = axes.iter().map(|(axis, _)| Some(axis.extent.clone())).collect();
        let buffer = Array::temporary(self.scop.fresh_name(&format!("{}_live", own.name)), own.element, dims);
        let outer = self.schedule.leaves[window.leaves[0]].loops.clone();
        let buffer = self.add_buffer(buffer, array, &outer[..depth]);
        for at in group {
            let (point, statement) = (point(self, at), self.schedule.leaves[at.0].statement);
            let access = &mut self.scop.statements[statement].accesses[at.1];
            let direct = access.clone();
            access.redirect(
                buffer,
                axes.iter().map(|(axis, at)| Subscript::Affine(axis.subscript(&point, *at))).collect(),
            );
            if is_kept && direct.kind == AccessKind::Write {
                self.write_through((statement, at.1), direct);
            }
        }
        Ok(())
    }
}
