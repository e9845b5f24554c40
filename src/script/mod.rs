//! Schedule commands. They hold names, never positions in the tree, and print as they parse.

mod file;
mod matrix;
mod parse;
mod table;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use file::{Comments, ScriptFile};
pub use parse::{parse_script, suggest};
pub use table::{Arg, COMMANDS, Spec};
pub use words::plain;

/// A loop by name: `j`, or `S1.j` for the one around a statement, or `j@k` for the one in a nest with `k`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LoopRef {
    pub statement: Option<usize>,
    pub name: String,
    /// Another loop around or inside it, which tells the pieces of a split statement apart.
    pub beside: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Command {
    Interchange(LoopRef, LoopRef),
    Permute(Vec<LoopRef>),
    /// Square, with determinant 1 or -1. Row `k` gives the new value of `loops[k]`.
    Matrix {
        loops: Vec<LoopRef>,
        rows: Vec<Vec<i64>>,
    },
    Wavefront(Vec<LoopRef>),
    /// The time loop, then those of space.
    Diamond {
        loops: Vec<LoopRef>,
        size: i64,
    },
    /// Each level has one size for all loops, or one for each.
    Tile {
        loops: Vec<LoopRef>,
        levels: Vec<Vec<i64>>,
    },
    Vectorize(LoopRef, Option<i64>),
    Reverse(LoopRef),
    Skew(LoopRef, LoopRef, i64),
    Shift(LoopRef, i64),
    Fuse(LoopRef, Option<LoopRef>),
    Distribute(LoopRef),
    Fission(LoopRef),
    Reorder(Vec<usize>),
    Unroll(LoopRef, i64),
    Jam(LoopRef, i64),
    Parallelize(LoopRef),
    /// The first iterations, or with a negative count the last.
    Peel(LoopRef, i64),
    /// The text of an affine expression of parameters and outer loops.
    Split(LoopRef, String),
    Separate(LoopRef),
    Rename(LoopRef, String),
    Pack {
        array: String,
        at: LoopRef,
    },
    Transpose(String),
    /// An array, and the elements to add to each row.
    Pad(String, i64),
    Expand(String),
    Privatize(String),
    Contract(String),
    Compute {
        array: String,
        at: LoopRef,
    },
    Partial {
        array: String,
        at: LoopRef,
    },
    /// With no width, a masked vector.
    Tail(LoopRef, Option<i64>),
    /// A statement, and the name of a neighbour's loop.
    Embed(usize, String),
    Preload {
        access: String,
        statement: usize,
    },
    Predicate(usize),
    Recompute(String),
    /// The text of a condition on the parameters.
    Assume(String),
    /// Switches the flags in `flags` on or off, and leaves the others.
    FastMath {
        flags: FastMath,
        on: bool,
    },
    Schedule(String),
    Auto,
    AutoPolly,
    Import(String),
}

/// A set of LLVM's fast-math flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FastMath(u8);

impl FastMath {
    pub const NAMES: [&str; 7] = ["reassoc", "contract", "nnan", "ninf", "nsz", "arcp", "afn"];
    /// What `fastmath on` means: all but `afn`, whose code needs another library.
    pub const ALL: FastMath = FastMath(0b11_1111);
    /// What `fastmath off` means.
    const NAMED: FastMath = FastMath(0b111_1111);

    /// A build's `-fno-math-errno`. It changes no result, and no command sets it.
    pub const NO_ERRNO: FastMath = FastMath(0b1000_0000);

    pub fn keeps_errno(self) -> bool {
        self.0 & Self::NO_ERRNO.0 == 0 && !(self.has("nnan") && self.has("ninf")) && !self.has("afn")
    }

    pub fn named(name: &str) -> Option<FastMath> {
        Self::NAMES.iter().position(|known| *known == name).map(|bit| FastMath(1 << bit))
    }

    pub fn has(self, name: &str) -> bool {
        Self::named(name).is_some_and(|flag| self.0 & flag.0 != 0)
    }

    pub fn any(self) -> bool {
        self.0 & Self::NAMED.0 != 0
    }

    pub fn names(self) -> Vec<&'static str> {
        let set = Self::NAMES.iter().enumerate().filter(|(bit, _)| self.0 & (1 << bit) != 0);
        set.map(|(_, name)| *name).collect()
    }

    /// The flags that `fastmath on` or `off` switches when it names none.
    fn unnamed(on: bool) -> FastMath {
        if on { Self::ALL } else { Self::NAMED }
    }

    pub fn switched(self, flags: FastMath, on: bool) -> FastMath {
        FastMath(if on { self.0 | flags.0 } else { self.0 & !flags.0 })
    }
}

impl Command {
    /// It changes what statements there are or what they compute, and not only their order.
    pub fn rewrites_statements(&self) -> bool {
        use Command::{Compute, Expand, Partial, Predicate, Preload, Privatize, Recompute};
        matches!(
            self,
            Preload { .. } | Predicate(_) | Recompute(_) | Expand(_) | Privatize(_) | Compute { .. } | Partial { .. }
        )
    }

    /// It changes how an array is laid out, whatever the order is.
    pub fn changes_layout(&self) -> bool {
        matches!(self, Command::Transpose(_) | Command::Pad(..) | Command::Contract(_))
    }

    /// The array that it puts in a buffer.
    pub fn buffers(&self) -> Option<&str> {
        use Command::{Contract, Pack, Pad, Transpose};
        if let Pack { array, .. } | Transpose(array) | Pad(array, _) | Contract(array) = self {
            Some(array)
        } else {
            None
        }
    }

    /// It replaces the whole tree of loops.
    pub fn is_flat(&self) -> bool {
        matches!(self, Command::Auto | Command::AutoPolly | Command::Schedule(_) | Command::Import(_))
    }

    /// Its name in [`COMMANDS`].
    pub fn name(&self) -> String {
        self.to_string().split(' ').next().unwrap_or_default().to_owned()
    }

    /// The file that it reads.
    pub fn imported(&self) -> Option<std::path::PathBuf> {
        if let Command::Import(file) = self { Some(file.into()) } else { None }
    }
}

impl LoopRef {
    pub fn new(statement: Option<usize>, name: impl Into<String>) -> LoopRef {
        LoopRef { statement, name: name.into(), beside: None }
    }
}

impl fmt::Display for LoopRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.statement.iter().try_for_each(|statement| write!(f, "S{statement}."))?;
        f.write_str(&self.name)?;
        self.beside.iter().try_for_each(|other| write!(f, "@{other}"))
    }
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Quotes a word that would not otherwise read back as one.
fn word(text: &str) -> String {
    match text.contains(|c: char| c.is_whitespace() || ";#'\"".contains(c) || words::closers(c).is_some())
        || text.is_empty()
    {
        true => format!("'{}'", text.replace('\'', "'\"'\"'")),
        false => text.to_owned(),
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Command::Interchange(a, b) => write!(f, "interchange {a} {b}"),
            Command::Permute(loops) => write!(f, "permute {}", joined(loops, " ")),
            Command::Matrix { loops, rows } => {
                write!(
                    f,
                    "matrix {} '[[{}]]'",
                    joined(loops, " "),
                    joined(rows.iter().map(|row| joined(row, ",")), "],[")
                )
            }
            Command::Wavefront(loops) => write!(f, "wavefront {}", joined(loops, " ")),
            Command::Diamond { loops, size } => write!(f, "diamond {} {size}", joined(loops, " ")),
            Command::Tile { loops, levels } => {
                let levels = levels.iter().map(|sizes| joined(sizes, "x"));
                write!(f, "tile {} {}", joined(loops, " "), joined(levels, " "))
            }
            Command::Vectorize(a, None) => write!(f, "vectorize {a}"),
            Command::Vectorize(a, Some(width)) => write!(f, "vectorize {a} {width}"),
            Command::Reverse(a) => write!(f, "reverse {a}"),
            Command::Skew(a, b, factor) => write!(f, "skew {a} {b} {factor}"),
            Command::Shift(a, offset) => write!(f, "shift {a} {offset}"),
            Command::Fuse(a, None) => write!(f, "fuse {a}"),
            Command::Fuse(a, Some(b)) => write!(f, "fuse {a} {b}"),
            Command::Distribute(a) => write!(f, "distribute {a}"),
            Command::Fission(a) => write!(f, "fission {a}"),
            Command::Reorder(order) => write!(f, "reorder S{}", joined(order, " S")),
            Command::Unroll(a, factor) => write!(f, "unroll {a} {factor}"),
            Command::Jam(a, factor) => write!(f, "jam {a} {factor}"),
            Command::Parallelize(a) => write!(f, "parallelize {a}"),
            Command::Peel(a, count) => write!(f, "peel {a} {count}"),
            Command::Split(a, at) => write!(f, "split {a} at {}", word(at)),
            Command::Separate(a) => write!(f, "separate {a}"),
            Command::Rename(a, name) => write!(f, "rename {a} {name}"),
            Command::Pack { array, at } => write!(f, "pack {array} at {at}"),
            Command::Transpose(array) => write!(f, "transpose {array}"),
            Command::Pad(array, count) => write!(f, "pad {array} {count}"),
            Command::Expand(array) => write!(f, "expand {array}"),
            Command::Privatize(array) => write!(f, "privatize {array}"),
            Command::Contract(array) => write!(f, "contract {array}"),
            Command::Compute { array, at } => write!(f, "compute {array} at {at}"),
            Command::Partial { array, at } => write!(f, "partial {array} at {at}"),
            Command::Tail(a, Some(width)) => write!(f, "tail {a} {width}"),
            Command::Tail(a, None) => write!(f, "tail {a} masked"),
            Command::Embed(statement, name) => write!(f, "embed S{statement} in {name}"),
            Command::Predicate(statement) => write!(f, "predicate S{statement}"),
            Command::Recompute(array) => write!(f, "recompute {array}"),
            Command::Assume(cond) => write!(f, "assume {}", word(cond)),
            Command::Preload { access, statement } => write!(f, "preload {} in S{statement}", word(access)),
            Command::FastMath { flags, on } => {
                write!(f, "fastmath {}", if *on { "on" } else { "off" })?;
                match *flags {
                    all if all == FastMath::unnamed(*on) => Ok(()),
                    some => write!(f, " {}", some.names().join(" ")),
                }
            }
            Command::Schedule(map) => write!(f, "schedule {}", word(map)),
            Command::Auto => f.write_str("auto"),
            Command::AutoPolly => f.write_str("auto polly"),
            Command::Import(file) => write!(f, "import {}", word(file)),
        }
    }
}

/// The commands as `-e` takes them.
pub fn one_line(commands: &[Command]) -> String {
    joined(commands, "; ")
}

/// The commands, one a line.
pub fn script_text(commands: &[Command]) -> String {
    commands.iter().map(|command| format!("{command}\n")).collect()
}
