//! `scopex study`

use super::verify::with_progress;
use super::{Answer, Common, print, print_json};
use crate::base::diag::Result;
use crate::run::{BenchOptions, bench};
use crate::study::{Timed, Topic};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    topic: Topic,
    #[command(flatten)]
    common: Common,
    /// For `cost`: time each legal step, and put it on the roofline
    #[arg(long)]
    time: bool,
    /// Take the vectors and registers of this processor, such as avx2
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// An illegal schedule is studied like any other, and then the answer is no.
pub fn run(mut args: Args) -> Result<Answer> {
    args.common.options.cpu = args.cpu;
    let loaded = args.common.load()?;
    let mut timed = Vec::new();
    for length in (1..=loaded.script.len()).filter(|_| args.time && args.topic == Topic::Cost) {
        let (script, options) = (&loaded.script[..length], BenchOptions { repeats: Some(3), ..Default::default() });
        let state = loaded.session.state(script)?;
        if state.judgement().is_legal() {
            let bench = with_progress(|progress| bench(&loaded.session, &state, &options, progress))?;
            timed.push(Timed { script: script.to_vec(), seconds: bench.scheduled_s, speedup: bench.speedup });
        }
    }
    let study = loaded.session.study(&loaded.script, args.topic, &timed)?;
    if args.json { print_json(&study) } else { print(&study.to_string()) }?;
    loaded.state.require_legal(args.common.options.allow_illegal).map(|()| Answer::Yes)
}
