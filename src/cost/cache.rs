//! A set-associative cache that drops a set's least recently used line, and says why each miss happens.

use std::fmt;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub bytes: u64,
    pub ways: u64,
    /// The size of a line in bytes.
    pub line: u64,
}

/// Why a text is no shape, and the character at which that shows, from 1.
#[derive(Debug)]
pub struct Malformed {
    pub message: String,
    pub column: u32,
}

impl Shape {
    pub fn lines(self) -> u64 {
        self.bytes / self.line
    }

    pub fn sets(self) -> u64 {
        self.lines() / self.ways
    }
}

/// `BYTES,WAYS,LINE`, where the bytes may end in `K` or `M`.
impl FromStr for Shape {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Shape, Malformed> {
        let parts: Vec<&str> = text.split(',').collect();
        let blame = |part: usize, message: String| {
            let before: usize = parts.iter().take(part).map(|part| part.chars().count() + 1).sum();
            Malformed { message, column: 1 + before.min(text.chars().count()) as u32 }
        };
        if parts.len() != 3 {
            return Err(blame(3, "a cache is three numbers, BYTES,WAYS,LINE, such as 32768,8,64".to_owned()));
        }
        let number = |part: usize, what: &str| {
            let word = parts[part].trim();
            let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
            let unit = match unit.trim().to_lowercase().as_str() {
                "" => Some(1),
                "k" | "kb" | "kib" if part != 1 => Some(1 << 10),
                "m" | "mb" | "mib" if part != 1 => Some(1 << 20),
                _ => None,
            };
            let value = digits.parse::<u64>().ok().zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
            let range = 1..=limits::CACHE_BYTES;
            let message = || format!("{what} must be a whole number from 1 to {}, not `{word}`", range.end());
            value.filter(|value| range.contains(value)).ok_or_else(|| blame(part, message()))
        };
        let (bytes, ways, line) = (number(0, "the size")?, number(1, "the ways")?, number(2, "the line")?);
        if !line.is_power_of_two() {
            return Err(blame(2, format!("a line must be a power of two bytes, not {line}")));
        }
        if bytes % (ways * line) != 0 {
            let set = ways * line;
            return Err(blame(
                0,
                format!("{bytes} bytes are no whole number of sets: {ways} ways of {line} bytes make {set}"),
            ));
        }
        Ok(Shape { bytes, ways, line })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: u64, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
        let (sets, ways) = (counted(self.sets(), "set"), counted(self.ways, "way"));
        write!(f, "{} bytes: {sets} of {ways}, in lines of {} bytes", self.bytes, self.line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Hit,
    /// The line's first use.
    Compulsory,
    /// A fully associative cache of the same size would miss too.
    Capacity,
    /// A fully associative cache of the same size would hit.
    Conflict,
}

/// The lines that one set holds, as a ring in the order of their use.
#[derive(Clone, Copy, Default)]
struct Ring {
    newest: u32,
    length: u64,
}

/// A line's neighbours in its ring.
#[derive(Clone, Copy)]
struct Link {
    older: u32,
    newer: u32,
}

impl Ring {
    /// Makes `line` the newest of at most `room` lines, and says whether it was among them.
    fn touch(&mut self, links: &mut [Option<Link>], line: u32, room: u64) -> bool {
        let was_held = links[line as usize].is_some();
        if was_held && self.newest == line {
            return true;
        }
        let oldest = |ring: &Ring, links: &[Option<Link>]| links[ring.newest as usize].map_or(line, |link| link.newer);
        if was_held || self.length == room {
            let leaving = if was_held { line } else { oldest(self, links) };
            if let Some(Link { older, newer }) = links[leaving as usize].take() {
                join(links, older, newer);
            }
            self.length -= 1;
        }
        let (older, newer) = if self.length == 0 { (line, line) } else { (self.newest, oldest(self, links)) };
        links[line as usize] = Some(Link { older, newer });
        join(links, older, line);
        join(links, line, newer);
        (self.newest, self.length) = (line, self.length + 1);
        was_held
    }
}

fn join(links: &mut [Option<Link>], older: u32, newer: u32) {
    if let Some(link) = &mut links[older as usize] {
        link.newer = newer;
    }
    if let Some(link) = &mut links[newer as usize] {
        link.older = older;
    }
}

/// Writes allocate, so they count as reads do. Its memory grows with the lines that are used, not with its shape.
pub struct Cache {
    shape: Shape,
    /// Lines and sets are numbered in the order of their first use.
    numbers: FxHashMap<u64, u32>,
    set_numbers: FxHashMap<u64, u32>,
    set_of: Vec<u32>,
    sets: Vec<Ring>,
    in_sets: Vec<Option<Link>>,
    /// The same room as one set.
    whole: Ring,
    in_whole: Vec<Option<Link>>,
}

impl Cache {
    pub fn new(shape: Shape) -> Cache {
        let (numbers, set_numbers, whole) = Default::default();
        Cache {
            shape,
            numbers,
            set_numbers,
            set_of: Vec::new(),
            sets: Vec::new(),
            in_sets: Vec::new(),
            whole,
            in_whole: Vec::new(),
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How many different lines have been used.
    pub fn lines_used(&self) -> u64 {
        self.set_of.len() as u64
    }

    /// Uses the line that holds the byte at `address`.
    pub fn access(&mut self, address: u64) -> Outcome {
        let (line, unused) = (address / self.shape.line, self.set_of.len() as u32);
        let number = *self.numbers.entry(line).or_insert(unused);
        if number == unused {
            let set = *self.set_numbers.entry(line % self.shape.sets()).or_insert(self.sets.len() as u32);
            self.sets.resize(self.set_numbers.len(), Ring::default());
            self.set_of.push(set);
            self.in_sets.push(None);
            self.in_whole.push(None);
        }
        let hit = self.sets[self.set_of[number as usize] as usize].touch(&mut self.in_sets, number, self.shape.ways);
        match (hit, self.whole.touch(&mut self.in_whole, number, self.shape.lines())) {
            (true, _) => Outcome::Hit,
            _ if number == unused => Outcome::Compulsory,
            (false, true) => Outcome::Conflict,
            (false, false) => Outcome::Capacity,
        }
    }
}
