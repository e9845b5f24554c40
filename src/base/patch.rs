//! Changes to a file: as edits to ranges of its bytes, and as a diff that `git apply` takes.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::diag::{Result, bail};
use super::files;

const CONTEXT: usize = 3;

/// Bytes to put in the place of a stretch of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

/// New contents for a file, which is to be left alone if it has changed meanwhile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Patch {
    pub file: String,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl Patch {
    pub fn diff(&self) -> Vec<u8> {
        unified(&self.file, &self.old, &self.new)
    }

    pub fn apply(&self) -> Result<()> {
        let path = Path::new(&self.file);
        if files::read(path)? != self.old {
            bail!("{} has changed since it was read, so it is left as it is", self.file);
        }
        files::write(path, &self.new)
    }
}

impl Edit {
    /// Without the bytes at its ends that stay as they are. None if that leaves nothing.
    pub fn trimmed(&self, bytes: &[u8]) -> Option<Edit> {
        let (old, new) = (&bytes[self.range.clone()], &self.text[..]);
        let front = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let back = old[front..].iter().rev().zip(new[front..].iter().rev()).take_while(|(a, b)| a == b).count();
        (old != new).then(|| Edit {
            range: self.range.start + front..self.range.end - back,
            text: new[front..new.len() - back].to_vec(),
        })
    }

    /// Whether both cannot be made.
    pub fn clashes_with(&self, other: &Edit) -> bool {
        let (a, b) = (&self.range, &other.range);
        self != other && (a.start < b.end && b.start < a.end || a.start == b.start)
    }
}

/// `range` of `bytes`, with each edit's stretch replaced. No two overlap.
pub fn edited(bytes: &[u8], range: &Range<usize>, mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let (mut text, mut at) = (Vec::new(), range.start);
    for edit in edits {
        text.extend(&bytes[at..edit.range.start]);
        text.extend(edit.text);
        at = edit.range.end;
    }
    text.extend(&bytes[at..range.end]);
    text
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn steps(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    capture_diff_slices(Algorithm::Myers, old, new)
}

/// The edits of whole lines that make `new` of `old`. Line ends are not compared.
pub fn edits_between(old: &[u8], new: &[u8]) -> Vec<Edit> {
    let (old, new) = (lines(old), lines(new));
    let [old_text, new_text] = [&old, &new].map(|all| all.iter().map(|line| line.trim_ascii_end()).collect::<Vec<_>>());
    let starts: Vec<usize> = [0]
        .into_iter()
        .chain(old.iter().scan(0, |at, line| Some(*at + line.len()).inspect(|end| *at = *end)))
        .collect();
    let changes = steps(&old_text, &new_text).into_iter().filter(|step| step.tag() != DiffTag::Equal);
    let edit = |step: DiffOp| Edit {
        range: starts[step.old_range().start]..starts[step.old_range().end],
        text: new[step.new_range()].concat(),
    };
    changes.map(edit).collect()
}

/// How many lines are added and removed.
pub fn size(old: &[u8], new: &[u8]) -> (usize, usize) {
    let changes = steps(&lines(old), &lines(new)).into_iter().filter(|step| step.tag() != DiffTag::Equal);
    changes.fold((0, 0), |(added, removed), step| (added + step.new_range().len(), removed + step.old_range().len()))
}

/// A path as git writes it: in quotes if it holds a quote or a control character, and with a tab after a space.
fn git_path(side: &str, path: &str) -> String {
    let escaped =
        |c: char| if c.is_ascii_control() { format!("\\{:03o}", c as u8) } else { c.escape_debug().to_string() };
    match path.contains(|c: char| c.is_ascii_control() || "\"\\".contains(c)) {
        true => format!(
            "\"{side}/{}\"",
            path.chars()
                .map(|c| if c == '\'' || !c.is_ascii() { c.to_string() } else { escaped(c) })
                .collect::<String>()
        ),
        false => format!("{side}/{path}{}", if path.contains(' ') { "\t" } else { "" }),
    }
}

/// Empty if nothing differs. The path is from the current folder.
pub fn unified(name: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let (old, new, path) = (lines(old), lines(new), files::shown(&files::resolved(Path::new(name))));
    let hunks = group_diff_ops(steps(&old, &new), CONTEXT);
    let path = path.trim_start_matches('/');
    let mut diff: Vec<u8> = hunks
        .first()
        .map(|_| format!("--- {}\n+++ {}\n", git_path("a", path), git_path("b", path)))
        .unwrap_or_default()
        .into();
    for hunk in hunks {
        let span = |of: fn(&DiffOp) -> Range<usize>| {
            let count: usize = hunk.iter().map(|step| of(step).len()).sum();
            format!("{},{count}", of(&hunk[0]).start + usize::from(count > 0))
        };
        diff.extend(format!("@@ -{} +{} @@\n", span(DiffOp::old_range), span(DiffOp::new_range)).into_bytes());
        for step in &hunk {
            let (removed, added) = (old[step.old_range()].iter(), new[step.new_range()].iter());
            let signed: Vec<(u8, &&[u8])> = match step.tag() {
                DiffTag::Equal => removed.map(|line| (b' ', line)).collect(),
                _ => removed.map(|line| (b'-', line)).chain(added.map(|line| (b'+', line))).collect(),
            };
            for (sign, line) in signed {
                let ending: &[u8] = if line.ends_with(b"\n") { b"" } else { b"\n\\ No newline at end of file\n" };
                diff.extend([&[sign], *line, ending].concat());
            }
        }
    }
    diff
}
