//! `scopex emit`

use std::io::IsTerminal;
use std::path::PathBuf;

use super::{Answer, Common, output, print, say};
use crate::base::diag::{Result, bail};
use crate::emit::llvm::{self, Level};
use crate::explore::What;

#[derive(clap::Args)]
pub struct Args {
    what: What,
    #[command(flatten)]
    common: Common,
    /// Write to this file, whole or not at all
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// 0 is as emitted, the default for ir; 3 is optimised, the default for obj
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "3"])]
    level: Option<String>,
    /// An LLVM processor name, or avx2, avx512 or neon; the default is this machine
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Leave debug information out of IR, assembly and objects
    #[arg(long)]
    strip_debug: bool,
    /// Switch LLVM's own vectorizers off, so that vector code comes from `vectorize` alone
    #[arg(long)]
    no_llvm_vectorize: bool,
}

pub fn run(mut args: Args) -> Result<Answer> {
    let to_terminal = args.output.is_none() && std::io::stdout().is_terminal();
    if args.what == What::Obj && to_terminal {
        bail!("an object file is not text: give -o FILE");
    }
    args.common.options.triple = llvm::foreign_triple(args.cpu.as_deref())?;
    let loaded = args.common.load()?;
    loaded.protect(args.output.as_deref(), args.what)?;
    loaded.say_notes();
    loaded.require_legal()?;
    let foreign = loaded.session.input().machine.as_ref().filter(|machine| machine.foreign_triple().is_some());
    let is_compiled = matches!(args.what, What::Ir | What::Asm | What::Obj);
    if let Some(machine) = foreign.filter(|machine| is_compiled && args.cpu.is_none() && machine.cpu().is_none()) {
        bail!("scopex cannot generate code for {}; `emit c` works for any target", machine.triple);
    }
    let options = llvm::Options {
        level: match (args.level.as_deref(), args.what) {
            (Some("3"), _) => Level::O3,
            (Some(_), What::Obj) => Level::Unoptimised,
            _ => Level::Emitted,
        },
        cpu: args.cpu.or(foreign.and_then(|machine| machine.cpu()).map(String::from)),
        debug_info: !args.strip_debug,
        llvm_vectorizers: !args.no_llvm_vectorize,
    };
    let mut artefact = loaded.session.artefact(&loaded.state, args.what, &options)?;
    if args.what == What::Script {
        artefact.bytes = loaded.comments.file(Some(&loaded.session.opened().id), &loaded.state.script()).into();
    }
    artefact.notes.iter().for_each(|note| say(&format!("note: {note}")));
    match to_terminal {
        true => print(&String::from_utf8_lossy(&artefact.bytes).replace("\r\n", "\n"))?,
        false => output(args.output.as_deref(), &artefact.bytes)?,
    }
    Ok(Answer::Yes)
}
