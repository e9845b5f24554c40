//! Turns libclang's cursors into the typed tree.
#![allow(non_upper_case_globals)]

use std::collections::HashMap;
use std::ops::Range;

use clang_sys::*;

use super::api::{Constant, Cursor, Unit};
use super::types::{AttributeReader, element_of, has_restrict_in_brackets, is_array, ty_of};
use crate::base::limits::NESTING;
use crate::front::syntax::*;
use crate::model::{Binary, Unary};
use crate::poly::Compare;

pub struct Reader<'a> {
    unit: &'a Unit,
    attributes: AttributeReader<'a>,
    pub program: Program,
    ids: HashMap<usize, VariableId>,
    /// By parent and field.
    members: HashMap<(VariableId, String), VariableId>,
    depth: usize,
}

fn is_variable(cursor: &Cursor) -> bool {
    matches!(cursor.kind(), CXCursor_VarDecl | CXCursor_ParmDecl)
}

/// Its statements and expressions, without the types and attributes that it refers to.
fn code_below(cursor: Cursor) -> Vec<Cursor> {
    let is_reference = |child: &Cursor| (CXCursor_ObjCSuperClassRef..=CXCursor_VariableRef).contains(&child.kind());
    cursor.children().into_iter().filter(|child| !is_reference(child) && !child.is_attribute()).collect()
}

/// The expressions in a declaration's own type.
fn sizes_in(declaration: Cursor) -> Vec<Cursor> {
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
fn converted(cursor: Cursor) -> Option<Cursor> {
    let children = Some(cursor).filter(|cursor| cursor.kind() == CXCursor_UnexposedExpr)?.children();
    children.first().copied().filter(|only| children.len() == 1 && only.same_extent(cursor))
}

/// What is inside parentheses or `__extension__`, which leave a variable a variable.
fn bracketed(cursor: Cursor) -> Option<Cursor> {
    let is_extension = cursor.kind() == CXCursor_UnaryOperator && cursor.unary_operator() == CXUnaryOperator_Extension;
    Some(cursor).filter(|_| cursor.kind() == CXCursor_ParenExpr || is_extension)?.children().pop()
}

/// What `INFINITY`, `HUGE_VAL` and `NAN` expand to.
fn is_special_value(function: &str) -> bool {
    ["__builtin_inf", "__builtin_huge_val", "__builtin_nan"].iter().any(|stem| function.starts_with(stem))
}

fn unary(operator: CXUnaryOperatorKind) -> Option<fn(Box<Expr>) -> ExprKind> {
    Some(match operator {
        CXUnaryOperator_PostInc => |target| ExprKind::Step { how: Binary::Add, postfix: true, target },
        CXUnaryOperator_PostDec => |target| ExprKind::Step { how: Binary::Sub, postfix: true, target },
        CXUnaryOperator_PreInc => |target| ExprKind::Step { how: Binary::Add, postfix: false, target },
        CXUnaryOperator_PreDec => |target| ExprKind::Step { how: Binary::Sub, postfix: false, target },
        CXUnaryOperator_AddrOf => ExprKind::AddressOf,
        CXUnaryOperator_Deref => ExprKind::Dereference,
        CXUnaryOperator_Plus => ExprKind::Convert,
        CXUnaryOperator_Minus => |a| ExprKind::Unary(Unary::Neg, a),
        CXUnaryOperator_Not => |a| ExprKind::Unary(Unary::BitNot, a),
        CXUnaryOperator_LNot => |a| ExprKind::Unary(Unary::Not, a),
        _ => return None,
    })
}

/// The operator must be one from `*` to the comma.
fn binary(operator: CXBinaryOperatorKind, a: Box<Expr>, b: Box<Expr>) -> ExprKind {
    use Binary::*;
    const ASSIGNING: [Binary; 10] = [Mul, Div, Rem, Add, Sub, Shl, Shr, BitAnd, BitXor, BitOr];
    const COMPARING: [Compare; 6] = [Compare::Lt, Compare::Gt, Compare::Le, Compare::Ge, Compare::Eq, Compare::Ne];
    let from = |first: CXBinaryOperatorKind| (operator - first) as usize;
    match operator {
        CXBinaryOperator_Mul..=CXBinaryOperator_Shr => ExprKind::Binary(ASSIGNING[from(CXBinaryOperator_Mul)], a, b),
        CXBinaryOperator_And..=CXBinaryOperator_Or => {
            ExprKind::Binary([BitAnd, BitXor, BitOr][from(CXBinaryOperator_And)], a, b)
        }
        CXBinaryOperator_LT..=CXBinaryOperator_NE => ExprKind::Compare(COMPARING[from(CXBinaryOperator_LT)], a, b),
        CXBinaryOperator_MulAssign..=CXBinaryOperator_OrAssign => {
            ExprKind::Assign { how: Some(ASSIGNING[from(CXBinaryOperator_MulAssign)]), target: a, value: b }
        }
        CXBinaryOperator_LAnd => ExprKind::And(a, b),
        CXBinaryOperator_LOr => ExprKind::Or(a, b),
        CXBinaryOperator_Assign => ExprKind::Assign { how: None, target: a, value: b },
        CXBinaryOperator_Comma => ExprKind::Comma(a, b),
        _ => ExprKind::Unknown(Unknown { construct: Construct::Other, parts: vec![a.into_stmt(), b.into_stmt()] }),
    }
}

impl<'a> Reader<'a> {
    pub fn new(unit: &'a Unit, program: Program) -> Self {
        let (ids, members) = Default::default();
        Reader { unit, attributes: AttributeReader::new(unit), program, ids, members, depth: 0 }
    }

    pub fn function(&mut self, cursor: Cursor) {
        let children = cursor.children();
        let Some(&body) = children.iter().rfind(|child| child.kind() == CXCursor_CompoundStmt) else { return };
        let declared = || children.iter().copied().filter(|child| child.kind() == CXCursor_ParmDecl);
        let attributes = self.attributes.of(cursor);
        let function = Function {
            name: cursor.name(),
            start: self.range(cursor).map(|range| range.start),
            parameters: declared().map(|parameter| self.variable(parameter)).collect(),
            sizes: self.exprs(declared().flat_map(sizes_in), &(0..0)),
            result: ty_of(cursor.result()),
            body: self.stmt(body, &(0..0)),
            is_static: cursor.linkage() == CXLinkage_Internal,
            is_opaque: attributes.weak || attributes.obstacle.is_some(),
        };
        self.program.functions.push(function);
    }

    /// Its bytes, if it is in the file itself.
    fn range(&self, cursor: Cursor) -> Option<Range<usize>> {
        let (_, range) = cursor.stretch().filter(|(file, _)| *file == self.unit.main_file())?;
        let expansions = &self.program.expansions;
        match expansions.binary_search_by_key(&range.end, |expansion| expansion.start) {
            Ok(at) if cursor.ends_in_argument() => Some(range.start..expansions[at].end),
            _ => Some(range),
        }
    }

    fn variable(&mut self, declaration: Cursor) -> VariableId {
        if let Some(&id) = self.ids.get(&declaration.identity()) {
            return id;
        }
        let declaration = declaration.definition().unwrap_or(declaration);
        let variable = self.describe(declaration);
        let id = self.program.variables.push_and_get_key(variable);
        self.ids.insert(declaration.identity(), id);
        if self.program.variables[id].is_scalar() || self.program.variables[id].is_pointer {
            let initialiser = declaration.initialiser().map(|value| self.expr(value, &(0..0)));
            self.program.variables[id].initialiser = initialiser;
        }
        id
    }

    /// The variable that stands for a member of the struct that `parent` names.
    fn member(&mut self, cursor: Cursor, parent: VariableId, field: &Field) -> VariableId {
        if let Some(&id) = self.members.get(&(parent, field.name.clone())) {
            return id;
        }
        let text = format!("{}{}{}", self.program.text(parent), if field.is_arrow { "->" } else { "." }, field.name);
        let (described, holder) = (self.describe(cursor), &self.program.variables[parent]);
        let mut variable = Variable {
            member: Some(Member { parent, field: field.clone(), text }),
            at: holder.at,
            home: Home::Member,
            // Other code can change it, even if this way to it is `const`.
            is_const: false,
            is_restrict: false,
            is_volatile: described.is_volatile || holder.is_volatile,
            is_thread_local: holder.is_thread_local,
            ..described
        };
        variable.attributes.may_alias |= holder.attributes.may_alias;
        variable.attributes.obstacle = variable.attributes.obstacle.take().or(holder.attributes.obstacle.clone());
        // By custom, an array of length 0 or 1 goes on past the struct's end.
        if let Some(length @ Extent::Fixed(..=1)) = variable.extents.first_mut() {
            *length = Extent::Unknown;
        }
        let id = self.program.variables.push_and_get_key(variable);
        self.members.insert((parent, field.name.clone()), id);
        id
    }

    fn describe(&mut self, declaration: Cursor) -> Variable {
        let whole = declaration.ty().plain();
        let is_array_parameter = declaration.kind() == CXCursor_ParmDecl && is_array(whole);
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
        let attributes = self.attributes.of(declaration);
        Variable {
            name: declaration.name(),
            home: match () {
                () if declaration.is_extern() && !declaration.is_definition() => Home::Extern,
                () if declaration.is_static() && declaration.linkage() == CXLinkage_NoLinkage => Home::Static,
                () if declaration.is_static() => Home::Global,
                () if declaration.kind() == CXCursor_ParmDecl && !declaration.is_register() => Home::Parameter,
                () if declaration.is_register() => Home::Register,
                () => Home::Local,
            },
            at: self.range(declaration).map_or(0, |range| range.start),
            element: element_of(ty),
            member: None,
            spelling: ty.unqualified().spelling(),
            written_type: declaration.ty().unqualified().spelling(),
            extents,
            is_pointer: whole.kind() == CXType_Pointer || is_array_parameter,
            is_const: whole.is_const() && !is_array_parameter,
            is_volatile,
            is_restrict: whole.is_restrict() || is_array_parameter && has_restrict_in_brackets(whole),
            is_thread_local: declaration.is_thread_local(),
            initialiser: None,
            assigned: Vec::new(),
            address_taken: attributes.cleanup,
            attributes,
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
                    *found = Some(self.expr(length, &(0..0)));
                }
            }
        }
    }

    fn variables_under(&mut self, cursor: Cursor) -> Vec<VariableId> {
        let all = std::iter::once(cursor).chain(cursor.descendants());
        let named = all.filter(|cursor| cursor.kind() == CXCursor_DeclRefExpr).filter_map(Cursor::referenced);
        named.filter(is_variable).map(|variable| self.variable(variable)).collect()
    }

    /// Something that is not understood. It may do anything to a variable whose value it does not merely take.
    fn unknown(&mut self, cursor: Cursor, construct: Construct, range: &Range<usize>) -> Unknown {
        let at = |kind| Expr { kind, ty: Ty::Address, range: range.clone() };
        let escaping = |expr| at(ExprKind::AddressOf(Box::new(expr))).into_stmt();
        if matches!(construct, Construct::TooDeep | Construct::Assembly) {
            let named = self.variables_under(cursor).into_iter();
            return Unknown { construct, parts: named.map(|id| escaping(at(ExprKind::Variable(id)))).collect() };
        }
        let part = |child: Cursor| match std::iter::successors(Some(child), |&it| bracketed(it)).last() {
            Some(inner) if inner.kind() == CXCursor_DeclRefExpr => escaping(self.expr(inner, range)),
            _ => self.stmt(child, range),
        };
        Unknown { construct, parts: code_below(cursor).into_iter().map(part).collect() }
    }

    fn stmt(&mut self, mut cursor: Cursor, around: &Range<usize>) -> Stmt {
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
        let kind = match self.depth > NESTING {
            true => StmtKind::Unknown(self.unknown(cursor, Construct::TooDeep, &range)),
            false => self.stmt_kind(cursor, &range),
        };
        self.depth -= 1;
        Stmt { kind, range }
    }

    fn stmts(&mut self, cursors: &[Cursor], around: &Range<usize>) -> Vec<Stmt> {
        cursors.iter().map(|&cursor| self.stmt(cursor, around)).collect()
    }

    fn exprs<'c>(&mut self, cursors: impl IntoIterator<Item = Cursor<'c>>, around: &Range<usize>) -> Vec<Expr> {
        cursors.into_iter().map(|cursor| self.expr(cursor, around)).collect()
    }

    fn stmt_kind(&mut self, cursor: Cursor, range: &Range<usize>) -> StmtKind {
        let below = code_below(cursor);
        match (cursor.kind(), below.as_slice()) {
            (CXCursor_NullStmt | CXCursor_FunctionDecl | CXCursor_StaticAssert, _) => StmtKind::Empty,
            (CXCursor_CompoundStmt, all) => StmtKind::Block(self.stmts(all, range)),
            (CXCursor_DeclStmt, all) => StmtKind::Declarations(self.stmts(all, range)),
            (CXCursor_VarDecl, _) => StmtKind::Declare {
                variable: self.variable(cursor),
                sizes: self.exprs(sizes_in(cursor), range),
                initialiser: cursor.initialiser().map(|value| self.expr(value, range)),
            },
            (CXCursor_TypedefDecl | CXCursor_EnumDecl | CXCursor_StructDecl | CXCursor_UnionDecl, _) => {
                let named = std::iter::once(cursor).chain(below.iter().copied().filter(|it| !it.is_expression()));
                self.program.other_names.extend(named.filter(|it| it.kind() != CXCursor_FieldDecl).map(Cursor::name));
                StmtKind::DeclareType { sizes: self.exprs(sizes_in(cursor), range) }
            }
            (CXCursor_IfStmt, [cond, arms @ ..]) => {
                StmtKind::If { cond: self.expr(*cond, range), arms: self.stmts(arms, range) }
            }
            (CXCursor_ForStmt, [header @ .., body]) => self.for_loop(header, *body, range),
            (CXCursor_WhileStmt, &[cond, body]) | (CXCursor_DoStmt, &[body, cond]) => {
                let form = if cursor.kind() == CXCursor_DoStmt { LoopForm::Do } else { LoopForm::While };
                let cond = Some(self.expr(cond, range));
                StmtKind::Loop(Box::new(Loop { form, start: None, cond, step: None, body: self.stmt(body, range) }))
            }
            (CXCursor_SwitchStmt, &[value, body]) => {
                StmtKind::Switch { value: self.expr(value, range), body: Box::new(self.stmt(body, range)) }
            }
            (CXCursor_LabelStmt, &[body]) => StmtKind::Labelled(Label::Name, Box::new(self.stmt(body, range))),
            (CXCursor_CaseStmt | CXCursor_DefaultStmt, &[.., body]) => {
                StmtKind::Labelled(Label::Case, Box::new(self.stmt(body, range)))
            }
            (CXCursor_ContinueStmt, _) => StmtKind::Continue,
            (CXCursor_BreakStmt, _) => StmtKind::Break,
            (CXCursor_GotoStmt, _) => StmtKind::Goto,
            (CXCursor_ReturnStmt, value) => StmtKind::Return(value.first().map(|&value| self.expr(value, range))),
            (CXCursor_IndirectGotoStmt, _) => StmtKind::Unknown(self.unknown(cursor, Construct::ComputedGoto, range)),
            (CXCursor_AsmStmt | CXCursor_MSAsmStmt, _) => {
                StmtKind::Unknown(self.unknown(cursor, Construct::Assembly, range))
            }
            _ => StmtKind::Unknown(self.unknown(cursor, Construct::Other, range)),
        }
    }

    /// libclang leaves out the parts that a `for` lacks, so its semicolons must tell which they are.
    fn for_loop(&mut self, header: &[Cursor], body: Cursor, range: &Range<usize>) -> StmtKind {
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
            let start = Some(Stmt { kind, range: range.start..range.start });
            return StmtKind::Loop(Box::new(Loop { form: LoopForm::Obscure, start, cond: None, step: None, body }));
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

    fn expr(&mut self, mut cursor: Cursor, around: &Range<usize>) -> Expr {
        let (range, ty) = (self.range(cursor).unwrap_or(around.clone()), ty_of(cursor.ty()));
        while let Some(inner) = bracketed(cursor).or_else(|| converted(cursor).filter(|inner| ty_of(inner.ty()) == ty))
        {
            cursor = inner;
        }
        self.depth += 1;
        let kind = if self.depth > NESTING { Err(Construct::TooDeep) } else { self.operation(cursor, &range) };
        let kind = kind.unwrap_or_else(|construct| ExprKind::Unknown(self.unknown(cursor, construct, &range)));
        self.depth -= 1;
        Expr { kind, ty, range }
    }

    /// Apart from `other_expr`, whose frame a long sum would repeat for each term.
    fn operation(&mut self, cursor: Cursor, range: &Range<usize>) -> Result<ExprKind, Construct> {
        match (cursor.kind(), code_below(cursor).as_slice()) {
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, &[a, b]) => {
                Ok(binary(cursor.binary_operator(), Box::new(self.expr(a, range)), Box::new(self.expr(b, range))))
            }
            (_, below) => self.other_expr(cursor, below, range),
        }
    }

    fn other_expr(&mut self, cursor: Cursor, below: &[Cursor], range: &Range<usize>) -> Result<ExprKind, Construct> {
        let literal = |otherwise| match cursor.evaluate() {
            Some(Constant::Int(value)) => Ok(ExprKind::Int(value)),
            Some(Constant::Float(value)) => Ok(ExprKind::Float(value)),
            None => Err(otherwise),
        };
        let mut operand = |cursor: Cursor| Box::new(self.expr(cursor, range));
        Ok(match (cursor.kind(), below) {
            (CXCursor_IntegerLiteral | CXCursor_CharacterLiteral | CXCursor_FloatingLiteral, _) => {
                literal(Construct::Other)?
            }
            (CXCursor_StringLiteral, _) => ExprKind::Text,
            (CXCursor_UnaryExpr, _) => match literal(Construct::SizeOfVariableArray)? {
                ExprKind::Int(size) => ExprKind::Size(size, self.variables_under(cursor)),
                _ => return Err(Construct::Other),
            },
            (CXCursor_DeclRefExpr, _) => match cursor.referenced().filter(is_variable) {
                Some(named) => ExprKind::Variable(self.variable(named)),
                None => literal(Construct::FunctionPointer)?,
            },
            (CXCursor_UnexposedExpr, &[a]) if converted(cursor).is_some() => ExprKind::Convert(operand(a)),
            (CXCursor_CStyleCastExpr, &[a]) => ExprKind::Cast(operand(a)),
            // The operand of a `typeof` that gives a number is not evaluated.
            (CXCursor_CStyleCastExpr, &[.., a]) if matches!(ty_of(cursor.ty()), Ty::Number(_)) => {
                ExprKind::Cast(operand(a))
            }
            (CXCursor_CStyleCastExpr, _) => return Err(Construct::CastWithSizes),
            (CXCursor_UnaryOperator, &[a]) => unary(cursor.unary_operator()).ok_or(Construct::Other)?(operand(a)),
            (CXCursor_ArraySubscriptExpr, &[a, b]) => match (operand(a), operand(b)) {
                (index, base) if base.ty == Ty::Address => ExprKind::Subscript { base, index },
                (base, index) => ExprKind::Subscript { base, index },
            },
            (CXCursor_MemberRefExpr, &[base]) => {
                let field = Box::new(self.attributes.field(cursor, base)?);
                let base = Box::new(self.expr(base, range));
                let variable = base.variable().map(|parent| self.member(cursor, parent, &field));
                ExprKind::Member { base, field, variable }
            }
            (CXCursor_ConditionalOperator, &[cond, then, otherwise]) => {
                ExprKind::Select { cond: operand(cond), then: operand(then), otherwise: operand(otherwise) }
            }
            (CXCursor_InitListExpr, all) => ExprKind::List(self.exprs(all.iter().copied(), range)),
            (CXCursor_CallExpr, [callee, arguments @ ..]) => {
                let layers = std::iter::successors(Some(*callee), |&it| bracketed(it).or_else(|| converted(it)));
                let name = layers.last().filter(|it| it.kind() == CXCursor_DeclRefExpr);
                let function = name.and_then(Cursor::referenced).filter(|named| named.kind() == CXCursor_FunctionDecl);
                match function.ok_or(Construct::IndirectCall)?.name() {
                    name if is_special_value(&name) => literal(Construct::Other)?,
                    name => ExprKind::Call { name, arguments: self.exprs(arguments.iter().copied(), range) },
                }
            }
            (CXCursor_StmtExpr, _) => return Err(Construct::StatementExpression),
            (CXCursor_CompoundLiteralExpr, _) => return Err(Construct::CompoundLiteral),
            (CXCursor_GenericSelectionExpr, _) => return Err(Construct::Generic),
            _ => return Err(Construct::Other),
        })
    }
}
