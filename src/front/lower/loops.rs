//! Counted loops: their counters, bounds, steps and final values.

use super::super::constant;
use super::super::syntax::{Kind, Node, Program};
use super::index::{Integer, Trust};
use super::{Counter, Lowerer, Lowering, Refusal, Setting, refuse};
use crate::base::limits;
use crate::model::{Binary, Type};
use crate::poly::{Affine, Compare, Cond, Rounding, Var};

/// The parts of a loop that counts.
pub struct Shape<'a> {
    at: usize,
    pub counter: usize,
    start: Vec<&'a Node>,
    cond: &'a Node,
    /// None where the condition steps too, as in `i-- > 0`.
    step: Option<&'a Node>,
    body: &'a [Node],
    /// What else the header does after each trip.
    after: Vec<&'a Node>,
    /// How many of those come before the counter's own step.
    before_step: usize,
}

pub fn shape<'a>(program: &Program, node: &'a Node) -> Lowering<Shape<'a>> {
    let (start, cond, mut after, mut body) = match (&node.kind, node.children.as_slice()) {
        (Kind::For, [start, cond, step, body]) => (start.comma_parts(), cond, step.comma_parts(), body.statements()),
        (Kind::While, [cond, body]) => (Vec::new(), cond, Vec::new(), body.statements()),
        _ => return Err(Refusal::new(node.range.start, String::new())),
    };
    let at = node.range.start;
    if cond.kind == Kind::Empty {
        refuse!(node, "this loop has no condition, so its bound is not known");
    }
    if let Some(counter) = counted_down(cond) {
        return Ok(Shape { at, counter, start, cond, step: None, body, before_step: after.len(), after });
    }
    if let (true, [rest @ .., last]) = (after.is_empty(), body) {
        (body, after) = (rest, vec![last]);
    }
    let counts = |step: &&Node| {
        let counter = step.written().filter(|&id| program.variables[id].integer().is_some_and(|ty| ty != Type::Bool));
        counter.is_some_and(|id| cond.mentions(id))
    };
    let Some(position) = after.iter().position(counts) else {
        let keyword = if node.kind == Kind::For { "for" } else { "while" };
        let cause = match cond.all().any(|inner| matches!(inner.kind, Kind::Subscript | Kind::Dereference)) {
            true => "depends on array data",
            false => "tests no integer counter that steps once at the end of each trip",
        };
        refuse!(node, "this `{keyword}` loop is not static control: its exit, {}, {cause}", program.quote(cond));
    };
    let step = after.remove(position);
    Ok(Shape {
        at,
        counter: step.written().unwrap_or(0),
        start,
        cond,
        step: Some(step),
        body,
        after,
        before_step: position,
    })
}

/// The counter of the conditions `i-- > 0` and `i--`.
fn counted_down(cond: &Node) -> Option<usize> {
    let tested = match cond.kind {
        Kind::Compare(Compare::Gt | Compare::Ne) if cond.children[1].bare().kind == Kind::Int(0) => &cond.children[0],
        _ => cond,
    };
    tested
        .written()
        .filter(|_| tested.kind == Kind::Step { how: Binary::Sub, postfix: true } && tested.integer().is_some())
}

/// The loop does not set `variable`, but tests and steps it.
pub fn counts_on_from(node: &Node, variable: Option<usize>) -> bool {
    let cond = match (&node.kind, node.children.as_slice()) {
        (Kind::While, [cond, _]) => cond,
        (Kind::For, [start, cond, ..]) if start.kind == Kind::Empty => cond,
        _ => return false,
    };
    variable.is_some_and(|id| cond.mentions(id) && node.all().any(|inner| inner.written() == Some(id)))
}

impl Counter {
    /// The values that it takes, as the iterator at `depth`.
    pub fn runs(&self, depth: usize) -> Cond {
        let value = Affine::from(Var::Iter(depth));
        let (from, to) = if self.step > 0 { (Compare::Ge, Compare::Le) } else { (Compare::Le, Compare::Ge) };
        let on_stride = (value.clone() - self.first.clone()).remainder(self.step.abs(), Rounding::Floor);
        let bounds = [value.clone().compare(from, self.first.clone()), value.compare(to, self.last.clone())];
        Cond::all(bounds.into_iter().chain([on_stride.compare(Compare::Eq, 0)]))
    }

    /// The first value that fails the test.
    fn exit(&self) -> Affine {
        let (first, last) = (self.first.clone(), self.last.clone());
        match self.step {
            1 => Affine::greatest([first, last + 1]),
            -1 => Affine::least([first, last - 1]),
            step => {
                let trips = ((last - first.clone()) * step.signum()).divided(step.abs(), Rounding::Floor) + 1;
                first + Affine::greatest([trips, 0.into()]) * step
            }
        }
    }
}

/// What a loop's condition says about its counter, as the iterator `var`.
struct Limit {
    var: Var,
    first: Affine,
    step: i64,
    /// What must hold for there to be any trip.
    entry: Vec<Cond>,
    /// What must hold for a test with `!=` to end the loop.
    meets: Vec<Cond>,
}

impl Limit {
    /// The last value for which `cond` holds; none if it never stops the loop.
    fn last(&mut self, cond: &Cond, alone: bool) -> Result<Option<Affine>, ()> {
        let up = self.step > 0;
        let nearest = |all: Vec<Affine>| if up { Affine::least(all) } else { Affine::greatest(all) };
        let farthest = |all: Vec<Affine>| if up { Affine::greatest(all) } else { Affine::least(all) };
        match cond {
            _ if alone && !cond.uses(&|var| var == self.var) => {
                self.entry.push(cond.clone());
                Ok(None)
            }
            Cond::All(parts) => {
                let all: Vec<_> = parts.iter().map(|part| self.last(part, alone)).collect::<Result<_, _>>()?;
                let bounds: Vec<_> = all.into_iter().flatten().collect();
                Ok((!bounds.is_empty()).then(|| nearest(bounds)))
            }
            Cond::Any(parts) if !parts.is_empty() => {
                let all = parts.iter().map(|part| self.last(part, false)?.ok_or(()));
                Ok(Some(farthest(all.collect::<Result<_, _>>()?)))
            }
            Cond::Any(_) => Err(()),
            Cond::Compare(a, how, b) => self.compared(a, *how, b, alone),
        }
    }

    fn compared(&mut self, a: &Affine, how: Compare, b: &Affine, alone: bool) -> Result<Option<Affine>, ()> {
        let direction = self.step.signum();
        let at_first = |value: &Affine| value.substitute(&|var| (var == self.var).then(|| self.first.clone()));
        let gap = b.clone() + a.clone() * -1;
        let slope = gap.slope(self.var).ok_or(())?;
        // The loop goes on while this is not negative.
        let slack = match how {
            Compare::Le => gap,
            Compare::Lt => gap - 1,
            Compare::Ge => gap * -1,
            Compare::Gt => gap * -1 - 1,
            Compare::Ne if slope.abs() == 1 && alone => {
                let ahead = gap * (-slope * direction);
                let on_stride = at_first(&ahead).remainder(self.step.abs(), Rounding::Floor);
                self.meets.extend([at_first(&ahead).compare(Compare::Ge, 0), on_stride.compare(Compare::Eq, 0)]);
                ahead - 1
            }
            Compare::Ne | Compare::Eq => return Err(()),
        };
        let slope = slack.slope(self.var).ok_or(())?;
        if slope * direction >= 0 {
            self.entry.push(at_first(&slack).compare(Compare::Ge, 0));
            return if alone { Ok(None) } else { Err(()) };
        }
        let rest = slack - Affine::from(self.var) * slope;
        Ok(Some(rest.divided(slope.abs(), Rounding::Floor) * direction))
    }
}

impl Lowerer<'_> {
    pub(super) fn counted_loop(&mut self, node: &Node) -> Lowering<()> {
        let shape = shape(self.program, node)?;
        self.refuse_if_counting(shape.counter, node)?;
        shape.start.iter().try_for_each(|start| self.statement(start, false))?;
        let first = self.first_value(node, shape.counter)?;
        if self.scope.loops.len() == limits::SOURCE_DEPTH {
            refuse!(node, "this loop is nested past the limit of {} loops", limits::SOURCE_DEPTH);
        }
        let repeated = &node.children[usize::from(node.kind == Kind::For)..];
        let guesses = self.possible_inductions(repeated);
        repeated.iter().for_each(|part| self.forget(part));
        let outside = self.scope.clone();
        self.known.insert(shape.counter, Integer::exactly(Var::Iter(outside.loops.len())));
        let (counter, entry, exit) = match shape.step {
            Some(step) => self.header(&shape, step, first)?,
            None => self.countdown(&shape, first)?,
        };
        self.scope.loops.push(counter.clone());
        self.scope.conds.extend(entry.as_constant().is_none_or(|holds| !holds).then_some(entry));
        let inductions = self.walk_with_inductions(node, guesses, &|this| this.trip(node, &shape, counter.step))?;
        self.scope = outside;
        self.forget(node);
        if let Some(exit) = exit.value.affine() {
            self.finish_inductions(inductions, &counter, &exit);
        }
        self.set_counter(shape.counter, exit, node)
    }

    fn trip(&mut self, node: &Node, shape: &Shape, step: i64) -> Lowering<()> {
        let next = Affine::from(Var::Iter(self.scope.loops.len() - 1)) + step;
        let steps_in_header = node.kind == Kind::For && node.children[2].kind != Kind::Empty;
        self.block(shape.body, steps_in_header || shape.step.is_none())?;
        for (position, after) in shape.after.iter().enumerate() {
            if position == shape.before_step {
                self.known.insert(shape.counter, Integer::exactly(next.clone()));
            }
            self.statement(after, false)?;
        }
        Ok(())
    }

    fn first_value(&mut self, node: &Node, counter: usize) -> Lowering<Affine> {
        let variable = self.variable(counter);
        if self.is_as_entered(counter) {
            let value = self.entry_value(counter, node)?;
            self.known.insert(counter, value);
        }
        let Some(Integer { value, exact }) = self.known.get(&counter).cloned() else {
            let message = format!("the first value of the loop counter `{}` is not known", variable.name);
            return Err(Refusal::new(node.range.start, message).note("set it in the loop's header"));
        };
        let text = format!("the first value of `{}`", variable.name);
        let Some(first) = value.affine() else { refuse!(node, "{text} is not affine: it multiplies two variables") };
        if !exact {
            let start = self.pending.len();
            self.must_fit(value, variable.element.unwrap_or(Type::INT), text, node.range.start);
            self.settle(start, Trust::Possible)?;
        }
        Ok(first)
    }

    /// The loop, what must hold for it to be entered, and the value that it leaves.
    fn header(&mut self, shape: &Shape, step: &Node, first: Affine) -> Lowering<(Counter, Cond, Integer)> {
        let (name, quoted) = (&self.variable(shape.counter).name, self.program.quote(shape.cond));
        let var = Var::Iter(self.scope.loops.len());
        let start = self.pending.len();
        let by = self.step_size(step, var)?;
        let subject = format!("the loop bound {quoted} is not affine");
        let cond = self.condition(shape.cond).map_err(|refusal| refusal.context(subject))?;
        let mut limit = Limit { var, first: first.clone(), step: by, entry: Vec::new(), meets: Vec::new() };
        let last = match limit.last(&cond, true) {
            Ok(Some(last)) => last,
            Ok(None) if cond.as_constant() == Some(false) => first.clone() - by,
            _ => {
                let side = if by > 0 { "above" } else { "below" };
                refuse!(shape.cond, "the condition {quoted} does not bound the loop counter `{name}` from {side}")
            }
        };
        let counter =
            Counter { id: self.id(), variable: shape.counter, at: shape.at, first: first.clone(), last, step: by };
        let entry = Cond::all(limit.entry);
        let exit = Affine::select(entry.clone(), counter.exit(), first);
        let ty = self.variable(shape.counter).element.unwrap_or(Type::INT);
        if !ty.is_signed() || constant::promoted(ty) != ty {
            let text = format!("the loop counter `{name}`");
            self.must_fit(Affine::from(var).into(), ty, text, shape.cond.range.start);
        }
        // The condition is also tested for the value that ends the loop.
        self.scope.loops.push(Counter { last: exit.clone(), ..counter.clone() });
        let settled = self.settle(start, Trust::Possible);
        self.scope.loops.pop();
        settled?;
        self.must_end(Cond::all(limit.meets), shape.cond)?;
        Ok((counter, entry, Integer::exactly(exit)))
    }

    fn countdown(&mut self, shape: &Shape, start: Affine) -> Lowering<(Counter, Cond, Integer)> {
        self.must_end(start.clone().compare(Compare::Ge, 0), shape.cond)?;
        let counter = Counter {
            id: self.id(),
            variable: shape.counter,
            at: shape.at,
            first: start - 1,
            last: 0.into(),
            step: -1,
        };
        Ok((counter, true.into(), Integer { exact: false, ..Integer::exactly(-1) }))
    }

    fn must_end(&mut self, meets: Cond, cond: &Node) -> Lowering<()> {
        use super::super::assume::{Outlook, examine, possible};
        if meets.as_constant() == Some(true) {
            return Ok(());
        }
        let (space, quoted) = (self.out.space(self.program), self.program.quote(cond));
        let domain = self.scope.points(&space.grid(self.scope.loops.len()));
        let possible = possible(&space, &self.out.param_types(self.program));
        let outlook =
            examine(&domain, &meets, &possible, &true.into(), || format!("the counter meets the bound in {quoted}"));
        match outlook.map_err(|cause| Refusal { at: cond.range.start, cause: Box::new(cause) })? {
            Outlook::Proved => {}
            Outlook::Assumable(assumption) => self.out.assumptions.push(assumption),
            Outlook::Hopeless => refuse!(cond, "the loop counter can step past the bound in {quoted}"),
        }
        Ok(())
    }

    fn step_size(&mut self, step: &Node, var: Var) -> Lowering<i64> {
        let next = self.attempt(|this| this.assigned_integer(step));
        match next.ok().and_then(|next| next.value.minus(&Affine::from(var).into()).as_constant()) {
            Some(by) if by != 0 && by.abs() <= limits::FACTOR => Ok(by),
            Some(by) if by != 0 => refuse!(step, "this step is past the limit of {}", limits::FACTOR),
            _ => refuse!(step, "the loop's step, {}, does not add a constant", self.program.quote(step)),
        }
    }

    pub(super) fn refuse_if_counting(&self, variable: usize, node: &Node) -> Lowering<()> {
        if self.scope.loops.iter().any(|counter| counter.variable == variable) {
            refuse!(node, "the loop counter `{}` is modified in the loop body", self.variable(variable).name);
        }
        Ok(())
    }

    /// Forgets the values of the variables that `node` may write.
    pub(super) fn forget(&mut self, node: &Node) {
        for variable in node.all().filter_map(Node::written) {
            self.changed.insert(variable);
            self.pointers.remove(&variable);
            // Writing an outer loop's counter is refused where it happens.
            if self.scope.loops.iter().all(|counter| counter.variable != variable) {
                self.known.remove(&variable);
            }
        }
    }

    /// Counters have no storage in the model; only a value that outlasts the region is stored.
    pub(super) fn set_counter(&mut self, variable: usize, value: Integer, node: &Node) -> Lowering<()> {
        let name = &self.variable(variable).name;
        if self.lasts(variable) && self.site.is_read_later(variable) {
            if !self.guards.is_empty() || !self.when.is_empty() {
                let message = format!("the value that the loop counter `{name}` has after the region depends on data");
                return Err(Refusal::new(node.range.start, message).note("declare the counter in the loop's header"));
            }
            let Some(value) = value.value.affine() else { refuse!(node, "this value of `{name}` is not affine") };
            let (id, scope) = (self.id(), self.scope.clone());
            self.out.settings.retain(|earlier| earlier.variable != variable || !scope.encloses(&earlier.scope));
            self.out.settings.push(Setting { id, variable, scope, value });
        }
        self.known.insert(variable, value);
        Ok(())
    }

    /// The variable is still in scope after the region.
    pub(super) fn lasts(&self, variable: usize) -> bool {
        !self.site.declares(variable) || self.out.hoisted.contains(&variable)
    }
}
