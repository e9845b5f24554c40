//! Questions whose answers come from the model, so that a lesson's file does not give them away.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::goal::Setting;
use crate::base::diag::{Result, bail};
use crate::cost::count;
use crate::deps::DependenceKind;
use crate::explore::State;
use crate::legality::{Distance, Nature, Verdict, runs_once};
use crate::poly::budget;
use crate::script::plain;
use crate::study::{Row, table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Subject {
    /// The distance vectors of the dependences of this kind, on this array.
    Distance {
        kind: Option<DependenceKind>,
        array: Option<String>,
    },
    Direction {
        kind: Option<DependenceKind>,
        array: Option<String>,
    },
    /// The loops around the statement that carry nothing.
    ParallelLoops {
        statement: Option<String>,
    },
    /// How many instances run at the lesson's sizes.
    Count {
        statement: Option<String>,
    },
    Legal {},
    Misses {
        array: Option<String>,
    },
}

/// A right answer: each of its parts, in every spelling that is accepted. The first is the usual one.
#[derive(Clone)]
pub struct Key(Vec<Vec<String>>);

impl Key {
    fn of(parts: impl IntoIterator<Item = String>) -> Key {
        Key(parts.into_iter().collect::<BTreeSet<_>>().into_iter().map(|part| vec![part]).collect())
    }

    pub fn accepts(&self, given: &[String]) -> bool {
        given.iter().all(|part| self.0.iter().any(|spellings| spellings.contains(part)))
            && self.0.iter().all(|spellings| spellings.iter().any(|spelling| given.contains(spelling)))
    }

    pub fn text(&self) -> String {
        let usual: Vec<&str> = self.0.iter().map(|spellings| spellings[0].as_str()).collect();
        if usual.is_empty() { "none".to_owned() } else { usual.join(" ") }
    }
}

impl Subject {
    /// How to write an answer.
    pub fn form(&self) -> &'static str {
        match self {
            Subject::Distance { .. } => "each vector in brackets, such as (0, 2) (1, -3), or none",
            Subject::Direction { .. } => "each vector in brackets, such as (=, <) (<, *), or none",
            Subject::ParallelLoops { .. } => "the names of loops, or none",
            Subject::Count { .. } | Subject::Misses { .. } => "a whole number",
            Subject::Legal {} => "yes or no",
        }
    }

    /// The parts of an answer, spelled as in a [`Key`]; none if it is not in the form asked for.
    pub fn read(&self, answer: &str) -> Option<Vec<String>> {
        let answer = plain(answer.trim().trim_end_matches('.'));
        let words = |text: &str| {
            text.split([',', ' ', '\t'])
                .filter(|word| !word.is_empty() && *word != "and")
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let vectors = |entry: &dyn Fn(&str) -> Option<String>| {
            let vector = |text: &str| {
                let (before, inside) = text.split_once(['(', '['])?;
                let entries = words(inside).iter().map(|word| entry(word)).collect::<Option<Vec<_>>>()?;
                words(before).is_empty().then(|| format!("({})", entries.join(", ")))
            };
            answer.strip_suffix([')', ']'])?.split([')', ']']).map(vector).collect()
        };
        let one_of = |word: &str, all: &[&str]| all.contains(&word).then(|| word.to_owned());
        match (self, answer.to_lowercase().as_str()) {
            (Subject::Legal {}, "yes" | "y" | "true" | "legal") => Some(vec!["yes".to_owned()]),
            (Subject::Legal {}, "no" | "n" | "false" | "illegal") => Some(vec!["no".to_owned()]),
            (Subject::Legal {}, _) | (_, "") => None,
            (Subject::Count { .. } | Subject::Misses { .. }, number) => {
                let groups: Vec<&str> = number.split([',', '_', ' ']).collect();
                let number =
                    groups.concat().parse::<u128>().ok().filter(|_| groups[1..].iter().all(|group| group.len() == 3));
                Some(vec![number?.to_string()])
            }
            (_, "none") => Some(Vec::new()),
            (Subject::ParallelLoops { .. }, _) => Some(words(&answer)),
            (Subject::Distance { .. }, _) => vectors(&|word| {
                word.parse::<i64>().ok().map(|n| n.to_string()).or(one_of(word, &["+", "-", "0+", "0-", "*"]))
            }),
            (Subject::Direction { .. }, _) => vectors(&|word| one_of(word, &["<", "=", ">", "<=", ">=", "*"])),
        }
    }

    pub fn key(&self, setting: Setting, state: &State) -> Result<Key> {
        let scop = state.scop();
        match self {
            Subject::Distance { kind, array } | Subject::Direction { kind, array } => {
                if let Some(name) = array.as_ref().filter(|name| scop.arrays.iter().all(|array| array.name != **name)) {
                    bail!("the lesson asks about `{name}`, which is not an array of its kernel");
                }
                let is_meant = |row: &Row| {
                    kind.is_none_or(|kind| kind == row.kind)
                        && array.iter().all(|name| scop.arrays[row.array].name == *name)
                };
                let levels = table(state)?.into_iter().filter(is_meant).flat_map(|row| row.after);
                let spellings = |distance: Distance| match self {
                    Subject::Direction { .. } => vec![distance.direction()],
                    // Textbooks give a reduction the distance to its next iteration: (0, 1) for (0, +).
                    _ => {
                        let nearest =
                            distance.0.iter().map(|&(low, high)| if low > Some(0) { (low, low) } else { (low, high) });
                        vec![distance.vector(), Distance(nearest.collect()).vector()]
                    }
                };
                let distances = levels.map(|level| level.distance).filter(|distance| !distance.0.is_empty());
                Ok(Key(distances.map(spellings).collect::<BTreeSet<_>>().into_iter().collect()))
            }
            Subject::ParallelLoops { statement } => {
                let (wanted, schedule, facts) =
                    (setting.statements(statement.as_slice())?, state.schedule(), state.facts()?);
                let (mut parallel, mut serial) = (BTreeSet::new(), BTreeSet::new());
                for (site, facts) in schedule.sites().iter().zip(facts.iter()) {
                    let is_meant =
                        schedule.leaves[site.leaves.clone()].iter().any(|leaf| wanted.contains(&leaf.statement));
                    if is_meant && !budget("studying the loops", || runs_once(schedule, site))? {
                        let names = if facts.nature == Nature::Parallel { &mut parallel } else { &mut serial };
                        names.insert(schedule.at(site).name.clone());
                    }
                }
                if let Some(name) = parallel.intersection(&serial).next() {
                    bail!("one loop `{name}` is parallel and another is not, so the question needs a `statement`");
                }
                Ok(Key::of(parallel))
            }
            Subject::Count { statement } => {
                let (wanted, sizes) = (setting.statements(statement.as_slice())?, setting.session.sizes());
                let counts =
                    wanted.iter().map(|&at| count(&scop.statements[at].domain, &sizes)).collect::<Result<Vec<_>>>()?;
                Ok(Key::of([counts.into_iter().fold(0, u128::saturating_add).to_string()]))
            }
            Subject::Legal {} => match &state.judgement().verdict {
                Verdict::Legal => Ok(Key::of(["yes".to_owned()])),
                Verdict::Illegal(_) => Ok(Key::of(["no".to_owned()])),
                Verdict::Unknown(reason) => bail!("the question has no proved answer: {reason}"),
            },
            Subject::Misses { array } => Ok(Key::of([setting.misses(state, array.as_ref())?.to_string()])),
        }
    }
}
