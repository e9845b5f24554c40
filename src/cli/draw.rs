//! `scopex draw`

use std::path::PathBuf;

use super::{Answer, Common};
use crate::base::diag::Result;
use crate::export::{self, Figure, Panels};
use crate::view::picture::{Arrows, Request, Space, View};

/// The room for the picture, in the character cells that the Domain pane counts.
const ROOM: (u16, u16) = (100, 41);

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum)]
    what: Format,
    #[command(flatten)]
    common: Common,
    /// Write to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to draw
    #[arg(long, value_enum, default_value_t = Subject::Schedule)]
    view: Subject,
    /// Draw every dependence, which is the default
    #[arg(long, overrides_with = "no_arrows")]
    arrows: bool,
    /// Draw no dependence
    #[arg(long)]
    no_arrows: bool,
    /// Draw the source's order beside the schedule's
    #[arg(long)]
    before: bool,
    /// Number the points in the order in which they run
    #[arg(long)]
    numbers: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The picture after the last step
    Svg,
    /// The same picture for LaTeX
    Tikz,
    /// One self-contained page with every step
    Html,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    /// Points on the schedule's loops
    Schedule,
    /// Points on the source's iterators
    Source,
    /// One point for each tile
    Tiles,
    /// The arrays and a simulated cache
    Memory,
}

/// An illegal schedule is drawn too, with what it breaks: showing why is what the picture is for.
pub fn run(args: Args) -> Result<Answer> {
    let loaded = args.common.options.load(&args.common.input)?;
    loaded.protect(args.output.as_deref(), crate::explore::What::Ast)?;
    let space = match args.view {
        Subject::Schedule | Subject::Memory => Space::Scheduled,
        Subject::Source => Space::Original,
        Subject::Tiles => Space::Tiles,
    };
    let arrows = if args.no_arrows { Arrows::None } else { Arrows::All };
    let view = View { space, arrows, memory: args.view == Subject::Memory, ranks: args.numbers, ..View::default() };
    let request = Request { width: ROOM.0, height: ROOM.1, view, ..Request::default() };
    let panels = if args.before { Panels::BeforeAndAfter } else { Panels::After };
    let figure = || Figure::new(&loaded.session, &loaded.state, &request, panels);
    let text = match args.what {
        Format::Svg => figure()?.svg(),
        Format::Tikz => figure()?.tikz(),
        Format::Html => export::html(&loaded.session, &loaded.script, &request)?,
    };
    super::output(args.output.as_deref(), text.as_bytes())?;
    Ok(Answer::Yes)
}
