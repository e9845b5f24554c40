//! `scopex info`

use super::{Answer, Common, print, print_json};
use crate::base::diag::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.load()?;
    let info = loaded.session.info(&loaded.script)?;
    if args.json { print_json(&info) } else { print(&info.to_string()) }?;
    Ok(info.legal.into())
}
