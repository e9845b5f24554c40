//! What clang's vectorizer does with the source file itself, overlap tests and `errno` included.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use super::Review;
use super::remarks::without_advice;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::{files, toolchain};
use crate::exchange::Origin;
use crate::explore::Session;

const REMARKS: [&str; 5] = [
    "-Rpass=loop-vectorize|loop-idiom|loop-unroll",
    "-Rpass-missed=loop-vectorize",
    "-Rpass-analysis=loop-vectorize",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
];

/// By the line and column at which a loop starts.
pub struct ClangRemarks(HashMap<(u32, u32), Vec<String>>);

impl ClangRemarks {
    /// Compiles the session's file at -O3 for the host, and then with `flags`.
    pub fn of(session: &Session, flags: &str) -> Result<ClangRemarks> {
        let opened = session.opened();
        let Origin::C(region) = &opened.origin else {
            bail!("--clang compiles the source, and {} is not opened as C", opened.name);
        };
        let folder = files::scratch()?;
        let mut file = Path::new(".").join(&session.input().name);
        if !file.is_file() {
            file = folder.path().join(&opened.name);
            files::write(&file, opened.text.as_bytes())?;
        }
        let mut clang = Command::new(toolchain::clang()?);
        clang.args(["-xc", "-S", "-O3", toolchain::FOR_HOST]).args(REMARKS).args(&region.flags);
        clang.args(toolchain::words(flags)?).arg("-o").arg(folder.path().join("out.s")).arg(&file);
        let output = toolchain::run(&mut clang, toolchain::COMPILE_TIME)?;
        let said = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let errors = said.lines().filter(|line| line.contains("error")).take(5);
            return Err(errors.fold(Diagnostic::new(format!("clang cannot build {}", opened.name)), Diagnostic::note));
        }
        Ok(ClangRemarks::parse(&said, file.file_name().unwrap_or_default().to_string_lossy().as_ref()))
    }

    /// A cause points at the instruction that is to blame, and the outcome that follows it at the loop.
    fn parse(said: &str, file: &str) -> ClangRemarks {
        let (mut loops, mut causes) = (HashMap::<_, Vec<String>>::new(), Vec::new());
        for (place, remark) in said.lines().filter_map(|line| line.split_once(": remark: ")) {
            let (text, pass) = remark.rsplit_once(" [-Rpass").unwrap_or((remark, "-analysis"));
            let text = without_advice(text).to_owned();
            if text.starts_with("unrolled loop by") {
                continue;
            }
            if pass.starts_with("-analysis") || text.starts_with("the cost-model") {
                causes.push(text);
                continue;
            }
            let mut parts = place.rsplitn(3, ':');
            let mut number = || parts.next().and_then(|part| part.parse().ok());
            let (column, line) = (number(), number());
            let is_ours = parts.next().is_some_and(|path| Path::new(path).ends_with(file));
            let causes = std::mem::take(&mut causes);
            let Some(start) = line.zip(column).filter(|_| is_ours) else { continue };
            let is_explained = !causes.is_empty() && text.contains("not vectorized");
            let known = loops.entry(start).or_default();
            for text in if is_explained { causes } else { vec![text] } {
                known.extend((!known.contains(&text)).then_some(text));
            }
        }
        ClangRemarks(loops)
    }

    /// Adds them to the review of the source's own order.
    pub fn add_to(&self, review: &mut Review) {
        for reviewed in &mut review.loops {
            let start = self.0.get(&(reviewed.loop_line, reviewed.loop_column));
            reviewed.clang_remarks = Some(start.cloned().unwrap_or_default());
        }
    }
}
