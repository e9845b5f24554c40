//! Keeps unsaved steps on disk, so that they outlive a crash or a closed terminal.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::history::Script;
use crate::base::diag::{Diagnostic, Result};
use crate::base::files;
use crate::base::folders;
use crate::base::input::Input;
use crate::script::{Command, parse_script, script_text};

pub struct Recovery {
    file: Option<PathBuf>,
    /// What this run has put in the file.
    written: Option<Script>,
}

impl Recovery {
    pub fn off() -> Recovery {
        Recovery { file: None, written: None }
    }

    pub fn of(input: &Input) -> Recovery {
        let path = Path::new(&input.name);
        let mut region = DefaultHasher::new();
        (path.canonicalize().ok(), &input.function, input.scop, input.line, input.via_polly).hash(&mut region);
        let name: String = path.file_name().unwrap_or_default().to_string_lossy().chars().take(50).collect();
        let file = folders::state().map(|folder| folder.join(format!("{name}-{:016x}.sched", region.finish())));
        Recovery { file, written: None }
    }

    pub fn left_behind(&self) -> Option<Script> {
        let commands = parse_script("", &files::read_text(self.file.as_ref()?).ok()?).ok()?;
        Some(commands.into_iter().map(|(command, _)| command).collect())
    }

    /// Makes the file hold the unsaved script, or removes it if there is none.
    pub fn keep(&mut self, unsaved: Option<&[Command]>) -> Result<()> {
        let Some(file) = self.file.as_ref().filter(|_| self.written.as_deref() != unsaved) else { return Ok(()) };
        self.written = unsaved.map(<[Command]>::to_vec);
        let Some(script) = unsaved else {
            let _ = fs::remove_file(file);
            return Ok(());
        };
        let _ = file.parent().map(fs::create_dir_all);
        files::write(file, script_text(script).as_bytes()).map_err(|error: Diagnostic| {
            self.file = None;
            error.context("unsaved steps would not survive a crash")
        })
    }
}
