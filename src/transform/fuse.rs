//! `fuse`

use super::Step;
use crate::base::diag::{Diagnostic, Result};
use crate::model::{Loop, Site};
use crate::script::LoopRef;

impl Step {
    pub(super) fn fuse(&mut self, a: &LoopRef, b: Option<&LoopRef>) -> Result<()> {
        let firsts = self.sites(a)?;
        let seconds = self.sites(b.unwrap_or(&LoopRef::new(None, &a.name)))?;
        let joined = |left: &[Site], right: &[Site]| -> Vec<(Site, Site)> {
            let pairs = left.iter().flat_map(|x| right.iter().map(move |y| (x.clone(), y.clone())));
            pairs.filter(|(x, y)| self.are_neighbours(x, y)).collect()
        };
        let mut pairs = joined(&firsts, &seconds);
        if pairs.is_empty() {
            pairs = joined(&seconds, &firsts);
        }
        if pairs.is_empty() {
            return Err(self.nothing_to_fuse(a, b, &[firsts, seconds].concat()));
        }
        // A run of neighbours becomes one loop.
        let mut runs: Vec<Site> = Vec::new();
        for (left, right) in pairs {
            match runs.last_mut().filter(|run| run.depth == left.depth && run.leaves.end == left.leaves.end) {
                Some(run) => run.leaves.end = right.leaves.end,
                None => runs.push(Site { depth: left.depth, leaves: left.leaves.start..right.leaves.end }),
            }
        }
        for run in &runs {
            let model = Loop { name: a.name.clone(), ..self.plan.schedule.at(run).clone() };
            let spare = self.fresh_name(&a.name, run.leaves.clone());
            let mut renamed = false;
            for leaf in &mut self.schedule().leaves[run.leaves.clone()] {
                for inner in leaf.loops[run.depth + 1..].iter_mut().filter(|inner| inner.name == a.name) {
                    inner.name.clone_from(&spare);
                    renamed = true;
                }
                let level = &mut leaf.loops[run.depth];
                (level.id, level.name) = (model.id, model.name.clone());
            }
            if renamed {
                self.notes.push(format!("the inner loop {} is now {spare}", a.name));
            }
        }
        self.note_applied(&runs);
        Ok(())
    }

    /// Whether `right` directly follows `left` in the same body.
    fn are_neighbours(&self, left: &Site, right: &Site) -> bool {
        let leaves = &self.plan.schedule.leaves;
        left.depth == right.depth
            && left.leaves.end == right.leaves.start
            && leaves[left.leaves.start].shared_depth(&leaves[right.leaves.start]) == left.depth
    }

    fn nothing_to_fuse(&self, a: &LoopRef, b: Option<&LoopRef>, sites: &[Site]) -> Diagnostic {
        let schedule = &self.plan.schedule;
        let mut names: Vec<String> = sites
            .iter()
            .map(|site| format!("S{}.{}", schedule.leaves[site.leaves.start].statement, schedule.at(site).name))
            .collect();
        names.sort();
        names.dedup();
        let problem = match b {
            Some(b) => format!("the loops `{a}` and `{b}` are not neighbours"),
            None => format!("no loop `{}` stands next to `{a}`", a.name),
        };
        Diagnostic::new(problem)
            .note(format!("the candidates are: {}", names.join(", ")))
            .note("loops must follow each other in the same body: fuse the outer loops, or reorder, first")
    }
}
