//! The input and output formats.

pub mod c;

use std::path::Path;
use std::rc::Rc;

use crate::command::Command;
use crate::diag::{Diagnostic, Result, bail};
use crate::input::Input;
use crate::schedule::Schedule;
use crate::scop::Scop;
use crate::{files, kernels};

/// A region, and what it was read from.
pub struct Opened {
    pub scop: Rc<Scop>,
    /// The file's name as given; for a built-in kernel, `NAME.c`.
    pub name: String,
    /// The text that the statements' spans point into.
    pub text: String,
    pub origin: Origin,
    pub notes: Vec<String>,
    /// A schedule that the file carries beside its original order.
    pub start: Option<Schedule>,
    /// Why no code can be generated, for a file that is partial or has an endless loop.
    pub no_code: Option<String>,
}

/// What a format needs in order to write the region back.
pub enum Origin {
    Unread,
}

/// A region with the storage and the order that another file gives it.
pub struct Imported {
    pub scop: Scop,
    pub schedule: Schedule,
    pub notes: Vec<String>,
}

pub struct Written {
    pub text: String,
    /// What the format cannot hold, one sentence each.
    pub lost: Vec<String>,
}

/// Opens a file, or the built-in kernel of that name if there is no such file.
pub fn open(input: &Input) -> Result<Opened> {
    bail!("cannot open {} yet", input.name)
}

/// Takes over the schedule, the access relations and the new arrays of a JSCOP or OpenScop file.
pub fn import(_opened: &Opened, _scop: &Scop, file: &Path) -> Result<Imported> {
    bail!("cannot import {} yet", file.display())
}

pub fn write_jscop(_opened: &Opened, _scop: &Scop, _schedule: &Schedule, _script: &[Command]) -> Result<Written> {
    bail!("cannot write JSCOP yet")
}

pub fn write_openscop(_opened: &Opened, _scop: &Scop, _schedule: &Schedule, _script: &[Command]) -> Result<Written> {
    bail!("cannot write OpenScop yet")
}
