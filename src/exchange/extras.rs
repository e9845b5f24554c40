//! What scopex records beside a format's own data, under a key or extension that other tools ignore.

use serde::{Deserialize, Serialize};

use super::bodies::{Macros, Printer, Scope, read_affine, read_body};
use super::names::{identifier, identifiers};
use super::order::{Lanes, same_schedule, strip_mined};
use crate::base::diag::{Result, bail};
use crate::base::limits;
use crate::model::{Access, Array, Body, Leaf, Loop, Mode, Param, Schedule, Scop, Statement, Storage, Type};
use crate::poly::{Dim, Map, Set};

/// The name of the JSCOP key and of the OpenScop extension.
pub const KEY: &str = "scopex";
const VERSION: u32 = 1;

/// Words that isl's parser does not take as names, in any case.
const ISL_KEYWORDS: &str =
    "exists and or implies not infty infinity nan min max rat true false ceild floord mod ceil floor";

#[derive(Clone, Serialize, Deserialize)]
pub struct Extras {
    version: u32,
    pub function: String,
    pub script: Vec<String>,
    pub parameters: Vec<ParamRecord>,
    pub arrays: Vec<ArrayRecord>,
    pub statements: Vec<StatementRecord>,
    /// The loop tree, before any loop was strip-mined for export. Both lists are in textual order.
    loops: Vec<LoopRecord>,
    leaves: Vec<LeafRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ParamRecord {
    pub name: String,
    pub r#type: String,
    pub default: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ArrayRecord {
    pub name: String,
    pub r#type: String,
    pub sizes: Vec<String>,
    pub temporary: bool,
    pub live_out: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StatementRecord {
    pub iterators: Vec<String>,
    /// The source's text and the body, for a format that has no place for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct LeafRecord {
    statement: usize,
    /// In isl's notation, for a part of a statement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instances: Option<String>,
    /// Positions in `loops`, and each loop's value for this leaf.
    loops: Vec<usize>,
    values: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct LoopRecord {
    name: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    descending: bool,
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
        for statement in &scop.statements {
            let body = spelled.body(statement).filter(|_| bodies);
            statements.push(StatementRecord {
                iterators: statement.iterators.clone(),
                text: body.as_ref().filter(|body| **body != statement.text).map(|_| statement.text.clone()),
                body,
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
            LoopRecord { name: level.name.clone(), descending: level.descending, mode, lanes: *lanes }
        };
        let leaf = |leaf: &Leaf| {
            let statement = &scop.statements[leaf.statement];
            let printer = Printer::of(&scop.params, &scop.arrays, statement);
            let instances = spelled.map(&leaf.domain.map_to([]), leaf.statement, "S").domain().text()?;
            Ok(LeafRecord {
                statement: leaf.statement,
                instances: (!statement.domain.is_subset(&leaf.domain)?).then_some(instances),
                loops: leaf.loops.iter().map(|level| level.id).collect(),
                values: leaf.loops.iter().map(|level| printer.affine(&level.value)).collect(),
            })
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
            leaves: schedule.leaves.iter().map(leaf).collect::<Result<_>>()?,
        })
    }

    /// Whether the records are for a file with statements of these depths.
    pub fn check(&self, depths: impl Iterator<Item = usize>) -> Result<()> {
        if self.version != VERSION {
            bail!("they are of version {}, and this scopex reads version {VERSION}", self.version);
        }
        if !depths.eq(self.statements.iter().map(|record| record.iterators.len())) {
            bail!("they are for other statements than the file has");
        }
        let integer = |record: &ParamRecord| Type::from_c_name(&record.r#type).is_some_and(|ty| !ty.is_float());
        if !self.parameters.iter().all(integer) || self.arrays.iter().any(|a| Type::from_c_name(&a.r#type).is_none()) {
            bail!("they name an unknown type");
        }
        Ok(())
    }

    pub fn text_of(&self, statement: usize) -> Option<&str> {
        self.statements.get(statement)?.text.as_deref()
    }

    pub fn provenance(&self) -> Option<String> {
        (!self.script.is_empty()).then(|| format!("its schedule was made by: {}", self.script.join("; ")))
    }

    /// The recorded loops with their names and modes, if they give exactly the `flat` schedule.
    pub fn tree(&self, flat: &[(Set, Map)], reserved: &[String]) -> Option<Schedule> {
        let leaves = self.leaves.iter().map(|record| self.leaf(record, &flat.get(record.statement)?.0, reserved));
        let tree = Schedule { leaves: leaves.collect::<Option<_>>()? };
        let numbered = same_schedule(&tree, &tree.clone().renumbered()).ok()? && tree.sites().len() == self.loops.len();
        let plan: Vec<Lanes> = self.loops.iter().map(|record| record.lanes).collect();
        let written = strip_mined(numbered.then_some(&tree)?, &plan).ok()?.flat_maps();
        let agrees = |(written, (domain, map)): (&Map, &(Set, Map))| {
            let own = written.intersect_domain(domain);
            own.is_equal(&map.intersect_domain(domain)).unwrap_or(false) && own.is_injective().unwrap_or(false)
        };
        (written.len() == flat.len() && written.iter().zip(flat).all(agrees)).then_some(tree)
    }

    fn leaf(&self, record: &LeafRecord, domain: &Set, reserved: &[String]) -> Option<Leaf> {
        let param = |record: &ParamRecord| Param::new(record.name.clone(), Type::LONG);
        let params: Vec<Param> = self.parameters.iter().map(param).collect();
        let iterators = &self.statements.get(record.statement)?.iterators;
        if params.len() != domain.dim(Dim::Param).ok()? || record.loops.len() > limits::SCHEDULE_DEPTH {
            return None;
        }
        let mut loops: Vec<Loop> = Vec::new();
        for (&id, value) in record.loops.iter().zip(&record.values) {
            let LoopRecord { name, descending, mode, .. } = self.loops.get(id)?;
            let name =
                identifier(name, &|name| reserved.iter().chain(loops.iter().map(|l| &l.name)).any(|n| n == name));
            let mode = mode.map_or(Some(Mode::Serial), ModeRecord::mode)?;
            loops.push(Loop {
                descending: *descending,
                mode,
                ..Loop::new(id, name, read_affine(value, iterators, &params)?)
            });
        }
        let mut instances = domain.clone();
        if let Some(text) = &record.instances {
            let mut part = Set::read(text).ok()?.set_tuple_name(&domain.tuple_name().ok()??);
            for at in 0..part.dim(Dim::Param).ok()? {
                part = part.set_dim_name(Dim::Param, at, &domain.dim_name(Dim::Param, at).ok()??);
            }
            instances = instances.intersect(&part).coalesce().ok().ok()?;
        }
        Some(Leaf { statement: record.statement, domain: instances, loops })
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
