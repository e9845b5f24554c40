//! Statements with no function around them. One is put around them, which takes what they leave undeclared.
//!
//! They are read twice: with every undeclared name an `int`, which suits every operator, and then with the types
//! that the names' uses call for.

mod kinds;
mod names;

use std::collections::BTreeSet;

use self::names::Undeclared;
use super::clang;
use super::source::{Edit, Source};
use super::syntax::{Extent, Part, Program, Stmt};
use crate::base::diag::Result;
use crate::base::typography;

pub use self::names::is_bare;

/// What a nest may use without defining it. `floord` and `ceild` divide by a positive number.
const KNOWN: &str = "#include <math.h>
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define floord(n, d) ((int)__builtin_floor((double)(n) / (d)))
#define ceild(n, d) ((int)__builtin_ceil((double)(n) / (d)))
";

pub fn read(source: &Source, flags: &[String]) -> Result<Program> {
    let nest = as_typed(source);
    let includes =
        nest.directives.iter().filter(|it| it.word(0) == "include" && nest.bytes[it.range.clone()].contains(&b'<'));
    let top: String = includes.map(|it| String::from_utf8_lossy(&nest.bytes[it.range.clone()]) + "\n").collect();
    let top = top + KNOWN;
    let undeclared = names::undeclared(&nest, &clang::declared(&top, flags)?);
    let function = crate::model::numbered("nest").find(|name| undeclared.iter().all(|it| it.name != *name));
    let function = function.unwrap_or_default();
    let parse = |doubles: &BTreeSet<String>| {
        clang::read(Source::inside(&head(&top, &function, &undeclared, doubles), &nest, "\n}}\n"), flags)
    };
    let mut program = parse(&kinds::doubles(&parse(&BTreeSet::new())?))?;
    let Some(function) = program.functions.iter().find(|it| it.name == function) else { return Ok(program) };
    let loops = function.parts().filter_map(Part::stmt).filter_map(Stmt::as_loop);
    let counters: BTreeSet<_> = loops.flat_map(|it| &it.cond).flat_map(|cond| cond.part().named()).collect();
    let outermost = function.body.statements().iter().flat_map(Stmt::statements);
    let declared = outermost.flat_map(Stmt::declarations).filter_map(Stmt::declared);
    for id in declared.chain(function.parameters.iter().copied()).collect::<Vec<_>>() {
        let (is_inferred, variable) = (function.parameters.contains(&id), &mut program.variables[id]);
        // Whatever comes after the nest may read its results.
        variable.address_taken |= variable.is_scalar() && !variable.assigned.is_empty() && !counters.contains(&id);
        if is_inferred {
            variable.extents.iter_mut().skip(1).for_each(|extent| *extent = Extent::ByUse);
        }
    }
    program.unknown_functions = undeclared.into_iter().filter(|it| it.is_called).map(|it| it.name).collect();
    Ok(program)
}

/// With the operators that were copied from print as C has them.
fn as_typed(source: &Source) -> Source {
    let (mut at, mut edits) = (0, Vec::new());
    for chunk in source.code().utf8_chunks() {
        for (inside, c) in chunk.valid().char_indices() {
            let range = at + inside..at + inside + c.len_utf8();
            edits.extend(typography::typed(c).map(|typed| Edit { range, text: typed.into() }));
        }
        at += chunk.valid().len() + chunk.invalid().len();
    }
    Source::new(&source.name, &source.edited(&(source.start()..source.bytes.len()), edits))
}

/// The inner block lets the nest declare any of the names itself.
fn head(top: &str, function: &str, undeclared: &[Undeclared], doubles: &BTreeSet<String>) -> String {
    let (mut functions, mut parameters) = (String::new(), Vec::new());
    for Undeclared { name, rank, is_called } in undeclared {
        let ty = if doubles.contains(name) { "double" } else { "int" };
        match rank.checked_sub(1) {
            _ if *is_called => functions += &format!("{ty} {name}();\n"),
            Some(rows) => parameters.push(format!("{ty} (*__restrict {name}){}", "[1]".repeat(rows))),
            None => parameters.push(format!("{ty} {name}")),
        }
    }
    format!("{top}{functions}void {function}({}) {{ {{\n#line 1\n", parameters.join(", "))
}
