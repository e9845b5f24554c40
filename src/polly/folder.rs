//! The folder that `scopex polly` writes and `scopex launch` reads. Nothing in it names a place outside the project.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::clang::{File, Setting};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::files;

const RECORD: &str = "scopex.json";
const VERSION: u32 = 1;
pub const FLAGS: &str = "flags";

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub units: Vec<Unit>,
}

/// One source file: its scripts, and what its JSCOP files were proved on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unit {
    /// From the folder.
    pub source: PathBuf,
    /// Where its JSCOP files are, from the folder. That is a folder of their own if another unit has their names.
    pub place: PathBuf,
    pub setting: Setting,
    pub scops: Vec<Proved>,
    pub scripts: Vec<Script>,
    /// An array has moved into a buffer. That needs the code around the SCoP not to read it, which no export shows.
    has_buffers: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Proved {
    pub file: String,
    /// Of the file as it was written.
    pub digest: String,
    /// Polly's export, which the file gives another schedule.
    pub export: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Script {
    pub file: String,
    /// Of the text that went into the JSCOP files. None if the script did not hold.
    pub digest: Option<String>,
}

/// What an export adds to the folder.
pub struct Addition<'a> {
    pub source: PathBuf,
    pub setting: Setting,
    /// Polly's own files, and the same with the schedules.
    pub exported: Vec<File>,
    pub scheduled: Vec<File>,
    /// The scripts that stay as they are.
    pub kept: Vec<&'a Path>,
    /// The new one, with the name of its function, and the file that it replaces.
    pub script: (File, Option<&'a Path>),
    /// Makes the bare flags for the JSCOP files in a folder.
    pub flags: Option<&'a dyn Fn(&Path) -> String>,
    pub built_in: Option<File>,
}

/// What Polly says of a SCoP, apart from where in the source it stands.
pub fn meaning(export: &File) -> Value {
    let mut json: Value = serde_json::from_str(&export.text).unwrap_or_else(|_| export.text.as_str().into());
    json.as_object_mut().map(|object| object.shift_remove("location"));
    json
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The scripts that the folder has for a source.
pub fn scripts(folder: &Path, source: &str) -> Vec<PathBuf> {
    let record = Record::read(folder).ok();
    let unit = record.as_ref().and_then(|record| record.unit_of(folder, Path::new(source)));
    unit.map(|unit| unit.script_files(folder)).unwrap_or_default()
}

impl Unit {
    /// Deleting a script takes its schedule out.
    pub fn script_files(&self, folder: &Path) -> Vec<PathBuf> {
        self.scripts.iter().map(|script| folder.join(&script.file)).filter(|path| path.is_file()).collect()
    }

    /// Whether the JSCOP files are those of the scripts as they are, and hold for any source with the recorded export.
    pub fn is_reusable(&self, folder: &Path) -> bool {
        let is_current = |it: &Script| {
            it.digest.is_some() && files::read(&folder.join(&it.file)).ok().map(files::digest) == it.digest
        };
        !self.has_buffers && self.scripts.iter().all(is_current)
    }
}

impl Record {
    pub fn read(folder: &Path) -> Result<Record> {
        let (path, advice) = (folder.join(RECORD), "`scopex polly FILE.c -o DIR` writes it");
        let text = files::read_text(&path).map_err(|error| error.note(advice))?;
        let record: Record = serde_json::from_str(&text).map_err(|error| {
            let (line, column) = (error.line() as u32, error.column() as u32);
            Diagnostic::new(error.to_string()).at(&path.display().to_string(), &text, line, column).note(advice)
        })?;
        if record.version != VERSION {
            bail!("{} is of version {}, and this scopex reads version {VERSION}", path.display(), record.version);
        }
        let is_plain = |name: &str| file_name(Path::new(name)) == name;
        for unit in &record.units {
            let names = unit.scops.iter().map(|it| &*it.file).chain(unit.scripts.iter().map(|it| &*it.file));
            if let Some(name) = names.chain(unit.place.to_str()).find(|name| !is_plain(name)) {
                bail!("{} names `{name}`, which is not in its folder", path.display());
            }
        }
        Ok(record)
    }

    /// The unit of that file; or, if the folder has been moved away from its sources, of one with that name.
    pub fn unit_of(&self, folder: &Path, source: &Path) -> Option<&Unit> {
        let is_same = |unit: &&Unit| same_file::is_same_file(folder.join(&unit.source), source).unwrap_or(false);
        let is_namesake = |unit: &&Unit| {
            unit.source.file_name() == source.file_name() && !(folder.join(&unit.source).exists() && source.exists())
        };
        let likeness = |unit: &&Unit| {
            unit.source.iter().rev().zip(files::resolved(source).iter().rev()).take_while(|(a, b)| a == b).count()
        };
        self.units.iter().find(is_same).or_else(|| self.units.iter().filter(is_namesake).max_by_key(likeness))
    }

    /// Gives the files that were written. Nothing is written if that would replace a file that is the user's own.
    pub fn add(folder: &Path, new: Addition, inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let earlier = Record::read(folder).ok();
        let holds = |name: &str, is_ours: &dyn Fn(&str) -> bool| {
            let path = folder.join(name);
            path.symlink_metadata().is_ok().then(|| files::read_text(&path).is_ok_and(|text| is_ours(&text)))
        };
        let our_flags = holds(FLAGS, &|text| text.contains("-polly-import"));
        let foreign = [
            new.built_in
                .as_ref()
                .filter(|file| holds(&file.name, &|text| text == file.text) == Some(false))
                .map(|it| &*it.name),
            (new.flags.is_some() && our_flags == Some(false)).then_some(FLAGS),
            (holds(RECORD, &|_| earlier.is_some()) == Some(false)).then_some(RECORD),
        ];
        if let Some(name) = foreign.into_iter().flatten().next() {
            let message = format!("{} exists, and is not what scopex wrote", folder.join(name).display());
            return Err(Diagnostic::new(message).note("nothing was written; choose another folder"));
        }
        let mut record = earlier.unwrap_or(Record { version: VERSION, units: Vec::new() });
        let replaced = record.unit_of(folder, &new.source).cloned();
        record.units.retain(|unit| replaced.as_ref().is_none_or(|old| old.source != unit.source));
        let (unit, script) = record.unit(folder, &new, replaced.as_ref());
        let in_place = |file: File| File { name: unit.place.join(file.name).to_string_lossy().into_owned(), ..file };
        let mut all: Vec<File> = new.scheduled.into_iter().map(in_place).chain([script]).chain(new.built_in).collect();
        all.extend(
            new.flags.map(|flags| File { name: FLAGS.to_owned(), text: flags(&folder.join(&unit.place)) + "\n" }),
        );
        let place = folder.join(&unit.place);
        record.units.push(unit);
        record.units.sort_by(|a, b| a.source.cmp(&b.source));
        all.push(File { name: RECORD.to_owned(), text: format!("{:#}\n", serde_json::json!(record)) });
        all.iter().try_for_each(|file| files::protect(&folder.join(&file.name), inputs))?;
        fs::create_dir_all(&place).map_err(|error| files::failure("make the folder", &place, &error))?;
        if new.flags.is_none() && our_flags == Some(true) {
            let path = folder.join(FLAGS);
            fs::remove_file(&path).map_err(|error| files::failure("remove", &path, &error))?;
        }
        let write = |file: File| files::write(&folder.join(&file.name), file.text.as_bytes()).map(|()| file.name);
        all.into_iter().map(|file| write(file).map(|name| folder.join(name))).collect()
    }

    /// The unit for `new` beside those of the record, and its script under a name that is free.
    fn unit(&self, folder: &Path, new: &Addition, replaced: Option<&Unit>) -> (Unit, File) {
        let proved = |(export, file): (&File, &File)| Proved {
            file: file.name.clone(),
            digest: files::digest(&file.text),
            export: meaning(export),
        };
        let clashes = |place: &Path| {
            let mut theirs = self.units.iter().filter(|unit| unit.place == place).flat_map(|unit| &unit.scops);
            theirs.any(|scop| new.scheduled.iter().any(|file| file.name == scop.file))
        };
        let mut places =
            std::iter::once(String::new()).chain((2..).map(|count| format!("file-{count}"))).map(PathBuf::from);
        let (File { name: function, text }, old) = new.script.clone();
        let mut names = crate::model::numbered(&function).map(|name| format!("{name}.sched"));
        let name = old
            .map(file_name)
            .or_else(|| names.find(|name| folder.join(name).symlink_metadata().is_err()))
            .unwrap_or_default();
        let mut scripts = vec![Script { file: name.clone(), digest: Some(files::digest(&text)) }];
        for path in
            replaced.into_iter().flat_map(|unit| unit.script_files(folder)).filter(|path| file_name(path) != name)
        {
            let digest = new.kept.contains(&&*path).then(|| files::read(&path).ok().map(files::digest)).flatten();
            scripts.push(Script { file: file_name(&path), digest });
        }
        scripts.sort_by(|a, b| a.file.cmp(&b.file));
        let arrays = |file: &File| meaning(file)["arrays"].as_array().map_or(0, Vec::len);
        let (from, to) = (files::resolved(folder), files::resolved(&new.source));
        let unit = Unit {
            source: pathdiff::diff_paths(&to, from).unwrap_or(to),
            place: places.find(|place| !clashes(place)).unwrap_or_default(),
            setting: new.setting.clone(),
            scops: new.exported.iter().zip(&new.scheduled).map(proved).collect(),
            scripts,
            has_buffers: new.scheduled.iter().zip(&new.exported).any(|(ours, theirs)| arrays(ours) > arrays(theirs)),
        };
        (unit, File { name, text })
    }
}
