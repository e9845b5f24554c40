//! The code that a schedule is compared with, and how closely.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::host::Host;
use super::protocol::{Difference, Library, Setup};
use super::runner::{Runner, has_threads};
use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Input;
use crate::base::patch::Edit;
use crate::base::toolchain;
use crate::codegen::{self, Ast, NestCache};
use crate::emit::llvm;
use crate::emit::source::Purpose;
use crate::explore::{Session, State};
use crate::front::Region;
use crate::front::source::words;
use crate::model::{Body, Scop, Type};
use crate::poly::budget;
use crate::script::FastMath;
use crate::transform::Plan;

/// The region's loops in their original order, whatever schedule its file starts with.
pub fn original_order(session: &Session, scop: &Rc<Scop>) -> Result<Ast> {
    if let Some(reason) = &session.opened().no_code {
        return Err(Diagnostic::new(reason));
    }
    let plan = Plan::new(scop.clone(), crate::emit::llvm::host_vector_bits());
    let judgement = plan.analysis.judge(&plan.schedule, plan.fastmath);
    Ok(budget("generating the loops", || codegen::generate(&plan, &judgement, &NestCache::default()))?.0)
}

/// Which of the two translations of a schedule runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum BackEnd {
    /// What `emit c` prints
    C,
    /// What `emit caller` prints, linked with `emit obj`
    #[default]
    Ir,
}

/// What builds the code that is compared or timed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Toolset {
    pub back_end: BackEnd,
    /// A C compiler, with any flags of its own; clang if there is none.
    pub cc: Option<String>,
    /// The user's own change to the file, to run in place of a schedule.
    pub edit: Option<Vec<Edit>>,
}

pub struct Compiler {
    pub path: PathBuf,
    /// As the user would call it.
    pub name: String,
    own_flags: Vec<String>,
    is_clang: bool,
}

impl Toolset {
    pub fn compiler(&self) -> Result<Compiler> {
        let Some(given) = &self.cc else {
            return Ok(Compiler {
                path: toolchain::clang()?,
                name: "clang".to_owned(),
                own_flags: Vec::new(),
                is_clang: true,
            });
        };
        let mut words =
            if toolchain::on_path(given).is_some() { vec![given.clone()] } else { toolchain::words(given)? };
        let path = words.first().and_then(toolchain::on_path);
        let path = path.ok_or_else(|| Diagnostic::new(format!("--cc {given}: there is no such program")))?;
        Ok(Compiler { is_clang: toolchain::is_clang(&path), path, name: given.clone(), own_flags: words.split_off(1) })
    }

    /// The same, or if none is named, the one that the input's build has.
    pub fn for_build(&self, input: &Input) -> Result<Compiler> {
        let cc = self.cc.clone().or(input.gcc.as_ref().map(toolchain::command_line));
        Toolset { cc, ..Toolset::default() }.compiler()
    }
}

impl Compiler {
    /// For comparing: wrapping integers, as in generated code, and a trap where C gives no result.
    pub fn strict_flags(&self) -> Vec<String> {
        let checks = "-fsanitize=shift-exponent,integer-divide-by-zero,float-cast-overflow";
        let flags =
            ["-O1", "-fno-fast-math", "-ffp-contract=off", "-fno-builtin", "-fwrapv", "-fno-strict-aliasing", checks];
        // What the function leaves unset must be alike on both sides.
        let zeroed = self.is_clang.then_some("-ftrivial-auto-var-init=zero");
        flags.into_iter().chain(["-fsanitize-undefined-trap-on-error"]).chain(zeroed).map(String::from).collect()
    }

    /// For timing: the build's own flags, which come before these, with the freedom that the script adds. Without a
    /// build, all that it can do on this machine.
    pub fn timing_flags(&self, input: &Input, fastmath: FastMath) -> Vec<String> {
        let Some(machine) = &input.machine else { return self.fast_flags(fastmath) };
        let is_added = fastmath.names().iter().any(|name| !machine.fastmath.iter().any(|own| own == name));
        let is_its_own = |flag: &String| {
            ["-O3", "-fno-fast-math", toolchain::FOR_HOST, "-ffp-contract=off"].contains(&flag.as_str())
        };
        let freedoms = self.fast_flags(fastmath).into_iter().filter(|flag| is_added && !is_its_own(flag));
        input.is_unoptimised().then(|| "-O3".to_owned()).into_iter().chain(freedoms).collect()
    }

    /// All that it can do on this machine, with just the freedom that generated code has.
    pub fn fast_flags(&self, fastmath: FastMath) -> Vec<String> {
        let contract = if fastmath.has("contract") { "-ffp-contract=fast" } else { "-ffp-contract=off" };
        let finite = if fastmath.has("nnan") && fastmath.has("ninf") { "-ffinite-math-only" } else { "" };
        let freedoms = [
            ("reassoc", "-Xclang -mreassociate", "-fassociative-math -fno-trapping-math"),
            ("nnan", "-fno-honor-nans", finite),
            ("ninf", "-fno-honor-infinities", finite),
            ("nsz", "-fno-signed-zeros", "-fno-signed-zeros"),
            ("arcp", "-freciprocal-math", "-freciprocal-math"),
            ("afn", if cfg!(target_arch = "x86_64") { "-fapprox-func -fveclib=libmvec" } else { "-fapprox-func" }, ""),
        ];
        let granted = freedoms.into_iter().filter(|(name, ..)| fastmath.has(name));
        let granted = granted.flat_map(|(_, clang, gcc)| if self.is_clang { clang } else { gcc }.split_whitespace());
        let errno = (fastmath.any() || !fastmath.keeps_errno()).then_some("-fno-math-errno");
        ["-O3", "-fno-fast-math", toolchain::FOR_HOST, contract]
            .into_iter()
            .chain(errno)
            .chain(granted)
            .map(String::from)
            .collect()
    }

    pub fn can_zero_locals(&self) -> bool {
        self.is_clang
    }
}

/// The user's file, to be built as it is or with a schedule in its region's place.
pub struct Build<'a> {
    pub region: &'a Region,
    pub host: Host<'a>,
    pub compiler: &'a Compiler,
    pub flags: Vec<String>,
}

impl Build<'_> {
    fn library(&self, runner: &mut Runner, text: &[u8], more: &[String]) -> Result<Library> {
        let is_cpp = self.region.program.is_cpp;
        // A language among the build's flags must not hold for the object file after them.
        let own = ["-xnone"].into_iter().chain(["-fno-access-control", "-lstdc++"].into_iter().filter(|_| is_cpp));
        let own: Vec<String> = own.map(String::from).collect();
        let flags = [&self.region.flags[..], &self.flags, &self.compiler.own_flags, &own, more].concat();
        let library = runner.compiled_as(if is_cpp { "cpp" } else { "c" }, &self.compiler.path, text, &flags)?;
        let has_threads = flags.iter().any(|flag| flag == "-fopenmp")
            && self.region.model.draft.pragmas.iter().any(|it| it.threads.is_some());
        Ok(Library { openmp: has_threads.then(toolchain::openmp).transpose()?, ..library })
    }

    pub fn source(&self, runner: &mut Runner) -> Result<Library> {
        self.library(runner, &self.host.file(None), &[]).map_err(|error| error.context("building the source's region"))
    }

    pub fn scheduled(
        &self,
        runner: &mut Runner,
        session: &Session,
        state: &State,
        back_end: BackEnd,
        options: &llvm::Options,
    ) -> Result<Library> {
        let ast = state.ast()?;
        let (rewrite, more) = match back_end {
            BackEnd::C => {
                let rewrite = session.rewritten(state, session.settings(Purpose::ForATrial)?)?;
                let is_ordered = !state.fastmath().has("reassoc");
                let flag = if has_threads(&ast) { Some("-fopenmp") } else { (!is_ordered).then_some("-fopenmp-simd") };
                (rewrite, flag.map(String::from))
            }
            BackEnd::Ir => {
                let object = runner.object(&llvm::object(&ast, options, None)?)?;
                (session.with_call(state, Purpose::ForATrial)?, Some(object.display().to_string()))
            }
        };
        let text = self.host.file(Some(rewrite.edits.into()));
        let library = self
            .library(runner, &text, more.as_slice())
            .map_err(|error| error.context("building the generated code"))?;
        Ok(Library {
            openmp: (has_threads(&ast) || library.openmp.is_some()).then(toolchain::openmp).transpose()?,
            ..library
        })
    }

    /// The file with the user's own edit, which is built with `flags` too.
    pub fn edited(&self, runner: &mut Runner, edits: &[Edit], flags: &[String]) -> Result<Library> {
        let adds_simd = edits.iter().any(|edit| words(&edit.text).any(|word| word == "simd"));
        let more: Vec<String> =
            adds_simd.then(|| "-fopenmp-simd".to_owned()).into_iter().chain(flags.iter().cloned()).collect();
        let text = self.host.file(Some(self.host.replacement(edits)?));
        self.library(runner, &text, &more).map_err(|error| error.context("building the edited file"))
    }
}

/// The relative error that reordering may cause, by the least precise type that the region computes in.
/// A region of integers has none.
pub fn tolerance(scop: &Scop) -> Option<f64> {
    let mut types: HashSet<Type> = scop.arrays.iter().map(|array| array.element).collect();
    for statement in &scop.statements {
        let Body::Actions(actions) = &statement.body else { continue };
        for action in actions {
            action.walk(&mut |action| action.expr().walk(&mut |expr| types.extend([expr.ty])));
        }
    }
    [(Type::Float, 1e-3), (Type::Double, 1e-9)].into_iter().find(|(ty, _)| types.contains(ty)).map(|(_, error)| error)
}

/// The element that differs, as in `C[2][5]`.
pub fn element_name(scop: &Scop, setup: &Setup, difference: &Difference) -> String {
    let buffer = &setup.buffers[difference.buffer];
    let Some(array) = scop.arrays.get(buffer.array) else { return format!("the result of `{}`", scop.name) };
    let subscripts = if array.dims.is_empty() { String::new() } else { buffer.subscripts(difference.position) };
    format!("{}{subscripts}", array.name)
}

/// The positions of the parameters that `-p` gives.
pub fn given_params(session: &Session) -> Vec<usize> {
    let params = &session.opened().scop.params;
    (0..params.len()).filter(|&at| session.input().params.iter().any(|(name, _)| *name == params[at].name)).collect()
}
