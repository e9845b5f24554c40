//! A set, a schedule map or a schedule tree in isl's own notation: statements with no body.

use std::mem::discriminant;
use std::path::Path;

use super::Imported;
use super::described::{Description, Entry, Source, TIMES, timed, within};
use super::names::identifier;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::{limits, typography};
use crate::model::{Mode, Param, Schedule, Scop, Type, statement_name};
use crate::poly::{Affine, Dim, Map, Set, Var};

/// The text that isl reads, and where each of its bytes is in the file.
struct Plain {
    text: String,
    offsets: Vec<usize>,
}

impl Plain {
    /// Without comments, and with printed operators as they are typed.
    fn of(file: &str) -> Plain {
        let (mut plain, mut in_comment, mut in_quotes) =
            (Plain { text: String::new(), offsets: Vec::new() }, false, false);
        for (at, c) in file.char_indices() {
            in_comment = c != '\n' && (in_comment || c == '#' && !in_quotes);
            in_quotes ^= c == '"' && !in_comment;
            match typography::typed(c) {
                _ if in_comment || c == '\r' => {}
                Some(typed) => plain.text += typed,
                None => plain.text.push(c),
            }
            plain.offsets.resize(plain.text.len(), at);
        }
        plain
    }

    fn span(&self, source: Source, byte: usize) -> Span {
        let before = &source.text[..self.offsets.get(byte).copied().unwrap_or(source.text.trim_end().len())];
        let (line, start) = (before.matches('\n').count() as u32 + 1, before.rfind('\n').map_or(0, |at| at + 1));
        Span { line, column: before[start..].chars().count() as u32 + 1, end_line: line }
    }

    /// Where a statement is first written.
    fn first_use(&self, name: &str) -> usize {
        let in_name = |c: char| c.is_alphanumeric() || c == '_';
        let body = self.text.find('{').unwrap_or(0);
        let is_tuple = |at: &usize| {
            let before = self.text[..*at].trim_end();
            *at > body
                && !before.ends_with(in_name)
                && !before.ends_with("->")
                && self.text[at + name.len()..].trim_start().starts_with('[')
        };
        self.text.match_indices(name).map(|(at, _)| at).find(is_tuple).unwrap_or(body)
    }
}

fn is_tree(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_whitespace() || "{-".contains(c));
    let value = rest.strip_prefix("domain").and_then(|rest| rest.trim_start().strip_prefix(':'));
    value.is_some_and(|value| value.trim_start().starts_with('"'))
}

/// Whether a file starts as isl's notation does, and as neither C nor JSON can.
pub fn is_notation(file: &str) -> bool {
    let start: String = file.lines().filter(|line| !line.trim_start().starts_with('#')).take(64).collect();
    let text = Plain::of(&start).text;
    let squeezed: String = text.split_whitespace().collect();
    let params = squeezed.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let tuple =
        squeezed.strip_prefix('{').map(|rest| rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'));
    let after_tuple = tuple.and_then(|rest| rest.strip_prefix('[')?.split_once(']')).map(|(_, after)| after);
    is_tree(&text)
        || params.is_some_and(|(_, after)| after.starts_with(['-', '{']))
        || after_tuple
            .is_some_and(|after| after.is_empty() || after.starts_with([':', ';', '}']) || after.starts_with("->"))
}

/// The order that a tree or a map gives to the statements of `scop`, with the names and modes in the marks of our own trees.
pub fn import(scop: &Scop, source: Source) -> Result<Imported> {
    let mut times: Vec<Option<Map>> = vec![None; scop.statements.len()];
    for Entry { name, domain, schedule, span, .. } in describe(source)?.entries {
        let failure = |message: String| source.at(span, Diagnostic::new(message));
        // The pieces of a split statement are numbered.
        let whole = name.split('_').next().unwrap_or_default();
        let Some(at) = (0..times.len()).find(|&at| statement_name(at) == whole) else {
            return Err(failure(format!("the open region has no statement {name}")));
        };
        let time = schedule.unwrap_or_else(|| domain.identity()).intersect_domain(&domain).align_params(&scop.context);
        if [time.dim(Dim::In)?, time.dim(Dim::Param)?] != [scop.statements[at].iterators.len(), scop.params.len()] {
            return Err(failure(format!("{name} has other iterators or parameters than in the open region")));
        }
        let time = time.set_tuple_name(Dim::In, whole);
        times[at] = Some(times[at].iter().fold(time, |time, known| known.union(&time)));
    }
    let mut flat = Vec::new();
    for (at, (statement, time)) in scop.statements.iter().zip(times).enumerate() {
        let time = time.unwrap_or_else(|| statement.domain.none().map_to([]));
        if !statement.domain.intersect_params(&scop.context).is_subset(&time.domain())? {
            bail!("{} gives no time to some instances of S{at}", source.name);
        }
        flat.push(timed(&statement.domain, time.gist_domain(&statement.domain), &scop.context)?);
    }
    let (mut schedule, tied) = Schedule::from_flat(&flat, Some(&scop.original), &scop.reserved_names())?;
    let mut notes: Vec<String> = [format!("took the schedule of {}", source.name)].into_iter().chain(tied).collect();
    let marks = source.text.lines().filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("mark:"));
    let marks: Vec<Vec<&str>> = marks.map(|mark| mark.trim().trim_matches('"').split(' ').collect()).collect();
    let sites = schedule.sites();
    let modes: Option<Vec<Mode>> = marks.iter().map(|words| mode_of(&words[1..])).collect();
    match modes.filter(|modes| modes.len() == sites.len()) {
        Some(modes) => {
            for ((site, mode), words) in sites.into_iter().zip(modes).zip(&marks) {
                let leaves = &mut schedule.leaves[site.leaves];
                let is_taken = |name: &str| {
                    scop.reserved_names().iter().any(|it| it == name)
                        || leaves.iter().any(|leaf| leaf.depth_of(name).is_some_and(|at| at != site.depth))
                };
                let name = Some(words[0]).filter(|name| identifier(name, &is_taken) == *name);
                for leaf in leaves {
                    let nests = leaf.loops.iter().any(|it| {
                        !matches!(mode, Mode::Jam(_) | Mode::Unroll(_)) && discriminant(&it.mode) == discriminant(&mode)
                    });
                    let level = &mut leaf.loops[site.depth];
                    (level.name, level.mode) =
                        (name.unwrap_or(&level.name).to_owned(), if nests { Mode::Serial } else { mode });
                }
            }
        }
        None => notes.extend(
            marks
                .iter()
                .any(|words| words.len() > 1)
                .then(|| "its marks do not fit its loops, and are left out".to_owned()),
        ),
    }
    Ok(Imported { scop: scop.clone(), schedule, notes })
}

/// The reverse of [`Mode::label`].
fn mode_of(words: &[&str]) -> Option<Mode> {
    let count = || words.get(1)?.parse().ok().filter(|count| (2..=limits::VECTOR_WIDTH as u32).contains(count));
    match words.first() {
        None => Some(Mode::Serial),
        Some(&"parallel") => Some(Mode::Parallel),
        Some(&"vector") => count().map(Mode::Vector),
        Some(&"unroll") => count().map(Mode::Unroll),
        Some(&"jam") => count().map(Mode::Jam),
        Some(_) => None,
    }
}

pub fn describe(source: Source) -> Result<Description> {
    let plain = Plain::of(source.text);
    let (text, placed) = (plain.text.as_str(), |(error, at)| source.at(plain.span(source, at), error));
    // As isl's code generator takes it, a map may be followed by its context, and then by options for the form of the loops.
    let end = if is_tree(text) { text.len() } else { text.find('}').map_or(text.len(), |at| at + 1) };
    let (text, rest) = text.split_at(end);
    let known = match rest.split_inclusive('}').collect::<Vec<_>>().as_slice() {
        [] => None,
        [blank] if blank.trim().is_empty() => None,
        [known, options @ ..] if options.len() < 2 || options.len() == 2 && options[1].trim().is_empty() => {
            if options.first().is_some_and(|it| !it.trim().is_empty() && !it.ends_with('}')) {
                return Err(placed((
                    Diagnostic::new("expected options that end with `}`"),
                    plain.text.trim_end().len(),
                )));
            }
            Some(Set::read(known).map_err(|(error, at)| placed((error, end + at)))?.params())
        }
        _ => return Err(placed((Diagnostic::new("expected no more than a map, its context and options"), end))),
    };
    let is_map = text.split_once('{').is_some_and(|(_, body)| body.contains("->"));
    let mut maps = match (is_tree(text), is_map) {
        (true, _) => Map::read_tree(text),
        (_, true) => Map::read_union(text),
        _ => Set::read_union(text).map(|sets| sets.iter().map(Set::identity).collect()),
    }
    .map_err(placed)?;
    let name_of = |map: &Map| map.domain().tuple_name().ok().flatten().unwrap_or_default();
    if let Some(known) = &known {
        maps = maps.iter().map(|map| map.align_params(known)).collect();
    }
    maps.sort_by_key(|map| plain.first_use(&name_of(map)));
    if maps.iter().all(|map| (0..maps.len()).any(|at| statement_name(at) == name_of(map))) {
        maps.sort_by_key(|map| (name_of(map).len(), name_of(map)));
    }
    let start = text.find('{').unwrap_or(0);
    let names = parameters(&maps).map_err(|error| placed((error, start)))?;
    let context = known.iter().fold(Set::of_params(&names), |all, known| all.intersect(known));
    let mut entries = Vec::new();
    for (number, map) in maps.iter().enumerate() {
        let (name, map) = (name_of(map), map.align_params(&context));
        let span = plain.span(source, plain.first_use(&name));
        let position = (!is_map && !is_tree(text)).then_some(number);
        let name = if name.is_empty() { "S".to_owned() } else { name };
        entries.push(entry(name, &map, position, span).map_err(|error| source.at(span, error))?);
    }
    let stem = Path::new(source.name).file_stem().unwrap_or_default().to_string_lossy();
    Ok(Description {
        function: identifier(&stem, &|_| false),
        params: names.into_iter().map(|name| Param::new(name, Type::LONG)).collect(),
        context,
        variables: Vec::new(),
        entries,
        extras: None,
        incomplete: None,
        notes: Vec::new(),
    })
}

fn parameters(maps: &[Map]) -> Result<Vec<String>> {
    within(maps.len(), limits::STATEMENTS, "statements")?;
    let first = maps.first().ok_or_else(|| Diagnostic::new("this is empty for all values of its parameters"))?;
    within(first.dim(Dim::Param)?, limits::PARAMETERS, "parameters")?;
    (0..first.dim(Dim::Param)?).map(|at| Ok(first.dim_name(Dim::Param, at)?.unwrap_or_default())).collect()
}

/// A statement with the schedule `map`; or, of a union of sets, the one at `position`, in lexicographic order.
fn entry(name: String, map: &Map, position: Option<usize>, span: Span) -> Result<Entry> {
    let depth = map.dim(Dim::In)?;
    within(depth, limits::SOURCE_DEPTH, "iterators")?;
    within(map.dim(Dim::Out)?, TIMES, "dimensions")?;
    let iterator = |at| Ok(map.dim_name(Dim::In, at)?.unwrap_or_else(|| format!("i{at}")));
    let iterators = (0..depth).map(iterator).collect::<Result<_>>()?;
    let map = map.reset_tuple_id(Dim::In).reset_tuple_id(Dim::Out);
    let domain = map.domain().coalesce().ok()?;
    let schedule = match position {
        Some(position) => {
            let time = std::iter::once((position as i64).into()).chain((0..depth).map(|at| Var::Iter(at).into()));
            domain.universe().map_to(&time.collect::<Vec<Affine>>())
        }
        None if map.is_single_valued()? => map.gist_domain(&domain),
        None => return Err(Diagnostic::new(format!("the schedule of {name} gives an instance several times"))),
    };
    Ok(Entry {
        name,
        iterators,
        domain,
        schedule: Some(schedule),
        accesses: Vec::new(),
        body: None,
        span,
        schedule_span: span,
    })
}
