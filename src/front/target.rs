//! Reading a file for another processor than the host's: its macros, and the sizes and signs of its types.

use crate::base::diag::Result;
use crate::base::files;

/// glibc's headers serve all its 64-bit targets alike, but for these two, which ask for the host's own macros.
const HEADERS: [(&str, &str); 2] =
    [("bits/wordsize.h", "#define __WORDSIZE 64\n#define __WORDSIZE_TIME64_COMPAT32 0\n"), ("gnu/stubs.h", "")];

pub struct Target {
    triple: String,
    headers: tempfile::TempDir,
}

impl Target {
    pub fn new(triple: &str) -> Result<Target> {
        let headers = files::scratch()?;
        for (path, text) in HEADERS.map(|(name, text)| (headers.path().join(name), text)) {
            let folder = path.parent().unwrap_or(&path);
            std::fs::create_dir(folder).map_err(|error| files::failure("make the folder", folder, &error))?;
            files::write(&path, text.as_bytes())?;
        }
        Ok(Target { triple: triple.to_owned(), headers })
    }

    /// The target's own C library comes first, if it is installed.
    pub fn flags(&self) -> Vec<String> {
        let host = format!("/usr/include/{}-linux-gnu", std::env::consts::ARCH);
        let folders = [self.headers.path().display().to_string(), host].map(|folder| format!("-idirafter{folder}"));
        [format!("--target={}", self.triple)].into_iter().chain(folders).collect()
    }
}
