//! Calls to the C library: an intrinsic where that gives the same bits, else the function itself.

use inkwell::FloatPredicate;

use super::Lower;
use super::errno::is_sqrt;
use crate::emit::llvm::build::{Op, Promise, Value, width};
use crate::model::Type;

/// Functions whose result IEEE 754 fixes exactly, with their intrinsics.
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

fn intrinsic(function: &str) -> Option<&'static str> {
    if ["abs", "labs", "llabs"].contains(&function) {
        return Some("abs");
    }
    let known = EXACT.iter().find(|(name, _)| *name == function || Some(*name) == function.strip_suffix('f'));
    known.map(|(_, intrinsic)| *intrinsic)
}

/// Whether a vector calls this function once. Any other is called lane by lane.
pub fn has_vector_form(function: &str) -> bool {
    intrinsic(function).is_some()
}

pub fn can_set_errno(function: &str) -> bool {
    is_sqrt(function) || !has_vector_form(function)
}

impl<'c> Lower<'_, 'c> {
    pub(super) fn math(&mut self, function: &str, result: Type, args: &[Value<'c>]) -> Value<'c> {
        let fastmath = self.unit.ast.fastmath;
        match (intrinsic(function), args) {
            (Some("abs"), &[value]) => {
                let abs = self.b.intrinsic("abs", &[value.get_type()]);
                self.b.call_for_value(abs, &[value, self.b.flag(false)], function)
            }
            // Of two zeros, the library gives the second on x86, and the intrinsic gives either.
            (Some(which @ ("minnum" | "maxnum")), &[a, b]) if self.unit.x86 && !fastmath.has("nsz") => {
                let how = if which == "minnum" { FloatPredicate::OLT } else { FloatPredicate::OGT };
                let wins = self.b.compare_floats(how, a, b, "wins");
                let unordered = self.b.compare_floats(FloatPredicate::UNO, b, b, "is.nan");
                let first = self.b.binary(Op::Or, wins, unordered, Promise::None, "first");
                self.b.select(first, a, b, function)
            }
            (Some("sqrt"), &[radicand]) => {
                self.note_domain_error(radicand, result);
                self.b.elementwise("sqrt", args, function)
            }
            (Some(intrinsic), _) => self.b.elementwise(intrinsic, args, function),
            (None, _) => self.library_call(function, result, args),
        }
    }

    /// Calls the function for each active lane and no other, since it may set `errno`.
    fn library_call(&mut self, function: &str, result: Type, args: &[Value<'c>]) -> Value<'c> {
        let result = self.unit.ty(result);
        let mut attributes = vec![("willreturn", 0)];
        // LLVM rewrites calls that it knows, such as pow(2, x), into ones that round differently.
        attributes.extend((!self.unit.ast.fastmath.has("reassoc") || self.keeps_errno()).then_some(("nobuiltin", 0)));
        attributes.extend((!self.keeps_errno()).then_some(("memory", 0)));
        let in_lane = |lower: &mut Self, lane: u32| {
            lower.if_active(lane, result, &|lower| {
                let args: Vec<Value> = args.iter().map(|&arg| lower.b.lane(arg, lane)).collect();
                let declared = lower.b.external(function, Some(result), &args, &attributes);
                lower.b.call_for_value(declared, &args, function)
            })
        };
        self.report_domain_error();
        match args.iter().chain(&self.mask).find_map(|&arg| width(arg)) {
            Some(lanes) => self.lane_by_lane(lanes, &format!("{function}.lanes"), &in_lane),
            None => in_lane(self, 0),
        }
    }
}
