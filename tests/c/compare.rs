//! Builds a C program as it is and from what scopex emits, and compares what they print.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Run, scopex};

pub const CLANG: &str = if cfg!(feature = "llvm22") { "clang-22" } else { "clang-19" };

pub struct Program {
    file: String,
    /// `-I` and `-D`, for scopex and the compilers.
    options: Vec<String>,
    /// Further files and flags, for the compilers alone.
    linked: Vec<String>,
    folder: TempDir,
    expected: String,
}

pub fn samples() -> Vec<PathBuf> {
    c_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c"))
}

pub fn c_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.flat_map(|path| if path.is_dir() { c_files(&path) } else { vec![path] }).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    files
}

impl Program {
    pub fn new(file: &Path) -> Program {
        Program::with(file, &[], &[])
    }

    pub fn with(file: &Path, options: &[String], linked: &[String]) -> Program {
        let options = [options, &[format!("-I{}", file.parent().unwrap().display())]].concat();
        let (file, folder) = (file.display().to_string(), tempfile::tempdir().unwrap());
        let mut program = Program { file, options, linked: linked.to_vec(), folder, expected: String::new() };
        program.expected = program.output("gcc", &[Path::new(&program.file)]);
        assert!(!program.expected.is_empty(), "{} prints nothing", program.file);
        program
    }

    fn output(&self, compiler: &str, files: &[&Path]) -> String {
        let executable = self.folder.path().join("program");
        let mut build = Command::new(compiler);
        build.args(["-w", "-ffp-contract=off", "-fopenmp", "-o"]).arg(&executable).args(files);
        Run::of(build.args(&self.options).args(&self.linked).arg("-lm")).ok();
        let run = Run::of(Command::new(&executable).env("OMP_NUM_THREADS", "3").env("OMP_WAIT_POLICY", "passive"));
        run.stderr.clone() + &run.ok()
    }

    pub fn run(&self, verb: &[&str], script: &str) -> Run {
        let options = self.options.iter().map(String::as_str);
        scopex(&verb.iter().copied().chain([self.file.as_str(), "-e", script]).chain(options).collect::<Vec<_>>())
    }

    pub fn is_legal(&self, script: &str) -> bool {
        let run = self.run(&["emit", "c"], script);
        assert!(matches!(run.status, Some(0..=2)), "{}, `{script}`: {run:?}", self.file);
        run.status == Some(0)
    }

    /// The loops around each statement.
    pub fn nests(&self, script: &str) -> Vec<Vec<String>> {
        let info = self.run(&["info", "--json"], script).json();
        let loops = |statement: &serde_json::Value| serde_json::from_value(statement["loops"].clone()).unwrap();
        info["statements"].as_array().unwrap().iter().map(loops).collect()
    }

    /// Whether `emit c` built by gcc, and `emit caller` with `emit ir` built by clang, print what the source does.
    pub fn agrees(&self, script: &str, options: &[&str]) -> [bool; 2] {
        let emitted = |what: &str, name: &str| {
            let path = self.folder.path().join(name);
            self.run(&[&["emit", what, "-o", path.to_str().unwrap()], options].concat(), script).ok();
            path
        };
        let from_c = self.output("gcc", &[&emitted("c", "loops.c")]);
        let from_ir = self.output(CLANG, &[&emitted("caller", "caller.c"), &emitted("ir", "region.ll")]);
        [from_c == self.expected, from_ir == self.expected]
    }

    #[track_caller]
    pub fn check(&self, script: &str) {
        assert_eq!(self.agrees(script, &[]), [true; 2], "C and IR of {} under `{script}`", self.file);
    }

    /// Checks the source's order, and then as many of interchange, tile and vectorize as are legal together.
    pub fn check_transformed(&self) -> String {
        self.check("");
        let nest = self.nests("").into_iter().max_by_key(Vec::len).unwrap();
        let names: Vec<_> = nest.iter().map(|name| name.rsplit('.').next().unwrap()).collect();
        let inner = &names[names.len().saturating_sub(2)..];
        let choices = [
            vec![format!("interchange {}", inner.join(" "))],
            vec![format!("tile {} 5", inner.join(" ")), format!("tile {} 5", inner[inner.len() - 1])],
            inner.iter().rev().map(|name| format!("vectorize {name} 4")).collect(),
        ];
        let extend = |script: String, commands: &Vec<String>| {
            let mut longer = commands.iter().map(|command| format!("{script}{command};"));
            longer.find(|longer| self.is_legal(longer)).unwrap_or(script.clone())
        };
        let script = choices.iter().fold(String::new(), extend);
        self.check(&script);
        script
    }
}

/// Runs `check` on two threads, and asserts that each main command was part of a third of the scripts.
pub fn check_all<T: Sync>(items: &[T], check: impl Fn(&T) -> String + Sync) {
    let scripts: Vec<String> = std::thread::scope(|scope| {
        let halves = items.chunks(items.len().div_ceil(2));
        let threads: Vec<_> = halves.map(|half| scope.spawn(|| half.iter().map(&check).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    for command in ["interchange", "tile", "vectorize"] {
        let count = scripts.iter().filter(|script| script.contains(command)).count();
        assert!(3 * count >= scripts.len(), "only {count} of {} scripts hold `{command}`", scripts.len());
    }
}
