//! From a schedule to a binary through clang's Polly, by way of Polly's own export.

mod carry;
mod clang;
mod matching;
mod places;
mod source;
mod via;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::clang::{Build, Export, File, absolute};
use self::places::Places;
pub use self::via::{Via, open};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;
use crate::base::input::Input;
use crate::exchange::described::{Description, Source};
use crate::exchange::{Opened, Origin};
use crate::model::{AccessKind, Schedule, Scop};
use crate::script::Command;

/// From this version on, Polly's importer aborts on an array whose size is not a number.
const NEEDS_PLAIN_SIZES: u32 = 22;

/// What was written, once Polly had accepted it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exported {
    /// A JSCOP file for each SCoP that Polly finds in the function, and `flags`.
    pub files: Vec<PathBuf>,
    /// The content of `flags`.
    pub flags: String,
    /// The shell command that compiles the file with the schedule.
    pub command: String,
    /// The loops that Polly makes of the schedule, if they were asked for.
    pub ast: Option<String>,
    pub notes: Vec<String>,
}

/// What to export: `script` makes `scop` and `schedule` of the opened region.
pub struct Request<'a> {
    pub input: &'a Input,
    pub opened: &'a Opened,
    pub via: Option<&'a Via>,
    pub scop: &'a Scop,
    pub schedule: &'a Schedule,
    pub script: &'a [Command],
}

/// Files for Polly to import, and the build that they are for.
struct Prepared {
    build: Build,
    files: Vec<File>,
    notes: Vec<String>,
}

impl Prepared {
    fn needs_check_off(&self) -> bool {
        self.notes.iter().any(|note| note.starts_with(crate::exchange::jscop::NEEDS_CHECK_OFF))
    }

    /// Fits the files and flags to each other and to the compiler, and has Polly import them.
    fn try_import(&mut self, with_ast: bool) -> Result<Option<String>> {
        if self.build.version >= NEEDS_PLAIN_SIZES {
            self.files.iter_mut().for_each(without_symbolic_sizes);
        }
        self.build.unchecked = self.needs_check_off();
        self.build.try_import(&self.files, with_ast)
    }
}

/// One of the SCoPs in an export.
struct Found<'a> {
    file: &'a File,
    function: &'a str,
    /// For each statement.
    places: Vec<Places>,
}

impl Found<'_> {
    fn all<'a>(export: &'a Export, functions: &std::collections::HashMap<String, places::Function>) -> Vec<Found<'a>> {
        let found = |file: &'a File| {
            let function = file.name.split("___%").next().unwrap_or_default();
            let json: Value = serde_json::from_str(&file.text).unwrap_or_default();
            let names =
                json["statements"].as_array().into_iter().flatten().filter_map(|statement| statement["name"].as_str());
            let places =
                names.map(|name| functions.get(function).map(|function| function.places(name)).unwrap_or_default());
            Found { file, function, places: places.collect() }
        };
        let mut all: Vec<Found> = export.files.iter().map(found).collect();
        all.sort_by_key(Found::lines);
        all
    }

    /// Our exports are made where a value leaves a loop only through a phi node. So a scalar that is
    /// written in loops and read inside the SCoP is not read after it.
    fn describe(&self) -> Result<(Source<'_>, Value, Description)> {
        let file = Source { name: &self.file.name, text: &self.file.text };
        let (json, mut description) = crate::exchange::jscop::describe(file)?;
        for (id, variable) in
            description.variables.iter_mut().enumerate().filter(|(_, variable)| variable.sizes.is_none())
        {
            let with = |kind| {
                description
                    .entries
                    .iter()
                    .filter(move |entry| entry.accesses.iter().any(|a| (a.array, a.kind) == (id, kind)))
            };
            variable.live_out &= with(AccessKind::Read).next().is_none()
                || with(AccessKind::Write).any(|entry| entry.iterators.is_empty());
        }
        Ok((file, json, description))
    }

    /// The first and last line that its statements are on.
    fn lines(&self) -> (u32, u32) {
        let lines = || self.places.iter().flat_map(Places::all).map(|(line, _)| line);
        (lines().min().unwrap_or(0), lines().max().unwrap_or(0))
    }
}

fn no_scop(place: &str, remarks: &[String]) -> Diagnostic {
    let error = remarks.iter().fold(Diagnostic::new(format!("Polly finds no SCoP in {place}")), Diagnostic::note);
    error.note("`scopex emit c` writes the scheduled loops as C, for any compiler")
}

/// One word for a shell or for a file of clang options.
fn quoted(word: &str) -> String {
    match word.contains(|c: char| c.is_whitespace() || "'\"\\()*?;&|<>`".contains(c)) {
        true => format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"")),
        false => word.to_owned(),
    }
}

/// Polly needs `arrays` only to add to them, so a file whose sizes it cannot read does without.
fn without_symbolic_sizes(file: &mut File) {
    let Ok(Value::Object(mut json)) = serde_json::from_str(&file.text) else { return };
    let arrays = || json.get("arrays").and_then(Value::as_array).into_iter().flatten();
    let sizes = |array: &'_ Value| array["sizes"].as_array().cloned().unwrap_or_default();
    let symbolic = arrays()
        .flat_map(sizes)
        .any(|size| size != "*" && size.as_str().is_some_and(|size| size.parse::<u32>().is_err()));
    if symbolic && arrays().all(|array| array["sizes"][0] == "*") {
        json.shift_remove("arrays");
        file.text = crate::exchange::jscop::text_of(&json.into());
    }
}

/// Writes into `folder` the JSCOP files that Polly imports, and `flags`. The schedule must be legal.
pub fn export(request: &Request, folder: &Path, with_ast: bool) -> Result<Exported> {
    let mut prepared = match (request.via, &request.opened.origin) {
        (Some(via), _) => via.prepare(request)?,
        (None, Origin::C(_)) => source::prepare(request)?,
        _ => bail!(
            "{} is not a C file, so there is nothing for clang to compile; `scopex emit jscop` writes its JSCOP",
            request.opened.name
        ),
    };
    let ast = prepared.try_import(with_ast)?;
    let Prepared { build, mut files, mut notes } = prepared;
    if build.no_errno {
        notes.push("the flags include -fno-math-errno, since a call that may set errno ends a SCoP".to_owned());
    }
    if request.script.iter().any(|command| matches!(command, Command::FastMath { on: true, .. })) {
        notes.push("fastmath is lost: clang keeps the source's floating-point operations".to_owned());
    }
    let flags = build.flags("import", &absolute(folder)).iter().map(|flag| quoted(flag)).collect::<Vec<_>>().join(" ");
    files.push(File { name: "flags".to_owned(), text: format!("{flags}\n") });
    let mut source = PathBuf::from(&build.file);
    if let Some(text) = build.built_in {
        files.push(File { name: build.file, text });
        source = folder.join(source);
    }
    fs::create_dir_all(folder)
        .map_err(|error| Diagnostic::new(format!("cannot make the folder {}: {}", folder.display(), error.kind())))?;
    let write =
        |file: File| files::write(&folder.join(&file.name), file.text.as_bytes()).map(|()| folder.join(file.name));
    let words = [
        build.clang.display().to_string(),
        format!("@{}", folder.join("flags").display()),
        source.display().to_string(),
    ];
    let command = format!("{} -lm", words.map(|word| quoted(&word)).join(" "));
    Ok(Exported { files: files.into_iter().map(write).collect::<Result<_>>()?, flags, command, ast, notes })
}
