//! `scopex tune`

use std::path::PathBuf;
use std::time::Duration;

use super::verify::with_progress;
use super::{Answer, Common, output, say};
use crate::base::diag::Result;
use crate::run::tune;

/// A day.
const LONGEST_BUDGET: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// How long to search
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds, allow_negative_numbers = true)]
    budget: Duration,
    /// Write the script to this file
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
}

fn seconds(text: &str) -> std::result::Result<Duration, String> {
    match text.parse() {
        Ok(seconds) if seconds > 0.0 && seconds <= LONGEST_BUDGET => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!("expected a number of seconds above 0 and up to {LONGEST_BUDGET}")),
    }
}

pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    loaded.protect(args.output.as_deref(), crate::explore::What::Script)?;
    let tuned = with_progress(|progress| tune::search(&loaded.session, &loaded.script, args.budget, progress))?;
    say(&tuned.summary());
    output(args.output.as_deref(), loaded.comments.file(Some(&loaded.session.opened().id), &tuned.script).as_bytes())?;
    Ok(Answer::Yes)
}
