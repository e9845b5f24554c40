//! What to open: a file or built-in kernel, and the options that say how to read it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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
