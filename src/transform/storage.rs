//! `pack`, `transpose`, `pad` and `preload`: the commands that copy values to other places.
//!
//! The first three only mark the plan. Their copies are made when code is generated, around whatever
//! the loops then are, so they never affect legality.

use std::rc::Rc;

use super::Step;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::legality::Analysis;
use crate::model::{
    Access, AccessKind, Action, Array, Body, Expr, ExprKind, Leaf, Schedule, Scop, Statement, statement_name,
};
use crate::script::{LoopRef, suggest};

impl Step {
    pub(super) fn pack(&mut self, name: &str, at: &LoopRef) -> Result<()> {
        let array = self.copyable(name)?;
        let scop = self.plan.scop().clone();
        let uses = |leaf: &Leaf| scop.statements[leaf.statement].accesses.iter().any(|access| access.array == array);
        let mut sites = self.sites(at)?;
        sites.retain(|site| self.plan.schedule.leaves[site.leaves.clone()].iter().any(uses));
        if sites.is_empty() {
            bail!("nothing inside `{at}` touches {name}");
        }
        for site in &sites {
            self.edit(site, |level| {
                if !level.packed.contains(&array) {
                    level.packed.push(array);
                }
            });
        }
        self.note_applied(&sites);
        Ok(())
    }

    pub(super) fn transpose(&mut self, name: &str) -> Result<()> {
        let array = self.copyable_by_rows(name)?;
        if self.plan.layouts.transposed.contains(&array) {
            self.plan.layouts.transposed.retain(|&other| other != array);
            self.notes.push(format!("{name} has its own layout again"));
        } else {
            self.plan.layouts.transposed.push(array);
            self.notes
                .push(format!("the region works on a transposed copy of {name}; the caller's layout is unchanged"));
        }
        Ok(())
    }

    pub(super) fn pad(&mut self, name: &str, count: i64) -> Result<()> {
        let array = self.copyable_by_rows(name)?;
        self.plan.layouts.padded.retain(|(other, _)| *other != array);
        self.plan.layouts.padded.extend((count > 0).then_some((array, count)));
        self.notes.push(match count {
            0 => format!("{name} is no longer padded"),
            _ => format!("the region works on a copy of {name} with longer rows; the caller's layout is unchanged"),
        });
        Ok(())
    }

    fn copyable_by_rows(&self, name: &str) -> Result<usize> {
        let array = self.copyable(name)?;
        if self.plan.scop().arrays[array].dims.len() < 2 {
            bail!("{name} has only one dimension");
        }
        Ok(array)
    }

    /// An array whose touched elements are known exactly, so that copying them reads nothing new.
    fn copyable(&self, name: &str) -> Result<usize> {
        let (scop, array) = (self.plan.scop(), self.array_named(name)?);
        let mut sure = scop.context.grid(scop.arrays[array].dims.len()).none();
        let accesses = || scop.accesses().filter(|access| access.array == array);
        for access in accesses().filter(|access| access.certain) {
            sure = sure.union(&access.relation.range());
        }
        for access in accesses() {
            if access.affine_subscripts().is_none() || !(access.certain || access.relation.range().is_subset(&sure)?) {
                bail!("which elements `{}` touches depends on data, so they cannot be copied ahead", access.text);
            }
        }
        Ok(array)
    }

    pub(super) fn preload(&mut self, text: &str, statement: usize) -> Result<()> {
        self.require_statement(statement)?;
        let mut scop = Scop::clone(self.plan.scop());
        let reads = movable_reads(&scop.statements[statement], text)?;
        let (reader, loader) = (scop.statements[statement].clone(), scop.statements.len());
        let model = &reader.accesses[reads[0]];
        let (temporary, element) = (scop.arrays.len(), scop.arrays[model.array].element);
        let name = scop.fresh_name(&format!("{}_pre", scop.arrays[model.array].name));
        scop.arrays.push(Array::temporary(name.clone(), element, Vec::new()));

        let domain = reader.domain.set_tuple_name(&statement_name(loader));
        let read = Access::new(&domain, model.array, AccessKind::Read, model.subscripts.clone(), model.text.clone());
        let write = Access::new(&domain, temporary, AccessKind::Write, Vec::new(), name.clone());
        let assign = Action::Assign { target: 1, value: Expr::new(element, ExprKind::Load(0)) };
        let line = format!("{name} = {};", model.text);
        self.notes.push(format!("added S{loader} before S{statement}: {line}"));
        scop.statements.push(Statement {
            iterators: reader.iterators.clone(),
            domain,
            accesses: vec![read, write],
            body: Body::Actions(vec![assign]),
            text: line,
            span: Span::clone(&reader.span),
        });
        let changed = &mut scop.statements[statement];
        for &at in &reads {
            changed.accesses[at].redirect(temporary, Vec::new());
            changed.accesses[at].text.clone_from(&name);
        }
        scop.original = with_neighbours(&scop.original, statement, &[loader, statement]);
        self.plan.schedule = with_neighbours(&self.plan.schedule, statement, &[loader, statement]);
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }
}

/// The reads written as `text` that can be made before the statement starts.
fn movable_reads(statement: &Statement, text: &str) -> Result<Vec<usize>> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let is_read = |at: &usize| statement.accesses[*at].kind == AccessKind::Read;
    let reads: Vec<usize> = (0..statement.accesses.len()).filter(is_read).collect();
    let Some(&first) = reads.iter().find(|&&at| squeezed(&statement.accesses[at].text) == squeezed(text)) else {
        let all: Vec<String> = reads.iter().map(|&at| statement.accesses[at].text.clone()).collect();
        return Err(Diagnostic::new(format!("the statement does not read `{text}`")).note(suggest(text, "reads", &all)));
    };
    let model = &statement.accesses[first];
    if statement.body == Body::Opaque {
        bail!("the statement's body is not known");
    }
    if !model.certain || model.guard.is_some() {
        bail!("whether and where `{text}` is read depends on data");
    }
    if !statement.domain.is_subset(&model.relation.domain())? {
        bail!("only some instances of the statement read `{text}`");
    }
    let written =
        statement.accesses.iter().position(|access| access.array == model.array && access.kind == AccessKind::Write);
    let same = |at: &usize| {
        statement.accesses[*at].array == model.array && statement.accesses[*at].subscripts == model.subscripts
    };
    let movable: Vec<usize> =
        reads.into_iter().filter(|at| same(at) && written.is_none_or(|write| *at < write)).collect();
    if movable.is_empty() {
        bail!("the statement writes that array before it reads `{text}`");
    }
    Ok(movable)
}

/// The schedule with `all` in each place of `statement`.
pub(super) fn with_neighbours(schedule: &Schedule, statement: usize, all: &[usize]) -> Schedule {
    let leaves = schedule.leaves.iter().flat_map(|leaf| {
        let own = if leaf.statement == statement { all } else { std::slice::from_ref(&leaf.statement) };
        let domain = |statement: usize| leaf.domain.set_tuple_name(&statement_name(statement));
        own.iter().map(move |&statement| Leaf { statement, domain: domain(statement), loops: leaf.loops.clone() })
    });
    Schedule::new(leaves.collect())
}
