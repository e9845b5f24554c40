//! Marks steps and answers against a lesson.

use serde::{Deserialize, Serialize};

use super::goal::{Check, Setting};
use super::hand_in::Work;
use super::lesson::{Lesson, Question};
use super::question::Key;
use crate::base::diag::{Diagnostic, Place, Result};
use crate::explore::{Session, State};
use crate::script::Command;

/// Each part of the goal, and whether the schedule meets it.
pub type Progress = Vec<(String, bool)>;

/// A part of the goal, a rule that the steps must keep, or a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub what: String,
    pub met: bool,
    pub points: u32,
    pub possible: u32,
    /// What was found. It never gives a question's answer away.
    pub remark: Option<String>,
}

impl Item {
    fn new(what: String, possible: u32, met: bool, remark: Option<String>) -> Item {
        Item { what, met, points: if met { possible } else { 0 }, possible, remark }
    }
}

fn at(place: &Place) -> impl Fn(Diagnostic) -> Diagnostic {
    |error| Diagnostic { place: error.place.clone().or(Some(Box::new(place.clone()))), ..error }
}

/// The goal's parts and then the rules, for steps that lead to `state`.
pub fn check(lesson: &Lesson, session: &Session, state: &State) -> Result<Progress> {
    let item = |item: Item| match item.remark.filter(|_| item.possible > 0) {
        Some(remark) => (format!("{} (now {remark})", item.what), item.met),
        None => (item.what, item.met),
    };
    Ok(lesson.mark_steps(session, &state.typed())?.into_iter().map(item).collect())
}

impl Lesson {
    fn setting<'a>(&self, session: &'a Session) -> Setting<'a> {
        let wants_tiles = self.goals.iter().any(|goal| matches!(goal.check, Check::Tiled { .. }));
        Setting { session, cache: self.cache, wants_tiles }
    }

    /// Every goal includes that the schedule is legal, unless it is to break a dependence. Steps that break a rule
    /// earn no points.
    pub fn mark_steps(&self, session: &Session, steps: &[Command]) -> Result<Vec<Item>> {
        let (state, mut rules, mut items) = (session.state(steps)?, Vec::new(), Vec::new());
        if self.goals.is_empty() {
            return Ok(items);
        }
        if let Some(allowed) = &self.commands {
            let refusal = self.permits(steps).err().map(|error| error.message);
            rules.push(Item::new(format!("only {}", allowed.join(", ")), 0, refusal.is_none(), refusal));
        }
        if !self.goals.iter().any(|goal| matches!(goal.check, Check::Illegal {})) {
            let refusal = state.require_legal(false).err().map(|error| error.message.trim_end_matches(':').to_owned());
            rules.push(Item::new("legal".to_owned(), 0, refusal.is_none(), refusal));
        }
        for goal in &self.goals {
            let found = goal.check.judge(self.setting(session), &state).map_err(at(&goal.place))?;
            let item = Item::new(goal.check.describe(), goal.points, found.holds, found.remark);
            items.push(if rules.iter().all(|rule| rule.met) { item } else { Item { points: 0, ..item } });
        }
        Ok([items, rules].concat())
    }

    /// What answers are compared with. Finding it also checks the questions.
    pub fn answer_key(&self, session: &Session) -> Result<AnswerKey> {
        let key = |question: &Question| {
            let key =
                session.state(&question.after).and_then(|state| question.subject.key(self.setting(session), &state));
            Ok((question.clone(), key.map_err(at(&question.place))?))
        };
        self.questions.iter().map(key).collect::<Result<_>>().map(AnswerKey)
    }

    /// All that its goal and questions are worth.
    pub fn points(&self) -> u32 {
        self.goals.iter().map(|goal| goal.points).chain(self.questions.iter().map(|question| question.points)).sum()
    }
}

pub struct AnswerKey(Vec<(Question, Key)>);

impl AnswerKey {
    /// One item for each question.
    pub fn mark(&self, work: &Work) -> Vec<Item> {
        let item = |(number, (question, key)): (usize, &(Question, Key))| {
            let given = work.answers.get(&number).filter(|answer| !answer.trim().is_empty());
            let (met, remark) = match given.map(|answer| (answer, question.subject.read(answer))) {
                None => (false, "not answered".to_owned()),
                Some((answer, None)) => {
                    (false, format!("`{answer}` is not in the form asked for: {}", question.form()))
                }
                Some((answer, Some(parts))) => (key.accepts(&parts), format!("answered {answer}")),
            };
            Item::new(format!("question {number}"), question.points, met, Some(remark))
        };
        (1..).zip(&self.0).map(item).collect()
    }

    /// The right answers, by the question's number from 1.
    pub fn answers(&self) -> std::collections::BTreeMap<usize, String> {
        (1..).zip(self.0.iter().map(|(_, key)| key.text())).collect()
    }
}
