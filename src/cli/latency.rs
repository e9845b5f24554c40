//! `scopex latency`: from a key press to redrawn panes, beside the same step through clang's Polly.

use std::path::Path;
use std::process;
use std::time::{Duration, Instant};

use super::{Answer, Options, print, say};
use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Input;
use crate::base::{files, toolchain};
use crate::explore::Session;
use crate::polly::Extras;
use crate::run::median;
use crate::script::{Command, LoopRef, one_line};
use crate::tui::{Probe, STAGES};

const TILE: i64 = 32;

#[derive(clap::Args)]
pub struct Args {
    /// C files or built-in kernels. Without a script, each gets its deepest legal tiling by 32
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<String>,
    #[command(flatten)]
    options: Options,
    /// Take the median of this many runs
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Instead, report memory over this many different steps, each followed by an undo
    #[arg(long, value_name = "STEPS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    memory: Option<u32>,
}

pub fn run(args: Args) -> Result<Answer> {
    if let Some(steps) = args.memory {
        args.inputs.iter().try_for_each(|name| memory(&args.options.input(name)?, steps))?;
        return Ok(Answer::Yes);
    }
    let stages: String = STAGES.iter().map(|stage| format!("{stage:>9}")).collect();
    print(&format!(
        "Milliseconds from the key until drawn, at 120x36\n{:16}{stages}    Polly   ratio  script\n",
        "input"
    ))?;
    let mut ratios = Vec::new();
    for name in &args.inputs {
        match compare(&args, name) {
            Ok(ratio) => ratios.push(ratio),
            Err(error) => say(&error.context(name).to_string()),
        }
    }
    let measured = ratios.len();
    if measured > 0 {
        print(&format!("median ratio over {measured} of {} inputs: {:.1}\n", args.inputs.len(), median(&ratios)))?;
    }
    Ok((measured == args.inputs.len()).into())
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Prints an input's row, and returns how many times as long Polly takes.
fn compare(args: &Args, name: &str) -> Result<f64> {
    let input = args.options.input(name)?;
    let session = Session::open(&input)?;
    let script = match args.options.scripts()?.commands() {
        given if given.is_empty() => usual_step(&session)?,
        given => given,
    };
    let text = one_line(&script);
    let folder = tempfile::tempdir().map_err(|error| Diagnostic::new(format!("no temporary folder: {error}")))?;
    let mut clang = polly_import(&session, &script, folder.path())?;
    let (mut ours, mut polly) = (Vec::new(), Vec::new());
    for _ in 0..args.repeats {
        // New workers each time, which have seen only the original schedule.
        ours.push(Probe::open(&input)?.press(&format!(":{text}\n"))?);
        let start = Instant::now();
        toolchain::output(&mut clang, toolchain::COMPILE_TIME)?;
        polly.push(milliseconds(start.elapsed()));
    }
    let stage = |at: usize| median(&ours.iter().map(|times| milliseconds(times[at])).collect::<Vec<_>>());
    let times: Vec<f64> = (0..STAGES.len()).map(stage).collect();
    let (polly, stages) = (median(&polly), times.iter().map(|time| format!("{time:9.1}")).collect::<String>());
    let ratio = polly / times.iter().copied().fold(0.0, f64::max);
    let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    print(&format!("{stem:16}{stages}{polly:9.1}{ratio:8.1}  {text}\n"))?;
    Ok(ratio)
}

/// The legal tiling of the most neighbouring loops around one statement.
fn usual_step(session: &Session) -> Result<Vec<Command>> {
    let original = session.state(&[])?;
    let mut bands: Vec<Vec<LoopRef>> = Vec::new();
    for leaf in &original.schedule().leaves {
        let windows = (1..=leaf.loops.len()).flat_map(|length| leaf.loops.windows(length));
        bands.extend(windows.map(|band| band.iter().map(|level| LoopRef::new(None, &level.name)).collect()));
    }
    bands.sort_by_key(|band| std::cmp::Reverse(band.len()));
    let mut scripts = bands.into_iter().map(|loops| vec![Command::Tile { loops, levels: vec![vec![TILE]] }]);
    let legal = scripts.find(|script| session.state(script).is_ok_and(|state| state.judgement().is_legal()));
    legal.ok_or_else(|| Diagnostic::new("no loop can be tiled; give a script with -e"))
}

/// The clang command that compiles the input with this schedule imported.
fn polly_import(session: &Session, script: &[Command], folder: &Path) -> Result<process::Command> {
    session.export_to_polly(&*session.state(script)?, folder, Extras { flags: true, ..Extras::default() })?;
    let given = Path::new(&session.input().name);
    let source = if given.is_file() { given.to_owned() } else { folder.join(&session.opened().name) };
    let mut clang = process::Command::new(toolchain::clang()?);
    clang
        .arg(format!("@{}", folder.join("flags").display()))
        .args(["-O2", "-c", "-o"])
        .arg(folder.join("out.o"))
        .arg(source);
    Ok(clang)
}

fn memory(input: &Input, steps: u32) -> Result<()> {
    let Some(Command::Tile { loops, .. }) = usual_step(&Session::open(input)?)?.pop() else { return Ok(()) };
    let mut probe = Probe::open(input)?;
    print(&format!("{}: resident MiB\n{:>8}{:>11}{:>9}\n", input.name, "steps", "interface", "workers"))?;
    for step in 1..=steps {
        // No size comes twice, so that no cache can answer.
        let tile = Command::Tile { loops: loops.clone(), levels: vec![vec![i64::from(step) + 1]] };
        probe.press(&format!(":{tile}\n"))?;
        probe.press("u")?;
        if step == steps || step % steps.div_ceil(10) == 0 {
            let sizes = probe.process_ids().into_iter().map(resident_mib).collect::<Result<Vec<f64>>>()?;
            print(&format!("{step:8}{:11.1}{:9.1}\n", sizes[0], sizes[1..].iter().sum::<f64>()))?;
        }
    }
    Ok(())
}

fn resident_mib(process: u32) -> Result<f64> {
    let status = files::read_text(Path::new(&format!("/proc/{process}/status")))?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok());
    kib.map(|kib| kib / 1024.0).ok_or_else(|| Diagnostic::new(format!("process {process} reports no resident size")))
}
