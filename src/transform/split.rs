//! `peel` and `split`: index-set splitting, which cuts a loop in two and changes no order.

use super::Step;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::model::{Leaf, Mode, Site};
use crate::poly::{Affine, Compare, Dim, Map};
use crate::script::LoopRef;

/// Which of the two loops is the new one.
#[derive(Clone, Copy, PartialEq)]
enum New {
    Before,
    After,
}

impl Step {
    pub(super) fn peel(&mut self, target: &LoopRef, count: i64) -> Result<()> {
        if count == 0 {
            bail!("the count must not be 0: a positive one peels the first iterations, a negative one the last");
        }
        let sites = self.sites(target)?;
        self.note_applied(&sites);
        for site in sites.iter().rev() {
            let schedule = &self.plan.schedule;
            let iterations = schedule.iterations(site).identity();
            let by_outer = iterations.project_out(Dim::In, site.depth, 1).project_out(Dim::Out, 0, site.depth);
            let reach = count * schedule.step(site)?;
            let (end, offset, new) = match count > 0 {
                true => (by_outer.lexmin(), reach, New::Before),
                false => (by_outer.lexmax(), reach + 1, New::After),
            };
            let bound = end.output(0).expression()?.floored() + offset;
            self.cut(
                site,
                &|leaf| bound.at(&leaf.loops.iter().map(|l| l.value.clone()).collect::<Vec<_>>()),
                new,
                "p",
            )?;
        }
        Ok(())
    }

    pub(super) fn split(&mut self, target: &LoopRef, at: &str) -> Result<()> {
        let sites = self.sites(target)?;
        self.note_applied(&sites);
        for site in sites.iter().rev() {
            let loops = &self.plan.schedule.leaves[site.leaves.start].loops;
            let outer: Vec<&str> = loops[..site.depth].iter().map(|l| l.name.as_str()).collect();
            let params: Vec<&str> = self.plan.scop().params.iter().map(|param| param.name.as_str()).collect();
            let sign = if loops[site.depth].descending { -1 } else { 1 };
            let read = || {
                let plain = at.chars().all(|c| c.is_alphanumeric() || " _+-*/%(),".contains(c));
                let map = Map::read(&format!("[{}] -> {{ [{}] -> [({at})] }}", params.join(","), outer.join(",")))
                    .ok()
                    .filter(|_| plain)?;
                map.output(0)
                    .expression()
                    .ok()
                    .filter(|bound| map.is_single_valued() == Ok(true) && bound.magnitude() < 1 << 40)
            };
            let Some(bound) = read() else {
                let error =
                    Diagnostic::new(format!("`{at}` is not an affine expression of parameters and outer loops"));
                return Err(error.note(format!(
                    "it may use: {}; write a quotient as floor(n/2)",
                    [params, outer].concat().join(", ")
                )));
            };
            let bound = bound.floored() * sign;
            self.cut(
                site,
                &|leaf| bound.at(&leaf.loops.iter().map(|l| l.counter()).collect::<Vec<_>>()),
                New::After,
                "s",
            )?;
        }
        Ok(())
    }

    /// Runs the iterations with values below `bound` in one loop, and the rest in the next.
    fn cut(&mut self, site: &Site, bound: &dyn Fn(&Leaf) -> Affine, new: New, suffix: &str) -> Result<()> {
        let old = self.plan.schedule.at(site).name.clone();
        let name = self.fresh_name(&format!("{old}_{suffix}"), site.leaves.clone());
        let id = self.plan.schedule.unused_id();
        let (mut kept, mut moved) = (Vec::new(), Vec::new());
        for leaf in &self.plan.schedule.leaves[site.leaves.clone()] {
            let how = if new == New::Before { Compare::Lt } else { Compare::Ge };
            let goes = leaf.loops[site.depth].value.clone().compare(how, bound(leaf));
            let [gone, left] = [goes.clone(), goes.negated()].map(|cond| leaf.domain.such_that(&cond).coalesce());
            if gone.is_empty()? {
                kept.push(leaf.clone());
                continue;
            }
            if !left.is_empty()? {
                kept.push(Leaf { domain: left, ..leaf.clone() });
            }
            let mut part = Leaf { domain: gone, ..leaf.clone() };
            let level = &mut part.loops[site.depth];
            (level.id, level.name, level.mode) = (id, name.clone(), Mode::Serial);
            moved.push(part);
        }
        self.notes.push(match (moved.is_empty(), new) {
            (true, _) => format!("no iteration of {old} is in that range, so nothing changed"),
            (false, New::Before) => format!("{name} runs the first iterations of {old}"),
            (false, New::After) => format!("{name} runs the last iterations of {old}"),
        });
        self.notes.dedup();
        let leaves = if new == New::Before { [moved, kept] } else { [kept, moved] };
        self.schedule().leaves.splice(site.leaves.clone(), leaves.concat());
        Ok(())
    }
}
