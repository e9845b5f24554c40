//! Applies another file's schedule, access relations and new arrays to an open region.

use std::rc::Rc;

use super::accesses::{Declared, from_instances, offsets};
use super::described::{Description, Entry, Source, retitle, timed};
use super::extras::Spelled;
use super::names::identifier;
use super::order::holds_as_is;
use super::{Imported, Opened, Origin};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::legality::{Analysis, departure};
use crate::model::{Access, AccessKind, Array, Body, Schedule, Scop, Storage, statement_name};
use crate::poly::{Affine, Compare, Dim, Map, Set, Var};

/// Polly's name for an array is the source's with this in front.
pub const ARRAY_PREFIX: &str = "MemRef_";

/// `is_jscop` says which format `file` was read from.
pub fn apply(opened: &Opened, scop: &Scop, file: &Description, source: Source, is_jscop: bool) -> Result<Imported> {
    if file.entries.len() != scop.statements.len() {
        bail!(
            "{} has {} statements, but the open region has {}",
            source.name,
            file.entries.len(),
            scop.statements.len()
        );
    }
    let mut notes = Vec::new();
    let entries = entries_in_order(opened, file, &mut notes);
    // Our own files have the names that isl can read.
    let spelled = if file.extras.is_some() { Spelled::new(scop).scop } else { scop.clone() };
    let params = pair_params(&spelled, file, &mut notes);
    let mut importer = Importer {
        opened,
        file,
        params,
        array_names: spelled.arrays.into_iter().map(|array| array.name).collect(),
        // Otherwise the two lists were made by different tools, each in its own order.
        by_position: is_jscop,
        scop: scop.clone(),
        created: Vec::new(),
        changed: Vec::new(),
        unpaired: false,
        notes,
    };
    let mut flat = Vec::new();
    for (number, entry) in entries.into_iter().enumerate() {
        let local = importer.localised(number, entry).map_err(|error| source.at(entry.span, error))?;
        let fault = local.schedule_fault(&scop.context).map_err(|error| source.at(entry.schedule_span, error))?;
        let (None, Some(schedule)) = (&fault, local.schedule.clone()) else {
            return Err(source.at(entry.schedule_span, Diagnostic::new(fault.unwrap_or_default())));
        };
        flat.push(timed(&local.domain, schedule, &scop.context)?);
        importer.take_accesses(number, &local).map_err(|error| source.at(entry.span, error))?;
    }
    // Half of a change of storage would have writers and readers look in different places.
    if importer.unpaired && !importer.changed.is_empty() {
        (importer.scop, importer.created, importer.changed) = (scop.clone(), Vec::new(), Vec::new());
        importer.notes.push("only the schedule is taken, and no statement's accesses are changed".to_owned());
    }
    importer.settle_storage()?;
    let (before, has_changes) = (scop, !importer.changed.is_empty());
    let Importer { mut scop, mut notes, .. } = importer;
    let reserved = scop.reserved_names();
    let schedule = match file.extras.as_ref().and_then(|extras| extras.tree(&flat, &reserved)) {
        Some(tree) => tree,
        None => {
            let (schedule, tied) = Schedule::from_flat(&flat, Some(&scop.original), &reserved)?;
            notes.extend(tied);
            schedule
        }
    };
    if has_changes && scop.departure.is_none() {
        check_values(before, &mut scop, &schedule)?;
        let kept = "every read still sees the value that it saw, and the outputs end the same";
        notes.extend(scop.departure.is_none().then(|| kept.to_owned()));
    }
    notes.insert(0, format!("took the schedule of {}", source.name));
    Ok(Imported { scop, schedule, notes })
}

/// New storage may hold the values only in the file's own order, as a contracted array does after fusion.
/// Dependences are then taken from that order.
fn check_values(before: &Scop, after: &mut Scop, schedule: &Schedule) -> Result<()> {
    let Some(found) = departure(before, after, &before.original)? else { return Ok(()) };
    let order = schedule.plain();
    let is_moved = |array: usize| {
        before
            .accesses()
            .zip(after.accesses())
            .any(|(old, new)| !old.is_same(new) && [old.array, new.array].contains(&array))
    };
    // The arrays whose values are not followed must keep their dependences.
    let mut others = before.clone();
    for statement in &mut others.statements {
        statement.accesses.retain(|access| !is_moved(access.array));
        statement.body = Body::Opaque;
    }
    match departure(before, after, &order)?.is_none() && holds_as_is(&Analysis::new(Rc::new(others)), &order) {
        true => after.original = order,
        false => after.departure = Some(found.sentence(before, after)),
    }
    Ok(())
}

/// The file's statements by name if it has the region's names, and otherwise by position.
fn entries_in_order<'a>(opened: &Opened, file: &'a Description, notes: &mut Vec<String>) -> Vec<&'a Entry> {
    let find = |number: usize| file.entries.iter().position(|entry| entry.name == opened.statement_name(number));
    let order: Option<Vec<usize>> = (0..file.entries.len()).map(find).collect();
    if order.as_ref().is_some_and(|order| !order.is_sorted()) {
        notes.push(
            "the file lists the statements in another order: scopex goes by name, but Polly goes by position"
                .to_owned(),
        );
    }
    order.map_or_else(|| file.entries.iter().collect(), |order| order.into_iter().map(|at| &file.entries[at]).collect())
}

/// For each of the file's parameters, the region's: by name, by a like name (`_PB_N` for `n`), and
/// if as many are left on both sides, in order.
fn pair_params(scop: &Scop, file: &Description, notes: &mut Vec<String>) -> Vec<Option<usize>> {
    let last_word = |name: &str| name.trim_end_matches('_').rsplit('_').next().unwrap_or_default().to_lowercase();
    let alike = |round: usize, a: &str, b: &str| match round {
        0 => a == b,
        1 => last_word(a) == last_word(b),
        _ => file.params.len() == scop.params.len(),
    };
    let mut paired = vec![None; file.params.len()];
    for round in 0..3 {
        for (at, theirs) in file.params.iter().enumerate() {
            let free =
                |&ours: &usize| !paired.contains(&Some(ours)) && alike(round, &theirs.name, &scop.params[ours].name);
            paired[at] = paired[at].or((0..scop.params.len()).find(free));
        }
    }
    let pairs =
        file.params.iter().zip(&paired).filter_map(|(theirs, ours)| Some((&theirs.name, &scop.params[(*ours)?].name)));
    let renamed: Vec<String> = pairs.filter(|(a, b)| a != b).map(|(a, b)| format!("{a} as {b}")).collect();
    if !renamed.is_empty() {
        notes.push(format!("took the file's {}", renamed.join(", ")));
    }
    paired
}

struct Importer<'a> {
    opened: &'a Opened,
    file: &'a Description,
    params: Vec<Option<usize>>,
    /// What the file would call the region's arrays.
    array_names: Vec<String>,
    by_position: bool,
    scop: Scop,
    /// The file's variables that became new arrays, with their ids.
    created: Vec<(usize, usize)>,
    /// The statements whose accesses changed.
    changed: Vec<usize>,
    /// Some statement has accesses in the file that stand for none of its own.
    unpaired: bool,
    notes: Vec<String>,
}

impl Importer<'_> {
    /// `map` in the region's parameters.
    fn with_our_params(&self, map: &Map) -> Result<Map> {
        let mut map = map.clone();
        for at in (0..self.params.len()).rev().filter(|&at| self.params[at].is_none()) {
            let without = map.project_out(Dim::Param, at, 1);
            if !without.is_subset(&map)? {
                bail!("`{}` is not a parameter of the open region", self.file.params[at].name);
            }
            map = without;
        }
        let named = self.params.iter().flatten().enumerate();
        let map = named.fold(map, |map, (at, &ours)| map.set_dim_name(Dim::Param, at, &self.scop.params[ours].name));
        map.align_params(&self.scop.context).ok()
    }

    /// The entry, as it speaks of the region's instances and parameters.
    fn localised(&mut self, number: usize, entry: &Entry) -> Result<Entry> {
        let (name, statement) = (statement_name(number), &self.scop.statements[number]);
        if entry.iterators.len() != statement.iterators.len() {
            bail!(
                "this statement has {} iterators, but {name} of the open region has {}",
                entry.iterators.len(),
                statement.iterators.len()
            );
        }
        let ours = statement.domain.clone();
        match self.with_our_params(&entry.domain.identity()).and_then(|it| self.require_domain(number, &it.domain())) {
            Ok(()) => {}
            Err(error) if !self.by_position => return Err(error),
            Err(_) => self.notes.push(format!("the file gives {name} another domain, which is ignored, as Polly does")),
        }
        let local = |map: &Map| from_instances(&self.with_our_params(map)?, &ours);
        let access = |access: &Declared| Ok(Declared { relation: local(&access.relation)?, ..*access });
        Ok(Entry {
            schedule: entry.schedule.as_ref().map(local).transpose()?,
            accesses: entry.accesses.iter().map(access).collect::<Result<_>>()?,
            domain: ours.clone(),
            ..entry.clone()
        })
    }

    fn require_domain(&self, number: usize, theirs: &Set) -> Result<()> {
        let known = self.with_our_params(&self.file.context.grid(0).intersect_params(&self.file.context).identity());
        let known =
            known.map_or(self.scop.context.clone(), |known| known.domain().params().intersect(&self.scop.context));
        let ours = self.scop.statements[number].domain.reset_tuple_id();
        if ours.intersect_params(&known).is_equal(&theirs.intersect_params(&known))? {
            return Ok(());
        }
        let error = Diagnostic::new(format!(
            "this statement has other instances than {} of the open region",
            statement_name(number)
        ));
        Err(error.note(format!("here:  {}", theirs.text()?)).note(format!("there: {}", ours.text()?)))
    }

    /// The region's array that the file's `variable` is, if it has it.
    fn known_array(&self, variable: usize) -> Option<usize> {
        let name = &self.file.variables[variable].name;
        let linked = self.opened.links.as_ref().and_then(|links| links.arrays.iter().position(|known| known == name));
        let created = self.created.iter().find(|(from, _)| *from == variable).map(|(_, id)| *id);
        let named = |name: &str| self.array_names.iter().position(|known| known == name);
        let respelled = || named(name.strip_prefix(ARRAY_PREFIX).or(name.strip_suffix('_'))?);
        linked.or(created).or_else(|| named(name)).or_else(respelled)
    }

    fn same_elements(&self, number: usize, ours: &Access, theirs: &Declared) -> Result<bool> {
        if ours.kind != theirs.kind || self.known_array(theirs.array) != Some(ours.array) {
            return Ok(false);
        }
        let (array, domain) =
            (&self.scop.arrays[ours.array], self.scop.statements[number].domain.intersect_params(&self.scop.context));
        let own = ours.relation.intersect_domain(&domain);
        let padded = theirs.on(&domain, array.dims.len())?.relation.intersect_domain(&domain);
        if own.is_equal(&padded)? {
            return Ok(true);
        }
        // Another tool may list an access also where its condition is false, or see other rows.
        let stated = ours.affine_subscripts().map_or(own.clone(), |subscripts| domain.map_to(&subscripts));
        let shape = self.file.variables[theirs.array].array(String::new(), theirs.rank(), &[]);
        let flattened = offsets(&stated, array).zip(offsets(&theirs.relation.intersect_domain(&domain), &shape));
        Ok(ours.guard.is_none()
            && (stated.is_equal(&padded)? || flattened.map_or(Ok(false), |(a, b)| a.is_equal(&b))?))
    }

    /// Pairs of one of the statement's accesses and the file's other relation for it.
    fn differences<'e>(&mut self, number: usize, entry: &'e Entry) -> Result<Vec<(usize, &'e Declared)>> {
        let ours = &self.scop.statements[number].accesses;
        let mut pairs = Vec::new();
        if self.by_position {
            let linked = self.opened.links.as_ref().filter(|_| matches!(self.opened.origin, Origin::Jscop(_)));
            let positions = linked.and_then(|links| links.accesses.get(number).cloned());
            let positions = positions.unwrap_or_else(|| (0..ours.len()).map(Some).collect());
            let expected = positions.iter().flatten().max().map_or(0, |last| last + 1);
            // Our own file has the stores that expanding a scalar adds, and the verdict adds those again.
            if entry.accesses.len() > expected && self.file.extras.is_some() {
                self.unpaired = true;
                return Ok(pairs);
            } else if entry.accesses.len() != expected {
                bail!(
                    "this statement has {} accesses, but {} has {expected}",
                    entry.accesses.len(),
                    statement_name(number)
                );
            }
            for (at, position) in positions.into_iter().enumerate().take(ours.len()) {
                let Some(theirs) = position.map(|position| &entry.accesses[position]) else { continue };
                if theirs.kind != ours[at].kind {
                    bail!("a read of {} has become a write, or a write a read", statement_name(number));
                } else if !self.same_elements(number, &ours[at], theirs)? {
                    pairs.push((at, theirs));
                }
            }
            return Ok(pairs);
        }
        let mut kept = vec![false; ours.len()];
        let mut new: Vec<&Declared> = Vec::new();
        for theirs in &entry.accesses {
            let same = ours.iter().map(|ours| self.same_elements(number, ours, theirs)).collect::<Result<Vec<_>>>()?;
            kept.iter_mut().zip(&same).for_each(|(kept, same)| *kept |= same);
            if !same.contains(&true) && (theirs.rank() > 0 || self.file.is_written(theirs.array)) {
                new.push(theirs);
            }
        }
        let matters =
            |at: &usize| !kept[*at] && (!ours[*at].subscripts.is_empty() || self.scop.is_written(ours[*at].array));
        let mut old: Vec<usize> = (0..ours.len()).filter(matters).collect();
        old.sort_by_key(|&at| ours[at].kind == AccessKind::Write);
        new.sort_by_key(|theirs| theirs.kind == AccessKind::Write);
        if !new.is_empty() && !old.iter().map(|&at| ours[at].kind).eq(new.iter().map(|theirs| theirs.kind)) {
            self.notes.push(format!(
                "the file's accesses of {} cannot be paired with the region's, which stay as they are",
                statement_name(number)
            ));
            self.unpaired = true;
            return Ok(Vec::new());
        }
        Ok(old.into_iter().zip(new).collect())
    }

    fn take_accesses(&mut self, number: usize, entry: &Entry) -> Result<()> {
        for (at, theirs) in self.differences(number, entry)? {
            let old = self.scop.statements[number].accesses[at].clone();
            let array = match self.known_array(theirs.array) {
                Some(array) => array,
                None => self.create(theirs, &old)?,
            };
            let (from, to) = (&self.scop.arrays[old.array], &self.scop.arrays[array]);
            let has_body = self.scop.statements[number].body != Body::Opaque;
            if has_body && from.element != to.element {
                bail!(
                    "{} is of type {}, so it cannot stand for {}, of type {}",
                    to.name,
                    to.element.c_name(),
                    old.text,
                    from.element.c_name()
                );
            }
            let mut new = Declared { array, ..theirs.clone() }.access(&entry.domain)?;
            if has_body && new.affine_subscripts().is_none() {
                bail!("the new relation for {} gives an instance several elements", old.text);
            } else if has_body
                && new.kind == AccessKind::Read
                && !old.relation.domain().is_subset(&new.relation.domain())?
            {
                bail!("the new relation for {} leaves some instances with nothing to read", old.text);
            }
            new.certain &= old.certain || old.affine_subscripts().is_none();
            self.scop.statements[number].accesses[at] = new;
            self.changed.push(number);
        }
        Ok(())
    }

    fn create(&mut self, access: &Declared, replaced: &Access) -> Result<usize> {
        let variable = &self.file.variables[access.array];
        if self.by_position && variable.sizes.is_none() {
            bail!("{} is neither an array of the open region nor declared in `arrays`", variable.name);
        }
        let reserved = self.scop.reserved_names();
        let name = identifier(&variable.name, &|name| reserved.iter().any(|other| other == name));
        let array = variable.array(name, self.file.rank(access.array), &self.scop.params);
        let old = self.scop.arrays[replaced.array].element;
        // JSCOP's integers have no sign.
        let element = variable
            .element
            .filter(|new| (new.is_float(), new.bytes()) != (old.is_float(), old.bytes()))
            .unwrap_or(old);
        self.scop.arrays.push(Array {
            element,
            align: element.bytes(),
            storage: Storage::Temporary,
            live_out: false,
            ..array
        });
        self.created.push((access.array, self.scop.arrays.len() - 1));
        Ok(self.scop.arrays.len() - 1)
    }

    /// Fits the arrays to the changed accesses, and says what changed.
    fn settle_storage(&mut self) -> Result<()> {
        self.changed.dedup();
        if self.changed.is_empty() {
            return Ok(());
        }
        (0..self.scop.arrays.len()).try_for_each(|id| self.fit(id))?;
        let Scop { params, arrays, statements, .. } = &mut self.scop;
        for &number in &self.changed {
            retitle(&mut statements[number], params, arrays, &self.opened.statement_name(number));
            self.notes.push(format!(
                "{} is now `{}`",
                statement_name(number),
                statements[number].text.trim_end_matches(';')
            ));
        }
        self.notes.extend(
            self.created.iter().map(|(_, id)| format!("{} is a new array, and starts uninitialised", arrays[*id].name)),
        );

        Ok(())
    }

    fn fit(&mut self, id: usize) -> Result<()> {
        let Scop { arrays, statements, context, .. } = &mut self.scop;
        let array = &mut arrays[id];
        let accesses =
            || statements.iter().flat_map(|statement| &statement.accesses).filter(|access| access.array == id);
        let by_use = self.opened.links.as_ref().is_some_and(|links| links.sized_by_use.get(id) == Some(&true));
        if let Some(first) = accesses().next().filter(|_| by_use) {
            array.dims = vec![None; first.subscripts.len()];
        }
        if let Some(access) = accesses().find(|access| access.subscripts.len() != array.dims.len()) {
            bail!(
                "an imported access gives {} {} subscripts, but it has {} dimensions",
                array.name,
                access.subscripts.len(),
                array.dims.len()
            );
        }
        for at in (0..array.dims.len()).filter(|_| self.created.iter().any(|(_, new)| *new == id)) {
            let Some(size) = array.dims[at].clone() else { continue };
            let subscript = Affine::from(Var::Iter(at));
            let used = accesses()
                .fold(context.grid(array.dims.len()).none(), |all, access| all.union(&access.relation.range()));
            let used = used.intersect_params(context);
            if !used.upper_bound_val(Dim::Out, at, -1).is_empty()? {
                bail!("a subscript of the new array {} can be negative", array.name);
            }
            if used.such_that(&subscript.compare(Compare::Ge, size.clone())).is_empty()? {
                continue;
            }
            // Polly allocates what the file says, so a file that goes back to it keeps its sizes.
            if self.opened.is_pollys() {
                self.notes
                    .push(format!("for some parameter values, accesses to {} exceed its declared size", array.name));
            } else {
                array.dims[at] =
                    Some(Affine::greatest([size, crate::model::used_extent(id, at, statements, context)?]));
                self.notes.push(format!("{} grows beyond its declared size where its accesses need that", array.name));
            }
        }
        array.size_by_use(id, statements, context)
    }
}
