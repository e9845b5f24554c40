//! Writes the commands that keys stand for. Keys only ever type what a script could hold.

use crate::base::limits;
use crate::script::Command;
use crate::view::{Outline, Row};

/// The selected row of the tree, on the way to its deepest statement.
pub struct Place<'a> {
    outline: &'a Outline,
    row: &'a Row,
    statement: usize,
    /// The statement's loops, outermost first.
    loops: Vec<&'a str>,
    /// The selected one among them.
    at: usize,
}

/// The names of the loops at and above a row, outermost first.
fn loops_around(rows: &[Row], row: usize) -> Vec<&str> {
    let mut names = Vec::new();
    for row in &rows[..=row] {
        names.truncate(row.depth);
        names.extend(row.head.as_ref().map(|head| head.name.as_str()));
    }
    names
}

impl<'a> Place<'a> {
    pub fn of(outline: &'a Outline, selected: usize) -> Option<Place<'a>> {
        let rows = &outline.rows;
        let row = rows.get(selected)?;
        let below = (selected..rows.len()).take_while(|&at| at == selected || rows[at].depth > row.depth);
        let leaves = below.filter_map(|at| Some((rows[at].statement?, loops_around(rows, at))));
        let (statement, loops) = leaves.min_by_key(|(_, loops)| std::cmp::Reverse(loops.len()))?;
        Some(Place { outline, row, statement, at: row.depth.min(loops.len().checked_sub(1)?), loops })
    }

    /// The statement's place inside all the loops with these names.
    pub fn inside(outline: &'a Outline, statement: usize, names: &[&str]) -> Option<Place<'a>> {
        let leaves = (0..outline.rows.len()).filter(|&at| outline.rows[at].statement == Some(statement));
        leaves.filter_map(|at| Place::of(outline, at)).find(|place| names.iter().all(|name| place.loops.contains(name)))
    }

    pub fn depth_of(&self, name: &str) -> Option<usize> {
        self.loops.iter().position(|own| *own == name)
    }

    /// The loops as arguments, narrowed to the statement if another nest has them all too.
    pub fn naming(&self, names: &[&str]) -> String {
        let rows = &self.outline.rows;
        let outermost = self.loops.iter().position(|name| names.contains(name)).unwrap_or(0);
        let is_ours = |row: &&Row| row.depth == outermost && row.below.contains(&self.statement);
        let ours = &rows.iter().find(is_ours).unwrap_or(self.row).below;
        let others = (0..rows.len()).filter(|&at| rows[at].statement.is_some_and(|other| !ours.contains(&other)));
        let is_shared = others.map(|at| loops_around(rows, at)).any(|has| names.iter().all(|name| has.contains(name)));
        format!("{}{}", if is_shared { format!("S{}.", self.statement) } else { String::new() }, names.join(" "))
    }

    pub fn interchange(&self, inward: bool) -> Option<String> {
        let outer = if inward { self.at } else { self.at.checked_sub(1)? };
        Some(format!("interchange {}", self.naming(self.loops.get(outer..outer + 2)?)))
    }

    /// The likeliest arguments for a command, or at least its first.
    pub fn prefill(&self, command: &str) -> Option<String> {
        let (name, statement) = (self.loops[self.at], self.statement);
        let this = self.naming(&[name]);
        let band = if self.at + 1 == self.loops.len() { &self.loops[..] } else { &self.loops[self.at..] };
        Some(match command {
            "tile" | "diamond" => format!("{command} {} 32", self.naming(band)),
            "permute" | "wavefront" => format!("{command} {}", self.naming(band)),
            "matrix" => {
                let row = |one: usize| (0..band.len()).map(|at| if at == one { "1" } else { "0" }).collect::<Vec<_>>();
                let identity: Vec<String> = (0..band.len()).map(|one| format!("[{}]", row(one).join(","))).collect();
                format!("matrix {} '[{}]'", self.naming(band), identity.join(","))
            }
            "interchange" => self.interchange(true).or_else(|| self.interchange(false))?,
            "skew" => {
                let outer = self.at.saturating_sub(1);
                format!("skew {} 1", self.naming(&[self.loops.get(outer + 1)?, self.loops[outer]]))
            }
            "vectorize" | "reverse" | "distribute" | "fission" | "parallelize" | "separate" => {
                format!("{command} {this}")
            }
            "unroll" | "jam" => format!("{command} {this} 4"),
            "shift" => format!("shift S{statement}.{name} 1"),
            "fuse" => format!("fuse {name}"),
            "peel" => format!("peel {this} 1"),
            "split" => format!("split {this} at "),
            "rename" => format!("rename {this} "),
            "reorder" => format!("reorder S{statement} "),
            _ => return None,
        })
    }
}

/// The command with its sizes doubled or halved, or its offset moved by one.
pub fn resized(command: &Command, up: bool) -> Option<Command> {
    let scaled = |size: &mut i64, most: i64| *size = if up { *size * 2 } else { *size / 2 }.clamp(2.min(*size), most);
    let mut command = command.clone();
    match &mut command {
        Command::Tile { levels, .. } => levels.iter_mut().flatten().for_each(|size| scaled(size, limits::FACTOR)),
        Command::Diamond { size, .. } => scaled(size, limits::FACTOR),
        Command::Vectorize(_, Some(width)) => scaled(width, limits::VECTOR_WIDTH),
        Command::Unroll(_, factor) | Command::Jam(_, factor) => scaled(factor, limits::UNROLLED_COPIES),
        Command::Skew(_, _, offset) | Command::Shift(_, offset) | Command::Peel(_, offset) => {
            let step = if up { 1 } else { -1 };
            // Zero would be no step at all.
            *offset = if *offset == -step { step } else { (*offset + step).clamp(-limits::FACTOR, limits::FACTOR) };
        }
        _ => return None,
    }
    Some(command)
}
