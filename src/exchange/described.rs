//! What a JSCOP or OpenScop file says, in terms common to both, and the region that it describes.

use std::rc::Rc;

use super::accesses::{self, Declared, from_instances};
use super::bodies::{Macros, Printer, Scope, read_affine, read_body};
use super::extras::{Extras, KEY};
use super::names::{identifier, identifiers};
use super::order::holds_as_is;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::limits;
use crate::legality::Analysis;
use crate::model::{AccessKind, Array, Body, Param, Schedule, Scop, Statement, Storage, Type, statement_name};
use crate::poly::{Affine, Dim, Map, Set, Var};

/// The most dimensions of an array, dimensions of a flat schedule, and accesses of a statement.
pub const RANK: usize = 16;
pub const TIMES: usize = 2 * limits::SCHEDULE_DEPTH + 1;
pub const ACCESSES: usize = 1024;

/// Every set and map has all the parameters, in order, and no tuple names.
#[derive(Clone)]
pub struct Description {
    pub function: String,
    pub params: Vec<Param>,
    pub context: Set,
    pub variables: Vec<Variable>,
    pub entries: Vec<Entry>,
    pub extras: Option<Extras>,
    /// What the file lacks for code to be generated.
    pub incomplete: Option<String>,
    pub notes: Vec<String>,
}

/// An array or scalar.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub element: Option<Type>,
    /// C expressions, or `*`; none if the file does not declare it.
    pub sizes: Option<Vec<String>>,
    pub storage: Storage,
    pub live_out: bool,
}

/// A statement.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub iterators: Vec<String>,
    pub domain: Set,
    pub schedule: Option<Map>,
    pub accesses: Vec<Declared>,
    pub body: Option<String>,
    pub span: Span,
    pub schedule_span: Span,
}

/// How a region's parts correspond to those of the file that it was read from.
#[derive(Clone)]
pub struct Links {
    pub statements: Vec<String>,
    pub arrays: Vec<String>,
    /// The arrays whose sizes come from their accesses.
    pub sized_by_use: Vec<bool>,
    /// The file's own context, where the region's is narrower.
    pub wide_context: Option<Set>,
    /// For each access of each statement, its position in the file's list.
    pub accesses: Vec<Vec<Option<usize>>>,
}

pub struct Model {
    pub scop: Scop,
    pub links: Links,
    pub start: Option<Schedule>,
    pub no_code: Option<String>,
    pub notes: Vec<String>,
}

/// A file's name and text, to point errors into.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn at(self, span: Span, error: Diagnostic) -> Diagnostic {
        error.at(self.name, self.text, span.line, span.column)
    }
}

pub fn are_pollys<'a>(statements: impl IntoIterator<Item = &'a String>) -> bool {
    statements.into_iter().all(|name| name.starts_with("Stmt"))
}

pub fn within(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        bail!("{count} {what} are more than the limit of {limit}");
    }
    Ok(())
}

impl Variable {
    pub fn undeclared(name: String) -> Variable {
        Variable { name, element: None, sizes: None, storage: Storage::External, live_out: true }
    }

    /// Sizes that cannot be read stay unknown, for [`Array::size_by_use`] to fill in.
    pub fn array(&self, name: String, rank: usize, params: &[Param]) -> Array {
        let element = self.element.unwrap_or(Type::Double);
        let dims = match &self.sizes {
            Some(sizes) if sizes.len() == rank => sizes.iter().map(|size| read_affine(size, &[], params)).collect(),
            _ => vec![None; rank],
        };
        let (storage, live_out, align) = (self.storage, self.live_out, element.bytes());
        Array { name, element, dims, storage, live_out, unseen: false, unshared: false, linearised: false, align }
    }
}

impl Entry {
    /// Why the schedule is not a function on the domain, if it is not.
    pub fn schedule_fault(&self, context: &Set) -> Result<Option<String>> {
        let Some(schedule) = &self.schedule else { return Ok(Some(format!("{} has no schedule", self.name))) };
        let domain = self.domain.intersect_params(context);
        let missed = domain.subtract(&schedule.domain());
        Ok(if !missed.is_empty()? {
            let missed = missed.gist_params(context).coalesce().set_tuple_name(&self.name).text()?;
            Some(format!("the schedule of {} gives no time to the instances {missed}", self.name))
        } else if !schedule.intersect_domain(&domain).is_single_valued()? {
            Some(format!("the schedule of {} gives an instance several times", self.name))
        } else {
            None
        })
    }
}

impl Description {
    /// Adds the types, names and bodies that were `recorded` to what the file itself says.
    /// Records that do not fit the file are left out with a note, since other tools may edit it.
    pub fn attach(&mut self, recorded: serde_json::Result<Extras>) {
        let depths = self.entries.iter().map(|entry| entry.iterators.len());
        let recorded = recorded.map_err(|error| Diagnostic::new(error.to_string()));
        match recorded.and_then(|extras| extras.check(depths).map(|()| extras)) {
            Ok(extras) => self.adopt(extras),
            Err(cause) => self.notes.push(format!("the `{KEY}` records are ignored: {}", cause.message)),
        }
    }

    fn adopt(&mut self, extras: Extras) {
        self.function = identifier(&extras.function, &|_| false);
        for param in &mut self.params {
            if let Some(record) = extras.parameters.iter().find(|record| record.name == param.name) {
                (param.ty, param.default) = (Type::from_c_name(&record.r#type).unwrap_or(param.ty), record.default);
            }
        }
        for variable in &mut self.variables {
            if let Some(record) = extras.arrays.iter().find(|record| record.name == variable.name) {
                variable.element = Type::from_c_name(&record.r#type);
                variable.sizes = Some(record.sizes.clone());
                variable.storage = if record.temporary { Storage::Temporary } else { Storage::External };
                variable.live_out = record.live_out && !record.temporary;
            }
        }
        for (entry, record) in self.entries.iter_mut().zip(&extras.statements) {
            if entry.body.is_none() {
                entry.iterators.clone_from(&record.iterators);
                entry.body.clone_from(&record.body);
            }
        }
        self.extras = Some(extras);
    }

    pub fn is_pollys(&self) -> bool {
        are_pollys(self.entries.iter().map(|entry| &entry.name))
    }

    pub fn rank(&self, variable: usize) -> usize {
        let accesses = self.entries.iter().flat_map(|entry| &entry.accesses).filter(|access| access.array == variable);
        let declared = self.variables[variable].sizes.as_ref().map_or(0, Vec::len);
        accesses.map(Declared::rank).max().unwrap_or(declared)
    }

    pub fn is_written(&self, variable: usize) -> bool {
        let mut accesses = self.entries.iter().flat_map(|entry| &entry.accesses);
        accesses.any(|access| access.array == variable && access.kind == AccessKind::Write)
    }

    pub fn model(&self, source: Source, macros: &Macros) -> Result<Model> {
        let mut notes = self.notes.clone();
        let (mut arrays, sized_by_use) = self.arrays(&mut notes);
        let (mut statements, mut positions) = (Vec::new(), Vec::new());
        for (number, entry) in self.entries.iter().enumerate() {
            let built = self.statement(number, &arrays, macros, &mut notes);
            let (statement, sources) = built.map_err(|error| source.at(entry.span, error))?;
            statements.push(statement);
            positions.push(sources);
        }
        for (id, array) in arrays.iter_mut().enumerate() {
            array.size_by_use(id, &statements, &self.context)?;
        }
        let mut scop = Scop {
            name: self.function.clone(),
            symbol: format!("scopex_{}", self.function),
            params: self.params.clone(),
            context: self.context.clone(),
            arrays,
            statements,
            original: Schedule::default(),
            final_counters: Vec::new(),
            entry_values: Vec::new(),
            tested: Vec::new(),
            unmodelled: Vec::new(),
            departure: None,
            serial_only: None,
            exclusive: Default::default(),
            assumptions: vec!["arrays with different names do not overlap".to_owned()],
        };
        let mut wide_context = None;
        if self.is_pollys()
            && let Some(context) = accesses::within_rows(&scop, &|array| !sized_by_use[array])?
        {
            let condition = context.gist(&scop.context).text()?;
            scop.assumptions
                .push(format!("subscripts stay within their rows, which Polly tests at run time: {condition}"));
            wide_context = Some(std::mem::replace(&mut scop.context, context));
        }
        let mut no_code = self.incomplete.clone();
        let start = self.order(&mut scop, source, &mut no_code, &mut notes)?;
        for (entry, statement) in self.entries.iter().zip(&scop.statements) {
            if no_code.is_none() && !statement.domain.intersect_params(&self.context).is_bounded()? {
                no_code = Some(format!("the domain of {} is unbounded, so one of its loops never ends", entry.name));
            }
        }
        let links = Links {
            statements: self.entries.iter().map(|entry| entry.name.clone()).collect(),
            arrays: self.variables.iter().map(|variable| variable.name.clone()).collect(),
            sized_by_use,
            wide_context,
            accesses: positions,
        };
        Ok(Model { scop, links, start, no_code, notes })
    }

    fn arrays(&self, notes: &mut Vec<String>) -> (Vec<Array>, Vec<bool>) {
        let is_param = |name: &str| self.params.iter().any(|param| param.name == name);
        let names = identifiers(self.variables.iter().map(|variable| &variable.name), &is_param);
        let mut arrays = Vec::new();
        for (id, (variable, name)) in self.variables.iter().zip(names).enumerate() {
            let rank = self.rank(id);
            let mut accesses = self.entries.iter().flat_map(|entry| &entry.accesses);
            if accesses.any(|access| access.array == id && access.rank() != rank) {
                notes.push(format!(
                    "{name} is used with different numbers of subscripts; one that is left out may be anything"
                ));
            } else if let Some(sizes) = variable.sizes.as_ref().filter(|sizes| sizes.len() != rank) {
                notes.push(format!(
                    "{name} is declared with {} sizes but has {rank} subscripts; its sizes are ignored",
                    sizes.len()
                ));
            }
            arrays.push(variable.array(name, rank, &self.params));
        }
        let sized_by_use = arrays.iter().zip(&self.variables);
        let sized_by_use = sized_by_use
            .map(|(array, variable)| variable.sizes.is_none() || array.dims.iter().skip(1).any(Option::is_none))
            .collect();
        (arrays, sized_by_use)
    }

    /// The statement, and for each of its accesses the position in the file.
    fn statement(
        &self,
        number: usize,
        arrays: &[Array],
        macros: &Macros,
        notes: &mut Vec<String>,
    ) -> Result<(Statement, Vec<Option<usize>>)> {
        let entry = &self.entries[number];
        let iterators = identifiers(&entry.iterators, &|name| self.params.iter().any(|param| param.name == name));
        let mut domain = entry.domain.set_tuple_name(&statement_name(number));
        for (at, name) in iterators.iter().enumerate() {
            domain = domain.set_dim_name(Dim::Out, at, name);
        }
        let domain = domain.coalesce().ok()?;
        let declared = entry.accesses.iter().map(|access| access.on(&domain, arrays[access.array].dims.len()));
        let declared = declared.collect::<Result<Vec<_>>>()?;
        let linked = entry.body.as_ref().map(|text| {
            let (actions, references) =
                read_body(text, &Scope { iterators: &iterators, params: &self.params, arrays, macros })?;
            let constant = |array: usize| arrays[array].dims.is_empty() && !self.is_written(array);
            // Our own bodies follow a relation that was edited, as Polly's do.
            let follows = self.extras.is_some();
            Ok((Body::Actions(actions), accesses::link(&references, &declared, &domain, arrays, &constant, follows)?))
        });
        let (body, linked) = match linked {
            Some(Ok(both)) => both,
            failed => {
                if let Some(Err(Diagnostic { message, .. })) = failed {
                    notes.push(format!("the body of {} is taken as opaque: {message}", statement_name(number)));
                }
                (Body::Opaque, accesses::unlinked(&declared, &domain)?)
            }
        };
        let mut statement =
            Statement { iterators, domain, accesses: linked.accesses, body, text: String::new(), span: entry.span };
        retitle(&mut statement, &self.params, arrays, &entry.name);
        let recorded = self.extras.as_ref().and_then(|extras| extras.text_of(number));
        if let Some(text) = recorded.or(entry.body.as_deref()).filter(|_| !linked.followed) {
            statement.text = text.to_owned();
        }
        Ok((statement, linked.positions))
    }

    /// Sets the original order, and returns it with its loop modes if it has any.
    fn order(
        &self,
        scop: &mut Scop,
        source: Source,
        no_code: &mut Option<String>,
        notes: &mut Vec<String>,
    ) -> Result<Option<Schedule>> {
        let mut flat = Vec::new();
        for (number, (entry, statement)) in self.entries.iter().zip(&scop.statements).enumerate() {
            let fault = entry.schedule_fault(&self.context).map_err(|error| source.at(entry.schedule_span, error))?;
            let map = match entry.schedule.as_ref().filter(|_| fault.is_none()) {
                Some(map) => from_instances(map, &statement.domain)?,
                None => {
                    let iterators = (0..statement.iterators.len()).map(|at| Var::Iter(at).into());
                    let time: Vec<Affine> = std::iter::once((number as i64).into()).chain(iterators).collect();
                    statement.domain.universe().map_to(&time)
                }
            };
            *no_code = no_code.take().or(fault);
            flat.push(timed(&statement.domain, map, &self.context)?);
        }
        if let Some(extras) = &self.extras {
            if let Some(tree) = extras.tree(&flat, &scop.reserved_names()) {
                scop.original = tree.plain();
                if holds_as_is(&Analysis::new(Rc::new(scop.clone())), &tree) {
                    notes.extend(extras.provenance());
                    return Ok(Some(tree));
                }
            } else {
                notes.push(
                    "the schedule was edited after scopex wrote it, so the recorded loops are ignored".to_owned(),
                );
            }
        }
        let first = self.entries.first().map(|entry| entry.schedule_span).unwrap_or_default();
        let (original, tied) =
            Schedule::from_flat(&flat, None, &scop.reserved_names()).map_err(|error| source.at(first, error))?;
        scop.original = original;
        notes.extend(
            tied.map(|_| "the schedule gives some instances the same time; they run in the file's order".to_owned()),
        );
        Ok(None)
    }
}

/// A domain and its schedule, as [`Schedule::from_flat`] takes them.
/// Polly's schedules hold only inside the context, so the domain may have to shrink to that.
pub fn timed(domain: &Set, map: Map, context: &Set) -> Result<(Set, Map)> {
    let total = domain.is_subset(&map.domain())? && map.intersect_domain(domain).is_single_valued()?;
    Ok((if total { domain.clone() } else { domain.intersect_params(context) }, map))
}

/// Writes the texts of a statement and its accesses anew. An opaque body is shown as a call of `name`.
pub fn retitle(statement: &mut Statement, params: &[Param], arrays: &[Array], name: &str) {
    let printer = Printer::of(params, arrays, statement);
    let texts: Vec<String> = statement.accesses.iter().map(|access| printer.access(access)).collect();
    statement.text = printer.body(&statement.body, name);
    statement.accesses.iter_mut().zip(texts).for_each(|(access, text)| access.text = text);
}
