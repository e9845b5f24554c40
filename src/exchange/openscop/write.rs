//! Writes OpenScop: a new file, or the opened one with only what changed replaced.

use std::rc::Rc;

use super::extensions::{self, Directive, PARALLEL, VECTOR, array_names};
use super::print::{LINE_BYTES, print};
use super::relation::{Block, Extension, Relation, RelationKind, Statement};
use crate::base::diag::Result;
use crate::exchange::described::Source;
use crate::exchange::extras::{self, Extras, Spelled};
use crate::exchange::names::identifier;
use crate::exchange::order::{Lanes, lost_modes, plan_lanes, same_schedule, strip_mined};
use crate::exchange::{Opened, Origin, Written};
use crate::legality::Analysis;
use crate::model::{Access, AccessKind, Mode, Schedule, Scop, Site, statement_name};
use crate::script::FastMath;

/// Extensions that speak of the scatterings.
const OF_THE_ORDER: [&str; 3] = ["pluto_unroll", "scatinfos", "clay"];

/// An opened OpenScop file.
pub struct Document {
    pub blocks: Vec<Block>,
    pub chosen: usize,
    /// The file's id for each array.
    pub ids: Vec<i128>,
}

pub fn write(opened: &Opened, scop: &Scop, schedule: &Schedule, script: &[String]) -> Result<Written> {
    let (blocks, _, lost) = blocks(opened, scop, schedule, script)?;
    Ok(Written { text: print(&blocks), lost, objection: None })
}

/// The file's regions, which of them is the open one, and what they cannot hold.
pub fn blocks(
    opened: &Opened,
    scop: &Scop,
    schedule: &Schedule,
    script: &[String],
) -> Result<(Vec<Block>, usize, Vec<String>)> {
    let spelled = Spelled::new(scop);
    let document = match &opened.origin {
        Origin::OpenScop(document) => Some(document),
        _ => None,
    };
    let mut blocks = match document {
        Some(document) => document.blocks.clone(),
        None => vec![empty_block(&spelled)?],
    };
    let block = &mut blocks[document.map_or(0, |document| document.chosen)];
    let mut writer =
        Writer { block, spelled: &spelled, ids: document.map(|d| d.ids.clone()).unwrap_or_default(), lost: Vec::new() };
    writer.name_arrays(Source { name: &opened.name, text: &opened.text })?;
    let mut changed = document.is_none();
    for number in 0..scop.statements.len() {
        let before = opened.scop.statements.get(number).filter(|_| document.is_some());
        let (old, new) = (before.map(|statement| statement.accesses.as_slice()), &scop.statements[number].accesses);
        if !old.is_some_and(|old| old.len() == new.len() && old.iter().zip(new).all(|(a, b)| a.is_same(b))) {
            writer.statement(number, &opened.statement_name(number))?;
            changed = true;
        }
    }
    if changed || !same_schedule(schedule, opened.start.as_ref().unwrap_or(&opened.scop.original))? {
        let plan = writer.schedule(scop, schedule)?;
        if document.is_none() || opened.script.is_some() {
            let records = serde_json::json!(Extras::of(&spelled, schedule, &plan, script, false)?);
            // Readers take `#` for the start of a comment, and look for the end tag in any text.
            let text = format!("{records:#}").replace('#', "\\u0023").replace("</", "<\\/");
            writer.replace(extras::KEY, Some(Extension::new(extras::KEY, [text])));
        }
    }
    let lost = writer.lost;
    Ok((blocks, document.map_or(0, |document| document.chosen), lost))
}

fn empty_block(spelled: &Spelled) -> Result<Block> {
    let Scop { params, context, .. } = &spelled.scop;
    Ok(Block {
        language: "C".to_owned(),
        context: Relation::of_set(RelationKind::Context, &context.grid(0).intersect_params(context))?,
        params: (!params.is_empty()).then(|| params.iter().map(|param| param.name.clone()).collect()),
        statements: Vec::new(),
        extensions: Vec::new(),
    })
}

struct Writer<'a> {
    block: &'a mut Block,
    spelled: &'a Spelled,
    ids: Vec<i128>,
    lost: Vec<String>,
}

impl Writer<'_> {
    fn replace(&mut self, uri: &str, new: Option<Extension>) {
        let extensions = &mut self.block.extensions;
        let at = extensions.iter().position(|extension| extension.uri == uri);
        extensions.splice(at.map_or(extensions.len()..extensions.len(), |at| at..at + 1), new);
    }

    fn drop_stale(&mut self, uri: &str, because: &str) {
        if self.block.extensions.iter().any(|extension| extension.uri == uri) {
            self.replace(uri, None);
            self.lost.push(format!("<{uri}> is left out, since {because}"));
        }
    }

    /// Gives an id to each array that the file does not have yet.
    fn name_arrays(&mut self, source: Source) -> Result<()> {
        let arrays = &self.spelled.scop.arrays;
        if self.ids.len() == arrays.len() {
            return Ok(());
        }
        let mut names = array_names(self.block, source)?;
        let used = self.block.statements.iter().flat_map(|statement| &statement.accesses).map(Relation::array_id);
        let highest = used.chain(names.keys().copied()).max().unwrap_or(0).max(0);
        self.ids.extend((highest + 1..).take(arrays.len() - self.ids.len()));
        for (id, array) in self.ids.iter().zip(arrays) {
            names.entry(*id).or_insert_with(|| array.name.clone());
            if array.linearised {
                self.lost.push(format!(
                    "{} is written with {} subscripts, where the source has one",
                    array.name,
                    array.dims.len()
                ));
            }
        }
        self.replace("arrays", Some(extensions::arrays(&names)));
        Ok(())
    }

    /// Writes a statement's accesses and body anew. Without C for it, the body is a call of `name`.
    fn statement(&mut self, number: usize, name: &str) -> Result<()> {
        let statement = &self.spelled.scop.statements[number];
        if number == self.block.statements.len() {
            let domain = Some(Relation::of_set(RelationKind::Domain, &statement.domain)?);
            self.block.statements.push(Statement { domain, ..Statement::default() });
        }
        let relation = |access: &Access| {
            let kind = match access.kind {
                AccessKind::Read => RelationKind::Read,
                AccessKind::Write if access.certain => RelationKind::Write,
                AccessKind::Write => RelationKind::MayWrite,
            };
            let relation = match access.affine_subscripts() {
                Some(values) if statement.domain.is_subset(&access.relation.domain())? => {
                    Relation::of_function(kind, &statement.domain, &values)
                }
                _ => Relation::of_map(kind, &access.relation.gist_domain(&statement.domain)),
            };
            Ok(relation?.with_array_id(self.ids[access.array]))
        };
        let accesses = statement.accesses.iter().map(relation).collect::<Result<_>>()?;
        let written = &mut self.block.statements[number];
        let had_body = !written.extensions.is_empty();
        let body = self.spelled.body(statement);
        if body.as_ref().map_or(had_body, |body| body.len() > LINE_BYTES) {
            self.lost.push(format!("the body of {} is written as a call", statement_name(number)));
        }
        let call = || format!("{}({});", identifier(name, &|_| false), statement.iterators.join(", "));
        let text = body.filter(|body| body.len() <= LINE_BYTES).unwrap_or_else(call);
        written.accesses = accesses;
        written.extensions.retain(|extension| !["body", "extbody"].contains(&extension.uri.as_str()));
        written.extensions.push(extensions::body(&statement.iterators, &text));
        self.drop_stale("dependence", "the accesses have changed");
        Ok(())
    }

    /// Writes the scatterings, their names and the marks on loops.
    fn schedule(&mut self, scop: &Scop, schedule: &Schedule) -> Result<Vec<Lanes>> {
        let (plan, marked, flat) = markable(scop, schedule)?;
        self.lost.extend(lost_modes(scop, schedule, &plan, &|id| marked[id]));
        let params: Vec<String> = scop.params.iter().map(|param| param.name.clone()).collect();
        let (times, maps) = (flat.flat_times(), flat.flat_maps());
        for (number, (written, statement)) in self.block.statements.iter_mut().zip(&scop.statements).enumerate() {
            // The old scattering may have left instances out.
            if let Some(old) = &written.domain
                && !old.to_map(&params)?.range().is_equal(&statement.domain.reset_tuple_id())?
            {
                written.domain = Some(Relation::of_set(RelationKind::Domain, &statement.domain)?);
            }
            let own: Vec<_> = flat.leaves.iter().zip(&times).filter(|(leaf, _)| leaf.statement == number).collect();
            written.scattering = Some(match own.as_slice() {
                [(_, time)] => Relation::of_function(RelationKind::Scattering, &statement.domain, time)?,
                _ => Relation::of_map(RelationKind::Scattering, &maps[number].gist_domain(&statement.domain))?,
            });
        }
        let names = loop_names(&self.spelled.scop, &flat);
        let taken = self.spelled.scop.reserved_names();
        let position =
            |depth: usize| identifier(&format!("b{depth}"), &|name| taken.iter().chain(&names).any(|n| n == name));
        let line = names
            .iter()
            .enumerate()
            .fold(position(0), |line, (depth, name)| format!("{line} {name} {}", position(depth + 1)));
        self.replace("scatnames", Some(Extension::new("scatnames", [line])));
        let directives: Vec<Directive> =
            flat.sites().iter().filter_map(|site| directive(&flat, site, &names)).collect();
        if directives.is_empty() {
            self.drop_stale("loop", "the order has changed");
        } else {
            self.replace("loop", Some(extensions::loops(&directives)));
        }
        OF_THE_ORDER.iter().for_each(|uri| self.drop_stale(uri, "the order has changed"));
        Ok(plan)
    }
}

/// A mark claims that a loop carries no dependence, so a loop that is safe only up to its width
/// is strip-mined. Returns how, which loops keep their modes, and the schedule with only those.
fn markable(scop: &Scop, schedule: &Schedule) -> Result<(Vec<Lanes>, Vec<bool>, Schedule)> {
    let analysis = Analysis::new(Rc::new(scop.clone()));
    let judgement = analysis.judge(schedule, FastMath::ALL);
    let reduces = |id: usize| judgement.accumulators.get(&id).is_some_and(|found| !found.is_empty());
    let plan =
        plan_lanes(&analysis, schedule, &|id, mode| matches!(mode, Mode::Jam(_)) || judgement.carrying.contains(&id))?;
    let (mut kept, mut marked) = (schedule.clone(), Vec::new());
    for (id, site) in schedule.sites().iter().enumerate() {
        let mode = schedule.at(site).mode;
        // A mark names statements, so it would hold for all parts of a split one.
        let leaves = &schedule.leaves[site.leaves.clone()];
        let mut parts = schedule.leaves.iter().filter(|leaf| leaves.iter().any(|own| own.statement == leaf.statement));
        let uniform = parts.all(|leaf| leaf.loops.get(site.depth).is_none_or(|level| level.mode == mode));
        let true_claim =
            mode == Mode::Parallel || (matches!(mode, Mode::Vector(_)) && !reduces(id) && plan[id] != Lanes::InPlace);
        marked.push(uniform && true_claim);
        if !marked[id] && plan[id] == Lanes::Whole {
            kept.leaves[site.leaves.clone()].iter_mut().for_each(|leaf| leaf.loops[site.depth].mode = Mode::Serial);
        }
    }
    let flat = strip_mined(&kept, &plan)?;
    Ok((plan, marked, flat))
}

/// One name for each depth: the loops' own, where they agree and it cannot be mistaken.
fn loop_names(scop: &Scop, schedule: &Schedule) -> Vec<String> {
    let depth = schedule.leaves.iter().map(|leaf| leaf.loops.len()).max().unwrap_or(0);
    let reserved = scop.reserved_names();
    let is_iterator = |name: &str| scop.statements.iter().flat_map(|statement| &statement.iterators).any(|i| i == name);
    (0..depth).fold(Vec::new(), |mut names: Vec<String>, depth| {
        let loops: Vec<_> = schedule.leaves.iter().filter_map(|leaf| Some((leaf, leaf.loops.get(depth)?))).collect();
        let name = &loops[0].1.name;
        let plain = loops.iter().all(|(leaf, level)| scop.show(leaf.statement, &level.value) == *name);
        let free = |name: &str| !reserved.iter().chain(&names).any(|other| other == name);
        let fits = loops.iter().all(|(_, level)| level.name == *name) && (plain || !is_iterator(name)) && free(name);
        let generated = identifier(&format!("c{}", 2 * depth + 2), &|name| !free(name) || is_iterator(name));
        names.push(if fits { name.clone() } else { generated });
        names
    })
}

fn directive(schedule: &Schedule, site: &Site, names: &[String]) -> Option<Directive> {
    let (bits, private) = match schedule.at(site).mode {
        // CLooG computes the bounds of a parallel or vector loop into these two.
        Mode::Parallel => (PARALLEL, [&["lbv".to_owned(), "ubv".to_owned()], &names[site.depth + 1..]].concat()),
        Mode::Vector(_) => (VECTOR, Vec::new()),
        _ => return None,
    };
    let mut statements: Vec<usize> = schedule.leaves[site.leaves.clone()].iter().map(|leaf| leaf.statement).collect();
    statements.sort_unstable();
    statements.dedup();
    Some(Directive { iterator: names[site.depth].clone(), statements, private, bits })
}
