//! Finds pragmas in the text, since libclang's tree has none: lines, operators, and macros that hold operators.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::front::source::words;
use crate::front::syntax::{Place, Pragma, Program};

const OPERATOR: &str = "_Pragma";

/// What the operators in some text say, each with its place there; empty for one that is not given a string.
fn operators(text: &[u8], code: &[u8]) -> Vec<(Range<usize>, String)> {
    let starts = code.windows(OPERATOR.len()).enumerate().filter(|(_, word)| *word == OPERATOR.as_bytes());
    let operator = |(start, _): (usize, _)| {
        let end = start + code[start..].iter().position(|byte| *byte == b')')? + 1;
        let said = String::from_utf8_lossy(&text[start..end]).split('"').nth(1).unwrap_or_default().to_owned();
        Some((start..end, said))
    };
    starts.filter_map(operator).collect()
}

/// What the operators say that a use of a macro can expand to, under any of its definitions.
fn in_macro(program: &Program, expansion: &Range<usize>) -> Option<String> {
    let (mut open, mut seen) = (vec![Place { file: 0, range: expansion.clone() }], BTreeSet::new());
    let mut said: Vec<String> = Vec::new();
    while let Some(Place { file, range }) = open.pop() {
        let source = &program.files[file];
        let code = &source.code()[range.clone()];
        said.extend(operators(&source.bytes[range], code).into_iter().map(|(_, text)| text));
        let places = words(code).filter(|word| seen.insert(*word)).filter_map(|word| program.definitions.get(word));
        open.extend(
            places.flatten().filter(|it| program.files[it.file].directive_at(it.range.start).is_some()).cloned(),
        );
    }
    let call = String::from_utf8_lossy(&program.source().code()[expansion.clone()]);
    let arguments = call.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
    // Where another macro supplies the words, the call stands for them, and is not taken for an empty pragma.
    let arguments = arguments.filter(|words| !words.trim().is_empty()).unwrap_or(&call);
    (!said.is_empty())
        .then(|| said.iter().map(|it| if it.is_empty() { arguments } else { it }).collect::<Vec<_>>().join(" "))
}

pub fn find(program: &Program) -> Vec<Pragma> {
    let source = program.source();
    let lines = source.directives.iter().filter(|directive| directive.word(0) == "pragma");
    let mut found: Vec<_> = lines.map(|directive| (directive.range.clone(), source.argument(directive))).collect();
    found.extend(
        operators(&source.bytes, source.code()).into_iter().filter(|(at, _)| source.directive_at(at.start).is_none()),
    );
    if program.files.iter().any(|file| words(file.code()).any(|word| word == OPERATOR)) {
        let uses = program.expansions.iter().filter(|it| source.directive_at(it.start).is_none());
        found.extend(uses.filter_map(|expansion| Some((expansion.clone(), in_macro(program, expansion)?))));
    }
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by_key(|(range, _)| range.start);
    let next = |mut at: usize| loop {
        let Some((start, _)) = source.next_code(at) else { return at };
        let pragma = found.binary_search_by_key(&start, |(range, _)| range.start).ok().map(|at| &found[at].0);
        let skipped = source.skipped.iter().find(|skipped| skipped.contains(&start));
        match source.directive_at(start).map(|directive| &directive.range).or(pragma).or(skipped) {
            Some(passed) => at = passed.end,
            None => return start,
        }
    };
    found
        .iter()
        .map(|(range, text)| Pragma { range: range.clone(), text: text.clone(), next: next(range.end) })
        .collect()
}
