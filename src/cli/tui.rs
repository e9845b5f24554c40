//! `scopex`, `scopex INPUT` and `scopex learn`: the terminal interface.

use super::{Answer, Options};
use crate::base::diag::{Result, bail};
use crate::base::input::Input;
use crate::tui::{self, Colours, Settings, Start};

#[derive(clap::Args)]
pub struct Args {
    /// A file, the name of a built-in kernel, or a project: a folder or a compile_commands.json
    input: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    listing: super::report::Listing,
    #[command(flatten)]
    looks: Looks,
}

#[derive(clap::Args)]
pub struct LearnArgs {
    /// A lesson's name, number or file; without one, a list to choose from
    lesson: Option<String>,
    #[command(flatten)]
    looks: Looks,
}

#[derive(clap::Args)]
struct Looks {
    /// dark, light, colorblind, contrast, ember, or your own .toml or .tmTheme [default: $SCOPEX_THEME, or dark]
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// How many colours to use [default: what the terminal supports]
    #[arg(long, alias = "colors")]
    colours: Option<Colours>,
    /// Draw with ASCII characters only
    #[arg(long)]
    ascii: bool,
}

fn start(start: Start, input: Input, allow_illegal: bool, Looks { theme, colours, ascii }: Looks) -> Result<Answer> {
    tui::run(Settings { start, input, allow_illegal, theme, colours, ascii }).map(|()| Answer::Yes)
}

pub fn run(Args { input, options, listing, looks }: Args) -> Result<Answer> {
    let scripts = options.scripts()?;
    if let Some(name) = input.as_deref().filter(|name| listing.is_given() || crate::front::project::is_project(name)) {
        if !scripts.commands().is_empty() {
            bail!("a script is for one region, not for a list of loops");
        }
        let settings = crate::survey::Settings { fixes: crate::review::Fixes::Skipped, ..listing.settings()? };
        let project = Start::Project(Box::new((options.project(name)?, settings)));
        return start(project, Input::default(), options.allow_illegal, looks);
    }
    let opened = scripts.input(options.input(input.as_deref().unwrap_or_default())?);
    let first = match &input {
        Some(_) => Start::Input(scripts.commands(), scripts.comments),
        None if scripts.commands().is_empty() => Start::Picker,
        None => bail!("a script needs an INPUT to apply to"),
    };
    start(first, opened, options.allow_illegal, looks)
}

pub fn learn(LearnArgs { lesson, looks }: LearnArgs) -> Result<Answer> {
    start(Start::Learn(lesson), Input::default(), false, looks)
}

pub fn worker() -> Result<Answer> {
    crate::worker::serve().map(|()| Answer::Yes)
}
