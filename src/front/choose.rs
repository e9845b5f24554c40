//! Chooses the region: between pragmas, on a line, or the largest that is static control.

use std::ops::Range;

use super::around::{Around, end_of, is_body};
use super::lower::Refusal;
use super::search::{Search, heaviest, prints};
use super::site::Site;
use super::source::{Directive, Source};
use super::syntax::{Function, Kind, Node, Program};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::base::input::{Input, Listed, LoopMark, RegionId};

pub struct Choice<'a> {
    pub site: Site<'a>,
    pub id: RegionId,
    /// What the user should know about it.
    pub notes: Vec<String>,
}

pub fn choose<'a>(program: &'a Program, source: &'a Source, input: &Input) -> Result<Choice<'a>> {
    let (site, notes) = match &input.recorded {
        Some(RegionId::Source { function, first_loop, alone }) => {
            let function = functions(program, source, &Input { function: Some(function.clone()), ..input.clone() })?[0];
            (recorded(program, source, function, first_loop, *alone)?, Vec::new())
        }
        _ => asked_for(program, source, input)?,
    };
    let alone = input.line.is_some() || matches!(input.recorded, Some(RegionId::Source { alone: true, .. }));
    let marks = loop_marks(program, source, site.function);
    let first = marks.into_iter().find(|(around, position, _)| {
        around.node.children[*position].range.end > site.range.start
            && around.node.children[*position].range.start >= site.range.start
    });
    let first_loop = first.map_or(LoopMark { number: 1, digest: String::new() }, |(.., mark)| mark);
    Ok(Choice { id: RegionId::Source { function: site.function.name.clone(), first_loop, alone }, site, notes })
}

/// Each loop of the function as its parent and its position there, with its mark.
fn loop_marks<'a>(
    program: &'a Program,
    source: &'a Source,
    function: &'a Function,
) -> Vec<(Around<'a>, usize, LoopMark)> {
    let mut loops = Vec::new();
    Around::body(program, source, function).loops(&mut loops);
    let mark = |((around, position), number): ((Around<'a>, usize), usize)| {
        let code = source.code()[around.node.children[position].range.clone()].iter().copied();
        let digest = files::digest(code.filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>())[..8].to_owned();
        (around, position, LoopMark { number, digest })
    };
    loops.into_iter().zip(1..).map(mark).collect()
}

fn recorded<'a>(
    program: &'a Program,
    source: &'a Source,
    function: &'a Function,
    wanted: &LoopMark,
    alone: bool,
) -> Result<Site<'a>> {
    let marked = marked_ranges(program, source)?;
    let mut marked = marked.iter().filter(|(scop, _)| function.body.range.contains(&scop.range.start)).peekable();
    let loops = loop_marks(program, source, function);
    let fitting = loops.iter().filter(|(.., mark)| mark.digest == wanted.digest || mark.number == wanted.number);
    let found = fitting.min_by_key(|(.., mark)| (mark.digest != wanted.digest, mark.number.abs_diff(wanted.number)));
    let Some((around, position, _)) = found else {
        // A marked region needs no loop.
        let Some((scop, endscop)) = marked.peek().filter(|_| wanted.digest.is_empty()) else {
            bail!("`{}` no longer has the loop that the script is for", function.name);
        };
        return between(program, source, scop, endscop);
    };
    let start = around.node.children[*position].range.start;
    if let Some((scop, endscop)) =
        marked.find(|(scop, endscop)| !alone && (scop.range.start..endscop.range.start).contains(&start))
    {
        return between(program, source, scop, endscop);
    }
    let regions = if alone { Vec::new() } else { Search::of(program, source, &[function]).regions };
    match regions.into_iter().find(|site| site.range.contains(&start)) {
        Some(site) => Ok(site),
        None => around.site(*position..position + 1).map_err(|refusal| refusal.placed(source)),
    }
}

fn asked_for<'a>(program: &'a Program, source: &'a Source, input: &Input) -> Result<(Site<'a>, Vec<String>)> {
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

fn loop_on_line<'a>(program: &'a Program, source: &'a Source, among: &[&'a Function], line: u32) -> Result<Site<'a>> {
    let mut loops = Vec::new();
    among.iter().for_each(|function| Around::body(program, source, function).loops(&mut loops));
    let line_of = |(around, position): &(Around, usize)| {
        source.line(source.past_hints(around.node.children[*position].range.start))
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

fn lines_of(source: &Source, site: &Site) -> String {
    match source.span(&site.range) {
        span if span.line == span.end_line => format!("line {} of `{}`", span.line, site.function.name),
        span => format!("lines {}-{} of `{}`", span.line, span.end_line, site.function.name),
    }
}

fn largest<'a>(
    program: &'a Program,
    source: &'a Source,
    functions: &[&'a Function],
    input: &Input,
) -> Result<(Site<'a>, Vec<String>)> {
    let full = Search::of(program, source, functions);
    let Some(best) = full.best() else {
        return Err(match heaviest(full.refused.iter().cloned()) {
            Some((_, refusal)) => refusal.placed(source),
            None => Diagnostic::new(format!("{} has no loop", input.function.as_ref().unwrap_or(&source.name))),
        });
    };
    let all = &full.regions;
    if let Some(wanted) = position(input, all.len(), source)? {
        return Ok((all[wanted].clone(), Vec::new()));
    }
    if let Some((_, refusal)) = full.heavier_than(best).filter(|_| input.function.is_some()) {
        let smaller = format!("--scop 1 opens a smaller region, on line {}", source.line(all[0].range.start));
        return Err(refusal.placed(source).note(smaller));
    }
    let mut notes =
        vec![format!("no `#pragma scop`: opened the heaviest static-control region, {}", lines_of(source, best))];
    let why_not = |(node, refusal): &(&Node, Refusal)| {
        let (line, at) = (source.line(node.range.start), source.line(refusal.at));
        format!("the loop on line {line} is left out: {} (line {at})", refusal.cause.message)
    };
    notes.extend(full.enclosing.iter().find(|(node, _)| node.range.contains(&best.range.start)).map(why_not));
    notes.extend(full.heavier_than(best).as_ref().map(why_not));
    Ok((best.clone(), notes))
}

/// The marked regions; or else the largest ones, and the loops that hold none. In source order.
pub fn list(program: &Program, source: &Source, input: &Input) -> Result<Vec<Listed>> {
    let marked = marked_ranges(program, source)?;
    let mut all = Vec::new();
    for function in functions(program, source, input)? {
        let mut add = |range: &Range<usize>, region| {
            let span = source.span(range);
            all.push(Listed { function: function.name.clone(), lines: (span.line, span.end_line), region });
        };
        if !marked.is_empty() {
            let own = marked.iter().filter(|(scop, _)| function.body.range.contains(&scop.range.start));
            (1..).zip(own).for_each(|(at, (scop, endscop))| add(&(scop.range.start..endscop.range.end), Ok(at)));
            continue;
        }
        let full = Search::of(program, source, &[function]);
        (1..).zip(&full.regions).for_each(|(at, site)| add(&site.range, Ok(at)));
        for (node, refusal) in full.refused.iter().filter(|(node, _)| !prints(node)) {
            add(&node.range, Err(refusal.clone().placed(source)));
        }
    }
    all.sort_by_key(|listed| listed.lines);
    Ok(all)
}
