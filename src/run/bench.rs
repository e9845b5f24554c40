//! Times a schedule beside the source and any rivals, in turns, so that all meet the same machine.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::host::Reach;
use super::paired::{Paired, median};
use super::source::Toolset;
use super::stopwatch::{Conditions, LEAST_SECONDS, Lap, Program, Setting, Stopwatch};
use super::synthetic::is_opaque;
use super::{Progress, sizes};
use crate::base::diag::{Diagnostic, Result, Severity};

use crate::base::typography::rounded;
use crate::cost::Estimate;
use crate::explore::{Session, State};

/// Without a number of repeats, one is chosen that takes about this many seconds.
const USUAL_SECONDS: f64 = 4.0;
/// All sides together are too quick to say much below this.
const BRIEF_SECONDS: f64 = 1e-6;
/// A first run this long needs no warm-up, and counts.
const LONG_SECONDS: f64 = 0.5;
/// Times closer than this ratio are called the same, even if they never vary.
const NOISE: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rival {
    /// The source by clang -O3 with Polly, for just the sizes that are timed.
    Polly,
    /// A C file that defines `rival`, with the arguments of the generated function.
    File(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BenchOptions {
    pub repeats: Option<usize>,
    pub rivals: Vec<Rival>,
    /// Libraries that the rivals' files need.
    pub libraries: Vec<String>,
    pub llvm_vectorizers: bool,
    pub toolset: Toolset,
    /// Seconds for one run.
    pub time_limit: f64,
}

impl Default for BenchOptions {
    fn default() -> Self {
        Self {
            repeats: None,
            rivals: Vec::new(),
            libraries: Vec::new(),
            llvm_vectorizers: true,
            toolset: Toolset::default(),
            time_limit: 120.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bench {
    pub input: String,
    pub sizes: String,
    pub original_s: f64,
    pub scheduled_s: f64,
    /// Above 1, the schedule is faster.
    pub speedup: f64,
    pub flops: f64,
    pub repeats: usize,
    /// The fast-math flags that every side was given.
    pub fastmath: Vec<String>,
    /// The original, the schedule, then the rivals.
    pub timings: Vec<Timing>,
    pub notes: Vec<String>,
    /// The model's, for the schedule.
    pub estimate: Option<Estimate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub name: String,
    /// The median.
    pub seconds: f64,
    pub fastest_s: f64,
    pub slowest_s: f64,
    pub gflops: f64,
    /// Its time over the schedule's, turn by turn.
    pub over_schedule: Paired,
}

struct Side {
    name: String,
    program: Program,
    times: Vec<f64>,
}

/// Runs any schedule: the caller decides whether an illegal one may.
pub fn bench(
    session: &Session,
    state: &State,
    options: &BenchOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Bench> {
    let mut report = |done, total, doing: &str| progress(Progress { done, total, doing: doing.to_owned() });
    report(0, 1, "compiling");
    let mut watch = Stopwatch::new(
        session,
        &session.sizes(),
        &Conditions { abandoned: state.plan().layouts.abandoned.clone(), threads: None },
    )?;
    let mut sides = sides(&mut watch, session, state, options)?;
    let (count, mut notes, mut round) = (sides.len(), Vec::new(), 0.0);
    for (at, side) in sides.iter_mut().enumerate() {
        report(at, count * (1 + options.repeats.unwrap_or(5)), &format!("warming up: {}", side.name));
        let lap = match watch.time(&side.program, options.time_limit)? {
            Lap::Wrong(fault) if at == 1 && !state.judgement().is_legal() => {
                notes.push(format!("The schedule is not legal, and {fault}."));
                watch.time_again(&side.program, options.time_limit)?
            }
            lap => lap,
        };
        if at == 1 && watch.fell_back && options.toolset.edit.is_none() {
            notes.push(
                "A run-time test fails at these sizes, so the schedule's time is that of the source's loops."
                    .to_owned(),
            );
        }
        let seconds = seconds(lap, &side.name, options)?;
        side.times.push(seconds);
        round += seconds;
    }
    let turn = round + count as f64 * 2.0 * LEAST_SECONDS;
    let repeats = options.repeats.unwrap_or(((USUAL_SECONDS / turn) as usize).clamp(3, 31)).max(1);
    if round < LONG_SECONDS {
        sides.iter_mut().for_each(|side| side.times.clear());
    }
    for repeat in sides[0].times.len()..repeats {
        // Each side goes first as often as last.
        for (done, at) in (0..count).map(|at| if repeat % 2 == 0 { at } else { count - 1 - at }).enumerate() {
            let side = &mut sides[at];
            report(count * (1 + repeat) + done, count * (1 + repeats), &format!("timing: {}", side.name));
            side.times.push(seconds(watch.time_again(&side.program, options.time_limit)?, &side.name, options)?);
        }
    }
    if sides[1].program.has_threads() && !sides[0].program.has_threads() {
        notes.push("The schedule runs on threads and is timed by the clock; the others run on one.".to_owned());
    }
    notes.extend(watch.caveat().map(String::from));
    if let (Some(param), true) = (session.opened().scop.params.first(), round < BRIEF_SECONDS) {
        notes
            .push(format!("A call this short is mostly overhead; a size such as -p {}=… makes it longer.", param.name));
    }
    let flops = watch.flops()?;
    let timings: Vec<Timing> = sides.iter().map(|side| side.timing(flops, &sides[1])).collect();
    Ok(Bench {
        input: session.input().name.clone(),
        sizes: sizes::describe(&session.opened().scop, watch.sizes()),
        original_s: timings[0].seconds,
        scheduled_s: timings[1].seconds,
        speedup: timings[0].seconds / timings[1].seconds,
        flops,
        repeats,
        fastmath: state.fastmath().names().into_iter().map(String::from).collect(),
        timings,
        notes,
        estimate: session.estimate(state, watch.sizes()).ok().filter(|_| options.toolset.edit.is_none()),
    })
}

fn sides(watch: &mut Stopwatch, session: &Session, state: &State, options: &BenchOptions) -> Result<Vec<Side>> {
    let fastmath = state.fastmath();
    let compiler = &options.toolset.for_build(session.input())?;
    let reach = if options.rivals.is_empty() { Reach::Region } else { Reach::Isolated };
    let setting =
        Setting { compiler, back_end: options.toolset.back_end, reach, llvm_vectorizers: options.llvm_vectorizers };
    let original = session
        .opened()
        .region()
        .filter(|_| !is_opaque(state.scop()))
        .map_or("the original order".to_owned(), |_| format!("{} {}", compiler.name, session.input().level()));
    let mut programs = vec![(original, watch.source(fastmath, &setting)?)];
    programs.push(match &options.toolset.edit {
        Some(edits) => ("the edit".to_owned(), watch.edited(edits, &[], &setting)?),
        None => ("the schedule".to_owned(), watch.scheduled(state, &setting)?),
    });
    let libraries: Vec<String> = options.libraries.iter().map(|name| format!("-l{name}")).collect();
    for rival in &options.rivals {
        programs.push(match rival {
            Rival::Polly => ("Polly".to_owned(), watch.polly(fastmath)?),
            Rival::File(file) => {
                let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
                (name, watch.rival(file, compiler, fastmath, &libraries)?)
            }
        });
    }
    Ok(programs.into_iter().map(|(name, program)| Side { name, program, times: Vec::new() }).collect())
}

fn seconds(lap: Lap, name: &str, options: &BenchOptions) -> Result<f64> {
    match lap {
        Lap::Seconds(seconds) => Ok(seconds),
        Lap::CutOff => Err(Diagnostic::new(format!("{name} ran past the time limit of {} s", options.time_limit))
            .note("give smaller sizes with -p, or a longer --time-limit")),
        Lap::Wrong(fault) => Err(Diagnostic::with_severity(Severity::Refused, format!("{name} {fault}"))),
    }
}

impl Side {
    fn timing(&self, flops: f64, schedule: &Side) -> Timing {
        let (seconds, times) = (median(&self.times), || self.times.iter().copied());
        Timing {
            name: self.name.clone(),
            seconds,
            fastest_s: times().fold(seconds, f64::min),
            slowest_s: times().fold(seconds, f64::max),
            gflops: flops / seconds / 1e9,
            over_schedule: Paired::of(&self.times, &schedule.times),
        }
    }
}

impl Timing {
    /// That the schedule is `2.10x as fast as clang -O3`, or that it is slower, or that the runs cannot tell.
    fn comparison(&self) -> String {
        let (Paired { ratio, low, high }, name) = (self.over_schedule, &self.name);
        match ratio {
            _ if (ratio - 1.0).abs() < NOISE => format!("as fast as {name} ({ratio:.2}x)"),
            _ if (low..=high).contains(&1.0) => format!("not clearly faster or slower than {name} ({ratio:.2}x)"),
            1.0.. => format!("{ratio:.2}x as fast as {name}"),
            _ => format!("slower than {name}: it takes {:.2}x as long", 1.0 / ratio),
        }
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        1e-3.. => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{:.2} us", seconds * 1e6),
    }
}

impl Bench {
    /// How the schedule compares with the original, as a sentence.
    pub fn conclusion(&self) -> String {
        self.sentence(&self.timings[0])
    }

    fn sentence(&self, other: &Timing) -> String {
        format!("T{} is {}.", &self.timings[1].name[1..], other.comparison())
    }
}

impl fmt::Display for Bench {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let freedom = match self.fastmath.join(", ") {
            none if none.is_empty() => "no fastmath".to_owned(),
            flags => format!("fastmath ({flags})"),
        };
        writeln!(f, "{} with {}: median of {} runs, {freedom} on all sides", self.input, self.sizes, self.repeats)?;
        let width = self.timings.iter().map(|timing| timing.name.len()).max().unwrap_or(0);
        for (at, timing) in self.timings.iter().enumerate() {
            let rate = if self.flops > 0.0 { format!("  {:7.2} GFLOP/s", timing.gflops) } else { String::new() };
            let (name, time, Paired { ratio, low, high }) =
                (&timing.name, duration(timing.seconds), timing.over_schedule);
            let paired = if at == 1 { String::new() } else { format!("  {ratio:.2}x ({low:.2} to {high:.2})") };
            writeln!(f, "  {name:width$}  {time:>10}{rate}{paired}")?;
        }
        writeln!(f, "{}", self.conclusion())?;
        self.timings[2..].iter().try_for_each(|rival| writeln!(f, "{}", self.sentence(rival)))?;
        if let Some(Estimate { operations, traffic, bound, .. }) = &self.estimate {
            let ([l2, l3, memory], operations) = (traffic.map(rounded), rounded(*operations));
            writeln!(
                f,
                "Estimate: {operations} operations; bytes from L2 {l2}, L3 {l3}, memory {memory}; bound by {}.",
                bound.words()
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}

/// Several inputs, each timed beside the same rivals.
#[derive(Clone, Debug, Serialize)]
pub struct Suite {
    /// Geometric means over the inputs.
    pub original_s: f64,
    pub scheduled_s: f64,
    pub speedup: f64,
    /// The schedule's speedup over each other side.
    pub speedups: Vec<Speedup>,
    pub inputs: Vec<Bench>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Speedup {
    pub over: String,
    pub geometric_mean: f64,
    pub least: f64,
    pub least_on: String,
}

impl Suite {
    /// Of at least one result.
    pub fn of(inputs: Vec<Bench>) -> Suite {
        let mean = |value: &dyn Fn(&Bench) -> f64| {
            (inputs.iter().map(|bench| value(bench).ln()).sum::<f64>() / inputs.len() as f64).exp()
        };
        let speedup = |side: usize| {
            let ratio = |bench: &Bench| bench.timings[side].over_schedule.ratio;
            let worst = inputs.iter().min_by(|a, b| ratio(a).total_cmp(&ratio(b))).unwrap_or(&inputs[0]);
            let over = worst.timings[side].name.clone();
            Speedup { over, geometric_mean: mean(&ratio), least: ratio(worst), least_on: worst.input.clone() }
        };
        Suite {
            original_s: mean(&|bench| bench.original_s),
            scheduled_s: mean(&|bench| bench.scheduled_s),
            speedup: mean(&|bench| bench.speedup),
            speedups: (0..inputs[0].timings.len()).filter(|&side| side != 1).map(speedup).collect(),
            inputs,
        }
    }
}

/// The summary alone.
impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Speedup of the schedules, as a geometric mean over {} inputs:", self.inputs.len())?;
        self.speedups.iter().try_for_each(|Speedup { over, geometric_mean, least, least_on }| {
            writeln!(f, "  {geometric_mean:.2}x over {over}; the least is {least:.2}x, on {least_on}")
        })
    }
}
