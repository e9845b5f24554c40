//! The tree of scripts that have been tried, and the way back through them.

use std::collections::{HashMap, VecDeque};

use crate::script::Command;
use crate::view::{Rating, Timing};

pub type Script = Vec<Command>;

/// Past these, the oldest side branches and the oldest moves are forgotten.
const ENTRIES: usize = 200;
const MOVES: usize = 500;

/// What has been found out about one script.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub script: Script,
    /// Legal, not proved, or illegal. None until the script is known to apply.
    pub legality: Option<Rating>,
    pub verified: Option<Rating>,
    pub timing: Option<Timing>,
}

pub struct History {
    /// Oldest first. Every prefix of an entry is an entry.
    entries: Vec<Entry>,
    current: Script,
    back: VecDeque<Script>,
    forward: Vec<Script>,
}

/// An entry, as a line of the tree.
pub struct Branch<'a> {
    pub entry: &'a Entry,
    pub guides: String,
}

impl History {
    pub fn new() -> History {
        History { entries: vec![Entry::default()], current: Vec::new(), back: VecDeque::new(), forward: Vec::new() }
    }

    pub fn current(&self) -> &Script {
        &self.current
    }

    pub fn entry(&self, script: &[Command]) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.script == script)
    }

    pub fn entry_mut(&mut self, script: &[Command]) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.script == script)
    }

    /// Adds steps, each of which is undone by itself.
    pub fn extend(&mut self, commands: impl IntoIterator<Item = Command>) {
        for command in commands {
            self.go([self.current.as_slice(), &[command]].concat());
        }
    }

    /// Moves to any script, in one move that undo takes back.
    pub fn go(&mut self, script: Script) {
        if script != self.current {
            self.back.push_back(std::mem::replace(&mut self.current, script));
            self.back.drain(..self.back.len().saturating_sub(MOVES));
            self.forward.clear();
            self.record(&self.current.clone());
        }
    }

    /// Moves to a variant of the current script, which stays in the tree only if it was measured.
    pub fn amend(&mut self, script: Script) {
        let old = self.current.clone();
        self.go(script);
        for length in (1..=old.len()).rev() {
            self.prune(&old[..length], |entry| entry.timing.is_none());
        }
    }

    /// Makes `script` what redo leads to.
    pub fn offer(&mut self, script: Script) {
        self.record(&script);
        self.forward = vec![script];
    }

    pub fn undo(&mut self) -> bool {
        let parent = self.current.split_last().map(|(_, parent)| parent.to_vec());
        let Some(previous) = self.back.pop_back().or(parent) else { return false };
        self.record(&previous);
        self.forward.push(std::mem::replace(&mut self.current, previous));
        true
    }

    pub fn redo(&mut self) -> bool {
        let Some(next) = self.forward.pop() else { return false };
        self.record(&next);
        self.back.push_back(std::mem::replace(&mut self.current, next));
        true
    }

    /// The current script fails at `step`. Takes back the move that brought that step in, but keeps steps that were
    /// typed after it.
    pub fn reject(&mut self, step: usize) {
        let failing = self.current[..=step].to_vec();
        let mut later = Vec::new();
        while self.back.back().is_some_and(|previous| previous.starts_with(&failing) && self.follows(previous)) {
            later.extend(self.current.pop());
            self.back.pop_back();
        }
        self.back.retain(|script| !script.starts_with(&failing));
        self.entries.retain(|entry| !entry.script.starts_with(&failing));
        self.forward.clear();
        self.current = self.back.pop_back().unwrap_or_else(|| failing[..step].to_vec());
        self.record(&self.current.clone());
        self.extend(later.into_iter().rev());
    }

    fn follows(&self, previous: &[Command]) -> bool {
        self.current.split_last().is_some_and(|(_, parent)| parent == previous)
    }

    /// The source has changed, so nothing that was found out holds any longer.
    pub fn forget_results(&mut self) {
        for entry in &mut self.entries {
            *entry = Entry { script: std::mem::take(&mut entry.script), ..Entry::default() };
        }
    }

    fn record(&mut self, script: &[Command]) {
        let known = (0..=script.len()).rev().find(|&length| self.entry(&script[..length]).is_some()).unwrap_or(0);
        for length in known + 1..=script.len() {
            self.entries.push(Entry { script: script[..length].to_vec(), ..Entry::default() });
        }
        let mut oldest = 0;
        while self.entries.len() > ENTRIES && oldest < self.entries.len() {
            let candidate = self.entries[oldest].script.clone();
            oldest = if !script.starts_with(&candidate) && self.prune(&candidate, |_| true) { 0 } else { oldest + 1 };
        }
    }

    /// Removes an entry that has no children and does not lead to the current script.
    fn prune(&mut self, script: &[Command], may_go: impl Fn(&Entry) -> bool) -> bool {
        let goes = !self.current.starts_with(script)
            && self
                .entries
                .iter()
                .all(|e| !e.script.starts_with(script) || (e.script.len() == script.len() && may_go(e)));
        if goes {
            self.entries.retain(|entry| entry.script != script);
        }
        goes
    }

    /// Depth first. An only child stands straight below its parent, so a history without branches is a list.
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let mut children: HashMap<&[Command], Vec<&Entry>> = HashMap::new();
        for entry in &self.entries {
            if let Some((_, parent)) = entry.script.split_last() {
                children.entry(parent).or_default().push(entry);
            }
        }
        let mut lines = Vec::new();
        let mut stack = vec![(&self.entries[0], String::new(), String::new())];
        while let Some((entry, guides, below)) = stack.pop() {
            let children = children.remove(entry.script.as_slice()).unwrap_or_default();
            for (at, child) in children.iter().enumerate().rev() {
                let (first, rest) = match children.len() {
                    1 => ("", ""),
                    count if at + 1 == count => ("└", " "),
                    _ => ("├", "│"),
                };
                stack.push((child, format!("{below}{first}"), format!("{below}{rest}")));
            }
            lines.push(Branch { entry, guides });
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
        let last = |entry: &Entry| entry.script.last().map(Command::to_string).unwrap_or_default();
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
        assert_eq!(history.tree().len(), ENTRIES);
    }
}
