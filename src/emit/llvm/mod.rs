//! From the generated loop nest to LLVM IR, assembly and objects. The only user of inkwell.

mod build;
mod debug;
mod explain;
mod listing;
mod lower;
mod mca;
mod remarks;
mod target;
mod variables;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::FileType;
use serde::{Deserialize, Serialize};

pub use explain::explain;
pub use listing::{Code, Line};
pub use lower::{ENTRY, Slot, lowering};
pub use mca::throughput;
pub use remarks::Remark;
pub use target::{foreign_triple, host_vector_bits, machine};
pub use variables::SourceLines;

use crate::base::diag::{Diagnostic, Result};
use crate::codegen::Ast;
use lower::Extra;
use target::Cpu;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Level {
    #[default]
    Emitted,
    O3,
    /// For an object in which a debugger can see every variable.
    Unoptimised,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// Assembly is always optimised, and an object unless this says otherwise.
    pub level: Level,
    /// An LLVM processor name, or `avx2`, `avx512` or `neon`; without one, the host.
    pub cpu: Option<String>,
    pub debug_info: bool,
    /// LLVM's own loop and SLP vectorizers. Without them, vector code comes from `vectorize` alone.
    pub llvm_vectorizers: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { level: Level::Emitted, cpu: None, debug_info: true, llvm_vectorizers: true }
    }
}

pub fn ir(ast: &Ast, options: &Options) -> Result<Code> {
    with_module(ast, options, Extra::default(), |module, cpu| {
        match options.level {
            Level::O3 => cpu.optimise(module, options.llvm_vectorizers)?,
            // Emitted IR stays portable unless a processor was asked for, or it passes vectors to a library.
            Level::Emitted if options.cpu.is_some() || ast.fastmath.has("afn") => cpu.select_for(module),
            Level::Emitted | Level::Unoptimised => {}
        }
        let mut code = listing::of_ir(module.to_string());
        if !options.debug_info {
            module.strip_debug_info();
            code.text = module.to_string();
        }
        Ok(code)
    })
}

pub fn assembly(ast: &Ast, options: &Options) -> Result<Code> {
    with_module(ast, options, Extra::default(), |module, cpu| {
        cpu.optimise(module, options.llvm_vectorizers)?;
        let text = cpu.compile(module, FileType::Assembly)?;
        Ok(listing::of_assembly(String::from_utf8_lossy(&text).into_owned(), options.debug_info))
    })
}

/// With a `source`, the debug information is about that, and has the variables.
pub fn object(ast: &Ast, options: &Options, source: Option<&SourceLines>) -> Result<Vec<u8>> {
    machine_code(ast, options, Extra { has_entry: false, source: source.filter(|_| options.debug_info) })
}

/// An object for the host, with the schedule's vectors, that also defines [`ENTRY`], so that it can be called whatever its arguments.
pub fn runnable(ast: &Ast, llvm_vectorizers: bool) -> Result<Vec<u8>> {
    let cpu =
        (ast.vector_bits < host_vector_bits()).then(|| if ast.vector_bits < 256 { "sse2" } else { "avx2" }.to_owned());
    machine_code(
        ast,
        &Options { llvm_vectorizers, cpu, debug_info: false, ..Options::default() },
        Extra { has_entry: true, source: None },
    )
}

/// What LLVM's loop passes say about this nest at -O3.
pub fn remarks(ast: &Ast, options: &Options) -> Result<Vec<Remark>> {
    remarks::enable();
    with_module(ast, options, Extra::default(), |module, cpu| {
        remarks::take();
        cpu.optimise(module, true)?;
        Ok(remarks::take())
    })
}

fn machine_code(ast: &Ast, options: &Options, extra: Extra) -> Result<Vec<u8>> {
    with_module(ast, options, extra, |module, cpu| {
        if !options.debug_info {
            module.strip_debug_info();
        }
        match options.level {
            Level::Unoptimised => cpu.select_for(module),
            Level::Emitted | Level::O3 => cpu.optimise(module, options.llvm_vectorizers)?,
        }
        if extra.source.is_some() && options.level != Level::Unoptimised {
            variables::tell_copies_apart(module);
        }
        cpu.compile(module, FileType::Object)
    })
}

/// Builds and verifies the module, and hands it to `finish`.
fn with_module<T>(
    ast: &Ast,
    options: &Options,
    extra: Extra,
    finish: impl FnOnce(&Module, &Cpu) -> Result<T>,
) -> Result<T> {
    let cpu = Cpu::named(options.cpu.as_deref())?;
    let context = Context::create();
    remarks::listen(&context);
    let module = context.create_module(&ast.scop.name);
    cpu.describe(&module);
    lower::define(&context, &module, ast, &cpu, extra);
    let invalid = |error| Diagnostic::new(format!("internal error: the generated IR is not valid: {error}"));
    module.verify().map_err(invalid)?;
    // Cells and scalar temporaries are built as stack slots; this turns them into phi nodes.
    cpu.run_passes(&module, "mem2reg", false)?;
    debug::locate_the_rest(&module);
    module.verify().map_err(invalid)?;
    finish(&module, &cpu)
}
