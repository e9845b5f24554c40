//! Finds the functions that a unit's own files define: also methods, lambdas and the instances of templates.
#![allow(non_upper_case_globals)]

use std::collections::HashSet;

use clang_sys::*;

use super::api::{Cursor, File};
use super::types::is_closure;
use crate::front::syntax::{Captures, Surroundings};

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub cursor: Cursor<'a>,
    /// The function itself, or the one that a lambda is in.
    pub owner: Cursor<'a>,
    pub is_pattern: bool,
}

pub struct Found<'a> {
    pub definition: Definition<'a>,
    pub file: File,
    pub has_loop: bool,
}

pub fn is_function(cursor: &Cursor) -> bool {
    is_method(cursor) || cursor.kind() == CXCursor_FunctionDecl
}

fn is_method(cursor: &Cursor) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_CXXMethod | CXCursor_Constructor | CXCursor_Destructor | CXCursor_ConversionFunction
    )
}

pub fn has_object(function: Cursor) -> bool {
    is_method(&function) && !function.is_static_method()
}

fn is_class(cursor: &Cursor) -> bool {
    matches!(cursor.kind(), CXCursor_StructDecl | CXCursor_ClassDecl | CXCursor_UnionDecl) || is_class_template(cursor)
}

fn is_class_template(cursor: &Cursor) -> bool {
    matches!(cursor.kind(), CXCursor_ClassTemplate | CXCursor_ClassTemplatePartialSpecialization)
}

/// The declarations of a unit, with namespaces and `extern "C"` opened.
pub fn opened(cursor: Cursor) -> Vec<Cursor> {
    let open = |child| match Cursor::kind(child) {
        CXCursor_Namespace | CXCursor_LinkageSpec => opened(child),
        _ => vec![child],
    };
    cursor.children().into_iter().flat_map(open).collect()
}

/// With its namespaces and classes.
pub fn qualified(declaration: Cursor) -> String {
    let scopes = declaration.scopes().filter(|it| it.kind() == CXCursor_Namespace || is_class(it));
    let mut names: Vec<String> = std::iter::once(declaration).chain(scopes).map(Cursor::name).collect();
    names.retain(|name| !name.is_empty());
    names.reverse();
    names.join("::").replace(' ', "")
}

impl<'a> Definition<'a> {
    pub fn of(cursor: Cursor<'a>) -> Definition<'a> {
        let is_lambda = |function: &Cursor| is_method(function) && is_closure(function.parent().ty());
        let mut around = std::iter::once(cursor).chain(cursor.scopes().filter(is_function));
        let is_pattern = cursor.kind() == CXCursor_FunctionTemplate || cursor.scopes().any(|it| is_class_template(&it));
        Definition { cursor, owner: around.find(|it| !is_lambda(it)).unwrap_or(cursor), is_pattern }
    }

    pub fn lambda(&self, cursor: Cursor<'a>) -> Definition<'a> {
        let is_generic = |it: &Cursor| it.kind() == CXCursor_ParmDecl && it.ty().spelling().contains("auto");
        Definition {
            cursor,
            owner: self.owner,
            is_pattern: self.is_pattern || cursor.children().iter().any(is_generic),
        }
    }

    pub fn captures(&self) -> Option<Captures> {
        let closure = match self.cursor.kind() {
            CXCursor_LambdaExpr => self.cursor,
            _ => Some(self.cursor.parent()).filter(|class| is_method(&self.cursor) && is_closure(class.ty()))?,
        };
        let (own, after) = closure.text();
        let list: Vec<u8> = own.iter().chain(after).skip(1).copied().take_while(|byte| *byte != b']').collect();
        let items: Vec<&[u8]> = list.split(|byte| *byte == b',').map(<[u8]>::trim_ascii).collect();
        Some(match () {
            () if items.iter().any(|it| it.len() > 1 && it.contains(&b'=') || it.contains(&b'*')) => Captures::State,
            () if items.iter().all(|it| it.is_empty() || it.starts_with(b"&") || it == b"this") => Captures::Themselves,
            () => Captures::Copies,
        })
    }

    pub fn surroundings(&self) -> Surroundings {
        let owner = self.owner;
        let mut namespaces: Vec<String> =
            owner.scopes().filter(|it| it.kind() == CXCursor_Namespace).map(Cursor::name).collect();
        namespaces.reverse();
        let class = is_method(&owner).then(|| owner.parent().ty().plain().spelling());
        let mut arguments = Some(Vec::new());
        for instance in std::iter::once(owner).chain(owner.scopes().filter(is_class)) {
            let end = |it: Cursor| it.definition().unwrap_or(it).stretch().map(|(file, range)| (file, range.end));
            // A specialization that is written out has no parameters.
            let Some(pattern) = instance.pattern().filter(|&pattern| end(pattern) == end(instance)) else { continue };
            if is_function(&pattern) {
                continue;
            }
            let kinds = CXCursor_TemplateTypeParameter..=CXCursor_TemplateTemplateParameter;
            let parameters = pattern.definition().unwrap_or(pattern).children();
            for (at, parameter) in parameters.into_iter().filter(|it| kinds.contains(&it.kind())).enumerate() {
                let is_whole = pattern.kind() != CXCursor_ClassTemplatePartialSpecialization;
                match (instance.template_argument(at).filter(|_| is_whole), &mut arguments) {
                    _ if parameter.name().is_empty() => {}
                    (Some(argument), Some(all)) => all.push((parameter.name(), argument)),
                    _ => arguments = None,
                }
            }
        }
        Surroundings { namespaces, class, arguments }
    }
}

/// What is written out comes first, then instances as calls reach them, and last what only stands in for those.
pub fn find<'a>(outermost: &[Cursor<'a>], files: &[File]) -> Vec<Found<'a>> {
    let own_file = |cursor: Cursor| cursor.stretch().map(|(file, _)| file).filter(|file| files.contains(file));
    let (mut open, mut queue) = (outermost.iter().rev().copied().collect::<Vec<_>>(), Vec::new());
    while let Some(cursor) = open.pop() {
        if (is_class(&cursor) || cursor.kind() == CXCursor_FriendDecl) && own_file(cursor).is_some() {
            open.extend(cursor.children().into_iter().rev());
        } else if (is_function(&cursor) || cursor.kind() == CXCursor_FunctionTemplate) && cursor.is_definition() {
            queue.push(Definition::of(cursor));
        }
    }
    let mut seen: HashSet<usize> = queue.iter().map(|it| it.cursor.identity()).collect();
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(&definition) = queue.get(next) {
        next += 1;
        let Some(file) = own_file(definition.cursor) else { continue };
        let mut has_loop = false;
        for part in definition.cursor.descendants() {
            let reached = match part.kind() {
                CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt | CXCursor_CXXForRangeStmt => {
                    has_loop = true;
                    None
                }
                CXCursor_LambdaExpr => Some(definition.lambda(part)),
                CXCursor_CallExpr | CXCursor_DeclRefExpr if !definition.is_pattern => {
                    part.referenced().filter(is_function).and_then(Cursor::definition).map(Definition::of)
                }
                _ => None,
            };
            queue.extend(reached.filter(|it| seen.insert(it.cursor.identity())));
        }
        found.push(Found { definition, file, has_loop });
    }
    found.sort_by_key(|it| (it.definition.is_pattern, it.definition.cursor.kind() == CXCursor_LambdaExpr));
    found
}
