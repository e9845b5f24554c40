//! The C that connects a region's struct members with the plain variables that the model has for them.

use std::fmt::Write;

use super::lower::Symbol;
use super::model::Model;
use super::syntax::{Home, Program};
use crate::model::{Array, Type};
use crate::poly::{Syntax, Var};

/// `expression`, or 0 where a pointer that leads to the variable is null: the source may never follow it.
pub fn guarded(program: &Program, id: usize, expression: &str) -> String {
    let mut pointers: Vec<&str> = pointers_to(program, id).map(|pointer| program.text(pointer)).collect();
    pointers.reverse();
    if pointers.is_empty() { expression.to_owned() } else { format!("({} ? {expression} : 0)", pointers.join(" && ")) }
}

/// The pointers through which a member is reached, the nearest first.
pub fn pointers_to(program: &Program, id: usize) -> impl Iterator<Item = usize> {
    program.parents(id).filter(|&parent| program.variables[parent].is_pointer)
}

/// The type of an expression's value: an array is a pointer, and nothing is `const`.
fn type_of(expression: &str) -> String {
    format!("__typeof__(((void)0, {expression}))")
}

fn is_parent(program: &Program, model: &Model, id: usize) -> bool {
    model.lowered.members.iter().any(|&member| program.parents(member).next() == Some(id))
}

/// The members that are not only a way to others.
fn leaves<'a>(program: &'a Program, model: &'a Model) -> impl Iterator<Item = usize> {
    model.lowered.members.iter().copied().filter(|&id| !is_parent(program, model, id))
}

/// Each array of structs: its variable, its members' type, and the model's array.
fn records(model: &Model) -> impl Iterator<Item = (usize, Type, &Array)> {
    model.arrays.iter().zip(&model.scop.arrays).filter_map(|(symbol, array)| match *symbol {
        Symbol::Members(id, element) => Some((id, element, array)),
        _ => None,
    })
}

/// The lengths of all dimensions that C sees but the first.
fn row_lengths(model: &Model, array: &Array) -> Vec<String> {
    let name = |var| if let Var::Param(at) = var { format!("(long){}", model.scop.params[at].name) } else { "".into() };
    let lengths = array.dims.iter().skip(1).flatten().filter(|_| !array.linearised);
    lengths.map(|length| length.show_operand(Syntax::C, &name)).collect()
}

fn brackets(lengths: &[String]) -> String {
    lengths.iter().map(|length| format!("[{length}]")).collect()
}

/// Declares a copy of each member, for generated code.
pub fn copies(program: &Program, model: &Model) -> String {
    let copy = |id: usize| {
        let (variable, text) = (&program.variables[id], program.text(id));
        let ty =
            variable.element.filter(|_| variable.is_scalar()).map_or_else(|| type_of(text), |ty| ty.c_name().into());
        format!("{ty} {} = {};\n", variable.name, guarded(program, id, text))
    };
    leaves(program, model).map(copy).collect()
}

/// Declares each array of structs as an array of its members.
pub fn flattened(program: &Program, model: &Model) -> String {
    let flat = |(id, element, array): (usize, Type, &Array)| {
        let (name, rows) = (&array.name, brackets(&row_lengths(model, array)));
        let declarator = if rows.is_empty() { format!("*{name}") } else { format!("(*{name}){rows}") };
        format!("{} {declarator} = (void *){};\n", element.c_name(), program.variables[id].name)
    };
    records(model).map(flat).collect()
}

/// The name and the source's expression of each member that is one number, and that the region writes.
pub fn written<'a>(program: &'a Program, model: &'a Model) -> impl Iterator<Item = (&'a str, &'a str)> {
    let scalars = model.arrays.iter().zip(&model.scop.arrays).enumerate().filter(|(_, (_, it))| it.dims.is_empty());
    let written = scalars.filter(|(at, _)| model.scop.is_written(*at)).filter_map(|(_, (symbol, _))| symbol.variable());
    let members = written.filter(|id| model.lowered.members.contains(id));
    members.map(|id| (program.variables[id].name.as_str(), program.text(id)))
}

/// Stores the copies that have changed. A struct that the source does not write to may be read-only.
pub fn stores(program: &Program, model: &Model) -> String {
    let store = |(name, text)| format!("if (__builtin_memcmp(&{text}, &{name}, sizeof {name})) {text} = {name};\n");
    written(program, model).map(store).collect()
}

/// Whether [`rebuilt`] declares the variable.
pub fn is_rebuilt(program: &Program, model: &Model, id: usize) -> bool {
    is_parent(program, model, id) || records(model).any(|(record, ..)| record == id)
}

/// The reverse, for the source's own text: structs that hold just the members that it names.
pub fn rebuilt(program: &Program, model: &Model) -> String {
    let mut text = String::new();
    for (id, element, array) in records(model) {
        let variable = &program.variables[id];
        // A global's type may have no name.
        let ty = match variable.home == Home::Static && variable.spelling.contains('(') {
            true => format!("__typeof__({}{})", variable.name, "[0]".repeat(variable.extents.len())),
            false => variable.spelling.clone(),
        };
        let mut lengths = row_lengths(model, array);
        if let Some(last) = lengths.last_mut() {
            let _ = write!(last, " / {}", variable.record.unwrap_or(1) / i64::from(element.bytes()));
        }
        let _ = writeln!(text, "{ty} (*{}){} = (void *){};", variable.name, brackets(&lengths), array.name);
    }
    let mut parents: Vec<usize> = model.lowered.members.iter().filter_map(|&id| program.parents(id).next()).collect();
    // A member is made after its struct, so this builds inner structs first.
    parents.sort_by_key(|&id| std::cmp::Reverse(id));
    parents.dedup();
    for parent in parents {
        let (mut fields, mut values) = (String::new(), String::new());
        for variable in model.lowered.members.iter().map(|&id| &program.variables[id]) {
            let Some(member) = variable.member.as_ref().filter(|member| member.parent == parent) else { continue };
            let _ = write!(fields, " {} {};", type_of(&variable.name), member.field);
            let _ = write!(values, " {},", variable.name);
        }
        let variable = &program.variables[parent];
        let (name, place) = (&variable.name, format!("scopex_struct{parent}"));
        let _ = match variable.is_scalar() {
            true => writeln!(text, "struct {{{fields} }} {name} = {{{values} }};"),
            false => writeln!(text, "struct {{{fields} }} {place} = {{{values} }}, *{name} = &{place};"),
        };
    }
    text
}
