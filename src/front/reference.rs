//! The source's own region as a function of its own, to compare and time generated code against.
//!
//! It is the whole file with the code of other functions left out, so that macros, types and line
//! numbers stay as they are, and nothing else has to be linked.

use std::collections::BTreeSet;
use std::ops::Range;

use super::lower::Symbol;
use super::model::Model;
use super::rewrite::macros_for;
use super::site::Site;
use super::source::Source;
use super::syntax::{Extent, Home, Kind, Node, Variable};
use super::{Region, members};
use crate::model::{Argument, Array, Scop, Storage};
use crate::poly::{Affine, Syntax, Var};

/// A translation unit that defines `scopex_reference`, with the generated function's signature.
pub struct Reference {
    pub source: Vec<u8>,
    pub flags: Vec<String>,
}

/// What surrounds the function.
pub struct Frame {
    before: Vec<u8>,
    /// Local types that the region can see, each in a block that stays open.
    types: Vec<Vec<u8>>,
    /// Variables that the region names and that are no arguments.
    locals: String,
    /// The structs that the region names, and the code that takes their members back out.
    structs: (String, String),
    /// Whole arrays, which are not to become pointers because the region takes their size.
    measured: BTreeSet<String>,
    /// From the end of the region's function on.
    after: Vec<u8>,
    flags: Vec<String>,
}

/// The functions that the region calls, directly or not.
pub fn called<'a>(site: &Site<'a>) -> BTreeSet<&'a str> {
    let (mut names, mut open): (_, Vec<&Node>) = (BTreeSet::new(), site.nodes().collect());
    while let Some(node) = open.pop() {
        if let Kind::Call(name) = &node.kind
            && names.insert(name.as_str())
        {
            open.extend(site.program.function(name).into_iter().flat_map(|function| function.body.all()));
        }
    }
    names
}

fn stand_in(variable: &Variable) -> String {
    let length =
        |extent: &Extent| if let Extent::Fixed(length) = extent { format!("[{length}]") } else { "[1]".into() };
    let brackets: String = variable.extents.iter().skip(usize::from(variable.is_pointer)).map(length).collect();
    let (name, ty) = (&variable.name, &variable.spelling);
    match variable.constant {
        Some(value) => format!("const {ty} {name} = ({ty}){}UL;\n", value as u64),
        None if variable.is_pointer => format!("__typeof__({ty}) (*{name}){brackets};\n"),
        None => format!("__typeof__({ty}) {name}{brackets};\n"),
    }
}

impl Frame {
    pub fn new(site: &Site, source: &Source, model: &Model, flags: Vec<String>) -> Frame {
        let (program, called) = (site.program, called(site));
        let idle = program.functions.iter().filter(|f| f.start.is_some() && !called.contains(f.name.as_str()));
        let written_out =
            idle.map(|f| &f.body.range).filter(|body| !program.in_macro(body.start) && !program.in_macro(body.end - 1));
        let insides: Vec<_> = written_out.map(|body| body.start + 1..body.end - 1).collect();
        let emptied = |part: Range<usize>| {
            let within = insides.iter().map(|inside| inside.start.max(part.start)..inside.end.min(part.end));
            let edits =
                within.filter(|inside| !inside.is_empty()).map(|inside| (inside.clone(), source.without_code(&inside)));
            source.edited(&part, &edits.collect::<Vec<_>>())
        };
        let Range { start: body, end } = site.function.body.range;
        let is_external = |(_, array): &(&Symbol, &Array)| array.storage == Storage::External;
        let external = model.arrays.iter().zip(&model.scop.arrays).filter(is_external).map(|(symbol, _)| symbol);
        let passed: BTreeSet<_> =
            external.chain(&model.lowered.params).filter_map(|symbol| symbol.variable()).collect();
        let local = |id: usize| match model.lowered.aliases.iter().find(|alias| alias.pointer == id) {
            Some(alias) => {
                let (variable, base) = (&program.variables[id], &program.variables[alias.base].name);
                format!("{} *{} = {base} + {};\n", variable.spelling, variable.name, alias.offset)
            }
            None => stand_in(&program.variables[id]),
        };
        let is_global =
            |id: usize| program.variables[id].home == Home::Static && program.variables[id].element.is_none();
        let is_plain = |id: usize| program.variables[id].member.is_none() && !is_global(id);
        let outer = site.named().into_iter().filter(|&id| !site.declares(id) && is_plain(id));
        let outer = outer.chain(model.lowered.members.iter().copied());
        let outer = outer.filter(|&id| !members::is_rebuilt(program, model, id));
        let mut unpassed: Vec<_> =
            outer.chain(model.lowered.hoisted.iter().copied()).filter(|id| !passed.contains(id)).collect();
        unpassed.sort_by_key(|&id| model.lowered.aliases.iter().any(|alias| alias.pointer == id));
        let sized = site.nodes().filter(|node| matches!(node.kind, Kind::Size(..))).flat_map(Node::named);
        let whole =
            sized.map(|id| &program.variables[id]).filter(|variable| !variable.is_pointer && !variable.is_scalar());
        let name = |var| if let Var::Param(at) = var { model.scop.params[at].name.clone() } else { String::new() };
        let entry = |(&id, value): (&usize, &Affine)| {
            format!("{} = {};\n", program.variables[id].name, value.show(Syntax::C, &name))
        };
        let written = members::written(program, model).map(|(name, text)| format!("{name} = {text};\n"));
        let mut types = site.local_types();
        types.retain(|ty| ty.named().next().is_none());
        Frame {
            before: [emptied(source.start()..body), b"{}".into(), source.without_code(&(body..site.range.start))]
                .concat(),
            types: types.iter().map(|ty| [b"{ ", &source.bytes[ty.range.clone()], b";\n"].concat()).collect(),
            locals: unpassed.into_iter().map(local).chain(model.lowered.entries.iter().map(entry)).collect(),
            structs: (members::rebuilt(program, model), written.collect()),
            measured: whole.map(|variable| variable.name.clone()).collect(),
            after: [source.without_code(&(site.range.end..end)), emptied(end..source.bytes.len())].concat(),
            flags,
        }
    }
}

/// The function's parameters, and the code before and after the region.
#[derive(Default)]
struct Wrapping {
    parameters: Vec<String>,
    entry: String,
    exit: String,
}

impl Wrapping {
    fn pass(&mut self, scop: &Scop, argument: Argument, measured: &BTreeSet<String>) {
        let id = match argument {
            Argument::Param(at) => {
                self.parameters.push(format!("long scopex_p{at}"));
                self.entry += &format!("{} {} = scopex_p{at};\n", scop.params[at].ty.c_name(), scop.params[at].name);
                return;
            }
            Argument::Value(id) | Argument::Pointer(id) => id,
        };
        let array = &scop.arrays[id];
        let (name, ty) = (&array.name, array.element.c_name());
        let parameter = |var| if let Var::Param(at) = var { format!("scopex_p{at}") } else { String::new() };
        let brackets = |from: usize| -> String {
            let lengths = array.dims.iter().skip(from).flatten().filter(|_| !array.linearised);
            lengths.map(|length: &Affine| format!("[{}]", length.show(Syntax::C, &parameter))).collect()
        };
        if let Argument::Value(_) = argument {
            self.parameters.push(format!("{ty} {name}"));
        } else if array.dims.is_empty() {
            self.parameters.push(format!("{ty} *__restrict scopex_a{id}"));
            self.entry += &format!("{ty} {name} = *scopex_a{id};\n");
            self.exit += &format!("*scopex_a{id} = {name};\n");
        } else if measured.contains(name) {
            self.parameters.push(format!("{ty} (*__restrict scopex_a{id}){}", brackets(0)));
            self.entry += &format!("#define {name} (*scopex_a{id})\n");
            self.exit += &format!("#undef {name}\n");
        } else {
            self.parameters.push(format!("{ty} (*__restrict {name}){}", brackets(1)));
        }
    }
}

impl Region {
    /// What a compiler needs to build the file.
    pub fn flags(&self) -> &[String] {
        &self.reference.flags
    }

    pub fn reference(&self, scop: &Scop) -> Reference {
        let (frame, range) = (&self.reference, &self.cut.range);
        let mut wrapping = Wrapping::default();
        scop.arguments().into_iter().for_each(|argument| wrapping.pass(scop, argument, &frame.measured));
        let parameters =
            if wrapping.parameters.is_empty() { "void".to_owned() } else { wrapping.parameters.join(", ") };
        let head = format!(
            "\n{}void scopex_reference({parameters})\n{{\n{}{}",
            macros_for(&format!("{parameters}{}", frame.structs.0), ""),
            wrapping.entry,
            frame.locals
        );
        let line = |offset: usize| format!("\n#line {}\n", self.source.line(offset));
        let column = " ".repeat(range.start - self.source.line_start(range.start));
        let source = [
            format!("#line 1 \"{}\"\n", self.source.name.replace(['"', '\\', '\n', '\r'], "_")).as_bytes(),
            &frame.before,
            head.as_bytes(),
            &frame.types.concat(),
            format!("{{\n{}{{{}{column}", frame.structs.0, line(range.start)).as_bytes(),
            &self.cut.fallback,
            format!(
                "\n}}\n{}}}{}\n{}}}{}",
                frame.structs.1,
                "}".repeat(frame.types.len()),
                wrapping.exit,
                line(range.end)
            )
            .as_bytes(),
            &frame.after,
            b"\n",
        ]
        .concat();
        // The file's own functions must not give way to those of the same name in a library.
        Reference { source, flags: [frame.flags.as_slice(), &["-Wl,-Bsymbolic".to_owned()]].concat() }
    }
}
