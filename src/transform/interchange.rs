//! `interchange`

use super::Step;
use crate::base::diag::Result;
use crate::script::LoopRef;

impl Step {
    pub(super) fn interchange(&mut self, a: &LoopRef, b: &LoopRef) -> Result<()> {
        let nests = self.nests(&[a, b])?;
        let before = self.plan.schedule.clone();
        for (nest, fresh) in nests.iter().zip(before.unused_id()..) {
            for (leaf, first, second) in nest.with_both() {
                let (outer, inner) = (first.min(second), first.max(second));
                let loops = &mut self.schedule().leaves[leaf].loops;
                let inner_id = loops[inner].id;
                loops.swap(outer, inner);
                // Statements with both loops still share the outer one; the others are split off.
                (loops[outer].id, loops[inner].id) = (fresh, inner_id);
            }
        }
        self.note_distributed(&before);
        let swapped = |nest: &super::select::Nest| self.statements(nest.with_both().map(|(leaf, ..)| leaf));
        self.notes.insert(0, format!("applied to {}", nests.iter().map(swapped).collect::<Vec<_>>().join(" and to ")));
        Ok(())
    }
}
