//! The options of every command that takes an input.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::input::Machine;
use crate::base::input::{Input, RegionId};
use crate::base::{files, toolchain, typography};
use crate::explore::{Session, State, What};
use crate::front::project::{self, Build, Project};
use crate::script::{Command, Comments, ScriptFile, one_line};

#[derive(clap::Args)]
pub struct Common {
    /// A file of C, C++, isl's notation, JSCOP or OpenScop; `-` for standard input; or the name of a built-in kernel
    pub input: String,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args, Clone, Default)]
pub struct Options {
    /// Apply schedule commands, separated by `;` or newlines
    #[arg(short = 'e', value_name = "COMMANDS")]
    commands: Vec<String>,
    /// Apply a schedule script, before any -e
    #[arg(short = 's', value_name = "FILE")]
    scripts: Vec<PathBuf>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Take the input's flags from this compile_commands.json, or from the one in this folder
    #[arg(long, value_name = "PATH")]
    compile_commands: Option<PathBuf>,
    /// Compiler flags for the input
    #[arg(last = true, value_name = "FLAG", id = "compiler_flags")]
    flags: Vec<String>,
    /// Take the region from this header of the input
    #[arg(long, value_name = "FILE")]
    header: Option<String>,
    /// The value of a parameter or a scalar, for drawing, verifying and timing
    #[arg(short = 'p', value_name = "NAME=VALUE", value_parser = parameter)]
    params: Vec<(String, String)>,
    /// Take the region in this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Take the region at this position, from 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    scop: Option<u32>,
    /// Take the loop that starts on this line
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    line: Option<u32>,
    /// Take the schedule and access relations of a JSCOP or OpenScop file, before any script
    #[arg(long, value_name = "FILE")]
    import: Option<String>,
    /// Take the statements of a C file from Polly's own export
    #[arg(long, value_parser = ["polly"])]
    via: Option<String>,
    /// Emit and run a schedule that breaks a dependence
    #[arg(long)]
    pub allow_illegal: bool,
    /// Set by the commands that make code for another processor.
    #[arg(skip)]
    pub triple: Option<String>,
    /// Set by the commands that plan for another processor.
    #[arg(skip)]
    pub cpu: Option<String>,
    /// Set by `report --cc`.
    #[arg(skip)]
    pub cc: Option<String>,
}

fn parameter(text: &str) -> std::result::Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let value: String =
        value.trim().chars().map(|c| typography::typed(c).map_or(c.to_string(), String::from)).collect();
    value.parse::<f64>().map_err(|_| format!("`{value}` is not a number"))?;
    Ok((name.trim().to_owned(), value))
}

/// A script as it was written, under the name that errors give it.
pub struct ScriptText {
    pub name: String,
    pub text: String,
}

/// A place in a script.
struct Place(Rc<ScriptText>, Span);

impl Place {
    fn blame(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.0.name, &self.0.text, self.1.line, self.1.column)
    }
}

/// All that `--import`, `-s` and `-e` give, in that order.
#[derive(Default)]
pub struct Scripts {
    commands: Vec<(Command, Option<Place>)>,
    /// The first that one of them records.
    region: Option<(RegionId, Place)>,
    pub comments: Comments,
}

impl Scripts {
    pub fn commands(&self) -> Vec<Command> {
        self.commands.iter().map(|(command, _)| command.clone()).collect()
    }

    /// The commands, once each is known to apply. An error points at where its command was written.
    pub fn applied(&self, session: &Session) -> Result<Vec<Command>> {
        let mut script = Vec::new();
        for (command, place) in &self.commands {
            script.push(command.clone());
            session.state(&script).map_err(|error| place.iter().fold(error, |error, place| place.blame(error)))?;
        }
        Ok(script)
    }

    /// `chosen`, at the recorded region unless it names another.
    pub fn input(&self, chosen: Input) -> Input {
        let fits = |id: &RegionId| !chosen.via_polly || matches!(id, RegionId::Polly { .. });
        match &self.region {
            Some((id, _)) if !chosen.chooses_region() && fits(id) => chosen.at(id),
            _ => chosen,
        }
    }
}

/// An input with its script applied.
pub struct Loaded {
    pub session: Session,
    pub state: Rc<State>,
    pub script: Vec<Command>,
    pub comments: Comments,
    script_files: Vec<PathBuf>,
    allow_illegal: bool,
}

impl Loaded {
    /// Fails if writing `what` to `output` would destroy a file that was read. A script may replace a script.
    pub fn protect(&self, output: Option<&Path>, what: What) -> Result<()> {
        let scripts = self.script_files.iter().filter(|_| what != What::Script);
        let Some(output) = output.filter(|path| *path != Path::new("-")) else { return Ok(()) };
        files::protect(output, self.session.files(&self.state).iter().chain(scripts))
    }
    /// Fails with the explanation, and a repair if there is one, unless the schedule may be used.
    pub fn require_legal(&self) -> Result<()> {
        self.state.require_legal(self.allow_illegal).map_err(|mut error| {
            if let Ok(Some(repaired)) = self.session.repair(&self.script) {
                error = error.note(format!("this script is checked to be legal: {}", one_line(&repaired)));
            }
            error.note("--allow-illegal goes on regardless")
        })
    }

    /// Says on stderr what each command did, and what was done to scalars.
    pub fn say_notes(&self) {
        let mut notes = self.session.opened().notes.clone();
        for (length, command) in (1..).zip(&self.script) {
            let said =
                self.session.state(&self.script[..length]).map(|state| state.notes().join("; ")).unwrap_or_default();
            notes.extend((!said.is_empty()).then(|| format!("{command}: {said}")));
        }
        notes.iter().chain(&self.state.judgement().notes).for_each(|note| super::say(&format!("note: {note}")));
    }
}

impl Common {
    pub fn load(&self) -> Result<Loaded> {
        self.options.load(&self.input)
    }
}

impl Options {
    /// Opens `name` and applies the script. An error in a command points at where it was written.
    pub fn load(&self, name: &str) -> Result<Loaded> {
        self.load_after(None, name)
    }

    /// The same, with the script `first` before the others.
    pub fn load_after(&self, first: Option<ScriptText>, name: &str) -> Result<Loaded> {
        let scripts = self.scripts_after(first)?;
        let mut input = scripts.input(self.input(name)?);
        if let Some(cpu) = &self.cpu {
            let (fastmath, math_errno) =
                input.machine.take().map_or((Vec::new(), true), |it| (it.fastmath, it.math_errno));
            input.machine = Some(Machine { fastmath, math_errno, ..crate::emit::llvm::machine(cpu)? });
        }
        let session = Session::open(&input).map_err(|error| match &scripts.region {
            Some((_, place)) if input.recorded.is_some() && error.place.is_none() => {
                place.blame(error.note("--function, --scop or --line applies the script to another region"))
            }
            _ => error,
        })?;
        let opened = session.opened();
        if !self.scripts.is_empty() && scripts.region.is_none() && Path::new(name).is_file() {
            let (function, line) = (&opened.scop.name, opened.first_line());
            super::say(&format!("note: the script records no region, and applies to `{function}`, from line {line}"));
        }
        let script = scripts.applied(&session)?;
        let (comments, script_files, allow_illegal) = (scripts.comments, self.scripts.clone(), self.allow_illegal);
        Ok(Loaded { state: session.state(&script)?, session, script, comments, script_files, allow_illegal })
    }

    /// One file, with its build's flags.
    pub fn input(&self, name: &str) -> Result<Input> {
        if project::is_project(name) {
            let error = Diagnostic::new(format!("{name} is a whole project, and this command takes one file"));
            return Err(error.note("name the file; --compile-commands PATH gives it its flags"));
        }
        let mut build = self.build()?;
        let input = build.configure(self.without_build(name)?)?;
        build.notes().iter().for_each(|note| super::say(&format!("note: {note}")));
        Ok(input)
    }

    /// A folder or a database; or one file, for all its loops.
    pub fn project(&self, name: &str) -> Result<Project> {
        let for_one = [("--scop", self.scop.is_some()), ("--line", self.line.is_some()), ("--via", self.via.is_some())];
        if let Some((option, _)) = for_one.iter().find(|(_, is_given)| *is_given) {
            bail!("{option} is for one region, not for --all or a project");
        }
        let options = Options { params: Vec::new(), ..self.clone() };
        match project::is_project(name) {
            true => self.build()?.project(&options.without_build(name)?),
            false => options.input(name).map(Project::of_file),
        }
    }

    /// An input with no more than the values of `-p`.
    pub fn sizes(&self) -> Input {
        let params = self.params.iter().filter_map(|(name, value)| Some((name.clone(), value.parse().ok()?))).collect();
        let values = self.params.iter().filter(|(_, value)| value.parse::<i64>().is_err()).cloned().collect();
        Input { params, values, ..Input::default() }
    }

    pub fn with_flags(flags: Vec<String>) -> Options {
        Options { flags, ..Options::default() }
    }

    /// As [`Options::input`], inside a build, where notes would be noise.
    pub fn quiet_input(&self, name: &str) -> Result<Input> {
        self.build()?.configure(self.without_build(name)?)
    }

    pub fn without_script(&self) -> Options {
        Options { commands: Vec::new(), scripts: Vec::new(), import: None, ..self.clone() }
    }

    /// The same options for another region.
    pub fn on_line(&self, line: u32) -> Options {
        Options { line: Some(line), ..self.clone() }
    }

    pub fn chooses_loops(&self) -> bool {
        self.scop.is_some() || self.line.is_some()
    }

    /// The words that run `--cc`, if that is a gcc.
    fn gcc(&self) -> Result<Option<Vec<String>>> {
        let Some(words) = self.cc.as_deref().map(toolchain::words).transpose()? else { return Ok(None) };
        let Some(path) = words.first().and_then(toolchain::on_path) else {
            bail!("--cc {}: there is no such program", words.join(" "))
        };
        Ok((!toolchain::is_clang(&path)).then_some(words))
    }

    pub fn names_a_header(&self) -> bool {
        self.header.is_some()
    }

    /// The function or header that was asked for.
    pub fn narrowing(&self) -> Option<String> {
        self.function.as_ref().map(|name| format!("a function `{name}`")).or(self.header.clone())
    }

    fn build(&self) -> Result<Build> {
        let build = Build::new(&self.flags, self.compile_commands.as_deref())?;
        Ok(if self.cc.is_some() { build.by_clang() } else { build })
    }

    fn without_build(&self, name: &str) -> Result<Input> {
        let text = (name == "-").then(|| files::read_text(Path::new("/dev/stdin"))).transpose()?;
        Ok(Input {
            name: if text.is_some() { "<stdin>" } else { name }.to_owned(),
            text,
            triple: self.triple.clone(),
            include_dirs: self.include_dirs.clone(),
            defines: self.defines.clone(),
            flags: Vec::new(),
            machine: None,
            header: self.header.clone(),
            gcc: self.gcc()?,
            function: self.function.clone(),
            scop: self.scop.map(|position| position as usize),
            line: self.line,
            via_polly: self.via.is_some(),
            ..self.sizes()
        })
    }

    pub fn scripts(&self) -> Result<Scripts> {
        self.scripts_after(None)
    }

    fn scripts_after(&self, first: Option<ScriptText>) -> Result<Scripts> {
        let mut all = Scripts::default();
        all.commands.extend(self.import.iter().map(|file| (Command::Import(file.clone()), None)));
        let read = |path: &PathBuf| Ok(ScriptText { name: path.display().to_string(), text: files::read_text(path)? });
        let inline = self.commands.iter().map(|text| Ok(ScriptText { name: "-e".to_owned(), text: text.clone() }));
        for source in first.map(Ok).into_iter().chain(self.scripts.iter().map(read)).chain(inline) {
            let source: Rc<ScriptText> = Rc::new(source?);
            let ScriptFile { region, commands, comments } = ScriptFile::parse(&source.name, &source.text)?;
            let place = |span| Place(source.clone(), span);
            all.region = all.region.or(region.map(|(id, span)| (id, place(span))));
            all.commands.extend(commands.into_iter().map(|(command, span)| (command, Some(place(span)))));
            all.comments.append(comments);
        }
        Ok(all)
    }
}
