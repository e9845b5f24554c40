//! The AST as C that compiles in place of the source's region.

use std::collections::{BTreeMap, BTreeSet};

use super::counters::Known;
use super::expr::{Counter, Scope};
use super::lanes::INDEPENDENT;
use super::lines::{Line, code, governed, scoped};
use super::names::{Names, is_on_stack, type_text};
use super::statement::{Quotation, is_counter, modelled, with_own_text};
use super::vectors::{self, Assignment, is_contiguous, reads_several_rows};
use crate::base::diag::{Result, bail};
use crate::codegen::{Ast, Call, Cell, For, Node, NodeKind, Vector, any, calls};
use crate::front::extract::draft::{self, DraftStatement, OwnText};
use crate::front::site::directives::{LoopPragma, start_with_pragmas};
use crate::front::source::words;
use crate::front::syntax::{Part, Stmt, VariableId};
use crate::model::{Access, AccessKind, Action, Body, Expr, Reduction, Storage, Type, numbered};
use crate::poly::{Affine, Var};

pub struct Loops {
    pub lines: Vec<Line>,
    /// Where the source's loops start whose hints are kept.
    pub hinted: BTreeSet<usize>,
    pub uses_errno: bool,
}

struct Printer<'a> {
    ast: &'a Ast,
    scope: Scope<'a>,
    own: Vec<Option<(&'a DraftStatement, &'a OwnText)>>,
    known: Known,
    /// The width of the enclosing vector, or 1.
    width: u32,
    /// Arrays with an integer reduction, whose arithmetic wraps. Any but a sum is done in memory, lane after lane.
    serial: BTreeSet<usize>,
    /// Where the source declares no counter in a `for`, as C89 cannot: those to declare at the top, with their types.
    on_top: Option<Vec<(String, String)>>,
    in_threads: bool,
    /// The ids of the plain loops that a compiler is to vectorize, each with whether its trips are independent.
    for_lanes: BTreeMap<usize, bool>,
    /// The array that holds a value for each lane.
    lanes: String,
    /// An opaque statement for which there is no C.
    unwritten: Option<usize>,
    vector_types: vectors::Types,
    out: Loops,
}

pub fn loops<'a>(names: &'a Names<'a>, ast: &'a Ast, for_lanes: BTreeMap<usize, bool>) -> Result<Loops> {
    let (scop, function) = (&ast.scop, names.region.site().function);
    let mut serial = BTreeSet::new();
    ast.walk(&mut |node| {
        let cells = if let NodeKind::For(nest) = &node.kind { nest.cells.as_slice() } else { &[] };
        let is_integer_sum = |cell: &&Cell| cell.reduction.is_some() && !scop.arrays[cell.array].element.is_float();
        serial.extend(cells.iter().filter(is_integer_sum).map(|cell| cell.array));
    });
    let mut starts = function.parts().filter_map(Part::stmt).filter_map(Stmt::as_loop).flat_map(|it| &it.start);
    let mut printer = Printer {
        ast,
        scope: Scope { lane: names.fresh("lane"), ..Scope::new(names) },
        own: with_own_text(names, ast),
        known: Known::of(names.region),
        width: 1,
        serial,
        on_top: (starts.all(|start| start.declarations().is_empty()) && !names.region.program.is_cpp).then(Vec::new),
        in_threads: false,
        for_lanes,
        lanes: names.fresh("lanes"),
        unwritten: None,
        vector_types: Default::default(),
        out: Loops { lines: Vec::new(), hinted: BTreeSet::new(), uses_errno: false },
    };
    let is_own = |id: &usize| {
        let is_outer = names.variable(*id).is_some_and(|variable| !names.region.site().declares(variable));
        scop.arrays[*id].storage == Storage::Temporary && !is_outer && scop.accesses().any(|access| access.array == *id)
    };
    let body = printer.nodes(&ast.body);
    if let Some(at) = printer.unwritten {
        bail!("the body of S{at} is not known, and its own text does not hold under this schedule");
    }
    let printed = super::lines::print(&body, "", "");
    let used: BTreeSet<&str> = words(printed.as_bytes()).collect();
    let is_own = |id: &usize| is_own(id) && used.contains(names.arrays[*id].as_str());
    let [mut declarations, start] = printer.vector_types.prelude();
    declarations.extend(printer.on_top.iter().flatten().map(|(name, ty)| code(format!("{ty} {name};"))));
    let temporaries: Vec<usize> = (0..scop.arrays.len()).filter(is_own).collect();
    let mut lines = printer.with_temporaries(declarations, &temporaries, [start, body].concat());
    for counter in &scop.final_counters {
        let (name, ty) = (&names.arrays[counter.array], scop.arrays[counter.array].element.c_name());
        let store = format!("{name} = ({ty}){};", printer.scope.operand(&counter.value));
        lines.push(code(match counter.when.as_constant() {
            Some(true) => store,
            _ => format!("if ({}) {store}", printer.scope.cond(&counter.when)),
        }));
    }
    Ok(Loops { lines, ..printer.out })
}

/// The bound that a loop is tested against while `group` more iterations remain, and how.
fn test(nest: &For, group: u32) -> (&'static str, Affine) {
    let last = nest.last.clone() - nest.step * i64::from(group - 1);
    match nest.step > 0 {
        true if nest.last.constant() < 0 || nest.last.as_constant().is_some() => ("<", last + 1),
        true => ("<=", last),
        false => (">=", last),
    }
}

impl<'a> Printer<'a> {
    /// The source may read what the model only writes, and compilers would warn of that.
    fn unless_read(&self, array: usize) -> &'static str {
        let is_read = self.ast.scop.accesses().any(|it| it.kind == AccessKind::Read && it.array == array);
        if is_read || self.ast.scop.arrays[array].storage == Storage::External {
            ""
        } else {
            " __attribute__((unused))"
        }
    }

    fn with_temporaries(&self, mut declarations: Vec<Line>, temporaries: &[usize], body: Vec<Line>) -> Vec<Line> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for &id in temporaries {
            let (array, names) = (&self.ast.scop.arrays[id], self.scope.names);
            let (ty, name, unused) = (names.element_type(id), &names.arrays[id], self.unless_read(id));
            let extents = || {
                array
                    .dims
                    .iter()
                    .flatten()
                    .map(|extent| self.scope.operand(&Affine::greatest([extent.clone(), 0.into()])))
            };
            declarations.push(code(if array.dims.is_empty() {
                format!("{ty} {name}{unused} = 0;")
            } else if is_on_stack(array) {
                format!("{ty} {name}[{}]{unused};", extents().collect::<Vec<_>>().join("]["))
            } else {
                let memory = names.fresh(&format!("{name}_memory"));
                before.push(code(format!("if (!{memory}) __builtin_abort();")));
                after.push(code(format!("__builtin_free({memory});")));
                // A `double` cannot wrap around. The array starts on a cache line, so that no vector straddles two.
                let count = extents().collect::<Vec<_>>().join(" * ");
                let allocated = format!("(char *)__builtin_malloc(sizeof({ty}) * {count} + 64)");
                let allocated = if array.dims.len() == 1 { allocated } else { format!("1.0 * {count} < 1e15 ? {allocated} : 0") };
                format!("char *{memory} = {allocated};\n{ty} *{name} = ({ty} *)(void *)({memory} + (-(unsigned long){memory} & 63));")
            }));
        }
        scoped(declarations, [before, body, after].concat())
    }

    fn nodes(&mut self, nodes: &'a [Node]) -> Vec<Line> {
        let mut lines = Vec::new();
        for node in nodes {
            match &node.kind {
                NodeKind::For(nest) => lines.extend(self.for_loop(nest)),
                NodeKind::Call(call) => lines.extend(self.call(call)),
                NodeKind::Vector(vector) => lines.extend(self.vector(vector)),
                NodeKind::If { cond, then, otherwise } => {
                    let outside = self.known.clone();
                    self.known = outside.such_that(cond.clone());
                    lines.push(Line::Block(format!("if ({})", self.scope.cond(cond)), self.nodes(then)));
                    self.known = outside.such_that(cond.negated());
                    lines
                        .extend((!otherwise.is_empty()).then(|| Line::Block("else".to_owned(), self.nodes(otherwise))));
                    self.known = outside;
                }
            }
        }
        lines
    }

    fn vector(&mut self, vector: &'a Vector) -> Vec<Line> {
        let registers = self.scope.registers.len();
        self.width = vector.width;
        let cell = |&array: &usize| Cell { array, subscripts: Vec::new(), width: vector.width, reduction: None };
        let declarations = vector.private.iter().map(|array| self.declare(&cell(array)).0).collect();
        let body = self.nodes(&vector.body);
        self.width = 1;
        self.scope.registers.truncate(registers);
        scoped(declarations, body)
    }

    /// The source's loop around a statement that a generated loop is named after, with its depth there.
    fn source_loop(&self, nest: &For, call: &Call) -> Option<(usize, &'a draft::Counter)> {
        let (origin, region) = (self.ast.origins[call.statement]?, self.scope.names.region);
        let depth = region.model.scop.statements.get(origin)?.iterators.iter().position(|name| *name == nest.name)?;
        Some((depth, &region.model.draft.statements[origin].scope.loops[depth]))
    }

    /// The source's variable that can be the loop's counter: each statement means just that by its name.
    fn source_counter(&self, nest: &For, below: &[&Call]) -> Option<VariableId> {
        let (names, depth) = (self.scope.names, self.scope.counters.len());
        let (variables, id) =
            (&names.region.program.variables, below.iter().find_map(|call| self.source_loop(nest, call))?.1.variable);
        let (own, ty) = (&variables[id], variables[id].number()?);
        let agrees = |call: &&Call| {
            let bindings = self.own[call.statement].iter().flat_map(|(_, text)| &text.bindings);
            let mut namesakes = bindings.filter(|(other, _)| variables[*other].name == own.name);
            namesakes.all(|(other, value)| variables[*other].spelling == own.spelling && is_counter(value, call, depth))
        };
        let is_free =
            !names.hides(&own.name) || names.scop.final_counters.iter().any(|it| names.arrays[it.array] == own.name);
        let is_new = self.scope.counters.iter().all(|outer| outer.name != own.name) && own.text.is_none();
        let bounds = [test(nest, nest.group).1, test(nest, 1).1];
        (is_free
            && is_new
            && !names.declares_types()
            && below.iter().all(agrees)
            && self.known.can_count(nest, &bounds, ty))
        .then_some(id)
    }

    /// A loop's counter, and its type as it must be declared; none if the source's own variable serves.
    fn counter(&mut self, nest: &For, below: &[&Call]) -> (Counter, Option<String>) {
        let (names, site) = (self.scope.names, self.scope.names.region.site());
        let (counter, spelled) = match self.source_counter(nest, below).map(|id| (id, &site.program.variables[id])) {
            Some((id, own)) => {
                let counter = Counter { name: own.name.clone(), ty: own.number().unwrap_or(Type::INT) };

                if !site.declares(id) && !site.is_read_later(id) && !self.in_threads && nest.parallel.is_none() {
                    return (counter, None);
                }
                (counter, type_text(own))
            }
            None => {
                let is_free =
                    |name: &String| names.is_free(name) && self.scope.counters.iter().all(|outer| outer.name != *name);
                (Counter { name: numbered(&nest.name).find(is_free).unwrap_or_default(), ty: Type::LONG }, "long")
            }
        };
        // A name of the source's stays in its own block, where it hides no other variable of that name.
        match self.on_top.as_mut().filter(|_| !self.in_threads && names.is_free(&counter.name)) {
            Some(on_top) => {
                let declaration = (counter.name.clone(), spelled.to_owned());
                on_top.extend((!on_top.contains(&declaration)).then_some(declaration));
                (counter, None)
            }
            None => (counter, Some(spelled.to_owned())),
        }
    }

    fn for_loop(&mut self, nest: &'a For) -> Vec<Line> {
        let below = [calls(&nest.body), calls(&nest.remainder)].concat();
        let (counter, declared) = self.counter(nest, &below);
        let (name, is_signed, ty) = (counter.name.clone(), counter.ty.is_signed(), counter.ty);
        let compared = |group: u32| {
            let (how, bound) = test(nest, group);
            match self.scope.alone(&bound) {
                _ if is_signed || bound.as_constant().is_some() => format!("{name} {how} {}", self.scope.index(&bound)),
                Some((bound, own)) if own == ty => format!("{name} {how} {bound}"),
                _ => format!("{name} {how} ({}){}", ty.c_name(), self.scope.operand(&bound)),
            }
        };
        let advance = |group: u32| match nest.step * i64::from(group) {
            1 => format!("{name}++"),
            -1 => format!("{name}--"),
            stride => format!("{name} {}= {}", if stride > 0 { '+' } else { '-' }, stride.abs()),
        };
        let start = format!("{name} = {}", self.scope.index(&nest.first));
        let (runs, main) = (compared(nest.group), format!("{}; {}", compared(nest.group), advance(nest.group)));
        let rest = format!("for (; {}; {})", compared(1), advance(1));
        let outside = self.known.clone();
        self.known = outside.inside(nest);
        self.scope.counters.push(counter);
        let is_single = nest.remainder.is_empty() && nest.cells.is_empty();
        let in_header = declared.as_ref().filter(|_| is_single && self.on_top.is_none());
        let head = format!("for ({}{start}; {main})", in_header.map_or(String::new(), |ty| format!("{ty} ")));
        let lines = match &nest.parallel {
            Some(private) => self.on_threads(nest, head, private, &below),
            None if is_single => self.plain_loop(nest, head, &main, &below),
            None if nest.cells.is_empty() => {
                vec![governed(head, self.nodes(&nest.body)), governed(rest, self.nodes(&nest.remainder))]
            }
            None => {
                let held = Line::Block(format!("if ({runs})"), self.with_cells(nest, format!("for (; {main})")));
                let remainder = (!nest.remainder.is_empty()).then(|| governed(rest, self.nodes(&nest.remainder)));
                [code(format!("{start};")), held].into_iter().chain(remainder).collect()
            }
        };
        self.scope.counters.pop();
        self.known = outside;
        let declaration = declared.as_ref().filter(|_| in_header.is_none()).map(|ty| code(format!("{ty} {name};")));
        scoped(declaration.into_iter().collect(), lines)
    }

    /// `head` ends with `control`, which is its test and its step.
    fn plain_loop(&mut self, nest: &'a For, head: String, control: &str, below: &[&Call]) -> Vec<Line> {
        let for_lanes = nest.origin.and_then(|id| self.for_lanes.get(&id).copied());
        let independent =
            INDEPENDENT.iter().filter(|_| for_lanes == Some(true)).map(|line| Line::Directive((*line).to_owned()));
        let rings = for_lanes.and_then(|_| self.scope.unwrap_rings(nest));
        let Some((before, last)) = rings else {
            self.scope.unwrapped.clear();
            let mut hints = self.hints(nest, below);
            // gcc drops its pragma, with a warning, from a loop whose test chooses.
            if hints.is_empty() && nest.last.is_linear() {
                hints.extend(independent);
            }
            return [hints, vec![governed(head, self.nodes(&nest.body))]].concat();
        };
        let Counter { name, ty } = self.scope.counters[self.scope.counters.len() - 1].clone();
        let part = governed(format!("for (; {name} <= ({}){last}; {name}++)", ty.c_name()), self.nodes(&nest.body));
        self.scope.unwrapped.clear();
        let head = head.replace(control, control.split_inclusive(';').next().unwrap_or(control));
        vec![Line::Block(head, before.into_iter().chain(independent).chain([part]).collect())]
    }

    /// The pragmas of the source's loops around a statement.
    fn pragmas(&self, call: &Call) -> impl Iterator<Item = &'a LoopPragma> + use<'a> {
        let draft = &self.scope.names.region.model.draft;
        let loops =
            self.ast.origins[call.statement].and_then(|origin| draft.statements.get(origin)).map(|it| &it.scope.loops);
        draft
            .pragmas
            .iter()
            .filter(move |pragma| loops.is_some_and(|loops| loops.iter().any(|counter| counter.at == pragma.of)))
    }

    /// The source's hints for a loop, if each run of it is part of a run of the source's, on the same variables.
    fn hints(&mut self, nest: &For, below: &[&Call]) -> Vec<Line> {
        let (names, depth) = (self.scope.names, self.scope.counters.len() - 1);
        let Some((_, source)) = below.first().and_then(|call| self.source_loop(nest, call)) else { return Vec::new() };
        let own: Vec<_> = self.pragmas(below[0]).filter(|pragma| pragma.of == source.at).collect();
        let is_part = |call: &&Call| {
            let Some((at, _)) = self.source_loop(nest, call).filter(|(_, its)| its.id == source.id) else {
                return false;
            };
            let is_declared = |access: &crate::model::Access| {
                names.variable(access.array).is_some_and(|id| names.region.site().declares(id))
            };
            call.args[at..] == [Affine::from(Var::Loop(depth))]
                && !call.args[..at].iter().any(|value| value.mentions(Var::Loop(depth)))
                && !self.ast.scop.statements[call.statement].accesses.iter().any(is_declared)
                && self.quotation(call).and_then(|it| it.edits()).is_some_and(|edits| edits.is_empty())
        };
        let is_plain =
            nest.step == source.step && nest.group == 1 && !any(&nest.body, &|kind| matches!(kind, NodeKind::For(_)));
        let program = &names.region.program;
        let is_movable = |pragma: &&LoopPragma| pragma.threads.is_none() && pragma.range.start < source.at;
        if own.is_empty() || !own.iter().all(is_movable) || !is_plain || !below.iter().all(is_part) || self.in_threads {
            return Vec::new();
        }
        self.out.hinted.insert(source.at);
        let text = String::from_utf8_lossy(&program.source().bytes[start_with_pragmas(program, source.at)..source.at]);
        text.trim().lines().map(|line| Line::Directive(line.trim().to_owned())).collect()
    }

    fn on_threads(&mut self, nest: &'a For, head: String, private: &[usize], below: &[&Call]) -> Vec<Line> {
        let (names, scop) = (self.scope.names, &self.ast.scop);
        let is_written = |word: &str| {
            names.region.site().parts().filter_map(Part::written).any(|id| names.region.program.text(id) == word)
        };
        let kept = below.iter().flat_map(|call| self.pragmas(call)).find_map(|pragma| pragma.threads.as_deref());
        let clauses = kept.filter(|clauses| !words(clauses.as_bytes()).any(is_written)).unwrap_or_default();
        self.in_threads = true;
        let body = self.nodes(&nest.body);
        self.in_threads = false;
        let body = self.with_temporaries(Vec::new(), private, body);
        let directive = |more: &str| {
            ["#ifdef _OPENMP".to_owned(), format!("#pragma omp parallel for{clauses}{more}"), "#endif".to_owned()]
                .map(Line::Directive)
                .to_vec()
        };
        let may_fail = below.iter().any(|call| !scop.statements[call.statement].body.calls().is_empty());
        if !may_fail || self.ast.fastmath.any() {
            return [directive(""), vec![governed(head, body)]].concat();
        }
        // Each thread has its own `errno`, and the caller must see that one of them has failed.
        self.out.uses_errno = true;
        let (failure, before) = (names.fresh("failure"), names.fresh("errno_before"));
        let watched = [
            vec![code(format!("const int {before} = errno;\nerrno = 0;"))],
            body,
            vec![code(format!("if (errno) {failure} = errno;\nerrno = {before};"))],
        ];
        let after = vec![Line::Block(head, watched.concat()), code(format!("if ({failure}) errno = {failure};"))];
        scoped(
            vec![code(format!("int {failure} = 0;"))],
            [directive(&format!(" reduction(max: {failure})")), after].concat(),
        )
    }

    /// Declares the register of a cell, and says how a lane names it.
    fn declare(&mut self, cell: &Cell) -> (Line, String) {
        let array = &self.ast.scop.arrays[cell.array];
        let name = self.scope.names.fresh(&format!("{}_held", array.name));
        let lane = format!("{name}[{}]", if cell.width > 1 { &self.scope.lane } else { "0" });
        self.scope.registers.push((cell.clone(), lane.clone()));
        (code(format!("{} {name}[{}]{};", array.element.c_name(), cell.width, self.unless_read(cell.array))), lane)
    }

    fn with_cells(&mut self, nest: &'a For, head: String) -> Vec<Line> {
        let registers = self.scope.registers.len();
        let (mut declarations, mut loads, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for cell in nest
            .cells
            .iter()
            .filter(|cell| !self.serial.contains(&cell.array) || matches!(cell.reduction, None | Some(Reduction::Sum)))
            .collect::<Vec<_>>()
        {
            let memory =
                self.scope.element(cell.array, cell.subscripts.iter().map(|value| self.scope.index(value)).collect());
            let (declaration, lane) = self.declare(cell);
            let ty = self.ast.scop.arrays[cell.array].element;
            let (initial, last, changes) = match cell.reduction {
                Some(Reduction::Sum) if !ty.is_float() => {
                    let sum = format!("({})((unsigned long){memory} + (unsigned long){lane})", ty.c_name());
                    ("0", sum, format!("{lane} != 0"))
                }
                Some(Reduction::Sum) => {
                    ("-0.0", format!("{memory} + {lane}"), format!("{lane} != 0 || !__builtin_signbit({lane})"))
                }
                Some(Reduction::Product) => ("1.0", format!("{memory} * {lane}"), format!("{lane} != 1")),
                Some(Reduction::Min) => ("__builtin_inf()", lane.clone(), format!("{lane} < {memory}")),
                Some(_) => ("-__builtin_inf()", lane.clone(), format!("{lane} > {memory}")),
                None => (memory.as_str(), lane.clone(), String::new()),
            };
            // The source may never store, and the memory may be read-only.
            let is_sure = matches!(cell.reduction, Some(Reduction::Sum | Reduction::Product))
                && nest.surely_stores(cell, &self.ast.scop);
            let guard = if is_sure || changes.is_empty() { String::new() } else { format!("if ({changes}) ") };
            declarations.push(declaration);
            if let Some(lanes) = self
                .register_lanes(cell.width, ty.bytes())
                .filter(|_| cell.reduction.is_none() && ty != Type::Bool && is_contiguous(&cell.subscripts))
            {
                for (all, to, from) in [(&mut loads, &lane, &memory), (&mut stores, &memory, &lane)] {
                    let [to, from] = [(to, true), (from, false)]
                        .map(|(text, is_stored)| self.vector_types.at(&self.scope, ty, lanes, text, is_stored));
                    all.push(self.each_register(cell.width, lanes, vec![code(format!("{to} = {from};"))]));
                }
                continue;
            }
            loads.push(self.each_lane(cell.width, vec![code(format!("{lane} = {initial};"))]));
            // From neighbouring stores, clang would put these sums in lanes, and gather an element of each row on every trip.
            let is_tempting = cell.width == 1 && ty.is_float() && reads_several_rows(&self.ast.scop, &nest.body);
            let memory = if is_tempting { format!("*(volatile {} *)&{memory}", ty.c_name()) } else { memory.clone() };
            stores.push(self.each_lane(cell.width, vec![code(format!("{guard}{memory} = {last};"))]));
        }
        let main = governed(head, self.nodes(&nest.body));
        self.scope.registers.truncate(registers);
        [declarations, loads.concat(), vec![main], stores.concat()].concat()
    }

    /// How many of `width` lanes of this size fill a register, if vector types can have that many.
    fn register_lanes(&self, width: u32, bytes: u32) -> Option<u32> {
        let lanes = width.min(self.ast.vector_bits / 8 / bytes);
        (lanes > 1 && lanes.is_power_of_two() && width.is_multiple_of(lanes)).then_some(lanes)
    }

    /// An assignment in vector types, if that is more than a copy of what is computed lane by lane.
    fn in_vector_types(&mut self, call: &Call, target: usize, value: &Expr) -> Option<Vec<Line>> {
        let (width, accesses) = (self.width, &self.ast.scop.statements[call.statement].accesses);
        let mut bytes = 1;
        value.walk(&mut |part| bytes = bytes.max(part.ty.bytes()));
        // All lanes load before any stores.
        let overlaps =
            |other: &Access| other.array == accesses[target].array && other.subscripts != accesses[target].subscripts;
        let lanes = self.register_lanes(width, bytes)?;
        let lanes = if accesses.iter().any(overlaps) { Some(width).filter(|it| it.is_power_of_two())? } else { lanes };
        let mut assignment =
            Assignment { scope: &self.scope, types: &mut self.vector_types, call, lanes, parts: Vec::new() };
        let (text, parts) = (assignment.text(target, value)?, assignment.parts);
        let (mut declarations, mut lines) = (Vec::new(), Vec::new());
        for (ty, name, value) in parts {
            declarations.push(code(format!("{} {name}[{width}];", ty.c_name())));
            lines.extend(self.each_lane(width, vec![code(format!("{name}[{}] = {value};", self.scope.lane))]));
        }
        lines.extend(self.each_register(width, lanes, vec![code(text)]));
        Some(scoped(declarations, lines))
    }

    fn each_lane(&self, width: u32, body: Vec<Line>) -> Vec<Line> {
        self.each_register(width, 1, body)
    }

    /// `body` covers `lanes` of the `width` lanes.
    fn each_register(&self, width: u32, lanes: u32, body: Vec<Line>) -> Vec<Line> {
        let lane = self.scope.lane.clone();
        let advance = if lanes == 1 { format!("{lane}++") } else { format!("{lane} += {lanes}") };
        let head = |ty: &str| format!("for ({ty}{lane} = 0; {lane} < {width}; {advance})");
        match &self.on_top {
            _ if width == 1 => body,
            None => vec![governed(head("long "), body)],
            Some(_) => scoped(vec![code(format!("long {lane};"))], vec![governed(head(""), body)]),
        }
    }

    /// For the next loop over lanes. Unrolled, its conditions would no longer be a loop to vectorize.
    fn kept_whole(&self) -> Vec<Line> {
        let lines = ["#ifdef __GNUC__", "#pragma GCC unroll 1", "#endif"].into_iter().filter(|_| self.on_top.is_none());
        lines.map(|line| Line::Directive(line.to_owned())).collect()
    }

    fn quotation<'q>(&'q self, call: &'q Call) -> Option<Quotation<'q>> {
        let (draft, text) = self.own[call.statement]?;
        Some(Quotation { scope: &self.scope, call, origin: self.ast.origins[call.statement]?, draft, text })
    }

    fn call(&mut self, call: &Call) -> Vec<Line> {
        let statement = &self.ast.scop.statements[call.statement];
        let is_serial =
            |access: &crate::model::Access| access.kind == AccessKind::Write && self.serial.contains(&access.array);
        // A partial sum in another order may overflow where none of the source's does.
        self.scope.wraps = statement.accesses.iter().any(is_serial);
        let is_quoted = !self.scope.wraps && (self.width == 1 || statement.body == Body::Opaque);
        let own = self.quotation(call).filter(|_| is_quoted).and_then(|quotation| quotation.lines());
        if own.is_none() && statement.body == Body::Opaque {
            self.unwritten = Some(call.statement);
        }
        let lines = own.unwrap_or_else(|| modelled(&self.scope, call));
        if self.width == 1 {
            return lines;
        }
        let (width, lane) = (self.width, self.scope.lane.clone());
        if let Some((test, wanted)) = statement.only_acts_if().filter(|_| call.is_seldom && call.mask.is_none()) {
            let (any, test) = (self.scope.names.fresh("any"), self.scope.expr(call, test));
            let tests =
                self.each_lane(width, vec![code(format!("{any} |= ({test}) {} 0;", if wanted { "!=" } else { "==" }))]);
            let turns = Line::Block(format!("if ({any})"), self.each_lane(width, lines));

            return scoped(vec![code(format!("int {any} = 0;"))], [self.kept_whole(), tests, vec![turns]].concat());
        }
        if let ([Action::Assign { target, value }], None, false) =
            (statement.body.actions(), &call.mask, self.scope.wraps)
            && let Some(lines) = self.in_vector_types(call, *target, value)
        {
            return lines;
        }
        match (statement.body.actions(), &call.mask) {
            // All loads before all stores is what lets a compiler use vectors without alias checks.
            ([Action::Assign { target, value }], None)
                if statement.accesses[*target].guard.is_none()
                    && self.scope.register(call, *target).is_none()
                    && !self.scope.wraps =>
            {
                let (stored, computed) = (self.scope.access(call, *target), self.scope.expr(call, value));
                let values = self.lanes.clone();
                let loads = self.each_lane(width, vec![code(format!("{values}[{lane}] = {computed};"))]);
                let stores = self.each_lane(width, vec![code(format!("{stored} = {values}[{lane}];"))]);
                scoped(vec![code(format!("{} {values}[{width}];", value.ty.c_name()))], [loads, stores].concat())
            }
            (_, None) => self.each_lane(width, lines),
            (_, Some(mask)) => {
                let masked = Line::Block(format!("if ({})", self.scope.cond(mask)), lines);
                [self.kept_whole(), self.each_lane(width, vec![masked])].concat()
            }
        }
    }
}
