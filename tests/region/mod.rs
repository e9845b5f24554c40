//! A small C function around a region, in a temporary file.

use crate::common::{Run, scopex};

pub struct Region {
    _folder: tempfile::TempDir,
    path: String,
}

impl Region {
    pub fn new(parameters: &str, loops: &str) -> Region {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kernel.c").to_str().unwrap().to_owned();
        let headers = "#include <math.h>\n#include <stdlib.h>";
        let source = format!("{headers}\nvoid kernel({parameters})\n{{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n");
        std::fs::write(&path, source).unwrap();
        Region { _folder: folder, path }
    }

    /// `scopex ARGS FILE -e SCRIPT`
    pub fn run(&self, args: &[&str], script: &str) -> Run {
        scopex(&[args, &[&self.path, "-e", script]].concat())
    }
}
