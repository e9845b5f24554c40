//! The review of every loop in a C file.

use std::fmt;

use serde::Serialize;

use super::{ClangRemarks, Review, review};
use crate::base::diag::Result;
use crate::base::input::Input;
use crate::exchange;
use crate::explore::Session;
use crate::run::Progress;

#[derive(Serialize)]
pub struct FileReview {
    pub input: String,
    pub regions: Vec<Review>,
    pub left_out: Vec<LeftOut>,
}

/// A loop that could not be reviewed.
#[derive(Serialize)]
pub struct LeftOut {
    pub function: String,
    pub line: u32,
    pub reason: String,
}

/// With `clang`, the flags for its own remarks.
pub fn review_file(input: &Input, clang: Option<&str>, progress: &mut dyn FnMut(Progress)) -> Result<FileReview> {
    let file = exchange::c_file(input)?;
    let listed = file.list(input)?;
    let mut all = FileReview { input: input.name.clone(), regions: Vec::new(), left_out: Vec::new() };
    let mut remarks = None;
    for (done, region) in listed.iter().enumerate() {
        progress(Progress { done, total: listed.len(), doing: region.function.clone() });
        let session = region.input(input).and_then(|input| Session::of(&input, exchange::open_region(&file, &input)?));
        if let (Ok(session), Some(flags), None) = (&session, clang, &remarks) {
            remarks = Some(ClangRemarks::of(session, flags)?);
        }
        match session.and_then(|session| review(&session, &[])) {
            Ok(mut found) => {
                remarks.iter().for_each(|remarks| remarks.add_to(&mut found));
                all.regions.push(found);
            }
            Err(error) => {
                let at = error.place.map(|place| format!(" (line {})", place.line)).unwrap_or_default();
                let (function, reason) = (region.function.clone(), error.message + &at);
                all.left_out.push(LeftOut { function, line: region.lines.0, reason });
            }
        }
    }
    Ok(all)
}

impl FileReview {
    /// For each innermost loop and each that is left out: its line, function, verdict, and fix or cause.
    pub(super) fn summary(&self) -> Vec<(u32, &str, String, &str)> {
        let mut rows = Vec::new();
        for region in &self.regions {
            for it in region.loops.iter().filter(|it| it.innermost) {
                rows.push((it.loop_line, region.function.as_str(), it.headline(), it.fix.as_deref().unwrap_or("")));
            }
        }
        rows.extend(self.left_out.iter().map(|it| (it.line, it.function.as_str(), "left out".into(), &*it.reason)));
        rows.sort_by_key(|row| row.0);
        rows
    }
}

impl fmt::Display for FileReview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.summary();
        if rows.is_empty() {
            return writeln!(f, "{} has no loop.", self.input);
        }
        writeln!(f, "The innermost loops of {}\n", self.input)?;
        let functions = rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
        let verdicts = rows.iter().map(|row| row.2.len()).max().unwrap_or(0);
        for (line, function, verdict, rest) in rows {
            writeln!(f, "{}", format!("{line:6}  {function:functions$}  {verdict:verdicts$}  {rest}").trim_end())?;
        }
        self.regions.iter().try_for_each(|region| write!(f, "\n{region}"))
    }
}
