//! Turns libclang's cursors into the typed tree.
#![allow(non_upper_case_globals)]

mod calls;
mod expressions;
mod standard;
mod statements;

use std::collections::HashMap;
use std::ops::Range;

use clang_sys::*;

use super::api::{Cursor, File};
use super::attributes::is_array;
use super::definitions::{Definition, has_object, qualified};
use super::types::{TypeReader, has_restrict_in_brackets};
use crate::front::syntax::*;

pub struct Reader<'a> {
    types: &'a TypeReader<'a>,
    /// The one that ranges are in.
    file: File,
    program: Program,
    /// By the identity of a declaration; for a method's object, by that of the method.
    variables: HashMap<usize, VariableId>,
    functions: HashMap<usize, FunctionId>,
    /// By `FunctionId`. Reading one adds those that it calls.
    queue: Vec<Definition<'a>>,
    depth: usize,
}

fn is_variable(cursor: &Cursor) -> bool {
    matches!(cursor.kind(), CXCursor_VarDecl | CXCursor_ParmDecl)
}

/// Its statements and expressions, without the types and attributes that it refers to.
pub(super) fn code_below(cursor: Cursor) -> Vec<Cursor> {
    let is_reference = |child: &Cursor| (CXCursor_ObjCSuperClassRef..=CXCursor_VariableRef).contains(&child.kind());
    cursor.children().into_iter().filter(|child| !is_reference(child) && !child.is_attribute()).collect()
}

/// The expressions in a declaration's own type.
pub(super) fn sizes_in(declaration: Cursor) -> Vec<Cursor> {
    let initialiser = declaration.initialiser();
    let is_size = |child: &Cursor| child.is_expression() && !initialiser.is_some_and(|it| it.same_extent(*child));
    declaration.children().into_iter().filter(is_size).collect()
}

/// The expressions in a declarator's brackets, innermost first, through any typedefs.
fn bracket_expressions(declaration: Cursor) -> Vec<Cursor> {
    let types = declaration.children().into_iter().filter(|child| child.kind() == CXCursor_TypeRef);
    let typedefs = types.filter_map(Cursor::referenced).filter(|named| named.kind() == CXCursor_TypedefDecl);
    typedefs.flat_map(bracket_expressions).chain(sizes_in(declaration)).collect()
}

/// libclang does not expose implicit conversions; they alone cover exactly their one operand.
pub(super) fn converted(cursor: Cursor) -> Option<Cursor> {
    let children = Some(cursor).filter(|cursor| cursor.kind() == CXCursor_UnexposedExpr)?.children();
    children.first().copied().filter(|only| children.len() == 1 && only.same_extent(cursor))
}

/// What is inside parentheses or `__extension__`, which leave a variable a variable.
pub(super) fn bracketed(cursor: Cursor) -> Option<Cursor> {
    let is_extension = cursor.kind() == CXCursor_UnaryOperator && cursor.unary_operator() == CXUnaryOperator_Extension;
    Some(cursor).filter(|_| cursor.kind() == CXCursor_ParenExpr || is_extension)?.children().pop()
}

impl<'a> Reader<'a> {
    /// `program`, with these functions and all that they call.
    pub fn read(types: &'a TypeReader<'a>, file: File, program: Program, own: Vec<Definition<'a>>) -> Program {
        let (variables, functions, queue) = Default::default();
        let mut reader = Reader { types, file, program, variables, functions, queue, depth: 0 };
        for definition in own {
            reader.enqueue(definition);
        }
        while reader.program.functions.len() < reader.queue.len() {
            let function = reader.function();
            reader.program.functions.push(function);
        }
        reader.program
    }

    fn enqueue(&mut self, definition: Definition<'a>) -> FunctionId {
        *self.functions.entry(definition.cursor.identity()).or_insert_with(|| {
            self.queue.push(definition);
            FunctionId(self.queue.len() - 1)
        })
    }

    /// The one that is being read.
    fn definition(&self) -> Definition<'a> {
        self.queue[self.program.functions.len()]
    }

    fn function(&mut self) -> Function {
        let (definition @ Definition { cursor, owner, is_pattern }, nowhere) = (self.definition(), 0..0);
        let (children, captures) = (cursor.children(), definition.captures());
        let body = children.iter().rfind(|it| matches!(it.kind(), CXCursor_CompoundStmt | CXCursor_CXXTryStmt));
        let declared = || children.iter().copied().filter(|child| child.kind() == CXCursor_ParmDecl && !is_pattern);
        let is_constructor = cursor.kind() == CXCursor_Constructor;
        let object = (has_object(cursor) && captures.is_none() && !is_pattern).then(|| self.this(&nowhere));
        let object = object.and_then(|it| it.variable());
        let parameters = declared().map(|parameter| self.variable(parameter));
        let parameters = object.filter(|_| !is_constructor).into_iter().chain(parameters).collect();
        let mut prologue =
            self.exprs(declared().flat_map(sizes_in).filter(|_| !self.program.is_cpp).collect::<Vec<_>>(), &nowhere);
        let initialised = !is_constructor || is_pattern || self.initialisers(&children, &mut prologue).is_some();
        let attributes = self.types.attributes.of(owner);
        let result = if is_pattern { Ty::Void } else { self.types.of(cursor.result()) };
        Function {
            name: qualified(owner),
            start: self.range(cursor).map(|range| range.start).filter(|_| body.is_some()),
            parameters,
            constructed: object.filter(|_| is_constructor),
            captures,
            surroundings: definition.surroundings(),
            is_pattern,
            prologue,
            result: if cursor.result().is_reference() { result.pointer() } else { result },
            body: body.map_or(Stmt::block(&nowhere, Vec::new()), |&body| self.stmt(body, &nowhere)),
            is_static: owner.linkage() == CXLinkage_Internal,
            is_opaque: attributes.weak || attributes.obstacle.is_some() || body.is_none() || !initialised,
        }
    }

    /// A constructor's initialisers as assignments; none if one is not for a field.
    fn initialisers(&mut self, children: &[Cursor<'a>], into: &mut Vec<Expr>) -> Option<()> {
        for pair in children.windows(2).filter(|pair| pair[1].is_expression()) {
            let field = pair[0].referenced().filter(|_| pair[0].kind() == CXCursor_MemberRef)?;
            let (this, value) = (self.this(&(0..0)), self.expr(pair[1], &(0..0)));
            let target = self.field_of(this, field, field.parent().ty(), &(0..0)).ok()?;
            into.push(match field.ty().is_reference() {
                true => target.address().assigned(None, value.address()),
                false => target.assigned(None, value),
            });
        }
        Some(())
    }

    /// The object of the method that is being read.
    fn this(&mut self, range: &Range<usize>) -> Expr {
        let owner = self.definition().owner;
        let ty = self.types.of(owner.parent().ty());
        let variable =
            || Variable { home: Home::Parameter, is_reference: true, ..Variable::of(THIS.to_owned(), &ty, 0) };
        let id = *self.variables.entry(owner.identity()).or_insert_with(|| self.program.variables.add(variable()));
        Expr { kind: ExprKind::Variable(id), ty, range: range.clone() }
    }

    /// Its bytes, if it is in the file itself.
    pub(super) fn range(&self, cursor: Cursor) -> Option<Range<usize>> {
        let (_, range) = cursor.stretch().filter(|(file, _)| *file == self.file)?;
        let expansions = &self.program.expansions;
        match expansions.binary_search_by_key(&range.end, |expansion| expansion.start) {
            Ok(at) if cursor.ends_in_argument() => Some(range.start..expansions[at].end),
            _ => Some(range),
        }
    }

    fn variable(&mut self, declaration: Cursor<'a>) -> VariableId {
        if let Some(&id) = self.variables.get(&declaration.identity()) {
            return id;
        }
        let declaration = declaration.definition().unwrap_or(declaration);
        let variable = self.describe(declaration);
        let is_followed = matches!(variable.ty, Ty::Number(_)) || variable.is_pointer;
        let id = self.program.variables.add(variable);
        self.variables.insert(declaration.identity(), id);
        // That of a parameter is only its default.
        if is_followed && declaration.kind() == CXCursor_VarDecl {
            self.program.variables[id].initialiser = self.initialiser(declaration, &(0..0));
        }
        id
    }

    fn initialiser(&mut self, declaration: Cursor<'a>, range: &Range<usize>) -> Option<Expr> {
        let value = self.expr(declaration.initialiser()?, range);
        Some(if declaration.ty().is_reference() { value.address() } else { value })
    }

    fn describe(&mut self, declaration: Cursor<'a>) -> Variable {
        let (whole, is_reference) = (declaration.ty().referred(), declaration.ty().is_reference());
        let is_array_parameter = declaration.kind() == CXCursor_ParmDecl && is_array(declaration.ty().plain());
        let (ty, at) = (self.types.of(whole), self.range(declaration).map_or(0, |range| range.start));
        let mut variable = Variable::of(declaration.name(), &ty, at);
        let mut levels = if whole.plain().kind() == CXType_Pointer { whole.plain().pointee() } else { whole }.plain();
        for extent in variable.extents.iter_mut().skip(usize::from(ty.is_pointer())) {
            if levels.kind() == CXType_VariableArray {
                *extent = Extent::Computed(None);
            }
            levels = levels.element().plain();
        }
        self.find_lengths(declaration, &mut variable.extents);
        let attributes = self.types.attributes.of(declaration);
        let home = match () {
            () if declaration.is_extern() && !declaration.is_definition() => Home::Extern,
            () if declaration.is_static() && declaration.linkage() == CXLinkage_NoLinkage => Home::Static,
            () if declaration.is_static() => Home::Global,
            () if declaration.kind() == CXCursor_ParmDecl && !declaration.is_register() => Home::Parameter,
            () if declaration.is_register() => Home::Register,
            () => Home::Local,
        };
        let is_global = matches!(home, Home::Global | Home::Extern);
        let text = Some(qualified(declaration)).filter(|text| is_global && *text != variable.name);
        Variable {
            name: text.as_ref().map_or(variable.name, |text| self.program.name_for(&text.replace("::", "_"), text)),
            text,
            home,
            ty: if is_array_parameter { ty.decayed() } else { ty },
            written_type: whole.unqualified().spelling(),
            is_pointer: variable.is_pointer || is_array_parameter,
            is_reference,
            is_const: whole.plain().is_const() && !is_array_parameter && !is_reference,
            is_volatile: variable.is_volatile || whole.is_volatile(),
            is_restrict: whole.plain().is_restrict() || is_array_parameter && has_restrict_in_brackets(whole),
            is_thread_local: declaration.is_thread_local(),
            is_exported: ![CXLinkage_NoLinkage, CXLinkage_Internal].contains(&declaration.linkage()),
            address_taken: attributes.cleanup,
            attributes,
            ..variable
        }
    }

    fn find_lengths(&mut self, declaration: Cursor<'a>, extents: &mut [Extent]) {
        if !extents.iter().any(|extent| matches!(extent, Extent::Computed(_))) {
            return;
        }
        let lengths = bracket_expressions(declaration);
        let sized: Vec<_> = extents.iter_mut().rev().filter(|extent| !matches!(extent, Extent::Unknown)).collect();
        // With `typeof` there is no telling which expression belongs where.
        if sized.len() == lengths.len() && !declaration.ty().spelling().contains("typeof") {
            for (extent, length) in sized.into_iter().zip(lengths) {
                if let Extent::Computed(found) = extent {
                    *found = Some(self.expr(length, &(0..0)));
                }
            }
        }
    }

    fn variables_under(&mut self, cursor: Cursor<'a>) -> Vec<VariableId> {
        let all = std::iter::once(cursor).chain(cursor.descendants());
        let named = all.filter(|cursor| cursor.kind() == CXCursor_DeclRefExpr).filter_map(Cursor::referenced);
        named.filter(is_variable).map(|variable| self.variable(variable)).collect()
    }

    /// Something that is not understood. It may do anything to a variable whose value it does not merely take.
    fn unknown(&mut self, cursor: Cursor<'a>, construct: Construct, range: &Range<usize>) -> Unknown {
        let escaping = |this: &Self, id: VariableId| {
            let ty = this.program.variables[id].ty.clone();
            Expr { kind: ExprKind::Variable(id), ty, range: range.clone() }.address().into_stmt()
        };
        let is_shallow = matches!(construct, Construct::TooDeep | Construct::Assembly);
        // In C++ nothing shows where a reference is bound.
        let may_bind = self.program.is_cpp && cursor.is_expression() && construct != Construct::StatementExpression;
        let named = if is_shallow || may_bind { self.variables_under(cursor) } else { Vec::new() };
        let mut parts: Vec<Stmt> = named.into_iter().map(|id| escaping(self, id)).collect();
        for child in code_below(cursor).into_iter().filter(|_| !is_shallow) {
            parts.push(match std::iter::successors(Some(child), |&it| bracketed(it)).last() {
                Some(inner) if inner.kind() == CXCursor_DeclRefExpr => self.expr(inner, range).address().into_stmt(),
                _ => self.stmt(child, range),
            });
        }
        Unknown { construct, parts }
    }
}
