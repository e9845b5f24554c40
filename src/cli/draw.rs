//! `scopex draw`

use super::Answer;
use crate::diag::Result;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Answer> {
    crate::diag::bail!("not available yet")
}
