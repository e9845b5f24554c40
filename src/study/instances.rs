//! How many instances run.

use super::page::{Study, assignments};
use crate::base::diag::Result;
use crate::cost::{count, formula};
use crate::model::{Scop, statement_name};

pub fn study(scop: &Scop, sizes: &[i64]) -> Result<Study> {
    let names: Vec<&str> = scop.params.iter().map(|param| param.name.as_str()).collect();
    let (mut rows, mut total) = (Vec::new(), Some(0u128));
    for (at, statement) in scop.statements.iter().enumerate() {
        let instances = count(&statement.domain, sizes).map_err(|error| error.context(statement_name(at)))?;
        let (polynomial, condition) = match formula(&statement.domain, &scop.context, sizes, &names) {
            Ok(Some(found)) => (found.polynomial, found.condition.unwrap_or_else(|| "all sizes".to_owned())),
            Ok(None) => ("none: the count depends on a remainder".to_owned(), String::new()),
            Err(error) => (format!("unknown: {}", error.message), String::new()),
        };
        rows.push(vec![statement_name(at), instances.to_string(), polynomial, condition]);
        total = total.and_then(|total| total.checked_add(instances));
    }
    let total = total.filter(|_| rows.len() > 1);
    rows.extend(total.map(|total| vec!["(all)".to_owned(), total.to_string(), String::new(), String::new()]));
    let at = if sizes.is_empty() { String::new() } else { format!(" at {}", assignments(scop, sizes)) };
    let mut study = Study::new(format!("Instances{at}"));
    study.table(&["statement", "instances", "formula", "for"], rows);
    study.text("A schedule changes when the instances run, never how many there are.");
    Ok(study)
}
