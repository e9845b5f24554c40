//! Reads a file with libclang, once, into a [`Program`].
#![allow(non_upper_case_globals)]

mod api;
mod pragmas;
mod reader;
mod types;

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use self::api::{Cursor, File, Message, Unit};
use self::reader::Reader;
use super::refusal::{Cause, Refusal};
use super::source::{Source, words};
use super::syntax::{Construct, ExprKind, Part, Place, Program, constant};
use crate::base::diag::{Diagnostic, Result};

pub fn read(source: Source, flags: &[String]) -> Result<Program> {
    if let Some(at) = too_deep_to_parse(source.code()) {
        return Err(Refusal::new(at, Cause::Unknown(Construct::TooDeep)).placed(&source));
    }
    // A name that starts with a dash would be taken for an option.
    let path = if source.name.starts_with('-') { format!("./{}", source.name) } else { source.name.clone() };
    let own = ["-xc", "-Wno-everything", "-Wunknown-attributes"].map(String::from);
    let unit = Unit::parse(&path, &source.bytes, &[&own, flags].concat())?;
    if let Some(error) = unit.messages().into_iter().find(|message| message.is_error) {
        return Err(diagnostic(&unit, error, &source));
    }
    let outermost = unit.root().children();
    let (program, files) = outline(&unit, &outermost, source);
    let mut reader = Reader::new(&unit, program);
    for &cursor in outermost.iter().filter(|it| it.kind() == CXCursor_FunctionDecl && it.is_definition()) {
        if cursor.stretch().is_some_and(|(file, _)| files.contains(&file)) {
            reader.function(cursor);
        }
    }
    let mut program = reader.program;
    program.pragmas = pragmas::find(&program);
    name_members(&mut program);
    note_pragmas(&mut program);
    note_writes(&mut program);
    constant::fold_variables(&mut program);
    Ok(program)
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
            CXCursor_FunctionDecl => drop(declared.functions.insert(cursor.name())),
            CXCursor_MacroDefinition if cursor.takes_arguments() => drop(declared.functions.insert(cursor.name())),
            CXCursor_MacroDefinition | CXCursor_TypedefDecl | CXCursor_VarDecl => {
                drop(declared.others.insert(cursor.name()))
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
        diagnostic = diagnostic.note("name the folder that holds it with -I DIR");
    }
    source.place(diagnostic, at.offset)
}

/// The files, and where their macros and outermost names are defined and used.
fn outline(unit: &Unit, outermost: &[Cursor], source: Source) -> (Program, Vec<File>) {
    let (mut program, mut files) = (Program::default(), vec![unit.main_file()]);
    program.files.push(source);
    for file in outermost.iter().filter(|it| it.kind() == CXCursor_InclusionDirective).filter_map(|it| it.included()) {
        if !files.contains(&file) && !unit.is_system(file) {
            files.push(file);
            program.files.push(Source::new(&unit.name(file), unit.contents(file)));
        }
    }
    program.inclusions.resize(files.len(), Vec::new());
    for (file, source) in program.files.iter_mut().enumerate() {
        source.skipped = unit.skipped(files[file]);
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
    (program, files)
}

/// Members with the same text get the same name, which hides nothing of the file.
fn name_members(program: &mut Program) {
    let plain = program.variables.iter().filter(|variable| variable.member.is_none());
    program.names.extend(plain.map(|variable| variable.name.clone()));
    let mut given: HashMap<String, String> = HashMap::new();
    for id in program.variables.keys() {
        let Some(member) = &program.variables[id].member else { continue };
        let stem = format!("{}_{}", program.variables[member.parent].name, member.field.name);
        let name = given.entry(member.text.clone()).or_insert_with(|| program.unused(&stem)).clone();
        program.names.insert(name.clone());
        program.variables[id].name = name;
    }
}

/// Pragmas that do to variables what an attribute or a storage class would.
fn note_pragmas(program: &mut Program) {
    for directive in program.files.iter().flat_map(|file| &file.directives).filter(|it| it.word(0) == "pragma") {
        for variable in program.variables.iter_mut().filter(|variable| !variable.is_automatic()) {
            let holder = variable.member.as_ref().and_then(|member| words(member.text.as_bytes()).next());
            let is_named = directive.words[1..].iter().skip(1).any(|word| word == holder.unwrap_or(&variable.name));
            match (directive.word(1), directive.word(2)) {
                ("omp", "threadprivate") => variable.is_thread_local |= is_named,
                ("weak" | "redefine_extname", _) if is_named => variable.attributes.obstacle = Some("alias".to_owned()),
                _ => {}
            }
        }
    }
}

fn note_writes(program: &mut Program) {
    for expr in program.functions.iter().flat_map(|function| function.parts()).filter_map(Part::expr) {
        if let Some(variable) = expr.written() {
            program.variables[variable].assigned.push(expr.range.start);
        } else if let ExprKind::AddressOf(operand) = &expr.kind
            && let Some(variable) = operand.variable()
        {
            program.variables[variable].address_taken = true;
        }
    }
}
