//! What gcc's vectorizer does with a source file. It tells only in words, each line with a place and a kind.

use std::path::Path;
use std::process::Command;

use super::clang::{ClangOutcome, ClangSays, without_line_directives};
use crate::base::diag::{Diagnostic, Result, Span};
use crate::base::input::Input;
use crate::base::{files, toolchain};
use crate::front::source::Source;

/// By line: that the loop there is vectorized, or else why not.
pub struct GccRemarks(Vec<(u32, ClangOutcome, String)>);

/// The words that run the build's own gcc, or else any. None if there is none for its target.
pub fn command(input: &Input) -> Option<Vec<String>> {
    let words = input.gcc.clone().unwrap_or_else(|| vec!["gcc".to_owned()]);
    let is_there = toolchain::on_path(words.first()?).is_some_and(|path| !toolchain::is_clang(&path));
    (is_there && input.triple.is_none()).then_some(words)
}

impl GccRemarks {
    /// Compiles `source` in the place of the file of `input`. None if there is no gcc.
    pub fn of(input: &Input, source: &Source, more: &[String]) -> Option<Result<GccRemarks>> {
        let words = command(input)?;
        let compile = || {
            let folder = files::scratch()?;
            let (copy, said) = (folder.path().join("copy"), folder.path().join("said"));
            files::write(&copy, &without_line_directives(source))?;
            let mut gcc = Command::new(&words[0]);
            let beside = Path::new(&source.name).parent().filter(|it| it.is_dir()).unwrap_or(Path::new("."));
            gcc.env("LC_ALL", "C").args(["-S", "-O3", "-w", "-fno-ipa-icf", "-iquote"]).arg(beside);
            gcc.args(input.machine.is_none().then_some(toolchain::FOR_HOST));
            gcc.args(input.compiler_flags().iter().filter(|flag| !flag.starts_with("--target=")));
            gcc.args(input.is_unoptimised().then_some("-O3")).args(&words[1..]).args(more);
            gcc.arg(format!("-fopt-info-loop-vec-optimized-missed={}", said.display()))
                .arg("-o")
                .arg(folder.path().join("out.s"));
            gcc.args(["-x", if input.is_cpp() { "c++" } else { "c" }]).arg(&copy);
            toolchain::output(&mut gcc, toolchain::COMPILE_TIME)
                .map_err(|error: Diagnostic| error.context(format!("gcc cannot build {}", input.name)))?;
            let text = String::from_utf8_lossy(&std::fs::read(&said).unwrap_or_default()).into_owned();
            Ok(GccRemarks(text.lines().filter_map(|line| remark(line.strip_prefix(copy.to_str()?)?)).collect()))
        };
        Some(compile())
    }

    pub fn vectorized_lines(&self) -> impl Iterator<Item = u32> {
        self.0.iter().filter(|(_, outcome, _)| outcome.is_wide()).map(|(line, ..)| *line)
    }

    pub fn on(&self, span: &Span) -> ClangSays {
        let own = || self.0.iter().filter(|(line, ..)| (span.line..=span.end_line.max(span.line)).contains(line));
        let outcome = own().map(|(_, outcome, _)| *outcome).min().unwrap_or(ClangOutcome::NoRemark);
        let mut remarks: Vec<String> = Vec::new();
        for (.., text) in own().filter(|(_, its, text)| *its == outcome && !text.is_empty()) {
            remarks.extend((!remarks.contains(text)).then(|| text.clone()));
        }
        ClangSays { outcome, remarks }
    }
}

/// From `:12:5: missed: not vectorized: control flow in loop.`
fn remark(line: &str) -> Option<(u32, ClangOutcome, String)> {
    let [_, number, _, kind, text] = line.splitn(5, ':').map(str::trim).collect::<Vec<_>>()[..] else { return None };
    let (outcome, text) = match (kind, text.strip_prefix("not vectorized:")) {
        ("optimized", _) if text.starts_with("loop vectorized") => (ClangOutcome::Vectorized, text),
        ("optimized", _) if text.contains("split to 0 loops") => (ClangOutcome::LibraryCall, ""),
        // gcc reports on the last width that it has tried, which is often one that no type has.
        ("missed", Some(why)) if why.contains("no vectype") => (ClangOutcome::NotVectorized, ""),
        // What follows a further colon is gcc's own form of the statement.
        ("missed", Some(why)) => (ClangOutcome::NotVectorized, why.split(':').next()?),
        ("missed", _) if text.starts_with("couldn't vectorize loop") => (ClangOutcome::NotVectorized, ""),
        _ => return None,
    };
    Some((number.parse().ok()?, outcome, text.trim().trim_end_matches('.').to_owned()))
}
