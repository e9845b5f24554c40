//! What one region of an OpenScop file says.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::extensions::{self, PARALLEL, VECTOR, array_names, body_of, first_words};
use super::relation::{Block, Relation, RelationKind, Statement, find, numbered};
use crate::base::diag::Result;
use crate::exchange::accesses::Declared;
use crate::exchange::accesses::from_instances;
use crate::exchange::bodies::{Macros, variables_in};
use crate::exchange::described::{Description, Entry, Source, Variable};
use crate::exchange::extras;
use crate::exchange::names::{identifier, identifiers};
use crate::exchange::order::holds_as_is;
use crate::legality::Analysis;
use crate::model::{AccessKind, Mode, Param, Schedule, Scop, Type, statement_name};
use crate::poly::{Dim, Map, Set};

/// `<loop>` marks a vector loop without giving a width.
const WIDTH: u32 = 4;

/// The description, and the file's id for each of its variables.
pub fn describe(block: &Block, source: Source, macros: &Macros) -> Result<(Description, Vec<i128>)> {
    let given = block.params.clone().unwrap_or_else(|| numbered("P", block.context.params));
    let params = identifiers(&given, &|_| false);
    let context = block.context.to_map(&params).map_err(|error| source.at(block.context.span, error))?.range().params();
    let mut names = array_names(block, source)?;
    let mut reader =
        Reader { source, params: &params, context: &context, names: &names, block, ids: Vec::new(), notes: Vec::new() };
    let entries = block.statements.iter().enumerate().map(|(number, statement)| reader.entry(number, statement));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let Reader { ids, notes, .. } = reader;
    if names.is_empty() {
        names = names_in_bodies(&entries, &params, &ids, macros);
    }
    let names: Vec<String> = ids.iter().map(|id| names.get(id).cloned().unwrap_or_else(|| format!("A{id}"))).collect();
    let file = first_words(block, "coordinates", source).pop().unwrap_or_else(|| source.name.to_owned());
    let stem = Path::new(&file).file_name().unwrap_or_default().to_string_lossy();
    let mut description = Description {
        function: identifier(stem.split('.').next().unwrap_or_default(), &|_| false),
        params: params.iter().map(|name| Param::new(name.clone(), Type::INT)).collect(),
        context,
        variables: identifiers(&names, &|_| false).into_iter().map(Variable::undeclared).collect(),
        entries,
        extras: None,
        incomplete: lack(block),
        notes,
    };
    let has_types = super::symbols::declare(block, source, &mut description)?;
    if let Some(recorded) = find(&block.extensions, extras::KEY) {
        description.attach(serde_json::from_str(&recorded.content));
    }
    if description.extras.is_none() && !ids.is_empty() && !has_types {
        description.notes.push("where the file has no types or sizes, elements are taken as double, and arrays are as large as their accesses need".to_owned());
    }
    Ok((description, ids))
}

fn lack(block: &Block) -> Option<String> {
    let lack = |(number, statement): (usize, &Statement)| {
        let what = if statement.domain.is_none() { "domain" } else { "scattering" };
        (statement.domain.is_none() || statement.scattering.is_none())
            .then(|| format!("{} has no {what}", statement_name(number)))
    };
    match block.statements.is_empty() {
        true => Some("the region has no statement".to_owned()),
        false => block.statements.iter().enumerate().find_map(lack),
    }
}

/// Without `<arrays>`, the names in the bodies are tried in order, which is how tools number them.
/// A wrong guess does no harm: a body is used only if it makes the accesses that the file lists.
fn names_in_bodies(entries: &[Entry], params: &[String], ids: &[i128], macros: &Macros) -> BTreeMap<i128, String> {
    let mut names: Vec<String> = Vec::new();
    for entry in entries {
        for name in variables_in(entry.body.as_deref().unwrap_or_default(), macros) {
            if !(names.contains(&name) || params.contains(&name) || entry.iterators.contains(&name)) {
                names.push(name);
            }
        }
    }
    let mut ids = ids.to_vec();
    ids.sort_unstable();
    ids.iter().copied().zip(names.iter().cloned()).filter(|_| names.len() == ids.len()).collect()
}

struct Reader<'a> {
    source: Source<'a>,
    block: &'a Block,
    params: &'a [String],
    context: &'a Set,
    names: &'a BTreeMap<i128, String>,
    ids: Vec<i128>,
    notes: Vec<String>,
}

impl Reader<'_> {
    fn entry(&mut self, number: usize, statement: &Statement) -> Result<Entry> {
        let (source, params) = (self.source, self.params);
        let map = |relation: &Relation| relation.to_map(params).map_err(|error| source.at(relation.span, error));
        let body = body_of(statement, source)?;
        let inputs = statement.scattering.iter().chain(&statement.accesses).map(|relation| relation.inputs).next();
        let mut domain = match &statement.domain {
            Some(domain) => map(domain)?.range(),
            None => self.context.grid(inputs.or(body.as_ref().map(|body| body.iterators.len())).unwrap_or(0)),
        };
        let schedule = statement.scattering.as_ref().map(map).transpose()?;
        // Clay unrolls this way, and CLooG runs only what has a time.
        if let Some(timed) = schedule.as_ref().map(Map::domain)
            && !domain.intersect_params(self.context).is_subset(&timed)?
        {
            domain = domain.intersect(&timed);
            self.notes.push(format!(
                "the scattering of {} gives only some instances a time; the others do not run",
                statement_name(number)
            ));
        }
        let depth = domain.dim(Dim::Out)?;
        let iterators = body.as_ref().map_or_else(|| numbered("i", depth), |body| body.iterators.clone());
        let mut accesses = Vec::new();
        for access in
            statement.accesses.iter().filter(|access| !self.reads_an_index(access, &iterators)).collect::<Vec<_>>()
        {
            let array = self.ids.iter().position(|id| *id == access.array_id()).unwrap_or_else(|| {
                self.ids.push(access.array_id());
                self.ids.len() - 1
            });
            let kind = if access.kind == RelationKind::Read { AccessKind::Read } else { AccessKind::Write };
            accesses.push(Declared { array, kind, may: access.kind == RelationKind::MayWrite, relation: map(access)? });
        }
        Ok(Entry {
            name: statement_name(number),
            iterators,
            domain,
            schedule,
            accesses,
            span: body.as_ref().map_or(statement.span, |body| body.span),
            body: body.map(|body| body.text).filter(|text| !text.is_empty()),
            schedule_span: statement.scattering.as_ref().map_or(statement.span, |scattering| scattering.span),
        })
    }

    /// Clan lists an iterator or parameter that is used as a value as a read of a scalar.
    fn reads_an_index(&self, access: &Relation, iterators: &[String]) -> bool {
        let is_index = self
            .names
            .get(&access.array_id())
            .is_some_and(|name| iterators.contains(name) || self.params.contains(name));
        let mut all = self.block.statements.iter().flat_map(|statement| &statement.accesses);
        is_index
            && access.outputs == 1
            && !all.any(|other| other.kind != RelationKind::Read && other.array_id() == access.array_id())
    }
}

/// The original order with the parallel and vector loops of `<loop>`, as far as those are legal.
pub fn loop_modes(
    block: &Block,
    source: Source,
    entries: &[Entry],
    scop: &Scop,
    notes: &mut Vec<String>,
) -> Result<Option<Schedule>> {
    let directives = extensions::directives(block, source)?;
    let names = first_words(block, "scatnames", source);
    let analysis = Analysis::new(Rc::new(scop.clone()));
    let mut marked: Option<Schedule> = None;
    for site in scop.original.sites().iter().filter(|_| !directives.is_empty()) {
        let mut common = PARALLEL | VECTOR;
        for leaf in &scop.original.leaves[site.leaves.clone()] {
            let mut bits = 0;
            for directive in directives.iter().filter(|directive| directive.statements.contains(&leaf.statement)) {
                let Some(scattering) = &entries[leaf.statement].schedule else { continue };
                let length = scattering.dim(Dim::Out)?;
                let position = |names: &[String]| names.iter().position(|name| *name == directive.iterator);
                let Some(at) = position(&names).or(position(&numbered("c", length))).filter(|at| *at < length) else {
                    continue;
                };
                let named = from_instances(&scattering.coordinate(at)?, &leaf.domain)?.intersect_domain(&leaf.domain);
                if named.is_equal(&leaf.domain.map_to([&leaf.loops[site.depth].value]))? {
                    bits |= directive.bits;
                }
            }
            common &= bits;
        }
        let (mode, word) = match common {
            0 => continue,
            PARALLEL => (Mode::Parallel, "parallel"),
            _ => (Mode::Vector(WIDTH), "vector"),
        };
        let mut tried = marked.clone().unwrap_or_else(|| scop.original.clone());
        let leaves = &mut tried.leaves[site.leaves.clone()];
        let nested = leaves[0].loops.iter().any(|outer| outer.mode == mode || outer.mode == Mode::Vector(WIDTH));
        leaves.iter_mut().for_each(|leaf| leaf.loops[site.depth].mode = mode);
        let name = format!("{}.{}", statement_name(leaves[0].statement), leaves[0].loops[site.depth].name);
        if nested {
            notes.push(format!("<loop> marks {name} as {word} inside another marked loop; it stays serial"));
        } else if holds_as_is(&analysis, &tried) {
            notes.extend(
                (mode != Mode::Parallel).then(|| format!("<loop> marks {name} as vector; it gets {WIDTH} lanes")),
            );
            marked = Some(tried);
        } else {
            notes.push(format!("<loop> marks {name} as {word}, but it carries a dependence; it stays serial"));
        }
    }
    Ok(marked)
}
