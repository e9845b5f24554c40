//! The tree of scripts that have been tried, and the way back through them.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::script::Command;
use crate::study::Timed;
use crate::view::{Rating, Timing};

pub type Script = Vec<Command>;

/// Past these, the oldest steps beside the current script and the oldest moves are forgotten.
const ENTRIES: usize = 200;
const MOVES: usize = 500;

/// Stands for the script that ends with one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepId(usize);

const ORIGINAL: StepId = StepId(0);

/// A step, and what has been found out about the script that ends with it.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// None for the input's own order.
    pub command: Option<Command>,
    parent: Option<StepId>,
    /// It is in the tree. Undo may still lead to one that is not.
    is_listed: bool,
    /// Legal, not proved, or illegal. None until the script is known to apply.
    pub legality: Option<Rating>,
    pub verified: Option<Rating>,
    pub timing: Option<Timing>,
}

pub struct History {
    entries: Vec<Entry>,
    children: HashMap<(StepId, Command), StepId>,
    /// Oldest first. The parent of each is listed too.
    listed: Vec<StepId>,
    at: StepId,
    /// The script of `at`.
    current: Script,
    back: VecDeque<StepId>,
    forward: Vec<StepId>,
}

/// An entry, as a line of the tree.
pub struct Branch<'a> {
    pub id: StepId,
    pub entry: &'a Entry,
    pub guides: String,
    /// It is a step of the current script.
    pub is_applied: bool,
}

impl Entry {
    fn forget_results(&mut self) {
        (self.legality, self.verified, self.timing) = (None, None, None);
    }
}

impl History {
    pub fn new() -> History {
        History {
            entries: vec![Entry { is_listed: true, ..Entry::default() }],
            children: HashMap::new(),
            listed: vec![ORIGINAL],
            at: ORIGINAL,
            current: Vec::new(),
            back: VecDeque::new(),
            forward: Vec::new(),
        }
    }

    pub fn current(&self) -> &Script {
        &self.current
    }

    pub fn current_id(&self) -> StepId {
        self.at
    }

    /// The step and those before it, the latest first.
    fn ancestry(&self, id: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(id), |id| self.entries[id.0].parent)
    }

    pub fn script(&self, id: StepId) -> Script {
        let mut script: Script = self.ancestry(id).filter_map(|id| self.entries[id.0].command.clone()).collect();
        script.reverse();
        script
    }

    /// The prefixes of `script` that are in the tree, from the empty one on.
    fn prefixes(&self, script: &[Command]) -> impl Iterator<Item = StepId> {
        let mut commands = script.iter();
        let next = move |&id: &StepId| self.children.get(&(id, commands.next()?.clone())).copied();
        std::iter::successors(Some(ORIGINAL), next).take_while(|id| self.entries[id.0].is_listed)
    }

    pub fn timed(&self) -> Vec<Timed> {
        let timed = |&id: &StepId| {
            self.entries[id.0].timing.map(|Timing { seconds, speedup }| Timed {
                script: self.script(id),
                seconds,
                speedup,
            })
        };
        self.listed.iter().filter_map(timed).collect()
    }

    pub fn find(&self, script: &[Command]) -> Option<StepId> {
        self.prefixes(script).nth(script.len())
    }

    pub fn entry(&self, script: &[Command]) -> Option<&Entry> {
        self.find(script).map(|id| &self.entries[id.0])
    }

    pub fn entry_mut(&mut self, script: &[Command]) -> Option<&mut Entry> {
        self.find(script).map(|id| &mut self.entries[id.0])
    }

    /// What is known of each prefix of `script` that is in the tree, from the empty one on.
    pub fn legalities(&self, script: &[Command]) -> Vec<Option<Rating>> {
        self.prefixes(script).map(|id| self.entries[id.0].legality).collect()
    }

    /// Takes a verdict for each prefix of the current script, from the empty one on.
    pub fn set_legalities(&mut self, ratings: impl IntoIterator<Item = Rating>) {
        let steps: Vec<StepId> = self.ancestry(self.at).collect();
        for (id, rating) in steps.into_iter().rev().zip(ratings) {
            self.entries[id.0].legality.get_or_insert(rating);
        }
    }

    /// Adds steps, each of which is undone by itself.
    pub fn extend(&mut self, commands: impl IntoIterator<Item = Command>) {
        for command in commands {
            self.leave();
            self.at = self.child(self.at, &command);
            self.current.push(command);
        }
        self.trim(self.at);
    }

    /// Moves to any script, in one move that undo takes back.
    pub fn go(&mut self, script: Script) {
        if script != self.current {
            self.leave();
            self.arrive(script);
        }
    }

    /// Moves to a variant of the current script, which stays in the tree only if it was measured.
    pub fn amend(&mut self, script: Script) {
        let old: HashSet<StepId> = self.ancestry(self.at).collect();
        self.go(script);
        self.prune(self.at, usize::MAX, |id, entry| old.contains(&id) && entry.timing.is_none());
    }

    /// Makes `script` what redo leads to.
    pub fn offer(&mut self, script: Script) {
        let id = self.record(&script);
        self.forward = vec![id];
    }

    pub fn undo(&mut self) -> bool {
        let Some(previous) = self.back.pop_back().or(self.entries[self.at.0].parent) else { return false };
        self.forward.push(self.at);
        self.arrive(self.script(previous));
        true
    }

    pub fn redo(&mut self) -> bool {
        let Some(next) = self.forward.pop() else { return false };
        self.back.push_back(self.at);
        self.arrive(self.script(next));
        true
    }

    /// The current script fails at `step`. Takes back the move that brought that step in, but keeps steps that were
    /// typed after it.
    pub fn reject(&mut self, step: usize) {
        let Some(failing) = self.find(&self.current[..=step]) else { return };
        // A parent is older than its children.
        let mut fails = vec![false; self.entries.len()];
        for (at, entry) in self.entries.iter().enumerate() {
            fails[at] = at == failing.0 || entry.parent.is_some_and(|parent| fails[parent.0]);
        }
        let mut later = Vec::new();
        while let Some(previous) =
            self.back.back().filter(|&&id| fails[id.0] && self.entries[self.at.0].parent == Some(id))
        {
            self.at = *previous;
            later.extend(self.current.pop());
            self.back.pop_back();
        }
        self.back.retain(|id| !fails[id.0]);
        self.unlist(|id| fails[id.0]);
        self.forward.clear();
        let script = self.back.pop_back().map_or_else(|| self.current[..step].to_vec(), |id| self.script(id));
        self.arrive(script);
        self.extend(later.into_iter().rev());
    }

    /// The source has changed, so nothing that was found out holds any longer.
    pub fn forget_results(&mut self) {
        self.entries.iter_mut().for_each(Entry::forget_results);
    }

    fn leave(&mut self) {
        self.back.push_back(self.at);
        self.back.drain(..self.back.len().saturating_sub(MOVES));
        self.forward.clear();
    }

    fn arrive(&mut self, script: Script) {
        self.at = script.iter().fold(ORIGINAL, |parent, command| self.child(parent, command));
        self.current = script;
        self.trim(self.at);
    }

    fn record(&mut self, script: &[Command]) -> StepId {
        let id = script.iter().fold(ORIGINAL, |parent, command| self.child(parent, command));
        self.trim(id);
        id
    }

    /// Lists the step that `command` takes from `parent`.
    fn child(&mut self, parent: StepId, command: &Command) -> StepId {
        let id = *self.children.entry((parent, command.clone())).or_insert_with(|| {
            self.entries.push(Entry { command: Some(command.clone()), parent: Some(parent), ..Entry::default() });
            StepId(self.entries.len() - 1)
        });
        if !std::mem::replace(&mut self.entries[id.0].is_listed, true) {
            self.listed.push(id);
        }
        id
    }

    fn trim(&mut self, kept: StepId) {
        let beside = self.listed.len() - self.ancestry(kept).count();
        self.prune(kept, beside.saturating_sub(ENTRIES), |_, _| true);
    }

    /// Takes up to `most` entries off the tips of branches, the oldest first. What leads to `kept` or to the current
    /// script stays.
    fn prune(&mut self, kept: StepId, most: usize, may_go: impl Fn(StepId, &Entry) -> bool) {
        let mut children: HashMap<StepId, usize> = HashMap::new();
        let parents = self.listed.iter().filter_map(|id| self.entries[id.0].parent);
        parents.chain([kept, self.at]).for_each(|parent| *children.entry(parent).or_default() += 1);
        let mut gone = HashSet::new();
        for &tip in &self.listed {
            for id in self.ancestry(tip) {
                let (entry, is_tip) = (&self.entries[id.0], children.get(&id).is_none_or(|&count| count == 0));
                if gone.len() == most || !is_tip || !may_go(id, entry) || !gone.insert(id) {
                    break;
                }
                entry.parent.and_then(|parent| children.get_mut(&parent)).into_iter().for_each(|count| *count -= 1);
            }
        }
        self.unlist(|id| gone.contains(&id));
    }

    fn unlist(&mut self, goes: impl Fn(StepId) -> bool) {
        for id in self.listed.extract_if(.., |id| goes(*id)) {
            self.entries[id.0].is_listed = false;
            self.entries[id.0].forget_results();
        }
    }

    /// Depth first. An only child stands straight below its parent, so a history without branches is a list.
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let mut children: HashMap<StepId, Vec<StepId>> = HashMap::new();
        for (parent, id) in self.listed.iter().filter_map(|&id| Some((self.entries[id.0].parent?, id))) {
            children.entry(parent).or_default().push(id);
        }
        let applied: HashSet<StepId> = self.ancestry(self.at).collect();
        let mut lines = Vec::new();
        let mut stack = vec![(ORIGINAL, String::new(), String::new())];
        while let Some((id, guides, below)) = stack.pop() {
            let children = children.remove(&id).unwrap_or_default();
            for (at, &child) in children.iter().enumerate().rev() {
                let (first, rest) = match children.len() {
                    1 => ("", ""),
                    count if at + 1 == count => ("└", " "),
                    _ => ("├", "│"),
                };
                stack.push((child, format!("{below}{first}"), format!("{below}{rest}")));
            }
            lines.push(Branch { id, entry: &self.entries[id.0], guides, is_applied: applied.contains(&id) });
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::parse_script;

    fn script(text: &str) -> Script {
        parse_script("test", text).unwrap()
    }

    fn drawn(history: &History) -> Vec<String> {
        let last = |entry: &Entry| entry.command.as_ref().map(Command::to_string).unwrap_or_default();
        history.tree().iter().skip(1).map(|branch| branch.guides.clone() + &last(branch.entry)).collect()
    }

    #[test]
    fn a_step_after_undo_starts_a_branch() {
        let mut history = History::new();
        history.extend(script("tile i 4; reverse i"));
        history.undo();
        history.extend(script("reverse j; auto"));
        assert_eq!(drawn(&history), ["tile i 4", "├reverse i", "└reverse j", " auto"]);
    }

    #[test]
    fn an_amendment_leaves_no_branch_and_can_be_undone() {
        let mut history = History::new();
        history.extend(script("tile i 4; reverse j"));
        history.amend(script("tile i 8; reverse j"));
        assert_eq!(drawn(&history), ["tile i 8", "reverse j"]);
        history.undo();
        assert_eq!(history.current(), &script("tile i 4; reverse j"));
    }

    #[test]
    fn a_rejected_step_goes_and_later_ones_stay() {
        let mut history = History::new();
        history.extend(script("tile i 4; reverse nothing; reverse j"));
        history.reject(1);
        assert_eq!(drawn(&history), ["tile i 4", "reverse j"]);
        history.amend(script("reverse i_t; reverse j"));
        history.reject(0);
        assert_eq!(history.current(), &script("tile i 4; reverse j"));
    }

    #[test]
    fn the_tree_stays_bounded() {
        let mut history = History::new();
        for size in 1..3 * ENTRIES {
            history.extend(script(&format!("tile i {size}")));
            history.undo();
        }
        assert_eq!(history.tree().len(), ENTRIES + 1);
    }
}
