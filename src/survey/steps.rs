//! What a worker does for a survey: one step at a time, so that a crash costs only that step.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::files;
use crate::base::input::{Input, Listed};
use crate::exchange::described::Source;
use crate::explore::Session;
use crate::front::source::Source as Text;
use crate::front::{File, InnermostLoop};
use crate::review::{self, Alternative, ClangRemarks, ClangSays, Compiler, Fixes, GccRemarks, Judged, Offer, Review};
use crate::{exchange, worker};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub input: Input,
    /// Only headers below this are reviewed.
    pub root: PathBuf,
    /// For clang's remarks, after the build's own.
    pub clang_flags: Vec<String>,
    /// Only the loops that start on these lines are reviewed.
    pub lines: Option<RangeInclusive<u32>>,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub subject: Subject,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Loops,
    Remarks,
    /// These have a position in the answer to `Loops`.
    Verdict(usize),
    Fix(usize),
    Remedies(usize),
    Regions,
    Region(Listed),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    /// Its resolved path; none for the unit's own file.
    pub header: Option<PathBuf>,
    pub function: String,
    pub span: Span,
    pub code: String,
}

/// What the compilers say of a loop. gcc is asked only if it is the build's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Said {
    pub clang: ClangSays,
    pub gcc: Option<ClangSays>,
}

/// A function, and those of its arguments that are constants.
pub type Call = (String, Vec<Option<i64>>);

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// Last come the functions that the unit defines, each with one that calls it.
    Loops(Vec<Found>, Vec<Call>, Vec<(String, String)>),
    /// For each loop.
    Remarks(Vec<Said>),
    Remedies(Vec<Offer>),
    Verdict(Judged),
    Fix(Option<Alternative>),
    Regions(Vec<Listed>),
    Region(Review),
}

/// A unit that has been parsed.
struct Parsed {
    subject: Subject,
    /// Its own, then its headers.
    files: Vec<File>,
    /// Each with the position of its file.
    loops: Vec<(usize, InnermostLoop)>,
}

/// The body of `scopex __survey`.
pub fn serve() -> Result<()> {
    let mut held: Option<Parsed> = None;
    worker::answer_each(|Request { subject, steps }, send: &dyn Fn(Result<Answer>)| {
        held.take_if(|parsed| parsed.subject != subject);
        let parsed = held.take().map_or_else(|| Parsed::read(subject), Ok);
        for step in steps {
            send(parsed.as_ref().map_err(Diagnostic::clone).and_then(|parsed| parsed.answer(step)));
        }
        held = parsed.ok();
    })
}

impl Parsed {
    fn read(subject: Subject) -> Result<Parsed> {
        let input = &subject.input;
        let (name, bytes) = exchange::load(input)?;
        if !exchange::is_c(Source { name: &name, text: &files::text(&bytes) })? {
            bail!("only the loops of a C or C++ file can be listed; --scop N chooses among the regions of {name}");
        }
        let is_ours = |header: &Path| files::resolved(header).starts_with(&subject.root);
        let files = File::read_all(&Input { header: None, ..input.clone() }, &name, &bytes, &is_ours)?;
        let is_asked_for = |(at, file): &(usize, &File)| {
            input.header.as_ref().is_none_or(|header| *at > 0 && files::names(header, Path::new(&file.source().name)))
        };
        let asked = files.iter().enumerate().filter(is_asked_for);
        let loops = asked.flat_map(|(at, file)| file.innermost_loops().into_iter().map(move |found| (at, found)));
        let loops =
            loops.filter(|(_, found)| input.function.as_ref().is_none_or(|name| is_named(&found.function, name)));
        let loops = loops.filter(|(at, found)| {
            subject
                .lines
                .as_ref()
                .is_none_or(|lines| lines.contains(&found.span.line) && (*at > 0) == input.header.is_some())
        });
        Ok(Parsed { loops: loops.collect(), files, subject })
    }

    fn answer(&self, step: Step) -> Result<Answer> {
        let input = &self.subject.input;
        let loop_at = |at: usize| {
            let changed = || Diagnostic::new(format!("{} has changed since it was read", input.name));
            self.loops.get(at).map(|(file, found)| (&self.files[*file], found)).ok_or_else(changed)
        };
        Ok(match step {
            Step::Loops => Answer::Loops(
                self.loops.iter().map(|(file, found)| self.found(*file, found)).collect(),
                self.files[0].constant_calls(),
                self.files[0].callers(),
            ),
            Step::Remedies(at) => {
                let (file, found) = loop_at(at)?;
                let header = file.is_header().then(|| file.source().name.clone());
                Answer::Remedies(review::remedies(
                    file,
                    found,
                    &Input { header, ..input.clone() },
                    &self.subject.clang_flags,
                )?)
            }
            Step::Remarks => Answer::Remarks(self.remarks()?),
            Step::Verdict(at) => Answer::Verdict(loop_at(at).map(|(file, found)| review::judge(file, found, input))?),
            Step::Fix(at) => Answer::Fix(loop_at(at).and_then(|(file, found)| review::fix_for(file, found, input))?),
            Step::Regions => Answer::Regions(self.files[0].list(input)?),
            Step::Region(listed) => {
                let input = listed.input(input)?;
                let session = Session::of(&input, exchange::open_region(&self.files[0], &input)?)?;
                Answer::Region(review::review(&session, &[], Fixes::Searched)?)
            }
        })
    }

    fn found(&self, file: usize, found: &InnermostLoop) -> Found {
        let header = (file > 0).then(|| files::resolved(Path::new(&self.files[file].source().name)));
        Found { header, function: found.function.clone(), span: found.span, code: found.code.clone() }
    }

    fn remarks(&self) -> Result<Vec<Said>> {
        let (Subject { input, clang_flags, lines, .. }, whole) = (&self.subject, self.files[0].source());
        let is_narrowed =
            (lines.is_some() || input.function.is_some()) && self.loops.iter().all(|(file, _)| *file == 0);
        let offsets: Vec<usize> = self.loops.iter().map(|(_, found)| found.offset).collect();
        let emptied = if is_narrowed { self.files[0].without_other_functions(&offsets) } else { Vec::new() };
        let own =
            (!emptied.is_empty()).then(|| Text::new(&whole.name, &whole.edited(&(0..whole.bytes.len()), emptied)));
        let sources: Vec<_> =
            [own.as_ref().unwrap_or(whole)].into_iter().chain(self.files[1..].iter().map(File::source)).collect();
        let clang = ClangRemarks::of(input, &sources, clang_flags)?;
        let is_gccs = Compiler::of(input) == Compiler::Gcc && self.loops.iter().any(|(file, _)| *file == 0);
        let gcc = is_gccs.then(|| GccRemarks::of(input, sources[0], clang_flags)).flatten().transpose()?;
        let of_file = |loops: &[(usize, InnermostLoop)]| {
            let (file, spans) = (loops[0].0, loops.iter().map(|(_, found)| found.span).collect::<Vec<_>>());
            let said = |(clang, span)| Said { clang, gcc: gcc.as_ref().filter(|_| file == 0).map(|gcc| gcc.on(span)) };
            clang.on(sources[file], &spans).into_iter().zip(&spans).map(said).collect::<Vec<_>>()
        };
        Ok(self.loops.chunk_by(|a, b| a.0 == b.0).flat_map(of_file).collect())
    }
}

/// `blur` and `Image::blur` both name `gfx::Image::blur<float>`.
fn is_named(function: &str, name: &str) -> bool {
    function == name || super::profile::qualified(function).ends_with(&super::profile::qualified(name))
}
