//! `scopex report`

use super::verify::with_progress;
use super::{Answer, Common, print, print_json};
use crate::diag::Result;
use crate::review;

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
}

pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    let mut review = review::review(&loaded.session, &loaded.script)?;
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
