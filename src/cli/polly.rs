//! `scopex polly`

use std::path::PathBuf;

use super::{Answer, Common, print, say};
use crate::base::diag::Result;
use crate::polly::{self, Request};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// Write the JSCOP files and `flags` into this folder
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    /// Also print the loops that Polly makes of the schedule
    #[arg(long)]
    ast: bool,
}

pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    loaded.say_notes();
    loaded.require_legal()?;
    let (session, state) = (&loaded.session, &loaded.state);
    let request = Request {
        input: session.input(),
        opened: session.opened(),
        via: session.via(),
        scop: state.scop(),
        schedule: state.schedule(),
        script: &state.script(),
    };
    let exported = polly::export(&request, &args.output, args.ast)?;
    exported.notes.iter().for_each(|note| say(&format!("note: {note}")));
    exported.files.iter().for_each(|file| say(&format!("wrote {}", file.display())));
    say("Polly accepts the schedule. Compile with:");
    print(&format!("{}\n{}", exported.command, exported.ast.map(|ast| format!("\n{ast}")).unwrap_or_default()))?;
    Ok(Answer::Yes)
}
