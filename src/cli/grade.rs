//! `scopex grade`

use super::{Answer, Options};
use crate::base::diag::Result;
use crate::lessons;

#[derive(clap::Args)]
pub struct Args {
    /// A lesson's name, its number, or the path of its file
    lesson: String,
    #[command(flatten)]
    options: Options,
    /// Check the lesson's own solution
    #[arg(long, conflicts_with_all = ["commands", "scripts", "import"])]
    solution: bool,
}

pub fn run(args: Args) -> Result<Answer> {
    let lesson = lessons::find(&args.lesson, crate::base::folders::config().as_deref())?;
    let loaded = args.options.load(&lesson.kernel)?;
    let state = if args.solution { loaded.session.state(&lesson.solution)? } else { loaded.state };
    let progress = lessons::check(&lesson, &loaded.session, &state)?;
    let parts = progress.iter().map(|(part, met)| format!("{:<8} {part}\n", if *met { "met" } else { "not met" }));
    super::print(&format!("{}: {}\n{}", lesson.title, lesson.goal, parts.collect::<String>()))?;
    Ok(progress.iter().all(|(_, met)| *met).into())
}
