//! A folder with no database: which files to compile, and where their headers are.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{is_header, is_source};
use crate::base::files;
use crate::base::input::is_cpp_name;
use crate::front::source::{Source, words};

pub struct Folder {
    files: Vec<Found>,
}

struct Found {
    path: PathBuf,
    includes: Vec<Include>,
    /// A header with a loop, or any source.
    may_be_a_unit: bool,
    /// It uses words that only C++ has.
    looks_like_cpp: bool,
}

struct Include {
    /// The position of the file that it names.
    file: usize,
    /// What makes the compiler find it, unless it lies beside the file that includes it.
    flag: Option<String>,
}

pub struct Compiled {
    pub file: PathBuf,
    pub flags: Vec<String>,
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !name.starts_with('.') && name != "CMakeFiles"
}

impl Folder {
    pub fn read(root: &Path) -> Folder {
        let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted).flatten();
        let paths: Vec<PathBuf> =
            entries.map(DirEntry::into_path).filter(|it| (is_source(it) || is_header(it)) && it.is_file()).collect();
        let mut by_name: HashMap<&OsStr, Vec<usize>> = HashMap::new();
        for (at, path) in paths.iter().enumerate() {
            by_name.entry(path.file_name().unwrap_or_default()).or_default().push(at);
        }
        let read = |path: &PathBuf| {
            // A file that cannot be read says so when it is reviewed.
            let source = Source::new("", &files::read(path).unwrap_or_default());
            let directives = source.directives.iter().filter(|directive| directive.word(0) == "include");
            let includes = directives.filter_map(|directive| {
                let line = String::from_utf8_lossy(&source.bytes[directive.range.clone()]);
                let (start, name) = (line.find(['"', '<'])?, Path::new(line.split(['"', '<', '>']).nth(1)?));
                let namesakes = by_name.get(name.file_name()?)?.iter().copied();
                let is_quoted = line[start..].starts_with('"');
                let beside = files::resolved(&path.with_file_name(name));
                if let Some(file) = namesakes.clone().find(|&at| is_quoted && paths[at] == beside) {
                    return Some(Include { file, flag: None });
                }
                // A project's stand-in for a standard header is for other systems.
                if !is_quoted && is_standard(name) {
                    return None;
                }
                let fitting = namesakes.rev().filter(|&at| paths[at].ends_with(name));
                let file = fitting.max_by_key(|&at| files::shared_depth(&paths[at], path))?;
                let folder = paths[file].ancestors().nth(name.components().count())?.display();
                Some(Include { file, flag: Some(format!("{}{folder}", if is_quoted { "-iquote" } else { "-I" })) })
            });
            let uses = |wanted: &[&str]| words(source.code()).any(|word| wanted.contains(&word));
            Found {
                path: path.clone(),
                includes: includes.collect(),
                may_be_a_unit: is_source(path) || uses(&["for", "while"]),
                looks_like_cpp: is_header(path) && uses(&["namespace", "template", "class"]),
            }
        };
        Folder { files: paths.iter().map(read).collect() }
    }

    /// The sources and the headers with loops, but for those that another one includes.
    pub fn units(&self) -> Vec<Compiled> {
        let candidates = || self.files.iter().enumerate().filter(|(_, found)| found.may_be_a_unit);
        let reached: Vec<(usize, Vec<&Include>)> = candidates().map(|(at, _)| (at, self.reached_from(at))).collect();
        let others = reached.iter().flat_map(|(at, all)| all.iter().map(|it| it.file).filter(move |file| file != at));
        let included: HashSet<usize> = others.collect();
        let units = reached.iter().filter(|(at, _)| !included.contains(at)).map(|(at, includes)| {
            let (found, mut seen) = (&self.files[*at], BTreeSet::new());
            let folders = includes.iter().filter_map(|it| it.flag.clone()).filter(|flag| seen.insert(flag.clone()));
            let language = (found.looks_like_cpp && !is_cpp_name(&found.path)).then(|| "-xc++".to_owned());
            Compiled { file: found.path.clone(), flags: folders.chain(language).collect() }
        });
        units.collect()
    }

    fn reached_from(&self, start: usize) -> Vec<&Include> {
        let (mut all, mut seen, mut open) = (Vec::new(), HashSet::from([start]), vec![start]);
        while let Some(at) = open.pop() {
            all.extend(&self.files[at].includes);
            open.extend(self.files[at].includes.iter().map(|it| it.file).filter(|file| seen.insert(*file)));
        }
        all
    }
}

fn is_standard(header: &Path) -> bool {
    const NAMES: &str = "assert complex ctype dirent errno fcntl fenv float getopt inttypes limits locale malloc math \
        memory pthread setjmp signal stat stdarg stdatomic stdbool stddef stdint stdio stdlib string strings time \
        types unistd wchar";
    let is_plain = header.parent().is_some_and(|folder| ["", "sys"].map(Path::new).contains(&folder));
    is_plain && NAMES.split_whitespace().any(|name| header.file_stem().is_some_and(|stem| stem == name))
}
