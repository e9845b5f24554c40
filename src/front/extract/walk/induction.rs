//! Integers and pointers that move by the same amount in every trip, as in `*d++ = a[k++]`.
//!
//! The amount is guessed from one walk of the body. It is kept only if a walk that starts from the guess
//! for some trip ends on the guess for the next, which proves it for all of them.

use super::Walker;
use super::terms::{Address, Integer};
use crate::front::extract::draft::{Counter, Symbol};
use crate::front::extract::polynomial::Polynomial;
use crate::front::refusal::Reading;
use crate::front::site::flow::reads_first;
use crate::front::syntax::{Loop, Part, VariableId};
use crate::poly::{Affine, Rounding, Var};

#[derive(Clone)]
enum Value {
    Integer(Integer),
    Pointer(Address),
}

#[derive(Clone)]
pub struct Induction {
    variable: VariableId,
    /// Before the loop; none if it is still what the region was entered with.
    start: Option<Value>,
    drift: Polynomial,
    /// It does not wrap around.
    exact: bool,
}

impl Value {
    fn moved(&self, by: &Polynomial, exact: bool) -> Value {
        match self {
            Value::Integer(start) => {
                Value::Integer(Integer { value: start.value.plus(by), exact: start.exact && exact })
            }
            Value::Pointer(start) => Value::Pointer(start.moved(by)),
        }
    }

    /// How far it is from `start`, and whether it is free of wrapping.
    fn since(&self, start: &Value) -> Option<(Polynomial, bool)> {
        match (self, start) {
            (Value::Integer(end), Value::Integer(start)) => Some((end.value.minus(&start.value), end.exact)),
            (Value::Pointer(end), Value::Pointer(start)) => Some((end.since(start)?, true)),
            _ => None,
        }
    }
}

impl Induction {
    /// How far it has moved once the loop's counter is `value`.
    fn distance(&self, counter: &Counter, value: Affine) -> Polynomial {
        let gone = value - counter.first.clone();
        match self.drift.as_constant() {
            Some(drift) if drift % counter.step == 0 => (gone * (drift / counter.step)).into(),
            _ => self.drift.times(&(gone * counter.step.signum()).divided(counter.step.abs(), Rounding::Floor).into()),
        }
    }
}

impl Walker<'_> {
    fn value_of(&self, variable: VariableId) -> Option<Value> {
        let pointer = || self.pointers.get(&variable).cloned().map(Value::Pointer);
        self.known.get(&variable).cloned().map(Value::Integer).or_else(pointer)
    }

    fn set_value(&mut self, variable: VariableId, value: Value) {
        match value {
            Value::Integer(value) if !value.value.is_modest() => {}
            Value::Integer(value) => drop(self.known.insert(variable, value)),
            Value::Pointer(address) if !address.is_modest() => {}
            Value::Pointer(address) => drop(self.pointers.insert(variable, address)),
        }
    }

    /// Whether nothing in the region can have written the integer yet.
    pub(super) fn is_as_entered(&self, variable: VariableId) -> bool {
        !self.changed.contains(&variable) && !self.site.declares(variable)
    }

    /// What an integer that the region writes holds when the region starts.
    pub(super) fn entry_value(&mut self, variable: VariableId, at: usize) -> Reading<Integer> {
        let value = match self.site.initial_constant(variable) {
            Some(value) => value.into(),
            None => self.parameter(Symbol::Entry(variable), at)?,
        };
        self.out.entries.insert(variable, value.clone());
        Ok(Integer::exactly(value))
    }

    /// The variables that each trip takes over from the one before.
    pub(super) fn possible_inductions(&self, of: &Loop) -> Vec<Induction> {
        let mut written: Vec<_> = of.repeated().flat_map(Part::all).filter_map(Part::written).collect();
        written.sort_unstable();
        written.dedup();
        let candidate = |variable: VariableId| {
            let own = self.variable(variable);
            let is_index = self.survey.indexing.contains(&variable) && own.integer().is_some();
            let is_carried = of.repeated().any(|part| reads_first([part], variable));
            let start = self.value_of(variable);
            let fits = (own.is_pointer || is_index) && is_carried && !self.survey.counters.contains(&variable);
            let has_start = start.is_some() || is_index && self.is_as_entered(variable);
            (fits && has_start).then_some(Induction { variable, start, drift: Polynomial::default(), exact: true })
        };
        written.into_iter().filter_map(candidate).collect()
    }

    /// Walks the innermost loop of the scope by `trip`, with as many of `guesses` as prove true, and gives those.
    pub(super) fn walk_with_inductions(
        &mut self,
        at: usize,
        mut guesses: Vec<Induction>,
        trip: &dyn Fn(&mut Self) -> Reading<()>,
    ) -> Reading<Vec<Induction>> {
        let (mut params, mut is_first) = (Vec::new(), true);
        while !guesses.is_empty() {
            let mut probe = self.clone();
            let walked = probe.walk_from(at, &guesses, &params, trip);
            self.steps = probe.steps;
            let (assumed, found) = match walked {
                Ok(walked) => walked,
                // Without the guesses, a lost pointer would hide the real cause.
                Err(cause) => return trip(self).map(|()| Vec::new()).map_err(|_| cause),
            };
            let is_borne_out = |(assumed, found): (&Induction, &Option<Induction>)| {
                found.as_ref().is_some_and(|found| found.drift == assumed.drift && (found.exact || !assumed.exact))
            };
            let borne_out: Vec<bool> = assumed.iter().zip(&found).map(is_borne_out).collect();
            if !borne_out.contains(&false) {
                *self = probe;
                return Ok(assumed);
            }
            let next = guesses.into_iter().zip(found).zip(borne_out).filter(|(_, holds)| is_first || *holds);
            guesses = next.filter_map(|((guess, found), _)| Some(Induction { start: guess.start, ..found? })).collect();
            (params, is_first) = (probe.out.params, false);
        }
        trip(self).map(|()| Vec::new())
    }

    /// One walk from `guesses`, whose drifts count in `params`: each as it was assumed, and as it came out.
    fn walk_from(
        &mut self,
        at: usize,
        guesses: &[Induction],
        params: &[Symbol],
        trip: &dyn Fn(&mut Self) -> Reading<()>,
    ) -> Reading<(Vec<Induction>, Vec<Option<Induction>>)> {
        let depth = self.scope.loops.len() - 1;
        let (mut assumed, mut values, uses) = (Vec::new(), Vec::new(), self.out.member_uses.len());
        for guess in guesses {
            let start = match &guess.start {
                Some(start) => start.clone(),
                None => Value::Integer(self.entry_value(guess.variable, at)?),
            };
            let own = |param: usize| guess.drift.mentions(Var::Param(param)).then(|| self.parameter(params[param], at));
            let own = (0..params.len()).map(own).map(Option::transpose).collect::<Reading<Vec<_>>>()?;
            let drift = guess.drift.substitute(&|var| if let Var::Param(at) = var { own[at].clone() } else { None });
            let exact = guess.exact && !matches!(start, Value::Integer(Integer { exact: false, .. }));
            let induction = Induction { variable: guess.variable, start: Some(start.clone()), drift, exact };
            let value = start.moved(&induction.distance(&self.scope.loops[depth], Var::Iter(depth).into()), exact);
            self.set_value(guess.variable, value.clone());
            self.out.inductions.insert(guess.variable);
            values.push(value);
            assumed.push(induction);
        }
        // The source reads these only where the body names them, which may be in a loop that never runs.
        self.out.member_uses.truncate(uses);
        trip(self)?;
        let outcome = |(assumed, start): (&Induction, &Value)| {
            let (drift, exact) = self.value_of(assumed.variable)?.since(start)?;
            (!drift.mentions(Var::Iter(depth))).then(|| Induction { drift, exact, ..assumed.clone() })
        };
        let found = assumed.iter().zip(&values).map(outcome).collect();
        Ok((assumed, found))
    }

    /// Gives each the value that it has when the loop ends with its counter at `exit`.
    pub(super) fn finish_inductions(&mut self, inductions: Vec<Induction>, counter: &Counter, exit: &Affine) {
        for induction in inductions {
            let Some(start) = &induction.start else { continue };
            self.set_value(
                induction.variable,
                start.moved(&induction.distance(counter, exit.clone()), induction.exact),
            );
        }
    }
}
