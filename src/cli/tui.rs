//! `scopex tui`

use super::Answer;
use crate::diag::Result;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Answer> {
    crate::diag::bail!("not available yet")
}

#[derive(clap::Args)]
pub struct LearnArgs {}

pub fn learn(_: LearnArgs) -> Result<Answer> {
    crate::diag::bail!("not available yet")
}

pub fn worker() -> Result<Answer> {
    crate::diag::bail!("not available yet")
}
