//! Reads a file with libclang, once, into a [`Program`].
#![allow(non_upper_case_globals)]

mod api;
mod attributes;
mod definitions;
mod pragmas;
mod reader;
mod types;

use std::collections::HashSet;
use std::path::Path;

use clang_sys::*;

use self::api::{Cursor, File, Message, Unit};
use self::reader::Reader;
use self::types::TypeReader;
use super::refusal::{Cause, Refusal};
use super::source::{Source, words};
use super::syntax::{Construct, Expr, ExprKind, Part, Place, Program, VariableId, constant};
use crate::base::diag::{Diagnostic, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
}

pub fn read(source: Source, flags: &[String]) -> Result<Program> {
    read_all(source, Language::C, flags, &|_| false).map(|mut all| all.swap_remove(0))
}

/// The file, then each of its headers that has a loop and is `wanted`, as if the header were the file.
pub fn read_all(
    source: Source,
    language: Language,
    flags: &[String],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<Program>> {
    if let Some(at) = too_deep_to_parse(source.code()) {
        return Err(Refusal::new(at, Cause::Unknown(Construct::TooDeep)).placed(&source));
    }
    // A name that starts with a dash would be taken for an option.
    let path = if source.name.starts_with('-') { format!("./{}", source.name) } else { source.name.clone() };
    let is_cpp = language == Language::Cpp;
    // libclang hides the loops under OpenMP's directives, so those are read from the text.
    let has_openmp = flags.iter().any(|flag| flag == "-fopenmp" || flag.starts_with("-fopenmp="));
    let own = [if is_cpp { "-xc++" } else { "-xc" }, "-Wno-everything", "-Wunknown-attributes"];
    let own = own.into_iter().chain(has_openmp.then_some("-D_OPENMP=202011")).map(String::from);
    let flags: Vec<String> = own.chain(flags.iter().filter(|flag| !flag.starts_with("-fopenmp")).cloned()).collect();
    let unit = Unit::parse(&path, &source.bytes, &flags)?;
    if let Some(error) = unit.messages().into_iter().find(|message| message.is_error) {
        return Err(diagnostic(&unit, error, &source));
    }
    let (outermost, types) = (definitions::opened(unit.root()), TypeReader::new(&unit));
    let files = own_files(&unit, &outermost, source);
    let found = definitions::find(&outermost, &files.iter().map(|(file, _)| *file).collect::<Vec<_>>());
    let has_loop = |file: File| found.iter().any(|it| it.file == file && it.has_loop);
    let is_read = |&at: &usize| at == 0 || has_loop(files[at].0) && wanted(Path::new(&files[at].1.name));
    let read = |at: usize| {
        let mut files = files.clone();
        files.swap(0, at);
        let own = found.iter().filter(|it| it.file == files[0].0 && (at == 0 || it.has_loop)).map(|it| it.definition);
        let (own, file, mut program) = (own.collect(), files[0].0, outline(&outermost, files));
        (program.is_cpp, program.is_header) = (is_cpp, at > 0);
        let lifts = ["-Ofast", "-ffast-math", "-fcx-limited-range", "-ffinite-math-only"];
        let last = flags
            .iter()
            .rfind(|flag| lifts.contains(&flag.as_str()) || flag.starts_with("-fno-f") || flag.starts_with("-fno-cx"));
        program.has_plain_complex_products = last.is_some_and(|flag| !flag.starts_with("-fno-"));
        finished(Reader::read(&types, file, program, own))
    };
    Ok((0..files.len()).filter(is_read).map(read).collect())
}

fn finished(mut program: Program) -> Program {
    // Of the instances of one template, the first stands for its text.
    let mut texts = HashSet::new();
    for function in program.functions.iter_mut().filter(|_| program.is_cpp) {
        function.start = function.start.filter(|_| texts.insert(function.body.range.clone()));
    }
    program.pragmas = pragmas::find(&program);
    program.names.extend(
        program
            .variables
            .keys()
            .filter(|&id| program.variables[id].text.is_none())
            .map(|id| program.variables[id].name.clone()),
    );
    note_pragmas(&mut program);
    note_writes(&mut program);
    constant::fold_variables(&mut program);
    program
}

/// The names that some headers declare.
#[derive(Default)]
pub struct Declared {
    /// Those that mean something else unless they are called: functions, and macros with parameters.
    pub functions: HashSet<String>,
    /// Types, constants and other macros.
    pub others: HashSet<String>,
}

/// An error is left for the file that includes them, which has a place for it.
pub fn declared(headers: &str, flags: &[String]) -> Result<Declared> {
    let unit = Unit::parse("headers.c", headers.as_bytes(), flags)?;
    let mut declared = Declared::default();
    for cursor in unit.root().children() {
        match cursor.kind() {
            CXCursor_FunctionDecl => declared.functions.extend([cursor.name()]),
            CXCursor_MacroDefinition if cursor.takes_arguments() => declared.functions.extend([cursor.name()]),
            CXCursor_MacroDefinition | CXCursor_TypedefDecl | CXCursor_VarDecl => {
                declared.others.extend([cursor.name()])
            }
            CXCursor_EnumDecl => declared.others.extend(cursor.children().into_iter().map(Cursor::name)),
            _ => {}
        }
    }
    Ok(declared)
}

/// Where clang's own parser, which recurses without a limit, would come near the end of its stack.
/// Casts and prefix operators take the most of it.
fn too_deep_to_parse(code: &[u8]) -> Option<usize> {
    const BUDGET: usize = 6000;
    let is_operator = |byte: u8| b"+-*/%&|^~!<>".contains(&byte);
    let (mut expression, mut chain, mut braces, mut last) = (0, 0, 0, [b';'; 2]);
    for (at, &byte) in code.iter().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace()) {
        match byte {
            b';' | b',' | b'{' | b'}' => expression = 0,
            b'(' if last[1] == b')' => expression += 12,
            b'?' | b'=' => expression += 3,
            _ if is_operator(byte) => expression += if last.into_iter().all(is_operator) { 12 } else { 1 },
            _ => chain += 2 * usize::from(code[at..].starts_with(b"else")),
        }
        braces += i32::from(byte == b'{') - i32::from(byte == b'}');
        chain *= usize::from(braces > 0);
        last = [last[1], byte];
        if expression.max(chain) > BUDGET {
            return Some(at);
        }
    }
    None
}

fn diagnostic(unit: &Unit, error: Message, source: &Source) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(&error.text);
    let Some(at) = error.location else { return diagnostic.context(&source.name) };
    let header = (at.file != unit.main_file()).then(|| Source::new(&unit.name(at.file), unit.contents(at.file)));
    let source = header.as_ref().unwrap_or(source);
    if source.directive_at(at.offset).is_some_and(|directive| directive.word(0) == "include") {
        diagnostic = diagnostic.note("name the folder that holds it with -I DIR, or give the build's flags after `--` or with --compile-commands PATH");
    }
    source.place(diagnostic, at.offset)
}

/// The file, then the headers that are not the system's.
fn own_files(unit: &Unit, outermost: &[Cursor], source: Source) -> Vec<(File, Source)> {
    let mut files = vec![(unit.main_file(), source)];
    for file in outermost.iter().filter(|it| it.kind() == CXCursor_InclusionDirective).filter_map(|it| it.included()) {
        if files.iter().all(|(known, _)| *known != file) && !unit.is_system(file) {
            files.push((file, Source::new(&unit.name(file), unit.contents(file))));
        }
    }
    files.iter_mut().for_each(|(file, source)| source.skipped = unit.skipped(*file));
    files
}

/// Where the files' macros and outermost names are defined and used.
fn outline(outermost: &[Cursor], files: Vec<(File, Source)>) -> Program {
    let (mut program, (files, sources)) = (Program::default(), files.into_iter().unzip::<_, _, Vec<_>, _>());
    program.files = sources;
    program.inclusions.resize(files.len(), Vec::new());
    for (file, source) in program.files.iter().enumerate() {
        program.names.extend(words(source.code()).map(String::from));
        for directive in source.directives.iter().filter(|directive| ["define", "undef"].contains(&directive.word(0))) {
            let place = Place { file, range: directive.range.clone() };
            program.definitions.entry(directive.word(1).to_owned()).or_default().push(place);
            program.other_names.insert(directive.word(1).to_owned());
        }
    }
    let position = |file: File| files.iter().position(|own| *own == file);
    for &cursor in outermost {
        let stretch = cursor.stretch();
        let place = stretch.clone().and_then(|(file, range)| Some(Place { file: position(file)?, range }));
        match (cursor.kind(), place) {
            (CXCursor_MacroExpansion, Some(Place { file: 0, range })) if !program.in_macro(range.start) => {
                program.expansions.push(range);
            }
            (CXCursor_MacroExpansion, _) => {}
            (CXCursor_InclusionDirective, place) => {
                cursor
                    .included()
                    .and_then(position)
                    .into_iter()
                    .for_each(|at| program.inclusions[at].extend(place.clone()));
            }
            (CXCursor_MacroDefinition, place) => {
                program.system_macros.extend((stretch.is_some() && place.is_none()).then(|| cursor.name()));
                program.other_names.insert(cursor.name());
            }
            (kind, mut place) => {
                // A declaration may end in a macro, or in attributes.
                if let Some(Place { file, range }) = place.as_mut().filter(|_| kind != CXCursor_FunctionDecl) {
                    range.end +=
                        program.files[*file].code()[range.end..].iter().position(|byte| *byte == b';').unwrap_or(0);
                }
                let enumerators = if kind == CXCursor_EnumDecl { cursor.children() } else { Vec::new() };
                for name in std::iter::once(cursor).chain(enumerators).map(Cursor::name) {
                    place.iter().for_each(|it| program.definitions.entry(name.clone()).or_default().push(it.clone()));
                    if kind == CXCursor_VarDecl { &mut program.names } else { &mut program.other_names }.insert(name);
                }
            }
        }
    }
    program.names.extend(program.other_names.iter().cloned());
    program
}

/// Pragmas that do to variables what an attribute or a storage class would.
fn note_pragmas(program: &mut Program) {
    for directive in program.files.iter().flat_map(|file| &file.directives).filter(|it| it.word(0) == "pragma") {
        let is_about_variables = directive.word(2) == "threadprivate" || directive.word(1) != "omp";
        for id in program.variables.keys().filter(|_| is_about_variables) {
            let root = &program.variables[program.parents(id).last().unwrap_or(id)];
            let is_named = !root.is_automatic() && directive.words[2..].contains(&root.name);
            let variable = &mut program.variables[id];
            match (directive.word(1), directive.word(2)) {
                ("omp", "threadprivate") => variable.is_thread_local |= is_named,
                ("weak" | "redefine_extname", _) if is_named => variable.attributes.obstacle = Some("alias".to_owned()),
                _ => {}
            }
        }
    }
}

/// The variables that a place may be, or be part of.
fn objects(place: &Expr) -> Vec<VariableId> {
    match &place.kind {
        ExprKind::Select { then, otherwise, .. } => [objects(then), objects(otherwise)].concat(),
        ExprKind::Comma(_, inner) | ExprKind::Assign { target: inner, .. } | ExprKind::Step { target: inner, .. } => {
            objects(inner)
        }
        _ => place.variable().into_iter().collect(),
    }
}

fn note_writes(program: &mut Program) {
    for expr in program.functions.iter().flat_map(|function| function.parts()).filter_map(Part::expr) {
        for id in expr.target().into_iter().flat_map(objects) {
            program.variables[id].assigned.push(expr.range.start);
        }
        if let ExprKind::AddressOf(operand) = &expr.kind {
            objects(operand).into_iter().for_each(|id| program.variables[id].address_taken = true);
        }
    }
}
