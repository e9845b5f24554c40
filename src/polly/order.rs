//! Writes a source region's schedule and buffers into Polly's files.

use std::collections::HashMap;
use std::rc::Rc;

use super::carry::carry;
use super::clang::{Build, Export, File};
use super::matching::{Fit, array_writes};
use super::part::Part;
use super::storage::{Mover, Obstacle};
use super::{Prepared, Request, serial};
use crate::base::diag::{Diagnostic, Result, Severity};
use crate::exchange::jscop;
use crate::legality::Analysis;
use crate::model::{Leaf, Loop, Schedule, Scop};
use crate::poly::{Compare, Dim, Set, Syntax, Var, budget};
use crate::script::{Command, FastMath};
use crate::storage::Program;

pub const ADVICE: &str = "`--via polly` opens Polly's own statements, and any legal schedule of those exports";

/// What the regions so far have made of one of Polly's files.
#[derive(Clone)]
pub struct Order {
    pub file: String,
    schedule: Schedule,
    /// The sizes that it holds for. The others keep the source's order.
    sizes: Set,
    /// Polly's statements, with the arrays that have moved into buffers.
    stored: Scop,
}

/// The files for `request`, on top of what `earlier` regions have made of them, and why Polly may reject them.
pub fn files(
    request: &Request,
    build: Build,
    export: &Export,
    parts: &[Part],
    earlier: &[Order],
) -> Result<(Prepared, Option<Diagnostic>)> {
    let parts: Vec<&Part> = parts.iter().filter(|part| !part.fits.is_empty()).collect();
    let mut orders = parts.iter().map(|part| order(request, part, earlier)).collect::<Result<Vec<_>>>()?;
    let plain: Vec<Order> = orders
        .iter()
        .zip(&parts)
        .map(|(it, part)| Order { stored: Scop::clone(&part.opened.scop), ..it.clone() })
        .collect();
    let mut outcomes =
        budget("moving arrays", || move_arrays(request, &parts, &mut orders, build.setting.has_threads))?;
    let has_moved =
        orders.iter().zip(&plain).any(|(moved, plain)| moved.stored.arrays.len() > plain.stored.arrays.len());
    let (mut prepared, mut objection) = written(build.clone(), export, &parts, orders)?;
    if has_moved && prepared.try_import(false).is_err() {
        outcomes.iter_mut().for_each(|(_, obstacle)| *obstacle = obstacle.or(Some(Obstacle::Rejected)));
        (prepared, objection) = written(build, export, &parts, plain)?;
    }
    prepared.notes.extend(outcomes.into_iter().map(|(command, obstacle)| match obstacle {
        Some(obstacle) => format!("{command} is lost: {obstacle}"),
        None => format!("{command} is kept: Polly allocates the buffer, and it needs no copy"),
    }));
    Ok((prepared, objection))
}

fn order(request: &Request, part: &Part, earlier: &[Order]) -> Result<Order> {
    let (source, polly, file) = (&*request.opened.scop, &*part.opened.scop, part.found.file.name.clone());
    let fresh =
        Order { schedule: polly.original.clone(), sizes: polly.context.universe(), stored: polly.clone(), file };
    let mut order = earlier.iter().rfind(|it| it.file == fresh.file).cloned().unwrap_or(fresh);
    budget("carrying the schedule over", || {
        let base = Scop { original: order.schedule.clone(), ..polly.clone() };
        order.schedule =
            carry(source, &serial(request.schedule), &base, &part.matching).map_err(|it| it.note(ADVICE))?;
        // Polly tests at run time that subscripts stay in their rows, but only in rows that it knows of.
        if !request.scop.tested.is_empty() || has_flattened_rows(source, part) {
            order.sizes = order.sizes.intersect(&proved_sizes(request.scop, part)?).coalesce();
        }
        Ok(order)
    })
}

/// Whether Polly writes to an array with fewer subscripts than the source does.
fn has_flattened_rows(source: &Scop, part: &Part) -> bool {
    let rank = |scop: &Scop, at: usize| array_writes(scop, at).map(|access| access.subscripts.len()).max();
    let is_flatter =
        |fit: &Fit| rank(&part.opened.scop, fit.at).is_some_and(|it| Some(it) < rank(source, fit.statement));
    part.fits.iter().any(is_flatter)
}

/// The context of `source`, in Polly's parameters.
fn proved_sizes(source: &Scop, part: &Part) -> Result<Set> {
    let (context, count) = (&part.opened.scop.context, source.params.len());
    let ours = source.context.grid(0).intersect_params(&source.context).move_dims(Dim::Out, 0, Dim::Param, 0, count);
    let mut sizes = ours.align_params(context);
    for at in 0..count {
        let values = part.matching.counterparts.iter().flatten().filter_map(|it| it.value(Var::Param(at)));
        for value in values.filter(|value| !value.uses(&|var| matches!(var, Var::Iter(_)))).take(1) {
            sizes = sizes.such_that(&value.compare(Compare::Eq, Var::Iter(at)));
        }
    }
    sizes.params().gist(context).ok()
}

impl Order {
    /// The schedule for its sizes, and that of `polly` for the others.
    fn whole(&self, polly: &Scop) -> Result<Schedule> {
        let others = self.sizes.complement().coalesce();
        if others.intersect(&polly.context).is_empty()? {
            return Ok(self.schedule.clone());
        }
        let first_id = self.schedule.unused_id();
        let own = self
            .schedule
            .leaves
            .iter()
            .map(|it| Leaf { domain: it.domain.intersect_params(&self.sizes), ..it.clone() });
        let other = |leaf: &Leaf| Leaf {
            statement: leaf.statement,
            domain: leaf.domain.intersect_params(&others),
            loops: leaf.loops.iter().map(|level| Loop { id: first_id + level.id, ..level.clone() }).collect(),
        };
        Ok(Schedule::new(own.chain(polly.original.leaves.iter().map(other)).collect()))
    }
}

/// Moves the arrays that the script puts in buffers, and says for each such command what keeps it out.
fn move_arrays<'a>(
    request: &'a Request,
    parts: &[&Part],
    orders: &mut [Order],
    has_threads: bool,
) -> Result<Vec<(&'a Command, Option<Obstacle>)>> {
    let commands: Vec<(&Command, &str)> = request.script.iter().filter_map(|it| Some((it, it.buffers()?))).collect();
    let is_unmoved = |(order, part): (&Order, &&Part)| order.stored.arrays.len() == part.opened.scop.arrays.len();
    if commands.is_empty() && orders.iter().zip(parts).all(is_unmoved) {
        return Ok(Vec::new());
    }
    let program = Program::new(request.scop.clone(), request.schedule, HashMap::new(), request.layouts)?;
    let mut obstacles: HashMap<&str, Option<Obstacle>> = HashMap::new();
    for (order, part) in orders.iter_mut().zip(parts) {
        let mover = Mover { request, program: &program, part, order: &order.whole(&part.opened.scop)?, has_threads };
        // An earlier region's buffers were proved under another order.
        if mover.obstacle(&order.stored)?.is_some() {
            order.stored = Scop::clone(&part.opened.scop);
        }
        for (array, own) in request.opened.scop.arrays.iter().enumerate() {
            if commands.iter().any(|(_, name)| *name == own.name) {
                let obstacle = mover.moved(&order.stored, array)?.map(|moved| order.stored = moved).err();
                let known = obstacles.entry(&own.name).or_insert(obstacle);
                *known = known.zip(obstacle).map(|(a, b)| a.max(b));
            }
        }
    }
    let outcome = |name: &str| obstacles.get(name).copied().unwrap_or(Some(Obstacle::Unmatched));
    Ok(commands.into_iter().map(|(command, name)| (command, outcome(name))).collect())
}

/// The files with these orders, and why Polly may reject them.
fn written(
    build: Build,
    export: &Export,
    parts: &[&Part],
    orders: Vec<Order>,
) -> Result<(Prepared, Option<Diagnostic>)> {
    let (mut files, mut notes, mut objections, mut objection) = (export.files.clone(), Vec::new(), Vec::new(), None);
    for (order, part) in orders.iter().zip(parts) {
        let polly = &part.opened;
        let within = Rc::new(Scop { context: polly.scop.context.intersect(&order.sizes), ..Scop::clone(&polly.scop) });
        objection = objection.or(check(&within, &order.schedule).err());
        let written = budget("writing JSCOP", || {
            let whole = order.whole(&polly.scop)?;
            if whole.leaves.len() > order.schedule.leaves.len() {
                let name =
                    |var| if let Var::Param(at) = var { polly.scop.params[at].name.clone() } else { String::new() };
                let sizes = order.sizes.condition(&polly.scop.context)?.show(Syntax::Math, &name);
                notes.push(format!("Polly's code runs the schedule if {sizes}, and otherwise the source's order"));
            }
            jscop::rewrite(polly, &within, &order.stored, &whole)
        })?;
        objections.extend(written.objection.filter(jscop::Objection::is_overruled));
        let file = File { name: order.file.clone(), text: written.text };
        files.iter_mut().filter(|known| known.name == file.name).for_each(|known| *known = file.clone());
        notes.extend(written.lost.into_iter().filter(|sentence| !notes.contains(sentence)).collect::<Vec<_>>());
    }
    Ok((Prepared { build, exported: export.files.clone(), files, notes, objections, orders }, objection))
}

/// Polly aborts the compiler on a schedule that breaks its dependences, without saying which.
fn check(polly: &Rc<Scop>, schedule: &Schedule) -> Result<()> {
    let judgement = Analysis::new(polly.clone()).judge(&schedule.plain(), FastMath::default());
    let Some(violation) = judgement.violations().first() else { return Ok(()) };
    let array = &polly.arrays[violation.witness.array].name;
    let message = format!("Polly would reject this schedule: on its own statements, it breaks a dependence on {array}");
    let error = Diagnostic::with_severity(Severity::Refused, message);
    Err(error.note("`scopex emit c` writes the scheduled loops as C, for any compiler").note(ADVICE))
}
