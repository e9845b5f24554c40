//! The parent's end of the child process, and the libraries that it runs.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::protocol::{Ending, Job, Library, Outputs, Reply, Request, Rounding, Setup};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, toolchain};
use crate::codegen::{Ast, NodeKind};
use crate::emit::llvm::{self, ENTRY, Slot};
use crate::model::{Argument, Scop};

pub struct Runner {
    child: Child,
    replies: BufReader<ChildStdout>,
    folder: PathBuf,
    files: usize,
}

fn lost(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the process that runs the code failed: {error}"))
}

impl Runner {
    /// `defaults` are environment variables for the code, where the user has not set them.
    pub fn start(defaults: &[(&str, &str)]) -> Result<Runner> {
        let mut command = Command::new(std::env::current_exe().map_err(lost)?);
        command.envs(defaults.iter().copied().filter(|(name, _)| std::env::var_os(name).is_none()));
        // In a group of its own, it outlives an interrupt just long enough to tidy up.
        command.arg("__run").process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(lost)?;
        let replies = BufReader::new(child.stdout.take().ok_or_else(|| lost("no pipe"))?);
        let mut runner = Runner { child, replies, folder: PathBuf::new(), files: 0 };
        let Reply::Folder(folder) = runner.reply()? else { return Err(lost("no greeting")) };
        runner.folder = folder;
        Ok(runner)
    }

    fn reply(&mut self) -> Result<Reply> {
        let mut line = String::new();
        if self.replies.read_line(&mut line).map_err(lost)? == 0 {
            return Err(lost("it ended early; is there memory, and room for temporary files?"));
        }
        match serde_json::from_str(&line).map_err(lost)? {
            Reply::Failed(cause) => bail!("cannot run the code: {cause}"),
            reply => Ok(reply),
        }
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        let line = serde_json::to_string(request).map_err(lost)? + "\n";
        self.child.stdin.as_mut().ok_or_else(|| lost("no pipe"))?.write_all(line.as_bytes()).map_err(lost)?;
        self.reply()
    }

    pub fn prepare(&mut self, setup: &Setup) -> Result<()> {
        self.ask(&Request::Prepare(setup.clone())).map(drop)
    }

    pub fn run(&mut self, job: Job) -> Result<Ending> {
        match self.ask(&Request::Run(job))? {
            Reply::Ended(ending) => Ok(ending),
            other => Err(lost(format!("unexpected {other:?}"))),
        }
    }

    /// Whether the source's outputs, which were kept, move past `tolerance` when it only rounds the
    /// other way. If so, a difference under fastmath proves nothing.
    pub fn is_ill_conditioned(&mut self, source: &Library, tolerance: f64, limit: f64) -> Result<bool> {
        for rounding in [Rounding::Down, Rounding::Up] {
            let job = Job { rounding, ..Job::once(source, Outputs::Compare(Some(tolerance)), limit) };
            if matches!(self.run(job)?, Ending::Finished(run) if run.difference.is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn new_file(&mut self, extension: &str) -> PathBuf {
        self.files += 1;
        self.folder.join(format!("{}.{extension}", self.files))
    }

    pub fn generated(&mut self, ast: &Ast, llvm_vectorizers: bool) -> Result<Library> {
        let (object, path) = (self.object(&llvm::runnable(ast, llvm_vectorizers)?)?, self.new_file("so"));
        let mut link = Command::new(toolchain::c_compiler()?);
        toolchain::output(link.arg("-shared").arg(object).arg("-lm").arg("-o").arg(&path), toolchain::COMPILE_TIME)?;
        Ok(Library { path, openmp: has_threads(ast).then(toolchain::openmp).transpose()? })
    }

    /// A file with this object code.
    pub fn object(&mut self, code: &[u8]) -> Result<PathBuf> {
        let path = self.new_file("o");
        files::write(&path, code).map(|()| path)
    }

    /// Builds C that defines the entry.
    pub fn compiled(&mut self, compiler: &Path, source: &[u8], flags: &[String]) -> Result<Library> {
        self.compiled_as("c", compiler, source, flags)
    }

    /// The extension tells the compiler the language.
    pub fn compiled_as(
        &mut self,
        extension: &str,
        compiler: &Path,
        source: &[u8],
        flags: &[String],
    ) -> Result<Library> {
        let (file, path) = (self.new_file(extension), self.new_file("so"));
        files::write(&file, source)?;
        let mut build = Command::new(compiler);
        // Whatever else the file defines, and what that needs from other files, is dropped.
        build.args(["-shared", "-fPIC", "-w", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"]);
        // The file's own functions must not give way to those of the same name in a library.
        build.arg(if cfg!(target_os = "macos") { "-Wl,-dead_strip" } else { "-Wl,--gc-sections,-Bsymbolic" });
        toolchain::output(build.arg(file).args(flags).arg("-lm").arg("-o").arg(&path), toolchain::COMPILE_TIME)?;
        Ok(Library { path, openmp: None })
    }
}

pub fn has_threads(ast: &Ast) -> bool {
    crate::codegen::any(&ast.body, &|kind| matches!(kind, NodeKind::For(nest) if nest.parallel.is_some()))
}

/// What [`llvm::runnable`] adds to generated code, in C. The volatile pointer keeps the call a call.
pub fn entry(scop: &Scop, function: &str, arguments: &[Argument]) -> String {
    let argument = |&argument: &Argument| {
        let slot = format!("scopex_slots[{}]", Slot::of(scop, argument).0);
        match argument {
            Argument::Param(_) => format!("*(long *){slot}"),
            Argument::Value(array) => format!("*({} *){slot}", scop.arrays[array].element.c_name()),
            Argument::Pointer(_) => slot,
        }
    };
    let arguments = arguments.iter().map(argument).collect::<Vec<_>>().join(", ");
    let call = format!("__typeof__({function}) *volatile scopex_callee = {function}; scopex_callee({arguments});");
    format!("\n__attribute__((__visibility__(\"default\"))) void {ENTRY}(void **scopex_slots) {{ {call} }}\n")
}

impl Drop for Runner {
    fn drop(&mut self) {
        // Waiting closes the child's input, which tells it to tidy up and end.
        let _ = self.child.wait();
    }
}

impl Job {
    pub fn once(library: &Library, outputs: Outputs, limit: f64) -> Job {
        Job { library: library.clone(), outputs, limit, duration: 0.0, rounding: Rounding::Nearest }
    }
}

impl Ending {
    /// What went wrong, to follow the name of the code.
    pub fn trouble(&self) -> &'static str {
        match self {
            Ending::Finished(_) => "gave values that are not finite",
            Ending::OutOfTime => "ran past the time limit",
            Ending::Signal(libc::SIGSEGV | libc::SIGBUS) => "touched memory outside its arrays",
            Ending::Signal(libc::SIGFPE) => "divided an integer by zero",
            Ending::Signal(libc::SIGILL | libc::SIGTRAP) => "did what C leaves undefined, such as dividing by zero",
            Ending::Signal(libc::SIGABRT | libc::SIGKILL) => "ran out of memory",
            Ending::Signal(_) => "was ended by a signal",
        }
    }
}
