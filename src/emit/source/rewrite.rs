//! The edits that put generated code in a region's place, with the source's own loops to fall back on.

use std::collections::BTreeSet;

use super::call::call;
use super::checks::{self, APART, Checks, RAN, Writer};
use super::expr::{self, Scope};
use super::guard::Guard;
use super::in_place::{Edited, is_unique};
use super::lines::{Line, QUOTE, can_be_indented, code, indentation, print, with_quotes};
use super::loops::loops;
use super::names::{Names, type_text};
use super::{Order, Purpose};
use crate::base::diag::Result;
use crate::codegen::Ast;
use crate::front::Region;
use crate::front::site::Site;
use crate::front::site::directives::LoopPragma;
use crate::front::source::{Edit, words};
use crate::front::syntax::{Origin, StmtKind};
use crate::poly::budget;

pub struct Rewrite {
    /// At the top of the file, in front of the function, and the region.
    pub edits: [Edit; 3],
    pub notes: Vec<String>,
    /// It tests what the schedule assumes, and ends with the source's loops.
    pub has_copy: bool,
}

/// What runs if the tests pass.
#[derive(Default)]
struct Generated {
    lines: Vec<Line>,
    /// What the [`QUOTE`] among them stands for.
    quote: Option<Vec<u8>>,
    /// What it needs in front of the function.
    prelude: String,
}

impl Rewrite {
    pub fn file(self, region: &Region) -> Vec<u8> {
        let source = region.program.source();
        source.edited(&source.own, self.edits.into())
    }
}

impl Order<'_> {
    /// The source's own text with the headers of its loops changed, if that is all it takes.
    pub fn as_edits(&self) -> Option<Rewrite> {
        let edited = budget("writing the loops", || Ok(self.in_place())).ok()?.filter(|_| self.judgement.is_legal())?;
        let Edited { edits, declarations, moved, threaded, needs_room } = edited;
        let (region, site, source) = (self.region, self.region.site(), self.region.program.source());
        let (premises, is_reordered) = (&region.premises, !moved.is_empty() || !threaded.is_empty());
        let pairs = if is_reordered { self.pairs_for(&moved, &threaded) } else { Vec::new() };
        let is_exact =
            region.model.claims.is_empty() && self.plan.scop().tested.is_empty() && !self.has_fragile_subscripts();
        let is_for_one_build = !edits.is_empty() && (!premises.build.texts.is_empty() || !premises.instance.is_empty());
        let has_tests = is_for_one_build || is_reordered && (!pairs.is_empty() || !is_exact || needs_room);
        // A trial is built as the file was read.
        let guard = Guard::of(region).filter(|_| !edits.is_empty() && self.settings.purpose == Purpose::ForTheUser);
        let choice =
            guard.as_ref().filter(|_| !has_tests).and_then(|it| Some((it.choice(region, &edits)?, it.top.clone())));
        let ran = (self.settings.purpose == Purpose::ForATrial).then(|| format!("{RAN}++;"));
        let range =
            edits.iter().fold(site.range.clone(), |all, it| all.start.min(it.range.start)..all.end.max(it.range.end));
        let mut rewrite = if let Some((edit, top)) = choice {
            self.with_preludes(edit, top, String::new())
        } else if has_tests || guard.is_some() {
            let is_single = site.parts().any(|part| is_unique(site.program, part)) || !site.hoisted().is_empty();
            let quote = source.unindented(&range, edits);
            if is_single || !can_be_indented(&quote) {
                return None;
            }
            let names = Names::new(region, &region.model.scop);
            let checks = if has_tests { self.checks(Writer::new(&names), pairs).ok()? } else { Checks::default() };
            let lines = [code(QUOTE)].into_iter().chain(ran.map(code)).collect();
            self.around(&names, checks, Generated { lines, quote: Some(quote), prelude: String::new() }, guard)
        } else {
            let mut text = source.edited(&range, edits);
            if let Some(ran) = ran {
                let is_in_block = site.path.last().is_some_and(|(stmt, _)| stmt.is_block());
                let [open, close] = if is_in_block { ["", ""] } else { ["{\n", "}"] };
                text = [open.as_bytes(), &text, b"\n", ran.as_bytes(), close.as_bytes(), b"\n"].concat();
            }
            self.with_preludes(Edit { range, text }, String::new(), String::new())
        };
        if let Some(declarations) = declarations {
            let own = std::mem::replace(&mut rewrite.edits[2], declarations.clone());
            let range = declarations.range.start..own.range.end;
            rewrite.edits[2] = Edit { text: source.edited(&range, vec![declarations, own]), range };
        }
        Some(rewrite)
    }

    /// The loops of `ast`, which is that of the order.
    pub fn as_loops(&self, ast: &Ast) -> Result<Rewrite> {
        let (region, plain) = (self.region, self.judgement.is_legal().then(|| self.with_plain_loops()).flatten());
        let (ast, for_lanes) = plain.as_ref().map_or((ast, Default::default()), |(ast, loops)| (ast, loops.clone()));
        let (original, names) = (Names::new(region, &region.model.scop), Names::new(region, &ast.scop));
        let loops = loops(&names, ast, for_lanes)?;
        let prelude = if loops.uses_errno { "#include <errno.h>\n" } else { "" }.to_owned();
        let dropped =
            region.model.draft.pragmas.iter().filter(|it| it.threads.is_none() && !loops.hinted.contains(&it.of));
        let note = |pragma: &LoopPragma| {
            let (line, text) = (region.program.source().line(pragma.range.start), &pragma.text);
            format!(
                "the hint `#pragma {text}` on line {line} is for a loop that the schedule has changed, and stays with the source's"
            )
        };
        let notes = dropped.map(note).collect();
        let generated = Generated { lines: loops.lines, quote: None, prelude };
        Ok(Rewrite { notes, ..self.modelled(&names, Writer::new(&original), generated)? })
    }

    /// A call of the function that the LLVM back end makes of `ast`.
    pub fn as_call(&self, ast: &Ast) -> Result<Rewrite> {
        let (original, names) = (Names::new(self.region, &self.region.model.scop), Names::new(self.region, &ast.scop));
        let (mut writer, mut prelude) = (Writer::new(&original), String::new());
        let lines = call(&names, &mut writer, &mut prelude);
        self.modelled(&names, writer, Generated { lines, quote: None, prelude })
    }

    /// Code that is made from the model needs all that the model assumes.
    fn modelled(&self, names: &Names, writer: Writer, mut generated: Generated) -> Result<Rewrite> {
        let region = self.region;
        for (array, id) in (0..region.model.arrays.len()).filter_map(|at| Some((at, names.variable(at)?))) {
            if let Origin::Offset(pointer) = region.program.variables[id].origin
                && region.site().is_read_later(pointer)
            {
                // A pointer that has not moved may lie where the source never stores.
                generated.lines.push(code(format!(
                    "if ({0}) {1} += {0};",
                    names.arrays[array],
                    region.program.text(pointer)
                )));
            }
        }
        generated.lines.extend((self.settings.purpose == Purpose::ForATrial).then(|| code(format!("{RAN}++;"))));
        let checks = self.checks(writer, self.all_pairs())?;
        Ok(self.around(names, checks, generated, Guard::of(region)))
    }

    fn checks(&self, writer: Writer, pairs: Vec<(usize, usize)>) -> Result<Checks> {
        let untestable = if self.settings.purpose == Purpose::ForATrial { APART } else { "0" };
        let premises = self.region.premises.with_pairs(pairs, &self.region.model.scop);
        budget("writing the run-time tests", || writer.finish(&premises, untestable, &self.plan.scop().tested))
    }

    /// Puts the tests around generated code.
    fn around(&self, names: &Names, checks: Checks, mut generated: Generated, guard: Option<Guard>) -> Rewrite {
        let (site, has_copy) = (self.region.site(), guard.is_some() || !checks.conditions.is_empty());
        let (prelude, opening) = (std::mem::take(&mut generated.prelude), guard.as_ref().map(|it| it.opening.as_str()));
        let text = site.program.source().with_line_ends(&assemble(&site, names, checks, generated, opening));
        let top = guard.map(|it| it.top).unwrap_or_default();
        Rewrite { has_copy, ..self.with_preludes(Edit { range: site.range.clone(), text }, top, prelude) }
    }

    /// Adds the macros that the region's new text uses to `prelude`, and finds it and `top` their places.
    fn with_preludes(&self, own: Edit, top: String, mut prelude: String) -> Rewrite {
        let (site, program, source) = (self.region.site(), &*self.region.program, self.region.program.source());
        let used: BTreeSet<&str> = words(&own.text).collect();
        let macros = expr::MACROS.iter().filter(|(name, _)| used.contains(name));
        for (name, rest) in macros.chain(checks::MACROS.iter().filter(|_| used.contains(checks::MACROS[0].0))) {
            prelude += &format!("#ifndef {name}\n#define {name}{rest}\n#endif\n");
        }
        if program.is_cpp && (used.contains("_Bool") || prelude.contains("_Bool")) {
            prelude.insert_str(0, "#ifndef _Bool\n#define _Bool bool\n#endif\n");
        }
        let insert = |at: usize, text: String| {
            let starts_line = text.is_empty() || source.line_start(at) == at;
            Edit {
                range: at..at,
                text: source.with_line_ends(format!("{}{text}", if starts_line { "" } else { "\n" }).as_bytes()),
            }
        };
        // What the user gets of a bare nest is again a bare nest.
        let places = match (source.is_bare(), self.settings.purpose) {
            (true, Purpose::ForTheUser) => [source.start(); 2],
            (true, Purpose::ForATrial) => [0; 2],
            // The function may be inside a class.
            (false, _) if program.is_cpp => [source.start(); 2],
            (false, _) => [source.start(), prelude_place(&site)],
        };
        Rewrite { edits: [insert(places[0], top), insert(places[1], prelude), own], notes: Vec::new(), has_copy: false }
    }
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

/// The region's new text. `guard` is an `#if` that holds if the build is the one that was read.
fn assemble(site: &Site, names: &Names, checks: Checks, generated: Generated, guard: Option<&str>) -> Vec<u8> {
    let Generated { lines: generated, quote, .. } = generated;
    let (program, source) = (site.program, site.program.source());
    let ([indent, step], (hoisted, fallback)) = (indentation(site), hoisted(site, names));
    let inner = format!("{indent}{step}");
    // Dropping the source's text would lose what its directives say.
    let has_directives = !source.directives_in(&site.range).is_empty() || !names.region.model.draft.pragmas.is_empty();
    let has_directives = has_directives && quote.is_none();
    let keeps_source = has_directives || !checks.conditions.is_empty();
    let all = checks.conditions.join(&format!("\n{step}{step}&& "));
    let condition = match checks.conditions.len() {
        0 => "1".to_owned(),
        1..=3 => all,
        // gcc takes code behind many tests to be cold, and does not vectorize it.
        _ => format!("__builtin_expect({all}, 1)"),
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
    if !keeps_source && !source.is_bare() && quote.is_none() {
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
    let nested = |text: &[u8]| match can_be_indented(text) && hoisted.is_empty() {
        true => with_quotes(format!("{inner}{step}{QUOTE}\n").as_bytes(), [source.unindented(&site.range, Vec::new())]),
        false => own(text),
    };
    let is_statement =
        declarations.is_empty() && body.len() == 1 && site.path.last().is_some_and(|(stmt, _)| stmt.is_block());
    let inside = print(&[declarations, body].concat(), &inner, &step);
    let (open, close) = (format!("{}{indent}{{\n", print(&hoisted, &indent, &step)), format!("{indent}}}\n"));
    let text: Vec<u8> = match guard {
        // One copy of the source serves both the preprocessor's test and the program's.
        Some(guard) if keeps_source && hoisted.is_empty() => {
            let head = format!("{open}{guard}\n{} else\n#endif\n{inner}{{\n", inside.trim_end());
            [head.as_bytes(), &nested(&fallback), format!("{inner}}}\n{close}").as_bytes()].concat()
        }
        _ => {
            let replaced = match keeps_source {
                true => [
                    format!("{open}{} else {{\n", inside.trim_end()).as_bytes(),
                    &nested(&fallback),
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
                    format!("{guard}\n").as_bytes(),
                    &replaced,
                    b"#else\n",
                    &own(&source.bytes[site.range.clone()]),
                    b"#endif\n",
                ]
                .concat()
            })
        }
    };
    fitted(with_quotes(&text, quote), site)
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
