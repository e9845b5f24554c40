//! What the functions of the C library and the compiler's own do.

use crate::front::syntax::{Expr, ExprKind, Ty};
use crate::model::Type;
use crate::poly::Compare;

/// Functions of the C library with no effect but on `errno`, and how many arguments they take.
/// Each but those of integers also has a `float` form that ends in `f`.
const PURE: [(&str, usize); 3] = [
    (
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor ilogb llrint llround log \
         log10 log1p log2 logb lrint lround nearbyint rint round sin sinh sqrt tan tanh tgamma trunc abs labs llabs",
        1,
    ),
    ("atan2 copysign fdim fmax fmin fmod hypot ldexp nextafter pow remainder scalbn", 2),
    ("fma", 3),
];
/// Those of them that never fail.
const INFALLIBLE: &str = "abs labs llabs cbrt ceil copysign fabs floor fmax fmin nearbyint rint round trunc";

pub fn library_name(name: &str) -> &str {
    name.strip_prefix("__builtin_").unwrap_or(name)
}

/// The `double` form of the pure function that an expression calls.
pub fn pure_function(call: &Expr) -> Option<&str> {
    let ExprKind::Call { name, function: None, arguments } = &call.kind else { return None };
    let (own, result) = (library_name(name), call.number()?);
    // The types tell the library's function from another of the same name.
    let base = match arguments.first()?.number()? {
        Type::Float => own.strip_suffix('f')?,
        Type::Double => own,
        argument => Some(own).filter(|own| own.ends_with("abs") && *own != "fabs" && argument == result)?,
    };
    let listed = |&(names, count): &(&str, usize)| count == arguments.len() && names.split(' ').any(|it| it == base);
    PURE.iter().any(listed).then_some(base)
}

/// It may set `errno`.
pub fn may_fail(function: &str) -> bool {
    !INFALLIBLE.split(' ').any(|it| it == function)
}

/// What `isfinite` and its relatives in <math.h> expand to, as comparisons.
pub fn classification(builtin: &str, call: &Expr, arguments: &[Expr]) -> Option<Expr> {
    let int = |kind| call.with(Ty::Number(Type::INT), kind);
    let compare = |a: &Expr, how, b: &Expr| int(ExprKind::Compare(how, Box::new(a.clone()), Box::new(b.clone())));
    let select = |cond, then, otherwise| {
        int(ExprKind::Select { cond: Box::new(cond), then: Box::new(then), otherwise: Box::new(otherwise) })
    };
    match (builtin, arguments) {
        ("expect" | "assume_aligned" | "addressof", [value, ..]) => return Some(value.clone()),
        ("is_constant_evaluated" | "constant_p", _) => return Some(call.literal(0.0)),
        ("prefetch", _) => return Some(call.int(0)),
        _ => {}
    }
    let x = arguments.last().filter(|last| last.number().is_some_and(Type::is_float))?;
    let is_float = x.number() == Some(Type::Float);
    let number = |value: f64| x.with(x.ty.clone(), ExprKind::Float(value));
    let (size, infinity) = (x.clone().library_call("fabs", &[]), number(f64::INFINITY));
    let least_normal = number(if is_float { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE });
    let (is_nan, is_infinite) = (compare(x, Compare::Ne, x), compare(&size, Compare::Eq, &infinity));
    let (is_finite, is_large) = (compare(&size, Compare::Lt, &infinity), compare(&size, Compare::Ge, &least_normal));
    let either = |a, b| int(ExprKind::Or(Box::new(a), Box::new(b)));
    Some(match (builtin, arguments) {
        ("isnan", [_]) => is_nan,
        ("isinf", [_]) => is_infinite,
        ("isinf_sign", [_]) => {
            let sign = select(compare(x, Compare::Lt, &number(0.0)), int(ExprKind::Int(-1)), int(ExprKind::Int(1)));
            select(is_infinite, sign, int(ExprKind::Int(0)))
        }
        ("isfinite", [_]) => is_finite,
        ("isnormal", [_]) => int(ExprKind::And(Box::new(is_large), Box::new(is_finite))),
        ("signbit" | "signbitf", [_]) => {
            compare(&number(1.0).library_call("copysign", std::slice::from_ref(x)), Compare::Lt, &number(0.0))
        }
        ("fpclassify", [nan, infinite, normal, subnormal, zero, _]) => {
            let small = select(compare(x, Compare::Eq, &number(0.0)), zero.clone(), subnormal.clone());
            select(is_nan, nan.clone(), select(is_infinite, infinite.clone(), select(is_large, normal.clone(), small)))
        }
        (_, [a, _]) if a.ty != x.ty => return None,
        ("isgreater", [a, _]) => compare(a, Compare::Gt, x),
        ("isgreaterequal", [a, _]) => compare(a, Compare::Ge, x),
        ("isless", [a, _]) => compare(a, Compare::Lt, x),
        ("islessequal", [a, _]) => compare(a, Compare::Le, x),
        ("islessgreater", [a, _]) => either(compare(a, Compare::Lt, x), compare(a, Compare::Gt, x)),
        ("isunordered", [a, _]) => either(compare(a, Compare::Ne, a), is_nan),
        _ => return None,
    })
}
