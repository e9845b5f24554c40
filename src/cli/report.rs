//! `scopex report`

use super::verify::with_progress;
use super::{Answer, Common, print, print_json};
use crate::base::diag::{Result, bail};
use crate::review::{self, ClangRemarks};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a code review
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also time each fix
    #[arg(long)]
    measure: bool,
    /// Review every loop of a C file, or of --function
    #[arg(long, conflicts_with_all = ["measure", "scop", "line", "via", "params"])]
    all: bool,
    /// Also show what clang -O3 does with the source file, given these further flags
    #[arg(long, value_name = "FLAGS", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    clang: Option<String>,
}

pub fn run(args: Args) -> Result<Answer> {
    let Common { input, options } = &args.common;
    if (args.all || args.clang.is_some()) && !options.scripts()?.commands().is_empty() {
        bail!("--all and --clang review the source as it is written, so they take no script");
    }
    if args.all {
        let all =
            with_progress(|progress| review::review_file(&options.input(input)?, args.clang.as_deref(), progress))?;
        match (args.json, args.markdown) {
            (true, _) => print_json(&all),
            (_, true) => print(&all.markdown()),
            _ => print(&all.to_string()),
        }?;
        return Ok(Answer::Yes);
    }
    let loaded = args.common.load()?;
    let mut review = review::review(&loaded.session, &loaded.script)?;
    if let Some(flags) = &args.clang {
        ClangRemarks::of(&loaded.session, flags)?.add_to(&mut review);
    }
    if args.measure {
        loaded.state.require_legal(false)?;
        with_progress(|progress| review::measure(&loaded.session, &loaded.script, &mut review, progress))?;
    }
    match (args.json, args.markdown) {
        (true, _) => print_json(&review),
        (_, true) => print(&review.markdown()),
        _ => print(&review.to_string()),
    }?;
    Ok((review.legal || args.common.options.allow_illegal).into())
}
