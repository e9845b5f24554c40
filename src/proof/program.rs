//! Random static-control programs, as C text and as a trace of what each instance touches.
//!
//! The trace comes from this tree alone, so it owes nothing to the C reader or to isl.

use std::collections::BTreeSet;

use fastrand::Rng;

/// The extent of every dimension. Subscripts are centred, so that no size up to 11 leaves it.
pub const EXTENT: i64 = 80;
/// The comment that starts the region; a test can put code in its place.
pub const SOURCE_MARK: &str = "/* source */";
pub const ARRAYS: [(&str, usize); 4] = [("A", 2), ("B", 2), ("u", 1), ("v", 1)];
const COUNTERS: [&str; 3] = ["i", "j", "k"];
const TYPES: [&str; 8] = ["double", "double", "double", "float", "float", "int", "unsigned char", "unsigned long"];

/// An integer expression, which also serves as a condition.
#[derive(Clone)]
enum Int {
    Number(i64),
    Counter(usize),
    Size(usize),
    Op(Box<Int>, &'static str, Box<Int>),
}

fn op(a: Int, how: &'static str, b: Int) -> Int {
    Int::Op(Box::new(a), how, Box::new(b))
}

impl Int {
    fn text(&self) -> String {
        match self {
            Int::Number(value) => value.to_string(),
            Int::Counter(depth) => COUNTERS[*depth].to_owned(),
            Int::Size(at) => ["n", "m"][*at].to_owned(),
            Int::Op(a, "+", b) if matches!(**b, Int::Number(0)) => a.text(),
            Int::Op(a, how @ ("MIN" | "MAX"), b) => format!("{how}({}, {})", a.text(), b.text()),
            Int::Op(a, how, b) => format!("({} {how} {})", a.text(), b.text()),
        }
    }

    fn value(&self, point: &[i64], sizes: &Sizes) -> i64 {
        let (a, how, b) = match self {
            Int::Number(value) => return *value,
            Int::Counter(depth) => return point[*depth],
            Int::Size(at) => return [sizes.n, sizes.m][*at],
            Int::Op(a, how, b) => (a.value(point, sizes), how, b.value(point, sizes)),
        };
        match *how {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            "%" => a % b,
            "MIN" => a.min(b),
            "MAX" => a.max(b),
            "<" => (a < b).into(),
            "==" => (a == b).into(),
            "!=" => (a != b).into(),
            "&&" => (a != 0 && b != 0).into(),
            _ => (a != 0 || b != 0).into(),
        }
    }
}

#[derive(Clone)]
struct Reference {
    name: &'static str,
    subscripts: Vec<Int>,
    /// Its one subscript goes through the array `idx`.
    indirect: bool,
}

enum Node {
    Loop {
        low: Int,
        high: Int,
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
        tested: Reference,
        body: Vec<Node>,
    },
    Statement {
        line: usize,
        reads: Vec<Reference>,
        writes: Vec<Reference>,
    },
}

pub struct Sizes {
    pub n: i64,
    pub m: i64,
    /// The length of a row.
    pub w: i64,
}

/// An array and a position in it, counted from its start; none if data decides.
pub type Element = (&'static str, Option<i64>);

/// One instance of the statement on a line.
pub struct Event {
    pub line: usize,
    pub point: Vec<i64>,
    pub reads: BTreeSet<Element>,
    pub writes: BTreeSet<Element>,
}

#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Fixed,
    Variable,
    Linearised,
}

pub struct Program {
    /// Defines `kernel(n, m, w, A, B, u, v, idx, out)`.
    pub text: String,
    /// Of the elements of [`ARRAYS`].
    pub types: [&'static str; 4],
    pub size_type: &'static str,
    /// Its arrays may not overlap.
    pub restricted: bool,
    rows: Rows,
    body: Vec<Node>,
}

struct Writer {
    rng: Rng,
    program: Program,
    /// Empty if the counters are declared before the region.
    counter_type: &'static str,
    statements_left: usize,
}

impl Program {
    pub fn random(seed: u64) -> Program {
        let mut rng = Rng::with_seed(seed);
        let mut types = [(); 4].map(|()| TYPES[rng.usize(..TYPES.len())]);
        if rng.bool() {
            types = [types[0]; 4];
        }
        let program = Program {
            text: String::new(),
            types,
            size_type: ["int", "int", "long"][rng.usize(..3)],
            restricted: rng.u8(..4) == 0,
            rows: [Rows::Fixed, Rows::Fixed, Rows::Variable, Rows::Linearised][rng.usize(..4)],
            body: Vec::new(),
        };
        let (counter_type, statements_left) = (["int ", "int ", "long ", ""][rng.usize(..4)], rng.usize(1..=4));
        Writer { rng, program, counter_type, statements_left }.write()
    }

    /// Every instance, in the order in which C runs them. Conditions on data count as true and as false.
    pub fn trace(&self, sizes: &Sizes) -> Vec<Event> {
        let sizes = &Sizes { w: self.row_length(sizes), ..*sizes };
        let mut events = Vec::new();
        trace(&self.body, &mut Vec::new(), sizes, &BTreeSet::new(), &mut events);
        events
    }

    pub fn row_length(&self, sizes: &Sizes) -> i64 {
        if self.rows == Rows::Fixed { EXTENT } else { sizes.w }
    }
}

/// What stands for the stored outcome of a condition around loops.
pub const PREDICATE: &str = "taken";

fn trace(nodes: &[Node], point: &mut Vec<i64>, sizes: &Sizes, guards: &BTreeSet<Element>, events: &mut Vec<Event>) {
    let elements = |references: &[Reference], point: &[i64]| -> BTreeSet<Element> {
        let position =
            |r: &Reference| r.subscripts.iter().fold(0, |row, index| row * sizes.w + index.value(point, sizes));
        references.iter().map(|r| (r.name, (!r.indirect).then(|| position(r)))).collect()
    };
    for node in nodes {
        match node {
            Node::Loop { low, high, step, body } => {
                let (low, high) = (low.value(point, sizes), high.value(point, sizes));
                let mut value = if *step > 0 { low } else { high };
                while (low..=high).contains(&value) {
                    point.push(value);
                    trace(body, point, sizes, guards, events);
                    point.pop();
                    value += step;
                }
            }
            Node::If { cond, then, otherwise } => {
                let taken = if cond.value(point, sizes) != 0 { then } else { otherwise };
                trace(taken, point, sizes, guards, events);
            }
            Node::Guard { line, tested, body } => {
                let reads = guards | &elements(std::slice::from_ref(tested), point);
                let writes = BTreeSet::from([(PREDICATE, Some(0))]);
                let guards = &reads | &writes;
                events.push(Event { line: *line, point: point.clone(), reads, writes });
                trace(body, point, sizes, &guards, events);
            }
            Node::Statement { line, reads, writes } => {
                let (reads, writes) = (guards | &elements(reads, point), elements(writes, point));
                events.push(Event { line: *line, point: point.clone(), reads, writes });
            }
        }
    }
}

impl Writer {
    fn write(mut self) -> Program {
        let restrict = if self.program.restricted { "restrict " } else { "" };
        let declare = |(&(name, rank), ty): (&(&str, usize), &str)| match (rank, self.program.rows) {
            (2, Rows::Fixed) => format!("{ty} {name}[{restrict}{EXTENT}][{EXTENT}]"),
            (2, Rows::Variable) => format!("{ty} {name}[{restrict}w][w]"),
            _ => format!("{ty} *{restrict}{name}"),
        };
        let arrays = ARRAYS.iter().zip(self.program.types).map(declare).collect::<Vec<_>>().join(", ");
        let (size, scalar) = (self.program.size_type, self.program.types[0]);
        self.line(0, "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#define MAX(a, b) ((a) > (b) ? (a) : (b))");
        self.line(0, "double fabs(double), sqrt(double), fmax(double, double);");
        self.line(0, &format!("void kernel({size} n, {size} m, int w, {arrays}, const int *idx, double *out)\n{{"));
        self.line(
            0,
            &format!("  int i = -7, j = -8, k = -9;\n  {scalar} s = 3, t = 5;\n#pragma scop\n  {SOURCE_MARK}"),
        );
        while self.statements_left > 0 {
            let node =
                if self.chance(8) && !self.program.body.is_empty() { self.statement(0) } else { self.nest(0, false) };
            self.program.body.push(node);
        }
        self.line(0, "#pragma endscop\n  out[0] = s;");
        // A counter's final value must not depend on data.
        if !self.program.text.contains("/* guard */") {
            self.line(0, "  out[1] = i; out[2] = j; out[3] = k;");
        }
        self.line(0, "}");
        self.program
    }

    /// Gives the number of the line.
    fn line(&mut self, depth: usize, text: &str) -> usize {
        self.program.text += &format!("{}{text}\n", "  ".repeat(depth));
        self.program.text.lines().count()
    }

    fn chance(&mut self, one_in: u8) -> bool {
        self.rng.u8(..one_in) == 0
    }

    fn number(&mut self, range: std::ops::RangeInclusive<i64>) -> Int {
        Int::Number(self.rng.i64(range))
    }

    fn counter(&mut self, depth: usize) -> Int {
        if depth == 0 { self.number(0..=2) } else { Int::Counter(self.rng.usize(..depth)) }
    }

    fn size(&mut self) -> Int {
        op(Int::Size(self.rng.usize(..2)), "+", self.number(-1..=0))
    }

    fn bounds(&mut self, depth: usize) -> (Int, Int) {
        let outer = op(self.counter(depth), "+", self.number(-1..=1));
        match self.rng.u8(..16) {
            0 => (outer, self.size()),
            1 => (self.number(0..=1), outer),
            2 => (op(Int::Number(0), "MAX", op(outer.clone(), "-", Int::Number(2))), op(self.size(), "MIN", outer)),
            3 => (self.number(-3..=0), self.number(0..=8)),
            4 => (self.number(-3..=-1), op(self.size(), "/", Int::Number(2))),
            _ => (self.number(0..=1), self.size()),
        }
    }

    fn nest(&mut self, depth: usize, guarded: bool) -> Node {
        if depth > 0 && !guarded && self.chance(14) {
            let tested = self.reference(depth);
            let line = self.line(depth + 1, &format!("if ({} > 1) {{ /* guard */", self.text(&tested)));
            let body = vec![self.nest(depth, true)];
            self.line(depth + 1, "}");
            return Node::Guard { line, tested, body };
        }
        let ((low, high), step) = (self.bounds(depth), [1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2][self.rng.usize(..12)]);
        let (ty, name, from, to) = (self.counter_type, COUNTERS[depth], low.text(), high.text());
        let header = match step {
            1 => format!("for ({ty}{name} = {from}; {name} <= {to}; {name}++) {{"),
            2.. => format!("for ({ty}{name} = {from}; {name} < {to} + 1; {name} += {step}) {{"),
            _ => format!("for ({ty}{name} = {to}; {name} >= {from}; {name} -= {}) {{", -step),
        };
        self.line(depth + 1, &header);
        let mut body = vec![self.node(depth + 1)];
        while self.statements_left > 0 && !self.chance(3) {
            body.push(self.node(depth + 1));
        }
        self.line(depth + 1, "}");
        Node::Loop { low, high, step, body }
    }

    fn node(&mut self, depth: usize) -> Node {
        if self.rng.u8(..10) < [0, 7, 2, 0][depth] {
            return self.nest(depth, false);
        }
        if !self.chance(7) {
            return self.statement(depth);
        }
        let mut cond = self.condition(depth);
        if self.chance(4) {
            cond = op(cond, ["&&", "||"][self.rng.usize(..2)], self.condition(depth));
        }
        self.line(depth + 1, &format!("if {} {{", cond.text()));
        let (then, mut otherwise) = (vec![self.statement(depth)], Vec::new());
        if self.statements_left > 0 && self.rng.bool() {
            self.line(depth + 1, "} else {");
            otherwise.push(self.statement(depth));
        }
        self.line(depth + 1, "}");
        Node::If { cond, then, otherwise }
    }

    fn condition(&mut self, depth: usize) -> Int {
        let counter = self.counter(depth);
        match self.rng.u8(..4) {
            0 => op(op(counter, "%", self.number(2..=3)), "==", self.number(-1..=1)),
            1 => op(op(counter, "+", self.counter(depth)), "<", self.size()),
            2 => op(counter, "!=", self.counter(depth - 1)),
            _ => op(self.number(0..=3), "<", counter),
        }
    }

    fn subscript(&mut self, depth: usize, preferred: usize) -> Int {
        let counter = if preferred < depth && !self.chance(4) { Int::Counter(preferred) } else { self.counter(depth) };
        let varying = match self.rng.u8(..24) {
            0 => op(Int::Number(2), "*", counter),
            1 => op(counter, "+", self.counter(depth)),
            2 => op(counter, "-", self.counter(depth)),
            3 => op(self.size(), "-", counter),
            4 => op(counter, "/", Int::Number(2)),
            5 => op(counter, "%", Int::Number(3)),
            6 => Int::Number(0),
            _ => counter,
        };
        let offset = [0, 0, 0, 0, 0, 1, -1, 1, -1, 2, -4][self.rng.usize(..11)];
        op(varying, "+", Int::Number(EXTENT / 2 + offset))
    }

    fn reference(&mut self, depth: usize) -> Reference {
        if self.chance(6) {
            return Reference { name: ["s", "t"][self.rng.usize(..2)], subscripts: Vec::new(), indirect: false };
        }
        let (name, rank) = ARRAYS[self.rng.usize(..ARRAYS.len())];
        let subscripts = (0..rank).map(|at| self.subscript(depth, (depth + at).saturating_sub(rank))).collect();
        Reference { name, subscripts, indirect: rank == 1 && self.chance(12) }
    }

    fn text(&self, reference: &Reference) -> String {
        let (name, subscripts) = (reference.name, reference.subscripts.iter().map(Int::text).collect::<Vec<_>>());
        match subscripts.as_slice() {
            [at] if reference.indirect => format!("{name}[idx[{at}]]"),
            [row, column] if self.program.rows == Rows::Linearised => format!("{name}[{row} * w + {column}]"),
            _ => subscripts.iter().fold(name.to_owned(), |text, at| format!("{text}[{at}]")),
        }
    }

    fn is_float(&self, reference: &Reference) -> bool {
        let array = ARRAYS.iter().position(|(name, _)| *name == reference.name).unwrap_or(0);
        matches!(self.program.types[array], "double" | "float")
    }

    /// Floating-point values stay finite, and never become integers, for which they might be too large.
    fn value(&mut self, depth: usize, is_float: bool, reads: &mut Vec<Reference>) -> String {
        let mut operand = |writer: &mut Writer| {
            let read = writer.reference(depth);
            let text = match (is_float, writer.is_float(&read)) {
                (true, false) => format!("({} % 7)", writer.text(&read)),
                (false, true) => format!("({} > 0)", writer.text(&read)),
                _ => writer.text(&read),
            };
            reads.push(read);
            text
        };
        let (form, a, counter) = (self.rng.u8(..8), operand(self), self.counter(depth).text());
        match (is_float, form) {
            (_, 0) => a,
            (true, 1) => format!("0.7f * {a} + {counter}"),
            (true, 2) => format!("sqrt(fabs({a})) - 0.3"),
            (true, 3) => format!("{a} > 0.5 ? 0.4 * {} : 1.1", operand(self)),
            (true, 4) => format!("fmax({a}, {}) * 0.9", operand(self)),
            (true, _) => format!("0.6f * {a} - 0.3f * {} + 1", operand(self)),
            (false, 1) => format!("3 * {a} + {counter}"),
            (false, 2) => format!("{a} / 3 - {counter} % 4"),
            (false, 3) => format!("{a} % 5 ? 100 / ({a} % 5) : {}", operand(self)),
            (false, 4) => format!("({a} >> 1) ^ {}", operand(self)),
            (false, _) => format!("5 * {a} + {} + 1", operand(self)),
        }
    }

    fn assignment(&mut self, depth: usize, reads: &mut Vec<Reference>, writes: &mut Vec<Reference>) -> String {
        let target = self.reference(depth);
        let (text, is_float) = (self.text(&target), self.is_float(&target));
        let value = self.value(depth, is_float, reads);
        let updates = self.chance(3);
        reads.extend(updates.then(|| target.clone()));
        writes.push(target);
        match (updates, is_float) {
            (false, _) => format!("{text} = {value};"),
            (true, true) => format!("{text} += 0.003f * ({value});"),
            (true, false) => format!("{text} {}= {value};", ["+", "+", "-", "^", "*"][self.rng.usize(..5)]),
        }
    }

    fn statement(&mut self, depth: usize) -> Node {
        self.statements_left = self.statements_left.saturating_sub(1);
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let mut text = self.assignment(depth, &mut reads, &mut writes);
        if self.chance(7) {
            let tested = self.reference(depth);
            text = format!("if ({} > 1) {text}", self.text(&tested));
            reads.push(tested);
            if self.chance(3) {
                text += &format!(" else {}", self.assignment(depth, &mut reads, &mut writes));
            }
        }
        Node::Statement { line: self.line(depth + 1, &text), reads, writes }
    }
}
