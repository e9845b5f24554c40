//! `tile` and `separate`

use super::Step;
use crate::base::diag::{Diagnostic, Result};
use crate::model::Loop;
use crate::poly::{Atom, Rounding};
use crate::script::LoopRef;

impl Step {
    pub(super) fn tile(&mut self, targets: &[LoopRef], levels: &[Vec<i64>]) -> Result<()> {
        let before = self.plan.schedule.clone();
        let targets: Vec<&LoopRef> = targets.iter().collect();
        let nests = self.nests(&targets)?;
        let mut id = before.unused_id();
        for nest in &nests {
            let mut added = vec![0; nest.depths.len()];
            for (which, sizes) in levels.iter().flat_map(|sizes| (0..targets.len()).map(move |which| (which, sizes))) {
                let size = sizes[which.min(sizes.len() - 1)];
                let name = self.fresh_name(&format!("{}_t", targets[which].name), nest.root.leaves.clone());
                for ((leaf, depths), added) in nest.depths.iter().zip(&mut added) {
                    let Some(depth) = depths[which] else { continue };
                    let point = &before.leaves[*leaf].loops[depth];
                    let counter = point.counter().divided(size, Rounding::Floor);
                    let value = if point.descending { -counter } else { counter };
                    let tile = Loop { descending: point.descending, ..Loop::new(id, &name, value) };
                    self.schedule().leaves[*leaf].loops.insert(nest.root.depth + *added, tile);
                    *added += 1;
                }
                id += 1;
            }
        }
        self.note_distributed(&before);
        self.note_applied(nests.iter().map(|nest| &nest.root));
        Ok(())
    }

    pub(super) fn separate(&mut self, target: &LoopRef) -> Result<()> {
        let sites = self.sites(target)?;
        for site in &sites {
            let outer = &self.plan.schedule.leaves[site.leaves.start].loops[..=site.depth];
            let is_tile = |l: &Loop| l.value.terms().iter().any(|(atom, _)| matches!(atom, Atom::Div(..)));
            if !outer.iter().any(is_tile) {
                let error = Diagnostic::new(format!("`{}` is not a tile loop, nor inside one", target.name));
                return Err(error.note("tile first, then name the innermost tile loop: tile i j 32; separate j_t"));
            }
            self.edit(site, |level| level.separate = true);
        }
        self.note_applied(&sites);
        Ok(())
    }
}
