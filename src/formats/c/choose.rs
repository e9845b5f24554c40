//! Chooses the region: between pragmas, on a line, or the largest that is static control.

use std::ops::Range;

use super::lower::{self, Refusal};
use super::site::Site;
use super::source::{Directive, Source};
use super::syntax::{Function, Kind, Node, Program};
use crate::diag::{Diagnostic, Result, bail};
use crate::input::Input;

/// The region, and what the user should know about the choice.
pub fn choose<'a>(program: &'a Program, source: &'a Source, input: &Input) -> Result<(Site<'a>, Vec<String>)> {
    let functions = functions(program, source, input)?;
    if let Some(line) = input.line {
        return Ok((loop_on_line(program, source, &functions, line)?, Vec::new()));
    }
    let mut marked = marked_ranges(program, source)?;
    if input.function.is_some() {
        marked.retain(|(scop, _)| functions.iter().any(|function| function.body.range.contains(&scop.range.start)));
    }
    if marked.is_empty() {
        return largest(program, source, &functions, input);
    }
    let (scop, endscop) = marked[position(input, marked.len(), source)?.unwrap_or(0)];
    let note = format!("the file marks {} regions and this is the first; --scop N opens another", marked.len());
    let notes = (marked.len() > 1 && input.scop.is_none()).then_some(note);
    Ok((between(program, source, scop, endscop)?, notes.into_iter().collect()))
}

fn functions<'a>(program: &'a Program, source: &Source, input: &Input) -> Result<Vec<&'a Function>> {
    let all: Vec<_> = program.functions.iter().filter(|function| function.start.is_some()).collect();
    let Some(name) = &input.function else { return Ok(all) };
    if let Some(&function) = all.iter().find(|function| function.name == *name) {
        return Ok(vec![function]);
    }
    let mut names: Vec<_> = all.iter().map(|function| function.name.as_str()).collect();
    names.sort_by_key(|known| strsim::levenshtein(known, name));
    names.truncate(8);
    let error = Diagnostic::new(format!("{} defines no function `{name}`", source.name));
    Err(if names.is_empty() { error } else { error.note(format!("the closest are: {}", names.join(", "))) })
}

fn position(input: &Input, count: usize, source: &Source) -> Result<Option<usize>> {
    match input.scop {
        Some(wanted) if !(1..=count).contains(&wanted) => {
            let holder = input.function.as_ref().unwrap_or(&source.name);
            bail!("there is no region {wanted}: {holder} has {count}, counted from 1")
        }
        wanted => Ok(wanted.map(|wanted| wanted - 1)),
    }
}

fn marked_ranges<'a>(program: &Program, source: &'a Source) -> Result<Vec<(&'a Directive, &'a Directive)>> {
    let error = |message: &str, at: &Directive| Err(source.place(Diagnostic::new(message), at.range.start));
    let (mut pairs, mut open) = (Vec::new(), None);
    for directive in &source.directives {
        let opens = directive.starts_with(&["pragma", "scop"]);
        let marks = opens || directive.starts_with(&["pragma", "endscop"]);
        if !marks || program.skipped.iter().any(|skipped| skipped.contains(&directive.range.start)) {
            continue;
        }
        match (open.take(), opens) {
            (None, true) => open = Some(directive),
            (Some(scop), false) => pairs.push((scop, directive)),
            (Some(scop), true) => {
                return error("`#pragma scop` has no matching `#pragma endscop` before the next", scop);
            }
            (None, false) => return error("`#pragma endscop` has no matching `#pragma scop`", directive),
        }
    }
    match open {
        Some(scop) => error("`#pragma scop` has no matching `#pragma endscop`", scop),
        None => Ok(pairs),
    }
}

fn between<'a>(program: &'a Program, source: &Source, scop: &Directive, endscop: &Directive) -> Result<Site<'a>> {
    let error = |message: &str| source.place(Diagnostic::new(message), scop.range.start);
    let (start, end) = (scop.range.start, endscop.range.start);
    let around = |node: &Node| node.range.start < start && start < node.range.end;
    let function = program.functions.iter().find(|function| function.start.is_some() && around(&function.body));
    let function = function.ok_or_else(|| error("`#pragma scop` is not inside a function"))?;
    let (mut node, mut path) = (&function.body, Vec::new());
    while let Some(position) = node.children.iter().position(around) {
        path.push((node, position));
        node = &node.children[position];
    }
    let first = node.children.iter().position(|child| child.range.start > start).unwrap_or(node.children.len());
    let count = node.children[first..].iter().take_while(|child| child.range.start < end).count();
    let statements = &node.children[first..first + count];
    let closes = if node.kind == Kind::Block { end < node.range.end } else { is_body(node, first) && count == 1 };
    let followed = || source.next_code(end_of(source, &statements[0])).is_none_or(|(at, _)| at < end);
    if !closes || statements.last().is_some_and(|last| last.range.end > end) || node.kind != Kind::Block && followed() {
        return Err(error("`#pragma scop` and its `#pragma endscop` are not in the same block"));
    }
    path.push((node, first));
    let end = if source.next_code(source.line_start(end)) == Some((end, b'#')) { source.line_start(end) } else { end };
    Ok(Site { program, function, path, statements, range: source.next_line(scop.range.end).min(end)..end })
}

/// The child at `position` is a statement, and not part of a header or an expression.
fn is_body(node: &Node, position: usize) -> bool {
    match node.kind {
        Kind::Block | Kind::Label => true,
        Kind::If => position > 0,
        Kind::OtherLoop("a `do` loop") => position == 0,
        Kind::For | Kind::While | Kind::OtherLoop(_) | Kind::Other("`switch`" | "a `case` label") => {
            position + 1 == node.children.len()
        }
        _ => false,
    }
}

/// Where a statement ends, with its semicolon.
fn end_of(source: &Source, statement: &Node) -> usize {
    let closed = statement.range.end.checked_sub(1).is_some_and(|last| source.code()[last] == b';');
    match source.next_code(statement.range.end) {
        Some((at, b';')) if !closed => at + 1,
        _ => statement.range.end,
    }
}

/// A statement's surroundings, while searching a function.
#[derive(Clone)]
struct Around<'a> {
    program: &'a Program,
    source: &'a Source,
    function: &'a Function,
    path: Vec<(&'a Node, usize)>,
    node: &'a Node,
}

impl<'a> Around<'a> {
    fn body(program: &'a Program, source: &'a Source, function: &'a Function) -> Around<'a> {
        Around { program, source, function, path: Vec::new(), node: &function.body }
    }

    fn child(&self, position: usize) -> Around<'a> {
        let path = [self.path.as_slice(), &[(self.node, position)]].concat();
        Around { path, node: &self.node.children[position], ..*self }
    }

    fn bodies(&self) -> impl Iterator<Item = usize> {
        (0..self.node.children.len()).filter(|&position| is_body(self.node, position))
    }

    /// The children in `run` as a region, if their text can be cut out of the file.
    fn site(&self, run: Range<usize>) -> std::result::Result<Site<'a>, Refusal> {
        let (children, source) = (&self.node.children, self.source);
        let statements = &children[run.clone()];
        let mut range = statements[0].range.start..end_of(source, &statements[run.len() - 1]);
        let solid = |node: &&Node| node.kind != Kind::Empty;
        let before = children[..run.start].iter().rfind(solid).map_or(self.node.range.start + 1, |n| n.range.end);
        let closing = if self.node.kind == Kind::Block { self.node.range.end - 1 } else { usize::MAX };
        let after = children[run.end..].iter().find(solid).map_or(closing, |node| node.range.start);
        if range.start < before || range.end > after {
            return Err(Refusal::new(range.start, "a region cannot start or end in the middle of a macro"));
        }
        // Hints such as `#pragma omp parallel for` must stay in front of their loop.
        for directive in source.directives_in(&(before..range.start)).iter().rev() {
            let hints = ["omp", "acc", "GCC", "clang", "unroll", "ivdep"].map(|word| ["pragma", word]);
            let adjacent = source.next_code(directive.range.end).is_some_and(|(at, _)| at == range.start);
            if adjacent && hints.iter().any(|words| directive.starts_with(words)) {
                range.start = directive.range.start;
            }
        }
        let path = self.child(run.start).path;
        Ok(Site { program: self.program, function: self.function, path, statements, range })
    }

    /// The loops below, outer ones first, each as its parent and its position there.
    fn loops(&self, found: &mut Vec<(Around<'a>, usize)>) {
        for position in self.bodies().filter(|&position| self.node.children[position].has_loop()) {
            if self.node.children[position].is_loop() {
                found.push((self.clone(), position));
            }
            self.child(position).loops(found);
        }
    }
}

fn loop_on_line<'a>(program: &'a Program, source: &'a Source, among: &[&'a Function], line: u32) -> Result<Site<'a>> {
    let mut loops = Vec::new();
    among.iter().for_each(|function| Around::body(program, source, function).loops(&mut loops));
    let line_of = |(around, position): &(Around, usize)| {
        let start = around.node.children[*position].range.start;
        // A loop with a `#pragma` hint starts at that hint.
        let hints = source.directives_in(&(start..source.bytes.len())).iter();
        source.line(hints.fold(start, |at, hint| match source.next_code(hint.range.end) {
            Some((next, _)) if hint.range.start == at => next,
            _ => at,
        }))
    };
    if let Some((around, position)) = loops.iter().find(|found| line_of(found) == line) {
        return around.site(*position..position + 1).map_err(|refusal| refusal.placed(source));
    }
    let error = Diagnostic::new(format!("no loop starts on line {line} of {}", source.name));
    Err(match loops.iter().map(line_of).min_by_key(|known| known.abs_diff(line)) {
        Some(nearest) => error.note(format!("the nearest starts on line {nearest}")),
        None => error,
    })
}

/// A guess at the work in some statements: each loop multiplies what is inside it.
fn weight(nodes: &[Node]) -> u64 {
    const TRIPS: u64 = 8;
    let of = |node: &Node| match node.kind {
        Kind::For => weight(&node.children[3..]).saturating_mul(TRIPS),
        _ if node.is_loop() => weight(&node.children).saturating_mul(TRIPS),
        Kind::Subscript | Kind::Dereference | Kind::Step { .. } => 1,
        Kind::Assign(how) => weight(&node.children).saturating_add(1 + u64::from(how.is_some())),
        _ => weight(&node.children),
    };
    nodes.iter().map(of).fold(0, u64::saturating_add)
}

#[derive(Default)]
struct Search<'a> {
    regions: Vec<Site<'a>>,
    /// Loops that are not static control, although one inside them is.
    enclosing: Vec<(&'a Node, Refusal)>,
    /// Loops with no region in them, and the cause in their heaviest part.
    refused: Vec<(&'a Node, Refusal)>,
}

impl<'a> Search<'a> {
    fn inside(&mut self, around: &Around<'a>) {
        if around.node.kind == Kind::Block {
            let mut runs: Vec<_> = std::iter::once(0..around.node.children.len()).collect();
            while let Some(run) = runs.pop() {
                runs.extend(self.run(around, run));
            }
        } else {
            around.bodies().for_each(|position| drop(self.run(around, position..position + 1)));
        }
    }

    /// Takes the run as a region, or returns the parts to try in its place.
    fn run(&mut self, around: &Around<'a>, run: Range<usize>) -> Vec<Range<usize>> {
        let children = &around.node.children;
        let Some(run) = trimmed(children, run) else { return Vec::new() };
        let refusal = match around.site(run.clone()).and_then(|site| lower::check(&site).map(|()| site)) {
            Ok(site) => {
                self.regions.push(site);
                return Vec::new();
            }
            Err(refusal) => refusal,
        };
        if run.len() == 1 {
            self.descend(&around.child(run.start), refusal);
            return Vec::new();
        }
        let blamed = run.clone().rfind(|&position| children[position].range.start <= refusal.at).unwrap_or(run.start);
        let cut = blamed.max(run.start + 1);
        vec![cut..run.end, run.start..cut]
    }

    fn descend(&mut self, around: &Around<'a>, refusal: Refusal) {
        let (regions, refused) = (self.regions.len(), self.refused.len());
        self.inside(around);
        if !around.node.is_loop() {
            return;
        }
        if self.regions.len() > regions {
            self.enclosing.push((around.node, refusal));
        } else {
            let inner = heaviest(self.refused.split_off(refused));
            self.refused.push((around.node, inner.map_or(refusal, |(_, inner)| inner)));
        }
    }
}

/// The run without the declarations at its ends; none if it has no loop.
fn trimmed(children: &[Node], run: Range<usize>) -> Option<Range<usize>> {
    let first_loop = children[run.clone()].iter().find(|node| node.has_loop())?;
    let starts_loop = |node: &Node| !node.children.is_empty() && lower::counts_on_from(first_loop, node.written());
    let counts = |position: &usize| match &children[*position] {
        node if node.kind == Kind::Declarations => node.children.iter().any(starts_loop),
        node => node.kind != Kind::Empty,
    };
    Some(run.clone().find(counts)?..run.clone().rfind(counts)? + 1)
}

fn heaviest<'a>(refused: impl IntoIterator<Item = (&'a Node, Refusal)>) -> Option<(&'a Node, Refusal)> {
    refused.into_iter().min_by_key(|(node, _)| (prints(node), std::cmp::Reverse(weight(std::slice::from_ref(node)))))
}

/// A loop with a string in it reads or prints, and is no function's main work.
fn prints(node: &Node) -> bool {
    node.all().any(|inner| inner.kind == Kind::Text)
}

fn largest<'a>(
    program: &'a Program,
    source: &'a Source,
    functions: &[&'a Function],
    input: &Input,
) -> Result<(Site<'a>, Vec<String>)> {
    let mut search = Search::default();
    functions.iter().for_each(|function| search.inside(&Around::body(program, source, function)));
    search.regions.sort_by_key(|site| site.range.start);
    let refused = heaviest(search.refused);
    let Some(best) = search.regions.iter().rev().max_by_key(|site| weight(site.statements)) else {
        return Err(match refused {
            Some((_, refusal)) => refusal.placed(source),
            None => Diagnostic::new(format!("{} has no loop", input.function.as_ref().unwrap_or(&source.name))),
        });
    };
    if let Some(wanted) = position(input, search.regions.len(), source)? {
        return Ok((search.regions.swap_remove(wanted), Vec::new()));
    }
    let lines = source.span(&best.range);
    let name = &best.function.name;
    let mut notes = vec![format!(
        "no `#pragma scop`: opened the largest static-control region, lines {}-{} of `{name}`",
        lines.line, lines.end_line
    )];
    let why_not = |node: &Node, refusal: &Refusal| {
        let (line, at) = (source.line(node.range.start), source.line(refusal.at));
        format!("the loop on line {line} is left out: {} (line {at})", refusal.cause.message)
    };
    let nearest = search.enclosing.iter().find(|(node, _)| node.range.contains(&best.range.start));
    notes.extend(nearest.map(|(node, refusal)| why_not(node, refusal)));
    match refused.filter(|(node, _)| !prints(node) && weight(std::slice::from_ref(node)) > weight(best.statements)) {
        Some((_, refusal)) if input.function.is_some() => {
            let smaller =
                format!("--scop 1 opens a smaller region, on line {}", source.line(search.regions[0].range.start));
            return Err(refusal.placed(source).note(smaller));
        }
        Some((node, refusal)) => notes.push(why_not(node, &refusal)),
        None => {}
    }
    Ok((best.clone(), notes))
}
