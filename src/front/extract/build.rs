//! Builds the [`Scop`] of a region from its drafted statements.

use std::collections::{BTreeMap, BTreeSet};

use super::assume::{self, Assumption, USUAL_SIZE};
use super::draft::{Counter, Draft, DraftStatement, Findings, Guard, Scope, Setting, Symbol};
use super::layout::{Planner, Use, flat_subscript};
use super::walk;
use crate::base::diag::{Diagnostic, Result};
use crate::front::refusal::{Cause, Refusal, VariableFault};
use crate::front::site::Site;
use crate::front::source::Source;
use crate::front::syntax::{VariableId, constant};
use crate::model::{
    Access, AccessKind, Array, FinalCounter, Leaf, Loop, Param, Schedule, Scop, Statement, Storage, Subscript,
    statement_name,
};
use crate::poly::{Affine, Cond, Dim, Map, Set, Var};

pub struct Model {
    /// Still without its symbol, default sizes and list of assumptions.
    pub scop: Scop,
    pub draft: Draft,
    /// What each array of `scop` stands for.
    pub arrays: Vec<Symbol>,
    /// What is assumed of the parameters: each claim, and the condition that secures it.
    pub claims: Vec<(String, Cond)>,
    /// For an array whose last subscripts all start from a place that need not lie in a row: that place.
    pub shifts: BTreeMap<usize, Affine>,
    /// Why no code can take the region's place, although it has a model.
    pub unwritable: Option<Refusal>,
    /// The parameters whose default sizes the file gives.
    pub suggested: Vec<usize>,
    /// One of its loops never ends.
    pub is_endless: bool,
}

/// What may be given up so that a region has a model.
#[derive(Clone, Copy, PartialEq)]
pub enum Leniency {
    None,
    OpaqueStatements,
    NoCode,
}

/// Walks the region again until a walk finds out nothing that would have changed it.
pub fn build(site: &Site, leniency: Leniency) -> Result<Model> {
    let source = site.program.source();
    let (normal, first) = match leniency {
        Leniency::None => walk::writable_walk(site),
        Leniency::OpaqueStatements => walk::lenient_walk(site),
        Leniency::NoCode => walk::walk_to_review(site),
    }
    .map_err(|refusal| refusal.placed(source))?;
    let (mut findings, mut first) = (Findings::default(), Some(first));
    loop {
        let draft = first.take().map_or_else(|| walk::walk(site, &normal, &findings), Ok);
        let mut draft = draft.map_err(|refusal| refusal.placed(source))?;
        let count = |it: &Findings| it.stored.len() + it.rowless.len() + it.flat.len() + it.unread.len();
        let before = count(&findings);
        let is_read = |id| draft.accesses().any(|it| it.array == Symbol::Variable(id) && it.kind == AccessKind::Read);
        let is_unread = |&&id: &&VariableId| {
            !is_read(id) && (site.declares(id) && !draft.hoisted.contains(&id) || !site.is_read_later(id))
        };
        findings.unread.extend(normal.replaced.iter().filter(is_unread));
        findings.flat.extend(needless_products(&draft));
        // A variable may have been loaded as data before it turned out to be a parameter.
        let is_settled = draft.params.is_sorted() && draft.accesses().all(|it| !draft.params.contains(&it.array));
        if draft.params != findings.params && !is_settled || count(&findings) > before {
            findings.params = draft.params;
            findings.params.sort();
            continue;
        }
        let pragmas = site.loop_pragmas();
        draft.pragmas = pragmas.clone().unwrap_or_default();
        let model = Builder::new(site, source, &draft)?.finish()?;
        let array = |symbol: Symbol| model.arrays.iter().position(|it| *it == symbol).map(|at| &model.scop.arrays[at]);
        for access in draft.accesses().filter(|it| array(it.array).is_none_or(|array| !array.linearised)) {
            let has_product = flat_subscript(access).is_some_and(|it| it.has_fixed_product());
            match has_product && !findings.flat.contains(&access.array) {
                true => drop(findings.flat.insert(access.array)),
                false => findings
                    .rowless
                    .extend((!access.fits.is_empty() && count(&findings) == before).then_some(access.array)),
            }
        }
        for guard in &draft.guards {
            findings.stored.extend(is_changed_by_its_body(guard, &model.scop)?.then_some(guard.predicate));
        }
        if count(&findings) == before {
            let unwritable = pragmas.err().or(normal.unwritable);
            return Ok(Model { draft, unwritable, is_endless: normal.is_endless, ..model });
        }
        findings.params = draft.params;
    }
}

/// Arrays that gain nothing from being cut into rows at a product of parameters, and so need no assumption about it.
fn needless_products(draft: &Draft) -> Vec<Symbol> {
    let is_one_loop = draft.statements.iter().all(|it| it.scope.loops.len() < 2);
    let arrays: BTreeSet<Symbol> = draft.accesses().map(|access| access.array).collect();
    let is_needless = |array: &Symbol| {
        let own = || draft.accesses().filter(|access| access.array == *array);
        let Some(flat) = own().map(flat_subscript).collect::<Option<Vec<_>>>() else { return false };
        let are_alike = flat.iter().all(|it| it.fixed_products() == flat[0].fixed_products());
        let has_rows = flat.iter().any(|it| it.minus(&it.fixed_products()).affine().is_none());
        flat.iter().any(|it| it.has_fixed_product())
            && (is_one_loop || !has_rows)
            && (are_alike || own().all(|access| access.kind == AccessKind::Read))
    };
    arrays.into_iter().filter(is_needless).collect()
}

fn is_changed_by_its_body(guard: &Guard, scop: &Scop) -> Result<bool> {
    let per_test = |statement: &Statement, relation: &Map| {
        relation.project_out(Dim::In, guard.depth, statement.iterators.len() - guard.depth).reset_tuple_id(Dim::In)
    };
    let under = &scop.statements[guard.statements.clone()];
    for (reader, read) in under.iter().flat_map(|s| s.accesses[guard.reads.clone()].iter().map(move |read| (s, read))) {
        for (writer, write) in under.iter().flat_map(|s| s.accesses.iter().map(move |write| (s, write))) {
            if write.kind == AccessKind::Write && write.array == read.array {
                let both = per_test(reader, &read.relation).intersect(&per_test(writer, &write.relation));
                if !both.intersect_params(&scop.context).is_empty()? {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

fn unique(name: String, taken: &BTreeSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.clone()).chain(numbered).find(|name| !taken.contains(name)).unwrap_or(name)
}

struct Builder<'a> {
    site: &'a Site<'a>,
    source: &'a Source,
    draft: &'a Draft,
    space: Set,
    possible: Set,
    symbols: Vec<Symbol>,
    names: Vec<String>,
    /// Names that no iterator may have.
    reserved: BTreeSet<String>,
}

impl<'a> Builder<'a> {
    fn new(site: &'a Site, source: &'a Source, draft: &'a Draft) -> Result<Builder<'a>> {
        let touched: BTreeSet<_> = draft.accesses().map(|access| access.array).collect();
        let counters: BTreeSet<_> = draft.settings.iter().map(|setting| Symbol::Variable(setting.variable)).collect();
        let space = draft.space(site.program);
        let possible = assume::possible(&space, &draft.param_types(site.program));
        let symbols = touched.iter().chain(&counters).copied().collect();
        let mut builder =
            Builder { site, source, draft, space, possible, symbols, names: Vec::new(), reserved: BTreeSet::new() };
        builder.choose_names(touched.len())?;
        Ok(builder)
    }

    /// It is passed to the generated code, and not merely scratch space of the region.
    fn is_external(&self, symbol: Symbol) -> bool {
        let Some(id) = symbol.variable() else { return false };

        let is_scratch = || {
            self.site.program.variables[id].is_scalar() && !self.site.reads_first(id) && !self.site.is_read_later(id)
        };
        let is_temporary = self.site.declares(id) || self.is_written(symbol) && is_scratch();
        self.draft.hoisted.contains(&id) || !is_temporary
    }

    fn is_written(&self, symbol: Symbol) -> bool {
        self.draft.accesses().any(|access| access.array == symbol && access.kind == AccessKind::Write)
    }

    /// What is outside the region keeps its name; temporaries and iterators make way.
    fn choose_names(&mut self, touched: usize) -> Result<()> {
        let program = self.site.program;
        let mut taken = BTreeSet::new();
        let external = self.symbols.iter().filter(|&&symbol| self.is_external(symbol));
        for symbol in self.draft.params.iter().chain(external) {
            if !taken.insert(symbol.name(program)) {
                let at = symbol.variable().map_or(self.site.range.start, |id| program.variables[id].at);
                return Err(
                    Refusal::new(at, Cause::Variable(symbol.name(program), VariableFault::Twice)).placed(self.source)
                );
            }
        }
        let called: Vec<String> =
            self.draft.statements.iter().flat_map(|it| it.body.calls()).map(String::from).collect();
        taken.extend(called.iter().cloned());
        let loops = self.draft.statements.iter().flat_map(|draft| &draft.scope.loops);
        taken.extend(loops.map(|counter| program.variables[counter.variable].name.clone()));
        for &symbol in &self.symbols {
            let name =
                if self.is_external(symbol) { symbol.name(program) } else { unique(symbol.name(program), &taken) };
            taken.insert(name.clone());
            self.names.push(name);
        }
        let params = self.draft.params.iter().map(|param| param.name(program));
        self.reserved = params.chain(self.names[..touched].iter().cloned()).chain(called).collect();
        Ok(())
    }

    fn iterators(&self, scope: &Scope) -> Vec<String> {
        let mut taken = self.reserved.clone();
        let name = |counter: &Counter| {
            let name = unique(self.site.program.variables[counter.variable].name.clone(), &taken);
            taken.insert(name.clone());
            name
        };
        scope.loops.iter().map(name).collect()
    }

    /// Still without its draft.
    fn finish(self) -> Result<Model> {
        let (program, drafts) = (self.site.program, &self.draft.statements);
        let mut statements: Vec<_> = drafts.iter().enumerate().map(|(id, draft)| self.statement(id, draft)).collect();
        let mut assumptions = self.draft.assumptions.clone();
        let (mut accesses, mut shifts) = (BTreeMap::new(), BTreeMap::new());
        let arrays = (0..self.symbols.len()).map(|id| {
            let (array, shift) = self.array(id, &statements, &mut accesses, &mut assumptions)?;
            shifts.extend(shift.map(|shift| (id, shift)));
            Ok(array)
        });
        let mut arrays = arrays.collect::<Result<Vec<_>>>()?;
        accesses.into_iter().for_each(|((statement, _), access)| statements[statement].accesses.push(access));
        let (context, claims) = self.context(&assumptions, &statements)?;
        for (id, array) in arrays.iter_mut().enumerate().filter(|(_, it)| it.dims.iter().skip(1).any(Option::is_none)) {
            array.size_by_use(id, &statements, &context)?;
            for access in statements.iter().flat_map(|it| &it.accesses).filter(|it| it.array == id) {
                let indirect = array.dims.iter_mut().zip(&access.subscripts).skip(1);
                for (extent, _) in indirect.filter(|(_, subscript)| matches!(subscript, Subscript::Data(_))) {
                    *extent = extent.take().map(|used| Affine::greatest([used, USUAL_SIZE.into()]));
                }
            }
        }
        let counters = self
            .symbols
            .iter()
            .enumerate()
            .filter_map(|(array, &symbol)| self.final_counter(array, symbol, &context).transpose());
        let param = |symbol: &Symbol| Param {
            formula: self.draft.formulas.get(symbol).map(|(formula, _)| formula.clone()),
            is_local: symbol.origin().is_some_and(|id| {
                use crate::front::syntax::Home::{Local, Register};
                matches!(program.variables[id].home, Local | Register)
            }),
            ..Param::new(symbol.name(program), symbol.ty(program))
        };
        let entry_value =
            |(array, symbol): (usize, &Symbol)| Some((array, self.draft.entries.get(&symbol.variable()?)?.clone()));
        let scop = Scop {
            name: self.site.function.name.clone(),
            symbol: String::new(),
            params: self.draft.params.iter().map(param).collect(),
            final_counters: counters.collect::<Result<_>>()?,
            entry_values: self.symbols.iter().enumerate().filter_map(entry_value).collect(),
            original: original_order(drafts, &statements),
            context,
            arrays,
            statements,
            assumptions: Vec::new(),
            tested: Vec::new(),
            unmodelled: self.draft.unmodelled.clone(),
            departure: None,
            serial_only: None,
            exclusive: Default::default(),
        };
        Ok(Model {
            scop,
            draft: Draft::default(),
            arrays: self.symbols,
            claims,
            shifts,
            unwritable: None,
            suggested: Vec::new(),
            is_endless: false,
        })
    }

    /// Still without its accesses.
    fn statement(&self, id: usize, draft: &DraftStatement) -> Statement {
        let iterators = self.iterators(&draft.scope);
        Statement {
            domain: draft.scope.points(&self.space.tuple(&statement_name(id), &iterators)),
            iterators,
            accesses: Vec::new(),
            body: draft.body.clone(),
            text: draft.text.clone(),
            span: self.source.span(&draft.range),
        }
    }

    fn array(
        &self,
        id: usize,
        statements: &[Statement],
        accesses: &mut BTreeMap<(usize, usize), Access>,
        assumptions: &mut Vec<Assumption>,
    ) -> Result<(Array, Option<Affine>)> {
        let (symbol, name) = (self.symbols[id], &self.names[id]);
        let (mut places, mut uses) = (Vec::new(), Vec::new());
        for (statement, draft) in self.draft.statements.iter().enumerate() {
            for (position, touch) in draft.accesses.iter().enumerate().filter(|(_, touch)| touch.array == symbol) {
                places.push((statement, position));
                uses.push(Use {
                    access: touch,
                    domain: statements[statement].domain.such_that(&Cond::all(touch.when.clone())),
                });
            }
        }
        let mut declared = symbol.variable().and_then(|id| self.draft.shapes.get(&id)).cloned().unwrap_or_default();
        if let (Symbol::Members(id, _, member), Some(Some(last))) = (symbol, declared.last_mut())
            && let crate::front::syntax::Element::Struct { bytes } = self.site.program.variables[id].element
        {
            *last = last.clone() * (bytes / i64::from(member.bytes()));
        }
        let declared = &declared;
        let is_external = self.is_external(symbol);
        let is_one_loop = self.draft.statements.iter().all(|it| it.scope.loops.len() < 2);
        let planner = Planner { name, uses: &uses, possible: &self.possible, is_one_loop };
        let mut layout = if is_external { planner.plan(declared)? } else { planner.plan_declared(declared)? };
        assumptions.append(&mut layout.assumptions);
        if let (Some(used), false, Some(None)) = (uses.first(), is_external, layout.dims.first()) {
            let cause = Cause::Variable(name.clone(), VariableFault::Overrun);
            return Err(Refusal::new(used.access.range.start, cause).placed(self.source));
        }
        // It stands for whatever some pointers lead to, and two of those need not be equal.
        let is_anywhere = symbol.variable().is_some_and(|id| {
            let own = &self.site.program.variables[id];
            own.is_pointer && matches!(own.origin, crate::front::syntax::Origin::Computed)
        });
        for ((place, used), subscripts) in places.into_iter().zip(&uses).zip(layout.subscripts) {
            let mut access = Access::new(&used.domain, id, used.access.kind, subscripts, used.access.text.clone());
            access.certain &= used.access.when.is_empty() && !is_anywhere;
            access.relation = access.relation.ok()?;
            accesses.insert(place, access);
        }
        let element = symbol.ty(self.site.program);
        let is_read_later = |id: VariableId| !layout.dims.is_empty() || self.site.is_read_later(id);
        let array = Array {
            name: name.clone(),
            element,
            storage: if is_external { Storage::External } else { Storage::Temporary },
            live_out: is_external && symbol.variable().is_some_and(is_read_later),
            unseen: matches!(symbol, Symbol::Variable(id) if self.site.is_unseen(id)),
            unshared: layout.dims.is_empty() && symbol.variable().is_some_and(|id| self.site.is_unshared(id)),
            linearised: layout.linearised,
            align: element.bytes(),
            dims: layout.dims,
        };
        Ok((array, layout.shift))
    }

    /// What the parameters' types say, where that is more than a limit of 32 or 64 bits.
    fn natural_context(&self) -> Set {
        let types = self.draft.param_types(self.site.program);
        let natural = types.iter().enumerate().map(|(position, &ty)| {
            let (value, (least, greatest)) = (Affine::from(Var::Param(position)), constant::range(ty));
            match ty.bytes() {
                ..4 => assume::within(&value, least as i64, greatest as i64),
                _ if least == 0 => value.compare(crate::poly::Compare::Ge, 0),
                _ => true.into(),
            }
        });
        self.space.grid(0).such_that(&Cond::all(natural)).params()
    }

    fn context(&self, assumptions: &[Assumption], statements: &[Statement]) -> Result<(Set, Vec<(String, Cond)>)> {
        let natural = self.natural_context();
        let choices: [fn(&Assumption) -> &Set; 2] = [|assumption| &assumption.simple, |assumption| &assumption.exact];
        let mut excluded = None;
        for chosen in choices {
            let mut claims: Vec<(&str, Set)> = Vec::new();
            for assumption in assumptions {
                match claims.iter_mut().find(|(claim, _)| *claim == assumption.claim) {
                    Some((_, set)) => *set = set.intersect(chosen(assumption)).coalesce(),
                    None => claims.push((&assumption.claim, chosen(assumption).clone())),
                }
            }
            let context = claims.iter().fold(natural.clone(), |context, (_, set)| context.intersect(set).coalesce());
            excluded = if claims.is_empty() { None } else { self.excluded(&context, statements)? };
            if excluded.is_none() {
                let test = |(claim, set): (&str, Set)| Ok((claim.to_owned(), set.condition(&natural)?));
                return Ok((context.remove_redundancies().ok()?, claims.into_iter().map(test).collect::<Result<_>>()?));
            }
        }
        let claims: BTreeSet<_> = assumptions.iter().map(|assumption| assumption.claim.clone()).collect();
        let error = Diagnostic::new("this statement can run only at sizes for which these cannot all hold:");
        let at = self.draft.statements[excluded.unwrap_or(0)].range.start;
        Err(self.source.place(claims.into_iter().fold(error, Diagnostic::note), at))
    }

    /// A statement that can run, but never in `context`.
    fn excluded(&self, context: &Set, statements: &[Statement]) -> Result<Option<usize>> {
        for (id, statement) in statements.iter().enumerate() {
            let runs = statement.domain.intersect_params(&self.possible);
            if runs.intersect_params(context).is_empty()? && !runs.is_empty()? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The value that is set last: the greatest of all points `(time, value)`.
    fn final_counter(&self, array: usize, symbol: Symbol, context: &Set) -> Result<Option<FinalCounter>> {
        let own = |setting: &&Setting| symbol == Symbol::Variable(setting.variable);
        let settings: Vec<_> = self.draft.settings.iter().filter(own).collect();
        let Some(depth) = settings.iter().map(|setting| setting.scope.loops.len()).max() else { return Ok(None) };
        let mut points = self.space.grid(2 * depth + 2);
        points = settings.iter().fold(points.none(), |points, setting| {
            let mut time = Vec::new();
            for (depth, counter) in setting.scope.loops.iter().enumerate() {
                time.extend([Affine::from(counter.id as i64), Affine::from(Var::Iter(depth)) * counter.step.signum()]);
            }
            time.push((setting.id as i64).into());
            time.resize(2 * depth + 1, 0.into());
            time.push(setting.value.clone());
            points.union(&setting.scope.points(&self.space.grid(setting.scope.loops.len())).map_to(&time).range())
        });
        let last = points.intersect_params(context).lexmax().project_out(Dim::Out, 0, 2 * depth + 1);
        let when = last.params().coalesce().condition(context)?;
        Ok(Some(FinalCounter { array, when, value: last.dim_max(0).expression()? }))
    }
}

fn original_order(drafts: &[DraftStatement], statements: &[Statement]) -> Schedule {
    let leaf = |(id, (draft, statement)): (usize, (&DraftStatement, &Statement))| {
        let loops = draft.scope.loops.iter().zip(&statement.iterators).enumerate().map(|(depth, (counter, name))| {
            let value = Affine::from(Var::Iter(depth)) * counter.step.signum();
            Loop { descending: counter.step < 0, ..Loop::new(counter.id, name, value) }
        });
        Leaf { statement: id, domain: statement.domain.clone(), loops: loops.collect() }
    };
    Schedule::new(drafts.iter().zip(statements).enumerate().map(leaf).collect())
}
