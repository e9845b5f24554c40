//! What to open: a file or built-in kernel, and the options that say how to read it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::diag::Diagnostic;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// A path, or the name of a built-in kernel.
    pub name: String,
    pub include_dirs: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Values for drawing, verifying and timing; generated code stays parametric.
    pub params: Vec<(String, i64)>,
    pub function: Option<String>,
    /// The region's position, from 1.
    pub scop: Option<usize>,
    pub line: Option<u32>,
    pub via_polly: bool,
}

/// A region of a file, or a loop that is in none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub function: String,
    /// The first and the last.
    pub lines: (u32, u32),
    /// Its position in the function, from 1; or why it cannot be opened.
    pub region: Result<usize, Diagnostic>,
}

impl Listed {
    pub fn place(&self) -> String {
        match self.lines {
            (first, last) if first == last => format!("line {first}"),
            (first, last) => format!("lines {first}-{last}"),
        }
    }

    /// What opens it in `file`. Parameter values are left out, since each region has its own parameters.
    pub fn input(&self, file: &Input) -> Result<Input, Diagnostic> {
        let (function, scop) = (Some(self.function.clone()), Some(self.region.clone()?));
        Ok(Input { function, scop, line: None, params: Vec::new(), ..file.clone() })
    }
}

impl Input {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The `-I` and `-D` options, as a C compiler takes them.
    pub fn compiler_flags(&self) -> Vec<String> {
        let includes = self.include_dirs.iter().map(|dir| format!("-I{}", dir.display()));
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        includes.chain(defines).collect()
    }
}
