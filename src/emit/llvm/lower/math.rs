//! Calls to the C library: an intrinsic where that gives the same bits, else the function itself.

use inkwell::FloatPredicate;

use super::Lower;
use super::errno::is_sqrt;
use crate::emit::llvm::build::{Op, Promise, Value, widened, width};
use crate::model::{Type, has_vector_approximation, has_vector_form, intrinsic};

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
            (None, _) => self
                .vector_library_call(function, result, args)
                .unwrap_or_else(|| self.library_call(function, result, args)),
        }
    }

    /// Calls glibc's libmvec for each register's worth of lanes. Inactive lanes do no harm, since `errno` is not kept.
    fn vector_library_call(&mut self, function: &str, result: Type, args: &[Value<'c>]) -> Option<Value<'c>> {
        let is_allowed = self.unit.ast.fastmath.has("afn") && has_vector_approximation(function);
        let lanes = args.iter().find_map(|&arg| width(arg)).filter(|lanes| is_allowed && lanes.is_power_of_two())?;
        let bits = self.unit.library_bits?.min(lanes * 8 * result.bytes());
        let (_, isa) = [(128, 'b'), (256, 'd'), (512, 'e')].into_iter().find(|(own, _)| *own == bits)?;
        let part = bits / 8 / result.bytes();
        let (name, ty) = (format!("_ZGV{isa}N{part}{}_{function}", "v".repeat(args.len())), self.unit.ty(result));
        let args: Vec<Value> = args.iter().map(|&arg| self.b.splat(arg, Some(lanes))).collect();
        let mut parts = Vec::new();
        for first in (0..lanes).step_by(part as usize) {
            let cut = |&arg| if part == lanes { arg } else { self.b.shuffle([arg; 2], first..first + part, "part") };
            let own: Vec<Value> = args.iter().map(cut).collect();
            let declared =
                self.b.external(&name, Some(widened(ty, Some(part))), &own, &[("willreturn", 0), ("memory", 0)]);
            parts.push(self.b.call_for_value(declared, &own, function));
        }
        while let [first, _, ..] = parts[..] {
            let both = 2 * width(first)?;
            parts = parts.chunks(2).map(|pair| self.b.shuffle([pair[0], pair[1]], 0..both, function)).collect();
        }
        parts.pop()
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
