//! What to open: a file or built-in kernel, and the options that say how to read it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::diag::Diagnostic;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// A path, or the name of a built-in kernel.
    pub name: String,
    /// The content, if it is in no file: it was piped in, pasted, or is a lesson's own.
    pub text: Option<String>,
    /// The LLVM triple to read C for, if it is not the host's.
    pub triple: Option<String>,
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
    /// The region that a script was saved for. It is set only where the user has chosen none.
    pub recorded: Option<RegionId>,
}

/// Finds a region again, also after its file has been edited.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegionId {
    /// The region of a C file that holds a loop, or that loop `alone`.
    Source { function: String, first_loop: LoopMark, alone: bool },
    /// One of the SCoPs that Polly finds in a function, from 1.
    Polly { function: String, number: usize },
    /// One of the regions of a JSCOP or OpenScop file, from 1.
    Block(usize),
}

/// A loop of a function: the one with this text, or if that was edited, the one at this position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopMark {
    /// In source order, from 1.
    pub number: usize,
    pub digest: String,
}

impl RegionId {
    /// Whether both can be one region, before and after an edit.
    pub fn may_be(&self, other: &RegionId) -> bool {
        use RegionId::Source;
        match (self, other) {
            (Source { function, first_loop: a, .. }, Source { function: theirs, first_loop: b, .. }) => {
                function == theirs && (a.number == b.number || a.digest == b.digest)
            }
            _ => self == other,
        }
    }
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
        Ok(Input { function, scop, line: None, recorded: None, params: Vec::new(), ..file.clone() })
    }
}

impl Input {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn chooses_region(&self) -> bool {
        self.function.is_some() || self.scop.is_some() || self.line.is_some() || self.recorded.is_some()
    }

    /// The same file and options, for `region` and no other.
    pub fn at(&self, region: &RegionId) -> Input {
        let via_polly = matches!(region, RegionId::Polly { .. });
        Input { function: None, scop: None, line: None, via_polly, recorded: Some(region.clone()), ..self.clone() }
    }

    /// The `-I` and `-D` options, as a C compiler takes them.
    pub fn compiler_flags(&self) -> Vec<String> {
        let includes = self.include_dirs.iter().map(|dir| format!("-I{}", dir.display()));
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        includes.chain(defines).collect()
    }
}
