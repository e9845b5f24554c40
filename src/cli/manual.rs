//! `scopex manual`

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, italic, roman};

use super::{Answer, Cli};
use crate::base::diag::{Diagnostic, Result};
use crate::script::COMMANDS;

#[derive(clap::Args)]
pub struct Args {
    /// The man page, or the completions for a shell
    #[arg(value_enum, default_value_t = Page::Man)]
    what: Page,
    /// Write to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Page {
    Man,
    Bash,
    Zsh,
    Fish,
}

const EXIT_STATUS: [(&str, &str); 3] = [
    ("0", "Done."),
    ("1", "The answer is no: the schedule is illegal or not proved legal, or outputs differ."),
    ("2", "The input, an option or a schedule command is not valid."),
];

const ENVIRONMENT: [(&str, &str); 6] = [
    ("SCOPEX_CC, SCOPEX_CLANG, SCOPEX_OPT, SCOPEX_MCA", "The C compiler, clang, opt and llvm-mca to run."),
    ("SCOPEX_LIBCLANG, SCOPEX_OPENMP", "The paths of libclang and of the OpenMP runtime."),
    ("XDG_CONFIG_HOME", "Your own themes and lessons are in scopex/themes and scopex/lessons below it."),
    ("SCOPEX_THEME", "The theme to start with."),
    ("VISUAL, EDITOR", "The editor that the E key opens."),
    ("NO_COLOR", "Draw without colour."),
];

pub fn run(args: Args) -> Result<Answer> {
    let completions = |shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut visible_commands(), "scopex", &mut script);
        script
    };
    let bytes = match args.what {
        Page::Man => man_page().map_err(|error| Diagnostic::new(format!("cannot write the man page: {error}")))?,
        Page::Bash => completions(Shell::Bash),
        Page::Zsh => completions(Shell::Zsh),
        Page::Fish => completions(Shell::Fish),
    };
    super::output(args.output.as_deref(), &bytes)?;
    Ok(Answer::Yes)
}

/// clap_complete would offer the hidden commands too.
fn visible_commands() -> clap::Command {
    let all = Cli::command();
    let verbs = all.get_subcommands().filter(|verb| !verb.is_hide_set()).cloned();
    clap::Command::new("scopex").version(env!("CARGO_PKG_VERSION")).args(all.get_arguments()).subcommands(verbs)
}

/// One page for everything, in place of clap's page for each command.
fn man_page() -> std::io::Result<Vec<u8>> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;

    let mut roff = Roff::new();
    roff.control("SH", ["COMMANDS"]);
    for verb in command.get_subcommands().filter(|verb| !verb.is_hide_set()) {
        describe(&mut roff, verb, &command);
    }
    section(&mut roff, "SCHEDULE COMMANDS", COMMANDS.iter().map(|spec| (spec.usage, spec.summary)));
    section(&mut roff, "EXIT STATUS", EXIT_STATUS);
    section(&mut roff, "ENVIRONMENT", ENVIRONMENT);
    roff.to_writer(&mut page)?;
    Ok(page)
}

fn section<'a>(roff: &mut Roff, title: &str, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
    roff.control("SH", [title]);
    for (term, meaning) in entries {
        roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}

/// A command, with the options that the page has not listed already.
fn describe(roff: &mut Roff, verb: &clap::Command, root: &clap::Command) {
    let usage = verb.clone().render_usage().to_string();
    let about = verb.get_about().map(ToString::to_string).unwrap_or_default();
    roff.control("TP", []).text([bold(usage.trim_start_matches("Usage: "))]).text([roman(about)]);
    let is_own =
        |arg: &&clap::Arg| !arg.is_hide_set() && root.get_arguments().all(|common| common.get_id() != arg.get_id());
    roff.control("RS", []);
    for arg in verb.get_arguments().filter(is_own) {
        let values: Vec<String> = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        let choices = if values.is_empty() { String::new() } else { format!(" [{}]", values.join(", ")) };
        roff.control("TP", []).text([italic(arg.to_string())]).text([roman((help + &choices).trim())]);
    }
    roff.control("RE", []);
}
