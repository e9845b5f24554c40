//! What `emit` prints and the TUI exports.

use serde::{Deserialize, Serialize};

use super::{Session, State};
use crate::base::diag::{Result, bail};
use crate::emit::llvm;
use crate::emit::source::{Purpose, Replacement, rewrite};
use crate::exchange;
use crate::script::Comments;
use crate::{codegen, poly};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum What {
    /// The loop nest as C-like text
    Ast,
    /// The input file, its region replaced by the generated loops
    C,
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
}

pub struct Artefact {
    pub bytes: Vec<u8>,
    /// What the format cannot hold, or the code does not do as asked.
    pub notes: Vec<String>,
}

impl Session {
    /// Whether an illegal schedule may leave the tool is the caller's decision.
    pub fn artefact(&self, state: &State, what: What, options: &llvm::Options) -> Result<Artefact> {
        let opened = self.opened();
        let is_code = matches!(what, What::C | What::Caller | What::Ir | What::Asm | What::Obj);
        if let (What::Caller | What::Asm | What::Obj, Some(first)) = (what, state.scop().unmodelled.first()) {
            bail!("S{} is opaque, so only `emit c` can give code that runs: {}", first.statement, first.why);
        }
        let threaded = if is_code { self.with_the_sources_threads(state) } else { Ok(None) };
        let state = threaded.as_ref().ok().and_then(Option::as_deref).unwrap_or(state);
        let optimised = llvm::Options { level: llvm::Level::O3, ..options.clone() };
        let mut notes = Vec::new();
        let bytes = match what {
            What::Ast => state.listing()?.text().into(),
            What::C | What::Caller => {
                let Some(region) = opened.region() else {
                    bail!(
                        "{} has no C source to put the loops in; `emit ast` and `emit ir` work on any input",
                        opened.name
                    );
                };
                if let Err(refusal) = &threaded {
                    let source = region.program.source();
                    let unchanged = Artefact { bytes: source.bytes[source.own.clone()].to_vec(), notes };
                    return if what == What::C && state.length() == 0 { Ok(unchanged) } else { Err(refusal.clone()) };
                }
                let replacement = if what == What::C { Replacement::Loops } else { Replacement::Call };
                let mut rewritten = rewrite(region, &*state.ast()?, replacement, Purpose::ForTheUser)?;
                notes = std::mem::take(&mut rewritten.notes);
                rewritten.file(region)
            }
            What::Ir => llvm::ir(&*state.ast()?, options)?.text.into(),
            What::Asm => llvm::assembly(&*state.ast()?, &optimised)?.text.into(),
            What::Obj => llvm::object(&*state.ast()?, &optimised)?,
            What::Schedule => {
                poly::budget("printing the schedule", || codegen::schedule_yaml(state.schedule()))?.into()
            }
            What::Script => Comments::default().file(Some(&opened.id), &state.script()).into(),
            What::Jscop | What::Openscop => {
                let write = if what == What::Jscop { exchange::write_jscop } else { exchange::write_openscop };
                let judgement = state.judgement();
                let written = write(opened, &judgement.expanded, state.schedule(), &state.script())?;
                notes = written.lost;
                let transposed = state.plan().transposed.iter().map(|&array| &state.scop().arrays[array].name);
                notes.extend(transposed.map(|name| format!("transpose {name} is lost: the array is used in place")));
                notes.extend(written.objection.map(|objection| objection.to_string()));
                written.text.into()
            }
        };
        if matches!(what, What::Ast | What::C | What::Ir | What::Asm | What::Obj) {
            notes.extend(state.ast()?.kept_serial.iter().map(|(_, reason)| reason.clone()));
        }
        Ok(Artefact { bytes, notes })
    }
}
