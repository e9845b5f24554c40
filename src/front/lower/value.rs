//! Expressions as data: typed trees whose loads are the statement's accesses.

use super::super::constant;
use super::super::polynomial::Polynomial;
use super::super::syntax::{Kind, Node};
use super::index::Trust;
use super::{Lowerer, Lowering, Refusal, Symbol};
use crate::model::{AccessKind, Binary, Expr, ExprKind, Type, Unary};
use crate::poly::{Compare, Cond, Var};

/// Functions of the C library with no effect but on `errno`, and how many arguments they take.
/// Each but the last three also has a `float` form that ends in `f`.
const PURE: [(&str, usize); 3] = [
    (
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10 log1p log2 \
         logb lrint lround nearbyint rint round sin sinh sqrt tan tanh tgamma trunc abs labs llabs",
        1,
    ),
    ("atan2 copysign fdim fmax fmin fmod hypot ldexp nextafter pow remainder", 2),
    ("fma", 3),
];

/// A condition, with what is known of the iterators when it is true and when it is false.
pub struct Test {
    pub expr: Expr,
    pub implies: [Cond; 2],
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

fn library_name(name: &str) -> &str {
    name.strip_prefix("__builtin_").unwrap_or(name)
}

impl Lowerer<'_> {
    pub(super) fn value(&mut self, node: &Node) -> Lowering<Expr> {
        self.deeper(node, |this| match (node.number(), &node.kind) {
            (Some(ty), Kind::Binary(how)) => this.arithmetic(node, *how, ty),
            (Some(ty), _) => this.other_value(node, ty),
            (None, Kind::Call(name)) => Err(impure(node, name)),
            (None, _) => Err(this.unsupported(node)),
        })
    }

    fn arithmetic(&mut self, node: &Node, how: Binary, ty: Type) -> Lowering<Expr> {
        let (a, b) = (self.value(&node.children[0])?, self.value(&node.children[1])?);
        let folded = match (&a.kind, &b.kind) {
            (&ExprKind::Int(x), &ExprKind::Int(y)) => {
                constant::binary(how, constant::wrap(x.into(), a.ty), constant::wrap(y.into(), b.ty), ty)
            }
            _ => None,
        };
        Ok(Expr::new(
            ty,
            match folded {
                Some(value) => ExprKind::Int(constant::wrap(value, ty) as i64),
                None => ExprKind::Binary(how, Box::new(a), Box::new(b)),
            },
        ))
    }

    fn other_value(&mut self, node: &Node, ty: Type) -> Lowering<Expr> {
        let kind = match &node.kind {
            Kind::Int(value) | Kind::Size(value, _) => ExprKind::Int(*value),
            Kind::Float(value) => ExprKind::Float(*value),
            Kind::Variable(id) => return self.variable_value(node, *id, ty),
            Kind::Subscript | Kind::Dereference | Kind::Member(_) => self.load(node)?,
            Kind::Cast { .. } => return Ok(cast(self.value(&node.children[0])?, ty)),
            Kind::List if node.children.len() == 1 => return Ok(cast(self.value(&node.children[0])?, ty)),
            Kind::Unary(Unary::Not) | Kind::And | Kind::Or | Kind::Compare(_) => return Ok(self.test(node)?.expr),
            Kind::Unary(how) => ExprKind::Unary(*how, Box::new(self.value(&node.children[0])?)),
            Kind::Select => {
                let Test { expr, implies: [holds, fails] } = self.test(&node.children[0])?;
                let then = self.only_when(holds, |this| this.value(&node.children[1]))?;
                let otherwise = self.only_when(fails, |this| this.value(&node.children[2]))?;
                ExprKind::Select(Box::new(expr), Box::new(cast(then, ty)), Box::new(cast(otherwise, ty)))
            }
            Kind::Call(name) => return self.call(node, name, ty),
            _ => return Err(self.unsupported(node)),
        };
        Ok(Expr::new(ty, kind))
    }

    fn load(&mut self, node: &Node) -> Lowering<ExprKind> {
        let (address, _) = self.place(node)?;
        Ok(ExprKind::Load(self.touch(&address, AccessKind::Read, node)))
    }

    fn variable_value(&mut self, node: &Node, id: usize, ty: Type) -> Lowering<Expr> {
        let variable = self.variable(id);
        let has_storage = !self.counters.contains(&id) && !self.substituted.contains(&id);
        let is_known = variable.constant.is_some() || self.out.inductions.contains(&id) && self.known.contains_key(&id);
        if has_storage && !is_known && !self.out.params.contains(&Symbol::Variable(id)) {
            return Ok(Expr::new(ty, self.load(node)?));
        }
        Ok(computed(&self.modular(node)?.value, ty))
    }

    pub(super) fn is_library_call(&self, node: &Node) -> bool {
        let Kind::Call(name) = &node.kind else { return false };
        let own = library_name(name);
        let Some(result) = node.number() else { return false };
        let argument = node.children.first().and_then(Node::number);
        // The types tell the library's function from another of the same name.
        let base = match argument {
            Some(Type::Float) => own.strip_suffix('f'),
            Some(Type::Double) => Some(own),
            _ => Some(own).filter(|own| own.ends_with("abs") && *own != "fabs" && argument == Some(result)),
        };
        let listed =
            |&(names, count): &(&str, usize)| count == node.children.len() && names.split(' ').any(|n| Some(n) == base);
        PURE.iter().any(listed) && self.program.function(name).is_none()
    }

    fn call(&mut self, node: &Node, name: &str, ty: Type) -> Lowering<Expr> {
        if let Some(body) = self.inlined(node) {
            return Ok(cast(self.value(&body)?, ty));
        }
        if let ("__builtin_isnan", [tested]) = (name, node.children.as_slice()) {
            let (a, b) = (self.value(tested)?, self.value(tested)?);
            return Ok(Expr::new(ty, ExprKind::Compare(Compare::Ne, Box::new(a), Box::new(b))));
        }
        if !self.is_library_call(node) {
            return Err(impure(node, name));
        }
        let arguments = node.children.iter().map(|argument| self.value(argument)).collect::<Lowering<_>>()?;
        Ok(Expr::new(ty, ExprKind::Call(library_name(name).to_owned(), arguments)))
    }

    /// A condition on iterators, if that makes no new parameter of what is only data.
    fn index_test(&mut self, node: &Node) -> Lowering<Cond> {
        self.settled(Trust::Nothing, |this| {
            let params = this.out.params.len();
            let cond = this.condition(node)?;
            match cond.uses(&|var| matches!(var, Var::Iter(_))) || this.out.params.len() == params {
                true => Ok(cond),
                false => Err(Refusal::new(node.range.start, String::new())),
            }
        })
    }

    pub(super) fn test(&mut self, node: &Node) -> Lowering<Test> {
        if let Ok(cond) = self.index_test(node) {
            let kind = cond.as_constant().map_or(ExprKind::Holds(cond.clone()), |holds| ExprKind::Int(holds.into()));
            return Ok(Test { expr: Expr::new(Type::INT, kind), implies: [cond.clone(), cond.negated()] });
        }
        self.deeper(node, |this| this.data_test(node))
    }

    fn data_test(&mut self, node: &Node) -> Lowering<Test> {
        let mut implies = [true.into(), true.into()];
        let kind = match node.kind {
            Kind::Unary(Unary::Not) => {
                let Test { expr, implies: [holds, fails] } = self.test(&node.children[0])?;
                implies = [fails, holds];
                ExprKind::Unary(Unary::Not, Box::new(expr))
            }
            Kind::And | Kind::Or => {
                // The outcome of the left side for which the right side is evaluated.
                let on = usize::from(node.kind == Kind::Or);
                let left = self.test(&node.children[0])?;
                let right = self.only_when(left.implies[on].clone(), |this| this.test(&node.children[1]))?;
                implies[on] = Cond::all([left.implies[on].clone(), right.implies[on].clone()]);
                [ExprKind::And, ExprKind::Or][on](Box::new(left.expr), Box::new(right.expr))
            }
            Kind::Compare(how) => ExprKind::Compare(
                how,
                Box::new(self.value(&node.children[0])?),
                Box::new(self.value(&node.children[1])?),
            ),
            _ => return Ok(Test { expr: self.value(node)?, implies }),
        };
        Ok(Test { expr: Expr::new(Type::INT, kind), implies })
    }
}

fn impure(node: &Node, name: &str) -> Refusal {
    Refusal::new(node.range.start, format!("the call to `{name}` may have side effects, so it is not static control"))
        .note("a region may call the pure functions of <math.h>, and functions that only return an expression of their arguments")
}
