//! From loop names to places in the tree, and back.

use std::ops::Range;

use super::Step;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::deps::{Pairs, distinct};
use crate::model::{Leaf, Loop, Node, Schedule, Site};
use crate::script::{LoopRef, suggest};

/// A subtree in which some statement has all the loops that a command names.
pub struct Nest {
    /// The outermost of those loops.
    pub root: Site,
    /// For each leaf of `root`, the depth of each named loop that it has.
    pub depths: Vec<(usize, Vec<Option<usize>>)>,
}

/// The pairs of a dependence between two leaves.
pub struct Link {
    pub source: usize,
    pub sink: usize,
    pub pairs: Pairs,
    /// The dependence, in words.
    pub name: String,
}

impl Nest {
    /// The leaves that have all the named loops, with their depths.
    pub fn with_all(&self) -> impl Iterator<Item = (usize, Vec<usize>)> {
        self.depths.iter().filter_map(|(leaf, depths)| Some((*leaf, depths.iter().copied().collect::<Option<_>>()?)))
    }

    /// The depth of the named loop `which` around one of the nest's leaves.
    pub fn depth(&self, leaf: usize, which: usize) -> Option<usize> {
        self.depths[leaf - self.root.leaves.start].1[which]
    }
    /// The leaves that have the first two named loops, with their depths.
    pub fn with_both(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.depths.iter().filter_map(|(leaf, depths)| Some((*leaf, depths[0]?, depths[1]?)))
    }
}

/// The shortest name that selects only the loop at `site`, as far as names can tell loops apart.
pub fn reference(schedule: &Schedule, site: &Site) -> LoopRef {
    let name = &schedule.at(site).name;
    let namesakes: Vec<Site> =
        schedule.sites().into_iter().filter(|other| other != site && schedule.at(other).name == *name).collect();
    let own = &schedule.leaves[site.leaves.start];
    let rivals = || {
        namesakes
            .iter()
            .flat_map(|other| &schedule.leaves[other.leaves.clone()])
            .filter(|leaf| leaf.statement == own.statement)
    };
    let only_here = |other: &&Loop| rivals().all(|leaf| leaf.depth_of(&other.name).is_none());
    let beside = rivals().next().and_then(|_| own.loops.iter().find(only_here)).map(|other| other.name.clone());
    LoopRef { beside, ..LoopRef::new((!namesakes.is_empty()).then_some(own.statement), name) }
}

impl Step {
    pub(super) fn schedule(&mut self) -> &mut Schedule {
        &mut self.plan.schedule
    }

    pub(super) fn require_statement(&self, statement: usize) -> Result<()> {
        match self.plan.scop().statements.len() {
            count if statement < count => Ok(()),
            count => {
                let all: Vec<String> = (0..count).map(crate::model::statement_name).collect();
                Err(Diagnostic::new(format!("there is no statement S{statement}")).note(suggest(
                    "?",
                    "statements",
                    &all,
                )))
            }
        }
    }

    /// Every loop that `target` names; at least one.
    pub(super) fn sites(&self, target: &LoopRef) -> Result<Vec<Site>> {
        let schedule = &self.plan.schedule;
        target.statement.map_or(Ok(()), |statement| self.require_statement(statement))?;
        let meant = |leaf: &Leaf| {
            target.statement.is_none_or(|wanted| leaf.statement == wanted)
                && target.beside.as_ref().is_none_or(|other| leaf.depth_of(other).is_some())
        };
        let around = |site: &Site| schedule.leaves[site.leaves.clone()].iter().any(meant);
        let (found, others): (Vec<Site>, Vec<Site>) =
            schedule.sites().into_iter().filter(around).partition(|site| schedule.at(site).name == target.name);
        if found.is_empty() {
            let mut names: Vec<String> = Vec::new();
            for name in others.iter().map(|site| &schedule.at(site).name) {
                if !names.contains(name) {
                    names.push(name.clone());
                }
            }
            let place = target.statement.map(|statement| format!(" around S{statement}")).unwrap_or_default()
                + &target.beside.as_ref().map(|other| format!(" in a nest with {other}")).unwrap_or_default();
            let error = Diagnostic::new(format!("there is no loop `{}`{place}", target.name));
            return Err(error.note(suggest(&target.name, &format!("loops{place}"), &names)));
        }
        Ok(found)
    }

    /// Every nest that has all of `targets`; at least one.
    pub(super) fn nests(&self, targets: &[&LoopRef]) -> Result<Vec<Nest>> {
        let schedule = &self.plan.schedule;
        for (at, target) in targets.iter().enumerate() {
            if targets[..at].iter().any(|earlier| earlier.name == target.name) {
                bail!("the loop `{}` is named twice", target.name);
            }
        }
        let named = targets.iter().map(|target| self.sites(target)).collect::<Result<Vec<_>>>()?;
        let around = |leaf: usize| named.iter().map(move |sites| sites.iter().find(|site| site.leaves.contains(&leaf)));
        let mut nests: Vec<Nest> = Vec::new();
        for leaf in 0..schedule.leaves.len() {
            let root =
                around(leaf).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().min_by_key(|site| site.depth));
            if let Some(root) = root.filter(|_| nests.last().is_none_or(|nest| !nest.root.leaves.contains(&leaf))) {
                let depths = |leaf: usize| (leaf, around(leaf).map(|site| site.map(|site| site.depth)).collect());
                nests.push(Nest { root: root.clone(), depths: root.leaves.clone().map(depths).collect() });
            }
        }
        if nests.is_empty() {
            let names: Vec<String> = targets.iter().map(|target| target.to_string()).collect();
            let error = Diagnostic::new(format!("no statement is inside all of {}", names.join(", ")));
            return Err(schedule.leaves.iter().take(12).fold(error, |error, leaf| {
                let loops: Vec<&str> = leaf.loops.iter().map(|l| l.name.as_str()).collect();
                error.note(format!("S{} is in: {}", leaf.statement, loops.join(" ")))
            }));
        }
        Ok(nests)
    }

    /// The pairs of each dependence that lie in one iteration of the loops outside `root`.
    pub(super) fn links(&self, root: &Site) -> Result<Vec<Link>> {
        let (leaves, mut links) = (&self.plan.schedule.leaves, Vec::new());
        let expansion = self.plan.analysis.expanded()?;
        for dependence in distinct(&expansion.dependences) {
            for (source, sink, pairs) in dependence.between(leaves)? {
                if root.leaves.contains(&source)
                    && root.leaves.contains(&sink)
                    && let Some(pairs) = pairs.tied((&leaves[source], &leaves[sink]), root.depth)?
                {
                    links.push(Link { source, sink, pairs, name: dependence.describe(&expansion.scop) });
                }
            }
        }
        Ok(links)
    }

    /// `S0, S1`
    pub(super) fn statements(&self, leaves: impl IntoIterator<Item = usize>) -> String {
        let mut names: Vec<String> = Vec::new();
        for name in leaves.into_iter().map(|leaf| format!("S{}", self.plan.schedule.leaves[leaf].statement)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }

    /// Says which statements the command applied to.
    pub(super) fn note_applied<'a>(&mut self, sites: impl IntoIterator<Item = &'a Site>) {
        let nests: Vec<String> = sites.into_iter().map(|site| self.statements(site.leaves.clone())).collect();
        self.notes.insert(0, format!("applied to {}", nests.join(" and to ")));
    }

    /// Says which loops of `before` no longer wrap all their statements in one piece.
    /// The leaves must be the same, in the same order.
    pub(super) fn note_distributed(&mut self, before: &Schedule) {
        let after = self.plan.schedule.clone().renumbered();
        for site in before.sites() {
            let name = &before.at(&site).name;
            let id = |leaf: usize| after.leaves[leaf].depth_of(name).map(|depth| after.leaves[leaf].loops[depth].id);
            let leaves: Vec<usize> = site.leaves.collect();
            let pieces: Vec<String> =
                leaves.chunk_by(|a, b| id(*a) == id(*b)).map(|run| self.statements(run.iter().copied())).collect();
            if pieces.len() > 1 {
                self.notes.push(format!("also distributed {name}: {}", pieces.join(" | ")));
            }
        }
    }

    /// `stem`, numbered if a parameter, an array or a loop around one of `leaves` has that name.
    pub(super) fn fresh_name(&self, stem: &str, leaves: Range<usize>) -> String {
        let reserved = self.plan.scop().reserved_names();
        let leaves = &self.plan.schedule.leaves[leaves];
        let free = |name: &String| !reserved.contains(name) && leaves.iter().all(|leaf| leaf.depth_of(name).is_none());
        crate::model::numbered(stem).find(free).unwrap_or_default()
    }

    /// What is directly inside the loop at `site`.
    pub(super) fn body(&self, site: &Site) -> Vec<Node> {
        self.plan.schedule.subtree(site.depth + 1, site.leaves.clone())
    }

    /// Changes the loop at `site` as each of its leaves sees it.
    pub(super) fn edit(&mut self, site: &Site, change: impl FnMut(&mut Loop)) {
        self.plan.schedule.leaves[site.leaves.clone()]
            .iter_mut()
            .map(|leaf| &mut leaf.loops[site.depth])
            .for_each(change);
    }
}
