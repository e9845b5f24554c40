//! From a schedule to a binary through clang's Polly, by way of Polly's own export.

mod alignment;
mod carry;
mod choice;
mod clang;
mod counters;
mod folder;
mod launch;
mod matching;
mod order;
mod part;
mod places;
mod source;
mod storage;
mod take;
mod via;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::choice::own_choice;
use self::clang::{Action, Build, Export, File, Import, absolute};
pub use self::folder::scripts;
use self::folder::{Addition, Record};
pub use self::launch::launch;
use self::places::Places;
pub use self::take::import;
pub use self::via::{Via, is_ir, open, open_ir};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::toolchain::{command_line, on_path};
use crate::exchange::jscop::Objection;

use crate::base::input::Input;
use crate::exchange::described::{Description, Source};
use crate::exchange::{Opened, Origin};
use crate::model::{AccessKind, Mode, Schedule, Scop};
use crate::script::{Command, Comments};
use crate::storage::Layouts;

/// From this version on, Polly's importer aborts on an array whose size is not a number.
const NEEDS_PLAIN_SIZES: u32 = 22;

/// What was written, once Polly had accepted it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exported {
    pub files: Vec<PathBuf>,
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
    pub layouts: &'a Layouts,
    pub script: &'a [Command],
    /// The files that were read, and so may not be written.
    pub inputs: &'a [PathBuf],
    /// The script that the folder has for its region.
    pub saved: Option<&'a Path>,
}

/// What an export gives only when it is asked to.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub ast: bool,
    pub flags: bool,
}

/// Files for Polly to import, and the build that they are for.
struct Prepared {
    build: Build,
    /// Polly's own files, and the same with the schedule.
    exported: Vec<File>,
    files: Vec<File>,
    notes: Vec<String>,
    objections: Vec<Objection>,
    /// What source regions have made of the files.
    orders: Vec<order::Order>,
}

impl Prepared {
    /// Fits the files and flags to each other and to the compiler, and has Polly import them.
    fn try_import(&mut self, with_ast: bool) -> Result<Import> {
        if self.build.version >= NEEDS_PLAIN_SIZES {
            self.files.iter_mut().for_each(without_symbolic_sizes);
        }
        self.build.setting.unchecked = self.objections.iter().any(Objection::is_overruled);
        // Polly looks for parallel loops by its own dependences, which an unchecked schedule may run backward.
        let mut build = self.build.clone();
        build.setting.has_threads &= !build.setting.unchecked;
        build.try_import(&self.files, with_ast)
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

/// A diagnostic for a warning or a note, which have one line.
pub fn in_one_line(error: &Diagnostic) -> String {
    error.place.iter().fold(error.message.clone(), |message, place| format!("{}:{}: {message}", place.file, place.line))
}

/// The order without threads, which are a setting and not part of a file.
fn serial(schedule: &Schedule) -> Schedule {
    let mut serial = schedule.clone();
    let loops = serial.leaves.iter_mut().flat_map(|leaf| &mut leaf.loops);
    loops.filter(|level| level.mode == Mode::Parallel).for_each(|level| level.mode = Mode::Serial);
    serial
}

fn is_parallel(request: &Request) -> bool {
    request.schedule.leaves.iter().flat_map(|leaf| &leaf.loops).any(|level| level.mode == Mode::Parallel)
}

fn prepare(request: &Request, has_threads: bool) -> Result<Prepared> {
    match (request.via, &request.opened.origin) {
        (Some(via), _) => via.prepare(request, has_threads),
        (None, Origin::C(region)) if region.program.source().is_bare() => {
            bail!("{} is a bare nest, and Polly needs a function to compile", request.opened.name)
        }
        (None, Origin::C(_)) => source::prepare(request, has_threads),
        _ => bail!(
            "{} is not a C file, so there is nothing for clang to compile; `scopex emit jscop` writes its JSCOP",
            request.opened.name
        ),
    }
}

/// One compilation has one setting, so the regions of a file are prepared again under one that serves them all.
fn prepare_together(requests: &[Request]) -> Result<Prepared> {
    let has_threads = requests.iter().any(is_parallel);
    let mut alone = requests.iter().map(|request| prepare(request, has_threads)).collect::<Result<Vec<_>>>()?;
    let Some(last) = alone.pop() else { bail!("there is no schedule to export") };
    if alone.is_empty() {
        return Ok(last);
    }
    let mut build = last.build.clone();
    alone.push(last);
    build.setting.lenient = alone.iter().any(|it| it.build.setting.lenient);
    build.setting.keeps_scalars = alone.iter().all(|it| it.build.setting.keeps_scalars);
    build.no_errno = alone.iter().any(|it| it.build.no_errno);
    let (files, notes, objections, orders) = Default::default();
    let mut all = Prepared { build, exported: Vec::new(), files, notes, objections, orders };
    let mut functions = Vec::new();
    for (request, mut own) in requests.iter().zip(alone) {
        let apart = || {
            let error =
                Diagnostic::new("a schedule for Polly's own statements cannot be joined with this file's others");
            Err(error.note("delete its script from the folder, or export all of them with --via polly"))
        };
        let (setting, shared) = (&own.build.setting, &all.build.setting);
        if request.via.is_none() {
            let mut build = all.build.clone();
            build.setting.functions.clone_from(&setting.functions);
            own = source::attempt(request, build, &all.orders)??;
        } else if (setting.lenient, setting.keeps_scalars) != (shared.lenient, shared.keeps_scalars) {
            return apart();
        }
        for (exported, file) in own.exported.into_iter().zip(own.files) {
            let is_composed = [&all.orders, &own.orders].iter().all(|it| it.iter().any(|it| it.file == file.name));
            match all.files.iter_mut().find(|known| known.name == file.name) {
                Some(_) if file.text == exported.text => {}
                Some(known) if known.text == exported.text || is_composed => *known = file,
                Some(_) => return apart(),
                None => {
                    all.exported.push(exported);
                    all.files.push(file);
                }
            }
        }
        functions.append(&mut own.build.setting.functions);
        all.orders.append(&mut own.orders);
        all.objections.append(&mut own.objections);
        all.notes = own.notes;
    }
    functions.sort();
    functions.dedup();
    all.build.setting.functions = functions;
    Ok(all)
}

/// Writes into `folder` the JSCOP files that Polly imports for the legal schedules of one file, what they were proved on,
/// and the script of the last request.
pub fn export(requests: &[Request], folder: &Path, extras: Extras) -> Result<Exported> {
    let (mut prepared, request) = (prepare_together(requests)?, &requests[requests.len() - 1]);
    let Import { ast, has_threads } = prepared.try_import(extras.ast)?;
    let Prepared { mut build, exported, files, mut notes, mut objections, .. } = prepared;
    build.setting.has_threads = has_threads;
    objections.dedup();
    notes.extend(objections.iter().map(Objection::to_string));
    notes.extend(is_parallel(request).then(|| match has_threads {
        true => {
            "Polly puts the outermost parallel loop of each nest on threads, and the program needs -lgomp".to_owned()
        }
        false => "parallelize is lost: by its own dependences, Polly finds no loop for threads".to_owned(),
    }));
    if build.no_errno {
        notes.push("the command has -fno-math-errno, since a call that may set errno ends a SCoP".to_owned());
    }
    if request.script.iter().any(|command| matches!(command, Command::FastMath { on: true, .. })) {
        notes.push("fastmath is lost: clang keeps the source's floating-point operations".to_owned());
    }
    let libraries = || has_threads.then(|| "-lgomp".to_owned());
    let flags =
        |place: &Path| command_line(build.flags(Action::Import, &absolute(place)).into_iter().chain(libraries()));
    let source = if build.built_in.is_some() { folder.join(&build.file) } else { PathBuf::from(&build.file) };
    let (own, file) = (std::env::current_exe().unwrap_or_default(), source.clone());
    let is_on_path = on_path("scopex").is_some_and(|found| same_file::is_same_file(found, &own).unwrap_or(false));
    // A path that starts with a dash would be taken for an option.
    let word = |path: &Path| Path::new(if path.to_string_lossy().starts_with('-') { "." } else { "" }).join(path);
    let [own, place, clang, source] =
        [if is_on_path { "scopex".as_ref() } else { &*own }, folder, &build.clang, &source]
            .map(|path| word(path).display().to_string());
    let last = [source, "-lm".to_owned()].into_iter().chain(libraries()).collect();
    let command = [vec![own, "launch".to_owned(), place, clang], build.own_flags(), last];
    let text = Comments::default().file(Some(&request.opened.id), request.script);
    let addition = Addition {
        source: file,
        setting: build.setting.clone(),
        exported,
        scheduled: files,
        kept: requests.iter().filter_map(|it| it.saved).collect(),
        script: (File { name: request.opened.scop.name.clone(), text }, request.saved),
        flags: extras.flags.then_some(&flags),
        built_in: build.built_in.clone().map(|text| File { name: build.file.clone(), text }),
    };
    let files = Record::add(folder, addition, request.inputs)?;
    Ok(Exported { files, command: command_line(command.concat()), ast, notes })
}
