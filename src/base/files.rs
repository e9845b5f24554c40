//! Reading and writing whole files.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::limits;

fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::new(format!("cannot read {}: {}", path.display(), cause(&error))))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        bail!("{} is larger than the limit of {} MiB", path.display(), limits::FILE_BYTES >> 20);
    }
    Ok(bytes)
}

/// The file as text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    text(path, &read(path)?)
}

/// The `bytes` of the file at `path` as text, without a byte-order mark.
pub fn text(path: &Path, bytes: &[u8]) -> Result<String> {
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        bail!("{} is UTF-16: save it as UTF-8", path.display());
    }
    Ok(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Writes all of `bytes` or leaves the file as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|error| Diagnostic::new(format!("cannot write {}: {}", path.display(), cause(&error))))
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Devices and pipes cannot be replaced, and a link must keep pointing where it does.
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Some(existing) = existing {
        fs::OpenOptions::new().write(true).open(&path)?;
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(bytes)?;
    draft.persist(&path).map(drop).map_err(|error| error.error)
}

/// A temporary folder, which is removed when it is dropped.
pub fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| Diagnostic::new(format!("cannot make a temporary folder: {error}")))
}
