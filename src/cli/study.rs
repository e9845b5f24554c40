//! `scopex study`

use super::{Answer, Common, print, print_json};
use crate::base::diag::Result;
use crate::study::Topic;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    topic: Topic,
    #[command(flatten)]
    common: Common,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// An illegal schedule is studied like any other, and then the answer is no.
pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    let study = loaded.session.study(&loaded.script, args.topic)?;
    if args.json { print_json(&study) } else { print(&study.to_string()) }?;
    loaded.state.require_legal(args.common.options.allow_illegal).map(|()| Answer::Yes)
}
