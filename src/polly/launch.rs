//! Runs a compiler with a folder's schedules, for exactly the code that they were proved on.
//!
//! No flags can do that by themselves: Polly takes a JSCOP file's subscripts for the truth, whatever the source
//! has become. So each source is first exported with the build's own arguments, and compared with the record. If it
//! differs, its scripts are proved again into a scratch folder, which must pass the same comparison.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::clang::{Action, absolute, exported_files};
use super::folder::{Proved, Record, Unit, meaning};
use crate::base::diag::Result;
use crate::base::files;
use crate::base::toolchain::{self, COMPILE_TIME};

/// Options whose value is the next argument, and may look like a source file.
const WITH_VALUE: [&str; 9] = ["-o", "-include", "-imacros", "-MF", "-MT", "-MQ", "-MJ", "-I", "-D"];
/// With one of these, the compiler generates no code.
const WITHOUT_CODE: [&str; 5] = ["-E", "-M", "-MM", "-fsyntax-only", "-###"];

struct Launch<'a> {
    compiler: &'a OsStr,
    arguments: &'a [OsString],
    /// The positions of the C and IR files among the arguments.
    sources: Vec<usize>,
}

/// A source with JSCOP files that fit it.
struct Scheduled {
    source: usize,
    unit: Unit,
    folder: PathBuf,
    _scratch: Option<tempfile::TempDir>,
}

/// Exports into a folder those of a source's scripts that hold under these flags, and says whether any does.
pub type Prover<'a> = &'a dyn Fn(&Path, Vec<String>, &[PathBuf], &Path) -> Result<bool>;

/// `warn` is told why a schedule is left out.
pub fn launch(folder: &Path, command: &[OsString], prove: Prover, warn: &dyn Fn(String)) -> Result<ExitStatus> {
    let (compiler, arguments, record) = (&command[0], &command[1..], Record::read(folder)?);
    let is_source = |&at: &usize| {
        let is_value = at > 0 && WITH_VALUE.iter().any(|option| arguments[at - 1] == *option);
        let path = Path::new(&arguments[at]);
        !is_value && path.extension().is_some_and(|own| ["c", "ll", "bc"].iter().any(|it| own == *it)) && path.is_file()
    };
    let launch = Launch { compiler, arguments, sources: (0..arguments.len()).filter(is_source).collect() };
    let mut scheduled = Vec::new();
    for &source in launch.sources.iter().filter(|_| !launch.has(&WITHOUT_CODE)) {
        match launch.schedule(source, folder, &record, prove)? {
            Ok(found) => scheduled.extend(found),
            Err(cause) => warn(format!(
                "{} is compiled without the schedule in {}: {cause}",
                arguments[source].to_string_lossy(),
                folder.display()
            )),
        }
    }
    launch.compile(&scheduled, record.units.iter().any(|unit| unit.setting.has_threads))
}

enum Fit {
    Same,
    NoScop,
    NoPolly,
    OtherCode,
    Edited(String),
}

impl Fit {
    fn cause(&self, unit: &Unit) -> String {
        let function = unit.setting.functions.join(", ");
        match self {
            Fit::NoPolly => "this compiler has no Polly, or cannot compile it".to_owned(),
            Fit::NoScop => format!(
                "with these flags, Polly finds no SCoP in `{function}`; `scopex polly` prints those that it needs"
            ),
            Fit::Edited(file) => format!("{file} has changed since it was proved"),
            Fit::Same | Fit::OtherCode => {
                format!(
                    "its `{function}` is not the code that the schedule was proved on; `scopex polly` exports it again"
                )
            }
        }
    }
}

impl Launch<'_> {
    /// The inner error says why a source that should have a schedule has none.
    fn schedule(
        &self,
        source: usize,
        folder: &Path,
        record: &Record,
        prove: Prover,
    ) -> Result<std::result::Result<Option<Scheduled>, String>> {
        let path = Path::new(&self.arguments[source]);
        let with = |unit: &Unit, folder: &Path, _scratch| {
            Ok(Some(Scheduled { source, unit: unit.clone(), folder: folder.join(&unit.place), _scratch }))
        };
        let Some(unit) = record.unit_of(folder, path) else {
            // A copy of a scheduled function gets its schedule, and a namesake a warning.
            let (text, mut outcome) = (files::read_text(path).unwrap_or_default(), Ok(None));
            for unit in record.units.iter().filter(|unit| unit.setting.functions.iter().any(|name| text.contains(name)))
            {
                match self.fit(source, folder, unit)? {
                    Fit::Same if unit.is_reusable(folder) => return Ok(with(unit, folder, None)),
                    Fit::OtherCode => outcome = Err(Fit::OtherCode.cause(unit)),
                    _ => {}
                }
            }
            return Ok(outcome);
        };
        match self.fit(source, folder, unit)? {
            Fit::Same if unit.is_reusable(folder) => return Ok(with(unit, folder, None)),
            fit @ (Fit::NoPolly | Fit::Edited(_)) => return Ok(Err(fit.cause(unit))),
            _ => {}
        }
        let others = (0..self.arguments.len()).filter(|at| !self.sources.contains(at) && self.arguments[*at] != "--");
        let (flags, scratch) =
            (others.map(|at| self.arguments[at].to_string_lossy().into_owned()).collect(), files::scratch()?);
        match prove(path, flags, &unit.script_files(folder), scratch.path()) {
            Ok(true) => {}
            Ok(false) => return Ok(Ok(None)),
            Err(error) => return Ok(Err(error.message)),
        }
        let (folder, unit) = (scratch.path().to_owned(), Record::read(scratch.path())?.units.remove(0));
        Ok(match self.fit(source, &folder, &unit)? {
            Fit::Same => with(&unit, &folder, Some(scratch)),
            fit => Err(fit.cause(&unit)),
        })
    }

    fn has(&self, options: &[&str]) -> bool {
        self.arguments.iter().any(|argument| options.iter().any(|option| argument == option))
    }

    /// The build's command with just one of its sources, and with these flags for Polly.
    fn with_polly(&self, source: usize, polly: Vec<String>, more: &[&OsStr]) -> Command {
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
        command.args(polly).args(more);
        command.args(kept(end..self.arguments.len()));
        command
    }

    fn fit(&self, source: usize, folder: &Path, unit: &Unit) -> Result<Fit> {
        let scratch = files::scratch()?;
        let module = scratch.path().join("module.ll");
        let more = ["-S", "-emit-llvm", "-w", "-Qunused-arguments", "-fno-crash-diagnostics", "-o"].map(OsStr::new);
        let mut export = self.with_polly(
            source,
            unit.setting.flags(Action::Export, scratch.path()),
            &[&more[..], &[module.as_ref()]].concat(),
        );
        let ran = toolchain::run(export.env("CCACHE_DISABLE", "1"), COMPILE_TIME).is_ok_and(|run| run.status.success());
        let exported = exported_files(scratch.path())?;
        let is_recorded = |file| unit.scops.iter().any(|scop| scop.export == meaning(file) && scop.file == file.name);
        let is_edited = |scop: &&Proved| {
            !files::read(&folder.join(&unit.place).join(&scop.file))
                .is_ok_and(|bytes| files::digest(bytes) == scop.digest)
        };
        Ok(match () {
            () if !ran => Fit::NoPolly,
            () if exported.is_empty() => Fit::NoScop,
            () if exported.len() != unit.scops.len() || !exported.iter().all(is_recorded) => Fit::OtherCode,
            () => unit.scops.iter().find(is_edited).map_or(Fit::Same, |scop| Fit::Edited(scop.file.clone())),
        })
    }

    fn scheduled(&self, Scheduled { source, unit, folder, .. }: &Scheduled, more: &[&OsStr]) -> Command {
        // A compiler cache does not know that the JSCOP files are inputs, but it hashes this option.
        let digests: String = unit.scops.iter().map(|scop| scop.digest.as_str()).collect();
        let hash = OsString::from(format!("-frandom-seed=scopex-{}", files::digest(digests)));
        self.with_polly(*source, unit.setting.flags(Action::Import, &absolute(folder)), &[more, &[&hash]].concat())
    }

    /// Polly's flags hold for a whole command, so a scheduled source that is one of several is compiled by itself.
    fn compile(&self, scheduled: &[Scheduled], has_threads: bool) -> Result<ExitStatus> {
        let links = !self.has(&["-c", "-S"]);
        let names_a_file =
            self.arguments.iter().any(|it| !it.as_encoded_bytes().starts_with(b"-") && Path::new(it).is_file());
        let libraries = Vec::from_iter(
            (has_threads && links && names_a_file && !self.has(&WITHOUT_CODE)).then_some(OsStr::new("-lgomp")),
        );
        let run = |command: &mut Command| {
            command.status().map_err(|error| files::failure("run", Path::new(self.compiler), &error))
        };
        if let ([only], 1) = (scheduled, self.sources.len()) {
            return run(&mut self.scheduled(only, &libraries));
        }
        let scratch = files::scratch()?;
        let mut rest: Vec<Option<OsString>> = self.arguments.iter().cloned().map(Some).collect();
        let mut status = ExitStatus::default();
        for own @ &Scheduled { source, .. } in scheduled {
            let object = scratch.path().join(format!("{source}.o"));
            let to_object = ["-c".as_ref(), "-Qunused-arguments".as_ref(), "-o".as_ref(), object.as_os_str()];
            status = run(&mut self.scheduled(own, if links { &to_object } else { &[] }))?;
            if !status.success() {
                return Ok(status);
            }
            rest[source] = links.then(|| object.into());
        }
        match !links && !scheduled.is_empty() && scheduled.len() == self.sources.len() {
            true => Ok(status),
            false => run(Command::new(self.compiler).args(rest.into_iter().flatten()).args(libraries)),
        }
    }
}
