//! `recompute`: each read of an array or scalar computes the value again, so that it waits for no write.

use std::rc::Rc;

use super::Step;
use super::compute::retire;
use crate::base::diag::{Diagnostic, Result, bail};
use crate::deps::DependenceKind;
use crate::legality::Analysis;
use crate::model::{Access, AccessKind, Action, Body, Expr, ExprKind, Scop, Statement, Subscript, Type, Unary};
use crate::poly::{Affine, Compare, Cond, Map, Set, iterators, last_writes};
use crate::script::suggest;
use crate::storage::touches;

/// Through how many statements a value is followed back, and how many reads it may come to.
const DEPTH: usize = 8;
const READS: usize = 256;

/// Where some instances of a read get their value from.
struct Producer {
    statement: usize,
    /// Which instances, and the producer's iterators for them.
    cond: Cond,
    args: Vec<Affine>,
}

/// An instance of one statement, in terms of the iterators of the one that is being rewritten.
#[derive(Clone, Copy)]
struct Place<'a> {
    statement: usize,
    args: &'a [Affine],
    /// The instances of the rewritten statement that come here.
    domain: &'a Set,
    depth: usize,
}

struct Rewriter<'a> {
    scop: &'a Scop,
    times: &'a [Map],
    array: usize,
    /// The arrays of which no element is written after it has been read.
    lasting: &'a [usize],
    accesses: Vec<Access>,
}

impl Step {
    pub(super) fn recompute(&mut self, name: &str) -> Result<()> {
        let input = self.plan.scop().clone();
        let Some(array) = input.arrays.iter().position(|array| array.name == name) else {
            let names: Vec<String> = input.arrays.iter().map(|array| array.name.clone()).collect();
            return Err(
                Diagnostic::new(format!("there is no array or scalar `{name}`")).note(suggest(name, "names", &names))
            );
        };
        if input.original.leaves.len() != input.statements.len()
            || input.statements.iter().any(|it| it.body == Body::Opaque)
        {
            bail!("that needs each statement in one piece, and with its body");
        }
        let (mut scop, times, mut readers) = (Scop::clone(&input), input.original.flat_maps(), Vec::new());
        let dependences = self.plan.analysis.dependences()?;
        let lasts = |&id: &usize| {
            id != array
                && !input.arrays[id].dims.is_empty()
                && !dependences.iter().any(|it| (it.array, it.kind) == (id, DependenceKind::Anti))
        };
        let lasting: Vec<usize> = (0..input.arrays.len()).filter(lasts).collect();
        for (at, statement) in scop.statements.iter_mut().enumerate() {
            if !statement.accesses.iter().any(|it| it.array == array && it.kind == AccessKind::Read) {
                continue;
            }
            let args = iterators(0..statement.iterators.len());
            let mut rewriter = Rewriter { scop: &input, times: &times, array, lasting: &lasting, accesses: Vec::new() };
            let place = Place { statement: at, args: &args, domain: &input.statements[at].domain, depth: 0 };
            statement.body = Body::Actions(rewriter.actions(statement.body.actions(), place)?);
            statement.accesses = rewriter.accesses;
            readers.push(format!("S{at}"));
        }
        if readers.is_empty() || !input.is_written(array) {
            bail!("the region does not both write and read {name}");
        }
        scop.exclusive.clear();
        self.notes.push(format!("{name} is computed again where {} read it", readers.join(", ")));
        let only_writes_it = |at: &usize| {
            let mut writes = scop.statements[*at].accesses.iter().filter(|it| it.kind == AccessKind::Write).peekable();
            writes.peek().is_some() && writes.all(|it| it.array == array)
        };
        let writers: Vec<usize> = (0..scop.statements.len()).filter(only_writes_it).collect();
        let is_read = touches(&scop, array)?.iter().any(|(_, it)| it.kind == AccessKind::Read);
        if !is_read && !input.arrays[array].dims.is_empty() && self.abandon(array) {
            writers.into_iter().for_each(|writer| retire(&mut scop, &mut self.plan.schedule, writer));
        }
        self.plan.analysis = Analysis::new(Rc::new(scop));
        Ok(())
    }
}

/// The constant that a flag has after the statement: it is set under a test that fails only if it has that already.
fn settled(statement: &Statement, flag: usize) -> Option<&Expr> {
    let [Action::If { cond, then, otherwise }] = statement.body.actions() else { return None };
    let is_write =
        |at: &usize| statement.accesses[*at].array == flag && statement.accesses[*at].kind == AccessKind::Write;
    let [write] = (0..statement.accesses.len()).filter(is_write).collect::<Vec<_>>()[..] else { return None };
    let sets =
        |arm: &'_ [Action]| arm.iter().position(|it| matches!(it, Action::Assign { target, .. } if *target == write));
    let (value, is_met) = match (sets(then), sets(otherwise)) {
        (Some(at), _) => (then[at].expr(), true),
        (_, Some(at)) => (otherwise[at].expr(), false),
        _ => return None,
    };
    let own = &statement.accesses[write];
    let known = flag_where(statement, flag, cond, !is_met);
    (own.subscripts.is_empty() && own.guard.is_none() && known.is_some() && known == integer(value)).then_some(value)
}

fn integer(expr: &Expr) -> Option<i64> {
    match &expr.kind {
        ExprKind::Int(value) => Some(*value),
        ExprKind::Cast(inner) if !expr.ty.is_float() => integer(inner).filter(|value| (0..=1).contains(value)),
        _ => None,
    }
}

/// The value that a flag must have for `cond` to have this outcome.
fn flag_where(statement: &Statement, flag: usize, cond: &Expr, is_met: bool) -> Option<i64> {
    let is_flag = |expr: &Expr| {
        let own = if let ExprKind::Cast(own) = &expr.kind { own } else { expr };
        let is_whole =
            !own.ty.is_float() && own.ty.bytes() <= expr.ty.bytes() && (own.ty == expr.ty || expr.ty == Type::INT);
        is_whole && matches!(own.kind, ExprKind::Load(at) if statement.accesses[at].array == flag)
    };
    let is_bool = cond.operands().last().unwrap_or(&cond).ty == Type::Bool;
    match &cond.kind {
        ExprKind::Unary(Unary::Not, inner) => flag_where(statement, flag, inner, !is_met),
        ExprKind::Compare(Compare::Eq, a, b) if is_met && is_flag(a) => integer(b),
        ExprKind::Compare(Compare::Ne, a, b) if !is_met && is_flag(a) => integer(b),
        _ if is_flag(cond) && (!is_met || is_bool) => Some(is_met.into()),
        _ => None,
    }
}

impl Rewriter<'_> {
    fn actions(&mut self, actions: &[Action], at: Place) -> Result<Vec<Action>> {
        let action = |action: &Action| {
            let expr = self.expr(action.expr(), at)?;
            Ok(match action {
                Action::Assign { target, .. } => Action::Assign { target: self.access(*target, at)?, value: expr },
                Action::If { then, otherwise, .. } => {
                    Action::If { cond: expr, then: self.actions(then, at)?, otherwise: self.actions(otherwise, at)? }
                }
            })
        };
        actions.iter().map(action).collect()
    }

    fn expr(&mut self, expr: &Expr, at: Place) -> Result<Expr> {
        let mut own = expr.clone();
        match &mut own.kind {
            ExprKind::Index(value) => *value = value.at(at.args),
            ExprKind::Holds(cond) => *cond = cond.at(at.args),
            ExprKind::Load(access) => return self.load(*access, expr.ty, at),
            _ => {}
        }
        for operand in own.operands_mut() {
            *operand = self.expr(operand, at)?;
        }
        Ok(own)
    }

    /// Makes an access of the statement at `at` one of the rewritten statement's.
    fn access(&mut self, position: usize, at: Place) -> Result<usize> {
        let own = &self.scop.statements[at.statement].accesses[position];
        let subscript = |subscript: &Subscript| match subscript {
            Subscript::Affine(value) => Ok(Subscript::Affine(value.at(at.args))),
            Subscript::Data(value) => self.expr(value, at).map(Subscript::Data),
        };
        let subscripts = own.subscripts.iter().map(subscript).collect::<Result<Vec<_>>>()?;
        let relation = at
            .domain
            .map_to(at.args)
            .set_tuple_name(crate::poly::Dim::Out, &crate::model::statement_name(at.statement));
        let is_whole = at.depth == 0 && self.scop.statements[at.statement].domain.is_subset(at.domain)?;
        let (relation, certain) = (relation.apply_range(&own.relation).ok()?, own.certain && is_whole);
        if self.accesses.len() == READS {
            bail!("that makes more than {READS} accesses in one statement, which is the limit");
        }
        let guard = own.guard.as_ref().map(|guard| guard.at(at.args));
        self.accesses.push(Access { subscripts, relation, certain, guard, ..own.clone() });
        Ok(self.accesses.len() - 1)
    }

    fn load(&mut self, position: usize, ty: Type, at: Place) -> Result<Expr> {
        let own = &self.scop.statements[at.statement].accesses[position];
        // What the producer read may have been overwritten since, so that is computed again too.
        let is_replaced = if at.depth == 0 {
            own.array == self.array
        } else {
            self.scop.is_written(own.array) && !self.is_lasting(own, at)
        };
        if !is_replaced {
            return Ok(Expr::new(ty, ExprKind::Load(self.access(position, at)?)));
        }
        if at.depth == DEPTH {
            bail!("`{}` is computed from its own earlier values", own.text);
        }
        let (mut rest, mut arms) = (at.domain.intersect_params(&self.scop.context), Vec::new());
        for Producer { statement, cond, args } in self.producers(at.statement, own)? {
            let (cond, args) = (cond.at(at.args), args.iter().map(|arg| arg.at(at.args)).collect::<Vec<_>>());
            let producer = &self.scop.statements[statement];
            let value = match (producer.body.actions(), settled(producer, own.array)) {
                (_, Some(constant)) => constant,
                ([Action::Assign { value, .. }], _) => value,
                _ => bail!("S{statement}, which writes `{}`, is more than one assignment", own.text),
            };
            if !rest.such_that(&cond).is_empty()? {
                let place = Place { statement, args: &args, domain: &at.domain.such_that(&cond), depth: at.depth + 1 };
                arms.push((cond.clone(), self.expr(value, place)?));
                rest = rest.such_that(&cond.negated());
            }
        }
        let last = match (rest.is_empty()?, arms.pop()) {
            (true, Some((_, value))) => value,
            (false, _) if at.depth > 0 && !self.is_untouched(own, Place { domain: &rest, ..at })? => {
                bail!("it is computed from `{}`, which is overwritten later", own.text)
            }
            (_, last) => {
                arms.extend(last);
                let unfed = at.domain.such_that(&Cond::all(arms.iter().map(|(cond, _)| cond.negated())));
                Expr::new(ty, ExprKind::Load(self.access(position, Place { domain: &unfed, ..at })?))
            }
        };
        let chosen = |otherwise: Expr, (cond, then): (Cond, Expr)| {
            let cond = Expr::new(Type::INT, ExprKind::Holds(cond));
            Expr::new(ty, ExprKind::Select(Box::new(cond), Box::new(then), Box::new(otherwise)))
        };
        Ok(arms.into_iter().rev().fold(last, chosen))
    }

    /// The element is not overwritten later, not even by the statement that reads it.
    fn is_lasting(&self, read: &Access, at: Place) -> bool {
        let accesses = &self.scop.statements[at.statement].accesses;
        self.lasting.contains(&read.array)
            && !accesses.iter().any(|it| it.array == read.array && it.kind == AccessKind::Write)
    }

    /// Nothing has written what the statement at `at` reads by the time that the rewritten statement reads it.
    fn is_untouched(&self, read: &Access, at: Place) -> Result<bool> {
        let (scop, name) = (self.scop, crate::model::statement_name(at.statement));
        let within = |relation: &Map| relation.intersect_params(&scop.context);
        let now = at.domain.map_to(at.args).set_tuple_name(crate::poly::Dim::Out, &name).apply_range(&read.relation);
        let writes = scop.accesses().filter(|it| it.array == read.array && it.kind == AccessKind::Write);
        let writes: Vec<Map> = writes.map(|it| within(&it.relation)).collect();
        let stores_last =
            matches!(scop.statements[scop.statement_of(at.domain)?].body.actions(), [Action::Assign { .. }]);
        Ok(stores_last && !read.subscripts.is_empty() && last_writes(&[within(&now)], &writes, self.times)?.is_empty())
    }

    fn producers(&self, statement: usize, read: &Access) -> Result<Vec<Producer>> {
        let (scop, is_write) = (self.scop, |it: &&Access| it.array == read.array && it.kind == AccessKind::Write);
        let reader = &scop.statements[statement];
        let mut later = reader.accesses.iter().skip_while(|it| !is_write(it));
        if later.any(|it| it.array == read.array && it.kind == AccessKind::Read) {
            bail!("S{statement} reads `{}` after it has written it", read.text);
        }
        if read.affine_subscripts().is_none() {
            bail!("data decides where `{}` is touched", read.text);
        }
        let within = |relation: &Map| relation.intersect_params(&scop.context);
        let mut writes = Vec::new();
        for writer in &scop.statements {
            if settled(writer, read.array).is_some() {
                writes.push(within(&writer.domain.map_to([])));
                continue;
            }
            for write in writer.accesses.iter().filter(is_write) {
                if !write.certain {
                    bail!("data decides whether or where `{}` is touched", write.text);
                }
                writes.push(within(&write.relation));
            }
        }
        let producer = |flow: Map| {
            let back = flow.align_params(&scop.context).reverse();
            let statement = scop.statement_of(&back.range())?;
            let args = (0..scop.statements[statement].iterators.len()).map(|at| back.output(at).expression());
            let cond = back.domain().coalesce().condition(&reader.domain.intersect_params(&scop.context))?;
            Ok(Producer { statement, cond, args: args.collect::<Result<_>>()? })
        };
        last_writes(&[within(&read.relation)], &writes, self.times)?.into_iter().map(producer).collect()
    }
}
