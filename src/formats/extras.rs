//! What scopex records beside a format's own data, under a key or extension that other tools ignore.

use serde::{Deserialize, Serialize};

use super::bodies::{Macros, Printer, Scope, read_body};
use super::described::{Description, from_instances, identifier, identifiers};
use super::order::{Lanes, strip_mined};
use crate::diag::{Result, bail};
use crate::limits;
use crate::poly::{Dim, Map, Set};
use crate::schedule::{Mode, Schedule};
use crate::scop::{Access, Array, Body, Scop, Statement, Storage, Type};

/// The name of the JSCOP key and of the OpenScop extension.
pub const KEY: &str = "scopex";
const VERSION: u32 = 1;

/// Words that isl's parser does not take as names, in any case.
const ISL_KEYWORDS: &str =
    "exists and or implies not infty infinity nan min max rat true false ceild floord mod ceil floor";

#[derive(Clone, Serialize, Deserialize)]
pub struct Extras {
    version: u32,
    function: String,
    pub script: Vec<String>,
    parameters: Vec<ParamRecord>,
    arrays: Vec<ArrayRecord>,
    statements: Vec<StatementRecord>,
    /// The loops of the statements' `order`, in textual order.
    loops: Vec<LoopRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ParamRecord {
    name: String,
    r#type: String,
    default: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ArrayRecord {
    name: String,
    r#type: String,
    sizes: Vec<String>,
    temporary: bool,
    live_out: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct StatementRecord {
    iterators: Vec<String>,
    /// The source's text and the body, for a format that has no place for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    /// The schedule before any loop was strip-mined for export.
    order: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct LoopRecord {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mode: Option<ModeRecord>,
    #[serde(default, skip_serializing_if = "is_whole")]
    lanes: Lanes,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ModeRecord {
    Parallel,
    Vector(u32),
    Unroll(u32),
    Jam(u32),
}

fn is_whole(lanes: &Lanes) -> bool {
    *lanes == Lanes::Whole
}

/// The names that a region is written with: its own, but for those that isl would not read back.
pub struct Spelled {
    /// The region with those names. Its sets and maps still have the old ones.
    pub scop: Scop,
}

impl Spelled {
    pub fn new(scop: &Scop) -> Spelled {
        let mut scop = scop.clone();
        let keyword = |name: &str| ISL_KEYWORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name));
        let names = scop.params.iter().map(|param| &param.name).chain(scop.arrays.iter().map(|array| &array.name));
        let names = identifiers(names, &keyword);
        let (params, arrays) = names.split_at(scop.params.len());
        scop.params.iter_mut().zip(params).for_each(|(param, name)| param.name.clone_from(name));
        scop.arrays.iter_mut().zip(arrays).for_each(|(array, name)| array.name.clone_from(name));
        for statement in &mut scop.statements {
            let used = |name: &str| statement.accesses.iter().any(|access| arrays[access.array] == name);
            let taken = |name: &str| keyword(name) || used(name) || params.iter().any(|param| param == name);
            statement.iterators = identifiers(&statement.iterators, &taken);
        }
        Spelled { scop }
    }

    /// A map from a statement's instances in isl's notation, with all parameters in their order.
    pub fn map(&self, map: &Map, statement: usize, name: &str) -> Map {
        let mut map = map.align_params(&self.scop.context).set_tuple_name(Dim::In, &identifier(name, &|_| false));
        for (at, param) in self.scop.params.iter().enumerate() {
            map = map.set_dim_name(Dim::Param, at, &param.name);
        }
        for (at, iterator) in self.scop.statements[statement].iterators.iter().enumerate() {
            map = map.set_dim_name(Dim::In, at, iterator);
        }
        map
    }

    pub fn context(&self) -> Set {
        let named = self.scop.params.iter().enumerate();
        named.fold(self.scop.context.clone(), |set, (at, param)| set.set_dim_name(Dim::Param, at, &param.name))
    }

    pub fn sizes(&self, array: &Array) -> Vec<String> {
        let printer = Printer { params: &self.scop.params, arrays: &[], iterators: &[], accesses: &[] };
        array.dims.iter().map(|size| size.as_ref().map_or("*".to_owned(), |size| printer.affine(size))).collect()
    }

    /// A body as C: the source's own text if that reads back the same.
    pub fn body(&self, statement: &Statement) -> Option<String> {
        let Scop { params, arrays, .. } = &self.scop;
        let Body::Actions(_) = statement.body else { return None };
        let printed = Printer::of(params, arrays, statement).body(&statement.body, "");
        let normal = |text: &str| {
            let scope = Scope { iterators: &statement.iterators, params, arrays, macros: &Macros::default() };
            let (actions, references) = read_body(text, &scope).ok()?;
            let access = |r: super::bodies::Reference| {
                Access::new(&statement.domain, r.array, r.kind, r.subscripts, String::new())
            };
            let accesses: Vec<Access> = references.into_iter().map(access).collect();
            Some(
                Printer { params, arrays, iterators: &statement.iterators, accesses: &accesses }
                    .body(&Body::Actions(actions), ""),
            )
        };
        let own = format!("{};", statement.text.trim_end_matches(';'));
        let same = !own.contains(['#', '\n']) && normal(&own).is_some_and(|own| Some(own) == normal(&printed));
        Some(if same { own } else { printed })
    }
}

impl Extras {
    /// With `bodies`, for a format that has no place for them.
    pub fn of(
        spelled: &Spelled,
        schedule: &Schedule,
        plan: &[Lanes],
        script: &[String],
        bodies: bool,
    ) -> Result<Extras> {
        let scop = &spelled.scop;
        let mut statements = Vec::new();
        for (number, (statement, order)) in scop.statements.iter().zip(schedule.flat_maps()).enumerate() {
            let body = spelled.body(statement).filter(|_| bodies);
            statements.push(StatementRecord {
                iterators: statement.iterators.clone(),
                text: body.as_ref().filter(|body| **body != statement.text).map(|_| statement.text.clone()),
                body,
                order: spelled.map(&order, number, "S").text()?,
            });
        }
        let record = |(site, lanes): (_, &Lanes)| {
            let level = schedule.at(&site);
            let mode = match level.mode {
                Mode::Serial => None,
                Mode::Parallel => Some(ModeRecord::Parallel),
                Mode::Vector(width) => Some(ModeRecord::Vector(width)),
                Mode::Unroll(copies) => Some(ModeRecord::Unroll(copies)),
                Mode::Jam(copies) => Some(ModeRecord::Jam(copies)),
            };
            LoopRecord { name: level.name.clone(), mode, lanes: *lanes }
        };
        let parameters = scop.params.iter().map(|param| ParamRecord {
            name: param.name.clone(),
            r#type: param.ty.c_name().to_owned(),
            default: param.default,
        });
        let arrays = scop.arrays.iter().map(|array| ArrayRecord {
            name: array.name.clone(),
            r#type: array.element.c_name().to_owned(),
            sizes: spelled.sizes(array),
            temporary: array.storage == Storage::Temporary,
            live_out: array.live_out,
        });
        Ok(Extras {
            version: VERSION,
            function: scop.name.clone(),
            script: script.to_vec(),
            parameters: parameters.collect(),
            arrays: arrays.collect(),
            statements,
            loops: schedule.sites().into_iter().zip(plan).map(record).collect(),
        })
    }

    /// Adds the types, names and bodies that were `recorded` to what the file itself says.
    /// Records that do not fit the file are left out with a note, since other tools may edit it.
    pub fn attach(recorded: serde_json::Result<Extras>, description: &mut Description) {
        let fitting = recorded.map_err(|error| error.to_string()).and_then(|extras| match extras.check(description) {
            Ok(()) => Ok(extras),
            Err(error) => Err(error.message),
        });
        match fitting {
            Ok(extras) => extras.apply(description),
            Err(cause) => description.notes.push(format!("the `{KEY}` records are ignored: {cause}")),
        }
    }

    fn check(&self, description: &Description) -> Result<()> {
        if self.version != VERSION {
            bail!("they are of version {}, and this scopex reads version {VERSION}", self.version);
        }
        let depths = description.entries.iter().map(|entry| entry.iterators.len());
        if !depths.eq(self.statements.iter().map(|record| record.iterators.len())) {
            bail!("they are for other statements than the file has");
        }
        let integer = |record: &ParamRecord| Type::from_c_name(&record.r#type).is_some_and(|ty| !ty.is_float());
        if !self.parameters.iter().all(integer) || self.arrays.iter().any(|a| Type::from_c_name(&a.r#type).is_none()) {
            bail!("they name an unknown type");
        }
        Ok(())
    }

    fn apply(self, description: &mut Description) {
        description.function = identifier(&self.function, &|_| false);
        for param in &mut description.params {
            if let Some(record) = self.parameters.iter().find(|record| record.name == param.name) {
                (param.ty, param.default) = (Type::from_c_name(&record.r#type).unwrap_or(param.ty), record.default);
            }
        }
        for variable in &mut description.variables {
            if let Some(record) = self.arrays.iter().find(|record| record.name == variable.name) {
                variable.element = Type::from_c_name(&record.r#type);
                variable.sizes = Some(record.sizes.clone());
                variable.storage = if record.temporary { Storage::Temporary } else { Storage::External };
                variable.live_out = record.live_out && !record.temporary;
            }
        }
        for (entry, record) in description.entries.iter_mut().zip(&self.statements) {
            if entry.body.is_none() {
                entry.iterators.clone_from(&record.iterators);
                entry.body.clone_from(&record.body);
            }
        }
        description.extras = Some(self);
    }

    pub fn text_of(&self, statement: usize) -> Option<&str> {
        self.statements.get(statement)?.text.as_deref()
    }

    pub fn provenance(&self) -> Option<String> {
        (!self.script.is_empty()).then(|| format!("its schedule was made by: {}", self.script.join("; ")))
    }

    /// The recorded loops with their names and modes, if they give exactly the `flat` schedule.
    pub fn tree(&self, flat: &[(Set, Map)], reserved: &[String]) -> Option<Schedule> {
        let mut recorded = Vec::new();
        for ((domain, _), record) in flat.iter().zip(&self.statements) {
            let mut order = Map::read(&record.order).ok()?;
            for at in 0..order.dim(Dim::Param).ok()? {
                order = order.set_dim_name(Dim::Param, at, &domain.dim_name(Dim::Param, at).ok()??);
            }
            recorded.push((domain.clone(), from_instances(&order, domain).ok()?));
        }
        let (mut tree, _) = Schedule::from_flat(&recorded, None, reserved).ok()?;
        let sites = tree.sites();
        if sites.len() != self.loops.len() {
            return None;
        }
        for (site, record) in sites.iter().zip(&self.loops) {
            let mode = record.mode.map_or(Some(Mode::Serial), ModeRecord::mode)?;
            let outer = &tree.leaves[site.leaves.start].loops[..site.depth];
            let name = identifier(&record.name, &|name| {
                reserved.iter().chain(outer.iter().map(|l| &l.name)).any(|n| n == name)
            });
            for leaf in &mut tree.leaves[site.leaves.clone()] {
                (leaf.loops[site.depth].name, leaf.loops[site.depth].mode) = (name.clone(), mode);
            }
        }
        let plan: Vec<Lanes> = self.loops.iter().map(|record| record.lanes).collect();
        let written = strip_mined(&tree, &plan).ok()?.flat_maps();
        let agrees = |(written, (domain, map)): (&Map, &(Set, Map))| {
            written.intersect_domain(domain).is_equal(&map.intersect_domain(domain)).unwrap_or(false)
        };
        written.iter().zip(flat).all(agrees).then_some(tree)
    }
}

impl ModeRecord {
    /// None for a count that no command would have accepted.
    fn mode(self) -> Option<Mode> {
        let fits = |count: u32, limit: i64| (2..=limit).contains(&count.into());
        match self {
            ModeRecord::Parallel => Some(Mode::Parallel),
            ModeRecord::Vector(width) => fits(width, limits::VECTOR_WIDTH).then_some(Mode::Vector(width)),
            ModeRecord::Unroll(copies) => fits(copies, limits::UNROLLED_COPIES).then_some(Mode::Unroll(copies)),
            ModeRecord::Jam(copies) => fits(copies, limits::UNROLLED_COPIES).then_some(Mode::Jam(copies)),
        }
    }
}
