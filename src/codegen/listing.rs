//! The AST as C-like text. Printing it gives each node its line number.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::explain;
use super::tree::{Ast, Call, Cell, For, Node, NodeKind};
use crate::model::{Scop, Storage, numbered};
use crate::poly::{Affine, Syntax, Var};

/// A bound of more characters is worth a name where the header does not fit.
const SHORT_BOUND: usize = 14;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// `Node::line` counts in this list, from 1.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    /// Indented by two spaces a level.
    pub text: String,
    /// The loop of the schedule that starts on this line.
    pub loop_id: Option<usize>,
    /// The statement of the input that this line runs.
    pub statement: Option<usize>,
    /// Why the line is as it is, in a sentence or two.
    pub explanation: String,
    pub named: Option<NamedBounds>,
}

/// A loop's header for a narrow pane, with names in place of its long bounds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedBounds {
    /// The lines before the header. A remainder loop has none: it uses those of the loop that it completes.
    pub definitions: Vec<String>,
    pub header: String,
}

impl Listing {
    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{}\n", line.text)).collect()
    }
}

/// `input` is the region before its storage was settled.
pub fn number_lines(ast: &mut Ast, input: &Scop) -> Listing {
    let scop = ast.scop.clone();
    let mut printer = Printer {
        scop: &scop,
        input,
        origins: &ast.origins,
        counters: Vec::new(),
        width: 1,
        indent: 0,
        lines: Vec::new(),
    };
    for array in scop.arrays[input.arrays.len()..]
        .iter()
        .filter(|array| array.storage == Storage::Temporary && !array.dims.is_empty())
    {
        let dims: String = array.dims.iter().flatten().map(|extent| format!("[{}]", printer.show(extent))).collect();
        let explanation = "Storage that the schedule adds; the region allocates and frees it.".to_owned();
        printer.push(Line {
            text: format!("{} {}{dims};", array.element.c_name(), array.name),
            explanation,
            ..Line::default()
        });
    }
    printer.nodes(&mut ast.body);
    Listing { lines: printer.lines }
}

/// The three clauses of a loop's header, for `group` iterations a trip.
pub fn clauses(plain: &For, group: u32, show: &dyn Fn(&Affine) -> String) -> [String; 3] {
    let (name, stride) = (&plain.name, plain.step * i64::from(group));
    let reach = stride - plain.step;
    let end = match reach {
        0 => name.clone(),
        1.. => format!("{name} + {reach}"),
        _ => format!("{name} - {}", -reach),
    };
    let test = match plain.step > 0 {
        true if plain.last.constant() == -1 && plain.last.as_constant().is_none() => {
            format!("{end} < {}", show(&(plain.last.clone() + 1)))
        }
        true => format!("{end} <= {}", show(&plain.last)),
        false => format!("{end} >= {}", show(&plain.last)),
    };
    let advance = match stride {
        1 => format!("{name}++"),
        -1 => format!("{name}--"),
        0.. => format!("{name} += {stride}"),
        _ => format!("{name} -= {}", -stride),
    };
    [format!("{name} = {}", show(&plain.first)), test, advance]
}

/// The headers of a loop and of its remainder loop.
fn headers(plain: &For, show: &dyn Fn(&Affine) -> String) -> [String; 2] {
    let [_, test, advance] = clauses(plain, 1, show);
    [format!("for ({})", clauses(plain, plain.group, show).join("; ")), format!("for (; {test}; {advance})")]
}

struct Printer<'a> {
    scop: &'a Scop,
    input: &'a Scop,
    origins: &'a [Option<usize>],
    counters: Vec<String>,
    /// The width of the enclosing vector, or 1.
    width: u32,
    indent: usize,
    lines: Vec<Line>,
}

impl Printer<'_> {
    fn name(&self, var: Var) -> String {
        match var {
            Var::Loop(depth) | Var::Iter(depth) => self.counters[depth].clone(),
            Var::Param(at) => self.scop.params[at].name.clone(),
            Var::Lane => "lane".to_owned(),
        }
    }

    fn show(&self, expr: &Affine) -> String {
        expr.show_compared(Syntax::Ast, &|var| self.name(var))
    }

    /// A value that differs by lane reads `first:last`, or `first:last:step`.
    fn show_lanes(&self, expr: &Affine) -> String {
        let in_lane =
            |lane: u32| self.show(&expr.substitute(&|var| (var == Var::Lane).then(|| i64::from(lane).into())));
        match expr.slope(Var::Lane) {
            Some(0) | None => self.show(expr),
            Some(1) => format!("{}:{}", in_lane(0), in_lane(self.width - 1)),
            Some(step) => format!("{}:{}:{step}", in_lane(0), in_lane(self.width - 1)),
        }
    }

    fn push(&mut self, mut line: Line) -> u32 {
        let named = line.named.iter_mut().flat_map(|named| named.definitions.iter_mut().chain([&mut named.header]));
        named.chain([&mut line.text]).for_each(|text| text.insert_str(0, &"  ".repeat(self.indent)));
        self.lines.push(line);
        self.lines.len() as u32
    }

    /// Prints `head` and the nodes below it, in braces where C would need them.
    fn block(&mut self, mut head: Line, comment: &str, nodes: &mut [Node], braces: bool) -> u32 {
        let braces = braces || statements(nodes) != 1;
        for text in head.named.iter_mut().map(|named| &mut named.header).chain([&mut head.text]) {
            *text += if braces { " {" } else { "" };
            if !comment.is_empty() {
                *text += &format!("  // {comment}");
            }
        }
        let line = self.push(head);
        self.indent += 1;
        self.nodes(nodes);
        self.indent -= 1;
        if braces {
            self.push(Line { text: "}".to_owned(), ..Line::default() });
        }
        line
    }

    fn nodes(&mut self, nodes: &mut [Node]) {
        for node in nodes {
            node.line = self.lines.len() as u32 + 1;
            match &mut node.kind {
                NodeKind::For(plain) => self.for_loop(plain),
                NodeKind::Call(call) => self.call(call),
                NodeKind::Vector(vector) => {
                    self.width = vector.width;
                    self.nodes(&mut vector.body);
                    self.width = 1;
                }
                NodeKind::If { cond, then, otherwise } => {
                    let text = format!("if ({})", cond.show(Syntax::Ast, &|var| self.name(var)));
                    let head = Line { text, explanation: explain::condition(!otherwise.is_empty()), ..Line::default() };
                    self.block(head, "", then, !otherwise.is_empty());
                    if !otherwise.is_empty() {
                        self.lines.pop();
                        self.block(Line { text: "} else".to_owned(), ..Line::default() }, "", otherwise, true);
                    }
                }
            }
        }
    }

    /// The headers of a loop and of its remainder loop, if it has a long bound.
    fn named_bounds(&self, plain: &For) -> Option<[NamedBounds; 2]> {
        let definitions = RefCell::new(BTreeSet::new());
        let show = |bound: &Affine| {
            let text = self.show(bound);
            if text.len() <= SHORT_BOUND {
                return text;
            }
            let stem = format!("{}_{}", plain.name, if *bound == plain.first { "start" } else { "end" });
            let taken = [self.scop.reserved_names(), self.counters.clone()].concat();
            let name = numbered(&stem).find(|name| !taken.contains(name)).unwrap_or_default();
            definitions.borrow_mut().insert((*bound != plain.first, format!("{name} = {text}")));
            name
        };
        let [header, remainder] = headers(plain, &show);
        let definitions: Vec<String> = definitions.take().into_iter().map(|(_, text)| text).collect();
        let remainder = NamedBounds { definitions: Vec::new(), header: remainder };
        (!definitions.is_empty()).then_some([NamedBounds { definitions, header }, remainder])
    }

    fn for_loop(&mut self, plain: &mut For) {
        let [header, rest_header] = headers(plain, &|expr| self.show(expr));
        let [named, rest_named] = self.named_bounds(plain).map_or([None, None], |both| both.map(Some));
        let explanation = explain::bounds(plain, &|expr| self.show(expr));
        self.counters.push(plain.name.clone());
        let head = Line { text: header, named, loop_id: plain.origin, explanation, ..Line::default() };
        let comment = self.comment(plain);
        self.block(head, &comment, &mut plain.body, false);
        if !plain.remainder.is_empty() {
            let explanation = explain::remainder(plain.group);
            let head =
                Line { text: rest_header, named: rest_named, loop_id: plain.origin, explanation, ..Line::default() };
            plain.remainder_line = self.block(head, "remainder", &mut plain.remainder, false);
        }
        self.counters.pop();
    }

    fn comment(&self, plain: &For) -> String {
        let mut parts = Vec::new();
        if plain.parallel.is_some() {
            parts.push("parallel".to_owned());
        }
        if plain.group > 1 {
            let vector = matches!(plain.body.as_slice(), [Node { kind: NodeKind::Vector(vector), .. }] if vector.origin == plain.origin);
            parts.push(format!("{} {}", plain.group, if vector { "lanes" } else { "copies" }));
        }
        let mut kept: Vec<String> = Vec::new();
        for Cell { array, reduction, .. } in &plain.cells {
            let part = format!(
                "{} {}",
                self.scop.arrays[*array].name,
                if reduction.is_some() { "reduced by lane" } else { "in registers" }
            );
            if !kept.contains(&part) {
                kept.push(part);
            }
        }
        [parts, kept].concat().join(", ")
    }

    fn call(&mut self, call: &Call) {
        let (statement, origin) = (&self.scop.statements[call.statement], self.origins[call.statement]);
        let mut text = match origin {
            Some(origin) => {
                let args =
                    call.args[..self.input.statements[origin].iterators.len()].iter().map(|arg| self.show_lanes(arg));
                format!("S{origin}({});", args.collect::<Vec<_>>().join(", "))
            }
            None => {
                let element = |at: usize| {
                    let access = &statement.accesses[at];
                    let subscripts = access.affine_subscripts().unwrap_or_default();
                    subscripts.iter().fold(access.text.clone(), |text, value| {
                        format!("{text}[{}]", self.show(&value.at(&call.args)))
                    })
                };
                let factor = statement.accesses.get(1).filter(|_| statement.accesses.len() > 2);
                let factor = factor.map(|access| format!("{} * ", access.text)).unwrap_or_default();
                format!("{} = {factor}{};", element(statement.accesses.len() - 1), element(0))
            }
        };
        if let Some(mask) = &call.mask {
            text = format!("where ({}) {text}", mask.show(Syntax::Ast, &|var| self.name(var)));
        }
        let explanation = explain::call(statement, origin, self.width, call.mask.is_some());
        self.push(Line { text, statement: origin, explanation, ..Line::default() });
    }
}

/// How many C statements the nodes print as.
fn statements(nodes: &[Node]) -> usize {
    let count = |node: &Node| match &node.kind {
        NodeKind::Vector(vector) => statements(&vector.body),
        NodeKind::For(plain) if !plain.remainder.is_empty() => 2,
        _ => 1,
    };
    nodes.iter().map(count).sum()
}
