//! `scopex verify`

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::options::Loaded;
use super::{Answer, Common, Options, print, print_json};
use crate::base::diag::{Result, bail, printable};
use crate::base::{files, patch};
use crate::run::{self, BackEnd, Progress, Toolset, VerifyOptions};
use crate::script::Command;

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
    /// Run your own edit of the file in place of a schedule
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
}

impl Tools {
    /// Opens `name` through `load`. If no region is chosen, an edit chooses the one that it is in.
    pub fn open(&self, options: &Options, load: &dyn Fn(&Options) -> Result<Loaded>) -> Result<(Loaded, Toolset)> {
        let (mut loaded, toolset) =
            (load(options)?, Toolset { back_end: self.back_end, cc: self.cc.clone(), edit: None });
        let Some(path) = &self.with else { return Ok((loaded, toolset)) };
        if !loaded.script.iter().all(|command| matches!(command, Command::FastMath { .. })) {
            bail!("--with runs an edit in place of a schedule, so it takes no step but `fastmath on`");
        }
        let region = loaded.session.region()?;
        let (source, edited) = (region.program.source(), files::read(path)?);
        let edits = patch::edits_between(&source.bytes[source.own.clone()], &edited);
        if let Some(line) = region.loops_to_hold(&edits).filter(|_| !options.chooses_loops()) {
            loaded = load(&options.on_line(line)).unwrap_or(loaded);
        }
        Ok((loaded, Toolset { edit: Some(edits), ..toolset }))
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
    let (loaded, toolset) = args.tools.open(&args.common.options, &|options| options.load(&args.common.input))?;
    if let Err(refusal) = loaded.require_legal() {
        if args.json {
            print_json(&serde_json::json!({"equal": null, "legal": false, "notes": [refusal.message]}))?;
        }
        return Err(refusal);
    }
    let options = VerifyOptions { seed: args.seed, time_limit: args.time_limit, toolset };
    let result = with_progress(|progress| run::verify(&loaded.session, &loaded.state, &options, progress))?;
    if args.json { print_json(&result) } else { print(&result.to_string()) }?;
    Ok((result.equal && result.legal).into())
}

pub fn child() -> Result<Answer> {
    run::child_main().map(|()| Answer::Yes)
}
