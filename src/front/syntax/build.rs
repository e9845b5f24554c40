//! Makes code that the file does not have. Each expression takes the place of the one that it is made from.

use std::ops::Range;

use super::tree::{Expr, ExprKind, Loop, LoopForm, Stmt, StmtKind, VariableId, Wording};
use super::types::Ty;
use crate::model::{Binary, Type, Unary};
use crate::poly::Compare;

impl Expr {
    pub fn int(&self, value: i64) -> Expr {
        self.with(Ty::INT, ExprKind::Int(value))
    }

    pub fn long(&self, value: i64) -> Expr {
        self.with(Ty::LONG, ExprKind::Int(value))
    }

    /// A number of this expression's type.
    pub fn literal(&self, value: f64) -> Expr {
        let is_float = self.number().is_some_and(Type::is_float);
        self.with(self.ty.clone(), if is_float { ExprKind::Float(value) } else { ExprKind::Int(value as i64) })
    }

    /// As C converts it by itself.
    pub fn converted(self, ty: &Ty) -> Expr {
        match self.ty == *ty || self.ty.is_address() && ty.is_address() {
            true => self,
            false => Expr { ty: ty.clone(), range: self.range.clone(), kind: ExprKind::Convert(Box::new(self)) },
        }
    }

    /// The result has this operand's type.
    pub fn binary(self, how: Binary, other: Expr) -> Expr {
        let (ty, range) = (self.ty.decayed(), self.range.clone());
        Expr { ty, range, kind: ExprKind::Binary(how, Box::new(self), Box::new(other)) }
    }

    pub fn unary(self, how: Unary) -> Expr {
        let ty = if how == Unary::Not { Ty::INT } else { self.ty.clone() };
        Expr { ty, range: self.range.clone(), kind: ExprKind::Unary(how, Box::new(self)) }
    }

    pub fn compare(self, how: Compare, other: Expr) -> Expr {
        Expr { ty: Ty::INT, range: self.range.clone(), kind: ExprKind::Compare(how, Box::new(self), Box::new(other)) }
    }

    pub fn and(self, other: Expr) -> Expr {
        Expr { ty: Ty::INT, range: self.range.clone(), kind: ExprKind::And(Box::new(self), Box::new(other)) }
    }

    pub fn or(self, other: Expr) -> Expr {
        Expr { ty: Ty::INT, range: self.range.clone(), kind: ExprKind::Or(Box::new(self), Box::new(other)) }
    }

    pub fn select(self, then: Expr, otherwise: Expr) -> Expr {
        let (ty, range) = (then.ty.clone(), self.range.clone());
        let [cond, then, otherwise] = [self, then, otherwise].map(Box::new);
        Expr { ty, range, kind: ExprKind::Select { cond, then, otherwise } }
    }

    pub fn assigned(self, how: Option<Binary>, value: Expr) -> Expr {
        let (ty, range) = (self.ty.clone(), self.range.clone());
        Expr { ty, range, kind: ExprKind::Assign { how, target: Box::new(self), value: Box::new(value) } }
    }

    /// The statement that stores `value` here.
    pub fn set_to(self, value: Expr) -> Stmt {
        let value = value.converted(&self.ty);
        self.assigned(None, value).into_invented()
    }

    pub fn address(self) -> Expr {
        match self.kind {
            ExprKind::Dereference(pointer) => *pointer,
            _ => Expr { ty: self.ty.pointer(), range: self.range.clone(), kind: ExprKind::AddressOf(Box::new(self)) },
        }
    }

    /// What it points to, which is of type `ty`.
    pub fn pointee(self, ty: &Ty) -> Expr {
        match self.kind {
            ExprKind::AddressOf(object) if object.ty == *ty || ty.record().is_some() => *object,
            ExprKind::Select { cond, then, otherwise } => cond.select(then.pointee(ty), otherwise.pointee(ty)),
            _ => Expr { ty: ty.clone(), range: self.range.clone(), kind: ExprKind::Dereference(Box::new(self)) },
        }
    }

    pub fn element(self, index: Expr, ty: &Ty) -> Expr {
        let range = self.range.clone();
        Expr { ty: ty.clone(), range, kind: ExprKind::Subscript { base: Box::new(self), index: Box::new(index) } }
    }

    /// A function of <math.h> by the name of its `double` form, for operands of this expression's type.
    pub fn library_call(self, name: &str, more: &[Expr]) -> Expr {
        let name = format!("__builtin_{name}{}", if self.number() == Some(Type::Float) { "f" } else { "" });
        let arguments = [std::slice::from_ref(&self), more].concat();
        self.with(self.ty.clone(), ExprKind::Call { name, function: None, arguments })
    }

    pub fn into_invented(self) -> Stmt {
        Stmt::invented(&self.range.clone(), StmtKind::Expr(self))
    }
}

impl Stmt {
    pub fn invented(range: &Range<usize>, kind: StmtKind) -> Stmt {
        Stmt { kind, range: range.clone(), wording: Wording::Invented }
    }

    pub fn block(range: &Range<usize>, all: Vec<Stmt>) -> Stmt {
        Stmt::invented(range, StmtKind::Block(all))
    }

    pub fn declaration(variable: VariableId, value: Expr) -> Stmt {
        let range = value.range.clone();
        Stmt::invented(&range, StmtKind::Declare { variable, sizes: Vec::new(), initialiser: Some(value) })
    }

    pub fn branch(cond: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Stmt {
        let range = cond.range.clone();
        let otherwise = Some(otherwise).filter(|all| !all.is_empty());
        let arms = [then].into_iter().chain(otherwise).map(|all| Stmt::block(&range, all)).collect();
        Stmt::invented(&range, StmtKind::If { cond, arms })
    }

    /// `for (counter = 0; cond; counter++) body`.
    pub fn counted(range: &Range<usize>, counter: &Expr, cond: Expr, body: Stmt) -> Stmt {
        let start = counter.variable().map(|id| Stmt::declaration(id, counter.literal(0.0)));
        let step = Some(counter.clone().assigned(Some(Binary::Add), counter.literal(1.0)));
        let it = Loop { form: LoopForm::For, start, cond: Some(cond), step, body };
        Stmt::invented(range, StmtKind::Loop(Box::new(it)))
    }
}
