//! What the functions of the C library mean for vector code.

/// Functions whose result IEEE 754 fixes exactly, with LLVM's intrinsics for them.
const EXACT: [(&str, &str); 12] = [
    ("sqrt", "sqrt"),
    ("fabs", "fabs"),
    ("floor", "floor"),
    ("ceil", "ceil"),
    ("trunc", "trunc"),
    ("round", "round"),
    ("rint", "rint"),
    ("nearbyint", "nearbyint"),
    ("copysign", "copysign"),
    ("fma", "fma"),
    ("fmin", "minnum"),
    ("fmax", "maxnum"),
];

/// Those that glibc 2.35 has for vectors, within four units in the last place.
const APPROXIMATED: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 hypot log \
    log10 log1p log2 pow sin sinh tan tanh";

fn is_form_of(function: &str, name: &str) -> bool {
    name == function || Some(name) == function.strip_suffix('f')
}

pub fn intrinsic(function: &str) -> Option<&'static str> {
    if ["abs", "labs", "llabs"].contains(&function) {
        return Some("abs");
    }
    EXACT.iter().find(|(name, _)| is_form_of(function, name)).map(|(_, intrinsic)| *intrinsic)
}

/// Whether a vector computes this function at once, and exactly.
pub fn has_vector_form(function: &str) -> bool {
    intrinsic(function).is_some()
}

/// Whether the vector maths library has it.
pub fn has_vector_approximation(function: &str) -> bool {
    APPROXIMATED.split(' ').any(|name| is_form_of(function, name))
}
