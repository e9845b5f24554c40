//! The vectorization review: for each loop a verdict, its cause, what LLVM does, and a checked fix.

mod accesses;
mod clang;
mod enabling;
mod fix;
mod gcc;
mod innermost;
pub mod markdown;
mod measure;
mod moves;
mod print;
mod remarks;
mod remedy;
mod verdict;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use clang::{ClangOutcome, ClangRemarks, ClangSays, add_clang_remarks};
pub use gcc::GccRemarks;
pub use innermost::{Finding, Judged, fix_for, judge};
pub use measure::{measure, measure_remedy};
pub use remedy::{Compiler, Offer, Promise, merge, remedied, remedies};

use crate::base::diag::Result;
use crate::codegen::{self, Ast, NestCache};
use crate::explore::Session;
use crate::legality::Judgement;
use crate::model::{Schedule, Site, statement_name};
use crate::poly::budget;
use crate::script::Command;
use crate::transform::Plan;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub input: String,
    pub function: String,
    /// Whether the reviewed schedule is proved legal.
    pub legal: bool,
    /// In textual order, so that a loop's id is its position.
    pub loops: Vec<LoopReview>,
    pub notes: Vec<String>,
    /// How the region was chosen.
    pub region_notes: Vec<String>,
    /// What the verdicts take for granted.
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopReview {
    /// As commands accept it: `S0.j`.
    #[serde(rename = "loop")]
    pub name: String,
    pub depth: usize,
    pub innermost: bool,
    pub statements: Vec<String>,
    /// The source line of its first statement, or 0.
    pub line: u32,
    /// Where the source's loop starts that it comes from, or 0.
    pub loop_line: u32,
    pub loop_column: u32,
    pub verdict: Verdict,
    /// Only a blocked loop has one.
    pub cause: Option<Cause>,
    pub reason: String,
    /// The widest safe width, where a dependence limits it.
    pub widest: Option<u32>,
    /// The width of the vector code that the schedule already gives it.
    pub vectorized: Option<u32>,
    /// No dependence forbids lanes, but `vectorize` would leave it scalar, for this reason.
    pub stays_scalar: Option<String>,
    /// What blocks it, or limits its width.
    pub dependence: Option<Blocker>,
    pub accesses: Vec<AccessReview>,
    /// Functions that have no vector form.
    pub lane_by_lane: Vec<String>,
    /// `vectorized`, `not vectorized`, `unrolled`, `replaced by a library call` or `unknown`.
    pub llvm: String,
    pub llvm_remarks: Vec<String>,
    /// With [`add_clang_remarks`], what clang says of the source's loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clang_remarks: Option<Vec<String>>,
    /// Commands to add, checked: the result is legal and has vector code for all the loop's statements.
    pub fix: Option<String>,
    /// What the fix leaves, and with [`measure`] what it gains.
    pub fix_effect: Option<String>,
    /// How many times as fast the whole region runs with the fix; see [`measure`].
    pub fix_speedup: Option<f64>,
    /// Another checked script: one without fastmath, or one that vectorizes only some statements.
    pub alternative: Option<Alternative>,
    /// Whether a fix was looked for.
    #[serde(rename = "searched")]
    pub is_searched: bool,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It can run in lanes, at some width above 1
    Vectorizable,
    /// It needs `fastmath on`
    Reduction,
    /// A fact about the program keeps it scalar
    Blocked,
    /// scopex does not know
    #[serde(rename = "left out")]
    #[value(alias = "left out")]
    LeftOut,
}

/// What blocks a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The witness can really happen
    Dependence,
    /// Data decides whether it happens
    #[serde(rename = "possible dependence")]
    #[value(alias = "possible dependence")]
    PossibleDependence,
    /// To a function with effects, or whose body is not visible
    Call,
    /// The number of trips depends on what the loop computes
    Exit,
    /// An access that must be made as it is written
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixes {
    Searched,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocker {
    pub kind: String,
    pub array: String,
    pub source: String,
    pub sink: String,
    pub element: String,
    /// In iterations of the loop.
    pub distance: u32,
    /// The two instances and the element, as a sentence.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccessReview {
    pub statement: String,
    pub text: String,
    /// `read` or `write`.
    pub kind: String,
    /// `unit`, `zero`, `reverse`, `constant` or `unknown`.
    pub stride: String,
    /// A constant stride, unless it depends on a parameter.
    pub elements: Option<i64>,
    pub lowering: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    pub commands: String,
    pub effect: String,
    /// No access is left that goes lane by lane.
    pub contiguous: bool,
}

/// A plan with its verdict and its generated loops.
#[derive(Clone)]
struct Built {
    plan: Plan,
    judgement: Rc<Judgement>,
    ast: Rc<Ast>,
}

impl Built {
    fn new(plan: Plan, judgement: Judgement, nests: &NestCache) -> Result<Built> {
        let (ast, _) = budget("generating the loops", || codegen::generate(&plan, &judgement, nests))?;
        Ok(Built { plan, judgement: Rc::new(judgement), ast: Rc::new(ast) })
    }
}

/// The statements inside the loop at `site`, in order of their numbers.
fn statements_in(schedule: &Schedule, site: &Site) -> Vec<usize> {
    let mut statements: Vec<usize> = schedule.leaves[site.leaves.clone()].iter().map(|leaf| leaf.statement).collect();
    statements.sort_unstable();
    statements.dedup();
    statements
}

pub fn review(session: &Session, script: &[Command], fixes: Fixes) -> Result<Review> {
    let state = session.state(script)?;
    let current = Built { plan: state.plan().clone(), judgement: state.judgement(), ast: state.ast()? };
    let (schedule, scop) = (state.schedule(), state.scop());
    let mut search = fix::Search::new(&current);
    let cpu = session.input().machine.as_ref().and_then(|machine| machine.cpu());
    let said = remarks::Remarks::of(&current, search.nests(), cpu)?;
    let mut loops = Vec::new();
    // Inner loops first: if the search ends early, their fixes matter most.
    for (id, site) in schedule.sites().iter().enumerate().rev() {
        let statements = statements_in(schedule, site);
        let in_lanes = search.in_lanes(site);
        let mut assessed = verdict::assess(state.plan(), id)?;
        in_lanes.iter().for_each(|built| assessed.add_generated(id, built));
        let vectorized = accesses::width_of(&current.ast, id);
        let is_searched = fixes == Fixes::Searched;
        let fixes = if is_searched { search.fixes(site, vectorized.is_some()) } else { Default::default() };
        let (llvm, llvm_remarks) = said.on(id, schedule.is_innermost(site));
        let first = schedule.leaves[site.leaves.start].statement;
        let start = session.opened().loop_start(first, &schedule.at(site).name).unwrap_or_default();
        loops.push(LoopReview {
            name: format!("{}.{}", statement_name(first), schedule.at(site).name),
            depth: site.depth,
            innermost: schedule.is_innermost(site),
            line: scop.statements[first].span.line,
            loop_line: start.line,
            loop_column: start.column,
            verdict: assessed.verdict,
            cause: assessed.cause,
            reason: assessed.reason,
            widest: assessed.widest,
            vectorized,
            stays_scalar: assessed.stays_scalar,
            dependence: assessed.blocker,
            accesses: accesses::review(&current, in_lanes.as_ref().ok(), id),
            lane_by_lane: accesses::scalar_functions(scop, &statements),
            statements: statements.into_iter().map(statement_name).collect(),
            llvm: llvm.to_owned(),
            llvm_remarks,
            clang_remarks: None,
            fix: fixes.best.as_ref().map(|fix| fix.commands.clone()),
            fix_effect: fixes.best.map(|fix| fix.effect),
            fix_speedup: None,
            alternative: fixes.other,
            is_searched,
        });
    }
    loops.reverse();
    let legal = current.judgement.is_legal();
    let notes = [
        (!legal, "The schedule is not proved legal; `scopex info` says why."),
        (
            search.ran_out(),
            "The search for fixes has done all the work that it may, so some loops may have one that is not shown.",
        ),
        (loops.is_empty(), "The region has no loop."),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).collect();
    let opened = session.opened();
    let (region_notes, assumptions) = (opened.notes.clone(), opened.scop.assumptions.clone());
    Ok(Review {
        input: opened.name.clone(),
        function: scop.name.clone(),
        legal,
        loops,
        notes,
        region_notes,
        assumptions,
    })
}
