//! The manual says what the program does, and the modules depend on each other as it says.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Run, SCOPEX};

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_below(path: &Path, extension: &str) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path(), extension)).collect(),
        Err(_) => path.extension().filter(|found| *found == extension).map(|_| path.to_owned()).into_iter().collect(),
    }
}

/// The lines of the page's fenced blocks in `language`, with continued lines joined.
fn block_lines(page: &str, language: &str) -> Vec<String> {
    let blocks =
        page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    blocks.flat_map(|block| block.replace("\\\n", "").lines().map(str::to_owned).collect::<Vec<_>>()).collect()
}

#[test]
fn every_command_example_runs() {
    let binaries = Path::new(SCOPEX).parent().unwrap().display();
    let search_path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let mut examples = 0;
    for page in files_below(&project().join("docs"), "md").into_iter().chain([project().join("README.md")]) {
        let folder = tempfile::tempdir().unwrap();
        for line in
            block_lines(&fs::read_to_string(&page).unwrap(), "sh").iter().filter(|line| line.starts_with("scopex "))
        {
            let expected = line.rsplit_once("# exit ").map_or(0, |(_, status)| status.trim().parse().unwrap());
            let run =
                Run::of(Command::new("sh").args(["-c", line]).env("PATH", &search_path).current_dir(folder.path()));
            assert_eq!(run.status, Some(expected), "{}: {line}\n{}", page.display(), run.stderr);
            examples += 1;
        }
    }
    assert!(examples > 20, "only {examples} examples were found");
}

type ModulePath = Vec<String>;

/// Each file of the program with its module and its text, less unit tests, which may drive the whole program.
fn modules() -> Vec<(ModulePath, String)> {
    let source = project().join("src");
    let module = |file: PathBuf| {
        let inner = file.strip_prefix(&source).unwrap().with_extension("");
        let path = inner.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod");
        let text = fs::read_to_string(&file).unwrap();
        (path.collect::<ModulePath>(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
    };
    let is_product = |path: &ModulePath| !["lib", "main", "tests"].contains(&path.last().unwrap().as_str());
    files_below(&source, "rs").into_iter().map(module).filter(|(path, _)| is_product(path)).collect()
}

/// The paths that the start of `text` spells below `prefix`, as in `a::{b, c::d}`. Returns the rest.
fn spelled<'a>(text: &'a str, prefix: &[String], found: &mut Vec<ModulePath>) -> &'a str {
    if let Some(mut rest) = text.trim_start().strip_prefix('{') {
        loop {
            rest = spelled(rest, prefix, found).trim_start_matches(|c| c != ',' && c != '}');
            match rest.strip_prefix(',') {
                Some(more) => rest = more,
                None => return &rest[1..],
            }
        }
    }
    let text = text.trim_start();
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
    let path = match name {
        "crate" => Vec::new(),
        "super" => prefix[..prefix.len() - 1].to_vec(),
        _ => [prefix, &[name.to_owned()]].concat(),
    };
    match rest.strip_prefix("::") {
        Some(rest) => spelled(rest, &path, found),
        None => {
            found.push(path);
            rest
        }
    }
}

/// For each use of one module by another, the two siblings that hold them.
fn uses() -> BTreeSet<(ModulePath, ModulePath)> {
    let modules = modules();
    let mut uses = BTreeSet::new();
    for (own, text) in &modules {
        let starts = text.match_indices("crate::").chain(text.match_indices("super::"));
        let mut paths = Vec::new();
        for (at, _) in starts.filter(|(at, _)| !text[..*at].ends_with("::")) {
            spelled(&text[at..], own, &mut paths);
        }
        for used in paths {
            let Some(fork) = own.iter().zip(&used).position(|(ours, theirs)| ours != theirs) else { continue };
            if modules.iter().any(|(module, _)| module[..] == used[..=fork]) {
                uses.insert((own[..=fork].to_vec(), used[..=fork].to_vec()));
            }
        }
    }
    assert!(uses.len() > 500, "only {} uses were found", uses.len());
    uses
}

#[test]
fn modules_use_only_those_listed_before_them() {
    let page = fs::read_to_string(project().join("docs/architecture.md")).unwrap();
    let order: Vec<String> =
        block_lines(&page, "text").iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
    let rank = |module: &String| order.iter().position(|listed| listed == module).expect("each module is on the map");
    for (own, used) in uses().iter().filter(|(own, _)| own.len() == 1) {
        assert!(rank(&used[0]) < rank(&own[0]), "{own:?} uses {used:?}");
        let is_plain = ["base", "lessons", "script", "study", "survey", "view", "worker"].contains(&used[0].as_str());
        assert!(own[0] != "tui" || is_plain, "the interface uses {used:?}, which only a worker may");
    }
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    let mut left = uses();
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = left.iter().cloned().unzip();
        let before = left.len();
        left.retain(|(from, to)| used.contains(from) && users.contains(to));
        if left.len() == before {
            break;
        }
    }
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn each_foreign_library_is_used_in_one_place() {
    let homes =
        [("isl_rs::", "poly"), ("clang_sys::", "front/clang"), ("inkwell::", "emit/llvm"), ("ratatui::", "tui")];
    for (module, text) in modules() {
        for (library, home) in homes {
            assert!(
                !text.contains(library) || module.join("/").starts_with(home) || module[0] == "proof",
                "{module:?} uses {library}"
            );
        }
    }
}
