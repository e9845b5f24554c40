//! A finished survey as JSON, text and Markdown.

use std::collections::BTreeMap;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::baseline::{Baseline, Regression};
use super::profile::Extent;
use super::rows::{Failure, Filter, LeftOut, Lost, Row, Survey};
use crate::base::input::Input;
use crate::base::typography::counted;
use crate::front::project::Project;
use crate::review::markdown::{code, prose};
use crate::review::{Cause, ClangOutcome, Offer, Review, Verdict};

/// Longer names do not widen their column.
const COLUMN: usize = 44;
const ASSUMPTIONS_SHOWN: usize = 2;

#[derive(Serialize)]
pub struct Outcome {
    input: String,
    /// Those that the filter lets through.
    pub innermost: Vec<Row>,
    /// Of all loops, whatever the filter.
    summary: Summary,
    pub(super) failed: Vec<Failure>,
    /// With a baseline, the loops that are worse than in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regressions: Option<Vec<Regression>>,
    #[serde(skip)]
    pub(super) project: Project,
    notes: Vec<String>,
    regions: Vec<Review>,
    left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
struct Summary {
    files: usize,
    loops: usize,
    verdicts: BTreeMap<Verdict, usize>,
    causes: BTreeMap<Cause, usize>,
    clang_vectorizes: usize,
    /// Those that could run in lanes, and that clang says it has not vectorized.
    missed_by_clang: usize,
    /// The same two, where the build's compiler is gcc.
    #[serde(skip)]
    by_gcc: Option<(usize, usize)>,
}

impl Row {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn headline(&self) -> String {
        match (self.finding.verdict, self.finding.cause, self.finding.widest) {
            (verdict, Some(cause), _) => format!("{verdict}: {cause}"),
            (verdict, None, Some(width)) => format!("{verdict} up to width {width}"),
            (verdict, None, None) => verdict.to_string(),
        }
    }

    pub fn why(&self) -> String {
        let line = self.finding.reason_line.filter(|line| *line != self.line);
        self.finding.reason.clone() + &line.map(|line| format!(" (line {line})")).unwrap_or_default()
    }

    pub fn clang_text(&self) -> String {
        let says = self.says();
        let remarks = says.remarks.iter().map(|remark| remark.trim_start_matches("loop not vectorized: "));
        remarks.collect::<Vec<_>>().join("; ")
    }

    /// `~` marks the share of its whole function.
    pub fn share_text(&self) -> Option<String> {
        let heat = self.heat?;
        Some(format!("{}{:.1}%", if heat.share_of == Extent::Loop { "" } else { "~" }, heat.share * 100.0))
    }

    pub fn can_run_in_lanes(&self) -> bool {
        self.finding.verdict <= Verdict::Reduction
    }

    /// Labels and texts. There is nothing to add where clang has done all that can be done.
    fn details(&self) -> Vec<(String, String)> {
        let is_open =
            self.is_left_scalar() || matches!(self.says().outcome, ClangOutcome::NoRemark | ClangOutcome::Unknown);
        if !is_open && self.can_run_in_lanes() {
            return Vec::new();
        }
        let fix = self.fix.iter().cloned().chain(self.fix_effect.iter().map(|effect| format!("({effect})")));
        let is_answered = !is_open
            || self.remedies.iter().any(|it| it.remedy.is_allowed(&[]))
            || self.remedies.iter().any(|it| it.remedy.measured.is_some());
        let fix = fix.filter(|_| !is_answered).collect::<Vec<_>>().join("  ");
        let lacks_one = self.is_left_scalar() && self.remedies.is_empty() && self.fix.is_some();
        let label = |remedy: &Offer| match (remedy.remedy.recommended, remedy.remedy.condition.is_some()) {
            (false, _) => "Not this:",
            (true, true) => "Maybe:",
            (true, false) => "Remedy:",
        };
        let remedies = self.remedies.iter().map(|it| (label(it).to_owned(), it.remedy.sentence()));
        let none = lacks_one.then(|| ("Remedy:".to_owned(), format!("none found that {} takes", self.compiler)));
        let assumed = &self.finding.assumptions[..self.finding.assumptions.len().min(ASSUMPTIONS_SHOWN)];
        let provided = (self.finding.verdict == Verdict::Vectorizable && !assumed.is_empty())
            .then(|| format!(", provided that {}", assumed.join(" and ")));
        let said = [
            ("Why:".to_owned(), self.why() + &provided.unwrap_or_default()),
            (format!("{}:", self.compiler), self.clang_text()),
        ];
        let script = ("Script:".to_owned(), if self.remedies.is_empty() { fix } else { String::new() });
        said.into_iter().chain(remedies).chain(none).chain([script]).filter(|(_, text)| !text.is_empty()).collect()
    }
}

fn aligned(rows: &[Row]) -> String {
    let cells = |row: &Row| [row.place(), row.function.clone(), row.headline()];
    let widths = [0, 1, 2].map(|at| rows.iter().map(|row| cells(row)[at].width()).max().unwrap_or(0).min(COLUMN));
    let mut text = String::new();
    for row in rows {
        text.extend(row.share_text().map(|share| format!("{share:>7}  ")));
        for (cell, width) in cells(row).iter().zip(widths) {
            text += &format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + 2));
        }
        let is_in_order = row.is_left_scalar() && row.says().outcome == ClangOutcome::Vectorized;
        text += &format!(
            "{}: {}{}\n",
            row.compiler,
            row.says().outcome,
            if is_in_order { ", but adding in order" } else { "" }
        );
        text.extend(row.details().iter().map(|(label, detail)| format!("    {label:9} {detail}\n")));
    }
    text
}

/// A block for each file, or one for all if they are ranked.
pub fn table(rows: &[Row]) -> String {
    rows.chunk_by(|a, b| a.file == b.file || a.heat.is_some()).map(|block| aligned(block) + "\n").collect()
}

impl Failure {
    pub fn sentence(&self) -> String {
        let what = match self.lost {
            Lost::Loops => "is not reviewed",
            Lost::Remarks => "has no remarks from clang",
            Lost::Regions => "has no review of its whole nests",
        };
        format!("{} {what}: {}", self.file, self.reason)
    }
}

impl Summary {
    fn sentences(&self) -> Vec<String> {
        let count = |(verdict, count): (&Verdict, &usize)| {
            let causes: Vec<String> = self.causes.iter().map(|(cause, count)| format!("{count} {cause}")).collect();
            let causes = if *verdict == Verdict::Blocked { format!(" ({})", causes.join(", ")) } else { String::new() };
            format!("{count} {verdict}{causes}")
        };
        let all = format!("{} in {}", counted(self.loops, "innermost loop"), counted(self.files, "file"));
        if self.loops == 0 {
            return vec![all + "."];
        }
        let (done, missed) = self.by_gcc.unwrap_or((self.clang_vectorizes, self.missed_by_clang));
        let compiler = if self.by_gcc.is_some() { "gcc" } else { "clang" };
        vec![
            format!("{all}: {}.", self.verdicts.iter().map(count).collect::<Vec<_>>().join(", ")),
            format!("{compiler} vectorizes {done}, and leaves {missed} scalar that could run in lanes."),
        ]
    }
}

impl Outcome {
    pub fn of(survey: &Survey, filter: &Filter) -> Outcome {
        let (mut rows, project, failed) = (survey.rows(), &survey.project, survey.failures());
        let count = |wanted: fn(&Row) -> bool| rows.iter().filter(|row| wanted(row)).count();
        let mut summary = Summary {
            files: project.units.len() - failed.iter().filter(|it| it.lost == Lost::Loops).count(),
            loops: rows.len(),
            verdicts: BTreeMap::new(),
            causes: BTreeMap::new(),
            by_gcc: rows.iter().any(|row| row.gcc.is_some()).then(|| {
                let done = count(|row| row.says().outcome == ClangOutcome::Vectorized && !row.is_left_scalar());
                (done, count(|row| row.is_left_scalar() && row.can_run_in_lanes()))
            }),
            clang_vectorizes: count(|row| row.clang.outcome == ClangOutcome::Vectorized),
            missed_by_clang: count(|row| row.clang.outcome == ClangOutcome::NotVectorized && row.can_run_in_lanes()),
        };
        for finding in rows.iter().map(|row| &row.finding) {
            *summary.verdicts.entry(finding.verdict).or_default() += 1;
            finding.cause.into_iter().for_each(|cause| *summary.causes.entry(cause).or_default() += 1);
        }
        let notes = [
            (
                project.units.iter().any(|unit| unit.input.as_ref().is_ok_and(Input::is_unoptimised)),
                "where the flags ask for less than -O2, clang's remarks are those of -O3",
            ),
            (
                survey.is_ranked() && count(|row| row.heat.is_some_and(|heat| heat.share > 0.0)) == 0,
                "nothing in the profile falls in one of these loops",
            ),
            (
                count(|row| row.heat.is_some_and(|heat| heat.share_of != Extent::Loop)) > 0,
                "`~` marks the share of a whole function, or of those that it may be in line in; `perf report --stdio --sort sym,srcline` tells its loops apart",
            ),
        ];
        let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned());
        rows.retain(|row| filter.accepts(row));
        Outcome {
            input: project.name.clone(),
            innermost: rows,
            summary,
            failed,
            regressions: None,
            project: project.clone(),
            notes: project.notes.iter().cloned().chain(notes).collect(),
            regions: survey.regions(),
            left_out: survey.left_out(),
        }
    }

    /// Also looks at the loops that the filter hides.
    pub fn compare(&mut self, survey: &Survey, baseline: &Baseline) {
        self.regressions = Some(baseline.regressions(&survey.rows(), &self.failed));
    }

    pub fn problems(&self) -> Vec<String> {
        self.failed.iter().map(Failure::sentence).chain(self.worse()).collect()
    }

    pub fn next_step(&self) -> &'static str {
        match self.innermost.iter().flat_map(|row| &row.remedies).any(|it| !it.edits.is_empty()) {
            true => {
                "--patch prints the remedies as a diff, --measure times them, and --detail shows every loop and access."
            }
            false => "--detail shows every loop and access.",
        }
    }

    fn worse(&self) -> Vec<String> {
        let Some(all) = &self.regressions else { return Vec::new() };
        let each = all.iter().map(|it| {
            format!("{}:{}: worse than in the baseline, in {}: {}.", it.file, it.line, it.function, it.reason)
        });
        each.chain(all.is_empty().then(|| "No loop is worse than in the baseline.".to_owned())).collect()
    }

    /// If no file could be read, the first reason.
    pub fn total_failure(&self) -> Option<&Failure> {
        self.failed.first().filter(|_| self.summary.files == 0)
    }

    fn closing(&self) -> Vec<String> {
        let hidden = self.innermost.len() < self.summary.loops;
        let shown = hidden.then(|| format!("The filter lets {} through.", self.innermost.len()));
        let notes = self.notes.iter().map(|note| format!("Note: {note}."));
        self.failed
            .iter()
            .map(Failure::sentence)
            .chain(self.summary.sentences())
            .chain(shown)
            .chain(notes)
            .chain(self.worse())
            .collect()
    }

    /// Without the first `printed` rows.
    pub fn text(&self, printed: usize) -> String {
        let text = table(&self.innermost[printed..]) + &self.closing().join("\n") + "\n";
        self.regions.iter().fold(text, |text, region| format!("{text}\n{region}"))
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("# The innermost loops of {}\n\n", code(&self.input));
        text.extend(self.closing().iter().map(|line| format!("- {}\n", prose(line))));
        let (share, rule) =
            if self.innermost.iter().any(|row| row.heat.is_some()) { ("| Share ", "|--:") } else { ("", "") };
        text += &format!(
            "\n{share}| Loop | Function | Verdict | Why | Compiler | Fix |\n{rule}|---|---|---|---|---|---|\n"
        );
        for row in &self.innermost {
            let clang = match row.says().outcome {
                ClangOutcome::NotVectorized => format!("not vectorized: {}", prose(&row.clang_text())),
                outcome => outcome.to_string(),
            };
            let fix = row.fix.as_deref().map(code).unwrap_or_default();
            let cells = [code(&row.place()), code(&row.function), row.headline(), prose(&row.why()), clang, fix];
            text += &format!("| {} |\n", row.share_text().into_iter().chain(cells).collect::<Vec<_>>().join(" | "));
        }
        self.regions
            .iter()
            .fold(text + &self.markdown_remedies(), |text, region| format!("{text}\n{}", region.markdown()))
    }

    pub fn markdown_remedies(&self) -> String {
        let mut text = String::new();
        for (row, Offer { remedy, .. }) in
            self.innermost.iter().flat_map(|row| row.remedies.iter().map(move |it| (row, it)))
        {
            text += &format!("\n**Remedy for {}:** {}.\n", code(&row.place()), prose(&remedy.sentence()));
            let fence = "`".repeat(3.max(1 + remedy.diff.split(|c| c != '`').map(str::len).max().unwrap_or(0)));
            text.extend((!remedy.diff.is_empty()).then(|| format!("\n{fence}diff\n{}{fence}\n", remedy.diff)));
        }
        text
    }
}
