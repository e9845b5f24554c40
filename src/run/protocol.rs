//! What scopex and its child process say to each other, as one JSON value a line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::Type;

/// A kind of input. No one kind suits every kernel, so they are tried in turn on the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Style {
    /// Both signs, and every bit of the mantissa.
    Signed,
    /// A few values, so that zeros and ties occur.
    Coarse,
    /// Above zero, with a heavy diagonal in each matrix: roots and solvers stay finite.
    Dominant,
    /// Above zero and so small that long recurrences do not blow up.
    Small,
    /// Close to one, for long products.
    NearOne,
}

/// A library may define these beside its entry. They are called before and after it, and are not timed.
///
/// The first takes the slots and a table: whether the buffers are apart, whether all are writable, and then each
/// slot's first byte and length. The second says how often the generated code has run.
pub const BEFORE: &str = "scopex_before";
pub const AFTER: &str = "scopex_after";

#[derive(Serialize, Deserialize)]
pub enum Request {
    Prepare(Setup),
    Run(Job),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The first line: a folder for libraries, which the child removes as it ends.
    Folder(PathBuf),
    Prepared,
    Ended(Ending),
    Failed(String),
}

/// The inputs of the runs that follow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub params: Vec<i64>,
    pub buffers: Vec<Buffer>,
    pub overlap: Option<Overlap>,
    pub style: Style,
    pub seed: u64,
    pub placement: Placement,
}

/// A slot that has no buffer of its own, but points into another's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Overlap {
    pub slot: usize,
    pub host_slot: usize,
    pub bytes_ahead: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Read-only, so that a store is a crash.
    Input,
    /// The model says that nothing stores to it. It is compared all the same.
    Watched,
    /// Nothing reads what the region leaves in it.
    Scratch,
    Output,
}

/// Where a buffer lies between its two guards. Only one end can touch a guard exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placement {
    AgainstStart,
    AgainstEnd,
    /// On cache lines, but not all on the same sets of the cache.
    Staggered,
}

/// The elements of an external array that may be touched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub array: usize,
    pub slot: usize,
    #[serde(with = "TypeDefinition")]
    pub element: Type,
    pub align: u32,
    /// The flat index of the first element, which may be negative.
    pub first: i64,
    pub length: usize,
    /// The elements at each end that are there only to be watched.
    pub margin: usize,
    /// The extents of all dimensions but the first.
    pub inner: Vec<i64>,
    pub role: Role,
    /// Its values end up in subscripts, so they are kept below this.
    pub index_bound: Option<i64>,
    /// The value that an integer must start with.
    pub start: Option<i64>,
    /// The bits of the `double` that the user has given a floating-point scalar.
    pub given: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Type")]
enum TypeDefinition {
    Bool,
    Int { bits: u8, signed: bool },
    Float,
    Double,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Library {
    pub path: PathBuf,
    /// The runtime to load first, for code that runs on threads.
    pub openmp: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub library: Library,
    pub outputs: Outputs,
    /// Seconds, for one call.
    pub limit: f64,
    /// Short calls are repeated until this many seconds have passed.
    pub duration: f64,
    pub rounding: Rounding,
}

/// The processor's rounding mode during a call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
}

/// What becomes of a run's outputs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Outputs {
    Ignore,
    /// Later runs are compared with these.
    Keep,
    /// Bit for bit, or floating-point values within a relative tolerance.
    Compare(Option<f64>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ending {
    Finished(Finished),
    Signal(i32),
    OutOfTime,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finished {
    /// For one call: CPU time, or for threads the time on the clock.
    pub seconds: f64,
    pub census: Census,
    /// The run-time tests sent every call to the source's loops.
    pub fell_back: bool,
    pub difference: Option<Difference>,
}

/// Counts of kept outputs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    pub values: u64,
    pub not_finite: u64,
    pub subnormal: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// A position in [`Setup::buffers`], and one in that buffer.
    pub buffer: usize,
    pub position: usize,
    pub expected: String,
    pub found: String,
}

impl Buffer {
    pub fn bytes(&self) -> usize {
        self.length * self.element.bytes() as usize
    }

    /// The subscripts of the element at `position`, as in `[2][5]`, for an array that has any.
    pub fn subscripts(&self, position: usize) -> String {
        let (mut rest, mut text) = (self.first + position as i64, String::new());
        for &extent in self.inner.iter().rev() {
            text = format!("[{}]{text}", rest.rem_euclid(extent.max(1)));
            rest = rest.div_euclid(extent.max(1));
        }
        format!("[{rest}]{text}")
    }
}
