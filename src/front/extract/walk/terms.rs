//! The values that a walk follows: integers, and places in arrays.

use crate::front::extract::draft::{Fit, Index, Symbol};
use crate::front::extract::polynomial::Polynomial;
use crate::front::syntax::constant;
use crate::model::{Binary, Expr, ExprKind, Type};
use crate::poly::{Affine, Var};

#[derive(Clone, PartialEq)]
pub struct Integer {
    pub value: Polynomial,
    /// Otherwise `value` may differ from C's by a multiple of the size of its type.
    pub exact: bool,
}

impl Integer {
    pub fn exactly(value: impl Into<Affine>) -> Integer {
        Integer { value: value.into().into(), exact: true }
    }
}

/// An array with its first few subscripts. For a pointer, the last of them can still be moved.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub array: Symbol,
    pub indices: Vec<Index>,
    /// Products in the subscripts that must be values of these types.
    pub products: Vec<(Polynomial, Type)>,
}

impl Address {
    pub fn whole(array: Symbol) -> Address {
        Address { array, indices: Vec::new(), products: Vec::new() }
    }

    pub fn element(&self, position: i64) -> Address {
        let mut element = self.clone();
        element.indices.push(Index::Polynomial(Polynomial::constant(position)));
        element
    }

    pub fn is_modest(&self) -> bool {
        self.indices.iter().all(|index| matches!(index, Index::Polynomial(value) if value.is_modest()))
    }

    pub fn rank(&self) -> usize {
        self.indices.len()
    }

    /// The pointer, `by` elements further on.
    pub fn moved(&self, by: &Polynomial) -> Address {
        self.with_last(|last| last.moved(Binary::Add, Index::Polynomial(by.clone())))
    }

    /// How many elements the pointer is past `start`.
    pub fn since(&self, start: &Address) -> Option<Polynomial> {
        let (Index::Polynomial(to), Index::Polynomial(from)) = (self.indices.last()?, start.indices.last()?) else {
            return None;
        };
        Some(to.minus(from)).filter(|by| start.moved(by) == *self)
    }

    /// The member at `position` of a struct that is as large as `count` of them.
    pub fn member(&self, array: Symbol, count: i64, position: i64) -> Address {
        let first = self.with_last(|last| match last {
            Index::Polynomial(value) => Index::Polynomial(value.times(&Polynomial::constant(count))),
            Index::Data(_) => last.combined(Binary::Mul, &Index::Polynomial(Polynomial::constant(count))),
        });
        Address { array, ..first.moved(&Polynomial::constant(position)) }
    }

    pub fn with_last(&self, change: impl FnOnce(&Index) -> Index) -> Address {
        let mut changed = self.clone();
        if let Some(last) = changed.indices.last_mut() {
            *last = change(last);
        }
        changed
    }

    /// None if a product cannot be tested by the range of the flat subscript that it is part of.
    pub fn fits(&self) -> Option<Vec<Fit>> {
        let fit = |(product, ty): &(Polynomial, Type)| {
            let [Index::Polynomial(flat)] = self.indices.as_slice() else { return None };
            let offset = flat.minus(product).affine()?;
            (!offset.uses(&|var| matches!(var, Var::Iter(_)))).then_some(Fit { offset, ty: *ty })
        };
        self.products.iter().map(fit).collect()
    }

    pub fn depends_on_data(&self) -> bool {
        self.indices.iter().any(|index| matches!(index, Index::Data(_)))
    }
}

impl Index {
    pub fn expr(&self) -> Expr {
        match self {
            Index::Polynomial(value) => value.expr(),
            Index::Data(value) => value.clone(),
        }
    }

    pub fn moved(&self, how: Binary, by: Index) -> Index {
        match (self, by) {
            (Index::Polynomial(a), Index::Polynomial(b)) if how == Binary::Add => Index::Polynomial(a.plus(&b)),
            (Index::Polynomial(a), Index::Polynomial(b)) => Index::Polynomial(a.minus(&b)),
            (Index::Polynomial(a), by) if how == Binary::Add && a.as_constant() == Some(0) => by,
            (_, by) => self.combined(how, &by),
        }
    }

    fn combined(&self, how: Binary, other: &Index) -> Index {
        let [a, b] = [self, other].map(|index| Box::new(cast(index.expr(), Type::LONG)));
        Index::Data(Expr::new(Type::LONG, ExprKind::Binary(how, a, b)))
    }
}

pub fn cast(value: Expr, to: Type) -> Expr {
    let exact_in_float = |value: i64| (0..1 << 24).contains(&value);
    let kind = match value.kind {
        _ if value.ty == to => return value,
        ExprKind::Int(number) if !to.is_float() => {
            ExprKind::Int(constant::wrap(constant::wrap(number.into(), value.ty), to) as i64)
        }
        ExprKind::Int(number) if exact_in_float(number) => ExprKind::Float(number as f64),
        ExprKind::Float(number) if to == Type::Double => ExprKind::Float(number),
        ExprKind::Float(number) if to == Type::Float => ExprKind::Float(f64::from(number as f32)),
        _ => ExprKind::Cast(Box::new(value)),
    };
    Expr::new(to, kind)
}

/// An integer that follows from the iterators and parameters, as a value of `ty`.
pub fn computed(value: &Polynomial, ty: Type) -> Expr {
    match (value.as_constant(), value.affine()) {
        (Some(value), _) => Expr::new(ty, ExprKind::Int(constant::wrap(value.into(), ty) as i64)),
        (_, Some(value)) => Expr::new(ty, ExprKind::Index(value)),
        _ => cast(value.expr(), ty),
    }
}
