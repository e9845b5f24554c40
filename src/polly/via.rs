//! `--via polly`: the route on which the user schedules Polly's own statements.

use std::collections::HashMap;
use std::rc::Rc;

use super::clang::{Build, File};
use super::places::{self, Function, iterator_at};
use super::{Found, Prepared, Request, no_scop, serial};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::input::{Input, RegionId};
use crate::exchange::bodies::Macros;
use crate::exchange::described::{Description, Source};
use crate::exchange::{Opened, Origin, choose, write_jscop};
use crate::model::Scop;
use crate::poly::{Var, budget};

/// The export that a region was opened from.
pub struct Via {
    pub(super) build: Build,
    /// Polly imports a file for every SCoP of the function.
    files: Vec<File>,
    pub(super) opened: String,
}

impl Via {
    pub(super) fn prepare(&self, request: &Request, has_threads: bool) -> Result<Prepared> {
        let written = write_jscop(request.opened, request.scop, &serial(request.schedule), request.script)?;
        let mut files = self.files.clone();
        files.iter_mut().filter(|file| file.name == self.opened).for_each(|file| file.text.clone_from(&written.text));
        let (mut build, exported) = (self.build.clone(), self.files.clone());
        build.setting.has_threads = has_threads;
        Ok(Prepared {
            build,
            exported,
            files,
            notes: written.lost,
            objections: written.objection.into_iter().collect(),
            orders: Vec::new(),
        })
    }
}

/// The first and last line of each `#pragma scop` region.
fn marked_lines(text: &str) -> Vec<(u32, u32)> {
    let lines = |word: &'static str| {
        let is_pragma = move |line: &str| line.replace('#', "# ").split_whitespace().take(3).eq(["#", "pragma", word]);
        (1..).zip(text.lines()).filter(move |(_, line)| is_pragma(line)).map(|(number, _)| number)
    };
    lines("scop").zip(lines("endscop")).collect()
}

pub fn open(input: &Input, source: Source) -> Result<(Opened, Via)> {
    let input = &match &input.recorded {
        Some(RegionId::Polly { function, .. }) => Input { function: Some(function.clone()), ..input.clone() },
        _ => input.clone(),
    };
    let marked = if input.line.is_some() || input.recorded.is_some() { Vec::new() } else { marked_lines(source.text) };
    let mut strict = Build::new(input, source.name, source.text)?;
    strict.setting.functions = match &input.function {
        Some(function) => vec![function.clone()],
        None => candidates(&places::functions(&strict.export()?.ir), input.line, &marked),
    };
    let mut remarks = Vec::new();
    let is_chosen = input.scop.is_some() || input.recorded.is_some();
    for mut build in [strict.clone(), strict.lenient()] {
        let export = build.export()?;
        let functions = places::functions(&export.ir);
        let mut all = Found::all(&export, &functions);
        let in_order: Vec<(&str, &str)> = all.iter().map(|found| (found.function, found.file.name.as_str())).collect();
        let is_marked =
            |found: &Found| marked.iter().any(|(first, last)| *first <= found.lines().1 && found.lines().0 <= *last);
        // A function that is asked for by name need not have a pragma.
        if all.iter().any(is_marked) || (!marked.is_empty() && input.function.is_none()) {
            all.retain(is_marked);
        }
        all.retain(|found| input.line.is_none_or(|line| has_loop_on(found, functions.get(found.function), line)));
        if all.is_empty() {
            remarks.clone_from(&export.remarks);
            continue;
        }
        let largest = (0..all.len()).rev().max_by_key(|&at| weight(&all[at], functions.get(all[at].function)));
        let chosen = &all[if is_chosen { choose(input, "Polly's export", all.len())? } else { largest.unwrap_or(0) }];
        let function = functions.get(chosen.function);
        let mut opened = budget("reading Polly's export", || open_found(chosen, function, source))?;
        let beside = in_order.iter().filter(|(function, _)| *function == chosen.function);
        let number = beside.take_while(|(_, name)| *name != chosen.file.name).count() + 1;
        opened.id = RegionId::Polly { function: chosen.function.to_owned(), number };
        opened.headers = crate::front::File::read(input, source.name, source.text.as_bytes())
            .map_or(Vec::new(), |file| file.headers());
        if all.len() > 1 && !is_chosen {
            let list = all
                .iter()
                .zip(1..)
                .map(|(found, number)| format!("{number}: lines {}-{}", found.lines().0, found.lines().1));
            let (count, list) = (all.len(), list.collect::<Vec<_>>().join(", "));
            opened
                .notes
                .push(format!("Polly finds {count} SCoPs ({list}); this is the deepest (choose with --scop N)"));
        }
        let of_function = |file: &&File| file.name.starts_with(&format!("{}___%", chosen.function));
        build.no_errno &= function.is_some_and(|function| function.calls_maths);
        build.setting.functions = vec![chosen.function.to_owned()];
        let files = export.files.iter().filter(of_function).cloned().collect();
        return Ok((opened, Via { build, files, opened: chosen.file.name.clone() }));
    }
    Err(no_scop(input.function.as_deref().unwrap_or(source.name), &remarks))
}

/// By its extension, or by the start of bitcode.
pub fn is_ir(name: &str, bytes: &[u8]) -> bool {
    name.ends_with(".ll") || name.ends_with(".bc") || bytes.starts_with(b"BC\xc0\xde")
}

/// Opens the deepest SCoP of a module, or the one that `input` asks for. Its text is the module as Polly gets it.
pub fn open_ir(input: &Input, name: &str, bytes: &[u8]) -> Result<(Opened, Via)> {
    if input.line.is_some() || !std::path::Path::new(name).is_file() {
        bail!("LLVM IR is read from a file, and --function or --scop chooses its region");
    }
    let mut strict = Build { is_ir: true, no_errno: false, ..Build::new(input, name, "")? };
    strict.setting.functions = match &input.recorded {
        Some(RegionId::Polly { function, .. }) => vec![function.clone()],
        _ => input.function.iter().cloned().collect(),
    };
    let (text, mut remarks) = (String::from_utf8_lossy(bytes), Vec::new());
    for mut build in [strict.clone(), strict.lenient()] {
        let export = build.export().map_err(|error| unreadable(error, &build, &text))?;
        let mut all = Found::all(&export, &HashMap::new());
        let head = |found: &Found| export.ir.find(&format!(" @{}(", found.function)).unwrap_or(0);
        all.sort_by_key(head);
        let depth = |found: &Found| {
            found.describe().map_or(0, |(.., it)| it.entries.iter().map(|it| it.iterators.len()).max().unwrap_or(0))
        };
        let Some(deepest) = (0..all.len()).rev().max_by_key(|&at| depth(&all[at])) else {
            remarks.clone_from(&export.remarks);
            continue;
        };
        let is_chosen = input.scop.is_some() || input.recorded.is_some();
        let at = if is_chosen { choose(input, "Polly's export", all.len())? } else { deepest };
        let (chosen, own) = (&all[at], |found: &&Found| found.function == all[at].function);
        let mut opened =
            budget("reading Polly's export", || open_found(chosen, None, Source { name, text: &export.ir }))?;
        opened.id =
            RegionId::Polly { function: chosen.function.to_owned(), number: all[..at].iter().filter(own).count() + 1 };
        opened.notes.pop();
        let line = export.ir[..head(chosen)].lines().count() as u32;
        Rc::make_mut(&mut opened.scop)
            .statements
            .iter_mut()
            .for_each(|it| it.span = Span { line, column: 1, end_line: line });
        if all.len() > 1 && !is_chosen {
            opened.notes.push(format!(
                "Polly finds {} SCoPs; this is the deepest (choose with --function or --scop N)",
                all.len()
            ));
        }
        build.setting.functions = vec![chosen.function.to_owned()];
        let files = all.iter().filter(own).map(|found| found.file.clone()).collect();
        return Ok((opened, Via { build, files, opened: chosen.file.name.clone() }));
    }
    remarks.extend(
        text.contains(" optnone ")
            .then(|| "Polly skips `optnone`: compile with -O1 -Xclang -disable-llvm-passes".to_owned()),
    );
    Err(remarks.iter().fold(Diagnostic::new(format!("Polly finds no SCoP in {name}")), Diagnostic::note))
}

/// Names both versions if the module says that a newer LLVM made it. For bitcode, LLVM's own message does.
fn unreadable(error: Diagnostic, build: &Build, text: &str) -> Diagnostic {
    let stamps = text.lines().filter(|line| line.starts_with('!')).filter_map(|line| line.split_once("lang version "));
    match stamps.filter_map(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok()).max() {
        Some(theirs) if theirs > build.version => {
            let message =
                format!("{} is from LLVM {theirs}, and Polly here reads IR up to LLVM {}", build.file, build.version);
            Diagnostic { message, ..error }.note("SCOPEX_CLANG chooses a newer clang")
        }
        _ => error,
    }
}

/// The functions worth exporting, since Polly can take minutes over others: those with a loop on
/// `line` or in a marked region, or else the one with the deepest loops.
fn candidates(functions: &HashMap<String, Function>, line: Option<u32>, marked: &[(u32, u32)]) -> Vec<String> {
    let wanted = |(start, _): places::Place| {
        Some(start) == line || marked.iter().any(|(first, last)| (*first..=*last).contains(&start))
    };
    let depth = |function: &Function| function.loops().map(|start| function.loops_around(start).len() + 1).max();
    let mut all: Vec<_> = functions.iter().collect();
    all.sort_by_key(|(name, function)| (std::cmp::Reverse((depth(function), function.loops().count())), *name));
    match line.is_some() || !marked.is_empty() {
        true => all.retain(|(_, function)| function.loops().any(wanted)),
        false => all.truncate(1),
    }
    all.into_iter().map(|(name, _)| name.clone()).collect()
}

fn loops_around(found: &Found, function: Option<&Function>) -> Vec<Vec<places::Place>> {
    let around = |places: &places::Places| Some(function?.loops_around(places.all().next()?));
    found.places.iter().map(|places| around(places).unwrap_or_default()).collect()
}

fn has_loop_on(found: &Found, function: Option<&Function>, line: u32) -> bool {
    loops_around(found, function).iter().flatten().any(|(start, _)| *start == line)
}

fn weight(found: &Found, function: Option<&Function>) -> (usize, usize) {
    (loops_around(found, function).iter().map(Vec::len).max().unwrap_or(0), found.places.len())
}

fn open_found(found: &Found, function: Option<&Function>, source: Source) -> Result<Opened> {
    let (file, json, mut description) = found.describe()?;
    let unnamed = description.model(file, &Macros::default())?.scop;
    name_counters(&mut description, &unnamed, &loops_around(found, function), source.text);
    let mut opened = Opened::described(&description, file, &Macros::default(), Origin::Jscop(json))?;
    for (statement, places) in Rc::make_mut(&mut opened.scop).statements.iter_mut().zip(&found.places) {
        statement.span =
            places.all().next().map(|(line, column)| Span { line, column, end_line: line }).unwrap_or_default();
    }
    opened.notes.push(
        "these are Polly's statements: each loop has the source's name, but counts from 0 upward by 1".to_owned(),
    );
    (opened.name, opened.text, opened.via_polly) = (source.name.to_owned(), source.text.to_owned(), true);
    Ok(opened)
}

/// Names each counter after the source loop that it counts. `around` has the source loops around
/// each statement that has a place; the others share their loops with those.
fn name_counters(description: &mut Description, scop: &Scop, around: &[Vec<places::Place>], text: &str) {
    let counters = || {
        scop.original
            .leaves
            .iter()
            .flat_map(|leaf| leaf.loops.iter().enumerate().map(move |(at, level)| (leaf.statement, at, level)))
    };
    let mut names = HashMap::new();
    for (statement, at, level) in counters().filter(|(_, at, level)| level.value == Var::Iter(*at).into()) {
        // The SCoP may lie inside further loops.
        let outside = around[statement].len().checked_sub(scop.statements[statement].iterators.len());
        if let Some(name) = outside.and_then(|outside| iterator_at(text, *around[statement].get(outside + at)?)) {
            names.entry(level.id).or_insert(name);
        }
    }
    for (statement, at, level) in counters() {
        if let Some((iterator, name)) = description.entries[statement].iterators.get_mut(at).zip(names.get(&level.id)) {
            iterator.clone_from(name);
        }
    }
}
