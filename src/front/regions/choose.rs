//! Chooses the region: the one that a script records, between pragmas, on a line, or the heaviest.

use std::ops::Range;

use super::search::{LeftOut, Search, heaviest};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::base::input::{Input, Listed, LoopMark, RegionId};
use crate::front::site::Site;
use crate::front::site::around::{Around, FoundLoop, end_of};
use crate::front::source::Directive;
use crate::front::syntax::{Function, Program, Stmt};

pub struct Choice<'a> {
    pub site: Site<'a>,
    pub id: RegionId,
    /// What the user should know about it.
    pub notes: Vec<String>,
}

/// A `#pragma scop` and its `#pragma endscop`.
#[derive(Clone, Copy)]
struct Marks<'a> {
    scop: &'a Directive,
    endscop: &'a Directive,
}

impl Marks<'_> {
    fn range(&self) -> Range<usize> {
        self.scop.range.start..self.endscop.range.end
    }

    fn is_in(&self, function: &Function) -> bool {
        function.body.range.contains(&self.scop.range.start)
    }
}

pub fn choose<'a>(program: &'a Program, input: &Input) -> Result<Choice<'a>> {
    let (site, notes) = match &input.recorded {
        Some(id @ RegionId::Source { function, .. }) => {
            let all = named(program, function)?;
            let has_it = |function: &&&Function| {
                let has = |mark: &LoopMark| matches!(id, RegionId::Source { first_loop, .. } if first_loop == mark);
                marked_loops(program, function).iter().any(|(_, mark)| has(mark))
            };
            (recorded(program, all.iter().find(has_it).unwrap_or(&all[0]), id)?, Vec::new())
        }
        _ => asked_for(program, input)?,
    };
    let alone = input.line.is_some() || matches!(input.recorded, Some(RegionId::Source { alone: true, .. }));
    Ok(Choice { id: id_of(&site, alone), site, notes })
}

fn id_of(site: &Site, alone: bool) -> RegionId {
    let mut loops = Around::body(site.program, site.function).loops().into_iter().zip(1..);
    let first = loops.find(|(it, _)| site.range.contains(&it.range().start));
    let first_loop =
        first.map_or(LoopMark { number: 1, digest: String::new() }, |(it, number)| mark(site.program, &it, number));
    RegionId::Source { function: site.function.name.clone(), first_loop, alone }
}

pub fn alone(site: Site<'_>) -> Choice<'_> {
    Choice { id: id_of(&site, true), site, notes: Vec::new() }
}

/// Each loop that has no other in it, in source order.
pub fn innermost(program: &Program) -> Vec<Site<'_>> {
    let loops = defined(program).flat_map(|function| Around::body(program, function).loops());
    loops
        .map(|found| found.to_review())
        .filter(|site| !site.statements[0].bodies().iter().any(Stmt::has_loop))
        // What another file adds to a function has no place in this one.
        .filter(|site| site.statements[0].range != site.function.body.range || program.in_macro(site.range.start))
        .collect()
}

fn mark(program: &Program, found: &FoundLoop, number: usize) -> LoopMark {
    let code = program.source().code()[found.range().clone()].iter().copied();
    let digest = files::digest(code.filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>());
    LoopMark { number, digest: digest[..8].to_owned() }
}

fn marked_loops<'a>(program: &'a Program, function: &'a Function) -> Vec<(FoundLoop<'a>, LoopMark)> {
    let loops = Around::body(program, function).loops().into_iter().zip(1..);
    loops.map(|(found, number)| (mark(program, &found, number), found)).map(|(mark, found)| (found, mark)).collect()
}

fn recorded<'a>(program: &'a Program, function: &'a Function, id: &RegionId) -> Result<Site<'a>> {
    let RegionId::Source { first_loop: wanted, alone, .. } = id else { bail!("the script is not for a C file") };
    let mut marked = marked(program)?.into_iter().filter(|marks| marks.is_in(function) && !alone);
    let loops = marked_loops(program, function);
    let fitting = loops.iter().filter(|(_, mark)| mark.digest == wanted.digest || mark.number == wanted.number);
    let found = fitting.min_by_key(|(_, mark)| (mark.digest != wanted.digest, mark.number.abs_diff(wanted.number)));
    // A marked region needs no loop.
    let holds = |marks: &Marks| {
        wanted.digest.is_empty() || found.is_some_and(|(it, _)| marks.range().contains(&it.range().start))
    };
    match (marked.find(holds), found) {
        (Some(marks), _) => between(program, marks),
        (None, None) => bail!("`{}` no longer has the loop that the script is for", function.name),
        (None, Some((found, _))) => {
            let regions = if *alone { Vec::new() } else { Search::of(program, &[function]).regions };
            let holder = regions.into_iter().find(|site| site.range.contains(&found.range().start));
            holder.map_or_else(|| found.site().map_err(|refusal| refusal.placed(program.source())), Ok)
        }
    }
}

fn asked_for<'a>(program: &'a Program, input: &Input) -> Result<(Site<'a>, Vec<String>)> {
    let functions = functions(program, input)?;
    if let Some(line) = input.line {
        return Ok((loop_on_line(program, &functions, line)?, Vec::new()));
    }
    let mut marked = marked(program)?;
    marked.retain(|marks| input.function.is_none() || functions.iter().any(|it| marks.is_in(it)));
    if marked.is_empty() {
        return heaviest_region(program, &functions, input);
    }
    let note = format!("the file marks {} regions and this is the first; --scop N opens another", marked.len());
    let notes = (marked.len() > 1 && input.scop.is_none()).then_some(note);
    Ok((between(program, marked[position(input, marked.len(), program)?.unwrap_or(0)])?, notes.into_iter().collect()))
}

fn defined(program: &Program) -> impl Iterator<Item = &Function> {
    let mut all: Vec<_> = program.functions.iter().filter(|function| function.start.is_some()).collect();
    all.sort_by_key(|function| function.start);
    all.into_iter()
}

/// Its overloads and its lambdas too.
fn named<'a>(program: &'a Program, name: &str) -> Result<Vec<&'a Function>> {
    let all: Vec<_> = defined(program).filter(|function| function.is_named(name)).collect();
    Some(all).filter(|all| !all.is_empty()).ok_or_else(|| {
        let mut names: Vec<_> = defined(program).map(|function| function.name.as_str()).collect();
        names.sort_by_key(|known| strsim::levenshtein(known, name));
        names.truncate(8);
        let error = Diagnostic::new(format!("{} defines no function `{name}`", program.source().name));
        if names.is_empty() { error } else { error.note(format!("the closest are: {}", names.join(", "))) }
    })
}

fn functions<'a>(program: &'a Program, input: &Input) -> Result<Vec<&'a Function>> {
    input.function.as_ref().map_or_else(|| Ok(defined(program).collect()), |name| named(program, name))
}

fn position(input: &Input, count: usize, program: &Program) -> Result<Option<usize>> {
    match input.scop {
        Some(wanted) if !(1..=count).contains(&wanted) => {
            let holder = input.function.as_ref().unwrap_or(&program.source().name);
            bail!("there is no region {wanted}: {holder} has {count}, counted from 1")
        }
        wanted => Ok(wanted.map(|wanted| wanted - 1)),
    }
}

fn marked(program: &Program) -> Result<Vec<Marks<'_>>> {
    let source = program.source();
    let error = |message: &str, at: &Directive| Err(source.place(Diagnostic::new(message), at.range.start));
    let (mut pairs, mut open) = (Vec::new(), None);
    for directive in source.directives.iter().filter(|it| it.word(0) == "pragma" && !source.is_skipped(it.range.start))
    {
        match (directive.word(1), open) {
            ("scop", None) => open = Some(directive),
            ("scop", Some(scop)) => {
                return error("`#pragma scop` has no matching `#pragma endscop` before the next", scop);
            }
            ("endscop", None) => return error("`#pragma endscop` has no matching `#pragma scop`", directive),
            ("endscop", Some(_)) => pairs.extend(open.take().map(|scop| Marks { scop, endscop: directive })),
            _ => {}
        }
    }
    open.map_or(Ok(pairs), |scop| error("`#pragma scop` has no matching `#pragma endscop`", scop))
}

fn between<'a>(program: &'a Program, Marks { scop, endscop }: Marks) -> Result<Site<'a>> {
    let source = program.source();
    let error = |message: &str| source.place(Diagnostic::new(message), scop.range.start);
    let (start, end) = (scop.range.start, endscop.range.start);
    let around = |stmt: &Stmt| stmt.range.start < start && start < stmt.range.end;
    let function = defined(program).filter(|function| around(&function.body)).last();
    let function = function.ok_or_else(|| error("`#pragma scop` is not inside a function"))?;
    let (mut stmt, mut path) = (&function.body, Vec::new());
    while let Some(position) = stmt.bodies().iter().position(around) {
        path.push((stmt, position));
        stmt = &stmt.bodies()[position];
    }
    let first = stmt.bodies().iter().position(|body| body.range.start > start).unwrap_or(stmt.bodies().len());
    let count = stmt.bodies()[first..].iter().take_while(|body| body.range.start < end).count();
    let statements = &stmt.bodies()[first..first + count];
    let is_alone = || {
        let after = end_of(program, &statements[0]).and_then(|end| source.next_code(end));
        after.is_some_and(|(at, _)| at >= end)
    };
    let closes = if stmt.is_block() { end < stmt.range.end } else { count == 1 && is_alone() };
    if !closes || statements.last().is_some_and(|last| last.range.end > end) {
        return Err(error("`#pragma scop` and its `#pragma endscop` are not in the same block"));
    }
    path.push((stmt, first));
    let end = if source.next_code(source.line_start(end)) == Some((end, b'#')) { source.line_start(end) } else { end };
    Ok(Site {
        program,
        function,
        path,
        statements,
        range: source.next_line(scop.range.end).min(end)..end,
        is_cut: true,
    })
}

fn loop_on_line<'a>(program: &'a Program, among: &[&'a Function], line: u32) -> Result<Site<'a>> {
    let source = program.source();
    let loops: Vec<_> = among.iter().flat_map(|function| Around::body(program, function).loops()).collect();
    let line_of = |found: &FoundLoop| source.line(found.range().start);
    if let Some(found) = loops.iter().find(|found| line_of(found) == line) {
        return found.site().map_err(|refusal| refusal.placed(source));
    }
    let error = Diagnostic::new(format!("no loop starts on line {line} of {}", source.name));
    Err(match loops.iter().map(line_of).min_by_key(|known| known.abs_diff(line)) {
        Some(nearest) => error.note(format!("the nearest starts on line {nearest}")),
        None => error,
    })
}

fn heaviest_region<'a>(
    program: &'a Program,
    functions: &[&'a Function],
    input: &Input,
) -> Result<(Site<'a>, Vec<String>)> {
    let (source, search) = (program.source(), Search::of(program, functions));
    let Some(best) = search.best() else {
        return Err(match heaviest(&search.refused) {
            Some(left_out) => left_out.refusal.clone().placed(source),
            None => Diagnostic::new(format!("{} has no loop", input.function.as_ref().unwrap_or(&source.name))),
        });
    };
    if let Some(wanted) = position(input, search.regions.len(), program)? {
        return Ok((search.regions[wanted].clone(), Vec::new()));
    }
    if let Some(heavier) = search.heavier_than(best).filter(|_| input.function.is_some()) {
        let smaller =
            format!("--scop 1 opens a smaller region, on line {}", source.line(search.regions[0].range.start));
        return Err(heavier.refusal.clone().placed(source).note(smaller));
    }
    let lines = match source.span(&best.range) {
        span if span.line == span.end_line => format!("line {}", span.line),
        span => format!("lines {}-{}", span.line, span.end_line),
    };
    let opened =
        format!("no `#pragma scop`: opened the heaviest static-control region, {lines} of `{}`", best.function.name);
    let is_all = source.is_bare() && search.regions.len() == 1 && search.enclosing.len() + search.refused.len() == 0;
    if is_all {
        return Ok((best.clone(), Vec::new()));
    }
    let why_not = |LeftOut { stmt, refusal }: &LeftOut| {
        let (line, at) = (source.line(stmt.range.start), source.line(refusal.at));
        format!("the loop on line {line} is left out: {} (line {at})", refusal.cause.diagnostic().message)
    };
    let around = search.enclosing.iter().find(|it| it.stmt.range.contains(&best.range.start));
    Ok((
        best.clone(),
        std::iter::once(opened).chain(around.into_iter().chain(search.heavier_than(best)).map(why_not)).collect(),
    ))
}

/// The marked regions; or else the largest ones, and the loops that hold none. In source order.
pub fn list(program: &Program, input: &Input) -> Result<Vec<Listed>> {
    let (source, marked) = (program.source(), marked(program)?);
    let mut all = Vec::new();
    let functions = functions(program, input)?;
    let names: std::collections::BTreeSet<&String> = functions.iter().map(|function| &function.name).collect();
    for name in names {
        let namesakes: Vec<&Function> = functions.iter().copied().filter(|it| it.name == *name).collect();
        let mut add = |range: &Range<usize>, region| {
            let span = source.span(range);
            all.push(Listed { function: name.clone(), lines: (span.line, span.end_line), region });
        };
        if !marked.is_empty() {
            (1..)
                .zip(marked.iter().filter(|marks| namesakes.iter().any(|it| marks.is_in(it))))
                .for_each(|(at, marks)| add(&marks.range(), Ok(at)));
            continue;
        }
        let search = Search::of(program, &namesakes);
        (1..).zip(&search.regions).for_each(|(at, site)| add(&site.range, Ok(at)));
        for left_out in search.refused.iter().filter(|left_out| !left_out.prints()) {
            add(&left_out.stmt.range, Err(left_out.refusal.clone().placed(source)));
        }
    }
    all.sort_by_key(|listed| listed.lines);
    Ok(all)
}
