//! The edits that put generated code in a region's place, with the source's own loops to fall back on.

use std::collections::BTreeSet;

use super::checks::{self, APART, Checks, RAN, Writer};
use super::expr::{self, Scope};
use super::lines::{Line, code, print, scoped};
use super::loops::loops;
use super::names::{Names, type_text};
use crate::base::diag::Result;
use crate::codegen::Ast;
use crate::front::Region;
use crate::front::site::Site;
use crate::front::source::{Edit, words};
use crate::front::syntax::{Home, Origin, Stmt, StmtKind};
use crate::model::Argument;
use crate::poly::budget;

/// Linkers drop the OpenMP runtime unless something refers to it strongly, and the module does not.
const KEEP_OPENMP: [&str; 3] = [
    "#ifdef _OPENMP",
    "{ extern int omp_get_max_threads(void); volatile int scopex_threads = omp_get_max_threads(); (void)scopex_threads; }",
    "#endif",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replacement {
    Loops,
    /// Of the function that the LLVM back end defines.
    Call,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    ForTheUser,
    /// The file is built with a harness that defines [`APART`] and [`RAN`].
    ForATrial,
}

pub struct Rewrite {
    /// At the top of the file, in front of the function, and the region.
    pub edits: [Edit; 3],
    pub notes: Vec<String>,
}

impl Rewrite {
    pub fn file(self, region: &Region) -> Vec<u8> {
        let source = region.program.source();
        source.edited(&source.own, self.edits.into())
    }
}

pub fn rewrite(region: &Region, ast: &Ast, replacement: Replacement, purpose: Purpose) -> Result<Rewrite> {
    let (site, source) = (region.site(), region.program.source());
    let (original, names) = (Names::new(region, &region.model.scop), Names::new(region, &ast.scop));
    let mut writer = Writer::new(&original);
    let (mut prelude, mut hinted) = (String::new(), BTreeSet::new());
    let mut generated = match replacement {
        Replacement::Call => call(&names, &mut writer, &mut prelude),
        Replacement::Loops => {
            let loops = loops(&names, ast)?;
            prelude.extend(loops.uses_errno.then_some("#include <errno.h>\n"));
            hinted = loops.hinted;
            loops.lines
        }
    };
    for (array, id) in (0..region.model.arrays.len()).filter_map(|at| Some((at, names.variable(at)?))) {
        if let Origin::Offset(pointer) = region.program.variables[id].origin
            && site.is_read_later(pointer)
        {
            // A pointer that has not moved may lie where the source never stores.
            generated.push(code(format!("if ({0}) {1} += {0};", names.arrays[array], region.program.text(pointer))));
        }
    }
    generated.extend((purpose == Purpose::ForATrial).then(|| code(format!("{RAN}++;"))));
    let untestable = if purpose == Purpose::ForATrial { APART } else { "0" };
    let checks = budget("writing the run-time tests", || writer.finish(untestable, &ast.scop.tested))?;

    let conditions = &region.premises.build.conditions;
    let guard = (!conditions.is_empty()).then(|| names.fresh("SCOPEX_AS_PROVED"));
    let top =
        guard.iter().map(|guard| format!("#if {}\n#define {guard}\n#endif\n", conditions.join(" \\\n  && "))).collect();
    let text = assemble(&site, &names, checks, generated, guard.as_deref());
    let used: BTreeSet<&str> = words(&text).collect();
    let macros = expr::MACROS.iter().filter(|(name, _)| used.contains(name));
    for (name, rest) in macros.chain(checks::MACROS.iter().filter(|_| used.contains(checks::MACROS[0].0))) {
        prelude += &format!("#ifndef {name}\n#define {name}{rest}\n#endif\n");
    }
    if region.program.is_cpp && (used.contains("_Bool") || prelude.contains("_Bool")) {
        prelude.insert_str(0, "#ifndef _Bool\n#define _Bool bool\n#endif\n");
    }
    let insert = |at: usize, text: String| {
        let starts_line = text.is_empty() || source.line_start(at) == at;
        Edit {
            range: at..at,
            text: source.with_line_ends(format!("{}{text}", if starts_line { "" } else { "\n" }).as_bytes()),
        }
    };
    let dropped =
        region.model.draft.pragmas.iter().filter(|pragma| pragma.threads.is_none() && !hinted.contains(&pragma.of));
    let note = |pragma: &crate::front::site::directives::LoopPragma| {
        let line = source.line(pragma.range.start);
        format!(
            "the hint `#pragma {}` on line {line} is for a loop that the schedule has changed, and stays with the source's",
            pragma.text
        )
    };
    // What the user gets of a bare nest is again a bare nest.
    let places = match (source.is_bare(), purpose) {
        (true, Purpose::ForTheUser) => [source.start(); 2],
        (true, Purpose::ForATrial) => [0; 2],
        // The function may be inside a class.
        (false, _) if region.program.is_cpp => [source.start(); 2],
        (false, _) => [source.start(), prelude_place(&site)],
    };
    Ok(Rewrite {
        edits: [
            insert(places[0], top),
            insert(places[1], prelude),
            Edit { range: site.range.clone(), text: source.with_line_ends(&text) },
        ],
        notes: dropped.map(note).collect(),
    })
}

/// Where declarations can go in front of the region's function: after whatever comes before it, and so before the
/// comments, pragmas and attributes that belong to it.
fn prelude_place(site: &Site) -> usize {
    let (source, start) = (site.program.source(), site.function.start.unwrap_or(0));
    let previous = source.code()[..start].iter().rposition(|byte| b";}".contains(byte));
    let after = previous.map_or(source.start(), |at| at + 1);
    let is_its_own = |it: &&crate::front::source::Directive| it.starts_with(&["pragma", "omp", "declare"]);
    // Only the last of these is sure to be read whenever the function is.
    let directives = source.directives_in(&(source.directive_at(after).map_or(after, |it| it.range.start)..start));
    let after = directives.iter().rfind(|it| !is_its_own(it)).map_or(after, |last| last.range.end);
    let is_clear = after > source.start() && source.bytes[after..source.next_line(after)].trim_ascii().is_empty();
    if is_clear { source.next_line(after) } else { after }
}

fn call(names: &Names, writer: &mut Writer, prelude: &mut String) -> Vec<Line> {
    let (scop, variables) = (names.scop, &names.region.program.variables);
    let (mut types, mut values) = (Vec::new(), Vec::new());
    let (mut copies, mut stores) = (Vec::new(), Vec::new());
    for argument in scop.arguments() {
        let (ty, value) = match argument {
            Argument::Param(at) => ("long", format!("(long){}", scop.params[at].name)),
            Argument::Value(id) => {
                let value =
                    names.variable(id).map_or_else(|| names.arrays[id].clone(), |variable| writer.value(variable));
                (scop.arrays[id].element.c_name(), value)
            }
            Argument::Pointer(id) => {
                let (name, is_scalar) = (&names.arrays[id], scop.arrays[id].dims.is_empty());
                let address = format!("{}{name}", if is_scalar { "&" } else { "" });
                let address = match names.variable(id) {
                    Some(variable) if is_scalar && variables[variable].home == Home::Register => {
                        let copy = names.fresh(&format!("{name}_copy"));
                        copies.push(code(format!("{} {copy} = {name};", scop.arrays[id].element.c_name())));
                        stores.push(code(format!("{name} = {copy};")));
                        format!("&{copy}")
                    }
                    Some(variable) if !variables[variable].is_pointer => writer.addressing(variable, address),
                    _ => address,
                };
                (if scop.is_written(id) { "void *" } else { "const void *" }, address)
            }
        };
        if let Argument::Pointer(id) = argument {
            writer.require_rows(id);
        }
        types.push(ty);
        values.push(value);
    }
    let linkage = if names.region.program.is_cpp { "extern \"C\" " } else { "" };
    *prelude += &format!(
        "{linkage}void {}({});\n",
        scop.symbol,
        if types.is_empty() { "void".to_owned() } else { types.join(", ") }
    );
    let declared = "extern int omp_get_max_threads(void); ";
    let keeps = match names.region.program.is_cpp {
        true => {
            *prelude += "#ifdef _OPENMP\n#include <omp.h>\n#endif\n";
            KEEP_OPENMP[1].replace(declared, "")
        }
        false => KEEP_OPENMP[1].to_owned(),
    };
    let keep = vec![Line::Directive(KEEP_OPENMP[0].into()), code(keeps), Line::Directive(KEEP_OPENMP[2].into())];
    scoped(copies, [keep, vec![code(format!("{}({});", scop.symbol, values.join(", ")))], stores].concat())
}

/// Declarations that code after the region needs, and the region with assignments in their place.
fn hoisted(site: &Site, names: &Names) -> (Vec<Line>, Vec<u8>) {
    let (program, scope) = (site.program, Scope::new(names));
    let (mut declarations, mut edits) = (Vec::new(), Vec::new());
    for stmt in site.hoisted() {
        let mut text = Vec::new();
        for declaration in stmt.declarations() {
            let StmtKind::Declare { variable: id, initialiser, .. } = &declaration.kind else { continue };
            let (variable, extents) = (&program.variables[*id], names.region.model.draft.shapes.get(id));
            let brackets: String =
                extents.into_iter().flatten().flatten().map(|length| format!("[{}]", scope.index(length))).collect();
            declarations.push(code(format!("{} {}{brackets};", type_text(variable), variable.name)));
            if let Some(value) = initialiser {
                text.extend(
                    [variable.name.as_bytes(), b" = ", &program.source().bytes[value.range.clone()], b"; "].concat(),
                );
            }
        }
        edits.push(Edit { range: stmt.range.clone(), text });
    }
    (declarations, program.source().edited(&site.range, edits))
}

/// The indentation of the region, and what the source adds to that for a loop's body.
fn indentation(site: &Site) -> [String; 2] {
    let source = site.program.source();
    let indent = source.indent(site.statements.first().map_or(site.range.start, |first| first.range.start));
    let inner = site.statements.iter().find_map(Stmt::as_loop).and_then(|it| it.body.statements().first());
    let step =
        inner.and_then(|inner| source.indent(inner.range.start).strip_prefix(indent)).filter(|step| !step.is_empty());
    [indent, step.unwrap_or(b"  ")].map(|spaces| String::from_utf8_lossy(spaces).into_owned())
}

/// The region's new text. `guard` is defined if the build is the one that was read.
fn assemble(site: &Site, names: &Names, checks: Checks, generated: Vec<Line>, guard: Option<&str>) -> Vec<u8> {
    let (program, source) = (site.program, site.program.source());
    let ([indent, step], (hoisted, fallback)) = (indentation(site), hoisted(site, names));
    let inner = format!("{indent}{step}");
    // Dropping the source's text would lose what its directives say.
    let has_directives = !source.directives_in(&site.range).is_empty() || !names.region.model.draft.pragmas.is_empty();
    let keeps_source = has_directives || !checks.conditions.is_empty();
    let condition = if checks.conditions.is_empty() {
        "1".to_owned()
    } else {
        checks.conditions.join(&format!("\n{step}{step}&& "))
    };
    let is_one_block = matches!(generated.as_slice(), [Line::Block(head, _)] if head.is_empty());
    let generated = match (generated.into_iter(), is_one_block) {
        (mut only, true) if keeps_source => {
            only.next().into_iter().flat_map(|it| if let Line::Block(_, all) = it { all } else { vec![it] }).collect()
        }
        (all, _) => all.collect(),
    };
    let mut body = [
        checks.statements,
        if keeps_source { vec![Line::Block(format!("if ({condition})"), generated)] } else { generated },
    ]
    .concat();
    let mut used: BTreeSet<String> = words(print(&body, "", "").as_bytes()).map(String::from).collect();
    let mut declarations = Vec::new();
    for (name, declaration) in checks.declarations.into_iter().rev() {
        if used.contains(&name) {
            used.extend(words(print(std::slice::from_ref(&declaration), "", "").as_bytes()).map(String::from));
            declarations.insert(0, declaration);
        }
    }
    if !keeps_source && !source.is_bare() {
        // Else the compiler would warn of what only the source's loops used.
        let variables =
            site.named().into_iter().filter(|&id| !site.declares(id) && program.variables[id].text.is_none());
        let functions =
            site.parts().filter(|part| part.callee().is_some() && !program.is_cpp).filter_map(|part| part.called());
        let named: BTreeSet<&str> = variables.map(|id| program.text(id)).chain(functions).collect();
        let is_counter = |name: &str| {
            names
                .region
                .model
                .draft
                .statements
                .iter()
                .flat_map(|it| &it.scope.loops)
                .any(|it| program.text(it.variable) == name)
        };
        let is_idle = |name: &&str| {
            !used.contains(*name) || is_counter(name) && !print(&body, "", "").contains(&format!("({name} = "))
        };
        let idle: Vec<Line> = named
            .into_iter()
            .filter(is_idle)
            .filter(|name| *name != crate::front::syntax::THIS)
            .map(|name| code(format!("(void){name};")))
            .collect();
        body.splice(..0, idle);
    }
    let own = |text: &[u8]| {
        let at_margin = source.line_start(site.range.start) == site.range.start || text.starts_with(b"#");
        [if at_margin { b"" } else { indent.as_bytes() }, text.trim_ascii_end(), b"\n"].concat()
    };
    let is_statement =
        declarations.is_empty() && body.len() == 1 && site.path.last().is_some_and(|(stmt, _)| stmt.is_block());
    let inside = print(&[declarations, body].concat(), &inner, &step);
    let (open, close) = (format!("{}{indent}{{\n", print(&hoisted, &indent, &step)), format!("{indent}}}\n"));
    let text: Vec<u8> = match guard {
        // One copy of the source serves both the preprocessor's test and the program's.
        Some(guard) if keeps_source && hoisted.is_empty() => {
            let head = format!("{open}#ifdef {guard}\n{} else\n#endif\n{inner}{{\n", inside.trim_end());
            [head.as_bytes(), &own(&fallback), format!("{inner}}}\n{close}").as_bytes()].concat()
        }
        _ => {
            let replaced = match keeps_source {
                true => [
                    format!("{open}{} else {{\n", inside.trim_end()).as_bytes(),
                    &own(&fallback),
                    format!("{inner}}}\n{close}").as_bytes(),
                ]
                .concat(),
                false if is_statement && hoisted.is_empty() && site.statements.len() == 1 => inside
                    .lines()
                    .map(|line| line.strip_prefix(&step).unwrap_or(line).to_owned() + "\n")
                    .collect::<String>()
                    .into(),
                false => format!("{open}{inside}{close}").into(),
            };
            guard.map_or(replaced.clone(), |guard| {
                [
                    format!("#ifdef {guard}\n").as_bytes(),
                    &replaced,
                    b"#else\n",
                    &own(&source.bytes[site.range.clone()]),
                    b"#endif\n",
                ]
                .concat()
            })
        }
    };
    fitted(text, site)
}

/// Whole lines, cut to the region's ends. A directive must have its line to itself.
fn fitted(text: Vec<u8>, site: &Site) -> Vec<u8> {
    let (source, range) = (site.program.source(), &site.range);
    let is_first = source.line_start(range.start) + source.indent(range.start).len() == range.start;
    let text = match (source.line_start(range.start) == range.start, text.starts_with(b"#")) {
        (true, _) => text,
        (false, true) if !is_first => [b"\n", &text[..]].concat(),
        (false, _) => text.trim_ascii_start().to_vec(),
    };
    let goes_on = !source.bytes[range.end..source.next_line(range.end)].trim_ascii().is_empty();
    let keeps_line_end = source.line_start(range.end) == range.end
        || goes_on && (text.ends_with(b"#endif\n") || !text.ends_with(b"}\n"));
    if keeps_line_end { text } else { text.trim_ascii_end().to_vec() }
}
