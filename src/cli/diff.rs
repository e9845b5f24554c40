//! `scopex diff`

use super::options::Loaded;
use super::{Answer, Options, print};
use crate::base::diag::Result;
use crate::exchange::diff::{Side, differences};
use crate::poly::budget;

#[derive(clap::Args)]
pub struct Args {
    /// Any input
    a: String,
    /// Another, in any format
    b: String,
    #[command(flatten)]
    options: Options,
}

fn side<'a>(name: &'a str, loaded: &'a Loaded) -> Side<'a> {
    Side { name, scop: loaded.state.scop(), schedule: loaded.state.schedule() }
}

/// A script applies to the first input, so that it can be compared with a file that has the result.
pub fn run(Args { a, b, options }: Args) -> Result<Answer> {
    let (first, second) = (options.load(&a)?, options.without_script().load(&b)?);
    let found = budget("comparing the regions", || differences(&side(&a, &first), &side(&b, &second)))?;
    match found.is_empty() {
        true => print("The same statements, domains, accesses and order.\n")?,
        false => print(&(found.join("\n") + "\n"))?,
    }
    Ok(found.is_empty().into())
}
