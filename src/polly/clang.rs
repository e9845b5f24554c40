//! Runs clang's Polly: its export, a trial import, and its AST printer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Result, Severity};
use crate::base::files;
use crate::base::input::Input;
use crate::base::toolchain::{self, COMPILE_TIME};

/// These keep Polly's statements closest to the source's.
const POLLY: [&str; 5] = [
    "-polly",
    "-polly-process-unprofitable",
    "-polly-use-llvm-names",
    "-polly-position=early",
    "-polly-stmt-granularity=store",
];

/// Otherwise Polly replaces scalars by array elements, or computes them again, where it can.
const KEEP_SCALARS: [&str; 3] = ["-polly-enable-delicm=0", "-polly-enable-optree=0", "-polly-enable-simplify=0"];

/// For bounds and arrays in global variables, and for subscripts that data decides.
const LENIENT: [&str; 2] = ["-polly-invariant-load-hoisting", "-polly-allow-nonaffine"];

/// From this version on, clang itself prints Polly's AST.
const PRINTS_AST: u32 = 22;
const LINES_QUOTED: usize = 8;

/// How Polly is set up. What it exports depends on all of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setting {
    /// If there are any, Polly leaves all other functions alone.
    pub functions: Vec<String>,
    pub lenient: bool,
    pub keeps_scalars: bool,
    /// Polly's own legality check is off.
    pub unchecked: bool,
    /// Polly puts the outermost parallel loops on threads.
    pub has_threads: bool,
    /// Polly's own optimiser chooses the schedule.
    #[serde(skip)]
    pub optimises: bool,
}

/// What Polly does with the JSCOP files in a folder.
#[derive(Clone, Copy)]
pub enum Action {
    Export,
    Import,
}

/// One way to compile one file.
#[derive(Clone)]
pub struct Build {
    pub clang: PathBuf,
    pub version: u32,
    /// The file's name, and its text if it is a built-in kernel and so not on disk.
    pub file: String,
    pub built_in: Option<String>,
    pub is_ir: bool,
    /// The user's `-I` and `-D`.
    pub options: Vec<String>,
    /// A call of `sqrt` that may set `errno` ends a SCoP.
    pub no_errno: bool,
    pub setting: Setting,
}

/// A JSCOP file under the name that Polly looks for.
#[derive(Clone)]
pub struct File {
    pub name: String,
    pub text: String,
}

pub struct Import {
    /// The loops that Polly makes, if they were asked for.
    pub ast: Option<String>,
    pub has_threads: bool,
}

pub struct Export {
    pub files: Vec<File>,
    /// The module as Polly gets it, with line tables.
    pub ir: String,
    /// Why Polly left loops out.
    pub remarks: Vec<String>,
}

fn mllvm(option: impl Into<String>) -> [String; 2] {
    ["-mllvm".to_owned(), option.into()]
}

pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

impl Build {
    pub fn new(input: &Input, file: &str, text: &str) -> Result<Build> {
        let clang = toolchain::clang()?;
        let version =
            toolchain::version(&clang).and_then(|line| line.split_once("version ")?.1.split('.').next()?.parse().ok());
        let include_dirs = input.include_dirs.iter().map(|dir| absolute(dir)).collect();
        Ok(Build {
            clang,
            version: version.unwrap_or(toolchain::LLVM_VERSION),
            file: file.to_owned(),
            built_in: (!Path::new(&input.name).is_file()).then(|| text.to_owned()),
            options: Input { include_dirs, ..input.clone() }.compiler_flags(),
            // Where the file itself looks at `errno`, the calls must go on setting it.
            no_errno: !text.contains("errno"),
            setting: Setting { keeps_scalars: true, ..Setting::default() },
            is_ir: false,
        })
    }

    pub fn lenient(&self) -> Build {
        Build { setting: Setting { lenient: true, ..self.setting.clone() }, ..self.clone() }
    }

    /// The flags that have nothing to do with Polly itself.
    pub fn own_flags(&self) -> Vec<String> {
        let own = ["-O2", "-ffp-contract=off"].into_iter().chain(self.no_errno.then_some("-fno-math-errno"));
        own.map(str::to_owned).chain(self.options.iter().cloned()).collect()
    }

    pub fn flags(&self, action: Action, folder: &Path) -> Vec<String> {
        [self.own_flags(), self.setting.flags(action, folder)].concat()
    }
}

/// The JSCOP files in a folder, by name.
pub fn exported_files(folder: &Path) -> Result<Vec<File>> {
    let names =
        folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<String> = names.filter(|name| name.ends_with(".jscop")).collect();
    names.sort();
    names.into_iter().map(|name| Ok(File { text: files::read_text(&folder.join(&name))?, name })).collect()
}

impl Setting {
    fn polly_options(&self, folder: &Path) -> Vec<String> {
        let chosen = KEEP_SCALARS.iter().filter(|_| self.keeps_scalars).chain(LENIENT.iter().filter(|_| self.lenient));
        // Polly's matrix product adds statements that copy, which no schedule can say.
        let optimiser = if self.optimises { "-polly-pattern-matching-based-opts=0" } else { "-polly-optimizer=none" };
        let threads = ["-polly-parallel", "-polly-parallel-force"].iter().filter(|_| self.has_threads);
        let fixed = POLLY.iter().chain([&optimiser]).chain(chosen).chain(threads).map(|option| option.to_string());
        let patterns: Vec<String> = self.functions.iter().map(|name| name.replace('$', "[$]")).collect();
        let only = (!patterns.is_empty()).then(|| format!("-polly-only-func=^{}$", patterns.join("$,^")));
        let own = only.into_iter().chain([format!("-polly-import-jscop-dir={}", folder.display())]);
        // Past its default limit on finding dependences, Polly's check rejects every schedule.
        let check = if self.unchecked { "-disable-polly-legality" } else { "-polly-dependences-computeout=0" };
        fixed.chain([check.to_owned()]).chain(own).collect()
    }

    /// The flags that make Polly take `action` on the JSCOP files in `folder`.
    pub fn flags(&self, action: Action, folder: &Path) -> Vec<String> {
        let action = match action {
            Action::Export => "-polly-export",
            Action::Import => "-polly-import",
        };
        let polly = self.polly_options(folder).into_iter().chain([action.to_owned()]).flat_map(mllvm);
        std::iter::once("-fno-discard-value-names".to_owned()).chain(polly).collect()
    }
}

impl Build {
    /// Returns whether clang succeeded, its output and its messages.
    fn compile(&self, action: Action, folder: &Path, more: &[String]) -> Result<(bool, String, String)> {
        let mut source = PathBuf::from(&self.file);
        if let Some(text) = &self.built_in {
            source = folder.join(source);
            files::write(&source, text.as_bytes())?;
        }
        let mut command = Command::new(&self.clang);
        command.args(self.flags(action, folder)).args(more).args([
            "-fno-crash-diagnostics",
            "-fno-caret-diagnostics",
            "-w",
        ]);
        command
            .args(["-S", "-emit-llvm", "-o"])
            .arg(folder.join("result.ll"))
            .args(["-x", if self.is_ir { "ir" } else { "c" }, "--"])
            .arg(source);
        let output = toolchain::run(&mut command, COMPILE_TIME)?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if stderr.contains("Unknown command line argument '-polly") {
            let version = toolchain::LLVM_VERSION;
            let advice = format!(
                "install one that has it (Debian and Ubuntu: apt install clang-{version}), or set SCOPEX_CLANG to its path"
            );
            return Err(Diagnostic::new(format!(
                "{} was built without Polly, or with too old a one",
                self.clang.display()
            ))
            .note(advice));
        }
        Ok((output.status.success(), stdout, stderr.replace(&format!("{}/", folder.display()), "")))
    }

    pub fn export(&self) -> Result<Export> {
        let folder = files::scratch()?;
        let dump = folder.path().join("before.ll");
        let more = [
            "-gline-tables-only".to_owned(),
            "-Rpass-missed=polly".to_owned(),
            "-Rpass-analysis=polly-scops".to_owned(),
        ];
        let more = [more.as_slice(), &mllvm(format!("-polly-dump-before-file={}", dump.display()))].concat();
        let (succeeded, _, messages) = self.compile(Action::Export, folder.path(), &more)?;
        if !succeeded {
            let errors = messages.lines().filter(|line| !line.contains("remark:")).take(LINES_QUOTED);
            return Err(errors.fold(Diagnostic::new(format!("clang cannot compile {}", self.file)), Diagnostic::note));
        }
        let says_why = |line: &&str| match line.contains("-Rpass-analysis") {
            // The others describe SCoPs that Polly keeps.
            true => line.contains("was dismissed") || line.contains("assumption:") && line.contains(": false }"),
            false => line.contains("remark:") && !line.contains("following errors") && !line.contains("ends here"),
        };
        let mut remarks: Vec<String> = messages
            .lines()
            .filter(says_why)
            .map(|line| line.split(" [-R").next().unwrap_or(line).replace('\t', " "))
            .collect();
        remarks.dedup();
        remarks.truncate(LINES_QUOTED);
        let ir = fs::read(dump).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default();
        Ok(Export { files: exported_files(folder.path())?, ir, remarks })
    }

    /// Compiles with these files as the user will.
    pub fn try_import(&self, jscops: &[File], with_ast: bool) -> Result<Import> {
        let scratch = files::scratch()?;
        let folder = scratch.path();
        jscops.iter().try_for_each(|file| files::write(&folder.join(&file.name), file.text.as_bytes()))?;
        let (before, after) = (folder.join("before.ll"), folder.join("after.ll"));
        let mut more = mllvm(format!("-polly-dump-after-file={}", after.display())).to_vec();
        more.extend(match self.version >= PRINTS_AST {
            true => mllvm("-polly-print-ast"),
            false => mllvm(format!("-polly-dump-before-file={}", before.display())),
        });
        let (succeeded, printed, messages) = self.compile(Action::Import, folder, &more)?;
        if !succeeded {
            let causes = messages
                .lines()
                .take_while(|line| !line.starts_with("PLEASE submit"))
                .filter(|line| !line.starts_with("Reading JScop"));
            return Err(causes
                .take(LINES_QUOTED)
                .fold(Diagnostic::with_severity(Severity::Refused, "Polly rejects this schedule"), Diagnostic::note));
        }
        let ir = fs::read(after).map(|ir| String::from_utf8_lossy(&ir).into_owned()).unwrap_or_default();
        let done = |ast| Import { ast, has_threads: ir.contains("_polly_subfn") };
        if !ir.contains("\npolly.") {
            let error = Diagnostic::new("Polly reads this schedule, but keeps the source's loops");
            return Err(error.note("it does so when what it must assume of the parameters and arrays can never hold"));
        }
        if !with_ast || self.version >= PRINTS_AST {
            let lines = printed.lines().filter(|line| !line.starts_with("Printing analysis"));
            return Ok(done(with_ast.then(|| lines.flat_map(|line| [line, "\n"]).collect())));
        }
        let before_import =
            if self.setting.keeps_scalars { "" } else { "polly-simplify,polly-optree,polly-delicm,polly-simplify," };
        // Generating one SCoP renames the blocks that name the next.
        let passes =
            format!("-passes=polly-prepare,scop({before_import}polly-import-jscop,print<polly-ast>,polly-codegen)");
        let mut opt = Command::new(toolchain::opt()?);
        opt.args(self.setting.polly_options(folder)).args(["-disable-output", &passes]);
        toolchain::output(opt.arg(before), COMPILE_TIME).map(|ast| done(Some(ast)))
    }
}
