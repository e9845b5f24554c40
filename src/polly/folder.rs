//! The folder that `scopex polly` writes and `scopex launch` reads.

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

/// What the JSCOP files beside it were proved on.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// The file's name, without its folder.
    pub source: String,
    pub setting: Setting,
    pub scops: Vec<Proved>,
}

#[derive(Serialize, Deserialize)]
pub struct Proved {
    pub file: String,
    /// Of the file as it was written.
    pub digest: String,
    /// Polly's export, which the file gives another schedule.
    pub export: Value,
}

/// What Polly says of a SCoP, apart from where in the source it stands.
pub fn meaning(export: &File) -> Value {
    let mut json: Value = serde_json::from_str(&export.text).unwrap_or_else(|_| export.text.as_str().into());
    json.as_object_mut().map(|object| object.shift_remove("location"));
    json
}

impl Record {
    pub fn new(source: &str, setting: Setting, exported: &[File], scheduled: &[File]) -> Record {
        let proved = |(export, file): (&File, &File)| Proved {
            file: file.name.clone(),
            digest: files::digest(&file.text),
            export: meaning(export),
        };
        let source = Path::new(source).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Record { version: VERSION, source, setting, scops: exported.iter().zip(scheduled).map(proved).collect() }
    }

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
        Ok(record)
    }

    /// Writes the record with `jscops`, the bare `flags` if wanted, and the `source` of a built-in kernel.
    /// Nothing is written if that would replace a file that is the user's own.
    pub fn write(
        &self,
        folder: &Path,
        jscops: Vec<File>,
        flags: Option<String>,
        source: Option<File>,
        inputs: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let earlier = Record::read(folder).ok();
        let holds = |name: &str, is_ours: &dyn Fn(&str) -> bool| {
            let path = folder.join(name);
            path.symlink_metadata().is_ok().then(|| files::read_text(&path).is_ok_and(|text| is_ours(&text)))
        };
        let our_flags = holds(FLAGS, &|text| text.contains("-polly-import"));
        let foreign = [
            source
                .as_ref()
                .filter(|file| holds(&file.name, &|text| text == file.text) == Some(false))
                .map(|f| &*f.name),
            (flags.is_some() && our_flags == Some(false)).then_some(FLAGS),
            (holds(RECORD, &|_| earlier.is_some()) == Some(false)).then_some(RECORD),
        ];
        if let Some(name) = foreign.into_iter().flatten().next() {
            let message = format!("{} exists, and is not what scopex wrote", folder.join(name).display());
            return Err(Diagnostic::new(message).note("nothing was written; choose another folder"));
        }
        let stale_flags = flags.is_none() && our_flags == Some(true);
        let record = File { name: RECORD.to_owned(), text: format!("{:#}\n", serde_json::json!(self)) };
        let flags = flags.map(|flags| File { name: FLAGS.to_owned(), text: format!("{flags}\n") });
        let all: Vec<File> = jscops.into_iter().chain(source).chain(flags).chain([record]).collect();
        all.iter().try_for_each(|file| files::protect(&folder.join(&file.name), inputs))?;
        fs::create_dir_all(folder).map_err(|error| files::failure("make the folder", folder, &error))?;
        if stale_flags {
            let path = folder.join(FLAGS);
            fs::remove_file(&path).map_err(|error| files::failure("remove", &path, &error))?;
        }
        let write = |file: File| files::write(&folder.join(&file.name), file.text.as_bytes()).map(|()| file.name);
        all.into_iter().map(|file| write(file).map(|name| folder.join(name))).collect()
    }
}
