//! C's literals, conversions and operators.

use crate::base::diag::{Diagnostic, Result, bail};
use crate::model::{Binary, Expr, ExprKind, Type, Unary};
use crate::poly::{Affine, Compare, Cond, Rounding};

/// The C library's pure functions on `double` by their number of arguments. An `f` makes it `float`.
const LIBM: [&str; 3] = [
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10 log1p log2 \
     nearbyint rint round sin sinh sqrt tan tanh tgamma trunc",
    "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "fma",
];

/// An expression, with its form in iterators and parameters where it has one. That form ignores
/// wrapping, which suits subscripts: they are checked against the file's access relations.
#[derive(Clone)]
pub struct Value {
    pub expr: Expr,
    pub affine: Option<Affine>,
}

impl From<Expr> for Value {
    fn from(expr: Expr) -> Value {
        Value { expr, affine: None }
    }
}

fn promoted(ty: Type) -> Type {
    if ty.is_float() || ty.bytes() >= 4 { ty } else { Type::INT }
}

fn common(a: Type, b: Type) -> Type {
    let rank = |ty: Type| (ty.is_float(), ty.bytes(), !ty.is_signed());
    std::cmp::max_by_key(promoted(a), promoted(b), |ty| rank(*ty))
}

/// The type that words such as `unsigned char` name.
pub fn type_named(words: &[&str]) -> Option<Type> {
    let signed = !words.contains(&"unsigned");
    let core: Vec<&str> = words.iter().copied().filter(|word| !["signed", "unsigned", "int"].contains(word)).collect();
    match core.as_slice() {
        _ if words.is_empty() => None,
        ["double"] => Some(Type::Double),
        ["float"] => Some(Type::Float),
        ["_Bool"] => Some(Type::Bool),
        ["char"] => Some(Type::Int { bits: 8, signed }),
        ["short"] => Some(Type::Int { bits: 16, signed }),
        [] => Some(Type::Int { bits: 32, signed }),
        ["long"] | ["long", "long"] => Some(Type::Int { bits: 64, signed }),
        _ => None,
    }
}

impl Value {
    pub fn index(affine: Affine, ty: Type) -> Value {
        let kind = match affine.as_constant() {
            Some(value) if ty == Type::LONG || (0..=i64::from(i32::MAX)).contains(&value) => ExprKind::Int(value),
            _ => ExprKind::Index(affine.clone()),
        };
        Value { expr: Expr::new(ty, kind), affine: Some(affine) }
    }

    pub fn literal(token: &str) -> Result<Value> {
        let unknown = || Diagnostic::new(format!("`{token}` is not a number that scopex can read"));
        let text = token.to_ascii_lowercase();
        if !text.starts_with("0x") && text.contains(['.', 'e']) {
            let (ty, value) = match text.strip_suffix('f') {
                Some(digits) => (Type::Float, digits.parse::<f32>().map(f64::from)),
                None => (Type::Double, text.parse()),
            };
            return Ok(Expr::new(ty, ExprKind::Float(value.map_err(|_| unknown())?)).into());
        }
        let digits = text.trim_end_matches(['u', 'l']);
        let suffix = &text[digits.len()..];
        let radix = if digits.starts_with("0x") {
            16
        } else if digits.starts_with('0') {
            8
        } else {
            10
        };
        let value = u64::from_str_radix(digits.trim_start_matches("0x"), radix).map_err(|_| unknown())?;
        let fits = |&(bits, signed): &(u8, bool)| {
            let allowed = if signed { !suffix.contains('u') } else { suffix.contains('u') || radix != 10 };
            allowed && (bits == 64 || !suffix.contains('l')) && u128::from(value) >> (bits - u8::from(signed)) == 0
        };
        let (bits, signed) =
            [(32, true), (32, false), (64, true), (64, false)].into_iter().find(fits).ok_or_else(unknown)?;
        let expr = Expr::new(Type::Int { bits, signed }, ExprKind::Int(value as i64));
        Ok(Value { expr, affine: i32::try_from(value).ok().map(|small| i64::from(small).into()) })
    }

    pub fn to(self, ty: Type) -> Value {
        let from = self.expr.ty;
        let kind = match (self.expr.kind, ty) {
            (kind, _) if from == ty => kind,
            (ExprKind::Int(value @ 0..=0xff_ffff), Type::Float | Type::Double) => ExprKind::Float(value as f64),
            (ExprKind::Int(value @ 0..=0x7f), Type::Int { .. }) => ExprKind::Int(value),
            (kind, _) => ExprKind::Cast(Box::new(Expr::new(from, kind))),
        };
        let affine = self.affine.filter(|_| !ty.is_float() && ty.bytes() >= 4);
        Value { expr: Expr::new(ty, kind), affine }
    }

    /// The condition on iterators and parameters that this is, if no data decides it.
    pub fn cond(&self) -> Option<Cond> {
        match &self.expr.kind {
            ExprKind::Holds(cond) => Some(cond.clone()),
            _ => self.exact().map(|affine| affine.compare(Compare::Ne, 0)),
        }
    }

    /// Its affine form, where no wrapping can make the two differ.
    fn exact(&self) -> Option<Affine> {
        self.affine
            .clone()
            .filter(|_| matches!(self.expr.kind, ExprKind::Int(_) | ExprKind::Index(_)) && self.expr.ty.is_signed())
    }

    fn holds(cond: Cond) -> Value {
        Expr::new(Type::INT, ExprKind::Holds(cond)).into()
    }

    pub fn unary(self, symbol: &str) -> Result<Value> {
        let ty = promoted(self.expr.ty);
        let apply = |op, operand: Value, ty| Expr::new(ty, ExprKind::Unary(op, Box::new(operand.expr))).into();
        Ok(match (symbol, self.exact(), self.cond()) {
            ("!", _, Some(cond)) => Value::holds(cond.negated()),
            ("!", ..) => apply(Unary::Not, self, Type::INT),
            ("-", Some(affine), _) => Value::index(-affine, ty),
            ("-", ..) => apply(Unary::Neg, self.to(ty), ty),
            ("~", ..) if ty.is_float() => bail!("`~` needs an integer"),
            ("~", ..) => apply(Unary::BitNot, self.to(ty), ty),
            _ => self.to(ty),
        })
    }

    pub fn binary(self, op: Binary, right: Value) -> Result<Value> {
        let shifts = matches!(op, Binary::Shl | Binary::Shr);
        let both = common(self.expr.ty, right.expr.ty);
        if both.is_float() && !matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div) {
            bail!("`{}` needs integers, and arrays without a known type are taken as double", op.symbol());
        }
        let ty = if shifts { promoted(self.expr.ty) } else { both };
        let right_ty = if shifts { promoted(right.expr.ty) } else { both };
        let affine = self.affine.clone().zip(right.affine.clone()).and_then(|(a, b)| {
            match (op, a.as_constant(), b.as_constant()) {
                (Binary::Add, ..) => Some(a + b),
                (Binary::Sub, ..) => Some(a - b),
                (Binary::Mul, Some(factor), _) => Some(b * factor),
                (Binary::Mul, _, Some(factor)) => Some(a * factor),
                (Binary::Div, _, Some(by @ 1..)) => Some(a.divided(by, Rounding::Truncate)),
                (Binary::Rem, _, Some(by @ 1..)) => Some(a.remainder(by, Rounding::Truncate)),
                _ => None,
            }
        });
        let affine = affine.filter(|affine| affine.magnitude() <= i64::from(i32::MAX));
        if let Some(affine) = affine.clone().filter(|_| self.exact().and(right.exact()).is_some()) {
            return Ok(Value::index(affine, ty));
        }
        let kind = ExprKind::Binary(op, Box::new(self.to(ty).expr), Box::new(right.to(right_ty).expr));
        Ok(Value { expr: Expr::new(ty, kind), affine })
    }

    pub fn compare(self, how: Compare, right: Value) -> Value {
        if let Some((a, b)) = self.exact().zip(right.exact()) {
            return Value::holds(a.compare(how, b));
        }
        let ty = common(self.expr.ty, right.expr.ty);
        Expr::new(Type::INT, ExprKind::Compare(how, Box::new(self.to(ty).expr), Box::new(right.to(ty).expr))).into()
    }

    /// `&&`, or else `||`.
    pub fn logical(self, and: bool, right: Value) -> Value {
        let (a, b) = (Box::new(self.expr.clone()), Box::new(right.expr.clone()));
        match (self.cond().zip(right.cond()), and) {
            (Some((a, b)), true) => Value::holds(Cond::all([a, b])),
            (Some((a, b)), false) => Value::holds(Cond::any([a, b])),
            (None, true) => Expr::new(Type::INT, ExprKind::And(a, b)).into(),
            (None, false) => Expr::new(Type::INT, ExprKind::Or(a, b)).into(),
        }
    }

    pub fn select(self, then: Value, otherwise: Value) -> Value {
        let ty = common(then.expr.ty, otherwise.expr.ty);
        if let (Some(cond), Some(a), Some(b)) = (self.cond(), then.exact(), otherwise.exact()) {
            return Value::index(Affine::select(cond, a, b), ty);
        }
        let (a, b) = (Box::new(then.to(ty).expr), Box::new(otherwise.to(ty).expr));
        Expr::new(ty, ExprKind::Select(Box::new(self.expr), a, b)).into()
    }

    pub fn call(name: &str, args: Vec<Value>) -> Result<Value> {
        if let Some(value) = Value::index_function(name, &args) {
            return Ok(value);
        }
        let known =
            |name: &str| LIBM.get(args.len().wrapping_sub(1)).is_some_and(|all| all.split(' ').any(|f| f == name));
        let ty = match (name, args.as_slice()) {
            ("min", [a, b]) => return Ok(a.clone().compare(Compare::Lt, b.clone()).select(a.clone(), b.clone())),
            ("max", [a, b]) => return Ok(a.clone().compare(Compare::Gt, b.clone()).select(a.clone(), b.clone())),
            ("abs", [_]) => Type::INT,
            ("labs" | "llabs", [_]) => Type::LONG,
            _ if known(name) => Type::Double,
            _ if name.strip_suffix('f').is_some_and(known) => Type::Float,
            _ => bail!("`{name}` is not a function of the C library; if it is a macro, define it with -D"),
        };
        let args = args.into_iter().map(|arg| arg.to(ty).expr).collect();
        Ok(Expr::new(ty, ExprKind::Call(name.to_owned(), args)).into())
    }

    /// The functions that code generators write bounds and subscripts with.
    fn index_function(name: &str, args: &[Value]) -> Option<Value> {
        let ty = args.iter().map(|arg| promoted(arg.expr.ty)).reduce(common)?;
        let all: Vec<Affine> = args.iter().map(|arg| arg.affine.clone()).collect::<Option<_>>()?;
        let divisor = all.get(1).and_then(Affine::as_constant).filter(|by| *by > 0 && all.len() == 2);
        let affine = match name {
            "min" => Affine::least(all),
            "max" => Affine::greatest(all),
            "floord" => all[0].clone().divided(divisor?, Rounding::Floor),
            "mod" => all[0].clone().remainder(divisor?, Rounding::Floor),
            _ => return None,
        };
        Some(Value::index(affine, ty))
    }

    /// How many nodes the expression has.
    pub fn size(&self) -> usize {
        let mut count = 0;
        self.expr.walk(&mut |_| count += 1);
        count
    }
}
