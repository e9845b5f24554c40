//! The test inputs that are kept beside the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The files below a folder of them. If there are none, says that the running test skips them.
pub fn shared_files(folder: &str) -> Vec<PathBuf> {
    fn below(path: PathBuf) -> Vec<PathBuf> {
        match std::fs::read_dir(&path) {
            Ok(entries) => entries.flat_map(|entry| below(entry.unwrap().path())).collect(),
            Err(_) => path.is_file().then_some(path).into_iter().collect(),
        }
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/inputs").join(folder);
    let mut files = below(root.clone());
    if files.is_empty() {
        // The test harness would swallow `eprintln!`.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        writeln!(std::io::stderr(), "skipped in {test}: {} is absent", root.display()).unwrap();
    }
    files.sort();
    files
}
