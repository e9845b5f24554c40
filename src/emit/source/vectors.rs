//! Lanes in the vector types of gcc and clang, so that a register tile does not depend on a compiler's vectorizer.
//!
//! Arithmetic on contiguous elements becomes vector arithmetic. Any other part of an expression is first computed lane
//! by lane, as C would compute it.

use std::collections::BTreeMap;

use super::expr::Scope;
use super::lines::{Line, code};
use crate::codegen::{Call, Node, calls};
use crate::model::{Access, AccessKind, Binary, Expr, ExprKind, Scop, Subscript, Type, Unary};
use crate::poly::Var;

/// Without this, clang halves every vector on processors for which it prefers 256 bits.
const FULL_WIDTH: [&str; 5] = [
    "#if defined __clang__ && defined __AVX512F__",
    "#if __has_builtin(__builtin_ia32_undef512)",
    "(void)__builtin_ia32_undef512();",
    "#endif",
    "#endif",
];

/// The vector types that have been used, by element and lanes.
#[derive(Default)]
pub struct Types(BTreeMap<(Type, u32), String>);

impl Types {
    fn name(&mut self, scope: &Scope, ty: Type, lanes: u32) -> String {
        let fresh =
            || scope.names.fresh(&format!("{}{lanes}", ty.c_name().replace("unsigned ", "u").replace(' ', "_")));
        self.0.entry((ty, lanes)).or_insert_with(fresh).clone()
    }

    /// The `lanes` elements from `first` on, as one value.
    pub fn at(&mut self, scope: &Scope, ty: Type, lanes: u32, first: &str, is_stored: bool) -> String {
        format!("*({}{} *)&{first}", if is_stored { "" } else { "const " }, self.name(scope, ty, lanes))
    }

    /// Declarations, and statements for the start of their block.
    pub fn prelude(&self) -> [Vec<Line>; 2] {
        let declaration = |((ty, lanes), name): (&(Type, u32), &String)| {
            let bytes = lanes * ty.bytes();
            code(format!(
                "typedef {} {name} __attribute__((vector_size({bytes}), aligned(1), may_alias));",
                ty.c_name()
            ))
        };
        let is_wide = self.0.keys().any(|(ty, lanes)| lanes * ty.bytes() >= 64);
        let line = |text: &&str| if text.starts_with('#') { Line::Directive((*text).to_owned()) } else { code(*text) };
        [self.0.iter().map(declaration).collect(), FULL_WIDTH.iter().filter(|_| is_wide).map(line).collect()]
    }
}

/// Whether the elements of neighbouring lanes are neighbours.
pub fn is_contiguous(subscripts: &[crate::poly::Affine]) -> bool {
    let mut slopes = subscripts.iter().rev().map(|subscript| subscript.slope(Var::Lane));
    slopes.next() == Some(Some(1)) && slopes.all(|slope| slope == Some(0))
}

/// Whether the copies of a jammed statement read from different rows of an array.
pub fn reads_several_rows(scop: &Scop, body: &[Node]) -> bool {
    let calls = calls(body);
    let differ = |a: &Call, b: &Call| {
        let reads = scop.statements[a.statement].accesses.iter().filter(|access| access.kind == AccessKind::Read);
        let mut rows = reads.filter_map(Access::affine_subscripts).flat_map(|all| all.into_iter().rev().skip(1));
        a.statement == b.statement && rows.any(|row| row.at(&a.args) != row.at(&b.args))
    };
    calls.iter().enumerate().any(|(at, a)| calls[at + 1..].iter().any(|b| differ(a, b)))
}

/// One assignment for the lanes of a vector.
pub struct Assignment<'a> {
    pub scope: &'a Scope<'a>,
    pub types: &'a mut Types,
    pub call: &'a Call,
    /// How many lanes each vector operation covers.
    pub lanes: u32,
    /// What must be computed lane by lane beforehand: the type and name of an array, and a lane's value.
    pub parts: Vec<(Type, String, String)>,
}

impl Assignment<'_> {
    fn access(&self, at: usize) -> &Access {
        &self.scope.scop.statements[self.call.statement].accesses[at]
    }

    fn is_held_by_lane(&self, at: usize) -> Option<bool> {
        self.scope.held(self.call, at).map(|(cell, _)| cell.width > 1)
    }

    fn is_contiguous(&self, at: usize) -> bool {
        let access = self.access(at);
        let sums = || access.subscripts.iter().map(Subscript::as_sum);
        let in_memory = || {
            !sums().any(|sum| sum.terms.iter().any(|(_, term)| self.varies(term)))
                && is_contiguous(&sums().map(|sum| sum.affine.at(&self.call.args)).collect::<Vec<_>>())
        };
        access.guard.is_none()
            && self.scope.scop.arrays[access.array].element != Type::Bool
            && self.is_held_by_lane(at).unwrap_or_else(in_memory)
    }

    fn varies(&self, expr: &Expr) -> bool {
        let args = &self.call.args;
        let moves = |subscript: &Subscript| match subscript {
            Subscript::Affine(value) => value.at(args).mentions(Var::Lane),
            Subscript::Data(value) => self.varies(value),
        };
        match &expr.kind {
            ExprKind::Index(value) => value.at(args).mentions(Var::Lane),
            ExprKind::Holds(cond) => cond.at(args).uses(&|var| var == Var::Lane),
            ExprKind::Load(at) => {
                self.is_held_by_lane(*at).unwrap_or_else(|| self.access(*at).subscripts.iter().any(moves))
            }
            _ => expr.operands().into_iter().any(|operand| self.varies(operand)),
        }
    }

    /// Whether vector types have the topmost operation of an expression that differs by lane.
    fn has_operation(&self, expr: &Expr) -> bool {
        // C computes with narrow integers as `int`, which vectors do not.
        let is_wide = expr.ty.bytes() >= 4;
        match &expr.kind {
            _ if expr.ty == Type::Bool || !self.varies(expr) => false,
            ExprKind::Load(at) => self.is_contiguous(*at),
            ExprKind::Cast(inner) => inner.ty != Type::Bool,
            ExprKind::Unary(Unary::Neg | Unary::BitNot, _) => is_wide,
            ExprKind::Binary(Binary::Div | Binary::Rem, ..) => expr.ty.is_float(),
            ExprKind::Binary(_, a, b) => is_wide && a.ty == b.ty,
            _ => false,
        }
    }

    /// None if no part of it would be a vector operation.
    pub fn text(&mut self, target: usize, value: &Expr) -> Option<String> {
        if !self.is_contiguous(target) || !self.has_operation(value) {
            return None;
        }
        let stored = self.types.at(self.scope, value.ty, self.lanes, &self.scope.access(self.call, target), true);
        Some(match &value.kind {
            ExprKind::Binary(op, left, right) if matches!(left.kind, ExprKind::Load(at) if self.scope.access(self.call, at) == self.scope.access(self.call, target)) =>
            {
                format!("{stored} {}= {};", op.symbol(), self.value(right))
            }
            _ => format!("{stored} = {};", self.value(value)),
        })
    }

    fn operand(&mut self, expr: &Expr) -> String {
        let is_tight = self.varies(expr)
            && !(matches!(expr.kind, ExprKind::Binary(..) | ExprKind::Unary(..)) && self.has_operation(expr));
        let text = self.value(expr);
        if is_tight || matches!(expr.kind, ExprKind::Load(_) | ExprKind::Float(_) | ExprKind::Int(_)) {
            text
        } else {
            format!("({text})")
        }
    }

    fn value(&mut self, expr: &Expr) -> String {
        let (scope, lanes) = (self.scope, self.lanes);
        if !self.varies(expr) {
            return scope.expr(self.call, expr);
        }
        match &expr.kind {
            ExprKind::Load(at) if self.has_operation(expr) => {
                self.types.at(scope, expr.ty, lanes, &scope.access(self.call, *at), false)
            }
            ExprKind::Cast(inner) if self.has_operation(expr) => {
                format!("__builtin_convertvector({}, {})", self.value(inner), self.types.name(scope, expr.ty, lanes))
            }
            ExprKind::Unary(op, inner) if self.has_operation(expr) => {
                format!("{}{}", if *op == Unary::Neg { '-' } else { '~' }, self.operand(inner))
            }
            ExprKind::Binary(op, a, b) if self.has_operation(expr) => {
                format!("{} {} {}", self.operand(a), op.symbol(), self.operand(b))
            }
            _ => {
                let name = scope.names.fresh("part");
                let first = format!("{name}[{}]", scope.lane);
                self.parts.push((expr.ty, name, scope.expr(self.call, expr)));
                self.types.at(scope, expr.ty, lanes, &first, false)
            }
        }
    }
}
