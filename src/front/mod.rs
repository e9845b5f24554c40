//! From a C or C++ file to its regions.
//!
//! `clang` reads the file into the typed tree of `syntax`. `regions` finds a `site` in it, `normal` brings that into a
//! few forms, `extract` makes those a model, and `premises` lists what the model takes for granted.

mod bare;
mod clang;
pub mod extract;
mod normal;
mod obstacle;
pub mod premises;
pub mod project;
mod refusal;
mod regions;
pub mod site;
pub mod source;
pub mod syntax;
mod target;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::clang::Language;
use self::extract::{Leniency, Model};
use self::premises::Premises;
use self::refusal::{Cause, Refusal};
pub use self::refusal::{Obstacle, Unmodelled};
use self::site::Site;
use self::source::Source;
use self::syntax::Program;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::files;
use crate::base::input::{Input, Listed, RegionId};
use crate::poly;

const CODE_KEPT: usize = 400;

/// A file that has been parsed, for any number of its regions.
pub struct File {
    program: Rc<Program>,
}

/// A loop with no other in it.
#[derive(Clone)]
pub struct InnermostLoop {
    pub function: String,
    /// In the file as it is on disk, whatever `#line` says.
    pub span: Span,
    pub offset: usize,
    /// Its start, without comments and spaces, by which it is known again when lines have moved.
    pub code: String,
    place: site::Bookmark,
}

/// A region with all that is needed to write it back.
pub struct Region {
    pub program: Rc<Program>,
    pub id: RegionId,
    pub model: Model,
    pub premises: Premises,
    /// What the user should know about how it was chosen.
    pub notes: Vec<String>,
    /// What a compiler needs to build the file from any folder.
    pub flags: Vec<String>,
    place: site::Bookmark,
}

/// Rewriting needs facts about the whole file, which would make a review of all its loops quadratic.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Review,
    Rewrite,
}

/// clang makes errors of these, but gcc accepts them with a warning, and so they are in the files that people bring.
pub const LENIENT: [&str; 6] = [
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-incompatible-function-pointer-types",
    "-Wno-return-type",
];

impl File {
    /// The file, or the header of it that the input names.
    pub fn read(input: &Input, name: &str, bytes: &[u8]) -> Result<File> {
        let is_named = |header: &Path| input.header.as_ref().is_some_and(|wanted| files::names(wanted, header));
        let mut all = File::read_all(input, name, bytes, &is_named)?;
        match (&input.header, all.len()) {
            (Some(header), 1) => bail!("{name} includes no header {header} that has a loop"),
            (header, _) => Ok(all.swap_remove(usize::from(header.is_some()))),
        }
    }

    /// The file, then each of its headers that has a loop and that is `wanted`. It is parsed once.
    pub fn read_all(input: &Input, name: &str, bytes: &[u8], wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<File>> {
        // Compilers take any encoding in comments and strings, but no UTF-16.
        let text = files::text(bytes);
        let bytes = if bytes.contains(&0) { text.as_bytes() } else { bytes };
        let target = input.triple.as_deref().map(target::Target::new).transpose()?;
        let flags = [input.compiler_flags(), target.iter().flat_map(target::Target::flags).collect()].concat();
        let source = Source::new(name, bytes);
        let language = if input.is_cpp() { Language::Cpp } else { Language::C };
        let programs = match clang::read_all(source.clone(), language, &flags, wanted) {
            Ok(all) if all.iter().flat_map(|it| &it.functions).any(|it| it.start.is_some()) => all,
            _ if bare::is_bare(&source) => vec![bare::read(&source, &flags)?],
            read => read?,
        };
        Ok(programs.into_iter().map(|program| File { program: Rc::new(program) }).collect())
    }

    pub fn source(&self) -> &Source {
        self.program.source()
    }

    /// In source order.
    pub fn innermost_loops(&self) -> Vec<InnermostLoop> {
        let mut sites = regions::innermost(&self.program);
        sites.sort_by_key(|site| site.range.start);
        let found = sites.into_iter().map(|site| InnermostLoop {
            function: site.function.name.clone(),
            span: self.source().span(&site.statements[0].range),
            offset: site.statements[0].range.start,
            code: String::from_utf8_lossy(&self.source().code()[site.statements[0].range.clone()])
                .chars()
                .filter(|c| !c.is_whitespace())
                .take(CODE_KEPT)
                .collect(),
            place: site.bookmark(),
        });
        found.collect()
    }

    /// The loop as a region by itself, even if no code can take its place.
    pub fn open_loop(&self, found: &InnermostLoop, input: &Input) -> std::result::Result<Region, Unmodelled> {
        let site = found.place.site(&self.program);
        self.region(regions::alone(site.clone()), input, Purpose::Review).map_err(|why| match obstacle::find(&site) {
            Some((obstacle, why)) => Unmodelled { obstacle: Some(obstacle), why },
            None => Unmodelled { obstacle: None, why },
        })
    }

    pub fn is_header(&self) -> bool {
        self.program.is_header
    }

    /// What opens the loop, and then each loop around it.
    pub fn loops_around(&self, found: &InnermostLoop) -> Vec<RegionId> {
        let site = found.place.site(&self.program);
        let loops = site::around::Around::body(&self.program, site.function).loops();
        let around = loops.iter().rev().filter(|it| it.range().contains(&site.statements[0].range.start));
        around.map_while(|it| it.site().ok()).map(|site| regions::alone(site).id).collect()
    }

    /// Edits that empty the functions which cannot matter to how those at `offsets` are compiled. Lines stay.
    pub fn without_other_functions(&self, offsets: &[usize]) -> Vec<source::Edit> {
        let (program, source) = (&*self.program, self.source());
        let own = || program.functions.iter().filter(|it| it.start.is_some());
        let mut kept: Vec<&syntax::Function> =
            own().filter(|it| offsets.iter().any(|at| it.body.range.contains(at))).collect();
        // A static function is compiled only for its callers.
        let mut next = 0;
        while let Some(function) = kept.get(next).copied() {
            let calls = |it: &&syntax::Function| function.is_static && it.calls(&[&function.name]);
            let callers: Vec<_> =
                own().filter(calls).filter(|it| kept.iter().all(|known| known.name != it.name)).collect();
            if function.is_static && callers.is_empty() && next == 0 || program.is_cpp || program.is_header {
                return Vec::new();
            }
            kept.extend(callers);
            next += 1;
        }
        let kept = program.functions_named_by(kept.iter().map(|it| &*it.name));
        let idle = own().filter(|it| !kept.contains(&*it.name) && !program.borders_on_macro(&it.body.range));
        idle.map(|it| it.body.range.start + 1..it.body.range.end - 1)
            .map(|range| source::Edit { text: source.without_code(&range), range })
            .collect()
    }

    /// Each call that has a constant among its arguments: the function, and the arguments that are constants.
    pub fn constant_calls(&self) -> Vec<(String, Vec<Option<i64>>)> {
        let calls = extract::calls(&self.program).filter(|(_, values)| values.iter().any(Option::is_some));
        calls.map(|(name, values)| (name.to_owned(), values)).collect()
    }

    /// Each function that the compiler can put in line, with one that calls it.
    pub fn callers(&self) -> Vec<(String, String)> {
        let functions = &self.program.functions;
        let callees = |caller: &syntax::Function| {
            let own = caller.parts().filter_map(syntax::Part::callee).collect::<std::collections::BTreeSet<_>>();
            own.into_iter().map(|id| (functions[id].name.clone(), caller.name.clone())).collect::<Vec<_>>()
        };
        functions.iter().flat_map(callees).collect()
    }

    pub fn list(&self, input: &Input) -> Result<Vec<Listed>> {
        regions::list(&self.program, input)
    }

    /// All but the system's.
    pub fn headers(&self) -> Vec<PathBuf> {
        self.program.files[1..].iter().map(|header| header.name.clone().into()).collect()
    }

    pub fn open(&self, input: &Input) -> Result<Region> {
        let region = self.region(regions::choose(&self.program, input)?, input, Purpose::Rewrite)?;
        region.unwritable().map_or(Ok(region), Err)
    }

    fn region(
        &self,
        regions::Choice { site, id, mut notes }: regions::Choice,
        input: &Input,
        purpose: Purpose,
    ) -> Result<Region> {
        if site.function.is_pattern {
            return Err(Refusal::new(site.range.start, Cause::Pattern).placed(self.source()));
        }
        let leniency = match (purpose, &id) {
            (Purpose::Review, _) => Leniency::NoCode,
            (_, RegionId::Source { alone: true, .. }) => Leniency::OpaqueStatements,
            _ => Leniency::None,
        };
        let (mut model, premises) = poly::budget("reading the region", || {
            let mut model = extract::build(&site, leniency)?;
            let mut premises = Premises::of(&site, &model)?;
            if purpose == Purpose::Rewrite {
                extract::suggest_sizes(&mut model, &site)?;
                model.scop.symbol = symbol(&site, input);
                premises.build = premises::macros::facts(&site, &model.scop, &input.defines);
            }
            Ok((model, premises))
        })?;
        model.scop.serial_only = serial_only(&site, &model);
        model.scop.assumptions = premises.sentences(&self.program, &model, purpose == Purpose::Rewrite);
        let called: std::collections::BTreeSet<&str> = site.parts().filter_map(syntax::Part::called).collect();
        let unknown = called.into_iter().filter(|name| self.program.unknown_functions.contains(*name));
        notes.extend(unknown.map(|name| {
            format!("`{name}` is not known, and is taken to be pure; a stand-in runs for the statements that call it")
        }));
        notes.extend(model.scop.unmodelled.iter().map(|it| {
            format!(
                "S{} is opaque, keeps its order, and is taken to touch all that it can reach: {}",
                it.statement, it.why
            )
        }));
        let folder = Path::new(&self.program.source().name).parent().filter(|folder| folder.is_dir());
        let beside = ["-iquote".to_owned(), folder.unwrap_or(Path::new(".")).display().to_string()];
        let flags =
            ["-w"].iter().chain(&LENIENT).map(|flag| flag.to_string()).chain(beside).chain(input.compiler_flags());
        Ok(Region {
            program: self.program.clone(),
            id,
            model,
            premises,
            notes,
            flags: flags.collect(),
            place: site.bookmark(),
        })
    }
}

/// A name for the generated function. Another file may have a static function of the same name.
fn symbol(site: &Site, input: &Input) -> String {
    let source = site.program.source();
    let name = Path::new(&source.name).file_name().unwrap_or_default().as_encoded_bytes();
    // In C++ so may this one.
    let place = if site.program.is_cpp { site.range.start.to_string() } else { String::new() };
    let digest = files::digest([name, &source.bytes, input.defines.join("\n").as_bytes(), place.as_bytes()].concat());
    let ending =
        if site.function.is_static || site.program.is_cpp { format!("_{}", &digest[..8]) } else { String::new() };
    let plain =
        format!("scopex_{}{ending}", source::words(site.function.name.as_bytes()).collect::<Vec<_>>().join("_"));
    let numbered = (2..).map(|number| format!("{plain}_{number}"));
    let is_free = |name: &String| !site.program.names.contains(name) && name != "scopex_entry";
    std::iter::once(plain.clone()).chain(numbered).find(is_free).unwrap_or(plain)
}

fn serial_only(site: &Site, model: &Model) -> Option<String> {
    let own = model.draft.named.iter().copied().find(|&id| site.program.variables[id].is_thread_local);
    let own = own.map(|id| format!("each thread has its own `{}`", site.program.text(id)));
    own.or_else(|| {
        model.draft.shows_errno.then(|| "each thread has its own `errno`, which the function reads".to_owned())
    })
    .or_else(|| site.inside_simd().then(|| "the region is inside an `omp simd` loop".to_owned()))
}

impl Region {
    pub fn site(&self) -> Site<'_> {
        self.place.site(&self.program)
    }

    pub fn file(&self) -> File {
        File { program: self.program.clone() }
    }

    /// If the edits leave it alone and change another loop, the line on which the outermost such loop starts.
    pub fn loops_to_hold(&self, edits: &[source::Edit]) -> Option<u32> {
        let source = self.program.source();
        let is_touched = |range: &std::ops::Range<usize>| {
            let lines = source.line_start(range.start)..source.next_line(range.end.saturating_sub(1));
            edits.iter().any(|edit| lines.contains(&(edit.range.start + source.own.start)))
        };
        let loops = self
            .program
            .functions
            .iter()
            .filter(|it| it.start.is_some())
            .flat_map(|it| it.parts().filter_map(syntax::Part::stmt));
        let changed = loops
            .filter(|stmt| stmt.as_loop().is_some() && is_touched(&stmt.range))
            .min_by_key(|stmt| stmt.range.start);
        changed.filter(|_| !is_touched(&self.site().range)).map(|stmt| source.line(stmt.range.start))
    }

    /// Why it can only be reviewed.
    pub fn unwritable(&self) -> Option<Diagnostic> {
        let site = self.site();
        let cause = match () {
            () if !site.is_cut => Some(Cause::InMacro),
            () if site.function.surroundings.arguments.is_none() => Some(Cause::Instance),
            () => None,
        };
        let refusal = self.model.unwritable.clone().or(cause.map(|cause| Refusal::new(site.range.start, cause)));
        refusal.map(|refusal| refusal.placed(self.program.source()))
    }

    /// Where the loops around a statement start, outermost first.
    pub fn loop_starts(&self, statement: usize) -> impl Iterator<Item = Span> {
        let loops = self.model.draft.statements.get(statement).into_iter().flat_map(|draft| &draft.scope.loops);
        loops.map(|counter| self.program.source().span(&(counter.at..counter.at)))
    }
}
