//! `scopex tune`

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::verify::with_progress;
use super::{Answer, Common, output, say};
use crate::base::diag::{Diagnostic, Result};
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
    /// Let loops run on this many threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// Tune for the vectors and registers of this processor, such as avx2
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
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

pub fn run(mut args: Args) -> Result<Answer> {
    args.common.options.cpu = args.cpu;
    let loaded = args.common.load()?;
    loaded.protect(args.output.as_deref(), crate::explore::What::Script)?;
    // The first interrupt ends the search, and a second the program.
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, stop.clone())
            .and_then(|_| flag::register(signal, stop.clone()))
            .map_err(|error| Diagnostic::new(error.to_string()))?;
    }
    let options = tune::Options { budget: args.budget, threads: args.threads.into(), stop: &stop };
    let tuned = with_progress(|show| tune::search(&loaded.session, &loaded.script, &options, &mut |now, _| show(now)))?;
    tuned.summary().lines().for_each(say);
    output(args.output.as_deref(), loaded.comments.file(Some(&loaded.session.opened().id), &tuned.script).as_bytes())?;
    Ok(Answer::Yes)
}
