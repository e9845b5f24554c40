//! Statements.
#![allow(non_upper_case_globals)]

use std::ops::Range;

use clang_sys::*;

use super::{Reader, code_below, sizes_in};
use crate::base::limits::NESTING;
use crate::front::clang::api::{Constant, Cursor};
use crate::front::syntax::*;
use crate::poly::Compare;

fn obscure(start: StmtKind, body: Stmt, at: usize) -> StmtKind {
    let start = Some(Stmt::own(at..at, start));
    StmtKind::Loop(Box::new(Loop { form: LoopForm::Obscure, start, cond: None, step: None, body }))
}

/// In C++ the first child of an `if` may be what comes before its condition.
fn is_condition(cursor: Cursor) -> bool {
    let (own, after) = cursor.text();
    cursor.is_expression() && (own.is_empty() || !after.trim_ascii_start().starts_with(b";") || cursor.is_from_macro())
}

impl<'a> Reader<'a> {
    pub(super) fn stmt(&mut self, mut cursor: Cursor<'a>, around: &Range<usize>) -> Stmt {
        // Attributes and `#pragma` hints wrap their statement.
        while cursor.kind() == CXCursor_UnexposedStmt
            && let &[inner] = code_below(cursor).as_slice()
        {
            cursor = inner;
        }
        if cursor.is_expression() {
            return self.expr(cursor, around).into_stmt();
        }
        let range = self.range(cursor).unwrap_or(around.clone());
        self.depth += 1;
        let kind = if self.depth > NESTING { Err(Construct::TooDeep) } else { self.stmt_kind(cursor, &range) };
        let kind = kind.unwrap_or_else(|construct| StmtKind::Unknown(self.unknown(cursor, construct, &range)));
        self.depth -= 1;
        Stmt::own(range, kind)
    }

    fn stmts(&mut self, cursors: &[Cursor<'a>], around: &Range<usize>) -> Vec<Stmt> {
        cursors.iter().map(|&cursor| self.stmt(cursor, around)).collect()
    }

    fn stmt_kind(&mut self, cursor: Cursor<'a>, range: &Range<usize>) -> Result<StmtKind, Construct> {
        let (below, is_pattern) = (code_below(cursor), self.definition().is_pattern);
        let mut labelled = |label, body| StmtKind::Labelled(label, Box::new(self.stmt(body, range)));
        Ok(match (cursor.kind(), below.as_slice()) {
            (CXCursor_LabelStmt, &[body]) => labelled(Label::Name(cursor.name()), body),
            (CXCursor_DefaultStmt, &[body]) => labelled(Label::Default, body),
            (CXCursor_CaseStmt, &[value, body]) if !is_pattern => match value.evaluate() {
                Some(Constant::Int(value)) => labelled(Label::Case(value), body),
                _ => labelled(Label::Cases, body),
            },
            (CXCursor_CaseStmt, &[.., body]) => labelled(Label::Cases, body),
            (CXCursor_NullStmt | CXCursor_FunctionDecl | CXCursor_StaticAssert, _) => StmtKind::Empty,
            (CXCursor_CompoundStmt, all) => StmtKind::Block(with_breaks(self.stmts(all, range))),
            (CXCursor_DeclStmt | CXCursor_VarDecl, _) if is_pattern => StmtKind::Empty,
            (CXCursor_DeclStmt, all) => StmtKind::Declarations(self.stmts(all, range)),
            (CXCursor_VarDecl, _) => {
                let variable = self.variable(cursor);
                let sizes = sizes_in(cursor).into_iter().filter(|_| !self.program.variables[variable].is_scalar());
                let sizes = if self.program.is_cpp { sizes.collect() } else { sizes_in(cursor) };
                let sizes = self.exprs(sizes, range);
                StmtKind::Declare { variable, sizes, initialiser: self.initialiser(cursor, range) }
            }
            (CXCursor_UsingDirective | CXCursor_UsingDeclaration | CXCursor_NamespaceAlias, _) => {
                StmtKind::DeclareType { sizes: Vec::new() }
            }
            (CXCursor_TypedefDecl | CXCursor_TypeAliasDecl | CXCursor_StructDecl..=CXCursor_EnumDecl, _) => {
                let named = std::iter::once(cursor).chain(below.iter().copied().filter(|it| !it.is_expression()));
                self.program.other_names.extend(named.filter(|it| it.kind() != CXCursor_FieldDecl).map(Cursor::name));
                StmtKind::DeclareType { sizes: self.exprs(sizes_in(cursor), range) }
            }
            (CXCursor_IfStmt, [cond, arms @ ..]) if matches!(arms.len(), 1 | 2) && is_condition(*cond) => {
                StmtKind::If { cond: self.expr(*cond, range), arms: self.stmts(arms, range) }
            }
            (CXCursor_ForStmt, [header @ .., body]) => self.for_loop(header, *body, range),
            (CXCursor_CXXForRangeStmt, &[variable, over, body]) => {
                self.range_loop(cursor, [variable, over, body], range)
            }
            (CXCursor_WhileStmt, &[cond, body]) | (CXCursor_DoStmt, &[body, cond]) => {
                let form = if cursor.kind() == CXCursor_DoStmt { LoopForm::Do } else { LoopForm::While };
                let (cond, body) = (self.expr(cond, range), self.stmt(body, range));
                match form == LoopForm::Do && cond.is_null() {
                    true => StmtKind::Once(Box::new(body)),
                    false => StmtKind::Loop(Box::new(Loop { form, start: None, cond: Some(cond), step: None, body })),
                }
            }
            (CXCursor_WhileStmt | CXCursor_CXXForRangeStmt, [header @ .., body]) => {
                let header = Unknown { construct: Construct::Other, parts: self.stmts(header, range) };
                obscure(StmtKind::Unknown(header), self.stmt(*body, range), range.start)
            }
            (CXCursor_SwitchStmt, &[value, body]) => {
                StmtKind::Switch { value: self.expr(value, range), body: Box::new(self.stmt(body, range)) }
            }
            (CXCursor_ContinueStmt, _) => StmtKind::Continue,
            (CXCursor_BreakStmt, _) => StmtKind::Break,
            (CXCursor_GotoStmt, _) => StmtKind::Goto(cursor.children().first().map(|it| it.name()).unwrap_or_default()),
            (CXCursor_ReturnStmt, value) => {
                let is_bound = self.definition().cursor.result().is_reference();
                let value = value.first().map(|&value| self.expr(value, range));
                StmtKind::Return(value.map(|value| if is_bound { value.address() } else { value }))
            }
            (CXCursor_IndirectGotoStmt, _) => return Err(Construct::ComputedGoto),
            (CXCursor_AsmStmt | CXCursor_MSAsmStmt, _) => return Err(Construct::Assembly),
            _ => return Err(Construct::Other),
        })
    }

    /// `for (x : range)` counts the positions in its range, under the name `x`.
    fn range_loop(
        &mut self,
        whole: Cursor<'a>,
        [declared, over, body]: [Cursor<'a>; 3],
        range: &Range<usize>,
    ) -> StmtKind {
        let (container, body) = (self.expr(over, range), self.stmt(body, range));
        let held = self.program.temporary("range", &container);
        // libclang leaves out what comes before the declaration.
        let header = whole.text().0.len().saturating_sub(whole.children().last().map_or(0, |it| it.text().0.len()));
        let is_whole = declared.kind() == CXCursor_VarDecl && !whole.text().0[..header].contains(&b';');
        let elements = (is_whole && !self.definition().is_pattern).then(|| self.elements(&held, over.ty())).flatten();
        let (Some(elements), Some(held)) = (elements, held.variable()) else {
            let named = if self.definition().is_pattern { Vec::new() } else { self.variables_under(whole) };
            let escaping = |id| container.with(Ty::Void, ExprKind::Variable(id)).address().into_stmt();
            let header = Unknown { construct: Construct::Range, parts: named.into_iter().map(escaping).collect() };
            return obscure(StmtKind::Unknown(header), body, range.start);
        };
        self.program.variables[held].is_reference = true;
        let (variable, counter) =
            (self.variable(declared), self.program.temporary(&declared.name(), &container.long(0)));
        let (own, element) = (&self.program.variables[variable], elements.at(counter.clone()));
        let value = element.converted(&own.ty);
        let place = self.range(declared).unwrap_or(range.clone());
        let mut first = Stmt::declaration(variable, if own.is_reference { value.address() } else { value });
        first.range = place.start..place.start;
        let first = Stmt::invented(&first.range.clone(), StmtKind::Declarations(vec![first]));
        let body = Stmt::block(&(place.start..body.range.end), vec![first, body]);
        let cond = counter.clone().compare(Compare::Lt, elements.count.converted(&Ty::LONG));
        let mut counted = Stmt::counted(range, &counter, cond, body).kind;
        if let StmtKind::Loop(it) = &mut counted {
            let starts = [Stmt::declaration(held, container.address())].into_iter().chain(it.start.take());
            it.start = Some(Stmt::invented(&place, StmtKind::Declarations(starts.collect())));
        }
        counted
    }

    /// libclang leaves out the parts that a `for` lacks, so its semicolons must tell which they are.
    fn for_loop(&mut self, header: &[Cursor<'a>], body: Cursor<'a>, range: &Range<usize>) -> StmtKind {
        let (header, body) = (self.stmts(header, range), self.stmt(body, range));
        let code = self.program.source().code();
        let semicolons: Vec<_> = (range.start..body.range.start).filter(|&at| code[at] == b';').collect();
        let mut parts = [None, None, None];
        if header.len() == 3 {
            parts.iter_mut().zip(header).for_each(|(part, stmt)| *part = Some(stmt));
        } else if semicolons.len() == 2 && !self.program.in_macro(range.start) {
            for stmt in header {
                let position = semicolons.partition_point(|&semicolon| semicolon < stmt.range.start);
                parts[position] = Some(stmt);
            }
        } else {
            let kind = StmtKind::Unknown(Unknown { construct: Construct::Other, parts: header });
            return obscure(kind, body, range.start);
        }
        let as_expr = |stmt: Stmt| match stmt.kind {
            StmtKind::Expr(expr) => expr,
            _ => {
                let range = stmt.range.clone();
                Expr {
                    kind: ExprKind::Unknown(Unknown { construct: Construct::Other, parts: vec![stmt] }),
                    ty: Ty::Void,
                    range,
                }
            }
        };
        let [start, cond, step] = parts;
        StmtKind::Loop(Box::new(Loop {
            form: LoopForm::For,
            start,
            cond: cond.map(as_expr),
            step: step.map(as_expr),
            body,
        }))
    }
}

/// A `goto` to the statement right after its loop is a `break`.
fn with_breaks(mut block: Vec<Stmt>) -> Vec<Stmt> {
    fn replace(stmt: &mut Stmt, label: &str) {
        match &stmt.kind {
            StmtKind::Goto(to) if to == label => stmt.kind = StmtKind::Break,
            StmtKind::Block(_) | StmtKind::If { .. } => stmt.contents().1.into_iter().for_each(|it| replace(it, label)),
            _ => {}
        }
    }
    for at in 1..block.len() {
        if let [Stmt { kind: StmtKind::Loop(own), .. }, Stmt { kind: StmtKind::Labelled(Label::Name(label), _), .. }] =
            &mut block[at - 1..=at]
        {
            replace(&mut own.body, label);
        }
    }
    block
}
