//! What to open: a file or built-in kernel, and the options that say how to read it.

use std::path::{Path, PathBuf};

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
    /// The build's other flags, as clang takes them in any folder.
    #[serde(default)]
    pub flags: Vec<String>,
    /// What the build's flags ask for. Without a build, it is the host and exact arithmetic.
    pub machine: Option<Machine>,
    /// If the build's compiler is gcc: the program, and those of its flags that clang does not take.
    #[serde(default)]
    pub gcc: Option<Vec<String>>,
    /// The region lies in this header of the file.
    pub header: Option<String>,
    /// Values for drawing, verifying and timing; generated code stays parametric.
    pub params: Vec<(String, i64)>,
    /// The same for floating-point scalars, as they were written.
    #[serde(default)]
    pub values: Vec<(String, String)>,
    pub function: Option<String>,
    /// The region's position, from 1.
    pub scop: Option<usize>,
    pub line: Option<u32>,
    pub via_polly: bool,
    /// The region that a script was saved for. It is set only where the user has chosen none.
    pub recorded: Option<RegionId>,
}

/// The processor that a build is for, and the freedom that it gives to arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub triple: String,
    pub vector_bits: u32,
    /// Named as `fastmath` names them.
    pub fastmath: Vec<String>,
    pub math_errno: bool,
}

impl Machine {
    /// The triple, unless it is of the host's architecture.
    pub fn foreign_triple(&self) -> Option<String> {
        Some(self.triple.clone()).filter(|triple| !triple.starts_with(std::env::consts::ARCH))
    }

    /// A name that `--cpu` takes for a processor with such vectors.
    pub fn cpu(&self) -> Option<&'static str> {
        match (self.triple.split('-').next()?, self.vector_bits) {
            ("x86_64", 512) => Some("avx512"),
            ("x86_64", 256) => Some("avx2"),
            ("x86_64", _) => Some("sse2"),
            ("aarch64" | "arm64", _) => Some("neon"),
            _ => None,
        }
    }
}

pub fn is_cpp_name(path: &Path) -> bool {
    const EXTENSIONS: &str = "cc cp cpp cxx c++ C CPP hh hpp hxx h++ H ipp tcc tpp";
    path.extension().is_some_and(|own| EXTENSIONS.split(' ').any(|extension| own == extension))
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
        Ok(Input { function, scop, line: None, recorded: None, params: Vec::new(), values: Vec::new(), ..file.clone() })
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

    /// By the flags, or else by the file's extension.
    pub fn is_cpp(&self) -> bool {
        let language = self.flags.windows(2).rfind(|pair| pair[0] == "-x");
        language.map_or_else(|| is_cpp_name(Path::new(&self.name)), |pair| pair[1] == "c++")
    }

    /// Whether the build's own level is too low to vectorize anything, so that -O3 stands in for it.
    pub fn is_unoptimised(&self) -> bool {
        let level = self.flags.iter().rfind(|flag| flag.starts_with("-O"));
        self.machine.is_some() && level.is_none_or(|level| ["-O0", "-Og", "-O", "-O1"].contains(&level.as_str()))
    }

    /// The level of optimisation that remarks and times are for.
    pub fn level(&self) -> &str {
        self.flags
            .iter()
            .rfind(|flag| flag.starts_with("-O"))
            .filter(|_| !self.is_unoptimised())
            .map_or("-O3", String::as_str)
    }

    /// The `-I` and `-D` options and the build's flags, as a compiler takes them.
    pub fn compiler_flags(&self) -> Vec<String> {
        let includes = self.include_dirs.iter().map(|dir| format!("-I{}", dir.display()));
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        includes.chain(self.flags.iter().cloned()).chain(defines).collect()
    }
}
