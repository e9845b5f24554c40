//! The misses of the source's order beside the schedule's.

use serde::Serialize;

use super::page::{Study, assignments};
use crate::base::diag::Result;
use crate::cost::{Counts, Shape, Traffic, traffic};
use crate::explore::{Session, State};

#[derive(Serialize)]
pub struct Misses {
    pub original: Traffic,
    pub scheduled: Traffic,
    cache: Shape,
    sizes: serde_json::Map<String, serde_json::Value>,
    notes: Vec<String>,
    #[serde(skip)]
    title: String,
}

impl Session {
    pub fn misses(&self, state: &State, cache: Shape, sizes: &[i64]) -> Result<Misses> {
        let (scop, mut notes) = (state.scop(), Vec::new());
        let original = traffic(&*self.state(&[])?.ast()?, sizes, cache)?;
        let scheduled = if state.length() == 0 { original.clone() } else { traffic(&*state.ast()?, sizes, cache)? };
        if scop.accesses().any(|access| !access.certain) {
            notes.push("An access under a condition on data counts as made.".to_owned());
        }
        let at = if sizes.is_empty() { String::new() } else { format!("; at {}", assignments(scop, sizes)) };
        let sizes = scop.params.iter().zip(sizes).map(|(param, &size)| (param.name.clone(), size.into())).collect();
        Ok(Misses { original, scheduled, cache, sizes, notes, title: format!("A cache of {cache}{at}") })
    }
}

impl Misses {
    pub fn study(&self) -> Study {
        let mut study = Study::new(&self.title);
        for (order, traffic) in [("The source's order", &self.original), ("The schedule's order", &self.scheduled)] {
            let row = |name: &str, &Counts { hits, misses, compulsory, capacity, conflict }: &Counts| {
                let numbers = [hits + misses, hits, misses, compulsory, capacity, conflict].map(|n| n.to_string());
                [vec![name.to_owned()], numbers.to_vec()].concat()
            };
            let arrays = traffic.arrays.iter().map(|array| row(&array.name, &array.counts));
            study.heading(order);
            study.table(
                &["array", "accesses", "hits", "misses", "compulsory", "capacity", "conflict"],
                arrays.chain([row("(all)", &traffic.total)]).collect(),
            );
        }
        study.text(
            "A compulsory miss is a line's first use. A capacity miss would also miss if the cache were one set, \
             and a conflict miss would not.",
        );
        self.notes.iter().for_each(|note| study.text(note));
        study
    }
}
