//! What each instance of a random program touches.
//!
//! It comes from the generator's own tree, so it owes nothing to the C reader or to isl.

use std::collections::{BTreeSet, HashMap};

pub const COUNTERS: [&str; 3] = ["i", "j", "k"];
/// What stands for the stored outcome of a condition around loops.
pub const PREDICATE: &str = "taken";

/// An integer expression, which also serves as a condition.
#[derive(Clone)]
pub enum Int {
    Number(i64),
    Counter(usize),
    /// `n` or `m`, as the source writes it.
    Size(usize, &'static str),
    /// A macro or an enumerator.
    Named(&'static str, i64),
    Op(Box<Int>, &'static str, Box<Int>),
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub n: i64,
    pub m: i64,
    /// The length of a row.
    pub w: i64,
}

/// A variable, or an element of an array.
#[derive(Clone)]
pub struct Reference {
    pub name: &'static str,
    /// None if data or an induction decides.
    pub subscripts: Option<Vec<Int>>,
}

pub enum Node {
    /// From `low` up to below `end`, or with a negative step from below `end` down.
    Loop {
        line: usize,
        low: Int,
        end: Int,
        step: i64,
        body: Vec<Node>,
    },
    If {
        cond: Int,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    /// A condition on data around loops.
    Guard {
        line: usize,
        tested: Vec<Reference>,
        body: Vec<Node>,
    },
    Statement {
        line: usize,
        reads: Vec<Reference>,
        writes: Vec<Reference>,
    },
}

/// An array and a position in it, counted from its start; none if that is not known.
pub type Element = (&'static str, Option<i64>);

/// One instance of the statement on a line.
#[derive(Clone, Default)]
pub struct Event {
    pub line: usize,
    /// The line of each loop around it.
    pub loops: Vec<usize>,
    pub point: Vec<i64>,
    pub reads: BTreeSet<Element>,
    pub writes: BTreeSet<Element>,
}

impl Int {
    pub fn op(self, how: &'static str, other: Int) -> Int {
        Int::Op(Box::new(self), how, Box::new(other))
    }

    pub fn plus(self, offset: i64) -> Int {
        match offset {
            0 => self,
            1.. => self.op("+", Int::Number(offset)),
            _ => self.op("-", Int::Number(-offset)),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Int::Number(value) => value.to_string(),
            Int::Counter(depth) => COUNTERS[*depth].to_owned(),
            Int::Size(_, name) | Int::Named(name, _) => (*name).to_owned(),
            Int::Op(a, how @ ("MIN" | "MAX" | "smaller"), b) => format!("{how}({}, {})", a.text(), b.text()),
            Int::Op(a, how, b) => format!("({} {how} {})", a.text(), b.text()),
        }
    }

    fn value(&self, point: &[i64], sizes: Sizes) -> i64 {
        let (a, how, b) = match self {
            Int::Number(value) | Int::Named(_, value) => return *value,
            Int::Counter(depth) => return point[*depth],
            Int::Size(at, _) => return [sizes.n, sizes.m][*at],
            Int::Op(a, how, b) => (a.value(point, sizes), how, b.value(point, sizes)),
        };
        match *how {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "%" => a % b,
            "MIN" | "smaller" => a.min(b),
            "MAX" => a.max(b),
            "<" => (a < b).into(),
            "==" => (a == b).into(),
            "!=" => (a != b).into(),
            "&&" => (a != 0 && b != 0).into(),
            "||" => (a != 0 || b != 0).into(),
            other => unreachable!("no operator `{other}` is generated"),
        }
    }
}

/// Every instance, in the order in which C runs them. Conditions on data count as true and as false.
pub fn trace(nodes: &[Node], sizes: Sizes) -> Vec<Event> {
    let mut events = Vec::new();
    run(nodes, &Event::default(), sizes, &mut events);
    events
}

/// `around` has the loops around `nodes`, and what their conditions read.
fn run(nodes: &[Node], around: &Event, sizes: Sizes, events: &mut Vec<Event>) {
    let point = &around.point;
    let elements = |references: &[Reference]| -> BTreeSet<Element> {
        let position = |all: &Vec<Int>| all.iter().fold(0, |row, index| row * sizes.w + index.value(point, sizes));
        references.iter().map(|it| (it.name, it.subscripts.as_ref().map(position))).collect()
    };
    let event = |line: usize, reads: &[Reference], writes| Event {
        line,
        reads: &around.reads | &elements(reads),
        writes,
        ..around.clone()
    };
    for node in nodes {
        match node {
            Node::Loop { line, low, end, step, body } => {
                let values = low.value(point, sizes)..end.value(point, sizes);
                let mut inside = around.clone();
                inside.loops.push(*line);
                let mut value = if *step > 0 { values.start } else { values.end - 1 };
                while values.contains(&value) {
                    inside.point = [point.as_slice(), &[value]].concat();
                    run(body, &inside, sizes, events);
                    value += step;
                }
            }
            Node::If { cond, then, otherwise } => {
                run(if cond.value(point, sizes) != 0 { then } else { otherwise }, around, sizes, events);
            }
            Node::Guard { line, tested, body } => {
                let test = event(*line, tested, BTreeSet::from([(PREDICATE, Some(0))]));
                let inside = Event { reads: &test.reads | &test.writes, ..around.clone() };
                events.push(test);
                run(body, &inside, sizes, events);
            }
            Node::Statement { line, reads, writes } => events.push(event(*line, reads, elements(writes))),
        }
    }
}

/// Whether no iteration of the loop on `line` writes what another touches, apart from the variables in `exempt`.
pub fn is_independent(events: &[Event], line: usize, exempt: &[&str]) -> bool {
    let inside = || events.iter().filter_map(|event| Some((event, event.loops.iter().position(|at| *at == line)?)));
    let (mut writers, mut written) = (HashMap::new(), BTreeSet::new());
    for (event, depth) in inside() {
        for element in event.writes.iter().filter(|(name, _)| *name != PREDICATE && !exempt.contains(name)) {
            writers.insert((&event.point[..depth], *element), event.point[depth]);
            written.insert(element.0);
        }
    }
    inside().all(|(event, depth)| {
        event.reads.iter().chain(&event.writes).filter(|(name, _)| written.contains(name)).all(|element| {
            let writer = writers.get(&(&event.point[..depth], *element));
            element.1.is_some() && writer.is_none_or(|iteration| *iteration == event.point[depth])
        })
    })
}
