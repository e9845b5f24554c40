//! Random programs that look like people's: C text, and the tree that its trace comes from.
//!
//! They have no undefined behaviour at the sizes in [`TRIALS`], and their floating-point values stay finite.

use super::genome::{Choices, Genome, Piece};
use super::trace::{self, COUNTERS, Event, Int, Node, Reference, Sizes};

/// The extent of every dimension. Subscripts are centred, so that no size up to 11 leaves it.
pub const EXTENT: i64 = 80;
/// `n` and `m`: unequal, and around 0, 1, the tile sizes and the vector widths. In the last, pointers overlap.
pub const TRIALS: [[i64; 2]; 9] = [[11, 9], [0, 3], [1, 1], [2, 0], [3, 8], [5, 4], [7, 11], [-1, 2], [9, 7]];
const ARRAYS: [&str; 4] = ["A", "B", "u", "v"];
/// The variables whose elements the trace knows, by their names in the source.
pub const TRACED: [&str; 9] = ["A", "B", "u", "v", "s", "t", "g", "p", "count"];
const TYPES: [&str; 10] =
    ["double", "double", "double", "float", "float", "int", "int", "short", "unsigned char", "unsigned long"];

/// Behind a guard, so that many versions of a program can be one file.
const DECLARATIONS: &str = "#ifndef DECLARATIONS
#define DECLARATIONS
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define FOR(c, from, to) for (COUNTER c = (from); c < (to); c++)
#define AT(array, row, column) (array)[(row) * w + (column)]
#define SQUARE(x) ((x) * (x))
#define SET(to, value) to = (value)
#define MIDDLE 40
enum { FEW = 6 };
typedef unsigned long size;
struct pair { double x, y; };
struct state { int at; SIZE n; double scale, sum, *data; };
double fabs(double), sqrt(double), log(double), fmax(double, double);
extern double g;
static const double damping = 0.25;
static inline int smaller(int a, int b) { return a < b ? a : b; }
static inline double blend(double a, double b) { return 0.25 * a + 0.5 * b; }
static double clamp(double x, const double top) { if (x > top) return top; return x; }";
/// Names that generated code would like to use.
const RIVALS: &str = "#define i_t 1\n#define j_t 1\n#define c0 1\n#define p0 1\n#define A_pack 1\n#define s_x 1";

#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Fixed,
    Variable,
    Linearised,
    ThroughMacro,
}

/// What a program has beyond loops over arrays. Each rules the others out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    Plain,
    /// Pointers and integers that step, regularly or not.
    Inductions,
    /// OpenMP and loop pragmas, wherever the trace shows that what they claim is true.
    Directives,
    /// Calls that may set `errno`.
    Errors,
}

struct Style {
    /// Of the elements of [`ARRAYS`].
    types: [&'static str; 4],
    counter_type: &'static str,
    size_type: &'static str,
    counters_outlive: bool,
    restricted: bool,
    rows: Rows,
    structs: bool,
    /// `n` is the member of a struct.
    member_bound: bool,
    macros: bool,
    /// `count` is shared by `omp atomic`, and not by a reduction.
    atomic: bool,
    flavour: Flavour,
}

pub struct Program {
    pub text: String,
    style: Style,
    body: Vec<Node>,
}

/// A loop or a condition whose closing brace is still to come.
struct Open {
    node: Node,
    closing: String,
}

/// A line above a loop, for a directive that makes a claim about it.
struct Claim {
    line: usize,
    directive: String,
    exempt: &'static [&'static str],
}

/// An operand or target as C writes it, with what it touches.
struct Place {
    text: String,
    ty: &'static str,
    reference: Reference,
}

struct Writer<'a> {
    style: Style,
    choices: Choices<'a>,
    lines: Vec<String>,
    open: Vec<Open>,
    body: Vec<Node>,
    claims: Vec<Claim>,
    guarded: bool,
    /// Of the statement that is being written.
    reads: Vec<Reference>,
    writes: Vec<Reference>,
}

fn is_float(ty: &str) -> bool {
    matches!(ty, "double" | "float")
}

fn scalar(name: &'static str) -> Reference {
    Reference { name, subscripts: Some(Vec::new()) }
}

impl Style {
    fn new(mut choices: Choices) -> Style {
        use Flavour::*;
        let mut types = [(); 4].map(|()| choices.of(&TYPES));
        if !choices.one_in(2) {
            types = [types[0]; 4];
        }
        let counter_type = choices.of(&[
            "int",
            "int",
            "int",
            "int",
            "long",
            "short",
            "signed char",
            "unsigned",
            "size",
            "unsigned char",
        ]);
        let size_type = match counter_type {
            "unsigned" | "size" => counter_type,
            _ => choices.of(&["int", "int", "long"]),
        };
        let structs = choices.one_in(3);
        let flavour =
            choices.of(&[Plain, Plain, Plain, Plain, Plain, Inductions, Inductions, Directives, Directives, Errors]);
        Style {
            types,
            counter_type,
            size_type,
            counters_outlive: choices.one_in(4),
            // Where an induction is irregular, overlap cannot be tested, and only the source's loops would run.
            restricted: choices.below(6) > if flavour == Inductions { 1 } else { 3 },
            rows: choices.of(&[
                Rows::Fixed,
                Rows::Fixed,
                Rows::Fixed,
                Rows::Variable,
                Rows::Linearised,
                Rows::ThroughMacro,
            ]),
            structs,
            member_bound: choices.one_in(2) && structs,
            macros: choices.one_in(2),
            atomic: choices.one_in(3),
            flavour,
        }
    }

    /// No counter, bound or condition may then be negative.
    fn is_unsigned(&self) -> bool {
        self.counter_type.starts_with("unsigned") || self.counter_type == "size"
    }

    fn trials(&self) -> [[i64; 2]; 9] {
        TRIALS.map(|sizes| sizes.map(|size| if self.is_unsigned() { size.max(0) } else { size }))
    }
}

impl Program {
    pub fn new(genome: &Genome) -> Program {
        let mut writer = Writer {
            style: Style::new(Choices(&genome.style)),
            choices: Choices::default(),
            lines: Vec::new(),
            open: Vec::new(),
            body: Vec::new(),
            claims: Vec::new(),
            guarded: false,
            reads: Vec::new(),
            writes: Vec::new(),
        };
        writer.head();
        genome.pieces.iter().for_each(|piece| writer.piece(piece));
        writer.finish()
    }

    pub fn flavour(&self) -> Flavour {
        self.style.flavour
    }

    pub fn trace(&self, sizes: Sizes) -> Vec<Event> {
        trace::trace(&self.body, Sizes { w: if self.style.rows == Rows::Fixed { EXTENT } else { sizes.w }, ..sizes })
    }

    /// The macros by which `harness.c` calls it.
    pub fn description(&self) -> String {
        let Style { types: [a, b, u, v], restricted, flavour, .. } = self.style;
        let may_overlap = !restricted && flavour != Flavour::Directives;
        let trials: String = self.style.trials().map(|[n, m]| format!("{{{n}, {m}}}, ")).concat();
        format!(
            "#define EXTENT {EXTENT}\n#define TRIALS {trials}\n#define MAY_OVERLAP {}\n\
             #define A_TYPE {a}\n#define B_TYPE {b}\n#define U_TYPE {u}\n#define V_TYPE {v}\n",
            u8::from(may_overlap)
        )
    }
}

/// The function and its loops.
impl<'a> Writer<'a> {
    /// Gives the number of the last line.
    fn line(&mut self, text: &str) -> usize {
        let indent = "  ".repeat(self.open.len());
        self.lines.extend(text.split('\n').map(|line| format!("{indent}{line}")));
        self.lines.len()
    }

    fn head(&mut self) {
        let Style { types, counter_type, size_type, rows, .. } = self.style;
        let restrict = if self.style.restricted { "restrict " } else { "" };
        let declare = |(name, ty): (&str, &str)| match (name, rows) {
            ("A" | "B", Rows::Fixed) => format!("{ty} {name}[{restrict}{EXTENT}][{EXTENT}]"),
            ("A" | "B", Rows::Variable) => format!("{ty} {name}[{restrict}w][w]"),
            _ => format!("{ty} *{restrict}{name}"),
        };
        let arrays: Vec<String> = ARRAYS.into_iter().zip(types).map(declare).collect();
        let declared = if self.style.counters_outlive { "" } else { counter_type };
        self.line(&DECLARATIONS.replace("COUNTER", declared).replace("SIZE", size_type));
        if self.style.macros {
            self.line(RIVALS);
        }
        self.line(&format!(
            "#endif\nvoid kernel({size_type} n, const {size_type} m, int w, {}, const int *{restrict}idx,\n  \
             double *{restrict}q, double *{restrict}z, struct pair *{restrict}r, struct state *{restrict}st, double *out)\n{{",
            arrays.join(", ")
        ));
        self.line(&format!("{counter_type} i = 7, j = 8, k = 9;\n{} s = 3;\nregister {0} t = 5;", types[0]));
        self.line("double p = 0;\nlong count = 2;\nint x = m - 2;\n#pragma scop");
    }

    fn finish(mut self) -> Program {
        while !self.open.is_empty() {
            self.close();
        }
        self.line("#pragma endscop\nout[0] = s, out[1] = count, out[2] = x;");
        // A counter's final value must not depend on data, nor on threads.
        if !self.guarded && self.claims.is_empty() {
            self.line("out[3] = i, out[4] = j, out[5] = k, out[6] = p;");
        }
        self.line("}");
        let trace = |[n, m]: [i64; 2]| trace::trace(&self.body, Sizes { n, m, w: EXTENT });
        let traces = if self.claims.is_empty() { Vec::new() } else { self.style.trials().map(trace).into() };
        for Claim { line, directive, exempt } in &self.claims {
            if traces.iter().all(|events| trace::is_independent(events, line + 1, exempt)) {
                self.lines[line - 1] += directive;
            }
        }
        Program { text: self.lines.join("\n") + "\n", style: self.style, body: self.body }
    }

    fn depth(&self) -> usize {
        self.open.iter().filter(|open| matches!(open.node, Node::Loop { .. })).count()
    }

    fn add(&mut self, node: Node) {
        match self.open.last_mut().map(|open| &mut open.node) {
            Some(Node::Loop { body, .. } | Node::Guard { body, .. }) => body.push(node),
            _ => self.body.push(node),
        }
    }

    fn close(&mut self) {
        let Some(Open { node, closing }) = self.open.pop() else { return };
        self.line(&closing);
        self.add(node);
        if self.open.last().is_some_and(|open| matches!(open.node, Node::Guard { .. })) {
            self.close();
        }
    }

    fn piece(&mut self, piece: &'a Piece) {
        self.choices = Choices(&piece.place);
        (0..self.choices.of(&[0, 0, 0, 1, 1, 3, 3])).for_each(|_| self.close());
        let depth = self.choices.of(&[1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 0]).max(self.body.is_empty().into());
        // Deeper down, inductions would leave their arrays.
        let depth = if self.style.flavour == Flavour::Inductions { depth.min(2) } else { depth };
        for at in self.depth()..depth {
            self.choices = Choices(&piece.loops[at]);
            self.open_loop(at);
        }
        self.choices = Choices(&piece.statement);
        self.conditional_statement();
    }

    fn offset(&mut self, options: &[i64]) -> i64 {
        let offset = self.choices.of(options);
        if self.style.is_unsigned() { offset.abs() } else { offset }
    }

    fn counter(&mut self) -> Int {
        match self.depth() {
            0 => Int::Number(self.choices.of(&[0, 1, 2])),
            depth => Int::Counter(self.choices.below(depth)),
        }
    }

    fn size(&mut self) -> Int {
        let (at, n) = (self.choices.below(2), if self.style.member_bound { "st->n" } else { "n" });
        Int::Size(at, [n, "m"][at])
    }

    fn bounds(&mut self) -> (Int, Int) {
        let outer = self.counter().plus(self.offset(&[0, 1, -1]));
        let (start, size) = (Int::Number(self.choices.of(&[0, 1])), self.size().plus(self.offset(&[0, 0, 1, -1])));
        let least = if self.style.macros { "MIN" } else { "smaller" };
        match self.choices.below(16) {
            0..10 => (start, size),
            10 => (outer, size),
            11 => (start, outer.plus(1)),
            12 if self.style.is_unsigned() => (outer.clone(), size.op(least, outer.plus(3))),
            12 => (Int::Number(0).op("MAX", outer.clone().plus(-2)), size.op(least, outer.plus(1))),
            13 => (Int::Number(self.offset(&[0, -1, -3])), Int::Number(self.choices.of(&[4, 1, 8, 9]))),
            14 => (start, Int::Named("FEW", 6)),
            _ => (Int::Number(self.offset(&[-1, -3])), size.op("/", Int::Number(2))),
        }
    }

    fn open_loop(&mut self, depth: usize) {
        let (mut low, mut end) = self.bounds();
        let step = self.choices.of(&[1, 1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2]);
        let step = if self.style.is_unsigned() { step.max(-1) } else { step };
        let (form, claim) = (self.choices.below(8), self.choices.below(8));
        if self.choices.one_in(14) && depth > 0 {
            let tested = self.place().text;
            let line = self.line(&format!("if ({tested} > 1) {{"));
            let node = Node::Guard { line, tested: std::mem::take(&mut self.reads), body: Vec::new() };
            self.open.push(Open { node, closing: "}".to_owned() });
            self.guarded = true;
        }
        let (c, from, to) = (COUNTERS[depth], low.text(), end.text());
        let start = if self.style.counters_outlive { c.to_owned() } else { format!("{} {c}", self.style.counter_type) };
        let also = match self.style.flavour {
            Flavour::Inductions => ["", "", "", "", "", "", ", x++", ", q++"][claim],
            _ => "",
        };
        let mut closing = "}".to_owned();
        let mut is_canonical = true;
        let header = match (step, form) {
            (1, 5 | 6) if self.style.macros => format!("FOR({c}, {from}, {to}) {{"),
            (1, 4) if !self.style.is_unsigned() => format!("for ({start} = {from}; {c} <= {to} - 1; ++{c}{also}) {{"),
            (1.., 7) => {
                (closing, is_canonical) = (format!("  {c} += {step};\n}} }}"), false);
                format!("{{ {start} = {from}; while ({c} < {to}) {{")
            }
            (1, _) => format!("for ({start} = {from}; {c} < {to}; {c}++{also}) {{"),
            (2.., _) => format!("for ({start} = {from}; {c} < {to}; {c} += {step}{also}) {{"),
            _ if matches!(self.style.counter_type, "unsigned" | "size") && from == "0" => {
                is_canonical = false;
                format!("for ({start} = {to}; {c}-- > 0;) {{")
            }
            _ if self.style.is_unsigned() => {
                (low, end) = (low.plus(1), end.plus(1));
                format!("for ({start} = {to}; {c} > {from}; {c}--{also}) {{")
            }
            _ => format!("for ({start} = {to} - 1; {c} >= {from}; {c} -= {}{also}) {{", -step),
        };
        if is_canonical && self.style.flavour == Flavour::Directives {
            self.directive(claim, depth);
        }
        let line = self.line(&header);
        self.open.push(Open { node: Node::Loop { line, low, end, step, body: Vec::new() }, closing });
    }

    fn directive(&mut self, choice: usize, depth: usize) {
        let inner = &COUNTERS[depth + 1..];
        let private = [["p"].as_slice(), if self.style.counters_outlive { inner } else { &[] }].concat().join(", ");
        let clauses = format!("private({private}){}", if self.style.atomic { "" } else { " reduction(+: count)" });
        let (directive, exempt): (String, &[&str]) = match choice {
            0 => return,
            1 | 2 => {
                self.line(["#pragma GCC unroll 2", "#pragma clang loop unroll(disable)"][choice - 1]);
                return;
            }
            3 => ("#pragma GCC ivdep".to_owned(), &[]),
            _ if depth == 0 => (format!("#pragma omp parallel for {clauses}"), &["p", "count"]),
            _ if self.style.atomic => return,
            _ => (format!("#pragma omp simd {clauses}"), &["p", "count"]),
        };
        let line = self.line("");
        self.claims.push(Claim { line, directive, exempt });
    }
}

/// Statements.
impl Writer<'_> {
    fn conditional_statement(&mut self) {
        if self.depth() == 0 || !self.choices.one_in(7) {
            return self.statement().into_iter().for_each(|node| self.add(node));
        }
        let mut cond = self.condition();
        if self.choices.one_in(4) {
            cond = cond.op(self.choices.of(&["&&", "||"]), self.condition());
        }
        let has_else = self.choices.one_in(2);
        self.line(&format!("if {} {{", cond.text()));
        let (then, mut otherwise) = (self.statement(), Vec::new());
        if has_else {
            self.line("} else {");
            otherwise = self.statement();
        }
        self.line("}");
        self.add(Node::If { cond, then, otherwise });
    }

    fn condition(&mut self) -> Int {
        let counter = self.counter();
        match self.choices.below(4) {
            0 => Int::Number(self.choices.of(&[0, 1, 3])).op("<", counter),
            1 => counter.op("+", self.counter()).op("<", self.size()),
            2 => counter.op("!=", Int::Counter(0).plus(self.offset(&[1, 0]))),
            _ => counter.op("%", Int::Number(self.choices.of(&[2, 3]))).op("==", Int::Number(self.offset(&[0, 1, -1]))),
        }
    }

    /// Writes a line with the reads and writes that were gathered for it.
    fn simple(&mut self, text: &str) -> Node {
        let (reads, writes) = (std::mem::take(&mut self.reads), std::mem::take(&mut self.writes));
        Node::Statement { line: self.line(text), reads, writes }
    }

    fn statement(&mut self) -> Vec<Node> {
        let inductions = self.style.flavour == Flavour::Inductions;
        let text = match self.choices.below(16) {
            7..=8 if inductions => self.movement(),
            9..=10 if inductions => {
                let targets = ["*q++", "z[x++]", "*--q", "z[--x]", "r++->y", "st->data[st->at++]"];
                format!("{} = {};", self.choices.of(&targets), self.value("double"))
            }
            0..=10 => self.assignment(),
            11 => {
                let value = self.value("double");
                self.writes.push(scalar("p"));
                let first = self.simple(&format!("p = {value};"));
                let (target, _) = self.target();
                self.reads.push(scalar("p"));
                return vec![first, self.simple(&format!("{target} = p > 1 ? 2 : 1;"))];
            }
            12 => {
                if self.style.atomic && self.style.flavour == Flavour::Directives {
                    self.line("#pragma omp atomic");
                }
                self.reads.push(scalar("count"));
                self.writes.push(scalar("count"));
                format!("count += {};", self.value("long"))
            }
            13 => {
                let (target, ty) = self.target();
                self.reads.extend(self.writes.clone());
                let value = self.operand(ty);
                // gcc drops the loads of `x > x`, which the harness must see.
                let value = if value == target { format!("{value} / 2") } else { value };
                format!("if ({value} > {target}) {target} = {value};")
            }
            _ => {
                let (tested, has_else) = (self.place().text, self.choices.one_in(2));
                let then = self.assignment();
                let otherwise = if has_else { format!(" else {}", self.assignment()) } else { String::new() };
                format!("if ({tested} > 1) {then}{otherwise}")
            }
        };
        vec![self.simple(&text)]
    }

    fn movement(&mut self) -> String {
        let regular = ["x++", "q++", "x += 2", "q -= 2", "q = q + 3", "r++", "st->at--"];
        let irregular = ["x = @", "x = 4", "if (z[@] > 0) x++", "if (@ > 1) x--", "if (*q > 0) q++; else ++q"];
        let by_size: &[&str] = if self.depth() < 2 { &["q += m", "x -= m", "x += @"] } else { &[] };
        self.choices.of(&[&regular, by_size, &irregular].concat()).replace('@', &self.counter().text()) + ";"
    }

    /// A place that the statement writes, and its type.
    fn target(&mut self) -> (String, &'static str) {
        let Place { text, ty, reference } = self.place();
        self.reads.pop();
        self.writes.push(reference);
        (text, ty)
    }

    fn assignment(&mut self) -> String {
        let (updates, through_macro) = (self.choices.one_in(3), self.choices.one_in(5) && self.style.macros);
        let (target, ty) = self.target();
        self.reads.extend(self.writes.last().filter(|_| updates).cloned());
        let value = self.value(ty);
        match ty {
            _ if !updates && through_macro => format!("SET({target}, {value});"),
            _ if !updates => format!("{target} = {value};"),
            "double" | "float" => format!("{target} += 0.003f * ({value});"),
            "int" => format!("{target} {}= {value};", self.choices.of(&["+", "-", "^"])),
            _ => format!("{target} {}= {value};", self.choices.of(&["+", "-", "^", "*"])),
        }
    }

    fn subscript(&mut self, preferred: usize) -> Int {
        let stray = self.choices.one_in(4);
        let counter = if preferred < self.depth() && !stray { Int::Counter(preferred) } else { self.counter() };
        let varying = match self.choices.below(24) {
            0..17 => counter,
            17 => Int::Number(0),
            18 => Int::Number(2).op("*", counter),
            19 => counter.op("+", self.counter()),
            20 => counter.op("-", self.counter()),
            21 => self.size().op("-", counter),
            22 => counter.op("/", Int::Number(2)),
            _ => counter.op("%", Int::Number(3)),
        };
        match self.choices.of(&[0, 0, 0, 0, 0, 1, -1, 1, -1, 2, -4]) {
            0 if self.style.macros => varying.op("+", Int::Named("MIDDLE", EXTENT / 2)),
            offset => varying.plus(EXTENT / 2 + offset),
        }
    }

    /// A place that the statement reads.
    fn place(&mut self) -> Place {
        let place = match self.choices.below(12) {
            6 | 7 if self.style.flavour == Flavour::Inductions => {
                let (text, name) = self.choices.of(&[("z[x]", "z"), ("*q", "q"), ("z[x + 2]", "z"), ("r[1].x", "r")]);
                Place { text: text.to_owned(), ty: "double", reference: Reference { name, subscripts: None } }
            }
            8 | 9 if self.style.structs => self.member(),
            0..10 => self.element(),
            _ => {
                let ty = self.style.types[0];
                let (name, ty) = self.choices.of(&[("s", ty), ("s", ty), ("t", ty), ("t", ty), ("g", "double")]);
                Place { text: name.to_owned(), ty, reference: scalar(name) }
            }
        };
        self.reads.push(place.reference.clone());
        place
    }

    fn member(&mut self) -> Place {
        let name = self.choices.of(&["st->data[@]", "r[@].x", "r[@].y", "st->sum", "st->scale"]);
        let subscript = self.subscript(self.depth().saturating_sub(1));
        let text = name.replace('@', &subscript.text());
        let subscripts = Some(name.contains('@').then_some(subscript).into_iter().collect());
        Place { text, ty: "double", reference: Reference { name, subscripts } }
    }

    fn element(&mut self) -> Place {
        let array = self.choices.of(&[2, 3, 0, 1]);
        let (name, rank) = (ARRAYS[array], if array < 2 { 2 } else { 1 });
        let subscripts: Vec<Int> =
            (0..rank).map(|at| self.subscript((self.depth() + at).saturating_sub(rank))).collect();
        let (texts, form): (Vec<String>, _) = (subscripts.iter().map(Int::text).collect(), self.choices.below(12));
        let text = match (texts.as_slice(), self.style.rows) {
            ([at], _) if form == 11 => format!("{name}[idx[{at}]]"),
            ([at], _) if form == 10 => format!("(*({name} + {at}))"),
            ([row, column], Rows::Linearised) => format!("{name}[{row} * w + {column}]"),
            ([row, column], Rows::ThroughMacro) => format!("AT({name}, {row}, {column})"),
            _ => texts.iter().fold(name.to_owned(), |text, at| format!("{text}[{at}]")),
        };
        let subscripts = (rank == 2 || form != 11).then_some(subscripts);
        Place { text, ty: self.style.types[array], reference: Reference { name, subscripts } }
    }

    /// A small value for an assignment to `ty`. Floating-point ones never become integers, which they might not fit.
    fn operand(&mut self, ty: &str) -> String {
        let place = self.place();
        match (is_float(ty), is_float(place.ty)) {
            (true, false) => format!("({} % 7)", place.text),
            (false, true) => format!("({} > 0)", place.text),
            (false, false) if place.ty == "unsigned long" => format!("(int)({} % 997)", place.text),
            _ => place.text,
        }
    }

    fn value(&mut self, ty: &str) -> String {
        let (form, a, counter) = (self.choices.below(10), self.operand(ty), self.counter().text());
        let errors = self.style.flavour == Flavour::Errors;
        if is_float(ty) {
            return match form {
                0 => a,
                1 => format!("0.7f * {a} + {counter}"),
                2 | 3 if errors => format!("(sqrt({a} + 1) > 0.5)"),
                4 | 5 if errors => format!("{a} > -0.5 ? log({a}) > 0 : 2"),
                2 => format!("sqrt(fabs({a})) - damping"),
                3 => format!("{a} > 0.5 ? 0.4 * {} : 1.1", self.operand(ty)),
                4 => format!("fmax({a}, {}) * 0.9", self.operand(ty)),
                5 => format!("blend({a}, {})", self.operand(ty)),
                6 if self.style.macros => format!("MIN(SQUARE({a}), 2)"),
                6 => format!("clamp({a}, 1.5)"),
                _ => format!("0.6f * {a} - 0.3f * {} + 1", self.operand(ty)),
            };
        }
        let value = match form {
            0 => a,
            1 => format!("3 * {a} + (int){counter}"),
            2 => format!("{a} / 3 - (int)({counter} % 4)"),
            3 => format!("{a} % 5 ? 100 / ({a} % 5) : {}", self.operand(ty)),
            4 => format!("({a} >> 1) ^ {}", self.operand(ty)),
            5 if self.style.macros => format!("MAX({a}, {})", self.operand(ty)),
            _ => format!("5 * {a} + {} + 1", self.operand(ty)),
        };
        format!("({value}) % 1009")
    }
}
