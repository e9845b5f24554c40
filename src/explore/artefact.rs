//! What `emit` prints and the TUI exports.

use serde::{Deserialize, Serialize};

use super::{Session, State};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::patch;
use crate::emit::llvm;
use crate::emit::source::{Order, Purpose, Rewrite, Settings};
use crate::exchange;
use crate::front::Region;
use crate::script::Comments;
use crate::{codegen, poly};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum What {
    /// The loop nest as C-like text
    Ast,
    /// The input file, its region replaced by the generated loops
    C,
    /// The same as a unified diff, for `git apply`
    Patch,
    /// An LLVM module that defines the region as one function
    Ir,
    /// The input file, its region replaced by a call to that function
    Caller,
    /// That module as assembly, at -O3
    Asm,
    /// That module as an object file, at -O3
    Obj,
    /// The isl schedule tree as YAML
    Schedule,
    /// The applied commands, as a .sched file
    Script,
    /// The region and its schedule, for LLVM Polly
    Jscop,
    /// The region and its schedule, for Clay, CLooG and Pluto
    Openscop,
    /// The same in the older format of PoCC
    Scoplib,
}

const UNCHANGED: &str =
    "the source needs no change: its loops have this order, and a compiler can vectorize them as they are written";

pub struct Artefact {
    pub bytes: Vec<u8>,
    /// What the format cannot hold, or the code does not do as asked.
    pub notes: Vec<String>,
}

impl Session {
    /// The region of the C or C++ file that is open.
    pub fn region(&self) -> Result<&Region> {
        let lacks = || {
            format!(
                "{} has no C source to put the loops in; `emit ast` and `emit ir` work on any input",
                self.opened().name
            )
        };
        self.opened().region().ok_or_else(|| Diagnostic::new(lacks()))
    }

    pub fn settings(&self, purpose: Purpose) -> Result<Settings> {
        Ok(Settings::of(self.region()?, self.input(), purpose))
    }

    /// The least change to the file that runs its region in the order of `state`.
    pub fn rewritten(&self, state: &State, settings: Settings) -> Result<Rewrite> {
        let (region, ast) = (self.region()?, state.ast()?);
        let as_edits =
            |state: &State| Order { region, plan: state.plan(), judgement: &state.judgement(), settings }.as_edits();
        if let Some(rewrite) = as_edits(state) {
            return Ok(rewrite);
        }
        let Some(threaded) = self.with_the_sources_threads(state)? else {
            return Order { region, plan: state.plan(), judgement: &state.judgement(), settings }.as_loops(&ast);
        };
        let order = Order { region, plan: threaded.plan(), judgement: &threaded.judgement(), settings };
        order.as_edits().map_or_else(|| order.as_loops(&*threaded.ast()?), Ok)
    }

    /// The file with a call in its region's place.
    pub fn with_call(&self, state: &State, purpose: Purpose) -> Result<Rewrite> {
        let settings = self.settings(purpose)?;
        Order { region: self.region()?, plan: state.plan(), judgement: &state.judgement(), settings }
            .as_call(&*state.ast()?)
    }

    fn source_lines(&self, state: &State, level: llvm::Level) -> Option<llvm::SourceLines> {
        let (opened, schedule) = (self.opened(), state.schedule());
        opened.region()?;
        let start = |site: &crate::model::Site| {
            let mut inside = schedule.leaves[site.leaves.clone()].iter();
            inside.find_map(|leaf| opened.loop_start(leaf.statement, &schedule.at(site).name)).map(|span| span.line)
        };
        Some(llvm::SourceLines {
            file: opened.name.clone(),
            folder: std::env::current_dir().unwrap_or_default().display().to_string(),
            statements: state.scop().statements.iter().map(|statement| statement.span.line).collect(),
            loops: schedule.sites().iter().map(start).collect(),
            keeps_counters: level == llvm::Level::Unoptimised,
        })
    }

    /// Whether an illegal schedule may leave the tool is the caller's decision.
    pub fn artefact(&self, state: &State, what: What, options: &llvm::Options) -> Result<Artefact> {
        let opened = self.opened();
        let is_code = matches!(what, What::Caller | What::Ir | What::Asm | What::Obj);
        if let (What::Caller | What::Asm | What::Obj, Some(first)) = (what, state.scop().unmodelled.first()) {
            bail!("S{} is opaque, so only `emit c` can give code that runs: {}", first.statement, first.why);
        }
        let threaded = if is_code { self.with_the_sources_threads(state) } else { Ok(None) };
        let state = threaded.as_ref().ok().and_then(Option::as_deref).unwrap_or(state);
        let optimised = llvm::Options { level: llvm::Level::O3, ..options.clone() };
        let mut notes = Vec::new();
        let bytes = match what {
            What::Ast => state.listing()?.text().into(),
            What::C | What::Patch | What::Caller => {
                let (region, mut rewritten) = match (what, &threaded) {
                    (What::Caller, Err(refusal)) => return Err(refusal.clone()),
                    (What::Caller, _) => (self.region()?, self.with_call(state, Purpose::ForTheUser)?),
                    _ => (self.region()?, self.rewritten(state, self.settings(Purpose::ForTheUser)?)?),
                };
                notes = std::mem::take(&mut rewritten.notes);
                let (source, file) = (region.program.source(), rewritten.file(region));
                let is_unchanged = state.length() > 0 && file == source.bytes[source.own.clone()];
                notes.extend(is_unchanged.then(|| UNCHANGED.to_owned()));
                if what == What::Patch { patch::unified(&source.name, source.as_on_disk()?, &file) } else { file }
            }
            What::Ir => llvm::ir(&*state.ast()?, options)?.text.into(),
            What::Asm => llvm::assembly(&*state.ast()?, &optimised)?.text.into(),
            What::Obj => llvm::object(&*state.ast()?, options, self.source_lines(state, options.level).as_ref())?,
            What::Schedule => {
                poly::budget("printing the schedule", || codegen::schedule_yaml(state.schedule()))?.into()
            }
            What::Script => Comments::default().file(Some(&opened.id), &state.script()).into(),
            What::Jscop | What::Openscop | What::Scoplib => {
                let write = match what {
                    What::Jscop => exchange::write_jscop,
                    What::Openscop => exchange::write_openscop,
                    _ => exchange::write_scoplib,
                };
                let judgement = state.judgement();
                let written = write(opened, &judgement.expanded, state.schedule(), &state.script())?;
                notes = written.lost;
                let lost = |(array, how): (usize, _)| {
                    format!("{how} {} is lost: the array is used in place", state.scop().arrays[array].name)
                };
                notes.extend(state.plan().layouts.changed().map(lost));
                notes.extend(written.objection.map(|objection| objection.to_string()));
                written.text.into()
            }
        };
        if matches!(what, What::Ast | What::Ir | What::Asm | What::Obj) {
            notes.extend(state.ast()?.kept_serial.iter().map(|(_, reason)| reason.clone()));
        }
        Ok(Artefact { bytes, notes })
    }
}
