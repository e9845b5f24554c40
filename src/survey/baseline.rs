//! Which loops are worse than in an earlier report. They are told apart by their code, since lines move.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::rows::{Failure, Lost, Row};
use crate::base::diag::{Diagnostic, Result};
use crate::base::{files, limits};
use crate::review::{ClangOutcome, Compiler, Verdict};

/// Two loops of a function that are less alike than this are not one loop, unless no others are left.
const ALIKE: f64 = 0.5;

#[derive(Deserialize)]
pub struct Baseline {
    innermost: Vec<Earlier>,
}

#[derive(Deserialize)]
struct Earlier {
    file: String,
    line: u32,
    function: String,
    verdict: Verdict,
    clang: ClangOutcome,
    gcc: Option<ClangOutcome>,
    #[serde(default)]
    code: String,
}

#[derive(Clone, Serialize)]
pub struct Regression {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub reason: String,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline> {
        let text = files::text(&files::read_within(path, limits::PROJECT_BYTES)?).into_owned();
        serde_json::from_str(&text).map_err(|error| {
            let message =
                format!("this is not what `scopex report --json` prints for a source file or a project: {error}");
            Diagnostic::new(message).at(&path.display().to_string(), &text, error.line() as u32, error.column() as u32)
        })
    }

    pub fn regressions(&self, rows: &[Row], failures: &[Failure]) -> Vec<Regression> {
        let mut all = Vec::new();
        for (earlier, now) in self.innermost.iter().zip(self.counterparts(rows)) {
            let was_vectorized =
                earlier.clang == ClangOutcome::Vectorized || earlier.gcc == Some(ClangOutcome::Vectorized);
            let failure =
                failures.iter().find(|it| it.file == earlier.file && it.lost != Lost::Regions && was_vectorized);
            let (file, line, function) =
                now.map_or((&earlier.file, earlier.line, &earlier.function), |it| (&it.file, it.line, &it.function));
            let reason = failure.map(Failure::sentence).or_else(|| earlier.worsening(now?));
            all.extend(reason.map(|reason| Regression {
                file: file.clone(),
                line,
                function: function.clone(),
                reason,
            }));
        }
        all
    }

    /// For each earlier loop, the row that it has become.
    fn counterparts<'a>(&self, rows: &'a [Row]) -> Vec<Option<&'a Row>> {
        let (mut found, mut is_taken) = (vec![None; self.innermost.len()], vec![false; rows.len()]);
        // First in its own function, then wherever a function has that name, then wherever its code has gone.
        let keys: [fn(&str, &str, &str) -> String; 3] = [
            |file, function, _| format!("{file}\n{function}"),
            |_, function, _| function.to_owned(),
            |_, _, code| code.to_owned(),
        ];
        for key in keys {
            let mut groups: BTreeMap<String, [Vec<usize>; 2]> = BTreeMap::new();
            for (at, it) in self.innermost.iter().enumerate().filter(|(at, _)| found[*at].is_none()) {
                groups.entry(key(&it.file, &it.function, &it.code)).or_default()[0].push(at);
            }
            for (at, it) in rows.iter().enumerate().filter(|(at, _)| !is_taken[*at]) {
                groups.entry(key(&it.file, &it.function, &it.code)).or_default()[1].push(at);
            }
            for [mut old, mut new] in groups.into_values() {
                old.sort_by_key(|&at| self.innermost[at].line);
                new.sort_by_key(|&at| rows[at].line);
                let likeness = |a: usize, b: usize| strsim::sorensen_dice(&self.innermost[a].code, &rows[b].code);
                let mut pairs: Vec<_> = old
                    .iter()
                    .flat_map(|&a| new.iter().map(move |&b| (a, b)))
                    .map(|(a, b)| (likeness(a, b), a, b))
                    .collect();
                pairs.retain(|(likeness, ..)| *likeness >= ALIKE || old.len() == new.len());
                pairs.sort_by(|x, y| y.0.total_cmp(&x.0));
                for (_, a, b) in pairs {
                    if found[a].is_none() && !is_taken[b] {
                        (found[a], is_taken[b]) = (Some(&rows[b]), true);
                    }
                }
            }
        }
        found
    }
}

impl Earlier {
    fn worsening(&self, now: &Row) -> Option<String> {
        let (was, says) = match (now.compiler, self.gcc) {
            (Compiler::Gcc, Some(was)) => (was, now.says()),
            _ => (self.clang, now.clang.clone()),
        };
        let is_scalar = says.outcome == ClangOutcome::NotVectorized;
        if was == ClangOutcome::Vectorized && is_scalar {
            let compiler = if self.gcc.is_some() { now.compiler } else { Compiler::Clang };
            return Some(format!("{compiler} no longer vectorizes it: {}", now.why()));
        }
        let is_worse = self.verdict <= Verdict::Reduction
            && now.finding.verdict > self.verdict
            && says.outcome != ClangOutcome::Vectorized;
        is_worse.then(|| format!("it was {}, and is now {}: {}", self.verdict, now.headline(), now.why()))
    }
}
