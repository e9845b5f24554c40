//! Where Polly's statements are in the source, from the line tables of the IR that it was given.
//!
//! The IR is read as text, since the user's clang may be newer than the LLVM in scopex.

use std::collections::HashMap;

/// A line and a column.
pub type Place = (u32, u32);

#[derive(Default)]
pub struct Function {
    /// By the name that Polly gives them.
    blocks: HashMap<String, Block>,
    /// The first and last place of each source loop.
    loops: Vec<(Place, Place)>,
    /// It calls something that returns a floating-point number, as the maths library does.
    pub calls_maths: bool,
}

#[derive(Default)]
struct Block {
    /// Loads, stores and floating-point operations, with whether each is a store.
    work: Vec<(bool, Option<Place>)>,
    successors: Vec<String>,
}

/// The places of a statement's stores, then those of its other work from the last to the first.
#[derive(Clone, Default)]
pub struct Places {
    pub stores: Vec<Place>,
    pub others: Vec<Place>,
}

impl Places {
    pub fn all(&self) -> impl Iterator<Item = Place> + '_ {
        self.stores.iter().chain(&self.others).copied()
    }
}

fn number_after(text: &str, key: &str) -> Option<u32> {
    text.split_once(key)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn polly_name(label: &str) -> String {
    label.replace(['.', '"', ' ', '+'], "_")
}

/// The functions that a module defines, by name.
pub fn functions(ir: &str) -> HashMap<String, Function> {
    let nodes: HashMap<u32, &str> =
        ir.lines().filter_map(|line| Some((number_after(line.strip_prefix('!').map(|_| line)?, "!")?, line))).collect();
    let place = |id: u32| {
        let node = nodes.get(&id).filter(|node| node.contains("!DILocation("))?;
        Some((number_after(node, "line: ").filter(|line| *line > 0)?, number_after(node, "column: ").unwrap_or(0)))
    };
    let mut all = HashMap::new();
    let mut lines = ir.lines();
    while let Some(head) = lines.find(|line| line.starts_with("define ")) {
        let mut function = Function::default();
        let mut label = String::new();
        for line in lines.by_ref().take_while(|line| *line != "}") {
            if let Some((name, _)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
                label = polly_name(name);
                continue;
            }
            let block = function.blocks.entry(label.clone()).or_default();
            let instruction = line.split_once(" = ").map_or(line, |(_, right)| right).trim_start();
            let operation = instruction.trim_start_matches("tail ").split(' ').next().unwrap_or_default();
            let computes =
                operation == "call" && [" double @", " float @"].iter().any(|result| instruction.contains(result));
            if computes || ["load", "store", "fadd", "fsub", "fmul", "fdiv", "fneg"].contains(&operation) {
                block.work.push((operation == "store", number_after(line, "!dbg !").and_then(place)));
            }
            function.calls_maths |= computes;
            let targets = line.split("label %").skip(1).filter_map(|rest| rest.split([',', ' ']).next());
            block.successors.extend(targets.map(polly_name));
            if let Some(node) = number_after(line, "!llvm.loop !").and_then(|id| nodes.get(&id)) {
                let mut ends = node.split(", ").filter_map(|operand| number_after(operand, "!").and_then(place));
                function.loops.extend(ends.next().zip(ends.next()));
            }
        }
        function.loops.sort_unstable();
        function.loops.dedup();
        let name = head.split_once('@').and_then(|(_, rest)| rest.split('(').next()).unwrap_or_default();
        all.insert(name.trim_matches('"').to_owned(), function);
    }
    all
}

impl Function {
    fn block(&self, name: &str) -> Option<&Block> {
        // Polly splits the entry block before it names anything.
        self.blocks.get(name).or_else(|| self.blocks.get(name.strip_suffix("_split")?))
    }

    /// `Stmt_a_c` is what comes between the second and third store of the block `a`, and
    /// `Stmt_a__TO__b` is all the blocks from `a` up to `b`.
    pub fn places(&self, statement: &str) -> Places {
        let name = statement.trim_start_matches("Stmt_");
        let work: Vec<(bool, Option<Place>)> = match name.split_once("__TO__") {
            Some((entry, exit)) => self.between(entry, exit).into_iter().flat_map(|block| block.work.clone()).collect(),
            None => self.piece(name).unwrap_or_default(),
        };
        let of = |stores: bool| {
            work.iter().rev().filter(|(is_store, _)| *is_store == stores).filter_map(|(_, place)| *place).collect()
        };
        Places { stores: of(true), others: of(false) }
    }

    fn piece(&self, name: &str) -> Option<Vec<(bool, Option<Place>)>> {
        let suffixed = || {
            let (block, suffix) = name.rsplit_once('_')?;
            let position = match suffix.as_bytes() {
                [letter @ b'a'..=b'z'] => usize::from(letter - b'a'),
                _ => suffix.parse().ok()?,
            };
            Some((self.block(block)?, position))
        };
        let (block, position) = self.block(name).map(|block| (block, 0)).or_else(suffixed)?;
        block.work.split_inclusive(|(is_store, _)| *is_store).nth(position).map(<[_]>::to_vec)
    }

    fn between(&self, entry: &str, exit: &str) -> Vec<&Block> {
        let (mut names, mut blocks) = (vec![entry], Vec::new());
        while let Some(block) = names.get(blocks.len()).and_then(|name| self.block(name)) {
            blocks.push(block);
            for successor in &block.successors {
                if successor != exit && !names.contains(&successor.as_str()) {
                    names.push(successor);
                }
            }
        }
        blocks
    }

    /// Where each of its source loops starts.
    pub fn loops(&self) -> impl Iterator<Item = Place> + '_ {
        self.loops.iter().map(|(first, _)| *first)
    }

    /// Where the source loops around `place` start, outermost first.
    pub fn loops_around(&self, place: Place) -> Vec<Place> {
        self.loops.iter().filter(|(first, last)| *first < place && place <= *last).map(|(first, _)| *first).collect()
    }
}

/// The variable that the `for` loop at `start` initialises.
pub fn iterator_at(source: &str, (line, column): Place) -> Option<String> {
    let text: Vec<&str> = source.lines().skip(line as usize - 1).take(3).collect();
    let text = text.join(" ");
    let header = text.get((column as usize).checked_sub(1)?..)?.strip_prefix("for")?.split(';').next()?;
    let name = header.split_once('=')?.0.trim_end().rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    (!name.is_empty()).then(|| name.to_owned())
}
