//! Finds the programs and libraries that scopex uses at run time, and runs them with a time limit.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use process_control::{ChildExt, Control};

use crate::base::diag::{Diagnostic, Result, bail};

/// The major version of the LLVM that scopex is linked with. The tools must read its IR.
pub const LLVM_VERSION: u32 = if cfg!(feature = "llvm22") { 22 } else { 19 };

/// Long enough for a compiler on any input within the limits.
pub const COMPILE_TIME: Duration = Duration::from_secs(120);

/// How many of a failed tool's error lines a diagnostic repeats.
const ERROR_LINES: usize = 12;

/// The flag that makes clang use all of this processor.
pub const FOR_HOST: &str = if cfg!(target_arch = "aarch64") { "-mcpu=native" } else { "-march=native" };

pub fn clang() -> Result<PathBuf> {
    llvm_tool("clang", "SCOPEX_CLANG", "clang")
}

pub fn opt() -> Result<PathBuf> {
    llvm_tool("opt", "SCOPEX_OPT", "llvm")
}

pub fn llvm_mca() -> Result<PathBuf> {
    llvm_tool("llvm-mca", "SCOPEX_MCA", "llvm")
}

/// The system's C compiler; else clang.
pub fn c_compiler() -> Result<PathBuf> {
    overridden("SCOPEX_CC").unwrap_or_else(|| {
        let system = ["gcc", "cc"].into_iter().find_map(on_path);
        system.or_else(|| clang().ok()).ok_or_else(|| missing("a C compiler", "gcc", "SCOPEX_CC"))
    })
}

/// The path of LLVM's OpenMP runtime, for `dlopen`.
pub fn openmp() -> Result<PathBuf> {
    let package = format!("libomp-{LLVM_VERSION}-dev");
    library(&["libomp.so.5", "libomp.so", "libomp.dylib"], "SCOPEX_OPENMP")?
        .ok_or_else(|| missing("the OpenMP runtime (libomp)", &package, "SCOPEX_OPENMP"))
}

/// The path of libclang, for `dlopen`.
pub fn libclang() -> Result<PathBuf> {
    let versioned = format!("libclang-{LLVM_VERSION}.so.1");
    library(&[&versioned, "libclang.so", "libclang.dylib"], "SCOPEX_LIBCLANG")?
        .ok_or_else(|| missing("libclang", &format!("libclang-{LLVM_VERSION}-dev"), "SCOPEX_LIBCLANG"))
}

/// Where Debian, Fedora, Arch and Homebrew put a versioned LLVM.
fn llvm_prefixes() -> Vec<PathBuf> {
    ["/usr/lib/llvm-", "/usr/lib64/llvm", "/usr/lib/llvm", "/opt/homebrew/opt/llvm@", "/usr/local/opt/llvm@"]
        .map(|stem| PathBuf::from(format!("{stem}{LLVM_VERSION}")))
        .into()
}

fn llvm_tool(name: &str, variable: &str, package: &str) -> Result<PathBuf> {
    overridden(variable).unwrap_or_else(|| {
        on_path(format!("{name}-{LLVM_VERSION}"))
            .or_else(|| llvm_prefixes().iter().find_map(|prefix| on_path(prefix.join("bin").join(name))))
            .or_else(|| on_path(name).filter(|tool| major_version(tool) == Some(LLVM_VERSION)))
            .ok_or_else(|| missing(&format!("{name} {LLVM_VERSION}"), &format!("{package}-{LLVM_VERSION}"), variable))
    })
}

fn library(names: &[&str], variable: &str) -> Result<Option<PathBuf>> {
    if let Some(path) = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from) {
        if !path.is_file() {
            bail!("{variable} is set to {}, which is not a file", path.display());
        }
        return Ok(Some(path));
    }
    let system = [format!("/usr/lib/{}-linux-gnu", env::consts::ARCH), "/usr/lib64".into(), "/usr/lib".into()];
    let prefixes = llvm_prefixes().into_iter().flat_map(|prefix| [prefix.join("lib"), prefix.join("lib64")]);
    let folders = prefixes.chain(system.map(PathBuf::from));
    Ok(folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).find(|path| path.is_file()))
}

/// The program that an environment variable names, if it is set.
fn overridden(variable: &str) -> Option<Result<PathBuf>> {
    let value = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
    Some(
        on_path(&value).ok_or_else(|| {
            Diagnostic::new(format!("{variable} is set to {}, which is not a program", value.display()))
        }),
    )
}

/// The program that a shell would run for `name`.
pub fn on_path(name: impl AsRef<std::ffi::OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}

fn missing(what: &str, package: &str, variable: &str) -> Diagnostic {
    Diagnostic::new(format!("cannot find {what}"))
        .note(format!("install it (Debian and Ubuntu: apt install {package}), or set {variable} to its path"))
}

/// The line of `TOOL --version` that holds the version.
pub fn version(tool: &Path) -> Option<String> {
    let text = output(Command::new(tool).arg("--version"), Duration::from_secs(10)).ok()?;
    text.lines().find(|line| line.contains(|c: char| c.is_ascii_digit())).map(|line| line.trim().to_owned())
}

pub fn is_clang(compiler: &Path) -> bool {
    version(compiler).is_some_and(|line| line.contains("clang"))
}

fn major_version(tool: &Path) -> Option<u32> {
    version(tool)?.split_once("version ")?.1.split('.').next()?.parse().ok()
}

fn name_of(command: &Command) -> String {
    let program = Path::new(command.get_program());
    program.file_name().unwrap_or(program.as_os_str()).to_string_lossy().into_owned()
}

/// Runs a tool with no input and captures what it prints. Fails only if it cannot start or outlasts `limit`.
pub fn run(command: &mut Command, limit: Duration) -> Result<Output> {
    let name = name_of(command);
    let failed = |error| Diagnostic::new(format!("cannot run {name}: {error}"));
    end_with_parent(command);
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    match child.controlled_with_output().time_limit(limit).terminate_for_timeout().wait().map_err(failed)? {
        Some(output) => Ok(output.into_std_lossy()),
        None => bail!("{name} did not finish within {} s", limit.as_secs_f64()),
    }
}

/// Runs a tool that must succeed, and gives its standard output. A failure quotes its first errors.
pub fn output(command: &mut Command, limit: Duration) -> Result<String> {
    let output = run(command, limit)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let failure = Diagnostic::new(format!("{} failed ({})", name_of(command), output.status));
    Err(String::from_utf8_lossy(&output.stderr).lines().take(ERROR_LINES).fold(failure, Diagnostic::note))
}

/// Words as one command line, which a shell and clang's `@FILE` both read back as they are.
pub fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = |word: &str| match shlex::try_quote(&word.replace(['=', '^', ','], "")) {
        Ok(std::borrow::Cow::Borrowed(_)) => word.to_owned(),
        _ => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    words.into_iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// The words of a command line, as a shell splits them.
pub fn words(line: &str) -> Result<Vec<String>> {
    shlex::split(line).ok_or_else(|| Diagnostic::new(format!("a quote in `{line}` is never closed")))
}

/// A cancelled worker is killed outright; its tools must not run on.
fn end_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one async-signal-safe system call and touches no memory of the parent.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL)?)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn output_larger_than_a_pipe_is_captured_from_both_streams() {
        let script = "head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 3";
        let output = run(&mut shell(script), COMPILE_TIME).unwrap();
        assert_eq!((output.status.code(), output.stdout.len(), output.stderr.len()), (Some(3), 200_000, 300_000));
    }

    #[test]
    fn a_tool_that_outlasts_its_limit_is_stopped() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            let error = run(&mut shell(script), Duration::from_millis(50)).unwrap_err();
            assert_eq!(error.message, "sh did not finish within 0.05 s");
        }
    }

    #[test]
    fn a_failure_quotes_the_tool() {
        let error = output(&mut shell("echo no such flag >&2; exit 1"), COMPILE_TIME).unwrap_err();
        assert_eq!(error.notes, ["no such flag"]);
    }

    #[test]
    fn clang_matches_the_linked_llvm() {
        assert_eq!(major_version(&clang().unwrap()), Some(LLVM_VERSION));
    }
}
