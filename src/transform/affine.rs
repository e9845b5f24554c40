//! `reverse`, `skew`, `shift` and `rename`: the commands that keep the shape of the tree.

use super::Step;
use crate::base::diag::{Result, bail};
use crate::model::Loop;
use crate::poly::Affine;
use crate::script::LoopRef;

/// Words that generated C could not use for a counter.
const C_KEYWORDS: &str = "auto break case char const continue default do double else enum extern float for goto if \
    inline int long register restrict return short signed sizeof static struct switch typedef union unsigned void \
    volatile while asm typeof bool true false";

fn add_to_counter(level: &mut Loop, amount: Affine) {
    let amount = if level.descending { -amount } else { amount };
    level.value = level.value.clone() + amount;
}

impl Step {
    pub(super) fn reverse(&mut self, target: &LoopRef) -> Result<()> {
        let sites = self.sites(target)?;
        for site in &sites {
            self.edit(site, |level| {
                level.value = level.value.clone() * -1;
                level.descending = !level.descending;
            });
        }
        self.note_applied(&sites);
        Ok(())
    }

    pub(super) fn skew(&mut self, a: &LoopRef, b: &LoopRef, factor: i64) -> Result<()> {
        let nests = self.nests(&[a, b])?;
        let mut keeps_order = true;
        for nest in &nests {
            for (leaf, skewed, by) in nest.with_both() {
                let loops = &mut self.schedule().leaves[leaf].loops;
                let amount = loops[by].counter() * factor;
                add_to_counter(&mut loops[skewed], amount);
                keeps_order &= by < skewed;
            }
        }
        self.note_applied(nests.iter().map(|nest| &nest.root));
        if keeps_order {
            self.notes.push(
                "a skew by an outer loop changes no order by itself: it prepares a tiling or an interchange".into(),
            );
        }
        Ok(())
    }

    pub(super) fn shift(&mut self, target: &LoopRef, offset: i64) -> Result<()> {
        let sites = self.sites(target)?;
        let (mut moved, mut all) = (Vec::new(), 0);
        for (site, at) in sites.iter().flat_map(|site| site.leaves.clone().map(move |at| (site, at))) {
            let leaf = &mut self.schedule().leaves[at];
            all += 1;
            if target.statement.is_none_or(|statement| statement == leaf.statement) {
                add_to_counter(&mut leaf.loops[site.depth], offset.into());
                moved.push(at);
            }
        }
        self.notes.push(format!("applied to {}", self.statements(moved.iter().copied())));
        if moved.len() == all {
            self.notes.push(
                "all of the loop moved, which changes no order by itself: it prepares a fusion or a tiling".into(),
            );
        }
        Ok(())
    }

    pub(super) fn rename(&mut self, target: &LoopRef, name: &str) -> Result<()> {
        let sites = self.sites(target)?;
        if C_KEYWORDS.split(' ').any(|keyword| keyword == name) || !name.is_ascii() {
            bail!("`{name}` cannot name a variable in C");
        }
        for site in &sites {
            if name != target.name && self.fresh_name(name, site.leaves.clone()) != name {
                bail!("`{name}` is already a parameter, an array, or a loop of this nest");
            }
            self.edit(site, |level| name.clone_into(&mut level.name));
        }
        self.note_applied(&sites);
        Ok(())
    }
}
