//! The user's build: which files it compiles, and with which flags.

mod database;
mod driver;
mod flags;
mod folder;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use self::database::Database;
use self::driver::Driver;
use self::flags::Flags;
use self::folder::Folder;
pub use super::target::Target;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::input::{Input, is_cpp_name};
use crate::base::{files, toolchain};

/// A file that is compiled by itself, or why its command cannot be used.
#[derive(Clone)]
pub struct Unit {
    pub name: String,
    pub input: Result<Input>,
}

#[derive(Clone)]
pub struct Project {
    /// As the user gave it.
    pub name: String,
    /// Headers elsewhere are other people's.
    pub root: PathBuf,
    /// In the order of their paths.
    pub units: Vec<Unit>,
    pub notes: Vec<String>,
}

/// Gives inputs their flags.
pub struct Build {
    /// Those after `--`, if there are any.
    given: Option<Flags>,
    database: Option<Database>,
    driver: Driver,
    /// A database's compiler is never run. Where that is a gcc, this machine's stands in for it.
    has_gcc: bool,
    unknown: BTreeSet<String>,
    notes: Vec<String>,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
}

fn is_source(path: &Path) -> bool {
    has_extension(path, &["c", "cc", "cp", "cpp", "cxx", "c++", "C", "CPP"])
}

fn is_header(path: &Path) -> bool {
    has_extension(path, &["h", "hh", "hpp", "hxx", "h++", "H", "inc", "inl", "ipp", "tcc", "tpp"])
}

/// Whether INPUT is a folder or a compilation database. JSCOP is JSON too, but never a list.
pub fn is_project(name: &str) -> bool {
    let path = Path::new(name);
    let is_a_list = || files::read_text(path).is_ok_and(|text| text.trim_start().starts_with('['));
    let is_database = path.ends_with(database::NAME) || has_extension(path, &["json"]) && path.is_file() && is_a_list();
    is_database || path.is_dir() && crate::base::kernels::find(name).is_none()
}

impl Project {
    /// One file, with all its headers but the system's.
    pub fn of_file(input: Input) -> Project {
        let name = input.name.clone();
        Project {
            units: vec![Unit { name: name.clone(), input: Ok(input) }],
            name,
            root: "/".into(),
            notes: Vec::new(),
        }
    }
}

impl Build {
    /// `flags` are those after `--`, and `database` is what `--compile-commands` names.
    pub fn new(flags: &[String], database: Option<&Path>) -> Result<Build> {
        let given = (!flags.is_empty()).then(|| Flags::parse(flags, &files::resolved(Path::new(".")))).transpose()?;
        if let Some(word) = given.iter().flat_map(|it| &it.operands).find(|word| !Path::new(word).exists()) {
            bail!("`{word}` after `--` is not a compiler flag");
        }
        let database = database.map(Database::read).transpose()?;
        let has_gcc = toolchain::on_path("gcc").is_some();
        Ok(Build { given, database, has_gcc, driver: Driver::default(), unknown: BTreeSet::new(), notes: Vec::new() })
    }

    /// Takes every file to be built by clang, whatever its command says.
    pub fn by_clang(self) -> Build {
        Build { has_gcc: false, ..self }
    }

    /// What the user should know about the flags so far.
    pub fn notes(&self) -> Vec<String> {
        let unknown = self.unknown.iter().cloned().collect::<Vec<_>>().join(" ");
        let unknown =
            (!unknown.is_empty()).then(|| format!("clang does not take these flags, so they are left out: {unknown}"));
        self.notes.iter().cloned().chain(unknown).collect()
    }

    /// `input`, with the flags that the build has for its file.
    pub fn configure(&mut self, input: Input) -> Result<Input> {
        let Some(database) = &self.database else { return self.apply(input, None, &Flags::default()) };
        let (file, shown) = (files::resolved(Path::new(&input.name)), database.path.display());
        let Some(entry) = database.nearest(&file) else { bail!("{shown} lists no C or C++ file") };
        let mut flags = entry.flags()?;
        if entry.file != file {
            let other = files::shown(&entry.file);
            self.notes.push(format!("{shown} does not list {}, so it gets the flags of {other}", input.name));
            if is_header(&file) && is_cpp_name(&entry.file) {
                flags.language.get_or_insert_with(|| "c++".to_owned());
            }
        }
        self.apply(input, Some(flags), &Flags::default())
    }

    /// `listed` are from a database, and `guessed` from a look at the folder.
    fn apply(&mut self, mut input: Input, listed: Option<Flags>, guessed: &Flags) -> Result<Input> {
        let is_a_build = listed.is_some() || self.given.is_some();
        let given = self.given.clone().unwrap_or_default();
        let flags = listed.unwrap_or_default().then(&given);
        input.defines.splice(0..0, flags.defines);
        input.flags = [flags.preprocessor, guessed.preprocessor.clone()].concat();
        if let Some(language) = flags.language.or(guessed.language.clone()) {
            let language = language.trim_end_matches("-header");
            if !["c", "c++"].contains(&language) {
                bail!("-x {language}: scopex reads C and C++");
            }
            input.flags.extend(["-x".to_owned(), language.to_owned()]);
        }
        if is_a_build {
            let understood = self.driver.understand(if input.is_cpp() { "c++" } else { "c" }, &flags.options)?;
            if flags.is_for_gcc && input.gcc.is_none() && self.has_gcc {
                input.gcc = Some(vec!["gcc".to_owned()]);
            }
            input.gcc.iter_mut().for_each(|gcc| gcc.extend_from_slice(&understood.rejected));
            for option in understood.rejected {
                self.reject(option, &given)?;
            }
            input.flags.extend(understood.accepted);
            input.triple = input.triple.or(understood.machine.foreign_triple());
            input.machine = Some(understood.machine);
        }
        Ok(input)
    }

    /// A flag of gcc's alone is left out. One that was typed, and that every verdict rests on, is a mistake.
    fn reject(&mut self, option: String, given: &Flags) -> Result<()> {
        let chooses_target = ["--target=", "-march=", "-mcpu="].iter().any(|start| option.starts_with(start));
        if chooses_target && given.options.contains(&option) {
            bail!("clang does not know {option}");
        }
        self.unknown.insert(option);
        Ok(())
    }

    /// The folder or database that `base` names. Each unit gets the other options of `base`.
    pub fn project(mut self, base: &Input) -> Result<Project> {
        let path = files::resolved(Path::new(&base.name));
        let database = match self.database.take() {
            _ if !path.is_dir() => Some(Database::read(Path::new(&base.name))?),
            Some(database) => Some(database),
            None => Database::find(&path)?,
        };
        let named = |file: &Path| Input { name: files::shown(file), ..base.clone() };
        // Mistakes in the user's own flags are no file's.
        self.apply(Input::default(), None, &Flags::default())?;
        self.unknown.clear();
        let (mut units, mut root) = (Vec::new(), path.clone());
        if let Some(mut database) = database {
            let is_whole =
                !path.is_dir() || files::resolved(&database.path) == files::resolved(&path.join(database::NAME));
            database.entries.retain(|it| is_source(&it.file) && (is_whole || it.file.starts_with(&path)));
            let (listed, mut seen) = (database.entries.len(), HashSet::new());
            database.entries.retain(|entry| seen.insert(entry.file.clone()));
            database.entries.sort_by(|a, b| a.file.cmp(&b.file));
            self.notes.push(format!("the files and their flags are those of {}", files::shown(&database.path)));
            if listed > seen.len() {
                self.notes.push("a file that is compiled more than once is reviewed with its first command".to_owned());
            }
            for entry in &database.entries {
                while !entry.file.starts_with(&root) && root.pop() {}
                let input = entry.flags().and_then(|it| self.apply(named(&entry.file), Some(it), &Flags::default()));
                units.push(Unit { name: files::shown(&entry.file), input });
            }
        } else {
            self.notes.push(format!("there is no {}, so the folders of headers are guessed", database::NAME));
            for unit in Folder::read(&path).units() {
                let input = self.apply(named(&unit.file), None, &Flags::parse(&unit.flags, &path)?);
                units.push(Unit { name: files::shown(&unit.file), input });
            }
        }
        if units.is_empty() {
            let error = Diagnostic::new(format!("{} has no C or C++ file", base.name));
            return Err(self.notes.into_iter().take(1).fold(error, Diagnostic::note));
        }
        Ok(Project { name: base.name.clone(), root, units, notes: self.notes() })
    }
}
