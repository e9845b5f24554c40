//! Keeps the threads of the source's `omp parallel for` in generated code.

use std::rc::Rc;

use super::{Session, State};
use crate::base::diag::{Diagnostic, Result};
use crate::model::Mode;
use crate::script::Command;
use crate::transform::reference;

impl Session {
    /// `state`, with the outermost loop that can be parallel in each nest that was so. None if nothing is to add.
    pub(super) fn with_the_sources_threads(&self, state: &State) -> Result<Option<Rc<State>>> {
        let Some(region) = self.opened().region() else { return Ok(None) };
        let (draft, mut threaded) = (&region.model.draft, None::<Rc<State>>);
        for pragma in draft.pragmas.iter().filter(|pragma| pragma.threads.is_some()) {
            let is_under = |at: &usize| draft.statements[*at].scope.loops.iter().any(|counter| counter.at == pragma.of);
            let mut statements: Vec<usize> = (0..draft.statements.len()).filter(is_under).collect();
            statements.sort_by_key(|&at| std::cmp::Reverse(draft.statements[at].scope.loops.len()));
            for statement in statements {
                let now = threaded.as_deref().unwrap_or(state);
                let (schedule, sites) = (now.schedule(), now.schedule().sites());
                let around = || {
                    sites
                        .iter()
                        .filter(|site| schedule.leaves[site.leaves.clone()].iter().any(|it| it.statement == statement))
                };
                if around().any(|site| schedule.at(site).mode == Mode::Parallel) {
                    continue;
                }
                let tried = around().filter(|site| schedule.at(site).mode == Mode::Serial).filter_map(|site| {
                    self.state(&[now.script(), vec![Command::Parallelize(reference(schedule, site))]].concat()).ok()
                });
                let Some(next) = tried.into_iter().find(|next| next.judgement().is_legal()) else {
                    let message = format!(
                        "`#pragma {}` cannot be kept: no plain loop around S{statement} is proved parallel",
                        pragma.text
                    );
                    let advice =
                        "tile the loop, so that its tiles can go to threads; or open a loop inside it with --line";
                    let refusal = Diagnostic::new(message).note(advice);
                    return Err(region.program.source().place(refusal, pragma.range.start));
                };
                threaded = Some(next);
            }
        }
        Ok(threaded)
    }
}
