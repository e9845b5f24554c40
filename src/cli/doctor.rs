//! `scopex doctor`

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Answer;
use crate::base::diag::{Diagnostic, Result};
use crate::base::input::Input;
use crate::base::kernels;
use crate::base::toolchain::{self, COMPILE_TIME, LLVM_VERSION};
use crate::emit::llvm;
use crate::explore::Session;
use crate::poly;

#[derive(clap::Args)]
pub struct Args {}

struct Finding {
    name: &'static str,
    found: Result<String>,
    /// What does not work without it.
    needed_for: &'static str,
    required: bool,
}

pub fn run(_: Args) -> Result<Answer> {
    let required = |name, found, needed_for| Finding { name, found, needed_for, required: true };
    let optional = |name, found, needed_for| Finding { name, found, needed_for, required: false };
    let findings = [
        required("LLVM", Ok(format!("{LLVM_VERSION}, linked")), ""),
        required("vectors", Ok(format!("{} bits", llvm::host_vector_bits())), ""),
        optional("isl", isl(), "quick answers"),
        required("libclang", libclang(), "reading C"),
        required("C compiler", c_compiler(), "linking in verify, bench and tune"),
        required("clang", toolchain::clang().map(|clang| described(&clang)), "verify, bench, tune and polly"),
        optional("Polly", polly(), "polly and --via polly"),
        optional("opt", toolchain::opt().map(|opt| described(&opt)), "polly and --via polly"),
        optional("llvm-mca", toolchain::llvm_mca().map(|mca| described(&mca)), "throughput estimates"),
        optional("OpenMP", toolchain::openmp().map(shown), "running parallel loops"),
    ];
    let mut text = format!("scopex {}\n", env!("CARGO_PKG_VERSION"));
    for Finding { name, found, needed_for, required } in &findings {
        let _ = match found {
            Ok(what) => writeln!(text, "ok       {name:<11} {what}"),
            Err(error) => {
                let status = if *required { "missing" } else { "warning" };
                let advice: String = error.notes.iter().map(|note| format!("{:21}{note}\n", "")).collect();
                write!(text, "{status}  {name:<11} {} (needed for {needed_for})\n{advice}", error.message)
            }
        };
    }
    super::print(&text)?;
    Ok(findings.iter().all(|finding| finding.found.is_ok() || !finding.required).into())
}

fn shown(path: PathBuf) -> String {
    path.display().to_string()
}

fn described(tool: &Path) -> String {
    format!("{}: {}", tool.display(), toolchain::version(tool).unwrap_or_else(|| "no version".to_owned()))
}

fn isl() -> Result<String> {
    if poly::version().contains("IMath-32") {
        return Ok("the fast build (imath-32)".to_owned());
    }
    let slow = Diagnostic::new("this is the slow build");
    Err(slow.note(
        "the build did not find isl's sources among cargo's downloads: use `cargo install --path .` in a checkout",
    ))
}

/// Being on disk is not enough: it must load, and find its own headers.
fn libclang() -> Result<String> {
    let library = toolchain::libclang()?;
    if let Some(kernel) = kernels::all().first() {
        Session::open(&Input::named(kernel.name))?;
    }
    Ok(shown(library))
}

fn c_compiler() -> Result<String> {
    let compiler = toolchain::c_compiler()?;
    compile_sample(&compiler, &["-lm"])?;
    Ok(described(&compiler))
}

fn polly() -> Result<String> {
    let absent = |_| {
        let advice = format!("install a clang that has it (Debian and Ubuntu: apt install clang-{LLVM_VERSION})");
        Diagnostic::new("no clang with Polly").note(advice)
    };
    let works = toolchain::clang().and_then(|clang| compile_sample(&clang, &["-c", "-O1", "-mllvm", "-polly"]));
    works.map(|()| "built into clang".to_owned()).map_err(absent)
}

fn compile_sample(compiler: &Path, flags: &[&str]) -> Result<()> {
    let folder = crate::base::files::scratch()?;
    crate::base::files::write(&folder.path().join("sample.c"), b"#include <math.h>\nint main(void) { return 0; }\n")?;
    let mut command = Command::new(compiler);
    toolchain::output(command.current_dir(folder.path()).arg("sample.c").args(flags), COMPILE_TIME).map(drop)
}
