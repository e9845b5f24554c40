//! Runs the source and the generated code on the same inputs, and compares all that they leave behind.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::host::{Host, Reach};
use super::layout::{self, Layout};
use super::protocol::{Census, Ending, Finished, Job, Library, Outputs, Placement, Setup, Style};
use super::runner::Runner;
use super::sizes::{self, Chooser};
use super::source::{BackEnd, Build, Toolset};
use super::{Progress, source, synthetic};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::emit::llvm;
use crate::explore::{Session, State};
use crate::front::Region;
use crate::front::source::words;
use crate::legality::Verdict;
use crate::model::{Scop, Type};

/// How many pairs of pointers are made to overlap.
const OVERLAPS: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerifyOptions {
    pub seed: u64,
    /// Seconds for one run.
    pub time_limit: f64,
    pub toolset: Toolset,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { seed: 1, time_limit: 60.0, toolset: Toolset::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    /// Some trial ran, and none failed.
    pub equal: bool,
    /// Proved for all sizes. No run changes this.
    pub legal: bool,
    /// What the generated code was compared with.
    pub reference: String,
    /// Relative, for floating-point values under fastmath; without one, bit for bit.
    pub tolerance: Option<f64>,
    /// The sizes of each trial that agreed.
    pub trials: Vec<String>,
    pub values: u64,
    pub mismatch: Option<Mismatch>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub sizes: String,
    pub message: String,
    /// The first element that differs, and both values; none if the generated code did not finish.
    pub element: Option<String>,
    pub expected: Option<String>,
    pub found: Option<String>,
}

/// One run of both sides.
struct Plan {
    sizes: Vec<i64>,
    /// An array that is written, another, and how many elements into the first that starts.
    overlap: Option<(usize, usize, i64)>,
}

enum Trial {
    Agreed {
        census: Census,
        fell_back: bool,
    },
    Failed(Mismatch),
    /// The source gave nothing to compare with, for this reason.
    Skipped(String),
}

struct Comparison<'a> {
    scop: &'a Scop,
    runner: Runner,
    reference: Library,
    generated: Library,
    /// The type of the function's result, if that is compared too.
    result: Option<Type>,
    tolerance: Option<f64>,
    /// The arrays that are objects of their own, and that only affine subscripts reach.
    whole_objects: Vec<usize>,
    options: &'a VerifyOptions,
}

/// Runs any schedule: the caller decides whether an illegal one may.
pub fn verify(
    session: &Session,
    state: &State,
    options: &VerifyOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Verification> {
    session.require_host()?;
    progress(Progress { done: 0, total: 1, doing: "compiling".to_owned() });
    let opaque = synthetic::is_opaque(state.scop());
    // An import may have moved an opaque body's accesses, and only the order can be checked.
    let compiler = &options.toolset.compiler()?;
    let reach = if compiler.can_zero_locals() { Reach::Function } else { Reach::Region };
    let host = session.opened().region().filter(|_| !opaque).map(|region| (region, Host::new(region, reach)));
    // Without the source's loops to fall back on, only the sizes that the script assumes can run.
    let is_narrowed = !state.scop().tested.is_empty() && matches!(host, Some((_, Err(_))));
    let scop = if opaque || is_narrowed { state.scop() } else { &session.opened().scop };
    let (ast, original) = (state.ast()?, source::original_order(session, scop)?);
    let chooser = Chooser { scop, original: &original, usual: session.sizes(), given: source::given_params(session) };
    let all_sizes = chooser.awkward(state.schedule(), &ast)?;

    let mut runner = Runner::start(&[("OMP_NUM_THREADS", "3"), ("OMP_WAIT_POLICY", "passive")])?;

    let mut plans: Vec<Plan> = all_sizes.into_iter().map(|sizes| Plan { sizes, overlap: None }).collect();
    let mut is_promised = false;
    let (reference, generated, returned, described) = match host {
        Some((region, Ok(host))) => {
            let build = Build { region, host, compiler, flags: compiler.strict_flags() };
            let for_host =
                llvm::Options { level: llvm::Level::O3, cpu: None, debug_info: false, llvm_vectorizers: true };
            let (reference, edit) = (build.source(&mut runner)?, options.toolset.edit.as_deref());
            let generated = match edit {
                Some(edits) => build.edited(&mut runner, edits, &[])?,
                None => build.scheduled(&mut runner, session, state, options.toolset.back_end, &for_host)?,
            };
            is_promised =
                edit.into_iter().flatten().any(|it| words(&it.text).any(|word| word.trim_matches('_') == "restrict"));
            if !is_promised {
                plans.extend(overlapping(region, &chooser, &plans));
            }
            (reference, generated, build.host.result(), format!("the source's own region, built by {}", compiler.name))
        }
        Some((_, Err(why))) if options.toolset.edit.is_some() => {
            bail!("the region's own text cannot be run by itself, since {why}")
        }
        None if options.toolset.edit.is_some() => bail!("a region with an opaque statement cannot be run by itself"),
        None if options.toolset.back_end == BackEnd::C && session.opened().region().is_none() => {
            bail!("{} has no C source to put the loops in", session.opened().name)
        }
        Some((_, Err(why))) if options.toolset.back_end == BackEnd::C => {
            bail!(
                "the region's own text cannot be run by itself, since {why}; --back-end ir can compare its two orders"
            )
        }
        unhosted => {
            let how = match unhosted {
                _ if opaque => "with a synthetic body that hashes each statement's reads into its writes".to_owned(),
                Some((_, Err(why))) => {
                    format!("through the same code generator; the source's text cannot be run, since {why}")
                }
                _ => "through the same code generator".to_owned(),
            };
            let reference = runner.generated(&synthetic::with_hash_bodies(&original), false)?;
            (
                reference,
                runner.generated(&synthetic::with_hash_bodies(&ast), true)?,
                None,
                format!("the original order, {how}"),
            )
        }
    };
    let tolerance = source::tolerance(scop).filter(|_| state.fastmath().any() && !opaque);
    let is_whole = |at: &usize| {
        let own =
            session.opened().region().and_then(|it| Some(&it.program.variables[it.model.arrays.get(*at)?.variable()?]));
        own.is_some_and(|it| !it.is_pointer && !it.is_sized_by_use())
            && scop.accesses().all(|it| it.array != *at || it.affine_subscripts().is_some())
    };
    let whole_objects = (0..scop.arrays.len()).filter(is_whole).collect();
    let mut comparison =
        Comparison { scop, runner, reference, generated, result: returned, tolerance, whole_objects, options };

    let mut result = Verification {
        equal: false,
        legal: state.judgement().is_legal(),
        reference: described,
        tolerance,
        trials: Vec::new(),
        values: 0,
        mismatch: None,
        notes: Vec::new(),
    };
    result
        .notes
        .extend(is_promised.then(|| "The edit has `restrict`, so no pointers were made to overlap.".to_owned()));
    let abandoned = &state.plan().layouts.abandoned;
    let layout = Layout::new(scop, session.input(), abandoned);
    let unseen =
        |&array: &usize| format!("{} is not compared: nothing but the region names it.", scop.arrays[array].name);
    result.notes.extend(abandoned.iter().map(unseen));
    comparison.run_all(&layout, &plans, &mut result, progress)?;
    if result.equal && !result.legal {
        result.notes.push(match state.judgement().verdict {
            Verdict::Unknown(_) => {
                "The schedule is still not proved legal: a run checks only its own sizes.".to_owned()
            }
            _ => "The schedule is still illegal: these inputs only happen not to show it.".to_owned(),
        });
    }
    Ok(result)
}

/// Runs in which two pointers that C allows to do so point into one array, at the largest cheap sizes of `plans`.
fn overlapping(region: &Region, chooser: &Chooser, plans: &[Plan]) -> Vec<Plan> {
    let (model, variables) = (&region.model, &region.program.variables);
    let may_overlap = |at: &usize| {
        model.arrays[*at].variable().is_some_and(|id| variables[id].is_pointer && !variables[id].is_restrict)
    };
    let pointers = || (0..model.arrays.len()).filter(may_overlap);
    let pairs = pointers()
        .filter(|&host| model.scop.is_written(host))
        .flat_map(|host| pointers().map(move |guest| (host, guest)));
    let alike = pairs
        .filter(|&(host, guest)| host != guest && model.scop.arrays[host].element == model.scop.arrays[guest].element);
    let cheap = plans.iter().map(|plan| &plan.sizes).filter(|sizes| chooser.is_cheap(sizes));
    let Some(sizes) = cheap.max_by_key(|sizes| sizes.iter().min().copied().unwrap_or(0).min(17)) else {
        return Vec::new();
    };
    let plan = |(host, guest)| [-1, 1].map(|ahead| Plan { sizes: sizes.clone(), overlap: Some((host, guest, ahead)) });
    alike.take(OVERLAPS).flat_map(plan).collect()
}

impl Comparison<'_> {
    fn candidate(&self) -> &'static str {
        if self.options.toolset.edit.is_some() { "the edited file" } else { "the generated code" }
    }
    fn describe(&self, plan: &Plan) -> String {
        let name = |array: usize| &self.scop.arrays[array].name;
        let overlap =
            plan.overlap.map(|(host, guest, ahead)| format!(" and {} at {}{ahead:+}", name(guest), name(host)));
        sizes::describe(self.scop, &plan.sizes) + &overlap.unwrap_or_default()
    }

    /// Guard pages find a stray access, and room around the arrays a store that the model has missed. Trials take turns.
    fn setup(&self, layout: &Layout, plan: &Plan, number: usize) -> Result<Setup> {
        let mut buffers = layout.buffers(&plan.sizes)?;
        for buffer in buffers.iter().filter(|it| self.whole_objects.contains(&it.array)) {
            if layout.reaches_below_start(buffer, &plan.sizes)? {
                bail!("the source would reach below the start of {}", self.scop.arrays[buffer.array].name);
            }
        }
        buffers.extend(self.result.map(|ty| layout::result(self.scop, ty)));
        if number % 2 == 1 || plan.overlap.is_some() {
            layout::widen(self.scop, &mut buffers);
        }
        let overlap = plan.overlap.and_then(|(host, guest, ahead)| layout::overlap(&mut buffers, host, guest, ahead));
        let placement = if number % 3 == 2 { Placement::AgainstStart } else { Placement::AgainstEnd };
        let seed = self.options.seed.wrapping_mul(1000).wrapping_add(number as u64);
        Ok(Setup { params: plan.sizes.clone(), buffers, overlap, style: Style::Signed, seed, placement })
    }
    fn run_all(
        &mut self,
        layout: &Layout,
        plans: &[Plan],
        result: &mut Verification,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let (total, mut skipped, mut not_finite, mut has_run) = (plans.len(), Vec::new(), 0, false);
        for (number, plan) in plans.iter().enumerate() {
            let described = self.describe(plan);
            progress(Progress { done: number, total, doing: described.clone() });
            let trial = match self.setup(layout, plan, number) {
                Ok(setup) => self.trial(setup, number)?,
                Err(error) => Trial::Skipped(error.message),
            };
            match trial {
                // Both sides ran the same loops, which shows only that the tests let no overlap through.
                Trial::Agreed { fell_back: true, .. } if plan.overlap.is_some() => result.trials.push(described),
                Trial::Agreed { census, fell_back } => {
                    has_run |= !fell_back;
                    result.trials.push(described);
                    result.values += census.values - census.not_finite;
                    not_finite += census.not_finite;
                }
                Trial::Skipped(reason) => skipped.push(format!("{described}: {reason}")),
                Trial::Failed(mismatch) => {
                    result.mismatch = Some(Mismatch { sizes: described, ..mismatch });
                    return Ok(());
                }
            }
        }
        if result.trials.is_empty() || (result.values == 0 && (not_finite > 0 || !skipped.is_empty())) {
            let cause = skipped.last().map_or("the source gave no finite value", String::as_str);
            return Err(Diagnostic::new("nothing could be compared").note(cause));
        }
        result.equal = true;
        if !has_run {
            result.notes.push(
                "The schedule never ran: in every trial, a test sent the program to the source's loops.".to_owned(),
            );
        }
        if let Some(first) = skipped.first() {
            result.notes.push(format!("{} more trials were left out, such as with {first}.", skipped.len()));
        }
        if not_finite > 0 {
            result.notes.push(format!("{not_finite} more values are NaN or infinite on both sides, and prove little."));
        }
        if result.values == 0 {
            result.notes.push("The region leaves no value behind that is read afterwards.".to_owned());
        }
        Ok(())
    }

    /// Compares on the first kind of input that suits the source.
    fn trial(&mut self, mut setup: Setup, number: usize) -> Result<Trial> {
        let wild = [[Style::Signed].as_slice(), &[Style::Signed], &[], &[Style::Coarse]][number % 4];
        let (mut reason, mut second_best) = (String::new(), None);
        for &style in wild.iter().chain(&Style::TAME) {
            setup.style = style;
            match self.run_source(&setup)? {
                Ending::Finished(run) if run.census.not_finite == 0 => match self.run_generated(&setup, &run)? {
                    Trial::Skipped(why) => reason = why,
                    trial => return Ok(trial),
                },
                Ending::OutOfTime => return Ok(Trial::Skipped(format!("the source {}", Ending::OutOfTime.trouble()))),
                ending => {
                    reason = format!("the source {}", ending.trouble());
                    second_best = second_best.or(matches!(ending, Ending::Finished(_)).then_some(style));
                }
            }
        }
        // Fastmath may assume that there is no NaN or infinity.
        if let Some(style) = second_best.filter(|_| self.tolerance.is_none()) {
            setup.style = style;
            if let Ending::Finished(run) = self.run_source(&setup)? {
                return self.run_generated(&setup, &run);
            }
        }
        Ok(Trial::Skipped(reason))
    }

    fn run_source(&mut self, setup: &Setup) -> Result<Ending> {
        self.runner.prepare(setup)?;
        self.runner.run(Job::once(&self.reference, Outputs::Keep, self.options.time_limit))
    }

    fn run_generated(&mut self, setup: &Setup, source: &Finished) -> Result<Trial> {
        let (sizes, limit) = (String::new(), self.options.time_limit);
        let difference = match self.runner.run(Job::once(&self.generated, Outputs::Compare(self.tolerance), limit))? {
            Ending::Finished(Finished { difference: None, fell_back, .. }) => {
                return Ok(Trial::Agreed {
                    census: source.census,
                    fell_back: fell_back && self.options.toolset.edit.is_none(),
                });
            }
            Ending::Finished(Finished { difference: Some(difference), .. }) => difference,
            ending => {
                let message = format!("{} {}", self.candidate(), ending.trouble());
                return Ok(Trial::Failed(Mismatch { sizes, message, element: None, expected: None, found: None }));
            }
        };
        if let Some(tolerance) = self.tolerance
            && self.runner.is_ill_conditioned(&self.reference, tolerance, limit)?
        {
            return Ok(Trial::Skipped("the source itself magnifies rounding errors past the tolerance".to_owned()));
        }
        let element = source::element_name(self.scop, setup, &difference);
        let (expected, found) = (difference.expected, difference.found);
        let message = format!("{element} is {expected} in the original and {found} in {}", self.candidate());
        Ok(Trial::Failed(Mismatch {
            sizes,
            message,
            element: Some(element),
            expected: Some(expected),
            found: Some(found),
        }))
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (values, trials) = (self.values, self.trials.len());
        match (&self.mismatch, self.tolerance) {
            (Some(Mismatch { sizes, message, .. }), _) => writeln!(f, "Different with {sizes}: {message}.")?,
            (None, None) => writeln!(f, "Equal: {values} values in {trials} trials, bit for bit.")?,
            (None, Some(tolerance)) => writeln!(
                f,
                "Equal: {values} values in {trials} trials, within a relative {tolerance:e}; under fastmath, not bit for bit."
            )?,
        }
        writeln!(f, "Compared with {}.", self.reference)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
