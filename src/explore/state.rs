//! The region after some commands.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::base::diag::{Diagnostic, Result, Severity};
use crate::codegen::{self, Ast, Listing, NestCache};
use crate::deps::Dependence;
use crate::legality::{self, Judgement, LoopFacts, Verdict};
use crate::model::{Schedule, Scop};
use crate::poly::budget;
use crate::script::{Command, FastMath};
use crate::transform::{Plan, Step};

pub struct State {
    step: Step,
    /// The state before, and the command that led here.
    origin: Option<(Rc<State>, Command)>,
    length: usize,
    /// Why no code can be generated for this input.
    no_code: Option<String>,
    nests: Rc<NestCache>,
    judgement: OnceCell<Rc<Judgement>>,
    generated: OnceCell<Result<(Rc<Ast>, Rc<Listing>)>>,
    facts: OnceCell<Result<Rc<Vec<LoopFacts>>>>,
}

/// Frees the states before it in a loop, since a long script would overflow the stack.
impl Drop for State {
    fn drop(&mut self) {
        while let Some(mut parent) = self.origin.take().and_then(|(parent, _)| Rc::into_inner(parent)) {
            self.origin = parent.origin.take();
        }
    }
}

impl State {
    pub(super) fn root(plan: Plan, no_code: Option<String>) -> State {
        State::new(Step { plan, notes: Vec::new(), recorded: None }, None, no_code, Rc::default())
    }

    pub(super) fn after(parent: &Rc<State>, command: &Command, step: Step) -> State {
        State::new(step, Some((parent.clone(), command.clone())), parent.no_code.clone(), parent.nests.clone())
    }

    fn new(step: Step, origin: Option<(Rc<State>, Command)>, no_code: Option<String>, nests: Rc<NestCache>) -> State {
        let length = origin.as_ref().map_or(0, |(parent, _)| parent.length + 1);
        let (judgement, generated, facts) = (OnceCell::new(), OnceCell::new(), OnceCell::new());
        State { step, origin, length, no_code, nests, judgement, generated, facts }
    }

    /// The number of commands that led here.
    pub fn length(&self) -> usize {
        self.length
    }

    pub fn parent(&self) -> Option<&Rc<State>> {
        self.origin.as_ref().map(|(parent, _)| parent)
    }

    /// This state and those before it, the latest first.
    pub fn ancestry(&self) -> impl Iterator<Item = &State> {
        std::iter::successors(Some(self), |state| state.parent().map(Rc::as_ref))
    }

    /// Those of them that a command led to, each with that command.
    fn history(&self) -> impl Iterator<Item = (&State, &Command)> {
        self.ancestry().filter_map(|state| Some((state, &state.origin.as_ref()?.1)))
    }

    /// The last state on the way to this one that is also on the way of `script`.
    pub(super) fn shared_with<'a>(self: &'a Rc<State>, script: &[Command]) -> &'a Rc<State> {
        let (mut state, mut shared) = (self, self);
        while let Some((parent, command)) = &state.origin {
            if script.get(parent.length) != Some(command) {
                shared = parent;
            }
            state = parent;
        }
        shared
    }

    pub fn plan(&self) -> &Plan {
        &self.step.plan
    }

    pub fn scop(&self) -> &Rc<Scop> {
        self.step.plan.scop()
    }

    pub fn schedule(&self) -> &Schedule {
        &self.step.plan.schedule
    }

    pub fn fastmath(&self) -> FastMath {
        self.step.plan.fastmath
    }

    /// What the last command did.
    pub fn notes(&self) -> &[String] {
        &self.step.notes
    }

    /// The commands as they were given.
    pub fn typed(&self) -> Vec<Command> {
        let mut script: Vec<Command> = self.history().map(|(_, command)| command.clone()).collect();
        script.reverse();
        script
    }

    /// The commands as they should be saved: `auto` is replaced by its result.
    pub fn script(&self) -> Vec<Command> {
        let saved = self.history().map(|(state, command)| state.step.recorded.as_ref().unwrap_or(command).clone());
        let mut script: Vec<Command> = saved.collect();
        script.reverse();
        script
    }

    pub fn judgement(&self) -> Rc<Judgement> {
        self.judgement.get_or_init(|| Rc::new(self.plan().analysis.judge(self.schedule(), self.fastmath()))).clone()
    }

    /// The command since which the schedule has been illegal, and its number from 1.
    pub fn culprit(&self) -> Option<(usize, &Command)> {
        let illegal = self.history().take_while(|(state, _)| matches!(state.judgement().verdict, Verdict::Illegal(_)));
        illegal.last().map(|(state, command)| (state.length, command))
    }

    /// Fails, with the explanation, unless the schedule is proved legal or the user allows it anyway.
    pub fn require_legal(&self, allow_illegal: bool) -> Result<()> {
        let refusal = |message| Diagnostic::with_severity(Severity::Refused, message);
        let error = match &self.judgement().verdict {
            Verdict::Legal => return Ok(()),
            _ if allow_illegal => return Ok(()),
            Verdict::Unknown(reason) => refusal(format!("the schedule is not proved legal: {reason}")),
            Verdict::Illegal(violations) => {
                let since = self.culprit().map(|(_, command)| format!(" since `{command}`")).unwrap_or_default();
                let [headline, pair, consequence] = violations[0].explanation(self.scop());
                refusal(format!("the schedule is illegal{since}; it {headline}")).note(pair).note(consequence)
            }
        };
        Err(error)
    }

    pub fn dependences(&self) -> Result<Rc<[Dependence]>> {
        self.plan().analysis.dependences()
    }

    /// What the dependences say about each loop, by id.
    pub fn facts(&self) -> Result<Rc<Vec<LoopFacts>>> {
        let compute = || {
            self.dependences()?;
            budget("studying the loops", || legality::facts(&self.plan().analysis, self.schedule())).map(Rc::new)
        };
        self.facts.get_or_init(compute).clone()
    }

    pub fn ast(&self) -> Result<Rc<Ast>> {
        self.generated().map(|(ast, _)| ast)
    }

    pub fn listing(&self) -> Result<Rc<Listing>> {
        self.generated().map(|(_, listing)| listing)
    }

    fn generated(&self) -> Result<(Rc<Ast>, Rc<Listing>)> {
        let generate = || {
            if let Some(reason) = &self.no_code {
                return Err(Diagnostic::new(reason));
            }
            let judgement = self.judgement();
            let (ast, listing) =
                budget("generating the loops", || codegen::generate(self.plan(), &judgement, &self.nests))?;
            Ok((Rc::new(ast), Rc::new(listing)))
        };
        self.generated.get_or_init(generate).clone()
    }
}
