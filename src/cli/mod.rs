//! The command line.

mod bench;
mod cache;
mod diff;
mod doctor;
mod draw;
mod emit;
mod grade;
mod info;
mod kernels;
mod latency;
mod manual;
mod options;
mod polly;
mod report;
mod study;
mod tui;
mod tune;
mod verify;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::base::diag::{Diagnostic, Result, Severity, printable};
use crate::script::suggest;
use options::{Common, Options};

/// An interactive polyhedral schedule explorer.
///
/// With no command, opens the terminal interface on INPUT, or on a picker.
#[derive(Parser)]
#[command(name = "scopex", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Verb>,
    #[command(flatten)]
    tui: tui::Args,
}

#[derive(Subcommand)]
enum Verb {
    /// List the built-in kernels
    Kernels(kernels::Args),
    /// Print statements, arrays, loops, dependences and legality
    Info(info::Args),
    /// Print one artefact: the AST, C, LLVM IR, JSCOP and more
    Emit(emit::Args),
    /// Say how two inputs differ in their statements, domains, accesses and order
    Diff(diff::Args),
    /// Review why each loop of a region, a file or a whole project does or does not vectorize
    Report(report::Args),
    /// Run the original and the generated code, and compare every output
    Verify(verify::Args),
    /// Time the generated code beside the original
    Bench(bench::Args),
    /// Search by measurement, and print the fastest script found
    Tune(tune::Args),
    /// Write the JSCOP that makes Polly use the schedule, and print the command that builds with it
    Polly(polly::Args),
    /// Run a compiler with a folder's schedules, for exactly the code that they were proved on
    Launch(polly::LaunchArgs),
    /// Print what a course asks: the dependence table, the graph, counts, matrices, bounds, steps or the cost
    Study(study::Args),
    /// Count the hits and misses of the source's order and the schedule's in a simulated cache
    Cache(cache::Args),
    /// Take the lessons
    Learn(tui::LearnArgs),
    /// Mark scripts and answers against a lesson, or a folder of lessons
    Grade(grade::Args),
    /// Draw the domain as SVG or TikZ, or a whole exploration as an HTML page
    Draw(draw::Args),
    /// Say which tools were found, and what to install
    Doctor(doctor::Args),
    /// Print the man page or shell completions
    Manual(manual::Args),
    /// Measure the time from a key press to redrawn panes
    Latency(latency::Args),
    /// Measure how many of some projects' loops get a verdict, and what stops the rest
    Reach(report::ReachArgs),
    #[command(name = "__survey", hide = true)]
    Survey,
    #[command(name = "__worker", hide = true)]
    Worker,
    #[command(name = "__run", hide = true)]
    Run,
}

/// The answer of a command that ran to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    Yes,
    /// The schedule is illegal or not proved legal, or outputs differ.
    No,
    /// That of the program that was launched.
    Status(u8),
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Answer {
        if yes { Answer::Yes } else { Answer::No }
    }
}

/// Runs the `scopex` command line on the process's arguments.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let Some(mistake) = misplaced_command().filter(|_| error.use_stderr()) else { error.exit() };
            say(&mistake.to_string());
            return ExitCode::from(2);
        }
    };
    let result = match cli.command {
        None => tui::run(cli.tui),
        Some(Verb::Kernels(args)) => kernels::run(args),
        Some(Verb::Info(args)) => info::run(args),
        Some(Verb::Emit(args)) => emit::run(args),
        Some(Verb::Diff(args)) => diff::run(args),
        Some(Verb::Report(args)) => report::run(args),
        Some(Verb::Verify(args)) => verify::run(args),
        Some(Verb::Bench(args)) => bench::run(args),
        Some(Verb::Tune(args)) => tune::run(args),
        Some(Verb::Polly(args)) => polly::run(args),
        Some(Verb::Launch(args)) => polly::launch(args),
        Some(Verb::Study(args)) => study::run(args),
        Some(Verb::Cache(args)) => cache::run(args),
        Some(Verb::Learn(args)) => tui::learn(args),
        Some(Verb::Grade(args)) => grade::run(args),
        Some(Verb::Draw(args)) => draw::run(args),
        Some(Verb::Doctor(args)) => doctor::run(args),
        Some(Verb::Manual(args)) => manual::run(args),
        Some(Verb::Latency(args)) => latency::run(args),
        Some(Verb::Reach(args)) => report::reach(args),
        Some(Verb::Survey) => report::worker(),
        Some(Verb::Worker) => tui::worker(),
        Some(Verb::Run) => verify::child(),
    };
    match result {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Ok(Answer::Status(status)) => ExitCode::from(status),
        Err(error) => {
            say(&error.to_string());
            ExitCode::from(if error.severity == Severity::Refused { 1 } else { 2 })
        }
    }
}

/// clap takes a first word that is no command for INPUT, and then blames the second.
fn misplaced_command() -> Option<Diagnostic> {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let cli = Cli::command();
    let names: Vec<String> =
        cli.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name().into()).collect();
    let [first, second, ..] = words.as_slice() else { return None };
    if first.starts_with(['-', '_']) || second.starts_with('-') || first == "help" || names.contains(first) {
        return None;
    }
    Some(match names.contains(second) {
        true => Diagnostic::new(format!("the command comes first, as in `scopex {second} … {first}`")),
        false => Diagnostic::new(format!("unknown command `{first}`")).note(suggest(first, "commands", &names)),
    })
}

/// Writes a line to stderr. There is nowhere to report a failure of that.
fn say(message: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

/// Writes a result to `file`, whole or not at all, or else to stdout.
fn output(file: Option<&Path>, bytes: &[u8]) -> Result<()> {
    if let Some(file) = file.filter(|file| *file != Path::new("-")) {
        return crate::base::files::write(file, bytes);
    }
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Diagnostic::new(format!("cannot write to standard output: {error}"))),
    }
}

/// Writes text for people to stdout.
fn print(text: &str) -> Result<()> {
    output(None, printable(text).as_bytes())
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).map_err(|error| Diagnostic::new(error.to_string()))?;
    output(None, format!("{text}\n").as_bytes())
}
