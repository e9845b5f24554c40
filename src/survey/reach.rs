//! The benchmark of reach: how many of some projects' loops get a verdict, and what stops the rest.

use std::fmt;

use serde::Serialize;

use super::rows::{Failure, Lost, Row, Survey};
use crate::review::{ClangOutcome, Verdict};

/// How many loops are named for each cause.
const EXAMPLES: usize = 2;

#[derive(Default, Serialize)]
pub struct Reach {
    projects: Vec<Counts>,
    total: Counts,
    /// Of the loops that are left out.
    left_out: Causes,
    /// Of those that clang vectorizes, and that are blocked or left out.
    behind_clang: Causes,
    failed: Vec<Failure>,
}

#[derive(Default, Serialize)]
struct Counts {
    project: String,
    /// Their loops are in no count.
    unread_files: usize,
    loops: usize,
    with_verdict: usize,
    clang_vectorizes: usize,
    /// Those of clang's that are vectorizable or a reduction.
    agreed: usize,
}

/// The commonest first.
#[derive(Default, Serialize)]
struct Causes(Vec<Tally>);

#[derive(Serialize)]
struct Tally {
    cause: String,
    loops: usize,
    examples: Vec<String>,
}

impl Causes {
    fn add(&mut self, row: &Row) {
        // Reasons that differ only in the code that they quote are one cause.
        let wording = || row.finding.reason.split('`').step_by(2).collect::<Vec<_>>().join("…");
        let cause = if row.finding.cause.is_some() { row.headline() } else { wording() };
        let at = self.0.iter().position(|tally| tally.cause == cause).unwrap_or_else(|| {
            self.0.push(Tally { cause, loops: 0, examples: Vec::new() });
            self.0.len() - 1
        });
        let tally = &mut self.0[at];
        tally.loops += 1;
        tally.examples.extend((tally.examples.len() < EXAMPLES).then(|| row.place()));
        self.0.sort_by_key(|tally| std::cmp::Reverse(tally.loops));
    }
}

impl Reach {
    pub fn add(&mut self, survey: &Survey) {
        let (rows, failures) = (survey.rows(), survey.failures());
        let mut counts = Counts { project: survey.project.name.clone(), ..Counts::default() };
        let is_clangs = |row: &&Row| row.clang.outcome == ClangOutcome::Vectorized;
        let is_left_out = |row: &&Row| row.finding.verdict == Verdict::LeftOut;
        for counts in [&mut counts, &mut self.total] {
            counts.unread_files += failures.iter().filter(|failure| failure.lost == Lost::Loops).count();
            counts.loops += rows.len();
            counts.with_verdict += rows.iter().filter(|row| !is_left_out(row)).count();
            counts.clang_vectorizes += rows.iter().filter(is_clangs).count();
            counts.agreed += rows.iter().filter(is_clangs).filter(|row| row.can_run_in_lanes()).count();
        }
        rows.iter().filter(is_left_out).for_each(|row| self.left_out.add(row));
        rows.iter().filter(is_clangs).filter(|row| !row.can_run_in_lanes()).for_each(|row| self.behind_clang.add(row));
        self.total.project = "all".to_owned();
        self.projects.push(counts);
        self.failed.extend(failures);
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |part: usize, whole: usize| match whole {
            0 => format!("{part:5}       "),
            _ => format!("{part:5} {:5.1}%", 100.0 * part as f64 / whole as f64),
        };
        writeln!(f, "Loops  With a verdict  clang's  We agree on   Files unread  Project")?;
        for it in self.projects.iter().chain([&self.total]) {
            let (judged, agreed) = (share(it.with_verdict, it.loops), share(it.agreed, it.clang_vectorizes));
            writeln!(
                f,
                "{:5}    {judged}  {:7} {agreed}  {:13}  {}",
                it.loops, it.clang_vectorizes, it.unread_files, it.project
            )?;
        }
        for (title, causes) in
            [("Left out", &self.left_out), ("Vectorized by clang, but not by us", &self.behind_clang)]
        {
            writeln!(f, "\n{title}: {}", causes.0.iter().map(|tally| tally.loops).sum::<usize>())?;
            for Tally { cause, loops, examples } in &causes.0 {
                writeln!(f, "{loops:5}  {cause}  [{}]", examples.join(", "))?;
            }
        }
        self.failed.iter().try_for_each(|failure| write!(f, "\n{}\n", failure.sentence()))
    }
}
