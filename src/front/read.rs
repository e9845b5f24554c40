//! Copies libclang's tree into a [`Program`].
#![allow(non_upper_case_globals)]

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use clang_sys::*;

use super::clang::{self, Constant, Cursor, Unit};
use super::kinds::{binary_kind, is_array, member_kind, number, statement_kind, type_of, unary_kind};
use super::source::Source;
use super::syntax::{Extent, Function, Home, Kind, Member, Node, Program, Ty, Variable};
use super::{NESTING, constant};
use crate::base::diag::{Diagnostic, Result};
use crate::base::files;

pub const TOO_DEEP: &str = "code nested this deeply";

pub fn read(source: &Source, flags: &[String]) -> Result<Program> {
    if let Some(at) = too_deep_to_parse(source.code()) {
        return Err(source.place(too_deep(), at));
    }
    // A name that starts with a dash would be taken for an option.
    let path = if source.name.starts_with('-') { format!("./{}", source.name) } else { source.name.clone() };
    let unit = Unit::parse(&path, &source.bytes, &[&["-xc".to_owned()], flags].concat())?;
    if let Some(error) = unit.first_error() {
        return Err(diagnostic(error, source));
    }
    let program = Program { skipped: unit.skipped(), headers: unit.headers(), ..Program::default() };
    let mut reader = Reader { source, program, ids: HashMap::new(), members: HashMap::new(), depth: 0 };
    let declarations = unit.root().children();
    let expansions = declarations.iter().filter(|cursor| cursor.kind() == CXCursor_MacroExpansion);
    for (range, _) in expansions.filter_map(|cursor| cursor.extent()) {
        if !reader.program.in_macro(range.start) {
            reader.program.expansions.push(range);
        }
    }
    for cursor in declarations {
        if cursor.kind() == CXCursor_FunctionDecl && cursor.is_definition() && !cursor.in_system_header() {
            reader.function(cursor);
        }
    }
    let mut program = reader.program;
    name_members(&mut program, source);
    note_writes(&mut program);
    constant::fold_variables(&mut program);
    Ok(program)
}

pub fn too_deep() -> Diagnostic {
    Diagnostic::new(format!("this is nested past the limit of {NESTING} levels"))
        .note("each operator of a long sum counts as a level: split it into several statements")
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

fn diagnostic(error: clang::Error, source: &Source) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(&error.message);
    if error.message.contains("file not found") {
        diagnostic = diagnostic.note("name the folder that holds it with -I DIR");
    }
    match (error.offset, error.header) {
        (None, _) => diagnostic.context(&source.name),
        (Some(offset), None) => source.place(diagnostic, offset),
        (Some(offset), Some(header)) => match files::read(Path::new(&header)) {
            Ok(bytes) => Source::new(&header, &bytes).place(diagnostic, offset),
            Err(_) => diagnostic.context(header),
        },
    }
}

/// Members with the same text get the same name, which hides nothing of the file.
fn name_members(program: &mut Program, source: &Source) {
    let words = source.code().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    // Every invented name has an underscore.
    program.names =
        words.filter(|word| word.contains(&b'_')).map(|word| String::from_utf8_lossy(word).into()).collect();
    let plain = program.variables.iter().filter(|variable| variable.member.is_none());
    program.names.extend(plain.map(|variable| variable.name.clone()));
    let mut given: HashMap<String, String> = HashMap::new();
    for id in 0..program.variables.len() {
        let Some(member) = &program.variables[id].member else { continue };
        let stem = format!("{}_{}", program.variables[member.parent].name, member.field);
        let name = given.entry(member.text.clone()).or_insert_with(|| program.unused(&stem)).clone();
        program.names.insert(name.clone());
        program.variables[id].name = name;
    }
}

fn note_writes(program: &mut Program) {
    for node in program.functions.iter().flat_map(|function| function.body.all()) {
        let Some(variable) = node.children.first().and_then(Node::variable) else { continue };
        match node.kind {
            Kind::Assign(_) | Kind::Step { .. } => program.variables[variable].assigned.push(node.range.start),
            Kind::AddressOf => program.variables[variable].address_taken = true,
            _ => {}
        }
    }
}

/// The expressions in a declarator's brackets, innermost first, through any typedefs.
fn bracket_expressions(declaration: Cursor) -> Vec<Cursor> {
    let initialiser = declaration.initialiser();
    let mut found = Vec::new();
    for child in declaration.children() {
        match child.referenced().filter(|_| child.kind() == CXCursor_TypeRef) {
            Some(named) if named.kind() == CXCursor_TypedefDecl => found.extend(bracket_expressions(named)),
            _ if child.is_expression() && !initialiser.is_some_and(|init| init.same_extent(child)) => found.push(child),
            _ => {}
        }
    }
    found
}

struct Reader<'a> {
    source: &'a Source,
    program: Program,
    ids: HashMap<usize, usize>,
    /// By parent and field.
    members: HashMap<(usize, String), usize>,
    depth: usize,
}

impl Reader<'_> {
    fn function(&mut self, cursor: Cursor) {
        let children = cursor.children();
        let Some(&body) = children.iter().rfind(|child| child.kind() == CXCursor_CompoundStmt) else { return };
        let declared = children.iter().filter(|child| child.kind() == CXCursor_ParmDecl);
        let parameters = declared.map(|&parameter| self.variable(parameter)).collect();
        let body = self.node(body, &(0..0));
        let start = cursor.extent().map(|(range, _)| range.start);
        self.program.functions.push(Function { name: cursor.name(), start, parameters, body });
    }

    fn range(&self, cursor: Cursor) -> Option<Range<usize>> {
        let (range, in_argument) = cursor.extent()?;
        let expansions = &self.program.expansions;
        let end = match expansions.binary_search_by_key(&range.end, |expansion| expansion.start) {
            Ok(at) if in_argument => expansions[at].end,
            _ => range.end,
        };
        Some(range.start..end.max(range.start))
    }

    fn variable(&mut self, declaration: Cursor) -> usize {
        if let Some(&id) = self.ids.get(&declaration.identity()) {
            return id;
        }
        let declaration = declaration.definition().unwrap_or(declaration);
        let variable = self.describe(declaration);
        let id = self.program.variables.len();
        self.ids.insert(declaration.identity(), id);
        self.program.variables.push(variable);
        if self.program.variables[id].is_scalar() || self.program.variables[id].is_pointer {
            let initialiser = declaration.initialiser().map(|value| self.node(value, &(0..0)));
            self.program.variables[id].initialiser = initialiser;
        }
        id
    }

    /// Makes a member of a struct that a variable names into a variable too.
    fn as_variable(&mut self, cursor: Cursor, node: Node) -> Node {
        let (Kind::Member(field), Some(parent)) = (&node.kind, node.children.first().and_then(Node::variable)) else {
            return node;
        };
        let id = *self.members.entry((parent, field.name.clone())).or_insert(self.program.variables.len());
        if id == self.program.variables.len() {
            let member = Some(Member { parent, field: field.name.clone(), text: self.program.show(&node) });
            let at = self.program.variables[parent].at;
            // Other code can reach it, even if this way to it is `const`.
            let mut variable = Variable {
                member,
                at,
                home: Home::Static,
                is_const: false,
                is_restrict: false,
                ..self.describe(cursor)
            };
            // By custom, an array of length 0 or 1 goes on past the struct's end.
            if let Some(length @ Extent::Fixed(..=1)) = variable.extents.first_mut() {
                *length = Extent::Unknown;
            }
            self.program.variables.push(variable);
        }
        Node { kind: Kind::Variable(id), ty: node.ty.clone(), range: node.range.clone(), children: vec![node] }
    }

    fn describe(&mut self, declaration: Cursor) -> Variable {
        let whole = declaration.ty().plain();
        let is_parameter = declaration.kind() == CXCursor_ParmDecl;
        let (mut ty, mut extents) = (whole, Vec::new());
        let mut is_volatile = declaration.ty().is_volatile();
        if ty.kind() == CXType_Pointer {
            extents.push(Extent::Unknown);
            is_volatile |= ty.pointee().is_volatile();
            ty = ty.pointee().plain();
        }
        while is_array(ty) {
            extents.push(match ty.kind() {
                CXType_ConstantArray => Extent::Fixed(ty.length()),
                CXType_VariableArray => Extent::Computed(None),
                _ => Extent::Unknown,
            });
            is_volatile |= ty.element().is_volatile();
            ty = ty.element().plain();
        }
        self.find_lengths(declaration, &mut extents);
        let is_pointer = whole.kind() == CXType_Pointer || is_parameter && is_array(whole);
        // libclang has no call for the qualifiers inside a parameter's first brackets.
        let restricts_array = is_parameter && is_array(whole) && {
            let spelling = declaration.ty().spelling();
            let first = spelling.split_once('[').map_or("", |(_, rest)| rest);
            first.split([' ', ']']).take_while(|word| !word.starts_with('[')).any(|word| word.ends_with("restrict"))
        };
        Variable {
            name: declaration.name(),
            home: match () {
                _ if declaration.is_static() => Home::Static,
                _ if declaration.is_register() && extents.is_empty() => Home::Register,
                _ if is_parameter => Home::Parameter,
                _ => Home::Local,
            },
            at: self.range(declaration).map_or(0, |range| range.start),
            element: number(ty),
            record: (ty.kind() == CXType_Record).then(|| ty.bytes()),
            member: None,
            spelling: ty.unqualified().spelling(),
            extents,
            is_pointer,
            is_const: whole.is_const() && !(is_pointer && is_array(whole)),
            is_volatile,
            is_restrict: whole.is_restrict() || restricts_array,
            initialiser: None,
            assigned: Vec::new(),
            address_taken: false,
            constant: None,
        }
    }

    fn find_lengths(&mut self, declaration: Cursor, extents: &mut [Extent]) {
        if !extents.iter().any(|extent| matches!(extent, Extent::Computed(_))) {
            return;
        }
        let lengths = bracket_expressions(declaration);
        let sized: Vec<_> = extents.iter_mut().rev().filter(|extent| !matches!(extent, Extent::Unknown)).collect();
        // With `typeof` there is no telling which expression belongs where.
        if sized.len() == lengths.len() && !declaration.ty().spelling().contains("typeof") {
            for (extent, length) in sized.into_iter().zip(lengths) {
                if let Extent::Computed(found) = extent {
                    *found = Some(self.node(length, &(0..0)));
                }
            }
        }
    }

    fn variables_under(&mut self, cursor: Cursor) -> Vec<usize> {
        let all = std::iter::once(cursor).chain(cursor.descendants());
        let named = all.filter(|cursor| cursor.kind() == CXCursor_DeclRefExpr).filter_map(Cursor::referenced);
        let variables = named.filter(|named| matches!(named.kind(), CXCursor_VarDecl | CXCursor_ParmDecl));
        variables.map(|variable| self.variable(variable)).collect()
    }

    /// A node that is not looked into, and so may do anything to the variables that it names.
    fn opaque(&mut self, cursor: Cursor, what: &'static str, range: Range<usize>) -> Node {
        let node = |kind, children| Node { kind, ty: Ty::Address, range: range.clone(), children };
        let escaping = |id| node(Kind::AddressOf, vec![node(Kind::Variable(id), Vec::new())]);
        let children = self.variables_under(cursor).into_iter().map(escaping).collect();
        Node { ty: type_of(cursor), ..node(Kind::Other(what), children) }
    }

    fn node(&mut self, mut cursor: Cursor, around: &Range<usize>) -> Node {
        let range = self.range(cursor).unwrap_or(around.clone());
        while let Some(inner) = transparent(cursor) {
            cursor = inner;
        }
        if self.depth >= NESTING {
            return self.opaque(cursor, TOO_DEEP, range);
        }
        if cursor.kind() == CXCursor_AsmStmt {
            return self.opaque(cursor, "`asm`", range);
        }
        let (kind, below) = self.kind(cursor);
        self.depth += 1;
        let mut children = Vec::new();
        for child in below {
            children.push(self.node(child, &range));
        }
        self.depth -= 1;
        let mut node = Node { kind, ty: type_of(cursor), range, children };
        if node.kind == Kind::For && node.children.len() < 4 {
            self.fill_header(&mut node);
        }
        self.as_variable(cursor, node)
    }

    fn kind<'c>(&mut self, cursor: Cursor<'c>) -> (Kind, Vec<Cursor<'c>>) {
        let mut children = cursor.children();
        children.retain(|child| !(CXCursor_ObjCSuperClassRef..=CXCursor_VariableRef).contains(&child.kind()));
        let literal = |otherwise| match cursor.evaluate() {
            Some(Constant::Int(value)) => Kind::Int(value),
            Some(Constant::Float(value)) => Kind::Float(value),
            None => Kind::Other(otherwise),
        };
        let kind = match cursor.kind() {
            CXCursor_IntegerLiteral | CXCursor_CharacterLiteral | CXCursor_FloatingLiteral => literal("this constant"),
            CXCursor_StringLiteral => Kind::Text,
            CXCursor_UnaryExpr => match literal("the size of a variable-length array") {
                Kind::Int(size) => return (Kind::Size(size, self.variables_under(cursor)), Vec::new()),
                other => other,
            },
            CXCursor_DeclRefExpr => match cursor.referenced() {
                Some(named) if matches!(named.kind(), CXCursor_VarDecl | CXCursor_ParmDecl) => {
                    Kind::Variable(self.variable(named))
                }
                _ => literal("a pointer to a function"),
            },
            CXCursor_UnexposedExpr if is_conversion(cursor, &children) => Kind::Cast { written: false },
            CXCursor_CStyleCastExpr => {
                return (Kind::Cast { written: true }, children.split_off(children.len() - 1));
            }
            CXCursor_UnaryOperator => unary_kind(cursor.unary_operator()),
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => binary_kind(cursor.binary_operator()),
            CXCursor_ArraySubscriptExpr => Kind::Subscript,
            CXCursor_MemberRefExpr => member_kind(cursor, children.first()),
            CXCursor_ConditionalOperator => Kind::Select,
            CXCursor_InitListExpr => Kind::List,
            CXCursor_CallExpr => match cursor.referenced().filter(|named| named.kind() == CXCursor_FunctionDecl) {
                Some(named) if is_special_value(&named.name()) => return (literal("this call"), Vec::new()),
                Some(named) => return (Kind::Call(named.name()), children.split_off(1)),
                None => Kind::Other("a call through a pointer"),
            },
            CXCursor_VarDecl => {
                return (Kind::Declare(self.variable(cursor)), cursor.initialiser().into_iter().collect());
            }
            other => statement_kind(other),
        };
        if kind == Kind::Empty {
            children.clear();
        }
        (kind, children)
    }

    /// libclang leaves out the parts that a `for` lacks, so its semicolons must tell which they are.
    fn fill_header(&self, node: &mut Node) {
        let body = node.children.len() - 1;
        let header = node.range.start..node.children[body].range.start;
        let semicolons: Vec<_> = header.filter(|&at| self.source.code()[at] == b';').collect();
        if semicolons.len() != 2 || self.program.in_macro(node.range.start) {
            node.kind = Kind::OtherLoop("a `for` in a macro that leaves out part of its header");
            return;
        }
        let empty = Node { kind: Kind::Empty, children: Vec::new(), ty: node.ty.clone(), range: node.range.clone() };
        let mut parts = vec![empty; 3];
        for part in node.children.drain(..body) {
            let position = semicolons.partition_point(|&semicolon| semicolon < part.range.start);
            parts[position] = part;
        }
        node.children.splice(..0, parts);
    }
}

/// What `INFINITY`, `HUGE_VAL` and `NAN` expand to.
fn is_special_value(function: &str) -> bool {
    ["__builtin_inf", "__builtin_huge_val", "__builtin_nan"].iter().any(|stem| function.starts_with(stem))
}

/// libclang does not expose implicit conversions; they alone cover exactly their one operand.
fn is_conversion(cursor: Cursor, children: &[Cursor]) -> bool {
    matches!(children, [only] if only.same_extent(cursor))
}

/// What is inside parentheses, a conversion that changes nothing, or a loop's `#pragma` hints.
fn transparent(cursor: Cursor) -> Option<Cursor> {
    if !matches!(cursor.kind(), CXCursor_ParenExpr | CXCursor_UnexposedExpr | CXCursor_UnexposedStmt) {
        return None;
    }
    let children = cursor.children();
    let &[inner] = children.as_slice() else { return None };
    let converts = || !is_conversion(cursor, &children) || type_of(cursor) != type_of(inner);
    (cursor.kind() != CXCursor_UnexposedExpr || !converts()).then_some(inner)
}
