//! What pragmas and other directives in and around a region mean for it. Each is kept, or the region is refused.

use std::ops::Range;

use super::Site;
use super::flow::reads_first;
use crate::front::refusal::{Cause, DirectiveFault, Reading, Refusal, VariableFault};
use crate::front::source::words;
use crate::front::syntax::{ExprKind, Part, Pragma, Program, Stmt, Ty};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    /// It says nothing about the code that follows.
    Nothing,
    /// It lets the compiler do more with a loop.
    Hint,
    /// `omp parallel for`.
    Threads,
    /// Threads from outside share a loop.
    SharedLoop,
    /// It changes how floating-point operations behave from here on.
    Environment,
    Other,
}

/// A pragma of one of the region's loops.
#[derive(Clone)]
pub struct LoopPragma {
    /// Where the loop starts.
    pub of: usize,
    pub range: Range<usize>,
    pub text: String,
    /// For `omp parallel for`, its clauses that do not depend on the loop.
    pub threads: Option<String>,
}

fn meaning(text: &str) -> Meaning {
    let words: Vec<&str> = words(text.as_bytes()).collect();
    match words.as_slice() {
        [] | ["scop" | "endscop" | "message" | "region" | "endregion" | "mark", ..] => Meaning::Nothing,
        ["GCC" | "clang", "diagnostic", ..] | ["STDC", "FP_CONTRACT" | "CX_LIMITED_RANGE", ..] => Meaning::Nothing,
        ["STDC", "FENV_ACCESS", "OFF" | "DEFAULT"] | ["fenv_access", "off"] => Meaning::Nothing,
        ["STDC", ..] | ["fenv_access" | "float_control", ..] | ["clang", "fp", ..] => Meaning::Environment,
        ["GCC", "ivdep" | "unroll" | "novector", ..] | ["clang", "loop", ..] | ["omp", "simd" | "unroll", ..] => {
            Meaning::Hint
        }
        ["unroll" | "nounroll" | "unroll_and_jam" | "nounroll_and_jam" | "ivdep" | "vector" | "novector", ..] => {
            Meaning::Hint
        }
        ["omp", "parallel", "for", ..] => Meaning::Threads,
        ["omp" | "acc", rest @ ..]
            if rest.iter().any(|it| ["for", "loop", "taskloop", "distribute", "simd", "tile"].contains(it)) =>
        {
            Meaning::SharedLoop
        }
        _ => Meaning::Other,
    }
}

fn is_for_a_loop(pragma: &&Pragma) -> bool {
    matches!(meaning(&pragma.text), Meaning::Hint | Meaning::Threads | Meaning::SharedLoop)
}

/// The pragmas of the statement that starts at `start`. A macro may hold both.
fn attached(program: &Program, start: usize) -> impl Iterator<Item = &Pragma> {
    let before = &program.pragmas[..program.pragmas.partition_point(|pragma| pragma.range.start <= start)];
    before.iter().rev().take_while(move |pragma| pragma.next == start || pragma.range.start == start)
}

/// Where a statement starts with the pragmas of its loop, and with any `#if` that is around only those.
pub fn start_with_pragmas(program: &Program, start: usize) -> usize {
    let source = program.source();
    let first = attached(program, start).filter(is_for_a_loop).last().map_or(start, |pragma| pragma.range.start);
    let depth = |word: &str| i32::from(word.starts_with("if")) - i32::from(word == "endif");
    let mut open: i32 = source.directives_in(&(first..start)).iter().map(|it| depth(it.word(0))).sum();
    source.directives_in(&(0..first)).iter().rev().fold(first, |first, directive| {
        let is_needed = open < 0 && source.next_code(directive.range.end).is_some_and(|(next, _)| next == first);
        open += if is_needed { depth(directive.word(0)) } else { 0 };
        if is_needed { directive.range.start } else { first }
    })
}

/// The clauses of an OpenMP directive: each name, with what is in its parentheses.
fn clauses(text: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(name) = words(rest.as_bytes()).next() {
        rest = rest.split_once(name).map_or("", |(_, after)| after).trim_start();
        let mut depth = 0;
        let closes = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        };
        let end = Some(rest).filter(|rest| rest.starts_with('(')).and_then(|rest| rest.find(closes));
        found.push((name, end.map_or("", |end| &rest[1..end])));
        rest = &rest[end.map_or(0, |end| end + 1)..];
    }
    found
}

/// How many nested loops a directive is for.
fn depth_of(pragma: &Pragma) -> usize {
    let deep = clauses(&pragma.text).into_iter().filter(|(name, _)| ["collapse", "ordered", "sizes"].contains(name));
    deep.map(|(_, count)| count.trim().parse().unwrap_or(if count.is_empty() { 1 } else { usize::MAX }))
        .fold(1, usize::max)
}

fn refusal(pragma: &Pragma, fault: DirectiveFault) -> Refusal {
    Refusal::new(pragma.range.start, Cause::Directive(pragma.text.clone(), fault))
}

impl Site<'_> {
    /// The pragmas of its loops, unless a directive stands in the way of replacing it.
    pub fn loop_pragmas(&self) -> Reading<Vec<LoopPragma>> {
        self.check_lines()?;
        self.check_surroundings()?;
        let mut found = Vec::new();
        for pragma in self.program.pragmas.iter().filter(|pragma| self.range.contains(&pragma.range.start)) {
            let is_its_loop = |stmt: &&Stmt| {
                stmt.as_loop().is_some() && [pragma.range.start, pragma.next].contains(&stmt.range.start)
            };
            let (meaning, target) = (meaning(&pragma.text), self.parts().filter_map(Part::stmt).find(is_its_loop));
            match (meaning, target) {
                (Meaning::Nothing, _) => {}
                (Meaning::Hint | Meaning::Threads, Some(target)) => {
                    let kept = self.check_clauses(pragma, target)?;
                    let (of, range, text) = (target.range.start, pragma.range.clone(), pragma.text.clone());
                    found.push(LoopPragma { of, range, text, threads: (meaning == Meaning::Threads).then_some(kept) });
                }
                (Meaning::SharedLoop, _) => return Err(refusal(pragma, DirectiveFault::SharedLoop)),
                (Meaning::Environment, _) => return Err(Refusal::new(pragma.range.start, Cause::FloatingEnvironment)),
                _ => return Err(refusal(pragma, DirectiveFault::Meaningful)),
            }
        }
        Ok(found)
    }

    /// The region's text moves into a block of its own, which not every directive survives.
    fn check_lines(&self) -> Reading<()> {
        let (mut open, fault) = (Vec::new(), |at, fault| Err(Refusal::new(at, Cause::Directive(String::new(), fault))));
        for directive in self.program.source().directives_in(&self.range) {
            let at = directive.range.start;
            match directive.word(0) {
                "if" | "ifdef" | "ifndef" => open.push(at),
                "else" | "elif" | "endif" if open.is_empty() => return fault(at, DirectiveFault::Unbalanced),
                "endif" => drop(open.pop()),
                "include" | "embed" => return fault(at, DirectiveFault::Include),
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |at| fault(at, DirectiveFault::Unbalanced))
    }

    fn check_surroundings(&self) -> Reading<()> {
        let (program, body) = (self.program, &self.function.body.range);
        let first = self.statements.first().into_iter().flat_map(|first| attached(program, first.range.start));
        if let Some(pragma) = first.filter(is_for_a_loop).find(|pragma| pragma.range.start < self.range.start) {
            return Err(refusal(pragma, DirectiveFault::Outside));
        }
        let loops = self.path.iter().rev().filter(|(stmt, _)| stmt.as_loop().is_some());
        for (between, (outer, _)) in loops.enumerate() {
            if let Some(pragma) = attached(program, outer.range.start).find(|pragma| depth_of(pragma) > between + 1) {
                return Err(Refusal { at: self.range.start, ..refusal(pragma, DirectiveFault::Collapsed) });
            }
        }
        let is_elsewhere =
            |at: usize| !body.contains(&at) && program.functions.iter().any(|it| it.body.range.contains(&at));
        let own =
            program.pragmas.iter().filter(|it| it.range.start < self.range.start && !is_elsewhere(it.range.start));
        let in_headers = program.files[1..].iter().flat_map(|file| {
            file.directives.iter().filter(|it| it.word(0) == "pragma").map(|directive| file.argument(directive))
        });
        let said: Vec<String> = own.map(|pragma| pragma.text.clone()).chain(in_headers).collect();
        let uses_environment = said.iter().any(|text| meaning(text) == Meaning::Environment)
            || self.function.calls(&["fetestexcept", "fegetexceptflag", "feenableexcept", "fesetround"]);
        let swaps_bytes = said.iter().find(|text| text.starts_with("scalar_storage_order"));
        for expr in self.parts().filter_map(Part::expr) {
            let cause = match (&expr.ty, &expr.kind, swaps_bytes) {
                (Ty::Number(ty), ..) if ty.is_float() && uses_environment => Cause::FloatingEnvironment,
                (_, ExprKind::Member { .. }, Some(text)) => Cause::Directive(text.clone(), DirectiveFault::Meaningful),
                _ => continue,
            };
            return Err(Refusal::new(expr.range.start, cause));
        }
        Ok(())
    }

    /// Checks that the loop computes with the directive what it does without, and gives the clauses to keep.
    fn check_clauses(&self, pragma: &Pragma, target: &Stmt) -> Reading<String> {
        let Some(own) = pragma.text.strip_prefix("omp") else { return Ok(String::new()) };
        let variables = &self.program.variables;
        let clauses = clauses(own);
        let listed = |wanted: &str, name: &str| {
            clauses.iter().any(|(clause, list)| *clause == wanted && words(list.as_bytes()).any(|word| word == name))
        };
        let nest = target.all().filter_map(Part::stmt).filter_map(Stmt::as_loop).take(depth_of(pragma));
        let counters: Vec<_> =
            nest.flat_map(|it| &it.step).flat_map(|step| step.all()).filter_map(Part::written).collect();
        for id in target.all().filter_map(Part::written).chain(target.part().named()) {
            let (variable, name) = (&variables[id], &variables[id].name);
            if target.range.contains(&variable.at) || listed("lastprivate", name) && !listed("firstprivate", name) {
                continue;
            }
            let is_written =
                || !variable.is_scalar() && !variable.is_pointer || target.all().any(|it| it.written() == Some(id));
            let is_copied =
                counters.contains(&id) || listed("private", name) || listed("firstprivate", name) && is_written();
            let after = || self.parts().filter_map(Part::stmt).filter(|it| it.range.start >= target.range.end);
            let is_used = || {
                let later: Vec<Part> = after().map(Part::Stmt).collect();
                !variable.is_scalar()
                    || reads_first([target.part()], id)
                    || reads_first(later, id)
                    || self.is_read_later(id)
            };
            if is_copied && is_used() {
                return Err(Refusal::new(pragma.range.start, Cause::Variable(name.clone(), VariableFault::Privatized)));
            }
        }
        let mut kept = String::new();
        for (name, argument) in clauses {
            match name {
                "schedule" | "num_threads" | "proc_bind" | "if" => kept += &format!(" {name}({argument})"),
                "parallel" | "for" | "simd" | "unroll" | "full" | "partial" | "collapse" | "default" | "shared" => {}
                "private" | "firstprivate" | "lastprivate" | "reduction" | "safelen" | "simdlen" | "aligned" => {}
                _ => return Err(refusal(pragma, DirectiveFault::Meaningful)),
            }
        }
        Ok(kept)
    }

    /// A directive around it under which no threads may start.
    pub fn inside_simd(&self) -> bool {
        let mut around = self.path.iter().flat_map(|(stmt, _)| attached(self.program, stmt.range.start));
        around.any(|pragma| pragma.text.starts_with("omp") && words(pragma.text.as_bytes()).any(|word| word == "simd"))
    }
}
