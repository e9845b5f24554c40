//! Counted loops: their counters, bounds, steps and final values.

use super::Walker;
use super::bounds::Limit;
use super::frozen::Freezing;
use super::index::Trust;
use super::terms::Integer;
use crate::base::limits;
use crate::front::extract::assume::{Outlook, examine, possible};
use crate::front::extract::draft::{Counter, Setting};
use crate::front::normal::shape::{Shape, shape};
use crate::front::refusal::{Cause, LoopFault, Reading, Refusal, VariableFault};
use crate::front::syntax::{Expr, Loop, Part, Stmt, VariableId, constant};
use crate::model::Type;
use crate::poly::{Affine, Compare, Cond, Var};

/// What a loop's header comes to.
struct Header {
    counter: Counter,
    /// What must hold for the loop to be entered.
    entry: Cond,
    /// The value that it leaves in its counter.
    exit: Integer,
}

fn loop_fault<T>(blamed: &Expr, fault: LoopFault) -> Reading<T> {
    Err(Refusal::new(blamed.range.start, Cause::Loop(fault)))
}

impl Walker<'_> {
    pub(super) fn counted_loop(&mut self, stmt: &Stmt, of: &Loop) -> Reading<()> {
        let (at, shape) = (stmt.range.start, shape(self.program, of, stmt.range.start)?);
        self.refuse_if_counting(shape.counter, at)?;
        of.start.iter().try_for_each(|start| self.statement(start))?;
        let first = self.first_value(at, shape.counter)?;
        if self.scope.loops.len() == limits::SOURCE_DEPTH {
            return Err(Refusal::new(at, Cause::Limit(limits::SOURCE_DEPTH, "loops in one nest")));
        }
        let guesses = self.possible_inductions(of);
        of.repeated().for_each(|part| self.forget(part));
        let outside = self.scope.clone();
        self.known.insert(shape.counter, Integer::exactly(Var::Iter(outside.loops.len())));
        let Header { counter, entry, exit } = self.freezing(Freezing::All, |this| match shape.step {
            Some(step) => this.header(&shape, step, first),
            None => this.countdown(&shape, first),
        })?;
        self.scope.loops.push(counter.clone());
        self.scope.conds.extend(entry.as_constant().is_none_or(|holds| !holds).then_some(entry));
        let inductions = self.walk_with_inductions(at, guesses, &|this| this.trip(&shape, counter.step))?;
        self.scope = outside;
        self.forget(stmt.part());
        if let Some(exit) = exit.value.affine() {
            self.finish_inductions(inductions, &counter, &exit);
        }
        self.set_counter(shape.counter, exit, at)
    }

    fn trip(&mut self, shape: &Shape, step: i64) -> Reading<()> {
        let next = Affine::from(Var::Iter(self.scope.loops.len() - 1)) + step;
        self.block(shape.body)?;
        for (at, &after) in shape.after.iter().enumerate() {
            if at == shape.before_step {
                self.known.insert(shape.counter, Integer::exactly(next.clone()));
            }
            self.statement(&after.clone().into_invented())?;
        }
        Ok(())
    }

    fn first_value(&mut self, at: usize, counter: VariableId) -> Reading<Affine> {
        let variable = self.variable(counter);
        if self.is_as_entered(counter) {
            let value = self.entry_value(counter, at)?;
            self.known.insert(counter, value);
        }
        let Some(Integer { value, exact }) = self.known.get(&counter).cloned() else {
            return self.fault(at, counter, VariableFault::UnknownStart);
        };
        let value = self.without_products(&value, at)?;
        let Some(first) = value.affine() else { return self.fault(at, counter, VariableFault::ProductInCounter) };
        if !exact {
            let (start, text) = (self.pending.len(), format!("the first value of `{}`", variable.name));
            self.must_fit(value, variable.number().unwrap_or(Type::INT), text, at);
            self.settle(start, Trust::Possible)?;
        }
        Ok(first)
    }

    fn header(&mut self, shape: &Shape, step: &Expr, first: Affine) -> Reading<Header> {
        let (name, quoted) = (&self.variable(shape.counter).name, self.program.quote(shape.cond));
        let var = Var::Iter(self.scope.loops.len());
        let (start, uses) = (self.pending.len(), self.out.member_uses.len());
        let by = self.step_size(step, var)?;
        let cond = self.condition(shape.cond).map_err(|it| it.within(|cause| Cause::InBound(quoted.clone(), cause)))?;
        self.note_first_test(uses, var, &first);
        let mut limit = Limit { var, first: first.clone(), step: by, entry: Vec::new(), meets: Vec::new() };
        let last = match limit.last(&cond, true) {
            Ok(Some(last)) => last,
            Ok(None) if Cond::all(limit.entry.clone()).as_constant() == Some(false) => first.clone() - by,
            _ => {
                return loop_fault(
                    shape.cond,
                    LoopFault::Unbounded { cond: quoted, counter: name.clone(), upward: by > 0 },
                );
            }
        };
        let counter =
            Counter { id: self.id(), variable: shape.counter, at: shape.at, first: first.clone(), last, step: by };
        let entry = Cond::all(limit.entry);
        let exit = Affine::select(entry.clone(), counter.exit(), first);
        let ty = self.variable(shape.counter).number().unwrap_or(Type::INT);
        if !ty.is_signed() || constant::promoted(ty) != ty {
            self.must_fit(Affine::from(var).into(), ty, format!("the loop counter `{name}`"), shape.cond.range.start);
        }
        // The condition is also tested for the value that ends the loop.
        self.scope.loops.push(Counter { last: exit.clone(), ..counter.clone() });
        let settled = self.settle(start, Trust::Possible);
        self.scope.loops.pop();
        settled?;
        self.must_end(Cond::all(limit.meets), shape.cond)?;
        Ok(Header { counter, entry, exit: Integer::exactly(exit) })
    }

    /// Of the members that a condition has used from `uses` on: those of its first test are used for certain.
    fn note_first_test(&mut self, uses: usize, counter: Var, first: &Affine) {
        for mut used in self.out.member_uses.split_off(uses) {
            let (mut later, conds) = (used.clone(), &mut used.scope.conds);
            later.scope.conds.retain(|cond| !cond.uses(&|var| var == counter));
            later.is_certain &= later.scope.conds.len() == conds.len();
            // `a && b` tests `b` later only if it did at first; `a || b` may come to it at any time.
            let may_come_later = conds.iter().any(|cond| cond.uses(&|var| var == counter));
            conds.iter_mut().for_each(|cond| *cond = cond.substitute(&|var| (var == counter).then(|| first.clone())));
            self.out.member_uses.extend([used].into_iter().chain(may_come_later.then_some(later)));
        }
    }

    fn countdown(&mut self, shape: &Shape, start: Affine) -> Reading<Header> {
        self.must_end(start.clone().compare(Compare::Ge, 0), shape.cond)?;
        let counter = Counter {
            id: self.id(),
            variable: shape.counter,
            at: shape.at,
            first: start - 1,
            last: 0.into(),
            step: -1,
        };
        Ok(Header { counter, entry: true.into(), exit: Integer { exact: false, ..Integer::exactly(-1) } })
    }

    fn must_end(&mut self, meets: Cond, cond: &Expr) -> Reading<()> {
        let quoted = self.program.quote(cond);
        let ends = self.assume(meets, format!("the counter meets the bound in {quoted}"), cond.range.start)?;
        if ends { Ok(()) } else { loop_fault(cond, LoopFault::StepsPast(quoted)) }
    }

    /// Takes it that `holds` does wherever the code is reached, unless that cannot be.
    pub(super) fn assume(&mut self, holds: Cond, claim: String, at: usize) -> Reading<bool> {
        if holds.as_constant() == Some(true) {
            return Ok(true);
        }
        let space = self.out.space(self.program);
        let domain = self.scope.points(&space.grid(self.scope.loops.len()));
        let possible = possible(&space, &self.out.param_types(self.program));
        let outlook = examine(&domain, &holds, &possible, &true.into(), || claim.clone());
        match outlook.map_err(|error| Refusal::new(at, Cause::Failed(error)))? {
            Outlook::Proved => {}
            Outlook::Assumable(assumption) => self.out.assumptions.push(assumption),
            Outlook::Hopeless => return Ok(false),
        }
        Ok(true)
    }

    fn step_size(&mut self, step: &Expr, var: Var) -> Reading<i64> {
        let next = self.attempt(|this| this.assigned_integer(step));
        match next.ok().and_then(|next| next.value.minus(&Affine::from(var).into()).as_constant()) {
            Some(by) if by != 0 && by.abs() <= limits::FACTOR => Ok(by),
            Some(by) if by != 0 => loop_fault(step, LoopFault::LongStep),
            _ => loop_fault(step, LoopFault::VariableStep(self.program.quote(step))),
        }
    }

    pub(super) fn refuse_if_counting(&self, variable: VariableId, at: usize) -> Reading<()> {
        match self.scope.loops.iter().any(|counter| counter.variable == variable) {
            true => self.fault(at, variable, VariableFault::ModifiedCounter),
            false => Ok(()),
        }
    }

    /// Forgets the values of the variables that `part` may write.
    pub(super) fn forget(&mut self, part: Part) {
        for variable in part.all().filter_map(Part::written) {
            self.changed.insert(variable);
            self.pointers.remove(&variable);
            // Writing an outer loop's counter is refused where it happens.
            if self.scope.loops.iter().all(|counter| counter.variable != variable) {
                self.known.remove(&variable);
            }
        }
    }

    /// Counters have no storage in the model; only a value that outlasts the region is stored.
    pub(super) fn set_counter(&mut self, variable: VariableId, value: Integer, at: usize) -> Reading<()> {
        if self.lasts(variable) && self.site.is_read_later(variable) {
            if !self.guards.is_empty() || !self.when.is_empty() {
                return self.fault(at, variable, VariableFault::EndsByData);
            }
            let Some(value) = self.without_products(&value.value, at)?.affine() else {
                return self.fault(at, variable, VariableFault::ProductInCounter);
            };
            self.note_use(Some(variable));
            let (id, scope) = (self.id(), self.scope.clone());
            self.out.settings.retain(|earlier| earlier.variable != variable || !scope.encloses(&earlier.scope));
            self.out.settings.push(Setting { id, variable, scope, value });
        }
        self.known.insert(variable, value);
        Ok(())
    }

    /// The variable is still in scope after the region.
    pub(super) fn lasts(&self, variable: VariableId) -> bool {
        !self.site.declares(variable) || self.out.hoisted.contains(&variable)
    }
}
