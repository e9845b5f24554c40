//! What is known of a project's loops so far. It does not depend on the order in which answers come.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::profile::{Heat, Profile};
use super::steps::{Call, Found, Said};
use crate::base::diag::Diagnostic;
use crate::base::files;
use crate::base::input::{Input, Listed, RegionId};
use crate::front::extract::call_size;
use crate::front::project::Project;
use crate::review::{Alternative, Cause, ClangOutcome, ClangSays, Compiler, Finding, Judged, Offer, Review, Verdict};

/// An innermost loop.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub function: String,
    #[serde(flatten)]
    pub finding: Finding,
    /// For the loop as `--line` opens it.
    pub fix: Option<String>,
    pub fix_effect: Option<String>,
    #[serde(flatten)]
    pub clang: ClangSays,
    /// The build's, whose remarks the remedies answer.
    pub compiler: Compiler,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gcc: Option<ClangOutcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gcc_remarks: Vec<String>,
    /// The smallest first.
    #[serde(serialize_with = "only_remedies")]
    pub remedies: Vec<Offer>,
    /// By which a later report knows the loop again.
    pub code: String,
    /// In each run of the loop, on average, by a profile that counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trips: Option<i64>,
    /// For a loop in a header, the file that it was read through.
    pub included_by: Option<String>,
    #[serde(flatten)]
    pub heat: Option<Heat>,
    #[serde(skip)]
    unit: usize,
    #[serde(skip)]
    region: Option<RegionId>,
}

fn only_remedies<S: serde::Serializer>(offers: &[Offer], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(offers.iter().map(|offer| &offer.remedy))
}

/// An empty list, or no name, lets every loop through.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[group(id = "filter")]
pub struct Filter {
    /// List only the loops with one of these verdicts
    #[arg(long = "verdict", value_name = "VERDICT", value_delimiter = ',')]
    pub verdicts: Vec<Verdict>,
    /// List only the loops that one of these blocks
    #[arg(long = "cause", value_name = "CAUSE", value_delimiter = ',')]
    pub causes: Vec<Cause>,
    /// List only the loops that have this in the name of their file or function
    #[arg(long, value_name = "TEXT")]
    pub name: Option<String>,
}

/// Something that went wrong for a whole file.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub file: String,
    pub lost: Lost,
    pub reason: String,
    #[serde(skip)]
    pub error: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Lost {
    Loops,
    Remarks,
    Regions,
}

/// A loop of the file that is in no region.
#[derive(Clone, Serialize)]
pub struct LeftOut {
    pub function: String,
    pub line: u32,
    pub reason: String,
}

/// Tells a loop from all others, whichever unit reads it, and puts it in its place.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    home: Home,
    start: (u32, u32),
    function: String,
    /// Among those that one macro makes.
    ordinal: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Home {
    Unit(usize),
    Header(String),
}

#[derive(Default)]
struct Entry {
    end_line: u32,
    /// Each with the unit that gave it. For a header, that is the first that has something to say.
    judged: Option<(usize, Judged)>,
    code: String,
    said: Option<(usize, Said)>,
    remedies: Vec<Offer>,
    fix: Option<Alternative>,
    fix_failure: Option<String>,
}

pub struct Survey {
    pub project: Project,
    profile: Option<Profile>,
    sources: HashSet<PathBuf>,
    entries: BTreeMap<Key, Entry>,
    /// For each unit's loops; none for one that is another unit's own.
    keys: Vec<Vec<Option<Key>>>,
    failures: BTreeMap<(usize, Lost), Diagnostic>,
    regions: BTreeMap<((u32, u32), String), Result<Review, Diagnostic>>,
    pub(super) calls: Vec<Call>,
    /// For each unit and each function in it.
    callers: HashMap<(usize, String), Vec<String>>,
    /// Whether each unit has no step left.
    pub(super) finished: Vec<bool>,
    /// How many steps have been answered, which also tells whether anything has changed.
    pub steps_done: usize,
    pub steps_known: usize,
}

impl Filter {
    pub fn accepts(&self, row: &Row) -> bool {
        let has = |name: &String| {
            [&row.file, &row.function].iter().any(|it| it.to_lowercase().contains(&name.to_lowercase()))
        };
        (self.verdicts.is_empty() || self.verdicts.contains(&row.finding.verdict))
            && (self.causes.is_empty() || row.finding.cause.is_some_and(|cause| self.causes.contains(&cause)))
            && self.name.as_ref().is_none_or(has)
    }
}

impl Row {
    /// What opens the loop by itself.
    pub fn input(&self, project: &Project) -> Result<Input, Diagnostic> {
        let header = self.included_by.as_ref().map(|_| self.file.clone());
        let input = Input { header, function: None, ..project.units[self.unit].input.clone()? };
        Ok(self.region.as_ref().map_or_else(|| Input { line: Some(self.line), ..input.clone() }, |id| input.at(id)))
    }

    /// What the build's compiler says.
    pub fn says(&self) -> ClangSays {
        self.gcc.map_or_else(|| self.clang.clone(), |outcome| ClangSays { outcome, remarks: self.gcc_remarks.clone() })
    }

    /// gcc calls a sum vectorized whose terms it still adds one after the other.
    pub fn is_left_scalar(&self) -> bool {
        let adds_in_order = self.gcc == Some(ClangOutcome::Vectorized) && self.finding.verdict == Verdict::Reduction;
        self.says().outcome == ClangOutcome::NotVectorized
            || adds_in_order && self.clang.outcome == ClangOutcome::NotVectorized
    }

    pub fn can_be_opened(&self) -> bool {
        self.region.is_some()
    }
}

impl Survey {
    pub(super) fn new(project: Project, profile: Option<Profile>) -> Survey {
        let count = project.units.len();
        Survey {
            sources: project.units.iter().map(|unit| files::resolved(Path::new(&unit.name))).collect(),
            project,
            profile,
            entries: BTreeMap::new(),
            keys: vec![Vec::new(); count],
            failures: BTreeMap::new(),
            regions: BTreeMap::new(),
            calls: Vec::new(),
            callers: HashMap::new(),
            finished: vec![false; count],
            steps_done: 0,
            steps_known: 0,
        }
    }

    pub(super) fn add_loops(&mut self, unit: usize, loops: Vec<Found>) {
        let mut seen = HashMap::new();
        for Found { header, function, span, code } in loops {
            let ordinal = seen.entry((header.clone(), function.clone(), span.line, span.column)).or_insert(0);
            *ordinal += 1;
            let home = match header {
                Some(header) => (!self.sources.contains(&header)).then(|| Home::Header(files::shown(&header))),
                None => Some(Home::Unit(unit)),
            };
            let key = home.map(|home| Key { home, start: (span.line, span.column), function, ordinal: *ordinal });
            if let Some(key) = &key {
                let entry = self.entries.entry(key.clone()).or_default();
                (entry.end_line, entry.code) = (span.end_line, code);
            }
            self.keys[unit].push(key);
        }
    }

    fn entry(&mut self, unit: usize, at: usize) -> Option<&mut Entry> {
        self.entries.get_mut(self.keys[unit].get(at)?.as_ref()?)
    }

    /// Whether `unit` could still change the verdict on its loop.
    pub(super) fn wants_verdict(&mut self, unit: usize, at: usize) -> bool {
        let is_settled = |(by, judged): &(usize, Judged)| *by < unit && judged.finding.verdict != Verdict::LeftOut;
        self.entry(unit, at).is_some_and(|entry| !entry.judged.as_ref().is_some_and(is_settled))
    }

    pub(super) fn wants_remarks(&mut self, unit: usize) -> bool {
        let is_settled = |(by, said): &(usize, Said)| *by < unit && said.clang.outcome < ClangOutcome::NoRemark;
        (0..self.keys[unit].len())
            .any(|at| self.entry(unit, at).is_some_and(|it| !it.said.as_ref().is_some_and(is_settled)))
    }

    /// Gives the loop's row, if this is now its verdict.
    pub(super) fn add_verdict(&mut self, unit: usize, at: usize, judged: Judged) -> Option<Row> {
        let rank = |(by, judged): &(usize, Judged)| (judged.finding.verdict == Verdict::LeftOut, *by);
        let (entry, new) = (self.entry(unit, at)?, (unit, judged));
        if entry.judged.as_ref().is_some_and(|known| rank(known) < rank(&new)) {
            return None;
        }
        (entry.judged, entry.fix, entry.fix_failure, entry.remedies) = (Some(new), None, None, Vec::new());
        self.row(self.entries.get_key_value(self.keys[unit][at].as_ref()?)?)
    }

    pub(super) fn add_fix(&mut self, unit: usize, at: usize, fix: Result<Option<Alternative>, Diagnostic>) {
        if let Some(entry) = self.entry(unit, at).filter(|it| it.judged.as_ref().is_some_and(|(by, _)| *by == unit)) {
            let failure = fix.as_ref().err().map(|error| format!("the search for a fix failed: {}", error.message));
            entry.fix_failure = failure.or(entry.fix_failure.take());
            entry.fix = fix.ok().flatten();
        }
    }

    /// The loop's row, if `unit` has given both its verdict and its remarks.
    pub(super) fn row_by(&self, unit: usize, at: usize) -> Option<Row> {
        let (key, entry) = self.entries.get_key_value(self.keys[unit].get(at)?.as_ref()?)?;
        self.row((key, entry)).filter(|row| row.unit == unit && entry.said.as_ref().is_some_and(|(by, _)| *by == unit))
    }

    pub(super) fn add_remedies(&mut self, unit: usize, at: usize, offers: Result<Vec<Offer>, Diagnostic>) {
        if let Some(entry) = self.entry(unit, at).filter(|it| it.judged.as_ref().is_some_and(|(by, _)| *by == unit)) {
            match offers {
                Ok(offers) => entry.remedies = offers,
                Err(error) => entry.fix_failure = Some(format!("the search for a remedy failed: {}", error.message)),
            }
        }
    }

    pub(super) fn add_callers(&mut self, unit: usize, callers: Vec<(String, String)>) {
        for (callee, caller) in callers.into_iter().filter(|_| self.profile.is_some()) {
            self.callers.entry((unit, callee)).or_default().push(caller);
        }
    }

    /// The constant arguments of the largest call of a function, anywhere in the project.
    pub(super) fn largest_call(&self, function: &str) -> Option<&[Option<i64>]> {
        let own = self.calls.iter().filter(|(name, _)| name == function).map(|(_, values)| &values[..]);
        own.max_by_key(|values| (call_size(values), *values))
    }

    pub(super) fn add_remarks(&mut self, unit: usize, remarks: Vec<Said>) {
        let rank = |(by, said): &(usize, Said)| (said.clang.outcome >= ClangOutcome::NoRemark, *by);
        for (at, said) in remarks.into_iter().enumerate() {
            if let Some(entry) = self.entry(unit, at) {
                entry.said = entry.said.take().into_iter().chain([(unit, said)]).min_by_key(rank);
            }
        }
    }

    pub(super) fn add_region(&mut self, listed: Listed, review: Result<Review, Diagnostic>) {
        self.regions.insert((listed.lines, listed.function), review);
    }

    pub(super) fn add_failure(&mut self, unit: usize, lost: Lost, error: Diagnostic) {
        self.failures.insert((unit, lost), error);
    }

    fn row(&self, (key, entry): (&Key, &Entry)) -> Option<Row> {
        let (unit, Judged { finding, region }) = entry.judged.clone()?;
        let reader = self.project.units[unit].name.clone();
        let (file, included_by) = match &key.home {
            Home::Unit(_) => (reader, None),
            Home::Header(name) => (name.clone(), Some(reader)),
        };
        let ((line, column), end_line, function) = (key.start, entry.end_line.max(key.start.0), key.function.clone());
        let Said { clang, gcc } = entry.said.as_ref().map(|(_, said)| said.clone()).unwrap_or_default();
        Some(Row {
            trips: self.profile.as_ref().and_then(|profile| profile.trips(&file, line..=end_line)),
            compiler: if gcc.is_some() { Compiler::Gcc } else { Compiler::Clang },
            gcc: gcc.as_ref().map(|it| it.outcome),
            gcc_remarks: gcc.map(|it| it.remarks).unwrap_or_default(),
            remedies: entry.remedies.clone(),
            code: entry.code.clone(),
            heat: self.profile.as_ref().map(|profile| {
                let callers = |name: &str| self.callers.get(&(unit, name.to_owned())).map_or(&[][..], Vec::as_slice);
                profile.heat(&file, &function, line..=end_line, &callers)
            }),
            fix: entry.fix.as_ref().map(|fix| fix.commands.clone()),
            fix_effect: entry
                .fix
                .iter()
                .map(|fix| fix.effect.clone())
                .chain(entry.fix_failure.clone())
                .reduce(|a, b| a + "; " + &b),
            clang,
            file,
            line,
            column,
            end_line,
            function,
            finding,
            included_by,
            unit,
            region,
        })
    }

    /// The hottest first, if there is a profile; and otherwise by file and line, with headers last.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<Row> = self.entries.iter().filter_map(|entry| self.row(entry)).collect();
        let share = |row: &Row| row.heat.map_or(0.0, |heat| heat.share);
        rows.sort_by(|a, b| share(b).total_cmp(&share(a)));
        rows
    }

    /// The rows of the unit's own file, once they are final.
    pub fn rows_of(&self, unit: usize) -> Option<Vec<Row>> {
        let first = |unit| Key { home: Home::Unit(unit), start: (0, 0), function: String::new(), ordinal: 0 };
        let rows = || self.entries.range(first(unit)..first(unit + 1)).filter_map(|entry| self.row(entry)).collect();
        self.finished.get(unit)?.then(rows)
    }

    pub fn files_done(&self) -> usize {
        self.finished.iter().filter(|finished| **finished).count()
    }

    pub fn loops_found(&self) -> usize {
        self.entries.len()
    }

    pub fn is_ranked(&self) -> bool {
        self.profile.is_some()
    }

    pub fn failures(&self) -> Vec<Failure> {
        let failure = |((unit, lost), error): (&(usize, Lost), &Diagnostic)| {
            let place = error.place.as_ref().map(|it| format!("{}:{}:{}: ", it.file, it.line, it.column));
            let reason = std::iter::once(&error.message).chain(&error.notes).cloned().collect::<Vec<_>>().join("; ");
            let (file, reason) = (self.project.units[*unit].name.clone(), place.unwrap_or_default() + &reason);
            Failure { file, lost: *lost, reason, error: error.clone() }
        };
        self.failures.iter().map(failure).collect()
    }

    /// The reviews of a file's whole nests, each loop with clang's remarks.
    pub(super) fn regions(&self) -> Vec<Review> {
        let own = self.entries.iter().filter(|(key, _)| key.home == Home::Unit(0));
        let said: HashMap<_, _> =
            own.filter_map(|(key, it)| Some((key.start, &it.said.as_ref()?.1.clang.remarks))).collect();
        let mut regions: Vec<Review> = self.regions.values().flatten().cloned().collect();
        for it in regions.iter_mut().flat_map(|region| &mut region.loops).filter(|_| !said.is_empty()) {
            it.clang_remarks = Some(said.get(&(it.loop_line, it.loop_column)).map_or(Vec::new(), |said| said.to_vec()));
        }
        regions
    }

    pub(super) fn left_out(&self) -> Vec<LeftOut> {
        let left_out = self.regions.iter().filter_map(|((lines, function), review)| {
            let error = review.as_ref().err()?;
            let at = error.place.as_ref().map(|place| format!(" (line {})", place.line)).unwrap_or_default();
            Some(LeftOut { function: function.clone(), line: lines.0, reason: format!("{}{at}", error.message) })
        });
        left_out.collect()
    }
}
