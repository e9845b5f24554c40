//! `scopex polly` and `scopex launch`

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use super::{Answer, Common, Options, print, say};
use crate::base::diag::Result;
use crate::explore::export_again;
use crate::polly::{self, Extras};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// Add the script, its JSCOP files and a record of what they were proved on to this folder
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    /// Also print the loops that Polly makes of the schedule
    #[arg(long)]
    ast: bool,
    /// Also write DIR/flags: bare clang flags, which import the files unchecked
    #[arg(long)]
    flags: bool,
}

#[derive(clap::Args)]
pub struct LaunchArgs {
    /// A folder that `scopex polly` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    loaded.say_notes();
    loaded.require_legal()?;
    let extras = Extras { ast: args.ast, flags: args.flags };
    let exported = loaded.session.export_to_polly(&loaded.state, &args.output, extras)?;
    exported.notes.iter().for_each(|note| say(&format!("note: {note}")));
    exported.files.iter().for_each(|file| say(&format!("wrote {}", file.display())));
    say("Polly accepts the schedule. Compile with:");
    print(&format!("{}\n{}", exported.command, exported.ast.map(|ast| format!("\n{ast}")).unwrap_or_default()))?;
    Ok(Answer::Yes)
}

pub fn launch(LaunchArgs { folder, command }: LaunchArgs) -> Result<Answer> {
    let warn = |warning| say(&format!("scopex: warning: {warning}"));
    let prove = |source: &Path, flags, scripts: &[PathBuf], into: &Path| {
        let input = Options::with_flags(flags).quiet_input(&source.to_string_lossy())?;
        export_again(&input, scripts, into, &mut |error| {
            warn(format!(
                "{} is compiled without a script that no longer holds: {}",
                input.name,
                polly::in_one_line(&error)
            ))
        })
    };
    let status = polly::launch(&folder, &command, &prove, &warn)?;
    Ok(Answer::Status(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
