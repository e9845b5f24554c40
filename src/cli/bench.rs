//! `scopex bench`

use std::path::Path;

use super::options::{Loaded, ScriptText};
use super::verify::{Tools, seconds, with_progress};
use super::{Answer, Options, print, print_json, say};
use crate::base::diag::{Diagnostic, Result};
use crate::base::{files, kernels};
use crate::run::{self, Bench, BenchOptions, Rival, Suite};

#[derive(clap::Args)]
pub struct Args {
    /// C or OpenScop files, or names of built-in kernels; several also get a geometric mean
    #[arg(value_name = "INPUT", required_unless_present = "all")]
    inputs: Vec<String>,
    #[command(flatten)]
    options: Options,
    /// Time every built-in kernel
    #[arg(long)]
    all: bool,
    /// First apply the script NAME.sched that lies beside each input
    #[arg(long)]
    tuned: bool,
    /// Also time `polly`, or a C file that defines `rival` with the arguments of the generated function
    #[arg(long, value_name = "polly|FILE.c")]
    against: Vec<String>,
    /// Link the files of --against with this library
    #[arg(short = 'l', value_name = "LIBRARY", requires = "against")]
    libraries: Vec<String>,
    /// Timed runs of each side; by default 3 to 9, more for short ones
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: Option<u16>,
    /// Keep LLVM's own vectorizers off the schedule, to see what `vectorize` alone gains
    #[arg(long)]
    no_llvm_vectorize: bool,
    /// Stop a run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value_t = BenchOptions::default().time_limit)]
    time_limit: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tools: Tools,
}

pub fn run(args: Args) -> Result<Answer> {
    let built_in = kernels::all().into_iter().filter(|_| args.all).map(|kernel| kernel.name.to_owned());
    let inputs: Vec<String> = args.inputs.iter().cloned().chain(built_in).collect();
    if let [input] = inputs.as_slice() {
        let bench = args.time(input)?;
        return if args.json { print_json(&bench) } else { print(&bench.to_string()) }.map(|()| Answer::Yes);
    }
    // One input's failure does not throw away the others' minutes.
    let (mut results, mut failures) = (Vec::new(), Vec::new());
    for input in &inputs {
        match args.time(input) {
            Ok(bench) => {
                if !args.json {
                    print(&format!("{bench}\n"))?;
                }
                results.push(bench);
            }
            Err(error) => {
                say(&error.clone().context(input).to_string());
                failures.push((input.as_str(), error.severity));
            }
        }
    }
    if !results.is_empty() {
        let suite = Suite::of(results);
        if args.json { print_json(&suite) } else { print(&suite.to_string()) }?;
    }
    let Some(&(_, severity)) = failures.first() else { return Ok(Answer::Yes) };
    let names: Vec<&str> = failures.iter().map(|(name, _)| *name).collect();
    Err(Diagnostic::with_severity(severity, format!("not timed, and so not in the mean: {}", names.join(", "))))
}

impl Args {
    fn time(&self, input: &str) -> Result<Bench> {
        let load = |options: &Options| options.load_after(self.tuned.then(|| tuned_script(input)).transpose()?, input);
        let (Loaded { session, state, .. }, toolset) = self.tools.open(&self.options, &load)?;
        state.require_legal(self.options.allow_illegal)?;
        let rival = |name: &String| if name == "polly" { Rival::Polly } else { Rival::File(name.into()) };
        let options = BenchOptions {
            repeats: self.repeats.map(usize::from),
            rivals: self.against.iter().map(rival).collect(),
            libraries: self.libraries.clone(),
            llvm_vectorizers: !self.no_llvm_vectorize,
            time_limit: self.time_limit,
            toolset,
        };
        with_progress(|progress| run::bench(&session, &state, &options, progress))
    }
}

fn tuned_script(input: &str) -> Result<ScriptText> {
    let file = Path::new(input).with_extension("sched");
    let text = match kernels::find(input).filter(|_| !Path::new(input).is_file()) {
        Some(kernel) => kernel.tuned.ok_or_else(|| Diagnostic::new(format!("{input} has no tuned script")))?.to_owned(),
        None => files::read_text(&file)?,
    };
    Ok(ScriptText { name: file.display().to_string(), text })
}
