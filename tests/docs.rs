//! The manual says what the program does, and the modules depend on each other as it says.

mod common;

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

#[test]
fn modules_use_only_those_listed_before_them() {
    let page = fs::read_to_string(project().join("docs/architecture.md")).unwrap();
    let order: Vec<String> =
        block_lines(&page, "text").iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
    let rank = |module: &str| order.iter().position(|listed| listed == module);
    let source = project().join("src");
    for file in files_below(&source, "rs") {
        let module =
            file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("{module} is not on the map"));
        let text = fs::read_to_string(&file).unwrap();
        // Unit tests may drive the whole program.
        let product =
            text.split("#[cfg(test)]\nmod tests {").next().filter(|_| !file.ends_with("tests.rs")).unwrap_or_default();
        for path in product.split("crate::").skip(1) {
            let names =
                path.strip_prefix('{').map_or(vec![path], |list| list.split('}').next().unwrap().split(',').collect());
            for used in names.iter().filter_map(|name| name.trim().split(|c: char| !c.is_alphanumeric()).next()) {
                assert!(rank(used).is_none_or(|theirs| theirs <= own), "{} uses {used}", file.display());
            }
        }
    }
}
