//! What clang's vectorizer does with the source file itself, overlap tests and `errno` included.
//!
//! It is read from optimisation records, whose kinds are typed and whose places are kept where messages lose them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use yaml_rust2::{Yaml, YamlLoader};

use super::Review;
use super::remarks::without_advice;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::input::Input;
use crate::base::{files, toolchain};
use crate::explore::Session;
use crate::front::project::Target;
use crate::front::source::{Edit, Source};

const PASSES: &str = "-foptimization-record-passes=loop-vectorize|loop-idiom|loop-unroll|loop-delete";

const ERRORS_QUOTED: usize = 5;

/// Where a loop has several copies, the earliest of these that one of them gets counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ClangOutcome {
    #[serde(rename = "vectorized")]
    Vectorized,
    #[serde(rename = "not vectorized")]
    NotVectorized,
    #[serde(rename = "replaced by a library call")]
    LibraryCall,
    #[serde(rename = "unrolled")]
    Unrolled,
    #[serde(rename = "removed")]
    Removed,
    /// As for a function that nothing calls.
    #[serde(rename = "no remark")]
    NoRemark,
    #[default]
    #[serde(rename = "unknown")]
    Unknown,
}

impl fmt::Display for ClangOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What clang says of one loop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClangSays {
    #[serde(rename = "clang")]
    pub outcome: ClangOutcome,
    #[serde(rename = "clang_remarks")]
    pub remarks: Vec<String>,
}

/// What became of one copy of a loop.
struct Remark {
    line: usize,
    /// In bytes, from 1.
    column: usize,
    outcome: ClangOutcome,
    texts: Vec<String>,
}

/// By the file's resolved path.
pub struct ClangRemarks(HashMap<PathBuf, Vec<Remark>>);

/// The text with its `#line` directives blanked, so that clang counts lines as they are on disk.
pub(super) fn without_line_directives(source: &Source) -> Vec<u8> {
    let renumbers = |word: &str| word == "line" || word.starts_with(|c: char| c.is_ascii_digit());
    let blank = |byte: &u8| if b"\r\n".contains(byte) { *byte } else { b' ' };
    let edits = source.directives.iter().filter(|directive| renumbers(directive.word(0))).map(|directive| {
        let text = source.bytes[directive.range.clone()].iter().map(blank).collect();
        Edit { range: directive.range.clone(), text }
    });
    source.edited(&(0..source.bytes.len()), edits.collect())
}

impl ClangRemarks {
    /// Compiles `input` with its build's flags, or else at -O3 for the host; and then with `more`.
    /// `sources` are those that will be asked about.
    pub fn of(input: &Input, sources: &[&Source], more: &[String]) -> Result<ClangRemarks> {
        ClangRemarks::compile(input, sources.iter().copied().enumerate(), more)
    }

    /// The same for the file as it is, with this text for one of its headers.
    pub fn with_header(input: &Input, header: &Source, more: &[String]) -> Result<ClangRemarks> {
        ClangRemarks::compile(input, [(1, header)].into_iter(), more)
    }

    /// The source numbered 0 is the file itself.
    fn compile<'a>(
        input: &Input,
        sources: impl Iterator<Item = (usize, &'a Source)>,
        more: &[String],
    ) -> Result<ClangRemarks> {
        let folder = files::scratch()?;
        let (records, mut file) = (folder.path().join("records.yaml"), Path::new(".").join(&input.name));
        let target = input.triple.as_deref().map(Target::new).transpose()?;
        let mut clang = Command::new(toolchain::clang()?);
        clang.args(["-c", "-emit-llvm", "-O3", "-w", "-fno-crash-diagnostics", "-fno-caret-diagnostics"]);
        clang.args(crate::front::LENIENT).args(input.machine.is_none().then_some(toolchain::FOR_HOST));
        clang.args(input.compiler_flags()).args(target.iter().flat_map(Target::flags));
        clang.args(input.is_unoptimised().then_some("-O3")).args(more);
        let mut copied = None;
        for (number, source) in sources {
            let (text, copy) = (without_line_directives(source), folder.path().join(number.to_string()));
            let path = files::resolved(Path::new(&source.name));
            if number == 0 && (input.text.is_some() || !file.is_file()) {
                files::write(&copy, &text)?;
                clang.args(["-iquote", "."]);
                (file, copied) = (copy, Some(path));
            } else if files::read(&path)? != text {
                files::write(&copy, &text)?;
                clang.args(["-Xclang", "-remap-file", "-Xclang", &format!("{};{}", path.display(), copy.display())]);
            }
        }
        // A record's path is shortened by whatever it shares with this folder.
        clang.args(["-fdebug-compilation-dir=/", PASSES, &format!("-foptimization-record-file={}", records.display())]);
        clang.arg("-o").arg(folder.path().join("out.bc")).args(["-x", if input.is_cpp() { "c++" } else { "c" }]);
        let output = toolchain::run(clang.arg(&file), toolchain::COMPILE_TIME)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let errors = said.lines().filter(|line| line.contains("error")).take(ERRORS_QUOTED);
            return Err(errors.fold(Diagnostic::new(format!("clang cannot build {}", input.name)), Diagnostic::note));
        }
        let text = std::fs::read(&records).map_err(|error| files::failure("read", &records, &error))?;
        let mut by_file = HashMap::<PathBuf, Vec<Remark>>::new();
        for (name, remarks) in parse(&String::from_utf8_lossy(&text))? {
            let own = copied.clone().filter(|_| Path::new(&name) == file);
            by_file.entry(own.unwrap_or_else(|| files::resolved(Path::new(&name)))).or_default().extend(remarks);
        }
        Ok(ClangRemarks(by_file))
    }

    /// What it says of each of the innermost loops at `spans`.
    pub fn on(&self, source: &Source, spans: &[Span]) -> Vec<ClangSays> {
        let placed = self.placed(source);
        let start = |span: &Span| (span.line, span.column);
        let mut sharing = HashMap::<_, Vec<usize>>::new();
        spans.iter().enumerate().for_each(|(at, span)| sharing.entry(start(span)).or_default().push(at));
        let said = spans.iter().enumerate().map(|(at, span)| {
            let exact: Vec<&Remark> = placed.get(&start(span)).cloned().unwrap_or_default();
            let is_decided = |remark: &&Remark| remark.outcome <= ClangOutcome::NotVectorized;
            let (decided, twins): (Vec<_>, _) =
                (exact.iter().copied().filter(is_decided).collect(), &sharing[&start(span)]);
            // The loops of one macro have one place, and are vectorized in their order.
            if twins.len() > 1 && twins.len() == decided.len() {
                return summary(&decided[twins.partition_point(|twin| *twin < at)..][..1]);
            }
            if twins.len() > 1 && exact.iter().any(|remark| remark.outcome != exact[0].outcome) {
                return ClangSays { outcome: ClangOutcome::Unknown, ..summary(&exact) };
            }
            // A library call has the place of a statement, and so has a loop that `goto` makes.
            let inside = placed
                .range(start(span)..=(span.end_line.max(span.line), u32::MAX))
                .filter(|(place, _)| **place != start(span));
            let inside = inside.take_while(|(place, _)| !sharing.contains_key(place)).flat_map(|(_, all)| all);
            let inside = inside.filter(|remark| exact.is_empty() || remark.outcome == ClangOutcome::LibraryCall);
            summary(&exact.iter().chain(inside).copied().collect::<Vec<_>>())
        });
        said.collect()
    }

    pub fn vectorized_lines(&self, source: &Source) -> BTreeSet<u32> {
        let placed = self.placed(source).into_iter().filter(|(_, all)| all.iter().any(|it| it.outcome.is_wide()));
        placed.map(|((line, _), _)| line).collect()
    }

    /// By line and column, as spans count them.
    fn placed(&self, source: &Source) -> BTreeMap<(u32, u32), Vec<&Remark>> {
        let bytes = &source.bytes;
        let ends_line = |at: &usize| bytes[*at] == b'\n' || bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        let starts: Vec<usize> =
            std::iter::once(0).chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect();
        let mut placed = BTreeMap::<_, Vec<&Remark>>::new();
        for remark in self.0.get(&files::resolved(Path::new(&source.name))).into_iter().flatten() {
            let Some(line) = remark.line.checked_sub(1).and_then(|line| starts.get(line)) else { continue };
            let mut at = (line + remark.column.saturating_sub(1)).min(bytes.len());
            // A loop under an OpenMP directive has the directive's place.
            while let Some((next, _)) = source.directive_at(at).and_then(|it| source.next_code(it.range.end)) {
                at = next;
            }
            let span = source.span(&(at..at));
            placed.entry((span.line, span.column)).or_default().push(remark);
        }
        placed
    }
}

fn summary(remarks: &[&Remark]) -> ClangSays {
    let mut remarks = remarks.to_vec();
    remarks.sort_by_key(|remark| remark.outcome);
    let outcome = remarks.first().map_or(ClangOutcome::NoRemark, |remark| remark.outcome);
    let mut texts: Vec<String> = Vec::new();
    // What happens to a loop after the vectorizer is of no interest.
    for remark in remarks.iter().filter(|remark| remark.outcome <= outcome.max(ClangOutcome::NotVectorized)) {
        for text in &remark.texts {
            texts.extend((!texts.contains(text)).then(|| text.clone()));
        }
    }
    ClangSays { outcome, remarks: texts }
}

impl ClangOutcome {
    /// `memcpy` and `memset` use vectors too.
    pub fn is_wide(self) -> bool {
        matches!(self, ClangOutcome::Vectorized | ClangOutcome::LibraryCall)
    }
}

/// A cause points at the instruction that is to blame, and the outcome that follows it at the loop.
fn parse(text: &str) -> Result<HashMap<String, Vec<Remark>>> {
    let records = YamlLoader::load_from_str(text);
    let records = records.map_err(|error| Diagnostic::new(format!("cannot read clang's records: {error}")))?;
    let (mut by_file, mut causes) = (HashMap::<String, Vec<Remark>>::new(), Vec::new());
    for record in &records {
        let arguments = record["Args"].as_vec().into_iter().flatten();
        let text: String = arguments.filter_map(|argument| argument.as_hash()?.front()?.1.as_str()).collect();
        let text = without_advice(text.lines().next().unwrap_or_default()).to_owned();
        let outcome = match (record["Pass"].as_str().unwrap_or_default(), record["Name"].as_str().unwrap_or_default()) {
            ("loop-idiom", name) if name.starts_with("ProcessLoop") => ClangOutcome::LibraryCall,
            ("loop-unroll", "FullyUnrolled") => ClangOutcome::Unrolled,
            ("loop-delete", _) => ClangOutcome::Removed,
            ("loop-idiom" | "loop-unroll", _) => continue,
            (_, "Vectorized") => ClangOutcome::Vectorized,
            (_, "MissedDetails" | "MissedExplicitlyDisabled" | "VectorizationNotBeneficial") => {
                ClangOutcome::NotVectorized
            }
            (_, name) if name.starts_with("Interleav") || name == "AllDisabled" => continue,
            _ => {
                causes.push(text);
                continue;
            }
        };
        let mut texts = std::mem::take(&mut causes);
        match outcome {
            ClangOutcome::NotVectorized if record["Name"].as_str() == Some("MissedDetails") && !texts.is_empty() => {}
            ClangOutcome::NotVectorized => texts.push(text),
            _ => texts = vec![text],
        }
        let place: &Yaml = &record["DebugLoc"];
        let [line, column] = ["Line", "Column"].map(|key| place[key].as_i64().unwrap_or(0) as usize);
        if let Some(file) = place["File"].as_str() {
            by_file.entry(file.to_owned()).or_default().push(Remark { line, column, outcome, texts });
        }
    }
    Ok(by_file)
}

/// Adds clang's remarks, with `more` flags, to the review of the source's own order.
pub fn add_clang_remarks(session: &Session, more: &[String], review: &mut Review) -> Result<()> {
    let Some(region) = session.opened().region() else {
        bail!("--clang compiles the source, and {} is not opened as C", session.opened().name);
    };
    let source = region.program.source();
    ClangRemarks::of(session.input(), &[source], more)?.add_to(source, review);
    Ok(())
}

impl ClangRemarks {
    pub fn add_to(&self, source: &Source, review: &mut Review) {
        let placed = self.placed(source);
        for reviewed in &mut review.loops {
            let remarks = placed.get(&(reviewed.loop_line, reviewed.loop_column)).map_or(&[][..], Vec::as_slice);
            reviewed.clang_remarks = Some(summary(remarks).remarks);
        }
    }
}
