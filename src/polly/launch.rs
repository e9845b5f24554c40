//! Runs a compiler with a folder's schedules, for exactly the code that they were proved on.
//!
//! No flags can do that by themselves: Polly takes a JSCOP file's subscripts for the truth, whatever the source
//! has become. So each source is first exported with the build's own arguments, and compared with the record.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitStatus};

use super::clang::{Action, absolute, exported_files};
use super::folder::{Record, meaning};
use crate::base::diag::Result;
use crate::base::files;
use crate::base::toolchain::{self, COMPILE_TIME};

/// Options whose value is the next argument, and may look like a source file.
const WITH_VALUE: [&str; 9] = ["-o", "-include", "-imacros", "-MF", "-MT", "-MQ", "-MJ", "-I", "-D"];
/// With one of these, the compiler generates no code.
const WITHOUT_CODE: [&str; 5] = ["-E", "-M", "-MM", "-fsyntax-only", "-###"];

struct Launch<'a> {
    folder: &'a Path,
    record: Record,
    compiler: &'a OsStr,
    arguments: &'a [OsString],
    /// The positions of the C files among the arguments.
    sources: Vec<usize>,
}

/// `warn` is told why a schedule is left out.
pub fn launch(folder: &Path, compiler: &OsStr, arguments: &[OsString], warn: &dyn Fn(String)) -> Result<ExitStatus> {
    let is_source = |&at: &usize| {
        let is_value = at > 0 && WITH_VALUE.iter().any(|option| arguments[at - 1] == *option);
        let path = Path::new(&arguments[at]);
        !is_value && path.extension().is_some_and(|extension| extension == "c") && path.is_file()
    };
    let sources = (0..arguments.len()).filter(is_source).collect();
    let launch = Launch { folder, record: Record::read(folder)?, compiler, arguments, sources };
    let mut scheduled = Vec::new();
    for &source in launch.sources.iter().filter(|_| !launch.has(&WITHOUT_CODE)) {
        match launch.fit(source)? {
            Fit::Same => scheduled.push(source),
            Fit::Unrelated => {}
            Fit::Other(cause) => warn(format!(
                "{} is compiled without the schedule in {}: {cause}",
                arguments[source].to_string_lossy(),
                folder.display()
            )),
        }
    }
    launch.compile(&scheduled)
}

enum Fit {
    Same,
    /// The file has nothing that a schedule is for.
    Unrelated,
    Other(String),
}

impl Launch<'_> {
    fn has(&self, options: &[&str]) -> bool {
        self.arguments.iter().any(|argument| options.iter().any(|option| argument == option))
    }

    /// The build's command with just one of its sources, and with Polly taking `action` in `folder`.
    fn with_polly(&self, source: usize, action: Action, folder: &Path, more: &[&OsStr]) -> Command {
        let sets = |start: &str| self.arguments.iter().any(|it| it.as_encoded_bytes().starts_with(start.as_bytes()));
        let defaults = [
            (!sets("-O")).then_some("-O2"),
            (!["-ffp-contract", "-ffp-model", "-ffast-math", "-Ofast"].into_iter().any(sets))
                .then_some("-ffp-contract=off"),
        ];
        let kept = |range: std::ops::Range<usize>| {
            range.filter(|at| *at == source || !self.sources.contains(at)).map(|at| &self.arguments[at])
        };
        // What follows `--` is no option.
        let end = self.arguments.iter().position(|argument| argument == "--").unwrap_or(self.arguments.len());
        let mut command = Command::new(self.compiler);
        command.args(kept(0..end)).args(defaults.into_iter().flatten());
        command.args(self.record.setting.flags(action, &absolute(folder))).args(more);
        command.args(kept(end..self.arguments.len()));
        command
    }

    fn fit(&self, source: usize) -> Result<Fit> {
        let scratch = files::scratch()?;
        let module = scratch.path().join("module.ll");
        let more = ["-S", "-emit-llvm", "-w", "-Qunused-arguments", "-fno-crash-diagnostics", "-o"].map(OsStr::new);
        let mut export =
            self.with_polly(source, Action::Export, scratch.path(), &[&more[..], &[module.as_ref()]].concat());
        let ran = toolchain::run(export.env("CCACHE_DISABLE", "1"), COMPILE_TIME).is_ok_and(|run| run.status.success());
        let exported = exported_files(scratch.path())?;
        let (scops, function) = (&self.record.scops, self.record.setting.functions.join(", "));
        let is_named = Path::new(&self.arguments[source]).file_name() == Some(self.record.source.as_ref());
        let is_recorded = |file| scops.iter().any(|scop| scop.export == meaning(file) && scop.file == file.name);
        let is_edited = |file: &str, digest: &str| {
            !files::read(&self.folder.join(file)).is_ok_and(|bytes| files::digest(bytes) == digest)
        };
        Ok(match () {
            () if exported.is_empty() && !is_named => Fit::Unrelated,
            () if !ran => Fit::Other("this compiler has no Polly, or cannot compile it".to_owned()),
            () if exported.is_empty() => Fit::Other(format!(
                "with these flags, Polly finds no SCoP in `{function}`; `scopex polly` prints those that it needs"
            )),
            () if exported.len() != scops.len() || !exported.iter().all(is_recorded) => Fit::Other(format!(
                "its `{function}` is not the code that the schedule was proved on; `scopex polly` exports it again"
            )),
            () => match scops.iter().find(|scop| is_edited(&scop.file, &scop.digest)) {
                Some(scop) => Fit::Other(format!("{} has changed since it was proved", scop.file)),
                None => Fit::Same,
            },
        })
    }

    fn scheduled(&self, source: usize, more: &[&OsStr]) -> Command {
        // A compiler cache does not know that the JSCOP files are inputs, but it hashes this option.
        let digests: String = self.record.scops.iter().map(|scop| scop.digest.as_str()).collect();
        let hash = OsString::from(format!("-frandom-seed=scopex-{}", files::digest(digests)));
        self.with_polly(source, Action::Import, self.folder, &[more, &[&hash]].concat())
    }

    /// Polly's flags hold for a whole command, so a scheduled source that is one of several is compiled by itself.
    fn compile(&self, scheduled: &[usize]) -> Result<ExitStatus> {
        let run = |command: &mut Command| {
            command.status().map_err(|error| files::failure("run", Path::new(self.compiler), &error))
        };
        if let ([source], 1) = (scheduled, self.sources.len()) {
            return run(&mut self.scheduled(*source, &[]));
        }
        let (links, scratch) = (!self.has(&["-c", "-S"]), files::scratch()?);
        let mut rest: Vec<Option<OsString>> = self.arguments.iter().cloned().map(Some).collect();
        let mut status = ExitStatus::default();
        for &source in scheduled {
            let object = scratch.path().join(format!("{source}.o"));
            let to_object = ["-c".as_ref(), "-Qunused-arguments".as_ref(), "-o".as_ref(), object.as_os_str()];
            status = run(&mut self.scheduled(source, if links { &to_object } else { &[] }))?;
            if !status.success() {
                return Ok(status);
            }
            rest[source] = links.then(|| object.into());
        }
        match !links && !scheduled.is_empty() && scheduled.len() == self.sources.len() {
            true => Ok(status),
            false => run(Command::new(self.compiler).args(rest.into_iter().flatten())),
        }
    }
}
