//! The graph between statements, and its strongly connected components level by level, as Allen and Kennedy use them.

use super::dependences::{Row, table};
use super::page::{Study, listed};
use crate::base::diag::Result;
use crate::explore::State;
use crate::model::{Scop, statement_name};
use crate::transform::components;

fn ends(row: &Row) -> (usize, usize) {
    (row.source.statement, row.sink.statement)
}

fn level(row: &Row) -> Option<usize> {
    row.before.carrier.as_ref().map(|(depth, _)| *depth)
}

pub fn study(state: &State) -> Result<Study> {
    let (scop, rows, mut study) = (state.scop(), table(state)?, Study::new("The graph between statements"));
    let statements = scop.statements.iter().enumerate();
    study.table(
        &["node", "statement"],
        statements.map(|(at, own)| vec![statement_name(at), own.text.clone()]).collect(),
    );
    let mut edges: std::collections::BTreeMap<_, Vec<Option<usize>>> = Default::default();
    for row in &rows {
        edges.entry((ends(row), row.kind, &scop.arrays[row.array].name)).or_default().push(level(row));
    }
    let mut lines = Vec::new();
    for (((from, to), kind, array), mut levels) in edges {
        levels.sort_by_key(|level| (level.is_none(), *level));
        levels.dedup();
        let levels: Vec<String> = levels.iter().map(|level| level.map_or("none".into(), |at| at.to_string())).collect();
        lines.push(vec![format!("S{from} -> S{to}"), kind.name().to_owned(), array.clone(), levels.join(", ")]);
    }
    if lines.is_empty() {
        study.text("It has no edges.");
    } else {
        study.table(&["edge", "kind", "array", "levels"], lines);
    }
    let mut lines = Vec::new();
    split(scop, &rows, &(0..scop.statements.len()).collect::<Vec<_>>(), 1, &mut lines);
    study.heading("Strongly connected components, in an order that the edges allow");
    study.table(&["from level", "component", "means"], lines);
    study.text(
        "Loops can be distributed between components, but not within one. Once a cycle's loop runs in order, its \
         edges of that level are met, and the cycle is looked at again from the next level.",
    );
    Ok(study)
}

/// The components of `members`, without the edges that loops outside level `from` carry.
fn split(scop: &Scop, rows: &[Row], members: &[usize], from: usize, lines: &mut Vec<Vec<String>>) {
    let mut edges = vec![vec![false; members.len()]; members.len()];
    for (source, sink) in rows.iter().filter(|row| level(row).is_none_or(|level| level >= from)).map(ends) {
        if let (Ok(source), Ok(sink)) = (members.binary_search(&source), members.binary_search(&sink)) {
            edges[source][sink] = true;
        }
    }
    for component in components(&edges) {
        let is_cycle = component.len() > 1 || edges[component[0]][component[0]];
        let component: Vec<usize> = component.iter().map(|&at| members[at]).collect();
        let leaf = scop.original.leaves.iter().find(|leaf| leaf.statement == component[0]);
        let loops: Vec<&str> =
            leaf.iter().flat_map(|leaf| &leaf.loops).skip(from - 1).map(|l| l.name.as_str()).collect();
        let carries = |row: &Row| {
            level(row) == Some(from) && [ends(row).0, ends(row).1].iter().all(|end| component.contains(end))
        };
        let meaning = match (loops.first(), is_cycle) {
            (None, false) => "no cycle".to_owned(),
            (None, true) => "a cycle".to_owned(),
            (Some(_), false) => format!("no cycle: by itself, parallel in {}", listed(&loops)),
            (Some(name), true) if rows.iter().any(carries) => format!("a cycle, which {name} carries"),
            (Some(name), true) => format!("a cycle further in: by itself, parallel in {name}"),
        };
        let names: Vec<String> = component.iter().copied().map(statement_name).collect();
        lines.push(vec![from.to_string(), format!("{}{{{}}}", "  ".repeat(from - 1), names.join(", ")), meaning]);
        if is_cycle && (loops.len() > 1 || (loops.len() == 1 && component.len() > 1)) {
            split(scop, rows, &component, from + 1, lines);
        }
    }
}
