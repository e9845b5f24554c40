//! The input and output formats.

pub mod accesses;
pub mod bodies;
pub mod described;
pub mod diff;
mod extras;
pub mod import;
mod isl;
pub mod jscop;
mod names;
mod openscop;
pub mod order;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::bodies::Macros;

use self::described::{Description, Links, Source};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::input::{Input, RegionId};
use crate::base::{files, kernels};
use crate::front;
use crate::model::{Schedule, Scop};
use crate::poly::budget;
use crate::script::Command;

/// A region, and what it was read from.
pub struct Opened {
    pub scop: Rc<Scop>,
    /// The file's name as given; for a built-in kernel, `NAME.c`.
    pub name: String,
    /// The text that the statements' spans point into.
    pub text: String,
    pub origin: Origin,
    pub id: RegionId,
    /// The headers that it was read with, but for the system's.
    pub headers: Vec<PathBuf>,
    pub notes: Vec<String>,
    /// The original order with the loop modes that the file carries.
    pub start: Option<Schedule>,
    /// Why no code can be generated, for a file that is partial or has an endless loop.
    pub no_code: Option<String>,
    /// None for C.
    links: Option<Links>,
    /// For a file that scopex wrote, the commands that led to it.
    script: Option<Vec<String>>,
    /// Whether the statements are Polly's, and `text` is the C that it compiled.
    pub via_polly: bool,
}

/// What a format needs in order to write the region back.
pub enum Origin {
    C(Box<front::Region>),
    Jscop(serde_json::Value),
    OpenScop(openscop::Document),
    /// A set, a schedule map or a schedule tree.
    Isl,
}

/// A region with the storage and the order that another file gives it.
pub struct Imported {
    pub scop: Scop,
    pub schedule: Schedule,
    pub notes: Vec<String>,
}

pub struct Written {
    pub text: String,
    /// What the format cannot hold, one sentence each.
    pub lost: Vec<String>,
    pub objection: Option<jscop::Objection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    C,
    Jscop,
    OpenScop,
    ScopLib,
    Isl,
}

/// The extension decides only between a damaged file and C that has no loop.
fn format_of(source: Source) -> Result<Format> {
    let lines = || source.text.lines().map(str::trim);
    if lines().map(|line| line.split('#').next().unwrap_or_default().trim()).find(|line| !line.is_empty())
        == Some(openscop::scoplib::START)
    {
        return Ok(Format::ScopLib);
    }
    let has_loop = ["for", "while"]
        .iter()
        .any(|word| source.text.split(word).skip(1).any(|after| after.trim_start().starts_with('(')));
    let braced = source.text.trim_start().strip_prefix('{');
    let mut before_comment = lines().take_while(|line| line.starts_with('#') || !line.contains("/*"));
    Ok(match Path::new(source.name).extension().and_then(|extension| extension.to_str()) {
        _ if isl::is_notation(source.text) => Format::Isl,
        _ if braced.is_some_and(|rest| !has_loop || rest.trim_start().starts_with('"')) => Format::Jscop,
        _ if before_comment.any(|line| line.starts_with(openscop::START)) => Format::OpenScop,
        Some("jscop" | "json") if !has_loop => Format::Jscop,
        Some("scop" | "osl" | "openscop") if !has_loop => Format::OpenScop,
        Some("scoplib") if !has_loop => Format::ScopLib,
        _ => Format::C,
    })
}

/// The name and content of a file, or of the built-in kernel of that name if there is no such file.
pub fn load(input: &Input) -> Result<(String, Vec<u8>)> {
    let name = input.name.as_str();
    if let Some(text) = &input.text {
        return Ok((name.to_owned(), text.clone().into()));
    }
    match kernels::find(name).filter(|_| !Path::new(name).is_file()) {
        Some(kernel) => Ok((format!("{}.c", kernel.name), kernel.source.as_bytes().to_vec())),
        None if Path::new(name).exists() || name.contains(['/', '.']) => {
            Ok((name.to_owned(), files::read(Path::new(name))?))
        }
        None => {
            let names: Vec<String> = kernels::all().iter().map(|kernel| kernel.name.to_string()).collect();
            let error = Diagnostic::new(format!("{name} is neither a file nor a built-in kernel"));
            Err(error.note(crate::script::suggest(name, "kernels", &names)))
        }
    }
}

pub fn is_c(source: Source) -> Result<bool> {
    Ok(format_of(source)? == Format::C)
}

/// A C file, to list and open its regions.
pub fn c_file(input: &Input) -> Result<front::File> {
    let (name, bytes) = load(input)?;
    let text = files::text(&bytes);
    if format_of(Source { name: &name, text: &text })? != Format::C || input.via_polly {
        bail!("only the source regions of a C file can be listed; --scop N chooses among others");
    }
    front::File::read(input, &name, &bytes)
}

/// Opens the content of the file `name`.
pub fn open_bytes(input: &Input, name: &str, bytes: &[u8]) -> Result<Opened> {
    let text = files::text(bytes);
    let source = Source { name, text: &text };
    let format = format_of(source)?;
    if format == Format::C {
        return open_region(&front::File::read(input, name, bytes)?, input);
    }
    let for_c =
        [("--function", input.function.is_some()), ("--line", input.line.is_some()), ("--via", input.via_polly)];
    if let Some((option, _)) = for_c.iter().find(|(_, given)| *given) {
        bail!("{option} applies to C files, and {name} is not one");
    }
    budget(&format!("reading {name}"), || match format {
        Format::Jscop => choose(input, name, 1).and_then(|_| open_jscop(source, jscop::describe(source)?)),
        Format::Isl => choose(input, name, 1)
            .and_then(|_| Opened::described(&isl::describe(source)?, source, &Macros::default(), Origin::Isl)),
        Format::OpenScop | Format::ScopLib | Format::C => open_openscop(input, source, blocks(format, source)?),
    })
}

/// The position of the region that `--scop` asks for, among `count`.
pub fn choose(input: &Input, name: &str, count: usize) -> Result<usize> {
    let recorded = match input.recorded {
        Some(RegionId::Block(number) | RegionId::Polly { number, .. }) => Some(number),
        _ => None,
    };
    match input.scop.or(recorded).unwrap_or(1) {
        wanted if (1..=count).contains(&wanted) => Ok(wanted - 1),
        wanted => bail!("--scop {wanted}: {name} has {count} region{}", if count == 1 { "" } else { "s" }),
    }
}

pub fn open_region(file: &front::File, input: &Input) -> Result<Opened> {
    let mut region = file.open(input)?;
    let source = region.program.source();
    Ok(Opened {
        scop: Rc::new(region.model.scop.clone()),
        name: source.name.clone(),
        text: files::text(&source.bytes[source.own.clone()]).into_owned(),
        notes: std::mem::take(&mut region.notes),
        id: region.id.clone(),
        headers: file.headers(),
        no_code: region.model.is_endless.then(|| "one of its loops never ends".to_owned()),
        origin: Origin::C(Box::new(region)),
        start: None,
        links: None,
        script: None,
        via_polly: false,
    })
}

fn open_jscop(source: Source, (json, description): (serde_json::Value, Description)) -> Result<Opened> {
    for entry in &description.entries {
        let fault =
            entry.schedule_fault(&description.context).and_then(|fault| fault.map(Diagnostic::new).map_or(Ok(()), Err));
        fault.map_err(|error| source.at(entry.schedule_span, error))?;
    }
    Opened::described(&description, source, &Macros::default(), Origin::Jscop(json))
}

fn blocks(format: Format, source: Source) -> Result<Vec<openscop::Block>> {
    if format == Format::ScopLib { Ok(vec![openscop::scoplib::parse(source)?]) } else { openscop::parse(source) }
}

fn open_openscop(input: &Input, source: Source, blocks: Vec<openscop::Block>) -> Result<Opened> {
    let (chosen, count) = (choose(input, source.name, blocks.len())?, blocks.len());
    let macros = Macros::with(&input.defines);
    let block = blocks[chosen].clone();
    let (description, ids) = openscop::describe(&block, source, &macros)?;
    let origin = Origin::OpenScop(openscop::Document { blocks, chosen, ids });
    let mut opened = Opened::described(&description, source, &macros, origin)?;
    if opened.start.is_none() && opened.no_code.is_none() {
        opened.start = openscop::loop_modes(&block, source, &description.entries, &opened.scop, &mut opened.notes)?;
    }
    opened.id = RegionId::Block(chosen + 1);
    if count > 1 && !input.chooses_region() {
        opened
            .notes
            .insert(0, format!("{} has {count} regions; this is the first (choose with --scop N)", source.name));
    }
    Ok(opened)
}

impl Opened {
    pub fn described(description: &Description, source: Source, macros: &Macros, origin: Origin) -> Result<Opened> {
        let model = description.model(source, macros)?;
        Ok(Opened {
            scop: Rc::new(model.scop),
            name: source.name.to_owned(),
            text: source.text.to_owned(),
            origin,
            id: RegionId::Block(1),
            headers: Vec::new(),
            notes: model.notes,
            start: model.start,
            no_code: model.no_code,
            links: Some(model.links),
            via_polly: false,
            script: description.extras.as_ref().map(|extras| extras.script.clone()),
        })
    }

    /// Where the source's loop starts that a loop around `statement`, such as `i` or `i_t2`, was made from.
    pub fn loop_start(&self, statement: usize, name: &str) -> Option<Span> {
        let is_origin =
            |iterator: &str| name.strip_prefix(iterator).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'));
        let own = self.scop.statements.get(statement)?;
        if let Origin::C(region) = &self.origin {
            let origins = own.iterators.iter().zip(region.loop_starts(statement)).filter(|(it, _)| is_origin(it));
            return origins.max_by_key(|(iterator, _)| iterator.len()).map(|(_, start)| start);
        }
        // Polly's export has no places for loops, so the text above the statement is searched.
        let lines = (1..=own.span.end_line.max(own.span.line)).zip(self.text.lines());
        let (line, _) = lines.filter(|(_, text)| self.via_polly && counters_set_on(text).any(is_origin)).last()?;
        Some(Span { line, column: 1, end_line: line })
    }

    /// The region in its C file, unless it comes from another kind of input.
    pub fn region(&self) -> Option<&front::Region> {
        if let Origin::C(region) = &self.origin { Some(region) } else { None }
    }

    /// The line on which the region's first loop or statement starts, from 1.
    pub fn first_line(&self) -> u32 {
        let first = self.scop.statements.first();
        let outermost = first.and_then(|first| self.loop_start(0, first.iterators.first()?));
        outermost.or(first.map(|first| first.span)).map_or(1, |span| span.line.max(1))
    }

    /// Whether it is a JSCOP file that scopex did not write, and so may go back to Polly.
    fn is_pollys(&self) -> bool {
        matches!(self.origin, Origin::Jscop(_)) && self.script.is_none()
    }

    /// What the file calls a statement.
    pub fn statement_name(&self, statement: usize) -> String {
        let linked = self.links.as_ref().and_then(|links| links.statements.get(statement).cloned());
        linked.unwrap_or_else(|| crate::model::statement_name(statement))
    }

    /// The commands that lead from the first source to `script`'s result.
    fn whole_script(&self, script: &[Command]) -> Vec<String> {
        self.script.iter().flatten().cloned().chain(script.iter().map(Command::to_string)).collect()
    }
}

/// The counters that the `for` loops on a line of C set.
fn counters_set_on(line: &str) -> impl Iterator<Item = &str> {
    line.split("for").skip(1).filter_map(|rest| {
        let (declared, _) = rest.trim_start().strip_prefix('(')?.split_once('=')?;
        declared.split_whitespace().last()
    })
}

/// The file, if it has Polly's statements and `opened` has not, so that [`import`] cannot pair the two.
pub fn pollys_export(opened: &Opened, source: Source) -> Result<Option<Opened>> {
    let has_pollys = |opened: &Opened| opened.links.as_ref().is_some_and(|it| described::are_pollys(&it.statements));
    if has_pollys(opened) || format_of(source)? != Format::Jscop {
        return Ok(None);
    }
    budget(&format!("importing {}", source.name), || {
        let (json, description) = jscop::describe_without_copies(source)?;
        if !description.is_pollys() || description.entries.is_empty() {
            return Ok(None);
        }
        let has_copies = json["statements"].as_array().is_some_and(|all| all.len() > description.entries.len());
        let notes =
            Vec::from_iter(has_copies.then(|| "Polly's packing is left out; `pack` makes such copies".to_owned()));
        Ok(Some(Opened { notes, ..open_jscop(source, (json, description))? }))
    })
}

/// Takes over the schedule, the access relations and the new arrays of a JSCOP or OpenScop file.
pub fn import(opened: &Opened, scop: &Scop, source: Source) -> Result<Imported> {
    let format = format_of(source)?;
    budget(&format!("importing {}", source.name), || {
        let description = match format {
            Format::C => bail!("{} is neither JSCOP nor OpenScop, so it has no schedule to import", source.name),
            Format::Isl => return isl::import(scop, source),
            Format::Jscop => jscop::describe(source)?.1,
            Format::OpenScop | Format::ScopLib => {
                let blocks = blocks(format, source)?;
                let fits = |block: &&openscop::Block| block.statements.len() == scop.statements.len();
                let same_position = match &opened.origin {
                    Origin::OpenScop(document) => blocks.get(document.chosen),
                    _ => None,
                };
                let block = same_position.or(blocks.iter().find(fits)).unwrap_or(&blocks[0]);
                openscop::describe(block, source, &Macros::with(&[]))?.0
            }
        };
        import::apply(opened, scop, &description, source, format == Format::Jscop)
    })
}

/// For a JSCOP file of ours: the script that it records, and what it says of its statements.
pub fn recorded_script(text: &str) -> Option<(Vec<Command>, serde_json::Value)> {
    let mut json: serde_json::Value = serde_json::from_str(text).ok()?;
    let lines: Vec<String> = serde_json::from_value(json.get(extras::KEY)?.get("script")?.clone()).ok()?;
    Some((crate::script::parse_script("", &lines.join("\n")).ok()?, json.get_mut("statements")?.take()))
}

pub fn write_scoplib(opened: &Opened, scop: &Scop, schedule: &Schedule, script: &[Command]) -> Result<Written> {
    budget("writing ScopLib", || {
        let (blocks, chosen, mut lost) = openscop::blocks(opened, scop, schedule, &opened.whole_script(script))?;
        Ok(Written { text: openscop::scoplib::print(&blocks[chosen], &mut lost)?, lost, objection: None })
    })
}

/// `scop` is the opened region, with the statements and storage that `schedule` needs.
pub fn write_jscop(opened: &Opened, scop: &Scop, schedule: &Schedule, script: &[Command]) -> Result<Written> {
    let changes_storage = |command: &Command| {
        command.rewrites_statements() || command.changes_layout() || matches!(command, Command::Import(_))
    };
    // Polly would reject a schedule that needs expanded scalars, so its files never get those.
    let scop = if opened.is_pollys() && !script.iter().any(changes_storage) { &opened.scop } else { scop };
    budget("writing JSCOP", || jscop::write(opened, scop, schedule, &opened.whole_script(script)))
}

pub fn write_openscop(opened: &Opened, scop: &Scop, schedule: &Schedule, script: &[Command]) -> Result<Written> {
    budget("writing OpenScop", || openscop::write(opened, scop, schedule, &opened.whole_script(script)))
}
