//! Random commands that name the loops, statements and arrays of a state.

use std::path::Path;

use fastrand::Rng;

use crate::explore::{Session, State, What};
use crate::script::COMMANDS;

/// Commands that change the most are drawn more often than the rest of the table.
const FAVOURITES: [&str; 12] = [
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
];

fn pick<T: Clone>(rng: &mut Rng, all: &[T]) -> Option<T> {
    rng.choice(all).cloned()
}

/// The text of a command, which may well not apply. `import` reads a file that is put in `folder`.
pub fn command(rng: &mut Rng, session: &Session, state: &State, folder: &Path) -> Option<String> {
    let names: Vec<_> = COMMANDS.iter().map(|spec| spec.name).chain(FAVOURITES).collect();
    let (name, scop) = (pick(rng, &names)?, state.scop());
    let leaf = rng.choice(&state.schedule().leaves)?;
    let statement = leaf.statement;
    let prefix = if rng.u8(..3) == 0 { format!("S{statement}.") } else { String::new() };
    let mut loops: Vec<_> = leaf.loops.iter().map(|level| level.name.clone()).collect();
    let innermost = loops.last()?.clone();
    rng.shuffle(&mut loops);
    let (a, b) = (format!("{prefix}{}", loops[0]), loops.get(1).map(|name| format!("{prefix}{name}")));
    let access = rng.choice(&scop.statements[statement].accesses)?;
    let array = &scop.arrays[access.array].name;
    let arguments = match name {
        "interchange" => format!("{a} {}", b?),
        "permute" | "wavefront" => format!("{a} {} {}", b?, loops.get(2).filter(|_| rng.bool()).map_or("", |c| c)),
        "matrix" => format!("{a} {} [{}]", b?, pick(rng, &["[1,1],[0,1]", "[0,1],[-1,0]", "[2,1],[1,1]"])?),
        "diamond" => format!("{prefix}{} {innermost} {}", leaf.loops[0].name, rng.i64(2..=5)),
        "tile" => {
            let tiled: Vec<_> =
                loops[..rng.usize(1..=loops.len().min(3))].iter().map(|l| format!("{prefix}{l}")).collect();
            let sizes: Vec<_> = tiled.iter().map(|_| rng.i64(2..=5).to_string()).collect();
            let sizes = if rng.u8(..8) == 0 && tiled.len() < 3 { "8 2".to_owned() } else { sizes.join("x") };
            format!("{} {sizes}", tiled.join(" "))
        }
        "vectorize" => {
            let target = if rng.bool() { format!("{prefix}{innermost}") } else { a };
            format!("{target} {}", pick(rng, &["", "2", "4", "4", "8"])?)
        }
        "reverse" | "distribute" | "fission" | "parallelize" => a,
        "separate" => loops.into_iter().find(|name| name.contains("_t"))?,
        "skew" => format!("{a} {} {}", b?, pick(rng, &[1, 1, 2, -1])?),
        "shift" => format!("S{statement}.{} {}", loops[0], pick(rng, &[1, 2, -1, -3])?),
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
        "pack" => format!("{array} at {a}"),
        "transpose" => array.clone(),
        "preload" => format!("{} in S{statement}", access.text),
        // These two flags change no result on finite data.
        "fastmath" => pick(rng, &["on nnan ninf", "off"])?.to_owned(),
        "schedule" => format!("'{{ {} }}'", flat_schedule(rng, state)),
        "auto" => String::new(),
        "import" => {
            let (what, extension) = pick(rng, &[(What::Jscop, "jscop"), (What::Openscop, "scop")])?;
            let file = folder.join(format!("{}.{extension}", rng.u32(..)));
            std::fs::write(&file, session.artefact(state, what, &Default::default()).ok()?.bytes).ok()?;
            file.display().to_string()
        }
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
