//! `scopex cache`

use super::{Answer, Common, print, print_json};
use crate::base::diag::{Diagnostic, Result};
use crate::cost::Shape;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// The cache's size in bytes, the lines in a set, and the size of a line, such as 32768,8,64
    #[arg(long, value_name = "BYTES,WAYS,LINE", allow_hyphen_values = true)]
    cache: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Answer> {
    let shape = args.cache.parse::<Shape>();
    let shape = shape.map_err(|error| Diagnostic::new(error.message).at("--cache", &args.cache, 1, error.column))?;
    let loaded = args.common.load()?;
    loaded.require_legal()?;
    let misses = loaded.session.misses(&loaded.state, shape, &loaded.session.sizes())?;
    if args.json { print_json(&misses) } else { print(&misses.study().to_string()) }?;
    Ok(Answer::Yes)
}
