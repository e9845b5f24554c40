//! Walks a region's statements and drafts its model, or says why it is not static control.

mod address;
mod assign;
mod bounds;
mod control;
mod extents;
mod frozen;
mod index;
mod induction;
mod loops;
mod opaque;
mod own_text;
mod terms;
mod value;

use std::collections::{BTreeMap, BTreeSet};

use self::frozen::Freezing;
use self::terms::{Address, Integer};
use super::draft::{Draft, DraftAccess, Findings, MemberUse, Scope};
use crate::base::limits::NESTING;
use crate::front::normal::freeze::Invariants;
use crate::front::normal::{Normal, Pointers, drift, is_step, normalize, shape};
use crate::front::refusal::{Cause, Reading, Refusal, VariableFault};
use crate::front::site::Site;
use crate::front::syntax::{
    Construct, Element, Expr, ExprKind, Origin, Part, Program, Stmt, StmtKind, Ty, Variable, VariableId,
};
use crate::model;
use crate::poly::{self, Cond};

/// What a look at the whole region tells of its variables.
struct Survey<'a> {
    written: BTreeSet<VariableId>,
    written_again: BTreeSet<VariableId>,
    invariants: Invariants<'a>,
    /// It has no loop inside another.
    is_one_loop: bool,
    counters: BTreeSet<VariableId>,
    /// Those that a subscript, a bound or a condition depends on.
    indexing: BTreeSet<VariableId>,
}

/// A condition inside a statement or a loop's header, under which some of it is evaluated.
#[derive(Clone)]
struct Proviso {
    cond: Cond,
    /// Otherwise data decides too.
    is_exact: bool,
}

#[derive(Clone)]
struct Walker<'a> {
    site: &'a Site<'a>,
    program: &'a Program,
    findings: &'a Findings,
    survey: &'a Survey<'a>,
    freezing: Freezing,
    /// A statement that cannot be modelled is opaque, and no refusal.
    is_lenient: bool,
    out: Draft,
    /// The variables that may have been written by now.
    changed: BTreeSet<VariableId>,
    /// Those that only name an index, and need no storage.
    substituted: BTreeSet<VariableId>,
    /// The present values of variables that the region writes.
    known: BTreeMap<VariableId, Integer>,
    pointers: BTreeMap<VariableId, Address>,
    scope: Scope,
    /// The conditions on data around the present statement, and the accesses that they make.
    guards: Vec<model::Expr>,
    guard_accesses: Vec<DraftAccess>,
    /// The present statement's accesses so far, and what its next is made under.
    accesses: Vec<DraftAccess>,
    when: Vec<Proviso>,
    /// The present statement does something of which only the accesses are known.
    is_opaque: bool,
    /// Values that are taken not to wrap around, still to be proved or assumed.
    pending: Vec<index::Unwrapped>,
    next_id: usize,
    next_predicate: usize,
    depth: usize,
    steps: usize,
}

/// Whether the region is static control.
pub fn check(site: &Site) -> Reading<()> {
    let checked = poly::budget("reading the region", || {
        Ok(site
            .loop_pragmas()
            .and_then(|_| writable_walk(site))
            .and_then(|(normal, _)| normal.unwritable.map_or(Ok(()), Err)))
    });
    checked.unwrap_or_else(|error| Err(Refusal::new(site.range.start, Cause::Failed(error))))
}

/// As [`writable_walk`], but the model may be one for which no code can be written.
pub fn walk_to_review(site: &Site) -> Reading<(Normal, Draft)> {
    writable_walk(site).or_else(|refusal| {
        if !matches!(
            *refusal.cause.innermost(),
            Cause::LoadedPointer(_) | Cause::PointerValue(_) | Cause::UnplacedPointer(_) | Cause::Variable(..)
        ) {
            return Err(refusal);
        }
        let normal = normalize(site, Pointers::Words);
        match walk(site, &normal, &Findings::default()) {
            Ok(draft) => Ok((Normal { unwritable: Some(refusal), ..normal }, draft)),
            Err(_) => Err(refusal),
        }
    })
}

/// As [`writable_walk`], with opaque statements where nothing else will do.
pub fn lenient_walk(site: &Site) -> Reading<(Normal, Draft)> {
    writable_walk(site).or_else(|refusal| {
        let normal = Normal { is_lenient: true, ..normalize(site, Pointers::Followed) };
        walk(site, &normal, &Findings::default()).map(|draft| (normal, draft)).map_err(|_| refusal)
    })
}

/// The normal form that has a model, and a first draft of that.
pub fn writable_walk(site: &Site) -> Reading<(Normal, Draft)> {
    let (variables, normal) = (&site.program.variables, normalize(site, Pointers::Followed));
    match walk(site, &normal, &Findings::default()) {
        Ok(draft) => Ok((normal, draft)),
        Err(_) if normal.parts().filter_map(Part::written).any(|id| variables[id].is_pointer) => {
            let normal = normalize(site, Pointers::Offsets);
            walk(site, &normal, &Findings::default()).map(|draft| (normal, draft))
        }
        Err(refusal) => Err(refusal),
    }
}

pub fn walk(site: &Site, normal: &Normal, findings: &Findings) -> Reading<Draft> {
    let (program, statements) = (site.program, &normal.statements);
    refuse_unfollowable(site, normal)?;
    let hoisted = site.hoisted().into_iter().flat_map(Stmt::declarations).filter_map(Stmt::declared).collect();
    let named: BTreeSet<VariableId> = normal.parts().flat_map(Part::names).copied().collect();
    let offsets = named.iter().filter(|&&id| matches!(program.variables[id].origin, Origin::Offset(_)));
    let entries = offsets.map(|&id| (id, 0.into())).collect();
    let aliases =
        site.aliases().into_iter().filter(|it| named.contains(&it.pointer) && named.contains(&it.base)).collect();
    let mut walker = Walker {
        site,
        program,
        findings,
        survey: &survey(site, statements),
        freezing: Freezing::Nothing,
        is_lenient: normal.is_lenient,
        out: Draft { params: findings.params.clone(), aliases, hoisted, named, entries, ..Draft::default() },
        changed: BTreeSet::new(),
        substituted: BTreeSet::new(),
        known: BTreeMap::new(),
        pointers: BTreeMap::new(),
        scope: Scope::default(),
        guards: Vec::new(),
        guard_accesses: Vec::new(),
        accesses: Vec::new(),
        when: Vec::new(),
        is_opaque: false,
        pending: Vec::new(),
        next_id: 0,
        next_predicate: 0,
        depth: 0,
        steps: 0,
    };
    walker.start_pointers();
    walker.block(statements)?;
    walker.find_first_extents();
    if !walker.out.unmodelled.is_empty() && opaque::complete(site, &mut walker.out).is_none() {
        return Err(Refusal::new(site.range.start, Cause::Control("this loop")));
    }
    Ok(walker.out)
}

/// Refuses variables that mean more than their types say.
fn refuse_unfollowable(site: &Site, normal: &Normal) -> Reading<()> {
    let program = site.program;
    let is_struct = |id: &VariableId| matches!(program.variables[*id].element, Element::Struct { .. });
    let structs: BTreeSet<_> = normal.parts().filter_map(|part| part.expr()?.variable()).filter(is_struct).collect();
    for part in normal.parts() {
        let is_size = matches!(part.expr().map(|expr| &expr.kind), Some(ExprKind::Size(..)));
        for id in part.names().iter().copied().chain(part.stmt().and_then(Stmt::declared)) {
            let fault = match &program.variables[id].attributes {
                attributes if attributes.cleanup && site.declares(id) => VariableFault::Cleanup,
                _ if is_size && structs.contains(&id) => VariableFault::MeasuredStruct,
                attributes => match &attributes.obstacle {
                    Some(name) => VariableFault::Attribute(name.clone()),
                    None => continue,
                },
            };
            return Err(Refusal::new(part.range().start, Cause::Variable(program.text(id).to_owned(), fault)));
        }
    }
    Ok(())
}

fn survey<'a>(site: &'a Site<'a>, statements: &[Stmt]) -> Survey<'a> {
    let (program, parts) = (site.program, statements.iter().flat_map(Stmt::all).collect::<Vec<Part>>());
    let indices = parts.iter().flat_map(|&part| match part {
        Part::Stmt(Stmt { kind: StmtKind::Loop(_), .. }) => part.children().into_iter().rev().skip(1).collect(),
        Part::Stmt(Stmt { kind: StmtKind::If { cond, .. } | StmtKind::Assume(cond), .. }) => vec![cond.part()],
        Part::Stmt(stmt) if stmt.declared().is_some_and(|id| !program.variables[id].is_scalar()) => part.children(),
        Part::Expr(expr) if expr.ty.is_address() || matches!(expr.kind, ExprKind::Subscript { .. }) => part.children(),
        _ => Vec::new(),
    });
    let mut indexing: BTreeSet<VariableId> = indices.flat_map(Part::named).collect();
    let loops = || parts.iter().filter_map(|part| part.stmt()?.as_loop());
    // An integer that moves steadily and is also read is no sum, and no recurrence either.
    for of in loops() {
        let repeated = || of.repeated().flat_map(Part::all);
        let mut mentions: BTreeMap<VariableId, usize> = BTreeMap::new();
        repeated().flat_map(Part::names).for_each(|id| *mentions.entry(*id).or_default() += 1);
        let moves = |it: &&Expr| is_step(of, it);
        let stepped: BTreeSet<VariableId> =
            repeated().filter_map(Part::expr).filter(moves).filter_map(Expr::written).collect();
        indexing.extend(stepped.into_iter().filter(|id| mentions.get(id) > Some(&1) && drift(of, *id).is_some()));
    }
    loop {
        let defines = |part: &Part| part.written().is_some_and(|id| indexing.contains(&id));
        let more: Vec<_> =
            parts.iter().copied().filter(defines).flat_map(Part::named).filter(|id| !indexing.contains(id)).collect();
        if more.is_empty() {
            break;
        }
        indexing.extend(more);
    }
    let counter = |part: &Part| Some(shape::shape(program, part.stmt()?.as_loop()?, 0).ok()?.counter);
    let mut written = BTreeSet::new();
    let written_again = parts.iter().filter_map(|part| part.written()).filter(|&id| !written.insert(id)).collect();
    let (invariants, is_one_loop) = (Invariants::of(site, statements), loops().count() == 1);
    Survey {
        written,
        written_again,
        invariants,
        is_one_loop,
        counters: parts.iter().filter_map(counter).collect(),
        indexing,
    }
}

impl<'a> Walker<'a> {
    fn variable(&self, id: VariableId) -> &'a Variable {
        &self.program.variables[id]
    }

    fn id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    fn fault<T>(&self, at: usize, variable: VariableId, fault: VariableFault) -> Reading<T> {
        Err(Refusal::new(at, Cause::Variable(self.program.shown(variable), fault)))
    }

    /// Bounds the recursion and the work, which calls that are put in line can multiply.
    fn deeper<T>(&mut self, at: usize, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        const STEPS: usize = 2_000_000;
        self.steps += 1;
        if self.depth >= NESTING || self.steps > STEPS {
            return Err(Refusal::new(
                at,
                if self.steps > STEPS { Cause::TooLarge } else { Cause::Unknown(Construct::TooDeep) },
            ));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs `work` and, if it fails, forgets the parameters and assumptions that it added.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        let (params, assumptions, uses) =
            (self.out.params.len(), self.out.assumptions.len(), self.out.member_uses.len());
        let pending = self.pending.len();
        let result = work(self);
        if result.is_err() {
            self.out.params.truncate(params);
            self.out.assumptions.truncate(assumptions);
            self.out.member_uses.truncate(uses);
            self.pending.truncate(pending);
        }
        result
    }

    /// Runs `work` for code that is reached only where `cond` holds, and perhaps not even there.
    fn at_most_where<T>(&mut self, cond: Cond, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.provided(Proviso { cond, is_exact: false }, work)
    }

    fn exactly_where<T>(&mut self, cond: Cond, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.provided(Proviso { cond, is_exact: true }, work)
    }

    fn provided<T>(&mut self, proviso: Proviso, work: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.when.push(proviso);
        let result = work(self);
        self.when.pop();
        result
    }

    fn conds(&self) -> Vec<Cond> {
        self.when.iter().map(|proviso| proviso.cond.clone()).collect()
    }

    /// Notes that the source comes to a variable here, if pointers lead to it.
    fn note_use(&mut self, variable: Option<VariableId>) {
        let Some(member) = variable.filter(|&id| self.variable(id).text.is_some()) else { return };
        let root = self.program.parents(member).last().unwrap_or(member);
        self.out.named.extend([member, root]);
        for operand in self.variable(root).frozen().into_iter().flat_map(|expr| expr.part().named()) {
            self.out.named.insert(operand);
            self.note_use(Some(operand));
        }
        let scope = Scope { loops: self.scope.loops.clone(), conds: [self.scope.conds.clone(), self.conds()].concat() };
        let is_certain = self.guards.is_empty() && self.when.iter().all(|proviso| proviso.is_exact);
        self.out.member_uses.push(MemberUse { member, scope, is_certain });
    }

    /// The refusal for an expression that has no meaning in the model.
    fn unsupported(&self, expr: &Expr) -> Refusal {
        let cause = match (&expr.kind, &expr.ty) {
            (ExprKind::Unknown(unknown), _) => Cause::Unknown(unknown.construct.clone()),
            (ExprKind::Assign { .. } | ExprKind::Step { .. } | ExprKind::Comma(..), _) => {
                Cause::SideEffect(self.program.quote(expr))
            }
            (ExprKind::Call { name, .. }, _) => Cause::Call(name.clone()),
            (_, Ty::Other(name)) => Cause::Type(name.to_string()),
            (_, Ty::Record(record)) => Cause::Type(record.spelling.clone()),
            (_, Ty::Void) => Cause::Type("void".to_owned()),
            (_, Ty::Address(_) | Ty::Number(_)) => Cause::PointerValue(self.program.quote(expr)),
        };
        Refusal::new(expr.range.start, cause)
    }
}
