//! Random commands that name the loops, statements and arrays of a state.

use std::path::Path;

use fastrand::Rng;

use super::program::Flavour;
use crate::base::diag::Result;
use crate::explore::{Session, State, What};
use crate::model::{AccessKind, Mode};
use crate::script::{COMMANDS, Command, parse_script};

/// Commands that change the most are drawn more often than the rest of the table.
const FAVOURITES: [&str; 16] = [
    "predicate",
    "interchange",
    "interchange",
    "tile",
    "tile",
    "vectorize",
    "vectorize",
    "vectorize",
    "jam",
    "fuse",
    "distribute",
    "skew",
    "pack",
    "pack",
    "pack",
    "transpose",
];

fn pick<T: Clone>(rng: &mut Rng, all: &[T]) -> Option<T> {
    rng.choice(all).cloned()
}

pub fn name(command: &Command) -> String {
    command.to_string().split(' ').next().unwrap_or_default().to_owned()
}

/// Whether the manual leaves no reason to refuse the command, given that it names what `state` has.
pub fn must_apply(command: &Command, state: &State) -> bool {
    let leaves = &state.schedule().leaves;
    let is_plain = leaves.iter().flat_map(|leaf| &leaf.loops).all(|it| it.mode == Mode::Serial && it.packed.is_empty());
    match command {
        Command::FastMath { .. } | Command::Import(_) => true,
        Command::Reverse(_) | Command::Shift(..) | Command::Unroll(..) | Command::Parallelize(_) => is_plain,
        Command::Vectorize(_, width) => is_plain && width.is_some(),
        Command::Tile { loops, .. } => is_plain && loops.len() == 1,
        _ => false,
    }
}

/// The text of a command, which may well not apply. `import` reads a file that is put in `folder`.
pub fn command(
    rng: &mut Rng,
    session: &Session,
    state: &State,
    folder: &Path,
    flavour: Flavour,
) -> Result<Option<String>> {
    let names: Vec<_> = COMMANDS.iter().map(|spec| spec.name).chain(FAVOURITES).collect();
    match names[rng.usize(..names.len())] {
        "import" => {
            let (what, extension) = [(What::Jscop, "jscop"), (What::Openscop, "scop")][rng.usize(..2)];
            let file = folder.join(format!("{}.{extension}", rng.u32(..)));
            std::fs::write(&file, session.artefact(state, what, &Default::default())?.bytes).unwrap();
            Ok(Some(format!("import {}", file.display())))
        }
        "fastmath" if flavour == Flavour::Errors => Ok(None),
        // Few of these programs have a use for them; `tests/storage.rs` draws those that do.
        name @ ("expand" | "privatize" | "contract" | "compute" | "partial" | "embed") => {
            let applies =
                |text: &String| session.state(&[state.script(), parse_script("", text).unwrap()].concat()).is_ok();
            Ok(with_arguments(name, rng, state).filter(applies))
        }
        name => Ok(with_arguments(name, rng, state)),
    }
}

fn with_arguments(name: &str, rng: &mut Rng, state: &State) -> Option<String> {
    let scop = state.scop();
    let leaf = rng.choice(&state.schedule().leaves)?;
    let statement = leaf.statement;
    let prefix = if rng.u8(..3) == 0 { format!("S{statement}.") } else { String::new() };
    let mut loops: Vec<_> = leaf.loops.iter().map(|level| level.name.clone()).collect();
    let innermost = loops.last()?.clone();
    rng.shuffle(&mut loops);
    let (a, b) = (format!("{prefix}{}", loops[0]), loops.get(1).map(|name| format!("{prefix}{name}")));
    let mut accesses: Vec<_> = scop.statements[statement].accesses.iter().collect();
    accesses.retain(|access| match name {
        "pack" | "transpose" | "pad" => !access.subscripts.is_empty(),
        "expand" | "privatize" | "contract" | "compute" => {
            !access.subscripts.is_empty() && scop.is_written(access.array)
        }
        "partial" => access.kind == AccessKind::Write,
        "recompute" => access.kind == AccessKind::Read && scop.is_written(access.array),
        _ => true,
    });
    let access = rng.choice(accesses)?;
    let array = &scop.arrays[access.array].name;
    let arguments = match name {
        "interchange" => format!("{a} {}", b?),
        "permute" | "wavefront" => format!("{a} {} {}", b?, loops.get(2).filter(|_| rng.bool()).map_or("", |c| c)),
        "matrix" => format!("{a} {} [{}]", b?, pick(rng, &["[1,1],[0,1]", "[0,1],[-1,0]", "[2,1],[1,1]"])?),
        "diamond" => format!("{prefix}{} {innermost} {}", leaf.loops[0].name, rng.i64(2..=5)),
        "tile" => {
            let tiled: Vec<_> =
                loops[..rng.usize(1..=loops.len().min(3))].iter().map(|l| format!("{prefix}{l}")).collect();
            let sizes: &[i64] = if rng.u8(..4) == 0 { &[1, 3, 256, 65536, 1 << 20] } else { &[2, 3, 4, 5] };
            let sizes: Vec<_> = tiled.iter().map(|_| sizes[rng.usize(..sizes.len())].to_string()).collect();
            let sizes = if rng.u8(..8) == 0 && tiled.len() < 3 { "8 2".to_owned() } else { sizes.join("x") };
            format!("{} {sizes}", tiled.join(" "))
        }
        "vectorize" => {
            let target = if rng.bool() { format!("{prefix}{innermost}") } else { a };
            format!("{target} {}", pick(rng, &["", "2", "4", "4", "8"])?)
        }
        "reverse" | "distribute" | "fission" | "parallelize" => a,
        "separate" => loops.into_iter().find(|name| name.contains("_t"))?,
        // One large factor spreads the instances; two would leave loops that run for hours.
        "skew" if state.length() == 0 && rng.u8(..4) == 0 => format!("{a} {} 1000", b?),
        "skew" => format!("{a} {} {}", b?, pick(rng, &[1, 1, 2, -1])?),
        "shift" => format!("S{statement}.{} {}", loops[0], pick(rng, &[1, 2, -1, -3])?),
        "fuse" if state.schedule().leaves.len() == 1 || state.schedule().sites().len() <= leaf.loops.len() => {
            return None;
        }
        "fuse" => {
            let neighbour = rng.choice(&state.schedule().leaves)?;
            let other = &rng.choice(&neighbour.loops)?.name;
            if *other == loops[0] { other.clone() } else { format!("{} {other}", loops[0]) }
        }
        "reorder" => format!("S{statement} S{}", rng.usize(..scop.statements.len())),
        "unroll" | "jam" => format!("{a} {}", rng.i64(2..=3)),
        "peel" => format!("{a} {}", pick(rng, &[1, 2, -1, -2])?),
        "split" => format!("{a} at {}", pick(rng, &["3", "n-2", "m", loops.last()?])?),
        "rename" => format!("{a} {}", pick(rng, &["row", "i", "j", "c0", "out"])?),
        "pack" | "compute" | "partial" => format!("{array} at {a}"),
        "transpose" | "recompute" | "expand" | "privatize" | "contract" => array.clone(),
        "pad" => format!("{array} {}", rng.i64(1..9)),
        "tail" => {
            let grouped = leaf.loops.iter().find(|level| level.mode.group() > 1)?;
            format!("S{statement}.{} {}", grouped.name, pick(rng, &["2", "masked"])?)
        }
        "embed" => {
            format!("S{statement} in {}", rng.choice(&rng.clone().choice(&state.schedule().leaves)?.loops)?.name)
        }
        "preload" => format!("'{}' in S{statement}", access.text),
        "predicate" => {
            let compound = (0..scop.statements.len()).filter(|&at| scop.statements[at].body.assignments() > 1);
            format!("S{}", rng.choice(compound.collect::<Vec<_>>())?)
        }
        "assume" => format!("'{} >= {}'", rng.choice(&scop.params)?.name, rng.i64(1..4)),
        // These two flags change no result on finite data.
        "fastmath" => pick(rng, &["on nnan ninf", "off"])?.to_owned(),
        "schedule" => format!("'{{ {} }}'", flat_schedule(rng, state)),
        "auto" => String::new(),
        other => panic!("the property tests do not know the command `{other}`"),
    };
    Some(format!("{name} {arguments}"))
}

fn flat_schedule(rng: &mut Rng, state: &State) -> String {
    let statements = &state.scop().statements;
    let depth = statements.iter().map(|statement| statement.iterators.len()).max().unwrap_or(0);
    let map = |(id, statement): (usize, &crate::model::Statement)| {
        let mut times: Vec<_> = (0..statement.iterators.len()).map(|at| format!("x{at}")).collect();
        let point = times.join(", ");
        if rng.bool() {
            rng.shuffle(&mut times);
        }
        for time in &mut times {
            *time = pick(rng, &["X", "X", "X", "-X", "X + 1", "2X"]).unwrap_or("X").replace('X', time);
        }
        times.resize(depth, "0".to_owned());
        format!("S{id}[{point}] -> [{}, {}, {id}]", rng.usize(..=id.min(1)), times.join(", "))
    };
    statements.iter().enumerate().map(map).collect::<Vec<_>>().join("; ")
}
