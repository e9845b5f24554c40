//! Reading and writing whole files.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::diag::{Diagnostic, Result, bail};
use super::limits;

/// As many links as the system itself follows.
const LINKS: usize = 40;

/// That `doing` something to `path` failed.
pub fn failure(doing: &str, path: &Path, error: &io::Error) -> Diagnostic {
    let cause = error.to_string();
    Diagnostic::new(format!("cannot {doing} {}: {}", path.display(), cause.split(" (os error").next().unwrap_or("")))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, limits::FILE_BYTES)
}

pub fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| failure("read", path, &error))?;
    if bytes.len() as u64 > limit {
        bail!("{} is larger than the limit of {} MiB", path.display(), limit >> 20);
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(text(&read(path)?).into_owned())
}

/// UTF-8, or what a byte-order mark says.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The one absolute name of a file, without links. For one that is missing, only absolute.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// A resolved path, from the current folder if it lies below that.
pub fn shown(path: &Path) -> String {
    path.strip_prefix(resolved(Path::new("."))).unwrap_or(path).display().to_string()
}

/// Whether the user's `name` is the file at `path`, or the end of its path.
pub fn names(name: &str, path: &Path) -> bool {
    path.ends_with(name) || resolved(path) == resolved(Path::new(name))
}

/// How many folders and names two paths share from their start.
pub fn shared_depth(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// A short name for some content, which is the same in every release.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes.as_ref())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Fails if writing `output` would destroy one of `inputs`, under whatever name.
pub fn protect<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let is_same = |input: &&PathBuf| input.is_file() && same_file::is_same_file(input, output).unwrap_or(false);
    match inputs.into_iter().filter(|_| output.is_file()).find(is_same) {
        Some(input) => {
            let message = format!("writing {} would overwrite the input {}", output.display(), input.display());
            Err(Diagnostic::new(message).note("nothing was written; choose another file"))
        }
        None => Ok(()),
    }
}

/// Writes all of `bytes` or leaves the file as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = destination(path).and_then(|destination| match destination {
        Destination::Descriptor(number) => {
            // SAFETY: the descriptor is only duplicated, which fails if it is not open.
            File::from(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?).write_all(bytes)
        }
        // Devices and pipes cannot be replaced.
        Destination::Path(path) if path.exists() && !path.is_file() => fs::write(path, bytes),
        Destination::Path(path) => replace(&path, bytes),
    });
    written.map_err(|error| failure("write", path, &error))
}

enum Destination {
    /// Such as `/dev/stdout`: the file that is open there goes on from where it stands.
    Descriptor(RawFd),
    Path(PathBuf),
}

/// Follows links, so that they keep pointing where they do.
fn destination(path: &Path) -> io::Result<Destination> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..LINKS {
        let folder = path.parent().unwrap_or(&path).to_owned();
        let number = path.file_name().and_then(|name| name.to_str()?.parse::<u16>().ok());
        match (number, fs::read_link(&path)) {
            (Some(number), _) if folder.canonicalize().ok() == fs::canonicalize("/dev/fd").ok() => {
                return Ok(Destination::Descriptor(number.into()));
            }
            (_, Ok(target)) => path = folder.join(target),
            (_, Err(_)) => return Ok(Destination::Path(path)),
        }
    }
    Err(nix::errno::Errno::ELOOP.into())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(existing) = fs::metadata(path) {
        File::options().write(true).open(path)?;
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(bytes)?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}

/// A temporary folder, which is removed when it is dropped.
pub fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| Diagnostic::new(format!("cannot make a temporary folder: {error}")))
}
