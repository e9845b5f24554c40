//! The file with its region replaced by generated code, behind the run-time tests.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use super::lower::{Refusal, Symbol};
use super::model::Model;
use super::reference::called;
use super::site::Site;
use super::source::Source;
use super::syntax::{Home, Kind, Node};
use super::{Region, checks, members};
use crate::base::diag::Result;
use crate::emit::source::MACROS;
use crate::model::{Argument, Scop};
use crate::poly::{self, Syntax, Var};

/// Linkers drop the OpenMP runtime unless something refers to it strongly, and the module does not.
const KEEP_OPENMP: &str = "#ifdef _OPENMP
{ extern int omp_get_max_threads(void); volatile int scopex_threads = omp_get_max_threads(); (void)scopex_threads; }
#endif
";

/// What is needed to replace the region's text.
pub struct Cut {
    pub range: Range<usize>,
    function_start: usize,
    /// The region, with the declarations that moved out of it turned into assignments.
    pub fallback: Vec<u8>,
    /// Those declarations.
    hoisted: String,
    /// Declares what the model has a name for and the source has not.
    invented: String,
    /// Stores the members of structs that generated code has changed.
    stores: String,
    /// Variables around the region that it names.
    named: Vec<String>,
    /// Functions that it calls as `__builtin_…`, and that may have no declaration.
    builtins: BTreeSet<String>,
    /// Those that have no address.
    registers: Vec<String>,
    /// Dropping the source's text would lose a directive, or the only use of a function.
    must_keep: bool,
}

/// The definitions of the macros that `code` uses and `earlier` has not defined.
pub fn macros_for(code: &str, earlier: &str) -> String {
    let needed = |(name, _): &&(&str, &str)| code.contains(name) && !earlier.contains(name);
    MACROS.iter().chain(&checks::MACROS).filter(needed).map(|(name, body)| format!("#define {name}{body}\n")).collect()
}

fn has_word(text: &[u8], word: &str) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').any(|found| found == word.as_bytes())
}

/// A name for the generated function, also in a file that already calls one.
pub fn unused_symbol(source: &Source, function: &str) -> String {
    let plain = format!("scopex_{function}");
    let is_free = |name: &String| {
        !has_word(source.code(), name) && !["scopex_reference", "scopex_entry"].contains(&name.as_str())
    };
    let numbered = (2..).map(|number| format!("{plain}_{number}"));
    std::iter::once(plain.clone()).chain(numbered).find(is_free).unwrap_or(plain)
}

fn with_builtins(code: &str, builtins: &BTreeSet<String>) -> String {
    let words = code.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    let is_call = |word: &str| word.strip_suffix('(').is_some_and(|name| builtins.contains(name));
    words.flat_map(|word| [if is_call(word) { "__builtin_" } else { "" }, word]).collect()
}

fn indented(text: &str, indent: &str) -> String {
    text.lines()
        .map(|line| if line.starts_with('#') { format!("{line}\n") } else { format!("{indent}{line}\n") })
        .collect()
}

impl Cut {
    pub fn new(site: &Site, source: &Source, model: &Model) -> Result<Cut> {
        refuse_unmovable(site, source).map_err(|refusal| refusal.placed(source))?;
        let variables = &site.program.variables;
        let assignments = |declarations: &Node| {
            let mut text = Vec::new();
            for (id, value) in declarations.children.iter().filter_map(|node| node.written().zip(node.children.first()))
            {
                text.extend(
                    [variables[id].name.as_bytes(), b" = ", &source.bytes[value.range.clone()], b"; "].concat(),
                );
            }
            (declarations.range.clone(), text)
        };
        let edits: Vec<_> = site.hoisted().into_iter().map(assignments).collect();
        let name = |var| if let Var::Param(at) = var { model.scop.params[at].name.clone() } else { String::new() };
        let declaration = |&id: &usize| {
            let extents = model.lowered.shapes.get(&id).into_iter().flatten().flatten();
            let brackets: String = extents.map(|length| format!("[{}]", length.show(Syntax::C, &name))).collect();
            format!("{} {}{brackets};\n", variables[id].spelling, variables[id].name)
        };
        let parameter = |symbol: &Symbol| {
            let value = match *symbol {
                Symbol::Entry(id) => variables[id].name.clone(),
                Symbol::Extent { array, dimension } => {
                    let size = |levels: usize| format!("sizeof {}{}", variables[array].name, "[0]".repeat(levels));
                    let (whole, part) = (size(dimension), size(dimension + 1));
                    format!("{part} ? (long)({whole} / {part}) : 0")
                }
                _ => return None,
            };
            Some(format!("const {} {} = {value};\n", symbol.ty(site.program).c_name(), symbol.name(site.program)))
        };
        let parameters: String = model.lowered.params.iter().filter_map(parameter).collect();
        let outer = site.named().into_iter().filter(|&id| !site.declares(id)).map(|id| &variables[id]);
        let named: Vec<_> = outer.filter(|variable| variable.member.is_none()).collect();
        let calls_own = |node: &Node| matches!(&node.kind, Kind::Call(name) if site.program.function(name).is_some());
        Ok(Cut {
            range: site.range.clone(),
            function_start: site.function.start.unwrap_or(source.start()),
            fallback: source.edited(&site.range, &edits),
            hoisted: model.lowered.hoisted.iter().map(declaration).collect(),
            invented: members::copies(site.program, model) + &parameters + &members::flattened(site.program, model),
            stores: members::stores(site.program, model),
            registers: named.iter().filter(|v| v.home == Home::Register).map(|v| v.name.clone()).collect(),
            named: named.iter().map(|variable| variable.name.clone()).collect(),
            builtins: called(site)
                .into_iter()
                .filter_map(|name| name.strip_prefix("__builtin_"))
                .map(Into::into)
                .collect(),
            must_keep: !source.directives_in(&site.range).is_empty() || site.nodes().any(calls_own),
        })
    }
}

/// The region's text moves into a block of its own, which not every directive survives.
fn refuse_unmovable(site: &Site, source: &Source) -> std::result::Result<(), Refusal> {
    let (mut open, mut in_parallel) = (Vec::new(), false);
    let unbalanced = |at| Err(Refusal::new(at, "an `#if` must lie wholly inside the region or wholly outside it"));
    for directive in source.directives_in(&site.range) {
        let at = directive.range.start;
        in_parallel |= directive.starts_with(&["pragma", "omp", "parallel"]);
        match directive.words.first().map_or("", String::as_str) {
            "if" | "ifdef" | "ifndef" => open.push(at),
            "else" | "elif" | "endif" if open.is_empty() => return unbalanced(at),
            "endif" => drop(open.pop()),
            "include" => return Err(Refusal::new(at, "a region cannot hold an `#include`")),
            _ if directive.starts_with(&["pragma", "omp", "for"]) && !in_parallel => {
                let message = "this `#pragma omp for` shares the loop among threads that start outside the region";
                return Err(Refusal::new(at, message).note("take the `#pragma omp parallel` into the region too"));
            }
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), unbalanced)
}

impl Region {
    /// The file with `prelude` before the region's function, and the block `loops` in its place.
    pub fn with_loops(&self, prelude: &str, loops: &str) -> Result<Vec<u8>> {
        let (source, cut) = (&self.source, &self.cut);
        let test = poly::budget("writing the run-time tests", || self.checks.test())?;
        let first = source.next_code(cut.range.start).map_or(cut.range.start, |(at, _)| at.min(cut.range.end));
        let line = &source.bytes[source.line_start(first)..first];
        let indent = String::from_utf8_lossy(&line[..line.len() - line.trim_ascii_start().len()]);
        let keeps_source = cut.must_keep || !test.conditions.is_empty();
        let mut inside = cut.invented.clone() + &test.setup;
        let loops = &with_builtins(loops, &cut.builtins);
        let with_stores = format!("{{\n{}}}\n", indented(&format!("{loops}{}", cut.stores), "  "));
        let loops = if cut.stores.is_empty() { loops } else { &with_stores };
        if keeps_source {
            let conditions =
                if test.conditions.is_empty() { "1".to_owned() } else { test.conditions.join("\n    && ") };
            let _ = write!(inside, "if ({conditions}) {} else {{", loops.trim());
        } else {
            // Else the compiler would warn of variables that only the source's loops used.
            cut.named.iter().for_each(|name| inside += &format!("(void){name};\n"));
            inside += loops;
        }
        let head = indented(&format!("{}{{\n{}", cut.hoisted, indented(&inside, "  ")), &indent);
        let starts_line = source.line_start(cut.range.start) == cut.range.start;
        let mut block = source.with_line_ends(if starts_line { &head } else { head.trim_start() });
        if keeps_source {
            block.extend(if starts_line { b"" } else { indent.as_bytes() });
            block.extend(cut.fallback.trim_ascii_end());
            block.extend(source.with_line_ends(&format!("\n{indent}  }}\n")));
        }
        let ends_line = source.line_start(cut.range.end) == cut.range.end;
        block.extend(source.with_line_ends(&format!("{indent}}}{}", if ends_line { "\n" } else { "" })));
        let mut prelude = format!("{prelude}{}", macros_for(&head, prelude));
        if !prelude.is_empty() && source.line_start(cut.function_start) != cut.function_start {
            prelude.insert(0, '\n');
        }
        let edits =
            [(cut.function_start..cut.function_start, source.with_line_ends(&prelude)), (cut.range.clone(), block)];
        Ok(source.edited(&(0..source.bytes.len()), &edits))
    }

    /// The file with a call of the generated function in the region's place.
    pub fn with_call(&self, scop: &Scop) -> Result<Vec<u8>> {
        let (mut types, mut values) = (Vec::new(), Vec::new());
        let (mut before, mut after) = (String::new(), String::new());
        for argument in scop.arguments() {
            let (ty, value) = match argument {
                Argument::Param(at) => ("long", format!("(long){}", scop.params[at].name)),
                Argument::Value(id) => (scop.arrays[id].element.c_name(), scop.arrays[id].name.clone()),
                Argument::Pointer(id) => {
                    let (name, ty) = (&scop.arrays[id].name, scop.arrays[id].element.c_name());
                    let address = if !scop.arrays[id].dims.is_empty() {
                        name.clone()
                    } else if self.cut.registers.contains(name) {
                        before += &format!("{ty} scopex_{name}_copy = {name};\n");
                        after += &format!("{name} = scopex_{name}_copy;\n");
                        format!("&scopex_{name}_copy")
                    } else {
                        format!("&{name}")
                    };
                    (if scop.is_written(id) { "void *" } else { "const void *" }, address)
                }
            };
            types.push(ty);
            values.push(value);
        }
        let types = if types.is_empty() { "void".to_owned() } else { types.join(", ") };
        let call = format!("{before}{KEEP_OPENMP}{}({});\n{after}", scop.symbol, values.join(", "));
        self.with_loops(&format!("void {}({types});\n", scop.symbol), &format!("{{\n{}}}\n", indented(&call, "  ")))
    }
}
