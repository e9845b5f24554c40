//! Builds many schedules of one program into one executable, and compares each with the source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::targets::{CodeModel, FileType, RelocMode, Target, TargetMachine};

use super::program::{EXTENT, Program, SOURCE_MARK};
use crate::base::diag::Result;
use crate::base::toolchain;
use crate::codegen::Ast;
use crate::emit::llvm;
use crate::explore::{Session, State, What};
use crate::model::Scop;

/// One schedule in this many has its IR optimised; the others are compiled as emitted.
const OPTIMISED_EVERY: usize = 5;

pub struct Batch<'a> {
    program: &'a Program,
    folder: &'a Path,
    text: String,
    objects: Vec<PathBuf>,
}

impl<'a> Batch<'a> {
    pub fn new(program: &'a Program, folder: &'a Path) -> Batch<'a> {
        Batch { program, folder, text: String::new(), objects: Vec::new() }
    }

    /// Adds the state as `emit c` gives it, and as `emit caller` and `emit ir` do.
    pub fn add(&mut self, session: &Session, state: &State) -> Result<()> {
        let number = self.objects.len();
        let (ast, options) = (state.ast()?, llvm::Options::default());
        let files = [session.artefact(state, What::C, &options)?, session.artefact(state, What::Caller, &options)?];
        let symbol = format!("{}_{number}", ast.scop.symbol);
        let renamed =
            Ast { scop: Rc::new(Scop { symbol: symbol.clone(), ..Scop::clone(&ast.scop) }), ..Ast::clone(&ast) };
        let object = self.folder.join(format!("{number}.o"));
        match number % OPTIMISED_EVERY {
            0 => fs::write(&object, llvm::object(&renamed, &options)?).unwrap(),
            _ => assemble(&llvm::ir(&renamed, &options)?.text, &object),
        }
        for (back_end, file) in files.iter().enumerate() {
            let text = String::from_utf8_lossy(&file.bytes).replace(SOURCE_MARK, "fell_back = 1;");
            let text = text.replace("void kernel(", &format!("void variant{}(", 2 * number + back_end));
            self.text += &text.replace(&format!("{}(", ast.scop.symbol), &format!("{symbol}("));
        }
        self.objects.push(object);
        Ok(())
    }

    /// The faults, each with the position of the state that has it.
    pub fn run(self) -> Result<Vec<(usize, String)>> {
        let Program { text: source, types: [a, b, u, v], restricted, .. } = self.program;
        let variants: String = (0..2 * self.objects.len()).map(|number| format!("variant{number}, ")).collect();
        let may_overlap = u8::from(!restricted && u == v);
        let text = format!(
            "static int fell_back;\n{source}{}\
             #define EXTENT {EXTENT}\n#define MAY_OVERLAP {may_overlap}\n\
             #define A_TYPE {a}\n#define B_TYPE {b}\n#define U_TYPE {u}\n#define V_TYPE {v}\n\
             static __typeof__(kernel) *const variants[] = {{{variants}0}};\n{}",
            self.text,
            include_str!("driver.c")
        );
        let (file, executable) = (self.folder.join("batch.c"), self.folder.join("batch"));
        fs::write(&file, text).unwrap();
        let mut compile = Command::new(toolchain::c_compiler()?);
        compile.args(["-w", "-pipe", "-ffp-contract=off", "-fwrapv", "-fopenmp", "-o"]).arg(&executable).arg(&file);
        toolchain::output(compile.args(&self.objects).arg("-lm"), 5 * toolchain::COMPILE_TIME)?;
        let mut run = Command::new(&executable);
        let printed = toolchain::output(
            run.env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"),
            5 * toolchain::COMPILE_TIME,
        )?;
        let fault = |line: &str| {
            let (variant, fault) = line.split_once(' ').unwrap();
            let variant: usize = variant.parse().unwrap();
            (variant / 2, format!("{} {fault}", ["the C", "the IR"][variant % 2]))
        };
        Ok(printed.lines().map(fault).collect())
    }
}

/// Compiles the text of a module with no optimisation, which takes a fraction of clang's time.
fn assemble(ir: &str, object: &Path) {
    let file = object.with_extension("ll");
    fs::write(&file, ir).unwrap();
    let context = Context::create();
    let module = context.create_module_from_ir(MemoryBuffer::create_from_file(&file).unwrap()).unwrap();
    let triple = TargetMachine::get_default_triple();
    let target = Target::from_triple(&triple).unwrap();
    let machine =
        target.create_target_machine(&triple, "", "", OptimizationLevel::None, RelocMode::PIC, CodeModel::Default);
    machine.unwrap().write_to_file(&module, FileType::Object, object).unwrap();
}
