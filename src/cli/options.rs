//! The options of every command that takes an input.

use std::path::PathBuf;
use std::rc::Rc;

use crate::base::diag::{Diagnostic, Result};
use crate::base::files;
use crate::base::input::Input;
use crate::explore::{Session, State};
use crate::script::{Command, one_line, parse_script};

#[derive(clap::Args)]
pub struct Common {
    /// A C, JSCOP or OpenScop file, or the name of a built-in kernel
    pub input: String,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args, Clone)]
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
    /// A parameter's value for drawing, verifying and timing
    #[arg(short = 'p', value_name = "NAME=VALUE", value_parser = parameter)]
    params: Vec<(String, i64)>,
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
}

fn parameter(text: &str) -> std::result::Result<(String, i64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let value = value.trim().parse().map_err(|_| format!("`{value}` is not a whole number that fits in 64 bits"))?;
    Ok((name.trim().to_owned(), value))
}

/// A command, with a way to point an error at where it was written.
type Written = (Command, Box<dyn Fn(Diagnostic) -> Diagnostic>);

/// An input with its script applied.
pub struct Loaded {
    pub session: Session,
    pub state: Rc<State>,
    pub script: Vec<Command>,
    allow_illegal: bool,
}

impl Loaded {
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
        let written = self.written()?;
        let session = Session::open(&self.input(name))?;
        let mut script = Vec::new();
        for (command, locate) in written {
            script.push(command);
            session.state(&script).map_err(locate)?;
        }
        Ok(Loaded { state: session.state(&script)?, session, script, allow_illegal: self.allow_illegal })
    }

    pub fn input(&self, name: &str) -> Input {
        Input {
            name: name.to_owned(),
            include_dirs: self.include_dirs.clone(),
            defines: self.defines.clone(),
            params: self.params.clone(),
            function: self.function.clone(),
            scop: self.scop.map(|position| position as usize),
            line: self.line,
            via_polly: self.via.is_some(),
        }
    }

    /// The commands of `--import`, `-s` and `-e`, in that order.
    pub fn script(&self) -> Result<Vec<Command>> {
        Ok(self.written()?.into_iter().map(|(command, _)| command).collect())
    }

    fn written(&self) -> Result<Vec<Written>> {
        let mut all: Vec<Written> = Vec::new();
        if let Some(file) = &self.import {
            all.push((Command::Import(file.clone()), Box::new(|error| error)));
        }
        let from_files = self.scripts.iter().map(|path| Ok((path.display().to_string(), files::read_text(path)?)));
        let inline = self.commands.iter().map(|text| Ok(("-e".to_owned(), text.clone())));
        for source in from_files.chain(inline) {
            let source: Rc<(String, String)> = Rc::new(source?);
            for (command, span) in parse_script(&source.0, &source.1)? {
                let source = source.clone();
                all.push((command, Box::new(move |error| error.at(&source.0, &source.1, span.line, span.column))));
            }
        }
        Ok(all)
    }
}
