//! `scopex verify`

use indicatif::{ProgressBar, ProgressStyle};

use super::{Answer, Common, print, print_json};
use crate::base::diag::{Result, printable};
use crate::run::{self, BackEnd, Progress, Toolset, VerifyOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Other inputs come from another seed
    #[arg(long, value_name = "N", default_value_t = VerifyOptions::default().seed)]
    seed: u64,
    /// Stop a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value_t = VerifyOptions::default().time_limit)]
    time_limit: f64,
    #[command(flatten)]
    tools: Tools,
}

#[derive(clap::Args)]
pub struct Tools {
    /// Which translation of the schedule to run
    #[arg(long, value_enum, default_value_t)]
    back_end: BackEnd,
    /// Build the C with this compiler [default: clang]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<String>,
}

impl Tools {
    pub fn toolset(&self) -> Toolset {
        Toolset { back_end: self.back_end, cc: self.cc.clone() }
    }
}

pub(super) fn seconds(text: &str) -> std::result::Result<f64, String> {
    text.parse()
        .ok()
        .filter(|seconds| (0.01..=1e6).contains(seconds))
        .ok_or("expected seconds, from 0.01 to 1000000".into())
}

/// It is on stderr, if that is a terminal.
pub(super) fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:20}] {wide_msg}").expect("the template is valid");
    ProgressBar::no_length().with_style(style.progress_chars("# "))
}

pub(super) fn with_progress<T>(job: impl FnOnce(&mut dyn FnMut(Progress)) -> T) -> T {
    let bar = progress_bar();
    let result = job(&mut |Progress { done, total, doing }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(printable(&doing));
    });
    bar.finish_and_clear();
    result
}

pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    if let Err(refusal) = loaded.require_legal() {
        if args.json {
            print_json(&serde_json::json!({"equal": null, "legal": false, "notes": [refusal.message]}))?;
        }
        return Err(refusal);
    }
    let options = VerifyOptions { seed: args.seed, time_limit: args.time_limit, toolset: args.tools.toolset() };
    let result = with_progress(|progress| run::verify(&loaded.session, &loaded.state, &options, progress))?;
    if args.json { print_json(&result) } else { print(&result.to_string()) }?;
    Ok((result.equal && result.legal).into())
}

pub fn child() -> Result<Answer> {
    run::child_main().map(|()| Answer::Yes)
}
