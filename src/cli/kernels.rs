//! `scopex kernels`

use super::{Answer, print};
use crate::base::diag::{Diagnostic, Result};
use crate::base::kernels::{self, Kernel};
use crate::script::suggest;

#[derive(clap::Args)]
pub struct Args {
    /// Print this kernel's C file
    #[arg(long, value_name = "NAME", conflicts_with = "tuned")]
    source: Option<String>,
    /// Print the tuned script that ships with this kernel
    #[arg(long, value_name = "NAME")]
    tuned: Option<String>,
}

pub fn run(args: Args) -> Result<Answer> {
    let all = kernels::all();
    let width = all.iter().map(|kernel| kernel.name.len()).max().unwrap_or(0);
    let text = match (args.source, args.tuned) {
        (Some(name), _) => named(&name)?.source.to_string(),
        (_, Some(name)) => named(&name)?.tuned.unwrap_or_default().to_string(),
        _ => all.iter().map(|kernel| format!("{:width$}  {}\n", kernel.name, kernel.lesson)).collect(),
    };
    print(&text)?;
    Ok(Answer::Yes)
}

fn named(name: &str) -> Result<Kernel> {
    kernels::find(name).ok_or_else(|| {
        let names: Vec<String> = kernels::all().iter().map(|kernel| kernel.name.to_string()).collect();
        Diagnostic::new(format!("there is no built-in kernel `{name}`")).note(suggest(name, "kernels", &names))
    })
}
