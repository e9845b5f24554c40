//! Keeps a schedule from the builds that it was not proved for, by the preprocessor.

use super::names::Names;
use crate::front::Region;
use crate::front::source::{Edit, words};

/// Of the lines of an `#if`.
const WIDTH: usize = 100;

pub struct Guard {
    /// For the top of the file, where only the build and the compiler have defined macros.
    pub top: String,
    /// The `#if` in front of the new code.
    pub opening: String,
}

impl Guard {
    /// None if every build reads the region alike.
    pub fn of(region: &Region) -> Option<Guard> {
        let (program, conditions) = (&*region.program, &region.premises.build.conditions);
        let mut lines = vec![format!("#if {}", conditions.first()?)];
        for condition in &conditions[1..] {
            match lines.last_mut().filter(|line| line.len() + condition.len() < WIDTH) {
                Some(line) => *line += &format!(" && {condition}"),
                None => lines.push(format!("    && {condition}")),
            }
        }
        let test = lines.join(" \\\n");
        let is_undefined =
            |name: &str| program.files.iter().flat_map(|it| &it.directives).any(|it| it.starts_with(&["undef", name]));
        // A definition in a branch that was not read can only make a denial fail.
        let may_change = |condition: &String| {
            words(condition.as_bytes()).any(|name| {
                let is_read = |file: usize, at: usize| !program.files[file].is_skipped(at);
                let mut definitions = program.definitions.get(name).into_iter().flatten();
                definitions.any(|it| is_read(it.file, it.range.start) || *condition != format!("!defined({name})"))
                    || program.system_macros.contains(name)
                    || is_undefined(name)
            })
        };
        Some(if conditions.iter().any(may_change) {
            let name = Names::new(region, &region.model.scop).fresh("LOOPS_AS_PROVED");
            Guard { top: format!("{test}\n#define {name}\n#endif\n"), opening: format!("#ifdef {name}") }
        } else {
            Guard { top: String::new(), opening: test }
        })
    }

    /// The lines that `edits` change, in both forms. None if those are no place for directives.
    pub fn choice(&self, region: &Region, edits: &[Edit]) -> Option<Edit> {
        let (source, body) = (region.program.source(), &region.site().function.body.range);
        let (first, last) = (edits.iter().map(|it| it.range.start).min()?, edits.iter().map(|it| it.range.end).max()?);
        let mut range = source.line_start(first)..source.next_line(last);
        let mut new = source.edited(&range, edits.to_vec());
        while !range.is_empty() {
            let line = &source.bytes[source.line_start(range.end - 1)..range.end];
            let Some(rest) = new.strip_suffix(line).filter(|rest| rest.is_empty() || rest.ends_with(b"\n")) else {
                break;
            };
            new.truncate(rest.len());
            range.end -= line.len();
        }
        let comments = source.comments_in(body);
        let is_clear = |at: usize| {
            (body.start + 1..body.end).contains(&at)
                && !comments.iter().any(|it| it.start < at && at < it.end)
                && !source.bytes[..at].trim_ascii_end().ends_with(b"\\")
                && !region.program.in_macro(at - 1)
        };
        let is_plain = source.directives_in(&range).iter().all(|it| it.word(0) == "pragma");
        let directive = |text: &str| source.with_line_ends(format!("{text}\n").as_bytes());
        let old = (!range.is_empty()).then(|| [&directive("#else")[..], &source.bytes[range.clone()]].concat());
        let text = [directive(&self.opening), new, old.unwrap_or_default(), directive("#endif")].concat();
        (is_clear(range.start) && is_clear(range.end) && is_plain).then_some(Edit { range, text })
    }
}
