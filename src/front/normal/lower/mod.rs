//! One pass over a region's statements, and over those of the functions that it calls.

mod aggregate;
mod calls;
mod complex;
mod expressions;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

use super::Normal;
use super::counting::Counting;
use super::forward::{CHEAP, Forwarding, LARGEST};
use super::jumps::{self, Skipping};
use super::library::pure_function;
use super::shape::counted_down;
use crate::front::refusal::Refusal;
use crate::front::site::Site;
use crate::front::syntax::*;

/// A call that is being put in line.
struct Frame {
    function: FunctionId,
    result: Option<Expr>,
}

pub struct Lowering<'a> {
    site: &'a Site<'a>,
    program: &'a Program,
    /// What stands for references, structs, and the variables of called functions.
    bindings: HashMap<VariableId, Expr>,
    frames: Vec<Frame>,
    /// Where the outermost of those calls starts.
    call_at: usize,
    /// Temporaries that outlast the statement that sets them.
    pinned: BTreeSet<VariableId>,
    hoisted: BTreeSet<VariableId>,
    /// The present statement's text names something that has been replaced.
    is_altered: bool,
    /// There will be no model, since a call that is not understood has been met. Putting more in line gains nothing.
    is_hopeless: bool,
    /// How many expressions have been put in line, and how deep the present one lies.
    work: usize,
    depth: usize,
    replaced: BTreeSet<VariableId>,
    unwritable: Option<Refusal>,
    is_endless: bool,
}

impl<'a> Lowering<'a> {
    pub fn region(site: &'a Site<'a>) -> Normal {
        let mut lowering = Lowering {
            site,
            program: site.program,
            bindings: HashMap::new(),
            frames: Vec::new(),
            call_at: 0,
            pinned: BTreeSet::new(),
            hoisted: site.hoisted().into_iter().flat_map(Stmt::declarations).filter_map(Stmt::declared).collect(),
            is_altered: false,
            is_hopeless: false,
            work: 0,
            depth: 0,
            replaced: BTreeSet::new(),
            unwritable: None,
            is_endless: false,
        };
        let statements = lowering.block(site.statements);
        Normal {
            statements,
            replaced: lowering.replaced,
            unwritable: lowering.unwritable,
            is_endless: lowering.is_endless,
            is_lenient: false,
        }
    }

    /// What is put in line has no text of its own, and lies where its call starts.
    fn range(&self, own: &Range<usize>) -> Range<usize> {
        if self.frames.is_empty() { own.clone() } else { self.call_at..self.call_at }
    }

    fn in_place_of(&self, stmt: &Stmt, kind: StmtKind) -> Stmt {
        let wording = if self.frames.is_empty() { stmt.wording.clone() } else { Wording::Invented };
        Stmt { kind, range: self.range(&stmt.range), wording }
    }

    fn skipping(&self, stmt: Stmt, is_jump: &dyn Fn(&StmtKind) -> bool) -> Stmt {
        Skipping { program: self.program, is_jump }.in_one(stmt)
    }

    /// A label goes if all the jumps to it come from earlier statements of its block.
    fn block(&mut self, all: &[Stmt]) -> Vec<Stmt> {
        let function = self.frames.last().map_or(self.site.function, |frame| &self.program.functions[frame.function]);
        let mut done = Vec::new();
        for (at, mut stmt) in all.iter().enumerate() {
            while let StmtKind::Labelled(Label::Name(label), inner) = &stmt.kind {
                let is_jump = |kind: &StmtKind| matches!(kind, StmtKind::Goto(to) if to == label);
                let may_come = |part: &Part| {
                    part.stmt().is_some_and(|it| is_jump(&it.kind))
                        || part.unknown().is_some_and(|it| {
                            matches!(it.construct, Construct::ComputedGoto | Construct::Assembly | Construct::TooDeep)
                        })
                };
                if function.parts().filter(may_come).count()
                    != all[..at].iter().flat_map(Stmt::all).filter(may_come).count()
                {
                    break;
                }
                (done, stmt) = (Skipping { program: self.program, is_jump: &is_jump }.among(done), inner);
            }
            done.push(self.statement(stmt));
        }
        done
    }

    fn statement(&mut self, stmt: &Stmt) -> Stmt {
        let kind = match &stmt.kind {
            StmtKind::Block(all) => StmtKind::Block(self.block(all)),
            StmtKind::Declarations(all) => StmtKind::Declarations(self.block(all)),
            StmtKind::Once(body) => {
                let body = self.statement(body);
                self.is_altered = true;
                return self.skipping(body, &|kind| matches!(kind, StmtKind::Break | StmtKind::Continue));
            }
            StmtKind::Labelled(label, body) => StmtKind::Labelled(label.clone(), Box::new(self.statement(body))),
            StmtKind::Loop(it) => return self.looped(stmt, it),
            StmtKind::Expr(list @ Expr { kind: ExprKind::Comma(..), .. }) => {
                let parts: Vec<Stmt> = list.comma_parts().into_iter().map(|part| part.clone().into_stmt()).collect();
                StmtKind::Block(self.block(&parts))
            }
            _ if self.is_plain(stmt) => return stmt.clone(),
            StmtKind::Expr(_) | StmtKind::Declare { .. } | StmtKind::If { .. } | StmtKind::Switch { .. } => {
                return self.stepwise(stmt);
            }
            StmtKind::Return(_) if !self.frames.is_empty() => return self.stepwise(stmt),
            StmtKind::DeclareType { sizes } if sizes.is_empty() && !self.frames.is_empty() => StmtKind::Empty,
            kind => kind.clone(),
        };
        self.in_place_of(stmt, kind)
    }

    /// It is in the normal form as it stands.
    fn is_plain(&self, stmt: &Stmt) -> bool {
        let is_plain = |part: Part| match part {
            Part::Stmt(stmt) => match &stmt.kind {
                StmtKind::Declare { variable, initialiser, .. } => {
                    let own = &self.program.variables[*variable];
                    let is_alias = own.is_pointer && initialiser.as_ref().is_some_and(calls::names_an_object);
                    let acts = initialiser.as_ref().and_then(Expr::target).is_some();
                    !own.is_reference && own.ty.record().is_none() && !is_alias && !acts
                }
                StmtKind::Expr(expr) => expr.target().is_some(),
                StmtKind::If { cond, .. } => cond.target().is_none(),
                kind => matches!(kind, StmtKind::Empty | StmtKind::Block(_) | StmtKind::Declarations(_)),
            },
            Part::Expr(expr) => {
                let is_member = matches!(expr.kind, ExprKind::Member { .. } | ExprKind::AddressOf(_));
                let is_simple =
                    |it: &&Expr| it.target().is_none() && (it.ty.record().is_none() || is_member && it.is_place());
                expr.operands().iter().all(is_simple)
                    && (expr.ty.record().is_none() || expr.is_place())
                    && (part.called().is_none() || pure_function(expr).is_some())
                    && !matches!(expr.kind, ExprKind::Comma(..) | ExprKind::Unknown(_))
                    && part.names().iter().all(|id| !self.bindings.contains_key(id))
            }
        };
        self.frames.is_empty() && stmt.all().all(is_plain)
    }

    /// The temporaries that are invented from now on, and are not pinned, can be forwarded.
    fn mark(&self) -> VariableId {
        self.program.variables.next_id()
    }

    fn forwarding<T>(&self, mark: VariableId, repeats_up_to: usize, work: impl FnOnce(Forwarding) -> T) -> T {
        let is_local =
            |id: VariableId| id >= mark && self.program.variables[id].is_temporary() && !self.pinned.contains(&id);
        work(Forwarding { program: self.program, is_local: &is_local, repeats_up_to })
    }

    /// What computing an expression does first, and its value.
    fn apart(&mut self, expr: &Expr, repeats_up_to: usize) -> (Vec<Stmt>, Expr) {
        let (mark, mut steps) = (self.mark(), Vec::new());
        let value = self.value(expr, &mut steps);
        // The parts of a struct are places, and must stay so.
        match steps.is_empty() || value.ty.is_aggregate() {
            true => (steps, value),
            false => self.forwarding(mark, repeats_up_to, |it| it.with_value(steps, value)),
        }
    }

    fn stepwise(&mut self, stmt: &Stmt) -> Stmt {
        let (mark, was_altered, mut steps) = (self.mark(), std::mem::take(&mut self.is_altered), Vec::new());
        with_steps_apart(stmt).unwrap_or_else(|| vec![stmt.clone()]).iter().for_each(|it| self.steps(it, &mut steps));
        let range = self.range(&stmt.range);
        if !self.frames.is_empty() {
            self.is_altered |= was_altered;
            return Stmt::block(&range, steps);
        }
        let mut steps = self.forwarding(mark, CHEAP, |it| it.apply(steps));
        let wording = match &stmt.wording {
            Wording::Own if self.is_altered => Wording::Altered,
            Wording::Own => Wording::Of(Rc::new(stmt.clone())),
            other => other.clone(),
        };
        self.is_altered |= was_altered;
        let kind = match steps.len() {
            1 => steps.remove(0).kind,
            _ if steps.iter().any(Stmt::has_loop) => StmtKind::Block(steps),
            _ => StmtKind::Steps(steps),
        };
        Stmt { kind, range, wording }
    }

    fn steps(&mut self, stmt: &Stmt, out: &mut Vec<Stmt>) {
        let range = self.range(&stmt.range);
        match &stmt.kind {
            StmtKind::Expr(expr) => self.effect(expr, out),
            StmtKind::Declare { variable, sizes, initialiser } => {
                self.declare(&range, *variable, sizes, initialiser.as_ref(), out)
            }
            StmtKind::If { cond, arms } => {
                let cond = self.value(cond, out);
                let has_label =
                    || stmt.all().filter_map(Part::stmt).any(|it| matches!(it.kind, StmtKind::Labelled(..)));
                match constant::value(self.program, &cond).filter(|_| !has_label()) {
                    Some(holds) => {
                        self.is_altered |= self.frames.is_empty();
                        out.extend(arms.get(usize::from(holds == 0)).map(|arm| self.statement(arm)));
                    }
                    None => {
                        let lowered = |arm: &Stmt| {
                            let (was_hopeless, arm) = (self.is_hopeless, self.statement(arm));
                            self.is_hopeless &= was_hopeless || !fails(&arm);
                            arm
                        };
                        let mut arms: Vec<Stmt> = arms.iter().map(lowered).collect();
                        // That no assertion fails is tested in advance, and the source's loops run if one would.
                        let Some(failing) = arms.iter().position(fails) else {
                            return out.push(Stmt::invented(&range, StmtKind::If { cond, arms }));
                        };
                        arms.remove(failing);
                        let holds = if failing == 0 { cond.unary(crate::model::Unary::Not) } else { cond };
                        out.push(Stmt::invented(&range, StmtKind::Assume(holds)));
                        out.extend(arms);
                    }
                }
            }
            StmtKind::Switch { value, body } => {
                let value = self.value(value, out);
                let (value, body) = (self.kept("choice", value, out), self.statement(body));
                let unchanged = || {
                    vec![Stmt::invented(
                        &range,
                        StmtKind::Switch { value: value.clone(), body: Box::new(body.clone()) },
                    )]
                };
                out.extend(jumps::switch(self.program, &value, &body).unwrap_or_else(unchanged));
            }
            StmtKind::Return(value) => {
                match (value, self.frames.last().and_then(|frame| frame.result.clone())) {
                    (Some(value), Some(result)) => {
                        let value = self.value(value, out);
                        self.initialise(result, value, out);
                    }
                    (Some(value), None) => self.effect(value, out),
                    (None, _) => {}
                }
                out.push(Stmt::invented(&range, StmtKind::Return(None)));
            }
            _ => out.push(self.statement(stmt)),
        }
    }

    fn looped(&mut self, stmt: &Stmt, of: &Loop) -> Stmt {
        let start = of.start.as_ref().map(|start| self.statement(start));
        let body = self.statement(&of.body);
        let mut body = self.skipping(body, &|kind| matches!(kind, StmtKind::Continue));
        let steps = of.step.iter().flat_map(Expr::comma_parts).map(|step| self.statement(&step.clone().into_stmt()));
        let steps: Vec<Stmt> = steps.collect();
        let as_expr = |stmt: &Stmt| if let StmtKind::Expr(expr) = &stmt.kind { Some(expr.clone()) } else { None };
        let step = steps.iter().flat_map(Stmt::flattened).map(as_expr).collect::<Option<Vec<Expr>>>();
        if step.is_none() {
            body = Stmt::block(&body.range.clone(), [vec![body], steps].concat());
        }
        let comma = |a: Expr, b: Expr| a.with(b.ty.clone(), ExprKind::Comma(Box::new(a.clone()), Box::new(b)));
        let step = step.into_iter().flatten().reduce(comma);
        let is_countdown = |cond: &Expr| {
            let counter = counted_down(cond).filter(|_| self.frames.is_empty() && of.form != LoopForm::Do);
            counter.is_some() && cond.part().named().all(|id| !self.bindings.contains_key(&id))
        };
        let (test, cond) = match &of.cond {
            Some(cond) if !is_countdown(cond) => {
                let (test, cond) = self.apart(cond, LARGEST);
                (test, Some(cond))
            }
            cond => (Vec::new(), cond.clone()),
        };
        let (range, mark) = (self.range(&stmt.range), self.mark());
        // A nest from a slide may run for ever. Its dependences are those of any number of trips.
        if self.program.source().is_bare()
            && cond.as_ref().is_none_or(|cond| constant::value(self.program, cond).is_some_and(|it| it != 0))
        {
            let like = Expr { kind: ExprKind::Int(0), ty: Ty::INT, range: range.start..range.start };
            let trips = self.program.fixed_value("forever", String::new(), Vec::new(), &Ty::INT, Origin::Computed);
            let trip = self.program.temporary("trip", &like);
            let cond = trip.clone().compare(crate::poly::Compare::Lt, like.with(Ty::INT, ExprKind::Variable(trips)));
            let body = Stmt::block(&range, [body].into_iter().chain(step.map(Expr::into_invented)).collect());
            self.is_endless = true;
            return Stmt::block(&range, start.into_iter().chain([Stmt::counted(&range, &trip, cond, body)]).collect());
        }
        let counting = Counting { program: self.program, range: &range, replaced: &mut self.replaced };
        let counted = counting.counted(Loop { form: of.form, start, cond, step, body }, test);
        self.pinned.extend(self.program.variables.keys().skip(mark.0));
        counted
    }
}

/// It surely ends in something that does not return.
fn fails(stmt: &Stmt) -> bool {
    let all = stmt.flattened();
    let is_straight = |it: &&Stmt| matches!(it.kind, StmtKind::Expr(_) | StmtKind::Declare { .. });
    let is_failure = |it: &&Stmt| {
        matches!(
            &it.kind,
            StmtKind::Expr(Expr { kind: ExprKind::Unknown(Unknown { construct: Construct::Failure(_), .. }), .. })
        )
    };
    all.iter().take_while(|it| is_straight(it)).any(is_failure)
}

/// The statement with its `++` and `--` on variables as statements of their own, before it and after it.
/// A step stays where it is not sure to run, or where the statement names its variable again.
fn with_steps_apart(statement: &Stmt) -> Option<Vec<Stmt>> {
    fn take(expr: &mut Expr, whole: &Stmt, steps: &mut [Vec<Stmt>; 2]) {
        match (&expr.kind, expr.written()) {
            (ExprKind::Step { postfix, target, .. }, Some(id))
                if whole.part().named().filter(|&it| it == id).count() == 1 =>
            {
                steps[usize::from(*postfix)].push(expr.clone().into_stmt());
                *expr = Expr::clone(target);
            }
            _ => take_below(expr, whole, steps),
        }
    }
    fn take_below(expr: &mut Expr, whole: &Stmt, steps: &mut [Vec<Stmt>; 2]) {
        let sure = match expr.kind {
            ExprKind::Select { .. } | ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Comma(..) => 1,
            _ => usize::MAX,
        };
        expr.operands_mut().into_iter().take(sure).for_each(|operand| take(operand, whole, steps));
    }
    // A function that is called may read the variable.
    if statement.all().any(|part| part.callee().is_some()) {
        return None;
    }
    let (mut rest, mut steps) = (statement.clone(), [Vec::new(), Vec::new()]);
    match &mut rest.kind {
        StmtKind::Expr(expr) if expr.target().is_some() => take_below(expr, statement, &mut steps),
        StmtKind::Declare { initialiser: Some(value), .. } => take(value, statement, &mut steps),
        _ => {}
    }
    let [before, after] = steps;
    (before.len() + after.len() > 0).then(|| [before, vec![rest], after].concat())
}
