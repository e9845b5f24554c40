//! `schedule` and `auto`: the commands that replace the whole tree by a flat schedule.

use super::Step;
use crate::base::diag::{Diagnostic, Result, Severity, bail};
use crate::deps::distinct;
use crate::legality::without_idle_loops;
use crate::model::{Schedule, statement_name};
use crate::poly::{Map, Set, auto_schedule};
use crate::script::Command;

impl Step {
    pub(super) fn raw_schedule(&mut self, text: &str) -> Result<()> {
        let params: Vec<&str> = self.plan.scop().params.iter().map(|param| param.name.as_str()).collect();
        let declared = match text.trim_start().starts_with('{') {
            true => format!("[{}] -> {text}", params.join(", ")),
            false => text.to_owned(),
        };
        let maps = Map::read_union(&declared).map_err(|(error, _)| {
            let current = Map::union_text(&self.plan.schedule.flat_maps()).unwrap_or_default();
            Diagnostic { message: format!("not a map in isl's notation ({})", error.message), ..error }
                .note(format!("the current schedule is '{current}'"))
        })?;
        self.adopt(&maps)
    }

    pub(super) fn auto(&mut self) -> Result<()> {
        let scop = self.plan.scop().clone();
        let domains: Vec<Set> = scop.statements.iter().map(|statement| statement.domain.clone()).collect();
        let expansion = self.plan.analysis.expanded()?;
        let relations: Vec<Map> =
            distinct(&expansion.dependences).map(|dependence| dependence.relation.coalesce()).collect();
        let found = auto_schedule(&scop.context, &domains, &relations).map_err(|error| match error.severity {
            Severity::OverBudget => error,
            _ => Diagnostic::new("the scheduler found no schedule; it can miss one where loops have strides"),
        });
        self.adopt(&found?)?;
        self.settle_choice()
    }

    /// A scheduler's result depends on its version, so a script records it.
    pub(super) fn settle_choice(&mut self) -> Result<()> {
        self.plan.schedule = without_idle_loops(self.plan.schedule.clone())?;
        let loops =
            |leaf: &crate::model::Leaf| leaf.loops.iter().map(|l| l.name.as_str()).collect::<Vec<_>>().join(" ");
        let nests = self.plan.schedule.leaves.iter().map(|leaf| format!("S{}: {}", leaf.statement, loops(leaf)));
        self.notes.push(format!("the loops are now {}", nests.collect::<Vec<_>>().join("; ")));
        self.recorded = Some(Command::Schedule(Map::union_text(&self.plan.schedule.flat_maps())?));
        Ok(())
    }

    fn adopt(&mut self, maps: &[Map]) -> Result<()> {
        let scop = self.plan.scop().clone();
        let mut given: Vec<Option<Map>> = vec![None; scop.statements.len()];
        for map in maps {
            let name = map.domain().tuple_name()?.unwrap_or_default();
            let Some(at) = (0..given.len()).find(|&at| statement_name(at) == name) else {
                let all: Vec<String> = (0..given.len()).map(statement_name).collect();
                return Err(Diagnostic::new(format!("there is no statement `{name}`")).note(crate::script::suggest(
                    &name,
                    "statements",
                    &all,
                )));
            };
            if given[at].replace(map.reset_tuple_id(crate::poly::Dim::Out)).is_some() {
                bail!("{name} is given times of different lengths");
            }
        }
        let mut statements = Vec::new();
        for (at, (statement, map)) in scop.statements.iter().zip(given).enumerate() {
            let map = match map {
                Some(map) => map,
                None if statement.domain.intersect_params(&scop.context).is_empty()? => {
                    statement.domain.universe().map_to([])
                }
                None => bail!("it gives no time to S{at}"),
            };
            statements.push((statement.domain.clone(), map));
        }
        let (schedule, note) = Schedule::from_flat(&statements, Some(&scop.original), &scop.reserved_names())?;
        self.plan.schedule = schedule;
        self.notes.extend(note);
        Ok(())
    }
}
