//! Ways to make one innermost loop fast, chosen by how its accesses move.

use super::draft::{Draft, of};
use crate::codegen::{Stride, stride};
use crate::model::AccessKind;
use crate::poly::{Affine, Var};
use crate::script::{Command, LoopRef};

pub struct Recipe {
    body: Body,
    maker: Maker,
    /// It is for loops whose order must stay, and rarely beats a recipe that changes it.
    pub last_resort: bool,
}

impl Recipe {
    pub fn make(&self, draft: &Draft) -> Option<Draft> {
        (self.maker)(&self.body, draft)
    }
}

/// Makes a candidate when its turn comes; none if it is not legal.
type Maker = Box<dyn Fn(&Body, &Draft) -> Option<Draft>>;

/// How the accesses of a loop body move with one of the loops around it.
#[derive(Clone)]
struct Motion {
    name: String,
    /// What making this loop innermost costs: strided accesses and recurrences are dear.
    cost: u32,
    /// The elements that are written stay the same: the loop accumulates.
    accumulates: bool,
    /// The elements that are written are neighbours.
    streams: bool,
}

/// What the recipes know of a loop body.
#[derive(Clone)]
struct Body {
    /// The statement through which its loops are named.
    statement: usize,
    /// The innermost loops that are not tile loops, outermost first.
    loops: Vec<Motion>,
    /// How many elements fill a vector register.
    width: i64,
    /// The arrays that it reads and does not only accumulate into.
    operands: Vec<String>,
    has_tiles: bool,
}

/// Loops further out than this are left where they are.
const DEEPEST_BAND: usize = 3;

impl Body {
    fn of(draft: &Draft, statements: &[usize]) -> Body {
        // A temporary moves as the array that it would be expanded into.
        let scop =
            &draft.plan.analysis.expanded().map_or(draft.plan.scop().clone(), |expansion| expansion.scop.clone());
        let (statement, leaf) = (statements[0], draft.leaf(statements[0]));
        let accesses =
            || statements.iter().flat_map(|&at| scop.statements[at].accesses.iter().map(move |access| (at, access)));
        let mut loops = Vec::new();
        for depth in 0..leaf.loops.len() {
            let mut motion = Motion { name: leaf.loops[depth].name.clone(), cost: 0, accumulates: true, streams: true };
            for (at, access) in
                accesses().filter(|(_, access)| !access.subscripts.is_empty() || access.kind == AccessKind::Write)
            {
                let iterators: Vec<Affine> =
                    (0..scop.statements[at].iterators.len()).map(|at| Var::Iter(at).into()).collect();
                let moves = principal(draft, at, depth)
                    .map_or(Stride::Zero, |var| stride(scop, &scop.statements[at], access, &iterators, var));
                let written = access.kind == AccessKind::Write;
                motion.cost += match moves {
                    Stride::Zero => 3 * u32::from(written),
                    Stride::Unit | Stride::Reverse | Stride::Wrapping => 0,
                    Stride::Constant(_) | Stride::Unknown => 4,
                };
                motion.accumulates &= !written || moves == Stride::Zero;
                motion.streams &= !written || moves == Stride::Unit || access.subscripts.is_empty();
            }
            loops.extend(principal(draft, statement, depth).map(|_| motion));
        }
        let bytes = accesses().map(|(_, access)| scop.arrays[access.array].element.bytes()).max().unwrap_or(8);
        let written = |read: &crate::model::Access| {
            accesses().any(|(_, access)| {
                access.kind == AccessKind::Write && (access.array, &access.subscripts) == (read.array, &read.subscripts)
            })
        };
        let operands = accesses().filter(|(_, access)| {
            access.subscripts.len() > 1 && access.array < draft.plan.scop().arrays.len() && !written(access)
        });
        let mut operands: Vec<String> = operands.map(|(_, access)| scop.arrays[access.array].name.clone()).collect();
        operands.sort();
        operands.dedup();
        let has_tiles = loops.len() < leaf.loops.len();
        let loops = loops.split_off(loops.len().saturating_sub(DEEPEST_BAND));
        Body { statement, loops, width: i64::from(draft.plan.vector_bits / 8 / bytes).max(2), operands, has_tiles }
    }

    fn names(&self) -> Vec<&str> {
        self.loops.iter().map(|motion| motion.name.as_str()).collect()
    }

    /// The other loops, innermost first.
    fn others(&self, name: &str) -> Vec<String> {
        self.names().into_iter().rev().filter(|other| *other != name).map(str::to_owned).collect()
    }

    /// The loops with `innermost` moved to the end.
    fn ending_in<'a>(&'a self, innermost: &'a str) -> Vec<&'a str> {
        self.names().into_iter().filter(|name| *name != innermost).chain([innermost]).collect()
    }

    fn vectorize(&self, name: &str, width: i64) -> Command {
        Command::Vectorize(of(self.statement, name), Some(width))
    }

    fn jam(&self, name: &str, copies: i64) -> Command {
        Command::Jam(of(self.statement, name), copies)
    }
}

/// The iterator that the loop at `depth` steps through, if it is one that no outer loop steps through.
fn principal(draft: &Draft, statement: usize, depth: usize) -> Option<Var> {
    let iterators = draft.plan.scop().statements[statement].iterators.len();
    let mut taken: Vec<Var> = Vec::new();
    let mut found = None;
    for level in draft.leaf(statement).loops.get(..=depth)? {
        let steps = |var: &Var| !taken.contains(var) && level.value.slope(*var).is_some_and(|slope| slope != 0);
        found = (0..iterators).rev().map(Var::Iter).find(steps);
        taken.extend(found);
    }
    found
}

/// Candidates for the innermost loop that holds `statements`, the most promising first.
pub fn recipes(draft: &Draft, statements: &[usize]) -> Vec<Recipe> {
    let body = Body::of(draft, statements);
    let recipe = |(maker, last_resort): (Maker, bool)| Recipe { body: body.clone(), maker, last_resort };
    let first = register_tiles(&body).into_iter().chain(by_strides(&body)).map(|maker| (maker, false));
    first.chain(in_place(&body).into_iter().map(|maker| (maker, true))).map(recipe).collect()
}

fn register_tiles(body: &Body) -> Vec<Maker> {
    let block = || {
        let sum = body.loops.iter().find(|motion| motion.accumulates)?;
        let stream = body.loops.iter().rev().find(|motion| motion.streams && !motion.accumulates)?;
        let rows = body.loops.iter().find(|motion| motion.name != sum.name && motion.name != stream.name)?;
        Some([sum, rows, stream].map(|motion| motion.name.clone()))
    };
    let Some(block) = block() else { return Vec::new() };
    let maker = |(rows, vectors, depth, pack): (i64, i64, i64, bool)| -> Maker {
        let block = block.clone();
        Box::new(move |body, draft| register_tile(body, draft, &block, (rows, vectors * body.width, depth), pack))
    };
    [(6, 2, 256, true), (4, 2, 32, false), (4, 2, 64, true)].map(maker).into()
}

fn by_strides(body: &Body) -> Vec<Maker> {
    let Some(best) = body.loops.iter().rev().min_by_key(|motion| motion.cost) else { return Vec::new() };
    let mut makers: Vec<Maker> = Vec::new();
    for tiles in [false, true].into_iter().take(if body.loops.len() > 1 && !body.has_tiles { 2 } else { 1 }) {
        for jam in body.others(&best.name).into_iter().map(Some).chain([None]) {
            let best = best.name.clone();
            makers.push(Box::new(move |body, draft| streamed(body, draft, &best, jam.as_deref(), tiles)));
        }
    }
    makers
}

/// With the order of the loops as it is, independent work must come from an outer loop's iterations.
fn in_place(body: &Body) -> Vec<Maker> {
    let Some(innermost) = body.loops.last().map(|motion| motion.name.clone()) else { return Vec::new() };
    let mut makers: Vec<Maker> = Vec::new();
    let mut add = |outer: &str, make: fn(&Body, &Draft, &str, &str) -> Option<Draft>| {
        let (outer, inner) = (outer.to_owned(), innermost.clone());
        makers.push(Box::new(move |body, draft| make(body, draft, &outer, &inner)));
    };
    add("", |body, draft, _, inner| draft.then(body.vectorize(inner, body.width))?.legal());
    for outer in body.others(&innermost) {
        add(&outer, |body, draft, outer, _| draft.then(body.vectorize(outer, 2 * body.width))?.legal());
        add(&outer, |body, draft, outer, inner| {
            Some(draft.then(body.jam(outer, 4))?.legal()?.and_maybe(body.vectorize(inner, body.width)))
        });
        add(&outer, around_pivot);
    }
    if let Some(outer) = body.others(&innermost).first() {
        add(outer, |body, draft, outer, inner| {
            interleaved(body, draft, outer, inner, 0).or_else(|| interleaved(body, draft, outer, inner, 1))
        });
        add(outer, |body, draft, outer, inner| interleaved(body, draft, outer, inner, 2));
        add(outer, below_diagonal);
    }
    makers
}

/// The loop with the best strides innermost and vectorized, if asked in cache tiles and with a jam.
fn streamed(body: &Body, draft: &Draft, innermost: &str, jam: Option<&str>, tiles: bool) -> Option<Draft> {
    let order = body.ending_in(innermost);
    let sizes: Vec<(&str, i64)> =
        order.iter().map(|name| (*name, if *name == innermost { 64 * body.width } else { 32 })).collect();
    let draft = if tiles { draft.tiled(body.statement, &sizes)? } else { draft.clone() };
    let mut draft = draft.arranged(body.statement, &order)?.legal()?;
    draft = isolated(body, draft, innermost);
    if let Some(outer) = jam {
        draft = draft.then(body.jam(outer, 4))?.legal()?;
    }
    Some(draft.and_maybe(body.vectorize(innermost, body.width)))
}

/// Splits off statements that came to share the loop `name` with the body without being part of it.
fn isolated(body: &Body, draft: Draft, name: &str) -> Draft {
    let depth = |statement: usize| draft.plan.scop().statements[statement].iterators.len();
    let leaf = draft.leaf(body.statement);
    let shares = |other: &&crate::model::Leaf| leaf.depth_of(name).is_some_and(|at| leaf.shared_depth(other) > at);
    match draft.plan.schedule.leaves.iter().filter(shares).any(|other| depth(other.statement) != depth(body.statement))
    {
        true => draft.and_maybe(Command::Distribute(of(body.statement, name))),
        false => draft,
    }
}

/// A block of results stays in registers while the summing loop runs, fed from packed panels.
fn register_tile(
    body: &Body,
    draft: &Draft,
    [sum, rows, stream]: &[String; 3],
    (height, width, depth): (i64, i64, i64),
    pack: bool,
) -> Option<Draft> {
    let statement = body.statement;
    let known = draft.names(statement);
    let blocks = [(stream.as_str(), 128 * width), (sum, depth), (rows, 16 * height)];
    let draft = match body.has_tiles {
        true => draft.arranged(statement, &[sum, rows, stream])?.tiled(statement, &blocks[1..2])?,
        false => draft.tiled(statement, &blocks)?,
    };
    let draft = draft.arranged(statement, &[rows, sum, stream])?;
    let draft = draft
        .tiled(statement, &[(stream, width), (rows, height)])?
        .arranged(statement, &[sum, rows, stream])?
        .legal()?;
    let tiles: Vec<String> = draft.names(statement).into_iter().filter(|name| !known.contains(name)).collect();
    let ([_, sum_tile, rows_tile, _, inner_tile] | [sum_tile @ rows_tile, _, inner_tile]) = tiles.as_slice() else {
        return None;
    };
    let mut draft =
        isolated(body, draft, sum).then(body.jam(rows, height))?.then(body.vectorize(stream, width))?.legal()?;
    draft = draft.then(Command::Separate(of(statement, inner_tile)))?;
    for array in body.operands.iter().filter(|_| pack) {
        // An operand that every block of rows reads is copied once for all of them.
        let scop = draft.plan.scop();
        let along_rows = draft.leaf(statement).depth_of(rows).and_then(|depth| principal(&draft, statement, depth));
        let mut reads =
            scop.statements[statement].accesses.iter().filter(|access| scop.arrays[access.array].name == *array);
        let moves = |access: &crate::model::Access| {
            access
                .affine_subscripts()
                .into_iter()
                .flatten()
                .any(|value| along_rows.is_some_and(|var| value.mentions(var)))
        };
        let at = if reads.all(moves) { rows_tile } else { sum_tile };
        draft = draft.then(Command::Pack { array: array.clone(), at: of(statement, at) }).unwrap_or(draft);
    }
    Some(draft)
}

/// Vectorizes on both sides of the one iteration at which the inner counter meets an outer one.
fn around_pivot(body: &Body, draft: &Draft, outer: &str, inner: &str) -> Option<Draft> {
    if draft.then(body.vectorize(inner, body.width))?.legal().is_some() {
        return None;
    }
    let before = draft.then(Command::Split(of(body.statement, inner), outer.to_owned()))?;
    let draft = before.then(Command::Peel(of(body.statement, &format!("{inner}_s")), 1))?;
    draft.then(body.vectorize(inner, body.width))?.then(body.vectorize(&format!("{inner}_s"), body.width))?.legal()
}

/// Jams the rows of a triangular nest on the columns that a block of them has in common.
fn below_diagonal(body: &Body, draft: &Draft, outer: &str, inner: &str) -> Option<Draft> {
    const ROWS: i64 = 8;
    if draft.then(body.jam(outer, ROWS))?.legal().is_some() {
        return None;
    }
    let draft = draft.tiled(body.statement, &[(outer, ROWS)])?;
    let draft = draft.then(Command::Split(of(body.statement, inner), format!("{ROWS}*{outer}_t")))?;
    let settled = LoopRef { beside: Some(inner.to_owned()), ..of(body.statement, outer) };
    draft.then(Command::Fission(of(body.statement, outer)))?.then(Command::Jam(settled, ROWS))?.legal()
}

/// Hides the latency of a recurrence by running a few rows at once, each `factor` behind the last.
fn interleaved(body: &Body, draft: &Draft, outer: &str, inner: &str, factor: i64) -> Option<Draft> {
    if draft.then(body.vectorize(inner, body.width))?.legal().is_some() {
        return None;
    }
    let skew = Command::Skew(of(body.statement, inner), of(body.statement, outer), factor);
    let draft = if factor == 0 { draft.clone() } else { draft.then(skew)? };
    draft.tiled(body.statement, &[(outer, 16)])?.arranged(body.statement, &[inner, outer])?.legal()
}
