//! What may stand at the cursor of the command line.

use std::path::Path;

use super::verbs::{EXPORTS, VERBS};
use crate::base::kernels;
use crate::script::{Arg, COMMANDS};
use crate::tui::state::document::Document;
use crate::tui::state::prompt::Candidate;
use crate::tui::style::theme::Theme;

const CPUS: [(&str, &str); 7] = [
    ("host", "this machine"),
    ("haswell", "AVX2"),
    ("znver3", "AVX2"),
    ("skylake-avx512", "AVX-512"),
    ("znver4", "AVX-512"),
    ("neoverse-n1", "NEON"),
    ("x86-64", "SSE2"),
];

/// Completions of `word` after the words `before`.
pub fn candidates(document: &Document, before: &[&str], word: &str) -> Vec<Candidate> {
    let described = |(word, about): (&str, &'static str)| Candidate { word: word.to_owned(), about };
    let mut all: Vec<Candidate> = match before {
        [] => {
            let allowed = document.lesson.as_ref().and_then(|lesson| lesson.commands.as_ref());
            let commands =
                COMMANDS.iter().filter(|spec| allowed.is_none_or(|all| all.iter().any(|it| it == spec.name)));
            let commands = commands.map(|spec| (spec.name, spec.summary));
            commands.chain(VERBS.iter().map(|verb| (verb.name, verb.summary))).map(described).collect()
        }
        ["cpu"] => CPUS.map(described).into(),
        _ => arguments(document, before, word).iter().map(|word| described((word, ""))).collect(),
    };
    let mut seen = std::collections::HashSet::new();
    all.retain(|candidate| candidate.word.starts_with(word) && seen.insert(candidate.word.clone()));
    all
}

/// How the command `name` goes, and what it does.
pub fn usage(name: &str) -> Option<(&'static str, String)> {
    let step = COMMANDS.iter().find(|spec| spec.name == name);
    let verb = || VERBS.iter().find(|verb| verb.name == name).map(|verb| (verb.usage, verb.summary.to_owned()));
    step.map(|spec| (spec.usage, format!("{} Example: {}", spec.summary, spec.example))).or_else(verb)
}

fn arguments(document: &Document, before: &[&str], word: &str) -> Vec<String> {
    let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    match before {
        ["study"] => super::verbs::topics(),
        ["theme"] => Theme::names(),
        ["allow-illegal"] => owned(&["on", "off"]),
        ["export"] => EXPORTS.iter().map(|(what, _)| what.to_string()).collect(),
        ["open"] => files(word).into_iter().chain(kernels::all().iter().map(|k| k.name.to_owned())).collect(),
        ["write" | "hand-in" | "load" | "import" | "polly"] | ["export", _] => files(word),
        ["param", ..] => {
            document.region.iter().flat_map(|r| &r.parameters).map(|(name, _)| format!("{name}=")).collect()
        }
        [name, given @ ..] => {
            let args = COMMANDS.iter().find(|spec| spec.name == *name).map_or(&[][..], |spec| spec.args);
            let repeats = args.iter().position(|arg| matches!(arg, Arg::Loops | Arg::Statements | Arg::Words(_)));
            let Some(arg) = args.get(given.len().min(repeats.unwrap_or(usize::MAX))) else { return Vec::new() };
            names(document, *arg, word).into_iter().filter(|name| !given.contains(&name.as_str())).collect()
        }
        [] => Vec::new(),
    }
}

fn names(document: &Document, arg: Arg, word: &str) -> Vec<String> {
    // A preview's own loops do not exist yet for the command that makes them.
    let Some(outline) = &document.committed else { return Vec::new() };
    let loops = outline.rows.iter().filter_map(|row| Some((&row.head.as_ref()?.name, &row.below)));
    match arg {
        Arg::Loop | Arg::Loops if word.starts_with('S') => {
            loops.flat_map(|(name, below)| below.iter().map(move |statement| format!("S{statement}.{name}"))).collect()
        }
        Arg::Loop | Arg::Loops => loops.map(|(name, _)| name.clone()).collect(),
        Arg::Statement | Arg::Statements => (0..outline.statements.len()).map(|number| format!("S{number}")).collect(),
        Arg::Array => outline.arrays.clone(),
        Arg::Word(words) | Arg::Words(words) => words.iter().map(|word| word.to_string()).collect(),
        Arg::Number | Arg::Text => Vec::new(),
    }
}

fn files(word: &str) -> Vec<String> {
    let (folder, start) = word.split_at(word.rfind('/').map_or(0, |at| at + 1));
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
        .filter(|(name, _)| name.starts_with(start) && (!name.starts_with('.') || start.starts_with('.')))
        .map(|(name, path)| format!("{folder}{name}{}", if path.is_dir() { "/" } else { "" }))
        .collect();
    names.sort();
    names
}
