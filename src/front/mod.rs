//! From a C file to its regions.
//!
//! `clang` reads the file into the typed tree of `syntax`. `regions` finds a `site` in it, `extract` makes that a
//! model, and `premises` lists what the model takes for granted.

mod bare;
mod clang;
pub mod extract;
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

use self::extract::Model;
use self::premises::Premises;
pub use self::refusal::{Obstacle, Unmodelled};
use self::site::Site;
use self::source::Source;
use self::syntax::Program;
use crate::base::diag::{Result, Span};
use crate::base::files;
use crate::base::input::{Input, Listed, RegionId};
use crate::poly;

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
    pub fn read(input: &Input, name: &str, bytes: &[u8]) -> Result<File> {
        // Compilers take any encoding in comments and strings, but no UTF-16.
        let text = files::text(bytes);
        let bytes = if bytes.contains(&0) { text.as_bytes() } else { bytes };
        let target = input.triple.as_deref().map(target::Target::new).transpose()?;
        let flags = [input.compiler_flags(), target.iter().flat_map(target::Target::flags).collect()].concat();
        let source = Source::new(name, bytes);
        let program = match clang::read(source.clone(), &flags) {
            Ok(program) if program.functions.iter().any(|it| it.start.is_some()) => program,
            _ if bare::is_bare(&source) => bare::read(&source, &flags)?,
            read => read?,
        };
        Ok(File { program: Rc::new(program) })
    }

    /// The file, then each of its headers that has a loop and that is `wanted`. It is parsed once.
    pub fn read_all(input: &Input, name: &str, bytes: &[u8], _wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<File>> {
        Ok(vec![File::read(input, name, bytes)?])
    }

    pub fn source(&self) -> &Source {
        self.program.source()
    }

    /// In source order.
    pub fn innermost_loops(&self) -> Vec<InnermostLoop> {
        let found = regions::innermost(&self.program).into_iter().map(|site| InnermostLoop {
            function: site.function.name.clone(),
            span: self.source().span(&site.statements[0].range),
            place: site.bookmark(),
        });
        found.collect()
    }

    /// The loop as a region by itself.
    pub fn open_loop(&self, found: &InnermostLoop, input: &Input) -> std::result::Result<Region, Unmodelled> {
        let choice = regions::alone(found.place.site(&self.program));
        self.region(choice, input).map_err(|why| Unmodelled { obstacle: None, why })
    }

    pub fn list(&self, input: &Input) -> Result<Vec<Listed>> {
        regions::list(&self.program, input)
    }

    /// All but the system's.
    pub fn headers(&self) -> Vec<PathBuf> {
        self.program.files[1..].iter().map(|header| header.name.clone().into()).collect()
    }

    pub fn open(&self, input: &Input) -> Result<Region> {
        self.region(regions::choose(&self.program, input)?, input)
    }

    fn region(&self, regions::Choice { site, id, mut notes }: regions::Choice, input: &Input) -> Result<Region> {
        let (mut model, premises) = poly::budget("reading the region", || {
            let mut model = extract::build(&site)?;
            extract::suggest_sizes(&mut model, &site)?;
            Premises::of(&site, &model, &input.defines).map(|premises| (model, premises))
        })?;
        model.scop.symbol = symbol(&site, input);
        model.scop.serial_only = serial_only(&site, &model);
        model.scop.assumptions = premises.sentences(&self.program, &model);
        let unknown = site.called().into_iter().filter(|name| self.program.unknown_functions.contains(*name));
        notes.extend(unknown.map(|name| {
            format!("`{name}` is not known, and is taken to be pure; a stand-in runs for the statements that call it")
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
    let digest = files::digest([name, &source.bytes, input.defines.join("\n").as_bytes()].concat());
    let ending = if site.function.is_static { format!("_{}", &digest[..8]) } else { String::new() };
    let plain = format!("scopex_{}{ending}", site.function.name);
    let numbered = (2..).map(|number| format!("{plain}_{number}"));
    let is_free = |name: &String| !site.program.names.contains(name) && name != "scopex_entry";
    std::iter::once(plain.clone()).chain(numbered).find(is_free).unwrap_or(plain)
}

fn serial_only(site: &Site, model: &Model) -> Option<String> {
    let own = site.named().into_iter().find(|&id| site.program.variables[id].is_thread_local);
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

    /// Where the loops around a statement start, outermost first.
    pub fn loop_starts(&self, statement: usize) -> impl Iterator<Item = Span> {
        let loops = self.model.draft.statements.get(statement).into_iter().flat_map(|draft| &draft.scope.loops);
        loops.map(|counter| self.program.source().span(&(counter.at..counter.at)))
    }
}
