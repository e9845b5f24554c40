//! Times one program after another on the same inputs, which a child process keeps.

use std::path::Path;
use std::rc::Rc;

use super::host::{Host, Reach};
use super::layout::Layout;
use super::protocol::{Census, Ending, Finished, Job, Library, Outputs, Placement, Setup, Style};
use super::runner::{Runner, entry};
use super::source::{BackEnd, Build, Compiler};
use super::{sizes, source, synthetic, work};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::base::patch::Edit;
use crate::codegen::Ast;
use crate::emit::llvm;
use crate::explore::{Session, State};
use crate::model::Scop;
use crate::script::FastMath;

/// A call shorter than this is repeated, after a warm-up, and the median taken.
pub(super) const LEAST_SECONDS: f64 = 0.02;

/// Machine code that a [`Stopwatch`] has built and can run.
#[derive(Clone, Debug)]
pub struct Program {
    library: Library,
    /// It gives the source's results bit for bit.
    exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Lap {
    /// CPU time, or for a program with threads the time on the clock.
    Seconds(f64),
    CutOff,
    /// It crashed, or its outputs differ from the first program's; this follows its name.
    Wrong(String),
}

/// How the source and a schedule are built.
pub struct Setting<'a> {
    pub compiler: &'a Compiler,
    pub back_end: BackEnd,
    pub reach: Reach<'a>,
    pub llvm_vectorizers: bool,
}

impl<'a> Setting<'a> {
    pub fn new(compiler: &'a Compiler, back_end: BackEnd) -> Setting<'a> {
        Setting { compiler, back_end, reach: Reach::Region, llvm_vectorizers: true }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// Arrays whose final contents may differ.
    pub abandoned: Vec<usize>,
    /// For parallel loops, unless `OMP_NUM_THREADS` is set.
    pub threads: Option<usize>,
}

pub struct Stopwatch<'a> {
    session: &'a Session,
    scop: Rc<Scop>,
    runner: Runner,
    setup: Setup,
    /// The first program that finished, whose outputs are kept, and its time.
    first: Option<(Program, f64)>,
    census: Census,
    /// Rounding alone moves the outputs past the tolerance.
    ill_conditioned: bool,
    /// The latest run took the source's loops, because a run-time test failed.
    pub fell_back: bool,
}

impl Program {
    pub fn has_threads(&self) -> bool {
        self.library.openmp.is_some()
    }
}

impl<'a> Stopwatch<'a> {
    /// A size that `-p` did not give moves to the nearest at which the region is valid.
    pub fn new(session: &'a Session, sizes: &[i64], conditions: &Conditions) -> Result<Stopwatch<'a>> {
        session.require_host()?;
        let scop = session.opened().scop.clone();
        if synthetic::is_opaque(&scop) && session.opened().region().is_none() {
            bail!("{} has only the statements' accesses, so there is nothing to time", session.opened().name);
        }
        let given: Vec<usize> =
            source::given_params(session).into_iter().filter(|&at| sizes[at] == session.sizes()[at]).collect();
        let params = sizes::allowed(&scop, sizes, &given)?;
        let buffers = Layout::new(&scop, session.input(), &conditions.abandoned).buffers(&params)?;
        let setup =
            Setup { params, buffers, overlap: None, style: Style::TAME[0], seed: 1, placement: Placement::Staggered };
        let threads = conditions.threads.map(|threads| threads.to_string());
        let threads = threads.as_deref().map(|threads| ("OMP_NUM_THREADS", threads));
        let mut runner = Runner::start(&Vec::from_iter(threads.into_iter().chain([("OPENBLAS_NUM_THREADS", "1")])))?;
        runner.prepare(&setup)?;
        Ok(Stopwatch {
            session,
            scop,
            runner,
            setup,
            first: None,
            census: Census::default(),
            ill_conditioned: false,
            fell_back: false,
        })
    }

    pub fn sizes(&self) -> &[i64] {
        &self.setup.params
    }

    /// The floating-point operations that the source writes, at these sizes.
    pub fn flops(&self) -> Result<f64> {
        Ok(work::flops(&source::original_order(self.session, &self.scop)?, self.sizes()))
    }

    pub fn generated(&mut self, ast: &Ast, llvm_vectorizers: bool) -> Result<Program> {
        Ok(Program {
            library: self.runner.generated(&synthetic::with_hash_bodies(ast), llvm_vectorizers)?,
            exact: !ast.fastmath.any(),
        })
    }

    /// The sizes, each with where it comes from. `origins` knows that of some.
    pub fn described_sizes(&self, origins: &[(String, &str)]) -> String {
        let (input, region) = (self.session.input(), self.session.opened().region());
        let free =
            self.scop.params.iter().zip(self.sizes()).enumerate().filter(|(_, (param, _))| param.formula.is_none());
        let described = free.map(|(at, (param, size))| {
            let origin = match origins.iter().find(|(name, _)| *name == param.name) {
                Some((_, origin)) => format!(" (from {origin})"),
                None if input.params.iter().any(|(name, _)| *name == param.name) => String::new(),
                None if region.is_some_and(|it| it.model.suggested.contains(&at)) => " (from the file)".to_owned(),
                None => " (a guess; -p sets it)".to_owned(),
            };
            format!("{}={size}{origin}", param.name)
        });
        Some(described.collect::<Vec<_>>().join(", "))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| sizes::describe(&self.scop, &[]))
    }

    /// The user's file with its build's flags, and the freedom of `fastmath`; or why its own text cannot be run.
    fn build<'b>(&self, setting: &Setting<'b>, fastmath: FastMath) -> std::result::Result<Build<'b>, String>
    where
        'a: 'b,
    {
        let region =
            self.session.opened().region().filter(|_| !synthetic::is_opaque(&self.scop)).ok_or("it has no source")?;
        let flags = setting.compiler.timing_flags(self.session.input(), fastmath);
        Ok(Build { region, host: Host::new(region, setting.reach)?, compiler: setting.compiler, flags })
    }

    pub fn source(&mut self, fastmath: FastMath, setting: &Setting) -> Result<Program> {
        match self.build(setting, fastmath) {
            Ok(build) => Ok(Program { library: build.source(&mut self.runner)?, exact: false }),
            Err(_) => self.generated(&Ast { fastmath, ..source::original_order(self.session, &self.scop)? }, true),
        }
    }

    pub fn scheduled(&mut self, state: &State, setting: &Setting) -> Result<Program> {
        let Ok(build) = self.build(setting, state.fastmath()) else {
            return self.generated(&*state.ast()?, setting.llvm_vectorizers);
        };
        let cpu = self
            .session
            .input()
            .machine
            .as_ref()
            .filter(|it| it.vector_bits < llvm::host_vector_bits())
            .and_then(|it| it.cpu());
        let options = llvm::Options {
            level: llvm::Level::O3,
            cpu: cpu.map(String::from),
            debug_info: false,
            llvm_vectorizers: setting.llvm_vectorizers,
        };
        Ok(Program {
            library: build.scheduled(&mut self.runner, self.session, state, setting.back_end, &options)?,
            exact: false,
        })
    }

    /// The file with an edit, built with `flags` too.
    pub fn edited(&mut self, edits: &[Edit], flags: &[String], setting: &Setting) -> Result<Program> {
        let build = self.build(setting, self.session.state(&[])?.fastmath());
        let build = build
            .map_err(|why| Diagnostic::new(format!("the region's own text cannot be run by itself, since {why}")))?;
        Ok(Program { library: build.edited(&mut self.runner, edits, flags)?, exact: false })
    }

    /// The source by clang with Polly, and with the sizes compiled in: without them its code can be several times slower.
    pub fn polly(&mut self, fastmath: FastMath) -> Result<Program> {
        let Some(region) = self.session.opened().region() else {
            bail!("{} is not C, so clang cannot build it", self.session.opened().name);
        };
        let (compiler, host) =
            (&source::Toolset::default().compiler()?, Host::new(region, Reach::Sized(&self.setup.params)));
        let host = host.map_err(|why| Diagnostic::new(format!("the region's own text cannot be run: {why}")))?;
        let flags = [compiler.fast_flags(fastmath), vec!["-mllvm".to_owned(), "-polly".to_owned()]].concat();
        Ok(Program { library: Build { region, host, compiler, flags }.source(&mut self.runner)?, exact: false })
    }

    /// A C file that defines `rival` with the arguments of the generated function, built like the source.
    pub fn rival(&mut self, file: &Path, compiler: &Compiler, fastmath: FastMath, more: &[String]) -> Result<Program> {
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut flags = [&compiler.fast_flags(fastmath), &self.session.input().compiler_flags(), more].concat();
        flags.push(format!("-iquote{}", folder.display()));
        let text = format!("#line 1 {:?}\n{}", file.display().to_string(), files::read_text(file)?);
        let library = self.runner.compiled(
            &compiler.path,
            (text + &entry(&self.scop, "rival", &self.scop.arguments())).as_bytes(),
            &flags,
        );
        Ok(Program { library: library.map_err(|error| error.context(file.display()))?, exact: false })
    }

    /// Times `program`, stopping it after `cut_off` seconds. The first program to finish sets the
    /// outputs that later ones must give.
    pub fn time(&mut self, program: &Program, cut_off: f64) -> Result<Lap> {
        let Some((first, seconds)) = self.first.clone() else { return self.time_first(program, cut_off) };
        let tolerance = source::tolerance(&self.scop).filter(|_| !first.exact || !program.exact);
        // Fastmath need not keep a NaN or an infinity.
        let comparable = tolerance.is_none() || (self.census.not_finite == 0 && !self.ill_conditioned);
        let ending =
            self.run(program, if comparable { Outputs::Compare(tolerance) } else { Outputs::Ignore }, cut_off)?;
        if let Ending::Finished(Finished { difference: Some(difference), .. }) = &ending {
            let excused = match tolerance {
                Some(tolerance) => self.runner.is_ill_conditioned(&first.library, tolerance, 1.0 + 4.0 * seconds)?,
                None => false,
            };
            if !excused {
                let element = source::element_name(&self.scop, &self.setup, difference);
                return Ok(Lap::Wrong(format!(
                    "gives {} for {element}, not {}",
                    difference.found, difference.expected
                )));
            }
            self.ill_conditioned = true;
        }
        Ok(lap(ending))
    }

    /// Times a program again, without looking at its outputs.
    pub fn time_again(&mut self, program: &Program, cut_off: f64) -> Result<Lap> {
        self.run(program, Outputs::Ignore, cut_off).map(lap)
    }

    /// Also settles on inputs that do not drift into NaN or subnormal numbers, whose arithmetic runs at another speed.
    fn time_first(&mut self, program: &Program, cut_off: f64) -> Result<Lap> {
        let mut ending = self.run(program, Outputs::Keep, cut_off)?;
        let mut best = (flaws(&ending), self.setup.style);
        for style in Style::TAME.into_iter().skip(1).map(Some).chain([None]) {
            let style = style.unwrap_or(best.1);
            if best.0 == 0 || matches!(ending, Ending::OutOfTime) || style == self.setup.style {
                break;
            }
            self.setup.style = style;
            self.runner.prepare(&self.setup)?;
            ending = self.run(program, Outputs::Keep, cut_off)?;
            best = std::cmp::min_by_key(best, (flaws(&ending), style), |(flaws, _)| *flaws);
        }
        if let Ending::Finished(run) = &ending {
            (self.first, self.census) = (Some((program.clone(), run.seconds)), run.census);
        }
        Ok(lap(ending))
    }

    fn run(&mut self, program: &Program, outputs: Outputs, cut_off: f64) -> Result<Ending> {
        let job = Job { duration: LEAST_SECONDS, ..Job::once(&program.library, outputs, cut_off.clamp(0.01, 1e6)) };
        let ending = self.runner.run(job)?;
        self.fell_back = matches!(&ending, Ending::Finished(run) if run.fell_back);
        Ok(ending)
    }

    /// What makes the times or the check of outputs less trustworthy.
    pub fn caveat(&self) -> Option<&'static str> {
        match self.census {
            _ if self.ill_conditioned => Some("The kernel magnifies rounding errors, so outputs were not compared."),
            Census { not_finite: 1.., .. } => {
                Some("No input that was tried keeps the outputs finite, which may change the times.")
            }
            census if census.subnormal > census.values / 100 => {
                Some("Outputs are subnormal, which is slow on some processors.")
            }
            _ => None,
        }
    }
}

/// How many outputs spoil a measurement; a few subnormal ones do not.
fn flaws(ending: &Ending) -> u64 {
    match ending {
        Ending::Finished(Finished { census, .. }) => {
            census.not_finite + census.subnormal.saturating_sub(census.values / 100)
        }
        _ => u64::MAX,
    }
}

fn lap(ending: Ending) -> Lap {
    match ending {
        Ending::Finished(run) => Lap::Seconds(run.seconds.max(1e-9)),
        Ending::OutOfTime => Lap::CutOff,
        Ending::Signal(_) => Lap::Wrong(ending.trouble().to_owned()),
    }
}
