//! The one table of commands, behind parsing, help, completion and the manual.

/// What may stand at a position of a command, for completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Loop,
    /// Any number of loops.
    Loops,
    Statement,
    /// Any number of statements.
    Statements,
    Array,
    Number,
    /// One of these words.
    Word(&'static [&'static str]),
    /// Any number of these words.
    Words(&'static [&'static str]),
    Text,
}

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub usage: &'static str,
    pub args: &'static [Arg],
    pub summary: &'static str,
    /// A legal script that ends with this command.
    pub example: &'static str,
    /// The built-in kernel that the example applies to.
    pub example_kernel: &'static str,
}

const fn spec(
    name: &'static str,
    usage: &'static str,
    args: &'static [Arg],
    summary: &'static str,
    (example_kernel, example): (&'static str, &'static str),
) -> Spec {
    Spec { name, usage, args, summary, example, example_kernel }
}

use Arg::{Array, Loop, Loops, Number, Statement, Statements, Text, Word, Words};

pub const COMMANDS: &[Spec] = &[
    spec(
        "interchange",
        "interchange A B",
        &[Loop, Loop],
        "Swap two loops, adjacent or not.",
        ("matmul", "interchange j k"),
    ),
    spec(
        "tile",
        "tile A B… SIZE[xSIZE…]…",
        &[Loops, Number],
        "Cut loops into blocks; each further size adds a level inside.",
        ("matmul", "tile i j k 32"),
    ),
    spec(
        "vectorize",
        "vectorize A [WIDTH]",
        &[Loop, Number],
        "Run iterations in vector lanes; without a width, the widest safe one.",
        ("matmul", "interchange j k; vectorize j 4"),
    ),
    spec("reverse", "reverse A", &[Loop], "Run a loop backwards.", ("matmul", "reverse i")),
    spec("skew", "skew A B FACTOR", &[Loop, Loop, Number], "Make A count A + FACTOR*B.", ("seidel-2d", "skew i t 1")),
    spec(
        "permute",
        "permute A B C…",
        &[Loops],
        "Put the named loops in this order, outermost first.",
        ("matmul", "permute k i j"),
    ),
    spec(
        "matrix",
        "matrix A B… '[[1,1],[0,1]]'",
        &[Loops, Text],
        "Apply a unimodular matrix: row k gives the new value of the kth named loop.",
        ("wavefront", "matrix i j '[[1,1],[0,1]]'"),
    ),
    spec(
        "wavefront",
        "wavefront A B…",
        &[Loops],
        "Skew and reorder so that A carries every dependence and the others are parallel.",
        ("seidel-2d", "wavefront t i j"),
    ),
    spec(
        "diamond",
        "diamond T A… SIZE",
        &[Loops, Number],
        "Tile a stencil so that a whole row of tiles, along A_t, can start at once.",
        ("jacobi-1d", "diamond t i 16"),
    ),
    spec(
        "shift",
        "shift S1.A OFFSET",
        &[Loop, Number],
        "Move one statement along its loop.",
        ("jacobi-1d", "fuse i; shift S1.i 1"),
    ),
    spec(
        "fuse",
        "fuse A [B]",
        &[Loop, Loop],
        "Join neighbouring loops; the first one's name stays.",
        ("jacobi-1d", "shift S1.i 1; fuse i"),
    ),
    spec(
        "distribute",
        "distribute A",
        &[Loop],
        "Give each part of a loop's body its own loop, ordered by the dependences.",
        ("gemm", "distribute i"),
    ),
    spec(
        "fission",
        "fission A",
        &[Loop],
        "Distribute, but keep parts that depend on each other both ways together.",
        ("trisolve", "fission i"),
    ),
    spec(
        "reorder",
        "reorder S1 S0…",
        &[Statements],
        "Put statements, with the loops around them, in this order.",
        ("jacobi-1d", "fuse i; shift S1.i 2; reorder S1 S0"),
    ),
    spec(
        "unroll",
        "unroll A N",
        &[Loop, Number],
        "Repeat a loop's body N times in each trip.",
        ("matmul", "unroll k 4"),
    ),
    spec(
        "jam",
        "jam A N",
        &[Loop, Number],
        "Unroll an outer loop and fuse the copies of the loops inside it.",
        ("matmul", "jam i 4"),
    ),
    spec(
        "tail",
        "tail A WIDTH|masked",
        &[Loop, Word(&["masked"])],
        "Run what does not fill a group in narrower groups, or in one masked vector.",
        ("matmul", "interchange j k; vectorize j 8; tail j masked"),
    ),
    spec(
        "parallelize",
        "parallelize A",
        &[Loop],
        "Run a loop's iterations on threads, with OpenMP.",
        ("matmul", "parallelize i"),
    ),
    spec(
        "peel",
        "peel A N",
        &[Loop, Number],
        "Move the first N iterations, or the last -N, into a loop A_p.",
        ("jacobi-1d", "peel t 1"),
    ),
    spec(
        "split",
        "split A at EXPRESSION",
        &[Loop, Word(&["at"]), Text],
        "Move the iterations from that counter value on into a loop A_s.",
        ("matmul", "split j at i+1"),
    ),
    spec(
        "separate",
        "separate A",
        &[Loop],
        "Give the full tiles inside tile loop A their own code, free of min and max.",
        ("matmul", "tile i j 8; separate j_t"),
    ),
    spec(
        "embed",
        "embed S1 in A",
        &[Statement, Word(&["in"]), Loop],
        "Give a statement a neighbour's loop A, in which it runs once, at 0.",
        ("gemm", "embed S0 in k"),
    ),
    spec("rename", "rename A NAME", &[Loop, Text], "Give a loop another name.", ("matmul", "rename i row")),
    spec(
        "pack",
        "pack ARRAY at A",
        &[Array, Word(&["at"]), Loop],
        "Copy what one iteration of A touches into a contiguous buffer.",
        ("matmul", "tile j k 32; pack B at k_t"),
    ),
    spec(
        "transpose",
        "transpose ARRAY",
        &[Array],
        "Work on a copy of the array with its last two dimensions swapped.",
        ("matmul", "transpose B"),
    ),
    spec(
        "pad",
        "pad ARRAY N",
        &[Array, Number],
        "Work on a copy of the array whose rows are N elements longer.",
        ("matmul", "pad B 8"),
    ),
    spec(
        "expand",
        "expand ARRAY",
        &[Array],
        "Give each iteration that reuses a temporary array a copy of its own.",
        ("scratch-row", "expand row"),
    ),
    spec(
        "privatize",
        "privatize ARRAY",
        &[Array],
        "Expand it, and keep only as many copies as the schedule needs.",
        ("scratch-row", "privatize row"),
    ),
    spec(
        "contract",
        "contract ARRAY",
        &[Array],
        "Keep only the rows or the tile of a temporary that are live.",
        ("blur", "fuse y; shift S1.y 2; contract across"),
    ),
    spec(
        "compute",
        "compute ARRAY at A",
        &[Array, Word(&["at"]), Loop],
        "Compute what one iteration of A reads of a temporary there, overlap included.",
        ("blur", "tile S1.y S1.x 8x64; compute across at x_t"),
    ),
    spec(
        "partial",
        "partial NAME at A",
        &[Array, Word(&["at"]), Loop],
        "Let each iteration of A reduce into its own element, and combine those after it.",
        ("dot", "fastmath on reassoc; tile i 4096; partial sum at i_t"),
    ),
    spec(
        "preload",
        "preload ACCESS in S1",
        &[Text, Word(&["in"]), Statement],
        "Read a value into a temporary, in a new statement that can be moved.",
        ("matmul", "preload A[i][k] in S0"),
    ),
    spec(
        "predicate",
        "predicate S1",
        &[Statement],
        "Store the conditions of an `if`, and make each assignment under it a statement.",
        ("arms", "predicate S0"),
    ),
    spec(
        "recompute",
        "recompute NAME",
        &[Array],
        "Compute the values of an array or scalar again where they are read.",
        ("difference", "recompute before"),
    ),
    spec(
        "assume",
        "assume 'CONDITION'",
        &[Text],
        "Schedule only for these parameter values; for others, the source's loops run.",
        ("matmul", "assume 'nj >= 64'"),
    ),
    spec(
        "fastmath",
        "fastmath on|off [FLAG…]",
        &[Word(&["on", "off"]), Words(&super::FastMath::NAMES)],
        "Let floating-point results differ: by the named flags, or by all but afn.",
        ("matmul", "fastmath on contract"),
    ),
    spec(
        "schedule",
        "schedule 'ISL MAP'",
        &[Text],
        "Replace the schedule by a flat one in isl's notation.",
        ("matmul", "schedule '{ S0[i,j,k] -> [k,i,j] }'"),
    ),
    spec(
        "auto",
        "auto [polly]",
        &[Word(&["polly"])],
        "Let isl's scheduler find a schedule that can be tiled, or take Polly's choice.",
        ("seidel-2d", "auto"),
    ),
    spec(
        "import",
        "import FILE",
        &[Text],
        "Take the schedule and access relations of a JSCOP or OpenScop file.",
        ("matmul", "import tiled.jscop"),
    ),
];
