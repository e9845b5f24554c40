//! The least change after which the user's compiler vectorizes a loop.
//!
//! Changes are tried from the smallest on, and each is confirmed by compiling the changed file. The search ends at the
//! first that needs no promise.

mod edits;
mod merge;
mod witness;

pub use merge::merge;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::witness::{Scope, Witness};
use super::{Alternative, Built, fix};
use crate::base::diag::Result;
use crate::base::input::{Input, RegionId};
use crate::base::patch::{self, Edit};
use crate::base::{files, toolchain};
use crate::emit::source::{Order, Overlap, Purpose, Rewrite, Settings};
use crate::exchange;
use crate::explore::Session;
use crate::front::{File, InnermostLoop, Region};
use crate::script::{Command, parse_script};

/// How many loops around the one in question may change for its sake.
const OUTWARD: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    Clang,
    Gcc,
}

/// What only the user can know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Promise {
    /// What a loop writes overlaps nothing else that it uses
    NoOverlap,
    /// Floating-point sums may be added in another order
    Reassociation,
}

/// From the smallest change to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Flag,
    Restrict,
    LocalCopy,
    Simd,
    Version,
    Schedule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remedy {
    pub kind: Kind,
    pub what: String,
    /// Those that the build must add.
    pub flags: Vec<String>,
    pub assumes: Vec<Promise>,
    /// What must hold for the program to stay right, in plain words.
    pub condition: Option<String>,
    /// The compilers that were seen to vectorize the loop afterwards.
    pub confirmed: Vec<Compiler>,
    pub lines_added: usize,
    pub lines_removed: usize,
    pub diff: String,
    /// How many times as fast it ran, and at which sizes.
    pub speedup: Option<f64>,
    pub measured: Option<String>,
    /// False if it has proved slower.
    pub recommended: bool,
}

/// A remedy with what it takes to apply and to time it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub remedy: Remedy,
    pub edits: Vec<Edit>,
    /// Of the file that they are for.
    pub digest: String,
    pub region: RegionId,
    /// The bytes of that region.
    pub span: std::ops::Range<usize>,
}

/// A remedy that is still to be confirmed.
struct Change {
    kind: Kind,
    what: String,
    edits: Vec<Edit>,
    flags: Vec<String>,
    assumes: Vec<Promise>,
    condition: Option<String>,
    /// It ends with the source's own loops.
    has_copy: bool,
}

struct Adviser<'a> {
    witness: Witness<'a>,
    compiler: Compiler,
    /// The build asks for less than -O3, and that alone would not be enough.
    may_need_more: bool,
    offers: Vec<Offer>,
}

const ROUNDING: &str = "the result may round differently, or differ for a NaN or a signed zero";

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Compiler {
    pub fn of(input: &Input) -> Compiler {
        if input.gcc.is_some() && input.triple.is_none() { Compiler::Gcc } else { Compiler::Clang }
    }
}

impl Change {
    fn new(kind: Kind, what: String) -> Change {
        Change {
            kind,
            what,
            edits: Vec::new(),
            flags: Vec::new(),
            assumes: Vec::new(),
            condition: None,
            has_copy: false,
        }
    }

    /// How many bytes it adds to the file.
    fn size(&self) -> isize {
        self.edits.iter().map(|edit| edit.text.len() as isize - edit.range.len() as isize).sum()
    }

    fn of(kind: Kind, what: String, rewrite: Rewrite, region: &Region) -> Change {
        let bytes = &region.program.source().bytes;
        let edits = rewrite.edits.into_iter().filter_map(|edit| edit.trimmed(bytes)).collect();
        Change { edits, has_copy: rewrite.has_copy, ..Change::new(kind, what) }
    }
}

impl Remedy {
    /// What to do, what that takes, and what it was seen to give.
    pub fn sentence(&self) -> String {
        let flags = (self.kind != Kind::Flag && !self.flags.is_empty())
            .then(|| format!(", and build with `{}`", self.flags.join(" ")));
        let size = (self.kind != Kind::Flag).then(|| format!("+{} -{} lines; ", self.lines_added, self.lines_removed));
        let confirmed: Vec<String> = self.confirmed.iter().map(Compiler::to_string).collect();
        let promises: Vec<String> = self.assumes.iter().map(Promise::to_string).collect();
        let option = (!promises.is_empty()).then(|| format!(" (--assume {})", promises.join(",")));
        let condition =
            self.condition.as_ref().map(|condition| format!(". But {condition}{}", option.unwrap_or_default()));
        let measured = self.measured.as_ref().map(|measured| format!(". Measured: {measured}"));
        let [flags, size, condition, measured] = [flags, size, condition, measured].map(Option::unwrap_or_default);
        format!("{}{flags} ({size}confirmed with {}){condition}{measured}", self.what, confirmed.join(" and "))
    }

    /// Whether it may go into a patch.
    pub fn is_allowed(&self, promised: &[Promise]) -> bool {
        self.kind != Kind::Flag && self.recommended && self.assumes.iter().all(|it| promised.contains(it))
    }
}

/// `flags` come after the build's own.
pub fn remedies(file: &File, found: &InnermostLoop, input: &Input, flags: &[String]) -> Result<Vec<Offer>> {
    let open = |id: &RegionId| {
        let input = Input { params: Vec::new(), values: Vec::new(), ..input.at(id) };
        Session::of(&input, exchange::open_region(file, &input)?)
    };
    let nests = file.loops_around(found);
    let Some(Ok(alone)) = nests.first().map(open) else { return Ok(Vec::new()) };
    let region = alone.region()?;
    let witness = Witness::new(file, input, flags, region.site().range.start);
    let mut adviser =
        Adviser { witness, compiler: Compiler::of(input), may_need_more: !is_at_its_best(input), offers: Vec::new() };
    let fixes = fixes(&alone, found)?;
    if !fixes.iter().all(Fix::reassociates) {
        adviser.try_flags(region, &alone);
    }
    if !fixes.is_empty() {
        let by_words = edits::restrict(region).into_iter().chain(edits::local_copies(region));
        by_words
            .chain(simd(&alone, &fixes))
            .chain(edits::version(region))
            .for_each(|change| adviser.try_out(region, change));
    }
    fixes.iter().flat_map(|fix| schedules(&alone, fix)).for_each(|change| adviser.try_out(region, change));
    if adviser.is_done() {
        return Ok(adviser.offers);
    }
    let outer: Vec<Session> = nests.iter().skip(1).take(OUTWARD).map_while(|id| open(id).ok()).collect();
    let mut changes = Vec::new();
    for session in outer.iter().rev() {
        let own = self::fixes(session, found).unwrap_or_default();
        changes.extend(own.iter().flat_map(|fix| schedules(session, fix)).map(|change| (session, change)));
    }
    changes.sort_by_key(|(_, change)| change.size());
    for (session, change) in changes {
        adviser.try_out(session.region()?, change);
    }
    Ok(adviser.offers)
}

/// The file with the remedies for an open region's loops that need no promise, and what there is to say of all.
pub fn remedied(session: &Session) -> Result<(Vec<u8>, Vec<String>)> {
    let (region, input) = (session.region()?, session.input());
    let (file, source) = (region.file(), region.program.source());
    let loops = file.innermost_loops().into_iter().filter(|found| region.site().range.contains(&found.offset));
    let all: Vec<(u32, Vec<Offer>)> =
        loops.map(|it| Ok((it.span.line, remedies(&file, &it, input, &[])?))).collect::<Result<_>>()?;
    let merged = merge(all.iter().map(|(_, offers)| &offers[..]), &[]);
    let said =
        all.iter().flat_map(|(line, offers)| offers.iter().map(move |offer| (line, offer))).map(|(line, offer)| {
            let is_taken = merged.taken.iter().any(|it| it.edits == offer.edits);
            format!(
                "Line {line}, {}: {}.",
                if is_taken { "in the patch" } else { "not in the patch" },
                offer.remedy.sentence()
            )
        });
    let old = &source.bytes[source.own.clone()];
    Ok((patch::edited(old, &(0..old.len()), merged.edits.clone()), said.collect()))
}

impl Adviser<'_> {
    fn is_done(&self) -> bool {
        self.offers.iter().any(|offer| offer.remedy.is_allowed(&[]))
    }

    /// All the flags that may matter, less each that turns out not to.
    fn try_flags(&mut self, region: &Region, session: &Session) {
        let (mut needed, scope) =
            (flags_that_may_matter(session, self.compiler), Scope { range: region.site().range, has_copy: false });
        let words = |some: &[Flag]| some.iter().map(|(flag, _)| (*flag).to_owned()).collect::<Vec<_>>();
        let works = |some: &[Flag]| !some.is_empty() && self.witness.works(self.compiler, &[], &words(some), &scope);
        if !works(&needed) {
            return;
        }
        for at in (0..needed.len()).rev() {
            let others = [&needed[..at], &needed[at + 1..]].concat();
            needed = if works(&others) { others } else { needed };
        }
        let (flags, conditions) =
            (words(&needed), needed.iter().filter_map(|(_, condition)| *condition).collect::<Vec<_>>());
        let (what, condition) =
            (format!("build with `{}`", flags.join(" ")), (!conditions.is_empty()).then(|| conditions.join("; ")));
        self.may_need_more &= condition.is_some();
        self.try_out(region, Change { flags, condition, ..Change::new(Kind::Flag, what) });
    }

    /// A change that asks for as much as an earlier one is not tried.
    fn try_out(&mut self, region: &Region, change: Change) {
        let Change { kind, what, edits, mut flags, assumes, condition, has_copy } = change;
        let serves = |it: &Offer| {
            it.remedy.is_allowed(&assumes) || it.remedy.condition.is_none() && (!assumes.is_empty() || has_copy)
        };
        if kind != Kind::Flag && (edits.is_empty() || self.offers.iter().any(serves)) {
            return;
        }
        let scope = Scope { range: region.site().range, has_copy };
        let mut confirmed = self.witness.confirm(self.compiler, &edits, &flags, &scope);
        if confirmed.is_empty() && self.may_need_more && self.compiler == Compiler::Gcc {
            flags.push("-O3".to_owned());
            confirmed = self.witness.confirm(self.compiler, &edits, &flags, &scope);
        }
        if confirmed.is_empty() {
            return;
        }
        let source = region.program.source();
        let (old, new) = (&source.bytes[source.own.clone()], source.edited(&source.own, edits.clone()));
        let ((lines_added, lines_removed), diff) = (patch::size(old, &new), patch::unified(&source.name, old, &new));
        let (diff, speedup, measured) = (String::from_utf8_lossy(&diff).into_owned(), None, None);
        let remedy = Remedy {
            kind,
            what,
            flags,
            assumes,
            condition,
            confirmed,
            lines_added,
            lines_removed,
            diff,
            speedup,
            measured,
            recommended: true,
        };
        let moved =
            |edit: Edit| Edit { range: edit.range.start - source.own.start..edit.range.end - source.own.start, ..edit };
        self.offers.push(Offer {
            remedy,
            edits: edits.into_iter().map(moved).collect(),
            digest: files::digest(old),
            region: region.id.clone(),
            span: scope.range,
        });
    }
}

struct Fix {
    script: Vec<Command>,
    shown: Alternative,
}

impl Fix {
    fn reassociates(&self) -> bool {
        self.script.iter().any(|command| matches!(command, Command::FastMath { .. }))
    }
}

/// The checked scripts that vectorize the loop in this region, the exact one first.
fn fixes(session: &Session, found: &InnermostLoop) -> Result<Vec<Fix>> {
    let state = session.state(&[])?;
    let (schedule, current) =
        (state.schedule(), Built { plan: state.plan().clone(), judgement: state.judgement(), ast: state.ast()? });
    let is_it = |site: &crate::model::Site| {
        let start = session.opened().loop_start(schedule.leaves[site.leaves.start].statement, &schedule.at(site).name);
        start.is_some_and(|span| (span.line, span.column) == (found.span.line, found.span.column))
    };
    let Some(site) = schedule.sites().into_iter().find(is_it) else { return Ok(Vec::new()) };
    let offers = fix::Search::new(&current).fixes(&site, false);
    let other = offers.other.filter(|_| offers.best.is_some());
    let fix = |shown: Alternative| Ok(Fix { script: parse_script("the fix", &shown.commands)?, shown });
    let mut all: Vec<Fix> = offers.best.into_iter().chain(other).map(fix).collect::<Result<_>>()?;
    all.sort_by_key(Fix::reassociates);
    Ok(all)
}

/// A flag, and what must hold for it to be harmless.
type Flag = (&'static str, Option<&'static str>);

fn is_at_its_best(input: &Input) -> bool {
    ["-O3", "-Ofast"].contains(&input.level())
}

fn flags_that_may_matter(session: &Session, compiler: Compiler) -> Vec<Flag> {
    let (input, scop) = (session.input(), &session.opened().scop);
    let has_floats = scop.arrays.iter().any(|array| array.element.is_float());
    let all = [
        (!is_at_its_best(input), "-O3", None),
        (
            scop.statements.iter().any(|it| !it.body.calls().is_empty())
                && input.machine.as_ref().is_none_or(|it| it.math_errno),
            "-fno-math-errno",
            Some("nothing in the file may read the `errno` of a maths function"),
        ),
        (
            compiler == Compiler::Gcc && has_floats,
            "-fno-trapping-math",
            Some("nothing may trap on floating-point exceptions"),
        ),
        (
            input.machine.is_some()
                && input.triple.is_none()
                && !input.flags.iter().any(|it| it.starts_with("-march=") || it.starts_with("-mcpu=")),
            toolchain::FOR_HOST,
            Some("the program then needs a processor like this one, which may fuse products with sums"),
        ),
    ];
    all.into_iter().filter(|(matters, ..)| *matters).map(|(_, flag, condition)| (flag, condition)).collect()
}

/// Whether the source's own directive already lets sums be added in any order.
fn is_reduced_anyway(region: &Region) -> bool {
    let (site, pragmas) = (region.site(), &region.model.draft.pragmas);
    pragmas.iter().any(|it| it.of == site.statements[0].range.start && it.text.contains("reduction"))
}

/// `omp simd` on the loop as it is.
fn simd(session: &Session, fixes: &[Fix]) -> Vec<Change> {
    let only_marks =
        |fix: &&Fix| fix.script.iter().all(|it| matches!(it, Command::FastMath { .. } | Command::Vectorize(..)));
    let change = |fix: &Fix, overlap: Overlap| {
        let (region, state) = (session.region().ok()?, session.state(&fix.script).ok()?);
        let settings = Settings { has_openmp: true, overlap, ..session.settings(Purpose::ForTheUser).ok()? };
        let rewrite = Order { region, plan: state.plan(), judgement: &state.judgement(), settings }.as_edits()?;
        let text = String::from_utf8_lossy(&rewrite.edits[2].text).into_owned();
        let pragma =
            text.lines().map(str::trim).find(|line| line.starts_with("#pragma omp") && line.contains("simd"))?;
        let has_flag = session.input().flags.iter().any(|flag| flag.starts_with("-fopenmp"));
        let change = Change::of(Kind::Simd, format!("write `{pragma}`"), rewrite, region);
        let change = Change { flags: (!has_flag).then(|| "-fopenmp-simd".to_owned()).into_iter().collect(), ..change };
        Some(promising(change, region, fix.reassociates() && !is_reduced_anyway(region), overlap))
    };
    // Forced into lanes, a loop that loads lane by lane gets slower, unless it waits for a sum.
    let fixes = fixes.iter().filter(only_marks).filter(|fix| fix.shown.contiguous || fix.reassociates());
    fixes
        .filter_map(|fix| {
            change(fix, Overlap::Tested).filter(|it| !it.edits.is_empty()).or_else(|| change(fix, Overlap::RuledOut))
        })
        .collect()
}

fn promising(change: Change, region: &Region, reassociates: bool, overlap: Overlap) -> Change {
    let is_apart = overlap == Overlap::RuledOut && !region.premises.pairs.is_empty();
    let apart = is_apart.then(|| format!("it must hold that {}", region.premises.apart().join(", and ")));
    let conditions: Vec<String> = apart.into_iter().chain(reassociates.then(|| ROUNDING.to_owned())).collect();
    let assumes =
        is_apart.then_some(Promise::NoOverlap).into_iter().chain(reassociates.then_some(Promise::Reassociation));
    Change { assumes: assumes.collect(), condition: (!conditions.is_empty()).then(|| conditions.join("; ")), ..change }
}

/// The schedule without its test of overlap, if it has one, and then with it.
fn schedules(session: &Session, fix: &Fix) -> Vec<Change> {
    let change = |overlap: Overlap| {
        let (region, state) = (session.region().ok()?, session.state(&fix.script).ok()?);
        let has_openmp = session.input().flags.iter().any(|flag| flag.starts_with("-fopenmp"));
        let rewrite = session
            .rewritten(&state, Settings { overlap, has_openmp, ..session.settings(Purpose::ForTheUser).ok()? })
            .ok()?;
        let tested = if rewrite.has_copy { ", behind a test" } else { "" };
        let change = Change::of(Kind::Schedule, format!("`{}`{tested}", fix.shown.commands), rewrite, region);
        Some(promising(change, region, fix.reassociates(), overlap))
    };
    let tested = change(Overlap::Tested).filter(|_| fix.shown.contiguous);
    let promised =
        tested.as_ref().filter(|it| it.has_copy).and_then(|_| change(Overlap::RuledOut)).filter(|it| !it.has_copy);
    promised.into_iter().chain(tested).collect()
}
