//! Builds many schedules of one program into one executable, under the sanitizers, and compares each with the source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::OnceLock;

use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, RelocMode, Target, TargetMachine};

use super::program::{Program, TRIALS};
use crate::base::diag::{Diagnostic, Result};
use crate::base::toolchain::{self, COMPILE_TIME};
use crate::codegen::Ast;
use crate::emit::llvm;
use crate::explore::{Session, State, What};
use crate::model::Scop;

/// No buffer for these sizes needs more than a megabyte or so.
const ASAN_OPTIONS: &str = "detect_leaks=0:symbolize=0:max_allocation_size_mb=16:quarantine_size_mb=4";

/// Calls in place of inline checks, and no second check of an address that AddressSanitizer sees.
const QUICK_TO_COMPILE: [&str; 3] = [
    "--param=asan-instrumentation-with-call-threshold=0",
    "-fno-sanitize=null,alignment,pointer-overflow",
    "-fno-sanitize-address-use-after-scope",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackEnd {
    C,
    Llvm,
}

/// How the IR of a schedule is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    /// As it is emitted, with AddressSanitizer.
    Sanitized,
    /// By `emit obj`.
    Optimised,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    Differs,
    Errno,
    /// A sanitizer, a signal or the time limit has ended it.
    Stops,
    /// At the largest sizes the source's own loops ran. That is no fault, but then nothing was compared.
    FallsBack,
}

#[derive(Debug)]
pub struct Observation {
    /// The position of the schedule among those that were added.
    pub schedule: usize,
    pub back_end: BackEnd,
    pub symptom: Symptom,
    pub details: String,
}

pub struct Batch<'a> {
    program: &'a Program,
    folder: &'a Path,
    text: String,
    /// The distinct results of `emit caller`. Most schedules share one.
    callers: Vec<Vec<u8>>,
    variants: String,
    objects: Vec<PathBuf>,
}

impl<'a> Batch<'a> {
    pub fn new(program: &'a Program, folder: &'a Path) -> Batch<'a> {
        Batch {
            program,
            folder,
            // The copies share one set of declarations, whose guard would look like another build to all but the first.
            text: "#define LOOPS_AS_PROVED\n".to_owned(),
            callers: Vec::new(),
            variants: String::new(),
            objects: Vec::new(),
        }
    }

    /// Adds the state as `emit c` gives it, and as `emit caller` and the LLVM back end do.
    pub fn add(&mut self, session: &Session, state: &State, build: Build) -> Result<()> {
        let number = self.objects.len();
        let (ast, options) = (state.ast()?, llvm::Options { debug_info: false, ..Default::default() });
        let loops = session.artefact(state, What::C, &options)?.bytes;
        let caller = session.artefact(state, What::Caller, &options)?.bytes;
        let scop = Rc::new(Scop { symbol: format!("region{number}"), ..Scop::clone(&ast.scop) });
        let (renamed, object) = (Ast { scop, ..Ast::clone(&ast) }, self.folder.join(format!("{number}.o")));
        match build {
            Build::Optimised => fs::write(&object, llvm::object(&renamed, &options, None)?).unwrap(),
            Build::Sanitized => sanitize(&llvm::ir(&renamed, &options)?.text, &object),
        }
        self.objects.push(object);
        self.include(&loops, &format!("loops{number}"));
        let at = self.callers.iter().position(|known| *known == caller).unwrap_or_else(|| {
            // This turns the prototype into that of a pointer, which the driver sets.
            let (at, symbol) = (self.callers.len(), &ast.scop.symbol);
            self.text += &format!("#define {symbol} (*link{at})\n");
            self.include(&caller, &format!("caller{at}"));
            self.text += &format!("#undef {symbol}\n__typeof__(link{at}) link{at};\n");
            self.callers.push(caller);
            at
        });
        self.text += &format!("void region{number}(void);\n");
        self.variants += &format!("{{loops{number}}}, {{caller{at}, &link{at}, region{number}}},\n");
        Ok(())
    }

    fn include(&mut self, file: &[u8], kernel: &str) {
        self.text += &format!("#define kernel {kernel}\n{}#undef kernel\n", String::from_utf8_lossy(file));
    }

    pub fn run(self) -> Result<Vec<Observation>> {
        if self.objects.is_empty() {
            return Ok(Vec::new());
        }
        let source = format!("{}{}{}", self.program.text, self.program.description(), include_str!("harness.c"));
        let table = "const struct { void *kernel, *link, *region; } variants[]";
        let variants = format!("{}{table} = {{{}{{0}}}};\n", self.text, self.variants);
        let checks = "-fno-sanitize-recover=all";
        compile(self.folder, "source", &source, &["-fsanitize=thread,undefined", checks])?;
        let mut flags = vec!["-fopenmp", "-fsanitize=address,undefined", checks];
        flags.extend(QUICK_TO_COMPILE);
        // A trap is cheaper than a report. Shrinking builds one schedule at a time, and gets the report.
        flags.extend((self.objects.len() > 1).then_some("-fsanitize-undefined-trap-on-error"));
        compile(self.folder, "variants", &variants, &flags)?;
        fs::write(self.folder.join("driver.o"), driver()?).unwrap();
        let mut link = Command::new("gcc");
        link.current_dir(self.folder).args(["driver.o", "source.o", "variants.o"]).args(&self.objects);
        toolchain::output(link.args(["-fopenmp", "-fsanitize=address,undefined", "-lm", "-o", "batch"]), COMPILE_TIME)?;

        let mut run = Command::new(self.folder.join("batch"));
        run.env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive").env("ASAN_OPTIONS", ASAN_OPTIONS);
        let output = toolchain::run(&mut run, 10 * COMPILE_TIME)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(Diagnostic::new(format!("the source itself fails: {}", summary(&messages))));
        }
        let mut reports = messages.split("end of report").map(summary);
        Ok(String::from_utf8_lossy(&output.stdout).lines().map(|line| observation(line, &mut reports)).collect())
    }
}

/// A line of the driver's, and for a variant that stops, the next of `reports`.
fn observation(line: &str, reports: &mut dyn Iterator<Item = String>) -> Observation {
    let [variant, symptom, trial] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("the driver says {line}") };
    let (variant, [n, m]) = (variant.parse::<usize>().unwrap(), TRIALS[trial.parse::<usize>().unwrap()]);
    let (symptom, report) = match symptom {
        "differs" => (Symptom::Differs, None),
        "errno" => (Symptom::Errno, None),
        "falls-back" => (Symptom::FallsBack, None),
        _ => (Symptom::Stops, reports.next()),
    };
    let details = format!("with n={n}, m={m} {}", report.unwrap_or_default());
    Observation { schedule: variant / 2, back_end: [BackEnd::C, BackEnd::Llvm][variant % 2], symptom, details }
}

fn summary(report: &str) -> String {
    let telling = |line: &&str| ["ERROR", "error", "READ", "WRITE"].iter().any(|word| line.contains(word));
    report.lines().filter(telling).take(3).collect::<Vec<_>>().join(" ")
}

fn compile(folder: &Path, name: &str, text: &str, flags: &[&str]) -> Result<()> {
    fs::write(folder.join(format!("{name}.c")), text).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.current_dir(folder).args(["-w", "-pipe", "-ffp-contract=off", "-fno-asynchronous-unwind-tables", "-c"]);
    toolchain::output(gcc.arg(format!("{name}.c")).args(flags), 5 * COMPILE_TIME).map(drop)
}

fn driver() -> Result<Vec<u8>> {
    static OBJECT: OnceLock<Result<Vec<u8>>> = OnceLock::new();
    let build = || {
        let folder = tempfile::tempdir().unwrap();
        let flags = ["-O3", "-fno-tree-loop-distribute-patterns", "-D__SANITIZE_ADDRESS__"];
        compile(folder.path(), "driver", include_str!("driver.c"), &flags)?;
        Ok(fs::read(folder.path().join("driver.o")).unwrap())
    };
    OBJECT.get_or_init(build).clone()
}

/// Compiles the text of a module with AddressSanitizer and no optimisation, in a fraction of clang's time.
fn sanitize(ir: &str, object: &Path) {
    let file = object.with_extension("ll");
    fs::write(&file, ir).unwrap();
    let context = Context::create();
    let module = context.create_module_from_ir(MemoryBuffer::create_from_file(&file).unwrap()).unwrap();
    let sanitized = context.create_enum_attribute(Attribute::get_named_enum_kind_id("sanitize_address"), 0);
    module.get_functions().for_each(|function| function.add_attribute(AttributeLoc::Function, sanitized));
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).unwrap();
    let machine =
        target.create_target_machine(&triple, "", "", OptimizationLevel::None, RelocMode::PIC, CodeModel::Default);
    let machine = machine.unwrap();
    module.run_passes("asan", &machine, PassBuilderOptions::create()).unwrap();
    machine.write_to_file(&module, FileType::Object, object).unwrap();
}
