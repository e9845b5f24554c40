//! What comes before generated code: the variables that the model has and the source has not, and the tests of
//! what it assumes.

use std::collections::BTreeSet;

use super::expr::Scope;
use super::inspect::Inspection;
use super::lines::{Line, code};
use super::names::Names;
use crate::base::diag::Result;
use crate::front::Region;
use crate::front::extract::assume::WIDEST_PARAMETER;
use crate::front::extract::draft::{Fit, Symbol};
use crate::front::premises::overlap::{Object, subscript_inputs};
use crate::front::premises::{Premises, wide_params};
use crate::front::syntax::{Gate, Origin, Program, TemplateArgument, VariableId, constant};
use crate::model::{Subscript, numbered};
use crate::poly::{Affine, Cond, Dim, Set};

/// In a trial, the harness says whether the arrays are apart, and generated code counts that it runs.
pub const APART: &str = "scopex_apart";
pub const RAN: &str = "scopex_ran";
/// The tokens that its argument expands to.
pub const MACROS: [(&str, &str); 2] = [("SCOPEX_TEXT", "(x) SCOPEX_QUOTED(x)"), ("SCOPEX_QUOTED", "(x) #x")];

#[derive(Default)]
pub struct Checks {
    /// Each with its name, since only those that are used may be declared.
    pub declarations: Vec<(String, Line)>,
    pub statements: Vec<Line>,
    /// All must hold for generated code to run.
    pub conditions: Vec<String>,
}

pub struct Writer<'a> {
    region: &'a Region,
    program: &'a Program,
    scope: Scope<'a>,
    out: Checks,
}

impl<'a> Writer<'a> {
    /// `names` are those of the source's own order.
    pub fn new(names: &'a Names<'a>) -> Writer<'a> {
        Writer {
            region: names.region,
            program: &names.region.program,
            scope: Scope::new(names),
            out: Checks::default(),
        }
    }

    fn require(&mut self, condition: String) {
        self.out.conditions.extend((!self.out.conditions.contains(&condition)).then_some(condition));
    }

    fn require_cond(&mut self, cond: Cond) {
        for part in if let Cond::All(parts) = cond { parts } else { vec![cond] } {
            let text = self.scope.cond(&part);
            self.require(if matches!(part, Cond::Compare(..)) { text } else { format!("({text})") });
        }
    }

    fn declare(&mut self, name: &str, declaration: String) {
        self.out.declarations.push((name.to_owned(), code(declaration)));
    }

    /// `expression`, which lies behind `gate`, or 0 where the source would not pass that.
    fn following(&mut self, gate: Option<Gate>, expression: String) -> String {
        let Some(followed) = self.region.premises.followed.iter().find(|it| Some(it.gate) == gate) else {
            return expression;
        };
        self.require_cond(followed.is_settled.clone());
        match followed.is_valid.as_constant() {
            Some(true) => expression,
            _ => format!("({} ? {expression} : 0)", self.scope.cond(&followed.is_valid)),
        }
    }

    /// Compiled code has the row lengths that the model chose for an array which a bare nest does not declare.
    pub fn require_rows(&mut self, array: usize) {
        let names = self.scope.names;
        if names.variable(array).is_some_and(|id| self.program.variables[id].is_sized_by_use()) {
            let size = |levels: usize| format!("sizeof {}{}", names.arrays[array], "[0]".repeat(levels));
            for (at, length) in names.scop.arrays[array].dims.iter().enumerate().skip(1) {
                let length = length.iter().map(|length| self.scope.operand(length)).collect::<String>();
                self.require(format!("(long)({} / {}) == {length}", size(at), size(at + 1)));
            }
        }
    }

    /// The value of a variable, read in advance.
    pub fn value(&mut self, id: VariableId) -> String {
        self.following(self.program.gates(id).next(), self.program.text(id).to_owned())
    }

    /// An expression that needs only the address of a variable, which takes no load of the last step to it.
    pub fn addressing(&mut self, id: VariableId, expression: String) -> String {
        let gate = match self.program.gates(id).next() {
            Some(Gate::Followed(pointer)) if !self.program.is_cpp => self.program.gates(pointer).next(),
            gate => gate,
        };
        self.following(gate, expression)
    }

    /// Parameters that lie behind a pointer come after those that tell whether it is followed.
    fn declare_params(&mut self) {
        let (program, model) = (self.program, &self.region.model);
        let rank = |at: usize| {
            let behind = model.draft.params[at].origin().and_then(|id| program.gates(id).next());
            self.region.premises.followed.iter().position(|it| Some(it.gate) == behind)
        };
        let mut order: Vec<usize> = (0..model.scop.params.len()).collect();
        order.sort_by_key(|&at| model.scop.sources(at).into_iter().filter_map(rank).max());
        for (symbol, param) in order.into_iter().map(|at| (&model.draft.params[at], &model.scop.params[at])) {
            let value = match *symbol {
                Symbol::Extent { array, dimension } => {
                    let size = |levels: usize| format!("sizeof {}{}", program.text(array), "[0]".repeat(levels));
                    format!("{part} ? (long)({} / {part}) : 0", size(dimension), part = size(dimension + 1))
                }
                Symbol::Computed(_) => model.draft.formulas[symbol].1.clone(),
                Symbol::Variable(id) if program.variables[id].text.is_none() => continue,
                Symbol::Variable(id) | Symbol::Entry(id) => self.value(id),
                Symbol::Members(..) | Symbol::Predicate(_) => continue,
            };
            self.declare(&param.name, format!("const {} {} = {value};", param.ty.c_name(), param.name));
        }
    }

    /// Pointers that are members, and arrays of structs as arrays of their members.
    fn declare_arrays(&mut self) {
        let (program, model) = (self.program, &self.region.model);
        for (symbol, array) in model.arrays.iter().zip(&model.scop.arrays) {
            let Some((id, variable)) = symbol.variable().map(|id| (id, &program.variables[id])) else { continue };
            let (name, text) = (&array.name, program.text(id));
            if let Symbol::Members(_, others, _) = *symbol {
                let (_, spelling) = &model.draft.records[&id][others];
                let lengths = array.dims.iter().skip(1).flatten().filter(|_| !array.linearised);
                let rows: String = lengths.map(|length| format!("[{}]", self.scope.operand(length))).collect();
                let start = if variable.is_pointer { self.value(id) } else { self.addressing(id, text.to_owned()) };
                let declarator = if rows.is_empty() { format!("*{name}") } else { format!("(*{name}){rows}") };
                self.declare(name, format!("{spelling} {declarator} = ({spelling} (*){rows}){start};"));
            } else if let Origin::Offset(_) = variable.origin {
                self.declare(name, format!("long {name} = 0;"));
            } else if variable.text.is_some() && variable.is_pointer {
                let value = self.value(id);
                self.declare(name, format!("__typeof__({text}) {name} = {value};"));
            }
        }
    }

    /// `untestable` stands for a test of overlap where none can be made.
    pub fn finish(mut self, premises: &Premises, untestable: &str, tested: &[Cond]) -> Result<Checks> {
        let (program, model) = (self.program, &self.region.model);
        self.declare_params();
        self.declare_arrays();
        for (used, tokens) in &self.region.premises.build.texts {
            self.require(format!("!__builtin_strcmp(SCOPEX_TEXT(({used})), SCOPEX_TEXT(({tokens})))"));
        }
        for (name, argument) in &self.region.premises.instance {
            self.require(match argument {
                TemplateArgument::Type(ty) => format!("__is_same({name}, {ty})"),
                TemplateArgument::Value(value) => format!("(long){name} == {value}"),
            });
        }
        for alias in &model.draft.aliases {
            let (pointer, base) = (self.value(alias.pointer), self.value(alias.base));
            self.require(format!("{pointer} == {base} + {}", alias.offset));
        }
        for param in wide_params(model).map(|at| &model.scop.params[at]) {
            let (name, widest) = (&param.name, format!("(1L << {})", WIDEST_PARAMETER.ilog2()));
            let least = param.ty.is_signed().then(|| format!("{name} >= -{widest} && "));
            self.require(format!("{}{name} <= {widest}", least.unwrap_or_default()));
        }
        self.require_cond(Cond::all(model.claims.iter().map(|(_, cond)| cond).chain(tested).cloned()));
        for (statement, draft) in model.draft.statements.iter().enumerate() {
            for (access, fit) in
                draft.accesses.iter().enumerate().flat_map(|(at, it)| it.fits.iter().map(move |fit| (at, fit)))
            {
                self.fit_tests(statement, access, fit)?.into_iter().for_each(|test| self.require(test));
            }
        }
        match premises.unbounded {
            Some(_) => self.require(untestable.to_owned()),
            None => self.overlap_tests(program, premises)?,
        }
        Ok(self.out)
    }

    fn overlap_tests(&mut self, program: &Program, premises: &Premises) -> Result<()> {
        let names = self.scope.names;
        let mut ends = vec![(String::new(), String::new()); premises.objects.len()];
        for (at, object) in premises.tested() {
            let (from, to) = self.range(program, object)?;
            ends[at] = (names.fresh(&format!("{}_from", object.name)), names.fresh(&format!("{}_to", object.name)));
            self.declare(&ends[at].0, format!("unsigned long {} = {from};", ends[at].0));
            self.declare(&ends[at].1, format!("unsigned long {} = {to};", ends[at].1));
        }
        let apart =
            |&(a, b): &(usize, usize)| format!("({} <= {} || {} <= {})", ends[a].1, ends[b].0, ends[b].1, ends[a].0);
        let (measured, label) = (premises.measured(), names.fresh("inspected"));
        let inputs = subscript_inputs(self.scope.scop, &measured);
        let is_among = |arrays: &BTreeSet<usize>, at: usize| {
            premises.objects[at].array.is_some_and(|array| arrays.contains(&array))
        };
        let endangered: Vec<_> =
            premises.pairs.iter().filter(|&&(a, b)| is_among(&inputs, a) || is_among(&inputs, b)).collect();
        let address = numbered("address").find(|name| names.is_free(name)).unwrap_or_default();
        let changed = inputs.iter().copied().filter(|&id| names.scop.is_written(id));
        let starts = changed.filter_map(|id| Some((id, self.value(names.variable(id)?)))).collect();
        let cover = |array: usize, element: &str| {
            let at =
                premises.objects.iter().position(|it| it.array == Some(array)).filter(|_| measured.contains(&array))?;
            let ((from, to), end) = (&ends[at], format!("{address} + sizeof {element}"));
            let widen = format!(
                "const unsigned long {address} = (unsigned long)&{element};\nif ({address} < {from}) {from} = {address};\nif ({end} > {to}) {to} = {end};"
            );
            let stops = endangered
                .iter()
                .filter(|(a, b)| at == *a || at == *b)
                .map(|pair| code(format!("if (!{}) goto {label};", apart(pair))));
            Some(vec![Line::Block(String::new(), std::iter::once(code(widen)).chain(stops).collect())])
        };
        let mut inspection = Inspection { names, inputs: &inputs, starts: &starts, cover: &cover }.lines();
        if !inspection.is_empty() {
            let is_indirect = |at: usize| {
                self.scope.scop.accesses().any(|it| {
                    Some(it.array) == premises.objects[at].array
                        && matches!(it.subscripts.first(), Some(Subscript::Data(_)))
                })
            };
            let may_stop = endangered
                .iter()
                .any(|&&(a, b)| [a, b].into_iter().any(|at| is_among(&measured, at) && is_indirect(at)));
            inspection.extend(may_stop.then(|| code(format!("{label}:;"))));
            let safe: Vec<String> =
                self.out.conditions.iter().cloned().chain(endangered.iter().copied().map(apart)).collect();
            let head = if safe.is_empty() { String::new() } else { format!("if ({})", safe.join(" && ")) };
            self.out.statements.push(Line::Block(head, inspection));
        }
        premises.pairs.iter().for_each(|pair| self.require(apart(pair)));
        Ok(())
    }

    /// The least and greatest value along one dimension. Where there is no point, they are arbitrary.
    fn bounds(&self, points: &Set, dimension: usize) -> Result<[Affine; 2]> {
        let points = points.intersect_params(&self.scope.scop.context);
        let after = points.dim(Dim::Out)? - dimension - 1;
        let line = points.project_out(Dim::Out, dimension + 1, after).project_out(Dim::Out, 0, dimension);
        let ends =
            |line: &Set| -> Result<[Affine; 2]> { Ok([line.dim_min(0).expression()?, line.dim_max(0).expression()?]) };
        // Without its strides the set is wider, but its bounds may be much shorter to write.
        let loose = line.remove_divs().coalesce();
        if !loose.is_bounded()? {
            return ends(&line);
        }
        let (loose, exact) = (ends(&loose)?, (!loose.is_equal(&line)?).then(|| ends(&line)).transpose()?);
        Ok(exact.filter(|exact| exact.iter().all(Affine::is_linear)).unwrap_or(loose))
    }

    /// The addresses that an object's accesses lie between, in whole rows.
    fn range(&mut self, program: &Program, object: &Object) -> Result<(String, String)> {
        let (scop, text) = (self.scope.scop, program.text(object.variable));
        let Some(id) = object.array.filter(|_| object.is_unsized) else {
            let text = program.storage(object.variable).unwrap_or_default();
            let start = self.addressing(object.variable, format!("(unsigned long)&{text}"));
            return Ok((start.clone(), format!("{start} + sizeof {text}")));
        };
        let mut bounds = Vec::new();
        for access in scop.accesses().filter(|it| it.array == id && matches!(it.subscripts[0], Subscript::Affine(_))) {
            let reached = access.relation.range().project_out(Dim::Out, 1, access.subscripts.len() - 1);
            if !reached.intersect_params(&scop.context).is_empty()? {
                bounds.push(self.bounds(&reached, 0)?);
            }
        }
        if bounds.is_empty() {
            return Ok(("~0UL".to_owned(), "0".to_owned()));
        }
        let (array, name) = (&scop.arrays[id], &self.scope.names.arrays[id]);
        let start = match name == text {
            true => self.addressing(object.variable, format!("(unsigned long){name}")),
            false => format!("(unsigned long){name}"),
        };
        let shift =
            self.region.model.shifts.get(&id).map(|shift| format!(" + sizeof *{name} * {}", self.scope.operand(shift)));
        let start = start + &shift.unwrap_or_default();
        let lengths = array.dims.iter().skip(1).flatten().filter(|_| array.linearised);
        let scale: String = lengths.map(|length| format!(" * {}", self.scope.operand(length))).collect();
        let at = |row: Affine| match row.as_constant() {
            Some(0) => start.clone(),
            _ => format!("{start} + sizeof *{name} * {}{scale}", self.scope.operand(&row)),
        };
        let least = Affine::least(bounds.iter().map(|[least, _]| least.clone()));
        Ok((at(least), at(Affine::greatest(bounds.iter().map(|[_, greatest]| greatest.clone() + 1)))))
    }

    /// In `double`, which is exact over the range of 32 bits and cannot overflow beyond it.
    fn fit_tests(&self, statement: usize, access: usize, fit: &Fit) -> Result<Vec<String>> {
        let access = &self.scope.scop.statements[statement].accesses[access];
        let mut flat = [String::new(), String::new()];
        for (dimension, length) in self.scope.scop.arrays[access.array].dims.iter().enumerate() {
            for (text, bound) in flat.iter_mut().zip(self.bounds(&access.relation.range(), dimension)?) {
                *text = match length {
                    Some(length) if dimension > 0 => {
                        format!("({text} * {} + {})", self.scope.operand(length), self.scope.operand(&bound))
                    }
                    _ => format!("(double){}", self.scope.operand(&bound)),
                };
            }
        }
        let ((least, greatest), offset) = (constant::range(fit.ty), self.scope.operand(&fit.offset));
        Ok(vec![format!("{} - {offset} >= {least}.0", flat[0]), format!("{} - {offset} <= {greatest}.0", flat[1])])
    }
}
